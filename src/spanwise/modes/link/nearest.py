"""The names nearest to a string, with the answers of a full search but few of its comparisons.

Similarity is RapidFuzz's ratio: 1 - distance / (the two lengths together), where the distance
counts insertions and deletions. Each of those changes the count of one character by one. So if bits
that say "has more than n of this character" differ in k places, the distance is at least k, and one
XOR rules out most names.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, Objects, code_points, objects, run_starts
from spanwise.core.progress import report_progress

_BITS = 64
_CLASSES = 61
"""Characters are counted in this many classes, which keeps the Latin letters apart."""
_MOST_REPEATS = 32
_CELLS_AT_ONCE = 2**18
_DENSE = 0.05
"""If more than this share of the pairs is left, comparing them all in bulk is quicker."""
_ROUNDING = 1e-8


class _Shelf(NamedTuple):
    """The names of one length, and the bits that divide them most evenly."""

    names: Objects
    signatures: Ints
    classes: Ints
    more_than: Ints

    @classmethod
    def of(cls, names: Objects) -> _Shelf:
        counts = _class_counts(names)
        sample = counts[:: len(counts) // 2000 + 1]
        shares = np.array([(sample > n).mean(axis=0) for n in range(_MOST_REPEATS)])
        evenest = np.argsort(np.abs(shares - 0.5), axis=None, kind="stable")[:_BITS]
        more_than, classes = np.divmod(evenest, _CLASSES)
        return cls(names, _signatures(counts, classes, more_than), classes, more_than)


class NameIndex:
    def __init__(self, names: list[str], least: float) -> None:
        self._least = least
        lengths = np.fromiter(map(len, names), np.int64, len(names))
        order = np.argsort(lengths, kind="stable")
        shelves = np.split(objects(names)[order], np.flatnonzero(run_starts(lengths[order]))[1:])
        self._shelves = {len(each[0]): _Shelf.of(each) for each in shelves if len(each)}

    def nearest(self, strings: list[str]) -> list[list[str]]:
        """For each string, the most similar names, if they are similar enough."""
        found: list[list[str]] = [[] for _ in strings]
        if not strings:
            return found
        texts = objects(strings)
        counts, lengths = _class_counts(texts), np.array(list(map(len, strings)))
        best = np.full(len(strings), self._least)
        for done, (length, shelf) in enumerate(self._shelves.items()):
            report_progress("Linking", done, len(self._shelves))
            # A name has to be at least as near as the nearest so far.
            most = np.floor((1 - best + _ROUNDING) * (lengths + length)).astype(np.int64)
            rows = np.flatnonzero(np.abs(lengths - length) <= most)
            signatures = _signatures(counts[rows], shelf.classes, shelf.more_than)
            step = max(1, _CELLS_AT_ONCE // len(shelf.names))
            for start in range(0, len(rows), step):
                some, bits = rows[start : start + step], signatures[start : start + step]
                row, name, distance = _within(texts[some], bits, most[some], shelf)
                similarities = 1 - distance / (lengths[some[row]] + length)
                hits = zip(
                    some[row].tolist(), shelf.names[name], similarities.tolist(), strict=True
                )
                for at, text, similarity in hits:
                    if similarity > best[at] + _ROUNDING:
                        best[at], found[at] = similarity, []
                    found[at] += [text] if similarity > 0 else []
        return found


def _within(texts: Objects, bits: Ints, most: Ints, shelf: _Shelf) -> tuple[Ints, Ints, Ints]:
    """Each text's nearest names on a shelf, up to its `most` distance: rows, names, distances."""
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist, cpdist

    differing = _bit_counts(bits[:, None] ^ shelf.signatures)
    cells = np.flatnonzero(differing <= most.clip(0, _BITS).astype(np.uint8)[:, None])
    row, name = np.divmod(cells, len(shelf.names))
    if not len(cells):
        return cells, cells, cells
    if len(cells) > _DENSE * differing.size and len(texts) > 1:
        distance = cdist(texts, shelf.names, scorer=Indel.distance).take(cells)
    else:
        distance = cpdist(texts[row], shelf.names[name], scorer=Indel.distance)
    least = most.copy()
    np.minimum.at(least, row, distance.astype(np.int64))
    kept = distance == least[row]
    return row[kept], name[kept], distance[kept]


def _class_counts(texts: Objects) -> Ints:
    owner = np.repeat(np.arange(len(texts)) * _CLASSES, list(map(len, texts)))
    counts = np.bincount(
        owner + code_points("".join(texts)) % _CLASSES, None, len(texts) * _CLASSES
    )
    return counts.clip(0, _MOST_REPEATS).astype(np.uint8).reshape(-1, _CLASSES)


def _signatures(counts: Ints, classes: Ints, more_than: Ints) -> Ints:
    bits = np.packbits(counts[:, classes] > more_than, axis=1)
    return np.ascontiguousarray(bits).view(np.uint64)[:, 0]


def _summed_bits(words: Ints) -> Ints:
    """For NumPy before 2.0: sum neighbouring bits, then pairs, nibbles and bytes."""
    u = np.uint64
    words = words - ((words >> u(1)) & u(0x5555555555555555))
    words = (words & u(0x3333333333333333)) + ((words >> u(2)) & u(0x3333333333333333))
    words = (words + (words >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return (words * u(0x0101010101010101)) >> u(56)


_bit_counts: Any = getattr(np, "bitwise_count", _summed_bits)
