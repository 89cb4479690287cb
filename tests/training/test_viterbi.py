from itertools import pairwise, product

import numpy as np
import pytest

import spanwise
from spanwise import InputError, allowed_transitions, viterbi
from spanwise.tags.schemes import SCHEMES

from compat_data import PREFIXES

BIO = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def names_of(scheme):
    return ["O", *(f"{prefix}-{label}" for label in "AZ" for prefix in PREFIXES[scheme])]


def is_legal(path, names, scheme):
    """The decoder's verdict, which does not go through the transition mask."""
    try:
        spanwise.to_spans([names[tag] for tag in path], scheme, repair="error")
    except InputError:
        return False
    return True


@pytest.mark.parametrize("scheme", PREFIXES)
def test_equals_exhaustive_search_and_the_mask_agrees_with_the_decoder(scheme):
    names, rng = names_of(scheme), np.random.default_rng(0)
    size = len(names)
    steps, may_start, may_end = allowed_transitions(names, scheme)
    legal = {}
    for length in range(1, 4 if size > 5 else 5):
        paths = list(product(range(size), repeat=length))
        legal[length] = [path for path in paths if is_legal(path, names, scheme)]
        assert legal[length] == [
            path
            for path in paths
            if may_start[path[0]] and may_end[path[-1]] and all(map(steps.item, pairwise(path)))
        ]
    scores = [rng.normal(size=(length, size)) for length in rng.choice(list(legal), 40)]
    crf = {"transitions": rng.normal(size=(size, size))}
    crf |= {"start": rng.normal(size=size), "end": rng.normal(size=size)}

    def total(path, emitted, learned):
        score = emitted[range(len(path)), path].sum()
        if learned:
            score += sum(crf["transitions"][step] for step in pairwise(path))
            score += crf["start"][path[0]] + crf["end"][path[-1]]
        return score

    for learned in ({}, crf):
        assert viterbi(scores, names, scheme=scheme, **learned) == [
            list(max(legal[len(each)], key=lambda path: total(path, each, learned)))
            for each in scores
        ]


@pytest.mark.parametrize("scheme", PREFIXES)
@pytest.mark.parametrize("extreme", [-np.inf, np.inf, -1.7e308, np.finfo(np.float32).min])
def test_is_legal_whatever_the_scores_and_the_mask(scheme, extreme):
    names, rng = [*names_of(scheme), "[PAD]", "X"], np.random.default_rng(1)
    scores = rng.normal(size=(40, 12, len(names)))
    scores[rng.random(scores.shape) < 0.8] = extreme
    mask = rng.random((40, 12)) < 0.7
    mask[0] = False
    scores[~mask] = np.nan
    before = scores.copy()
    ids = viterbi(scores, names, mask=mask, scheme=scheme)
    assert (ids[~mask] == -100).all()
    assert ids.max() < len(names) - 2
    assert all(is_legal(row[row >= 0], names, scheme) for row in ids)
    np.testing.assert_array_equal(scores, before)


def test_an_impossible_word_does_not_drown_the_scores_of_the_others():
    scores = np.array([[-np.inf] * 5, [0, 0, 0, 0.001, 0], [0, 0, 0, 0, 0.001]])
    assert viterbi(scores, BIO).tolist()[1:] == [3, 4]


def test_groups_of_sequences_decode_as_each_does_alone():
    names = ["O", *(f"{prefix}-{label}" for label in range(40) for prefix in "BI")]
    rng = np.random.default_rng(2)
    scores = [rng.normal(size=(length, len(names))) for length in rng.integers(0, 9, 60)]
    assert viterbi(scores, names) == [viterbi(each, names).tolist() for each in scores]


def test_a_label_without_b_needs_its_scheme():
    names, scores = ["O", "B-LOC", "I-LOC", "I-PER"], np.array([[[1.0, 0, 0, 5]]])
    with pytest.raises(InputError, match="no B- for PER"):
        viterbi(scores, names)
    assert viterbi(scores, names, scheme="IOB1").tolist() == [[3]]
    assert viterbi(scores, names, scheme="IOB2").tolist() == [[0]]


@pytest.mark.parametrize(
    ("names", "after_o"),
    [
        (["O", "PER", "X"], [1, 1, 1]),
        (["O", "I-PER", "<pad>"], [1, 1, 0]),
        (["O", "PER-B", "PER-I"], [1, 1, 0]),
        (["O", "B", "I", "X"], [1, 1, 0, 0]),
        ({1: "E-PER", 0: "O", 2: "I-PER"}, [1, 1, 1]),
    ],
)
def test_the_names_say_what_the_scheme_is(names, after_o):
    assert allowed_transitions(names).transitions[0].tolist() == after_o


def test_changing_a_mask_changes_no_later_one():
    allowed_transitions(BIO).start[:] = True
    assert not allowed_transitions(BIO).start[2]


def test_nothing_to_decode():
    assert viterbi(np.zeros((0, 4, 5)), BIO).shape == (0, 4)
    assert viterbi(np.zeros((2, 0, 5)), BIO).shape == (2, 0)
    assert viterbi([], BIO) == []
    assert viterbi([[], [[0, 1, 2, 0, 0]]], BIO) == [[], [1]]


@pytest.mark.parametrize(
    ("scores", "names", "options", "message"),
    [
        (np.zeros((1, 2, 4)), BIO, {}, "4 scores, against 5 tag names"),
        ([[0, 1]], BIO, {}, "2 scores, against 5 tag names"),
        ([[["O"]]], BIO, {}, "a score for each tag"),
        (np.full((1, 2, 5), np.nan), BIO, {}, "position 0: a score is NaN"),
        (np.zeros((1, 2, 5)), BIO, {"mask": [[1]]}, "1 positions of the mask against 2"),
        (np.zeros((1, 2, 5)), BIO, {"mask": [[0, -100]]}, "labels != -100"),
        (np.zeros((1, 2, 5)), BIO, {"transitions": np.zeros((7, 7))}, r"shape \(5, 5\)"),
        (np.zeros((1, 2, 5)), BIO, {"transitions": np.ones((5, 5), bool)}, "learned scores"),
        (np.zeros((1, 2, 5)), BIO, {"scheme": "IOE2"}, "do not belong to the scheme IOE2"),
        (np.zeros((1, 1, 2)), ["B-A", "E-A"], {}, "cannot form any legal sequence"),
        (np.zeros((1, 1, 3)), ["O", "E-A", "U-A"], {}, "one scheme"),
    ],
)
def test_bad_input(scores, names, options, message):
    with pytest.raises(InputError, match=message):
        viterbi(scores, names, **options)


@pytest.mark.heavy
def test_agrees_with_a_crf_layer_that_uses_the_mask():
    import torch
    from torchcrf import CRF

    torch.manual_seed(0)
    names = names_of("BILOU")
    crf = CRF(len(names), batch_first=True)
    emissions = torch.randn(30, 15, len(names), requires_grad=True)
    mask = torch.arange(15) < torch.randint(1, 16, (30, 1))
    learned = (crf.transitions, crf.start_transitions, crf.end_transitions)
    ours = viterbi(
        emissions, names, mask=mask, transitions=learned[0], start=learned[1], end=learned[2]
    )
    for scores, legal in zip(learned, allowed_transitions(names), strict=True):
        scores.data[~torch.from_numpy(legal)] = -1e4
    assert [row[row >= 0].tolist() for row in ours] == crf.decode(emissions, mask)


def test_one_sequence_may_be_a_list_as_it_may_be_an_array():
    scores = [[0, 0, 9, 0, 0], [0, 0, 9, 0, 0]]
    assert viterbi(scores, BIO) == viterbi(np.array(scores), BIO).tolist() == [1, 2]
    assert viterbi([[], scores], BIO) == [[], [1, 2]]


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("scheme", ["IO", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU"])
def test_the_step_for_many_tags_equals_the_plain_one(scheme, learned, monkeypatch):
    rng = np.random.default_rng(0)
    names = ["O", *(f"{p}-L{n}" for p in SCHEMES[scheme].prefixes for n in range(21)), "[PAD]"]
    scores = rng.normal(size=(9, 14, len(names)))
    given = {"transitions": rng.normal(size=(len(names),) * 2)} if learned else {}
    paths = spanwise.viterbi(scores, names, scheme=scheme, **given)
    monkeypatch.setattr("spanwise.training.decoding._MANY_TAGS", 10**6)
    assert (paths == spanwise.viterbi(scores, names, scheme=scheme, **given)).all()
