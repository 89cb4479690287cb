"""The precision-recall curve against one plain scoring."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import spanwise
from spanwise.core.spans import Spans

from harness import LABELS, Row, best_time, within

SPANS_PER_DOCUMENT = 10


def scored_corpora(predictions: int) -> tuple[spanwise.Corpus, spanwise.Corpus]:
    """A tenth of the predictions has the wrong label and a tenth the wrong end. No scores tie."""
    rng = np.random.default_rng(0)
    doc, slot = np.divmod(np.arange(predictions), SPANS_PER_DOCUMENT)
    start, label = 10 * slot, rng.integers(0, len(LABELS), predictions)
    mislabelled, short = rng.random((2, predictions)) < 0.1
    score = rng.beta(np.where(mislabelled | short, 2, 5), 2)
    gold = Spans(doc, start, start + 4, label, LABELS)
    pred = Spans(doc, start, start + 4 - short, (label + mislabelled) % len(LABELS), LABELS, score)
    texts = ["Name word " * SPANS_PER_DOCUMENT] * (int(doc[-1]) + 1)
    positions = np.arange(len(texts))
    return tuple(spanwise.Corpus(positions, spans, texts=texts) for spans in (gold, pred))


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    size = int(10**6 * scale)
    sides = scored_corpora(size)
    plain = best_time(lambda: spanwise.evaluate(*sides))
    for aim, options in (("best F1", {}), ("a recall target", {"recall": 0.7})):
        ours = best_time(lambda options=options: spanwise.choose_thresholds(*sides, **options))
        case = f"Curves and thresholds for {aim}, {size:,} scored predictions in memory"
        yield within(case, ours, "one plain scoring", plain, 3)
    # This also reads the text, which plain scoring never does, so the target is not for it.
    ours = best_time(lambda: spanwise.choose_thresholds(*sides, recall=0.7, coverage=True), 2)
    row = within("The same for a coverage target", ours, "one plain scoring", plain, 3)
    yield replace(row, target="", met=None)
