"""Systems by data sets: each system's F1 in every slice, the mean of those, and their tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations
from typing import Any

import numpy as np

from spanwise.align.scores import Interval
from spanwise.core.adding import add
from spanwise.core.arrays import places_in
from spanwise.measures.compare.batches import ScoredBatch
from spanwise.measures.compare.counting import Counted, LabelCounts, RunTotals, Wanted
from spanwise.measures.compare.runs import Difference, ScoredSystem, corrected, mean_figures
from spanwise.run.measure import Batch
from spanwise.sections.slices.means import SliceMean, mean_interval
from spanwise.sections.slices.section import slice_mean
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import NO_VALUE, SliceScore, SliceTally, shown_names
from spanwise.stats.influence import F1, PRECISION, RECALL, UnitMoments
from spanwise.stats.intervals import FEW_ENTITIES
from spanwise.stats.runs import OverRuns
from spanwise.stats.significance import is_significant, p_of_counts, p_of_mean

Runs = Mapping[str, Sequence[str]]
"""The names of each system's runs."""
SystemNames = tuple[str, str]
Test = Callable[[list[int], float, Interval], Difference]
"""Tests the mean change in some slices, given its interval over documents."""

_UNDEFINED = Difference(math.nan, (math.nan, math.nan), math.nan, math.nan)


@dataclass(frozen=True)
class MeanDifference(Difference):
    """The mean of b's slices less the mean of a's, over the slices in which both have an F1."""

    significant: bool
    better: str | None
    """The system whose mean is significantly better, if either's is."""


class SliceTable:
    """Every system's `scores` in one slicer's slices, their `means`, and the `tests` of both.

    A system that lacks a slice has no score for it, and no mean.
    """

    def __init__(self, slicer: Slicer, systems: Sequence[ScoredSystem]) -> None:
        counted = systems[0].counted
        self.slicer, self._options, self._display = slicer, counted.plan.options, counted.display
        self._mode = counted.plan.modes[0].by_row
        self._runs = {each.name: [run.name for run in each.runs] for each in systems}
        single = [own[0] for own in self._runs.values() if len(own) == 1]
        wanted = Wanted(side_by_side=[(a, b, True) for a, b in combinations(single, 2)])

        def count(wanted: Wanted) -> Counted:
            of_batch = partial(_count_slices, slicer, self._runs, wanted)
            return wanted.with_open_units(counted.documents.fold(of_batch))

        self._counted = count(wanted)
        tallies: Mapping[str, SliceTally] = self._counted.tallies
        everything = reduce(add, tallies.values())
        self._shown = shown_names(everything.names(slicer), slicer, counted.display)
        # Counts are coded by place among the slices in alphabetical order.
        self._coded = sorted(self._shown)
        self._units = np.max([each.units_of(self._coded) for each in tallies.values()], axis=0)
        self._overlap = max(each.overlap for each in tallies.values())
        self._moments = {run: each.moments.of_names(self._coded) for run, each in tallies.items()}
        self._variations: Mapping[Any, Any] = {}
        if len(single) < len(systems):
            moments = {x: {run: self._moments[run] for run in own} for x, own in self._runs.items()}
            totals = RunTotals(moments, self._coded, self._units)
            self._variations = count(Wanted(variations=totals)).variations

        self.slices: list[str] = [*self._shown.values()]
        self.scores = {each.name: self._scores(each) for each in systems}
        self.means = {name: self._mean(name) for name in self._runs} if slicer.of_documents else {}
        found = {pair: self._differences(*pair) for pair in combinations(self._runs, 2)}
        self.tests: dict[str, dict[SystemNames, Difference]] = {
            self._shown[name]: corrected({pair: own[at] for pair, (own, _) in found.items()})
            for at, name in enumerate(self._coded)
        }
        self.mean_tests = {
            pair: self._judged(pair, each)
            for pair, each in corrected({pair: mean for pair, (_, mean) in found.items()}).items()
        }

    def _scores(self, system: ScoredSystem) -> dict[str, SliceScore]:
        """Each slice's score, which over several runs is their mean."""
        total, confidence = system.score_in(self._mode.name), self._options.confidence
        by_run = []
        for tally in (self._counted.tallies[run.name] for run in system.runs):
            scores = tally.scores(
                self.slicer, self._mode, total, self._options, True, self._display
            )
            by_run.append(dict(zip(tally.names(self.slicer), scores.values(), strict=True)))
        if len(by_run) == 1:
            return {self._shown[name]: score for name, score in by_run[0].items()}
        figures = {"interval": F1, "precision_interval": PRECISION, "recall_interval": RECALL}
        intervals = {
            key: dict(
                zip(
                    self._coded, self._variations[system.name, x].intervals(confidence), strict=True
                )
            )
            for key, x in figures.items()
        }
        means = {}
        for name, shown in self._shown.items():
            if own := [scores[name] for scores in by_run if name in scores]:
                more: dict[str, Any] = {key: each[name] for key, each in intervals.items()}
                mean = SliceScore(**mean_figures(own), **more, documents=own[0].documents)
                means[shown] = replace(mean, too_few=mean.gold < FEW_ENTITIES)._beside(total)
        return means

    def _f1(self, system: str) -> list[float]:
        """The system's F1 in each slice, by code."""
        scores = (self.scores[system].get(self._shown[name]) for name in self._coded)
        return [score.f1 if score else math.nan for score in scores]

    def _mean(self, system: str) -> SliceMean:
        scores, [run, *more], confidence = (
            self.scores[system],
            self._runs[system],
            self._options.confidence,
        )
        if len(scores) < len(self.slices):
            return SliceMean()
        if not more:
            return slice_mean(self.slicer, self._counted.tallies[run], scores, confidence)
        variation, f1 = self._variations[system, F1], np.array(self._f1(system))
        figures = dict(zip(map(self._shown.__getitem__, self._coded), f1.tolist(), strict=True))
        mean = SliceMean.of(figures, variation.intervals, confidence, self._overlap)
        if not (codes := np.flatnonzero(~np.isnan(f1)).tolist()):
            return mean
        # A run that is better on one data set may be so on all, so runs vary in their means.
        own = np.array(variation.mean.intervals(confidence))[codes]
        of_documents = mean_interval(f1[codes], own, self._overlap)
        over_runs = OverRuns.of(mean.f1, of_documents, confidence, variation.spread_of_mean(codes))
        return replace(mean, interval=over_runs.interval())

    def _differences(self, a: str, b: str) -> tuple[list[Difference], Difference]:
        """F1 of b less F1 of a in each slice, by code, and in the mean."""
        change = np.subtract(self._f1(b), self._f1(a))
        codes = np.flatnonzero(~np.isnan(change)).tolist()
        has_means = codes and all(len(self.scores[x]) == len(self.slices) for x in (a, b))
        has_runs = len(self._runs[a]) + len(self._runs[b]) > 2
        intervals, test = self._over_runs(a, b) if has_runs else self._between_runs(a, b)
        own = [
            test([code], each, intervals[code]) if not math.isnan(each) else _UNDEFINED
            for code, each in enumerate(change.tolist())
        ]
        if not (has_means and self.means):
            return own, _UNDEFINED
        interval = mean_interval(change[codes], np.array(intervals)[codes], self._overlap, -1)
        return own, test(codes, math.fsum(change[codes]) / len(codes), interval)

    def _between_runs(self, a: str, b: str) -> tuple[list[Interval], Test]:
        """For systems of one run each: the slices' intervals, and the randomisation test."""
        [one], [other], options = self._runs[a], self._runs[b], self._options
        found = self._counted.side_by_side[one, other, True]
        paired = found.counts.recoded(places_in(self._coded, found.labels))
        variation = paired.difference((self._moments[one], self._moments[other]), self._units)
        by_code = p_of_counts(paired, len(self._coded), options.resamples, options.seed)

        def test(codes: list[int], change: float, interval: Interval) -> Difference:
            p = by_code[codes[0]]
            if len(codes) > 1:
                p = p_of_mean(paired, codes, options.resamples, options.seed, self._overlap)
            return Difference(change, interval, p, p)

        return variation.difference_intervals(options.confidence), test

    def _over_runs(self, a: str, b: str) -> tuple[list[Interval], Test]:
        """The slices' intervals if the runs were fixed, and the test that lets them vary too."""
        confidence = self._options.confidence

        def test(codes: list[int], change: float, interval: Interval) -> Difference:
            before, after = (self._variations[x, F1].spread_of_mean(codes) for x in (a, b))
            found = OverRuns.of(change, interval, confidence, before, after)
            return Difference(change, found.interval(), p := found.p(), p)

        return self._variations[a, b].difference_intervals(confidence), test

    def _judged(self, pair: SystemNames, test: Difference) -> MeanDifference:
        significant = is_significant(test.p_adjusted, self._options.confidence)
        better = pair[test.difference > 0] if significant else None
        return MeanDifference(**vars(test), significant=significant, better=better)


def _count_slices(slicer: Slicer, runs: Runs, wanted: Wanted, batch: Batch) -> Counted:
    """Count by slice what a comparison otherwise counts by label."""
    plan, parts = batch.plan, []
    nothing = LabelCounts(*UnitMoments().open_counts(np.zeros(0, np.int64)))
    for scored, kept in _parts(slicer, runs, batch):
        tallies, closed = {}, dict.fromkeys(batch.systems, nothing)
        for name, run in scored.runs.items():
            units = replace(scored.units, number=scored.units.number[run.numbers])
            how = plan.modes[0].by_row, plan.options
            tally, counts = SliceTally.of(slicer, run.alignment, units, *how)
            closed[name] = LabelCounts([*tally.moments.closed], counts.closed_in(units))
            tallies[name] = tally if kept is None else tally.only(kept)
            if kept is not None:
                closed[name] = LabelCounts(kept, closed[name].of(kept))
        moments: dict[str, UnitMoments] = {name: each.moments for name, each in tallies.items()}
        parts.append(Counted(scored.scope, moments, tallies, *wanted.of_units(closed)))
    return sum(parts[1:], parts[0])


def _parts(
    slicer: Slicer, runs: Runs, batch: Batch
) -> Iterator[tuple[ScoredBatch, list[str] | None]]:
    """The documents that all systems have, and then the slices that only some of them have."""
    shared = batch.once(ScoredBatch)
    yield shared, None
    if not (batch.is_whole and slicer.is_field and slicer.of_documents and shared.scope.dropped):
        return
    having: dict[str, set[str]] = {}
    for name in batch.systems:
        for value in set(slicer.of_documents(batch.paired(name))):
            having.setdefault(NO_VALUE if value is None else value, set()).add(name)
    by_runs: dict[tuple[str, ...], list[str]] = {}
    for value in sorted(having):
        whole = (own for own in runs.values() if having[value].issuperset(own))
        by_runs.setdefault(tuple(run for own in whole for run in own), []).append(value)
    for names, values in by_runs.items():
        if 0 < len(names) < len(batch.systems):
            yield ScoredBatch(replace(batch, systems={x: batch.systems[x] for x in names})), values
