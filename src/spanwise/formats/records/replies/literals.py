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
_TOKEN = re.compile(
    r"""(?:[\s,]|(?://|\#\ )[^\n]*)*(?:(?P<open>[\[{]|\w*\()|(?P<close>[\]})])|(?P<colon>[:=])
    |(?P<string>"(?:[^\\\n]|\\.)*?"|'(?:[^\\\n]|\\.)*?'|“[^\n]*?”|‘[^\n]*?’)(?=\s*(?:[,:\]})\n\#/]|\Z))
    |(?P<word>[^\s,:=\[\]{}()"'][^\n,:=\[\]{}()"]*))""",
    re.X,
)
_BETWEEN = re.compile(r"(?:[\s,;*-]|\d+\.|```\w*|</?tool_call>)*")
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
    """A value in any quotes, with stray commas and comments, and its end; None if it is broken."""
    opened: list[tuple[str, list[tuple[Any, Any]]]] = []
    is_data = reply[at] in "[{"
    keys: list[Any] = []
    while token := _TOKEN.match(reply, at):
        at, kind = token.end(), token.lastgroup
        written = token[kind or 0]
        if kind == "open":
            opened.append((written, []))
            keys.append(None)
        elif kind == "colon":
            keys[-1] = str(opened[-1][1].pop()[1]) if opened[-1][1] else None
        else:
            if kind == "close":
                keys.pop()
            value = _container(*opened.pop()) if kind == "close" else _scalar(written, kind)
            if not opened:
                return value, at
            opened[-1][1].append((keys[-1], value))
            keys[-1] = None
    if is_data and "\n" not in reply[at:].strip():
        raise CutOffError
    return None, at


def _container(opening: str, entries: list[tuple[Any, Any]]) -> Any:
    """A list or an object. `PER("Ada")` and `Entity(text="Ada", label="PER")` are objects too."""
    named = [(key, value) for key, value in entries if key is not None]
    unnamed = [value for key, value in entries if key is None]
    inner = [*unnamed, as_objects(named)] if named else unnamed
    inner = inner[0] if named and not unnamed else inner
    return {opening[:-1]: inner} if len(opening) > 1 else inner


def _scalar(written: str, kind: str | None) -> Any:
    """The value of a string, number or constant, as JSON or Python writes it."""
    if kind == "string":
        inner = re.sub(
            r"""\\(.)|\"""", lambda m: {"'": "'", None: '\\"'}.get(m[1], m[0]), written[1:-1]
        )
        with suppress(ValueError):
            return JSON.decode(f'"{inner}"')
        return written[1:-1]
    with suppress(ValueError):
        return JSON.decode(written)
    return _CONSTANTS.get(written.strip().lower(), written.strip())
