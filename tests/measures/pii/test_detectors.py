"""Several detectors of personal data side by side."""

import itertools
import random
import re

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, run, write_columns, write_jsonl
from redacting import imperfect, invented, redact

GOLD = invented(random.Random(0), 120)


def finding(labels, called):
    """A detector that finds the spans of some labels, under a name of its own."""
    return [
        {**x, "spans": [span | {"label": called} for span in x["spans"] if span["label"] in labels]}
        for x in GOLD
    ]


SYSTEMS = {
    "names": finding({"PERSON", "NAME"}, "PER"),
    "numbers": finding({"AGE", "CARD", "PHONE", "ID"}, "NUMBER"),
    "sloppy": imperfect(GOLD),
}


def leaking(report):
    return {(leak["document"], leak["start"]) for leak in report["leaks"]}


def test_each_detector_has_its_own_run_and_the_union_that_of_all_spans():
    found = spanwise.evaluate_pii(GOLD, SYSTEMS).to_dict()
    assert [each["name"] for each in found["systems"]] == ["sloppy", "numbers", "names"]
    alone = {name: spanwise.evaluate_pii(GOLD, pred).to_dict() for name, pred in SYSTEMS.items()}
    for each in found["systems"]:
        own = alone[each["name"]]
        assert each.keys() == {"name", *own}
        assert (each["overall"], each["by_label"]) == (own["overall"], own["by_label"])
    for pair in found["pairs"]:
        a, b = leaking(alone[pair["a"]]), leaking(alone[pair["b"]])
        assert (pair["leaked_only_by_a"], pair["leaked_only_by_b"]) == (len(a - b), len(b - a))
        assert pair["difference"] == pytest.approx((len(a) - len(b)) / own["overall"]["gold"])
    records = zip(*SYSTEMS.values(), strict=True)
    pooled = [each[0] | {"spans": [x for own in each for x in own["spans"]]} for each in records]
    assert found["union"]["overall"] == spanwise.evaluate_pii(GOLD, pooled).to_dict()["overall"]


def test_the_p_value_is_that_of_every_swap_of_whole_documents():
    covered = [(3, 0), (2, 1), (3, 3), (1, 2), (3, 1), (2, 0), (3, 2)]
    spans = [(0, 1, "X"), (2, 3, "X"), (4, 5, "X")]
    gold = [doc(f"a b c {at}", *spans) for at in range(len(covered))]
    a, b = (
        [doc(each["text"], *spans[: own[side]]) for each, own in zip(gold, covered, strict=True)]
        for side in (0, 1)
    )
    leads = [one - other for one, other in covered]
    swaps = [abs(sum(each)) for each in itertools.product(*((x, -x) for x in leads))]
    [pair] = spanwise.evaluate_pii(gold, a, b).pairs
    assert pair.p == pytest.approx(sum(each >= sum(leads) for each in swaps) / len(swaps))


def test_redactors_are_ranked_and_doubt_decides_nothing():
    outputs = {style: redact(GOLD, style) for style in ("angles", "scrambled")}
    outputs["names"] = redact(SYSTEMS["names"], "stars")
    found = spanwise.evaluate_pii(GOLD, redacted=outputs)
    assert [each.name for each in found.systems] == ["angles", "names", "scrambled"]
    assert found.union is None
    assert [pair.better for pair in found.pairs] == [None, "angles", None]
    assert found.pairs[0].interval[0] < found.pairs[0].difference < 0 < found.pairs[0].interval[1]


def test_tags_beside_spans_in_another_order(tmp_path):
    words = [["Ann", "met", "Bob"], ["Cy", "left"]]
    gold = write_columns(tmp_path / "gold.conll", words, [["B-P", "O", "B-P"], ["B-P", "O"]])
    tags = write_columns(tmp_path / "tags.conll", words, [["B-X", "O", "O"], ["O", "O"]])
    spans = [doc("Cy left", (0, 2, "Y")), doc("Ann met Bob", (0, 3, "Y"))]
    found = spanwise.evaluate_pii(gold, tags, spans)
    assert [each.overall.covered for each in (*found.systems, found.union)] == [2, 1, 2]
    assert (found.pairs[0].leaked_only_by_a, found.pairs[0].leaked_only_by_b) == (1, 0)


def test_a_detector_cannot_win_by_leaving_documents_out():
    gold = [each | {"id": f"d{at}"} for at, each in enumerate(GOLD)]
    systems = {"all": gold, "some": gold[:50]}
    with pytest.raises(InputError, match="--unpaired empty"):
        spanwise.evaluate_pii(gold, systems, unpaired="skip")
    assert spanwise.evaluate_pii(gold, systems, unpaired="empty").pairs[0].better == "all"


def test_what_one_detector_marks_is_masked_in_the_leaks_of_all():
    gold = [doc("Ann met zork", (0, 3, "PER"))]
    found = spanwise.evaluate_pii(gold, [doc("Ann met zork")], [doc("Ann met zork", (8, 12, "X"))])
    assert "zork" not in str(found.to_dict()) + found.to_html()


@pytest.fixture
def files(tmp_path):
    named = {"gold": GOLD, **SYSTEMS}.items()
    return [write_jsonl(tmp_path / f"{name}.jsonl", records) for name, records in named]


def test_the_command_line(files, tmp_path):
    done = run("pii", *files[:3], f"mine={files[3]}", "--require", "CARD.coverage>=0.99")
    assert done.out.startswith("mine hides significantly more than every other detector.")
    assert (done.status, re.findall(r"failed: (\w+):", done.err)) == (1, ["names", "mine"])
    outputs = (write_jsonl(tmp_path / f"{x}.json", redact(SYSTEMS[x], "angles")) for x in SYSTEMS)
    flags = [each for path in outputs for each in ("--redacted", path)]
    assert len(run("pii", files[0], *flags, "--json").json["pairs"]) == 3
    run("report", *files[:2], "--compare", files[2], "--pii", "-o", tmp_path / "page.html")
    assert "numbers hides significantly more than names" in (tmp_path / "page.html").read_text()
    frame = spanwise.evaluate_pii(files[0], files[1:]).to_polars()
    assert {*SYSTEMS, "all together", "names vs numbers"} <= {*frame["system"]}


def test_compare_gives_no_verdict_where_labels_decide_it():
    ages = finding({"AGE"}, "AGE")
    headline = str(spanwise.compare(GOLD, {"ages": ages, "names": SYSTEMS["names"]})).split("\n")[0]
    assert headline.startswith("No verdict") and "spanwise pii" in headline
    assert "--label-map" in headline and "better" not in headline
    for options in ({"mode": "exact"}, {"label_map": {"PER": "PERSON", "NAME": "PERSON"}}):
        found = spanwise.compare(GOLD, {"ages": ages, "names": SYSTEMS["names"]}, **options)
        assert str(found).startswith("names is significantly better")
    few = finding({"AGE"}, "YEARS")
    assert str(spanwise.compare(GOLD, {"all": GOLD, "few": few})).startswith("all is significantly")


def test_a_page_of_leaks_never_advises_leaving_labels_out(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", GOLD)
    for label in ("PERSON", "OTHER"):
        pred = write_jsonl(tmp_path / "pred.jsonl", finding({"PERSON"}, label))
        run("report", gold, pred, "--pii", "-o", tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert "never predicted" in page and "--labels" not in page


def test_the_verdict_counts_the_documents_that_leak():
    gold = [doc("Ann came", (0, 3, "PER")), doc("Bob came", (0, 3, "PER")), doc("Nobody came")]
    some, none = [gold[0], doc("Bob came"), gold[2]], [doc(each["text"]) for each in gold]
    shown = " ".join(str(spanwise.evaluate_pii(gold, {"a": some, "b": none})).split())
    assert "With a, 1 of 2 mentions still leak, in 1 of 3 documents." in shown


def test_by_slice_each_detector_has_its_mean_and_labels_decide_no_verdict():
    gold = [each | {"meta": {"half": "ab"[at % 2]}} for at, each in enumerate(GOLD)]
    shown = str(spanwise.evaluate_pii(gold, SYSTEMS, by="half"))
    assert all(f"{name}: Mean coverage of the slices" in shown for name in SYSTEMS)
    labels = {span["label"] for each in GOLD for span in each["spans"]}
    systems = {"few": finding({"PERSON"}, "PERSON"), "all": finding(labels, "PII")}
    shown = str(spanwise.compare(gold, systems, by="half"))
    assert "No verdict" in shown and "is better" not in shown
