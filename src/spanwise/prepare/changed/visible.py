"""Texts as arrays of their visible characters and words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER, base_character, plain_digit

BREAK = 0x10FFFF
"""Stands at the end of each document, as a character and a word of its own."""

_SHAPES = {
    **dict.fromkeys('‘’‚‛′`´ʼ“”„‟″«»"', "'"),
    **dict.fromkeys("‐‑‒–—―−", "-"),
}
_WEIGHTS = np.cumprod(np.full(64, 0x9E3779B1, np.uint32), dtype=np.uint32)


class VisibleText:
    """All but the whitespace of some texts, end to end, less case, accents and shapes of quotes.

    A word is a run of letters and digits, or any other single character. So each character of a
    script without spaces is a word. Digits of all scripts are ASCII digits.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.text = " ".join([*texts, ""])
        self.text_bounds = bounds_of([len(text) + 1 for text in texts])
        points = code_points(self.text)
        is_visible = ~is_space(points)
        is_visible[self.text_bounds[1:] - 1] = True
        self.place: Ints = np.flatnonzero(is_visible)
        """Each character's offset in `text`."""
        self.bounds: Ints = np.searchsorted(self.place, self.text_bounds)
        """Where each document's characters start, then the total."""
        points = points[is_visible]
        folded = np.zeros(int(points.max(initial=0)) + 1, np.uint32)
        folded[points] = 1
        joins = np.zeros(len(folded), bool)
        for point in np.flatnonzero(folded).tolist():
            folded[point], joins[point] = _folded(chr(point))
        self.codes: Ints = folded[points]
        self.codes[self.breaks] = BREAK
        self.is_letter: Bools = joins[points]
        self.after_space: Bools = np.diff(self.place, prepend=-2) > 1
        self.after_space[self.breaks] = self.after_space[self.bounds[:-1]] = True
        self.is_edge: Bools = np.ones(len(points) + 1, bool)
        """For each place between characters, whether a word starts or ends there."""
        self.is_edge[1:-1] = self.after_space[1:] | ~(self.is_letter[1:] & self.is_letter[:-1])
        self.edges: Ints = np.flatnonzero(self.is_edge)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def breaks(self) -> Ints:
        return self.bounds[1:] - 1

    @property
    def lengths(self) -> Ints:
        """Characters per document."""
        return np.diff(self.bounds) - 1

    @cached_property
    def words(self) -> Ints:
        """A hash of each word."""
        starts = self.edges[:-1]
        offsets = np.arange(len(self)).astype(np.uint8)
        offsets -= np.repeat(starts.astype(np.uint8), np.diff(self.edges))
        hashes: Ints = np.add.reduceat(self.codes * _WEIGHTS[offsets & 63], starts, dtype=np.uint32)
        return hashes

    @property
    def word_symbols(self) -> Ints:
        """Each word as one code point, which is what RapidFuzz compares fastest."""
        return self.words % np.uint32(0xFFFFD) + np.uint32(0x10000)

    def spelling(self, doc: int) -> str:
        """One document's characters."""
        return as_string(self.codes[self.bounds[doc] : self.bounds[doc + 1] - 1])

    def per_document(self, characters: Ints) -> Ints:
        """How many of some characters, given in order, each document has."""
        return np.diff(np.searchsorted(characters, self.bounds))


class Stretches(NamedTuple):
    """Starts and ends among the characters of a `VisibleText`. For nothing, the two are equal."""

    start: Ints
    end: Ints

    @classmethod
    def in_text(cls, visible: VisibleText, start: Ints, end: Ints) -> Stretches:
        return cls(np.searchsorted(visible.place, start), np.searchsorted(visible.place, end))

    @classmethod
    def of(cls, visible: VisibleText, spans: Spans) -> Stretches:
        """The spans of the text's documents. One without a place is empty."""
        origin = visible.text_bounds[spans.doc]
        return cls.in_text(visible, origin + spans.start.clip(0), origin + spans.end.clip(0))


def as_string(points: Ints) -> str:
    return points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _folded(character: str) -> tuple[int, bool]:
    """The character's plain form, and whether it joins its neighbours in a word."""
    plain = _SHAPES.get(character) or plain_digit(base_character(character))
    joins = re.match(SPACED_LETTER, character) or unicodedata.category(character)[0] == "M"
    return min(ord(plain.upper().lower()[0]), BREAK - 1), bool(joins)
