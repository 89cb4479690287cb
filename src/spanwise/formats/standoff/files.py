"""What the readers of standoff and markup share: a file's documents, notices and account."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import Ints, bounds_of, code_points
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.faults import comparable
from spanwise.formats.source import Source

_DOCUMENTS_A_CHUNK = 2_000
_WHOLE_NUMBER = re.compile(r"\s*(\d{1,12})(\.0*)?\s*", re.A)
_WIDER_FROM = {"bytes": [0x80, 0x800, 0x10000], "utf16": [0x10000]}


class Document(NamedTuple):
    """A document as a reader found it. The fields are arguments of `CorpusBuilder.add`."""

    text: str | None
    spans: Sequence[RawSpan]
    id: str | None = None
    line: int = 1
    meta: dict[str, Any] | None = None
    unscored: dict[str, Any] | None = None
    token_offsets: Sequence[tuple[int, int]] | None = None


class File:
    """A file that is being read. Its reader notes here what it did with each field."""

    def __init__(self, source: Source, options: ReadOptions, side: Side) -> None:
        self.source, self.options, self.side = source, options, side
        self.notices: list[Notice] = []
        self.used, self.carried, self.unread = Counter[Any](), Counter[Any](), Counter[Any]()

    def note(self, code: str, summary: str, line: int | None = None, count: int = 1) -> None:
        self.notices.append(Notice(code, count, summary, "", self.source.where(line)))

    def warn(self, code: str, summary: str, line: int | None = None, advice: str = "") -> None:
        where = self.source.where(line)
        self.notices.append(Notice(code, 1, summary, advice, where, level="warning"))

    def error(self, cause: str, remedy: str, line: int | None = None) -> InputError:
        return InputError(cause, remedy, self.source.where(line))

    def unclear(
        self, cause: str, option: str, values: Iterable[object], line: int = 0
    ) -> InputError:
        """A refusal that has each of these values of an option tried."""
        choices = [choice(self.side, **{option: value}) for value in values]
        remedy = "" if choices else f"Leave out --{option.replace('_', '-')}."
        return InputError(cause, remedy, self.source.where(line or None), choices)

    def whole_number(self, value: Any, name: str, line: int) -> int:
        """An offset or a length, as XML or JSON gives it. A message calls it `name`."""
        if not (number := _WHOLE_NUMBER.fullmatch(str(value))):
            found = "missing" if value is None else f"{quote(value)}, which is no whole number"
            raise self.error(f"{name} is {found}", "Write a whole number from 0.", line)
        return int(number[1])

    def corpora(self, format: str, documents: Iterable[Document], **facts: Any) -> Iterator[Corpus]:
        """The documents in chunks, with what was noted meanwhile. `facts` are corpus fields."""
        documents = iter(documents)
        for position in count(0, _DOCUMENTS_A_CHUNK):
            builder = CorpusBuilder(format, self.options, self.source.name)
            for document in islice(documents, _DOCUMENTS_A_CHUNK):
                builder.add(**document._asdict())
            builder.notices, self.notices = self.notices, []
            builder.account = Account.of(self.used, self.carried, self.unread)
            yield builder.build(position).replaced(**facts)
            if len(builder) < _DOCUMENTS_A_CHUNK:
                return


def unit_bounds(text: str, counting: str) -> Ints:
    """Where each character starts in UTF-8 bytes or UTF-16 units, and where the last ends."""
    return bounds_of(1 + np.searchsorted(_WIDER_FROM[counting], code_points(text), side="right"))


def best_fitting(texts: Sequence[str], spans: Sequence[RawSpan]) -> str:
    """Of some spellings of a text, the first in which the most spans cover what they store."""

    def fit(text: str) -> tuple[int, int]:
        """How many spans cover their stored string in this text: exactly, and nearly."""
        pairs = [
            (" ".join(text[a:b] for a, b in span.fragments or [span[:2]]), span.text or "")
            for span in spans
        ]
        return sum(a == b for a, b in pairs), sum(comparable(a) == comparable(b) for a, b in pairs)

    return max(texts, key=fit)


def span_of(pieces: Sequence[tuple[int, int]], label: str, **parts: Any) -> RawSpan:
    """The span that covers some sorted stretches. `parts` are its other fields."""
    fragments = tuple(pieces) if len(pieces) > 1 else None
    return RawSpan(pieces[0][0], pieces[-1][1], label, fragments=fragments, **parts)
