import datetime
import random
import re
import zipfile
from contextlib import suppress

import openpyxl
import pytest

import spanwise
from spanwise import InputError

from helpers import notices, strict_counts

GOLD = [["word", "tag"], ["Ivo", "B-PER"], ['"', "O"], ["=)", "O"], [], [1990.0, "B-DATE"]]
PRED = [*GOLD[:-1], [1990, "O"]]


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_a_token_a_row(workbook):
    corpus = spanwise.read(workbook(tags=[[], *([None, *row] for row in GOLD)]))
    assert [each.tokens for each in corpus] == [("Ivo", '"', "=)"), ("1990",)]
    assert (corpus.format, corpus.labels, corpus[1].line) == ("xlsx", ("DATE", "PER"), 7)


def test_a_span_a_row_is_placed_by_its_row(workbook):
    rows = [["id", "text", "start", "end", "label"], ["a", 'Ask\n"Ivo"', 5, 8, "PER"]]
    assert spanwise.read(workbook(spans=rows))[0].spans[0].text == "Ivo"
    with pytest.raises(InputError, match=r"book\.xlsx, line 3: .* outside its text"):
        spanwise.read(workbook(spans=[*rows, ["b", "Fenn", 0, 40, "LOC"]]))


@pytest.mark.parametrize(
    "lines", [["id,text,start,end,label", 'a,"Ivo, left",0,3,PER'], ["Ivo B-PER", "left O"]]
)
def test_whole_lines_in_the_first_column(workbook, lines):
    [document] = spanwise.read(workbook(pasted=[[line] for line in lines]))
    assert [(span.text, span.label) for span in document.spans] == [("Ivo", "PER")]


def test_choosing_a_sheet(workbook):
    assert strict_counts(spanwise.evaluate(workbook(Predictions=PRED, Gold=GOLD))) == (1, 0, 1)
    path = workbook(first=GOLD, second=PRED)
    with pytest.raises(InputError, match="the sheets “first” and “second”") as refusal:
        spanwise.read(path)
    assert refusal.value.readings == [["--sheet", "2"], ["--sheet", "3"]]
    assert len(spanwise.read(path, sheet=2).spans) == 2
    report = spanwise.evaluate(path, gold_sheet="first", pred_sheet="Second")
    assert strict_counts(report) == (1, 0, 1)
    with pytest.raises(InputError, match="there is no sheet “third”"):
        spanwise.read(path, sheet="third")


def test_words_that_became_dates(workbook):
    corpus = spanwise.read(workbook(tags=[*GOLD, [datetime.datetime(2020, 3, 1), "O"]]))
    assert (corpus[1].tokens[1], notices(corpus)) == ("2020-03-01", {"dates_in_cells": 1})


def edited(path, change):
    book = openpyxl.load_workbook(path)
    change(book.worksheets[-1])
    book.save(path)
    return path


def test_a_cell_is_what_the_sheet_shows(workbook):
    def change(sheet):
        sheet["A2"].number_format, sheet["A3"].number_format = "00000", "0%"
        sheet.merge_cells("B4:B5")
        sheet["XFD1048576"].number_format = "0.0"

    rows = [["word", "label"], [2139, "ZIP"], [0.15, "O"], ["Ivo", "PER"], ["Marsh"]]
    [document] = spanwise.read(edited(workbook(tags=rows), change))
    assert document.tokens == ("02139", "15%", "Ivo", "Marsh")
    assert [span.text for span in document.spans] == ["02139", "Ivo Marsh"]


@pytest.mark.parametrize(
    ("cell", "message"), [("=B2", "the formula in B3 has no stored result"), ("#N/A", "“#N/A”")]
)
def test_cells_that_show_no_value_stop_the_run(workbook, cell, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        spanwise.read(workbook(tags=[*GOLD[:2], ["Marsh", cell]]))


def test_a_formula_counts_as_its_result(workbook, tmp_path):
    rows = [["id", "start", "end", "label"], ["a", 0, 3, "=D9"], ["b", None, None, "=D8"]]
    results = {b"D9": b"PER", b"D8": b""}
    with (
        zipfile.ZipFile(workbook(spans=rows)) as plain,
        zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved,
    ):
        for name in plain.namelist():
            content = re.sub(
                rb"><f>(\w+)</f><v(?: ?/>|></v>)",
                lambda found: b' t="str"><f>%b</f><v>%b</v>' % (found[1], results[found[1]]),
                plain.read(name),
            )
            saved.writestr(name, content)
    corpus = spanwise.read(tmp_path / "saved.xlsx")
    assert [[span.label for span in each.spans] for each in corpus] == [["PER"], []]


def test_limits(workbook, monkeypatch):
    monkeypatch.setattr("spanwise.formats.tables.workbook.UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacked, this workbook is longer than 1 MB"):
        spanwise.read(workbook(tags=[[f"{n}" + "a" * 30_000, "O"] for n in range(40)]))
    with pytest.raises(InputError, match="with its empty cells, this sheet is longer than 1 MB"):
        spanwise.read(workbook(tags=[{1: "a", 16_000: "O"}] * 10))


def test_damaged_workbooks(workbook, save):
    data, rng = workbook(tags=GOLD).read_bytes(), random.Random(1)
    with pytest.raises(InputError, match="this workbook is damaged"):
        spanwise.read(save(data[:-30], "cut.xlsx"))
    for _ in range(40):
        at = rng.randrange(4, len(data))
        with suppress(InputError):
            path = save(data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :], "bad.xlsx")
            assert len(spanwise.read(path).spans) == 2
