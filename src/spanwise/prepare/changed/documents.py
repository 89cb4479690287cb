"""Which text belongs to which of gold's documents, when the texts need not be equal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from spanwise.core.arrays import Bools, Ints, owners, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.notices import Notice
from spanwise.core.rewrites import Rewrite
from spanwise.prepare.changed.characters import WORD_GRAM, CharacterPairs, unique_matches
from spanwise.prepare.changed.visible import BREAK, Stretches, VisibleText
from spanwise.prepare.matching import (
    CorpusMatcher,
    counts_rows,
    excluded,
    match_documents,
    text_keys,
)

_COMPARED = 1000
"""Documents are told apart by at most this many characters."""
_FEW_COMPARISONS = 10**6
_MOST_COMPARISONS = 10**8
_SAMPLE = 50
_PROBE = 300
"""A longer text is found by this many characters of each of its ends."""
_FOUND = 70
"""The likeness, out of 100, from which a part of a reply is a copy of the text."""
_TAGGED_BONUS = 15
_JUDGED_FROM = 12
"""A shorter text may be misread entirely, and still be the same document."""
_STRAY_CHARACTERS = 8
_PIECE = 2000
_LONGEST_COMPARED = 50_000


def match_changed(gold: Corpus, pred: Corpus, allow_gaps: bool) -> tuple[Ints | None, list[Notice]]:
    """For each prediction, its number as `match_documents` gives it.

    None says that no id pairs the documents, so that each side is to be read as one running text.
    """
    sides = [gold, pred]
    if any(pred.text_is_copy or ()):
        # A reply answers one document, whatever it says.
        sides = [replace(side, texts=None, tokens=None) for side in sides]
    elif not _have_same_texts(gold, pred, allow_gaps):
        return _by_id(gold, pred)
    (_, numbers), notices = match_documents(sides, allow_gaps=allow_gaps)
    return numbers, notices


def _have_same_texts(gold: Corpus, pred: Corpus, allow_gaps: bool) -> bool:
    """Whether each side has all texts of the other; with `allow_gaps`, whether one side has."""
    if pred.texts is not None and None in pred.texts:
        return True
    in_gold, in_pred = text_keys(gold, pred)
    is_covered = [
        Counter(compress(own, ~excluded(side))) <= Counter(others)
        for side, own, others in ((gold, in_gold, in_pred), (pred, in_pred, in_gold))
    ]
    return any(is_covered) if allow_gaps else all(is_covered)


def _by_id(gold: Corpus, pred: Corpus) -> tuple[Ints | None, list[Notice]]:
    """Number the predictions by id, unless ids only number sentences that are cut differently."""
    matcher = CorpusMatcher([gold, pred])
    name = matcher.other_key()
    key = matcher.key(name) if name else matcher.ids
    if not (matcher.is_unique(key) and matcher.count_shared(key)):
        return None, []
    numbers = matcher.by_key(key)[1]
    shared = np.flatnonzero(numbers < len(gold))
    in_gold, in_pred = text_keys(gold.take(numbers[shared]), pred.take(shared))
    alike = sum(
        Levenshtein.normalized_similarity(a[:_COMPARED].lower(), b[:_COMPARED].lower()) >= 0.5
        for a, b in zip(in_gold, in_pred, strict=True)
    )
    if all(map(counts_rows, matcher.values(key))):
        ids_stand = len(gold) == len(pred) == alike and not _has_moved_break(in_gold, in_pred)
    else:
        ids_stand = len(shared) == len(gold) == len(pred) or 2 * alike > len(shared)
    if not ids_stand:
        return None, []
    return numbers, [matcher.key_notice(name)] if name else []


def _has_moved_break(in_gold: list[str], in_pred: list[str]) -> bool:
    """Whether some document has gained what the next has lost, or the other way round."""
    for (gold, pred), (next_gold, next_pred) in pairwise(zip(in_gold, in_pred, strict=True)):
        gain, next_gain = len(pred) - len(gold), len(next_pred) - len(next_gold)
        if gain * next_gain < -4:
            ends = gold[-_COMPARED:], pred[-_COMPARED:]
            starts = next_gold[:_COMPARED], next_pred[:_COMPARED]
            edits_apart = Levenshtein.distance(*ends) + Levenshtein.distance(*starts)
            if Levenshtein.distance(*map(str.__add__, ends, starts)) + 2 < edits_apart:
                return True
    return False


def in_gold_order(gold: VisibleText, own: VisibleText) -> Ints:
    """The predictions' documents, by where gold has the phrases that only they hold.

    One without such a phrase goes to the most similar gold document that no other claims, or else
    stays after the one before it.
    """
    in_own, in_gold = unique_matches(own.word_symbols, gold.word_symbols, WORD_GRAM)
    doc = owners(own.bounds, own.edges[in_own])
    is_inside = doc == owners(own.bounds, own.edges[in_own + WORD_GRAM - 1])
    doc, found = doc[is_inside], gold.edges[in_gold[is_inside]]
    found = found[np.lexsort((found, doc))]
    placed, first, counts = np.unique(np.sort(doc), return_index=True, return_counts=True)
    place = np.full(len(own.lengths), -1)
    place[placed] = found[first + counts // 2]

    is_free = gold.lengths <= _COMPARED
    is_free[owners(gold.bounds, found)] = False
    unplaced = np.flatnonzero((place < 0) & (own.lengths <= _COMPARED)).tolist()
    free = {doc: gold.spelling(doc) for doc in np.flatnonzero(is_free).tolist()}

    def likest(doc: int) -> int | None:
        """The unclaimed gold document that is most like a predicted one, if any is alike."""
        likeness = Levenshtein.normalized_similarity
        best = process.extractOne(own.spelling(doc), free, scorer=likeness, score_cutoff=0.55)
        return None if best is None else best[2]

    comparisons = len(unplaced) * len(free)
    is_worthwhile = comparisons <= _MOST_COMPARISONS
    if is_worthwhile and comparisons > _FEW_COMPARISONS:
        # A sample tells whether the texts are related at all.
        sample = unplaced[:: len(unplaced) // _SAMPLE + 1]
        is_worthwhile = 10 * sum(likest(each) is not None for each in sample) >= len(sample)
    for each in unplaced if is_worthwhile else ():
        if (partner := likest(each)) is not None:
            place[each] = gold.bounds[partner]
            del free[partner]
    latest = np.maximum.accumulate(np.where(place >= 0, np.arange(len(place)), 0))
    return np.argsort(place[latest], kind="stable")


def without_chatter(gold: VisibleText, pred: Corpus) -> Sequence[str]:
    """The predictions' texts, with spaces for the remarks around each one's copy of gold's."""
    texts = list(pred.texts or ())
    own = VisibleText(texts)
    spans = pred.spans.take(pred.spans.located)
    marks = Stretches.of(own, spans)
    for doc in (own.lengths > gold.lengths).nonzero()[0].tolist():
        if pred.value("text_is_copy", doc) and gold.lengths[doc]:
            first, rows = own.bounds[doc], spans.rows_of(doc)
            starts, ends = (edge[rows.start : rows.stop] - first for edge in marks)
            start, end = _copy_in(gold.spelling(doc), own.spelling(doc), starts, ends)
            start, end = own.place[[first + start, first + end]] - own.text_bounds[doc]
            texts[doc] = (" " * start + texts[doc][start:end]).ljust(len(texts[doc]))
    return texts


def _copy_in(text: str, reply: str, starts: Ints, ends: Ints) -> tuple[int, int]:
    """Where a reply copies the text. Of two copies, the one that holds its spans is preferred."""
    score, start, end = _search(text, reply, 0, len(reply))
    if len(starts) and not start <= starts.min() <= ends.max() <= end:
        reach = len(text) + len(text) // 10
        around_spans = max(int(ends.max()) - reach, 0), int(starts.min()) + reach
        tagged_score, tagged_start, tagged_end = _search(text, reply, *around_spans)
        if tagged_score + _TAGGED_BONUS >= score:
            score, start, end = tagged_score, tagged_start, tagged_end
    return (start, end) if score >= _FOUND else (0, len(reply))


def _search(text: str, reply: str, start: int, end: int) -> tuple[float, int, int]:
    """How well the text is found between two offsets, out of 100, and where, with room to spare."""
    if (at := reply.find(text, start, end)) >= 0:
        return 100, at, at + len(text)
    scores, edges = [], []
    for probe in dict.fromkeys((text[:_PROBE], text[-_PROBE:])):
        found = fuzz.partial_ratio_alignment(probe, reply[start:end])
        assert found is not None
        first, last = start + found.dest_start, start + found.dest_end
        spare = Levenshtein.distance(probe, reply[first:last])
        scores.append(found.score)
        edges += [max(first - spare, 0), min(last + spare, len(reply))]
    # Ends that lie too close together are those of stock phrases, not of the text.
    is_whole = 4 * (edges[-1] - edges[0]) >= 3 * len(text)
    return min(scores) if is_whole else 0, edges[0], edges[-1]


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
            if min(map(len, texts)) > _LONGEST_COMPARED:  # The two have nothing in common.
                edits += max(map(len, texts))
            else:  # The hint only makes it quicker.
                edits += Levenshtein.distance(*texts, score_hint=_PIECE // 16)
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
