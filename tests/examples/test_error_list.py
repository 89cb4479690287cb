import csv
import io
import json

import pytest

import spanwise

from helpers import TEN_GOLD, TEN_PRED, doc, notices, run, tags, write_columns, write_jsonl

WORDS = "Yesterday Ada Lovelace spoke at North Star Bank in Paris"
TEXT = "Zed met Quill at the Orvex with Zed and Yarrow"
GOLD = [doc(TEXT, (0, 3, "PER"), (8, 13, "PER"), (21, 26, "ORG"), (32, 35, "PER"), id="Quill-1")]
PRED = [doc(TEXT, (8, 13, "LOC"), (17, 26, "ORG", 0.5), (40, 46, "PER"), id="Quill-1")]


@pytest.fixture
def report():
    return spanwise.evaluate(GOLD, PRED)


@pytest.fixture
def files(tmp_path):
    return write_jsonl(tmp_path / "gold.jsonl", GOLD), write_jsonl(tmp_path / "pred.jsonl", PRED)


def kinds(errors):
    return [error.kind for error in errors]


def test_a_sequence_in_reading_order(report):
    errors = report.errors()
    assert kinds(errors) == ["missed", "label", "boundary", "missed", "spurious"]
    assert errors[-1].predicted.text == "Yarrow"
    assert errors[1:3] == list(errors)[1:3]
    assert report.errors(cause="split") == []
    with pytest.raises(IndexError):
        errors[5]


def test_filters(report):
    assert kinds(report.errors(label="LOC")) == ["label"]
    assert kinds(report.errors(kind="missed,wrong label", label="PER")) == [
        "missed",
        "label",
        "missed",
    ]
    assert kinds(report.errors(cause=["Too short", "too-long", "article"])) == ["boundary"]
    assert notices(report.errors(label="per"))["shown_label_absent"] == 1
    for filters in ({"kind": "missing"}, {"cause": "long"}, {"kind": 3}):
        with pytest.raises(spanwise.InputError, match="Choose from"):
            report.errors(**filters)


def test_json(files):
    shown = run("errors", *files, "--kind", "boundary", "--kind", "spurious", "--json").json
    boundary, spurious = shown["errors"]
    assert {
        "document": "Quill-1",
        "kind": "boundary",
        "cause": "article",
        "gold": {"start": 21, "end": 26, "label": "ORG", "text": "Orvex"},
        "predicted": {"start": 17, "end": 26, "label": "ORG", "text": "the Orvex"},
    }.items() <= boundary.items()
    assert (spurious["gold"], spurious["cause"]) == (None, None)
    assert (shown["unit"], shown["total"], shown["fixes"][0]["kind"]) == ("char", 2, "missed")
    assert shown["confusion"] == {
        "labels": ["LOC", "ORG", "PER"],
        "counts": [[0, 0, 0], [0, 1, 0], [1, 0, 0]],
        "missed": [0, 0, 2],
        "spurious": [0, 0, 1],
    }


def test_the_most_frequent_strings(report):
    assert report.errors().to_dict()["frequent"] == {
        "missed": [{"text": "Zed", "label": "PER", "count": 2}],
        "spurious": [{"text": "Yarrow", "label": "PER", "count": 1}],
    }


def test_each_side_has_its_own_file_and_line(tmp_path):
    gold = write_columns(tmp_path / "gold", tags(WORDS), tags(TEN_GOLD))
    pred = write_columns(tmp_path / "pred", tags(WORDS), tags(TEN_PRED))
    pred.write_text("\n\n" + pred.read_text())
    shown = run("errors", gold, pred).out
    assert f"Wrong boundary (too short): document 0, {gold}:6, {pred}:8\n" in shown
    assert "at [North Star Bank] in" in shown
    assert "at [North Star] Bank in" in shown


def test_tags_alone_show_offsets():
    shown = str(spanwise.evaluate(tags(TEN_GOLD), tags(TEN_PRED)).errors())
    assert "gold       ORG  tokens 5:8\npredicted  ORG  tokens 5:7" in shown


def test_a_string_that_is_not_in_the_text():
    pred = [{"text": "Zed left", "spans": [{"text": "Quill", "label": "PER"}]}]
    report = spanwise.evaluate([doc("Zed left")], pred, trim="article")
    assert "[Quill] not found in the text" in str(report.errors())
    assert [row.predicted for row in report.token_table(0).rows] == ["O", "O"]


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_context_is_short_and_its_marks_are_true(filler):
    text = filler * 500 + "[Zed]" + filler * 500
    at = text.index("Zed")
    errors = spanwise.evaluate(
        [doc(text, (at, at + 3, "X"))], [doc(text, (at, at + 4, "X"))]
    ).errors()
    context = errors[0].context
    assert len(context.text) < 70
    assert context.text[slice(*context.predicted[0])] == "Zed]"
    assert "[⟦Zed]⟧" in str(errors)


def test_long_lists_are_cut_in_print_only(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [doc("Zed", (0, 3, "X"))] * 6000)
    pred = write_jsonl(tmp_path / "pred.jsonl", [doc("Zed")] * 6000)
    errors = spanwise.evaluate(gold, pred).errors()
    assert "5,994 more not shown" in str(errors)
    assert [error.document for error in errors] == list(range(6000))
    assert str(errors.limit(70)).count("Missed:") == 70
    cut = run("errors", gold, pred, "--limit", 3, "--json").json
    assert (len(cut["errors"]), cut["total"]) == (3, 6000)
    assert run("errors", gold, pred, "--limit", -1).status == 2


def test_a_sample_says_what_it_left_out():
    evaluator = spanwise.Evaluator()
    for _ in range(3):
        evaluator.update(tags("B-X I-X") * 5000, tags("B-X O") * 5000)
    errors = evaluator.report().errors()
    assert errors.total == 15_000 == len(errors) + notices(errors)["errors_left_out"]
    shown = errors.limit(1).to_dict()
    assert (shown["fixes"], shown["frequent"]) == (None, None)
    assert shown["confusion"]["counts"] == [[15_000]]
    assert evaluator.report().errors(cause="too short").total is None


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_csv_keeps_formulas_as_text(text):
    gold = [doc(text, (0, len(text), "=X"), id="@id")]
    written = spanwise.evaluate(gold, [doc(text, id="@id")]).errors().to_csv()
    [row] = csv.DictReader(io.StringIO(written, newline=""))
    assert (row["document"], row["gold_label"]) == ("'@id", "'=X")
    assert row["gold_text"] == row["context"] == "'" + text


def test_csv_from_the_command_line_and_to_a_file(files, tmp_path):
    errors = spanwise.evaluate(*files).errors()
    errors.to_csv(tmp_path / "errors.csv")
    printed = run("errors", *files, "--output-format", "csv")
    assert printed.out.encode("utf-8-sig") == (tmp_path / "errors.csv").read_bytes()
    assert "warning:" in printed.err
    with pytest.raises(spanwise.InputError, match="replace an input"):
        errors.to_csv(files[0])


def test_data_frames(report):
    pandas, polars = report.errors().to_pandas(), report.errors().to_polars()
    assert list(pandas.columns) == polars.columns
    assert polars["gold_start"].to_list() == [0, 8, 21, 32, None]
    assert str(pandas["gold_start"].dtype) == "Int64"
    assert pandas["predicted_score"].dropna().tolist() == [0.5]
    nothing = report.errors(cause="split")
    assert nothing.to_pandas().shape == nothing.to_polars().shape == (0, len(polars.columns))


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("output", ["text", "json", "markdown", "latex", "html", "csv"])
def test_hidden_text_stays_hidden(files, flag, output):
    commands = [["errors"], ["errors", "--document", "Quill-1"], ["explain"]]
    for command in commands[: 1 if output == "csv" else None]:
        shown = run(*command, *files, flag, "--output-format", output)
        assert shown.status == 0
        hidden = ["Zed", "Quill", "Orvex", "Yarrow", *[" met "] * (flag == "--no-text")]
        assert not [word for word in hidden if word in shown.out + shown.err]


def test_markup_and_control_codes_stay_text():
    text = "<img src=x> \x1b[2J\x00"
    errors = spanwise.evaluate([doc(text, (0, len(text), "<img>"))], [doc(text)]).errors()
    for shown in (errors.to_html(), errors.to_markdown(), errors._repr_html_()):
        assert "<img" not in shown
    assert not {"\x1b", "\x00"} & set(str(errors) + errors.to_csv())


def test_no_errors_and_no_gold():
    assert str(spanwise.evaluate(GOLD, GOLD).errors()).startswith("0 errors in 1 document")
    assert spanwise.evaluate([], []).errors().to_dict()["errors"] == []
    shown = spanwise.evaluate(tags("O"), tags("B-X")).errors().to_dict()
    assert json.loads(json.dumps(shown, allow_nan=False))["fixes"][0]["f1"] is None


def test_many_labels_become_a_list():
    gold = [[f"B-L{number}"] for number in range(40)]
    assert "40 labels are too many" in str(
        spanwise.evaluate(gold, gold[::-1], details=True).errors()
    )


def test_token_table_of_tags(tmp_path):
    path = write_columns(tmp_path / "a", tags("a b c"), tags("O B-X I-X"))
    pred = write_columns(tmp_path / "b", tags("a b c"), tags("I-Y O B-X"))
    rows = run("errors", path, pred, "--document", 0, "--json").json["tokens"]
    assert [(row["text"], row["gold"], row["predicted"], row["errors"]) for row in rows] == [
        ("a", "O", "B-Y", ["spurious"]),
        ("b", "B-X", "O", ["boundary"]),
        ("c", "I-X", "B-X", []),
    ]
    assert "B-Y (written I-Y)" in run("errors", path, pred, "--document", 0).out
    assert "no document “1”" in run("errors", path, pred, "--document", 1).err
    assert run("errors", path, pred, "--document", 0, "--kind", "missed").status == 2


def test_token_table_cuts_text_at_edges_and_stacks_nested_spans():
    text = "Bank of Chad's vault"
    gold, pred = [doc(text, (0, 12, "ORG"), (8, 12, "LOC"), id="a")], [doc(text, (7, 14, "LOC"))]
    report = spanwise.evaluate(gold, pred)
    assert [(row.text, row.gold, row.predicted) for row in report.token_table("a").rows] == [
        ("Bank", "B-ORG", "O"),
        ("of", "I-ORG", "O"),
        (" ", "I-ORG", "B-LOC"),
        ("Chad", "I-ORG | B-LOC", "I-LOC"),
        ("'s", "O", "I-LOC"),
        ("vault", "O", "O"),
    ]
    assert report.token_table(0).document == "a"


def test_a_masked_id_finds_its_document():
    report = spanwise.evaluate(GOLD, PRED, mask=True)
    assert report.token_table(report.errors()[0].document).document == "Xxxxx-1"
