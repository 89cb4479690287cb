import functools
import math
import pickle
import sys
from dataclasses import dataclass

import pytest

import spanwise

from helpers import TEN_GOLD, TEN_PRED, doc, run, tags, write_jsonl

TEXT = "abcdefghij klm"
GOLD = [doc(TEXT, (0, 10, "X"), (11, 14, "Y"))]


def figures(score):
    return score.precision, score.recall, score.f1


def test_the_ten_token_example():
    report = spanwise.evaluate(tags(TEN_GOLD), tags(TEN_PRED), mode=["fair", "soft", "overlap"])
    assert next(iter(report.modes)) == "fair"
    assert report["fair"].f1 == 0.5
    assert report["soft"].f1 == pytest.approx((1 + 2 / 3) / 3)
    assert report["overlap"].f1 == pytest.approx(2 / 3)
    assert report.f1 == pytest.approx(1 / 3)


def test_fair_gives_the_figures_that_faireval_publishes():
    cases = [
        ("B-X O", "B-X O", 5159),
        ("O O", "B-X O", 253),
        ("B-X O", "O O", 462),
        ("B-X O", "B-Y O", 252),
        ("B-X O", "B-X I-X", 180),
        ("B-X O", "B-Y I-Y", 155),
    ]
    gold, pred = ([case[side].split() for case in cases for _ in range(case[2])] for side in (0, 1))
    fair = spanwise.evaluate(gold, pred, mode="fair")["fair"]
    assert (round(100 * fair.precision, 2), round(100 * fair.recall, 2)) == (90.42, 87.23)


@pytest.mark.parametrize(
    ("end", "least", "recall"),
    [(5, None, 0.5), (4, None, 0), (3, 0.3, 0.5), (9, 1, 0), (1, 0, 0.5)],
)
def test_overlap_accepts_the_ratio_itself(end, least, recall):
    pred = [doc(TEXT, (0, end, "X"), (11, 14, "X"))]
    report = spanwise.evaluate(GOLD, pred, mode="overlap", min_overlap=least)
    assert report["overlap"].recall == recall


def test_a_least_overlap_brings_its_mode():
    assert list(spanwise.evaluate(GOLD, GOLD, min_overlap=0.8).modes)[-1] == "overlap"


def test_soft_divides_by_the_union_and_needs_the_label():
    pred = [doc(TEXT, (5, 11, "X"), (11, 14, "X"))]
    assert spanwise.evaluate(GOLD, pred, mode="soft")["soft"].recall == pytest.approx(5 / 11 / 2)


def test_surface_counts_a_form_only_where_it_is_right():
    text = "Al Al Al Bo Bo"
    gold = [doc(text, (0, 2, "P"), (3, 5, "P"), (6, 8, "P"), (9, 11, "P"))]
    pred = [doc(text, (0, 2, "P"), (12, 14, "P"), (3, 5, "Q"))]
    surface = spanwise.evaluate(gold, pred, mode="surface")["surface"]
    assert figures(surface) == pytest.approx((1 / 3, 1 / 2, 0.4))
    with pytest.raises(spanwise.InputError, match="needs the text"):
        spanwise.evaluate(tags("B-X"), tags("B-X"), mode="surface")


def test_beta_reaches_every_mode():
    report = spanwise.evaluate(GOLD, [doc(TEXT, (0, 10, "X"))], mode="soft,fair,surface", beta=2)
    assert [score.fbeta for score in report.modes.values()] == pytest.approx([5 / 9] * 7)


@pytest.mark.parametrize("mode", ["overlap", "soft", "fair", "surface", lambda pair: 1])
def test_empty_sides(mode):
    def headline(gold, pred):
        return figures(next(iter(spanwise.evaluate(gold, pred, mode=mode).modes.values())))

    nothing = [doc(TEXT)]
    assert all(map(math.isnan, headline(nothing, nothing)))
    assert headline(GOLD, nothing) == pytest.approx((math.nan, 0, 0), nan_ok=True)
    assert headline(nothing, GOLD) == pytest.approx((0, math.nan, 0), nan_ok=True)


def same_start(pair):
    return pair.gold.start == pair.predicted.start


def test_a_function_sees_both_spans_and_the_document_once():
    seen = []

    def judge(pair):
        seen.append((pair.gold.text, pair.predicted.text, pair.document.text, pair.document.id))
        return 0.25

    gold, pred = [doc(TEXT, (0, 10, "X"), (11, 14, "Y"), id="a")], [doc(TEXT, (2, 4, "Z"), id="a")]
    report = spanwise.evaluate(gold, pred, mode=judge, intervals=True)
    assert seen == [("abcdefghij", "cd", TEXT, "a")]
    assert (report["judge"].precision, report["judge"].recall) == (0.25, 0.125)


@pytest.mark.parametrize("mode", ["soft", "overlap", "fair", "surface", same_start])
def test_batches_add_up_to_the_whole(mode):
    gold = GOLD * 3
    pred = [doc(TEXT, (0, 6, "X")), doc(TEXT, (0, 10, "X"), (12, 14, "Y")), GOLD[0]]
    evaluator = spanwise.Evaluator(mode=mode)
    for one, other in zip(gold, pred, strict=True):
        evaluator = pickle.loads(pickle.dumps(evaluator.update([one], [other])))
    whole, name = spanwise.evaluate(gold, pred, mode=mode), getattr(mode, "__name__", mode)
    assert figures(evaluator.report()[name]) == pytest.approx(figures(whole[name]))


def test_any_callable_will_do():
    @dataclass
    class Constant:
        credit: float

        def __call__(self, pair):
            return self.credit

    modes = [lambda pair: 1, lambda pair: 0, functools.partial(same_start), Constant(0.5), "Strict"]
    report = spanwise.evaluate(GOLD, GOLD, mode=modes)
    scores = [(name, score.f1) for name, score in report.modes.items()]
    assert scores[:4] == [("custom", 1), ("custom_2", 0), ("same_start", 1), ("Constant", 0.5)]


@pytest.mark.parametrize("credit", [2, -0.1, math.nan, None, "1"])
def test_a_credit_outside_the_range_is_refused(credit):
    with pytest.raises(spanwise.InputError, match="from 0 to 1"):
        spanwise.evaluate(GOLD, GOLD, mode=lambda pair: credit)


def test_a_function_cannot_pose_as_a_built_in_mode():
    def soft(pair):
        return 1

    with pytest.raises(spanwise.InputError, match="Rename"):
        spanwise.evaluate(GOLD, GOLD, mode=soft)


def test_the_command_line_imports_a_function(tmp_path, monkeypatch):
    (tmp_path / "half_credit.py").write_text("def half(pair):\n    return 0.5\n")
    (tmp_path / "json.py").write_text("def loads(pair):\n    return 0.5\n")
    gold, search_path = write_jsonl(tmp_path / "gold.jsonl", GOLD), sys.path[:]
    monkeypatch.chdir(tmp_path)
    for reference in ("half_credit:half", f"{tmp_path / 'half_credit.py'}:half"):
        scored = run("score", gold, gold, "--mode", reference, "--json")
        assert scored.json["modes"]["half"]["f1"] == 0.5
        del sys.modules["half_credit"]
    for reference in ("nowhere:half", "half_credit:absent", "json.py:loads", ":", "lenient"):
        assert run("score", gold, gold, "--mode", reference).status == 2
    assert sys.path == search_path


def test_a_function_serves_slices_and_checks():
    gold = [doc(TEXT, (0, 10, "X"), meta={"part": part}) for part in "ab"]
    pred = [doc(TEXT, (0, 6, "X")), doc(TEXT, (2, 10, "X"))]
    report = spanwise.evaluate(
        gold, pred, mode=same_start, by="meta.part", require="same_start.f1>=0.5"
    )
    assert [each.f1 for each in report.slices["meta.part"].values()] == [1, 0]
    assert report.checks[0].passed


@pytest.mark.parametrize("flag", ["--mode", "--link", "--by"])
def test_a_function_that_fails_is_bad_input_and_leaks_nothing(tmp_path, flag):
    code = tmp_path / f"failing_{flag[2:]}.py"
    code.write_text("def fail(given):\n    raise KeyError(given)\n\ndef none():\n    pass\n")
    gold = write_jsonl(tmp_path / "gold.jsonl", GOLD)
    result = run("score", gold, gold, flag, f"{code}:fail", "--mask")
    assert result.status == 2
    assert f"{code.name}, line 2" in result.err
    assert "KeyError" in result.err
    assert "abcdefghij" not in result.err
    assert "Check the arguments" in run("score", gold, gold, flag, f"{code}:none").err


def test_the_report_has_strict_fbeta():
    pred = [doc(TEXT, (0, 10, "X"))]
    assert spanwise.evaluate(GOLD, pred, beta=2).fbeta == pytest.approx(5 / 9)
    assert spanwise.evaluate(GOLD, pred).fbeta is None
