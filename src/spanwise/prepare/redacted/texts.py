"""Originals and a redactor's outputs, in the forms in which they are compared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, ranges
from spanwise.prepare.changed.visible import VisibleText, as_string


class Text(VisibleText):
    """Some documents end to end, as arrays for comparing in bulk and as strings for searching.

    Characters are counted without whitespace. A punctuation mark is a word of its own.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__(texts)
        self.points = code_points(self.text)[self.place]
        """Each character as it is written, whereas `codes` has neither case nor accents."""
        self._alphabet = np.flatnonzero(np.bincount(self.points)).tolist()
        self.is_alnum = self.are(str.isalnum)
        self.word_starts = self.edges.data
        """The same as `edges`, but much quicker where single items are looked up."""

    def are(self, test: Callable[[str], bool]) -> Bools:
        """Which characters pass a test."""
        table = np.zeros(self._alphabet[-1] + 1, bool)
        table[self._alphabet] = [test(chr(point)) for point in self._alphabet]
        return table[self.points]

    def flags(self, start: Ints, end: Ints) -> Bools:
        """Which characters lie in any of these ranges."""
        flags = np.zeros(len(self), bool)
        flags[ranges(start, end - start)] = True
        return flags

    def by_character(self, of_words: Bools) -> Bools:
        """Give each character the flag of its word."""
        return np.repeat(of_words, np.diff(self.edges))

    def per_text(self, flags: Bools) -> Ints:
        """How many characters of each document have a flag."""
        return count_in(flags, self.bounds[:-1], self.bounds[1:])

    @cached_property
    def string(self) -> str:
        """All the characters, without case and accents."""
        return as_string(self.codes)

    @cached_property
    def symbols(self) -> str:
        """One character for each word, the same for equal words."""
        return as_string(self.word_symbols)

    def word(self, at: int) -> str:
        return self.string[self.word_starts[at] : self.word_starts[at + 1]]

    def characters(self, first_word: int, stop_word: int) -> slice:
        """The characters of a range of words."""
        return slice(self.word_starts[first_word], self.word_starts[stop_word])

    def lines_to(self, word: int, character: int) -> int:
        """How many line breaks lie between the end of the word before `word` and a character."""
        return self._line_numbers[character + 1] - self._line_numbers[self.word_starts[word]]

    @cached_property
    def _line_numbers(self) -> memoryview:
        """A 0, and then for each character how many line breaks stand before it."""
        newlines = np.flatnonzero(code_points(self.text) == ord("\n"))
        breaks = np.bincount(np.searchsorted(self.place, newlines), minlength=len(self))
        # Tools add and strip line breaks at a document's ends.
        breaks[self.breaks] = breaks[self.bounds[:-1]] = 0
        return bounds_of(breaks).data


def count_in(flags: Bools, start: Ints, end: Ints) -> Ints:
    """How many flags are set in each range."""
    before = bounds_of(flags)
    return before[end] - before[start]
