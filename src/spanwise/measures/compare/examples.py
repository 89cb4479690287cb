"""The errors behind the changes between runs. Files are read only as far as it takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spanwise.examples.descriptions import Error
from spanwise.measures.compare.changes import MADE_BY_A, changed_rows
from spanwise.measures.compare.inquiry import Inquiry
from spanwise.measures.compare.questions import AskChanges
from spanwise.run.display import private_errors


class Examples:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._found: dict[tuple[AskChanges, str], list[Error]] = {}

    def of(self, pair: AskChanges, change: str, limit: int | None) -> list[Error]:
        self.find([pair], [change], limit)
        return self._found.get((pair, change), [])[: self._count(pair, change, limit)]

    def find(self, pairs: Iterable[AskChanges], changes: Sequence[str], limit: int | None) -> None:
        """Gather the first examples of several pairs and changes in one reading."""
        lacking = {
            (pair, change): count
            for pair in pairs
            for change in changes
            if (count := self._count(pair, change, limit))
            > len(self._found.get((pair, change), ()))
        }
        if lacking:
            with private_errors(self._inquiry.plan.options):
                self._found |= self._search(lacking)

    def _count(self, pair: AskChanges, change: str, limit: int | None) -> int:
        return len(range(self._inquiry.ask(pair)[change])[:limit])

    def _search(
        self, lacking: dict[tuple[AskChanges, str], int]
    ) -> dict[tuple[AskChanges, str], list[Error]]:
        found: dict[tuple[AskChanges, str], list[Error]] = {key: [] for key in lacking}
        for batch in self._inquiry.batches():
            for pair in dict.fromkeys(pair for pair, _ in lacking):
                a, b = batch.runs[pair.a].entities, batch.runs[pair.b].entities
                for change, rows in changed_rows(a, b).items():
                    if count := lacking.get((pair, change)):
                        worse = a if change in MADE_BY_A else b
                        found[pair, change] += worse.describe(rows, count, self._inquiry.display)
                        lacking[pair, change] -= min(count, len(rows))
            lacking = {key: count for key, count in lacking.items() if count}
            if not lacking:
                break
        return found
