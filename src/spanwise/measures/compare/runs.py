"""Systems as the means of their training runs, and the differences between them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from spanwise.align.label_advice import refuse_unlabelled
from spanwise.align.scores import Interval, ModeScore, Score, score_mode
from spanwise.core.arrays import places_in
from spanwise.core.exceptions import errors_about
from spanwise.core.json_values import plain
from spanwise.measures.compare.changes import Entities
from spanwise.measures.compare.counting import CountedRuns, Labels, RunTotals, Wanted
from spanwise.modes.named import scored_modes, shown_score
from spanwise.stats.influence import F1, PRECISION, RECALL
from spanwise.stats.intervals import FEW_ENTITIES, with_intervals
from spanwise.stats.runs import OverRuns, RunVariation
from spanwise.stats.significance import FormSwaps, holm, p_of_counts, p_of_forms

_AVERAGED = ("precision", "recall", "f1", "fbeta", "gold", "predicted", "tp", "fp", "fn")
_INTERVALS = {"interval": F1, "precision_interval": PRECISION, "recall_interval": RECALL}


class ScoredRun:
    """What comparing needs of one input. The first of `modes` is the one compared."""

    def __init__(self, name: str, counted: CountedRuns) -> None:
        self.name, self._counted = name, counted
        self.tally, self.moments = counted.tallies[name], counted.moments[name]
        with errors_about(name):
            refuse_unlabelled(self.tally, counted.plan.modes[0])
            self.modes = {mode.name: mode for mode in scored_modes(counted.plan, self.tally)}
        self._scores: dict[str, ModeScore] = {}

    def score_in(self, mode: str) -> ModeScore:
        if mode not in self._scores:
            options, tally = self._counted.plan.options, self.tally
            score = score_mode(tally, self.modes[mode], options.attribute, options.beta)
            self._scores[mode] = shown_score(score, self._counted.display)
        return self._scores[mode]

    @property
    def f1(self) -> float:
        return self.score_in(next(iter(self.modes))).f1

    @property
    def entities(self) -> Entities:
        """The run's entities in all documents, which are read whole for this."""
        return self._counted.whole.runs[self.name].entities


def scored_systems(runs: Mapping[str, Sequence[str]], counted: CountedRuns) -> list[ScoredSystem]:
    """Score each system's runs. If any has several, this takes a second pass."""
    scored = {name: [ScoredRun(run, counted) for run in own] for name, own in runs.items()}
    labels = [None, *sorted({x for tally in counted.tallies.values() for x in tally.labels()})]
    systems = [ScoredSystem(name, own, counted, labels) for name, own in scored.items()]
    if len(counted.tallies) > len(systems):
        moments = {
            name: {run.name: run.moments.of_names(labels) for run in own}
            for name, own in scored.items()
        }
        pairs = combinations((each.middle_run.name for each in systems), 2)
        changes = [pair for pair in pairs if pair not in counted.changes]
        totals = RunTotals(moments, labels, counted.scope.grouping.units)
        counted.count(Wanted(variations=totals, changes=changes))
    return systems


@dataclass(frozen=True, eq=False)
class ScoredSystem:
    name: str
    runs: Sequence[ScoredRun]
    counted: CountedRuns
    labels: Labels
    """Those of all systems, by which a `variation` is coded."""

    def score_in(self, mode: str) -> ModeScore:
        scores = [run.score_in(mode) for run in self.runs]
        return scores[0] if len(scores) == 1 else _mean_mode(scores)

    @cached_property
    def modes(self) -> Mapping[str, ModeScore]:
        return {name: self.score_in(name) for name in self.runs[0].modes}

    @cached_property
    def score(self) -> ModeScore:
        return self.score_in(next(iter(self.runs[0].modes)))

    @property
    def sd(self) -> float:
        return math.sqrt(self.variation(F1).spreads[0].variance) if self.runs[1:] else math.nan

    @property
    def middle_run(self) -> ScoredRun:
        """The run with the median F1, whose errors stand for the system's."""
        return sorted(self.runs, key=lambda run: run.f1)[(len(self.runs) - 1) // 2]

    def f1_of(self, label: str | None) -> float:
        score = self.score if label is None else self.score.by_label.get(label)
        return math.nan if score is None else score.f1

    def variation(self, figure: int) -> RunVariation:
        found: RunVariation = self.counted.variations[self.name, figure]
        return found

    def score_with_intervals(self, confidence: float) -> ModeScore:
        """A single run has the intervals that `score` gives it."""
        labels = self.score.by_label
        scores: list[Any] = [self.score, *labels.values()]
        if len(self.runs) == 1:
            moments = self.runs[0].moments.of_names([None, *labels])
            units = self.counted.scope.grouping.units
            scores = with_intervals(scores, moments, units, confidence)
        else:
            found = {key: self.variation(x).intervals(confidence) for key, x in _INTERVALS.items()}
            places = places_in(self.labels, [None, *labels]).tolist()
            scores = [
                replace(
                    score,
                    **{key: each[at] for key, each in found.items()},
                    too_few=score.gold < FEW_ENTITIES,
                )
                for score, at in zip(scores, places, strict=True)
            ]
        overall: ModeScore = scores[0]
        return replace(overall, by_label=dict(zip(labels, scores[1:], strict=True)))


def _mean_mode(runs: Sequence[ModeScore]) -> ModeScore:
    # A run that never predicts a label which gold lacks has no score for it.
    absent = Score(math.nan, math.nan, math.nan, 0, 0, 0, 0, 0)
    labels = sorted({label for run in runs for label in run.by_label})
    return ModeScore(
        **mean_figures(runs),
        macro=Score(**mean_figures([run.macro for run in runs])),
        weighted=Score(**mean_figures([run.weighted for run in runs])),
        by_label={
            label: Score(**mean_figures([run.by_label.get(label, absent) for run in runs], runs[0]))
            for label in labels
        },
    )


def mean_figures(scores: Sequence[Score], like: Score | None = None) -> dict[str, Any]:
    """Each figure that `like` has, over the runs in which it is defined."""
    means = {}
    for name in (each for each in _AVERAGED if getattr(like or scores[0], each) is not None):
        values = [getattr(score, name) for score in scores]
        defined = [each for each in values if each is not None and not math.isnan(each)]
        means[name] = math.fsum(defined) / len(defined) if defined else math.nan
    return means


@dataclass(frozen=True)
class Difference:
    """F1 of b minus F1 of a. All figures are nan where either F1 is undefined."""

    difference: float
    interval: Interval
    p: float
    p_adjusted: float

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = plain(vars(self))
        return figures


def measure_differences(a: ScoredSystem, b: ScoredSystem, labels: Labels) -> list[Difference]:
    """Test the difference in F1 between two systems.

    For some labels, or for None alone. A pair's figures depend neither on other systems nor, but
    for the sign, on which is first.
    """
    found = dict.fromkeys(labels, Difference(math.nan, (math.nan, math.nan), math.nan, math.nan))
    by_runs: dict[tuple[ScoredRun, ScoredRun], dict[str | None, float]] = {}
    for label, over_runs in zip(labels, differences_over_runs(a, b, labels), strict=True):
        change = b.f1_of(label) - a.f1_of(label)
        if over_runs is not None:
            found[label] = Difference(change, over_runs.interval(), p := over_runs.p(), p)
        elif not math.isnan(change):
            by_runs.setdefault((_run_with(a, label), _run_with(b, label)), {})[label] = change
    for (one, other), changes in by_runs.items():
        found |= _between_runs(one, other, changes, a.counted)
    return [*found.values()]


def differences_over_runs(
    a: ScoredSystem, b: ScoredSystem, labels: Labels
) -> list[OverRuns | None]:
    """Each label's difference, allowing for runs.

    None unless both systems have an F1, and at least one has it in several runs.
    """
    if len(a.runs) == len(b.runs) == 1:
        return [None] * len(labels)
    confidence = a.counted.plan.options.confidence
    change = a.counted.variations[a.name, b.name]
    intervals = change.difference_intervals(confidence)
    before, after = a.variation(F1).spreads, b.variation(F1).spreads
    return [
        OverRuns.of_difference(
            change.value.item(at), intervals[at], confidence, before[at], after[at]
        )
        for at in places_in(a.labels, labels).tolist()
    ]


def corrected(differences: Mapping[Any, Difference]) -> dict[Any, Difference]:
    """The differences with Holm's correction across all of them."""
    adjusted = holm([each.p for each in differences.values()])
    return {
        key: Difference(each.difference, each.interval, each.p, p)
        for (key, each), p in zip(differences.items(), adjusted, strict=True)
    }


def _run_with(system: ScoredSystem, label: str | None) -> ScoredRun:
    """The run that stands for a system on a label.

    Of several runs, only one may have predicted a label that gold lacks.
    """
    if len(system.runs) == 1:
        return system.runs[0]
    return max(system.runs, key=lambda run: bool(run.moments.of_names([label])[0, 0].any()))


def _between_runs(
    a: ScoredRun, b: ScoredRun, changes: Mapping[str | None, float], counted: CountedRuns
) -> dict[str | None, Difference]:
    options = counted.plan.options
    paired = counted.side_by_side(a.name, b.name, None not in changes)
    labels, draws = paired.labels, (options.resamples, options.seed)
    moments = a.moments.of_names(labels), b.moments.of_names(labels)
    variation = paired.counts.difference(moments, counted.scope.grouping.units)
    intervals = dict(zip(labels, variation.difference_intervals(options.confidence), strict=True))
    if counted.plan.modes[0].adds_up:
        p = dict(zip(labels, p_of_counts(paired.counts, len(labels), *draws), strict=True))
    else:
        one, other = (counted.whole.runs[run.name].forms for run in (a, b))
        p = {x: p_of_forms(FormSwaps(one, other, x), changes[x], *draws) for x in changes}
    return {x: Difference(change, intervals[x], p[x], p[x]) for x, change in changes.items()}
