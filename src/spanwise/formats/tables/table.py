"""The one form that rows take, whatever container they came in."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import place, quote
from spanwise.core.notices import Notice


@contextmanager
def without_collection() -> Iterator[None]:
    """Rows make many objects and no cycles, and looking for those would add half to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that each map a column's name to its cell. In JSON and lists, a row may be any value.

    Cells are as their container stores them, and `cells` reads what they spell.
    """

    rows: Sequence[Any]
    lines: Sequence[int | None]
    """The line or the sheet's row at which each starts."""
    file: str | None = None
    first: int = 0
    """How many of the file's rows precede these."""
    index: Sequence[Any] | None = None
    """A data frame's label for each row."""
    details: Mapping[str, str] = field(default_factory=dict)
    """What `check` says of the container."""
    notices: tuple[Notice, ...] = ()
    unread: tuple[str, ...] = ()
    """The parts of the container that lie outside the table, such as other sheets."""

    @classmethod
    def of(
        cls,
        rows: Iterable[Any],
        lines: Iterable[int | None] | None = None,
        file: str | None = None,
        first: int = 0,
    ) -> Table:
        rows = list(rows)
        return cls(rows, [None] * len(rows) if lines is None else list(lines), file, first)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[Any]:
        """The columns of the first row."""
        return list(self.rows[0]) if self.rows and isinstance(self.rows[0], Mapping) else []

    def head(self, size: int) -> Table:
        return replace(self, rows=self.rows[:size], lines=self.lines[:size])

    def where(self, row: int) -> str:
        """The place of a row, for a message."""
        if self.file and self.lines[row]:
            return place(self.file, self.lines[row])
        label = self.first + row if self.index is None else self.index[row]
        name = f"row index {label if isinstance(label, int) else quote(label)}"
        return f"{place(self.file)}, {name}" if self.file else name

    @contextmanager
    def errors_at(self, row: int) -> Iterator[None]:
        """Give this row's place to errors that have none. It is worked out only for those."""
        try:
            yield
        except InputError:
            with errors_at(self.where(row)):
                raise

    def described(self, corpus: Corpus) -> Corpus:
        """A corpus that was read from these rows, with what is known of their container."""
        return replace(
            corpus.noting(*self.notices),
            details={**self.details, **corpus.details},
            account=corpus.account | Account.of(unread=self.unread),
        )

    def described_sides(self, sides: Iterable[Corpus]) -> list[Corpus]:
        """The same for one side or both. What was noticed is counted once."""
        first, *others = sides
        return [self.described(first), *map(replace(self, notices=()).described, others)]
