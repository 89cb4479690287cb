"""Counts of whatever was repaired, dropped, merged, mapped or guessed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from spanwise.core.text import hide_quotes


@dataclass(frozen=True)
class Notice:
    """What was done to the data, and how often. `code` is stable; `message` is for people."""

    _public = ("code", "count", "message", "to_dict")

    code: str
    count: int
    summary: str
    """What is counted. It holds no count, so that the notices of two batches merge."""
    advice: str = ""
    example: str = ""
    of_absence: bool = False
    """Whether it says that something is lacking, which holds only if every batch lacks it."""

    @property
    def kind(self) -> tuple[str, str]:
        """Notices of one kind merge."""
        return self.code, self.summary

    @property
    def message(self) -> str:
        example = f" (first: {self.example})" if self.example else ""
        return f"{self.summary}: {self.count:,}{example}. {self.advice}".rstrip()

    def __str__(self) -> str:
        return self.message

    def without_text(self) -> Notice:
        return replace(
            self,
            summary=hide_quotes(self.summary),
            advice=hide_quotes(self.advice),
            example=hide_quotes(self.example),
        )

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "count": self.count, "message": self.message}


def merge_notices(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """One notice per kind, with the first example. Those that count nothing are dropped."""
    merged: dict[tuple[str, str], Notice] = {}
    for notice in notices:
        if notice.count:
            first = merged.get(notice.kind)
            count = notice.count + (first.count if first else 0)
            merged[notice.kind] = replace(first or notice, count=count)
    return tuple(merged[kind] for kind in sorted(merged))
