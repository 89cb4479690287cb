"""Cutting texts into tokens so that every span starts and ends with one."""

from __future__ import annotations

import unicodedata
from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space
from spanwise.core.corpus import Corpus
from spanwise.core.notices import Notice
from spanwise.core.tokens import Tokens
from spanwise.formats.losses import Losses

_ALONE, _LETTER, _MARK = range(3)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA")


def as_tokens(corpus: Corpus, losses: Losses) -> Corpus:
    """A corpus of texts and contiguous spans, in tokens. Its own are kept where it has them."""
    assert corpus.texts is not None
    text = "\n".join([*corpus.texts, ""])
    points, spans = code_points(text), corpus.spans
    origins, space = bounds_of([len(each) + 1 for each in corpus.texts]), is_space(points)
    start, end = origins[spans.doc] + spans.start, origins[spans.doc] + spans.end

    cuts, notice = _cuts(corpus, points, origins)
    cuts[1:] |= space[1:] | space[:-1]
    cuts[0] = True
    inside = ~(cuts[start] & cuts[end])
    cuts[start] = cuts[end] = True
    edges = np.flatnonzero(cuts)
    is_token = ~space[edges[:-1]]
    token_start, token_end = edges[:-1][is_token], edges[1:][is_token]
    words = [text[a:b] for a, b in zip(token_start.tolist(), token_end.tolist(), strict=True)]
    bounds = np.searchsorted(token_start, origins)

    first, stop = np.searchsorted(token_start, start), np.searchsorted(token_start, end)
    corpus = losses.spans(
        corpus,
        (space[start] | space[end - 1]) & (first < stop),
        "spans with whitespace at an edge",
        "trimmed",
        "--trim whitespace strips it.",
    )
    summary = "Spans that start or end inside a token, which was split there"
    where = corpus.where_span(int(inside.argmax())) if inside.any() else ""
    corpus = corpus.with_spans(
        replace(spans, start=first - bounds[spans.doc], end=stop - bounds[spans.doc]),
        notice,
        Notice("tokens_split", int(inside.sum()), summary, "", where),
    )
    corpus = replace(corpus, unit="token", texts=None, tokens=Tokens(bounds, words), tagging=None)
    return losses.drop(corpus, first == stop, "spans of nothing but whitespace")


def _cuts(corpus: Corpus, points: Ints, origins: Ints) -> tuple[Bools, Notice]:
    """Before which characters a token may start."""
    tokens, cuts = corpus.tokens, np.zeros(len(points), bool)
    summary = "Documents without tokens, split at whitespace and punctuation"
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        origin = np.repeat(origins[:-1], tokens.counts)
        for edges in (tokens.start, tokens.end):
            cuts[np.clip(origin + edges, 0, len(points) - 1)] = True
        return cuts, Notice("tokenised", 0, summary)
    distinct, which = np.unique(points, return_inverse=True)
    kinds = np.array([_kind(chr(point)) for point in distinct.tolist()], np.uint8)[which]
    cuts[1:] = (kinds[1:] == _ALONE) | ((kinds[1:] == _LETTER) & (kinds[:-1] == _ALONE))
    return cuts, Notice("tokenised", len(corpus), summary)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf":
        return _MARK
    is_spaced = not unicodedata.name(character, "").startswith(_UNSPACED)
    return _LETTER if category[0] in "LN" and is_spaced else _ALONE
