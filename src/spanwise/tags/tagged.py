"""Corpora from sequences of tags: strings or integers, on one level of nesting or several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, owners, ranges, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.limits import NESTING_LEVELS
from spanwise.core.messages import IS, how_many
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tag, Tagging, Tokens
from spanwise.tags.decode import Locator, code_sequences, decode, parse_codes
from spanwise.tags.parsing import has_affix, is_outside, parse_tags
from spanwise.tags.placeholders import (
    MARKER,
    RESPELT,
    STATED,
    count_notice,
    marker_words,
    place_of,
    placeholder_kinds,
)
from spanwise.tags.schemes import BEGIN, END, ROLES
from spanwise.tags.tagset import IGNORED

_IDLE = frozenset(["tag_column", "token_column"])
_BLANK = Corpus(np.arange(0), Spans.empty(), "token", format="tags", idle=_IDLE)


def read_tags(sequences: Sequence[Any], options: ReadOptions) -> Corpus:
    return with_tags(_BLANK.replaced(positions=np.arange(len(sequences))), sequences, options)


def read_ids(ids: Ints, bounds: Ints, options: ReadOptions) -> Corpus:
    """Integer tags that lie end to end, with `options.tag_names` for their names."""
    corpus = _BLANK.replaced(positions=np.arange(len(bounds) - 1), tokens=Tokens(bounds))
    return with_ids(corpus, ids, options)


def with_tags(
    corpus: Corpus, sequences: Sequence[Any], options: ReadOptions, known: set[str] | None = None
) -> Corpus:
    """Give a corpus one sequence of tags for each document. `known` is as in `tag_level`."""
    try:
        codes, written, bounds = code_sequences(sequences)
    except TypeError:
        doc = next(doc for doc, tags in enumerate(sequences) if not _is_tag_sequence(tags))
        remedy = "Give one string for each token."
        raise InputError("this is not a sequence of tags", remedy, corpus.where(doc)) from None
    tokens = corpus.tokens or Tokens(bounds)
    if tokens.bounds is not bounds and not np.array_equal(tokens.bounds, bounds):
        doc = int(np.argmax(tokens.counts != np.diff(bounds)))
        cause = f"there are {tokens.counts[doc]} tokens but {len(sequences[doc])} tags"
        raise InputError(cause, "Give one tag for each token.", corpus.where(doc))
    known = set() if known is None else known
    return finished(tag_level(corpus.replaced(tokens=tokens), codes, written, options, known))


def with_ids(corpus: Corpus, ids: Ints, options: ReadOptions) -> Corpus:
    """Give a corpus an integer for each token, with `options.tag_names` for their names."""
    names = options.tag_names or ()
    codes, written = _named(ids, names, partial(place_of, corpus))
    return finished(tag_level(corpus, codes, written, replace(options, tag_names=None), {*names}))


def with_codes(corpus: Corpus, codes: Ints, written: list[Any], options: ReadOptions) -> Corpus:
    """Give a corpus a code for each token. They index `written`, whose first tag is "O"."""
    return finished(tag_level(corpus, codes, written, options, set()))


def tag_level(
    corpus: Corpus, codes: Ints, written: list[Any], options: ReadOptions, known: set[str]
) -> Corpus:
    """Give a corpus one level of tags, as codes.

    `known` holds the tags of the input's other parts, and gains these.
    """
    assert corpus.tokens is not None
    tokens, where = corpus.tokens, partial(place_of, corpus)
    if options.tag_names and len(codes):
        ids = [_as_id(tag) for tag in written[1:]]
        if None in ids or not codes.all():
            corpus = corpus.replaced(idle=corpus.idle | {"tag_names"})
        else:
            codes, written = _named(np.array([0, *ids]).take(codes), options.tag_names, where)
            known = {*options.tag_names}
    kinds = placeholder_kinds(codes, written, where, options, known)
    known.update(tag for tag in (written[1:] if codes.all() else written) if isinstance(tag, str))
    if any(kinds):
        written = ["O" if kind else tag for tag, kind in zip(written, kinds, strict=True)]
        guessed = [0 if kind == STATED else kind for kind in kinds]
        if any(guessed):
            tokens = replace(tokens, placeholder=np.array(guessed, np.uint8).take(codes))
    corpus = corpus.replaced(tokens=tokens)
    if parts := _joined_parts(written):
        return _with_joined_tags(corpus, codes, parts, options.scheme)
    tagging = parse_codes(codes, written, where, options.scheme)
    return corpus.replaced(tagging=tagging, spans=decode(tagging, tokens.bounds))


def finished(corpus: Corpus) -> Corpus:
    """A corpus whose levels are all read, with notices of its placeholders."""
    tokens, tagging = corpus.tokens, corpus.tagging
    assert tokens is not None
    if tagging is not None and len(rows := marker_words(tokens)):
        marked = tokens.placeholders().copy()
        marked[rows[tagging.codes[rows] == 0]] = MARKER
        corpus = corpus.replaced(tokens=(tokens := replace(tokens, placeholder=marked)))
    if (kinds := tokens.placeholder) is None:
        return corpus
    # Pairing later says what becomes of the placeholders.
    respelt = f"{how_many('tag')} such as B-O, Other or _ {IS} read as no entity, in place of O."
    advice = "--outside names the tags that mean no entity; --outside O keeps all others as labels."
    others = f"{how_many('placeholder')} such as [PAD], <unk> or _ {IS} read as no entity."
    return corpus.noting(
        count_notice(corpus, kinds == RESPELT, "outside_respelt", respelt, advice),
        count_notice(corpus, kinds > RESPELT, "placeholder_tags", others),
    )


def _named(ids: Ints, names: Sequence[str], where: Locator) -> tuple[Ints, list[str]]:
    """Integer tags as codes and distinct tags. Names that never occur are not looked at."""
    size = len(names)
    if len(ids) and (ids.min() < 0 or ids.max() >= size):
        if (unnamed := (ids >= size) | ((ids < 0) & (ids != IGNORED))).any():
            row = int(np.argmax(unnamed))
            cause = f"the tag id {ids[row]} has no name: the {size} tag names cover 0 to {size - 1}"
            raise InputError(cause, "Give the whole list with --tag-names.", where(row))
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
        """The spans, counted in the tokens that are kept. Any that is left empty is dropped."""
        origin, shift = tokens.bounds[spans.doc], bounds[spans.doc]
        spans = spans.moved(
            lambda at, start, end: (
                before[origin[at] + start] - shift[at],
                before[origin[at] + end] - shift[at],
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
    """Whether this has a length and holds only hashable items, as a sentence's tags do."""
    try:
        set(tags)
        len(tags)
    except TypeError:
        return False
    return True


def _joined_parts(written: Sequence[object]) -> list[list[object]] | None:
    """Each tag's parts, as in B-ORG|B-LOC; None if no tag has several."""
    joined = [tag.split("|") for tag in written if isinstance(tag, str) and "|" in tag]
    if not joined:
        return None
    is_bare = not any(isinstance(tag, str) and has_affix(tag) for tag in written)
    # A bar may be part of a label, as in B-Disease|D001.
    if not is_bare and not any(
        all(is_outside(tag) or has_affix(tag) for tag in each) for each in joined
    ):
        return None
    return [[*map(str.strip, tag.split("|"))] if isinstance(tag, str) else [tag] for tag in written]


def _with_joined_tags(
    corpus: Corpus, codes: Ints, parts: list[list[object]], scheme: str | None
) -> Corpus:
    """Give a corpus tags in several `parts`. An entity keeps its level, whatever their order."""
    assert corpus.tokens is not None
    bounds, where = corpus.tokens.bounds, partial(place_of, corpus)
    written = list(dict.fromkeys(part for each in parts for part in each))

    def first(index: int) -> str:
        return where(int(np.array([written[index] in each for each in parts])[codes].argmax()))

    parsed = parse_tags(written, first, scheme)
    vocabulary = tuple(dict.fromkeys(parsed))
    code_of = {part: vocabulary.index(tag) for part, tag in zip(written, parsed, strict=True)}
    stacks = [[code_of[part] for part in each] for each in parts]

    rows = np.flatnonzero(codes)
    follows = np.diff(rows + owners(bounds, rows), prepend=-2) == 1
    placed: list[int] = []
    levels: list[Ints] = [np.zeros(len(codes), np.int32)]
    for row, code, goes_on in zip(*(x.tolist() for x in (rows, codes[rows], follows)), strict=True):
        placed = _placed(stacks[code], placed if goes_on else [], vocabulary)
        if len(placed) > NESTING_LEVELS:
            cause = f"the tags on this token nest over {NESTING_LEVELS} levels deep"
            raise InputError(cause, "Give the entities as spans, in JSONL.", where(row))
        levels += [np.zeros(len(codes), np.int32) for _ in range(len(placed) - len(levels))]
        for level, tag in zip(levels, placed, strict=False):
            level[row] = tag
    taggings = [Tagging(level, vocabulary) for level in levels]
    corpora = [corpus.replaced(tagging=each, spans=decode(each, bounds)) for each in taggings]
    corpus = stacked(corpora)
    repeats = np.flatnonzero(~run_starts(corpus.spans.identity()))
    if 2 * len(repeats) >= max(len(corpus.spans) - len(corpora[0].spans), 1):
        cause = "these joined tags mark one entity twice, as several annotators or systems would"
        remedy = "Keep one tag a token, or give each annotator a full column of tags."
        raise InputError(cause, remedy, corpus.where_span(repeats[0]))
    return corpus


def _placed(stack: list[int], before: list[int], vocabulary: Sequence[Tag]) -> list[int]:
    """One token's tags by level, given those of the token before it. 0 is O."""
    if 0 in stack:  # An O holds a level's place.
        return stack
    placed = [0] * (len(stack) + len(before))
    waiting = [
        level
        for level, code in enumerate(before)
        if code and not ROLES[vocabulary[code].prefix] & END
    ]
    opening = []
    # Of two open entities with one label, the outer goes on and the inner ends.
    for code in sorted(stack, key=lambda code: ROLES[vocabulary[code].prefix] & END):
        tag = vocabulary[code]
        same = [level for level in waiting if vocabulary[before[level]].label == tag.label]
        if same and not ROLES[tag.prefix] & BEGIN:
            placed[same[0]] = code
            waiting.remove(same[0])
        else:
            opening.append(code)
    depth = max((level + 1 for level, code in enumerate(placed) if code), default=0)
    return placed[:depth] + sorted(opening, key=stack.index)


def stacked(levels: Sequence[Corpus]) -> Corpus:
    """Corpora on the same tokens as one. A token's tag is that of the longest entity on it."""
    first = levels[0]
    if len(levels) == 1:
        return first
    assert first.tokens is not None
    spans = Spans.concat([level.spans for level in levels]).sorted()
    kinds = [each.tokens.placeholder for each in levels if each.tokens is not None]
    found = [each for each in kinds if each is not None]
    tokens = replace(first.tokens, placeholder=np.max(found, axis=0) if found else None)
    taggings = [level.tagging for level in levels if level.tagging is not None]
    if len(taggings) < len(levels):
        return replace(first, tokens=tokens, tagging=None, spans=replace(spans, run=None))
    whole = Tagging.concat(taggings)
    codes, longest = np.zeros(len(tokens), whole.codes.dtype), np.zeros(len(tokens), np.int32)
    for level, own in zip(levels, whole.codes.reshape(len(levels), len(tokens)), strict=True):
        sizes = level.spans.lengths()
        rows = ranges(tokens.bounds[level.spans.doc] + level.spans.start, sizes)
        sizes = np.repeat(sizes, sizes)
        wins = (sizes > longest[rows]) & (own[rows] != 0)
        codes[rows[wins]], longest[rows[wins]] = own[rows[wins]], sizes[wins]
    return replace(first, tokens=tokens, tagging=Tagging(codes, whole.vocabulary), spans=spans)
