"""Rows of an alignment as a sequence, a CSV file or a data frame."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count
from typing import Any, TypeVar, overload

import numpy as np

from spanwise.align.table import Alignment
from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.files import PathLike, write_text
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice
from spanwise.core.progress import report_progress
from spanwise.examples.blocks import error_blocks
from spanwise.examples.descriptions import COLUMNS, Error, Scored, describe_rows
from spanwise.render.blocks import Block, Paragraph, Styled
from spanwise.render.spreadsheet import to_csv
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
        columns = list(self._columns())
        rows = zip(*(values for _, _, values in columns), strict=True)
        text = to_csv([name for name, _, _ in columns], rows)
        if path is not None:
            write_text(path, text, self._inputs)
        return text

    def _columns(self) -> Iterator[tuple[str, type, list[Any]]]:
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
        content = {"key": self.key, **super().to_dict()}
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
        yield from super()._columns()
        for side in ("gold", "predicted"):
            spans = (getattr(pair, side) for pair in self)
            attributes: list[Mapping[str, Any]] = [
                span.attributes if span else {} for span in spans
            ]
            for key in sorted({key for each in attributes for key in each}):
                name = (
                    f"{side}_{key}" if f"{side}_{key}" not in COLUMNS else f"{side}_attribute_{key}"
                )
                yield name, *typed_column([each.get(key) for each in attributes])

    def _content(self) -> dict[str, Any]:
        return {"unit": self._scored.tally.unit, "pairs": [each.to_dict() for each in self]}

    def _blocks(self) -> list[Block]:
        rest = len(self) - PRINTED
        note = [Paragraph(Styled(f"{rest:,} more not shown.", "dim"))] if rest > 0 else []
        return [*error_blocks(self[:PRINTED]), *note]


def row_keys(alignment: Alignment) -> list[str]:
    """A digest for each row, of its document's id or index and of its spans' places and labels."""
    names = _told_apart(str(alignment.gold.name_of(doc)) for doc in range(len(alignment.gold)))
    gold, pred = ([*_identities(side), ""] for side in (alignment.gold, alignment.pred))
    columns = (each.tolist() for each in (alignment.doc, alignment.gold_row, alignment.pred_row))
    rows = _told_apart(
        f"{names[doc]}\0{gold[g]}\0{pred[p]}" for doc, g, p in zip(*columns, strict=True)
    )
    # The letter keeps a spreadsheet from reading a key such as 12e4 as a number.
    return [
        "k" + blake2b(row.encode(errors="surrogatepass"), digest_size=8).hexdigest() for row in rows
    ]


def _identities(corpus: Corpus) -> Iterator[str]:
    spans = corpus.spans
    for row, (label, is_located) in enumerate(
        zip(spans.label.tolist(), spans.located.tolist(), strict=True)
    ):
        yield f"{spans.labels[label]}\0{spans.pieces(row) if is_located else corpus.span_text(row)}"


def _told_apart(names: Iterable[str]) -> list[str]:
    repeats: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [f"{name}\0{next(repeats[name])}" for name in names]


def typed_column(values: list[Any]) -> tuple[type, list[Any]]:
    """The one type that holds a column, and the values in it. Mixed values become text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int} and all(abs(each or 0) < 2**63 for each in values):
        return int, values
    if kinds in ({bool}, {float}):
        return kinds.pop(), values
    as_text = (
        each if each is None or isinstance(each, str) else json.dumps(each, default=str)
        for each in values
    )
    return str, list(as_text)
