"""Reading tables whose rows are no documents with entities: a span a row, or filled-in forms."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.fields import field_listing
from spanwise.core.messages import IN_SIDE, IS, how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.detect.paths import Path, path_of
from spanwise.formats.detect.reading import Reading
from spanwise.formats.detect.shapes import by_field
from spanwise.formats.kb_column import kb_column
from spanwise.formats.records import values
from spanwise.formats.records.documents import read_records
from spanwise.formats.records.spans import read_attributes, read_span
from spanwise.formats.tables import cells
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, AttributeNames, canonical, find_key

_SPAN_CELLS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("start", "end", "length"), cells.integer),
    "label": cells.name,
    "score": cells.number,
    "string": str,
    "kb_id": cells.structure,
}
"""How the cell of each part of a span is read."""
_FORM_IDS = (*vocabulary.ID_KEYS, *vocabulary.SPAN_OWNER_KEYS, "document")
_FORM_TEXTS = [name for name in vocabulary.TEXT_KEYS if name not in ("document", "data")]
_FORM_ANNOTATORS = vocabulary.ANNOTATOR_KEYS[:3]
_LIKE_AN_ID = re.compile(r"(.+_)?(g?u?u?id|key)")
_NULLS = ("null", "NULL", "NaN", "nan")


def read_span_rows(table: Table, reading: Reading) -> Corpus:
    """A table with a span a row. A row without one stands for a document without entities."""
    paths = {name: path_of(path) for name, path in reading.dialect.paths.items()}
    columns = list(dict.fromkeys(chain.from_iterable(table.rows[:1000])))
    annotator = find_key(columns, vocabulary.ANNOTATOR_KEYS)
    used = [
        key for name in ("id", "text", *_SPAN_CELLS) if name in paths for key in paths[name].roots
    ]
    # Nothing tells a column about spans from one about documents, so each serves as both.
    others = [each for each in columns if each not in (*used, annotator)]
    attributes = vocabulary.attribute_names(each for each in others if each not in reading.others)
    if (links := kb_column(columns, reading.options)) is not None and reading.options.kb_column:
        rest = ((key, str(key) if name == "kb_id" else name) for key, name in attributes)
        attributes = ((links, "kb_id"), *(each for each in rest if each[0] != links))
    described = [key for key in others if dict(attributes).get(key) not in ("kb_id", "entity_id")]
    builder = CorpusBuilder("table", reading.options, table.file)
    documents = _rows_by_document(table, paths, annotator)
    # An id of several columns names a part of the document that the first of them names.
    whole = paths["id"].roots[0] if "id" in paths and paths["id"].roots[1:] else None
    for (owner, who), rows in documents.items():
        meta = _shared_values([table.rows[row] for row in rows], described)
        if whole is not None:
            meta.setdefault("document", cells.name(cells.cell(table.rows[rows[0]].get(whole))))
        builder.add(
            _text_of(table, rows, paths["text"]) if "text" in paths else None,
            [span for row in rows for span in _spans_in(table, row, reading, paths, attributes)],
            id=owner if "id" in paths else None,
            meta=meta,
            line=table.lines[rows[0]],
            annotator=None if who is None else str(who),
        )
    return replace(
        builder.build(),
        counting=reading.counting,
        account=Account.of(used, [annotator, *dict(attributes)], columns),
        index=[table.index[rows[0]] for rows in documents.values()] if table.index else None,
        idle=frozenset(["token_column"]),
    )


def _spans_in(
    table: Table, row: int, reading: Reading, paths: Mapping[str, Path], attributes: AttributeNames
) -> list[RawSpan]:
    """The spans that one row of a table gives; none if it is empty or filtered out."""
    record = table.rows[row]
    given = {name: cells.cell(paths[name](record)) for name in _SPAN_CELLS if name in paths}
    if all(each is None for each in given.values()) or not paths["spans"]([record]):
        return []
    span = {name: None if x is None else _SPAN_CELLS[name](x) for name, x in given.items()}
    if "string" in span and canonical(paths["string"].text) in ("name", "value", "word"):
        span["word"] = span.pop("string")  # It may be respelt, and so is not checked.
    further = {key: cells.structure(cells.cell(record.get(key))) for key, _ in attributes}
    span = {"label": None, **span, NESTED_ATTRIBUTES: read_attributes(further, attributes)}
    with table.errors_at(row):
        spans = read_span(span, reading.options.tag_names, reading.dialect.inclusive)
    return [each._replace(line=table.lines[row] or 0) for each in spans]


def _rows_by_document(
    table: Table, paths: Mapping[str, Path], annotator: Any
) -> dict[tuple[Any, Any], list[int]]:
    """The rows of each document and annotator. A document may be named on its first row only."""
    documents: dict[tuple[Any, Any], list[int]] = {}
    owner, path = None, paths.get("id") or paths.get("text")
    for row, record in enumerate(table.rows):
        with table.errors_at(row):
            if path and (given := cells.cell(path(record))) is not None:
                owner = values.identifier(cells.name(given) if "id" in paths else given)
            who = values.identifier(cells.cell(record.get(annotator)))
        if any(cells.cell(each) is not None for each in record.values()):
            documents.setdefault((owner, who), []).append(row)
    return documents


def _text_of(table: Table, rows: Sequence[int], path: Path) -> str | None:
    """The text that a document's rows give, which must be the same in all that have one."""
    text = None
    for row in rows:
        if (given := cells.cell(path(table.rows[row]))) is not None:
            if text not in (None, str(given)):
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


def read_forms(table: Table, reading: Reading) -> Corpus:
    """A table with a field a column, or with a field and its value in each row."""
    columns = list(dict.fromkeys(chain.from_iterable(table.rows)))
    with errors_at(place(table.file or "")):
        name, text = _id_and_text(columns, reading.options.paths)
    meta, annotator = find_key(columns, vocabulary.META_KEYS), find_key(columns, _FORM_ANNOTATORS)
    described = [key for key in columns if str(key).startswith(("meta.", "_"))]
    fields = [
        key for key in _headed(columns) if key not in (name, text, meta, annotator, *described)
    ]
    field = find_key(fields, ("field", "field_name", "key", "label"))
    if len(fields) == 2 and None not in (name, field, value := find_key(fields, ["value"])):
        table, fields = _one_row_each(table, name, field, value), [value]
    if name is None and text is None:  # Pairing has to see the column that may be an id.
        described += fields[:1]
    records, nulls = [], 0
    for at, row in enumerate(table.rows):
        row = {key: cells.cell(row.get(key)) for key in (*columns, None)}
        kept = {key: cells.structure(row[key]) for key in fields if row[key] not in _NULLS}
        nulls += len(fields) - len(kept)
        about = cells.structure(row[meta]) or {}
        about = dict(about) if isinstance(about, Mapping) else {meta: about}
        about |= {str(key).removeprefix("meta."): row[key] for key in described}
        record = {
            "id": cells.name(row[name]),
            "annotator": cells.name(row[annotator]),
            "meta": about,
        }
        with table.errors_at(at):
            record["spans"] = list(by_field(kept))
        records.append(record if text is None else {**record, "text": row[text] or ""})
    side, named = IN_SIDE[reading.side], "no id" if name is None else f"the id in {listing([name])}"
    corpus = read_records(replace(table, rows=records), reading).noting(
        Notice(
            "fields_read",
            1,
            f"The rows{side} are read with {named} and the fields {field_listing(fields)}.",
            "--field id=COLUMN names another id, and --labels chooses among the fields.",
        ),
        Notice(
            "null_cells", nulls, f"{how_many('cell')}{side} with null or NaN {IS} read as empty."
        ),
    )
    return replace(
        corpus, account=Account.of([name, text, annotator, *fields], [meta, *described], columns)
    )


def _headed(columns: Sequence[Any]) -> list[Any]:
    """The columns, less the index that pandas writes."""
    return [key for key in columns if canonical(key) not in ("", "unnamed_0")]


def _id_and_text(columns: Sequence[Any], paths: Mapping[str, str]) -> tuple[Any, Any]:
    """The columns of a form's id and text, as stated or by their names."""
    stated = {name: path.strip('"') for name, path in paths.items() if name != "documents"}
    stated = {
        k: vocabulary.stated_key(columns, path, f"--field {k}=") for k, path in stated.items()
    }
    first = [key for key in _headed(columns)[:1] if _LIKE_AN_ID.fullmatch(canonical(key))]
    name = stated.get("id") or find_key(columns, _FORM_IDS) or next(iter(first), None)
    return name, stated.get("text") or find_key((x for x in columns if x != name), _FORM_TEXTS)


def _one_row_each(table: Table, name: Any, field: Any, value: Any) -> Table:
    """Join the rows of each document into one, which lists its labels and values.

    `name`, `field` and `value` are the columns of the document's id, the label and the value.
    """
    documents: dict[Any, dict[Any, Any]] = {}
    lines = []
    for row, line in zip(table.rows, table.lines, strict=True):
        if (owner := cells.name(cells.cell(row.get(name)))) not in documents:
            documents[owner] = {**row, value: []}
            lines.append(line)
        label, given = cells.cell(row.get(field)), cells.structure(cells.cell(row.get(value)))
        if given is not None:
            documents[owner][value].append({"label": cells.name(label), "text": given})
    return Table.of(documents.values(), lines, table.file)
