"""Other ways of counting offsets, and converting them to code points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from operator import contains

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points
from spanwise.core.spans import Spans

COUNTINGS = {
    "utf16": "counted in UTF-16 units",
    "bytes": "counted in UTF-8 bytes",
    "inclusive": "with inclusive ends",
    "no-cr": "counted without carriage returns",
}


def matters(counting: str, texts: Sequence[str | None]) -> Bools:
    """The texts in which a counting may differ from code points."""
    if counting == "inclusive":
        return np.ones(len(texts), bool)
    known = [text or "" for text in texts]
    if counting == "no-cr":
        return np.fromiter(map(contains, known, repeat("\r")), bool, len(known))
    return ~np.fromiter(map(str.isascii, known), bool, len(known))


def in_code_points(
    counting: str, texts: Sequence[str | None], doc: Ints, offsets: Ints
) -> tuple[Ints, Bools]:
    """The offsets converted, and which of them point into the middle of a character.

    One that lies outside its text stays as far outside.
    """
    converted, splits = offsets.copy(), np.zeros(len(offsets), bool)
    rows = np.flatnonzero(matters(counting, texts)[doc] & (offsets > 0))
    if not len(rows):
        return converted, splits
    docs, which = np.unique(doc[rows], return_inverse=True)
    chosen = [texts[each] or "" for each in docs.tolist()]
    sizes = np.fromiter(map(len, chosen), np.int64, len(chosen))
    origin = bounds_of(sizes + 1)[:-1]
    odd, surplus = _odd_widths(counting, code_points(" ".join(chosen)))
    gained = bounds_of(surplus)
    first, last = (edge + gained[np.searchsorted(odd, edge)] for edge in (origin, origin + sizes))
    unit = first[which] + offsets[rows]
    beyond = np.maximum(unit - last[which], 0)
    passed = np.searchsorted(odd + 1 + gained[1:], unit - beyond, side="right")
    place = unit - beyond - gained[passed]
    splits[rows] = place > np.append(odd, place.max())[passed]
    converted[rows] = place + beyond - origin[which]
    return converted, splits


def _odd_widths(counting: str, points: Ints) -> tuple[Ints, Ints]:
    """The characters that do not count as one, and how much more each counts."""
    if counting == "no-cr":
        odd = np.flatnonzero((points[1:] == ord("\n")) & (points[:-1] == ord("\r"))) + 1
        return odd, np.full(len(odd), -1)
    thresholds = [0x10000] if counting == "utf16" else [0x80, 0x800, 0x10000]
    odd = np.flatnonzero(points >= thresholds[0])
    return odd, np.searchsorted(thresholds, points[odd], side="right")


def recounted(
    counting: str, texts: Sequence[str | None], spans: Spans, chosen: Bools
) -> tuple[Spans, Bools]:
    """The table with the chosen spans converted, and which of those split a character."""
    rows = np.flatnonzero(chosen)
    broken = [row for row in spans.discontinuous().tolist() if chosen[row]]
    pieces = [spans.pieces(row) for row in broken]
    owner = np.append(rows, np.repeat(np.array(broken, np.int64), list(map(len, pieces))))
    edges = np.array([piece for each in pieces for piece in each], np.int64).reshape(-1, 2)
    edges = np.vstack([np.column_stack([spans.start[rows], spans.end[rows]]), edges])
    splits = np.zeros(len(spans), bool)
    if counting == "inclusive":
        edges[:, 1] += 1
    else:
        flat, split = in_code_points(counting, texts, spans.doc[owner].repeat(2), edges.ravel())
        edges = flat.reshape(-1, 2)
        splits[owner.repeat(2)[split]] = True
    start, end = spans.start.copy(), spans.end.copy()
    start[rows], end[rows] = edges[: len(rows)].T
    fragments = None if spans.fragments is None else spans.fragments.copy()
    rest = map(tuple, edges[len(rows) :].tolist())
    for row, each in zip(broken, pieces, strict=True):
        assert fragments is not None
        fragments[row] = tuple(next(rest) for _ in each)
    settled = spans.column("settled") | chosen
    return replace(spans, start=start, end=end, fragments=fragments, settled=settled), splits
