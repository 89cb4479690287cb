"""How well the mention counts of catalogue entries agree."""

from __future__ import annotations

import math

from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import UNDEFINED, amount, counted, percent
from spanwise.scoring.mentions import EntryCounts, LinkDetail

_MOST_ENTRIES = 10


def link_blocks(detail: LinkDetail) -> list[Block]:
    entries, correlation = detail.entries, detail.rank_correlation
    equal = sum(entry.gold == entry.predicted for entry in entries)
    summary = (
        f"Counts agree for {amount(equal)} of {counted(len(entries), 'entry', 'entries')}: "
        f"count agreement {percent(detail.count_agreement)}, rank correlation "
        f"{UNDEFINED if math.isnan(correlation) else f'{correlation:.2f}'}. "
        f"Linked to nothing: {counted(detail.set_aside, 'prediction')} (set aside), "
        f"{amount(detail.unlinked_gold)} gold."
    )
    if detail.unlinked_gold:
        summary += f" Recall over the gold that links is {percent(detail.linkable_recall)}."
    shown = sorted(entries, key=_prominence)[:_MOST_ENTRIES]
    rows: list[list[Text]] = [
        [
            "" if id_ is None else str(id_),
            name or "",
            amount(gold),
            amount(predicted),
            Styled(f"{predicted - gold:+,}", "bad") if predicted != gold else "",
        ]
        for id_, name, gold, predicted in shown
    ]
    blocks: list[Block] = [Heading("Mentions per catalogue entry"), Paragraph(summary)]
    if rows:
        blocks.append(Table(["Id", "Name", "Gold", "Predicted", "Difference"], rows, "llr"))
    if len(entries) > len(shown):
        rest = f"These are the {len(shown)} most mentioned; --json lists all {len(entries):,}."
        blocks.append(Paragraph(Styled(rest, "dim")))
    return blocks


def _prominence(entry: EntryCounts) -> tuple[int, int]:
    return -max(entry.gold, entry.predicted), min(entry.gold, entry.predicted)
