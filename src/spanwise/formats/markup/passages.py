"""One text from BioC's passages. Offsets count bytes in some corpora, and characters in most."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from spanwise.formats.builder import RawSpan
from spanwise.formats.faults import comparable
from spanwise.formats.standoff.files import span_of, unit_bounds

_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\.\.\.|…")
OWN_COUNTINGS = {
    "passage": "counted from the start of their passage",
    "joined": "counted in the passages joined by spaces, whatever offsets those have",
}


class Passage(NamedTuple):
    offset: int
    text: str


class Located(NamedTuple):
    """An annotation with its stretches as the file counts them, and the passage that lists it."""

    pieces: list[tuple[int, int]]
    label: str
    parts: dict[str, Any]
    """The span's other fields."""
    home: int | None


class Assembled(NamedTuple):
    """A document in one counting, with how badly that fits and how many spans it moves."""

    misfits: int
    moved: int
    text: str
    spans: list[RawSpan]


def assemble(passages: list[Passage], located: list[Located], counting: str) -> Assembled:
    """The text and its spans, if offsets count in this way. Spaces fill the gaps."""
    if counting == "joined":
        offsets = accumulate((len(text) + 1 for _, text in passages), initial=0)
        passages = [Passage(at, text) for (_, text), at in zip(passages, offsets, strict=False)]
    # For each passage: where the file says that it starts and ends, and how far it is moved.
    parts, starts, ends, shifts, shift, reached = [], [], [], [], 0, 0
    for offset, text in passages:
        gap = offset - reached if offset >= reached else 1  # Overlapping ones are kept apart.
        shift += reached + gap - offset
        reached = offset + _bounds(text, counting)[-1]
        parts += [" " * gap, text]
        starts.append(offset)
        ends.append(reached)
        shifts.append(shift)
    whole = "".join(parts)
    bounds = _bounds(whole, counting)

    def placed(start: int, end: int, home: int | None) -> tuple[int, int]:
        if counting == "passage" and home is not None:
            start, end = start + starts[home], end + starts[home]
        first = last = home or 0
        if home is None or not starts[home] <= start <= end <= ends[home]:
            first, last = (max(bisect_right(starts, each) - 1, 0) for each in (start, end - 1))
        start, end = start + shifts[first], end + shifts[last]
        beyond = max(end - bounds[-1], 0)
        return bisect_right(bounds, start) - 1, bisect_right(bounds, end) - 1 + beyond

    spans, moved, misfits = [], 0, 0
    for written, label, own, home in located:
        pieces, text = [placed(start, end, home) for start, end in written], own["text"] or ""
        moved += counting == "joined" or (pieces != written and counting != "char")
        covered, stored = [comparable(whole[a:b]) for a, b in pieces], comparable(text)
        if len(pieces) > 1 and set(covered) == {stored}:  # One string, at each of its places.
            spans += [span_of([each], label, **own) for each in pieces]
        elif len(pieces) > 1 and _ELLIPSIS.split(stored) == covered:
            spans.append(span_of(pieces, label, **own | {"text": None}))
        else:
            spans.append(span_of(pieces, label, **own))
            # Texts are compared without whitespace, which would hide a shift onto a space.
            is_shifted = whole[pieces[0][0] : pieces[0][0] + 1].isspace() != text[:1].isspace()
            misfits += 2 * ("".join(covered) != stored) + is_shifted if stored else 0
    return Assembled(misfits, moved, whole, spans)


def _bounds(text: str, counting: str) -> Sequence[int]:
    is_wide = counting in ("bytes", "utf16") and not text.isascii()
    return unit_bounds(text, counting).tolist() if is_wide else range(len(text) + 1)
