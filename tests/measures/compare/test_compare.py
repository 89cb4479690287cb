import json
import math
import re

import numpy as np
import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, tags, write_columns, write_jsonl

TEXT = "Ada met Bo Li in Oslo"
ADA, BO, OSLO = (0, 3, "PER"), (8, 13, "PER"), (17, 21, "LOC")
WORDS = [TEXT.split()]


def corpus(*spans, copies=1):
    return [doc(TEXT, *spans, id=index) for index in range(copies)]


def figures(pair):
    return pair.difference, pair.interval, pair.p


@pytest.fixture
def files(tmp_path):
    sides = {"gold": (ADA, BO, OSLO), "strong": (ADA, BO), "weak": (ADA, (4, 7, "LOC"))}
    return [write_jsonl(tmp_path / f"{n}.jsonl", corpus(*s, copies=12)) for n, s in sides.items()]


def test_wnut_has_no_clear_winner_but_a_clear_last(wnut):
    gold, submissions = wnut
    comparison = spanwise.compare(gold, submissions)
    pairs = {(pair.a, pair.b): pair for pair in comparison.pairs}
    best = comparison.systems[0]
    assert (best.name, len(pairs)) == ("uh_ritual", 21)
    assert best.interval == pytest.approx((0.384, 0.452), abs=0.002)
    assert pairs["spinningbytes", "uh_ritual"].p == pytest.approx(0.49, abs=0.015)
    assert 0 < pairs["drexel_cci", "uh_ritual"].p < 0.001
    assert pairs["spinningbytes", "uh_ritual"].difference == pytest.approx(0.0109, abs=1e-4)
    overview = str(comparison).partition("--details")[0].splitlines()
    assert len(overview) < 60
    assert max(len(line) for line in overview[1:] if "Warning" not in line) <= 100


@pytest.mark.parametrize("mode", ["strict", "partial", "fair", "soft", "overlap", "surface"])
def test_each_system_has_the_score_and_interval_that_it_has_alone(wnut, mode):
    gold, submissions = wnut
    options = {"mode": mode, "resamples": 300, "seed": 4, "attribute": "gold"}
    named = {name: submissions[name] for name in ("mic-cis", "arcada")}
    comparison = spanwise.compare(gold, named, **options)
    scores = {
        n: spanwise.evaluate(gold, p, intervals=True, **options)[mode] for n, p in named.items()
    }
    for system in comparison.systems:
        assert (system.f1, system.interval) == (
            scores[system.name].f1,
            scores[system.name].interval,
        )
    for label, change in comparison.pairs[0].by_label.items():
        before, after = (score.by_label[label].f1 for score in scores.values())
        assert change.difference == pytest.approx(after - before)
        assert change.interval[0] < change.difference < change.interval[1]


def test_a_label_is_tested_as_if_it_were_scored_alone(wnut):
    gold, submissions = wnut
    systems = [submissions["uh_ritual"], submissions["flytxt"]]
    among_all = spanwise.compare(gold, systems).pairs[0].by_label["group"]
    assert figures(among_all) == figures(spanwise.compare(gold, systems, labels="group").pairs[0])


@pytest.mark.parametrize("mode", ["strict", "soft", "surface"])
def test_identical_systems_give_p_of_one(mode):
    pred = corpus(ADA, (8, 10, "PER"), copies=50)
    [pair] = spanwise.compare(corpus(ADA, BO, copies=50), pred, pred, mode=mode).pairs
    assert (pair.difference, pair.p, pair.p_adjusted) == (0, 1, 1)
    assert -pair.interval[0] == pair.interval[1] > 0
    assert set(pair.changes.values()) == {0}


def test_p_is_never_zero():
    gold = corpus(ADA, copies=2000)
    assert spanwise.compare(gold, corpus(copies=2000), gold, resamples=99).pairs[0].p == 0.01


def test_a_pair_depends_neither_on_order_nor_on_other_systems(population):
    gold, a, b, c = population.tags(120, 0.6, 0.7, 0.5)
    [forward], [backward] = spanwise.compare(gold, a, b).pairs, spanwise.compare(gold, b, a).pairs
    assert figures(backward) == (
        -forward.difference,
        (-forward.interval[1], -forward.interval[0]),
        forward.p,
    )
    pairs = spanwise.compare(gold, [c, a, b]).pairs
    assert [(pair.a, pair.b) for pair in pairs] == [("A", "B"), ("A", "C"), ("B", "C")]
    assert figures(pairs[2]) == figures(forward)
    assert figures(spanwise.compare(gold, a, b, seed=1).pairs[0]) != figures(forward)


def test_groups_are_swapped_whole_and_any_input_may_name_them():
    gold, weak = corpus(ADA, copies=12), corpus(copies=12)
    strong = [{**each, "meta": {"book": index // 4}} for index, each in enumerate(gold)]
    assert spanwise.compare(gold, weak, strong).pairs[0].p == 2 / 2**12
    grouped = spanwise.compare(gold, weak, strong, group_by="meta.book")
    assert grouped.pairs[0].p == 2 / 2**3
    assert "only 3 groups" in str(grouped)


def test_a_mode_of_ones_own_is_compared():
    def same_start(pair):
        return pair.gold.start == pair.predicted.start

    sides = corpus(BO, copies=8), corpus((11, 13, "PER"), copies=8), corpus((8, 10, "X"), copies=8)
    comparison = spanwise.compare(*sides, mode=[same_start, "type"])
    assert (comparison.mode, comparison.pairs[0].difference) == ("same_start", 1)
    assert comparison.pairs[0].changes["fixed"] == 8
    assert [each.other_modes for each in comparison.systems] == [{"type": 0}, {"type": 1}]


def test_what_was_fixed_and_broken_is_shown_in_context():
    a, b = corpus(ADA, (8, 10, "PER"), (4, 7, "X")), corpus(BO, (4, 7, "X"), (14, 16, "X"))
    comparison = spanwise.compare(corpus(ADA, BO, OSLO), {"old": a, "new": b})
    [pair] = comparison.pairs
    assert pair.changes == {"fixed": 1, "broken": 1, "spurious_removed": 0, "spurious_added": 1}
    [fixed], [broken] = pair.examples("fixed"), pair.examples("broken")
    assert (fixed.gold.text, fixed.predicted.text, broken.gold.text) == ("Bo Li", "Bo", "Ada")
    assert "Ada met [Bo Li] in Oslo" in str(comparison)
    assert pair.examples("spurious_added")[0].predicted.text == "in"


def test_systems_may_differ_in_format_unit_spacing_and_order(tmp_path):
    words = [*WORDS, ["Hi", "Cy"]]
    gold = write_columns(tmp_path / "g", words, tags("B-PER O B-PER I-PER O B-LOC", "O B-PER"))
    tagged = write_columns(tmp_path / "t", words, tags("B-PER B-X B-PER O O O", "O B-PER"))
    spaced = [doc(" Hi Cy"), doc("Ada   met Bo  Li in Oslo", ADA, (6, 9, "X"), (10, 16, "PER"))]
    [pair] = spanwise.compare(gold, tagged, spaced).pairs
    assert pair.changes == {"fixed": 1, "broken": 1, "spurious_removed": 0, "spurious_added": 0}
    assert [pair.examples(change)[0].gold.text for change in ("fixed", "broken")] == ["Bo Li", "Cy"]


def test_lengths_are_measured_in_one_unit_for_all_systems(tmp_path):
    gold = write_columns(tmp_path / "g", WORDS, tags("O O B-PER I-PER O O"))
    systems = tags("O O B-PER O O O"), corpus((8, 10, "PER"))
    comparison = spanwise.compare(gold, *systems, mode="soft")
    assert [each.f1 for each in comparison.systems] == [0.4, 0.4]
    assert notices(comparison) == {"measured_in_characters": 1}
    assert "unit:token,char" in spanwise.compare(gold, *systems).signature


def test_all_systems_are_scored_on_the_same_documents():
    gold = corpus(ADA, copies=4)
    a, b = [*gold[:2], doc(TEXT, id=2)], [gold[3], gold[1], gold[0]]
    with pytest.raises(InputError, match=r"^A: .*only in gold"):
        spanwise.compare(gold, a, b)
    skipped = spanwise.compare(gold, a, b, unpaired="skip")
    assert (skipped.documents, [each.f1 for each in skipped.systems]) == (2, [1, 1])
    assert notices(skipped)["not_in_every_system"] == 2
    [pair] = spanwise.compare(gold, a, b, unpaired="empty").pairs
    assert [error.document for error in pair.examples("fixed")] == [3]
    assert pair.difference == pytest.approx(6 / 7 - 4 / 6)
    with pytest.raises(InputError, match="no gold document has predictions from every system"):
        spanwise.compare(gold, gold[:2], gold[2:], unpaired="skip")


def test_documents_that_gold_lacks_are_paired_between_the_systems():
    gold, both, one = (
        corpus(ADA, copies=2),
        doc("Ed", (0, 2, "X"), id=7),
        doc("Flo", (0, 3, "X"), id=8),
    )
    comparison = spanwise.compare(gold, [*gold, both], [one, both, *gold], unpaired="empty")
    assert (comparison.documents, comparison.pairs[0].changes["spurious_added"]) == (4, 1)
    assert [each.f1 for each in comparison.systems] == [4 / 5, 4 / 6]


def test_padded_arrays_are_systems_too():
    gold, a, b = np.array([[[1, 0, -100]], [[0, 0, 1]], [[1, 0, 1]]])
    assert spanwise.compare(gold, a, b, tag_names=["O", "B-X"]).pairs[0].difference == 1


@pytest.mark.parametrize("documents", [0, 1, 3])
@pytest.mark.parametrize("mode", ["strict", "surface"])
def test_nothing_to_score_is_undefined_and_fails_the_check(documents, mode):
    nothing = corpus(copies=documents)
    comparison = spanwise.compare(
        nothing, nothing, corpus(ADA, copies=documents), nothing, mode=mode
    )
    assert math.isnan(comparison.pairs[0].p)
    assert len(comparison.regressions) == 2
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["pairs"][0]["p"] is None
    assert "cannot be compared" in str(comparison)
    assert "nan" not in str(comparison) + comparison.to_latex()
    assert "cannot be compared" in comparison.to_html()


@pytest.mark.parametrize("systems", [[], "one.conll", corpus(ADA, copies=2), tags("O", "O"), None])
def test_one_system_is_not_enough(systems):
    with pytest.raises(InputError, match="at least two systems"):
        spanwise.compare(corpus(ADA), systems)


def test_one_of_golds_labels_on_everything_gets_no_verdict():
    gold, as_people = corpus(ADA, OSLO, copies=20), corpus(ADA, (17, 21, "PER"), copies=20)
    systems = {"coarse": as_people, "fine": [*gold[:12], *corpus(ADA, copies=20)[12:]]}
    headline = str(spanwise.compare(gold, systems)).splitlines()[0]
    assert headline.startswith("No verdict") and "coarse loses about 50 F1 points" in headline
    assert str(spanwise.compare(gold, systems, mode="exact")).startswith("coarse is significantly")
    only_people = {"people": corpus(ADA, copies=20), "all": gold}
    assert str(spanwise.compare(gold, only_people)).startswith("all is significantly")


def test_many_systems_on_few_documents():
    gold = corpus(ADA, copies=2)
    comparison = spanwise.compare(gold, [gold] * 19 + [corpus(copies=2)])
    assert [each.f1 for each in comparison.systems] == [1] * 19 + [0]


def test_too_few_resamples_to_find_anything_are_noticed(files):
    assert notices(spanwise.compare(*files, resamples=10))["few_resamples"] == 10


def test_names_come_from_files_and_are_distinct(files, tmp_path):
    gold, strong, weak = files
    paths = [strong, strong, weak]
    for name in ("x/pred.jsonl", "y/pred.jsonl", "lr-0.5"):
        paths.append(tmp_path / name)
        paths[-1].parent.mkdir(exist_ok=True)
        paths[-1].write_bytes(weak.read_bytes())
    output = run("compare", gold, *paths, f"mine={weak}", "--json", "--resamples", 500).json
    names = ["strong", "strong (2)", "weak", "x/pred.jsonl", "y/pred.jsonl", "lr-0.5", "mine"]
    assert [each["name"] for each in output["systems"]] == names
    assert [each["rank"] for each in output["systems"]] == [1, 1, 3, 3, 3, 3, 3]


def test_json_has_the_difference_as_b_minus_a(files):
    output = run("compare", *files, "--json", "--limit", 2).json
    assert output == spanwise.compare(*files, limit=2).to_dict()
    [pair] = output["pairs"]
    assert (pair["a"], pair["b"], pair["better"]) == ("strong", "weak", "strong")
    assert pair["difference"] == pytest.approx(0.4 - 0.8)
    assert (pair["broken"], len(pair["examples"]["broken"])) == (12, 2)
    assert {"interval", "p", "p_adjusted", "verdict", "by_label"} < set(pair)


def test_many_systems_get_a_verdict_for_each_pair_and_details_of_the_first(files):
    arguments = ("compare", *files, *files[1:])
    assert "From " not in run(*arguments).out
    screen = run(*arguments, "--limit", 3).out
    verdicts = re.findall(r"\d  ([a-z].* is better|the same F1)$", screen, re.MULTILINE)
    assert verdicts[:3] == ["the same F1", "strong is better", "strong is better"]
    assert len(verdicts) == 6
    assert re.findall("From .*", screen) == ["From strong to weak"]
    assert "Broken by weak (3 of 12)" in screen
    assert run(*arguments, "--details").out.count("\nFrom ") == 6


def test_only_a_significant_fall_from_the_first_is_a_regression(files):
    gold, strong, weak = files
    failed = run("compare", gold, strong, weak, "--fail-on-regression", "--json")
    assert (failed.status, len(failed.json["regressions"])) == (1, 1)
    assert "regression: weak is 40.00 points of strict F1 below strong" in failed.err
    assert run("compare", gold, strong, weak).status == 0
    assert run("compare", gold, weak, gold, strong, "--fail-on-regression").status == 0
    assert run("compare", *files, "--fail-on-regression", "--confidence", 0.9999).status == 0


@pytest.mark.parametrize(
    ("name", "mark"),
    [("o.html", "<svg"), ("o.md", "| ---"), ("o.tex", r"\toprule"), ("o.json", '"pairs"')],
)
def test_the_output_file_names_the_format(files, tmp_path, name, mark):
    assert run("compare", *files, "-o", tmp_path / name).out == ""
    assert mark in (tmp_path / name).read_text(encoding="utf-8")


def test_an_input_is_never_overwritten(files):
    before = files[2].read_bytes()
    assert run("compare", *files, "-o", files[2]).status == 2
    assert files[2].read_bytes() == before


def test_names_and_text_stay_text():
    text = "<img src=x> | $5_"
    sides = [doc(text, (0, 11, "<i>"))], [doc(text)], [doc(text, (0, 11, "<i>"))]
    comparison = spanwise.compare(sides[0], {"<b>|{a}": sides[1], "50%_\x1b[2J": sides[2]})
    assert not re.search("<img|<i>|<b>\\|", comparison.to_html() + comparison.to_markdown())
    assert r"50\%\_" in comparison.to_latex()
    assert "\x1b" not in str(comparison)


@pytest.mark.parametrize("hiding", ["mask", "no_text"])
def test_what_any_system_marks_is_hidden_everywhere(hiding):
    comparison = spanwise.compare(corpus(ADA), corpus(BO), corpus(ADA, OSLO), **{hiding: True})
    shown = str(comparison) + json.dumps(comparison.to_dict()) + comparison.to_html()
    assert not re.search("Ada|Bo Li|Oslo", shown)
