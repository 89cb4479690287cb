"""Strings without offsets, and the replies that hold them."""

import json
import unicodedata

import pytest

import spanwise
from spanwise import InputError
from spanwise.prepare.grounding import locate_strings

from helpers import doc, notices, strict_counts, write_jsonl

TEXT = "Ilsa Brandt left Orvex"
GOLD = [doc(TEXT, (0, 11, "PER"), (17, 22, "ORG"))]
LISTED = [{"text": "Ilsa Brandt", "label": "PER"}, {"text": "Orvex", "label": "ORG"}]
REPLY = json.dumps(LISTED)
SHAPES = [
    LISTED,
    [{"entity": "Ilsa Brandt", "type": "PER"}, {"name": "Orvex", "category": "ORG"}],
    [{"word": "Ilsa Brandt", "entity": "PER"}, {"mention": "Orvex", "entity_type": "ORG"}],
    [["Ilsa Brandt", "PER"], ["Orvex", "ORG"]],
    {"PER": ["Ilsa Brandt"], "ORG": ["Orvex"], "LOC": []},
    {"PER": "Ilsa Brandt", "ORG": "Orvex"},
    {"Ilsa Brandt": "PER", "Orvex": "ORG"},
    {"PER": [{"text": "Ilsa Brandt"}], "ORG": "Orvex", "LOC": None},
    {"reasoning": "Two names.", "entities": LISTED},
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("key", ["entities", "response"])
@pytest.mark.parametrize("spell", [lambda shape: shape, json.dumps])
def test_the_shapes_that_people_ask_for(tmp_path, shape, key, spell):
    for record in ({"text": TEXT, key: spell(shape)}, {key: spell(shape)}):
        report = spanwise.evaluate(GOLD, write_jsonl(tmp_path / "pred", [record]))
        assert strict_counts(report) == (2, 0, 0)
        # Without a text to check them against, keys as strings are a reading that gets named.
        is_named = key == "entities" and "text" not in record and "Orvex" in shape
        assert notices(report) == {"strings_located": 2} | (
            {"reading_chosen": 1} if is_named else {}
        )


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{REPLY}\n```",
        f"Sure [see below]:\n```\n{REPLY}\n```\nAnything else?",
        f"<think>Perhaps [] or {{}}.</think>\nThe entities: {REPLY}.",
        {"choices": [{"message": {"role": "assistant", "content": REPLY}}]},
        {"role": "assistant", "content": [{"type": "text", "text": REPLY}]},
        [{"role": "user", "content": "Find names"}, {"role": "assistant", "content": REPLY}],
    ],
)
def test_raw_replies(reply):
    assert strict_counts(spanwise.evaluate(GOLD, [{"text": TEXT, "response": reply}])) == (2, 0, 0)


@pytest.mark.parametrize(
    "reply",
    [REPLY[:-10], REPLY[:-1], "I found none.", "", None, '["Orvex"]', "7", "[" * 9999],
)
def test_an_invalid_reply_counts_as_no_entities(reply):
    pred = [{"text": TEXT, "response": reply}, {"text": TEXT, "response": "[]"}]
    report = spanwise.evaluate(GOLD * 2, pred, unreadable="empty")
    assert strict_counts(report) == (0, 0, 4)
    assert notices(report)["invalid_reply"] == 1


def test_offsets_that_a_model_guessed_give_way_to_its_strings():
    guessed = [{**LISTED[0], "start": 0, "end": 11}, {**LISTED[1], "start": 15, "end": 90}]
    for record, options in (
        ({"response": json.dumps(guessed)}, {}),
        ({"entities": guessed}, {"pred_input_format": "llm"}),
    ):
        report = spanwise.evaluate(GOLD, [{"text": TEXT, **record}], **options)
        assert (strict_counts(report), notices(report)["offsets_ignored"]) == ((2, 0, 0), 1)


def located(text, *strings, occurrences="listed"):
    corpus = spanwise.read([{"text": text, "entities": [[string, "X"] for string in strings]}])
    return [(span.start, span.end) for span in locate_strings(corpus, occurrences, "pred")[0].spans]


@pytest.mark.parametrize(
    ("text", "strings", "places"),
    [
        ("Anna and Ann's", ["Ann"], [(9, 12)]),
        ("Annual", ["Ann", "annual"], [(-1, -1)] * 2),
        ("Bo, Bo, Bo", ["Bo", "Bo"], [(0, 2), (4, 6)]),
        ("New York and York", ["York", "New York"], [(13, 17), (0, 8)]),
        ("Bank of Tarn", ["Tarn", "Bank of Tarn"], [(8, 12), (0, 12)]),
        ("Bank of Tarn, Tarn", ["Bank of Tarn", "Tarn", "Tarn"], [(0, 12), (8, 12), (14, 18)]),
        ("in New\n York", [" New York"], [(3, 12)]),
        ("the rapist", ["therapist"], [(-1, -1)]),
        ("O ' Neil (C++)", ["O'Neil", "C++"], [(0, 8), (10, 13)]),
        ("A - 1 or A-1", ["A-1"], [(9, 12)]),
        ("我在京都和东京都", ["京都", "东京都"], [(2, 4), (5, 8)]),
        ("買了iPhone手機", ["iPhone", "Phone"], [(2, 8), (-1, -1)]),
        ("ไปกรุงเทพวันนี้", ["กรุงเทพ"], [(2, 9)]),
        ("在 I B M 公 司", ["IBM公司"], [(2, 11)]),
        ("서울에서", ["서울"], [(0, 2)]),
        ("भारतीय भारत", ["भारत"], [(7, 11)]),
        (unicodedata.normalize("NFD", "José Jose"), ["Jose", "José"], [(6, 10), (0, 5)]),
    ],
)
def test_strings_are_placed_on_word_boundaries(text, strings, places):
    assert located(text, *strings) == places


def test_every_occurrence_on_request():
    text = "Austin drove to Austin; Austin slept."
    gold = [doc(text, (0, 6, "PER"), (16, 22, "LOC"), (24, 30, "PER"))]
    once = [{"entities": [["Austin", "PER"]]}]
    assert strict_counts(spanwise.evaluate(gold, once)) == (1, 0, 2)
    assert strict_counts(spanwise.evaluate(gold, once, occurrences="all")) == (2, 1, 1)
    in_order = [{"entities": [["Austin", "PER"], ["Austin", "LOC"], ["Austin", "PER"]]}]
    assert strict_counts(spanwise.evaluate(gold, in_order)) == (3, 0, 0)
    assert located("Bo Bo", "Bo", "Bo", occurrences="all") == [(0, 2), (3, 5)]


def test_a_string_listed_too_often_is_a_duplicate():
    report = spanwise.evaluate(GOLD, [{"entities": LISTED + LISTED[:1]}])
    assert (strict_counts(report), notices(report)["duplicate_spans"]) == ((2, 0, 0), 1)


def test_an_ungrounded_string_is_spurious_but_in_gold_an_error():
    records = [{"text": TEXT, "entities": [*LISTED, {"text": "Kestrelby", "label": "ORG"}]}]
    report = spanwise.evaluate(GOLD, records)
    assert (strict_counts(report), notices(report)["ungrounded"]) == ((2, 1, 0), 1)
    with pytest.raises(InputError, match="gold entity “Kestrelby”"):
        spanwise.evaluate(records, GOLD)
    with pytest.raises(InputError, match="neither side has the text"):
        spanwise.evaluate([[(0, 4, "PER")]], [{"entities": LISTED}])


def test_strings_against_tokens():
    gold = [{"tokens": ["Mr", ".", "Brandt", "left"], "tags": ["B-PER", "I-PER", "I-PER", "O"]}]
    assert spanwise.evaluate(gold, [{"entities": {"PER": ["Mr. Brandt"]}}]).f1 == 1


def test_one_malformed_entity_does_not_cost_the_others():
    reply = json.dumps([{**LISTED[0], "confidence": "high"}, {"text": "", "label": "ORG"}])
    report = spanwise.evaluate(GOLD, [{"text": TEXT, "response": reply}])
    assert (strict_counts(report), notices(report)["invalid_entities"]) == ((1, 1, 1), 1)


def test_a_refusal_is_an_invalid_reply():
    response = {"role": "assistant", "content": [{"type": "text", "text": "No."}]}
    assert notices(spanwise.read([{"text": TEXT, "response": response}])) == {"invalid_reply": 1}


def test_raw_replies_may_be_a_list_of_strings():
    gold = [doc("Ivo sat", (0, 3, "PER")), doc("Ada ran", (0, 3, "PER")), doc("Rain")]
    report = spanwise.evaluate(gold, ['```json\n{"PER": ["Ivo"]}\n```', "Sorry.", "[]"])
    assert (strict_counts(report), notices(report)["invalid_reply"]) == ((1, 0, 1), 1)
    with pytest.raises(spanwise.InputError, match="flat list"):
        spanwise.evaluate(gold, ["B-PER", "O", "O"])


def test_replies_that_could_be_tags_are_refused_with_a_remedy_that_works():
    gold, replies = [doc("Ivo sat", (0, 3, "PER"))], ["PER: Ivo"]
    with pytest.raises(spanwise.InputError, match='"response": reply'):
        spanwise.evaluate(gold, replies)
    assert spanwise.evaluate(gold, [{"response": reply} for reply in replies]).f1 == 1
