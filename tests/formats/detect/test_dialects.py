"""Each tool's records give the same entities, with no flags."""

import json

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, write_jsonl

TEXT = "Ilsa Brandt left Orvex"
WORDS = TEXT.split()
ENTITIES = [(0, 11, "PER"), (17, 22, "ORG")]
GOLD = [doc(TEXT, *ENTITIES)]
SPANS = GOLD[0]["spans"]
TAGS = ["B-PER", "I-PER", "O", "B-ORG"]
PLACES = [{"start": a, "end": b} for a, b in ((0, 4), (5, 11), (12, 16), (17, 22))]


def spelt(*keys, **more):
    """The entities under other keys: start, end, label and, if named, text."""
    rows = ((*entity, TEXT[entity[0] : entity[1]]) for entity in ENTITIES)
    return [dict(zip(keys, row, strict=False), **more) for row in rows]


def piece(tag, index, word, start, end, score=0.5):
    return {"entity": tag, "score": score, "index": index, "word": word, "start": start, "end": end}


PIECES = [
    piece("B-PER", 1, "Il", 0, 2),
    piece("B-PER", 2, "##sa", 2, 4),
    piece("I-PER", 3, "Brandt", 5, 11, 0.8),
    piece("I-ORG", 5, "Orvex", 17, 22),
]
RECORDS = [
    ("jsonl", GOLD[0]),
    ("jsonl", {"text": TEXT, "entities": spelt("start", "end", "type", "text")}),
    ("jsonl", {"text": TEXT, "entities": spelt("BeginOffset", "EndOffset", "Type", "Text")}),
    ("jsonl", {"text": TEXT, "tags": ["news"], "spans": SPANS}),
    (
        "jsonl",
        {"text": TEXT, "spans": {"start": [0, 17], "end": [11, 22], "label": ["PER", "ORG"]}},
    ),
    ("jsonl", {"tokens": WORDS, "entities": doc("", (0, 2, "PER"), (3, 4, "ORG"))["spans"]}),
    ("jsonl", [TEXT, {"entities": ENTITIES}]),
    ("huggingface", list(zip(WORDS, TAGS, strict=True))),
    ("prodigy", {**GOLD[0], "tokens": PLACES, "answer": "accept", "_input_hash": 1}),
    (
        "prodigy",
        {
            "text": TEXT,
            "tokens": PLACES,
            "spans": [
                {"token_start": 0, "token_end": 1, "label": "PER"},
                {"token_start": 3, "token_end": 3, "label": "ORG"},
            ],
        },
    ),
    ("doccano", {"id": 1, "text": TEXT, "label": ENTITIES, "Comments": []}),
    ("doccano", {"id": 1, "data": TEXT, "label": ENTITIES}),
    ("doccano", {"text": TEXT, "entities": spelt("start_offset", "end_offset", "label", id=4)}),
    (
        "presidio",
        {
            "full_text": TEXT,
            "spans": spelt("start_position", "end_position", "entity_type", "entity_value"),
        },
    ),
    ("presidio", {"text": TEXT, "results": spelt("start", "end", "entity_type", score=0.85)}),
    ("presidio", spelt("start", "end", "entity_type", score=0.85, analysis_explanation=None)),
    ("gliner", {"tokenized_text": WORDS, "ner": [[0, 1, "PER"], [3, 3, "ORG"]]}),
    ("jsonl", spelt("start", "end", "label", "text", score=0.7)),
    ("spacy-json", {"text": TEXT, "ents": SPANS, "tokens": PLACES, "sents": [PLACES[0]]}),
    (
        "transformers",
        {"text": TEXT, "entities": spelt("start", "end", "entity_group", word="[UNK]")},
    ),
    ("transformers", spelt("start", "end", "entity_group", word="ilsa", score=0.9)),
    ("transformers", {"text": TEXT, "entities": PIECES}),
    ("transformers", [{**each, "start": None, "end": None} for each in PIECES]),
    ("huggingface", {"id": "0", "tokens": WORDS, "pos_tags": [1, 1, 2, 1], "ner_tags": TAGS}),
    ("huggingface", {"tokens": WORDS, "tags": TAGS, "spans": ["PER: Ilsa Brandt", "ORG: Orvex"]}),
    (
        "label-studio",
        {
            "text": TEXT,
            "annotation_id": 3,
            "label": [{"start": a, "end": b, "labels": [label]} for a, b, label in ENTITIES],
        },
    ),
]


@pytest.mark.parametrize(("name", "record"), RECORDS)
@pytest.mark.parametrize("layout", ["lines", "array", "pretty", "pretty values"])
def test_every_dialect_in_every_layout(tmp_path, name, record, layout):
    path = tmp_path / "file"
    path.write_text(
        {
            "lines": f"{json.dumps(record)}\n\n{json.dumps(record)}",
            "array": json.dumps([record] * 2),
            "pretty": json.dumps([record] * 2, indent=2),
            "pretty values": json.dumps(record, indent=1) * 2,
        }[layout]
    )
    assert spanwise.read(path).format == name
    assert strict_counts(spanwise.evaluate(GOLD * 2, path)) == (4, 0, 0)
    assert strict_counts(spanwise.evaluate(GOLD * 2, path, pred_input_format=name)) == (4, 0, 0)


@pytest.mark.parametrize(("name", "record"), RECORDS)
def test_a_single_record_in_a_file_or_in_python(tmp_path, name, record):
    path = tmp_path / "file"
    path.write_text(json.dumps(record, indent=2))
    assert strict_counts(spanwise.evaluate(GOLD, path)) == (2, 0, 0)
    assert strict_counts(spanwise.evaluate(GOLD, [record])) == (2, 0, 0)


@pytest.mark.parametrize(
    "content",
    [{"documents": GOLD}, {"classes": ["PER"], "annotations": [[TEXT, {"entities": ENTITIES}]]}],
)
def test_records_inside_a_wrapper(tmp_path, content):
    path = write_jsonl(tmp_path / "file", [content])
    assert strict_counts(spanwise.evaluate(GOLD, path)) == (2, 0, 0)


def test_empty_lists_are_documents_unless_the_file_is_one(tmp_path):
    assert len(spanwise.read(write_jsonl(tmp_path / "none", [[]]))) == 0
    path = write_jsonl(tmp_path / "some", [[], SPANS, []])
    assert strict_counts(spanwise.evaluate(GOLD * 3, path)) == (2, 0, 4)


def test_subwords_merge_only_with_their_neighbours():
    pieces = [piece("I-PER", 1, "Ilsa", 0, 4), piece("I-PER", 4, "Orvex", 17, 22)]
    assert len(spanwise.read([{"text": TEXT, "entities": pieces}]).spans) == 2
    corpus = spanwise.read([{"text": TEXT, "entities": PIECES}])
    assert corpus[0].spans[0].score == pytest.approx(0.6)
    assert notices(corpus) == {"subwords_merged": 4}


def test_prodigy_answers_and_annotators():
    records = [
        {"text": "Nothing here", "answer": "accept", "_session_id": "ner-ada", "_input_hash": 1},
        {**GOLD[0], "answer": "reject", "_annotator_id": "bo", "_session_id": "ner-bo"},
        {**GOLD[0], "answer": "ignore"},
    ]
    corpus = spanwise.read(records)
    assert (len(corpus), corpus.annotators, notices(corpus)["rejected_records"]) == (
        1,
        ["ner-ada"],
        2,
    )
    assert "entities_absent" not in notices(corpus)


def test_span_groups_in_spacy_json():
    record = {"text": TEXT, "ents": SPANS[:1], "spans": {"sc": SPANS, "x": []}, "tokens": PLACES}
    assert len(spanwise.read([record]).spans) == 1
    assert len(spanwise.read([record], span_group="sc").spans) == 2
    with pytest.raises(InputError, match="no document has the span group “cs”"):
        spanwise.read([record], span_group="cs")
    del record["ents"]
    assert notices(spanwise.read([record])) == {"span_group_read": 1}
    record["spans"]["x"] = SPANS
    with pytest.raises(InputError, match=r"several span groups.*span-group sc"):
        spanwise.read([record])


def test_integer_tags_take_names_from_the_option_or_the_datasets_description(tmp_path):
    path = write_jsonl(tmp_path / "test.jsonl", [{"tokens": WORDS, "ner_tags": [1, 2, 0, 3]}])
    names = ["O", "B-PER", "I-PER", "B-ORG"]
    with pytest.raises(InputError, match=r"line 1.*--tag-names"):
        spanwise.read(path)
    assert strict_counts(spanwise.evaluate(GOLD, path, tag_names=names)) == (2, 0, 0)
    features = {"ner_tags": {"feature": {"names": names}}}
    (tmp_path / "dataset_info.json").write_text(json.dumps({"features": features}))
    assert strict_counts(spanwise.evaluate(GOLD, path)) == (2, 0, 0)


def test_further_values_join_the_metadata():
    record = {**GOLD[0], "source": "web", "_hash": 1, "meta": {"year": 2020}}
    assert spanwise.read([record])[0].meta == {"source": "web", "_hash": 1, "year": 2020}


@pytest.mark.parametrize(
    "found",
    [SPANS, ENTITIES, TAGS, ["Orvex"], {"ORG": ["Orvex"]}, json.dumps(SPANS), {"a": {"b": SPANS}}],
)
def test_entities_under_an_unknown_key_are_refused(tmp_path, found):
    path = write_jsonl(tmp_path / "file", [GOLD[0], {"text": TEXT, "found": found}])
    with pytest.raises(InputError, match="line 2: the entities seem to be under “found”"):
        spanwise.read(path)


def test_a_key_can_be_named_and_unread_ones_are_reported():
    record = {"text": TEXT, "spans": [], "found": SPANS}
    assert notices(spanwise.read([record, GOLD[0]])) == {"other_entities": 1}
    with pytest.raises(InputError, match=r"no entity under “spans”.*--field spans=found"):
        spanwise.read([record])
    assert len(spanwise.read([record], tag_column="found").spans) == 2
    assert notices(spanwise.read([{"text": TEXT, "org": "Orvex"}])) == {"entities_absent": 1}
    with pytest.raises(InputError, match="under “ents”"):
        spanwise.read([{"text": TEXT, "ents": SPANS}], input_format="prodigy")


@pytest.mark.parametrize(
    ("gold", "pred"),
    [
        ("spans", "predictions"),
        ("gold", "pred"),
        ("true_entities", "entities"),
        ("ner", "response"),
    ],
)
def test_one_file_with_both_sides(tmp_path, gold, pred):
    path = write_jsonl(tmp_path / "file", [{"text": TEXT, pred: SPANS[:1], gold: SPANS}])
    report = spanwise.evaluate(path)
    assert strict_counts(report) == (1, 0, 1)
    assert notices(report)["columns_read"] == 1


def test_a_file_with_one_side_is_refused_alone(tmp_path):
    result = run("score", write_jsonl(tmp_path / "file", GOLD))
    assert result.status == 2
    assert "both gold and predictions" in " ".join(result.err.split())


def test_a_record_without_its_predictions_is_not_read_from_gold():
    pred = [{**GOLD[0], "predictions": []}, GOLD[0]]
    for records in (pred, pred[::-1]):
        with pytest.raises(InputError, match=r"under “spans”, but in other records under"):
            spanwise.evaluate(GOLD * 2, records)


@pytest.mark.parametrize(
    ("name", "documents", "entities", "dialect"),
    [
        ("hn-books/gold.jsonl", 305, 159, "prodigy"),
        ("prodigy/drugs_eval.jsonl", 500, 362, "prodigy"),
        ("doccano/admin.jsonl", 454, 444, "doccano"),
        ("gliner/sample_data.json", 64, 236, "gliner"),
        ("pii/synth_dataset_v2.json", 1500, 2863, "presidio"),
        ("pii/bert-base-ner.jsonl", 1500, 2451, "transformers"),
        pytest.param("docbin/dev.spacy", 170, 109, "docbin", marks=pytest.mark.heavy),
    ],
)
def test_real_corpora(corpora, name, documents, entities, dialect):
    corpus = spanwise.read(corpora / name)
    assert (len(corpus), len(corpus.spans), corpus.format) == (documents, entities, dialect)
    assert set(notices(corpus)) <= {"rejected_records"}
    assert spanwise.evaluate(corpora / name, corpora / name).f1 == 1


def test_a_document_with_a_type_is_no_span(tmp_path):
    records = [{"text": "Nothing", "type": "news"}, {**GOLD[0], "type": "news"}]
    for given in (records, records[::-1]):
        corpus = spanwise.read(write_jsonl(tmp_path / "file", [given]))
        assert (len(corpus), len(corpus.spans), corpus[0].meta) == (2, 2, {"type": "news"})


def test_a_batch_of_one_document(tmp_path):
    first = spelt("start", "end", "label", "text")[:1]
    for content, counts in (([[]], (0, 0, 2)), ([first], (1, 0, 1)), (first, (1, 0, 1))):
        path = write_jsonl(tmp_path / "file", [content])
        assert strict_counts(spanwise.evaluate(GOLD, path)) == counts


def test_inclusive_ends_are_reported_outside_gliner():
    record = {"tokens": WORDS, "ner": [[0, 1, "PER"]]}
    assert notices(spanwise.read([record])) == {"ends_inclusive": 1}
    assert spanwise.read([record], offsets="char")[0].spans[0].text == "Ilsa"


@pytest.mark.parametrize(("words", "entities"), [(["▁Il", "sa"], 1), (["▁京都", "奈良"], 2)])
def test_a_repeated_begin_tag_opens_an_entity_except_within_a_word(words, entities):
    pieces = [piece("B-X", 1, words[0], 0, 2), piece("B-X", 2, words[1], 2, 4)]
    assert len(spanwise.read([pieces]).spans) == entities
