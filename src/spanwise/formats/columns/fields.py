"""Finding the lines and fields of a block of bytes, without a Python step per token."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.text import quote
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.layout import DOCUMENT_MARKS, Layout, is_tag
from spanwise.formats.source import Source

_NEWLINE, _TAB, _SPACE, _HASH, _DASH = b"\n\t #-"
_WORD = re.compile(rb"[^ \t]+")


@dataclass(frozen=True, eq=False)
class Fields:
    """The token lines of a block. Lines count from 0 within the block."""

    data: bytes
    token_lines: Ints
    breaks: Ints
    """The lines that end a sentence."""
    notes: list[tuple[int, str]]
    """Comments and document marks, with their lines."""
    columns: dict[int, PackedWords]


def find_fields(
    data: bytes, layout: Layout, tag_columns: list[int], source: Source, first_line: int
) -> Fields:
    raw = np.frombuffer(data, np.uint8)
    if layout.separator is None:
        cuts = np.flatnonzero(raw <= _SPACE)
        kinds = raw.take(cuts)
        separates = (kinds == _SPACE) | (kinds == _NEWLINE) | (kinds == _TAB)
        if not separates.all():
            cuts, kinds = cuts[separates], kinds[separates]
    else:
        cuts = np.flatnonzero((raw == ord(layout.separator)) | (raw == _NEWLINE))
        kinds = raw.take(cuts)
    starts = np.concatenate([[0], cuts[:-1] + 1])
    last_field = np.flatnonzero(kinds == _NEWLINE)
    first_field = np.concatenate([[0], last_field[:-1] + 1])
    line_start, line_end = starts.take(first_field), cuts.take(last_field)
    widths = last_field - first_field + 1
    blank = line_start == line_end
    if layout.separator is None and np.count_nonzero(starts == cuts) > np.count_nonzero(blank):
        filled = starts != cuts
        before = np.concatenate([[0], np.cumsum(filled)])
        first_field, widths = before[first_field], before[last_field + 1] - before[first_field]
        starts, cuts = starts[filled], cuts[filled]

    initial = raw.take(line_start)
    regular = (widths == layout.width) & ~blank
    regular &= (initial != _HASH) & (initial > _SPACE) & ~_marks_document(raw, line_start, initial)
    if layout.separator is not None and layout.width > 1:
        regular &= initial != ord(layout.separator)
    is_token, notes, odd_lines, odd_fields = regular, [], [], []
    for line in np.flatnonzero(~regular & ~blank).tolist():
        start, text = int(line_start[line]), data[line_start[line] : line_end[line]]
        decoded = text.decode()
        if not decoded.replace(layout.separator or " ", "").strip():
            blank[line] = True
        elif decoded.startswith(DOCUMENT_MARKS) and _is_mark(decoded, layout):
            blank[line] = True
            notes.append((line, decoded))
        elif decoded.startswith("#") and _is_comment(decoded, layout, tag_columns):
            notes.append((line, decoded))
        else:
            edges = _split_odd_line(text, layout, source.where(first_line + line))
            is_token[line] = True
            odd_lines.append(line)
            odd_fields.append([(start + a, start + b) for a, b in edges])

    token_lines = np.flatnonzero(is_token)
    origin = first_field.take(token_lines)
    odd_rows = np.searchsorted(token_lines, odd_lines)
    columns = {}
    for column in {*tag_columns, *([] if layout.token is None else [layout.token])}:
        fields = origin + column
        words = PackedWords(data, starts.take(fields, mode="clip"), cuts.take(fields, mode="clip"))
        if odd_lines:
            words.start[odd_rows], words.end[odd_rows] = np.array(odd_fields)[:, column].T
        columns[column] = words
    return Fields(data, token_lines, np.flatnonzero(blank), notes, columns)


def _marks_document(raw: Ints, line_start: Ints, initial: Ints) -> Bools:
    marks = initial == _DASH
    second = raw.take(line_start[marks] + 1)
    marks[marks] = (second == ord("D")) | (second == ord("X"))
    return marks


def _is_mark(line: str, layout: Layout) -> bool:
    return line.startswith("-DOCSTART-") or layout.split(line)[0] == "-X-"


def _is_comment(line: str, layout: Layout, tag_columns: list[int]) -> bool:
    """A line that starts with # is a token, such as a hashtag, if it has a token's fields."""
    fields = layout.split(line.rstrip("\t "))
    if layout.numbered or re.match(r"# [\w. ]+ =( |$)", line):
        return True
    if len(fields) != layout.width:
        return not (re.match(r"#\w", line) and is_tag(fields[-1]))
    tags = [fields[column].strip() for column in tag_columns]
    return not all(is_tag(tag) or tag.isupper() or tag.isdecimal() or "\t" in line for tag in tags)


def _split_odd_line(line: bytes, layout: Layout, where: str) -> list[tuple[int, int]]:
    """The fields of a line that the fast path would not take."""
    words = [match.span() for match in _WORD.finditer(line)]
    if layout.separator is not None:
        edges, start = [], 0
        for field in line.split(layout.separator.encode()):
            edges.append((start, start + len(field)))
            start += len(field) + 1
        if len(edges) >= layout.width and not line[edges[layout.width - 1][1] :].strip():
            return edges[: layout.width]
    if len(words) == layout.width:
        return words
    if layout.token == 0 and len(words) == layout.width - 1 and line[:1].isspace():
        return [(0, 0), *words]  # The token is itself a space.
    found = len(layout.split(line.decode()))
    raise InputError(
        f"this line has {found} field{'s' * (found != 1)} where the others have {layout.width}: "
        f"{quote(line.decode())}",
        "Give every token the same columns. If tokens hold spaces, separate columns with tabs.",
        where,
    )


def code_words(words: PackedWords) -> tuple[Ints, list[str]]:
    """Words as small integers, and the distinct words. Code 0 is "O"."""
    raw = np.frombuffer(words.data, np.uint8)
    rows = np.flatnonzero((words.end - words.start != 1) | (raw.take(words.start) != ord("O")))
    marked = words.take(rows)
    lengths = marked.end - marked.start
    longest = int(lengths.max(initial=0))
    if longest > 64:
        seen: dict[str, int] = {}
        code = np.array([seen.setdefault(word, len(seen)) for word in marked[:]], int)
    else:
        code = _ranks(marked.eight_bytes())
        for skip in range(8, longest, 8):
            code = _ranks(code * len(rows) + _ranks(marked.eight_bytes(skip)))
    example = np.zeros(code.max(initial=-1) + 1, np.int64)
    example[code[::-1]] = np.arange(len(rows))[::-1]
    order = np.argsort(example)  # Coded by first appearance, so that errors name the first fault.
    codes = np.zeros(len(words), np.min_scalar_type(len(example)))
    codes[rows] = (np.argsort(order) + 1).take(code)
    return codes, ["O", *marked[example[order]]]


def _ranks(values: Ints) -> Ints:
    ordered = np.sort(values)
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    return np.searchsorted(distinct, values)
