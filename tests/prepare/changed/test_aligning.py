"""--align-text: where the spans land, and what is refused."""

import random
import unicodedata
from dataclasses import replace

import pytest
from rapidfuzz.distance import Levenshtein

import spanwise
from spanwise import InputError
from spanwise.prepare.units import as_text

from changed_data import count_spans, damaged, joined, rewritten, story, tagged
from helpers import doc, notices, run, strict_counts, write_columns, write_jsonl


def aligned(gold, pred, **options):
    return spanwise.evaluate(gold, pred, align_text=True, **options)


def with_ids(records):
    return [{**record, "id": f"d{at}"} for at, record in enumerate(records)]


def outcomes(report):
    return {name: count for name, count in report.outcomes.items() if count}


@pytest.mark.parametrize(
    ("gold", "pred", "expected"),
    [
        ("{PER Ana O'Neil} left", "{PER ana o’neil} left", {"correct": 1}),
        ("We saw {LOC London} today", "We saw {LOC ondo} today", {"correct": 1}),
        ("We saw {PER Nguyen} there today", "We saw {PER win} there today", {"correct": 1}),
        ("{ORG Acme Inc.} hired, then fired", "{ORG acme inc} hired then fired", {"correct": 1}),
        ("In {LOC Paris}, we met again", "in {LOC paris} we met again", {"correct": 1}),
        ("We flew to {LOC New York} at dawn", "We flew to{LOC NewYork} at dawn", {"correct": 1}),
        ("We met {PER John Smith} at noon", "We met {PER John} at noon", {"boundary": 1}),
        ("We met {PER John Smith} at noon", "We mett {PER John} Smith at noon", {"boundary": 1}),
        ("The {MISC Anglo-Saxon} kings", "Teh Anglo-{MISC Saxon} kings", {"boundary": 1}),
        ("We saw {LOC Oslo} today", "We sw{LOC  Oslo} today", {"boundary": 1}),
        ("We saw{LOC  Oslo} today", "We sw{LOC  Oslo} today", {"correct": 1}),
        ("We met {PER Ana} at the gate", "We met at the gate", {"missed": 1}),
        ("We met at the gate", "We met {PER Ana} at the gate", {"spurious": 1}),
        (
            "We saw {PER John Smith} at noon",
            "We saw uh mister {PER Jon Smth} at noon",
            {"correct": 1},
        ),
        (
            "in {LOC New York} and {LOC New Jersey} now",
            "in {LOC New Jersey} now",
            {"correct": 1, "missed": 1},
        ),
        (
            "in {LOC New Jersey} now",
            "in {LOC New York} and {LOC New Jersey} now",
            {"correct": 1, "spurious": 1},
        ),
        (
            "昨天{PER 王小明}去了{LOC 北京}开会",
            "昨天{PER 王晓明}去{LOC 北京}开会了",
            {"correct": 2},
        ),
        ("😀 {PER Zoé} est là", unicodedata.normalize("NFD", "{PER Zoé} est là"), {"correct": 1}),
    ],
)
@pytest.mark.parametrize("more", [{}, {"id": "a"}])
def test_where_a_span_lands(gold, pred, expected, more):
    assert outcomes(aligned([tagged(gold, **more)], [tagged(pred, **more)])) == expected


@pytest.mark.parametrize("seed", range(40))
def test_on_equal_texts_the_flag_changes_nothing(seed, tmp_path):
    rng = random.Random(seed)
    gold = story(rng, rng.randint(1, 8))
    gold += rng.choices(gold, k=2)

    def guesses(record):
        starts = rng.sample(range(len(record["text"]) - 6), 4)
        own = [(start, start + rng.randint(1, 6), "PER") for start in starts]
        return {**record, "spans": doc("", *own)["spans"] + record["spans"][::2]}

    gold = with_ids(gold) if seed % 2 else gold
    pred, options = list(map(guesses, gold)), {"mode": ["soft", "similar"]}
    if seed % 4 > 1:
        rng.shuffle(pred)
    if seed % 5 == 0:
        pred, options["unpaired"] = pred[1:], rng.choice(["skip", "empty"])
    if seed % 3 == 0:
        words = [record["text"].split() for record in gold]
        gold, pred = (
            write_columns(
                tmp_path / name, words, [rng.choices(["O", "B-X"], k=len(w)) for w in words]
            )
            for name in ("gold.conll", "pred.conll")
        )
    plain, flagged = (
        spanwise.evaluate(gold, pred, align_text=flag, **options) for flag in (False, True)
    )
    assert flagged.signature.replace("|align-text:yes", "") == plain.signature
    assert {**flagged.to_dict(True), "signature": ""} == {**plain.to_dict(True), "signature": ""}
    assert list(flagged.pairs()) == list(plain.pairs())


@pytest.mark.parametrize("seed", range(10))
def test_spans_on_an_equal_text_stay_put_when_another_text_changes(seed):
    rng = random.Random(seed)
    gold = [{**r, "spans": []} for r in story(rng, 6)]
    for record in gold:
        starts = rng.sample(range(len(record["text"]) - 6), 5)
        record["spans"] = doc("", *((at, at + rng.randint(1, 6), "X") for at in starts))["spans"]
    gold, pred = (with_ids([*gold, tagged(text)]) for text in ("the last one", "teh last one"))
    assert strict_counts(aligned(gold, pred)) == (30, 0, 0)


@pytest.mark.parametrize(
    "cut", ["ids", "order", "one prediction", "one gold", "threes", "shuffled"]
)
def test_damage_costs_under_one_percent_however_the_documents_are_cut(sentences, cut):
    rng = random.Random(1)
    gold, pred = sentences, damaged(sentences, 0.08, rng)
    if cut == "ids":
        gold, pred = with_ids(gold), with_ids(pred)[::-1]
    elif cut == "one prediction":
        pred = [joined(pred)]
    elif cut == "one gold":
        gold = [joined(gold)]
    elif cut == "threes":
        gold = [{**record, "id": at} for at, record in enumerate(gold)]
        pred = [{**joined(pred[at : at + 3]), "id": at // 3} for at in range(0, len(pred), 3)]
    elif cut == "shuffled":
        rng.shuffle(pred)
    report = aligned(gold, pred)
    assert report.documents == len(gold)
    assert report.outcomes["correct"] >= 0.99 * count_spans(sentences)


def test_a_damaged_wikigold_keeps_its_correct_count(corpora):
    rng = random.Random(0)
    documents = as_text(spanwise.read(corpora / "wikigold" / "wikigold.conll.txt"))
    gold = [doc(each.text, *((s.start, s.end, s.label) for s in each.spans)) for each in documents]

    def guess(span, text):
        chance, earlier = rng.random(), text.rfind(" ", 0, max(span["start"] - 1, 0)) + 1
        return {
            **span,
            **({"label": "X"} if chance < 0.1 else {"start": earlier} if chance < 0.2 else {}),
        }

    pred = [
        {**r, "spans": [guess(s, r["text"]) for s in r["spans"] if rng.random() > 0.1]}
        for r in gold
    ]
    before = spanwise.evaluate(gold, pred).outcomes["correct"]
    after = aligned(corpora / "wikigold" / "wikigold.conll.txt", damaged(pred, 0.08, rng))
    assert before < 0.8 * count_spans(gold)
    assert after.outcomes["correct"] == pytest.approx(before, rel=0.01)


@pytest.mark.parametrize(("max_edits", "nerval"), [(0, 23), (0.2, 36), (0.3, 40), (0.4, 42)])
def test_handwriting_agrees_with_nerval(corpora, max_edits, nerval):
    files = (corpora / "handwriting" / name for name in ("gold.bioes", "recognised.bioes"))
    score = aligned(*files, mode="similar", max_edits=max_edits)["similar"]
    assert round(score.recall * score.gold) - nerval in (0, 1)


@pytest.mark.parametrize("repeats", [1, 8, 200])
@pytest.mark.parametrize("longer", ["gold", "pred"])
def test_a_long_passage_is_lost_or_added(repeats, longer):
    rng = random.Random(2)
    whole = story(rng, 1600 // repeats) * repeats
    rest = whole[:400] + whole[1000:]
    gold, pred = (whole, rest) if longer == "gold" else (rest, whole)
    report = aligned([joined(gold)], [joined(damaged(pred, 0.05, rng))])
    assert report.outcomes["correct"] == pytest.approx(count_spans(rest), rel=0.01)


def test_a_text_without_its_spaces(sentences):
    pred = rewritten(joined(damaged(sentences, 0.03, random.Random(0))), str.strip)
    assert aligned([joined(sentences)], [pred]).recall > 0.98


def test_lost_and_added_documents_are_warned_of_and_can_be_skipped(sentences):
    gold, extra = sentences[:30], tagged("{PER Quentin} wrote this line, which gold does not have")
    pred = damaged([*gold[:10], *gold[12:20], extra, *gold[20:]], 0.03, random.Random(0))
    lost = count_spans(gold[10:12])
    report = aligned(gold, pred)
    assert strict_counts(report) == (count_spans(gold) - lost, 1, lost)
    assert {n.code: n.count for n in report.warnings} == {"only_in_gold": 2, "only_in_pred": 1}
    skipped = aligned(gold, pred, unpaired="skip")
    assert (skipped.documents, skipped.f1) == (28, 1)
    comparison = spanwise.compare(gold, {"a": pred, "b": gold}, align_text=True, unpaired="skip")
    assert comparison.documents == 28
    with pytest.raises(InputError, match="only in gold"):
        aligned(with_ids(gold), damaged(with_ids(gold)[1:], 0.03, random.Random(0)))


def test_a_prediction_across_a_break_is_never_correct():
    gold = [tagged("We went to {LOC Oslo}"), tagged("{LOC Bergen} was next on the list")]
    report = aligned(gold, [tagged("We went to {LOC Oslo Bergen} was next on the list")])
    assert outcomes(report) == {"boundary": 1, "missed": 1}
    assert [e.predicted.text for e in report.errors("boundary")] == ["Oslo Bergen"]


def test_tags_on_other_tokens_and_sentences(tmp_path):
    gold = write_columns(
        tmp_path / "gold.conll",
        [["Ana", "does", "n't", "live", "in", "St.", "Ives", "."], ["Bo", "does", "."]],
        [["B-PER", "O", "O", "O", "O", "B-LOC", "I-LOC", "O"], ["B-PER", "O", "O"]],
    )
    pred = write_columns(
        tmp_path / "pred.conll",
        [["Anna", "doesn't", "live", "in", "St", ".", "Ives.", "Bo"], ["does"]],
        [["B-PER", "O", "O", "O", "B-LOC", "I-LOC", "I-LOC", "B-PER"], ["O"]],
    )
    report = aligned(gold, pred)
    assert outcomes(report) == {"correct": 2, "boundary": 1}
    [error] = report.errors()
    assert (error.cause, error.gold_line, error.predicted_line) == ("punctuation", 6, 5)


def test_scores_attributes_fragments_and_strings_are_carried():
    text, own = "left and right lung of Ana", "the lft and rigt lung of Anna"
    gold = [
        {
            "text": text,
            "spans": [{"start": 0, "end": 19, "fragments": [[0, 4], [15, 19]], "label": "A"}],
        }
    ]
    span = {
        "start": 4,
        "end": 21,
        "fragments": [[4, 7], [17, 21]],
        "label": "A",
        "score": 0.5,
        "kb_id": "Q1",
    }
    [pair] = aligned(gold, [{"text": own, "spans": [span]}]).pairs()
    assert (pair.kind, pair.predicted.text, pair.predicted.score) == ("correct", "lft lung", 0.5)
    assert pair.predicted.kb_id == "Q1"
    strings = [{"text": own, "entities": [{"text": "Anna", "label": "PER"}]}]
    assert aligned([doc(text, (23, 26, "PER"))], strings).f1 == 1


def test_unlike_texts_are_refused(sentences):
    others = story(random.Random(9), 40)
    for gold, pred in [(sentences[:40], others), (with_ids(sentences[:40]), with_ids(others))]:
        with pytest.raises(InputError, match="mostly unlike"):
            aligned(gold, pred)
    with pytest.raises(InputError, match="mostly unlike"):
        aligned(
            [tagged("{PER Ana} met Bo.")], [tagged("{PER Rain} is due tomorrow")], unpaired="empty"
        )
    with pytest.raises(InputError, match="four fifths"):
        aligned(sentences[:40], damaged(sentences[:4], 0.02, random.Random(0)))


def test_one_unlike_document_is_refused_with_remedies_that_work(sentences):
    gold = with_ids([*sentences[:9], tagged("{PER Ana} sailed from {LOC Oslo} on Monday")])
    pred = with_ids([*sentences[:9], tagged("{PER Rex} will quickly buy thirty pigs")])
    with pytest.raises(InputError, match=r"1 of 10 documents.*--unpaired empty.*--unpaired skip"):
        aligned(gold, pred)
    right = count_spans(sentences[:9])
    assert strict_counts(aligned(gold, pred, unpaired="empty")) == (right, 1, 2)
    assert strict_counts(aligned(gold, pred, unpaired="skip")) == (right, 0, 0)


def test_every_refusal_of_other_texts_or_cuts_names_the_flag(tmp_path):
    gold = [tagged("{PER Ana} left early ."), tagged("{PER Bo} stayed late .")]

    def columns(name, *texts):
        words = [text.split() for text in texts]
        tags = [["B-PER" if word.istitle() else "O" for word in each] for each in words]
        return write_columns(tmp_path / name, words, tags)

    respelt = [tagged("{PER Anna} left early ."), gold[1]]
    in_tags = columns("gold.conll", *(record["text"] for record in gold))
    for left, right in [
        (gold, respelt),
        (with_ids(gold), with_ids(respelt)),
        (gold, [joined(gold)]),
        (gold, [joined(respelt)]),
        (in_tags, respelt),
        (in_tags, columns("short.conll", "Ana left .", "Bo stayed late .")),
        (gold, columns("whole.conll", "Ana left early . Bo stayed late .")),
    ]:
        with pytest.raises(InputError, match="--align-text"):
            spanwise.evaluate(left, right)
        assert aligned(left, right).f1 == 1


def test_the_error_rate_is_the_edit_distance(sentences):
    pred = damaged(sentences, 0.05, random.Random(3))
    pairs = [(a["text"], " ".join(b["text"].split())) for a, b in zip(sentences, pred, strict=True)]
    changes = aligned(with_ids(sentences), with_ids(pred)).text_changes
    assert changes.edits == sum(Levenshtein.distance(*pair) for pair in pairs)
    assert changes.characters == sum(len(a) for a, _ in pairs)
    assert changes.share_changed == sum(a != b for a, b in pairs) / len(pairs)
    long = aligned([joined(sentences)], [joined(pred)]).text_changes
    assert long.edits == Levenshtein.distance(
        *(" ".join(joined(side)["text"].split()) for side in (sentences, pred))
    )


def test_batches_and_streams_add_up(sentences, tmp_path, monkeypatch):
    gold = with_ids(sentences)
    pred = gold[:100] + damaged(gold[100:], 0.08, random.Random(4))
    whole, evaluator = aligned(gold, pred), spanwise.Evaluator(align_text=True)
    for at in range(0, len(gold), 100):
        evaluator.update(gold[at : at + 100], pred[at : at + 100])
    assert (evaluator.report().text_changes, evaluator.report().outcomes) == (
        whole.text_changes,
        whole.outcomes,
    )
    assert list(evaluator.report().errors()) == list(whole.errors())

    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    pairs = [joined(pred[at : at + 2]) for at in range(0, len(pred), 2)]
    for left, right in ((gold, pred), (sentences, pairs)):
        files = (
            write_jsonl(tmp_path / "gold.jsonl", left),
            write_jsonl(tmp_path / "pred.jsonl", right),
        )
        assert aligned(*files).to_dict() == aligned(*files, in_memory=True).to_dict()


def test_batches_of_tags_merge_though_only_some_have_changed():
    def batch(word):
        return [{"tokens": [word, "left", "early"], "ner_tags": ["B-PER", "O", "O"]}]

    evaluator = spanwise.Evaluator(align_text=True)
    report = (
        evaluator.update(batch("Ana"), batch("Ana")).update(batch("Ana"), batch("Anna")).report()
    )
    assert (report.f1, report.text_changes.share_changed) == (1, 0.5)


@pytest.mark.parametrize(
    ("reply", "expected", "edits"),
    [
        (
            "Paris is tagged below:\n{LOC Paris} is where {PER Ana} lives.\nAnything else?",
            (2, 0, 0),
            0,
        ),
        (
            "Input: Paris is where Ana lives.\nOutput: {LOC paris} is wher {PER Ana} lives.",
            (2, 0, 0),
            2,
        ),
        (
            "{LOC Paris} is where {PER Ana} lives. I used {PER name}. Paris is where Ana lives.",
            (2, 1, 0),
            0,
        ),
        ("I am sorry, but I cannot help with that.", (0, 0, 2), None),
    ],
)
def test_a_reply_that_echoes_the_text_is_aligned_without_the_flag(reply, expected, edits):
    pred = replace(spanwise.read([tagged(reply)]), text_is_copy=[True])
    report = spanwise.evaluate([tagged("{LOC Paris} is where {PER Ana} lives.")], pred)
    assert strict_counts(report) == expected
    assert (
        "texts_unlike" in notices(report) if edits is None else report.text_changes.edits == edits
    )


def test_every_command_takes_the_flag(sentences, tmp_path):
    scored = [{**r, "spans": [{**s, "score": 0.9} for s in r["spans"]]} for r in sentences[:30]]
    gold = write_jsonl(tmp_path / "gold.jsonl", sentences[:30])
    pred = write_jsonl(tmp_path / "pred.jsonl", [joined(damaged(scored, 0.02, random.Random(0)))])
    other = write_jsonl(tmp_path / "other.jsonl", damaged(scored, 0.02, random.Random(1)))

    def result(command, *more):
        done = run(command, gold, pred, *more, "--align-text", "--json")
        assert done.status == 0, done.err
        return done.json

    assert result("score")["modes"]["strict"]["f1"] == 1
    assert result("errors")["total"] == 0
    assert result("compare", other)["text_changes"]["other"]["changed"] > 10
    assert result("agree", other)["mean_f1"] == 1
    assert result("agree", "--pred", other)["documents"] == 30
    assert result("check")["ok"]
    for command in ("pii", "threshold", "explain", "audit"):
        assert "align-text:yes" in result(command)["signature"]
