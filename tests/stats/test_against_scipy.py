"""Our shortcuts against SciPy's bootstrap and permutation test, and against their own long ways."""

import itertools

import numpy as np
import pytest
from scipy import stats

import spanwise
from spanwise.align.counts import ratios
from spanwise.stats import estimates, significance
from spanwise.stats.influence import UnitCounts
from spanwise.stats.significance import PairedCounts

from helpers import doc


def f1_of(gold, side):
    """A function from indices of sentences to their F1."""
    hits, sizes = (gold & side).sum(axis=1), gold.sum(axis=1) + side.sum(axis=1)
    return lambda rows, axis=-1: 2 * hits[rows].sum(axis) / sizes[rows].sum(axis)


def scipy_interval(size, statistic, confidence=0.95):
    options = {"n_resamples": 10_000, "method": "percentile", "random_state": 0}
    found = stats.bootstrap((np.arange(size),), statistic, confidence_level=confidence, **options)
    return tuple(found.confidence_interval)


def scipy_p(gold, a, b, resamples):
    f1, rows = f1_of(np.vstack([gold, gold]), np.vstack([a, b])), np.arange(len(gold))
    return stats.permutation_test(
        (rows, rows + len(gold)),
        lambda x, y, axis: abs(f1(y.astype(int), axis) - f1(x.astype(int), axis)),
        permutation_type="samples",
        alternative="greater",
        n_resamples=resamples,
        random_state=0,
    ).pvalue


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_intervals_are_scipys(population, confidence):
    gold, a, b = sides = population.draw(600, 0.6, 0.65)
    tags = list(map(population.as_tags, sides))
    report = spanwise.evaluate(*tags[:2], confidence=confidence).with_intervals()
    first, second = f1_of(gold, a), f1_of(gold, b)
    expected = scipy_interval(600, first, confidence)
    assert report["strict"].interval == pytest.approx(expected, abs=0.003)
    expected = scipy_interval(600, lambda rows, axis: second(rows) - first(rows), confidence)
    [pair] = spanwise.compare(*tags, confidence=confidence).pairs
    assert pair.interval == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("recall", [0.6, 0.65, 0.7])
def test_a_sampled_p_is_scipys(population, recall):
    sides = population.draw(200, 0.6, recall)
    [pair] = spanwise.compare(*map(population.as_tags, sides)).pairs
    assert pair.p == pytest.approx(scipy_p(*sides, 20_000), abs=0.015)


def test_with_few_sentences_p_is_exact(population):
    for _ in range(20):
        sides = population.draw(11, 0.4, 0.7)
        [pair] = spanwise.compare(*map(population.as_tags, sides), resamples=50).pairs
        assert pair.p == pytest.approx(scipy_p(*sides, np.inf), abs=1e-12)


@pytest.mark.parametrize("enumerated", [True, False])
def test_the_surface_test_rebuilds_the_sets_for_every_swap(population, monkeypatch, enumerated):
    if not enumerated:
        monkeypatch.setattr(significance, "_EXACT_OUTCOMES", 0)
    for _ in range(5):
        gold, a, b = sides = population.draw(9, 0.4, 0.7)
        letters = population.rng.choice(list("abcdefghijkl"), gold.shape)

        def f1(side, gold=gold, letters=letters):
            wanted, given, right = (len(set(letters[each])) for each in (gold, side, gold & side))
            return 2 * right / (wanted + given)

        swaps = np.array(list(itertools.product([False, True], repeat=9)))[:, :, None]
        gaps = [abs(f1(np.where(swap, a, b)) - f1(np.where(swap, b, a))) for swap in swaps]
        inputs = [
            [
                doc("".join(text), *((at, at + 1, "X") for at in np.flatnonzero(row).tolist()))
                for text, row in zip(letters, side, strict=True)
            ]
            for side in sides
        ]
        [pair] = spanwise.compare(*inputs, mode="surface").pairs
        expected = np.mean(np.array(gaps) >= gaps[0] - 1e-12)
        assert pair.p == pytest.approx(expected, abs=1e-12 if enumerated else 0.02)


def test_holm_on_a_worked_example():
    adjusted = significance.holm([0.01, 0.04, float("nan"), 0.03, 0.005, 0.9])
    assert adjusted == pytest.approx([0.04, 0.09, float("nan"), 0.09, 0.025, 0.9], nan_ok=True)


def test_the_normal_shortcut_gives_the_p_of_drawn_swaps(population, monkeypatch):
    ones = np.ones(12_000)
    credits = population.rng.integers(0, 600, (2, 12_000)) / 600
    paired = PairedCounts.of(
        *(UnitCounts.of([ones, ones, x, x], np.arange(12_000)) for x in credits)
    )
    [quick] = significance.p_of_counts(paired, 1, 10_000, 0)
    monkeypatch.setattr(significance, "_NORMAL_ENOUGH", 0)
    [slow] = significance.p_of_counts(paired, 1, 10_000, 0)
    assert quick != slow
    assert quick == pytest.approx(slow, abs=0.02)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_the_quantiles_are_scipys(confidence):
    assert estimates.normal_quantile(confidence) == pytest.approx(
        stats.norm.isf((1 - confidence) / 2)
    )
    size = np.array([5, 12, 40, 1000, 10**6])[:, None]
    hits = np.rint(size * np.array([0.2, 0.5, 0.8, 1]))
    a, b = hits + 0.3, size - hits + 0.7
    expected = stats.beta.ppf((1 - confidence) / 2, a, b)
    assert estimates.beta_lower_quantile(a, b, confidence) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("mode", ["partial"])
def test_a_label_interval_in_any_mode_is_the_bootstraps(mode):
    """In some modes a label's precision and recall have different numerators."""
    rng, tags = np.random.default_rng(0), np.array(["O", "B-X", "I-X", "B-Y"])
    gold = rng.integers(4, size=(600, 5))
    pred = np.where(rng.random(gold.shape) < 0.7, gold, rng.integers(4, size=gold.shape))
    gold, pred = tags[gold].tolist(), tags[pred].tolist()
    options = {"mode": mode, "scheme": "IOB2"}
    scores = [
        spanwise.evaluate([g], [p], **options)[mode].by_label.get("X")
        for g, p in zip(gold, pred, strict=True)
    ]
    counts = np.nan_to_num(
        [
            (s.gold, s.predicted, s.gold * s.recall, s.predicted * s.precision) if s else (0,) * 4
            for s in scores
        ]
    )
    found = spanwise.evaluate(gold, pred, intervals=True, **options)[mode].by_label["X"]
    rows = rng.integers(600, size=(10_000, 600))
    resampled = ratios(np.column_stack([column[rows].sum(axis=1) for column in counts.T]))
    intervals = (found.precision_interval, found.recall_interval, found.interval)
    for ends, figures in zip(intervals, resampled, strict=True):
        assert ends == pytest.approx(np.quantile(figures, [0.025, 0.975]), abs=0.004)
