"""Python objects and tables."""

import copy
import csv
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.records.table_reader import read_table
from spanwise.formats.tables.table import Table

from helpers import doc, notices, strict_counts

TEXTS = ["Ilsa left Orvex", "She did so"]
WORDS = [text.split() for text in TEXTS]
TAGS = [["B-PER", "O", "B-ORG"], ["O", "O", "O"]]
TUPLES = [[(0, 4, "PER"), (10, 15, "ORG")], []]
GOLD = [doc(text, *spans) for text, spans in zip(TEXTS, TUPLES, strict=True)]
TOKEN_ROWS = {
    "sentence_id": [1] * 3 + [2] * 3,
    "token": [*WORDS[0], *WORDS[1]],
    "tag": [*TAGS[0], *TAGS[1]],
}
SPAN_ROWS = {
    "text": [TEXTS[0], *TEXTS],
    "start": [0, 10, None],
    "end": [4, 15, None],
    "label": ["PER", "ORG", None],
}
TABLES = [
    TOKEN_ROWS,
    SPAN_ROWS,
    {"tokens": WORDS, "ner_tags": TAGS},
    {"text": TEXTS, "spans": [each["spans"] for each in GOLD]},
]


@dataclass
class Finding:
    entity_type: str
    start: int
    end: int
    score: float


@pytest.mark.parametrize(
    "make",
    [
        lambda: tuple(map(tuple, TAGS)),
        lambda: np.array(TAGS),
        lambda: np.array(TAGS, object),
        lambda: list(map(np.array, TAGS)),
        lambda: (iter(tags) for tags in TAGS),
        lambda: pd.Series(TAGS),
        lambda: list(map(pd.Series, TAGS)),
        lambda: pl.Series(TAGS),
        lambda: pa.array(TAGS),
    ],
)
def test_tag_sequences(make):
    assert strict_counts(spanwise.evaluate(TAGS, make())) == (2, 0, 0)


@pytest.mark.parametrize(
    "pred",
    [
        TUPLES,
        list(map(set, TUPLES)),
        [[(np.int64(a), np.int32(b), np.str_(c), np.float32(0.5)) for a, b, c in TUPLES[0]], []],
        [(text, {"entities": spans}) for text, spans in zip(TEXTS, TUPLES, strict=True)],
        list(zip(TEXTS, TUPLES, strict=True)),
        [[spanwise.Span(*span) for span in spans] for spans in TUPLES],
        [[Finding(label, a, b, 0.5) for a, b, label in spans] for spans in TUPLES],
        list(spanwise.read(GOLD)),
        list(spanwise.read(TABLES[2])),
        TABLES[2],
        TABLES[3],
    ],
)
def test_spans_in_any_container_and_the_argument_stays_as_it_was(pred):
    before = copy.deepcopy(pred)
    assert strict_counts(spanwise.evaluate(GOLD, pred)) == (2, 0, 0)
    assert pred == before


def test_one_document_alone():
    for pred in (GOLD[0], TUPLES[0], GOLD[0]["spans"], spanwise.read(GOLD)[0]):
        assert strict_counts(spanwise.evaluate(GOLD[:1], pred)) == (2, 0, 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TAGS[0], "flat list of strings"),
        ([TAGS[0], "B-PER O"], "flat list of strings"),
        (7, "type int"),
        ([TAGS[0], None], "index 1"),
        ([{"O", "B-PER"}], "no order"),
        ([[(0, 4.5, "PER")]], "document index 0: a span's end"),
        ([["O", None, "O"]], "token index 1"),
        ([["O", 1, 2]], "token index 1"),
    ],
)
def test_what_cannot_be_read(data, message):
    with pytest.raises(InputError, match=message):
        spanwise.read(data)


def through_csv(columns):
    return list(csv.DictReader(io.StringIO(pd.DataFrame(columns).to_csv(index=False))))


@pytest.mark.parametrize("columns", TABLES)
@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda columns: pa.table(columns).to_pandas(),
        lambda columns: read_table(Table.of(through_csv(columns)), {"pred": ReadOptions()})[0],
    ],
)
def test_tables(columns, make):
    report = spanwise.evaluate(GOLD, make(columns))
    assert (strict_counts(report), notices(report)) == ((2, 0, 0), {})


def rows(text, **options):
    found = list(csv.DictReader(io.StringIO(text)))
    table = Table.of(found, range(2, len(found) + 2), "t.csv")
    return read_table(table, {"gold": ReadOptions(**options)})[0]


def test_lists_as_numpy_prints_them_or_split_by_spaces():
    for line in ("""['a' "b's"],[1 0]""", "a b's,1 0"):
        corpus = rows(f"tokens,tags\n{line}", tag_names=("O", "B-X"))
        assert (corpus[0].tokens, len(corpus.spans)) == (("a", "b's"), 1)


def test_a_sentence_id_on_its_first_row_only():
    corpus = rows("Sentence #,Word,POS,Tag\nS 1,a,NN,B-X\n,b,NN,O\nS 2,NA,NN,O")
    assert [(each.id, each.tokens) for each in corpus] == [("S 1", ("a", "b")), ("S 2", ("NA",))]


def test_the_text_column_of_span_rows_may_be_the_spans_own():
    corpus = rows("doc_id,start,end,label,text,topic\nd,10,15,ORG,Orvex,x\nd,0,4,PER,Ilsa,x")
    assert (corpus[0].text, corpus[0].meta, corpus.line_of_span(1)) == (None, {"topic": "x"}, 3)
    assert spanwise.evaluate(GOLD[:1], corpus).f1 == 1


def test_span_rows_without_offsets():
    corpus = rows("text,entity,type\nIlsa left Orvex,Ilsa,PER\nIlsa left Orvex,Orvex,ORG")
    assert spanwise.evaluate(GOLD[:1], corpus).f1 == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text,start,end,label\n1,ab,0,1,X\n1,ab,0.5,1,X", "line 3: a span's start"),
        ("id,text,start,end,label\n1,ab,0,1,X\n1,cd,0,1,X", "line 3: .* another text"),
        ("sentence,token,tag\n1,a,O\n1,b,", "line 3: a tag is empty"),
        ('text,spans\nab,"[[0, 1"', "line 2: “spans” is the string"),
        ("text,label\nab,positive", "line 2: no key holds entities .* “label”"),
    ],
)
def test_a_faulty_row_is_named(text, message):
    with pytest.raises(InputError, match=message):
        rows(text)


@pytest.mark.heavy
def test_hugging_face_datasets_bring_their_tag_names():
    from datasets import ClassLabel, Dataset, DatasetDict, Features, Sequence, Value

    names = ClassLabel(names=["O", "B-PER", "B-ORG"])
    features = Features(tokens=Sequence(Value("string")), ner_tags=Sequence(names))
    columns = {"tokens": WORDS[::-1], "ner_tags": [[0, 0, 0], [1, 0, 2]]}
    dataset = Dataset.from_dict(columns, features).select([1, 0])
    for gold in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset()):
        assert strict_counts(spanwise.evaluate(gold, TAGS)) == (2, 0, 0)
    assert dataset.format["type"] is None
    with pytest.raises(InputError, match="several splits"):
        spanwise.read(DatasetDict(test=dataset))


def test_rows_of_a_sentence_that_lie_apart_are_counted():
    frame = pd.DataFrame({"sentence_id": [1, 2, 1], "token": list("abc"), "tag": ["B-X"] * 3})
    assert notices(spanwise.read(frame)) == {"repeated_ids": 1}
