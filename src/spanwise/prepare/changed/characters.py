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

    def only(self, kept: Bools) -> CharacterPairs:
        if kept.all():
            return self
        return CharacterPairs(self.left, self.right, self.in_left[kept], self.in_right[kept])


def pair_characters(left: VisibleText, right: VisibleText, by_document: bool) -> CharacterPairs:
    """Pair the characters of two texts: `by_document`, or else as one running text each."""
    gaps = gaps_between(left, right, *equal_words(left, right, by_document))
    sizes = gaps[:, 1::2] - gaps[:, ::2]
    shorter, longer = sizes.min(axis=1), sizes.max(axis=1)
    words = [
        np.diff(np.searchsorted(left.edges, gaps[:, :2])),
        np.diff(np.searchsorted(right.edges, gaps[:, 2:])),
    ]
    has_hole = longer - shorter >= np.maximum(_HOLE - (words[0] != words[1])[:, 0], shorter // 10)
    has_hole &= (shorter > 0) & (shorter <= _MOST_ROWS)
    plain = gaps[~has_hole & (shorter > 0) & ~_is_one_substitution(left, right, gaps)]
    lost, added = _unpaired_characters(left, right, plain)
    for unpaired, column in ((lost, 0), (added, 1)):
        unpaired[ranges(gaps[shorter == 0, 2 * column], sizes[shorter == 0, column])] = True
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


def gaps_between(left: VisibleText, right: VisibleText, x: Ints, y: Ints) -> Ints:
    """The characters between pairs of words: a row of left's start and end, then right's."""
    before = np.flatnonzero(np.diff(x + y, prepend=-2) > 2)
    columns = [
        side.edges[each]
        for side, words in ((left, x), (right, y))
        for each in (np.append(0, words + 1)[before], words[before])
    ]
    return np.column_stack(columns)


def _unpaired_characters(left: VisibleText, right: VisibleText, gaps: Ints) -> tuple[Bools, Bools]:
    """Align the gaps with a space between words, which tells what word a lone letter is of."""
    rows, spelt, is_visible, bounds, found = [], [], [], [], []
    for side, (start, end) in ((left, gaps[:, :2].T), (right, gaps[:, 2:].T)):
        # The character after a gap is in it only for the space before it.
        own, ends = ranges(start, end - start + 1), bounds_of(end - start + 1)
        codes = np.column_stack([np.full(len(own), ord(" "), np.uint32), side.codes[own]])
        present = np.column_stack([side.after_space[own], np.ones(len(own), bool)])
        present[codes[:, 1] == BREAK] = False
        present[ends[1:] - 1] = np.column_stack([side.after_space[end], np.zeros(len(end), bool)])
        found.append(np.zeros(len(side), bool))
        found[-1][ranges(start, end - start)] = True
        rows.append(own[present[:, 1]])
        spelt.append(codes[present])
        is_visible.append(spelt[-1] != ord(" "))
        bounds.append(bounds_of(present.ravel())[2 * ends])
    pieces = np.column_stack([edge for each in bounds for edge in (each[:-1], each[1:])])
    unpaired = unpaired_items(spelt[0], spelt[1], pieces, _CHARACTER_GRAM)
    paired = [np.flatnonzero(~each) for each in unpaired]
    with_space = is_visible[0][paired[0]] != is_visible[1][paired[1]]
    for at in range(2):
        unpaired[at][paired[at][with_space]] = True
        found[at][rows[at]] = unpaired[at][is_visible[at]]
    return found[0], found[1]


def _is_one_substitution(left: VisibleText, right: VisibleText, gaps: Ints) -> Bools:
    """The commonest gaps, whose characters pair up in order with no search."""
    sizes = gaps[:, 1] - gaps[:, 0]
    is_even: Bools = sizes == gaps[:, 3] - gaps[:, 2]
    even, sizes = gaps[is_even], sizes[is_even]
    differs = left.codes[ranges(even[:, 0], sizes)] != right.codes[ranges(even[:, 2], sizes)]
    is_even[is_even] = np.diff(bounds_of(differs)[bounds_of(sizes)]) <= 1
    return is_even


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
    edge_cost = inside_word * ~long.is_edge[np.append(columns, b_end)]
    changes = edit * (short.codes[a:a_end, None] != long.codes[columns])
    opening = (hole + inside_word * ~short.is_edge[a : a_end + 1]).tolist()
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
        if (
            column
            and direct[row, column] == best[row - 1, column - 1] + changes[row - 1, column - 1]
        ):
            column -= 1
            short_unpaired[a + row - 1] = long_unpaired[columns[column]] = False
