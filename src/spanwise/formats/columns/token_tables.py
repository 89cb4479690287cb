"""Tables with a token a row: telling them from others, and packing their cells for the reader."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.columns.profile import Column, mostly
from spanwise.formats.source import HEAD_BYTES, Source
from spanwise.formats.tables import cells
from spanwise.formats.tables.sheets import Sheet
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import END_HEADER, START_HEADER, TAG_HEADER, named, span_keys
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import may_mean_outside

_SAMPLE_ROWS = 200
_BREAKS = str.maketrans("\t\n\r", "   ")
_SEVERAL_TAGS = re.compile(r"[\s,]\s*(O|[BIESLU]-\S+)([\s,]|$)|^O[\s,]")


def has_token_rows(table: Table, options: ReadOptions) -> bool:
    """Whether each row is a token, judging by the first rows."""
    rows, names = table.rows[:_SAMPLE_ROWS], tuple(map(str, table.names))
    if not names or not all(isinstance(row, Mapping) for row in rows):
        return False
    is_stated = any(re.split(r"[.\[]", path)[0] in names for path in options.paths.values())
    if is_stated or (options.input_format or "").lower() == "fields":
        return False
    columns = [_column(rows, name, options.outside or ()) for name in table.names]
    single = [each for each in columns if not _holds_mostly(each, _is_structure)]
    words = [each for each in single if not _holds_mostly(each, lambda cell: " " in cell)]
    tokens = _stated(columns, [options.token_column]) or [x for x in columns if _is_token(x.name)]
    has_tokens = any(each in words for each in tokens)
    if not has_tokens:  # Beside a token, several tags in a cell are levels or a fault.
        single = [each for each in single if not _holds_mostly(each, _SEVERAL_TAGS.search)]
    called = [each for each in columns if each.is_called(TAG_HEADER)]
    called += _stated(columns, options.tag_column or ())
    tags = [
        each.cells
        for each in single
        if each not in tokens and _holds_tags(each, each in called or has_tokens, options)
    ]
    are_bare = not any(has_affix(x) or "*" in x or x.isdecimal() for x in chain(*tags))
    starts = [each for each in columns if each.is_called(START_HEADER)]
    if all(span_keys(names)[:2]) or (starts and named(names, END_HEADER)):
        labels = [each.cells for each in called] if are_bare else tags
        if _is_often_outside(tags, len(rows)) or _is_mostly_unlabelled(labels, starts):
            return True
        # Spans may have labels such as B-PER or Other, so those need a column of tokens.
        if are_bare:
            has_outside = _are_mostly_outside(labels)
        else:
            has_outside = any(map(may_mean_outside, filter(None, chain(*tags))))
        return has_tokens and bool(has_outside or options.tag_names)
    if has_tokens:
        return bool(tags) or (bool(called) and single == columns)
    if not tags or any(each not in single for each in called):
        return False
    if not are_bare or (named(names, "text") and words == columns):
        return True
    return _are_mostly_outside(tags)


def _is_often_outside(tags: list[list[str]], rows: int) -> bool:
    """Whether over a tenth of the rows are O in every column. A span may be O on one side only."""
    return 10 * sum({*row} == {"O"} for row in zip(*tags, strict=True)) > rows


def _is_mostly_unlabelled(labels: list[list[str]], starts: list[Column]) -> bool:
    """Whether some rows have a label, but most with offsets have only a blank or a sign like _."""
    rows = zip(*labels, strict=True)
    has_offsets = starts[0].cells if starts else repeat("0")
    is_blank = [
        all(may_mean_outside(cell) and not cell.isalpha() for cell in row)
        for row, start in zip(rows, has_offsets, strict=False)
        if start
    ]
    return mostly(is_blank) and any(char.isalpha() for cell in chain(*labels) for char in cell)


def _are_mostly_outside(columns: list[list[str]]) -> bool:
    """Whether most rows have no label, which tells tokens from mentions and other things."""
    rows = zip(*columns, strict=True)
    return any(chain(*columns)) and mostly(all(map(may_mean_outside, row)) for row in rows)


def _column(rows: Sequence[Mapping[Any, Any]], name: Any, outside: Sequence[str]) -> Column:
    """A column's cells as text, with O for those that `--outside` names."""
    texts = (cells.text(row.get(name)).strip() for row in rows)
    return Column(str(name), ["O" if text in outside else text for text in texts])


def _holds_mostly(column: Column, test: Callable[[str], object]) -> bool:
    """Whether at least half of the cells that are filled pass a test."""
    return any(column.cells) and not mostly(not test(cell) for cell in column.cells if cell)


def _is_structure(cell: str) -> bool:
    return isinstance(cells.structure(cell), (list, Mapping))


def _is_token(name: str) -> bool:
    return vocabulary.canonical(name) in vocabulary.TOKEN_KEYS


def _stated(columns: list[Column], stated: Iterable[str | int | None]) -> list[Column]:
    """The columns that the user gave by name or by number."""
    given = {str(each).casefold() for each in stated if each}
    return [x for at, x in enumerate(columns, 1) if given & {x.name.casefold(), str(at)}]


def _holds_tags(column: Column, is_expected: bool, options: ReadOptions) -> bool:
    """Whether a column holds tags or their ids. Where tags are expected, a word may stand for O."""
    if options.tag_names and column.holds_integers:
        return True
    if not is_expected:  # Ids such as S-12 look like tags too.
        return column.holds_tags() and not {"O", "*"}.isdisjoint(column.cells)
    words = {cell for cell in column.cells if cell.isalpha() and may_mean_outside(cell)}
    return column.holds_tags(words, is_expected=True)


@dataclass(frozen=True, eq=False)
class PackedRows:
    """Rows in one buffer, with a tab between cells, as the column reader takes them."""

    data: bytes
    name: str | None
    where: Callable[..., str]
    """The place of a line of `data`, or of the whole."""
    table: Table | None = None
    """The rows, if the first line is known to be their header."""
    folder = None

    @classmethod
    def of_sheet(cls, sheet: Sheet) -> PackedRows:
        """Each row keeps its number."""
        rows = dict(sheet.rows())
        data = _packed(rows.get(number, ()) for number in range(1, max(rows, default=0) + 1))
        return cls(data, sheet.source.name, sheet.source.where)

    @classmethod
    def of_table(cls, table: Table) -> PackedRows:
        """A table with a token a row, packed as the lines of a column file."""
        names = all_names(table)
        columns = ([cells.text(row.get(name)) for row in table.rows] for name in names)

        def where(line: int = 2) -> str:
            return table.where(max(line - 2, 0))

        header = list(map(str, names))
        tokens, tags = [x for x, y in enumerate(header) if _is_token(y)], named(header, TAG_HEADER)
        # A data frame may have filled the ids into the blank rows between sentences.
        own = tokens + tags if tokens and tags else range(len(names))
        kept = (row if any(row[at] for at in own) else () for row in zip(*columns, strict=True))
        return cls(_packed([header, *kept]), table.file, where, table)

    @property
    def head_text(self) -> str:
        return self.data[:HEAD_BYTES].decode(errors="ignore")

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        yield 1, self.data

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.data.decode().split("\n")[:-1], 1)


Lines = Source | PackedRows


def all_names(table: Table) -> list[Any]:
    """The columns, of which JSON may leave some out of a row."""
    return list(dict.fromkeys(chain.from_iterable(table.rows)))


def _packed(rows: Iterable[Sequence[str]]) -> bytes:
    """The rows as lines, with spaces for any tabs and line breaks inside their cells."""
    lines = (
        "\t".join(row if "".join(row).isprintable() else (x.translate(_BREAKS) for x in row)) + "\n"
        for row in rows
    )
    return "".join(lines).encode(errors="replace")


def as_in_table(corpus: Corpus, table: Table, token: int | None) -> Corpus:
    """A corpus that was read from packed rows, with the table's own lines and words.

    `token` is the column of the words, from which packing took tabs and line breaks.
    """
    tokens = corpus.tokens
    assert tokens is not None and tokens.line is not None
    rows = (tokens.line - 2).tolist()
    starts = [rows[at] for at in tokens.bounds[:-1].tolist()]
    name = None if token is None else all_names(table)[token]
    given = {} if token is None else {row: table.rows[row].get(name) for row in rows}
    words = ["" if cells.is_missing(word) else str(word) for word in given.values()]
    missing = [row for row, word in given.items() if cells.is_missing(word)]
    summary = f"{how_many('row')} with no token {IS} read as an empty one."
    advice = "pandas reads NA and None as missing unless keep_default_na=False."
    lines = np.array(table.lines)[rows] if all(table.lines) else None
    return replace(
        corpus.noting(Notice.of_rows("empty_tokens", summary, table.where, missing, advice)),
        tokens=replace(tokens, line=lines, words=None if token is None else words),
        files=[table.file] * len(corpus) if table.file else None,
        index=[table.index[row] for row in starts] if table.index else None,
        lines=None if lines is None else [table.lines[row] for row in starts],
    )


def stored_ids(table: Table, column: int, lines: Iterable[int]) -> list[str | int]:
    """The ids on some lines of the packed rows. Whole numbers stay numbers."""
    name = all_names(table)[column]
    given = (cells.plain(table.rows[line - 2][name]) for line in lines)
    ids = (each if isinstance(each, str) else cells.integer(each) for each in given)
    return [each if type(each) is int else str(each) for each in ids]
