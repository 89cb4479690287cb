"""Stratified samples of a finite population: how to share one, and what it says of the whole."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.stats.estimates import Estimate

_DRAWS = 20_000


def allocate(sizes: Sequence[int], spreads: Sequence[float], total: int) -> list[int]:
    """How many to draw from each stratum, for the least variance of a total (Neyman's rule).

    `spreads` are the expected standard deviations. Each stratum gets one before any gets two.
    """
    taken = [0] * len(sizes)
    queue = [(-math.inf, -size, at) for at, size in enumerate(sizes) if size]
    heapq.heapify(queue)
    for _ in range(min(total, sum(sizes))):
        at = heapq.heappop(queue)[-1]
        taken[at] += 1
        if taken[at] < sizes[at]:
            gain = (sizes[at] * spreads[at]) ** 2 / (taken[at] * (taken[at] + 1))
            heapq.heappush(queue, (-gain, -sizes[at], at))
    return taken


def estimated_totals(seen: Ints, sizes: Ints, otherwise: Ints) -> Floats:
    """The population's count of each class, from a table of strata by classes.

    A stratum of which nothing was seen counts wholly as its class in `otherwise`.
    """
    seen = np.where(seen.any(axis=1, keepdims=True), seen, np.eye(seen.shape[1])[otherwise])
    return sizes @ (seen / seen.sum(axis=1, keepdims=True))


def possible_totals(seen: Ints, sizes: Ints, leaning: Ints, seed: int) -> Ints:
    """Draws of the population's count of each class, from which to take one end of an interval.

    What was not seen is drawn as if each stratum had shown one more of its class in `leaning`,
    the worst for a lower end and the best for an upper one. For one stratum this gives the exact
    hypergeometric bound. For several it melds their bounds, and errs on the wide side.
    """
    random = np.random.default_rng(seed)
    totals = np.tile(seen.sum(axis=0), (_DRAWS, 1))
    for counts, size, extra in zip(seen, sizes.tolist(), leaning.tolist(), strict=True):
        if unseen := size - int(counts.sum()):
            weights = random.gamma(counts + np.eye(len(counts))[extra], size=totals.shape)
            totals += random.multinomial(unseen, weights / weights.sum(axis=1, keepdims=True))
    return totals


def between_units(
    hits: Floats, size: Floats, stratum: Ints, is_seen: Bools, unit: Ints
) -> Estimate:
    """How the share `hits / size` of a population would vary with its units, from a sample of it.

    Each array has an entry for each item. Those that were not seen hold their stratum's mean in
    `hits` and `size`. The variance is what it would be if all had been seen.
    """
    entities, units = size.sum(), len(np.unique(unit[size > 0]))
    value = hits.sum() / entities
    pull = (hits - value * size) / entities
    # A seen item stands for `weight` items in how far it lies from its stratum's mean.
    sizes = np.bincount(stratum)
    weight = (sizes / np.maximum(np.bincount(stratum, is_seen), 1))[stratum]
    expected = (np.bincount(stratum, pull) / np.maximum(sizes, 1))[stratum]
    residual = pull - expected
    alone = np.sum(np.bincount(unit, expected) ** 2) + np.sum(weight * residual**2)
    together = np.sum(np.bincount(unit, expected + weight * residual) ** 2)
    together -= np.sum((weight**2 - weight) * residual**2)
    # A small sample may by chance show items of one unit to cancel out.
    variance = together if is_seen.all() else max(together, alone)
    effective = entities**2 / np.sum(np.bincount(unit, size) ** 2)
    return Estimate(value if units > 1 else np.nan, variance, entities, effective)
