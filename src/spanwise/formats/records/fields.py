"""The part that each key of a record plays, judging by names and by the kinds of values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.formats import vocabulary
from spanwise.formats.records import values
from spanwise.formats.records.spans import looks_like_span
from spanwise.formats.vocabulary import (
    ANSWERS,
    OWN_KEYS,
    RELATION_KEYS,
    TOOL_KEYS,
    WEAK_PRED_WORDS,
    canonical,
)

_LIKE_A_REPLY = r"[<\[]/[A-Z_]{3,}[>\]]|\]\([A-Z_]{3,}\)|^(PER|PERSON|ORG|LOC|LOCATION): \w"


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
    lookalikes: tuple[Any, ...]
    """The keys that may hold entities other than those being read."""
    extras: tuple[Any, ...]
    """Further keys with single values, which join the metadata."""
    unscored: tuple[Any, ...]
    """The keys that play none of these parts, but for a tool's private ones."""

    def entity_key(self, record: Mapping[str, Any]) -> Any:
        for key in self.entities:
            # Prodigy's answer is a verdict, but a language model's is a reply.
            if key != "answer" or not (record[key] is None or str(record[key]) in ANSWERS):
                return key
        return None

    def other_reply(self, record: Mapping[str, Any], entity_key: Any) -> Any:
        """A key beside that of the entities which seems to hold a model's reply."""
        for key in (*self.lookalikes, *self.extras):
            value = record[key]
            is_reply = type(value) is str or canonical(key) in vocabulary.REPLY_KEYS
            if key != entity_key and is_reply and (holds_entities(value) or seems_a_reply(value)):
                return key
        return None

    def meta_of(self, record: Mapping[str, Any]) -> Mapping[str, Any] | None:
        meta = record.get(self.meta)
        if meta is not None and not isinstance(meta, Mapping):
            meta = None if values.is_missing(meta) else {self.meta: values.plain(meta)}
        extras = ((str(key), values.plain(record[key])) for key in self.extras)
        given = {key: value for key, value in extras if not values.is_missing(value)}
        return {**given, **meta} if meta else given

    def account(self, record: Mapping[str, Any], entity_key: Any) -> Account:
        own = (key for key in (*OWN_KEYS, "answer") if key in record)
        used = (self.id, self.text, self.words, entity_key, self.annotator, *own)
        relations = (key for key in RELATION_KEYS if key in record)
        return Account.of(used, (self.meta, *self.extras, *relations), record)

    def unscored_of(self, record: Mapping[str, Any], entity_key: Any) -> dict[str, Any]:
        """See `Corpus.unscored`."""
        parts = ((key, values.plain(record[key])) for key in self.unscored if key != entity_key)
        return {
            str(key): part if key in RELATION_KEYS else None
            for key, part in parts
            if not values.is_missing(part) and part not in ([], {}, "")
        }


def fields_of(
    record: Mapping[str, Any],
    options: ReadOptions,
    side: Side,
    names: Sequence[str] = (),
    is_translated: bool = False,
) -> Fields:
    """The same for all records with the same keys and types of values.

    `names` are the only keys that may hold entities. A translated record has them in `spans`.
    """
    kinds = {key: values.plain(value) for key, value in record.items()}
    keys = list(kinds)
    lists = [key for key in keys if isinstance(kinds[key], list)]
    single = [key for key in keys if not isinstance(kinds[key], (list, Mapping))]
    rarer = () if is_translated else ("sentence", "text", "token")
    words = vocabulary.find_key(lists, (*vocabulary.WORD_KEYS, *rarer))
    strings = [key for key in keys if isinstance(kinds[key], str) or key == "text"]
    text = vocabulary.find_key((key for key in strings if key != words), vocabulary.TEXT_KEYS)
    if options.token_column:
        chosen = vocabulary.stated_key(keys, options.token_column, "--token-column")
        words, text = (
            (chosen, text if text != chosen else None) if chosen in lists else (None, chosen)
        )
    named = (
        text,
        words,
        vocabulary.find_key(keys, vocabulary.ID_KEYS),
        vocabulary.find_key(keys, vocabulary.META_KEYS),
        vocabulary.find_key(
            (key for key in single if kinds[key] is not None), vocabulary.ANNOTATOR_KEYS
        ),
    )
    free = {key: kinds[key] for key in keys if key not in named}
    if is_translated:
        entities = ["spans"]
    elif options.tag_column:
        entities = vocabulary.chosen_keys(keys, options, side)
    else:
        entities = _entity_keys(free, side, names, has_text=text is not None)
    if len(entities) > 1 and options.tag_column:
        raise InputError(
            "records have their entities under one key, and --tag-column names several", "Name one."
        )
    rest = [key for key in free if key not in TOOL_KEYS]
    replies = [key for key in rest if key in strings and _may_hold_entities(key, "")]
    replies = vocabulary.entity_keys(replies, side)
    lookalikes = [key for key in rest if key not in single or key in replies]
    if entities and vocabulary.side_of(entities[0]) == side:
        lookalikes = [key for key in lookalikes if vocabulary.side_of(key) == side]
    elif entities and side == "gold":
        lookalikes = [key for key in lookalikes if not (vocabulary.side_of(key) or key in replies)]
    extras = [key for key in rest if key in single and key not in (*replies, *entities)]
    if named[2] in single and canonical(named[2]) != "id":
        extras.append(named[2])  # A `doc_id` may name a group of records rather than one.
    known = (*extras, *OWN_KEYS, "answer", *entities[:1])
    unscored = [key for key in free if key not in known and not str(key).startswith("_")]
    return Fields(*named, tuple(entities), tuple(lookalikes), tuple(extras), tuple(unscored))


def _entity_keys(
    free: dict[Any, Any], side: Side, names: Sequence[str], has_text: bool
) -> list[Any]:
    found = vocabulary.entity_keys(free, side, names or vocabulary.ENTITY_KEYS)
    for key in found:
        if key in ("spans", "entities") and not _may_hold_entities(key, free[key]):
            raise values.ShapeError(
                f"{quote(key)} is {values.describe(free[key])}", "Give a list of spans."
            )

    def rank(key: Any) -> tuple[bool, bool, bool]:
        # A null key does not hide a filled one; beside a text, `tags` may be mere topics.
        is_own = vocabulary.side_of(key) == side
        name = canonical(key)
        is_weak = has_text and name in ("tags", "tag") and any(map(_is_span_key, found))
        return not is_own, free[key] is None and not is_own, is_weak

    return sorted((key for key in found if _may_hold_entities(key, free[key])), key=rank)


def may_be_reply(key: Any) -> bool:
    """Whether a string under this key is read as a model's reply."""
    sides: tuple[Side, ...] = ("gold", "pred")
    return _may_hold_entities(key, "") and any(vocabulary.entity_keys([key], x) for x in sides)


def seems_a_reply(value: Any) -> bool:
    """Whether a string has inline tags, or entities in lines, with a label in capitals."""
    return type(value) is str and re.search(_LIKE_A_REPLY, value) is not None


def _is_span_key(key: Any) -> bool:
    return canonical(key) in vocabulary.SPAN_KEYS


def _may_hold_entities(key: Any, value: Any) -> bool:
    if isinstance(
        value, str
    ):  # A string is a model's reply, unless its key names a class or a model.
        return canonical(key) not in (
            "label",
            "labels",
            "spans",
            *vocabulary.TAG_KEYS,
            *WEAK_PRED_WORDS,
        )
    return value is None or isinstance(value, (list, Mapping))


def span_account(owner: Any, names: Iterable[Any]) -> Account:
    """What becomes of these keys of the spans under `owner`."""
    names = tuple(names)
    keys = vocabulary.span_keys(names)
    carried = [key for key, _ in keys.attributes]
    used = [
        key for key in (*keys[:6], *vocabulary.SPAN_FLAGS) if key in names and key not in carried
    ]
    return Account.of(*([f"{owner}.{key}" for key in group] for group in (used, carried, names)))


def holds_tags(key: Any, found: Any, words: list[str] | None) -> bool:
    if not isinstance(found, list):
        return False
    if not found:
        return words is not None and canonical(key) in vocabulary.TAG_KEYS
    first = values.plain(found[0])
    if not isinstance(first, (str, int, float, type(None))) or looks_like_span(found):
        return False
    if words is not None:
        return ": " not in str(first) and (first is not None or len(found) == len(words))
    is_tag_key = canonical(key) in vocabulary.TAG_KEYS
    is_ids = type(first) is int and canonical(key) not in ("spans", "entities")
    return is_tag_key or is_ids or first == "O" or vocabulary.are_tags(found)


def holds_entities(value: Any, or_strings: bool = False) -> bool:
    """Whether a value that is not being read may be entities.

    `or_strings` widens that to any list, for records that show no other entities.
    """
    value = values.plain(value)
    if isinstance(value, str):
        return value.lstrip()[:2] in ('["', "[{", "[[", "[\n", '{"', "{\n") or "```" in value
    if isinstance(value, Mapping):
        inner = (holds_entities(part, or_strings) for part in value.values())
        return looks_like_span(value) or any(inner)
    if not isinstance(value, list) or not value:
        return False
    first = values.plain(value[0])
    if holds_spans(value):
        return True
    has_offsets = isinstance(first, Mapping) and any(map(vocabulary.is_position, first))
    return or_strings or has_offsets or looks_like_span(first) or vocabulary.are_tags(value)


def holds_spans(value: Any, are_unread: bool = False, depth: int = 0) -> bool:
    """Whether there is something with a label and a position, at any depth but among tokens.

    `are_unread` asks instead for positions that are nested, so that no usual key reaches them.
    """
    value = values.plain(value)
    if isinstance(value, Mapping):
        keys = vocabulary.span_keys(tuple(value))
        places = [value[key] for key in value if vocabulary.is_position(key)]
        if are_unread:
            places = [each for each in places if isinstance(each, Mapping) and keys.start is None]
        if places and (are_unread or keys.label is not None):
            return True
        parts = [value[key] for key in value if key not in (*vocabulary.WORD_KEYS, *TOOL_KEYS)]
    elif isinstance(value, list):
        if not are_unread and looks_like_span(value):
            return True
        parts = value[:20]
    else:
        return False
    return depth < 8 and any(holds_spans(part, are_unread, depth + 1) for part in parts)
