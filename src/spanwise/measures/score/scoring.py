"""The measure behind `evaluate`, and what it keeps of each batch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled
from spanwise.align.modes import Mode
from spanwise.align.scores import score_mode, score_tokens
from spanwise.align.table import Alignment, align
from spanwise.align.tally import Tally
from spanwise.core.adding import Additive
from spanwise.core.corpus import Corpus
from spanwise.core.edition import portable_digests, short_digest
from spanwise.core.labels import with_keys
from spanwise.core.notices import merge_notices
from spanwise.core.options import Options
from spanwise.measures.score.report import Report
from spanwise.modes.named import scored_modes, shown_score
from spanwise.prepare.labels import coarser_names, coarser_notice, respelt
from spanwise.prepare.sides import Schemes, Sides
from spanwise.run.display import private_errors
from spanwise.run.measure import Batch, Documents, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.requirements import Requirement
from spanwise.sections.section import Scores, Section
from spanwise.stats.influence import UnitMoments
from spanwise.stats.intervals import mode_moments
from spanwise.stats.units import Grouping

SAMPLE_DOCUMENTS = 200


@dataclass(frozen=True, eq=False)
class Summary(Additive):
    """The state of an evaluation. It has a `sample` of errors if no batch can be read again."""

    tally: Tally = field(default_factory=Tally)
    grouping: Grouping = field(default_factory=Grouping)
    digests: Mapping[str, int] = field(default_factory=dict)
    moments: UnitMoments | None = None
    collected: Mapping[str, Any] = field(default_factory=dict)
    """By the name of each section."""
    sample: Sample | None = None

    def __add__(self, other: Summary) -> Summary:
        spellings = self.tally.spellings + other.tally.spellings
        if spellings.disagree:  # An `Evaluator` cannot go over its earlier batches again.
            parts = (x._respelt(spellings.renames_for(x.tally.spellings)) for x in (self, other))
            return Additive.__add__(*parts)
        return super().__add__(other)

    def under_gold_labels(self, of_gold: Iterable[str], options: Options) -> Summary:
        """The summary with each label that gold never uses under its nearest ancestor in gold."""
        tally = self.tally
        names = coarser_names(tally.labels(), of_gold, tally.spellings.gold, options)
        count = sum(count for cell, count in tally.cells.items() if cell.predicted in names)
        notices = merge_notices([*tally.notices, coarser_notice(count)])
        return replace(self, tally=replace(tally, notices=notices))._respelt(names)

    def _respelt(self, names: Mapping[str, str]) -> Summary:
        """The summary with some labels under other spellings."""
        if not names:
            return self

        def renamed(figures: Mapping[Any, Any]) -> dict[Any, Any]:
            return with_keys(figures, {(mode, x): (mode, names.get(x, x)) for mode, x in figures})

        moments, sample = self.moments, self.sample
        if moments is not None:
            moments = UnitMoments(renamed(moments.closed), renamed(moments.open))
        if sample is not None:
            sides = (respelt(side, names) for side in sample.corpora[:2])
            gold, pred = (side.with_spans(side.spans.sorted()) for side in sides)
            sample = replace(sample, corpora=(gold, pred, *sample.corpora[2:]))
        return replace(self, tally=self.tally.respelt(names), moments=moments, sample=sample)


@dataclass(frozen=True)
class Scoring(Measure[Summary, Report]):
    """The measure behind `evaluate`, `Evaluator` and Spark."""

    plan: Plan
    intervals: bool = False
    """Whether to collect what intervals need at once, and not when they are asked for."""
    requirements: tuple[Requirement, ...] = ()
    sections: tuple[Section, ...] = ()
    sample_size: int = SAMPLE_DOCUMENTS

    @property
    def slicers(self) -> list[Any]:
        return [slicer for each in self.sections for slicer in each.slicers]

    @property
    def streams(self) -> bool:
        needs_whole = any(each.needs_whole_corpus for each in self.slicers)
        return self.plan.adds_up and not needs_whole and all(x.streams for x in self.sections)

    def for_partitions(self, count: int) -> Scoring:
        return replace(self, sample_size=-(-SAMPLE_DOCUMENTS // count))

    def collect(self, batch: Batch, earlier: Summary | None) -> Summary:
        """Summarise a batch: its tally, and what intervals, sections and examples need."""
        for section in self.sections:
            section.prepare(batch)
        asked: list[Requirement | Section] = [*self.requirements, *self.sections]
        has_intervals = self.intervals or any(each.needs_interval for each in asked)
        summary = Summary(
            self.plan.tally(batch.alignment),
            batch.alignment_units.grouping,
            portable_digests(batch.gold, self.plan.options.same or ()),
            self._moments(batch) if has_intervals else None,
            {section.name: section.collect(batch) for section in self.sections},
        )
        wanted = self.sample_size - len((earlier and earlier.sample) or ())
        if batch.is_whole or batch.can_be_read_again or wanted <= 0:
            return summary
        return replace(summary, sample=Sample.of(batch.alignment, wanted, self.plan.modes[0]))

    def _moments(self, batch: Batch) -> UnitMoments:
        """How the counts of each mode vary between the batch's units."""
        modes = self.plan.modes
        by_label = {x.name for x in modes if x is modes[0] or x.is_all_or_nothing or not x.adds_up}
        # A requirement on an interval may begin with a mode's name, and go on with a label.
        by_label |= {x.scope.partition(".")[0] for x in self.requirements if x.needs_interval}
        counted = [mode for mode in modes if mode.adds_up or batch.is_whole]
        attribute = self.plan.options.attribute
        return mode_moments(batch.alignment, batch.alignment_units, counted, attribute, by_label)

    def renumbered(self, state: Summary, before: int) -> Summary:
        return replace(state, sample=state.sample.after(before)) if state.sample else state

    def grouping(self, state: Summary) -> Grouping:
        return state.grouping

    def finish(self, state: Summary, run: Run) -> Report:
        refuse_unlabelled(state.tally, self.plan.modes[0])
        return Report(self.scores(state, run), self.requirements)

    def scores(self, state: Summary, run: Run) -> Scores:
        """The scores before any section has added to them."""
        plan, options, tally = self.plan, self.plan.options, state.tally
        facts = state.grouping.facts(options.group_by)
        if options.same and state.digests:
            of_attributes = sum(state.digests[f"span.{key}"] for key in options.same)
            facts["gold_attributes"] = short_digest(of_attributes)
        modes = {
            mode.name: score_mode(tally, mode, options.attribute, options.beta)
            for mode in scored_modes(plan, tally)
        }
        tokens = None if tally.unplaced else tally.tokens
        return Scores(
            plan,
            run.display,
            plan.sign(tally, **facts),
            tally,
            state.grouping,
            {name: short_digest(each) for name, each in state.digests.items()},
            {name: shown_score(score, run.display) for name, score in modes.items()},
            score_tokens(tokens, options.beta) if tokens else None,
            partial(self._all_moments, state, run.documents),
            partial(_alignment, state, run.documents),
            is_sample=not run.documents.fit,
            sections=self.sections,
            collected=state.collected,
        )

    def _all_moments(self, state: Summary, documents: Documents) -> UnitMoments:
        return state.moments or documents.fold(self._moments)


def _alignment(state: Summary, documents: Documents) -> Alignment:
    """That of all documents if they fit in memory, and else that of the sample."""
    if not documents.fit:
        assert state.sample is not None
        alignment = state.sample.alignment
        in_gold = tuple({cell.gold for cell in state.tally.cells if cell.gold})
        return replace(alignment, sides=replace(alignment.sides, other_gold_labels=in_gold))
    with private_errors(documents.plan.options):
        return documents.whole().alignment


@dataclass(frozen=True, eq=False)
class Sample:
    """The first documents that have errors."""

    corpora: Sequence[Corpus]
    """Gold and the predictions; then copies with each side's `marked` spans, and the redactions."""
    schemes: Schemes

    @classmethod
    def of(cls, alignment: Alignment, most: int, mode: Mode) -> Sample:
        """Keep the first `most` documents in which the mode finds errors."""
        sides, docs = alignment.sides, np.unique(mode.faulty_documents(alignment))[:most]
        copies = map(sides.gold.with_spans, (*sides.marked, sides.redactions))
        corpora = [_detached(each.take(docs)) for each in (sides.gold, sides.pred, *copies)]
        return cls(corpora, sides.schemes)

    @cached_property
    def alignment(self) -> Alignment:
        gold, pred, *copies = self.corpora
        of_gold, of_pred, redactions = (each.spans for each in copies)
        return align(Sides(gold, pred, self.schemes, (of_gold, of_pred), redactions))

    def __len__(self) -> int:
        return len(self.corpora[0])

    def __add__(self, other: Sample) -> Sample:
        if len(self) >= SAMPLE_DOCUMENTS or not len(other):
            return self
        if not len(self):
            return other
        room = np.arange(min(len(other), SAMPLE_DOCUMENTS - len(self)))
        pairs = zip(self.corpora, other.corpora, strict=True)
        return replace(self, corpora=[Corpus.concat([own, more.take(room)]) for own, more in pairs])

    def after(self, documents: int) -> Sample:
        """The sample of a batch, numbered as if that many documents came before it."""
        corpora = [replace(each, positions=each.positions + documents) for each in self.corpora]
        return replace(self, corpora=corpora)


def _detached(corpus: Corpus) -> Corpus:
    """The corpus without a hold on the block of bytes that it was read from."""
    tokens = corpus.tokens
    if tokens is None or tokens.words is None:
        return corpus
    return replace(corpus, tokens=replace(tokens, words=tokens.words[:]))
