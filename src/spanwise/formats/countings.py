"""The ways of counting offsets, and converting each to code points from 0."""

from __future__ import annotations

import unicodedata
from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space
from spanwise.core.corpus import Corpus
from spanwise.core.spans import Spans
from spanwise.formats.faults import UNKNOWN, sizes_of

COUNTINGS = {
    "utf16": "counted in UTF-16 units",
    "bytes": "counted in UTF-8 bytes",
    "inclusive": "with inclusive ends",
    "from-1": "counted from 1, with inclusive ends",
    "from-1-exclusive": "counted from 1",
    "no-cr": "counted without carriage returns",
    "nfc": "counted with accents composed (NFC)",
    "nfd": "counted with accents apart (NFD)",
    "tokens": "counted in tokens",
    "tokens-inclusive": "counted in tokens, with inclusive ends",
}
IN_TOKENS = ("tokens", "tokens-inclusive")
SHIFTS = {"inclusive": (0, 1), "from-1": (-1, 0), "from-1-exclusive": (-1, -1)}
"""The countings that need no text, and what each adds to a start and an end."""


def may_differ(counting: str, text: str) -> bool:
    """Whether offsets into a text may be other ones in this counting than in code points."""
    if counting == "no-cr":
        return "\r" in text
    if counting == "bytes":
        return not text.isascii()
    if counting == "utf16":
        return not text.isascii() and len(text.encode("utf-16-le", "replace")) != 2 * len(text)
    if counting in ("nfc", "nfd"):
        return not unicodedata.is_normalized("NFC" if counting == "nfc" else "NFD", text)
    return True


def recounted(corpus: Corpus, counting: str) -> tuple[Corpus, Bools]:
    """The corpus with its spans in code points, and which of them have no place in the counting.

    A span is converted only once, and waits for its text if the counting needs that.
    """
    has_text = (sizes_of(corpus) != UNKNOWN) | (counting in SHIFTS)

    def convert(spans: Spans) -> tuple[Spans, Bools]:
        chosen = spans.located & ~spans.column("settled") & has_text[spans.doc]
        unplaced = np.zeros(len(spans), bool)

        def move(rows: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
            edges, unfit = in_code_points(corpus, counting, spans.doc[rows], np.array([start, end]))
            unplaced[rows[unfit]] = True
            return edges[0], edges[1]

        settled = spans.column("settled") | chosen
        return replace(spans.moved(move, chosen), settled=settled), unplaced

    spans, unplaced = convert(corpus.spans)
    regions = corpus.unannotated and convert(corpus.unannotated)[0]
    return corpus.replaced(spans=spans, unannotated=regions), unplaced


def in_code_points(corpus: Corpus, counting: str, doc: Ints, edges: Ints) -> tuple[Ints, Bools]:
    """Convert a row of starts and a row of ends. Also tells which pairs have no place.

    Those split a character, or cover no tokens. An edge outside its text stays as far outside.
    """
    edges = edges + np.array(SHIFTS.get(counting.removeprefix("tokens-"), (0, 0)))[:, None]
    splits = np.zeros(len(doc), bool)
    if counting in SHIFTS:
        return edges, splits
    if counting in IN_TOKENS:
        return _from_tokens(corpus, doc, edges)
    docs = np.unique(doc).tolist()
    rows = np.isin(doc, [each for each in docs if may_differ(counting, corpus.text(each) or "")])
    points, origin, stop = _end_to_end(corpus, doc[rows])
    units_before = bounds_of(_widths(counting, points))
    wanted = units_before[origin] + edges[:, rows]
    inside = np.clip(wanted, units_before[origin], units_before[stop])
    place = np.searchsorted(units_before, inside, side="right") - 1
    splits[rows] = (units_before[place] != inside).any(axis=0)
    edges[:, rows] = place - origin + wanted - inside
    return edges, splits


def _from_tokens(corpus: Corpus, doc: Ints, edges: Ints) -> tuple[Ints, Bools]:
    """`in_code_points` for ranges of the corpus's tokens, or else of the words between spaces."""
    tokens = corpus.tokens
    if tokens is None or tokens.start is None or tokens.end is None:
        points, origin, stop = _end_to_end(corpus, doc)
        changes = np.diff(~is_space(points), prepend=False, append=False)
        start, end = np.flatnonzero(changes).reshape(-1, 2).T
        own_first, own_stop = np.searchsorted(start, [origin, stop])
    else:
        start, end, origin = tokens.start, tokens.end, np.zeros_like(doc)
        own_first, own_stop = tokens.bounds[doc], tokens.bounds[doc + 1]
    first, after = edges + own_first
    fits = (own_first <= first) & (first < after) & (after <= own_stop)
    edges[:, fits] = [start[first[fits]], end[after[fits] - 1]] - origin[fits]
    return edges, ~fits


def _end_to_end(corpus: Corpus, doc: Ints) -> tuple[Ints, Ints, Ints]:
    """The code points of some documents' texts, and where each of `doc` starts and stops there."""
    docs, which = np.unique(doc, return_inverse=True)
    texts = [corpus.text(each) or "" for each in docs.tolist()]
    bounds = bounds_of([len(text) + 1 for text in texts])
    return code_points(" ".join(texts)), bounds[which], bounds[which + 1] - 1


def _widths(counting: str, points: Ints) -> Ints:
    """How many units each character counts for."""
    widths = np.ones(len(points), np.int8)
    if counting == "no-cr":
        widths[1:] -= (points[:-1] == ord("\r")) & (points[1:] == ord("\n"))
    elif counting == "nfd":
        distinct, which = np.unique(points, return_inverse=True)
        apart = [unicodedata.normalize("NFD", chr(point)) for point in distinct.tolist()]
        widths[:] = np.array(list(map(len, apart)))[which]
    elif counting == "nfc":
        widths[[at for at in np.flatnonzero(points >= 0xC0).tolist() if _composes(points, at)]] = 0
    else:
        for threshold in [0x10000] if counting == "utf16" else [0x80, 0x800, 0x10000]:
            widths += points >= threshold
    return widths


def _composes(points: Ints, at: int) -> bool:
    """Whether NFC joins this character to those before it."""
    stretch = "".join(map(chr, points[max(at - 3, 0) : at + 1].tolist()))
    with_it, without = (unicodedata.normalize("NFC", each) for each in (stretch, stretch[:-1]))
    return len(with_it) == len(without)
