"""Building a corpus one document at a time, for readers that work that way."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import bounds_of
from spanwise.core.corpus import PER_DOCUMENT, Corpus, Unit
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OFFSET
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL, Fragments, Spans
from spanwise.core.tokens import Tokens
from spanwise.tags.tagged import with_tags


class RawSpan(NamedTuple):
    """A span as its input gave it, for `CorpusBuilder.add`.

    A string without offsets has -1 for both, and a span without a label has the label "". `text`
    is checked against what the span covers, and `line` is the span's own line in its file.
    """

    start: int
    end: int
    label: str
    score: float | None = None
    text: str | None = None
    fragments: Fragments | None = None
    line: int = 0
    unpairable: bool = False
    attributes: Mapping[str, Any] | None = None


class CorpusBuilder:
    """Collects documents into a `Corpus`. Offsets are checked later, once the file is read.

    Parameters
    ----------
    format : str
        The format's name, as `check` shows it.
    options : ReadOptions
        Those that the reader was given.
    file : str, optional
        The `Source`'s name.
    unit : {"char", "token"}
        What the spans' offsets count.
    """

    _public = ("add", "build")

    def __init__(
        self, format: str, options: ReadOptions, file: str | None = None, unit: Unit = "char"
    ) -> None:
        self.format, self.options, self.file, self.unit = format, options, file, unit
        self.notices: list[Notice] = []
        self.account = Account()
        self._documents: list[tuple[Any, ...]] = []
        self._spans: list[Sequence[RawSpan]] = []
        self._unannotated: list[tuple[int, int, int]] = []
        self._words: list[Any] = []
        self._offsets: list[Any] = []
        self._tags: list[Any] = []

    def __len__(self) -> int:
        return len(self._documents)

    def add(
        self,
        text: str | None = None,
        spans: Sequence[RawSpan] = (),
        *,
        words: Sequence[str] | None = None,
        token_offsets: Sequence[tuple[int, int]] | None = None,
        tags: Sequence[Any] | None = None,
        unannotated: Iterable[tuple[int, int]] = (),
        id: str | int | None = None,
        meta: Mapping[str, Any] | None = None,
        line: int | None = None,
        file: str | None = None,
        annotator: str | None = None,
        excluded: bool = False,
        unscored: Mapping[str, Any] | None = None,
        reply: Any = None,
    ) -> None:
        """Add a document: its `text` and any `token_offsets`, or in the unit "token" its `words`.

        `tags`, strings or ids, stand in for `spans`, and need the unit "token".
        """
        self._unannotated += [(len(self), start, end) for start, end in unannotated]
        texts = (None, text) if words is not None and tags is not None else (text, None)
        self._documents.append(
            (
                *texts,
                id,
                meta or None,
                file or self.file,
                line,
                annotator,
                excluded or None,
                unscored or None,
                reply,
            )
        )
        self._spans.append(spans)
        self._words.append(words)
        self._offsets.append(token_offsets)
        self._tags.append(tags)

    def build(self, first_position: int = 0) -> Corpus:
        """The documents so far. `first_position` is the number of those in earlier chunks."""
        lists: dict[str, Any] = {
            name: list(values)
            for name, values in zip(PER_DOCUMENT, zip(*self._documents, strict=True), strict=False)
            if values.count(None) < len(values)
        }
        corpus = Corpus(
            np.arange(first_position, first_position + len(self)),
            Spans.empty(),
            self.unit,
            self._tokens(),
            format=self.format,
            account=self.account,
            notices=merge_notices(self.notices),
            **lists,
        )
        if self._unannotated:
            doc, start, end = zip(*self._unannotated, strict=True)
            corpus = replace(corpus, unannotated=Spans.of(doc, start, end, [""] * len(doc)))
        if any(tags is not None for tags in self._tags):
            return with_tags(corpus, [() if t is None else t for t in self._tags], self.options)
        corpus = corpus.with_spans(span_table(self._spans, corpus))
        if padded := [label for label in corpus.spans.labels if label != label.strip()]:
            rows = np.flatnonzero(corpus.spans.has_label(padded))
            summary = f"Whitespace around the label of {how_many('span')} is left out."
            notice = Notice("labels_stripped", len(rows), summary, "", corpus.where_span(rows[0]))
            corpus = corpus.with_spans(corpus.spans.renamed(str.strip), notice)
        if not {"", NO_LABEL} & {*corpus.spans.labels}:
            return corpus
        spans = corpus.spans.renamed(lambda label: label or NO_LABEL)
        rows = np.flatnonzero(spans.has_label([NO_LABEL]))
        summary = f"{how_many('span')} without a label {IS} counted under {NO_LABEL}."
        notice = Notice("unlabelled_spans", len(rows), summary, "", corpus.where_span(rows[0]))
        return corpus.with_spans(spans, notice)

    def _tokens(self) -> Tokens | None:
        """The tokens of all documents as one table, or None if they were not given."""
        given = self._words if self.unit == "token" else self._offsets
        lacking = [doc for doc, each in enumerate(given) if each is None]
        # Tokens of only some documents would give token scores for an unstated part of the data.
        is_partial = self.unit == "char" and any(self._documents[doc][0] != "" for doc in lacking)
        if len(lacking) == len(self) > 0 or is_partial:
            return None
        bounds = bounds_of([0 if each is None else len(each) for each in given])
        flat = list(chain.from_iterable(each for each in given if each is not None))
        if self.unit == "token":
            return Tokens(bounds, flat)
        start, end = np.array(flat, np.int64).reshape(-1, 2).T
        return Tokens(bounds, None, start, end)


def span_table(spans: Sequence[Sequence[RawSpan]], corpus: Corpus) -> Spans:
    """One table of spans, from a list of them for each of the corpus's documents."""
    rows = list(chain.from_iterable(spans))
    if not rows:
        return Spans.empty()
    doc = np.repeat(np.arange(len(spans)), list(map(len, spans)))
    start, end, label, score, text, fragments, line, unpairable, attributes = zip(
        *rows, strict=True
    )
    if max(*start, *end) > OFFSET or min(*start, *end) < -OFFSET:
        row = next(i for i, span in enumerate(rows) if max(map(abs, span[:2])) > OFFSET)
        raise InputError(
            "a span's offset is far outside any text",
            "Mend its start and end.",
            corpus.where(doc[row], line[row]),
        )
    scored = score.count(None) < len(rows)
    return Spans.of(
        doc,
        start,
        end,
        label,
        score=[math.nan if each is None else each for each in score] if scored else None,
        stated_text=text if any(text) or "" in text else None,
        fragments=fragments if any(fragments) else None,
        line=line if any(line) else None,
        unpairable=unpairable if any(unpairable) else None,
        attributes=attributes if any(attributes) else None,
    )


def one_or_all(values: Any) -> Any:
    """An attribute's value, given its values: a list only where there are several."""
    return values[0] if isinstance(values, list) and len(values) == 1 else values
