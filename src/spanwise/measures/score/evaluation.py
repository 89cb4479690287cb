"""`evaluate`, and `Evaluator` for scoring batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import refuse_unlabelled
from spanwise.align.table import Alignment
from spanwise.align.tally import Tally
from spanwise.core.edition import portable_digests
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, current_inputs
from spanwise.core.options import Options
from spanwise.core.options.declaring import Names, checked_label_set
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.formats.load import load
from spanwise.measures.score.report import Report
from spanwise.measures.score.summary import SAMPLE_DOCUMENTS, Request, Sample, Summary, units_of
from spanwise.modes.named import plan_with_modes
from spanwise.prepare.steps import alone
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED, Batch, Documents, Fold, Measure, Run
from spanwise.run.requirements import Requirement
from spanwise.run.runner import run_measure
from spanwise.stats.units import Grouping, Units
from spanwise.tags.schemes import scheme_named

if TYPE_CHECKING:
    from spanwise.sections.slices.tally import SliceTally


@dataclass(frozen=True)
class Scoring(Request, Measure[Summary, Report]):
    """The measure behind `evaluate`, `Evaluator` and Spark."""

    sample_size: int = SAMPLE_DOCUMENTS

    @classmethod
    def of(
        cls,
        options: Options,
        intervals: bool,
        by: Any = None,
        train: Any = None,
        require: str | Sequence[str] | None = None,
        baseline: Any = None,
        margin: float | None = None,
    ) -> Scoring:
        scoring = cls(plan_with_modes(options), intervals, (), Requirement.all_of(require))
        if baseline is not None:
            from spanwise.sections.baseline import Baseline

            scoring = replace(scoring, baseline=Baseline.read(baseline))
        if margin is not None:
            from spanwise.sections.margin import checked_margin

            scoring = replace(scoring, margin=checked_margin(margin))
        if scoring.margin or scoring.modes_with_bounds:
            scoring = replace(scoring, intervals=True)
        if by:
            from spanwise.sections.slices.slicers import slicers_of

            scoring = replace(scoring, slicers=slicers_of(by))
        return scoring if train is None else scoring._with_training(train)

    def _with_training(self, train: Any) -> Scoring:
        from spanwise.sections.slices.slicers import training_slicers

        options = self.plan.options
        with private_errors(options):
            corpus = alone(load(train, options.gold), options)
        added = training_slicers(corpus)
        if clash := {each.name for each in added} & {each.name for each in self.slicers}:
            name = clash.pop()
            raise InputError(f"--by {name} clashes with --train", f"Write --by meta.{name}.")
        hide = Display.of(options, corpus).message
        notices = [
            replace(each.about("Training data"), code=f"train_{each.code}").with_messages(hide)
            for each in corpus.notices
        ]
        return replace(self, slicers=self.slicers + added, notices=tuple(notices))

    @property
    def streams(self) -> bool:
        return self.plan.adds_up and not any(each.needs_whole_corpus for each in self.slicers)

    def for_partitions(self, count: int) -> Scoring:
        return replace(self, sample_size=-(-SAMPLE_DOCUMENTS // count))

    def refuse_whole_corpus_slices(self, where: str) -> None:
        for slicer in self.slicers:
            if slicer.needs_whole_corpus:
                raise InputError(
                    f"slicing by {slicer.name} needs the whole corpus at once, which {where} lacks",
                    "Use spanwise.evaluate, or slice by a field that holds the bucket.",
                )

    def collect(self, batch: Batch, earlier: Summary | None) -> Summary:
        options, rules = self.plan.options, None
        if batch.is_whole and (options.rules or options.validate):
            from spanwise.measures.pii.rule_comparison import compare_rules

            rules = compare_rules(batch)
        alignment, units = batch.alignment, batch.once(units_of)
        summary = Summary(
            self.plan.tally(alignment),
            units.grouping,
            portable_digests(batch.gold, options.same or ()),
            self.moments(batch) if self.intervals else None,
            self._slices(alignment, units) if self.slicers else {},
            rules=rules,
        )
        wanted = self.sample_size - len((earlier and earlier.sample) or ())
        if batch.is_whole or batch.can_be_read_again or wanted <= 0:
            return summary
        return replace(summary, sample=Sample.of(alignment, wanted, self.plan.modes[0]))

    def _slices(self, alignment: Alignment, units: Units) -> dict[str, SliceTally]:
        from spanwise.sections.slices.tally import SliceTally

        return {
            slicer.name: SliceTally.of(slicer, alignment, units, self.slice_mode, self.plan.options)
            for slicer in self.slicers
        }

    def renumbered(self, state: Summary, before: int) -> Summary:
        return replace(state, sample=state.sample.after(before)) if state.sample else state

    def grouping(self, state: Summary) -> Grouping:
        return state.grouping

    def finish(self, state: Summary, run: Run) -> Report:
        refuse_unlabelled(state.tally, self.plan.modes[0])
        return Report(self, state, run)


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
    object that `read` takes. Leave out `pred` for a file that holds both sides.

    `by` slices the scores by a field or a function, or by several; `train` slices them by what the
    training data held. `require` takes checks such as "PER.recall>=0.95", whose verdicts are in
    `report.checks`. `baseline` is an earlier `Report`, its dictionary or its JSON file, and gives
    each score its `change`. `margin` is a half-width for F1's interval, and gives
    `documents_needed`.

    Large files are streamed unless `in_memory` is set, and a folder's shards go to
    `jobs` processes. `options` are the command line's shared options: `labels`, `label_map`,
    `scheme`, `repair`, `mode` and the rest. `verdicts` is the file of a `review`, and gives
    `report.judged`.
    """
    scoring = Scoring.of(Options.of(**options), intervals, by, train, require, baseline, margin)
    measure: Measure[Any, Report] = scoring
    if verdicts is not None:
        from spanwise.measures.score.judging import Judging

        measure = Judging.of(scoring, verdicts)
    report = run_measure(measure, gold, {UNNAMED: pred}, jobs=jobs, in_memory=in_memory)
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
        scoring = Scoring.of(Options.of(**options), True, by, None, require, baseline, margin)
        scoring.refuse_whole_corpus_slices("an Evaluator")
        self._scoring = scoring.under(replace(scoring.plan, layout="scattered"))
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
        self._inputs |= other._inputs
        return self

    def report(self) -> Report:
        """The scores so far. Later batches do not change a report that was already made."""
        scoring, fold = self._scoring, self._fold
        if (plan := fold.corrected_plan(scoring)) and plan.layout == "single":
            fold = self._by_sentence
        report = fold.finish(scoring, Documents(scoring.plan))
        report._inputs = self._inputs
        return report

    def _settings(self) -> str:
        options = self._scoring.plan.options
        return self._scoring.plan.sign(
            Tally(),
            schemes=[
                str(side.scheme and scheme_named(side.scheme))
                for side in (options.gold, options.pred)
            ],
            by=[slicer.name for slicer in self._scoring.slicers],
            hidden=options.hides_text,
        )
