"""Single values in a record: what each may be, and what to say when it is something else.

Errors here have no place; whoever reads the record adds it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from numbers import Integral, Real
from sys import float_info
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.limits import OFFSET
from spanwise.core.messages import quote
from spanwise.formats.tables.cells import is_missing, number, plain

VERSION = 1
"""That of span JSONL, which Parquet and DocBin files of ours carry too."""
Places = list[tuple[int, int]]
_WHOLE_NUMBER = re.compile(r"\s*(-?[0-9]{1,30})(\.0*)?\s*")


def describe(value: Any) -> str:
    """What a message calls a value, such as "null", "a list" or "the number 3"."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the string {quote(value)}"
    if isinstance(value, Real):
        return f"the number {quote(value)}"
    if isinstance(value, Mapping):
        return "an object"
    return "a list" if isinstance(value, (list, tuple)) else f"of type {type(value).__name__}"


def whole_number(value: Any) -> int | None:
    """Data frames write 3 as 3.0, and protocol buffers as "3"."""
    if isinstance(value, str):
        return int(match[1]) if (match := _WHOLE_NUMBER.fullmatch(value)) else None
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole and not isinstance(value, bool) else None


def offset(value: Any, name: str) -> int:
    """A value as an offset. `name` says which, for the refusal."""
    found = value if type(value) is int else whole_number(value)
    if found is None:
        cause = f"{name} is {describe(value)}, not an integer"
        raise InputError(cause, "Write offsets as whole numbers.")
    if abs(found) > OFFSET:
        raise InputError(f"{name} is far outside any text", "Mend the offset.")
    return found


def stretches(value: Any, name: str) -> list[tuple[int, int]]:
    """A list of [start, end] pairs, or of objects with those keys."""
    items = plain(value)
    if not isinstance(items, list):
        raise InputError(f"{name}s are {describe(items)}", "Give a list of [start, end] pairs.")
    pairs = []
    for item in items:
        pair = [item.get("start"), item.get("end")] if isinstance(item, Mapping) else plain(item)
        if not isinstance(pair, list) or len(pair) != 2:
            raise InputError(f"{name} is {describe(pair)}", "Give each as [start, end].")
        pairs.append((offset(pair[0], f"{name}'s start"), offset(pair[1], f"{name}'s end")))
    return pairs


def label(value: Any, names: tuple[str, ...] | None = None) -> str:
    """A span's label as a string. An integer is looked up in `names`."""
    if isinstance(value, str) and value.strip():
        return str(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        if names and 0 <= int(value) < len(names):
            return names[int(value)]
        raise InputError(
            f"a span's label is {describe(value)}, which has no name",
            "Write labels as strings, or list their names in order with --tag-names.",
        )
    if value is None or isinstance(value, str):
        raise InputError("a span has no label", 'Give each span a "label".')
    raise InputError(f"a span's label is {describe(value)}", "Write each label as a string.")


def score(value: Any) -> float | None:
    """A span's score. Scripts write NumPy's numbers as strings, since JSON does not take them."""
    value = number(value)
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if value is None or (is_number and abs(value) <= float_info.max):
        return None if value is None else float(value)
    raise InputError(
        f"a span's score is {describe(value)}", "Give a finite number, or leave the score out."
    )


def string(value: Any, name: str) -> str | None:
    if value is None or isinstance(value, str):
        return value and str(value)
    raise InputError(f"{name} is {describe(value)}", "Write it as a string.")


def identifier(value: Any) -> str | int | None:
    """A value as an id, with 7.0 as 7. None if it is missing."""
    value = plain(value)
    if is_missing(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, (list, Mapping)):
        raise InputError(f"the id is {describe(value)}", "Give a string or an integer.")
    return value if type(value) is int else str(value)


def read_tokens(tokens: Any, text: str | None) -> tuple[list[str] | None, Places | None]:
    """The words, if given as such, and where they lie, if there is a text to tell."""
    tokens = plain(tokens)
    if tokens is None or (tokens == [] and text and text.strip()):
        return None, None
    if not isinstance(tokens, list):
        raise InputError(f"the tokens are {describe(tokens)}", "Give a list of strings.")
    if tokens and isinstance(tokens[0], Mapping) and (text is None or "start" not in tokens[0]):
        tokens = [each.get("text") if isinstance(each, Mapping) else each for each in tokens]
    if tokens and isinstance(plain(tokens[0]), (Mapping, list)) and text is not None:
        return None, stretches(tokens, "a token")
    if set(map(type, tokens)) - {str}:
        for token in (each for each in tokens if not isinstance(each, str)):
            raise InputError(f"a token is {describe(token)}", "Write it as a string.")
    return tokens, None if text is None else _places_in(text, tokens)


def _places_in(text: str, words: list[str]) -> Places | None:
    """Each word's start and end in the text, or None unless the words spell it."""
    places, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(word)
        places.append((start, end))
    return None if text[end:].strip() else places


def strings_in(value: Any, text: str) -> Any:
    """The strings that a cell lists, if the text has each of them but not the whole cell."""
    if not isinstance(value, str) or value in text:
        return value
    parts = re.split(r" *[,;|\n] *", value.strip())
    return parts if all(part in text for part in parts) else value


def check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"the format version is {describe(version)}", f"Write {VERSION}.")
    if version > VERSION:
        raise InputError(
            f"this was written in version {version} of the format, and this spanwise reads up to "
            f"version {VERSION}",
            "Upgrade spanwise.",
        )
