"""How many entities of each label are in gold, are predicted, and are both."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, pack
from spanwise.core.spans import Spans


class Counts(NamedTuple):
    """One item for each label that has an entity on either side, in sorted order."""

    labels: list[str]
    correct: Ints
    predicted: Ints
    gold: Ints


def count_entities(spans: Spans, documents: int) -> Counts:
    """Count the correct, predicted and gold entities of each label.

    `spans` is sorted, and holds gold's `documents` first, then as many of the predictions.
    """
    cut = int(np.searchsorted(spans.doc, documents))
    keys = pack(spans.doc % max(documents, 1), spans.start, spans.end, spans.label)
    gold, pred = keys[:cut], keys[cut:]
    found = pred.take(pred.searchsorted(gold), mode="clip") == gold if len(pred) else []
    counts = [
        np.bincount(labels, minlength=len(spans.labels))
        for labels in (spans.label[:cut][found], spans.label[cut:], spans.label[:cut])
    ]
    used = counts[1] + counts[2] > 0
    return Counts(list(compress(spans.labels, used)), *(each[used] for each in counts))
