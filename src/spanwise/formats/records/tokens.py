"""A record's tokens: strings, or places in its text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.records import values

Places = list[tuple[int, int]]


def read_tokens(tokens: Any, text: str | None) -> tuple[list[str] | None, Places | None]:
    """The words, if given as such, and where they lie, if there is a text to tell."""
    tokens = values.plain(tokens)
    if tokens is None or (tokens == [] and text and text.strip()):
        return None, None
    if not isinstance(tokens, list):
        raise InputError(f"the tokens are {values.describe(tokens)}", "Give a list of strings.")
    if tokens and isinstance(tokens[0], Mapping) and (text is None or "start" not in tokens[0]):
        tokens = [each.get("text") if isinstance(each, Mapping) else each for each in tokens]
    if tokens and isinstance(values.plain(tokens[0]), (Mapping, list)) and text is not None:
        return None, values.stretches(tokens, "a token")
    if set(map(type, tokens)) - {str}:
        for token in tokens:
            if not isinstance(token, str):
                raise InputError(f"a token is {values.describe(token)}", "Write it as a string.")
    return tokens, None if text is None else places_in(text, tokens)


def places_in(text: str, words: list[str]) -> Places | None:
    """None unless the words spell the text."""
    places, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(word)
        places.append((start, end))
    return None if text[end:].strip() else places


def by_token_numbers(
    span: Mapping[str, Any], places: Places | None, text: str | None
) -> dict[str, Any]:
    """Offsets for a span that has only Prodigy's `token_start` and inclusive `token_end`."""
    first = values.offset(span["token_start"], "a span's token_start")
    last = values.offset(span.get("token_end"), "a span's token_end")
    if text is None:
        return {**span, "start": first, "end": last + 1}
    if not 0 <= first <= last < len(places or ()):
        raise InputError(
            f"a span runs from token {first} to token {last}, of {len(places or ())} tokens",
            'Give it "start" and "end" in characters.',
        )
    assert places is not None
    return {**span, "start": places[first][0], "end": places[last][1]}
