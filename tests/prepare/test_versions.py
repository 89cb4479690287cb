"""Gold with optional spans and alternatives."""

import csv
import json
import random

import pytest

import spanwise
from spanwise import InputError

from helpers import notices, run, write_jsonl

TEXT = "Dr Ivo Brandt, Mayor of Tarn, left on Monday."


def span(string, label="PER", text=TEXT, **more):
    start = text.index(string)
    return {"start": start, "end": start + len(string), "label": label, **more}


def docs(*spans, text=TEXT):
    return [{"text": text, "spans": list(spans)}]


def counts(gold, pred, mode="strict", **options):
    score = spanwise.evaluate(gold, pred, mode=mode, **options)[mode]
    tp = round(score.recall * score.gold) if score.gold else 0
    return tp, score.predicted - tp, score.gold - tp


TITLED = span("Dr Ivo Brandt", alternatives=[span("Ivo Brandt")])
MAYOR = span("Mayor of Tarn", "JOB", alternatives=[[span("Mayor", "JOB"), span("Tarn", "LOC")]])
MONDAY = span("Monday", "DATE", optional=True)
GOLD = docs(TITLED, MAYOR, MONDAY)
PRED = docs(span("Ivo Brandt"), span("Mayor", "JOB"), span("Tarn", "LOC"), span("Monday", "DAY"))


@pytest.mark.parametrize(
    ("gold", "pred", "expected"),
    [
        ([MONDAY], [], (0, 0, 0)),
        ([MONDAY], [span("Monday", "LOC")], (0, 0, 0)),
        ([MONDAY], [span("on Monday", "DATE")], (0, 1, 0)),
        ([MONDAY, span("Monday", "DAY")], [span("Monday", "DAY")], (1, 0, 0)),
        ([MONDAY | {"optional": False, "alternatives": []}, TITLED], [], (0, 0, 2)),
        ([TITLED], [span("Ivo Brandt")], (1, 0, 0)),
        ([TITLED], [span("Ivo Brandt"), span("Dr Ivo Brandt")], (1, 0, 0)),
        ([TITLED], [span("Ivo Brandt", "ORG")], (0, 1, 1)),
        ([TITLED, TITLED], [span("Ivo Brandt")], (1, 0, 0)),
        ([TITLED, span("Ivo Brandt")], [span("Ivo Brandt")], (1, 0, 1)),
        ([MAYOR], [span("Mayor", "JOB"), span("Tarn", "LOC")], (1, 0, 0)),
        ([MAYOR], [span("Tarn", "LOC")], (0, 0, 1)),
        ([MAYOR], [span("Mayor", "X"), span("Tarn", "X")], (0, 2, 1)),
        ([span("Tarn", "LOC", alternatives=[{"label": "ORG"}])], [span("Tarn", "ORG")], (1, 0, 0)),
        ([span("Dr Ivo Brandt", alternatives=["Brandt"])], [span("Brandt")], (1, 0, 0)),
        ([span("Dr Ivo Brandt", alternatives=[[3, 6, "X"]])], [span("Ivo", "X")], (1, 0, 0)),
    ],
)
def test_the_rules(gold, pred, expected):
    assert counts(docs(*gold), docs(*pred)) == expected


def test_lenient_modes_take_the_nearest_version():
    assert counts(docs(TITLED), docs(span("Ivo Brandt", "ORG")), "exact") == (1, 0, 0)
    either = span("Tarn", "LOC", alternatives=[{"label": "ORG"}])
    assert counts(docs(either), docs(span("of Tarn", "ORG")), "type") == (1, 0, 0)


def test_an_alternative_may_be_another_entry():
    gold = docs(span("Tarn", "LOC", kb_id="Q1", alternatives=[{"kb_id": "Q2"}]))
    for entry, expected in {"Q1": (1, 0, 0), "wd:Q2": (1, 0, 0), "Q3": (0, 1, 1)}.items():
        assert counts(gold, docs(span("Tarn", "LOC", kb_id=entry)), "kb") == expected


def test_conventions_apply_to_alternatives():
    assert counts(docs(TITLED), docs(span("Ivo Brandt", "NAME")), label_map="PER=NAME")[0] == 1
    assert counts(docs(TITLED), docs(span("Ivo Brandt,")), trim="punctuation") == (1, 0, 0)
    assert counts(GOLD, PRED, labels="JOB") == (1, 0, 0)


def test_alternatives_count_their_offsets_as_their_span_does():
    shifted = {"start": 3, "end": 9, "label": "PER", "alternatives": [{"start": 6, "end": 9}]}
    gold, pred = (
        docs(shifted, text="😀 Dr Ivo"),
        docs(span("Ivo", text="😀 Dr Ivo"), text="😀 Dr Ivo"),
    )
    assert counts(gold, pred, gold_offsets="utf16") == (1, 0, 0)
    in_tokens = {"start": 1, "end": 3, "label": "PER", "alternatives": [{"start": 2, "end": 3}]}
    gold = [{"tokens": ["😀", "Dr", "Ivo"], "spans": [in_tokens]}]
    assert counts(gold, pred, gold_offsets="tokens") == (1, 0, 0)


def test_values_without_a_place_have_versions_too():
    name = {"text": "Dr Ivo", "label": "PER", "alternatives": ["Ivo"]}
    gold = [{"id": 1, "spans": [name, {"text": "Monday", "label": "DAY", "optional": True}]}]
    pred = [{"id": 1, "spans": [{"text": "Ivo", "label": "PER"}]}]
    assert counts(gold, pred, "set") == (1, 0, 0)


@pytest.mark.parametrize(
    ("own", "alternative", "predicted", "options", "expected"),
    [
        ("Easter", "2024-03-31", "31 March 2024", {"normalize": "date"}, (1, 0, 0)),
        ("Easter", "2024-03-31", "31 March 2024", {}, (0, 1, 1)),
        ("Dr Ivo", "Ivó", "IVO", {"normalize": "case,accents"}, (1, 0, 0)),
        ("US", "us", "us", {}, (1, 0, 0)),
        ("Dr Ivo", "Brandt", "brandt", {"max_edits": 0.2}, (1, 0, 0)),
    ],
)
def test_versions_are_compared_as_the_set_mode_compares_values(
    own, alternative, predicted, options, expected
):
    gold = [{"id": 1, "spans": [{"text": own, "label": "X", "alternatives": [alternative]}]}]
    pred = [{"id": 1, "spans": [{"text": predicted, "label": "X"}]}]
    assert counts(gold, pred, "set", **options) == expected


def test_the_version_is_chosen_by_the_entry_that_a_string_links_to():
    gold = docs(span("Tarn", "LOC", kb_id="Q1", alternatives=[{"kb_id": "Q2"}]))
    assert counts(gold, docs(span("Tarn", "LOC")), "kb", link={"Tarn": "Q2"}.get) == (1, 0, 0)


@pytest.mark.parametrize(
    ("alternative", "cause"),
    [
        ({"start": 3, "end": 99}, "alternatives, the span from 3 to 99 is outside its text"),
        ({"start": 3, "end": 6, "text": "Eva"}, "stores the text"),
        ({"begin": 3, "end": 6}, "no whole numbers"),
        ("ORG", "is not in the text at its span"),
    ],
)
def test_a_faulty_alternative_stops_the_run(alternative, cause):
    with pytest.raises(InputError, match=cause):
        spanwise.evaluate(docs(span("Dr Ivo", alternatives=[alternative])), docs())


def test_each_allowance_is_counted():
    found = notices(spanwise.evaluate(GOLD, PRED))
    expected = {"optional_spans": 1, "alternatives": 2, "alternatives_chosen": 2}
    assert found == expected | {"predictions_excused": 2}


def test_in_pii_an_optional_span_is_neither_a_leak_nor_needless():
    for pred in (docs(span("Ivo Brandt")), docs(span("Ivo"), span("Brandt"), span("Monday"))):
        found = spanwise.evaluate_pii(docs(TITLED, MONDAY), pred).to_dict()["overall"]
        assert (found["gold"], found["leaked"], found["harmless_redacted"]) == (1, 0, 0)


def test_explain_gives_the_score_without_them():
    conventions = spanwise.explain(GOLD, PRED).to_dict()["conventions"]
    assert [each["f1"] for each in conventions if each["topic"] == "gold"] == [0]


@pytest.mark.parametrize(
    "name",
    [
        "gold.jsonl",
        "gold.json",
        "gold.parquet",
        pytest.param("gold.spacy", marks=pytest.mark.heavy),
    ],
)
def test_convert_keeps_them(tmp_path, name):
    spanwise.convert(GOLD, tmp_path / name, gold_label_map="LOC=TOWN", label_map="TOWN=PLACE")
    assert counts(tmp_path / name, PRED, pred_label_map="LOC=PLACE") == (2, 0, 0)


@pytest.mark.parametrize("name", ["gold.conll", "gold.brat"])
def test_convert_says_that_the_target_cannot_hold_them(tmp_path, name):
    notices = spanwise.convert(GOLD, tmp_path / name, lossy=True).notices
    assert any("cannot hold" in str(each) and "alternatives" in str(each) for each in notices)


def test_perturbed_text_takes_its_alternatives_along(tmp_path):
    gold = docs(span("Tarn, left on", alternatives=["left on"]))
    for seed in range(8):
        spanwise.convert(gold, tmp_path / "g.jsonl", perturb="spacing,case", seed=seed)
        record = json.loads((tmp_path / "g.jsonl").read_text())
        [part] = record["spans"][0]["alternatives"]
        assert record["text"][part["start"] : part["end"]].lower().split() == ["left", "on"]


def test_muc_has_optional_spans_and_alternatives(tmp_path):
    (tmp_path / "key.sgml").write_text(
        '<ENAMEX TYPE="PER" ALT="Ivo Brandt|Brandt">Dr Ivo Brandt</ENAMEX>, Mayor of '
        '<ENAMEX TYPE="LOC|ORG">Tarn</ENAMEX>, left on '
        '<TIMEX TYPE="DATE" STATUS="OPT">Monday</TIMEX>.\n'
    )
    assert counts(tmp_path / "key.sgml", docs(span("Brandt"), span("Tarn", "ORG"))) == (2, 0, 0)


def test_elevant_children_are_one_alternative(tmp_path):
    def label(id, string, entry, **more):
        start, end, _ = span(string).values()
        return {"id": id, "span": [start, end], "entity_id": entry, "name": "", **more}

    labels = [
        label(0, "Dr Ivo Brandt, Mayor of Tarn", "Q1", children=[1, 3, 4]),
        label(1, "Dr Ivo Brandt", "Q1", parent=0, children=[2]),
        label(2, "Ivo Brandt", "Q1", parent=1),
        label(3, "Mayor", "Unknown1", parent=0),
        label(4, "Tarn", "Q2", parent=0),
        label(5, "Monday", "DATETIME", type="DATETIME"),
    ]
    for found, expected in (([2, 4, 5], (1, 0, 0)), ([2], (0, 0, 1))):
        mentions = [{"span": labels[at]["span"], "id": labels[at]["entity_id"]} for at in found]
        record = {"text": TEXT, "evaluation_span": [0, len(TEXT)], "labels": labels}
        (tmp_path / "run.jsonl").write_text(json.dumps(record | {"entity_mentions": mentions}))
        assert counts(tmp_path / "run.jsonl", None, "kb") == expected


def random_span(rng, low, high, depth):
    start = rng.randrange(low, high)
    made = {"start": start, "end": rng.randrange(start + 1, high + 1), "label": rng.choice("AB")}
    if rng.random() < 0.2:
        made["optional"] = True
    if depth and high - low > 1 and rng.random() < 0.6:
        middle = rng.randrange(low + 1, high)
        halves = [random_span(rng, *each, depth - 1) for each in ((low, middle), (middle, high))]
        made["alternatives"] = rng.sample([halves, random_span(rng, low, high, depth - 1)], 2)
    return made


def key(span):
    return span["start"], span["end"], span["label"]


def versions(span):
    return [x if isinstance(x, list) else [x] for x in span.get("alternatives", [])]


def parts(span):
    return [span, *(x for version in versions(span) for part in version for x in parts(part))]


def is_found(span, pred):
    return key(span) in pred or any(
        any(is_found(part, pred) for part in version)
        and all(is_found(part, pred) or part.get("optional") for part in version)
        for version in versions(span)
    )


def by_the_rules(gold, pred):
    found = [is_found(span, pred) for span in gold if not span.get("optional")]
    every = [part for span in gold for part in parts(span)]
    free = {key(part)[:2] for part in every if part.get("optional")}
    wrong = [each for each in pred - set(map(key, every)) if each[:2] not in free]
    return sum(found), len(wrong), found.count(False)


def test_random_gold_scores_by_the_rules_at_every_threshold():
    rng, gold, pred = random.Random(0), [], []
    for _ in range(600):
        gold.append([random_span(rng, low, low + 4, 2) for low in (0, 4, 8)])
        guesses = [part for each in gold[-1] for part in parts(each) if rng.random() < 0.35]
        guesses += [random_span(rng, 0, 12, 0) for _ in range(3)]
        pred.append({key(each): rng.random() for each in guesses})
    sides = [
        [{"text": "山" * 12, "spans": spans} for spans in side]
        for side in (
            gold,
            [[[*edges, score] for edges, score in each.items()] for each in pred],
        )
    ]
    for least in (0, 0.5):
        kept = [{edges for edges in each if each[edges] >= least} for each in pred]
        expected = tuple(map(sum, zip(*map(by_the_rules, gold, kept), strict=True)))
        assert counts(*sides, threshold=least, offsets="char") == expected


def test_gold_without_them_is_not_touched():
    from spanwise.core.options import Options
    from spanwise.prepare.versions import choose_versions, with_versions

    gold, pred = spanwise.read(docs(span("Ivo", role="guest"))), spanwise.read(PRED)
    assert with_versions(gold) is gold
    after = choose_versions(gold, pred, Options())
    assert after[0] is gold and after[1] is pred


def judged_both(tmp_path, gold, pred):
    """A file of verdicts that says `both` of every item."""
    path = tmp_path / "verdicts.csv"
    assert run("review", gold, pred, "--sample", "99", "-o", path).status == 0
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"verdict": "both"} for row in rows)
    return path


def test_a_near_miss_that_was_accepted_once_is_right_from_then_on(tmp_path):
    first = docs(span("Dr Ivo Brandt"), span("Tarn", "LOC"), span("Monday", "DATE"))
    gold = write_jsonl(tmp_path / "gold0.jsonl", first)
    models = [
        docs(span("Ivo Brandt"), span("Tarn", "ORG"), span("Mayor", "JOB")),
        docs(span("Ivo Brandt,"), span("Tarn", "LOC")),
    ]
    for turn, model in enumerate(models, 1):
        pred = write_jsonl(tmp_path / "pred.jsonl", model)
        verdicts = judged_both(tmp_path, gold, pred)
        lossy = spanwise.convert(gold, tmp_path / "gold.conll", verdicts=verdicts, lossy=True)
        written = spanwise.convert(gold, tmp_path / f"gold{turn}.jsonl", verdicts=verdicts)
        assert notices(lossy)["both_not_written"] == notices(written)["both_written"]
        gold = written.path
    assert [counts(gold, each) for each in (first, *models)] == [(2, 0, 0)] * 3


@pytest.mark.parametrize("mode", ["strict", "kb"])
def test_compare_knows_an_entity_under_any_version(mode):
    gold = docs(span("Dr Ivo", kb_id="Q1", alternatives=[span("Ivo", "NAME", kb_id="Q2")]))
    systems = {"none": docs(), "wrong": docs(span("Ivo", "X", kb_id="Q3"))}
    systems["right"] = docs(span("Ivo", "NAME", kb_id="Q2"))
    for other, fixed in (("wrong", 0), ("right", 1)):
        pair = {name: systems[name] for name in ("none", other)}
        [found] = spanwise.compare(gold, pair, mode=mode).to_dict()["pairs"]
        assert (found["fixed"], found["broken"]) == (fixed, 0)


@pytest.mark.parametrize("options", [{}, {"trim": "punctuation"}])
def test_what_gold_allows_is_no_suspect(options):
    assert spanwise.audit(GOLD, {"a": PRED, "b": PRED}, **options).suspects == []
    gold = docs(span("Brandt,", alternatives=[span("Ivo Brandt")]))
    assert spanwise.audit(gold, docs(span("Ivo Brandt")), **options).suspects == []


def test_an_alternative_is_a_vote_for_gold():
    systems = {"a": docs(span("Ivo Brandt")), "b": docs(span("Dr Ivo"))}
    [suspect] = spanwise.audit(docs(TITLED), systems).suspects
    assert suspect.evidence == "1 of 2 systems marks these edges, and 1 agrees with gold"


@pytest.mark.parametrize(
    "allowed", [MONDAY, span("Monday", "DAY", alternatives=[{"label": "DATE"}])]
)
def test_what_gold_allows_is_no_inconsistency(allowed):
    assert spanwise.audit(docs(allowed) + docs(span("Monday", "DATE")) * 3).suspects == []


def test_agree_scores_a_model_on_what_an_annotator_allows():
    assert spanwise.agree(GOLD, GOLD, pred=PRED).to_dict()["model"]["mean_f1"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_chosen_thresholds_give_the_score_that_they_promise(seed):
    rng, gold, pred = random.Random(seed), [], []
    for _ in range(3 + seed):
        spans = [random_span(rng, low, low + 4, 1) for low in (0, 4, 8)]
        guesses = [part for each in spans for part in parts(each) if rng.random() < 0.4]
        guesses += [random_span(rng, 0, 12, 0) for _ in range(2)]
        scored = [[*edges, rng.random()] for edges in sorted(set(map(key, guesses)))]
        gold += docs(*spans, text="山" * 12)
        pred += docs(*scored, text="山" * 12)
    choice = spanwise.choose_thresholds(gold, pred, offsets="char").to_dict()
    report = spanwise.evaluate(gold, pred, offsets="char", threshold=choice["thresholds"])
    assert choice["overall"]["fbeta"] == pytest.approx(report.f1)
