"""Tables of spans whose rows say which side or system they are of."""

import pandas as pd
import pytest

import spanwise
from spanwise import InputError

from helpers import run, strict_counts

# More documents than a reading is decided on. The last ten are predicted too short.
GOLD = [{"doc_id": doc, "start": doc % 5, "end": 9, "label": "PER"} for doc in range(300)]
PRED = [row | {"end": 8 if row["doc_id"] >= 290 else 9} for row in GOLD]
RIGHT = (290, 10, 10)


def marked(rows, **cells):
    return [row | cells for row in rows]


def by_document(rows):
    return sorted(rows, key=lambda row: row["doc_id"])


def counts(*inputs, **options):
    return strict_counts(spanwise.evaluate(*inputs, **options))


def saved(path, rows):
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("at", [0, 598])
@pytest.mark.parametrize("name", ["GOLD", " gold ", "Gold.", "\uff47\uff4f\uff4c\uff44"])
def test_a_sides_name_counts_in_any_spelling(name, at):
    table = by_document(marked(GOLD, source="gold") + marked(PRED, source="pred"))
    table[at]["source"] = name
    assert counts(table) == RIGHT


@pytest.mark.parametrize("name", ["glod", None])
def test_a_row_of_neither_side_is_named(name):
    table = by_document(marked(GOLD, source="gold") + marked(PRED, source="pred"))
    table[598]["source"] = name
    report = spanwise.evaluate(table, unpaired="empty")
    [notice] = (each for each in report.warnings if each.code == "rows_of_neither")
    assert notice.count == 1
    assert "598" in notice.example


JOINED = {
    "names": marked(GOLD, source="human") + marked(PRED, source="model"),
    "one name": marked(PRED, source="run7") + marked(GOLD, source="gold"),
    "flags": marked(GOLD, is_gold=True) + marked(PRED, is_gold=False),
    "outcomes": marked(GOLD[:290], result="TP")
    + marked(PRED[290:], result="FP")
    + marked(GOLD[290:], result="FN"),
}


@pytest.mark.parametrize("name", JOINED)
def test_one_side_after_the_other(name):
    assert counts(JOINED[name]) == counts(by_document(JOINED[name])) == RIGHT


SYSTEMS = {
    "models": marked(PRED, model="bert") + marked(GOLD, model="crf"),
    "runs": marked(PRED, run=2) + marked(GOLD, run=3),
}


@pytest.mark.parametrize("name", [*JOINED, *SYSTEMS])
def test_several_opinions_are_never_scored_as_one(tmp_path, name):
    table = (JOINED | SYSTEMS)[name]
    arguments = ("score", saved(tmp_path / "gold.csv", GOLD), saved(tmp_path / "all.csv", table))
    refusal = run(*arguments, "--json").json["error"]
    assert "several opinions" in refusal["message"]
    offered = [run(*arguments, *flags, "--json").json for flags in refusal["readings"]]
    assert 290 in [each["modes"]["strict"]["tp"] for each in offered]
    with pytest.raises(InputError, match="several opinions") as raised:
        counts(GOLD, table)
    assert raised.value.readings


def test_the_parts_of_one_system_are_read_together(tmp_path):
    assert (
        counts(GOLD, marked(PRED[:100], source="crf") + marked(PRED[100:], source="rules")) == RIGHT
    )
    gold = saved(tmp_path / "gold.csv", GOLD)
    pred = saved(tmp_path / "pred.csv", marked(PRED, source="crf") + marked(PRED, source="rules"))
    assert "--pred-field 'spans=[?@]'" in run("score", gold, pred).err
    assert counts(gold, pred, pred_field="spans=[?@]") == RIGHT


def in_parts(rows, column):
    """Each six documents as the parts of one, with offsets that start again."""
    return [row | {"doc_id": row["doc_id"] // 6, column: row["doc_id"] % 6} for row in rows]


@pytest.mark.parametrize("column", ["sent_id", "Page", "field"])
def test_offsets_that_start_again_within_a_document(tmp_path, column):
    gold, pred = in_parts(GOLD, column), in_parts(PRED, column)
    files = saved(tmp_path / "gold.csv", gold), saved(tmp_path / "pred.csv", pred)
    both = marked(gold, source="gold") + marked(pred, source="pred")
    assert counts(gold, pred) == counts(*files) == counts(files[0], pred) == counts(both) == RIGHT
    report = run("score", *files, "--json").json
    assert "group-by:document" in report["signature"]
    assert run("score", *files, *report["reading"], "--json").json["modes"] == report["modes"]


def test_a_sentences_number_beside_offsets_of_the_document():
    table = [
        {"doc_id": doc, "sent_id": part, "start": 10 * part, "end": 10 * part + 4, "label": "PER"}
        for doc in range(3)
        for part in range(4)
    ]
    assert [len(each.spans) for each in spanwise.read(table)] == [4, 4, 4]
