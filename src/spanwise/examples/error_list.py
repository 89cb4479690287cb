"""The lists of a mode's errors and of all pairs: as sequences, files and pages."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from spanwise.align.items import ItemMode
from spanwise.align.modes import STRICT, Mode
from spanwise.align.scores import ModeScore
from spanwise.align.table import CORRECT, OUTCOMES
from spanwise.align.tally import Tally
from spanwise.core.arrays import Ints, places_in
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import check_limit
from spanwise.core.progress import report_progress
from spanwise.core.text import listing
from spanwise.examples.causes import OF_ANY_KIND
from spanwise.examples.descriptions import (
    COLUMNS,
    Error,
    Scored,
    describe_rows,
    error_blocks,
    left_out_blocks,
)
from spanwise.examples.errors import ErrorTable, ItemErrors, row_keys
from spanwise.examples.replies import FaultyReply, faulty_replies, faulty_reply_blocks
from spanwise.examples.scores import Frequent, Scoring, error_view
from spanwise.examples.summaries import (
    Fix,
    FrequentString,
    confusion_blocks,
    confusion_matrix,
    fix_blocks,
    frequent_blocks,
    frequent_strings,
    rank_fixes,
)
from spanwise.examples.table import Facet
from spanwise.examples.values import Values
from spanwise.render.blocks import Block, Paragraph, Styled, sentence
from spanwise.render.figures import counted, percent
from spanwise.render.html.viewer import View
from spanwise.render.links import ScoreLinks, mode_link
from spanwise.render.scores import details_note
from spanwise.render.spreadsheet import to_csv
from spanwise.run.display import private_errors
from spanwise.run.result import Result

_BATCH = 5_000
PRINTED = 50
"""How many rows are printed unless a limit says otherwise."""
Row = TypeVar("Row", bound=Error)


class RowList(Result, Sequence[Row]):
    """Rows in reading order. Each is described only when someone looks at it."""

    _rows: Ints
    _column_types: Mapping[str, type] = COLUMNS

    def __init__(self, scored: Scored, notices: Iterable[Notice] = ()) -> None:
        report = scored.result
        super().__init__(report.signature, [*report.notices, *notices], report._display)
        self._scored, self._inputs = scored, report._inputs
        self._batches: dict[int, list[Row]] = {}

    def _describe(self, rows: Ints) -> list[Row]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return self._describe(self._rows[index])
        return self._batch(at - at % _BATCH)[at % _BATCH]

    def _batch(self, start: int) -> list[Row]:
        """The described rows from `start` on, which are kept once they are made."""
        if start not in self._batches:
            report_progress("Describing errors", start, len(self))
            self._batches[start] = self[start : start + _BATCH]
        return self._batches[start]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (RowList, list)):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)

    def to_csv(self, path: PathLike | None = None) -> str:
        """The rows as CSV, also written to `path` if that is given."""
        names, _, columns = zip(*self._columns(), strict=True)
        return self._write_out(to_csv(names, zip(*columns, strict=True)), path)

    def _columns(self) -> Iterator[tuple[str, type, list[Any]]]:
        """Each column's name, type and values, for CSV and data frames."""
        starts = range(0, len(self), _BATCH)
        rows = [each.to_row() for start in starts for each in self._batch(start)]
        columns = map(list, zip(*rows, strict=True)) if rows else ([] for _ in self._column_types)
        for (name, kind), values in zip(self._column_types.items(), columns, strict=True):
            yield (name, *typed_column(values)) if name == "document" else (name, kind, values)
        if self._scored.tally.text_changes:
            contexts = (each.predicted_context for each in self)
            yield "predicted_context", str, [each and each.text for each in contexts]


@dataclass(frozen=True, kw_only=True)
class AlignedPair(Error):
    """A pair of spans or a lone span. It has the fields of `Error`, and `kind` may be "correct"."""

    key: str
    """The same from run to run, as long as the document's id and the two spans are."""

    def to_dict(self) -> dict[str, Any]:
        content = super().to_dict()
        for side, span in (("gold", self.gold), ("predicted", self.predicted)):
            if span is not None:
                content[side] |= {"score": span.score, "attributes": plain(span.attributes)}
        return content

    def to_row(self) -> tuple[Any, ...]:
        return (self.key, *super().to_row())


class PairList(RowList[AlignedPair]):
    """Every pair and lone span in reading order. In a table, each attribute has a column for each
    side, such as `gold_kb_id`."""

    _title = "Aligned spans"

    def __init__(self, scored: Scored) -> None:
        super().__init__(scored)
        self._column_types = {"key": str, **COLUMNS}
        self._rows = scored.alignment.in_reading_order(np.arange(len(scored.alignment)))

    def __repr__(self) -> str:
        return f"<PairList: {len(self):,} rows>"

    @cached_property
    def _keys(self) -> list[str]:
        return row_keys(self._scored.alignment)

    def _describe(self, rows: Ints) -> list[AlignedPair]:
        described = describe_rows(self._scored.alignment, rows, self._display)
        return [
            AlignedPair(**vars(each), key=self._keys[row])
            for each, row in zip(described, rows.tolist(), strict=True)
        ]

    def _columns(self) -> Iterator[tuple[str, type, list[Any]]]:
        """The columns of an error, then one for each attribute of either side's spans."""
        yield from super()._columns()
        for side in ("gold", "predicted"):
            spans = [getattr(pair, side) for pair in self]
            for key in sorted({key for span in spans if span for key in span.attributes}):
                name = f"{side}_attribute_{key}" if f"{side}_{key}" in COLUMNS else f"{side}_{key}"
                yield name, *typed_column([span and span.attributes.get(key) for span in spans])

    def _content(self) -> dict[str, Any]:
        return {"unit": self._scored.tally.unit, "pairs": [each.to_dict() for each in self]}

    def _blocks(self) -> list[Block]:
        rest = len(self) - PRINTED
        note = [Paragraph(Styled(f"{rest:,} more not shown.", "dim"))] if rest > 0 else []
        return [*error_blocks(self[:PRINTED]), *note]


def typed_column(values: list[Any]) -> tuple[type, list[Any]]:
    """The one type that holds a column, and the values in it. Mixed values become text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int} and all(abs(each or 0) < 2**63 for each in values):
        return int, values
    if kinds in ({bool}, {float}):
        return kinds.pop(), values
    return str, [
        x if x is None or isinstance(x, str) else json.dumps(x, default=str) for x in values
    ]


Names = str | Iterable[str] | None

_ON_SCREEN = 6


class _Filters(NamedTuple):
    """The names that each filter lets through. An empty filter lets all through."""

    kind: tuple[str, ...]
    label: tuple[str, ...]
    cause: tuple[str, ...]


def errors_of(
    scored: Scored, mode: Mode, score: ModeScore, kind: Names, label: Names, cause: Names
) -> ErrorList:
    """List a mode's errors that pass three filters, each a name or several.

    A label may be that of either side.
    """
    with private_errors(scored.result._display.options):
        if isinstance(mode, ItemMode):
            judge = mode.knowing(score.detail) if scored.is_sample else mode
            items = ItemErrors(scored.alignment, judge)
            return MismatchList(scored, items, score, kind, label, cause)
        return ErrorList(scored, ErrorTable(scored.alignment, mode), score, kind, label, cause)


class ErrorList(RowList[Error]):
    """A sequence of `Error`s in reading order, which also prints and displays in a notebook.

    Those of the set, kb, kb_set and attributes modes are `Mismatch`es.
    """

    _title = "spanwise errors"

    def __init__(
        self,
        scored: Scored,
        table: ErrorTable,
        score: ModeScore,
        kind: Names,
        label: Names,
        cause: Names,
    ) -> None:
        self._scored, self._table, self._score, self._printed = scored, table, score, PRINTED
        if cause is not None and not table.causes:
            raise InputError(
                f"the errors of the {table.mode.name} mode have no causes", "Leave out --cause."
            )
        _, *kinds = table.kinds
        aliases = {"spurious": kinds[-1]} | {_spelt(x): key for key, x in table.kinds.items()}
        self._filters = _Filters(
            _chosen(kind, "kind", kinds, aliases),
            _names(label, scored.tally.labels()),
            _chosen(cause, "cause", table.causes, {}),
        )
        self._is_filtered = any(self._filters)
        self._matching = self._rows = self._filtered(table.errors())
        self.total: int | None = len(self._rows)
        """How many errors match, listed or not; None if only a sample of them is known."""
        if scored.is_sample:
            is_tallied = table.mode is STRICT and not self._filters.cause
            self.total = self._count_in(scored.tally) if is_tallied else None
        super().__init__(scored, self._own_notices())

    def _filtered(self, rows: Ints) -> Ints:
        """Keep the rows that pass each filter."""
        table, (kinds, labels, causes) = self._table, self._filters
        if kinds:
            rows = rows[np.isin(table.kind[rows], places_in([*table.kinds], kinds))]
        if causes:
            rows = rows[np.isin(table.cause[rows], places_in(table.causes, causes))]
        if labels:
            in_gold = np.append(table.alignment.gold.spans.has_label(labels), False)
            in_pred = np.append(table.alignment.pred.spans.has_label(labels), False)
            rows = rows[in_gold[table.gold_row[rows]] | in_pred[table.pred_row[rows]]]
        return rows

    def _count_in(self, tally: Tally) -> int:
        """How many of a tally's errors may pass the filters. A tally knows no causes."""
        kinds, labels, causes = self._filters
        kinds = kinds or OUTCOMES[1:]
        if causes and set(causes).isdisjoint(OF_ANY_KIND):
            kinds = tuple(kind for kind in kinds if "boundary" in kind)
        return sum(
            count
            for cell, count in tally.cells.items()
            if OUTCOMES[cell.outcome] in kinds
            and (not labels or cell.gold in labels or cell.predicted in labels)
        )

    def _own_notices(self) -> Iterator[Notice]:
        """Say which labels asked for do not occur, and how many errors a sample leaves out."""
        tally = self._scored.tally
        absent = [label for label in self._filters.label if label not in tally.labels()]
        summary = f"No span has {how_many('label')} that you asked for."
        advice = f"There are: {listing(tally.labels())}."
        yield Notice("shown_label_absent", len(absent), summary, advice, listing(absent[:1]))
        if self._scored.is_sample:
            count, subject = self._outside_sample()
            summary = f"{subject} outside the sample, and not listed."
            advice = "Evaluate the data in one piece to list them all and rank the fixes."
            yield Notice("errors_left_out", count, summary, advice)

    def _outside_sample(self) -> tuple[int, str]:
        """How many errors a sample lacks, and what a notice calls them."""
        in_sample = self._count_in(Tally.of(self._scored.alignment, (), "own"))
        return self._count_in(self._scored.tally) - in_sample, how_many("error is", "errors are")

    def _describe(self, rows: Ints) -> list[Error]:
        return [*self._table.describe(rows, self._display)]

    def __repr__(self) -> str:
        return f"<ErrorList: {len(self):,} errors>"

    def limit(self, most: int) -> ErrorList:
        """The first `most` errors, all of which print."""
        check_limit(most)
        first = copy(self)
        first._rows = self._rows[:most]
        first._printed, first._batches, first._limit = len(first), {}, most
        return first

    @cached_property
    def frequent(self) -> dict[str, list[FrequentString]] | None:
        """The strings most often "missed" and "spurious" here; None for a sample or values."""
        return self._frequent()

    def _frequent(self) -> dict[str, list[FrequentString]] | None:
        if self._scored.is_sample:
            return None
        return frequent_strings(self._scored.alignment, self._display, self._matching)

    @cached_property
    def _replies(self) -> list[FaultyReply]:
        found = faulty_replies(self._scored.alignment.sides, self._display)
        return [x for x in found if not self._is_filtered or x.cause in self._filters.cause]

    def _fixes(self) -> list[Fix] | None:
        """The gains in strict F1, whatever the list's mode."""
        if self._scored.is_sample:
            return None
        return rank_fixes(ErrorTable(self._scored.alignment, STRICT))

    def _content(self) -> dict[str, Any]:
        tally, errors = self._scored.tally, [error.to_dict() for error in self]
        content: dict[str, Any] = {"unit": tally.unit, "total": self.total, "errors": errors}
        if self._replies:
            content["replies"] = [each._asdict() for each in self._replies]
        return content | plain(self._summary_content())

    def _summary_content(self) -> dict[str, Any]:
        """The keys in the JSON that sum up the errors."""
        tally = self._scored.tally
        changes = {"text_changes": tally.text_changes} if tally.text_changes else {}
        confusion = confusion_matrix(tally)
        return {
            **changes,
            "fixes": self._fixes(),
            "confusion": confusion,
            "frequent": self.frequent,
        }

    def _blocks(self) -> list[Block]:
        return [self._headline(), *self._listed_examples(), *self._summaries(self.frequent or {})]

    def _page_blocks(self) -> list[Block]:
        return [self._headline(), *self._summaries(self._repeated, on_page=True)]

    def _brief_blocks(self) -> list[Block]:
        if self._limit is not None or len(self) <= 2 * _ON_SCREEN:
            return self._blocks()
        return [
            self._headline(),
            *self._listed_examples(_ON_SCREEN),
            *faulty_reply_blocks(self._replies, _ON_SCREEN),
            *([] if self._is_filtered else self._last_table()),
            details_note(f"up to {PRINTED} errors, the commonest strings and confused labels"),
        ]

    def _headline(self) -> Block:
        """How many errors there are, under which filters, and the mode's F1."""
        links, total = ScoreLinks(self._table.mode.name), self.total
        asked, documents = links.all.where(asked="yes"), self._scored.tally.documents
        filters = self._filters._asdict().items()
        chosen = "; ".join(f"{noun} {' or '.join(names)}" for noun, names in filters if names)
        text = sentence(
            "{}{} in {}; {} F1 {}",
            asked.on("A sample of the errors", "strong")
            if total is None
            else asked.count(total, counted(total, "error"), "strong"),
            f" ({chosen})" if chosen else "",
            links.documents.count(documents, counted(documents, "document")),
            links.mode,
            links.lowering("f1").on(percent(self._score.f1)),
        )
        return Paragraph(text)

    def _listed_examples(self, most: int | None = None) -> list[Block]:
        shown = self[: most or self._printed]
        return error_blocks(shown) + left_out_blocks(len(shown), len(self._matching))

    def _summaries(self, frequent: Frequent, on_page: bool = False) -> list[Block]:
        """The tables that sum up the errors."""
        blocks = faulty_reply_blocks(self._replies, self._printed)
        blocks += frequent_blocks(frequent, mode_link(self._table.mode.name).where(asked="yes"))
        return (
            blocks if self._is_filtered else blocks + self._confusion(on_page) + self._last_table()
        )

    def _confusion(self, on_page: bool) -> list[Block]:
        return confusion_blocks(self._scored.tally, on_page) if self.total else []

    def _last_table(self) -> list[Block]:
        """What to fix first."""
        return fix_blocks(self._fixes() or []) if self.total else []

    @property
    def _repeated(self) -> Frequent:
        """The frequent strings for a page, which could not tell masked ones apart."""
        return {} if self._display.options.hides_text else self.frequent or {}

    def _views(self) -> list[View]:
        """The errors as a view. If only some are listed, it holds and opens on those."""
        (_, alignment, tally, is_sample), table = self._scored, self._table
        mode, detail, whole = table.mode, self._score.detail, tally if is_sample else None
        scoring = Scoring(alignment, "", (), (), self._repeated, {mode.name: detail}, whole)
        modes = self._modes_of_figures()
        view = error_view([(table, scoring)], modes, self._display)
        is_asked = Values.flags({"yes": np.isin(np.arange(len(table.kind)), self._matching)})
        asked = Facet("Errors {}", is_asked, {"yes": "that were asked for"})
        examples = replace(view.examples[0], facets={**view.examples[0].facets, "asked": asked})
        lists_all = len(self._rows) == np.count_nonzero(table.kind != CORRECT)
        if self._is_filtered or self._limit is not None or not lists_all:
            examples = replace(examples, only=self._rows)
            view = replace(view, opens_with={"asked": "yes"})
        views: list[View] = [replace(view, examples=[examples])]
        has_view = hasattr(detail, "_view") and not self._is_filtered
        return [*views, detail._view(mode, alignment, self._display)] if has_view else views

    def _modes_of_figures(self) -> list[Mode]:
        """The modes whose figures open these errors on a page. The summaries are strict."""
        return [self._table.mode, STRICT]


class MismatchList(ErrorList):
    """The `ErrorList` of the set, kb, kb_set or attributes mode, whose errors are `Mismatch`es."""

    _table: ItemErrors
    _column_types = dict.fromkeys(("document", "kind", "cause", "expected", "got"), str) | COLUMNS

    def __repr__(self) -> str:
        return f"<ErrorList: {len(self):,} errors in the {self._table.mode.name} mode>"

    def _outside_sample(self) -> tuple[int, str]:
        faults = (self._score.fp or 0) + (self._score.fn or 0)
        subject = how_many("false positive or negative is", "false positives and negatives are")
        return faults - int(self._table.judgement.is_faulty.sum()), subject

    def _frequent(self) -> None:
        return None

    def _summary_content(self) -> dict[str, Any]:
        return {"mode": self._table.mode.name, "detail": self._score.detail}

    def _confusion(self, on_page: bool) -> list[Block]:
        return []

    def _last_table(self) -> list[Block]:
        """The mode's own results."""
        return self._score.detail._blocks()

    def _modes_of_figures(self) -> list[Mode]:
        return [self._table.mode]


def _names(given: Names, whole: Sequence[str] = ()) -> tuple[str, ...]:
    """The names in a filter. Commas separate names, except in those that are `whole`."""
    if given is None:
        return ()
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(
        name
        for item in map(str, items)
        for name in ([item] if item in whole else map(str.strip, item.split(",")))
    )


def _chosen(
    given: Names, noun: str, known: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, ...]:
    """The names in a filter as results spell them. An unknown one is refused."""
    chosen = []
    for written in _names(given):
        chosen.append(aliases.get(_spelt(written), _spelt(written)))
        if chosen[-1] not in known:
            raise InputError(
                f"there is no {noun} of error {written!r}", f"Choose from {', '.join(known)}."
            )
    return tuple(dict.fromkeys(chosen))


def _spelt(written: str) -> str:
    """A cause or kind as results spell it: "Too short" and "too-short" are too_short."""
    return "_".join(written.lower().replace("-", " ").split())
