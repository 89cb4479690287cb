"""Any layout gives the right counts, or a refusal whose flags give them."""

import json
import random
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import layouts
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from layouts import ALL, DOCS, GOLD, LAYOUTS, STRAY, UNKNOWN, lines

import spanwise
from spanwise import InputError
from spanwise.formats import source
from spanwise.formats.detect import dialects

from helpers import doc, notices, run, strict_counts, write_jsonl


def counts(gold, pred=None, **options):
    return strict_counts(spanwise.evaluate(gold, pred, **options))


def records(name):
    return LAYOUTS[name][1]


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_read_with_no_flags(tmp_path, name):
    dialect, given = LAYOUTS[name]
    path, array = write_jsonl(tmp_path / "a.jsonl", given), tmp_path / "a.json"
    array.write_text(json.dumps(given[0] if len(given) == 1 else given, indent=1))
    assert spanwise.read(path).format == dialect
    assert counts(GOLD, path) == counts(array, GOLD) == counts(GOLD, given) == ALL
    assert counts(GOLD, path, pred_input_format=dialect) == ALL
    assert [each.entities for each in spanwise.check(GOLD, path).files] == [5, 5]


def test_the_manual_lists_every_declared_layout_and_no_other():
    manual = (Path(__file__).parents[3] / "docs/json-formats.md").read_text()
    table = manual.partition("| `--input-format` | Tool |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `(\S+)` \|", table, re.M) == sorted(dialects.NAMES)
    assert all(dialects.named(name)[0].source for name in dialects.NAMES)


@pytest.mark.parametrize("name", ["google-dlp", "spark-nlp flat", "prodigy passes", "argilla 2"])
def test_chunks_that_start_without_entities(tmp_path, monkeypatch, name):
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    given = records(name)
    path = write_jsonl(tmp_path / "a.jsonl", [given[1], given[0], *given[2:]])
    assert counts([GOLD[1], GOLD[0], GOLD[2]], path) == ALL


def followed(arguments):
    """The counts of a command, or else of each reading that its refusal offers."""
    result = run(*arguments, "--json")
    if result.status == 0:
        return [tuple(result.json["modes"]["strict"][key] for key in ("tp", "fp", "fn"))]
    assert result.status == 2, result.err
    offered = [run(*arguments, *flags, "--json") for flags in result.json["error"]["readings"]]
    return [tuple(x.json["modes"]["strict"][key] for key in ("tp", "fp", "fn")) for x in offered]


@pytest.mark.parametrize("name", UNKNOWN)
@pytest.mark.parametrize("side", [1, -1])
def test_an_unknown_layout_is_read_or_its_refusal_offers_the_reading(tmp_path, name, side):
    files = [write_jsonl(tmp_path / "known", GOLD), write_jsonl(tmp_path / "new", UNKNOWN[name])]
    assert ALL in followed(["score", *files[::side]])
    if name not in (
        "empty usual key",
        "label sets",
        "span groups",
        "two chunk columns",
        "indices of words",
    ):
        assert counts(*files[::side]) == ALL


def test_the_shared_cases_hold_or_their_remedies_work(corpora, monkeypatch):
    folders = sorted(path.parent for path in (corpora.parent / "inputs").glob("*/case.json"))
    if not folders:
        pytest.skip("there is no folder of inputs beside the corpora")
    wrong = {}
    for folder in folders:
        monkeypatch.chdir(folder)
        case = json.loads(Path("case.json").read_text())
        expect, result = case["expect"], run(*case["args"])
        if "refused" in expect:
            holds = (result.status, result.out) == (2, "")
        else:
            found = followed(case["args"])
            holds = (expect["tp"], expect["fp"], expect["fn"]) in found
            holds &= result.status == 0 or "or_remedy" in expect or "or_refused" in expect
            holds |= "or_refused" in expect and not found
        if not holds:
            wrong[folder.name] = result.err
    assert not wrong


def is_right_or_refused(given):
    try:
        return counts(GOLD, given) == ALL
    except InputError:
        return True


def keys_in(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return {*(value if isinstance(value, dict) else ()), *(k for x in parts for k in keys_in(x))}


def changed(value, change):
    """The value with `change` applied to each of its objects."""
    if isinstance(value, dict):
        return change({key: changed(part, change) for key, part in value.items()})
    return [changed(part, change) for part in value] if isinstance(value, list) else value


# In these, a key is data: a label, a string or an id.
KEYS_AS_DATA = {
    "PER",
    "LOC",
    "ORG",
    "Vale",
    "Orm",
    "Tarn",
    "Zoë Brandt",
    "Orvex Mills",
    "n0",
    "n1",
    "n2",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_renaming_a_key_gives_the_same_counts_or_a_refusal(name):
    wrong = [
        old
        for old in sorted(keys_in(records(name)) - KEYS_AS_DATA)
        if not is_right_or_refused(
            changed(records(name), lambda x, old=old: {"zq" if k == old else k: x[k] for k in x})
        )
    ]
    assert not wrong


@pytest.mark.parametrize("name", LAYOUTS)
def test_shuffling_or_an_unknown_field_gives_the_same_counts_or_a_refusal(name):
    rng, given = random.Random(name), records(name)
    for _ in range(6):
        # Nothing but their order pairs records that have neither id nor text.
        if name not in ("google-dlp", "spanmarker", "spanmarker words"):
            assert is_right_or_refused(rng.sample(given, len(given)))
        value = rng.choice([3, 0.5, "PER", [1, 4], {"a": 2, "b": 6}, ["x"], None])
        # Objects whose keys are data would gain a document or a label.
        more = changed(
            given, lambda x, v=value: x if not x or KEYS_AS_DATA & {*x} else {"zq": v, **x}
        )
        assert is_right_or_refused(more), value


def test_field_reads_any_shape(tmp_path):
    paths = {"documents": "batch.rows", "id": 'head."note id"', "text": "note", "spans": "marks"}
    paths |= {"start": "lo", "end": "hi", "label": "class", "kb_id": "join('-', [class, 'x'])"}
    corpus = spanwise.read(UNKNOWN["wrapped"], field=paths)
    assert (corpus.ids, corpus[0].spans[0].attributes) == (["n0", "n1", "n2"], {"kb_id": "PER-x"})
    gold, pred = write_jsonl(tmp_path / "g", GOLD), write_jsonl(tmp_path / "p", UNKNOWN["length"])
    own = ["spans=out.hits[?p > `0.5`]", "start=at", "length=n", "label=what.name", "score=p"]
    result = run("score", gold, pred, "--field", "text=body", *(f"--pred-field={x}" for x in own))
    assert "Strict F1 100.00" in result.out
    assert "gold-field:text=body|" in result.out
    assert "--field text" not in result.out.replace("\n", " ").replace("  ", " ")


def test_field_names_keys_columns_and_the_two_sides_of_one_file(tmp_path):
    pred = [{"note id": d.id, "id": 9 - d.index, "spans": d.spans} for d in DOCS[::-1]]
    assert counts(GOLD, pred, field="id=note id") == ALL
    rows = [{"n": d.id, "a": e.start, "b": e.end, "c": e.label} for d in DOCS for e in d.entities]
    paths = {"id": "n", "start": "a", "end": "b", "label": "c"}
    assert counts([GOLD[0], GOLD[2]], pd.DataFrame(rows), pred_field=paths) == ALL
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    assert counts([GOLD[0], GOLD[2]], tmp_path / "rows.csv", pred_field=paths) == ALL
    both = lines(lambda d: {"text": d.text, "runs": {"one": d.spans, "two": d.spans[:1]}})
    path = write_jsonl(tmp_path / "both", both)
    assert counts(path, gold_field="spans=runs.one", pred_field="spans=runs.two") == (2, 0, 3)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("spans=spanz", "“spanz” for spans finds nothing"),
        ("label=kind", "“kind” for label finds nothing"),
        ("start=from", "“from” for start finds nothing|has no start"),
        ("documents=rows", "“rows” for documents finds nothing"),
        ("spans=spans[", "neither a key of this record nor JMESPath"),
        ("spans=abs(text)", "does not fit this record"),
        ("span=spans", "NAME=PATH, with each NAME once and among documents"),
    ],
)
def test_a_path_that_cannot_be_followed_stops_the_run(field, message):
    with pytest.raises(InputError, match=message):
        spanwise.evaluate(GOLD, GOLD, pred_field=field)


@pytest.mark.parametrize(
    "option",
    [{"field": "id=key"}, {"span_group": "sc"}, {"pred_tag_names": layouts.NAMES}],
)
def test_a_reading_option_without_effect_says_so(option):
    flag = "--" + next(iter(option)).replace("_", "-")
    for pred in (GOLD, lines(lambda d: {"tokens": d.words, "tags": d.tags})):
        [notice] = spanwise.evaluate(GOLD, pred, **option).notices
        assert notice.code == "option_unused" and flag in notice.message


def test_an_option_that_one_side_uses_is_not_idle():
    numbered = lines(lambda d: {"tokens": d.words, "tags": [*map(layouts.NAMES.index, d.tags)]})
    assert not spanwise.evaluate(GOLD, numbered, tag_names=layouts.NAMES).notices
    assert not spanwise.evaluate(GOLD, records("spacy group"), span_group="sc").notices


def test_check_accounts_for_every_field(tmp_path):
    given = [x | {"source": "web", "_key": 1, "pages": [1]} for x in records("langextract")]
    result = run("check", write_jsonl(tmp_path / "a", given), "--json")
    fields = {fate: set(names) for fate, names in result.json["files"][0]["fields"].items()}
    assert {"text", "document_id", "extractions.char_interval"} < fields["used"]
    assert {"source", "_key", "extractions.extraction_index"} <= fields["carried"]
    assert fields["unread"] == {"pages"}
    assert re.search(r"fields unread +pages\n", run("check", tmp_path / "a").out)
    wrapped = write_jsonl(tmp_path / "c", [{"classes": ["PER"], "documents": GOLD}])
    assert spanwise.check(wrapped).files[0].fields["unread"] == ["classes"]
    plain = [doc("Orm", source="web") | {"spans": [STRAY[0] | {"token_begin": 0, "sure": True}]}]
    for each in (plain, write_jsonl(tmp_path / "b", plain * 2), pa.Table.from_pylist(plain)):
        fields = spanwise.check(each).files[0].fields
        assert (fields["carried"], fields["unread"]) == (
            ["source", "spans.sure"],
            ["spans.token_begin"],
        )
    assert spanwise.read(plain)[0].spans[0].attributes == {"sure": True}


@pytest.mark.parametrize("more", [{"offset_range": "24-28"}, {"n": [6, 7]}])
def test_a_position_under_any_name_is_read_if_the_string_confirms_it(more):
    pred = [{"text": DOCS[0].text, "entities": [{"text": "Vale", "label": "PER", **more}]}]
    assert counts(GOLD[:1], pred) == (1, 0, 1)


@pytest.mark.parametrize("more", [{"x": 24, "y": 28}, {"idx": 6}, {"z": 24}])
def test_a_span_with_a_position_is_not_located_by_its_string(more):
    with pytest.raises(InputError, match="seems to hold its position"):
        spanwise.read(
            [{"text": DOCS[0].text, "entities": [{"text": "Vale", "label": "PER", **more}]}]
        )


def test_numbers_that_are_no_position_leave_a_string_to_be_located():
    span = {"text": "Orm", "label": "LOC", "id": 1, "count": 3, "score": 1, "years": [1990, 2004]}
    span |= {"extraction_index": 4, "group_index": 3}
    assert counts(GOLD[:1], [{"text": DOCS[0].text, "entities": [span]}]) == (1, 0, 1)


def test_both_sides_of_one_record(tmp_path):
    argilla = [x | {"prediction": STRAY} for x in records("argilla 1")]
    unlabelled = argilla[1] | {"id": "n9", "annotation": None, "annotation_agent": None}
    nested = [x | {"suggestions": {"names": {"value": STRAY}}} for x in records("argilla 2")]
    dygie = [x | {"predicted_ner": [[[0, 0, "ORG", 9.5, 0.75]], []]} for x in records("dygie")]
    for given in ([*argilla, unlabelled], nested, dygie):
        path = write_jsonl(tmp_path / "a", given)
        assert counts(path) == counts(path, path) == (0, 3, 5)
        assert [each.entities for each in spanwise.check(path).files] == [5, len(given)]
    assert spanwise.read(dygie, side="pred")[0].spans[0].score == 0.75
    assert spanwise.read(records("argilla 2"), side="pred")[0].spans[0].score == 0.75


@pytest.mark.parametrize("name", ["spark-nlp", "langextract", "corenlp", "cluener"])
@pytest.mark.parametrize("is_named", [True, False])
def test_plain_spans_beside_a_tools_own_are_the_other_side(tmp_path, name, is_named):
    side = "pred" if name == "cluener" else "gold"
    key = side if is_named else "spans"
    given = [
        x | {"text": d.text, key: d.spans[:1]} for d, x in zip(DOCS, records(name), strict=True)
    ]
    path, expected = write_jsonl(tmp_path / "a", given), (2, 0, 3) if side == "pred" else (2, 3, 0)
    assert counts(path) == counts(given, given) == expected
    assert counts(path, path, **{f"{side}_tag_column": key}) == expected


def test_elevant(tmp_path):
    def label(start, end, entry, **more):
        return {
            "id": start,
            "span": [start, end],
            "entity_id": entry,
            "name": "",
            "type": "Q5",
        } | more

    article = {
        "id": 0,
        "text": "Ilsa Brandt left Orm in May. Tarn",
        "evaluation_span": [0, 28],
        "labels": [
            label(0, 11, "Q1"),
            label(0, 4, "Q2", parent=0),
            label(17, 20, "<NIL>"),
            label(24, 27, "Q3", type="DATETIME"),
        ],
    }
    found = [{"span": x, "id": "Q1", "candidates": ["Q1"]} for x in ([0, 11], [24, 27], [29, 33])]
    path = write_jsonl(tmp_path / "a", [article | {"entity_mentions": found}, article | {"id": 1}])
    assert counts(path) == counts(path, path) == (1, 0, 3)
    assert notices(spanwise.evaluate(path))["alternatives"] == 2
    gold, pred = (spanwise.read(path, side=side)[0].spans[0] for side in ("gold", "pred"))
    own = {"kb_id": "Q1", "name": "", "type": "Q5"}
    alternatives = [[{"start": 0, "end": 4, "kb_id": "Q2"}]]
    assert (gold.label, gold.attributes) == ("", own | {"alternatives": alternatives})
    assert pred.attributes == {"kb_id": "Q1", "candidates": ["Q1"]}
    with pytest.raises(InputError, match="no entity in “entity_mentions”"):
        spanwise.evaluate([article], [article])


@pytest.mark.parametrize(
    ("linker", "expected"),
    [("refined", (91, 31, 52)), ("rel", (92, 54, 51)), ("ambiverse", (83, 48, 60))],
)
def test_kore50_from_one_file_or_two(corpora, linker, expected):
    path = corpora / f"kore50/{linker}.jsonl"
    for sides in ([path], [corpora / "kore50/rel.jsonl", path]):
        score = spanwise.evaluate(*sides, mode="kb")["kb"]
        assert (score.tp, score.fp, score.fn) == expected


def test_annotators_within_a_record_and_masks(tmp_path):
    tab = [
        x | {"annotations": x["annotations"] | {"b": {"entity_mentions": []}}}
        for x in records("tab")
    ]
    with pytest.raises(InputError, match=r"several annotators .*“a”, “b”"):
        spanwise.evaluate(tab, GOLD)
    assert spanwise.read(tab, annotator="a")[0].spans[0].attributes == {
        "identifier_type": "QUASI",
        "entity_id": "e24",
    }
    masks = write_jsonl(tmp_path / "m", [{d.id: d.each(lambda e: e.place) for d in DOCS[::-1]}])
    assert spanwise.evaluate(tab, masks, gold_annotator="a", mode="exact")["exact"].f1 == 1
    old = records("old doccano")
    other = {"label": "PER", "start_offset": 4, "end_offset": 8, "user": 5}
    old = [old[0] | {"annotations": [*old[0]["annotations"], other]}, *old[1:]]
    assert counts(old, GOLD, gold_annotator="4") == ALL
    with pytest.raises(InputError, match="no annotator “nobody”"):
        spanwise.evaluate(old, GOLD, gold_annotator="nobody")


def test_azure_links():
    match = {"text": "Vale", "offset": 24, "length": 4, "confidenceScore": 0.5}
    entity = {"name": "Jo Vale", "id": "Jo_Vale", "dataSource": "Wiki", "matches": [match]}
    results = {"documents": [{"id": "1", "entities": [entity]}]}
    [span] = spanwise.read([{"kind": "EntityLinkingResults", "results": results}])[0].spans
    assert (span.start, span.end, span.label, span.attributes["kb_id"]) == (24, 28, "", "Jo_Vale")


def test_langextract_strings_that_it_could_not_align():
    found = {"extraction_class": "LOC", "char_interval": None, "extraction_index": 3}
    found = [found | {"extraction_text": each, "group_index": 0} for each in ("Orm", "Tarn")]
    assert counts(GOLD[:1], [{"text": DOCS[0].text, "extractions": found}]) == (1, 1, 1)


def test_w2ner_gaps_make_fragments():
    record = {"sentence": ["sore", "arms", "and", "legs"], "ner": [{"index": [0, 3], "type": "X"}]}
    assert spanwise.read([record])[0].spans[0].fragments == ((0, 1), (3, 4))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (GOLD[0] | {"answer": "accept", "_view_id": "ner"}, "verdict on a single span"),
        ({"conversations": [{"from": "human", "value": "Text: Orm"}]}, "UniNER conversation"),
        ({"sentences": [["a"], ["b"]], "ner": [[], [[0, 0, "X"]]]}, "outside its sentence"),
        ({"sentences": [{"tokens": [{"characterOffsetBegin": 0, "ner": "X"}]}]}, "another way"),
        (layouts.spark_nlp(DOCS[0]) | {"found": []}, "another way"),
        (layouts.pipeline(DOCS[0], lambda tag: "LABEL_1"), "only a number.*--tag-names"),
    ],
)
def test_a_shape_that_is_not_read_is_named(given, message):
    with pytest.raises(InputError, match=message):
        spanwise.read([given])


def test_prodigy_passes_that_contradict_each_other():
    first = doc("Ilsa Brandt", (0, 4, "PER"), _input_hash=1, answer="accept")
    assert len(spanwise.read([first, first])) == 2
    with pytest.raises(InputError, match="annotated twice"):
        spanwise.read([first, first | doc("Ilsa Brandt", (0, 11, "PER"))])


@pytest.mark.parametrize("key", ["entity", "entity_group"])
def test_numbered_tags_of_a_pipeline(key):
    pred = lines(lambda d: layouts.pipeline(d, lambda x: f"LABEL_{layouts.NAMES.index(x)}", key))
    assert counts(GOLD, pred, pred_tag_names=layouts.NAMES) == ALL


def test_a_group_that_only_looks_like_a_tag():
    groups = [{"entity_group": x, "start": 0, "end": 3} for x in ("E-MAIL", "PER")]
    assert spanwise.read([{"text": "Orm", "entities": groups}]).labels == ("E-MAIL", "PER")


def test_label_studio_exports_give_one_score(tmp_path):
    rows = records("label-studio min")
    older = rows[0] | {"marks": [], "annotation_id": 9, "updated_at": "2023"}
    untouched = {"note": "", "body": "Orm", "id": "n9", "annotation_id": None, "lead_time": None}
    rows = [*rows, older, untouched]
    (tmp_path / "a.csv").write_text(layouts.as_csv(rows), encoding="utf-8")
    tasks = [*records("label-studio"), {"id": "n9", "data": {"body": "Orm"}, "annotations": []}]
    pred = [*GOLD, doc("Orm", (0, 3, "LOC"), id="n9")]
    frame = pd.read_csv(tmp_path / "a.csv")
    for gold in (tasks, rows, tmp_path / "a.csv", frame, frame.rename(columns=str.upper)):
        assert counts(gold, pred) == ALL


def test_label_studio_ground_truth_and_controls():
    tasks = records("label-studio")
    marked = tasks[0]["annotations"][0] | {"ground_truth": True}
    for who in (1, 2):
        later = {"completed_by": who, "result": [], "updated_at": "2030"}
        assert counts([tasks[0] | {"annotations": [marked, later]}, *tasks[1:]], GOLD) == ALL
    chosen = spanwise.read(UNKNOWN["label sets"], tag_column="risk")[0].spans[0]
    assert (chosen.label, chosen.attributes) == ("HIGH", {"marks": "PER"})
    result = marked["result"][0]
    value = {"start": 24, "end": 28, "taxonomy": [["Staff"]]}
    detail = result | {"from_name": "role", "type": "taxonomy", "value": value}
    [span] = spanwise.read([tasks[0] | {"annotations": [{"result": [detail, result]}]}])[0].spans
    assert (span.label, span.attributes) == ("PER", {"role": ["Staff"]})


@pytest.mark.heavy
@pytest.mark.parametrize("group", [None, "sc"])
def test_spacy_json_and_docbin_give_one_score(tmp_path, group):
    from spacy import blank
    from spacy.tokens import DocBin

    docs = [blank("en")(d.text) for d in DOCS]
    for each, d in zip(docs[:2], DOCS, strict=False):  # The last is never annotated.
        spans = d.each(lambda e, each=each: each.char_span(*e.place, e.label))
        each.spans.update({group: spans}) if group else each.set_ents(spans)
    DocBin(docs=docs).to_disk(tmp_path / "a.spacy")
    for given in (tmp_path / "a.spacy", [each.to_json() for each in docs]):
        assert (counts(given, GOLD), counts(GOLD, given)) == ((2, 0, 0), (2, 0, 3))


def test_spark_nlp_in_frames(tmp_path):
    given = records("spark-nlp")
    fields = {"annotatorType": pa.string(), "begin": pa.int32(), "end": pa.int32()}
    fields |= {"result": pa.string(), "metadata": pa.map_(pa.string(), pa.string())}
    kind = pa.list_(pa.struct(fields | {"embeddings": pa.list_(pa.float32())}))
    table = pa.Table.from_pylist(given, pa.schema(dict.fromkeys(given[0], kind)))
    pq.write_table(table, tmp_path / "a.parquet")
    for pred in (table, table.to_pandas(), pl.DataFrame(given), tmp_path / "a.parquet"):
        assert counts(GOLD, pred) == ALL
        assert spanwise.read(pred)[0].spans[0].score == 0.75


def test_label_names_at_any_depth(tmp_path):
    names, labels = ["LOC", "ORG", "PER"], {"names": ["LOC", "ORG", "PER"], "_type": "ClassLabel"}
    numbered = lines(lambda d: d.each(lambda e: {**e.span, "label": names.index(e.label), "x": 0}))
    struct = {"start": {}, "end": {}, "label": labels, "x": {"names": ["sure"]}}
    for feature, wrap, options in [
        ([struct], list, {}),
        ({"feature": struct, "_type": "Sequence"}, list, {}),
        ({"out": {"feature": struct}}, lambda x: {"out": x}, {"pred_field": "spans=entities.out"}),
    ]:
        rows = [{"text": d.text, "entities": wrap(numbered[d.index])} for d in DOCS]
        info = json.dumps({"info": {"features": {"entities": feature}}})
        table = pa.Table.from_pylist(rows).replace_schema_metadata({"huggingface": info})
        (tmp_path / "dataset_info.json").write_text(info)
        for pred in (table, write_jsonl(tmp_path / "a.jsonl", rows)):
            assert counts(GOLD, pred, **options) == ALL


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("labelled", "saved"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_text_that_was_normalised_after_labelling(labelled, saved, stored):
    before, after = (
        unicodedata.normalize(x, "Zoë met Renée in Orm today") for x in (labelled, saved)
    )
    spans = [
        {"start": m.start(), "end": m.end(), "label": "X"} | ({"text": m[0]} if stored else {})
        for m in re.finditer(r"[ZRO]\S+", before)
    ]
    corpus = spanwise.read([{"text": after, "spans": spans}])
    assert [span.text for span in corpus[0].spans] == re.findall(r"[ZRO]\S+", after)
    assert notices(corpus) == {"offsets_corrected": 3}


def test_the_other_side_shows_inclusive_ends_where_there_are_no_word_edges():
    gold = [doc("山川走过长桥去了河湾", (0, 2, "PER"), (4, 6, "LOC"), (8, 10, "LOC"))]
    pred = [doc(gold[0]["text"], (0, 1, "PER"), (4, 5, "LOC"), (8, 9, "LOC"))]
    assert counts(gold, pred) == counts(pred, gold) == (3, 0, 0)
    assert counts(gold, pred, offsets="char") == (0, 3, 3)


def test_token_indices_take_the_other_sides_tokens():
    gold = [{"tokens": ["Orm", ",", "Tarn"], "tags": ["B-LOC", "O", "B-LOC"]}]
    assert counts(gold, [[(2, 3, "LOC")]], pred_offsets="tokens") == (1, 0, 1)
    assert counts(gold, [[(2, 2, "LOC")]], pred_offsets="tokens-inclusive") == (1, 0, 1)


def test_the_main_formats_do_not_load_jmespath(tmp_path):
    given = [GOLD, records("prodigy passes"), records("doccano"), records("suffix tags")]
    paths = [str(write_jsonl(tmp_path / str(at), each)) for at, each in enumerate(given)]
    code = f"import sys, spanwise; [*map(spanwise.read, {paths})]; exit('jmespath' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_spans_that_are_spelt_as_a_string(spell):
    spans = [[], [{"start": 0, "end": 3, "label": "PER"}]]
    gold = [{"text": text, "spans": own} for text, own in zip(["No", "Ada"], spans, strict=True)]
    assert counts(gold, [each | {"spans": spell(each["spans"])} for each in gold]) == (1, 0, 0)
    other = [{"text": each["text"], "found": spell(each["spans"])} for each in gold]
    assert counts(gold, other) == counts(gold, other, pred_field=["spans=found"]) == (1, 0, 0)


@pytest.mark.parametrize("spell", [json.dumps, list])
def test_a_text_that_passes_for_a_reply_does_not_hide_the_spans_beside_it(spell):
    spans = [{"start": 0, "end": 3, "label": "PER"}]
    gold = [{"text": "Ada is here", "spans": spans}]
    pred = [{"generated_text": "Ada is here", "found": spell(spans)}]
    with pytest.raises(InputError, match="--pred-field spans=found"):
        counts(gold, pred)
    assert counts(gold, pred, pred_tag_column="found") == (1, 0, 0)


WORDS = ["Ada", "met", "Ivo", "in", "Old", "Tarn"]
GOLD_TAGS = ["B-PER", "O", "B-PER", "O", "B-LOC", "I-LOC"]
PRED_TAGS = ["B-PER", "O", "O", "O", "B-LOC", "I-LOC"]


@pytest.mark.parametrize("spell", [json.dumps, repr, " ".join])
def test_tokens_and_tags_that_are_spelt_as_strings(spell):
    pred = [{"tokens": spell(WORDS), "ner_tags": spell(PRED_TAGS)}]
    assert counts([GOLD_TAGS], pred) == (2, 0, 1)


@pytest.mark.parametrize("header", ["word_labels", "bert"])
def test_tags_joined_by_commas_are_never_passed_over(tmp_path, header):
    path = tmp_path / "pred.csv"
    path.write_text(f'sentence,{header}\n{" ".join(WORDS)},"{",".join(PRED_TAGS)}"\n')
    assert (
        counts([GOLD_TAGS], path) == counts([GOLD_TAGS], path, pred_tag_column=header) == (2, 0, 1)
    )


@pytest.mark.parametrize("form", ["tags", "string", "ids", "spans"])
def test_predictions_beside_gold_under_an_unknown_key_are_read(form):
    names = ["O", "B-PER", "B-LOC", "I-LOC"]
    key, options = "ner_tags", {"tag_names": names} if form == "ids" else {}
    gold, pred = GOLD_TAGS, " ".join(PRED_TAGS) if form == "string" else PRED_TAGS
    if form == "ids":
        gold, pred = ([*map(names.index, each)] for each in (gold, pred))
    elif form == "spans":
        key, gold = "spans", [[0, 1, "PER"], [2, 3, "PER"], [4, 6, "LOC"]]
        pred = gold[::2]
    both = [{"tokens": WORDS, key: gold, "bert": pred}] * 2
    assert counts(both, both, **options) == counts(both, **options) == (4, 0, 2)
    assert counts(both, both, pred_tag_column="bert", **options) == (4, 0, 2)


@pytest.mark.parametrize(
    ("record", "paths"),
    [
        ({"meta": {"entities": [[0, 4, "PER"]]}}, ["spans=meta.entities"]),
        ({"spans": [[0, 4, "Adah", "PER"]]}, ["start=[0]", "end=[1]", "label=[3]"]),
    ],
)
def test_spans_in_the_metadata_or_with_their_text_first(record, paths):
    gold, pred = [doc("Adah is in", (0, 4, "PER"))], [{"text": "Adah is in", **record}]
    assert counts(gold, pred) == counts(gold, pred, pred_field=paths) == (1, 0, 0)


@pytest.mark.parametrize("more", [{"found": "0:4:PER"}, {"PER": "Adah", "LOC": ""}])
def test_predictions_that_never_have_a_known_key(more):
    gold = [doc("Adah is in", (0, 4, "PER"))]
    assert counts(gold, [{"text": "Adah is in", **more}]) == (1, 0, 0)
    with pytest.raises(InputError, match="these were not read: “zq”"):
        counts(gold, [{"text": "Adah is in", "zq": "who knows"}])


@pytest.mark.parametrize("header", ["id,from,to,label", "id,a,b,entity", "id,off0,off1,label"])
def test_a_table_of_spans_is_not_read_as_tokens(tmp_path, header):
    gold, path = [doc("Adah is in", (0, 4, "PER"), (8, 10, "LOC"), id="a")], tmp_path / "a.csv"
    path.write_text(f"{header}\na,0,4,PER\na,8,10,LOC\n")
    assert counts(gold, path) == (2, 0, 0)
