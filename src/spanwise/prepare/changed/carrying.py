"""Spans on one version of a text, as spans on the other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, objects, owners, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.prepare.changed.characters import CharacterPairs
from spanwise.prepare.changed.documents import AlignedTexts
from spanwise.prepare.changed.visible import Stretches

_MOST_RESTORED = 3


class Carrier:
    """Takes the predictions' spans to gold's text, and finds gold's spans in theirs."""

    def __init__(
        self, aligned: AlignedTexts, gold: Corpus, pred: Corpus, spelling: Callable[[str], str]
    ) -> None:
        self._texts, self._gold, self._pred, self._spelling = aligned, gold, pred, spelling
        self._in_gold = Stretches.of(aligned.gold, gold.spans.split_fragments()[0])
        self._in_own = Stretches.of(aligned.own, pred.spans.split_fragments()[0])

    def predictions(self) -> tuple[Spans, Bools, Bools]:
        """The spans, in their old order; which are in added text; and which cross a break."""
        spans, aligned = self._pred.spans, self._texts
        pieces, owner = spans.split_fragments()
        gold, carried = aligned.gold, _carry(aligned.pairs.flipped(), self._in_own, self._in_gold)
        is_found = carried.end > carried.start
        doc = owners(gold.bounds, (carried.start + carried.end - 1) // 2)
        doc[~is_found] = owners(aligned.cuts, self._in_own.start[~is_found])
        first = np.maximum(carried.start, gold.bounds[doc])
        last = np.minimum(carried.end, gold.breaks[doc])
        is_cut = is_found & (last - first < carried.end - carried.start)
        start, end = self._with_edge_spaces(pieces, doc, Stretches(first, last))
        is_found &= last > first
        start[~is_found] = end[~is_found] = UNLOCATED

        bounds = bounds_of(np.bincount(owner, minlength=len(spans)))
        rows, crosses = bounds[:-1], is_cut[bounds[:-1]]
        fragments = None if spans.fragments is None else np.full(len(spans), None)
        moved = replace(spans, doc=doc[rows], start=start[rows], end=end[rows], fragments=fragments)
        for row in spans.discontinuous().tolist():
            if found := [at for at in range(bounds[row], bounds[row + 1]) if is_found[at]]:
                kept = [(int(start[at]), int(end[at])) for at in found if doc[at] == doc[found[0]]]
                crosses[row] = len(kept) < len(found) or is_cut[found].any()
                moved.doc[row] = doc[found[0]]
                moved.start[row], moved.end[row] = kept[0][0], kept[-1][1]
                assert fragments is not None
                fragments[row] = tuple(kept) if len(kept) > 1 else None

        is_added = spans.located & ~moved.located
        strings = objects(span_texts(self._pred, spans))
        origin = aligned.own.text_bounds[spans.doc]
        moved = replace(
            moved,
            stated_text=np.where(is_added, strings, spans.column("stated_text")),
            unpairable=spans.column("unpairable") | is_added,
            overruns=crosses if crosses.any() else None,
        )
        places = origin + spans.start, origin + spans.end
        return self._with_own(moved, strings, *places, spans.located), is_added, crosses

    def gold_spans(self) -> Spans:
        """Gold's spans, each with what the predictions' text has in its place."""
        spans, own = self._gold.spans, self._texts.own
        carried = _carry(self._texts.pairs, self._in_gold, self._in_own)
        start = own.place[carried.start]
        end = np.where(carried.end > carried.start, own.place[carried.end - 1] + 1, start)
        strings = [own.text[a:b] for a, b in zip(start.tolist(), end.tolist(), strict=True)]
        bounds = bounds_of(np.bincount(spans.split_fragments()[1], minlength=len(spans)))
        if len(strings) > len(spans):
            strings = [" ".join(strings[a:b]) for a, b in pairwise(bounds.tolist())]
        first, last = (edge[spans.doc] for edge in self._texts.places)
        places = start[bounds[:-1]].clip(first, last), end[bounds[1:] - 1].clip(first, last)
        return self._with_own(spans, objects(strings), *places, spans.located)

    def regions(self, regions: Spans) -> Spans:
        """Unannotated regions, with a part in each of gold's documents that they reach."""
        gold = self._texts.gold
        nothing = Stretches(*np.zeros((2, 0), np.int64))
        carried = _carry(
            self._texts.pairs.flipped(), Stretches.of(self._texts.own, regions), nothing
        )
        first, last = owners(gold.bounds, carried.start), owners(gold.bounds, carried.end - 1)
        counts = np.where(carried.end > carried.start, last - first + 1, 0)
        rows, doc = np.repeat(np.arange(len(regions)), counts), ranges(first, counts)
        start = gold.place[np.maximum(carried.start[rows], gold.bounds[doc])]
        end = gold.place[np.minimum(carried.end[rows], gold.breaks[doc]) - 1] + 1
        origin = gold.text_bounds[doc]
        parts = replace(regions.take(rows), doc=doc, start=start - origin, end=end - origin)
        return parts.take(end > start).sorted()

    def _with_edge_spaces(self, pieces: Spans, doc: Ints, carried: Stretches) -> tuple[Ints, Ints]:
        """Offsets in gold's documents. Whitespace at an edge stays, as it can be the error."""
        gold, own, before = self._texts.gold, self._texts.own, self._in_own
        origin = own.text_bounds[pieces.doc]
        leading = own.place[before.start] - origin - pieces.start
        trailing = origin + pieces.end - own.place[before.end - 1] - 1
        least = np.where(carried.start > 0, gold.place[carried.start - 1] + 1, 0)
        start = np.maximum(gold.place[carried.start] - leading, least)
        end = np.minimum(gold.place[carried.end - 1] + 1 + trailing, gold.place[carried.end])
        return start - gold.text_bounds[doc], end - gold.text_bounds[doc]

    def _with_own(self, spans: Spans, strings: Ints, start: Ints, end: Ints, known: Bools) -> Spans:
        """Spans on gold's text, given their strings and offsets in the predictions' text."""
        first, last = (edge[spans.doc] for edge in self._texts.places)
        is_outside = ~known | (start > last) | (end < first)
        start, end = (
            np.where(is_outside, UNLOCATED, e.clip(first, last) - first) for e in (start, end)
        )
        in_gold = objects(span_texts(self._gold, spans))
        differs = np.flatnonzero(strings != in_gold)
        spelt = (objects(list(map(self._spelling, each[differs]))) for each in (strings, in_gold))
        differs = differs[np.not_equal(*spelt)]
        differs = np.union1d(differs, np.flatnonzero(known & ~spans.located))
        own_text = np.full(len(spans), None)
        own_text[differs] = strings[differs]
        return replace(spans, own_text=own_text, own_start=start, own_end=end)


def _carry(pairs: CharacterPairs, stretches: Stretches, known: Stretches) -> Stretches:
    """Where stretches of the left text lie in the right: from their first pair to their last.

    `known` are the right's own spans. They decide only where the texts cannot: whether a stretch
    takes in a few characters beside it that its own text lacks, such as the dot of "Inc."
    """
    source, target = pairs.left, pairs.right
    first, last = (np.searchsorted(pairs.in_left, edge) for edge in stretches)
    rows = np.flatnonzero(first < last)
    # The last pair is that of the final breaks, so there is always one at or after a stretch.
    nowhere = pairs.in_right[first]
    first, last, own = first[rows], last[rows], Stretches(*(edge[rows] for edge in stretches))
    partners, equal = pairs.in_right, pairs.in_right[pairs.is_equal]
    spaces, letters = np.flatnonzero(target.after_space), target.is_letter
    size = len(target)
    start = _settled_starts(
        first,
        source.is_edge[own.start],
        pairs.in_left[first] - own.start,
        partners,
        equal,
        target.edges,
        spaces,
        letters,
        known.start,
    )
    # An end is a start, seen from the other end of the text.
    end = size - _settled_starts(
        len(partners) - last,
        source.is_edge[own.end],
        own.end - 1 - pairs.in_left[last - 1],
        size - 1 - partners[::-1],
        size - 1 - equal[::-1],
        size - target.edges[::-1],
        size - np.append(spaces, size)[::-1],
        letters[::-1],
        size - known.end,
    )
    crossed = start >= end
    start[crossed], end[crossed] = partners[first[crossed]], partners[last[crossed] - 1] + 1
    _keep_whole(pairs, own, Stretches(start, end))
    carried = Stretches(nowhere, nowhere.copy())
    carried.start[rows], carried.end[rows] = start, end
    return carried


def _settled_starts(
    first_pair: Ints,
    was_at_edge: Bools,
    unpaired: Ints,
    partners: Ints,
    equal: Ints,
    edges: Ints,
    spaces: Ints,
    is_letter: Bools,
    known: Ints,
) -> Ints:
    """Move starts that stood on a word's edge to one, but never past a character that agrees.

    `unpaired` is how many characters each stretch has before its first pair.
    """
    start = partners[first_pair]
    word = np.searchsorted(edges, start, side="right")
    outer, inner = edges[word - 1], edges[word]
    agreeing = np.searchsorted(equal, start)
    around = np.concatenate([[-1], equal, [len(is_letter)]])
    can_widen, can_narrow = around[agreeing] < outer, around[agreeing + 1] >= inner
    is_nearer_in = inner - start < start - outer
    settled = np.where(can_narrow & (~can_widen | is_nearer_in), inner, outer)
    settled = np.where(was_at_edge & (can_widen | can_narrow), settled, start)
    # Of a doubled letter, the one outside the stretch may have been paired.
    settled = np.where(start - outer <= unpaired, outer, settled)

    known = np.append(-1, np.sort(known))
    nearest = known[np.searchsorted(known, settled, side="right") - 1]
    is_lost = nearest > np.where(first_pair > 0, partners[first_pair - 1], -1)
    spaced = spaces[np.searchsorted(spaces, settled, side="right") - 1]
    passed = nearest[:, None] + np.arange(_MOST_RESTORED)
    passes_word = (is_letter.take(passed, mode="clip") & (passed < spaced[:, None])).any(axis=1)
    restored = is_lost & ~passes_word & (settled - nearest <= _MOST_RESTORED)
    return np.where(restored, nearest, settled)


def _keep_whole(pairs: CharacterPairs, own: Stretches, carried: Stretches) -> None:
    """Undo a tie: if "York and New" is lost, "New Jersey" is not "New York and New Jersey"."""
    source, target = pairs.left, pairs.right
    lengths = own.end - own.start
    for row in np.flatnonzero(np.abs(carried.end - carried.start - lengths) > 2).tolist():
        spelling, length = source.codes[own.start[row] : own.end[row]], lengths[row]
        for start in (carried.start[row], max(carried.end[row] - length, 0)):
            is_spelt = np.array_equal(target.codes[start : start + length], spelling)
            if is_spelt and target.is_edge[start] and target.is_edge[start + length]:
                carried.start[row], carried.end[row] = start, start + length
                break
