"""Folders of files, and exports by several annotators."""

import json

import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.load import load_annotators

from helpers import doc, notices, strict_counts, write_jsonl


def test_order_and_what_is_left_out(save, tmp_path):
    for name in ("doc10.conll", "doc2.conll", "deeper/doc1.conll"):
        save("Ada B-PER\n", name)
    for name in ("README.md", "annotation.conf", ".DS_Store", ".git/HEAD"):
        save("no labels", name)
    (tmp_path / "deeper" / "loop").symlink_to(tmp_path)
    corpus = spanwise.read(tmp_path)
    assert [each.id for each in corpus] == ["deeper/doc1:0", "doc2:0", "doc10:0"]
    assert corpus[1].file == str(tmp_path / "doc2.conll")
    assert notices(corpus) == {"hidden_files": 2, "other_files": 2}


def test_a_stray_file_is_named(save, tmp_path):
    save("Ada B-PER\n", "a.conll")
    save("Remember to buy milk\n", "todo.txt")
    with pytest.raises(InputError, match=r"todo\.txt, line 1"):
        spanwise.read(tmp_path)


def test_a_folder_without_labels(tmp_path):
    with pytest.raises(InputError, match="no file with labels"):
        spanwise.read(tmp_path)


def test_a_brat_text_without_annotations(save, tmp_path):
    for name, content in {"a.txt": "Hi", "a.ann": "", "b.txt": "Not yet"}.items():
        save(content, name)
    corpus = spanwise.read(tmp_path)
    assert (len(corpus), notices(corpus)) == (1, {"texts_without_ann": 1})


@pytest.mark.parametrize("comment", ["", "# sent_id = 1\n"])
def test_folders_pair_by_file_name(save, tmp_path, comment):
    save(comment + "Orm\tB-PER\n", "gold/a.conll")
    save(comment + "Orm\tB-LOC\n", "gold/b.conll")
    save(comment + "Orm\tB-LOC\n", "pred/b.out")
    sides = tmp_path / "gold", tmp_path / "pred"
    with pytest.raises(InputError, match=r"a\.conll.* only in gold"):
        spanwise.evaluate(*sides)
    assert strict_counts(spanwise.evaluate(*sides, unpaired="skip")) == (1, 0, 0)


def test_unique_ids_outlast_sharding(save, tmp_path):
    records = [doc("Orm", (0, 3, label), id=label) for label in ("PER", "LOC")]
    for record in records:
        save(json.dumps(record), f"gold/{record['id']}.jsonl")
    pred = write_jsonl(tmp_path / "pred.jsonl", records)
    report = spanwise.evaluate(tmp_path / "gold", pred)
    assert (report.f1, report.notices) == (1, [])


def test_documents_of_different_files_stay_apart(save, tmp_path):
    for name in "ab":
        save("-DOCSTART- O\n\nAda B-PER\n", name)
    assert [each.meta["document"] for each in spanwise.read(tmp_path)] == ["a:1", "b:1"]


@pytest.fixture
def export(tmp_path):
    records = [
        doc("Orm", (0, 3, "PER"), id=1, annotator="ana"),
        doc("Orm", (0, 3, "LOC"), id=1, annotator="ben"),
    ]
    return write_jsonl(tmp_path / "export.jsonl", records)


def test_rival_annotators_are_refused_until_one_is_chosen(export):
    with pytest.raises(InputError, match=r"line 2: .* “ana”, “ben” with --annotator"):
        spanwise.read(export)
    with pytest.raises(InputError, match=r"no annotator “cy”.* “ana”, “ben”"):
        spanwise.read(export, annotator="cy")
    assert spanwise.evaluate(export, [doc("Orm", (0, 3, "LOC"))], annotator="ben").f1 == 1
    assert spanwise.evaluate(export, export, gold_annotator="ana", pred_annotator="ben").f1 == 0


def test_annotators_who_share_the_work_need_no_choice():
    records = [
        doc("Orm", (0, 3, "PER"), annotator="ana"),
        doc("Tarn", annotator="ana", answer="ignore"),
        doc("Tarn", (0, 4, "LOC"), annotator="ben"),
    ]
    report = spanwise.evaluate(records, [doc("Orm"), doc("Tarn", (0, 4, "LOC"))])
    assert strict_counts(report) == (1, 0, 1)


def test_splitting_by_annotator(export, save):
    save("Orm B-PER\n", "team/ana/a.conll")
    team = save("Orm B-LOC\n", "team/ben/a.conll").parents[1]
    for data in (export, team):
        split = load_annotators(data, ReadOptions())
        assert {name: each.labels for name, each in split.items()} == {
            "ana": ("PER",),
            "ben": ("LOC",),
        }
    assert spanwise.read(team, annotator="ben").labels == ("LOC",)
    with pytest.raises(InputError, match="subfolders: “ana”, “ben”"):
        spanwise.read(team, annotator="cy")
    with pytest.raises(InputError, match="names no annotators"):
        load_annotators(team / "ana", ReadOptions())


@pytest.mark.parametrize(
    "files",
    [
        {"Ilsa.ann": "T1\tX 0 1\ta\n", "Ilsa.txt": b"\xff\x81"},
        {"Ilsa.json": '[{"data": {"text": "a"}, "annotations": 3}]'},
        {"Ilsa.jsonl": '{"text": "a", "spans": [3.5]}'},
        {"Ilsa.parquet": "PAR1"},
    ],
)
def test_a_file_in_a_folder_is_a_place_that_can_be_masked(save, tmp_path, files):
    for name, content in files.items():
        save(content, f"set/{name}")
    with pytest.raises(InputError) as raised:
        spanwise.read(tmp_path / "set")
    assert raised.value.where.place.given == str(tmp_path / "set")
    assert "Ilsa" in raised.value.where.place.found
