"""Two aligned versions of some documents: what belongs to each of gold's, and how alike it is."""

from __future__ import annotations

from collections.abc import Callable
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


class AlignedTexts:
    """Gold is the left side of `pairs`. The arrays have an item for each of its documents."""

    def __init__(self, pairs: CharacterPairs, is_copy: Bools, cuts: Ints | None = None) -> None:
        self.pairs, self.gold, self.own = pairs, pairs.left, pairs.right
        self.is_copy = is_copy
        """Whether a reply copies the text, so that what is before and after it is mere chatter."""
        self.cuts = _cuts(pairs) if cuts is None else cuts
        """Where the document starts in the predictions' characters, then the total."""
        sure, lengths = self.gold.per_document(pairs.in_left[pairs.is_sure]), self.gold.lengths
        has_copy = is_copy & (sure >= np.minimum(_JUDGED_FROM, lengths // 2))
        start, end = self._shares(has_copy)
        first = np.minimum(start, len(self.own) - 1)
        self.source = owners(self.own.bounds, first)
        """The predictions' document in which its version starts."""
        place = self.own.place
        self.places = place[first], np.where(end > start, place[end - 1] + 1, place[first])
        """The offsets of that version in the predictions' text."""
        self.shorter = np.minimum(lengths, end - start)
        """The length of the shorter of the two versions."""
        self.sure = np.minimum(sure, self.shorter)
        """How many characters are surely in both."""
        equal = self.gold.per_document(pairs.in_left[pairs.is_equal]) - 1
        is_unlike = (4 * self.sure < self.shorter) & (
            equal < 0.4 * np.maximum(lengths, end - start)
        )
        self.unlike = is_unlike & (self.shorter >= _JUDGED_FROM)
        """Whether the predictions have another text in its place."""

    def _shares(self, has_copy: Bools) -> tuple[Ints, Ints]:
        """The predictions' characters between the cuts, less chatter and the breaks at the ends."""
        own, pairs = self.own, self.pairs
        start, end = self.cuts[:-1].copy(), self.cuts[1:].copy()
        first, last = np.searchsorted(pairs.in_left, [self.gold.bounds[:-1], self.gold.breaks])
        docs = np.flatnonzero(has_copy & (first < last))
        start[docs] = own.edges[owners(own.edges, pairs.in_right[first[docs]])]
        end[docs] = own.edges[owners(own.edges, pairs.in_right[last[docs] - 1]) + 1]
        visible = np.flatnonzero(own.codes != BREAK)
        first, last = np.searchsorted(visible, [start, end])
        docs, end = np.flatnonzero(first < last), start.copy()
        start[docs], end[docs] = visible[first[docs]], visible[last[docs] - 1] + 1
        return start, end

    def without(self, docs: Bools) -> AlignedTexts:
        """The alignment with nothing paired in some of gold's documents."""
        dropped = np.repeat(docs, np.diff(self.gold.bounds)) & (self.gold.codes != BREAK)
        return AlignedTexts(self.pairs.only(~dropped[self.pairs.in_left]), self.is_copy, self.cuts)

    def rewrites(self, spelling: Callable[[str], str]) -> list[Rewrite]:
        """How far each document's version is from gold's, once `spelling` has both."""
        rewrites, bounds = [], self.gold.text_bounds.tolist()
        for doc, (start, end) in enumerate(np.column_stack(self.places).tolist()):
            own = self.own.text[start:end]
            wanted, found = spelling(self.gold.text[bounds[doc] : bounds[doc + 1]]), spelling(own)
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


def _cuts(pairs: CharacterPairs) -> Ints:
    """Cut the right side where the left's breaks are paired, or else after the word before."""
    gold, own = pairs.left, pairs.right
    at = np.searchsorted(pairs.in_left, gold.breaks)
    word_end = own.edges[np.searchsorted(own.edges, np.append(0, pairs.in_right + 1)[at])]
    is_paired, following = pairs.in_left[at] == gold.breaks, pairs.in_right[at]
    return np.append(0, np.where(is_paired, following + 1, np.minimum(word_end, following)))


def without_partner(side: VisibleText, paired: Ints) -> Bools:
    """Which of a side's documents have no `paired` characters but chance matches."""
    counts = side.per_document(paired[side.codes[paired] != BREAK])
    return counts < np.minimum(_STRAY_CHARACTERS, 0.3 * side.lengths)
