"""Documents cut into passages that are short enough to draw, with the examples that lie in each."""

from __future__ import annotations

import math
import re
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
from spanwise.examples.descriptions import own_places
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
        counts = np.append(np.diff(first, append=len(doc)), np.zeros_like(bare))[in_order]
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
            text = DocumentText(self._sides, doc, display)
            for index in indices:
                yield self._passage(index, text, display)

    def _passage(self, index: int, text: DocumentText, display: Display) -> Passage:
        """The passage with this index: its stretch of text, with its examples marked."""
        gold, doc, (start, end) = self._sides.gold, self.doc.item(index), self._stretch(index, text)
        examples, drawn = [], []
        for number in self._rows[self._bounds[index] : self._bounds[index + 1]].tolist():
            title, spans = self._spans_of(number)
            examples.append((number, title, [_mark(*x, text, start, end, display) for x in spans]))
            drawn += [(layer.corpus, row) for layer, row, _ in spans]
        shown = text.part(start, end)
        if text.is_real:
            # Another system's span is none of those that these sides mask.
            pieces = (piece for *_, marks in examples for mark in marks for piece in mark.pieces)
            shown = display.masked_further(shown, pieces)
        where = PurePath(display.file(gold, doc) or "").name, _place(gold, doc, start, text)
        cut, own = (start > 0, end < text.length), text.own
        return Passage(
            name=str(display.document(gold, doc)),
            where=[each for each in where if each],
            text=shown,
            examples=examples,
            unit=gold.unit,
            has_text=text.is_real,
            cut=cut,
            own=None if own is None else _own_version(self._sides, own, drawn, not any(cut)),
        )

    def _spans_of(self, example: int) -> tuple[str, list[tuple[Layer, int, Note]]]:
        """An example's title, and the layer, the row and the note of each of its spans."""
        shared = whole = self._describe(example)
        spans = []
        for layer in reversed(self._layers):
            entries = [(at, layer.rows.item(at)) for at in layer.entries(example)]
            for at, row in reversed(entries):
                if note := layer.note(at) if layer.note else shared:
                    spans.append((layer, row, note))
            if any(row != NONE for _, row in entries):
                shared = Note(is_right=whole.is_right)  # The verdict has found its span.
        return whole.title, spans[::-1]

    def _stretch(self, index: int, text: DocumentText) -> Stretch:
        """The text that a passage shows: all between it and its neighbours, unless that is long."""

        def extent(other: int) -> Stretch | None:
            if not 0 <= other < len(self.doc) or self.doc[other] != self.doc[index]:
                return None
            rows = slice(*self._bounds[other : other + 2])
            if rows.start == rows.stop:
                return None
            return text.in_characters((self._start.item(rows.start), int(self._end[rows].max())))

        before, (first, last), after = extent(index - 1), extent(index) or (0, 0), extent(index + 1)
        start = _break_in(text, min(before[1], first), first) if before else 0
        end = _break_in(text, last, max(after[0], last)) if after else text.length
        if end - start <= _MOST_TEXT:
            return start, end
        self.is_abridged = True
        start = max(start, first - _MOST_CONTEXT)
        return start, min(end, last + _MOST_CONTEXT, start + _MOST_TEXT)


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
    anchor = start[np.maximum.accumulate(np.where(is_apart[: len(doc)], index, 0))]
    anchor = np.where(start - anchor > window, start, anchor)
    opens = run_starts(doc) | run_starts(anchor // window)
    return (index - np.maximum.accumulate(np.where(opens, index, 0))) % _MOST_PAIRS == 0


class DocumentText:
    """A document's text as a page may show it, and the way from its offsets to that text.

    Unless it `is_real`, a number stands in for each token, or a dot for each character.
    """

    def __init__(self, sides: Sides, doc: int, display: Display) -> None:
        gold, shown = sides.gold, display.text(sides, doc)
        self.is_real = shown is not None
        self.text = _whole_characters(shown or "")
        """Empty where dots stand in for it."""
        self.own = display.own_text(sides, doc)
        """The predictions' version, if it differs."""
        self.token_starts: Ints | None = None
        """If offsets count tokens, where each starts, and where one more would."""
        if gold.unit == "token" and gold.tokens is not None:
            size = int(gold.tokens.bounds[doc + 1] - gold.tokens.bounds[doc])
        else:
            ends = (side.spans.end[side.spans.rows_of(doc)] for side in (gold, sides.pred))
            size = len(gold.value("texts", doc) or "") or max(int(x.max(initial=0)) for x in ends)
        if gold.unit == "token":
            words = (self.is_real and gold.words(doc)) or [str(at) for at in range(size)]
            self.token_starts = bounds_of([len(word) + 1 for word in words])
            self.text = self.text or " ".join(words)
        self.length = len(self.text) or size

    def part(self, start: int, end: int) -> str:
        return self.text[start:end] if self.text else "·" * (end - start)

    def in_characters(self, stretch: Stretch) -> Stretch:
        """Where a stretch in the document's own unit lies in this text."""
        if (starts := self.token_starts) is None:
            return stretch
        start, end = (starts.item(min(edge, len(starts) - 1)) for edge in stretch)
        return start, max(end - 1, start)


def _whole_characters(text: str) -> str:
    """Replace each half of a character, one for one, as a browser would join two halves."""
    return _SURROGATE.sub("\ufffd", text)


def _break_in(text: DocumentText, start: int, end: int) -> int:
    """The best place to cut between two passages: after a line, a sentence or a word."""
    start = max(start, end - _MOST_CONTEXT)
    gap = text.part(start, end)
    found = next(filter(None, (pattern.search(gap) for pattern in _BREAKS)), None)
    return start + (found.end() if found else len(gap) // 2)


def _place(gold: Corpus, doc: int, start: int, text: DocumentText) -> str:
    """Where a passage starts: on its document's line, on its first token's, or at a character."""
    tokens, line, starts = gold.tokens, gold.line_of(doc), text.token_starts
    if gold.unit == "char" and tokens is not None and tokens.start is not None:
        starts = tokens.start[tokens.rows_of(doc)]
    if start and starts is not None and tokens is not None and tokens.line is not None:
        last = int(tokens.bounds[doc + 1] - tokens.bounds[doc]) - 1
        line = gold.line_of(doc, min(int(starts.searchsorted(start)), last))
    elif start and gold.unit == "char":
        return f"from character {start:,}"
    return f"line {line}" if line else ""


def _own_version(
    sides: Sides, text: str, spans: Sequence[tuple[Corpus, int]], is_whole: bool
) -> list[str]:
    """The predictions' text around these spans, as plain text and predicted spans by turns."""
    in_gold, in_pred = (
        own_places(side, (row for corpus, row in spans if corpus is side))
        for side in (sides.gold, sides.pred)
    )
    edges = [*chain(*in_gold, *in_pred)] or [0]
    start = 0 if is_whole else max(min(edges) - _OWN_CONTEXT, 0)
    end = min(len(text) if is_whole else max(edges) + _OWN_CONTEXT, start + _MOST_TEXT)
    cuts = np.maximum.accumulate([start, *chain(*in_pred), end]).clip(None, end).tolist()
    parts = [_whole_characters(text[a:b]) for a, b in pairwise(cuts)]
    parts[0] = f"…{parts[0]}" if start else parts[0]
    parts[-1] += "…" if end < len(text) else ""
    return parts


def _mark(
    layer: Layer, row: int, note: Note, text: DocumentText, first: int, last: int, display: Display
) -> Mark:
    """A span as the page draws it, with its pieces cut to the passage from `first` to `last`."""
    if row == NONE:
        return Mark(layer.side, layer.who, None)
    spans, remark = layer.corpus.spans, note.remark
    attributes = None if spans.attributes is None else spans.attributes[row]
    if not remark and attributes and ALTERNATIVE_TO in attributes:
        main = display.span(layer.corpus, row).attributes.get(ALTERNATIVE_TO)
        remark = main and f"an alternative to {main}"
    score = math.nan if spans.score is None else spans.score.item(row)
    mark = Mark(
        layer.side,
        note.who or layer.who,
        spans.labels[spans.label[row]],
        note.tag,
        note.is_right,
        score=score if math.isfinite(score) else None,
        value=note.value,
        remark=remark,
    )
    if spans.start[row] == UNLOCATED:
        return mark._replace(text=display.span(layer.corpus, row).text)
    place = list((spans if layer.placed is None else layer.placed).pieces(row))
    pieces = [
        (min(max(start, first), last) - first, min(max(end, first), last) - first)
        for start, end in map(text.in_characters, place)
    ]
    own = None if spans.own_text is None else display.entity(spans.own_text[row])
    return mark._replace(pieces=pieces, place=place, own=own)
