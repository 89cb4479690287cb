"""Systems ranked by F1, and every pair of them compared."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

from spanwise.align.label_advice import refuse_unlabelled
from spanwise.align.modes import Mode
from spanwise.align.scores import Interval, ModeScore, score_mode
from spanwise.core.adding import Additive, pairwise_sums
from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.json_values import plain
from spanwise.examples.descriptions import Error
from spanwise.measures.compare.changes import (
    CHANGES,
    DIFFERENCES,
    RunPair,
    count_changes,
    find_examples,
)
from spanwise.measures.compare.counting import Counted, Names, Runs
from spanwise.measures.compare.differences import (
    Breakdown,
    SliceTable,
    Totals,
    mean_score,
)
from spanwise.modes.named import scored_modes, shown_score
from spanwise.render.links import Link
from spanwise.run.measure import Batch, Run
from spanwise.sections.slices.means import SliceMean
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import SliceScore
from spanwise.stats.differences import Difference, MeanDifference, corrected, decided
from spanwise.stats.runs import OverRuns


@dataclass(frozen=True)
class RankedSystem:
    """A system's place, and its score in the mode that is compared. Equal F1s share a rank."""

    name: str
    rank: int
    f1: float
    interval: Interval | None
    score: ModeScore = field(repr=False)
    other_modes: Mapping[str, float] = field(repr=False)
    """F1 in any further modes that were asked for."""
    runs: list[float] = field(repr=False)
    """Each training run's F1. The other figures are means over the runs."""
    sd: float = field(repr=False)
    """The standard deviation of `runs`; nan for a single run."""
    slices: Mapping[str, Mapping[str, SliceScore]] = field(default_factory=dict, repr=False)
    """With `by`: for each field, the score of each slice that the system has."""
    slice_means: Mapping[str, SliceMean] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        names = ("other_modes", "slices", "slice_means")
        more = {name: plain(getattr(self, name)) for name in names if getattr(self, name)}
        spread = plain({"runs": self.runs, "sd": self.sd})
        return {"name": self.name, "rank": self.rank, **spread, **self.score.to_dict(), **more}


@dataclass(frozen=True, eq=False)
class SystemPair:
    """System `b` against system `a`. Tests by label and examples are computed on first use."""

    a: str
    b: str
    difference: float
    """F1 of b minus F1 of a."""
    interval: Interval
    p: float
    p_adjusted: float
    significant: bool = field(repr=False)
    better: str | None = field(repr=False)
    """The system that is significantly better, if either is."""
    _ranking: Ranking = field(repr=False)
    _over_runs: OverRuns | None = field(repr=False)
    slice_means: Mapping[str, MeanDifference] = field(default_factory=dict, repr=False)
    """With `by`: for each field of the documents, the test of the means of its slices."""

    @property
    def limited_by(self) -> str | None:
        """Whether "runs" or "documents" limit the certainty more. None with single runs."""
        return None if self._over_runs is None else self._over_runs.limit()

    @cached_property
    def more_runs_needed(self) -> int | None:
        """About how many more runs of each system would make a difference of this size significant.

        It is 0 if it is already, and None with single runs or if no number of them would.
        """
        if self._over_runs is None:
            return None
        level = (1 - self._ranking.options.confidence) / len(self._ranking.pairs)
        return 0 if self.significant else self._over_runs.more_runs_needed(level)

    @cached_property
    def label_differences(self) -> dict[str, float]:
        """Each label's F1 in b less that in a, or nan if either lacks it."""
        labels = self._ranking.by_label
        before, after = labels.scores[self.a], labels.scores[self.b]
        return {
            label: after[label].f1 - before[label].f1
            if label in before and label in after
            else math.nan
            for label in sorted({*before, *after})
        }

    @cached_property
    def by_label(self) -> dict[str, Difference]:
        """Each label's difference, with Holm's correction across the labels."""
        differences = self._ranking.by_label.contrast(self.a, self.b).differences()
        return corrected({label: differences[label] for label in self.label_differences})

    @property
    def changes(self) -> dict[str, int]:
        """How many gold entities b "fixed" and left "broken", earning more or less credit than a,
        and the predictions in "spurious_removed" and "spurious_added". Of several runs, the one
        with the median F1 is taken."""
        return dict(self._ranking.changes[self._middle_runs])

    def examples(self, change: str, limit: int | None = None) -> list[Error]:
        """The errors behind one of `changes`: those of a that are gone, or those new in b."""
        if change not in CHANGES:
            raise InputError(f"there is no change {change!r}", f"Choose from {', '.join(CHANGES)}.")
        return self._ranking.examples([self], limit, [change])[self._middle_runs, change]

    @property
    def _middle_runs(self) -> RunPair:
        return self._ranking.middle_runs[self.a], self._ranking.middle_runs[self.b]

    @property
    def _title(self) -> str:
        """The pair's name on a page, with the system that ranks higher first."""
        return " and ".join(x for x in self._ranking.systems if x in (self.a, self.b))

    @property
    def _link(self) -> Link:
        """To the entities on which the two differ."""
        return DIFFERENCES.where(pair=self._title)


@dataclass(frozen=True, eq=False)
class _CountedAgain(Additive, variations=pairwise_sums):
    """What a second pass counts for systems with several runs, given the first pass's totals."""

    changes: Mapping[RunPair, dict[str, int]]
    """Between the runs that have the median F1."""
    variations: Sequence[Mapping[Any, Any]]
    """For each of `Counted.breakdowns`, its `Totals.variations_not_kept`."""

    @classmethod
    def of(
        cls,
        pairs: Sequence[RunPair],
        totals: Sequence[Totals],
        slicers: Sequence[Slicer],
        batch: Batch,
    ) -> _CountedAgain:
        variations: list[Mapping[Any, Any]] = [{}] * len(totals)
        if totals[0].not_kept:
            counted = Counted.of(batch, totals[0].runs, slicers, in_pairs=False)
            variations = list(map(Totals.variations_not_kept, totals, counted.breakdowns))
        return cls(count_changes(pairs, batch), variations)


class Ranking:
    """All figures of a comparison: the `systems` by name, best first, and their `pairs`.

    The first of `modes` is the one compared.
    """

    def __init__(self, runs: Runs, slicers: Sequence[Slicer], counted: Counted, run: Run) -> None:
        plan, options = run.documents.plan, run.documents.plan.options
        self.runs, self.tallies, self.scope = runs, counted.tallies, counted.scope
        self.options, self._run = options, run
        modes = []
        for name, tally in self.tallies.items():
            with errors_about(name):
                refuse_unlabelled(tally, plan.modes[0])
                modes.append(scored_modes(plan, tally))
        self.modes, self.mode = modes[0], modes[0][0]
        self._scores: dict[tuple[str, str], ModeScore] = {}

        scores = {system: self.score(system, self.mode) for system in runs}
        labels = sorted({label for score in scores.values() for label in score.by_label})
        units = self.scope.grouping.units
        parts: list[tuple[Names, Ints | int]] = [([None], units), (labels, units)]
        parts += [counted.by_slice[slicer.name].names_and_units(slicer) for slicer in slicers]
        totals = [
            Totals.of(counts, *names_and_units, runs)
            for counts, names_and_units in zip(counted.breakdowns, parts, strict=True)
        ]

        self.middle_runs = {system: self._middle_run(system) for system in runs}
        self.changes = dict(counted.changes)
        """How many of each change there are between the runs that stand for two systems."""
        again = _CountedAgain({}, [{}] * len(totals))
        if uncounted := [
            x for x in combinations(self.middle_runs.values(), 2) if x not in self.changes
        ]:
            again = run.documents.fold(partial(_CountedAgain.of, uncounted, totals, slicers))
            self.changes |= again.changes

        of_all = {system: {None: score} for system, score in scores.items()}
        of_labels = {system: score.by_label for system, score in scores.items()}
        self.overall = Breakdown(counted.overall, totals[0], again.variations[0], of_all, options)
        self.by_label = Breakdown(
            counted.by_label, totals[1], again.variations[1], of_labels, options
        )
        by_row = {x: self.score(x, self.mode.by_row) for x in runs} if slicers else {}
        self.tables = [
            SliceTable(
                slicer, counted.by_slice[slicer.name], own, not_kept, by_row, plan, run.display
            )
            for slicer, own, not_kept in zip(slicers, totals[2:], again.variations[2:], strict=True)
        ]

        # An undefined F1 comes last, and ties stay in the order named.
        heights = {x: -1 if math.isnan(own.f1) else round(own.f1, 12) for x, own in scores.items()}
        ranks = {x: 1 + sum(other > heights[x] for other in heights.values()) for x in runs}
        self.systems = {x: self._ranked(x, ranks[x]) for x in sorted(runs, key=ranks.__getitem__)}
        self.pairs = self._pairs()

    def examples(
        self, pairs: Sequence[SystemPair], limit: int | None, changes: Sequence[str] = CHANGES
    ) -> dict[tuple[RunPair, str], list[Error]]:
        """The first errors behind some pairs' changes, by the pair's runs and the change."""
        counts = {(x._middle_runs, change): x.changes[change] for x in pairs for change in changes}
        wanted = counts if limit is None else {key: min(counts[key], limit) for key in counts}
        return find_examples(wanted, self._run)

    @cached_property
    def best_pairs_first(self) -> list[SystemPair]:
        by_names = {frozenset((pair.a, pair.b)): pair for pair in self.pairs}
        return [by_names[frozenset(names)] for names in combinations(self.systems, 2)]

    def score(self, system: str, mode: Mode) -> ModeScore:
        """The system's score in a mode, which is the mean over its runs."""
        scores = [self._score_of_run(run, mode) for run in self.runs[system]]
        return mean_score(scores, len(scores))

    def _score_of_run(self, run: str, mode: Mode) -> ModeScore:
        if (run, mode.name) not in self._scores:
            score = score_mode(self.tallies[run], mode, self.options.attribute, self.options.beta)
            self._scores[run, mode.name] = shown_score(score, self._run.display)
        return self._scores[run, mode.name]

    def _middle_run(self, system: str) -> str:
        """The run with the median F1, whose errors stand for the system's."""
        by_f1 = sorted(self.runs[system], key=lambda run: self._score_of_run(run, self.mode).f1)
        return by_f1[(len(by_f1) - 1) // 2]

    def _ranked(self, name: str, rank: int) -> RankedSystem:
        """One system's entry in the ranking: its scores, its runs and its slices."""
        score = replace(self.overall.scores[name][None], by_label=self.by_label.scores[name])
        further_modes = self.modes[1 : len(set(self.options.mode))]
        runs = [self._score_of_run(run, self.mode).f1 for run in self.runs[name]]
        defined = [f1 for f1 in runs if not math.isnan(f1)]
        return RankedSystem(
            name,
            rank,
            score.f1,
            score.interval,
            score,
            {mode.name: self.score(name, mode).f1 for mode in further_modes},
            runs,
            statistics.stdev(defined) if len(defined) > 1 else math.nan,
            {table.slicer.name: table.scores[name] for table in self.tables},
            {table.slicer.name: table.means[name] for table in self.tables if table.means},
        )

    def _pairs(self) -> list[SystemPair]:
        """Test every pair of systems, in the order named."""
        tests, over_runs = {}, {}
        for names in combinations(self.runs, 2):
            contrast = self.overall.contrast(*names)
            tests[names], over_runs[names] = contrast.differences()[None], contrast.over_runs(0)
        return [
            SystemPair(
                *names,
                **vars(test),
                _ranking=self,
                _over_runs=over_runs[names],
                slice_means={x.slicer.name: x.mean_tests[names] for x in self.tables if x.means},
            )
            for names, test in decided(tests, self.options.confidence).items()
        ]
