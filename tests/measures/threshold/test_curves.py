import random

import numpy as np
import pytest
from scipy.stats import binom

import spanwise

from helpers import doc, notices, run, write_jsonl

WORDS = ["the", "Ann", "Oslo", "Bob's", "-", "bank", "42", "(x)"]


def tangle(seed, labels="AB"):
    """Nested, crossing, repeated and discontinuous spans, with tied and missing scores."""
    rng = random.Random(seed)
    gold, pred = [], []
    for _ in range(6):
        text = " ".join(rng.choices(WORDS, k=6))
        edges = sorted(rng.sample(range(len(text) + 1), 6))

        def span(edges=edges):
            start, end = sorted(rng.sample(edges, 2))
            made = {"start": start, "end": end, "label": rng.choice(labels)}
            if rng.random() < 0.1:
                a, b, c, d = sorted(rng.sample(edges, 4))
                made |= {"start": a, "end": d, "fragments": [[a, b], [c, d]]}
            return made

        wanted = [span() for _ in range(3)]
        made = [*rng.choices(wanted, k=3), *(span() for _ in range(4))]
        scores = [*(n / 8 for n in range(9)), None]
        gold.append({"text": text, "spans": wanted})
        pred.append({"text": text, "spans": [s | {"score": rng.choice(scores)} for s in made]})
    return spanwise.read(gold), spanwise.read(pred)


CONVENTIONS = [
    {},
    {"nested": "outermost"},
    {"nested": "innermost"},
    {"trim": "whitespace,punctuation,article", "nested": "outermost"},
    {"trim": "whitespace,possessive", "labels": ["A"]},
    {"label_map": {"B": "A"}, "nested": "innermost"},
]


@pytest.mark.parametrize("options", CONVENTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_the_curve_equals_scoring_again_at_every_threshold(seed, options):
    gold, pred = tangle(seed)
    choice = spanwise.choose_thresholds(gold, pred, recall=0.3, coverage=True, **options)
    for threshold in np.arange(9) / 8:
        scored = spanwise.evaluate(gold, pred, threshold=threshold, **options)["strict"]
        leaks = spanwise.evaluate_pii(gold, pred, threshold=threshold, **options)
        for label, curve in [*choice.curves.items(), (None, choice.curve)]:
            # Between two of its points, a curve has the counts of the higher.
            at = np.searchsorted(curve.threshold, threshold)
            if at < len(curve.threshold):
                score = scored.by_label[label] if label else scored
                covered = (leaks.by_label[label] if label else leaks.overall).covered
                found = curve.gold, curve.predicted[at], curve.correct[at], curve.covered[at]
                assert found == (score.gold, score.predicted, score.tp, covered)


AIMS = [
    {},
    {"beta": 3},
    {"miss_cost": 4},
    {"recall": 0.4, "bound": False},
    {"recall": 0.5, "coverage": True},
    {"recall": 0.7, "coverage": True, "bound": False},
]


@pytest.mark.parametrize("options", CONVENTIONS)
@pytest.mark.parametrize("aim", AIMS)
def test_the_figures_shown_are_what_the_thresholds_give_together(aim, options):
    for seed in range(3):
        gold, pred = tangle(seed, "ABC")
        choice = spanwise.choose_thresholds(gold, pred, **aim, **options)
        leaks = spanwise.evaluate_pii(gold, pred, threshold=choice, **options)
        for label, point in choice.by_label.items():
            actual = leaks.by_label[label]
            assert (point.predicted, point.correct) == (actual.predicted, actual.correct)
            if aim.get("coverage") and point.gold:
                assert point.covered == actual.covered
                figure = actual.lower_bound if aim.get("bound", True) else actual.coverage
                assert point.met == (figure >= aim["recall"])
                assert point.met or point.more_needed or point.ceiling <= aim["recall"]


@pytest.mark.parametrize("seed", range(4))
def test_no_threshold_beats_the_chosen_one(seed):
    gold, pred = tangle(seed)
    best = spanwise.choose_thresholds(gold, pred, beta=0.5).by_label
    cheapest = spanwise.choose_thresholds(gold, pred, miss_cost=2, false_alarm_cost=3).by_label
    reports = [spanwise.evaluate(gold, pred, threshold=t / 8, beta=0.5) for t in range(10)]
    for label in "AB":
        scores = [report["strict"].by_label[label] for report in reports]
        assert best[label].fbeta == pytest.approx(max(score.fbeta for score in scores))
        assert cheapest[label].cost == min(2 * score.fn + 3 * score.fp for score in scores)


def detector(scores, labels=None, gold_labels=None):
    """A document with one gold span for each score. Those whose score is negative are missed."""
    labels, gold_labels = (each or ["A"] * len(scores) for each in (labels, gold_labels))
    gold = [doc("x", (0, 1, label), id=at) for at, label in enumerate(gold_labels)]
    pred = [
        doc("x", *[(0, 1, labels[at], float(score))] * bool(score >= 0), id=at)
        for at, score in enumerate(scores)
    ]
    return gold, pred


def test_the_chosen_threshold_meets_its_target_on_new_data_in_95_of_100_trials():
    rng, trials = np.random.default_rng(0), 400
    held = {True: 0, False: 0}
    for _ in range(trials):
        # 2% of entities are never found, and recall at threshold t is exactly 0.98 - t.
        sides = [spanwise.read(side) for side in detector(rng.random(200) - 0.02)]
        for bound in held:
            choice = spanwise.choose_thresholds(*sides, recall=0.85, bound=bound)
            held[bound] += 0.98 - choice.thresholds["A"] >= 0.85
    assert binom.ppf(0.005, trials, 0.95) <= held[True] < 0.995 * trials
    assert 0.35 * trials < held[False] < 0.6 * trials


def test_a_coverage_target_holds_on_new_data_though_other_labels_do_the_covering():
    rng, trials, held = np.random.default_rng(1), 300, 0
    gold_labels = ["A"] * 150 + ["B"] * 150
    for _ in range(trials):
        # A tenth of A is found as B, whose own entities score high and ask for a high threshold.
        labels = [*np.where(rng.random(150) < 0.1, "B", "A").tolist(), *["B"] * 150]
        scores = np.append(rng.random(150), 0.9 + rng.random(150) / 10)
        sides = detector(scores, labels, gold_labels)
        least = spanwise.choose_thresholds(*sides, recall=0.85, coverage=True).thresholds
        held += 0.9 * (1 - least["A"]) + 0.1 * (1 - least["B"]) >= 0.85
    assert held >= binom.ppf(0.005, trials, 0.95)


def test_too_few_entities_says_how_many_more_are_needed():
    choice = spanwise.choose_thresholds(*detector(np.linspace(0.1, 1, 20)), recall=0.95)
    assert (choice.met, choice.thresholds, choice.by_label["A"].more_needed) == (False, {}, 39)
    assert "39 more labelled entities" in str(choice)
    assert spanwise.choose_thresholds(*detector(np.linspace(0.1, 1, 59)), recall=0.95).met


def test_a_low_ceiling_is_named_and_fails_the_command(tmp_path):
    sides = detector(np.linspace(-0.245, 0.745, 100))
    files = [write_jsonl(tmp_path / f"{n}.jsonl", side) for n, side in enumerate(sides)]
    done = run("threshold", *files, "--recall", "0.9", "--json")
    assert done.status == 1
    assert "ceiling is 75.00" in done.err
    assert done.json["by_label"]["A"]["ceiling"] == 0.75


def test_scores_that_are_missing_or_all_the_same_are_named():
    gold, pred = detector([0.85] * 5)
    assert notices(spanwise.choose_thresholds(gold, pred)) == {"scores_all_same": 1}
    del pred[0]["spans"][0]["score"]
    assert notices(spanwise.choose_thresholds(gold, pred))["unscored_predictions"] == 1
    with pytest.raises(spanwise.InputError, match="scores are missing"):
        spanwise.choose_thresholds(gold, gold)


def test_what_rules_find_needs_no_threshold():
    text = "a@example.com b@example.com c(at)example"
    spans = [(0, 13, "EMAIL"), (14, 27, "EMAIL"), (28, 40, "EMAIL")]
    pred = [doc(text, (*spans[0], 0.2), (*spans[2], 0.7), (1, 5, "EMAIL", 0.5))]
    choice = spanwise.choose_thresholds([doc(text, *spans)], pred, rules=True)
    assert choice.thresholds == {"EMAIL": 0.7}
    assert choice.overall.fbeta == 1
    assert "unscored_predictions" not in notices(choice)


def test_the_page_draws_a_thinned_curve_and_the_json_keeps_every_point():
    choice = spanwise.choose_thresholds(*detector(np.linspace(0, 1, 5000)))
    assert len(choice.to_dict()["curves"]["A"]["threshold"]) == 5000
    page = choice.to_html()
    assert "<svg" in page
    assert len(page.partition('<section id="documents"')[0]) < 100_000


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"recall": 95}, "ratio"),
        ({"recall": 1}, "--no-bound"),
        ({"recall": 0.9, "miss_cost": 2}, "different aims"),
        ({"coverage": True}, "--recall"),
        ({"miss_cost": -1}, "0 or more"),
        ({"miss_cost": 0, "false_alarm_cost": 0}, "both costs"),
        ({"attribute": "gold"}, "own label"),
        ({"mode": "partial"}, "does not apply"),
        ({"threshold": 0.5}, "does not apply"),
    ],
)
def test_what_cannot_be_done_is_refused(given, says):
    with pytest.raises(spanwise.InputError, match=says):
        spanwise.choose_thresholds(*detector([0.1, 0.2]), **given)


def test_masks_without_labels_get_one_threshold_for_a_coverage_target():
    gold, pred = detector([0.9, 0.8, 0.1, 0.7, 0.6, 0.2], gold_labels=list("AAABBB"))
    for record in pred:
        del record["spans"][0]["label"]
    choice = spanwise.choose_thresholds(gold, pred, recall=0.6, coverage=True, bound=False)
    assert (choice.thresholds, choice.overall.covered, choice.warnings) == ({"*": 0.6}, 4, [])
