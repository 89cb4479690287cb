"""Where an item lies and what data it is from, in terms that need only gold to be understood.

Offsets count in the unit that gold was read in, whatever unit it was scored in.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.edition import short_digest, with_edition
from spanwise.core.exceptions import InputError
from spanwise.core.spans import UNLOCATED, Fragments
from spanwise.examples.errors import digest, told_apart

VERSION = 1
VERSION_KEY = "spanwise_verdicts"

Origin = Literal["sample", "suspects", "disagreements", "predictions"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)


class Mark(NamedTuple):
    """A span. A string that is not in the text has no pieces."""

    label: str
    pieces: Fragments

    def to_list(self) -> list[Any]:
        return [self.label, *(edge for piece in self.pieces for edge in piece)]

    @classmethod
    def of_list(cls, written: Any) -> Mark:
        """Raises ValueError or TypeError unless `to_list` could have written this."""
        label, *edges = written
        pieces = tuple(zip(edges[::2], edges[1::2], strict=True))
        if not isinstance(label, str) or not all(type(edge) is int for edge in edges):
            raise TypeError(written)
        if not all(0 <= start <= end for start, end in pieces):
            raise ValueError(written)
        return cls(label, pieces)

    def overlaps(self, other: Mark) -> bool:
        return any(a < d and c < b for a, b in self.pieces for c, d in other.pieces)


Marks = frozenset[Mark]


def in_order(marks: Iterable[Mark]) -> list[Mark]:
    return sorted(marks, key=lambda mark: (mark.pieces, mark.label))


def extent(marks: Iterable[Mark]) -> tuple[int, int]:
    edges = [edge for mark in marks for piece in mark.pieces for edge in piece] or [0]
    return min(edges), max(edges)


@dataclass(frozen=True)
class Site:
    """An item's place: its document's key, and its versions, of which gold's is the first."""

    document: str
    versions: tuple[Marks, ...]
    is_widened: bool = False
    """Whether the second version starts or ends inside one of gold's tokens."""

    @property
    def marks(self) -> Marks:
        return frozenset().union(*self.versions)

    def to_dict(self) -> dict[str, Any]:
        versions = [[mark.to_list() for mark in in_order(each)] for each in self.versions]
        widened = {"widened": True} if self.is_widened else {}
        return {"document": self.document, "versions": versions, **widened}

    @classmethod
    def of_dict(cls, written: Any) -> Site:
        """Raises LookupError, ValueError or TypeError unless `to_dict` could have written this."""
        first, second, *more = (frozenset(map(Mark.of_list, each)) for each in written["versions"])
        return cls(str(written["document"]), (first, second, *more), "widened" in written)

    @property
    def key(self) -> str:
        """The id of an item that is no row of an alignment."""
        return "k" + digest([repr(self.to_dict())], 8)


@dataclass(frozen=True)
class Stamp:
    """What a review's items are, and digests of the data that they were drawn from."""

    source: Origin
    unit: str
    gold: str
    """As in the signature."""
    text: str
    """Of the documents' names and words."""
    items: str
    """Of all the items that could have been drawn. Empty for suspects, which need only gold."""

    @classmethod
    def of(cls, source: Origin, gold: Corpus, keys: Iterable[str] | None = None) -> Stamp:
        """Stamp a review with digests of its data.

        `gold` is as it was read, and `keys` are the ids of all possible items.
        """
        kept = (doc for doc in range(len(gold)) if not gold.value("excluded", doc))
        text = digest(sorted(f"{gold.name_of(doc)}\0{gold.text(doc) or ''}" for doc in kept))
        edition = short_digest(with_edition(gold).edition or 0)
        return cls(source, gold.unit, edition, text, "" if keys is None else digest(sorted(keys)))

    def to_dict(self) -> dict[str, Any]:
        return {VERSION_KEY: VERSION, **asdict(self)}

    def __str__(self) -> str:
        return " ".join(f"{name}:{value}" for name, value in self.to_dict().items())


class Locator:
    """Translates a corpus's documents and offsets into those of sites, which count `unit`."""

    def __init__(self, corpus: Corpus, unit: str) -> None:
        self.corpus, self.unit = corpus, unit
        self._names = told_apart(str(corpus.name_of(doc)) for doc in range(len(corpus)))

    def key(self, doc: int) -> str:
        """A document's name as a digest, which neither masking nor a spreadsheet changes."""
        return "d" + digest([self._names[doc]], 6)

    def document(self, key: str) -> int | None:
        return self._documents.get(key)

    @cached_property
    def _documents(self) -> dict[str, int]:
        return {self.key(doc): doc for doc in range(len(self.corpus))}

    def token_edges(self, doc: int) -> tuple[Ints, Ints] | None:
        """Where the tokens that sites count lie, if the corpus counts characters instead."""
        tokens = self.corpus.tokens
        if self.unit == self.corpus.unit:
            return None
        if tokens is None or tokens.start is None or tokens.end is None:
            raise InputError(
                "gold has tokens, and some documents of the predictions are not in gold",
                "Leave those out with --unpaired skip.",
            )
        return tokens.start[tokens.rows_of(doc)], tokens.end[tokens.rows_of(doc)]

    def mark_of(self, side: Corpus, row: int) -> Mark:
        """A span on the corpus's documents as a site has it. Edges inside a token move outwards."""
        spans = side.spans
        doc, label = int(spans.doc[row]), spans.labels[spans.label[row]]
        pieces = [(int(a), int(b)) for a, b in spans.pieces(row) if a != UNLOCATED]
        if (edges := self.token_edges(doc)) is not None:
            start, end = edges
            pieces = [
                (int(np.searchsorted(end, a, side="right")), int(np.searchsorted(start, b)))
                for a, b in pieces
            ]
        return Mark(label, tuple(piece for piece in pieces if piece[0] < piece[1]))

    def pieces(self, doc: int, mark: Mark) -> Fragments:
        """A site's span in the corpus's own unit."""
        if (edges := self.token_edges(doc)) is None:
            return mark.pieces
        return tuple((int(edges[0][a]), int(edges[1][b - 1])) for a, b in mark.pieces)

    def marks(self, doc: int) -> dict[int, Mark]:
        """The document's spans by their rows."""
        return {row: self.mark_of(self.corpus, row) for row in self.corpus.spans.rows_of(doc)}

    def require_inside(self, doc: int, marks: Iterable[Mark]) -> None:
        """Refuse spans that are empty, or that end past a document whose length is known."""
        tokens, text = self.corpus.tokens, self.corpus.value("texts", doc)
        length = None if text is None else len(text)
        if self.unit == "token" and tokens is not None:
            length = int(tokens.bounds[doc + 1] - tokens.bounds[doc])
        for start, end in (piece for mark in marks for piece in mark.pieces):
            if start >= end or (length is not None and end > length):
                raise InputError(
                    f"the span {start}..{end} is empty or lies outside its document",
                    f"Count {self.unit}s from 0, and give the end one past the last.",
                )
