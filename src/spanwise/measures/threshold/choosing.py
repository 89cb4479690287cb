"""What thresholds are chosen for, choosing them, and what they give when they apply together."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any, Protocol

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, flag
from spanwise.core.text import in_prose
from spanwise.measures.threshold.curves import EXACT, MOST_POINTS, PrecisionRecall, Sweep, Sweeps
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds
from spanwise.stats.bounds import Moments, share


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
        if not _is_number(recall) or not 0 < recall <= 1:
            raise InputError(f"--recall cannot be {recall!r}", "Give a ratio such as 0.95.")
        if recall == 1 and bound:
            raise InputError(
                "no sample can show that recall is 1 on new data",
                "Lower --recall, or add --no-bound to reach it on this sample alone.",
            )
        confidence = options.confidence if bound else None
        return cls(beta, None, None, float(recall), bool(coverage), confidence)

    def to_dict(self) -> dict[str, Any]:
        if self.recall is not None:
            kind = "coverage" if self.coverage else "recall"
            return {"kind": kind, "target": self.recall, "confidence": self.confidence}
        if self.miss_cost is not None:
            costs = {"miss_cost": self.miss_cost, "false_alarm_cost": self.false_alarm_cost}
            return {"kind": "cost", **costs}
        return {"kind": "fbeta", "beta": self.beta}

    @property
    def signature(self) -> str:
        kind, *settings = self.to_dict().items()
        return ",".join([kind[1], *(f"{k.replace('_', '-')}={v or 0:.12g}" for k, v in settings)])

    def fbeta(self, gold: int, predicted: Any, correct: Any) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide((1 + self.beta**2) * correct, self.beta**2 * gold + predicted)

    def cost(self, gold: int, predicted: Any, correct: Any) -> Any:
        if self.miss_cost is None or self.false_alarm_cost is None:
            return None
        return self.miss_cost * (gold - correct) + self.false_alarm_cost * (predicted - correct)

    def is_met(self, sweep: Sweep, thresholds: Floats) -> Bools:
        assert self.recall is not None
        if self.confidence is None:
            return sweep.hits.at(thresholds) / sweep.gold >= self.recall
        assert sweep.spread is not None
        return sweep.spread.at(thresholds).reaches(self.recall, self.confidence)

    def best(self, gold: int, predicted: Ints, correct: Ints) -> int:
        """The index of the best point; of equally good ones the first, which keeps the most."""
        cost = self.cost(gold, predicted, correct)
        value = self.fbeta(gold, predicted, correct) if cost is None else -cost
        top = value.max()
        return int(np.argmax(value >= top - 1e-14 * abs(top)))

    def highest_meeting(self, sweeps: list[Sweep], thresholds: Floats) -> float | None:
        """The highest of `thresholds` at which the most sweeps meet the target, if any does."""
        met = sum(
            (self.is_met(each, thresholds) for each in sweeps),
            np.zeros(len(thresholds), np.int64),
        )
        return float(thresholds[met == met.max()][-1]) if met.any() else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _cost(name: str, value: float | None) -> float:
    if value is not None and not (_is_number(value) and 0 <= value < 1e100):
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
        values = asdict(self).items()
        return plain({k: v for k, v in values if v is not None or k == "threshold"})


@dataclass(frozen=True, eq=False)
class Choice:
    thresholds: Thresholds
    overall: OperatingPoint
    by_label: Mapping[str, OperatingPoint]
    sweeps: Mapping[str, Sweep]
    curves: Mapping[str, PrecisionRecall]
    keeps_none: float
    """The threshold that stands for dropping every prediction that has a score."""
    notices: tuple[Notice, ...]


class Documents(Protocol):
    """What the curves cannot say, since it depends on several labels' thresholds at once."""

    def helpers(self, least: Mapping[str, float]) -> Iterable[tuple[str, str]]:
        """Pairs of a label and one with a higher threshold that helps to cover its spans."""

    def hits(self, thresholds: Thresholds) -> Mapping[str | None, Moments]:
        """By label, and under None for all."""


def choose(swept: Sweeps, objective: Objective, keeps_none: float, documents: Documents) -> Choice:
    """Choose each label's threshold, and work out what they give together."""
    sweeps = dict(sorted(swept.by_label.items()))
    curves = {label: PrecisionRecall.of(each) for label, each in sweeps.items()}
    notices = [_all_same_notice(sweeps)]
    if swept.bits < EXACT:
        summary = (
            f"{how_many('curve has', 'curves have')} points only at scores of {swept.bits} "
            "significant bits."
        )
        advice = f"A label has over {MOST_POINTS:,} distinct scores. Each point is still exact."
        notices.append(Notice("curves_thinned", len(sweeps), summary, advice))

    if swept.is_coupled or swept.has_bare_masks:
        whole = Sweep.joined(list(sweeps.values()))
        picks = {OTHERS: _pick(objective, whole, None, list(sweeps.values()), keeps_none)}
        summary = (
            f"{how_many('label shares', 'labels share')} one threshold, as --nested lets one "
            "label's spans oust another's."
        )
        advice = "--nested all gives each label its own."
        notices.append(Notice("one_threshold", len(sweeps) * swept.is_coupled, summary, advice))
    else:
        picks = {
            label: _pick(objective, each, curves[label], [each], keeps_none)
            for label, each in sweeps.items()
        }
    least = {label: value for label, value in picks.items() if value is not None}
    if objective.coverage and len(set(least.values())) > 1:
        least, lowered = _lowered_for_others(least, documents)
        summary = (
            f"{how_many('threshold was', 'thresholds were')} lowered to help cover other labels: "
            f"{in_prose(lowered)}."
        )
        notices.append(Notice("lowered_for_coverage", len(lowered), summary))
    scored = {OTHERS, *(label for label, each in sweeps.items() if len(_own_scores(each)))}
    thresholds = Thresholds({label: value for label, value in least.items() if label in scored})

    hits = documents.hits(thresholds) if objective.coverage or objective.confidence else {}
    by_label = {
        label: _label_point(objective, each, thresholds.of_label(label), hits.get(label))
        for label, each in sweeps.items()
    }
    points, shared = list(by_label.values()), thresholds.least.get(OTHERS)
    overall = _overall(objective, points, shared, hits.get(None))
    return Choice(thresholds, overall, by_label, sweeps, curves, keeps_none, tuple(notices))


def _own_scores(sweep: Sweep) -> Floats:
    scores = sweep.predicted.rises.keys
    return scores[: np.searchsorted(scores, np.inf)]


def _pick(
    objective: Objective,
    whole: Sweep,
    curve: PrecisionRecall | None,
    parts: list[Sweep],
    keeps_none: float,
) -> float | None:
    """The threshold for `whole`. A target must hold in each of its `parts`."""
    candidates = np.append(whole.thresholds, keeps_none)
    if objective.recall is not None:
        return objective.highest_meeting([part for part in parts if part.gold], candidates)
    if not whole.gold and objective.miss_cost is None:
        return None
    curve = curve or PrecisionRecall.of(whole)
    predicted = np.append(curve.predicted, whole.predicted.at(candidates[-1:]))
    correct = np.append(curve.correct, whole.correct.at(candidates[-1:]))
    return float(candidates[objective.best(whole.gold, predicted, correct)])


def _lowered_for_others(
    least: dict[str, float], documents: Documents
) -> tuple[dict[str, float], list[str]]:
    """Lower the threshold of each label that helps to cover another's spans to that label's.

    Each curve assumed that all labels share its threshold.
    """
    lowered = dict(least)
    for label, helper in documents.helpers(least):
        lowered[helper] = min(lowered[helper], least[label])
    return lowered, [label for label in least if lowered[label] < least[label]]


def _point(
    objective: Objective,
    threshold: float | None,
    gold: int,
    predicted: int,
    correct: int,
    hits: Moments | None,
) -> OperatingPoint:
    covered = hits.hits if hits and objective.coverage else None
    return OperatingPoint(
        threshold,
        gold,
        predicted,
        correct,
        precision=share(correct, predicted),
        recall=share(correct, gold),
        fbeta=float(objective.fbeta(gold, predicted, correct)),
        cost=objective.cost(gold, predicted, correct),
        covered=covered,
        coverage=None if covered is None else share(covered, gold),
        lower_bound=hits.lower_bound(objective.confidence)
        if hits and objective.confidence
        else None,
    )


def _label_point(
    objective: Objective, sweep: Sweep, least: float, hits: Moments | None
) -> OperatingPoint:
    """One label's figures at its threshold, and how far it is from any target."""
    predicted, correct = (int(s.at(np.array([least]))[0]) for s in (sweep.predicted, sweep.correct))
    threshold = least if least > -math.inf else None
    point = _point(objective, threshold, sweep.gold, predicted, correct, hits)
    if objective.recall is None or not sweep.gold:
        return point
    figures = (point.lower_bound, point.coverage, point.recall)
    met = next(figure for figure in figures if figure is not None) >= objective.recall
    candidates = np.append(-np.inf, sweep.hits.rises.keys)
    found = sweep.hits.at(candidates)
    ceiling, more = int(found.max()) / sweep.gold, None
    if not met and sweep.spread and objective.confidence and ceiling > objective.recall:
        at_best = Moments(*map(int, np.hstack(sweep.spread.at(candidates[[found.argmax()]]))))
        needed = at_best.entities_needed(objective.recall, objective.confidence)
        more = needed - sweep.gold if needed and needed > sweep.gold else None
    return replace(point, met=met, ceiling=ceiling, more_needed=more)


def _overall(
    objective: Objective,
    points: list[OperatingPoint],
    threshold: float | None,
    hits: Moments | None,
) -> OperatingPoint:
    """The figures of all labels together. A target is met if each label meets it."""
    gold, predicted, correct = (
        sum(getattr(point, name) for point in points) for name in ("gold", "predicted", "correct")
    )
    point = _point(objective, threshold, gold, predicted, correct, hits)
    if objective.recall is None:
        return point
    return replace(point, met=gold > 0 and all(each.met is not False for each in points))


def _all_same_notice(sweeps: Mapping[str, Sweep]) -> Notice:
    alike = [
        label
        for label, each in sweeps.items()
        if len(_own_scores(each)) == 1 and each.predicted.rises.rows[0, 0] > 1
    ]
    summary = f"All scores are the same for {how_many('label')}: {in_prose(alike)}."
    advice = "A threshold can only keep all their predictions or none."
    return Notice("scores_all_same", len(alike), summary, advice)
