"""Levels of nesting: tags joined by bars, and several levels as one table of spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from spanwise.core.arrays import Ints, owners, ranges, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.limits import NESTING_LEVELS
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tag, Tagging
from spanwise.tags.decode import decode
from spanwise.tags.parsing import has_affix, is_outside, parse_tags
from spanwise.tags.placeholders import place_of
from spanwise.tags.schemes import BEGIN, END, ROLES


def joined_parts(written: Sequence[object]) -> list[list[object]] | None:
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


def with_joined_tags(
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
