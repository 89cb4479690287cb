"""A sample of what may be spans: its columns, and the sides that it may hold."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

from spanwise.formats.detect.paths import comparison, step_to
from spanwise.formats.detect.profile import Field, fields_of, share_in_text
from spanwise.formats.detect.shapes import usual_order
from spanwise.formats.vocabulary import (
    WHOSE,
    folded,
    leaning,
    outcomes_lacking,
    span_keys,
)

TOKEN_WORDS = ("token", "tokens", "tok", "word", "words")
"""Words in the name of a column that holds tokens, or counts them."""
_RANGE = re.compile(r"(?!\d{1,3},\d{3}$)[\[(]?\d{1,9} ?[,;: -] ?\d{1,9}[\])]?")
_INDICES = re.compile(r"\d{1,9}( \d{1,9})*")


@dataclass(frozen=True, eq=False)
class Items:
    """A sample of what may be spans, each with the text and the number of tokens around it."""

    values: Sequence[Any]
    columns: Sequence[Field]
    texts: Sequence[str | None]
    sizes: Sequence[int | None]
    stated: Mapping[str, str]
    """The paths to those parts that are not to be looked for."""
    condition: str = ""
    """If these are one side among more items, the JMESPath filter that finds them."""
    leaning: int = 0

    @cached_property
    def has_keys(self) -> bool:
        return any(isinstance(each, Mapping) for each in self.values)

    @cached_property
    def usual(self) -> dict[str, str]:
        """Where the reader takes a span's parts from if no path says."""
        objects = (each for each in self.values if isinstance(each, Mapping))
        if keys := tuple(dict.fromkeys(key for each in objects for key in each)):
            found = span_keys(keys)
            end = "length" if found.end_is_length else "end"
            parts = {"start": found.start, end: found.end, "label": found.label}
            parts |= {"string": found.text, "score": found.score, "fragments": found.fragments}
            return {part: step_to(key) for part, key in parts.items() if key is not None}
        first = next((each for each in self.values if isinstance(each, list)), [])
        names = ("string" if name == "text" else name for name in usual_order(first))
        return {name: f"[{at}]" for at, name in enumerate(names) if name != "name"}

    @cached_property
    def fixed(self) -> dict[str, Field]:
        """The columns of the stated parts."""
        known = {each.path: each for each in self.columns}
        found = {k: known.get(x) or Field.at(x, self.values) for k, x in self.stated.items()}
        return {part: column for part, column in found.items() if column.filled}

    @cached_property
    def given(self) -> dict[str, Field]:
        """The columns of the parts that are stated, or have their usual names."""
        free = {x.path: x for x in self.columns if self.has_keys and x not in self.fixed.values()}
        replaced = ("end", "length") if {"end", "length"} & {*self.fixed} else ()
        usual = {part: path for part, path in self.usual.items() if part not in replaced}
        return {part: free[path] for part, path in usual.items() if path in free} | self.fixed

    def in_text(self, column: Field) -> float:
        return share_in_text(column.values, self.texts)

    def of_side(self, column: Field, test: str, name: Any, lean: int) -> Items:
        """The items in which a column is "==" or "!=" to a name, without that column."""
        kept = [(folded(each) == name) == (test == "==") for each in column.values]

        def own(values: Sequence[Any]) -> list[Any]:
            return list(compress(values, kept))

        others = [Field(each.path, own(each.stored)) for each in self.columns if each is not column]
        side = Items(own(self.values), others, own(self.texts), own(self.sizes), self.stated)
        return replace(side, condition=comparison(column.path, test, name), leaning=lean)


def columns_of(items: Sequence[Any]) -> list[Field]:
    """The single values in some items, also those in a pair, a range or a list of indices."""
    columns = []
    for each in fields_of(items):
        sizes, paths = {len(value) for value in each.lists or () if value}, []
        if each.lists is None:
            columns.append(each)
            paths = _edges_of_range(each)
        elif each.are_words and each.hints(*TOKEN_WORDS):
            paths = [f"join(' ', {each.path} || `[]`)"]
        elif sizes in ({1}, {2}):
            is_own = dict not in map(type, each.flat) or {*map(len, each.lists)} == {1}
            columns += fields_of(each.lists, each.path) if is_own else []
        elif all(map(_is_run, each.lists)):
            paths = [f"{each.path}[0]", f"{each.path}[-1]"]
        columns += [Field.at(path, items) for path in paths]
    return columns


def _edges_of_range(column: Field) -> list[str]:
    """Paths to the ends of a range such as "3-5", or of a run of indices such as "3 4 5"."""
    values, numbers = list(map(str, column.filled)), f"numbers({column.path})"
    if column.strings and all(map(_RANGE.fullmatch, values)):
        return [f"{numbers}[0]", f"{numbers}[1]"]
    if column.strings and all(map(_INDICES.fullmatch, values)):
        runs = [[*map(int, each.split())] for each in values]
        if all(map(_is_run, runs)) and max(map(len, runs)) > 2:
            return [f"{numbers}[0]", f"{numbers}[-1]"]
    return []


def _is_run(numbers: list[Any]) -> bool:
    is_whole = bool(numbers) and type(numbers[0]) is int
    return is_whole and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def sides_among(items: Items, may_split: bool) -> list[Items]:
    """Split items that hold both sides into one set for each; else return them whole.

    An item may say whose it is or how it fared, or have columns for each side.
    """
    leans = [leaning(each.path) for each in items.columns]
    for at, column in enumerate(items.columns):
        others = [0, *leans[:at], *leans[at + 1 :]]
        if not min(others) < 0 < max(others) and (names := column.sides(may_split)):
            return [items.of_side(column, "==", name, lean) for name, lean in names.items()]
    if "label" not in items.fixed and min(leans, default=0) < 0 < max(leans, default=0):
        columns = sorted(items.columns, key=lambda each: leaning(each.path) == 0)
        sides = (min(leans), max(leans))
        own = {lean: [x for x in columns if leaning(x.path) * lean >= 0] for lean in sides}
        return [replace(items, columns=own[lean], leaning=lean) for lean in sides]
    for column in (each for each in items.columns if may_split and each.are_labels):
        names = dict.fromkeys(map(folded, column.filled), 0)
        if len(names) == 3 and (lacking := outcomes_lacking(names)):
            return [items.of_side(column, "!=", lacking[side], leaning(side)) for side in lacking]
        if len(names) == 2 and column.hints(*WHOSE):
            return [items.of_side(column, "==", name, leaning(name)) for name in names]
    return [items]
