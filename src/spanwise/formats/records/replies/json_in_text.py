"""The JSON in a reply, which reasoning, prose or a code fence may surround."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from spanwise.formats.tables.json_values import is_too_deep

_OPENING = re.compile(r"[\[{]")
_LIKE_JSON = re.compile(r"""(\[\s*)*(\{\s*["']|\[\s*["'])""")
_BETWEEN = re.compile(r"[\s,;]*")
_ODD_SPACE = re.compile(r"[^\S \t\r\n]")
"""Chat windows indent with no-break spaces, which JSON allows only in strings."""
_STRING_OR_ODD_SPACE = re.compile(rf'("(?:[^"\\\n]|\\.)*")|{_ODD_SPACE.pattern}')
_FENCE = re.compile(r"```[\w-]*")


class BrokenJsonError(ValueError):
    """What opens as JSON does not parse. A reply that was cut off is not mended."""

    def __init__(self, is_cut_off: bool) -> None:
        self.is_cut_off = is_cut_off


class Repeated(list[Any]):
    """The values of a key that an object has more than once."""


def without_reasoning(reply: str) -> str:
    return re.split(r"</think(?:ing)?>", reply)[-1]


def json_values(reply: str, known_text: str | None) -> list[Any]:
    """The last run of JSON values that only commas and whitespace separate; [] if there is none.

    Brackets that `known_text` holds are text.
    """
    if is_too_deep(reply):
        raise BrokenJsonError(False)
    if _ODD_SPACE.search(reply):
        reply = _STRING_OR_ODD_SPACE.sub(lambda match: match[1] or " ", reply)
    for fenced in reversed(_FENCE.split(reply)[1::2]):
        with suppress(BrokenJsonError):
            if found := _last_run(fenced, known_text):
                return found
    return _last_run(reply, known_text)


def _last_run(text: str, known_text: str | None) -> list[Any]:
    run: list[Any] = []
    at, last_end = 0, -1
    while opening := _OPENING.search(text, at):
        start, at = opening.span()
        if text[at : at + 1].isalpha():
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if _LIKE_JSON.match(text, start) and text[start : start + 8] not in (known_text or ""):
                is_at_end = (
                    error.msg.startswith("Unterminated") or len(text[error.pos :].strip()) < 2
                )
                raise BrokenJsonError(is_at_end) from None
            continue
        at = end
        # A citation such as [1] holds no entity, and a later [] in prose takes none back.
        is_quoted = value and text[start:end] in (known_text or "")
        if ('"' in text[start:end] and not is_quoted) or not (value or run):
            if last_end < 0 or not _BETWEEN.fullmatch(text, last_end, start):
                run = []
            run.append(value)
            last_end = end
    return run


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        values: defaultdict[str, Repeated] = defaultdict(Repeated)
        for key, value in pairs:
            values[key].append(value)
        found = {key: each if len(each) > 1 else each[0] for key, each in values.items()}
    return found


class Written(float):
    """A number that remembers its spelling, so that 12.50 is looked for as 12.50."""

    def __new__(cls, text: str) -> Written:
        number = super().__new__(cls, text)
        number.text = text
        return number

    text: str

    def __str__(self) -> str:
        return self.text


_DECODER = json.JSONDecoder(object_pairs_hook=_keeping_repeats, parse_float=Written, strict=False)
