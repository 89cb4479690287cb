"""Writing span JSONL."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED
from spanwise.formats.records.dialects import VERSION, VERSION_KEY
from spanwise.formats.records.values import plain


def write(corpus: Corpus, path: Path) -> list[Notice]:
    """Write a corpus that counts in characters. The format loses nothing, so has no notices."""
    provenance = {"provenance": dict(corpus.provenance)} if corpus.provenance else {}
    with path.open("wb") as file:
        for record in records_of(corpus):
            file.write(to_json({**record, **provenance, VERSION_KEY: VERSION}) + b"\n")
    return []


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
            "meta": corpus.value("meta", doc) or None,
            "annotator": corpus.value("annotators", doc),
            "answer": "reject" if corpus.value("excluded", doc) else None,
        }
        yield {key: value for key, value in record.items() if value is not None}


def _span(corpus: Corpus, row: int) -> dict[str, Any]:
    span, unpairable = corpus.span(row), corpus.spans.unpairable
    located = span.start != UNLOCATED
    parts = {
        "start": span.start if located else None,
        "end": span.end if located else None,
        "label": span.label,
        "text": span.text,
        "score": span.score,
        "fragments": span.fragments,
        "unpairable": True if located and unpairable is not None and unpairable[row] else None,
    }
    return {key: value for key, value in parts.items() if value is not None}
