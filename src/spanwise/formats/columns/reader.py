"""Reading tokens and their tags: a token a row, in any container, or a sentence a line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from spanwise.core.choices import SIDES
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import ReadOptions
from spanwise.formats.columns import mention_lists, tag_columns
from spanwise.formats.columns.blocks import Block, ColumnFile
from spanwise.formats.columns.layout import Layout
from spanwise.formats.columns.sentence_lines import Reader, readers_of_both_sides, sentence_reader
from spanwise.formats.columns.token_tables import Lines, PackedRows
from spanwise.formats.opinions import SystemColumn, may_pool_systems
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import NEEDS_BOTH, SECOND_FILE
from spanwise.tags.placeholders import refuse_gaps_in_gold

Sides = Mapping[Side, ReadOptions]
"""The options of the side to read, or of both."""

_FIRST_LINES = 60
_LONGEST_LINE, _SHORT_FILE = 2_000, 3_600


def read_token_table(table: Table, sides: Sides) -> list[Corpus]:
    """A corpus for each side, from a table with a token a row."""
    [read] = _read_token_lines(PackedRows.of_table(table), sides)
    of_text = ("separator", "header")
    return [
        replace(
            corpus,
            format="table",
            notices=merge_notices(corpus.notices),
            details={name: x for name, x in corpus.details.items() if name not in of_text},
        )
        for corpus in read
    ]


def read_lines(source: Lines, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """Consecutive pieces of the lines, each as a corpus for each side."""
    readers = _line_readers(source, sides)
    pieces = (read(source, sides[side], side) for read, side in zip(readers, sides, strict=False))
    parts = zip(*pieces, strict=True) if readers else _read_token_lines(source, sides)
    for number, (first, *others) in enumerate(parts):
        if "gold" in sides:
            refuse_gaps_in_gold(first)
        if len(readers) == 2 and number == 0:
            summary = f"In {how_many('file')}, each line has gold's tags and then the predictions."
            first = first.noting(Notice("columns_read", 1, summary, "", source.where()))
        yield first, *others


def _line_readers(source: Lines, sides: Sides) -> list[Reader]:
    """A reader for each side; none if the lines are tokens."""
    side, options = next(iter(sides.items()))
    if (options.input_format or "").lower() in ("columns", "conll", "conllu"):
        return []
    lines = re.split(r"\r*\n|\r", source.head_text, maxsplit=_FIRST_LINES)
    if len(lines) > _FIRST_LINES or (len(source.head_text) > _SHORT_FILE and len(lines) > 1):
        lines.pop()  # It may be cut short.
    lines = [line if len(line) < _LONGEST_LINE or "\t" in line else _cut(line) for line in lines]
    if len(sides) == 1:
        return [reader] if (reader := _line_reader(source, lines, options, side)) else []
    is_stated = any(each.tag_column for each in sides.values())
    readers = [] if is_stated else readers_of_both_sides(lines)
    if not readers and _line_reader(source, lines, options, None):
        raise InputError(f"{NEEDS_BOTH}, and this holds one side", SECOND_FILE, source.where())
    return readers


def _line_reader(
    source: Lines, lines: list[str], options: ReadOptions, side: Side | None
) -> Reader | None:
    """The reader that fits the first `lines`, if any. `side` is None for a file with both."""
    stated = (options.input_format or "").lower()
    filled = [line for line in lines if line.strip()]
    if stated == "neleval" or mention_lists.is_neleval(filled):
        return mention_lists.read_neleval
    if mention_lists.is_vertical(filled):
        return mention_lists.read_vertical
    reader = sentence_reader(source, lines, options, side)
    if reader is None and stated == "lines":
        raise InputError(
            "these lines are not sentences with their tags",
            "Write tags alone, word/TAG, or the words and their tags with a tab between them.",
            source.where(),
        )
    return reader


def _cut(line: str) -> str:
    """The start of a long line, unless it lists ranges."""
    return line if line[:1].isdecimal() else line[:_LONGEST_LINE].rpartition(" ")[0]


def _read_token_lines(source: Lines, sides: Sides) -> Iterator[Sequence[Corpus]]:
    """Consecutive pieces of a file with a token a line, each as a corpus for each side."""
    file = ColumnFile(source, list(sides.values()))
    if len(sides) == 2:
        return _read_two_sides(file, sides["gold"], sides["pred"])
    [(side, options)] = sides.items()
    return ([corpus] for corpus in _read_one_side(file, options, side))


def _read_one_side(file: ColumnFile, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read the side's columns, and stop if another turns out to hold entities too."""
    layout, where = file.layout, file.source.where()
    [stated], notices = layout.stated, [layout.notice]
    columns, alone = (stated, []) if stated else tag_columns.of_one_side(file, options, side)
    reading = layout.choice(side, columns) if len(layout.tags) > 1 else ()
    passed_over = (layout.choice(side, alone),) if alone and side == "pred" else ()
    if reading and not stated:
        code, how = "tag_column_chosen", "was read"
        if len(columns) > 1:
            code, how = "nesting_columns", "were read as levels of nesting"
        summary = (
            f"In {how_many('file')} with several tag columns, {layout.describe(columns)} {how}."
        )
        notices.append(Notice(code, 1, summary, "--tag-column chooses otherwise.", where))
    blank, has_entities = [] if stated else layout.blank, False
    for block in _of_one_system(file, columns + blank, {side: options}):
        corpus = block.corpus(columns, options).noting(*notices, *block.notices)
        for column in blank:
            if found := block.first_tag(column):
                raise _unread(layout, side, columns, column, found)
        has_entities, notices = has_entities or len(corpus.spans) > 0, []
        yield replace(corpus, reading=reading + layout.token_choice(side), passed_over=passed_over)
    if layout.sparse and not (stated or (has_entities and layout.entities)):
        raise _unread(layout, side, [], layout.sparse[0], where)


def _of_one_system(file: ColumnFile, columns: list[int], sides: Sides) -> Iterator[Block]:
    """The file's blocks. Stop if a column such as `model` shows several systems' predictions."""
    layout = file.layout
    if layout.system is None or layout.token is None or not may_pool_systems(sides):
        yield from file.blocks(columns)
        return
    systems = SystemColumn(layout.name(layout.system), sides, in_order=True)
    for block in file.blocks(columns):
        systems.check(*block.cells(layout.system), block.word, file.source.where())
        yield block


def _unread(layout: Layout, side: Side, read: list[int], column: int, where: str) -> InputError:
    """The refusal to pass over a column, while the columns `read` are read."""
    others = f"only {layout.describe(read)} would be read" if read else "the tags hold none"
    choices = [*read, column], read or layout.entities or layout.tags
    cause = f"{layout.describe([column])} seems to hold entities, and {others}"
    return InputError(cause, "", where, [layout.choice(side, each) for each in choices])


def _read_two_sides(
    file: ColumnFile, gold: ReadOptions, pred: ReadOptions
) -> Iterator[Sequence[Corpus]]:
    """Read both sides' columns. If they were guessed, they must look like two sides."""
    layout, survey = file.layout, tag_columns.Survey()
    (in_gold, in_pred), is_guess = tag_columns.of_both_sides(layout)
    names = layout.describe(in_gold), layout.describe(in_pred)
    summary = f"In {how_many('file')}, gold is {names[0]} and the predictions are {names[1]}."
    notices = [Notice("columns_read", 1, summary, "", file.source.where()), layout.notice]
    sides = zip(SIDES, (in_gold, in_pred), strict=True)
    readings = [layout.choice(side, own) + layout.token_choice(side) for side, own in sides]
    for block in _of_one_system(file, in_gold + in_pred, {"gold": gold, "pred": pred}):
        golds = replace(block.corpus(in_gold, gold), reading=readings[0])
        preds = replace(block.corpus(in_pred, pred), reading=readings[1])
        if is_guess and not survey.is_enough:
            survey.add({in_gold[0]: golds, in_pred[0]: preds})
        yield golds.noting(*notices, *block.notices), preds
        notices = []
    # Only the whole file can tell, and reading it twice would double the time.
    if is_guess:
        tag_columns.confirm_two_sides(layout, survey)
