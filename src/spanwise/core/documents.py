"""The objects that people look at. They are made on demand from a corpus's columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Span:
    """A labelled stretch of a document, from `start` up to but not including `end`.

    A string that could not be found in the text has -1 for both, and a span without a label has
    the label "". `attributes` holds whatever else the input said of the span.
    """

    start: int
    end: int
    label: str
    score: float | None = None
    text: str | None = field(default=None, compare=False)
    fragments: tuple[tuple[int, int], ...] | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def kb_id(self) -> Any:
        """The knowledge-base entry as the input named it, several for a composite, or None."""
        return self.attributes.get("kb_id")

    @property
    def entity_id(self) -> Any:
        """What the mentions of one entity share within a document, or None."""
        return self.attributes.get("entity_id")


@dataclass(frozen=True)
class Document:
    """One text or sentence. Its spans count in `unit`: "token" or "char" (code points)."""

    text: str | None
    spans: tuple[Span, ...]
    unit: str = "char"
    tokens: tuple[str, ...] | None = None
    id: str | int | None = None
    meta: Mapping[str, Any] = field(default_factory=dict)
    file: str | None = None
    line: int | None = None
