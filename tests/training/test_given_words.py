"""`compute_metrics` with the words of the evaluation set."""

import numpy as np
import pytest

import spanwise

from helpers import notices

NAMES = ["O", "B-PER", "I-PER"]
GOLD = np.array([[-100, 1, -100, 2, 0], [-100, 0, 1, -100, -100]])
PRED = np.array([[0, 1, 1, 0, 0], [0, 0, 0, 0, 0]])
WORDS = [["Ada", "Byron", "wrote"], ["to", "Bo"]]


def error_texts(metrics):
    return [error.gold.text for error in metrics.report.errors()]


def test_errors_have_their_text_and_the_figures_stay():
    metrics = spanwise.compute_metrics(NAMES, words=WORDS)
    assert metrics((PRED, GOLD)) == spanwise.compute_metrics(NAMES)((PRED, GOLD))
    assert error_texts(metrics) == ["Ada Byron", "Bo"]
    metrics((PRED[:1], GOLD[:1]), compute_result=False)
    metrics((PRED[1:], GOLD[1:]))
    assert error_texts(metrics) == ["Ada Byron", "Bo"]


def test_a_truncated_sequence_keeps_its_first_words_and_gets_a_notice():
    metrics = spanwise.compute_metrics(NAMES, words=[[*WORDS[0], "a", "lot"], WORDS[1]])
    metrics((PRED, GOLD))
    assert (error_texts(metrics), notices(metrics.report)["words_cut"]) == (["Ada Byron", "Bo"], 1)


def test_of_several_sets_the_one_that_fits_is_taken():
    metrics = spanwise.compute_metrics(NAMES, words={"dev": WORDS, "test": [["by", "Cy"]]})
    metrics((PRED[1:], GOLD[1:]))
    assert error_texts(metrics) == ["Cy"]


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (WORDS[:1], "2 sequences to score, and words for 1"),
        (WORDS[::-1], "3 labels that count and 2 words"),
        (["Ada Byron wrote", "to Bo"], "not lists of strings"),
        ([[1, 2, 3], [4, 5]], "not lists of strings"),
        ({"a": WORDS, "b": [list("xyz"), list("xy")]}, "several sets of words fit"),
    ],
)
def test_words_that_do_not_fit_are_refused(words, fault):
    with pytest.raises(spanwise.InputError, match=fault):
        spanwise.compute_metrics(NAMES, words=words)((PRED, GOLD))
