"""Tables with a token a row: telling them from others, and packing their cells for the reader."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.source import HEAD_BYTES, Source
from spanwise.formats.tables import cells
from spanwise.formats.tables.sheets import Sheet
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import (
    END_HEADER,
    START_HEADER,
    TAG_HEADER,
    TOKEN_KEYS,
    canonical,
    named,
    span_keys,
)
from spanwise.tags.placeholders import may_mean_outside

_SAMPLE_ROWS = 200
_BREAKS = str.maketrans("\t\n\r", "   ")
_SEVERAL_TAGS = re.compile(r"[\s,]\s*(O|[BIESLU]-\S+)([\s,]|$)|^O[\s,]")


def has_token_rows(table: Table, options: ReadOptions) -> bool:
    """Whether each row is a token, judging by the first rows."""
    rows = table.rows[:_SAMPLE_ROWS]
    if not table.names or not all(isinstance(row, Mapping) for row in rows):
        return False
    is_stated = any(re.split(r"[.\[]", path)[0] in table.names for path in options.paths.values())
    if is_stated or (options.input_format or "").lower() == "fields":
        return False
    names = list(map(str, table.names))
    columns = [[cells.cell(row.get(name)) for row in rows] for name in table.names]
    texts = {
        at: [cells.text(cell).strip() for cell in column]
        for at, column in enumerate(columns)
        if not _are_mostly(column, lambda cell: isinstance(cells.structure(cell), (list, Mapping)))
    }
    words = [at for at, values in texts.items() if not _are_mostly(values, lambda x: " " in x)]
    tokens = _stated(names, [options.token_column]) or _token_columns(names)
    has_tokens = not {*tokens}.isdisjoint(words)
    if not has_tokens:  # Beside a token, several tags in a cell are levels or a fault.
        texts = {at: x for at, x in texts.items() if not _are_mostly(x, _SEVERAL_TAGS.search)}
    called_tags = {*named(names, TAG_HEADER), *_stated(names, options.tag_column or ())}
    tags = [
        values
        for at, values in texts.items()
        if at not in tokens and _holds_tags(values, at in called_tags or has_tokens, options)
    ]
    are_bare = not any(x != "O" and (is_tag(x) or "*" in x or x.isdecimal()) for x in chain(*tags))
    if all(span_keys(tuple(names))[:2]) or all(named(names, x) for x in (START_HEADER, END_HEADER)):
        # Spans may have labels such as B-PER or Other, but only tokens are often O.
        has_outside = not are_bare and any(map(may_mean_outside, filter(None, chain(*tags))))
        is_often_outside = any(10 * values.count("O") > len(values) for values in tags)
        return is_often_outside or (has_tokens and bool(has_outside or options.tag_names))
    if has_tokens:
        return bool(tags) or (bool(called_tags) and len(texts) == len(names))
    if not (tags and called_tags <= {*texts}):
        return False  # What is named as the entities holds lists.
    if not are_bare or (named(names, "text") and len(words) == len(names)):
        return True
    # Bare labels could be any category, or those of mentions. Most tokens have none.
    return 2 * sum(all(map(may_mean_outside, row)) for row in zip(*tags, strict=True)) > len(rows)


def _are_mostly(column: list[Any], test: Callable[[Any], object]) -> bool:
    """Whether at least half of the cells that are filled pass a test."""
    filled = [cell for cell in column if cell not in (None, "")]
    return 2 * sum(map(bool, map(test, filled))) >= len(filled) > 0


def _token_columns(names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if canonical(name) in TOKEN_KEYS]


def _stated(names: list[str], columns: Iterable[str | int | None]) -> list[int]:
    given = {str(column).casefold() for column in columns if column}
    return [at for at, name in enumerate(names) if given & {name.casefold(), str(at + 1)}]


def _holds_tags(values: list[str], is_expected: bool, options: ReadOptions) -> bool:
    """Whether a column holds tags or their ids. Where tags are expected, a word may stand for O."""
    if options.tag_names and all(isinstance(cells.integer(x), int) for x in values if x):
        return any(values)
    outside = {
        *(options.outside or ()),
        *(x for x in values if x.isalpha() and may_mean_outside(x)),
    }
    if not is_expected:  # Ids such as S-12 look like tags too.
        return are_tags(values) and not {"O", "*"}.isdisjoint(values)
    return are_tags(("O" if value in outside else value for value in values), True)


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
        names = all_names(table)
        columns = ([cells.text(row.get(name)) for row in table.rows] for name in names)

        def where(line: int = 2) -> str:
            return table.where(max(line - 2, 0))

        header = list(map(str, names))
        own = _token_columns(header) + named(header, TAG_HEADER)
        # A data frame may have filled the ids into the blank rows between sentences.
        is_known = _token_columns(header) and named(header, TAG_HEADER)
        rows = zip(*columns, strict=True)
        kept = (row if not is_known or any(row[at] for at in own) else () for row in rows)
        data = _packed([header, *kept])
        return cls(data, table.file, where, table)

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
    lines = (
        "\t".join(row if "".join(row).isprintable() else (x.translate(_BREAKS) for x in row)) + "\n"
        for row in rows
    )
    return "".join(lines).encode(errors="replace")


def as_in_table(corpus: Corpus, table: Table, *columns: int | None) -> Corpus:
    """A corpus that was read from packed rows, with the table's own lines, words and ids.

    `columns` are those of the token, the sentence and the document. Stored verdicts rest on these
    ids, which CSV files spell in another way.
    """
    names = all_names(table)
    token, sentence, document = (None if at is None else names[at] for at in columns)
    assert corpus.tokens is not None and corpus.tokens.line is not None
    rows = (corpus.tokens.line - 2).tolist()
    starts = [rows[at] for at in corpus.tokens.bounds[:-1].tolist()]
    lines = np.array(table.lines)[rows] if all(table.lines) else None
    corpus = replace(
        corpus,
        tokens=replace(corpus.tokens, line=lines),
        files=[table.file] * len(corpus) if table.file else None,
        index=[table.index[row] for row in starts] if table.index else None,
        lines=None if lines is None else [table.lines[row] for row in starts],
    )
    firsts = [table.rows[row] for row in starts]
    sentences, documents = (_in_force(firsts, column) for column in (sentence, document))
    ids = [
        doc if own is None else own if doc is None else f"{doc}/{own}"
        for doc, own in zip(documents, sentences, strict=True)
    ]
    is_named = None not in ids and (len(set(ids)) == len(ids) or corpus.annotators)
    corpus = replace(corpus, ids=ids if is_named else None)
    if document is not None:
        corpus = replace(corpus, meta=[{"document": each} for each in documents])
    if token is None:
        return corpus
    words = [table.rows[row].get(token) for row in rows]
    missing = [row for row, word in zip(rows, words, strict=True) if cells.is_missing(word)]
    summary = f"{how_many('row')} with no token {IS} read as an empty one."
    advice = "pandas reads NA and None as missing unless keep_default_na=False."
    assert corpus.tokens is not None
    tokens = replace(corpus.tokens, words=["" if cells.is_missing(x) else str(x) for x in words])
    notice = Notice.of_rows("empty_tokens", summary, table.where, missing, advice)
    return replace(corpus, tokens=tokens).noting(notice)


def _in_force(rows: list[Mapping[Any, Any]], column: Any) -> list[Any]:
    """Each row's id. An empty cell repeats the one above it."""
    ids: list[Any] = [None]
    for row in rows:
        given = cells.cell(row.get(column))
        given = given if isinstance(given, str) else cells.integer(given)
        ids.append(ids[-1] if given is None else given if type(given) is int else str(given))
    return ids[1:]
