"""The table of what to fix first."""

from __future__ import annotations

from collections.abc import Sequence

from spanwise.analysis.errors.fixes import Fix
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.errors import error_name
from spanwise.render.figures import amount, change, percent

FIXES_NOTE = "Each row mends only its own errors, so the gains do not add up."


def fix_blocks(fixes: Sequence[Fix]) -> list[Block]:
    if not fixes:
        return []
    rows: list[list[Text]] = [
        [
            error_name(fix.kind, fix.cause),
            amount(fix.count),
            Styled(change(fix.gain), "strong"),
            percent(fix.f1),
        ]
        for fix in fixes
    ]
    return [
        Heading("What to fix first"),
        Table(["Error", "Count", "Gain", "Strict F1 if mended"], rows),
        Paragraph(Styled(FIXES_NOTE, "dim")),
    ]
