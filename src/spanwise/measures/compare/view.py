"""Where any two systems part ways, as a view for a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from spanwise.align.table import NONE
from spanwise.core.arrays import Ints
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.table import Examples, Facet, View
from spanwise.measures.compare.batches import ScoredBatch, ScoredRun, same_rows
from spanwise.measures.compare.changes import CHANGES, DIFFERENCES, MADE_BY_A, changed_rows
from spanwise.measures.compare.ranking import SystemPair
from spanwise.run.display import Display


def difference_view(pairs: Sequence[SystemPair], scored: ScoredBatch, display: Display) -> View:
    """The entities on which each pair differs, in a batch that holds all documents."""
    note = "Only what the two differ on is marked."
    if any(each.limited_by for each in pairs):
        note += " Of several runs, these are the ones with the median F1."
    return View(
        DIFFERENCES.view,
        "Where two systems differ",
        [examples for pair in pairs for examples in _differences(pair, scored, display)],
        display,
        faults=CHANGES,
        noun="difference",
        share=0.6,
        scope=("pair", "Pair"),
        key=("Gold above", "Systems below"),
        names=_names("the system named earlier", "the system named later"),
        names_sides=True,
        has_places=next(iter(scored.runs.values())).mode.needs_places,
        note=note,
    )


def _names(a: str, b: str) -> dict[str, str]:
    """What to call each of `CHANGES`."""
    names = (f"Better in {b}", f"Better in {a}", f"Spurious in {a} alone", f"Spurious in {b} alone")
    return dict(zip(CHANGES, names, strict=True))


class _Differences(NamedTuple):
    """A row for each. The last three have a column for a and one for b."""

    change: Ints
    row: Ints
    """In each system's table of errors, or `NONE` if it has no part in the difference."""
    gold: Ints
    """With `pred`, the rows of each system's spans."""
    pred: Ints

    @classmethod
    def between(cls, systems: Sequence[ScoredRun]) -> _Differences:
        """The errors that only one of two runs makes, with each run's rows for them."""
        changed = changed_rows(*systems)
        change = np.repeat(np.arange(len(CHANGES)), [len(changed[each]) for each in CHANGES])
        worse = np.array([each not in MADE_BY_A for each in CHANGES], np.int64)[change]
        errors = np.concatenate([changed[each] for each in CHANGES])
        row, gold, pred = np.full((3, len(errors), 2), NONE)
        for side, (own, other) in enumerate((systems, systems[::-1])):
            at = np.flatnonzero(worse == side)
            row[at, side], gold[at, side] = errors[at], own.errors.gold_row[errors[at]]
            at = at[gold[at, side] != NONE]
            gold[at, 1 - side] = same_rows(own.gold.take(gold[at, side]), other.gold)
            row[at, 1 - side] = other.errors.rows_of_gold(gold[at, 1 - side])
        for side, own in enumerate(systems):
            pred[:, side] = np.append(own.errors.pred_row, NONE)[row[:, side]]
        return cls(change, row, gold, pred)


def _differences(pair: SystemPair, scored: ScoredBatch, display: Display) -> Iterator[Examples]:
    """A pair's differences, each drawn on the text of a system that has its document."""
    systems = [scored.runs[name] for name in pair._middle_runs]
    found = _Differences.between(systems)
    # Characters can show what tokens cannot.
    base = 1 if [each.alignment.gold.unit for each in systems] == ["token", "char"] else 0
    # Documents that gold lacks are each system's own, and values may come from either's gold.
    is_own = np.append(systems[1 - base].pred.doc, NONE)[found.pred[:, 1 - base]] >= scored.shared
    is_own |= (found.gold[:, base] == NONE) & (found.gold[:, 1 - base] != NONE)
    for side, rows in ((base, ~is_own), (1 - base, is_own)):
        own = _Differences(*(column[rows] for column in found))
        facets = {"change": Facet.of("Difference", _names(pair.a, pair.b), own.change)}
        yield Examples(facets, _passages(pair, systems, own, side, display), pair._title)


def _passages(
    pair: SystemPair, systems: Sequence[ScoredRun], found: _Differences, base: int, display: Display
) -> Passages:
    """The differences, drawn on the text of system `base`."""
    sides, names = systems[base].alignment.sides, (pair.a, pair.b)
    titles = [*_names(*names).values()]

    def of_gold(at: int) -> Note | None:
        has_missed = (found.row[at] != NONE) & (found.pred[at] == NONE)
        lacking = [names[side] for side in np.flatnonzero(has_missed)]
        missed = f"missed by {' and '.join(lacking)}" if lacking else ""
        return None if found.gold[at, base] == NONE else Note(tag=missed)

    def of_system(side: int, at: int) -> Note | None:
        row = found.row.item(at, side)
        return None if row == NONE else systems[side].errors.span_note(display, 1, row)

    layers = [Layer("gold", "Gold", sides.gold, found.gold[:, base], note=of_gold)]
    for side, each in enumerate(systems):
        placed = each.pred_on(sides.gold) if each.by_token and side != base else None
        rows, note = found.pred[:, side], partial(of_system, side)
        layers.append(Layer("pred", names[side], each.alignment.pred, rows, None, note, placed))
    return Passages(sides, layers, lambda at: Note(titles[found.change[at]]))
