import json
import math
import random

import pytest
from pytest import approx
from seqeval.metrics import classification_report

import spanwise
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import merge_notices

from helpers import TEN_GOLD, TEN_PRED, doc, notices, strict_counts, tags


def test_ten_tokens():
    report = spanwise.evaluate(tags(TEN_GOLD), tags(TEN_PRED))
    tokens = report.tokens
    assert (tokens.count, tokens.accuracy, tokens.all_outside_accuracy) == (10, 0.8, 0.4)
    assert (tokens.precision, tokens.recall, tokens.f1) == approx((4 / 5, 4 / 6, 8 / 11))
    assert tokens.by_label["ORG"].recall == approx(2 / 3)
    assert strict_counts(report) == (1, 2, 2)
    assert [report[mode].f1 for mode in ("exact", "partial", "type")] == approx(
        [2 / 3, 5 / 6, 2 / 3]
    )
    assert report["partial"].semeval.to_dict() == {
        "correct": 2,
        "incorrect": 0,
        "partial": 1,
        "missed": 0,
        "spurious": 0,
        "possible": 3,
        "actual": 3,
    }


def published_evaluation():
    title = "B-WORK_OF_ART L-WORK_OF_ART O"
    rows = [
        (75, "U-PERSON O O", "U-PERSON O O"),
        (1, "U-PERSON O O", "O O O"),
        (2, "O O O", "U-PERSON O O"),
        (59, title, title),
        (4, title, "B-WORK_OF_ART I-WORK_OF_ART L-WORK_OF_ART"),
        (2, title, "O U-PERSON O"),
        (18, title, "O O O"),
        (1, "O O O", title),
    ]
    return [tags(*(row[side] for row in rows for _ in range(row[0]))) for side in (1, 2)]


def test_the_outcomes_of_a_published_evaluation_give_its_figures():
    own = spanwise.evaluate(*published_evaluation())
    figures = [own[mode].f1 for mode in ("strict", "exact", "partial", "type")]
    assert figures == approx([0.887417, 0.887417, 0.907285, 0.913907], abs=1e-6)
    assert own["strict"].by_label["WORK_OF_ART"].f1 == approx(0.803, abs=5e-4)
    by_gold = spanwise.evaluate(*published_evaluation(), attribute="gold")
    assert by_gold["strict"].by_label["WORK_OF_ART"].f1 == approx(0.791946, abs=1e-6)
    assert by_gold["strict"].by_label["WORK_OF_ART"].semeval.actual == 66
    assert by_gold.f1 == own.f1


def test_strict_scores_equal_seqevals():
    rng = random.Random(0)
    names = ["O"] * 3 + [f"{prefix}-{label}" for prefix in "BI" for label in "XYZ"]
    for _ in range(60):
        lengths = [rng.randint(1, 12) for _ in range(rng.randint(3, 20))]
        gold, pred = ([rng.choices(names, k=length) for length in lengths] for _ in range(2))
        strict = spanwise.evaluate(gold, pred, scheme="IOB2")["strict"]
        ours = {"micro avg": strict, "macro avg": strict.macro, "weighted avg": strict.weighted}
        theirs = classification_report(gold, pred, output_dict=True, zero_division=0)
        assert set(theirs) == {*ours, *strict.by_label}
        for name, score in {**ours, **strict.by_label}.items():
            figures = [0 if math.isnan(x) else x for x in (score.precision, score.recall, score.f1)]
            assert [*figures, score.gold] == approx(list(theirs[name].values()))


def test_a_label_confusion_credits_each_label_on_its_own_side():
    exact = spanwise.evaluate(tags("B-A O B-A"), tags("B-B O B-A"))["exact"].by_label
    assert (exact["A"].precision, exact["A"].recall, exact["A"].f1) == (1, 1, 1)
    assert exact["B"].precision == 1
    assert math.isnan(exact["B"].recall)


@pytest.mark.parametrize("empty", [[], [[]], tags("O O O", "O"), [doc("nothing here")]])
def test_nothing_to_find_is_undefined_and_still_prints(empty):
    report = spanwise.evaluate(empty, empty, intervals=True)
    assert strict_counts(report) == (0, 0, 0)
    assert math.isnan(report.f1)
    assert "n/a" in str(report)
    assert (
        json.loads(json.dumps(report.to_dict(), allow_nan=False))["modes"]["strict"]["f1"] is None
    )


def test_f1_is_zero_when_only_one_side_is_empty():
    report = spanwise.evaluate(tags("B-A O"), tags("O O"))
    assert math.isnan(report.precision)
    assert (report.recall, report.f1, report["strict"].macro.precision) == (0, 0, 0)


BANK = "Tarn Valley Savings Bank closed."


@pytest.mark.parametrize(
    ("gold", "pred", "outcomes"),
    [
        ([(0, 24, "ORG")], [(0, 11, "ORG"), (12, 24, "ORG")], {"boundary": 1, "spurious": 1}),
        ([(0, 24, "ORG")], [(0, 11, "LOC"), (0, 24, "ORG")], {"correct": 1, "spurious": 1}),
        ([(0, 24, "ORG"), (0, 11, "LOC")], [(0, 24, "ORG"), (0, 11, "LOC")], {"correct": 2}),
        ([(0, 2, "LOC")], [(2, 4, "LOC")], {"missed": 1, "spurious": 1}),
        ([(0, 4, "LOC")], [(0, 3, "LOC")], {"boundary": 1}),
    ],
    ids=["split", "inner listed first", "nested", "touching", "ends inside a token"],
)
def test_outcomes(gold, pred, outcomes):
    report = spanwise.evaluate([doc(BANK, *gold)], [doc(BANK, *pred)])
    assert {name: count for name, count in report.outcomes.items() if count} == outcomes


def test_a_duplicate_counts_once_with_a_notice():
    spans = [(0, 4, "LOC"), (12, 19, "ORG")]
    report = spanwise.evaluate([doc(BANK, *spans, spans[1])], [doc(BANK, *spans)])
    assert strict_counts(report) == (2, 0, 0)
    assert notices(report) == {"duplicate_spans": 1}


def test_label_map_does_not_fuse_neighbours_and_reaches_token_scores():
    report = spanwise.evaluate(
        tags("I-CITY I-STATE O"), tags("B-LOC B-LOC O"), label_map={"CITY": "LOC", "STATE": "LOC"}
    )
    assert strict_counts(report) == (2, 0, 0)
    assert report.tokens.accuracy == 1
    assert "label-map:CITY=LOC,STATE=LOC" in report.signature


def test_labels_apply_after_the_map_and_to_tokens():
    report = spanwise.evaluate(
        tags("B-PER O B-LOC"), tags("B-PERSON B-ORG O"), labels=["PER"], label_map={"PERSON": "PER"}
    )
    assert strict_counts(report) == (1, 0, 0)
    assert (report.tokens.accuracy, report.tokens.all_outside_accuracy) == (1, approx(2 / 3))
    assert notices(report) == {"labels_left_out": 1, "labels_mapped": 1}


def test_one_sided_labels_suggest_what_to_pass():
    report = spanwise.evaluate(tags("B-PER O B-LOC O"), tags("B-PERSON O B-LOC B-DATE"))
    advice = " ".join(notice.message for notice in report.notices)
    assert "--label-map PERSON=PER" in advice
    assert "--labels LOC,PER" in advice


def test_a_misspelt_label_is_noticed():
    report = spanwise.evaluate(tags("B-PER"), tags("B-PER"), labels=["PER", "PRE"])
    assert notices(report) == {"labels_not_found": 1}


@pytest.mark.parametrize(
    ("nested", "kept"), [("all", "ABCDE"), ("outermost", "ADE"), ("innermost", "CDE")]
)
def test_nested(nested, kept):
    data = [doc(BANK, (0, 19, "A"), (0, 11, "B"), (5, 11, "C"), (12, 24, "D"), (12, 24, "E"))]
    report = spanwise.evaluate(data, data, nested=nested)
    assert "".join(report["strict"].by_label) == kept
    assert f"nested:{nested}" in report.signature


def test_arguments_are_left_as_they_were():
    gold, pred = [doc(BANK, (12, 19, "B"), (0, 4, "A"))], [doc(BANK, (0, 4, "A"), (0, 4, "A"))]
    before = json.dumps([gold, pred])
    spanwise.evaluate(gold, pred, label_map={"A": "B"}, trim="whitespace").errors()
    assert json.dumps([gold, pred]) == before


def test_bad_options_say_what_is_expected():
    with pytest.raises(
        spanwise.InputError, match=r"--repair cannot be 'fix'\. Give one of conlleval"
    ):
        spanwise.evaluate([], [], repair="fix")
    with pytest.raises(TypeError, match="did you mean 'labels'"):
        spanwise.evaluate([], [], lables=["A"])


def test_a_notice_is_a_sentence_that_agrees_with_its_count():
    summary = f"Gold has {how_many('odd span')}, so {plural('it is', 'they are')} left out."
    one = spanwise.Notice("odd", 1, summary, "Mend gold.", "line 3")
    assert one.message == "Gold has 1 odd span, so it is left out (first: line 3). Mend gold."
    [merged] = merge_notices([one] * 1200)
    assert merged.message.startswith("Gold has 1,200 odd spans, so they are left out (first")
