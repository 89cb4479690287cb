"""The signature's digest of gold."""

import random

import pytest

import spanwise


def digest(result):
    return dict(part.split(":", 1) for part in result.signature.split("|"))["gold"]


def record(text, *spans, **more):
    return {"text": text, "spans": [dict(start=a, end=b, label=c, **more) for a, b, c in spans]}


GOLD = [record("Ada met Bo", (0, 3, "PER"), (8, 10, "PER")), record("In Oslo", (3, 7, "LOC"))]
NOTHING = [record(each["text"]) for each in GOLD]


def test_stored_reports_can_rely_on_the_digest():
    assert digest(spanwise.evaluate(GOLD, NOTHING)) == "ec0d2c05"


def test_order_and_batches_do_not_matter():
    rng = random.Random(0)
    tags = [rng.choices(["O", "B-PER", "B-LOC"], k=rng.randint(1, 9)) for _ in range(60)]
    whole = digest(spanwise.evaluate(tags, tags))
    rng.shuffle(tags)
    evaluator = spanwise.Evaluator()
    for start in range(0, 60, 7):
        evaluator.update(tags[start : start + 7], tags[start : start + 7])
    assert digest(evaluator.report()) == whole


def test_predictions_and_conventions_do_not_matter():
    gold = [
        {"tokens": ["Ada", "met", "Bo"], "tags": ["B-PER", "O", "B-PER"]},
        {"tokens": ["In", "Oslo"], "tags": ["O", "B-LOC"]},
    ]
    results = [
        spanwise.evaluate(gold, gold),
        spanwise.evaluate(gold, GOLD),
        spanwise.evaluate(gold, GOLD[:1], unpaired="skip"),
        spanwise.evaluate(gold, [*GOLD, record("More")], unpaired="empty"),
        spanwise.evaluate(gold, gold, labels=["PER"]),
        spanwise.compare(gold, [GOLD, NOTHING]),
    ]
    assert len(set(map(digest, results))) == 1


@pytest.mark.parametrize(
    "second",
    [
        record("In Oslo", (3, 7, "ORG")),
        record("In Oslo", (0, 7, "LOC")),
        record("In Oslo"),
        record("In Oslo", (3, 7, "LOC"), kb_id="Q585"),
        record("In Oslo now", (3, 7, "LOC")),
    ],
)
def test_any_correction_changes_it(second):
    edited = [GOLD[0], second]
    assert digest(spanwise.evaluate(edited, edited)) != digest(spanwise.evaluate(GOLD, GOLD))


def test_a_span_in_another_document_changes_it():
    one, other = [["B-PER", "B-LOC"], ["O", "O"]], [["B-PER", "O"], ["O", "B-LOC"]]
    assert digest(spanwise.evaluate(one, one)) != digest(spanwise.evaluate(other, other))


def spaced(text, *spans, **more):
    return [record(text, *spans, **more), record("In\u00a0Łódź", (3, 7, "LOC"))]


@pytest.mark.parametrize("suffixes", [("conll",), ("conll", "jsonl"), ("parquet",)])
def test_a_baseline_holds_after_converting_gold(tmp_path, suffixes):
    gold = source = spaced("Ada,  (Bo Lind) left.", (0, 3, "PER"), (7, 14, "PER"))
    baseline = spanwise.evaluate(gold, gold).to_dict()
    for number, suffix in enumerate(suffixes):
        spanwise.convert(source, source := tmp_path / f"{number}.{suffix}")
    assert spanwise.evaluate(source, source, baseline=baseline)["strict"].change["f1"] == 0
    assert spanwise.evaluate(gold, gold, baseline=spanwise.evaluate(source, source)).f1 == 1


@pytest.mark.parametrize("span", [(3, 5, "PER"), (0, 3, "PER"), (0, 1, "PER")])
def test_a_baseline_refuses_a_span_that_moved(span):
    gold, moved = spaced("Bo Bo", (0, 2, "PER")), spaced("Bo Bo", span)
    with pytest.raises(spanwise.InputError, match="other gold"):
        spanwise.evaluate(moved, moved, baseline=spanwise.evaluate(gold, gold))


def test_a_baseline_refuses_other_attributes_only_where_they_are_compared():
    gold, other = (spaced("Bo ran", (0, 2, "PER"), role=role, kind="a") for role in ("x", "y"))
    before = spanwise.evaluate(gold, gold, same="role")
    assert before.signature != spanwise.evaluate(other, gold, same="role").signature
    with pytest.raises(spanwise.InputError, match="values of role differ"):
        spanwise.evaluate(other, gold, same="role", baseline=before)
    baseline = spanwise.evaluate(gold, gold, same="kind")
    assert spanwise.evaluate(other, gold, same="kind", baseline=baseline).f1 == 1


def test_a_baseline_without_the_portable_digests_still_matches():
    baseline = spanwise.evaluate(GOLD, NOTHING).to_dict()
    del baseline["gold_digests"]
    assert spanwise.evaluate(GOLD, GOLD, baseline=baseline)["strict"].change["f1"] == 1


@pytest.mark.parametrize("names", [("a.conll", "b.jsonl"), ("a.jsonl", "b.conll")])
def test_such_a_baseline_holds_after_converting_gold(tmp_path, names):
    first, second = (tmp_path / name for name in names)
    spanwise.convert(GOLD, first)
    baseline = spanwise.evaluate(first, first).to_dict()
    del baseline["gold_digests"]
    spanwise.convert(first, second)
    assert spanwise.evaluate(second, second, baseline=baseline)["strict"].change["f1"] == 0
    spanwise.convert([GOLD[0], record("In Oslo", (0, 7, "LOC"))], second)
    with pytest.raises(spanwise.InputError, match="other gold"):
        spanwise.evaluate(second, second, baseline=baseline)


@pytest.mark.parametrize(("separator", "inside"), [(" ", "\x01"), ("\t", " "), (",", "\u2009")])
def test_a_column_file_has_the_digests_of_its_words(tmp_path, separator, inside):
    rng = random.Random(0)
    words = ["Ada", "Łódź", "東京", "#tag", f"New{inside}York", f"é{inside}😀", "of"]
    gold = [
        {"tokens": rng.choices(words, k=6), "tags": rng.choices(["O", "B-PER", "B-LOC"], k=6)}
        for _ in range(30)
    ]
    rows = (map(separator.join, zip(*each.values(), strict=True)) for each in gold)
    path = tmp_path / "gold.conll"
    path.write_text("\n\n".join(map("\n".join, rows)) + "\n", encoding="utf-8")
    read, given = (spanwise.evaluate(each, each).to_dict()["gold_digests"] for each in (path, gold))
    assert read == given
    assert "spans" in read
