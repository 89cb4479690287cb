"""The kb and kb_set modes, ids beside --link, and the narrowed fuzzy search."""

import random
import re

import pytest
from rapidfuzz import fuzz

import spanwise
from spanwise.modes.link.resolving import by_length, nearest_names

from helpers import notices, run, without_examples, write_jsonl

TEXT = "Odo met Brel and Tarn near Ives and Quay"
PLACES = [found.span() for found in re.finditer(r"[A-Z]\w+", TEXT)]
ABSENT = object()


def linked(*ids, label="X", **more):
    """One document, with an id for each of its names in turn."""
    spans = [
        {"start": start, "end": end, "label": label, "kb_id": id_}
        | {key: values[at] for key, values in more.items()}
        for at, ((start, end), id_) in enumerate(zip(PLACES, ids, strict=False))
        if id_ is not ABSENT
    ]
    return [{"text": TEXT, "spans": spans}]


def counts(gold, pred, mode="kb", **options):
    score = spanwise.evaluate(gold, pred, mode=mode, **options)[mode]
    return score.tp, score.fp, score.fn


@pytest.mark.parametrize("nil", [None, "", "NIL", "NIL0042", "<NIL>", -1, "-1", "<NO_MAPPING>", []])
def test_ways_to_say_no_entry(nil):
    gold, pred = linked("Nile", nil), linked("Nile", "--NME--")
    assert (counts(gold, pred), counts(gold, pred, nil="score")) == ((1, 0, 0), (2, 0, 0))
    assert counts(gold, pred, "kb_set") == (1, 0, 0)


def test_where_the_loss_comes_from():
    gold, pred = linked("Q1", "Q2", "Q3", "Q4", "NIL"), linked("Q1", "Q9", "NIL", ABSENT, "Q5")
    report = spanwise.evaluate(gold * 2, pred * 2, mode="kb")
    detail = report["kb"].detail
    assert detail.losses == {
        "mention": {"fp": 0, "fn": 2},
        "entry": {"fp": 2, "fn": 2},
        "nil": {"fp": 2, "fn": 2},
    }
    assert (detail.mention_recall, detail.accuracy) == (3 / 4, 1 / 3)
    assert detail.confused == [("Q2", "Q9", 2)]
    assert detail.entries[0] == ("Q1", None, 2, 2)
    assert [(e.cause, e.expected, e.got) for e in report.errors()[:4]] == [
        ("entry", "Q2", "Q9"),
        ("nil", "Q3", "NIL"),
        ("mention", "Q4", None),
        ("nil", "NIL", "Q5"),
    ]
    assert len(report.errors(cause="nil")) == 4
    assert [error.kind for error in report.errors(mode="strict")] == ["missed"] * 2
    assert "most often confused" in str(report.errors())
    assert "Q5" in report.to_html()


def test_a_right_prediction_counts_under_golds_label():
    score = spanwise.evaluate(linked("Q1", "Q2"), linked("Q1", "Q3", label="Y"), mode="kb")["kb"]
    assert [(s.tp, s.fp, s.fn) for s in score.by_label.values()] == [(1, 0, 1), (0, 1, 0)]


@pytest.mark.parametrize(
    ("gold", "pred", "right"),
    [
        (["D1", "D2"], ["MESH:D1", "MESH:D2"], 2),
        (["http://www.wikidata.org/entity/Q1", "wd:Q2"], ["Q1", "https://example.org/id/Q2"], 2),
        (["https://en.wikipedia.org/wiki/AC/DC", "Saw:_II"], ["AC/DC", "_II"], 1),
        (["MESH:1", "OMIM:2"], ["OMIM:1", "MESH:2"], 0),
        (["D1", "MESH:D2", "OMIM:3"], ["MESH:D1", "MESH:D2", "OMIM:3"], 3),
        ([["D1", "D2"], 7], [["MESH:D2", "MESH:D1"], "NCBIGene:7"], 2),
    ],
)
def test_prefixes(gold, pred, right):
    report = spanwise.evaluate(linked(*gold), linked(*pred), mode="kb")
    assert report["kb"].tp == right
    assert ("kb_prefix_dropped" in notices(report)) == (right > 0)
    assert (report["kb"].detail.count_agreement == 1) == (right == len(gold))
    as_written = sum(a == b for a, b in zip(gold, pred, strict=True))
    assert counts(linked(*gold), linked(*pred), kb_prefixes="keep")[0] == as_written


def test_prefixes_in_batches_give_the_whole_result_or_name_the_option():
    rng, agreed = random.Random(0), 0
    ids = ["1", "2", "A:1", "A:2", "B:1", "B:2"]
    for _ in range(100):
        gold, pred = ([linked(*rng.choices(ids, k=2))[0] for _ in range(2)] for _ in range(2))
        evaluator = spanwise.Evaluator(mode=["kb", "kb_set"])
        try:
            evaluator.update(gold[:1], pred[:1]).update(gold[1:], pred[1:])
        except spanwise.InputError as error:
            assert "--kb-prefixes" in str(error)
            continue
        whole = spanwise.evaluate(gold, pred, mode=["kb", "kb_set"])
        assert evaluator.report().to_dict()["modes"] == whole.to_dict()["modes"]
        agreed += 1
    assert 50 < agreed < 100
    assert counts(linked("A:1", "B:2"), linked("B:1", "A:2"), kb_prefixes="drop") == (2, 0, 0)


def test_recall_at_k():
    candidates = [
        ["Q1", "Q7"],
        [{"id": "Q2", "score": 0.1}, {"id": "Q9", "score": 0.8}],
        [["Q8", 3], ["Q7", 2], ["wd:Q3", 1]],
        None,
    ]
    pred = linked("Q1", "Q9", "Q8", "Q4", candidates=candidates)
    detail = spanwise.evaluate(linked("Q1", "Q2", "Q3", "Q5", "Q6"), pred, mode="kb")["kb"].detail
    assert detail.recall_at == {1: 1 / 4, 2: 2 / 4, 3: 3 / 4}
    by_id = linked("Q4", candidates=[["Q1", "Q2", "Q3", "Q4", "Q5"]])
    report = spanwise.evaluate(linked("Q4"), by_id, mode="kb")
    assert report["kb"].detail.recall_at == {5: 1} and "candidates_not_ranked" in notices(report)


def test_ids_that_are_not_compared_get_a_notice():
    gold, pred = linked("Q1", "Q2"), linked("Q3")
    assert notices(spanwise.evaluate(gold, pred))["kb_ids_not_compared"] == 2
    for report in (
        spanwise.evaluate(gold, pred, mode="kb_set"),
        spanwise.evaluate(gold, linked(None)),
    ):
        assert "kb_ids_not_compared" not in notices(report)


@pytest.mark.parametrize("mode", ["kb", "kb_set"])
def test_a_side_without_ids_is_refused_or_looked_up(mode, tmp_path):
    gold, pred = linked("MESH:1", "MESH:2", "NIL"), linked(None, None, None)
    with pytest.raises(spanwise.InputError, match="--link"):
        spanwise.evaluate(gold, pred, mode=mode)
    catalogue = tmp_path / "names.csv"
    catalogue.write_text("id,name\n1,Odo\n3,Brel\n")
    report = spanwise.evaluate(gold, pred, mode=mode, link=catalogue)
    assert (report[mode].tp, report[mode].fp, report[mode].fn) == (1, 1, 1)
    assert (report["link"].precision, report["link"].recall) == (1 / 2, 1 / 3)
    assert report["link"].detail.entries[0] == ("MESH:1", "Odo", 1, 1)
    assert str(report).count("Mentions per catalogue entry") == 1
    assert next((e.expected, e.got) for e in report.errors(mode="link")) == ("MESH:2", "3")


def test_a_batch_without_ids_is_not_quietly_looked_up():
    evaluator = spanwise.Evaluator(link={"Odo": "Q1"}.get).update(linked("Q1"), linked("Q1"))
    before = without_examples(evaluator.report().to_dict())
    with pytest.raises(spanwise.InputError, match="NIL"):
        evaluator.update(linked(None), linked("Q1"))
    assert without_examples(evaluator.report().to_dict()) == before


def test_kb_set_needs_no_text():
    def listed(*ids):
        return [{"id": 1, "entities": [{"text": "a", "label": "X", "kb_id": i} for i in ids]}]

    report = spanwise.evaluate(listed("Q1", "Q2"), listed("Q2|Q3", "Q2"), mode="kb_set")
    assert list(report.modes) == ["kb_set"] and report.f1 == 0.5


@pytest.mark.parametrize("hide", ["--mask", "--no-text"])
def test_ids_and_attributes_are_hidden(hide, tmp_path):
    gold = linked("Secret_one", "Secret_two", state=["Secret_a", "Secret_b"]) * 2
    pred = linked("kb:Secret_one", "Secret_else", state=["Secret_b", "Secret_b"]) * 2
    files = write_jsonl(tmp_path / "g.jsonl", gold), write_jsonl(tmp_path / "p.jsonl", pred)
    for modes in (["--mode", "kb"], ["--mode", "kb_set"], ["--same", "state"]):
        for command in (
            ["score", "--by", "span.kb_id"],
            ["score", "--json", "--by", "span.state"],
            ["errors"],
            ["errors", "--output-format", "csv"],
            ["report", "-o", "-", "--by", "span.state"],
            ["compare", files[0]],
        ):
            shown = run(*command, *files, *modes, hide)
            assert shown.status == 0 and "Secret" not in shown.out + shown.err
            assert "Secret" in run(*command, *files, *modes).out


def test_ncbi_with_every_id_wrong(corpora, tmp_path):
    gold, wrong = corpora / "ncbi-disease" / "NCBItestset_corpus.txt", tmp_path / "wrong.txt"
    wrong.write_text(re.sub(r"(?m)^((?:[^\t\n]*\t){5}).*", r"\1D000000", gold.read_text()))
    report = spanwise.evaluate(gold, wrong, mode=["kb", "kb_set"])
    assert (report["kb"].f1, report["kb_set"].f1, report.f1) == (0, 0, 1)
    assert counts(gold, gold) == (960, 0, 0)


@pytest.mark.parametrize("least", [0.3, 0.75, 0.8, 0.9, 1])
@pytest.mark.parametrize("letters", ["ab", "abcdefghijklmnopqrstuvwxyz", "红楼梦😀éa1"])
def test_the_narrowed_search_gives_the_full_searchs_answers(letters, least):
    rng = random.Random(f"{letters}{least}")
    lengths = [*range(1, 14), 40, 90]
    names = sorted({"".join(rng.choices(letters, k=rng.choice(lengths))) for _ in range(600)})

    def edited(name):
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(name) + 1)
            name = name[:at] + rng.choice([*letters, "", "?"]) + name[at + rng.randrange(2) :]
        return name

    strings = [*map(edited, rng.choices(names, k=150)), ""]
    found = nearest_names(strings, by_length(names), least)
    for string, answer in zip(strings, found, strict=True):
        scores = [fuzz.ratio(string, name) for name in names]
        bar = max(100 * least, *scores) - 1e-6
        assert sorted(answer) == [name for name, s in zip(names, scores, strict=True) if s >= bar]
    assert any(found)


@pytest.mark.parametrize(
    ("system", "without_nil", "with_nil"),
    [
        ("refined", (91, 31, 52), (91, 57, 53)),
        ("rel", (92, 54, 51), (92, 54, 52)),
        ("ambiverse", (83, 48, 60), (83, 54, 61)),
    ],
)
def test_kore50_gives_the_official_counts(corpora, system, without_nil, with_nil):
    path = corpora / "kore50" / f"{system}.jsonl"
    assert (counts(path, None), counts(path, None, nil="score")) == (without_nil, with_nil)


BIOC = """<collection><source/><document><id>d</id>
<passage><offset>0</offset><text>Odo met Brel</text>
<annotation id="1"><infon key="type">X</infon><infon key="identifier">MESH:Q1</infon>
<location offset="0" length="3"/><text>Odo</text></annotation>
<annotation id="2"><infon key="type">X</infon><infon key="identifier">-</infon>
<location offset="8" length="4"/><text>Brel</text></annotation></passage></document></collection>"""
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value


#Text=Odo met Brel
1-1\t0-3\tOdo\thttp://www.wikidata.org/entity/Q1\tX
1-2\t4-7\tmet\t_\t_
1-3\t8-12\tBrel\t*\tX
"""
WITH_IDS = {
    "d.txt": "d|t|Odo met Brel\nd\t0\t3\tOdo\tX\tQ1\nd\t8\t12\tBrel\tX\t-1\n",
    "d.xml": BIOC,
    "d.ann": "T1\tX 0 3\tOdo\nN1\tReference T1 Wikidata:Q1\tOdo\nT2\tX 8 12\tBrel\n",
    "d.tsv": WEBANNO,
    "neleval.tsv": "d\t0\t2\tQ1\t1.0\tX\nd\t8\t11\tNIL3\t1.0\tX\n",
    "d.conll": "Odo\tB-X\tQ1\nmet\tO\t_\nBrel\tB-X\t--NME--\n",
    "d.json": '{"text": "Odo met Brel", "ents": ['
    '{"start": 0, "end": 3, "label": "X", "kb_id": "Q1"},'
    '{"start": 8, "end": 12, "label": "X", "kb_id": ""}], "tokens": []}',
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_ids_come_from_every_format_that_has_them(name, tmp_path):
    (tmp_path / "d.txt").write_text("Odo met Brel")
    folder = tmp_path if name == "d.ann" else tmp_path / "alone"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(WITH_IDS[name])
    options = {"pred_kb_column": 3} if name == "d.conll" else {}
    gold = [{**linked("Q1", None)[0], "id": "d", "text": "Odo met Brel"}]
    assert counts(gold, folder / name, **options) == (1, 0, 0)
    assert counts(gold, folder / name, nil="score", **options) == (2, 0, 0)


@pytest.mark.parametrize("options", [{"mode": "kb"}, {"mode": "attributes", "same": "kb_id"}])
def test_flat_figures_have_no_key_for_each_entry_or_value(options):
    def keys(count):
        spans = ({"start": 0, "end": 3, "label": "PER", "kb_id": f"Q{n}"} for n in range(count))
        records = [{"text": f"Ada {n}", "spans": [each]} for n, each in enumerate(spans)]
        return set(spanwise.evaluate(records, records, **options).to_flat_dict())

    assert keys(5) == keys(9)
    assert any("/detail/" in key for key in keys(5))
