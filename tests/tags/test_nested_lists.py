import pytest

import spanwise

GOLD = [["B-PER", "O"], ["B-LOC", "O"]]


def test_batches_of_tag_sequences_are_refused_with_a_remedy_that_works():
    batches = [GOLD[:1], GOLD[1:]]
    with pytest.raises(spanwise.InputError, match="nested three deep"):
        spanwise.evaluate(GOLD, batches)
    assert spanwise.evaluate(GOLD, [each for batch in batches for each in batch]).f1 == 1
