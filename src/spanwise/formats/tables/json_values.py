"""From JSON text to records and their lines, however the file lays them out."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES, JSON_DEPTH, OUTER_BYTES
from spanwise.formats.source import Source
from spanwise.formats.tables.cells import depths, structure
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import DOCUMENT_MARKS

IsRecord = Callable[[Any], bool]
"""Says of an array's first item whether the array lists records, and is not itself one."""
Numbered = tuple[int, Any]
"""A value, after the line at which it starts."""

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_PYTHON_NOTATION = re.compile(r"""\s*[\[{][^"]*'""")
_DECODER = json.JSONDecoder()
_LINES_FOR_KEYS = 20
_SPAN_LISTS = ("spans", "entities")
_LONG_VALUE = 4 * 2**20
_WRITE_LINES = "Write a record a line, and split long documents."
_ALL_BUT_OPENINGS = bytes(set(range(256)) - set(b"[{\n"))


def json_tables(source: Source, is_record: IsRecord) -> Iterator[Table]:
    """All of a file's records, a block at a time. A file without any gives one empty table."""
    blocks, first = source.blocks(), 0
    if _PYTHON_NOTATION.match(source.head_text):
        blocks = ((line, b"\n".join(map(_as_json, part.split(b"\n")))) for line, part in blocks)
    for line, block in blocks:
        scanner = _Scanner(source, chain([(line, block)], blocks), is_record, line == 1)
        for lines, rows in _object_lines(line, block) or scanner.batches():
            yield Table(rows, lines, source.name, first)
            first += len(rows)
    if not first:
        yield Table([], [], source.name)


def json_records(source: Source, is_record: IsRecord) -> Iterator[tuple[Any, Any]]:
    """All of a file's records, one by one, each after its line."""
    for table in json_tables(source, is_record):
        yield from zip(table.lines, table.rows, strict=True)


def _as_json(line: bytes) -> bytes:
    """A line with a list or an object as Python prints it, as JSON. Other lines stay."""
    if not isinstance(value := structure(line.decode()), str):
        with suppress(TypeError):
            return json.dumps(value, default=list).encode()
    return line


def _object_lines(first: int, block: bytes) -> list[tuple[Any, Any]]:
    """The lines and records of a block that has an object a line, as one batch; else no batch."""
    openings = block.translate(bytes.maketrans(b"{", b"["), _ALL_BUT_OPENINGS)
    if b"[" * JSON_DEPTH in openings and depths(block)[0].max(initial=0) > JSON_DEPTH:
        return []
    rows: Sequence[Any] = ()
    for decode in (StructRows, msgspec.json.Decoder(dict).decode_lines):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            rows = rows or decode(block)
    lines = list(range(first, first + openings.count(b"\n")))
    if len(lines) != len(rows):
        lines = [line for line, text in enumerate(block.split(b"\n"), first) if text.strip()]
    return [(lines, rows)] if rows and len(lines) == len(rows) else []


class StructRows(Sequence[Any]):
    """Lines with spans, and with no keys but those of the first lines, as compact `structs`.

    Those take a third of the time that dictionaries do, which are made only on request.
    """

    def __init__(self, block: bytes) -> None:
        self._block = block
        first = list(islice(self, _LINES_FOR_KEYS))
        if len(first) < _LINES_FOR_KEYS or not any(key in first[0] for key in _SPAN_LISTS):
            raise ValueError("these rows gain nothing as structs")
        kind = _struct_of(first)
        self.structs = msgspec.json.Decoder(kind).decode_lines(block)

    def __len__(self) -> int:
        return len(self.structs)

    def __getitem__(self, row: Any) -> Any:
        return next(islice(self, row, None))

    def __iter__(self) -> Iterator[Any]:
        return map(msgspec.json.Decoder(dict).decode, filter(bytes.strip, io.BytesIO(self._block)))


def _struct_of(objects: list[dict[str, Any]]) -> Any:
    """A struct with the keys of these objects. Their spans are structs too."""
    fields, keys = [], dict(enumerate(dict.fromkeys(chain.from_iterable(objects))))
    for at, key in keys.items():
        items = [x for each in objects if type(each.get(key)) is list for x in each[key][:10]]
        inner = _struct_of(items) if key in _SPAN_LISTS and {*map(type, items)} == {dict} else None
        fields.append((f"key{at}", Any if inner is None else list[inner], None))  # type: ignore[valid-type]
    names = {f"key{at}": key for at, key in keys.items()}
    return msgspec.defstruct("Row", fields, rename=names, gc=False, forbid_unknown_fields=True)


class _Scanner:
    """Takes values from blocks of whole lines, holding no more than the present value needs."""

    def __init__(
        self, source: Source, blocks: Iterator[Numbered], is_record: IsRecord, starts_file: bool
    ) -> None:
        self._source, self._blocks = source, blocks
        self._is_record, self._starts_file = is_record, starts_file
        self._text, self._at, self._depth = "", 0, 0
        self._line, self._counted, self._reads = 0, 0, 0
        self._in_array = False
        self._list_line = 0
        """Where the top-level array starts that is being gathered as one value; else 0."""

    def batches(self) -> Iterator[tuple[Any, ...]]:
        """Lines and their records, up to the first end of a block that lies between values."""
        self._read_more()
        batch, reads = [], self._reads
        for record in self._records():
            batch.append(record)
            self._starts_file = False
            if self._reads != reads:
                yield tuple(zip(*batch, strict=True))
                batch, reads = [], self._reads
        if batch:
            yield tuple(zip(*batch, strict=True))

    def _records(self) -> Iterator[Numbered]:
        """Top-level values, but the items of an array that lists records."""
        while opening := self._peek(read_on=False):
            if opening != "[":
                yield self._value()
                continue
            line, items = self.line, self._items()
            first = next(items, None)
            if first is not None and self._is_record(first[1]):
                yield from chain([first], items)
                continue
            self._list_line = line
            listed = [] if first is None else [first, *items]
            self._list_line = 0
            values = [item for _, item in listed]
            is_whole_file = self._starts_file and not self._peek()
            yield from listed if _are_records(values, is_whole_file) else [(line, values)]

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _items(self) -> Iterator[Numbered]:
        """Each item of the JSON array that opens here, with its line."""
        opened, self._in_array = self.line, True
        self._at += 1
        mark = self._peek()
        while mark != "]":
            if not mark:
                raise self._cut_off(opened)
            yield self._value()
            mark = self._peek()
            if mark == ",":
                self._at += 1
                mark = self._peek() and ","
            elif mark and mark != "]":
                raise self._invalid("expecting ',' or ']'", self._at, opened)
        self._at, self._in_array = self._at + 1, False

    def _peek(self, read_on: bool = True) -> str:
        """The next character that is no whitespace, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not (read_on and self._read_more()):
                return self._text[self._at : self._at + 1]

    def _value(self) -> Numbered:
        """The next JSON value and its line, reading more of the file until it is whole."""
        line = self.line
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if error.pos < len(self._text):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise self._invalid(cause[0].lower() + cause[1:], error.pos, line) from None
                if not self._read_more():
                    raise self._cut_off(line) from None
            except ValueError:
                raise self._invalid("a number is too long", self._at, line) from None
            except RecursionError:
                raise self._too_deep(line) from None
            else:
                return line, value

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long value costs linear time.

        A long value is read to its end, so that an oversized one is refused before it is parsed.
        """
        line, parts, size = self.line, [self._text[self._at :]], 0
        outside = int(self._in_array and not self._list_line)
        is_closed = not self._list_line and len(parts[0]) < _LONG_VALUE
        for first, block in self._blocks:
            line = line or first
            is_closed |= self._least_depth(first, block) <= outside
            parts.append(block.decode())
            size += len(block)
            if is_closed and size >= len(parts[0]):
                break
            limit = DOCUMENT_BYTES if outside else OUTER_BYTES
            if not is_closed and len(parts[0]) + size > limit:
                what, start = "the JSON value that starts here", self._list_line or line
                raise self._source.too_long(what, limit, _WRITE_LINES, start)
        if size:
            self._reads += 1
            self._text, self._at, self._line, self._counted = "".join(parts), 0, line, 0
        return bool(size)

    def _least_depth(self, first: int, block: bytes) -> int:
        """The least depth in the block. Too great a depth is refused."""
        levels, lines = depths(block)
        levels += self._depth
        if levels.max(initial=0) > JSON_DEPTH:
            raise self._too_deep(first + int(lines[np.argmax(levels > JSON_DEPTH)]))
        self._depth = int(levels[-1]) if len(levels) else self._depth
        return int(levels.min(initial=self._depth))

    def _too_deep(self, line: int) -> InputError:
        return InputError(
            f"the JSON is nested more than {JSON_DEPTH} levels deep",
            "Close every bracket, and flatten or remove the deep part.",
            self._source.where(line),
        )

    def _cut_off(self, line: int) -> InputError:
        return InputError(
            "the JSON that starts here is never closed",
            "The file seems cut off: write or copy it again.",
            self._source.where(line),
        )

    def _invalid(self, cause: str, at: int, started: int) -> InputError:
        """The error for invalid JSON at `at`, in a value that began on the line `started`."""
        line = self.line + self._text.count("\n", self._at, at)
        column = at - self._text.rfind("\n", 0, at)
        if self._text[at] == "\n":
            cause = "the line ends inside a string"
        within = f", in the value that starts on line {started}" if started != line else ""
        return InputError(
            f"this is not valid JSON ({cause}, at column {column}{within})",
            "Python's own notation is not JSON: write it with json.dumps."
            if self._text[at] == "'"
            else "Mend the record, or write the file again if it was cut off.",
            self._source.where(line),
        )


def _are_records(items: list[Any], is_whole_file: bool) -> bool:
    """Whether the items of an array are records, though the first does not show it."""
    if all(type(item) is dict for item in items):
        return is_whole_file or any(key in item for item in items for key in DOCUMENT_MARKS)
    are_tags = (type(x) is list and len(x) > 3 and {*map(type, x)} == {str} for x in items)
    return is_whole_file and all(are_tags)
