"""A value for each document, by the name that a user gives for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.documents import Document
from spanwise.core.exceptions import InputError
from spanwise.core.text import listing

Field = str | Callable[[Document], Any]

_COLUMNS = {"file": "files", "id": "ids", "annotator": "annotators"}


def field_name(field: Any) -> str:
    name = field if isinstance(field, str) else getattr(field, "__name__", type(field).__name__)
    return "custom" if name == "<lambda>" else name


def document_values(field: Field, *sides: Corpus) -> list[str | None]:
    """Each document's value as text, from the first side that has one; None where none has."""
    if callable(field):
        return [_as_text(field(document)) for document in sides[0]]
    values: list[Any] = [None] * len(sides[0])
    for corpus in sides:
        if None in values:
            found = _stored(field, corpus)
            values = [new if old is None else old for old, new in zip(values, found, strict=True)]
    return list(map(_as_text, values))


def _stored(field: str, corpus: Corpus) -> list[Any]:
    column = getattr(corpus, _COLUMNS[field]) if field in _COLUMNS else None
    if column is not None:
        return list(column)
    key = field.removeprefix("meta.")
    return [_look_up(meta, key) for meta in corpus.meta or [None] * len(corpus)]


def _look_up(meta: Any, key: str) -> Any:
    if not isinstance(meta, Mapping):
        return None
    first, dot, rest = key.partition(".")
    return meta[key] if key in meta else _look_up(meta.get(first), rest) if dot else None


def _as_text(value: Any) -> str | None:
    if isinstance(value, (list, dict)):
        import json

        return json.dumps(value, sort_keys=True, default=str)
    return None if value is None else str(value)


def known_fields(*sides: Corpus) -> list[str]:
    keys = {f"meta.{key}" for corpus in sides for meta in corpus.meta or () for key in meta or ()}
    stored = [name for name, column in _COLUMNS.items() if any(getattr(c, column) for c in sides)]
    return stored + sorted(keys)


def unknown_field(field: Field, option: str, known: list[str]) -> InputError:
    remedy = f"Choose one of {listing(known, 20)}." if known else "Give the documents metadata."
    if field in ("document", "meta.document"):
        remedy = f"In a column file, -DOCSTART- or '# newdoc' lines mark documents. {remedy}"
    return InputError(
        f"no document has the field {field_name(field)!r} that {option} names", remedy
    )
