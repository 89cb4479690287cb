"""Checks on all rows of a table of spans: that each is read for its own side and its own text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from spanwise.core.choices import choice
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.text import listing
from spanwise.formats.detect.choose import Reading
from spanwise.formats.detect.paths import NOTHING, comparison, path_of, step_to
from spanwise.formats.detect.proposals import says_whose
from spanwise.formats.tables.cells import cell, integer
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import (
    ANNOTATOR_KEYS,
    canonical,
    find_key,
    folded,
    leaning,
    outcomes_lacking,
)

_SPAN_IDENTITY = ("id", "text", "start", "end", "length", "string", "label")
_MOST_OPINIONS = 50
_LEAST_SHARED = 0.1
"""Two opinions on one text agree on at least this share of their spans."""
_PARTS = {
    *("sent", "sentence", "paragraph", "para", "page", "line", "field", "section", "segment"),
    *("passage", "turn", "utterance", "split", "fold", "dataset", "corpus", "file"),
}
"""Words in the name of a column that says which part of a document or of the data a row is in."""


def check_rows(table: Table, readings: Sequence[Reading]) -> list[Notice]:
    """Stop where rows that do not belong together would be joined. Give gold's notices."""
    _refuse_joined_texts(table, readings)
    if len(readings) == 1:
        _refuse_several_opinions(table, readings[0])
        return []
    return [_rows_of_neither(table, readings)]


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


def _refuse_several_opinions(table: Table, reading: Reading) -> None:
    """Stop if rows that are all read as one side hold both sides, or several systems' spans."""
    if reading.dialect.paths["spans"] != "@" or "spans" in reading.options.paths:
        return
    for key, distinct in _columns_of_names(table, reading):
        conditions = []
        if lacking := outcomes_lacking(distinct):
            conditions = [comparison(step_to(key), "!=", lacking[reading.side])]
        elif _share_spans(table, reading, key):
            distinct.sort(key=lambda name: leaning(name) * (1 if reading.side == "gold" else -1))
            conditions = [comparison(step_to(key), "==", name) for name in distinct]
        if conditions:
            flag = wording(f"--{reading.side}-field", alone="--field", annotators="--field")
            raise InputError(
                f"the column {quote(key)} parts the rows into {listing(map(quote, distinct))}, "
                "which seem to be several opinions on the same texts",
                f"If all rows are one side's, say so with {flag} 'spans=[?@]'.",
                table.where(0),
                [choice(reading.side, field=f"spans=[?{each}]") for each in conditions],
            )


def _columns_of_names(table: Table, reading: Reading) -> Iterator[tuple[Any, list[Any]]]:
    """Each unread column that may say whose a row is, with its distinct `folded` names."""
    keys = [*table.rows[0]] if table.rows else []
    taken = {*reading.dialect.keys_of(*_SPAN_IDENTITY), find_key(keys, ANNOTATOR_KEYS)}
    for key in (each for each in keys if each not in taken):
        if len(names := _few_names(table, key)) > 1 and says_whose(key, names):
            yield key, names


def _few_names(table: Table, key: Any) -> list[Any]:
    """A column's distinct `folded` names; none if it has many, or a value that is no name."""
    names: dict[Any, None] = {}
    for row in table.rows:
        if (name := folded(cell(row.get(key)))) is None:
            continue
        if not isinstance(name, (str, int)):
            return []
        names[name] = None
        if len(names) > _MOST_OPINIONS:
            return []
    return [*names]


def _share_spans(table: Table, reading: Reading, key: Any) -> bool:
    """Whether many spans occur under more than one name in a column."""
    paths = [path_of(x) for part, x in reading.dialect.paths.items() if part in _SPAN_IDENTITY]
    annotator, under = find_key(table.rows[0], ANNOTATOR_KEYS), defaultdict(set)
    for row in table.rows:
        span = str([row.get(annotator), *(path(row) for path in paths)])
        under[span].add(folded(cell(row.get(key))))
    shared = sum(len(each) > 1 for each in under.values())
    return shared > 1 and shared >= _LEAST_SHARED * len(under)
