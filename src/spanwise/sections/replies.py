"""What results say of predictions' form: replies that are at fault, and text that changed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spanwise.align.counts import f_score
from spanwise.align.tally import Tally
from spanwise.core.json_values import Fields
from spanwise.core.options import Options
from spanwise.core.rewrites import TextChanges
from spanwise.core.spans import NO_LABEL
from spanwise.examples.replies import REPLIES, reply_views
from spanwise.examples.table import View
from spanwise.prepare.sides import Sides
from spanwise.render.blocks import Block, Heading, Paragraph, Row, Styled, Table, Text
from spanwise.render.figures import percent
from spanwise.render.links import mode_link
from spanwise.run.display import Display

_ROWS = {
    "failed": ("Requests that failed", "request_failed"),
    "unreadable": ("Replies that could not be read", "unreadable"),
    "cut_off": ("Replies that were cut off", "cut_off"),
    "refused": ("Replies that were refusals", "refused"),
    "passed_over": ("Replies with a part passed over", "passed_over"),
    "not_in_text": ("Strings that are not in the text", "not_in_text"),
    "foreign_labels": ("Entities with a label outside gold's", "foreign_label"),
}
_CHANGED = "spanwise errors --cause text_changed lists the errors on changed text."
_OF_STRINGS = ("not_in_text", "foreign_labels")
_RARE = ("refused", "passed_over")
"""Rows that are shown only if they count something."""


@dataclass(frozen=True)
class ReplySummary(Fields):
    """Counts of the faults in the form of a language model's replies."""

    replies: int
    failed: int
    unreadable: int
    cut_off: int
    refused: int
    passed_over: int
    """Replies with a part that names a string of the text, but gave no entity."""
    not_in_text: int
    foreign_labels: int
    rewritten: float | None
    """The character error rate of replies that repeat the text."""
    ceiling: float | None
    """The strict F1 of a perfect list of each document's distinct strings, under these options."""


def summarise_replies(tally: Tally) -> ReplySummary | None:
    """Count the faults in a system's replies.

    None unless the predictions are replies or strings.
    """
    states, noticed = tally.replies.states, Counter[str]()
    for notice in tally.notices:
        noticed[notice.code] += notice.count
    has_strings = tally.replies.has_strings
    if not (states or has_strings or noticed["requests_failed"]):
        return None
    in_gold = {cell.gold for cell in tally.cells} | {None, NO_LABEL}
    has_ceiling = (
        has_strings
        and not states.get("inline")
        and tally.replies.ceiling_documents == tally.documents
    )
    counts = Counter(states)
    return ReplySummary(
        replies=sum(counts[state] for state in ("listed", "inline", "empty", "unreadable")),
        failed=noticed["requests_failed"],
        unreadable=counts["unreadable"],
        cut_off=counts["cut_off"],
        refused=counts["refused"],
        passed_over=counts["passed_over"],
        not_in_text=noticed["ungrounded"],
        foreign_labels=sum(n for cell, n in tally.cells.items() if cell.predicted not in in_gold),
        rewritten=tally.text_changes.character_error_rate if states.get("inline") else None,
        ceiling=float(f_score(tally.replies.ceiling.values())) if has_ceiling else None,
    )


class FormFaults:
    """Each system's `replies` and `text_changes`, by its name. That is empty for a lone system."""

    def __init__(self, tallies: Mapping[str, Tally], display: Display) -> None:
        self.replies = {name: summarise_replies(tally) for name, tally in tallies.items()}
        self.text_changes = {name: tally.text_changes for name, tally in tallies.items()}
        self._display = display

    def figures(self) -> dict[str, Any]:
        """The keys in the JSON, each only if some system has anything under it."""
        both: dict[str, Any] = {"replies": self.replies, "text_changes": self.text_changes}
        return {key: own.get("", own) for key, own in both.items() if any(own.values())}

    def blocks(self) -> list[Block]:
        replies = {name: each for name, each in self.replies.items() if each}
        changes = {name: each for name, each in self.text_changes.items() if each}
        return [
            *(_reply_blocks(replies, self._display.options) if replies else []),
            *(_change_blocks(changes) if changes else []),
        ]

    def views(self, sides: Mapping[str, Sides]) -> Sequence[View]:
        """The faulty replies as a view for a page, given each system's documents."""
        if not any(self.replies.values()):
            return []
        return reply_views({x: (sides[x], own) for x, own in self.replies.items()}, self._display)


def _reply_blocks(summaries: Mapping[str, ReplySummary], options: Options) -> list[Block]:
    """The table of faults by system, and the best score that a list of strings could have."""
    has_replies = any(each.replies or each.failed for each in summaries.values())
    spans = mode_link("strict")

    def cells(key: str, fault: str) -> list[Text]:
        link = (spans if key in _OF_STRINGS else REPLIES).where(fault=fault)
        return [
            link.where(system=x or None).count(getattr(each, key)) for x, each in summaries.items()
        ]

    def has_row(key: str) -> bool:
        if key in _RARE:
            return has_replies and any(getattr(summary, key) for summary in summaries.values())
        return has_replies or key in _OF_STRINGS

    rows: list[list[Text]] = [
        [title, *cells(key, cause), Styled(cause, "dim")]
        for key, (title, cause) in _ROWS.items()
        if has_row(key)
    ]
    if any(each.rewritten is not None for each in summaries.values()):
        rates = (
            spans.where(system=name or None, documents="changed").on(percent(each.rewritten))
            for name, each in summaries.items()
        )
        rows.append(
            ["Text rewritten (character error rate)", *rates, Styled("text_changed", "dim")]
        )
    header = ["Fault", *(name or "Count" for name in summaries), "errors --cause"]
    blocks: list[Block] = [
        Heading("Replies" if has_replies else "Strings"),
        Table(header, rows, "l" + "r" * len(summaries) + "l"),
    ]
    ceiling = next(
        (each.ceiling for each in summaries.values() if each.ceiling is not None), math.nan
    )
    if not math.isnan(ceiling):
        text = (
            "A perfect list of each document's distinct strings would score strict F1 "
            f"{percent(ceiling)} here."
        )
        if ceiling < 1:
            text += " A string cannot say which mention is meant: "
            if options.occurrences != "all":
                text += "--occurrences all marks every mention, and "
            text += "--mode set scores the strings alone."
        blocks.append(Paragraph(spans.where(has="gold span").within(text)))
    return blocks


def _change_blocks(changes: Mapping[str, TextChanges]) -> list[Block]:
    """The table of how far each system's text is from gold's."""
    rows: list[Row] = []
    for system, own in changes.items():
        spans = mode_link("strict").where(system=system or None)
        changed = spans.where(documents="changed")
        rows.append(
            {
                "System": system or None,
                "Documents changed": changed.count(own.changed),
                "of": spans.where(documents="aligned").count(own.documents),
                "Share": changed.on(percent(own.share_changed)),
                "Character error rate": changed.on(percent(own.character_error_rate)),
                "Errors on changed text": spans.where(fault="text_changed").count(own.errors),
            }
        )
    blocks: list[Block] = [Heading("Changed text"), Table.of(rows, ["System"])]
    has_errors = any(each.errors for each in changes.values())
    return [*blocks, Paragraph(Styled(_CHANGED, "dim"))] if has_errors else blocks
