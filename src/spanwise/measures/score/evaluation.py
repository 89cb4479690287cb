"""`evaluate`, and `Evaluator` for scoring batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spanwise.align.tally import Tally
from spanwise.core.exceptions import InputError
from spanwise.core.fields import fields_in
from spanwise.core.files import PathLike, current_inputs
from spanwise.core.options import Options
from spanwise.core.options.declaring import Names, checked_label_set
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.measures.score.report import Report
from spanwise.measures.score.scoring import Scoring, Summary
from spanwise.modes.named import plan_with_modes
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Documents, Fold
from spanwise.run.requirements import Requirement
from spanwise.run.result import with_reading
from spanwise.run.runner import run_measure
from spanwise.sections.section import Section
from spanwise.tags.schemes import scheme_named


def scoring_for(
    options: Options,
    intervals: bool,
    *,
    by: Any = None,
    train: Any = None,
    require: str | Sequence[str] | None = None,
    baseline: Any = None,
    margin: float | None = None,
) -> Scoring:
    """The measure with each section that the arguments of `evaluate` ask for."""
    plan, requirements = plan_with_modes(options), Requirement.all_of(require)
    sections: list[Section] = []
    if (by := fields_in(by)) or train is not None:
        from spanwise.sections.slices.section import Slicing

        sections.append(Slicing.of(by, train, plan.options))
    if baseline is not None:
        from spanwise.sections.baseline import Baseline

        sections.append(Baseline.read(baseline))
    if margin is not None:
        from spanwise.sections.margin import Margin

        sections.append(Margin.of(margin))
    if plan.has_rules:
        from spanwise.measures.pii.rule_comparison import ComparingRules

        sections.append(ComparingRules())
    return Scoring(plan, intervals, requirements, tuple(sections))


@public
def evaluate(
    gold: Any,
    pred: Any = None,
    *,
    intervals: bool = False,
    by: Any = None,
    train: Any = None,
    require: str | Sequence[str] | None = None,
    baseline: Any = None,
    margin: float | None = None,
    verdicts: PathLike | Sequence[PathLike] | None = None,
    jobs: int = 1,
    in_memory: bool = False,
    **options: Unpack[EvaluateKeywords],
) -> Report:
    """Score predictions against gold.

    Each side is a path, a list of tag sequences, a list of span records, a `Corpus`, or any other
    object that `read` takes. Leave out `pred` for a file or a data frame that holds both sides.

    `by` slices the scores by a field, a function or a series, or by several; `train` slices them by
    what the training data held. `require` takes checks such as "PER.recall>=0.95", whose verdicts
    are in `report.checks`. `baseline` is an earlier `Report`, its dictionary or its JSON file, and
    gives each score its `change`. `margin` is a half-width for F1's interval, and gives
    `documents_needed`.

    Large files are streamed unless `in_memory` is set, and a folder's shards go to
    `jobs` processes. `options` are the command line's shared options: `labels`, `label_map`,
    `scheme`, `repair`, `mode` and the rest. `verdicts` is the file of a `review`, and gives
    `report.judged`.
    """
    asked = {"by": by, "train": train, "baseline": baseline, "margin": margin}
    measure = scoring_for(Options.of(**options), intervals, require=require, **asked)
    if verdicts is not None:
        from spanwise.measures.score.judging import with_verdicts

        measure = with_verdicts(measure, verdicts)
    try:
        report = run_measure(measure, gold, {UNNAMED: pred}, jobs=jobs, in_memory=in_memory)
    except InputError as error:
        # What was stored before gold had versions and spellings matches gold as it is written.
        stored = [getattr(each, "content", None) for each in measure.sections]
        if verdicts is None and not any(x and "gold_digests" not in x for x in stored):
            raise
        earlier = replace(measure.plan.options, as_written=True, spellings=None)
        measure = measure.under(replace(measure.plan, options=earlier))
        try:
            report = run_measure(measure, gold, {UNNAMED: pred}, jobs=jobs, in_memory=in_memory)
        except InputError:
            raise error from None
    return report.with_intervals() if intervals else report


class Evaluator:
    """Adds up batches, keeping only counts and the first documents with errors.

    It takes the arguments of `evaluate`. A document's sentences may come in any batches.
    A model's replies are read with `label_set`, or else with the labels of gold so far.
    """

    @public
    def __init__(
        self,
        *,
        by: Any = None,
        require: str | Sequence[str] | None = None,
        baseline: Any = None,
        margin: float | None = None,
        label_set: Names | None = None,
        **options: Unpack[EvaluateKeywords],
    ) -> None:
        self._label_set = set(() if label_set is None else checked_label_set(label_set))
        asked = {"by": by, "baseline": baseline, "margin": margin}
        scoring = scoring_for(Options.of(**options), True, require=require, **asked)
        if names := [each.name for each in scoring.slicers if each.needs_whole_corpus]:
            raise InputError(
                f"slicing by {names[0]} needs the whole corpus at once, which an Evaluator lacks",
                "Use spanwise.evaluate, or slice by a field that holds the bucket.",
            )
        checked = replace(scoring.plan.options, label_set_may_grow=label_set is None)
        self._scoring = scoring.under(replace(scoring.plan, options=checked, layout="scattered"))
        self._fold: Fold[Summary] = Fold()
        # The same batches with sentences as the units, for as long as they are of one document.
        self._by_sentence: Fold[Summary] = Fold()
        self._inputs = current_inputs()

    @public
    def update(self, gold: Any, pred: Any) -> Evaluator:
        """Add a batch. One that raises `InputError` leaves the counts as they were."""
        scoring = self._scoring
        with private_errors(scoring.plan.options):
            batch = scoring.read(gold, {UNNAMED: pred})
            self._label_set.update(batch.gold.labels)
            knowing = replace(scoring.plan.options, label_set=tuple(self._label_set))
            batch.plan = replace(batch.plan, options=knowing)
            self._fold.add(scoring, batch, renumber=True)
            if self._fold.state and self._fold.state.grouping.is_one_group:
                single = replace(batch, plan=replace(batch.plan, layout="single"))
                self._by_sentence.add(scoring, single, renumber=True)
        self._inputs |= current_inputs()
        return self

    def merge(self, other: Evaluator) -> Evaluator:
        """Add the batches of an evaluator with the same options, which is left unchanged."""
        own, others = self._settings(), other._settings()
        if own != others:
            raise InputError(
                f"these evaluators have different options: {own} against {others}",
                "Build both with the same arguments.",
            )
        self._fold.merge(self._scoring, other._fold, renumber=True)
        self._by_sentence.merge(self._scoring, other._by_sentence, renumber=True)
        self._label_set |= other._label_set
        self._inputs |= other._inputs
        return self

    def report(self) -> Report:
        """The scores so far. Later batches do not change a report that was already made."""
        scoring, fold = self._scoring, self._fold
        if (plan := fold.corrected_plan(scoring)) and plan.layout == "single":
            fold = self._by_sentence
        if fold.state and (options := scoring.plan.options).hierarchy:
            fold = replace(fold, state=fold.state.under_gold_labels(self._label_set, options))
        report = with_reading(fold.finish(scoring, Documents(scoring.plan)), fold.reading)
        report._inputs = self._inputs
        return report

    def _settings(self) -> str:
        """What two evaluators must share to be merged, in the form of a signature."""
        plan, options = self._scoring.plan, self._scoring.plan.options
        schemes = [str(x.scheme and scheme_named(x.scheme)) for x in (options.gold, options.pred)]
        by = [slicer.name for slicer in self._scoring.slicers]
        return plan.sign(Tally(), schemes=schemes, by=by, hidden=options.hides_text)
