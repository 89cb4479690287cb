"""Any list of blocks as a page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from spanwise.render.blocks import Block, Curve, Heading, Paragraph, runs
from spanwise.render.html.templating import fill


@dataclass(frozen=True)
class Section:
    """A heading and the blocks under it. Those before the first heading have no title."""

    anchor: str
    title: str
    blocks: list[Block] = field(default_factory=list)

    def groups(self) -> list[list[Block]]:
        """Curves that follow one another share a grid."""
        return [list(group) for _, group in groupby(self.blocks, lambda b: isinstance(b, Curve))]


def blocks_page(title: str, blocks: Sequence[Block]) -> str:
    """A whole page. Each heading starts a section, and a last line of code is the signature."""
    signature = ""
    if blocks and isinstance(last := blocks[-1], Paragraph):
        parts = runs(last.text)
        if len(parts) == 1 and parts[0].style == "code":
            blocks, signature = blocks[:-1], parts[0].text
    return fill(
        "blocks.html",
        ["page.css", "plots.css"],
        ["frame.js"],
        title=title,
        sections=sections_of(blocks),
        signature=signature,
    )


def sections_of(blocks: Sequence[Block]) -> list[Section]:
    sections = [Section("section-0", "")]
    for block in blocks:
        if isinstance(block, Heading):
            sections.append(Section(f"section-{len(sections)}", block.text))
        else:
            sections[-1].blocks.append(block)
    return sections if sections[0].blocks else sections[1:]
