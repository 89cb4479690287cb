import itertools
import json
import math
import re

import numpy as np
import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, tags, write_columns, write_jsonl

TEXT = "Ada met Bo Li in Oslo"
ADA, BO, OSLO = (0, 3, "PER"), (8, 13, "PER"), (17, 21, "LOC")


def work(*spans, documents=(0,), ids=True):
    return [doc(f"{TEXT} {n}", *spans, **({"id": f"d{n}"} if ids else {})) for n in documents]


def by_pair(agreement, figure="f1"):
    return {pair.a + pair.b: getattr(pair, figure) for pair in agreement.pairs}


def spans_of(corpus):
    return [[(span.start, span.end, span.label) for span in each.spans] for each in corpus]


def test_the_published_figures_of_a_brat_project(corpora):
    output = run("agree", corpora / "agreement", "--json").json
    f1 = [pair["f1"] for pair in output["pairs"]]
    assert [output["mean_f1"], min(f1), max(f1)] == pytest.approx([0.890, 0.816, 0.959], abs=5e-4)
    lowest = min(output["annotators"], key=lambda each: each["mean_f1"])
    # Seven documents put him two standard errors below the rest, and he is the lowest of four.
    assert (lowest["name"], lowest["stands_apart"]) == ("Max", False)
    folders = sorted((corpora / "agreement").iterdir())
    assert run("agree", *folders, "--json").json == output


def test_a_pair_has_the_f1_that_score_gives_even_with_respelt_tokens(wnut):
    _, submissions = wnut
    a, b = submissions["arcada"], submissions["mic-cis"]
    [pair], report = spanwise.agree([a, b], resamples=100).pairs, spanwise.evaluate(a, b)
    assert (pair.documents, pair.f1, pair.lenient_f1) == (1287, report.f1, report["type"].f1)
    by_label = {label: each.f1 for label, each in report["strict"].by_label.items()}
    assert {label: each.f1 for label, each in pair.by_label.items()} == by_label


def test_strict_and_lenient_f1_by_pair_and_label():
    agreement = spanwise.agree([work(ADA, BO, OSLO), work(ADA, (8, 10, "PER")), work(ADA, BO)])
    assert by_pair(agreement) == {"AB": 0.4, "AC": 0.8, "BC": 0.5}
    assert by_pair(agreement, "lenient_f1") == {"AB": 0.8, "AC": 0.8, "BC": 1}
    assert agreement.mean_f1 == pytest.approx(1.7 / 3)
    assert {label: each.f1 for label, each in agreement.by_label.items()} == {
        "LOC": 0,
        "PER": 2 / 3,
    }
    warnings = [str(each) for each in agreement.notices if each.code == "label_never_used"]
    assert len(warnings) == 2
    assert "B never uses 1 label that others use: LOC." in warnings[0]


@pytest.mark.parametrize("ids", [True, False])
def test_pairs_are_scored_on_what_they_share_and_sharing_nothing_is_said(ids):
    covered = [(ADA,), (0, 1)], [(ADA, BO), (2, 1)], [(ADA, BO), (2, 3)]
    agreement = spanwise.agree([work(*spans, documents=docs, ids=ids) for spans, docs in covered])
    assert by_pair(agreement) == {"AB": 2 / 3, "BC": 1}
    assert by_pair(agreement, "documents") == {"AB": 1, "BC": 1}
    assert agreement.mean_f1 == pytest.approx(5 / 6)
    assert agreement.pairs_without_documents == [("A", "C")]
    assert notices(agreement) == {"no_shared_documents": 1, "one_annotator": 2}


def test_no_shared_document_at_all_is_an_error():
    with pytest.raises(InputError, match="no two annotators have a document in common"):
        spanwise.agree([work(ADA, documents=(0, 1)), work(ADA, documents=(2, 3))])


def test_ids_that_belong_to_each_export_give_way_to_the_text():
    a = work(ADA, documents=(0, 1, 2))
    b = [{**each, "id": name} for each, name in zip(a, ("d1", "d2", "x"), strict=True)]
    agreement = spanwise.agree([a, b])
    assert (agreement.documents, notices(agreement)) == (3, {"ids_differ": 3})


def test_an_edited_text_under_the_same_id_is_an_error():
    a, b = work(ADA, documents=(0, 1, 2)), work(ADA, documents=(0, 1, 2))
    b[1]["text"] = b[1]["text"].upper()
    with pytest.raises(InputError, match="the annotators' texts first differ at offset 1"):
        spanwise.agree([a, b])


def test_nothing_depends_on_the_order_of_annotators(population):
    sides = population.tags(40, 0.7, 0.6, 0.5)[1:]
    sides[0][0][:3], sides[1][1][:2] = ["O", "I-X", "I-Y"], ["B-Y", "I-X"]
    seen = []
    for order in itertools.permutations(range(3)):
        agreement = spanwise.agree(
            [sides[index] for index in order], repair="discard", resamples=200
        )
        pairs = sorted((pair.f1, pair.interval, pair.lenient_interval) for pair in agreement.pairs)
        own = sorted((each.mean_f1, each.interval, each.entities) for each in agreement.annotators)
        seen.append(
            repr((agreement.mean, agreement.by_label, pairs, own, list(agreement.majority())))
        )
    assert len(set(seen)) == 1


def test_annotators_may_differ_in_format(tmp_path):
    columns = write_columns(tmp_path / "a", [TEXT.split()], tags("B-PER O B-PER I-PER O O"))
    split = write_columns(
        tmp_path / "b", [["Ada", "met", "BoLi", "in", "Oslo"]], tags("O O B-PER O O")
    )
    spaced = [doc("Ada  met Bo Li in Oslo", ADA, (9, 14, "PER")), doc("More", (0, 4, "X"))]
    assert by_pair(spanwise.agree([columns, split, spaced])) == {"ab": 2 / 3, "aC": 1, "bC": 2 / 3}
    assert spanwise.agree([columns, split]).mean_f1 == 2 / 3


def test_conventions_apply_once_to_every_annotator():
    options = {"label_map": {"PER": "LOC", "LOC": "PER"}, "labels": "LOC", "trim": "whitespace"}
    agreement = spanwise.agree([work(ADA, OSLO), work((0, 4, "PER"))], pred=work(ADA), **options)
    assert (agreement.mean_f1, agreement.model.mean.f1, list(agreement.by_label)) == (1, 1, ["LOC"])
    assert "gold" not in str(agreement)


def test_unannotated_text_is_no_vote_against():
    partial = [{**each, "unannotated": [[4, 23]]} for each in work(ADA)]
    agreement = spanwise.agree([work(ADA, BO), partial])
    assert (agreement.mean_f1, agreement.disagreements()) == (1, [])
    assert spans_of(agreement.majority()) == [[ADA, BO]]


def test_one_prodigy_export_with_a_rejected_record(tmp_path):
    records = [
        {**each, "_annotator_id": name, "_input_hash": index, "answer": "accept"}
        for name, spans in {"ann": (ADA, BO), "ben": (ADA,)}.items()
        for index, each in enumerate(work(*spans, documents=(0, 1), ids=False))
    ]
    records[3]["answer"] = "reject"
    [pair] = run("agree", write_jsonl(tmp_path / "all.jsonl", records), "--json").json["pairs"]
    assert (pair["a"], pair["b"], pair["documents"], pair["f1"]) == ("ann", "ben", 1, 2 / 3)


def test_one_label_studio_export_with_its_predictions(tmp_path):
    def result(*spans):
        values = ({"start": start, "end": end, "labels": [label]} for start, end, label in spans)
        return [{"type": "labels", "value": value} for value in values]

    annotations = [
        {"completed_by": n, "result": result(*s)} for n, s in ((1, [ADA, BO]), (2, [ADA]))
    ]
    task = {"id": 1, "data": {"text": TEXT}, "annotations": annotations}
    path = tmp_path / "export.json"
    path.write_text(json.dumps([{**task, "predictions": [{"result": result(BO)}]}]))
    output = run("agree", path, "--pred", path, "--json").json
    assert output["mean_f1"] == 2 / 3
    assert [pair["f1"] for pair in output["model"]["pairs"]] == [2 / 3, 0]


def test_the_majority_is_of_those_who_annotated_the_document(tmp_path):
    annotators = [
        work(ADA, BO, documents=(0, 1, 2)),
        work(ADA, OSLO, documents=(0, 1)),
        work(BO, (17, 21, "ORG")),
    ]
    paths = [write_jsonl(tmp_path / f"{n}.jsonl", each) for n, each in enumerate(annotators)]
    output = run("agree", *paths, "--majority", tmp_path / "vote.jsonl", "--json").json
    written = spanwise.read(tmp_path / "vote.jsonl")
    assert spans_of(written) == [[ADA, BO], [ADA], [ADA, BO]]
    assert [each.id for each in written] == ["d0", "d1", "d2"]
    assert output["majority"] == {"kept": 5, "tied": 2, "outvoted": 2}
    counts = {each["code"]: each["count"] for each in output["notices"]}
    assert (counts["majority_ties"], counts["majority_of_one"]) == (2, 1)
    assert run("agree", *paths, "--majority", paths[0]).status == 2
    masked = run("agree", *paths, "--majority", tmp_path / "v", "--mask")
    assert masked.status == 2 and not (tmp_path / "v").exists()


def test_the_majority_is_written_in_the_format_that_its_name_implies(tmp_path):
    sides = tags("B-X I-X O B-Y"), tags("B-X I-X O O"), tags("B-X O O B-Y")
    paths = [write_columns(tmp_path / str(n), tags("a b c d"), s) for n, s in enumerate(sides)]
    spanwise.agree(paths, majority=tmp_path / "vote.bilou")
    assert (tmp_path / "vote.bilou").read_text().split()[1::2] == ["B-X", "L-X", "O", "U-Y"]
    spanwise.agree(sides, majority=tmp_path / "bare.conll")
    assert spanwise.evaluate(tmp_path / "bare.conll", sides[0]).f1 == 1
    nested = work(BO, (8, 10, "X"))
    with pytest.raises(InputError, match=r"Write the majority to a \.jsonl file"):
        spanwise.agree([nested, nested], majority=tmp_path / "nested.conll")


def test_the_majority_can_serve_as_gold():
    sides = tags("B-X I-X O B-Y"), tags("B-X I-X O O"), tags("B-X O O B-Y")
    assert spanwise.evaluate(spanwise.agree(sides).majority(), sides[0]).f1 == 1


def test_a_disagreement_has_everyones_version_and_a_place(tmp_path):
    sides = {
        "ann": (ADA, BO),
        "ben": (ADA, BO),
        "cy": (ADA, (8, 10, "PER"), (11, 13, "PER")),
        "di": (ADA,),
    }
    paths = [write_jsonl(tmp_path / name, work(*spans)) for name, spans in sides.items()]
    agreement = spanwise.agree(paths)
    [place] = agreement.disagreements()
    versions = [(each.annotators, [span.text for span in each.spans]) for each in place.versions]
    assert versions == [(("ann", "ben"), ["Bo Li"]), (("cy",), ["Bo", "Li"]), (("di",), [])]
    assert (place.document, place.file, place.line) == ("d0", str(paths[2]), 1)
    assert "Ada met [Bo] [Li] in Oslo" in str(agreement)


def test_a_careless_annotator_stands_apart(population):
    agreement = spanwise.agree(population.tags(200, 0.75, 0.3, 0.75, 0.75)[1:], resamples=500)
    assert [each.name for each in agreement.annotators if each.stands_apart] == ["B"]
    assert "B stands apart" in str(agreement)


def test_three_documents_are_too_few_to_blame_anyone():
    usual, odd = work(ADA, BO, documents=range(3)), work(ADA, documents=range(3))
    agreement = spanwise.agree([usual, usual, odd], pred=odd)
    assert (agreement.annotators[2].stands_apart, agreement.model.limit) == (False, None)
    assert "C agrees least" in str(agreement)


def test_groups_are_resampled_whoever_names_them():
    a = [*work(ADA, documents=range(20)), *work(BO, documents=range(20, 40))]
    b = [{**d, "meta": {"book": n // 20}} for n, d in enumerate(work(ADA, documents=range(40)))]
    low, high = spanwise.agree([a, b], group_by="meta.book").mean.interval
    assert low < 0.06 < 0.94 < high
    assert 0.3 < spanwise.agree([a, b]).mean.interval[0] < 0.4


@pytest.mark.parametrize(("recall", "limit"), [(0.75, "labels"), (0.3, "model")])
def test_a_model_beside_the_annotators(population, recall, limit):
    *annotators, pred = population.tags(200, 0.7, 0.7, recall)[1:]
    alone, agreement = spanwise.agree(annotators), spanwise.agree(annotators, pred=pred)
    expected = [spanwise.evaluate(each, pred).f1 for each in annotators]
    assert [pair.f1 for pair in agreement.model.pairs] == expected
    assert agreement.model.difference == pytest.approx(np.mean(expected) - alone.mean_f1)
    assert (agreement.model.limit, agreement.mean) == (limit, alone.mean)


def test_filters_apply_to_the_model_alone():
    doubtful = work((*ADA, 0.2), (*BO, 0.9))
    agreement = spanwise.agree([doubtful, doubtful], pred=doubtful, threshold=0.5)
    assert (agreement.mean_f1, agreement.model.mean.f1) == (1, 2 / 3)
    with pytest.raises(InputError, match="none is given"):
        spanwise.agree([doubtful, doubtful], threshold=0.5)


def test_documents_that_the_model_lacks():
    annotators, pred = [work(ADA, documents=(0, 1))] * 2, work(ADA, documents=(5, 1, 6))
    with pytest.raises(InputError, match="--unpaired skip"):
        spanwise.agree(annotators, pred=pred)
    assert spanwise.agree(annotators, pred=pred, unpaired="skip").model.mean.f1 == 1
    assert spanwise.agree(annotators, pred=pred, unpaired="empty").model.mean.f1 == 2 / 3


@pytest.mark.parametrize("documents", [(0,), (0, 1)])
def test_no_entities_at_all_is_undefined(documents):
    nothing = work(documents=documents)
    agreement = spanwise.agree([nothing, nothing, nothing, []], pred=nothing)
    assert math.isnan(agreement.mean_f1)
    assert json.loads(json.dumps(agreement.to_dict(), allow_nan=False))["mean_f1"] is None
    assert "nan" not in str(agreement)
    assert "n/a" in agreement.to_html()


def test_one_annotator_is_not_enough(tmp_path):
    result = run("agree", write_jsonl(tmp_path / "a.jsonl", work(ADA)))
    assert (result.status, "names no annotators" in result.err) == (2, True)
    with pytest.raises(InputError, match="at least two annotators"):
        spanwise.agree({"ann": work(ADA)})


@pytest.mark.parametrize("hiding", ["mask", "no_text"])
def test_what_anyone_marks_is_hidden_everywhere(hiding):
    annotators = {"Ada": work(ADA), "ben": work(BO)}
    agreement = spanwise.agree(annotators, pred=work(OSLO), **{hiding: True})
    shown = str(agreement) + json.dumps(agreement.to_dict()) + agreement.to_html()
    assert not re.search("Ada|Bo Li|Oslo", shown)


def test_annotators_may_be_given_one_after_another():
    sides = [work(ADA, BO), work(ADA), work(BO)]
    assert spanwise.agree(*sides[:2]).mean_f1 == 2 / 3
    assert spanwise.agree(*sides).to_dict() == spanwise.agree(sides).to_dict()


def test_a_refusal_offers_the_flags_that_read_everyone(tmp_path):
    record = {"text": TEXT, "one": [ADA], "two": [BO, OSLO]}
    a, b = (write_jsonl(tmp_path / f"{name}.jsonl", [record]) for name in "ab")
    plain = write_jsonl(tmp_path / "plain.jsonl", [doc(TEXT, ADA)])
    for inputs in ([a, b], [plain, plain, "--pred", a]):
        readings = run("agree", *inputs, "--json").json["error"]["readings"]
        assert [run("agree", *inputs, *flags).status for flags in readings] == [0, 0]


def test_an_option_without_effect_is_named_as_it_was_typed():
    [note] = spanwise.agree(work(ADA), work(ADA), sheet="first").notices
    assert "no effect: --sheet," in note.summary


def test_a_remedy_where_no_flag_reads_every_annotator(tmp_path):
    record = {"text": TEXT, "a": [list(ADA)], "b": [list(BO)]}
    first = write_jsonl(tmp_path / "first.jsonl", [record])
    second = write_jsonl(tmp_path / "second.jsonl", [doc(TEXT, ADA)])
    with pytest.raises(InputError, match="spanwise convert") as refusal:
        spanwise.agree(first, second)
    assert refusal.value.readings == []
