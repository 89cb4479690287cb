"""What thresholds are chosen for, choosing them, and the result of `choose_thresholds`."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Floats
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.core.options import Options, flag
from spanwise.core.text import in_prose
from spanwise.measures.threshold.blocks import curve_blocks, score_view
from spanwise.measures.threshold.calibration import SCORES, Calibration, ScoreBins
from spanwise.measures.threshold.curves import PrecisionRecall, Sweep, Unfiltered, shares
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds, file_text, is_number
from spanwise.render.blocks import (
    Block,
    Curve,
    Heading,
    Items,
    Link,
    Paragraph,
    Styled,
    Table,
    Text,
)
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.scores import details_note, few_note, flagged, footnotes, not_in_gold
from spanwise.run.measure import Run
from spanwise.run.result import Plotted
from spanwise.stats.bounds import Moments, share

if TYPE_CHECKING:
    from spanwise.examples.table import View

_REASONS_ON_SCREEN = 3
_NO_BOUND = "Without the lower bound, expect to miss the target on new data about half the time."
_TUNED = "Tuned on this data, these figures flatter; confirm them on other data."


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
        (_, kind), *settings = self.to_dict().items()
        return ",".join([kind, *(f"{k.replace('_', '-')}={v or 0:.12g}" for k, v in settings)])

    def fbeta(self, gold: int, predicted: Any, correct: Any) -> Floats:
        return shares((1 + self.beta**2) * correct, self.beta**2 * gold + predicted)

    def cost(self, gold: int, predicted: Any, correct: Any) -> Any:
        """What the misses and the false alarms cost together, or None if there are no costs."""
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
        curve = whole.curve(candidates)
        counts = curve.gold, curve.predicted, curve.correct
        value = self.fbeta(*counts) if self.miss_cost is None else -self.cost(*counts)
        # Of equally good thresholds the first, which keeps the most.
        return float(candidates[np.argmax(value >= value.max() - 1e-14 * abs(value.max()))])

    def _is_met(self, sweep: Sweep, thresholds: Floats) -> Bools:
        """At which of the thresholds a label meets the target."""
        assert self.recall is not None
        if self.confidence is None or sweep.spread is None:
            return sweep.hits_at(thresholds) / sweep.gold >= self.recall
        return sweep.spread.at(thresholds).reaches(self.recall, self.confidence)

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
        at = sweep.curve(np.array([least]))
        point = self.point(least, (at.gold, at.predicted.item(), at.correct.item()), hits)
        if self.recall is None or not sweep.gold:
            return point
        figures = (point.lower_bound, point.coverage, point.recall)
        met = next(figure for figure in figures if figure is not None) >= self.recall
        candidates = np.concatenate([[-np.inf], sweep.thresholds, [np.inf]])
        found = sweep.hits_at(candidates)
        ceiling, more = int(found.max()) / sweep.gold, None
        if not met and self.confidence and sweep.spread and ceiling > self.recall:
            at_best = Moments(*map(int, np.hstack(sweep.spread.at(candidates[[found.argmax()]]))))
            needed = at_best.entities_needed(self.recall, self.confidence)
            more = needed - sweep.gold if needed and needed > sweep.gold else None
        return replace(point, met=met, ceiling=ceiling, more_needed=more)


def _cost(name: str, value: float | None) -> float:
    """Check the cost that the option `name` gives. Without one it is 1."""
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


class Choice(NamedTuple):
    """The thresholds that were chosen, and the counts that their figures come from."""

    objective: Objective
    thresholds: Thresholds
    keeps_none: float
    """The threshold that stands for dropping every prediction that has a score."""
    sweeps: Mapping[str, Sweep]
    hits: Mapping[str | None, Moments]
    """For a bound or for coverage: by label, and under None for all."""


class ThresholdChoice(Plotted):
    """A threshold for each label, the figures that they give together, and the curves.

    Pass it as `threshold=` to any function that reads predictions.
    """

    _title = "Thresholds"

    def __init__(
        self, choice: Choice, bins: ScoreBins, signature: str, notices: Iterable[Notice], run: Run
    ) -> None:
        super().__init__(signature, notices, run.display)
        objective, thresholds, _, sweeps, hits = self._choice = choice
        self._objective, self._bins, self._documents = objective, bins, run.documents
        self.thresholds: dict[str, float] = dict(thresholds.least)
        self.by_label: Mapping[str, OperatingPoint] = {
            label: objective.label_point(each, thresholds.of_label(label), hits.get(label))
            for label, each in sweeps.items()
        }
        points = self.by_label.values()
        gold = sum(each.gold for each in points)
        counts = gold, sum(each.predicted for each in points), sum(each.correct for each in points)
        all_meet = gold > 0 and not self._unmet
        self.met: bool | None = None if objective.recall is None else all_meet
        """Whether every label in gold meets the target; None if there is no target."""
        overall = objective.point(thresholds.of_label(OTHERS), counts, hits.get(None))
        self.overall: OperatingPoint = replace(overall, met=self.met)
        self.curves: Mapping[str, PrecisionRecall] = {k: x.curve() for k, x in sweeps.items()}
        self.calibration: Calibration | None = bins.calibration
        """Of all predictions, before any threshold. None unless the scores run from 0 to 1."""

    def __repr__(self) -> str:
        return f"<ThresholdChoice: {self._choice.thresholds.signature}>"

    @cached_property
    def curve(self) -> PrecisionRecall:
        """The micro-averaged curve, for one threshold that all labels share."""
        return Sweep.joined(list(self._choice.sweeps.values())).curve()

    @property
    def shortfalls(self) -> list[str]:
        """Why the target is out of reach, for each label where it is."""
        if self.met is False and not self.overall.gold:
            return ["there is no gold entity to measure the target by"]
        return [f"{x}: {_reason(self.by_label[x], self._objective)}" for x in self._unmet]

    @property
    def _unmet(self) -> list[str]:
        return [label for label, point in self.by_label.items() if point.met is False]

    def save(self, path: PathLike) -> None:
        """Write the file that `--threshold` takes."""
        if os.fspath(path).lower().endswith((".html", ".md", ".tex", ".svg")):
            raise InputError(
                "a thresholds file is JSON",
                "Name it .json. For a page, use --output-format or to_html.",
                os.fspath(path),
            )
        about = {"objective": self._objective.to_dict(), "unmet": self._unmet}
        self._write_out(file_text(self.thresholds, about | {"signature": self.signature}), path)

    def _content(self) -> dict[str, Any]:
        names = ("thresholds", "met", "shortfalls", "overall", "by_label", "calibration", "curves")
        return plain({"objective": self._objective, **{x: getattr(self, x) for x in names}})

    def _blocks(self) -> list[Block]:
        return [*self._table([]), *self._out_of_reach(None), *self._curves(), *self._bins.blocks()]

    def _brief_blocks(self) -> list[Block]:
        unused = [label for label, point in self.by_label.items() if not point.gold]
        note = [details_note("calibration by score and by label")] if self.calibration else []
        table = self._table(unused if len(unused) > 1 else [])
        return [*table, *self._out_of_reach(_REASONS_ON_SCREEN), *self._bins.summary(), *note]

    def _table(self, unused: list[str]) -> list[Block]:
        """The aim, and the thresholds with what they give. The `unused` labels share a row."""
        overall = self._row(Styled("all (micro)", "strong"), self.overall, SCORES)
        rows = [overall | {"Threshold": ""}]
        for label, point in self.by_label.items():
            if label not in unused:
                rows.append(self._row(flagged(label, point.gold), point, SCORES.where(label=label)))
        if unused:
            kept = sum(self.by_label[label].predicted for label in unused)
            rows.append({"Label": not_in_gold(unused), "Gold": "0", "Predicted": amount(kept)})
        aim, caution = _aim(self._objective)
        return [
            Paragraph(Styled(aim, "strong")),
            Table.of(rows, ("Label", "Threshold"), answer="Threshold"),
            *footnotes(few_note(point.gold for point in self.by_label.values())),
            *footnotes([Styled(caution, "dim")] if caution else []),
        ]

    def _row(self, name: Text, point: OperatingPoint, examples: Link) -> dict[Any, Text | None]:
        """The table's row for one label's threshold, with links to its `examples`."""
        objective, lost = self._objective, examples.where(lowers=self._objective.figure)
        # A threshold is written in full, since a rounded one would keep other predictions.
        threshold = "keep all" if point.threshold is None else repr(point.threshold)
        threshold += " (above all)" if point.threshold == self._choice.keeps_none else ""
        bound = lost.on(percent(point.lower_bound), "bad" if point.met is False else "")
        return {
            "Label": name,
            "Threshold": examples.where(lowers="F score").within(threshold),
            "Precision": examples.where(lowers="precision").on(percent(point.precision)),
            "Recall": examples.where(lowers="recall").on(percent(point.recall)),
            f"F{objective.beta:g}": examples.where(lowers="F score").on(percent(point.fbeta)),
            "Cost": None if point.cost is None else f"{point.cost:,.10g}",
            "Coverage": lost.on(percent(point.coverage)) if objective.coverage else None,
            f"{objective.figure.capitalize()} at least": bound if objective.confidence else None,
            "Gold": examples.where(has="gold span").count(point.gold),
            "Predicted": examples.where(has="prediction that is kept").count(point.predicted),
        }

    def _out_of_reach(self, most: int | None) -> list[Block]:
        """The first reasons why the target is not met, and the other labels that miss it."""
        lost, unmet = SCORES.where(lowers=self._objective.figure), self._unmet
        reasons = zip_longest(self.shortfalls[:most], unmet[:most])
        shown: list[Text] = [lost.where(label=label).within(each) for each, label in reasons]
        shown += [f"and {in_prose(unmet[len(shown) :])}"] if len(shown) < len(unmet) else []
        return [Heading("Out of reach"), Items(shown)] if shown else []

    def _curves(self) -> list[Curve]:
        """Each label's plot, with its chosen threshold marked."""
        marks = {
            label: (point.recall, point.precision, point.threshold)
            for label, point in self.by_label.items()
            if point.threshold is not None and point.predicted
        }
        return curve_blocks(self.curves, marks)

    def _plot(self) -> str:
        from spanwise.render.svg import curve_plot

        return curve_plot(self._curves(), self.signature)

    def _views(self) -> list[View]:
        if not self._documents.fit:
            return []
        whole = self._documents.whole().once(Unfiltered, self._objective.coverage)
        chosen = self._choice.thresholds, whole.found(self._choice.thresholds)
        return [score_view(whole, self._curves(), self._display, chosen)]


def _aim(objective: Objective) -> tuple[str, str]:
    """What the thresholds were chosen for, and any caution that goes with that."""
    if objective.recall is not None:
        aim = f"Thresholds that give {objective.figure} of {level(objective.recall)}"
        if objective.confidence:
            return f"{aim} with {level(objective.confidence)} confidence", ""
        return aim, _NO_BOUND
    if objective.miss_cost is None:
        return f"Thresholds for best F{objective.beta:g}", _TUNED
    costs = f"{objective.miss_cost:g} a miss and {objective.false_alarm_cost:g} a false alarm"
    return f"Thresholds for least cost, at {costs}", _TUNED


def _reason(point: OperatingPoint, objective: Objective) -> str:
    """Say why a label's target is out of reach."""
    assert objective.recall is not None and point.ceiling is not None
    ceiling = f"the {objective.figure} ceiling is {percent(point.ceiling)}%"
    if point.more_needed is not None:
        more = counted(point.more_needed, "more labelled entity", "more labelled entities")
        return (
            f"{ceiling}, but {amount(point.gold)} gold are too few to be sure of "
            f"{level(objective.recall)}; at this rate it needs {more}, from new documents"
        )
    if point.ceiling < objective.recall:
        return f"{ceiling}, so no threshold gives {level(objective.recall)}"
    if point.threshold is not None:
        return f"{ceiling}, but not at the threshold that the other labels need"
    return f"{ceiling}, too close to {level(objective.recall)} for any sample to be sure of it"
