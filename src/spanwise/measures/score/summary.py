"""What a report needs of some documents, in a form that merges."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.modes import STRICT, Mode
from spanwise.align.table import Alignment
from spanwise.align.tally import Tally
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.labels import respelt
from spanwise.prepare.sides import Sides
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.run.requirements import Requirement
from spanwise.stats.influence import UnitMoments
from spanwise.stats.intervals import form_moments, mode_moments
from spanwise.stats.units import Grouping, Units

if TYPE_CHECKING:
    from spanwise.measures.pii.rule_comparison import RuleComparison
    from spanwise.sections.baseline import Baseline
    from spanwise.sections.slices.slicers import Slicer
    from spanwise.sections.slices.tally import SliceTally


SAMPLE_DOCUMENTS = 200


def units_of(batch: Batch) -> Units:
    return batch.units(batch.alignment.gold, batch.alignment.pred)


@dataclass(frozen=True)
class Request:
    """What the user asked of a report, beside the plan."""

    plan: Plan
    intervals: bool = False
    slicers: tuple[Slicer, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    notices: tuple[Notice, ...] = ()
    """Those of the training data."""
    baseline: Baseline | None = None
    margin: float | None = None

    @property
    def modes_with_bounds(self) -> set[str]:
        """What requirements on an interval begin with, which may be a mode's name."""
        return {each.scope.partition(".")[0] for each in self.requirements if each.needs_interval}

    def moments(self, batch: Batch) -> UnitMoments:
        """How the counts of each mode vary between the batch's units."""
        scored = batch.alignment, batch.once(units_of), self.plan.modes
        moments = mode_moments(*scored, self.plan.options.attribute, self.modes_with_bounds)
        return moments + form_moments(*scored) if batch.is_whole else moments

    @property
    def slice_mode(self) -> Mode:
        """The headline, unless it counts distinct forms, which belong to no one slice."""
        headline = self.plan.modes[0]
        return headline if headline.adds_up else STRICT


@dataclass(frozen=True, eq=False)
class Summary(Additive):
    """Batches that cannot be read again keep a `sample` of their errors."""

    tally: Tally = field(default_factory=Tally)
    grouping: Grouping = field(default_factory=Grouping)
    digests: Mapping[str, int] = field(default_factory=dict)
    moments: UnitMoments | None = None
    slices: Mapping[str, SliceTally] = field(default_factory=dict)
    sample: Sample | None = None
    rules: RuleComparison | None = None

    def __add__(self, other: Summary) -> Summary:
        spellings = self.tally.spellings + other.tally.spellings
        if spellings.disagree:  # An `Evaluator` cannot go over its earlier batches again.
            names = spellings.respellings()
            return Additive.__add__(self._respelt(names), other._respelt(names))
        return super().__add__(other)

    def _respelt(self, names: Mapping[str, str]) -> Summary:
        """The summary with some labels under other spellings."""

        def by_mode_and_label(figures: Mapping[Any, Any]) -> dict[Any, Any]:
            return {(mode, names.get(x, x)): each for (mode, x), each in figures.items()}

        moments, sample = self.moments, self.sample
        if moments is not None:
            moments = UnitMoments(
                by_mode_and_label(moments.closed), by_mode_and_label(moments.open)
            )
        if sample is not None:
            gold, pred = (respelt(side, names) for side in (sample.sides.gold, sample.sides.pred))
            gold, pred = (side.with_spans(side.spans.sorted()) for side in (gold, pred))
            sample = Sample(replace(sample.sides, gold=gold, pred=pred))
        return replace(self, tally=self.tally.respelt(names), moments=moments, sample=sample)


@dataclass(frozen=True, eq=False)
class Sample:
    """The first documents that have errors."""

    sides: Sides

    @classmethod
    def of(cls, alignment: Alignment, most: int, mode: Mode) -> Sample:
        faulty = np.bincount(mode.faulty_documents(alignment))
        return cls(_taken(alignment.sides, np.flatnonzero(faulty)[:most]))

    def __len__(self) -> int:
        return len(self.sides.gold)

    def __add__(self, other: Sample) -> Sample:
        if len(self) >= SAMPLE_DOCUMENTS or not len(other):
            return self
        if not len(self):
            return other
        first = self.sides
        second = _taken(other.sides, np.arange(min(len(other), SAMPLE_DOCUMENTS - len(self))))

        def stacked(upper: Spans, lower: Spans) -> Spans:
            return Spans.concat([upper, replace(lower, doc=lower.doc + len(self))])

        return Sample(
            replace(
                first,
                gold=Corpus.concat([first.gold, second.gold]),
                pred=Corpus.concat([first.pred, second.pred]),
                marked=(
                    stacked(first.marked[0], second.marked[0]),
                    stacked(first.marked[1], second.marked[1]),
                ),
                redactions=stacked(first.redactions, second.redactions),
            )
        )

    def after(self, documents: int) -> Sample:
        """The sample of a batch, numbered as if that many documents came before it."""
        gold, pred = (
            replace(side, positions=side.positions + documents)
            for side in (self.sides.gold, self.sides.pred)
        )
        return Sample(replace(self.sides, gold=gold, pred=pred))


def _taken(sides: Sides, docs: Ints) -> Sides:
    gold_marks, pred_marks, redactions = (
        spans.of_documents(docs, len(sides.gold)) for spans in (*sides.marked, sides.redactions)
    )
    return replace(
        sides,
        gold=_detached(sides.gold.take(docs)),
        pred=_detached(sides.pred.take(docs)),
        tags=None,
        left_out=(),
        marked=(gold_marks, pred_marks),
        redactions=redactions,
    )


def _detached(corpus: Corpus) -> Corpus:
    """The corpus without a hold on the block of bytes that it was read from."""
    tokens = corpus.tokens
    if tokens is None or tokens.words is None:
        return corpus
    return replace(corpus, tokens=replace(tokens, words=tokens.words[:]))
