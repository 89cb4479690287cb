"""Each mode against a few lines of Python sets, whole and in batches."""

import random

import pytest

import spanwise

from helpers import without_examples, write_jsonl

WORDS = ["ada", "Ada", "bo", "cy", "Cy"]
IDS = ["Q1", "Q2", "Q3", "Q4", ["Q1", "Q2"], ["Q2", "Q1"], "Q3|Q4", "NIL", "NIL7", "-1", None]
MODES = {
    "set": {"mode": "set"},
    "set, case": {"mode": "set", "normalize": "case"},
    "kb": {"mode": "kb"},
    "kb, nil": {"mode": "kb", "nil": "score"},
    "kb_set": {"mode": "kb_set"},
    "attributes": {"same": "state,side"},
}


def random_sides(seed, documents=40):
    """Spans nest, cross, and repeat with other labels, ids and attributes."""
    rng = random.Random(seed)
    gold, pred = [], []
    for number in range(documents):
        words = rng.choices(WORDS, k=5)
        starts = [sum(len(word) + 1 for word in words[:at]) for at in range(6)]

        def span(starts=starts):
            first = rng.randrange(4)
            return {
                "start": starts[first],
                "end": starts[first + rng.choice([1, 1, 2])] - 1,
                "label": rng.choice("XXY"),
                "kb_id": rng.choice(IDS),
                "state": rng.choice(["present", "absent"]),
                "side": rng.choice(["left", None]),
            }

        spans = [span() for _ in range(rng.randrange(5))]
        copies = [each | {(key := rng.choice([*each][2:])): span()[key]} for each in spans]
        record = {"id": number, "text": " ".join(words), "meta": {"half": number % 2}}
        gold.append({**record, "spans": spans})
        pred.append({**record, "spans": copies[rng.randrange(2) :] + [span()] * rng.randrange(3)})
    return gold, pred


def entries(span):
    written = span["kb_id"] or []
    ids = written.split("|") if isinstance(written, str) else written
    return frozenset(each for each in ids if each.startswith("Q"))


def plain_set(case, records):
    found = set()
    for record in records:
        for span in record["spans"]:
            doc, label, place = record["id"], span["label"], (span["start"], span["end"])
            text = record["text"][slice(*place)]
            found |= {
                "set": {(doc, label, text)},
                "set, case": {(doc, label, text.lower())},
                "kb": {(doc, place, entries(span))} if entries(span) else set(),
                "kb, nil": {(doc, place, entries(span))},
                "kb_set": {(doc, each) for each in entries(span)},
                "attributes": {(doc, label, place, span["state"], span["side"])},
            }[case]
    return found


def plain_counts(gold, pred):
    return len(gold & pred), len(pred - gold), len(gold - pred)


def counts(score):
    return score.tp, score.fp, score.fn


def headline(report):
    return next(iter(report.modes.values()))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("case", MODES)
def test_a_mode_equals_plain_sets(case, seed):
    gold, pred = random_sides(seed)
    report = spanwise.evaluate(gold, pred, by="meta.half", **MODES[case])
    expected, got = plain_set(case, gold), plain_set(case, pred)
    score = headline(report)
    assert counts(score) == plain_counts(expected, got)
    assert tuple(map(sum, zip(*map(counts, score.by_label.values()), strict=True))) == counts(score)
    for half, each in report.slices["meta.half"].items():
        sides = ({item for item in side if item[0] % 2 == int(half)} for side in (expected, got))
        assert counts(each) == plain_counts(*sides)
    if not case.startswith("kb"):
        for label, each in score.by_label.items():
            sides = ({item for item in side if item[1] == label} for side in (expected, got))
            assert counts(each) == plain_counts(*sides)
    if "set" in case:
        assert score.detail.documents_right == len(gold) - len({each[0] for each in expected ^ got})
    if case in ("kb", "kb, nil"):
        losses = score.detail.losses.values()
        assert [sum(each[kind] for each in losses) for kind in ("fp", "fn")] == [score.fp, score.fn]
    left_out = (None, "NIL") if case == "kb" else (None,)
    errors = report.errors()
    assert sum(error.expected not in left_out for error in errors) == score.fn
    assert sum(error.got not in left_out for error in errors) == score.fp
    assert report["strict"] == spanwise.evaluate(gold, pred)["strict"]


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("case", MODES)
def test_batches_give_the_whole_result(case, size):
    gold, pred = random_sides(size)
    options = {**MODES[case], "by": "span.state", "resamples": 200}
    evaluator = spanwise.Evaluator(**options)
    for start in range(0, len(gold), size):
        evaluator.update(gold[start : start + size], pred[start : start + size])
    whole, merged = spanwise.evaluate(gold, pred, **options), evaluator.report()
    assert without_examples(merged.to_dict(True)) == without_examples(whole.to_dict(True))
    assert headline(merged.with_intervals()).by_label["X"].interval is not None
    fields = [[(e.document, e.expected, e.got) for e in each.errors()] for each in (merged, whole)]
    assert fields[0] == fields[1]


@pytest.mark.parametrize("case", MODES)
def test_shards_on_several_cores_give_the_whole_result(case, tmp_path, monkeypatch):
    sides = random_sides(3)
    for name, records in zip(("gold", "pred"), sides, strict=True):
        (tmp_path / name).mkdir()
        for shard in range(2):
            write_jsonl(tmp_path / name / f"{shard}.jsonl", records[20 * shard : 20 * shard + 20])
    paths = tmp_path / "gold", tmp_path / "pred"
    whole = spanwise.evaluate(*paths, **MODES[case])
    for name in ("runner.STREAM_BYTES", "runner.FITS_BYTES", "runner.PARALLEL_BYTES"):
        monkeypatch.setattr(f"spanwise.run.{name}", 0)
    streamed = spanwise.evaluate(*paths, jobs=2, **MODES[case])
    assert streamed.errors().total is None
    assert without_examples(streamed.to_dict()) == without_examples(whole.to_dict())


@pytest.mark.parametrize("case", MODES)
def test_compare_counts_the_items_that_changed(case):
    gold, a = random_sides(5)
    b = [
        new if at % 2 else {**old, "spans": []}
        for at, (old, new) in enumerate(zip(a, gold, strict=True))
    ]
    comparison = spanwise.compare(gold, {"a": a, "b": b}, resamples=200, **MODES[case])
    expected, in_a, in_b = (plain_set(case, each) for each in (gold, a, b))
    [pair] = comparison.pairs
    assert pair.changes["fixed"] == len(expected & in_b - in_a)
    assert pair.changes["broken"] == len(expected & in_a - in_b)
    assert all(error.expected != error.got for error in pair.examples("fixed"))
    by_name = {system.name: counts(system.score) for system in comparison.systems}
    assert by_name == {"a": plain_counts(expected, in_a), "b": plain_counts(expected, in_b)}
    assert "Expected" in str(comparison)
