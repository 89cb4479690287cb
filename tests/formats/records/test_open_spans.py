"""Attributes, unlabelled spans and relations, through each reader and writer."""

import json
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spanwise
from spanwise import Document, InputError, Span
from spanwise.formats.records import table_reader

from helpers import notices, strict_counts, write_jsonl

TEXT = "No fever in Tarn."
FEVER = {"start": 3, "end": 8, "label": "SIGN"}
TARN = {"start": 12, "end": 16, "label": "LOC"}
DOCBIN = pytest.param("out.spacy", marks=pytest.mark.heavy)


def record(*spans, **more):
    return {"text": TEXT, "spans": list(spans), **more}


def attributes(data, **options):
    return [span.attributes for each in spanwise.read(data, **options) for span in each.spans]


def told(result):
    return "\n".join(map(str, result.notices))


@pytest.mark.parametrize(
    ("further", "expected"),
    [
        ({"negated": False, "kb_id": "NIL"}, {"negated": False, "kb_id": "NIL"}),
        ({"conceptId": ["C1", "C2"], "entityId": 4}, {"kb_id": ["C1", "C2"], "entity_id": 4}),
        ({"cui": "C1", "kb_id": "Q1"}, {"kb_id": "Q1", "cui": "C1"}),
        ({"token_start": 1, "token_end": 1, "word": "fever", "index": 2, "kb_id": None}, {}),
        ({"type": "symptom", "pos": "NOUN"}, {"type": "symptom", "pos": "NOUN"}),
        ({"value": "pyrexia", "score": 0.5}, {"value": "pyrexia"}),
        ({"attributes": {"label": "x"}}, {"label": "x"}),
    ],
)
def test_every_route_reads_the_same_attributes(tmp_path, further, expected):
    records = [record(FEVER | further), record(TARN | further, FEVER)]
    lines = write_jsonl(tmp_path / "lines", records)
    (tmp_path / "array").write_text(json.dumps(records, indent=1))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "parquet")
    for data in (records, lines, tmp_path / "array", tmp_path / "parquet", pd.DataFrame(records)):
        assert attributes(data) == [expected, expected, {}]


def test_attributes_do_not_cost_the_fast_paths(monkeypatch):
    monkeypatch.delattr(table_reader, "read_documents")
    records = [record(FEVER | {"kb_id": "C1"}, TARN | {"kb_id": "Q1"})]
    for data in (records, pa.Table.from_pylist(records)):
        assert spanwise.read(data).spans.attribute("kb_id") == ["C1", "Q1"]
    assert spanwise.read([record(FEVER)]).spans.attributes is None


def test_span_objects_replies_and_tables(tmp_path):
    spans = (Span(3, 8, "", attributes={"kind": "x"}), Span(12, 16, "LOC", attributes={"a": 1}))
    back = spanwise.read([Document(TEXT, spans)])[0].spans
    assert [(each.label, each.attributes) for each in back] == [
        ("", {"kind": "x"}),
        ("LOC", {"a": 1}),
    ]
    reply = '[{"name": "Tarn", "type": "LOC", "qid": "Q1"}]'
    assert attributes([{"text": TEXT, "response": reply}]) == [{"kb_id": "Q1"}]
    table = tmp_path / "spans.csv"
    table.write_text("doc_id,start,end,label,CUI,negated\n1,3,8,SIGN,C1,yes\n1,12,16,,,no\n")
    assert attributes(table) == [{"kb_id": "C1", "negated": "yes"}, {"negated": "no"}]


@pytest.mark.parametrize("span", [{"start": 3, "end": 8}, [3, 8], {**FEVER, "label": None}])
def test_spans_without_a_label(span):
    report = spanwise.evaluate([record(FEVER)], [record(span)], mode="exact")
    assert (report["exact"].f1, strict_counts(report)) == (1, (0, 1, 1))
    assert notices(report)["unlabelled_spans"] == 1
    assert spanwise.read([[span]])[0].spans == (Span(3, 8, ""),)


@pytest.mark.parametrize(
    "further",
    [
        {"sort": "X"},
        {"value": "X"},
        {"label_id": 3},
        {"meta": {"a": "X"}},
        {"label": None, "type": "X"},
    ],
)
def test_a_label_under_an_unknown_key_is_refused(further):
    with pytest.raises(InputError, match="no label, unless that is under"):
        spanwise.read([record({"start": 3, "end": 8} | further)])
    assert attributes([record({"start": 3, "end": 8, "attributes": further})]) == [further]


def test_the_remedies_for_a_table_without_labels_work(tmp_path):
    table = tmp_path / "spans.csv"
    table.write_text("doc_id,start,end,sort\n1,3,8,SIGN\n")
    with pytest.raises(InputError, match=r"line 2: .*“sort”.*--field label=sort"):
        spanwise.read(table)
    assert spanwise.read(table, tag_column="sort").labels == ("SIGN",)
    table.write_text("doc_id,start,end,sort,label\n1,3,8,SIGN,\n")
    assert attributes(table) == [{"sort": "SIGN"}]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.parquet", DOCBIN])
def test_any_attribute_comes_back(tmp_path, name):
    rng = random.Random(0)
    names = "kb_id entity_id cui label Text confidence word type name start_char attributes answer"
    names = [*names.split(), "entity", "spans", "offsets", "unpairable", "negated", "id", "", "a b"]
    values = ["x", "reject", "", '{"a": 1}', 0, 0.5, True, False, None, ["a", "b"], {"a": [1]}]
    documents = [
        Document(
            TEXT,
            tuple(
                Span(
                    *edges,
                    rng.choice(["X", ""]),
                    attributes={
                        key: rng.choice(values) for key in rng.sample(names, rng.randint(0, 3))
                    },
                )
                for edges in ((3, 8), (12, 16))
            ),
        )
        for _ in range(200)
    ]
    spanwise.convert(documents, tmp_path / name)
    assert attributes(tmp_path / name) == [x.attributes for each in documents for x in each.spans]
    assert [x.spans for x in spanwise.read(tmp_path / name)] == [x.spans for x in documents]


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet", DOCBIN])
def test_twins_and_relations_are_kept(tmp_path, name):
    twins = [FEVER | {"kb_id": each} for each in ("C1", "C2", "C1")]
    relations = [{"from_id": 1, "to_id": 2, "type": "in"}]
    given = [record(*twins, {"start": 12, "end": 16}, relations=relations, cats={"A": 1})]
    result = spanwise.convert(given, tmp_path / name)
    assert notices(result)["duplicate_spans"] == 1
    assert "neither read nor written: “cats”" in told(result)
    spanwise.convert(tmp_path / name, tmp_path / "back.jsonl")
    back = json.loads((tmp_path / "back.jsonl").read_text())
    spans = [each | {"text": "fever"} for each in twins[:2]]
    assert back["spans"] == [*spans, {"start": 12, "end": 16, "text": "Tarn"}]
    assert back["relations"] == relations


def test_columns_name_what_they_lose(tmp_path):
    given = [record(FEVER | {"kb_id": "C1"}, FEVER | {"negated": True}, [12, 16], events=[1, 2])]
    result = spanwise.convert(given, tmp_path / "out.conll")
    for part in (
        "2 spans: “kb_id”, “negated”",
        "the events, which",
        "1 span with the place and label of another",
        "1 span without a label is written as ENTITY",
    ):
        assert part in told(result)


ANN = (
    "T1\tSIGN 3 8\tfever\nT2\tLOC 12 16\tTarn\nR1\tIn Arg1:T1 Arg2:T2\nE1\tSIGN:T1 Place:T2\n"
    "A1\tNegated T1\nM2\tConfidence T1 High\nA3\tRumour E1\n#1\tAnnotatorNotes T2\tthe river\n"
    "N1\tReference T1 UMLS:C1\tFever\nN2\tReference T1 UMLS:C2\tHeat\n"
)


def test_brat_through_jsonl_and_back(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    (tmp_path / "a.ann").write_text(ANN)
    first = {"Negated": True, "Confidence": "High", "id": "T1"}
    first |= {"kb_id": ["UMLS:C1", "UMLS:C2"], "kb_name": ["Fever", "Heat"]}
    assert attributes(tmp_path / "a.ann") == [first, {"note": "the river", "id": "T2"}]
    spanwise.convert(tmp_path / "a.ann", tmp_path / "1.jsonl")
    assert "not_written" not in notices(spanwise.convert(tmp_path / "1.jsonl", tmp_path / "brat"))
    spanwise.convert(tmp_path / "brat", tmp_path / "2.jsonl")
    before, after = (json.loads((tmp_path / f"{n}.jsonl").read_text()) for n in (1, 2))
    assert before == after
    assert before["events"][0]["attributes"] == {"Rumour": True}


def test_brat_names_what_it_loses(tmp_path):
    spans = [FEVER | {"kb_id": "C1", "rank": 2}, [12, 16]]
    result = spanwise.convert([record(*spans, relations=[{"head": 1}])], tmp_path / "brat")
    assert "1 span: “rank”" in told(result) and "the relations, which" in told(result)
    back = spanwise.read(tmp_path / "brat")[0].spans
    assert [(x.label, x.attributes) for x in back] == [("SIGN", {"kb_id": "C1"}), ("", {})]


@pytest.mark.parametrize(
    ("written", "kb_id"),
    [("D1", "D1"), ("-1", "-1"), ("D1|OMIM:2+D3", ["D1", "OMIM:2", "D3"]), ("p|SUB|V|6|E",) * 2],
)
def test_pubtator(tmp_path, written, kb_id):
    (tmp_path / "a").write_text(f"7|t|{TEXT}\n7\t3\t8\tfever\tSIGN\t{written}\n")
    assert attributes(tmp_path / "a") == [{"kb_id": kb_id}]


def test_webanno(tmp_path):
    (tmp_path / "a.tsv").write_text(
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=x.NamedEntity|identifier|value|sure\n\n#Text=Tarn\n"
        "1-1\t0-4\tTarn\t*[1]|Q\\_1[2]\tORG[1]|LOC[2]\ttrue[1]|*[2]\n"
    )
    assert attributes(tmp_path / "a.tsv") == [{"sure": "true"}, {"kb_id": "Q_1"}]


def test_label_studio_regions():
    def result(kind, name, **value):
        return {
            "id": "r",
            "type": kind,
            "from_name": name,
            "value": {"start": 3, "end": 8, **value},
        }

    results = [
        result("choices", "assertion", choices=["absent"]),
        result("labels", "label", labels=["SIGN"]),
        result("textarea", "cui", text=["C1"]),
    ]
    tasks = [{"data": {"text": TEXT}, "annotations": [{"result": results}]}]
    assert attributes(tasks) == [{"assertion": "absent", "kb_id": "C1"}]
    assert not spanwise.read(tasks).notices


@pytest.mark.heavy
def test_spacy_ids(tmp_path):
    import spacy

    doc = spacy.blank("en")(TEXT)
    doc.ents = [doc.char_span(3, 8, "SIGN", "C1", span_id="e1"), doc.char_span(12, 16, "LOC")]
    doc.spans["sc"] = list(doc.ents)
    spacy.tokens.DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    for data in ([doc], tmp_path / "a.spacy", [list(doc.ents)]):
        assert attributes(data) == [{"kb_id": "C1", "entity_id": "e1"}, {}]
    assert attributes([doc.to_json()], span_group="sc") == [{"kb_id": "C1"}, {}]
    spanwise.convert([doc], tmp_path / "b.spacy")
    [back] = spacy.tokens.DocBin().from_disk(tmp_path / "b.spacy").get_docs(spacy.vocab.Vocab())
    assert (back.ents[0].kb_id_, back.ents[0].id_) == ("C1", "e1")


@pytest.mark.parametrize("gold", ["gold", "ref", "expected"])
@pytest.mark.parametrize("pred", ["hyp", "hypothesis", "model", "guess", "system_tags"])
def test_a_side_has_the_same_names_as_key_and_as_header(tmp_path, gold, pred):
    columns = {"token": ["Ivo", "left"], pred: ["B-PER", "B-PER"], gold: ["B-PER", "O"]}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    for path in (tmp_path / "a.csv", write_jsonl(tmp_path / "a.jsonl", [columns])):
        assert strict_counts(spanwise.evaluate(path)) == (1, 1, 0)


def test_a_models_name_is_no_prediction(tmp_path):
    path = write_jsonl(tmp_path / "a", [{"text": TEXT, "gold": [FEVER], "model": "tiny"}])
    with pytest.raises(InputError, match="seems to hold one side"):
        spanwise.evaluate(path)
    assert spanwise.evaluate([record(FEVER)], [record(FEVER, model="tiny")]).f1 == 1
