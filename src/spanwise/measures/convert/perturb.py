"""Roughening a corpus the way people type, while every span stays on its words."""

from __future__ import annotations

import random
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, objects
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.versions import with_alternatives_placed, with_versions


class _Edit(NamedTuple):
    """Neither the old text nor the new is ever empty, so no span can shrink to nothing."""

    start: int
    end: int
    new: str


_Roughener = Callable[[str, Sequence[tuple[int, int]], random.Random], Iterator[_Edit]]

_CASES: list[list[Callable[[str], str]]] = [[str.lower], [str.upper], [str.lower, str.upper, str]]
_SPACINGS = ("  ", "   ", "\xa0", "\n", "\t", " \n")
_SEPARATORS = (" ", "-", ".", "", "\xa0")
_SPACING_RATE = 0.15
_TYPO_RATE = 0.1
_IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}"
_LONG_NUMBER = re.compile(rf"(?<![\w.,:/-])(?:{_IBAN}|\d+(?:[ .-]\d+){{0,9}})(?![\w/:]|[.,]\d)")
# A wrong dot in a decimal, an IP address or a date would make it another thing.
_NO_CODE = re.compile(
    r"\d+\.\d+|\d{1,3}(\.\d{1,3}){3}|\d{4}([.-]\d\d){2}|(\d\d?[.-]){2}\d{4}|\d{4}-\d{4}"
)
_LEAST_DIGITS = 7


def _case(text: str, spans: Sequence[tuple[int, int]], rng: random.Random) -> Iterator[_Edit]:
    """Edits that put a text in lower case, in capitals, or in either word by word."""
    [styles] = rng.choices(_CASES, [2, 1, 1])
    for word in re.finditer(r"\S+", text):
        new = rng.choice(styles)(word[0])
        if len(new) == len(word[0]):  # Not so for ß and İ.
            changes = enumerate(zip(word[0], new, strict=True), word.start())
            yield from (_Edit(at, at + 1, b) for at, (a, b) in changes if a != b)


def _spacing(text: str, spans: Sequence[tuple[int, int]], rng: random.Random) -> Iterator[_Edit]:
    """Edits that replace some spaces with other whitespace."""
    for space in re.finditer(" ", text):
        if rng.random() < _SPACING_RATE:
            yield _Edit(*space.span(), rng.choice(_SPACINGS))


def _separators(text: str, spans: Sequence[tuple[int, int]], rng: random.Random) -> Iterator[_Edit]:
    """Regroup each long number inside an entity. Its digits stay, and so does its checksum."""
    numbers = {each.span() for a, b in spans for each in _LONG_NUMBER.finditer(text, a, b)}
    for start, end in sorted(numbers):
        number = text[start:end]
        if sum(map(str.isdigit, number)) < _LEAST_DIGITS or _NO_CODE.fullmatch(number):
            continue
        gaps = [gap.start() + start for gap in re.finditer(r"[ .-]", number)]
        present = text[gaps[0]] if gaps else ""
        new = rng.choice([each for each in _SEPARATORS if each != present])
        yield from (_Edit(at - 1, at + 1, text[at - 1] + new) for at in gaps)
        if not gaps:
            yield from (
                _Edit(at - 1, at, text[at - 1] + new) for at in range(start + 4, end - 1, 4)
            )


def _typos(text: str, spans: Sequence[tuple[int, int]], rng: random.Random) -> Iterator[_Edit]:
    """Swap, drop or double a letter inside a word."""
    for word in re.finditer(r"\b[^\W\d_]{4,}\b", text):
        if rng.random() < _TYPO_RATE:
            at = rng.randrange(word.start() + 1, word.end() - 2)
            first, second = text[at], text[at + 1]
            yield _Edit(at, at + 2, rng.choice([second + first, first, first + first + second]))


# In the order applied: a number is regrouped before its spaces are disturbed.
PERTURBATIONS: dict[str, _Roughener] = {
    "separators": _separators,
    "typos": _typos,
    "case": _case,
    "spacing": _spacing,
}


def perturb(corpus: Corpus, kinds: Iterable[str], seed: int) -> Corpus:
    """Roughen a corpus that has its texts. Each document's changes depend on the seed and on it."""
    for kind in kinds:
        corpus = with_alternatives_placed(corpus)
        corpus = _roughened(corpus, kind, seed)
    return corpus


def _roughened(corpus: Corpus, kind: str, seed: int) -> Corpus:
    """The corpus with one kind of perturbation made to its texts, and spans moved to match."""
    assert corpus.texts is not None
    # A new separator may join tokens or part them.
    tokens = None if kind == "separators" else corpus.tokens
    entities = _stretches(with_versions(corpus).spans, len(corpus))
    regions = _stretches(corpus.unannotated or Spans.empty(), len(corpus))
    texts, edits = [], []
    for doc, text in enumerate(corpus.texts):
        edges = [edge for stretch in entities[doc] + regions[doc] for edge in stretch]
        if tokens is not None and tokens.start is not None and tokens.end is not None:
            edges += [*tokens.start[tokens.rows_of(doc)], *tokens.end[tokens.rows_of(doc)]]
        rng = random.Random(f"{seed} {kind} {text}".encode(errors="replace"))
        edits.append(_safe(PERTURBATIONS[kind](text, entities[doc], rng), sorted(edges)))
        texts.append(_edited(text, edits[-1]))
    move = _mover(corpus.texts, edits)
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        start, end = move(tokens.doc, tokens.start), move(tokens.doc, tokens.end)
        tokens = replace(tokens, words=None, start=start, end=end)
    changed = sum(map(str.__ne__, texts, corpus.texts))
    notice = Notice("perturbed", changed, f"--perturb {kind} changes {how_many('document')}.")
    if not changed:
        return corpus.noting(Notice("not_perturbed", 1, f"--perturb {kind} has no effect."))
    return replace(
        corpus.with_spans(_moved(corpus.spans, move), notice),
        texts=texts,
        tokens=tokens,
        tagging=None,
        unannotated=corpus.unannotated and _moved(corpus.unannotated, move),
    )


def _stretches(spans: Spans, size: int) -> list[list[tuple[int, int]]]:
    """For each of `size` documents, the start and end of every piece of its spans."""
    stretches: list[list[tuple[int, int]]] = [[] for _ in range(size)]
    for row in np.flatnonzero(spans.located).tolist():
        stretches[spans.doc[row]] += spans.pieces(row)
    return stretches


def _safe(edits: Iterable[_Edit], edges: list[int]) -> list[_Edit]:
    """Keep the edits that overlap no other, and have none of these `edges` inside them."""
    kept: list[_Edit] = []
    for edit in sorted(edits):
        is_whole = bisect_right(edges, edit.start) == bisect_left(edges, edit.end)
        # A separator after a digit must not land inside a span that ends on that digit.
        grows_edge = edit.new[-1] in _SEPARATORS and not edit.new.isspace()
        grows_edge = grows_edge and bisect_right(edges, edit.end) > bisect_left(edges, edit.end)
        if is_whole and not grows_edge and (not kept or kept[-1].end <= edit.start):
            kept.append(edit)
    return kept


def _edited(text: str, edits: list[_Edit]) -> str:
    """Apply edits, which are in order and do not overlap, to a text."""
    parts, done = [], 0
    for start, end, new in edits:
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def _mover(texts: list[str], edits: list[list[_Edit]]) -> Callable[[Ints, Ints], Ints]:
    """A function from documents and offsets into them, to those offsets after the edits."""
    origins = bounds_of([len(text) + 1 for text in texts])
    ends = np.array([origins[doc] + x.end for doc, own in enumerate(edits) for x in own], np.int64)
    growth = bounds_of([len(new) - (end - start) for own in edits for start, end, new in own])

    def move(docs: Ints, offsets: Ints) -> Ints:
        before, upto = np.searchsorted(ends, [origins[docs], origins[docs] + offsets], "right")
        return np.where(offsets < 0, offsets, offsets + growth[upto] - growth[before])

    return move


def _moved(spans: Spans, move: Callable[[Ints, Ints], Ints]) -> Spans:
    """The spans on the new text, without the strings that they stored of the old."""
    doc, stated = spans.doc, np.where(spans.located, None, spans.column("stated_text"))
    spans = spans.moved(lambda rows, start, end: (move(doc[rows], start), move(doc[rows], end)))
    return replace(spans, stated_text=objects(stated)).with_alternatives(
        lambda _, part: {key: value for key, value in part.items() if key != "text"}
    )
