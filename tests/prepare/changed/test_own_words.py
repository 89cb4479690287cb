"""What errors, the page and the similar mode make of each side's own words."""

import pytest

import spanwise

from changed_data import tagged
from helpers import run, write_jsonl

GOLD = [
    tagged("Yesterday {PER Marguerite Okafor} flew to {LOC Trondheim} with {PER Ingrid}."),
    tagged("Later Marguerite Okafor rang {ORG Fjordkraft} and {PER Bjarne} twice."),
]
PRED = [
    tagged("Yesterday {PER Margerite Okafar} flew to Trondhelm with {LOC Ingrid}."),
    tagged("Later Marguerlte Okafor rang {PER Fyordkraft} and twice. {PER Cuthbert} said so."),
]
OWN_WORDS = ["Margerite", "Okafar", "Trondhelm", "Fyordkraft", "Marguerlte", "Cuthbert"]


@pytest.fixture
def report():
    return spanwise.evaluate(GOLD, PRED, align_text=True)


def test_errors_on_changed_text_have_that_cause(report):
    found = [
        (e.kind, e.cause, e.gold and e.gold.text, e.predicted and e.predicted.text)
        for e in report.errors()
    ]
    assert sorted(found, key=str) == [
        ("label", "text_changed", "Fjordkraft", "Fyordkraft"),
        ("label", None, "Ingrid", "Ingrid"),
        ("missed", "text_changed", "Bjarne", None),
        ("missed", "text_changed", "Trondheim", None),
        ("spurious", "text_changed", None, "Cuthbert"),
    ]
    assert len(report.errors(cause="text_changed")) == report.text_changes.errors == 4
    assert ("missed", "text_changed", 2) in [(f.kind, f.cause, f.count) for f in report.fixes()]


def test_each_side_is_shown_in_its_own_words(report):
    printed = str(report.errors())
    for line in (
        "flew to [Trondheim]",
        "flew to [Trondhelm]",
        "rang [Fjordkraft]",
        "rang [Fyordkraft]",
        "and []twice",
    ):
        assert line in printed
    errors = report.errors("label", cause="text_changed")
    assert "Marguerlte" in errors.to_dict()["errors"][0]["predicted_context"]
    assert errors.to_csv().splitlines()[0].endswith(",predicted_context")
    assert all(word in report.to_html() for word in OWN_WORDS)


def test_the_changes_are_in_every_output(report):
    changes = report.to_dict()["text_changes"]
    assert changes["share_changed"] == 1
    rate = f"{100 * changes['character_error_rate']:.2f}"
    for output in (str(report), report.to_markdown(), report.to_latex(), report.to_html()):
        assert "Character error rate" in output and rate in output


@pytest.mark.parametrize("hiding", ["--mask", "--no-text"])
@pytest.mark.parametrize("output", ["text", "json", "csv", "html"])
def test_hiding_covers_the_predictions_words(hiding, output, tmp_path):
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    command = (
        ["score", "--output-format", "html"]
        if output == "html"
        else ["errors", "--output-format", output]
    )
    done = run(*command, *files, "--align-text", hiding)
    assert done.status == 0, done.err
    assert not [word for word in OWN_WORDS if word in done.out + done.err]


@pytest.mark.parametrize(
    ("max_edits", "matches"), [(0, 0), (0.1, 0), (0.12, 1), (None, 2), (0.8, 3)]
)
def test_similar_allows_edits_by_golds_length(max_edits, matches):
    gold = [
        tagged(
            "{PER Marguerite Okafor} met {PER Anna Lindqvist} , {PER Nguyen} and {LOC Oslo} there"
        )
    ]
    pred = [
        tagged("{PER Margerite Okafar} met Anna {PER Lindqvist} , {PER Nuin} and {PER Oslo} there")
    ]
    pred[0]["spans"][1]["start"] -= 3
    score = spanwise.evaluate(gold, pred, align_text=True, mode="similar", max_edits=max_edits)[
        "similar"
    ]
    assert score.recall == score.precision == matches / 4


def test_similar_compares_trimmed_strings():
    gold, pred = [tagged("We saw the {LOC Hague} today")], [tagged("We saw {LOC the Hagve} today")]
    recalls = [
        spanwise.evaluate(gold, pred, align_text=True, mode="similar", trim=trim)["similar"].recall
        for trim in (None, "article")
    ]
    assert recalls == [0, 1]
