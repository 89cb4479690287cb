"""Every result's figures as a data frame."""

import math
from pathlib import Path

import pytest

import spanwise

EXAMPLES = Path(__file__).parents[2] / "examples"
GOLD, OLD, NEW = (EXAMPLES / f"{name}.jsonl" for name in ("gold", "baseline", "improved"))
PII = [EXAMPLES / "pii" / f"{name}.jsonl" for name in ("gold", "pred")]
ALWAYS = ["figure", "label", "value", "low", "high"]


def only(result, figure, **where):
    """The value, low and high of the one row that has these columns and no others."""
    wanted = dict.fromkeys(("mode", "system", "field", "slice", "label")) | where
    [row] = (
        row
        for row in result.to_polars().to_dicts()
        if row["figure"] == figure and all(row.get(key) == wanted[key] for key in wanted)
    )
    return row["value"], row["low"], row["high"]


@pytest.mark.parametrize(
    ("make", "more"),
    [
        (lambda: spanwise.evaluate(GOLD, OLD), ["mode"]),
        (lambda: spanwise.evaluate(GOLD, OLD, by="meta.topic"), ["mode", "field", "slice"]),
        (lambda: spanwise.compare(GOLD, OLD, NEW), ["mode", "system"]),
        (lambda: spanwise.agree(GOLD, OLD), ["system"]),
        (lambda: spanwise.evaluate_pii(*PII), []),
        (lambda: spanwise.choose_thresholds(GOLD, NEW), []),
        (lambda: spanwise.explain(GOLD, OLD), []),
        (lambda: spanwise.review(GOLD, OLD), []),
        (lambda: spanwise.check(GOLD), []),
    ],
)
def test_both_libraries_give_the_same_table(make, more):
    result = make()
    pandas, polars = result.to_pandas(), result.to_polars()
    assert list(pandas.columns) == polars.columns == [*more, *ALWAYS]
    assert len(pandas) == len(polars) > 0
    assert not pandas.duplicated([*more, "figure", "label"]).any()
    assert pandas["value"].sum() == pytest.approx(polars["value"].sum())


def test_a_report_gives_scores_with_their_intervals():
    report = spanwise.evaluate(GOLD, OLD, by="meta.topic", intervals=True)
    strict, books = report["strict"], report.slices["meta.topic"]["books"]
    assert only(report, "f1", mode="strict") == (strict.f1, *strict.interval)
    person = strict.by_label["PER"]
    expected = (person.recall, *person.recall_interval)
    assert only(report, "recall", mode="strict", label="PER") == expected
    assert only(report, "macro.f1", mode="type") == (report["type"].macro.f1, None, None)
    assert only(report, "f1", field="meta.topic", slice="books") == (books.f1, *books.interval)


def test_a_comparison_gives_systems_and_differences():
    result = spanwise.compare(GOLD, {"old": OLD, "new": NEW})
    [pair], best = result.pairs, result.systems[0]
    assert only(result, "f1", mode="strict", system="new") == (best.f1, *best.interval)
    expected = (pair.difference, *pair.interval)
    assert only(result, "difference", mode="strict", system="old vs new") == expected


def test_a_bound_is_the_low_end():
    report = spanwise.evaluate_pii(*PII)
    assert only(report, "coverage") == (report.overall.coverage, report.overall.lower_bound, None)


def test_an_undefined_figure_keeps_its_row_and_labels_may_be_named_like_keys():
    frame = spanwise.evaluate([["B-slices", "B-overall"]], [["O", "O"]]).to_pandas()
    rows = frame.query("mode == 'strict' and figure == 'precision' and label.notna()")
    assert list(rows["label"]) == ["overall", "slices"] and all(map(math.isnan, rows["value"]))


def test_a_review_gives_the_figures_that_it_prints():
    review = spanwise.review(GOLD, OLD, sample=999)
    names = ("total", "drawn", "done", "outcomes.missed.pairs", "outcomes.missed.drawn")
    assert [only(review, name)[0] for name in names] == [130, 130, 0, 13, 13]


def test_a_table_of_tokens_gives_a_row_for_each():
    table = spanwise.evaluate([["O", "B-PER"]], [["O", "O"]]).token_table(0)
    rows = table.to_polars().select("start", "gold", "predicted", "errors").rows()
    assert rows == [(0, "O", "O", ""), (1, "B-PER", "O", "missed")]
    assert len(table.to_pandas()) == 2
