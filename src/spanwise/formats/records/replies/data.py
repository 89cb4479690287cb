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
        """Add a list that is one row, such as ["Ada", "PER"], or else each of its values."""
        if len(values) > 1 and all(map(_is_group, values[:2])):
            self.flaws.append(GROUPS)
        may_be_row = is_listed or not self.evidence.is_label(key)
        row = self._row_as_object(values, key, is_listed) if may_be_row else None
        for each in [row] if row else values:
            self.read(each, key, True)

    def _row_as_object(self, cells: list[Any], key: str, is_listed: bool) -> dict[str, Any] | None:
        """A list of one item's parts, or of a tag for each word, as an object that names them."""
        evidence = self.evidence
        strings = [each for each in cells if type(each) is str]
        labels = list(filter(evidence.is_label_or_tag, strings))
        if labels == cells and len(cells) == len(evidence.text.split()):
            return {"text": evidence.text.split(), "label": cells}
        flat = [each for cell in cells for each in _as_list(cell)]
        if len(cells) > _LONGEST_ROW or any(map(_is_container, flat)):
            return None
        numbers = [each for each in flat if type(each) is int]
        place = {"start": numbers[0], "end": numbers[1]} if len(numbers) > 1 else {}
        if len(strings) > 1:
            if not labels and (not is_listed or evidence.is_label(key)):
                return None  # They are several entities.
            string, label = evidence.string_and_label(strings)
            self.passed_over += strings if len(strings) > 2 else []
            return {"text": string, "label": label, **place}
        if is_listed and place:  # As in [0, 3, "PER"], or [0, 3, "Ada"] under its label.
            name = "text" if key and not labels else "label"
            return {**place, name: strings[0]} if strings else place
        if is_listed and strings and len(cells) == 2:  # As in ["PER", ["Ada", "Bo"]].
            return {strings[0]: cells[1] if type(cells[0]) is str else cells[0]}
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
        renamed = {} if keys.text and keys.label else _WORD_PARTS
        span = {renamed.get(name, name): part for name, part in parts.items()}
        if key and (label is None or (evidence.is_label(key) and keys.label != "label")):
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
        if not (is_listed or key or evidence.text or keys.text_is_reliable or keys.start):
            return False
        # In a list or under a label, {"name": …, "type": …} is a span even if NAME is a label.
        has_both = keys.text and keys.label and not evidence.is_label(str(keys.label))
        may_have_labels = not ((is_listed and has_both) or evidence.is_label(key))
        for name, part in parts.items():
            if evidence.is_label(f"{key}.{name}") or (names_answer(name) and _is_container(part)):
                return False
            if may_have_labels and evidence.is_label(str(name)):
                return False
        has_own_label = keys.label is not None and not (key and parts[keys.label] is key)
        if has_own_label or keys.start or evidence.is_label(key):
            return True
        is_bare_string = bool(key) and is_listed and len(parts) == 2 and not names_remark(key)
        return is_bare_string or evidence.is_part_of_text(str(parts.get(keys.text)))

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
        """Add an object whose keys are labels, or are strings, or lead to the answer."""
        evidence, deeper = self.evidence, DataItems(self.evidence, self._read_text)
        pairs: list[_Pair] = []
        has_labels = False
        for name, part in parts.items():
            key = f"{outer}.{name}" if outer else str(name)
            if label := next(filter(evidence.is_label, (key, str(name))), None):
                self.is_answer = has_labels = True
                self.read(part, label)
            elif names_answer(name) and not isinstance(part, str):
                deeper.read([] if part is None else part)
            elif isinstance(part := self._own_label(as_data(part), str(name)), Mapping):
                if not names_aside(name):
                    deeper.read(part, key)
            elif not isinstance(part, list):
                pairs += [] if names_reasoning(name) else [_Pair(key, part, is_listed)]
            elif any(map(_is_container, part)):
                deeper.read(part, key)
            elif len(part) > 1 and (row := self._row_as_object(part, "", False)):
                deeper.read(row, "", True)
            else:
                pairs += [_Pair(key, each, True) for each in part]
        self.is_answer = self.is_answer or not any(parts.values())
        if pairs:
            self._read_pairs(pairs, deeper, has_labels, is_nested=bool(outer))
        self.extend(deeper)

    def _own_label(self, part: Any, name: str) -> Any:
        """The label of the string `name`, as in {"Ada": {"type": "PER"}}; else the part itself."""
        keys = span_keys(tuple(part) if isinstance(part, Mapping) else ())
        is_string = name[:1].isupper() or self.evidence.is_in_text(name)
        return part[keys.label] if keys.label and keys.text is None and is_string else part

    def _read_pairs(
        self, pairs: list[_Pair], deeper: DataItems, has_labels: bool, is_nested: bool
    ) -> None:
        """Add those pairs of an object that are items, and pass over those that are metadata.

        `deeper` has what lay deeper in the object. `has_labels` says that other keys are labels.
        """
        evidence = self.evidence
        has_items = has_labels or any(map(self._is_confirmed, pairs))
        pairs = [each for each in pairs if not deeper._read_wrapped_answer(each, has_items)]
        # With no text and no labels, as in a form's gold, nothing can tell items from metadata.
        is_unchecked = not (evidence.labels or evidence.text)
        is_wrapper = deeper.is_answer and not (has_labels or is_unchecked)
        for pair in pairs:
            key, value, is_listed = pair
            is_like_label = not is_nested and (is_listed or key[:1].isupper())
            if is_wrapper:
                is_item = key.isupper() and self._is_confirmed(pair)
            elif is_unchecked and canonical(key) not in ("confidence", "note", "notes"):
                is_item = True
            else:
                may_be_invented = (has_items or is_like_label) and _may_be_entity(key, value)
                is_item = may_be_invented or self._is_confirmed(pair)
            if not is_item:
                self.passed_over += [str(value), key] if evidence.is_in_text(key) else [str(value)]
            elif type(value) is str and not evidence.means_nothing(value):
                self.add(*evidence.string_and_label([value, key]))
            else:
                self.is_answer = True
                self._add_unless_nothing(value, key)

    def _read_wrapped_answer(self, pair: _Pair, has_items: bool) -> bool:
        """Read a value as the answer if its key says so, or if the object has no other."""
        evidence, string = self.evidence, str(pair.value)
        is_explained = evidence.means_nothing(string) or evidence.is_in_text(string)
        is_aside = has_items or self.is_answer or is_explained or names_reasoning(pair.key)
        is_named = names_answer(pair.key.rpartition(".")[2])
        is_read = (is_named or not is_aside) and self._read_inner_answer(pair.value)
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
        others = tuple(each for each in keys.attributes if each[0] != keys.text)
        plain = {key: float(x) if isinstance(x, Number) else x for key, x in parts.items()}
        self.add(string, label, place, score, read_attributes(plain, others))

    def _add_unless_nothing(self, value: Any, label: str) -> None:
        if value is not None and not self.evidence.means_nothing(str(value)):
            self.add(value, label)


def _is_group(value: Any) -> bool:
    """Whether an item of a list holds several fields, as a drug with its dose does."""
    if type(value) is not dict or len(value) < 2:
        return False
    keys = span_keys(tuple(value))
    return not (keys.text_is_reliable or keys.start or (keys.text and keys.label))


def _may_be_entity(key: str, value: Any) -> bool:
    """Whether a value that is not in the text may be an invented entity, and no remark."""
    name = key.rpartition(".")[2]
    is_remark = names_aside(name) or names_answer(name) or is_sentence(str(value))
    return not (is_remark or isinstance(value, bool))


def _is_container(value: Any) -> bool:
    return isinstance(value, (list, Mapping))


def _as_list(part: Any) -> list[Any]:
    return part if isinstance(part, list) else [part]
