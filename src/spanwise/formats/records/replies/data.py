"""The items in data: lists and objects, however the model has grouped them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from spanwise.core.labels import label_key
from spanwise.core.spans import NO_LABEL, UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.replies.envelopes import as_data
from spanwise.formats.records.replies.evidence import (
    Evidence,
    is_sentence,
    is_usual_label,
    may_be_label,
    names_answer,
    names_aside,
    names_reasoning,
    names_remark,
)
from spanwise.formats.records.replies.items import GROUPS, Items
from spanwise.formats.records.replies.literals import Number
from spanwise.formats.records.spans import read_attributes
from spanwise.formats.vocabulary import SpanKeys, canonical, span_keys

_WORD_PARTS = {
    **dict.fromkeys(("token", "tokens", "words"), "text"),
    **dict.fromkeys(("tags", "ner_tags", "types"), "label"),
}
"""What stands for a span's string and its label, where an answer has a tag for each word."""
_LONGEST_ROW = 5


class _Pair(NamedTuple):
    """A key that is no label of the set, and a single value under it."""

    key: str
    value: Any
    is_listed: bool


class DataItems(Items):
    """Items that are read from data. `read_text` reads a string that is an answer itself.

    In each method, `key` is what the value stood under, which may be its label, and `is_listed`
    says that it stood in a list.
    """

    def __init__(self, evidence: Evidence, read_text: Callable[[str, Evidence], Items]) -> None:
        Items.__init__(self, evidence)
        self._read_text = read_text

    def read(self, value: Any, key: str = "", is_listed: bool = False) -> Items:
        """Add the items of any value."""
        value = value if type(value) in (list, dict) else as_data(value)
        if isinstance(value, list):
            if not self._read_usual_list(value):
                self._read_list(value, key, is_listed)
        elif isinstance(value, Mapping):
            self._read_object(value, key, is_listed)
        elif key or not self._read_inner_answer(value):
            self._add_unless_nothing(value, key)
        return self

    def _read_usual_list(self, objects: list[Any]) -> bool:
        """Add objects that have only a string and a label of the set, quickly; else give False."""
        spans, labels = [], self.evidence.labels
        for item in objects:
            if type(item) is not dict or len(item) != 2:
                return False
            keys = span_keys(tuple(item))
            string, label = item.get(keys.text), item.get(keys.label)
            if type(string) is not str or type(label) is not str:
                return False
            if not string or label_key(label) not in labels:
                return False
            spans.append(RawSpan(UNLOCATED, UNLOCATED, label.strip(), None, string))
        self.spans += spans
        self.is_answer = True
        return True

    def _read_list(self, values: list[Any], key: str, is_listed: bool) -> None:
        """Add a list that is one row, such as ["Ada", "PER"], or else each of its values."""
        if len(values) > 1 and all(map(_is_group, values[:2])):
            self.flaws.append(GROUPS)
        may_be_row = is_listed or not self.evidence.is_label(key)
        row = self._row_as_object(values, key, is_listed) if may_be_row else None
        for value in [row] if row else values:
            self.read(value, key, is_listed=True)

    def _row_as_object(self, cells: list[Any], key: str, is_listed: bool) -> dict[str, Any] | None:
        """Turn a list of one item's parts, or of a tag for each word, into an object.

        Return None for any other list, such as one of several entities.
        """
        evidence = self.evidence
        strings = [cell for cell in cells if type(cell) is str]
        labels = list(filter(evidence.is_label_or_tag, strings))
        if labels == cells and len(cells) == len(evidence.text.split()):
            return {"text": evidence.text.split(), "label": cells}
        values = [value for cell in cells for value in _as_list(cell)]
        if len(cells) > _LONGEST_ROW or any(map(_is_container, values)):
            return None
        numbers = [value for value in values if type(value) is int]
        offsets = {"start": numbers[0], "end": numbers[1]} if len(numbers) > 1 else {}
        if len(strings) > 1:
            if not labels and (not is_listed or evidence.is_label(key)):
                return None  # They are several entities.
            string, label = evidence.string_and_label(strings)
            if len(strings) > 2:
                self.passed_over += strings
            return {"text": string, "label": label, **offsets}
        if not is_listed:
            return None
        if not strings:
            return offsets or None
        [string] = strings
        if offsets:  # As in [0, 3, "PER"], or [0, 3, "Ada"] under its label.
            return {**offsets, "text" if key and not labels else "label": string}
        if len(cells) == 2:  # As in ["PER", ["Ada", "Bo"]], or the other way round.
            first, second = cells
            return {string: second if type(first) is str else first}
        return None

    def _read_inner_answer(self, value: Any) -> bool:
        """Add the items of a string that is an answer in its own right; else give False."""
        if type(value) is not str or self.evidence.is_part_of_text(value):
            return False
        inner = self._read_text(value, self.evidence)
        if inner.is_answer:
            self.extend(inner)
        return inner.is_answer

    def _read_object(self, parts: Mapping[Any, Any], key: str, is_listed: bool) -> None:
        """Add an object whose keys name the parts of a span, or else its fields."""
        evidence, keys = self.evidence, span_keys(tuple(parts))
        string, label = parts.get(keys.text), parts.get(keys.label)
        if type(label) is str and evidence.is_label(label):
            if type(string) is str:
                self._add_span(parts, keys, string, label)
                return
            lists = [part for part in parts.values() if isinstance(part, list)]
            if len(lists) == 1 and keys.start is None:  # As in {"type": "PER", "found": ["Ada"]}.
                self.read(lists[0], label)
                return
        new_names = {} if keys.text and keys.label else _WORD_PARTS
        span = {new_names.get(name, name): part for name, part in parts.items()}
        # In {"PER": {"text": "Ada", "type": "first name"}}, the key is the label.
        key_outranks_label = evidence.is_label(key) and keys.label != "label"
        if key and (label is None or key_outranks_label):
            span["label"] = key
        if self._is_span(span, key, is_listed):
            self._read_spans(span)
        else:
            self._read_fields(parts, key, is_listed)

    def _is_span(self, parts: Mapping[Any, Any], key: str, is_listed: bool) -> bool:
        """Whether an object's keys name the parts of a span, and are no labels or wrappers."""
        evidence, keys = self.evidence, span_keys(tuple(parts))
        if keys.text is None and keys.start is None:
            return False
        # A form without a text may have fields that are called "name" and "type".
        may_be_form = not (is_listed or key or evidence.text)
        if may_be_form and not (keys.text_is_reliable or keys.start):
            return False
        if self._has_fields(parts, key, is_listed):
            return False
        took_key_as_label = bool(key) and parts.get(keys.label) is key
        has_own_label = keys.label is not None and not took_key_as_label
        if has_own_label or keys.start or evidence.is_label(key):
            return True
        # As in {"cities": [{"name": "Oslo"}]}, whose key has become its label by now.
        is_bare_string = bool(key) and is_listed and len(parts) == 2 and not names_remark(key)
        return is_bare_string or evidence.is_part_of_text(str(parts.get(keys.text)))

    def _has_fields(self, parts: Mapping[Any, Any], key: str, is_listed: bool) -> bool:
        """Whether some key of an object is a label, or leads to the answer."""
        evidence, keys = self.evidence, span_keys(tuple(parts))
        for name, part in parts.items():
            if evidence.is_label(f"{key}.{name}") or (names_answer(name) and _is_container(part)):
                return True
        # In a list or under a label, {"name": …, "type": …} is a span even if NAME is a label.
        has_string_and_label = keys.text and keys.label and not evidence.is_label(str(keys.label))
        if (is_listed and has_string_and_label) or evidence.is_label(key):
            return False
        return any(evidence.is_label(str(name)) for name in parts)

    def _read_spans(self, parts: Mapping[Any, Any]) -> None:
        """Add one span, or several if its string or its label is a list. Two lists run parallel."""
        keys = span_keys(tuple(parts))
        strings, labels = parts.get(keys.text), parts.get(keys.label)
        if not (isinstance(strings, list) and isinstance(labels, list)):
            for string, label in product(_as_list(strings), _as_list(labels)):
                self._add_span(parts, keys, string, label)
        elif len(strings) == len(labels):
            self.is_answer = self.is_answer or not strings
            columns = {name: part for name, part in parts.items() if isinstance(part, list)}
            for row in zip(*columns.values(), strict=False):
                self.read(dict(zip(columns, row, strict=True)))

    def _read_fields(self, parts: Mapping[Any, Any], outer: str, is_listed: bool) -> None:
        """Add an object whose keys are labels, or are strings, or lead to the answer.

        `outer` is the key that the object stood under.
        """
        evidence, deeper = self.evidence, DataItems(self.evidence, self._read_text)
        pairs: list[_Pair] = []
        has_labels = False
        for name, part in parts.items():
            path = f"{outer}.{name}" if outer else str(name)
            if label := next(filter(evidence.is_label, (path, str(name))), None):
                self.is_answer = has_labels = True
                self.read(part, label)
            elif names_answer(name) and not isinstance(part, str):
                deeper.read([] if part is None else part)
            else:
                pairs += deeper._read_unknown_field(name, path, part, is_listed)
        self.is_answer = self.is_answer or not any(parts.values())
        if pairs:
            self._read_pairs(pairs, deeper, has_labels, is_nested=bool(outer))
        self.extend(deeper)

    def _read_unknown_field(self, name: Any, path: str, part: Any, is_listed: bool) -> list[_Pair]:
        """Add the items nested in a field that is no label. Return its single values, undecided."""
        part = as_data(part)
        if isinstance(part, Mapping):
            keys = span_keys(tuple(part))
            may_be_string = str(name)[:1].isupper() or self.evidence.is_in_text(str(name))
            if keys.label and keys.text is None and may_be_string:
                part = part[keys.label]  # As in {"Ada": {"type": "PER"}}.
        if isinstance(part, Mapping):
            if not names_aside(name):
                self.read(part, path)
        elif not isinstance(part, list):
            return [] if names_reasoning(name) else [_Pair(path, part, is_listed)]
        elif any(map(_is_container, part)):
            self.read(part, path)
        elif len(part) > 1 and (row := self._row_as_object(part, "", is_listed=False)):
            self.read(row, is_listed=True)
        else:
            return [_Pair(path, value, is_listed=True) for value in part]
        return []

    def _read_pairs(
        self, pairs: list[_Pair], deeper: DataItems, has_labels: bool, is_nested: bool
    ) -> None:
        """Add those pairs of an object that are items, and pass over those that are metadata.

        `deeper` has what lay deeper in the object. `has_labels` says that other keys are labels.
        """
        evidence = self.evidence
        has_items = has_labels or any(map(self._is_confirmed, pairs))
        pairs = [pair for pair in pairs if not deeper._read_wrapped_answer(pair, has_items)]
        # With no text and no labels, as in a form's gold, nothing can tell items from metadata.
        is_unchecked = not (evidence.labels or evidence.text)
        is_wrapper = deeper.is_answer and not (has_labels or is_unchecked)

        def is_item(pair: _Pair) -> bool:
            if is_wrapper:
                return pair.key.isupper() and self._is_confirmed(pair)
            if is_unchecked and canonical(pair.key) not in ("confidence", "note", "notes"):
                return True
            is_like_label = not is_nested and (pair.is_listed or pair.key[:1].isupper())
            may_be_invented = (has_items or is_like_label) and _may_be_entity(pair.key, pair.value)
            return may_be_invented or self._is_confirmed(pair)

        for pair in pairs:
            key, value = pair.key, pair.value
            if not is_item(pair):
                self.passed_over += [str(value), key] if evidence.is_in_text(key) else [str(value)]
            elif type(value) is str and not evidence.means_nothing(value):
                self.add(*evidence.string_and_label([value, key]))
            else:
                self.is_answer = True
                self._add_unless_nothing(value, key)

    def _read_wrapped_answer(self, pair: _Pair, has_items: bool) -> bool:
        """Read a string as the answer if its key says so, or if the object has no other.

        Return whether it was read.
        """
        evidence, string = self.evidence, str(pair.value)
        if not names_answer(pair.key.rpartition(".")[2]):
            if has_items or self.is_answer or names_reasoning(pair.key):
                return False
            if evidence.means_nothing(string) or evidence.is_in_text(string):
                return False
        is_read = self._read_inner_answer(pair.value)
        if is_read and evidence.is_in_text(pair.key):
            self.passed_over.append(pair.key)
        return is_read

    def _is_confirmed(self, pair: _Pair) -> bool:
        """Whether the label set or the text shows that a key and its value are an item."""
        evidence, key, value = self.evidence, pair.key, pair.value
        if type(value) is not str or key in _WORD_PARTS:
            return False
        if evidence.is_label_or_tag(value):
            return evidence.is_in_text(key) or not names_remark(key)
        if evidence.is_in_text(value):
            return not evidence.is_whole_text(value)
        return evidence.is_in_text(key) and may_be_label(value) and not names_remark(key)

    def _add_span(self, parts: Mapping[Any, Any], keys: SpanKeys, string: Any, label: Any) -> None:
        """Add an item, with the place, score and attributes that its object gives."""
        label = "" if label is None else str(label).strip() or NO_LABEL
        is_label = self.evidence.is_label
        if not is_label(label) and (is_label(str(string)) or is_usual_label(str(string))):
            # The two may have changed places.
            string, label = self.evidence.string_and_label([str(string), label])
        if len(parts) == 2 and keys.start is None:
            self.add(string, label)
            return
        place = None if parts.get(keys.start) is None else (parts[keys.start], parts.get(keys.end))
        score = None
        with suppress(TypeError, ValueError, OverflowError):  # A confidence of "high" is no score.
            score = float(parts[keys.score]) if keys.score else None
        names = tuple((key, name) for key, name in keys.attributes if key != keys.text)
        plain = {k: float(part) if isinstance(part, Number) else part for k, part in parts.items()}
        self.add(string, label, place, score, read_attributes(plain, names))

    def _add_unless_nothing(self, value: Any, label: str) -> None:
        """Add an item, unless its value is null or a filler such as "none"."""
        if value is not None and not self.evidence.means_nothing(str(value)):
            self.add(value, label)


def _is_group(value: Any) -> bool:
    """Whether an item of a list holds several fields, as a drug with its dose does."""
    if type(value) is not dict or len(value) < 2:
        return False
    keys = span_keys(tuple(value))
    is_span = keys.text_is_reliable or keys.start or (keys.text and keys.label)
    return not is_span


def _may_be_entity(key: str, value: Any) -> bool:
    """Whether a value that is not in the text may be an invented entity, and no remark."""
    name = key.rpartition(".")[2]
    is_remark = names_aside(name) or names_answer(name) or is_sentence(str(value))
    return not (is_remark or isinstance(value, bool))


def _is_container(value: Any) -> bool:
    return isinstance(value, (list, Mapping))


def _as_list(part: Any) -> list[Any]:
    return part if isinstance(part, list) else [part]
