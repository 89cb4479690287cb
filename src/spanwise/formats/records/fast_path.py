"""The fast path for span JSONL in its usual shape: typed decoding, then C-level passes.

It takes only what it reads exactly as `read_documents` does, and returns None for the rest, which
that reader then reads or explains.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any, Literal

import msgspec
import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.limits import OFFSET
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import LLM, OWN, Dialect, detect
from spanwise.formats.records.pipeline import may_be_tags
from spanwise.formats.records.replies.reading import Reply
from spanwise.formats.records.spans import attribute_column, span_account
from spanwise.formats.tables.cells import is_missing
from spanwise.formats.vocabulary import (
    SPAN_FLAGS,
    TOOL_KEYS,
    VERSION_KEY,
    AttributeNames,
    span_keys,
)

_SAMPLE = 20
_KEYS = ("spans", "entities")
REPLY_KEY = "response"
_MAY_HOLD_ENTITIES = re.compile(r"[\[{<`(\n]|: |\bO[ ,]")

_Scalar = str | int | float | bool | None
# Spelling out the levels keeps deep nesting for the reader that limits it.
_Meta = dict[str, _Scalar | list[_Scalar] | dict[str, _Scalar | list[_Scalar]]]
_OPTIONAL = {
    "text": str | None,
    "id": str | int | None,
    "meta": _Meta | None,
    "tokens": tuple[tuple[int, int], ...] | None,
    "provenance": dict[str, str] | None,
    VERSION_KEY: Literal[1] | None,
}
_MEANINGFUL = (
    *(*vocabulary.TEXT_KEYS, *vocabulary.WORD_KEYS, *vocabulary.ID_KEYS, *vocabulary.META_KEYS),
    *(*vocabulary.ANNOTATOR_KEYS, *vocabulary.ENTITY_KEYS, "token"),
)


def keys_of_options(options: ReadOptions) -> Sequence[str]:
    """The keys under which spans may be read here, given what the user has stated."""
    is_plain = (options.input_format or "json").lower() in ("json", "jsonl")
    if options.tag_column or options.token_column or not is_plain:
        return ()
    return [key for key in _KEYS if options.field in (None, (f"spans={key}",))]


def field_of(key: str) -> str:
    """The `--field` that states what was read under a key."""
    return f"{'reply' if key == REPLY_KEY else 'spans'}={key}"


def is_plain(dialect: Dialect) -> bool:
    """Whether a dialect says no more than under which keys the entities, text and tokens are."""
    paths = dialect.paths
    has_keys = {*paths} <= {"spans", "tags", "text", "tokens"} and all(
        map(str.isidentifier, paths.values())
    )
    is_counted = dialect.inclusive or dialect.unit != "char"
    return has_keys and dialect.rows == "documents" and not (dialect.checks or is_counted)


def read_block(
    block: bytes, first_line: int, file: str, keys: Sequence[str] = _KEYS
) -> Corpus | None:
    """Whole lines of a file. Positions count from 0."""
    try:
        head = block[: 2**18].split(b"\n", _SAMPLE)[:-1] or [block[: block.index(b"\n")]]
        sample = [msgspec.json.decode(line) for line in head if line.strip()]
        shape = _shape_of(sample) or _shape_of_replies(sample)
        if shape is None or shape.key not in keys:
            return None
        records = msgspec.json.Decoder(shape.record).decode_lines(block)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    lines: Sequence[int] = range(first_line, first_line + block.count(b"\n"))
    if len(lines) != len(records):
        lines = [line for line, text in enumerate(block.split(b"\n"), first_line) if text.strip()]
    if len(lines) != len(records):
        return None
    return _corpus(records, shape, files=[file] * len(records), lines=list(lines))


def read_dicts(items: list[Any], keys: Sequence[str] = _KEYS) -> Corpus | None:
    shape = _shape_of(items[:_SAMPLE])
    if shape is None or shape.key not in keys:
        return None
    try:
        return _corpus(msgspec.convert(items, list[shape.record]), shape)  # type: ignore[name-defined]
    except (msgspec.ValidationError, UnicodeError):
        return None


def _column(items: Sequence[Any], name: str) -> list[Any] | None:
    """None if no item has a value."""
    found = list(map(attrgetter(name), items))
    return None if found and found[0] is None and found.count(None) == len(found) else found


def _corpus(records: list[Any], shape: _Shape, **places: Any) -> Corpus | None:
    if not records:
        return None
    texts, meta = _column(records, "text"), _column(records, "meta")
    is_reply = shape.key == REPLY_KEY
    places |= {"replies": [Reply.of(each.response) for each in records]} if is_reply else {}
    marks, provenances = _column(records, "spanwise"), _column(records, "provenance")
    if provenances and (
        not marks or None in marks or provenances.count(provenances[0]) < len(records)
    ):
        return None
    try:
        spans, tokens = _spans(records, shape.attributes), _tokens(records, texts)
    except (OverflowError, ValueError):
        return None
    if shape.dialect.joins_tags and may_be_tags(spans.labels):
        return None
    if shape.extras:
        meta = _with_extras(records, shape.extras)
    if meta is not None and not all(meta):
        meta = [each or None for each in meta] if any(meta) else None
    return Corpus(
        np.arange(len(records)),
        spans,
        tokens=tokens,
        texts=texts,
        ids=_column(records, "id"),
        meta=meta,
        format=shape.dialect.name,
        details={"entities": shape.key},
        account=shape.account,
        idle=frozenset(["span_group", "tag_names"]),
        provenance=provenances[0] if provenances else {},
        **places,
    )


def _with_extras(records: list[Any], extras: dict[str, str]) -> list[Any]:
    meta: list[dict[str, Any]] = [{} for _ in records]
    for name, attribute in extras.items():
        for own, value in zip(meta, map(attrgetter(attribute), records), strict=True):
            if not is_missing(value):
                own[name] = value
    for own, record in zip(meta, records, strict=True):
        own |= record.meta or ()
    return meta


def _spans(records: list[Any], attributes: AttributeNames) -> Spans:
    lists = list(map(attrgetter("spans"), records))
    spans = list(chain.from_iterable(lists))
    if not spans:
        return Spans.empty()
    start, end = (
        np.fromiter(map(attrgetter(name), spans), np.int64, len(spans)) for name in ("start", "end")
    )
    scores, texts = _column(spans, "score"), _column(spans, "text")
    columns = [list(map(attrgetter(f"attribute_{at}"), spans)) for at in range(len(attributes))]
    score = None if scores is None else np.array(scores, float)
    table = Spans.of(
        np.repeat(np.arange(len(records)), np.fromiter(map(len, lists), np.int64, len(lists))),
        start,
        end,
        list(map(attrgetter("label"), spans)),
        score=score,
        stated_text=texts,
        attributes=attribute_column(attributes, columns),
    )
    is_odd = (
        min(start.min(), end.min()) < 0
        or max(start.max(), end.max()) > OFFSET
        or not all(label and label == label.strip() for label in table.labels)
        or "O" in table.labels
        or (texts is not None and "" in texts)
        or (score is not None and not np.isfinite(score).all() and _has_odd_score(scores or []))
    )
    if is_odd:
        raise ValueError
    return table


def _has_odd_score(scores: list[float | None]) -> bool:
    return not all(map(math.isfinite, filter(None, scores)))


def _tokens(records: list[Any], texts: list[Any] | None) -> Tokens | None:
    lists = _column(records, "tokens")
    if lists is None:
        return None
    if texts is None or None in texts or None in lists:
        raise ValueError
    edges = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), np.int64)
    if edges.min(initial=0) < 0 or edges.max(initial=0) > OFFSET:
        raise ValueError
    return Tokens(bounds_of(list(map(len, lists))), None, edges[::2], edges[1::2])


@dataclass(frozen=True)
class _Shape:
    record: Any
    """The struct. Whatever the keys, it has `spans`, and they have `start`, `end` and `label`."""
    key: str
    extras: dict[str, str]
    """The struct's field for each further key that joins the metadata."""
    attributes: AttributeNames
    """The span's struct has these as `attribute_0` and so on."""
    dialect: Dialect
    account: Account


def _shape_of_replies(sample: list[Any]) -> _Shape | None:
    """None unless these are a model's replies as strings, with at most an id and a text."""
    keys = [key for each in sample for key in each] if {*map(type, sample)} == {dict} else []
    if REPLY_KEY not in keys or {*keys} - {REPLY_KEY, "id", "text"}:
        return None
    fields: list[Any] = [(REPLY_KEY, str), ("spans", tuple[()], ())]
    fields += [(x, kind if x in ("id", "text") else None, None) for x, kind in _OPTIONAL.items()]
    return _Shape(_struct(fields, {}), REPLY_KEY, {}, (), LLM, Account.of(keys, (), keys))


def _shape_of(sample: list[Any]) -> _Shape | None:
    """None unless these are records with one list of span objects and nothing else to weigh."""
    if not sample or not all(type(record) is dict for record in sample):
        return None
    key = "spans" if "spans" in sample[0] else "entities"
    if not all(type(record.get(key)) is list for record in sample):
        return None
    spans = [span for record in sample for span in record[key][:10]]
    if not all(type(span) is dict for span in spans):
        return None
    strings = (
        x for each in sample for name, x in each.items() if name != "text" and type(x) is str
    )
    # Without a text, a string of several words may be one.
    if any(_MAY_HOLD_ENTITIES.search(x) or (" " in x and "text" not in sample[0]) for x in strings):
        return None
    record_keys, span_names = (
        tuple(dict.fromkeys(k for each in x for k in each)) for x in (sample, spans)
    )
    return _shape(key, record_keys, span_names)


@lru_cache(maxsize=64)
def _shape(key: str, record_keys: tuple[Any, ...], span_names: tuple[Any, ...]) -> _Shape | None:
    dialect = detect([dict.fromkeys(record_keys) | {key: [dict.fromkeys(span_names)]}]) or OWN
    if not is_plain(dialect):
        return None
    in_spans = span_account(key, span_names)
    others = [name for name in record_keys if name != key and name not in _OPTIONAL]
    span_names = span_names or ("start", "end", "label")
    span = _span_struct(span_names)
    may_fail = not {*dialect.failures, *dialect.pages}.isdisjoint(others)
    if span is None or may_fail or not all(map(_is_plain_name, others)):
        return None
    if vocabulary.find_key(others, _MEANINGFUL) or any(map(vocabulary.side_of, others)):
        return None
    renamed = {name: f"extra_{index}" for index, name in enumerate(others)}
    fields: list[Any] = [("spans", tuple[span, ...])]  # type: ignore[valid-type]
    fields += [(name, kind, None) for name, kind in _OPTIONAL.items()]
    fields += [(each, _Scalar, None) for each in renamed.values()]
    record = _struct(fields, {"spans": key} | {b: a for a, b in renamed.items()})
    used = [name for name in record_keys if name not in (*others, "meta")]
    account = Account.of(used, record_keys) | in_spans
    return _Shape(record, key, renamed, span_keys(span_names).attributes, dialect, account)


def _span_struct(names: tuple[Any, ...]) -> Any:
    keys = span_keys(names)
    if None in keys[:3] or keys.end_is_length or keys.fragments or SPAN_FLAGS & {*names}:
        return None
    unused = [name for name in names if name not in keys[:5]]
    attributes = {f"attribute_{index}": key for index, (key, _) in enumerate(keys.attributes)}
    # A second name for some part would matter in spans that lack the first.
    if any(any(span_keys((name,))[:6]) for name in unused) or not all(map(_is_plain_name, names)):
        return None
    written = {"start": keys.start, "end": keys.end, "label": keys.label}
    written |= {"score": keys.score or "score", "text": "text"}
    if keys.text_is_reliable:
        written["text"] = keys.text
    elif keys.text:
        unused.append(keys.text)
    fields: list[Any] = [("start", int), ("end", int), ("label", str)]
    fields += [("score", float | None, None), ("text", str | None, None)]
    ignored = {f"unused_{i}": key for i, key in enumerate(unused) if key not in attributes.values()}
    fields += [(name, _Scalar, None) for name in ignored]
    fields += [(name, _Scalar | list[_Scalar], None) for name in attributes]
    return _struct(fields, written | ignored | attributes)


def _is_plain_name(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and name not in TOOL_KEYS


def _struct(fields: list[Any], written: dict[str, str]) -> Any:
    return msgspec.defstruct("Record", fields, rename=written, gc=False, forbid_unknown_fields=True)
