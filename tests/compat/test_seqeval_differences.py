"""Each deliberate difference from seqeval, beside what seqeval does."""

import itertools
import json
import random
import warnings

import numpy as np
import pandas as pd
import pytest
import seqeval.metrics as real
import seqeval.scheme as real_scheme

from spanwise import InputError
from spanwise.compat.seqeval import metrics as ours
from spanwise.compat.seqeval import scheme as our_scheme

from compat_data import PREFIXES, flat_spans, legal_tags, tagged_sides
from helpers import tags

pytestmark = pytest.mark.filterwarnings("ignore")
our_entities, real_entities = (each.sequence_labeling.get_entities for each in (ours, real))


def strict_entities(module, row, scheme):
    found = module.Tokens(row, getattr(module, scheme)).entities
    return [(each.tag, each.start, each.end - 1) for each in found]


@pytest.mark.parametrize("scheme", sorted(PREFIXES.keys() - {"IO"}))
def test_valid_tags_give_back_their_spans_without_a_warning(scheme):
    rng = random.Random(scheme)
    for _ in range(100):
        spans = flat_spans(rng, 8, "XY")
        row = legal_tags(spans, 8, scheme)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert our_entities(row) == spans
            assert scheme == "BMES" or strict_entities(our_scheme, row, scheme) == spans


@pytest.mark.parametrize(("scheme", "letters"), [("BILOU", "LU"), ("BMES", "M")])
def test_by_default_other_prefixes_are_read_as_seqeval_reads_iobes(scheme, letters):
    as_iobes = {"L": "E", "U": "S", "M": "I"}
    sides = tagged_sides(random.Random(0), scheme, 200, 0.3)
    respelt = (
        [[as_iobes[tag[0]] + tag[1:] if tag[0] in letters else tag for tag in row] for row in side]
        for side in sides
    )
    assert ours.classification_report(*sides) == real.classification_report(*respelt)
    assert ours.classification_report(*sides) != real.classification_report(*sides)


def test_strict_ioe1_adds_only_the_one_token_entities_that_seqeval_drops():
    vocabulary = ["O", "I-X", "E-X", "I-Y", "E-Y"]
    for row in map(list, itertools.product(vocabulary, repeat=4)):
        padded = ["O", *row, "O"]
        dropped = [
            (tag[2:], at, at)
            for at, tag in enumerate(row)
            if tag[0] == "E" and padded[at][2:] != tag[2:] == padded[at + 2][2:]
        ]
        expected = sorted(strict_entities(real_scheme, row, "IOE1") + dropped)
        assert sorted(strict_entities(our_scheme, row, "IOE1")) == expected
    options = {"mode": "strict", "scheme": real_scheme.IOE1}
    assert real.recall_score(tags("E-X I-X"), tags("O I-X"), **options) == 1
    assert ours.recall_score(tags("E-X I-X"), tags("O I-X"), **options) == 0.5


@pytest.mark.parametrize(
    ("row", "theirs", "right"),
    [
        ("U-X U-X", [("X", 0, 1)], [("X", 0, 0), ("X", 1, 1)]),
        ("U-X B-X L-X", [("X", 1, 2)], [("X", 0, 0), ("X", 1, 2)]),
        ("PER PER O ORG", [("ER", 0, 1)], [("PER", 0, 1), ("ORG", 3, 3)]),
        ("LOC SOC", [("OC", 1, 1)], [("LOC", 0, 0), ("SOC", 1, 1)]),
        ("b-x i-x b-x", [("x", 0, 2)], [("x", 0, 1), ("x", 2, 2)]),
        ("B_A-X I_C-X", [("X", 0, 1)], [("_A-X", 0, 0), ("_C-X", 1, 1)]),
        ("B-X Z-X B-X", [("X", 2, 2)], [("X", 0, 1), ("X", 2, 2)]),
    ],
)
def test_misread_tags_are_read_right(row, theirs, right):
    assert (real_entities(row.split()), our_entities(row.split())) == (theirs, right)


@pytest.mark.parametrize(
    ("row", "options", "theirs", "message"),
    [
        ("B-X X B-X", {}, 1, r"y_true\[0\]\[1\]: “X” is neither O"),
        ("1 2 0", {}, 0, "the tags are numbers"),
        ("PER-B PER-I", {}, 1, "suffix=True"),
        ("B-PER I-PER", {"suffix": True}, 1, "suffix=False"),
        ("ORG ORG O", {"mode": "strict", "scheme": real_scheme.IOB2}, 0, "“ORG” does not belong"),
    ],
)
def test_tags_with_no_right_reading_are_refused(row, options, theirs, message):
    assert real.f1_score(tags(row), tags(row), **options) == theirs
    with pytest.raises(InputError, match=message):
        ours.f1_score(tags(row), tags(row), **options)


@pytest.mark.parametrize(
    ("tag", "options", "crash"),
    [
        ("", {}, IndexError),
        (None, {}, AttributeError),
        (3, {}, AttributeError),
        (["O"], {}, AttributeError),
        ("PAD", {"mode": "strict", "scheme": real_scheme.IOB2}, KeyError),
    ],
)
def test_crashes_become_messages(tag, options, crash):
    sides = [["O"], ["B-X"]], [["O"], [tag]]
    with pytest.raises(crash):
        real.f1_score(*sides, **options)
    with pytest.raises(InputError, match=r"y_pred\[1\]\[0\]|not a string"):
        ours.f1_score(*sides, **options)


@pytest.mark.parametrize("name", ["accuracy_score", "performance_measure"])
@pytest.mark.parametrize(
    "sides", [(tags("O O"), tags("O")), (tags("O", "O"), tags("O")), (["O", "O"], ["O"])]
)
def test_unequal_lengths_are_refused(name, sides):
    assert getattr(real, name)(*sides)
    with pytest.raises(InputError, match="gold has 2"):
        getattr(ours, name)(*sides)


def test_accuracy_of_nothing_is_refused():
    with pytest.raises(ZeroDivisionError):
        real.accuracy_score([], [])
    with pytest.raises(InputError, match="no tags"):
        ours.accuracy_score([], [])


@pytest.mark.parametrize("row_type", [tuple, np.array, pd.Series])
def test_other_sequences_are_scored_as_lists(row_type):
    lists = tags("B-X I-X O", "B-X O O"), tags("B-X I-X O", "B-X O B-Y")
    sides = [list(map(row_type, side)) for side in lists]
    with pytest.raises(TypeError):
        real.f1_score(*sides)
    for name in ("f1_score", "accuracy_score", "performance_measure", "classification_report"):
        assert getattr(ours, name)(*sides) == getattr(real, name)(*lists)
        assert getattr(ours, name)(*map(np.array, lists)) == getattr(real, name)(*lists)
    assert row_type is not tuple or real.accuracy_score(*sides) == 0.5


def test_a_report_without_entities_has_its_averages():
    with pytest.raises(ValueError):
        real.classification_report(tags("O"), tags("O"))
    assert "micro avg       0.00" in ours.classification_report(tags("O"), tags("O"))


def test_the_report_dict_is_json():
    sides = tags("B-X"), tags("B-X")
    with pytest.raises(TypeError):
        json.dumps(real.classification_report(*sides, output_dict=True))
    report = ours.classification_report(*sides, output_dict=True)
    assert json.loads(json.dumps(report))["X"]["support"] == 1


def test_a_scheme_may_be_named():
    sides = tags("B-X"), tags("I-X")
    with pytest.raises(TypeError):
        real.f1_score(*sides, mode="strict", scheme="IOB2")
    assert ours.f1_score(*sides, mode="strict", scheme="IOB2") == 0
    for scheme in ("IOB3", int, our_scheme.Token):
        with pytest.raises(InputError, match="Pass one of IOB1"):
            ours.f1_score(*sides, mode="strict", scheme=scheme)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("f1_score", {"mode": "strict"}, "no effect without scheme"),
        ("precision_score", {"mode": "Strict", "scheme": real_scheme.IOB2}, "is not 'strict'"),
        ("recall_score", {"scheme": real_scheme.IOB2}, "no effect without mode"),
        ("classification_report", {"scheme": real_scheme.IOB2}, "no effect without mode"),
        ("classification_report", {"mode": "strict"}, "guesses IOB2"),
        ("f1_score", {"sample_weight": np.array([1, 9])}, "sample_weight has no effect"),
        ("f1_score", {"zero_division": np.nan}, "acts as 1"),
    ],
)
def test_traps_give_seqevals_number_and_warn(name, options, message):
    sides = tags("B-X", "B-X O"), tags("I-X", "B-X B-X")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        expected = getattr(real, name)(*sides, **options)
    with pytest.warns(UserWarning, match=message) as caught:
        assert getattr(ours, name)(*sides, **options) == expected
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(("row", "message"), [("B-X PAD", "type “AD”"), ("PER O", "no prefix")])
def test_guessed_readings_warn(row, message):
    with pytest.warns(UserWarning, match=message):
        our_entities(row.split())
