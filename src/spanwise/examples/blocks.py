"""Errors in their context, gold against prediction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spanwise.core.alternatives import ALTERNATIVE_TO
from spanwise.core.documents import Span
from spanwise.core.spans import NO_LABEL, UNLOCATED, Fragments
from spanwise.examples.causes import TEXT_CHANGED
from spanwise.examples.descriptions import Error, FrequentString, Mismatch
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Link,
    Paragraph,
    Row,
    Style,
    Styled,
    Table,
    Text,
)
from spanwise.render.scores import OUTCOME_NAMES, Places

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


def frequent_blocks(frequent: Mapping[str, Sequence[FrequentString]], errors: Link) -> list[Block]:
    """List the strings that were missed or spurious more than once."""
    blocks: list[Block] = []
    for kind, strings in frequent.items():
        rows: list[Row] = [
            {
                "Times": errors.where(outcome=kind, label=x.label, detail=x.text).count(x.count),
                "Label": x.label,
                "Text": x.text,
            }
            for x in strings
            if x.count > 1
        ]
        blocks += [Heading(f"Most often {kind}"), Table.of(rows, ("Label", "Text"))] if rows else []
    return blocks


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
