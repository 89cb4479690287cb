"""What results say of predictions that lay on another version of the text."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from spanwise.align.tally import Tally
from spanwise.core.rewrites import TextChanges
from spanwise.render.blocks import Block, Heading, Paragraph, Row, Styled, Table
from spanwise.render.figures import percent
from spanwise.render.links import mode_link
from spanwise.sections.section import Section

_NOTE = "spanwise errors --cause text_changed lists the errors on changed text."


def text_changes_section(tallies: Mapping[str, Tally]) -> Section:
    """How far each system's text is from gold's, by its name, which is empty for a lone one."""
    changes = {name: tally.text_changes for name, tally in tallies.items()}
    changed = {name: each for name, each in changes.items() if each}
    if not changed:
        return Section()
    return Section({"text_changes": changes.get("", changes)}, partial(_blocks, changed))


def _blocks(changes: Mapping[str, TextChanges]) -> list[Block]:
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
    return [*blocks, Paragraph(Styled(_NOTE, "dim"))] if has_errors else blocks
