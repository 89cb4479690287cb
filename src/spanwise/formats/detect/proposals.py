"""A proposed reading of one side, and the sample of records that proposals are made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, islice
from typing import Any

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import ENTITY_PATHS, Dialect
from spanwise.formats.detect.paths import step_to
from spanwise.formats.detect.profile import Field, fields_of
from spanwise.formats.detect.shapes import as_record, documents_in
from spanwise.formats.detect.span_layouts import SpanLayout

GOLD, PRED = -2, 2
"""The leaning of a name such as `gold` or `pred`. That of `human` or `model` is half as strong."""
SURE = 2
"""How well such a name `suits` its side."""
ENOUGH_RECORDS = 200
_MOST_RECORDS, _MOST_SIDES = 20_000, 4


class Naming(IntEnum):
    """How far its name speaks for a field. An earlier one is read first."""

    STATED = 0
    FOR_A_SIDE = 1
    """As `gold_tags` is."""
    USUAL = 2
    NONE = 3


@dataclass(frozen=True, eq=False)
class Proposal:
    """One way to read one side."""

    dialect: Dialect
    name: str = ""
    """Where the entities are, for people."""
    leaning: int = 0
    """The side that it seems to be, from `GOLD` to `PRED`."""
    naming: Naming = Naming.NONE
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
    rarity: tuple[bool, int] = (False, 0)
    """Whether most records lack it, and its place among the usual names. The least is read."""

    @property
    def is_stated(self) -> bool:
        return self.naming == Naming.STATED

    @property
    def holds(self) -> str | None:
        return self.dialect.holds

    @property
    def keys(self) -> set[str]:
        """The keys of a record that its entities are taken from."""
        return set(self.dialect.keys_of(*ENTITY_PATHS))

    @property
    def support(self) -> float:
        return self.layout.support if self.layout else 0

    def suits(self, side: Side) -> int:
        """How far its name speaks for a side, from -`SURE` to `SURE`."""
        return self.leaning if side == "pred" else -self.leaning

    def with_paths(self, **paths: str) -> Proposal:
        dialect = self.dialect.with_paths(**paths)
        return replace(self, dialect=dialect, paths={**self.paths, **paths})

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
    is_lone: bool
    """Whether the input is one object, which may wrap the documents."""

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.records)

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.records)))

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
        return known or Field.at(path, self.records)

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
        records = sampled(each for value in self.records for each in documents_in(value, path))
        return replace(self, records=[as_record(each) or {} for each in records])


def sampled(records: Iterable[Any]) -> list[Any]:
    """The first records, and later ones until enough have entities, as far as empty lists show.

    A list that is empty in all of them, such as one for comments, holds none.
    """
    sample, telling = list[Any](), 0
    ever_filled: set[Any] = set()
    for record in islice(records, _MOST_RECORDS):
        parts = record.items() if isinstance(record, Mapping) else [(None, record)]
        filled = {key for key, part in parts if _has_items(part)}
        is_telling = bool(filled) and filled >= ever_filled
        if is_telling or len(sample) < ENOUGH_RECORDS:
            sample.append(record)
        ever_filled |= filled
        telling += is_telling
        if telling == ENOUGH_RECORDS:
            break
    return sample


def of_later_sides(sample: Sequence[Any], records: Iterable[Any]) -> list[Any]:
    """The first records of each further side, where all of the sample says that it is of one.

    A table that joins two others has all rows of one side before any of the other.
    """
    if len(sample) < ENOUGH_RECORDS or not all(isinstance(each, Mapping) for each in sample):
        return []
    for key, name in sample[0].items():
        is_constant = isinstance(name, (str, bool)) and all(x.get(key) == name for x in sample)
        if is_constant and vocabulary.says_whose(key, [name]):
            later = defaultdict(list)
            for each in records:
                if isinstance(each, Mapping) and str(each.get(key)) != str(name):
                    later[str(each.get(key))].append(each)
            if 0 < len(later) < _MOST_SIDES:
                return [each for own in later.values() for each in own[:ENOUGH_RECORDS]]
    return []


def _has_items(value: Any) -> bool:
    """Whether a value is, or spells, a list or an object with something in it."""
    if isinstance(value, str):
        return value[:1] in ("[", "{") and len(value) > 2
    if isinstance(value, dict):
        return any(value.values())
    return hasattr(value, "__len__") and len(value) > 0
