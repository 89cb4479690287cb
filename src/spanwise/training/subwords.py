"""Between words and subwords: `to_subwords`, `to_words` and `decode_spans`.

Each takes one sequence or a batch, as lists, arrays or tensors, and answers in kind.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, owners
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import check_choice
from spanwise.core.options.functions import public
from spanwise.tags.padded import Sequences, as_array, checked_ids, split
from spanwise.tags.tagset import IGNORED, TagSet
from spanwise.training import word_tags as subwords
from spanwise.training.decoding import tagset_of
from spanwise.training.pieces import Pieces, Words
from spanwise.training.word_tags import CONTINUATIONS, DECODINGS, SUBWORD_RULES, WordTags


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
    batch = pieces.batch_of(tags, "tags")
    words = pieces.words(np.diff(batch.bounds))
    ids = np.full(len(batch.values), IGNORED)
    rows = np.flatnonzero(batch.values.astype(object) != IGNORED)
    ids[rows] = _ids(batch, rows, tagset)
    if not truncated:
        _refuse_lost_entities(rows[tagset.label[ids[rows]] >= 0], words, batch)
    labels = subwords.label_pieces(ids, words, pieces.bounds[-1], tagset, continuation)
    given = as_array(word_ids)
    if isinstance(given, np.ndarray) and given.size == len(labels):
        return labels.reshape(given.shape)
    return pieces.in_kind(split(labels.tolist(), pieces.bounds))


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
    return pieces.in_kind(split(tags, chosen.words.tokens.bounds))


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
    corpus = Corpus(np.arange(len(pieces.bounds) - 1), table, texts=pieces.texts)
    spans: list[Span] = list(map(corpus.span, range(len(table))))
    return pieces.in_kind(split(spans, np.searchsorted(table.doc, np.arange(len(corpus) + 1))))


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
    check_choice("subword", subword, SUBWORD_RULES)
    check_choice("decode", decode, DECODINGS)
    check_choice("continuation", continuation, CONTINUATIONS)
    output = output.get("logits") if isinstance(output, Mapping) else output
    batch = pieces.fitted(output, "the output")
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
            ids = subwords.closed_by(ids, _ids(batch, lasts, tagset), tagset)
        return WordTags(words, tagset, tagset.scheme_shown_by(ids, words.seen_bounds), ids)

    logits = batch.logits(len(tagset))
    probabilities = subwords.word_probabilities(logits, words, subword)
    if continuation == "inside":
        last_ids = logits[lasts].argmax(axis=1)
        probabilities = subwords.closed_probabilities(probabilities, last_ids, tagset)
    if decode == "viterbi":
        return WordTags.choose(words, tagset, tagset.certain_scheme(), probabilities, decode)
    chosen = WordTags.choose(words, tagset, tagset.usual_scheme, probabilities, decode)
    return replace(chosen, scheme=tagset.scheme_shown_by(chosen.ids, words.seen_bounds))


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
