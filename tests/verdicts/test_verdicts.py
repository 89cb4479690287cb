"""From items through a spreadsheet to judged scores and corrected gold."""

import csv
import io
import json
import math
import random
from pathlib import Path

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, random_tags, run, tags, without_links, write_columns, write_jsonl

STORED = Path(__file__).parent / "stored"

TEXTS = ["Ada lives in New York", "Acme hired Grace", "We read Dune!", "May was warm"]
GOLD = [
    doc(TEXTS[0], (0, 3, "PER"), (13, 21, "LOC")),
    doc(TEXTS[1], (0, 4, "ORG"), (11, 16, "PER")),
    doc(TEXTS[2], (8, 12, "BOOK")),
    doc(TEXTS[3]),
]
PRED = [
    doc(TEXTS[0], (0, 3, "PER"), (13, 21, "ORG")),
    doc(TEXTS[1], (0, 4, "ORG")),
    doc(TEXTS[2], (8, 13, "BOOK")),
    doc(TEXTS[3], (0, 3, "PER")),
]


def rows_of(review):
    return list(csv.DictReader(io.StringIO(review.to_csv())))


def saved(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def filled(review, **answers):
    """Each answer is under its item's first word: a verdict, or it with a label and a text."""
    rows = rows_of(review)
    for row in rows:
        answer = answers.get((row["gold_text"] or row["predicted_text"]).split()[0], "")
        cells = (answer, "", "") if isinstance(answer, str) else answer
        row.update(zip(("verdict", "corrected_label", "corrected_text"), cells, strict=True))
    return rows


def spans_in(path):
    return [[(span.text, span.label) for span in each.spans] for each in spanwise.read(path)]


ALL = {
    "Ada": "both",
    "New": "predicted",
    "Acme": "neither",
    "Grace": "gold",
    "Dune": "both",
    "May": "gold",
}


@pytest.fixture
def judged_file(tmp_path):
    return saved(tmp_path / "judged.csv", filled(spanwise.review(GOLD, PRED), **ALL))


@pytest.fixture
def sheet(tmp_path):
    def write(review=None, name="sheet.csv", **answers):
        return saved(tmp_path / name, filled(review or spanwise.review(GOLD, PRED), **answers))

    return write


def test_judging_every_pair_gives_exact_figures(judged_file):
    report = spanwise.evaluate(GOLD, PRED, verdicts=judged_file)
    judged = report.to_dict()["judged"]
    assert report.precision == 2 / 5
    assert (judged["precision"], judged["recall"]) == (3 / 5, 3 / 4)
    assert judged["f1"] == pytest.approx(6 / 9)
    low, high = judged["precision_interval"]
    assert low < 3 / 5 < high
    assert judged["near_misses"] == {
        "label": {"judged": 1, "accepted": 1, "either": 0},
        "punctuation": {"judged": 1, "accepted": 1, "either": 1},
    }
    for shown in (
        str(report),
        report.to_markdown(),
        report.to_latex(),
        without_links(report.to_html()),
    ):
        assert "Near misses accepted: 2 of 2" in shown and "cannot be seen" in shown


def test_the_sheet_has_the_columns_of_errors_and_empty_verdicts():
    rows = rows_of(spanwise.review(GOLD, PRED))
    columns = spanwise.evaluate(GOLD, PRED).errors().to_csv().splitlines()[0].split(",")
    assert set(columns) < set(rows[0]) and {row["verdict"] for row in rows} == {""}
    assert {row["id"] for row in rows} == {
        each.key for each in spanwise.evaluate(GOLD, PRED).pairs()
    }


def test_a_sample_is_seeded_covers_every_outcome_and_grows():
    gold, pred = random_tags(random.Random(0), 400)

    def ids(size, seed=0):
        return [each.id for each in spanwise.review(gold, pred, sample=size, seed=seed).items]

    assert ids(40) == ids(40) and set(ids(40)) != set(ids(40, seed=1))
    assert len(set(ids(40))) == 40 and set(ids(40)) < set(ids(90))
    assert len({each.kind for each in spanwise.review(gold, pred, sample=6).items}) == 6


def by_truth(rows, truth):
    right = {(at, s.start, s.end, s.label) for at, each in enumerate(truth) for s in each.spans}
    for row in rows:
        in_gold, predicted = (
            bool(row[f"{side}_label"])
            and (
                *(int(row[n]) for n in ("document", f"{side}_start", f"{side}_end")),
                row[f"{side}_label"],
            )
            in right
            for side in ("gold", "predicted")
        )
        row["verdict"] = ("neither", "gold", "predicted", "both")[in_gold + 2 * predicted]
    return rows


def trials(gold, pred, truth, size, seeds, path):
    """The figures from judging everything, and those from each seed's sample."""

    def judged(size, seed):
        rows = by_truth(rows_of(spanwise.review(gold, pred, sample=size, seed=seed)), truth)
        return spanwise.evaluate(gold, pred, verdicts=saved(path, rows)).judged

    return judged(10**6, 0), [judged(size, seed) for seed in range(seeds)]


def coverage(whole, samples, figure, interval):
    ends = (getattr(each, interval) for each in samples)
    return sum(low <= getattr(whole, figure) <= high for low, high in ends) / len(samples)


def noisy_sides():
    rng = random.Random(1)
    truth, gold = random_tags(rng, 200)
    pred = [rng.choice(pair) for pair in zip(truth, gold, strict=True)]
    gold = [rng.choice(pair) for pair in zip(truth, gold, strict=True)]
    return spanwise.read(gold), spanwise.read(pred), spanwise.read(truth)


def test_intervals_hold_and_the_estimate_is_unbiased(tmp_path):
    gold, pred, truth = noisy_sides()
    whole, samples = trials(gold, pred, truth, 60, 40, tmp_path / "v.csv")
    assert whole.precision == pytest.approx(spanwise.evaluate(truth, pred).precision)
    for figure in ("precision", "recall", "f1"):
        interval = "interval" if figure == "f1" else f"{figure}_interval"
        assert coverage(whole, samples, figure, interval) >= 0.93
        mean = sum(getattr(each, figure) for each in samples) / len(samples)
        assert mean == pytest.approx(getattr(whole, figure), abs=0.025)


@pytest.mark.heavy
def test_three_hundred_items_pin_down_the_best_conll_system(corpora, tmp_path):
    folder = corpora / "conll03-tags"
    names = ("original.tags", "systems/CflairWglove_lstmCrf_1_test_9302.tags", "conllpp.tags")
    gold, pred, truth = (spanwise.read(folder / name) for name in names)
    whole, samples = trials(gold, pred, truth, 300, 200, tmp_path / "v.csv")
    widths = [high - low for low, high in (each.precision_interval for each in samples)]
    held = [coverage(whole, samples, name, f"{name}_interval") for name in ("precision", "recall")]
    print(f"mean width {sum(widths) / 200:.4f}, widest {max(widths):.4f}, held {held}")
    assert whole.precision == pytest.approx(spanwise.evaluate(truth, pred).precision)
    assert max(widths) <= 0.06 and min(held) >= 0.93


def test_a_half_finished_review_has_wider_intervals(tmp_path):
    gold, pred, truth = noisy_sides()
    rows = by_truth(rows_of(spanwise.review(gold, pred, sample=120)), truth)

    def width(rows):
        report = spanwise.evaluate(gold, pred, verdicts=saved(tmp_path / "v.csv", rows))
        low, high = report.judged.precision_interval
        return high - low, report

    half = rows[:60] + [{**row, "verdict": ""} for row in rows[60:]]
    assert width(rows)[0] < width(half)[0] == width(rows[:60])[0]
    size, report = width([row for row in rows if row["kind"] != "correct"])
    assert size > 0.5 and [each.code for each in report.warnings][-1] == "outcomes_not_judged"


def test_unsure_is_left_out_and_its_reach_is_told(sheet):
    report = spanwise.evaluate(GOLD, PRED, verdicts=sheet(**{**ALL, "Acme": "unsure"}))
    assert (report.judged.judged, report.judged.unsure, report.judged.precision) == (5, 1, 4 / 5)
    assert "60.00 or 80.00" in str(report)


def test_convert_writes_corrected_gold_and_lists_the_changes(judged_file, tmp_path):
    result = spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=judged_file)
    assert spans_in(result.path) == [
        [("Ada", "PER"), ("New York", "ORG")],
        [("Grace", "PER")],
        [("Dune", "BOOK")],
        [],
    ]
    changes = result.to_dict()["changes"]
    assert [(len(each["before"]), len(each["after"])) for each in changes] == [(1, 1), (1, 0)]
    assert "LOC New York" in str(result) and "favours_models" in notices(result)


def test_corrections_typed_in_the_sheet(sheet, tmp_path):
    path = sheet(New=("", "loc", "York"), Dune=("gold", "FILM", ""), May=("neither", "", "0..7"))
    result = spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=path)
    spans = spans_in(result.path)
    assert (spans[0][1], spans[2], spans[3]) == (
        ("York", "LOC"),
        [("Dune", "FILM")],
        [("May was", "PER")],
    )
    assert notices(result)["new_label"] == 1
    assert spanwise.evaluate(GOLD, PRED, verdicts=path).judged.recall == 2 / 6


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (("", "LOC", "Ada"), "does not stand exactly once"),
        (("", "", "York"), "differ in more"),
        (("", "LOC", "13..99"), "outside its document"),
        (("both", "LOC", ""), "does not go with a correction"),
        ("yes", "there is no verdict"),
    ],
)
def test_a_faulty_answer_is_refused_with_its_line(sheet, answer, complaint):
    with pytest.raises(InputError, match=rf"sheet.csv, line \d: .*{complaint}"):
        spanwise.evaluate(GOLD, PRED, verdicts=sheet(New=answer))


def test_flat_gold_stays_flat(sheet, tmp_path):
    gold = [doc("Ann Lee", (0, 3, "PER"), (4, 7, "PER"))]
    review, out = spanwise.review(gold, [doc("Ann Lee", (0, 7, "PER"))]), tmp_path / "new.jsonl"
    result = spanwise.convert(gold, out, verdicts=sheet(review, Ann="predicted"))
    assert spans_in(out) == [[("Ann Lee", "PER")]] and notices(result)["verdicts_displaced"] == 1
    result = spanwise.convert(gold, out, verdicts=sheet(review, Ann="predicted", Lee="gold"))
    assert len(spans_in(out)[0]) == 2 and notices(result)["verdicts_conflict"] == 1


def test_a_correction_to_an_entity_that_gold_has_counts_once(sheet):
    gold, pred = [doc("Ann Lee", (0, 7, "PER"))], [doc("Ann Lee", (0, 3, "PER"), (4, 7, "PER"))]
    gold, pred = gold + GOLD[:1], pred + GOLD[:1]
    answers = {"Ann": "gold", "Lee": ("", "", "Ann Lee"), "Ada": "both", "New": "both"}
    path = sheet(spanwise.review(gold, pred), **answers)
    assert spanwise.evaluate(gold, pred, verdicts=path).judged.recall == 2 / 3


def test_gold_in_tokens_is_corrected_by_predictions_on_another_spacing(sheet, tmp_path):
    gold = write_columns(tmp_path / "gold.conll", tags("Oh , Ann Lee's dog"), tags("O O B-PER O O"))
    pred = [doc("Oh,  Ann Lee's dog", (5, 12, "PER"))]
    path = sheet(spanwise.review(gold, pred), Ann="predicted")
    result = spanwise.convert(gold, tmp_path / "new.conll", verdicts=path)
    assert spans_in(result.path) == [[("Ann Lee's", "PER")]]
    assert notices(result)["verdicts_widened"] == 1
    assert spanwise.evaluate(gold, pred, verdicts=path).judged.precision == 1


def test_padding_in_gold_does_not_shift_a_correction(sheet, tmp_path):
    words = tags("[CLS] Ann met Bo Lee [SEP]")
    gold = write_columns(tmp_path / "g.conll", words, tags("[CLS] O O B-PER O [SEP]"))
    pred = write_columns(tmp_path / "p.conll", words, tags("O B-PER O B-PER O O"))
    path = sheet(spanwise.review(gold, pred), Ann="predicted", Bo=("", "", "Bo Lee"))
    result = spanwise.convert(gold, tmp_path / "new.conll", verdicts=path)
    assert spans_in(result.path) == [[("Ann", "PER"), ("Bo Lee", "PER")]]


@pytest.mark.parametrize("source", [{"suspects": 9}, {"disagreements": True}])
def test_masking_holds_for_every_source(source):
    review = spanwise.review(GOLD, PRED, PRED, mask=True, reveal=True, **source)
    shown = review.to_csv() + review.to_html() + review.to_label_studio() + str(review.to_dict())
    assert "Xxx lives in Xxx Xxxx" in shown
    assert [name for name in ("Ada", "York", "Acme", "Grace", "Dune") if name in shown] == []


def test_conventions_of_the_review_are_needed_again(sheet, tmp_path):
    renaming = {"label_map": {"LOC": "PLACE"}}
    path = sheet(spanwise.review(GOLD, PRED, **renaming), New="predicted")
    with pytest.raises(InputError, match="--label-map"):
        spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=path)
    assert (
        len(spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=path, **renaming).changes) == 1
    )


def test_verdicts_for_other_data_are_refused(judged_file, tmp_path):
    reworded = [{**each, "text": each["text"].replace("warm", "cold")} for each in GOLD]
    for gold in ([*GOLD[:3], doc(TEXTS[3], (0, 3, "PER"))], reworded, GOLD[::-1]):
        with pytest.raises(InputError, match="for other data"):
            spanwise.convert(gold, tmp_path / "new.jsonl", verdicts=judged_file)
        with pytest.raises(InputError, match="for other data"):
            spanwise.evaluate(gold, gold, verdicts=judged_file)
    with pytest.raises(InputError, match="other predictions"):
        spanwise.evaluate(GOLD, [*PRED[:3], GOLD[3]], verdicts=judged_file)


def test_documents_with_ids_may_be_reordered(sheet):
    gold, pred = ([{**x, "id": f"00{at}"} for at, x in enumerate(side)] for side in (GOLD, PRED))
    path = sheet(spanwise.review(gold, pred), **ALL)
    assert spanwise.evaluate(gold[::-1], pred, verdicts=path).judged.precision == 3 / 5


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")]
)
def test_the_sheet_is_read_as_spreadsheets_save_it(tmp_path, encoding, delimiter):
    rows = filled(spanwise.review(GOLD, PRED), **ALL)[::-1]
    for row in rows:
        row.update(verdict=f" {row['verdict'].title()} ", document="1.0E+3", note="é\nmore")
    rows = [{name.upper(): cell for name, cell in row.items()} for row in rows]
    path = saved(tmp_path / "v.csv", rows, encoding, delimiter=delimiter)
    text = f"sep={delimiter}\nMy review\n\n{path.read_text(encoding)}{delimiter * 9}\nTotal\n"
    path.write_text(text, encoding)
    report = spanwise.evaluate(GOLD, PRED, verdicts=path, encoding="cp1252")
    assert report.judged.precision == 3 / 5


def test_several_files_share_the_work_but_may_not_disagree(sheet, judged_file):
    first = sheet(name="1.csv", Ada="both", New="predicted", Acme="neither")
    second = sheet(name="2.csv", Grace="gold", Dune="both", May="gold", Ada="unsure")
    assert spanwise.evaluate(GOLD, PRED, verdicts=[first, second]).judged.judged == 6
    with pytest.raises(InputError, match="another verdict at"):
        spanwise.evaluate(GOLD, PRED, verdicts=[judged_file, sheet(Ada="neither")])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda text: text.replace("verdicts:1", "verdicts:2"), "Upgrade"),
        (lambda text: text.replace("versions", "v"), "place here is missing or damaged"),
        (lambda text: text.replace(",place", ",other"), "no column place"),
        (lambda text: text.replace(",k", ",kk"), "no item with the id"),
        (lambda text: "a,b\n1,2\n", "no file of verdicts"),
        (lambda text: '{"text": "a"}', "no file of verdicts"),
        (lambda text: spanwise.review(GOLD, PRED).to_csv(), "no item has a verdict"),
        (lambda text: spanwise.review(GOLD, PRED).to_html(), "Press Save"),
    ],
)
def test_damaged_files_are_refused(judged_file, change, complaint):
    judged_file.write_text(change(judged_file.read_text("utf-8")), "utf-8")
    with pytest.raises(InputError, match=complaint):
        spanwise.evaluate(GOLD, PRED, verdicts=judged_file)


@pytest.mark.parametrize("hiding", ["mask", "no_text"])
def test_a_review_without_text_still_finds_its_items(tmp_path, hiding):
    gold, pred = ([{**x, "id": x["text"][:4]} for x in side] for side in (GOLD, PRED))
    review = spanwise.review(gold, pred, **{hiding: True})
    rows = [{**row, "verdict": "predicted"} for row in rows_of(review)]
    path = saved(tmp_path / "v.csv", rows)
    result = spanwise.convert(gold, tmp_path / "new.jsonl", verdicts=path)
    assert spanwise.evaluate(result.path, pred).f1 == 1
    shown = review.to_csv() + review.to_html() + json.dumps(review.to_dict())
    assert [name for name in ("Ada", "York", "Acme", "Grace", "Dune") if name in shown] == []


def test_a_notebook_gets_the_summary_since_it_could_not_save():
    review = spanwise.review(GOLD, PRED, suspects=2, seed=1)
    assert "to_html" in review._repr_html_() and "Undo" not in review._repr_html_()
    assert "option_unused" in notices(review)


def test_text_stays_text_in_the_sheet():
    gold = [doc("=cmd() @Bo", (0, 6, "=X"), (7, 10, "PER"))]
    cells = [cell for row in rows_of(spanwise.review(gold, gold)) for cell in row.values()]
    assert "'@Bo" in cells and not any(cell.startswith(("=", "@")) for cell in cells)


def test_going_on_in_another_form_keeps_every_answer(sheet, tmp_path):
    path = sheet(**{**ALL, "New": ("", "LOC", "York")})
    expected = spanwise.evaluate(GOLD, PRED, verdicts=path).judged
    for name in ("again.json", "again.csv"):
        spanwise.review(GOLD, PRED, verdicts=path, output=(path := tmp_path / name))
        assert spanwise.evaluate(GOLD, PRED, verdicts=path).judged == expected


def test_drawing_again_keeps_a_file_that_has_answers(judged_file, tmp_path):
    before = judged_file.read_bytes()
    for _ in range(2):
        spanwise.review(GOLD, PRED, output=judged_file)
    assert [each.read_bytes() for each in tmp_path.glob("judged.*.csv")] == [before]


@pytest.mark.parametrize("name", ["verdicts-1.json", "verdicts-1.csv"])
def test_stored_verdicts_open(name, tmp_path):
    judged = spanwise.evaluate(GOLD, PRED, verdicts=STORED / name).judged
    assert (judged.precision, judged.recall, judged.judged) == (2 / 5, 2 / 4, 6)
    result = spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=STORED / name)
    assert [([s.text for s in each.after], each.note) for each in result.changes] == [
        (["York"], "the city"),
        ([], ""),
    ]


def test_suspects_correct_gold_and_give_no_estimate(sheet, tmp_path):
    review = spanwise.review(GOLD, {"a": PRED, "b": PRED}, suspects=10)
    assert review.items == spanwise.review(spanwise.audit(GOLD, {"a": PRED, "b": PRED})).items
    path = sheet(review, New="predicted", May="gold")
    report = spanwise.evaluate(GOLD, PRED, verdicts=path)
    judged = report.to_dict()["judged"]
    assert (judged["precision"], judged["interval"]) == (None, None)
    result = spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=path)
    assert judged["corrected"]["f1"] == spanwise.evaluate(result.path, PRED).f1 > report.f1
    assert "favours those models" in str(report) and "favours those models" in str(result)


def test_predictions_without_gold_give_precision(sheet, tmp_path):
    pred, texts = write_jsonl(tmp_path / "pred.jsonl", PRED), tmp_path / "texts.txt"
    texts.write_text("\n".join(TEXTS))
    answers = {
        "Ada": "predicted",
        "New": "neither",
        "Acme": "both",
        "Dune": "predicted",
        "May": "neither",
    }
    answers["Dune!"] = answers.pop("Dune")
    for inputs in ([pred], [texts, pred]):
        path = sheet(spanwise.review(*inputs), **answers)
        report = spanwise.evaluate(*inputs, verdicts=path)
        assert report.judged.precision == 3 / 5
        assert math.isnan(report.judged.recall) and math.isnan(report.f1)
    printed = run("score", pred, "--verdicts", path).out
    assert printed.startswith("Judged precision 60.00") and "Strict" not in printed
    assert run("convert", pred, tmp_path / "new.jsonl", "--verdicts", path).status == 2


ANNOTATORS = {
    "a": [doc("Ann Lee met Bo in Rome", (0, 7, "PER"), (12, 14, "PER"), (18, 22, "LOC"))],
    "b": [doc("Ann Lee met Bo in Rome", (0, 3, "PER"), (18, 22, "LOC"))],
    "c": [doc("Ann Lee met Bo in Rome", (0, 7, "ORG"), (18, 22, "ORG"))],
}


def test_the_majority_leaves_a_name_without_one_unannotated(tmp_path):
    path = tmp_path / "majority.jsonl"
    assert notices(spanwise.agree(ANNOTATORS, majority=path))["majority_undecided"] == 1
    assert spans_in(path) == [[("Rome", "LOC")]]
    assert json.loads(path.read_text())["unannotated"] == [[0, 7]]
    assert spanwise.evaluate(path, ANNOTATORS["a"])["strict"].fp == 1


def test_verdicts_decide_the_majority(sheet, tmp_path):
    review, out = spanwise.review(ANNOTATORS, disagreements=True), tmp_path / "majority.conll"
    assert [len(each.versions) for each in review.items] == [3, 2, 2]
    number = 1 + review.items[0].sources.index("c")
    path = sheet(review, Ann=str(number), Bo="predicted")
    spanwise.agree(ANNOTATORS, majority=out, verdicts=path)
    assert spans_in(out) == [[("Ann Lee", "ORG"), ("Bo", "PER"), ("Rome", "LOC")]]
    with pytest.raises(InputError, match="other annotators"):
        spanwise.agree([ANNOTATORS["a"], ANNOTATORS["b"]], verdicts=path)


def test_joining_files_keeps_every_note(tmp_path):
    paths = []
    for name, verdict, note in (("a", "", "why?"), ("b", "predicted", "a club"), ("c", "", "why?")):
        rows = [{**row, "note": note} for row in filled(spanwise.review(GOLD, PRED), New=verdict)]
        paths.append(saved(tmp_path / f"{name}.csv", rows))
    [change] = spanwise.convert(GOLD, tmp_path / "new.jsonl", verdicts=paths).changes
    assert change.note == "why? | a club"


def test_a_verdict_whose_spans_overlap_is_blamed_and_not_gold(sheet, tmp_path):
    path = sheet(New=("", "LOC; ORG", "13..21; 17..21"))
    result = spanwise.convert(GOLD, tmp_path / "new.conll", verdicts=path)
    [warning] = [each for each in result.notices if each.code == "verdicts_overlap"]
    assert "sheet.csv" in warning.message and result.changes == []


@pytest.mark.parametrize(
    ("answers", "spans", "warning", "counts"),
    [
        ({"Ann": ("", "A; B", "0..7; 4..7")}, ["Rome"], "overlap", (1, 0, 0, 5, 0)),
        ({"Bo": ("", "PER", "12..22")}, ["Bo in Rome"], "displaced", (1, 1, 2, 4, 1)),
        ({"Bo": ("", "PER", "12..22"), "Rome": "1"}, ["Rome"], "conflict", (1, 0, 1, 4, 1)),
        ({"Bo": ("", "PER", "4..14"), "Rome": "neither"}, ["Lee met Bo"], "", (1, 1, 3, 3, 2)),
    ],
)
def test_the_majority_stays_flat_and_its_counts_are_the_files(
    sheet, tmp_path, answers, spans, warning, counts
):
    path = sheet(spanwise.review(ANNOTATORS, disagreements=True), **answers)
    result = spanwise.agree(ANNOTATORS, majority=tmp_path / "out.jsonl", verdicts=path)
    assert [text for text, _ in spans_in(tmp_path / "out.jsonl")[0]] == spans
    for each in (result, spanwise.agree(ANNOTATORS, verdicts=path)):
        codes = [x.code for x in each.warnings if x.code.startswith("verdicts")]
        assert codes == ([f"verdicts_{warning}"] if warning else [])
    found = result.to_dict()["majority"]
    assert tuple(found[x] for x in ("kept", "added", "rejected", "outvoted", "settled")) == counts
    assert "the majority has 1 span." in str(result)


def test_convert_writes_tasks_that_read_back(tmp_path):
    gold = [doc("😀 Ada & Bo", (2, 5, "PER", 0.5), id="x", meta={"site": "a"}), doc("None", id="y")]
    result = spanwise.convert(gold, tmp_path / "tasks.json", to="label-studio")
    task = json.loads(Path(result.path).read_text("utf-8"))[0]
    [region] = task["predictions"][0]["result"]
    assert task["data"] == {"text": "😀 Ada & Bo", "site": "a"} and region["from_name"] == "label"
    assert region["value"] == {"start": 2, "end": 5, "text": "Ada", "labels": ["PER"], "score": 0.5}
    back = [(x.id, x.text, x.spans, x.meta) for x in spanwise.read(result.path)]
    assert back == [(x.id, x.text, x.spans, x.meta) for x in spanwise.read(gold)]
    assert '<Label value="PER"/>' in str(result)


@pytest.mark.parametrize("in_tokens", [False, True])
def test_tasks_of_a_review_come_back_as_verdicts(tmp_path, in_tokens):
    gold, path = GOLD, tmp_path / "tasks.json"
    if in_tokens:
        gold = spanwise.convert(GOLD, tmp_path / "gold.conll").path
    review = spanwise.review(gold, PRED, output=path, to="label-studio")
    assert len(spanwise.read(path)) == 6
    tasks = json.loads(path.read_text("utf-8"))
    for task, item in zip(tasks, review.items, strict=True):
        regions, word = task["predictions"][0]["result"], (item.gold or item.predicted).text
        if word == "New York":
            regions = [{**regions[0], "value": {"start": 17, "end": 21, "labels": ["LOC"]}}]
        task["annotations"] = [{"result": [] if word in ("Acme", "May") else regions}]
    path.write_text(json.dumps(tasks))
    judged = spanwise.evaluate(gold, PRED, verdicts=path).judged
    assert (judged.precision, judged.recall) == (2 / 5, 2 / 4)
    changes = spanwise.convert(gold, tmp_path / "new.jsonl", verdicts=path).changes
    assert [span.text for each in changes for span in each.after] == ["York"]


def test_the_command_reaches_every_source(tmp_path):
    gold, pred = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    both = write_columns(tmp_path / "both.txt", tags("a b"), tags("B-X O"), tags("B-X B-Y"))
    for source, arguments in [
        ("sample", [gold, pred, "--sample", 3]),
        ("sample", [both]),
        ("suspects", [gold, pred, pred, "--suspects", 2, "--train", gold]),
        ("disagreements", [gold, pred, "--disagreements"]),
        ("predictions", [pred]),
    ]:
        assert (
            run("review", *arguments, "-o", tmp_path / "r.csv", "--json").json["source"] == source
        )
        assert f"source:{source}" in (tmp_path / "r.csv").read_text("utf-8")
    assert run("review", gold, pred, "-o", "-", "--to", "csv").out.startswith("item,")
    for wrong in (["--sample", 0], ["--sample", 2, "--suspects", 2], [pred], ["-o", "r.txt"]):
        assert run("review", gold, pred, "-o", tmp_path / "r.csv", *wrong).status == 2


def random_document(rng, varied=False):
    """A document with some of its words marked. `varied` spans may have alternatives."""
    spans, start = [], 0
    while start < 8:
        end = min(start + rng.randint(1, 3), 8)
        span = {"start": 2 * start, "end": 2 * end - 1, "label": rng.choice("AB")}
        if varied:
            span |= rng.choice([{}, {"optional": True}, {"alternatives": [{"label": "B"}]}])
        spans += [span] if rng.random() < 0.6 else []
        start = end
    return {"text": "a b c d e f g h", "spans": spans}


@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize("source", ["sample", "suspects"])
def test_with_every_item_judged_the_scores_are_those_on_the_converted_gold(
    source, varied, tmp_path
):
    compared = 0
    for seed in range(40):
        rng = random.Random(seed)
        gold = [*GOLD, *(random_document(rng, varied) for _ in range(2))]
        pred, other = ([*PRED, *(random_document(rng) for _ in range(2))] for _ in range(2))
        systems = [pred] if source == "sample" else [pred, other]
        rows = rows_of(spanwise.review(gold, *systems, **{source: 99}))
        choices = ["both"] if seed % 4 == 0 else ["both", "both", "gold", "predicted", "neither"]
        path = saved(tmp_path / "v.csv", [row | {"verdict": rng.choice(choices)} for row in rows])
        written = spanwise.convert(gold, tmp_path / "new.jsonl", verdicts=path)
        if {"verdicts_conflict", "verdicts_displaced"} & {*notices(written)}:
            continue
        judged = spanwise.evaluate(gold, pred, verdicts=path).to_dict()["judged"]
        judged, report = judged.get("corrected") or judged, spanwise.evaluate(written.path, pred)
        expected = pytest.approx([report.precision, report.recall, report.f1])
        assert [judged["precision"], judged["recall"], judged["f1"]] == expected, seed
        compared += 1
    assert compared >= 20


def test_a_span_that_displaces_an_optional_one_is_required(sheet, tmp_path):
    gold = [
        *GOLD,
        {"text": "Ann Lee", "spans": [{"start": 0, "end": 3, "label": "PER", "optional": True}]},
    ]
    pred = [*GOLD, doc("Ann Lee", (0, 7, "PER"))]
    path = sheet(spanwise.review(gold, pred), Ann="predicted")
    written = spanwise.convert(gold, tmp_path / "new.jsonl", verdicts=path)
    assert spanwise.evaluate(written.path, pred)["strict"].tp == 6
