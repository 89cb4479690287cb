"""Writing Parquet, with the fields of span JSONL as columns."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.formats.records.values import VERSION
from spanwise.formats.tables.parquet import pa, pq
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, RELATION_KEYS, VERSION_KEY
from spanwise.formats.writers.records import records_of, to_json

_ROWS_A_GROUP = 20_000


def write(corpus: Corpus, path: Path) -> Corpus:
    """Write a corpus that counts in characters, with the fields of span JSONL as columns."""
    kinds = {type(name) for name in corpus.ids or () if name is not None}
    are_numbers = kinds == {int} and all(abs(name or 0) < 2**63 for name in corpus.ids or ())
    as_json = not are_numbers and bool(kinds - {str})
    own = {"version": VERSION, "provenance": dict(corpus.provenance)}
    schema = _schema(corpus, pa.int64() if are_numbers else pa.string()).with_metadata(
        {VERSION_KEY: to_json(own | {"ids": "json"} if as_json else own)}
    )
    records = records_of(corpus)
    with pq.ParquetWriter(path, schema) as writer:
        while batch := [_row(record, as_json) for record in islice(records, _ROWS_A_GROUP)]:
            writer.write_table(pa.Table.from_pylist(batch, schema))
    return corpus


def _schema(corpus: Corpus, id_type: Any) -> Any:
    """The Arrow schema of a corpus, with only the columns that it fills."""
    edges = [("start", pa.int64()), ("end", pa.int64())]
    places = pa.list_(pa.struct(edges))
    span = [*edges, ("label", pa.string()), ("text", pa.string()), ("score", pa.float64())]
    span += [("fragments", places), ("unpairable", pa.bool_())]
    if corpus.spans.attributes is not None:
        span.append((NESTED_ATTRIBUTES, pa.string()))
    carried = {key for each in corpus.unscored or () for key in each or () if each[key] is not None}
    has_places = corpus.tokens is not None and corpus.tokens.start is not None
    columns = (
        ("id", id_type, corpus.ids),
        ("text", pa.string(), corpus.texts is not None),
        ("spans", pa.list_(pa.struct(span)), True),
        ("tokens", places, has_places),
        ("unannotated", places, corpus.unannotated),
        *((key, pa.string(), key in carried) for key in RELATION_KEYS),
        ("meta", pa.string(), corpus.meta),
        ("annotator", pa.string(), corpus.annotators),
        ("answer", pa.string(), corpus.excluded),
    )
    return pa.schema([(name, kind) for name, kind, is_used in columns if is_used])


def _row(record: dict[str, Any], ids_as_json: bool) -> dict[str, Any]:
    """A record as a row. Parts of any shape become JSON text, since a column has one type."""
    for span in record["spans"]:
        if NESTED_ATTRIBUTES in span:
            span[NESTED_ATTRIBUTES] = to_json(span[NESTED_ATTRIBUTES]).decode()
    for key in ("meta", *RELATION_KEYS, "id"):
        if key in record and (ids_as_json or key != "id"):
            record[key] = to_json(record[key]).decode()
    for key in ("tokens", "unannotated"):
        if key in record:
            record[key] = list(map(tuple, record[key]))
    return record
