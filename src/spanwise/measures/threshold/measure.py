"""`choose_thresholds`, and the measure behind it."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import Alignment, align
from spanwise.align.tally import Tally
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Floats
from spanwise.core.exceptions import InputError
from spanwise.core.labels import LabelMap
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.report import ABOUT_LABELS, refuse_nothing_protected
from spanwise.measures.threshold.calibration import ScoreBins
from spanwise.measures.threshold.choice import ThresholdChoice
from spanwise.measures.threshold.choosing import Objective, choose
from spanwise.measures.threshold.curves import Outcomes, Sweeps, scores_of, with_nested_gold
from spanwise.prepare.filters.refine import Refiner
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds
from spanwise.prepare.labels import under_top_labels
from spanwise.run.measure import UNNAMED, Batch, Documents, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.runner import run_measure
from spanwise.stats.bounds import Moments
from spanwise.stats.trials import Trials, few_units_notice
from spanwise.stats.units import Grouping


class Unfiltered:
    """One batch with all its predictions, and what any thresholds would make of them."""

    def __init__(self, batch: Batch, by_coverage: bool) -> None:
        plan, options = batch.plan, batch.plan.options
        # The lowest threshold drops nothing, and counts the predictions that lack a score.
        refiner = plan.refine if isinstance(plan.refine, Refiner) else Refiner()
        refine = replace(refiner, thresholds=Thresholds({OTHERS: -sys.float_info.max}))
        sides = batch.prepare(batch.paired(), Plan(replace(options, nested="all"), refine=refine))
        self.alignment = align(with_nested_gold(sides, options.nested))
        if options.hierarchy:
            self.alignment = _by_top_label(self.alignment, options.hierarchy)
            sides = self.alignment.sides
        self.units = batch.units(sides.gold, sides.pred)
        self.outcomes = Outcomes(self.alignment, options.nested, self.units)
        self.coverage = Coverage(self.alignment.sides, options) if by_coverage else None
        self._gold, self._redactions = self.alignment.gold.spans, sides.redactions

    @cached_property
    def covered_up_to(self) -> Floats:
        """For each gold span, the highest threshold for all labels that leaves it covered."""
        assert self.coverage is not None
        wanted, scores = self.coverage.wanted, scores_of(self._redactions)
        limits = wanted.covered_up_to(self.coverage.redactions, scores)
        return np.where(self._gold.located, limits, -np.inf)

    def helpers(self, least: Mapping[str, float]) -> dict[tuple[str, str], int]:
        """Which labels of a higher threshold reach into spans that a label does not cover alone."""
        assert self.coverage is not None
        redactions, hidden = self._redactions, self.coverage.redactions
        pairs: dict[tuple[str, str], int] = {}
        scores = scores_of(redactions)
        for label in (each for each in self._gold.label_counts() if each in least):
            kept, is_covered = scores >= least[label], self.covered_up_to >= least[label]
            covered = self.coverage.wanted.take(self._gold.has_label([label]) & is_covered)
            helped = covered.take(
                covered.left_by(hidden.take(kept & redactions.has_label([label]))) > 0
            )
            higher = (other for other in least if least[other] > least[label])
            others = hidden.take(kept & redactions.has_label(higher))
            helping = redactions.take(others.left_by(helped) < others.lengths())
            pairs |= {(label, other): count for other, count in helping.label_counts().items()}
        return pairs

    def hits(self, thresholds: Thresholds) -> dict[str | None, Trials]:
        gold, found = self._gold, self.found(thresholds)
        by_label = Trials.by_code(gold.label, len(gold.labels), self.units, gold.doc, found)
        [overall] = Trials.by_code(0 * gold.label, 1, self.units, gold.doc, found)
        return {None: overall, **dict(zip(gold.labels, by_label, strict=True))}

    def found(self, thresholds: Thresholds) -> Bools:
        """Which gold spans count towards the target: those covered, or else those correct."""
        if self.coverage is None:
            return self.outcomes.correct.at(thresholds.of_spans(self._gold))
        kept = scores_of(self._redactions) >= thresholds.of_spans(self._redactions)
        return self._gold.located & (
            self.coverage.wanted.left_by(self.coverage.redactions.take(kept)) == 0
        )


def _by_top_label(alignment: Alignment, hierarchy: LabelMap) -> Alignment:
    """The same outcomes, with all labels of a tree as one, so that they share a threshold.

    A finer label cannot have its own: only its false alarms would count under it.
    """
    sides = alignment.sides
    gold, pred = (
        x.with_spans(under_top_labels(x.spans, hierarchy)) for x in (sides.gold, sides.pred)
    )
    redactions = under_top_labels(sides.redactions, hierarchy)
    return replace(alignment, sides=replace(sides, gold=gold, pred=pred, redactions=redactions))


def _first_given(one: str, other: str) -> str:
    return one or other


@dataclass(frozen=True, eq=False)
class CurveState(Additive, highest=max, first=_first_given):
    tally: Tally
    sweeps: Sweeps
    bins: ScoreBins
    grouping: Grouping
    notices: tuple[Notice, ...]
    candidates: int
    """How many predictions a threshold could drop."""
    highest: float
    first: str
    """Where the first prediction is."""
    has_unpairable: bool

    def above_all_scores(self) -> float:
        """The threshold that stands for dropping every prediction that has a score."""
        if self.highest == -math.inf:
            cause = f"the scores are missing: none of the {self.candidates:,} predictions has one"
            raise InputError(
                cause if self.candidates else "there are no predictions with scores to choose from",
                'Give each predicted span a "score", as spanwise predict does.',
                self.first,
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
    plan: Plan
    objective: Objective

    @property
    def streams(self) -> bool:
        return True

    def collect(self, batch: Batch, earlier: CurveState | None) -> CurveState:
        objective = self.objective
        unfiltered = batch.once(Unfiltered, objective.coverage)
        sides, coverage = unfiltered.alignment.sides, unfiltered.coverage
        candidates = sides.redactions if coverage else sides.pred.spans
        limits = unfiltered.covered_up_to if coverage else None
        return CurveState(
            self.plan.tally(unfiltered.alignment),
            unfiltered.outcomes.sweeps(limits, with_spread=objective.confidence is not None),
            ScoreBins.of(unfiltered.alignment, unfiltered.outcomes.kept_without_threshold),
            unfiltered.units.grouping,
            coverage.notices if coverage else (),
            len(candidates),
            float(np.fmax.reduce(candidates.column("score"), initial=-np.inf)),
            sides.pred.where_span(0) if len(sides.pred.spans) else "",
            bool(sides.pred.spans.column("unpairable").any()),
        )

    def grouping(self, state: CurveState) -> Grouping | None:
        return state.grouping if self.objective.confidence else None

    def finish(self, state: CurveState, run: Run) -> ThresholdChoice:
        options, objective, tally = self.plan.options, self.objective, state.tally
        gold = sum(each.gold for each in state.sweeps.by_label.values())
        refuse_nothing_protected(tally, gold, options)
        notices = [*tally_notices(tally, options), *state.notices]
        if state.sweeps.has_bare_masks:
            notices = [each for each in notices if each.code not in ABOUT_LABELS]
        grouping = self.grouping(state) or Grouping()
        notices += grouping.notices(options.group_by)
        documents = _FurtherCounts(run.documents, objective.coverage)
        choice = choose(state.sweeps, objective, state.above_all_scores(), documents)
        if not objective.coverage:
            refuse_unlabelled(tally, STRICT)
        if objective.confidence and documents.overall:
            notices.append(few_units_notice(documents.overall, options.group_by))
        signature = self.plan.sign(tally, objective=objective, **grouping.facts(options.group_by))
        return ThresholdChoice(
            objective, choice, state.bins, signature, notices, run.display, documents.whole
        )


@dataclass
class _FurtherCounts:
    """Counts that depend on the thresholds, and so take a further look at the documents."""

    documents: Documents
    by_coverage: bool
    overall: Moments | None = None

    def whole(self) -> Unfiltered | None:
        """None if the documents do not fit in memory."""
        documents = self.documents
        return documents.whole().once(Unfiltered, self.by_coverage) if documents.fit else None

    def helpers(self, least: Mapping[str, float]) -> Iterable[tuple[str, str]]:
        return self.documents.fold(partial(_count, Unfiltered.helpers, least, self.by_coverage))

    def hits(self, thresholds: Thresholds) -> dict[str | None, Moments]:
        trials = self.documents.fold(partial(_count, Unfiltered.hits, thresholds, self.by_coverage))
        moments = {label: each.moments for label, each in trials.items()}
        self.overall = moments[None]
        return moments


def _count(
    method: Callable[..., dict[Any, Any]], thresholds: Any, by_coverage: bool, batch: Batch
) -> dict[Any, Any]:
    return method(batch.once(Unfiltered, by_coverage), thresholds)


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
