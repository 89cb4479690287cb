"""One text from BioC's passages. Offsets count bytes in some corpora, and characters in most."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, code_points
from spanwise.formats.builder import RawSpan
from spanwise.formats.faults import comparable

_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\.\.\.|…")
OWN_COUNTINGS = {
    "passage": "counted from the start of their passage",
    "joined": "counted in the passages joined by spaces, whatever offsets those have",
}
_WIDER_FROM = {"bytes": [0x80, 0x800, 0x10000], "utf16": [0x10000]}


class Passage(NamedTuple):
    offset: int
    text: str


class Located(NamedTuple):
    span: RawSpan
    pieces: list[tuple[int, int]]
    """As the file counts."""
    home: int | None
    """The passage that lists it."""


class Assembled(NamedTuple):
    text: str | None
    spans: list[RawSpan]
    counting: str
    padding: int = 0
    moved: int = 0
    misfits: int = 0


def unit_bounds(text: str, counting: str) -> Ints:
    """Where each character starts in UTF-8 bytes or UTF-16 units, and where the last ends."""
    return bounds_of(1 + np.searchsorted(_WIDER_FROM[counting], code_points(text), side="right"))


def assemble(
    passages: list[Passage], located: list[Located], stated: str | None, usual: str, most: int
) -> Assembled | None:
    """By the counting that is stated, or else that the stored texts fit; `usual` wins a tie.

    Spaces stand for what lay between passages. None if that would be more than `most`.
    """
    if not passages:
        return Assembled(None, [_with_pieces(each.span, each.pieces) for each in located], "char")
    countings = (
        [stated]
        if stated in ("char", *_WIDER_FROM)
        else [usual, "char", *_WIDER_FROM, *OWN_COUNTINGS]
    )
    fallback = None
    for counting in dict.fromkeys(countings):
        found = _assemble(passages, located, str(counting), most)
        if found is None or not found.misfits:
            return found
        fallback = found if fallback is None or found.misfits < fallback.misfits else fallback
    return fallback


def _assemble(
    passages: list[Passage], located: list[Located], counting: str, most: int
) -> Assembled | None:
    if counting == "joined":
        offsets = accumulate((len(text) + 1 for _, text in passages), initial=0)
        passages = [Passage(at, text) for (_, text), at in zip(passages, offsets, strict=False)]
    bounds: list[Sequence[int]] = [
        unit_bounds(text, counting).tolist()
        if counting in _WIDER_FROM and not text.isascii()
        else range(len(text) + 1)
        for _, text in passages
    ]
    parts, origins, length, reached, padding = [], [], 0, 0, 0
    for (offset, text), own in zip(passages, bounds, strict=True):
        # Passages that claim to overlap are kept apart.
        gap = offset - reached if offset >= reached else 1
        if (padding := padding + gap) > most:
            return None
        parts += [" " * gap, text]
        origins.append(length + gap)
        length, reached = origins[-1] + len(text), offset + own[-1]
    whole, starts = "".join(parts), [each.offset for each in passages]

    def placed(start: int, end: int, home: int | None) -> tuple[int, int]:
        if counting == "passage" and home is not None:
            return origins[home] + start, origins[home] + end
        first = last = home or 0
        if home is None or not starts[home] <= start <= end <= starts[home] + bounds[home][-1]:
            first, last = (max(bisect_right(starts, each) - 1, 0) for each in (start, end - 1))
        return in_characters(first, start), in_characters(last, end)

    def in_characters(index: int, offset: int) -> int:
        within, own = offset - starts[index], bounds[index]
        inside = min(max(within, 0), own[-1])
        return origins[index] + bisect_right(own, inside) - 1 + within - inside

    spans, moved, misfits = [], 0, 0
    for span, written, home in located:
        pieces = [placed(start, end, home) for start, end in written]
        moved += counting == "joined" or (pieces != written and counting != "char")
        covered, stored = [comparable(whole[a:b]) for a, b in pieces], comparable(span.text or "")
        if len(pieces) > 1 and set(covered) == {stored}:  # One string, at each of its places.
            spans += [_with_pieces(span, [each]) for each in pieces]
            continue
        if len(pieces) > 1 and _ELLIPSIS.split(stored) == covered:
            span, stored = span._replace(text=None), ""
        spans.append(_with_pieces(span, pieces))
        is_shifted = (
            whole[pieces[0][0] : pieces[0][0] + 1].isspace() != (span.text or "")[:1].isspace()
        )
        # Texts are compared without whitespace, which would hide a shift onto a space.
        misfits += 2 * bool(stored and "".join(covered) != stored) + bool(stored and is_shifted)
    return Assembled(whole, spans, counting, padding, moved, misfits)


def _with_pieces(span: RawSpan, pieces: list[tuple[int, int]]) -> RawSpan:
    fragments = tuple(pieces) if len(pieces) > 1 else None
    return span._replace(start=pieces[0][0], end=pieces[-1][1], fragments=fragments)
