"""Spans' attributes as text that can be compared and counted."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from itertools import chain, count
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.spans import Spans

Value = TypeVar("Value", bound=Hashable)

NUMBER = "number"
"""The attribute that holds a value which the input gave as a number, and not as text."""
WRITTEN = "as_written"
"""The attribute that holds a string which the text spells otherwise."""


def coded(values: Sequence[Value]) -> tuple[Ints, list[Value]]:
    """A code for each value, and the distinct values in the order in which they first occur."""
    codes: defaultdict[Value, int] = defaultdict(count().__next__)
    return np.fromiter(map(codes.__getitem__, values), np.int64, len(values)), list(codes)


def number_text(number: Any) -> str:
    """One spelling for a number, whatever its type: 1200 for 1200.0 and for 1.2e3."""
    if isinstance(number, Integral):
        return str(number)
    text = format(Decimal(str(number)), "f")
    text = text.rstrip("0").removesuffix(".") if "." in text else text
    return "0" if text == "-0" else text


def value_text(value: Any) -> str | None:
    """The same text for what formats write in different ways: 1 and "1", true and "True", a list
    in any order. None for no value."""
    if isinstance(value, str):
        text = value.strip()
        return text.lower() if text.lower() in ("true", "false") else text or None
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, (Real, Decimal)):
        return None if math.isnan(value) else number_text(value)
    if isinstance(value, (list, tuple, set, frozenset)):
        return "|".join(sorted(set(filter(None, map(value_text, value))))) or None
    if isinstance(value, Mapping):
        return json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def coded_texts(values: list[Any]) -> tuple[Ints, list[str | None]]:
    """`coded` for the `value_text` of each value."""
    kinds = set(map(type, values)) - {str, type(None)}
    # True equals 1, and lists cannot be keys.
    is_plain = kinds <= {bool} or kinds <= {int, float}
    codes, distinct = coded(
        values if is_plain else [each if type(each) is str else value_text(each) for each in values]
    )
    recoded, texts = coded(list(map(value_text, distinct)))
    return recoded[codes], texts


def readings(spans: Spans) -> tuple[Ints, list[Mapping[str, Any] | None]]:
    """List each span's row and attributes, and the same again for each merged duplicate."""
    rows, attributes = np.arange(len(spans)), spans.column("attributes").tolist()
    if spans.duplicates is None:
        return rows, attributes
    doubled = np.flatnonzero(spans.duplicates.astype(bool))
    duplicates = spans.duplicates[doubled].tolist()
    rows = np.concatenate([rows, np.repeat(doubled, list(map(len, duplicates)))])
    attributes += chain.from_iterable(duplicates)
    order = np.argsort(rows, kind="stable")
    return rows[order], list(map(attributes.__getitem__, order.tolist()))


def values_of(attributes: list[Mapping[str, Any] | None], name: str) -> list[Any]:
    """One attribute's value in each of the mappings, or None."""
    return [each.get(name) if each else None for each in attributes]


def attribute_names(*tables: Spans) -> set[str]:
    mappings = (each for spans in tables for each in filter(None, readings(spans)[1]))
    return set(chain.from_iterable(mappings))
