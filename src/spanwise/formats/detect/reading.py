"""The frozen decision on how to read one side."""

from __future__ import annotations

from dataclasses import dataclass, replace

from spanwise.core.choices import Choice, Side
from spanwise.core.corpus import Counting
from spanwise.core.notices import Notice
from spanwise.core.options import READ_OPTIONS, ReadOptions
from spanwise.core.text import printable
from spanwise.formats.detect.dialects import Dialect


@dataclass(frozen=True)
class Reading:
    """How one side is to be read. A reader applies it, and decides nothing."""

    dialect: Dialect
    side: Side
    options: ReadOptions
    name: str = ""
    """Where the entities are, for people."""
    stated: Choice = ()
    notices: tuple[Notice, ...] = ()
    others: frozenset[str] = frozenset()
    """The keys that hold other entities, which are no metadata."""
    reported: tuple[str, ...] = ()
    """Those of them that could have been meant instead."""
    passed_over: tuple[Choice, ...] = ()
    """For predictions, the readings to offer if these turn out to be a copy of gold."""
    advice: str = ""
    """What to add to a reader's refusal, if nothing but its name spoke for this field."""
    idle: frozenset[str] = frozenset()
    is_table: bool = False
    """Whether the records are rows with cells, where an empty cell is no value."""

    @property
    def details(self) -> dict[str, str]:
        """Where the entities are, as `check` shows it."""
        return {"entities": printable(self.name)} if self.name else {}

    @property
    def counting(self) -> Counting:
        """What the dialect says of the offsets."""
        usual = None if self.dialect.unit == "char" else self.dialect.unit
        return Counting(usual=usual, ends_converted=self.dialect.inclusive)


def with_settings(options: ReadOptions, settings: Choice) -> ReadOptions:
    """One side's options as they would be with these flags added."""
    for _, name, value in settings:
        part, _, path = value.partition("=")
        given = options.paths | {part: path} if name == "field" else value
        options = replace(options, **{name: READ_OPTIONS[name].check(given)})
    return options
