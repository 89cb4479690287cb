"""The plain forms of documents and of their entities, however these were written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from spanwise.core.documents import Document, Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats import vocabulary
from spanwise.formats.detect.paths import path_of
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.tables.cells import cell, integer, number, plain, structure
from spanwise.formats.vocabulary import DOCUMENT_MARKS, NESTED_ATTRIBUTES, canonical, span_keys

_WRAPPERS = ("entities", "named_entities", "spans", "mentions", "extractions", "items")
_ABOUT_TOKENS = {*vocabulary.WORD_KEYS, *vocabulary.TOOL_KEYS}
_TUPLES = {
    "ss": ("text", "label"),
    "ssn": ("text", "label", "score"),
    "snn": ("label", "start", "end"),
    "snnn": ("label", "start", "end", "score"),
    "snns": ("text", "start", "end", "label"),
    "ssnn": ("text", "label", "start", "end"),
    "nnss": ("start", "end", "label", "name"),  # The last may be an id in a knowledge base.
}
"""The usual order of a span's parts, by which of them are strings and which numbers."""
_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[<]([^\W\d][\w -]*)[)\]>]", re.S)
_WITH_RANGE = re.compile(
    r"(?:([^\W\d]\w*)[^\w$€£¥]+)?(\d+) ?[-:, ] ?([1-9]\d*|0)(?:\W+([^\W\d][\w-]*))?[)\]]?"
)
"""A label before or after two offsets. An amount such as $ 4,500 or 40,000 is no range."""
_NAMED_PART = re.compile(r"(\w+): ([^,]+)(?:, |$)")
_NO_ENTITIES = ("", "none", "n/a", "-", "\N{EN DASH}", "\N{EM DASH}")
_JOINTS = ("|", "\t", "->", "=", ":", "/", " - ")


def as_record(item: Any) -> Mapping[str, Any] | None:
    """A document that is written as a pair or a list, as an object. None for what is neither."""
    if isinstance(item, Mapping):
        return item
    if isinstance(item, Document):
        return _of_document(item)
    if not isinstance(parts := plain(item), list):
        return None
    if is_text_pair(parts):
        text, marks = parts
        if isinstance(marks, Mapping) and any(map(vocabulary.names_entities, marks)):
            return {**marks, "text": text}
        return {"text": text, "spans": marks}
    if _are_cells(parts):
        return {str(number): part for number, part in enumerate(parts, 1)}
    return {"spans": parts}


def _of_document(document: Document) -> dict[str, Any]:
    """A `Document` as a record of span JSONL."""
    if document.unit == "token" and document.tokens is None:
        raise InputError(
            "this document counts in tokens but has none", "Give its tokens, or pass the tags."
        )
    return {
        "text": document.text if document.unit == "char" else None,
        "tokens": None if document.tokens is None else list(document.tokens),
        "spans": list(document.spans),
        "id": document.id,
        "meta": document.meta,
    }


def _are_cells(parts: list[Any]) -> bool:
    """Whether a list is a row such as (text, gold, predicted) or (tokens, tags)."""
    lists = [part for part in parts if isinstance(part, (list, tuple))]
    if len(lists) < len(parts):
        return bool(lists) and isinstance(parts[0], (str, int))
    return 2 <= len(lists) <= 4 and any(part and all(map(is_tag, part)) for part in lists)


def is_text_pair(item: Any) -> bool:
    """Whether this is (text, {"entities": [...]}) or (text, [...]), as spaCy's examples are."""
    return (
        isinstance(item, (list, tuple))
        and len(item) == 2
        and isinstance(item[0], str)
        and isinstance(item[1], (Mapping, list, tuple))
    )


def documents_in(value: Any, path: str) -> list[Any]:
    """The records that a path leads to: a list, or an object of them by id. Else the value."""
    # The items of a file that is one array arrive one by one.
    is_item = path.startswith("[") and isinstance(value, Mapping)
    found = plain(path_of(path)([value] if is_item else value))
    if not isinstance(found, Mapping):
        return found if isinstance(found, list) else [value if found is None else found]
    return [
        {"id": key, **(part if isinstance(part, Mapping) else {"spans": part})}
        for key, part in found.items()
    ]


def looks_like_span(item: Any) -> bool:
    """Whether an item is one span, judging by the usual names or the usual order."""
    item = plain(item)
    if isinstance(item, list) and 3 <= len(item) <= 5:
        numbers = sum(isinstance(plain(part), (int, float)) for part in item)
        return numbers >= 2 and any(isinstance(part, str) for part in item)
    if not isinstance(item, Mapping) or any(key in item for key in DOCUMENT_MARKS):
        return isinstance(item, Span)
    keys = span_keys(tuple(item))
    start, label = item.get(keys.start), item.get(keys.label)
    if keys.start is None or keys.end is None or isinstance(start, list):
        has_string = keys.text is not None or keys.fragments is not None
        return isinstance(label, str) and has_string and not isinstance(start, list)
    if keys.label is not None:
        return not isinstance(label, list) or all(isinstance(each, str) for each in label)
    # A record may also say where it lies in a longer text.
    nested = (key for key, value in item.items() if isinstance(value, (list, Mapping)))
    return type(start) is int and all(key == NESTED_ATTRIBUTES for key in nested)


def holds_spans(value: Any, depth: int = 8) -> bool:
    """Whether there is something with a label and a position, at any depth but among tokens."""
    if isinstance(value := plain(value), Mapping):
        if any(map(vocabulary.is_position, value)) and span_keys(tuple(value)).label is not None:
            return True
        parts = [value[key] for key in value if key not in _ABOUT_TOKENS]
    else:
        parts = value[:20] if isinstance(value, list) else []
    is_span = isinstance(value, list) and looks_like_span(value)
    return is_span or any(depth and holds_spans(part, depth - 1) for part in parts)


def usual_order(parts: list[Any]) -> tuple[str, ...]:
    """The key that each part of a span would have, if it is written as a list."""
    shape = "".join("s" if isinstance(part, str) else "n" for part in parts)
    if shape == "ss" and all(part.isdecimal() for part in parts):
        shape = "nn"
    return _TUPLES.get(shape, ("start", "end", "label", "score"))[: len(parts)]


def items_of(value: Any) -> list[Any] | None:
    """A document's entities one by one, from a list, an object or a string. Else None."""
    if type(value) is str and (value == "set()" or value[:2] in ("()", "((")):
        value = f"[{value.removeprefix('set')[1:-1]}]"
    value = plain(structure(value))
    if isinstance(value, Mapping):
        return _items_in_object(value)
    if not isinstance(value, (list, set)):
        return _spelt_entities(value) if isinstance(value, str) else None
    first: Any = next(iter(value), None)
    if type(first) is str:
        return [_printed_span(each) if type(each) is str else each for each in value]
    is_pair = type(first) is dict and [*map(type, first.values())] == [str]  # {"Ada": "PER"}
    if is_pair and {*map(type, value)} == {dict} and not any(span_keys(tuple(first))[:6]):
        return [[*pair] for each in value for pair in each.items()]
    return list(value)


def _items_in_object(value: Mapping[Any, Any]) -> list[Any] | None:
    """The entities in a wrapper, in parallel lists, by number or by label; or just one."""
    parts = {key: plain(part) for key, part in value.items()}
    wrapped = parts.get(vocabulary.find_key(parts, _WRAPPERS))
    if isinstance(wrapped, (list, Mapping)):
        return items_of(wrapped)
    keys = span_keys(tuple(parts))
    if keys.start is not None or (keys.label is not None and keys.text_is_reliable):
        lists = {key: part for key, part in parts.items() if isinstance(part, list)}
        size = len(lists.get(keys.start or keys.text, ()))
        lists = {key: part for key, part in lists.items() if len(part) == size}
        if (keys.start or keys.text) in lists:
            return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        if keys.label is not None and _is_span(parts):
            return [parts]
    if all(str(key).isdecimal() and isinstance(parts[key], Mapping) for key in parts):
        return list(parts.values())
    return list(by_field(parts))


def by_field(fields: Mapping[Any, Any], outer: str = "") -> Iterator[Any]:
    """A span for each value, labelled by its key. An inner object's are called OUTER.INNER."""
    for key, given in fields.items():
        label, part = f"{outer}{key}", plain(given)
        items = list(map(plain, part if isinstance(part, list) else [part]))
        refuse_groups(label, items)
        for item in items:
            if isinstance(item, Mapping) and not _is_span(item):
                yield from by_field(item, f"{label}.")
            elif isinstance(item, Mapping):
                own = span_keys(tuple(item)).label
                # Beside a value, `type` is more likely to say "string" than to name a label.
                yield item if canonical(own) == "label" else {**item, "label": label}
            elif isinstance(item, list) and _is_placed(item):
                own = [key, *item, outer[:-1]] if outer else [*item, label]  # A label's string.
                yield item if label in item else own
            elif isinstance(item, list):
                yield from by_field({key: item}, outer)
            elif cell(item) is not None:
                yield {"text": item, "label": label}


def refuse_groups(field: str, items: list[Any]) -> None:
    """Stop if a field lists several groups of values."""
    if sum(map(_is_group, items)) > 1:
        raise groups_error(quote(field))


def groups_error(name: str, where: str = "") -> InputError:
    return InputError(
        f"{name} has a list of groups of values. --mode set scores each field on its own, so "
        "values that were swapped between the groups would count as right",
        'Join each group into one value, such as "aspirin 100 mg". If the groups do not matter, '
        "give one list for each field.",
        where,
    )


def _is_span(item: Mapping[Any, Any]) -> bool:
    keys = span_keys(tuple(item))
    is_placed = keys.end is not None and type(plain(item.get(keys.start))) is int
    return is_placed or keys.text_is_reliable or canonical(keys.text) == "value"


def _is_placed(parts: list[Any]) -> bool:
    return len(parts) <= 4 and [*map(type, parts)].count(int) == 2


def _is_group(item: Any) -> bool:
    """Whether an item holds several values that belong together, as a drug and its dose do."""
    if isinstance(item, Mapping):
        return not _is_span(item) and _count_values(item) > 1
    return isinstance(item, list) and len(item) > 1 and not _is_placed(item)


def _count_values(part: Any) -> int:
    return sum(map(_count_values, part.values())) if isinstance(part, Mapping) else 1


def _spelt_entities(written: str) -> list[Any] | None:
    """Entities in one string, as in "Ada (PER); Orm (LOC)"."""
    if written.strip().casefold() in _NO_ENTITIES:
        return []
    if written.lstrip()[0] in "[{`":
        return None
    for separator in (r"[;\n]", r"\|", ",", r"\s", "$^"):
        items = [_pieces(each) for each in re.split(separator, written) if each.strip()]
        if all(items) and (len(items) > 1 or separator == "$^" or written.rstrip()[-1] == ";"):
            return items
    return None


def _printed_span(item: str) -> Any:
    """The span that a string spells, perhaps as `type: PER, start: 0, end: 3`; else the string."""
    named = dict(_NAMED_PART.findall(item))
    keys = span_keys(tuple(named))
    if keys.start and keys.end and not _NAMED_PART.sub("", item):
        return {name: integer(number(part)) for name, part in named.items()}
    return _pieces(item) or item


def _pieces(item: str) -> list[Any] | None:
    """The label and the string or range of one entity, in the order in which they are written."""
    item = item.strip()
    if (found := _WITH_RANGE.fullmatch(item)) and bool(found[1]) != bool(found[4]):
        return [int(found[2]), int(found[3]), found[1] or found[4]]
    if found := _IN_BRACKETS.fullmatch(item):
        return [found[1], found[2]]
    joint = next((each for each in _JOINTS if each in item), None)
    if joint is None:
        return None
    first, _, rest = item.partition(joint)
    pieces = (first, rest) if first.strip().isupper() else item.rsplit(joint, 1)
    return [each.strip() for each in pieces] if all(map(str.strip, pieces)) else None
