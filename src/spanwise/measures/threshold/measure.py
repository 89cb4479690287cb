"""`choose_thresholds`, and the measure behind it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.tally import Tally
from spanwise.core.adding import Additive, former
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.text import in_prose
from spanwise.measures.pii.report import ABOUT_LABELS, refuse_nothing_protected
from spanwise.measures.threshold.calibration import ScoreBins
from spanwise.measures.threshold.choice import Choice, Objective, ThresholdChoice
from spanwise.measures.threshold.curves import (
    EXACT,
    MOST_POINTS,
    Sweeps,
    Unfiltered,
    count_hits,
    helping_labels,
)
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds
from spanwise.run.measure import UNNAMED, Batch, Documents, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.runner import run_measure
from spanwise.stats.bounds import few_units_notice
from spanwise.stats.units import Grouping


@dataclass(frozen=True, eq=False)
class CurveState(Additive, highest=max, first=former):
    """What `choose_thresholds` has gathered from some batches."""

    tally: Tally
    sweeps: Sweeps
    bins: ScoreBins
    grouping: Grouping
    notices: tuple[Notice, ...]
    candidates: int
    """How many predictions a threshold could drop."""
    highest: float
    first: str | None
    """Where the first prediction is."""
    has_unpairable: bool

    def above_all_scores(self) -> float:
        """The threshold that stands for dropping every prediction that has a score."""
        if self.highest == -math.inf:
            cause = f"the scores are missing: none of the {self.candidates:,} predictions has one"
            raise InputError(
                cause if self.candidates else "there are no predictions with scores to choose from",
                'Give each predicted span a "score", as spanwise predict does.',
                self.first or "",
            )
        if self.has_unpairable and any(n.code == "duplicate_spans" for n in self.tally.notices):
            raise InputError(
                "under --repair penalize, which of two identical predictions counts depends on the "
                "threshold",
                "Remove the duplicates, or choose another --repair.",
            )
        return 1.01 if self.highest <= 1 else float(math.floor(min(2 * self.highest, 1e308)))


@dataclass(frozen=True)
class Thresholding(Measure[CurveState, ThresholdChoice]):
    """The measure behind `choose_thresholds`."""

    plan: Plan
    objective: Objective

    @property
    def streams(self) -> bool:
        return True

    def collect(self, batch: Batch, earlier: CurveState | None) -> CurveState:
        """Count what a batch gives at every threshold, before any prediction is dropped."""
        whole = batch.once(Unfiltered, self.objective.coverage)
        sides, coverage, units = whole.alignment.sides, whole.coverage, whole.units
        candidates = sides.redactions if coverage else sides.pred.spans
        unit = units.key[units.number][sides.gold.spans.doc] if self.objective.confidence else None
        return CurveState(
            self.plan.tally(whole.alignment),
            whole.sweeps(whole.covered_up_to, unit),
            ScoreBins.of(whole),
            units.grouping,
            coverage.notices if coverage else (),
            len(candidates),
            float(np.fmax.reduce(candidates.column("score"), initial=-np.inf)),
            sides.pred.where_span(0) if len(sides.pred.spans) else None,
            bool(sides.pred.spans.column("unpairable").any()),
        )

    def grouping(self, state: CurveState) -> Grouping | None:
        return state.grouping if self.objective.confidence else None

    def finish(self, state: CurveState, run: Run) -> ThresholdChoice:
        """Choose the thresholds that meet the objective, and gather the notices."""
        options, objective, tally = self.plan.options, self.objective, state.tally
        sweeps = replace(state.sweeps, by_label=dict(sorted(state.sweeps.by_label.items())))
        refuse_nothing_protected(tally, sum(x.gold for x in sweeps.by_label.values()), options)
        keeps_none = state.above_all_scores()
        if not objective.coverage:
            refuse_unlabelled(tally, STRICT)
        thresholds, lowered = self._thresholds(sweeps, keeps_none, run.documents)
        hits = {}
        if objective.coverage or objective.confidence:
            trials = run.documents.fold(partial(count_hits, thresholds, objective.coverage))
            hits = {label: each.moments for label, each in trials.items()}

        notices = [*tally_notices(tally, options), *state.notices]
        if sweeps.has_bare_masks:
            notices = [each for each in notices if each.code not in ABOUT_LABELS]
        grouping = self.grouping(state) or Grouping()
        notices += grouping.notices(options.group_by)
        if objective.confidence:
            notices.append(few_units_notice(hits[None], options.group_by))
        notices += _notices(sweeps, lowered)
        signature = self.plan.sign(tally, objective=objective, **grouping.facts(options.group_by))
        choice = Choice(objective, thresholds, keeps_none, sweeps.by_label, hits)
        return ThresholdChoice(choice, state.bins, signature, notices, run)

    def _thresholds(
        self, sweeps: Sweeps, keeps_none: float, documents: Documents
    ) -> tuple[Thresholds, list[str]]:
        """Each label's threshold, and the labels whose threshold was lowered to cover others."""
        by_label, pick = sweeps.by_label, self.objective.pick
        if sweeps.is_coupled or sweeps.has_bare_masks:
            shared = pick([*by_label.values()], keeps_none)
            return Thresholds({} if shared is None else {OTHERS: shared}), []
        picks = {label: pick([each], keeps_none) for label, each in by_label.items()}
        best = {label: value for label, value in picks.items() if value is not None}
        least = dict(best)
        if self.objective.coverage and len(set(best.values())) > 1:
            # Each curve assumed that the labels which help to cover it share its threshold.
            for label, helper in documents.fold(partial(helping_labels, best)):
                least[helper] = min(least[helper], best[label])
        with_scores = {label: x for label, x in least.items() if len(by_label[label].scores)}
        return Thresholds(with_scores), [label for label in best if least[label] < best[label]]


def _notices(sweeps: Sweeps, lowered: list[str]) -> Iterator[Notice]:
    """Say where the thresholds are not simply each label's best."""
    alike = [
        label
        for label, each in sweeps.by_label.items()
        if len(each.scores) == 1 and each.changes["predicted"].rows[0, 0] > 1
    ]
    summary = f"All scores are the same for {how_many('label')}: {in_prose(alike)}."
    advice = "A threshold can only keep all their predictions or none."
    yield Notice("scores_all_same", len(alike), summary, advice)
    if sweeps.bits < EXACT:
        curves = how_many("curve has", "curves have")
        summary = f"{curves} points only at scores of {sweeps.bits} significant bits."
        advice = f"A label has over {MOST_POINTS:,} distinct scores. Each point is still exact."
        yield Notice("curves_thinned", len(sweeps.by_label), summary, advice)
    if sweeps.is_coupled:
        labels = how_many("label shares", "labels share")
        summary = f"{labels} one threshold, as one label's predictions can oust another's."
        advice = "That comes of --nested, or of gold's alternatives under another label."
        yield Notice("one_threshold", len(sweeps.by_label), summary, advice)
    thresholds = how_many("threshold was", "thresholds were")
    summary = f"{thresholds} lowered to help cover other labels: {in_prose(lowered)}."
    yield Notice("lowered_for_coverage", len(lowered), summary)


@public
def choose_thresholds(
    gold: Any,
    pred: Any = None,
    *,
    recall: float | None = None,
    coverage: bool = False,
    bound: bool = True,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    jobs: int = 1,
    in_memory: bool = False,
    **options: Unpack[EvaluateKeywords],
) -> ThresholdChoice:
    """Choose each label's threshold from its exact precision-recall curve.

    The aim is the best F-beta (`beta`, by default 1); or with `miss_cost` or `false_alarm_cost`,
    each 1 unless given, the least cost; or with `recall`, the highest threshold whose one-sided
    lower bound at `confidence` reaches that target. With `coverage`, the target is for coverage
    instead of strict recall. With `bound=False`, the sample's own figure has to reach it. The
    bound takes documents as its independent units, or the groups that `group_by` names.

    Large files are streamed unless `in_memory` is set. A folder's shards go to `jobs` processes.
    """
    plan = Plan.of(Options.of(**options))
    checked = plan.options
    if checked.attribute == "gold":
        raise InputError(
            "--attribute gold has no place here, as a threshold acts on a prediction's own label",
            "Leave it out. Thresholds chosen without it can be scored with it.",
        )
    objective = Objective.of(checked, recall, coverage, bound, miss_cost, false_alarm_cost)
    measure = Thresholding(plan, objective)
    return run_measure(measure, gold, {UNNAMED: pred}, jobs=jobs, in_memory=in_memory)
