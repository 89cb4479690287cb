"""The fast path: records in their usual shape are read a column at a time.

It takes only what it reads exactly as `read_documents` does. For the rest it raises
`UnusualError`, and that reader then reads it or says what is wrong.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import attrgetter, is_
from types import NoneType
from typing import Any

import numpy as np
from msgspec import Struct

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.limits import OFFSET
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens
from spanwise.formats.detect.paths import path_of
from spanwise.formats.detect.reading import Reading
from spanwise.formats.records.documents import Keys, keys_of
from spanwise.formats.records.replies.reading import Reply
from spanwise.formats.records.spans import read_attributes, span_account
from spanwise.formats.records.values import VERSION
from spanwise.formats.tables.cells import structure
from spanwise.formats.tables.json_values import StructRows
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import (
    NESTED_ATTRIBUTES,
    SPAN_FLAGS,
    VERSION_KEY,
    AttributeNames,
    span_keys,
)

Columns = Mapping[Any, list[Any]]
"""For each key of some records or spans, its value in each of them, or None."""


class UnusualError(Exception):
    """These rows are for the general reader."""


def require(condition: object) -> None:
    if not condition:
        raise UnusualError


def entities_key(reading: Reading) -> str:
    """The key of the entities, if the reading says no more than under which keys things are."""
    dialect = reading.dialect
    require(dialect.is_plain and dialect.holds and not reading.reported)
    return path_of(dialect.paths[str(dialect.holds)]).roots[0]


def tokens_key(reading: Reading) -> str:
    return path_of(reading.dialect.paths.get("tokens", "tokens")).roots[0]


def read_columns(table: Table, reading: Reading, position: int) -> Corpus:
    """Rows that have lists of spans or a model's replies. `position` is that of the first."""
    key, holds = entities_key(reading), reading.dialect.holds
    require(holds != "tags")
    rows = table.rows
    columns = _columns_of(rows.structs if isinstance(rows, StructRows) else rows)
    entities, tokens = columns.get(key, [None]), columns.get(tokens_key(reading))
    corpus = documents_of(columns, columns, table, reading, position)
    if holds == "reply":
        require(reading.side == "pred" and tokens is None and _are_all(entities, str))
        require(all(map(str.strip, entities)))
        return replace(corpus, replies=list(map(Reply.of, entities)))
    lists = list(map(structure, entities)) if _are_all(entities, str) else entities
    spans, bounds = _flattened(lists)
    corpus = with_spans(corpus, key, _columns_of(spans), bounds)
    if tokens is None:
        return corpus
    pairs, bounds = _flattened(tokens)
    edges, sizes = _flattened(pairs)
    require((np.diff(sizes) == 2).all())
    return with_tokens(corpus, offsets(edges[::2]), offsets(edges[1::2]), bounds)


def _are_all(values: Sequence[Any], *kinds: type) -> bool:
    return {*map(type, values)} <= {*kinds}


def _columns_of(objects: Sequence[Any]) -> dict[Any, list[Any]]:
    """For each key of some objects, its value in each of them."""
    if objects and isinstance(first := objects[0], Struct):
        fields = zip(first.__struct_encode_fields__, first.__struct_fields__, strict=True)
        return {name: list(map(attrgetter(field), objects)) for name, field in fields}
    require(_are_all(objects, dict))
    names = dict.fromkeys(chain.from_iterable(objects))
    return {name: list(map(dict.get, objects, repeat(name))) for name in names}


def _flattened(lists: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The items of some lists end to end, and each list's bounds."""
    require(_are_all(lists, list))
    return list(chain.from_iterable(lists)), bounds_of(list(map(len, lists)))


def _values(columns: Columns, key: Any, *kinds: type) -> list[Any] | None:
    """A column of values of these kinds, perhaps with gaps. None if it has no value at all."""
    found = {*map(type, columns.get(key, ()))} - {NoneType}
    require(found <= {*kinds})
    return columns[key] if found else None


def documents_of(
    columns: Columns, names: Collection[Any], table: Table, reading: Reading, position: int
) -> Corpus:
    """The documents, without spans or tokens. `names` are all keys, also those not in `columns`."""
    keys = keys_of(tuple(names), reading)
    require(len(table) and not keys.may_fail and {"unannotated", "answer"}.isdisjoint(names))
    parts = {part: columns.get(path.roots[0], []) for part, path in keys.parts.items()}
    ids, annotators = _values(parts, "id", str, int), _values(parts, "annotator", str, int)
    require("" not in (ids or ()) and "" not in (annotators or ()))
    meta, unscored = _meta_and_unscored(columns, keys, reading.is_table)
    return Corpus(
        np.arange(position, position + len(table)),
        Spans.empty(),
        texts=_values(parts, "text", str),
        ids=ids,
        meta=[each or None for each in meta] if any(meta) else None,
        unscored=[each or None for each in unscored] if any(unscored) else None,
        annotators=annotators and [None if each is None else str(each) for each in annotators],
        files=[table.file] * len(table) if table.file else None,
        lines=list(table.lines) if table.lines[0] else None,
        index=None if table.index is None else list(table.index),
        format=reading.dialect.name,
        details=reading.details,
        counting=reading.counting,
        account=keys.account(list(names), set().union(*unscored)),
        idle=frozenset(["tag_names"]),
        provenance=_provenance(columns),
    )


def _meta_and_unscored(
    columns: Columns, keys: Keys, is_table: bool
) -> tuple[Sequence[Any], Sequence[Any]]:
    """Each document's metadata, and its `Corpus.unscored`."""
    names = [name for name in (keys.meta, *keys.further, *keys.unscored) if name is not None]
    if not names or (names == [keys.meta] and _are_all(columns[keys.meta], dict, NoneType)):
        return columns.get(keys.meta, ()), ()
    first = {name: columns[name][0] for name in names}
    if all(all(map(is_, columns[name], repeat(first[name]))) for name in names):
        meta, unscored = keys.meta_and_unscored(first, is_table)
        if not meta:  # Each document's metadata has to be its own.
            return (), [unscored] * len(columns[names[0]])
    rows = zip(*(columns[name] for name in names), strict=True)
    both = [keys.meta_and_unscored(dict(zip(names, row, strict=True)), is_table) for row in rows]
    return [meta for meta, _ in both], [unscored for _, unscored in both]


def _provenance(columns: Columns) -> dict[str, str]:
    """What made the spans, where all records say the same."""
    versions, given = columns.get(VERSION_KEY, [None]), columns.get("provenance", [None])
    require(_are_all(versions, int, NoneType) and {*versions} <= {VERSION, None})
    require(_are_all(given[:1], dict, NoneType) and given.count(given[0]) == len(given))
    is_ours = VERSION in versions
    return {str(key): str(value) for key, value in given[0].items()} if is_ours and given[0] else {}


def offsets(values: list[Any] | None) -> Ints:
    require(values is not None and _are_all(values, int))
    found = np.array(values)  # Numbers that are too large come as floats or objects.
    require(found.min(initial=0) >= 0 and found.max(initial=0) <= OFFSET)
    return found.astype(np.int64)


def with_tokens(corpus: Corpus, start: Ints, end: Ints, bounds: Ints) -> Corpus:
    require(corpus.texts is not None and None not in corpus.texts)
    return replace(corpus, tokens=Tokens(bounds, None, start, end))


def with_spans(corpus: Corpus, key: str, parts: Columns, bounds: Ints) -> Corpus:
    """The corpus with the spans under `key`, given their columns and each document's bounds."""
    if not bounds[-1]:
        return corpus
    keys = span_keys(tuple(parts))
    require(not (keys.fragments or keys.end_is_length) and SPAN_FLAGS.isdisjoint(parts))
    # A second name for some part would matter in spans that lack the first.
    require(not any(any(span_keys((name,))[:6]) for name in parts if name not in keys[:5]))
    labels, scores = parts.get(keys.label, [None]), _values(parts, keys.score, float, int)
    strings = _values(parts, keys.text, str) if keys.text_is_reliable else None
    require(_are_all(labels, str) and "" not in (strings or ()))
    require(all(label and label == label.strip() and label != "O" for label in {*labels}))
    require(all(map(math.isfinite, filter(None, scores or ()))))
    spans = Spans.of(
        np.repeat(np.arange(len(corpus)), np.diff(bounds)),
        offsets(parts.get(keys.start)),
        offsets(parts.get(keys.end)),
        labels,
        score=scores,
        stated_text=strings,
        attributes=_attributes(parts, keys.attributes),
    )
    return replace(corpus, spans=spans, account=corpus.account | span_account(key, parts))


def _attributes(parts: Columns, names: AttributeNames) -> list[Any] | None:
    """`read_attributes` for all spans at once."""
    if not names:
        return None
    keys, attributes = zip(*names, strict=True)
    columns = [parts[key] for key in keys]
    are_plain = all(_are_all(each, str, int, bool, list) for each in columns)
    if are_plain and NESTED_ATTRIBUTES not in keys and len({*attributes}) == len(attributes):
        plain: list[dict[str, Any]] = [{} for _ in columns[0]]
        for name, values in zip(attributes, columns, strict=True):
            for own, value in zip(plain, values, strict=True):
                own[name] = value
        return plain
    rows = zip(*columns, strict=True)
    found = [read_attributes(dict(zip(keys, row, strict=True)), names) for row in rows]
    return found if any(found) else None
