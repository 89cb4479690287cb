"""Resampling the surface mode, whose distinct forms have to be counted anew each time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spanwise.analysis.resampling import batch_sizes
from spanwise.core.arrays import Bools, Floats, Ints
from spanwise.core.progress import report_progress
from spanwise.scoring.alignment import NONE
from spanwise.scoring.modes import FormCodes


@dataclass(frozen=True, eq=False)
class FormTables:
    """Which units hold which forms: forms by units, for gold, predicted and correct."""

    tables: tuple[Any, ...]
    labels: Ints

    @classmethod
    def of(cls, codes: FormCodes, unit_of_row: Ints, units: int) -> FormTables:
        tables = []
        for column in (codes.gold, codes.predicted, codes.correct):
            has = column != NONE
            entries = (np.ones(has.sum(), np.float32), (column[has], unit_of_row[has]))
            tables.append(csr_array(entries, shape=(len(codes.forms), units)))
        return cls(tuple(tables), np.array([label for label, _ in codes.forms], object))

    def present(self, drawn: Bools) -> list[Bools]:
        """For each table, which forms each sample holds. `drawn` is units by samples."""
        weights = drawn.astype(np.float32)
        return [table @ weights > 0 for table in self.tables]

    def totals(self, drawn: Bools, labels: list[str | None]) -> Floats:
        """Labels by samples by the four `Counts`; None stands for all labels."""
        present = self.present(drawn)
        forms = [slice(None) if label is None else self.labels == label for label in labels]
        totals = [[present[side][each].sum(axis=0) for side in (0, 1, 2, 2)] for each in forms]
        return np.array(totals, float).transpose(0, 2, 1)


def drawn_units(units: int, resamples: int, seed: int, width: int) -> Iterator[Bools]:
    """Batches of units by resamples, saying which units were drawn at least once."""
    generator, done = np.random.default_rng(seed), 0
    for size in batch_sizes(resamples, max(units, width)):
        drawn = np.zeros((units, size), bool)
        drawn[generator.integers(units, size=(size, units)), np.arange(size)[:, None]] = True
        yield drawn
        done += size
        report_progress("Resampling", done, resamples)
