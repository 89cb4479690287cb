"""Reading JSON and JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats.detect.profile import are_tags
from spanwise.formats.detect.shapes import looks_like_span
from spanwise.formats.records import fast_path
from spanwise.formats.records.table_reader import TableReader
from spanwise.formats.records.tag_names import features_beside
from spanwise.formats.source import Source
from spanwise.formats.tables.json_values import json_batches
from spanwise.formats.tables.table import Table


def read_sides(source: Source, sides: Mapping[Side, ReadOptions]) -> Iterator[Sequence[Corpus]]:
    """Each side's corpus for one chunk of the file after another."""
    reader = TableReader(sides, features=features_beside(source), before_whole=source.require_whole)

    def read_fast(line: int, block: bytes) -> Corpus | None:
        keys = reader.plain_keys()
        return fast_path.read_block(block, line, source.name, keys) if keys else None

    has_paths = any({"documents", "spans"} & {*each.paths} for each in sides.values())
    for piece in json_batches(source, _is_nested if has_paths else _is_record, read_fast):
        if isinstance(piece, Corpus):
            yield [reader.follow(piece)]
        else:
            lines, rows = zip(*piece, strict=True)
            yield from reader.add(Table(rows, lines, source.name), piece.has_bare_list)
    yield from reader.finish(source.name)


def _is_nested(item: Any) -> bool:
    return isinstance(item, (dict, list))


def _is_record(item: Any) -> bool:
    """Whether an array's item is a document, and not a span or a tag of one."""
    if isinstance(item, list) and item and all(isinstance(part, str) for part in item):
        return are_tags(item) or "O" in item[:-1]
    return _is_nested(item) and not looks_like_span(item)
