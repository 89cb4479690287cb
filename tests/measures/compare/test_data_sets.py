"""Systems by data sets: the table, the mean of its slices, and the gap between them."""

import itertools
import json
import random
import re
import shutil
import subprocess
from functools import cache

import pytest

import spanwise
from spanwise import InputError
from spanwise.run import runner

from helpers import run, write_columns

SIZES = {"mail": 40, "news": 200, "r&d_50%": 30}
LABELS = {"mail": ["PER"], "news": ["LOC", "ORG"], "r&d_50%": ["DRUG"]}
# The share of entities that each system misses. `big` is the best only on the largest set.
MISSES = {
    "gold": (0, 0, 0),
    "big": (0.6, 0.05, 0.6),
    "even": (0.1, 0.4, 0.1),
    "twin": (0.1, 0.4, 0.12),
}


@cache
def entities(name, system):
    """For each sentence of six words, its spans."""
    of_gold, rng = random.Random(name), random.Random(name + system)
    missed = MISSES[system][[*SIZES].index(name)]
    gold = [
        [(at, at + 2, of_gold.choice(LABELS[name])) for at in (0, 3)] for _ in range(SIZES[name])
    ]
    return [[span for span in spans if rng.random() >= missed] for spans in gold]


@cache
def tags_of(spans, scheme):
    return spanwise.to_tags(spans, 6, scheme)


def write(folder, name, system, scheme="IOB2"):
    folder.mkdir(exist_ok=True)
    tags = [tags_of(tuple(spans), scheme) for spans in entities(name, system)]
    words = [[f"{name[0]}{line}w{at}" for at in range(6)] for line in range(len(tags))]
    write_columns(folder / f"{name}.conll", words, tags)
    return folder / f"{name}.conll"


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for system, name in itertools.product(MISSES, SIZES):
        write(tmp_path / system, name, system)


def f1(name, system):
    found, gold = (sum(map(len, entities(name, each))) for each in (system, "gold"))
    return 2 * found / (found + gold)


def mean(system):
    return sum(f1(name, system) for name in SIZES) / 3


def by_name(result):
    return {each.name: each for each in result.systems}


def test_the_table_has_each_set_and_the_unweighted_mean():
    result = spanwise.compare("gold", "big", "even", by="file")
    for name, system in by_name(result).items():
        scores = [each.f1 for each in system.slices["file"].values()]
        assert scores == pytest.approx([f1(each, name) for each in SIZES])
        alone = spanwise.evaluate("gold", name, by="file", intervals=True)
        assert system.slices == alone.slices and system.slice_means == alone.slice_means
        assert alone.slice_means["file"].f1 == pytest.approx(mean(name))
        assert alone.slice_means["file"].gap == pytest.approx(max(scores) - min(scores))
    test = result.pairs[0].slice_means["file"]
    assert test.difference == pytest.approx(mean("even") - mean("big")) and test.better == "even"
    assert [each.name for each in result.systems] == ["big", "even"]
    assert "the mean by file disagrees" in str(result).splitlines()[0]
    assert "disagrees" not in str(spanwise.compare("gold", "gold", "even", by="file"))


def test_the_plot_has_the_means():
    plot = spanwise.compare("gold", "big", "even", by="file").to_svg()
    assert "Mean strict F1 by file" in plot
    assert all(f">{100 * mean(system):.1f}<" in plot for system in ("big", "even"))


def test_the_order_of_the_systems_changes_only_the_sign():
    one, other = (
        spanwise.compare("gold", names, by="file").pairs[0].slice_means["file"]
        for names in (["even", "twin"], ["twin", "even"])
    )
    assert (one.p, one.difference, one.interval[0]) == (
        other.p,
        -other.difference,
        -other.interval[1],
    )


def test_the_test_of_the_mean_agrees_with_swapping_every_way():
    gold = [["B-A", "B-A"]] * 9
    a, b = (
        [["B-A"] * n + ["O"] * (2 - n) for n in hits]
        for hits in ([2, 1, 0, 1, 0, 2, 1, 1, 0], [2, 2, 1, 2, 2, 1, 2, 1, 2])
    )
    sets = [0] * 2 + [1] * 7

    def plain_mean(side):
        found = [
            sum(x.count("B-A") for x, own in zip(side, sets, strict=True) if own == s)
            for s in (0, 1)
        ]
        return sum(2 * n / (n + 2 * sets.count(s)) for s, n in enumerate(found)) / 2

    def lead(swaps):
        pairs = [(y, x) if swap else (x, y) for x, y, swap in zip(a, b, swaps, strict=True)]
        return abs(plain_mean([x for x, _ in pairs]) - plain_mean([y for _, y in pairs]))

    leads = list(map(lead, itertools.product((0, 1), repeat=9)))
    exact = sum(each >= leads[0] - 1e-12 for each in leads) / len(leads)
    sides = (
        [{"tags": x, "tokens": [f"w{at}", "x"], "set": sets[at]} for at, x in enumerate(side)]
        for side in (gold, a, b)
    )
    test = spanwise.compare(*sides, by="set").pairs[0].slice_means["set"]
    assert test.p == pytest.approx(exact, abs=0.015)


def test_the_best_and_those_as_good_are_marked():
    text = run("compare", "gold", "big", "even", "twin", "--by", "file").out
    table = text[text.index("F1 by file") :].splitlines()[3:6]
    rows = {row.split()[0]: row.split()[1:5] for row in table}
    marks = {name: [cell.strip("0123456789.") for cell in row] for name, row in rows.items()}
    assert marks["big"] == ["", "*", "", ""]
    assert marks["even"][1] == marks["twin"][1] == ""
    assert all({marks["even"][at], marks["twin"][at]} <= {"*", "†"} for at in (0, 2, 3))


def test_a_system_that_lacks_a_set_has_a_gap_and_no_mean(tmp_path):
    (tmp_path / "twin" / "mail.conll").unlink()
    with pytest.raises(InputError, match="only in gold"):
        spanwise.compare("gold", "big", "even", "twin", by="file")
    result = spanwise.compare("gold", "big", "even", "twin", by="file", unpaired="skip")
    systems, whole = by_name(result), spanwise.compare("gold", "big", "even", by="file")
    assert len(systems["twin"].slices["file"]) == 2 and result.documents == 230
    assert systems["twin"].to_dict()["slice_means"]["file"]["f1"] is None
    assert systems["big"].slice_means == by_name(whole)["big"].slice_means
    assert (
        result.pairs[0].slice_means["file"].interval == whole.pairs[0].slice_means["file"].interval
    )
    assert "n/a" in str(result) and "F1 by file" in result.to_html()


@pytest.mark.parametrize("as_spans", [False, True])
def test_sets_may_differ_in_format_and_scheme(tmp_path, as_spans):
    expected = by_name(spanwise.compare("gold", "big", "even", by="file"))
    leaks = spanwise.evaluate_pii("gold", "big").overall
    for system in ("gold", "big"):
        write(tmp_path / system, "mail", system, "BILOU")
        path = write(tmp_path / system, "news", system, "IOBES")
        if as_spans:
            spanwise.convert(path, path.with_suffix(".jsonl"))
            path.unlink()
    result = spanwise.compare("gold", "big", "even", by="file", repair="discard")
    assert not result.notices
    for name, system in by_name(result).items():
        assert system.slice_means["file"].f1 == expected[name].slice_means["file"].f1
    assert spanwise.evaluate_pii("gold", "big", by="file").overall == leaks


def test_sets_with_both_sides_in_one_file_may_differ_in_scheme(tmp_path):
    (folder := tmp_path / "both").mkdir()
    (folder / "a.conll").write_text("Ann B-PER B-PER\nLee I-PER I-PER\nran O O\n\n" * 9)
    (folder / "b.conll").write_text("Ann B-PER B-PER\nLee E-PER E-PER\nBo S-PER S-PER\n\n" * 9)
    report = spanwise.evaluate(folder, by="file", repair="discard")
    assert report.f1 == 1 and [each.code for each in report.notices] == ["columns_read"]


def test_runs_are_averaged_and_widen_the_interval():
    systems = {"a": ["even", "big"], "b": ["twin", "even"]}
    result = spanwise.compare("gold", systems, by="file")
    found = by_name(result)["a"].slice_means["file"]
    assert found.f1 == pytest.approx((mean("even") + mean("big")) / 2)
    assert found.interval[0] < mean("big") and found.interval[1] > mean("even")
    assert not result.pairs[0].slice_means["file"].significant


@pytest.mark.parametrize("systems", [["big", "even"], {"a": ["even", "big"], "b": "twin"}])
@pytest.mark.parametrize("group_by", [None, lambda document: document.tokens[0][:2]])
def test_streaming_gives_the_same_table(monkeypatch, systems, group_by):
    def table():
        result = spanwise.compare(
            "gold", systems, by=["file", "length"], group_by=group_by, limit=0
        )
        return json.loads(json.dumps(result.to_dict()), parse_float=lambda x: round(float(x), 8))

    whole = table()
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    assert table() == whole


@pytest.mark.parametrize(
    ("command", "check", "status"),
    [
        ("score gold even", "mean.f1>=0.85", 0),
        ("score gold big", "file.mean.f1>=0.85", 1),
        ("score gold big", "mean.gap.low<=0.1", 1),
        ("score gold big", "mean.recall>=0.1", 2),
        ("score gold big", "topic.mean.f1>=0.1", 2),
        ("score gold even --baseline big.json", "mean.f1.change>=0.1", 0),
        ("pii gold even", "mean.coverage.low>=0.7", 0),
        ("pii gold big", "mean.gap<=0.1", 1),
        ("compare gold big even", "mean.f1.change.low>0", 0),
        ("compare gold even big", "mean.f1.change>=0", 1),
        ("compare gold big even", "file=*.f1.change>=0", 1),
    ],
)
def test_a_requirement_can_name_the_mean(command, check, status):
    run("score", "gold", "big", "--by", "file", "-o", "big.json")
    assert run(*command.split(), "--by", "file", "--require", check).status == status


def test_pii_gives_the_mean_coverage_and_the_gap():
    report = spanwise.evaluate_pii("gold", "big", by="file")
    shares = [each.coverage for each in report.slices["file"].values()]
    found = report.slice_means["file"]
    assert found.coverage == pytest.approx(sum(shares) / 3)
    assert 0 < found.gap_interval[0] < max(shares) - min(shares) < found.gap_interval[1]
    assert "Mean coverage of the slices" in str(report)


def test_the_frame_has_the_table():
    frame = spanwise.compare("gold", "big", "even", by="file").to_pandas()
    rows = frame.query("figure == 'f1' and field == 'file' and system == 'big'")
    assert list(rows["value"]) == pytest.approx([*(f1(x, "big") for x in SIZES), mean("big")])
    assert list(rows["slice"].isna()) == [False] * 3 + [True] and rows["low"].notna().all()


def test_the_means_on_crossner_are_those_of_plain_python(corpora, tmp_path):
    def spans(document):
        return {(span.start, span.end, span.label) for span in document.spans}

    expected = []
    for share, domain in zip((0.1, 0.3, 0.5), ("ai", "music", "politics"), strict=True):
        rng, gold = random.Random(0), spanwise.read(corpora / "crossner" / domain / "test.txt")
        kept = [[x for x in sorted(spans(each)) if rng.random() > share] for each in gold]
        tags = [spanwise.to_tags(x, len(y.tokens), "IOB2") for x, y in zip(kept, gold, strict=True)]
        for side in ("ner", "ner-pred"):
            (tmp_path / side).mkdir(exist_ok=True)
        shutil.copy(corpora / "crossner" / domain / "test.txt", f"ner/{domain}.txt")
        write_columns(tmp_path / f"ner-pred/{domain}.txt", [each.tokens for each in gold], tags)
        found = sum(map(len, kept))
        expected.append(2 * found / (found + sum(len(spans(each)) for each in gold)))
    result = spanwise.compare("ner", "ner-pred", "ner", by="file", limit=0)
    assert by_name(result)["ner-pred"].slice_means["file"].f1 == pytest.approx(sum(expected) / 3)


@pytest.mark.heavy
def test_the_latex_compiles(tmp_path):
    table = spanwise.compare("gold", "big", "even", "twin", by="file").to_latex()
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{table}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"\textbf" in table and (tmp_path / "paper.pdf").exists()
    paper = (tmp_path / "paper.tex").read_text("utf-8").splitlines()
    too_wide = re.findall(r"Overfull .* at lines \d+--(\d+)", done.stdout)
    assert not [
        line for line in too_wide if "tabular" in paper[int(line) - 1] + paper[int(line) - 2]
    ]
