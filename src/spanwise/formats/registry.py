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


def _has_line(pattern: str) -> Callable[[Source], object]:
    """Whether one of the first lines starts in this way; a title or a damaged line may precede."""
    return lambda source: any(
        re.match(pattern, line)
        for line in re.split(r"[\r\n]+", source.head_text.lstrip(), maxsplit=5)[:5]
    )


def _is_brat(source: Source) -> object:
    if source.suffix == ".ann" or (source.suffix == ".txt" and source.beside(".ann")):
        return True
    return _has_line(r"T\d+\t\S+ \d+ \d+")(source)


def _is_json(source: Source) -> object:
    """A bracket is also a token, so what follows it decides."""
    text = re.sub(r"\A(\s*//.*\n)*\s*", "", source.head_text)
    if re.match(r"[\[{][ \t]+(\S+[ \t]+){0,3}(O|[BI]-\w+)\s", text):
        return False
    opening = r"""\{\s*(["'}]|$)|\[\s*([\[{\]"']|-?\d+\s*[,\]]|$)"""
    return re.match(opening, text) or _has_line(r'\{ ?"\w+": ?["\[{\d]')(source)


# The first that matches is taken.
FORMATS = (
    Format(("parquet",), "parquet", lambda source: source.head.startswith(b"PAR1")),
    Format(("docbin",), "docbin", lambda source: source.head.startswith(b"\x78\x9c")),
    Format(("brat",), "brat", _is_brat),
    Format(("webanno",), "webanno", _has_line(r"#FORMAT=WebAnno")),
    Format(("json", *JSON_DIALECTS), "records.reader", _is_json),
    Format(("pubtator",), "pubtator", _has_line(r"[^|\t]+\|t\|(?!(O|[BI]-\S+)$)")),
    Format(("columns", "conll", "conllu", "csv", "tsv"), "columns.reader", lambda source: True),
)

# After a quotation mark, it may lie in a cell of a CSV file.
_FENCE = re.compile(r'[^"]{0,300}?^```\w*(?=\r?$)', re.M)
_UNREADABLE = {
    b"PK\x03\x04": ("a zip archive or a workbook", "Unpack it, or save the sheet as CSV."),
    b"\xd0\xcf\x11\xe0": ("an Office document", "Save the sheet as CSV."),
    b"BZh91AY": ("compressed with bzip2", "Unpack it, or compress it with gzip."),
    b"\xfd7zXZ": ("compressed with xz", "Unpack it, or compress it with gzip."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Unpack it, or compress it with gzip."),
    b"%PDF-": ("a PDF", "Give a file of labels."),
    b"<?xml": ("XML", "Export it in one of the formats that --input-format takes."),
    b"version https://git-lfs": ("a Git LFS pointer, not the data", "Run git lfs pull."),
}


def format_of(source: Source, stated: str | None) -> Format:
    if stated is None:
        for mark, (kind, remedy) in _UNREADABLE.items():
            if source.head.startswith(mark):
                raise InputError(f"this file is {kind}", remedy, source.where())
        if (fence := _FENCE.match(source.head_text)) and not _is_brat(source):
            raise InputError(
                "the data is inside a Markdown code fence",
                "Remove the ``` lines and any prose. A language model's raw replies go in JSONL, "
                'each under "response".',
                source.where(fence[0].count("\n") + 1),
            )
        return next(each for each in FORMATS if each.matches(source))
    for each in FORMATS:
        if stated.lower() in each.names:
            return each
    names = ", ".join(name for each in FORMATS for name in each.names)
    raise InputError(f"there is no input format {stated!r}", f"Choose one of {names}.")
