import random
import re

import pytest

import spanwise
from spanwise.core.options import TRIMS

from helpers import doc, tags, write_columns


def marked(text):
    """A record from text with [brackets] around its spans; {braces} mark another label."""
    found = enumerate(re.finditer(r"\[.*?\]|\{.*?\}", text))
    spans = [(m.start() - 2 * n, m.end() - 2 * n - 2, "XY"[m[0][0] == "{"]) for n, m in found]
    return [doc(re.sub(r"[][{}]", "", text), *spans)]


def causes(gold, pred):
    return [(error.kind, error.cause) for error in spanwise.evaluate(gold, pred).errors()]


@pytest.mark.parametrize(
    ("gold", "pred", "cause"),
    [
        ("in [Oslo] now", "in[ Oslo] now", "whitespace"),
        ("in [Oslo ]now", "in[ Oslo] now", "whitespace"),
        ('"[Emma]" ,', '["Emma" ,]', "punctuation"),
        ("[Acme Inc.]", "[Acme Inc].", "punctuation"),
        ("'[Cats]' ran", "'[Cats'] ran", "punctuation"),
        ("[Jones]' cat", "[Jones'] cat", "possessive"),
        ("[Bob]’s.", "[Bob’s.]", "possessive"),
        ("the [Hague]", "[the Hague]", "article"),
        ("the [Times]'s", "[the Times's]", "article"),
        ("[New York] City", "[New York City]", "too_long"),
        ("[the New York Times]", "the [New York] Times", "too_short"),
        ("[Ann]a", "[Anna]", "too_long"),
        ("[a b c] d", "a b [c d]", "shifted"),
        ("[Bora Bora] Bora", "Bora [Bora Bora]", "shifted"),
    ],
)
def test_the_cause_of_a_pair(gold, pred, cause):
    assert causes(marked(gold), marked(pred)) == [("boundary", cause)]
    other_label = pred.translate(str.maketrans("[]", "{}"))
    assert causes(marked(gold), marked(other_label)) == [("label_boundary", cause)]


def test_a_split_or_merge_wins_and_names_its_remainder():
    whole, parts = marked("[The Beatles]"), marked("{The} [Beatles]")
    assert set(causes(whole, parts)) == {("boundary", "split"), ("spurious", None)}
    assert set(causes(parts, whole)) == {("boundary", "merged"), ("missed", None)}
    [split] = spanwise.evaluate(whole, parts).errors(cause="split")
    assert [span.text for span in split.remainder] == ["The"]


def test_a_nested_span_is_no_remainder():
    text = "Bank of Chad now"
    gold, pred = [doc(text, (0, 12, "X"), (8, 12, "Y"))], [doc(text, (0, 16, "X"))]
    assert causes(gold, pred) == [("boundary", "too_long"), ("missed", None)]


def test_without_text_only_position_counts():
    gold, pred = tags("O B-X", "B-X I-X"), tags("B-X I-X", "B-X B-X")
    expected = [("boundary", "too_long"), ("boundary", "split"), ("spurious", None)]
    assert causes(gold, pred) == expected


def test_fragments_decide_what_lies_inside(tmp_path):
    for side, line in (("gold", "0 4;15 21\tlung cancer"), ("pred", "0 21\tlung and liver cancer")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "a.txt").write_text("lung and liver cancer")
        (tmp_path / side / "a.ann").write_text(f"T1\tX {line}\n")
    errors = spanwise.evaluate(tmp_path / "gold", tmp_path / "pred").errors()
    assert errors[0].cause == "too_long"
    assert errors[0].to_dict()["gold"]["fragments"] == [[0, 4], [15, 21]]
    assert "[lung] and liver [cancer]" in str(errors)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    rng = random.Random(0)
    words = [rng.choices(["the", "Ann", "Bo", "'s", ",", "Oslo"], k=8) for _ in range(400)]
    gold = [rng.choices(["O", "O", "B-X", "I-X", "I-X", "B-Y"], k=8) for _ in words]
    choices = ["O", "B-X", "I-X", "I-Y"]
    pred = [[rng.choice(choices) if rng.random() < 0.2 else tag for tag in row] for row in gold]
    return write_columns(tmp_path_factory.mktemp("noisy") / "both.conll", words, gold, pred)


def test_trimming_mends_exactly_the_errors_blamed_on_it(noisy):
    errors = spanwise.evaluate(noisy).errors(kind=["boundary", "label_boundary"])
    documents, blamed = list(spanwise.read(noisy, tag_column=2)), 0
    for error in errors:
        if error.cause not in ("split", "merged"):
            tokens = documents[error.document].tokens
            starts = [len(" ".join((*tokens[:at], ""))) for at in range(len(tokens) + 1)]
            sides = (
                [doc(" ".join(tokens), (starts[span.start], starts[span.end] - 1, "X"))]
                for span in (error.gold, error.predicted)
            )
            mended = spanwise.evaluate(*sides, trim=TRIMS).f1 == 1
            assert mended == (error.cause in TRIMS), error
            blamed += mended
    assert blamed > 20


def test_each_fix_is_the_score_of_the_mended_predictions(noisy):
    report = spanwise.evaluate(noisy)
    gold, pred = (
        {
            (at, span)
            for at, each in enumerate(spanwise.read(noisy, tag_column=n))
            for span in each.spans
        }
        for n in (2, 3)
    )
    fixes = report.fixes()
    assert {"split", "merged", "article"} <= {fix.cause for fix in fixes}
    assert sum(fix.count for fix in fixes) == len(report.errors())
    assert [fix.gain for fix in fixes] == sorted((fix.gain for fix in fixes), reverse=True)
    for fix in fixes:
        mended = set(pred)
        for error in report.errors(kind=fix.kind, cause=fix.cause):
            wrong = [error.predicted, *(error.remainder if fix.cause == "split" else ())]
            right = [error.gold, *(error.remainder if fix.cause == "merged" else ())]
            mended -= {(error.document, span) for span in wrong}
            mended |= {(error.document, span) for span in right if span}
        f1 = 2 * len(gold & mended) / (len(gold) + len(mended))
        assert (fix.f1, fix.gain) == pytest.approx((f1, f1 - report.f1))


def test_the_confusion_matrix_adds_up_to_both_sides(noisy):
    report = spanwise.evaluate(noisy)
    confusion = report.confusion()
    for at, label in enumerate(confusion.labels):
        score = report["strict"].by_label[label]
        assert sum(confusion.counts[at]) + confusion.missed[at] == score.gold
        assert sum(row[at] for row in confusion.counts) + confusion.spurious[at] == score.predicted
