"""The entities on which two systems part ways."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.items import INVENTED
from spanwise.align.table import NONE, SPURIOUS
from spanwise.core.arrays import Ints
from spanwise.core.spans import Spans
from spanwise.examples.descriptions import Error
from spanwise.examples.errors import ItemErrors
from spanwise.measures.compare.batches import ScoredBatch, ScoredRun, same_rows
from spanwise.render.links import Link
from spanwise.run.display import private_errors
from spanwise.run.measure import Batch, Run

CHANGES = ("fixed", "broken", "spurious_removed", "spurious_added")
MADE_BY_A = ("fixed", "spurious_removed")
"""The changes whose errors are a's. The errors of the others are b's."""
DIFFERENCES = Link("differences", {"change": CHANGES})

RunPair = tuple[str, str]


class Changes:
    """The `counts` of each change between some pairs of runs, and their examples.

    Pairs that the first pass has not `counted` take another.
    """

    def __init__(
        self, pairs: Sequence[RunPair], counted: Mapping[RunPair, dict[str, int]], run: Run
    ) -> None:
        self._documents, self._display, self.counts = run.documents, run.display, dict(counted)
        if lacking := [pair for pair in pairs if pair not in counted]:
            self.counts |= run.documents.fold(partial(count_changes, lacking))
        self._examples: dict[tuple[RunPair, str], list[Error]] = {}

    def examples(self, pair: RunPair, change: str, limit: int | None) -> list[Error]:
        """The first errors behind one change between two runs."""
        self.find_examples([pair], limit, [change])
        return self._examples.get((pair, change), [])[:limit]

    def find_examples(
        self, pairs: Iterable[RunPair], limit: int | None, changes: Sequence[str] = CHANGES
    ) -> None:
        """Gather the first examples of several pairs at once, reading only as far as needed."""
        wanted = {}
        for pair in pairs:
            for change in changes:
                count = self.counts[pair][change]
                count = count if limit is None else min(count, limit)
                if count > len(self._examples.get((pair, change), ())):
                    wanted[pair, change] = count
        found: dict[tuple[RunPair, str], list[Error]] = {key: [] for key in wanted}
        with private_errors(self._display.options):
            for batch in self._documents.batches() if wanted else ():
                runs = batch.once(ScoredBatch).runs
                rows = {(a, b): changed_rows(runs[a], runs[b]) for a, b in {x for x, _ in wanted}}
                for (pair, change), errors in found.items():
                    worse = runs[pair[0] if change in MADE_BY_A else pair[1]]
                    most = wanted[pair, change] - len(errors)
                    errors += self._described(worse, rows[pair][change], most)
                if not batch.is_whole:
                    self._display.forget_texts()
                if all(len(found[key]) == count for key, count in wanted.items()):
                    break
        self._examples |= found

    def _described(self, run: ScoredRun, rows: Ints, most: int) -> Sequence[Error]:
        """The first errors among some of the `changed_rows`."""
        if not (most and len(rows)):
            return []
        if not isinstance(run.errors, ItemErrors):
            rows = run.alignment.in_reading_order(rows)
        return run.errors.describe(rows[:most], self._display)


def count_changes(pairs: Sequence[RunPair], batch: Batch) -> dict[RunPair, dict[str, int]]:
    """How many of each change there are between each pair of runs."""
    runs = batch.once(ScoredBatch).runs
    return {
        (a, b): {change: len(rows) for change, rows in changed_rows(runs[a], runs[b]).items()}
        for a, b in pairs
    }


def changed_rows(a: ScoredRun, b: ScoredRun) -> dict[str, Ints]:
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
    """The rows whose keys the other lacks."""
    return np.array(sorted(row for key, row in own.items() if key not in other), np.int64)


def _fault_keys(table: ItemErrors, system: ScoredRun) -> list[dict[Any, int]]:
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


def _spurious_alone(one: ScoredRun, other: ScoredRun) -> Ints:
    rows = np.flatnonzero(one.alignment.outcome == SPURIOUS)
    return rows[same_rows(one.pred.take(one.alignment.pred_row[rows]), other.pred) == NONE]
