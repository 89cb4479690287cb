"""Whether a prediction's score is the chance that it is right."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.align.table import CORRECT, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.json_values import Fields, plain
from spanwise.render.blocks import (
    Block,
    Heading,
    Link,
    Paragraph,
    Reliability,
    Row,
    Styled,
    Table,
    Text,
)
from spanwise.render.figures import counted, percent
from spanwise.render.scores import footnotes
from spanwise.stats.estimates import beta_lower_quantile
from spanwise.stats.intervals import FEW_ENTITIES

_BINS = 10
_EDGES = np.arange(_BINS + 1) / _BINS
# A score that was computed in single precision may pass 1 by this much.
_SLACK = 1e-6
_MOST_DIAGRAMS = 30

SCORES = Link("scores")
BIN_NAMES = [f"{low:.1f} to {high:.1f}" for low, high in pairwise(_EDGES)]
_BINNED = SCORES.where(score=BIN_NAMES)


@dataclass(frozen=True)
class CalibrationBin(Fields):
    """The predictions that score at least `low` and less than `high`. The last bin includes 1."""

    low: float
    high: float
    predicted: int
    correct: int
    mean_score: float
    precision: float


_EMPTY_BINS = [
    CalibrationBin(low, high, 0, 0, math.nan, math.nan) for low, high in pairwise(_EDGES.tolist())
]


@dataclass(frozen=True)
class Calibration:
    """How often predictions are strictly correct, in ten bins of score of equal width."""

    ece: float
    """The expected calibration error: the gap between a bin's mean score and its precision,
    averaged over the predictions."""
    predicted: int
    mean_score: float
    precision: float
    bins: list[CalibrationBin] = field(repr=False)
    by_label: Mapping[str, Calibration] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = plain({k: v for k, v in vars(self).items() if v != {}})
        return figures


@dataclass(frozen=True, eq=False)
class ScoreBins(Additive):
    """For each label and bin: the predictions, the correct ones, and the sum of their scores."""

    by_label: Mapping[str, Floats]
    unscored: int
    outside: int
    """How many scores lie outside 0 to 1."""

    @classmethod
    def of(cls, alignment: Alignment, kept: Bools | None = None) -> ScoreBins:
        """Sort the predictions into bins by score.

        `kept` says which predictions count, if not all do.
        """
        spans = alignment.pred.spans
        is_correct = np.zeros(len(spans), bool)
        is_correct[alignment.pred_row[alignment.outcome == CORRECT]] = True
        rows = np.arange(len(spans)) if kept is None else np.flatnonzero(kept)
        scores = spans.column("score")[rows].astype(float)
        bins, unscored = bins_of(scores), int(np.isnan(scores).sum())
        is_usable = bins >= 0
        outside = len(rows) - int(is_usable.sum()) - unscored
        rows, scores = rows[is_usable], np.minimum(scores[is_usable], 1)
        cell = spans.label[rows].astype(np.int64) * _BINS + bins[is_usable]
        size = len(spans.labels) * _BINS
        sums = [np.bincount(cell, each, size) for each in (None, is_correct[rows], scores)]
        tables = zip(spans.labels, np.stack(sums, axis=1).reshape(-1, _BINS, 3), strict=True)
        return cls({label: table for label, table in tables if table.any()}, unscored, outside)

    @cached_property
    def calibration(self) -> Calibration | None:
        """None unless there are scores, and they can be probabilities."""
        if self.outside or not self.by_label:
            return None
        by_label = {label: _calibration(self.by_label[label]) for label in sorted(self.by_label)}
        return replace(_calibration(np.sum([*self.by_label.values()], axis=0)), by_label=by_label)

    def blocks(self) -> list[Block]:
        if whole := self.calibration:
            return [Heading("Calibration"), *_blocks(whole, self.unscored)]
        reason = f"{counted(self.outside, 'score')} outside 0 to 1 cannot be read as probabilities."
        return [Heading("Calibration"), Paragraph(Styled(reason, "dim"))] if self.outside else []


def bins_of(scores: Floats) -> Ints:
    """Each score's bin, or -1 for one that is no probability."""
    return np.where((scores >= 0) & (scores <= 1 + _SLACK), np.digitize(scores, _EDGES[1:-1]), -1)


def _calibration(table: Floats) -> Calibration:
    """Work out the calibration from each bin's predictions, right ones and sum of scores."""

    def ratio(part: float, whole: float) -> float:
        # Sums of scores differ in their last digits with the order of the batches.
        return round(part / whole, 10) if whole else math.nan

    bins, gaps = list(_EMPTY_BINS), 0.0
    for at, (count, right, scores) in enumerate(table.tolist()):
        if count:
            figures = int(count), int(right), ratio(scores, count), ratio(right, count)
            bins[at] = CalibrationBin(bins[at].low, bins[at].high, *figures)
            gaps += abs(right - scores)
    count, right, scores = table.sum(axis=0).tolist()
    return Calibration(
        ratio(gaps, count), int(count), ratio(scores, count), ratio(right, count), bins
    )


def _blocks(whole: Calibration, unscored: int) -> list[Block]:
    labels = whole.by_label if len(whole.by_label) > 1 else {}
    worst_of_all, *worst_bins = _most_surely_off([whole, *labels.values()])
    lead: Text = [
        *_BINNED.within(Styled(f"Calibration error {whole.ece:.3f}", "strong")),
        *(": predictions ", *_in_words(worst_of_all, _BINNED), "."),
    ]
    bins = Table.of(
        {
            "Score": _flagged(_range(each), each),
            **_cells(each, SCORES.where(score=_range(each))),
            "Right less score": f"{each.precision - each.mean_score:+.3f}",
        }
        for each in _filled(whole)
    )
    own = {label: _BINNED.where(label=label) for label in labels}
    rows: list[Row] = [
        {
            "Label": _flagged(label, each),
            **_cells(each, own[label]),
            "Calibration error": f"{each.ece:.3f}",
            "Predictions": _in_words(worst, own[label]),
        }
        for (label, each), worst in zip(labels.items(), worst_bins, strict=True)
    ]
    blocks: list[Block] = [Paragraph(lead), bins]
    blocks += [Table.of(rows, ("Label", "Predictions"), answer="Calibration error")] if rows else []
    notes: list[Text] = []
    sizes = [each.predicted for each in _filled(whole)] + [x.predicted for x in labels.values()]
    if min(sizes) < FEW_ENTITIES:
        notes.append(Styled(f"* Fewer than {FEW_ENTITIES} predictions: too few to judge.", "warn"))
    if unscored:
        count = SCORES.where(score="none").count(
            unscored, Styled(counted(unscored, "prediction"), "dim")
        )
        notes.append([Styled("Left out: ", "dim"), count, Styled(" with no score.", "dim")])
    drawn = sorted(sorted(labels, key=lambda label: -labels[label].predicted)[:_MOST_DIAGRAMS])
    name = "All labels" if labels else next(iter(whole.by_label))
    diagrams = [
        _diagram(name, whole, _BINNED),
        *(_diagram(label, labels[label], own[label]) for label in drawn),
    ]
    return [*blocks, *footnotes(notes), *diagrams]


def _most_surely_off(calibrations: Sequence[Calibration]) -> list[CalibrationBin]:
    """Find each calibration's bin with the strongest evidence of a gap, or else its largest."""
    rows = [(b.predicted, b.correct, b.mean_score) for each in calibrations for b in each.bins]
    count, right, score = np.array(rows).reshape(-1, _BINS, 3).transpose(2, 0, 1)
    low = beta_lower_quantile(right + 0.5, count - right + 0.5, 0.95)
    high = 1 - beta_lower_quantile(count - right + 0.5, right + 0.5, 0.95)
    is_off = (count > 0) & (right / np.maximum(count, 1) != score)
    gap = np.where(is_off, np.maximum(low - score, score - high), 0)
    worst = np.where(gap.max(axis=1) > 0, gap.argmax(axis=1), count.argmax(axis=1))
    return [each.bins[at] for each, at in zip(calibrations, worst.tolist(), strict=True)]


def _in_words(worst: CalibrationBin, link: Link) -> list[str | Styled]:
    own, right_share = link.where(score=_range(worst)), f"{percent(worst.precision, 0)}%"
    return ["scored ", own.on(_range(worst)), " are right ", own.on(right_share), " of the time"]


def _filled(calibration: Calibration) -> list[CalibrationBin]:
    return [each for each in calibration.bins if each.predicted]


def _range(one: CalibrationBin) -> str:
    return f"{one.low:.1f} to {one.high:.1f}"


def _flagged(name: str, figures: Calibration | CalibrationBin) -> Text:
    return [name, Styled(" *", "warn")] if figures.predicted < FEW_ENTITIES else name


def _cells(figures: Calibration | CalibrationBin, link: Link) -> Row:
    return {
        "Predicted": link.count(figures.predicted),
        "Mean score": f"{figures.mean_score:.3f}",
        "Share right": f"{figures.precision:.3f}",
    }


def _diagram(name: str, calibration: Calibration, link: Link) -> Block:
    bins = _filled(calibration)
    points = [(each.mean_score, each.precision, each.predicted) for each in bins]
    return Reliability(name, points, calibration.ece, [*map(_range, bins)], link)
