"""Results files are read in any form, under any names and from any container, or refused."""

import json
import random

import pandas as pd
import polars as pl
import pytest
from results_files import CONTAINERS, FORMS, NAMES, expected, records, sentences, tags

import spanwise
from spanwise import InputError
from spanwise.formats import source
from spanwise.run import runner

from helpers import doc, run, strict_counts, write_jsonl

DOCS = sentences()
RIGHT = expected(DOCS)
TAGS = ["O", *(prefix + label for label in NAMES for prefix in ("B-", "I-"))]


def counts(*sides, **options):
    return strict_counts(spanwise.evaluate(*sides, **options))


def scored(*arguments):
    result = run("score", *arguments, "--json")
    assert result.status == 0, result.err
    return tuple(result.json["modes"]["strict"][key] for key in ("tp", "fp", "fn"))


def read_or_offered(*arguments):
    """The counts of a run, or else those of each reading that its refusal offers."""
    result = run("score", *arguments, "--json")
    readings = result.json["error"]["readings"] if result.status else [[]]
    assert len(readings) <= 3
    return [scored(*arguments, *flags) for flags in readings]


def spans(entities):
    return FORMS["usual objects"](None, entities)


@pytest.mark.parametrize("form", FORMS)
def test_one_table_gives_the_same_counts_in_every_container(tmp_path, form):
    rows = records(DOCS, form)
    for name in random.Random(form).sample(sorted(CONTAINERS), 5):
        assert counts(CONTAINERS[name](rows, tmp_path)) == RIGHT, name


@pytest.mark.parametrize("form", FORMS)
def test_the_text_or_the_tokens_may_have_any_name(form):
    assert counts(records(DOCS, form, "zq", "truth_x", "bert")) == RIGHT
    assert counts(records(DOCS, form, "zq", "labels", "preds", words=True)) == RIGHT


def renamed(value, names):
    if isinstance(value, list):
        return [renamed(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    is_data = {key: key in NAMES or key[0].isupper() for key in value}
    return {key if is_data[key] else names(key): renamed(value[key], names) for key in value}


@pytest.mark.parametrize("form", FORMS)
def test_keys_renamed_to_nonsense_give_the_same_counts_or_a_refusal_that_offers_them(
    tmp_path, form
):
    rng, known = random.Random(form), {}

    def names(key):
        return known.setdefault(key, "".join(rng.choices("qxzjv", k=6)))

    rows = renamed(records(DOCS, form), names)
    both = CONTAINERS[rng.choice(["jsonl", "csv", "wrapper", "parquet"])](rows, tmp_path)
    offered = read_or_offered(both)
    assert RIGHT in offered and len(offered) > 1  # Nothing says which side is gold.
    gold, pred = (
        write_jsonl(tmp_path / side, [{k: x[k] for k in x if k != names(other)} for x in rows])
        for side, other in (("gold", "pred"), ("pred", "gold"))
    )
    assert RIGHT in read_or_offered(gold, pred)


@pytest.mark.parametrize("form", FORMS)
def test_the_reading_repeats_the_run(tmp_path, form):
    container = random.Random(form).choice(["jsonl", "columns", "csv", "xlsx", "parquet"])
    path = CONTAINERS[container](records(DOCS, form, "body"), tmp_path)
    reading = run("score", path, "--json").json["reading"]
    assert "--gold-field" in reading and "--pred-field" in reading
    assert scored(path, *reading) == RIGHT
    assert run("check", path, "--json").json["reading"] == reading


def test_the_reading_repeats_every_shared_case(corpora, monkeypatch):
    for path in sorted((corpora.parent / "inputs").glob("*/case.json")):
        monkeypatch.chdir(path.parent)
        arguments = json.loads(path.read_text())["args"]
        if (first := run(*arguments, "--json")).status == 0:
            again = run(*arguments, *first.json["reading"], "--json")
            assert again.json.get("modes") == first.json["modes"], (path.parent.name, again.err)


@pytest.mark.parametrize("form", ["tags", "short keys", "inclusive tokens", "strings by label"])
@pytest.mark.parametrize("container", ["jsonl", "parquet"])
def test_streamed_equals_whole(tmp_path, monkeypatch, form, container):
    docs = sentences(1, 400)
    path = CONTAINERS[container](records(docs, form, "body"), tmp_path)
    whole = spanwise.evaluate(path, in_memory=True)
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    monkeypatch.setattr("spanwise.formats.tables.parquet._MOST_ROWS", 70)
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    streamed = spanwise.evaluate(path)
    assert strict_counts(whole) == expected(docs)
    assert streamed.to_dict() == whole.to_dict()


def mention_rows(write):
    for each in DOCS:
        labels = [{e[:2]: e for e in side} for side in (each.gold, each.pred)]
        for place, e in sorted((labels[0] | labels[1]).items()):
            yield write(each, e, *(side[place].label if place in side else None for side in labels))


def parallel(side, entities):
    return {
        f"{side}_{part}s": [getattr(e, part) for e in entities]
        for part in ("start", "end", "label")
    }


def numbered(each, entities):
    return list(map(TAGS.index, tags(each, entities)))


def sides(each):
    return (("gold", each.gold), ("pred", each.pred))


def outcomes(each):
    yield "TP", [e for e in each.gold if e in each.pred]
    yield "FP", [e for e in each.pred if e not in each.gold]
    yield "FN", [e for e in each.gold if e not in each.pred]


# fmt: off
LAYOUTS = {
    "lists of tags": {f"y_{name}": [tags(d, getattr(d, side)) for d in DOCS]
                      for name, side in (("true", "gold"), ("pred", "pred"))},
    "numbers and their names": {
        "id2label": dict(enumerate(TAGS)),
        "label_ids": [numbered(d, d.gold) for d in DOCS],
        "preds": [numbered(d, d.pred) for d in DOCS],
    },
    "an object for each token": [
        [{"w": w, "true": g, "pred": p}
         for w, g, p in zip(d.words, tags(d, d.gold), tags(d, d.pred), strict=True)]
        for d in DOCS
    ],
    "a list of records for each side": {
        "gold": [{"id": d.id, "text": d.text, "marks": spans(d.gold)} for d in DOCS],
        "predicted": [{"id": d.id, "marks": spans(d.pred)} for d in DOCS[::-1]],
    },
    "a record for each side": [
        {"id": d.id, "kind": side, "text": d.text, "spans": spans(own)}
        for d in DOCS for side, own in sides(d)
    ],
    "by text": {d.text: {"expected": spans(d.gold), "actual": spans(d.pred)} for d in DOCS},
    "documents of sentences": [
        {"doc": at, "parts": records(DOCS[at : at + 2], "tags")} for at in range(0, len(DOCS), 2)
    ],
    "parallel lists": [
        {"text": d.text, **parallel("gold", d.gold), **parallel("pred", d.pred)} for d in DOCS
    ],
    "a column for each label": [
        {"text": d.text} | {f"{side}_{label}": [e.string for e in own if e.label == label]
                            for side, own in sides(d) for label in NAMES}
        for d in DOCS
    ],
    "beside what was derived from them": [
        {"text": d.text, "entities": spans(d.gold), "preds": spans(d.pred),
         "correct": spans([e for e in d.gold if e in d.pred])}
        for d in DOCS
    ],
    "hits, false alarms and misses": [
        {"text": d.text} | {outcome: spans(own) for outcome, own in outcomes(d)} for d in DOCS
    ],
    "a span a row, with its outcome": [
        {"doc": d.id, "start": e.start, "end": e.end, "label": e.label, "status": outcome}
        for d in DOCS for outcome, own in outcomes(d) for e in own
    ],
    "gold that says who proposed each span": [
        {"text": d.text, "preds": spans(d.pred), "entities": [
            each | {"source": ("human", "model")[at % 2]} for at, each in enumerate(spans(d.gold))
        ]} for d in DOCS
    ],
    "token spans whose ends differ by side": [
        {"tokens": d.words, "gold": [[e.first, e.stop, e.label] for e in d.gold],
         "pred": [[e.first, e.stop - 1, e.label] for e in d.pred]} for d in DOCS
    ],
    "-100 among tags": [
        {"labels": [-100, *tags(d, d.gold)], "preds": ["B-PER", *tags(d, d.pred)]} for d in DOCS
    ],
    "output as the wanted answer": [
        {"instruction": "Mark names.", "input": d.text, "output": spans(d.gold),
         "model_response": spans(d.pred)} for d in DOCS
    ],
    "a span a row": [
        {"doc": d.id, "whose": side, "von": e.start, "bis": e.end, "art": e.label, "was": e.string}
        for d in DOCS for side, own in sides(d) for e in own
    ],
    "a mention a row": list(mention_rows(lambda d, e, gold, pred: {
        "sent_id": d.id, "start": e.start, "end": e.end, "gold": gold, "pred": pred or "MISSED",
    })),
}
# fmt: on


@pytest.mark.parametrize("name", LAYOUTS)
def test_other_arrangements_of_the_two_sides(tmp_path, name):
    path = tmp_path / "results.json"
    path.write_text(json.dumps(LAYOUTS[name]))
    assert counts(path) == counts(LAYOUTS[name]) == RIGHT
    assert scored(path, *spanwise.evaluate(path).reading) == RIGHT


def test_who_proposed_a_gold_span_does_not_make_it_a_prediction():
    marks = [
        x | {"source": who}
        for x, who in zip(spans(DOCS[3].gold), ["human", "model"] * 2, strict=False)
    ]
    assert len(spanwise.read([{"text": DOCS[3].text, "marks": marks}]).spans) == 3


@pytest.mark.parametrize("names", [("output", "model_response"), ("gold", "kept")])
def test_names_with_two_senses_or_a_part_of_gold_settle_no_sides(names):
    found = [(d, [e for e in d.gold if e in d.pred]) for d in DOCS]
    rows = [{"text": d.text, names[0]: spans(d.gold), names[1]: spans(own)} for d, own in found]
    with pytest.raises(InputError, match="nothing shows which are gold"):
        spanwise.evaluate(rows)


def test_a_cell_for_a_label_may_list_several_strings(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(
        "title,brand_true,brand_pred,size_true,size_pred\n"
        'Orvex red hat size medium,Orvex,"Orvex, medium",medium,\n'
        "Tarn boots in small sizes,Tarn,Tarn,small,small\n"
    )
    assert counts(path) == (3, 1, 1)


def test_a_span_may_be_a_run_of_word_indices(tmp_path):
    gold, pred = tmp_path / "gold.csv", tmp_path / "pred.csv"
    gold.write_text("id,class,words\na,PER,3 4 5\na,LOC,7\nb,PER,0 1\n")
    pred.write_text("id,class,words\na,PER,3 4 5\na,LOC,7 8\nb,PER,0 1\n")
    assert counts(gold, pred) == (2, 1, 1)


def test_several_systems_are_offered_and_never_chosen(tmp_path):
    rows = [x | {"crf": x["pred"][:1], "bert": x.pop("pred")} for x in records(DOCS, "triples")]
    with pytest.raises(InputError, match="nothing shows which") as refusal:
        spanwise.evaluate([{k: x[k] for k in x if k != "pred"} for x in rows])
    assert [each[-1] for each in refusal.value.readings[:2]] == ["spans=crf", "spans=bert"]


def test_a_reading_is_complete_for_both_sides(tmp_path):
    rows = [{"text": d.text, "spans": [], "zq": spans(d.gold)} for d in DOCS]
    files = [write_jsonl(tmp_path / side, rows) for side in ("gold", "pred")]
    error = run("score", *files, "--json").json["error"]
    assert error["readings"][0] == ["--gold-field", "spans=zq", "--pred-field", "spans=spans"] or (
        ["--field", "spans=zq"] in error["readings"]
    )
    assert all(scored(*files, *flags) for flags in error["readings"])
    assert " ".join(error["readings"][0]) in error["message"]


def test_a_shape_that_cannot_be_read_is_shown_beside_the_line_to_convert_it_to(tmp_path):
    path = write_jsonl(tmp_path / "a", [{"body": "Ana left", "marks": [0.5, 0.25]}])
    error = run("score", path, path, "--json").json["error"]
    assert '{"body": "Ana left", "marks": [0.5, 0.25]}' in error["message"]
    assert '"spans": [{"start": 0' in error["message"] and error["readings"] == []
    hidden = run("score", path, path, "--json", "--no-text")
    assert hidden.status == 2 and "Ana" not in hidden.out + hidden.err


@pytest.mark.parametrize("place", [{"box": [3, 0, 6, 9]}, {"x0": 3, "x1": 6}, {"zq": [3, 0, 6, 9]}])
def test_places_on_a_page_are_never_offsets(place):
    form = [{"form": [{"label": label, **place} for label in ("PER", "PER", "LOC")]}]
    with pytest.raises(InputError) as refusal:
        spanwise.evaluate(form, form)
    assert refusal.value.readings == []


def test_field_names_tags_replies_and_parallel_lists(tmp_path):
    rows = [
        {
            "a": d.words,
            "b": tags(d, d.gold),
            "c": "\n".join(f"{e.label}: {e.string}" for e in d.pred) or "[]",
        }
        for d in DOCS
    ]
    for name in ("jsonl", "csv", "frame"):
        paths = {"field": "tokens=a", "gold_field": "tags=b", "pred_field": "reply=c"}
        assert counts(CONTAINERS[name](rows, tmp_path), **paths) == RIGHT
    rows = [
        {"text": "Ana left Orm", "at": [[0, 3], [9, 12]], "kinds": ["PER", "LOC"], "p": [0.5, 1.0]}
    ]
    found = spanwise.read(rows, field={"spans": "at", "label": "kinds", "score": "p"})[0].spans
    assert [(x.text, x.label, x.score) for x in found] == [("Ana", "PER", 0.5), ("Orm", "LOC", 1)]
    with pytest.raises(InputError, match="2 spans, but 1 values in “kinds”"):
        spanwise.read(
            [*rows, rows[0] | {"kinds": ["PER"]}], field={"spans": "at", "label": "kinds"}
        )


def test_the_mode_does_not_change_how_a_file_is_read(tmp_path):
    for form in ("strings by label", "labels by string", "one string"):
        path = CONTAINERS["jsonl"](records(DOCS, form), tmp_path)
        strict, values = (spanwise.evaluate(path, mode=mode) for mode in ("strict", "set"))
        assert strict.reading == values.reading


def test_a_frame_holds_both_sides_also_after_a_trip_through_csv(tmp_path):
    frame = pd.DataFrame(records(DOCS, "tags"))
    frame.to_csv(tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv")
    for each in (frame, back, pl.DataFrame(records(DOCS, "tags"))):
        assert counts(each) == counts(each["gold"], each["pred"]) == RIGHT


def test_by_takes_a_series():
    frame = pd.DataFrame(records(DOCS, "triples"), index=[f"r{n}" for n in range(len(DOCS))])
    half = pd.Series(["a"] * 4 + ["b"] * 8, frame.index, name="half")
    for series in (half, half[::-1], half.reset_index(drop=True), pl.Series("half", list(half))):
        slices = spanwise.evaluate(frame, by=series).to_dict()["slices"]["half"]
        assert (slices["a"]["tp"], slices["b"]["tp"]) == (
            expected(DOCS[:4])[0],
            expected(DOCS[4:])[0],
        )
    with pytest.raises(InputError, match="3 values, for 12 documents"):
        spanwise.evaluate(frame, by=half[:3])


@pytest.mark.parametrize("span", [[0, "x", "PER"], [0, 900, "PER"]])
def test_errors_carry_the_index_of_a_frame(span):
    frame = pd.DataFrame(records(DOCS, "triples"), index=[f"r{n}" for n in range(len(DOCS))])
    frame.at["r7", "pred"] = [span]
    with pytest.raises(InputError, match="row index “r7”"):
        spanwise.evaluate(frame)


def test_the_list_of_errors_names_documents_by_the_index_of_their_frame():
    frame = pd.DataFrame(records(DOCS, "usual objects")).drop(columns="id")
    positions = [each.document for each in spanwise.evaluate(frame).errors()]
    frame.index = [f"Ilsa {at}" for at in range(len(DOCS))]
    for sides in ([frame], [frame[["sentence", "gold"]], frame["pred"]]):
        named = [each.document for each in spanwise.evaluate(*sides).errors()]
        assert named == [f"Ilsa {at}" for at in positions] != []
    assert [x.document for x in spanwise.evaluate(frame, no_text=True).errors()] == positions


GOLD = [doc("Ana took aspirin 5 mg", (0, 3, "NAME")), doc("Odo left", (0, 3, "NAME"))]
NAME = {"BeginOffset": 0, "EndOffset": 3, "Type": "NAME", "Score": 0.9}


@pytest.mark.parametrize(
    "answers",
    [
        [{"Entities": [NAME]}, {"Error": {"Code": "ThrottlingException"}}],
        [{"Entities": [NAME]}, {"Entities": [NAME], "PaginationToken": "2"}],
        [{"File": "a", "Line": 1, "ErrorCode": "X"}, {"File": "a", "Line": 0, "Entities": [NAME]}],
        [
            {
                "ResultList": [{"Index": 0, "Entities": [NAME]}],
                "ErrorList": [{"Index": 1, "ErrorCode": "X"}],
            }
        ],
        [{"spans": GOLD[0]["spans"], "error": None}, {"spans": [], "error": "timeout"}],
        [
            {
                "findings": [
                    {"infoType": {"name": "NAME"}, "location": {"codepointRange": {"end": 3}}}
                ]
            },
            {"result": {"findings": [], "findingsTruncated": True}},
        ],
    ],
)
def test_a_failed_truncated_or_paged_answer_is_never_no_entities(tmp_path, answers):
    path = write_jsonl(tmp_path / "pred", answers)
    with pytest.raises(InputError, match=r"failed.*--unpaired"):
        counts(GOLD, path)
    assert counts(GOLD, path, unpaired="skip") == (1, 0, 0)


def test_a_tools_own_ids_and_nested_spans():
    gold = [GOLD[0] | {"id": "a"}, doc("Then Odo", (5, 8, "NAME"), id="b")]
    later = NAME | {"BeginOffset": 5, "EndOffset": 8}
    assert counts(
        gold, [{"File": "b.txt", "Entities": [later]}, {"File": "a.txt", "Entities": [NAME]}]
    ) == (2, 0, 0)
    dose = {"BeginOffset": 17, "EndOffset": 21, "Type": "DOSAGE"}
    drug = {"BeginOffset": 9, "EndOffset": 16, "Type": "DRUG", "Attributes": [dose]}
    answers = [{"Entities": x, "UnmappedAttributes": [{"Attribute": NAME}]} for x in ([drug], [])]
    assert [[x.label for x in each.spans] for each in spanwise.read(answers)] == [
        ["DRUG", "DOSAGE", "NAME"],
        ["NAME"],
    ]
    mentions = [
        {"text": {"content": "Odo", **at}, "type": "PROPER"} for at in ({}, {"beginOffset": 8})
    ]
    answers = [
        {"entities": [{"name": "Odo", "type": "NAME", "mentions": mentions}]},
        {"entities": []},
    ]
    assert counts([doc("Odo met Odo", (0, 3, "NAME"), (8, 11, "NAME")), doc("No")], answers) == (
        2,
        0,
        0,
    )


@pytest.mark.parametrize("mark", [{"deleted": True}, {"killed": True}, {"validated": False}])
def test_a_span_that_an_annotator_deleted_is_not_gold(mark):
    kept = {"cui": "C1", "value": "Ana", "start": 0, "end": 3, "killed": False, "validated": True}
    documents = [
        {
            "text": "Ana Odo",
            "annotations": [kept, kept | {"value": "Odo", "start": 4, "end": 7} | mark],
        }
    ]
    assert counts([{"projects": [{"documents": documents}]}], [doc("Ana Odo", (0, 3, "C1"))]) == (
        1,
        0,
        0,
    )
    if "deleted" in mark:
        assert not spanwise.read([GOLD[1] | {"spans": [GOLD[1]["spans"][0] | mark]}])[0].spans


def test_records_as_python_prints_them(tmp_path):
    rows = records(DOCS, "usual objects")
    (tmp_path / "lines").write_text("\n".join(map(repr, rows)))
    (tmp_path / "list").write_text(repr(rows))
    assert counts(tmp_path / "lines") == counts(tmp_path / "list") == RIGHT


def test_null_stands_for_o_where_no_tag_is_o():
    def with_nulls(each, entities):
        return [None if tag == "O" else tag for tag in tags(each, entities)]

    rows = [{side: with_nulls(each, own) for side, own in sides(each)} for each in DOCS]
    assert counts(rows) == RIGHT
    with pytest.raises(InputError, match="a tag is empty"):
        counts([*rows, {"gold": ["O"], "pred": ["O"]}])


def test_two_lists_of_tag_lists_are_offered_as_the_sides(tmp_path):
    columns = [[tags(d, getattr(d, side)) for d in DOCS] for side in ("gold", "pred")]
    assert read_or_offered(write_jsonl(tmp_path / "a", [columns]))[0] == RIGHT


@pytest.mark.parametrize("words", [True, False])
def test_tokens_that_are_counted_from_1(words):
    def marks(entities):
        return [{"i": e.first + 1, "j": e.stop, "type": e.label, "m": e.string} for e in entities]

    rows = [
        x | {"pred": marks(d.pred)}
        for d, x in zip(DOCS, records(DOCS, "token triples", words=words), strict=True)
    ]
    assert counts(rows) == RIGHT


@pytest.mark.parametrize("join", [" ".join, list])
def test_words_with_their_tags_in_one_cell(tmp_path, join):
    def tagged(each, entities):
        return join(map("/".join, zip(each.words, tags(each, entities), strict=True)))

    rows = [{"id": each.id} | {side: tagged(each, x) for side, x in sides(each)} for each in DOCS]
    assert counts(rows) == counts(CONTAINERS["csv"](rows, tmp_path)) == RIGHT


def test_a_prompt_is_never_read_as_the_predictions():
    rows = [
        x | {"prompt": f"Names in: {x['sentence']}"}
        for x in records(DOCS, "triples", pred="actual")
    ]
    gold, pred = (
        [{k: x[k] for k in x if k != other} for x in rows] for other in ("actual", "gold")
    )
    assert counts(gold, pred) == RIGHT


def test_gold_beside_predictions_that_are_not_understood_is_not_scored_against_itself():
    gold = [{"text": each.text, "spans": spans(each.gold)} for each in DOCS]
    with pytest.raises(InputError, match="hold gold's own entities"):
        counts(gold, [each | {"bert": [0.5, 0.25]} for each in gold])


@pytest.mark.parametrize("key", ["spans", "ents"])
def test_a_copy_of_gold_is_noticed_in_predictions_without_text(key):
    gold = [{"text": each.text, "spans": spans(each.gold)} for each in DOCS]
    with pytest.raises(InputError, match="hold gold's own entities"):
        counts(gold, [{key: each["spans"], "bert": [0.5, 0.25]} for each in gold])


def test_ranges_are_offsets_under_any_name():
    assert counts(records(DOCS, "ranges in a string", pred="llm_response")) == RIGHT
    rows = [
        {"doc": d.id, "text": d.text, "who": side, "span": f"{e.start}-{e.end}", "type": e.label}
        for d in DOCS
        for side, own in sides(d)
        for e in own
    ]
    assert counts(rows) == RIGHT


def test_a_wrapper_is_not_taken_for_one_document(tmp_path):
    docs = [each for each in DOCS if each.gold and each.pred]
    rows = [
        {"id": d.id, "who": side, **x} for d in docs for side, own in sides(d) for x in spans(own)
    ]
    assert counts(CONTAINERS["wrapper"](rows, tmp_path)) == expected(docs)
    gold = [{"id": d.id, "text": d.text, "entities": {"entities": spans(d.gold)}} for d in DOCS]
    rows = [each | {"predictions": spans(d.pred)} for d, each in zip(DOCS, gold, strict=True)]
    assert counts(gold, CONTAINERS["columns"](rows, tmp_path)) == RIGHT


def test_a_reply_is_preferred_to_what_is_named_like_gold():
    gold = records(DOCS, "one string", gold="annotations", pred="llm_response")
    assert counts(records(DOCS, "triples"), gold) == RIGHT


@pytest.mark.parametrize("container", ["jsonl", "array", "frame"])
def test_usual_spans_may_count_the_words_of_a_tokenised_text(tmp_path, container):
    def marks(entities):
        return [{"start": e.first, "end": e.stop, "type": e.label} for e in entities]

    pred = CONTAINERS[container](
        [{"text": d.text, "entities": marks(d.pred)} for d in DOCS], tmp_path
    )
    assert counts([{"text": d.text, "spans": spans(d.gold)} for d in DOCS], pred) == RIGHT


@pytest.mark.parametrize("container", ["csv", "jsonl"])
def test_a_mention_that_is_o_on_one_side_is_no_token(tmp_path, container):
    def row(d, e, gold, pred):
        place = {"sentence": d.text, "span": e.string, "start": e.start, "end": e.end}
        return {"sent_id": d.id, **place, "true_label": gold or "O", "pred_label": pred or "O"}

    assert counts(CONTAINERS[container](list(mention_rows(row)), tmp_path)) == RIGHT


@pytest.mark.parametrize("mark", ["|", "; "])
def test_parallel_lists_that_are_joined_in_their_cells(tmp_path, mark):
    def cells(side, own):
        strings, labels = (mark.join(e.string for e in own), mark.join(e.label for e in own))
        return {f"{side}_entities": strings, f"{side}_types": labels}

    rows = [{"text": d.text} | cells("gold", d.gold) | cells("pred", d.pred) for d in DOCS]
    path = CONTAINERS["csv"](rows, tmp_path)
    assert counts(rows) == counts(path) == scored(path, *spanwise.evaluate(path).reading) == RIGHT


def test_a_score_may_be_spelt_as_a_string():
    [document] = spanwise.read([{"text": "Odo", "spans": [NAME | {"Score": "0.75"}]}])
    assert document.spans[0].score == 0.75


def test_spelt_sides_whose_text_is_inside_a_prompt():
    def spelt(own):
        return "; ".join(f"{e.label.lower()}: {e.string}" for e in own) or "None"

    rows = [
        {"prompt": f"Find names.\nText: {d.text}", "predict": spelt(d.pred), "label": spelt(d.gold)}
        for d in DOCS
    ]
    assert counts(rows) == RIGHT


def test_a_raw_reply_is_never_gold_and_what_was_parsed_from_it_is_no_side():
    def row(d, key, own):
        raw = f"```json\n{json.dumps(FORMS['strings by label'](d, d.pred))}\n```"
        return {"input": d.text, key: FORMS["strings by label"](d, own), "raw_resp": raw}

    assert counts([row(d, "answer", d.gold) for d in DOCS]) == RIGHT
    with pytest.raises(InputError):
        counts([row(d, "parsed", d.pred) for d in DOCS])


def test_ids_pair_by_their_numbers_if_only_a_prefix_differs():
    gold = [{"id": at, "text": d.text, "spans": spans(d.gold)} for at, d in enumerate(DOCS)]
    pred = [{"id": f"request-{at}", "spans": spans(d.pred)} for at, d in enumerate(DOCS)]
    assert counts(gold, pred[::-1]) == RIGHT
    with pytest.raises(InputError, match="share no id"):
        counts(gold[:-1], pred[1:])
