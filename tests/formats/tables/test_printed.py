"""Results as scripts print them: logs, tables without a header, and objects as strings."""

import json

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, strict_counts, tags, write_jsonl

TEXTS = ["Ada Marsh left Tarn", "It rained all day", "Orm Bank opened in Vell"]
GOLD = tags("B-PER I-PER O B-LOC", "O O O O", "B-ORG I-ORG O O B-LOC")
PRED = tags("B-PER O O B-LOC", "O O O O", "B-ORG I-ORG O O O")
RIGHT = (2, 1, 2)

LOGS = {
    "lists": "Sentence {n}: {text}\nTrue: {gold}\nPred: {pred}\n-------\n",
    "spaces": "Tokens: {text}\nPredictions: {pred_line}\nTrue Labels: {gold_line}\n\n",
    "aligned": "  text : {text}\n  gold : {gold_line}\n  pred : {pred_line}\n",
    "next line": "Text:\n{text}\nGold:\n{gold}\nPred:\n{pred}\n",
    "wrapped": "Text: {text}\nGold: {gold}\nPred: {wrapped}\nLoss: 0.2\n",
}


def log(name):
    return "".join(
        LOGS[name].format(
            n=n,
            text=text,
            gold=gold,
            pred=pred,
            gold_line=" ".join(gold),
            pred_line=" ".join(pred),
            wrapped=str(pred).replace(", ", "\n ", 1).replace(",", ""),
        )
        for n, (text, gold, pred) in enumerate(zip(TEXTS, GOLD, PRED, strict=True))
    )


def saved(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("name", LOGS)
def test_a_printed_log(tmp_path, name):
    report = spanwise.evaluate(saved(tmp_path / "eval.log", f"Loading\n{log(name)}F1: 0.57\n"))
    assert strict_counts(report) == RIGHT
    assert notices(report)["log_lines"] == 2


def test_tags_outside_a_logs_documents_stop_the_run(tmp_path):
    with pytest.raises(InputError, match="line 13: this line has tags"):
        spanwise.evaluate(saved(tmp_path / "eval.log", log("lists") + "Predicted: B-PER O\n"))


def test_tokens_that_end_in_a_colon_are_no_log(tmp_path):
    columns = saved(tmp_path / "gold.txt", "True: O\nLabel: O\nAda B-PER\n\n" * 3)
    assert len(spanwise.read(columns).spans) == 3


SPANS = [
    doc(TEXTS[0], (0, 9, "PER"), (15, 19, "LOC"), id="a1"),
    doc(TEXTS[2], (0, 8, "ORG"), (19, 23, "LOC"), id="a2"),
]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("rest", [["label"], ["label", "string"], ["string", "label"]])
def test_a_table_of_spans_without_a_header(tmp_path, separator, rest):
    rows = [
        span | {"id": each["id"], "string": each["text"][span["start"] : span["end"]]}
        for each in SPANS
        for span in each["spans"]
    ]
    lines = (separator.join(str(row[x]) for x in ("id", "start", "end", *rest)) for row in rows)
    table = saved(tmp_path / "pred.txt", "\n".join(lines))
    assert strict_counts(spanwise.evaluate(SPANS, table)) == (4, 0, 0)


def test_such_a_table_as_a_spreadsheet_saves_it(tmp_path):
    rows = "Run 7,,,\n\na1,0.0,9.0, PER\na1,15.0,19.0,LOC\na2,0.0,8.0,ORG \na2,19.0,23.0,LOC\n"
    assert strict_counts(spanwise.evaluate(SPANS, saved(tmp_path / "p.csv", rows))) == (4, 0, 0)
    with pytest.raises(InputError, match=r"line 4: a span's start is .*n/a"):
        spanwise.evaluate(SPANS, saved(tmp_path / "p.csv", rows.replace("15.0", "n/a")))


def test_tokens_with_offsets_are_no_table_of_spans(tmp_path):
    rows = "Ada\t0\t3\tPER\nleft\t4\t8\t_\nfor\t9\t12\t_\nTarn\t13\t17\tLOC\n"
    assert len(spanwise.read(saved(tmp_path / "gold.tsv", rows)).spans) == 2


def test_spans_as_presidio_prints_them(tmp_path):
    form = "type: {label}, start: {start}, end: {end}, score: 0.85"
    printed = [x | {"spans": [form.format(**span) for span in x["spans"]]} for x in SPANS]
    pred = write_jsonl(tmp_path / "pred.jsonl", printed)
    assert strict_counts(spanwise.evaluate(SPANS, pred)) == (4, 0, 0)


def test_forms_and_replies_by_id(tmp_path):
    forms = {"chat_1": {"client": "Ada", "weeks": 3}, "chat_2": {"client": "Ivo", "weeks": None}}
    answers = {"chat_2": {"client": "Ivo", "weeks": 2}, "chat_1": {"client": "Ada", "weeks": 3}}
    replies = {name: f"```\n{json.dumps(form)}\n```" for name, form in answers.items()}
    gold = saved(tmp_path / "gold.json", json.dumps(forms))
    report = spanwise.evaluate(gold, saved(tmp_path / "pred.json", json.dumps(replies)), mode="set")
    assert (report["set"].tp, report["set"].fp, report["set"].fn) == (3, 1, 0)


def test_a_comma_that_a_spreadsheet_quoted_between_tabs(tmp_path):
    [sentence] = spanwise.read(saved(tmp_path / "gold.tsv", 'Ada\tB-PER\n","\tO\nIvo\tB-PER\n'))
    assert sentence.tokens == ("Ada", ",", "Ivo")


def test_a_log_of_one_document(tmp_path):
    one = f"bad case 0:\nsentence: {TEXTS[0]}\ngolden label: {GOLD[0]}\nmodel pred: {PRED[0]}\n"
    assert strict_counts(spanwise.evaluate(saved(tmp_path / "cases.txt", one))) == (1, 1, 1)


@pytest.mark.parametrize(
    ("predicted", "right"),
    [
        ("B-PER I-PER B-MISC B-LOC B-ORG B-DATE", (10, 40, 0)),
        ("B-LOC B-PER B-MISC B-LOC B-ORG B-DATE", (0, 60, 10)),
    ],
)
def test_a_system_that_never_predicts_o_is_no_syntax_and_no_level(tmp_path, predicted, right):
    gold, pred = ["B-PER", "I-PER", *"OOOO"] * 10, predicted.split() * 10
    rows = "".join(f"w {a} {b}\n" for a, b in zip(gold, pred, strict=True))
    both = saved(tmp_path / "test.tsv", rows)
    assert strict_counts(spanwise.evaluate(both)) == right
    assert strict_counts(spanwise.evaluate([gold], both)) == right


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.md", "# Errors\n\n```\n[1]\n```\n| Token | True |\n|---|---|\n", "line 7: .* prose"),
        ("a.csv", "True_Label,Predicted_Label\n3,3\n0,2\n1,1\n0,0\n", "--tag-names"),
        ("a.json", '{"ref": 1.5, "pred": 2.5, "spans": [[0, 3, "PER"]]}', "the two sides"),
    ],
)
def test_a_file_with_both_sides_is_not_said_to_have_one(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        spanwise.evaluate(saved(tmp_path / name, text))


@pytest.mark.parametrize("predicted", ["O B-LOC O O", "B-ORG O O O", "I-LOC I-LOC I-LOC O"])
def test_a_poor_systems_column_is_never_a_level_of_golds_copy(tmp_path, predicted):
    gold, pred = ["B-PER", "I-PER", "O", "O"] * 5, predicted.split() * 5
    rows = "".join(f"w {a} {b}\n" for a, b in zip(gold, pred, strict=True))
    with pytest.raises(InputError, match="gold's own entities") as refusal:
        spanwise.evaluate([gold], saved(tmp_path / "test.tsv", rows))
    assert refusal.value.readings[0] == ["--pred-tag-column", "3"]


@pytest.mark.parametrize(
    "predicted", ["O O O O", "O O B-city O", "B-PER B-LOC I-LOC B-ORG B-DATE B-MISC I-PER B-PER"]
)
def test_golds_copy_is_never_scored_for_a_system_with_a_neutral_name(predicted):
    pred = predicted.split()
    gold = [{"tokens": ["w"] * len(pred), "ner_tags": ["B-PER", *"O" * (len(pred) - 1)]}] * 10
    with pytest.raises(InputError, match="gold's own entities") as refusal:
        spanwise.evaluate(gold, [each | {"run1": pred} for each in gold])
    assert refusal.value.readings[0] == ["--pred-field", "tags=run1"]


def test_a_systems_spans_beside_a_tools_own():
    gold = [{"text": each["text"], "ents": each["spans"]} for each in SPANS]
    both = [each | {"m2": [each["ents"][0] | {"label": "LOC"}, each["ents"][1]]} for each in gold]
    with pytest.raises(InputError, match="spans=m2"):
        spanwise.evaluate(gold, both)


def test_offsets_that_cut_words_are_no_reply():
    cut = [[{"s": x["start"], "e": x["end"] - 2, "cat": "PER"} for x in y["spans"]] for y in SPANS]
    pred = [{"text": x["text"], "output": json.dumps(y)} for x, y in zip(SPANS, cut, strict=True)]
    assert strict_counts(spanwise.evaluate(SPANS, pred)) == (0, 4, 4)
