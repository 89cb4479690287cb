"""One-sided bounds on a share of entities that come in units: documents, or groups of them.

Clopper and Pearson's bound adds one miss to the sample, for the misses that it happened not to
hold. Here that miss is a whole unit, as large as the unit of a typical entity. The bound is a
quantile of the beta distribution that has the share's mean and its variance between units. With
one entity in each unit, that is Clopper and Pearson's bound exactly.

The usual design effect would not do: where misses are few, the sample understates how they cluster.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.fields import Field
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.stats.units import Sums, Units, sum_by, unit_noun

_MOST_ENTITIES = 10**9
_FEW_UNITS = 30


def share(part: float, whole: float | None) -> float:
    """The ratio, or nan if there is nothing to divide by."""
    return part / whole if whole else math.nan


class Moments(NamedTuple):
    """Sums over units. The last three may be arrays, with an entry for each threshold."""

    units: Any
    total: Any
    total_squares: Any
    hits: Any
    hit_squares: Any
    products: Any
    """Of each unit's entities and its hits."""

    @classmethod
    def of_each(cls, total: Ints, hits: Ints) -> Moments:
        """The terms of the sums, from each unit's entities and hits."""
        return cls(total > 0, total, total**2, hits, hits**2, total * hits)

    def lower_bound(self, confidence: float) -> float:
        return float(_quantile(*self._beta(), confidence)) if self.total else math.nan

    def interval(self, confidence: float) -> tuple[float, float]:
        """The share's two-sided interval, from a bound on the hits and one on the misses."""
        units, total, total_squares, hits, hit_squares, products = self
        miss_squares = total_squares - 2 * products + hit_squares
        misses = Moments(
            units, total, total_squares, total - hits, miss_squares, total_squares - products
        )
        one_sided = (1 + confidence) / 2
        return self.lower_bound(one_sided), 1 - misses.lower_bound(one_sided)

    def reaches(self, target: float, confidence: float) -> Bools:
        """Where the bound is at least the target."""
        mean, size = self._beta()
        # The exact quantile is slow, and Cantelli's inequality settles all but a narrow band.
        reached = mean - np.sqrt(mean * (1 - mean) / size * confidence / (1 - confidence)) > target
        band = ~reached & (self.hits >= target * self.total)
        reached[band] = _quantile(mean[band], size[band], confidence) >= target
        return reached

    def entities_needed(self, target: float, confidence: float) -> int | None:
        """How many entities, in units like these, give a bound that reaches the target."""

        def suffices(total: int) -> bool:
            grown = Moments(*(each * total / self.total for each in self))
            return grown.lower_bound(confidence) >= target

        size = bisect_left(range(_MOST_ENTITIES), True, lo=1, key=suffices)
        return size if size < _MOST_ENTITIES else None

    def _beta(self) -> tuple[Floats, Floats]:
        """The distribution's mean, and the number of independent entities that it is worth."""
        unseen = self.total_squares / self.total
        total = self.total + unseen
        mean = self.hits / total
        spread = self.hit_squares - 2 * mean * self.products
        spread = spread + mean**2 * (self.total_squares + unseen**2)
        independent = total * mean * (1 - mean)
        # Units never make a bound surer than independent entities would.
        with np.errstate(divide="ignore", invalid="ignore"):
            return mean, total * np.fmin(np.divide(independent, np.maximum(spread, 0)), 1)


def _quantile(mean: Floats, size: Floats, confidence: float) -> Floats:
    """The lower bound of a beta distribution that has this mean and is worth `size` entities."""
    from scipy.special import betaincinv

    return np.where(mean > 0, betaincinv(mean * size, (1 - mean) * size, 1 - confidence), 0)


@dataclass(frozen=True, eq=False)
class Trials(Additive):
    """Hits and misses by unit, in a form that adds up over batches.

    `closed` has the `Moments` of whole units, and `groups` each open unit's entities and hits.
    """

    closed: Ints
    groups: Sums

    @classmethod
    def none(cls) -> Trials:
        no_groups = Sums(np.zeros(0, int), np.zeros((2, 0), int))
        return cls(np.zeros(len(Moments._fields), int), no_groups)

    @classmethod
    def by_code(cls, code: Ints, size: int, units: Units, doc: Ints, hit: Bools) -> list[Trials]:
        """Count the hits of `size` labels or slices, from each entity's code and document."""
        cell = code.astype(np.int64) * len(units) + units.number[doc]
        cell, counts = sum_by(cell, [np.ones(len(hit)), hit])
        (code, unit), counts = np.divmod(cell, len(units)), counts.astype(np.int64)
        is_open = units.is_open[unit]
        terms = Moments.of_each(*counts[:, ~is_open])
        closed = np.transpose([np.bincount(code[~is_open], each, size) for each in terms])
        key, counts = units.key[unit[is_open]], counts[:, is_open]
        edges = pairwise(np.searchsorted(code[is_open], range(size + 1)).tolist())
        return [
            cls(sums, Sums.of(key[start:end], counts[:, start:end]))
            for sums, (start, end) in zip(closed.astype(np.int64), edges, strict=True)
        ]

    @property
    def moments(self) -> Moments:
        """The moments of all units, once all batches are added."""
        sums: Any = self.closed
        if len(self.groups.keys):
            sums = sums + np.sum(Moments.of_each(*self.groups.rows), axis=1)
        return Moments(*sums.tolist())


def few_units_notice(moments: Moments, group_by: Field | None) -> Notice:
    """Says why a bound is low although the entities are many."""
    noun = unit_noun(group_by)
    return Notice(
        "few_units",
        moments.units if moments.units < _FEW_UNITS <= moments.total else 0,
        f"All the gold entities lie in {how_many(noun)}.",
        f"A bound is for new {noun}s, and so few say little about those, however long they are.",
    )
