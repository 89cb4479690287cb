import json

import pytest

import spanwise
from spanwise import InputError

from helpers import notices, strict_counts

TEXT = "Ilsa Brandt left Orvex"


def result(start, end, *labels, text=TEXT, **more):
    value = {"start": start, "end": end, "text": text[start:end], "labels": list(labels)}
    return {"from_name": "label", "to_name": "text", "type": "labels", "value": value, **more}


PERSON, FIRM = result(0, 11, "PER"), result(17, 22, "ORG", score=0.4)


def annotation(user, *results, **more):
    return {"completed_by": user, "result": list(results), "was_cancelled": False, **more}


def task(name, *annotations, predictions=(), data=None):
    data = data or {"text": TEXT, "topic": "work"}
    return {"id": name, "data": data, "annotations": annotations, "predictions": predictions}


@pytest.fixture
def export(tmp_path):
    def write(*tasks):
        path = tmp_path / "export.json"
        path.write_text(json.dumps(tasks))
        return path

    return write


def test_results_that_are_no_spans_are_counted(export):
    others = [
        {"type": "choices", "value": {"choices": ["yes"]}},
        {"type": "relation", "labels": []},
    ]
    corpus = spanwise.read(export(task(7, annotation(1, result(0, 11, "PER", "NAME"), *others))))
    assert [span.label for span in corpus[0].spans] == ["PER", "NAME"]
    assert (corpus.format, corpus[0].id, corpus[0].meta) == ("label-studio", 7, {"topic": "work"})
    assert notices(corpus) == {"results_not_spans": 2}


def test_annotators_are_chosen_or_compared(export):
    path = export(task(1, annotation(1, PERSON, FIRM), annotation({"email": "bo@a.test"}, FIRM)))
    with pytest.raises(InputError, match="--annotator"):
        spanwise.evaluate(path, path)
    assert len(spanwise.read(path, annotator="bo@a.test").spans) == 1
    report = spanwise.evaluate(path, gold_annotator="1", pred_annotator="bo@a.test")
    assert strict_counts(report) == (1, 0, 1)


def test_cancelled_and_untouched_tasks_are_left_out_with_their_predictions(export):
    predictions = [{"model_version": "v1", "result": [FIRM]}]
    path = export(
        task(1, annotation(1, was_cancelled=True), annotation(1, FIRM), predictions=predictions),
        task(2, annotation(1, PERSON, was_cancelled=True), predictions=predictions),
        task(3, predictions=predictions),
    )
    for report in (spanwise.evaluate(path), spanwise.evaluate(path, path)):
        assert strict_counts(report) == (1, 0, 0)
        assert notices(report)["rejected_records"] == 2
        assert "v1" in report.signature


def test_a_prediction_inside_an_annotation(export):
    inner = annotation(1, PERSON, FIRM, prediction={"result": [FIRM]})
    path = export(task(1, inner, predictions=[52]))
    assert strict_counts(spanwise.evaluate(path)) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(path, annotator="1")) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(path, threshold=0.5)) == (0, 0, 2)


def test_a_task_without_a_prediction_is_not_taken_for_perfect(export):
    path = export(
        task(1, annotation(1, FIRM), predictions=[{"result": [FIRM]}]), task(2, annotation(1, FIRM))
    )
    with pytest.raises(InputError, match="only in gold"):
        spanwise.evaluate(path)
    assert strict_counts(spanwise.evaluate(path, unpaired="empty")) == (1, 0, 1)


def test_several_models_need_a_choice(export):
    predictions = [{"model_version": "a", "result": []}, {"model_version": "b", "result": [FIRM]}]
    path = export(task(1, annotation(1, FIRM), predictions=predictions))
    with pytest.raises(InputError, match=r"task index 0.*several models.*--pred-annotator"):
        spanwise.evaluate(path)
    assert spanwise.evaluate(path, pred_annotator="b").f1 == 1


def test_an_export_without_predictions_is_refused_alone(export):
    with pytest.raises(InputError, match="has no predictions"):
        spanwise.evaluate(export(task(1, annotation(1, FIRM))))


def test_browser_offsets_escaped_line_breaks_and_other_data_keys(export):
    text = "😀 Ilsa\nBrandt"
    marked = result(3, 14, "PER")
    marked["value"]["text"] = "Ilsa\\nBrandt"
    corpus = spanwise.read(export(task(1, annotation(1, marked), data={"story": text})))
    assert corpus[0].spans[0].text == "Ilsa\nBrandt"


def test_an_export_with_only_the_ids_of_predictions_says_so(export):
    path = export(task(1, annotation(1, PERSON, prediction={}), predictions=[286]))
    with pytest.raises(InputError, match="only the ids of its predictions"):
        spanwise.evaluate(path)
    assert notices(spanwise.evaluate(path, path)) == {"side_chosen": 1}
