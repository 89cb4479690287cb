"""Which letters and digits of some spans lie in others, whatever the labels."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from spanwise.core.arrays import Bools, Floats, Ints, bounds_of, code_points, owners, ranges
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

        def held_before(places: Ints) -> Ints:
            run = np.searchsorted(start, places, side="right")
            return total[run] - np.maximum(reach[run] - places, 0)

        return self.end - self.start - (held_before(self.end) - held_before(self.start))

    def left_by(self, *others: LetterSpans) -> Ints:
        """How many of each span's letters and digits lie in none of the others."""
        return self.by_span(self.outside(*others))

    def united(self, code: Ints, size: int) -> LetterSpans:
        """The spans that share a code as one span, whose rows do not overlap."""
        edges, rank = np.unique(np.concatenate([self.start, self.end]), return_inverse=True)
        stride = len(edges) + 1  # Each code gets a stretch of the axis to itself.
        start, end = rank.reshape(2, -1) + code[self.owner] * stride
        start, end = _union([replace(self, start=start, end=end)])
        return LetterSpans(edges[start % stride], edges[end % stride], start // stride, size)

    def covered_up_to(self, others: LetterSpans, scores: Floats) -> Floats:
        """For each span, the highest threshold at which the others still cover all of it."""
        edges = np.unique(np.concatenate([self.start, self.end, others.start, others.end]))
        best, limits = np.full(len(edges), -np.inf), np.full(self.size, np.inf)
        pieces = others.cut_at(edges)
        np.maximum.at(best, edges.searchsorted(pieces.start), scores[pieces.owner])
        pieces = self.cut_at(edges)
        np.minimum.at(limits, pieces.owner, best[edges.searchsorted(pieces.start)])
        return limits

    def cut_at(self, cuts: Ints) -> LetterSpans:
        """The same spans with their rows cut at these places, which must reach around them all."""
        first = owners(cuts, self.start.astype(cuts.dtype))
        counts = cuts.searchsorted(self.end.astype(cuts.dtype)) - first
        piece, row = ranges(first, counts), np.repeat(np.arange(len(counts)), counts)
        start = np.maximum(cuts[piece], self.start[row])
        end = np.minimum(cuts[piece + 1], self.end[row])
        return LetterSpans(start, end, self.owner[row], self.size)


class Letters:
    """Where the letters and digits of some texts lie, as runs in the texts end to end."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.bounds = bounds_of(np.fromiter(map(len, texts), np.int64, len(texts)))
        self._text = "".join(texts)
        # There is an entry for each word, so a narrow type matters in a long text.
        self._type = np.int32 if len(self._text) < 2**31 else np.int64
        blocks = range(0, len(self._text) + 1, _BLOCK)
        kind = np.concatenate([_kinds(self._text[at : at + _BLOCK]) for at in blocks])
        previous = np.append(np.uint8(_OTHER), kind)
        previous[self.bounds] = _OTHER
        # A mark after a space or a symbol, as in an emoji, belongs to no word.
        previous[1:][(previous[1:] == _MARK) & (previous[:-1] == _OTHER)] = _OTHER
        goes_on = np.append((kind == _SPACED) & (previous[:-1] == _SPACED), False)
        start: Ints = np.flatnonzero((kind >= _SPACED) & ~goes_on[:-1]).astype(self._type)
        last = np.flatnonzero((kind >= _SPACED) & ~goes_on[1:])
        self._start, self._before = start, bounds_of(last + 1 - start).astype(self._type)
        opens_word = (kind[start] == _UNSPACED) | ~np.isin(previous[start], (_MARK, _SPACED))
        opens_word[:1] = True
        self._word_starts = self._before[np.append(opens_word, True)]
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
        return spans.cut_at(self._word_starts)

    def spellings(self, words: LetterSpans) -> list[str]:
        """Each row's text, in one case."""
        edges = (self._place(words.start).tolist(), (self._place(words.end - 1) + 1).tolist())
        return list(map(str.casefold, map(self._text.__getitem__, map(slice, *edges))))

    def _place(self, letters: Ints) -> Ints:
        run = owners(self._before, letters.astype(self._type))
        return self._start[run] + letters - self._before[run]


class Coverage:
    """Gold's spans and the redactions on one axis of letters and digits.

    With no text, every character or token counts as a letter, and there are no words.
    """

    def __init__(self, sides: Sides, options: Options) -> None:
        self._corpus = corpus = sides.gold
        self._options = options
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

    def exposed(self, *hidden: LetterSpans) -> Ints:
        """How many letters and digits these leave of each gold span; 1 of one without a place."""
        return self.wanted.left_by(*hidden) + ~self._corpus.spans.located

    def harmless_in(self, spans: LetterSpans) -> Ints:
        """How many letters and digits of each span are known to be no secret."""
        return spans.left_by(self.secrets, self.unjudged)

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
        """Notices of gold spans that are marked safe, have no text or hold nothing to cover."""
        corpus = self._corpus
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
        """Gold's spans without the words that `--forgive` names."""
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
        """How many letters and digits precede the start and the end of each span."""
        assert self.letters is not None
        bounds, edges = self.letters.bounds, np.stack([spans.start, spans.end])
        if self._tokens is None:
            places = bounds[spans.doc] + edges
        else:
            places = bounds[self._tokens.bounds[spans.doc] + edges]
        start, end = map(self.letters.before, places)
        return start, end


def _kinds(text: str) -> Ints:
    """For each character, whether it is a letter or digit, and of which kind of script."""
    points = code_points(text)
    used = list(range(128)) if text.isascii() else np.flatnonzero(np.bincount(points)).tolist()
    table = np.zeros(used[-1] + 1, np.uint8)
    table[used] = [_kind(chr(point)) for point in used]
    return table.take(points)


@cache
def _kind(character: str) -> int:
    """Whether a character is a letter or digit, of a script with spaces or without, or a mark."""
    if character.isalnum():
        return _SPACED if re.match(SPACED_LETTER, character) else _UNSPACED
    return _MARK if unicodedata.category(character).startswith("M") else _OTHER


def _union(tables: Sequence[LetterSpans]) -> tuple[Ints, Ints]:
    """The starts and ends of the sorted, separate runs that some spans cover."""
    start = np.concatenate([table.start for table in tables])
    order = np.argsort(start, kind="stable")
    start = start[order]
    reach = np.maximum.accumulate(np.concatenate([table.end for table in tables])[order])
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reach[:-1]
    return start[opens], reach[np.roll(opens, -1)]
