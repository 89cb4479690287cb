"""A system as the mean of its training runs. Most systems have one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spanwise.align.label_advice import refuse_unlabelled
from spanwise.align.scores import ModeScore, Score, score_mode
from spanwise.core.arrays import places_in
from spanwise.core.exceptions import errors_about
from spanwise.measures.compare.changes import Entities
from spanwise.measures.compare.inquiry import Inquiry
from spanwise.measures.compare.questions import AskExtent, AskRuns, AskTotals
from spanwise.measures.modes import scored_modes, shown_score
from spanwise.stats.influence import F1, PRECISION, RECALL
from spanwise.stats.intervals import FEW_ENTITIES, with_intervals
from spanwise.stats.runs import RunVariation

_AVERAGED = ("precision", "recall", "f1", "fbeta", "gold", "predicted", "tp", "fp", "fn")
_INTERVALS = {"interval": F1, "precision_interval": PRECISION, "recall_interval": RECALL}


class ScoredRun:
    """What comparing needs of one input. The first of `modes` is the one compared."""

    def __init__(self, name: str, inquiry: Inquiry) -> None:
        self.name, self._inquiry = name, inquiry
        self.totals = inquiry.ask(AskTotals(name))
        with errors_about(name):
            refuse_unlabelled(self.totals.tally, inquiry.plan.modes[0])
            self.modes = {mode.name: mode for mode in scored_modes(inquiry.plan, self.totals.tally)}
        self._scores: dict[str, ModeScore] = {}

    def score_in(self, mode: str) -> ModeScore:
        if mode not in self._scores:
            options, tally = self._inquiry.plan.options, self.totals.tally
            score = score_mode(tally, self.modes[mode], options.attribute, options.beta)
            self._scores[mode] = shown_score(score, self._inquiry.display)
        return self._scores[mode]

    @property
    def f1(self) -> float:
        return self.score_in(next(iter(self.modes))).f1

    @property
    def entities(self) -> Entities:
        """Of all documents, which are read whole for this."""
        return self._inquiry.whole.runs[self.name].entities


def scored_systems(runs: Mapping[str, Sequence[ScoredRun]], inquiry: Inquiry) -> list[ScoredSystem]:
    over_runs = None
    if any(len(own) > 1 for own in runs.values()):
        used = {
            label for own in runs.values() for run in own for label in run.totals.tally.labels()
        }
        labels = [None, *sorted(used)]
        moments = {
            name: {run.name: run.totals.moments_of(labels) for run in own}
            for name, own in runs.items()
        }
        over_runs = AskRuns(moments, labels, inquiry.ask(AskExtent()).units)
    return [ScoredSystem(name, own, inquiry, over_runs) for name, own in runs.items()]


@dataclass(frozen=True, eq=False)
class ScoredSystem:
    name: str
    runs: Sequence[ScoredRun]
    inquiry: Inquiry
    over_runs: AskRuns | None
    """None if no system has several runs."""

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
        """For each of the labels of `over_runs`."""
        assert self.over_runs is not None
        found: RunVariation = self.inquiry.ask(self.over_runs)[self.name, figure]
        return found

    def score_with_intervals(self, confidence: float) -> ModeScore:
        """A single run has the intervals that `score` gives it."""
        labels = self.score.by_label
        scores: list[Any] = [self.score, *labels.values()]
        if self.over_runs is None or len(self.runs) == 1:
            moments = self.runs[0].totals.moments_of([None, *labels])
            units = self.inquiry.ask(AskExtent()).units
            scores = with_intervals(scores, moments, units, confidence)
        else:
            found = {key: self.variation(x).intervals(confidence) for key, x in _INTERVALS.items()}
            places = places_in(self.over_runs.labels, [None, *labels]).tolist()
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
        **_means(runs),
        macro=Score(**_means([run.macro for run in runs])),
        weighted=Score(**_means([run.weighted for run in runs])),
        by_label={
            label: Score(**_means([run.by_label.get(label, absent) for run in runs], runs[0]))
            for label in labels
        },
    )


def _means(scores: Sequence[Score], like: Score | None = None) -> dict[str, Any]:
    """Each figure that `like` has, over the runs in which it is defined."""
    means = {}
    for name in (each for each in _AVERAGED if getattr(like or scores[0], each) is not None):
        values = [getattr(score, name) for score in scores]
        defined = [each for each in values if each is not None and not math.isnan(each)]
        means[name] = math.fsum(defined) / len(defined) if defined else math.nan
    return means
