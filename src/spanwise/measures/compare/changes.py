"""The entities on which two systems part ways."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


def find_examples(
    wanted: Mapping[tuple[RunPair, str], int], run: Run
) -> dict[tuple[RunPair, str], list[Error]]:
    """Gather so many errors of each change between two runs, reading only as far as needed."""
    found: dict[tuple[RunPair, str], list[Error]] = {key: [] for key in wanted}
    lacking = {key: count for key, count in wanted.items() if count}
    with private_errors(run.display.options):
        for batch in run.documents.batches() if lacking else ():
            scored = batch.once(ScoredBatch).runs
            pairs = {pair for pair, _ in lacking}
            changed = {(a, b): changed_rows(scored[a], scored[b]) for a, b in pairs}
            for ((a, b), change), count in lacking.items():
                worse, rows = scored[a if change in MADE_BY_A else b], changed[a, b][change]
                if not len(rows):
                    continue
                first = worse.errors.in_reading_order(rows)[:count]
                found[(a, b), change] += worse.errors.describe(first, run.display)
            if not batch.is_whole:
                run.display.forget_texts()
            lacking = {key: more for key in lacking if (more := wanted[key] - len(found[key]))}
            if not lacking:
                break
    return found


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
        changes = (_alone(gold_a, gold_b), _alone(gold_b, gold_a), removed, added)
        return dict(zip(CHANGES, changes, strict=True))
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
    for column in (table.faults.gold, table.faults.predicted):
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
    """The rows of one run's spurious predictions that the other does not make."""
    rows = np.flatnonzero(one.alignment.outcome == SPURIOUS)
    return rows[same_rows(one.pred.take(one.alignment.pred_row[rows]), other.pred) == NONE]
