"""The entities that a reading gives, by which readings are compared."""

from __future__ import annotations

from typing import NamedTuple

from spanwise.core.corpus import Corpus
from spanwise.core.text import squeezed

_ENOUGH_SPANS = 5_000
_LEAST_MET = 0.2
"""Two opinions on the same texts find at least this share of the same places."""


class Entities(NamedTuple):
    """What one reading of one side gives, in a form that compares across units."""

    size: int
    found: frozenset[tuple[int, object, str]]
    """The first entities, each as its document, its string or else its offsets, and its label."""
    places: tuple[int, ...]
    """Their starts, which tell mentions of one string apart."""

    @classmethod
    def of(cls, corpus: Corpus) -> Entities:
        """A corpus's number of spans, and enough of them to compare it with another reading."""
        spans = corpus.spans
        docs, starts, ends, labels = (
            column[:_ENOUGH_SPANS].tolist()
            for column in (spans.doc, spans.start, spans.end, spans.label)
        )
        strings = (squeezed(corpus.span_text(row) or "") for row in range(len(docs)))
        found = frozenset(
            (doc, string or (start, end), spans.labels[label].casefold())
            for doc, string, start, end, label in zip(
                docs, strings, starts, ends, labels, strict=True
            )
        )
        return cls(len(spans), found, tuple(sorted(starts)))

    def shares_labels(self, other: Entities) -> bool:
        return bool({each[2] for each in self.found} & {each[2] for each in other.found})

    def rivals(self, other: Entities) -> bool:
        """Whether these are two opinions. Levels and finer labels share next to nothing."""
        most = max(len(self.found), len(other.found))
        return self != other and len(self.found & other.found) >= max(most / 3, 1)

    def is_like(self, other: Entities) -> bool:
        return self.meets(other) and self.shares_labels(other)

    def meets(self, other: Entities) -> bool:
        """Whether both mark many of the same places, under whatever labels."""
        own, theirs = ({each[:2] for each in side.found} for side in (self, other))
        return len(own & theirs) >= _LEAST_MET * min(len(own), len(theirs)) > 0
