"""The result of `choose_thresholds`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.core.text import in_prose
from spanwise.measures.threshold.blocks import curve_blocks, score_view
from spanwise.measures.threshold.calibration import SCORES, Calibration, ScoreBins
from spanwise.measures.threshold.choosing import Objective, OperatingPoint, Unfiltered
from spanwise.measures.threshold.curves import PrecisionRecall, Sweep
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds, file_text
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
from spanwise.stats.bounds import Moments

if TYPE_CHECKING:
    from spanwise.examples.table import View

_REASONS_ON_SCREEN = 3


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
        counts = [
            sum(getattr(x, name) for x in points) for name in ("gold", "predicted", "correct")
        ]
        all_meet = counts[0] > 0 and all(each.met is not False for each in points)
        self.met: bool | None = None if objective.recall is None else all_meet
        """Whether every label in gold meets the target; None if there is no target."""
        overall = objective.point(thresholds.of_label(OTHERS), counts, hits.get(None))
        self.overall: OperatingPoint = replace(overall, met=self.met)
        self.curves: Mapping[str, PrecisionRecall] = {
            k: x.at(x.thresholds) for k, x in sweeps.items()
        }
        self.calibration: Calibration | None = bins.calibration
        """Of all predictions, before any threshold. None unless the scores run from 0 to 1."""

    def __repr__(self) -> str:
        return f"<ThresholdChoice: {self._choice.thresholds.signature}>"

    @cached_property
    def curve(self) -> PrecisionRecall:
        """The micro-averaged curve, for one threshold that all labels share."""
        whole = Sweep.joined(list(self._choice.sweeps.values()))
        return whole.at(whole.thresholds)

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
        rows = [
            self._row(Styled("all (micro)", "strong"), self.overall, SCORES) | {"Threshold": ""}
        ]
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

    def _row(self, name: Text, point: OperatingPoint, own: Link) -> dict[Any, Text | None]:
        objective, lost = self._objective, own.where(lowers=self._objective.figure)
        # A threshold is written in full, since a rounded one would keep other predictions.
        threshold = "keep all" if point.threshold is None else repr(point.threshold)
        threshold += " (above all)" if point.threshold == self._choice.keeps_none else ""
        bound = lost.on(percent(point.lower_bound), "bad" if point.met is False else "")
        return {
            "Label": name,
            "Threshold": own.where(lowers="F score").within(threshold),
            "Precision": own.where(lowers="precision").on(percent(point.precision)),
            "Recall": own.where(lowers="recall").on(percent(point.recall)),
            f"F{objective.beta:g}": own.where(lowers="F score").on(percent(point.fbeta)),
            "Cost": None if point.cost is None else f"{point.cost:,.10g}",
            "Coverage": lost.on(percent(point.coverage)) if objective.coverage else None,
            f"{objective.figure.capitalize()} at least": bound if objective.confidence else None,
            "Gold": own.where(has="gold span").count(point.gold),
            "Predicted": own.where(has="prediction that is kept").count(point.predicted),
        }

    def _out_of_reach(self, most: int | None) -> list[Block]:
        """The first reasons why the target is not met, and the other labels that miss it."""
        lost, unmet = SCORES.where(lowers=self._objective.figure), self._unmet
        reasons = zip_longest(self.shortfalls[:most], unmet[:most])
        shown: list[Text] = [lost.where(label=label).within(each) for each, label in reasons]
        shown += [f"and {in_prose(unmet[len(shown) :])}"] if len(shown) < len(unmet) else []
        return [Heading("Out of reach"), Items(shown)] if shown else []

    def _curves(self) -> list[Curve]:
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
        return (
            aim,
            "Without the lower bound, expect to miss the target on new data about half the time.",
        )
    caution = "Tuned on this data, these figures flatter; confirm them on other data."
    if objective.miss_cost is None:
        return f"Thresholds for best F{objective.beta:g}", caution
    costs = f"{objective.miss_cost:g} a miss and {objective.false_alarm_cost:g} a false alarm"
    return f"Thresholds for least cost, at {costs}", caution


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
