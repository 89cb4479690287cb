"""How a column file is laid out, judged from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing, quote
from spanwise.formats.source import Source
from spanwise.tags.parsing import has_affix, is_outside

DOCUMENT_MARKS = ("-DOCSTART-", "-X-")
TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text", "char"}
_TAG_NAME = re.compile(
    r"(^|[\W_])(tags?|labels?|ner?|gold|true|pred\w*|bio|iob2?|entity)($|[\W_\d])"
)
_SAMPLE_LINES = 600


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. A `separator` of None means any run of spaces and tabs."""

    separator: str | None
    width: int
    names: tuple[str, ...] | None
    first_line: int
    """The line after the header, or 1."""
    token: int | None
    tag_columns: tuple[int, ...]
    """Every column that looks like tags."""
    numbered: bool
    """Whether the first column numbers the tokens, so that no token's line starts with #."""

    def split(self, line: str) -> list[str]:
        return _split(line, self.separator)

    def describe(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]})" if self.names else "")

    def index(self, column: str | int, source: Source) -> int:
        return _column_index(column, self.names, self.width, source)


def is_tag(text: str) -> bool:
    return is_outside(text) or has_affix(text)


def _split(line: str, separator: str | None) -> list[str]:
    return line.split(separator) if separator else re.findall(r"[^ \t]+", line)


def detect_layout(source: Source, block: bytes, options: Sequence[ReadOptions]) -> Layout:
    """`options` holds those of each side that will be read from the file."""
    numbered = enumerate(
        block[: 2**16].decode(errors="ignore").split("\n")[:-1] or [block.decode().split("\n")[0]],
        1,
    )
    lines = [
        (n, line) for n, line in numbered if line.strip() and not line.startswith(DOCUMENT_MARKS)
    ]
    sample = [each for each in lines if not each[1].startswith("#")][:_SAMPLE_LINES] or lines
    if not sample:
        raise InputError("there is no token in this file", "Check the path.", source.where())
    separator = "\t" if 2 * sum("\t" in line.strip() for _, line in sample) > len(sample) else None
    rows = [(n, _split(line.rstrip("\t "), separator)) for n, line in sample]
    width = Counter(len(fields) for _, fields in rows).most_common(1)[0][0]
    rows = [(n, fields) for n, fields in rows if len(fields) == width]

    names, first_line = None, 1
    if _is_header(rows[0][1], [fields for _, fields in rows[1:]]):
        (header_line, header), *rows = rows
        names, first_line = tuple(name.strip() for name in header), header_line + 1
    columns = [[fields[index].strip() for _, fields in rows] for index in range(width)]
    is_numbered = width > 2 and _numbers_tokens(columns[0])

    stated = [_column_index(c, names, width, source) for o in options for c in o.tag_column or ()]
    tag_columns = _tag_columns(columns, names, int(is_numbered) + (width > 1), options)
    if not tag_columns and not stated:
        raise InputError(
            f"no column looks like tags; this line reads {quote(sample[0][1])}",
            "Name the column with --tag-column, or the format with --input-format.",
            source.where(sample[0][0]),
        )
    free = [i for i in range(int(is_numbered), width) if i not in {*tag_columns, *stated}]
    named = [i for i in free if names and names[i].casefold() in TOKEN_NAMES]
    chosen = [
        _column_index(o.token_column, names, width, source) for o in options if o.token_column
    ]
    token = next(iter(chosen + named + free), None)
    return Layout(separator, width, names, first_line, token, tag_columns, is_numbered)


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    names = [name.strip().casefold() for name in first]
    if any(map(is_tag, first)) or not any(
        _TAG_NAME.search(name) for name in names[len(names) > 1 :]
    ):
        return False
    return not any(fields[-1] == first[-1] for fields in rest) or bool(TOKEN_NAMES & set(names))


def _numbers_tokens(values: list[str]) -> bool:
    return bool(values) and all(re.fullmatch(r"\d+([-.]\d+)?", value) for value in values)


def _tag_columns(
    columns: list[list[str]],
    names: tuple[str, ...] | None,
    first: int,
    options: Sequence[ReadOptions],
) -> tuple[int, ...]:
    def looks_like_tags(index: int) -> bool:
        counts = Counter(columns[index])
        tagged = sum(count for value, count in counts.items() if is_tag(value))
        if 2 * tagged > len(columns[index]):
            return True
        if index < first:
            return False
        if all(value.lstrip("-").isdecimal() for value in counts):
            return any(each.tag_names for each in options) and index >= len(columns) - len(options)
        return "O" in counts and 10 * tagged > len(columns[index])

    found = tuple(filter(looks_like_tags, range(len(columns))))
    if found:
        return found
    named = [i for i, name in enumerate(names or ()) if _TAG_NAME.search(name.casefold())]
    last = Counter(columns[-1])
    is_last = all(map(str.isdecimal, last)) or any(
        (o.scheme or "").upper() == "IO" for o in options
    )
    return tuple(named) or ((len(columns) - 1,) if is_last else ())


def _column_index(
    column: str | int, names: tuple[str, ...] | None, width: int, source: Source
) -> int:
    folded = [name.casefold() for name in names or ()]
    if isinstance(column, int) and column <= width:
        return column - 1
    if isinstance(column, str) and column.casefold() in folded:
        return folded.index(column.casefold())
    known = f"one of {listing(names)}, or " if names else ""
    raise InputError(
        f"there is no column {column!r}", f"Give {known}a number from 1 to {width}.", source.where()
    )
