import itertools
import random

import pytest

import spanwise
from spanwise.core.options import TRIMS
from spanwise.prepare.trim import trim_spans, trimmed_edges

from helpers import doc, notices, strict_counts, tags, write_columns


@pytest.mark.parametrize(
    ("text", "kinds", "left"),
    [
        ("\u00a0 Oslo\u3000\n", "whitespace", "Oslo"),
        (" Oslo,", "whitespace", "Oslo,"),
        ("«¿Qué?»", "punctuation", "Qué"),
        ("《红楼梦》。", "punctuation", "红楼梦"),
        ('" Emma , "', "punctuation", "Emma"),
        (" Emma", "punctuation", " Emma"),
        ("$5 C++", "punctuation", "$5 C++"),
        ("Bob's", "punctuation", "Bob's"),
        ("Bob’s", "possessive", "Bob"),
        ("BOB 'S", "possessive", "BOB"),
        ("Jones'", "possessive", "Jones"),
        ("'Cats'", "possessive", "'Cats'"),
        ("Bob'", "possessive", "Bob'"),
        ("THE  Hague", "article", "Hague"),
        ("an Uber", "article", "Uber"),
        ("Theodore", "article", "Theodore"),
        ("A. Smith", "article", "A. Smith"),
        (' "the Guardian\'s", ', ",".join(TRIMS), "Guardian"),
        ("The", "article", "The"),
        ("The The", "article", "The"),
        ("'s", "possessive", "'s"),
        (" !!! ", "whitespace,punctuation", "!!!"),
        ("  ", "whitespace", "  "),
    ],
)
def test_what_is_left(text, kinds, left):
    assert text[slice(*trimmed_edges(text, kinds.split(",")))] == left


def test_never_empty_and_settled_after_one_pass():
    rng = random.Random(0)
    parts = ["the", "a", " ", " ", "'", "s", "'s", ",", "“", "X", "\n"]
    subsets = [each for size in (1, 2, 3, 4) for each in itertools.combinations(TRIMS, size)]
    for _ in range(3000):
        text, kinds = "".join(rng.choices(parts, k=rng.randint(1, 7))), rng.choice(subsets)
        left = text[slice(*trimmed_edges(text, kinds))]
        assert left
        assert trimmed_edges(left, kinds) == (0, len(left)), (text, kinds)


def test_both_sides_move_with_a_notice_and_a_signature():
    text = "Ask Ilsa Brandt at Orvex now"
    gold = [doc(text, (4, 15, "PER"), (19, 25, "ORG"))]
    pred = [doc(text, (3, 15, "PER"), (19, 24, "ORG"))]
    assert strict_counts(spanwise.evaluate(gold, pred)) == (0, 2, 2)
    report = spanwise.evaluate(gold, pred, trim=["whitespace"])
    assert strict_counts(report) == (2, 0, 0)
    assert [each.count for each in report.notices if each.code == "spans_trimmed"] == [1, 1]
    assert "trim:whitespace" in report.signature


def test_tokens_go_whole_or_stay(tmp_path):
    words = tags("the Times ' s , U.S. rival")
    path = write_columns(tmp_path / "a", words, tags("B-X I-X I-X I-X I-X B-X O"))
    spans = trim_spans(spanwise.read(path), TRIMS, "gold")[0].spans
    assert [(span.start, span.end) for span in spans] == [(1, 2), (5, 6)]


def test_a_respelt_token_does_not_part_equal_spans(tmp_path):
    labels = tags("B-X I-X O O O")
    gold = write_columns(tmp_path / "gold", tags("Dolce & is a brand"), labels)
    pred = write_columns(tmp_path / "pred", tags("Dolce and is a brand"), labels)
    assert spanwise.evaluate(gold, pred, trim="punctuation").f1 == 1


def test_a_fragment_can_go_altogether(tmp_path):
    (tmp_path / "a.txt").write_text("the old lung and liver cancer.")
    (tmp_path / "a.ann").write_text(
        "T1\tX 0 3;8 12\tthe lung\nT2\tY 8 12;23 30\tlung cancer.\n", encoding="utf-8"
    )
    spans = trim_spans(spanwise.read(tmp_path), TRIMS, "gold")[0].spans
    assert {span.label: (span.start, span.end, span.fragments) for span in spans} == {
        "X": (8, 12, None),
        "Y": (8, 29, ((8, 12), (23, 29))),
    }


def test_spans_that_become_equal_count_once():
    gold, pred = [doc("Oslo,", (0, 4, "X"))], [doc("Oslo,", (0, 4, "X"), (0, 5, "X"))]
    report = spanwise.evaluate(gold, pred, trim="punctuation")
    assert strict_counts(report) == (1, 0, 0)
    assert notices(report)["duplicate_spans"] == 1


def test_tags_without_words_are_refused():
    with pytest.raises(spanwise.InputError, match="--trim needs the text"):
        spanwise.evaluate(tags("B-X O"), tags("B-X I-X"), trim="punctuation")
