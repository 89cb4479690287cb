"""The file formats, and telling them apart by content.

A format's module has `read(source, options, side)`, which yields the file as one corpus or as
consecutive chunks, with offsets as given. Where a file can hold both sides, it also has
`read_both(source, gold_options, pred_options)`, which yields pairs. Modules load on use.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.source import Source

JSON_DIALECTS = (
    *("jsonl", "prodigy", "doccano", "presidio", "gliner", "spacy-json", "transformers"),
    *("huggingface", "label-studio", "llm"),
)


@dataclass(frozen=True)
class Format:
    names: tuple[str, ...]
    """What `--input-format` may call it."""
    module: str
    matches: Callable[[Source], object]

    def load(self) -> Any:
        return import_module(f"spanwise.formats.{self.module}")


def _starts(pattern: str) -> Callable[[Source], object]:
    return lambda source: re.match(pattern, source.head_text)


# The first that matches is taken.
FORMATS = (
    Format(("parquet",), "parquet", lambda source: source.head.startswith(b"PAR1")),
    Format(("docbin",), "docbin", lambda source: source.head.startswith(b"\x78\x9c")),
    Format(("json", *JSON_DIALECTS), "records.reader", _starts(r'\s*(\{\s*["}]|\[\s*[\[{\]])')),
    Format(("columns", "conll"), "columns.reader", lambda source: True),
)


def format_of(source: Source, stated: str | None) -> Format:
    if stated is None:
        return next(each for each in FORMATS if each.matches(source))
    for each in FORMATS:
        if stated.lower() in each.names:
            return each
    names = ", ".join(name for each in FORMATS for name in each.names)
    raise InputError(f"there is no input format {stated!r}", f"Choose one of {names}.")
