"""Finding the lines and fields of a block of bytes, without a Python step per token."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NoReturn

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.layout import Layout
from spanwise.formats.columns.separators import FILLER, MARKUP_ROW, are_levels, split
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import is_tag
from spanwise.tags.parsing import has_affix

_NEWLINE, _TAB, _SPACE, _HASH, _DASH, _LESS = b"\n\t #-<"
_DIVISIONS = ("s", "sent", "sentence", "p", "doc", "document", "text", "body")
_WORD = re.compile(rb"[^ \t]+")


@dataclass(frozen=True, eq=False)
class Fields:
    """The token lines of a block. Lines count from 0 within the block."""

    token_lines: Ints
    breaks: Ints
    """The lines that end a sentence."""
    notes: list[tuple[int, str]]
    """Comments and document marks, with their lines."""
    columns: dict[int, PackedWords]
    markup: list[int]
    """Lines such as <BODY>."""


def find_fields(
    data: bytes, layout: Layout, tag_columns: Sequence[int], source: Lines, first_line: int
) -> Fields:
    """`data` has tabs between its fields, unless the layout has no separator."""
    raw = np.frombuffer(data, np.uint8)
    cuts, kinds = _cuts(raw, layout.separator is None)
    starts = _after(cuts)
    last_field = np.flatnonzero(kinds == _NEWLINE)
    first_field = _after(last_field)
    line_start, line_end = starts.take(first_field), cuts.take(last_field)
    widths = last_field - first_field + 1
    blank = line_start == line_end
    if layout.separator is None and np.count_nonzero(starts == cuts) > np.count_nonzero(blank):
        filled = starts != cuts
        before = np.concatenate([[0], np.cumsum(filled)])
        first_field, widths = before[first_field], before[last_field + 1] - before[first_field]
        starts, cuts = starts[filled], cuts[filled]

    regular = widths >= layout.width if layout.extras else widths == layout.width
    initial = raw.take(line_start)
    plain_start = (initial > _SPACE) & (initial != _HASH) & (initial != _LESS)
    if layout.separator is not None:
        wide = np.flatnonzero(~regular & (widths > layout.width))
        rest = line_end[wide] - cuts[first_field[wide] + layout.width - 1]
        regular[wide] = rest == widths[wide] - layout.width  # Only empty fields follow.
        if layout.token != 0:
            plain_start |= (initial == _TAB) & (line_end - line_start >= widths)
    regular &= plain_start & ~_may_mark(data, raw, line_start, initial)

    tags = sorted({layout.field(column) for column in tag_columns})
    judged = [column for column in tags if column not in layout.blank_columns]
    judged = [min(column, layout.width - 1) for column in judged]
    is_token, notes, markup, odd_lines, odd_fields = regular, [], [], [], []
    for line in np.flatnonzero(~regular & ~blank).tolist():
        start, text = int(line_start[line]), data[line_start[line] : line_end[line]]
        decoded = text.decode()
        if decoded == FILLER:
            continue
        if not decoded.strip():
            blank[line] = True
        elif mark := _document_mark(decoded, layout):
            blank[line] = True
            notes.append((line, mark))
        elif element := MARKUP_ROW.fullmatch(decoded) if layout.token is not None else None:
            blank[line] = not layout.has_blank_lines and element[1].lower() in _DIVISIONS
            markup.append(line)
        elif decoded.startswith("#") and _is_comment(decoded, layout, judged):
            notes.append((line, decoded.replace("\t", layout.separator or " ")))
        else:
            edges = _split_odd_line(text, layout) or _misfit(
                decoded, layout, source, first_line + line
            )
            is_token[line] = True
            odd_lines.append(line)
            edges = (edges + [(0, 0)] * layout.extras)[: layout.width + layout.extras]
            odd_fields.append([(start + a, start + b) for a, b in edges])

    token_lines = np.flatnonzero(is_token)
    origin = first_field.take(token_lines)
    odd_rows = np.searchsorted(token_lines, odd_lines)
    columns = {}
    numbers = None if layout.restart is None and not layout.attributes else 0
    for column in (
        *tags,
        layout.token,
        layout.sentence,
        layout.document,
        layout.annotator,
        None if layout.kb is None else layout.field(layout.kb),
        numbers,
    ):
        if column is not None and column not in columns:
            shift = min(column, max(len(cuts) - 1, 0))
            words = PackedWords(
                data, *(at[shift:].take(origin, mode="clip") for at in (starts, cuts))
            )
            if column >= layout.width:
                lacking = widths.take(token_lines) <= column
                words.end[lacking] = words.start[lacking]
            if odd_lines:
                words.start[odd_rows], words.end[odd_rows] = np.array(odd_fields)[:, column].T
            columns[column] = words
    return Fields(token_lines, np.flatnonzero(blank), notes, columns, markup)


def _after(ends: Ints) -> Ints:
    """Where each of some adjoining stretches starts, given the place of its last item."""
    starts = np.empty_like(ends)
    starts[:1] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    return starts


def _cuts(raw: Ints, at_spaces: bool) -> tuple[Ints, Ints]:
    """Where fields end, and the byte that ends each."""
    cuts = np.flatnonzero(raw <= (_SPACE if at_spaces else _NEWLINE))
    kinds = raw.take(cuts)
    separates = (kinds == _SPACE) | (kinds == _NEWLINE) | (kinds == _TAB)
    return (cuts, kinds) if separates.all() else (cuts[separates], kinds[separates])


def _may_mark(data: bytes, raw: Ints, line_start: Ints, initial: Ints) -> Bools:
    marks = initial == _DASH
    marks[marks] = raw.take(line_start[marks] + 1) == ord("X")
    # Comparing whole arrays is several times quicker than searching the bytes.
    if ((raw[:-1] == _DASH) & (raw[1:] == ord("D"))).any():
        places = [match.start() for match in re.finditer(b"-DOCSTART-", data)]
        marks[np.searchsorted(line_start, places, side="right") - 1] = True
    return marks


def _fields(line: str, layout: Layout) -> list[str]:
    return line.rstrip("\t ").split("\t") if layout.separator else split(line, None)


def _document_mark(line: str, layout: Layout) -> str | None:
    """-DOCSTART-, or the -X- with which conlleval ends a sentence."""
    fields = _fields(line.removeprefix("\ufeff"), layout)
    token = "".join(fields[layout.token or 0 :][:1])
    if fields and (fields[0].startswith("-DOCSTART-") or token == "-DOCSTART-"):
        return "-DOCSTART-"
    if fields[:1] != ["-X-"]:
        return None
    # It is a word if it has a word's fields, unless nothing else divides the sentences.
    is_word = layout.has_blank_lines or any(map(has_affix, fields[1:]))
    return None if is_word and len(fields) >= layout.width and "-X-" not in fields[1:] else "-X-"


def _is_comment(line: str, layout: Layout, tag_columns: list[int]) -> bool:
    """A line that starts with # is a token, such as a hashtag, if it has a token's fields."""
    fields = _fields(line, layout)
    if layout.numbered or re.match(r"# [\w.: ]{1,60} =( |$)|#(begin|end) document", line):
        return True
    if len(fields) != layout.width:
        # A token that has lost or gained a field is refused, not passed over.
        is_word = len(fields[0].split()) == 1 and (fields[0] != "#" or len(fields) < layout.width)
        if is_word and len(fields) > 1 and is_tag(fields[-1]):
            return False
        if len(fields) < max(tag_columns) + 1 or len(fields) > layout.width:
            words = split(line, None)
            return not (len(words) == layout.width and words[-1] in layout.values)
    tags = [fields[column].strip() for column in tag_columns]
    if all(is_tag(tag) or tag in layout.values for tag in tags):
        return False
    has_bare_labels = not any(map(has_affix, layout.values))
    if layout.separator or fields[0].strip("#"):
        return " " in fields[0] or not (has_bare_labels or layout.separator)
    return not (has_bare_labels and all(tag.isupper() or tag.isdecimal() for tag in tags))


def _split_odd_line(line: bytes, layout: Layout) -> list[tuple[int, int]] | None:
    """The fields of a line that the fast path would not take."""
    width = layout.width
    if layout.separator is not None:
        edges, start = [], 0
        for field in line.split(b"\t"):
            edges.append((start, start + len(field)))
            start += len(field) + 1
        if len(edges) >= width and not line[edges[width - 1][1] :].strip():
            return edges[:width]
        if layout.extras and len(edges) > width:
            return edges
        if joined := _levels_as_one(
            line, [each for each in edges if each[0] < len(line.rstrip())], width
        ):
            return joined
        last_read = max(*layout.tag_columns, *chain(*layout.stated), layout.token or 0, 0)
        if layout.names and last_read < len(edges) < width:  # Empty cells at the end are missing.
            return edges + [(0, 0)] * (width - len(edges))
    words = [match.span() for match in _WORD.finditer(line)]
    if len(words) == width and layout.separator in (None, "\t"):
        return words
    if layout.separator is None and len(words) > width:
        return words if layout.extras else _levels_as_one(line, words, width)
    if layout.token == 0 and len(words) == width - 1 and line[:1] == b" ":
        return [(0, 0), *words]  # The token is itself a space.
    return None


def _levels_as_one(
    line: bytes, edges: list[tuple[int, int]], width: int
) -> list[tuple[int, int]] | None:
    """For a token with a tag for each entity around it: its fields, with those tags as one."""
    if not are_levels([line[start:end].decode() for start, end in edges[width - 1 :]]):
        return None
    return [*edges[: width - 1], (edges[width - 1][0], edges[-1][1])]


def _misfit(line: str, layout: Layout, source: Lines, number: int) -> NoReturn:
    found = len(_fields(line, layout))
    advice = "Put a token that holds the separator in double quotes."
    if layout.separator is None:
        advice = "If tokens hold spaces, separate columns with tabs."
    written = line.replace("\t", layout.separator or "\t")
    raise InputError(
        f"this line has {found} field{'s' * (found != 1)} where the others have {layout.width}: "
        f"{quote(written)}",
        "Give every token the same columns" + (f". {advice}" if found > layout.width else "."),
        source.where(number),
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
