import random
from itertools import pairwise

import numpy as np
import pytest

import spanwise
from spanwise.align import matching
from spanwise.align.table import pair_spans
from spanwise.core.spans import Spans

from helpers import doc

LABELS = ("A", "B", "C")


def random_spans(rng, most, length):
    found = set()
    for _ in range(rng.randint(0, most)):
        start = rng.randrange(length)
        found.add((start, rng.randint(start + 1, min(length, start + 6)), rng.choice(LABELS)))
    return sorted(found)


def table(spans):
    start, end, label = zip(*spans, strict=True) if spans else ((), (), ())
    return Spans.of([0] * len(spans), start, end, label).with_labels(LABELS)


def engine_pairs(gold, pred):
    partner = pair_spans(table(gold), table(pred))[0].tolist()
    return {(gold[row], pred[other]) for row, other in enumerate(partner) if other >= 0}


def all_pairings(gold, pred):
    if not gold:
        yield []
        return
    first, *rest = gold
    yield from all_pairings(rest, pred)
    for other in pred:
        if max(first[0], other[0]) < min(first[1], other[1]):
            for pairs in all_pairings(rest, [each for each in pred if each != other]):
                yield [(first, other), *pairs]


def merit(pairs):
    return (
        sum(g == p for g, p in pairs),
        sum(g[:2] == p[:2] for g, p in pairs),
        sum(g[2] == p[2] for g, p in pairs),
        len(pairs),
        sum(min(g[1], p[1]) - max(g[0], p[0]) for g, p in pairs),
    )


def leftmost(pairs):
    return sorted(
        (max(g[0], p[0]), min(g[0], p[0]), *sorted((g[1], p[1])), *sorted((g[2], p[2])), g, p)
        for g, p in pairs
    )


def brute_force(gold, pred):
    pairings = list(all_pairings(gold, pred))
    best = max(map(merit, pairings))
    return set(min((pairs for pairs in pairings if merit(pairs) == best), key=leftmost))


@pytest.mark.parametrize("states", [64, 0], ids=["sweep", "solver"])
def test_alignment_equals_a_brute_force_search(states, monkeypatch):
    monkeypatch.setattr(matching, "_STATES", states)
    rng = random.Random(1)
    for _ in range(1200):
        length = rng.choice([4, 8, 14])
        gold, pred = random_spans(rng, 5, length), random_spans(rng, 5, length)
        assert engine_pairs(gold, pred) == brute_force(gold, pred), (gold, pred)


def test_flat_sides_equal_a_brute_force_search():
    rng = random.Random(6)

    def flat():
        cuts = sorted(rng.sample(range(16), rng.randint(2, 8)))
        return [(a, b, rng.choice("AB")) for a, b in pairwise(cuts) if rng.random() < 0.85]

    for _ in range(600):
        gold, pred = flat(), flat()
        assert engine_pairs(gold, pred) == brute_force(gold, pred), (gold, pred)


def test_sweep_and_solver_agree_on_larger_tangles(monkeypatch):
    rng = random.Random(2)
    cases = [(random_spans(rng, 25, 30), random_spans(rng, 25, 30)) for _ in range(60)]
    monkeypatch.setattr(matching, "_STATES", 10**6)
    swept = [engine_pairs(*case) for case in cases]
    monkeypatch.setattr(matching, "_STATES", 0)
    assert [engine_pairs(*case) for case in cases] == swept


def random_corpus(rng):
    return [doc("x" * 12, *random_spans(rng, 5, 12)) for _ in range(300)]


def test_shuffling_spans_changes_nothing():
    rng = random.Random(3)
    gold, pred = random_corpus(rng), random_corpus(rng)
    before = spanwise.evaluate(gold, pred, mode="soft").to_dict()
    for record in gold + pred:
        rng.shuffle(record["spans"])
    assert spanwise.evaluate(gold, pred, mode="soft").to_dict() == before


def test_swapping_sides_swaps_precision_and_recall():
    rng = random.Random(4)
    gold, pred = random_corpus(rng), random_corpus(rng)
    one, other = spanwise.evaluate(gold, pred), spanwise.evaluate(pred, gold)
    for mode in one.modes:
        assert (one[mode].precision, one[mode].recall) == (
            other[mode].recall,
            other[mode].precision,
        )
        for label, score in one[mode].by_label.items():
            assert score.precision == other[mode].by_label[label].recall


def test_a_long_chain_pairs_every_prediction_with_its_left_neighbour():
    count = 5000
    start = 4 * np.arange(count)
    gold = Spans.of([0] * count, start, start + 3, ["A"] * count)
    pred = Spans.of([0] * count, start + 2, start + 5, ["A"] * count)
    assert pair_spans(gold, pred)[0].tolist() == list(range(count))


def test_hundreds_of_mutually_overlapping_spans_are_aligned():
    gold = [doc("x" * 900, *((i, 600 + i, "A") for i in range(200)))]
    pred = [doc("x" * 900, *((i, 597 + i, "A") for i in range(200)))]
    assert spanwise.evaluate(gold, pred).outcomes["boundary"] == 200


def test_too_many_mutually_overlapping_spans_are_refused():
    gold = [doc("x" * 9000, *((i, 6000 + i, "A") for i in range(2000)))]
    pred = [doc("x" * 9000, *((i, 5997 + i, "A") for i in range(2000)))]
    with pytest.raises(spanwise.InputError, match=r"document index 0: more than 1,000 spans"):
        spanwise.evaluate(gold, pred)
