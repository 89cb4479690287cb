"""Faults in JSON get a message with file and line; damage never gets a traceback."""

import json
import random

import pytest
from layouts import LAYOUTS, UNKNOWN

import spanwise
from spanwise import InputError
from spanwise.core.limits import JSON_DEPTH
from spanwise.core.options import ReadOptions
from spanwise.formats import source
from spanwise.formats.records import fast_path, table_reader
from spanwise.formats.registry import chunks

from helpers import doc, write_jsonl

GOOD = json.dumps(doc("Ilsa left", (0, 4, "PER")))


def with_span(span):
    return f'{{"text": "Ilsa left", "spans": [{span}]}}'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (with_span('{"start": 0.5, "end": 4, "label": "P"}'), "start is the number “0.5”"),
        (with_span('{"start": 0, "end": true, "label": "P"}'), "end is true, not an integer"),
        (with_span('{"start": "o", "end": 4, "label": "P"}'), "start is the string “o”"),
        (with_span('{"start": 0, "label": "P"}'), "a span has no end"),
        (with_span('{"start": 0, "end": 4, "sort": "PER"}'), "no label, unless .* “sort”"),
        (with_span('{"start": 0, "end": 4, "label": " "}'), "a span has no label"),
        (with_span('{"start": 0, "end": 4, "label": 3}'), "label is the number “3”"),
        (with_span('{"start": 0, "end": 4, "label": "P", "score": NaN}'), "score is the number"),
        (with_span('{"start": 0, "end": 4, "label": "P", "score": 1e999}'), "score is the number"),
        (with_span('{"start": 0, "end": 4, "label": "P", "score": "high"}'), "score is the string"),
        (with_span(f'{{"start": 0, "end": {10**30}, "label": "P"}}'), "far outside any text"),
        (with_span('{"from": 0, "to": 4, "label": "P"}'), "neither offsets nor text"),
        (with_span('[0.5, 4, "P"]'), "start is the number “0.5”"),
        (with_span('["o", "4", "P"]'), "start is the string “o”"),
        (with_span('{"text": "Ilsa"}'), "a span has no label"),
        (with_span("null"), "null"),
        (with_span('"Ilsa"'), "“Ilsa” has no label"),
        ('{"text": 5, "spans": []}', "the text is the number “5”"),
        ('{"text": "x", "spans": 5}', "“spans” is the number “5”"),
        ('{"text": "x", "spans": "many"}', "“spans” is the string"),
        ('{"text": "x", "spans": [], "id": [1]}', "the id is a list"),
        ('{"text": "x", "spans": [], "spanwise": 2}', "version 2 .* Upgrade spanwise"),
        ('{"tokens": ["x"], "tags": ["O"]}', "under “tags”, but in other records under “spans”"),
        ('{"tokens": ["x"], "spans": []}', "earlier ones have text"),
        ('{"body": "x"}', "no text, tokens or entities"),
        ("7", "this record is the number “7”"),
        ('{"text": "Ilsa le', "the line ends inside a string"),
        ("{'text': 'x'}", "not valid JSON .* json.dumps"),
        ('{"text": ' + "9" * 5000 + "}", "a number"),
    ],
)
def test_a_faulty_record_is_named_with_its_line(tmp_path, line, message):
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{GOOD}\n\n{line}\n{GOOD}\n")
    with pytest.raises(InputError, match=f"bad.jsonl, line 3: .*{message}"):
        spanwise.read(path)


def test_lines_in_a_pretty_array_and_indices_in_a_long_line(tmp_path):
    path, records = tmp_path / "bad.json", [doc("a"), doc("b", (0, 1, ""))]
    path.write_text(json.dumps(records, indent=1))
    with pytest.raises(InputError, match="line 6: a span has no label"):
        spanwise.read(path)
    path.write_text(json.dumps(records))
    with pytest.raises(InputError, match="document index 1: a span has no label"):
        spanwise.read(path)


def test_every_cut_of_an_array_is_refused(tmp_path):
    path, whole = tmp_path / "cut.json", json.dumps([json.loads(GOOD)] * 2, indent=1)
    for size in range(1, len(whole)):
        path.write_text(whole[:size])
        with pytest.raises(InputError, match=r"cut.json, line"):
            spanwise.read(path, input_format="json")


@pytest.mark.parametrize("depth", [JSON_DEPTH, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    path = tmp_path / "deep.jsonl"
    path.write_text(f'{GOOD}\n{GOOD[:-1]}, "meta": {{"a": {"[" * depth}{"]" * depth}}}}}\n')
    with pytest.raises(InputError, match=f"line 2: the JSON is nested more than {JSON_DEPTH}"):
        spanwise.read(path)


def test_brackets_in_strings_and_nan_in_metadata_are_no_fault(tmp_path):
    record = doc('\\"' + "[" * 500 + "\ud83d", meta={"weight": float("nan")})
    assert spanwise.read(write_jsonl(tmp_path / "file", [record]))[0].text == record["text"]


def random_record(rng, index):
    text = "".join(rng.choices("ab é😀", k=12))
    spans = [
        {"start": start, "end": start + 3, "label": rng.choice("PQ")}
        | rng.choice([{}, {"score": rng.random()}, {"score": 1}, {"text": text[start : start + 3]}])
        for start in rng.sample(range(9), rng.randrange(3))
    ]
    more = [{}, {"id": index}, {"id": "x", "meta": {}}, {"meta": {"a": [1, 2.5]}, "spanwise": 1}]
    return {"text": text, "spans": spans, "tokens": [[0, 4], [5, 12]]} | rng.choice(more)


def respelt(record):
    """As a pipeline's output with further keys."""
    names = {"label": "entity_group", "text": "word"}
    spans = [{names.get(k, k): v for k, v in span.items()} | {"id": 1} for span in record["spans"]]
    source = {"source": "web"} if spans else {}
    return {"text": record["text"], "entities": spans, "meta": {"a": 1}, "_hash": 2} | source


@pytest.mark.parametrize("spell", [dict, respelt])
def test_the_fast_path_reads_as_the_general_one_does(tmp_path, monkeypatch, spell):
    rng = random.Random(0)
    records = [spell(random_record(rng, index)) for index in range(200)]
    path = tmp_path / "file"
    path.write_text("".join(json.dumps(each) + rng.choice(["\n", "\n \n"]) for each in records))
    with monkeypatch.context() as patch:
        patch.delattr(table_reader, "read_documents")
        fast = [spanwise.read(each) for each in (path, records)]
    monkeypatch.setattr(fast_path, "entities_key", lambda reading: fast_path.require(False))
    for ours, theirs in zip(fast, map(spanwise.read, (path, records)), strict=True):
        assert list(ours) == list(theirs)
        assert (ours.format, ours.details, ours.notices) == (
            theirs.format,
            theirs.details,
            theirs.notices,
        )


@pytest.mark.parametrize("indent", [None, 1, "array"])
def test_chunks_are_bounded_and_run_on(tmp_path, monkeypatch, indent):
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)
    records = [doc("Ilsa left", (0, 4, "PER"), id=index) for index in range(60)]
    for index in (0, 30):
        records[index]["unannotated"] = [[5, 9]]  # The general path reads these.
    path = tmp_path / "file"
    if indent == "array":
        path.write_text(json.dumps(records, indent=1))
    else:
        path.write_text("\n".join(json.dumps(each, indent=indent) for each in records))
    parts = [x for [x] in chunks(source.Source(path), {"gold": ReadOptions()})]
    assert max(map(len, parts)) < 10
    assert [int(at) for part in parts for at in part.positions] == list(range(60))
    assert [name for part in parts for name in part.ids] == list(range(60))
    lines = path.read_text().split("\n")
    assert all(lines[line - 1].strip()[0] == "{" for part in parts for line in part.lines)


TEXT = "Ilsa 😀 left"
SPAN = {"start": 0, "end": 4, "label": "PER", "text": "Ilsa", "score": 0.5}
RESULT = [{"type": "labels", "to_name": "text", "value": {**SPAN, "labels": ["PER"]}}]
SAMPLES = [
    {"id": 1, "text": TEXT, "spans": [SPAN], "meta": {"a": 1}, "tokens": [[0, 4], [5, 11]]},
    {
        "text": TEXT,
        "spans": [{"fragments": [[0, 4], [7, 11]], "label": "X"}],
        "unannotated": [[5, 6]],
        "spanwise": 1,
        "provenance": {"model": "m"},
    },
    {"text": TEXT, "spans": [SPAN], "tokens": [{"start": 0, "end": 4}], "answer": "accept"},
    {"text": TEXT, "label": [[0, 4, "PER"]], "predictions": [["Ilsa", "PER"]]},
    {"tokenized_text": ["Ilsa", "left"], "ner": [[0, 0, "PER"]]},
    {"tokens": ["Ilsa", "left"], "ner_tags": ["B-PER", "O"], "pred": ["O", "O"]},
    {"text": TEXT, "ents": [SPAN], "spans": {"sc": [SPAN]}, "tokens": [{"start": 0, "end": 4}]},
    [{"entity": "B-PER", "index": 1, "word": "Ilsa", "start": 0, "end": 4, "score": 0.5}] * 2,
    {"text": TEXT, "entities": {"PER": ["Ilsa"]}, "response": '```json\n[["Ilsa", "PER"]]\n```'},
    {"text": TEXT, "response": {"choices": [{"message": {"role": "assistant", "content": "[]"}}]}},
    {
        "data": {"text": TEXT},
        "annotations": [{"completed_by": 1, "result": RESULT}],
        "predictions": [{"model_version": "m", "result": RESULT}],
    },
    {"doc_id": 1, "sentence": TEXT, **SPAN},
    {"sentence_id": 1, "token": "Ilsa", "tag": "B-PER", "pred": "O"},
    [TEXT, {"entities": [[0, 4, "PER"]]}],
    [["Ilsa", "B-PER"], ["left", "O"]],
    *(records[0] for _, records in LAYOUTS.values()),
    *(records[0] for records in UNKNOWN.values()),
]
FIRST_LAYOUT = len(SAMPLES) - len(LAYOUTS) - len(UNKNOWN)
ODD = [
    None,
    True,
    -1,
    0,
    3,
    2**70,
    0.5,
    "",
    " ",
    "O",
    "x\ud800",
    [],
    {},
    [[]],
    [None],
    [1, 2],
    SPAN,
]


def damaged(value, rng):
    """The value with one part replaced, dropped or renamed."""
    if not value or not isinstance(value, (dict, list)) or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.8:
        copy[key] = damaged(copy[key], rng)
    elif isinstance(copy, list) or rng.random() < 0.5:
        del copy[key]
    else:
        copy[rng.choice(["text", "spans", "tokens", "label", "id", "start", "data"])] = copy.pop(
            key
        )
    return copy


@pytest.mark.parametrize("seed", range(len(SAMPLES)))
def test_damage_gives_a_result_or_an_input_error(tmp_path, seed):
    rng, path, outcomes = random.Random(seed), tmp_path / "file", set()
    for _ in range(40 if seed < FIRST_LAYOUT else 12):
        records = [SAMPLES[seed], damaged(SAMPLES[seed], rng)][:: rng.choice([1, -1])]
        data = bytearray("\n".join(map(json.dumps, records)).encode())
        if rng.random() < 0.2:
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choice([b"", b'"', b"[", b"\n", b"\xff", b"9"])
        path.write_bytes(data)
        options = rng.choice([{}, {}, {"offsets": "utf16"}, {"input_format": "llm"}])
        for sides in ((path, path), (path,), (records, records)):
            try:
                spanwise.evaluate(*sides, **options)
                outcomes.add("result")
            except InputError:
                outcomes.add("refusal")
    assert "refusal" in outcomes and ("result" in outcomes or seed >= FIRST_LAYOUT)
