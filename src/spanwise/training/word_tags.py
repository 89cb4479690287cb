"""From the tags of words to the labels of their pieces, and from a model's output back."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spanwise.core.arrays import Floats, Ints, bounds_of, run_starts
from spanwise.core.exceptions import InputError
from spanwise.core.spans import Spans
from spanwise.core.text import printable
from spanwise.core.tokens import Tag
from spanwise.tags.decode import decode
from spanwise.tags.schemes import BEGIN, END, INSIDE, Scheme
from spanwise.tags.tagset import IGNORED, NO_TAG, TagSet
from spanwise.training.decoding import allowed, best_paths
from spanwise.training.pieces import Words

SUBWORD_RULES = ("first", "average", "max")
DECODINGS = ("argmax", "viterbi")
CONTINUATIONS = ("mask", "inside")


def label_pieces(ids: Ints, words: Words, size: int, tagset: TagSet, continuation: str) -> Ints:
    """Labels for `size` pieces from the ids of all words, which may themselves be `IGNORED`.

    An entity's opening and closing marks go to its first and last labelled piece, so they are
    never repeated, and survive a word that has no piece.
    """
    if continuation == "mask":
        rows, word = words.first_pieces, words.seen
    else:
        rows, word = words.pieces, np.repeat(words.seen, np.diff(words.edges))
    known = np.where(ids == IGNORED, NO_TAG, ids)
    opens = np.ones(len(ids) + 1, bool)
    opens[1:-1] = ~tagset.continues(known[:-1], known[1:])
    # Where a window cuts an entity, the words inside it keep their tags.
    bounds = words.seen_bounds
    filled = np.flatnonzero(np.diff(bounds))
    opens[words.seen[bounds[filled]]] = opens[words.seen[bounds[filled + 1] - 1] + 1] = True
    edges, run = np.flatnonzero(opens), np.cumsum(opens)[word] - 1
    first, last = run_starts(run), run_starts(run[::-1])[::-1]
    role = first * (tagset.role[known[edges[run]]] & BEGIN)
    role |= last * (tagset.role[known[edges[run + 1] - 1]] & END)
    chosen = tagset.with_role[known[word], role]
    if (lacking := np.flatnonzero(chosen == NO_TAG)).size:
        label = tagset.tags[known[word[lacking[0]]]].label
        tag = Tag(tagset.usual_scheme.prefix(role[lacking[0]]) or "I", label)
        raise InputError(
            f"a piece needs the tag {printable(str(tag))}, which is not among the tag names",
            "Add it to them.",
        )
    labels = np.full(size, IGNORED)
    labels[rows] = np.where(ids[word] == IGNORED, IGNORED, chosen)
    return labels


def word_probabilities(logits: Floats, words: Words, subword: str) -> Floats:
    """A distribution over the tags for each word that has pieces."""
    if subword == "first":
        return _softmax(logits[words.first_pieces])
    each, firsts, counts = _softmax(logits[words.pieces]), words.edges[:-1], np.diff(words.edges)
    if subword == "average":
        return np.add.reduceat(each, firsts) / counts[:, None]
    top = each.max(axis=1)
    surest = np.flatnonzero(top == np.repeat(np.maximum.reduceat(top, firsts), counts))
    return each[surest[np.searchsorted(surest, firsts)]]


def _softmax(logits: Floats) -> Floats:
    """Each row of logits as probabilities. Rows that are distributions stay as they are."""
    values = logits.astype(np.float64)
    if np.isnan(values).any():
        raise InputError("the model's scores hold NaN", "Check whether its training diverged.")
    if (values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=0.01):
        return values
    np.clip(values, -1e300, 1e300, out=values)
    values = np.exp(values - values.max(axis=1, keepdims=True))
    return values / values.sum(axis=1, keepdims=True)


def closed_by(ids: Ints, last_ids: Ints, tagset: TagSet) -> Ints:
    """The words' tags, with the closing mark that each word's last piece carries."""
    closing = (tagset.role[last_ids] & END) * (tagset.label[last_ids] == tagset.label[ids])
    closed = tagset.with_role[ids, tagset.role[ids] | closing]
    return np.where(closed == NO_TAG, ids, closed)


def closed_probabilities(probabilities: Floats, last_ids: Ints, tagset: TagSet) -> Floats:
    """`closed_by` for distributions: each tag's probability goes to the tag that it becomes."""
    moved, rows = np.zeros_like(probabilities), np.arange(len(probabilities))
    for tag in range(len(tagset)):
        moved[rows, closed_by(np.full(len(rows), tag), last_ids, tagset)] += probabilities[:, tag]
    return moved


@dataclass(frozen=True, eq=False)
class WordTags:
    """A tag id for each word that has pieces, and its probability where that is known."""

    words: Words
    tagset: TagSet
    scheme: Scheme
    ids: Ints
    probability: Floats | None = None

    @classmethod
    def choose(
        cls, words: Words, tagset: TagSet, scheme: Scheme, probabilities: Floats, decoding: str
    ) -> WordTags:
        """Tag the words by their probabilities, with argmax or Viterbi."""
        if decoding == "viterbi":
            with np.errstate(divide="ignore"):
                scores = np.log(probabilities)
            ids = best_paths(scores, words.seen_bounds, allowed(tagset, scheme))
        else:
            ids = probabilities.argmax(axis=1)
        return cls(words, tagset, scheme, ids, probabilities[np.arange(len(ids)), ids])

    def of_all_words(self) -> Ints:
        """A tag id for every word. One without pieces is O, unless an entity surrounds it."""
        tagset, seen, bounds = self.tagset, self.words.seen, self.words.tokens.bounds
        ids = np.full(bounds[-1], NO_TAG)
        ids[seen] = self.ids
        doc = np.searchsorted(bounds, seen, side="right")
        for gap in np.flatnonzero((np.diff(seen) > 1) & (np.diff(doc) == 0)).tolist():
            left, right = seen[gap : gap + 2]
            if tagset.continues(ids[left], ids[right]):
                ids[left + 1 : right] = tagset.with_role[ids[left], INSIDE]
            elif tagset.label[ids[left]] == tagset.label[ids[right]]:
                # IOB1 and IOE1 mark only entities that touch, and these two no longer do.
                for row, may in ((left, self.scheme.may_close), (right, self.scheme.may_open)):
                    plain = tagset.with_role[ids[row], INSIDE]
                    if may(INSIDE, False) and not may(tagset.role[ids[row]], False):
                        ids[row] = ids[row] if plain == NO_TAG else plain
        return ids

    def spans(self) -> Spans:
        """Every run of tags in word offsets, scored by the mean probability of its words' tags."""
        bounds = self.words.tokens.bounds
        spans = decode(self.tagset.tagging(self.of_all_words()), bounds)
        if self.probability is None:
            return spans
        first, stop = (
            np.searchsorted(self.words.seen, bounds[spans.doc] + edge)
            for edge in (spans.start, spans.end)
        )
        in_entities = self.probability[self.tagset.label[self.ids] >= 0]
        totals = np.add.reduceat(in_entities, bounds_of(stop - first)[:-1])
        return replace(spans, score=totals / (stop - first))

    def character_spans(self) -> Spans:
        tokens, spans = self.words.tokens, self.spans()
        assert tokens.start is not None and tokens.end is not None
        origin = tokens.bounds[spans.doc]
        return replace(
            spans, start=tokens.start[origin + spans.start], end=tokens.end[origin + spans.end - 1]
        )
