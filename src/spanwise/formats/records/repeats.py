"""Documents that take several records, each with some of their spans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import common_axis


def merge_repeats(corpus: Corpus, same: Mapping[int, Any], are_passes: bool) -> Corpus:
    """One document for the records that agree in `same`, in their text and in their annotator.

    `are_passes` says that each record is a pass over the text, so that they must not conflict.
    """
    if len({*map(str, same.values())}) == len(same):
        return corpus
    firsts: dict[tuple[Any, ...], int] = {}
    owner = np.arange(len(corpus))
    for doc, name in same.items():
        if doc < len(corpus) and not corpus.value("excluded", doc):
            key = (str(name), corpus.text(doc), corpus.value("annotators", doc))
            owner[doc] = firsts.setdefault(key, doc)
    later = np.flatnonzero(owner != np.arange(len(corpus)))
    if not len(later):
        return corpus
    spans = replace(corpus.spans, doc=owner[corpus.spans.doc])
    order = np.argsort(spans.identity(), kind="stable")
    is_new = run_starts(spans.identity()[order])
    counts = np.diff(np.append(np.flatnonzero(is_new), len(order)))
    if are_passes and (counts == np.bincount(owner)[spans.doc[order[is_new]]]).all():
        return corpus  # No record adds anything, so the texts merely recur.
    order = order[is_new | ~spans.located[order]]
    spans, record = spans.take(order), corpus.spans.doc[order]
    [(start, end)] = common_axis(spans)
    clashes = (start[1:] < end[:-1]) & (record[1:] != record[:-1])
    if are_passes and clashes.any():
        docs = record[np.argmax(clashes) :][:2]
        raise InputError(
            f"this text was annotated twice, here and at {corpus.where(docs.min())}, with "
            "spans that contradict each other",
            "Remove the outdated record, or settle the two with Prodigy's review recipe.",
            corpus.where(docs.max()),
        )
    summary = f"The spans of {how_many('record')} join those of an earlier one with the same text."
    notice = Notice("records_merged", len(later), summary, "", corpus.where(later[0]))
    merged = corpus.with_spans(spans, notice).take(np.flatnonzero(owner == np.arange(len(corpus))))
    return replace(merged, positions=corpus.positions[: len(merged)])
