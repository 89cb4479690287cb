import random

import numpy as np
import pytest

import spanwise
from spanwise import InputError, to_tags

from helpers import doc, run, tags, write_columns

RIGHT = tags("B-PER I-PER O O B-LOC O")


def triples(spans):
    return [(span.start, span.end, span.label) for span in spans]


@pytest.mark.parametrize(
    ("written", "kind", "gold", "proposed"),
    [
        ("B-PER I-PER O O B-ORG O", "label", [(4, 5, "ORG")], [(4, 5, "LOC")]),
        ("B-PER O O O B-LOC O", "edge", [(0, 1, "PER")], [(0, 2, "PER")]),
        ("B-PER I-PER O O O O", "missing", [], [(4, 5, "LOC")]),
        ("B-PER I-PER B-ORG O B-LOC O", "extra", [(2, 3, "ORG")], []),
        (
            "B-PER I-PER I-PER I-PER I-PER O",
            "edge",
            [(0, 5, "PER")],
            [(0, 2, "PER"), (4, 5, "LOC")],
        ),
    ],
)
def test_each_kind_of_fault_gets_its_correction(written, kind, gold, proposed):
    audit = spanwise.audit(RIGHT * 9 + tags(written), dict.fromkeys("abc", RIGHT * 10), top=1)
    [suspect] = audit.suspects
    assert (suspect.document, suspect.kind) == (9, kind)
    assert (triples(suspect.gold), triples(suspect.proposed)) == (gold, proposed)
    assert suspect.evidence.startswith(f"{3 * bool(proposed)} of 3 systems")
    assert [stake.corrected_f1 for stake in audit.stakes] == [1, 1, 1]


def noisy(truth, rng, rate):
    return [
        [rng.choice(["O", "B-X", "B-Y"]) if rng.random() < rate else t for t in s] for s in truth
    ]


def found_first(audit, gold, truth):
    wrong = {doc for doc in range(len(gold)) if gold[doc] != truth[doc]}
    return sum(each.document in wrong for each in audit.suspects[: len(wrong)]) / len(wrong)


def test_copies_of_a_poor_system_do_not_outvote_good_ones():
    rng = random.Random(0)
    truth = [[rng.choice(["O", "B-X", "B-Y"])] for _ in range(1500)]
    gold, poor = noisy(truth, rng, 0.05), noisy(truth, rng, 0.4)
    systems = [noisy(truth, rng, 0.05), noisy(truth, rng, 0.05), *[poor] * 6]
    assert found_first(spanwise.audit(gold, systems), gold, truth) > 0.85


def test_scores_and_probabilities_order_what_one_vote_cannot():
    rng = random.Random(0)
    truth = [[rng.choice(["B-X", "B-Y"])] for _ in range(600)]
    gold, pred = noisy(truth, rng, 0.05), noisy(truth, rng, 0.3)
    sure = [0.95 if p == t else 0.5 for p, t in zip(pred, truth, strict=True)]
    names = ["O", "B-X", "B-Y"]
    arrays = [
        np.array([[s if n == p[0] else (1 - s) / 2 for n in names]])
        for p, s in zip(pred, sure, strict=True)
    ]

    def records(side, scores):
        return [
            doc(f"w{n}", *[(0, len(f"w{n}"), t[0][2:], s)] * (t != ["O"]))
            for n, (t, s) in enumerate(zip(side, scores, strict=True))
        ]

    alone = found_first(spanwise.audit(gold, {"a": pred}), gold, truth)
    by_chance = spanwise.audit(gold, probabilities=arrays, tag_names=names)
    by_score = spanwise.audit(records(gold, sure), {"a": records(pred, sure)})
    assert alone < 0.5
    assert min(found_first(each, gold, truth) for each in (by_chance, by_score)) > 0.6


NAMED = [doc("Orla Venkt rang", (0, 10, "PER"))] * 5 + [doc("Ask Orla Venkt", (4, 14, "ORG"))]


def test_with_no_system_golds_inconsistencies_are_ranked():
    first = spanwise.audit(NAMED).suspects[0]
    assert (first.document, triples(first.proposed)) == (5, [(4, 14, "PER")])
    assert first.evidence == "gold elsewhere has this string as PER 5 times"


def test_the_training_data_is_a_witness():
    [suspect] = spanwise.audit(NAMED[5:], train=NAMED[:2]).suspects
    assert suspect.evidence == "the training data has this string as PER 2 times"


def test_a_word_inside_a_longer_entity_is_no_inconsistency():
    gold = [doc("York", (0, 4, "PER")), doc("New York", (0, 8, "LOC"))]
    assert spanwise.audit(gold).suspects == []


def test_suspects_count_in_golds_unit_whatever_the_systems_do(tmp_path):
    gold = write_columns(tmp_path / "gold", tags("We saw Oslo"), tags("O O O"))
    systems = [[doc("We  saw Oslo", (8, 12, "LOC"))], [doc("We saw Oslo", (7, 11, "LOC"))]]
    [suspect] = spanwise.audit(gold, systems).suspects
    assert (suspect.start, suspect.end, suspect.evidence) == (2, 3, "2 of 2 systems say LOC")


def test_a_system_that_lacks_a_document_abstains():
    gold = [doc("Oslo", id=1), doc("Rome", id=2)]
    systems = {"a": [doc("Oslo", (0, 4, "LOC"), id=1)], "b": [doc("Rome", id=2)]}
    [suspect] = spanwise.audit(gold, systems, unpaired="skip").suspects
    assert suspect.evidence == "1 of 1 system says LOC"


def test_stakes_are_what_scoring_the_corrected_gold_gives():
    rng = random.Random(1)
    truth = [[rng.choice(["O", "B-X", "B-Y"]) for _ in range(4)] for _ in range(80)]
    gold, systems = noisy(truth, rng, 0.1), {name: noisy(truth, rng, 0.2) for name in "abc"}
    audit = spanwise.audit(gold, systems, top=25)
    spans = [set(triples(spanwise.to_spans(each))) for each in gold]
    for each in audit.suspects[:25]:
        spans[each.document] = spans[each.document] - {*triples(each.gold)} | {
            *triples(each.proposed)
        }
    for stake in audit.stakes:
        f1 = spanwise.evaluate([to_tags(each, 4) for each in spans], systems[stake.name]).f1
        assert stake.corrected_f1 == pytest.approx(f1)
        assert stake.lowest_f1 <= stake.f1 < stake.highest_f1


@pytest.mark.parametrize("option", ["mask", "no_text"])
def test_masking_holds(option):
    audit = spanwise.audit(NAMED, **{option: True})
    assert audit.suspects
    assert "Venkt" not in f"{audit}{audit.to_dict()}{audit.to_html()}"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "nothing to judge it by"),
        ({"probabilities": [np.ones((6, 2))]}, "no tag names"),
        ({"probabilities": [np.ones((6, 2))], "tag_names": ["O", "B-X"]}, "softmax"),
        (
            {"probabilities": [np.ones((5, 2)) / 2], "tag_names": ["O", "B-X"]},
            "6 gold tags against 5",
        ),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        spanwise.audit(RIGHT, **given)


def test_the_command_gives_the_keys_of_the_contract(tmp_path):
    words = tags("Ada Quill flew to Oslo today")
    gold = write_columns(tmp_path / "gold", words, tags("B-PER I-PER O O O O"))
    [suspect] = run("audit", gold, write_columns(tmp_path / "a", words, RIGHT), "--json").json[
        "suspects"
    ]
    assert {"document", "start", "end", "score", "gold", "proposed", "evidence"} <= set(suspect)
    assert suspect["proposed"] == [{"start": 4, "end": 5, "label": "LOC", "text": "Oslo"}]


@pytest.mark.heavy
def test_a_real_model_finds_a_missing_entity(tmp_path):
    gold = write_columns(tmp_path / "gold", tags("She flew to Paris ."), tags("O O O O O"))
    [suspect] = run("audit", gold, "--model", "dslim/bert-base-NER", "--json").json["suspects"]
    assert suspect["proposed"][0]["text"] == "Paris"


@pytest.mark.parametrize(("usual", "stray"), [("O", "B-PER"), ("B-LOC", "B-ORG")])
def test_one_stray_tag_is_the_suspect_and_makes_no_others(tmp_path, usual, stray):
    words, rows = tags("Well , yes") * 60, tags(f"O {stray} O") + tags(f"O {usual} O") * 59
    gold = write_columns(tmp_path / "gold", words, rows)
    for systems in (None, [gold]):
        assert {each.document for each in spanwise.audit(gold, systems).suspects} <= {0}
    assert spanwise.audit(gold).suspects[0].document == 0


def test_no_suspect_scores_zero():
    rng = random.Random(0)
    gold = [[rng.choice(["O", "B-X", "B-Y"])] for _ in range(1500)]
    systems = [noisy(gold, rng, 0.05) for _ in range(8)]
    scores = [each.score for each in spanwise.audit(noisy(gold, rng, 0.004), systems).suspects]
    assert scores == sorted(scores, reverse=True) and round(scores[-1], 2) > 0


@pytest.mark.parametrize(
    "record",
    [{"spans": [[0, 3, "ORG"]]}, {"id": 0, "entities": [[0, 3, "ORG"]]}, {"response": "ORG: Ada"}],
)
def test_records_without_text_are_one_system(record):
    gold = [doc("Ada left", (0, 3, "PER")), doc("Ada came", (0, 3, "PER"))]
    gold = [each | {"id": at} for at, each in enumerate(gold)]
    pred = [record, record | {"id": 1} if "id" in record else record]
    assert [each.name for each in spanwise.audit(gold, pred).stakes] == ["A"]


def test_training_data_that_cannot_be_read_gets_flags_that_were_tried():
    train = [{"text": "Ada met Bo", "a": [[0, 3, "PER"]], "b": [[8, 10, "PER"]]}]
    gold = [{"text": "Ada left", "a": [[0, 3, "PER"]]}]
    with pytest.raises(InputError) as refusal:
        spanwise.audit(gold, train=train)
    assert refusal.value.readings[0] == ["--gold-field", "spans=a"]
    assert spanwise.audit(gold, train=train, gold_field=["spans=a"]).documents == 1
    with pytest.raises(InputError, match="spanwise convert"):
        spanwise.audit([doc("Ada left", (0, 3, "PER"))], train=train)
