"""A corpus: documents, spans and tokens as columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import Ints, bounds_of, owners, picked
from spanwise.core.choices import Choice, common_reading
from spanwise.core.choices import Side as Side
from spanwise.core.documents import Document, Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import place, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.spans import NO_LABEL, UNLOCATED, Spans
from spanwise.core.tokens import OUTSIDE, Tagging, Tokens

Unit = Literal["token", "char"]


PER_DOCUMENT = (
    *("texts", "source_texts", "ids", "meta", "files", "lines", "annotators"),
    *("excluded", "unscored", "replies", "text_is_copy", "rewrites", "index"),
)


class Counting(NamedTuple):
    """What is known of how an input counted its offsets, in the names that `--offsets` takes."""

    known: str | None = None
    """As stated, or as the data showed. Spans that wait for a text are converted from it later."""
    usual: str | None = None
    """How its tool counts. Evidence or `--offsets` may overrule that."""
    ends_converted: bool = False
    """Whether the ends were inclusive, and have been made exclusive already."""

    @property
    def details(self) -> dict[str, str]:
        """The same, as `check` shows it."""
        ends = "inclusive" if self.ends_converted else None
        facts = {"usual offsets": self.usual, "ends": ends, "offsets": self.known}
        return {name: value for name, value in facts.items() if value}


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """What `spanwise.read` returns: a sequence of `Document`s, stored as columns.

    With `unit` "char", offsets count code points in a document's text; with "token", its tokens.
    """

    # The columns are the engine's own. Users reach the data by indexing and iterating.
    # Spans are sorted by document, and a per-document list is None if the input had no such thing.
    _public = ("labels", "unit", "format", "notices")

    positions: Ints
    """Each document's index in its input."""
    spans: Spans
    unit: Unit = "char"
    tokens: Tokens | None = None
    tagging: Tagging | None = None
    """The tags as written, where the spans came from tags; of several levels, the outermost."""
    scheme: str | None = None
    """The tag scheme, if it was stated when the corpus was read."""
    texts: list[Any] | None = None
    source_texts: list[Any] | None = None
    """With the unit "token", the text that came beside the tokens. No offset points into it."""
    ids: list[Any] | None = None
    meta: list[Any] | None = None
    files: list[Any] | None = None
    lines: list[Any] | None = None
    annotators: list[Any] | None = None
    excluded: list[Any] | None = None
    """True for records that an annotator rejected or ignored. Kept until documents are paired."""
    unscored: list[Any] | None = None
    """A record's other parts by name: relations and events as written, and None for the unread."""
    replies: list[Any] | None = None
    """For a document that a language model answered, its `Reply`."""
    text_is_copy: list[Any] | None = None
    """True for a prediction whose text is a model's copy of gold's, as in a reply with inline tags.

    A reader gives the whole reply less its tags as the text, chatter included, with the spans on
    that text, and sets this. Such a document pairs by id or else by position, and is aligned with
    gold's even without `align_text`. What stands before and after the copy counts as no change.
    Documents beside it that have strings only may have None for their text.
    """
    rewrites: list[Any] | None = None
    """For predictions that were aligned with gold's text, each document's `Rewrite` or None."""
    index: list[Any] | None = None
    """Each document's label in its data frame."""
    unannotated: Spans | None = None
    counting: Counting = Counting()  # noqa: RUF009
    loose_spacing: bool = False
    """Whether the format loses some of a text's whitespace, which the other side may give."""
    format: str = ""
    details: Mapping[str, str] = field(default_factory=dict)
    """What the reader detected, for people: the encoding, the columns read and the like."""
    reading: Choice = ()
    """The same as settings, which would state it."""
    passed_over: tuple[Choice, ...] = ()
    """For predictions, other readings of their input, in case these are a copy of gold."""
    account: Account = field(default_factory=Account)
    """The fields of the input that the reader used, carried and left unread."""
    provenance: Mapping[str, str] = field(default_factory=dict)
    """What made the spans, for the signature: the model and its decoding."""
    edition: int | None = None
    """For gold, the digest of all that was read with these documents; see `core.edition`."""
    side: Side | None = None
    """What it was read as, so that a message can name an option for this side alone."""
    idle: frozenset[str] = frozenset()
    """Reading options for which the reader had no use."""
    notices: tuple[Notice, ...] = ()
    with_rejected: Corpus | None = field(default=None, init=False)
    """Set by `read`, so that the predictions for rejected records can still be left out."""

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Document]:
        return (self[doc] for doc in range(len(self)))

    @overload
    def __getitem__(self, doc: int) -> Document: ...
    @overload
    def __getitem__(self, doc: slice) -> Corpus: ...
    def __getitem__(self, doc: int | slice) -> Document | Corpus:
        if isinstance(doc, slice):
            return self.take(np.arange(len(self))[doc])
        doc = range(len(self))[doc]
        words = self.words(doc)
        return Document(
            text=self.value("source_texts", doc) or self.text(doc),
            spans=tuple(map(self.span, self.spans.rows_of(doc))),
            unit=self.unit,
            tokens=None if words is None else tuple(words),
            id=self.value("ids", doc),
            meta=self.value("meta", doc) or {},
            file=self.value("files", doc),
            line=self.value("lines", doc),
        )

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self.spans):,} spans, {self.format}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.spans.label_counts())

    @property
    def has_words(self) -> bool:
        return self.tokens is not None and self.tokens.words is not None

    @property
    def has_text(self) -> bool:
        return self.texts is not None or self.has_words

    def value(self, column: str, doc: int) -> Any:
        """A document's entry in one of the `PER_DOCUMENT` lists, or None if that is absent."""
        values = getattr(self, column)
        return None if values is None else values[doc]

    def words(self, doc: int) -> list[str] | None:
        """A document's tokens as strings, or None if they are not known."""
        tokens = self.tokens
        if tokens is None:
            return None
        rows = tokens.rows_of(doc)
        if tokens.words is not None:
            return tokens.words[rows]
        if self.texts is None or tokens.start is None or tokens.end is None:
            return None
        edges = zip(tokens.start[rows].tolist(), tokens.end[rows].tolist(), strict=True)
        return [self.texts[doc][start:end] for start, end in edges]

    def text(self, doc: int) -> str | None:
        """The document's text; for tokens alone, the tokens joined by spaces."""
        if self.texts is not None:
            text: str | None = self.texts[doc]
            return text
        words = self.words(doc)
        return None if words is None else " ".join(words)

    def span_text(self, row: int) -> str | None:
        """The text of the span in this row, with its pieces joined by spaces.

        Where it cannot be cut from the document, it is what the input stated, or None.
        """
        spans = self.spans
        doc = int(spans.doc[row])
        if self.rewrites and spans.own_text is not None and spans.own_text[row] is not None:
            return str(spans.own_text[row])
        if spans.start[row] != UNLOCATED:
            if self.unit == "token" and self.tokens and self.tokens.words is not None:
                first, words = int(self.tokens.bounds[doc]), self.tokens.words
                return " ".join(
                    word
                    for start, end in spans.pieces(row)
                    for word in words[first + start : first + end]
                )
            if self.unit == "char" and (text := self.value("texts", doc)) is not None:
                return " ".join(text[start:end] for start, end in spans.pieces(row))
        stated: str | None = None if spans.stated_text is None else spans.stated_text[row]
        return stated

    def span(self, row: int) -> Span:
        """The span in this row of `spans`, as an object."""
        spans = self.spans
        label = spans.labels[spans.label[row]]
        score = math.nan if spans.score is None else float(spans.score[row])
        return Span(
            int(spans.start[row]),
            int(spans.end[row]),
            "" if label == NO_LABEL else label,
            None if math.isnan(score) else score,
            self.span_text(row),
            None if spans.fragments is None else spans.fragments[row],
            {} if spans.attributes is None else dict(spans.attributes[row] or {}),
        )

    def name_of(self, doc: int) -> str | int:
        """The document's id, or else its index in the input."""
        name: str | int | None = self.value("ids", doc)
        return int(self.positions[doc]) if name is None else name

    def line_of(self, doc: int, token: int | None = None) -> int | None:
        """The line of the file on which a token stands, or failing that its document."""
        tokens = self.tokens
        if token is not None and tokens is not None and tokens.line is not None:
            return int(tokens.line[tokens.bounds[doc] + token])
        line: int | None = self.value("lines", doc)
        return line

    def line_of_span(self, row: int) -> int | None:
        """The line of the file for a span: its own, its first token's or its document's."""
        spans = self.spans
        if spans.line is not None and spans.line[row]:
            return int(spans.line[row])
        in_tokens = self.unit == "token" and spans.start[row] >= 0
        return self.line_of(int(spans.doc[row]), int(spans.start[row]) if in_tokens else None)

    def where(self, doc: int, line: int | None = None) -> str:
        """A document's place for a message: its file and line, or else its index."""
        file, line = self.value("files", doc), line or self.value("lines", doc)
        if file and line:
            return place(file, line)
        if (label := self.value("index", doc)) is not None:
            return f"row index {label if isinstance(label, int) else quote(label)}"
        noun = "sequence" if self.unit == "token" or self.tagging else "document"
        index = f"{noun} index {self.positions[doc]}"
        return f"{place(file)}, {index}" if file else index

    def token_at(self, row: int) -> tuple[int, int]:
        """The document that holds a row of the tokens, and the token's index in it."""
        assert self.tokens is not None
        doc = int(owners(self.tokens.bounds, row))
        return doc, int(row - self.tokens.bounds[doc])

    def where_span(self, row: int) -> str:
        return self.where(int(self.spans.doc[row]), self.line_of_span(row))

    def quote_span(self, row: int) -> str:
        """A span's text and its place, as the example in a notice."""
        return f"{quote(self.span_text(row))} at {self.where_span(row)}"

    def replaced(self, **changes: Any) -> Corpus:
        """A copy with some fields changed. `dataclasses.replace` is too slow for small batches."""
        corpus = object.__new__(Corpus)
        object.__setattr__(corpus, "__dict__", {**self.__dict__, "with_rejected": None, **changes})
        return corpus

    def with_spans(self, spans: Spans, *notices: Notice) -> Corpus:
        return self.replaced(spans=spans, notices=self.notices + notices)

    def without_spans(self) -> Corpus:
        """The same documents with nothing marked in them, and no notices."""
        tagging = self.tagging and Tagging(np.zeros_like(self.tagging.codes), (OUTSIDE,))
        return self.replaced(spans=Spans.empty(), tagging=tagging, unannotated=None, notices=())

    def noting(self, *notices: Notice) -> Corpus:
        """The corpus with further notices."""
        return self.replaced(notices=self.notices + notices) if notices else self

    def take(self, docs: Ints) -> Corpus:
        """The given documents, each at most once, in the given order."""
        if len(docs) == len(self) and (len(docs) < 2 or (docs == np.arange(len(self))).all()):
            return self
        return self._only(docs, lambda spans: spans.of_documents(docs, len(self)))

    def part(self, start: int, stop: int) -> Corpus:
        """A run of documents. Unlike `take`, this shares the arrays instead of copying them."""
        if (start, stop) == (0, len(self)):
            return self
        return self._only(slice(start, stop), lambda spans: spans.part(start, stop))

    def _only(self, docs: Ints | slice, their_spans: Callable[[Spans], Spans]) -> Corpus:
        """The corpus with only these documents, whose spans `their_spans` picks out."""
        tokens, tagging, gaps = self.tokens, self.tagging, self.unannotated
        if tokens is not None and tagging is not None:
            tagging = Tagging(tagging.codes[tokens.rows_of_all(docs)], tagging.vocabulary)
        lists = {name: getattr(self, name) for name in PER_DOCUMENT}
        return self.replaced(
            positions=self.positions[docs],
            spans=their_spans(self.spans),
            tokens=None if tokens is None else tokens.take(docs),
            tagging=tagging,
            unannotated=None if gaps is None else their_spans(gaps),
            **{name: picked(values, docs) for name, values in lists.items() if values is not None},
        )

    @classmethod
    def concat(cls, parts: Sequence[Corpus]) -> Corpus:
        """Chunks or files end to end. Tokens and tags stay only if every part has them."""
        notices = merge_notices(notice for part in parts for notice in part.notices)
        parts = [part for part in parts if len(part)] or parts[:1]
        first = parts[0]
        if len(parts) == 1:
            return replace(first, notices=notices)
        for part in parts:
            if part.unit != first.unit:
                raise InputError(
                    f"this counts offsets in {part.unit}s but {first.where(0)} in {first.unit}s",
                    "Score them separately, or bring them to one format with spanwise convert.",
                    part.where(0),
                )
        shifts = bounds_of([len(part) for part in parts])[:-1]

        def stacked(tables: list[Spans]) -> Spans:
            shifted = zip(tables, shifts, strict=True)
            return Spans.concat([replace(each, doc=each.doc + shift) for each, shift in shifted])

        lists: dict[str, Any] = {
            name: list(
                chain.from_iterable(getattr(each, name) or [None] * len(each) for each in parts)
            )
            for name in PER_DOCUMENT
            if any(getattr(part, name) is not None for part in parts)
        }
        tokens = [part.tokens for part in parts if part.tokens is not None]
        taggings = [part.tagging for part in parts if part.tagging is not None]
        gaps = [part.unannotated or Spans.empty() for part in parts]
        return replace(
            first,
            positions=np.concatenate([part.positions for part in parts]),
            spans=stacked([part.spans for part in parts]),
            tokens=Tokens.concat(tokens) if len(tokens) == len(parts) else None,
            tagging=Tagging.concat(taggings) if len(taggings) == len(parts) else None,
            unannotated=stacked(gaps) if any(gaps) else None,
            loose_spacing=all(part.loose_spacing for part in parts),
            reading=common_reading(part.reading for part in parts),
            account=reduce(or_, (part.account for part in parts)),
            provenance=joined_facts(*(part.provenance for part in parts)),
            notices=notices,
            **lists,
        )


def joined_facts(*parts: Mapping[str, str]) -> dict[str, str]:
    """Join the signature's facts of several parts. Values that differ are joined by +."""
    values: dict[str, set[str]] = {}
    for facts in parts:
        for key, value in facts.items():
            values.setdefault(key, set()).update(str(value).split(" + "))
    return {key: " + ".join(sorted(each)) for key, each in values.items()}
