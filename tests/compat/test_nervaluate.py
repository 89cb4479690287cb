"""The drop-in beside the real nervaluate 1.2.1."""

import inspect
import itertools
import operator
import random
import sys
from collections import Counter
from dataclasses import asdict
from importlib import import_module

import numpy as np
import pytest

from spanwise import InputError
from spanwise.compat import nervaluate as ours

from compat_data import (
    TYPES,
    as_dicts,
    best_matching,
    conll_text,
    flat_spans,
    legal_tags,
    nested_spans,
    tagged_sides,
)
from helpers import tags

if sys.version_info < (3, 11):
    pytest.skip("nervaluate 1.2.1 needs Python 3.11", allow_module_level=True)

real = import_module("nervaluate")
SCENARIOS = ("strict", "partial", "ent_type", "exact")
KINDS = ("correct", "incorrect", "partial", "missed", "spurious")


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else asdict(value)


def both(*arguments, **options):
    return [each.Evaluator(*arguments, **options) for each in (ours, real)]


def of_spans(module, gold, pred, **options):
    return module.Evaluator([as_dicts(gold)], [as_dicts(pred)], ["X", "Y"], "dict", **options)


def counts(evaluator, scenario="strict"):
    result = evaluator.evaluate()["overall"][scenario]
    return {kind: getattr(result, kind) for kind in KINDS if getattr(result, kind)}


def assert_agree(found, expected):
    assert plain([*found.true, *found.pred]) == plain([*expected.true, *expected.pred])
    results, theirs = plain(found.evaluate()), plain(expected.evaluate())
    assert results == theirs
    assert repr(results["overall"]) == repr(theirs["overall"])


@pytest.mark.parametrize("noise", [0, 0.4])
@pytest.mark.parametrize("scheme", ["IO", "IOB1", "IOB2"])
@pytest.mark.parametrize("loader", ["list", "conll", "default"])
def test_tags(loader, scheme, noise):
    rng = random.Random(scheme + loader)
    for percentage, listed in itertools.product([1, 50, 100], [TYPES, ["Y", "X", "unused"]]):
        sides = [[row for row in side if row] for side in tagged_sides(rng, scheme, 40, noise)]
        sides = map(conll_text, sides) if loader == "conll" else sides
        assert_agree(*both(*sides, list(listed), loader, percentage))


@pytest.mark.parametrize("percentage", [1.0, 25, 50.5, 100])
def test_flat_sorted_spans(percentage):
    rng = random.Random(percentage)
    sides = [[as_dicts(flat_spans(rng, 12)) for _ in range(600)] for _ in range(2)]
    assert_agree(*both(*sides, TYPES, min_overlap_percentage=percentage))


@pytest.mark.parametrize("scheme", ["IOE1", "IOE2", "IOBES", "BILOU", "BMES"])
def test_other_schemes_score_as_their_spans_do(scheme):
    rng = random.Random(scheme)
    spans = [[flat_spans(rng, 9) for _ in range(50)] for _ in range(2)]
    tagged = [[legal_tags(each, 9, scheme) for each in side] for side in spans]
    with pytest.raises(ValueError):
        real.Evaluator(*tagged, TYPES)
    expected = real.Evaluator(*([as_dicts(each) for each in side] for side in spans), TYPES, "dict")
    assert_agree(ours.Evaluator(*tagged, TYPES), expected)
    assert_agree(ours.Evaluator(*map(conll_text, tagged), TYPES), expected)
    assert ours.list_to_spans(tagged[0]) == list(map(as_dicts, spans[0]))
    assert real.list_to_spans(tagged[0]) != list(map(as_dicts, spans[0]))


@pytest.mark.parametrize("percentage", [1, 50, 100])
def test_nested_spans_get_the_best_matching_in_any_order(percentage):
    def evaluate(module, sides):
        sides = [list(map(as_dicts, side)) for side in sides]
        return module.Evaluator(*sides, ["X", "Y"], "dict", percentage).evaluate()

    def by_document(indices):
        correct, missed = (
            Counter(doc for doc, _ in places)
            for places in (indices.correct_indices, indices.missed_indices)
        )
        return [(correct[doc], len(gold) - missed[doc]) for doc, gold in enumerate(sides[0])]

    rng = random.Random(0)
    sides = [[nested_spans(rng) for _ in range(800)] for _ in range(2)]
    found, theirs = evaluate(ours, sides), evaluate(real, sides)
    shuffled = evaluate(ours, [[rng.sample(each, len(each)) for each in side] for side in sides])
    assert (shuffled["overall"], shuffled["entities"]) == (found["overall"], found["entities"])
    for scenario in ("strict", "exact", "partial"):
        rule = operator.eq if scenario == "strict" else lambda one, other: one[1:] == other[1:]
        best = [best_matching(*pair, rule, percentage) for pair in zip(*sides, strict=True)]
        assert by_document(found["overall_indices"][scenario]) == best
        assert by_document(theirs["overall_indices"][scenario]) != best
        result = found["overall"][scenario]
        assert [result.possible, result.actual] == [sum(map(len, side)) for side in sides]


def test_shuffled_flat_spans_score_as_nervaluate_scores_them_sorted():
    rng = random.Random(1)
    sides = [[as_dicts(flat_spans(rng, 12)) for _ in range(300)] for _ in range(2)]
    shuffled = [[rng.sample(spans, len(spans)) for spans in side] for side in sides]
    found, theirs = (plain(each.evaluate()) for each in both(*shuffled, TYPES, "dict"))
    expected = plain(real.Evaluator(*sides, TYPES, "dict").evaluate())
    for key in ("overall", "entities"):
        assert found[key] == expected[key] != theirs[key]


def test_an_exact_match_is_not_lost_to_list_order():
    sides = [("X", 0, 1)], [("X", 0, 0), ("X", 0, 1)]
    assert counts(of_spans(real, *sides)) == {"incorrect": 1, "spurious": 1}
    assert counts(of_spans(ours, *sides)) == {"correct": 1, "spurious": 1}
    indices = of_spans(ours, *sides).evaluate()["overall_indices"]["strict"]
    assert (indices.correct_indices, indices.spurious_indices) == ([(0, 1)], [(0, 0)])


def test_an_overlap_at_exactly_the_minimum_passes():
    sides, options = ([("X", 0, 49)], [("X", 0, 28)]), {"min_overlap_percentage": 58}
    assert counts(of_spans(real, *sides, **options)) == {"missed": 1, "spurious": 1}
    assert counts(of_spans(ours, *sides, **options)) == {"incorrect": 1}


@pytest.mark.parametrize(
    "sides",
    [
        ([("X", 0, 100)], [("X", 0, 0)]),
        ([("X", 0, 1)], [("Y", 0, 0), ("X", 1, 1)]),
        ([("X", 0, 0)], [("X", 0, 0)] * 2),
        ([("X", 0, 0)] * 3, [("X", 0, 0)] * 2),
        ([], []),
    ],
)
def test_conventions_are_kept(sides):
    assert_agree(of_spans(ours, *sides), of_spans(real, *sides))


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("mode", ["overall", "entities"])
def test_summaries_and_csv(mode, scenario, tmp_path):
    gold, pred = tagged_sides(random.Random(2), "IOB2", 12, types=["X", "A,LONG_TYPE"])
    found, expected = both([*gold, ["B-Z"]], [*pred, ["O"]], ["X", "A,LONG_TYPE", "Z"], "list")
    for digits in (2, 0, 13):
        text = expected.summary_report(mode, scenario, digits)
        assert found.summary_report(mode, scenario, digits) == text
    text = found.results_to_csv(mode, scenario)
    header, *rows = expected.results_to_csv(mode, scenario).splitlines(keepends=True)
    # nervaluate's order of types changes from run to run.
    assert text == header + "".join(rows if mode == "overall" else sorted(rows))
    assert found.results_to_csv(mode, scenario, str(tmp_path / "out.csv")) is None
    assert (tmp_path / "out.csv").read_bytes() == text.encode()


def test_a_label_is_no_formula_in_the_csv():
    found, expected = both(tags("B-=1+1"), tags("O"), ["=1+1"])
    assert "\n=1+1," in expected.results_to_csv("entities")
    assert "\n'=1+1," in found.results_to_csv("entities")


@pytest.mark.parametrize("colors", [False, True])
@pytest.mark.parametrize("mode", ["overall", "entities"])
def test_the_index_report(mode, colors):
    evaluators = both(tags("B-X O B-X I-X O", "B-X"), tags("B-X O B-X O B-X", "B-X"), ["X"])
    for scenario in SCENARIOS:
        found, expected = (
            each.summary_report_indices(mode, scenario, colors) for each in evaluators
        )
        assert found == expected


def test_the_index_report_names_the_right_entities():
    found, theirs = both(tags("B-X O B-X"), tags("B-X O O"), ["X"])
    with pytest.raises(IndexError):
        theirs.summary_report_indices()
    assert "Missed 0 1 Label=X, Start=2, End=2" in " ".join(found.summary_report_indices().split())
    found, theirs = both(tags("B-Y B-X"), tags("B-Y B-X"), ["X"])
    for mode in ("overall", "entities"):
        assert "Label=Y" in theirs.summary_report_indices(mode)
        assert "Label=X, Start=1" in found.summary_report_indices(mode)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_strategy_alone(scenario):
    sides = [[as_dicts(flat_spans(random.Random(seed), 40))] for seed in (3, 4)]
    found, expected = (
        plain(list(each.strategies[scenario].evaluate(each.true[0], each.pred[0], ["X"], 5)))
        for each in both(*sides, TYPES, "dict", 50)
    )
    assert found == expected


def test_helpers():
    rng = random.Random(5)
    for scheme in ("IO", "IOB1", "IOB2"):
        rows, _ = tagged_sides(rng, scheme, 30, 0.3)
        calls = {"list_to_spans": rows, "conll_to_spans": conll_text(rows)}
        calls |= {"collect_named_entities": max(rows, key=len)}
        for name, argument in calls.items():
            assert getattr(ours, name)(argument) == getattr(real, name)(argument)
    for items, separators in itertools.product(
        itertools.product(["a", "", "|"], repeat=3), (None, ["|"], [])
    ):
        assert ours.split_list(items, separators) == real.split_list(items, separators)
    assert ours.utils.find_overlap(range(3), range(2, 5)) == {2}
    span = {"label": "X", "start": 0, "end": 1, "text": "a"}
    assert ours.utils.clean_entities(span) == real.utils.clean_entities(span)


@pytest.mark.parametrize("path", ["evaluator", "entities", "loaders", "strategies", "utils"])
def test_every_name_takes_the_same_arguments(path):
    theirs, mine = getattr(real, path), getattr(ours, path)
    for name, value in vars(theirs).items():
        if getattr(value, "__module__", "") == theirs.__name__:
            pairs = [(getattr(mine, name), value)]
            methods = (each for each in vars(value) if not each.startswith("_"))
            pairs += [(getattr(pairs[0][0], each, None), getattr(value, each)) for each in methods]
            for found, expected in (pair for pair in pairs if callable(pair[1])):
                wanted = list(inspect.signature(expected).parameters)
                assert list(inspect.signature(found).parameters)[: len(wanted)] == wanted


@pytest.mark.parametrize(
    "arguments",
    [
        (tags("O"), tags("O", "O"), ["X"]),
        (tags("O"), tags("O O"), ["X"]),
        (["B-X"], ["B-X"], ["X"], "list"),
        ([], [], ["X"]),
        ([[1]], [[1]], ["X"]),
        ([[""]], [[""]], ["X"]),
        (tags("B-X PAD"), tags("B-X O"), ["X"]),
        ("w O", "w O", ["X"]),
        (tags("O"), tags("O"), ["X"], "conll"),
        (tags("O"), tags("O"), ["X"], "dict"),
        (tags("O"), tags("O"), ["X"], None),
        ([[{"label": "X", "start": 0}]], [[]], ["X"]),
        ([[{"label": None, "start": 0, "end": 1}]], [[]], ["X"]),
        ([as_dicts([("X", 0, 1.5)])], [[]], ["X"]),
        (tags("O"), tags("O"), ["X"], "list", 0.5),
        (tags("O"), tags("O"), ["X"], "list", 101),
    ],
)
def test_bad_input_is_a_value_error_in_both(arguments):
    for module, error in ((ours, InputError), (real, ValueError)):
        with pytest.raises(error):
            module.Evaluator(*arguments)


@pytest.mark.parametrize("method", ["summary_report", "results_to_csv", "summary_report_indices"])
@pytest.mark.parametrize("arguments", [("all",), ("entities", "fuzzy")])
def test_unknown_modes_are_refused(method, arguments):
    for evaluator in both(tags("B-X"), tags("O"), ["X"]):
        with pytest.raises(ValueError):
            getattr(evaluator, method)(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("w\tO\nw\tB-X", "w\tB-X", ["X"]), "gold has 2 tags"),
        (([as_dicts([("X", 3, 1)])], [[]], ["X"]), r"true\[0\]\[0\]: no span can run from 3 to 1"),
        ((tags("B-X"), tags("B-X"), iter("XY")), "tags: a list is expected"),
        ((tags("B-X"), tags("B-X"), "XY"), "tags: a list is expected"),
    ],
)
def test_bad_input_that_nervaluate_scores_is_refused(arguments, message):
    assert real.Evaluator(*arguments).evaluate()["overall"]
    with pytest.raises(InputError, match=message):
        ours.Evaluator(*arguments)


@pytest.mark.parametrize(
    "sides",
    [
        ([[], ["B-X"]], [[], ["B-X"]]),
        ([("B-X",)], np.array([["B-X"]])),
        ([as_dicts([("X", np.int64(0), np.int32(1))])], [as_dicts([("X", 0, 1)])]),
        (tags("X X O"), tags("b-X i-X o")),
        (conll_text(tags("O B-X O"), "\r\n"),) * 2,
    ],
)
def test_good_input_that_nervaluate_refuses_is_scored(sides):
    with pytest.raises((ValueError, IndexError)):
        real.Evaluator(*sides, ["X"])
    assert counts(ours.Evaluator(*sides, ["X"])) == {"correct": 1}


def test_an_extra_blank_line_shifts_nothing():
    found, theirs = both("w\tO\n\n\nw\tB-X", "w\tO\n\nw\tB-X", ["X"])
    assert (counts(found), counts(theirs)) == ({"correct": 1}, {"missed": 1, "spurious": 1})


def test_no_documents_give_zeros():
    found, theirs = both([], [], ["X"], "list")
    assert (counts(found), theirs.evaluate()["overall"]) == ({}, {})


@pytest.mark.parametrize("listed", [["B-X", "I-X", "Y"], ["x"]])
def test_tags_that_name_no_type_give_nervaluates_number_and_warn(listed):
    with pytest.warns(UserWarning, match="are not scored"):
        assert_agree(*both(tags("B-X B-Y"), tags("B-X O"), listed))
