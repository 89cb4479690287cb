"""The entities on which two systems part ways."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spanwise.align.items import INVENTED
from spanwise.align.modes import Mode
from spanwise.align.table import NONE, SPURIOUS, Alignment
from spanwise.core.arrays import Floats, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.spans import Spans
from spanwise.examples.descriptions import Error
from spanwise.examples.errors import ErrorTable, ItemErrors
from spanwise.prepare.versions import as_annotated
from spanwise.run.display import Display

CHANGES = ("fixed", "broken", "spurious_removed", "spurious_added")
MADE_BY_A = ("fixed", "spurious_removed")
"""The changes whose errors are a's. The errors of the others are b's."""

# Leaves room for the characters of a token, and of the gap after it.
_PLACES_PER_TOKEN = 2**24


@dataclass(frozen=True, eq=False)
class Entities:
    """A system's alignment, with both sides' spans in terms that all systems share."""

    alignment: Alignment
    credit: Floats
    gold: Spans
    pred: Spans
    mode: Mode

    @cached_property
    def errors(self) -> ErrorTable:
        return ErrorTable.of(self.alignment, self.mode)

    def has_same_predictions(self, other: Entities) -> bool:
        if len(self.pred) != len(other.pred) or self.credit.sum() != other.credit.sum():
            return False
        return bool((same_rows(self.pred, other.pred) != NONE).all())

    def pred_on(self, gold: Corpus) -> Spans:
        """The predictions on another system's text. For a gold that was given as tokens."""
        own, tokens = self.alignment.pred.spans, gold.tokens
        is_alike = gold.unit == self.alignment.gold.unit and gold.texts == self.alignment.gold.texts
        if is_alike or tokens is None or tokens.start is None or tokens.end is None:
            return own
        starts, ends = tokens.start, tokens.end

        def placed(doc: Ints, places: Ints, edges: Ints, past: int) -> Ints:
            number = np.rint(places / _PLACES_PER_TOKEN).astype(np.int64)
            doc = doc.clip(None, len(gold) - 1)
            token = tokens.bounds[doc] + number - past
            is_inside = token < tokens.bounds[doc + 1]
            token = np.minimum(token, tokens.bounds[doc + 1] - 1)
            shift = (places - number * _PLACES_PER_TOKEN) * is_inside
            return np.maximum(np.append(edges, 0)[token] + shift, 0)

        def move(rows: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
            doc = own.doc[rows]
            return placed(doc, start, starts, 0), placed(doc, end, ends, 1)

        shared = self.pred.bare().moved(move)
        return replace(own, start=shared.start, end=shared.end, fragments=shared.fragments)

    def describe(self, rows: Ints, limit: int | None, display: Display) -> list[Error]:
        """The first errors among some of the `changed_rows`."""
        if not isinstance(self.errors, ItemErrors):
            rows = self.alignment.in_reading_order(rows)
        return [*self.errors.describe(rows[:limit], display)] if len(rows[:limit]) else []

    @classmethod
    def of(
        cls, alignment: Alignment, credit: Floats, numbers: Ints, by_token: bool, mode: Mode
    ) -> Entities:
        """Put an alignment's spans into the terms that all systems share.

        `numbers` names the documents. `by_token` says that gold was given as tokens.

        Systems may then differ in unit, and in how they space the text, but share gold's tokens.
        """
        sides = []
        for corpus in (alignment.gold, alignment.pred):
            spans = as_annotated(corpus.spans)
            spans = _by_token(spans, alignment.gold) if by_token else spans
            sides.append(replace(spans.bare(), doc=numbers[spans.doc]))
        gold, pred = sides
        return cls(alignment, credit, gold, _told_apart(pred, alignment.pred), mode)


def changed_rows(a: Entities, b: Entities) -> dict[str, Ints]:
    """For each of `CHANGES`, rows of the alignment of the system that is the worse there."""
    if isinstance(a.errors, ItemErrors) and isinstance(b.errors, ItemErrors):
        (gold_a, pred_a), (gold_b, pred_b) = _fault_keys(a.errors, a), _fault_keys(b.errors, b)
        removed, added = _alone(pred_a, pred_b), _alone(pred_b, pred_a)
        removed = removed[a.errors.faults.kind[removed] == INVENTED]
        added = added[b.errors.faults.kind[added] == INVENTED]
        own = (_alone(gold_a, gold_b), _alone(gold_b, gold_a), removed, added)
        return dict(zip(CHANGES, own, strict=True))
    peer = same_rows(a.gold, b.gold)
    rows = np.flatnonzero(peer != NONE)
    gain = b.credit[peer[rows]] - a.credit[rows]
    changes = (rows[gain > 0], peer[rows[gain < 0]], _spurious_alone(a, b), _spurious_alone(b, a))
    return dict(zip(CHANGES, changes, strict=True))


def _alone(own: dict[Any, int], other: dict[Any, int]) -> Ints:
    return np.array(sorted(row for key, row in own.items() if key not in other), np.int64)


def _fault_keys(table: ItemErrors, system: Entities) -> list[dict[Any, int]]:
    """For each side, the row of each faulty item, by a key that all systems share."""
    judgement, mode, sides = table.judgement, table.mode, []
    has_versions = np.flatnonzero(table.alignment.gold.spans.column("stands_for").astype(bool))
    spans = Spans.concat([system.gold, system.pred])
    for column in table.faults[:2]:
        rows = np.flatnonzero((column != NONE) & judgement.items.counted[column])
        items = judgement.items.take(column[rows])
        parts = [spans.doc[items.span].tolist(), [judgement.values[at] for at in items.value]]
        if mode.uses_labels:
            parts.append([table.alignment.labels[at] for at in judgement.label[column[rows]]])
        if not mode.counts_documents:
            # The versions of one entity may differ in their values and labels.
            for at in np.flatnonzero(np.isin(items.span, has_versions)).tolist():
                for values in parts[1:]:
                    values[at] = None
            parts += [spans.start[items.span].tolist(), spans.end[items.span].tolist()]
        sides.append(dict(zip(zip(*parts, strict=True), rows.tolist(), strict=True)))
    return sides


def _spurious_alone(one: Entities, other: Entities) -> Ints:
    rows = np.flatnonzero(one.alignment.outcome == SPURIOUS)
    return rows[same_rows(one.pred.take(one.alignment.pred_row[rows]), other.pred) == NONE]


def same_rows(left: Spans, right: Spans) -> Ints:
    """For each span on the left, the row of the identical one on the right, or `NONE`."""
    keys = Spans.concat([left, right]).identity()
    distinct, code = np.unique(keys, return_inverse=True)
    row = np.full(len(distinct), NONE)
    row[code[len(left) :]] = np.arange(len(right))
    return row[code[: len(left)]]


def _told_apart(spans: Spans, corpus: Corpus) -> Spans:
    """Strings that have no place in the text all have the same offsets, so label them by text."""
    lost = np.flatnonzero(~corpus.spans.located).tolist()
    if not lost:
        return spans
    names = [spans.labels[code] for code in spans.label.tolist()]
    for row in lost:
        names[row] += f"\n{corpus.span_text(row)}"
    return Spans.of(spans.doc, spans.start, spans.end, names, fragments=spans.fragments)


def _by_token(spans: Spans, gold: Corpus) -> Spans:
    return spans.moved(lambda rows, start, end: _token_places(gold, spans.doc[rows], start, end))


def _token_places(gold: Corpus, doc: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Each edge as a token of gold, and how far it lies from that token's own edge."""
    tokens = gold.tokens
    if gold.unit == "token" or tokens is None or tokens.start is None or tokens.end is None:
        return start.astype(np.int64) * _PLACES_PER_TOKEN, end.astype(np.int64) * _PLACES_PER_TOKEN
    stride = int(max(tokens.end.max(initial=0), end.max(initial=0))) + 1
    origin = np.repeat(np.arange(len(gold)) * stride, tokens.counts)
    places = []
    for edge, token_edges, past in ((start, tokens.start, 0), (end, tokens.end, 1)):
        on_axis, wanted = np.append(origin + token_edges, len(gold) * stride), doc * stride + edge
        token = np.minimum(np.searchsorted(on_axis, wanted), len(tokens))
        number = token - tokens.bounds[doc] + past
        places.append(number * _PLACES_PER_TOKEN + wanted - on_axis[token])
    return places[0], places[1]
