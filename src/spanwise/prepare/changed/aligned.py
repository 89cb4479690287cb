"""Two aligned versions of some documents: what belongs to each of gold's, and how alike it is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from spanwise.core.arrays import Bools, Ints, owners, run_starts
from spanwise.core.rewrites import Rewrite
from spanwise.prepare.changed.characters import CharacterPairs
from spanwise.prepare.changed.visible import BREAK, VisibleText

_JUDGED_FROM = 12
"""A shorter text may be misread entirely, and still be the same document."""
_STRAY_CHARACTERS = 8
_PIECE = 2000
_LONGEST_COMPARED = 50_000


@dataclass(frozen=True, eq=False)
class AlignedTexts:
    """Gold is the left side of `pairs`."""

    pairs: CharacterPairs
    echoes: Bools
    """For each of gold's documents, whether what is before and after its text is mere chatter."""

    @property
    def gold(self) -> VisibleText:
        return self.pairs.left

    @property
    def own(self) -> VisibleText:
        return self.pairs.right

    @cached_property
    def _break_pairs(self) -> Ints:
        """For each of gold's breaks, the first pair at or after it."""
        return np.searchsorted(self.pairs.in_left, self.gold.breaks)

    @cached_property
    def cuts(self) -> Ints:
        """Where each of gold's documents starts in the predictions' characters, then the total."""
        pairs, at, own = self.pairs, self._break_pairs, self.own
        after_last = np.append(0, pairs.in_right + 1)[at]
        word_end = own.edges[np.searchsorted(own.edges, after_last)]
        is_paired = pairs.in_left[at] == self.gold.breaks
        ends = np.where(is_paired, pairs.in_right[at] + 1, np.minimum(word_end, pairs.in_right[at]))
        return np.append(0, ends)

    @property
    def has_same_breaks(self) -> bool:
        return np.array_equal(self.cuts, self.own.bounds)

    @cached_property
    def shares(self) -> tuple[Ints, Ints]:
        """The predictions' characters that are a version of each of gold's documents."""
        own, pairs = self.own, self.pairs
        start, end = self.cuts[:-1].copy(), self.cuts[1:].copy()
        first, last = np.searchsorted(pairs.in_left, self.gold.bounds[:-1]), self._break_pairs
        docs = np.flatnonzero(self.echoes & (first < last) & self._is_copied)
        start[docs] = own.edges[owners(own.edges, pairs.in_right[first[docs]])]
        end[docs] = own.edges[owners(own.edges, pairs.in_right[last[docs] - 1]) + 1]
        visible = np.flatnonzero(own.codes != BREAK)
        first, last = np.searchsorted(visible, start), np.searchsorted(visible, end)
        docs = np.flatnonzero(first < last)
        end = start.copy()
        start[docs], end[docs] = visible[first[docs]], visible[last[docs] - 1] + 1
        return start, end

    @property
    def _is_copied(self) -> Bools:
        """Which of gold's documents a reply copies. The others' replies have no remarks to cut."""
        is_found: Bools = self._sure >= np.minimum(_JUDGED_FROM, self.gold.lengths // 2)
        return is_found

    @cached_property
    def _sure(self) -> Ints:
        return self.gold.per_document(self.pairs.in_left[self.pairs.is_sure])

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """`shares` as offsets in the predictions' text."""
        (start, end), place = self.shares, self.own.place
        first = place[np.minimum(start, len(place) - 1)]
        return first, np.where(end > start, place[end - 1] + 1, first)

    @cached_property
    def shorter(self) -> Ints:
        """For each of gold's documents, the length of its shorter version."""
        lengths: Ints = np.minimum(self.gold.lengths, self.shares[1] - self.shares[0])
        return lengths

    @cached_property
    def sure(self) -> Ints:
        """For each of gold's documents, how many characters are surely in both versions."""
        return np.minimum(self._sure, self.shorter)

    @cached_property
    def unlike(self) -> Bools:
        """Gold's documents in whose place the predictions have another text."""
        equal = self.gold.per_document(self.pairs.in_left[self.pairs.is_equal]) - 1
        longer = np.maximum(self.gold.lengths, self.shares[1] - self.shares[0])
        is_unlike = (self.sure < 0.25 * self.shorter) & (equal < 0.4 * longer)
        unlike: Bools = is_unlike & (self.shorter >= _JUDGED_FROM)
        return unlike

    @property
    def lost(self) -> Bools:
        """Gold's documents of which the predictions have nothing but chance matches."""
        return _has_no_partner(self.gold, self.pairs.in_left)

    @property
    def added(self) -> Bools:
        return _has_no_partner(self.own, self.pairs.in_right)

    def without(self, docs: Bools) -> AlignedTexts:
        """The alignment with nothing paired in some of gold's documents."""
        pairs = self.pairs
        dropped = np.repeat(docs, np.diff(self.gold.bounds)) & (self.gold.codes != BREAK)
        rest = AlignedTexts(pairs.only(~dropped[pairs.in_left]), self.echoes)
        vars(rest)["cuts"] = self.cuts
        return rest

    def rewrites(self, texts: list[str], spelling: Callable[[str], str]) -> list[Rewrite]:
        """How far each of the predictions' `texts` is from gold's, once `spelling` has both."""
        rewrites = []
        bounds = pairwise(self.gold.text_bounds.tolist())
        for doc, (own, (start, end)) in enumerate(zip(texts, bounds, strict=True)):
            wanted, found = spelling(self.gold.text[start:end]), spelling(own)
            if wanted == found:
                rewrites.append(Rewrite(None, 0, len(wanted)))
            elif len(wanted) <= 2 * _PIECE:
                rewrites.append(Rewrite(own, Levenshtein.distance(wanted, found), len(wanted)))
            else:
                rewrites.append(Rewrite(own, self._edits_in_pieces(doc, spelling), len(wanted)))
        return rewrites

    def _edits_in_pieces(self, doc: int, spelling: Callable[[str], str]) -> int:
        """The edit distance of a long document, cut inside words that both versions have."""
        pairs, gold, own = self.pairs, self.gold, self.own
        rows = slice(*np.searchsorted(pairs.in_left, [gold.bounds[doc], gold.breaks[doc]]))
        x, y = (each[rows][pairs.is_sure[rows]] for each in (pairs.in_left, pairs.in_right))
        inside = ~gold.after_space[x] & ~own.after_space[y]
        x, y = x[inside], y[inside]
        chosen = run_starts((x + y) // (2 * _PIECE))
        in_gold = [gold.text_bounds[doc], *gold.place[x[chosen]], gold.text_bounds[doc + 1]]
        in_own = [self.places[0][doc], *own.place[y[chosen]], self.places[1][doc]]
        edits = 0
        for (a, a_end), (b, b_end) in zip(pairwise(in_gold), pairwise(in_own), strict=True):
            texts = spelling(gold.text[a:a_end]), spelling(own.text[b:b_end])
            is_unrelated = min(map(len, texts)) > _LONGEST_COMPARED
            edits += max(map(len, texts)) if is_unrelated else Levenshtein.distance(*texts)
        return edits


def _has_no_partner(side: VisibleText, paired: Ints) -> Bools:
    counts = side.per_document(paired[side.codes[paired] != BREAK])
    alone: Bools = counts < np.minimum(_STRAY_CHARACTERS, 0.3 * side.lengths)
    return alone
