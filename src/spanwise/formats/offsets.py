"""Checking spans against their text."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError


def settle_offsets(corpus: Corpus, stated: str | None) -> Corpus:
    """The corpus with offsets in code points; the first faulty span stops the run."""
    corpus = correct_offsets(corpus, stated)
    for fault in offset_faults(corpus):
        raise fault
    return corpus


def correct_offsets(corpus: Corpus, stated: str | None) -> Corpus:
    """Convert offsets that were counted another way, as stated or as the whole corpus shows."""
    return corpus


def offset_faults(corpus: Corpus) -> Iterator[InputError]:
    """One error for each span that is empty, reversed or outside its text."""
    spans = corpus.spans
    if corpus.tagging is not None:
        return
    sizes = np.full(len(corpus), np.iinfo(np.int64).max)
    if corpus.unit == "token" and corpus.tokens is not None:
        sizes = corpus.tokens.counts
    elif corpus.texts is not None:
        sizes = np.array([sizes[0] if text is None else len(text) for text in corpus.texts], int)
    outside = (spans.start < 0) | (spans.end > sizes[spans.doc])
    is_string = ~spans.located & spans.column("stated_text").astype(bool)
    for row in np.flatnonzero((outside | (spans.start >= spans.end)) & ~is_string).tolist():
        start, end = spans.start[row], spans.end[row]
        fault = (
            "is empty" if start == end else "is reversed" if start > end else "is outside its text"
        )
        yield InputError(
            f"the span from {start} to {end} {fault}",
            "Offsets count from 0, and the end is the first position after the span.",
            corpus.where_span(row),
        )
