"""Reading JSON and JSON Lines, whose records are documents, rows or Label Studio tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.records import dialects, fast_path, forms, labelstudio
from spanwise.formats.records.pipeline import is_pipeline_output
from spanwise.formats.records.record import Numbered, RecordReader
from spanwise.formats.records.rows import (
    both_sides,
    has_part_rows,
    read_forms,
    read_rows,
    read_rows_both,
)
from spanwise.formats.records.shapes import is_text_pair, is_whole_record
from spanwise.formats.records.spans import looks_like_span
from spanwise.formats.records.tag_names import with_names_beside
from spanwise.formats.records.translation import records_by_id
from spanwise.formats.source import Source
from spanwise.formats.tables.json_values import json_batches

Batch = list[tuple[int | None, Any]]


class _Unwrapped(Batch):
    """The records of a wrapper such as {"documents": [...]}, and what became of its keys."""

    account = Account()


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    pieces = _pieces(source, options, fast_path.is_wanted(options))
    first = next(pieces, [])
    wrapper = first.account if isinstance(first, _Unwrapped) else Account()
    if isinstance(first, list) and first:
        if (records := _all_at_once(source, first, pieces, options)) is not None:
            corpus = read_collection(records, options, side, source.name)
            yield replace(corpus, account=wrapper | corpus.account)
            return
        options = with_names_beside(source, first[0][1], options, side)
    reader = RecordReader(options, side, source.name)
    pending = False
    for piece in chain([first], pieces):
        if pending and not reader.must_see_all:
            yield reader.build()
            pending = False
        if isinstance(piece, Corpus):
            yield reader.follow(piece)
        else:
            reader.extend(piece)
            pending = True
    last = reader.finish()
    if pending or last.notices:
        yield replace(last, account=wrapper | last.account)


def read_both(
    source: Source, gold: ReadOptions, pred: ReadOptions
) -> Iterator[tuple[Corpus, Corpus]]:
    batches: Iterator[Any] = _pieces(source, gold, False)
    first: Batch = next(batches, [])
    records = _all_at_once(source, first, batches, gold) if first else None
    record = (records or first or [(None, None)])[0][1]
    if not isinstance(record, Mapping):
        raise vocabulary.one_side_only(source.where())
    if records and labelstudio.is_export(record, gold):
        yield labelstudio.read_both_sides(records, gold, pred, source.name)
        return
    if records and all(isinstance(row, Mapping) for _, row in records):
        rows, lines = [row for _, row in records], [line or 0 for line, _ in records]
        yield read_rows_both(rows, gold, pred, source.name, lines)
        return
    sample = [each for _, each in (records or first)[:100]]
    gold, pred, notice = both_sides(sample, gold, pred, source.where())
    readers = (
        RecordReader(with_names_beside(source, record, gold, "gold"), "gold", source.name),
        RecordReader(with_names_beside(source, record, pred, "pred"), "pred", source.name),
    )
    for index, batch in enumerate([records] if records else chain([first], batches)):
        if index and not readers[0].must_see_all:
            yield readers[0].build().noting(notice), readers[1].build()
            notice = replace(notice, count=0)
        for reader in readers:
            reader.extend(batch)
    yield readers[0].finish().noting(notice), readers[1].finish()


def _all_at_once(
    source: Source, first: Batch, rest: Iterator[Any], options: ReadOptions
) -> Batch | None:
    """Every record of the file, if they cannot be read in chunks."""
    if not (is_read_whole(first[0][1], options) or forms.are_forms([x for _, x in first], options)):
        return None
    source.require_whole()
    return [*first, *chain.from_iterable(rest)]


def _pieces(source: Source, options: ReadOptions, fast: bool) -> Iterator[Corpus | Batch]:
    """Chunks that the fast path could read, and batches of records and their lines."""
    held: Batch = []
    has_paths = bool({"documents", "spans"} & {*options.paths})
    is_first, is_bare = True, False

    def read_fast(line: int, block: bytes) -> Corpus | None:
        return fast_path.read_block(block, line, source.name) if fast and not held else None

    for piece in json_batches(source, _is_nested if has_paths else is_whole_record, read_fast):
        if isinstance(piece, Corpus):
            is_first = False
            yield piece
            continue
        if is_first and len(held) + len(piece) == 1:
            is_bare = piece.has_bare_list
            held += piece  # What a lone value means depends on whether others follow.
            continue
        records, held = [*held, *piece], []
        if is_first:
            # Records that are read together must all take the general path.
            fast = fast and not is_read_whole(records[0][1], ReadOptions())
        dialect = dialects.detect([each for _, each in records[:100]]) if fast else None
        fast = fast and (dialect is None or fast_path.can_read(dialect))
        is_first = False
        yield records
    if held:
        yield _lone_value(*held[0], is_bare, options)


def _is_nested(item: Any) -> bool:
    return isinstance(item, (dict, list))


def _lone_value(line: int | None, value: Any, is_bare: bool, options: ReadOptions) -> Batch:
    """A file's only value may be a wrapper, an empty list of records or a table of spans."""
    is_table = is_bare and all(isinstance(item, Mapping) for item in value)
    is_table = is_table and (not value or is_read_whole(value[0], ReadOptions()))
    records = value if is_table else unwrapped(value, options)
    if records is None:
        return [(line, value)]
    batch = _Unwrapped((None, record) for record in records)
    if isinstance(value, Mapping) and (used := [key for key in value if value[key] is records]):
        batch.account = Account.of(used, (), value)
    return batch


def is_read_whole(first: Any, options: ReadOptions) -> bool:
    """Whether records like this one make sense only together."""
    if labelstudio.is_export(first, options):
        return True
    if not isinstance(first, Mapping) or {"documents", "spans"} & {*options.paths}:
        return False
    return has_part_rows(first, options) or is_pipeline_output(first)


def read_collection(
    records: Numbered, options: ReadOptions, side: Side, file: str | None = None
) -> Corpus:
    first = records[0][1] if records else None
    if labelstudio.is_export(first, options):
        return labelstudio.read_tasks(records, options, side, file)
    items = [record for _, record in records]
    if forms.are_forms(items, options):
        return read_forms(items, options, side, file, [line for line, _ in records])
    is_span = is_pipeline_output(first) or (
        not isinstance(first, Mapping) and looks_like_span(first)
    )
    if is_span and "spans" not in options.paths:
        records = [(records[0][0], items)]  # The spans of a single document.
    elif is_read_whole(first, options) and all(isinstance(item, Mapping) for item in items):
        lines = [line or 0 for line, _ in records]
        return read_rows(items, options, side, file, lines)
    reader = RecordReader(options, side, file)
    reader.extend(records)
    return reader.finish()


def unwrapped(value: Any, options: ReadOptions) -> list[Any] | None:
    """The records of an object such as {"documents": [...]}; None if it is a record itself."""
    if not isinstance(value, Mapping) or labelstudio.is_task(value) or "documents" in options.paths:
        return None
    if (dialect := dialects.detect([value], options.input_format)) and dialect.paths:
        return None
    if _is_by_id(value):
        return records_by_id(value)
    strings = (key for key, part in value.items() if isinstance(part, str))
    if vocabulary.find_key(strings, vocabulary.TEXT_KEYS) is not None:
        return None
    lists = [
        part
        for part in value.values()
        if isinstance(part, list) and any(map(_is_record, part[:20]))
    ]
    return lists[0] if len(lists) == 1 else None


def _is_by_id(value: Mapping[Any, Any]) -> bool:
    """Whether the keys are ids, of records or of lists of spans, as in a file of masks."""
    known = (*vocabulary.ENTITY_KEYS, *vocabulary.WORD_KEYS, *vocabulary.OWN_KEYS)
    if not value or vocabulary.find_key(value, known) or any(map(vocabulary.side_of, value)):
        return False
    parts = list(value.values())
    if all(isinstance(part, Mapping) for part in parts):
        return all(map(_is_record, parts))
    if not all(isinstance(part, list) for part in parts):
        return False
    # A key without a digit may be a label, or the name of a list of labelled spans.
    are_ids = all(any(map(str.isdigit, str(key))) for key in value)
    return all(
        (isinstance(item, (list, tuple)) and [*map(type, item)] == [int, int])
        or (are_ids and looks_like_span(item))
        for part in parts
        for item in part
    )


def _is_record(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return is_text_pair(item) and isinstance(item[1], Mapping) and "entities" in item[1]
    return labelstudio.is_task(item) or (
        vocabulary.find_key(item, (*vocabulary.TEXT_KEYS, *vocabulary.WORD_KEYS)) is not None
        and any(isinstance(item[key], list) for key in vocabulary.entity_keys(item, "gold"))
        and not looks_like_span(item)
    )
