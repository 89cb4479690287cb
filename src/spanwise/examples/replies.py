"""A language model's replies that are at fault: as a list, as a table and as a view for a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from spanwise.examples.descriptions import shortened
from spanwise.examples.passages import Excerpts, Passage
from spanwise.examples.table import Examples, Facet, Unseen, View
from spanwise.examples.values import Values
from spanwise.prepare.sides import Sides
from spanwise.render.blocks import Block, Heading, Link, Paragraph, Styled, Table
from spanwise.run.display import Display

REPLIES = Link("replies")

_FAULTS = {
    "request_failed": "Request failed",
    "unreadable": "Could not be read",
    "cut_off": "Cut off",
    "refused": "Refused",
    "passed_over": "Part passed over",
}
_LONGEST_IN_PRINT, _LONGEST_ON_PAGE = 100, 1000


class FaultyReply(NamedTuple):
    """One fault of one document's reply. `cause` is a key of `_FAULTS`."""

    document: str | int
    cause: str
    file: str | None
    line: int | None
    text: str | None
    """What the model wrote or was passed over, or why the request failed. Masking hides it."""


def faulty_replies(sides: Sides, display: Display) -> list[FaultyReply]:
    """List each fault of the replies that were scored, and then the requests that failed."""
    return [
        FaultyReply(
            display.document(sides.gold if corpus is sides.pred else corpus, doc),
            fault,
            display.file(corpus, doc),
            corpus.line_of(doc),
            display.entity("\n".join(reply.passed_over) if fault == "passed_over" else reply.text),
        )
        for corpus in (sides.pred, *sides.left_out)
        for doc, reply in enumerate(corpus.replies or ())
        if reply and (corpus is sides.pred) != (reply.state == "failed")
        for fault in reply.faults
    ]


def faulty_reply_blocks(replies: Sequence[FaultyReply], most: int) -> list[Block]:
    """Show the first `most` faulty replies as a table."""
    table = Table.of(
        (
            {
                "Document": str(each.document),
                "Fault": each.cause.replace("_", " "),
                "Reply": shortened(" ".join((each.text or "").split()), _LONGEST_IN_PRINT),
            }
            for each in replies[:most]
        ),
        ("Document", "Fault", "Reply"),
    )
    blocks: list[Block] = [Heading("Replies at fault"), table] if table.rows else []
    if blocks and len(replies) > most:
        blocks.append(
            Paragraph(Styled(f"{len(replies) - most:,} more not shown; JSON has all.", "dim"))
        )
    return blocks


def reply_views(systems: Mapping[str, tuple[Sides, Any]], display: Display) -> list[View]:
    """Make a view of the faulty replies, if there are any.

    `systems` has each one's documents and summary of replies, by a name that is empty if there is
    only one.
    """
    examples = [
        _examples(name, sides, summary, display)
        for name, (sides, summary) in systems.items()
        if summary is not None
    ]
    view = View(REPLIES.view, "Replies at fault", examples, display, [*_FAULTS], "fault", share=0.3)
    view = replace(
        view, key=("", ""), note="Each is what the model wrote, or why the request failed."
    )
    return [view] if any(each.unseen and each.unseen.documents for each in examples) else []


def _examples(system: str, sides: Sides, summary: Any, display: Display) -> Examples:
    """Make one system's faulty replies into examples. The summary also counts those not kept."""
    replies, passages = faulty_replies(sides, display), []
    counts = [summary.failed, *(getattr(summary, fault) for fault in [*_FAULTS][1:])]
    for at, reply in enumerate(replies):
        line = f"line {reply.line}" if reply.line else ""
        where = [_FAULTS[reply.cause], PurePath(reply.file or "").name, line]
        text = shortened(reply.text or "", _LONGEST_ON_PAGE)
        passages.append(Passage(str(reply.document), [x for x in where if x], text, [(at, "", ())]))
    faults = np.array([[*_FAULTS].index(each.cause) for each in replies], np.int64)
    gone = np.array(counts) - np.bincount(faults, minlength=len(_FAULTS))
    unseen = Unseen({"fault": Values.of([*_FAULTS], np.arange(len(gone)))}, gone, sum(counts))
    facets = {"fault": Facet.of("Fault", _FAULTS, faults)}
    return Examples(facets, Excerpts(passages, range(len(passages))), system, unseen=unseen)
