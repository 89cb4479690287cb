"""The fast path for span JSONL in its usual shape: typed decoding, then C-level passes.

It takes only what it reads exactly as `RecordReader` does, and returns None for the rest, which
that reader then reads or explains.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, Literal

import msgspec
import numpy as np

from spanwise.core.arrays import bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.limits import OFFSET
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens

_Scalar = str | int | float | bool | None
# Spelling out the levels keeps deep nesting for the reader that limits it.
_Meta = dict[str, _Scalar | list[_Scalar] | dict[str, _Scalar | list[_Scalar]]]


class _Span(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    start: int
    end: int
    label: str
    score: float | None = None
    text: str | None = None


class _Record(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    spans: tuple[_Span, ...]
    text: str | None = None
    id: str | int | None = None
    meta: _Meta | None = None
    tokens: tuple[tuple[int, int], ...] | None = None
    provenance: dict[str, str] | None = None
    spanwise: Literal[1] | None = None


_DECODER = msgspec.json.Decoder(_Record)


def is_wanted(options: ReadOptions) -> bool:
    stated = (options.input_format or "json").lower()
    return stated in ("json", "jsonl") and not (options.tag_column or options.token_column)


def read_block(block: bytes, first_line: int, file: str) -> Corpus | None:
    """Whole lines of a file. Positions count from 0."""
    try:
        records = _DECODER.decode_lines(block)
    except (msgspec.DecodeError, UnicodeError):
        return None
    lines: Sequence[int] = range(first_line, first_line + block.count(b"\n"))
    if len(lines) != len(records):
        lines = [line for line, text in enumerate(block.split(b"\n"), first_line) if text.strip()]
    if len(lines) != len(records):
        return None
    return _corpus(records, files=[file] * len(records), lines=list(lines))


def read_dicts(items: list[Any]) -> Corpus | None:
    try:
        return _corpus(msgspec.convert(items, list[_Record]))
    except (msgspec.ValidationError, UnicodeError):
        return None


def _column(items: Sequence[Any], name: str) -> list[Any] | None:
    """None if no item has a value."""
    found = list(map(attrgetter(name), items))
    return None if found and found[0] is None and found.count(None) == len(found) else found


def _corpus(records: list[_Record], **places: Any) -> Corpus | None:
    if not records:
        return None
    texts, meta = _column(records, "text"), _column(records, "meta")
    marks, provenances = _column(records, "spanwise"), _column(records, "provenance")
    if provenances and (
        not marks or None in marks or provenances.count(provenances[0]) < len(records)
    ):
        return None
    try:
        spans, tokens = _spans(records), _tokens(records, texts)
    except (OverflowError, ValueError):
        return None
    if meta is not None and not all(meta):
        meta = [each or None for each in meta] if any(meta) else None
    return Corpus(
        np.arange(len(records)),
        spans,
        tokens=tokens,
        texts=texts,
        ids=_column(records, "id"),
        meta=meta,
        format="jsonl",
        details={"entities": "spans"},
        provenance=provenances[0] if provenances else {},
        **places,
    )


def _spans(records: list[_Record]) -> Spans:
    lists = list(map(attrgetter("spans"), records))
    spans = list(chain.from_iterable(lists))
    if not spans:
        return Spans.empty()
    start, end = (
        np.fromiter(map(attrgetter(name), spans), np.int64, len(spans)) for name in ("start", "end")
    )
    scores, texts = _column(spans, "score"), _column(spans, "text")
    score = None if scores is None else np.array(scores, float)
    table = Spans.of(
        np.repeat(np.arange(len(records)), np.fromiter(map(len, lists), np.int64, len(lists))),
        start,
        end,
        list(map(attrgetter("label"), spans)),
        score=score,
        stated_text=texts,
    )
    is_odd = (
        min(start.min(), end.min()) < 0
        or max(start.max(), end.max()) > OFFSET
        or not all(map(str.strip, table.labels))
        or (texts is not None and "" in texts)
        or (score is not None and not np.isfinite(score).all() and _has_odd_score(scores or []))
    )
    if is_odd:
        raise ValueError
    return table


def _has_odd_score(scores: list[float | None]) -> bool:
    return not all(map(math.isfinite, filter(None, scores)))


def _tokens(records: list[_Record], texts: list[Any] | None) -> Tokens | None:
    lists = _column(records, "tokens")
    if lists is None:
        return None
    if texts is None or None in texts or None in lists:
        raise ValueError
    edges = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), np.int64)
    if edges.min(initial=0) < 0 or edges.max(initial=0) > OFFSET:
        raise ValueError
    return Tokens(bounds_of(list(map(len, lists))), None, edges[::2], edges[1::2])
