"""Reading JSON and JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import ReadOptions
from spanwise.formats.records import labelstudio, layout, plain
from spanwise.formats.records.collection import is_read_whole, read_collection, unwrapped
from spanwise.formats.records.parsing import Scanner
from spanwise.formats.records.record import RecordReader
from spanwise.formats.records.rows import read_rows_both
from spanwise.formats.records.shapes import is_whole_record
from spanwise.formats.records.tag_names import with_names_beside
from spanwise.formats.source import Source

Batch = list[tuple[int | None, Any]]


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    pieces = _pieces(source, plain.is_wanted(options))
    first = next(pieces, [])
    if isinstance(first, list) and first:
        if (records := _all_at_once(first, pieces, options)) is not None:
            yield read_collection(records, options, side, source.name)
            return
        options = with_names_beside(source, first[0][1], options, side)
    reader = RecordReader(options, side, source.name)
    for piece in chain([first], pieces):
        yield reader.follow(piece) if isinstance(piece, Corpus) else _read_batch(reader, piece)


def read_both(
    source: Source, gold: ReadOptions, pred: ReadOptions
) -> Iterator[tuple[Corpus, Corpus]]:
    batches: Iterator[Any] = _pieces(source, False)
    first: Batch = next(batches, [])
    records = _all_at_once(first, batches, gold) if first else None
    record = (records or first or [(None, None)])[0][1]
    if not isinstance(record, Mapping):
        raise layout.one_side_only(source.where())
    if records and labelstudio.is_task(record):
        yield labelstudio.read_both_sides(records, gold, pred, source.name)
        return
    if records and all(isinstance(row, Mapping) for _, row in records):
        rows, lines = [row for _, row in records], [line or 0 for line, _ in records]
        yield read_rows_both(rows, gold, pred, source.name, lines)
        return
    gold, pred, notice = layout.both_sides(list(record), gold, pred, source.where())
    ours = RecordReader(with_names_beside(source, record, gold, "gold"), "gold", source.name)
    theirs = RecordReader(with_names_beside(source, record, pred, "pred"), "pred", source.name)
    for batch in [records] if records else chain([first], batches):
        yield _read_batch(ours, batch).noting(notice), _read_batch(theirs, batch)
        notice = replace(notice, count=0)


def _read_batch(reader: RecordReader, batch: Batch) -> Corpus:
    for line, record in batch:
        reader.add(record, line)
    return reader.build()


def _all_at_once(first: Batch, rest: Iterator[Any], options: ReadOptions) -> Batch | None:
    """Every record of the file, if they cannot be read in chunks."""
    if not is_read_whole(first[0][1], options):
        return None
    return [*first, *chain.from_iterable(rest)]


def _pieces(source: Source, fast: bool) -> Iterator[Corpus | Batch]:
    """Chunks that the fast path could read, and batches of records and their lines."""
    blocks = source.blocks()
    held: Batch = []
    is_first, is_bare = True, False
    for first_line, block in blocks:
        corpus = plain.read_block(block, first_line, source.name) if fast else None
        if corpus is not None:
            is_first = False
            yield corpus
            continue
        scanner = Scanner(source, chain([(first_line, block)], blocks))
        for batch in scanner.batches(is_whole_record):
            if is_first and len(held) + len(batch) == 1:
                is_bare = scanner.has_bare_list
                held += batch  # What a lone value means depends on whether others follow.
                continue
            records, held = [*held, *batch], []
            if is_first:
                # Records that are read together must all take the general path.
                fast = fast and not is_read_whole(records[0][1], ReadOptions())
            is_first = False
            yield records
        fast = fast and not held
    if held:
        yield _lone_value(*held[0], is_bare)


def _lone_value(line: int | None, value: Any, is_bare: bool) -> Batch:
    """A file's only value may be a wrapper, an empty list of records or a table of spans."""
    is_table = is_bare and all(isinstance(item, Mapping) for item in value)
    is_table = is_table and (not value or is_read_whole(value[0], ReadOptions()))
    records = value if is_table else unwrapped(value)
    return [(line, value)] if records is None else [(None, record) for record in records]
