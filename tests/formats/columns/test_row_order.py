"""A table of tokens that numbers them has to be in that order."""

import random

import pandas as pd
import pytest

import spanwise

from helpers import strict_counts

RNG = random.Random(0)
WORDS = ["Ada", "Marsh", "left", "Tarn", "for", "good", "Orm"]
TAGS = ["B-PER", "I-PER", *"OOOOOOO", "B-ORG", "I-ORG", "O"]
TABLE = pd.DataFrame(
    {"sentence_id": sentence, "token_id": at, "token": RNG.choice(WORDS), "gold": tag, "pred": tag}
    for sentence in range(20)
    for at, tag in enumerate(TAGS)
)
DISORDERS = {
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "reversed": lambda table: table[::-1],
    "by tag": lambda table: table.sort_values("gold", kind="stable"),
    "as text": lambda table: table.astype(str).sort_values(["sentence_id", "token_id"]),
}


@pytest.mark.parametrize("name", DISORDERS)
def test_rows_out_of_order_stop_the_run_and_sorting_mends_it(tmp_path, name):
    table, path = DISORDERS[name](TABLE), tmp_path / "tokens.csv"
    table.to_csv(path, index=False)
    for given in (table, path):
        with pytest.raises(spanwise.InputError, match="“sentence_id” and then “token_id”"):
            spanwise.evaluate(given)
    mended = pd.read_csv(path).sort_values(["sentence_id", "token_id"])
    assert strict_counts(spanwise.evaluate(mended)) == (40, 0, 0)


def test_a_vocabularys_ids_are_no_order():
    table = TABLE.assign(token_id=TABLE.token.map(WORDS.index))
    assert strict_counts(spanwise.evaluate(table)) == (40, 0, 0)


def test_numbers_may_repeat_or_start_again():
    pieces = TABLE.assign(token_id=TABLE.token_id // 2, sentence_id=TABLE.sentence_id // 2 % 3)
    assert strict_counts(spanwise.evaluate(pieces)) == (40, 0, 0)
