"""Errors as users see them: as objects in their context, and in print."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.table import NONE, OUTCOMES, Alignment
from spanwise.align.tally import Tally
from spanwise.core.alternatives import ALTERNATIVE_TO
from spanwise.core.arrays import Ints, bounds_of, owners
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.spans import NO_LABEL, UNLOCATED, Fragments
from spanwise.examples.causes import TEXT_CHANGED, boundary_causes, remainders
from spanwise.prepare.sides import Sides
from spanwise.render.blocks import Block, Caption, Paragraph, Row, Style, Styled, Table, Text
from spanwise.render.scores import OUTCOME_NAMES, Places
from spanwise.run.display import Display
from spanwise.run.result import Result

KINDS = OUTCOMES[1:]

_SPAN_COLUMNS = {"label": str, "text": str, "start": int, "end": int, "fragments": str}
_SIDE_COLUMNS = {**_SPAN_COLUMNS, "file": str, "line": int}
COLUMNS: dict[str, type] = {
    **dict.fromkeys(("document", "kind", "cause"), str),
    **{f"gold_{name}": kind for name, kind in _SIDE_COLUMNS.items()},
    **{f"predicted_{name}": kind for name, kind in _SIDE_COLUMNS.items()},
    "predicted_score": float,
    "unit": str,
    "context": str,
}
"""The names and types of the cells of `Error.to_row`."""

_CONTEXT_WIDTH = 30
_LONGEST_SPAN, _LONGEST_CELL = 160, 80


class Scored(NamedTuple):
    """A result, and the alignment behind it."""

    result: Result
    alignment: Alignment
    tally: Tally
    is_sample: bool
    """Whether the alignment covers only some of the documents in the tally."""


@dataclass(frozen=True)
class Context:
    """The text around an error, and the characters of that excerpt which each side marks.

    The marks include the other parts of a split or a merge.
    """

    text: str
    gold: Fragments
    predicted: Fragments


class Described:
    """The base of a dataclass whose JSON is its fields, which may hold spans and a context."""

    def to_dict(self) -> dict[str, Any]:
        return {name: as_json(value) for name, value in vars(self).items()}


def as_json(value: Any) -> Any:
    """A field as JSON: a span as its place, label and text, and a context as its text."""
    if isinstance(value, Span):
        content = {"start": value.start, "end": value.end, "label": value.label, "text": value.text}
        if ALTERNATIVE_TO in value.attributes:
            content["alternative_to"] = value.attributes[ALTERNATIVE_TO]
        return content | {"fragments": as_json(value.fragments)} if value.fragments else content
    if isinstance(value, tuple):
        return [as_json(each) for each in value]
    return value.text if isinstance(value, Context) else value


@dataclass(frozen=True)
class Error(Described):
    """A gold span, a prediction or a pair of them. `kind` is its outcome."""

    document: str | int
    """The document's id, or else its index in the gold input."""
    kind: str
    cause: str | None
    gold: Span | None
    predicted: Span | None
    unit: str
    """What the spans' offsets count: "token" or "char"."""
    gold_file: str | None = None
    gold_line: int | None = None
    predicted_file: str | None = None
    predicted_line: int | None = None
    context: Context | None = None
    remainder: tuple[Span, ...] = ()
    """The spurious parts of a split, or the missed parts of a merge. Each is an error too."""
    predicted_context: Context | None = None
    """The same place in the predictions' own text, where that is not gold's."""

    def to_dict(self) -> dict[str, Any]:
        content = super().to_dict()
        del content["remainder"]
        if self.predicted_context is None:
            del content["predicted_context"]
        return content

    def to_row(self) -> tuple[Any, ...]:
        """The error as the cells of a flat table."""
        return (
            *(self.document, self.kind, self.cause),
            *(*_span_cells(self.gold), self.gold_file, self.gold_line),
            *(*_span_cells(self.predicted), self.predicted_file, self.predicted_line),
            self.predicted and self.predicted.score,
            self.unit,
            self.context and self.context.text,
        )


@dataclass(frozen=True, kw_only=True)
class Mismatch(Error):
    """An `Error` whose `kind` is "wrong", "missed" or "invented". `gold` and `predicted` are the
    first spans that give the two values."""

    expected: str | None
    got: str | None

    def to_row(self) -> tuple[Any, ...]:
        row = super().to_row()
        return (*row[:3], self.expected, self.got, *row[3:])


def _span_cells(span: Span | None) -> tuple[Any, ...]:
    """A span's cells in a flat table, in the order of `_SPAN_COLUMNS`."""
    if span is None:
        return (None,) * len(_SPAN_COLUMNS)
    fragments = span.fragments and " ".join(f"{start}..{end}" for start, end in span.fragments)
    return span.label, span.text, span.start, span.end, fragments or None


def pieces_of(spans: Iterable[Span]) -> list[tuple[int, int]]:
    """The stretches that spans cover, in order. A string that is not in the text covers none."""
    located = (span for span in spans if span.start != UNLOCATED)
    return sorted(piece for x in located for piece in x.fragments or [(x.start, x.end)])


def context_around(
    sides: Sides, doc: int, gold: Iterable[Span], predicted: Iterable[Span], display: Display
) -> Context | None:
    """The text around some spans of a document, if it has one that may be shown."""
    if (text := display.text(sides, doc)) is None:
        return None
    marks = (display.in_characters(sides, doc, pieces_of(side)) for side in (gold, predicted))
    return context_of(text, *map(tuple, marks))


def context_of(text: str, gold: Fragments, predicted: Fragments) -> Context:
    """Cut out the text around both sides' marks, and move the marks into that excerpt."""
    edges = [*chain(*gold, *predicted)] or [0, _CONTEXT_WIDTH]
    start, end = stretch_around(text, min(edges), max(edges), _CONTEXT_WIDTH)
    before, after = "…" if start else "", "…" if end < len(text) else ""
    shift = start - len(before)
    return Context(
        before + text[start:end] + after,
        tuple([(a - shift, b - shift) for a, b in gold]),
        tuple([(a - shift, b - shift) for a, b in predicted]),
    )


def stretch_around(text: str, first: int, last: int, width: int) -> tuple[int, int]:
    """Widen a stretch by up to `width` on each side, to end between words if the script has any.

    Its end may lie past that of the text.
    """
    start, end = max(0, first - width), last + width
    if start and (space := text.find(" ", start - 1, first - width // 2)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", last + width // 2, end + 1)) >= 0:
        end = space
    return start, end


def describe_rows(
    alignment: Alignment, rows: Ints | Sequence[int], display: Display
) -> list[Error]:
    """Describe any rows of an alignment for users, in the order given."""
    rows, rest_of = np.asarray(rows, np.int64), remainders(alignment)
    sides, gold, pred = alignment.sides, alignment.gold, alignment.pred
    # Each group is a row, then the rows of its remainder.
    groups = [[row, *rest_of.get(row, ())] for row in rows.tolist()]
    golds, gold_marks = _spans_by_group(sides, gold, alignment.gold_row, groups, display)
    preds, pred_marks = _spans_by_group(sides, pred, alignment.pred_row, groups, display)
    gold_lines, pred_lines = _lines(alignment, rows)
    kinds, causes = alignment.outcome[rows].tolist(), boundary_causes(alignment)[rows]
    docs = np.unique(alignment.doc[rows])
    documents = {
        doc: (text, display.document(gold, doc), display.file(gold, doc), display.file(pred, doc))
        for doc, text in zip(docs.tolist(), display.texts(sides, docs), strict=True)
    }
    own_texts = {doc: display.own_text(sides, doc) for doc in documents if pred.rewrites}
    errors = []
    for at, doc in enumerate(alignment.doc[rows].tolist()):
        text, name, gold_file, pred_file = documents[doc]
        error = Error(
            document=name,
            kind=OUTCOMES[kinds[at]],
            cause=causes[at],
            gold=golds[at][0] if golds[at] else None,
            predicted=preds[at][0] if preds[at] else None,
            unit=gold.unit,
            gold_file=gold_file,
            gold_line=gold_lines[at],
            predicted_file=pred_file,
            predicted_line=pred_lines[at],
            context=None if text is None else context_of(text, gold_marks[at], pred_marks[at]),
            remainder=golds[at][1:] + preds[at][1:],
            predicted_context=_own_context(alignment, groups[at], own_texts.get(doc), preds[at]),
        )
        errors.append(error)
    return errors


def _spans_by_group(
    sides: Sides, corpus: Corpus, span_row: Ints, groups: list[list[int]], display: Display
) -> tuple[list[tuple[Span, ...]], list[Fragments]]:
    """For each group of an alignment's rows, the spans that one side has in it, and the characters
    of the document's text that they cover. `span_row` is that side's column of the alignment."""
    rows = span_row[np.fromiter(chain.from_iterable(groups), np.int64)]
    bounds = bounds_of(rows != NONE)[bounds_of([len(each) for each in groups])]
    rows = rows[rows != NONE]
    pieces, owner = corpus.spans.take(rows).split_fragments()
    group = owners(bounds, owner)
    order = np.lexsort((pieces.end, pieces.start, group))
    order = order[pieces.start[order] != UNLOCATED]
    marks = Display.all_in_characters(sides, pieces.take(order))
    marks_bounds = bounds_of(np.bincount(group[order], minlength=len(groups)))
    return _cut(display.spans(corpus, rows), bounds), _cut(marks, marks_bounds)


def _cut(items: Sequence[Any], bounds: Ints) -> list[tuple[Any, ...]]:
    return [tuple(items[start:end]) for start, end in pairwise(bounds.tolist())]


def _own_context(
    alignment: Alignment, rows: list[int], text: str | None, preds: Sequence[Span]
) -> Context | None:
    """Cut an error's context from the predictions' own version of the text."""
    if text is None:
        return None
    overruns = alignment.pred.spans.overruns
    if preds and overruns is not None and overruns[alignment.pred_row[rows[0]]]:
        string = preds[0].text or ""  # Part of it is in another document.
        return Context(string, (), ((0, len(string)),))
    gold = own_places(alignment.gold, alignment.gold_row[rows])
    pred = own_places(alignment.pred, alignment.pred_row[rows])
    return context_of(text, gold, pred) if gold or pred else None


def own_places(corpus: Corpus, rows: Iterable[int]) -> Fragments:
    """Where some of a side's spans lie in the predictions' own text, in order."""
    places = (corpus.spans.own_place(row) for row in rows if row != NONE)
    return tuple(sorted(filter(None, places)))


def _lines(alignment: Alignment, rows: Ints) -> list[list[int | None]]:
    """Each side's line for each row. A side without a span has the line where it would be."""
    sides = (alignment.gold, alignment.gold_row[rows]), (alignment.pred, alignment.pred_row[rows])
    starts = [np.append(corpus.spans.start, UNLOCATED)[at] for corpus, at in sides]
    lines = []
    for (corpus, at), own, other in zip(sides, starts, starts[::-1], strict=True):
        docs, start = alignment.doc[rows], np.where(at == NONE, other, own)
        found = np.array(corpus.lines or [None] * len(corpus), object)[docs]
        if corpus.unit == "token" and corpus.tokens and corpus.tokens.line is not None:
            placed = start != UNLOCATED
            found[placed] = corpus.tokens.line[corpus.tokens.bounds[docs[placed]] + start[placed]]
        if corpus.spans.line is not None:
            stated = np.append(corpus.spans.line, 0)[at]
            found[stated > 0] = stated[stated > 0]
        lines.append(found.tolist())
    return lines


def error_name(kind: str, cause: str | None) -> str:
    """Such as "wrong boundary (too short)"."""
    return OUTCOME_NAMES.get(kind, kind) + (f" ({cause.replace('_', ' ')})" if cause else "")


def error_blocks(errors: Sequence[Error], places: Places | None = None) -> list[Block]:
    """For each error a caption that says what and where, then a line for each of its sides.

    Wrong values share one table instead.
    """
    if mismatches := [each for each in errors if isinstance(each, Mismatch)]:
        return [_mismatch_table(mismatches)]
    blocks, places = list[Block](), places or Places()
    for error in errors:
        where = places.of(
            f": document {error.document}",
            ("gold", error.gold_file if error.gold else None, error.gold_line),
            ("predicted", error.predicted_file if error.predicted else None, error.predicted_line),
        )
        title = Styled(error_name(error.kind, error.cause).capitalize(), "strong")
        blocks += [Caption([title, where]), Table(["", "", ""], _sides_in_print(error), "l")]
    return blocks


def _sides_in_print(error: Error) -> list[list[Text]]:
    """A line for each side that has a span. On changed text, the other side shows its text."""
    context, own, rows = error.context, error.predicted_context, []
    missed, spurious = (error.remainder, ()) if error.cause == "merged" else ((), error.remainder)
    if error.gold:
        rows.append(version_row("gold", (error.gold, *missed), "gold", error.unit, context))
        if main := error.gold.attributes.get(ALTERNATIVE_TO):
            rows.append(["", "", Styled(f"an alternative to {main}", "dim")])
    elif error.cause == TEXT_CHANGED and context and context.predicted:
        marked = marked_text(context.text, context.predicted, "dim")
        rows.append([Styled("gold text", "dim"), "", marked])
    if error.predicted:
        spans, shown = (error.predicted, *spurious), own if own and own.predicted else context
        rows.append(version_row("predicted", spans, "pred", error.unit, shown))
    elif error.cause == TEXT_CHANGED and own:
        rows.append([Styled("read as", "dim"), "", marked_text(own.text, own.gold, "dim")])
    return rows


def version_row(
    whose: str, spans: Sequence[Span], side: Style, unit: str, context: Context | None
) -> list[Text]:
    """One version of a place, in print: whose it is, its labels, and its spans in their context.

    `side` is "gold" or "pred", and says which of the context's marks are theirs.
    """
    spans = sorted(spans, key=lambda span: span.start)
    labels = " + ".join(dict.fromkeys(span.label for span in spans)) if spans else "nothing"
    marks = context and (context.gold if side == "gold" else context.predicted)
    if context is None or (spans and not marks):
        text: Text = ", ".join(_without_context(span, unit) for span in spans)
    else:
        text = marked_text(context.text, marks or (), side)
    return [Styled(whose, "dim"), Styled(labels, side), text]


def _mismatch_table(errors: Sequence[Mismatch]) -> Table:
    """Make one table of wrong values.

    A span's own text has a column only where it is not the value itself.
    """

    def cell(text: str | None, style: Style = "") -> Text:
        return Styled(shortened(text, _LONGEST_CELL), style) if text else ""

    mentions = [(each, each.gold or each.predicted) for each in errors]
    has_texts = any(span and span.text not in (None, x.expected, x.got) for x, span in mentions)
    rows: list[Row] = [
        {
            "Document": str(each.document),
            "Error": error_name(each.kind, each.cause),
            "Label": (span and span.label) or NO_LABEL,
            "Mention": cell(span.text) if span and has_texts else None,
            "Alternative to": each.gold.attributes.get(ALTERNATIVE_TO) if each.gold else None,
            "Expected": cell(each.expected, "gold"),
            "Got": cell(each.got, "pred"),
        }
        for each, span in mentions
    ]
    return replace(Table.of(rows), align="l")


def left_out_blocks(shown: int, available: int) -> list[Block]:
    """Say how many entries a list leaves out, if any."""
    note = f"{available - shown:,} more not shown; --limit {available} shows them all."
    return [Paragraph(Styled(note, "warn"))] if shown < available else []


def _without_context(span: Span, unit: str) -> str:
    """Describe a span by its string and offsets, where there is no text around it."""
    text = "" if span.text is None else f"[{shortened(span.text)}] "
    offsets = " and ".join(f"{start}:{end}" for start, end in pieces_of([span]))
    return f"{text}{unit}s {offsets}" if offsets else f"{text}not found in the text"


def marked_text(text: str, marks: Fragments, style: Style) -> Text:
    """Put brackets around the marked stretches of a text, which show them even without colour."""
    opening, closing = "⟦⟧" if "[" in text or "]" in text else "[]"
    parts: list[str | Styled] = []
    at = 0
    for start, end in marks:
        if end > at or start == end == at:
            inside = shortened(text[max(at, start) : end])
            parts += [shortened(text[at:start]), Styled(opening + inside + closing, style)]
            at = end
    return [*parts, shortened(text[at:])]


def shortened(text: str, most: int = _LONGEST_SPAN) -> str:
    """A long text without its middle."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-(most // 2) :]}"
