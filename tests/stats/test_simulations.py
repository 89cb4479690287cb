"""Intervals should hold the truth 95% of the time, and the test reject 5% of equal systems.

With 300 runs, one standard error of either rate is 1.3 points.
"""

import numpy as np
import pytest

import spanwise

from helpers import doc

RUNS = 300
QUICK = {"resamples": 400}


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def records(side, groups=None, words=None):
    """A Boolean array as span records, with a word of four characters for each token."""
    return [
        doc(
            " ".join(words[index]) if words is not None else "word " * len(row),
            *((5 * at, 5 * at + 4, "X") for at in np.flatnonzero(row).tolist()),
            id=index,
            meta={} if groups is None else {"book": int(groups[index])},
        )
        for index, row in enumerate(side)
    ]


def test_a_score_interval_holds_the_true_f1(population):
    covered = []
    for _ in range(RUNS):
        report = spanwise.evaluate(*population.tags(150, 0.7), **QUICK).with_intervals()
        covered.append(holds(report["strict"].interval, population.true_f1(0.7)))
    assert 0.92 <= np.mean(covered) <= 0.98


def test_related_sentences_need_their_groups_resampled(population):
    groups, covered = np.arange(320) // 8, []
    for _ in range(RUNS // 2):
        sides = [spanwise.read(records(s, groups)) for s in population.draw(320, 0.6, group_size=8)]
        reports = (
            spanwise.evaluate(*sides, group_by=group_by, **QUICK).with_intervals()
            for group_by in ("meta.book", None)
        )
        covered.append(
            [holds(each["strict"].interval, population.true_f1(0.6)) for each in reports]
        )
    grouped, ungrouped = np.mean(covered, axis=0)
    assert 0.9 <= grouped <= 0.99
    assert ungrouped < 0.8


def test_a_paired_interval_holds_the_true_difference_and_the_test_finds_it(population):
    truth = population.true_f1(0.72) - population.true_f1(0.55)
    pairs = [
        spanwise.compare(*population.tags(150, 0.55, 0.72), **QUICK).pairs[0] for _ in range(RUNS)
    ]
    assert 0.92 <= np.mean([holds(pair.interval, truth) for pair in pairs]) <= 0.98
    assert np.mean([pair.better == "B" for pair in pairs]) > 0.85


def test_equally_good_systems_are_told_apart_one_time_in_twenty(population):
    pairs = [
        spanwise.compare(*population.tags(150, 0.7, 0.7), **QUICK).pairs[0] for _ in range(RUNS)
    ]
    assert 0.02 <= np.mean([pair.significant for pair in pairs]) <= 0.08
    assert np.mean([pair.p for pair in pairs]) == pytest.approx(0.5, abs=0.05)


def test_holm_keeps_false_findings_rare_among_many_pairs(population):
    runs = [spanwise.compare(*population.tags(100, *[0.7] * 4), **QUICK).pairs for _ in range(100)]
    assert np.mean([any(pair.significant for pair in pairs) for pairs in runs]) <= 0.09
    assert np.mean([any(pair.p <= 0.05 for pair in pairs) for pairs in runs]) > 0.12


def test_surface_intervals_are_centred_and_hold_the_expected_f1(population):
    """Frequent names are the easy ones, which is what biases a plain bootstrap of the sets."""
    rng, systems, pairs = population.rng, [], []
    for _ in range(RUNS // 2):
        names = np.minimum(rng.zipf(1.3, (150, 6)), 9999)
        gold = rng.random(names.shape) < 0.3
        found = (rng.random(names.shape) < np.where(names < 30, 0.95, 0.5) for _ in range(2))
        words = np.char.zfill(names.astype(str), 4).tolist()
        sides = [records(side, words=words) for side in (gold, *(gold & each for each in found))]
        comparison = spanwise.compare(*sides, mode="surface", **QUICK)
        systems += comparison.systems
        pairs += comparison.pairs
    expected = np.mean([each.f1 for each in systems])
    assert 0.91 <= np.mean([holds(each.interval, expected) for each in systems]) <= 0.99
    assert np.mean([each.interval for each in systems]) == pytest.approx(expected, abs=0.01)
    assert 0.9 <= np.mean([holds(pair.interval, 0) for pair in pairs]) <= 0.995
    assert np.mean([pair.significant for pair in pairs]) <= 0.09


def test_agreement_intervals_hold_the_true_mean_and_equals_rarely_stand_apart(population):
    rate, alarm = population.entity_rate, population.false_alarm_rate
    both = rate * (0.7**2 + 0.25**2) + (1 - rate) * alarm**2
    truth = both / (rate * 0.7 + (1 - rate) * alarm)
    runs = [spanwise.agree(population.tags(150, 0.7, 0.7, 0.7)[1:], **QUICK) for _ in range(150)]
    assert 0.9 <= np.mean([holds(run.mean.interval, truth) for run in runs]) <= 0.99
    assert np.mean([any(each.stands_apart for each in run.annotators) for run in runs]) <= 0.07
