"""The fast path for span JSONL in its usual shape: typed decoding, then C-level passes.

It takes only what it reads exactly as `RecordReader` does, and returns None for the rest, which
that reader then reads or explains.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from spanwise.core.arrays import bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.limits import OFFSET
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens
from spanwise.formats.records.structs import Shape, shape_of
from spanwise.formats.records.values import is_missing

_SAMPLE = 20


def is_wanted(options: ReadOptions) -> bool:
    stated = (options.input_format or "json").lower()
    return stated in ("json", "jsonl") and not (options.tag_column or options.token_column)


def read_block(block: bytes, first_line: int, file: str) -> Corpus | None:
    """Whole lines of a file. Positions count from 0."""
    try:
        head = block[: 2**18].split(b"\n", _SAMPLE)[:-1] or [block[: block.index(b"\n")]]
        shape = shape_of([msgspec.json.decode(line) for line in head if line.strip()])
        if shape is None:
            return None
        records = msgspec.json.Decoder(shape.record).decode_lines(block)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    lines: Sequence[int] = range(first_line, first_line + block.count(b"\n"))
    if len(lines) != len(records):
        lines = [line for line, text in enumerate(block.split(b"\n"), first_line) if text.strip()]
    if len(lines) != len(records):
        return None
    return _corpus(records, shape, files=[file] * len(records), lines=list(lines))


def read_dicts(items: list[Any]) -> Corpus | None:
    shape = shape_of(items[:_SAMPLE])
    if shape is None:
        return None
    try:
        return _corpus(msgspec.convert(items, list[shape.record]), shape)  # type: ignore[name-defined]
    except (msgspec.ValidationError, UnicodeError):
        return None


def _column(items: Sequence[Any], name: str) -> list[Any] | None:
    """None if no item has a value."""
    found = list(map(attrgetter(name), items))
    return None if found and found[0] is None and found.count(None) == len(found) else found


def _corpus(records: list[Any], shape: Shape, **places: Any) -> Corpus | None:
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
    if shape.extras:
        meta = _with_extras(records, shape.extras)
    if meta is not None and not all(meta):
        meta = [each or None for each in meta] if any(meta) else None
    return Corpus(
        np.arange(len(records)),
        spans,
        tokens=tokens,
        texts=texts,
        ids=_column(records, "id"),
        meta=meta,
        format=shape.dialect,
        details={"entities": shape.key},
        provenance=provenances[0] if provenances else {},
        **places,
    )


def _with_extras(records: list[Any], extras: dict[str, str]) -> list[Any]:
    meta: list[dict[str, Any]] = [{} for _ in records]
    for name, attribute in extras.items():
        for own, value in zip(meta, map(attrgetter(attribute), records), strict=True):
            if not is_missing(value):
                own[name] = value
    for own, record in zip(meta, records, strict=True):
        own |= record.meta or ()
    return meta


def _spans(records: list[Any]) -> Spans:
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
        or "O" in table.labels
        or (texts is not None and "" in texts)
        or (score is not None and not np.isfinite(score).all() and _has_odd_score(scores or []))
    )
    if is_odd:
        raise ValueError
    return table


def _has_odd_score(scores: list[float | None]) -> bool:
    return not all(map(math.isfinite, filter(None, scores)))


def _tokens(records: list[Any], texts: list[Any] | None) -> Tokens | None:
    lists = _column(records, "tokens")
    if lists is None:
        return None
    if texts is None or None in texts or None in lists:
        raise ValueError
    edges = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), np.int64)
    if edges.min(initial=0) < 0 or edges.max(initial=0) > OFFSET:
        raise ValueError
    return Tokens(bounds_of(list(map(len, lists))), None, edges[::2], edges[1::2])
