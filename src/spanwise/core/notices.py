"""Counts of whatever was repaired, dropped, merged, mapped or guessed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.messages import Message, Roles
from spanwise.core.text import printable

_MESSAGES = ("summary", "advice", "example")


@dataclass(frozen=True)
class Notice:
    """What was done to the data, and how often. `code` is stable; `message` is for people.

    `level` is "warning" for what may have moved the score without being asked for, else "note".
    """

    _public = ("code", "count", "level", "message", "to_dict")

    code: str
    count: int
    summary: str
    """A sentence, with `how_many` in place of the count so that the notices of batches merge."""
    advice: str = ""
    example: str = ""
    of_absence: bool = False
    """Whether it says that something is lacking, which holds only if every batch lacks it."""
    is_provisional: bool = False
    """Whether it tells of a guess that may come out otherwise when all documents are seen."""
    level: Literal["note", "warning"] = "note"

    def __post_init__(self) -> None:
        for name in _MESSAGES:
            object.__setattr__(self, name, Message(getattr(self, name)))

    @classmethod
    def of_rows(
        cls,
        code: str,
        summary: str,
        where: Callable[[int], str],
        rows: Bools | Ints | Sequence[int],
        advice: str = "",
        **traits: Any,
    ) -> Notice:
        """A notice that counts some rows, given as a mask or by number, and names the first."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return cls(
            code, len(rows), summary, advice, where(int(rows[0])) if len(rows) else "", **traits
        )

    @property
    def kind(self) -> tuple[str, str]:
        """Notices of one kind merge."""
        return self.code, self.summary

    @property
    def message(self) -> str:
        return f"{self._statement}. {Message(self.advice).with_count(self.count)}".rstrip()

    @property
    def _statement(self) -> Message:
        """The summary with its count and example, and no full stop."""
        summary = Message(self.summary).with_count(self.count).wrapped.removesuffix(".")
        example = f" (first: {Message(self.example).wrapped})" if self.example else ""
        return Message(summary + example)

    def __str__(self) -> str:
        return self.message

    def with_messages(self, change: Callable[[Message], Message]) -> Notice:
        changed: dict[str, Any] = {name: change(getattr(self, name)) for name in _MESSAGES}
        return replace(self, **changed)

    def worded_for(self, roles: Roles) -> Notice:
        return self.with_messages(lambda message: message.worded_for(roles))

    def about(self, name: str) -> Notice:
        """The notice with the name of the input that it is about before it."""
        return replace(self, summary=f"{printable(name)}: {Message(self.summary).wrapped}")

    def as_error(self, remedy: str | None = None) -> InputError:
        """The notice as an error, for a run that cannot let it pass."""
        advice = Message(self.advice).with_count(self.count)
        return InputError(self._statement, advice if remedy is None else remedy)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("code", "count", "level", "message")}


def merge_notices(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """One notice per kind, with the first example. Those that count nothing are dropped."""
    merged: dict[tuple[str, str], Notice] = {}
    for notice in notices:
        if notice.count:
            first = merged.get(notice.kind)
            count = notice.count + (first.count if first else 0)
            merged[notice.kind] = replace(first or notice, count=count)
    return tuple(merged[kind] for kind in sorted(merged))


def unused_option(
    what: str, advice: str = "", level: Literal["note", "warning"] = "note"
) -> Notice:
    """A notice of an option that had no effect. `what` says which, and why."""
    summary = f"An option has no effect: {what}."
    return Notice("option_unused", 1, summary, advice, of_absence=True, level=level)
