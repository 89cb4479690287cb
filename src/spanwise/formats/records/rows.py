"""Reading tables: a token a row, a span a row, or a document a row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import place, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.builder import CorpusBuilder
from spanwise.formats.columns.reader import read_token_table
from spanwise.formats.columns.token_tables import has_token_rows
from spanwise.formats.records import cells, dialects, forms, labelstudio, values
from spanwise.formats.records.cells import Row, RowTable
from spanwise.formats.records.record import RecordReader
from spanwise.formats.records.span_rows import is_span_row, read_span_rows
from spanwise.formats.records.token_rows import is_token_row
from spanwise.formats.records.translation import plain_key
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import RELATION_KEYS, canonical

_NESTED = re.compile(r"\s*(\[\s*[\[{(\]]|\{\s*[\"'])")
_COLUMN_NAMES = {"id": "doc_id", "text": "full_text", "string": "entity_text"}


def read_rows(
    rows: Iterable[Mapping[Any, Any]],
    options: ReadOptions,
    side: Side,
    file: str | None = None,
    lines: Iterable[int] | None = None,
    first_position: int = 0,
) -> Corpus:
    """Values may be strings, as a CSV file has them. Offsets come back as given."""
    rows = list(rows)
    if forms.are_forms(rows, options):
        return read_forms(rows, options, side, file, lines, first_position)
    given = options
    if options.field and "spans" not in options.paths:
        rows, options = _renamed(list(rows), options)
    numbered = enumerate(zip(rows, repeat(None) if lines is None else lines, strict=False))
    table = RowTable(
        [Row(row, line, first_position + index) for index, (row, line) in numbered], file
    )
    if not table.rows:
        return CorpusBuilder("table", options, file).build()
    sample = table.sample()
    with table.errors_at(table.rows[0]):
        if labelstudio.is_export(_as_exported(sample), options):
            tasks = [(row.line, _as_exported(row.cells)) for row in table.rows]
            return labelstudio.read_tasks(tasks, options, side, file)
        whole = Table.of(rows, [row.line for row in table.rows], file, first_position)
        if has_token_rows(whole, options):
            corpus, shape = read_token_table(whole, {side: options})[0], "a token a row"
        elif not has_part_rows(sample, options):
            corpus, shape = _read_documents(table, options, side), "a document a row"
        else:
            corpus, shape = read_span_rows(table, options), "a span a row"
    details = {**corpus.details, "layout": shape}
    idle = corpus.idle
    if shape != "a document a row":
        idle |= {"span_group", *["field"] * (given.field == options.field)}
    return replace(corpus, format="table", details=details, idle=idle)


def read_forms(
    rows: Sequence[Mapping[Any, Any]],
    options: ReadOptions,
    side: Side,
    file: str | None,
    lines: Iterable[int | None] | None,
    first_position: int = 0,
) -> Corpus:
    """A document a row, and a field a column."""
    numbers = [None] * len(rows) if lines is None else list(lines)
    rows, first = forms.one_row_each(rows)
    with errors_at(place(file or "")):
        records, account, notices = forms.as_records(rows, options, side)
    plain = replace(options, field=None, input_format=None)
    reader = RecordReader(plain, side, file, first_position)
    reader.extend(list(zip(map(numbers.__getitem__, first), records, strict=True)))
    details = {"layout": "a document a row, and a field a column"}
    return replace(
        reader.finish().noting(*notices), format=forms.FORMAT, account=account, details=details
    )


def read_rows_both(
    rows: Iterable[Mapping[Any, Any]],
    gold: ReadOptions,
    pred: ReadOptions,
    file: str,
    lines: Iterable[int] | None = None,
) -> tuple[Corpus, Corpus]:
    """Gold and predictions from two columns of one table."""
    rows, lines = list(rows), None if lines is None else list(lines)
    if rows and labelstudio.is_export(_as_exported(rows[0]), gold):
        tasks = list(zip(lines or repeat(None), map(_as_exported, rows), strict=False))
        return labelstudio.read_both_sides(tasks, gold, pred, file)
    gold, pred, notice = both_sides(rows[:100], gold, pred, place(file))
    gold_corpus = read_rows(rows, gold, "gold", file, lines)
    return gold_corpus.noting(notice), read_rows(rows, pred, "pred", file, lines)


def both_sides(
    records: Sequence[Any], gold: ReadOptions, pred: ReadOptions, where: str
) -> tuple[ReadOptions, ReadOptions, Notice]:
    """`vocabulary.both_sides`, unless paths or a dialect tell the sides of these records apart."""
    dialect = dialects.detect(records, gold.input_format)
    has_both = dialect is not None and "predictions" in dialect.paths
    if dialect is not None and not (gold.tag_column or pred.tag_column):
        plain = plain_key(dialect, records, gold, "gold"), plain_key(dialect, records, pred, "pred")
        has_both |= plain[0] != plain[1]
    paths = gold.paths.get("spans"), pred.paths.get("spans")
    keys = list(records[0]) if records else []
    if paths[0] != paths[1] or (
        has_both and paths[0] is None and gold.tag_column == pred.tag_column
    ):
        # A plain --annotator names a person, and the predictions in an export are a model's.
        pred = replace(pred, annotator=None) if pred.annotator == gold.annotator else pred
        return gold, pred, Notice("columns_read", 0, "")
    if paths[0] is not None:
        raise vocabulary.one_side_only(where)
    return vocabulary.both_sides(keys, gold, pred, where)


def _renamed(
    rows: list[Mapping[Any, Any]], options: ReadOptions
) -> tuple[list[Mapping[Any, Any]], ReadOptions]:
    """With a span a row, `--field` names columns, which take the names that are read."""
    paths = options.paths
    if not rows or not _names_span_columns(rows[0], options):
        return rows, options
    names = {path: _COLUMN_NAMES.get(name, name) for name, path in paths.items()}
    names |= {name: f"other {name}" for name in names.values() if name not in names}
    renamed = [{names.get(key, key): value for key, value in row.items()} for row in rows]
    return list(renamed), replace(options, field=None)


def _names_span_columns(row: Mapping[Any, Any], options: ReadOptions) -> bool:
    paths = options.paths
    is_flat = not any(isinstance(cells.structure(values.plain(x)), list) for x in row.values())
    has_edges = paths.get("start") in row or is_span_row(row)
    return is_flat and has_edges and all(path in row for path in paths.values())


def _as_exported(row: Mapping[Any, Any]) -> dict[Any, Any]:
    """Label Studio's own columns under its own spelling, which a spreadsheet may have changed."""
    own = {key: canonical(key) for key in row if canonical(key) in labelstudio.BOOKKEEPING}
    own = {key: name for key, name in own.items() if name not in row}
    return {own.get(key, key): value for key, value in _structured(row).items()}


def _structured(row: Mapping[Any, Any]) -> dict[Any, Any]:
    """The row with each cell that spells a list of objects or lists as that."""
    return {
        key: cells.structure(value) if isinstance(value, str) and _NESTED.match(value) else value
        for key, value in row.items()
    }


def has_part_rows(row: Mapping[Any, Any], options: ReadOptions) -> bool:
    """Whether a document takes several rows, so that the rows cannot be read in chunks."""
    if "spans" in options.paths or ((dialect := dialects.detect([row])) and dialect.paths):
        return False
    if options.field and _names_span_columns(row, options):
        return True
    keys = {*vocabulary.entity_keys(row, "gold"), *(options.tag_column or ())}
    for key in keys & {*row}:
        is_nested = isinstance(cells.structure(values.plain(row[key])), (list, tuple, Mapping))
        if is_nested or key in ("spans", "entities"):
            return False
    return is_token_row(row, options) or is_span_row(row)


def _read_documents(table: RowTable, options: ReadOptions, side: Side) -> Corpus:
    reader = RecordReader(options, side, table.file, table.rows[0].number)
    columns = table.columns
    entities = vocabulary.chosen_keys(columns, options, side)
    words = vocabulary.find_key(columns, vocabulary.WORD_KEYS)
    if options.token_column:
        words = vocabulary.stated_key(columns, options.token_column, "--token-column")
    text = vocabulary.find_key(columns, vocabulary.TEXT_KEYS)
    nested = [
        vocabulary.find_key(columns, names) for names in (vocabulary.META_KEYS, ["unannotated"])
    ]
    nested += RELATION_KEYS
    records = []
    for row in table.rows:
        given = _structured(row.cells) if options.field else row.cells
        record = {key: cells.cell(value) for key, value in given.items()}
        if isinstance(row.cells.get(text), str):
            record[text] = row.cells[text]
        for key in chain(entities, nested, [words]):
            if key in record and canonical(key) not in vocabulary.REPLY_KEYS:
                record[key] = cells.structure(record[key])
        with table.errors_at(row):
            _split_strings(record, words, entities[:1])
        records.append((row.line, record))
    reader.extend(records)
    return reader.finish()


def _split_strings(record: dict[Any, Any], words: Any, entities: Sequence[Any]) -> None:
    """Tokens and tags may each be one string, with spaces between them."""
    if isinstance(record.get(words), str):
        record[words] = record[words].split()
    for key in entities:
        value = record.get(key)
        if not isinstance(value, str) or canonical(key) in vocabulary.REPLY_KEYS:
            continue
        tags = value.replace(",", " ").split()
        if (
            words is not None and not value.lstrip().startswith(("[", "{", "`"))
        ) or vocabulary.are_tags(tags):
            record[key] = tags
        elif canonical(key) in ("spans", "label", "labels", *vocabulary.TAG_KEYS):
            raise InputError(
                f"the column {quote(key)} holds {quote(value)}, which is no list of spans or tags",
                "Write each list as JSON, or give start and end columns with a span a row.",
            )
