"""What a comparison counts, in a form that adds up over batches and keeps no single document."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.adding import Additive, add
from spanwise.core.arrays import Floats, Ints, places_in
from spanwise.core.exceptions import errors_about
from spanwise.examples.descriptions import Error
from spanwise.measures.compare.batches import Scope, ScoredBatch
from spanwise.measures.compare.changes import MADE_BY_A, changed_rows
from spanwise.prepare.sides import Sides
from spanwise.run.display import private_errors
from spanwise.run.measure import Batch, Run
from spanwise.stats.influence import F1, PRECISION, RECALL, Influence, UnitCounts, UnitMoments
from spanwise.stats.runs import RunVariation
from spanwise.stats.significance import PairedCounts

Labels = Sequence[str | None]
"""Sorted labels, perhaps after None, which stands for all together."""
RunPair = tuple[str, str]


class LabelCounts(NamedTuple):
    """One run's counts in some units, coded by place in `labels`."""

    labels: Labels
    counts: UnitCounts

    def of(self, labels: Labels) -> UnitCounts:
        """The counts of these labels, coded by place among them."""
        return self.counts.recoded(places_in(labels, self.labels), len(labels))


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Two runs' counts in each unit, coded by place in `labels`."""

    labels: Labels
    counts: PairedCounts

    @classmethod
    def of(cls, a: LabelCounts, b: LabelCounts, by_label: bool) -> SideBySide:
        labels = sorted({*a.labels, *b.labels} - {None}, key=str) if by_label else [None]
        return cls(labels, PairedCounts.of(a.of(labels), b.of(labels)))

    def __add__(self, other: SideBySide) -> SideBySide:
        labels = sorted({*self.labels, *other.labels}, key=str)
        one, two = (each.counts.recoded(places_in(labels, each.labels)) for each in (self, other))
        return SideBySide(labels, one + two)


@dataclass(frozen=True, eq=False)
class RunTotals:
    """Each system's runs in all documents, on which it depends how far one unit moves a mean."""

    moments: Mapping[str, Mapping[str, Floats]]
    """By system and run, for each of `labels`."""
    labels: Labels
    units: Ints | int

    def variations(self, counts: Mapping[str, LabelCounts]) -> dict[tuple[str, str | int], Any]:
        """A `RunVariation` by system and figure, and a `Variation` by two systems."""
        found: dict[tuple[str, str | int], Any] = {}
        means: dict[str, Influence] = {}
        for system, moments in self.moments.items():
            own = {run: counts[run].of(self.labels) for run in moments}
            for figure in (PRECISION, RECALL, F1) if len(own) > 1 else (F1,):
                runs = [Influence.of(own[run], self.units, figure, moments[run]) for run in own]
                means[system] = Influence.mean(runs, len(self.labels))  # That of F1 comes last.
                found[system, figure] = RunVariation.of(runs, means[system])
        for a, b in combinations(means, 2):
            if len(self.moments[a]) > 1 or len(self.moments[b]) > 1:
                found[a, b] = (means[b] - means[a]).variation()
        return found


@dataclass(frozen=True, eq=False)
class Counted(Additive):
    """What one pass has counted. The mappings are by run, or by two runs."""

    scope: Scope
    moments: Mapping[str, UnitMoments]
    tallies: Mapping[str, Any] = field(default_factory=dict)
    """A `Tally` of each run, or a `SliceTally`."""
    side_by_side: Mapping[tuple[str, str, bool], SideBySide] = field(default_factory=dict)
    variations: Mapping[tuple[str, str | int], Any] = field(default_factory=dict)
    changes: Mapping[RunPair, dict[str, int]] = field(default_factory=dict)
    differing: frozenset[RunPair] = frozenset()


@dataclass(frozen=True)
class Wanted:
    """What one pass is to count."""

    tallies: bool = False
    side_by_side: Sequence[tuple[str, str, bool]] = ()
    """Two runs, and whether label by label."""
    variations: RunTotals | None = None
    changes: Sequence[RunPair] = ()
    differing: Sequence[RunPair] = ()
    """Runs of which to find out whether they predict anything differently."""

    def count(self, batch: Batch) -> Counted:
        """Units that may go on in another batch are left to `with_open_units`."""
        scored = batch.once(ScoredBatch)
        moments, closed, tallies = {}, {}, {}
        for name, run in scored.runs.items():
            labels = [None, *run.alignment.labels]
            moments[name] = UnitMoments.of(labels, run.counts, scored.units)
            closed[name] = LabelCounts(labels, run.counts.closed_in(scored.units))
            if self.tallies:
                with errors_about(name):
                    tallies[name] = batch.plan.tally(run.alignment)
        changes = {}
        for a, b in self.changes:
            rows = changed_rows(scored.runs[a].entities, scored.runs[b].entities)
            changes[a, b] = {change: len(each) for change, each in rows.items()}
        differing = frozenset(
            (a, b)
            for a, b in self.differing
            if not scored.runs[a].entities.has_same_predictions(scored.runs[b].entities)
        )
        return Counted(scored.scope, moments, tallies, *self.of_units(closed), changes, differing)

    def with_open_units(self, counted: Counted) -> Counted:
        """Add the units that lay in several batches, once all batches are counted."""
        keys = np.array(sorted(counted.scope.grouping.open_keys), np.int64)
        if not len(keys):
            return counted
        counts = {run: LabelCounts(*x.open_counts(keys)) for run, x in counted.moments.items()}
        side_by_side, variations = self.of_units(counts)
        return replace(
            counted,
            side_by_side=add(counted.side_by_side, side_by_side),
            variations=add(counted.variations, variations),
        )

    def of_units(self, counts: Mapping[str, LabelCounts]) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """The counts that need each unit whole: those side by side, and the variations."""
        side_by_side = {
            (a, b, by_label): SideBySide.of(counts[a], counts[b], by_label)
            for a, b, by_label in self.side_by_side
        }
        return side_by_side, self.variations.variations(counts) if self.variations else {}


class CountedRuns:
    """The counts of all runs. What the first pass left out is counted when it is needed."""

    def __init__(self, first: Counted, run: Run, likely: Sequence[tuple[str, str, bool]]) -> None:
        """`likely` is what else to set side by side, should the files have to be read again."""
        self.scope, self.tallies, self.moments = first.scope, first.tallies, first.moments
        self.differing, self.changes = first.differing, dict(first.changes)
        self.variations = dict(first.variations)
        self.plan, self.display = run.documents.plan, run.display
        self._side_by_side, self._likely = dict(first.side_by_side), likely
        self.documents = run.documents
        self._examples: dict[tuple[RunPair, str], list[Error]] = {}

    def count(self, wanted: Wanted) -> None:
        counted = wanted.with_open_units(self.documents.fold(wanted.count))
        self._side_by_side |= counted.side_by_side
        self.variations |= counted.variations
        self.changes |= counted.changes

    def side_by_side(self, a: str, b: str, by_label: bool) -> SideBySide:
        if (a, b, by_label) not in self._side_by_side:
            keys = {(a, b, by_label), *(() if self.documents.in_memory else self._likely)}
            self.count(Wanted(side_by_side=[*keys - {*self._side_by_side}]))
        return self._side_by_side[a, b, by_label]

    @property
    def whole(self) -> ScoredBatch:
        """All documents at once, as a page and the surface mode need them."""
        with private_errors(self.plan.options):
            return self.documents.whole().once(ScoredBatch)

    def sides_of(self, run: str) -> Sides:
        return self.whole.runs[run].alignment.sides

    def examples(self, pair: RunPair, change: str, limit: int | None) -> list[Error]:
        """The first errors behind one change between two runs."""
        self.find_examples([pair], [change], limit)
        return self._examples.get((pair, change), [])[:limit]

    def find_examples(
        self, pairs: Iterable[RunPair], changes: Sequence[str], limit: int | None
    ) -> None:
        """Gather the first examples of several pairs and changes, reading only as far as needed."""
        lacking = {
            (pair, change): count
            for pair in pairs
            for change in changes
            if (count := len(range(self.changes[pair][change])[:limit]))
            > len(self._examples.get((pair, change), ()))
        }
        found: dict[tuple[RunPair, str], list[Error]] = {key: [] for key in lacking}
        with private_errors(self.plan.options):
            for batch in self.documents.batches() if lacking else ():
                runs = batch.once(ScoredBatch).runs
                for pair in dict.fromkeys(pair for pair, _ in lacking):
                    a, b = (runs[name].entities for name in pair)
                    for change, rows in changed_rows(a, b).items():
                        if count := lacking.get((pair, change), 0):
                            worse = a if change in MADE_BY_A else b
                            found[pair, change] += worse.describe(rows, count, self.display)
                            lacking[pair, change] -= min(count, len(rows))
                if not batch.is_whole:
                    self.display.forget_texts()
                if not (lacking := {key: count for key, count in lacking.items() if count}):
                    break
        self._examples |= found
