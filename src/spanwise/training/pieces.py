"""Which subword pieces make up which word, by a tokenizer's word ids or offsets."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, code_points, is_space, owners, run_starts
from spanwise.core.exceptions import InputError
from spanwise.core.tokens import Tokens
from spanwise.tags.padded import Sequences, as_array, is_sequence, split

NO_WORD = -1

_ALONE, _LETTER, _MARK = range(3)
_JOINERS = "\u00ad\u200c\u200d"
# Scripts that put no space between words, so that any character may begin one.
_UNSPACED = re.compile("CJK|IDEOGRAPHIC|HIRAGANA|(HALFWIDTH )?KATAKANA|THAI|LAO|KHMER|MYANMAR")

_SAME_PIECES = "Give both from one tokenizer, with the same special tokens and padding."


@dataclass(frozen=True, eq=False)
class Words:
    """The words of sequences whose pieces lie end to end."""

    tokens: Tokens
    """All words, including those that yielded no piece."""
    seen: Ints
    """The rows in `tokens` of the words that have pieces."""
    pieces: Ints
    """The rows of the pieces that belong to a word."""
    edges: Ints
    """Seen word `i` has `pieces[edges[i] : edges[i + 1]]`."""

    @property
    def first_pieces(self) -> Ints:
        return self.pieces[self.edges[:-1]]

    @property
    def last_pieces(self) -> Ints:
        return self.pieces[self.edges[1:] - 1]

    @property
    def seen_bounds(self) -> Ints:
        """Where each sequence begins in `seen`."""
        return np.searchsorted(self.seen, self.tokens.bounds)


def words_by_id(word_ids: Ints, bounds: Ints, counts: Ints | None = None) -> Words:
    """The words that word ids give. Negative ids are no words; `counts` are words per sequence."""
    pieces = np.flatnonzero(word_ids >= 0)
    doc, word = Tokens(bounds).doc[pieces], word_ids[pieces]
    if (back := np.flatnonzero((word[1:] < word[:-1]) & (doc[1:] == doc[:-1]))).size:
        raise InputError(
            f"the word ids go back from {word[back[0]]} to {word[back[0] + 1]}",
            "Give one text's word ids, with None for any other text in the sequence.",
            f"sequence index {doc[back[0]]}",
        )
    needed = np.zeros(len(bounds) - 1, np.int64)
    np.maximum.at(needed, doc, word + 1)
    counts = needed if counts is None else counts
    if (short := np.flatnonzero(counts < needed)).size:
        raise InputError(
            f"there are {counts[short[0]]} words, but the word ids reach {needed[short[0]] - 1}",
            "Tokenise the list of words itself, with is_split_into_words=True.",
            f"sequence index {short[0]}",
        )
    tokens = Tokens(bounds_of(counts))
    rows = tokens.bounds[doc] + word
    firsts = np.flatnonzero(run_starts(rows))
    return Words(tokens, rows[firsts], pieces, np.append(firsts, len(pieces)))


def words_in_text(
    offsets: Ints, bounds: Ints, texts: Sequence[str], word_ids: Ints | None = None
) -> Words:
    """Words with their character offsets, less any whitespace that the pieces' offsets include.

    Without `word_ids`, a word is a run of letters and digits, or any other single character; a
    piece that spans several of those makes them one word.
    """
    # A space after each text keeps words and accents from reaching into the next.
    points = code_points(" ".join([*texts, ""]))
    origins = bounds_of([len(text) + 1 for text in texts])
    doc = Tokens(bounds).doc
    visible = np.flatnonzero(~is_space(points))
    first, stop = np.searchsorted(visible, np.maximum(offsets, 0).T + origins[doc])
    is_visible = stop > first
    start, end = np.full(len(doc), len(points)), np.zeros(len(doc), np.int64)
    start[is_visible], end[is_visible] = (
        visible[first[is_visible]],
        visible[stop[is_visible] - 1] + 1,
    )

    kinds = _kinds(points)
    if word_ids is None:
        pieces = np.flatnonzero(is_visible)
        word_at = _number_words(kinds)
        reached = np.maximum.accumulate(word_at[end[pieces] - 1])
        opens = run_starts(doc[pieces])
        opens[1:] |= word_at[start[pieces[1:]]] > reached[:-1]
    else:
        given = words_by_id(word_ids, bounds)
        word = np.repeat(given.seen, np.diff(given.edges))
        is_in_word = np.isin(word, word[is_visible[given.pieces]])
        pieces, opens = given.pieces[is_in_word], run_starts(word[is_in_word])

    firsts = np.flatnonzero(opens)
    word_doc = doc[pieces[firsts]]
    # Tokenizers that strip accents leave a word's last accent out of its offsets.
    bases = np.flatnonzero(kinds != _MARK)
    word_end = bases[np.searchsorted(bases, np.maximum.reduceat(end[pieces], firsts))]
    tokens = Tokens(
        np.searchsorted(word_doc, np.arange(len(bounds))),
        start=np.minimum.reduceat(start[pieces], firsts) - origins[word_doc],
        end=word_end - origins[word_doc],
    )
    return Words(tokens, np.arange(len(firsts)), pieces, np.append(firsts, len(pieces)))


def _kinds(points: Ints) -> Ints:
    """The `_kind` of each code point."""
    present = np.flatnonzero(np.bincount(points))
    table = np.zeros(points.max(initial=0) + 1, np.uint8)
    table[present] = [_kind(chr(point)) for point in present.tolist()]
    return table[points]


def _kind(character: str) -> int:
    """A character's part in words: a mark on the one before, a letter, or a word alone."""
    if unicodedata.category(character).startswith("M") or character in _JOINERS:
        return _MARK
    unspaced = _UNSPACED.match(unicodedata.name(character, ""))
    return _LETTER if character.isalnum() and not unspaced else _ALONE


def _number_words(kinds: Ints) -> Ints:
    """For each character, a number that grows at the start of every word."""
    bases = np.flatnonzero(kinds != _MARK)
    letter = kinds[bases] == _LETTER
    opens = np.zeros(len(kinds), bool)
    opens[bases] = ~letter | run_starts(letter)
    return np.cumsum(opens)


@dataclass(frozen=True, eq=False)
class Pieces:
    """What a user gave of a tokenizer's output: word ids, offsets with their texts, or both."""

    batch: Sequences
    """The word ids or else the offsets, which anything given for each piece has to match."""
    word_ids: Ints | None
    offsets: Ints | None
    texts: list[str] | None
    is_single: bool
    """Whether the user gave one sequence and not a batch."""

    @classmethod
    def of(cls, word_ids: Any, offsets: Any = None, texts: Any = None) -> Pieces:
        """Check a tokenizer's word ids, or its offsets and texts, for a sequence or a batch."""
        if (offsets is None) != (texts is None) or (word_ids is None and offsets is None):
            raise InputError(
                "it takes word ids, or both offsets and texts, to find the words",
                "Give word_ids, or offsets (the tokenizer's offset_mapping) with their texts.",
            )
        ids, is_single = (None, isinstance(texts, str)) if word_ids is None else _word_ids(word_ids)
        if ids is not None and offsets is None:
            return cls(ids, ids.values, None, None, is_single)
        texts, offsets = [texts] if isinstance(texts, str) else texts, as_array(offsets)
        # Tensors keep their batch dimension even for one text.
        is_flat = len(texts) == 1 and (depth(offsets) == 2 or not len(offsets))
        batch = Sequences.of([offsets] if is_flat else offsets, "offsets")
        if ids is not None:
            batch.match(ids, _SAME_PIECES)
        checked = _checked_offsets(batch, texts)
        return cls(batch, None if ids is None else ids.values, checked, list(texts), is_single)

    def in_kind(self, values: list[Any], bounds: Ints) -> Any:
        """Values that lie end to end as a list for each sequence, or as one if one was given."""
        return values if self.is_single else split(values, bounds)

    def fitted(self, output: Any) -> Sequences:
        """A model's output, which must have one value for each piece."""
        output = as_array(output)
        is_batch_of_one = depth(output) > 1 and len(output) == 1
        is_batch_of_one &= depth(output) == 3 or len(self.batch.values) > 1
        batch = Sequences.of(
            [output] if self.is_single and not is_batch_of_one else output, "the output"
        )
        batch.match(self.batch, _SAME_PIECES)
        return batch

    def words(self, counts: Any = None) -> Words:
        """The words that the pieces make up. `counts` says how many each sequence has."""
        if counts is not None:
            counts = np.atleast_1d(as_array(counts))
            are_numbers = counts.dtype.kind in "iu" or not len(counts)
            if self.offsets is not None or counts.shape != (len(self.batch),) or not are_numbers:
                remedy = "Give one number for each sequence, with word ids and no offsets."
                raise InputError("word_counts does not fit the word ids", remedy)
            counts = counts.astype(np.int64)
        if self.offsets is None or self.texts is None:
            return words_by_id(self.batch.values, self.batch.bounds, counts)
        return words_in_text(self.offsets, self.batch.bounds, self.texts, self.word_ids)


def depth(data: Any) -> int:
    """How deeply the first item is nested."""
    if not is_sequence(data):
        return 0
    return 1 + depth(next(iter(data), None))


def _word_ids(given: Any) -> tuple[Sequences, bool]:
    """Word ids from a tokenizer's output or from lists, and whether they are one sequence."""
    if isinstance(given, Mapping):
        if not getattr(given, "encodings", None):
            raise InputError(
                "this tokenizer output has no word ids",
                "Use a fast tokenizer, and give its output as it came, or each word_ids(i).",
            )
        rows = [each.word_ids for each in given.encodings]  # type: ignore[attr-defined]
        given = rows[0] if depth(given["input_ids"]) == 1 else rows
    given = as_array(given)
    is_single = depth(given) == 1 and len(given) > 0
    batch = Sequences.of([given] if is_single else given, "word ids")
    if batch.values.dtype.kind == "O":
        values = np.where(np.equal(batch.values, None), NO_WORD, batch.values)  # type: ignore[call-overload]
        batch = replace(batch, values=np.array(values.tolist()))
    values = batch.integers("Give each piece's word index, and None or -1 if it has none.")
    return replace(batch, values=values), is_single


def _checked_offsets(batch: Sequences, texts: Any) -> Ints:
    """The pieces' offsets, which must go forward through their texts."""
    if not is_sequence(texts) or len(texts) != len(batch) or set(map(type, texts)) - {str, np.str_}:
        raise InputError(
            f"the texts do not fit the {len(batch):,} sequences of offsets",
            "Give one string for each. For lists of words, give word_ids and no offsets.",
        )
    values = batch.values if len(batch.values) else np.zeros((0, 2), np.int64)
    if values.shape[1:] != (2,) or values.dtype.kind not in "iu":
        raise InputError("the offsets are not pairs of integers", "Give the offset_mapping.")
    values = values.astype(np.int64)
    rows = np.flatnonzero(values[:, 1] > np.maximum(values[:, 0], 0))
    doc = owners(batch.bounds, rows)
    start, end = values[rows].T
    outside = end > np.array(list(map(len, texts)), np.int64)[doc]
    # Several pieces may share one character, but no piece starts a word anew.
    restarts = (start[1:] == start[:-1]) & (end[1:] != end[:-1]) & (end[:-1] - start[:-1] > 1)
    restarts |= (start[1:] < start[:-1]) | (end[1:] < end[:-1])
    restarts = np.append(False, restarts & (doc[1:] == doc[:-1]))[: len(rows)]
    for faulty, fault in ((outside, "lie outside the text"), (restarts, "go back in the text")):
        if faulty.any():
            raise InputError(
                f"the offsets {fault}",
                "Give the text that was tokenised. With is_split_into_words=True, offsets count "
                "within each word: give word_ids alone.",
                batch.where(rows[np.argmax(faulty)]),
            )
    return np.where(values[:, :1] < 0, 0, values)
