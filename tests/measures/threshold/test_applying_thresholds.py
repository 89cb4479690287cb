import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import spanwise
from spanwise.core.options import Options
from spanwise.run.plan import Plan

from helpers import doc, notices, run, strict_counts, write_jsonl

TEXT = "Ann met Bob in Oslo"
GOLD = [doc(TEXT, (0, 3, "PER"), (8, 11, "PER"), (15, 19, "LOC"))]
PRED = [doc(TEXT, (0, 3, "PER", 0.9), (8, 11, "PER", 0.6), (15, 19, "LOC", 0.7))]
STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("threshold", "kept", "signed"),
    [
        (0, 3, "0.0"),
        (0.6, 3, "0.6"),
        (np.float64(0.7), 2, "0.7"),
        ("0.8", 1, "0.8"),
        ("PER=0.8", 2, "PER=0.8"),
        ("PER=0.8, LOC=0.9", 1, "LOC=0.9,PER=0.8"),
        (["0.8", "PER=0.6"], 2, "0.8,PER=0.6"),
        ({"PER": 0.6, "*": 0.8}, 2, "0.8,PER=0.6"),
    ],
)
def test_a_prediction_that_scores_at_least_the_threshold_stays(threshold, kept, signed):
    report = spanwise.evaluate(GOLD, PRED, threshold=threshold)
    assert strict_counts(report) == (kept, 0, 3 - kept)
    assert f"|threshold:{signed}|" in report.signature
    assert notices(report).get("below_threshold", 0) == 3 - kept


def test_the_signature_names_a_files_values_and_direct_values_override_them(tmp_path):
    path = tmp_path / "a=1.json"
    path.write_text('{"PER": 0.8, "LOC": 0.8}')
    report = spanwise.evaluate(GOLD, PRED, threshold=[str(path), "LOC=0.1"])
    assert "|threshold:LOC=0.1,PER=0.8|" in report.signature
    assert strict_counts(report) == (2, 0, 1)
    with pytest.raises(spanwise.InputError, match="replace an input"):
        report.to_html(path)


def test_a_file_of_version_1_opens():
    signature = spanwise.evaluate(GOLD, PRED, threshold=STORED / "thresholds-1.json").signature
    assert "|threshold:LOC=0.55,ORG=0.53,PER=0.5,WORK=0.5|" in signature


def test_a_choice_its_file_and_its_json_all_work(tmp_path):
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    done = run("threshold", *files, "--json", "-o", tmp_path / "t.json")
    (tmp_path / "printed.json").write_text(done.out)
    forms = (spanwise.choose_thresholds(GOLD, PRED), tmp_path / "t.json", tmp_path / "printed.json")
    for form in forms:
        assert "|threshold:LOC=0.7,PER=0.6|" in spanwise.evaluate(*files, threshold=form).signature
    assert run("threshold", *files, "-o", files[1]).status == 2
    assert run("threshold", *files, "-o", tmp_path / "curves.html").status == 2


def test_missing_scores_and_unknown_labels_are_never_silent():
    report = spanwise.evaluate(GOLD, GOLD, threshold={"PER": 0.5, "PERSON": 0.5})
    assert strict_counts(report) == (3, 0, 0)
    assert notices(report) == {"unscored_predictions": 2, "threshold_unused": 1}


def test_a_label_that_one_batch_lacks_is_not_unknown():
    evaluator = spanwise.Evaluator(threshold={"LOC": 0.1})
    evaluator.update([doc("Ann", (0, 3, "PER"))], [doc("Ann", (0, 3, "PER", 0.5))])
    evaluator.update(GOLD, PRED)
    assert notices(evaluator.report()) == {}


def test_thresholds_apply_after_labels_are_mapped():
    mapped = {"label_map": {"PER": "PERSON"}}
    assert strict_counts(spanwise.evaluate(GOLD, PRED, threshold="PERSON=0.8", **mapped))[0] == 2
    with pytest.raises(spanwise.InputError, match="renamed to PERSON"):
        spanwise.evaluate(GOLD, PRED, threshold="PER=0.8", **mapped)


@pytest.mark.parametrize(
    "threshold",
    ["high", "nan", "PER=", "PER=x", "=0.5", "0,8", True, ["0.1", "0.2"], {1: 0.5}, {"PER": None}],
)
def test_a_bad_threshold_is_refused(threshold):
    with pytest.raises(spanwise.InputError, match="threshold"):
        spanwise.evaluate(GOLD, PRED, threshold=threshold)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "not one JSON object"),
        ("[0.5]", "not a thresholds file"),
        ('{"PER": NaN}', "finite number"),
        ('{"thresholds": 3}', "must map labels"),
        (json.dumps({"format": "spanwise-thresholds", "version": 2, "thresholds": {}}), "Upgrade"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, says):
    (tmp_path / "t.json").write_text(content)
    with pytest.raises(spanwise.InputError, match=rf"t\.json.*{says}"):
        spanwise.evaluate(GOLD, PRED, threshold=tmp_path / "t.json")


def test_parsed_options_pickle_and_can_be_given_again():
    first = Plan.of(
        Options.of(threshold="PER=0.1", rules=True, validator=["TEL=phone-gb", "IP=none"])
    )
    copy = pickle.loads(pickle.dumps(first))
    again = Plan.of(copy.options)
    pred = spanwise.read(PRED)
    assert again.options.threshold == first.options.threshold
    assert again.refine(pred, pred).spans is pred.spans
