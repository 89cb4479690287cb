"""Which of a file's tag columns to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise

from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.columns import header
from spanwise.formats.columns.block import Block
from spanwise.formats.columns.file import ColumnFile
from spanwise.formats.columns.header import named
from spanwise.formats.columns.layout import Layout
from spanwise.formats.columns.levels import Nesting, trailing_levels

_NAME_THEM = "name the two columns with --gold-tag-column and --pred-tag-column"


def columns_of_one(file: ColumnFile, options: ReadOptions) -> tuple[list[int], list[Notice]]:
    """The tag columns of a file that holds one side, and a notice of what had to be chosen."""
    layout = file.layout
    columns = layout.tag_columns
    if layout.stated[0] or len(columns) == 1:
        return list(layout.stated[0] or columns), []
    levels = [column for column in named(layout.names, header.LEVEL) if column in columns]
    others = [column for column in columns if column not in layout.chunk_columns]
    is_empty, last = False, "the last"
    if len(levels) < 2 and others and others[-1] != columns[-1]:
        levels, last = others[-1:], "the last that holds no chunks"
    elif len(levels) < 2:
        nesting = _survey(file, options)
        is_predicted = columns[-1] in named(layout.names, header.PREDICTED)
        levels = [columns[-1]] if is_predicted else trailing_levels(columns, nesting)
        is_empty = not nesting[columns[-1]].spans
    names = layout.describe_all(levels)
    if len(levels) > 1:
        code, summary = "nesting_columns", f"Files with {names} read as levels of nesting"
    else:
        code = "tag_column_chosen"
        summary = f"Files with several tag columns, of which {last}, {names}, was read"
        summary += ", though it holds no entity" if is_empty else ""
    return levels, [
        Notice(code, 1, summary, "--tag-column chooses otherwise.", file.source.where())
    ]


def columns_of_both(file: ColumnFile) -> tuple[list[list[int]], list[Notice], bool]:
    """Gold's and the predictions' columns, a notice that names them, and whether it is a guess."""
    layout, where = file.layout, file.source.where()
    stated = [list(each) for each in layout.stated]
    free = [column for column in layout.tag_columns if column not in chain(*stated)]
    for side, meaning in enumerate((header.GOLD, header.PREDICTED)):
        called = [column for column in named(layout.names, meaning) if column in free]
        if not stated[side] and len(called) == 1:
            stated[side] = called
            free.remove(called[0])
    if len(free) < stated.count([]) or (stated[0] and stated[0] == stated[1]):
        raise InputError(
            "a file given alone needs a column of gold tags and one of predicted tags, "
            "and this has only one",
            f"Give the predictions as a second file, or {_NAME_THEM}.",
            where,
        )
    is_guess = not any(stated)
    pred = stated[1] or [free.pop()]
    gold = stated[0] or [free.pop()]
    if is_guess and {*gold, *pred} <= {*named(layout.names, header.LEVEL)}:
        raise looks_nested(layout, gold + pred, where)
    summary = (
        f"Files read with gold in {layout.describe_all(gold)} "
        f"and predictions in {layout.describe_all(pred)}"
    )
    return [gold, pred], [Notice("columns_read", 1, summary, "", where)], is_guess


def looks_nested(layout: Layout, columns: list[int], where: str) -> InputError:
    return InputError(
        f"{layout.describe_all(columns)} look like levels of nesting, "
        "not like gold and predictions",
        f"Give the predictions as a second file; or if they are both here, {_NAME_THEM}.",
        where,
    )


def _survey(file: ColumnFile, options: ReadOptions) -> dict[int, Nesting]:
    """The evidence of the whole file, or of all files in its folder that have these columns."""
    columns, folder = file.layout.tag_columns, file.source.folder
    if folder is None:
        return _nesting(file.blocks(columns), columns, options)
    key = ("nesting", columns, options)
    if key not in folder.decisions:
        folder.decisions[key] = _nesting(_folder_blocks(file, options), columns, options)
    nesting: dict[int, Nesting] = folder.decisions[key]
    return nesting


def _folder_blocks(file: ColumnFile, options: ReadOptions) -> Iterator[Block]:
    assert file.source.folder is not None
    columns = file.layout.tag_columns
    for source in file.source.folder.sources:
        # A file of another format tells nothing here, and a faulty one is refused in its turn.
        with suppress(InputError):
            other = ColumnFile(source, [options])
            if other.layout.tag_columns == columns:
                yield from other.blocks(columns)


def _nesting(
    blocks: Iterable[Block], columns: tuple[int, ...], options: ReadOptions
) -> dict[int, Nesting]:
    nesting = dict.fromkeys(columns[1:], Nesting())
    for block in blocks:
        for outer, inner in pairwise(columns):
            spans = (block.spans_if_tags(column, options) for column in (outer, inner))
            nesting[inner] += Nesting.of(*spans)
        if nesting[columns[-1]].is_ruled_out:
            break
    return nesting
