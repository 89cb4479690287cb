"""Intervals for an evaluation's scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, Score
from spanwise.align.table import OUTCOMES, Alignment
from spanwise.core.arrays import Floats, Ints
from spanwise.core.options import Options
from spanwise.stats.estimates import share_interval
from spanwise.stats.influence import F1, PRECISION, RECALL, UnitCounts, UnitMoments, estimates
from spanwise.stats.units import Units

FEW_ENTITIES = 30
"""With fewer gold entities than this, a label or slice is flagged as too small to judge."""

AnyScore = TypeVar("AnyScore", bound=Score)


def mode_moments(
    alignment: Alignment,
    units: Units,
    modes: Sequence[Mode],
    attribute: str,
    by_label: Collection[str] = (),
) -> UnitMoments:
    """How each mode's counts vary between units, under (mode, None) and (mode, label).

    Labels have moments in the headline mode, in all-or-nothing modes and in those that `by_label`
    names. A mode that counts distinct forms has none: see `form_moments`.
    """
    unit, moments = units.number.take(alignment.doc), UnitMoments()
    sums, products = _outcome_moments(alignment.outcome, unit, len(units))
    for mode in (each for each in modes if each.adds_up):
        weigh = cache(partial(mode.weigh, alignment))
        if (table := mode.by_outcome) is not None and not units.is_open.any():
            totals = sums @ table
            overall = np.vstack([totals, totals, table.T @ products @ table])
            moments += UnitMoments({(mode.name, None): overall})
        else:
            moments += UnitMoments.of([(mode.name, None)], UnitCounts.of(weigh(), unit), units)
        if mode is modes[0] or mode.is_all_or_nothing or mode.name in by_label:
            names = [(mode.name, label) for label in alignment.labels]
            counts = UnitCounts.of(weigh(), unit, mode.labels_of(alignment, attribute), len(names))
            moments += UnitMoments.of(names, counts, units)
    return moments


def form_moments(alignment: Alignment, units: Units, modes: Sequence[Mode]) -> UnitMoments:
    """The same for the modes that count distinct forms, which need all documents at once."""
    moments = UnitMoments()
    for mode in (each for each in modes if not each.adds_up):
        from spanwise.stats.distinct import FormTables

        tables = FormTables.of(mode.code_forms(alignment), units.number[alignment.doc], len(units))
        counts = tables.counts().followed_by(tables.counts(alignment.labels))
        names = [(mode.name, label) for label in (None, *alignment.labels)]
        moments += UnitMoments.of(names, counts, units)
    return moments


def modes_with_intervals(
    modes: Mapping[str, ModeScore], moments: UnitMoments, units: int, confidence: float
) -> dict[str, ModeScore]:
    """The modes' scores with intervals, and so each label's that has moments."""
    found = {}
    for name, score in modes.items():
        labels = [label for label in score.by_label if (name, label) in moments]
        scores: list[Any] = [score, *(score.by_label[label] for label in labels)]
        own = moments.of_names([(name, label) for label in (None, *labels)])
        overall, *of_labels = with_intervals(scores, own, units, confidence)
        by_label = dict(zip(labels, of_labels, strict=True))
        found[name] = replace(overall, by_label={**score.by_label, **by_label})
    return found


def _outcome_moments(outcome: Ints, unit: Ints, units: int) -> tuple[Floats, Floats]:
    """The sums of the units' counts of each outcome, and of their products."""
    kinds = len(OUTCOMES)
    counts = np.bincount(outcome.astype(np.int64) * units + unit, minlength=kinds * units)
    table = counts.reshape(kinds, units).astype(float)
    return table.sum(axis=1), np.einsum("iu,ju->ij", table, table)


def resampling_content(units: int, options: Options) -> dict[str, float]:
    """What JSON says of what the intervals and tests rest on."""
    return {"units": units, "resamples": options.resamples, "confidence": options.confidence}


def with_intervals(
    scores: Sequence[AnyScore], moments: Floats, units: Ints | int, confidence: float
) -> list[AnyScore]:
    """The scores with the intervals that their moments give."""
    f1, precision, recall = (
        np.transpose(share_interval(estimates(moments, units, figure), confidence)).tolist()
        for figure in (F1, PRECISION, RECALL)
    )
    return [
        replace(
            score,
            interval=tuple(f1[row]),
            precision_interval=tuple(precision[row]),
            recall_interval=tuple(recall[row]),
            too_few=score.gold < FEW_ENTITIES,
        )
        for row, score in enumerate(scores)
    ]
