"""Corpora from sequences of tags, whether strings or integers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, owners, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tagging, Tokens
from spanwise.tags.decode import Locator, code_sequences, decode, parse_codes
from spanwise.tags.levels import joined_parts, split_levels, stacked
from spanwise.tags.placeholders import (
    MARKER,
    STATED,
    marker_words,
    place_of,
    placeholder_kinds,
    with_placeholder_notices,
)
from spanwise.tags.tagset import IGNORED

_IDLE = frozenset(["tag_column", "token_column"])
_BLANK = Corpus(np.arange(0), Spans.empty(), "token", format="tags", idle=_IDLE)


def read_tags(sequences: Sequence[Any], options: ReadOptions) -> Corpus:
    return with_tags(_blank(len(sequences)), sequences, options)


def read_ids(ids: Ints, bounds: Ints, options: ReadOptions) -> Corpus:
    """Integer tags that lie end to end, with `options.tag_names` for their names."""
    return with_ids(replace(_blank(len(bounds) - 1), tokens=Tokens(bounds)), ids, options)


def _blank(size: int) -> Corpus:
    return _BLANK.replaced(positions=np.arange(size))


def with_tags(corpus: Corpus, sequences: Sequence[Any], options: ReadOptions) -> Corpus:
    """Give a corpus one sequence of tags for each document."""
    return with_codes(*coded(corpus, sequences), options)


def coded(corpus: Corpus, sequences: Sequence[Any]) -> tuple[Corpus, Ints, list[Any]]:
    """The corpus with a token for each tag, the tags as codes, and the distinct tags."""
    try:
        codes, written, bounds = code_sequences(sequences)
    except TypeError:
        doc = next(doc for doc, tags in enumerate(sequences) if not _is_tag_sequence(tags))
        raise InputError(
            "this is not a sequence of tags", "Give one string for each token.", corpus.where(doc)
        ) from None
    tokens = corpus.tokens or Tokens(bounds)
    if tokens.bounds is not bounds and not np.array_equal(tokens.bounds, bounds):
        doc = int(np.argmax(tokens.counts != np.diff(bounds)))
        raise InputError(
            f"there are {tokens.counts[doc]} tokens but {len(sequences[doc])} tags",
            "Give one tag for each token.",
            corpus.where(doc),
        )
    return corpus.replaced(tokens=tokens), codes, written


def with_ids(corpus: Corpus, ids: Ints, options: ReadOptions) -> Corpus:
    """Give a corpus an integer for each token, with `options.tag_names` for their names."""
    codes, written = _named(ids, options.tag_names or (), token_locator(corpus))
    known = {*(options.tag_names or ())}
    return finished(tag_level(corpus, codes, written, replace(options, tag_names=None), known))


def with_codes(corpus: Corpus, codes: Ints, written: list[Any], options: ReadOptions) -> Corpus:
    """Give a corpus a code for each token. They index `written`, whose first tag is "O"."""
    return finished(tag_level(corpus, codes, written, options, set()))


def tag_level(
    corpus: Corpus, codes: Ints, written: list[Any], options: ReadOptions, known: set[str]
) -> Corpus:
    """`with_codes`, short of `finished`. `known` holds the tags of the input's earlier parts."""
    assert corpus.tokens is not None
    tokens, where = corpus.tokens, token_locator(corpus)
    if options.tag_names and len(codes):
        ids = [_as_id(tag) for tag in written[1:]]
        if None in ids or not codes.all():
            corpus = corpus.replaced(idle=corpus.idle | {"tag_names"})
        else:
            codes, written = _named(np.array([0, *ids]).take(codes), options.tag_names, where)
            known = {*options.tag_names}
    kinds = placeholder_kinds(codes, written, where, options, known)
    if any(kinds):
        written = ["O" if kind else tag for tag, kind in zip(written, kinds, strict=True)]
        if any(traces := [0 if kind == STATED else kind for kind in kinds]):
            tokens = replace(tokens, placeholder=np.array(traces, np.uint8).take(codes))
    if parts := joined_parts(written):
        taggings = split_levels(codes, parts, tokens.bounds, where, options.scheme)
    else:
        taggings = [parse_codes(codes, written, where, options.scheme)]
    levels = [
        corpus.replaced(tokens=tokens, tagging=each, spans=decode(each, tokens.bounds))
        for each in taggings
    ]
    return _without_opinions(stacked(levels), len(levels[0].spans)) if parts else levels[0]


def _without_opinions(corpus: Corpus, outermost: int) -> Corpus:
    """Stop if joined tags mostly repeat one another, as those of several annotators would."""
    repeats = np.flatnonzero(~run_starts(corpus.spans.identity()))
    if 2 * len(repeats) >= max(len(corpus.spans) - outermost, 1):
        raise InputError(
            "the tags on this token mark one entity twice, as several annotators or systems would, "
            "where levels of nesting are expected",
            "Keep one tag a token, or give each annotator a full column of tags.",
            corpus.where_span(repeats[0]),
        )
    return corpus


def finished(corpus: Corpus) -> Corpus:
    """A corpus whose levels are all read, with notices of its placeholders."""
    tokens, tagging = corpus.tokens, corpus.tagging
    assert tokens is not None
    if tagging is not None and len(rows := marker_words(tokens)):
        kinds = tokens.placeholders().copy()
        kinds[rows[tagging.codes[rows] == 0]] = MARKER
        corpus = corpus.replaced(tokens=replace(tokens, placeholder=kinds))
    return with_placeholder_notices(corpus)


def _named(ids: Ints, names: Sequence[str], where: Locator) -> tuple[Ints, list[str]]:
    """Integer tags as codes and distinct tags. Names that never occur are not looked at."""
    size = len(names)
    if len(ids) and (ids.min() < 0 or ids.max() >= size):
        if (unnamed := (ids >= size) | ((ids < 0) & (ids != IGNORED))).any():
            row = int(np.argmax(unnamed))
            raise InputError(
                f"the tag id {ids[row]} has no name: the {size} tag names cover 0 to {size - 1}",
                "Give the whole list with --tag-names.",
                where(row),
            )
        ids, names = np.where(ids == IGNORED, size, ids), [*names, str(IGNORED)]
    used = np.flatnonzero(np.bincount(ids, minlength=size)).tolist()
    code = {name: at for at, name in enumerate(dict.fromkeys(["O", *(names[i] for i in used)]))}
    lookup = np.array([code.get(name, 0) for name in names], np.min_scalar_type(len(code)))
    return lookup.take(ids), list(code)


def without_tokens(corpus: Corpus, keep: Bools) -> Corpus:
    """A corpus in tokens, less some of them. Tags on both sides of a gap are read as neighbours."""
    tokens, tagging = corpus.tokens, corpus.tagging
    assert tokens is not None
    rows, before = np.flatnonzero(keep), bounds_of(keep)
    bounds = before[tokens.bounds]

    def moved(spans: Spans) -> Spans:
        origin, shift = tokens.bounds[spans.doc], bounds[spans.doc]
        spans = spans.moved(
            lambda at, a, b: (
                before[origin[at] + a] - shift[at],
                before[origin[at] + b] - shift[at],
            )
        )
        for row in spans.discontinuous():
            pieces = tuple((start, end) for start, end in spans.pieces(row) if start < end)
            spans.column("fragments")[row] = pieces if len(pieces) > 1 else None
        return spans.take(spans.start < spans.end)

    spans = corpus.spans
    if tagging is None:
        spans = moved(spans)
    else:
        keys = Spans.concat([spans.bare(), decode(tagging, tokens.bounds).bare()]).identity()
        is_outer = np.isin(keys[: len(spans)], keys[len(spans) :])
        tagging = Tagging(tagging.codes[rows], tagging.vocabulary)
        outer, earlier = decode(tagging, bounds), moved(spans.take(is_outer))
        if earlier.attributes is not None and len(earlier):
            starts = [bounds[each.doc] + each.start for each in (earlier, outer)]
            outer = replace(outer, attributes=earlier.attributes[owners(*starts)])
        spans = Spans.concat([outer, moved(spans.take(~is_outer))]).sorted()
    return replace(
        corpus,
        tokens=tokens.at(rows, bounds),
        tagging=tagging,
        spans=spans,
        unannotated=corpus.unannotated and moved(corpus.unannotated),
    )


def _as_id(tag: Any) -> int | None:
    text = str(tag).strip().removesuffix(".0")
    is_whole = text.removeprefix("-").isdecimal() and len(text) < 18
    return int(text) if is_whole else None


def _is_tag_sequence(tags: Any) -> bool:
    try:
        return len(set(tags)) <= len(tags)
    except TypeError:
        return False


def token_locator(corpus: Corpus) -> Locator:
    return partial(place_of, corpus)
