"""What a comparison asks of each batch. No answer keeps anything of a single document."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from spanwise.align.counts import add_by_key
from spanwise.align.tally import Tally
from spanwise.core.arrays import Floats, places_in
from spanwise.core.exceptions import errors_about
from spanwise.measures.compare.batches import Labels, ScoredBatch
from spanwise.measures.compare.changes import changed_rows
from spanwise.measures.compare.lineup import Extent
from spanwise.stats.influence import F1, PRECISION, RECALL, Influence, UnitMoments
from spanwise.stats.runs import RunVariation
from spanwise.stats.significance import PairedCounts


@dataclass(frozen=True)
class AskExtent:
    def answer(self, batch: ScoredBatch) -> Extent:
        return batch.lineup.extent


@dataclass(frozen=True, eq=False)
class Totals:
    tally: Tally
    moments: Mapping[str | None, Floats]
    """`UnitCounts.moments` in the mode that is compared, by label and under None in all."""

    def __add__(self, other: Totals) -> Totals:
        return Totals(self.tally.merge(other.tally), add_by_key(self.moments, other.moments))

    def moments_of(self, labels: Labels) -> Floats:
        return UnitMoments(self.moments).of_names(labels)


@dataclass(frozen=True)
class AskTotals:
    run: str

    def answer(self, batch: ScoredBatch) -> Totals:
        counts = batch.runs[self.run]
        with errors_about(self.run):
            return Totals(batch.plan.tally(counts.alignment), counts.moments())


@dataclass(frozen=True, eq=False)
class Contrast:
    labels: Labels
    counts: PairedCounts
    """Coded by place in `labels`."""

    def __add__(self, other: Contrast) -> Contrast:
        labels = sorted({*self.labels, *other.labels}, key=str)
        one, two = (each.counts.recoded(places_in(labels, each.labels)) for each in (self, other))
        return Contrast(labels, one + two)


@dataclass(frozen=True)
class AskContrast:
    """Two runs' counts side by side: in all, or for each label."""

    a: str
    b: str
    by_label: bool

    def answer(self, batch: ScoredBatch) -> Contrast:
        a, b = batch.runs[self.a], batch.runs[self.b]
        labels: Labels = [None]
        if self.by_label:
            labels = sorted({*a.alignment.labels, *b.alignment.labels})
        return Contrast(labels, PairedCounts.of(a.of(labels), b.of(labels)))


@dataclass(frozen=True)
class AskChanges:
    """How many there are of each of `CHANGES`."""

    a: str
    b: str

    def answer(self, batch: ScoredBatch) -> dict[str, int]:
        rows = changed_rows(batch.runs[self.a].entities, batch.runs[self.b].entities)
        return {change: len(each) for change, each in rows.items()}


@dataclass(frozen=True)
class AskUnlike:
    """In how many batches two runs predict anything differently."""

    a: str
    b: str

    def answer(self, batch: ScoredBatch) -> int:
        a, b = batch.runs[self.a].entities, batch.runs[self.b].entities
        return int(not a.has_same_predictions(b))


@dataclass(frozen=True, eq=False)
class AskRuns:
    """A `RunVariation` under each system and figure, and under two systems their difference's
    `Variation`. A unit's pull depends on the totals, so this cannot be asked in the first pass."""

    moments: Mapping[str, Mapping[str, Floats]]
    """By system and run, for each of `labels`."""
    labels: Labels
    units: int

    def answer(self, batch: ScoredBatch) -> dict[tuple[str, str | int], Any]:
        found: dict[tuple[str, str | int], Any] = {}
        means: dict[str, Influence] = {}
        for system, moments in self.moments.items():
            counts = {run: batch.runs[run].of(self.labels) for run in moments}
            figures: Sequence[int] = (PRECISION, RECALL, F1) if len(counts) > 1 else (F1,)
            for figure in figures:
                runs = [Influence.of(counts[x], self.units, figure, moments[x]) for x in counts]
                mean = Influence.mean(runs, len(self.labels))
                found[system, figure] = RunVariation.of(runs, mean)
                if figure == F1:
                    means[system] = mean
        for a, b in combinations(means, 2):
            if len(self.moments[a]) > 1 or len(self.moments[b]) > 1:
                found[a, b] = (means[b] - means[a]).variation()
        return found
