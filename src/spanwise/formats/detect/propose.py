"""Proposing readings: as the user states, as a known tool writes, or as the records suggest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from spanwise.formats import vocabulary
from spanwise.formats.detect import dialects
from spanwise.formats.detect.dialects import Dialect
from spanwise.formats.detect.guessing import guess
from spanwise.formats.detect.paths import finds_nothing, literal, step_to
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.detect.proposals import (
    ENOUGH_RECORDS,
    SOURCES,
    STATED,
    UNNAMED,
    Proposal,
    Sample,
)
from spanwise.formats.detect.row_layouts import span_rows
from spanwise.formats.detect.shapes import is_text_pair
from spanwise.formats.detect.span_layouts import SPAN_PARTS
from spanwise.formats.detect.tools import of_tool
from spanwise.formats.tables.cells import plain

_DEPTH = 3
"""How far into a wrapper the documents are looked for."""


def propose(sample: Sample, is_lone: bool) -> list[Proposal]:
    """The readings of an input's first values. `is_lone` says that it has only one, an object."""
    if not is_lone or sample.options.tag_names or not (names := _tag_names(sample)):
        return _anywhere(sample, is_lone)
    sample = replace(sample, options=replace(sample.options, tag_names=names))
    stated = {"tag_names": ",".join(names)}
    return [
        replace(x, options={**x.options, **stated}) if x.has_numbers else x
        for x in _anywhere(sample, True)
    ]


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


def _anywhere(sample: Sample, is_lone: bool) -> list[Proposal]:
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
    is_named = any(x.rank == STATED or (x.source == "reply" and x.rank != UNNAMED) for x in sure)
    is_record = sure and (not is_lone or _has_text(sample) or is_named)
    for paths in [_halves(sample, sure)] if is_record else _wrappers(sample.records[0], is_lone):
        found = {path: _under(sample, path) for path in paths}
        found = {path: each for path, each in found.items() if _are_documents(each, is_document)}
        if len(found) > 1:
            return [
                replace(each, name=path, lean=vocabulary.leaning(path) or each.lean, rank=UNNAMED)
                for path, proposals in found.items()
                for each in proposals
            ]
        for proposals in found.values():
            return proposals
    return own


def _halves(sample: Sample, own: Sequence[Proposal]) -> list[str]:
    """Paths to each side's records, where each document comes twice and says which side it is."""
    keys = (vocabulary.ID_KEYS, vocabulary.TEXT_KEYS, vocabulary.WORD_KEYS)
    is_repeated = any(each and each.variety <= 0.5 for each in map(sample.named, keys))
    if own[0].dialect.rows != "documents" or not (is_repeated or (sample.has_both and not own[1:])):
        return []
    sides = ((each, each.sides(sample.has_both)) for each in sample.fields)
    return [f"[?{each.path} == {literal(name)}]" for each, own in sides for name in own]


def _in_records(sample: Sample, tool: Dialect | None) -> list[Proposal]:
    stated = sample.stated
    known = {
        name: path
        for name, path in stated.items()
        if name not in (*SOURCES, "documents") and (name in SPAN_PARTS or sample.at(path).filled)
    }
    is_free = stated.keys().isdisjoint(SOURCES)
    if tool is not None and is_free and (tool.rows == "tasks" or not tool.name):
        return [Proposal(tool, rank=STATED)]
    if tool is not None and tool.finds_spans:
        return of_tool(sample, tool, known)
    if stated.get("spans", "").startswith("[?"):  # A filter on the rows.
        return span_rows(sample, known)
    found = guess(sample, known)
    if not is_free or any(each.is_confirmed and each.source != "reply" for each in found):
        return found
    if sample.records and sample.has_token_rows(sample.records, sample.options):
        return [Proposal(replace(dialects.OWN, rows="tokens"), rank=STATED)]
    rows = span_rows(sample, known)
    if any(each.is_confirmed for each in found):  # Beside replies, only offsets show span rows.
        rows = [each for each in rows if "start" in each.paths]
    return rows if any(each.is_confirmed for each in rows) or not found else found


def _under(sample: Sample, path: str) -> list[Proposal]:
    inner = sample.inside(path)
    found = _in_records(inner, dialects.detect(inner.records, sample.format))
    return [
        replace(x, paths={"documents": path, **x.paths}).with_paths(documents=path) for x in found
    ]


def _has_text(sample: Sample) -> bool:
    words = sample.named(vocabulary.WORD_KEYS, list)
    return sample.named(vocabulary.TEXT_KEYS, str) is not None or bool(words and words.are_words)


def _are_documents(inner: Sequence[Proposal], is_document: bool) -> bool:
    """Whether what a wrapper holds is documents or a table, and not the spans of one document."""
    sure = [each for each in inner if each.is_confirmed]
    own = (x.dialect.rows in ("documents", "tasks") or _names_documents(x) for x in sure)
    return any(own) if is_document else bool(sure)


def _names_documents(rows: Proposal) -> bool:
    return "text" in rows.paths or rows.paths.get("id", "id") != "id"


def _wrappers(value: Mapping[str, Any], is_lone: bool) -> Iterator[list[str]]:
    """Paths that may lead to the documents: to lists of records, to columns, or to ids."""
    objects = list(_objects(value, "", _DEPTH))
    yield [
        f"{path}.{step_to(key)}".lstrip(".")
        for path, each in objects
        for key, part in ({} if _is_by_id(each) else each).items()
        if isinstance(part, list)
        and part
        and (isinstance(part[0], Mapping) or is_text_pair(part[0]))
    ]
    yield [f"rows({path or '@'})" for path, each in objects if _are_columns(each, is_lone)]
    if is_lone:
        yield [path or "@" for path, each in objects if _is_by_id(each)]


def _objects(value: Mapping[str, Any], path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """An object and those inside it, each with its path."""
    yield path, {key: plain(part) for key, part in value.items()}
    for key, part in value.items() if depth and not _is_by_id(value) else ():
        if isinstance(part, Mapping):
            yield from _objects(part, f"{path}.{step_to(key)}".lstrip("."), depth - 1)


def _are_columns(value: Mapping[str, Any], is_lone: bool) -> bool:
    """Whether an object has a list for each column, or an object by row as pandas writes it."""
    by_row = [tuple(x) for x in value.values() if isinstance(x, Mapping) and _are_ids(x)]
    lists = [part for part in value.values() if isinstance(part, list) and part]
    has_lists = (is_lone and len(lists) > 1) or any(
        isinstance(plain(each[0]), list) for each in lists
    )
    has_lists &= not isinstance(value.get("text"), str)
    return not _is_by_id(value) and (has_lists or len(by_row) > len({*by_row}) == 1)


def _are_ids(keys: Mapping[Any, Any]) -> bool:
    """Whether these keys are numbers, names of files or whole texts, as no field is called."""
    first = list(map(str, islice(keys, ENOUGH_RECORDS)))
    has_sides = any(map(vocabulary.side_of, first))
    return bool(first) and not has_sides and all(re.search(r"[\d.]| .* ", key) for key in first)


def _is_by_id(value: Mapping[str, Any]) -> bool:
    """Whether an object has each document, or its entities, under its id."""
    parts = list(map(plain, islice(value.values(), ENOUGH_RECORDS)))
    if not parts or not all(isinstance(part, (list, Mapping)) for part in parts):
        return False
    known = (*vocabulary.ENTITY_KEYS, *vocabulary.WORD_KEYS, *vocabulary.OWN_KEYS)
    if _are_ids(value) or vocabulary.find_key(value, known) or any(map(vocabulary.leaning, value)):
        return _are_ids(value)
    if all(isinstance(part, Mapping) for part in parts):
        return all(any(map(vocabulary.names_entities, part)) for part in parts)
    masks = [plain(item) for part in parts for item in part]
    return bool(masks) and all(type(x) is list and [*map(type, x)] == [int, int] for x in masks)
