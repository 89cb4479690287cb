"""Whether a prediction's score is the chance that it is right."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Floats, Ints
from spanwise.core.json_values import Fields, plain
from spanwise.measures.threshold.curves import Outcomes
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
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.stats.estimates import beta_lower_quantile

_BINS = 10
_EDGES = np.arange(_BINS + 1) / _BINS
# A score that was computed in single precision may pass 1 by this much.
_SLACK = 1e-6
_MOST_DIAGRAMS = 30

_BIN_EDGES = list(pairwise(_EDGES.tolist()))
SCORES = Link("scores")
BIN_NAMES = [f"{low:.1f} to {high:.1f}" for low, high in _BIN_EDGES]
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
    def of(cls, outcomes: Outcomes) -> ScoreBins:
        """Sort the predictions that count without any threshold into bins by score."""
        spans, is_kept = outcomes.alignment.pred.spans, outcomes.kept.fall == -np.inf
        is_correct = np.isin(np.arange(len(spans)), outcomes.partner)
        scores = spans.column("score").astype(float)
        bins = bins_of(scores)
        rows = np.flatnonzero(is_kept & (bins >= 0))
        cell = spans.label[rows].astype(np.int64) * _BINS + bins[rows]
        terms = None, is_correct[rows], scores[rows].clip(0, 1)
        sums = [np.bincount(cell, each, len(spans.labels) * _BINS) for each in terms]
        tables = zip(spans.labels, np.stack(sums, axis=1).reshape(-1, _BINS, 3), strict=True)
        unscored = int((is_kept & np.isnan(scores)).sum())
        outside = int(is_kept.sum()) - len(rows) - unscored
        return cls({label: table for label, table in tables if table.any()}, unscored, outside)

    @cached_property
    def calibration(self) -> Calibration | None:
        """The calibration, overall and by label. None without scores that are probabilities."""
        if self.outside or not self.by_label:
            return None
        by_label = {label: _calibration(self.by_label[label]) for label in sorted(self.by_label)}
        return replace(_calibration(np.sum([*self.by_label.values()], axis=0)), by_label=by_label)

    def summary(self) -> list[Block]:
        """One sentence on the calibration, or on why there is none."""
        if whole := self.calibration:
            error = _BINNED.within(Styled(f"Calibration error {whole.ece:.3f}", "strong"))
            return [Paragraph([*error, ": predictions ", *_most_surely_off(whole, _BINNED), "."])]
        reason = f"{counted(self.outside, 'score')} outside 0 to 1 cannot be read as probabilities."
        return [Paragraph(Styled(reason, "dim"))] if self.outside else []

    def blocks(self) -> list[Block]:
        tables = _blocks(self.calibration, self.unscored) if self.calibration else []
        return [Heading("Calibration"), *self.summary(), *tables] if tables or self.outside else []


def bins_of(scores: Floats) -> Ints:
    """Each score's bin, or -1 for one that is no probability."""
    return np.where((scores >= 0) & (scores <= 1 + _SLACK), np.digitize(scores, _EDGES[1:-1]), -1)


def _calibration(table: Floats) -> Calibration:
    """Work out the calibration from each bin's predictions, right ones and sum of scores."""

    def ratio(part: float, whole: float) -> float:
        # Sums of scores differ in their last digits with the order of the batches.
        return round(part / whole, 10) if whole else math.nan

    bins = [
        CalibrationBin(*edges, int(count), int(right), ratio(scores, count), ratio(right, count))
        for edges, (count, right, scores) in zip(_BIN_EDGES, table.tolist(), strict=True)
    ]
    gaps = float(np.abs(table[:, 1] - table[:, 2]).sum())
    count, right, scores = table.sum(axis=0).tolist()
    return Calibration(
        ratio(gaps, count), int(count), ratio(scores, count), ratio(right, count), bins
    )


def _blocks(whole: Calibration, unscored: int) -> list[Block]:
    """The tables by score and by label, and the diagrams."""
    labels = whole.by_label if len(whole.by_label) > 1 else {}
    by_score: list[Row] = [
        {
            "Score": flagged(name, each.predicted),
            **_cells(each, SCORES.where(score=name)),
            "Right less score": f"{each.precision - each.mean_score:+.3f}",
        }
        for name, each in _filled(whole).items()
    ]
    by_label: list[Row] = [
        {
            "Label": flagged(label, each.predicted),
            **_cells(each, _BINNED.where(label=label)),
            "Calibration error": f"{each.ece:.3f}",
            "Predictions": _most_surely_off(each, _BINNED.where(label=label)),
        }
        for label, each in labels.items()
    ]
    blocks: list[Block] = [Table.of(by_score)]
    if by_label:
        blocks.append(Table.of(by_label, ("Label", "Predictions"), answer="Calibration error"))
    sizes = [x.predicted for x in _filled(whole).values()] + [x.predicted for x in labels.values()]
    notes: list[Text] = [*few_note(sizes, "predictions")]
    if unscored:
        count = SCORES.where(score="none").count(unscored, counted(unscored, "prediction"))
        notes.append(["Left out: ", count, " with no score."])
    drawn = sorted(sorted(labels, key=lambda label: -labels[label].predicted)[:_MOST_DIAGRAMS])
    diagrams = [_diagram("All labels" if labels else next(iter(whole.by_label)), whole, _BINNED)]
    diagrams += [_diagram(label, labels[label], _BINNED.where(label=label)) for label in drawn]
    return [*blocks, *footnotes(notes), *diagrams]


def _most_surely_off(calibration: Calibration, link: Link) -> list[str | Styled]:
    """Words for the bin with the strongest evidence of a gap, or else for the largest."""
    bins = _filled(calibration)
    count, right, score = np.array(
        [(x.predicted, x.correct, x.mean_score) for x in bins.values()]
    ).T
    low = beta_lower_quantile(right + 0.5, count - right + 0.5, 0.95)
    high = 1 - beta_lower_quantile(count - right + 0.5, right + 0.5, 0.95)
    gap = np.where(right / count != score, np.maximum(low - score, score - high), 0)
    name = [*bins][gap.argmax() if gap.max() > 0 else count.argmax()]
    own, right_share = link.where(score=name), f"{percent(bins[name].precision, 0)}%"
    return ["scored ", own.on(name), " are right ", own.on(right_share), " of the time"]


def _filled(calibration: Calibration) -> dict[str, CalibrationBin]:
    """The bins that hold predictions, by name."""
    return {name: x for name, x in zip(BIN_NAMES, calibration.bins, strict=True) if x.predicted}


def _cells(figures: Calibration | CalibrationBin, link: Link) -> Row:
    """The columns that the table by score and that by label share."""
    return {
        "Predicted": link.count(figures.predicted),
        "Mean score": f"{figures.mean_score:.3f}",
        "Share right": f"{figures.precision:.3f}",
    }


def _diagram(name: str, calibration: Calibration, link: Link) -> Block:
    """The reliability diagram, with a point for each bin that holds predictions."""
    bins = _filled(calibration)
    points = [(each.mean_score, each.precision, each.predicted) for each in bins.values()]
    return Reliability(name, points, calibration.ece, [*bins], link)
