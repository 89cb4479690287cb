"""Counting what would leak and what would be lost, in a form that merges."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.modes import attributed_labels
from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints, count_rows, pack, places_in
from spanwise.core.corpus import Corpus
from spanwise.core.fields import known_fields
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import Spans
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.predictions import document_numbers
from spanwise.run.measure import Batch
from spanwise.stats.bounds import Trials
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.sections.slices.slicers import Slicer


@dataclass(frozen=True, eq=False)
class Counts(Additive):
    """Of one label or slice, or of all. A slice has only those of gold, which come first."""

    spans: Trials = field(default_factory=Trials.none)
    entities: Trials = field(default_factory=Trials.none)
    correct: int = 0
    wholly_leaked: int = 0
    in_doubt: int = 0
    leaking_documents: int = 0
    words: int = 0
    words_showing: int = 0
    predicted: int = 0
    harmless_redacted: int = 0
    redacted_words: int = 0
    secret_words: int = 0


@dataclass(frozen=True, eq=False)
class SliceCounts(Additive):
    gold: Mapping[str, Counts]
    documents: Mapping[str, int]
    """Empty where spans are sliced, and not documents."""
    fields: frozenset[str]
    """What else could have been sliced by, where this found nothing."""


@dataclass(frozen=True, eq=False)
class LeakTally(Additive):
    """All that is counted of one detector."""

    documents: int
    without_text: int
    harmless: float
    """nan where the documents' length is unknown."""
    by_label: Mapping[str | None, Counts]
    """With None for all labels."""
    scored: frozenset[str]
    """The labels of both sides that `--labels` keeps."""
    redacting: frozenset[str]
    """The labels of all predictions."""
    slices: Mapping[str, SliceCounts]
    grouping: Grouping
    notices: tuple[Notice, ...]
    others: Mapping[str, int] | None = None
    """`gold` and `leaked` of the secrets that `--labels` leaves out."""


class Exposures:
    """What the redactions leave showing of each gold span of a batch."""

    def __init__(self, batch: Batch, alignment: Alignment, at_best: Spans | None = None) -> None:
        """`at_best` is all that a redacted text may hide, if the redactions come from one."""
        self.alignment, self._options, sides = alignment, batch.plan.options, alignment.sides
        self.coverage = coverage = Coverage(sides, self._options)
        wanted, hidden, unplaced = coverage.wanted, coverage.redactions, ~sides.gold.spans.located
        self.exposed = coverage.exposed(hidden)
        """For each gold span, how many of its letters and digits no redaction holds."""
        self.leaks = self.exposed > 0
        self.is_whole = self.leaks & (self.exposed == wanted.lengths() + unplaced)
        self.in_doubt = np.zeros_like(self.leaks)
        """Whether a span leaks only if what the redacted text shares with it is no chance."""
        if at_best is not None:
            self.in_doubt = self.leaks & (coverage.exposed(hidden, *coverage.placed(at_best)) == 0)
        self._words = self._showing = np.zeros_like(self.exposed)
        if letters := coverage.letters:
            words = letters.words(wanted)
            self._words = letters.words(coverage.gold).by_span() + unplaced
            self._showing = words.by_span(words.outside(hidden) > 0) + unplaced
        self.document = document_numbers(sides.gold)
        self.units = batch.units(sides.gold, sides.pred, document=self.document)
        self.entity = _entities(sides.gold)
        self.is_protected = np.bincount(self.entity, self.exposed) == 0

    def tally(self, slicers: Sequence[Slicer] = ()) -> LeakTally:
        """Count by label and by slice."""
        alignment, coverage = self.alignment, self.coverage
        gold, redactions = alignment.gold.spans, alignment.sides.redactions
        labels = [*dict.fromkeys([*alignment.labels, *redactions.labels])]
        attributed = attributed_labels(alignment, self._options.attribute)[1]
        predicted = attributed[alignment.pred_row != NONE]
        redacted = places_in(labels, redactions.labels)[redactions.label]

        def counts(names: Sequence[Any], of_gold: Ints, *others: Ints) -> dict[Any, Counts]:
            size = len(names)
            columns = [*self._of_gold(size, of_gold), *self._of_predictions(size, *others)]
            return dict(zip(names, map(Counts, *columns), strict=True))

        codes = gold.label, predicted, redacted
        documents = len(np.unique(self.document))
        harmless = coverage.harmless if documents else 0
        return LeakTally(
            documents=documents,
            without_text=0 if coverage.letters else documents,
            harmless=math.nan if harmless is None else harmless,
            by_label=counts([None], *map(np.zeros_like, codes)) | counts(labels, *codes),
            scored=frozenset([*gold.label_counts(), *alignment.pred.spans.label_counts()]),
            redacting=frozenset(redactions.label_counts()),
            slices={slicer.name: self._of_slices(slicer) for slicer in slicers},
            grouping=self.units.grouping,
            notices=merge_notices(coverage.notices),
        )

    def _of_gold(self, size: int, code: Ints) -> list[list[Any]]:
        """The first fields of `Counts` for each code. An entity counts under all its mentions'."""
        doc, leaks = self.alignment.gold.spans.doc, self.leaks
        (its_code, its_doc, entity), _ = count_rows(code, doc, self.entity)
        (leaking, _), _ = count_rows(code[leaks], self.document[doc[leaks]])

        def sums(values: Ints) -> list[int]:
            return np.bincount(code, values, size).astype(np.int64).tolist()

        return [
            Trials.by_code(code, size, self.units, doc, ~leaks),
            Trials.by_code(its_code, size, self.units, its_doc, self.is_protected[entity]),
            sums(self.alignment.outcome[: len(code)] == CORRECT),
            sums(self.is_whole),
            sums(self.in_doubt),
            np.bincount(leaking, minlength=size).tolist(),
            sums(self._words),
            sums(self._showing),
        ]

    def _of_predictions(self, size: int, predicted: Ints, redacted: Ints) -> list[list[int]]:
        """The other fields of `Counts`, from the code of each prediction and of each redaction."""
        coverage = self.coverage
        hidden = coverage.redactions.united(redacted, size)
        columns = [np.bincount(predicted, minlength=size), coverage.harmless_in(hidden)]
        if coverage.letters:
            words = coverage.letters.words(hidden)
            words = words.take_rows(words.outside(coverage.unjudged) > 0)
            columns += [words.by_span(), words.by_span(words.outside(coverage.secrets) == 0)]
        return [column.tolist() for column in columns]

    def _of_slices(self, slicer: Slicer) -> SliceCounts:
        from spanwise.sections.slices.tally import NO_VALUE, slice_codes

        alignment = self.alignment
        codes = slice_codes(slicer, alignment, self._options)
        columns = self._of_gold(len(codes.names), codes.gold[: len(self.leaks)])
        gold, documents = dict(zip(codes.names, map(Counts, *columns), strict=True)), {}
        if codes.documents is None:
            gold = {name: each for name, each in gold.items() if each.spans.moments.total}
        else:
            (distinct, _), _ = count_rows(codes.documents, self.document)
            documents = dict(zip(codes.names, np.bincount(distinct).tolist(), strict=True))
        fields = known_fields(alignment.gold, alignment.pred) if codes.names == (NO_VALUE,) else []
        return SliceCounts(gold, documents, frozenset(fields))


def _entities(gold: Corpus) -> Ints:
    """Numbers the spans, alike where one record's spans share an `entity_id`, or else a string."""
    spans = gold.spans
    names = list(map(str.casefold, map(" ".join, map(str.split, span_texts(gold, spans)))))
    if spans.attributes is not None:
        # No string has a tab, so an id cannot be taken for one.
        ids = zip(spans.attribute("entity_id"), names, strict=True)
        names = [name if own in (None, "") else f"\t{own}" for own, name in ids]
    number = places_in([*dict.fromkeys(["", *names])], names)
    # With neither, a span is an entity of its own.
    number = np.where(number > 0, number, -np.arange(len(spans)))
    return np.unique(pack(spans.doc, number), return_inverse=True)[1]
