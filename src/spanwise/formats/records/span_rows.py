"""Reading tables with a span a row."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats import vocabulary
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.detect.choose import Reading
from spanwise.formats.detect.paths import path_of
from spanwise.formats.detect.span_layouts import SPAN_PARTS
from spanwise.formats.kb_column import kb_column
from spanwise.formats.records import values
from spanwise.formats.records.documents import counted
from spanwise.formats.records.spans import read_attributes, read_span
from spanwise.formats.tables import cells
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import (
    NESTED_ATTRIBUTES,
    attribute_names,
)

_CELLS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("start", "end", "length"), cells.integer),
    "label": cells.name,
    "score": cells.number,
    "string": str,
    "kb_id": cells.structure,
}


def read_span_rows(table: Table, reading: Reading) -> Corpus:
    """A row with neither offsets nor label stands for a document without entities."""
    paths = {name: path_of(path) for name, path in reading.dialect.paths.items()}
    columns = list(dict.fromkeys(key for row in table.rows[:1000] for key in row))
    annotator = vocabulary.find_key(columns, vocabulary.ANNOTATOR_KEYS)
    used = [x for name in ("id", "text", *SPAN_PARTS) if name in paths for x in paths[name].roots]
    # Nothing tells a column about spans from one about documents, so each serves as both.
    others = [each for each in columns if each not in (*used, annotator)]
    attributes = attribute_names(each for each in others if each not in reading.others)
    if (links := kb_column(columns, reading.options)) is not None and reading.options.kb_column:
        rest = ((key, str(key) if name == "kb_id" else name) for key, name in attributes)
        attributes = ((links, "kb_id"), *(each for each in rest if each[0] != links))
    linked = [key for key, name in attributes if name in ("kb_id", "entity_id")]
    # A string that a tokenizer may have respelt is not checked against the text.
    is_rough = (
        "string" in paths
        and vocabulary.canonical(paths["string"].text) in vocabulary.STRING_KEYS[-3:]
    )
    keys = {
        name: ("word" if is_rough else "text") if name == "string" else name
        for name in _CELLS
        if name in paths
    }

    def spans_in(row: int) -> list[RawSpan]:
        record = table.rows[row]
        given = {name: cells.cell(paths[name](record)) for name in keys}
        span = {keys[name]: x if x is None else _CELLS[name](x) for name, x in given.items()}
        if all(x is None for x in given.values()) or not paths["spans"]([record]):
            return []
        further = {key: cells.structure(cells.cell(record.get(key))) for key, _ in attributes}
        span = {"label": None, **span, NESTED_ATTRIBUTES: read_attributes(further, attributes)}
        with table.errors_at(row):
            read = read_span(span, reading.options.tag_names)
        more = int(reading.dialect.inclusive)
        return [x._replace(line=table.lines[row] or 0, end=x.end + more) for x in read]

    builder = CorpusBuilder("table", reading.options, table.file)
    documents = _documents(table, paths.get("id") or paths.get("text"), annotator, "id" in paths)
    for (owner, who), rows in documents.items():
        builder.add(
            _text_of(table, rows, paths["text"]) if "text" in paths else None,
            [span for row in rows for span in spans_in(row)],
            id=owner if "id" in paths else None,
            meta=_shared_values(
                [table.rows[x] for x in rows], [x for x in others if x not in linked]
            ),
            line=table.lines[rows[0]],
            annotator=None if who is None else str(who),
        )
    builder.account = Account.of(used, [annotator, *dict(attributes)], columns)
    corpus = counted(builder.build(), reading.dialect)
    index = [table.index[rows[0]] for rows in documents.values()] if table.index else None
    return replace(corpus, index=index, idle=frozenset(["token_column"]))


def _documents(
    table: Table, name: Any, annotator: Any, is_id: bool
) -> dict[tuple[Any, Any], list[int]]:
    """The rows of each document and annotator. A document may be named on its first row only."""
    documents: dict[tuple[Any, Any], list[int]] = {}
    owner = None
    for row, record in enumerate(table.rows):
        given = cells.cell(name(record)) if name else None
        with table.errors_at(row):
            owner = (
                owner if given is None else values.identifier(cells.name(given) if is_id else given)
            )
            who = values.identifier(cells.cell(record.get(annotator)))
        if any(cells.cell(each) is not None for each in record.values()):
            documents.setdefault((owner, who), []).append(row)
    return documents


def _text_of(table: Table, rows: Sequence[int], path: Any) -> str | None:
    text = None
    for row in rows:
        if (given := cells.cell(path(table.rows[row]))) is not None:
            if str(given) != (text or str(given)):
                raise InputError(
                    f"this row gives its document another text, {quote(given)}, than earlier ones",
                    "Give each document its own id.",
                    table.where(row),
                )
            text = str(given)
    return text


def _shared_values(rows: Sequence[Mapping[Any, Any]], columns: Sequence[Any]) -> dict[str, Any]:
    """What describes the document and not a span: the values that all its rows agree on."""
    found = {column: [cells.cell(row.get(column)) for row in rows] for column in columns}
    return {
        str(column): each[0]
        for column, each in found.items()
        if each[0] is not None and str(column) and each.count(each[0]) == len(each)
    }
