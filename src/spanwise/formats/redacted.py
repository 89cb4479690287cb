"""A redactor's output: a text a line or a file, records with the text, or Presidio's results."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.text import listing
from spanwise.formats.detect.paths import as_json, path_of
from spanwise.formats.source import Source
from spanwise.formats.tables import cells
from spanwise.formats.tables.containers import open_tables
from spanwise.formats.tables.frames import table_of
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import ID_KEYS, TEXT_KEYS, canonical, find_key

FORMAT = "redacted"
LINES = "redacted lines"

_OUTPUT_KEY = re.compile(
    r"(\w+_)?(redacted|anonymi[sz]ed|pseudonymi[sz]ed|masked|de_?identified|scrubbed|saniti[sz]ed)"
    r"(_(text|output|content|note))?|(output|target|result|generated|rewritten)(_text)?"
    r"|response|completion"
)
_OPAQUE = ("hash", "encrypt")
"""Presidio's operators whose text has nothing of the original."""


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read redacted texts: from records, a whole file of a folder, or a line each."""
    source = (source.suffix == ".ann" and source.beside(".txt")) or source

    def is_header(names: list[str]) -> bool:
        return bool(_text_keys(dict.fromkeys(names))) or options.paths.get("text") in names

    tables = open_tables(source, is_header, lambda x: isinstance(x, (str, dict)), options.sheet)
    if tables is not None:
        yield from (_from_records(_unwrapped(table), options) for table in tables)
    elif source.folder:
        source.require_document(DOCUMENT_BYTES)
        yield replace(_corpus([source.text()], [1], source.name), ids=[source.stem])
    else:
        yield replace(_corpus([], [], source.name), format=LINES)
        for first, block in source.blocks():
            texts = block.decode().split("\n")[:-1]
            lines = list(range(first, first + len(texts)))
            yield replace(_corpus(texts, lines, source.name, first - 1), format=LINES)


def read_objects(data: Any, options: ReadOptions) -> Corpus:
    """Strings, records, Presidio's results, a mapping from ids to any of those, or a data frame."""
    if (table := table_of(data)) is None:
        is_one = isinstance(data, Mapping) or not isinstance(data, Iterable)
        table = Table.of(map(_plain, [data] if is_one else data))
    return _from_records(_unwrapped(table), options)


def _plain(item: Any) -> Any:
    if isinstance(item, str) or not isinstance(getattr(item, "text", None), str):
        return item if isinstance(item, str) else as_json(item)
    items = getattr(item, "items", None)
    return {"text": item.text, "items": list(map(vars, items)) if isinstance(items, list) else []}


def _unwrapped(table: Table) -> Table:
    """A lone JSON object without a text of its own maps ids to texts or records."""
    if len(table) != 1 or table.first or table.details:
        return table
    [whole] = table.rows
    if whole == []:
        return table.head(0)
    if not isinstance(whole, Mapping) or _text_keys(whole) or find_key(whole, ID_KEYS):
        return table
    values = list(map(_plain, whole.values()))
    if not all(isinstance(v, str) or (isinstance(v, Mapping) and _text_keys(v)) for v in values):
        return table
    records = ({"text": each} if isinstance(each, str) else each for each in values)
    rows = [{**record, "id": name} for name, record in zip(whole, records, strict=True)]
    return Table.of(rows, [table.lines[0]] * len(rows), table.file)


def _text_keys(record: Mapping[Any, Any]) -> list[Any]:
    """Keys that say that they hold the output, or else the usual key of a text."""
    strings = [key for key, value in record.items() if value is None or isinstance(value, str)]
    outputs = [key for key in strings if _OUTPUT_KEY.fullmatch(canonical(key))]
    return outputs or [key for key in [find_key(strings, TEXT_KEYS)] if key is not None]


def _from_records(table: Table, options: ReadOptions) -> Corpus:
    """The texts and ids of records. Their other strings and numbers are metadata."""
    stated = {name: path_of(path) for name, path in options.paths.items()}
    texts, ids, meta, chosen = [], [], [], {}
    where = table.where
    for index, record in enumerate(table.rows):
        record = {"text": record} if isinstance(record, str) else record
        if not isinstance(record, Mapping):
            cause = f"this is a {type(record).__name__}, and no redacted text"
            raise InputError(cause, 'Give a string, or a record with its "text".', where(index))
        shape = tuple(record)
        if shape not in chosen:
            key = None if "text" in stated else _text_key(record, where(index))
            chosen[shape] = key, find_key(record, ID_KEYS)
        key, id_key = chosen[shape]
        text = stated["text"](record) if key is None else record[key]
        if not isinstance(text, str):
            remedy = "Give it its redacted text, or leave it out and use --unpaired."
            raise InputError("this record's text is missing, or is no string", remedy, where(index))
        texts.append(_without_opaque(text, record.get("items")))
        name = stated["id"](record) if "id" in stated else record.get(id_key)
        ids.append(cells.name(name) if table.details else name)
        meta.append(
            {k: v for k, v in record.items() if k not in (key, id_key) and type(v) in (str, int)}
        )
    keys = sorted({str(key) for key, _ in chosen.values() if key not in (None, "text")})
    summary = f"{how_many('redacted text')} {IS} read from the key {listing(keys)}."
    return replace(
        _corpus(texts, list(table.lines), table.file, table.first),
        ids=ids if any(each is not None for each in ids) else None,
        meta=meta if any(meta) else None,
        details={"text in": options.paths["text"]} if "text" in stated else {},
        notices=(*table.notices, Notice("redacted_key", len(texts) if keys else 0, summary)),
    )


def _text_key(record: Mapping[Any, Any], where: str) -> Any:
    """The one key that holds the redacted text. Any key may be a name, so no flag spells one."""
    keys = _text_keys(record)
    if len(keys) == 1:
        return keys[0]
    cause = "several keys may hold" if keys else "no key or column is known to hold"
    raise InputError(
        f"{cause} the redacted text, among {listing(map(quote, keys or record))}",
        "Name it with --pred-field text=KEY. If a table has no header, add one.",
        where,
    )


def _without_opaque(text: str, items: Any) -> str:
    """Presidio's `items` say what it wrote where in its output. Hashes become blocks."""
    opaque = sorted(
        (item["start"], item["end"])
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, Mapping)
        and type(item.get("start")) is type(item.get("end")) is int
        and text[item["start"] : item["end"]] == item.get("text")
        and (item.get("operator") in _OPAQUE or item["text"] == f"<{item.get('entity_type')}>")
    )
    edges = [0, *(edge for place in opaque for edge in place), len(text)]
    return "█".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _corpus(texts: list[str], lines: list[Any], file: str | None, done: int = 0) -> Corpus:
    return Corpus(
        np.arange(done, done + len(texts)),
        Spans.empty(),
        texts=texts,
        files=[file] * len(texts) if file else None,
        lines=lines if file else None,
        text_is_copy=[True] * len(texts),
        format=FORMAT,
    )
