"""The data in a model's text: JSON, Python literals and constructor calls, among prose or not."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

_QUOTE = "[\"'“‘]"
_OPENING = re.compile(
    rf"(?:\[\s*){{0,4}}(?:[\[(]\s*{_QUOTE}|(?<!\])\{{\s*(?:{_QUOTE}|\w+\s*:)"
    rf"|\b\w+\(\s*(?:\w+\s*=\s*)?{_QUOTE})|\[\s*\]|\{{\s*\}}|\[\s*[\[(]\s*\d+\s*,"
)
"""How data begins: `["`, `{"`, `{text:`, `PER("`, `[]`, `{}` or `[[0,`."""
_TOKEN = re.compile(
    r"""(?:[\s,]|(?://|\#\ )[^\n]*)*(?:(?P<open>[\[{]|\w*\()|(?P<close>[\]})])|(?P<colon>[:=])
    |(?P<string>"(?:[^\\\n]|\\.)*?"|'(?:[^\\\n]|\\.)*?'|“[^\n]*?”|‘[^\n]*?’)(?=\s*(?:[,:\]})\n\#/]|\Z))
    |(?P<word>[^\s,:=\[\]{}()"'][^\n,:=\[\]{}()"]*))""",
    re.X,
)
_BETWEEN = re.compile(r"(?:[\s,;*-]|\d+\.|```\w*|</?tool_call>)*")
# JSON has no escaped apostrophe, and needs its double quotes escaped.
_AS_IN_JSON = {"\\'": "'", '"': '\\"'}
_CONSTANTS = {"null": None, "none": None, "true": True, "false": False}


class Run(NamedTuple):
    """Values that only commas, bullets or whitespace separate, and where they stand in the text."""

    values: list[Any]
    start: int
    end: int


class Number(str):
    """A number as it was spelt, so that 12.50 is looked for as 12.50."""


class CutOffError(Exception):
    """A text ends inside its data. Such data is not mended."""


def as_objects(pairs: list[tuple[Any, Any]]) -> Any:
    """Keys and values as an object, or as a list of objects if a key is repeated."""
    if len(whole := dict(pairs)) == len(pairs):
        return whole
    objects: list[dict[Any, Any]] = [{}]
    for key, value in pairs:
        if key in objects[-1]:
            objects.append({})
        objects[-1][key] = value
    return objects


JSON = json.JSONDecoder(object_pairs_hook=as_objects, parse_float=Number, strict=False)


def data_runs(reply: str, text: str) -> list[Run]:
    """Each run of values in a reply. Brackets that the document's `text` has are no data."""
    runs: list[Run] = []
    at = 0
    while opening := _OPENING.search(reply, at):
        start, at = opening.span()
        if reply[start : at + 6] in text and opening[0] != reply:
            continue
        try:
            value, at = JSON.raw_decode(reply, start)
        except ValueError:
            value, at = _literal(reply, start)
        if value is None:
            continue
        if runs and _BETWEEN.fullmatch(reply, runs[-1].end, start):
            runs[-1].values.append(value)
            runs[-1] = runs[-1]._replace(end=at)
        else:
            runs.append(Run([value], start, at))
    return runs


def _literal(reply: str, at: int) -> tuple[Any, int]:
    """Parse a value leniently: in any quotes, with stray commas and comments.

    Return it with the offset of its end. The value is None if it is broken.
    """
    opened: list[_Container] = []
    is_data = reply[at] in "[{"
    while token := _TOKEN.match(reply, at):
        at, kind = token.end(), token.lastgroup
        written = token[kind or 0]
        if kind == "open":
            opened.append(_Container(name=written[:-1]))
        elif kind == "colon":
            opened[-1].take_last_as_key()
        else:
            value = opened.pop().value() if kind == "close" else _scalar(written, kind)
            if not opened:
                return value, at
            opened[-1].add(value)
    if is_data and "\n" not in reply[at:].strip():
        raise CutOffError
    return None, at


class _Container:
    """A list, an object or a call's arguments, while its entries are being read."""

    def __init__(self, name: str) -> None:
        self.name = name
        """That of a call, as in `PER("Ada")` and `Entity(text="Ada", label="PER")`."""
        self.entries: list[tuple[str | None, Any]] = []
        self.key: str | None = None

    def take_last_as_key(self) -> None:
        self.key = str(self.entries.pop()[1]) if self.entries else None

    def add(self, value: Any) -> None:
        self.entries.append((self.key, value))
        self.key = None

    def value(self) -> Any:
        """The entries as an object if all have keys, or else as a list, under any call's name."""
        named = [(key, value) for key, value in self.entries if key is not None]
        inner: Any = [value for key, value in self.entries if key is None]
        if named:
            inner = [*inner, as_objects(named)] if inner else as_objects(named)
        return {self.name: inner} if self.name else inner


def _scalar(written: str, kind: str | None) -> Any:
    """The value of a string, number or constant, as JSON or Python writes it."""
    if kind == "string":
        inner = re.sub(r'\\.|"', lambda mark: _AS_IN_JSON.get(mark[0], mark[0]), written[1:-1])
        with suppress(ValueError):
            return JSON.decode(f'"{inner}"')
        return written[1:-1]
    with suppress(ValueError):
        return JSON.decode(written)
    return _CONSTANTS.get(written.strip().lower(), written.strip())
