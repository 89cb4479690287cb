"""A value for each document, by the name that a user gives for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.documents import Document
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.text import listing, may_be_text

Field = str | Callable[[Document], Any]

DOCUMENT_KEY = re.compile(r"(doc|document|article)([ _-]?(id|key|name|no|idx|index))?", re.I)
"""The names of a field that says which document a record is a part of."""
_COLUMNS = {"file": "files", "id": "ids", "annotator": "annotators"}


def fields_in(by: Any) -> list[Any]:
    """What `by=` names: nothing, one name, function or series, or a list of those."""
    if by is None:
        return []
    is_one = isinstance(by, str) or is_series(by) or not isinstance(by, Iterable)
    return [by] if is_one else list(by)


def is_series(field: Any) -> bool:
    """Whether this is a column of a pandas or Polars frame."""
    return hasattr(field, "to_list") and hasattr(field, "dtype") and hasattr(field, "name")


def field_name(field: Any) -> str:
    """What output calls a field, which may be given as a name, a function or a series."""
    if is_series(field):
        return str(field.name or "custom")
    name = field if isinstance(field, str) else getattr(field, "__name__", type(field).__name__)
    return "custom" if name == "<lambda>" else name


def document_values(field: Field, *sides: Corpus) -> list[str | None]:
    """Each document's value as text, from the first side that has one; None where none has."""
    if is_series(field):
        return list(map(_as_text, _in_series(field, sides[0])))
    if callable(field):
        return [_as_text(field(document)) for document in sides[0]]
    values: list[Any] = [None] * len(sides[0])
    for corpus in sides:
        if None in values:
            found = _stored(field, corpus)
            values = [new if old is None else old for old, new in zip(values, found, strict=True)]
    return list(map(_as_text, values))


def _in_series(series: Any, corpus: Corpus) -> list[Any]:
    """Each document's value in a series: by its row's label in the frame, or else by position."""
    is_pandas = hasattr(series, "iloc")
    values = (series.astype(object).where(series.notna(), None) if is_pandas else series).to_list()
    by_label = dict(zip(series.index, values, strict=True)) if is_pandas else {}
    if corpus.index and len(by_label) == len(values) and by_label.keys() >= {*corpus.index}:
        return [by_label[label] for label in corpus.index]
    if len(values) != len(corpus):
        raise InputError(
            f"the series for by= has {len(values):,} values, for {len(corpus):,} documents",
            "Give one for each document, or name a column of the frame.",
        )
    return [values[position] for position in corpus.positions.argsort().argsort()]


def _stored(field: str, corpus: Corpus) -> list[Any]:
    """Each document's value of a field, from the corpus's own column or else from its metadata."""
    column = getattr(corpus, _COLUMNS[field]) if field in _COLUMNS else None
    if column is not None:
        return list(column)
    key = field.removeprefix("meta.")
    return [_look_up(meta, key) for meta in corpus.meta or [None] * len(corpus)]


def _look_up(meta: Any, key: str) -> Any:
    """The value under a key, in which dots may lead into nested mappings. None if it is absent."""
    if not isinstance(meta, Mapping):
        return None
    if key in meta:
        return meta[key]
    first, dot, rest = key.partition(".")
    return _look_up(meta.get(first), rest) if dot else None


def _as_text(value: Any) -> str | None:
    """A field's value as text, with JSON for a list or an object."""
    if isinstance(value, (list, dict)):
        import json

        return json.dumps(value, sort_keys=True, default=str)
    return None if value is None else str(value)


def known_fields(*sides: Corpus) -> list[str]:
    """The names of the fields that some document has."""
    keys = {f"meta.{key}" for corpus in sides for meta in corpus.meta or () for key in meta or ()}
    stored = [
        name for name, column in _COLUMNS.items() if any(getattr(side, column) for side in sides)
    ]
    return stored + sorted(keys)


def field_listing(names: Iterable[str]) -> str:
    """Names of fields for a message. Those that may be users' text are quoted, to be hidden."""
    return listing((quote(name) if may_be_text(name) else name for name in names), 20)


def unknown_field(field: Field, option: str, known: list[str]) -> InputError:
    """The error for a field that no document has, which lists the `known` ones."""
    remedy = f"Choose one of {field_listing(known)}." if known else "Give the documents metadata."
    if field in ("document", "meta.document"):
        remedy = f"In a column file, -DOCSTART- or '# newdoc' lines mark documents. {remedy}"
    return InputError(
        f"no document has the field {field_name(field)!r} that {option} names", remedy
    )
