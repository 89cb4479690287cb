"""What results say of predictions that lay on another version of the text."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from spanwise.align.tally import Tally
from spanwise.core.rewrites import TextChanges
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import percent
from spanwise.render.links import mode_link
from spanwise.sections.section import Section

_HEADER = ["Documents changed", "of", "Share", "Character error rate", "Errors on changed text"]
_NOTE = "spanwise errors --cause text_changed lists the errors on changed text."


def text_changes_section(tallies: Mapping[str, Tally]) -> Section:
    """How far each system's text is from gold's, by its name, which is empty for a lone one."""
    changes = {name: tally.text_changes for name, tally in tallies.items()}
    changed = {name: each for name, each in changes.items() if each}
    if not changed:
        return Section()
    return Section({"text_changes": changes.get("", changes)}, partial(_blocks, changed))


def _blocks(changes: Mapping[str, TextChanges]) -> list[Block]:
    rows = [[*([name] if name else []), *_cells(name, each)] for name, each in changes.items()]
    table = Table(["System", *_HEADER], rows) if any(changes) else Table(_HEADER, rows, "r")
    note = [Paragraph(Styled(_NOTE, "dim"))] * any(each.errors for each in changes.values())
    return [Heading("Changed text"), table, *note]


def _cells(system: str, changes: TextChanges) -> list[Text]:
    spans = mode_link("strict").where(system=system or None)
    changed = spans.where(documents="changed")
    return [
        changed.count(changes.changed),
        spans.where(documents="aligned").count(changes.documents),
        changed.on(percent(changes.share_changed)),
        changed.on(percent(changes.character_error_rate)),
        spans.where(fault="text_changed").count(changes.errors),
    ]
