"""A column file as blocks of whole sentences, each with its id and its document."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import Ints, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.fields import DOCUMENT_KEY
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.core.tokens import Tokens
from spanwise.formats.columns import conllu
from spanwise.formats.columns.fields import Fields, code_words, find_fields
from spanwise.formats.columns.layout import Layout
from spanwise.formats.columns.profile import mostly
from spanwise.formats.columns.separators import RECORD_LINES, are_levels, as_tabs
from spanwise.formats.columns.token_tables import Lines, as_in_table, stored_ids
from spanwise.formats.kb_column import with_kb_ids
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import count_byte
from spanwise.formats.tables.delimited import separator_name
from spanwise.tags.brackets import bracketed_spans, is_bracket, is_numbered, numbered_spans
from spanwise.tags.parsing import has_affix, parse_tags
from spanwise.tags.placeholders import BLANKS, may_mean_outside, place_of
from spanwise.tags.tagged import finished, stacked, tag_level, without_tokens

_OPENING_LINES, _OPENING_BYTES = 1_000, 2 * 2**20
_COMMENT = re.compile(r"#([\w.: ]{1,60})=(.*)")
# AIDA gives a word outside any mention no tag at all.
_AIDA = re.compile(rb"-DOCSTART- \(.*\n(?:[^\t\n]*\n)*[^\t\n]+\tB\t[^\t\n]+\t")
_UNTAGGED = re.compile(rb"(?m)^(?!-DOCSTART-)([^\t\n]+)$")


@dataclass
class _Carried:
    """What carries over from one block to the next."""

    meta: dict[str, Any]
    sentences: int = 0
    documents: int = 0
    ids: dict[int, Any] = field(default_factory=dict)
    """The latest id in each column of ids."""
    written: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The distinct tags of each column, as they are written."""
    parsed: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The same, as they were read."""


class ColumnFile:
    """A file with a token a line. `options` are those of each side that is read from it."""

    def __init__(self, source: Lines, options: Sequence[ReadOptions]) -> None:
        self.source, opening = source, b""
        for line, block in source.blocks():  # A block may hold only a few long lines.
            opening += block
            has_lines = line + count_byte(block, b"\n") > _OPENING_LINES
            if len(opening) >= (_OPENING_BYTES if has_lines else DOCUMENT_BYTES):
                break
        self._is_aida = bool(_AIDA.match(opening))
        self._has_marks = b"-DOCSTART-" in opening or b"\n# newdoc" in opening
        self.layout = Layout(source, self._all_tagged(opening), options)
        self.first_tags = cache(self._first_tags)

    def blocks(self, tags: Sequence[int]) -> Iterator[Block]:
        """The file in pieces, from which the columns `tags` can be read."""
        # What precedes the first mark of a document is a document too.
        carried = _Carried({"document": 0} if self._has_marks else {})
        return (Block(self, fields, bounds, carried) for fields, bounds in self._pieces(tags))

    def _first_tags(self, column: int) -> set[str]:
        """Some of a column's tags, which show how the others are written.

        Cells such as _ and 0 show nothing. If the sample has no others, the blocks are searched.
        """
        layout = self.layout
        coded = (_coded_cells(fields, layout, column) for fields, _ in self._pieces([column]))
        later = (cells[1:] if codes.all() or layout.keys else cells for codes, cells in coded)
        for cells in chain([layout.columns[column].cells], later):
            if found := {x for x in map(str.strip, cells) if x == "O" or not may_mean_outside(x)}:
                return found
        if layout.is_unsure:
            raise layout.no_tags()
        return set()

    def _pieces(self, tags: Sequence[int]) -> Iterator[tuple[Fields, Ints]]:
        """Each block's fields, and the bounds of its sentences.

        A block's last sentence may go on, so it is held back and starts the next block.
        """
        layout = self.layout
        line, data, held = layout.first_line, b"", 0
        for current, following in pairwise(chain(self.source.blocks(), [None])):
            assert current is not None
            data += current[1].split(b"\n", max(layout.first_line - current[0], 0))[-1]
            if following is None:
                fields = find_fields(self._plain(data or b"\n"), line, layout, tags)
                yield fields, _sentence_bounds(fields, layout)
            elif following[0] > line + RECORD_LINES and len(data) > min(2 * held, DOCUMENT_BYTES):
                # The last lines may be the start of a quoted cell.
                plain = self._plain(data).rsplit(b"\n", RECORD_LINES + 1)[0] + b"\n"
                fields = find_fields(plain, line, layout, tags)
                if len(bounds := _sentence_bounds(fields, layout)) > 2:
                    above, start = fields.token_lines[bounds[-2] - 1 : bounds[-2] + 1].tolist()
                    line = min([start, *(at for at in fields.notes if at > above)])
                    yield fields.before(line), bounds[:-1]
                    data = b"\n".join(data.rsplit(b"\n", following[0] - line + 1)[1:])
                if (held := len(data)) > DOCUMENT_BYTES:
                    size = f"{DOCUMENT_BYTES >> 20} MB"
                    cause = f"the sentence that starts here is longer than {size}"
                    remedy = "Put a blank line after each sentence."
                    raise InputError(cause, remedy, self.source.where(line))

    def _all_tagged(self, data: bytes) -> bytes:
        return _UNTAGGED.sub(rb"\1\tO", data) if self._is_aida else data

    def _plain(self, data: bytes) -> bytes:
        """The same lines as `find_fields` takes them: without quoting or lines for no word."""
        layout = self.layout
        if layout.separator is not None and not layout.is_packed:
            data = as_tabs(self._all_tagged(data), layout.separator, layout.width, layout.token)
        is_conllu = layout.is_numbered and (layout.width >= conllu.COLUMNS or layout.named("form"))
        return conllu.only_words(data, layout.keys.values()) if is_conllu else data


class Block:
    """Some sentences of a column file. `bounds` has the first token of each, then their total."""

    def __init__(self, file: ColumnFile, fields: Fields, bounds: Ints, carried: _Carried) -> None:
        self._file, self._fields, self._bounds, self._carried = file, fields, bounds, carried
        self._layout = layout = file.layout
        source, lines, size = file.source, fields.token_lines, len(bounds) - 1
        words = None if layout.token is None else fields.columns[layout.token]
        corpus = Corpus(
            np.arange(carried.sentences, carried.sentences + size),
            Spans.empty(),
            "token",
            Tokens(bounds, words, line=lines),
            files=[source.name or ""] * size,
            lines=lines[bounds[:-1]].tolist(),
            format="conllu" if layout.keys else "columns",
            **self._ids_and_meta(),
        )
        carried.sentences += size
        summary = f"{how_many('row')} of markup without a tag, such as <BODY>, {IS} left out."
        self.notices = [Notice.of_rows("markup_rows", summary, source.where, fields.markup)]
        if layout.sentence is not None and corpus.ids:
            again = _repeated_ids(corpus)
            _refuse_disorder(corpus, fields, layout, again)
            self.notices.append(_repeated_ids_notice(corpus, again))
        if layout.table is not None:
            # Stored verdicts rest on it that a table's ids are dropped unless they are unique.
            ids = corpus.ids or [None]
            is_named = None not in ids and (len(set(ids)) == len(ids) or corpus.annotators)
            corpus = replace(corpus, ids=corpus.ids if is_named else None)
            corpus = as_in_table(corpus, layout.table, layout.token)
        self.notices += corpus.notices
        self._untagged, self._where = replace(corpus, notices=()), partial(place_of, corpus)

    def corpus(self, columns: Sequence[int], options: ReadOptions) -> Corpus:
        """The entities in these columns, which are levels of nesting if there are several."""
        layout = self._layout
        corpus = stacked([self.level(column, options, len(columns) > 1) for column in columns])
        if layout.kb is not None:
            codes, links = _coded_cells(self._fields, layout, layout.kb)
            corpus = with_kb_ids(corpus, codes, links, layout.name(layout.kb))
        details = {
            "separator": separator_name(layout.separator),
            "header": f"line {layout.first_line - 1}" if layout.names else "none",
            "tokens in": "none" if layout.token is None else layout.describe([layout.token]),
            "tags in": layout.describe(columns),
        }
        if layout.sentence is not None:
            details["sentence ids in"] = layout.describe([layout.sentence])
        used = [layout.token, *columns, layout.sentence, None if layout.restart is None else 0]
        carried = [layout.document, layout.annotator, layout.kb]
        groups = used, carried, range(len(layout.columns))
        account = Account.of(*([layout.name(x) for x in each if x is not None] for each in groups))
        return finished(replace(corpus, details=details, account=account))

    def level(self, column: int, options: ReadOptions, is_one_of_several: bool) -> Corpus:
        """One column's entities, in whichever way they are written."""
        layout, values = self._layout, self._file.first_tags(column)
        codes, written = _coded_cells(self._fields, layout, column)

        def first(code: int) -> str:
            return self._where(int(np.argmax(codes == code)))

        if (name := layout.columns[column].name) and layout.names and name in written[1:]:
            raise InputError(
                f"the header's {quote(name)} comes again among the tags",
                "Keep only the first header, or put the joined files in a folder.",
                first(written.index(name)),
            )
        if sum(x == "*" or is_bracket(x) for x in values) > sum(map(has_affix, values)):
            return self._bracketed(codes, list(map(str.strip, written)))
        if column in layout.keys and mostly(map(is_numbered, values)):
            spans = numbered_spans(codes, written, self._bounds, self._where)
            return as_settled(self._untagged.with_spans(spans))
        known, parsed = self._carried.written[column], self._carried.parsed[column]
        known |= values
        if is_one_of_several:  # A level with no entity on a token may just be empty there.
            written = ["O" if cell.strip() in BLANKS else cell for cell in written]
            known.add("O")
        written = ["|".join(x.split()) if are_levels(x.split()) else x for x in written]
        corpus = tag_level(self._untagged, codes, written, options, known)
        assert corpus.tagging is not None
        codes, tags = corpus.tagging.codes, list(map(str, corpus.tagging.vocabulary))
        new = sorted(set(tags).difference(parsed), key=tags.index)
        if parsed and new:  # They must go with those of earlier blocks, as in a shorter file.
            parse_tags(parsed + new, lambda _: first(tags.index(new[0])), options.scheme)
        parsed += new
        return corpus

    def _bracketed(self, codes: Ints, cells: list[str]) -> Corpus:
        """The block as a corpus, with the entities that a column writes as brackets."""
        spans = bracketed_spans(codes, cells, self._bounds, self._where, self._layout.bracket_parts)
        corpus = self._untagged.with_spans(spans)
        if self._layout.keys and (empty := conllu.empty_nodes(self._fields.columns[0])).any():
            corpus = without_tokens(corpus, ~empty)
        on_nothing = f"{how_many('mention')} on empty nodes alone {IS} left out."
        unlabelled = f"{how_many('span')} without a label {IS} counted under {NO_LABEL}."
        rows = corpus.spans.has_label([NO_LABEL])
        return as_settled(corpus).noting(
            Notice("empty_mentions", len(spans) - len(corpus.spans), on_nothing),
            Notice.of_rows("unlabelled_spans", unlabelled, corpus.where_span, rows),
        )

    def cells(self, column: int) -> tuple[Ints, list[str]]:
        """A column as codes, and the distinct cells that they index."""
        return _coded_cells(self._fields, self._layout, column)

    def word(self, row: int) -> str:
        """The token in a row of the block, in a file that has tokens."""
        assert self._layout.token is not None
        return self._fields.columns[self._layout.token][row : row + 1][0]

    def first_tag(self, column: int) -> str | None:
        """The place of the first tag in a column that seemed empty."""
        cells = self._fields.columns[column]
        rows = np.flatnonzero(cells.end - cells.start > 2)
        opening = cells.take(rows).eight_bytes() & 0xFFFF
        rows = rows[np.isin(opening, np.frombuffer(b"B-I-S-U-", "<u2"))]
        found = (row for row in rows.tolist() if cells[row : row + 1][0][2:3].isalpha())
        return next(map(self._where, found), None)

    def _ids_and_meta(self) -> dict[str, Any]:
        """Each sentence's id, metadata and annotator, as arguments for a corpus."""
        fields, layout, starts = self._fields, self._layout, self._bounds[:-1]
        ids, meta = _from_notes(fields.notes, fields.token_lines[starts], self._carried)
        sentences, documents, annotators = (
            [] if column is None else self._ids_in(column)
            for column in (layout.sentence, layout.document, layout.annotator)
        )
        if documents:
            pairs = zip(meta or [{}] * len(starts), documents, strict=True)
            meta = [own | {"document": name} for own, name in pairs]
        if documents and sentences:  # Sentences are often numbered within their document.
            joint = ":" if layout.table is None else "/"
            pairs = zip(documents, sentences, strict=True)
            sentences = [joint.join(str(x) for x in pair if x is not None) for pair in pairs]
        if layout.table is not None:
            ids, annotators = documents, [x if x is None else str(x).strip() for x in annotators]
        lists = {"ids": sentences or ids, "meta": meta, "annotators": annotators}
        return {name: x for name, x in lists.items() if any(x) or 0 in x}

    def _ids_in(self, column: int) -> list[Any]:
        """Each sentence's id in a column: the one on its first row, or else the latest above it."""
        cells, table = self._fields.columns[column], self._layout.table
        filled = np.flatnonzero(cells.end > cells.start)
        latest = np.searchsorted(filled, self._bounds[:-1], side="right")
        rows = filled[latest[latest > 0] - 1]
        ids: list[Any] = [self._carried.ids.get(column)] * (len(latest) - len(rows))
        if table is None:
            ids += map(str.strip, cells[rows])
        else:
            ids += stored_ids(table, column, self._fields.token_lines[rows].tolist())
        self._carried.ids[column] = ids[-1] if ids else None
        return ids


def _coded_cells(fields: Fields, layout: Layout, column: int) -> tuple[Ints, list[str]]:
    """A column as codes, and the distinct cells that they index. Code 0 is "O"."""
    codes, cells = code_words(fields.columns[layout.field(column)])
    if (key := layout.keys.get(column)) is None:
        return codes, cells
    found = {"O": 0}
    lookup = [found.setdefault(conllu.attribute(cell, key), len(found)) for cell in cells]
    return np.array(lookup, codes.dtype).take(codes), list(found)


def _sentence_bounds(fields: Fields, layout: Layout) -> Ints:
    """The first token of each sentence, then the number of tokens."""
    # With sentence ids, a blank row ends no sentence.
    marks = [line for line, note in fields.notes.items() if not note.startswith("#")]
    breaks = fields.breaks if layout.sentence is None else marks
    starts = [np.array([0, len(fields.token_lines)]), np.searchsorted(fields.token_lines, breaks)]
    for column in (layout.sentence, layout.document, layout.annotator):
        if column is not None:  # An empty cell repeats the id above it.
            ids = fields.columns[column]
            rows = np.flatnonzero(ids.end > ids.start)
            starts += [rows[:1], rows[1:][ids.take(rows[1:]).differing(ids.take(rows[:-1]))]]
    if layout.restart is not None:
        first = int.from_bytes(layout.restart.encode()[:8], "little")
        starts.append(np.flatnonzero(fields.columns[0].eight_bytes() == first))
    bounds = np.sort(np.concatenate(starts), kind="stable")
    return bounds[run_starts(bounds)]


def _repeated_ids(corpus: Corpus) -> list[int]:
    """The sentences with ids that recur after other rows, which may be one sentence's or two's."""
    first: dict[object, int] = {}
    keys = zip(corpus.ids or (), corpus.annotators or corpus.ids or (), strict=True)
    return [doc for doc, key in enumerate(keys) if first.setdefault(key, doc) != doc]


def _repeated_ids_notice(corpus: Corpus, again: list[int]) -> Notice:
    ids = how_many("sentence id comes", "sentence ids come")
    summary, advice = f"{ids} again later, and {IS} read as new.", "Keep its rows together."
    return Notice.of_rows("repeated_ids", summary, corpus.where, again, advice, level="warning")


def _refuse_disorder(corpus: Corpus, fields: Fields, layout: Layout, again: list[int]) -> None:
    """Stop if the tokens' numbers go back within a sentence, or one that comes `again` goes on."""
    if layout.number is None or corpus.tokens is None:
        return
    codes, cells = code_words(fields.columns[layout.number])
    numbers = np.array([float(x) if x.strip().isdecimal() else np.nan for x in cells]).take(codes)
    starts = corpus.tokens.bounds[:-1]
    is_misplaced = np.diff(numbers, prepend=np.nan) < 0
    is_misplaced[starts] = False
    is_misplaced[starts[again]] = True
    # Numbers that start again, from 0 or 1, open a further sentence.
    if len(rows := np.flatnonzero(is_misplaced & (numbers > 1))):
        by = (quote(layout.name(x)) for x in (layout.sentence, layout.number) if x is not None)
        raise InputError(
            "the tokens are not in the order of their numbers",
            f"Sort the rows by {' and then '.join(by)}, as numbers.",
            place_of(corpus, int(rows[0])),
        )


def _from_notes(
    notes: dict[int, str], first_lines: Ints, carried: _Carried
) -> tuple[list[Any], list[Any]]:
    """Ids and metadata from the comments and document marks before each sentence."""
    size = len(first_lines)
    if not (notes or carried.meta):
        return [], []
    ids: list[Any] = [None] * size
    meta: list[Any] = []
    own: dict[int, dict[str, str]] = {}
    sentences = np.searchsorted(first_lines, list(notes)).tolist()
    for sentence, note in zip(sentences, notes.values(), strict=True):
        comment = _COMMENT.fullmatch(note)
        key, value = (comment[1].strip(), comment[2].strip()) if comment else ("", "")
        is_mark = note.startswith(("-DOCSTART-", "# newdoc", "#begin document"))
        if is_mark or (value and DOCUMENT_KEY.fullmatch(key.rpartition(":")[2])):
            meta += [carried.meta] * (sentence - len(meta))
            carried.documents += 1
            carried.meta = {"document": value or carried.documents}
        if is_mark:
            continue
        if sentence < size and key in ("sent_id", "id"):
            ids[sentence] = value
        elif sentence < size and key not in ("", "text", "global.columns", "global.Entity"):
            own.setdefault(sentence, {})[key] = value
    meta += [carried.meta] * (size - len(meta))
    for sentence, values in own.items():
        meta[sentence] = meta[sentence] | values
    return ids, meta
