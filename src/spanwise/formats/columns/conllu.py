"""What CoNLL-U adds to a column file: tags among the attributes in MISC, and lines for no word."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.sample import Sample
from spanwise.formats.columns.separators import FILLER
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import is_tag
from spanwise.tags.parsing import has_affix

COLUMNS = 10

_WORD_ID = re.compile(r"\d+([-.]\d+)?")
_TAG_ATTRIBUTE = re.compile(
    rb"[\t|](?:((?i:ner?|ner_?tag))=|((?i:name|entity|named_?entity))=(?=[BIESLU]-|O[|\n]|\())"
)
_NO_WORD = re.compile(rb"^\d+(?:\.\d+|-\d+)\t", re.M)


def has_misc(sample: Sample) -> bool:
    ids = sample.columns[0]
    return sample.width == COLUMNS and bool(ids) and all(map(_WORD_ID.fullmatch, ids))


def shows_tags(sample: Sample) -> bool:
    """Whether MISC has tags, which then outrank any other column that looks like them."""
    cells = set(sample.columns[-1])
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
    raise InputError(
        f"this is CoNLL-U, but MISC has no attribute {min(missing)!r}"
        if missing
        else "this is CoNLL-U, but MISC has no attribute with tags, such as NER=B-PER",
        "Name the attribute with --tag-column.",
        source.where(),
    )


def first_values(source: Lines, key: str) -> set[str]:
    """An attribute's values in the first block that has any."""
    pattern = re.compile(_key(key) + rb"(?![_O] *[|\n])([^|\t\n]+)")
    found = (pattern.findall(block) for _, block in source.blocks() if key)
    return {value.decode().strip() for value in set(next(filter(None, found), []))}


def _key(name: str) -> bytes:
    return rb"[\t|]" + re.escape(name.encode(errors="replace")) + b"="


def only_words(data: bytes, keys: Sequence[str]) -> bytes:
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
        size = min(int(extent[2]) - int(extent[1]) + 1, 20) if extent else 0
        words = lines[at + 1 : at + 1 + size]
        if size > 0 and has_tag(line) and all(words) and not any(map(has_tag, words)):
            lines[at + 1 : at + 1 + size] = [filler] * len(words)
        elif extent or not (has_tag(line) and re.search(rb"[()]", line.rpartition(b"\t")[2])):
            lines[at] = filler
    return b"\n".join(lines)


def empty_nodes(ids: PackedWords) -> Bools:
    dots = np.flatnonzero(np.frombuffer(ids.data, np.uint8) == ord("."))
    return np.searchsorted(dots, ids.end) > np.searchsorted(dots, ids.start)


def attribute_codes(codes: Ints, cells: list[str], key: str) -> tuple[Ints, list[str]]:
    """From coded MISC cells to coded values. The key "" stands for tags that have no key."""
    found = {"O": 0}
    lookup = np.zeros(len(cells), codes.dtype)
    for code, cell in enumerate(cells):
        values, name = [], ""
        for item in map(str.strip, cell.split("|")):
            # A tag without a key is a further level of the attribute before it.
            name, _, value = item.partition("=") if "=" in item else (name, "", item)
            if (name == key and ("=" in item or is_tag(item))) or (
                not key and "=" not in item and is_tag(item)
            ):
                values.append(value)
        value = "|".join(values)
        lookup[code] = found.setdefault("O" if value in ("", "_") else value, len(found))
    return lookup.take(codes), list(found)
