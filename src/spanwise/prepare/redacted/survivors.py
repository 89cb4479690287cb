"""Which words, and pieces of words, a redactor copied from the originals to its outputs.

Long runs of equal words anchor the two texts. Between them no one alignment is chosen: every place
that a word of the output could have come from counts as showing.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, groupby, pairwise
from operator import itemgetter

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from spanwise.core.arrays import Bools
from spanwise.prepare.changed.characters import equal_words
from spanwise.prepare.changed.sequences import as_string
from spanwise.prepare.changed.visible import BREAK, VisibleText
from spanwise.prepare.redacted.placeholders import MASKS

_ANCHOR = 12
"""Fewer equal characters than this may have been paired with the wrong ones."""
_LONGEST_WORD = 64
_SEARCHED = 10_000

Stretch = tuple[int, int]


class _Words:
    """A `VisibleText` as two strings: of its characters, and of one character for each word."""

    def __init__(self, visible: VisibleText) -> None:
        self.visible, self.edges = (
            visible,
            visible.edges.data,
        )  # Its items are plain integers, and quick to get.
        self.spelling, self.symbols = as_string(visible.codes), as_string(visible.word_symbols)

    def word(self, at: int) -> str:
        return self.spelling[self.edges[at] : self.edges[at + 1]]

    def characters(self, start: int, end: int) -> slice:
        return slice(self.edges[start], self.edges[end])


class Survivors:
    """The characters of the originals that are in the outputs, and the words that are new there."""

    def __init__(self, original: VisibleText, output: VisibleText, is_secret: Bools) -> None:
        self.is_secret = is_secret
        self.original, self.output = _Words(original), _Words(output)
        x, y = self.pairs = equal_words(original, output, by_document=True)
        run = np.cumsum(np.diff(x + y, prepend=-3) != 2) - 1
        is_break = original.codes[original.edges[x]] == BREAK
        weights = np.where(is_break, _ANCHOR, np.diff(original.edges)[x])
        is_anchor = (np.bincount(run, weights) >= _ANCHOR)[run]
        x, y = self.anchors = x[is_anchor], y[is_anchor]

        anchored = np.bincount(x, minlength=len(original.words)) > 0
        self.possible: Bools = np.repeat(anchored, np.diff(original.edges))
        """For each character of the originals, whether it may have been copied."""
        self.certain = self.possible.copy()
        """Whether nothing else explains the output."""
        self.rewritten = np.zeros(len(original), bool)
        """Whether the output has words of its own in that place, or has changed their order."""
        self.is_rewrite = np.zeros(len(output.words), bool)
        """For each word of the outputs, whether it is in such a place."""

        after = np.flatnonzero(np.diff(x + y, prepend=-2) > 2)
        columns = (np.append(0, x + 1)[after], x[after], np.append(0, y + 1)[after], y[after])
        gaps = np.column_stack(columns).tolist()
        deletions = [gap for gap in gaps if _Gap(self, gap).mark()]
        for gap in _widened(deletions, gaps, self.original):
            self.certain[self.original.characters(*gap[:2])] = False
            _Gap(self, gap, is_deletion=True).mark()
        self._mark_repeated_anchors(gaps)

    def _mark_repeated_anchors(self, gaps: list[list[int]]) -> None:
        """A run between two gaps may as well be a copy of it inside one of them."""
        words = self.original
        for (first, start, *_), (end, last, *_) in pairwise(gaps):
            own = words.characters(start, end)
            if end - start > max(start - first, last - end) or chr(BREAK) in words.spelling[own]:
                continue
            for at in _occurrences(words.symbols[start:end], words.symbols, first, last):
                self.possible[words.characters(at, at + end - start)] = True
                self.certain[own] &= at == start


def _widened(
    deletions: list[list[int]], gaps: list[list[int]], original: _Words
) -> Iterator[list[int]]:
    """Each deletion with those words beside it that it holds too, as either may have gone."""
    symbols, index = original.symbols, {gap[0] + gap[2]: at for at, gap in enumerate(gaps)}
    done = 0
    for a, a_end, b, b_end in deletions:
        if a_end <= done:
            continue
        first = last = index[a + b]
        words, before = set(symbols[a:a_end]), 0
        while len(words) > before:
            before = len(words)
            while a and symbols[a - 1] in words:
                a, b = a - 1, b - 1
                if first and gaps[first - 1][1] == a:
                    first -= 1
                    words.update(symbols[gaps[first][0] : a])
                    a, b = gaps[first][0], gaps[first][2]
            while symbols[a_end] in words:
                a_end, b_end = a_end + 1, b_end + 1
                if last + 1 < len(gaps) and gaps[last + 1][0] == a_end:
                    last += 1
                    words.update(symbols[a_end : gaps[last][1]])
                    a_end, b_end = gaps[last][1], gaps[last][3]
        done = a_end
        if b < b_end:
            yield [a, a_end, b, b_end]


def _occurrences(part: str, whole: str, start: int, end: int) -> Iterator[int]:
    while (start := whole.find(part, start, end)) >= 0:
        yield start
        start += 1


class _Gap:
    """The words between two anchors: from `a` in the original, and from `b` in the output."""

    def __init__(self, found: Survivors, gap: list[int], is_deletion: bool = False) -> None:
        """Words at a gap's ends stood there, and words in a row stood so, unless `is_deletion`."""
        self._found, self._is_deletion = found, is_deletion
        self._original, self._output = found.original, found.output
        a, a_end, b, b_end = gap
        lost, size = self._original.symbols[a:a_end], 0 if is_deletion else a_end - a
        head = Prefix.similarity(lost, self._output.symbols[b : b + size])
        tail = Postfix.similarity(lost, self._output.symbols[max(b_end - size, 0) : b_end])
        self._lost, self._only_in_secrets = frozenset(lost), dict[str, bool]()
        self._ends = [each for each in ((a, a + head), (a_end - tail, a_end)) if each[0] < each[1]]
        self._inner = range(a + head, max(a + head, a_end - tail))
        self._stretch = (
            self._original.edges[self._inner.start],
            self._original.edges[self._inner.stop],
        )
        self._written = range(b + head, b_end - tail)

    def mark(self) -> bool:
        """Note what survives. Returns whether text was only deleted, with nothing in its place."""
        found, output, written = self._found, self._output, self._written
        for kept in (self._original.characters(*each) for each in self._ends):
            found.possible[kept] = found.certain[kept] = True
        if not any(output.word(at)[0].isalnum() for at in written):
            return self._lost.issuperset(map(output.symbols.__getitem__, written))
        # Where each phrase or piece may be from, by the word of the output at which it starts.
        places: dict[int, list[Stretch]] = {}
        pieces: dict[int, tuple[str, bool, bool]] = {}
        has_mask = False
        for is_known, group in groupby(written, lambda at: output.symbols[at] in self._words):
            run = list(group)
            words = {at: word for at in run if (word := output.word(at))[0].isalnum()}
            if is_known:
                # A word of one secret may as well be what is left of another.
                doubtful = [at for at in words if self._is_only_in_secrets(at)]
                is_phrase = words and not self._is_deletion and not len(doubtful) == len(words) == 1
                if is_phrase and (whole := self._phrase(run)):
                    places[run[0]] = whole
                    continue
                pieces |= {at: self._piece(at) for at in doubtful}
                own = run if self._is_deletion else words
                places |= {at: self._words[output.symbols[at]] for at in own}
            else:
                has_mask |= len(words) < len(run)
                pieces |= {at: self._piece(at) for at in words}
        sources = {piece: self._sources(*piece) for piece in set(pieces.values())}
        joins = [self._joined(piece[0]) for piece in sources if not sources[piece]]
        places |= {at: sources[piece] for at, piece in pieces.items() if sources[piece]}
        order = sorted(places)
        possible = _in_order([places[at] for at in order]) if all(joins) else None
        if possible is None:
            self._show(
                [
                    self._words.get(symbol, [])
                    for symbol in {*output.symbols[written.start : written.stop]}
                ]
            )
            found.rewritten[self._original.characters(self._inner.start, self._inner.stop)] = True
            found.is_rewrite[written.start : written.stop] = True
            return not has_mask and all(output.symbols[at] in self._words for at in pieces)
        self._show([*(each for each, _ in possible), *joins])
        for at, (_, only) in zip(order, possible, strict=True):
            # A piece of a word with no mask beside it may be a surrogate.
            if only and (output.symbols[at] in self._words or any(pieces[at][1:])):
                found.certain[slice(*only)] = True
        return not has_mask

    def _show(self, candidates: list[list[Stretch]]) -> None:
        for start, end in chain.from_iterable({id(each): each for each in candidates}.values()):
            self._found.possible[start:end] = True

    @cached_property
    def _words(self) -> dict[str, list[Stretch]]:
        """The original's words here, by their symbols."""
        original, inner, words = self._original, self._inner, defaultdict(list)
        places = pairwise(original.edges[inner.start : inner.stop + 1].tolist())
        for symbol, place in zip(original.symbols[inner.start : inner.stop], places, strict=True):
            words[symbol].append(place)
        return dict(words)

    def _phrase(self, run: list[int]) -> list[Stretch]:
        """Where the original has several words of the output in a row."""
        original, inner = self._original, self._inner
        if len(run) == 1 or len(inner) > _SEARCHED:
            return []
        phrase = self._output.symbols[run[0] : run[-1] + 1]
        starts = _occurrences(phrase, original.symbols, inner.start, inner.stop)
        return [(original.edges[at], original.edges[at + len(run)]) for at in starts]

    def _is_only_in_secrets(self, at: int) -> bool:
        symbol = self._output.symbols[at]
        if symbol not in self._only_in_secrets:
            starts = (start for start, _ in self._words[symbol])
            self._only_in_secrets[symbol] = all(map(self._found.is_secret.__getitem__, starts))
        return self._only_in_secrets[symbol]

    def _piece(self, at: int) -> tuple[str, bool, bool]:
        """A word of the output, and whether a mask touches it before and after."""
        return self._output.word(at), self._is_mask(at - 1, at), self._is_mask(at + 1, at + 1)

    def _is_mask(self, word: int, later: int) -> bool:
        """Whether a word is a mask that touches its neighbour. `later` is the second of the two."""
        output = self._output
        return output.word(word) in MASKS and not output.visible.after_space[output.edges[later]]

    @cached_property
    def _affixes(self) -> tuple[dict[str, list[Stretch]], dict[str, list[Stretch]]]:
        """Where the original's words have each of their beginnings, and each of their endings."""
        spelling, heads, tails = self._original.spelling, defaultdict(list), defaultdict(list)
        for start, end in sorted(chain.from_iterable(self._words.values())):
            for size in range(1, min(end - start, _LONGEST_WORD) + 1):
                heads[spelling[start : start + size]].append((start, start + size))
                tails[spelling[end - size : end]].append((end - size, end))
        return dict(heads), dict(tails)

    def _lacks(self, part: str) -> bool:
        """Whether a quick search shows that the original does not have these characters here."""
        start, end = self._stretch
        return end - start <= _SEARCHED and self._original.spelling.find(part, start, end) < 0

    def _sources(self, word: str, mask_before: bool, mask_after: bool) -> list[Stretch]:
        """Where the original has the whole word inside one of its own."""
        if self._lacks(word):
            return []
        heads, tails = (each.get(word, []) for each in self._affixes)
        whole = set(heads).intersection(tails)
        found = sorted({*whole, *(() if mask_before else heads), *(() if mask_after else tails)})
        start, end = self._stretch
        if not found and (end - start <= _SEARCHED or mask_before or mask_after):
            starts = _occurrences(word, self._original.spelling, start, end)
            found = [(at, at + len(word)) for at in starts]
        return found

    def _joined(self, word: str) -> list[Stretch]:
        """Where a deletion may have joined the beginning of one word to a later ending."""
        if self._lacks(word[0]) or self._lacks(word[-1]):
            return []
        (heads, tails), found = self._affixes, []
        for cut in range(1, min(len(word), _LONGEST_WORD)):
            if (first := heads.get(word[:cut])) and (second := tails.get(word[cut:])):
                found += [each for each in first if each[1] <= second[-1][0]]
                found += [each for each in second if each[0] >= first[0][1]]
        return found


def _in_order(
    candidates: list[list[Stretch]],
) -> list[tuple[list[Stretch], Stretch | None]] | None:
    """Of each part's places, those that leave room for the other parts, and the only one, if any.

    A part's places are sorted and equally long. Equal parts share one list, and a place is given
    for only one of them. None is for an output that has moved its words about.
    """
    firsts, low = [], 0
    for places in candidates:
        firsts.append(first := bisect_left(places, (low,)))
        if first == len(places):
            return None
        low = places[first][1]
    kept, high = [], math.inf
    taken_from: dict[int, int] = {}
    for places, first in zip(candidates[::-1], firsts[::-1], strict=True):
        stop = bisect_right(places, high, key=itemgetter(1))
        high = places[stop - 1][0]
        only = places[first] if stop == first + 1 else None
        kept.append((places[first : min(stop, taken_from.get(id(places), stop))], only))
        taken_from[id(places)] = first
    return kept[::-1]
