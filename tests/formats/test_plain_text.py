"""Text without labels, as `predict` takes it."""

from pathlib import Path

import pytest

import spanwise
from spanwise.core.options import ReadOptions
from spanwise.formats.plain_text import read_plain_text

from helpers import notices, run

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES = ["Ada Lovelace lived in London.", "O Captain, said Plan B-2.", "北京很大", "Fine", "No"]


def texts(data, **options):
    corpus = read_plain_text(data, ReadOptions(**options))
    return None if corpus is None else [each.text for each in corpus]


def test_a_file_has_a_document_on_each_line_and_a_folder_in_each_file(tmp_path):
    (tmp_path / "a.txt").write_bytes("\r\n\r\n".join(LINES).encode("utf-8-sig"))
    (tmp_path / "b.txt").write_text("One line,\nand another.\n")
    assert texts(tmp_path / "a.txt") == texts(LINES) == LINES
    assert notices(read_plain_text(tmp_path / "a.txt", ReadOptions())) == {"plain_text": 5}
    folder = read_plain_text(tmp_path, ReadOptions())
    assert (folder[1].id, folder[1].text) == ("b", "One line,\nand another.\n")


@pytest.mark.parametrize(
    "content",
    [
        (EXAMPLES / "gold.conll").read_text("utf-8"),
        (EXAMPLES / "gold.jsonl").read_text("utf-8"),
        "Ada PER\nmet O\nBo PER\n",
        "Ada\nmet\n\nBo\n",
        "Ada 1\nmet 0\n\nBo 1\n",
        "O O\nO O\n",
        "Ada met Bo .\n0,1 PER|2,3 PER\n\nNo one came .\n\n\nBo left\n0,1 PER\n",
    ],
)
def test_labelled_files_are_not_taken_for_text(tmp_path, content):
    (tmp_path / "data.txt").write_text(content, "utf-8")
    assert texts(tmp_path / "data.txt") is None
    assert texts(tmp_path / "data.txt", input_format="text")[0] == content.splitlines()[0]


@pytest.mark.heavy
def test_a_model_reads_plain_text_and_its_predictions_can_be_reviewed(tmp_path):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "London"}])
    nlp.to_disk(tmp_path / "model")
    (tmp_path / "texts.txt").write_text("\n".join(LINES), "utf-8")
    pred = tmp_path / "pred.jsonl"
    assert run("predict", f"spacy:{tmp_path}/model", tmp_path / "texts.txt", "-o", pred).status == 0
    assert [each.spans for each in spanwise.read(pred)] == [
        each.spans for each in spanwise.predict(nlp, LINES)
    ]
    assert [each.predicted.text for each in spanwise.review(pred).items] == ["London"]
