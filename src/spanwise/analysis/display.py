"""The one door through which users' text reaches any output, so that masking cannot be missed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.core.text import mask
from spanwise.prepare.sides import Sides

_KEY = 3
_SPACED_LETTER = re.compile(r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af]")


class Display:
    """Text as it may be shown: whole, with entities masked, or not at all (None).

    Masking covers every span that either side had before any convention dropped it, and every
    other occurrence of such a span's text. Give the `Sides` of every system that is shown.
    """

    def __init__(self, options: Options, *systems: Sides) -> None:
        self._options = options
        self._systems = systems
        self._texts: dict[tuple[int, int], str | None] = {}

    def text(self, sides: Sides, doc: int) -> str | None:
        """A document's text; tokens are joined by spaces. Masking keeps every offset."""
        key = (id(sides), doc)
        if key not in self._texts:
            text = None if self._options.no_text else sides.gold.text(doc)
            if text is not None and self._options.mask:
                tables = _marked(sides)
                pieces = (
                    p for spans in tables for row in spans.rows_of(doc) for p in spans.pieces(row)
                )
                own = self.in_characters(sides, doc, [piece for piece in pieces if piece[0] >= 0])
                text = _masked(text, [*own, *self._occurrences(text)])
            self._texts[key] = text
        return self._texts[key]

    @staticmethod
    def in_characters(
        sides: Sides, doc: int, pieces: Sequence[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """Where stretches in the sides' unit lie in `text`."""
        words = sides.gold.words(doc) if sides.gold.unit == "token" else None
        if words is None:
            return list(pieces)
        starts = [0, *accumulate(len(word) + 1 for word in words)]
        return [(starts[start], starts[end] - 1) for start, end in pieces]

    def span(self, corpus: Corpus, row: int) -> Span:
        """A span of either side, with its text as it may be shown."""
        span = corpus.span(row)
        return replace(span, text=self.entity(span.text)) if self._options.hides_text else span

    def entity(self, text: str | None) -> str | None:
        """A string that is, or may be, the text of an entity."""
        if text is None or self._options.no_text:
            return None
        return mask(text) if self._options.mask else text

    def name(self, text: str) -> str:
        """An id or a metadata value, with any entity's text in it masked."""
        return _masked(text, list(self._occurrences(text))) if self._options.hides_text else text

    def document(self, corpus: Corpus, doc: int) -> str | int:
        """A document's id, or else its index."""
        name = corpus.name_of(doc)
        if corpus.value("ids", doc) is None or (shown := self.name(str(name))) == str(name):
            return name
        return shown

    @cached_property
    def _entities(self) -> tuple[set[str], dict[str, set[int]]]:
        """All entity texts in lower case, and the lengths of those that begin in each way."""
        texts = {
            _folded(corpus.with_spans(spans).span_text(row) or "").strip()
            for sides in self._systems
            for corpus, spans in zip(
                (sides.gold, sides.pred, sides.pred), _marked(sides), strict=True
            )
            for row in range(len(spans))
        } - {""}
        lengths = defaultdict(set)
        for text in texts:
            lengths[text[:_KEY]].add(len(text))
        return texts, lengths

    def _occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        entities, lengths = self._entities
        folded = _folded(text)
        for start in range(len(text)):
            for width in range(1, _KEY + 1):
                for length in lengths.get(folded[start : start + width], ()):
                    end = start + length
                    if end > len(text) or folded[start:end] not in entities:
                        continue
                    # "Al" inside "Also" gives nothing away; a longer string might.
                    if length > _KEY or not (_inside_word(text, start) or _inside_word(text, end)):
                        yield start, end


def _marked(sides: Sides) -> tuple[Spans, ...]:
    return (*sides.marked, sides.redactions)


def _folded(text: str) -> str:
    """Lower case, at the same offsets."""
    return text.replace("İ", "I").lower().replace("ς", "σ")


def _inside_word(text: str, at: int) -> bool:
    return at > 0 and all(_SPACED_LETTER.match(text, each) for each in (at - 1, at))


def _masked(text: str, stretches: list[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in stretches:
        characters[start:end] = mask(text[start:end])
    return "".join(characters)
