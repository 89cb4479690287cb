"""Edit scripts for sequences of any length, in about linear time.

An edit script is given as the items that it leaves without a partner, on each side. All other
items pair up in order.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from spanwise.core.arrays import Bools, Ints

_DIRECT = 512**2
"""RapidFuzz's time grows with the product of the lengths, so larger pieces are cut first."""
_WINDOW = 1024
_SHORTEST_WINDOW = 32
_MOST_TRIES = 32
_CONFIRMING = 128
"""A match after a lost passage counts if this many items after it are alike too."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def unpaired_items(left: Ints, right: Ints, pieces: Ints, gram: int) -> tuple[Bools, Bools]:
    """Align two arrays of code points within `pieces`.

    Each row of those is a start and an end in `left`, then in `right`. `gram` is how many equal
    items in a row are unlikely to be chance.
    """
    lost, added = np.zeros(len(left), bool), np.zeros(len(right), bool)
    is_large = (pieces[:, 1] - pieces[:, 0]) * (pieces[:, 3] - pieces[:, 2]) > _DIRECT
    small, strings = pieces[~is_large].tolist(), (as_string(left), as_string(right))
    for a, a_end, b, b_end in pieces[is_large].tolist():
        if strings[0][a:a_end] == strings[1][b:b_end]:
            continue
        cuts = [(a + x, b + y) for x, y in _walk(left[a:a_end], right[b:b_end], gram)]
        for (x, y), (x_end, y_end) in pairwise([(a - 1, b - 1), *cuts, (a_end, b_end)]):
            if min(x_end - x, y_end - y) <= 4 * _WINDOW:
                small.append((x + 1, x_end, y + 1, y_end))
            else:  # The walk found nothing alike here.
                lost[x + 1 : x_end] = added[y + 1 : y_end] = True
    deleted, inserted = [], []
    for a, a_end, b, b_end in small:
        for kind, x, y in Levenshtein.editops(strings[0][a:a_end], strings[1][b:b_end]).as_list():
            if kind == "delete":
                deleted.append(a + x)
            elif kind == "insert":
                inserted.append(b + y)
    lost[deleted] = added[inserted] = True
    return lost, added


def unique_matches(left: Ints, right: Ints, gram: int) -> tuple[Ints, Ints]:
    """Where the runs of `gram` items start that occur just once on each side."""
    hashes, places = [], []
    for items in (left, right):
        values, first, counts = np.unique(
            _grams(items, gram), return_index=True, return_counts=True
        )
        hashes.append(values[counts == 1])
        places.append(first[counts == 1])
    _, x, y = np.intersect1d(hashes[0], hashes[1], assume_unique=True, return_indices=True)
    return places[0][x], places[1][y]


def as_string(points: Ints) -> str:
    return points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _grams(items: Ints, gram: int) -> Ints:
    """A hash of each run of `gram` items."""
    size = max(len(items) - gram + 1, 0)
    hashes = np.zeros(size, np.uint64)
    for offset in range(gram):
        hashes += items[offset : offset + size]
        hashes *= _MULTIPLIER
    return hashes


def _walk(left: Ints, right: Ints, gram: int) -> Iterator[tuple[int, int]]:
    """Pairs of items that surely belong together, found one window after another."""
    x = y = 0
    while (size := min(_WINDOW, len(left) - x, len(right) - y)) > _SHORTEST_WINDOW:
        windows = as_string(left[x : x + size]), as_string(right[y : y + size])
        runs = [
            run
            for run in Levenshtein.editops(*windows).as_matching_blocks()
            if 2 * run.size > gram and max(run.a, run.b) <= size // 2
        ]
        step: tuple[int, int] | None
        if 12 * sum(run.size for run in runs) > size:
            last = max(runs[len(runs) // 2 :], key=lambda run: run.size)
            step = last.a + last.size // 2, last.b + last.size // 2
        elif (step := _next_match(left[x:], right[y:], 2 * gram)) is None:
            return
        yield x + step[0], y + step[1]
        x, y = x + step[0] + 1, y + step[1] + 1


def _next_match(left: Ints, right: Ints, gram: int) -> tuple[int, int] | None:
    """The way past a lost or added passage that passes over least, now and by the end."""
    surplus, size = len(left) - len(right), _WINDOW
    while True:
        grams = _grams(left[:size], gram), _grams(right[:size], gram)
        is_all = size >= max(len(left), len(right))
        for own, other, sign in ((*grams, 1), (*grams[::-1], -1))[:: 1 if surplus >= 0 else -1]:
            # The other side goes on from here, and this side is searched for it.
            _, far, near = np.intersect1d(own, other[: size // 4], return_indices=True)
            waste = near + np.maximum(0, far - near - max(sign * surplus, 0))
            for at in np.lexsort((far, waste))[:_MOST_TRIES].tolist():
                x, y = (int(far[at]), int(near[at]))[::sign]
                ahead = as_string(left[x:][:_CONFIRMING]), as_string(right[y:][:_CONFIRMING])
                is_near = is_all or 8 * waste[at] <= size
                if is_near and Levenshtein.normalized_similarity(*ahead) > 0.4:
                    return x, y
        if is_all:
            return None
        size *= 4
