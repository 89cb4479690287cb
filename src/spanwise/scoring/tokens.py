"""Token-level counts, comparing whole tags."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from spanwise.core.arrays import count_rows
from spanwise.core.tokens import Tagging
from spanwise.scoring.counts import Counts, add_by_key


@dataclass(frozen=True)
class TokenTally:
    count: int = 0
    agreeing: int = 0
    by_label: dict[str, Counts] = field(default_factory=dict)

    def __add__(self, other: TokenTally) -> TokenTally:
        return TokenTally(
            self.count + other.count,
            self.agreeing + other.agreeing,
            add_by_key(self.by_label, other.by_label),
        )


def count_tokens(gold: Tagging, pred: Tagging) -> TokenTally:
    rows = np.flatnonzero((gold.codes | pred.codes) != 0)
    (gold_codes, pred_codes), counts = count_rows(gold.codes.take(rows), pred.codes.take(rows))
    totals: dict[str, list[int]] = {}
    agreeing = len(gold.codes) - len(rows)
    for g, p, count in zip(gold_codes.tolist(), pred_codes.tolist(), counts.tolist(), strict=True):
        tags = (gold.vocabulary[g], pred.vocabulary[p])
        same = tags[0] == tags[1]
        agreeing += count * same
        for side, tag in enumerate(tags):
            if tag.label:
                total = totals.setdefault(tag.label, [0, 0, 0, 0])
                total[side] += count
                total[side + 2] += count * same
    by_label = {label: Counts(*total) for label, total in totals.items()}
    return TokenTally(len(gold.codes), agreeing, by_label)
