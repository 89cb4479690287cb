"""Reading JSON and JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats.records.parsing import Scanner
from spanwise.formats.records.record import RecordReader
from spanwise.formats.records.spans import looks_like_span
from spanwise.formats.source import Source


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    reader = RecordReader(options, side, source.name)
    for line, record in Scanner(source, source.blocks()).records(_is_record):
        reader.add(record, line)
        if len(reader) >= 5000:
            yield reader.build()
    yield reader.build()


def _is_record(item: Any) -> bool:
    return isinstance(item, (dict, list)) and not looks_like_span(item)
