"""One answer gives the same counts in every form and wrapper, whatever the batch."""

import json
import pickle
import random
import re

import pytest

import spanwise
from spanwise import InputError
from spanwise.formats import source
from spanwise.run import runner

from helpers import doc, notices, run, strict_counts, write_jsonl
from reply_forms import CASES, EXAMPLE, FORMS, GOLD, WRAPPERS, expected_counts, objects, said


def replies(form, wrapper):
    return [
        {"response": WRAPPERS[wrapper](gold["text"], FORMS[form](gold["text"], answer))}
        for gold, answer in CASES
    ]


@pytest.mark.parametrize("form", FORMS)
def test_one_answer_has_the_same_counts_in_every_form_and_wrapper(form):
    wrappers = ["bare", *random.Random(form).sample([*WRAPPERS], 6)]
    for wrapper in WRAPPERS if form in ("objects", "label first", "angle tags") else wrappers:
        report = spanwise.evaluate(GOLD, replies(form, wrapper))
        assert strict_counts(report) == expected_counts(CASES), wrapper
        assert (report.replies.unreadable, report.replies.cut_off) == (0, 0), wrapper


TEXT = "Ilsa Drovin left Orvex, Inc. for Tarn on Monday."
ONE = [doc(TEXT, (0, 11, "PER"), (17, 28, "ORG"), (33, 37, "LOC"))]
ITEMS = [("Ilsa Drovin", "PER"), ("Orvex, Inc.", "ORG"), ("Tarn", "LOC")]
JSON = json.dumps(objects(ITEMS))


def scored(reply, **options):
    return spanwise.evaluate(ONE, [{"response": reply}], unreadable="empty", **options)


def call(arguments):
    return {"name": "record", "arguments": arguments}


@pytest.mark.parametrize(
    "reply",
    [
        "[PER('Ilsa Drovin'), ORG(span='Orvex, Inc.'), LOC(\"Tarn\")]",
        '[\n  // people\n  ["Ilsa Drovin", "PER"]\n  ["Orvex, Inc.", "ORG"], ["Tarn", "LOC"],]',
        "{“PER”: [“Ilsa Drovin”], “ORG”: [“Orvex, Inc.”], “LOC”: [“Tarn”], “MISC”: None}",
        '[["PER", ["Ilsa Drovin"]], ["ORG", ["Orvex, Inc."]], ["LOC", ["Tarn"]]]',
        '[[0, 11, "PER"], ["Orvex, Inc.", "ORG", 1, 2], ["Tarn", 33, 37, "LOC"]]',
        '{"PER": [[0, 11]], "ORG": [{"entity": "Orvex, Inc."}], "LOC": {"name": "Tarn"}}',
        '[{"text": "PER", "label": "Ilsa Drovin"}, {"Orvex, Inc.": "ORG"}, "Tarn (LOC)"]',
        json.dumps({"text": TEXT, "tokens": TEXT.split(), "entities": ITEMS, "language": "en"}),
        f'{JSON}\nThe format was [{{"text": "...", "label": "..."}}], or [] if there are none.',
        f'I thought of [["Monday", "LOC"]] at first, but:\n{JSON}',
        f"{JSON}\n\nText: {TEXT}",
        f"Text: {TEXT}\n{JSON}",
        "".join(f"<tool_call>\n{json.dumps(call(x))}\n</tool_call>\n" for x in objects(ITEMS)),
        "(Ilsa Drovin, PER), (Orvex, Inc., ORG), (Tarn, LOC)",
        "[Ilsa Drovin | PER] left [Orvex, Inc. | ORG] for [Tarn | LOC] on Monday.",
        "Ilsa Drovin, PER\nOrvex, Inc., ORG\nTarn, LOC",
        "1. **Ilsa Drovin** - Person (PER)\n2. Orvex, Inc. (ORG), and Tarn (LOC)\nTotal: 3",
        "Entity 1: Ilsa Drovin\nType: PER\nEntity 2: Tarn\nType: LOC\n\nOrvex, Inc. <ORG>",
        "1\tIlsa Drovin\tPER\n2\tOrvex, Inc.\tORG\n3\tTarn\tLOC\nText: Bo ran off.\nPER: Bo",
        "[PER Ilsa Drovin] left [ORG Orvex, Inc.] for [LOC Tarn] on Monday.",
        "<entities><PER>Ilsa Drovin</PER><ORG>Orvex, Inc.</ORG><LOC>Tarn</LOC></entities>",
        json.dumps([{"type": label, "entities": [string]} for string, label in ITEMS]),
        json.dumps(JSON),
        {"data": {"outputs": {"text": JSON}, "took": 1.2}, "predictions": []},
        {"predictions": [{"content": JSON, "checks": {"blocked": False, "topics": ["Health"]}}]},
        "Ilsa Drovin PER\nOrvex, Inc. ORG\nTarn LOC",
        "Ilsa/B-PER Drovin/I-PER left/O Orvex,/B-ORG Inc./I-ORG for/O Tarn/S-LOC on/O Monday./O",
        "Ilsa PER\nDrovin PER\nleft O\nOrvex ORG\n, ORG\nInc. ORG\nfor O\nTarn LOC",
        "B-PER I-PER O B-ORG I-ORG O B-LOC O O",
        '["B-PER", "I-PER", "O", "B-ORG", "I-ORG", "O", "B-LOC", "O", "O"]',
        "People (PER): Ilsa Drovin\nORG (firms): Orvex, Inc.\nloc: Tarn (a town).",
        "Entities: PER: Ilsa Drovin | ORG: Orvex, Inc. | LOC: Tarn\nNote: that is all",
        "PER：Ilsa Drovin\nORG：Orvex, Inc.\nLOC：Tarn\nDate: none",
        "| PER | ORG | LOC |\n|---|---|---|\n| Ilsa Drovin | Orvex, Inc. | Tarn |",
        "PER:\n  - Ilsa Drovin\nORG:\n  - Orvex, Inc.\nLOC:\n  - Tarn\nReason:\n- Tarn: a town",
        "Reasoning:\n- Monday (LOC)? No.\nAnswer:\nPER: Ilsa Drovin\nORG: Orvex, Inc.\nLOC: Tarn",
        "[[ ## reasoning ## ]]\nLOC: Monday\n\n[[ ## entities ## ]]\n"
        + JSON
        + "\n[[ ## completed ## ]]",
        {"message": said("", tool_calls=[{"function": call(x)} for x in objects(ITEMS)])},
        {"output": {"message": said([{"text": "Ok"}, {"toolUse": {"name": "f", "input": ITEMS}}])}},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "name": "f", "input": {"found": ITEMS}}],
            "tool_calls": [{"name": "f", "args": {"found": ITEMS}, "type": "tool_call"}],
            "additional_kwargs": {"tool_calls": [{"function": call(JSON)}]},
        },
        {"generations": [[{"text": JSON, "generation_info": {"finish_reason": "stop"}}]]},
        {"finish_reason": "stop", "entities": objects(ITEMS)},
        {"results": [{"outputText": JSON, "completionReason": "FINISH"}], "inputTextTokenCount": 9},
        {"id": "r-7", "engine": "Tarn", "warnings": ["Old API"], "reply": {"body": JSON}},
    ],
)
def test_other_spellings_of_a_right_answer(reply):
    assert strict_counts(scored(reply)) == (3, 0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        "I am sorry, but I cannot help with that.",
        "Ilsa Drovin is a person, and Tarn is a place.",
        "Error: rate limit exceeded",
        '{"error": {"message": "Tarn", "type": "server_error", "code": "Busy"}}',
        '{"detail": "Not found"}',
        '["Ilsa Drovin", "Tarn"]',
        {"request": "r-7", "region": "north", "took": 12, "warnings": [], "said": "I do not know."},
        "{{Ilsa Drovin}} left {{Orvex, Inc.}} for {{Tarn}} on Monday.",
        f"{EXAMPLE}Text: {TEXT}\nEntities:",
    ],
)
def test_what_is_no_answer_gives_no_entities(reply):
    report = scored(reply)
    assert (strict_counts(report), report.replies.unreadable) == ((0, 0, 3), 1)


@pytest.mark.parametrize(
    ("reply", "stop", "tp"),
    [
        (f"<think>{JSON} or rather", "cut_off", 0),
        (f"<ponder>It may be {JSON}", "cut_off", 0),
        (f"Draft: {JSON}\nSo: {JSON[:-9]}", "cut_off", 0),
        (said(JSON, stop_reason="pause_turn"), "cut_off", 3),
        (
            {"type": "ai", "content": JSON, "response_metadata": {"done_reason": "length"}},
            "cut_off",
            3,
        ),
        ({"object": "response", "status": "incomplete", "output": []}, "cut_off", 0),
        (said(None, refusal="No."), "refused", 0),
        (said([{"type": "refusal", "refusal": "No."}]), "refused", 0),
        (said([], stop_reason="refusal"), "refused", 0),
        ({"candidates": [{"finishReason": "SAFETY", "safetyRatings": [{"A": "B"}]}]}, "refused", 0),
        (
            {"output": {"message": said([{"text": "No."}])}, "stopReason": "guardrail_intervened"},
            "refused",
            0,
        ),
    ],
)
def test_any_stop_but_a_normal_end_is_counted(reply, stop, tp):
    report = scored(reply)
    counts = {key: report.to_dict()["replies"][key] for key in ("cut_off", "refused")}
    assert (counts, strict_counts(report)) == (
        {"cut_off": 0, "refused": 0, stop: 1},
        (tp, 0, 3 - tp),
    )
    assert [each["cause"] for each in report.errors(cause=stop).to_dict()["replies"]] == [stop]


def test_a_stop_reason_beside_the_reply_is_counted():
    pred = [{"id": 0, "response": JSON, "finish_reason": "length"}]
    assert spanwise.evaluate(ONE, pred).replies.cut_off == 1


@pytest.mark.parametrize(
    "body",
    [
        {"object": "error", "message": "Tarn", "type": "BadRequestError", "code": 400},
        {"Error": {"Code": "Throttled", "Message": "Tarn"}, "ResponseMetadata": {"Retries": 4}},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Tarn"}},
        {"wrapped": {"status": 503, "message": "Tarn"}},
    ],
)
def test_an_error_body_is_a_failed_request(body):
    with pytest.raises(InputError, match=r"failed \(“Tarn”\)"):
        scored(body)


@pytest.mark.parametrize(
    "reply",
    [
        "PER: Ilsa Drovin\nI was unsure about Tarn.",
        '[["Ilsa Drovin", "PER"]]\nI was unsure about Tarn.',
        '{"entities": [["Ilsa Drovin", "PER"]], "comment": "I was unsure about Tarn."}',
    ],
)
def test_what_was_passed_over_is_counted_and_listed(reply):
    report = scored(reply)
    assert (report.replies.passed_over, notices(report)["reply_passed_over"]) == (1, 1)
    errors = report.errors(cause="passed_over")
    assert [each.gold.text for each in errors] == ["Tarn"]
    assert errors.to_dict()["replies"][0]["text"] == "I was unsure about Tarn."
    hidden = scored(reply, mask=True)
    assert "Tarn" not in str(hidden) + str(hidden.errors()) + hidden.to_html()
    assert scored(reply.replace("Tarn", "Ilsa")).replies.passed_over == 0


def test_the_run_stops_if_most_replies_that_are_not_empty_cannot_be_read():
    def report(*replies, **options):
        return spanwise.evaluate(ONE * len(replies), [{"response": x} for x in replies], **options)

    with pytest.raises(InputError, match=r"only 1 of the 3 replies.*--unreadable empty"):
        report("[]", "[]", "None", JSON, "Hm.", "Hm.")
    assert report("[]", JSON, "Hm.", "Hm.", unreadable="empty").replies.unreadable == 2
    assert report("", None, JSON, "Hm.").replies.unreadable == 3


@pytest.mark.parametrize(
    "reply",
    [
        '{"Ana Holm": "PERSON"}',
        '[["PERSON", "Ana Holm"]]',
        '{"Ana Holm": "Individual"}',
        '{"Ana Holme": "Individual"}',
        '{"Ana Holm": ["PERSON"]}',
        '[{"text": "PERSON", "label": "Ana Holm"}]',
        '[{"text": "Tarn", "label": "Ana Holm"}]',
        '[{"text": "Tarn", "label": "Anatol"}]',
        '[["Tarn", "B-Ana"]]',
        '{"Ana Holm": {"Lives": "Tarn"}}',
        "Ana Holm: PERSON",
        "Ana Holm:\n- Tarn",
        "[Tarn](Ana Holm)",
    ],
)
def test_a_name_never_becomes_a_label(reply, tmp_path):
    gold = [doc("Ana Holm is in Tarn", (0, 8, "PERSON"), id=name) for name in range(3)]
    said = ['{"PERSON": "Ana Holm"}', reply, '{"PERSON": "Ana Holm"}']
    pred = [{"id": name, "response": each} for name, each in enumerate(said)]
    paths = write_jsonl(tmp_path / "gold", gold), write_jsonl(tmp_path / "pred", pred)
    with_text = write_jsonl(tmp_path / "both", [x | {"text": gold[0]["text"]} for x in pred])
    commands = [("score", *paths), ("errors", *paths), ("check", *paths), ("check", with_text)]
    for command in commands + [("check", paths[1])] * ("PERSON" in reply):
        shown = run(*command, "--no-text", "--json")
        assert shown.out and "Ana" not in shown.out + shown.err, command


@pytest.mark.parametrize("shards", [1, 3])
def test_streaming_reads_replies_with_the_labels_of_all_gold(tmp_path, monkeypatch, shards):
    # Only the label set shows that "note" is a label, and gold first has it in its last document.
    gold = [
        doc(f"Ilsa left in {n}", (0, 4, "PER" if n < 299 else "note"), id=n) for n in range(300)
    ]
    pred = [{"id": n, "response": "PER: Ilsa\nnote: Kestrelby"} for n in range(300)]
    for side, records in (("gold", gold), ("pred", pred)):
        (tmp_path / side).mkdir()
        for shard in range(shards):
            part = records[300 // shards * shard :][: 300 // shards]
            write_jsonl(tmp_path / side / f"{shard}.jsonl", part)
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    streamed = spanwise.evaluate(tmp_path / "gold", tmp_path / "pred")
    evaluator = spanwise.Evaluator(label_set=["PER", "note"])
    for pair in zip(gold, pred, strict=True):
        evaluator.update([pair[0]], [pair[1]]) if pair[0]["id"] % 100 == 99 else None
    assert strict_counts(streamed) == strict_counts(spanwise.evaluate(gold, pred)) == (299, 301, 1)
    assert strict_counts(evaluator.report()) == (2, 4, 1)


def test_check_and_convert_read_predicted_replies(tmp_path):
    pred = write_jsonl(tmp_path / "pred", [{"text": TEXT, "response": JSON}])
    shown = run("check", write_jsonl(tmp_path / "gold", ONE), pred, "--json").json
    assert [each["entities"] for each in shown["files"]] == [3, 3]
    spanwise.convert(pred, tmp_path / "spans.jsonl", side="pred")
    assert strict_counts(spanwise.evaluate(ONE, tmp_path / "spans.jsonl")) == (3, 0, 0)


def test_set_mode_stops_at_groups_of_fields():
    def drugs(first, second):
        return [{"drug": "aspirin", "dose": first}, {"drug": "heparin", "dose": second}]

    right, swapped = drugs("5 mg", "9 mg"), drugs("9 mg", "5 mg")
    for record in (
        lambda groups: {"entities": {"given": groups}},
        lambda groups: {"entities": {"given": [list(each.values()) for each in groups]}},
        lambda groups: {"response": json.dumps({"given": groups})},
        lambda groups: {"response": json.dumps(groups)},
    ):
        with pytest.raises(InputError, match="swapped between the groups"):
            spanwise.evaluate([record(right)], [record(swapped)], mode="set")
    joined = [
        [{"entities": {"given": [" ".join(x.values()) for x in y]}}] for y in (right, swapped)
    ]
    assert spanwise.evaluate(*joined, mode="set").f1 == 0


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
def test_a_label_that_only_a_reply_supplies_is_hidden(flag, tmp_path):
    reply = json.dumps(objects([*ITEMS, ("x", "VEXLEY"), ("Monday", "VEXLEY")]))
    gold = write_jsonl(tmp_path / "gold", ONE)
    pred = write_jsonl(tmp_path / "pred", [{"text": TEXT, "response": reply}])
    for command in (
        *([name, gold, pred] for name in ("score", "errors", "check", "audit")),
        ["compare", gold, gold, pred],
        ["agree", gold, gold, "--pred", pred],
    ):
        shown = run(*command, flag, "--json")
        assert shown.out and "VEXLEY" not in shown.out + shown.err, command
        assert "(hidden 2)" not in shown.out, "gold's labels stay"
    assert "VEXLEY" not in run("check", pred, flag, "--json").out
    assert "VEXLEY" not in spanwise.Scorer(["PER"], mask=True)(ONE[0], reply).feedback


def test_hiding_a_replys_labels_changes_no_count():
    reply = json.dumps(objects([("Ilsa Drovin", "PERSON"), *ITEMS[1:]]))
    report = scored(reply, mask=True, label_map={"PERS*": "PER"})
    assert strict_counts(report) == (3, 0, 0)
    reply = json.dumps([*objects(ITEMS), {"text": "Monday", "label": "EMAIL", "score": 0.5}])
    for options in ({"validate": True}, {"threshold": {"EMAIL": 0.9}}):
        assert strict_counts(scored(reply, mask=True, **options)) == (3, 0, 0)
    batches = spanwise.Evaluator(mask=True)
    for label in ("DAY", "DATE", "DAY"):
        batches.update(ONE, [{"response": json.dumps([*ITEMS, ("Monday", label)])}])
    by_label = batches.report()["strict"].by_label
    assert [by_label[f"(hidden {n})"].predicted for n in (1, 2)] == [1, 2]
    model = [{"text": TEXT, "response": JSON}]
    other = [{"text": TEXT, "response": json.dumps(objects(ITEMS[2:]))}]
    assert spanwise.agree(ONE, model, mask=True).mean_f1 == 1
    assert spanwise.agree(other, model, mask=True).mean_f1 == 0.5


def inventing(*labels):
    """For each label, a document and a reply that has one item under it beside the right ones."""
    gold = [ONE[0] | {"id": f"d{at}"} for at in range(len(labels))]
    replies = (json.dumps([*ITEMS, ("Monday", label)]) for label in labels)
    return gold, [{"id": f"d{at}", "response": reply} for at, reply in enumerate(replies)]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("measure", [spanwise.evaluate, spanwise.evaluate_pii])
def test_hidden_labels_stay_apart_in_shards(measure, jobs, tmp_path, monkeypatch):
    for side, records in zip(("gold", "pred"), inventing("ZUL", "VEX", "ZUL"), strict=True):
        (tmp_path / side).mkdir()
        for at, record in enumerate(records):
            write_jsonl(tmp_path / side / f"{at}.jsonl", [record])
    sides = tmp_path / "gold", tmp_path / "pred"
    whole = measure(*sides, mask=True, in_memory=True).to_flat_dict()
    for limit in ("STREAM_BYTES", "FITS_BYTES", "PARALLEL_BYTES"):
        monkeypatch.setattr(runner, limit, 0)
    report = measure(*sides, mask=True, jobs=jobs)
    assert report.to_flat_dict() == whole
    assert not {"ZUL", "VEX"} & {*re.findall(r"\w+", json.dumps(report.to_dict()).upper())}
    if measure is spanwise.evaluate:
        assert report["strict"].macro.f1 == pytest.approx(3 / 5)


def merged(gold, pred, **options):
    """The report of one evaluator for each document, each sent from another process."""
    total = spanwise.Evaluator(**options)
    for record, prediction in zip(gold, pred, strict=True):
        own = spanwise.Evaluator(**options).update([record], [prediction])
        total.merge(pickle.loads(pickle.dumps(own)))
    return total.report()


@pytest.mark.parametrize("mode", ["strict", "set"])
def test_merged_evaluators_hide_labels_as_the_whole_does(mode):
    sides = inventing("ZUL", "VEX", "zul", "QUO")
    report = merged(*sides, mask=True, mode=mode).with_intervals()
    whole = spanwise.evaluate(*sides, mask=True, mode=mode, intervals=True)
    assert report[mode].macro.f1 == pytest.approx(3 / 6)
    assert report.to_flat_dict() == pytest.approx(whole.to_flat_dict())
    assert [error.predicted.label for error in report.errors()] == [
        error.predicted.label for error in whole.errors()
    ]
    assert not re.search(r"\b(zul|vex|quo)\b", report.to_html() + str(report.to_dict()), re.I)


def test_a_label_that_only_one_evaluator_hides_is_one_label():
    gold = [doc(text, (0, 3, "PER")) for text in ("Ann has a Phone", "Bob called")]
    pred = [doc(each["text"], (0, 3, "Phone")) for each in gold]
    by_label = merged(gold, pred, mask=True)["strict"].by_label
    assert {label: each.predicted for label, each in by_label.items()} == {"PER": 0, "Phone": 2}


@pytest.mark.parametrize(
    "options",
    [
        {"label_map": {"TEL": "Phone"}},
        {"label_map": {"Pho*": "TEL"}},
        {"pred_label_map": {"Phone": "TEL"}},
        {"hierarchy": {"Phone": "TEL"}},
    ],
)
def test_hiding_a_label_that_the_text_mentions_changes_no_count(options):
    gold, pred = ([doc("Phone 555", (6, 9, label))] for label in ("TEL", "Phone"))
    assert strict_counts(spanwise.evaluate(gold, pred, mask=True, **options)) == (1, 0, 0)


def test_a_pattern_that_fits_every_label_reveals_none():
    report = spanwise.evaluate(*inventing("VEXLEY"), mask=True, hierarchy={"*": "THING"})
    assert "VEXLEY" not in str(report.to_dict())


@pytest.mark.parametrize(
    "reply", ["[PER Odo] left in [Date May]", "Odo: PER, LOC", "Odo (PER/LOC)", "Odo: PER, or LOC"]
)
def test_a_second_label_or_a_foreign_one_in_brackets_is_spurious(reply):
    gold = {"text": "Odo left in May", "spans": [{"start": 0, "end": 3, "label": "PER"}]}
    result = spanwise.Scorer(["PER", "LOC"])(gold, reply)
    assert (result.tp, result.fp, result.fn) == (1, 1, 0)


def test_a_chat_without_the_models_turn_is_no_answer():
    gold = {"text": "Odo left", "spans": [{"start": 0, "end": 3, "label": "PER"}]}
    result = spanwise.Scorer(["PER"])(gold, [{"role": "user", "content": "PER: Odo"}])
    assert (result.tp, result.fp, result.fn) == (0, 0, 1)


@pytest.mark.parametrize("pred", [{"response": "LOC: Ilsa"}, {"spans": [["Ilsa", "LOC"]]}])
def test_a_label_of_golds_later_batches_is_not_foreign(tmp_path, monkeypatch, pred):
    gold = [doc(f"Ilsa left in {n}", (0, 4, "PER" if n < 299 else "LOC"), id=n) for n in range(300)]
    preds = [{"id": n, **pred} for n in range(300)]
    files = write_jsonl(tmp_path / "g.jsonl", gold), write_jsonl(tmp_path / "p.jsonl", preds)
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    causes = [each.cause for each in spanwise.evaluate(*files).errors()]
    assert causes
    assert "foreign_label" not in causes
    assert run("errors", *files, "--cause", "foreign_label", "--json").json["errors"] == []
