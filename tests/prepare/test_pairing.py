import random

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, strict_counts, tags, write_columns, write_jsonl

ADA, ROME, NONE = doc("Ada ran", (0, 3, "PER")), doc("to Rome", (3, 7, "LOC")), doc("no one")


def test_by_id_whatever_the_order_or_type_of_id():
    gold = [{**ADA, "id": 1}, doc("Ada ran", id=2)]
    pred = [doc("Ada ran", id="2"), {**ADA, "id": "1"}]
    assert strict_counts(spanwise.evaluate(gold, pred)) == (1, 0, 0)


def test_by_text_with_repeated_texts_in_order():
    report = spanwise.evaluate([ADA, ROME, doc("Ada ran")], [ROME, ADA, doc("Ada ran")])
    assert strict_counts(report) == (2, 0, 0)
    assert report.notices == []


def test_ids_that_do_not_agree_give_way_to_the_text():
    report = spanwise.evaluate(
        [{**ADA, "id": 0}, {**ROME, "id": 1}], [{**ADA, "id": 1}, {**ROME, "id": 2}]
    )
    assert strict_counts(report) == (2, 0, 0)
    assert "ids_differ" in notices(report)


def test_a_document_on_one_side_only_needs_a_waiver():
    gold, pred = [ADA, ROME, NONE], [ADA, doc("a cat", (2, 5, "PER"))]
    with pytest.raises(
        InputError, match=r"document index 1: .* only in gold: 2 of 3 .* --unpaired"
    ):
        spanwise.evaluate(gold, pred)
    skipped = spanwise.evaluate(gold, pred, unpaired="skip")
    assert (skipped.documents, strict_counts(skipped)) == (1, (1, 0, 0))
    assert notices(skipped) == {"only_in_gold": 2, "only_in_pred": 1}
    assert strict_counts(spanwise.evaluate(gold, pred, unpaired="empty")) == (1, 1, 1)


@pytest.mark.parametrize("pred", [[ADA, ROME], [doc("Ada ran", (4, 7, "PER")), ADA, ROME]])
def test_rejected_records_go_with_their_predictions(pred, tmp_path):
    gold = [
        doc("Ada ran", answer="reject"),
        {**ADA, "answer": "accept"},
        {**ROME, "answer": "accept"},
    ]
    report = spanwise.evaluate(write_jsonl(tmp_path / "gold.jsonl", gold), pred)
    assert strict_counts(report) == (2, 0, 0)
    assert notices(report) == {"rejected_records": 1}
    corpus = spanwise.read(tmp_path / "gold.jsonl")
    assert len(corpus) == 2
    assert spanwise.evaluate(corpus, pred).to_dict() == report.to_dict()


def test_gold_is_never_cut_to_fit():
    gold, pred = tags("B-LOC O", "B-PER O O O B-ORG I-ORG"), tags("B-LOC O", "B-PER O O O")
    with pytest.raises(InputError, match="sequence index 1: 6 gold tags against 4 predicted"):
        spanwise.evaluate(gold, pred)
    with pytest.raises(InputError, match="2 sequences against 1"):
        spanwise.evaluate(gold, gold[:1], unpaired="skip")


@pytest.mark.parametrize(
    ("gold", "pred", "message"),
    [
        ("Hello,\r\nIlsa", "Hello,\nIlsa", r"offset 6 .* line endings \(CRLF against LF\)"),
        ("caf\u00e9 x", "cafe\u0301 x", "offset 3 .* Unicode normalisation"),
        ("Ada ran", "ada ran", "offset 0 .* upper and lower case"),
        ("Ada ran far", "Ada ran", "offset 7 .* predicted text is cut off"),
        ("Ada, run", "Ada , run", "offset 3 .* whitespace"),
    ],
)
def test_different_texts_name_the_first_difference_and_its_cause(gold, pred, message):
    with pytest.raises(InputError, match=f"document index 1: .*{message}"):
        spanwise.evaluate([ADA, doc(gold)], [ADA, doc(pred)])


@pytest.fixture
def columns(tmp_path):
    def write(name, *sentences):
        words, written = zip(*sentences, strict=True)
        return write_columns(tmp_path / name, tags(*words), tags(*written))

    return write


def test_respelt_tokens_are_a_notice(columns):
    gold = columns("gold", ("Ada incomprehensibly ran", "B-PER O O"))
    report = spanwise.evaluate(gold, columns("pred", ("Ada incomprehensible run", "B-PER O O")))
    assert (report.f1, notices(report)) == (1, {"tokens_differ": 2})


def test_shuffled_sentences_of_equal_length_are_paired_by_text(columns):
    first, second = ("Ada ran", "B-PER O"), ("to Rome", "O B-LOC")
    assert spanwise.evaluate(columns("gold", first, second), columns("pred", second, first)).f1 == 1


def test_a_cut_off_sentence_names_both_lines(columns):
    gold = columns("gold", ("Ada ran", "B-PER O"), ("off to Rome", "O O B-LOC"))
    with pytest.raises(InputError, match=r"gold, line 4 and .*pred, line 4: 3 gold tags against 2"):
        spanwise.evaluate(gold, columns("pred", ("Ada ran", "B-PER O"), ("off to", "O O")))


@pytest.mark.parametrize(
    "pred",
    [
        ("Jean - Luc isn't here", "B-PER I-PER I-PER O O"),
        ("Jean -Luc isn't here", "B-PER I-PER O O"),
    ],
)
def test_two_tokenisations_meet_in_characters(columns, pred):
    gold = columns("gold", ("Jean-Luc is n't here", "B-PER O O O"))
    report = spanwise.evaluate(gold, columns("pred", pred))
    assert (report.f1, report.tokens.count, report.tokens.accuracy) == (1, 4, 1)
    assert "unit:char" in report.signature


def test_tokens_against_offsets_either_way(columns):
    tokens = columns("tokens", ("😀 New York , again", "O B-LOC I-LOC O O"))
    spans = [doc(" 😀 New\u00a0\nYork, again", (3, 12, "LOC"), (14, 17, "LOC"))]
    assert strict_counts(spanwise.evaluate(tokens, spans)) == (1, 1, 0)
    assert strict_counts(spanwise.evaluate(spans, tokens)) == (1, 0, 1)
    assert spanwise.evaluate(tokens, spans).tokens.accuracy == 0.8


def test_tags_without_tokens_cannot_meet_offsets():
    with pytest.raises(InputError, match="tags without tokens"):
        spanwise.evaluate([ADA], tags("B-PER O"))


@pytest.mark.parametrize(
    ("span", "fault"), [((2, 2), "empty"), ((3, 1), "reversed"), ((3, 80), "outside")]
)
def test_impossible_spans(span, fault):
    with pytest.raises(InputError, match=f"document index 0: .*{fault}"):
        spanwise.evaluate([ADA], [doc("Ada ran", (*span, "PER"))])


def test_the_same_text_in_other_documents_is_named_as_such():
    with pytest.raises(InputError, match=r"divide it differently: into 2 .* and 1 in"):
        spanwise.evaluate([doc("Ada ran."), doc("Ivo sat.")], [doc("Ada ran. Ivo sat.")])


@pytest.mark.parametrize(
    ("regions", "spurious"),
    [([[0, 2], [2, 5]], 0), ([[0, 3], [1, 2], [2, 5]], 0), ([[0, 2], [3, 5]], 1), ([[1, 5]], 1)],
)
def test_unannotated_regions_that_touch_count_as_one(regions, spurious):
    report = spanwise.evaluate([doc("aa bb", unannotated=regions)], [doc("aa bb", (0, 5, "X"))])
    assert report["strict"].fp == spurious


@pytest.mark.parametrize(("rule", "count"), [("conlleval", 0), ("discard", 0), ("penalize", 1)])
def test_spans_cannot_be_repaired_again(rule, count):
    pred = [doc("Ada", spanwise=1, provenance={"model_repair": "discard"})]
    report = spanwise.evaluate([doc("Ada")], pred, repair=rule)
    assert notices(report).get("already_repaired", 0) == count


def test_swapped_ids_stop_scoring_and_are_outvoted_among_annotators():
    first = [doc("Ada came", (0, 3, "PER"), id=1), doc("Bo left", (0, 2, "PER"), id=2)]
    second = [first[0] | {"id": 2}, first[1] | {"id": 1}]
    with pytest.raises(spanwise.InputError, match="under another id"):
        spanwise.evaluate(first, second)
    agreement = spanwise.agree({"a": first, "b": second})
    assert (agreement.mean_f1, notices(agreement)) == (1, {"ids_differ": 2})


def named(key, names, with_text=False):
    """A document for each name, whose one span tells it from the others."""
    records = [
        doc("x" * 9, (ord(name) % 9, ord(name) % 9 + 1, "X"), **{key: name}) for name in names
    ]
    return records if with_text else [{k: v for k, v in r.items() if k != "text"} for r in records]


@pytest.mark.parametrize("key", ["id", "note_id", "guid", "docId", "case"])
@pytest.mark.parametrize("seed", range(3))
def test_shuffled_predictions_pair_by_a_key_of_any_name(key, seed):
    order = random.Random(seed).sample("abcdef", 6)
    assert spanwise.evaluate(named(key, "abcdef", True), named(key, order)).f1 == 1
    assert spanwise.evaluate(named("id", "abcdef", True), named(key, order)).f1 == 1
    assert spanwise.evaluate(named(key, "abcdef", True), named(key, order, True)).f1 == 1


def test_a_key_outranks_ids_that_only_count_the_rows():
    gold, pred = (
        [record | {"id": row} for row, record in enumerate(named("note_id", names))]
        for names in ("abc", "cab")
    )
    assert spanwise.evaluate(gold, pred).f1 == 1


def test_a_key_on_one_side_only_is_an_unpaired_document():
    gold, pred = named("note_id", "abc"), named("note_id", "dab")
    with pytest.raises(spanwise.InputError, match="is only in"):
        spanwise.evaluate(gold, pred)
    assert spanwise.evaluate(gold, pred, unpaired="skip").f1 == 1


@pytest.mark.parametrize("key", ["id", "note_id"])
def test_one_missing_id_takes_the_document_that_is_left(key):
    pred = named(key, "cab")
    pred[0][key] = None
    report = spanwise.evaluate(named(key, "abc", True), pred)
    assert (report.f1, [each.code for each in report.warnings]) == (1, ["id_missing"])
    pred[1][key] = None
    with pytest.raises(spanwise.InputError, match="not in the same order"):
        spanwise.evaluate(named(key, "abc", True), pred)


def test_repeated_ids_pair_only_in_order():
    assert spanwise.evaluate(named("id", "abb"), named("id", "abb")).f1 == 1
    with pytest.raises(spanwise.InputError, match="not in the same order"):
        spanwise.evaluate(named("id", "abb"), named("id", "bba"))


def test_two_keys_that_disagree_stop_the_run():
    gold = [r | {"page_id": n} for r, n in zip(named("note_id", "abc"), "xyz", strict=True)]
    pred = [r | {"page_id": n} for r, n in zip(named("note_id", "cab"), "xyz", strict=True)]
    with pytest.raises(spanwise.InputError, match="--field id=note_id"):
        spanwise.evaluate(gold, pred)


def test_a_long_string_is_located_in_text_that_repeats_its_start():
    text, string = "word " * 60_000 + "end", "word " * 30_000 + "end"
    gold = [{"text": text, "spans": [(len(text) - len(string), len(text), "X")]}]
    assert spanwise.evaluate(gold, [{"spans": [{"text": string, "label": "X"}]}]).f1 == 1


def without_text(id_, *starts):
    return {"id": id_, "spans": [{"start": x, "end": x + 3, "label": "PER"} for x in starts]}


def test_ids_pair_without_the_file_suffix_that_one_side_has():
    named = [without_text("note_1.txt", 0), without_text("note_5.txt", 4)]
    bare = [without_text("note_5", 4), without_text("note_7", 0), without_text("note_1", 0)]
    for sides, counts in (((named, bare), (2, 1, 0)), ((bare, named), (2, 0, 1))):
        report = spanwise.evaluate(*sides, unpaired="empty")
        assert strict_counts(report) == counts and notices(report)["ids_suffixed"] == 2
    with pytest.raises(InputError, match="share no id"):
        spanwise.evaluate(
            [without_text("a.txt", 0), without_text("a.pdf", 0)], [without_text("a", 0)]
        )


def test_no_waiver_is_advised_where_nothing_pairs():
    for pred, is_advised in (([NONE], False), ([ADA], True)):
        with pytest.raises(InputError, match="no counterpart") as raised:
            spanwise.evaluate([ADA, ROME], pred)
        assert ("--unpaired" in str(raised.value)) == is_advised
