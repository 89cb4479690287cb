"""What we write reads back whole, and so does what version 1 wrote."""

import random
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import spanwise
from spanwise import Document, InputError, Span
from spanwise.core.notices import merge_notices
from spanwise.formats.writers.targets import write

from helpers import doc, notices

STORED = Path(__file__).parent / "stored"
DOCBIN = pytest.param("docbin", marks=pytest.mark.heavy)
PROVENANCE = {"model": "tiny-ner"}
FLAT = [
    doc(
        " Zoë  left\nOrvex 😀",
        (1, 4, "PER", 0.25),
        (11, 14, "ORG"),
        id="a",
        meta={"topic": "work", "votes": [1, 2]},
        tokens=[[1, 4], [6, 10], [11, 16], [17, 18]],
        unannotated=[[6, 10]],
        annotator="ada",
    ),
    doc("", id=2, tokens=[]),
]
TANGLED = {
    "id": "c",
    "text": "a b c",
    "tokens": [[0, 1], [2, 3], [4, 5]],
    "spans": [
        {"start": 0, "end": 5, "label": "X", "fragments": [[0, 1], [4, 5]]},
        {"start": 0, "end": 3, "label": "Y"},
        {"text": "d", "label": "X", "score": 0.5},
    ],
}


def written(name, corpus, path):
    return merge_notices(write(corpus, path, name).notices)


def content(corpus):
    gaps = corpus.unannotated
    return (
        [replace(each, file=None, line=None) for each in corpus],
        [[span.text for span in each.spans] for each in corpus],
        gaps and (gaps.doc.tolist(), gaps.start.tolist(), gaps.end.tolist()),
        corpus.annotators,
        dict(corpus.provenance),
    )


def sample(*more):
    return replace(spanwise.read([*FLAT, *more]), provenance=PROVENANCE)


@pytest.mark.parametrize("name", ["jsonl", "parquet", DOCBIN])
def test_everything_comes_back(tmp_path, name):
    corpus = sample() if name == "docbin" else sample(TANGLED)
    written(name, corpus, tmp_path / "file")
    back = spanwise.read(tmp_path / "file")
    assert (content(back), back.notices) == (content(corpus), ())
    assert "tiny-ner" in spanwise.evaluate(FLAT, back, unpaired="skip").signature


@pytest.mark.parametrize("name", ["jsonl", "parquet", DOCBIN])
@pytest.mark.parametrize("most", [1, 4])
def test_random_spans_come_back(tmp_path, name, most):
    rng, records = random.Random(most), []
    for _ in range(100):
        edges = {tuple(sorted(rng.sample(range(11), 2))) for _ in range(rng.randint(0, most))}
        text = "".join(rng.choices("ab  \n京.", k=10))
        records.append(doc(text, *((a, b, "X") for a, b in sorted(edges))))
        records[-1]["unannotated"] = [sorted(rng.sample(range(11), 2))]
    corpus = spanwise.read(records)
    written(name, corpus, tmp_path / "file")
    assert content(spanwise.read(tmp_path / "file")) == content(corpus)


@pytest.mark.parametrize("name", ["parquet", DOCBIN])
def test_no_documents(tmp_path, name):
    written(name, spanwise.read(FLAT).part(0, 0), tmp_path / "file")
    assert len(spanwise.read(tmp_path / "file")) == 0


@pytest.mark.heavy
def test_spacy_reads_our_docbin_and_losses_are_refused(tmp_path):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    assert [n.code for n in written("docbin", sample(), tmp_path / "file")] == ["tokens_split"]
    first = next(DocBin().from_disk(tmp_path / "file").get_docs(Vocab()))
    assert [(each.text, each.label_) for each in first.ents] == [("Zoë", "PER"), ("Orv", "ORG")]
    assert [token.text for token in first if not token.ent_iob] == ["left"]
    with pytest.raises(InputError, match="index 2: a DocBin cannot hold strings that are not"):
        written("docbin", sample(TANGLED), tmp_path / "file")


def test_a_lone_surrogate_is_kept_or_refused(tmp_path):
    corpus = spanwise.read([doc("a\ud83d")])
    written("jsonl", corpus, tmp_path / "file")
    assert spanwise.read(tmp_path / "file")[0].text == "a\ud83d"
    with pytest.raises(InputError, match="lone surrogate"):
        written("parquet", corpus, tmp_path / "file")


@pytest.mark.parametrize("name", ["version-1.jsonl", "version-1.parquet"])
def test_stored_files_open_whole(name):
    corpus = spanwise.read(STORED / name)
    assert (content(corpus), notices(corpus)) == (content(sample(TANGLED)), {})
    assert replace(corpus[2], file=None, line=None) == Document(
        "a b c",
        (Span(0, 5, "X", fragments=((0, 1), (4, 5))), Span(0, 3, "Y"), Span(-1, -1, "X", 0.5)),
        tokens=("a", "b", "c"),
        id="c",
    )


def test_a_newer_parquet_version_is_refused(tmp_path):
    table = pq.read_table(STORED / "version-1.parquet")
    pq.write_table(table.replace_schema_metadata({"spanwise": '{"version": 2}'}), tmp_path / "new")
    with pytest.raises(InputError, match=r"new: .*version 2.*Upgrade spanwise"):
        spanwise.read(tmp_path / "new")


@pytest.mark.parametrize("name", ["parquet", DOCBIN])
def test_damaged_binary_files_give_a_result_or_an_input_error(tmp_path, name):
    rng, path, refused = random.Random(0), tmp_path / "file", 0
    written(name, sample(), path)
    whole = path.read_bytes()
    for _ in range(100):
        data, at = bytearray(whole), rng.randrange(4, len(whole))
        data[at : at + rng.choice([1, 1, 1, 10**6])] = rng.randbytes(1)
        path.write_bytes(data)
        try:
            spanwise.evaluate(path, path)
        except InputError:
            refused += 1
    assert refused > 10
