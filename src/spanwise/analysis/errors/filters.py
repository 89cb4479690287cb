"""Choosing errors by kind, label and cause."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spanwise.analysis.errors.descriptions import KINDS
from spanwise.core.arrays import Ints, Objects
from spanwise.scoring.alignment import OUTCOMES, Alignment
from spanwise.scoring.tally import Tally


@dataclass(frozen=True)
class ErrorFilter:
    """An empty tuple lets everything through. A label may be that of either side."""

    kinds: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()

    def rows(self, alignment: Alignment, causes: Objects | None) -> Ints:
        """Without `causes`, the rows that `count` counts."""
        kept = np.isin(alignment.outcome, self._outcomes())
        if self.labels:
            codes = [code for code, name in enumerate(alignment.labels) if name in self.labels]
            kept &= np.isin(alignment.gold_label, codes) | np.isin(alignment.pred_label, codes)
        if self.causes and causes is not None:
            kept &= np.any([causes == cause for cause in self.causes], axis=0)
        return np.flatnonzero(kept)

    def count(self, tally: Tally) -> int:
        """How many errors have the kind and label. A tally knows no causes."""
        outcomes = self._outcomes()
        return sum(
            count
            for cell, count in tally.cells.items()
            if cell.outcome in outcomes
            and (not self.labels or cell.gold in self.labels or cell.predicted in self.labels)
        )

    def _outcomes(self) -> list[int]:
        kinds = self.kinds or KINDS
        return [OUTCOMES.index(kind) for kind in kinds if "boundary" in kind or not self.causes]
