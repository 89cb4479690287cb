"""Writing span JSONL and JSON, whose records the Parquet and DocBin writers use too."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.spans import UNLOCATED
from spanwise.formats.records.spans import may_be_label
from spanwise.formats.records.values import VERSION
from spanwise.formats.tables.cells import plain
from spanwise.formats.vocabulary import (
    DOCUMENT_MARKS,
    FRAGMENT_KEYS,
    NESTED_ATTRIBUTES,
    SPAN_FLAGS,
    VERSION_KEY,
    canonical,
    span_keys,
)


def write_lines(corpus: Corpus, path: Path) -> Corpus:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in _encoded(corpus))
    return corpus


def write_array(corpus: Corpus, path: Path) -> Corpus:
    path.write_bytes(b"[\n" + b",\n".join(_encoded(corpus)) + b"\n]\n")
    return corpus


def _encoded(corpus: Corpus) -> Iterator[bytes]:
    """Each document as a line of span JSONL, without its line end."""
    provenance = {"provenance": dict(corpus.provenance)} if corpus.provenance else {}
    for record in records_of(corpus):
        if corpus.spans.attributes is not None:
            record["spans"] = list(map(_flattened, record["spans"]))
        yield to_json({**record, **provenance, VERSION_KEY: VERSION})


def _flattened(span: dict[str, Any]) -> dict[str, Any]:
    """Attributes as further keys. Those that would read back as something else stay nested."""
    attributes = span.pop(NESTED_ATTRIBUTES, {})
    own = tuple(span)
    nested = {
        name: value
        for name, value in attributes.items()
        if value is None
        or not _is_free(name, own)
        or ("label" not in own and may_be_label(name, value))
    }
    flat = {name: value for name, value in attributes.items() if name not in nested}
    return span | flat | ({NESTED_ATTRIBUTES: nested} if nested else {})


@lru_cache(maxsize=1024)
def _is_free(name: str, own: tuple[str, ...]) -> bool:
    """Whether a span with the keys `own` would read a further key as the attribute of that name."""
    taken = {*own, *SPAN_FLAGS, *FRAGMENT_KEYS, *DOCUMENT_MARKS, NESTED_ATTRIBUTES, "entity_group"}
    keys = span_keys((*own, name))
    return canonical(name) not in taken and keys.attributes == ((name, name),)


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_as_json_value)
    except (UnicodeEncodeError, TypeError):  # A lone surrogate, or a key that is no string.
        return json.dumps(value, default=_as_json_value, separators=(",", ":")).encode()


def _as_json_value(value: Any) -> Any:
    if hasattr(value, "items"):
        return dict(value)
    simple = plain(value)
    return str(value) if simple is value else simple


def records_of(corpus: Corpus) -> Iterator[dict[str, Any]]:
    """Each document as a record, without the keys that it has nothing for."""
    tokens, gaps = corpus.tokens, corpus.unannotated
    bounds = np.searchsorted(corpus.spans.doc, np.arange(len(corpus) + 1)).tolist()
    regions: dict[int, list[list[int]]] = {}
    if gaps is not None:
        for doc, *region in np.column_stack([gaps.doc, gaps.start, gaps.end]).tolist():
            regions.setdefault(doc, []).append(region)
    places = None
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        places = np.column_stack([tokens.start, tokens.end])
    for doc in range(len(corpus)):
        record = {
            "id": corpus.value("ids", doc),
            "text": corpus.value("texts", doc),
            "spans": [_span(corpus, row) for row in range(bounds[doc], bounds[doc + 1])],
            "tokens": places[tokens.rows_of(doc)].tolist()
            if tokens and places is not None
            else None,
            "unannotated": regions.get(doc),
            **(corpus.value("unscored", doc) or {}),
            "meta": corpus.value("meta", doc) or None,
            "annotator": corpus.value("annotators", doc),
            "answer": "reject" if corpus.value("excluded", doc) else None,
        }
        yield {key: value for key, value in record.items() if value is not None}


def _span(corpus: Corpus, row: int) -> dict[str, Any]:
    """The span in this row as span JSONL writes it, without the keys that have no value."""
    span, unpairable = corpus.span(row), corpus.spans.unpairable
    located = span.start != UNLOCATED
    parts = {
        "start": span.start if located else None,
        "end": span.end if located else None,
        "label": span.label or None,
        "text": span.text,
        "score": span.score,
        "fragments": span.fragments,
        "unpairable": True if located and unpairable is not None and unpairable[row] else None,
        NESTED_ATTRIBUTES: span.attributes or None,
    }
    return {key: value for key, value in parts.items() if value is not None}
