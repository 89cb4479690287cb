"""Reading values that have no text: fields in an object, a table with a field a column."""

import datetime
import json

import pandas as pd
import polars as pl
import pytest

import spanwise

from helpers import doc, notices, run, write_columns, write_jsonl

ROWS = [
    {"id": 7, "name": "Acme, Inc.", "type": "debit", "total": 1200.0, "tax": None},
    {"id": 8, "name": "Brel", "type": "credit", "total": 80.5, "tax": 4},
]
EXPECTED = [
    {"id": 8, "entities": [["Brel", "name"], ["credit", "type"], ["80.5", "total"], ["4", "tax"]]},
    {"id": 7, "entities": [["Acme, Inc.", "name"], ["debit", "type"], ["1200", "total"]]},
]
NESTED = [
    {"id": row["id"], "entities": {k: v for k, v in row.items() if k != "id"}} for row in ROWS
]


def counts(gold, pred, **options):
    score = spanwise.evaluate(gold, pred, mode="set", **options)["set"]
    return score.tp, score.fp, score.fn


def written(name, write):
    def make(folder):
        write(folder / name)
        return folder / name

    return make


FRAME = pd.DataFrame(ROWS)
SHAPES = {
    "objects": lambda _: NESTED,
    "objects in a file": written("a.jsonl", lambda path: write_jsonl(path, NESTED)),
    "flat": lambda _: ROWS,
    "flat in a file": written("a.jsonl", lambda path: write_jsonl(path, ROWS)),
    "an array": written("a.json", lambda path: path.write_text(json.dumps(ROWS, indent=1))),
    "replies": lambda _: [{"id": r["id"], "response": json.dumps(r["entities"])} for r in NESTED],
    "labelled values": lambda _: [
        {"id": r["id"], "entities": [{"label": k, "value": v} for k, v in r["entities"].items()]}
        for r in NESTED
    ],
    "scored values": lambda _: [
        {"id": r["id"], "entities": {k: {"value": v, "score": 1} for k, v in r["entities"].items()}}
        for r in NESTED
    ],
    "a value a row": written(
        "a.csv",
        lambda path: (
            FRAME.melt("id", var_name="field").replace({1200.0: "1200", 4.0: "4"}).to_csv(path)
        ),
    ),
    "pandas": lambda _: FRAME,
    "polars": lambda _: pl.DataFrame(ROWS),
    "parquet": written("a.parquet", FRAME.to_parquet),
    "parquet of objects": written("a.parquet", pd.DataFrame(NESTED).to_parquet),
    "csv": written("a.csv", lambda path: FRAME.to_csv(path, float_format="%g")),
    "tsv": written("a.tsv", lambda p: FRAME.to_csv(p, sep="\t", index=False, float_format="%g")),
    "xlsx": written("a.xlsx", lambda path: FRAME.to_excel(path, index=False)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_of_fields(shape, tmp_path):
    given = SHAPES[shape](tmp_path)
    assert counts(EXPECTED, given) == counts(given, EXPECTED) == (7, 0, 0)
    if shape != "replies":
        with pytest.raises(spanwise.InputError, match="--mode set"):
            spanwise.evaluate(given, given)


def test_lists_inner_objects_and_other_kinds_of_value():
    fields = {
        "item": ["bolt", "nut", None, ""],
        "ship": {"name": "Odo", "city": "Brel"},
        "lines": [{"count": 2}, {"count": 3}],
        "paid": False,
        "due": datetime.date(2024, 3, 4),
        "currency": "USD",
        "none": [],
    }
    report = spanwise.evaluate([{"entities": fields}], [{"entities": {}}], mode="set")
    assert [(error.gold.label, error.expected) for error in report.errors()] == [
        *(("item", "bolt"), ("item", "nut"), ("ship.name", "Odo"), ("ship.city", "Brel")),
        *(("lines.count", "2"), ("lines.count", "3"), ("paid", "false"), ("due", "2024-03-04")),
        ("currency", "USD"),
    ]


def test_a_number_is_not_text_that_could_be_misread():
    def total(value):
        return [{"entities": {"total": value}}]

    assert counts(total(1.234), total("1.234")) == counts(total(12.5), total("12.50")) == (1, 0, 0)
    assert counts(total("1.10"), total("1.1")) == counts(total(7), total("007")) == (0, 1, 1)
    assert counts(total(1.234), total(1234), normalize="number") == (0, 1, 1)
    assert counts(total(1200), total(1300), max_edits=0.5) == (0, 1, 1)
    with pytest.raises(spanwise.InputError, match="--decimal-mark"):
        counts(total(1.234), total("1,234"), normalize="number")


def test_fields_beside_a_text_may_be_normal_forms():
    text = "Total due to Acme by 4 March 2024, in US currency"
    gold = [{"text": text, "entities": {"currency": "USD", "due": "2024-03-04", "to": "Acme"}}]
    pred = [doc(text, (13, 17, "to"), (21, 33, "due"))]
    assert counts(gold, pred, normalize="due=date") == (2, 0, 1)
    assert counts([doc("Ada left", (0, 3, "PER"))], [{"entities": {"Ada": "PER"}}]) == (1, 0, 0)


@pytest.mark.parametrize("key", ["invoice_id", "file", "invoice"])
def test_rows_in_another_order_are_paired_by_their_first_column(key):
    gold = [{key: "a", "vendor": "Acme"}, {key: "b", "vendor": "Brel"}]
    report = spanwise.evaluate(gold, gold[::-1], mode="set")
    assert report.f1 == 1 and "fields_read" in notices(report)
    assert list(report["set"].by_label) == (["invoice"] if key == "invoice" else []) + ["vendor"]
    assert counts(gold, gold[::-1], field={"id": key}) == (2, 0, 0)


def test_stating_the_format_settles_columns_that_look_like_a_spans(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,start,end,label,meta.shop\n1,9,17,day,x\n2,22,6,null,y\n")
    shown = run(
        "score",
        path,
        path,
        "--mode",
        "set",
        "--input-format",
        "fields",
        "--by",
        "meta.shop",
        "--json",
    )
    assert list(shown.json["modes"]["set"]["by_label"]) == ["end", "label", "start"]
    assert [each["tp"] for each in shown.json["slices"]["meta.shop"].values()] == [3, 2]


def test_other_layouts_are_not_taken_for_fields(tmp_path):
    words, tags = [["Ada", "met", "Odo", "Fen"]], [["B-PER", "O", "B-PER", "I-PER"]]
    tables = {
        "tokens.csv": "sentence,word,tag\n1,Ada,B-PER\n1,met,O\n1,Odo,B-PER\n1,Fen,I-PER\n",
        "spans.csv": "id,text,start,end,label\n1,Ada met Odo Fen,0,3,PER\n"
        "1,Ada met Odo Fen,8,15,PER\n",
        "strings.csv": "doc_id,label,mention\n1,PER,Ada\n1,PER,Odo Fen\n",
    }
    inputs = [write_columns(tmp_path / "a.conll", words, tags)]
    for name, content in tables.items():
        inputs.append(tmp_path / name)
        inputs[-1].write_text(content)
    for each in inputs:
        assert counts(each, [{"entities": {"PER": ["Ada", "Odo Fen"]}}]) == (2, 0, 0), each
    unmarked_first = [{"text": "none", "source": "web"}, doc("Ada", (0, 3, "PER"), source="web")]
    assert counts(unmarked_first, unmarked_first) == (1, 0, 0)


def test_an_unknown_layout_is_not_scored_as_fields():
    lines = [{"id": 1, "vendor": "Acme", "lines": [{"item": "bolt"}, {"item": "nut"}]}]
    with pytest.raises(spanwise.InputError, match="--input-format fields"):
        counts(lines, lines)
    assert counts(lines, lines, input_format="fields") == (3, 0, 0)
    with pytest.raises(spanwise.InputError, match="no name in common"):
        counts([{"id": 1, "found": ["Ada"]}], [{"id": 1, "entities": {"PER": "Ada"}}])
