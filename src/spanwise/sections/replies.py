"""The section on replies, and the list of those that are at fault."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from spanwise.align.counts import ratios
from spanwise.align.tally import Tally
from spanwise.core.json_values import Fields
from spanwise.core.options import Options
from spanwise.core.spans import NO_LABEL
from spanwise.examples.replies import REPLIES, reply_views
from spanwise.examples.table import View
from spanwise.prepare.sides import Sides
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import percent
from spanwise.render.links import mode_link
from spanwise.run.display import Display
from spanwise.sections.section import Section

_ROWS = {
    "failed": ("Requests that failed", "request_failed"),
    "unreadable": ("Replies that could not be read", "unreadable"),
    "cut_off": ("Replies that were cut off", "cut_off"),
    "refused": ("Replies that were refusals", "refused"),
    "passed_over": ("Replies with a part passed over", "passed_over"),
    "not_in_text": ("Strings that are not in the text", "not_in_text"),
    "foreign_labels": ("Entities with a label outside gold's", "foreign_label"),
}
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
    is_known = (
        has_strings
        and not states.get("inline")
        and tally.replies.ceiling_documents == tally.documents
    )
    counts = Counter(states)
    return ReplySummary(
        sum(counts[each] for each in ("listed", "inline", "empty", "unreadable")),
        noticed["requests_failed"],
        counts["unreadable"],
        counts["cut_off"],
        counts["refused"],
        counts["passed_over"],
        noticed["ungrounded"],
        sum(count for cell, count in tally.cells.items() if cell.predicted not in in_gold),
        tally.text_changes.character_error_rate if states.get("inline") else None,
        float(ratios(tally.replies.ceiling.values())[2]) if is_known else None,
    )


def replies_section(
    tallies: Mapping[str, Tally], sides_of: Callable[[str], Sides], display: Display
) -> Section:
    """The faults in each system's replies, by its name. That is empty if there is only one."""
    summaries = {name: summarise_replies(tally) for name, tally in tallies.items()}
    if not any(summaries.values()):
        return Section()
    return Section(
        {"replies": summaries.get("", summaries)},
        partial(_blocks, summaries, display.options),
        views=partial(_views, summaries, sides_of, display),
    )


def _views(
    summaries: Mapping[str, ReplySummary | None], sides_of: Callable[[str], Sides], display: Display
) -> Sequence[View]:
    return reply_views({name: (sides_of(name), each) for name, each in summaries.items()}, display)


def _blocks(summaries: Mapping[str, ReplySummary | None], options: Options) -> list[Block]:
    known = {name: each for name, each in summaries.items() if each is not None}
    has_replies = any(each.replies or each.failed for each in known.values())
    spans = mode_link("strict")

    def cells(key: str, fault: str) -> list[Text]:
        link = (spans if key in _OF_STRINGS else REPLIES).where(fault=fault)
        return [link.where(system=x or None).count(getattr(each, key)) for x, each in known.items()]

    rows: list[list[Text]] = [
        [title, *cells(key, cause), Styled(cause, "dim")]
        for key, (title, cause) in _ROWS.items()
        if key in _OF_STRINGS
        or (has_replies and (key not in _RARE or any(getattr(x, key) for x in known.values())))
    ]
    if any(each.rewritten is not None for each in known.values()):
        rates = (
            spans.where(system=name or None, documents="changed").on(percent(each.rewritten))
            for name, each in known.items()
        )
        rows.append(
            ["Text rewritten (character error rate)", *rates, Styled("text_changed", "dim")]
        )
    header = ["Fault", *(name or "Count" for name in known), "errors --cause"]
    blocks: list[Block] = [
        Heading("Replies" if has_replies else "Strings"),
        Table(header, rows, "l" + "r" * len(known) + "l"),
    ]
    ceiling = next((each.ceiling for each in known.values() if each.ceiling is not None), math.nan)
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
