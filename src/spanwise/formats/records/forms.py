"""Records that say only which values a document has, as a filled-in form does."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.fields import field_listing
from spanwise.core.messages import IN_SIDE, place, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.detect.choose import Reading
from spanwise.formats.detect.dialects import FIELDS, OWN
from spanwise.formats.detect.shapes import by_field
from spanwise.formats.records.documents import read_documents
from spanwise.formats.tables import cells
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import canonical, find_key

_NAMES_OF_DOCUMENTS = (*vocabulary.ID_KEYS, *vocabulary.SPAN_OWNER_KEYS, "document")
_TEXTS = [name for name in vocabulary.TEXT_KEYS if name not in ("document", "data")]
_ANNOTATORS = vocabulary.ANNOTATOR_KEYS[:3]
_LIKE_AN_ID = re.compile(r"(.+_)?(g?u?u?id|key)")
_NULLS = ("null", "NULL", "NaN", "nan")


def read_forms(table: Table, reading: Reading) -> Corpus:
    """A table with a field a column, or with a field and its value in each row."""
    columns = list(dict.fromkeys(chain.from_iterable(table.rows)))
    with errors_at(place(table.file or "")):
        name, text, fields = _roles(columns, reading.options.paths)
    field, value = (
        find_key(fields, ("field", "field_name", "key", "label")),
        find_key(fields, ["value"]),
    )
    if None not in (name, field, value) and len(fields) == 2:
        table, fields = _one_row_each(table, name, field, value), [value]
    meta, annotator = (find_key(columns, x) for x in (vocabulary.META_KEYS, _ANNOTATORS))
    described = [key for key in columns if str(key).startswith(("meta.", "_"))]
    # Without an id, pairing has to see the column that may be one.
    described += fields[:1] if name is None and text is None else []
    records, nulls = [], 0
    for at, row in enumerate(table.rows):
        given = {key: cells.structure(cells.cell(row.get(key))) for key in fields}
        kept = {k: v for k, v in given.items() if not (isinstance(v, str) and v in _NULLS)}
        nulls += len(given) - len(kept)
        about = cells.structure(cells.cell(row.get(meta)))
        about = dict(about) if isinstance(about, Mapping) else {meta: about} if about else {}
        about |= {str(key).removeprefix("meta."): cells.cell(row.get(key)) for key in described}
        with table.errors_at(at):
            record = {"spans": list(by_field(kept)), "meta": about}
        for key, column in (("id", name), ("annotator", annotator)):
            record |= {} if column is None else {key: cells.name(cells.cell(row.get(column)))}
        records.append(record | ({} if text is None else {"text": cells.cell(row.get(text)) or ""}))
    plain = replace(reading, dialect=OWN.with_paths(spans="spans"))
    side, named = IN_SIDE[reading.side], "no id" if name is None else f"the id in {listing([name])}"
    corpus = read_documents(replace(table, rows=records), plain).noting(
        Notice(
            "fields_read",
            1,
            f"Inputs{side} read with {named} and the fields {field_listing(fields)}",
            "--field id=COLUMN names another id, and --labels chooses among the fields.",
        ),
        Notice("null_cells", nulls, f"Cells{side} that say null or NaN, read as empty"),
    )
    account = Account.of([name, text, annotator, *fields], [meta, *described], columns)
    return replace(corpus, format=FIELDS.name, account=account)


def _roles(columns: Sequence[Any], paths: Mapping[str, str]) -> tuple[Any, Any, list[Any]]:
    """The columns of the id, the text and the fields."""
    stated = {name: path.strip('"') for name, path in paths.items() if name != "documents"}
    for name, path in stated.items():
        if path not in columns:
            raise InputError(
                f"there is no key or column {quote(path)}",
                f"Give --field {name}= one of {listing(map(quote, columns))}.",
            )
    free = [key for key in columns if canonical(key) not in ("", "unnamed_0")]
    name = stated.get("id") or find_key(free, _NAMES_OF_DOCUMENTS)
    if name is None and free and _LIKE_AN_ID.fullmatch(canonical(free[0])):
        name = free[0]
    text = stated.get("text") or find_key((key for key in free if key != name), _TEXTS)
    aside = (*vocabulary.META_KEYS, *_ANNOTATORS)
    fields = [key for key in free if key not in (name, text) and canonical(key) not in aside]
    return name, text, [key for key in fields if not str(key).startswith(("meta.", "_"))]


def _one_row_each(table: Table, name: Any, field: Any, value: Any) -> Table:
    """The rows of each document as one, with all its values under `value`."""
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
