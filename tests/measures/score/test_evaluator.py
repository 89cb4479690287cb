import pickle
import random
from itertools import pairwise

import pytest

import spanwise
from spanwise import Evaluator, InputError

from helpers import doc, notices, random_tags, strict_counts, tags, without_examples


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


def test_batches_give_the_whole_report_or_ask_for_the_scheme():
    rng, merged = random.Random(5), 0
    for _ in range(400):
        gold, pred = random_tags(rng, 3, rng.choice(["IOB1", "IOB2", "IOE1", "IOBES", "BMES"]))
        evaluator = Evaluator(repair="discard")
        try:
            for ours, theirs in zip(gold, pred, strict=True):
                evaluator.update([ours], [theirs])
        except InputError as error:
            assert "scheme=" in str(error)
            continue
        merged += 1
        whole, batched = (
            spanwise.evaluate(gold, pred, repair="discard").to_dict(),
            evaluator.report().to_dict(),
        )
        assert [batched[key] for key in ("signature", "modes", "tokens")] == [
            whole[key] for key in ("signature", "modes", "tokens")
        ]
    assert merged > 200


def test_gold_that_lacks_a_b_in_a_later_batch_is_a_notice():
    evaluator = Evaluator()
    for sentence in tags("B-X I-X", "I-X", "B-X"):
        evaluator.update([sentence], [["O"] * len(sentence)])
    assert notices(evaluator.report())["illegal_gold_tags"] == 1


def test_predictions_of_two_models_are_signed_with_both():
    def made_by(model):
        return [doc("Ada", spanwise=1, provenance={"model": model})]

    evaluator = Evaluator()
    for model in "bab":
        evaluator.update([doc("Ada")], made_by(model))
    assert "|model:a + b|" in evaluator.report().signature
