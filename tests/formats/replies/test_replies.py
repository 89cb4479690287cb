"""Replies as they arrive: the APIs' envelopes, the SDKs' objects, and bodies of every shape."""

import json
import random

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, write_jsonl

TEXT = "In May, May Brandt left Orvex"
GOLD = [doc(TEXT, (8, 18, "PER"), (24, 29, "ORG"), id="a")]
PER, ORG = {"text": "May Brandt", "label": "PER"}, {"text": "Orvex", "label": "ORG"}
BODY = {"entities": [PER, ORG]}
JSON = json.dumps(BODY)


def chat(finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
    return {
        "id": "c1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
    }


def call(arguments):
    return {
        "id": "t",
        "type": "function",
        "function": {"name": "f", "arguments": json.dumps(arguments)},
    }


def responses(*output):
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "text": {}}
    thought = {"id": "r", "type": "reasoning", "summary": [{"type": "summary_text", "text": "[]"}]}
    head = {"id": "r1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return {**head, **settings, "output": [thought, *output]}


def claude(*content, stop="end_turn"):
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return {**head, "content": list(content), "stop_reason": stop}


def gemini(*parts, finish="STOP"):
    return {
        "candidates": [{"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}]
    }


SAID = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
THINKING = {"type": "thinking", "thinking": '["x", "PER"]', "signature": "s"}
ENVELOPES = [
    ("openai.types.chat.ChatCompletion", chat(content=JSON)),
    ("openai.types.chat.ChatCompletion", chat(content="On it.", tool_calls=[call(PER), call(ORG)])),
    ("openai.types.chat.ChatCompletion", chat(function_call=call(BODY)["function"])),
    (
        "openai.types.responses.Response",
        responses({**SAID, "content": [{"type": "output_text", "text": JSON, "annotations": []}]}),
    ),
    (
        "openai.types.responses.Response",
        responses({"type": "function_call", "call_id": "c", "name": "f", "arguments": JSON}),
    ),
    ("anthropic.types.Message", claude(THINKING, {"type": "text", "text": JSON})),
    (
        "anthropic.types.Message",
        claude(
            {"type": "text", "text": "Sure"},
            {"type": "tool_use", "id": "t", "name": "f", "input": BODY},
        ),
    ),
    (
        "google.genai.types.GenerateContentResponse",
        gemini({"text": '["x", "PER"]', "thought": True}, {"text": JSON[:9]}, {"text": JSON[9:]}),
    ),
    (
        "google.genai.types.GenerateContentResponse",
        gemini({"functionCall": {"name": "f", "args": BODY}}),
    ),
]


@pytest.mark.parametrize(("_", "envelope"), ENVELOPES)
def test_envelopes_in_files(tmp_path, _, envelope):
    for record in (
        envelope,
        {"id": "a", "response": envelope},
        {
            "id": "req",
            "custom_id": "a",
            "response": {"status_code": 200, "body": envelope},
            "error": None,
        },
        {"custom_id": "a", "result": {"type": "succeeded", "message": envelope}},
        {"key": "a", "response": envelope},
    ):
        report = spanwise.evaluate(GOLD, write_jsonl(tmp_path / "pred", [record]))
        assert (strict_counts(report), report.warnings) == ((2, 0, 0), []), record


@pytest.mark.heavy
@pytest.mark.parametrize(("kind", "envelope"), ENVELOPES)
def test_the_sdks_accept_these_shapes_and_their_objects_are_read(kind, envelope):
    from importlib import import_module

    module, _, name = kind.rpartition(".")
    made = getattr(import_module(module), name).model_validate(envelope)
    for pred in ([made], [{"id": "a", "response": made}]):
        assert strict_counts(spanwise.evaluate(GOLD, pred)) == (2, 0, 0)


@pytest.mark.heavy
def test_structured_output_as_pydantic_objects():
    from pydantic import create_model

    entity = create_model("Entity", text=(str, ...), label=(str, ...))
    listed = create_model("Listed", entities=(list[entity], ...))(**BODY)
    fields = create_model("Fields", PER=(str, ...), ORG=(str, ...))(PER="May Brandt", ORG="Orvex")
    for pred in (listed, fields, listed.entities, {"id": "a", "entities": listed.entities}):
        assert strict_counts(spanwise.evaluate(GOLD, [pred])) == (2, 0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        '["May Brandt", "PER"], ["Orvex", "ORG"]',
        '[["PER", "May Brandt"], ["ORG", "Orvex"]]',
        f"{json.dumps(PER)}\n{json.dumps(ORG)}",
        json.dumps({"data": {"found": [PER, ORG]}, "model": "m"}),
        json.dumps({"entities": json.dumps([PER, ORG])}),
        json.dumps({"extracted": {"PER": ["May Brandt"], "ORG": "Orvex"}}),
        json.dumps([{"PER": "May Brandt"}, {"ORG": "Orvex"}]),
        '{"PER": ["May Brandt"], "ORG": [], "ORG": ["Orvex"], "LOC": "N/A"}',
        '{"reasoning": "May", "confidence": 0.9, "PER": "May Brandt", "ORG": "Orvex"}',
        '{"why": "The first is a month and so is no person.", "May Brandt": "PER", "Orvex": "ORG"}',
        f"As [1] has it:\n<entities>{JSON}</entities>\nUse [] if none.",
        "PER: May Brandt; ORG: Orvex",
        "PER: May Brandt; ORG: Orvex; LOC:",
        "Entities:\n- **PER**: May Brandt\n- **ORG**: Orvex\n- **LOC**: none",
        "**PER:**\n- May Brandt\n\n### ORG\n1. Orvex\nLOC:\n- None\nNotes:\n- May is a month",
        "| # | Entity | Type |\n|---|---|---|\n| 1 | May Brandt | PER |\n| 2 | Orvex | ORG |",
        "| Type | Entity |\n|---|---|\n| PER | May Brandt |\n| ORG | Orvex |",
        "entities:\n  - text: May Brandt\n    label: PER\n  - type: ORG\n    name: 'Orvex'",
        "Text: In May, May Brandt left Orvex\nEntity: May Brandt\nType: PER\n\nORG: Orvex",
        "1. May Brandt (PER)\n2. Orvex - ORG",
        "In May, <PER>May Brandt</PER> left <ORG>Orvex</ORG>",
        'Here:\n```\nin may, <e type="PER">May  Brandt</e> left <e type="ORG">ORVEX</e>\n```\nOK!',
        "In May, [May Brandt](PER) left [Orvex](ORG).",
        "In May, [PER]May Brandt[/PER] left [ORG]Orvex[/ORG]",
        json.dumps({"tagged": "In May, <PER>May Brandt</PER> left <ORG>Orvex</ORG>"}),
        "<PER>May Brandt</PER>\n<ORG>Orvex</ORG>",
    ],
)
def test_bodies(reply):
    for text in ({}, {"text": TEXT}):
        report = spanwise.evaluate(GOLD, [{"id": "a", "response": reply, **text}])
        assert strict_counts(report) == (2, 0, 0)


def test_golds_labels_settle_the_way_round_for_the_whole_file():
    gold = [doc("Acme billed", (0, 4, "vendor")), doc("The vendor is late")]
    for key in ("response", "entities"):
        report = spanwise.evaluate(gold, [{key: {"vendor": "Acme"}}, {key: {"vendor": "Orvex"}}])
        assert report["strict"].by_label["vendor"].predicted == 2


def test_a_number_is_looked_for_as_it_was_written():
    gold = [doc("Pay 12.50 now", (4, 9, "total"))]
    assert spanwise.evaluate(gold, [{"response": '{"total": 12.50}'}]).f1 == 1


def test_nested_tags_and_markup_of_the_texts_own():
    gold = [doc("Use <b>Bank of Tarn</b> [1]", (7, 19, "ORG"), (15, 19, "LOC"))]
    reply = "Use <b><ORG>Bank of <LOC>Tarn</LOC></ORG></b> [1]"
    assert strict_counts(spanwise.evaluate(gold, [reply])) == (2, 0, 0)


def test_marks_without_a_label_take_golds_only_one():
    gold = [doc(TEXT, (8, 18, "PER"))]
    assert spanwise.evaluate(gold, ["In May, @@May Brandt## left Orvex"]).f1 == 1


@pytest.mark.parametrize(
    "failure",
    [
        {"custom_id": "b", "response": None, "error": {"message": "expired"}},
        {
            "custom_id": "b",
            "response": {"status_code": 429, "body": {"error": {"message": "slow"}}},
        },
        {"custom_id": "b", "result": {"type": "errored", "error": {"error": {"message": "x"}}}},
        {"custom_id": "b", "result": {"type": "expired"}},
        {"key": "b", "error": {"code": 8}},
        {"id": "b", "response": {"promptFeedback": {"blockReason": "SAFETY"}}},
        {"id": "b", "response": None, "error": "timeout"},
    ],
)
def test_a_failed_request_is_a_document_on_one_side(failure):
    gold, pred = [*GOLD, GOLD[0] | {"id": "b"}], [failure, {"id": "a", "response": JSON}]
    with pytest.raises(InputError, match=r"document “b” failed.*--unpaired skip"):
        spanwise.evaluate(gold, pred)
    skipped, empty = (spanwise.evaluate(gold, pred, unpaired=how) for how in ("skip", "empty"))
    assert (strict_counts(skipped), strict_counts(empty)) == ((2, 0, 0), (2, 0, 2))
    assert skipped.replies.failed == 1
    assert skipped.errors(cause="request_failed").to_dict()["replies"][0]["document"] == "b"


def test_the_run_stops_if_no_reply_can_be_read():
    prose, good = {"response": "Someone left a firm."}, {"response": JSON}
    with pytest.raises(InputError, match=r"none of the 2 replies.*--unreadable empty"):
        spanwise.evaluate(GOLD * 2, [prose] * 2)
    assert strict_counts(spanwise.evaluate(GOLD, [prose], unreadable="empty")) == (0, 0, 2)
    assert spanwise.Evaluator().update(GOLD, [prose]).update(GOLD, [good]).report().recall == 0.5
    with pytest.raises(InputError, match="could not be read"):
        spanwise.evaluate(GOLD * 2, [prose, good], unreadable="error")


FAULTY = [
    json.dumps([PER, {"text": "Tarn", "label": "ORG"}, {"text": "Orvex", "label": "FIRM"}]),
    "No idea.",
    chat("length", content=JSON[:-20]),
]


def test_the_section_counts_each_fault_and_errors_lists_it(tmp_path):
    gold = [GOLD[0] | {"id": index} for index in range(3)]
    pred = [{"id": index, "response": reply} for index, reply in enumerate(FAULTY)]
    report = spanwise.evaluate(gold, pred, unreadable="empty")
    counts = report.to_dict()["replies"]
    assert [counts[key] for key in ("unreadable", "cut_off", "not_in_text", "foreign_labels")] == [
        2,
        1,
        1,
        1,
    ]
    causes = ("not_in_text", "foreign_label", "unreadable", "cut_off")
    assert [{e.document for e in report.errors(cause=c)} for c in causes] == [{0}, {0}, {1}, {2}]
    assert "No idea." in str(report.errors(cause="unreadable"))
    assert "idea" not in str(spanwise.evaluate(gold, pred, mask=True, unreadable="empty").errors())
    paths = [
        write_jsonl(tmp_path / name, each) for name, each in (("g", gold), ("a", pred), ("b", gold))
    ]
    for shown in (
        str(report),
        report.to_html(),
        run("compare", *paths, "--unreadable", "empty").out,
    ):
        assert "Replies that were cut off" in shown
    batches = spanwise.Evaluator(unreadable="empty")
    for pair in zip(gold, pred, strict=True):
        batches.update([pair[0]], [pair[1]])
    assert batches.report().replies.cut_off == 1


def test_the_ceiling_is_the_score_of_a_perfect_list():
    gold = [doc("Bo saw Bo and Bo", (0, 2, "PER"), (7, 9, "PER")), doc("Rain")]
    perfect = [{"entities": [["Bo", "PER"]]}, {"entities": []}]
    for occurrences, f1 in (("listed", 2 / 3), ("all", 0.8)):
        report = spanwise.evaluate(gold, perfect, occurrences=occurrences)
        assert report.replies.ceiling == report.f1 == pytest.approx(f1)
        assert "--mode set" in str(report)
    assert spanwise.evaluate(gold, gold).replies is None


@pytest.mark.parametrize(
    ("text", "string", "least"),
    [
        ("Nell O’Varra", "Nell O'Varra", "loose"),
        ("José Ørn–Lund", "JOSE ORN-LUND", "loose"),
        ("“Straße”", '"STRASSE"', "loose"),
        ("Ilsa Drovin", "Ilsa Drovyn", "fuzzy"),
        ("Harrow Mills", "harrowmill", "fuzzy"),
        ("Invoice 1042", "Invoice 1043", None),
        ("Tarn", "Barn", None),
    ],
)
def test_locating(text, string, least):
    gold, pred = [doc(f"See {text} now", (4, 4 + len(text), "X"))], [{"entities": [[string, "X"]]}]
    found = [
        how for how in ("exact", "loose", "fuzzy") if spanwise.evaluate(gold, pred, locate=how).f1
    ]
    assert found == {"loose": ["loose", "fuzzy"], "fuzzy": ["fuzzy"], None: []}[least]
    assert ("loose_would_find" in notices(spanwise.evaluate(gold, pred))) == (least == "loose")


def test_loose_prefers_the_exact_spelling():
    gold = [doc("us and the US", (11, 13, "LOC"))]
    assert spanwise.evaluate(gold, [{"entities": [["US", "LOC"]]}], locate="loose").f1 == 1


def test_damaged_replies_are_read_or_counted():
    rng = random.Random(0)
    whole = [
        JSON,
        "In May, <PER>May Brandt</PER> left [Orvex](ORG)",
        '{"PER": ["May"], "x": {"y": 1}}',
    ]
    for _ in range(400):
        reply = list(rng.choice(whole))
        for _ in range(rng.randint(1, 3)):
            reply[rng.randrange(len(reply))] = rng.choice([*'[]{}<>",:/ ', "", "null", "1"])
        report = spanwise.evaluate(
            GOLD, [{"response": "".join(reply)}], unreadable="empty", mode="exact"
        )
        assert report.replies.replies == 1


def test_a_perfect_list_on_a_real_corpus(corpora):
    gold = spanwise.read(corpora / "ncbi-disease")
    pred = [
        {"entities": list(dict.fromkeys((s.text, s.label) for s in each.spans))} for each in gold
    ]
    report = spanwise.evaluate(gold, pred)
    assert round(100 * report.replies.ceiling, 2) == round(100 * report.f1, 2) == 73.88


def test_inline_tags_with_changed_case_and_spacing(corpora):
    rng, gold = random.Random(0), spanwise.read(corpora / "wikigold")
    replies = []
    for each in gold:
        words = [rng.choice([str, str, str.lower, str.upper])(word) for word in each.tokens]
        for span in each.spans:
            words[span.start] = f"<{span.label}>{words[span.start]}"
            words[span.end - 1] += f"</{span.label}>"
        replies.append("".join(word + rng.choice([" ", " ", "  ", "", "\n"]) for word in words))
    assert spanwise.evaluate(gold, replies)["strict"].tp >= 0.997 * 3558


@pytest.mark.heavy
def test_a_real_models_raw_replies():
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    name = "google/flan-t5-base"
    shots = (
        "List the named entities with their types (PER, ORG, LOC, MISC).\n"
        "Sentence: Ada Quill moved to Oslo.\nEntities: PER: Ada Quill; LOC: Oslo\n"
        "Sentence: Orvex hired Bo Tarn.\nEntities: ORG: Orvex; PER: Bo Tarn\n"
    )
    gold = [doc("Mary Smith flew to Paris.", (0, 10, "PER"), (19, 24, "LOC"))]
    tokenizer = AutoTokenizer.from_pretrained(name)
    prompt = tokenizer(f"{shots}Sentence: {gold[0]['text']}\nEntities:", return_tensors="pt")
    [ids] = AutoModelForSeq2SeqLM.from_pretrained(name).generate(**prompt, max_new_tokens=20)
    reply = tokenizer.decode(ids, skip_special_tokens=True)
    found = [x.predicted for x in spanwise.evaluate(gold, [{"response": reply}]).pairs()]
    # So small a model may well be wrong, but what it says has to be read as it says it.
    assert any(found)
    for span in filter(None, found):
        assert span.start >= 0 and span.text in reply and span.label in reply


@pytest.mark.parametrize(
    "reply",
    [
        "[PER] Ilsa Brandt\n[ORG] Orvex",
        "[PER] - Ilsa Brandt\n[ORG] : Orvex\n[LOC] none",
        "[PER] = ['Ilsa Brandt']\n[ORG] = [\"Orvex\"]",
        "[PER] [Ilsa Brandt]\n[ORG] [Orvex]",
        "Ilsa Brandt , PER; Orvex, ORG",
    ],
)
def test_lines_as_small_models_write_them(reply):
    gold = [doc("Ilsa Brandt left Orvex", (0, 11, "PER"), (17, 22, "ORG"))]
    assert strict_counts(spanwise.evaluate(gold, [{"response": reply}])) == (2, 0, 0)


def test_replies_in_a_table_by_id(tmp_path):
    (tmp_path / "pred.csv").write_text(
        'id,response\na,"{\u00a0""ORG"":\u00a0[""Orvex""]}"\n', "utf-8"
    )
    assert strict_counts(spanwise.evaluate(GOLD, tmp_path / "pred.csv")) == (1, 0, 1)


def test_what_a_failed_request_missed_has_that_cause():
    gold = [*GOLD, {**doc("Tarn", (0, 4, "LOC")), "id": "b"}]
    pred = [{"id": "a", "response": JSON}, {"custom_id": "b", "result": {"type": "expired"}}]
    errors = spanwise.evaluate(gold, pred, unpaired="empty").errors(cause="request_failed")
    assert (len(errors), len(errors.to_dict()["replies"])) == (1, 1)


def test_lines_are_read_without_gold():
    [read] = spanwise.read([{"response": "PER: Ivo, Zoë\nNote: that is all"}])
    assert [(span.text, span.label) for span in read.spans] == [("Ivo", "PER"), ("Zoë", "PER")]


@pytest.mark.parametrize("size", [3, 80])
def test_long_strings_are_located_as_short_ones_are(size):
    string = " ".join(["la"] * size)
    text = f"x {string} {string} la, y"
    second = 3 + len(string)
    gold = [doc(text, (2, second - 1, "A"), (second, second + len(string), "A"))]
    assert spanwise.evaluate(gold, [{"entities": {"A": [string]}}], occurrences="all").f1 == 1


TAGGED = "In May, <PER>May Brandt</PER> left Orvex"


@pytest.mark.parametrize("key", ["response", "gpt4"])
@pytest.mark.parametrize("reply", [json.dumps([PER]), TAGGED, "PER: May Brandt"])
def test_replies_that_were_saved_in_golds_own_records(key, reply):
    pred = [GOLD[0] | {key: reply}]
    try:
        assert strict_counts(spanwise.evaluate(GOLD, pred)) == (1, 0, 1)
    except InputError as error:
        assert "gold's own entities" in error.cause
        assert error.readings[0] == ["--pred-field", f"reply={key}"]
    assert strict_counts(spanwise.evaluate(GOLD, pred, pred_tag_column=key)) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(GOLD, pred, pred_tag_column="spans")) == (2, 0, 0)
    parsed = [pred[0] | {"spans": GOLD[0]["spans"][:1]}]
    assert strict_counts(spanwise.evaluate(GOLD, parsed)) == (1, 0, 1)


@pytest.mark.parametrize("reply", [json.dumps([PER]), TAGGED, "PER: May Brandt"])
def test_replies_under_a_key_of_the_users_own(reply):
    pred = [{"id": "a", "text": TEXT, "gpt4": reply}]
    assert strict_counts(spanwise.evaluate(GOLD, pred)) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(GOLD, pred, pred_tag_column="gpt4")) == (1, 0, 1)
