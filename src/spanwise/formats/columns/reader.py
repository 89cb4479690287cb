"""Reading tokens and their tags: a token a row, in any container, or a sentence a line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import ReadOptions
from spanwise.formats.columns import mention_lists
from spanwise.formats.columns.blocks import ColumnFile
from spanwise.formats.columns.sentence_lines import Reader, sentence_reader
from spanwise.formats.columns.tag_columns import Columns, Survey, TagColumns
from spanwise.formats.columns.token_tables import Lines, PackedRows
from spanwise.formats.tables.table import Table
from spanwise.tags.placeholders import refuse_gaps_in_gold

Sides = Mapping[Side, ReadOptions]
"""The options of the side to read, or of both."""

_FIRST_LINES = 60
_LONGEST_LINE = 2_000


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
    side, options = next(iter(sides.items()))
    reader = _line_reader(source, options, side if len(sides) == 1 else None)
    if reader and len(sides) > 1:
        raise InputError(
            "a file given alone must hold both gold and predictions, and this holds one side",
            "Give the predictions as a second file.",
            source.where(),
        )
    parts = (
        ([x] for x in reader(source, options, side)) if reader else _read_token_lines(source, sides)
    )
    for part in parts:
        if side == "gold":
            refuse_gaps_in_gold(part[0])
        yield part


def _line_reader(source: Lines, options: ReadOptions, side: Side | None) -> Reader | None:
    """None for a token a line. `side` is None for a file that should hold both."""
    stated = (options.input_format or "").lower()
    if stated in ("columns", "conll", "conllu"):
        return None
    lines = re.split(r"\r*\n|\r", source.head_text, maxsplit=_FIRST_LINES)
    if len(lines) > _FIRST_LINES or (len(source.head_text) > _FIRST_LINES**2 and len(lines) > 1):
        lines.pop()  # It may be cut short.
    lines = [line if len(line) < _LONGEST_LINE or "\t" in line else _cut(line) for line in lines]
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
    if len(sides) == 2:
        return _read_two_sides(source, sides["gold"], sides["pred"])
    [(side, options)] = sides.items()
    return ([corpus] for corpus in _read_one_side(source, options, side))


def _read_one_side(source: Lines, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    file = ColumnFile(source, [options])
    table, layout = _tag_columns(file, options), file.layout
    is_stated = bool(layout.stated[0])
    columns, rivals = (list(layout.stated[0]), []) if is_stated else _chosen(file, options, side)
    notices = [*layout.notices, *(() if is_stated else [_choice_notice(table, columns)])]
    unread = () if is_stated else layout.blank_columns
    reading = table.choice(side, columns) if len(table.samples) > 1 else ()
    passed_over = (table.choice(side, rivals),) if rivals and side == "pred" else ()
    has_entities = False
    for block in file.blocks([*columns, *unread]):
        corpus = block.corpus(columns, options, table.describe(columns))
        for column in unread:
            if found := block.first_tag(column):
                raise _unread(table, side, columns, column, found)
        has_entities = has_entities or len(corpus.spans) > 0
        corpus = replace(corpus, reading=reading, passed_over=passed_over)
        yield corpus.noting(*notices, *block.notices)
        notices = []
    if not (has_entities or is_stated) and layout.sparse_columns:
        raise _unread(table, side, [], layout.sparse_columns[0], source.where())


def _choice_notice(table: TagColumns, columns: Columns) -> Notice:
    described, advice = table.describe(columns), "--tag-column chooses otherwise."
    if len(columns) > 1:
        summary = f"In {how_many('file')}, {described} were read as levels of nesting."
        return Notice("nesting_columns", 1, summary, advice, table.where)
    summary = f"In {how_many('file')} with several tag columns, {described} was read."
    return Notice("tag_column_chosen", int(len(table.samples) > 1), summary, advice, table.where)


def _unread(table: TagColumns, side: Side, read: Columns, column: int, where: str) -> InputError:
    return InputError(
        f"{table.describe([column])} seems to hold entities, and "
        + (f"only {table.describe(read)} would be read" if read else "the tags hold none"),
        "",
        where,
        [table.choice(side, [*read, column]), table.choice(side, read or table.entities())],
    )


def _read_two_sides(
    source: Lines, gold: ReadOptions, pred: ReadOptions
) -> Iterator[Sequence[Corpus]]:
    file = ColumnFile(source, [gold, pred])
    table = _tag_columns(file, gold)
    in_gold, in_pred, is_guess = table.of_both_sides(*map(list, file.layout.stated))
    names = table.describe(in_gold), table.describe(in_pred)
    summary = f"In {how_many('file')}, gold is {names[0]} and the predictions are {names[1]}."
    readings = table.choice("gold", in_gold), table.choice("pred", in_pred)
    notices = [Notice("columns_read", 1, summary, "", source.where()), *file.layout.notices]
    survey = Survey()
    for block in file.blocks(in_gold + in_pred):
        sides = (
            block.corpus(in_gold, gold, names[0]).noting(*notices, *block.notices),
            block.corpus(in_pred, pred, names[1]),
        )
        notices = []
        if is_guess and not (survey.tokens and survey.is_enough):
            survey.add({in_gold[0]: sides[0], in_pred[0]: sides[1]})
        yield [replace(x, reading=own) for x, own in zip(sides, readings, strict=True)]
    # Only the whole file can tell, and reading it twice would double the time.
    if is_guess:
        table.confirm_two_sides(survey)


def _tag_columns(file: ColumnFile, options: ReadOptions) -> TagColumns:
    layout = file.layout
    names = dict(enumerate(layout.names or ())) | dict(enumerate(layout.attributes, layout.width))
    return TagColumns(
        layout.samples,
        names,
        partial(_each_column, file, options),
        file.source.where(),
        layout.width if layout.attributes else None,
    )


def _chosen(file: ColumnFile, options: ReadOptions, side: Side) -> tuple[Columns, Columns]:
    """The files of a folder that have the same columns are judged together, and read alike."""
    table, layout = _tag_columns(file, options), file.layout
    decisions = file.source.folder.decisions if file.source.folder else {}
    key = ("tag columns", *table.entities(), layout.tag_columns, layout.names, options, side)
    if key not in decisions:
        decisions[key] = table.of_one_side(side)
    chosen: tuple[Columns, Columns] = decisions[key]
    return chosen


def _each_column(
    file: ColumnFile, options: ReadOptions, columns: Sequence[int]
) -> Iterator[dict[int, Corpus]]:
    """The file's blocks, or those of all files in its folder that have the same tag columns."""
    for source in file.source.folder.sources if file.source.folder else [file.source]:
        other = file if source is file.source else None
        # A file of another format tells nothing here, and a faulty one is refused in its turn.
        with suppress(InputError):
            other = other or ColumnFile(source, [options])
        if other and other.layout.tag_columns == file.layout.tag_columns:
            for block in other.blocks(columns):
                yield {column: block.level(column, options, True) for column in columns}
