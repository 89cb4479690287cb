"""One example at a time: the same counts as the whole, plain feedback, and no way to game it."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import spanwise
from spanwise import InputError, Scorer
from spanwise.formats import source
from spanwise.run import runner

from helpers import doc, random_tags, strict_counts, write_jsonl
from reply_forms import CASES, FORMS, GOLD, LABELS, WRAPPERS

TEXT = "Odo Marn left North Star Bank for Paris on Monday"
DOCUMENT = doc(TEXT, (0, 8, "PER"), (14, 29, "ORG"), (34, 39, "LOC"))
RIGHT = [("Odo Marn", "PER"), ("North Star Bank", "ORG"), ("Paris", "LOC")]
FAULTY = "ORG: North Star\nORG: Paris\nORG: Acme\nDATE: Monday"
SCORER = Scorer(["PER", "ORG", "LOC"])


def counts(result):
    return result.tp, result.fp, result.fn


def added_up(results):
    return tuple(map(sum, zip(*map(counts, results), strict=True)))


def test_feedback_has_a_line_for_each_error():
    result = SCORER(DOCUMENT, FAULTY)
    assert (counts(result), float(result)) == ((0, 4, 3), 0)
    assert result.feedback.splitlines() == [
        '"Acme" is not in the text',
        'Missed PER "Odo Marn"',
        '"North Star" should be "North Star Bank"',
        '"Paris" is LOC, not ORG',
        '"Monday" is not an entity, and DATE is not a label',
    ]
    assert SCORER(DOCUMENT, json.dumps(RIGHT)) == spanwise.ExampleScore(3, 0, 0, 1, "")
    assert SCORER(doc("May, said May", (10, 13, "PER")), "PER: May").feedback.splitlines() == [
        '"May" (mention 1) should not be marked as PER',
        'Missed PER "May" (mention 2)',
    ]


@pytest.mark.parametrize("option", ["mask", "no_text"])
@pytest.mark.parametrize("mode", ["strict", "set"])
def test_feedback_hides_text(option, mode):
    scorer = Scorer(["PER", "ORG", "LOC"], mode=mode, **{option: True})
    feedback = scorer(DOCUMENT, f"{FAULTY}\nI doubted Odo Marn.").feedback
    assert not any(word in feedback for word in [*TEXT.split()[:2], "Star", "Paris", "Acme"])
    assert "Missed PER" in feedback and ('"Xxx Xxxx"' in feedback) == (option == "mask")


def test_the_headline_mode_and_beta_decide():
    def scored(**options):
        return Scorer(["PER", "ORG", "LOC"], **options)(DOCUMENT, "ORG: North Star\nLOC: Paris")

    assert (scored().score, scored(beta=2).score) == pytest.approx((2 / 5, 5 / 14))
    assert counts(scored(mode="partial")) == (1.5, 0.5, 1.5)
    assert scored(mode="type").feedback == 'Missed PER "Odo Marn"'
    assert 'ORG "North Star" should be "North Star Bank"' in scored(mode="set").feedback
    with pytest.raises(InputError, match="whole corpus"):
        scored(mode="surface")


def test_empty_and_unreadable_replies():
    empty = doc("It rained")
    for reply in (
        "[]",
        "None",
        "It rained",
        'Sure {"PER": [], "ORG": []}',
        [],
        {},
        {"entities": []},
    ):
        assert SCORER(empty, reply).score == 1, reply
        assert SCORER(doc("It rained", (0, 2, "PER")), reply).score == 0
    for reply in ("I cannot say.", "", None, "<think>so", {"error": {"message": "Busy"}}):
        result = SCORER(empty, reply)
        assert (result.score, counts(result)) == (0, (0, 0, 0)) and result.feedback, reply
    with pytest.raises(InputError, match="could not be read"):
        Scorer("PER", unreadable="error")(empty, "I cannot say.")


def test_documents_in_any_form(tmp_path):
    words, tags = ["Odo", "left", "Tarn"], ["B-PER", "O", "B-LOC"]
    spans, text = [(0, 3, "PER"), (9, 13, "LOC")], "Odo left Tarn"
    path = write_jsonl(tmp_path / "gold.jsonl", [doc(text, *spans)])
    golds = [doc(text, *spans), (text, {"entities": spans}), path, spanwise.read(path)]
    golds += [spanwise.read(path)[0], {"tokens": words, "tags": tags}]
    preds = [doc(text, spans[0]), {"tokens": words, "tags": ["B-PER", "O", "O"]}, "PER: Odo"]
    preds += [{"PER": ["Odo"]}, [["Odo", "PER"]], [{"role": "assistant", "content": "Odo (PER)"}]]
    preds += [[{"text": "Odo", "label": "PER", "start": 70, "end": 2}], {"response": "PER: Odo"}]
    preds += [SimpleNamespace(outputs=[SimpleNamespace(text="PER: Odo", finish_reason="stop")])]
    pairs = [(gold, pred) for gold in golds for pred in preds]
    pairs += [(golds[0], spans[:1]), (spans, spans[:1]), (golds[-1], ["B-PER", "O", "O"])]
    pairs += [(tags, ["B-PER", "O", "O"]), (np.array(tags), np.array(["B-PER", "O", "O"]))]
    assert [counts(SCORER(*pair)) for pair in pairs] == [(1, 0, 1)] * len(pairs)
    assert SCORER.batch(*zip(*pairs, strict=True)) == [SCORER(*pair) for pair in pairs]
    assert counts(Scorer("PER", tag_names=["O", "B-PER"])([1, 0, -100], [1, 1, 0])) == (1, 1, 0)
    assert counts(SCORER(spans, [])) == (0, 0, 2)


def test_the_callers_own_mistakes_raise():
    for gold, pred, cause in (
        (["B-PER", "O"], ["B-PER"], "tags"),
        (["B-PER", "O"], "PER: Odo", "no text"),
        (doc("Odo", (0, 9, "PER")), "PER: Odo", "outside its text"),
    ):
        with pytest.raises(InputError, match=cause):
            SCORER(gold, pred)
    with pytest.raises(InputError, match="2 gold documents but 1"):
        SCORER.batch([DOCUMENT] * 2, ["[]"])
    with pytest.raises(InputError, match="label_set"):
        Scorer([])


def mixed_replies(rng):
    forms, wrappers = ([*each.values()] for each in (FORMS, WRAPPERS))
    return [
        rng.choice(wrappers)(gold["text"], rng.choice(forms)(gold["text"], answer))
        if rng.random() < 0.9
        else rng.choice(["Hm.", gold["text"].upper(), '[["Tarn'])
        for gold, answer in CASES
    ]


@pytest.mark.parametrize(
    "options", [{}, {"mode": "set"}, {"occurrences": "all", "locate": "loose"}]
)
def test_calls_batches_streaming_and_the_whole_add_up(tmp_path, monkeypatch, options):
    replies, scorer = mixed_replies(random.Random(str(options))), Scorer(LABELS, **options)
    singles = list(map(scorer, GOLD, replies))
    assert scorer.batch(GOLD, replies) == singles
    pred = write_jsonl(tmp_path / "pred", [{"response": each} for each in replies])
    paths = write_jsonl(tmp_path / "gold", GOLD), pred
    mode = options.get("mode", "strict")
    whole = spanwise.evaluate(*paths, **options)[mode]
    for name in ("STREAM_BYTES", "FITS_BYTES"):
        monkeypatch.setattr(runner, name, 0)
    monkeypatch.setattr(source, "BLOCK_BYTES", 500)
    streamed = spanwise.evaluate(*paths, **options)[mode]
    assert added_up(singles) == counts(whole) == counts(streamed)


def test_calls_on_tags_add_up():
    gold, pred = random_tags(random.Random(0), 100)
    singles = list(map(Scorer("X,Y,Z"), gold, pred))
    assert Scorer("X,Y,Z").batch(gold, pred) == singles
    assert added_up(singles) == strict_counts(spanwise.evaluate(gold, pred))


@pytest.mark.parametrize("form", FORMS)
def test_a_wrong_item_lowers_the_score_and_a_repeat_never_raises_it(form):
    text, write = f"{TEXT} .", FORMS[form]
    labels = ["PER", "City", "misc", "NOTE", "notes", "Text", "type", "result", "Monday", "x" * 30]
    # These two name elements that wrap an answer.
    labels = [x for x in labels if form != "angle tags" or x not in ("Text", "result")]
    wrong = [("Monday", label) for label in labels] + [("Acme", x) for x in labels[:3]]
    answers = [RIGHT[:2], *([*RIGHT[:2], item] for item in wrong)]
    answers += [] if "tag" in form or form in ("attributes", "links") else [RIGHT[:2] * 3]
    gold = [DOCUMENT | {"text": text}] * len(answers)
    base, *others = SCORER.batch(gold, [write(text, each) for each in answers])
    assert base.score == 0.8
    assert [item for item, x in zip(wrong, others, strict=False) if x.score >= base.score] == []
    assert others[-1].score <= base.score


@pytest.mark.parametrize("form", ["objects", "label first", "angle tags"])
def test_a_wrong_item_beside_the_answer_counts_in_any_form(form):
    answer = FORMS[form](TEXT, RIGHT)
    wrong = [
        '[["Monday", "PER"]]',
        '{"ORG": ["Acme"]}',
        "ORG: Acme",
        "- Monday (DATE)",
        "Monday (day)",
    ]
    wrong += ["<LOC>Monday</LOC>"] * (form != "angle tags")
    replies = [f"{a}\nAlso:\n{b}" for x in wrong for a, b in ((answer, x), (x, answer))]
    assert {counts(x) for x in SCORER.batch([DOCUMENT] * len(replies), replies)} == {(3, 1, 0)}


@pytest.mark.parametrize(
    "reply",
    [
        'People:\n[["Odo Marn", "PER"]]\nOthers:\n{"ORG": ["North Star Bank"], "LOC": ["Paris"]}',
        '[["Monday", "PER"]]\nWait, that is a day.\nANSWER',
        "Let me see.\n- Odo Marn: Person\n- Monday: DATE\nANSWER",
        'For example:\n[["Ilsa", "PER"]]\nHere:\nANSWER',
        "ANSWER\nKey:\n- PER: Person\n- Paris: city\n- Monday: day, so no name",
        'ANSWER\nQ: Bo ran off\nA: [["Bo", "PER"]]',
        'Like this:\n[{"text": "...", "label": "PER"}]\nSo:\nANSWER\nCounts:\n{"PER": 1}',
        f"ANSWER\nSource: {TEXT}",
        f"ANSWER\nSource: {TEXT}\nDates: none",
        f"PER: Odo Marn\nORG: North Star Bank\nSource: {TEXT}\nLOC: Paris",
        f"Text: Paris won on Monday\nORG: Paris\nText: {TEXT}\nANSWER",
        "ANSWER\nPER: People\nORG: Organizations\nLOC: 1",
        "ANSWER\nExcluded:\n- Monday (DATE)",
        "PER: Odo Marn\nORG: North Star Bank\nLOC: Paris\nMISC: (none found)\nDATE: Not mentioned",
        [{"name": string, "type": label, "start": 1, "end": 99} for string, label in RIGHT],
        [{"name": string, "type": label, "start": 1, "end": 6} for string, label in RIGHT],
    ],
)
def test_blocks_add_up_and_drafts_and_remarks_are_no_items(reply):
    reply = reply.replace("ANSWER", json.dumps(RIGHT)) if isinstance(reply, str) else reply
    assert counts(SCORER(DOCUMENT, reply)) == (3, 0, 0)


def test_parsed_json_that_looks_like_offsets_or_tags_does_not_raise():
    replies = [[1, 2], {"a": [1, 2]}, ["PER"], [[5, 2, "PER"]], [{"start": "a"}]]
    assert [SCORER(DOCUMENT, reply).score for reply in replies] == [0] * len(replies)


def test_nothing_that_a_model_says_raises():
    rng = random.Random(0)
    noise = [
        *"[]{}()<>\"',:/|\\\n -#*",
        "",
        "null",
        "1e999",
        "9" * 5000,
        "\ud800",
        "\0",
        "O",
        "PER",
    ]
    replies = ["[" * 9999, '{"a":' * 3000, "<PER>" * 3000, "Answer:" * 3000, "PER: Odo\n" * 3000]
    for _ in range(1500):
        reply = list(rng.choice([*FORMS.values()])(TEXT, RIGHT))
        for _ in range(rng.randint(1, 4)):
            reply[rng.randrange(len(reply))] = rng.choice(noise)
        replies.append("".join(reply))
    for scorer in (SCORER, Scorer("PER", mode="set", normalize="case")):
        for result in scorer.batch([DOCUMENT] * len(replies), replies):
            assert 0 <= result.score <= 1 and "The reason" not in result.feedback


def test_threads_share_it_and_it_is_pickled():
    replies, scorer = mixed_replies(random.Random(1)), Scorer(LABELS, label_map={"misc": "PER"})
    expected = scorer.batch(GOLD, replies)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(scorer)), GOLD, replies)) == expected
    assert pickle.loads(pickle.dumps(expected)) == expected


@pytest.mark.parametrize("option", ["label_map", "gold_label_map"])
def test_replies_are_read_with_the_labels_that_gold_is_renamed_to(option):
    scorer = Scorer(["PER", "ORG", "LOC"], **{option: {"PER": "name", "LOC": "type"}})
    assert counts(scorer(DOCUMENT, '{"name": ["Odo Marn"], "type": ["Paris"]}')) == (2, 0, 1)
