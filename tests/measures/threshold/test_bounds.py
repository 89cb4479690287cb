import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import spanwise
from spanwise.stats.bounds import Moments

from helpers import doc, notices

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/simulate_bounds.py"))


def moments(total, hits):
    return Moments(*np.sum(Moments.of_each(np.array(total), np.array(hits)), axis=1).tolist())


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("hits", "total"), [(0, 5), (1, 1), (7, 9), (59, 59), (99_990, 100_000)])
@pytest.mark.parametrize("repeats", [1, 60])
def test_documents_that_are_hit_or_missed_whole_give_clopper_pearson(
    hits, total, confidence, repeats
):
    found = moments([repeats] * total, [repeats] * hits + [0] * (total - hits))
    exact = binomtest(hits, total, alternative="greater").proportion_ci(confidence).low
    assert found.lower_bound(confidence) == pytest.approx(exact, abs=1e-9)


def test_it_is_never_surer_than_independent_entities_would_make_it():
    assert moments([2] * 500, [1] * 500).lower_bound(0.95) <= (
        binomtest(500, 1000, alternative="greater").proportion_ci(0.95).low
    )


def test_one_name_repeated_in_one_document_earns_little():
    data = [doc("Ann " * 60, *((at, at + 3, "PER", 0.9) for at in range(0, 240, 4)))]
    report = spanwise.evaluate_pii(data, data)
    assert (report.overall.lower_bound, notices(report)) == (pytest.approx(0.05), {"few_units": 1})
    choice = spanwise.choose_thresholds(data, data, recall=0.95)
    assert (choice.met, choice.by_label["PER"].more_needed) == (False, 58 * 60 - 35)


def test_a_group_counts_as_one_document():
    data = [doc("Ann", (0, 3, "PER", 0.9), meta={"patient": n // 10}) for n in range(100)]
    grouped = spanwise.evaluate_pii(data, data, group_by="meta.patient")
    assert grouped.overall.lower_bound == pytest.approx(0.05 ** (1 / 10))
    assert spanwise.choose_thresholds(data, data, recall=0.9).met
    assert not spanwise.choose_thresholds(data, data, recall=0.9, group_by="meta.patient").met
    with pytest.raises(spanwise.InputError, match="there is no bound"):
        spanwise.choose_thresholds(data, data, group_by="meta.patient")


@pytest.mark.parametrize("seed", range(3))
def test_the_threshold_is_the_highest_whose_bound_reaches_the_target(seed):
    rng = np.random.default_rng(seed)
    data = [
        doc("x" * size, *((at, at + 1, "A", rng.integers(40) / 40) for at in range(size)))
        for size in rng.geometric(0.2, 60).tolist()
    ]
    corpus = spanwise.read(data)
    bounds = {
        at / 40: spanwise.evaluate_pii(corpus, corpus, threshold=at / 40).overall.lower_bound
        for at in range(40)
    }
    choice = spanwise.choose_thresholds(corpus, corpus, recall=0.7)
    highest = max(at for at, bound in bounds.items() if bound >= 0.7)
    assert (choice.thresholds["A"], choice.overall.lower_bound) == (highest, bounds[highest])


@pytest.mark.parametrize("index", [3, 4, 5, 7, 8])
def test_it_holds_where_a_bound_for_independent_entities_does_not(index):
    case, trials = SIMULATION["CASES"][index], 400
    least = binom.ppf(0.01, trials, 0.95) / trials
    ours, plain = (SIMULATION["simulate"](case, trials, each) for each in (False, True))
    assert min(ours.bound_holds, ours.threshold_holds) >= least
    assert ours.reachable > 0.9
    assert min(plain.bound_holds, plain.threshold_holds) < least


def test_the_simulation_measures_what_the_public_functions_give():
    case = SIMULATION["CASES"][8]
    docs, scores = case.draw(np.random.default_rng(0), case.documents)
    data = [
        doc("x" * len(own), *((at, at + 1, "A", s) for at, s in enumerate(own)), meta={"g": n // 5})
        for n in range(case.documents)
        if (own := scores[docs == n].tolist())
    ]
    report = spanwise.evaluate_pii(data, data, threshold=0.6, group_by="g")
    choice = spanwise.choose_thresholds(data, data, recall=0.9, group_by="g")
    public = report.overall.lower_bound, choice.thresholds["A"]
    assert SIMULATION["bound_and_threshold"](docs // 5, scores, 0.6) == pytest.approx(public)
