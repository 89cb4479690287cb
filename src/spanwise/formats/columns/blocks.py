"""A column file as blocks of whole sentences, each with its id and its document."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import Ints, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.core.tokens import PackedWords, Tokens
from spanwise.formats.columns import conllu
from spanwise.formats.columns.fields import Fields, code_words, find_fields
from spanwise.formats.columns.layout import Layout, detect_layout
from spanwise.formats.columns.separators import are_levels, as_tabs, split
from spanwise.formats.columns.token_tables import Lines, PackedRows, as_in_table
from spanwise.formats.kb_column import with_kb_ids
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import count_byte
from spanwise.formats.tables.delimited import separator_name
from spanwise.formats.vocabulary import named
from spanwise.tags.brackets import bracketed_spans, numbered_spans
from spanwise.tags.levels import stacked
from spanwise.tags.parsing import parse_tags
from spanwise.tags.placeholders import BLANKS
from spanwise.tags.tagged import (
    finished,
    repeated_ids_notice,
    tag_level,
    token_locator,
    without_tokens,
)

_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.S)
_OPENING_LINES = 1_000

_COMMENT = re.compile(r"#([\w.: ]{1,60})=(.*)")
# AIDA gives a word outside any mention no tag at all.
_AIDA = re.compile(rb"-DOCSTART- \(.*\n(?:[^\t\n]*\n)*[^\t\n]+\tB\t[^\t\n]+\t")
_UNTAGGED = re.compile(rb"(?m)^(?!-DOCSTART-)([^\t\n]+)$")


def _opening(source: Lines) -> bytes:
    """Enough of the file to judge it by, though a block may hold only a few long lines."""
    blocks, lines = [], 0
    for _, block in source.blocks():
        blocks.append(block)
        lines += count_byte(block, b"\n")
        if lines >= _OPENING_LINES or sum(map(len, blocks)) > DOCUMENT_BYTES:
            break
    return b"".join(blocks)


class ColumnFile:
    def __init__(self, source: Lines, options: Sequence[ReadOptions]) -> None:
        self.source = source
        opening = _opening(source)
        self._is_aida = bool(_AIDA.match(opening))
        self.layout = detect_layout(source, self._tagged(opening), options)

    def _tagged(self, data: bytes) -> bytes:
        return _UNTAGGED.sub(rb"\1\tO", data) if self._is_aida else data

    def blocks(self, tag_columns: Sequence[int]) -> Iterator[Block]:
        layout, carried = self.layout, _Carried()
        is_conllu = layout.numbered and (
            layout.width >= conllu.COLUMNS or named(layout.names, "form")
        )
        for line, data in self._whole_sentences():
            if line < layout.first_line:
                skipped = min(layout.first_line - line, data.count(b"\n"))
                line, data = line + skipped, data.split(b"\n", skipped)[-1] or b"\n"
            is_packed = isinstance(self.source, PackedRows) and layout.separator == "\t"
            if layout.separator is not None and not is_packed:
                data = as_tabs(self._tagged(data), layout.separator, layout.width, layout.token)
            if is_conllu:
                data = conllu.only_words(data, layout.attributes)
            fields = find_fields(data, layout, tag_columns, self.source, line)
            yield Block(fields, layout, self.source, line, carried)

    def _whole_sentences(self) -> Iterator[tuple[int, bytes]]:
        """The file's blocks, recut so that no sentence lies in two."""
        pending: list[bytes] = []
        first_line = 1
        blocks = self.source.blocks()
        current = next(blocks, None)
        while current is not None:
            (_, block), current = current, next(blocks, None)
            cut = len(block) if current is None else self._last_start(block)
            if cut:
                yield first_line, b"".join([*pending, block[:cut]])
                if current is not None:
                    pending, first_line = [], current[0] - block.count(b"\n", cut)
            pending.append(block[cut:])
            if sum(map(len, pending)) > DOCUMENT_BYTES:
                what, remedy = (
                    "the sentence that starts here",
                    "Put a blank line after each sentence.",
                )
                cause = f"{what} is longer than {DOCUMENT_BYTES >> 20} MB"
                raise InputError(cause, remedy, self.source.where(first_line))

    def _last_start(self, block: bytes) -> int:
        """Where the last sentence of the block is sure to start; 0 if nothing shows it."""
        layout = self.layout
        if layout.sentence is None and (match := _LAST_BLANK_LINE.match(block)):
            return match.end()
        # A mark or a row of empty cells ends a sentence too.
        cells = re.escape((layout.separator or " ").encode())
        last_mark = rb"(?s).*\n(?:(?=-DOCSTART-)|(?:%b)+\n)" % cells
        if not layout.has_blank_lines:
            marks = rb"-DOCSTART-|-X-(?:(?:\s|%b)(?:O|-X-))*\n|<s[ >][^\t\n]*(?<=>)\n" % cells
            last_mark = last_mark.replace(b"-DOCSTART-", marks)
        if layout.sentence is None and (match := re.match(last_mark, block)):
            return match.end()
        ids = layout.document if layout.sentence is None and not layout.restart else layout.sentence
        if ids is None and layout.restart is None:
            return 0
        end, last_id, last_start = len(block) - 1, None, 0
        while (start := block.rfind(b"\n", 0, end) + 1) > 0:
            fields, end = split(block[start:end].decode(), layout.separator), start - 1
            name = fields[ids or 0] if len(fields) >= layout.width else ""
            if name == layout.restart:
                return start
            if name and ids is not None:
                if last_id not in (None, name):
                    return last_start
                last_id, last_start = name, start
        return 0


class Block:
    def __init__(
        self, fields: Fields, layout: Layout, source: Lines, first_line: int, carried: _Carried
    ) -> None:
        self._fields, self._layout, self._carried = fields, layout, carried
        lines = fields.token_lines + first_line
        self._bounds = bounds = _sentence_bounds(fields, layout)
        size = len(bounds) - 1
        words = None if layout.token is None else fields.columns[layout.token]
        self._untagged = Corpus(
            np.arange(carried.sentences, carried.sentences + size),
            Spans.empty(),
            "token",
            Tokens(bounds, words, line=lines),
            files=[source.name or ""] * size,
            lines=lines[bounds[:-1]].tolist(),
            format="conllu" if layout.attributes else "columns",
            **_ids_and_meta(fields, layout, bounds, carried),
        )
        summary = f"{how_many('row')} of markup without a tag, such as <BODY>, {IS} left out."
        first = source.where(*[first_line + line for line in fields.markup[:1]])
        self.notices = [
            _scattered_notice(self._untagged, layout, source),
            Notice("markup_rows", len(fields.markup), summary, "", first),
        ]
        if isinstance(source, PackedRows) and source.table is not None:
            columns = layout.token, layout.sentence, layout.document
            placed = as_in_table(self._untagged, source.table, *columns)
            self._untagged = replace(placed, notices=())
            self.notices += placed.notices
        carried.sentences += size
        self._where = token_locator(self._untagged)

    def corpus(self, columns: Sequence[int], options: ReadOptions, described: str) -> Corpus:
        """The entities in these columns, which are levels of nesting if there are several."""
        layout = self._layout
        corpus = stacked([self.level(column, options, len(columns) > 1) for column in columns])
        if layout.kb is not None:
            corpus = with_kb_ids(corpus, *self._cells(layout.kb), layout.name(layout.kb))
        details = {
            "separator": separator_name(layout.separator),
            "header": f"line {layout.first_line - 1}" if layout.names else "none",
            "tokens in": "none" if layout.token is None else layout.describe(layout.token),
            "tags in": described,
        }
        if layout.sentence is not None:
            details["sentence ids in"] = layout.describe(layout.sentence)
        used = [layout.token, *columns, layout.sentence, None if layout.restart is None else 0]
        groups = (
            used,
            [layout.document, layout.annotator, layout.kb],
            range(layout.width + layout.extras + len(layout.attributes)),
        )
        account = Account.of(*([layout.name(x) for x in each if x is not None] for each in groups))
        return finished(replace(corpus, details=details, account=account))

    def level(self, column: int, options: ReadOptions, is_one_of_several: bool) -> Corpus:
        """One column's entities, in whichever way they are written."""
        layout, corpus = self._layout, self._untagged
        codes, written = self._cells(column)
        if layout.names and column < layout.width and layout.names[column] in written[1:]:
            raise InputError(
                f"the header's {quote(layout.names[column])} comes again among the tags",
                "Keep only the first header, or put the joined files in a folder.",
                self._first(codes, written.index(layout.names[column])),
            )
        known = self._carried.tags.setdefault(column, set())
        if layout.notation(column) == "brackets":
            return self._bracketed(codes, list(map(str.strip, written)))
        if layout.notation(column) == "numbers":
            spans = numbered_spans(codes, written, self._bounds, self._where)
            return as_settled(corpus.with_spans(spans))
        if is_one_of_several:  # A level with no entity on a token may just be empty there.
            written = ["O" if cell.strip() in BLANKS else cell for cell in written]
            known.add("O")
        written = ["|".join(x.split()) if are_levels(x.split()) else x for x in written]
        corpus = tag_level(corpus, codes, written, options, known)
        self._check_style(column, corpus, options)
        known.update(written[int(codes.all()) :])
        return corpus

    def _bracketed(self, codes: Ints, cells: list[str]) -> Corpus:
        parts = self._layout.bracket_parts
        spans = bracketed_spans(codes, cells, self._bounds, self._where, parts)
        corpus = self._untagged.with_spans(spans)
        if self._layout.attributes and (empty := conllu.empty_nodes(self._fields.columns[0])).any():
            corpus = without_tokens(corpus, ~empty)
            summary = f"{how_many('mention')} on empty nodes alone {IS} left out."
            corpus = corpus.noting(
                Notice("empty_mentions", len(spans) - len(corpus.spans), summary)
            )
        if len(rows := np.flatnonzero(corpus.spans.has_label([NO_LABEL]))):
            summary = f"{how_many('span')} without a label {IS} counted under {NO_LABEL}."
            where = corpus.where_span(rows[0])
            corpus = corpus.noting(Notice("unlabelled_spans", len(rows), summary, "", where))
        return as_settled(corpus)

    def first_tag(self, column: int) -> str | None:
        """The place of the first tag in a column that seemed empty."""
        cells = self._fields.columns[column]
        rows = np.flatnonzero(cells.end - cells.start > 2)
        opening = cells.take(rows).eight_bytes() & 0xFFFF
        rows = rows[np.isin(opening, np.frombuffer(b"B-I-S-U-", "<u2"))]
        found = (row for row in rows.tolist() if cells[row : row + 1][0][2:3].isalpha())
        return next(map(self._where, found), None)

    def _cells(self, column: int) -> tuple[Ints, list[str]]:
        layout = self._layout
        codes, written = code_words(self._fields.columns[layout.field(column)])
        if layout.field(column) == column:
            return codes, written
        return conllu.attribute_codes(codes, written, layout.attributes[column - layout.width])

    def _check_style(self, column: int, corpus: Corpus, options: ReadOptions) -> None:
        """Tags must go with those of earlier blocks, as they would in a shorter file."""
        assert corpus.tagging is not None
        tags = list(map(str, corpus.tagging.vocabulary))
        seen = self._carried.parsed.setdefault(column, {})
        if seen and (new := [code for code, tag in enumerate(tags) if tag not in seen]):
            first_new = self._first(corpus.tagging.codes, new[0])
            parse_tags([*seen, *(tags[code] for code in new)], lambda _: first_new, options.scheme)
        seen.update(dict.fromkeys(tags))

    def _first(self, codes: Ints, code: int) -> str:
        return self._where(int(np.argmax(codes == code)))


@dataclass
class _Carried:
    """What carries over from one block to the next."""

    sentences: int = 0
    documents: int = 0
    meta: dict[str, Any] = field(default_factory=dict)
    tags: dict[int, set[str]] = field(default_factory=dict)
    """The distinct tags of each column, as written."""
    parsed: dict[int, dict[str, None]] = field(default_factory=dict)
    """The same, as they were read."""


def _sentence_bounds(fields: Fields, layout: Layout) -> Ints:
    """The first token of each sentence, then the number of tokens."""
    lines = fields.token_lines
    starts = [np.array([0, len(lines)])]
    if layout.sentence is None:
        starts.append(np.searchsorted(lines, fields.breaks))
    else:  # With sentence ids, a blank row ends no sentence.
        marks = [line for line, note in fields.notes if not note.startswith("#")]
        starts.append(np.searchsorted(lines, marks))
    for column in (layout.sentence, layout.document, layout.annotator):
        if column is not None:
            starts.append(_changes(fields.columns[column]))
    if layout.restart is not None:
        first = int.from_bytes(layout.restart.encode()[:8], "little")
        starts.append(np.flatnonzero(fields.columns[0].eight_bytes() == first))
    bounds = np.sort(np.concatenate(starts), kind="stable")
    return bounds[run_starts(bounds)]


def _changes(ids: PackedWords) -> Ints:
    """The rows at which a new id starts. An empty cell repeats the one above it."""
    rows = np.flatnonzero(ids.end > ids.start)
    return np.append(rows[:1], rows[1:][ids.take(rows[1:]).differing(ids.take(rows[:-1]))])


def _in_force(ids: PackedWords, rows: Ints) -> list[str | None]:
    filled = np.flatnonzero(ids.end > ids.start)
    latest = np.searchsorted(filled, rows, side="right")
    values = ids[filled[latest[latest > 0] - 1]]
    return [*[None] * (len(rows) - len(values)), *map(str.strip, values)]


def _ids_and_meta(
    fields: Fields, layout: Layout, bounds: Ints, carried: _Carried
) -> dict[str, Any]:
    """Each sentence's id and metadata, as arguments for a corpus."""
    ids, meta = _from_notes(fields.notes, fields.token_lines[bounds[:-1]], carried)
    if layout.sentence is not None:
        ids = _in_force(fields.columns[layout.sentence], bounds[:-1])
    if layout.document is not None:
        documents = _in_force(fields.columns[layout.document], bounds[:-1])
        meta = [
            (meta[at] if meta else {}) | {"document": name} for at, name in enumerate(documents)
        ]
        if layout.sentence is not None:  # Sentences are often numbered within their document.
            ids = [f"{document}:{name}" for document, name in zip(documents, ids, strict=True)]
    lists = {"ids": ids, "meta": meta}
    if layout.annotator is not None:
        lists["annotators"] = _in_force(fields.columns[layout.annotator], bounds[:-1])
    return {name: values for name, values in lists.items() if any(values)}


def _scattered_notice(corpus: Corpus, layout: Layout, source: Lines) -> Notice:
    count, where = 0, ""
    if layout.sentence is not None and corpus.ids:
        keys = list(zip(corpus.ids, corpus.annotators or corpus.ids, strict=True))
        first = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
        if count := len(keys) - len(first):
            again = next(doc for doc, key in enumerate(keys) if first[key] != doc)
            where = source.where(corpus.value("lines", again))
    return repeated_ids_notice(count, where)


def _from_notes(
    notes: list[tuple[int, str]], first_lines: Ints, carried: _Carried
) -> tuple[list[Any], list[Any]]:
    """Ids and metadata from the comments and document marks before each sentence."""
    size = len(first_lines)
    if not notes and not carried.documents:
        return [], []
    ids: list[Any] = [None] * size
    meta: list[Any] = []
    own: dict[int, dict[str, str]] = {}
    sentences = np.searchsorted(first_lines, [line for line, _ in notes]).tolist()
    for sentence, (_, note) in zip(sentences, notes, strict=True):
        comment = _COMMENT.fullmatch(note)
        key, value = (comment[1].strip(), comment[2].strip()) if comment else ("", "")
        if note.startswith(("-DOCSTART-", "# newdoc")):
            meta += [carried.meta] * (sentence - len(meta))
            carried.documents += 1
            carried.meta = {"document": value or carried.documents}
        elif sentence < size and key in ("sent_id", "id"):
            ids[sentence] = value
        elif sentence < size and key not in ("", "text", "global.columns", "global.Entity"):
            own.setdefault(sentence, {})[key] = value
    meta += [carried.meta] * (size - len(meta))
    for sentence, values in own.items():
        meta[sentence] = meta[sentence] | values
    if carried.documents:
        meta = [each if "document" in each else each | {"document": 0} for each in meta]
    return ids, meta
