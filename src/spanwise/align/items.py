"""Modes that count what an application keeps of the spans: values, ids or attributes.

Each span yields items, and each distinct item counts once, on the first span that yields it. That
makes a set of items a column of weights, from which intervals, slices and comparisons follow.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.modes import Mode, Weights, attributed_labels
from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import Bools, Ints, Objects, objects, pack, run_starts
from spanwise.core.attributes import readings
from spanwise.core.exceptions import InputError
from spanwise.core.span_texts import has_span_text, span_texts
from spanwise.core.spans import Spans

KINDS = ("wrong", "missed", "invented")
WRONG, MISSED, INVENTED = range(len(KINDS))


class Items(NamedTuple):
    """A table with one row for each item, gold's before the predictions'."""

    span: Ints
    """A row of `both_sides`."""
    scope: Ints
    """Items are the same if their scope and value are."""
    value: Ints
    place: Ints
    """A prediction that differs from a gold item in the same place is wrong, and not invented."""
    counted: Bools
    """False for an item that is left out of the score, and only explains another's fate."""

    def take(self, rows: Ints | Bools) -> Items:
        return Items(*(column[rows] for column in self))


class Faults(NamedTuple):
    """One row for each error: its two items, either of which may be `NONE`, and its kind."""

    gold: Ints
    predicted: Ints
    kind: Ints


@dataclass(frozen=True, eq=False)
class Judgement:
    """The distinct items of both sides, and what became of each."""

    items: Items
    values: Sequence[Any]
    """What `items.value` indexes."""
    source: Ints
    """Each item's first row in the table that still had the repeats."""
    is_predicted: Bools
    doc: Ints
    label: Ints
    match: Ints
    """The other side's item that this one matches, or `NONE`."""
    found: Any = None
    """What else the mode learnt on the way, for its detail."""

    @classmethod
    def of(
        cls, alignment: Alignment, items: Items, values: Sequence[Any], found: Any = None
    ) -> Judgement:
        """Keep the first of each side's equal items, and match those of the two sides."""
        spans = both_sides(alignment)
        key = pack(items.scope, items.value, barred(alignment)[items.span])
        is_predicted = items.span >= len(alignment.gold.spans)
        first = np.sort(np.unique(2 * key + is_predicted, return_index=True)[1])
        items = items.take(first)
        columns = (first, is_predicted[first], spans.doc[items.span], spans.label[items.span])
        return cls(items, values, *columns, _counterparts(key[first]), found)

    def value_of(self, item: int) -> Any:
        return self.values[self.items.value[item]]

    def with_matches(self, gold: Ints, predicted: Ints) -> Judgement:
        """The judgement with these further items of the two sides matched."""
        match = self.match.copy()
        match[gold], match[predicted] = predicted, gold
        return replace(self, match=match)

    @cached_property
    def is_right(self) -> Bools:
        return self.items.counted & (self.match != NONE)

    @cached_property
    def is_faulty(self) -> Bools:
        return self.items.counted & (self.match == NONE)

    @cached_property
    def faults(self) -> Faults:
        """The errors. Within one place, the unmatched items of the two sides pair up in order."""
        rows = np.flatnonzero(self.match == NONE)
        group = pack(self.items.place[rows], self.is_predicted[rows])
        order = np.lexsort((~self.items.counted[rows], group))
        rows, index = rows[order], np.arange(len(rows))
        turn = index - np.maximum.accumulate(np.where(run_starts(group[order]), index, 0))
        rival = np.append(rows, NONE)[_counterparts(pack(self.items.place[rows], turn))]
        is_gold = ~self.is_predicted[rows]
        alone = rows[~is_gold & (rival == NONE)]
        gold = np.concatenate([rows[is_gold], np.full(len(alone), NONE)])
        predicted = np.concatenate([rival[is_gold], alone])
        counted = np.append(self.items.counted, False)
        kept = counted[gold] | counted[predicted]
        kind = np.where(gold == NONE, INVENTED, np.where(predicted == NONE, MISSED, WRONG))
        return Faults(gold[kept], predicted[kept], kind[kept])

    @cached_property
    def rival(self) -> Ints:
        """Each item's match, or else the other side's first item in its place, or `NONE`."""
        key = 2 * self.items.place + self.is_predicted
        keys, first = np.unique(key, return_index=True)
        at = np.searchsorted(keys[:-1], key ^ 1)
        beside = np.where(keys[at] == key ^ 1, first[at], NONE)
        return np.where(self.match == NONE, beside, self.match)

    def confusions(self) -> Counter[tuple[Any, Any]]:
        """How often each value of gold's was predicted as each other value."""
        gold, predicted, kind = self.faults
        values = objects(self.values)[self.items.value]
        is_wrong = kind == WRONG
        return Counter(zip(values[gold[is_wrong]], values[predicted[is_wrong]], strict=True))

    def documents_right(self, documents: int) -> int:
        return documents - len(np.unique(self.doc[self.is_faulty]))


def _counterparts(key: Ints) -> Ints:
    """For keys that occur once or twice: the other row with each row's key, or `NONE`."""
    order = np.argsort(key, kind="stable")
    at = np.flatnonzero(np.diff(key[order]) == 0)
    other = np.full(len(key), NONE)
    other[order[at]], other[order[at + 1]] = order[at + 1], order[at]
    return other


def both_sides(alignment: Alignment) -> Spans:
    """Gold's spans, then the predictions'."""
    return Spans.concat([alignment.gold.spans.bare(), alignment.pred.spans.bare()])


def with_duplicates(alignment: Alignment) -> tuple[Ints, list[Mapping[str, Any] | None]]:
    """The row and attributes of each of `both_sides`, and again of each of its duplicates."""
    gold_rows, gold = readings(alignment.gold.spans)
    pred_rows, pred = readings(alignment.pred.spans)
    return np.concatenate([gold_rows, pred_rows + len(alignment.gold.spans)]), gold + pred


def span_strings(alignment: Alignment, purpose: str) -> Objects:
    """The string of each of `both_sides`, whether or not there is a text.

    Both sides are read in gold's spelling, or a respelt token would make a value of its own.
    But predictions on a text of their own keep its spelling, which is what an application gets.
    """
    found = []
    for side in (alignment.gold, alignment.pred):
        spans, spelling = side.spans, side if side.rewrites else alignment.gold
        strings = spans.column("stated_text").copy()
        if has_span_text(spelling):
            strings[spans.located] = objects(span_texts(spelling, spans.take(spans.located)))
        if None in strings:
            raise InputError(
                f"{purpose} needs the text, and neither side has any",
                'Give the tokens with the tags, the text with the spans, or each span its "text".',
                side.where_span(strings.tolist().index(None)),
            )
        found.append(strings)
    return np.concatenate(found)


def where_either(alignment: Alignment, row: int) -> str:
    """The place of one of `both_sides`, for a message."""
    before = len(alignment.gold.spans)
    return (
        alignment.gold.where_span(row) if row < before else alignment.pred.where_span(row - before)
    )


def barred(alignment: Alignment) -> Bools:
    """Which of `both_sides` may match nothing, as under --repair penalize."""
    pred = alignment.pred.spans
    in_gold = np.zeros(len(alignment.gold.spans), bool)
    return np.concatenate([in_gold, pred.column("unpairable") & pred.located])


class ItemMode(Mode):
    """A mode that counts each distinct value, id or attribute once.

    Subclasses give `name`, `spelling`, and a `judgement` that is made `once_per_alignment`.
    """

    is_all_or_nothing = True
    has_own_errors = True
    counts_documents = False
    """Whether an item belongs to its document, wherever it is mentioned."""
    causes: tuple[str, ...] = ()
    """The names of what `cause_codes` gives."""

    def judgement(self, alignment: Alignment) -> Judgement:
        raise NotImplementedError

    def spelling(self, judgement: Judgement, item: int, hide: Callable[[Any], Any]) -> str | None:
        """An item for people. All that users wrote goes through `hide`."""
        raise NotImplementedError

    def cause_codes(self, judgement: Judgement) -> Ints:
        """For each of the faults, an index into `causes`, or `NONE`."""
        return np.full(len(judgement.faults.kind), NONE)

    def faulty_documents(self, alignment: Alignment) -> Ints:
        if not self.has_own_errors:
            return super().faulty_documents(alignment)
        judgement = self.judgement(alignment)
        return judgement.doc[judgement.is_faulty]

    def weigh(self, alignment: Alignment) -> Weights:
        """Count each item, and its credit, on the row of the first span that yields it."""
        judgement = self.judgement(alignment)
        row, is_predicted = alignment_rows(alignment)[judgement.items.span], judgement.is_predicted
        return Weights(
            *(
                np.bincount(row[chosen & side], minlength=len(alignment))
                for chosen in (judgement.items.counted, judgement.is_right)
                for side in (~is_predicted, is_predicted)
            )
        )

    def labels_of(self, alignment: Alignment, attribute: str) -> tuple[Ints, Ints]:
        """The label under which each row's two sides count.

        A right prediction counts under gold's label, so that a label's counts fit together.
        """
        gold, predicted = attributed_labels(alignment, attribute)
        judgement, predicted = self.judgement(alignment), predicted.copy()
        right = np.flatnonzero(judgement.is_right & judgement.is_predicted)
        rows = alignment_rows(alignment)[judgement.items.span[right]]
        predicted[rows] = judgement.label[judgement.match[right]]
        return gold, predicted


def alignment_rows(alignment: Alignment) -> Ints:
    """The alignment's row for each of `both_sides`."""
    rows = np.empty(len(alignment.pred.spans) + 1, np.int64)
    rows[alignment.pred_row] = np.arange(len(alignment))
    return np.concatenate([np.arange(len(alignment.gold.spans)), rows[:-1]])
