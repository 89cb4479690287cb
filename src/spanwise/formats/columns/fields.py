"""Finding the lines and fields of a block of bytes, without a Python step per token."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.layout import Layout
from spanwise.formats.columns.separators import FILLER, MARKUP_ROW, levels_joined, split
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.tables.sheets import filled_width
from spanwise.tags.parsing import has_affix

_NEWLINE, _TAB, _SPACE, _HASH, _DASH, _LESS = b"\n\t #-<"
_DIVISIONS = ("s", "sent", "sentence", "p", "doc", "document", "text", "body")


class Fields(NamedTuple):
    """A block's lines by kind, as their numbers in the file, and the fields of its tokens."""

    token_lines: Ints
    breaks: Ints
    """The lines that end a sentence."""
    notes: dict[int, str]
    """Comments and document marks."""
    markup: list[int]
    """Lines such as <BODY>."""
    columns: dict[int, PackedWords]

    def before(self, line: int) -> Fields:
        """The part of the block that lies above a line."""
        tokens = slice(np.searchsorted(self.token_lines, line))
        return Fields(
            self.token_lines[tokens],
            self.breaks,
            {at: note for at, note in self.notes.items() if at < line},
            [at for at in self.markup if at < line],
            {column: words.take(tokens) for column, words in self.columns.items()},
        )


def find_fields(data: bytes, first_line: int, layout: Layout, tags: Sequence[int]) -> Fields:
    """Cut lines into the columns `tags` and those that the layout names.

    `data` has tabs between its fields, unless the layout has no separator. Arrays cut the regular
    lines, and the few others are looked at one by one.
    """
    raw = np.frombuffer(data, np.uint8)
    cuts, kinds = _cuts(raw, layout.separator is None)
    starts = _after(cuts)
    last_field = np.flatnonzero(kinds == _NEWLINE)
    first_field = _after(last_field)
    line_start, line_end = starts.take(first_field), cuts.take(last_field)
    widths = last_field - first_field + 1
    blank = line_start == line_end
    if layout.separator is None and np.count_nonzero(starts == cuts) > np.count_nonzero(blank):
        filled = starts != cuts  # A run of spaces holds no fields.
        before = bounds_of(filled)
        first_field, widths = before[first_field], before[last_field + 1] - before[first_field]
        starts, cuts = starts[filled], cuts[filled]

    is_token = widths >= layout.width if layout.has_extras else widths == layout.width
    initial = raw.take(line_start)
    plain_start = (initial > _SPACE) & (initial != _HASH) & (initial != _LESS)
    if layout.separator is not None:
        wide = np.flatnonzero(~is_token & (widths > layout.width))
        rest = line_end[wide] - cuts[first_field[wide] + layout.width - 1]
        is_token[wide] = rest == widths[wide] - layout.width  # Only empty fields follow.
        if layout.token != 0:
            plain_start |= (initial == _TAB) & (line_end - line_start >= widths)
    is_token &= plain_start & ~_may_mark(data, raw, line_start, initial)

    notes, markup, odd_lines, odd_cells = {}, [], [], []
    width = layout.most_fields
    for line in np.flatnonzero(~is_token & ~blank).tolist():
        text = data[line_start[line] : line_end[line]].decode()
        if not text.strip():
            blank[line] = text != FILLER
        elif mark := _document_mark(text, layout):
            blank[line], notes[first_line + line] = True, mark
        elif layout.token is not None and (element := MARKUP_ROW.fullmatch(text)):
            blank[line] = not layout.has_blank_lines and element[1].lower() in _DIVISIONS
            markup.append(first_line + line)
        elif text.startswith("#") and _is_comment(text, layout, tags):
            notes[first_line + line] = text.replace("\t", layout.separator or " ")
        elif cells := _token_cells(text, layout):
            odd_lines.append(line)
            odd_cells += [cell.encode() for cell in (cells + [""] * width)[:width]]
        else:
            raise _misfit(text, layout, first_line + line)

    # The cells of odd lines go after the data, so that all words lie in one buffer.
    odd_edges = len(data) + bounds_of(list(map(len, odd_cells)))
    data = b"".join([data, *odd_cells, b"\n"]) if odd_cells else data
    is_token[odd_lines] = True
    token_lines = np.flatnonzero(is_token)
    origin, odd_rows = first_field.take(token_lines), np.searchsorted(token_lines, odd_lines)
    others = layout.token, layout.sentence, layout.document, layout.annotator, layout.kb
    checked = layout.number, layout.system
    wanted = {*tags, *others, *checked, 0 if layout.restart or layout.keys else None}
    columns, separators = {}, frozenset(b"\t\n" if layout.separator else b"\t\n ")
    for field in {layout.field(column) for column in wanted if column is not None}:
        shift = min(field, max(len(cuts) - 1, 0))
        start, end = (edges[shift:].take(origin, mode="clip") for edges in (starts, cuts))
        if field >= layout.width:
            end = np.where(widths.take(token_lines) > field, end, start)
        start[odd_rows], end[odd_rows] = odd_edges[field:-1:width], odd_edges[field + 1 :: width]
        columns[field] = PackedWords(data, start, end, separators)
    breaks = np.flatnonzero(blank) + first_line
    return Fields(token_lines + first_line, breaks, notes, markup, columns)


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
    """Which lines start with -X or hold -DOCSTART-."""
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
    first, *others = fields = _fields(line.removeprefix("\ufeff"), layout) or [""]
    if first.startswith("-DOCSTART-") or fields[layout.token or 0 :][:1] == ["-DOCSTART-"]:
        return "-DOCSTART-"
    # It is a word if it has a word's fields, unless nothing else divides the sentences.
    has_fields = len(fields) >= layout.width and "-X-" not in others
    is_word = has_fields and (layout.has_blank_lines or any(map(has_affix, others)))
    return "-X-" if first == "-X-" and not is_word else None


def _is_comment(line: str, layout: Layout, tag_columns: Sequence[int]) -> bool:
    """Whether a line that starts with # is no token. A hashtag has a token's fields."""
    if layout.is_numbered or re.match(r"# [\w.: ]{1,60} =( |$)|#(begin|end) document", line):
        return True
    fields, cells = _fields(line, layout), _token_cells(line, layout)
    if not cells:  # A token that has lost or gained a field is refused, not passed over.
        is_word = " " not in fields[0] and (fields[0] != "#" or len(fields) < layout.width)
        return not (is_word and len(fields) > 1 and is_tag(fields[-1]))
    read = [column for column in tag_columns if column not in layout.blank]
    tags = [cells[min(column, layout.width - 1)].strip() for column in read]
    if all(is_tag(tag) or tag in layout.known_tags for tag in tags):
        return False
    if layout.separator:
        return " " in fields[0] or len(fields) > layout.width
    # Among bare labels, this may be one that the sample lacks.
    may_be_labels = fields[0].strip("#") or all(tag.isupper() or tag.isdecimal() for tag in tags)
    return any(map(has_affix, layout.known_tags)) or not may_be_labels


def _token_cells(line: str, layout: Layout) -> list[str]:
    """The cells of a token's line that is not regular; none if it does not fit the columns."""
    width, words = layout.width, split(line, None)
    cells = levels_joined(line.split("\t") if layout.separator else words, width)
    if len(cells) >= width and (layout.has_extras or filled_width(cells) <= width):
        return cells
    last_read = max(*layout.readable, layout.token or 0)
    if layout.separator and layout.names and last_read < len(cells) < width:
        return cells  # Empty cells at the end are missing.
    if layout.separator == "\t" and len(words) == width:
        return words
    is_space = layout.token == 0 and len(words) == width - 1 and line.startswith(" ")
    return ["", *words] if is_space else []


def _misfit(line: str, layout: Layout, number: int) -> InputError:
    """The refusal of a line that has too few or too many fields."""
    found, advice = len(_fields(line, layout)), "Give every token the same columns."
    if found > layout.width and layout.separator:
        advice += " Put a token that holds the separator in double quotes."
    elif found > layout.width:
        advice += " If tokens hold spaces, separate columns with tabs."
    fields = "1 field" if found == 1 else f"{found} fields"
    written = quote(line.replace("\t", layout.separator or "\t"))
    cause = f"this line has {fields} where the others have {layout.width}: {written}"
    return InputError(cause, advice, layout.source.where(number))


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
