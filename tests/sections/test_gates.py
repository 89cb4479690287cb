"""Baselines, checks, and the ways in which their verdicts leave the program."""

import json
import math
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

import spanwise

from helpers import doc, run, write_jsonl

ROOT = Path(__file__).parents[2]
GOLD, OLD, NEW = (ROOT / f"examples/{name}.conll" for name in ("gold", "baseline", "improved"))
FIRST_RELEASE = ROOT / "tests/product/stored/report-1.json"


@pytest.fixture
def baseline(tmp_path):
    assert run("score", GOLD, OLD, "-o", tmp_path / "old.json").status == 0
    return tmp_path / "old.json"


def verdicts(result):
    return {check.requirement: check.passed for check in result.checks}


def entities(label, found, total, **more):
    """Gold and predictions with one entity in each document, of which the first are found."""
    gold = [doc(f"Ada {label}{n}", (0, 3, label), **more) for n in range(total)]
    return gold, [each if n < found else doc(each["text"]) for n, each in enumerate(gold)]


def joined(*parts):
    return [[each for part in side for each in part] for side in zip(*parts, strict=True)]


def test_every_figure_gets_its_change_from_a_file_a_dictionary_or_a_report(baseline):
    old, new = spanwise.evaluate(GOLD, OLD), spanwise.evaluate(GOLD, NEW)
    for given in (baseline, FIRST_RELEASE, old, old.to_dict()):
        report = spanwise.evaluate(GOLD, NEW, baseline=given, intervals=True)
        for pick in (
            lambda r: r["strict"],
            lambda r: r["partial"].by_label["ORG"],
            lambda r: r["type"].macro,
            lambda r: r.tokens,
        ):
            for name in ("precision", "recall", "f1"):
                expected = getattr(pick(new), name) - getattr(pick(old), name)
                assert pick(report).change[name] == pytest.approx(expected)
    assert report.to_dict()["modes"]["strict"]["change"]["tp"] == 27
    for shown in (str(report), report.to_markdown(), report.to_latex(), report.to_html()):
        assert "+19.25" in shown and "+69.23" in shown


def test_batches_are_held_against_a_baseline_as_the_whole_is():
    gold, pred = entities("X", 6, 10)
    old = spanwise.evaluate(*entities("X", 9, 10))
    evaluator = spanwise.Evaluator(baseline=old, require="recall.change>=-0.2", margin=0.1)
    report = evaluator.update(gold[:4], pred[:4]).update(gold[4:], pred[4:]).report()
    assert [(check.value, check.passed) for check in report.checks] == [(-0.3, False)]
    assert report.documents_needed == spanwise.evaluate(gold, pred, margin=0.1).documents_needed


@pytest.mark.parametrize(
    "flags",
    [
        "--labels PER",
        "--label-map ORG=LOC",
        "--repair discard",
        "--attribute gold",
        "--trim article",
    ],
)
def test_other_conventions_stop_the_run_either_way(flags, baseline, tmp_path):
    run("score", GOLD, OLD, *flags.split(), "-o", tmp_path / "other.json")
    for result in (
        run("score", GOLD, NEW, "--baseline", baseline, *flags.split()),
        run("score", GOLD, NEW, "--baseline", FIRST_RELEASE, *flags.split()),
        run("score", GOLD, NEW, "--baseline", tmp_path / "other.json"),
    ):
        assert (result.status, result.out) == (2, "")
        assert f"other conventions: {flags.split()[0][2:]} is" in result.err


def test_a_shared_modes_setting_is_a_convention_and_a_further_mode_is_not(baseline):
    old = spanwise.evaluate(GOLD, OLD, mode="overlap")
    with pytest.raises(spanwise.InputError, match=r"min-overlap is 0\.5 there and 0\.9 here"):
        spanwise.evaluate(GOLD, NEW, mode="overlap", min_overlap=0.9, baseline=old)
    assert spanwise.evaluate(GOLD, NEW, baseline=old)["strict"].change["f1"] > 0
    report = spanwise.evaluate(GOLD, NEW, mode=["strict", "overlap"], beta=2, baseline=baseline)
    assert report["overlap"].change is None
    for check in ("overlap.f1.change>0", "fbeta.change>0"):
        with pytest.raises(spanwise.InputError, match="the baseline lacks"):
            report.assert_meets(check)
    with pytest.raises(spanwise.InputError, match="has no soft mode"):
        spanwise.evaluate(GOLD, NEW, mode="soft", baseline=baseline)


def test_what_describes_only_the_predictions_or_the_run_is_no_convention(baseline, tmp_path):
    stored = json.loads(baseline.read_text())
    stored["signature"] = re.sub("spanwise:[^|]*", "spanwise:9.1|model:old", stored["signature"])
    spanwise.convert(NEW, tmp_path / "new.conll", scheme="BILOU")
    flags = {"seed": 5, "confidence": 0.9, "baseline": stored}
    assert spanwise.evaluate(GOLD, tmp_path / "new.conll", **flags)["strict"].change["tp"] == 27
    scored = NEW.with_suffix(".jsonl")
    assert spanwise.evaluate(GOLD, scored, threshold=0.5, **flags)["strict"].change["tp"] == 27


def test_other_gold_stops_the_run_even_with_the_same_counts():
    old = spanwise.evaluate([["B-X", "O"]] * 3, [["B-X", "O"]] * 3).to_dict()
    moved = [["O", "B-X"]] * 3
    with pytest.raises(spanwise.InputError, match="other gold: its digest"):
        spanwise.evaluate(moved, moved, baseline=old)
    old["signature"] = re.sub(r"\|gold:\w+", "", old["signature"])
    for gold, fault in ((moved[:2], "3 documents"), ([["B-X", "B-X"]] * 3, "3 X entities")):
        with pytest.raises(spanwise.InputError, match=f"other gold: it has {fault}"):
            spanwise.evaluate(gold, gold, baseline=old)


def test_skipping_documents_is_not_taken_for_a_gain():
    gold, pred = ([{**d, "id": n} for n, d in enumerate(side)] for side in entities("X", 5, 10))
    old = spanwise.evaluate(gold, pred, unpaired="skip")
    with pytest.raises(spanwise.InputError, match="10 documents, and this 5"):
        spanwise.evaluate(gold, pred[:5], unpaired="skip", baseline=old)


@pytest.mark.parametrize(
    "content",
    ["", "{", "[]", '{"signature": "", "documents": 60, "modes": {"strict": {"gold": "x"}}}'],
)
def test_a_file_that_is_no_report_is_refused(content, tmp_path):
    (tmp_path / "bad.json").write_text(content)
    result = run("score", GOLD, NEW, "--baseline", tmp_path / "bad.json")
    assert result.status == 2
    assert "bad.json" in result.err


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored["modes"]["strict"].update(f1="high"),
        lambda stored: stored["modes"]["strict"].pop("by_label"),
        lambda stored: stored["modes"].update(partial=[]),
        lambda stored: stored.update(tokens=[1]),
    ],
)
def test_a_damaged_report_is_refused(damage):
    damage(stored := spanwise.evaluate(GOLD, OLD).to_dict())
    with pytest.raises(spanwise.InputError, match="is not a report"):
        spanwise.evaluate(GOLD, NEW, baseline=stored)


def test_no_output_replaces_the_baseline(baseline):
    for flag in ("-o", "--junit"):
        result = run("score", GOLD, NEW, "--baseline", baseline, "--require=f1>0", flag, baseline)
        assert "would replace an input" in result.err


def test_the_ends_of_intervals_can_be_required_without_asking_for_intervals():
    checks = ["f1.low>=0.9", "f1.high>=0.9", "type.PER.recall.low>0.5"]
    report = spanwise.evaluate(GOLD, NEW, require=checks)
    type_first = spanwise.evaluate(GOLD, NEW, mode="type", intervals=True)
    expected = [
        *type_first["strict"].interval,
        type_first["type"].by_label["PER"].recall_interval[0],
    ]
    assert [check.value for check in report.checks] == expected
    assert list(verdicts(report).values()) == [False, True, True]


def test_a_star_is_every_label_and_a_vanished_one_fails():
    gold, pred = joined(entities("A.b", 9, 10), entities("GONE", 0, 2))
    pred[-1] = doc(gold[-1]["text"], (0, 3, "INVENTED"))
    assert verdicts(spanwise.evaluate(gold, pred, require=["*.recall>=0.8", "*.precision>0"])) == {
        "A.b.recall>=0.8": True,
        "GONE.recall>=0.8": False,
        "A.b.precision>0": True,
        "GONE.precision>0": False,
        "INVENTED.precision>0": False,
    }
    assert verdicts(spanwise.evaluate([["O"]], [["O"]], require="*.f1>=0")) == {"*.f1>=0": False}
    assert verdicts(spanwise.evaluate_pii(gold, pred, require="*.coverage>=0.8")) == {
        "A.b.coverage>=0.8": True,
        "GONE.coverage>=0.8": False,
    }


def test_slices_take_every_kind_of_check():
    def sides(found):
        sites = {"a.org": 10, "b": found}
        return joined(*(entities(s, n, 10, meta={"site": s}) for s, n in sites.items()))

    checks = ["site=a.org.recall>=1", "meta.site=*.recall.change>=0", "site=b.recall.high<0.9"]
    old = spanwise.evaluate(*sides(8), by="meta.site")
    assert verdicts(spanwise.evaluate(*sides(4), by="meta.site", baseline=old, require=checks)) == {
        "site=a.org.recall>=1": True,
        "meta.site=a.org.recall.change>=0": True,
        "meta.site=b.recall.change>=0": False,
        "site=b.recall.high<0.9": True,
    }
    unsliced = spanwise.evaluate(*sides(8))
    report = spanwise.evaluate(*sides(9), by="site", baseline=unsliced, require=checks[1])
    assert all(math.isnan(check.value) and not check for check in report.checks)


@pytest.mark.parametrize(
    ("check", "advice"),
    [
        ("f1.change>=-1", "write 0.01 or 1%"),
        ("macro.f1.low>0.5", "Averages have none"),
        ("tp.low>5", "no interval"),
        ("f1.change.low>0", "spanwise compare gives one"),
        ("topic=books.f1>0.5", "Add --by topic"),
        ("change>0", "unknown figure"),
    ],
)
def test_a_check_that_cannot_be_judged_is_bad_usage(check, advice, baseline):
    result = run("score", GOLD, NEW, "--baseline", baseline, "--require", check)
    assert result.status == 2
    assert advice in result.err


def test_a_change_needs_a_baseline():
    assert "Add --baseline" in run("score", GOLD, NEW, "--require", "f1.change>0").err


def test_compare_holds_every_later_system_against_the_first():
    checks = ["f1.change>0", "partial.WORK.recall>=0.8", "ORG.f1.change.low>0", "PER.f1.low>0.8"]
    result = spanwise.compare(GOLD, {"old": OLD, "new": NEW, "same": OLD}, require=checks)
    assert [(c.system, c.passed) for c in result.checks] == [("new", True), ("same", False)] * 4
    assert result.checks[4].value == result.pairs[0].by_label["ORG"].interval[0]
    printed = run("compare", GOLD, NEW, OLD, "--require", "f1.change>=-1%")
    assert (printed.status, printed.err) == (
        1,
        "failed: baseline: f1.change>=-1% (it is -0.192463)\n",
    )


@pytest.mark.parametrize("label", ["RARE", "it's a.label", "type"])
def test_a_vanished_label_gets_a_warning_whose_check_works_as_printed(label, tmp_path):
    gold, old = joined(entities("COMMON", 60, 100), entities(label, 9, 9))
    _, new = joined(entities("COMMON", 68, 100), entities(label, 0, 9))
    files = [write_jsonl(tmp_path / f"{n}.jsonl", each) for n, each in enumerate((gold, old, new))]
    result = run("compare", *files, "--fail-on-regression", "--json")
    assert result.status == 0
    assert [x["level"] for x in result.json["notices"] if x["code"] == "label_regression"] == [
        "warning"
    ]
    flags = shlex.split(re.search(r"add (--require .*)", result.err)[1])
    assert run("compare", *files, "--fail-on-regression", *flags).status == 1
    assert run("compare", *files[:2], files[1], "--fail-on-regression", *flags).status == 0


def test_junit_has_a_test_for_each_check_whatever_the_labels_hold(tmp_path):
    sides = joined(entities('<a b="&\x0b">', 1, 2), entities("OK", 2, 2))
    files = [write_jsonl(tmp_path / f"{n}.jsonl", each) for n, each in enumerate(sides)]
    for command in (["score"], ["pii"], ["report", "-o", tmp_path / "page.html"]):
        figure = "coverage" if command == ["pii"] else "recall"
        result = run(
            *command, *files, "--require", f"*.{figure}>0.9", "--junit", tmp_path / "j.xml"
        )
        [suite] = ElementTree.parse(tmp_path / "j.xml").getroot()
        assert (result.status, suite.get("tests"), suite.get("failures")) == (1, "2", "1")
        [failure] = suite.iter("failure")
        assert failure.text == f'<a b="&\\x0b">.{figure}>0.9 (it is 0.5)'
    run("compare", GOLD, NEW, OLD, "--fail-on-regression", "--junit", tmp_path / "j.xml")
    assert "19.25 points" in ElementTree.parse(tmp_path / "j.xml").find(".//failure").text
    assert run("score", *files, "--junit", tmp_path / "j.xml").status == 2


def test_one_call_raises_an_assertion_that_lists_the_failures():
    report = spanwise.evaluate(GOLD, OLD, require="f1>=0.9")
    with pytest.raises(AssertionError) as raised:
        report.assert_meets("*.recall>=0.8")
    assert str(raised.value).splitlines() == [
        "3 of 5 checks failed:",
        "  f1>=0.9 (it is 0.735537)",
        "  ORG.recall>=0.8 (it is 0.583333)",
        "  WORK.recall>=0.8 (it is 0.0769231)",
        report.signature,
    ]
    passing = spanwise.evaluate(GOLD, NEW)
    assert passing.assert_meets("f1>=0.9") is None
    with pytest.raises(spanwise.InputError, match="nothing to check"):
        passing.assert_meets()
    with pytest.raises(AssertionError, match="regression: baseline"):
        spanwise.compare(GOLD, NEW, OLD, fail_on_regression=True).assert_meets()


def test_as_many_documents_as_the_margin_asks_for_give_that_margin(population):
    report = spanwise.evaluate(*population.tags(400, 0.7), margin=0.01)
    assert report["strict"].by_label["X"].documents_needed == report.documents_needed
    larger = spanwise.evaluate(*population.tags(report.documents_needed, 0.7), intervals=True)
    low, high = larger["strict"].interval
    assert (high - low) / 2 == pytest.approx(0.01, rel=0.1)
    assert report.to_dict()["documents_needed"] == report.documents_needed
    assert f"{report.documents_needed:,}" in str(report)


def test_margins_at_the_edges():
    right = [["B-X"]] * 5
    assert 40 < spanwise.evaluate(right, right, margin=0.02).documents_needed < 100
    assert (
        spanwise.evaluate(right[:1], right[:1], margin=0.02).to_dict()["documents_needed"] is None
    )
    for margin in ("2", "0", "nan"):
        assert "such as 0.02" in run("score", GOLD, NEW, "--margin", margin).err


def test_the_margin_of_a_shared_task(wnut):
    report = spanwise.evaluate(wnut[0], wnut[1]["uh_ritual"], margin=0.02)
    assert report.documents_needed == pytest.approx(1287 * (0.034 / 0.02) ** 2, rel=0.03)


def test_a_flat_dictionary_has_every_defined_figure_under_a_name_that_trackers_take():
    labels = ("a/b", "a:b", "..", "x" * 300, "x" * 301)
    gold, pred = joined(*(entities(label, n, 4) for n, label in enumerate(labels)))
    report = spanwise.evaluate(gold, pred, intervals=True, require="f1>0.9")
    flat = report.to_flat_dict("dev/")
    assert (flat["dev/strict/f1"], flat["dev/checks/failed"]) == (report.f1, 1)
    assert flat["dev/strict/interval/low"] == report["strict"].interval[0]
    recalls = [v for k, v in flat.items() if re.search(r"strict/by_label/.*/recall$", k)]
    assert sorted(recalls) == [0, 0.25, 0.5, 0.75, 1]
    comparison = spanwise.compare(GOLD, OLD, NEW).to_flat_dict()
    assert comparison["pairs/baseline vs improved/difference"] == pytest.approx(0.1925, abs=1e-4)
    assert comparison["systems/improved/f1"] == 0.928
    for key, value in (flat | comparison).items():
        assert re.fullmatch(r"[/\w.\- ]{1,250}", key) and ".." not in key.split("/")
        assert type(value) is float and math.isfinite(value)
