"""Certainty over training runs as well as documents.

Runs share their documents, so a mean over runs has two sources of variance. The documents' part is
known from the interval that the same runs would have as fixed models. The runs' part comes from
the spread of a few F1s, so it is averaged over all that this spread could really be. Where runs
dominate that is Welch's t-test, and where they agree it is the documents' interval.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from spanwise.align.scores import Interval
from spanwise.core.adding import Additive, former, pairwise_sums
from spanwise.core.arrays import Floats
from spanwise.stats.estimates import normal_quantile
from spanwise.stats.influence import Influence, Variation

MOST_RUNS = 1000
_STEPS = 160


class RunSpread(NamedTuple):
    """How one system's runs differ. The variances are of one run, and 0 if there is only one."""

    runs: int
    variance: float
    noise: float
    """The part of `variance` that comes from runs erring on different documents."""


def mean_of_runs(runs: Sequence[Influence]) -> Influence:
    """How far each unit moves the mean of these runs' figures."""
    return runs[0] if len(runs) == 1 else Influence.mean(runs, len(runs[0].value))


@dataclass(frozen=True, eq=False)
class RunVariation(Additive, values=former, distances=pairwise_sums):
    """For each code, the mean of a system's runs and how they differ. Those of batches add up."""

    values: Floats
    """Runs by codes."""
    mean: Variation
    distances: tuple[Variation, ...]
    """Of each run from the mean, if there are several."""

    @classmethod
    def of(cls, runs: Sequence[Influence]) -> RunVariation:
        mean = mean_of_runs(runs)
        distances = tuple((run - mean).variation for run in runs) if len(runs) > 1 else ()
        return cls(np.array([run.value for run in runs]), mean.variation, distances)

    @cached_property
    def _noise(self) -> Floats:
        """Runs by codes: the variance over units of each run's distance from the mean."""
        return np.array([distance.estimate.variance for distance in self.distances])

    def spread(self, codes: Sequence[int]) -> RunSpread:
        """How the runs differ in the mean of these codes' values. One that has none is left out."""
        values = self.values[:, codes]
        is_counted = ~np.isnan(values).all(axis=1)
        means = np.sort(np.nan_to_num(values[is_counted]).mean(axis=1))
        if len(means) < 2:
            return RunSpread(1, 0, 0)
        noise = self._noise[:, codes][is_counted].sum() / (len(means) - 1) / len(codes) ** 2
        return RunSpread(len(means), float(means.var(ddof=1)), float(noise))

    def intervals(self, confidence: float) -> list[Interval]:
        """The interval of each code's mean, over both documents and runs."""
        intervals = self.mean.intervals(confidence)
        if len(self.values) == 1:
            return intervals
        return [
            OverRuns.of(value, intervals[code], confidence, self.spread([code])).interval()
            for code, value in enumerate(self.mean.value.tolist())
        ]


@dataclass(frozen=True)
class OverRuns:
    """One system's mean F1, or the difference between two systems' means."""

    value: float
    documents: Interval
    """The interval at `confidence` if these very runs were all that mattered."""
    confidence: float
    spreads: tuple[RunSpread, ...]

    @classmethod
    def of(
        cls, value: float, documents: Interval, confidence: float, *spreads: RunSpread
    ) -> OverRuns:
        """A figure with each system's spread. One with a single run varies as the other does."""
        known = max(spreads, key=lambda each: each.runs)
        filled = (each if each.runs > 1 else known._replace(runs=1) for each in spreads)
        return cls(value, documents, confidence, tuple(filled))

    def interval(self) -> Interval:
        """The interval that allows for both the documents and the runs."""
        if math.isnan(self.documents[0]):
            return self.documents
        least = 0 if len(self.spreads) == 1 else -1
        below, above = (self._reach(end) for end in self.documents)
        return max(round(self.value - below, 10), least), min(round(self.value + above, 10), 1)

    def p(self) -> float:
        """The two-sided p-value of a difference."""
        if math.isnan(self.documents[0]):
            return 1.0
        return _tail(abs(self.value), *self._deviations(self._end_towards_zero))

    def limit(self) -> Literal["runs", "documents"]:
        """Which adds more variance to a difference."""
        of_runs = sum((each.variance - each.noise) / each.runs for each in self.spreads)
        return "runs" if of_runs > self._variance(self._end_towards_zero) else "documents"

    def more_runs_needed(self, level: float) -> int | None:
        """How many more of each system would bring p to `level`, if the difference and the spreads
        stayed as they are. None if no number would."""
        more = bisect_left(range(MOST_RUNS), True, key=lambda n: self._with_more(n).p() <= level)
        return more if more < MOST_RUNS else None

    def _with_more(self, more: int) -> OverRuns:
        """The same difference, if each system had so many more runs."""
        spreads = tuple(each._replace(runs=each.runs + more) for each in self.spreads)
        # The noise of single runs averages out, and that narrows the documents' interval too. Only
        # as much of it is counted on as the runs have shown.
        saved = sum(
            min(each.noise, each.variance) * (1 / each.runs - 1 / (each.runs + more))
            for each in self.spreads
        )
        z = normal_quantile(self.confidence)
        low, high = (z * math.sqrt(max(self._variance(end) - saved, 0)) for end in self.documents)
        return replace(self, documents=(self.value - low, self.value + high), spreads=spreads)

    @property
    def _end_towards_zero(self) -> float:
        return self.documents[1 if self.value < 0 else 0]

    def _variance(self, end: float) -> float:
        """The documents' variance, as this end of their interval implies it."""
        return ((end - self.value) / normal_quantile(self.confidence)) ** 2

    def _deviations(self, end: float) -> tuple[Floats, Floats]:
        """The standard errors that the value may really have, and the chance of each."""
        observed = sum(each.variance / each.runs for each in self.spreads)
        # The documents' variance holds this part of the runs' spread already.
        noise = sum(each.noise / each.runs for each in self.spreads)
        ratios, chances = self._variance_ratios
        of_runs = np.maximum(observed / ratios - noise, 0)
        return np.sqrt(self._variance(end) + of_runs + 1e-18), chances

    @cached_property
    def _variance_ratios(self) -> tuple[Floats, Floats]:
        """The runs' observed variance over the true one: chi-squared, on a grid of logarithms."""
        freedom = self._degrees_of_freedom()
        width = 7 / math.sqrt(freedom)
        logs = np.linspace(-width - 24 / freedom, math.log1p(width + 24 / freedom), _STEPS)
        density = np.exp(freedom / 2 * (logs - np.expm1(logs)))
        return np.exp(logs), density / density.sum()

    def _degrees_of_freedom(self) -> float:
        """Welch's, but no more than equal spreads would give: a few runs often agree by chance."""
        runs = np.array([each.runs for each in self.spreads])
        if runs.min() == 1:
            return float(max(runs.max() - 1, 1))
        observed = np.array([each.variance for each in self.spreads]) + 1e-30
        shares = observed / observed.sum() / runs, 1 / runs
        return float(min(each.sum() ** 2 / (each**2 / (runs - 1)).sum() for each in shares))

    def _reach(self, end: float) -> float:
        """How far from the value the interval goes, on the side of this end."""
        deviations, chances = self._deviations(end)
        distance = abs(end - self.value)
        # Newton's method. The tail is convex, so the steps come up from below and never overshoot.
        for _ in range(100):
            excess = _tail(distance, deviations, chances) - (1 - self.confidence)
            if excess < 1e-9 or distance > 2:
                break
            heights = np.exp(-((distance / deviations) ** 2) / 2) / deviations
            distance += excess / (math.sqrt(2 / math.pi) * float((heights * chances).sum()))
        return distance


def _tail(distance: float, deviations: Floats, chances: Floats) -> float:
    """The chance of lying this far out on either side, in a mixture of normal distributions."""
    from scipy.special import ndtr

    return min(1.0, float((2 * ndtr(-distance / deviations) * chances).sum()))
