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
from spanwise.formats.columns.separators import as_tabs, split
from spanwise.formats.source import Source, count_byte

_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.S)
_OPENING_LINES = 1_000


def _opening(source: Source) -> bytes:
    """Enough of the file to judge it by, though a block may hold only a few long lines."""
    blocks, lines = [], 0
    for _, block in source.blocks():
        blocks.append(block)
        lines += count_byte(block, b"\n")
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
        """The file's blocks, recut so that no sentence lies in two."""
        pending: list[bytes] = []
        first_line = 1
        blocks = self.source.blocks()
        current = next(blocks, None)
        while current is not None:
            (_, block), current = current, next(blocks, None)
            cut = len(block) if current is None else self._last_start(block)
            if cut:
                yield first_line, b"".join([*pending, block[:cut]])
                if current is not None:
                    pending, first_line = [], current[0] - block.count(b"\n", cut)
            pending.append(block[cut:])

    def _last_start(self, block: bytes) -> int:
        """Where the last sentence of the block is sure to start; 0 if nothing shows it."""
        layout = self.layout
        if layout.sentence is None and (match := _LAST_BLANK_LINE.match(block)):
            return match.end()
        if layout.sentence is None and layout.restart is None:
            return 0
        end, last_id, last_start = len(block) - 1, None, 0
        while (start := block.rfind(b"\n", 0, end) + 1) > 0:
            fields, end = split(block[start:end].decode(), layout.separator), start - 1
            name = fields[layout.sentence or 0] if len(fields) >= layout.width else ""
            if name == layout.restart:
                return start
            if name and layout.sentence is not None:
                if last_id not in (None, name):
                    return last_start
                last_id, last_start = name, start
        return 0
