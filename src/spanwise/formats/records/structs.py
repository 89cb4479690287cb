"""Typed descriptions of span records, made to fit the keys that a few of them show."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import msgspec

from spanwise.formats.records import layout
from spanwise.formats.records.dialects import VERSION_KEY, detect
from spanwise.formats.records.fields import BOOKKEEPING
from spanwise.formats.records.spans import span_keys

_Scalar = str | int | float | bool | None
# Spelling out the levels keeps deep nesting for the reader that limits it.
_Meta = dict[str, _Scalar | list[_Scalar] | dict[str, _Scalar | list[_Scalar]]]
_OPTIONAL = {
    "text": str | None,
    "id": str | int | None,
    "meta": _Meta | None,
    "tokens": tuple[tuple[int, int], ...] | None,
    "provenance": dict[str, str] | None,
    VERSION_KEY: Literal[1] | None,
}
_MEANINGFUL = (
    *(*layout.TEXT_KEYS, *layout.WORD_KEYS, *layout.ID_KEYS, *layout.META_KEYS),
    *(*layout.ANNOTATOR_KEYS, *layout.ENTITY_KEYS, "token"),
)
_SPAN_FLAGS = {"entity", "answer", "unpairable"}


@dataclass(frozen=True)
class Shape:
    record: Any
    """The struct. Whatever the keys, it has `spans`, and they have `start`, `end` and `label`."""
    key: str
    extras: dict[str, str]
    """The attribute for each further key that joins the metadata."""
    dialect: str


def shape_of(sample: list[Any]) -> Shape | None:
    """None unless these are records with one list of span objects and nothing else to weigh."""
    if not sample or not all(type(record) is dict for record in sample):
        return None
    key = "spans" if "spans" in sample[0] else "entities"
    if not all(type(record.get(key)) is list for record in sample):
        return None
    spans = [span for record in sample for span in record[key][:10]]
    if not all(type(span) is dict for span in spans):
        return None
    own, theirs = (tuple(dict.fromkeys(k for each in x for k in each)) for x in (sample, spans))
    found = next(filter(None, map(detect, sample)), None)
    return _shape(key, own, theirs, found.name if found else "jsonl")


@lru_cache(maxsize=64)
def _shape(key: str, own: tuple[Any, ...], theirs: tuple[Any, ...], dialect: str) -> Shape | None:
    others = [name for name in own if name != key and name not in _OPTIONAL]
    span = _span_struct(theirs or ("start", "end", "label"))
    if span is None or not all(map(_is_plain_name, others)):
        return None
    if layout.find_key(others, _MEANINGFUL) or any(map(layout.side_of, others)):
        return None
    attributes = {name: f"extra_{index}" for index, name in enumerate(others)}
    fields: list[Any] = [("spans", tuple[span, ...])]  # type: ignore[valid-type]
    fields += [(name, kind, None) for name, kind in _OPTIONAL.items()]
    fields += [(attribute, _Scalar, None) for attribute in attributes.values()]
    record = _struct(fields, {"spans": key} | {b: a for a, b in attributes.items()})
    extras = {name: each for name, each in attributes.items() if not name.startswith("_")}
    return Shape(record, key, extras, dialect)


def _span_struct(names: tuple[Any, ...]) -> Any:
    keys = span_keys(names)
    if None in keys[:3] or keys.end_is_length or keys.fragments or _SPAN_FLAGS & {*names}:
        return None
    unused = [name for name in names if name not in keys[:5]]
    # A second name for some part would matter in spans that lack the first.
    if any(any(span_keys((name,))[:6]) for name in unused) or not all(map(_is_plain_name, names)):
        return None
    written = {"start": keys.start, "end": keys.end, "label": keys.label}
    written |= {"score": keys.score or "score", "text": "text"}
    if keys.text_is_reliable:
        written["text"] = keys.text
    elif keys.text:
        unused.append(keys.text)
    fields: list[Any] = [("start", int), ("end", int), ("label", str)]
    fields += [("score", float | None, None), ("text", str | None, None)]
    fields += [(f"unused_{index}", _Scalar, None) for index in range(len(unused))]
    return _struct(fields, written | {f"unused_{i}": name for i, name in enumerate(unused)})


def _is_plain_name(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and name not in BOOKKEEPING


def _struct(fields: list[Any], written: dict[str, str]) -> Any:
    return msgspec.defstruct("Record", fields, rename=written, gc=False, forbid_unknown_fields=True)
