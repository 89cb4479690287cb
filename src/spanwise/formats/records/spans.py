"""One span, in any of the ways that tools and people write it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice, permutations, repeat
from operator import ne
from typing import Any

from spanwise.core.account import Account
from spanwise.core.attributes import NUMBER, number_text
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OFFSET
from spanwise.core.messages import quote
from spanwise.core.spans import NO_LABEL, UNLOCATED
from spanwise.core.text import listing
from spanwise.formats.builder import RawSpan
from spanwise.formats.detect.dialects import Dialect
from spanwise.formats.detect.paths import NOTHING, as_json, finds_nothing, path_of
from spanwise.formats.detect.shapes import usual_order
from spanwise.formats.records import values
from spanwise.formats.tables.cells import is_missing, plain, structure
from spanwise.formats.vocabulary import (
    ANSWERS,
    FRAGMENT_KEYS,
    NESTED_ATTRIBUTES,
    SPAN_FLAGS,
    AttributeNames,
    canonical,
    is_position,
    span_keys,
)

_KEYS = {
    **{name: name for name in ("start", "end", "length", "label", "score", "kb_id", "fragments")},
    "string": "text",
    "rough_string": "word",
}
"""The key that each part of a span has in span JSONL. A `word` is not checked against the text."""
_RENAME_LABEL = 'Rename that to "label". If it is no label, move it into an "attributes" object.'
_RANGE = re.compile(r"[\[(]?(0|[1-9][0-9]{0,8}) ?[,;: -] ?(0|[1-9][0-9]{0,8})[\])]?")
_PLACE_NAMES = ("from", "to", "idx", "loc", "location", "at", "tokens", "token_ids", "points")
_COUNTERS = re.compile(r"(^|_)(ids?|count|rank|page|order)$|_index$")
"""Keys for numbers that fit a string only by chance, such as LangExtract's `group_index`."""
_LABEL_WORDS = re.compile(r"label|type|class|kind|(^|_)(cat|category|tags?|ner?|ent|entity)(_|$)")


def read_span(item: Any, names: tuple[str, ...] | None = None) -> list[RawSpan]:
    """The span, once for each of its labels. `names` are what integer labels stand for."""
    if type(item) is not dict:
        item = as_mapping(item)
    keys = span_keys(tuple(item))
    start, end = item.get(keys.start), item.get(keys.end)
    if type(start) is type(end) is int and not (keys.text or keys.fragments or keys.end_is_length):
        label = item.get(keys.label)
        if type(label) is str and label.strip() and "unpairable" not in item:  # The usual case.
            score = values.score(item.get(keys.score))
            more = read_attributes(item, keys.attributes) if keys.attributes else None
            if -OFFSET <= start <= end <= OFFSET:
                return [RawSpan(start, end, label, score, None, None, 0, False, more)]
    text, pieces = plain(item.get(keys.text)), plain(item.get(keys.fragments))
    if keys.fragments != "fragments" and not isinstance(pieces, list):
        pieces = None
    elif keys.text == keys.fragments:
        text = None
    if keys.start is not None and keys.end is None and "length" in item:
        keys, end = keys._replace(end="length", end_is_length=True), item["length"]
    is_placed = start is not None and keys.fragments not in FRAGMENT_KEYS[:2]
    fragments = None if pieces is None or is_placed else _fragments(pieces)
    if fragments and start is None and end is None:
        start, end = min(a for a, _ in fragments), max(b for _, b in fragments)
    if end is None and start is not None and keys.text_is_reliable and isinstance(text, str):
        end = len(text) + (0 if keys.end_is_length else values.offset(start, "a span's start"))
    if start is None and end is None:
        start = end = UNLOCATED
        text = _string_to_find(item, text)
    else:
        if start is None or end is None:
            raise InputError(
                f"a span has no {'start' if start is None else 'end'}",
                "Give both offsets, or neither and the span's text.",
            )
        start, end = values.offset(start, "a span's start"), values.offset(end, "a span's end")
        end += start if keys.end_is_length else 0
        if isinstance(text, list) and all(isinstance(part, str) for part in text):
            text = " ".join(text)
        is_stored = keys.text_is_reliable or start == end == UNLOCATED
        text = (values.string(text, "a span's text") or None) if is_stored else None
    score = values.score(item.get(keys.score))
    labels = plain(item.get(keys.label))
    unpairable, attributes = item.get("unpairable") is True, None
    if others := keys.attributes:
        if start == UNLOCATED:
            others = tuple(each for each in others if each[0] != keys.text)
        if pieces is not None:
            others = tuple(each for each in others if each[0] != keys.fragments)
        attributes = read_attributes(item, others)
    if start == UNLOCATED and isinstance(labels, str) and not labels.strip():
        return [RawSpan(start, end, "", score, text, attributes=attributes)]
    if labels is None and start != UNLOCATED:
        refuse_hidden_label(item, others, keys.label is not None, _RENAME_LABEL)
        return [RawSpan(start, end, NO_LABEL, score, text, fragments, 0, unpairable, attributes)]
    labels = labels if isinstance(labels, list) and labels else [labels]
    rest = score, text, fragments, 0, unpairable, attributes
    return [RawSpan(start, end, values.label(label, names), *rest) for label in labels]


def refuse_hidden_position(item: Any, string: str, text: str | None) -> None:
    """A span that seems to say where it lies is never looked for by its string instead."""
    item = as_mapping(item)
    keys = span_keys(tuple(item))
    rest = {k: v for k, v in item.items() if k not in (keys.label, keys.text, NESTED_ATTRIBUTES)}
    numbers = [
        (key, number, is_nested)
        for key, value in rest.items()
        for number, is_nested in islice(_numbers_in(value), 8)
        if key != keys.score or (number > 1 and text is not None)
    ]
    size, words = len(string), len(string.split())
    named = (
        key
        for key, _, _ in numbers
        if is_position(key) or canonical(key) in (*FRAGMENT_KEYS, *_PLACE_NAMES)
    )
    # Whatever their names, numbers are a position if they fit the string.
    free = [each for each in numbers if not _COUNTERS.search(canonical(each[0]))][:12]
    paired = (
        key
        for (key, a, is_nested), (other, b, _) in permutations(free, 2)
        if b - a in (size, size - 1, words, words - 1)
        or b == size
        or (is_nested and key == other and a <= b <= (len(text) if text else b))
    )
    pointing = (key for key, a, _ in free if a and text and text.startswith(string, a))
    for found in (named, paired, pointing):
        for key in found:
            raise InputError(
                f"a span seems to hold its position under {quote(key)}, which is not read",
                'Give it "start" and "end". If that is no position, move it into "attributes".',
            )


def _numbers_in(value: Any, depth: int = 0) -> Iterator[tuple[int, bool]]:
    """Whole numbers from 0, and whether each lies in a list, an object or a range like "3-5"."""
    value = plain(value)
    if isinstance(value, (list, Mapping)):
        for part in (value.values() if isinstance(value, Mapping) else value) if depth < 4 else ():
            yield from _numbers_in(part, depth + 1)
    elif isinstance(value, str) and (edges := _RANGE.fullmatch(value)):
        yield from ((int(each), False) for each in edges.groups())
    elif (number := values.whole_number(value)) is not None and number >= 0:
        yield number, depth > 0


def read_attributes(item: Mapping[Any, Any], names: AttributeNames) -> dict[str, Any] | None:
    """None if the span has none. A null is no value, since tables fill their gaps with it."""
    found: dict[str, Any] = {}
    for key, name in names:
        value = plain(item.get(key))
        if key == NESTED_ATTRIBUTES and (nested := _as_object(value)) is not None:
            found |= {str(inner): plain(each) for inner, each in nested.items()}
        elif not is_missing(value) and (key != "answer" or value != ANSWERS[0]):
            found[str(key) if name in found else name] = value
    return found or None


def attribute_column(names: AttributeNames, columns: list[list[Any]]) -> list[Any] | None:
    """`read_attributes` for all spans at once, given a column of plain values for each key."""
    if not names:
        return None
    keys, final = zip(*names, strict=True)
    rows = zip(*columns, strict=True)
    has_gaps = any(None in column or any(map(ne, column, column)) for column in columns)
    if has_gaps or NESTED_ATTRIBUTES in keys or len(set(final)) < len(final):
        found = [read_attributes(dict(zip(keys, row, strict=True)), names) for row in rows]
        return found if any(found) else None
    return list(map(dict, map(zip, repeat(final), rows)))


def _as_object(value: Any) -> Mapping[Any, Any] | None:
    """An object, also as a table stores one: as JSON text, or as the pairs of an Arrow map."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    elif isinstance(value, list) and all(type(x) is tuple and len(x) == 2 for x in value):
        value = dict(value)
    return value if isinstance(value, Mapping) else None


def may_be_label(name: str, value: Any, is_stated: bool = False) -> bool:
    """Whether an attribute of a span without a label may be its label under an unknown name.

    `is_stated` says that the span has a null label. Then only the name can raise a doubt.
    """
    if name in ("id", "kb_id", "entity_id") or isinstance(value, (bool, float)):
        return False
    is_named_so = bool(_LABEL_WORDS.search(canonical(name)))
    return is_named_so or not (is_stated or isinstance(value, int))


def refuse_hidden_label(
    item: Mapping[Any, Any], names: AttributeNames, is_stated: bool, remedy: str
) -> None:
    for key, name in names:
        if key == NESTED_ATTRIBUTES and _as_object(item[key]) is not None:
            continue
        found = read_attributes(item, ((key, name),))
        if found and may_be_label(name, found[name], is_stated):
            raise InputError(f"a span has no label, unless that is under {quote(key)}", remedy)


def _fragments(pieces: Any) -> tuple[tuple[int, int], ...] | None:
    is_one = isinstance(pieces, list) and len(pieces) == 2 and isinstance(pieces[0], int)
    return tuple(values.stretches([pieces] if is_one else pieces, "a fragment")) or None


def _string_to_find(item: Mapping[str, Any], text: Any) -> str:
    if text is None:
        raise InputError(
            f"a span has neither offsets nor text (its keys: {listing(map(quote, item))})",
            'Give each span "start" and "end", or its "text".',
        )
    return values.string(text, "a span's text") or ""


def as_mapping(item: Any) -> Mapping[str, Any]:
    """A span given as a tuple or as some library's object, by key."""
    parts = item if isinstance(item, Mapping) else as_json(item)
    if isinstance(parts, Mapping):
        return parts
    if isinstance(parts, list) and 2 <= len(parts) <= 4:
        return dict(zip(usual_order(parts), parts, strict=True))
    what = f"a list of {len(parts)} values" if isinstance(parts, list) else values.describe(parts)
    raise InputError(
        f"the entity {quote(parts)} has no label"
        if isinstance(parts, str)
        else f"a span is {what}",
        'Give each as {"start", "end", "label"}, [start, end, label] or {"text", "label"}.',
    )


class SpanPaths:
    """Brings spans into our own layout, by a dialect's paths to their parts."""

    def __init__(self, dialect: Dialect) -> None:
        named = ((name, path) for name, path in dialect.paths.items() if name in _KEYS)
        self._paths = {name: path_of(path) for name, path in named}
        self._parallel = dialect.parallel
        self._roots = {
            x for k, v in self._paths.items() if k not in self._parallel for x in v.roots
        }
        self._places = bool({"start", "end", "length", "fragments"} & {*self._paths})

    def __bool__(self) -> bool:
        return bool(self._paths)

    def applied(self, items: list[Any], record: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The spans of one record. Lists that run parallel to them are taken from the record."""
        columns = {}
        for name, path in self._paths.items():
            is_beside = name in self._parallel
            column = plain(structure(path(record))) if is_beside else [*map(path, items)]
            if len(column := column if isinstance(column, list) else []) != len(items):
                raise InputError(
                    f"there are {len(items)} spans, but {len(column)} values in {quote(path.text)}",
                    "Give one value for each span.",
                )
            columns[_KEYS[name]] = column
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return list(map(self._span, items, rows))

    def _span(self, given: Any, found: dict[str, Any]) -> dict[str, Any]:
        parts = {key: value for key, value in found.items() if value is not None or key == "label"}
        item = given if type(given) is dict else as_json(given)
        if not isinstance(item, dict):
            is_whole = self._parallel or (
                {"start", "text", "fragments"} & {*found} and ("label" in found or "end" in found)
            )
            item = {} if is_whole else dict(as_mapping(given))
        rest = {key: value for key, value in item.items() if key not in self._roots}
        keys = span_keys(tuple(rest))
        if self._places:
            usual = {"start": keys.start, "length" if keys.end_is_length else "end": keys.end}
            edges = {*found} | ({"end", "length"} if {"end", "length"} & {*found} else set())
            edges |= {*usual} if "fragments" in found else set()
            parts |= {name: rest[key] for name, key in usual.items() if key and name not in edges}
            rest = {key: value for key, value in rest.items() if not is_position(key)}
        displaced = {key: rest.pop(key) for key in parts if key in rest and key != "kb_id"}
        if "label" in parts and parts["label"] is None:
            if self._paths["label"].text != NOTHING:
                raise finds_nothing("label", self._paths["label"].text, "this span")
            # Nothing else is to be taken for the label.
            others = [*keys.attributes, *([(keys.label, str(keys.label))] if keys.label else [])]
            displaced |= read_attributes(rest, tuple(others)) or {}
            rest = {key: value for key, value in rest.items() if key not in dict(others)}
        if displaced:
            rest[NESTED_ATTRIBUTES] = displaced | (rest.get(NESTED_ATTRIBUTES) or {})
        return rest | parts

    def account(self, owner: str, names: Iterable[Any]) -> Account:
        """What becomes of these keys of the spans under `owner`."""
        rest = [name for name in names if name not in self._roots]
        parts = [_KEYS[name] for name in self._paths]
        used = [f"{owner}.{name}" for name in names if name in self._roots]
        displaced = [f"{owner}.{x}" for x in rest if x in parts and not is_position(x)]
        usual, given = span_account(owner, [*rest, *parts]), {f"{owner}.{name}" for name in rest}
        kinds = usual.used, usual.carried, usual.unread
        groups = ([x for x in own if x in given] for own in kinds)
        return Account.of(used, displaced) | Account.of(*groups)


def span_account(owner: Any, names: Iterable[Any]) -> Account:
    """What becomes of these keys of the spans under `owner`, if no path names any."""
    names = tuple(dict.fromkeys(names))
    keys = span_keys(names)
    carried = [key for key, _ in keys.attributes]
    used = [key for key in (*keys[:6], *SPAN_FLAGS) if key in names and key not in carried]
    return Account.of(*([f"{owner}.{key}" for key in group] for group in (used, carried, names)))


def as_strings(items: Sequence[Any]) -> Sequence[Any]:
    """The spans with numbers, dates and truth values spelt out, less those that have no value."""
    if not items or type(items[0]) is not dict or span_keys(tuple(items[0])).start is not None:
        return items
    spelt: list[Any] = []
    for item in items:
        keys = span_keys(tuple(item)) if isinstance(item, Mapping) else None
        if keys is None or keys.text is None or item.get(keys.start) is not None:
            spelt.append(item)
            continue
        value = plain(item[keys.text])
        if isinstance(value, list) and keys.text != keys.fragments:
            spelt += as_strings([{**item, keys.text: each} for each in value])
        elif is_missing(value):
            continue
        elif isinstance(value, (date, time)):
            is_day = isinstance(value, datetime) and value.time() == time()
            spelt.append({**item, keys.text: value.isoformat()[: 10 if is_day else None]})
        elif isinstance(value, bool):
            spelt.append({**item, keys.text: str(value).lower()})
        elif isinstance(value, (int, float, Decimal)):
            number = float(value) if isinstance(value, Decimal) else value
            attributes = {**(item.get(NESTED_ATTRIBUTES) or {}), NUMBER: number}
            spelt.append({**item, keys.text: number_text(value), NESTED_ATTRIBUTES: attributes})
        else:
            spelt.append(item)
    return spelt
