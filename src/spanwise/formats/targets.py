"""The formats that can be written, and telling which one a name asks for."""

from __future__ import annotations

import os
from pathlib import Path

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.text import printable
from spanwise.formats.source import uncompressed

SCHEME_SUFFIXES = (
    *(".io", ".iob1", ".iob2", ".bio", ".ioe1", ".ioe2"),
    *(".iobes", ".bioes", ".bilou", ".biluo", ".bmes"),
)
TARGETS = {
    "columns": (".conll", ".conll03", ".tsv", ".txt", ".iob", *SCHEME_SUFFIXES),
    "csv": (".csv",),
    "conllu": (".conllu",),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "brat": ("", ".brat"),
    "parquet": (".parquet",),
    "docbin": (".spacy", ".docbin"),
}
COLUMN_TARGETS = ("columns", "csv", "conllu")


def suffix_of(path: PathLike) -> str:
    return (
        "" if os.fspath(path).endswith(("/", os.sep)) else uncompressed(Path(path)).suffix.lower()
    )


def target_named(name: str) -> str | None:
    """A target by its name or by one of its suffixes."""
    name = name.lower()
    return next(
        (each for each, ends in TARGETS.items() if name == each or f".{name}" in ends), None
    )


def target_for(path: PathLike, stated: str | None) -> str:
    choices = f"Choose one of {', '.join(TARGETS)} with --to."
    if stated is not None:
        if target := target_named(stated):
            return target
        raise InputError(f"spanwise cannot write {stated!r}", choices)
    is_stream = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    target = next((each for each, ends in TARGETS.items() if suffix_of(path) in ends), None)
    if target is None or is_stream:
        where = printable(os.fspath(path))
        raise InputError("this name does not say which format to write", choices, where)
    return target
