"""Real Spark, with two executor processes, against the local engine on the same rows."""

import json
import random
import subprocess
import sys

import layouts
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spanwise
from spanwise import InputError

from helpers import random_tags, run, strict_counts, without_examples

pytestmark = pytest.mark.heavy

CLUSTER = "local-cluster[2,1,1024]"
QUICK = {"intervals": True, "resamples": 300}


@pytest.fixture(scope="module")
def spark():
    from spanwise.integrations.spark.frames import own_session

    with own_session(CLUSTER) as session:
        session.conf.set("spark.sql.shuffle.partitions", 3)
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 23)
        yield session


def on_spark(*frames, **options):
    from spanwise.integrations.spark import evaluate

    return evaluate(*frames, **QUICK, **options)


def locally(*frames, **options):
    tables = [frame.toArrow() for frame in frames]
    return spanwise.evaluate(tables[0], tables[-1], **QUICK, **options)


def tagged_rows(scheme="IOB2", count=150):
    rng = random.Random(0)
    return [
        {
            "id": index,
            "tokens": [f"w{index}x{at}" for at in range(len(gold))],
            "gold": gold,
            "pred": pred,
            "source": rng.choice(["mail", "chat", None]),
            "thread": index // 4 if index % 10 else None,
        }
        for index, (gold, pred) in enumerate(zip(*random_tags(rng, count, scheme), strict=True))
    ]


def frame(spark, rows):
    return spark.createDataFrame(pa.Table.from_pylist(rows))


def side(rows, name, **changed):
    return [
        {"id": row["id"], "tokens": row["tokens"], "tags": row[name], **changed} for row in rows
    ]


NAMED = {"gold_tag_column": "gold", "pred_tag_column": "pred"}


@pytest.mark.parametrize("partitions", [1, 4, 31])
def test_any_partitioning_gives_the_local_report(spark, partitions):
    data = frame(spark, tagged_rows("BILOU")).repartition(partitions).cache()
    options = {
        **NAMED,
        "repair": "discard",
        "by": "source",
        "mode": "fair",
        "label_map": {"Z": "Y"},
    }
    assert on_spark(data, **options).to_dict() == locally(data, **options).to_dict()


def test_the_scheme_is_judged_from_all_partitions(spark):
    rows = [{"gold": ["B-X", "O"], "pred": ["I-X", "O"]}] * 2 + [
        {"gold": ["B-X"], "pred": ["B-X"]}
    ] * 6
    report = on_spark(frame(spark, rows).repartition(8), repair="discard")
    assert (report["strict"].tp, report["strict"].fn) == (6, 2)
    assert "scheme:IOB2" in report.signature


@pytest.mark.parametrize(("untagged", "passes"), [(0, 1), (30, 2)])
def test_rows_are_read_twice_only_if_the_first_do_not_show_the_scheme(
    spark, monkeypatch, untagged, passes
):
    from spanwise.integrations.spark import driver

    steps, run_pass = [], driver._run
    monkeypatch.setattr(driver, "_run", lambda *given: steps.append(1) or run_pass(*given))
    rows = tagged_rows("BILOU", 90)
    for row in rows[:untagged]:
        row["gold"] = row["pred"] = ["O"] * len(row["tokens"])
    data = frame(spark, rows).coalesce(1)
    assert on_spark(data, **NAMED).to_dict() == locally(data, **NAMED).to_dict()
    assert len(steps) == passes


def test_span_structs_with_a_threshold(spark):
    rng = random.Random(1)

    def spans():
        starts = rng.sample(range(20), rng.randint(0, 4))
        return [
            {
                "start": s,
                "end": s + rng.randint(1, 5),
                "label": rng.choice("AB"),
                "score": rng.random(),
            }
            for s in starts
        ]

    data = frame(spark, [{"text": "x" * 30, "gold": spans(), "pred": spans()} for _ in range(120)])
    options = {**NAMED, "threshold": 0.3, "nested": "outermost"}
    report = on_spark(data.repartition(3).cache(), **options)
    assert without_examples(report.to_dict()) == without_examples(
        locally(data, **options).to_dict()
    )
    assert 0 < len(report.errors()) <= sum(report.outcomes.values()) - report.outcomes["correct"]


def test_rule_finds_take_golds_label_in_every_partition(spark):
    marked = [{"start": 0, "end": 15, "label": "E_MAIL"}]
    rows = [
        {"text": "ada@example.org", "gold": marked * (not at), "pred": marked * (not at)}
        for at in range(8)
    ]
    report = on_spark(frame(spark, rows).repartition(8), rules=True)
    assert {label: score.predicted for label, score in report["strict"].by_label.items()} == {
        "E_MAIL": 8
    }


@pytest.mark.parametrize("sentences", [9, 1000])
def test_marked_documents_are_the_units(spark, sentences):
    data = frame(spark, [row | {"doc_id": row["id"] // sentences} for row in tagged_rows()])
    found = on_spark(data, **NAMED).to_dict()
    assert found["resampling"]["units"] == (17 if sentences == 9 else 150)
    assert without_examples(found) == without_examples(locally(data, **NAMED).to_dict())


def test_groups_are_resampled_whole(spark):
    data = frame(spark, tagged_rows()).repartition(5)
    options = {**NAMED, "group_by": "thread"}
    assert without_examples(on_spark(data, **options).to_dict()) == without_examples(
        locally(data, **options).to_dict()
    )


@pytest.mark.parametrize("unpaired", ["skip", "empty"])
def test_a_join_treats_ids_on_one_side_as_locally(spark, unpaired):
    rows = tagged_rows()
    gold, pred = frame(spark, side(rows[:110], "gold")), frame(spark, side(rows[:29:-1], "pred"))
    report = on_spark(gold, pred, unpaired=unpaired)
    assert without_examples(report.to_dict()) == without_examples(
        locally(gold, pred, unpaired=unpaired).to_dict()
    )
    assert report.documents == {"skip": 80, "empty": 150}[unpaired]


def test_duplicate_ids_give_way_to_the_text(spark):
    rows = tagged_rows(count=40)
    gold, pred = (
        frame(spark, side(rows, "gold", id=7)),
        frame(spark, side(rows[::-1], "pred", id=7)),
    )
    assert on_spark(gold, pred).to_dict() == locally(gold, pred).to_dict()


def test_another_tokenisation_in_one_partition_moves_all_to_characters(spark):
    rows = tagged_rows(count=60)
    joined = {
        "id": 59,
        "tokens": ["".join(rows[59]["tokens"])[:1], "".join(rows[59]["tokens"])[1:]],
        "tags": ["O", "O"],
    }
    gold, pred = frame(spark, side(rows, "gold")), frame(spark, [*side(rows[:59], "pred"), joined])
    report = on_spark(gold, pred)
    assert "unit:char" in report.signature
    assert report.to_dict() == locally(gold, pred).to_dict()


def test_bad_rows_stop_the_run_as_locally(spark):
    rows = tagged_rows(count=60)
    with pytest.raises(InputError, match=r"index 59: this document \(id “59”\) is only in gold"):
        on_spark(frame(spark, side(rows, "gold")), frame(spark, side(rows[:59], "pred")))
    rows[41]["pred"] = None
    for evaluate in (on_spark, locally):
        with pytest.raises(InputError, match="row index 41: the column “pred” is null"):
            evaluate(frame(spark, rows), **NAMED)


def test_a_retried_task_counts_once(spark, tmp_path):
    def stumbles_once(document):
        from pyspark import TaskContext

        task = TaskContext.get()
        # Well into the partition, so that some batches have been tallied already.
        if task and document.id == 140 and not task.attemptNumber():
            (tmp_path / "failed").touch()
            raise RuntimeError("a passing fault")
        return "any"

    data = frame(spark, tagged_rows()).coalesce(1)
    options = {**NAMED, "by": stumbles_once}
    assert on_spark(data, **options).to_dict() == locally(data, **options).to_dict()
    assert (tmp_path / "failed").exists()


def test_the_command_gives_the_local_json(tmp_path):
    rows, folder = tagged_rows(), tmp_path / "two words"
    folder.mkdir()
    for number, start in ((2, 0), (10, 70)):
        pq.write_table(
            pa.Table.from_pylist(rows[start : start + 70]), folder / f"part-{number}.parquet"
        )
    arguments = ["score", str(folder), "--by", "file", "--json"]
    command = [sys.executable, "-m", "spanwise", *arguments, "--spark", CLUSTER]
    assert json.loads(subprocess.check_output(command)) == run(*arguments).json


def keyed(names, **columns):
    """Rows without text, whose one span tells them apart. `columns` hold the keys."""
    return [
        {"spans": [{"start": ord(name), "end": ord(name) + 1, "label": "X"}]}
        | {key: values[row] for key, values in columns.items()}
        for row, name in enumerate(names)
    ]


@pytest.mark.parametrize(
    ("gold", "pred", "pairs"),
    [
        ({"note_id": "abc"}, {"note_id": "cab"}, True),
        ({"id": [0, 1, 2], "case": "abc"}, {"id": [0, 1, 2], "case": "cab"}, True),
        ({"id": "abc"}, {"id": [None, "a", "b"]}, True),
        ({"id": "abb"}, {"id": "bab"}, False),
    ],
)
def test_keys_pair_as_they_do_locally(spark, gold, pred, pairs):
    frames = frame(spark, keyed("abc", **gold)), frame(spark, keyed("cab", **pred))
    if pairs:
        local = locally(*frames)
        assert local.f1 == 1
        assert without_examples(on_spark(*frames).to_dict()) == without_examples(local.to_dict())
    for score in () if pairs else (locally, on_spark):
        with pytest.raises(spanwise.InputError, match="not in the same order"):
            score(*frames)


def test_values_ids_and_attributes_give_the_local_report(spark):
    rng = random.Random(0)

    def spans(prefix):
        return [
            {"start": at, "end": at + 1, "label": "X", "kb_id": f"{prefix}Q{rng.randrange(3)}"}
            | {"state": rng.choice(["present", "absent"])}
            for at in rng.sample(range(0, 8, 2), 3)
        ]

    sides = [
        frame(spark, [{"id": n, "text": "a b A c", "spans": spans(prefix)} for n in range(90)])
        for prefix in ("", "wd:")
    ]
    options = {"mode": ["kb", "kb_set", "set"], "same": "state", "by": "span.state"}
    report = on_spark(*sides, normalize="case", **options)
    expected = locally(*sides, normalize="case", **options)
    assert without_examples(report.to_dict()) == without_examples(expected.to_dict())
    assert 0 < report["kb"].f1 < report["kb_set"].f1 and report.errors()[0].kind

    fields = [{"id": n, "entities": {"to": "Acme", "total": n % 7 / 2}} for n in range(60)]
    flat = [{"id": n, "to": "Acme", "total": n % 5 / 2} for n in range(60)]
    sides = frame(spark, fields), frame(spark, flat)
    assert on_spark(*sides, mode="set").modes == locally(*sides, mode="set").modes


def test_spark_nlp_annotations(spark):
    kind = (
        "array<struct<annotatorType: string, begin: int, end: int, result: string, "
        "metadata: map<string, string>, embeddings: array<float>>>"
    )
    schema = f"id string, text string, token {kind}, ner {kind}, found {kind}"
    rows = [
        {"id": d.id, "text": d.text} | {key: part[key] for key in ("token", "ner", "found")}
        for d in layouts.DOCS
        for part in [layouts.spark_nlp(d)]
    ]
    spans = "spans array<struct<start: int, end: int, label: string>>"
    gold = spark.createDataFrame(layouts.GOLD, f"id string, text string, {spans}")
    pred = spark.createDataFrame(rows, schema).repartition(3)
    both = pred.join(gold.select("id", "spans"), "id")
    for report in (
        on_spark(gold, pred),
        on_spark(both, gold_tag_column="spans", pred_tag_column="found"),
        on_spark(both),
        spanwise.evaluate(layouts.GOLD, pred.toPandas()),
        spanwise.evaluate(layouts.GOLD, pred.collect()),
    ):
        assert strict_counts(report) == layouts.ALL


def test_spellings_and_alternatives_give_the_local_report(spark):
    def rows(at):
        name = (0, 6, "Per" if at > 20 else "X", False, [(3, 6)])
        return "Dr Ivo now", [name, (7, 10, "DAY", True, None)], [(3, 6, "per"), (7, 10, "X")]

    span = "start:int,end:int,label:string"
    versions = "optional:boolean,alternatives:array<struct<start:int,end:int>>"
    schema = f"text string, gold array<struct<{span},{versions}>>, pred array<struct<{span}>>"
    data = spark.createDataFrame(spark.sparkContext.parallelize(map(rows, range(60)), 4), schema)
    found, local = on_spark(data, **NAMED), locally(data, **NAMED)
    assert without_examples(found.to_dict()) == without_examples(local.to_dict())
    assert found["strict"].by_label["Per"].tp == 39


def test_replies_are_read_with_the_labels_of_all_partitions(spark):
    # Only the label set shows that "note" is a label, and one row alone has it.
    rows = [
        {
            "id": at,
            "text": "Ilsa left",
            "gold": [{"start": 0, "end": 4, "label": "PER" if at else "note"}],
            "response": "PER: Ilsa\nnote: Kestrelby",
        }
        for at in range(8)
    ]
    strict = on_spark(frame(spark, rows).repartition(4))["strict"]
    assert (strict.tp, strict.fp, strict.fn) == (7, 9, 1)


def test_hidden_labels_stay_apart_in_partitions(spark):
    gold = {"text": "Ann left on Monday", "spans": [{"start": 0, "end": 3, "label": "PER"}]}
    replies = [f"PER: Ann\n{label}: Monday" for label in ("ZUL", "VEX", "ZUL", "QUO")]
    frames = (
        frame(spark, [gold | {"id": at} for at in range(len(replies))]),
        frame(spark, [{"id": at, "response": reply} for at, reply in enumerate(replies)]),
    )
    report = on_spark(*frames, mask=True)
    assert report["strict"].macro.f1 == pytest.approx(1 / 4)
    assert report.to_flat_dict() == pytest.approx(locally(*frames, mask=True).to_flat_dict())
    assert "ZUL" not in str(report.to_dict())
