"""Tokens and their tags as columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, picked, ranges

_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


@dataclass(frozen=True, eq=False)
class PackedWords:
    """Words left where they lie in a file's UTF-8 bytes, and decoded only when asked for."""

    data: bytes
    start: Ints
    end: Ints
    separators: frozenset[int] = frozenset()
    """Bytes that are known to lie only between words."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice | Ints) -> list[str]:
        edges = zip(self.start[rows].tolist(), self.end[rows].tolist(), strict=True)
        return [self.data[start:end].decode("utf-8", "replace") for start, end in edges]

    def take(self, rows: slice | Ints) -> PackedWords:
        return PackedWords(self.data, self.start[rows], self.end[rows], self.separators)

    def joined(self, lengths: Ints) -> list[str]:
        """Each run of this many words, joined by spaces. All are decoded in one call."""
        sizes = self.end - self.start + 1
        data = np.frombuffer(self.data, np.uint8).take(ranges(self.start, sizes), mode="clip")
        after = np.cumsum(sizes) - 1
        data[after] = ord(" ")
        data[after[np.cumsum(lengths) - 1]] = ord("\n")
        return data.tobytes().decode("utf-8", "replace").split("\n")[:-1]

    def eight_bytes(self, skip: int = 0) -> Ints:
        """Eight bytes of each word as one integer, after its first `skip`; zeros past its end."""
        padded = self.data + bytes(8)
        windows = np.ndarray(len(self.data) + 1, "<u8", padded, strides=(1,))
        start = np.minimum(self.start + skip, self.end) if skip else self.start
        return windows[start] & _FIRST_BYTES.take(np.minimum(self.end - start, 8))

    def differing(self, other: PackedWords) -> Ints:
        """The rows at which two equally long lists of words differ."""
        edges = (self.start, other.start), (self.end, other.end)
        if self.data == other.data and all(np.array_equal(*each) for each in edges):
            return np.zeros(0, np.int64)  # Both sides of one file.
        lengths = self.end - self.start
        differs = (lengths != other.end - other.start) | (self.eight_bytes() != other.eight_bytes())
        rows = np.flatnonzero(~differs & (lengths > 8))
        tails = lengths[rows] - 8
        ours, theirs = (
            np.frombuffer(words.data, np.uint8)[ranges(words.start[rows] + 8, tails)]
            for words in (self, other)
        )
        differs[np.repeat(rows, tails)[ours != theirs]] = True
        return np.flatnonzero(differs)

    @classmethod
    def concat(cls, parts: Sequence[PackedWords]) -> PackedWords:
        shifts = bounds_of([len(part.data) for part in parts])
        shifted = list(zip(parts, shifts[:-1], strict=True))
        return cls(
            b"".join(part.data for part in parts),
            np.concatenate([part.start + shift for part, shift in shifted]),
            np.concatenate([part.end + shift for part, shift in shifted]),
            frozenset.intersection(*(part.separators for part in parts)),
        )


@dataclass(frozen=True, eq=False)
class Tokens:
    """All tokens of a corpus end to end. Document `i` has rows `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    words: list[str] | PackedWords | None = None
    start: Ints | None = None
    """Offsets in the document's text, where it has one."""
    end: Ints | None = None
    line: Ints | None = None
    placeholder: Ints | None = None
    """What stood in place of a tag, if anything did: a kind from `tags.placeholders`, or 0."""

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @property
    def counts(self) -> Ints:
        """Tokens per document."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def doc(self) -> Ints:
        """Each token's document."""
        return np.repeat(np.arange(len(self.bounds) - 1), self.counts)

    def is_divided_as(self, other: Tokens) -> bool:
        """Whether both have equally many documents, and equally many tokens in each."""
        return np.array_equal(self.bounds, other.bounds)

    def word_lengths(self) -> Ints:
        """The length of each token, in characters."""
        words = self.words
        assert words is not None
        if isinstance(words, PackedWords) and words.data.isascii():
            return (words.end - words.start).astype(np.int64)
        return np.fromiter(map(len, words[:]), np.int64, len(words))

    def rows_of(self, doc: int) -> slice:
        return slice(int(self.bounds[doc]), int(self.bounds[doc + 1]))

    def rows_of_all(self, docs: Ints | slice) -> Any:
        """The rows of these documents. For a slice of documents, that is a slice too."""
        if isinstance(docs, slice):
            return slice(self.bounds[docs.start], self.bounds[docs.stop])
        return ranges(self.bounds[docs], self.counts[docs])

    def take(self, docs: Ints | slice) -> Tokens:
        counts = self.bounds[1:][docs] - self.bounds[:-1][docs]
        return self.at(self.rows_of_all(docs), bounds_of(counts))

    def at(self, rows: Ints | slice, bounds: Ints) -> Tokens:
        """The tokens in these rows, divided into documents at `bounds`."""
        words = self.words
        if words is not None:
            words = picked(words, rows) if isinstance(words, list) else words.take(rows)
        columns = self.start, self.end, self.line, self.placeholder
        return Tokens(bounds, words, *(None if each is None else each[rows] for each in columns))

    def placeholders(self) -> Ints:
        return np.zeros(len(self), np.uint8) if self.placeholder is None else self.placeholder

    @classmethod
    def concat(cls, parts: Sequence[Tokens]) -> Tokens:
        """The tokens of several corpora in turn. Words, offsets and lines stay if all have them."""
        lists: list[Any] = [part.words for part in parts]
        words: list[str] | PackedWords | None = None
        if all(isinstance(each, PackedWords) for each in lists):
            words = PackedWords.concat(lists)
        elif all(each is not None for each in lists):
            words = list(chain.from_iterable(each[:] for each in lists))

        def joined(name: str) -> Ints | None:
            columns = [getattr(part, name) for part in parts]
            return None if any(each is None for each in columns) else np.concatenate(columns)

        start, end, line = joined("start"), joined("end"), joined("line")
        placeholder = None
        if any(part.placeholder is not None for part in parts):
            placeholder = np.concatenate([part.placeholders() for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        return cls(bounds_of(counts), words, start, end, line, placeholder)


class Tag(NamedTuple):
    """A parsed tag. `prefix` is an upper-case letter, or empty for a bare label."""

    prefix: str
    label: str

    def __str__(self) -> str:
        return f"{self.prefix}-{self.label}" if self.prefix and self.label else "".join(self)


OUTSIDE = Tag("O", "")


@dataclass(frozen=True, eq=False)
class Tagging:
    """One tag per token, as codes into `vocabulary`. Code 0, and no other, is `OUTSIDE`."""

    codes: Ints
    vocabulary: tuple[Tag, ...]

    def recoded(self, tags: Sequence[Tag], vocabulary: tuple[Tag, ...]) -> Tagging:
        """Replace each tag of the present vocabulary by its peer in `tags`."""
        code = {tag: index for index, tag in enumerate(vocabulary)}
        lookup = np.array([code[tag] for tag in tags], np.min_scalar_type(len(vocabulary)))
        return Tagging(lookup.take(self.codes), vocabulary)

    def written(self, rows: slice) -> list[str]:
        return [str(self.vocabulary[code]) for code in self.codes[rows].tolist()]

    @classmethod
    def concat(cls, parts: Sequence[Tagging]) -> Tagging:
        vocabulary = tuple(dict.fromkeys(tag for part in parts for tag in part.vocabulary))
        codes = [part.recoded(part.vocabulary, vocabulary).codes for part in parts]
        return cls(np.concatenate(codes), vocabulary)
