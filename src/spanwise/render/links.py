"""Links from scores to the examples behind them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

from spanwise.align.modes import Mode
from spanwise.align.scores import Score
from spanwise.render.blocks import Column, Row, Style, Styled, Text, interval_cell
from spanwise.render.blocks import Link as Link
from spanwise.render.figures import amount, change, percent


@dataclass(frozen=True)
class ScoreLinks:
    """The links of a score: of all spans, of one label or slice, or of one system of several."""

    mode: str
    label: str | None = None
    slice: str | None = None
    system: str | None = None
    view: str | None = None
    """The view's own name, for a link that is not among blocks."""

    @cached_property
    def all(self) -> Link:
        return (Link(self.view) if self.view else mode_link(self.mode)).where(system=self.system)

    @property
    def gold(self) -> Link:
        return self.all.where(gold=self.label, gold_slice=self.slice, has=self._whole("gold span"))

    @property
    def predicted(self) -> Link:
        return self.all.where(
            counted=self.label, pred_slice=self.slice, has=self._whole("prediction")
        )

    @property
    def documents(self) -> Link:
        return self.all.where(documents=self.slice or "all")

    def sizes(self, score: Score, are_counts: bool) -> list[Text]:
        """The cells of the gold and predicted entities. See `counts_examples`."""
        sides = ((self.gold, score.gold), (self.predicted, score.predicted))
        return [link.count(size) if are_counts else link.on(amount(size)) for link, size in sides]

    def cells(self, score: Score, confidence: float, beta: float | None) -> Row:
        """A score's columns: each ratio with its change from the baseline, and F1's interval."""

        def ratio(figure: str, title: str, style: Style = "") -> Row:
            moved = None if score.change is None else change_cell(score, figure)
            shown = self.lowering(figure).on(percent(getattr(score, figure)), style)
            return {Column(title, figure): shown, Column("Change", figure): moved}

        return {
            **ratio("precision", "Precision"),
            **ratio("recall", "Recall"),
            **ratio("f1", "F1", "strong"),
            **interval_cell(score.interval, confidence),
            **({} if beta is None else ratio("fbeta", f"F{beta:g}")),
        }

    def _whole(self, side: str) -> str | None:
        return side if self.label is None and self.slice is None else None

    def lowering(self, figure: str) -> Link:
        """The examples that lower "precision", "recall", or else an F score."""
        if figure == "precision":
            own = self.all.where(counted=self.label, pred_slice=self.slice)
        elif figure == "recall":
            own = self.all.where(gold=self.label, gold_slice=self.slice)
        else:
            own, figure = self.all.where(scored=self.label, slice=self.slice), "F1"
        return own.where(lowers=f"{self.mode} {figure}")


def mode_link(mode: str) -> Link:
    """To whichever view holds what a mode counts."""
    return Link(f"mode.{mode}")


def counts_examples(mode: Mode) -> bool:
    """Whether each example adds just one to the mode's gold and predicted entities."""
    if mode.by_outcome is not None:
        return bool(mode.by_outcome[:, :2].sum() == 2 * (len(mode.by_outcome) - 1))
    return mode.has_own_errors or (mode.adds_up and not mode.compares_ids)


def slice_name(slicer: str, value: str) -> str:
    return f"{slicer}: {value}"


def change_cell(score: Score, figure: str) -> Styled:
    """How a figure differs from the baseline's."""
    difference = (score.change or {}).get(figure, math.nan)
    return Styled(
        change(difference), "good" if difference > 0 else "bad" if difference < 0 else "dim"
    )
