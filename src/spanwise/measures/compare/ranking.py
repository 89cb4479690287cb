"""Systems ranked by F1, and every pair of them compared."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

from spanwise.align.scores import Interval, ModeScore
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.options import Options
from spanwise.examples.descriptions import Error
from spanwise.measures.compare.changes import CHANGES
from spanwise.measures.compare.counting import RunPair
from spanwise.measures.compare.datasets import MeanDifference, SliceTable
from spanwise.measures.compare.runs import (
    Difference,
    ScoredSystem,
    corrected,
    differences_over_runs,
    measure_differences,
)
from spanwise.sections.slices.means import SliceMean
from spanwise.sections.slices.tally import SliceScore
from spanwise.stats.runs import OverRuns
from spanwise.stats.significance import is_significant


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
    _scored: tuple[ScoredSystem, ScoredSystem] = field(repr=False)
    _options: Options = field(repr=False)
    _pairs: int = field(repr=False)
    slice_means: Mapping[str, MeanDifference] = field(default_factory=dict, repr=False)
    """With `by`: for each field of the documents, the test of the means of its slices."""

    @property
    def significant(self) -> bool:
        return is_significant(self.p_adjusted, self._options.confidence)

    @property
    def better(self) -> str | None:
        """The system that is significantly better, if either is."""
        return (self.b if self.difference > 0 else self.a) if self.significant else None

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
        level = (1 - self._options.confidence) / self._pairs
        return 0 if self.significant else self._over_runs.more_runs_needed(level)

    @cached_property
    def _over_runs(self) -> OverRuns | None:
        return differences_over_runs(*self._scored, [None])[0]

    @cached_property
    def label_differences(self) -> dict[str, float]:
        a, b = self._scored
        labels = sorted({*a.score.by_label, *b.score.by_label})
        return {label: b.f1_of(label) - a.f1_of(label) for label in labels}

    @cached_property
    def by_label(self) -> dict[str, Difference]:
        """Each label's difference, with Holm's correction across the labels."""
        labels = [*self.label_differences]
        return corrected(dict(zip(labels, measure_differences(*self._scored, labels), strict=True)))

    @property
    def changes(self) -> dict[str, int]:
        """How many gold entities b "fixed" and left "broken", earning more or less credit than a,
        and the predictions in "spurious_removed" and "spurious_added". Of several runs, the one
        with the median F1 is taken."""
        return dict(self._scored[0].counted.changes[self._middle_runs])

    def examples(self, change: str, limit: int | None = None) -> list[Error]:
        """The errors behind one of `changes`: those of a that are gone, or those new in b."""
        if change not in CHANGES:
            raise InputError(f"there is no change {change!r}", f"Choose from {', '.join(CHANGES)}.")
        return self._scored[0].counted.examples(self._middle_runs, change, limit)

    @cached_property
    def _middle_runs(self) -> RunPair:
        return self._scored[0].middle_run.name, self._scored[1].middle_run.name


def rank_systems(
    scored: Sequence[ScoredSystem], tables: Sequence[SliceTable], options: Options
) -> list[RankedSystem]:
    """Best first. An undefined F1 comes last, and ties stay in the order named."""
    heights = [-1 if math.isnan(each.score.f1) else round(each.score.f1, 12) for each in scored]
    ranked = []
    for each, height in zip(scored, heights, strict=True):
        score = each.score_with_intervals(options.confidence)
        rank = 1 + sum(other > height for other in heights)
        asked = [*each.runs[0].modes][: len(set(options.mode))]
        others = {name: each.score_in(name).f1 for name in asked[1:]}
        runs = [run.f1 for run in each.runs]
        slices = {x.slicer.name: x.scores[each.name] for x in tables}
        means = {x.slicer.name: x.means[each.name] for x in tables if x.means}
        figures = score.f1, score.interval, score, others, runs, each.sd
        ranked.append(RankedSystem(each.name, rank, *figures, slices, means))
    return sorted(ranked, key=lambda system: system.rank)


def compare_pairs(
    scored: Sequence[ScoredSystem], tables: Sequence[SliceTable], options: Options
) -> list[SystemPair]:
    """Every pair in the order named, with Holm's correction across all of them."""
    differences = {(a, b): measure_differences(a, b, [None])[0] for a, b in combinations(scored, 2)}
    return [
        SystemPair(
            a.name,
            b.name,
            **vars(each),
            _scored=(a, b),
            _options=options,
            _pairs=len(differences),
            slice_means={x.slicer.name: x.mean_tests[a.name, b.name] for x in tables if x.means},
        )
        for (a, b), each in corrected(differences).items()
    ]
