"""Each reader refuses an oversized document, and reads as many small ones as there are."""

import gzip
import json
import sys
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spanwise
from spanwise import InputError
from spanwise.formats.columns import reader as columns  # noqa: F401
from spanwise.formats.objects import spacy_docs  # noqa: F401
from spanwise.formats.records import parquet, table_reader  # noqa: F401
from spanwise.formats.standoff import brat, pubtator, webanno  # noqa: F401
from spanwise.formats.tables import delimited, json_values  # noqa: F401

MB = 2**20


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 2**16)
    monkeypatch.setattr(json_values, "_LONG_VALUE", 2**17)
    for name, module in list(sys.modules.items()):
        for limit in ("DOCUMENT_BYTES", "OUTER_BYTES", "UNPACKED_BYTES"):
            if name.startswith("spanwise.formats") and hasattr(module, limit):
                monkeypatch.setattr(module, limit, MB)


def packed(opening, line):
    return gzip.compress((opening + line * (2 * MB // len(line))).encode())


@pytest.mark.parametrize(
    ("name", "opening", "line", "message"),
    [
        ("a", "a O\n\n", "Ivo B-PER\n", "line 3: the sentence that starts here"),
        ("a", "sentence_id,word,tag\n", "1,Ivo,B-PER\n", "line 2: the sentence"),
        ("a", '{"text": "a", "spans": []}\n{"tags": [\n', '"O",\n', "line 2: the JSON value"),
        ("a", '[{"text": "a", "spans": []},\n{"tags": [\n', '"O",\n', "line 2: the JSON value"),
        ("a", "[\n", '"O",\n', "line 1: the JSON value"),
        ("a", "", '{"token": "a", "tag": "O"}\n', "line 1: unpacked, the data"),
        ("a", "id,start,end,label\n", "1,0,1,X\n", "line 1: unpacked, the data"),
        ("a", "1|t|a\n", "1\t0\t1\ta\tX\n", "line 1: the article"),
        ("a", "#FORMAT=WebAnno TSV 3.3\n", "#Text=a\n", "line 1: the document"),
        ("a.ann", "", "T1\tX 0 1\ta\n", "line 1: the document"),
        ("a", "PAR1", "x", "line 1: unpacked, the data"),
    ],
)
def test_oversized_documents(save, name, opening, line, message):
    with pytest.raises(InputError, match=f"{name}, {message}.* longer than 1 MB. [A-Z]"):
        spanwise.read(save(packed(opening, line), name))


def test_a_brat_text_a_cell_and_a_parquet_row(save, tmp_path):
    save(packed("", "a\n"), "a.txt.gz")
    with pytest.raises(InputError, match=r"a\.txt\.gz, line 1: the document"):
        spanwise.read(save("T1\tX 0 1\ta\n", "a.ann"))
    with pytest.raises(InputError, match="line 2: a cell"):
        spanwise.read(save('text,start,end,label\n"' + "a\n" * MB + '",0,1,X\n'))
    pq.write_table(pa.table({"tags": [["O"] * 2 * MB]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="row index 0: the rows from here unpack"):
        spanwise.read(tmp_path / "a.parquet")


@pytest.mark.heavy
def test_a_docbin(save):
    with pytest.raises(InputError, match="unpacked, this DocBin is longer than 1 MB"):
        spanwise.read(save(zlib.compress(bytes(2 * MB))))


@pytest.mark.parametrize(
    ("opening", "sentence"),
    [
        ("", "{word} B-PER\n\n"),
        ("", "{word} B-PER\n-X- O\n"),
        ("", "-DOCSTART- O\n{word} B-PER\n"),
        ("word,tag\n", "{word},B-PER\n,\n"),
        ("doc_id,word,tag\n", "{n},{word},B-PER\n"),
    ],
)
def test_many_small_sentences_are_no_long_one(save, opening, sentence):
    text = opening + "".join(sentence.format(n=n, word="a" * 200) for n in range(10_000))
    corpus = spanwise.read(save(text))
    assert (len(corpus), len(corpus.spans)) == (10_000, 10_000)


def test_an_array_may_be_longer_than_a_document(save):
    records = [{"text": "a" * 200, "spans": []}] * 10_000
    records[7] = {"text": "a", "spans": [[0, 1, "X"]], "meta": {"long": ["x" * 99] * 5_000}}
    assert len(spanwise.read(save(json.dumps(records, indent=1)))) == len(records)
