"""Which characters of two versions of a text belong together: words first, then what is left."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, ranges
from spanwise.prepare.changed.sequences import unpaired_items
from spanwise.prepare.changed.visible import BREAK, VisibleText

WORD_GRAM = 3
_CHARACTER_GRAM = 8
_HOLE = 3
"""Where one side of a gap is longer by this many characters, words were lost or added."""
_STRAY = 30
"""Fewer equal characters than this, between two such gaps, may be a chance match."""
_MOST_ROWS = 600
_UNRELATED_FROM = 20


@dataclass(frozen=True, eq=False)
class CharacterPairs:
    """The characters of two `VisibleText`s that belong together. Both arrays of indices rise."""

    left: VisibleText
    right: VisibleText
    in_left: Ints
    in_right: Ints

    @cached_property
    def is_equal(self) -> Bools:
        equal: Bools = self.left.codes[self.in_left] == self.right.codes[self.in_right]
        return equal

    @cached_property
    def is_sure(self) -> Bools:
        """Which pairs are among three equal ones in a row, as few are in unrelated texts."""
        equal, x, y = self.is_equal, self.in_left, self.in_right
        middle = equal[:-2] & equal[1:-1] & equal[2:] & (x[2:] - x[:-2] + y[2:] - y[:-2] == 4)
        sure = np.zeros(len(equal), bool)
        for shift in range(3):
            sure[shift : shift + len(middle)] |= middle
        return sure

    def flipped(self) -> CharacterPairs:
        return CharacterPairs(self.right, self.left, self.in_right, self.in_left)

    def only(self, kept: Bools) -> CharacterPairs:
        if kept.all():
            return self
        return CharacterPairs(self.left, self.right, self.in_left[kept], self.in_right[kept])


def pair_characters(left: VisibleText, right: VisibleText, by_document: bool) -> CharacterPairs:
    """Pair the characters of two texts: `by_document`, or else as one running text each."""
    gaps = _gaps_between(left, right, *equal_words(left, right, by_document))
    sizes = gaps[:, 1::2] - gaps[:, ::2]
    shorter, longer = sizes.min(axis=1), sizes.max(axis=1)
    left_words = np.diff(np.searchsorted(left.edges, gaps[:, :2]))[:, 0]
    right_words = np.diff(np.searchsorted(right.edges, gaps[:, 2:]))[:, 0]
    has_hole = longer - shorter >= np.maximum(_HOLE - (left_words != right_words), shorter // 10)
    has_hole &= (shorter > 0) & (shorter <= _MOST_ROWS)
    lost, added = _unpaired_characters(left, right, gaps[~has_hole])
    for a, a_end, b, b_end in gaps[has_hole].tolist():
        sides = [(left, a, a_end, lost), (right, b, b_end, added)]
        _pair_around_holes(*sorted(sides, key=lambda side: side[2] - side[1]))
    pairs = CharacterPairs(left, right, np.flatnonzero(~lost), np.flatnonzero(~added))

    kept = np.ones(len(pairs.in_left), bool)
    if not by_document:
        kept = (left.codes == BREAK)[~lost] == (right.codes == BREAK)[~added]
    if (wide := shorter >= _UNRELATED_FROM).any():
        # Another passage in a passage's place was added, and is no spelling of it.
        first, last = np.searchsorted(pairs.in_left, gaps[wide, :2]).T
        sure = bounds_of(pairs.is_sure)
        unrelated = sure[last] - sure[first] < 0.25 * shorter[wide]
        kept[ranges(first[unrelated], (last - first)[unrelated])] = False
    return pairs.only(kept)


def equal_words(left: VisibleText, right: VisibleText, by_document: bool) -> tuple[Ints, Ints]:
    """The words of each side that are paired with the same word on the other."""
    bounds = [
        np.searchsorted(side.edges, side.bounds if by_document else side.bounds[[0, -1]])
        for side in (left, right)
    ]
    # Each piece leaves out its last break, which so pairs with the other side's.
    pieces = np.column_stack([edge for each in bounds for edge in (each[:-1], each[1:] - 1)])
    lost, added = unpaired_items(left.word_symbols, right.word_symbols, pieces, WORD_GRAM)
    x, y = np.flatnonzero(~lost), np.flatnonzero(~added)
    lengths = np.diff(left.edges)[x]
    equal = (left.words[x] == right.words[y]) & (lengths == np.diff(right.edges)[y])
    x, y, lengths = x[equal], y[equal], lengths[equal]
    if not by_document:
        # Where a word has moved across a break, the word is to be paired, and not the break.
        steps = np.diff(x - y, prepend=0, append=x[-1] - y[-1])
        stays = (steps[:-1] * steps[1:] >= 0) | (left.codes[left.edges[x]] != BREAK)
        x, y, lengths = x[stays], y[stays], lengths[stays]

    # An edit script matches "the" anywhere in a lost passage as gladly as where it belongs.
    weights = np.where(np.isin(x, pieces[:, 1], kind="table"), _STRAY, lengths)
    while True:
        jumps = np.abs(np.diff(left.edges[x] - right.edges[y], prepend=0))
        firsts = np.flatnonzero(jumps >= _HOLE)
        weight = np.diff(bounds_of(weights)[firsts])
        is_stray = weight < np.minimum(
            _STRAY, 2 * np.minimum(jumps[firsts[:-1]], jumps[firsts[1:]])
        )
        if not is_stray.any():
            return x, y
        stray = ranges(firsts[:-1][is_stray], np.diff(firsts)[is_stray])
        x, y, weights = (np.delete(each, stray) for each in (x, y, weights))


def _gaps_between(left: VisibleText, right: VisibleText, x: Ints, y: Ints) -> Ints:
    """The characters between pairs of words: a row of left's start and end, then right's."""
    before = np.flatnonzero(np.diff(x + y, prepend=-2) > 2)
    columns = [
        side.edges[each]
        for side, words in ((left, x), (right, y))
        for each in (np.append(0, words + 1)[before], words[before])
    ]
    return np.column_stack(columns)


def _unpaired_characters(left: VisibleText, right: VisibleText, gaps: Ints) -> tuple[Bools, Bools]:
    """Align the gaps with a space between words, which tells what word a lone letter is of.

    Gives the characters of each side that are left without a partner, as are breaks in a gap.
    """
    spelt, sources, edges, unpaired = [], [], [], []
    for side, (start, end) in ((left, gaps[:, :2].T), (right, gaps[:, 2:].T)):
        # Each character has two slots: for the space before it, and for itself.
        is_filled = np.column_stack([side.after_space, np.ones(len(side), bool)])
        is_filled[side.breaks] = False
        slots = np.flatnonzero(is_filled)
        sources.append(np.where(slots % 2, slots // 2, -1))
        spelt.append(np.where(slots % 2, side.codes[slots // 2], ord(" ")).astype(np.uint32))
        edges += [np.searchsorted(slots, 2 * start), np.searchsorted(slots, 2 * end + 1)]
        unpaired.append(np.zeros(len(side), bool))
        unpaired[-1][ranges(start, end - start)] = True
    pieces = np.column_stack(edges)
    lost, added = unpaired_items(spelt[0], spelt[1], pieces, _CHARACTER_GRAM)
    x, y = (ranges(start, end - start) for start, end in (edges[:2], edges[2:]))
    x, y = sources[0][x[~lost[x]]], sources[1][y[~added[y]]]
    are_characters = (x >= 0) & (y >= 0)
    unpaired[0][x[are_characters]] = unpaired[1][y[are_characters]] = False
    return unpaired[0], unpaired[1]


def _pair_around_holes(
    short_side: tuple[VisibleText, int, int, Bools], long_side: tuple[VisibleText, int, int, Bools]
) -> None:
    """Mark what has no partner, where a hole costs the same whatever its length.

    Edit distance would scatter the short side's letters over the long side. Here they stay
    together, and holes prefer the edges of words. RapidFuzz has no such measure.
    """
    (short, a, a_end, short_unpaired), (long, b, b_end, long_unpaired) = short_side, long_side
    edit, hole, inside_word = 4, 3, 2
    reach = 2 * (a_end - a) + 200
    columns = np.arange(b, b_end)
    if len(columns) > 2 * reach:
        columns = np.append(columns[:reach], columns[-reach:])
    edge_cost = np.where(long.is_edge[np.append(columns, b_end)], 0, inside_word)
    changes = np.where(short.codes[a:a_end, None] == long.codes[columns], 0, edit)
    opening = np.where(short.is_edge[a : a_end + 1], hole, hole + inside_word).tolist()
    # The least cost of each two beginnings: without a hole at the end, and with or without.
    direct, best = np.full((2, a_end - a + 1, len(columns) + 1), 2**30)
    direct[0, 0] = 0
    for row, cost in enumerate(opening):
        if row:
            direct[row] = best[row - 1] + edit
            np.minimum(direct[row, 1:], best[row - 1, :-1] + changes[row - 1], out=direct[row, 1:])
        after_hole = np.minimum.accumulate(direct[row] + edge_cost) + edge_cost + cost
        np.minimum(direct[row], after_hole, out=best[row])

    short_unpaired[a:a_end] = long_unpaired[b:b_end] = True
    column = len(columns)
    for row in range(a_end - a, 0, -1):
        if best[row, column] < direct[row, column]:
            column = int(np.argmin(direct[row, :column] + edge_cost[:column]))
        before = (row - 1, column - 1)
        if column and direct[row, column] == best[before] + changes[before]:
            column -= 1
            short_unpaired[a + row - 1] = long_unpaired[columns[column]] = False
