"""--same and --by span.KEY."""

import pytest

import spanwise

from helpers import notices, run, write_jsonl


def marked(**columns):
    """A document for each value, with one span."""
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [
        {"text": "no fever", "spans": [{"start": 3, "end": 8, "label": "X", **r}]} for r in rows
    ]


GOLD = marked(state=["present", "present", "absent", "absent"], dose=[1, 2, 3, 4])
PRED = marked(
    state=["present", "absent", "absent", "absent"], dose=["1", 2.0, 5, 4], end=[8, 8, 8, 7]
)


def test_accuracy_and_confusion_on_the_rightly_found_spans():
    report = spanwise.evaluate(GOLD, PRED, same="state,dose")
    score = report["attributes"]
    assert next(iter(report.modes)) == "attributes" and (score.tp, score.fp, score.fn) == (1, 3, 3)
    state, dose = score.detail.attributes.values()
    assert (state.spans, state.right, dose.accuracy) == (3, 2, 2 / 3)
    assert state.confusion == {"absent": {"absent": 1}, "present": {"absent": 1, "present": 1}}
    assert (state.by_value["absent"].precision, state.by_value["present"].recall) == (0.5, 0.5)
    first = report.errors()[0]
    assert (first.expected, first.got) == ("state=present, dose=2", "state=absent, dose=2")
    assert "Attribute dose" in str(report) and "same:state,dose" in report.signature


def test_many_values_are_listed_as_confusions():
    gold, pred = marked(day=[*range(30), 0]), marked(day=[*range(1, 31), 1])
    shown = str(spanwise.evaluate(gold, pred, same="day"))
    assert "10 commonest confusions; --json lists all 30" in shown


def test_an_absent_attribute_is_false(tmp_path):
    (tmp_path / "a.txt").write_text("no fever")
    (tmp_path / "a.ann").write_text("T1\tX 3 8\tfever\nA1\tNegated T1\nT2\tX 0 2\tno\n")
    spans = [{"start": 3, "end": 8, "Negated": True}, {"start": 0, "end": 2, "Negated": False}]
    pred = [{"text": "no fever", "spans": [{**each, "label": "X"} for each in spans]}]
    score = spanwise.evaluate(tmp_path / "a.ann", pred, same="Negated")["attributes"]
    assert score.f1 == 1
    assert score.detail.attributes["Negated"].confusion == {
        "false": {"false": 1},
        "true": {"true": 1},
    }
    report = spanwise.evaluate(marked(n=[True, False]), marked(n=[None, None]), same="n")
    assert report["attributes"].tp == 1 and "attribute_absent" in notices(report)


def test_an_attribute_that_a_side_lacks_is_refused():
    for pred, options, named in (
        (PRED, {"same": "status"}, "dose, state"),
        (marked(dose=[1, 2, 3, 4]), {"same": "state"}, "in the predictions"),
        (PRED, {"mode": "attributes"}, "--same"),
        (PRED, {"by": "span.status"}, "span.dose, span.state"),
    ):
        with pytest.raises(spanwise.InputError, match=named):
            spanwise.evaluate(GOLD, pred, **options)


def test_slicing_by_an_attribute(tmp_path):
    pred = marked(start=[3, 0, 3, 3], end=[8, 2, 8, 8])
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", pred)
    slices = run("score", *files, "--by", "span.state", "--json").json["slices"]["span.state"]
    assert {name: (each["tp"], each["fp"], each["fn"]) for name, each in slices.items()} == {
        "absent": (2, 0, 0),
        "present": (1, 0, 1),
        "(none)": (0, 1, 0),
    }
