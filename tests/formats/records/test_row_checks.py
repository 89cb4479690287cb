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


TEXTS = [f"Ada Marsh left for stop {doc}" for doc in range(300)]


def records(rows, **cells):
    spans = ({key: row[key] for key in row if key != "doc_id"} for row in rows)
    return [
        {"id": row["doc_id"], "text": TEXTS[row["doc_id"]], "spans": [span], **cells}
        for row, span in zip(rows, spans, strict=True)
    ]


NAMES = [{"doc_id": doc, "start": 0, "end": 9, "label": "PER"} for doc in range(300)]
FOUND = [row | {"end": 3 if row["doc_id"] >= 290 else 9} for row in NAMES]


def offered_counts(*inputs):
    """The true positives under each reading that the refusal of several opinions offers."""
    refusal = run("score", *inputs, "--json").json["error"]
    assert "several opinions" in refusal["message"]
    reports = [run("score", *inputs, *flags, "--json").json for flags in refusal["readings"]]
    return sorted(each["modes"]["strict"]["tp"] for each in reports)


def saved_as(path, rows):
    if path.suffix == ".csv":
        return saved(path, rows)
    if path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    else:
        pd.DataFrame(rows).to_json(path, orient="records", lines=True)
    return path


CONTAINERS = ["all.csv", "all.jsonl", "all.parquet"]


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("whose", [("model", "a", "b"), ("source", "model", "human")])
def test_several_opinions_in_one_list_of_spans(tmp_path, name, whose):
    key, first, second = whose
    pairs = zip(records(marked(FOUND, **{key: first})), marked(NAMES, **{key: second}), strict=True)
    both = [own | {"spans": own["spans"] + records([row])[0]["spans"]} for own, row in pairs]
    files = saved_as(tmp_path / "gold.jsonl", records(NAMES)), saved_as(tmp_path / name, both)
    assert offered_counts(*files) == [290, 300]
    assert counts(*files, pred_field="spans=spans[?@]") == (300, 10, 0)


def tagged(rows, **cells):
    """A record for each document, with its tokens and the tags of both sides."""
    return [
        {
            "sentence_id": row["doc_id"],
            "tokens": TEXTS[row["doc_id"]].split(),
            "gold": ["B-PER", "I-PER", *"OOOO"],
            "pred": ["B-PER", "I-PER" if row["end"] == 9 else "O", *"OOOO"],
            **cells,
        }
        for row in rows
    ]


@pytest.mark.parametrize(
    ("name", "column"), [*zip(CONTAINERS, ["model", "Epoch", "run_id"], strict=True)]
)
@pytest.mark.parametrize("a_token_a_row", [False, True])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_several_systems_in_a_file_given_alone(tmp_path, name, column, a_token_a_row, is_mixed):
    frame = pd.DataFrame(tagged(FOUND, **{column: 1}) + tagged(NAMES, **{column: 2}))
    frame = frame.sort_values("sentence_id", kind="stable") if is_mixed else frame
    frame = frame.explode(["tokens", "gold", "pred"]) if a_token_a_row else frame
    assert offered_counts(saved_as(tmp_path / name, frame.to_dict("records"))) == [290, 300]


def test_several_systems_records_beside_gold(tmp_path):
    every = records(FOUND, model="crf") + records(NAMES, model="bert")
    files = saved_as(tmp_path / "gold.jsonl", records(NAMES)), saved_as(tmp_path / "a.jsonl", every)
    assert offered_counts(*files) == [290, 300]


def test_systems_are_pooled_if_they_share_no_text_or_that_is_asked_for(tmp_path):
    assert counts(tagged(FOUND[:150], run=1) + tagged(FOUND[150:], run=2)) == RIGHT
    both = tagged(FOUND, model="crf") + tagged(NAMES, model="bert")
    assert counts(both, field="documents=[?@]") == (590, 10, 10)


@pytest.mark.parametrize("name", ["pooled.jsonl", "pooled.parquet"])
def test_what_convert_wrote_of_several_systems_opens(tmp_path, name):
    every = records(FOUND, model="crf") + records(NAMES, model="bert")
    twice = [x | {"spans": marked(x["spans"], run=1) + marked(x["spans"], run=2)} for x in every]
    spanwise.convert(twice, tmp_path / name, field="spans=spans[?@]")
    assert counts(tmp_path / name, tmp_path / name) == (600, 0, 0)


def test_entities_that_move_to_a_new_key():
    moved = [each | {"spans": [], "found": each["spans"]} for each in records(FOUND[250:])]
    with pytest.raises(InputError, match=r"index 250: .* under “found”, but in earlier records"):
        counts(records(NAMES), records(FOUND[:250]) + moved)
    assert counts(records(NAMES), records(FOUND[:250]) + moved, pred_field="spans=spans")[0] == 250


@pytest.mark.parametrize("inclusive", [range(200), range(200, 300)])
def test_offsets_that_change_their_counting(inclusive):
    pred = [row | {"end": 8} if row["doc_id"] in inclusive else row for row in NAMES]
    with pytest.raises(InputError, match=r"index 200: the last spans cut words"):
        counts(records(NAMES), records(pred))
