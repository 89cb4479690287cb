"""Reading a column file block by block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats.columns.choice import columns_of_both, columns_of_one, looks_nested
from spanwise.formats.columns.file import ColumnFile
from spanwise.formats.columns.levels import Nesting
from spanwise.formats.columns.table import find_table
from spanwise.formats.source import Source


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    if table := find_table(source, options):
        yield table.read(options, side)
        return
    file = ColumnFile(source, [options])
    columns, notices = columns_of_one(file, options)
    notices += file.layout.notices
    for block in file.blocks(columns):
        yield block.corpus(columns, options).noting(*notices, block.notice)
        notices = []


def read_both(source: Source, gold: ReadOptions, pred: ReadOptions) -> Iterator[Sequence[Corpus]]:
    if table := find_table(source, gold):
        yield table.read_both(gold, pred)
        return
    file = ColumnFile(source, [gold, pred])
    columns, notices, is_guess = columns_of_both(file)
    notices += file.layout.notices
    nesting = Nesting()
    for block in file.blocks(list(chain(*columns))):
        sides = (
            block.corpus(columns[0], gold).noting(*notices, block.notice),
            block.corpus(columns[1], pred),
        )
        notices = []
        if is_guess and not nesting.is_ruled_out:
            nesting += Nesting.of(sides[0].spans, sides[1].spans)
        yield sides
    # Only the whole file can tell, and reading it twice would double the time.
    if nesting.is_level:
        raise looks_nested(file.layout, list(chain(*columns)), source.where())
