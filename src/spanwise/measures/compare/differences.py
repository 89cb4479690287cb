"""The systems' intervals and the tests between them, alike for all labels, each label or slices."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from spanwise.align.scores import Interval, ModeScore, Score
from spanwise.core.adding import add
from spanwise.core.arrays import Ints
from spanwise.core.json_values import Fields
from spanwise.core.options import Options
from spanwise.measures.compare.counting import Names, RunCounts, Runs, SliceCounts
from spanwise.run.display import Display
from spanwise.run.plan import Plan
from spanwise.sections.slices.means import SliceMean, mean_interval
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import shown_names, with_weakness
from spanwise.stats.influence import F1, PRECISION, RECALL
from spanwise.stats.intervals import AnyScore, with_ends
from spanwise.stats.runs import OverRuns, RunVariation
from spanwise.stats.significance import (
    FormSwaps,
    holm,
    is_significant,
    p_of_counts,
    p_of_forms,
    p_of_mean,
)

Key = TypeVar("Key")

_RATIOS = ("precision", "recall", "f1", "fbeta")
_COUNTS = ("gold", "predicted", "tp", "fp", "fn")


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


_UNDEFINED = Difference(math.nan, (math.nan, math.nan), math.nan, math.nan)


def corrected(differences: Mapping[Key, Difference]) -> dict[Key, Difference]:
    """The differences with Holm's correction across all of them."""
    adjusted = holm([each.p for each in differences.values()])
    pairs = zip(differences.items(), adjusted, strict=True)
    return {key: Difference(x.difference, x.interval, x.p, p) for (key, x), p in pairs}


def mean_score(scores: Sequence[AnyScore], runs: int) -> AnyScore:
    """The mean of a score over so many runs. That of a ratio is over those in which it is defined.

    A run that never predicts a label which gold lacks has no score for it, and counts of 0.
    """
    if runs == 1:
        return scores[0]
    means: dict[str, Any] = {"semeval": None}
    for name in (*_RATIOS, *_COUNTS):
        if getattr(scores[0], name) is not None:
            values = [x for score in scores if not math.isnan(x := getattr(score, name))]
            size = runs if name in _COUNTS else len(values)
            means[name] = math.fsum(values) / size if size else math.nan
    if modes := [each for each in scores if isinstance(each, ModeScore)]:
        means["macro"] = mean_score([each.macro for each in modes], runs)
        means["weighted"] = mean_score([each.weighted for each in modes], runs)
        means |= {"by_label": mean_scores([each.by_label for each in modes]), "detail": None}
    return replace(scores[0], **means)


def mean_scores(by_run: Sequence[Mapping[str, AnyScore]]) -> dict[str, AnyScore]:
    """The mean over runs of each label's or slice's score."""
    return {
        name: mean_score([run[name] for run in by_run if name in run], len(by_run))
        for name in sorted({name for run in by_run for name in run})
    }


class Breakdown:
    """Each system's `scores` with intervals, for some labels or slices, and the tests between them.

    A label or slice is coded by its place in `names`, and `units` says how many units each lies in.
    A pair's figures depend neither on other systems nor, but for the sign, on which is first.
    """

    def __init__(
        self,
        counts: RunCounts,
        names: Names,
        units: Ints | int,
        runs: Runs,
        scores: Mapping[str, Mapping[Any, Score]],
        options: Options,
    ) -> None:
        self.names, self._runs, self._options = names, runs, options
        self._paired, self._forms = counts.side_by_side(names), counts.forms
        self._place = {run: at for at, run in enumerate(counts.moments)}
        self.variations: dict[str, RunVariation] = {}
        """How each system's F1 varies."""
        self.scores: dict[str, dict[Any, Any]] = {}
        for system, own in runs.items():
            moments = {self._place[run]: counts.moments[run].of_names(names) for run in own}
            by_figure = {}
            for figure in (PRECISION, RECALL, F1):
                each_run = [self._paired.influence(*x, units, figure) for x in moments.items()]
                by_figure[figure] = RunVariation(each_run)
            intervals = (each.intervals(options.confidence) for each in by_figure.values())
            self.variations[system] = by_figure[F1]
            self.scores[system] = {
                name: with_ends(scores[system][name], *ends)
                for name, *ends in zip(names, *intervals, strict=True)
                if name in scores[system]
            }

    def f1(self, system: str) -> list[float]:
        """The system's F1 by code, which is nan where it has none."""
        scores = self.scores[system]
        return [scores[name].f1 if name in scores else math.nan for name in self.names]

    def has_runs(self, a: str, b: str) -> bool:
        """Whether either system has several runs."""
        return len(self._runs[a]) + len(self._runs[b]) > 2

    def over_documents(self, a: str, b: str) -> list[tuple[float, Interval]]:
        """By code, F1 of b less F1 of a, and its interval if these very runs were all there are."""
        influence = self.variations[b].mean - self.variations[a].mean
        changes = np.subtract(self.f1(b), self.f1(a)).tolist()
        intervals = influence.difference_intervals(self._options.confidence)
        return [*zip(changes, intervals, strict=True)]

    def over_runs(
        self, a: str, b: str, codes: Sequence[int], change: float, interval: Interval
    ) -> OverRuns:
        """A difference in the mean of these codes, where the runs vary as well as the documents."""
        spreads = (self.variations[system].spread(codes) for system in (a, b))
        return OverRuns.of(change, interval, self._options.confidence, *spreads)

    def differences(self, a: str, b: str) -> dict[Any, Difference]:
        """Test F1 of b less F1 of a, for each of the names."""
        draws = self._options.resamples, self._options.seed
        has_runs, (run_a, *_), (run_b, *_) = self.has_runs(a, b), self._runs[a], self._runs[b]
        if not (has_runs or self._forms):
            paired = self._paired.of_two(self._place[run_a], self._place[run_b])
            p_values = p_of_counts(paired, len(self.names), *draws)
        found = dict.fromkeys(self.names, _UNDEFINED)
        for code, (change, interval) in enumerate(self.over_documents(a, b)):
            if math.isnan(change):
                continue
            if has_runs:
                over_runs = self.over_runs(a, b, [code], change, interval)
                interval, p = over_runs.interval(), over_runs.p()
            elif self._forms:
                swaps = FormSwaps(self._forms[run_a], self._forms[run_b], self.names[code])
                p = p_of_forms(swaps, change, *draws)
            else:
                p = p_values[code]
            found[self.names[code]] = Difference(change, interval, p, p)
        return found

    def mean_difference(self, a: str, b: str, overlap: float) -> Difference:
        """Test the mean of the differences that are defined. See `p_of_mean` for `overlap`."""
        found = self.over_documents(a, b)
        codes = [code for code, (change, _) in enumerate(found) if not math.isnan(change)]
        if not codes:
            return _UNDEFINED
        changes, intervals = (np.array([found[code][at] for code in codes]) for at in (0, 1))
        change = math.fsum(changes) / len(codes)
        interval = mean_interval(changes, intervals, overlap, least=-1)
        if self.has_runs(a, b):
            over_runs = self.over_runs(a, b, codes, change, interval)
            interval, p = over_runs.interval(), over_runs.p()
        elif len(codes) == 1:
            p = self.differences(a, b)[self.names[codes[0]]].p
        else:
            paired = self._paired.of_two(*(self._place[self._runs[x][0]] for x in (a, b)))
            codes.sort(key=lambda code: str(self.names[code]))
            p = p_of_mean(paired, codes, self._options.resamples, self._options.seed, overlap)
        return Difference(change, interval, p, p)


class SliceTable:
    """Every system's `scores` in one slicer's `slices`, their `means`, and the tests of both.

    `totals` has each system's score on all documents. A system that lacks a slice has no score for
    it, and no mean.
    """

    def __init__(
        self,
        slicer: Slicer,
        counted: SliceCounts,
        runs: Runs,
        totals: Mapping[str, Score],
        plan: Plan,
        display: Display,
    ) -> None:
        tallies, options = counted.tallies, plan.options
        names = reduce(add, tallies.values()).names(slicer)
        units = np.max([each.units_of(names) for each in tallies.values()], axis=0)
        of_runs = {
            x: tallies[x].scores(slicer, plan.modes[0].by_row, options.beta) for x in tallies
        }
        scores = {x: mean_scores([of_runs[run] for run in own]) for x, own in runs.items()}
        self._breakdown = breakdown = Breakdown(counted.counts, names, units, runs, scores, options)
        self._overlap = max(each.overlap for each in tallies.values())
        self._confidence = options.confidence

        shown = shown_names(names, slicer, display)
        self.slicer, self.slices = slicer, [*shown.values()]
        self.scores = {
            system: {shown[name]: with_weakness(x, totals[system]) for name, x in own.items()}
            for system, own in breakdown.scores.items()
        }
        by_pair = {pair: breakdown.differences(*pair) for pair in combinations(runs, 2)}
        self.tests = {
            shown[name]: corrected({pair: own[name] for pair, own in by_pair.items()})
            for name in names
        }
        self.means = {x: self._mean(x, len(runs[x])) for x in runs} if slicer.of_documents else {}
        self.mean_tests = self._mean_tests()

    def _is_complete(self, system: str) -> bool:
        return len(self.scores[system]) == len(self.slices)

    def _mean(self, system: str, runs: int) -> SliceMean:
        if not self._is_complete(system):
            return SliceMean()
        variation, f1 = self._breakdown.variations[system], self._breakdown.f1(system)
        figures = dict(zip(self.slices, f1, strict=True))
        mean = SliceMean.of(figures, variation.intervals, self._confidence, self._overlap)
        if runs == 1 or math.isnan(mean.f1):
            return mean
        # A run that is better on one data set may be so on all, so runs vary in their means.
        codes = np.flatnonzero(~np.isnan(f1)).tolist()
        intervals = np.array(variation.mean.intervals(self._confidence))
        interval = mean_interval(np.take(f1, codes), intervals[codes], self._overlap)
        over_runs = OverRuns.of(mean.f1, interval, self._confidence, variation.spread(codes))
        return replace(mean, interval=over_runs.interval())

    def _mean_tests(self) -> dict[tuple[str, str], MeanDifference]:
        tests = dict.fromkeys(combinations(self.means, 2), _UNDEFINED)
        for a, b in combinations(filter(self._is_complete, self.means), 2):
            tests[a, b] = self._breakdown.mean_difference(a, b, self._overlap)
        judged = {}
        for (a, b), test in corrected(tests).items():
            significant = is_significant(test.p_adjusted, self._confidence)
            better = (b if test.difference > 0 else a) if significant else None
            judged[a, b] = MeanDifference(**vars(test), significant=significant, better=better)
        return judged
