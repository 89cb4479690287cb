"""A plain line for each error, for a model or a person to act on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from spanwise.align.items import ItemMode
from spanwise.align.modes import Mode, Weights
from spanwise.align.table import BOUNDARY, CORRECT, LABEL, MISSED, NONE, SPURIOUS, Alignment
from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key
from spanwise.core.options import Options
from spanwise.core.span_texts import has_span_text
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import SPACED_LETTER, printable
from spanwise.run.display import Display

_OF_REPLIES = {
    "request_failed": "The request failed",
    "unreadable": "The reply could not be read as entities",
    "cut_off": "The reply was cut off",
    "refused": "The reply was a refusal",
}


def feedback_lines(
    alignment: Alignment, mode: Mode, weights: Weights, options: Options
) -> dict[int, list[str]]:
    """By document: what is wrong with its reply, then each error that costs credit in the mode."""
    display = Display(options)
    lines: defaultdict[int, list[str]] = defaultdict(list)
    for doc, reply in enumerate(alignment.pred.replies or ()):
        for fault in reply.faults if reply else ():
            unread = [f"Not read: {_quoted(each, display)}" for each in reply.passed_over]
            lines[doc] += unread if fault == "passed_over" else [_OF_REPLIES[fault]]
    if isinstance(mode, ItemMode) and mode.has_own_errors:
        for doc, line in _item_errors(alignment, mode, display):
            lines[doc].append(line)
        return lines
    costs = (weights.gold_credit < weights.gold) | (weights.predicted_credit < weights.predicted)
    rows = costs.nonzero()[0]
    for row in (alignment.in_reading_order(rows) if len(rows) > 1 else rows).tolist():
        lines[int(alignment.doc[row])].append(_span_error(alignment, row, display))
    return lines


def _span_error(alignment: Alignment, row: int, display: Display) -> str:
    """One sentence of feedback on the error in this row of the alignment."""
    outcome, pred_row = int(alignment.outcome[row]), int(alignment.pred_row[row])
    if outcome != SPURIOUS:
        wanted, label = _named(alignment.gold, row, display), _label(alignment.gold, row)
    if outcome == MISSED:
        return f"Missed {label} {wanted}"
    said, said_label = _named(alignment.pred, pred_row, display), _label(alignment.pred, pred_row)
    if outcome == SPURIOUS:
        if alignment.pred.spans.start[pred_row] < 0:
            return f"{said} is not in the text"
        if said_label == NO_LABEL:
            return f"{said} has no label of the set"
        if label_key(said_label) not in map(label_key, display.options.label_set or ()):
            return f"{said} is not an entity, and {said_label} is not a label"
        return f"{said} should not be marked as {said_label}"
    if outcome == CORRECT:
        return f"{said} is not fully right"
    if outcome == LABEL:
        return f"{said} is {label}, not {said_label}"
    relabelled = "" if outcome == BOUNDARY else f", which is {label}, not {said_label}"
    return f"{said} should be {wanted}{relabelled}"


def _label(corpus: Corpus, row: int) -> str:
    return printable(corpus.spans.labels[corpus.spans.label[row]])


def _named(corpus: Corpus, row: int, display: Display) -> str:
    """A span by its string, and by its mention if there are several; else by its place."""
    doc, start, end = (
        int(each[row]) for each in (corpus.spans.doc, corpus.spans.start, corpus.spans.end)
    )
    if start >= 0 and (display.options.no_text or not has_span_text(corpus)):
        return f"{'tokens' if corpus.unit == 'token' else 'characters'} {start}:{end}"
    string = corpus.span_text(row) or ""
    text = corpus.text(doc) if start >= 0 and corpus.unit == "char" else None
    if text and text.count(string) > 1:
        word = re.compile(rf"(?<!{SPACED_LETTER}){re.escape(string)}(?!{SPACED_LETTER})")
        starts = [each.start() for each in word.finditer(text)]
        if len(starts) > 1 and start in starts:
            return f"{_quoted(string, display)} (mention {starts.index(start) + 1})"
    return _quoted(string, display)


def _quoted(string: str, display: Display) -> str:
    shown = display.entity(string)
    return f'"{"…" if shown is None else printable(shown)}"'


def _item_errors(
    alignment: Alignment, mode: ItemMode, display: Display
) -> Iterator[tuple[int, str]]:
    """The document and line of each error, in a mode that compares values, ids or attributes."""
    judgement = mode.judgement(alignment)

    def quoted(item: int) -> str:
        return f'"{printable(mode.spelling(judgement, item, display.entity) or "…")}"'

    faults = judgement.faults
    for gold, pred in zip(faults.gold.tolist(), faults.predicted.tolist(), strict=True):
        item = pred if gold == NONE else gold
        label = printable(alignment.labels[judgement.label[item]])
        if gold == NONE:
            line = f"{quoted(pred)} should not be marked as {label}"
        elif pred == NONE:
            line = f"Missed {label} {quoted(gold)}"
        else:
            line = f"{label} {quoted(pred)} should be {quoted(gold)}"
        yield int(judgement.doc[item]), line
