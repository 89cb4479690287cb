"""The part that each key of a record plays, judging by names and by the kinds of values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing, quote
from spanwise.formats.records import layout, values
from spanwise.formats.records.dialects import ANSWERS, VERSION_KEY, Dialect
from spanwise.formats.records.spans import looks_like_span, span_keys

# Keys that tools write for themselves, which are neither entities nor metadata.
_BOOKKEEPING = {
    *(VERSION_KEY, "provenance", "unannotated", "answer", "masked", "Comments", "relations"),
    *("sents", "cats", "options", "accept", "config", "versions", "sessions", "usage"),
}
_OTHER_TAGS = {"pos", "pos_tags", "chunk_tags", "upos", "xpos", "lemmas", "langs"}


@dataclass(frozen=True)
class Fields:
    """Keys as they are written; None for a part that the record lacks."""

    text: Any
    words: Any
    id: Any
    meta: Any
    annotator: Any
    entities: tuple[Any, ...]
    """The keys that may hold the entities, the likeliest first."""
    containers: tuple[Any, ...]
    """Keys with lists or objects, other than tokens and metadata."""
    extras: tuple[Any, ...]
    """Further keys with single values, which join the metadata."""

    def entity_key(self, record: Mapping[str, Any]) -> Any:
        if len(self.entities) == 1 and self.entities[0] != "answer":
            return self.entities[0]
        return next((key for key in self.entities if self._fits(key, record)), None)

    def _fits(self, key: Any, record: Mapping[str, Any]) -> bool:
        value = values.plain(record[key])
        if key == "answer":
            return value not in ANSWERS
        if values.canonical(key) in layout.TAG_KEYS and self.text is not None:
            # Beside a text, `tags` may be topics, and spans say more than tags do.
            has_spans = any(isinstance(record[other], list) for other in self._span_keys())
            return not has_spans or (self.words is not None and key == "ner_tags")
        return True

    def _span_keys(self) -> list[Any]:
        return [key for key in self.entities if values.canonical(key) in layout.SPAN_KEYS]

    def meta_of(self, record: Mapping[str, Any]) -> Mapping[str, Any] | None:
        meta = record.get(self.meta)
        if meta is not None and not isinstance(meta, Mapping):
            meta = None if values.is_missing(meta) else {self.meta: values.plain(meta)}
        if not self.extras:
            return meta
        extras = {str(key): values.plain(record[key]) for key in self.extras}
        return {key: each for key, each in extras.items() if not values.is_missing(each)} | dict(
            meta or {}
        )


def fields_of(
    record: Mapping[str, Any], options: ReadOptions, side: Side, stated: Dialect | None
) -> Fields:
    """The same for all records with the same keys and types of values."""
    kinds = {key: values.plain(value) for key, value in record.items()}
    keys = list(kinds)
    containers = [key for key in keys if isinstance(kinds[key], (list, Mapping))]
    strings = [key for key in keys if isinstance(kinds[key], str) or key == "text"]
    lists = [key for key in keys if isinstance(kinds[key], list)]
    if options.token_column:
        words = layout.stated_key(keys, options.token_column, "--token-column")
    else:
        words = layout.find_key(lists, (*layout.WORD_KEYS, "sentence", "text", "token"))
    text = layout.find_key((key for key in strings if key != words), layout.TEXT_KEYS)
    if words in strings and words not in lists:
        text, words = words, None
    annotators = [key for key in keys if kinds[key] is not None and key not in containers]
    named = (
        text,
        words,
        layout.find_key(keys, layout.ID_KEYS),
        layout.find_key(keys, layout.META_KEYS),
        layout.find_key(annotators, layout.ANNOTATOR_KEYS),
    )
    free = [key for key in keys if key not in named]
    entities = _entity_keys({key: kinds[key] for key in free}, keys, options, side, stated)
    rest = [key for key in free if key not in _BOOKKEEPING and not str(key).startswith("_")]
    return Fields(
        *named,
        tuple(entities),
        tuple(key for key in rest if key in containers and key not in _OTHER_TAGS),
        tuple(
            key
            for key in rest
            if key not in containers
            and key not in layout.entity_keys(entities + _sided(rest), side)
            if key not in entities
        ),
    )


def _sided(keys: list[Any]) -> list[Any]:
    return [key for key in keys if layout.side_of(key)]


def _entity_keys(
    free: dict[Any, Any], keys: list[Any], options: ReadOptions, side: Side, stated: Dialect | None
) -> list[Any]:
    if options.tag_column:
        if len(options.tag_column) > 1:
            raise InputError(
                "records have their entities under one key, and --tag-column names several",
                "Name one.",
            )
        return [layout.stated_key(keys, options.tag_column[0], "--tag-column")]
    groups = free.get("spans")
    if options.span_group and isinstance(groups, Mapping):
        return ["spans"]
    found = (
        layout.entity_keys(free, side, stated.keys) if stated else layout.entity_keys(free, side)
    )
    if isinstance(groups, Mapping) and "ents" in free:
        found = [key for key in found if key != "spans"]

    def may_hold_entities(key: Any) -> bool:
        if isinstance(free[key], str):  # A document's class is no reply.
            return values.canonical(key) not in ("label", "labels", *layout.TAG_KEYS)
        return free[key] is None or isinstance(free[key], (list, Mapping))

    for key in found:
        if key in ("spans", "entities") and not may_hold_entities(key):
            raise InputError(
                f"{quote(key)} is {values.describe(free[key])}", "Give a list of spans."
            )
    # A key that is null does not hide one that has something.
    return sorted(
        filter(may_hold_entities, found),
        key=lambda key: free[key] is None and layout.side_of(key) != side,
    )


def holds_tags(key: Any, found: Any, words: list[str] | None) -> bool:
    if not isinstance(found, list):
        return False
    if found and not isinstance(values.plain(found[0]), (str, int, float, type(None))):
        return False
    if values.canonical(key) in layout.TAG_KEYS:
        return bool(found) or words is not None
    return bool(found) and (
        layout.are_tags(found) or (words is not None and ": " not in str(found[0]))
    )


def holds_entities(key: Any, value: Any, or_strings: bool = False) -> bool:
    """Whether a value that is not being read may be entities.

    `or_strings` widens that to whatever could be, for records that show no others.
    """
    value = values.plain(value)
    if isinstance(value, str):
        return or_strings and (value.lstrip()[:1] in ("[", "{") or "```" in value)
    if isinstance(value, Mapping):
        inner = (holds_entities(key, part, or_strings) for part in value.values())
        return looks_like_span(value) or any(inner)
    if not isinstance(value, list) or not value:
        return False
    first = values.plain(value[0])
    has_offsets = isinstance(first, Mapping) and span_keys(tuple(first)).start is not None
    return or_strings or has_offsets or looks_like_span(first) or layout.are_tags(value)


def span_group_names(groups: Mapping[str, Any]) -> str:
    return listing(map(quote, groups)) or "none"
