"""Tested differences between systems, corrected for their number."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from spanwise.align.scores import Interval
from spanwise.core.json_values import Fields
from spanwise.stats.significance import holm, is_significant

Key = TypeVar("Key")


@dataclass(frozen=True)
class Difference(Fields):
    """F1 of b minus F1 of a. All figures are nan where either F1 is undefined."""

    difference: float
    interval: Interval
    p: float
    p_adjusted: float


@dataclass(frozen=True)
class MeanDifference(Difference):
    """The mean of b's slices less the mean of a's, over the slices in which both have an F1."""

    significant: bool
    better: str | None
    """The system whose mean is significantly better, if either's is."""


UNDEFINED = Difference(math.nan, (math.nan, math.nan), math.nan, math.nan)


def corrected(differences: Mapping[Key, Difference]) -> dict[Key, Difference]:
    """The differences with Holm's correction across all of them."""
    adjusted = holm([each.p for each in differences.values()])
    pairs = zip(differences.items(), adjusted, strict=True)
    return {key: Difference(x.difference, x.interval, x.p, p) for (key, x), p in pairs}


def decided(
    tests: Mapping[tuple[str, str], Difference], confidence: float
) -> dict[tuple[str, str], MeanDifference]:
    """Correct the tests of some pairs of systems, and say which of each pair is better."""
    verdicts = {}
    for (a, b), test in corrected(tests).items():
        significant = is_significant(test.p_adjusted, confidence)
        better = (b if test.difference > 0 else a) if significant else None
        verdicts[a, b] = MeanDifference(**vars(test), significant=significant, better=better)
    return verdicts
