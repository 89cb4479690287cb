"""CSV and TSV files with a span or a document a row, which have a header to say so."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.columns.sample import TITLE_LINES, title_notice
from spanwise.formats.columns.separators import is_tag, separator_name
from spanwise.formats.source import SPLIT_DOCUMENT, Source
from spanwise.formats.vocabulary import (
    END_HEADER,
    ENTITIES_HEADER,
    ID_KEYS,
    ONE_TOKEN_HEADER,
    REPLY_KEYS,
    SPAN_OWNER_KEYS,
    START_HEADER,
    TEXT_HEADER,
    find_key,
    named,
)
from spanwise.tags.parsing import is_outside

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class CsvTable:
    source: Source
    separator: str
    header_line: int
    names: list[str]

    def read(self, options: ReadOptions, side: Side) -> Corpus:
        from spanwise.formats.records.rows import read_rows

        rows, title = self._content()
        corpus = read_rows(rows.values(), options, side, self.source.name, list(rows))
        return self._described(corpus).noting(title)

    def read_both(self, gold: ReadOptions, pred: ReadOptions) -> tuple[Corpus, Corpus]:
        from spanwise.formats.records.rows import read_rows_both

        rows, title = self._content()
        sides = read_rows_both(rows.values(), gold, pred, self.source.name, list(rows))
        return self._described(sides[0]).noting(title), self._described(sides[1])

    def _described(self, corpus: Corpus) -> Corpus:
        details = {"separator": separator_name(self.separator), **corpus.details}
        return replace(corpus, details=details)

    def _content(self) -> tuple[dict[int, dict[str, str]], Notice]:
        """The rows, and a notice of any lines above the header."""
        lines = io.StringIO(self.source.text(), newline="").readlines()
        title = [n for n, line in enumerate(lines[: self.header_line - 1], 1) if _has_text(line)]
        body = lines[self.header_line :]
        try:
            rows = self._rows(body, quoted=True)
        except InputError:
            if self.separator != "\t":
                raise
            rows = self._rows(body, quoted=False)  # Many who write tabs never quote.
        return rows, title_notice(self.source, title)

    def _rows(self, lines: list[str], quoted: bool) -> dict[int, dict[str, str]]:
        """Each row under the number of its first line."""
        reader = csv.reader(
            lines,
            delimiter=self.separator[0],
            skipinitialspace=len(self.separator) > 1,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
        )
        rows, line, width = {}, self.header_line + 1, len(self.names)
        try:
            with _long_fields():
                for cells in reader:
                    if any(map(str.strip, cells)):
                        self._check(cells, line)
                        rows[line] = dict(zip(self.names, cells[:width], strict=False))
                    line = (
                        line + 1
                        if self.source.counts_rows
                        else self.header_line + reader.line_num + 1
                    )
        except csv.Error as error:
            if "field limit" in str(error):
                what = "a cell of the row that starts here"
                raise self.source.too_long(what, DOCUMENT_BYTES, SPLIT_DOCUMENT, line) from error
            raise InputError(
                f"the row that starts here is not valid CSV ({error})",
                'Put the cell in double quotes, and write a quotation mark inside it as "".',
                self.source.where(line),
            ) from error
        return rows

    def _check(self, cells: list[str], line: int) -> None:
        needed = max(at for at, name in enumerate(self.names, 1) if name)
        if len(cells) < needed or any(map(str.strip, cells[len(self.names) :])):
            raise InputError(
                f"the header has {needed} cells and this row {len(cells)}: "
                f"{quote(self.separator.join(cells))}",
                "Give every row the same cells, and quote those that hold the separator.",
                self.source.where(line),
            )


def find_table(source: Source, options: ReadOptions) -> CsvTable | None:
    """None for a file with a token a row."""
    lines = io.StringIO(source.head_text, newline="").readlines()
    for at, line in enumerate(lines[:TITLE_LINES]):
        for mark in (each for each in "\t,;|" if each in line):
            separator = mark + " " * (line.count(mark + " ") == line.count(mark))
            names = [name.strip() for name in _sample([line], separator)[0]]
            is_known = _is_named(names, options) or (
                at == 0 and _holds_fields(names, lines[1:], separator, options)
            )
            if is_known or _is_header(names, options):
                if not is_known and not _holds_spans(
                    names, _sample(lines[at + 1 :], separator), options
                ):
                    return None
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(
                        f"two columns are called {quote(twice[0])}",
                        "Rename one.",
                        source.where(at + 1),
                    )
                return CsvTable(source, separator, at + 1, names)
    return None


def _is_named(names: list[str], options: ReadOptions) -> bool:
    """Whether this is a header of Label Studio's, of replies by id, or with `--field`'s column."""
    has_replies = find_key(names, REPLY_KEYS) and find_key(names, (*ID_KEYS, "custom_id"))
    if has_replies and not (named(names, TEXT_HEADER) or named(names, ONE_TOKEN_HEADER)):
        return True
    paths = (options.paths.get(name) for name in ("spans", "start"))
    is_export = all(find_key(names, [name]) for name in ("annotation_id", "lead_time"))
    return is_export or any(path in names for path in paths)


def _is_header(names: list[str], options: ReadOptions) -> bool:
    if any(is_tag(name) and name.isupper() for name in names):
        return False
    if named(names, START_HEADER) and named(names, END_HEADER):
        return True
    texts = named(names, TEXT_HEADER)
    return bool(texts) and bool({*named(names, ENTITIES_HEADER)} - {*texts} or options.tag_column)


def _holds_fields(names: list[str], lines: list[str], separator: str, options: ReadOptions) -> bool:
    """Whether this is a table of values, by field or by row, for a mode that scores those."""
    is_stated = (options.input_format or "").lower() == "fields"
    if not (is_stated or options.as_values):
        return False
    from spanwise.formats.records.forms import are_forms
    from spanwise.formats.records.span_rows import is_span_row

    # The last row of the file's head may be cut short.
    rows = [row for row in _sample(lines, separator) if any(row)]
    rows = rows[:-1] or rows
    if len(names) < 2 or any(len(row) != len(names) for row in rows[:5]):
        return False
    has_id = find_key(names, (*ID_KEYS, *SPAN_OWNER_KEYS)) is not None
    is_header = not any(is_tag(name) or name == "O" or name.isdigit() for name in names)
    has_bare_tags = not has_id and 10 * sum("O" in row for row in rows) > len(rows)
    records = [dict(zip(names, row, strict=False)) for row in rows or [[""] * len(names)]]
    if not (is_stated or (is_header and not has_bare_tags)):
        return False
    lists_strings = has_id and is_span_row(records[0]) and not any("O" in row for row in rows)
    return are_forms(records, options) or (lists_strings and not named(names, ONE_TOKEN_HEADER))


def _holds_spans(names: list[str], rows: list[list[str]], options: ReadOptions) -> bool:
    columns = [[row[at].strip() for row in rows if at < len(row)] for at in range(len(names))]
    labels = [each for at, each in enumerate(columns) if at not in named(names, TEXT_HEADER)]
    if any(10 * sum(map(is_outside, each)) > len(each) > 0 for each in labels):
        return False
    has_tokens = bool(named(names, ONE_TOKEN_HEADER))
    if named(names, START_HEADER) and named(names, END_HEADER):
        return not (has_tokens and options.tag_names)
    texts = [value for at in named(names, TEXT_HEADER) for value in columns[at] if value]
    is_long = 2 * sum(" " in text or text[1:].endswith("]") for text in texts) > len(texts)
    has_lists = any(re.match(r"\[.*\]$", value, re.S) for each in labels for value in each)
    are_tags = any(each and all(map(_is_one_tag, each)) for each in labels)
    return not has_tokens and not are_tags and (is_long or has_lists)


def _is_one_tag(cell: str) -> bool:
    return is_tag(cell) and " " not in cell and not ("," in cell and "O" in cell.split(","))


def _sample(lines: list[str], separator: str) -> list[list[str]]:
    """The first rows. Between tabs, a lone quotation mark must not swallow the rows after it."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(lines, delimiter=separator[0], skipinitialspace=True, strict=True)
        rows += islice(reader, _SAMPLE_ROWS)
    return rows or [line.rstrip("\r\n").split(separator) for line in lines[:_SAMPLE_ROWS]]


def _has_text(line: str) -> bool:
    return bool(line.strip(" \t\r\n,;|"))


@contextmanager
def _long_fields() -> Iterator[None]:
    """A cell may hold a whole document, and the csv module's limit is global."""
    before = csv.field_size_limit(DOCUMENT_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)
