"""Where results go, and what a page with several of them repeats."""

import json

import pytest

import spanwise

from helpers import doc, run, write_jsonl

GOLD = [doc("Ada met Bo", (0, 3, "PER"), (8, 10, "PER"))]
PRED = [doc("Ada met Bo", (0, 3, "PER"), (4, 7, "LOC"))]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_jsonl(tmp_path / "gold.jsonl", GOLD), write_jsonl(tmp_path / "pred.jsonl", PRED)


@pytest.mark.parametrize("command", ["score", "errors", "explain"])
@pytest.mark.parametrize(
    ("name", "form"), [("o.json", "json"), ("o.md", "markdown"), ("o.HTML", "html"), ("o", "text")]
)
def test_the_file_holds_what_would_be_printed(files, tmp_path, command, name, form):
    assert run(command, *files, "-o", name).out == ""
    printed = run(command, *files, "--output-format", form).out
    assert (tmp_path / name).read_text(encoding="utf-8") == printed


@pytest.mark.parametrize("command", ["score", "errors", "explain", "report"])
def test_no_input_is_replaced_and_a_dash_prints(files, tmp_path, command):
    assert run(command, *files, "-o", files[1]).status == 2
    assert json.loads(files[1].read_text()) == PRED[0]
    assert "spanwise:" in run(command, *files, "-o", "-").out
    assert not (tmp_path / "-").exists()


def test_a_name_whose_format_cannot_be_written_is_refused(files, tmp_path):
    assert run("errors", *files, "-o", "errors.csv").status == 0
    assert (tmp_path / "errors.csv").read_text().startswith("document,kind,")
    assert run("score", *files, "-o", "score.csv").status == 2
    assert run("report", *files, "-o", "report.json").status == 2


def test_a_page_states_each_notice_and_requirement_once():
    report = spanwise.evaluate(GOLD, PRED, require=["f1==0.5", "f1==1"], mask=True)
    page = report.to_html(include=[spanwise.evaluate_pii(GOLD, PRED)])
    for once in ("Gold never uses", "f1==0.5", "f1==1"):
        assert page.count(once) == 1
    assert "masked.<a" not in page
