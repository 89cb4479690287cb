"""How far the predictions' version of the text is from gold's."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from spanwise.core.adding import Additive
from spanwise.core.json_values import plain


class Rewrite(NamedTuple):
    """One document of the predictions, after its spans were carried onto gold's text."""

    text: str | None
    """Its own text, or None if that is gold's."""
    edits: int
    characters: int
    """Gold's length, counted as the edits are."""


@dataclass(frozen=True)
class TextChanges(Additive):
    """How many of the aligned `documents` are `changed`, and by how many character `edits`.

    A run of whitespace counts as one character, or as none where a side has only tokens.
    `errors` counts the errors in which the two texts differ within either span.
    """

    _public = (
        *("documents", "changed", "edits", "characters", "errors"),
        *("share_changed", "character_error_rate", "to_dict"),
    )

    documents: int = 0
    changed: int = 0
    edits: int = 0
    characters: int = 0
    errors: int = 0

    @classmethod
    def of(cls, rewrites: Iterable[Rewrite | None] | None, errors: int = 0) -> TextChanges:
        """Add up the documents' rewrites. `errors` is how many errors lie on changed text."""
        known = [each for each in rewrites or () if each is not None]
        if not known:
            return cls()
        texts, edits, characters = zip(*known, strict=True)
        changed = len(known) - texts.count(None)
        return cls(len(known), changed, sum(edits), sum(characters), errors)

    def __bool__(self) -> bool:
        return self.changed > 0

    @property
    def share_changed(self) -> float:
        return self.changed / self.documents if self.documents else math.nan

    @property
    def character_error_rate(self) -> float:
        """Characters inserted, deleted or replaced, over gold's. It can exceed 1."""
        return self.edits / self.characters if self.characters else math.nan

    def to_dict(self) -> dict[str, Any]:
        rates = {name: getattr(self, name) for name in ("share_changed", "character_error_rate")}
        return vars(self) | plain(rates)
