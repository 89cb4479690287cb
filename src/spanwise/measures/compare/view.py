"""Where any two systems part ways, as a view for a page."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spanwise.align.items import KINDS
from spanwise.align.table import CORRECT, NONE, OUTCOMES
from spanwise.core.arrays import Ints
from spanwise.core.spans import Spans
from spanwise.measures.compare.blocks import DIFFERENCES
from spanwise.measures.compare.changes import CHANGES, MADE_BY_A, Entities, changed_rows, same_rows
from spanwise.measures.compare.ranking import SystemPair
from spanwise.measures.errors.examples import Found, Values, filled
from spanwise.measures.errors.passages import Drawn, Extents
from spanwise.render.html.viewer import Facet, View
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import Display

_NAMES = {
    "fixed": "The later is better",
    "broken": "The earlier is better",
    "spurious_removed": "Spurious in the earlier alone",
    "spurious_added": "Spurious in the later alone",
}


def difference_view(
    pairs: Mapping[str, SystemPair], shared: int, by_token: bool, display: Display
) -> View:
    """The first `shared` documents of each system are gold's. `by_token` says that gold was given
    as tokens, which each system may have spaced otherwise."""
    note = "Only what the two differ on is marked."
    if any(each.limited_by for each in pairs.values()):
        note += " Of several runs, these are the ones with the median F1."
    view = View(
        name=DIFFERENCES.view,
        title="Where two systems differ",
        facets=[Facet("change", "Difference", _NAMES), Facet("label", "Label", is_menu=True)],
        faults=[*_NAMES],
        noun="difference",
        key=("Gold above", "Systems below"),
        names_sides=True,
        has_places=next(iter(pairs.values()))._scored[0].middle_run.entities.mode.needs_places,
        note=note,
        scope=Facet("pair", "Pair", {name: name for name in pairs}, is_menu=True),
    )
    found = (
        part for each in pairs.items() for part in _differences(*each, shared, by_token, display)
    )
    return filled(view, found, display, share=0.6)


class _Differences(NamedTuple):
    """A row for each. Spans are given for a and for b, as rows of that system's two sides."""

    change: Ints
    worse: Ints
    """0 where a errs, and 1 where b does."""
    row: Ints
    """In that system's alignment, or in its table of faults."""
    gold: Ints
    pred: Ints

    @classmethod
    def between(cls, systems: Sequence[Entities]) -> _Differences:
        changed = changed_rows(*systems)
        change = np.repeat(np.arange(len(CHANGES)), [len(changed[each]) for each in CHANGES])
        worse = np.array([each not in MADE_BY_A for each in CHANGES], np.int64)[change]
        row = np.concatenate([changed[each] for each in CHANGES])
        gold, pred = np.full((2, len(row), 2), NONE)
        for side, (own, other) in enumerate((systems, systems[::-1])):
            at, alignment = np.flatnonzero(worse == side), own.alignment
            if own.faults is None:
                gold[at, side] = alignment.gold_row[row[at]]
                pred[at, side] = alignment.pred_row[row[at]]
            else:
                span = np.append(own.faults.judgement.items.span, NONE)
                gold[at, side], got = (span[each[row[at]]] for each in own.faults.faults[:2])
                pred[at, side] = np.where(got == NONE, NONE, got - len(alignment.gold.spans))
            rows, peer = gold[at, side], np.full(len(at), NONE)
            peer[rows != NONE] = _peers(own.gold, other.gold, rows[rows != NONE])
            gold[at, 1 - side] = peer
            if own.faults is None:
                pred[at, 1 - side] = np.append(other.alignment.pred_row, NONE)[peer]
        return cls(change, worse, row, gold, pred)


def _peers(own: Spans, other: Spans, rows: Ints) -> Ints:
    """Where these gold spans are among the other system's, which are nearly always the same."""
    columns = ("doc", "start", "end", "label")
    is_alike = own.labels == other.labels and own.fragments is None and other.fragments is None
    if is_alike and all(np.array_equal(getattr(own, x), getattr(other, x)) for x in columns):
        return rows
    return same_rows(own.take(rows), other)


def _differences(
    name: str, pair: SystemPair, shared: int, by_token: bool, display: Display
) -> Iterator[Found]:
    systems = [each.middle_run.entities for each in pair._scored]
    found = _Differences.between(systems)
    # Characters can show what tokens cannot.
    base = int([each.alignment.gold.unit for each in systems] == ["token", "char"])
    other = systems[1 - base]
    # Documents that gold lacks are each system's own, and values may come from either's gold.
    is_own = np.append(other.pred.doc, NONE)[found.pred[:, 1 - base]] >= shared
    is_own |= (found.gold[:, base] == NONE) & (found.gold[:, 1 - base] != NONE)
    for side, rows in ((base, ~is_own), (1 - base, is_own)):
        if rows.any():
            own = _Differences(*(column[rows] for column in found))
            yield _found(name, pair, systems, own, side, by_token, display)


def _found(
    name: str,
    pair: SystemPair,
    systems: Sequence[Entities],
    found: _Differences,
    base: int,
    by_token: bool,
    display: Display,
) -> Found:
    """The differences, drawn on the text of system `base`."""
    sides, names = systems[base].alignment.sides, (pair.a, pair.b)
    placed = [
        each.pred_on(sides.gold) if by_token and side != base else each.alignment.pred.spans
        for side, each in enumerate(systems)
    ]
    tables = [(sides.gold.spans, found.gold[:, base]), *zip(placed, found.pred.T, strict=True)]
    labels = Values.together(
        Values.of(spans.labels, np.append(spans.label, NONE)[rows]) for spans, rows in tables
    )

    def verdict(at: int, side: int) -> tuple[str, bool] | None:
        """None for a system that has no part in this difference."""
        entities, is_worse = systems[side], side == found.worse[at]
        row = found.row.item(at) if is_worse else found.gold.item(at, side)
        if entities.faults is not None:
            if not is_worse:
                return None
            table, item = entities.faults, entities.faults.faults.predicted.item(row)
            value = item != NONE and table.mode.spelling(table.judgement, item, display.attribute)
            shown = f"{value} " if value and table.mode.needs_places else ""
            return shown + KINDS[table.faults.kind[row]], False
        if row == NONE:
            return None
        outcome = entities.alignment.outcome[row]
        return ("✓", True) if outcome == CORRECT else (OUTCOME_NAMES[OUTCOMES[outcome]], False)

    def describe(at: int) -> tuple[str, list[Drawn]]:
        drawn, lacking = [], []
        for side in (0, 1):
            if said := verdict(at, side):
                corpus, row = systems[side].alignment.pred, found.pred.item(at, side)
                drawn.append(Drawn("pred", names[side], corpus, row, *said, placed=placed[side]))
                lacking += [names[side]] * (row == NONE)
        missed = f"missed by {' and '.join(lacking)}" if lacking else ""
        gold = Drawn("gold", "Gold", sides.gold, found.gold.item(at, base), missed)
        worse, better = names[found.worse[at]], names[1 - found.worse[at]]
        is_spurious = CHANGES[found.change[at]].startswith("spurious")
        title = f"Spurious in {worse} alone" if is_spurious else f"Better in {better}"
        return title, [*[gold] * (not is_spurious), *drawn]

    facets = {"change": Values.of(CHANGES, found.change), "label": labels}
    listed = np.zeros(len(sides.gold), bool)
    return Found(sides, Extents.of(*tables), facets, describe, name, listed=listed)
