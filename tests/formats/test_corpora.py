"""The published counts of real corpora."""

import pytest

import spanwise

from helpers import notices

COUNTS = {
    "wnut17/emerging.test.annotated": (1287, 1079),
    "wikigold/wikigold.conll.txt": (1696, 3558),
    "uner": (1000, 1075),
    "btc/f.conll": (None, 4376),
    "crossner/ai/test.txt": (None, 1809),
    "crossner/music/test.txt": (None, 3336),
    "crossner/politics/test.txt": (None, 4209),
    "resume-zh": (463, 1497),
    "germeval": (2200, 2674 + 212),
    "kaggle/ner_dataset.csv": (1000, 2292),
    "nerel": (30, 1878),
    "webanno": (12, 183),
    "ncbi-disease": (100, 960),
}
OTHERS = ["doccano", "gliner", "prodigy", "hn-books/gold.jsonl", "agreement"]


@pytest.mark.parametrize("name", COUNTS)
def test_counts(corpora, name):
    documents, entities = COUNTS[name]
    report = spanwise.evaluate(corpora / name, corpora / name)
    assert (report.f1, report["strict"].gold) == (1, entities)
    assert documents in (None, report.documents)


def test_comma_joined_tags_are_refused(corpora):
    with pytest.raises(spanwise.InputError, match=r"line 212: .* comma-joined"):
        spanwise.read(corpora / "wnut17/emerging.test.conll")


def test_known_problems(corpora):
    assert spanwise.check(corpora / "doccano").to_dict()["counts"]["edge_whitespace"] == 98
    assert spanwise.check(corpora / "germeval").to_dict()["counts"]["nesting"] == 212


@pytest.mark.parametrize("name", [*COUNTS, *OTHERS])
def test_converting_loses_no_span(corpora, tmp_path, name):
    corpus = spanwise.read(corpora / name)
    targets = {"out.jsonl": {}, "out.conll": {"levels": True, "trim": "whitespace"}}
    if len(corpus) <= 500:
        targets["brat"] = {}
    if name == "nerel":
        del targets["out.conll"]  # Its discontinuous spans are refused.
    for target, options in targets.items():
        assert "information_lost" not in notices(
            spanwise.convert(corpus, tmp_path / target, **options)
        )
        assert spanwise.evaluate(corpus, tmp_path / target, trim=options.get("trim")).f1 == 1
