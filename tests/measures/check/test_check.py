import errno

import pytest

import spanwise

from helpers import doc, run, write_jsonl

TEXT = "Orvex Bank of Tarn hired Ilsa"
FAULTY = [
    doc(TEXT, (0, 10, "ORG"), (0, 5, "PER"), (25, 99, "PER"), (9, 2, "ORG")),
    doc(TEXT, (0, 5, "ORG"), (13, 18, "LOC"), (25, 29, "PER"), (25, 29, "PER")),
]


def listed(report):
    return [(problem.kind, problem.line) for problem in report.problems]


def test_every_problem_is_listed_with_its_line(tmp_path):
    path = write_jsonl(tmp_path / "gold.jsonl", FAULTY)
    report = spanwise.check(path)
    assert listed(report) == [
        ("bad_offsets", 1),
        ("bad_offsets", 1),
        ("edge_whitespace", 2),
        ("duplicate", 2),
        ("nesting", 1),
        ("inconsistent_label", 2),
    ]
    result = run("check", path, "--json")
    assert (result.status, result.json) == (1, report.to_dict())
    assert {problem["file"] for problem in result.json["problems"]} == {str(path)}


def test_a_clean_file(save):
    result = run("check", save("word;tag\nAda;S-PER\nleft;O\n"), "--json")
    [contents] = result.json["files"]
    assert (result.status, result.json["problems"], contents["labels"]) == (0, [], {"PER": 1})
    assert (contents["scheme"], contents["detected"]["separator"]) == ("IOBES", "semicolon")


@pytest.mark.parametrize(
    ("repair", "after"),
    [("conlleval", ("B-LOC", "I-LOC")), ("discard", ("O", "O")), ("error", ("B-LOC", "I-LOC"))],
)
def test_illegal_runs_before_and_after(save, repair, after):
    both = save("Ada B-PER B-PER\nto O O\nTarn B-LOC I-LOC\nFell I-LOC I-LOC\n")
    [problem] = spanwise.check(both, repair=repair).problems
    assert (problem.line, problem.before, problem.after) == (3, ("I-LOC", "I-LOC"), after)


def test_every_mismatch_between_the_sides():
    gold = [doc(text, id=text) for text in ("one", "two", "three")]
    pred = [doc(text, id=name) for name, text in (("one", "One"), ("two", "two"), ("three", "3"))]
    assert [problem.kind for problem in spanwise.check(gold, pred).problems] == ["pairing"] * 2
    assert len(spanwise.check(gold, gold[:1]).problems) == 2
    assert spanwise.check(gold, gold[:1], unpaired="skip").ok
    cut_off = spanwise.check([["O", "O"], ["O"], ["O", "O"]], [["O"]] * 3)
    assert [each.where for each in cut_off.problems] == ["sequence index 0", "sequence index 2"]


def test_predictions_without_text_are_checked_against_gold():
    spans = [{"start": 0, "end": 90, "label": "X"}, {"text": "Ivo", "label": "X"}] * 2
    report = spanwise.check([doc(TEXT, id=1)], [{"id": 1, "spans": spans}])
    assert [each.kind for each in report.problems] == ["bad_offsets"] * 2 + ["not_in_text"] * 2


def test_ignore_and_limit(tmp_path):
    path = write_jsonl(tmp_path / "gold.jsonl", FAULTY[1:])
    assert run("check", path, "--ignore", "duplicate,edge-whitespace").status == 0
    assert "and 1 more" in run("check", path, "--limit", "0").out
    assert run("check", path, "--ignore", "typos").status == 2


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("output", ["text", "json", "markdown", "html"])
def test_no_entity_shows_when_masked(tmp_path, flag, output):
    gold = write_jsonl(tmp_path / "gold.jsonl", FAULTY)
    pred = write_jsonl(tmp_path / "pred.jsonl", [doc(TEXT + "!", (0, 6, "ORG"))])
    result = run("check", gold, pred, flag, "--output-format", output)
    assert result.status == 1
    assert not any(word in result.out + result.err for word in ("Orvex", "Tarn", "Ilsa"))


def test_the_report_can_go_to_a_file_but_not_over_the_input(save, tmp_path):
    path = save("Ada B-PER\n")
    assert run("check", path, "-o", tmp_path / "out.json").status == 0
    assert '"ok": true' in (tmp_path / "out.json").read_text()
    assert run("check", path, "-o", path).status == 2


def test_failing_streams_give_a_message(save, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("sys.stdin", None)
    assert "standard input is closed" in run("check", "-").err
    monkeypatch.setattr("spanwise.cli.output.Output.show", full)
    result = run("check", save("Ada B-PER\n"))
    assert (result.status, "No space left" in result.err) == (2, True)
