import random
import re

import pytest

import spanwise
from spanwise.measures.pii import coverage

from helpers import doc, notices, run, tags, write_columns, write_jsonl

TEXT = "Dr Ida Moss saw Tom. Moss and TOM left Leeds"


def mention(word, label, **more):
    start = TEXT.rindex(word)
    return {"start": start, "end": start + len(word), "label": label, **more}


def masks(*words, **more):
    spans = [{"start": m.start(), "end": m.end()} for w in words for m in re.finditer(w, TEXT)]
    return [{"text": TEXT, "spans": spans, **more}]


SPANS = [
    mention("Dr Ida Moss", "PER", entity_id="e1", risk="high"),
    mention("Moss", "PER", entity_id="e1", risk="high"),
    mention("Tom", "PER", risk="low"),
    mention("TOM", "PER", risk="low"),
    mention("Leeds", "LOC", risk="none"),
]
GOLD = [{"text": TEXT, "spans": SPANS}]


def counts(entities):
    return entities.gold, entities.protected


def test_one_mention_left_showing_exposes_the_entity():
    report = spanwise.evaluate_pii(GOLD, masks("Dr Ida", "Moss", "Tom"))
    assert (report.overall.covered, counts(report.entities)) == (3, (3, 1))
    assert counts(report.by_label["PER"].entities) == (2, 1)
    assert report.to_dict()["entities"]["recall"] == pytest.approx(1 / 3)
    assert "1 of 3 entities" in str(report)


def test_an_entity_ends_with_its_document_and_counts_under_each_of_its_labels():
    gold = [doc("Ann Ann", (0, 3, "PER"), (4, 7, "ORG"), id=name) for name in "ab"]
    pred = [doc("Ann Ann", (0, end, "X"), id=name) for name, end in (("a", 3), ("b", 7))]
    report = spanwise.evaluate_pii(gold, pred)
    assert counts(report.entities) == counts(report.by_label["PER"].entities) == (2, 1)


def test_without_text_each_span_is_an_entity_and_there_are_no_words():
    report = spanwise.evaluate_pii(tags("B-A O B-A"), tags("B-A O O"))
    assert (counts(report.entities), report.words) == ((2, 1), None)
    with pytest.raises(spanwise.InputError, match="--forgive needs the text"):
        spanwise.evaluate_pii(tags("B-A"), tags("O"), forgive="dr")


def test_what_is_not_protected_is_harmless_text_but_stays_masked():
    pred = masks("Ida", "Leeds")
    report = spanwise.evaluate_pii(GOLD, pred, protect="risk=high")
    assert (report.overall.gold, report.overall.harmless_redacted) == (2, len("Leeds"))
    assert "Tom" not in str(report)
    assert "|protect:risk=high" in report.signature
    assert spanwise.evaluate_pii(GOLD, pred, labels="PER").overall.harmless_redacted == 0
    both = {"risk": ["high", "none"], "label": "NAME"}
    assert spanwise.evaluate_pii(GOLD, pred, protect=both, label_map="PER=NAME").overall.gold == 2


def test_a_mistyped_protect_does_not_pass_for_safety():
    for protect in ("risc=high", "risk=HIGH"):
        with pytest.raises(spanwise.InputError, match="none of the 5 gold spans has"):
            spanwise.evaluate_pii(GOLD, masks(), protect=protect)
    report = spanwise.evaluate_pii(GOLD, masks(), protect=["entity_id=e1,e9"])
    assert {each.code for each in report.warnings} == {"no_protect_key", "protect_unused"}
    with pytest.raises(spanwise.InputError, match="KEY=A,B"):
        spanwise.evaluate_pii(GOLD, masks(), protect="risk")


def test_only_whole_words_are_forgiven(tmp_path):
    pred = masks("Ida", "Moss")
    covered = [
        spanwise.evaluate_pii(GOLD, pred, forgive=words).overall.covered
        for words in (None, "DR.", "d,r,to,leed")
    ]
    assert covered == [1, 2, 1]
    sides = enumerate(("B-A I-A", "O B-A"))
    paths = [write_columns(tmp_path / str(n), [["Dr", "Drew"]], tags(each)) for n, each in sides]
    assert run("pii", *paths, "--forgive", "dr,ms", "--json").json["overall"]["covered"] == 1


def test_a_coverage_target_heeds_protect_and_forgive():
    pred = [doc(TEXT, (3, 11, "PER", 0.9), (21, 25, "PER", 0.7), (16, 19, "PER", 0.2))]
    aim = {"recall": 1, "bound": False, "coverage": True, "protect": "risk=high"}
    assert not spanwise.choose_thresholds(GOLD, pred, **aim).met
    assert spanwise.choose_thresholds(GOLD, pred, **aim, forgive="dr").thresholds == {"PER": 0.7}


def test_bare_masks_leave_out_the_figures_that_need_labels():
    report = spanwise.evaluate_pii(GOLD, masks("Tom", "saw"))
    content = report.to_dict()
    assert list(content["by_label"]) == ["LOC", "PER"]
    assert not {"recall", "f1", "correct", "precision"} & set(content["overall"])
    assert not {"predicted", "harmless_redacted"} & set(content["by_label"]["PER"])
    assert (content["overall"]["harmless_redacted"], content["words"]["precision"]) == (3, 0.5)
    assert not report.notices
    assert "strict" not in str(report)
    with pytest.raises(spanwise.InputError, match="needs labels"):
        spanwise.evaluate_pii(GOLD, masks("Tom"), require="PER.recall>=0.5")


@pytest.mark.parametrize(
    ("requirement", "status"),
    [
        ("entities.recall>=0.33", 0),
        ("PER.entities.recall>=0.51", 1),
        ("PER.entities.protected==1", 0),
        ("words.precision>=1", 0),
        ("entities.coverage>=1", 2),
        ("entities>=1", 2),
    ],
)
def test_require_takes_entities_and_words(tmp_path, requirement, status):
    files = write_jsonl(tmp_path / "g", GOLD), write_jsonl(tmp_path / "p", masks("Tom", "TOM"))
    assert run("pii", *files, "--require", requirement).status == status


def opinions():
    return [
        {"id": "a", "annotator": "x", "text": TEXT, "spans": SPANS},
        {"id": "b", "annotator": "y", **doc("Eve", (0, 3, "PER"))},
        {"id": "a", "annotator": "y", "text": TEXT, "spans": SPANS[2:3]},
        {"id": "a", "annotator": "z", "text": TEXT, "spans": SPANS, "answer": "reject"},
    ]


def test_each_annotators_entities_count_but_a_document_counts_once():
    pred = [doc("Eve", id="b"), *masks("Tom", id="a")]
    report = spanwise.evaluate_pii(opinions(), pred, by="annotator")
    alone = [
        spanwise.evaluate_pii(opinions(), pred, gold_annotator=name, unpaired="skip")
        for name in "xy"
    ]
    assert counts(report.entities) == (5, 1)
    assert [counts(each.entities) for each in alone] == [(3, 0), (2, 1)]
    assert [counts(each.entities) for each in report.slices["annotator"].values()] == [
        (3, 0),
        (2, 1),
    ]
    assert (report.documents, report.overall.leaking_documents) == (2, 2)
    assert {leak.annotator for leak in report.leaks} == {"x", "y"}
    assert notices(report) == {"several_annotators": 1, "rejected_records": 1}


@pytest.mark.parametrize(("unpaired", "expected"), [("skip", (1, 1)), ("empty", (2, 7))])
def test_a_document_of_several_annotators_without_predictions(unpaired, expected):
    report = spanwise.evaluate_pii(opinions(), [doc("Eve", id="b")], unpaired=unpaired)
    assert (report.documents, report.overall.leaked) == expected


def test_a_second_opinion_does_not_make_the_bound_surer():
    gold = [doc(f"n{n}", (0, 2, "PER"), id=n, annotator="x") for n in range(40)]
    pred = [doc(f"n{n}", (0, 2, "PER"), id=n) for n in range(40)]
    twice = gold + [each | {"annotator": "y"} for each in gold]
    once, again = (spanwise.evaluate_pii(each, pred).overall for each in (gold, twice))
    assert (again.gold, again.lower_bound) == (80, pytest.approx(once.lower_bound))


@pytest.mark.parametrize("seed", range(5))
def test_the_words_equal_a_count_by_hand(seed, monkeypatch):
    monkeypatch.setattr(coverage, "_BLOCK", 7)
    rng, word = random.Random(seed), re.compile("中|[ab1]+(?:\u0301+[ab1]+)*")
    pieces = ["a", "b", "1", " ", "-", "中", "b\u0301"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(40)]
    sides = [
        [
            {tuple(sorted(rng.sample(range(len(t) + 1), 2))) for _ in range(len(t) // 8)}
            for t in texts
        ]
        for _ in range(2)
    ]
    gold_words = hidden = redacted = secret = 0
    for text, *own in zip(texts, *sides, strict=True):
        words = [{at for at in range(*m.span()) if text[at].isalnum()} for m in word.finditer(text)]
        marked, masked = ({at for span in spans for at in range(*span)} for spans in own)
        parts = [part for span in own[0] for each in words if (part := each & set(range(*span)))]
        gold_words, hidden = gold_words + len(parts), hidden + sum(p <= masked for p in parts)
        for each in map(sorted, words):
            runs = "".join(" sh"[(at in masked) * (1 + (at not in marked))] for at in each).split()
            redacted, secret = redacted + len(runs), secret + sum("h" not in r for r in runs)
    gold, pred = (
        [doc(text, *((*s, "A") for s in each)) for text, each in zip(texts, side, strict=True)]
        for side in sides
    )
    found = spanwise.evaluate_pii(gold, pred).words
    assert (found.gold, found.hidden) == (gold_words, hidden)
    assert (found.redacted, found.secret) == (redacted, secret)


def test_slices_say_where_it_leaks():
    gold = [doc("Ann Lee", (0, 7, "PER"), meta={"from": source}) for source in ("mail", "chat")]
    gold += [doc("Bob", (0, 3, "PER"), meta={"from": "chat"})]
    pred = [doc("Ann Lee", (0, 7, "PER")), doc("Ann Lee"), doc("Bob", (0, 3, "PER"))]
    report = spanwise.evaluate_pii(gold, pred, by=["meta.from", "entity_length"])
    chat = report.slices["meta.from"]["chat"]
    assert (chat.gold, chat.leaked, chat.leaking_share) == (2, 1, 0.5)
    assert {k: v["leaked"] for k, v in report.to_dict()["slices"]["entity_length"].items()} == {
        "1": 0,
        "2": 1,
    }
    assert "By meta.from" in report.to_markdown()
    for option in ("by", "group_by"):
        with pytest.raises(spanwise.InputError, match=r"Choose one of .*meta\.from"):
            spanwise.evaluate_pii(gold, pred, **{option: "meta.form"})


@pytest.mark.parametrize(
    ("kind", "forgive", "protected"),
    [("DIRECT", None, 2), ("QUASI", None, 2), ("DIRECT", "mr,no", 3), ("QUASI", "mr,no", 2)],
)
def test_the_known_counts_in_the_anonymization_benchmarks_layout(corpora, kind, forgive, protected):
    files = corpora / "tab-layout/tab.json", corpora / "tab-layout/masks.json"
    report = spanwise.evaluate_pii(*files, protect=f"identifier_type={kind}", forgive=forgive)
    assert (counts(report.entities), report.warnings) == ((4, protected), [])
    assert notices(spanwise.evaluate_pii(*files))["marked_safe"] == 3
