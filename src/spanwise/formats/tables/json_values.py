"""From JSON text to records and their lines, however the file lays them out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES, JSON_DEPTH, OUTER_BYTES
from spanwise.formats.source import Source
from spanwise.formats.vocabulary import DOCUMENT_MARKS

Read = TypeVar("Read")

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()
_LONG_VALUE = 4 * 2**20
_WRITE_LINES = "Write a record a line, and split long documents."

_ESCAPE = re.compile(rb"\\.")


class Batch(list[tuple[int | None, Any]]):
    """Some consecutive records, each with its line."""

    has_bare_list = False
    """Whether a top-level array was taken as one record."""


def json_batches(
    source: Source,
    is_record: Callable[[Any], bool],
    fast_path: Callable[[int, bytes], Read | None] = lambda line, block: None,
) -> Iterator[Batch | Read]:
    """All of a file's values, in batches. An array whose first item `is_record` gives its items.

    `fast_path` is offered each block that starts between values. What it reads replaces a batch.
    """
    blocks = source.blocks()
    for block in blocks:
        if (read := fast_path(*block)) is not None:
            yield read
        else:
            yield from _Scanner(source, chain([block], blocks)).batches(is_record)


def json_records(source: Source, is_record: Callable[[Any], bool]) -> Iterator[tuple[Any, Any]]:
    """All of a file's values, one by one, each with its line."""
    batches: Iterator[Batch] = json_batches(source, is_record)
    return chain.from_iterable(batches)


class _Scanner:
    """Takes values from blocks of whole lines, holding no more than the present value needs."""

    def __init__(self, source: Source, blocks: Iterator[tuple[int, bytes]]) -> None:
        self._source, self._blocks, self._batch = source, blocks, Batch()
        self._text, self._at, self._depth = "", 0, 0
        self._line, self._counted, self._reads = 0, 0, 0
        self._in_array = False
        self._list_line = 0
        """Where the top-level array starts that is being gathered as one value; else 0."""

    def batches(self, is_record: Callable[[Any], bool]) -> Iterator[Batch]:
        """Records with their lines, up to the first end of a block that lies between values."""
        self._read_more()
        reads = self._reads
        for record in self._records(is_record):
            self._batch.append(record)
            if self._reads != reads:
                yield self._batch
                self._batch, reads = Batch(), self._reads
        if self._batch:
            yield self._batch

    def _records(self, is_record: Callable[[Any], bool]) -> Iterator[tuple[int, Any]]:
        """Top-level values, but the items of an array whose first item is a record."""
        while opening := self._peek(read_on=False):
            if opening != "[":
                yield self._value()
                continue
            line, items = self.line, self._items()
            first = next(items, None)
            if first is not None and is_record(first[1]):
                yield first
                yield from items
                continue
            self._list_line = line
            listed = [] if first is None else [first, *items]
            self._list_line = 0
            if first and type(first[1]) is dict and any(_is_document(item) for _, item in listed):
                yield from listed
            else:
                self._batch.has_bare_list = True
                yield line, [item for _, item in listed]

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _items(self) -> Iterator[tuple[int, Any]]:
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

    def _value(self) -> tuple[int, Any]:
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


def _is_document(item: Any) -> bool:
    return type(item) is dict and any(map(item.__contains__, DOCUMENT_MARKS))


def depths(block: bytes) -> tuple[Ints, Ints]:
    """The depth after each bracket, and the bracket's line, counting from 0."""
    data = np.frombuffer(_ESCAPE.sub(b"", block) if b'\\"' in block else block, np.uint8)
    folded = data | 0x20  # Makes [ and ] into { and }.
    marks = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
    quotes, ends = np.flatnonzero(data == ord('"')), np.flatnonzero(data == ord("\n"))
    # No string spans lines, so a stray quote misleads for one line only.
    lines = np.searchsorted(ends, marks)
    before = np.append(0, np.searchsorted(quotes, ends))[lines]
    outside = (np.searchsorted(quotes, marks) - before) % 2 == 0
    return np.cumsum(np.where(folded[marks] == ord("{"), 1, -1) * outside), lines


def is_too_deep(text: str) -> bool:
    if len(text) <= JSON_DEPTH or text.count("[") + text.count("{") <= JSON_DEPTH:
        return False
    return bool(depths(text.encode(errors="replace"))[0].max() > JSON_DEPTH)
