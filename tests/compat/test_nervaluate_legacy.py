"""The drop-in beside the real nervaluate 0.1.8."""

import importlib.util
import inspect
import logging
import random
import sys
from pathlib import Path
from unittest import mock

import pytest

from spanwise import InputError
from spanwise.compat import nervaluate_legacy as ours

from compat_data import (
    TYPES,
    as_dicts,
    conll_text,
    flat_spans,
    legal_tags,
    nested_spans,
    tagged_sides,
)
from helpers import tags


@pytest.fixture(scope="module")
def real():
    """0.1.8 under another name, since 1.2.1 has its own."""
    folder = Path(sys.prefix, "peers")
    path = folder / "nervaluate" / "__init__.py"
    if not path.exists():
        pytest.skip(f"run: pip install --no-deps --target {folder} nervaluate==0.1.8")
    spec = importlib.util.spec_from_file_location("nervaluate_0_1_8", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with mock.patch.object(logging, "basicConfig"):  # It would set up the root logger.
        spec.loader.exec_module(module)
    return module


def strict(module, gold, pred, loader=None):
    sides = (gold, pred) if loader else ([as_dicts(gold)], [as_dicts(pred)])
    result = module.Evaluator(*sides, ["X", "Y"], loader).evaluate()[0]["strict"]
    return {kind: count for kind, count in list(result.items())[:5] if count}


@pytest.mark.parametrize("noise", [0, 0.4])
@pytest.mark.parametrize("scheme", ["IO", "IOB1", "IOB2"])
@pytest.mark.parametrize("loader", ["list", "conll"])
def test_tags(real, loader, scheme, noise):
    for listed in (TYPES, ["Y", "unused", "X"]):
        sides = tagged_sides(random.Random(scheme + loader), scheme, 60, noise)
        sides = list(map(conll_text, sides)) if loader == "conll" else sides
        found, expected = (each.Evaluator(*sides, listed, loader) for each in (ours, real))
        assert (found.true, found.pred) == tuple(sides)
        assert found.results == expected.results
        assert repr(found.evaluate()) == repr(expected.evaluate())
        for name in ("true", "pred", "results", "evaluation_agg_entities_type"):
            assert repr(getattr(found, name)) == repr(getattr(expected, name))


def test_flat_spans_in_any_order_score_as_nervaluate_scores_them_sorted(real):
    rng = random.Random(0)
    sides = [[as_dicts(flat_spans(rng, 12)) for _ in range(500)] for _ in range(2)]
    shuffled = [[rng.sample(spans, len(spans)) for spans in side] for side in sides]
    expected = real.Evaluator(*sides, TYPES).evaluate()
    assert ours.Evaluator(*sides, TYPES).evaluate() == expected
    assert ours.Evaluator(*shuffled, TYPES).evaluate() == expected
    assert real.Evaluator(*shuffled, TYPES).evaluate() != expected


@pytest.mark.parametrize("scheme", ["IOE1", "IOE2", "IOBES", "BILOU", "BMES"])
def test_other_schemes_score_as_their_spans_do(real, scheme):
    rng = random.Random(scheme)
    spans = [[flat_spans(rng, 9) for _ in range(50)] for _ in range(2)]
    tagged = [[legal_tags(each, 9, scheme) for each in side] for side in spans]
    expected = real.Evaluator(*(list(map(as_dicts, side)) for side in spans), TYPES).evaluate()
    assert ours.Evaluator(*tagged, TYPES, "list").evaluate() == expected
    assert real.Evaluator(*tagged, TYPES, "list").evaluate() != expected


def test_nested_spans_count_once_each_in_any_order():
    rng = random.Random(1)
    sides = [[as_dicts(nested_spans(rng)) for _ in range(500)] for _ in range(2)]
    shuffled = [[rng.sample(spans, len(spans)) for spans in side] for side in sides]
    overall, by_tag = ours.Evaluator(*sides, ["X", "Y"]).evaluate()
    assert ours.Evaluator(*shuffled, ["Y", "X"]).evaluate() == (overall, by_tag)
    for result in overall.values():
        assert [result["possible"], result["actual"]] == [sum(map(len, side)) for side in sides]


@pytest.mark.parametrize(
    ("pred", "theirs"),
    [
        ([("X", 0, 0), ("X", 0, 1)], {"correct": 1, "incorrect": 1}),
        ([("X", 0, 1), ("X", 0, 1)], {"correct": 2}),
    ],
)
def test_a_gold_entity_is_used_once(real, pred, theirs):
    assert strict(real, [("X", 0, 1)], pred) == theirs
    assert strict(ours, [("X", 0, 1)], pred) == {"correct": 1, "spurious": 1}


def test_a_repeated_gold_entity_counts_twice(real):
    sides = [("X", 0, 1)] * 2, [("X", 0, 1)]
    assert strict(real, *sides) == {"correct": 1}
    assert strict(ours, *sides) == {"correct": 1, "missed": 1}


def test_a_second_evaluation_gives_the_same(real):
    spans = [as_dicts([("X", 0, 1)])]
    theirs = real.Evaluator(spans, spans, ["X"])
    assert [theirs.evaluate()[0]["strict"]["correct"] for _ in range(2)] == [1, 2]
    for side, loader in ((spans, None), (tags("B-X"), "list"), ("w\tB-X", "conll")):
        found = ours.Evaluator(side, side, ["X"], loader)
        assert [found.evaluate()[0]["strict"]["correct"] for _ in range(2)] == [1, 1]


def test_marks_among_tags_give_nervaluates_number_and_warn(real):
    sides = tags("[CLS] B-X X I-X PAD"), tags("O B-X I-X I-X O")
    with pytest.warns(UserWarning, match="read as O"):
        assert strict(ours, *sides, "list") == strict(real, *sides, "list")


def test_bare_labels_keep_their_names(real):
    assert real.collect_named_entities(["PER", "PER"]) == as_dicts([("R", 0, 1)])
    assert ours.collect_named_entities(["PER", "PER"]) == as_dicts([("PER", 0, 1)])


@pytest.mark.parametrize(
    ("gold", "pred", "loader", "message"),
    [
        (tags("B-X O"), tags("B-X"), "list", "gold has 2 tags"),
        ("w\tB-X\nw\tO", "w\tB-X", "conll", "gold has 2 tags"),
        (["B-X"], ["B-X"], "list", "a list is expected"),
        ([["B-X", ""]], [["B-X", ""]], "list", "empty"),
        ([("X", 3, 1)], [], None, "from 3 to 1"),
    ],
)
def test_bad_input_that_nervaluate_scores_is_refused(real, gold, pred, loader, message):
    assert isinstance(strict(real, gold, pred, loader), dict)
    with pytest.raises(InputError, match=message):
        strict(ours, gold, pred, loader)


def test_unknown_loaders_and_unequal_counts_are_refused():
    with pytest.raises(InputError, match="no loader 'json'"):
        strict(ours, [], [], "json")
    with pytest.raises(InputError, match="gold has 2 sentences"):
        ours.Evaluator([[], []], [[]], ["X"]).evaluate()


def test_no_documents(real):
    assert ours.Evaluator([], [], ["X"]).evaluate() == real.Evaluator([], [], ["X"]).evaluate()


def test_the_steps_alone(real):
    rng = random.Random(2)
    for _ in range(40):
        sides = [as_dicts(flat_spans(rng, 10)) for _ in range(2)]
        found, expected = (each.compute_metrics(*sides, ["X", "Y"]) for each in (ours, real))
        assert found == expected
        for name in ("compute_actual_possible", "compute_precision_recall"):
            result = expected[0]["partial"]
            assert getattr(ours, name)(dict(result)) == getattr(real, name)(dict(result))
        scored = ours.compute_precision_recall_wrapper(found[0])
        assert list(scored.items()) == list(
            real.compute_precision_recall_wrapper(expected[0]).items()
        )


def test_every_name_takes_the_same_arguments(real):
    names = [name for name, value in vars(real).items() if callable(value)]
    assert sorted(names) == ours.__all__
    for name in names:
        found, expected = (inspect.signature(getattr(each, name)) for each in (ours, real))
        assert list(found.parameters) == list(expected.parameters)
