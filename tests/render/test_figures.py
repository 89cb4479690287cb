"""Every figure on every page opens its examples, in Chromium."""

import json
import re

import pytest
from page_figures import CLICK_EVERY_FIGURE, GOLD, PAGES, PRED, SCORED, streamed, wrong_figures

import spanwise
from spanwise.examples import table as examples

pytestmark = pytest.mark.heavy

SAMPLED = ["score", "modes", "kb", "compare", "agree", "pii", "thresholds", "verdicts", "audit"]


@pytest.mark.parametrize("name", PAGES)
def test_every_count_equals_its_examples(visit, name):
    clicked = visit(PAGES[name]()).evaluate(CLICK_EVERY_FIGURE)
    assert len(json.loads(clicked)) >= 3
    assert not wrong_figures(clicked)


@pytest.mark.parametrize(
    "name",
    [
        "score",
        "modes",
        "kb",
        "compare",
        "agree",
        "pii",
        "thresholds",
        "verdicts",
        "errors",
        "audit",
    ],
)
def test_in_a_sample_every_count_has_examples_and_accounts_for_the_rest(visit, monkeypatch, name):
    monkeypatch.setattr(examples, "MOST_PASSAGES", 3)
    clicked = visit(PAGES[name]()).evaluate(CLICK_EVERY_FIGURE)
    assert "Left out" in clicked
    assert not wrong_figures(clicked)


@pytest.mark.parametrize("nested", ["all", "outermost"])
def test_a_point_of_a_curve_opens_the_errors_at_its_threshold(visit, nested):
    inner = [
        each
        | {
            "spans": [
                *each["spans"],
                *(x | {"end": x["end"] - 1, "score": 0.5} for x in each["spans"][:1]),
            ]
        }
        for each in SCORED
    ]
    choice = spanwise.choose_thresholds(GOLD, inner, nested=nested)
    clicked = json.loads(visit(choice.to_html()).evaluate(CLICK_EVERY_FIGURE))
    points = [(dict(json.loads(x[2])), x[3]) for x in clicked if '"threshold"' in x[2]]
    assert len(points) > 20
    for link, status in points:
        curve = choice.curves[link["label"]]
        at = curve.threshold.tolist().index(float(link["threshold"]))
        errors = curve.gold + curve.predicted[at] - 2 * curve.correct[at]
        assert int(re.match(r"\d+", status)[0]) == errors


def test_every_figure_of_streamed_leaks_opens_some(visit):
    page = visit(streamed(spanwise.evaluate_pii, GOLD, PRED))
    assert "too large to keep" in page.inner_text("#left-out")
    assert all(drawn for *_, drawn in json.loads(page.evaluate(CLICK_EVERY_FIGURE)))
