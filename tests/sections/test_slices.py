import math
import random
import re

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, random_tags, run, tags, write_columns, write_jsonl


def sizes(report, name):
    return {value: score.gold for value, score in report.slices[name].items()}


def test_each_file_scores_as_it_would_alone(tmp_path):
    rng = random.Random(0)
    for side in ("gold", "pred"):
        (tmp_path / side).mkdir()
    for name in ("news.txt", "web.txt"):
        gold, pred = random_tags(rng, 40)
        words = [[name] * len(sentence) for sentence in gold]
        write_columns(tmp_path / "gold" / name, words, gold)
        write_columns(tmp_path / "pred" / name, words, pred)
    slices = spanwise.evaluate(
        tmp_path / "gold", tmp_path / "pred", by="file", intervals=True
    ).slices["file"]
    for name, score in zip(("news.txt", "web.txt"), slices.values(), strict=True):
        alone = spanwise.evaluate(
            tmp_path / "gold" / name, tmp_path / "pred" / name, intervals=True
        )
        assert (score.f1, score.interval, score.documents) == (
            alone.f1,
            alone["strict"].interval,
            40,
        )


def test_the_worst_slice_is_called_out():
    gold = [doc("Ada", (0, 3, "PER"), meta={"site": {"kind": "ab"[i % 2]}}) for i in range(200)]
    pred = [doc("Ada") if i % 2 and i % 5 else doc("Ada", (0, 3, "PER")) for i in range(200)]
    report = spanwise.evaluate(
        [*gold, doc("x")], [*pred, doc("x")], by="meta.site.kind", intervals=True
    )
    slices = report.slices["meta.site.kind"]
    assert {value: score.weak for value, score in slices.items()} == {
        "a": False,
        "b": True,
        "(none)": False,
    }
    assert "clearly below the overall 75.00: b (F1 33.33)" in str(report)


def test_documents_are_listed_worst_first():
    spans = [(at, at + 1, "X") for at in range(40)]
    gold = [doc("x" * 40, *spans, id=f"d{n}") for n in range(40)]
    pred = [doc("x" * 40, *spans[n:], id=f"d{n}") for n in range(40)]
    lines = str(spanwise.evaluate(gold, pred, by="id")).splitlines()
    listed = [line.split()[0] for line in lines if re.match(r"d\d", line)]
    assert listed == [f"d{n}" for n in range(39, 9, -1)]


def test_an_unknown_field_lists_the_known_ones():
    data = [doc("Ada", meta={"topic": "x"})]
    for option in ("by", "group_by"):
        with pytest.raises(InputError, match=r"no document has the field 'topc'.* meta\.topic"):
            spanwise.evaluate(data, data, intervals=True, **{option: "topc"})


def test_span_slices():
    text = "ada of the New York BBC McKay 北京大学"
    data = [
        doc(
            text,
            (0, 3, "A"),
            (4, 23, "B"),
            (11, 19, "C"),
            (11, 14, "C"),
            (20, 23, "C"),
            (30, 34, "D"),
        )
    ]
    report = spanwise.evaluate(data, data, by=["entity_length", "casing", "nesting_depth"])
    assert sizes(report, "entity_length") == {"1": 3, "2": 1, "4 or more": 2}
    assert sizes(report, "casing") == {"lower": 1, "mixed": 1, "title": 2, "uncased": 1, "upper": 1}
    assert sizes(report, "nesting_depth") == {"1": 3, "2": 2, "3 or more": 1}


def test_nesting_depth_equals_a_direct_count():
    rng = random.Random(1)
    for _ in range(100):
        spans = {(*sorted(rng.sample(range(9), 2)), rng.choice("AB")) for _ in range(5)}
        depths = [
            1 + sum(a <= s[0] and s[1] <= b and (a, b) != s[:2] for a, b, _ in spans) for s in spans
        ]
        names = [str(depth) if depth < 3 else "3 or more" for depth in depths]
        data = [doc("x" * 9, *spans)]
        report = spanwise.evaluate(data, data, by="nesting_depth")
        assert sizes(report, "nesting_depth") == {name: names.count(name) for name in names}


def test_flat_data_has_one_depth_and_nested_false_alarms_their_own():
    gold = [doc("Bank of Chad", (0, 12, "ORG"))]
    split = [doc("Bank of Chad", (0, 4, "ORG"), (8, 12, "LOC"))]
    assert list(spanwise.evaluate(gold, split, by="nesting depth").slices["nesting_depth"]) == ["1"]
    nested = [doc("Bank of Chad", (0, 12, "ORG"), (8, 12, "LOC"))]
    slices = spanwise.evaluate(gold, nested, by="nesting_depth").slices["nesting_depth"]
    assert (slices["1"].f1, slices["2"].fp) == (1, 1)


def test_a_slice_above_the_total_is_never_called_the_worst():
    sites = ["a"] * 30 + ["b"] * 30 + ["c"] * 3
    gold = [doc("Ada", (0, 3, "PER"), meta={"site": site}) for site in sites]
    screen = str(spanwise.evaluate(gold, gold[:60] + [doc("Ada")] * 3, by="site", intervals=True))
    assert "Worst: c (F1 0.00), but too small to judge." in screen
    assert "Worst" not in str(spanwise.evaluate(gold, gold, by="site", intervals=True))


@pytest.mark.parametrize("field", ["document", "meta.document"])
def test_a_named_document_is_one_group_across_files(tmp_path, field):
    for name in "ab":
        records = [doc(name + key, (0, 2, "X"), meta={"document": key}) for key in "xyz"]
        write_jsonl(tmp_path / f"{name}.jsonl", records)
    result = run("score", tmp_path, tmp_path, "--group-by", field, "--json")
    assert result.json["resampling"]["units"] == 3


@pytest.mark.parametrize(
    ("size", "warning"),
    [(1, "1 document, there are no intervals"), (7, "intervals are wide and approximate")],
)
def test_screen_and_page_warn_of_too_little_to_resample(size, warning):
    report = spanwise.evaluate([["B-X"]] * size, [["B-X"]] * size, intervals=True)
    assert warning in str(report)
    assert warning in report.to_html()


def test_equal_document_lengths_share_a_bucket():
    data = [["B-X"] * length for length in (1, 1, 1, 1, 1, 2, 5, 12)]
    assert sizes(spanwise.evaluate(data, data, by="document_length"), "document_length") == {
        "1": 5,
        "2": 2,
        "5 to 12": 17,
    }


def test_functions_of_a_document_or_of_a_span():
    def asks(document):
        return document.text.endswith("?")

    def opens(span, document):
        return span.start == 0

    data = [doc("Ada?", (0, 3, "PER")), doc("To Bo, Cy", (3, 5, "PER"), (7, 9, "PER"))]
    report = spanwise.evaluate(data, data, by=[asks, opens])
    assert sizes(report, "asks") == sizes(report, "opens") == {"False": 2, "True": 1}


def test_training_slices_follow_the_label_map_across_formats(tmp_path):
    train = write_columns(
        tmp_path / "train", tags("O ' Hare in Paris"), tags("B-P I-P I-P O B-LOC")
    )
    text = "O'Hare Paris Paris paris"
    gold = [doc(text, (0, 6, "PER"), (7, 12, "PER"), (13, 18, "LOC"), (19, 24, "LOC"))]
    report = spanwise.evaluate(
        gold, [doc(text, (0, 6, "PER"))], train=train, label_map={"P": "PER"}
    )
    assert sizes(report, "training") == {"seen": 2, "seen_other_label": 1, "unseen": 1}
    assert sizes(report, "ambiguity") == {"one_label": 2, "several_labels": 2}
    assert report.slices["training"]["seen"].recall == 0.5
    assert math.isnan(report.slices["training"]["unseen"].precision)


@pytest.fixture
def half_right(tmp_path):
    return write_columns(
        tmp_path / "both", tags("a b c d"), tags("B-PER O B-LOC I-LOC"), tags("B-PER O B-ORG O")
    )


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("f1>=0.5", 0),
        ("f1>0.5", 1),
        ("PER.recall >= 95%", 0),
        ("partial.f1>=0.75", 0),
        ("strict.macro.f1>=0.5", 1),
        ("tokens.accuracy>=0.5", 0),
        ("fp<=1", 0),
        ("micro.f1>=5E-1", 0),
        ("ORG.recall>=0", 1),
        ("ORG.recall<=1", 1),
        ("MISC.recall>=0", 2),
        ("PER.speed>=0", 2),
        ("f1>=90", 2),
        ("f1", 2),
    ],
)
def test_requirements(half_right, requirement, status):
    result = run("score", half_right, "--require", requirement)
    assert result.status == status
    assert (requirement in result.err) == bool(status)


@pytest.mark.parametrize(
    ("figure", "flag"), [("soft.f1", "--mode strict --mode soft"), ("fbeta", "--beta")]
)
def test_a_requirement_names_the_option_that_it_lacks(half_right, figure, flag):
    result = run("score", half_right, "--require", f"{figure}>=0.5")
    assert result.status == 2
    assert f"Add {flag}." in result.err
