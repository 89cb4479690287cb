"""The cells, notes and footer that every table of scores shares."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from spanwise.core.messages import Message, Part, Place
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import listing
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Link,
    Paragraph,
    Styled,
    Text,
    WithPaths,
    sentence,
    separated,
)
from spanwise.render.figures import counted, percent
from spanwise.stats.intervals import FEW_ENTITIES
from spanwise.stats.units import unit_noun

_WIDEST_NAMES = 24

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
    """A message that names each file without the folders that lead to it."""

    def named(part: Part) -> Part:
        if not isinstance(part, Place):
            return part
        return Place("", os.path.basename((part.given + part.found).rstrip("/")), part.line)

    return Message(message).with_parts(named)


class Places:
    """Says where the examples of a list are, and names each file only once."""

    def __init__(self) -> None:
        self._named: set[str] = set()

    def of(self, start: str, *places: tuple[str, str | None, int | None]) -> Styled:
        """`start`, and then each place: whose file it is, the file and the line."""
        parts = {}
        for whose, file, line in places:
            if file and file not in self._named:
                self._named.add(file)
                parts[file, line] = f"{file}:{line}" if line else file
            elif file and line:
                parts.setdefault((file, line), f"{whose} line {line}".lstrip())
        on_page = (
            os.path.basename(part) if part.startswith(file) else part
            for (file, _), part in parts.items()
        )
        return WithPaths.of(
            ", ".join([start, *parts.values()]), ", ".join([start, *on_page]), "dim"
        )


def details_note(what: str) -> Block:
    return Paragraph(Styled(f"--details adds {what}.", "dim"))


def wholly_right(items: Link, right: int, documents: int) -> Block:
    """The line on the documents in which a mode found no error."""
    link = items.where(documents="wholly right")
    total = items.where(documents="all").count(documents, counted(documents, "document"))
    share = link.on(percent(right / documents if documents else None))
    return Paragraph(sentence("Wholly right: {} of {} ({}%).", link.count(right), total, share))


def footnotes(notes: Sequence[Text]) -> list[Block]:
    """Short remarks as one paragraph, or nothing."""
    return [Paragraph(separated(" ", notes))] if notes else []


def flagged(name: str, gold: float) -> Text:
    """A row's name, with an asterisk if it has too few entities to judge by."""
    return [name, Styled(" *", "warn")] if gold < FEW_ENTITIES else name


def not_in_gold(labels: Sequence[str]) -> Styled:
    """The name of the one row for the labels that gold never uses."""
    names = listing(labels)
    return Styled(
        f"not in gold: {names if len(names) <= _WIDEST_NAMES else counted(len(labels), 'label')}",
        "dim",
    )


def label_rows(
    gold: Mapping[str, float], most: int
) -> tuple[list[str], list[tuple[Styled, list[str]]]]:
    """The labels that get a row each on a screen, and the names and labels of the shared rows."""
    used = sorted((label for label in gold if gold[label]), key=lambda label: -gold[label])
    rare, unused = used[most:], [label for label in gold if not gold[label]]
    groups = (
        (Styled(f"{len(rare):,} rarer labels (--details)", "dim"), rare),
        (not_in_gold(unused), unused),
    )
    shared = [(name, labels) for name, labels in groups if len(labels) > 1]
    left_out = {label for _, labels in shared for label in labels}
    return [label for label in gold if label not in left_out], shared


def few_note(counts: Iterable[float], noun: str = "gold entities") -> list[str | Styled]:
    """The footnote to `flagged`, if any of these counts needs it."""
    warning = f"* Fewer than {FEW_ENTITIES} {noun}: too few to judge."
    return [Styled(warning, "warn")] if any(count < FEW_ENTITIES for count in counts) else []


def few_units_note(units: int | None, options: Options) -> list[str | Styled]:
    """The warning that there are few documents or groups, if so."""
    if not units or units >= FEW_ENTITIES:
        return []
    size = counted(units, unit_noun(options.group_by))
    effect = "there are no intervals" if units == 1 else "intervals are wide and approximate"
    return [Styled(f"With only {size}, {effect}.", "warn")]
