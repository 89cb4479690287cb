import pytest

import spanwise

from helpers import notices, run, strict_counts

WNUT = {
    "uh_ritual": ([355, 93, 47, 31, 553, 91], 41.86),
    "spinningbytes.txt": ([388, 127, 79, 49, 436, 181], 40.78),
    "sjtu_adapt.txt": ([365, 140, 42, 42, 490, 138], 40.42),
    "arcada": ([373, 162, 53, 36, 455, 163], 39.98),
    "flytxt": ([345, 147, 37, 37, 513, 154], 38.35),
    "mic-cis.txt": ([365, 134, 51, 65, 464, 276], 37.06),
    "drexel_cci": ([192, 39, 45, 26, 777, 79], 26.30),
}


def wnut(corpora, name, **options):
    folder = corpora / "wnut17"
    return spanwise.evaluate(
        folder / "emerging.test.annotated", folder / "submissions" / name, **options
    )


def figures(report):
    return list(report.outcomes.values()), round(100 * report.f1, 2)


@pytest.mark.parametrize("name", WNUT)
def test_wnut_submissions(corpora, name):
    report = wnut(corpora, name)
    assert figures(report) == WNUT[name]
    assert (report.documents, report.tokens.count) == (1287, 23394)


def test_wnut_under_discard(corpora):
    assert figures(wnut(corpora, "spinningbytes.txt", repair="discard"))[1] == 41.31
    report = wnut(corpora, "mic-cis.txt", repair="discard")
    assert (figures(report)[1], notices(report)["tokens_differ"]) == (37.30, 1283)


def test_wnut_interval_and_training_overlap(corpora):
    report = wnut(corpora, "uh_ritual", intervals=True, train=corpora / "wnut17/wnut17train.conll")
    assert report["strict"].interval == pytest.approx((0.384, 0.452), abs=0.003)
    assert report.slices["training"]["seen"].gold == 0
    assert "No gold entity occurs in the training data" in str(report)


def test_crossner_training_overlap(corpora):
    test, train = (corpora / "crossner/music" / name for name in ("test.txt", "train.txt"))
    slices = run("score", test, test, "--train", train, "--json").json["slices"]["training"]
    sizes = {name: score["gold"] for name, score in slices.items()}
    assert sizes == {"seen": 471, "seen_other_label": 5, "unseen": 2860}


@pytest.mark.parametrize(
    ("model", "expected"),
    [("trf", ([118, 0, 5, 1, 35, 2], 82.81)), ("sm", ([76, 7, 10, 5, 61, 7], 57.58))],
)
def test_hacker_news_books(corpora, model, expected):
    gold, pred = corpora / "hn-books/gold.jsonl", corpora / f"hn-books/en_core_web_{model}.jsonl"
    report = spanwise.evaluate(gold, pred, labels=["PERSON", "WORK_OF_ART"], group_by="meta.id")
    assert figures(report) == expected
    assert (report.documents, report.tokens.count, notices(report)["rejected_records"]) == (
        305,
        6497,
        20,
    )
    assert 30 < report.to_dict(intervals=True)["resampling"]["units"] < 305


def test_conlleval_sample(corpora):
    report = spanwise.evaluate(corpora / "conlleval/output.txt")
    assert strict_counts(report) == (371, 168, 88)
    assert round(100 * report.tokens.accuracy, 2) == 84.08
