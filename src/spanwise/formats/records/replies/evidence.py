"""Telling an entity's string from its label, by the label set and the document's text."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from spanwise.core.labels import label_key
from spanwise.core.text import SPACED_LETTER
from spanwise.formats.vocabulary import canonical
from spanwise.tags.parsing import is_outside, label_of

ANSWER_WORDS = (
    r"(\w+_)?(entities|spans|mentions|extract\w*|annotations|results?|items|answer|output|response"
    r"|ner|json|data|arguments|tool_call|solution)"
)
REASONING_WORDS = (
    r"(?:\w{1,20}_)?(?:think|thinking|thoughts?|reason|reasoning|rationale|analysis|explanation"
    r"|justification|scratch_?pad|reflection|monologue|draft)(?:_process|_content|_steps)?"
)
_REMARK_WORDS = (
    r"(\w+_)?(comments?|notes?|steps?|summary|confidence|score|text|sentence|input|prompt|id|status"
    r"|total|disclaimer|tips?"
    r"|count|error|errors|warnings?|message|content|detail|code|model|version|language|usage|meta"
    r"|metadata|tokens|words|type|role|example|label|labels|description|context)(_\d+)?"
)
_COMMON_WORD = re.compile(
    r"a|an|the|this|that|these|there|here|it|its|i|we|you|he|she|they|is|are|was|were|be|has|have"
    r"|not|no|can|cannot|if|in|and|but|so|sure|sorry|please|yes|ok|okay"
)
_SENTENCE_WORD = re.compile(r"\b(I|is|are|was|were|be|has|have|not|no|cannot|that|this|it|you)\b")
_USUAL_LABEL = re.compile(
    r"per(son)?|org(ani[sz]ation)?|loc(ation)?|gpe|misc|name|date|city|email|phone|address"
    r"|people|place",
    re.I,
)
_PIECE = re.compile(rf"{SPACED_LETTER}+|\S")
_NOTHING = re.compile(
    r"\W?(|null|n/a|nil|empty|(none|nothing|not|no [\w ]{1,30}) (found|mentioned|identified|present"
    r"|detected|specified|applicable)[a-z ]{0,20}|none|nothing|no [\w ]{0,20}entities)[.)]{0,2}"
)
_LABEL_WORDS, _STRING_WORDS = 4, 7


class Evidence:
    """All that a reply is read with: its document's text, and the `label_key` of each label."""

    __slots__ = ("_spaced", "labels", "text")

    def __init__(self, text: str, labels: Collection[str]) -> None:
        self.text, self.labels, self._spaced = text, labels, ""

    def is_label(self, name: str) -> bool:
        return label_key(name) in self.labels

    def is_tag(self, name: str) -> bool:
        """Whether this is O, or a label with a prefix, as in a tag for each word."""
        if self.is_label(name) or (len(name) > 1 and name in self.text):
            return False
        return is_outside(name) or name[:2] in ("B-", "I-") or self.is_label(label_of(name))

    def is_label_or_tag(self, name: str) -> bool:
        return self.is_label(name) or self.is_tag(name)

    def is_in_text(self, string: str) -> bool:
        """Whether the text has the string as whole words, in any case and spacing."""
        if not string.strip():
            return False
        if f" {string} " in self.text:
            return True
        self._spaced = self._spaced or _spaced(self.text)
        return _spaced(string) in self._spaced

    def is_whole_text(self, string: str) -> bool:
        """Whether the string is all of a text that has several words."""
        return " " in self.text and _spaced(string) == _spaced(self.text)

    def is_part_of_text(self, string: str) -> bool:
        return self.is_in_text(string) and not self.is_whole_text(string)

    def is_name_in_text(self, label: str) -> bool:
        """Whether a would-be label is really a string of the text, which masking has to hide."""
        if self.is_label_or_tag(label):
            return False
        for name in {label, *label.split(".")}:  # Nested keys were joined by dots.
            is_like_name = " " in name or (name in self.text and not name.islower())
            if is_like_name and self.is_in_text(name):
                return True
        return False

    def means_nothing(self, string: str) -> bool:
        """Whether this is "none" or the like, with which models fill an empty field."""
        string = string.strip()
        is_filler = bool(_NOTHING.fullmatch(string.lower()))
        return is_filler and not (string in self.text and self.is_in_text(string))

    def string_and_label(self, cells: Sequence[str]) -> tuple[str, str]:
        """Which of two or more cells is the string, and which the label: by default the last."""
        labels = [cell for cell in cells if self.is_label(cell)]
        label = labels[0] if len(labels) == 1 else max(reversed(cells), key=self._label_likeness)
        others = list(cells)
        others.remove(label)
        string = others[0] if len(others) == 1 else max(others, key=self.is_in_text)
        return string, label

    def _label_likeness(self, cell: str) -> tuple[bool, ...]:
        """The signs that a cell is a label, the strongest first."""
        return (
            self.is_label_or_tag(cell),
            not self.is_in_text(cell),
            not any(word[0].isupper() and self.is_in_text(word) for word in cell.split()),
            is_usual_label(cell),
            cell.isidentifier() and (cell.isupper() or cell.islower()),
            cell.isidentifier(),
        )


def may_be_label(name: str) -> bool:
    """Whether a name outside the label set is short and plain enough to be a label."""
    words = name.split()
    is_plain = re.fullmatch(r"[^\W\d][\w /&.-]*", name) and len(words) <= _LABEL_WORDS
    return bool(is_plain) and (name.isupper() or not is_common_word(words[0]))


@lru_cache(maxsize=4096)
def names_answer(key: object) -> bool:
    """Whether a key or a heading is one under which models put their whole answer."""
    return bool(re.fullmatch(ANSWER_WORDS, canonical(key)))


@lru_cache(maxsize=4096)
def names_reasoning(key: object) -> bool:
    """Whether a key or a heading is one under which models think aloud."""
    return bool(re.fullmatch(REASONING_WORDS, canonical(key)))


@lru_cache(maxsize=4096)
def names_remark(key: object) -> bool:
    """Whether a key names what a model or a client adds beside the entities."""
    return bool(re.fullmatch(_REMARK_WORDS, canonical(key)))


def names_aside(key: object) -> bool:
    """Whether a key names a remark or reasoning, and so no entities."""
    return names_remark(key) or names_reasoning(key)


def is_usual_label(name: str) -> bool:
    """Whether a name is a label in most label sets, as PERSON and city are."""
    return bool(_USUAL_LABEL.fullmatch(name))


def is_common_word(word: str) -> bool:
    return bool(_COMMON_WORD.fullmatch(word.lower()))


def is_sentence(string: str) -> bool:
    """Whether a string that is not in the text is a remark, rather than an invented entity."""
    return len(string.split()) > _STRING_WORDS or bool(_SENTENCE_WORD.search(string))


def _spaced(text: str) -> str:
    """The text in lower case, with one space around each word and sign."""
    return f" {' '.join(_PIECE.findall(text.casefold()))} "
