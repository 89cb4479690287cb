"""Counting what would leak, and what would be lost, if the predictions were redacted."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.align.modes import attributed_labels
from spanwise.align.table import CORRECT, NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints, count_rows, pack, places_in
from spanwise.core.corpus import Corpus
from spanwise.core.fields import known_fields, unknown_field
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.measures.pii.coverage import Coverage
from spanwise.measures.pii.predictions import document_numbers
from spanwise.run.measure import Batch
from spanwise.sections.slices.means import SliceMean
from spanwise.stats.bounds import Trials, share
from spanwise.stats.units import Grouping

if TYPE_CHECKING:
    from spanwise.run.display import Display
    from spanwise.sections.slices.slicers import Slicer


@dataclass(frozen=True)
class _Figures:
    """A ratio with nothing to divide by is nan. A figure that has no meaning here is None."""

    def to_dict(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class EntityRecall(_Figures):
    """Entities, each of which is protected only if all its mentions are covered."""

    gold: int
    protected: int
    recall: float
    lower_bound: float


@dataclass(frozen=True)
class WordScore(_Figures):
    """`hidden` of the `gold` words are redacted, and `secret` of the `redacted` words are gold."""

    gold: int
    hidden: int
    recall: float
    redacted: int | None = None
    secret: int | None = None
    precision: float | None = None


@dataclass(frozen=True, kw_only=True)
class Exposure(_Figures):
    """The figures on leaks for a set of gold spans, such as one slice."""

    gold: int
    covered: int
    """Gold spans whose every letter and digit lies in some prediction, of any label."""
    coverage: float
    lower_bound: float
    """One-sided, on `coverage`."""
    leaked: int
    partly_leaked: int
    wholly_leaked: int
    in_doubt: int
    """Leaks that a redacted text may show by chance. At most `covered + in_doubt` are covered."""
    leaking_documents: int
    leaking_share: float
    """Of the documents of the slice, if documents are sliced; else of all."""
    entities: EntityRecall
    words: WordScore | None
    """None without text."""


@dataclass(frozen=True, kw_only=True)
class Leakage(Exposure):
    """The figures for one label or for all. Some are None if the predictions have no labels."""

    predicted: int | None = None
    correct: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    harmless_redacted: int | None = None
    """Letters and digits that lie in these predictions and in no secret gold span."""
    harmless_share: float | None = None
    """Of all the letters and digits that lie in no secret gold span."""


@dataclass(frozen=True, eq=False)
class Counts(Additive):
    """What is counted of one label or slice, or of all. A slice has only the counts of gold."""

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
    """One slicer's counts, each by slice."""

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

        def counts(names: Sequence[Any], gold: Ints, predicted: Ints, redacted: Ints) -> Any:
            of_predictions = self._of_predictions(len(names), predicted, redacted)
            return _counts(names, self._of_gold(len(names), gold) | of_predictions)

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

    def _of_gold(self, size: int, code: Ints) -> dict[str, list[Any]]:
        """Gold's `Counts` for each of `size` codes. An entity counts under all its mentions'."""
        doc, leaks = self.alignment.gold.spans.doc, self.leaks
        (its_code, its_doc, entity), _ = count_rows(code, doc, self.entity)
        (leaking, _), _ = count_rows(code[leaks], self.document[doc[leaks]])
        is_protected = self.is_protected[entity]

        def sums(values: Ints) -> list[int]:
            return np.bincount(code, values, size).astype(np.int64).tolist()

        return {
            "spans": Trials.by_code(code, size, self.units, doc, ~leaks),
            "entities": Trials.by_code(its_code, size, self.units, its_doc, is_protected),
            "correct": sums(self.alignment.outcome[: len(code)] == CORRECT),
            "wholly_leaked": sums(self.is_whole),
            "in_doubt": sums(self.in_doubt),
            "leaking_documents": np.bincount(leaking, minlength=size).tolist(),
            "words": sums(self._words),
            "words_showing": sums(self._showing),
        }

    def _of_predictions(self, size: int, predicted: Ints, redacted: Ints) -> dict[str, list[int]]:
        """The other `Counts`, from the code of each prediction and of each redaction."""
        coverage = self.coverage
        hidden = coverage.redactions.united(redacted, size)
        columns = {
            "predicted": np.bincount(predicted, minlength=size),
            "harmless_redacted": coverage.harmless_in(hidden),
        }
        if coverage.letters:
            words = coverage.letters.words(hidden)
            words = words.take_rows(words.outside(coverage.unjudged) > 0)
            columns["redacted_words"] = words.by_span()
            columns["secret_words"] = words.by_span(words.outside(coverage.secrets) == 0)
        return {name: column.tolist() for name, column in columns.items()}

    def _of_slices(self, slicer: Slicer) -> SliceCounts:
        """Count gold's spans, and for slices of documents those too, in each slice."""
        from spanwise.sections.slices.tally import NO_VALUE, slice_codes

        alignment, documents = self.alignment, {}
        codes = slice_codes(slicer, alignment, self._options)
        gold = _counts(codes.names, self._of_gold(len(codes.names), codes.gold[: len(self.leaks)]))
        if codes.documents is None:
            gold = {name: each for name, each in gold.items() if each.spans.moments.total}
        else:
            (distinct, _), _ = count_rows(codes.documents, self.document)
            documents = dict(zip(codes.names, np.bincount(distinct).tolist(), strict=True))
        fields = known_fields(alignment.gold, alignment.pred) if codes.names == (NO_VALUE,) else []
        return SliceCounts(gold, documents, frozenset(fields))


def _counts(names: Sequence[Any], columns: Mapping[str, list[Any]]) -> dict[Any, Counts]:
    """The counts of each label or slice, from a column for each field."""
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return {name: Counts(**row) for name, row in zip(names, rows, strict=True)}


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


class Leaks:
    """What one detector leaks, overall and by label."""

    _public = ("overall", "by_label")

    def __init__(
        self, tally: LeakTally, options: Options, labels: Iterable[str], name: str = ""
    ) -> None:
        """`labels` are reported even if no span has them."""
        self.name, self.confidence, self._tally = name, options.confidence, tally
        self.documents = tally.documents
        self.harmless = None if math.isnan(tally.harmless) else int(tally.harmless)
        self.others = tally.others if tally.others and tally.others["gold"] else None
        self._is_from_text = is_redacted(options)
        in_gold = {label for label in tally.scored if tally.by_label[label].spans.moments.total}
        are_bare = NO_LABEL in tally.redacting - in_gold
        is_gold_bare = in_gold == {NO_LABEL} and not tally.redacting <= in_gold
        self.has_labels = not (self._is_from_text or are_bare or is_gold_bare)
        """Whether the two sides have labels to compare."""
        shown = sorted({*labels, *(tally.scored if self.has_labels else in_gold)})
        self.overall: Leakage = self._leakage(None)
        self.by_label: Mapping[str, Leakage] = {label: self._leakage(label) for label in shown}

    def _leakage(self, label: str | None) -> Leakage:
        """The figures of one label, or for None of all."""
        counts = self._tally.by_label.get(label) or Counts()
        figures = vars(self._exposure(counts, self.documents))
        if self.has_labels or label is None:
            redacted, secret = counts.redacted_words, counts.secret_words
            words = {"redacted": redacted, "secret": secret, "precision": share(secret, redacted)}
            figures |= {
                "predicted": None if self._is_from_text else counts.predicted,
                "harmless_redacted": counts.harmless_redacted,
                "harmless_share": share(counts.harmless_redacted, self.harmless),
                "words": figures["words"] and replace(figures["words"], **words),
            }
        if self.has_labels:
            figures |= {
                "correct": counts.correct,
                "precision": share(counts.correct, counts.predicted),
                "recall": share(counts.correct, figures["gold"]),
                "f1": share(2 * counts.correct, figures["gold"] + counts.predicted),
            }
        return Leakage(**figures)

    def _exposure(self, counts: Counts, documents: int) -> Exposure:
        """The figures of some gold spans, which may lie in so many documents."""
        spans, entities = counts.spans.moments, counts.entities.moments
        leaked, hidden = spans.total - spans.hits, counts.words - counts.words_showing
        words = WordScore(counts.words, hidden, share(hidden, counts.words))
        protected = share(entities.hits, entities.total), entities.lower_bound(self.confidence)
        return Exposure(
            gold=spans.total,
            covered=spans.hits,
            coverage=share(spans.hits, spans.total),
            lower_bound=spans.lower_bound(self.confidence),
            leaked=leaked,
            partly_leaked=leaked - counts.wholly_leaked,
            wholly_leaked=counts.wholly_leaked,
            in_doubt=counts.in_doubt,
            leaking_documents=counts.leaking_documents,
            leaking_share=share(counts.leaking_documents, documents),
            entities=EntityRecall(entities.total, entities.hits, *protected),
            words=None if self._tally.without_text else words,
        )

    def sliced(
        self, slicer: Slicer, display: Display
    ) -> tuple[dict[str, Exposure], SliceMean | None]:
        """The figures of each slice, and for slices of documents their mean coverage."""
        from spanwise.sections.slices.slicers import SLICERS
        from spanwise.sections.slices.tally import NO_VALUE, listing_order, shown_names

        counts = self._tally.slices[slicer.name]
        if slicer.is_field and set(counts.documents) == {NO_VALUE}:
            raise unknown_field(slicer.name, "--by", [*sorted(counts.fields), *SLICERS])
        shown = shown_names([*counts.gold], slicer, display)
        slices = {}
        for name in sorted(counts.gold, key=listing_order):
            documents = counts.documents.get(name, self.documents)
            slices[shown[name]] = self._exposure(counts.gold[name], documents)
        if not slicer.of_documents:
            return slices, None
        moments = {shown[name]: counts.gold[name].spans.moments for name in sorted(counts.gold)}
        units = sum(each.units for each in moments.values())
        return slices, SliceMean.of(
            {name: slices[name].coverage for name in moments},
            lambda level: [each.interval(level) for each in moments.values()],
            self.confidence,
            overlap=units / max(self._tally.by_label[None].spans.moments.units, 1),
            figure="coverage",
        )


def is_redacted(options: Options) -> bool:
    """Whether the predictions are worked out from redacted text, and so have no labels."""
    return options.pred.input_format == "redacted"
