"""Systems that are several training runs."""

import statistics

import numpy as np
import pytest
from scipy import stats

import spanwise
from spanwise.stats.runs import OverRuns, RunSpread

from helpers import notices, run, write_columns


def drawn(population, sentences, a, b):
    gold, *runs = population.tags(sentences, *a, *b)
    return gold, {"A": runs[: len(a)], "B": runs[len(a) :]}


@pytest.fixture
def files(population, tmp_path):
    gold, systems = drawn(population, 200, (0.45, 0.6, 0.52), (0.6, 0.7))
    words = [["w"] * 6] * 200
    for name, runs in systems.items():
        for number, each in zip((1, 2, 10), runs, strict=False):
            write_columns(tmp_path / f"{name.lower()}{number}.conll", words, each)
    return write_columns(tmp_path / "gold.conll", words, gold), gold, systems


def test_globs_repeated_names_and_lists_give_one_result(files, monkeypatch):
    path, gold, systems = files
    monkeypatch.chdir(path.parent)
    output = run("compare", path, "A=a*.conll", "B=b1.conll", "B=b2.conll", "--runs", "--json").json
    named = {"A": "a*.conll", "B": ["b1.conll", "b2.conll"]}
    assert spanwise.compare(path, named, runs=True).to_dict() == output
    for comparison in (spanwise.compare(gold, systems, runs=True), spanwise.compare(gold, systems)):
        assert comparison.to_dict()["systems"] == output["systems"]
    for system in output["systems"]:
        alone = [spanwise.evaluate(gold, each).f1 for each in systems[system["name"]]]
        assert system["runs"] == alone
        expected = statistics.mean(alone), statistics.stdev(alone)
        assert (system["f1"], system["sd"]) == pytest.approx(expected)
    assert "no file matches" in run("compare", path, "A=x*.conll", "B=b1.conll", "--runs").err
    assert "two systems" in run("compare", path, "A=a*.conll", "--runs").err


def test_a_repeated_name_without_runs_is_warned_of_and_names_no_one_file(files, monkeypatch):
    monkeypatch.chdir(files[0].parent)
    result = run("compare", files[0], "A=a1.conll", "B=b*.conll")
    assert result.out.startswith("B (b2) ranks first")
    assert "Warning: 1 name is given to several inputs" in result.out
    assert "Add --runs" in result.out


def test_single_runs_speak_of_models_and_not_of_recipes(files):
    _, gold, systems = files
    comparison = spanwise.compare(
        gold, {name: runs[:1] for name, runs in systems.items()}, runs=True
    )
    assert "these two models, not of their recipes" in comparison.to_dict()["pairs"][0]["verdict"]
    assert "option_unused" in notices(comparison)
    one_sided = spanwise.compare(gold, {"A": systems["A"], "B": systems["B"][0]}, runs=True)
    assert "B has one run, so it is taken to vary as A does" in str(one_sided)


def test_a_run_given_twice_is_warned_of(files):
    _, gold, systems = files
    assert "repeated_runs" not in notices(spanwise.compare(gold, systems))
    systems["B"].append(systems["B"][0])
    assert notices(spanwise.compare(gold, systems))["repeated_runs"] == 1


def test_the_order_of_systems_and_runs_does_not_matter(files):
    _, gold, systems = files
    [forward] = spanwise.compare(gold, systems).pairs
    [back] = spanwise.compare(gold, {name: systems[name][::-1] for name in "BA"}).pairs
    assert (back.p, *back.interval) == pytest.approx(
        (forward.p, *(-np.array(forward.interval[::-1])))
    )


@pytest.mark.parametrize("runs", [2, 3, 30])
def test_where_documents_add_nothing_it_is_welchs_test(runs):
    a, b = np.random.default_rng(runs).normal([[0.7], [0.72]], [[0.01], [0.02]], (2, runs))
    spreads = (RunSpread(runs, each.var(ddof=1), 0) for each in (a, b))
    value, expected = b.mean() - a.mean(), stats.ttest_ind(b, a, equal_var=False)
    found = OverRuns.of(value, (value, value), 0.95, *spreads)
    assert found.p() == pytest.approx(expected.pvalue, rel=1e-3)
    assert found.interval() == pytest.approx(tuple(expected.confidence_interval()), abs=1e-5)


def test_it_says_what_limits_the_certainty_and_how_many_runs_would_settle_it(population):
    gold, systems = drawn(population, 3000, (0.5, 0.56, 0.62), (0.57, 0.63, 0.69))
    [pair] = spanwise.compare(gold, systems).pairs
    assert (pair.significant, pair.limited_by) == (False, "runs")
    spread = np.mean(
        [
            statistics.variance(each)
            for each in (
                [spanwise.evaluate(gold, one).f1 for one in runs] for runs in systems.values()
            )
        ]
    )
    enough = next(
        n
        for n in range(3, 99)
        if pair.difference / (2 * spread / n) ** 0.5 > stats.t.isf(0.025, 2 * n - 2)
    )
    assert 3 + pair.more_runs_needed == pytest.approx(enough, abs=1)

    right, wrong = ["B-X", "O"], ["O", "O"]
    a, b = [right] * 10 + [wrong] * 10, [wrong] * 9 + [right] * 11
    comparison = spanwise.compare([right] * 20, {"A": [a, a], "B": [b, b]})
    assert (comparison.pairs[0].limited_by, comparison.pairs[0].more_runs_needed) == (
        "documents",
        None,
    )
    assert "No number of runs would settle" in str(comparison)


@pytest.mark.parametrize("mode", ["strict", "soft", "surface"])
def test_labels_that_only_some_runs_predict_are_shown_in_every_format(mode):
    def side(*tags):
        return [{"tokens": [f"w{n}"], "tags": [tag]} for n, tag in enumerate(tags)]

    gold = side("B-X", "B-X", "O", "O")
    systems = {
        "A": [side("B-X", "O", "O", "O"), side("O", "O", "B-Z", "O")],
        "B": [side("B-X", "B-X", "O", "B-Z"), side("O", "O", "O", "O")],
        "C": [gold],
    }
    comparison = spanwise.compare(gold, systems, mode=mode, require="*.f1.change>=0")
    assert [each.name for each in comparison.systems] == ["C", "B", "A"]
    assert comparison.to_dict()["pairs"][0]["by_label"]["Z"]["difference"] == 0
    for shown in (str(comparison), comparison.to_html(), comparison.to_latex()):
        assert "Limited by" in shown


def test_runs_of_one_recipe_are_rarely_called_different(population):
    models, recipes = [], []
    for _ in range(60):
        gold, systems = drawn(population, 400, *population.rng.normal(0.6, 0.05, (2, 3)))
        recipes.append(spanwise.compare(gold, systems).pairs[0].significant)
        single = spanwise.compare(gold, systems["A"][0], systems["B"][0], resamples=400)
        models.append(single.pairs[0].significant)
    assert np.mean(recipes) <= 0.1 < 0.2 < np.mean(models)
