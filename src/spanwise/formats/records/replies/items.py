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
            value, number = _spelt(value, self.evidence)
            attributes = attributes if number is None else {**(attributes or {}), NUMBER: number}
        if place is not None:
            a, b = (int(x) if re.fullmatch(r"\d{1,9}", str(x)) else -1 for x in place)
            if 0 <= a < b <= (len(text) or OFFSET) and value in (None, text[a:b]):
                start, end = a, b
            else:
                self.flaws.append("offsets_ignored")
        is_empty = not value and start < 0
        string = "" if is_empty else value
        # Strings without a label are an answer only where there is just one label to give them.
        self.is_answer = self.is_answer or label != "" or len(self.evidence.labels) == 1
        self.spans.append(RawSpan(start, end, label, score, string, None, 0, is_empty, attributes))

    def count_in_text(self) -> int:
        """How many of the items stand in the text."""
        return sum(x.start >= 0 or self.evidence.is_in_text(x.text or "") for x in self.spans)

    def unread_lines(self) -> tuple[str, ...]:
        """The lines that were passed over, but name a string of the text that no item has."""
        evidence = self.evidence
        if not (self.passed_over and evidence.text) or self.copy is not None:
            return ()
        listed = Evidence("\n".join(each.text or "" for each in self.spans), ())

        def names_a_string(line: str) -> bool:
            names = (word for word in re.findall(r"\w\w+", line) if word[0].isupper())
            strings = [*_PHRASE_END.split(line), *(x for x in names if x in evidence.text)]
            return any(
                evidence.is_in_text(each) and not listed.is_in_text(each)
                for each in map(str.strip, strings)
                if len(each) > 1 and not is_common_word(each)
            )

        parts = (each.replace(evidence.text, "") for each in self.passed_over)
        lines = (line.strip() for each in parts for line in each.splitlines())
        return tuple(filter(names_a_string, dict.fromkeys(lines)))


def as_strings(spans: list[RawSpan], text: str) -> list[RawSpan]:
    """Spans on a text as their strings, without places."""
    return [
        x._replace(start=UNLOCATED, end=UNLOCATED, text=x.text or text[x.start : x.end])
        for x in spans
    ]


def joined_tags(words: list[RawSpan], evidence: Evidence) -> list[RawSpan]:
    """The items, or if they are words with tags, the entities at their places in the text."""
    if not any(evidence.is_tag(each.label) for each in words):
        return words
    entities: list[RawSpan] = []
    text, end, is_open = evidence.text, 0, False
    for word in words:
        string, tag = word.text or "", word.label
        label = label_of(tag) if evidence.is_tag(tag) else tag
        prefix = "" if label == tag else (tag[0] if tag.endswith(label) else tag[-1]).upper()
        start = _next_word(string, text, end)
        if start >= 0:
            is_next, end = not text[end:start].strip(), start + len(string)
            word = word._replace(start=start, end=end)
        else:
            is_next = bool(prefix) or string not in text
        if is_open and is_next and entities[-1].label == label and prefix not in ("B", "S", "U"):
            last = entities[-1]
            if start >= 0 and last.start >= 0:
                entities[-1] = last._replace(end=end, text=text[last.start : end])
            else:
                entities[-1] = RawSpan(UNLOCATED, UNLOCATED, label, text=f"{last.text} {string}")
        elif not is_outside(tag):
            entities.append(word._replace(label=label))
        is_open = not is_outside(tag) and prefix not in ("E", "L", "S", "U")
    return entities


def _next_word(word: str, text: str, at: int) -> int:
    """Where a word next begins in the text, from `at` on; or -1."""
    start = text.find(word, at) if word else -1
    while start > at and text[start - 1].isalnum() and word.isascii():
        start = text.find(word, start + 1)
    return start


def _spelt(value: Any, evidence: Evidence) -> tuple[str, float | None]:
    """A value as text, and as a number if it is one. 12.50 stays so if the text has that."""
    if isinstance(value, bool):
        return str(value).lower(), None
    if not isinstance(value, (Number, int, float)):
        return str(value), None
    number = float(value) if isinstance(value, Number) else value
    return str(value) if evidence.is_in_text(str(value)) else number_text(number), number
