"""A table's cells, which may spell a number, a list or an object as text."""

from __future__ import annotations

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.limits import JSON_DEPTH

_INTEGER = re.compile(r"\s*([+-]?(?:\d{1,30}|\d{1,3}(?:,\d{3}){1,9}))(?:\.0*|,0{1,2})?\s*", re.A)
_STRING = re.compile(r"""('[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")""", re.S)
_WORDS = re.compile(r"""\[(?:(?:'[^'\\]*'|"[^"\\]*"),?\s*)+\]""")
_DTYPE = re.compile(r",\s*dtype=(\w+|'[<|]\w+')\)")
_CALL = re.compile(r"\b(?:np\.\w+|array|list|tensor)\(((?:[^()]|\([^()]*\))*)\)")
_MISSING_COMMA = re.compile(r"(?<=[\0\]}\w.])\s+(?=[-\0\[{\w])")
_NOT_JSON = re.compile(r",(?=\s*[\]}])|(?<=\d)\.(?!\d)")
"""A comma before a closing bracket, and the point with which NumPy ends a whole number."""
_JSON_WORDS = {"(": "[", ")": "]", "None": "null", "True": "true", "False": "false", "nan": "NaN"}
_ESCAPE = re.compile(rb"\\.")
_from_json = json.JSONDecoder(strict=False).decode


def plain(value: Any) -> Any:
    """Arrays, series and NumPy's scalars as Python's own values."""
    if value is None or type(value) in (str, int, list, dict, float):
        return value
    if isinstance(value, tuple):
        return list(value)
    for method in ("model_dump", "tolist", "to_list", "as_py"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def is_missing(value: Any) -> bool:
    """Whether a value is None, or what a data frame has in its place."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell(value: Any) -> Any:
    """The cell as one of Python's own values, and None if it is empty."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    return None if is_missing(value := plain(value)) else value


def text(value: Any) -> str:
    """The cell as a CSV file would have it."""
    return value if type(value) is str else "" if is_missing(value) else str(integer(plain(value)))


def integer(value: Any) -> Any:
    """The whole number in a cell, such as 1200.0 or "1,200". Other cells come back as given."""
    if isinstance(value, str) and (match := _INTEGER.fullmatch(value)):
        return int(match[1].replace(",", ""))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def name(value: Any) -> Any:
    """An id or label, without the padding or the ".0" that a spreadsheet gave it."""
    return re.sub(r"^(\d+)\.0$", r"\1", value.strip()) if isinstance(value, str) else value


def number(value: Any) -> Any:
    """The number in a cell, such as "0,5" or "50%". Other cells come back as given."""
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value.strip().replace(",", ".").replace(" %", "%").replace("%", "e-2"))
    return value


def structure(value: Any) -> Any:
    """The list or object that a cell spells as JSON, Python or NumPy prints it; else the cell."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "{") or _is_too_deep(value):
        return value
    is_simple = '"' not in value and "\\" not in value
    if not is_simple and "'" in value and _WORDS.fullmatch(value):  # Tokens, with an apostrophe.
        return [word[1:-1] for word in _STRING.findall(value)]
    try:
        return _from_json(value.replace("'", '"') if is_simple else value)
    except (ValueError, RecursionError):
        pass
    try:
        return _from_json(_python_as_json(value))
    except (ValueError, SyntaxError, RecursionError):
        pass
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _literal(value.strip())  # Sets, and keys that are no strings.
    return value


def _python_as_json(source: str) -> str:
    """Respell what Python or NumPy printed. Parsing it as Python would take ten times as long."""
    parts = _STRING.split(_DTYPE.sub(")", source) if "dtype=" in source else source)
    outside, calls = "\0".join(parts[::2]), 1
    while calls and "(" in outside:
        outside, calls = _CALL.subn(lambda call: call[1], outside)
    for word, in_json in _JSON_WORDS.items():
        outside = outside.replace(word, in_json)
    parts[::2] = _NOT_JSON.sub("", _MISSING_COMMA.sub(",", outside)).split("\0")
    parts[1::2] = [
        json.dumps(_literal(each)) if "\\" in each else '"' + each[1:-1].replace('"', '\\"') + '"'
        for each in parts[1::2]
    ]
    return "".join(parts)


def _literal(source: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about unknown escapes.
        return ast.literal_eval(source)


def depths(block: bytes) -> tuple[Ints, Ints]:
    """The depth of some JSON after each bracket, and the bracket's line, counting from 0."""
    data = np.frombuffer(_ESCAPE.sub(b"", block) if b'\\"' in block else block, np.uint8)
    folded = data | 0x20  # Makes [ and ] into { and }.
    marks = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
    quotes, ends = np.flatnonzero(data == ord('"')), np.flatnonzero(data == ord("\n"))
    # No string spans lines, so a stray quote misleads for one line only.
    lines = np.searchsorted(ends, marks)
    before = np.append(0, np.searchsorted(quotes, ends))[lines]
    outside = (np.searchsorted(quotes, marks) - before) % 2 == 0
    return np.cumsum(np.where(folded[marks] == ord("{"), 1, -1) * outside), lines


def _is_too_deep(text: str) -> bool:
    if len(text) <= JSON_DEPTH or text.count("[") + text.count("{") <= JSON_DEPTH:
        return False
    return bool(depths(text.encode(errors="replace"))[0].max() > JSON_DEPTH)
