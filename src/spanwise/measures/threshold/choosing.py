"""What thresholds are chosen for, choosing them, and what they give when they apply together."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.table import align
from spanwise.core.arrays import Bools, Floats
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.options import Options, flag
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.threshold.curves import Outcomes, Sweep, scores_of, shares
from spanwise.prepare.conventions import choose_nested
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds, is_number
from spanwise.prepare.labels import under_top_labels
from spanwise.run.measure import Batch, Documents
from spanwise.run.plan import Plan
from spanwise.stats.bounds import Moments, Trials, share


@dataclass(frozen=True)
class Objective:
    """A target if there is a `recall`; else least cost if there are costs; else best F-beta."""

    beta: float
    miss_cost: float | None = None
    false_alarm_cost: float | None = None
    recall: float | None = None
    coverage: bool = False
    confidence: float | None = None
    """Of the lower bound that has to reach `recall`; None holds the sample's own figure to it."""

    @classmethod
    def of(
        cls,
        options: Options,
        recall: float | None,
        coverage: bool,
        bound: bool,
        miss_cost: float | None,
        false_alarm_cost: float | None,
    ) -> Objective:
        """Check the arguments of `choose_thresholds`, and make the objective that they state."""
        beta = options.beta or 1.0
        costs = {"miss_cost": miss_cost, "false_alarm_cost": false_alarm_cost}
        has_costs = any(cost is not None for cost in costs.values())
        if options.forgive and not coverage:
            raise InputError("--forgive says what coverage may leave showing", "Add --coverage.")
        if options.group_by is not None and (recall is None or not bound):
            raise InputError(
                "--group-by says what the bound on a target allows for, and there is no bound",
                "Leave it out, or give --recall without --no-bound.",
            )
        if recall is None:
            if coverage or not bound:
                name = "--coverage" if coverage else "--no-bound"
                raise InputError(f"{name} says how to meet a target", "Add one: --recall 0.95.")
            if not has_costs:
                return cls(beta)
            miss, alarm = (_cost(name, cost) for name, cost in costs.items())
            if not miss + alarm:
                raise InputError("both costs are 0", "Give at least one a cost above 0.")
            return cls(beta, miss, alarm)
        if has_costs:
            raise InputError("--recall and the costs are different aims", "Give one of them.")
        if not is_number(recall) or not 0 < float(recall) <= 1:
            raise InputError(f"--recall cannot be {recall!r}", "Give a ratio such as 0.95.")
        if float(recall) == 1 and bound:
            raise InputError(
                "no sample can show that recall is 1 on new data",
                "Lower --recall, or add --no-bound to reach it on this sample alone.",
            )
        confidence = options.confidence if bound else None
        return cls(beta, None, None, float(recall), bool(coverage), confidence)

    @property
    def figure(self) -> str:
        """What a target is for."""
        return "coverage" if self.coverage else "recall"

    def to_dict(self) -> dict[str, Any]:
        if self.recall is not None:
            return {"kind": self.figure, "target": self.recall, "confidence": self.confidence}
        if self.miss_cost is not None:
            costs = {"miss_cost": self.miss_cost, "false_alarm_cost": self.false_alarm_cost}
            return {"kind": "cost", **costs}
        return {"kind": "fbeta", "beta": self.beta}

    @property
    def signature(self) -> str:
        kind, *settings = self.to_dict().items()
        return ",".join([kind[1], *(f"{k.replace('_', '-')}={v or 0:.12g}" for k, v in settings)])

    def fbeta(self, gold: int, predicted: Any, correct: Any) -> Floats:
        return shares((1 + self.beta**2) * correct, self.beta**2 * gold + predicted)

    def cost(self, gold: int, predicted: Any, correct: Any) -> Any:
        if self.miss_cost is None or self.false_alarm_cost is None:
            return None
        return self.miss_cost * (gold - correct) + self.false_alarm_cost * (predicted - correct)

    def pick(self, sweeps: Sequence[Sweep], keeps_none: float) -> float | None:
        """One threshold for some labels, or None to keep all. `keeps_none` is above all scores."""
        whole = Sweep.joined(sweeps) if len(sweeps) > 1 else sweeps[0]
        candidates = np.append(whole.thresholds, keeps_none)
        if self.recall is not None:
            # The highest at which the most labels meet the target, if any does.
            met = np.sum([self._is_met(each, candidates) for each in sweeps if each.gold], axis=0)
            return float(candidates[met == met.max()][-1]) if met.any() else None
        if not whole.gold and self.miss_cost is None:
            return None
        curve = whole.at(candidates)
        counts = curve.gold, curve.predicted, curve.correct
        value = self.fbeta(*counts) if self.miss_cost is None else -self.cost(*counts)
        # Of equally good thresholds the first, which keeps the most.
        return float(candidates[np.argmax(value >= value.max() - 1e-14 * abs(value.max()))])

    def _is_met(self, sweep: Sweep, thresholds: Floats) -> Bools:
        assert self.recall is not None
        if self.confidence is None:
            return sweep.hits_at(thresholds) / sweep.gold >= self.recall
        return sweep.moments_at(thresholds).reaches(self.recall, self.confidence)

    def point(self, least: float, counts: Sequence[int], hits: Moments | None) -> OperatingPoint:
        """The figures at a threshold. `counts` are gold's, the predictions' and the right ones."""
        gold, predicted, correct = counts
        covered = hits.hits if hits and self.coverage else None
        return OperatingPoint(
            least if least > -math.inf else None,
            gold,
            predicted,
            correct,
            precision=share(correct, predicted),
            recall=share(correct, gold),
            fbeta=float(self.fbeta(*counts)),
            cost=self.cost(*counts),
            covered=covered,
            coverage=None if covered is None else share(covered, gold),
            lower_bound=hits.lower_bound(self.confidence) if hits and self.confidence else None,
        )

    def label_point(self, sweep: Sweep, least: float, hits: Moments | None) -> OperatingPoint:
        """One label's figures at its threshold, and how far it is from any target."""
        at = sweep.at(np.array([least]))
        point = self.point(least, (at.gold, at.predicted.item(), at.correct.item()), hits)
        if self.recall is None or not sweep.gold:
            return point
        figures = (point.lower_bound, point.coverage, point.recall)
        met = next(figure for figure in figures if figure is not None) >= self.recall
        candidates = np.concatenate([[-np.inf], sweep.thresholds, [np.inf]])
        found = sweep.hits_at(candidates)
        ceiling, more = int(found.max()) / sweep.gold, None
        if not met and self.confidence and ceiling > self.recall:
            at_best = Moments(*map(int, np.hstack(sweep.moments_at(candidates[[found.argmax()]]))))
            needed = at_best.entities_needed(self.recall, self.confidence)
            more = needed - sweep.gold if needed and needed > sweep.gold else None
        return replace(point, met=met, ceiling=ceiling, more_needed=more)


def _cost(name: str, value: float | None) -> float:
    if value is not None and not (is_number(value) and 0 <= float(value) < 1e100):
        raise InputError(f"{flag(name)} cannot be {value!r}", "Give a number, 0 or more.")
    return 1.0 if value is None else float(value)


@dataclass(frozen=True)
class OperatingPoint:
    """The figures of one label, or of all, under the chosen thresholds."""

    threshold: float | None
    """None where every prediction is kept."""
    gold: int
    predicted: int
    correct: int
    precision: float
    recall: float
    fbeta: float
    cost: float | None = None
    covered: int | None = None
    coverage: float | None = None
    lower_bound: float | None = None
    """On the figure that the target is for."""
    met: bool | None = None
    ceiling: float | None = None
    """The most that any threshold gives of the figure that the target is for."""
    more_needed: int | None = None
    """How many more gold entities, in new documents, the bound needs to reach the target."""

    def to_dict(self) -> dict[str, Any]:
        return plain({k: v for k, v in vars(self).items() if v is not None or k == "threshold"})


class Unfiltered(Outcomes):
    """One batch with all its predictions, and what any thresholds would make of them."""

    def __init__(self, batch: Batch, by_coverage: bool) -> None:
        plan, options = batch.plan, batch.plan.options
        # The lowest threshold drops nothing, and counts the predictions that lack a score.
        refiner = plan.refine if isinstance(plan.refine, Refiner) else Refiner()
        refine = replace(refiner, thresholds=Thresholds({OTHERS: -sys.float_info.max}))
        sides = batch.prepare(batch.paired(), Plan(replace(options, nested="all"), refine=refine))
        sides = replace(sides, gold=choose_nested(sides.gold, options.nested, "gold"))
        alignment = align(sides)
        if tree := options.hierarchy:
            # A finer label cannot have its own threshold: only its false alarms would count there.
            gold, pred = (
                x.with_spans(under_top_labels(x.spans, tree)) for x in (sides.gold, sides.pred)
            )
            redactions = under_top_labels(sides.redactions, tree)
            sides = replace(sides, gold=gold, pred=pred, redactions=redactions)
        super().__init__(replace(alignment, sides=sides), options.nested)
        self.units = batch.units(sides.gold, sides.pred)
        self._gold, self._redactions = sides.gold.spans, sides.redactions
        self.coverage = Coverage(sides, options) if by_coverage else None
        self.covered_up_to = None
        """For each gold span, the highest threshold for all labels that leaves it covered."""
        if coverage := self.coverage:
            limits = coverage.wanted.covered_up_to(coverage.redactions, scores_of(sides.redactions))
            self.covered_up_to = np.where(self._gold.located, limits, -np.inf)

    def helpers(self, least: Mapping[str, float]) -> set[tuple[str, str]]:
        """Pairs of a label and one with a higher threshold that helps to cover its spans."""
        assert self.coverage is not None and self.covered_up_to is not None
        redactions, hidden = self._redactions, self.coverage.redactions
        pairs, scores = set[tuple[str, str]](), scores_of(redactions)
        for label in (each for each in self._gold.label_counts() if each in least):
            kept, is_covered = scores >= least[label], self.covered_up_to >= least[label]
            covered = self.coverage.wanted.take(self._gold.has_label([label]) & is_covered)
            own = hidden.take(kept & redactions.has_label([label]))
            helped = covered.take(covered.left_by(own) > 0)
            higher = (other for other in least if least[other] > least[label])
            others = hidden.take(kept & redactions.has_label(higher))
            helping = redactions.take(others.left_by(helped) < others.lengths())
            pairs |= {(label, other) for other in helping.label_counts()}
        return pairs

    def found(self, thresholds: Thresholds) -> Bools:
        """Which gold spans count towards the target: those covered, or else those correct."""
        if self.coverage is None:
            return self.correct.at(thresholds.of_spans(self._gold))
        kept = scores_of(self._redactions) >= thresholds.of_spans(self._redactions)
        return self.coverage.exposed(self.coverage.redactions.take(kept)) == 0


def lowered_for_others(least: Mapping[str, float], documents: Documents) -> dict[str, float]:
    """Lower the threshold of each label that helps to cover another's spans to that label's.

    Each curve assumed that all labels share its threshold.
    """
    lowered = dict(least)
    for label, helper in documents.fold(partial(_helpers, least)):
        lowered[helper] = min(lowered[helper], least[label])
    return lowered


def _helpers(least: Mapping[str, float], batch: Batch) -> set[tuple[str, str]]:
    return batch.once(Unfiltered, True).helpers(least)


def count_hits(thresholds: Thresholds, by_coverage: bool, batch: Batch) -> dict[str | None, Trials]:
    """What counts towards the target under these thresholds: by label, and for None in all."""
    whole = batch.once(Unfiltered, by_coverage)
    gold, found = whole.alignment.gold.spans, whole.found(thresholds)
    by_label = Trials.by_code(gold.label, len(gold.labels), whole.units, gold.doc, found)
    [overall] = Trials.by_code(np.zeros_like(gold.label), 1, whole.units, gold.doc, found)
    return {None: overall, **dict(zip(gold.labels, by_label, strict=True))}
