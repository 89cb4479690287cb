"""Between words and subwords: `to_subwords`, `to_words` and `decode_spans`.

Each takes one sequence or a batch, as lists, arrays or tensors, and answers in kind.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Floats, Ints, bounds_of, owners, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import check_choice
from spanwise.core.options.functions import public
from spanwise.core.spans import Spans
from spanwise.core.text import printable
from spanwise.core.tokens import Tag
from spanwise.tags.decode import decode as decode_tags
from spanwise.tags.padded import Sequences, as_array, checked_ids
from spanwise.tags.schemes import BEGIN, END, INSIDE, Scheme
from spanwise.tags.tagset import IGNORED, NO_TAG, TagSet
from spanwise.training.decoding import allowed, best_paths, tagset_of
from spanwise.training.pieces import Pieces, Words

SUBWORD_RULES = ("first", "average", "max")
DECODINGS = ("argmax", "viterbi")
CONTINUATIONS = ("mask", "inside")


@public
def to_subwords(
    tags: Any,
    word_ids: Any,
    tag_names: Any,
    *,
    continuation: str = "mask",
    truncated: bool = False,
) -> Any:
    """Label ids for a tokenizer's pieces, from the words' tags, as strings or as ids.

    `word_ids` is the tokenizer's output, or its word ids. A word's first piece is labelled; the
    others get -100, or go on with the entity if `continuation` is "inside". Special tokens and
    padding get -100. An entity that the pieces do not reach is an error, unless `truncated`.
    """
    check_choice("continuation", continuation, CONTINUATIONS)
    tagset, pieces = tagset_of(tag_names, None), Pieces.of(word_ids)
    batch = Sequences.of([tags] if pieces.is_single else tags, "tags")
    if len(batch) != len(pieces.batch):
        batch.match(pieces.batch, "Give the tags of each sequence.")
    words = pieces.words(np.diff(batch.bounds))
    ids = np.full(len(batch.values), IGNORED)
    rows = np.flatnonzero(batch.values.astype(object) != IGNORED)
    ids[rows] = _ids(batch, rows, tagset)
    if not truncated:
        _refuse_lost_entities(rows[tagset.label[ids[rows]] >= 0], words, batch)
    labels = _label_pieces(ids, words, pieces.batch.bounds[-1], tagset, continuation)
    given = as_array(word_ids)
    if isinstance(given, np.ndarray) and given.size == len(labels):
        return labels.reshape(given.shape)
    return pieces.in_kind(labels.tolist(), pieces.batch.bounds)


def to_words(
    output: Any,
    word_ids: Any = None,
    tag_names: Any = None,
    *,
    offsets: Any = None,
    texts: Any = None,
    word_counts: Any = None,
    subword: str = "first",
    decode: str = "argmax",
    scheme: str | None = None,
    continuation: str = "mask",
) -> Any:
    """One tag for each word, from the logits, tag ids or tags of its pieces.

    The words are those of `word_ids`, or those that `offsets` find in `texts`. A word without
    pieces is O, unless an entity surrounds it; `word_counts` is needed if such words come last.
    `subword` takes a word's "first" piece, the "average" of its pieces' probabilities, or its
    surest piece ("max"). `continuation` says how `to_subwords` labelled the pieces.
    """
    pieces = Pieces.of(word_ids, offsets, texts)
    chosen = _word_tags(
        output, pieces, word_counts, tag_names, subword, decode, scheme, continuation
    )
    tags = chosen.tagset.spelt(chosen.of_all_words())
    return pieces.in_kind(tags, chosen.words.tokens.bounds)


def decode_spans(
    output: Any,
    word_ids: Any = None,
    tag_names: Any = None,
    *,
    offsets: Any = None,
    texts: Any = None,
    subword: str = "first",
    decode: str = "argmax",
    scheme: str | None = None,
    continuation: str = "mask",
) -> Any:
    """The entities in the pieces' logits, tag ids or tags, as `Span`s; see `to_words`.

    Offsets count characters if `offsets` and `texts` are given, and otherwise words. With logits,
    a span's score is the mean probability of its words' tags. An illegal run of tags is read as
    an entity.
    """
    pieces = Pieces.of(word_ids, offsets, texts)
    chosen = _word_tags(output, pieces, None, tag_names, subword, decode, scheme, continuation)
    table = chosen.spans() if pieces.texts is None else chosen.character_spans()
    corpus = Corpus(np.arange(len(pieces.batch)), table, texts=pieces.texts)
    spans: list[Span] = list(map(corpus.span, range(len(table))))
    return pieces.in_kind(spans, np.searchsorted(table.doc, np.arange(len(corpus) + 1)))


def _word_tags(
    output: Any,
    pieces: Pieces,
    word_counts: Any,
    tag_names: Any,
    subword: str,
    decode: str,
    scheme: str | None,
    continuation: str,
) -> WordTags:
    """The tag of each word that has pieces; see `to_words`."""
    check_choice("subword", subword, SUBWORD_RULES)
    check_choice("decode", decode, DECODINGS)
    check_choice("continuation", continuation, CONTINUATIONS)
    output = output.get("logits") if isinstance(output, Mapping) else output
    batch = pieces.fitted(output)
    words = pieces.words(word_counts)
    firsts, lasts = words.first_pieces, words.last_pieces
    are_strings = batch.values.dtype.kind in "UO" or not len(firsts)
    if tag_names is None and are_strings and continuation == "mask":
        tag_names = sorted({"O", *map(str, batch.values[firsts].tolist())})
    tagset = tagset_of(tag_names, scheme)

    if batch.values.ndim == 1 and len(batch.values):
        if (subword, decode) != ("first", "argmax"):
            raise InputError(
                f"{subword if subword != 'first' else decode} needs the pieces' logits, and "
                "these are their tags",
                "Give the logits, or leave the option out.",
            )
        ids = _ids(batch, firsts, tagset)
        if continuation == "inside":
            ids = _closed_by(ids, _ids(batch, lasts, tagset), tagset)
        return WordTags(words, tagset, tagset.scheme_shown_by(ids, words.seen_bounds), ids)

    logits = batch.logits(len(tagset))
    probabilities = word_probabilities(logits, words, subword)
    if continuation == "inside":
        last_ids = logits[lasts].argmax(axis=1)
        probabilities = _closed_probabilities(probabilities, last_ids, tagset)
    certain = tagset.certain_scheme() if decode == "viterbi" else None
    return WordTags.choose(words, tagset, probabilities, decode, certain)


def _ids(batch: Sequences, rows: Ints, tagset: TagSet) -> Ints:
    """The tags in some rows of a batch, whether they are strings or ids, as ids."""
    if batch.values.ndim != 1 or batch.values.dtype.kind not in "UO":
        ids = batch.integers("Give tags, as strings or as ids.")[rows]
        return checked_ids(ids, rows, batch, tagset.names)
    code = {name: index for index, name in enumerate(tagset.names)}
    tags = batch.values[rows].tolist()
    try:
        return np.fromiter(map(code.__getitem__, tags), np.int64, len(tags))
    except KeyError as unknown:
        raise InputError(
            f"the tag {quote(unknown.args[0])} is not among the tag names",
            "Add it to them.",
            batch.where(rows[tags.index(unknown.args[0])]),
        ) from None


def _refuse_lost_entities(tagged: Ints, words: Words, batch: Sequences) -> None:
    """Stop at a tagged word that lies before the first piece of its sequence, or after the last."""
    doc = owners(batch.bounds, tagged)
    bounds = words.seen_bounds
    lost = np.searchsorted(words.seen, tagged) == bounds[doc + 1]
    lost |= np.searchsorted(words.seen, tagged, side="right") == bounds[doc]
    if lost.any():
        raise InputError(
            "this word is in an entity, but was cut off, or stands at an end and yields no piece "
            f"({lost.sum():,} in all)",
            "Tokenise without truncation. For training, truncated=True lets such words go; "
            "scores from those labels then leave them out.",
            batch.where(tagged[np.argmax(lost)]),
        )


def _label_pieces(ids: Ints, words: Words, size: int, tagset: TagSet, continuation: str) -> Ints:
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
    role = np.where(first, tagset.role[known[edges[run]]] & BEGIN, 0)
    role |= np.where(last, tagset.role[known[edges[run + 1] - 1]] & END, 0)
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


def _closed_by(ids: Ints, last_ids: Ints, tagset: TagSet) -> Ints:
    """The words' tags, with the closing mark that each word's last piece carries."""
    is_same_label = tagset.label[last_ids] == tagset.label[ids]
    closing = np.where(is_same_label, tagset.role[last_ids] & END, 0)
    closed = tagset.with_role[ids, tagset.role[ids] | closing]
    return np.where(closed == NO_TAG, ids, closed)


def _closed_probabilities(probabilities: Floats, last_ids: Ints, tagset: TagSet) -> Floats:
    """`_closed_by` for distributions: each tag's probability goes to the tag that it becomes."""
    moved, rows = np.zeros_like(probabilities), np.arange(len(probabilities))
    for tag in range(len(tagset)):
        moved[rows, _closed_by(np.full(len(rows), tag), last_ids, tagset)] += probabilities[:, tag]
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
        cls, words: Words, tagset: TagSet, probabilities: Floats, decode: str, scheme: Scheme | None
    ) -> WordTags:
        """Tag the words by argmax or Viterbi. Without a `scheme`, the likeliest tags show it."""
        ids = probabilities.argmax(axis=1)
        scheme = scheme or tagset.scheme_shown_by(ids, words.seen_bounds)
        if decode == "viterbi":
            with np.errstate(divide="ignore"):
                scores = np.log(probabilities)
            ids = best_paths(scores, words.seen_bounds, allowed(tagset, scheme))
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
        spans = decode_tags(self.tagset.tagging(self.of_all_words()), bounds)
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
        """The entities, with offsets in characters instead of words."""
        tokens, spans = self.words.tokens, self.spans()
        assert tokens.start is not None and tokens.end is not None
        origin = tokens.bounds[spans.doc]
        return replace(
            spans, start=tokens.start[origin + spans.start], end=tokens.end[origin + spans.end - 1]
        )
