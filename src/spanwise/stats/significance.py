"""The paired randomisation test, and Holm's correction.

If two systems are equally good, it is chance which of them made which prediction. The test swaps
their predictions unit by unit, and asks how often F1 then differs as much as it really does.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import pairwise

import numpy as np

from spanwise.align.counts import f_score
from spanwise.core.arrays import Bools, Floats, Ints, pack, run_starts
from spanwise.stats.distinct import TABLE_OF_COUNT, FormTables
from spanwise.stats.influence import F1, Influence, UnitCounts, estimates

_TIE = 1e-12
# Every possible swap is tried, and not a sample of them, within both of these limits.
_EXACT_OUTCOMES = 2**14
_EXACT_UNITS = 40
# With fewer distinct rows than this, drawing the swaps is quick and keeps ties as they are.
_MANY_ROWS = 500

Totals = tuple[Floats, Floats]
"""Each of two systems' `Counts`, for a number of samples."""
_Swaps = tuple[tuple[float, ...], ...]
"""Each distinct change in the four `Counts`, followed by how many units have it."""
_SCALE = 2**20
_CELLS_AT_ONCE = 2**16
_NORMAL_ENOUGH = 0.1


@dataclass(frozen=True, eq=False)
class PairedCounts:
    """Several systems' counts side by side: the distinct rows among the units of each code, sorted.

    Units with the same counts are interchangeable in an interval and in a test. So these rows stand
    for any number of units, and are the same however those were batched.
    """

    code: Ints
    columns: Floats
    """Systems by the four `Counts` by rows."""
    frequency: Ints

    @classmethod
    def of(cls, *systems: UnitCounts) -> PairedCounts:
        """Set the systems' counts side by side. They must number their codes and units alike."""
        units = 1 + max(int(each.unit.max(initial=0)) for each in systems)
        keys = [each.code * units + each.unit for each in systems]
        rows = np.unique(np.concatenate(keys))
        columns = np.zeros((len(systems), 4, len(rows)))
        for own, key, counts in zip(columns, keys, systems, strict=True):
            own[:, np.searchsorted(rows, key)] = counts.columns
        return cls._distinct(rows // units, columns, np.ones(len(rows), np.int64))

    @classmethod
    def _distinct(cls, code: Ints, columns: Floats, frequency: Ints) -> PairedCounts:
        rows, frequency = _distinct_rows([code, *np.concatenate(columns)], frequency)
        return cls(code[rows], columns[..., rows], frequency)

    def __add__(self, other: PairedCounts) -> PairedCounts:
        return self._distinct(
            np.append(self.code, other.code),
            np.dstack([self.columns, other.columns]),
            np.append(self.frequency, other.frequency),
        )

    def part(self, systems: Sequence[int], codes: Ints) -> PairedCounts:
        """The counts of the systems at these places.

        Each code becomes `codes[old]`, and is left out if that is below 0.
        """
        code = codes[self.code]
        rows = np.flatnonzero(code >= 0)
        return self._distinct(code[rows], self.columns[[*systems]][..., rows], self.frequency[rows])

    def influence(
        self, system: int, moments: Floats, units: Ints | int, figure: int = F1
    ) -> Influence:
        """How far each row moves a figure of the system at this place.

        `moments` are the system's over all units, of which these rows may hold only some.
        """
        rows, totals = np.arange(len(self.code)), moments[:, 0]
        counts = UnitCounts(self.code, rows, self.columns[system], totals)
        influence = Influence.of(counts, units, figure, self.frequency)
        of_all = estimates(moments, units, figure)
        return replace(influence, entities_per_unit=of_all.entities / of_all.units)


class FormSwaps:
    """Two systems' sets of forms, rebuilt when their predictions change places in some units."""

    def __init__(self, a: FormTables, b: FormTables, label: str | None) -> None:
        code = {form: index for index, form in enumerate(sorted({*a.forms, *b.forms}))}
        units = 1 + max(int(x.unit.max(initial=0)) for x in (*a.tables, *b.tables))
        keys = []
        for side in (a, b):
            recoded = np.array([code[form] for form in side.forms], np.int64)
            keys.append([recoded[form] * units + unit for form, unit in side.holdings(label)])
        self._settled, moving = [], []
        for left, right in zip(*keys, strict=True):
            # A form that both systems have in one unit is in both sets, whatever is swapped.
            settled = np.unique(np.intersect1d(left, right) // units)
            key = np.setxor1d(left, right)
            key = key[~np.isin(key // units, settled)]
            self._settled.append(len(settled))
            moving.append((key // units, key % units, np.isin(key, right)))
        differing = np.unique(np.concatenate([unit for _, unit, _ in moving]))
        self._differing = len(differing)
        # Naming the systems the other way round must draw the same swaps.
        flip = next((from_b[0] for _, _, from_b in moving if len(from_b)), False)
        self._moving = [
            (np.flatnonzero(run_starts(form)), np.searchsorted(differing, unit), from_b ^ flip)
            for form, unit, from_b in moving
        ]

    def p(self, difference: float, resamples: int, seed: int) -> float:
        """The two-sided p-value for a difference in F1 that is defined."""
        if 2**self._differing > _EXACT_OUTCOMES:
            return _sampled_p(abs(difference), self._drawn(resamples, seed), resamples)
        patterns = np.arange(2**self._differing)
        swapped = patterns >> np.arange(self._differing)[:, None] & 1
        every = self._totals(np.packbits(swapped, axis=1), len(patterns))
        return float(_as_large(every, abs(difference)).mean())

    def _drawn(self, resamples: int, seed: int) -> Iterator[Totals]:
        """Batches of both systems' totals under random swaps."""
        generator = np.random.default_rng(seed)
        for size in _batch_sizes(resamples, max(len(unit) for _, unit, _ in self._moving) // 256):
            shape = (self._differing, math.ceil(size / 8))
            yield self._totals(generator.integers(256, size=shape, dtype=np.uint8), size)

    def _totals(self, swapped: Ints, size: int) -> Totals:
        """Count both systems' forms under some swaps.

        `swapped` has a row for each differing unit, and in it a bit for each sample.
        """
        totals = np.tile(np.array(self._settled, float), (2, size, 1))
        for table, (starts, unit, from_b) in enumerate(self._moving):
            if len(unit):
                with_b = swapped[unit] ^ np.where(from_b, 255, 0).astype(np.uint8)[:, None]
                for side, held in enumerate((~with_b, with_b)):
                    present = np.unpackbits(np.bitwise_or.reduceat(held, starts), 1, size)
                    totals[side, :, table] += present.sum(axis=0, dtype=np.int32)
        return totals[0][:, TABLE_OF_COUNT], totals[1][:, TABLE_OF_COUNT]


def p_of_counts(paired: PairedCounts, size: int, resamples: int, seed: int) -> list[float]:
    """The two-sided p-value for each of `size` codes."""
    middle, apart, swaps_by_code = _possible_swaps(paired, size)
    observed = np.abs(_lead(_totals(middle, apart))).tolist()
    # Among thousands of rare labels, most have the very counts of another.
    every_swap = cache(_every_swap)

    @cache
    def tested(swaps: _Swaps, centre: tuple[float, ...], gap: float) -> float:
        units = [int(row[-1]) for row in swaps]
        if sum(units) <= _EXACT_UNITS and math.prod(n + 1 for n in units) <= _EXACT_OUTCOMES:
            ends, chances = every_swap(swaps)
            return min(1.0, float(chances @ _as_large(_totals(np.array(centre), ends), gap)))
        drawn = _drawn_swaps(np.array(swaps)[:, :-1], np.array(units), resamples, seed)
        return _sampled_p(gap, (_totals(np.array(centre), each) for each in drawn), resamples)

    return [
        math.nan if math.isnan(gap) else tested(swaps, tuple(centre), gap)
        for swaps, centre, gap in zip(swaps_by_code, middle.tolist(), observed, strict=True)
    ]


def p_of_mean(
    paired: PairedCounts, codes: Sequence[int], resamples: int, seed: int, overlap: float = 1
) -> float:
    """The two-sided p-value for the mean of these codes' differences in F1.

    Each code's units are swapped on their own. `overlap` is the number of codes that an average
    unit has: its swaps would then go together, and vary up to that many times as much.
    """
    middle, apart, swaps = _possible_swaps(paired, max(*codes, paired.code.max(initial=0)) + 1)
    observed = _lead(_totals(middle[[*codes]], apart[[*codes]])).sum()
    drawn = np.zeros(resamples)
    for at, code in enumerate(code for code in codes if swaps[code]):
        table = np.array(swaps[code])
        batches = _drawn_swaps(table[:, :-1], table[:, -1].astype(np.int64), resamples, (seed, at))
        drawn += np.concatenate([_lead(_totals(middle[code], each)) for each in batches])
    as_large = ~(np.abs(drawn) * math.sqrt(overlap) < abs(observed) - _TIE)
    return (1 + int(as_large.sum())) / (resamples + 1)


def _possible_swaps(paired: PairedCounts, size: int) -> tuple[Floats, Floats, list[_Swaps]]:
    """For each code: the mean of the systems' totals, how far apart those are, and the swaps."""
    a, b = paired.columns
    # Rounded as the swaps are, so that swapping nothing is a tie with what was observed.
    changes = np.rint((b - a) * _SCALE) / _SCALE + 0.0
    middle, apart = (
        np.transpose([np.bincount(paired.code, each * paired.frequency, size) for each in columns])
        for columns in ((a + b) / 2, changes)
    )
    # A swap is as likely as not, so only a change's size matters, and not which system has more.
    sign = np.zeros(len(paired.code))
    for change in reversed(changes):
        sign = np.where(change == 0, sign, np.sign(change))
    code, sizes = paired.code[sign != 0], (changes * sign + 0.0)[:, sign != 0]
    rows, frequency = _distinct_rows([code, *sizes], paired.frequency[sign != 0])
    listed = list(map(tuple, np.column_stack([*sizes[:, rows], frequency]).tolist()))
    bounds = np.searchsorted(code[rows], np.arange(size + 1)).tolist()
    return middle, apart, [tuple(listed[start:end]) for start, end in pairwise(bounds)]


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value adjusted for there being several. An undefined one is no test."""
    order = sorted((p, index) for index, p in enumerate(p_values) if not math.isnan(p))
    adjusted, highest = [math.nan] * len(p_values), 0.0
    for rank, (p, index) in enumerate(order):
        adjusted[index] = highest = max(highest, min(1.0, p * (len(order) - rank)))
    return adjusted


def is_significant(p: float, confidence: float) -> bool:
    return p <= round(1 - confidence, 12)


def _totals(middle: Floats, apart: Floats) -> Totals:
    """Both systems' totals, from their mean and the second's less the first's."""
    return middle - apart / 2, middle + apart / 2


def _every_swap(swaps: _Swaps) -> tuple[Floats, Floats]:
    """How far apart the systems' totals can end up, and the chance of each way."""
    apart, chances = np.zeros((1, 4)), np.ones(1)
    for *row, frequency in swaps:
        units = int(frequency)
        steps = np.outer(np.arange(-units, units + 1, 2), row)
        apart = (apart[:, None] + steps).reshape(-1, len(row))
        binomial = [math.comb(units, swapped) / 2**units for swapped in range(units + 1)]
        chances = np.outer(chances, binomial).ravel()
    return apart, chances


def _drawn_swaps(
    values: Floats, frequency: Ints, resamples: int, seed: int | Sequence[int]
) -> Iterator[Floats]:
    """Batches of how far apart the systems' totals are under random swaps."""
    generator = np.random.default_rng(seed)
    spread = _normal_spread(values, frequency) if len(values) > _MANY_ROWS else None
    if spread is not None:
        yield _thin_product(generator.standard_normal((resamples, len(spread))), spread)
        return
    for size in _batch_sizes(resamples, len(values)):
        swapped = generator.binomial(frequency[:, None], 0.5, (len(values), size))
        yield _thin_product(frequency - 2 * swapped.T, values)


def _lead(totals: Totals) -> Floats:
    """The second system's F1 less the first's."""
    of_a, of_b = totals
    return f_score(of_b) - f_score(of_a)


def _as_large(totals: Totals, observed: Floats | float) -> Bools:
    """Which swaps leave the systems at least as far apart as observed.

    Ties count, and so does a swap that leaves an F1 undefined.
    """
    return ~(np.abs(_lead(totals)) < observed - _TIE)


def _sampled_p(observed: Floats | float, batches: Iterable[Totals], resamples: int) -> float:
    """The share of the drawn swaps that leave the systems as far apart as observed."""
    # What was observed is one of the possible swaps, so p is never 0.
    as_large = 1 + sum(int(_as_large(totals, observed).sum()) for totals in batches)
    return as_large / (resamples + 1)


def _distinct_rows(columns: Sequence[Floats], frequency: Ints) -> tuple[Ints, Ints]:
    """The index of one of each distinct row, in the rows' order, and its summed frequency."""
    key = reduce(pack, map(_ordinal, columns))
    _, first, which = np.unique(key, return_index=True, return_inverse=True)
    return first, np.bincount(which, frequency).astype(np.int64)


def _ordinal(column: Floats) -> Ints:
    """Integers that sort as the values do. Whole and half counts need no sorting for that."""
    doubled = (2 * column).astype(np.int64)
    return doubled if (doubled == 2 * column).all() else np.unique(column, return_inverse=True)[1]


def _thin_product(left: Floats, right: Floats) -> Floats:
    """A thin matrix product, for which starting BLAS threads costs more than it saves."""
    return np.einsum("ij,kj->ik", left.astype(float), np.ascontiguousarray(right.T))


def _normal_spread(values: Floats, frequency: Ints) -> Floats | None:
    """A square root of the covariance of the totals under random swaps, if they are near normal.

    That is so when Lyapunov's ratio is small: an interval's ends then move by less than a
    twentieth of a standard error, which is about the noise of 10,000 resamples.
    """
    if frequency.sum() < 10_000:
        return None
    variances, axes = np.linalg.eigh((values.T * frequency) @ values)
    varying = variances > 1e-12 * variances.max()
    deviations, axes = np.sqrt(variances[varying]), axes[:, varying]
    third_moments = frequency @ np.abs(values @ axes / deviations) ** 3
    if third_moments.max(initial=0) > _NORMAL_ENOUGH:
        return None
    # The symmetric root does not depend on which signs the solver gave the axes.
    return (axes * deviations) @ axes.T


def _batch_sizes(resamples: int, width: int) -> Iterator[int]:
    """Split resamples so that a batch of rows of this width stays small in memory."""
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    return (min(step, resamples - done) for done in range(0, resamples, step))
