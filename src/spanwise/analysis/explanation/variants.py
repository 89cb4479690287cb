"""A figure under another convention, and the documents responsible."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from spanwise.analysis.display import Display
from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.scoring.scores import plain

_FIRST_DOCUMENTS = 3


@dataclass(frozen=True)
class Convention:
    """`f1` is the figure under this convention, and `difference` its distance from strict F1."""

    topic: str
    name: str
    option: str | None
    """What selects it in `spanwise score`, if anything has to and can."""
    used_by: tuple[str, ...]
    f1: float
    difference: float
    documents: tuple[str | int, ...]
    """The first of the `document_count` documents that it scores differently."""
    document_count: int

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(asdict(self)))


class Variant(NamedTuple):
    """A `Convention` whose documents are still rows of the corpus."""

    topic: str
    name: str
    option: str | None
    used_by: tuple[str, ...]
    f1: float
    documents: Ints
    changes: bool

    def described(self, strict_f1: float, corpus: Corpus, display: Display) -> Convention:
        first = self.documents[:_FIRST_DOCUMENTS].tolist()
        names = tuple(display.document(corpus, doc) for doc in first)
        return Convention(
            self.topic,
            self.name,
            self.option,
            self.used_by,
            self.f1,
            self.f1 - strict_f1,
            names,
            len(self.documents),
        )
