"""The documents that an input marks are the units of intervals, tests and bounds."""

import json
import random

import pytest

import spanwise
from spanwise.run import runner
from spanwise.run.streaming import Files


def sentences(articles=12, seed=0):
    """Records with both sides' tags. An article is easy or hard for a system."""
    rng, rows = random.Random(seed), []
    for article in range(articles):
        skills = [rng.choice([0.2, 0.95]) for _ in range(2)]
        for _ in range(rng.randint(5, 25)):
            gold = rng.choices(["O", "B-PER", "B-LOC"], k=6)
            a, b = ([tag if rng.random() < skill else "O" for tag in gold] for skill in skills)
            words = [f"w{len(rows)}x{at}" for at in range(6)]
            rows.append({"article": article, "words": words, "gold": gold, "a": a, "b": b})
    return rows


def records(rows, side, key="doc_id"):
    return [
        {"tokens": row["words"], "tags": row[side], "meta": {key: row["article"]}} for row in rows
    ]


def columns(path, rows, side, mark="-DOCSTART- O\n\n"):
    text, last = "", None
    for row in rows:
        text += mark.format(row["article"]) if row["article"] != last else ""
        text += "".join(f"{w} {tag}\n" for w, tag in zip(row["words"], row[side], strict=True))
        text, last = text + "\n", row["article"]
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def lines(path, rows, side):
    path.write_text("".join(json.dumps(each) + "\n" for each in records(rows, side)))
    return path


def codes(result):
    return {notice.code: notice for notice in result.notices}


def figures(result):
    content = result.to_dict() | {"notices": {n.code: n.count for n in result.notices}}
    return json.loads(json.dumps(content), parse_float=lambda text: round(float(text), 9))


ROWS = sentences()
SIDES = ("gold", "a", "b")
COMMANDS = {
    "score": lambda g, a, b, **o: spanwise.evaluate(
        g, a, intervals=True, by=["entity_length", "file"] if hasattr(g, "name") else None, **o
    ),
    "compare": lambda g, a, b, **o: spanwise.compare(g, {"a": a, "b": b}, limit=0, **o),
    "runs": lambda g, a, b, **o: spanwise.compare(g, {"a": [a, b], "b": [b, g]}, limit=0, **o),
    "pii": lambda g, a, b, **o: spanwise.evaluate_pii(g, a, limit=0, **o),
    "agree": lambda g, a, b, **o: spanwise.agree({"g": g, "a": a, "b": b}, limit=0, **o),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_marks_do_what_a_named_field_does(command):
    run = COMMANDS[command]
    marked = run(*(records(ROWS, side) for side in SIDES))
    unmarked = [records(ROWS, side, "story") for side in SIDES]
    by_story = run(*unmarked, group_by="meta.story").to_flat_dict()
    by_sentence = run(*(records(ROWS, side) for side in SIDES), group_by="none")
    assert marked.to_flat_dict() == by_story
    assert by_sentence.to_flat_dict() == run(*unmarked).to_flat_dict() != by_story
    assert codes(marked)["marked_documents"].count == 12
    assert "group-by:document" in marked.signature and "marked_documents" not in codes(by_sentence)


@pytest.mark.parametrize(
    "mark",
    [
        "-DOCSTART- O\n\n",
        "# newdoc id = d{}\n",
        "# doc_id = d{}\n",
        "# hipe2022:document_id = d{}\n",
        "#begin document (d{}); part 000\n",
    ],
)
def test_column_files_mark_documents(tmp_path, mark):
    paths = (columns(tmp_path / f"{side}.conll", ROWS, side, mark) for side in SIDES[:2])
    report = spanwise.evaluate(*paths, intervals=True)
    expected = spanwise.evaluate(records(ROWS, "gold"), records(ROWS, "a"), intervals=True)
    assert report.to_dict()["resampling"]["units"] == 12
    assert report["strict"].interval == expected["strict"].interval


@pytest.mark.parametrize("command", COMMANDS)
def test_a_single_document_falls_back_on_sentences_with_a_warning(command):
    sides = [records(sentences(1), side) for side in SIDES]
    result = COMMANDS[command](*sides)
    assert result.to_flat_dict() == COMMANDS[command](*sides, group_by="none").to_flat_dict()
    assert codes(result)["single_document"].level == "warning"


@pytest.fixture
def in_small_batches(monkeypatch):
    """Streams any file, seven sentences at a time, and counts the batches."""
    whole_batches, seen = Files._batches, []

    def batches(*arguments, **keywords):
        for sides in whole_batches(*arguments, **keywords):
            for start in range(0, len(sides[0]), 7):
                seen.append(start)
                yield [side.part(start, min(start + 7, len(side))) for side in sides]

    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    monkeypatch.setattr(Files, "_batches", batches)
    return seen


LAYOUTS = {
    "adjacent": ROWS,
    "scattered": random.Random(0).sample(ROWS, len(ROWS)),
    "single": sentences(1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("command", ["score", "compare", "runs", "pii"])
def test_streaming_gives_the_whole_result(tmp_path, in_small_batches, command, layout):
    paths = [lines(tmp_path / f"{side}.jsonl", LAYOUTS[layout], side) for side in SIDES]
    streamed = figures(COMMANDS[command](*paths))
    assert in_small_batches
    assert streamed == figures(COMMANDS[command](*paths, in_memory=True))


def test_each_shard_numbers_its_own_documents(tmp_path, in_small_batches):
    for side in SIDES[:2]:
        for shard in range(2):
            own = [row for row in ROWS if row["article"] % 2 == shard]
            columns(tmp_path / side / f"{shard}.conll", own, side)
    for in_memory in (False, True):
        folders = tmp_path / "gold", tmp_path / "a"
        report = spanwise.evaluate(*folders, intervals=True, in_memory=in_memory)
        assert report.to_dict()["resampling"]["units"] == 12


@pytest.mark.parametrize("layout", LAYOUTS)
def test_evaluators_may_split_documents_anyhow(layout):
    rows, one, other = LAYOUTS[layout], *(spanwise.Evaluator(by="doc_id") for _ in range(2))
    for start in range(0, len(rows), 4):
        batch = rows[start : start + 4]
        (one if start % 8 else other).update(records(batch, "gold"), records(batch, "a"))
    whole = spanwise.evaluate(records(rows, "gold"), records(rows, "a"), by="doc_id")
    assert figures(one.merge(other).report().with_intervals()) == figures(whole.with_intervals())


def test_a_threshold_allows_for_documents(tmp_path, in_small_batches):
    rng = random.Random(0)
    gold, pred = tmp_path / "gold.jsonl", tmp_path / "pred.jsonl"
    with gold.open("w") as golds, pred.open("w") as preds:
        for number in range(400):
            record = {"text": f"Ann {number}", "meta": {"document": number // 10}}
            span = {"start": 0, "end": 3, "label": "PER"}
            score = (number // 10 + rng.random()) / 41
            print(json.dumps(record | {"spans": [span]}), file=golds)
            print(json.dumps(record | {"spans": [span | {"score": score}]}), file=preds)
    streamed, whole, by_sentence = (
        spanwise.choose_thresholds(gold, pred, recall=0.7, **options)
        for options in ({}, {"in_memory": True}, {"group_by": "none"})
    )
    assert streamed.thresholds == whole.thresholds
    assert whole.thresholds["PER"] < by_sentence.thresholds["PER"]
    assert codes(streamed)["marked_documents"].count == 40


def test_convert_keeps_the_marked_documents_or_says_that_it_cannot(tmp_path):
    rows = [{"doc_key": f"d{n // 2}", "tokens": [f"w{n}"], "ner_tags": ["B-PER"]} for n in range(8)]
    spanwise.convert(rows, path := tmp_path / "gold.conll")
    for gold in (rows, path):
        assert spanwise.evaluate(gold, gold, intervals=True).to_dict()["resampling"]["units"] == 4
    notices = spanwise.convert(path, tmp_path / "brat").notices
    assert any("cannot hold the document marks of 8" in str(each) for each in notices)
