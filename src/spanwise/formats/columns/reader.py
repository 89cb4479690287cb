"""Reading a column file block by block."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.arrays import run_starts
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tagging, Tokens
from spanwise.formats.columns.fields import Fields, code_words, find_fields
from spanwise.formats.columns.layout import Layout, detect_layout
from spanwise.formats.columns.levels import is_inner_level, trailing_levels
from spanwise.formats.source import Source
from spanwise.formats.tagged import parse_written, token_locator
from spanwise.tags.decode import decode

_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.S)
_COMMENT = re.compile(r"#\s*([\w. ]+?)\s*=\s*(.*)")


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    for (corpus,) in _read_sides(source, [options]):
        yield corpus


def read_both(source: Source, gold: ReadOptions, pred: ReadOptions) -> Iterator[Sequence[Corpus]]:
    return _read_sides(source, [gold, pred])


def _read_sides(source: Source, options: list[ReadOptions]) -> Iterator[Sequence[Corpus]]:
    blocks = _whole_sentences(source)
    _, head = next(blocks, (1, b"\n"))
    layout = detect_layout(source, head, options)
    head = head.split(b"\n", layout.first_line - 1)[-1] or b"\n"
    stated = [[layout.index(c, source) for c in each.tag_column or ()] for each in options]
    wanted = list(chain(*stated) if all(stated) else {*layout.tag_columns, *chain(*stated)})
    state, chosen = _Documents(), None
    for line, data in chain([(layout.first_line, head)], blocks):
        block = _Block(find_fields(data, layout, wanted, source, line), layout, source, line, state)
        notices: list[Notice] = []
        if chosen is None:
            chosen, notices = _choose_columns(block, stated, options)
            wanted = list(chain(*chosen))
        sides = [block.corpus(levels, each) for levels, each in zip(chosen, options, strict=True)]
        yield [sides[0].noting(*notices), *sides[1:]]


def _whole_sentences(source: Source) -> Iterator[tuple[int, bytes]]:
    """The file's blocks, recut to end at blank lines."""
    pending: list[bytes] = []
    first_line = 1
    blocks = source.blocks()
    current = next(blocks, None)
    while current is not None:
        (_, block), current = current, next(blocks, None)
        match = _LAST_BLANK_LINE.match(block)
        cut = len(block) if current is None else match.end() if match else 0
        if cut:
            yield first_line, b"".join([*pending, block[:cut]])
            if current is not None:
                pending, first_line = [], current[0] - block.count(b"\n", cut)
        pending.append(block[cut:])


class _Documents:
    """What carries over between blocks: how many sentences came before, and in which document."""

    def __init__(self) -> None:
        self.sentences = 0
        self.marks = 0
        self.meta: dict[str, Any] = {}

    def describe(self, notes: list[tuple[int, str]], first_lines: Any) -> dict[str, Any]:
        """Each sentence's id and metadata, from the comments and document marks before it."""
        size = len(first_lines)
        if not notes and not self.marks:
            return {}
        ids: list[Any] = [None] * size
        meta: list[Any] = []
        own: dict[int, dict[str, str]] = {}
        sentences = np.searchsorted(first_lines, [line for line, _ in notes]).tolist()
        for sentence, (_, note) in zip(sentences, notes, strict=True):
            comment = _COMMENT.fullmatch(note.strip())
            if note.startswith(("-DOCSTART-", "# newdoc")):
                meta += [self.meta] * (sentence - len(meta))
                self.marks += 1
                self.meta = {"document": comment[2] if comment else self.marks}
            elif comment and sentence < size and comment[1] in ("sent_id", "id"):
                ids[sentence] = comment[2]
            elif comment and sentence < size and comment[1] != "text":
                own.setdefault(sentence, {})[comment[1]] = comment[2]
        meta += [self.meta] * (size - len(meta))
        for sentence, values in own.items():
            meta[sentence] = meta[sentence] | values
        if self.marks:
            meta = [each if "document" in each else each | {"document": 0} for each in meta]
        return {"ids": ids if any(ids) else None, "meta": meta if any(meta) else None}


class _Block:
    """The sentences of one block, from which any tag column can be decoded."""

    def __init__(
        self, fields: Fields, layout: Layout, source: Source, first_line: int, state: _Documents
    ) -> None:
        self.fields, self.layout, self.source = fields, layout, source
        lines = fields.token_lines
        # Tokens before each break; a sentence starts wherever that number changes.
        bounds = np.concatenate([[0], np.searchsorted(lines, fields.breaks), [len(lines)]])
        bounds = bounds[run_starts(bounds)]
        first_lines, size = lines[bounds[:-1]], len(bounds) - 1
        words = None if layout.token is None else fields.columns[layout.token]
        self.blank = Corpus(
            np.arange(state.sentences, state.sentences + size),
            Spans.empty(),
            "token",
            Tokens(bounds, words, line=lines + first_line),
            files=[source.name] * size,
            lines=(first_lines + first_line).tolist(),
            format="columns",
            **state.describe(fields.notes, first_lines),
        )
        state.sentences += size
        self._decoded: dict[tuple[int, ReadOptions], tuple[Tagging, Spans]] = {}

    def decoded(self, column: int, options: ReadOptions) -> tuple[Tagging, Spans]:
        if (column, options) not in self._decoded:
            assert self.blank.tokens is not None
            codes, written = code_words(self.fields.columns[column])
            tagging = parse_written(codes, written, token_locator(self.blank), options)
            self._decoded[column, options] = tagging, decode(tagging, self.blank.tokens.bounds)
        return self._decoded[column, options]

    def spans_if_tags(self, column: int, options: ReadOptions) -> Spans:
        """A column that only looks like tags is no reason to stop, unless it is the one read."""
        try:
            return self.decoded(column, options)[1]
        except InputError:
            return Spans.empty()

    def corpus(self, levels: list[int], options: ReadOptions) -> Corpus:
        taggings, tables = zip(*(self.decoded(column, options) for column in levels), strict=True)
        vocabulary = tuple(dict.fromkeys(tag for each in taggings for tag in each.vocabulary))
        layout = self.layout
        details = {
            "separator": {None: "spaces", "\t": "tab"}.get(
                layout.separator, repr(layout.separator)
            ),
            "tokens": "none" if layout.token is None else layout.describe(layout.token),
            "tags": " and ".join(map(layout.describe, levels)),
        }
        return replace(
            self.blank,
            tagging=Tagging(taggings[0].codes, vocabulary),
            spans=tables[0] if len(tables) == 1 else Spans.concat(tables).sorted(),
            details=details,
        )


def _choose_columns(
    block: _Block, stated: list[list[int]], options: list[ReadOptions]
) -> tuple[list[list[int]], list[Notice]]:
    """The tag columns of each side, and a notice of what had to be chosen."""
    layout, where = block.layout, block.source.where()
    columns = layout.tag_columns
    if len(stated) == 2:
        gold, pred = _columns_of_both(block, stated, options[0])
        names = [" and ".join(map(layout.describe, each)) for each in (gold, pred)]
        summary = f"Files read with gold in {names[0]} and predictions in {names[1]}"
        return [gold, pred], [Notice("columns_read", 1, summary, "", where)]
    if stated[0] or len(columns) == 1:
        return [stated[0] or list(columns)], []
    levels = trailing_levels(columns, lambda column: block.spans_if_tags(column, options[0]))
    names = [" and ".join(map(layout.describe, levels))]
    if len(levels) > 1:
        summary = f"Files with {names[0]} read as levels of nesting"
    else:
        summary = f"Files with several tag columns, of which the last, {names[0]}, was read"
    code = "nesting_columns" if len(levels) > 1 else "tag_column_chosen"
    return [levels], [Notice(code, 1, summary, "--tag-column chooses otherwise.", where)]


def _columns_of_both(
    block: _Block, stated: list[list[int]], options: ReadOptions
) -> list[list[int]]:
    layout, where = block.layout, block.source.where()
    name_them = "name the two columns with --gold-tag-column and --pred-tag-column"
    free = [column for column in layout.tag_columns if column not in chain(*stated)]
    names = [name.casefold() for name in layout.names or ()]
    for side, pattern in enumerate(("gold|true|truth|ref", "pred|guess|system|hyp")):
        named = [column for column in free if names and re.search(pattern, names[column])]
        if not stated[side] and len(named) == 1:
            stated[side] = named
            free.remove(named[0])
    if len(free) < stated.count([]) or (stated[0] and stated[0] == stated[1]):
        raise InputError(
            "a file given alone needs a column of gold tags and one of predicted tags, "
            "and this has only one",
            f"Give the predictions as a second file, or {name_them}.",
            where,
        )
    if not any(stated) and is_inner_level(*(block.spans_if_tags(c, options) for c in free[-2:])):
        raise InputError(
            f"{layout.describe(free[-2])} and {layout.describe(free[-1])} look like levels of "
            "nesting, not like gold and predictions",
            f"Give the predictions as a second file; or if they are both here, {name_them}.",
            where,
        )
    pred = stated[1] or [free.pop()]
    return [stated[0] or [free.pop()], pred]
