"""Proposing readings: as the user states, as a known tool writes, or as the records suggest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from spanwise.formats import vocabulary
from spanwise.formats.detect import dialects
from spanwise.formats.detect.dialects import ENTITY_PATHS, OWN, Dialect
from spanwise.formats.detect.guessing import guess
from spanwise.formats.detect.paths import comparison, finds_nothing, step_to
from spanwise.formats.detect.profile import Field, is_tag
from spanwise.formats.detect.proposals import ENOUGH_RECORDS, Naming, Proposal, Sample
from spanwise.formats.detect.shapes import holds_spans, is_text_pair
from spanwise.formats.detect.span_layouts import (
    SPAN_PARTS,
)
from spanwise.formats.detect.span_rows import span_rows
from spanwise.formats.detect.tools import of_tool
from spanwise.formats.tables.cells import plain
from spanwise.formats.vocabulary import names_entities

_DEPTH = 3
"""How far into a wrapper the documents are looked for."""
_MAY_HOLD_ENTITIES = re.compile(r"[\[{<`(\n]|: |\bO[ ,]")


def propose(sample: Sample) -> list[Proposal]:
    """The readings of an input's first values."""
    if own := _as_span_jsonl(sample):
        return [own]
    names = _tag_names(sample) if sample.is_lone and not sample.options.tag_names else ()
    if not names:
        return _anywhere(sample)
    found = _anywhere(replace(sample, options=replace(sample.options, tag_names=names)))
    stated = {"tag_names": ",".join(names)}
    return [replace(x, options=stated) if x.holds == "tags" else x for x in found]


def _as_span_jsonl(sample: Sample) -> Proposal | None:
    """Records with one list of usual spans, and nothing else to weigh, are taken at their word."""
    options, key = sample.options, "spans" if "spans" in sample.keys else "entities"
    is_free = sample.format in ("", "json", "jsonl") and sample.stated in ({}, {"spans": key})
    if sample.has_both or options.tag_column or options.token_column or not is_free:
        return None
    if {type(record.get(key)) for record in sample.records} != {list}:
        return None
    spans = [span for record in sample.records for span in record[key][:10]]
    if not all(type(span) is dict for span in spans):
        return None
    dialect = _plain_dialect(tuple(sample.keys), key, tuple(dict.fromkeys(chain(*spans))))
    others = (part for record in sample.records for part in record.items() if part[0] != key)
    if dialect is None or not all(_says_nothing(*part, "text" in sample.keys) for part in others):
        return None
    if len(spans) >= 5 and all(_may_count_words(record, key) for record in sample.records):
        return None
    return Proposal(dialect, key, naming=Naming.STATED).with_paths(spans=key)


def _may_count_words(record: Mapping[str, Any], key: str) -> bool:
    """Whether no span of a record ends beyond its number of words."""
    words = len(str(record.get("text")).split())
    ends = (span.get("end") if type(span) is dict else None for span in reversed(record[key]))
    return all(type(end) is int and end <= words for end in ends)


@lru_cache(maxsize=64)
def _plain_dialect(keys: tuple[Any, ...], key: str, in_spans: tuple[Any, ...]) -> Dialect | None:
    """The dialect of records and spans with these keys, unless some key has more to say."""
    dialect = dialects.detect([dict.fromkeys(keys) | {key: [dict.fromkeys(in_spans)]}]) or OWN
    others = [name for name in keys if name not in (key, "text")]
    has_more = vocabulary.find_key(others, vocabulary.TEXT_KEYS) or any(map(names_entities, others))
    lacks_parts = in_spans and None in vocabulary.span_keys(in_spans)[:3]
    return dialect if dialect.is_plain and not (has_more or lacks_parts) else None


def _says_nothing(key: str, value: Any, has_text: bool) -> bool:
    """Whether a part of a record can be neither entities, words nor an unnamed text."""
    if key in ("text", "meta", "provenance"):
        return not isinstance(value, list) and not holds_spans(value)
    if key in vocabulary.WORD_KEYS:
        return type(value) is list and _are_pairs(value)
    if isinstance(value, str):
        return not _MAY_HOLD_ENTITIES.search(value) and (has_text or " " not in value)
    return not hasattr(value, "__len__")


def _are_pairs(value: Any) -> bool:
    return all(type(each) is list and [*map(type, each)] == [int, int] for each in value)


def _tag_names(sample: Sample) -> tuple[str, ...]:
    """The tags that numbers stand for, if a wrapper lists them or maps between the two."""
    for value in (each.values[0] for each in sample.fields):
        if isinstance(value, dict):
            pairs = (sorted(pair, key=lambda x: not str(x).isdecimal()) for pair in value.items())
            by_number = {str(number): tag for number, tag in pairs}
            value = [by_number.get(str(number)) for number in range(len(value))]
        if isinstance(value, list) and all(map(is_tag, value)) and len({*value}) == len(value) > 2:
            return tuple(value)
    return ()


def _anywhere(sample: Sample) -> list[Proposal]:
    """The readings of the values themselves, or of the documents inside them."""
    if (stated := sample.stated.get("documents")) is not None:
        if sample.records and "[" not in stated and not sample.at(stated).filled:
            raise finds_nothing("documents", stated, "this value")
        return _under(sample, stated)
    tool = dialects.detect(sample.records, sample.format)
    own = _in_records(sample.inside(tool.paths.get("documents")) if tool else sample, tool)
    if not sample.records or (tool and (tool.finds_spans or tool.rows == "tasks")):
        return own
    sure = [each for each in own if each.is_confirmed]
    is_document = bool(sure) or _has_text(sample)
    is_named = any(x.is_stated or (x.holds == "reply" and x.naming != Naming.NONE) for x in sure)
    first, is_table = sample.records[0], sample.is_lone and _has_usual_columns(sample)
    if sure and not is_table and (not sample.is_lone or _has_text(sample) or is_named):
        candidates: Iterable[list[str]] = [_halves(sample, sure)]
    else:
        candidates = chain([["rows(@)"]] if is_table else [], _wrappers(first, sample.is_lone))
    for paths in candidates:
        found = {path: _under(sample, path) for path in paths}
        found = {path: inner for path, inner in found.items() if _wraps(sample, inner, is_document)}
        if len(found) > 1:
            return [_as_side(each, path) for path, inner in found.items() for each in inner]
        for proposals in found.values():
            return proposals
    return own


def _as_side(found: Proposal, path: str) -> Proposal:
    """A proposal for one of several sets of documents, whose path may say which side it is."""
    leaning = vocabulary.leaning(path) or found.leaning
    return replace(found, name=path, leaning=leaning, naming=Naming.NONE)


def _halves(sample: Sample, own: Sequence[Proposal]) -> list[str]:
    """Paths to each side's records, where each document comes twice and says which side it is."""
    keys = (vocabulary.ID_KEYS, vocabulary.TEXT_KEYS, vocabulary.WORD_KEYS)
    is_repeated = any(each and each.variety <= 0.5 for each in map(sample.named, keys))
    if own[0].dialect.rows != "documents" or not (is_repeated or (sample.has_both and not own[1:])):
        return []
    sides = ((each, each.sides(sample.has_both)) for each in sample.fields)
    return [f"[?{comparison(each.path, '==', name)}]" for each, own in sides for name in own]


def _in_records(sample: Sample, tool: Dialect | None) -> list[Proposal]:
    """The ways to read entities from records.

    What is stated or a known tool's comes first, then guessed keys, then a token or a span a row.
    """
    stated = sample.stated
    known = {
        name: path
        for name, path in stated.items()
        if name not in (*ENTITY_PATHS, "documents")
        and (name in SPAN_PARTS or sample.at(path).filled)
    }
    is_free = stated.keys().isdisjoint(ENTITY_PATHS)
    if tool is not None and is_free and (tool.rows == "tasks" or not tool.name):
        return [Proposal(tool, naming=Naming.STATED)]
    if tool is not None and tool.finds_spans:
        return of_tool(sample, tool, known)
    if stated.get("spans", "").startswith("[?"):  # A filter on the rows.
        return span_rows(sample, known)
    found = guess(sample, known)
    if not is_free or any(each.is_confirmed and each.holds != "reply" for each in found):
        return found
    if sample.records and sample.has_token_rows(sample.records, sample.options):
        return [Proposal(replace(OWN, rows="tokens"), naming=Naming.STATED)]
    rows = span_rows(sample, known)
    if any(each.is_confirmed for each in found):  # Beside replies, only offsets show span rows.
        rows = [each for each in rows if "start" in each.paths]
    return rows if any(each.is_confirmed for each in rows) or not found else found


def _under(sample: Sample, path: str) -> list[Proposal]:
    """The readings of the records that a path leads to."""
    inner = sample.inside(path)
    found = _in_records(inner, dialects.detect(inner.records, sample.format))
    return [
        replace(x, paths={"documents": path, **x.paths}).with_paths(documents=path) for x in found
    ]


def _has_text(sample: Sample) -> bool:
    words = sample.named(vocabulary.WORD_KEYS, list)
    return sample.named(vocabulary.TEXT_KEYS, str) is not None or bool(words and words.are_words)


def _has_usual_columns(sample: Sample) -> bool:
    """Whether an object has a list of texts, of ids or of lists of tokens."""
    ids, words = sample.named(["id"], list), sample.named(vocabulary.WORD_KEYS, list)
    texts = sample.named(("text", "sentence"), list)
    has_texts = texts and any(isinstance(each, str) and " " in each.strip() for each in texts.flat)
    return bool(ids or has_texts or (words and Field("", words.flat).are_words))


def _wraps(sample: Sample, inner: Sequence[Proposal], is_document: bool) -> bool:
    """Whether a wrapper holds documents or their table. If it `is_document`, it may hold spans."""
    for each in inner:
        owner = each.paths.get("id") if each.dialect.rows == "spans" else None
        # Ids that never recur are those of the spans.
        if owner and (owner != "id" or sample.inside(each.paths["documents"]).at("id").variety < 1):
            return each.is_confirmed or (is_document and not _has_text(sample))
        has_documents = each.dialect.rows in ("documents", "tasks") or "text" in each.paths
        if each.is_confirmed and (has_documents or not is_document):
            return True
    return False


def _wrappers(value: Mapping[str, Any], is_lone: bool) -> Iterator[list[str]]:
    """Paths that may lead to the documents: to lists of records, to columns, or to ids."""
    objects = list(_objects(value, "", _DEPTH))
    yield [
        f"{path}.{step_to(key)}".lstrip(".")
        for path, each in objects
        for key, part in ({} if is_by_id(each) else each).items()
        if isinstance(part, list)
        and part
        and (isinstance(part[0], Mapping) or is_text_pair(part[0]))
    ]
    yield [f"rows({path or '@'})" for path, each in objects if _are_columns(each, is_lone)]
    if is_lone:
        yield [path or "@" for path, each in objects if is_by_id(each)]


def _objects(value: Mapping[str, Any], path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """An object and those inside it, each with its path."""
    yield path, {key: plain(part) for key, part in value.items()}
    for key, part in value.items() if depth and not is_by_id(value) else ():
        if isinstance(part, Mapping):
            yield from _objects(part, f"{path}.{step_to(key)}".lstrip("."), depth - 1)


def _are_columns(value: Mapping[str, Any], is_lone: bool) -> bool:
    """Whether an object has a list for each column, or an object by row as pandas writes it."""
    by_row = [tuple(x) for x in value.values() if isinstance(x, Mapping) and _are_ids(x)]
    lists = [part for part in value.values() if isinstance(part, list) and part]
    has_nested = any(isinstance(plain(each[0]), list) for each in lists)
    has_lists = (has_nested or (is_lone and len(lists) > 1)) and type(value.get("text")) is not str
    return not is_by_id(value) and (has_lists or len(by_row) > len({*by_row}) == 1)


def _are_ids(keys: Mapping[Any, Any]) -> bool:
    """Whether these keys are numbers, names of files or whole texts, as no field is called."""
    first = list(map(str, islice(keys, ENOUGH_RECORDS)))
    has_sides = any(map(vocabulary.side_of, first))
    return bool(first) and not has_sides and all(re.search(r"[\d.]| .* ", key) for key in first)


def is_by_id(value: Mapping[str, Any]) -> bool:
    """Whether an object has each document, or its entities, under its id."""
    parts = list(map(plain, islice(value.values(), ENOUGH_RECORDS)))
    if not parts or not all(isinstance(part, (list, Mapping)) for part in parts):
        return len(parts) > 1 and {*map(type, parts)} == {str} and _are_ids(value)
    known = (*vocabulary.ENTITY_KEYS, *vocabulary.WORD_KEYS, *vocabulary.OWN_KEYS)
    if _are_ids(value) or vocabulary.find_key(value, known) or any(map(vocabulary.leaning, value)):
        return _are_ids(value)
    if all(isinstance(part, Mapping) for part in parts):
        return all(any(map(names_entities, part)) for part in parts)
    masks = [plain(item) for part in parts for item in part]
    return bool(masks) and _are_pairs(masks)
