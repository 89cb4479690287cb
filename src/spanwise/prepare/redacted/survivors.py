"""Which words, and pieces of words, a redactor copied from the originals to its outputs.

Long runs of equal words anchor the two texts. Between them no one alignment is chosen: every place
that a word of the output could have come from counts as showing.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from spanwise.core.arrays import Bools, Ints, code_points
from spanwise.prepare.changed.characters import equal_words
from spanwise.prepare.changed.visible import BREAK, VisibleText, as_string
from spanwise.prepare.redacted.placeholders import IN_DOUBT, MASKS

_ANCHOR = 12
"""Fewer equal characters than this may have been paired with the wrong ones."""
_LONGEST_WORD = 64
_SEARCHED = 10_000
"""In a longer gap, a search for each word of the output would take quadratic time."""

Stretch = tuple[int, int]
_Places = list[tuple[list[Stretch], Stretch | None]]


class _Piece(NamedTuple):
    """A word of the output that may be part of a longer one, and where a mask touches it."""

    word: str
    mask_before: bool
    mask_after: bool


class _Words:
    """A `VisibleText` as two strings: of its characters, and of one symbol for each word."""

    def __init__(self, visible: VisibleText) -> None:
        self.visible = visible
        self.edges = visible.edges.data  # Its items are plain integers, and quick to get.
        self.spelling, self.symbols = as_string(visible.codes), as_string(visible.word_symbols)
        newlines = np.flatnonzero(code_points(visible.text) == ord("\n"))
        breaks = np.bincount(np.searchsorted(visible.place, newlines), minlength=len(visible))
        breaks[visible.breaks] = breaks[visible.bounds[:-1]] = 0  # Tools add and strip these.
        self.lines = np.append(0, breaks.cumsum()).data
        """How many line breaks stand before each character, which is counted from 1."""

    def word(self, at: int) -> str:
        return self.spelling[self.edges[at] : self.edges[at + 1]]

    def characters(self, start: int, end: int) -> slice:
        return slice(self.edges[start], self.edges[end])

    def lines_to(self, first: int, character: int) -> int:
        """How many line breaks lie between the word before `first` and a character."""
        return self.lines[character + 1] - self.lines[self.edges[first]]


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
        x, y = x[is_anchor], y[is_anchor]
        is_sure = ~_is_repeated(self.original, _gaps(x, y))[x]
        x, y = self.anchors = x[is_sure], y[is_sure]

        anchored = np.bincount(x, minlength=len(original.words)) > 0
        self.possible: Bools = np.repeat(anchored, np.diff(original.edges))
        """For each character of the originals, whether it may have been copied."""
        self.certain = self.possible.copy()
        """Whether nothing else explains the output."""
        self.rewritten = np.zeros(len(original), bool)
        """Whether the output has words of its own in that place, or has changed their order."""
        self.is_rewrite = np.zeros(len(output.words), bool)
        """For each word of the outputs, whether it is in such a place."""

        gaps = _gaps(x, y)
        deletions = [gap for gap in gaps if _Gap(self, gap).mark()]
        for gap in _widened(deletions, gaps, self.original):
            self.certain[self.original.characters(*gap[:2])] = False
            _Gap(self, gap, is_deletion=True).mark()


def _gaps(x: Ints, y: Ints) -> list[list[int]]:
    """The words between paired ones: start and end in the original, and then in the output."""
    after = np.flatnonzero(np.diff(x + y, prepend=-2) > 2)
    columns = (np.append(0, x + 1)[after], x[after], np.append(0, y + 1)[after], y[after])
    gaps: list[list[int]] = np.column_stack(columns).tolist()
    return gaps


def _is_repeated(original: _Words, gaps: list[list[int]]) -> Bools:
    """Which words lie in a run that a gap beside it has too, so that it may be paired wrongly."""
    is_repeated, symbols = np.zeros(len(original.symbols), bool), original.symbols
    for (first, start, *_), (end, last, *_) in pairwise(gaps):
        run = symbols[start:end]
        if run in symbols[first : end - 1] or run in symbols[start + 1 : last]:
            spelling = original.spelling[original.characters(start, end)]
            is_repeated[start:end] = chr(BREAK) not in spelling
    return is_repeated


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
        original, output = self._original, self._output = found.original, found.output
        a, a_end, b, b_end = gap
        lost, size = original.symbols[a:a_end], 0 if is_deletion else a_end - a
        head = Prefix.similarity(lost, output.symbols[b : b + size])
        tail = Postfix.similarity(lost, output.symbols[max(b_end - size, 0) : b_end])
        self._lost, self._only_in_secrets = frozenset(lost), dict[str, bool]()
        self._ends = original.characters(a, a + head), original.characters(a_end - tail, a_end)
        self._inner = range(a + head, max(a + head, a_end - tail))
        self._stretch = original.edges[self._inner.start], original.edges[self._inner.stop]
        self._written = range(b + head, b_end - tail)

    def mark(self) -> bool:
        """Note what survives. Returns whether text was only deleted, with nothing in its place."""
        found, output, written = self._found, self._output, self._written
        for kept in self._ends:
            found.possible[kept] = found.certain[kept] = True
        symbols = output.symbols[written.start : written.stop]
        if not any(output.word(at)[0].isalnum() for at in written):
            return self._lost.issuperset(symbols)
        has_mask = any(
            output.symbols[at] not in self._words and not output.word(at)[0].isalnum()
            for at in written
        )
        places, pieces = self._parts()
        sources = {piece: self._sources(*piece) for piece in set(pieces.values())}
        joins = [self._joined(piece.word) for piece in sources if not sources[piece]]
        places |= {at: sources[piece] for at, piece in pieces.items() if sources[piece]}
        possible = self._placed(places) if all(joins) else None
        if possible is None:
            self._show([self._words.get(symbol, []) for symbol in set(symbols)])
            found.rewritten[slice(*self._stretch)] = True
            found.is_rewrite[written.start : written.stop] = True
            return not has_mask and all(output.symbols[at] in self._words for at in pieces)
        self._show([*(each for each, _ in possible), *joins])
        for at, (_, only) in zip(sorted(places), possible, strict=True):
            # A piece of a word with no mask beside it may be a surrogate.
            if only and (output.symbols[at] in self._words or any(pieces[at][1:])):
                found.certain[slice(*only)] = True
        return not has_mask

    def _parts(self) -> tuple[dict[int, list[Stretch]], dict[int, _Piece]]:
        """Where the output's phrases and words may be from, and those that may be mere pieces.

        Both are keyed by the word of the output at which they start.
        """
        output, places, pieces = self._output, {}, dict[int, _Piece]()
        for is_known, group in groupby(self._written, lambda at: output.symbols[at] in self._words):
            run = list(group)
            words = {at: self._piece(at) for at in run if output.word(at)[0].isalnum()}
            if not is_known:
                pieces |= words
                continue
            # A word of one secret, or one beside a mask, may as well be what is left of another.
            doubtful = {at: x for at, x in words.items() if any(x[1:]) or self._is_only_secret(at)}
            is_phrase = words and not self._is_deletion and not len(doubtful) == len(words) == 1
            if is_phrase and (whole := self._phrase(run)):
                places[run[0]] = whole
            else:
                pieces |= doubtful
                own = run if self._is_deletion else words
                places |= {at: self._words[output.symbols[at]] for at in own}
        return places, pieces

    def _placed(self, places: dict[int, list[Stretch]]) -> _Places | None:
        """The places that keep the parts in order, and on their lines if the gap has kept those."""
        line_of = partial(self._original.lines_to, self._inner.start)
        output, first, order = self._output, self._written.start, sorted(places)

        def on_its_line(at: int) -> list[Stretch]:
            line = output.lines_to(first, output.edges[at])
            start, end = (
                search(places[at], line, key=lambda place: line_of(place[0]))
                for search in (bisect_left, bisect_right)
            )
            return places[at][start:end]

        lines = line_of(self._stretch[1])
        has_its_lines = 0 < lines == output.lines_to(first, output.edges[self._written.stop])
        by_line = _in_order(list(map(on_its_line, order))) if has_its_lines else None
        return by_line or _in_order([places[at] for at in order])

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

    def _is_only_secret(self, at: int) -> bool:
        """Whether the original has a word of the output here only within secrets."""
        symbol = self._output.symbols[at]
        if symbol not in self._only_in_secrets:
            starts = (start for start, _ in self._words[symbol])
            self._only_in_secrets[symbol] = all(map(self._found.is_secret.__getitem__, starts))
        return self._only_in_secrets[symbol]

    def _piece(self, at: int) -> _Piece:
        output, after_space = self._output, self._output.visible.after_space
        previous = output.visible.text[output.visible.place[output.edges[at]] - 1]
        before = previous in MASKS or previous == IN_DOUBT
        after = output.word(at + 1) in MASKS and not after_space[output.edges[at + 1]]
        return _Piece(output.word(at), before, after)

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
        may_search = end - start <= _SEARCHED or mask_before or mask_after
        if (mask_before and mask_after) or (may_search and not found):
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


def _in_order(candidates: list[list[Stretch]]) -> _Places | None:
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
