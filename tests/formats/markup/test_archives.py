"""Zip archives, and the exports of INCEpTION and doccano."""

import gc
import json
import tempfile

import pytest

import spanwise
from spanwise import InputError

from helpers import notices, run, strict_counts
from markup_samples import COUNTS, GOLD, TEXT, counts, export, i2b2, packed, webanno, xmi


@pytest.mark.parametrize("name", ["export.zip", "unpacked"])
def test_the_curation_is_gold_and_annotators_can_be_chosen(save, name):
    path = save(export(), name)
    corpus = spanwise.read(path)
    assert ([each.id for each in corpus], notices(corpus)) == (["memo"], {"curation_read": 1})
    assert counts(path, "--annotator", "u2") == (1, 3, 0)
    assert counts(path, "--annotator", "u1") == counts(path, "--annotator", "curation") == COUNTS
    assert strict_counts(spanwise.evaluate(path, path, pred_annotator="u2")) == (1, 0, 2)
    assert "Choose one of “u1”, “u2”" in counts(path, "--annotator", "nobody")
    agreement = run("agree", path)
    assert "u1" in agreement.out and "50.00" in agreement.out and "CURATION" not in agreement.out


def test_without_curation_an_annotator_must_be_chosen(save):
    path = save(export(curated=False), "export.zip")
    assert "Choose one of “u1”, “u2” with --annotator" in counts(path)
    assert counts(path, "--annotator", "u1") == COUNTS


def test_work_that_is_lacking_or_unfinished_is_a_warning(save):
    files = export() | {"annotation/note.txt/u1.xmi": xmi()}
    files["exportedproject.json"] = files["exportedproject.json"].replace("FINISHED", "IN_PROGRESS")
    path = save(files, "export.zip")
    assert notices(spanwise.read(path))["not_annotated"] == 1
    assert notices(spanwise.read(path, annotator="u1"))["unfinished"] == 1


def test_exports_with_nothing_to_read(save):
    path = save({"annotation/memo.txt/INITIAL_CAS.tsv": webanno()}, "initial.zip")
    assert "Give --annotator INITIAL_CAS" in counts(path)
    assert counts(path, "--annotator", "INITIAL_CAS") == COUNTS
    path = save({"exportedproject.json": "{}", "annotation_ser/a/u1.ser": "x"}, "binary.zip")
    assert "as the secondary format" in counts(path)


def test_an_archive_is_a_folder_and_messages_lead_into_it(save):
    files = {"gold/memo.txt": "Ada", "gold/memo.ann": "T1\tPER 0 3\tAda\n", "__MACOSX/x": "x"}
    assert [each.id for each in spanwise.read(save(files, "a.zip"))] == ["memo"]
    with pytest.raises(InputError, match=r"b\.zip/gold/memo\.ann, line 1"):
        spanwise.read(save(files | {"gold/memo.txt": "Bob"}, "b.zip"))


def test_annotators_in_subfolders_of_an_archive(save):
    path = save({"a/memo.xml": i2b2(), "b/memo.xml": i2b2(GOLD[:1])}, "both.zip")
    assert counts(path, "--annotator", "a") == COUNTS
    assert "50.00" in run("agree", path).out


@pytest.mark.parametrize("name", ["export", "export.zip"])
def test_doccano_has_a_file_for_each_user(save, name):
    labels = {"admin": [], "u1": GOLD, "u2": GOLD[:1]}
    files = {
        f"{user}.jsonl": json.dumps({"id": 1, "text": TEXT, "label": own, "Comments": []})
        for user, own in labels.items()
    }
    path = save(files, name)
    assert "Choose one of “admin”, “u1”, “u2” with --annotator" in counts(path)
    assert counts(path, "--annotator", "u1") == COUNTS
    assert "there is no annotator" in counts(path, "--annotator", "nobody")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"../out.xml": "x"}, "would lie outside"),
        ({"a/../../out.xml": "x"}, "would lie outside"),
        ({"..\\out.xml": "x"}, "would lie outside"),
        ({"a.zip": {"b.zip": {"c.zip": {"d.xml": i2b2()}}}}, "more than 3 deep"),
        ({"a.txt": " " * 2**21}, "unpacked, the archive is longer than 1 MB"),
        ({f"{n}.zip": {"a.txt": " " * 2**19} for n in range(3)}, "longer than 1 MB"),
        ({f"{n}.txt": "" for n in range(51)}, "more than 50 files"),
        (packed({"a.xml": i2b2()})[:-30], "cannot be unpacked"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_archives_stay_in_bounds_and_leave_nothing(save, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr("spanwise.formats.archives.UNPACKED_BYTES", 2**20)
    monkeypatch.setattr("spanwise.formats.archives.ARCHIVE_FILES", 50)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = save(content, "data.zip")
    assert message in run("check", path).err
    gc.collect()
    assert list(tmp_path.iterdir()) == [path]


def test_an_absolute_entry_is_refused(save, tmp_path):
    with pytest.raises(InputError, match="would lie outside"):
        spanwise.read(save({str(tmp_path / "out.xml"): "x"}, "data.zip"))
    assert not (tmp_path / "out.xml").exists()
