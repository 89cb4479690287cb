"""Checking a reading of some spans against their texts and their own strings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from spanwise.core.text import SPACED_LETTER, squeezed

MOST = 0.7
"""The share of spans that must pass a check. Predictions cut words and invent strings."""
_SLACK = 8
"""By how many characters another way of counting may move a span."""

Place = tuple[int, int]
Texts = Sequence[str | None]


class Fit(IntEnum):
    """How well two numbers serve as each span's offsets."""

    NONE = 0
    IN_ORDER = 1
    """The start is never after the end, and there is no text to tell more."""
    IN_TOKENS = 2
    """They are small enough to count the document's tokens."""
    BETWEEN_WORDS = 3
    AT_STRINGS = 4
    """The span's own string stands there, or is as long as that."""


class Placed(NamedTuple):
    """How offsets fit, and whether they count tokens."""

    fit: Fit
    in_tokens: bool = False


def share(outcomes: Iterable[object]) -> float:
    passed = list(map(bool, outcomes))
    return sum(passed) / max(len(passed), 1)


def stand_in(strings: Sequence[Any], texts: Texts) -> float:
    """The share of the strings that occur in their text, whatever their case and spacing."""
    return share(
        str(string) in text or squeezed(str(string)).casefold() in squeezed(text).casefold()
        for string, text in zip(strings, texts, strict=True)
        if string and text is not None
    )


def fit_of(
    places: Sequence[Place],
    texts: Texts,
    sizes: Sequence[int | None],
    strings: Sequence[Any] | None = None,
) -> Placed:
    """Judge offsets by each span's text, its document's number of tokens, and its own string."""
    if share(start <= end for start, end in places) < 0.95:
        return Placed(Fit.NONE)
    rows = list(zip(places, texts, strings or [None] * len(places), strict=True))
    has_text = any(text is not None for text in texts)
    if strings and share(_is_at(*row) for row in rows if row[2]) >= MOST:
        return Placed(Fit.AT_STRINGS)
    counted = [(place, size) for place, size in zip(places, sizes, strict=True) if size is not None]
    in_tokens = share(start < size and end <= size for (start, end), size in counted) >= 0.95
    if in_tokens and strings:
        words = ((len(str(string).split()), place) for place, _, string in rows if string)
        if share(end - start in (count, count - 1) for count, (start, end) in words) >= MOST:
            return Placed(Fit.AT_STRINGS, True)
    for more in (0, 1) if has_text else ():
        whole = (_is_whole(text or "", start, end + more) for (start, end), text, _ in rows)
        if share(whole) >= MOST:
            return Placed(Fit.BETWEEN_WORDS)
    if in_tokens:
        return Placed(Fit.IN_TOKENS, True)
    return Placed(Fit.NONE if has_text or counted else Fit.IN_ORDER)


def _is_at(place: Place, text: str | None, string: Any) -> bool:
    (start, end), string = place, str(string).casefold()
    near = string if text is None else text[max(start - _SLACK, 0) : end + _SLACK].casefold()
    return len(string) - (end - start) in (0, 1) and string in near


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether a span lies in its text, cuts no word and has no space at an edge."""
    edges = (text[at - 1 : at + 1] for at in (start, end) if at > 0)
    cuts = any(
        len(pair) == 2 and pair.isalnum() and (pair.isascii() or re.match(SPACED_LETTER, pair))
        for pair in edges
    )
    return start < end <= len(text) and not cuts and text[start:end] == text[start:end].strip()


def is_tokenised(texts: Texts) -> bool:
    """Whether spaces already part the texts' punctuation from their words."""
    joined = " ".join(filter(None, texts))
    return len(re.findall(r"\w[,.;:!?](?: |$)", joined)) * 4 < len(
        re.findall(r" [,.;:!?](?: |$)", joined)
    )
