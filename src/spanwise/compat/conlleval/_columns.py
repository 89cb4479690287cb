"""The last two fields of each line, a block of bytes at a time.

conlleval knows no encoding: it pads and sorts types by their bytes. So bytes are read as Latin-1,
which gives each its own character.
"""

from __future__ import annotations

import codecs
import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import quote
from spanwise.core.tokens import PackedWords
from spanwise.formats.columns.fields import code_words
from spanwise.formats.source import BLOCK_BYTES

_NEWLINE = ord("\n")
_SENTENCE_MARK = b"-X-"
_NOT_PLAIN = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\x1f\x8b")


@dataclass(frozen=True, eq=False)
class Block:
    """`codes` has a row for gold and one for the predictions, and a column for each line."""

    codes: Ints
    written: list[str]
    """The tags that `codes` index. Lines that end a sentence have the code 0, which is "O"."""
    breaks: int
    first_line: int

    def line_of(self, code: int) -> int:
        return self.first_line + int(np.argmax((self.codes == code).any(axis=0)))


def shown(text: str) -> str:
    """Text that was read as Latin-1, quoted for a message."""
    return quote(text.encode("latin-1").decode(errors="replace"))


def read_blocks(stream: IO[bytes], delimiter: str, where: Callable[[int], str]) -> Iterator[Block]:
    """Read a stream in blocks of whole lines. `where` names a line's place for an error."""
    splitter, line = _Splitter(delimiter, where), 1
    while data := stream.read(BLOCK_BYTES):
        rest = stream.readline(DOCUMENT_BYTES)
        if len(rest) == DOCUMENT_BYTES:
            cause = f"this line is longer than {DOCUMENT_BYTES >> 20} MB"
            raise InputError(cause, "Write one token a line.", where(line + data.count(b"\n")))
        data += rest
        if line == 1:
            if data.startswith(_NOT_PLAIN):
                cause = "this is UTF-16 or compressed"
                raise InputError(cause, "Pipe it through iconv or gunzip first.", where(1))
            data = data.removeprefix(codecs.BOM_UTF8)
        data = data if data.endswith(b"\n") else data + b"\n"
        data = re.sub(rb"\r+\n?", b"\n", data.replace(b"\r\n", b"\n")) if b"\r" in data else data
        block = splitter.split(data, line)
        line += block.codes.shape[1]
        yield block


def _pattern(delimiter: str) -> bytes | re.Pattern[bytes]:
    """The one byte that a delimiter stands for, or else its regular expression."""
    given = os.fsencode(delimiter).replace(rb"\t", b"\t")
    if re.fullmatch(rb"\\\W|.", given) and given.isascii():
        return given[-1:]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # Python warns of [[:space:]], and then misreads it.
            pattern = re.compile(os.fsencode(delimiter))
    except (re.error, FutureWarning) as error:
        raise InputError(
            f"the delimiter {quote(delimiter)} is not a regular expression that Python reads "
            f"({error})",
            "Put a backslash before each special character.",
        ) from error
    if pattern.match(b""):
        raise InputError(
            f"the delimiter {quote(delimiter)} matches the empty string",
            "Put a backslash before each special character.",
        )
    return pattern


class _Splitter:
    def __init__(self, delimiter: str, where: Callable[[int], str]) -> None:
        self._pattern, self._where = _pattern(delimiter), where
        self._separator = self._pattern if isinstance(self._pattern, bytes) else b"\0"
        self._widths: tuple[int, int] | None = None

    def split(self, data: bytes, first_line: int) -> Block:
        """Find the gold and the predicted tag of each line. A sentence break gets the code 0."""
        if not isinstance(self._pattern, bytes):
            data = b"\n".join(self._pattern.sub(b"\0", line) for line in data.split(b"\n"))
        data = data if data.isascii() else data.decode("latin-1").encode()
        raw = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((raw == self._separator[0]) | (raw == _NEWLINE))
        starts = np.zeros_like(ends)
        np.add(ends[:-1], 1, out=starts[1:])
        fields = PackedWords(data, starts, ends)
        edges = np.append(0, np.flatnonzero(raw.take(ends) == _NEWLINE) + 1)
        filled, gold, pred = _last_two(starts != ends, edges)

        first = edges[:-1]
        marks = _marks_sentence(PackedWords(data, starts.take(first), ends.take(first)))
        lines = np.flatnonzero((filled > 0) & ~marks)
        filled, gold, pred, first = (each.take(lines) for each in (filled, gold, pred, first))
        if len(lines):
            self._check(pred + 1 - first, filled, gold + 1 == pred, lines + first_line)
        tags, written = code_words(fields.take(np.concatenate([gold, pred])))
        codes = np.zeros((2, len(edges) - 1), tags.dtype)
        codes[0, lines], codes[1, lines] = tags.reshape(2, -1)
        return Block(codes, written, codes.shape[1] - len(lines), first_line)

    def _check(self, width: Ints, filled: Ints, tags_adjoin: Ints, lines: Ints) -> None:
        """Refuse a line that is not as wide as the first.

        Between spaces, it is enough that as many fields are filled.
        """
        self._widths = self._widths or (int(width[0]), int(filled[0]))
        fits = (width == self._widths[0]) & tags_adjoin
        if self._separator == b" ":
            fits |= filled == self._widths[1]
        fits &= filled > 1
        if fits.all():
            return
        row = int(np.argmin(fits))
        remedy = "Give every line the same fields, ending with the gold and the predicted tag."
        if width[row] == 1:
            cause, remedy = "this line has one field", r"Name the delimiter, as in -d '\t'."
        elif width[row] == self._widths[0]:
            cause = "the gold tag is empty"
        else:
            cause = f"this line has {width[row]} fields where the first has {self._widths[0]}"
        raise InputError(cause, remedy, self._where(int(lines[row])))


def _last_two(is_filled: Bools, edges: Ints) -> tuple[Ints, Ints, Ints]:
    """For the fields between each two `edges`: how many are not empty, and the last two such."""
    widths, last = np.diff(edges), edges[1:] - 1
    blank = (widths == 1) & ~is_filled.take(last)
    if np.count_nonzero(is_filled) + np.count_nonzero(blank) == len(is_filled):
        return widths - blank, last - 1, last
    cuts = bounds_of(is_filled).take(edges)
    filled = np.append(np.flatnonzero(is_filled), [0, 0])
    return np.diff(cuts), filled[cuts[1:] - 2], filled[cuts[1:] - 1]


def _marks_sentence(words: PackedWords) -> Bools:
    marks = words.end - words.start == len(_SENTENCE_MARK)
    marks[marks] = words.take(marks).eight_bytes() == int.from_bytes(_SENTENCE_MARK, "little")
    return marks
