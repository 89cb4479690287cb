"""Leaving out the regions that nobody annotated."""

from __future__ import annotations

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import SIDE_NAMES, Corpus, Side
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans, common_axis
from spanwise.prepare.conventions import drop


def unannotated_regions(gold: Corpus, pred: Corpus) -> Spans | None:
    tables = [corpus.unannotated for corpus in (gold, pred) if corpus.unannotated]
    return Spans.concat(tables).sorted() if tables else None


def within(spans: Spans, regions: Spans) -> Bools:
    """Which spans lie wholly in the regions. One that reaches out of them can still be judged."""
    (start, end), (region_start, region_end) = common_axis(spans, regions)
    reach = np.append(-1, np.maximum.accumulate(region_end))
    # Regions that touch or overlap count as one.
    opens = region_start > reach[:-1]
    joined_start, joined_end = region_start[opens], reach[np.append(opens, True)]
    return (joined_end[np.searchsorted(joined_start, start, side="right")] >= end) & spans.located


def leave_out(corpus: Corpus, regions: Spans, side: Side) -> Corpus:
    if corpus.unannotated:
        summary = f"Regions marked unannotated in {SIDE_NAMES[side]}, left out on both sides"
        first = corpus.where(corpus.unannotated.doc[0])
        corpus = corpus.noting(Notice("unannotated", len(corpus.unannotated), summary, "", first))
    summary = f"Spans in {SIDE_NAMES[side]} that lie in unannotated regions, left out"
    return drop(corpus, within(corpus.spans, regions), "unannotated_spans", summary)
