"""Which letters and digits of some spans lie in others, whatever the labels."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from spanwise.core.arrays import (
    Bools,
    Floats,
    Ints,
    bounds_of,
    code_points,
    owners,
    ranges,
    run_starts,
)
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.span_texts import has_span_text, require_text
from spanwise.core.spans import Spans, common_axis
from spanwise.core.text import SPACED_LETTER
from spanwise.prepare.conventions import unannotated_regions
from spanwise.prepare.filters.secrets import marked_safe_notice, secret_spans
from spanwise.prepare.sides import Sides

_BLOCK = 2**18
# A mark, such as an accent or a vowel sign, is no letter but does not end a word either.
_OTHER, _MARK, _SPACED, _UNSPACED = range(4)


@dataclass(frozen=True, eq=False)
class LetterSpans:
    """Spans on an axis that has only the corpus's letters and digits, end to end.

    It has one row for each fragment or word that holds any. `owner` is the row's span.
    """

    start: Ints
    end: Ints
    owner: Ints
    size: int
    """How many spans the table had."""

    def take(self, spans: Bools) -> LetterSpans:
        return self.take_rows(spans[self.owner])

    def take_rows(self, rows: Bools) -> LetterSpans:
        return LetterSpans(self.start[rows], self.end[rows], self.owner[rows], self.size)

    def by_span(self, counts: Ints | None = None) -> Ints:
        """Each span's sum of a count that its rows have; by default, how many rows it has."""
        return np.bincount(self.owner, counts, self.size).astype(np.int64)

    def lengths(self) -> Ints:
        return self.by_span(self.end - self.start)

    def outside(self, *others: LetterSpans) -> Ints:
        """How many of each row's letters and digits lie in none of the others."""
        start, end = _union(others)
        total, reach = bounds_of(end - start), np.append(0, end)

        def before(places: Ints) -> Ints:
            run = np.searchsorted(start, places, side="right")
            return total[run] - np.maximum(reach[run] - places, 0)

        return self.end - self.start - before(self.end) + before(self.start)

    def left_by(self, *others: LetterSpans) -> Ints:
        """How many of each span's letters and digits lie in none of the others."""
        return self.by_span(self.outside(*others))

    def united(self, code: Ints, size: int) -> LetterSpans:
        """The spans that share a code as one span, whose rows do not overlap."""
        edges, rank = np.unique(np.concatenate([self.start, self.end]), return_inverse=True)
        stride = len(edges) + 1
        start, end = rank.reshape(2, -1) + code[self.owner] * stride
        start, end = _union([replace(self, start=start, end=end)])
        return LetterSpans(edges[start % stride], edges[end % stride], start // stride, size)

    def covered_up_to(self, others: LetterSpans, scores: Floats) -> Floats:
        """For each span, the highest threshold at which the others still cover all of it."""
        edges = np.concatenate([self.start, self.end, others.start, others.end])
        # Each part is all but sorted, which a stable sort is quick on.
        order = np.argsort(edges, kind="stable")
        places = np.empty_like(order)
        places[order] = np.cumsum(run_starts(edges[order])) - 1
        sizes = np.cumsum([len(self.start), len(self.start), len(others.start)])
        start, end, other_start, other_end = np.split(places, sizes)
        best = _highest_over(
            other_start, other_end, scores[others.owner], places.max(initial=0) + 1
        )
        limits = np.full(self.size, np.inf)
        if len(start):
            order = np.argsort(start, kind="stable")
            cuts = np.stack([start[order], end[order]], axis=1).ravel()
            np.minimum.at(limits, self.owner[order], np.minimum.reduceat(best, cuts)[::2])
        return limits


class Letters:
    """Where the letters and digits of some texts lie, as runs in the texts end to end."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.bounds = bounds_of(np.fromiter(map(len, texts), np.int64, len(texts)))
        self._text = "".join(texts)
        # There is an entry for each word, so a narrow type matters in a long text.
        self._type = np.int32 if len(self._text) < 2**31 else np.int64
        blocks = map(self._runs, range(0, len(self._text) + 1, _BLOCK))
        self._start, lengths, self._opens_word = map(np.concatenate, zip(*blocks, strict=True))
        self._opens_word[:1] = True
        self._before = np.zeros(len(lengths) + 1, self._type)
        np.cumsum(lengths, out=self._before[1:])
        self.total = int(self._before[-1])

    def before(self, places: Ints) -> Ints:
        """How many letters and digits precede each place."""
        if not self.total:
            return np.zeros_like(places)
        run = np.maximum(owners(self._start, places.astype(self._type)), 0)
        within = np.maximum(places - self._start[run], 0)
        return np.minimum(self._before[run] + within, self._before[run + 1])

    def words(self, spans: LetterSpans) -> LetterSpans:
        """The same spans with a row for each word, or for the part of it that they hold."""
        cuts = self._word_starts
        first = np.searchsorted(cuts, spans.start.astype(self._type), side="right") - 1
        counts = np.searchsorted(cuts, spans.end.astype(self._type)) - first
        word, row = ranges(first, counts), np.repeat(np.arange(len(counts)), counts)
        start, end = (
            np.maximum(cuts[word], spans.start[row]),
            np.minimum(cuts[word + 1], spans.end[row]),
        )
        return LetterSpans(start, end, spans.owner[row], spans.size)

    def spellings(self, words: LetterSpans) -> list[str]:
        """Each row's text, in one case."""
        edges = (self._place(words.start).tolist(), (self._place(words.end - 1) + 1).tolist())
        return list(map(str.casefold, map(self._text.__getitem__, map(slice, *edges))))

    def _place(self, letters: Ints) -> Ints:
        run = owners(self._before, letters.astype(self._type))
        return self._start[run] + letters - self._before[run]

    @cached_property
    def _word_starts(self) -> Ints:
        return self._before[np.append(self._opens_word, True)]

    def _runs(self, first: int) -> tuple[Ints, Ints, Bools]:
        """One block's runs: where each starts, its length, and whether it begins a word."""
        kinds = _kinds(
            (self._text[first - 1] if first else " ") + self._text[first : first + _BLOCK]
        )
        # A mark after a space or a symbol, as in an emoji, belongs to no word.
        kinds[1:][(kinds[1:] == _MARK) & (kinds[:-1] == _OTHER)] = _OTHER
        kind, previous = kinds[1:], kinds[:-1].copy()
        inside = slice(*np.searchsorted(self.bounds, [first, first + len(kind)]))
        previous[self.bounds[inside] - first] = _OTHER
        is_letter = kind >= _SPACED
        goes_on = (kind == _SPACED) & (previous == _SPACED)
        goes_on[:1] = False
        start = np.flatnonzero(is_letter & ~goes_on)
        last = np.flatnonzero(is_letter & ~np.append(goes_on[1:], False))
        opens = (kind[start] == _UNSPACED) | ~np.isin(previous[start], (_MARK, _SPACED))
        return (start + first).astype(self._type), (last + 1 - start).astype(self._type), opens


class Coverage:
    """Gold's spans and the redactions on one axis of letters and digits.

    With no text, every character or token counts as a letter, and there are no words.
    """

    def __init__(self, sides: Sides, options: Options) -> None:
        self.sides, self._options = sides, options
        corpus = sides.gold
        self._tokens = corpus.tokens if corpus.unit == "token" else None
        self.letters: Letters | None = None
        if options.forgive:
            require_text(corpus, "--forgive")
        if has_span_text(corpus):
            words = None if self._tokens is None else self._tokens.words
            self.letters = Letters((corpus.texts or []) if words is None else words[:])
        self.gold, self.redactions, self.secrets, self.unjudged = self.placed(
            corpus.spans,
            sides.redactions,
            secret_spans(sides.marked[0], options),
            unannotated_regions(corpus, sides.pred) or Spans.empty(),
        )
        self.wanted = self._unforgiven()
        """What has to be hidden of each gold span."""

    @property
    def harmless(self) -> int | None:
        """How many letters and digits lie outside every secret, if that can be known."""
        if self.letters is None and self._tokens is None:
            return None
        start, end = _union([self.secrets, self.unjudged])
        total = self.letters.total if self.letters else len(self._tokens or ())
        return total - int((end - start).sum())

    @property
    def notices(self) -> tuple[Notice, ...]:
        corpus = self.sides.gold
        safe = marked_safe_notice(corpus, self._options)
        if self.letters is None:
            unit = "token" if corpus.unit == "token" else "character"
            summary = (
                f"{how_many('gold span')} with no text {IS} covered only if every {unit} is, "
                "punctuation too."
            )
            return safe, Notice("coverage_without_text", len(corpus.spans), summary)
        blank = np.flatnonzero((self.wanted.lengths() == 0) & corpus.spans.located)
        but = " outside forgiven words" if self._options.forgive else ""
        summary = f"{how_many('gold span')} without a letter or digit{but} {IS} counted as covered."
        first = corpus.where_span(int(blank[0])) if len(blank) else ""
        return safe, Notice("nothing_to_cover", len(blank), summary, "", first)

    def _unforgiven(self) -> LetterSpans:
        if not self._options.forgive or self.letters is None:
            return self.gold
        given = Letters(self._options.forgive)
        whole = LetterSpans(np.array([0]), np.array([given.total]), np.array([0]), 1)
        forgiven, words = set(given.spellings(given.words(whole))), self.letters.words(self.gold)
        verdicts = map(forgiven.__contains__, self.letters.spellings(words))
        return words.take_rows(~np.fromiter(verdicts, bool, len(words.start)))

    def placed(self, *tables: Spans) -> list[LetterSpans]:
        """Spans of these documents on the axis of letters and digits."""
        split = [table.bare().split_fragments() for table in tables]
        flats = [flat.take(flat.located) for flat, _ in split]
        edges = common_axis(*flats) if self.letters is None else list(map(self._edges, flats))
        return [
            LetterSpans(start, end, owner[flat.located], len(table)).take_rows(end > start)
            for (start, end), (flat, owner), table in zip(edges, split, tables, strict=True)
        ]

    def _edges(self, spans: Spans) -> tuple[Ints, Ints]:
        assert self.letters is not None
        bounds, tokens = self.letters.bounds, self._tokens
        start, end = (
            bounds[spans.doc] + edge if tokens is None else bounds[tokens.bounds[spans.doc] + edge]
            for edge in (spans.start, spans.end)
        )
        return self.letters.before(start), self.letters.before(end)


def _kinds(text: str) -> Ints:
    points = code_points(text)
    used = list(range(128)) if text.isascii() else np.flatnonzero(np.bincount(points)).tolist()
    table = np.zeros(used[-1] + 1, np.uint8)
    table[used] = [_kind(chr(point)) for point in used]
    return table.take(points)


@cache
def _kind(character: str) -> int:
    if character.isalnum():
        return _SPACED if re.match(SPACED_LETTER, character) else _UNSPACED
    return _MARK if unicodedata.category(character).startswith("M") else _OTHER


def _union(tables: Sequence[LetterSpans]) -> tuple[Ints, Ints]:
    """Sorted runs that do not overlap."""
    start = np.concatenate([table.start for table in tables])
    order = np.argsort(start, kind="stable")
    start = start[order]
    reach = np.maximum.accumulate(np.concatenate([table.end for table in tables])[order])
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reach[:-1]
    return start[opens], reach[np.roll(opens, -1)]


def _highest_over(start: Ints, end: Ints, values: Floats, size: int) -> Floats:
    """For each place, the highest value among the ranges that hold it.

    A range is two blocks whose length is a power of two; blocks hand their values down by halves.
    """
    best = np.full(size, -np.inf)
    levels = np.frexp(end - start)[1] - 1
    for level in range(int(levels.max(initial=0)), -1, -1):
        rows = np.flatnonzero(levels == level)
        for first in (start[rows], end[rows] - 2**level):
            np.maximum.at(best, first, values[rows])
        if level:
            half = 2 ** (level - 1)
            best[half:] = np.maximum(best[half:], best[:-half])
    return best
