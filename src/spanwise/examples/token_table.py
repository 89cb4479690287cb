"""One document as rows of tokens, with the tags of both sides."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.align.table import CORRECT, OUTCOMES, Alignment
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields, plain
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.span_texts import require_text
from spanwise.core.spans import Spans
from spanwise.examples.descriptions import Scored
from spanwise.render.blocks import Block, Heading, Style, Styled, Table, Text
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display, private_errors
from spanwise.run.figures import Column
from spanwise.run.result import Result
from spanwise.tags.encode import encode, flat_rows
from spanwise.tags.schemes import SCHEMES, Scheme


@dataclass(frozen=True)
class TokenRow(Fields):
    """`gold` and `predicted` tag the spans as they were scored; nested ones share a cell."""

    start: int
    end: int
    text: str | None
    gold: str
    predicted: str
    errors: tuple[str, ...]
    """The kinds of the errors that begin here."""
    gold_written: str | None = None
    """The tag in the input, if it had tags."""
    predicted_written: str | None = None


def _find(corpus: Corpus, name: str, display: Display, is_sample: bool) -> list[int]:
    """The documents with that id, masked or not, or else, where ids are no numbers, that index."""
    docs = range(len(corpus))
    names = [str(corpus.name_of(doc)) for doc in docs]
    found = [doc for doc in docs if names[doc] == name]
    found = found or [doc for doc in docs if str(display.document(corpus, doc)) == name]
    if not found and not any(map(str.isdecimal, names)):
        found = [doc for doc in docs if str(corpus.positions[doc]) == name]
    if not found:
        among = "in the sample that was kept" if is_sample else "among those scored"
        known = f" They run from {quote(names[0])} to {quote(names[-1])}." if names else ""
        raise InputError(
            f"there is no document {quote(name)} {among}",
            f"Give its id or, if it has none, its index from 0.{known}",
        )
    return found


def _token_rows(alignment: Alignment, doc: int, display: Display) -> list[TokenRow]:
    """Line up both sides' tags on one document's tokens."""
    sides, one = alignment.sides, np.array([doc])
    gold, pred = sides.gold.take(one), sides.pred.take(one)
    spans = [each.spans.take(each.spans.located).split_fragments()[0] for each in (gold, pred)]
    edges = _token_edges(gold, pred, spans)
    starts = np.array([start for start, _ in edges], np.int64)

    scheme_names = sides.schemes.names()
    gold_tags, pred_tags = (
        _stacked_tags(
            replace(each, start=starts.searchsorted(each.start), end=starts.searchsorted(each.end)),
            len(edges),
            SCHEMES[name or scheme_names[0] or "IOB2"],
        )
        for each, name in zip(spans, scheme_names, strict=True)
    )
    errors = defaultdict(list)
    begins = alignment.either(sides.gold.spans.start, sides.pred.spans.start)
    for row in np.flatnonzero((alignment.doc == doc) & (alignment.outcome != CORRECT)).tolist():
        errors[int(begins[row])].append(OUTCOMES[alignment.outcome[row]])
    text, places = display.text(sides, doc), display.in_characters(sides, doc, edges)
    gold_written, pred_written = _written(gold, edges), _written(pred, edges)
    return [
        TokenRow(
            start,
            end,
            None if text is None else text[slice(*places[at])],
            gold_tags[at],
            pred_tags[at],
            tuple(errors[start]),
            gold_written.get((start, end)),
            pred_written.get((start, end)),
        )
        for at, (start, end) in enumerate(edges)
    ]


def _token_edges(gold: Corpus, pred: Corpus, spans: list[Spans]) -> list[tuple[int, int]]:
    """Find where a document's tokens start and end.

    Plain text is cut at spaces, at both sides' tokens and at the edges of spans.
    """
    if gold.unit == "token" and gold.tokens is not None:
        return list(pairwise(range(len(gold.tokens) + 1)))
    require_text(gold, "a table of tokens")
    text = gold.text(0) or ""
    starts = {edge for each in spans for edge in each.start.tolist()}
    ends = {edge for each in spans for edge in each.end.tolist()}
    cuts = starts | ends | {edge for word in re.finditer(r"\S+", text) for edge in word.span()}
    cuts |= {edge for corpus in (gold, pred) for token in _own_tokens(corpus) for edge in token}
    # Space shows only at the edge of a span, where it can be the error.
    return [
        (start, end)
        for start, end in pairwise(sorted(cuts))
        if start in starts or end in ends or not text[start:end].isspace()
    ]


def _own_tokens(corpus: Corpus) -> list[tuple[int, int]]:
    """The start and end of each of a side's tokens in the text, if it has such."""
    tokens = corpus.tokens
    if tokens is None or tokens.start is None or tokens.end is None:
        return []
    return list(zip(tokens.start.tolist(), tokens.end.tolist(), strict=True))


def _written(corpus: Corpus, edges: list[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """The tag that the input has for each token, by the token's start and end."""
    if corpus.tagging is None:
        return {}
    own = edges if corpus.unit == "token" else _own_tokens(corpus)
    return dict(zip(own, corpus.tagging.written(slice(None)), strict=False))


def _stacked_tags(spans: Spans, size: int, scheme: Scheme) -> list[str]:
    """Tags for one level of nesting after another, outermost first, joined by bars."""
    stacks: list[list[str]] = [[] for _ in range(size)]
    spans = spans.sorted()
    while len(spans):
        level = flat_rows(spans)
        tagging = encode(spans.take(level), np.array([0, size]), scheme)
        for at in np.flatnonzero(tagging.codes).tolist():
            stacks[at].append(str(tagging.vocabulary[tagging.codes[at]]))
        spans = spans.take(np.setdiff1d(np.arange(len(spans)), level))
    return [" | ".join(stack) or "O" for stack in stacks]


def _tag(scored: str, written: str | None, style: Style) -> Text:
    """A token's cell: the tag that was scored, and the one in the input if that differs."""
    tag = Styled(scored, "dim" if scored == "O" else style)
    # A bare label is scored with the prefix I, and only the outermost level's tag is kept.
    if written is None or scored.split(" | ")[0] in (written, f"I-{written}"):
        return tag
    return [tag, Styled(f" (written {written})", "dim")]


class TokenTable(Result):
    """One document's tokens, with gold and predicted tags lined up in `rows`."""

    _title = "spanwise errors"

    def __init__(self, scored: Scored, document: str | int) -> None:
        report, alignment, display = scored.result, scored.alignment, scored.result._display
        with private_errors(display.options):
            doc, *later = _find(alignment.gold, str(document), display, scored.is_sample)
            self.rows: list[TokenRow] = _token_rows(alignment, doc, display)
        self.document: str | int = display.document(alignment.gold, doc)
        self._unit = alignment.gold.unit
        summary = f"{how_many('later document has', 'later documents have')} the same id."
        notice = Notice("document_repeated", len(later), summary)
        super().__init__(report.signature, [*report.notices, notice], display)
        self._inputs = report._inputs

    def _content(self) -> dict[str, Any]:
        return {"document": self.document, "unit": self._unit, "tokens": plain(self.rows)}

    def _columns(self) -> Iterator[Column]:
        """A row for each token, as the table has no figures."""
        for field in fields(TokenRow):
            values = [getattr(row, field.name) for row in self.rows]
            if field.name == "errors":
                values = [", ".join(kinds) for kinds in values]
            yield field.name, int if field.name in ("start", "end") else str, values

    def _blocks(self) -> list[Block]:
        """The document as a table, with each token's gold tag, predicted tag and errors."""
        in_tokens = self._unit == "token"
        cells: list[list[Text]] = [
            [
                Styled(str(row.start) if in_tokens else f"{row.start}:{row.end}", "dim"),
                row.text.replace(" ", "␣") if row.text and row.text.isspace() else row.text or "",
                _tag(row.gold, row.gold_written, "gold"),
                _tag(row.predicted, row.predicted_written, "pred"),
                Styled(", ".join(OUTCOME_NAMES[kind] for kind in row.errors), "bad"),
            ]
            for row in self.rows
        ]
        header = ["Index" if in_tokens else "Characters", "Token", "Gold", "Predicted", "Error"]
        return [Heading(f"Document {self.document}"), Table(header, cells, "rl")]
