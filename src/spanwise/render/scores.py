"""The cells, notes and footer that every table of scores shares."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import takewhile

from spanwise.core.messages import Message, Part, Place
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Link,
    Paragraph,
    Styled,
    Text,
    WithPaths,
    runs,
)
from spanwise.render.figures import counted, percent
from spanwise.stats.intervals import FEW_ENTITIES
from spanwise.stats.units import unit_noun

OUTCOME_NAMES = {
    "correct": "correct",
    "label": "wrong label",
    "boundary": "wrong boundary",
    "label_boundary": "both wrong",
    "missed": "missed",
    "spurious": "spurious",
}


def with_notices(blocks: Sequence[Block], notices: Sequence[Notice], signature: str) -> list[Block]:
    """A result's blocks, with warnings right under the headline and notes at the end."""
    headline = list(takewhile(lambda block: isinstance(block, Paragraph), blocks[:1]))
    warnings: list[Text] = [
        [Styled("Warning: ", "warn"), notice_text(each)]
        for each in notices
        if each.level == "warning"
    ]
    notes = [notice_text(each) for each in notices if each.level != "warning"]
    last: list[Block] = [Heading("Notices"), Items(notes)] if notes else []
    return [
        *headline,
        *([Items(warnings)] if warnings else []),
        *blocks[len(headline) :],
        *last,
        Paragraph(Styled(signature, "code")),
    ]


def notice_text(notice: Notice) -> Styled:
    return WithPaths.of(notice.message, notice.with_messages(without_folders).message)


def without_folders(message: str) -> Message:
    def named(part: Part) -> Part:
        if not isinstance(part, Place):
            return part
        return Place("", os.path.basename((part.given + part.found).rstrip("/")), part.line)

    return Message(message).with_parts(named)


def wholly_right(items: Link, right: int, documents: int) -> Block:
    """The line on the documents in which a mode found no error."""
    own = items.where(documents="wholly right")
    return Paragraph(
        [
            *("Wholly right: ", own.count(right), " of "),
            items.where(documents="all").count(documents, counted(documents, "document")),
            *(" (", own.on(percent(right / documents if documents else None)), "%)."),
        ]
    )


def footnotes(notes: Sequence[Text]) -> list[Block]:
    """Short remarks as one paragraph, or nothing."""
    spaced: list[str | Styled] = []
    for note in notes:
        spaced += [" ", *runs(note)]
    return [Paragraph(spaced[1:])] if notes else []


def flagged(name: str, gold: float) -> Text:
    return [name, Styled(" *", "warn")] if gold < FEW_ENTITIES else name


def few_note(gold: Iterable[float]) -> list[str | Styled]:
    """The footnote to `flagged`, if any of these counts needs it."""
    warning = f"* Fewer than {FEW_ENTITIES} gold entities: too few to judge."
    return [Styled(warning, "warn")] if any(count < FEW_ENTITIES for count in gold) else []


def few_units_note(units: int | None, options: Options) -> list[str | Styled]:
    """The warning that there are few documents or groups, if so."""
    if not units or units >= FEW_ENTITIES:
        return []
    size = counted(units, unit_noun(options.group_by))
    effect = "there are no intervals" if units == 1 else "intervals are wide and approximate"
    return [Styled(f"With only {size}, {effect}.", "warn")]
