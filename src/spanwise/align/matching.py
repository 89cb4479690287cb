"""The best one-to-one choice among overlaps.

Best means, in this order: most pairs with equal boundaries, most with equal labels, most pairs,
most overlap. What is still tied goes to the overlap that is listed first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spanwise.align.overlaps import Overlaps, too_tangled
from spanwise.core.arrays import Bools, Ints, pack, run_starts
from spanwise.core.limits import TANGLED_SPANS

# The sweep gives way to the assignment solver when it tracks more partial pairings than this.
_STATES = 64
_STATES_WITHOUT_SOLVER = 1024


def best_pairs(overlaps: Overlaps, where_gold: Callable[[int], str]) -> Ints:
    """The rows of `overlaps` that make the best pairing."""
    gold, pred = overlaps.gold, overlaps.pred
    gold_shared, pred_shared = np.bincount(gold)[gold] > 1, np.bincount(pred)[pred] > 1
    if not (gold_shared | pred_shared).any():
        return np.arange(len(gold))
    # A tangle has an overlap both of whose spans overlap others too. The rest are stars.
    knots = gold_shared & pred_shared
    tangled = np.isin(gold, gold[knots], kind="table") | np.isin(pred, pred[knots], kind="table")
    stars, tangles = np.flatnonzero(~tangled), np.flatnonzero(tangled)
    centre = np.where(pred_shared, 2 * pred + 1, 2 * gold)[stars]
    chosen = stars[_best_of_stars(overlaps.take(stars), centre)]
    if not len(tangles):
        return chosen
    return np.append(chosen, tangles[_best_of_tangles(overlaps.take(tangles), where_gold)])


def _best_of_stars(overlaps: Overlaps, centre: Ints) -> Ints:
    """Where one span, the `centre`, overlaps several that overlap no other, pick its best."""
    key = pack(centre, ~overlaps.same_bounds, ~overlaps.same_label, -overlaps.shared)
    order = np.argsort(key, kind="stable")
    return order[run_starts(centre[order])]


def _best_of_tangles(overlaps: Overlaps, where_gold: Callable[[int], str]) -> list[int]:
    """Cut the overlaps into runs that share no span, and sweep or solve each."""
    size = len(overlaps)
    rows, gold, pred = np.arange(size), 2 * overlaps.gold, 2 * overlaps.pred + 1
    first, last = np.full((2, max(gold.max(), pred.max()) + 1), [[size], [0]])
    for span in (gold, pred):
        np.minimum.at(first, span, rows)
        np.maximum.at(last, span, rows)
    free_from = np.maximum(last[gold], last[pred]) + 1
    cuts = np.append(0, np.flatnonzero(np.maximum.accumulate(free_from) == rows + 1) + 1)

    # Python integers never overflow, so one number can hold all four criteria.
    per_pair = int(overlaps.shared.sum()) + 1
    ranks = (overlaps.same_bounds * (size + 1) + overlaps.same_label) * (size + 1) + 1
    weights = [
        r * per_pair + s for r, s in zip(ranks.tolist(), overlaps.shared.tolist(), strict=True)
    ]
    # Where neither side nests, each span's overlaps are listed together, and form a chain.
    is_scattered = last - first >= np.bincount(np.append(gold, pred))
    is_chain = ~np.logical_or.reduceat(is_scattered[gold] | is_scattered[pred], cuts[:-1])
    in_chains = np.flatnonzero(np.repeat(is_chain, np.diff(cuts)))
    chosen = _along_chains(in_chains.tolist(), weights, free_from.tolist())

    columns = (rows, gold, pred, first[gold] == rows, first[pred] == rows)
    for start, stop in np.column_stack([cuts[:-1], cuts[1:]])[~is_chain].tolist():
        values = (each[start:stop].tolist() for each in columns)
        steps = list(zip(weights[start:stop], *values, strict=True))
        found = _sweep(steps, _STATES)
        if found is None:
            tangle = overlaps.take(slice(start, stop))
            if max(len(set(each.tolist())) for each in (tangle.gold, tangle.pred)) <= TANGLED_SPANS:
                found = [start + row for row in _assign(tangle)]
            elif (found := _sweep(steps, _STATES_WITHOUT_SOLVER)) is None:
                raise too_tangled(where_gold(int(tangle.gold[0])))
        chosen += found
    return chosen


def _along_chains(rows: list[int], weights: list[int], free_from: list[int]) -> list[int]:
    """Choose among overlaps of which each rules out just the rows before its `free_from`."""
    best = [0] * (len(weights) + 1)
    for row in reversed(rows):
        best[row] = max(weights[row] + best[free_from[row]], best[row + 1])
    chosen, free = [], 0
    for row in rows:
        if row >= free and weights[row] + best[free_from[row]] == best[row]:
            chosen.append(row)
            free = free_from[row]
    return chosen


def _sweep(steps: list[tuple[Any, ...]], most_states: int) -> list[int] | None:
    """Decide each overlap from right to left, in linear time however long the tangle.

    A step is an overlap's weight, row and two spans, and whether it is the leftmost of each span.
    A state is the set of taken spans that reach further left. States stay listed best first by
    the tie rule, so of two equal ways into a state the earlier one is kept. None if too many arise.
    """
    states: dict[frozenset[int], tuple[int, Any]] = {frozenset(): (0, None)}
    for weight, row, gold, pred, gold_ends, pred_ends in reversed(steps):
        pair = frozenset((gold, pred))
        finished = [span for span, ends in ((gold, gold_ends), (pred, pred_ends)) if ends]
        ways = [
            (taken | pair, (value + weight, (row, trail)))
            for taken, (value, trail) in states.items()
            if pair.isdisjoint(taken)
        ]
        ways += states.items()
        states = {}
        for taken, way in ways:
            state = taken.difference(finished)
            if state not in states or way[0] > states[state][0]:
                states.pop(state, None)
                states[state] = way
        if len(states) > most_states:
            return None
    [(_, trail)] = states.values()
    rows = []
    while trail:
        row, trail = trail
        rows.append(row)
    return rows


def _assign(tangle: Overlaps) -> list[int]:
    """The best pairing within one dense tangle, by SciPy's assignment solver.

    Each criterion is solved in turn, and narrows the cells that the next may use to those that
    some optimum uses. The numbers so stay small enough to be exact.
    """
    from scipy.optimize import linear_sum_assignment

    gold = np.unique(tangle.gold, return_inverse=True)[1]
    pred = np.unique(tangle.pred, return_inverse=True)[1]
    size = int(max(gold.max(), pred.max())) + 1
    counts = (tangle.same_bounds * (size + 1) + tangle.same_label) * (size + 1) + 1
    allowed = np.ones((size, size), bool)
    for criterion in (counts, tangle.shared):
        # A cell that is no overlap is worth nothing, and stands for leaving both spans unpaired.
        worth = np.zeros((size, size))
        worth[gold, pred] = criterion
        worth[~allowed] = -np.inf
        partner = linear_sum_assignment(worth, maximize=True)[1]
        allowed = _tight_cells(worth, partner)
    return _leftmost(gold, pred, allowed)


def _tight_cells(worth: Ints, partner: Ints) -> Bools:
    """The cells within which every complete assignment is as good as the optimal `partner`."""
    loss = worth[np.arange(len(partner)), partner][:, None] - worth[:, partner]
    price = np.zeros(len(partner))
    changed = np.arange(len(partner))
    while len(changed):
        lower = (price[changed, None] + loss[changed]).min(axis=0)
        changed = np.flatnonzero(lower < price)
        price[changed] = lower[changed]
    tight = np.empty(worth.shape, bool)
    tight[:, partner] = price[:, None] + loss == price
    return tight


def _leftmost(gold: Ints, pred: Ints, allowed: Bools) -> list[int]:
    """Keep fixing the first overlap that some complete assignment within `allowed` has."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching

    chosen, rows = [], np.arange(len(gold))
    while len(rows := rows[allowed[gold[rows], pred[rows]]]):
        graph = csr_matrix(allowed)
        partner = maximum_bipartite_matching(graph, perm_type="column")
        # A gold span can take another's prediction if the two lie on a cycle of such exchanges.
        cycle = connected_components(graph[:, partner], connection="strong")[1]
        rows = rows[cycle[gold[rows]] == cycle[np.argsort(partner)[pred[rows]]]]
        if len(rows):
            first, rows = int(rows[0]), rows[1:]
            allowed[gold[first], :] = allowed[:, pred[first]] = False
            allowed[gold[first], pred[first]] = True
            chosen.append(first)
    return chosen
