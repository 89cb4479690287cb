import pytest

import spanwise

from helpers import doc, notices, run, tags, write_columns

GOLD = tags("B-PER I-PER O", "B-LOC O O")


@pytest.fixture
def illegal(tmp_path):
    words = tags("Ada Quill left", "Oslo is far")
    return write_columns(tmp_path / "both", words, GOLD, tags("I-PER I-PER O", "B-LOC O O"))


def test_a_warning_stands_right_under_the_headline(illegal):
    headline, warning, *rest = run("score", illegal).out.split("\n\n")
    assert headline.startswith("Strict F1")
    assert warning.startswith("- Warning: 1 illegal IOB2 tag run")
    assert "illegal" not in "".join(rest)
    page = spanwise.evaluate(illegal).to_html()
    assert page.index("illegal IOB2") < page.index('id="headline"')


@pytest.mark.parametrize("command", ["score", "errors", "explain", "pii"])
def test_fail_on_warning(illegal, command):
    assert run(command, illegal).status == 0
    failed = run(command, illegal, "--fail-on-warning", "--json")
    assert failed.status == 1
    assert "warning" in {each["level"] for each in failed.json["notices"]}


def test_a_note_fails_nothing_and_python_raises(illegal):
    report = spanwise.evaluate(GOLD, GOLD, labels="PER", fail_on_warning=True)
    assert {each.level for each in report.notices} == {"note"}
    with pytest.raises(spanwise.InputError, match="illegal IOB2"):
        spanwise.evaluate(illegal, fail_on_warning=True)


@pytest.mark.parametrize(
    "option",
    [{"label_map": "per=PER"}, {"scheme": "IOB2"}, {"repair": "discard"}, {"occurrences": "all"}],
)
def test_an_option_with_no_effect_says_so(option):
    records = [doc("Ada", (0, 3, "PER"))]
    [code] = notices(spanwise.evaluate(records, records, **option))
    assert code.endswith("_unused")


def test_a_rename_that_one_batch_uses_had_an_effect():
    evaluator = spanwise.Evaluator(label_map="PER=P").update(GOLD[:1], GOLD[:1])
    assert evaluator.update(GOLD[1:], GOLD[1:]).report().warnings == []


def test_an_early_batch_of_inside_tags_takes_golds_scheme():
    evaluator = spanwise.Evaluator().update(GOLD, tags("I-PER I-PER O", "I-LOC O O"))
    assert "|scheme:IOB2|" in evaluator.update(GOLD, GOLD).report().signature


def test_tags_that_look_like_another_scheme_get_a_flag_that_works():
    gold = tags("B-PER E-PER O", "S-LOC O O")
    report = spanwise.evaluate(gold, GOLD, repair="discard")
    assert any("--pred-scheme IOB2" in each.message for each in report.warnings)
    assert spanwise.evaluate(gold, GOLD, repair="discard", pred_scheme="IOB2").f1 == 1
    assert spanwise.evaluate(tags("I-PER I-PER O", "I-LOC O O"), GOLD, repair="discard").f1 == 1
