"""Entities one by one, however a model grouped them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.records import forms, values
from spanwise.formats.records.spans import looks_like_span
from spanwise.formats.vocabulary import canonical, span_keys

_WRAPPERS = (
    "entities",
    "named_entities",
    "spans",
    "mentions",
    "extractions",
    "results",
    "result",
    "items",
)
_ASIDES = re.compile(
    r"(.*_)?(reason(s|ing)?|thoughts?|thinking|rationale|explanation|analysis|justification|"
    r"comments?|notes?|steps|summary|confidence|score|text|sentence|input|id|status|count)"
)
"""Keys that a model adds beside the labels."""
_LABELLED = re.compile(r"([A-Z][A-Z_-]*): (.+)", re.S)
_SENTENCE_WORDS = 8


@dataclass
class Body:
    """Reads the values of one document's reply, with what is known of gold."""

    text: str | None = None
    labels: frozenset[str] = frozenset()
    """Gold's, in lower case."""
    keys_are_labels: bool | None = None
    """Which way round an object of strings is meant, if the whole file has settled that."""
    asides: list[str] = field(default_factory=list)
    """The keys that were passed over, as they hold no entities."""
    as_values: bool = False
    """Whether numbers and inner objects are values too."""

    def listed(self, value: Any) -> list[Any]:
        value = values.plain(value)
        if isinstance(value, list):
            if self._is_pair(value):
                return [self._ordered(value)]
            return [entity for item in value for entity in self._item(values.plain(item))]
        if not isinstance(value, Mapping):
            raise InputError(f"the entities are {values.describe(value)}", "Give a list of spans.")
        parts = {key: values.plain(part) for key, part in value.items()}
        wrapper = next((key for key in parts if self._is_wrapper(key, parts)), None)
        if wrapper is not None:
            inner = parts[wrapper]
            inner = [json.loads(inner) if isinstance(inner, str) else inner]
            beside = [key for key in parts if key != wrapper and self.is_label(key)]
            self.asides += [str(key) for key in parts if key != wrapper and key not in beside]
            found = [entity for each in inner for entity in self.listed(each)]
            return found + [
                entity for key in beside for entity in self._under_label(key, parts[key])
            ]
        if (spans := self._as_spans(parts)) is not None:
            return spans
        self.asides += [str(key) for key in parts if self._is_aside(key, parts[key])]
        parts = {key: part for key, part in parts.items() if not self._is_aside(key, part)}
        if _has_only_strings(parts) and not self._keys_are_labels(parts):
            return [
                {"text": key, "label": label}
                for key in parts
                for label in _each(parts[key])
                if label != "O"
            ]
        return [entity for key, part in parts.items() for entity in self._under_label(key, part)]

    def is_label(self, name: Any) -> bool:
        return isinstance(name, str) and name.casefold() in self.labels

    def evidence(self, value: Any) -> Ints:
        """Votes for labels as keys, less those against: by gold's labels, its text and case."""
        votes = np.zeros(3, int)
        if isinstance(value, list):
            return sum(map(self.evidence, value), votes)
        if not isinstance(value, Mapping) or self._as_spans(value) is not None:
            return votes
        for key, part in value.items():
            strings = [each for each in _each(part) if isinstance(each, str) and each]
            if strings and not self._is_aside(key, part):
                for sign, label, string in ((1, str(key), strings[0]), (-1, strings[0], str(key))):
                    is_in_text = string.casefold() in (self.text or "").casefold()
                    votes += sign * np.array([self.is_label(label), is_in_text, label.isupper()])
            elif not strings:
                votes += self.evidence(part)
        return votes

    def _keys_are_labels(self, parts: Mapping[Any, Any]) -> bool:
        verdict = self.keys_are_labels
        verdict = way_round(self.evidence(parts)) if verdict is None else verdict
        if verdict is None and all(parts.values()):
            key, part = next(iter(parts.items()))
            raise InputError(
                f"it is unclear which of {quote(key)} and {quote(part)} is the label",
                f'Give each entity as {{"text", "label"}}. {forms.USE_SET}',
            )
        return verdict is not False or not all(parts.values())

    def _as_spans(self, parts: Mapping[Any, Any]) -> list[Any] | None:
        """One span, or several as parallel lists; None if the keys are no parts of a span."""
        keys = span_keys(tuple(parts))
        if keys.label is None or (keys.start is None and keys.text is None):
            return None
        is_form = self.as_values and not self.labels and forms.is_by_field(parts, self.text)
        if is_form or (self.is_label(keys.text) and not self.is_label(parts[keys.label])):
            return None  # Fields that happen to be called "name" and "type".
        columns = list(parts.values())
        are_even = all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns)
        # {"name": [...], "category": [...]} is more likely two labels than two columns.
        if are_even and (keys.start is not None or keys.text_is_reliable):
            return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]
        return [parts] if looks_like_span(parts) else None

    def _is_wrapper(self, key: Any, parts: Mapping[Any, Any]) -> bool:
        """As opposed to a label that happens to be called RESULT."""
        inner = parts[key]
        if self.is_label(key):
            return False
        if canonical(key) not in _WRAPPERS:
            # Any key will do for a list of whole spans, or for an object that leads to one.
            if isinstance(inner, Mapping) and not looks_like_span(inner):
                return any(self.is_label(each) or self._is_wrapper(each, inner) for each in inner)
            is_spans = isinstance(inner, list) and inner and all(map(self._has_own_label, inner))
            return (
                bool(is_spans)
                and sum(isinstance(part, list) and bool(part) for part in parts.values()) == 1
            )
        if isinstance(inner, str):
            return inner.lstrip()[:1] in ("[", "{")
        is_strings = isinstance(inner, list) and all(isinstance(item, str) for item in inner)
        others = (
            part for name, part in parts.items() if name != key and not self._is_aside(name, part)
        )
        return isinstance(inner, (list, Mapping)) and not (
            is_strings and any(part and isinstance(part, list) for part in others)
        )

    def _has_own_label(self, item: Any) -> bool:
        if isinstance(item, Mapping):
            return looks_like_span(item) and span_keys(tuple(item)).label != "entity"
        return isinstance(item, list) and self._is_pair(item)

    def _is_aside(self, key: Any, part: Any) -> bool:
        """Only names in lower case are suspect, unless gold's labels are known."""
        if self.is_label(key) or any(map(self.is_label, _each(part))):
            return False
        if isinstance(part, bool) or (
            _ASIDES.fullmatch(canonical(key)) and (self.labels or not str(key).isupper())
        ):
            return True
        is_prose = isinstance(part, str) and len(part.split()) >= _SENTENCE_WORDS
        return (
            is_prose and bool(self.labels) and (part == self.text or part not in (self.text or ""))
        )

    def _is_pair(self, items: list[Any]) -> bool:
        if len(items) != 2 or not all(isinstance(item, str) for item in items):
            return False
        is_label = self.is_label if any(map(self.is_label, items)) else str.isupper
        return any(map(is_label, items)) and not any(map(_LABELLED.fullmatch, items))

    def _ordered(self, pair: list[str]) -> list[str]:
        return pair[::-1] if self.is_label(pair[0]) and not self.is_label(pair[1]) else pair

    def _item(self, item: Any) -> list[Any]:
        if isinstance(item, str):
            if match := _LABELLED.fullmatch(item):
                return [{"label": match[1], "text": match[2]}]
            return _refuse_bare_string(item)
        if isinstance(item, list) and self._is_pair(item):
            return [self._ordered(item)]
        if not isinstance(item, Mapping):
            return [item]
        keys = span_keys(tuple(item))
        is_span = keys.start is not None or keys.label is not None or keys.fragments is not None
        is_group = any(map(self.is_label, item)) or (
            keys.text is None
            and (len(item) == 1 or any(self._is_wrapper(key, item) for key in item))
        )
        return (
            self.listed(item)
            if is_group
            and self.labels
            and (not is_span or self._as_spans(item) is None)
            and keys.start is None
            else [item]
        )

    def _under_label(self, label: Any, part: Any) -> list[Any]:
        items: list[Any] = []
        parts = _each(part)
        for item in map(values.plain, parts):
            if self.as_values and not isinstance(item, str):
                items += forms.by_field({label: item})
            elif isinstance(item, Mapping):
                has_label = span_keys(tuple(item)).label not in (None, "entity")
                items.append(item if has_label else {**item, "label": label})
            elif isinstance(item, list):
                items.append([*item, label] if len(item) == 2 and type(item[0]) is int else item)
            elif item is not None and str(item).strip():
                items.append({"text": str(item), "label": label})
        return items


def way_round(votes: Ints) -> bool | None:
    """Whether the keys are the labels, by the strongest evidence that there is."""
    return next((bool(vote > 0) for vote in votes if vote), None)


def _each(part: Any) -> list[Any]:
    return part if isinstance(part, list) else [part]


def _has_only_strings(parts: Mapping[Any, Any]) -> bool:
    each = parts.values()
    return bool(parts) and all(isinstance(item, str) for item in each)


def _refuse_bare_string(item: str) -> NoReturn:
    raise InputError(
        f"the entity {quote(item)} has no label",
        'Give each as {"text", "label"}, or group them as {"LABEL": [...]}. '
        "Tags need their tokens beside them.",
    )
