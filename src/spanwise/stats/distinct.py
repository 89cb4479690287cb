"""Intervals for the surface mode, whose distinct forms do not add up across documents.

Each unit counts the forms that the sets would lose without it. Those counts vary like any others,
beside the forms that no single unit could take away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwise.align.modes import FormCodes
from spanwise.align.table import NONE
from spanwise.core.arrays import Ints, Objects, count_rows, objects
from spanwise.stats.influence import UnitCounts

# The table behind each of the four `Counts`.
TABLE_OF_COUNT = [0, 1, 2, 2]


class Holdings(NamedTuple):
    """Which units hold which forms: each such pair once, sorted by form."""

    form: Ints
    unit: Ints


@dataclass(frozen=True, eq=False)
class FormTables:
    """The holdings of gold, predicted and correct forms. A label of None stands for all."""

    tables: tuple[Holdings, ...]
    forms: list[tuple[str, str]]
    labels: Objects

    @classmethod
    def of(cls, codes: FormCodes, unit_of_row: Ints) -> FormTables:
        tables = tuple(
            Holdings(*count_rows(column[column != NONE], unit_of_row[column != NONE])[0])
            for column in (codes.gold, codes.predicted, codes.correct)
        )
        return cls(tables, codes.forms, objects([label for label, _ in codes.forms]))

    def holdings(self, label: str | None) -> list[Holdings]:
        """The three tables, with only the forms of one label."""
        if label is None:
            return list(self.tables)
        wanted = self.labels == label
        return [Holdings(form[wanted[form]], unit[wanted[form]]) for form, unit in self.tables]

    def counts(self, labels: Sequence[str] | None = None) -> UnitCounts:
        """The forms that each unit alone holds: in all, or coded by their place in `labels`."""
        place = {label: index for index, label in enumerate(labels or ())}
        code = np.array([place.get(label, 0) for label in self.labels], np.int64)
        size = 1 if labels is None else len(labels)
        totals, own = [], []
        for table, (form, unit) in enumerate(self.tables):
            holders = np.bincount(form, minlength=len(code))
            totals.append(np.bincount(code[holders > 0], minlength=size))
            alone = holders[form] == 1
            own.append([code[form[alone]], unit[alone], np.full(alone.sum(), table)])
        code, unit, tables = np.concatenate(own, axis=1)
        counts = UnitCounts.of(
            [tables == each for each in TABLE_OF_COUNT], unit, (code, code), size
        )
        return counts._replace(totals=np.array(totals, float)[TABLE_OF_COUNT].T)
