"""What a column could be, judging by its name and a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby, pairwise

from spanwise.formats.detect.profile import are_tags
from spanwise.formats.vocabulary import SYNTAX_HEADER, TAG_HEADER, TOKEN_HEADER, named
from spanwise.tags.brackets import is_bracket
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import may_mean_outside

NUMBER = re.compile(r"\d{1,15}([-.]\d+)?")
"""A token's number, which in CoNLL-U may be 1-2 or 2.1."""
CAPITALS = re.compile(r"[A-Z][A-Z_]+")
_NAME = re.compile(r"[^\W\d][\w./-]*")
_INTEGER = re.compile(r"-?\d{1,15}(\.0)?")


def mostly(answers: Iterable[object]) -> bool:
    """Whether more than half of these are true."""
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


class Likeness(IntEnum):
    """How plainly a column shows that it holds tags."""

    NONE = 0
    POSSIBLE = 1
    """It holds integers, or mostly one value, which may mean no entity."""
    SPARSE = 2
    """It is often blank, with labels in between."""
    SYNTAX = 3
    """It holds tags, but is headed as chunks or parts of speech."""
    NAMED = 4
    """Only its header says so."""
    TAGS = 5


@dataclass(frozen=True, eq=False)
class Column:
    """A column of a file or a table. Its name is empty if there is no header."""

    name: str
    cells: list[str]
    sentences: Sequence[int] = ()
    """For the first cells, which are consecutive, the number of blank lines or marks above each."""

    def is_called(self, header: str) -> bool:
        """Whether its name matches a `…_HEADER` pattern."""
        return bool(named([self.name], header))

    def holds_tags(self, outside: Collection[str] = (), is_expected: bool = False) -> bool:
        """Whether the cells are tags, if those in `outside` stand for O."""
        return are_tags(("O" if x in outside else x for x in self.cells), is_expected)

    def likeness(self, outside: Collection[str] = ()) -> Likeness:
        """How plainly it holds tags, if the cells in `outside` stand for O."""
        if self.is_called(TOKEN_HEADER):
            return Likeness.NONE
        holds_tags = self.holds_tags(outside, self.is_called(TAG_HEADER))
        if self.is_called(SYNTAX_HEADER):
            return Likeness.SYNTAX if holds_tags else Likeness.NONE
        if holds_tags or self.is_called(TAG_HEADER):
            return Likeness.TAGS if holds_tags else Likeness.NAMED
        if self.has_labels:
            return Likeness.SPARSE
        return Likeness.POSSIBLE if self._may_be_tags else Likeness.NONE

    @property
    def has_labels(self) -> bool:
        """Whether it is often blank, and has tags, brackets or names in capitals in between."""
        marked = [cell for cell in self.cells if not may_mean_outside(cell) and cell != "*"]
        are_labels = mostly(has_affix(x) or is_bracket(x) or CAPITALS.fullmatch(x) for x in marked)
        return are_labels and 3 * len(marked) < 2 * len(self.cells)

    @property
    def _may_be_tags(self) -> bool:
        """Whether the cells are integers, or names of which one fills most rows, as O does."""
        counts = Counter(self.cells)
        if all(may_mean_outside(cell) or cell == "*" or cell.isdecimal() for cell in counts):
            return bool(counts)
        [(usual, most)] = counts.most_common(1)
        is_usual = 2 * most > len(self.cells) >= 10 or (may_mean_outside(usual) and most > 1)
        return is_usual and len(counts) > 1 and all(map(_NAME.fullmatch, counts))

    @property
    def holds_integers(self) -> bool:
        return any(self.cells) and all(map(_INTEGER.fullmatch, filter(None, self.cells)))

    @property
    def numbers_tokens(self) -> bool:
        """Whether it counts up, and starts again at 0 or 1."""
        rows = list(zip(self.cells, self.sentences, strict=False))
        if not all(NUMBER.fullmatch(cell) for cell, _ in rows):
            return False
        numbers = [(int(cell), sentence) for cell, sentence in rows if cell.isdecimal()]
        steps = [
            after == before + 1 or (after <= 1 and (after < before or sentence < next_sentence))
            for (before, sentence), (after, next_sentence) in pairwise(numbers)
        ]
        return sum(steps) >= 0.7 * len(steps) if steps else any(x <= 1 for x, _ in numbers)

    @property
    def holds_ids(self) -> bool:
        """Whether values come in runs that never return, or stand on the first row of each run."""
        cells = self.cells[: len(self.sentences)]
        ids = [cell for cell, _ in groupby(filter(None, cells))]
        are_named = self.is_called("id") or all(re.search(r"\d", each) for each in ids)
        are_runs = any(cells[:1]) and len(set(ids)) == len(ids) <= 2 / 3 * len(cells)
        return are_named and are_runs and not self.numbers_tokens
