import numpy as np
import pytest

import spanwise
from spanwise import InputError, Span, decode_spans, to_subwords, to_words

from helpers import strict_counts

BIO = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SCHEMES = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES"}
SCHEMES |= {"BILOU": "BILU", "BMES": "BMES"}


def names_of(scheme):
    return ["O", *(f"{prefix}-{label}" for label in ("PER", "LOC") for prefix in SCHEMES[scheme])]


def random_tags(rng, length, scheme):
    cuts = np.unique([0, length, *rng.integers(0, length, length // 2)]).tolist()
    labels = rng.choice(["PER", "LOC", ""], len(cuts) - 1).tolist()
    spans = [span for span in zip(cuts, cuts[1:], labels, strict=False) if span[2]]
    return spanwise.to_tags(spans, length, scheme)


def sure(tags, names=BIO):
    return 10.0 * np.eye(len(names))[[names.index(tag) for tag in tags.split()]]


def test_a_b_tag_on_every_piece_of_a_word_is_one_entity():
    word_ids = [[0, 1, 1, 1, 2, 3, 3]]
    gold = to_words([["O", "B-LOC", "B-LOC", "B-LOC", "O", "B-PER", "B-PER"]], word_ids)
    pred = to_words([["O", "B-LOC", "B-LOC", "O", "O", "B-ORG", "B-PER"]], word_ids)
    assert strict_counts(spanwise.evaluate(gold, pred, scheme="IOB2", repair="error")) == (1, 1, 1)


def test_training_labels():
    tags, word_ids = ["B-PER", "I-PER", "O", "B-LOC"], [None, 0, 0, 1, 2, 2, 3, 3, None, None]
    masked = [-100, 1, -100, 2, 0, -100, 3, -100, -100, -100]
    assert to_subwords(tags, word_ids, BIO) == masked
    assert to_subwords([[1, 2, 0, 3]], [word_ids], BIO) == [masked]
    inside = to_subwords(tags, word_ids, BIO, continuation="inside")
    assert inside == [-100, 1, 2, 2, 0, 0, 3, 4, -100, -100]


def test_arrays_give_arrays_and_ignored_words_stay_ignored():
    tags, word_ids = np.array([[1, -100], [3, -100]]), np.array([[-1, 0, 0, 1], [-1, 0, -1, -1]])
    labels = to_subwords(tags, word_ids, BIO, continuation="inside")
    assert labels.tolist() == [[-100, 1, 2, -100], [-100, 3, -100, -100]]


def test_illegal_training_tags_stay_as_written():
    assert to_subwords(["O", "I-PER"], [0, 1, 1], BIO, continuation="inside") == [0, 2, 2]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("continuation", ["mask", "inside"])
def test_round_trip_with_legal_pieces(scheme, continuation):
    rng, names = np.random.default_rng(0), names_of(scheme)
    tags = [random_tags(rng, length, scheme) for length in rng.integers(1, 9, 60)]
    word_ids = [
        [None, *np.repeat(range(len(each)), rng.integers(1, 4, len(each))).tolist(), None]
        for each in tags
    ]
    labels = to_subwords(tags, word_ids, names, continuation=continuation)
    report = spanwise.evaluate(labels, labels, tag_names=names, scheme=scheme, repair="error")
    assert report["strict"].gold == spanwise.evaluate(tags, tags, scheme=scheme)["strict"].gold
    assert to_words(labels, word_ids, names, continuation=continuation) == tags
    logits = [9 * np.eye(len(names))[np.maximum(each, 0)] for each in labels]
    options = {"continuation": continuation, "decode": "viterbi", "scheme": scheme}
    assert to_words(logits, word_ids, names, **options) == tags


def test_a_word_without_pieces_hands_its_mark_on():
    tags = ["O", "B-PER", "I-PER", "E-PER", "O"]
    names = ["O", "B-PER", "I-PER", "E-PER", "S-PER"]
    assert to_subwords(tags, [0, 2, 4], names) == [0, 4, 0]


def test_a_word_without_pieces_is_o_unless_inside_an_entity():
    tags = to_words(["B-PER", "I-PER", "B-LOC"], [1, 3, 5], word_counts=7)
    assert tags == ["O", "B-PER", "I-PER", "I-PER", "O", "B-LOC", "O"]
    assert to_words([[], ["O"]], [[], [None]], word_counts=[0, 2]) == [[], ["O", "O"]]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_viterbi_is_legal_around_words_without_pieces(scheme):
    rng, names = np.random.default_rng(1), names_of(scheme)
    word_ids = np.cumsum(rng.integers(0, 3, (50, 12)), axis=1)
    logits = rng.normal(size=(50, 12, len(names)))
    tags = to_words(logits, word_ids, names, decode="viterbi", scheme=scheme)
    assert spanwise.evaluate(tags, tags, scheme=scheme, repair="error").f1 == 1


def test_truncation_that_loses_an_entity_must_be_asked_for():
    tags = ["O", "B-PER", "I-PER", "O"]
    assert to_subwords(tags, [0, 1, 2], BIO) == [0, 1, 2]
    for word_ids, labels in (([0, 1], [0, 1]), ([2, 3], [2, 0]), ([None], [-100])):
        with pytest.raises(InputError, match="truncated=True"):
            to_subwords(tags, word_ids, BIO)
        assert to_subwords(tags, word_ids, BIO, truncated=True) == labels


@pytest.mark.parametrize(
    ("subword", "label", "score"),
    [("first", "A", 0.5), ("average", "B", 0.4), ("max", "C", 0.7)],
)
@pytest.mark.parametrize("given_as", [np.array, np.log])
def test_subword_rules_and_confidence(subword, label, score, given_as):
    pieces = [[0.03, 0.5, 0.45, 0.02], [0.1, 0.2, 0.6, 0.1], [0.1, 0.05, 0.15, 0.7]]
    [span] = decode_spans(given_as(pieces), [0, 0, 0], ["O", "A", "B", "C"], subword=subword)
    assert span == Span(0, 1, label, pytest.approx(score))


def test_a_span_scores_the_mean_of_its_words_under_either_decoding():
    words = [[0.1, 0.3, 0.6], [0.1, 0.1, 0.8], [1, 0, 0], [0.1, 0.9, 0]]
    for decode, score in (("argmax", 0.7), ("viterbi", 0.55)):
        assert decode_spans(words, [0, 2, 3, 4], BIO[:3], decode=decode) == [
            Span(0, 3, "PER", pytest.approx(score)),
            Span(4, 5, "PER", pytest.approx(0.9)),
        ]


@pytest.mark.parametrize("word_ids", [None, [None, 0, 1, 2, 2, 3, 4, None, None]])
def test_offsets_that_include_a_leading_space(word_ids):
    text = "Hi  Adaeze Obi!"
    offsets = [(0, 0), (0, 2), (2, 3), (3, 7), (7, 10), (10, 14), (14, 15), (0, 0), (0, 0)]
    logits = sure("B-LOC O B-LOC B-PER B-PER I-PER O B-LOC B-LOC")
    [span] = decode_spans(logits, word_ids, BIO, offsets=offsets, texts=text)
    assert (span.start, span.end, span.label, span.text) == (4, 14, "PER", "Adaeze Obi")
    words = to_words(logits[None], word_ids, BIO, offsets=np.array([offsets]), texts=text)
    assert words == ["O", "B-PER", "I-PER", "O"]


@pytest.mark.parametrize(
    ("text", "offsets", "words"),
    [
        ("我在北京。", [(0, 1), (1, 2), (2, 4), (4, 5)], ["我", "在", "北京", "。"]),
        ("去Rome了", [(0, 1), (0, 1), (1, 3), (3, 5), (5, 6)], ["去", "Rome", "了"]),
        ("Jose\u0301, hi", [(0, 4), (5, 6), (7, 9)], ["Jose\u0301", ",", "hi"]),
        ("भारत में", [(0, 2), (2, 4), (5, 8)], ["भारत", "में"]),
        ("x-ray's", [(0, 1), (1, 2), (2, 5), (5, 7)], ["x", "-", "ray", "'s"]),
        (" ", [(0, 1)], []),
        ("", [], []),
    ],
)
def test_words_of_raw_text(text, offsets, words):
    spans = decode_spans(["B-PER"] * len(offsets), offsets=offsets, texts=text)
    assert [span.text for span in spans] == words


def test_fillers_read_as_o():
    assert to_words([1, 3, 4], [0, 1, 2], ["O", "B-PER", "I-PER", "[PAD]", "X"]) == [
        "B-PER",
        "O",
        "O",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to_words([[1, 2]], [[0, 1, 2]], BIO), "2 positions of the output against 3"),
        (lambda: to_words([[1], [2]], [[0]], BIO), "2 sequences of the output against 1"),
        (lambda: to_words([1, 2], [1, 0], BIO), "go back from 1 to 0"),
        (lambda: to_words([1, 2], [0, 1]), "no tag names"),
        (lambda: to_words([1, 9], [0, 1], BIO), "position 1: .* id 9 has no name"),
        (lambda: to_words([1], ["a"], BIO), "word ids: each position"),
        (lambda: to_words([1], [0], BIO, subword="max"), "needs the pieces' logits"),
        (lambda: to_words([1], [0], BIO, subword="last"), "first, average, max"),
        (lambda: to_words([1], [3], BIO, word_counts=2), "2 words, but the word ids reach 3"),
        (lambda: to_words([[np.nan] * 5], [0], BIO), "NaN"),
        (lambda: to_words([1], tag_names=BIO, offsets=[(0, 1)]), "both offsets and texts"),
        (lambda: to_words([1], None, BIO, offsets=[(0, 9)], texts="a"), "outside the text"),
        (lambda: to_words([1, 1], None, BIO, offsets=[(0, 2), (0, 3)], texts="an ant"), "go back"),
        (lambda: to_words([[1]], None, BIO, offsets=[[(0, 1)]], texts=[["a"]]), "one string"),
        (lambda: to_words([1], {"input_ids": [5]}, BIO), "fast tokenizer"),
        (lambda: to_subwords(["B-ORG"], [0], BIO), "“B-ORG” is not among"),
        (lambda: to_subwords("B-PER", [0], BIO), "not a batch"),
        (lambda: to_subwords([1], [0, 0], BIO[:2], continuation="inside"), "needs the tag I-PER"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.heavy
@pytest.mark.parametrize(
    "name", ["dslim/bert-base-NER", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
def test_real_tokenizers_round_trip(name):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    words = [
        ["Oluwaseun", "", "Przybylski", "left", "Zürichberg", "北京", "😀", "."],
        ["", "St.", "Ives", "isn't", ""],
    ]
    tags = [
        ["B-PER", "I-PER", "I-PER", "O", "B-LOC", "B-LOC", "O", "O"],
        ["O", "B-LOC", "I-LOC", "O", "O"],
    ]
    encoding = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
    for continuation in ("mask", "inside"):
        labels = to_subwords(tags, encoding, BIO, continuation=continuation)
        assert np.shape(labels) == encoding["input_ids"].shape
        assert np.isin(labels, [1, 3]).sum() == 4
        assert to_words(labels, encoding, BIO, word_counts=[8, 5]) == tags
    alone = tokenizer(words[0], is_split_into_words=True)
    assert to_words(to_subwords(tags[0], alone, BIO), alone, BIO) == tags[0]

    texts = ["Dear  Oluwaseun Przybylski, hello", "（二）北京。"]
    entities = [(6, 26, "PER"), (3, 5, "LOC")]
    offsets = tokenizer(texts, return_offsets_mapping=True, padding=True)["offset_mapping"]
    pieces = [
        [f"I-{label}" if start < end and first < end <= last else "O" for start, end in row]
        for row, (first, last, label) in zip(offsets, entities, strict=True)
    ]
    assert decode_spans(pieces, offsets=offsets, texts=texts) == [[Span(*e)] for e in entities]
