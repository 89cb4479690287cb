"""How far each unit moves a figure. A unit is a document, or a group of them.

Precision, recall and F1 are smooth functions of summed counts, so a unit's influence is its counts
times the function's gradient, and the figure's variance is the sum of the squared influences.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.counts import ratios
from spanwise.align.scores import Interval
from spanwise.align.table import NONE
from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Bools, Floats, Ints, run_starts
from spanwise.stats.estimates import Estimate, difference_interval, share_interval
from spanwise.stats.units import Sums, Units, sum_by

# What precision, recall and F1 each divide by, as weights on the four `Counts`.
_DENOMINATORS = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0.5, 0.5, 0, 0]])
PRECISION, RECALL, F1 = range(3)
_ROWS_AT_ONCE = 2**18

_Rows = tuple[Ints, Ints, Floats, Floats]


class UnitCounts(NamedTuple):
    """The four `Counts` of the units that have any, for each of several labels or slices."""

    code: Ints
    """Sorted."""
    unit: Ints
    columns: Floats
    totals: Floats
    """A row for each code. It is more than the units' sum where no one unit accounts for a form."""

    @classmethod
    def of(
        cls,
        weights: Sequence[Floats],
        unit: Ints,
        codes: tuple[Ints, Ints] | None = None,
        size: int = 1,
    ) -> UnitCounts:
        """Add up an alignment's weights by unit.

        `codes` has those of each row's gold span and prediction; without it, all have code 0.
        """
        if codes is None:
            unit, columns = sum_by(unit, weights)
            code = np.zeros(len(unit), np.int64)
            return cls(code, unit, columns, _sums(code, columns, size))
        units, (gold, pred) = int(unit.max(initial=0)) + 1, codes
        # A row whose sides have different codes is split: its prediction gets a row of its own.
        apart = np.flatnonzero((gold != pred) & (gold != NONE) & (pred != NONE))
        first = np.where(gold == NONE, pred, gold)
        sides = []
        for column, own in zip(weights, (gold, pred, gold, pred), strict=True):
            split_off = column[apart] if own is pred else np.zeros(len(apart))
            sides.append(np.append(np.where(own == first, column, 0), split_off))
        # Keys below `units` are those of rows without a code.
        key = (np.append(first, pred[apart]).astype(np.int64) - NONE) * units
        key, columns = sum_by(key + np.append(unit, unit[apart]), sides)
        coded = np.searchsorted(key, units)
        (code, unit), columns = np.divmod(key[coded:] - units, units), columns[:, coded:]
        return cls(code, unit, columns, _sums(code, columns, size))

    def take(self, rows: Bools) -> UnitCounts:
        """Some of the rows, with the totals of all."""
        return UnitCounts(self.code[rows], self.unit[rows], self.columns[:, rows], self.totals)

    def moments(self) -> Floats:
        """For each code, six rows of four: the totals, the units' sums, and their products' sums.

        These add up across batches, and are all that an interval needs.
        """
        size, columns = len(self.totals), self.columns
        moments = np.zeros((size, 6, 4))
        moments[:, 0], moments[:, 1] = self.totals, _sums(self.code, columns, size)
        starts = np.flatnonzero(run_starts(self.code))
        for i, j in combinations_with_replacement(range(4), 2):
            products = np.add.reduceat(columns[i] * columns[j], starts)
            moments[self.code[starts], 2 + i, j] = moments[self.code[starts], 2 + j, i] = products
        return moments


@dataclass(frozen=True, eq=False)
class UnitMoments(Additive):
    """`UnitCounts.moments` by name, in a form that adds even where a unit lies in two batches."""

    closed: Mapping[Any, Floats] = field(default_factory=dict)
    """The totals of all units, and the other sums of the closed ones."""
    open: Mapping[Any, Sums] = field(default_factory=dict)
    """The four counts of each open unit, under its key."""

    @classmethod
    def of(cls, names: Sequence[Hashable], counts: UnitCounts, units: Units) -> UnitMoments:
        """Sum the closed units' counts, and keep the open ones'. `names` has one for each code."""
        is_open = units.is_open[counts.unit]
        if not is_open.any():
            return cls(dict(zip(names, counts.moments(), strict=True)))
        code, unit, columns, _ = counts.take(is_open)
        runs = np.split(np.arange(len(code)), np.flatnonzero(run_starts(code))[1:])
        return cls(
            dict(zip(names, counts.take(~is_open).moments(), strict=True)),
            {names[code[run[0]]]: Sums.of(units.key[unit[run]], columns[:, run]) for run in runs},
        )

    def open_counts(self, names: Sequence[Hashable], keys: Ints) -> UnitCounts:
        """The open units' counts: coded by place in `names`, and numbered by that in `keys`."""
        parts = {code: self.open[name] for code, name in enumerate(names) if name in self.open}
        code = np.repeat(np.array([*parts], np.int64), [len(x.keys) for x in parts.values()])
        own_keys = np.concatenate([keys[:0], *(each.keys for each in parts.values())])
        columns = np.hstack([np.zeros((4, 0)), *(each.rows for each in parts.values())])
        return UnitCounts(code, np.searchsorted(keys, own_keys), columns, np.zeros((len(names), 4)))

    def of_names(self, names: Sequence[Hashable]) -> Floats:
        """The moments of each name, once all batches are added. An unknown name has zeros."""
        moments = np.zeros((len(names), 6, 4))
        for row, name in enumerate(names):
            moments[row] = self.closed.get(name, 0)
            if name in self.open:
                columns = self.open[name].rows
                moments[row, 1] += columns.sum(axis=1)
                moments[row, 2:] += np.einsum("iu,ju->ij", columns, columns)
        return moments


def _sums(code: Ints, columns: Floats, size: int) -> Floats:
    """Add up the four counts for each of `size` codes. `code` must be sorted."""
    sums, starts = np.zeros((size, 4)), np.flatnonzero(run_starts(code))
    sums[code[starts]] = np.add.reduceat(columns, starts, axis=1).T
    return sums


def estimates(moments: Floats, units: Ints | int, figure: int) -> Estimate:
    """Estimate `PRECISION`, `RECALL` or `F1` from each of many `UnitCounts.moments`."""
    totals, sums, products = moments[:, 0], moments[:, 1], moments[:, 2:]
    gradient, weights = _gradient(totals, figure), _DENOMINATORS[figure]
    entities = (totals * weights).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.einsum("ki,kij,kj->k", gradient, products, gradient)
        variance = squares - (gradient * sums).sum(axis=1) ** 2 / units
        effective = entities**2 / np.einsum("i,kij,j->k", weights, products, weights)
    # One unit says nothing of how units differ.
    value = np.where(np.less(units, 2), np.nan, ratios(totals)[figure])
    return Estimate(value, _cleared(variance), entities, np.minimum(effective, units))


def intervals_of(moments: Floats, units: Ints | int, figure: int, level: float) -> list[Interval]:
    """A figure's interval at a level of confidence, from each of many `UnitCounts.moments`."""
    return _pairs(*share_interval(estimates(moments, units, figure), level))


def _cleared(variance: Floats) -> Floats:
    """Set to zero the variances that differ from it only by rounding."""
    return np.where(variance < 1e-15, 0.0, variance)


def _gradient(totals: Floats, figure: int) -> Floats:
    """The figure's derivatives by the four `Counts`, or zeros where it is stuck at 0."""
    precision, recall, _ = ratios(totals)
    gold, predicted, zero = totals[:, 0], totals[:, 1], np.zeros(len(totals))
    with np.errstate(divide="ignore", invalid="ignore"):
        of_precision = np.array([zero, -precision / predicted, zero, 1 / predicted])
        of_recall = np.array([-recall / gold, zero, 1 / gold, zero])
        of_f1 = (
            2 * (recall**2 * of_precision + precision**2 * of_recall) / (precision + recall) ** 2
        )
    gradient = (of_precision, of_recall, of_f1)[figure].T
    return np.where(np.isfinite(gradient), gradient, 0.0)


@dataclass(frozen=True, eq=False)
class Influence:
    """For each code a figure, or a mean or difference of figures, and each unit's part in it."""

    value: Floats
    entities_per_unit: Floats
    units: Ints
    """How many units there are, including those without entities."""
    code: Ints
    """This and what follows has a row for each unit that holds a code."""
    unit: Ints
    pull: Floats
    """How far the unit moves the value."""
    share: Floats
    """The unit's share of the entities."""
    frequency: Ints | int = 1
    """How many units each row stands for. Unless it is 1, all that are combined have these rows."""

    @classmethod
    def of(
        cls, counts: UnitCounts, units: Ints | int, figure: int = F1, frequency: Ints | int = 1
    ) -> Influence:
        """Find how far each unit moves a figure."""
        weights, code, totals = _DENOMINATORS[figure], counts.code, counts.totals
        entities, size = totals @ weights, len(totals)
        # Of one code, the same gradient and size serve every unit.
        rows = [0] if size == 1 else code
        pull = (_gradient(totals, figure)[rows].T * counts.columns).sum(axis=0)
        held = (weights[:, None] * counts.columns).sum(axis=0)
        share = held / np.where(entities == 0, 1, entities)[rows]
        depth = entities / _effective(np.bincount(code, share**2 * frequency, size), units)
        value = ratios(totals)[figure]
        return cls(value, depth, np.full(size, units), code, counts.unit, pull, share, frequency)

    @classmethod
    def mean(cls, parts: Iterable[Influence], size: int = 1) -> Influence:
        """For each of `size` codes, the mean of the parts in which its value is defined."""
        values, depth, units = [np.full(size, np.nan)], np.zeros(size), np.zeros(size, np.int64)
        rows: list[_Rows] = [(np.arange(0), np.arange(0), np.zeros(0), np.zeros(0))]
        waiting = 0
        frequency: Ints | int = 1
        for each in parts:
            is_defined, frequency = ~np.isnan(each.value), each.frequency
            values.append(each.value)
            depth += np.where(is_defined, each.entities_per_unit, 0)
            units = np.maximum(units, np.where(is_defined, each.units, 0))
            pull, share = np.where(is_defined[each.code], (each.pull, each.share), 0)
            rows.append((each.code, each.unit, pull, share))
            # Rows are added up now and then, so that many parts take no more memory than a few.
            waiting += len(each.code)
            if waiting > max(_ROWS_AT_ONCE, len(rows[0][0])):
                rows, waiting = [_added_rows(rows)], 0
        code, unit, pull, share = _added_rows(rows)
        defined = np.count_nonzero(~np.isnan(values), axis=0)
        count = np.maximum(defined, 1)
        # Sorted, so that the order of the parts cannot change the last digit.
        value = np.where(defined, np.nansum(np.sort(values, axis=0), axis=0) / count, np.nan)
        pull, share = pull / count[code], share / count[code]
        return cls(value, depth / count, units, code, unit, pull, share, frequency)

    def __sub__(self, other: Influence) -> Influence:
        sides = ((self, 1), (other, -1))
        return Influence(
            self.value - other.value,
            (self.entities_per_unit + other.entities_per_unit) / 2,
            np.maximum(self.units, other.units),
            *_added_rows([(x.code, x.unit, sign * x.pull, x.share / 2) for x, sign in sides]),
            self.frequency,
        )

    @property
    def variation(self) -> Variation:
        """The sums over the units, from which the intervals follow."""
        squares = self.pull**2
        sums = (
            np.bincount(self.code, terms * self.frequency, len(self.value)).astype(float)
            for terms in (self.pull, squares, np.square(squares), self.share**2)
        )
        return Variation(self.value, self.entities_per_unit, self.units, *sums)


@dataclass(frozen=True, eq=False)
class Variation(Additive, value=former, entities_per_unit=former, units=former):
    """An `Influence`, summed over some of its units. The variations of batches add up."""

    value: Floats
    entities_per_unit: Floats
    units: Ints
    pulls: Floats
    squared_pulls: Floats
    fourth_powers: Floats
    squared_shares: Floats

    @property
    def estimate(self) -> Estimate:
        """Each code's value with its variance, from which its interval follows."""
        variance = self.squared_pulls - self.pulls**2 / np.maximum(self.units, 1)
        units = _effective(self.squared_shares, self.units)
        value = np.where(self.units > 1, self.value, np.nan)
        return Estimate(value, _cleared(variance), units * self.entities_per_unit, units)

    def intervals(self, confidence: float) -> list[Interval]:
        """Each code's interval, where the value is a figure or a mean of figures."""
        return _pairs(*share_interval(self.estimate, confidence))

    def difference_intervals(self, confidence: float) -> list[Interval]:
        """Each code's interval, where the value is a difference."""
        squares = _cleared(self.squared_pulls)
        disagreeing = squares**2 / np.where(squares > 0, self.fourth_powers, 1)
        return _pairs(*difference_interval(self.estimate, disagreeing, confidence))


def _added_rows(parts: Sequence[_Rows]) -> _Rows:
    """Add up the rows that share a code and a unit."""
    code, unit, pull, share = map(np.concatenate, zip(*parts, strict=True))
    units = int(unit.max(initial=0)) + 1
    key, sums = sum_by(code * units + unit, (pull, share))
    return key // units, key % units, sums[0], sums[1]


def _effective(squared_shares: Floats, units: Ints | int) -> Floats:
    """Kish's effective number of units, from the sum of their squared shares of the entities."""
    return 1 / np.maximum(squared_shares, 1 / np.maximum(units, 1))


def _pairs(low: Floats, high: Floats) -> list[Interval]:
    return list(zip(low.tolist(), high.tolist(), strict=True))
