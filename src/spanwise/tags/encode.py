"""From spans to tags."""

from __future__ import annotations

import numpy as np

from spanwise.core.arrays import Bools, Ints, ranges
from spanwise.core.spans import Spans, common_axis
from spanwise.core.tokens import OUTSIDE, Tag, Tagging, Tokens
from spanwise.tags.schemes import BEGIN, END, INSIDE, Scheme


def encode(spans: Spans, bounds: Ints, scheme: Scheme) -> Tagging:
    """Tag sorted token spans that do not overlap; `flat_rows` picks such spans."""
    start, end = bounds[spans.doc] + spans.start, bounds[spans.doc] + spans.end
    touches = np.zeros(len(spans) + 1, bool)
    touches[1:-1] = (
        (start[1:] == end[:-1])
        & (spans.label[1:] == spans.label[:-1])
        & (spans.doc[1:] == spans.doc[:-1])
    )
    marks_start = np.array([not scheme.may_open(INSIDE, each) for each in (False, True)])
    marks_end = np.array([not scheme.may_close(INSIDE, each) for each in (False, True)])

    # Each label has four codes, one for each role.
    codes = np.zeros(bounds[-1], np.int32)
    codes[ranges(start, end - start)] = np.repeat(1 + 4 * spans.label, end - start)
    codes[start[marks_start[touches[:-1].astype(int)]]] += BEGIN
    codes[end[marks_end[touches[1:].astype(int)]] - 1] += END
    tags = [OUTSIDE]
    tags += [Tag(scheme.prefix(role) or "I", name) for name in spans.labels for role in range(4)]
    return Tagging(codes, tuple(tags)).recoded(tags, tuple(dict.fromkeys(tags)))


def flat_rows(spans: Spans) -> Ints:
    """Rows that one tag a token can hold: of spans that overlap, the first, then the longest."""
    [(start, end)] = common_axis(spans)
    if (start[1:] >= end[:-1]).all():
        return np.arange(len(spans))
    order = np.lexsort((spans.label, -end, start))
    kept, reach = [], -1
    for row, first, last in zip(
        *(a.tolist() for a in (order, start[order], end[order])), strict=True
    ):
        if first >= reach:
            kept.append(row)
            reach = last
    return np.array(kept, np.int64)


def onto_tokens(spans: Spans, tokens: Tokens) -> tuple[Spans, Bools]:
    """Contiguous character spans as the tokens that they touch, and whether each fits exactly.

    A span that touches no token comes back empty.
    """
    assert tokens.start is not None and tokens.end is not None
    token_doc = tokens.doc
    as_spans = Spans(token_doc, tokens.start, tokens.end, np.zeros_like(token_doc), ("",))
    (start, end), (token_start, token_end) = common_axis(spans, as_spans)
    first = np.searchsorted(token_end, start, side="right")
    stop = np.maximum(np.searchsorted(token_start, end), first)
    fits = stop > first
    fits[fits] = (token_start[first[fits]] == start[fits]) & (
        token_end[stop[fits] - 1] == end[fits]
    )
    origin = tokens.bounds[spans.doc]
    return Spans(spans.doc, first - origin, stop - origin, spans.label, spans.labels), fits
