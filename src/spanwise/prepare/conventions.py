"""The conventions that rename, drop or merge spans."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Bools, Ints, objects, run_starts
from spanwise.core.corpus import Corpus, Side
from spanwise.core.messages import IN_SIDE, IS, ON_BOTH_SIDES, how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans, common_axis


def drop(corpus: Corpus, dropped: Bools, code: str, summary: str, advice: str = "") -> Corpus:
    """The corpus without some spans, and with a notice that counts them."""
    if not dropped.any():
        return corpus
    notice = Notice.of_rows(code, summary, corpus.where_span, dropped, advice)
    return corpus.with_spans(corpus.spans.take(~dropped), notice)


def merge_duplicates(corpus: Corpus, side: Side) -> Corpus:
    """Sort the spans, and of identical ones keep that with the highest score."""
    spans = corpus.spans
    if spans.are_in_order_of_start():
        return corpus
    # Strings that have no place yet keep their order, which decides the occurrence that each takes.
    located = spans.located
    compared = spans if located.all() else replace(spans, label=np.where(located, spans.label, 0))
    key = compared.identity()
    if (key[1:] > key[:-1]).all():
        return corpus
    # A span without a score passes every threshold, so it counts as the highest.
    scores = np.where(located, np.nan_to_num(spans.column("score"), nan=np.inf), 0)
    order = np.lexsort((_rank_of_attributes(spans, key), -scores, spans.column("unpairable"), key))
    corpus = corpus.with_spans(spans.take(order))
    repeated = ~run_starts(key[order]) & corpus.spans.located
    corpus = corpus.with_spans(_with_duplicates(corpus.spans, repeated))
    repeats = plural("repeats", "repeat")
    summary = f"{how_many('span')}{IN_SIDE[side]} {repeats} another, and {IS} left out."
    return drop(corpus, repeated, "duplicate_spans", summary)


def _rank_of_attributes(spans: Spans, key: Ints) -> Ints:
    """Orders spans with the same `key` by their attributes, so that the input's order is moot."""
    rank = np.zeros(len(spans), np.int64)
    if spans.attributes is not None:
        _, group, sizes = np.unique(key, return_inverse=True, return_counts=True)
        rows = np.flatnonzero((sizes[group] > 1) & spans.located)
        stated = (sorted((each or {}).items(), key=str) for each in spans.attributes[rows])
        rank[rows] = np.unique(objects(list(map(str, stated))), return_inverse=True)[1]
    return rank


def _with_duplicates(spans: Spans, repeated: Bools) -> Spans:
    """Give each span the attributes of its duplicates, whose other entries some modes count."""
    if spans.attributes is None or not repeated.any():
        return spans
    duplicates, kept = spans.column("duplicates").copy(), np.flatnonzero(~repeated)
    rows = np.flatnonzero(repeated)
    for row, first in zip(rows, kept[np.searchsorted(kept, rows) - 1], strict=True):
        earlier, own = duplicates[first] or (), duplicates[row] or ()
        duplicates[first] = (*earlier, spans.attributes[row], *own)
    return replace(spans, duplicates=duplicates)


def choose_nested(corpus: Corpus, nested: str, side: Side) -> Corpus:
    """Apply --nested: keep all spans, or only the outermost or the innermost."""
    if nested == "all":
        return corpus
    inside, around = nesting(corpus.spans)
    summary = f"--nested {nested} leaves out {how_many('span')}{IN_SIDE[side]}."
    return drop(corpus, inside if nested == "outermost" else around, "nested_left_out", summary)


def nesting(spans: Spans) -> tuple[Bools, Bools]:
    """Which spans lie inside a longer one, and which hold a shorter one."""
    inside, around = np.zeros((2, len(spans)), bool)
    plain = spans.located & ~spans.column("unpairable")
    broken = spans.discontinuous()
    [(start, end)] = common_axis(spans)
    for row in broken.tolist():
        for other in spans.rows_of(spans.doc[row]):
            for outer, inner in ((row, other), (other, row)):
                if plain[other] and holds(spans, outer, inner):
                    around[outer] = inside[inner] = True
    plain[broken] = False
    rows = np.flatnonzero(plain)
    rows = rows[np.lexsort((-end[rows], start[rows]))]
    if len(rows):
        # Spans with equal boundaries are at one level, so each distinct extent is judged once.
        new = run_starts(start[rows]) | run_starts(end[rows])
        ends, extent = end[rows[new]], np.cumsum(new) - 1
        inside[rows] |= np.append(False, np.maximum.accumulate(ends)[:-1] >= ends[1:])[extent]
        least_after = np.minimum.accumulate(ends[::-1])[::-1][1:]
        around[rows] |= np.append(least_after <= ends[:-1], False)[extent]
    return inside, around


def holds(spans: Spans, outer: int, inner: int) -> bool:
    """Whether the span in row `outer` holds a shorter one in row `inner`."""
    outers, inners = spans.pieces(outer), spans.pieces(inner)
    return outers != inners and all(
        any(first <= start and end <= last for first, last in outers) for start, end in inners
    )


def unannotated_regions(gold: Corpus, pred: Corpus) -> Spans | None:
    """Both sides' unannotated regions in one table, or None if there are none."""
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
    """Drop the spans that lie in unannotated regions."""
    if corpus.unannotated:
        summary = f"{how_many('unannotated region')}{IN_SIDE[side]} {IS} left out{ON_BOTH_SIDES}."
        corpus = corpus.noting(
            Notice.of_rows("unannotated", summary, corpus.where, corpus.unannotated.doc)
        )
    summary = f"Unannotated regions hold {how_many('span')}{IN_SIDE[side]}, which {IS} left out."
    return drop(corpus, within(corpus.spans, regions), "unannotated_spans", summary)
