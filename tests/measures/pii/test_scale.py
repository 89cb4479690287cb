"""Streamed files, shards and one long document give what a whole read gives."""

import random
import tracemalloc

import pytest

import spanwise
from spanwise.formats import source
from spanwise.measures.pii import findings, measure
from spanwise.measures.threshold import curves
from spanwise.run import runner, streaming

from helpers import doc, notices, without_examples, write_jsonl


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Every input counts as large, and none as fitting in memory."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 2**14)
    for limit in ("STREAM_BYTES", "FITS_BYTES", "PARALLEL_BYTES"):
        monkeypatch.setattr(runner, limit, 0)


def records(count, seed=0, respelt=9):
    """Each text ends with a name that is marked only in a document far from it.

    The first few spell a label otherwise, which costs a streamed run a second pass.
    """
    rng = random.Random(seed)
    names = ["".join(rng.choices("bcdfgkmpqvxz", k=7)).title() for _ in range(count)]
    gold, pred = [], []
    for n, name in enumerate(names):
        text = f"{name} {name} mails u{n:05}@example.com to {names[n - count // 2]}"
        spans = [(0, 7, "PER"), (8, 15, "PER"), (22, 40, "email" if n < respelt else "EMAIL")]
        made = [(a, b - (rng.random() < 0.05), label, rng.random()) for a, b, label in spans]
        made += [(0, 15, rng.choice(["PER", "EMAIL"]), rng.random())] * (rng.random() < 0.2)
        meta = {"thread": rng.randrange(40) if n % 9 else None, "source": n % 3}
        gold.append(doc(text, *spans, meta=meta))
        pred.append(doc(text, *(span for span in made if rng.random() < 0.97)))
    return gold, pred


@pytest.fixture(params=["files", "shards"])
def paths(request, tmp_path):
    sides = dict(zip(("gold", "pred"), records(300), strict=True))
    if request.param == "files":
        return [write_jsonl(tmp_path / f"{name}.jsonl", side) for name, side in sides.items()]
    for name, side in sides.items():
        (tmp_path / name).mkdir()
        for shard in range(3):
            write_jsonl(tmp_path / name / f"{shard}.jsonl", side[100 * shard : 100 * shard + 100])
    return [tmp_path / name for name in sides]


def files(folder, count):
    sides = enumerate(records(count, respelt=0))
    return [write_jsonl(folder / f"{n}.jsonl", side) for n, side in sides]


def assert_streams_alike(function, *paths, **options):
    streamed = function(*paths, jobs=2, **options)
    whole = function(*paths, in_memory=True, **options)
    assert without_examples(streamed.to_dict()) == without_examples(whole.to_dict())
    return streamed


@pytest.mark.parametrize("most_marked", [10**6, 200])
@pytest.mark.parametrize(
    "options",
    [
        {"by": ["meta.source", "casing"], "group_by": "meta.thread"},
        {"rules": True, "validate": True, "protect": "label=PER,EMAIL", "forgive": "com"},
    ],
)
def test_leaks(paths, options, most_marked, monkeypatch):
    monkeypatch.setattr(measure, "MOST_MARKED", most_marked)
    report = assert_streams_alike(spanwise.evaluate_pii, *paths, threshold=0.3, limit=60, **options)
    assert report._findings.listings["leaks"].source is None
    assert len(report.leaks) == 60


def test_the_rules_alone(paths):
    report = assert_streams_alike(spanwise.evaluate_pii, paths[0], rules=True, limit=5)
    assert report.by_label["email"].predicted == 300  # As gold first spells it.


def test_every_leak_is_listed_if_the_files_can_be_read_again(paths, monkeypatch):
    monkeypatch.setattr(streaming, "_SHARD_BYTES", 0)
    cut = spanwise.evaluate_pii(*paths, threshold=0.6)
    assert (len(cut.leaks), notices(cut)["list_cut_short"]) == (200, cut.overall.leaked - 200)
    monkeypatch.setattr(runner, "FITS_BYTES", 2**30)
    report = assert_streams_alike(spanwise.evaluate_pii, *paths, threshold=0.6)
    assert report._findings.read_again is not None
    assert len(report.leaks) == report.overall.leaked
    assert report.leaks[-1].document == 299


@pytest.mark.parametrize("most_points", [10**5, 40])
@pytest.mark.parametrize(
    "options",
    [
        {"beta": 2, "rules": True},
        {"recall": 0.6, "group_by": "meta.thread"},
        {"recall": 0.4, "nested": "outermost"},
        {"recall": 0.7, "coverage": True, "group_by": "meta.thread"},
    ],
)
def test_thresholds(paths, options, most_points, monkeypatch):
    monkeypatch.setattr(curves, "MOST_POINTS", most_points)
    choice = assert_streams_alike(spanwise.choose_thresholds, *paths, **options)
    assert max(len(curve.threshold) for curve in choice.curves.values()) <= most_points
    assert ("curves_thinned" in notices(choice)) == (most_points == 40)
    shared = {k: v for k, v in options.items() if k in ("rules", "nested", "group_by")}
    actual = spanwise.evaluate_pii(*paths, threshold=choice, limit=0, in_memory=True, **shared)
    for label, point in [*choice.by_label.items(), (None, choice.overall)]:
        each = actual.by_label[label] if label else actual.overall
        assert (point.predicted, point.correct) == (each.predicted, each.correct)
        if options.get("coverage"):
            assert (point.covered, point.lower_bound) == (each.covered, each.lower_bound)


@pytest.mark.parametrize(
    "function",
    [
        lambda *paths: str(spanwise.evaluate_pii(*paths, threshold=0.3, group_by="meta.thread")),
        lambda *paths: spanwise.choose_thresholds(*paths, recall=0.6),
    ],
)
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, function):
    monkeypatch.setattr(source, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr(measure, "MOST_MARKED", 100)
    monkeypatch.setattr(curves, "MOST_POINTS", 100)
    function(*files(tmp_path, 50))  # Imports are slow to trace, and would count as the peak.
    peaks = []
    for count in (500, 2500):
        paths = files(tmp_path, count)
        tracemalloc.start()
        function(*paths)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_long_document_is_masked_only_around_what_is_shown(monkeypatch):
    sides, lengths = [], []
    for side in records(2000):
        width = len(side[0]["text"]) + 1
        spans = [
            span | {"start": span["start"] + n * width, "end": span["end"] + n * width}
            for n, record in enumerate(side)
            for span in record["spans"]
        ]
        sides.append([{"text": " ".join(record["text"] for record in side), "spans": spans}])
    masked = findings.Display.masked
    monkeypatch.setattr(
        findings.Display, "masked", lambda *given: lengths.append(len(given[1])) or masked(*given)
    )
    report = spanwise.evaluate_pii(*sides)
    str(report)
    assert sum(lengths) < len(sides[0][0]["text"]) / 5
    in_passages = report.leaks
    monkeypatch.setattr(findings, "_MARGIN", 10**6)
    monkeypatch.setattr(findings, "_PASSAGE", 10**6)
    assert spanwise.evaluate_pii(*sides).leaks == in_passages
