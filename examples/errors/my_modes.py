"""A mode of one's own. Use it with --mode examples/errors/my_modes.py:same_last_word."""

from spanwise import Pair


def same_last_word(pair: Pair) -> bool:
    """A surname is enough to find a person."""
    gold, predicted = (span.text or "" for span in (pair.gold, pair.predicted))
    return pair.gold.label == pair.predicted.label and gold.split()[-1:] == predicted.split()[-1:]
