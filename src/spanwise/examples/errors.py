"""What a mode got right and wrong in an alignment, as one table: of pairs of spans, or of items."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from hashlib import blake2b
from itertools import count

import numpy as np

from spanwise.align.items import (
    KINDS,
    WRONG,
    Faults,
    ItemMode,
    Judgement,
    alignment_rows,
    both_sides,
)
from spanwise.align.modes import Mode, attributed_labels
from spanwise.align.table import BOUNDARY, CORRECT, NONE, OUTCOMES, Alignment
from spanwise.core.arrays import Floats, Ints, places_in, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.spans import UNLOCATED
from spanwise.examples.causes import CAUSES, boundary_causes, remainders
from spanwise.examples.descriptions import (
    Error,
    Mismatch,
    context_around,
    describe_rows,
)
from spanwise.examples.passages import Layer, Note, pair_layers
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display

_NEAR = 80
_MOST_TO_REORDER = 200


class ErrorTable:
    """A row for each error of a mode, and for each thing that it got right.

    These are the alignment's own rows, unless the table is one of `ItemErrors`.
    """

    kinds: Mapping[str, str] = OUTCOME_NAMES
    """What to call each kind of row. The first is the right one."""
    causes: Sequence[str] = CAUSES

    def __init__(self, alignment: Alignment, mode: Mode) -> None:
        self.alignment, self.mode, self.kind = alignment, mode, alignment.outcome
        self.gold_row, self.pred_row = alignment.gold_row, alignment.pred_row
        """Each row's two spans, either of which may be `NONE`."""
        self.counted_at: Sequence[Ints] = [np.arange(len(alignment))] * 2
        """For each side, the alignment's row under whose label and slice it counts, or `NONE`."""

    @staticmethod
    def of(alignment: Alignment, mode: Mode) -> ErrorTable:
        """The mode's own errors if it has such, and else the pairs of spans."""
        if isinstance(mode, ItemMode) and mode.has_own_errors:
            return ItemErrors(alignment, mode)
        return ErrorTable(alignment, mode)

    @cached_property
    def cause(self) -> Ints:
        """For each row an index into `causes`, or `NONE`."""
        return places_in(CAUSES, boundary_causes(self.alignment).tolist())

    def errors(self) -> Ints:
        """The rows to list as errors, in reading order."""
        rows = np.flatnonzero((self.kind != CORRECT) & (self.weights()[:, 2] < 1))
        return self.alignment.in_reading_order(rows)

    def weights(self) -> Floats:
        """Rows by the four counts that each adds. Only those of errors need be right."""
        return np.column_stack(self.mode.weigh(self.alignment))

    def mended_with(self, rows: Ints) -> Ints:
        """These errors, and those that mending them would mend too."""
        rest_of = remainders(self.alignment)
        rests = (rest for row in rows.tolist() for rest in rest_of.get(row, ()))
        return np.union1d(rows, np.fromiter(rests, np.int64))

    def describe(self, rows: Ints, display: Display) -> Sequence[Error]:
        """Some errors as users see them."""
        return describe_rows(self.alignment, rows, display)

    def layers(self, display: Display) -> list[Layer]:
        """The spans, as a page draws them."""
        return pair_layers(self.alignment.gold, self.alignment.pred, self.gold_row, self.pred_row)

    def note(self, row: int) -> Note:
        """A row's title and verdict on a page. A wrong boundary goes by its cause."""
        kind, cause = [*self.kinds.values()][self.kind[row]], self.cause[row]
        why = "" if cause == NONE else self.causes[cause].replace("_", " ")
        tag = why if why and kind == OUTCOME_NAMES[OUTCOMES[BOUNDARY]] else kind
        is_right = bool(self.kind[row] == CORRECT)
        return Note(f"{kind}: {why}" if why else kind, "✓" if is_right else tag, is_right)

    def span_note(self, display: Display, side: int, row: int) -> Note:
        """The note on a row's gold span (0) or prediction (1)."""
        return self.note(row)

    def labels(self, attribute: str) -> tuple[Ints, Ints, Ints]:
        """The labels of gold and of the prediction, and the one that the latter counts under."""
        alignment, (gold, pred) = self.alignment, self.counted_at
        counted = self._counted_labels(attribute)
        columns = ((alignment.gold_label, gold), (alignment.pred_label, pred), (counted, pred))
        first, second, third = (np.append(labels, NONE)[rows] for labels, rows in columns)
        return first, second, third

    def _counted_labels(self, attribute: str) -> Ints:
        return attributed_labels(self.alignment, attribute)[1]


class ItemErrors(ErrorTable):
    """The values, ids or attributes that are at fault, in reading order, then the right ones."""

    kinds = {name: name for name in ("right", *KINDS)}  # noqa: RUF012
    mode: ItemMode

    def __init__(self, alignment: Alignment, mode: ItemMode) -> None:
        self.alignment, self.mode, self.causes = alignment, mode, mode.causes
        judgement = self.judgement = mode.judgement(alignment)
        faults = _likest_together(judgement) if mode.counts_documents else judgement.faults
        item = np.where(faults.gold == NONE, faults.predicted, faults.gold)
        start = both_sides(alignment).start[judgement.items.span[item]]
        order = np.lexsort((item, start, judgement.doc[item]))
        self.faults = faults = Faults(*(column[order] for column in faults))
        right = np.flatnonzero(judgement.is_right & ~judgement.is_predicted)
        self.items = (
            np.append(faults.gold, right),
            np.append(faults.predicted, judgement.match[right]),
        )
        """Each row's item on either side, or `NONE`."""
        self.kind = np.append(faults.kind + 1, np.full(len(right), CORRECT))
        self.cause = np.append(mode.cause_codes(judgement)[order], np.full(len(right), NONE))
        self.gold_row, got = (np.append(judgement.items.span, NONE)[each] for each in self.items)
        self.pred_row = np.where(got == NONE, NONE, got - len(alignment.gold.spans))
        items = judgement.items
        rows = np.where(items.counted, alignment_rows(alignment)[items.span], NONE)
        self.counted_at = [np.append(rows, NONE)[each] for each in self.items]

    def errors(self) -> Ints:
        return np.arange(len(self.faults.kind))

    def weights(self) -> Floats:
        counted = np.column_stack(self.counted_at) != NONE
        return np.hstack([counted, counted & (self.kind == CORRECT)[:, None]]).astype(float)

    def mended_with(self, rows: Ints) -> Ints:
        return rows

    def _counted_labels(self, attribute: str) -> Ints:
        return self.mode.labels_of(self.alignment, attribute)[1]

    def value(self, row: int, side: int, display: Display) -> str | None:
        """The value that gold (0) or the predictions (1) have in a row, as it may be shown."""
        item = self.items[side].item(row)
        return None if item == NONE else self.mode.spelling(self.judgement, item, display.attribute)

    def span_note(self, display: Display, side: int, row: int) -> Note:
        whole, value = self.note(row), self.value(row, side, display)
        is_last = side == 1 or self.pred_row[row] == NONE
        is_shown = self.mode.compares_ids or self.mode.needs_places
        parts = (value if is_shown else None, whole.tag if is_last else None)
        return whole._replace(tag=" ".join(filter(None, parts)), value=value)

    def layers(self, display: Display) -> list[Layer]:
        named = zip(super().layers(display), ("Expected", "Got"), strict=True)
        return [
            layer._replace(who=who, note=partial(self.span_note, display, side))
            for side, (layer, who) in enumerate(named)
        ]

    def describe(self, rows: Ints, display: Display) -> Sequence[Error]:
        return [self._described(row, display) for row in rows.tolist()]

    def _described(self, row: int, display: Display) -> Mismatch:
        """The error in this row as users see it: its spans, their places and the context."""
        sides, doc = self.alignment.sides, int(self.judgement.doc[max(x[row] for x in self.items)])

        def side(corpus: Corpus, at: int) -> tuple[Span | None, tuple[str | None, int | None]]:
            span = None if at == NONE else display.span(corpus, at)
            line = corpus.line_of(doc) if at == NONE else corpus.line_of_span(at)
            return span, (display.file(corpus, doc), line)

        gold, gold_place = side(sides.gold, self.gold_row.item(row))
        pred, pred_place = side(sides.pred, self.pred_row.item(row))
        marked = [[x] if x and x.start != UNLOCATED else [] for x in (gold, pred)]
        context = context_around(sides, doc, marked[0], marked[1], display) if any(marked) else None
        if context and all(marked) and abs(context.gold[0][0] - context.predicted[0][0]) > _NEAR:
            # Two mentions of one field may lie pages apart.
            context = context_around(sides, doc, marked[0], [], display)
        return Mismatch(
            display.document(sides.gold, doc),
            KINDS[self.faults.kind[row]],
            None if self.cause[row] == NONE else self.causes[self.cause[row]],
            gold,
            pred,
            sides.gold.unit,
            *gold_place,
            *pred_place,
            context,
            expected=self.value(row, 0, display),
            got=self.value(row, 1, display),
        )


def _likest_together(judgement: Judgement) -> Faults:
    """The same faults, but where a place has several, each value stands beside the likest."""
    from rapidfuzz.fuzz import ratio
    from rapidfuzz.process import cdist
    from scipy.optimize import linear_sum_assignment

    gold, predicted, kind = (column.copy() for column in judgement.faults)
    items = judgement.items
    place = items.place[np.maximum(gold, predicted)]
    order = np.argsort(place, kind="stable")
    starts = np.flatnonzero(run_starts(place[order]))
    sizes = np.diff(starts, append=len(order))
    has_choice = (sizes > 1) & (sizes <= _MOST_TO_REORDER) & (kind[order[starts]] == WRONG)
    for start, size in zip(starts[has_choice].tolist(), sizes[has_choice].tolist(), strict=True):
        rows = order[start : start + size]
        sides = [column[rows][column[rows] != NONE] for column in (gold, predicted)]
        texts = ([str(judgement.values[at]) for at in items.value[each]] for each in sides)
        chosen = linear_sum_assignment(cdist(*texts, scorer=ratio), maximize=True)
        for column, side, first in zip((gold, predicted), sides, chosen, strict=True):
            column[rows[: len(side)]] = np.append(side[first], np.delete(side, first))
    return Faults(gold, predicted, kind)


def row_keys(alignment: Alignment) -> list[str]:
    """A digest for each row, of its document's id or index and of its spans' places and labels."""
    names = told_apart(str(alignment.gold.name_of(doc)) for doc in range(len(alignment.gold)))
    gold, pred = ([*_identities(side), ""] for side in (alignment.gold, alignment.pred))
    columns = (each.tolist() for each in (alignment.doc, alignment.gold_row, alignment.pred_row))
    rows = (f"{names[doc]}\0{gold[g]}\0{pred[p]}" for doc, g, p in zip(*columns, strict=True))
    # The letter keeps a spreadsheet from reading a key such as 12e4 as a number.
    return ["k" + digest([row], 8) for row in told_apart(rows)]


def _identities(corpus: Corpus) -> Iterator[str]:
    """Each span's label with its place, or with its string if it has no place."""
    spans = corpus.spans
    for row, is_located in enumerate(spans.located.tolist()):
        place = spans.pieces(row) if is_located else corpus.span_text(row)
        yield f"{spans.labels[spans.label[row]]}\0{place}"


def told_apart(names: Iterable[str]) -> list[str]:
    """Each name, followed by how often it has occurred before."""
    repeats: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [f"{name}\0{next(repeats[name])}" for name in names]


def digest(texts: Iterable[str], size: int = 4) -> str:
    """A hash of `size` bytes, in hexadecimal. Stored verdicts rest on it."""
    return blake2b("\0".join(texts).encode(errors="surrogatepass"), digest_size=size).hexdigest()
