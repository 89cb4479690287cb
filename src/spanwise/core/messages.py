"""Messages made of parts, so that nothing has to parse or reword English.

Messages are written as f-strings. `quote`, `place`, `wording` and `how_many` each return a part in
Unicode noncharacters, and `Message` takes the finished string apart again. `InputError` and
`Notice` do that for you; call `Message` yourself before such a string goes anywhere else.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from spanwise.core.text import printable

Roles = Literal["scoring", "alone", "annotators"]
"""Whom a message is about: gold and predictions, one input on its own, or annotators."""

_OPEN, _BETWEEN, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_WRAPPED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_WITHOUT_WRAPPERS = {ord(each): "\ufffd" for each in (_OPEN, _BETWEEN, _CLOSE)}
_QUOTE_WIDTH = 60


class FileInFolder(str):
    """The path of a file that was found in a folder. The user typed `folder`, but not the rest,
    which may be named after a person."""

    folder = ""

    @classmethod
    def of(cls, path: str, folder: str) -> FileInFolder:
        found = cls(path)
        found.folder = folder if path.startswith(folder) else ""
        return found


class Quote(NamedTuple):
    """Users' text."""

    text: str

    def __str__(self) -> str:
        return f"“{self.text}”"


class Place(NamedTuple):
    """A file and perhaps a line. Its path is what the user gave, then what was found below that."""

    given: str
    found: str
    line: str

    def __str__(self) -> str:
        return self.given + self.found + (f", line {self.line}" if self.line else "")


class Wording(NamedTuple):
    """Words of our own that depend on the `Roles`."""

    scoring: str
    alone: str
    annotators: str

    def __str__(self) -> str:
        return self.scoring


class Plural(NamedTuple):
    """Words of our own that depend on a notice's count, for which # stands in them."""

    one: str
    many: str

    def __str__(self) -> str:
        return self.many


Part = str | Quote | Place | Wording | Plural
_KINDS = {kind.__name__: kind for kind in (Quote, Place, Wording, Plural)}


class Message(str):
    """Plain text that also knows its `parts`. Write `message.wrapped` to put it in an f-string."""

    parts: tuple[Part, ...]

    def __new__(cls, text: str = "") -> Message:
        """Split a text into plain strings and the parts that were wrapped into it."""
        if isinstance(text, Message):
            return text
        pieces = _WRAPPED.split(text)
        parts = tuple(_unwrapped(each) if at % 2 else each for at, each in enumerate(pieces))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    @property
    def wrapped(self) -> str:
        return "".join(map(_wrapped, self.parts))

    @property
    def place(self) -> Place | None:
        return next((part for part in self.parts if isinstance(part, Place)), None)

    def with_parts(self, change: Callable[[Part], Part]) -> Message:
        return Message("".join(_wrapped(change(part)) for part in self.parts))

    def with_count(self, count: int) -> Message:
        """The message with each plural made to agree with `count`, which also replaces its #."""

        def spelt(words: Plural) -> str:
            return (words.one if count == 1 else words.many).replace("#", f"{count:,}")

        return self.with_parts(lambda part: spelt(part) if isinstance(part, Plural) else part)

    def worded_for(self, roles: Roles) -> Message:
        """The message with each `Wording` replaced by its words for these roles."""
        return self.with_parts(
            lambda part: getattr(part, roles) if isinstance(part, Wording) else part
        )


def quote(value: object, width: int = _QUOTE_WIDTH) -> str:
    """Users' text for a message: in quotes, cut short, and hidden by --mask and --no-text."""
    text = str(Message(str(value)))
    if len(text) > width:
        text = text[: width - 1] + "…"
    return _wrapped(Quote(printable(text).replace("“", '"').replace("”", '"')))


def place(file: str, line: int | None = None) -> str:
    """A file and a line for a message."""
    cut = len(file.folder) if isinstance(file, FileInFolder) else len(file)
    return _wrapped(Place(printable(file[:cut]), printable(file[cut:]), str(line or "")))


def wording(scoring: str, *, alone: str | None = None, annotators: str | None = None) -> str:
    """Words for a message, with what to say instead where there is no gold and no prediction."""
    others = (scoring if each is None else each for each in (alone, annotators))
    return _wrapped(Wording(scoring, *others))


def how_many(one: str, many: str | None = None) -> str:
    """A notice's count and the words after it, as in `how_many("span is", "spans are")`."""
    return plural(f"# {one}", f"# {many or one + 's'}")


def plural(one: str, many: str) -> str:
    """Words that agree with a notice's count, as in `plural("it", "they")`."""
    return _wrapped(Plural(one, many))


def _wrapped(part: Part) -> str:
    """A part as a string from which `_unwrapped` can restore it."""
    if isinstance(part, str):
        return part
    fields = (each.translate(_WITHOUT_WRAPPERS) for each in part)
    return _OPEN + _BETWEEN.join([type(part).__name__, *fields]) + _CLOSE


def _unwrapped(text: str) -> Part:
    """The part that `_wrapped` wrote as this text."""
    kind, *fields = text.split(_BETWEEN)
    try:
        return _KINDS[kind](*fields)
    except (KeyError, TypeError):
        return text  # A label of the user's held these noncharacters.


SIDE_NAMES = {"gold": "gold", "pred": wording("the predictions", alone="the input")}
IN_SIDE = {
    "gold": wording(" in gold", annotators=""),
    "pred": wording(" in the predictions", alone=" in the input"),
}
"""What follows a noun, as in "Spans in gold"."""
IS, HAS = plural("is", "are"), plural("has", "have")
ON_BOTH_SIDES = wording(" on both sides", annotators="")
