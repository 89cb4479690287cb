"""Intervals for an evaluation's scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.scores import Interval, ModeScore, Score
from spanwise.align.table import OUTCOMES, Alignment
from spanwise.core.arrays import Floats, Ints
from spanwise.core.options import Options
from spanwise.stats.distinct import FormTables
from spanwise.stats.influence import F1, PRECISION, RECALL, UnitCounts, UnitMoments, intervals_of
from spanwise.stats.units import Units

FEW_ENTITIES = 30
"""With fewer gold entities than this, a label or slice is flagged as too small to judge."""

AnyScore = TypeVar("AnyScore", bound=Score)


def mode_counts(
    alignment: Alignment, mode: Mode, unit: Ints, attribute: str | None = None
) -> UnitCounts:
    """Each unit's counts: of all labels together, or by label under a rule of attribution.

    `unit` has that of each row of the alignment.
    """
    if not mode.adds_up:
        forms = FormTables.of(mode.code_forms(alignment), unit)
        return forms.counts(None if attribute is None else alignment.labels)
    if attribute is None:
        return UnitCounts.of(mode.weigh(alignment), unit)
    codes = mode.labels_of(alignment, attribute)
    return UnitCounts.of(mode.weigh(alignment), unit, codes, len(alignment.labels))


def mode_moments(
    alignment: Alignment,
    units: Units,
    modes: Sequence[Mode],
    attribute: str,
    by_label: Collection[str],
) -> UnitMoments:
    """How each mode's counts vary between units, under (mode, None) and (mode, label).

    Labels have moments only in the modes that `by_label` names.
    """
    unit, moments = units.number.take(alignment.doc), UnitMoments()
    sums, products = _outcome_moments(alignment.outcome, unit, len(units))
    for mode in modes:
        overall = mode.name, None
        if (table := mode.by_outcome) is not None and not units.is_open.any():
            # The quick way, where the outcome alone decides the credit.
            totals = sums @ table
            moments += UnitMoments(
                {overall: np.vstack([totals, totals, table.T @ products @ table])}
            )
        else:
            moments += UnitMoments.of([overall], mode_counts(alignment, mode, unit), units)
        if mode.name in by_label:
            labels = [(mode.name, label) for label in alignment.labels]
            moments += UnitMoments.of(labels, mode_counts(alignment, mode, unit, attribute), units)
    return moments


def _outcome_moments(outcome: Ints, unit: Ints, units: int) -> tuple[Floats, Floats]:
    """The sums of the units' counts of each outcome, and of their products."""
    kinds = len(OUTCOMES)
    counts = np.bincount(outcome.astype(np.int64) * units + unit, minlength=kinds * units)
    table = counts.reshape(kinds, units).astype(float)
    return table.sum(axis=1), np.einsum("iu,ju->ij", table, table)


def modes_with_intervals(
    modes: Mapping[str, ModeScore], moments: UnitMoments, units: int, confidence: float
) -> dict[str, ModeScore]:
    """The modes' scores with intervals, and so each label's that has moments."""
    scored = {}
    for name, score in modes.items():
        labels = [label for label in score.by_label if (name, label) in moments.closed]
        scores: list[Any] = [score, *(score.by_label[label] for label in labels)]
        of_scores = moments.of_names([(name, label) for label in (None, *labels)])
        overall, *of_labels = with_intervals(scores, of_scores, units, confidence)
        by_label = dict(zip(labels, of_labels, strict=True))
        scored[name] = replace(overall, by_label={**score.by_label, **by_label})
    return scored


def resampling_content(units: int, options: Options) -> dict[str, float]:
    """What JSON says of what the intervals and tests rest on."""
    return {"units": units, "resamples": options.resamples, "confidence": options.confidence}


def with_intervals(
    scores: Sequence[AnyScore], moments: Floats, units: Ints | int, confidence: float
) -> list[AnyScore]:
    """The scores with the intervals that their moments give."""
    figures = (intervals_of(moments, units, each, confidence) for each in (PRECISION, RECALL, F1))
    return list(map(with_ends, scores, *figures))


def with_ends(score: AnyScore, precision: Interval, recall: Interval, f1: Interval) -> AnyScore:
    """The score with these intervals."""
    is_few = score.gold < FEW_ENTITIES
    return replace(
        score, precision_interval=precision, recall_interval=recall, interval=f1, too_few=is_few
    )
