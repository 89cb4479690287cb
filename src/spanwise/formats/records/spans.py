"""Spans in any of the ways that tools and people write them, also as tagged subwords."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from statistics import fmean
from typing import Any

from spanwise.core.account import Account
from spanwise.core.alternatives import ALTERNATIVES
from spanwise.core.attributes import NUMBER, number_text
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.spans import NO_LABEL, UNLOCATED, Fragments
from spanwise.core.text import listing
from spanwise.core.tokens import OUTSIDE, Tag
from spanwise.formats.builder import RawSpan
from spanwise.formats.detect.dialects import Dialect
from spanwise.formats.detect.paths import NOTHING, as_json, finds_nothing, path_of
from spanwise.formats.detect.shapes import usual_order
from spanwise.formats.records import values
from spanwise.formats.tables.cells import is_missing, plain, structure
from spanwise.formats.vocabulary import (
    ANSWERS,
    FRAGMENT_KEYS,
    NESTED_ATTRIBUTES,
    SPAN_FLAGS,
    AttributeNames,
    SpanKeys,
    canonical,
    is_position,
    span_keys,
)
from spanwise.tags.parsing import parse_tags

Item = Mapping[Any, Any]

_KEYS = {
    **{name: name for name in ("start", "end", "length", "label", "score", "kb_id", "fragments")},
    "string": "text",
    "rough_string": "word",
}
"""The key that each part of a span has in span JSONL. A `word` is not checked against the text."""
_NUMBER = re.compile(r"(?<![\w.])(?<!^-)([0-9]{1,9})(?:\.0)?(?![\w.])")
_NUMBERED = re.compile(r"LABEL_([0-9]{1,9})")
_PLACE_NAMES = ("from", "to", "idx", "loc", "location", "at", "tokens", "token_ids", "points")
_COUNTERS = re.compile(r"(^|_)(ids?|count|rank|page|order)$|_index$")
"""Keys for numbers that fit a string only by chance, such as LangExtract's `group_index`."""
_LABEL_WORDS = re.compile(r"label|type|class|kind|(^|_)(cat|category|tags?|ner?|ent|entity)(_|$)")


def read_span(
    item: Any, names: tuple[str, ...] | None = None, is_inclusive: bool = False
) -> list[RawSpan]:
    """The span, once for each of its labels. `names` are what integer labels stand for."""
    item = item if type(item) is dict else as_mapping(item)
    keys = span_keys(tuple(item))
    if keys.fragments != "fragments" and not isinstance(plain(item.get(keys.fragments)), list):
        keys = keys._replace(fragments=None) if keys.fragments else keys
    string = None if keys.text == keys.fragments else plain(item.get(keys.text))
    if isinstance(string, list) and all(isinstance(word, str) for word in string):
        string = " ".join(string)
    start, end, fragments = _position(item, keys, string)
    is_string = start == end == UNLOCATED
    if is_string and string is None:
        raise InputError(
            f"a span has neither offsets nor text (its keys: {listing(map(quote, item))})",
            'Give each span "start" and "end", or its "text".',
        )
    string = values.string(string, "a span's text") if is_string or keys.text_is_reliable else None
    used = (keys.fragments, keys.text if is_string else None)
    others = tuple(each for each in keys.attributes if each[0] not in used)
    given = plain(item.get(keys.label))
    if is_string and isinstance(given, str) and not given.strip():
        labels = [""]
    elif given is None and not is_string:
        _refuse_hidden_label(item, others, keys.label is not None)
        labels = [NO_LABEL]
    else:
        listed = given if isinstance(given, list) and given else [given]
        labels = [values.label(each, names) for each in listed]
    end = end + 1 if is_inclusive and end >= 0 else end
    score, string = values.score(item.get(keys.score)), string if is_string else string or None
    rest = fragments, 0, item.get("unpairable") is True, read_attributes(item, others)
    return [RawSpan(start, end, label, score, string, *rest) for label in labels]


def _position(item: Item, keys: SpanKeys, string: Any) -> tuple[int, int, Fragments | None]:
    """A span's start and end, which are `UNLOCATED` if it has none, and any fragments."""
    start, end, fragments = item.get(keys.start), item.get(keys.end), None
    pieces = plain(item.get(keys.fragments))
    if pieces is not None and (start is None or keys.fragments in FRAGMENT_KEYS[:2]):
        is_one = isinstance(pieces, list) and len(pieces) == 2 and isinstance(pieces[0], int)
        fragments = tuple(values.stretches([pieces] if is_one else pieces, "a fragment")) or None
    if start is None and end is None and fragments:
        return min(a for a, _ in fragments), max(b for _, b in fragments), fragments
    if start is None and end is None:
        return UNLOCATED, UNLOCATED, None
    is_length = keys.end_is_length
    if keys.end is None and "length" in item:
        end, is_length = item["length"], True
    elif end is None and keys.text_is_reliable and isinstance(string, str):
        end, is_length = len(string), True
    if start is None or end is None:
        raise InputError(
            f"a span has no {'start' if start is None else 'end'}",
            "Give both offsets, or neither and the span's text.",
        )
    start, end = values.offset(start, "a span's start"), values.offset(end, "a span's end")
    return start, start + end if is_length else end, fragments


def refuse_hidden_position(item: Any, string: str, text: str | None) -> None:
    """Refuse to look for a string if its span has a number that seems to be its position."""
    item = as_mapping(item)
    keys = span_keys(tuple(item))
    for key, value in item.items():
        if key in (keys.label, keys.text, keys.score, NESTED_ATTRIBUTES, ALTERNATIVES):
            continue
        numbers = [int(each) for each in _NUMBER.findall(str(value))[:8]]
        is_named = is_position(key) or canonical(key) in (*FRAGMENT_KEYS, *_PLACE_NAMES)
        is_prose = isinstance(value, str) and re.search("[a-z]", value)
        is_start = any(at and text and text.startswith(string, at) for at in numbers)
        is_range = isinstance(value, (list, Mapping)) and len(numbers) > 1
        fits = is_start or (is_range and (text is None or max(numbers) <= len(text)))
        if (numbers and is_named) or (fits and not (is_prose or _COUNTERS.search(canonical(key)))):
            raise InputError(
                f"a span seems to hold its position under {quote(key)}, which is not read",
                'Give it "start" and "end". If that is no position, move it into "attributes".',
            )


def read_attributes(item: Item, names: AttributeNames) -> dict[str, Any] | None:
    """A span's attributes by name, or None if it has none.

    A null is no value, since tables fill their gaps with it.
    """
    found: dict[str, Any] = {}
    for key, name in names:
        value = plain(item.get(key))
        if key == NESTED_ATTRIBUTES and (nested := _as_object(value)) is not None:
            found |= {str(inner): plain(each) for inner, each in nested.items()}
        elif not is_missing(value) and (key != "answer" or value != ANSWERS[0]):
            found[str(key) if name in found else name] = value
    return found or None


def _as_object(value: Any) -> Item | None:
    """An object, also as a table stores one: as text, or as the pairs of an Arrow map."""
    value = structure(value)
    is_map = isinstance(value, list) and all(type(x) is tuple and len(x) == 2 for x in value)
    return dict(value) if is_map or isinstance(value, Mapping) else None


def may_be_label(name: str, value: Any, is_stated: bool = False) -> bool:
    """Whether an attribute of a span without a label may be its label under an unknown name.

    `is_stated` says that the span has a null label. Then only the name can raise a doubt.
    """
    if name in ("id", "kb_id", "entity_id") or isinstance(value, (bool, float)):
        return False
    is_named_so = bool(_LABEL_WORDS.search(canonical(name)))
    return is_named_so or not (is_stated or isinstance(value, int))


def _refuse_hidden_label(item: Item, names: AttributeNames, is_stated: bool) -> None:
    """Stop at a span without a label if one of its attributes may be that."""
    for key, name in names:
        is_nested = key == NESTED_ATTRIBUTES and _as_object(item[key]) is not None
        found = None if is_nested else read_attributes(item, ((key, name),))
        if found and may_be_label(name, found[name], is_stated):
            raise InputError(
                f"a span has no label, unless that is under {quote(key)}",
                'Rename that to "label". If it is no label, move it into an "attributes" object.',
            )


def as_mapping(item: Any) -> Mapping[str, Any]:
    """A span given as a tuple or as some library's object, by key."""
    parts = item if isinstance(item, Mapping) else as_json(item)
    if isinstance(parts, Mapping):
        return parts
    if isinstance(parts, list) and 2 <= len(parts) <= 4:
        return dict(zip(usual_order(parts), parts, strict=True))
    what = f"a list of {len(parts)} values" if isinstance(parts, list) else values.describe(parts)
    raise InputError(
        f"the entity {quote(parts)} has no label"
        if isinstance(parts, str)
        else f"a span is {what}",
        'Give each as {"start", "end", "label"}, [start, end, label] or {"text", "label"}.',
    )


class SpanPaths:
    """Brings spans into our own layout, by a dialect's paths to their parts."""

    def __init__(self, dialect: Dialect) -> None:
        named = ((name, path) for name, path in dialect.paths.items() if name in _KEYS)
        self._paths = {name: path_of(path) for name, path in named}
        self._parallel = dialect.parallel
        self._roots = {
            x for k, v in self._paths.items() if k not in self._parallel for x in v.roots
        }
        self._places = bool({"start", "end", "length", "fragments"} & {*self._paths})

    def __bool__(self) -> bool:
        return bool(self._paths)

    def applied(self, items: list[Any], record: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The spans of one record. Lists that run parallel to them are taken from the record."""
        columns = {}
        for name, path in self._paths.items():
            is_beside = name in self._parallel
            column = plain(structure(path(record))) if is_beside else [*map(path, items)]
            if len(column := column if isinstance(column, list) else []) != len(items):
                raise InputError(
                    f"there are {len(items)} spans, but {len(column)} values in {quote(path.text)}",
                    "Give one value for each span.",
                )
            columns[_KEYS[name]] = column
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return list(map(self._span, items, rows))

    def _span(self, given: Any, found: dict[str, Any]) -> dict[str, Any]:
        """The span with the parts that the paths `found`. Keys they displace are attributes."""
        parts = {key: value for key, value in found.items() if value is not None or key == "label"}
        item = given if type(given) is dict else as_json(given)
        if not isinstance(item, dict):
            is_whole = self._parallel or (
                {"start", "text", "fragments"} & {*found} and ("label" in found or "end" in found)
            )
            item = {} if is_whole else dict(as_mapping(given))
        rest = {key: value for key, value in item.items() if key not in self._roots}
        keys = span_keys(tuple(rest))
        if self._places:
            usual = {"start": keys.start, "length" if keys.end_is_length else "end": keys.end}
            edges = {*found} | ({"end", "length"} if {"end", "length"} & {*found} else set())
            edges |= {*usual} if "fragments" in found else set()
            parts |= {name: rest[key] for name, key in usual.items() if key and name not in edges}
            rest = {key: value for key, value in rest.items() if not is_position(key)}
        displaced = {key: rest.pop(key) for key in parts if key in rest and key != "kb_id"}
        if "label" in parts and parts["label"] is None:
            if self._paths["label"].text != NOTHING:
                raise finds_nothing("label", self._paths["label"].text, "this span")
            # Nothing else is to be taken for the label.
            others = [*keys.attributes, *([(keys.label, str(keys.label))] if keys.label else [])]
            displaced |= read_attributes(rest, tuple(others)) or {}
            rest = {key: value for key, value in rest.items() if key not in dict(others)}
        if displaced:
            rest[NESTED_ATTRIBUTES] = displaced | (rest.get(NESTED_ATTRIBUTES) or {})
        return rest | parts

    def account(self, owner: str, names: Iterable[Any]) -> Account:
        """What becomes of these keys of the spans under `owner`."""
        rest = [name for name in names if name not in self._roots]
        parts = [_KEYS[name] for name in self._paths]
        used = [f"{owner}.{name}" for name in names if name in self._roots]
        displaced = [f"{owner}.{x}" for x in rest if x in parts and not is_position(x)]
        usual, given = span_account(owner, [*rest, *parts]), {f"{owner}.{name}" for name in rest}
        kinds = usual.used, usual.carried, usual.unread
        groups = ([x for x in own if x in given] for own in kinds)
        return Account.of(used, displaced) | Account.of(*groups)


def span_account(owner: Any, names: Iterable[Any]) -> Account:
    """What becomes of these keys of the spans under `owner`, if no path names any."""
    names = tuple(dict.fromkeys(names))
    keys = span_keys(names)
    carried = [key for key, _ in keys.attributes]
    used = [key for key in (*keys[:6], *SPAN_FLAGS) if key in names and key not in carried]
    return Account.of(*([f"{owner}.{key}" for key in group] for group in (used, carried, names)))


def as_strings(items: Sequence[Any]) -> Sequence[Any]:
    """The spans with numbers, dates and truth values spelt out, less those that have no value."""
    if not items or type(items[0]) is not dict or span_keys(tuple(items[0])).start is not None:
        return items
    spelt: list[Any] = []
    for item in items:
        keys = span_keys(tuple(item)) if isinstance(item, Mapping) else None
        if keys is None or keys.text is None or item.get(keys.start) is not None:
            spelt.append(item)
            continue
        value = plain(item[keys.text])
        if isinstance(value, list) and keys.text != keys.fragments:
            spelt += as_strings([{**item, keys.text: each} for each in value])
        elif is_missing(value):
            continue
        elif isinstance(value, (date, time)):
            is_day = isinstance(value, datetime) and value.time() == time()
            spelt.append({**item, keys.text: value.isoformat()[: 10 if is_day else None]})
        elif isinstance(value, bool):
            spelt.append({**item, keys.text: str(value).lower()})
        elif isinstance(value, (int, float, Decimal)):
            number = float(value) if isinstance(value, Decimal) else value
            attributes = {**(item.get(NESTED_ATTRIBUTES) or {}), NUMBER: number}
            spelt.append({**item, keys.text: number_text(value), NESTED_ATTRIBUTES: attributes})
        else:
            spelt.append(item)
    return spelt


def is_pipeline_output(item: Item) -> bool:
    """Whether a span is as a transformers pipeline returns them."""
    return "entity_group" in item or _is_one_token(item)


def _is_one_token(item: Item) -> bool:
    return "entity" in item and ("index" in item or ("word" in item and "start" in item))


@lru_cache(maxsize=1024)
def _tag(written: str, names: tuple[str, ...] | None) -> Tag:
    """Parse a subword's tag. One such as LABEL_3 is looked up in `names`."""
    if number := _NUMBERED.fullmatch(written):
        if int(number[1]) >= len(names or ()):
            raise InputError(
                f"the tag {quote(written)} is only a number, as the model's config names no labels",
                "List the tags in the order of their numbers with --tag-names.",
            )
        written = (names or ())[int(number[1])]
    return parse_tags([written], lambda index: "")[0]


def merge_tokens(
    items: list[Any], text: str | None, names: tuple[str, ...] | None
) -> list[RawSpan]:
    """Entities from tagged subwords, each with the mean of their scores."""
    runs: list[list[RawSpan]] = []
    last: Mapping[str, Any] = {}
    is_open = False
    for item in map(as_mapping, items):
        token = read_span(item, names)[0]
        tag = _tag(token.label, names)
        prefix, token = tag.prefix, token._replace(label=tag.label)
        if tag == OUTSIDE:
            is_open = False
            continue
        if not prefix and not _is_one_token(item):
            prefix = "B"  # The pipeline has already joined this group's B- and I- pieces.
        same = bool(runs) and runs[-1][-1].label == token.label
        # Models trained with a word's tag on all its pieces repeat B- within the word.
        continues = (is_open and prefix not in ("B", "S", "U", "W")) or _is_later_piece(last, item)
        if same and last and continues and _follows(last, item, text):
            runs[-1].append(token)
        else:
            runs.append([token])
        last, is_open = item, prefix not in ("E", "L", "S", "U", "W")
    return list(map(_entity, runs))


def _is_later_piece(last: Item, item: Item) -> bool:
    """Only WordPiece marks such pieces. Elsewhere a small letter that touches a letter is one."""
    before, word = str(last.get("word")), str(item.get("word"))
    touches = item.get("start") is not None and item["start"] == last.get("end")
    return word.startswith("##") or (touches and before[-1:].isalpha() and word[:1].islower())


def _follows(last: Item, item: Item, text: str | None) -> bool:
    """The pipeline leaves out tokens tagged O, so neighbours in its list may lie far apart."""
    if isinstance(last.get("index"), int) and isinstance(item.get("index"), int):
        return item["index"] == last["index"] + 1
    end, start = last.get("end"), item.get("start")
    if end is None or start is None or start < end:
        return False
    return start - end <= 1 if text is None else not text[end:start].strip()


def _entity(run: list[RawSpan]) -> RawSpan:
    """Join a run of tagged subwords into one entity, with the mean of their scores."""
    scores = [token.score for token in run if token.score is not None]
    entity = run[0]._replace(end=run[-1].end, score=fmean(scores) if scores else None, text=None)
    if entity.start != UNLOCATED:
        return entity
    # A slow tokenizer gives no offsets.
    spelt = " ".join(token.text or "" for token in run).replace(" ##", "")
    return entity._replace(text=re.sub("[▁Ġ]", "", spelt).strip() or spelt)
