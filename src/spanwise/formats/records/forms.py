"""Records that say only which values a document has, as a filled-in form does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from typing import Any

from spanwise.core.account import Account
from spanwise.core.attributes import NUMBER, number_text
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.records import cells, dialects, values
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, canonical, find_key, span_keys

FORMAT = "fields"
USE_SET = "To score each document's values by field, use --mode set."
USE_FIELDS = "If each key is a field, use --mode set --input-format fields."

_NAMES_OF_DOCUMENTS = (*vocabulary.ID_KEYS, *vocabulary.SPAN_OWNER_KEYS, "document")
_TEXTS = [name for name in vocabulary.TEXT_KEYS if name not in ("document", "data")]
_LIKE_AN_ID = re.compile(r"(.+_)?(g?u?u?id|key)")
_NULLS = ("null", "NULL", "NaN", "nan")
_USUAL_LABELS = {"PER", "PERSON", "ORG", "ORGANIZATION", "LOC", "LOCATION", "GPE", "MISC"}


def is_by_field(entities: Any, text: str | None) -> bool:
    """Whether an object gives values under their labels. It could also be one span, columns of
    spans, a wrapper, or labels under their strings, as in {"Ada": "PER"}."""
    if not isinstance(entities, Mapping) or _is_span(entities, needs_label=True):
        return False
    parts = {key: values.plain(part) for key, part in entities.items()}
    wrapper = find_key(parts, ("entities", "named_entities", "spans", "extractions"))
    if isinstance(parts.get(wrapper), (list, Mapping)):
        return False
    if not parts or not all(isinstance(part, str) for part in parts.values()):
        return True
    are_strings = text is not None and all(
        str(k) in text and v not in text for k, v in parts.items()
    )
    return not (
        _USUAL_LABELS.issuperset(map(str.upper, parts.values()))
        or (are_strings and _are_upper(parts))
    )


def _are_upper(parts: Mapping[Any, str]) -> bool:
    return all(part.isupper() and part.isidentifier() for part in parts.values())


def _is_span(item: Mapping[Any, Any], needs_label: bool = False) -> bool:
    keys = span_keys(tuple(item))
    start = values.plain(item.get(keys.start))
    is_placed = (
        keys.end is not None and type(start[0] if start and type(start) is list else start) is int
    )
    has_string = keys.text is not None and (
        keys.text_is_reliable or canonical(keys.text) == "value"
    )
    return (is_placed or has_string) and not (needs_label and keys.label is None)


def by_field(fields: Mapping[Any, Any], outer: str = "") -> Iterator[Any]:
    """A span for each value. The fields of an inner object are called OUTER.INNER."""
    for key, given in fields.items():
        label, part = f"{outer}{key}", values.plain(given)
        refuse_groups(label, part)
        for item in map(values.plain, part if isinstance(part, list) else [part]):
            if isinstance(item, Mapping) and not _is_span(item):
                yield from by_field(item, f"{label}.")
            elif isinstance(item, Mapping):
                own = span_keys(tuple(item)).label
                # Beside a value, `type` is more likely to say "string" than to name a label.
                yield item if canonical(own) == "label" else {**item, "label": label}
            elif isinstance(item, list) and [*map(type, item)] == [int, int]:
                yield [*item, label]
            elif isinstance(item, list):
                yield from by_field({key: item}, outer)
            else:
                yield {"text": item, "label": label}


def refuse_groups(label: str, part: Any) -> None:
    """Stop at a list of groups, such as drugs with their doses, which a set of values would mix."""
    items = map(values.plain, part) if isinstance(part, list) else ()
    groups = [
        item
        for item in items
        if (isinstance(item, Mapping) and not _is_span(item) and _count_values(item) > 1)
        or (isinstance(item, list) and len(item) > 1 and [*map(type, item)] != [int, int])
    ]
    if len(groups) > 1:
        raise groups_error(quote(label))


def groups_error(name: str, where: str = "") -> InputError:
    return InputError(
        f"{name} has a list of groups of values. --mode set scores each field on its own, so "
        "values that were swapped between the groups would count as right",
        'Join each group into one value, such as "aspirin 100 mg". If the groups do not matter, '
        "give one list for each field.",
        where,
    )


def _count_values(part: Any) -> int:
    return sum(map(_count_values, part.values())) if isinstance(part, Mapping) else 1


def as_strings(items: Sequence[Any]) -> list[Any]:
    """The spans with numbers, dates and truth values spelt out, less those that have no value."""
    spelt = []
    for item in items:
        keys = span_keys(tuple(item)) if isinstance(item, Mapping) else None
        if keys is None or keys.text is None or item.get(keys.start) is not None:
            spelt.append(item)
            continue
        value = cells.cell(item[keys.text])
        if isinstance(value, list) and keys.text != keys.fragments:
            spelt += as_strings([{**item, keys.text: each} for each in value])
        elif isinstance(value, (date, time)) and value == value:
            is_day = isinstance(value, datetime) and value.time() == time()
            spelt.append({**item, keys.text: value.isoformat()[: 10 if is_day else None]})
        elif isinstance(value, bool):
            spelt.append({**item, keys.text: str(value).lower()})
        elif isinstance(value, (int, float, Decimal)):
            number = float(value) if isinstance(value, Decimal) else value
            attributes = {**(item.get(NESTED_ATTRIBUTES) or {}), NUMBER: number}
            spelt.append({**item, keys.text: number_text(value), NESTED_ATTRIBUTES: attributes})
        elif value is not None and not isinstance(value, date):
            spelt.append(item)
    return spelt


def are_forms(rows: Sequence[Any], options: ReadOptions) -> bool:
    """Whether each row is a document, with a field a column."""
    is_stated = (options.input_format or "").lower() == FORMAT
    if not (is_stated or options.as_values) or not rows or options.tag_column:
        return False
    if {*options.paths} - {"id", "text"} or options.token_column or options.tag_names:
        return False
    return all(isinstance(row, Mapping) for row in rows) and _has_only_fields(rows, is_stated)


def _has_only_fields(rows: Sequence[Mapping[Any, Any]], is_stated: bool) -> bool:
    """Whether no column holds entities, tokens or the parts of a span."""
    columns = list(dict.fromkeys(chain.from_iterable(rows)))

    def filled(column: Any) -> list[Any]:
        found = (cells.structure(cells.cell(row.get(column))) for row in rows[:1000])
        return [each for each in found if each is not None]

    for column in vocabulary.entity_keys(columns, "pred"):
        found = filled(column)
        holds_them = column in ("spans", "entities") or any(isinstance(x, Mapping) for x in found)
        is_flat = all(not isinstance(x, list) and str(x)[:1] not in "[{`" for x in found)
        is_reply = canonical(column) in vocabulary.REPLY_KEYS[:4] or vocabulary.side_of(column)
        are_tags = any(vocabulary.are_tags(str(each).split()) for each in found)
        if holds_them or (not is_stated and (not is_flat or is_reply or are_tags or not found)):
            return False
    if is_stated or _long_columns(columns):
        return True
    keys = span_keys(tuple(columns))
    starts = filled(keys.start) if keys.end is not None else []
    others = set(_roles(columns, ReadOptions())[2])
    is_span_row = (starts and all(type(cells.integer(each)) is int for each in starts)) or (
        keys.label is not None
        and keys.text is not None
        and (_is_span(dict.fromkeys(columns)) or others <= {*keys[:5]})
    )
    has_tokens = find_key(columns, (*vocabulary.WORD_KEYS, *vocabulary.TOKEN_KEYS[:2])) is not None
    has_spans = any(
        any(map(_may_hold_spans, each)) or _are_tags(each) for each in map(filled, others)
    )
    is_a_tools = any(key in columns for key in ("_input_hash", vocabulary.VERSION_KEY))
    is_a_tools = is_a_tools or dialects.detect(rows[:100]) is not None
    lists = (key for key in others if any(isinstance(each, list) for each in filled(key)))
    has_spans = has_spans or any(map(vocabulary.is_position, lists))
    return bool(others) and not (is_span_row or has_tokens or has_spans or is_a_tools)


def _long_columns(columns: list[Any]) -> tuple[Any, Any, Any] | None:
    """The columns of the id, the field and its value, in a table with a value a row."""
    name, _, fields = _roles(columns, ReadOptions())
    field, value = (
        find_key(fields, ("field", "field_name", "key", "label")),
        find_key(fields, ["value"]),
    )
    return None if None in (name, field, value) or len(fields) > 2 else (name, field, value)


def one_row_each(rows: Sequence[Mapping[Any, Any]]) -> tuple[list[Mapping[Any, Any]], list[int]]:
    """The rows, gathered by document if each holds one value, and the first row of each."""
    if not (found := _long_columns(list(dict.fromkeys(chain.from_iterable(rows))))):
        return list(rows), list(range(len(rows)))
    name, field, value = found
    documents: dict[Any, dict[Any, Any]] = {}
    first = []
    for at, row in enumerate(rows):
        if (owner := cells.name(cells.cell(row.get(name)))) not in documents:
            documents[owner] = {k: v for k, v in row.items() if k not in (field, value)}
            first.append(at)
        label, given = cells.cell(row.get(field)), cells.structure(cells.cell(row.get(value)))
        if given is not None:
            documents[owner].setdefault(value, []).append(
                {"label": cells.name(label), "text": given}
            )
    return list(documents.values()), first


def _are_tags(column: list[Any]) -> bool:
    """A column of grades or blood groups has an O too, but beside other things than tags."""
    return vocabulary.are_tags(column) and (
        any(len(each) > 2 for each in column) or len(column) > 9
    )


def _may_hold_spans(value: Any) -> bool:
    """Whether a value has things inside that may be entities in a layout that we do not know."""
    value = values.plain(value)
    if isinstance(value, list):
        return any(isinstance(values.plain(each), (list, Mapping)) for each in value)
    return isinstance(value, Mapping) and (
        _is_span(value, needs_label=True)
        or any(map(vocabulary.is_position, value))
        or any(map(_may_hold_spans, value.values()))
    )


def _roles(columns: list[Any], options: ReadOptions) -> tuple[Any, Any, list[Any]]:
    """The columns of the id, the text and the fields."""
    stated = {name: path.strip('"') for name, path in options.paths.items()}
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
    aside = (*vocabulary.META_KEYS, *vocabulary.ANNOTATOR_KEYS[:3])
    fields = [key for key in free if key not in (name, text) and canonical(key) not in aside]
    return name, text, [key for key in fields if not str(key).startswith(("meta.", "_"))]


def as_records(
    rows: Sequence[Mapping[Any, Any]], options: ReadOptions, side: Side
) -> tuple[list[dict[str, Any]], Account, list[Notice]]:
    """Each row as a record of spans, and notices of how its columns were taken."""
    columns = list(dict.fromkeys(chain.from_iterable(rows)))
    name, text, fields = _roles(columns, options)
    meta, annotator = (
        find_key(columns, x) for x in (vocabulary.META_KEYS, vocabulary.ANNOTATOR_KEYS[:3])
    )
    described = [key for key in columns if str(key).startswith(("meta.", "_"))]
    # Without an id, pairing has to see the column that may be one.
    described += fields[:1] if name is None and text is None else []
    records, nulls = [], 0
    for row in rows:
        given = {key: cells.structure(cells.cell(row.get(key))) for key in fields}
        kept = {k: v for k, v in given.items() if not (isinstance(v, str) and v in _NULLS)}
        nulls += len(given) - len(kept)
        about = cells.structure(cells.cell(row.get(meta)))
        about = dict(about) if isinstance(about, Mapping) else {meta: about} if about else {}
        about |= {str(key).removeprefix("meta."): cells.cell(row.get(key)) for key in described}
        record = {"spans": as_strings(list(by_field(kept))), "meta": about}
        for key, column in (("id", name), ("annotator", annotator)):
            record |= {} if column is None else {key: cells.name(cells.cell(row.get(column)))}
        records.append(record | ({} if text is None else {"text": cells.cell(row.get(text)) or ""}))
    named = "no id" if name is None else f"the id in {listing([name])}"
    summary = f"Inputs{IN_SIDE[side]} read with {named} and the fields {listing(fields, 20)}"
    advice = "--field id=COLUMN names another id, and --labels chooses among the fields."
    return (
        records,
        Account.of([name, text, annotator, *fields], [meta, *described], columns),
        [
            Notice("fields_read", 1, summary, advice),
            Notice(
                "null_cells", nulls, f"Cells{IN_SIDE[side]} that say null or NaN, read as empty"
            ),
        ],
    )
