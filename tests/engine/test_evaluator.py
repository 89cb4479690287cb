import pickle
import random
from itertools import pairwise

import pytest

import spanwise
from spanwise import Evaluator, InputError

from helpers import doc, random_tags, strict_counts, tags, without_examples


@pytest.mark.parametrize("repair", ["conlleval", "discard", "penalize"])
@pytest.mark.parametrize("scheme", ["IOB2", "IOB1", "BILOU"])
def test_any_split_merges_to_the_same_report(scheme, repair):
    rng = random.Random(scheme + repair)
    gold, pred = random_tags(rng, 60, scheme)
    options = {
        "scheme": scheme,
        "repair": repair,
        "mode": "fair",
        "by": "entity_length",
        "resamples": 200,
    }
    whole = spanwise.evaluate(gold, pred, **options).to_dict(intervals=True)
    for _ in range(3):
        parts = [Evaluator(**options) for _ in range(3)]
        for start, stop in pairwise([0, *sorted(rng.choices(range(61), k=6)), 60]):
            rng.choice(parts).update(gold[start:stop], pred[start:stop])
        merged = parts[0].merge(parts[1]).merge(pickle.loads(pickle.dumps(parts[2])))
        assert without_examples(merged.report().to_dict(intervals=True)) == without_examples(whole)


def test_the_first_evidence_fixes_the_scheme():
    evaluator = Evaluator(repair="discard").update(tags("O O"), tags("O O"))
    evaluator.update(tags("B-X O"), tags("B-X O")).update(tags("B-X O"), tags("I-X O"))
    assert strict_counts(evaluator.report()) == (1, 0, 1)


@pytest.mark.parametrize(
    ("first", "later"), [("B-X I-X", "U-X O"), ("U-X O", "B-X I-X"), ("I-X O", "B-X O")]
)
def test_a_later_conflict_asks_for_the_scheme(first, later):
    evaluator = Evaluator().update(tags(first), tags(first))
    with pytest.raises(InputError, match="scheme="):
        evaluator.update(tags(later), tags(later))
    with pytest.raises(InputError, match="scheme="):
        evaluator.merge(Evaluator().update(tags(later), tags(later)))
    assert evaluator.report().documents == 1


def test_different_options_or_units_do_not_merge():
    with pytest.raises(InputError, match="different options"):
        Evaluator(labels=["A"]).merge(Evaluator())
    with pytest.raises(InputError, match="tokens and another in chars"):
        Evaluator().update(tags("O"), tags("O")).update([doc("a")], [doc("a")])


def test_a_report_lists_a_sample_of_errors_by_their_place_in_the_whole():
    evaluator = Evaluator().update(tags("B-X", "O"), tags("B-X", "O"))
    for _ in range(3):
        evaluator.update(tags("B-X") * 100, tags("O") * 100)
    report = evaluator.report()
    assert report.outcomes["missed"] == 300
    assert [error.document for error in report.errors()] == list(range(2, 202))
    with pytest.raises(InputError, match="only a sample"):
        report.fixes()
