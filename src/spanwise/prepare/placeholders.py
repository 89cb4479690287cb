"""Positions that are no words, which only gold can tell: padding, markers and document marks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Bools, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, ON_BOTH_SIDES, how_many, quote
from spanwise.core.tokens import Tokens
from spanwise.tags.placeholders import (
    MARKER,
    RESPELT,
    count_notice,
    is_filler,
    may_mean_outside,
    place_of,
    refuse_gaps_in_gold,
    with_lone_markers,
    without_placeholder_notice,
)
from spanwise.tags.tagged import without_tokens

_MARKERS = "padding or a marker, such as [PAD], [CLS] or X"


def settle_placeholders(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Paired documents without the positions that gold marks as no words."""
    gold, pred = with_lone_markers(gold, pred), with_lone_markers(pred, gold)
    if not any(side.tokens and side.tokens.placeholder is not None for side in (gold, pred)):
        return gold, pred
    refuse_gaps_in_gold(gold)
    _refuse_label_as_outside(gold, pred)
    _refuse_label_as_outside(pred, gold)
    gold, pred = without_placeholder_notice(gold), without_placeholder_notice(pred)
    in_gold, in_pred = _markers(gold), _markers(pred)
    summary = f"Gold has {_MARKERS}, at {how_many('position')}, left out{ON_BOTH_SIDES}."
    gold = gold.noting(count_notice(gold, np.flatnonzero(in_gold), "filler_in_gold", summary))
    if pred.tokens is not None and pred.unit == "token":
        is_noted = pred.tokens.placeholders() > RESPELT
        if gold.tokens is not None and gold.unit == "token":
            shared = _at_gold_markers(gold.tokens, in_gold, pred.tokens)
            in_pred = shared | _in_excess(pred.tokens, in_pred, gold.tokens, in_gold)
            is_noted &= ~shared
        else:
            in_pred = _spelt_as_markers(pred.tokens, in_pred)
        summary = (
            f"{how_many('placeholder')}{IN_SIDE['pred']}, such as <unk>, [SEP] or _, {IS} read as "
            "no entity."
        )
        pred = pred.noting(count_notice(pred, np.flatnonzero(is_noted), "filler_in_pred", summary))
    return _without(gold, in_gold), _without(pred, in_pred)


def without_markers(gold: Corpus) -> Corpus:
    """`settle_placeholders` for gold that has no predictions."""
    return settle_placeholders(gold, replace(gold, tokens=None))[0] if len(gold) else gold


def without_marker_words(corpus: Corpus) -> Corpus:
    """The corpus without words such as [CLS], for telling documents apart by their words."""
    tokens = corpus.tokens
    if tokens is None or tokens.words is None or tokens.placeholder is None or corpus.texts:
        return corpus
    words = tokens.words[:] if MARKER in tokens.placeholder else []
    if not (fillers := set(filter(is_filler, set(words)))):
        return corpus
    return without_tokens(corpus, ~np.fromiter(map(fillers.__contains__, words), bool, len(words)))


def without_mark_lines(tags: Corpus, other: Corpus) -> Corpus:
    """Tags without words, less the lines that they keep for the other side's -DOCSTART- marks."""
    tokens, words = tags.tokens, other.tokens
    if tags.format != "columns" or tags.has_words or tokens is None or words is None:
        return tags
    if len(tokens) <= len(words) or not other.meta:
        return tags
    marks = [(meta or {}).get("document", 0) for meta in other.meta]
    if not all(isinstance(count, int) for count in marks):
        return tags
    # A document's number is that of the marks before it, and one more may end the file.
    rows = np.arange(len(words)) + np.repeat(marks, words.counts)
    may_end_with_mark = marks[0] == 0 and marks[-1] > 0
    most_marks = marks[-1] + 1 if may_end_with_mark else marks[-1]
    if not marks[-1] <= len(tokens) - len(words) <= most_marks:
        return tags
    keep = np.zeros(len(tokens), bool)
    keep[rows] = True
    summary = f"{how_many('tag')} on the lines of the other side's -DOCSTART- marks {IS} left out."
    notice = count_notice(tags, np.flatnonzero(~keep), "mark_lines", summary)
    kept = without_tokens(tags, keep)
    assert kept.tokens is not None
    kept = kept.take(np.flatnonzero(kept.tokens.counts))
    assert kept.tokens is not None
    if not np.array_equal(kept.tokens.bounds, words.bounds):
        return tags
    return replace(kept, positions=np.arange(len(kept))).noting(replace(notice, level="note"))


def _markers(corpus: Corpus) -> Bools:
    """Which tokens are markers. In a corpus that counts characters, any is refused."""
    if corpus.tokens is None:
        return np.zeros(0, bool)
    markers: Bools = corpus.tokens.placeholders() == MARKER
    if corpus.unit == "char" and markers.any():
        raise InputError(
            f"this is {_MARKERS}, which cannot be left out once the tokens are joined into a text",
            "Write the tags without such positions, as spanwise convert does for gold.",
            place_of(corpus, int(np.argmax(markers))),
        )
    return markers


def _at_gold_markers(gold: Tokens, in_gold: Bools, pred: Tokens) -> Bools:
    """The predictions at gold's markers, in sentences that are equally long."""
    docs, found = np.flatnonzero(gold.counts == pred.counts), np.zeros(len(pred), bool)
    found[pred.rows_of_all(docs)] = in_gold[gold.rows_of_all(docs)]
    return found


def _in_excess(pred: Tokens, in_pred: Bools, gold: Tokens, in_gold: Bools) -> Bools:
    """In other sentences, the predictions' own markers, if the words are then as many."""
    words = [np.diff(bounds_of(~x)[each.bounds]) for each, x in ((gold, in_gold), (pred, in_pred))]
    return in_pred & np.repeat((gold.counts != pred.counts) & (words[0] == words[1]), pred.counts)


def _spelt_as_markers(tokens: Tokens, markers: Bools) -> Bools:
    """Those of the markers whose word is a marker too. Only these go, where gold is a text."""
    for row in np.flatnonzero(markers).tolist():
        markers[row] = tokens.words is not None and is_filler(tokens.words[row : row + 1][0])
    return markers


def _without(corpus: Corpus, gone: Bools) -> Corpus:
    """The corpus without these tokens, and without its record of placeholders."""
    if corpus.tokens is None:
        return corpus
    corpus = replace(corpus, tokens=replace(corpus.tokens, placeholder=None))
    return without_tokens(corpus, ~gone) if gone.any() else corpus


def _refuse_label_as_outside(corpus: Corpus, other: Corpus) -> None:
    """Stop if a tag such as Other was taken for O, and the other side uses it as a label."""
    if corpus.tokens is None or corpus.tagging is None or corpus.tokens.placeholder is None:
        return
    rows = np.flatnonzero(corpus.tokens.placeholder == RESPELT)
    is_bare = not any(tag.prefix for tag in corpus.tagging.vocabulary[1:])
    labels = [x for x in other.labels if x == "O" or (is_bare and may_mean_outside(x))]
    if len(rows) and labels:
        raise InputError(
            "this tag seems to mean no entity, "
            f"but the other side uses {quote(labels[0])} as a label",
            "Name the tags that mean no entity with --outside. If only O does, add --outside O.",
            place_of(corpus, rows[0]),
        )
