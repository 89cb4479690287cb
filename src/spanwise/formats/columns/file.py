"""A column file as blocks of whole sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spanwise.core.options import ReadOptions
from spanwise.formats.columns import conllu
from spanwise.formats.columns.block import Block
from spanwise.formats.columns.fields import find_fields
from spanwise.formats.columns.header import named
from spanwise.formats.columns.layout import detect_layout
from spanwise.formats.columns.sentences import Progress
from spanwise.formats.columns.separators import as_tabs
from spanwise.formats.source import Source

_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.S)
_OPENING_LINES = 1_000


def _opening(source: Source) -> bytes:
    """Enough of the file to judge it by, though a block may hold only a few long lines."""
    blocks, lines = [], 0
    for _, block in source.blocks():
        blocks.append(block)
        lines += block.count(b"\n")
        if lines >= _OPENING_LINES:
            break
    return b"".join(blocks)


class ColumnFile:
    def __init__(self, source: Source, options: Sequence[ReadOptions]) -> None:
        self.source = source
        self.layout = detect_layout(source, _opening(source), options)

    def blocks(self, tag_columns: Sequence[int]) -> Iterator[Block]:
        layout, progress = self.layout, Progress()
        is_conllu = layout.numbered and (
            layout.width >= conllu.COLUMNS or named(layout.names, "form")
        )
        for line, data in self._whole_sentences():
            if line < layout.first_line:
                skipped = min(layout.first_line - line, data.count(b"\n"))
                line, data = line + skipped, data.split(b"\n", skipped)[-1] or b"\n"
            if layout.separator is not None:
                data = as_tabs(data, layout.separator, layout.width, layout.token)
            if is_conllu:
                data = conllu.only_words(data, layout.attributes)
            fields = find_fields(data, layout, tag_columns, self.source, line)
            yield Block(fields, layout, self.source, line, progress)

    def _whole_sentences(self) -> Iterator[tuple[int, bytes]]:
        """The file's blocks, recut to end at blank lines where those end sentences."""
        pending: list[bytes] = []
        first_line = 1
        blocks = self.source.blocks()
        current = next(blocks, None)
        while current is not None:
            (_, block), current = current, next(blocks, None)
            match = _LAST_BLANK_LINE.match(block) if self.layout.sentence is None else None
            cut = len(block) if current is None else match.end() if match else 0
            if cut:
                yield first_line, b"".join([*pending, block[:cut]])
                if current is not None:
                    pending, first_line = [], current[0] - block.count(b"\n", cut)
            pending.append(block[cut:])
