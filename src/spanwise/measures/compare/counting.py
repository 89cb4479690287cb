"""What a comparison counts, in a form that adds up over batches and keeps no single document."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

import numpy as np

from spanwise.align.tally import Tally
from spanwise.core.adding import Additive, add
from spanwise.core.arrays import Ints, places_in
from spanwise.core.exceptions import errors_about
from spanwise.measures.compare.batches import Scope, ScoredBatch
from spanwise.measures.compare.changes import RunPair, count_changes
from spanwise.run.measure import Batch
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import NO_VALUE, SliceTally
from spanwise.stats.distinct import FormTables
from spanwise.stats.influence import UnitCounts, UnitMoments
from spanwise.stats.intervals import mode_counts
from spanwise.stats.significance import PairedCounts
from spanwise.stats.units import Units

Runs = Mapping[str, Sequence[str]]
"""The names of each system's runs."""
Names = Sequence[str | None]
"""Labels or slices. None stands for all labels together."""
Groups = Sequence[tuple[str, ...]]
"""The runs whose counts are kept side by side."""


@dataclass(frozen=True, eq=False)
class RunCounts:
    """Every run's counts by label or by slice, from which all intervals and tests follow."""

    names: Names
    closed: Mapping[tuple[str, ...], PairedCounts]
    """Some runs side by side in the units that no other batch has, coded by place in `names`."""
    moments: Mapping[str, UnitMoments]
    """By run. These hold the totals, and the counts of the other units."""
    forms: Mapping[str, FormTables]
    """By run, in a mode that counts distinct forms. That is never scored in batches."""

    @classmethod
    def of(
        cls,
        by_run: Mapping[str, tuple[Names, UnitCounts]],
        units: Units,
        groups: Groups,
        forms: Mapping[str, FormTables],
    ) -> RunCounts:
        """Set each group's counts side by side. A run's are coded by place in its own names."""
        names = [*dict.fromkeys(name for own, _ in by_run.values() for name in own)]
        closed, moments = {}, {}
        for run, (own, counts) in by_run.items():
            moments[run] = UnitMoments.of(own, counts, units)
            counts = counts.take(~units.is_open[counts.unit])
            closed[run] = counts._replace(code=places_in(names, own)[counts.code])
        tables = {runs: PairedCounts.of(*(closed[run] for run in runs)) for runs in groups}
        return cls(names, tables, moments, forms)

    def __add__(self, other: RunCounts) -> RunCounts:
        names = [*dict.fromkeys([*self.names, *other.names])]
        codes = places_in(names, other.names)
        recoded = {runs: replace(x, code=codes[x.code]) for runs, x in other.closed.items()}
        return RunCounts(names, add(self.closed, recoded), add(self.moments, other.moments), {})

    def group_of(self, runs: Sequence[str]) -> tuple[str, ...] | None:
        """The group that has all these runs side by side, if any has."""
        return next((group for group in self.closed if set(runs).issubset(group)), None)

    def in_closed_units(self, runs: Sequence[str], names: Names) -> PairedCounts:
        """The counts of runs that share a group, coded by place in `names`."""
        group = self.group_of(runs)
        assert group is not None
        return self.closed[group].part([*map(group.index, runs)], places_in(names, self.names))

    def side_by_side(self, runs: Sequence[str], names: Names) -> PairedCounts:
        """These runs' counts after the last batch, coded by place in `names`.

        Unless the runs share a group, that is only their counts in the open units.
        """
        moments = [self.moments[run] for run in runs]
        keys = [sums.keys for each in moments for sums in each.open.values()]
        tables = [self.in_closed_units(runs, names)] if self.group_of(runs) else []
        if keys or not tables:
            open_keys = np.unique(np.concatenate([np.zeros(0, np.int64), *keys]))
            tables.append(PairedCounts.of(*(x.open_counts(names, open_keys) for x in moments)))
        return reduce(add, tables)


@dataclass(frozen=True, eq=False)
class SliceCounts(Additive):
    """One slicer's tally of each run, and the counts for its tests."""

    tallies: Mapping[str, SliceTally]
    counts: RunCounts

    def names_and_units(self, slicer: Slicer) -> tuple[Sequence[str], Ints]:
        """The slices that any run has, and how many units each lies in."""
        names = reduce(add, self.tallies.values()).names(slicer)
        return names, np.max([tally.units_of(names) for tally in self.tallies.values()], axis=0)


@dataclass(frozen=True, eq=False)
class Counted(Additive):
    """The state of a comparison."""

    scope: Scope
    tallies: Mapping[str, Tally]
    """By run."""
    overall: RunCounts
    by_label: RunCounts
    by_slice: Mapping[str, SliceCounts]
    changes: Mapping[RunPair, dict[str, int]]
    """Between the systems that have one run each."""
    differing: frozenset[RunPair]
    """The runs of one system that predict anything differently."""

    @classmethod
    def of(cls, batch: Batch, runs: Runs, slicers: Sequence[Slicer], in_pairs: bool) -> Counted:
        """Count one batch for every run: its tally, its counts by unit and slice, and changes.

        Two runs have few combinations of counts, however many the documents, but more runs have
        ever more. So counts that will be added up are kept `in_pairs`, of the systems that have a
        single run. Otherwise all runs are kept side by side.
        """
        scored, plan, mode = batch.once(ScoredBatch), batch.plan, batch.plan.modes[0]
        tallies, overall, by_label, forms = {}, {}, {}, {}
        for name, run in scored.runs.items():
            alignment = run.alignment
            with errors_about(name):
                tallies[name] = plan.tally(alignment)
            unit = scored.units_of(name).number.take(alignment.doc)
            overall[name] = [None], mode_counts(alignment, mode, unit)
            of_labels = mode_counts(alignment, mode, unit, plan.options.attribute)
            by_label[name] = alignment.labels, of_labels
            if not mode.adds_up:
                forms[name] = FormTables.of(mode.code_forms(alignment), unit)
        single_runs = [own[0] for own in runs.values() if len(own) == 1]
        pairs = [*combinations(single_runs, 2)]
        groups: Groups = pairs if in_pairs else [tuple(batch.systems)]
        of_one_system = (pair for own in runs.values() for pair in combinations(own, 2))
        return cls(
            scored.scope,
            tallies,
            RunCounts.of(overall, scored.units, groups, forms),
            RunCounts.of(by_label, scored.units, groups, forms),
            {slicer.name: _count_slices(batch, runs, slicer, groups) for slicer in slicers},
            count_changes(pairs, batch),
            frozenset((a, b) for a, b in of_one_system if scored.runs[a].differs(scored.runs[b])),
        )

    @property
    def breakdowns(self) -> list[RunCounts]:
        """The counts of all labels together, those by label, and then each slicer's."""
        return [self.overall, self.by_label, *(each.counts for each in self.by_slice.values())]


def _count_slices(batch: Batch, runs: Runs, slicer: Slicer, groups: Groups) -> SliceCounts:
    """Count the slices on the documents that all systems have, and then those that some lack."""
    parts = [(batch.once(ScoredBatch), None), *_slices_that_some_lack(batch, runs, slicer)]
    mode, options = batch.plan.modes[0].by_row, batch.plan.options
    nothing = UnitCounts.of([np.zeros(0)] * 4, np.zeros(0, np.int64), size=0)
    counted = []
    for scored, kept in parts:
        tallies = {}
        by_run: dict[str, tuple[Names, UnitCounts]] = dict.fromkeys(batch.systems, ([], nothing))
        for name, run in scored.runs.items():
            units = scored.units_of(name)
            tally, counts = SliceTally.of(slicer, run.alignment, units, mode, options, kept)
            tallies[name], by_run[name] = tally, ([*tally.moments.closed], counts)
        of_runs = RunCounts.of(by_run, scored.units, groups, forms={})
        counted.append(SliceCounts(tallies, of_runs))
    return sum(counted[1:], counted[0])


def _slices_that_some_lack(
    batch: Batch, runs: Runs, slicer: Slicer
) -> Iterator[tuple[ScoredBatch, list[str] | None]]:
    """The slices of documents that not all systems have, scored for the systems that do."""
    has_gaps = batch.is_whole and batch.once(ScoredBatch).scope.dropped
    if not (has_gaps and slicer.is_field and slicer.of_documents):
        return
    having: dict[str, set[str]] = {}
    for name in batch.systems:
        for value in set(slicer.of_documents(batch.paired(name))):
            having.setdefault(NO_VALUE if value is None else value, set()).add(name)
    by_runs: dict[tuple[str, ...], list[str]] = {}
    for value in sorted(having):
        complete = (own for own in runs.values() if having[value].issuperset(own))
        by_runs.setdefault(tuple(run for own in complete for run in own), []).append(value)
    for names, values in by_runs.items():
        if 0 < len(names) < len(batch.systems):
            yield ScoredBatch(replace(batch, systems={x: batch.systems[x] for x in names})), values
