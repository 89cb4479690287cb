"""Calibration, in `threshold` and on the report's page."""

import numpy as np
import pytest

import spanwise
from spanwise.run import runner

from helpers import doc, run, without_links, write_jsonl


def sides(*predictions):
    """Each prediction is a label, a score and whether it is right."""
    gold = [doc("Ada Bo", (0, 3, label)) for label, _, _ in predictions]
    pred = [
        doc("Ada Bo", (0, 3 if right else 6, label, score)) for label, score, right in predictions
    ]
    return gold, pred


def test_a_worked_example_with_scores_on_the_edges_of_bins():
    given = [
        ("A", 0.3, True),
        ("A", 0.38, False),
        ("A", 1, True),
        ("B", 0.9, False),
        ("B", 0, False),
    ]
    choice = spanwise.choose_thresholds(*sides(*given, ("B", None, True)), details=True)
    found = choice.to_dict()["calibration"]
    assert [each["predicted"] for each in found["bins"]] == [1, 0, 0, 2, 0, 0, 0, 0, 0, 2]
    assert found["ece"] == pytest.approx((abs(1 - 0.68) + abs(1 - 1.9)) / 5)
    assert found["by_label"]["A"]["ece"] == pytest.approx(0.32 / 3)
    assert choice.calibration.by_label["B"].ece == 0.45
    assert found["bins"][1]["precision"] is None
    assert "Left out: 1 prediction with no score." in str(choice)


def test_the_sentence_speaks_of_a_bin_that_is_surely_off_and_the_page_draws_it():
    given = [("<A>", 0.85, n < 19) for n in range(50)] + [("B", 0.95, n < 95) for n in range(100)]
    data = sides(*given, ("B", 0.05, True))
    choice = spanwise.choose_thresholds(*data)
    pages = choice.to_html(), spanwise.evaluate(*data).to_html()
    for shown in (str(choice), *map(without_links, pages)):
        assert "predictions scored 0.8 to 0.9 are right 38% of the time" in shown
    for page in pages:
        assert (page.count("Share right against score"), "<A>" in page) == (3, False)


def test_scores_that_are_no_probabilities_get_no_calibration():
    choice = spanwise.choose_thresholds(*sides(("A", 0.5, True), ("A", 7, True)))
    assert choice.to_dict()["calibration"] is None
    assert "1 score outside 0 to 1" in str(choice)


def test_predictions_that_nesting_drops_do_not_count():
    gold, pred = [doc("Ada Bo", (0, 6, "A"))], [doc("Ada Bo", (0, 6, "A", 0.75), (0, 3, "A", 0.95))]
    assert spanwise.choose_thresholds(gold, pred, nested="outermost").calibration.ece == 0.25


def test_streaming_gives_the_same(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    data = sides(
        *(("AB"[n % 2], s, rng.random() < s) for n, s in enumerate(rng.random(3000).tolist()))
    )
    for name, records in zip(("gold", "pred"), data, strict=True):
        (tmp_path / name).mkdir()
        for part in range(3):
            write_jsonl(
                tmp_path / name / f"{part}.jsonl", records[1000 * part : 1000 * part + 1000]
            )
    monkeypatch.setattr(runner, "STREAM_BYTES", 0)
    streamed = spanwise.choose_thresholds(tmp_path / "gold", tmp_path / "pred").to_dict()
    assert streamed["calibration"] == spanwise.choose_thresholds(*data).to_dict()["calibration"]
    assert streamed["calibration"]["ece"] < 0.04


def test_a_real_model_is_too_sure_of_its_names(corpora):
    files = corpora / "pii/synth_dataset_v2.json", corpora / "pii/bert-base-ner.jsonl"
    output = run("threshold", *files, "--label-map", "PER=PERSON", "--json").json
    assert output["calibration"]["by_label"]["PERSON"]["ece"] == pytest.approx(0.112, abs=5e-4)
