"""Reading JSON and JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.formats.detect.profile import are_tags
from spanwise.formats.detect.shapes import looks_like_span
from spanwise.formats.records.table_reader import Sides, read_tables
from spanwise.formats.records.tag_names import features_beside
from spanwise.formats.source import Source
from spanwise.formats.tables.json_values import json_tables


def read_sides(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """Each side's corpus for one chunk of the file after another."""
    has_paths = any({"documents", "spans"} & {*each.paths} for each in sides.values())
    tables = json_tables(source, _is_nested if has_paths else _is_record)
    features = features_beside(source)
    return read_tables(tables, sides, "", features, before_whole=source.require_whole)


def _is_nested(item: Any) -> bool:
    return isinstance(item, (dict, list))


def _is_record(item: Any) -> bool:
    """Whether an array's item is a document, and not a span or a tag of one."""
    if isinstance(item, list) and item and all(isinstance(part, str) for part in item):
        return are_tags(item) or "O" in item[:-1]
    return _is_nested(item) and not looks_like_span(item)
