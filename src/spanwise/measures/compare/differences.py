"""The systems' intervals and the tests between them, alike for all labels, each label or slices."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from spanwise.align.scores import Interval, ModeScore, Score
from spanwise.core.adding import add
from spanwise.core.arrays import Floats, Ints
from spanwise.core.options import Options
from spanwise.measures.compare.counting import Names, RunCounts, Runs, SliceCounts
from spanwise.run.display import Display
from spanwise.run.plan import Plan
from spanwise.sections.slices.means import SliceMean, mean_interval
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import shown_names, with_weakness
from spanwise.stats.differences import UNDEFINED, Difference, corrected, decided
from spanwise.stats.distinct import FormTables
from spanwise.stats.influence import F1, PRECISION, RECALL, Influence
from spanwise.stats.intervals import AnyScore, with_ends
from spanwise.stats.runs import OverRuns, RunVariation, mean_of_runs
from spanwise.stats.significance import (
    FormSwaps,
    PairedCounts,
    p_of_counts,
    p_of_mean,
)

_RATIOS = ("precision", "recall", "f1", "fbeta")
_COUNTS = ("gold", "predicted", "tp", "fp", "fn")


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


Systems = tuple[str, ...]
"""One system, or a pair of them."""


@dataclass(frozen=True, eq=False)
class Totals:
    """Every run's moments over all documents, for some labels or slices.

    A label or slice is coded by its place in `names`, and `units` says how many units each lies in.
    How far a unit moves a figure depends on these totals.
    """

    names: Sequence[Any]
    units: Ints | int
    runs: Runs
    moments: Mapping[str, Floats]
    not_kept: Sequence[Systems]
    """Those whose counts were not kept side by side, so that they take a further pass."""

    @classmethod
    def of(cls, counts: RunCounts, names: Names, units: Ints | int, runs: Runs) -> Totals:
        """Take the totals from the counts of all batches."""
        moments = {run: each.of_names(names) for run, each in counts.moments.items()}
        not_kept: list[Systems] = []
        if any(len(own) > 1 for own in runs.values()):
            every: list[Systems] = [*combinations(runs, 1), *combinations(runs, 2)]
            not_kept = [each for each in every if not counts.group_of(_runs_of(each, runs))]
        return cls(names, units, runs, moments, not_kept)

    def variation(self, systems: Systems, table: PairedCounts) -> Any:
        """What the units of a table add to some intervals. It has the systems' runs side by side.

        One system gets a `RunVariation` by figure, and a pair the `Variation` of its difference.
        """
        place = _runs_of(systems, self.runs).index

        def of_runs(system: str, figure: int) -> list[Influence]:
            runs = self.runs[system]
            return [table.influence(place(x), self.moments[x], self.units, figure) for x in runs]

        if len(systems) == 1:
            return {x: RunVariation.of(of_runs(systems[0], x)) for x in (PRECISION, RECALL, F1)}
        a, b = (mean_of_runs(of_runs(system, F1)) for system in systems)
        return (b - a).variation

    def variations_not_kept(self, counts: RunCounts) -> dict[Systems, Any]:
        """The `variation` of one batch's closed units, for all that is `not_kept`."""
        variations = {}
        for systems in self.not_kept:
            table = counts.in_closed_units(_runs_of(systems, self.runs), self.names)
            variations[systems] = self.variation(systems, table)
        return variations


def _runs_of(systems: Systems, runs: Runs) -> list[str]:
    return [run for system in systems for run in runs[system]]


class Breakdown:
    """Each system's `scores` with intervals, for some labels or slices, and the tests between them.

    `not_kept` is the sum of every batch's `Totals.variations_not_kept`. A pair's figures depend
    neither on other systems nor, but for the sign, on which is first.
    """

    def __init__(
        self,
        counts: RunCounts,
        totals: Totals,
        not_kept: Mapping[Systems, Any],
        scores: Mapping[str, Mapping[Any, Score]],
        options: Options,
    ) -> None:
        self.names, self._counts, self._totals = totals.names, counts, totals
        self._not_kept, self._options = not_kept, options
        self.variations: dict[str, RunVariation] = {}
        """How each system's F1 varies."""
        self.scores: dict[str, dict[Any, Any]] = {}
        for system, runs in totals.runs.items():
            by_figure = self._variation((system,), counts.side_by_side(runs, self.names))
            intervals = (each.intervals(options.confidence) for each in by_figure.values())
            self.variations[system] = by_figure[F1]
            self.scores[system] = {
                name: with_ends(scores[system][name], *ends)
                for name, *ends in zip(self.names, *intervals, strict=True)
                if name in scores[system]
            }

    def _variation(self, systems: Systems, table: PairedCounts) -> Any:
        """`Totals.variation` over all units: those in the table, and any that were not kept."""
        return add(self._totals.variation(systems, table), self._not_kept.get(systems))

    def f1(self, system: str) -> list[float]:
        """The system's F1 by code, which is nan where it has none."""
        scores = self.scores[system]
        return [scores[name].f1 if name in scores else math.nan for name in self.names]

    def contrast(self, a: str, b: str) -> Contrast:
        """Set system b against system a."""
        runs = _runs_of((a, b), self._totals.runs)
        paired = self._counts.side_by_side(runs, self.names)
        return Contrast(
            self.names,
            np.subtract(self.f1(b), self.f1(a)).tolist(),
            self._variation((a, b), paired).difference_intervals(self._options.confidence),
            paired,
            [self._counts.forms[run] for run in runs if run in self._counts.forms],
            [self.variations[a], self.variations[b]] if len(runs) > 2 else [],
            self._options,
        )


@dataclass(frozen=True, eq=False)
class Contrast:
    """F1 of one system less that of another, for some labels or slices, and its tests."""

    names: Names
    changes: list[float]
    intervals: list[Interval]
    """Those of the `changes`, if these very runs were all there are."""
    paired: PairedCounts
    forms: Sequence[FormTables]
    """Each run's, in a mode that counts distinct forms."""
    variations: Sequence[RunVariation]
    """Both systems', if either has several runs."""
    options: Options

    def over_runs(self, code: int) -> OverRuns | None:
        """One difference, where the runs vary as well as the documents. None with single runs."""
        if math.isnan(self.changes[code]) or not self.variations:
            return None
        return self._with_runs([code], self.changes[code], self.intervals[code])

    def _with_runs(self, codes: Sequence[int], change: float, interval: Interval) -> OverRuns:
        spreads = (each.spread(codes) for each in self.variations)
        return OverRuns.of(change, interval, self.options.confidence, *spreads)

    def differences(self) -> dict[Any, Difference]:
        """Test the difference for each of the names."""
        draws = self.options.resamples, self.options.seed
        if not (self.variations or self.forms):
            p_values = p_of_counts(self.paired, len(self.names), *draws)
        tests = dict.fromkeys(self.names, UNDEFINED)
        for code, name in enumerate(self.names):
            change, interval = self.changes[code], self.intervals[code]
            if math.isnan(change):
                continue
            if over_runs := self.over_runs(code):
                interval, p = over_runs.interval(), over_runs.p()
            elif self.forms:
                p = FormSwaps(self.forms[0], self.forms[1], name).p(change, *draws)
            else:
                p = p_values[code]
            tests[name] = Difference(change, interval, p, p)
        return tests

    def mean_difference(self, overlap: float) -> Difference:
        """Test the mean of the differences that are defined. See `p_of_mean` for `overlap`."""
        codes = np.flatnonzero(~np.isnan(self.changes)).tolist()
        if not codes:
            return UNDEFINED
        changes, intervals = np.array(self.changes)[codes], np.array(self.intervals)[codes]
        change = math.fsum(changes) / len(codes)
        interval = mean_interval(changes, intervals, overlap, least=-1)
        if self.variations:
            over_runs = self._with_runs(codes, change, interval)
            interval, p = over_runs.interval(), over_runs.p()
        elif len(codes) == 1:
            p = self.differences()[self.names[codes[0]]].p
        else:
            codes.sort(key=lambda code: str(self.names[code]))
            p = p_of_mean(self.paired, codes, self.options.resamples, self.options.seed, overlap)
        return Difference(change, interval, p, p)


class SliceTable:
    """Every system's `scores` in one slicer's `slices`, their `means`, and the tests of both.

    `overall` has each system's score on all documents. A system that lacks a slice has no score for
    it, and no mean. `totals` and `not_kept` are as for a `Breakdown`.
    """

    def __init__(
        self,
        slicer: Slicer,
        counted: SliceCounts,
        totals: Totals,
        not_kept: Mapping[Systems, Any],
        overall: Mapping[str, Score],
        plan: Plan,
        display: Display,
    ) -> None:
        tallies, options, names, runs = counted.tallies, plan.options, totals.names, totals.runs
        mode = plan.modes[0].by_row
        by_run = {run: tally.scores(slicer, mode, options.beta) for run, tally in tallies.items()}
        scores = {system: mean_scores([by_run[run] for run in runs[system]]) for system in runs}
        self._breakdown = breakdown = Breakdown(counted.counts, totals, not_kept, scores, options)
        self._overlap = max(each.overlap for each in tallies.values())
        self._confidence = options.confidence

        shown = shown_names(names, slicer, display)
        self.slicer, self.slices = slicer, [*shown.values()]
        self.scores = {
            system: {shown[name]: with_weakness(x, overall[system]) for name, x in own.items()}
            for system, own in breakdown.scores.items()
        }
        self.means = {x: self._mean(x, len(runs[x])) for x in runs} if slicer.of_documents else {}
        by_pair, of_means = {}, dict.fromkeys(combinations(self.means, 2), UNDEFINED)
        for a, b in combinations(runs, 2):
            contrast = breakdown.contrast(a, b)
            by_pair[a, b] = contrast.differences()
            if self.means and self._is_complete(a) and self._is_complete(b):
                of_means[a, b] = contrast.mean_difference(self._overlap)
        self.tests = {
            shown[name]: corrected({pair: own[name] for pair, own in by_pair.items()})
            for name in names
        }
        self.mean_tests = decided(of_means, options.confidence)

    def _is_complete(self, system: str) -> bool:
        return len(self.scores[system]) == len(self.slices)

    def _mean(self, system: str, runs: int) -> SliceMean:
        """The mean of a system's slices, which is undefined if it lacks one."""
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
