"""A proposed reading of one side, and the sample of records that proposals are made from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import Dialect
from spanwise.formats.detect.paths import path_of, step_to
from spanwise.formats.detect.profile import Field, fields_of
from spanwise.formats.detect.shapes import as_record, documents_in
from spanwise.formats.detect.span_layouts import SpanLayout

SOURCES = ("spans", "tags", "reply", "opinions")
"""The paths that lead to a record's entities. A dialect that is read has at most one."""
STATED, BY_SIDE, UNNAMED = -2, -1, 1000
"""Ranks: what the user has stated, a name such as `gold_tags`, and a name that says nothing."""
ENOUGH_RECORDS = 200
_MOST_RECORDS = 20_000


@dataclass(frozen=True, eq=False)
class Proposal:
    """One way to read one side."""

    dialect: Dialect
    name: str = ""
    """Where the entities are, for people."""
    lean: int = 0
    """The side that it seems to be, as `vocabulary.leaning` gives it."""
    rank: int = UNNAMED
    """How usual its name is. A lower rank is read first."""
    is_confirmed: bool = True
    """Whether the data shows that these are entities."""
    doubt: str = ""
    """Why it is not to be read on the strength of its own input."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """Those of the dialect's paths that `--field` would have to state."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The other options that would state it."""
    notices: tuple[Notice, ...] = ()
    layout: SpanLayout | None = None
    has_numbers: bool = False
    """Whether its tags are numbers."""

    @property
    def source(self) -> str | None:
        return next((name for name in SOURCES if name in self.dialect.paths), None)

    @property
    def roots(self) -> set[str]:
        """The keys of a record that its entities are taken from."""
        names = (*SOURCES, *self.dialect.parallel)
        paths = (path for name, path in self.dialect.paths.items() if name in names)
        return {root for path in paths for root in path_of(path).roots}

    def with_paths(self, **paths: str) -> Proposal:
        return replace(
            self, dialect=self.dialect.with_paths(**paths), paths={**self.paths, **paths}
        )

    def choice(self, side: Side) -> Choice:
        """The settings that state it. A text or tokens under those very names need none."""
        paths = [f"{name}={path}" for name, path in self.paths.items()]
        usual = ("id=id", "text=text", "tokens=tokens", "spans=@")
        return choice(side, **self.options, field=[each for each in paths if each not in usual])


@dataclass(frozen=True, eq=False)
class Sample:
    """Some records of one side, and what only the readers can tell of them."""

    records: Sequence[Mapping[str, Any]]
    options: ReadOptions
    side: Side
    is_reply: Callable[[Any, str | None], bool]
    """Whether a value is what an API answered, or a reply that names entities of this text."""
    has_token_rows: Callable[[Sequence[Any], ReadOptions], bool]
    has_both: bool
    """Whether the input is to hold both sides."""
    is_sheet: bool
    """Whether they come from CSV or a workbook, where any cell may spell entities."""

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.records)

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for record in self.records for key in record))

    @cached_property
    def stated(self) -> dict[str, str]:
        """The paths of `--field`. A key such as `note.id` may be given as it is written."""
        paths = self.options.paths.items()
        return {name: step_to(path) if path in self.keys else path for name, path in paths}

    @property
    def format(self) -> str:
        return (self.options.input_format or "").lower()

    @property
    def may_split(self) -> bool:
        """Whether both sides may be among one set of spans. What the user names is one side."""
        return self.has_both and "spans" not in self.stated and not self.options.tag_column

    def at(self, path: str) -> Field:
        known = next((each for each in self.fields if each.path == path), None)
        return known or Field(path, list(map(path_of(path), self.records)))

    def named(self, names: Sequence[str], *kinds: type) -> Field | None:
        """The field that has the earliest of these names, and values of these kinds."""
        keys = (key for key in self.keys if vocabulary.canonical(key) in names)
        keys = (key for key in keys if not kinds or self.at(step_to(key)).holds(*kinds))
        key = vocabulary.find_key(keys, names)
        return None if key is None else self.at(step_to(key))

    def column(self, option: str) -> str | None:
        """The path to the key that `tag_column` or `token_column` names."""
        given = getattr(self.options, option)
        if not given or not self.records:
            return None
        first = given[0] if isinstance(given, tuple) else given
        return step_to(vocabulary.stated_key(self.keys, first, f"--{option.replace('_', '-')}"))

    def inside(self, path: str | None) -> Sample:
        """The sample of the documents that a path leads to."""
        if path is None:
            return self
        records = [each for value in self.records for each in documents_in(value, path)]
        return replace(self, records=[as_record(each) or {} for each in sampled(records)])


def is_enough(records: Sequence[Any]) -> bool:
    """Whether these records show as much as a whole input would."""
    return len(records) >= _MOST_RECORDS or len(_telling(records)) >= ENOUGH_RECORDS


def sampled(records: Sequence[Any]) -> list[Any]:
    """The first records, and then those that tell the most."""
    later = (index for index in _telling(records) if index >= ENOUGH_RECORDS)
    return [*records[:ENOUGH_RECORDS], *map(records.__getitem__, later)]


def _telling(records: Sequence[Any]) -> list[int]:
    """The first records that are not without entities, as far as empty lists show that.

    A list that is empty in all of them, such as one for comments, holds none.
    """
    found: list[int] = []
    filled: set[Any] = set()
    for index, record in enumerate(records[:_MOST_RECORDS]):
        parts = record.items() if isinstance(record, Mapping) else [(None, record)]
        nested = {key for key, part in parts if _has_items(part)}
        if nested and nested >= filled:
            found.append(index)
        filled |= nested
        if len(found) == ENOUGH_RECORDS:
            break
    return found


def _has_items(value: Any) -> bool:
    if isinstance(value, str):
        return value[:1] in ("[", "{") and len(value) > 2
    return (
        any(value.values()) if isinstance(value, dict) else bool(getattr(value, "__len__", int)())
    )
