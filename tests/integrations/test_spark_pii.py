"""`pii` on real Spark, against the local engine on the same rows."""

import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spanwise

from helpers import doc, run, without_examples

pytestmark = pytest.mark.heavy

CLUSTER = "local-cluster[2,1,1024]"


def sides(count=120):
    """Each text ends with a name that is marked only in a document far from it."""
    rng = random.Random(0)
    names = ["".join(rng.choices("bcdfgkmpqvxz", k=7)).title() for _ in range(count)]
    gold, pred = [], []
    for n, name in enumerate(names):
        text = f"{name} {name} mails u{n:05}@example.com to {names[n - count // 2]}"
        spans = [(0, 7, "PER"), (8, 15, "PER"), (22, 40, "EMAIL")]
        gold.append(doc(text, *spans, id=n, thread=n % 17, source=("mail", "chat")[n % 2]))
        pred.append(doc(text, *((*span, rng.random()) for span in spans), id=n))
    return pa.Table.from_pylist(gold), pa.Table.from_pylist(pred)


@pytest.mark.parametrize("most_marked", [10**6, 0])
def test_frames_give_the_local_report(monkeypatch, most_marked):
    from spanwise.integrations.spark import evaluate_pii
    from spanwise.integrations.spark.frames import own_session

    monkeypatch.setattr("spanwise.measures.pii.measure.MOST_MARKED", most_marked)
    options = {"threshold": 0.2, "by": "source", "rules": True, "protect": "label=PER,EMAIL"}
    options |= {"group_by": "thread"} if most_marked else {}
    with own_session(CLUSTER) as spark:
        spark.conf.set("spark.sql.shuffle.partitions", 3)
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 23)
        found = evaluate_pii(*map(spark.createDataFrame, sides()), **options).to_dict()
    # Groups bring their documents together, which changes the order of the list.
    found["leaks"].sort(key=lambda leak: leak["document"])
    local = spanwise.evaluate_pii(*sides(), **options).to_dict()
    assert without_examples(found) == without_examples(local)
    assert len(found["leaks"]) > 30


def test_the_command_gives_the_local_json(tmp_path):
    paths = [str(tmp_path / f"{name}.parquet") for name in ("gold", "pred")]
    for table, path in zip(sides(), paths, strict=True):
        pq.write_table(table, path)
    arguments = ["pii", *paths, "--threshold", "0.3", "--limit", "7", "--json"]
    command = [sys.executable, "-m", "spanwise", *arguments, "--spark", CLUSTER]
    assert json.loads(subprocess.check_output(command)) == run(*arguments).json
