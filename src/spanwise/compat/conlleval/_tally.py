"""conlleval's counts, added up a block at a time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable

import numpy as np

from spanwise.compat._counts import count_entities
from spanwise.compat._warnings import warn
from spanwise.compat.conlleval._columns import Block, shown
from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.tags.decode import decode
from spanwise.tags.parsing import has_affix
from spanwise.tags.schemes import ROLES

_PREFIXES = {letter: letter for letter in ROLES if letter} | {"[": "S", "]": "S"}


class Tally:
    def __init__(self, raw: bool, outside: str, where: Callable[[int], str]) -> None:
        if not raw and has_affix(outside):
            warn(f"-o {quote(outside)} has no effect without -r, as in conlleval.")
            outside = "O"
        self._raw, self._where = raw, where
        self._outside = ("O", os.fsencode(outside).decode("latin-1"))
        self._code_of = {OUTSIDE: 0}
        self._unfinished = np.zeros((2, 0), np.int32)
        self.tokens = self.right_tags = 0
        self.correct: Counter[str] = Counter()
        self.predicted: Counter[str] = Counter()
        self.gold: Counter[str] = Counter()

    def add(self, block: Block) -> None:
        """Count a block's tokens and phrases. A phrase that may go on waits for the next block."""
        fields = [self._fields(text) for text in block.written]
        shared_code = {each: code for code, each in enumerate(fields)}
        same_as = np.array([shared_code[each] for each in fields])
        gold, pred = same_as.take(block.codes)
        self.tokens += len(gold) - block.breaks
        self.right_tags += int(np.count_nonzero(gold == pred)) - block.breaks

        tags = [self._tag(*each, block, code) for code, each in enumerate(fields)]
        lookup = [self._code_of.setdefault(tag, len(self._code_of)) for tag in tags]
        codes = np.hstack([self._unfinished, np.array(lookup, np.int32).take(block.codes)])
        # No phrase reaches past a line at which both sides are outside.
        outside = np.flatnonzero((codes[0] | codes[1]) == 0)
        cut = int(outside[-1]) if len(outside) else 0
        self._count(codes[:, :cut])
        self._unfinished = codes[:, cut:]

    def finish(self) -> None:
        self._count(self._unfinished)

    def _fields(self, text: str) -> tuple[str, str]:
        """The prefix and type as conlleval tells them apart."""
        if text in self._outside:
            return OUTSIDE
        prefix, _, label = (f"B-{text}" if self._raw else text).partition("-")
        # Perl takes the type 0 for none.
        return prefix, "" if label == "0" else label

    def _tag(self, prefix: str, label: str, block: Block, code: int) -> Tag:
        """The tag with this prefix and label. `block` and `code` say where an unknown prefix is."""
        if prefix in ("O", "o", "."):
            return OUTSIDE
        if prefix.upper() not in _PREFIXES:
            raise InputError(
                f"the tag {shown(block.written[code])} has no prefix such as B- or I-",
                "Use -r if the labels are raw, or -o if this one means no phrase.",
                self._where(block.line_of(code)),
            )
        return Tag(_PREFIXES[prefix.upper()], label)

    def _count(self, codes: Ints) -> None:
        """Add the phrases in two rows of tag codes, gold and predicted, to the totals."""
        tagging = Tagging(codes.ravel(), tuple(self._code_of))
        labels, *columns = count_entities(decode(tagging, np.arange(3) * codes.shape[1]), 1)
        for total, column in zip((self.correct, self.predicted, self.gold), columns, strict=True):
            total.update(dict(zip(labels, column.tolist(), strict=True)))
