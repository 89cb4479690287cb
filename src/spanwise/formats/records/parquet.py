"""Reading Parquet files and Arrow tables, without a Python loop per tag or span where possible."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, objects
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.extras import require
from spanwise.core.limits import OFFSET
from spanwise.core.messages import place, quote
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.text import printable
from spanwise.core.tokens import PackedWords, Tokens
from spanwise.formats.detect.choose import Reading
from spanwise.formats.detect.proposals import is_enough
from spanwise.formats.records import values
from spanwise.formats.records.documents import keys_of
from spanwise.formats.records.fast_path import is_plain
from spanwise.formats.records.pipeline import may_be_tags
from spanwise.formats.records.spans import attribute_column, span_account
from spanwise.formats.records.table_reader import Sides, TableReader
from spanwise.formats.records.tag_names import features_in
from spanwise.formats.records.version import check_version
from spanwise.formats.source import Source
from spanwise.formats.tables.frames import arrow_rows
from spanwise.formats.tables.parquet import batches, damaged, pa
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import RELATION_KEYS, SPAN_FLAGS, VERSION_KEY, span_keys
from spanwise.tags.tagged import with_codes, with_ids

SAMPLE_ROWS = 250

pc = require("pyarrow.compute", "parquet", "Reading and writing Parquet")


def read_sides(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    return read_arrow(batches(source), sides, source.name)


def read_arrow(
    tables: Iterable[Any],
    sides: Sides,
    file: str | None = None,
    first: int = 0,
    features: Any = None,
) -> Iterator[Sequence[Corpus]]:
    """Each side's chunks from the consecutive Arrow tables of one input, with offsets as given.

    `first` is the number of rows that precede them.
    """
    reader, own = None, {}
    try:
        with errors_at(place(file or "")):
            for table in tables:
                table = pa.table(table)
                if reader is None:
                    metadata = table.schema.metadata or {}
                    own = _own_metadata(metadata)
                    features = features or features_in(metadata.get(b"huggingface"))
                    reader = TableReader(sides, "parquet", features, first)
                for chunk in _read(table, reader, file, first):
                    yield [_as_written(each, own) for each in chunk]
                first += len(table)
            for chunk in reader.finish(file) if reader else ():
                yield [_as_written(each, own) for each in chunk]
    except InputError:
        raise
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise damaged(error, place(file or "")) from error


def _read(
    table: Any, reader: TableReader, file: str | None, first: int
) -> Iterator[Sequence[Corpus]]:
    if len(set(table.column_names)) < len(table.column_names):
        raise InputError("two columns have the same name", "Rename one.")
    head = Table.of(arrow_rows(table[: 1 if reader.readings else SAMPLE_ROWS]), None, file, first)
    if len(table) and not reader.readings:
        reader.decide(head if is_enough(head.rows) else replace(head, rows=arrow_rows(table)))
    corpora = [read_columns(table, reading, file, first) for reading in reader.readings]
    if corpora and all(each is not None for each in corpora):
        yield reader.described([each for each in corpora if each is not None], head)
    else:
        yield from reader.add(Table.of(arrow_rows(table), None, file, first))


def _as_written(corpus: Corpus, own: dict[str, Any]) -> Corpus:
    """With what our own writer has put into the metadata."""
    if own.get("ids") == "json" and corpus.ids:
        ids = (each and json.loads(each) for each in corpus.ids)
        corpus = replace(corpus, ids=list(map(values.identifier, ids)))
    return replace(corpus, provenance=own.get("provenance") or corpus.provenance)


def _refuse_nulls(table: Any, key: str, file: str | None, position: int) -> None:
    if table[key].null_count:
        row = f"row index {position + pc.index(table[key].is_null(), True).as_py()}"
        raise InputError(
            f"the column {quote(key)} is null",
            "Give an empty list for a document without entities, or leave the row out.",
            f"{place(file)}, {row}" if file else row,
        )


def _own_metadata(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    stored = metadata.get(VERSION_KEY.encode())
    if stored is None:
        return {}
    own = json.loads(stored)
    if not isinstance(own, dict) or not isinstance(own.get("provenance", {}), dict):
        raise ValueError("the metadata is no object")
    check_version(own.get("version"))
    return own


class _UnusualError(Exception):
    """The table is for the general reader, which reads it or says what is wrong."""


def read_columns(table: Any, reading: Reading, file: str | None, position: int) -> Corpus | None:
    """A table with a column that has lists of tags or of span structs; None for any other."""
    paths = reading.dialect.paths
    key = paths.get("spans") or paths.get("tags")
    if key not in table.column_names or not _is_list(table[key].type) or not len(table):
        return None
    if reading.dialect.absent == "unknown":
        _refuse_nulls(table, str(key), file, position)
    try:
        _require(is_plain(reading.dialect) and not reading.reported)
        return _read_lists(table, str(key), reading, file, position)
    except _UnusualError:
        return None


def _is_list(kind: Any) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _require(condition: object) -> None:
    if not condition:
        raise _UnusualError


def _read_lists(table: Any, key: str, reading: Reading, file: str | None, position: int) -> Corpus:
    names = tuple(name for name in table.column_names if table[name].null_count < len(table))
    _require({"unannotated", "answer", VERSION_KEY, *RELATION_KEYS}.isdisjoint(names))
    keys = keys_of(names, reading)
    _require(not keys.may_fail)
    columns = {
        part: table[path.roots[0]] for part, path in keys.parts.items() if path.roots[0] in names
    }
    tokens = columns.pop("tokens", None)
    for part, column in columns.items():
        _require(_is_string(column.type) or (part != "text" and pa.types.is_integer(column.type)))
    texts, ids, annotators = (
        columns[part].to_pylist() if part in columns else None
        for part in ("text", "id", "annotator")
    )
    nested = [x for x in (*keys.further, *keys.unscored) if pa.types.is_nested(table[x].type)]
    keys = keys._replace(further=tuple(x for x in keys.further if x not in nested), unscored=())
    described = table.select([name for name in (keys.meta, *keys.further) if name is not None])
    meta = [keys.beside(row, True)[0] or None for row in arrow_rows(described)]
    corpus = Corpus(
        np.arange(position, position + len(table)),
        Spans.empty(),
        ids=ids,
        meta=meta if any(meta) else None,
        files=[file] * len(table) if file else None,
        unscored=[dict.fromkeys(nested)] * len(table) if nested else None,
        annotators=annotators and [None if each is None else str(each) for each in annotators],
    )
    account = keys.account(names, nested)
    items, bounds = _flattened(table[key])
    if "spans" in reading.dialect.paths:
        _require(pa.types.is_struct(items.type))
        _require(tokens is None or (texts is not None and None not in texts))
        places = None if tokens is None else _token_places(tokens)
        corpus = replace(corpus, texts=texts, tokens=places, spans=_spans(items, bounds))
        account |= span_account(key, _children(items))
    else:
        _require(tokens is not None or texts is None)
        words = None if tokens is None else _words(tokens, bounds)
        corpus = replace(corpus, unit="token", tokens=Tokens(bounds, words), source_texts=texts)
        corpus = _with_tags(corpus, items, reading.options)
    idle = set() if pa.types.is_integer(items.type) else {"tag_names"}
    return replace(
        corpus, idle=corpus.idle | idle, account=account, details={"entities": printable(key)}
    )


def _flattened(column: Any) -> tuple[Any, Ints]:
    """The items of a column of lists end to end, and each list's bounds."""
    _require(_is_list(column.type) and not column.null_count)
    items = pc.list_flatten(column)
    if pa.types.is_dictionary(items.type):
        items = items.cast(items.type.value_type)
    items = items.combine_chunks() if isinstance(items, pa.ChunkedArray) else items
    _require(not items.null_count)
    return items, bounds_of(np.asarray(pc.list_value_length(column)))


def _words(column: Any, bounds: Ints) -> PackedWords:
    words, own_bounds = _flattened(column)
    _require(_is_string(words.type) and np.array_equal(bounds, own_bounds) and len(words))
    words = words.cast(pa.large_string())
    _, offsets, data = words.buffers()
    edges = np.frombuffer(offsets, np.int64)[words.offset : words.offset + len(words) + 1]
    packed = data[edges[0] : edges[-1]].to_pybytes() if data else b""
    return PackedWords(packed, edges[:-1] - edges[0], edges[1:] - edges[0])


def _with_tags(corpus: Corpus, tags: Any, options: ReadOptions) -> Corpus:
    if pa.types.is_integer(tags.type) and options.tag_names:
        return with_ids(corpus, tags.to_numpy().astype(np.int64), options)
    _require(_is_string(tags.type))
    coded = tags.dictionary_encode()
    found = coded.dictionary.to_pylist()
    code = {tag: index for index, tag in enumerate(dict.fromkeys(["O", *found]))}
    lookup = np.array([code[tag] for tag in found], np.min_scalar_type(len(code)))
    return with_codes(corpus, lookup.take(coded.indices.to_numpy()), list(code), options)


def _offsets(column: Any) -> Ints:
    _require(column is not None and pa.types.is_integer(column.type) and not column.null_count)
    offsets = column.to_numpy()
    _require(offsets.min(initial=0) >= 0 and int(offsets.max(initial=0)) <= OFFSET)
    return offsets.astype(np.int64)


def _children(structs: Any) -> dict[Any, Any]:
    """A struct's fields by name, less those that are null throughout."""
    named = zip((field.name for field in structs.type), structs.flatten(), strict=True)
    return {name: child for name, child in named if child.null_count < len(child)}


def _token_places(column: Any) -> Tokens:
    places, bounds = _flattened(column)
    _require(pa.types.is_struct(places.type))
    parts = _children(places)
    return Tokens(bounds, None, _offsets(parts.get("start")), _offsets(parts.get("end")))


def _spans(structs: Any, bounds: Ints) -> Spans:
    if not len(structs):
        return Spans.empty()
    parts = _children(structs)
    keys = span_keys(tuple(parts))
    _require(keys.fragments is None and not keys.end_is_length)
    _require(not SPAN_FLAGS & {*parts})
    labels, scores = parts.get(keys.label), parts.get(keys.score)
    texts = parts.get(keys.text) if keys.text_is_reliable else None
    _require(labels is not None and _is_string(labels.type) and not labels.null_count)
    _require(texts is None or _is_string(texts.type))
    if scores is not None:
        _require(pa.types.is_floating(scores.type) and pc.all(pc.is_finite(scores)).as_py())
    assert labels is not None
    coded = labels.dictionary_encode()
    found = coded.dictionary.to_pylist()
    _require(all(name and name == name.strip() for name in found) and "O" not in found)
    _require(keys.label != "entity_group" or not may_be_tags(found))
    names = tuple(sorted(found))
    code = {name: index for index, name in enumerate(names)}
    attributes = attribute_column(
        keys.attributes, [parts[key].to_pylist() for key, _ in keys.attributes]
    )
    return Spans(
        np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)),
        _offsets(parts.get(keys.start)),
        _offsets(parts.get(keys.end)),
        np.array([code[name] for name in found], np.int64).take(coded.indices.to_numpy()),
        names,
        score=None if scores is None else scores.to_numpy(zero_copy_only=False).astype(float),
        stated_text=None if texts is None else texts.to_numpy(zero_copy_only=False),
        attributes=None if attributes is None else objects(attributes),
    )
