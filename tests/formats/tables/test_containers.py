"""One table gives the same result in every container, however people save it."""

import csv
import json
import random
from contextlib import suppress

import openpyxl
import pandas as pd
import polars as pl
import pytest

import spanwise
from spanwise import InputError

from helpers import doc, random_tags, run, strict_counts, write_jsonl

WORDS = ["Ivo", "Zoë", "left", ",", '"', "#", "it's", "a;b", "007", "NA", "[", "Тверь", "O"]


def token_rows(words, tags):
    return [
        {"sentence_id": number, "word": word, "tag": tag}
        for number, sentence in enumerate(zip(words, tags, strict=True))
        for word, tag in zip(*sentence, strict=True)
    ]


def brackets(tags):
    cells = ["*"] * len(tags)
    for span in spanwise.to_spans(tags):
        cells[span.start] = f"({span.label}*"
        cells[span.end - 1] += ")"
    return cells


def places(words, tags):
    for span in spanwise.to_spans(tags):
        start = len(" ".join([*words[: span.start], ""]))
        yield start, len(" ".join(words[: span.end])), span.label


def span_rows(words, tags):
    names = ("doc_id", "text", "start", "end", "label")
    return [
        dict(zip(names, (number, " ".join(own), *place), strict=True))
        for number, (own, marks) in enumerate(zip(words, tags, strict=True))
        for place in list(places(own, marks)) or [(None, None, None)]
    ]


def document_rows(words, tags):
    return [{"tokens": own, "ner_tags": marks} for own, marks in zip(words, tags, strict=True)]


TABLES = {
    "tokens": token_rows,
    "brackets": lambda words, tags: token_rows(words, list(map(brackets, tags))),
    "spans": span_rows,
    "documents": document_rows,
}


def grid(rows, spell):
    cells = ([spell(x) if isinstance(x, list) else x for x in row.values()] for row in rows)
    return [list(rows[0]), *cells]


def as_csv(path, rows, spell=repr, above="", encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, **dialect).writerows(grid(rows, spell))
    return path


def as_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [["Exported on Monday"], [], *grid(rows, json.dumps)]:
        book.active.append(row)
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def as_parquet(path, rows):
    pd.DataFrame(rows).to_parquet(path)
    return path


CONTAINERS = {
    "CSV": as_csv,
    "CSV with JSON": lambda path, rows: as_csv(path, rows, json.dumps, quoting=csv.QUOTE_ALL),
    "CSV for Excel": lambda path, rows: as_csv(
        path, rows, above="sep=;\r\n", encoding="utf-8-sig", delimiter=";"
    ),
    "CSV with a title": lambda path, rows: as_csv(path, rows, above="Results, May\n\n"),
    "TSV": lambda path, rows: as_csv(path, rows, encoding="utf-16", delimiter="\t"),
    "workbook": as_workbook,
    "Parquet": as_parquet,
    "JSON Lines": write_jsonl,
    "list": lambda path, rows: rows,
    "pandas": lambda path, rows: pd.DataFrame(rows),
    "pandas from CSV": lambda path, rows: pd.read_csv(
        as_csv(path, rows), dtype=str, keep_default_na=False
    ),
    "Polars": lambda path, rows: pl.DataFrame(rows),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("table", TABLES)
def test_one_table_gives_one_result(tmp_path, table, container):
    for seed in range(4):
        rng = random.Random(seed)
        gold, pred = random_tags(rng, 8)
        words = [rng.choices(WORDS, k=len(tags)) for tags in gold]
        expected = strict_counts(spanwise.evaluate(gold, pred))
        data = CONTAINERS[container](tmp_path / str(seed), TABLES[table](words, pred))
        assert strict_counts(spanwise.evaluate(document_rows(words, gold), data)) == expected


def test_each_container_keeps_its_lines_and_its_spelling_of_ids(tmp_path):
    rows = [{"doc_id": "a", "sentence_id": n, "word": "Ivo", "tag": "B-PER"} for n in (1, 2)]
    read = {
        name: [
            (each.id, each.line) for each in spanwise.read(CONTAINERS[name](tmp_path / "a", rows))
        ]
        for name in ("CSV", "workbook", "JSON Lines", "pandas")
    }
    assert read == {
        "CSV": [("a:1", 2), ("a:2", 3)],
        "workbook": [("a:1", 4), ("a:2", 5)],
        "JSON Lines": [("a/1", 1), ("a/2", 2)],
        "pandas": [("a/1", None), ("a/2", None)],
    }


@pytest.mark.parametrize(
    "text", ["nr,was,blut\n1,Ada,O\n2,Ivo,A\n3,Orm,B\n", "a,b,c\nIvo left Fenn today,4,17\n"]
)
def test_an_unknown_table_is_not_taken_for_tokens(save, text):
    with pytest.raises(InputError) as refusal:
        spanwise.read(save(text))
    assert "--tag-names" not in str(refusal.value)


def test_mentions_with_a_label_on_each_side_are_no_tokens(save):
    rows = ["Ivo left Fenn,Ivo,PER,O", "Ivo left Fenn,Fenn,LOC,LOC", "Ask Orm,Orm,O,PER"]
    with suppress(InputError):
        report = spanwise.evaluate(save("\n".join(["Sentence,Mention,Gold,Predicted", *rows])))
        assert strict_counts(report) == (1, 1, 1) and "unit:token" not in report.signature


def test_a_frame_of_tokens_keeps_its_cells_and_its_index():
    cells = {"text": "x " * 2000, "sentence_id": 1, "word": ["a\tb", None, "\n", "Ivo"]}
    frame = pd.DataFrame(cells | {"tag": ["O", None, "O", "B-PER"]}, index=[*"wxyz"])
    assert [each.tokens for each in spanwise.read(frame)] == [("a\tb", "\n", "Ivo")]
    with pytest.raises(InputError, match=r"row index “w”, token index 1: .* has no label"):
        spanwise.read(frame.assign(tag=["O", None, "B-", "B-PER"]))


def test_labels_and_ids_that_resemble_tags(save):
    spans = spanwise.read(save("id,start,end,label\nS-1,0,3,Other\nS-2,0,4,Other\nS-2,5,8,PER\n"))
    assert (len(spans), spans.labels) == (2, ("Other", "PER"))
    fields = save("id,vendor,total\nS-1,Orvex,12\nS-2,Fenn,9\n")
    assert spanwise.evaluate(fields, fields, mode="set")["set"].gold == 4


@pytest.mark.parametrize("header", ["qq,zz\n", "Wort,Klasse\n"])
def test_tokens_under_unknown_names(save, header):
    for tags in (("B-PER", "O", "B-LOC"), ("PER", "O", "LOC")):
        corpus = spanwise.read(save(header + "Ivo,{}\nleft,{}\nFenn,{}\n".format(*tags)))
        assert [span.text for span in corpus[0].spans] == ["Ivo", "Fenn"]


def test_advice_on_redacted_rows_without_a_header_quotes_none(save, tmp_path):
    gold = write_jsonl(tmp_path / "gold", [doc("Ilsa paid", (0, 4, "PER"))] * 2)
    refused = run("pii", gold, "--redacted", save("Ilsa paid\nIlsa paid\n", "a.csv"), "--no-text")
    assert (refused.status, "Ilsa" in refused.err, "no header" in refused.err) == (2, False, True)


def test_a_redacted_text_may_be_empty_or_hold_bare_commas(save):
    gold = [doc("Ilsa", (0, 4, "PER")), doc("Ask, then, Ivo", (11, 14, "PER"))]
    path = save('redacted\n""\nAsk, then, Ivo\n\n', "out.csv")
    assert len(spanwise.evaluate_pii(gold, redacted=path).leaks) == 1


def test_redacted_texts_in_a_workbook_with_other_sheets(tmp_path):
    path = as_workbook(tmp_path / "a", [{"id": 1.0, "redacted": "[X] paid Ivo"}])
    book = openpyxl.load_workbook(path)
    book.create_sheet("Read me", 0).append(["Made by the May run"])
    book.save(path)
    gold = [doc("Ilsa paid Ivo", (0, 4, "PER"), (10, 13, "PER"), id=1)]
    assert len(spanwise.evaluate_pii(gold, redacted=path).leaks) == 1
