"""Counting what would leak and what would be lost, in a form that merges."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.modes import attributed_labels
from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints, count_rows, pack
from spanwise.core.corpus import Corpus
from spanwise.core.fields import known_fields
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import Spans
from spanwise.measures.pii.annotators import document_numbers
from spanwise.measures.pii.coverage import Coverage
from spanwise.stats.trials import Trials
from spanwise.stats.units import Grouping, Units

if TYPE_CHECKING:
    from spanwise.sections.slices.slicers import Slicer


@dataclass(frozen=True, eq=False)
class GoldCounts(Additive):
    """Of the gold spans of one label or slice, or of all."""

    spans: Trials = field(default_factory=Trials.none)
    entities: Trials = field(default_factory=Trials.none)
    correct: int = 0
    wholly_leaked: int = 0
    in_doubt: int = 0
    leaking_documents: int = 0
    words: int = 0
    words_showing: int = 0


@dataclass(frozen=True, eq=False)
class RedactionCounts(Additive):
    """Of the redactions of one label, or of all."""

    harmless: int = 0
    words: int = 0
    secret_words: int = 0


@dataclass(frozen=True, eq=False)
class SliceCounts(Additive):
    gold: Mapping[str, GoldCounts]
    documents: Mapping[str, int]
    """Empty where spans are sliced, and not documents."""
    fields: Mapping[str, int]
    """What else could have been sliced by, where this found nothing."""


@dataclass(frozen=True, eq=False)
class LeakTally(Additive):
    """The mappings are by label, with None for all labels."""

    documents: int
    without_text: int
    harmless: float
    """nan where the documents' length is unknown."""
    gold: Mapping[str | None, GoldCounts]
    predicted: Mapping[str | None, int]
    redactions: Mapping[str | None, RedactionCounts]
    slices: Mapping[str, SliceCounts]
    grouping: Grouping
    notices: tuple[Notice, ...]
    others: int = 0
    """Secrets that `--labels` leaves out."""
    others_leaked: int = 0


class Exposures:
    """What the redactions leave showing of each gold span in some documents."""

    def __init__(
        self,
        alignment: Alignment,
        options: Options,
        units_of: Callable[..., Units] | None = None,
        at_best: Spans | None = None,
    ) -> None:
        """`at_best` is all that a redacted text may hide, if the redactions come from one."""
        self.alignment, self._options = alignment, options
        sides = alignment.sides
        gold, coverage = sides.gold.spans, Coverage(sides, options)
        wanted, hidden = coverage.wanted, coverage.redactions
        self.coverage = coverage
        # A gold string with no place in the text cannot be shown to be hidden.
        unplaced = ~gold.located
        self.exposed = wanted.left_by(hidden) + unplaced
        """For each gold span, how many of its letters and digits no redaction holds."""
        self.is_whole = (self.exposed > 0) & (self.exposed == wanted.lengths() + unplaced)
        self.in_doubt = np.zeros(len(gold), bool)
        """Whether a span leaks only if what the redacted text shares with it is no chance."""
        if at_best is not None:
            left = wanted.left_by(hidden, *coverage.placed(at_best)) + unplaced
            self.in_doubt = (self.exposed > 0) & (left == 0)
        self._words = self._showing = np.zeros(len(gold), np.int64)
        if letters := coverage.letters:
            words = letters.words(wanted)
            self._words = letters.words(coverage.gold).by_span() + unplaced
            self._showing = words.by_span(words.outside(hidden) > 0) + unplaced
        self.document = document_numbers(sides.gold)
        units_of = units_of or partial(Units.of, options.group_by)
        self.units = units_of(sides.gold, sides.pred, document=self.document)
        self.entity = _entities(sides.gold)
        self.is_protected = np.bincount(self.entity, self.exposed) == 0

    @property
    def unit_of_span(self) -> Ints:
        """For each gold span, the independent unit that it lies in."""
        return self.units.number[self.alignment.gold.spans.doc]

    @cached_property
    def leaks(self) -> Ints:
        """The rows of the gold spans that leak."""
        return np.flatnonzero(self.exposed)

    def leak_fields(self, number: int) -> dict[str, Any]:
        """What a `Leak` says of one of `leaks`, beside its place and its text."""
        row = self.leaks[number]
        kind = "wholly" if self.is_whole[row] else "partly"
        return {
            "kind": kind,
            "exposed": self.exposed.item(row),
            "in_doubt": self.in_doubt.item(row),
        }

    def tally(self, slicers: Sequence[Slicer] = ()) -> LeakTally:
        alignment, coverage = self.alignment, self.coverage
        gold, redactions = alignment.gold.spans, alignment.sides.redactions
        labels = attributed_labels(alignment, self._options.attribute)[1]
        counts = np.bincount(labels[alignment.pred_row != NONE], minlength=len(alignment.labels))
        predicted = zip(alignment.labels, counts.tolist(), strict=True)
        in_use = {*gold.label_counts(), *alignment.pred.spans.label_counts()}
        documents = len(np.unique(self.document))
        harmless = coverage.harmless if documents else 0
        redacting = redactions.label_counts()
        return LeakTally(
            documents=documents,
            without_text=0 if coverage.letters else documents,
            harmless=math.nan if harmless is None else harmless,
            gold=self._of_gold([None], 0 * gold.label)
            | {k: v for k, v in self._of_gold(gold.labels, gold.label).items() if k in in_use},
            predicted={None: len(alignment.pred.spans), **{k: v for k, v in predicted if v}},
            redactions=self._of_redactions([None], 0 * redactions.label)
            | {
                label: each
                for label, each in self._of_redactions(redactions.labels, redactions.label).items()
                if label in redacting
            },
            slices={slicer.name: self._of_slices(slicer) for slicer in slicers},
            grouping=self.units.grouping,
            notices=merge_notices(coverage.notices),
        )

    def _of_gold(self, names: Sequence[Any], code: Ints) -> dict[Any, GoldCounts]:
        """An entity counts under every code that one of its mentions has."""
        doc, size, leaks = self.alignment.gold.spans.doc, len(names), self.exposed > 0
        (its_code, its_doc, entity), _ = count_rows(code, doc, self.entity)
        (leaking, _), _ = count_rows(code[leaks], self.document[doc[leaks]])

        def sums(values: Ints) -> list[int]:
            return np.bincount(code, values, size).astype(np.int64).tolist()

        counts = map(
            GoldCounts,
            Trials.by_code(code, size, self.units, doc, ~leaks),
            Trials.by_code(its_code, size, self.units, its_doc, self.is_protected[entity]),
            sums(self.alignment.outcome[: len(code)] == CORRECT),
            sums(self.is_whole),
            sums(self.in_doubt),
            np.bincount(leaking, minlength=size).tolist(),
            sums(self._words),
            sums(self._showing),
        )
        return dict(zip(names, counts, strict=True))

    def _of_redactions(self, names: Sequence[Any], code: Ints) -> dict[Any, RedactionCounts]:
        coverage = self.coverage
        redacted = coverage.redactions.united(code, len(names))
        columns = [redacted.left_by(coverage.secrets, coverage.unjudged)]
        if coverage.letters:
            words = coverage.letters.words(redacted)
            words = words.take_rows(words.outside(coverage.unjudged) > 0)
            columns += [words.by_span(), words.by_span(words.outside(coverage.secrets) == 0)]
        counts = map(RedactionCounts, *(column.tolist() for column in columns))
        return dict(zip(names, counts, strict=True))

    def _of_slices(self, slicer: Slicer) -> SliceCounts:
        from spanwise.sections.slices.tally import NO_VALUE, slice_codes

        alignment = self.alignment
        codes = slice_codes(slicer, alignment, self._options)
        gold = self._of_gold(codes.names, codes.gold[: len(alignment.gold.spans)])
        documents = {}
        if codes.documents is None:
            gold = {name: each for name, each in gold.items() if each.spans.moments.total}
        else:
            (distinct, _), _ = count_rows(codes.documents, self.document)
            documents = dict(zip(codes.names, np.bincount(distinct).tolist(), strict=True))
        fields = known_fields(alignment.gold, alignment.pred) if codes.names == (NO_VALUE,) else []
        return SliceCounts(gold, documents, dict.fromkeys(fields, 1))


def _entities(gold: Corpus) -> Ints:
    """Numbers the spans, alike where one record's spans share an `entity_id`, or else a string."""
    spans = gold.spans
    names = list(map(str.casefold, map(" ".join, map(str.split, span_texts(gold, spans)))))
    has_id = np.zeros(len(spans), bool)
    if spans.attributes is not None:
        ids = spans.attribute("entity_id")
        has_id = np.array([each not in (None, "") for each in ids], bool)
        names = [str(i) if has else name for i, has, name in zip(ids, has_id, names, strict=True)]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(["", *names]))}
    number = np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))
    # With neither, a span is an entity of its own.
    number = np.where(number > 0, number, -np.arange(len(spans)))
    return np.unique(pack(spans.doc, has_id.astype(np.int64), number), return_inverse=True)[1]
