"""What CoNLL-U adds to a column file: tags among the attributes in MISC, and lines for no word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.exceptions import InputError
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.separators import FILLER, RECORD_LINES
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import is_tag
from spanwise.tags.parsing import has_affix

COLUMNS = 10

_TAG_ATTRIBUTE = re.compile(
    rb"[\t|](?:((?i:ner?|ner_?tag))=|((?i:name|entity|named_?entity))=(?=[BIESLU]-|O[|\n]|\())"
)
_NO_WORD = re.compile(rb"^\d+(?:\.\d+|-\d+)\t", re.M)


def has_tags(cells: set[str]) -> bool:
    """Whether these cells of MISC have tags, which then outrank any other column."""
    if "_" in cells and any(map(has_affix, cells)):
        return True
    return any(_TAG_ATTRIBUTE.search(f"\t{cell}\n".encode()) for cell in cells)


def tag_keys(source: Lines, stated: Sequence[str]) -> tuple[str, ...]:
    """The attributes that hold tags. Files that mark only entities may show them late."""
    missing = set(stated)
    found: list[str] = []
    for _, block in source.blocks():
        missing = {key for key in missing if not re.search(_key(key), block)}
        matches = _TAG_ATTRIBUTE.findall(block)
        found = found or list(dict.fromkeys((a or b).decode() for a, b in matches))
        if not found and re.search(rb"\t[BS]-[^\t\n|=]+\n", block):
            found = [""]
        if not missing and (stated or found):
            return tuple(dict.fromkeys([*found, *stated]))
    lacking = repr(min(missing)) if missing else "with tags, such as NER=B-PER"
    cause = f"this is CoNLL-U, but MISC has no attribute {lacking}"
    raise InputError(cause, "Name the attribute with --tag-column.", source.where())


def _key(name: str) -> bytes:
    return rb"[\t|]" + re.escape(name.encode(errors="replace")) + b"="


def only_words(data: bytes, keys: Iterable[str]) -> bytes:
    """Blank out empty nodes, and either a multiword token or its words: what has no tag goes.

    An empty node with a bracket stays until the brackets are read.
    """
    if not _NO_WORD.search(data):
        return data
    lines, filler = data.split(b"\n"), FILLER.encode()
    has_tag = re.compile(b"|".join(map(_key, keys)) or b"(?!)").search
    for at, line in enumerate(lines):
        if not _NO_WORD.match(line):
            continue
        extent = re.match(rb"(\d{1,9})-(\d{1,9})\t", line)
        size = min(int(extent[2]) - int(extent[1]) + 1, RECORD_LINES) if extent else 0
        words = lines[at + 1 : at + 1 + size]
        if size > 0 and has_tag(line) and all(words) and not any(map(has_tag, words)):
            lines[at + 1 : at + 1 + size] = [filler] * len(words)
        elif extent or not (has_tag(line) and re.search(rb"[()]", line.rpartition(b"\t")[2])):
            lines[at] = filler
    return b"\n".join(lines)


def empty_nodes(ids: PackedWords) -> Bools:
    """Which of these token numbers have a decimal point."""
    dots = np.flatnonzero(np.frombuffer(ids.data, np.uint8) == ord("."))
    return np.searchsorted(dots, ids.end) > np.searchsorted(dots, ids.start)


def attribute(cell: str, key: str) -> str:
    """An attribute's value in a cell of MISC, or O. The key "" stands for tags that have none."""
    values, name = [], ""
    for item in map(str.strip, cell.split("|")):
        # A tag without a key is a further level of the attribute before it.
        name, _, value = item.partition("=") if "=" in item else (name, "", item)
        is_own = name == key if "=" in item else is_tag(item) and key in (name, "")
        if is_own:
            values.append(value)
    return "O" if values in ([], [""], ["_"]) else "|".join(values)
