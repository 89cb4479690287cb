"""Which words, and pieces of words, a redactor copied from the originals to its outputs.

Long runs of equal words anchor the two texts. In the gaps between them no one alignment is chosen:
every place that a word of the output could have come from counts as showing.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from spanwise.core.arrays import Bools, Ints
from spanwise.prepare.changed.characters import equal_words
from spanwise.prepare.changed.visible import BREAK
from spanwise.prepare.redacted.placeholders import IN_DOUBT, MASKS
from spanwise.prepare.redacted.texts import Text

_ANCHOR_SIZE = 12
"""Fewer equal characters in a row than this may have been paired with the wrong ones."""
_LONGEST_WORD = 64
_LONGEST_SEARCH = 10_000
"""In a longer gap, a search for each word of the output would take quadratic time."""

Sources = list[tuple[int, int]]
"""The start and end of each place in the originals that some output may have been copied from."""


class Gap(NamedTuple):
    """The words between two paired words, in the original and in the output."""

    start: int
    end: int
    output_start: int
    output_end: int


class WordPairs(NamedTuple):
    """The words of the originals and of the outputs that are paired with each other, in order."""

    original: Ints
    output: Ints

    def take(self, chosen: Bools) -> WordPairs:
        return WordPairs(self.original[chosen], self.output[chosen])

    def follow_gaps(self) -> Bools:
        """Which pairs have an unpaired word just before them, on either side."""
        return (np.diff(self.original, prepend=-1) > 1) | (np.diff(self.output, prepend=-1) > 1)

    def gaps(self) -> list[Gap]:
        """The runs of unpaired words between the pairs."""
        start, output_start = (np.append(0, side[:-1] + 1) for side in self)
        before_each = np.column_stack([start, self.original, output_start, self.output])
        return list(map(Gap._make, before_each[self.follow_gaps()].tolist()))

    def in_output(self, first_word: Ints, stop_word: Ints) -> tuple[Ints, Ints]:
        """For ranges of the originals' words, the outputs' words between the pairs around each."""
        before, after = np.searchsorted(self.original, [first_word, stop_word])
        return np.append(0, self.output + 1)[before], self.output[after]


class Survivors:
    """The characters of the originals that are in the outputs, and the words that are new there.

    In `output`, marks stand for the placeholders.
    """

    def __init__(self, original: Text, output: Text, is_secret: Bools) -> None:
        self.original, self.output, self.is_secret = original, output, is_secret
        self.pairs = WordPairs(*equal_words(original, output, by_document=True))
        self.anchors = _anchors(self.pairs, original)
        is_anchor = np.bincount(self.anchors.original, minlength=len(original.words)) > 0
        self.possible = original.by_character(is_anchor)
        """For each character of the originals, whether it may have been copied."""
        self.certain = self.possible.copy()
        """Whether nothing but a copy of it explains the output."""
        self.rewritten = np.zeros(len(original), bool)
        """Whether the output has words of its own in its place, or has changed their order."""
        self.is_rewrite = np.zeros(len(output.words), bool)
        """For each word of the outputs, whether it is in such a place."""

        gaps = self.anchors.gaps()
        deletions = [gap for gap in gaps if _GapSearch(self, gap).mark_survivors()]
        for gap in _widened(deletions, gaps, original.symbols):
            self.certain[original.characters(gap.start, gap.end)] = False
            _GapSearch(self, gap, is_deletion=True).mark_survivors()


def _anchors(pairs: WordPairs, original: Text) -> WordPairs:
    """The pairs that are beyond doubt: those in long runs that no gap beside them repeats."""
    run = np.cumsum(pairs.follow_gaps())
    ends_document = original.codes[original.edges[pairs.original]] == BREAK
    size = np.where(ends_document, _ANCHOR_SIZE, np.diff(original.edges)[pairs.original])
    in_long_runs = pairs.take((np.bincount(run, size) >= _ANCHOR_SIZE)[run])
    symbols, is_repeated = original.symbols, np.zeros(len(original.words), bool)
    for before, after in pairwise(in_long_runs.gaps()):
        start, end = before.end, after.start
        words = symbols[start:end]
        if words in symbols[before.start : end - 1] or words in symbols[start + 1 : after.end]:
            spelling = original.string[original.characters(start, end)]
            is_repeated[start:end] = chr(BREAK) not in spelling
    return in_long_runs.take(~is_repeated[in_long_runs.original])


def _widened(deletions: list[Gap], gaps: list[Gap], symbols: str) -> Iterator[Gap]:
    """Widen each deletion over the words beside it that it holds too.

    Where "Ana Ana" has become "Ana", either may have gone. A deletion that reaches another gap
    takes that in, and so may widen further.
    """
    ending_at, starting_at = {gap.end: gap for gap in gaps}, {gap.start: gap for gap in gaps}
    reached = 0
    for start, end, output_start, output_end in deletions:
        if end <= reached:
            continue
        words, known = set(symbols[start:end]), 0
        while len(words) > known:
            known = len(words)
            while start and symbols[start - 1] in words:
                start, output_start = start - 1, output_start - 1
                if gap := ending_at.get(start):
                    words.update(symbols[gap.start : gap.end])
                    start, output_start = gap.start, gap.output_start
            while symbols[end] in words:
                end, output_end = end + 1, output_end + 1
                if gap := starting_at.get(end):
                    words.update(symbols[gap.start : gap.end])
                    end, output_end = gap.end, gap.output_end
        reached = end
        if output_start < output_end:
            yield Gap(start, end, output_start, output_end)


class _Piece(NamedTuple):
    """A word of the output that may be part of a longer one, and where a mask touches it."""

    word: str
    mask_before: bool
    mask_after: bool

    @property
    def touches_mask(self) -> bool:
        return self.mask_before or self.mask_after


class _GapSearch:
    """Looks for the words that the output has in one gap among those that the original has there.

    Equal words at the gap's ends are taken to have stood there, and words in a row to have stood in
    a row. Neither holds if the gap `is_deletion`, since text may have gone without a trace.
    """

    def __init__(self, found: Survivors, gap: Gap, is_deletion: bool = False) -> None:
        self._found, self._is_deletion = found, is_deletion
        original, output = self._original, self._output = found.original, found.output
        start, end, output_start, output_end = gap
        self._symbols = original.symbols[start:end]
        head = tail = 0
        if not is_deletion:
            size = end - start
            opening = output.symbols[output_start : output_start + size]
            closing = output.symbols[max(output_end - size, 0) : output_end]
            head = Prefix.similarity(self._symbols, opening)
            tail = Postfix.similarity(self._symbols, closing)
        self._ends = original.characters(start, start + head), original.characters(end - tail, end)
        self._searched = range(start + head, max(start + head, end - tail))
        """The original's words between the equal ends."""
        self._characters = original.characters(self._searched.start, self._searched.stop)
        self._written = range(output_start + head, output_end - tail)
        """The output's words between the equal ends."""

    def mark_survivors(self) -> bool:
        """Note what survives. Returns whether text was only deleted, with nothing in its place."""
        found, output, written = self._found, self._output, self._written
        for kept in self._ends:
            found.possible[kept] = found.certain[kept] = True
        symbols = output.symbols[written.start : written.stop]
        signs = [at for at in written if not output.word(at)[0].isalnum()]
        if len(signs) == len(written):
            return set(symbols).issubset(self._symbols)
        has_mask = not all(map(self._is_known, signs))
        sources, pieces = self._parts()
        of_piece = {piece: self._sources_of(piece) for piece in set(pieces.values())}
        sources |= {at: of_piece[piece] for at, piece in pieces.items() if of_piece[piece]}
        joins = [self._joins(piece.word) for piece in of_piece if not of_piece[piece]]
        fitting = self._fitting(sources) if all(joins) else None
        if fitting is None:
            # Some word is new or has moved, so any word that both sides have may be a copy.
            self._mark_possible(self._words.get(symbol, []) for symbol in set(symbols))
            found.rewritten[self._characters] = True
            found.is_rewrite[written.start : written.stop] = True
            return not has_mask and all(map(self._is_known, pieces))
        self._mark_possible([*(each.sources for each in fitting), *joins])
        for at, each in zip(sorted(sources), fitting, strict=True):
            # A piece of a word with no mask beside it may be a surrogate.
            if each.only and (self._is_known(at) or pieces[at].touches_mask):
                found.certain[slice(*each.only)] = True
        return not has_mask

    def _mark_possible(self, sources: Iterable[Sources]) -> None:
        for start, end in chain.from_iterable(sources):
            self._found.possible[start:end] = True

    def _parts(self) -> tuple[dict[int, Sources], dict[int, _Piece]]:
        """Divide the output into phrases and words with their sources, and what may be mere pieces.

        Both are keyed by the word of the output at which they start.
        """
        output, sources, pieces = self._output, {}, dict[int, _Piece]()
        for is_known, group in groupby(self._written, self._is_known):
            run = list(group)
            words = {at: self._piece(at) for at in run if output.word(at)[0].isalnum()}
            if not is_known:
                pieces |= words
                continue
            # A word of one secret, or one beside a mask, may as well be what is left of another.
            doubtful = {
                at: piece
                for at, piece in words.items()
                if piece.touches_mask or output.symbols[at] in self._only_in_secrets
            }
            is_phrase = len(words) > 1 or (len(words) == 1 and not doubtful)
            if is_phrase and not self._is_deletion and (of_phrase := self._sources_of_phrase(run)):
                sources[run[0]] = of_phrase
            else:
                pieces |= doubtful
                for at in run if self._is_deletion else words:
                    sources[at] = self._words[output.symbols[at]]
        return sources, pieces

    def _fitting(self, sources: dict[int, Sources]) -> list[_Fit] | None:
        """The sources that keep the parts in order, and on their lines if those were kept."""
        output, order = self._output, sorted(sources)

        def line_in_output(word: int) -> int:
            return output.lines_to(self._written.start, output.word_starts[word])

        def line_of(source: tuple[int, int]) -> int:
            return self._original.lines_to(self._searched.start, source[0])

        def on_its_line(at: int) -> Sources:
            own, line = sources[at], line_in_output(at)
            return own[bisect_left(own, line, key=line_of) : bisect_right(own, line, key=line_of)]

        lines = self._original.lines_to(self._searched.start, self._characters.stop)
        has_its_lines = 0 < lines == line_in_output(self._written.stop)
        by_line = _in_order(list(map(on_its_line, order))) if has_its_lines else None
        return by_line or _in_order([sources[at] for at in order])

    @cached_property
    def _words(self) -> dict[str, Sources]:
        """Where the original has each of its words here, by the word's symbol."""
        first, stop, words = self._searched.start, self._searched.stop, defaultdict(list)
        places = pairwise(self._original.word_starts[first : stop + 1].tolist())
        for symbol, place in zip(self._original.symbols[first:stop], places, strict=True):
            words[symbol].append(place)
        return dict(words)

    @cached_property
    def _affixes(self) -> tuple[dict[str, Sources], dict[str, Sources]]:
        """Where the original's words have each of their beginnings, and each of their endings."""
        string, heads, tails = self._original.string, defaultdict(list), defaultdict(list)
        for start, end in sorted(chain.from_iterable(self._words.values())):
            for size in range(1, min(end - start, _LONGEST_WORD) + 1):
                heads[string[start : start + size]].append((start, start + size))
                tails[string[end - size : end]].append((end - size, end))
        return dict(heads), dict(tails)

    def _is_known(self, at: int) -> bool:
        """Whether the original has a word of the output here."""
        return self._output.symbols[at] in self._words

    @cached_property
    def _only_in_secrets(self) -> set[str]:
        """The symbols of the words that the original has here only within secrets."""
        is_secret, words = self._found.is_secret, self._words
        return {symbol for symbol in words if all(is_secret[start] for start, _ in words[symbol])}

    def _piece(self, at: int) -> _Piece:
        """A word of the output, with the masks that touch it."""
        output = self._output
        previous = output.text[output.place[output.word_starts[at]] - 1]
        ends_at_space = output.after_space[output.word_starts[at + 1]]
        mask_after = output.word(at + 1) in MASKS and not ends_at_space
        return _Piece(output.word(at), previous in MASKS or previous == IN_DOUBT, mask_after)

    @property
    def _is_short(self) -> bool:
        return self._characters.stop - self._characters.start <= _LONGEST_SEARCH

    def _lacks(self, part: str) -> bool:
        """Whether a quick search shows that the original does not have these characters here."""
        here = self._characters
        return self._is_short and self._original.string.find(part, here.start, here.stop) < 0

    def _sources_of_phrase(self, run: list[int]) -> Sources:
        """Where the original has several words of the output in a row."""
        if len(run) == 1 or len(self._searched) > _LONGEST_SEARCH:
            return []
        phrase, starts = self._output.symbols[run[0] : run[-1] + 1], self._original.word_starts
        firsts = _occurrences(phrase, self._original.symbols, self._searched)
        return [(starts[first], starts[first + len(run)]) for first in firsts]

    def _sources_of(self, piece: _Piece) -> Sources:
        """Where the original has a piece: as a word, at an end that masks allow, or else inside."""
        if self._lacks(piece.word):
            return []
        heads, tails = (each.get(piece.word, []) for each in self._affixes)
        found = set(heads).intersection(tails)
        if not piece.mask_before:
            found.update(heads)
        if not piece.mask_after:
            found.update(tails)
        is_between_masks = piece.mask_before and piece.mask_after
        if is_between_masks or (not found and (self._is_short or piece.touches_mask)):
            starts = _occurrences(piece.word, self._original.string, self._characters)
            return [(start, start + len(piece.word)) for start in starts]
        return sorted(found)

    def _joins(self, word: str) -> Sources:
        """The beginnings and the later endings that a deletion may have joined into a word."""
        if self._lacks(word[0]) or self._lacks(word[-1]):
            return []
        (all_heads, all_tails), found = self._affixes, []
        for cut in range(1, min(len(word), _LONGEST_WORD)):
            if (heads := all_heads.get(word[:cut])) and (tails := all_tails.get(word[cut:])):
                (_, earliest_end), (latest_start, _) = heads[0], tails[-1]
                found += [(start, end) for start, end in heads if end <= latest_start]
                found += [(start, end) for start, end in tails if start >= earliest_end]
        return found


def _occurrences(part: str, whole: str, within: range | slice) -> Iterator[int]:
    """Each place at which a string occurs in a stretch of another, even where two overlap."""
    start = within.start
    while (start := whole.find(part, start, within.stop)) >= 0:
        yield start
        start += 1


class _Fit(NamedTuple):
    """The sources of one part of the output that leave room for the parts around it."""

    sources: Sources
    """Without those that a later, equal part has too, which would take quadratic time to list."""
    only: tuple[int, int] | None
    """The one source, if there is no choice."""


def _in_order(parts: list[Sources]) -> list[_Fit] | None:
    """Fit the parts to their sources in order, or give None if the output has moved words about.

    A part's sources are sorted and equally long, and equal parts share one list.
    """
    # Forwards, each part takes its earliest source. Backwards, it takes its latest.
    firsts, earliest = [], 0
    for sources in parts:
        first = bisect_left(sources, earliest, key=itemgetter(0))
        if first == len(sources):
            return None
        firsts.append(first)
        _, earliest = sources[first]
    fits, latest = [], math.inf
    listed_from: dict[int, int] = {}
    for sources, first in zip(reversed(parts), reversed(firsts), strict=True):
        stop = bisect_right(sources, latest, key=itemgetter(1))
        latest, _ = sources[stop - 1]
        unlisted = sources[first : min(stop, listed_from.get(id(sources), stop))]
        fits.append(_Fit(unlisted, sources[first] if stop == first + 1 else None))
        listed_from[id(sources)] = first
    return fits[::-1]
