"""The one list of items, of string, label and perhaps place, that every form of answer gives."""

from __future__ import annotations

import re
from typing import Any

from spanwise.core.attributes import NUMBER, number_text
from spanwise.core.limits import OFFSET
from spanwise.core.spans import UNLOCATED
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.replies.evidence import Evidence, is_common_word
from spanwise.formats.records.replies.literals import Number
from spanwise.tags.parsing import is_outside, label_of

GROUPS = "groups_flattened"
"""The code of the notice for a list of groups of fields."""
_PHRASE_END = re.compile(r"[^\w\s'’-]|\s-\s|\B'|'\B")


class Items:
    """The items of one answer as they are found, and what is passed over on the way."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.spans: list[RawSpan] = []
        self.passed_over: list[str] = []
        self.is_answer = False
        """Whether anything had the shape of an answer, if only of an empty one."""
        self.copy: str | None = None
        """The answer less its inline tags, if it is a copy of the text. Spans then lie on it."""
        self.flaws: list[str] = []
        """The code of a notice for each flaw that the items themselves do not show."""

    def extend(self, other: Items) -> Items:
        """Add all that was found in another part of the same reply."""
        self.spans += other.spans
        self.passed_over += other.passed_over
        self.flaws += other.flaws
        self.is_answer = self.is_answer or other.is_answer
        self.copy = self.copy or other.copy
        return self

    def add(
        self, value: Any, label: str, place: Any = None, score: Any = None, attributes: Any = None
    ) -> None:
        """Add an item. Its offsets are kept only if they cover its string."""
        text, start, end = self.evidence.text, UNLOCATED, UNLOCATED
        if type(value) is not str and value is not None:
            value, number = _text_and_number(value, self.evidence)
            if number is not None:
                attributes = {**(attributes or {}), NUMBER: number}
        if place is not None:
            first, last = (int(x) if re.fullmatch(r"\d{1,9}", str(x)) else -1 for x in place)
            is_within_text = 0 <= first < last <= (len(text) or OFFSET)
            if is_within_text and value in (None, text[first:last]):
                start, end = first, last
            else:
                self.flaws.append("offsets_ignored")
        # Strings without a label are an answer only where there is just one label to give them.
        self.is_answer = self.is_answer or label != "" or len(self.evidence.labels) == 1
        is_empty = not value and start == UNLOCATED
        string = "" if is_empty else value
        self.spans.append(
            RawSpan(start, end, label, score, string, unpairable=is_empty, attributes=attributes)
        )

    def count_in_text(self) -> int:
        """How many of the items stand in the text."""
        is_in_text = self.evidence.is_in_text
        return sum(span.start >= 0 or is_in_text(span.text or "") for span in self.spans)

    def unread_lines(self) -> tuple[str, ...]:
        """The lines that were passed over, but name a string of the text that no item has."""
        evidence = self.evidence
        if not (self.passed_over and evidence.text) or self.copy is not None:
            return ()
        listed = Evidence("\n".join(span.text or "" for span in self.spans), ())

        def names_a_string(line: str) -> bool:
            """Whether a phrase or a capitalised word of the line is in the text, and in no item."""
            words = re.findall(r"\w\w+", line)
            names = [word for word in words if word[0].isupper() and word in evidence.text]
            return any(
                evidence.is_in_text(string) and not listed.is_in_text(string)
                for string in map(str.strip, [*_PHRASE_END.split(line), *names])
                if len(string) > 1 and not is_common_word(string)
            )

        parts = (part.replace(evidence.text, "") for part in self.passed_over)
        lines = (line.strip() for part in parts for line in part.splitlines())
        return tuple(filter(names_a_string, dict.fromkeys(lines)))


def as_strings(spans: list[RawSpan], text: str) -> list[RawSpan]:
    """Give spans on a text their strings, and take their offsets away."""
    return [
        span._replace(start=UNLOCATED, end=UNLOCATED, text=span.text or text[span.start : span.end])
        for span in spans
    ]


def joined_tags(words: list[RawSpan], evidence: Evidence) -> list[RawSpan]:
    """Join items that are words with tags into entities. Other items are returned as they are."""
    if not any(evidence.is_tag(word.label) for word in words):
        return words
    entities: list[RawSpan] = []
    text, read_to = evidence.text, 0
    open_label = None  # That of the last entity, if the next word may go on with it.
    for word in words:
        string, tag = word.text or "", word.label
        prefix, label = _prefix_and_label(tag, evidence)
        start = _next_word(string, text, read_to)
        if start >= 0:
            is_adjacent, read_to = not text[read_to:start].strip(), start + len(string)
            word = word._replace(start=start, end=read_to)
        else:
            is_adjacent = bool(prefix) or string not in text
        if label == open_label and is_adjacent and prefix not in ("B", "S", "U"):
            entity = entities.pop()
            if start >= 0 and entity.start >= 0:
                entities.append(entity._replace(end=read_to, text=text[entity.start : read_to]))
            else:
                entities.append(
                    RawSpan(UNLOCATED, UNLOCATED, label, text=f"{entity.text} {string}")
                )
        elif not is_outside(tag):
            entities.append(word._replace(label=label))
        open_label = None if is_outside(tag) or prefix in ("E", "L", "S", "U") else label
    return entities


def _prefix_and_label(tag: str, evidence: Evidence) -> tuple[str, str]:
    """Split B-PER or PER-B into B and PER. A bare label has the prefix ""."""
    label = label_of(tag) if evidence.is_tag(tag) else tag
    if label == tag:
        return "", label
    return (tag[0] if tag.endswith(label) else tag[-1]).upper(), label


def _next_word(word: str, text: str, at: int) -> int:
    """Where a word next begins in the text, from `at` on; or -1."""
    start = text.find(word, at) if word else -1
    while start > at and text[start - 1].isalnum() and word.isascii():
        start = text.find(word, start + 1)
    return start


def _text_and_number(value: Any, evidence: Evidence) -> tuple[str, float | None]:
    """A value as text, and as a number if it is one. 12.50 stays so if the text has that."""
    if isinstance(value, bool):
        return str(value).lower(), None
    if not isinstance(value, (Number, int, float)):
        return str(value), None
    number = float(value) if isinstance(value, Number) else value
    text = str(value) if evidence.is_in_text(str(value)) else number_text(number)
    return text, number
