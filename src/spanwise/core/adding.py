"""Adding up what is known of two batches of documents."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from spanwise.core.notices import Notice, merge_notices

_NUMBERS = frozenset({int, float, np.ndarray})

Rule = Callable[[Any, Any], Any]
AnyAdditive = TypeVar("AnyAdditive", bound="Additive")


def add(one: Any, other: Any) -> Any:
    """The sum of two values of one kind.

    None is nothing. Dictionaries add key by key, sets by union, booleans by "or", and notices of
    one kind become one. Everything else adds with `+`.
    """
    if type(one) in _NUMBERS and other is not None:  # Nearly every call, with many labels.
        return one + other
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, dict):
        total = copy(one)
        for key, value in other.items():
            total[key] = add(one[key], value) if key in one else value
        return total
    if isinstance(one, (bool, set, frozenset)):
        return one | other
    total = one + other
    are_notices = isinstance(total, tuple) and total and isinstance(total[0], Notice)
    return merge_notices(total) if are_notices else total


def former(one: Any, other: Any) -> Any:
    """Add a field that is the same in every batch, or None in some, by keeping the first."""
    return other if one is None else one


def pairwise_sums(one: Sequence[Any], other: Sequence[Any]) -> tuple[Any, ...]:
    """Add two sequences item by item."""
    return tuple(map(add, one, other))


class Additive:
    """Base class of a dataclass whose instances `add` field by field.

    A keyword of the class gives a field another rule: `class Lists(Additive, longest=max)`.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {}

    def __init_subclass__(cls, **rules: Rule) -> None:
        cls._rules = {**cls._rules, **rules}

    def __add__(self: AnyAdditive, other: AnyAdditive) -> AnyAdditive:
        """Add field by field, each by its own rule if `_rules` has one."""
        record: Any = self
        sums = {
            name: self._rules.get(name, add)(getattr(self, name), getattr(other, name))
            for name in (field.name for field in fields(record))
        }
        total: AnyAdditive = replace(record, **sums)
        return total
