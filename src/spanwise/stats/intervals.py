"""Intervals for an evaluation's scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from spanwise.align.counts import add_by_key
from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, Score
from spanwise.align.table import OUTCOMES, Alignment
from spanwise.core.arrays import Floats, Ints
from spanwise.core.fields import resampling_units
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.stats.estimates import share_interval
from spanwise.stats.influence import F1, PRECISION, RECALL, UnitCounts, estimates

FEW_ENTITIES = 30
"""With fewer gold entities than this, a label or slice is flagged as too small to judge."""
NO_MOMENTS = np.zeros((6, 4))

Key = tuple[str, str | None]
"""A mode, and a label or None for all."""
AnyScore = TypeVar("AnyScore", bound=Score)


@dataclass(frozen=True, eq=False)
class Resampling:
    """How counts vary between units, in a form that merges: `UnitCounts.moments` for each mode,
    and per label for the headline and strict."""

    units: int = 0
    moments: Mapping[Key, Floats] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(
        cls,
        alignment: Alignment,
        modes: Sequence[Mode],
        options: Options,
        by_label: Collection[str] = (),
    ) -> Resampling:
        """`by_label` names further modes whose labels need intervals."""
        unit, notices = resampling_units(options.group_by, alignment.gold, alignment.pred)
        units, unit_of_row = int(unit.max(initial=-1)) + 1, unit.take(alignment.doc)
        moments: dict[Key, Floats] = {}
        sums, products = _outcome_moments(alignment.outcome, unit_of_row, units)
        for mode in (each for each in modes if each.adds_up):
            weigh = cache(partial(mode.weigh, alignment))
            if (table := mode.by_outcome) is not None:
                totals = sums @ table
                moments[mode.name, None] = np.vstack([totals, totals, table.T @ products @ table])
            else:
                moments[mode.name, None] = UnitCounts.of(weigh(), unit_of_row).moments()[0]
            if mode is modes[0] or mode.is_all_or_nothing or mode.name in by_label:
                codes, labels = mode.labels_of(alignment, options.attribute), alignment.labels
                own = UnitCounts.of(weigh(), unit_of_row, codes, len(labels)).moments()
                moments |= zip(((mode.name, label) for label in labels), own, strict=True)
        return cls(units, moments, merge_notices(notices))

    def __add__(self, other: Resampling) -> Resampling:
        notices = merge_notices(self.notices + other.notices)
        moments = add_by_key(self.moments, other.moments)
        return Resampling(self.units + other.units, moments, notices)

    def with_forms(
        self, alignment: Alignment | None, modes: Sequence[Mode], options: Options
    ) -> Resampling:
        """With the modes that count distinct forms, which need the whole alignment at once."""
        moments = dict(self.moments)
        for mode in modes:
            if alignment is not None and not mode.adds_up:
                from spanwise.stats.distinct import FormTables

                unit = resampling_units(options.group_by, alignment.gold, alignment.pred)[0]
                tables = FormTables.of(mode.code_forms(alignment), unit[alignment.doc], self.units)
                moments[mode.name, None] = tables.counts().moments()[0]
                by_label = tables.counts(alignment.labels).moments()
                keys = ((mode.name, label) for label in alignment.labels)
                moments |= zip(keys, by_label, strict=True)
        return replace(self, moments=moments)

    def with_intervals(
        self, modes: Mapping[str, ModeScore], confidence: float
    ) -> dict[str, ModeScore]:
        scores: dict[Key, Score] = {(name, None): score for name, score in modes.items()}
        for name, score in modes.items():
            by_label = (((name, label), each) for label, each in score.by_label.items())
            scores |= ((key, each) for key, each in by_label if key in self.moments)
        moments = [self.moments.get(key, NO_MOMENTS) for key in scores]
        found = with_intervals([*scores.values()], moments, self.units, confidence)
        scores = dict(zip(scores, found, strict=True))
        return {
            name: replace(
                scores[name, None],  # type: ignore[call-arg, misc]
                by_label={
                    label: scores.get((name, label), each) for label, each in score.by_label.items()
                },
            )
            for name, score in modes.items()
        }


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
    scores: Sequence[AnyScore], moments: Sequence[Floats], units: Ints | int, confidence: float
) -> list[AnyScore]:
    """The scores with the intervals that their moments give."""
    stacked = np.array(moments).reshape(-1, *NO_MOMENTS.shape)
    f1, precision, recall = (
        np.transpose(share_interval(estimates(stacked, units, figure), confidence)).tolist()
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
