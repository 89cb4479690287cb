"""One list of items, of string, label and perhaps place, from data however it is grouped."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from spanwise.core.attributes import NUMBER, number_text
from spanwise.core.labels import label_key
from spanwise.core.limits import OFFSET
from spanwise.core.spans import NO_LABEL, UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.replies.envelopes import as_data
from spanwise.formats.records.replies.evidence import (
    ANSWER_WORDS,
    REASONING_WORDS,
    REMARK_WORDS,
    Evidence,
    is_named,
    is_sentence,
    is_usual_label,
    may_be_label,
)
from spanwise.formats.records.replies.literals import Number
from spanwise.formats.records.spans import read_attributes
from spanwise.formats.vocabulary import SpanKeys, span_keys
from spanwise.tags.parsing import is_outside, label_of

_WORD_PARTS = {
    **dict.fromkeys(("token", "tokens", "words"), "text"),
    **dict.fromkeys(("tags", "ner_tags", "types"), "label"),
}
GROUPS = "groups_flattened"
"""The code of the notice for a list of groups of fields."""
_LONGEST_ROW = 5


class Items:
    """The items of one answer as they are found, and what is passed over on the way."""

    def __init__(self, evidence: Evidence, read_text: Callable[[str, Evidence], Items]) -> None:
        self.evidence, self._read_text = evidence, read_text
        self.spans: list[RawSpan] = []
        self.passed_over: list[str] = []
        self.is_answer = False
        """Whether anything had the shape of an answer, if only of an empty one."""
        self.echo: str | None = None
        """The answer less its inline tags, if it is a copy of the text. Spans then lie on it."""
        self.flaws: list[str] = []
        """The code of a notice for each flaw that the items themselves do not show."""

    def extend(self, other: Items) -> Items:
        self.spans += other.spans
        self.passed_over += other.passed_over
        self.flaws += other.flaws
        self.is_answer, self.echo = self.is_answer or other.is_answer, self.echo or other.echo
        return self

    def read(self, value: Any, key: str = "", is_listed: bool = False) -> Items:
        """Add the items of a value. `key` is what it stood under, which may be their label."""
        value = value if type(value) in (list, dict) else as_data(value)
        if isinstance(value, list):
            if not self._add_plain(value):
                self._read_list(value, key, is_listed)
        elif isinstance(value, Mapping):
            self._read_object(value, key, is_listed)
        elif key or not (type(value) is str and self._read_inner_text(value)):
            self._add_unless_nothing(value, key)
        return self

    def _add_plain(self, objects: list[Any]) -> bool:
        """Add the usual list, of objects with only a string and a label of the set; else False."""
        spans, labels = [], self.evidence.labels
        for each in objects:
            if type(each) is not dict or len(each) != 2:
                return False
            keys = span_keys(tuple(each))
            string, label = each.get(keys.text), each.get(keys.label)
            if not (string and type(string) is type(label) is str and label_key(label) in labels):
                return False
            spans.append(RawSpan(UNLOCATED, UNLOCATED, label.strip(), None, string))
        self.spans += spans
        self.is_answer = True
        return True

    def _read_list(self, values: list[Any], key: str, is_listed: bool) -> None:
        if sum(map(self._is_group, values[:2])) > 1:
            self.flaws.append(GROUPS)
        may_be_row = type(values[0]) is not dict and (is_listed or not self.evidence.is_label(key))
        for each in (may_be_row and self._as_objects(values, key, is_listed)) or values:
            self.read(each, key, True)

    def _is_group(self, value: Any) -> bool:
        """Whether an item of a list holds several fields, as a drug with its dose does."""
        if type(value) is not dict or len(value) < 2:
            return False
        keys = span_keys(tuple(value))
        return not (keys.text_is_reliable or keys.start or (keys.text and keys.label))

    def _read_inner_text(self, text: str) -> bool:
        """Add the items of a string that is an answer in its own right, if it is one."""
        if self.evidence.is_in_text(text) and not self.evidence.is_whole_text(text):
            return False
        inner = self._read_text(text, self.evidence)
        if inner.is_answer:
            self.extend(inner)
        return inner.is_answer

    def _as_objects(self, cells: list[Any], key: str, is_listed: bool) -> list[Any]:
        """A list such as ["Ada", "PER"], or a tag for each word, as objects; else []."""
        evidence = self.evidence
        strings = [each for each in cells if type(each) is str]
        labels = list(filter(evidence.is_label_or_tag, strings))
        if labels == cells and len(cells) == len(evidence.text.split()):
            return [{"text": evidence.text.split(), "label": cells}]
        flat = [each for cell in cells for each in _each(cell)]
        if len(cells) > _LONGEST_ROW or any(isinstance(each, (list, Mapping)) for each in flat):
            return []
        numbers = [each for each in flat if type(each) is int]
        place = {"start": numbers[0], "end": numbers[1]} if len(numbers) > 1 else {}
        if len(strings) > 1 and (labels or (is_listed and not evidence.is_label(key))):
            string, label = evidence.string_and_label(strings)
            self.passed_over += strings if len(strings) > 2 else []
            return [{"text": string, "label": label, **place}]
        if place and is_listed and len(strings) < 2:
            return [{**place, **{"text" if key and not labels else "label": x for x in strings}}]
        if len(cells) == 2 and len(strings) == 1 and is_listed:  # As in ["PER", ["Ada", "Bo"]].
            return [{strings[0]: cells[1] if type(cells[0]) is str else cells[0]}]
        return []

    def _read_object(self, parts: Mapping[Any, Any], key: str, is_listed: bool) -> None:
        """Add an object that is one span or parallel lists of them, or else its fields."""
        evidence, keys = self.evidence, span_keys(tuple(parts))
        string, label = parts.get(keys.text), parts.get(keys.label)
        if type(label) is str and evidence.is_label(label):
            lists = [part for part in parts.values() if isinstance(part, list)]
            if type(string) is str:
                self._add_span(parts, keys, string, label)
                return
            if len(lists) == 1 and keys.start is None:  # As in {"type": "PER", "found": ["Ada"]}.
                self.read(lists[0], label)
                return
        if keys.text is keys.start is keys.label is None and _WORD_PARTS.keys().isdisjoint(parts):
            self._read_fields(parts, key, is_listed)
            return
        names = {} if keys.text and keys.label else _WORD_PARTS
        span = {names.get(name, name): part for name, part in parts.items()}
        if key and (label is None or (evidence.is_label(key) and keys.label != "label")):
            span["label"] = key
        keys = span_keys(tuple(span))
        string, label = span.get(keys.text), span.get(keys.label)
        # A form may have fields that are called "name" and "type".
        is_form = not (is_listed or keys.text_is_reliable or keys.start or evidence.text or key)
        if is_form or not self._is_span(span, keys, key, is_listed):
            self._read_fields(parts, key, is_listed)
        elif isinstance(string, list) and isinstance(label, list):
            self.is_answer = self.is_answer or string == label == []
            columns = {name: part for name, part in span.items() if isinstance(part, list)}
            for row in zip(*columns.values(), strict=False) if len(string) == len(label) else ():
                self.read(dict(zip(columns, row, strict=True)))
        else:
            for each_string, each_label in product(_each(string), _each(label)):
                self._add_span(span, keys, each_string, each_label)

    def _is_span(self, parts: Mapping[Any, Any], keys: SpanKeys, key: str, is_listed: bool) -> bool:
        """Whether an object's keys name the parts of a span, and are no labels or wrappers."""
        evidence, string = self.evidence, parts.get(keys.text)
        # In a list, {"name": …, "type": …} is a span even if NAME is a label.
        is_span = is_listed and keys.text and keys.label and not evidence.is_label(str(keys.label))
        if (keys.text is None and keys.start is None) or any(
            evidence.is_label(f"{key}.{name}")
            or (evidence.is_label(str(name)) and not is_span and not evidence.is_label(key))
            or (is_named(name, ANSWER_WORDS) and isinstance(part, (list, Mapping)))
            for name, part in parts.items()
        ):
            return False
        if keys.label is None or (key and parts[keys.label] is key):  # No label of its own.
            is_entity = evidence.is_in_text(str(string)) and not evidence.is_whole_text(str(string))
            is_alone = is_listed and len(parts) == 2 and not is_named(key, REMARK_WORDS)
            return bool(is_entity or keys.start or evidence.is_label(key) or (key and is_alone))
        return True

    def _read_fields(self, parts: Mapping[Any, Any], outer: str, is_listed: bool) -> None:
        """Add an object whose keys are labels, or are strings, or lead to the answer."""
        evidence, inner = self.evidence, Items(self.evidence, self._read_text)
        pairs: list[tuple[str, Any, bool]] = []
        has_labels = False
        for name, part in parts.items():
            key = f"{outer}.{name}" if outer else str(name)
            if label := next(filter(evidence.is_label, (key, str(name))), None):
                self.is_answer = has_labels = True
                self.read(part, label)
                continue
            if is_named(name, ANSWER_WORDS) and not isinstance(part, str):
                inner.read([] if part is None else part)
                continue
            part = self._own_label(part, str(name))
            values, is_list = _each(part), isinstance(part, list)
            if not any(isinstance(each, (list, Mapping)) for each in values):
                if objects := is_list and len(values) > 1 and self._as_objects(values, "", False):
                    inner.read(objects)
                elif is_list or not is_named(name, REASONING_WORDS):
                    pairs += [(key, each, is_listed or is_list) for each in values]
            elif is_list or not is_named(name, REMARK_WORDS, REASONING_WORDS):
                inner.read(part, key)
        self.is_answer = self.is_answer or not any(parts.values())
        if pairs:
            self._read_pairs(pairs, inner, has_labels, outer)
        self.extend(inner)

    def _own_label(self, part: Any, name: str) -> Any:
        """The label of the string `name`, as in {"Ada": {"type": "PER"}}; else the part itself."""
        part = as_data(part)
        keys = span_keys(tuple(part) if isinstance(part, Mapping) else ())
        is_string = name[:1].isupper() or self.evidence.is_in_text(name)
        return part[keys.label] if keys.label and keys.text is None and is_string else part

    def _read_pairs(
        self, pairs: list[tuple[str, Any, bool]], inner: Items, has_labels: bool, outer: str
    ) -> None:
        """Add those keys and values outside the label set that are items, and no metadata.

        Each pair says whether it stood in a list. `inner` holds what lay deeper in their object.
        """
        evidence = self.evidence
        confirmed = [self._is_confirmed(key, value) for key, value, _ in pairs]
        has_items = has_labels or any(confirmed)
        for index, (key, value, _) in enumerate(pairs):
            is_plain = evidence.means_nothing(str(value)) or evidence.is_in_text(str(value))
            is_unexplained = not (has_items or inner.is_answer or is_plain)
            may_be_answer = is_named(key.rpartition(".")[2], ANSWER_WORDS) or (
                is_unexplained and not is_named(key, REASONING_WORDS)
            )
            if may_be_answer and type(value) is str and inner._read_inner_text(value):
                pairs[index] = (key, None, False)
        is_unchecked = not (evidence.labels or evidence.text)
        is_wrapper = inner.is_answer and not (has_labels or is_unchecked)
        for (key, value, is_listed), is_confirmed in zip(pairs, confirmed, strict=True):
            is_like_label = not outer and (is_listed or key[:1].isupper())
            may_be_item = (has_items or is_like_label) and _may_be_invented(key, value)
            may_be_item = may_be_item or (is_unchecked and not is_named(key, "confidence|notes?"))
            is_aside = is_wrapper and not (is_confirmed and key.isupper())
            if is_aside or not (is_confirmed or may_be_item):
                self.passed_over += [str(value), key] if evidence.is_in_text(key) else [str(value)]
            elif type(value) is str and not evidence.means_nothing(value):
                self._add(*evidence.string_and_label([value, key]))
            else:
                self.is_answer = True
                self._add_unless_nothing(value, key)

    def _is_confirmed(self, key: str, value: Any) -> bool:
        """Whether the label set or the text shows that a key and its value are an item."""
        evidence = self.evidence
        if type(value) is not str or key in _WORD_PARTS:
            return False
        if evidence.is_label_or_tag(value):
            return evidence.is_in_text(key) or not is_named(key, REMARK_WORDS)
        if evidence.is_in_text(value):
            return not evidence.is_whole_text(value)
        return evidence.is_in_text(key) and may_be_label(value) and not is_named(key, REMARK_WORDS)

    def _add_span(self, parts: Mapping[Any, Any], keys: SpanKeys, string: Any, label: Any) -> None:
        label = "" if label is None else str(label).strip() or NO_LABEL
        is_label = self.evidence.is_label
        if not is_label(label) and (is_label(str(string)) or is_usual_label(str(string))):
            string, label = self.evidence.string_and_label([str(string), label])
        if len(parts) == 2 and keys.start is None:
            self._add(string, label)
            return
        place = None if parts.get(keys.start) is None else (parts[keys.start], parts.get(keys.end))
        score = None
        with suppress(TypeError, ValueError, OverflowError):  # A confidence of "high" is no score.
            score = float(parts[keys.score]) if keys.score else None
        others = tuple(each for each in keys.attributes if each[0] != keys.text)
        plain = {key: float(x) if isinstance(x, Number) else x for key, x in parts.items()}
        self._add(string, label, place, score, read_attributes(plain, others))

    def _add_unless_nothing(self, value: Any, label: str) -> None:
        if value is not None and not self.evidence.means_nothing(str(value)):
            self._add(value, label)

    def _add(
        self, value: Any, label: str, place: Any = None, score: Any = None, attributes: Any = None
    ) -> None:
        """Add an item. Its offsets are kept only if they cover its string."""
        evidence, start, end = self.evidence, UNLOCATED, UNLOCATED
        if type(value) is not str and value is not None:
            value, number = _spelt(value, evidence)
            attributes = attributes if number is None else {**(attributes or {}), NUMBER: number}
        if place is not None:
            a, b = (int(x) if re.fullmatch(r"\d{1,9}", str(x)) else -1 for x in place)
            is_inside = 0 <= a < b <= (len(evidence.text) or OFFSET)
            if is_inside and (value is None or evidence.text[a:b] == value):
                start, end = a, b
            else:
                self.flaws.append("offsets_ignored")
        is_empty = not value and start < 0
        string = "" if is_empty else value
        self.is_answer = self.is_answer or label != "" or len(evidence.labels) == 1
        self.spans.append(RawSpan(start, end, label, score, string, None, 0, is_empty, attributes))


def joined_tags(spans: list[RawSpan], evidence: Evidence) -> list[RawSpan]:
    """The items, or if they are words with tags, the entities at their places in the text."""
    if not any(evidence.is_tag(each.label) for each in spans):
        return spans
    joined: list[RawSpan] = []
    at, is_open, text = 0, False, evidence.text
    for word in spans:
        string, tag = word.text or "", word.label
        label = label_of(tag) if evidence.is_tag(tag) else tag
        prefix = "" if label == tag else (tag[0] if tag.endswith(label) else tag[-1]).upper()
        start = text.find(string, at) if string else -1
        while start > at and text[start - 1].isalnum() and string.isascii():
            start = text.find(string, start + 1)
        is_next = not text[at:start].strip() if start >= 0 else prefix or string not in text
        at = at if start < 0 else start + len(string)
        if is_open and is_next and joined[-1].label == label and prefix not in ("B", "S", "U"):
            last = joined[-1]
            if start >= 0 and last.start >= 0:
                joined[-1] = last._replace(end=at, text=text[last.start : at])
            else:
                joined[-1] = RawSpan(UNLOCATED, UNLOCATED, label, text=f"{last.text} {string}")
        elif not is_outside(tag):
            place = {"start": start, "end": at} if start >= 0 else {}
            joined.append(word._replace(label=label, **place))  # type: ignore[arg-type]
        is_open = not is_outside(tag) and prefix not in ("E", "L", "S", "U")
    return joined


def _may_be_invented(key: str, value: Any) -> bool:
    """Whether a value that is not in the text may be an item all the same."""
    is_aside = is_named(key.rpartition(".")[2], REMARK_WORDS, REASONING_WORDS, ANSWER_WORDS)
    return not (is_aside or isinstance(value, bool) or is_sentence(str(value)))


def _spelt(value: Any, evidence: Evidence) -> tuple[str, float | None]:
    """A value as text, and as a number if it is one. 12.50 stays so if the text has that."""
    if isinstance(value, bool) or not isinstance(value, (Number, int, float)):
        return str(value).lower() if isinstance(value, bool) else str(value), None
    number = float(value) if isinstance(value, Number) else value
    return str(value) if evidence.is_in_text(str(value)) else number_text(number), number


def _each(part: Any) -> list[Any]:
    return part if isinstance(part, list) else [part]
