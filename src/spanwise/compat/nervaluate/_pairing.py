"""nervaluate's pairings and their counts, independent of the order in which entities are listed.

Identical entities are paired first. Each scenario then ranks the overlaps that are left, and takes
each in turn whose two entities are still free.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from spanwise.align.overlaps import Overlaps, find_overlaps
from spanwise.align.table import NONE, identical_rows
from spanwise.compat.nervaluate.entities import Entity, EvaluationIndices, EvaluationResult
from spanwise.core.arrays import Bools, Ints, Objects, run_starts
from spanwise.core.spans import Spans

KINDS = ("correct", "incorrect", "partial", "missed", "spurious")
CORRECT, INCORRECT, PARTIAL, MISSED, SPURIOUS = range(len(KINDS))
SCENARIOS = ("strict", "partial", "ent_type", "exact")
Outcome = tuple[EvaluationResult, EvaluationIndices]


def as_spans(documents: Sequence[Sequence[Entity]], tags: Iterable[Any]) -> Spans:
    """The entities whose label is among `tags`, as listed. Labels are coded in `tags`' order."""
    code = {tag: index for index, tag in enumerate(tags)}
    entities = list(chain.from_iterable(documents))
    start, end = (
        np.fromiter(map(attrgetter(edge), entities), np.int64, len(entities))
        for edge in ("start", "end")
    )
    label = np.array([code.get(entity.label, NONE) for entity in entities], np.int64)
    doc = np.repeat(np.arange(len(documents)), np.fromiter(map(len, documents), np.int64))
    return Spans(doc, start, end + 1, label, tuple(code)).take(label != NONE)


@dataclass(frozen=True, eq=False)
class Pairing:
    """`partner` has, for each prediction as listed, its gold row or `NONE`."""

    gold: Spans
    pred: Spans
    partner: Ints

    def missed(self) -> Bools:
        return ~np.isin(np.arange(len(self.gold)), self.partner)

    def kinds(self, scenario: str) -> Ints:
        """What each prediction counts as."""
        rows = np.flatnonzero(self.partner != NONE)
        gold, pred = self.gold.take(self.partner[rows]), self.pred.take(rows)
        bounds, label = (
            (gold.start == pred.start) & (gold.end == pred.end),
            gold.label == pred.label,
        )
        right = {"strict": bounds & label, "ent_type": label}.get(scenario, bounds)
        kinds = np.full(len(self.pred), SPURIOUS)
        kinds[rows] = np.where(right, CORRECT, PARTIAL if scenario == "partial" else INCORRECT)
        return kinds


class Candidates:
    """The identical pairs, and the overlaps among the rest that cover enough of gold."""

    def __init__(self, gold: Spans, pred: Spans, min_overlap_percentage: float = 0) -> None:
        self._gold, self._pred = gold, pred
        gold_key = gold.identity()
        gold_rows = np.argsort(gold_key, kind="stable")
        pred_rows = np.argsort(pred.identity(), kind="stable")
        identical = identical_rows(gold.take(gold_rows), pred.take(pred_rows))
        # Further copies of an entity stay behind, and are paired first among the overlaps.
        found = (identical != NONE) & run_starts(gold_key[gold_rows])
        self._identical = np.full(len(pred), NONE)
        self._identical[pred_rows[identical[found]]] = gold_rows[found]

        gold_rows, pred_rows = gold_rows[~found], pred_rows[self._identical[pred_rows] == NONE]
        where = "document index {}".format
        overlaps = find_overlaps(gold.take(gold_rows), pred.take(pred_rows), where)
        overlaps = replace(overlaps, gold=gold_rows[overlaps.gold], pred=pred_rows[overlaps.pred])
        covered = 100 * overlaps.shared / gold.lengths()[overlaps.gold]
        self._overlaps = overlaps.take(covered >= min_overlap_percentage)
        self._thinned = len(self._overlaps) < len(overlaps)

    def pair(self, scenario: str, within_types: bool = False) -> Pairing:
        """Pair entities as a scenario does; with `within_types`, only those of the same type."""
        overlaps = self._overlaps.take(self._overlaps.same_label if within_types else slice(None))
        overlaps = overlaps.take(np.lexsort(self._ranking(overlaps, scenario)[::-1]))
        partner = self._identical.copy()
        taken = _first_come(overlaps)
        if self._thinned and scenario != "ent_type":
            correct = overlaps.same_bounds & (overlaps.same_label | (scenario != "strict"))
            taken = _most_pairs(overlaps, taken, taken & correct, self._gold.doc[overlaps.gold])
        partner[overlaps.pred[taken]] = overlaps.gold[taken]
        return Pairing(self._gold, self._pred, partner)

    def _ranking(self, overlaps: Overlaps, scenario: str) -> list[Ints]:
        """The keys by which a scenario sorts overlaps, the most important first."""
        gold, pred = self._gold.take(overlaps.gold), self._pred.take(overlaps.pred)
        other_label, other_bounds = ~overlaps.same_label, ~overlaps.same_bounds
        keys = [other_label | other_bounds]
        if scenario == "ent_type":
            # From left to right, a prediction takes the closest of its type, else the first.
            apart = abs(gold.start - pred.start) + abs(gold.end - pred.end)
            distance = np.where(other_label, 0, apart)
            keys += [pred.start, pred.end, pred.label, overlaps.pred]
            return [*keys, other_label, distance, gold.start, gold.end, gold.label, overlaps.gold]
        if scenario != "strict":
            keys.append(other_bounds)
        # Taking what ends first gives the most pairs. On flat entities it is left to right.
        keys += [pred.end, pred.start, pred.label, overlaps.pred]
        return [*keys, gold.end, -gold.start, other_label, gold.label, overlaps.gold]


def _first_come(overlaps: Overlaps) -> Bools:
    """Which overlaps become pairs, if each in turn is taken while both its entities are free."""
    gold, pred = overlaps.gold, overlaps.pred
    taken: Bools = (np.bincount(gold)[gold] == 1) & (np.bincount(pred)[pred] == 1)
    contested = np.flatnonzero(~taken)
    busy_gold, busy_pred = set(), set()
    rows = zip(contested.tolist(), gold[contested].tolist(), pred[contested].tolist(), strict=True)
    for row, gold_row, pred_row in rows:
        if gold_row not in busy_gold and pred_row not in busy_pred:
            busy_gold.add(gold_row)
            busy_pred.add(pred_row)
            taken[row] = True
    return taken


def _most_pairs(overlaps: Overlaps, taken: Bools, kept: Bools, doc: Ints) -> Bools:
    """Pair anew, but for the `kept` pairs, each document that can have more pairs than `taken`.

    That happens only among nested entities, once a minimum has ruled out some of their overlaps.
    """
    gold, pred = overlaps.gold, overlaps.pred
    if not np.isin(doc[~np.isin(gold, gold[taken])], doc[~np.isin(pred, pred[taken])]).any():
        return taken
    from scipy.sparse import csgraph, csr_matrix

    free = ~np.isin(gold, gold[kept]) & ~np.isin(pred, pred[kept])
    graph = csr_matrix((free, (pred, gold)))
    graph.eliminate_zeros()
    best = kept | (csgraph.maximum_bipartite_matching(graph, "column")[pred] == gold)
    return np.where((np.bincount(doc, best) > np.bincount(doc, taken))[doc], best, taken)


class Selection:
    """The entities that one result is about: all of them, or those of one label."""

    def __init__(self, gold: Spans, pred: Spans, label: int | None = None) -> None:
        self._gold_rows, self._gold_places = _places(gold, label)
        self._pred_rows, self._pred_places = _places(pred, label)

    def outcome(self, kinds: Ints, missed: Ints) -> Outcome:
        """Count and locate these entities, from the predictions' kinds and the missed gold."""
        kinds = kinds[self._pred_rows]
        places = [self._pred_places[kinds == kind].tolist() for kind in range(len(KINDS))]
        places[MISSED] = self._gold_places[missed[self._gold_rows]].tolist()
        result = EvaluationResult(*map(len, places))
        result.compute_metrics(partial_or_type=True)
        return result, EvaluationIndices(*places)


def outcomes(pairing: Pairing, scenario: str, selections: Iterable[Selection]) -> list[Outcome]:
    kinds, missed = pairing.kinds(scenario), pairing.missed()
    return [selection.outcome(kinds, missed) for selection in selections]


def _places(spans: Spans, label: int | None) -> tuple[Ints, Objects]:
    """The chosen rows, and for each its document and its position among that one's chosen rows."""
    rows = np.arange(len(spans)) if label is None else np.flatnonzero(spans.label == label)
    doc = spans.doc[rows]
    position = np.arange(len(rows)) - np.searchsorted(doc, doc)
    return rows, np.fromiter(zip(doc.tolist(), position.tolist(), strict=True), object, len(rows))
