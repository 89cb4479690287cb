"""Checks on all rows of a table: that they keep to the reading that the first ones showed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.formats.detect.dialects import ENTITY_PATHS
from spanwise.formats.detect.paths import NOTHING, path_of, step_to
from spanwise.formats.detect.reading import Reading
from spanwise.formats.detect.shapes import holds_spans
from spanwise.formats.tables.cells import cell, integer
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import canonical

_SPAN_IDENTITY = ("id", "text", "start", "end", "length", "string", "label")
_PARTS = {
    *("sent", "sentence", "paragraph", "para", "page", "line", "field", "section", "segment"),
    *("passage", "turn", "utterance", "split", "fold", "dataset", "corpus", "file"),
}
"""Words in the name of a column that says which part of a document or of the data a row is in."""


def refuse_later_key(
    table: Table, corpus: Corpus, reading: Reading, first_keys: Collection[Any]
) -> None:
    """Stop at a record without entities that has some under a key which the first ones lack."""
    is_stated = not reading.options.paths.keys().isdisjoint(ENTITY_PATHS)
    if is_stated or reading.dialect.holds != "spans" or "documents" in reading.dialect.paths:
        return
    read = path_of(reading.dialect.paths["spans"])
    for key in (key for key in corpus.account.unread if key not in first_keys and "." not in key):
        for row, record in enumerate(table.rows):
            if isinstance(record, Mapping) and holds_spans(record.get(key)) and not read(record):
                raise InputError(
                    f"the entities seem to be under {quote(key)}, but in earlier records under "
                    f"{quote(reading.name)}",
                    "Give all records the same keys, or say which to read with --field spans=KEY.",
                    table.where(row),
                )


def check_rows(table: Table, readings: Sequence[Reading]) -> list[Notice]:
    """Stop where span rows that do not belong together would be joined. Give gold's notices."""
    _refuse_joined_texts(table, readings)
    return [_rows_of_neither(table, readings)] if len(readings) == 2 else []


def _refuse_joined_texts(table: Table, readings: Sequence[Reading]) -> None:
    """Stop if offsets start again within an id, in parts such as sentences that a column names."""
    paths = readings[0].dialect.paths
    if not (table.rows and {"id", "start", "end"} <= {*paths}):
        return
    taken = {key for each in readings for key in each.dialect.keys_of(*_SPAN_IDENTITY)}
    for key in table.rows[0]:
        if key in taken or _PARTS.isdisjoint(canonical(key).split("_")):
            continue
        if len(rows := _overlapping_other_parts(table, paths, key)) > 1:
            has_ids = all(cell(path_of(paths["id"])(row)) is not None for row in table.rows)
            both = f"id=joined({paths['id']}, {step_to(key)})"
            raise Doubt(
                f"spans of one document overlap though they differ in {quote(key)}, so the offsets "
                "seem to start again with each value of it",
                "Give each text its own id. If the offsets count from the document's start, "
                "remove that column.",
                table.where(min(rows)),
                [sum((choice(x.side, field=both) for x in readings), ())] if has_ids else [],
            )


def _overlapping_other_parts(table: Table, paths: Mapping[str, str], key: Any) -> list[int]:
    """The rows whose span overlaps the one before it in its document, which is in another part."""
    columns = [path_of(paths.get(name, NOTHING)) for name in ("id", "text", "start", "end")]
    spans, owner = [], None
    for row, record in enumerate(table.rows):
        given, text, start, end = (cell(column(record)) for column in columns)
        owner, edges = owner if given is None else given, (integer(start), integer(end))
        if {*map(type, edges)} == {int} and (part := cell(record.get(key))) is not None:
            spans.append(_Placed(str(owner), *edges, str(part), str(text or ""), row))
    return [
        b.row
        for a, b in pairwise(sorted(spans))
        if a.owner == b.owner and b.start < a.end and a.part != b.part
        if not (a.text and a.text == b.text)
    ]


class _Placed(NamedTuple):
    owner: str
    start: int
    end: int
    part: str
    text: str
    row: int


def _rows_of_neither(table: Table, readings: Sequence[Reading]) -> Notice:
    """The warning of rows that have a span, and that the filters of both sides leave out."""
    paths = [{name: path_of(path) for name, path in x.dialect.paths.items()} for x in readings]
    parts = [own[name] for own in paths for name in ("start", "string") if name in own]
    rows = [
        row
        for row, record in enumerate(table.rows)
        if not any(own["spans"]([record]) for own in paths)
        and any(cell(part(record)) is not None for part in parts)
    ]
    summary = f"{how_many('row')} {IS} on neither side, and left out."
    advice = "If that is a slip, give each row the name of its side."
    return Notice.of_rows("rows_of_neither", summary, table.where, rows, advice, level="warning")
