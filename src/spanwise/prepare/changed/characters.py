"""Which characters of two versions of a text belong together: words first, then what is left.

Both take an edit script, in about linear time. It is given as the items that it leaves without a
partner on each side, and all other items pair up in order.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from spanwise.core.arrays import Bools, Ints, bounds_of, ranges, run_starts
from spanwise.prepare.changed.visible import BREAK, VisibleText, as_string

WORD_GRAM = 3
_CHARACTER_GRAM = 8
_HOLE = 3
"""Where one side of a gap is longer by this many characters, words were lost or added."""
_STRAY = 30
"""Fewer equal characters than this, between two such gaps, may be a chance match."""
_MOST_ROWS = 600
_UNRELATED_FROM = 20
_DIRECT = 512**2
"""RapidFuzz's time grows with the product of the lengths, so larger pieces are cut first."""
_STRIDE = 128
"""One anchor in this many items is enough."""
_JUMP = 32
_SAMPLED_FROM = 50_000
_WINDOW = 1024
_SHORTEST_WINDOW = 32
_MOST_TRIES = 32
_CONFIRMING = 128
"""A match after a lost passage counts if this many items after it are alike too."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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
        """Some of the pairs."""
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
    least_hole = np.where(left_words == right_words, _HOLE, _HOLE - 1)
    has_hole = longer - shorter >= np.maximum(least_hole, shorter // 10)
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
    """Pair equal words of two texts, less chance matches. Return their indices on each side."""
    bounds = [
        np.searchsorted(side.edges, side.bounds if by_document else side.bounds[[0, -1]])
        for side in (left, right)
    ]
    # Each piece leaves out its last break, which so pairs with the other side's.
    pieces = np.column_stack([edge for column in bounds for edge in (column[:-1], column[1:] - 1)])
    lost, added = _unpaired_items(left.word_symbols, right.word_symbols, pieces, WORD_GRAM)
    in_left, in_right = np.flatnonzero(~lost), np.flatnonzero(~added)
    lengths = np.diff(left.edges)[in_left]
    have_same_length = lengths == np.diff(right.edges)[in_right]
    equal = (left.words[in_left] == right.words[in_right]) & have_same_length
    in_left, in_right, lengths = in_left[equal], in_right[equal], lengths[equal]
    if not by_document:
        # Where a word has moved across a break, the word is to be paired, and not the break.
        steps = np.diff(in_left - in_right, prepend=0, append=in_left[-1] - in_right[-1])
        stays = (steps[:-1] * steps[1:] >= 0) | (left.codes[left.edges[in_left]] != BREAK)
        in_left, in_right, lengths = in_left[stays], in_right[stays], lengths[stays]

    # An edit script matches "the" anywhere in a lost passage as gladly as where it belongs.
    weights = np.where(np.isin(in_left, pieces[:, 1], kind="table"), _STRAY, lengths)
    while True:
        jumps = np.abs(np.diff(left.edges[in_left] - right.edges[in_right], prepend=0))
        firsts = np.flatnonzero(jumps >= _HOLE)
        weight = np.diff(bounds_of(weights)[firsts])
        is_stray = weight < np.minimum(
            _STRAY, 2 * np.minimum(jumps[firsts[:-1]], jumps[firsts[1:]])
        )
        if not is_stray.any():
            return in_left, in_right
        stray = ranges(firsts[:-1][is_stray], np.diff(firsts)[is_stray])
        in_left, in_right, weights = (
            np.delete(column, stray) for column in (in_left, in_right, weights)
        )


def _gaps_between(left: VisibleText, right: VisibleText, in_left: Ints, in_right: Ints) -> Ints:
    """The characters between pairs of words: a row of left's start and end, then right's."""
    before = np.flatnonzero(np.diff(in_left + in_right, prepend=-2) > 2)
    columns = [
        side.edges[word]
        for side, words in ((left, in_left), (right, in_right))
        for word in (np.append(0, words + 1)[before], words[before])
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
        source = np.where(slots & 1, slots >> 1, -1)
        sources.append(source)
        spelt.append(np.append(side.codes, np.uint32(ord(" ")))[source])
        edges += [np.searchsorted(slots, 2 * start), np.searchsorted(slots, 2 * end + 1)]
        unpaired.append(np.zeros(len(side), bool))
        unpaired[-1][ranges(start, end - start)] = True
    pieces = np.column_stack(edges)
    lost, added = _unpaired_items(spelt[0], spelt[1], pieces, _CHARACTER_GRAM)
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


def _unpaired_items(left: Ints, right: Ints, pieces: Ints, gram: int) -> tuple[Bools, Bools]:
    """Align two arrays of code points within `pieces`.

    Each row of those is a start and an end in `left`, then in `right`. `gram` is how many equal
    items in a row are unlikely to be chance.
    """
    lost, added = np.zeros(len(left), bool), np.zeros(len(right), bool)
    is_large = (pieces[:, 1] - pieces[:, 0]) * (pieces[:, 3] - pieces[:, 2]) > _DIRECT
    small, large = pieces[~is_large].tolist(), pieces[is_large].tolist()
    strings = as_string(left), as_string(right)
    while large:
        a, a_end, b, b_end = large.pop()
        if strings[0][a:a_end] == strings[1][b:b_end]:
            continue
        sides = left[a:a_end], right[b:b_end]
        anchors = _anchors(*sides, gram)
        cuts = [(a + x, b + y) for x, y in anchors or _walk(*sides, gram)]
        for (x, y), (x_end, y_end) in pairwise([(a - 1, b - 1), *cuts, (a_end, b_end)]):
            if anchors and (x_end - x) * (y_end - y) > _DIRECT:
                large.append((x + 1, x_end, y + 1, y_end))
            elif min(x_end - x, y_end - y) <= 4 * _WINDOW:
                small.append((x + 1, x_end, y + 1, y_end))
            else:  # The walk found nothing alike here.
                lost[x + 1 : x_end] = added[y + 1 : y_end] = True
    deleted, inserted = [], []
    for a, a_end, b, b_end in small:
        for kind, x, y in Levenshtein.editops(strings[0][a:a_end], strings[1][b:b_end]).as_list():
            if kind == "delete":
                deleted.append(a + x)
            elif kind == "insert":
                inserted.append(b + y)
    lost[deleted] = added[inserted] = True
    return lost, added


def unique_matches(left: Ints, right: Ints, gram: int, sampled: bool = False) -> tuple[Ints, Ints]:
    """Where the runs of `gram` items start that occur just once on each side, in left's order."""
    hashes, places = [], []
    for grams in (_grams(left, gram), _grams(right, gram)):
        # Sampling by value picks the same runs on both sides.
        at = np.flatnonzero(grams >> np.uint64(61) == 0) if sampled else np.arange(len(grams))
        values, first, counts = np.unique(grams[at], return_index=True, return_counts=True)
        hashes.append(values[counts == 1])
        places.append(at[first[counts == 1]])
    _, in_left, in_right = np.intersect1d(
        hashes[0], hashes[1], assume_unique=True, return_indices=True
    )
    order = np.argsort(places[0][in_left])
    return places[0][in_left[order]], places[1][in_right[order]]


def _anchors(left: Ints, right: Ints, gram: int) -> list[tuple[int, int]]:
    """Pairs of items that surely belong together, since they begin a run that is unique."""
    for length in (gram, 4 * gram, 16 * gram):  # Text made of stock phrases needs longer runs.
        in_left, in_right = unique_matches(left, right, length, sampled=len(right) > _SAMPLED_FROM)
        chain = _longest_rising(in_right.tolist())
        in_left, in_right = in_left[chain], in_right[chain]
        shifts = np.diff(in_left - in_right, prepend=0, append=len(left) - len(right))
        jumps = np.abs(shifts) > _JUMP
        # A lone match far off its neighbours' course is a phrase that happens to recur.
        kept = (run_starts(in_left // _STRIDE) | jumps[:-1] | jumps[1:]) & ~(jumps[:-1] & jumps[1:])
        if kept.any():
            return list(zip(in_left[kept].tolist(), in_right[kept].tolist(), strict=True))
    return []


def _longest_rising(values: list[int]) -> list[int]:
    """The indices of a longest rising subsequence, by patience sorting."""
    if values == sorted(values):
        return list(range(len(values)))
    tops: list[int] = []
    piles = []
    for value in values:
        piles.append(pile := bisect_left(tops, value))
        tops[pile : pile + 1] = [value]
    chain: list[int] = []
    for index in reversed(range(len(piles))):
        if piles[index] == len(tops) - 1 - len(chain):
            chain.append(index)
    return chain[::-1]


def _grams(items: Ints, gram: int) -> Ints:
    """A hash of each run of `gram` items."""
    size = max(len(items) - gram + 1, 0)
    hashes = np.zeros(size, np.uint64)
    for offset in range(gram):
        hashes += items[offset : offset + size]
        hashes *= _MULTIPLIER
    return hashes


def _walk(left: Ints, right: Ints, gram: int) -> Iterator[tuple[int, int]]:
    """Pairs of items that belong together though nothing is unique, found window by window."""
    in_left = in_right = 0
    while (size := min(_WINDOW, len(left) - in_left, len(right) - in_right)) > _SHORTEST_WINDOW:
        windows = (
            as_string(left[in_left : in_left + size]),
            as_string(right[in_right : in_right + size]),
        )
        runs = [
            run
            for run in Levenshtein.editops(*windows).as_matching_blocks()
            if 2 * run.size > gram and max(run.a, run.b) <= size // 2
        ]
        step: tuple[int, int] | None
        if 12 * sum(run.size for run in runs) > size:
            last = max(runs[len(runs) // 2 :], key=lambda run: run.size)
            step = last.a + last.size // 2, last.b + last.size // 2
        elif (step := _next_match(left[in_left:], right[in_right:], 2 * gram)) is None:
            return
        yield in_left + step[0], in_right + step[1]
        in_left, in_right = in_left + step[0] + 1, in_right + step[1] + 1


def _next_match(left: Ints, right: Ints, gram: int) -> tuple[int, int] | None:
    """Find where two texts agree again after a lost or added passage, skipping least."""
    surplus, size = len(left) - len(right), _WINDOW
    while True:
        grams = _grams(left[:size], gram), _grams(right[:size], gram)
        is_all = size >= max(len(left), len(right))
        # The side that has more items left is searched first, for how the other one goes on.
        for searches_left in (surplus >= 0, surplus < 0):
            searched, going_on = grams if searches_left else grams[::-1]
            _, far, near = np.intersect1d(searched, going_on[: size // 4], return_indices=True)
            spare = max(surplus if searches_left else -surplus, 0)
            waste = near + np.maximum(0, far - near - spare)
            for at in np.lexsort((far, waste))[:_MOST_TRIES].tolist():
                in_left, in_right = (far[at], near[at]) if searches_left else (near[at], far[at])
                ahead = left[in_left:][:_CONFIRMING], right[in_right:][:_CONFIRMING]
                is_near = is_all or 8 * waste[at] <= size
                if is_near and Levenshtein.normalized_similarity(*map(as_string, ahead)) > 0.4:
                    return int(in_left), int(in_right)
        if is_all:
            return None
        size *= 4
