"""What to fix first: the F1 that mending each kind of error alone would bring."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.align.counts import ratios
from spanwise.align.table import CORRECT, NONE
from spanwise.core.arrays import count_rows
from spanwise.core.json_values import Fields
from spanwise.examples.blocks import error_name
from spanwise.examples.errors import ErrorTable
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table
from spanwise.render.figures import change, percent
from spanwise.render.links import mode_link

FIXES_NOTE = "Each row mends only its own errors, so the gains do not add up."


@dataclass(frozen=True)
class Fix(Fields):
    """Mending these `count` errors, and no others, adds `gain` to strict F1 and makes it `f1`."""

    kind: str
    cause: str | None
    count: int
    gain: float
    f1: float


def rank_fixes(table: ErrorTable) -> list[Fix]:
    """One fix for each kind and cause that lowers the table's mode, the greatest gain first.

    A mended error that counts in gold becomes right, and any other goes.
    """
    weights = table.weights()
    totals = np.array([each.sum() for each in table.mode.weigh(table.alignment)], float)
    gains = np.where(weights[:, :1] > 0, 1.0, 0.0) - weights
    wrong = np.flatnonzero((table.kind != CORRECT) & (weights[:, 2:] < weights[:, :2]).any(axis=1))
    kinds, causes = table.kind[wrong], table.cause[wrong]
    fixes = []
    for kind, cause in zip(*count_rows(kinds, causes)[0], strict=True):
        rows = wrong[(kinds == kind) & (causes == cause)]
        before, f1 = (
            float(ratios(x)[2]) for x in (totals, totals + gains[table.mended_with(rows)].sum(0))
        )
        name = None if cause == NONE else table.causes[cause]
        fixes.append(Fix([*table.kinds][kind], name, len(rows), f1 - before, f1))
    return sorted(fixes, key=lambda fix: (-fix.gain, -fix.count))


def fix_blocks(fixes: Sequence[Fix]) -> list[Block]:
    """The fixes of the strict mode, as a table."""
    spans = mode_link("strict")
    table = Table.of(
        {
            "Error": error_name(fix.kind, fix.cause),
            "Count": spans.where(outcome=fix.kind, cause=fix.cause or "").count(fix.count),
            "Gain": Styled(change(fix.gain), "strong"),
            "Strict F1 if mended": percent(fix.f1),
        }
        for fix in fixes
    )
    note = Paragraph(Styled(FIXES_NOTE, "dim"))
    return [Heading("What to fix first"), table, note] if fixes else []
