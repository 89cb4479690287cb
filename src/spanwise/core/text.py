"""Users' text inside our own: making it harmless, and reducing it to its shape."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

_ACCENTS = re.compile("[\u0300-\u036f]")
# Python refuses to convert very long runs of digits; no file name is long enough to be cut.
_DIGITS = re.compile(r"([0-9]{1,255})")
# Control codes, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
SPACED_LETTER = r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af]"
"""A letter or digit, but not of a script that is written without spaces."""


def printable(text: str) -> str:
    """The text on one line, with every control code spelt out as an escape."""
    if text.isascii() and text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def squeezed(text: str) -> str:
    """The text without any whitespace."""
    return "".join(text.split())


def without_accents(text: str, form: Literal["NFD", "NFKD"] = "NFD") -> str:
    """The text decomposed, less its accents. Marks that spell, as Hindi's vowel signs do, stay."""
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize(form, text))


def base_character(character: str) -> str:
    """A character less its accents and width, where that is still one character."""
    parts = unicodedata.normalize("NFKD", character)
    return parts[0] if all(map(unicodedata.combining, parts[1:])) else character


def plain_digit(character: str) -> str:
    """The ASCII digit for a digit of any script. Another character stays as it is."""
    value = unicodedata.numeric(character, -1)
    return str(int(value)) if value in range(10) else character


def mask(text: str) -> str:
    """The shape of a text: X and x for letters, # for digits, the rest as it is."""
    return "".join(map(_shape, text))


@cache
def _shape(character: str) -> str:
    """What masking shows for a character: X or x for a letter, # for a digit, * for a symbol."""
    if character.isalpha():
        return "X" if character.isupper() else "x"
    if character.isnumeric():
        return "#"
    # Accents, vowel signs and symbols can spell as much as letters do.
    return character if character.isascii() or character.isspace() else "*"


def may_be_text(name: str) -> bool:
    """Whether a field's name looks like a person's, an address or a sentence.

    So it does where a table has no header, or where records are keyed by their content.
    """
    words = re.findall(r"[^\W_]+", name) if " " in name else []
    return len(words) > 4 or sum(map(str.istitle, words)) > 1 or bool(re.search(r"\w@\w", name))


def counting_order(name: str) -> list[object]:
    """A sort key that puts doc2 before doc10."""
    parts: list[Any] = _DIGITS.split(name)
    parts[1::2] = map(int, parts[1::2])
    return parts


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined by commas, cut short when there are many."""
    shown = [printable(str(name)) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def in_prose(names: Iterable[object], most: int = 8) -> str:
    """`listing` for a sentence, with "and" before the last name."""
    *others, last = [*names] or [""]
    if not others or len(others) >= most:
        return listing([*others, last], most)
    return f"{listing(others, most)} and {listing([last])}"
