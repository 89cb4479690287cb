"""A quick version of benchmarks/simulate.py. The limits allow for its fewer trials."""

import sys
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def simulate():
    sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
    yield import_module("simulate")
    del sys.path[0]


def test_intervals_hold_from_seven_documents_and_five_entities_up(simulate):
    for sample in (each for each in simulate.SAMPLES if each.documents <= 30):
        assert simulate.least_coverage(sample, 1500) >= 0.925, sample.name


def test_intervals_are_not_needlessly_wide(simulate):
    for sample in simulate.SAMPLES:
        most = 1.3 if sample.documents < 30 else 1.12
        assert simulate.relative_width(sample, 1500) <= most, sample.name


@pytest.mark.parametrize("part", ["comparisons", "training_runs"])
def test_tests_keep_their_stated_rates(simulate, part):
    trials = 100
    for case, stated, measured in simulate.PARTS[part](trials):
        slack = 2.5 * (stated * (1 - stated) / trials) ** 0.5
        assert measured <= stated + slack if stated < 0.5 else measured >= stated - slack, case
