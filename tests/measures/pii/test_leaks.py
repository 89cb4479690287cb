import math
import random

import pytest
from scipy.stats import binomtest

import spanwise
from spanwise.measures.pii import coverage

from helpers import doc, notices, run, tags, write_columns, write_jsonl

TEXT = "Ann Lee paid with 4111-1111 today"
GOLD = [doc(TEXT, (0, 7, "PER"), (18, 27, "CARD")), doc("Bob left", (0, 3, "PER")), doc("Fine")]
PRED = [
    doc(TEXT, (0, 3, "PER"), (18, 22, "PHONE"), (23, 33, "DATE")),
    doc("Bob left"),
    doc("Fine", (0, 4, "PER")),
]


def test_pieces_under_wrong_labels_cover_an_entity():
    report = spanwise.evaluate_pii(GOLD, PRED, labels=["PER", "CARD"])
    card, person, overall = report.by_label["CARD"], report.by_label["PER"], report.overall
    assert (card.correct, card.covered, card.lower_bound) == (0, 1, pytest.approx(0.05))
    assert (person.covered, person.partly_leaked, person.wholly_leaked) == (0, 1, 1)
    assert (overall.leaking_documents, overall.leaking_share) == (2, 2 / 3)
    assert (person.harmless_redacted, overall.harmless_redacted) == (4, 9)
    assert overall.harmless_share == 9 / len("paidwithtodayleftFine")
    assert [(leak.document, leak.kind, leak.exposed, leak.redacted) for leak in report.leaks] == [
        (0, "partly", 3, "███ Xxx"),
        (1, "wholly", 3, "Xxx"),
    ]


def test_an_entity_of_a_label_left_out_is_not_harmless_text():
    assert spanwise.evaluate_pii(GOLD, PRED, labels=["PER"]).overall.harmless_redacted == 9


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_equal_a_count_of_characters(seed, monkeypatch):
    monkeypatch.setattr(coverage, "_BLOCK", 50)
    rng = random.Random(seed)
    texts = ["".join(rng.choices("ab1 -é中😀", k=rng.randrange(30))) for _ in range(40)]

    def spans(text):
        return {tuple(sorted(rng.sample(range(len(text) + 1), 2))) for _ in range(len(text) // 8)}

    def letters(text, *stretches):
        return {at for start, end in stretches for at in range(start, end) if text[at].isalnum()}

    sides = [[spans(text) for text in texts] for _ in range(2)]
    covered = wholly = harmless = 0
    for text, wanted, made in zip(texts, *sides, strict=True):
        hidden, entities = letters(text, *made), [letters(text, span) for span in wanted]
        covered += sum(entity <= hidden for entity in entities)
        wholly += sum(bool(entity) and not entity & hidden for entity in entities)
        harmless += len(hidden - letters(text, *wanted))
    gold, pred = (
        [doc(text, *((*s, label) for s in each)) for text, each in zip(texts, side, strict=True)]
        for side, label in zip(sides, "AB", strict=True)
    )
    found = spanwise.evaluate_pii(gold, pred, confidence=0.9).overall
    assert (found.covered, found.wholly_leaked) == (covered, wholly)
    assert found.harmless_redacted == harmless
    exact = binomtest(covered, found.gold, alternative="greater").proportion_ci(0.9).low
    assert 0.9 * exact < found.lower_bound <= exact


def test_a_token_of_punctuation_need_not_be_covered(tmp_path):
    gold, pred = tags("B-ID I-ID I-ID O"), tags("B-ID O B-ID B-ID")
    path = write_columns(tmp_path / "both.conll", [["12", "-", "34", "ok"]], gold, pred)
    overall = spanwise.evaluate_pii(path, gold_tag_column=2, pred_tag_column=3).overall
    assert (overall.covered, overall.harmless_redacted) == (1, 2)
    bare = spanwise.evaluate_pii(gold, pred)
    assert (bare.overall.covered, notices(bare)) == (0, {"coverage_without_text": 1})
    assert "tokens 0:3" in str(bare)


def test_nothing_at_all_is_undefined():
    report = spanwise.evaluate_pii([], [], rules=True, require="coverage>=0")
    assert math.isnan(report.overall.coverage)
    assert not report.checks[0].passed
    assert report.to_dict()["overall"]["lower_bound"] is None


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("CARD.coverage>=0.99", 0),
        ("CARD.lower_bound>=0.99", 1),
        ("leaked<=2", 0),
        ("PER.wholly_leaked==0", 1),
        ("DATE.coverage>=0", 1),
        ("CREDIT_CARD.coverage>=0.99", 2),
        ("CARD.cover>=0.99", 2),
        ("CARD.coverage>=99", 2),
    ],
)
def test_require_gates_a_build(tmp_path, requirement, status):
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    assert run("pii", *files, "--require", requirement).status == status


def test_text_is_masked_unless_asked_for(tmp_path):
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    shown = [
        run("pii", *files, "--json", *flags).json["leaks"][1]
        for flags in ([], ["--no-mask"], ["--no-text"])
    ]
    assert [(leak["text"], leak["after"]) for leak in shown] == [
        ("Xxx", " left"),
        ("Bob", " left"),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0, (895, 757, 805)), (0.9, (802, 729, 754)), (0.99, (662, 625, 636))],
)
def test_the_known_figures_of_bert_on_the_presidio_set(corpora, threshold, expected):
    files = corpora / "pii/synth_dataset_v2.json", corpora / "pii/bert-base-ner.jsonl"
    done = run("pii", *files, "--label-map", "PER=PERSON", "--threshold", threshold, "--json")
    person = done.json["by_label"]["PERSON"]
    assert person["gold"] == 857
    assert (person["predicted"], person["correct"], person["covered"]) == expected


@pytest.mark.parametrize("attribute", ["own", "gold"])
def test_strict_figures_follow_attribute_as_in_scoring(attribute):
    gold = [doc("Ann met Bob in Rome", (0, 3, "PER"), (8, 11, "PER"))]
    pred = [doc("Ann met Bob in Rome", (0, 3, "PER"), (8, 11, "LOC"), (15, 19, "LOC"))]
    report = spanwise.evaluate_pii(gold, pred, attribute=attribute)
    scored = spanwise.evaluate(gold, pred, attribute=attribute)["strict"].by_label
    for label, each in report.by_label.items():
        assert (each.predicted, each.f1) == (scored[label].predicted, scored[label].f1)
    assert report.by_label["PER"].predicted == (2 if attribute == "gold" else 1)


def test_the_result_goes_to_a_file_but_never_over_an_input(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [doc("ann@example.com", (0, 15, "EMAIL"))])
    assert run("pii", gold, "--rules", "-o", tmp_path / "leaks.md").status == 0
    page = (tmp_path / "leaks.md").read_text()
    assert "| rules" in page and "| model" not in page
    assert run("pii", gold, "--rules", "-o", gold).status == 2


def test_leaving_labels_out_is_never_advised_and_hides_no_leak():
    text = "Ann paid with 4111 and 5500"
    gold = [doc(text, (0, 3, "PER"), (14, 18, "CARD"), (23, 27, "CARD"))]
    pred = [doc(text, (0, 3, "PER"), (23, 27, "NUMBER"))]
    report = spanwise.evaluate_pii(gold, pred)
    assert "--labels" not in str(report) and "other_labels" not in report.to_dict()
    people = spanwise.evaluate_pii(gold, pred, labels=["PER"])
    assert people.to_dict()["other_labels"] == {"gold": 2, "leaked": 1}
    assert "which --labels leaves out, 1 of 2 leak" in str(people).splitlines()[0]
