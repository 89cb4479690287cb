"""Reading Parquet files and Arrow tables, whose tags and tokens never become Python objects."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.extras import require
from spanwise.core.messages import place
from spanwise.core.options import ReadOptions
from spanwise.core.tokens import PackedWords, Tokens
from spanwise.formats.detect.reading import Reading
from spanwise.formats.records import fast_path, values
from spanwise.formats.records.table_reader import Sides, read_tables
from spanwise.formats.records.tag_names import features_in
from spanwise.formats.source import Source
from spanwise.formats.tables.frames import ArrowRows, arrow_tables, arrow_values
from spanwise.formats.tables.parquet import batches, damaged, pa
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import META_KEYS, RELATION_KEYS, VERSION_KEY
from spanwise.tags.tagged import with_codes, with_ids

SAMPLE_ROWS = 250

pc = require("pyarrow.compute", "parquet", "Reading and writing Parquet")


def read_sides(source: Source, sides: Sides) -> Iterator[Sequence[Corpus]]:
    return read_arrow(batches(source), sides, source.name)


def read_arrow(
    parts: Iterable[Any],
    sides: Sides,
    file: str | None = None,
    first: int = 0,
    features: Any = None,
) -> Iterator[Sequence[Corpus]]:
    """Each side's chunks from the consecutive Arrow tables of one input, with offsets as given.

    `first` is the number of rows that precede them.
    """
    try:
        with errors_at(place(file or "")):
            parts = map(pa.table, parts)
            head = next(parts)
            metadata = head.schema.metadata or {}
            own = _own_metadata(metadata)
            features = features or features_in(metadata.get(b"huggingface"))
            tables = arrow_tables(chain([head], parts), file, first)
            for chunk in read_tables(tables, sides, "parquet", features, _read_columns):
                yield [_as_written(each, own) for each in chunk]
    except InputError:
        raise
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise damaged(error, place(file or "")) from error


def _own_metadata(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    """What our own writer has put into a schema's metadata; nothing for other files."""
    stored = metadata.get(VERSION_KEY.encode())
    if stored is None:
        return {}
    own = json.loads(stored)
    if not isinstance(own, dict) or not isinstance(own.get("provenance", {}), dict):
        raise ValueError("the metadata is no object")
    values.check_version(own.get("version"))
    return own


def _as_written(corpus: Corpus, own: dict[str, Any]) -> Corpus:
    """The corpus with what our own writer has put into the metadata."""
    if own.get("ids") == "json" and corpus.ids:
        ids = (each and json.loads(each) for each in corpus.ids)
        corpus = replace(corpus, ids=list(map(values.identifier, ids)))
    return replace(corpus, provenance=own.get("provenance") or corpus.provenance)


def _read_columns(table: Table, reading: Reading, position: int) -> Corpus:
    """The fast path for a table that has a column with lists of tags or of span structs."""
    key, holds = fast_path.entities_key(reading), reading.dialect.holds
    assert isinstance(table.rows, ArrowRows)
    arrays = _filled(table.rows.arrow.column_names, table.rows.arrow.columns)
    items, bounds = _flattened(arrays.get(key))
    tokens = arrays.get(fast_path.tokens_key(reading))
    # Lists such as the other side's tags are never read, so any list can stand in for them.
    unread = {x for x in arrays if _is_list(arrays[x].type)} - {*RELATION_KEYS, *META_KEYS}
    columns = {x: [[None]] * len(table) if x in unread else arrow_values(arrays[x]) for x in arrays}
    corpus = fast_path.documents_of(columns, arrays, table, reading, position)
    if holds == "tags":
        fast_path.require(tokens is not None or corpus.texts is None)
        words = Tokens(bounds, None if tokens is None else _words(tokens, bounds))
        corpus = replace(corpus, unit="token", tokens=words, texts=None, source_texts=corpus.texts)
        return _with_tags(corpus, items, reading.options)
    fast_path.require(holds == "spans")
    parts = {name: arrow_values(part) for name, part in _struct_fields(items).items()}
    corpus = fast_path.with_spans(corpus, key, parts, bounds)
    if tokens is None:
        return corpus
    places, bounds = _flattened(tokens)
    start, end = (_offsets(_struct_fields(places).get(edge)) for edge in ("start", "end"))
    return fast_path.with_tokens(corpus, start, end, bounds)


def _filled(names: Iterable[str], arrays: Iterable[Any]) -> dict[str, Any]:
    """The arrays by name, less those that are null throughout."""
    named = zip(names, arrays, strict=True)
    return {name: array for name, array in named if array.null_count < len(array)}


def _struct_fields(structs: Any) -> dict[str, Any]:
    fast_path.require(pa.types.is_struct(structs.type))
    return _filled((field.name for field in structs.type), structs.flatten())


def _is_list(kind: Any) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _is_string(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _flattened(column: Any) -> tuple[Any, Ints]:
    """The items of a column of lists end to end, and each list's bounds."""
    fast_path.require(column is not None and _is_list(column.type) and not column.null_count)
    items = pc.list_flatten(column)
    if pa.types.is_dictionary(items.type):
        items = items.cast(items.type.value_type)
    items = items.combine_chunks() if isinstance(items, pa.ChunkedArray) else items
    fast_path.require(not items.null_count)
    return items, bounds_of(np.asarray(pc.list_value_length(column)))


def _words(column: Any, bounds: Ints) -> PackedWords:
    """A column with lists of tokens as packed words. Each list must lie within `bounds`."""
    words, own_bounds = _flattened(column)
    fast_path.require(_is_string(words.type) and np.array_equal(bounds, own_bounds) and len(words))
    words = words.cast(pa.large_string())
    _, offsets, data = words.buffers()
    edges = np.frombuffer(offsets, np.int64)[words.offset : words.offset + len(words) + 1]
    packed = data[edges[0] : edges[-1]].to_pybytes() if data else b""
    return PackedWords(packed, edges[:-1] - edges[0], edges[1:] - edges[0])


def _with_tags(corpus: Corpus, tags: Any, options: ReadOptions) -> Corpus:
    """The corpus with these tags, an Arrow array of strings or of their ids."""
    if pa.types.is_integer(tags.type) and options.tag_names:
        ids = tags.to_numpy().astype(np.int64)
        return with_ids(replace(corpus, idle=frozenset()), ids, options)
    fast_path.require(_is_string(tags.type))
    coded = tags.dictionary_encode()
    found = coded.dictionary.to_pylist()
    code = {tag: index for index, tag in enumerate(dict.fromkeys(["O", *found]))}
    lookup = np.array([code[tag] for tag in found], np.min_scalar_type(len(code)))
    return with_codes(corpus, lookup.take(coded.indices.to_numpy()), list(code), options)


def _offsets(array: Any) -> Ints:
    fast_path.require(array is not None)
    return fast_path.offsets(array.to_numpy(zero_copy_only=False).tolist())
