"""Documents cut into passages that are short enough to draw, with the examples that lie in each."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from pathlib import PurePath
from typing import Literal, NamedTuple

import numpy as np

from spanwise.align.table import NONE
from spanwise.core.alternatives import ALTERNATIVE_TO
from spanwise.core.arrays import Bools, Ints, bounds_of, pack, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.examples.values import NO_VALUES, Values
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display

Stretch = tuple[int, int]

_TOKEN_WIDTH = 6
"""About how many characters a token takes, to size passages without decoding any text."""
_WINDOW = 1200
"""The pairs that start within one window of characters share a passage."""
_MOST_PAIRS = 300
_MOST_CONTEXT = 1500
_OWN_CONTEXT = 80
_MOST_TEXT = 20_000
_BREAKS = [re.compile(each) for each in (r"\n\s*", r"[.!?؟।]\s+|[。！？]", r"\s+")]
_SURROGATE = re.compile("[\ud800-\udfff]")


class Note(NamedTuple):
    """What a page says of an example, or of one of its spans."""

    title: str = ""
    tag: str = ""
    """The verdict on the span's tag."""
    is_right: bool = False
    value: str | None = None
    """The id or the value that the span stands for. Search finds it."""
    remark: str | None = None
    who: str | None = None
    """Whose span it is, where that differs within its layer."""


_WITHOUT_VERDICT = {each: Note(is_right=each) for each in (False, True)}


class Layer(NamedTuple):
    """The spans that examples have in one corpus, drawn above the text ("gold") or below it."""

    side: Literal["gold", "pred"]
    who: str
    corpus: Corpus
    rows: Ints
    """For each example a row of the corpus's spans, or `NONE`, which the page calls "nothing"."""
    example: Ints | None = None
    """For examples with any number of spans: in ascending order, the example of each of `rows`."""
    note: Callable[[int], Note | None] | None = None
    """For each entry of `rows` its own note, or None to leave it out."""
    placed: Spans | None = None
    """The corpus's spans with offsets in the text that is drawn, if that is not its own."""

    @classmethod
    def of_lists(
        cls, side: Literal["gold", "pred"], who: str, corpus: Corpus, rows: Sequence[Sequence[int]]
    ) -> Layer:
        """Make a layer from a list of rows for each example."""
        example = np.repeat(np.arange(len(rows)), [*map(len, rows)])
        return cls(side, who, corpus, np.fromiter(chain.from_iterable(rows), np.int64), example)

    def spans_present(self) -> tuple[Ints, Ints]:
        """The rows that are not `NONE`, and the example of each."""
        at = np.flatnonzero(self.rows != NONE)
        return self.rows[at], at if self.example is None else self.example[at]

    def without_absent(self) -> Layer:
        """The layer, of whose absent spans the page says nothing."""
        rows, example = self.spans_present()
        return self._replace(rows=rows, example=example)

    def entries(self, example: int) -> range:
        """Where one example's spans are in `rows`."""
        if self.example is None:
            return range(example, example + 1)
        return range(*self.example.searchsorted([example, example + 1]))


def pair_layers(gold: Corpus, pred: Corpus, gold_rows: Ints, pred_rows: Ints) -> list[Layer]:
    """The layers of examples that are a gold span, a prediction or one of each."""
    return [Layer("gold", "Gold", gold, gold_rows), Layer("pred", "Predicted", pred, pred_rows)]


class Mark(NamedTuple):
    """A span as the page's script reads it. Without a label, it says that a side has none."""

    side: Literal["gold", "pred"]
    who: str
    label: str | None
    note: str = ""
    is_right: bool = False
    pieces: Sequence[Stretch] = ()
    """In the passage's text. A string that is not in the text has none."""
    place: Sequence[Stretch] = ()
    """In the document's own unit."""
    score: float | None = None
    text: str | None = None
    """Its string, where the passage does not have it."""
    own: str | None = None
    """What the predictions' text has here, if gold's has another."""
    value: str | None = None
    remark: str | None = None


class Passage(NamedTuple):
    """A stretch of a document, with the number, the title and the marks of each example in it."""

    name: str
    where: Sequence[str]
    text: str
    examples: Sequence[tuple[int, str, Sequence[Mark]]]
    unit: str = "char"
    has_text: bool = True
    """If not, `text` stands in for it: a number for each token, or a dot for each character."""
    cut: tuple[bool, bool] = (False, False)
    """Whether the document goes on before it, and after it."""
    own: Sequence[str] | None = None
    """The predictions' version, if it differs: plain text and predicted spans by turns."""


class Excerpts:
    """Passages that are ready to show, one for each example, where no documents are at hand."""

    groups = labels = NO_VALUES
    is_abridged = False

    def __init__(self, passages: Sequence[Passage], documents: Sequence[int]) -> None:
        self._passages = passages
        self.doc, self.of_row = np.array(documents, np.int64), np.arange(len(passages))
        self.identity = np.arange(self.doc.max(initial=-1) + 1)

    def sizes(self) -> Ints:
        return np.array([len(each.text) for each in self._passages], np.int64)

    def read(self, chosen: Ints, display: Display) -> Iterator[Passage]:
        return map(self._passages.__getitem__, chosen.tolist())


class Passages:
    """Gold's documents, cut where examples lie. No text is read until `read` asks for it.

    `describe` gives an example's note, whose verdict goes on its last span. `groups` has the groups
    that figures count each document in; such a document is listed even without examples.
    `identity` numbers the documents, alike where several records are one.
    """

    def __init__(
        self,
        sides: Sides,
        layers: Sequence[Layer],
        describe: Callable[[int], Note],
        groups: Values = NO_VALUES,
        identity: Ints | None = None,
    ) -> None:
        self._sides, self._layers, self._describe, self.groups = sides, layers, describe, groups
        documents = len(sides.gold)
        self.identity: Ints = np.arange(documents) if identity is None else identity
        self.is_abridged = False
        """Whether `read` has left out text, for being too far from the start of a span."""
        doc, start, end, self.labels = _extents_and_labels(layers)
        order = np.argsort(pack(doc, start), kind="stable")
        doc, start, end = doc[order], start[order], end[order]
        width = _TOKEN_WIDTH if sides.gold.unit == "token" else 1
        first = np.flatnonzero(_opens_passage(doc, start, end, _WINDOW // width))

        # A document without spans is one passage with no rows.
        is_bare = np.bincount(doc, minlength=documents) == 0
        bare = np.flatnonzero(is_bare & groups.has_any(set(groups.names), documents))
        docs = np.concatenate([doc[first], bare])
        in_order = np.argsort(docs, kind="stable")
        self.doc: Ints = docs[in_order]
        counts = np.append(np.diff(first, append=len(doc)), 0 * bare)[in_order]
        self.of_row: Ints = np.empty(len(order), np.int64)
        self.of_row[order] = np.repeat(np.arange(len(docs)), counts)
        self._rows, self._bounds = order, bounds_of(counts)
        self._start, self._end = start, end

    def sizes(self) -> Ints:
        """About how many characters each passage holds."""
        gold = self._sides.gold
        if gold.texts is not None:
            lengths = np.fromiter((len(text or "") for text in gold.texts), np.int64, len(gold))
        elif gold.tokens is not None:
            lengths = np.diff(gold.tokens.bounds) * _TOKEN_WIDTH
        else:
            lengths = np.full(len(gold), _WINDOW)
        lengths *= 2 if self._sides.pred.rewrites else 1
        return np.minimum(lengths[self.doc] // np.bincount(self.doc)[self.doc], _MOST_TEXT)

    def read(self, chosen: Ints, display: Display) -> Iterator[Passage]:
        """The chosen passages, which must be in order."""
        for doc, indices in groupby(chosen.tolist(), self.doc.item):
            document = _Document(self._sides, doc, display)
            for index in indices:
                rows = self._rows[self._bounds[index] : self._bounds[index + 1]]
                before, own, after = (self._extent(index + step, doc) for step in (-1, 0, 1))
                share, stretch = document.stretch(before, own, after)
                self.is_abridged |= share != stretch
                yield document.passage([(x, *self._drawn(x)) for x in rows.tolist()], stretch)

    def _drawn(self, example: int) -> tuple[str, list[_Drawn]]:
        """An example's title, and its spans with their notes."""
        whole, drawn, has_verdict = self._describe(example), list[_Drawn](), False
        for layer in reversed(self._layers):
            shared = _WITHOUT_VERDICT[whole.is_right] if has_verdict else whole
            for at in reversed(layer.entries(example)):
                row = layer.rows.item(at)
                has_verdict |= row != NONE
                if note := layer.note(at) if layer.note else shared:
                    drawn.append(_Drawn(layer, row, note))
        return whole.title, drawn[::-1]

    def _extent(self, index: int, doc: int) -> Stretch | None:
        """What a passage's pairs cover, if it is a passage of this document and has any."""
        if not 0 <= index < len(self.doc) or self.doc[index] != doc:
            return None
        first, last = self._bounds[index : index + 2].tolist()
        return (int(self._start[first]), int(self._end[first:last].max())) if last > first else None


class _Drawn(NamedTuple):
    layer: Layer
    row: int
    note: Note


def _extents_and_labels(layers: Sequence[Layer]) -> tuple[Ints, Ints, Ints, Values]:
    """Each example's document, the start and end of all its spans, and their labels."""
    present = [(each, *each.spans_present()) for each in layers]
    size = max(int(example.max(initial=-1)) + 1 for *_, example in present)
    doc, start, end = np.zeros(size, np.int64), np.full(size, 2**62), np.zeros(size, np.int64)
    labels = []
    for layer, rows, example in present:
        spans = layer.corpus.spans if layer.placed is None else layer.placed
        doc[example] = spans.doc[rows]
        np.minimum.at(start, example, np.where(spans.located, spans.start, 2**62)[rows])
        np.maximum.at(end, example, spans.end[rows])
        labels.append(Values.spread(spans.labels, example, spans.label[rows], size))
    return doc, np.minimum(start, end), end, Values.together(labels)


def _opens_passage(doc: Ints, start: Ints, end: Ints, window: int) -> Bools:
    """Which pairs begin a passage. Pairs that overlap stay together, unless they are huge."""
    index = np.arange(len(doc))
    reach = np.where(end - start > window, start, end)
    along_start, along_reach = np.split(pack(np.tile(doc, 2), np.append(start, reach)), 2)
    is_apart = np.append(True, along_start[1:] >= np.maximum.accumulate(along_reach)[:-1])
    anchor = start[np.maximum.accumulate(index * is_apart[: len(doc)])]
    anchor = np.where(start - anchor > window, start, anchor)
    opens = run_starts(doc) | run_starts(anchor // window)
    return (index - np.maximum.accumulate(index * opens)) % _MOST_PAIRS == 0


class _Document:
    """One document's text as it may be shown, and the way from its offsets to that text."""

    def __init__(self, sides: Sides, doc: int, display: Display) -> None:
        self._sides, self._doc, self._display = sides, doc, display
        gold = sides.gold
        self._text = display.text(sides, doc)
        self._own_text = display.own_text(sides, doc)
        self._length = len(self._text or "")
        self._token_starts: list[int] | None = None
        if gold.unit == "token":
            words = None if self._text is None else gold.words(doc)
            words = [*map(str, range(self._size()))] if words is None else words
            self._token_starts = bounds_of([len(word) + 1 for word in words]).tolist()
            self._stand_in = " ".join(words)
            self._length = len(self._stand_in)
        elif self._text is None:
            self._length = len(gold.value("texts", doc) or "") or self._size()

    def _size(self) -> int:
        gold, pred = self._sides.gold, self._sides.pred
        if gold.unit == "token" and gold.tokens is not None:
            return int(gold.tokens.bounds[self._doc + 1] - gold.tokens.bounds[self._doc])
        ends = (side.spans.end[side.spans.rows_of(self._doc)] for side in (gold, pred))
        return max(int(each.max(initial=0)) for each in ends)

    def _shown(self, start: int, end: int) -> str:
        if self._text is not None:
            # One for one, as a browser would join two halves into one character.
            return _SURROGATE.sub("\ufffd", self._text[start:end])
        return "·" * (end - start) if self._token_starts is None else self._stand_in[start:end]

    def _in_characters(self, stretch: Stretch) -> Stretch:
        starts = self._token_starts
        if starts is None:
            return stretch
        start, end = (starts[min(edge, len(starts) - 1)] for edge in stretch)
        return start, max(end - 1, start)

    def stretch(
        self, before: Stretch | None, own: Stretch | None, after: Stretch | None
    ) -> tuple[Stretch, Stretch]:
        """A passage's share of the text and the part shown, from its own and neighbouring pairs."""
        first, last = self._in_characters(own or (0, 0))
        start, end = 0, self._length
        if before is not None:
            start = self._break(min(self._in_characters(before)[1], first), first)
        if after is not None:
            end = self._break(last, max(self._in_characters(after)[0], last))
        share = start, end
        if end - start > _MOST_TEXT:
            start, end = max(start, first - _MOST_CONTEXT), min(end, last + _MOST_CONTEXT)
        return share, (start, min(end, start + _MOST_TEXT))

    def _break(self, start: int, end: int) -> int:
        """The best place to cut between two passages: after a line, a sentence or a word."""
        start = max(start, end - _MOST_CONTEXT)
        gap = self._shown(start, end)
        found = next(filter(None, (pattern.search(gap) for pattern in _BREAKS)), None)
        return start + (found.end() if found else len(gap) // 2)

    def passage(
        self, described: Sequence[tuple[int, str, Sequence[_Drawn]]], stretch: Stretch
    ) -> Passage:
        """Build the passage for a stretch of the document, from its examples' titles and spans."""
        gold, (start, end) = self._sides.gold, stretch
        examples = [
            (number, title, [self._mark(each, stretch) for each in spans])
            for number, title, spans in described
        ]
        spans = [each for _, _, own in described for each in own if each.row != NONE]
        file = PurePath(self._display.file(gold, self._doc) or "").name
        text = self._shown(start, end)
        if self._text is not None:
            # Another system's span is none of those that these sides mask.
            pieces = (piece for *_, marks in examples for mark in marks for piece in mark.pieces)
            text = self._display.masked(text, pieces) or ""
        return Passage(
            name=str(self._display.document(gold, self._doc)),
            where=[each for each in (file, self._place(start, spans, file)) if each],
            text=text,
            examples=examples,
            unit=gold.unit,
            has_text=self._text is not None,
            cut=(start > 0, end < self._length),
            own=self._own_version(spans, is_whole=stretch == (0, self._length)),
        )

    def _place(self, start: int, spans: Sequence[_Drawn], file: str) -> str:
        """Where in its file a passage starts."""
        gold, line = self._sides.gold, self._own_line(start, spans) if start else None
        if line is None and start and file.startswith(f"{gold.name_of(self._doc)}."):
            # The document is the whole file, so its line would say nothing.
            return f"from character {start:,}" if gold.unit == "char" else ""
        line = line or gold.line_of(self._doc)
        return f"line {line}" if line else ""

    def _own_line(self, start: int, spans: Sequence[_Drawn]) -> int | None:
        """That of the passage's first token, or else of its first gold span."""
        gold, doc = self._sides.gold, self._doc
        if (tokens := gold.tokens) is not None and tokens.line is not None:
            first, last = tokens.bounds[doc : doc + 2].tolist()
            starts = self._token_starts or (
                tokens.start is not None and tokens.start[first:last].tolist()
            )
            if starts and last > first:
                return gold.line_of(doc, min(bisect_left(starts, start), last - first - 1))
        row = next((each.row for each in spans if each.layer.corpus is gold), NONE)
        return None if row == NONE or gold.spans.line is None else gold.line_of_span(row)

    def _own_version(self, spans: Sequence[_Drawn], is_whole: bool) -> list[str] | None:
        """The predictions' version of the text around these spans, if it differs from gold's."""
        text = self._own_text
        if text is None:
            return None
        in_gold, in_pred = (
            sorted(
                filter(None, (side.spans.own_place(x.row) for x in spans if x.layer.corpus is side))
            )
            for side in (self._sides.gold, self._sides.pred)
        )
        edges = [edge for place in in_gold + in_pred for edge in place] or [0]
        start = 0 if is_whole else max(min(edges) - _OWN_CONTEXT, 0)
        end = min(len(text) if is_whole else max(edges) + _OWN_CONTEXT, start + _MOST_TEXT)
        marked = [edge for place in in_pred for edge in place]
        cuts = np.maximum.accumulate([start, *marked, end]).clip(None, end).tolist()
        parts = [_SURROGATE.sub("\ufffd", text[a:b]) for a, b in pairwise(cuts)]
        parts[0] = "…" * (start > 0) + parts[0]
        parts[-1] += "…" * (end < len(text))
        return parts

    def _mark(self, drawn: _Drawn, stretch: Stretch) -> Mark:
        """A span as the page draws it, with its pieces cut to the passage."""
        (layer, row, note), (first, last) = drawn, stretch
        corpus = layer.corpus
        if row == NONE:
            return Mark(layer.side, layer.who, None)
        spans = corpus.spans
        score = None if spans.score is None else spans.score.item(row)
        mark = Mark(
            layer.side,
            note.who or layer.who,
            spans.labels[spans.label[row]],
            note.tag,
            note.is_right,
            score=score if score is not None and math.isfinite(score) else None,
            value=note.value,
            remark=note.remark,
        )
        if spans.attributes is not None and ALTERNATIVE_TO in (spans.attributes[row] or ()):
            main = self._display.span(corpus, row).attributes.get(ALTERNATIVE_TO)
            mark = mark._replace(remark=mark.remark or (main and f"an alternative to {main}"))
        if spans.start[row] == UNLOCATED:
            return mark._replace(text=self._display.span(corpus, row).text)
        place = list((spans if layer.placed is None else layer.placed).pieces(row))
        pieces = [
            (min(max(start, first), last) - first, min(max(end, first), last) - first)
            for start, end in map(self._in_characters, place)
        ]
        own = None if spans.own_text is None else self._display.entity(spans.own_text[row])
        return mark._replace(pieces=pieces, place=place, own=own)
