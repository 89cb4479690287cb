"""Which labels are taken for which."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from spanwise.scoring.tally import Tally


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` pairs have gold label `labels[i]` and predicted label `labels[j]`.

    A pair counts whether or not its boundaries agree. So a row and its `missed` add up to the
    label's gold spans, and a column and its `spurious` to its predictions.
    """

    labels: list[str]
    counts: list[list[int]]
    missed: list[int]
    spurious: list[int]

    def to_dict(self) -> dict[str, Any]:
        return {
            "labels": list(self.labels),
            "counts": [list(row) for row in self.counts],
            "missed": list(self.missed),
            "spurious": list(self.spurious),
        }


def confusion_matrix(tally: Tally) -> Confusion:
    labels = tally.labels()
    index = {label: at for at, label in enumerate([*labels, None])}
    table = [[0] * len(index) for _ in index]
    for cell, count in tally.cells.items():
        table[index[cell.gold]][index[cell.predicted]] += count
    *rows, spurious = table
    return Confusion(labels, [row[:-1] for row in rows], [row[-1] for row in rows], spurious[:-1])
