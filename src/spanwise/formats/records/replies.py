"""Entities as a language model gives them: strings, often inside a raw reply."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.spans import UNLOCATED
from spanwise.core.text import quote
from spanwise.formats.builder import RawSpan
from spanwise.formats.records import values
from spanwise.formats.records.spans import looks_like_span, read_span, span_keys

_FENCE = re.compile(r"```[\w-]*")
_OPENING = re.compile(r"[\[{]")
_LABELLED = re.compile(r"([A-Z][A-Z_-]*): (.+)", re.S)
_WRAPPERS = ("entities", "named_entities", "spans", "mentions", "extractions", "results", "result")
# The keys that lead from the envelopes of chat APIs down to the reply.
_ENVELOPES = (
    "response",
    "body",
    "result",
    "choices",
    "message",
    "content",
    "candidates",
    "parts",
    "output",
)


def reply_in(value: Any) -> Any:
    """The reply inside a chat API's response or dialogue, or else the value as it is."""
    inner = value
    while True:
        if isinstance(inner, list) and inner and isinstance(inner[-1], Mapping):
            inner = inner[-1]
        if not isinstance(inner, Mapping):
            return value
        if _is_text_block(inner):
            return inner["text"]
        if inner.get("role") == "assistant" and not isinstance(inner.get("content"), list):
            return inner.get("content") or ""
        key = next((key for key in _ENVELOPES if key in inner), None)
        if key is None:
            return value
        inner = inner[key]


def _is_text_block(part: Mapping[str, Any]) -> bool:
    text = part.get("text")
    is_marked = part.get("type") in ("text", "output_text") or "finish_reason" in part
    return isinstance(text, str) and (is_marked or len(part) == 1) and bool(_OPENING.search(text))


def parse_reply(reply: str) -> Any:
    """The JSON in a reply, which reasoning, prose or a code fence may surround.

    Raises ValueError if there is none. A reply that was cut off is not mended.
    """
    answer = reply.rpartition("</think>")[2]
    blocks = _FENCE.split(answer)
    for candidate in (answer, *blocks[1::2]):
        try:
            return json.loads(candidate)
        except (ValueError, RecursionError):
            continue
    opening = _OPENING.search(answer)
    if opening is None:
        raise ValueError(reply)
    try:
        value, end = json.JSONDecoder().raw_decode(answer, opening.start())
    except RecursionError:
        raise ValueError(reply) from None
    if re.search(r"[\[\]{}]", answer[end:]):
        raise ValueError(reply)
    return value


def listed(value: Any, text: str | None) -> list[Any]:
    """Entities one by one, however they were grouped."""
    value = values.plain(value)
    if isinstance(value, list):
        return [_from_string(item) if isinstance(item, str) else item for item in value]
    if not isinstance(value, Mapping):
        raise InputError(f"the entities are {values.describe(value)}", "Give a list of spans.")
    parts = {key: values.plain(part) for key, part in value.items()}
    wrapper = next((key for key in parts if values.canonical(key) in _WRAPPERS), None)
    if wrapper is not None and _is_wrapper(wrapper, parts):
        return listed(parts[wrapper], text)
    keys = span_keys(tuple(parts))
    if keys.label is not None and (keys.start is not None or keys.text is not None):
        columns = list(parts.values())
        if all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns):
            return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]
        if looks_like_span(parts):
            return [parts]
    if parts and all(isinstance(part, str) for part in parts.values()):
        return _from_pairs(parts, text)
    return [item for label, part in parts.items() for item in _under_label(label, part)]


def _is_wrapper(key: Any, parts: Mapping[Any, Any]) -> bool:
    """As opposed to a label that happens to be called RESULT."""
    inner = parts[key]
    is_strings = isinstance(inner, list) and all(isinstance(item, str) for item in inner)
    others = (part for name, part in parts.items() if name != key)
    return isinstance(inner, (list, Mapping)) and not (
        is_strings and any(part and isinstance(part, list) for part in others)
    )


def _from_string(item: str) -> dict[str, str]:
    match = _LABELLED.fullmatch(item)
    if match is None:
        raise InputError(
            f"the entity {quote(item)} has no label",
            'Give each as {"text", "label"}, or group them as {"LABEL": [...]}. '
            "Tags need their tokens beside them.",
        )
    return {"label": match[1], "text": match[2]}


def _under_label(label: Any, part: Any) -> list[Any]:
    items: list[Any] = []
    for item in part if isinstance(part, list) else [part]:
        item = values.plain(item)
        if isinstance(item, Mapping):
            has_label = span_keys(tuple(item)).label not in (None, "entity")
            items.append(item if has_label else {**item, "label": label})
        elif isinstance(item, list):
            items.append([*item, label] if len(item) == 2 and type(item[0]) is int else item)
        elif item is not None and item != "":
            items.append({"text": item, "label": label})
    return items


def _from_pairs(pairs: Mapping[Any, str], text: str | None) -> list[Any]:
    """{"Ada": "PER"} or {"PER": "Ada"}: the strings are the ones that the text holds."""

    def evidence(strings: list[str], labels: list[str]) -> tuple[int, int]:
        found = sum(bool(string) and string in (text or "") for string in strings)
        return found, sum(label.isupper() for label in labels)

    keys, parts = list(map(str, pairs)), list(pairs.values())
    forward, backward = evidence(keys, parts), evidence(parts, keys)
    if forward == backward and any(parts):
        raise InputError(
            f"it is unclear which of {quote(keys[0])} and {quote(parts[0])} is the label",
            'Give each entity as {"text", "label"}.',
        )
    strings, labels = (keys, parts) if forward > backward and all(parts) else (parts, keys)
    return [{"text": a, "label": b} for a, b in zip(strings, labels, strict=True) if a]


def read_guessed(item: Any, text: str | None) -> tuple[list[RawSpan], bool]:
    """A model's entity, and whether its offsets were set aside: models count badly."""
    spans = read_span(item)
    span = spans[0]
    if span.start == UNLOCATED:
        return spans, False
    string = span.text
    if string is None and isinstance(item, Mapping):
        string = item.get(span_keys(tuple(item)).text)
    if not isinstance(string, str) or not string.strip():
        return spans, False
    if (
        text is not None
        and 0 <= span.start < span.end <= len(text)
        and text[slice(*span[:2])] == string
    ):
        return spans, False
    place = {"start": UNLOCATED, "end": UNLOCATED, "fragments": None, "text": string}
    return [each._replace(**place) for each in spans], True  # type: ignore[arg-type]
