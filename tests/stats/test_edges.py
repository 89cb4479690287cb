"""Intervals where everything is right or wrong, or there is very little."""

import math

import pytest

import spanwise

from helpers import doc

RIGHT, WRONG = [["B-X"]] * 40, [["B-Y"]] * 40


def test_forty_of_forty_is_not_certain():
    score = spanwise.evaluate(RIGHT, RIGHT, intervals=True)["strict"]
    for low, high in (score.interval, score.precision_interval, score.by_label["X"].interval):
        assert (0.91 < low < 0.94, high) == (True, 1)


def test_none_of_forty_is_not_certain():
    score = spanwise.evaluate(RIGHT, WRONG, intervals=True)["strict"]
    assert score.interval == pytest.approx((0, 0.074), abs=0.005)
    assert score.by_label["X"].interval[1] > 0.05
    assert math.isnan(score.by_label["X"].precision_interval[0])


@pytest.mark.parametrize("found", [True, False])
def test_no_mode_slice_comparison_or_agreement_has_an_interval_of_no_width(found):
    gold = [doc(f"Ada{n % 4} x{n}", (0, 4, "X"), meta={"site": n % 2}) for n in range(12)]
    pred = gold if found else [doc(each["text"], (5, 7, "X")) for each in gold]
    modes = ["surface", "soft", "fair", "overlap"]
    report = spanwise.evaluate(gold, pred, mode=modes, by="site", intervals=True)
    scores = [*report.modes.values(), *report.slices["site"].values()]
    scores += [report["surface"].by_label["X"], spanwise.agree([gold, pred]).mean]
    for mode in ("strict", "surface"):
        comparison = spanwise.compare(gold, pred, pred, mode=mode)
        scores += [*comparison.systems, *comparison.pairs, comparison.pairs[0].by_label["X"]]
    assert min(each.interval[1] - each.interval[0] for each in scores) > 0.1


def test_entities_in_few_documents_prove_less_than_the_same_spread_out():
    together, apart = [["B-X"] * 10] * 4, RIGHT
    lows = [
        spanwise.evaluate(d, d, intervals=True)["strict"].interval[0] for d in (together, apart)
    ]
    assert lows[0] < 0.6 < 0.9 < lows[1]


def test_a_higher_confidence_widens_the_interval_at_any_level():
    pred = RIGHT[:3] + WRONG[:2]
    found = [
        spanwise.evaluate(RIGHT[:5], pred, intervals=True, confidence=level)["strict"].interval
        for level in (0.5, 0.9, 0.99, 0.999999)
    ]
    lows, highs = map(list, zip(*found, strict=True))
    assert (lows, highs) == (sorted(lows, reverse=True), sorted(highs))
    assert 0 <= lows[-1] < lows[0] < 0.6 < highs[0] < highs[-1] <= 1
