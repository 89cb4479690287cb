"""Intervals in closed form, for a share such as F1 and for a difference between two.

A share gets a binomial interval on its effective number of entities, which is smaller than the
real one when errors cluster in documents (Korn and Graubard, 1998). The constants were chosen by
simulation, and `benchmarks/simulate.py` measures the result.
"""

from __future__ import annotations

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Floats

# Added to the hits for the lower end: 0 gives Clopper and Pearson's interval, and 1/2 Jeffreys'.
_PRIOR_HITS = 0.3
# Bonett and Price (2012) add one entity that only the first system gets right, and one the reverse.
_PRIOR_DISAGREEMENTS = 2
# Sums differ in their last digits with the order of the batches.
_DIGITS = 10


class Estimate(NamedTuple):
    """A figure and what it rests on. Each field is a number, or an array for many figures."""

    value: Any
    variance: Any
    """The sum of the units' squared influences on the value."""
    entities: Any
    units: Any
    """Kish's effective number: a few long documents count for less than many equal ones."""

    def scaled(self, factor: Any) -> Estimate:
        """What `factor` times as much data of the same kind would give."""
        value, variance, entities, units = self
        return Estimate(value, variance / factor, entities * factor, units * factor)

    @property
    def entities_per_unit(self) -> Any:
        return np.maximum(self.entities / self.units, 1)


def share_interval(estimate: Estimate, confidence: float) -> tuple[Floats, Floats]:
    """The interval of a figure from 0 to 1. It is nan where the figure is."""
    share = np.clip(estimate.value, 0, 1)
    with np.errstate(all="ignore"):
        low, below_one = (_lower_end(each, estimate, confidence) for each in (share, 1 - share))
    return _rounded(low, 1 - below_one, share)


def difference_interval(
    estimate: Estimate, disagreeing: float, confidence: float
) -> tuple[Floats, Floats]:
    """The interval of a difference between two shares of the same units.

    `disagreeing` is the effective number of units that the variance comes from.
    """
    value, depth = estimate.value, estimate.entities_per_unit
    size = estimate.entities / np.sqrt(depth)

    def end(side: int) -> Floats:
        # A larger difference may hide in one unseen unit. Towards zero, the added disagreements
        # are only as large as those that were seen, so that the interval agrees with the test.
        like_those_seen = np.minimum((estimate.variance * size**2 + 1) / (disagreeing + 1), 1)
        added = _PRIOR_DISAGREEMENTS * np.where(side * value < 0, like_those_seen, 1)
        # Units of one entity have a variance that follows from their counts, and is not in doubt.
        doubt = 1 + (np.minimum(_doubt(estimate.units, confidence), 4) - 1) * (1 - 1 / depth)
        spread = np.sqrt(doubt * estimate.variance * size**2 + added * (1 + value**2))
        reach = value * size + side * normal_quantile(confidence) * spread
        return np.clip(reach / (size + added), -1, 1)

    with np.errstate(all="ignore"):
        return _rounded(end(-1), end(1), value)


def data_needed(estimate: Estimate, margin: float, confidence: float) -> Floats:
    """How many times as much data gives a share's interval a half-width of `margin`."""
    low, high = (np.full(np.shape(estimate.value), power) for power in (-40.0, 40.0))
    for _ in range(40):
        middle = (low + high) / 2
        ends = share_interval(estimate.scaled(2**middle), confidence)
        is_enough = ends[1] - ends[0] <= 2 * margin
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return np.where(np.isnan(estimate.value), np.nan, 2**high)


def normal_quantile(confidence: float) -> float:
    """The two-sided quantile of the normal distribution: 1.96 for 0.95."""
    return -NormalDist().inv_cdf((1 - confidence) / 2)


def _doubt(units: Floats, confidence: float) -> Floats:
    """How much to raise a variance that was estimated from so few units."""
    z = normal_quantile(confidence)
    # Wallace's (1959) approximation to the square of Student's t.
    t_squared = units * np.expm1((z * (8 * units + 3) / (8 * units + 1)) ** 2 / units)
    return t_squared / z**2 * units / np.maximum(units - 1, 1e-9)


def _lower_end(share: Floats, estimate: Estimate, confidence: float) -> Floats:
    """The lower end of a share's interval: a binomial one, on the effective number of entities."""
    entities, depth = estimate.entities, estimate.entities_per_unit
    observed, binomial = estimate.variance * entities**2, entities * share * (1 - share)
    # Few errors cannot show how errors cluster, so near 1 a wholly wrong unit is allowed for.
    unseen = share**3
    doubted = observed * _doubt(estimate.units, confidence)
    design_effect = (doubted + unseen * depth) / (binomial + unseen)
    # Doubt never makes it worse than if every unit were wholly right or wholly wrong.
    worst = np.maximum(depth, observed / (binomial + 1e-9))
    size = entities / np.minimum(design_effect, worst)
    hits, misses = share * size + _PRIOR_HITS, (1 - share) * size + 1 - _PRIOR_HITS
    return np.where(share == 0, 0, beta_lower_quantile(hits, misses, confidence))


def beta_lower_quantile(a: Floats, b: Floats, confidence: float) -> Floats:
    """The lower end of a Beta distribution's central interval, by Paulson's (1942) cube root."""
    z, u, v = normal_quantile(confidence), 1 / (9 * a), 1 / (9 * b)
    spread = np.sqrt(np.maximum(u * (1 - v) ** 2 + v * (1 - u) ** 2 - z**2 * u * v, 0))
    root = np.maximum((1 - u) ** 2 - z**2 * u, 0) / ((1 - u) * (1 - v) + z * spread)
    return a * root**3 / (a * root**3 + b)


def _rounded(low: Floats, high: Floats, value: Floats) -> tuple[Floats, Floats]:
    """An interval always holds its own figure. Adding zero turns -0.0 into 0.0."""
    return (
        np.minimum(np.round(low, _DIGITS), value) + 0.0,
        np.maximum(np.round(high, _DIGITS), value) + 0.0,
    )
