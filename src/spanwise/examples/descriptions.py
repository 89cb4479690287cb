"""Errors as users see them: as objects in their context, and in print."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise, repeat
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
from spanwise.render.blocks import (
    Block,
    Caption,
    Paragraph,
    Row,
    Style,
    Styled,
    Table,
    Text,
)
from spanwise.render.scores import OUTCOME_NAMES, Places
from spanwise.run.display import Display
from spanwise.run.result import Result

KINDS = OUTCOMES[1:]

_SPAN_COLUMNS = {"label": str, "text": str, "start": int, "end": int, "fragments": str}
_SIDE_COLUMNS = {**_SPAN_COLUMNS, "file": str, "line": int}
COLUMNS: dict[str, type] = {
    "document": str,
    "kind": str,
    "cause": str,
    **{
        f"{side}_{name}": kind
        for side in ("gold", "predicted")
        for name, kind in _SIDE_COLUMNS.items()
    },
    "predicted_score": float,
    "unit": str,
    "context": str,
}
"""The names and types of the cells of `Error.to_row`."""

_CONTEXT_WIDTH = 30
_ELLIPSIS = "…"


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


@dataclass(frozen=True)
class Error:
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
        own = self.predicted_context
        return {
            "document": self.document,
            "kind": self.kind,
            "cause": self.cause,
            "gold": span_dict(self.gold),
            "predicted": span_dict(self.predicted),
            "unit": self.unit,
            "gold_file": self.gold_file,
            "gold_line": self.gold_line,
            "predicted_file": self.predicted_file,
            "predicted_line": self.predicted_line,
            "context": self.context and self.context.text,
            **({"predicted_context": own.text} if own else {}),
        }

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

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "expected": self.expected, "got": self.got}

    def to_row(self) -> tuple[Any, ...]:
        row = super().to_row()
        return (*row[:3], self.expected, self.got, *row[3:])


def describe_rows(
    alignment: Alignment, rows: Ints | Sequence[int], display: Display
) -> list[Error]:
    """Describe any rows of an alignment for users, in the order given."""
    rows, causes = np.asarray(rows, np.int64), boundary_causes(alignment)
    rest_of: defaultdict[int, list[int]] = defaultdict(list)
    pairs, rests = remainders(alignment)
    is_wanted = np.isin(pairs, rows)
    for pair, rest in zip(pairs[is_wanted].tolist(), rests[is_wanted].tolist(), strict=True):
        rest_of[pair].append(rest)
    # Each group is a row, then the rows of its remainder.
    groups = [[row, *rest_of[row]] if row in rest_of else [row] for row in rows.tolist()]
    members = np.fromiter(chain.from_iterable(groups), np.int64)
    bounds = bounds_of(list(map(len, groups)))
    gold, pred, sides, docs = alignment.gold, alignment.pred, alignment.sides, alignment.doc[rows]
    golds, gold_marks = _spans_of(sides, gold, alignment.gold_row[members], bounds, display)
    preds, pred_marks = _spans_of(sides, pred, alignment.pred_row[members], bounds, display)
    distinct, index = np.unique(docs, return_inverse=True)

    def for_rows(of_documents: Iterable[Any]) -> list[Any]:
        return list(map(list(of_documents).__getitem__, index.tolist()))

    texts, each = for_rows(display.texts(sides, distinct)), distinct.tolist()
    own_texts = for_rows(display.own_text(sides, doc) for doc in each) if pred.rewrites else None
    gold_lines, pred_lines = _lines(alignment, rows)
    return list(
        map(
            Error,
            for_rows(display.document(gold, doc) for doc in each),
            map(OUTCOMES.__getitem__, alignment.outcome[rows].tolist()),
            causes[rows].tolist(),
            [spans[0] if spans else None for spans in golds],
            [spans[0] if spans else None for spans in preds],
            repeat(gold.unit),
            for_rows(display.file(gold, doc) for doc in each),
            gold_lines,
            for_rows(display.file(pred, doc) for doc in each),
            pred_lines,
            [
                None if text is None else context_of(text, in_gold, in_pred)
                for text, in_gold, in_pred in zip(texts, gold_marks, pred_marks, strict=True)
            ],
            [one[1:] + other[1:] for one, other in zip(golds, preds, strict=True)],
            map(partial(_own_context, alignment), groups, own_texts, preds)
            if own_texts
            else repeat(None),
        )
    )


def _spans_of(
    sides: Sides, corpus: Corpus, span_rows: Ints, bounds: Ints, display: Display
) -> tuple[list[tuple[Span, ...]], list[Fragments]]:
    """For each group of rows, the spans that one side has in it, and the characters of the
    document's text that they cover. `bounds` cuts `span_rows` into the groups."""
    is_there = span_rows != NONE
    rows, bounds = span_rows[is_there], bounds_of(is_there)[bounds]
    own = corpus.spans.take(rows)
    pieces, owner = own.split_fragments()
    group = owners(bounds, owner)
    order = np.lexsort((pieces.end, pieces.start, group))
    order = order[pieces.start[order] != UNLOCATED]
    marks = Display.all_in_characters(sides, pieces.take(order))
    marks_bounds = bounds_of(np.bincount(group[order], minlength=len(bounds) - 1))
    return _cut(display.spans(corpus, rows), bounds), _cut(marks, marks_bounds)


def _cut(items: Iterable[Any], bounds: Ints) -> list[tuple[Any, ...]]:
    whole = tuple(items)
    return [whole[start:end] for start, end in pairwise(bounds.tolist())]


def _own_context(
    alignment: Alignment, rows: list[int], text: str | None, preds: Sequence[Span]
) -> Context | None:
    """Cut an error's context from the predictions' own version of the text."""
    if text is None:
        return None
    if (
        preds
        and (cut := alignment.pred.spans.overruns) is not None
        and cut[alignment.pred_row[rows[0]]]
    ):
        string = preds[0].text or ""  # Part of it is in another document.
        return Context(string, (), ((0, len(string)),))
    gold, pred = (
        tuple(
            sorted(filter(None, (side.spans.own_place(at) for at in span_rows[rows] if at != NONE)))
        )
        for side, span_rows in (
            (alignment.gold, alignment.gold_row),
            (alignment.pred, alignment.pred_row),
        )
    )
    return context_of(text, gold, pred) if gold or pred else None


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


def context_of(text: str, gold: Fragments, predicted: Fragments) -> Context:
    """Cut out the text around both sides' marks, and move the marks into that excerpt."""
    edges = [*chain(*gold, *predicted)] or [0, _CONTEXT_WIDTH]
    first, last = min(edges), max(edges)
    start, end = max(0, first - _CONTEXT_WIDTH), min(len(text), last + _CONTEXT_WIDTH)
    # Cut between words, in scripts that have spaces.
    if start and (space := text.find(" ", start - 1, first - _CONTEXT_WIDTH // 2)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", last + _CONTEXT_WIDTH // 2, end + 1)) >= 0:
        end = space
    before, after = _ELLIPSIS * (start > 0), _ELLIPSIS * (end < len(text))
    shift = start - len(before)
    return Context(
        before + text[start:end] + after,
        tuple([(a - shift, b - shift) for a, b in gold]),
        tuple([(a - shift, b - shift) for a, b in predicted]),
    )


def _span_cells(span: Span | None) -> tuple[Any, ...]:
    if span is None:
        return (None,) * len(_SPAN_COLUMNS)
    fragments = span.fragments and " ".join(f"{start}..{end}" for start, end in span.fragments)
    return span.label, span.text, span.start, span.end, fragments or None


def span_dict(span: Span | None) -> dict[str, Any] | None:
    """A span as JSON values."""
    if span is None:
        return None
    plain: dict[str, Any] = {
        "start": span.start,
        "end": span.end,
        "label": span.label,
        "text": span.text,
    }
    if ALTERNATIVE_TO in span.attributes:
        plain["alternative_to"] = span.attributes[ALTERNATIVE_TO]
    if span.fragments:
        plain["fragments"] = [list(piece) for piece in span.fragments]
    return plain


_LONGEST_SPAN, _LONGEST_CELL = 160, 80


def error_name(kind: str, cause: str | None) -> str:
    return OUTCOME_NAMES.get(kind, kind) + (f" ({cause.replace('_', ' ')})" if cause else "")


def error_blocks(errors: Sequence[Error], places: Places | None = None) -> list[Block]:
    """For each error a caption that says what and where, then a line for each of its spans.

    Wrong values share one table instead.
    """
    if mismatches := [each for each in errors if isinstance(each, Mismatch)]:
        return [_mismatch_table(mismatches)]
    blocks, places = list[Block](), places or Places()
    for error in errors:
        name = error_name(error.kind, error.cause).capitalize()
        sides: list[tuple[Style, Span | None]] = [("gold", error.gold), ("pred", error.predicted)]
        rows = [_side(error, side, span) for side, span in sides if span]
        if error.gold and (main := error.gold.attributes.get(ALTERNATIVE_TO)):
            rows.insert(1, ["", "", Styled(f"an alternative to {main}", "dim")])
        if error.cause == TEXT_CHANGED and not error.predicted and (own := error.predicted_context):
            rows.append([Styled("read as", "dim"), "", marked_text(own.text, own.gold, "dim")])
        elif error.cause == TEXT_CHANGED and not error.gold and (context := error.context):
            marked = marked_text(context.text, context.predicted, "dim")
            rows += [[Styled("gold text", "dim"), "", marked]] * bool(context.predicted)
        where = places.of(
            f": document {error.document}",
            ("gold", error.gold_file if error.gold else None, error.gold_line),
            ("predicted", error.predicted_file if error.predicted else None, error.predicted_line),
        )
        blocks += [
            Caption([Styled(name, "strong"), where]),
            Table(["", "", ""], rows, "l"),
        ]
    return blocks


def _mismatch_table(errors: Sequence[Mismatch]) -> Table:
    """Make one table of wrong values.

    A span's own text has a column only where it is not the value itself.
    """
    mentions = [(each, each.gold or each.predicted) for each in errors]
    has_texts = any(span and span.text not in (None, x.expected, x.got) for x, span in mentions)
    rows: list[Row] = [
        {
            "Document": str(each.document),
            "Error": each.kind + (f" ({each.cause})" if each.cause else ""),
            "Label": (span and span.label) or NO_LABEL,
            "Mention": shortened((span and span.text) or "", _LONGEST_CELL) if has_texts else None,
            "Alternative to": each.gold.attributes.get(ALTERNATIVE_TO) if each.gold else None,
            "Expected": Styled(
                shortened(each.expected or "", _LONGEST_CELL), "gold" if each.expected else ""
            ),
            "Got": Styled(shortened(each.got or "", _LONGEST_CELL), "pred" if each.got else ""),
        }
        for each, span in mentions
    ]
    return replace(Table.of(rows), align="l")


def left_out_blocks(shown: int, available: int) -> list[Block]:
    """Say how many entries a list leaves out, if any."""
    if shown == available:
        return []
    note = f"{available - shown:,} more not shown; --limit {available} shows them all."
    return [Paragraph(Styled(note, "warn"))]


def _side(error: Error, side: Style, span: Span) -> list[Text]:
    is_gold = side == "gold"
    name = Styled("gold" if is_gold else "predicted", "dim")
    spans = [span, *(error.remainder if is_gold == (error.cause == "merged") else ())]
    spans.sort(key=lambda each: each.start)
    labels = Styled(" + ".join(dict.fromkeys(each.label for each in spans)), side)
    if not is_gold and (own := error.predicted_context) and own.predicted:
        return [name, labels, marked_text(own.text, own.predicted, side)]
    if error.context is None or span.start == UNLOCATED:
        return [name, labels, ", ".join(without_context(each, error.unit) for each in spans)]
    marks = error.context.gold if is_gold else error.context.predicted
    return [name, labels, marked_text(error.context.text, marks, side)]


def without_context(span: Span, unit: str) -> str:
    """Describe a span by its string and offsets, where there is no text around it."""
    text = "" if span.text is None else f"[{shortened(span.text)}] "
    if span.start == UNLOCATED:
        return f"{text}not found in the text"
    pieces = span.fragments or ((span.start, span.end),)
    return f"{text}{unit}s " + " and ".join(f"{start}:{end}" for start, end in pieces)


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
