"""Spellings of a label, label maps, the hierarchy, and the map that is suggested."""

import json
import random
import re
import shlex

import pytest

import spanwise
from spanwise import InputError
from spanwise.run import runner

from helpers import doc, notices, run, strict_counts, tags, write_jsonl

TEXT = "Ivo left Tarn for Orm"
GOLD = [doc(TEXT, (0, 3, "PER"), (9, 13, "LOC"), (18, 21, "LOC"))]
FINE = [doc(TEXT, (0, 3, "name"), (9, 13, "city"), (18, 21, "country"))]


def advice(result):
    return " ".join(each.advice for each in result.notices if each.code.startswith("labels_only"))


def test_spellings_are_one_label_as_gold_first_spells_it():
    gold = tags("B-Work_of_art B-WORK_OF_ART B-PER")
    report = spanwise.evaluate(gold, tags("B-work-of-art B-workofart B-per"))
    assert list(report["strict"].by_label) == ["PER", "Work_of_art"]
    assert report["strict"].f1 == report.tokens.accuracy == 1
    assert notices(report) == {"labels_respelt": 4}
    assert "per=PER" in report.signature
    assert strict_counts(spanwise.evaluate(gold, tags("O O B-per"), labels="Per")) == (1, 0, 0)


def test_a_map_keeps_two_spellings_apart():
    report = spanwise.evaluate(tags("B-Ab B-AB"), tags("B-AB B-AB"), label_map="Ab=Antibody")
    assert strict_counts(report) == (1, 1, 1)


def spelt_at_random():
    rng, sides = random.Random(0), ([], [])
    for at in range(60):
        # The predictions have each label before gold does.
        spellings = (["PER", "Per", "LOC"] * (at > 20) + ["X"], ["per", "loc", "mi_sc", "MISC"])
        for side, labels in zip(sides, spellings, strict=True):
            spans = [(start, start + 3, rng.choice(labels), rng.random()) for start in (0, 18)]
            side.append(doc(f"{TEXT} {at}", *spans))
    return sides


def test_batches_spell_labels_as_a_whole_reading_does():
    gold, pred = spelt_at_random()
    whole = spanwise.evaluate(gold, pred, intervals=True)
    halves = spanwise.Evaluator(), spanwise.Evaluator()
    for at in range(len(gold)):
        halves[at >= 10].update(gold[at : at + 1], pred[at : at + 1])
    batched = halves[0].merge(halves[1]).report().with_intervals()
    assert (batched.signature, notices(batched)) == (whole.signature, notices(whole))
    for label, score in whole["strict"].by_label.items():
        other = batched["strict"].by_label[label]
        assert (other.tp, other.fp, other.fn) == (score.tp, score.fp, score.fn)
        assert other.interval == pytest.approx(score.interval, nan_ok=True)
    assert len(batched.errors()) == len(whole.errors())


@pytest.mark.parametrize("command", ["score", "pii", "threshold"])
def test_shards_spell_labels_as_a_whole_reading_does(tmp_path, monkeypatch, command):
    for name, side in zip("gp", spelt_at_random(), strict=True):
        (tmp_path / name).mkdir()
        for at in range(6):
            write_jsonl(tmp_path / name / f"{at}.jsonl", side[10 * at : 10 * at + 10])
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    streamed, whole = (
        run(command, tmp_path / "g", tmp_path / "p", *more).out for more in ([], ["--in-memory"])
    )
    tables = [re.findall(r"^(?:per|loc|mi_?sc) .*", x, re.I | re.M) for x in (streamed, whole)]
    assert tables[0] == tables[1] != []


def test_a_pattern_yields_to_a_longer_one_and_to_a_label_of_its_own():
    report = spanwise.evaluate(GOLD, FINE, pred_label_map=["*=X", "c*=LOC", "name=PER"])
    assert strict_counts(report) == (3, 0, 0)
    assert notices(report)["label_map_unused"] == 1


def test_a_side_has_its_own_map_before_the_shared_one():
    maps = {"gold_label_map": "PER=name", "pred_label_map": "c*=LOC", "label_map": "LOC=PLACE"}
    report = spanwise.evaluate(GOLD, FINE, **maps)
    assert report["strict"].f1 == 1 and list(report["strict"].by_label) == ["PLACE", "name"]
    assert "gold-label-map:PER=name" in report.signature


@pytest.mark.parametrize(
    "content",
    [
        "name,PER\ncity,LOC\ncountry,LOC\nriver,LOC\n",
        "\ufeffOur labels\r\n\r\nTo;From;Remark\r\nPER;name;people, too\r\n;;\r\nLOC;c*;\r\n",
        "# for the new model\nname\tPER\nc*\tLOC",
        "name = PER\nc* = LOC",
        '{"name": "PER", "c*": "LOC", "river": "LOC"}',
        '{"PER": ["name"], "LOC": ["city", "country"]}',
    ],
)
@pytest.mark.parametrize("option", ["label_map", "hierarchy"])
def test_pairs_come_from_a_file_whose_entries_need_not_match(tmp_path, content, option):
    (tmp_path / "labels").write_text(content, encoding="utf-8")
    report = spanwise.evaluate(GOLD, FINE, fail_on_warning=True, **{option: tmp_path / "labels"})
    assert report["strict"].f1 == 1 and "name=PER" in report.signature


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\nc\n", "line 2: “c” is paired with no label"),
        ("a,b\na,c\n", "line 2: “a” is paired with “b” and “c”"),
        ("a,O\n", "--labels"),
        ('{"a": 1}', "is no pair of labels"),
        ('{"a": ', "line 1: this is not JSON"),
        ("a\n", "no row with two labels"),
    ],
)
def test_a_faulty_file_of_pairs_is_refused(tmp_path, content, cause):
    (tmp_path / "labels").write_text(content)
    with pytest.raises(InputError, match=cause):
        spanwise.evaluate(GOLD, FINE, label_map=tmp_path / "labels")


def test_a_finer_label_is_right_and_a_coarser_one_wrong():
    tree = ["city=LOC", "LOC=place", "country=LOC"]
    pred = [doc(TEXT, (0, 3, "city"), (9, 13, "CITY"), (14, 17, "country"), (18, 21, "place"))]
    report = spanwise.evaluate(GOLD, pred, hierarchy=tree)
    rows = {name: (x.tp, x.fp, x.fn) for name, x in report["strict"].by_label.items()}
    assert rows == {"LOC": (1, 2, 1), "PER": (0, 0, 1), "place": (0, 1, 0)}
    assert notices(report)["finer_labels_unused"] == 2
    assert notices(report)["finer_labels"] == 1
    assert strict_counts(spanwise.evaluate(GOLD, pred, hierarchy=tree, labels="LOC")) == (1, 2, 1)
    near = spanwise.evaluate(GOLD, [doc(TEXT, (4, 13, "city"))], hierarchy=tree)
    assert near.outcomes["boundary"] == 1


def test_a_hierarchy_has_no_circle():
    with pytest.raises(InputError, match="circle"):
        spanwise.evaluate(GOLD, FINE, hierarchy=["a=b", "b=A"])


def test_random_labels_score_by_the_rule_of_the_hierarchy():
    rng, parent = random.Random(0), {"b": "a", "c": "b", "d": "a"}
    sides = [
        [{at: rng.choice("abcde") for at in rng.sample(range(6), 4)} for _ in range(300)]
        for _ in "gp"
    ]

    def descends(label, other):
        return label == other or (label in parent and descends(parent[label], other))

    right = sum(descends(p[at], g[at]) for g, p in zip(*sides, strict=True) for at in {*g} & {*p})
    gold, pred = (
        [[f"B-{each[at]}" if at in each else "O" for at in range(6)] for each in side]
        for side in sides
    )
    report = spanwise.evaluate(gold, pred, hierarchy=parent)
    assert strict_counts(report) == (right, 1200 - right, 1200 - right)
    assert sum(each.tp for each in report["strict"].by_label.values()) == right


@pytest.mark.parametrize(
    ("gold", "pred", "expected"),
    [
        ("PER LOC LOC", "name city country", "city=LOC country=LOC name=PER"),
        ("PER LOC LOC", "PER LOC GPE", "GPE=LOC"),
        ("poet mayor city", "PER PER LOC", "LOC=city mayor=PER poet=PER"),
    ],
)
def test_the_suggested_map_works_as_it_is_printed(gold, pred, expected):
    gold, pred = ([[f"B-{label}" for label in side.split()]] for side in (gold, pred))
    report = spanwise.evaluate(gold, pred)
    pairs = [each for each in shlex.split(advice(report)) if "=" in each]
    assert report["strict"].f1 < 1 and pairs == expected.split()
    assert spanwise.evaluate(gold, pred, label_map=pairs)["strict"].f1 == 1


def test_a_long_map_is_printed_as_a_file(tmp_path):
    gold, pred = ([[f"B-{side}{at}" for at in range(9)]] for side in "gp")
    content = re.search("{.*}", advice(spanwise.evaluate(gold, pred)))[0]
    assert len(json.loads(content)) == 9
    (tmp_path / "labels.json").write_text(content)
    assert spanwise.evaluate(gold, pred, label_map=tmp_path / "labels.json")["strict"].f1 == 1


def test_a_label_that_lands_on_nothing_is_not_mapped():
    report = spanwise.evaluate(tags("B-PER O B-ORG"), tags("B-name B-DATE O"))
    assert "suggest --label-map name=PER to match them up. --labels PER scores" in advice(report)


def test_a_threshold_chosen_with_a_hierarchy_gives_its_figure():
    pred = [doc(TEXT, (4, 8, "city", 0.3), (9, 13, "city", 0.6), (18, 21, "loc", 0.9))]
    chosen = spanwise.choose_thresholds(GOLD, pred, hierarchy="city=LOC")
    report = spanwise.evaluate(GOLD, pred, hierarchy="city=LOC", threshold=chosen)
    assert "city" not in chosen.thresholds and strict_counts(report) == (2, 0, 1)


def finer_at_random():
    """Gold uses LOC and city only late, and never country or town."""
    rng, gold, pred = random.Random(0), [], []
    for at in range(60):
        of_gold = rng.choice(["PER", *["LOC"] * (at > 20), *["city"] * (at > 40)])
        gold.append(doc(f"{TEXT} {at}", (9, 13, of_gold)))
        spans = [(x, x + 4, rng.choice(["town", "city", "country", "PER"])) for x in (4, 9)]
        pred.append(doc(f"{TEXT} {at}", *spans))
    return gold, pred


def test_a_label_that_gold_never_uses_counts_under_an_ancestor_in_every_run(tmp_path, monkeypatch):
    gold, pred = finer_at_random()
    tree = ["town=city", "city=LOC", "country=LOC"]

    def figures(report):
        rows = {name: (x.tp, x.fp, x.fn) for name, x in report["strict"].by_label.items()}
        return rows, notices(report), report.outcomes

    whole = spanwise.evaluate(gold, pred, hierarchy=tree, intervals=True)
    mapped = spanwise.evaluate(gold, pred, hierarchy=tree, label_map=["town=city", "country=LOC"])
    assert figures(whole)[0] == figures(mapped)[0] and {*figures(whole)[0]} == {
        "LOC",
        "PER",
        "city",
    }
    for label_set in (None, ["PER", "LOC", "city"]):
        halves = [spanwise.Evaluator(hierarchy=tree, label_set=label_set) for _ in range(2)]
        for at in range(len(gold)):
            halves[at >= 10].update(gold[at : at + 1], pred[at : at + 1])
        merged = halves[0].merge(halves[1]).report().with_intervals()
        assert figures(merged) == figures(whole) and len(merged.errors()) == len(whole.errors())
    for label, score in whole["strict"].by_label.items():
        assert merged["strict"].by_label[label].interval == pytest.approx(score.interval)
    for name, side in (("g", gold), ("p", pred)):
        (tmp_path / name).mkdir()
        for at in range(6):
            write_jsonl(tmp_path / name / f"{at}.jsonl", side[10 * at : 10 * at + 10])
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    monkeypatch.setattr(runner, "FITS_BYTES", 0)
    streamed = spanwise.evaluate(tmp_path / "g", tmp_path / "p", hierarchy=tree)
    assert figures(streamed) == figures(whole)


@pytest.mark.parametrize("mask", [False, True])
def test_compared_systems_name_invented_labels_alike_streamed_or_not(tmp_path, monkeypatch, mask):
    def replies(*labels):
        items = ([{"text": "Orm", "label": label}] for label in labels)
        return [{"id": at, "response": json.dumps(each)} for at, each in enumerate(items)]

    sides = {
        "gold": [GOLD[0] | {"id": at} for at in range(3)],
        "a": replies("LOC", "Zork", "Quux"),
        "b": replies("LOC", "Blee", "zork"),
    }
    files = [write_jsonl(tmp_path / f"{name}.jsonl", side) for name, side in sides.items()]
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    streamed, whole = (
        json.loads(run("compare", *files, "--json", *["--mask"][:mask], *more).out)["pairs"][0]
        for more in ([], ["--in-memory"])
    )
    assert streamed["by_label"] == whole["by_label"] and len(whole["by_label"]) == 5
