"""What a mode got right and wrong in an alignment, as one table: of pairs of spans, or of items."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import blake2b
from itertools import count
from typing import Any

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
from spanwise.align.table import BOUNDARY, CORRECT, MISSED, NONE, OUTCOMES, Alignment
from spanwise.align.tally import Tally
from spanwise.core.arrays import Bools, Floats, Ints, places_in, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.spans import UNLOCATED
from spanwise.examples.causes import CAUSES, boundary_causes, remainders, text_faults
from spanwise.examples.descriptions import (
    Error,
    Mismatch,
    context_around,
    describe_rows,
)
from spanwise.examples.passages import Layer, Note, pair_layers
from spanwise.examples.table import Unseen, View
from spanwise.examples.values import Values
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
        gold_credit = self.mode.weigh(self.alignment).gold_credit
        return self.in_reading_order(np.flatnonzero((self.kind != CORRECT) & (gold_credit < 1)))

    def in_reading_order(self, rows: Ints) -> Ints:
        return self.alignment.in_reading_order(rows)

    def rows_of_gold(self, gold_rows: Ints) -> Ints:
        """The table's row for each of these gold spans, or `NONE` if no one row stands for it."""
        return gold_rows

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
        return (
            np.append(alignment.gold_label, NONE)[gold],
            np.append(alignment.pred_label, NONE)[pred],
            np.append(counted, NONE)[pred],
        )

    def facet_values(
        self, modes: Sequence[Mode], detail: Any, strings: Values
    ) -> dict[str, Values]:
        """What a page can select the rows by, beside their outcome, cause, labels and slices.

        `detail` has the further results of the table's mode, and `strings` says which of the
        alignment's rows have a string that is often in error.
        """
        lowers = (_lowered(mode, _weights(mode, self.alignment)) for mode in modes)
        faults = Values.flags(text_faults(self.alignment))
        return {"lowers": Values.together(lowers), "fault": faults, "detail": strings}

    def document_groups(self) -> dict[str, Bools]:
        """The groups of documents that figures count, each with the documents that it has."""
        groups = {"all": np.ones(len(self.alignment.gold), bool)}
        if rewrites := self.alignment.pred.rewrites:
            groups["aligned"] = np.array([each is not None for each in rewrites])
            groups["changed"] = np.array([bool(x and x.text is not None) for x in rewrites])
        return groups

    def unseen(self, whole: Tally, modes: Sequence[Mode], attribute: str) -> Unseen:
        """Count the rows that the table lacks, if it has only a sample of the `whole`."""
        counts = Counter(whole.cells)
        counts.subtract(Tally.of(self.alignment, (), attribute).cells)
        labels, outcome = whole.labels(), np.array([cell.outcome for cell in counts], np.int64)
        gold = places_in(labels, [cell.gold for cell in counts])
        pred = places_in(labels, [cell.predicted for cell in counts])
        counted = np.where(outcome < MISSED, gold, pred) if attribute == "gold" else pred
        values = label_values(labels, gold, pred, counted)
        values |= {"outcome": Values.of(OUTCOMES, outcome), "label": Values.of(labels, gold, pred)}
        lowered = [_lowered(x, x.by_outcome[outcome]) for x in modes if x.by_outcome is not None]
        if len(lowered) == len(modes):
            values["lowers"] = Values.together(lowered)
        return Unseen(values, np.array([*counts.values()], np.int64), whole.documents)

    def adapted(self, view: View) -> View:
        """A view of such tables as it suits the mode. A lenient mode's opens on its own errors."""
        is_lenient = len(self.mode.outcomes_charged) < len(view.faults)
        return replace(view, opens_with={"lowers": f"{self.mode.name} F1"}) if is_lenient else view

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

    def in_reading_order(self, rows: Ints) -> Ints:
        return np.sort(rows)

    def rows_of_gold(self, gold_rows: Ints) -> Ints:
        return np.full(len(gold_rows), NONE)

    def facet_values(
        self, modes: Sequence[Mode], detail: Any, strings: Values
    ) -> dict[str, Values]:
        values = {"lowers": _lowered(self.mode, self.weights())}
        if hasattr(detail, "_facets"):
            facets = detail._facets(self.mode, self.alignment, *self.items)
            values |= {key: Values.flags(flags) for key, flags in facets.items()}
        return values

    def document_groups(self) -> dict[str, Bools]:
        is_right = np.ones(len(self.alignment.gold), bool)
        is_right[self.judgement.doc[self.judgement.is_faulty]] = False
        return super().document_groups() | {"wholly right": is_right}

    def unseen(self, whole: Tally, modes: Sequence[Mode], attribute: str) -> Unseen:
        """A tally counts pairs of spans, so of items it knows only how many documents there are."""
        return Unseen({}, np.zeros(0, np.int64), whole.documents)

    def adapted(self, view: View) -> View:
        mode = self.mode
        note = "Each value is marked where it first occurs." if mode.counts_documents else ""
        title = f"Errors in the {mode.name} mode"
        return replace(view, name=mode.name, title=title, note=note, has_places=mode.needs_places)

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
        """The note on one side's span: its value, and on the row's last span the verdict."""
        whole, value = self.note(row), self.value(row, side, display)
        is_last = side == 1 or self.pred_row[row] == NONE
        is_shown = self.mode.compares_ids or self.mode.needs_places
        parts = (value if is_shown else None, whole.tag if is_last else None)
        return whole._replace(tag=" ".join(filter(None, parts)), value=value)

    def layers(self, display: Display) -> list[Layer]:
        """The spans as a page draws them, called "Expected" and "Got", each with its value."""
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


def label_values(labels: Sequence[str], gold: Ints, pred: Ints, counted: Ints) -> dict[str, Values]:
    """The facets of labels. `counted` is the label that each prediction counts under."""
    return {
        "gold": Values.of(labels, gold),
        "pred": Values.of(labels, pred),
        "counted": Values.of(labels, counted),
        "scored": Values.of(labels, gold, counted),
        "has": Values.flags({"gold span": gold != NONE, "prediction": pred != NONE}),
    }


def _weights(mode: Mode, alignment: Alignment) -> Floats:
    """Rows by the four counts. A mode of distinct forms credits each mention of a right one."""
    if mode.adds_up:
        return np.column_stack(mode.weigh(alignment))
    forms = mode.code_forms(alignment)
    right, every = np.append(forms.correct, NONE), np.ones(len(alignment))
    return np.column_stack(
        [every, every, np.isin(forms.gold, right), np.isin(forms.predicted, right)]
    )


def _lowered(mode: Mode, weights: Floats) -> Values:
    """Which figures each row lowers: those in which it gets less credit than it weighs."""
    recall, precision = (weights[:, 2:] < weights[:, :2]).T
    figures = {"recall": recall, "precision": precision, "F1": recall | precision}
    return Values.flags({f"{mode.name} {name}": each for name, each in figures.items()})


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
