import random
from itertools import pairwise, product

import numpy as np
import pytest

import spanwise
from spanwise import InputError, to_spans, to_tags
from spanwise.core.tokens import OUTSIDE, Tag
from spanwise.tags.schemes import SCHEMES

from helpers import notices, strict_counts, tags

SPANS = [(0, 1, "A"), (1, 4, "A"), (5, 7, "B")]
ENCODED = {
    "IOB1": "I-A B-A I-A I-A O I-B I-B",
    "IOB2": "B-A B-A I-A I-A O B-B I-B",
    "IOE1": "E-A I-A I-A I-A O I-B I-B",
    "IOE2": "E-A I-A I-A E-A O I-B E-B",
    "IOBES": "S-A B-A I-A E-A O B-B E-B",
    "BILOU": "U-A B-A I-A L-A O B-B L-B",
    "BMES": "S-A B-A M-A E-A O B-B E-B",
}


def triples(written, **options):
    return [(span.start, span.end, span.label) for span in to_spans(written, **options)]


@pytest.mark.parametrize("scheme", ENCODED)
def test_each_scheme_is_written_read_and_detected(scheme):
    assert to_tags(SPANS, 7, scheme) == ENCODED[scheme].split()
    # Predictions in IOB1 fit gold's IOB2, and so take that scheme.
    gold = tags(ENCODED["IOB1" if scheme == "IOB1" else "IOB2"])
    report = spanwise.evaluate(gold, tags(ENCODED[scheme]), repair="error")
    assert strict_counts(report) == (3, 0, 0)
    assert report.tokens.accuracy == 1
    assert f"scheme:{scheme}|repair" in report.signature


@pytest.mark.parametrize("scheme", SCHEMES)
def test_decoding_inverts_encoding(scheme):
    rng = random.Random(scheme)
    for _ in range(150):
        cuts = sorted(rng.sample(range(13), rng.randint(0, 9)))
        spans = [(a, b, rng.choice("XY")) for a, b in pairwise(cuts) if rng.random() < 0.7]
        if scheme == "IO" and any(a[1:] == (b[0], b[2]) for a, b in pairwise(spans)):
            with pytest.raises(InputError, match="would fuse"):
                to_tags(spans, 12, scheme)
        else:
            assert triples(to_tags(spans, 12, scheme), scheme=scheme, repair="error") == spans


@pytest.mark.parametrize("name", SCHEMES)
def test_a_sequence_is_legal_just_when_it_is_the_encoding_of_its_spans(name):
    scheme = SCHEMES[name]
    vocabulary = [OUTSIDE, *(Tag(p, label) for p in scheme.prefixes.strip("W") for label in "XY")]
    for sequence in product(vocabulary, repeat=3):
        written = list(map(str, sequence))
        spans = to_spans(written, name)
        canonical = to_tags(spans, 3, name) == written
        assert (to_spans(written, name, "discard") == spans) == canonical, written
        assert (
            all(scheme.allows(*step) for step in pairwise([OUTSIDE, *sequence, OUTSIDE]))
            == canonical
        )


@pytest.mark.parametrize(
    ("written", "spans"),
    [
        ("PER PER O ORG", [(0, 2, "PER"), (3, 4, "ORG")]),
        ("B-HOME-PHONE I-HOME-PHONE", [(0, 2, "HOME-PHONE")]),
        ("A-B-B A-B-I o", [(0, 2, "A-B")]),
        ("b-x i-x b-X", [(0, 2, "x"), (2, 3, "X")]),
        ("B_X I_X", [(0, 2, "X")]),
        ("B–X I‑X", [(0, 2, "X")]),
        ("W-X B-X M-X E-X", [(0, 1, "X"), (1, 4, "X")]),
        ("B I O B", [(0, 2, "ENTITY"), (3, 4, "ENTITY")]),
    ],
)
def test_ways_of_writing_tags(written, spans):
    assert triples(written.split(), repair="error") == spans


def test_stated_bare_labels_may_look_like_tags():
    assert triples(["E-MAIL", "PER"], scheme="IO") == [(0, 1, "E-MAIL"), (1, 2, "PER")]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["B-PER", "PER"], "token index 1: “PER” is a bare label among prefixed"),
        (["B-PER,B-ORG"], "comma-joined"),
        (["O", ""], "token index 1: a tag is empty"),
        (["B-"], "has no label"),
        (["O", None], "not a string"),
        ([0, 1], "--tag-names"),
        (["0", "1"], "--tag-names"),
        (["S-X", "U-X"], "mix several schemes"),
    ],
)
def test_bad_tags(written, message):
    with pytest.raises(InputError, match=message):
        spanwise.evaluate([written], [written])


@pytest.mark.parametrize(
    ("repair", "counts"),
    [("conlleval", (2, 0, 0)), ("discard", (1, 0, 1)), ("penalize", (1, 1, 1))],
)
@pytest.mark.parametrize("scheme", ["IOB2", None])
def test_repair_rules(repair, counts, scheme):
    gold, pred = tags("O B-LOC I-LOC O B-PER"), tags("O I-LOC I-LOC O B-PER")
    report = spanwise.evaluate(gold, pred, repair=repair, scheme=scheme)
    assert strict_counts(report) == counts
    assert report["type"].recall == counts[0] / 2
    assert notices(report)["illegal_pred_tags"] == 1
    assert report.tokens.accuracy == 0.8


def test_illegal_gold_never_vanishes():
    gold, pred = tags("U-PER O", "O B-ORG O"), tags("U-PER O", "O O O")
    report = spanwise.evaluate(gold, pred, repair="discard")
    assert strict_counts(report) == (1, 0, 1)
    assert notices(report)["illegal_gold_tags"] == 1
    message = (
        "sequence index 1: in gold, B-ORG at token index 1 is followed by O, which BILOU forbids"
    )
    with pytest.raises(InputError, match=message):
        spanwise.evaluate(gold, pred, scheme="BILOU", repair="error")


def test_two_units_are_not_one_span():
    report = spanwise.evaluate(tags("U-LOC U-LOC O B-PER L-PER"), tags("B-LOC L-LOC O B-PER L-PER"))
    assert strict_counts(report) == (1, 1, 2)


def test_a_tagger_that_drops_most_b_tags_is_still_read_as_iob2():
    gold, pred = tags("B-X O B-X O B-X"), tags("B-X O I-X O I-X")
    assert strict_counts(spanwise.evaluate(gold, pred, repair="discard")) == (1, 0, 2)


def test_a_prefix_foreign_to_the_stated_scheme_is_an_error():
    with pytest.raises(
        InputError, match=r"U-X in the predictions .* --pred-scheme BILOU"
    ) as refusal:
        spanwise.evaluate(tags("B-X"), tags("U-X"), scheme="BIO")
    assert refusal.value.readings == [["--pred-scheme", "BILOU"]]


def test_a_scheme_that_does_not_make_the_run_work_is_not_offered(tmp_path):
    with pytest.raises(InputError, match="look like BILOU") as refusal:
        spanwise.evaluate(tags("B-X O"), tags("U-X L-X"), scheme="BIO", repair="error")
    assert "--pred-scheme" not in str(refusal.value)
    with pytest.raises(InputError, match="look like BILOU") as refusal:
        spanwise.convert(tags("U-X"), tmp_path / "out.jsonl", input_scheme="BIO")
    assert "--pred-scheme" not in str(refusal.value)


def test_entities_end_with_their_sentence():
    assert spanwise.evaluate(tags("I-X", "", "I-X"), tags("I-X", "", "I-X"))["strict"].gold == 2


def test_hundreds_of_labels_and_other_containers():
    written = [f"B-L{index}" for index in range(400)]
    assert strict_counts(spanwise.evaluate((tuple(written),), np.array([written]))) == (400, 0, 0)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 2, "A"), (1, 3, "B")], "overlap"),
        ([(2, 9, "A")], "outside"),
        ([(1, "A")], "not a span"),
    ],
)
def test_to_tags_refuses_what_it_cannot_hold(spans, message):
    with pytest.raises(InputError, match=message):
        to_tags(spans, 4)


def test_predictions_of_inside_tags_alone_are_repaired_in_golds_scheme():
    report = spanwise.evaluate(tags("O B-PER"), tags("O I-PER"), repair="discard")
    assert strict_counts(report) == (0, 0, 1)
    assert [each.code for each in report.warnings] == ["illegal_pred_tags"]


def test_a_label_may_end_in_the_word_o():
    assert triples(["B-type O"]) == [(0, 1, "type O")]


@pytest.mark.parametrize(
    ("gold", "pred", "right"),
    [
        ("[CLS] O X O", "[CLS] O X O", (0, 0, 0)),
        ("O X O O", "O B-ORG O B-PER", (0, 1, 0)),
        ("B-PER I-PER O O", "O X O O", (0, 0, 1)),
        ("O X O", "O B-X O", (1, 0, 0)),
        ("O X O", "O X O", (1, 0, 0)),
    ],
)
def test_x_in_a_side_that_has_no_entity(gold, pred, right):
    assert strict_counts(spanwise.evaluate([gold.split()], [pred.split()])) == right
