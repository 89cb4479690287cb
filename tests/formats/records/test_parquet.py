import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.records import fast_path, parquet
from spanwise.formats.registry import chunks
from spanwise.formats.source import Source

from helpers import doc, notices, strict_counts, write_jsonl

WORDS = [["Zoë", "left", "Orvex"], [], ["Bo"]]
TAGS = [["B-PER", "O", "B-ORG"], [], ["O"]]
NAMES = ["O", "B-PER", "B-ORG"]
IDS = [[1, 0, 2], [], [0]]
SPANS = [doc("", (0, 3, "PER", 0.5), (9, 14, "ORG"))["spans"], [], []]
TEXTS = list(map(" ".join, WORDS))


def saved(folder, table, **options):
    pq.write_table(table, folder / "file", **options)
    return folder / "file"


@pytest.mark.parametrize(
    ("key", "columns"),
    [
        ("tags", {"id": [5, 6, 7], "tokens": WORDS, "tags": TAGS, "topic": ["a", None, "b"]}),
        ("tags", {"tags": pa.array(TAGS, pa.large_list(pa.large_string()))}),
        ("ner_tags", {"text": TEXTS, "tokens": WORDS, "ner_tags": IDS}),
        ("spans", {"text": TEXTS, "spans": SPANS, "meta": [{"a": 1}, None, {"a": 2}]}),
        (
            "spans",
            {"id": ["a", "b", "c"], "spans": SPANS, "tags": pa.nulls(3, pa.list_(pa.string()))},
        ),
    ],
)
def test_columns_read_as_their_rows_do(key, columns, monkeypatch):
    table, options = pa.table(columns), ReadOptions(tag_names=tuple(NAMES))
    for part in (table, pa.concat_tables([table, table])[2:]):
        expected = spanwise.read(part.to_pylist(), tag_names=NAMES)
        with monkeypatch.context() as patch:
            patch.delattr(fast_path, "UnusualError")
            [[corpus]] = parquet.read_arrow([part], {"gold": options})
        assert list(corpus) == list(expected) and corpus.details["entities"] == key
    [[batch]] = parquet.read_arrow(table.to_batches()[:1], {"gold": options}, first=10)
    assert batch.positions.tolist() == [10, 11, 12]


def test_maps_and_json_are_metadata():
    for meta in (pa.array([[("a", "b")]], pa.map_(pa.string(), pa.string())), ['{"a": "b"}']):
        table = pa.table({"tags": [["O"]], "meta": meta})
        assert spanwise.read(table)[0].meta == {"a": "b"}


def test_class_label_names_serve_both_sides_of_one_file(tmp_path):
    info = {"info": {"features": {"ner_tags": {"feature": {"names": NAMES}}}}}
    columns = {"tokens": WORDS, "predictions": [[1, 0, 0], [], [2]], "ner_tags": IDS}
    path = saved(tmp_path, pa.table(columns, metadata={"huggingface": json.dumps(info)}))
    assert strict_counts(spanwise.evaluate(path)) == (1, 1, 1)


def test_columns_with_other_names_must_be_named(tmp_path):
    path = saved(tmp_path, pa.table({"text": TEXTS, "a": SPANS, "b": [SPANS[0][:1], [], []]}))
    with pytest.raises(InputError, match="--gold-field spans=a --pred-field spans=b"):
        spanwise.evaluate(path)
    with pytest.raises(InputError, match="“a”, “b” each hold entities"):
        spanwise.read(path)
    report = spanwise.evaluate(path, gold_tag_column="a", pred_tag_column=3)
    assert strict_counts(report) == (1, 0, 1)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"tags": [["O"], None]}, "row index 1: the column “tags” is null"),
        ({"tags": [["O"], ["O", None]]}, "index 1, token index 1"),
        ({"tokens": [["a"], None], "tags": [["O"], ["O"]]}, "index 1: there are 0 tokens but 1"),
        ({"tags": [[0, 1]]}, "--tag-names"),
        ({"spans": [[{"start": 0.5, "end": 1.0, "label": "X"}]]}, "start is the number"),
        ({"spans": [[{"start": 0, "end": 1, "label": "X", "score": float("nan")}]]}, "score"),
    ],
)
def test_faults_name_their_row(tmp_path, columns, message):
    with pytest.raises(InputError, match=f"file, .*{message}"):
        spanwise.read(saved(tmp_path, pa.table(columns)))


def test_null_spans_are_no_entities_with_a_warning_as_in_json(tmp_path):
    path = saved(tmp_path, pa.table({"text": TEXTS, "spans": [*SPANS[:2], None]}))
    report = spanwise.evaluate(pa.table({"text": TEXTS, "spans": SPANS}), path)
    assert (strict_counts(report), notices(report)) == ((2, 0, 0), {"entities_absent": 1})


def test_null_tags_stop_the_run_in_every_container(tmp_path):
    table = pa.table({"tokens": WORDS, "gold": TAGS, "pred": [*TAGS[:2], None]})
    table.to_pandas().to_csv(tmp_path / "a.csv")
    lines = write_jsonl(tmp_path / "a.jsonl", table.to_pylist())
    for each in (saved(tmp_path, table), table.to_pandas(), lines, tmp_path / "a.csv"):
        with pytest.raises(InputError, match=r"(index 2|line [34]): the column “pred” is null"):
            spanwise.evaluate(each)


def test_large_files_come_in_chunks_but_token_rows_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("spanwise.formats.tables.parquet._MOST_ROWS", 4)
    path = saved(tmp_path, pa.table({"tags": TAGS * 5}), row_group_size=6)
    parts = [x for [x] in chunks(Source(path), {"gold": ReadOptions()})]
    assert max(map(len, parts)) <= 4
    assert [int(at) for part in parts for at in part.positions] == list(range(15))
    rows = pa.table({"sentence": [1] * 9, "token": ["a"] * 9, "tag": ["I-X"] * 9})
    assert len(spanwise.read(saved(tmp_path, rows)).spans) == 1


def test_a_compressed_file(tmp_path):
    path = saved(tmp_path, pa.table({"tags": TAGS}))
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert spanwise.evaluate(TAGS, path).f1 == 1
