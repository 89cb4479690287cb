import random
import shlex
import warnings

import pytest
from seqeval import metrics, scheme
from sklearn.metrics import f1_score

import spanwise

from helpers import TEN_GOLD, TEN_PRED, doc, run, tags, write_columns

PREFIXES = {
    "IOB1": "IIB",
    "IOB2": "BI",
    "IOE1": "IIE",
    "IOE2": "IE",
    "IOBES": "BIES",
    "BILOU": "BILU",
}


def rows(explanation):
    every = explanation.conventions + explanation.unchanged
    return {(each.topic, each.name): each for each in every}


def noisy(name="IOB2", spoil_gold=False):
    """Gold in a scheme, and a copy with some tags replaced, legally or not."""
    rng = random.Random(0)
    choices = ["O", *(f"{prefix}-{label}" for prefix in PREFIXES[name] for label in "XYZ")]

    def spoilt(sentences):
        return [[rng.choice(choices) if rng.random() < 0.08 else t for t in s] for s in sentences]

    def sentence():
        starts = [start for start in (0, 4, 8) if rng.random() < 0.7]
        spans = [(at, at + rng.randint(1, 3), rng.choice("XXYZ")) for at in starts]
        return list(spanwise.to_tags(spans, 12, scheme=name))

    gold = [sentence() for _ in range(300)]
    return spoilt(gold) if spoil_gold else gold, spoilt(gold)


def figure_of(explanation, scorer):
    claims = [explanation, *(row for row in rows(explanation).values() if row.topic == "repair")]
    return [each.f1 for each in claims if scorer in each.used_by]


@pytest.mark.parametrize("spoil_gold", [False, True])
@pytest.mark.parametrize("name", PREFIXES)
def test_a_row_that_names_seqeval_has_its_figure(name, spoil_gold):
    gold, pred = noisy(name, spoil_gold)
    explanation = spanwise.explain(gold, pred, scheme=name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lenient = metrics.f1_score(gold, pred)
    strict = metrics.f1_score(gold, pred, mode="strict", scheme=getattr(scheme, name))
    assert figure_of(explanation, "seqeval") == pytest.approx([lenient] * (name != "BILOU"))
    is_named = name not in ("IOB1", "IOE1")
    assert figure_of(explanation, "seqeval strict") == pytest.approx([strict] * is_named)


@pytest.mark.parametrize("name", ["IOB1", "IOB2", "IOE1", "IOE2"])
def test_a_row_that_names_conlleval_has_its_figure(name):
    import conlleval

    gold, pred = noisy(name)
    lines = [
        line
        for sentence in zip(gold, pred, strict=True)
        for line in [*(f"w {g} {p}" for g, p in zip(*sentence, strict=True)), ""]
    ]
    theirs = conlleval.evaluate(lines)["overall"]["chunks"]["evals"]["f1"]
    assert figure_of(spanwise.explain(gold, pred, scheme=name), "conlleval") == pytest.approx(
        [theirs]
    )


def test_token_rows_and_averages_match_their_scorers():
    gold, pred = noisy()
    found = rows(spanwise.explain(gold, pred))
    assert found["token", "accuracy"].f1 == pytest.approx(metrics.accuracy_score(gold, pred))
    for average in ("macro", "weighted"):
        theirs = metrics.f1_score(gold, pred, average=average)
        assert found["average", average].f1 == pytest.approx(theirs)
    for name, skip in (("F1 of tags", 0), ("F1 of labels", 2)):
        flat = [[tag[skip:] or "O" for row in side for tag in row] for side in (gold, pred)]
        theirs = f1_score(*flat, labels=sorted({*flat[0], *flat[1]} - {"O"}), average="micro")
        assert found["token", name].f1 == pytest.approx(theirs)


def test_rows_that_name_nervaluate_have_its_figures():
    nervaluate = pytest.importorskip("nervaluate")
    gold, pred = noisy()

    def theirs(labels, scenario):
        evaluator = nervaluate.Evaluator(gold, pred, tags=list(labels), loader="list")
        return evaluator.evaluate()["overall"][scenario].f1

    explanation = spanwise.explain(gold, pred)
    found = rows(explanation)
    assert figure_of(explanation, "nervaluate") == pytest.approx([theirs("XYZ", "strict")])
    for mode in ("exact", "partial"):
        assert found["mode", mode].f1 == pytest.approx(theirs("XYZ", mode))
    # Of several overlaps it takes the first, even if a later one has the right label.
    assert found["mode", "type"].f1 > theirs("XYZ", "ent_type")
    tangled = {each.document for each in spanwise.evaluate(gold, pred).errors(cause="split,merged")}
    gold, pred = ([s for at, s in enumerate(side) if at not in tangled] for side in (gold, pred))
    ours = rows(spanwise.explain(gold, pred))["mode", "type"]
    assert ours.f1 == pytest.approx(theirs("XYZ", "ent_type"))

    gold = [[tag if tag[-1] != "Z" else "O" for tag in row] for row in gold]
    listed = rows(spanwise.explain(gold, pred))["labels", "gold's only"]
    assert listed.f1 == pytest.approx(theirs("XY", "strict"))


def test_each_option_gives_its_rows_figure(tmp_path):
    gold, pred = noisy()
    rng = random.Random(1)
    words = [rng.choices(["the", "Ann", "'s", ",", "Oslo"], k=12) for _ in gold]
    path = write_columns(tmp_path / "both", words, gold, pred)
    explained = run("explain", path, "--json").json
    assert {"repair", "trim", "mode"} <= {row["topic"] for row in explained["conventions"]}
    for row in explained["conventions"] + explained["unchanged"]:
        if row["option"]:
            scored = run("score", path, *shlex.split(row["option"]), "--resamples", 1, "--json")
            score = next(iter(scored.json["modes"].values()))
            average = {"average": row["name"], "attribution": "macro"}.get(row["topic"])
            assert row["f1"] == pytest.approx(score.get(average, score)["f1"]), row


def test_the_documents_responsible():
    text = "the Bank of Chad"
    inner, outer = (12, 16, "X"), (4, 16, "X")
    gold = [
        doc(text, *s, id=i) for i, s in zip("abc", [[outer], [outer, inner], [outer]], strict=True)
    ]
    pred = [doc(text, s, id=i) for i, s in zip("abc", [outer, outer, (0, 16, "X")], strict=True)]
    explanation = spanwise.explain(gold, pred)
    found = rows(explanation)
    assert found["nesting", "outermost"].documents == ("b",)
    assert found["trim", "article"].documents == found["mode", "fair"].documents == ("c",)
    assert found["trim", "punctuation"] in explanation.unchanged
    assert not any(topic in ("token", "repair") for topic, _ in found)


def test_options_move_the_starting_point():
    gold, pred = tags("O B-X", "B-X"), tags("O I-X", "B-X")
    explanation = spanwise.explain(gold, pred, repair="discard", mode=lambda pair: 0)
    found = rows(explanation)
    assert (explanation.f1, found["repair", "conlleval"].f1) == pytest.approx((2 / 3, 1))
    assert found["repair", "conlleval"].documents == (0,)
    assert found["mode", "custom"].f1 == 0


def test_the_table():
    shown = str(spanwise.explain(tags(TEN_GOLD), tags(TEN_PRED))).splitlines()
    [fair] = [line.split() for line in shown if line.startswith("mode: fair")]
    assert fair[2:] == ["50.00", "+16.67", "FairEval", "0"]


@pytest.mark.parametrize("nothing", [[], [[]], [["O"]], [doc("a")]])
def test_nothing_to_explain(nothing):
    explanation = spanwise.explain(nothing, nothing)
    assert explanation.to_dict()["f1"] is None
    assert "n/a" in str(explanation)
