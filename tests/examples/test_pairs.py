import pytest

import spanwise

from helpers import doc

GOLD = [doc("Ada met Bo in Oslo", (0, 3, "PER"), (8, 10, "PER"), id="a"), doc("Rome", id="b")]
PRED = [doc("Ada met Bo in Oslo", (0, 3, "PER"), (14, 18, "LOC"), id="a"), doc("Rome", id="b")]


def test_every_pair_and_lone_span_has_a_row():
    pairs = spanwise.evaluate(GOLD, PRED).pairs()
    assert [each.kind for each in pairs] == ["correct", "missed", "spurious"]
    for frame in (pairs.to_pandas(), pairs.to_polars()):
        assert list(frame["key"]) == [each.key for each in pairs]
        assert list(frame["kind"]) == ["correct", "missed", "spurious"]


def test_a_key_depends_on_its_own_row_alone():
    keys = [each.key for each in spanwise.evaluate(GOLD, PRED).pairs()]
    more = [doc("Rome", (0, 4, "LOC"), id="b"), PRED[0]]
    others = [each.key for each in spanwise.evaluate(GOLD[::-1], more, mask=True).pairs()]
    assert others[1:] == keys
    assert len(set(others)) == 4


def test_documents_with_one_id_get_different_keys():
    twice = [GOLD[0]] * 2
    assert len({each.key for each in spanwise.evaluate(twice, twice).pairs()}) == 4


def test_a_sample_has_no_table():
    with pytest.raises(spanwise.InputError, match="only a sample"):
        spanwise.Evaluator().update(GOLD, PRED).report().pairs()


def test_a_failed_check_is_false():
    checks = spanwise.evaluate(GOLD, PRED, require=["f1>=0.5", "f1>=0.6"]).checks
    assert list(map(bool, checks)) == [True, False]
