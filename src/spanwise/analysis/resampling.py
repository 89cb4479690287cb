"""The bootstrap, on counts. Nothing is ever aligned a second time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.core.arrays import Floats, Ints, pack

# Counts are held in fixed point, so that equal rows are equal however they were summed.
_SCALE = 2**20
_CELLS_AT_ONCE = 2**21
_NORMAL_ENOUGH = 0.1


@dataclass(frozen=True, eq=False)
class CountRows:
    """The distinct rows of counts among the resampled units, and how many units have each.

    Rows of zeros are left out. The rows are sorted, so any split of a corpus merges to one table.
    """

    rows: Ints
    frequency: Ints

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> CountRows:
        """From columns that have one entry for each unit."""
        used = np.flatnonzero(np.logical_or.reduce([column != 0 for column in columns]))
        scaled = [np.rint(column.take(used) * _SCALE).astype(np.int64) for column in columns]
        return cls._distinct(scaled, None)

    @classmethod
    def _distinct(cls, columns: Sequence[Ints], frequency: Ints | None) -> CountRows:
        # Whole and half counts pack into few bits once their common power of two is gone.
        bits = [int(np.bitwise_or.reduce(column)) or 1 for column in columns]
        key = pack(*(c >> ((b & -b).bit_length() - 1) for c, b in zip(columns, bits, strict=True)))
        if key.max(initial=0) > 8 * len(key):
            key = np.unique(key, return_inverse=True)[1]
        counts = np.bincount(key, frequency).astype(np.int64)
        example = np.zeros(len(counts), np.int64)
        example[key] = np.arange(len(key))
        example = example[counts > 0]
        return cls(np.column_stack([column[example] for column in columns]), counts[counts > 0])

    def __add__(self, other: CountRows) -> CountRows:
        rows = np.concatenate([self.rows, other.rows])
        return self._distinct(list(rows.T), np.concatenate([self.frequency, other.frequency]))

    @property
    def values(self) -> Floats:
        return self.rows / _SCALE

    def resample(self, units: int, resamples: int, seed: int) -> Floats:
        """The column totals of each resample of `units` units, the rest of which count nothing."""
        generator = np.random.default_rng(seed)
        values = np.vstack([self.values, np.zeros(self.rows.shape[1])])
        shares = np.append(self.frequency, units - self.frequency.sum()) / units
        if (spread := _normal_spread(values, shares, units)) is not None:
            noise = generator.standard_normal((resamples, len(spread)))
            totals: Floats = units * (shares @ values) + math.sqrt(units) * _product(noise, spread)
            return totals
        sizes = batch_sizes(resamples, len(values))
        return np.vstack([_product(generator.multinomial(units, shares, n), values) for n in sizes])


def _product(left: Floats, right: Floats) -> Floats:
    """A thin matrix product, for which starting BLAS threads costs more than it saves."""
    product: Floats = np.einsum("ij,kj->ik", left.astype(float), np.ascontiguousarray(right.T))
    return product


def _normal_spread(values: Floats, shares: Floats, units: int) -> Floats | None:
    """A square root of the rows' covariance, if their resampled totals are as good as normal.

    That is so when Lyapunov's ratio is small: an interval's ends then move by less than a
    twentieth of a standard error, which is about the noise of 10,000 resamples.
    """
    if units < 10_000:
        return None
    centred = values - shares @ values
    variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
    varying = variances > 1e-12 * variances.max()
    deviations, axes = np.sqrt(variances[varying]), axes[:, varying]
    third_moments = shares @ np.abs(centred @ axes / deviations) ** 3
    if third_moments.max(initial=0) > _NORMAL_ENOUGH * math.sqrt(units):
        return None
    # The symmetric root does not depend on which signs the solver gave the axes.
    root: Floats = (axes * deviations) @ axes.T
    return root


def batch_sizes(resamples: int, width: int) -> Iterator[int]:
    """Split resamples so that a batch of rows of this width stays small in memory."""
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    return (min(step, resamples - done) for done in range(0, resamples, step))


def percentile_interval(figures: Floats, confidence: float) -> tuple[float, float]:
    """The central interval of the resamples in which the figure is defined."""
    ordered = np.sort(figures[~np.isnan(figures)])
    if not len(ordered):
        return math.nan, math.nan
    places = np.array([1 - confidence, 1 + confidence]) / 2 * (len(ordered) - 1)
    low, high = np.interp(places, np.arange(len(ordered)), ordered).round(12).tolist()
    return low, high
