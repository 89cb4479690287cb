"""What a report's page holds, read from the page itself."""

import json
import re

import numpy as np
import pytest

import spanwise
from spanwise.examples import table as examples

from helpers import doc, write_columns


def embedded(page):
    """The page's first view, with each passage's text in place."""
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    for passage in data["views"][0]["passages"]:
        passage[2] = data["texts"][passage[2]]
    return data["views"][0]


def drawn(data, side):
    """The label and text of every span of one side (0 for gold) that the page would draw."""
    return [
        (data["styles"][marks[side][0]][2], text[start:end])
        for _, _, text, examples, *_ in data["passages"]
        for _, _, *marks in examples
        for start, end in marks[side][1]
    ]


def total(data):
    return sum(count for count, *_ in data["kinds"])


def random_document(rng, words, spans):
    text = " ".join(f"w{n}😀" + "." * (n % 11 == 0) for n in range(words))
    starts = rng.integers(0, len(text) - 40, spans)
    found = zip(starts.tolist(), rng.integers(1, 40, spans).tolist(), strict=True)
    return doc(text, *{(start, start + size, "AB"[size % 2]) for start, size in found})


def test_a_long_document_is_cut_into_passages_that_lose_nothing():
    rng = np.random.default_rng(0)
    sides = [random_document(rng, 5000, 900) for _ in range(2)]
    data = embedded(spanwise.evaluate(*([side] for side in sides)).to_html())
    text = sides[0]["text"]
    assert len(data["passages"]) > 20
    assert "".join(passage[2] for passage in data["passages"]) == text
    for index, side in enumerate(sides):
        wanted = [(span["label"], text[span["start"] : span["end"]]) for span in side["spans"]]
        assert sorted(drawn(data, index)) == sorted(wanted)


def test_a_huge_document_with_a_huge_span_makes_a_small_page():
    text = "word " * 200_000
    gold = doc(text, (0, len(text), "ALL"), (500_000, 500_004, "ONE"))
    page = spanwise.evaluate([gold], [doc(text)]).to_html()
    assert len(page) < 120_000
    assert ("ONE", "word") in drawn(embedded(page), 0)
    assert embedded(page)["isAbridged"]


def test_token_offsets_become_characters(tmp_path):
    words = [[f"t{n}" for n in range(2000)]]
    gold = [["B-X" if n % 50 == 7 else "O" for n in range(2000)]]
    path = write_columns(tmp_path / "both.txt", words, gold, [["O"] * 1999 + ["B-X"]])
    data = embedded(spanwise.evaluate(path).to_html())
    assert drawn(data, 0) == [("X", f"t{n}") for n in range(7, 2000, 50)]
    assert drawn(data, 1) == [("X", "t1999")]


def test_a_sample_is_bounded_repeatable_and_keeps_the_rare_error(monkeypatch):
    monkeypatch.setattr(examples, "MOST_PASSAGES", 30)
    gold = [doc(f"name {n}", (0, 4, "PER")) for n in range(1000)]
    pred = [doc(f"name {n}", *[(0, 4, "LOC")] * (n == 777)) for n in range(1000)]
    page = spanwise.evaluate(gold, pred).to_html()
    data = embedded(page)
    assert len(data["passages"]) == 30
    assert drawn(data, 1) == [("LOC", "name")]
    assert total(data) == 1000
    assert page == spanwise.evaluate(gold, pred).to_html()


def test_scored_predictions_get_curves():
    gold = [doc("Ada Bob Eve", (0, 3, "PER"), (4, 7, "PER"))]
    pred = [doc("Ada Bob Eve", (0, 3, "PER", 0.9), (8, 11, "PER", 0.4))]
    assert (
        'aria-label="Precision against recall for PER"' in spanwise.evaluate(gold, pred).to_html()
    )
    assert "Precision against recall" not in spanwise.evaluate(gold, gold).to_html()


def test_a_failed_requirement_is_named_at_the_top():
    page = spanwise.evaluate([["B-PER"]], [["O"]], require=["f1>=0.5", "f1<1"]).to_html()
    assert "Failed: </span>f1&gt;=0.5 (it is 0)</p>" in page


def test_hundreds_of_labels_keep_the_matrix_small():
    gold = [[f"B-L{n}"] for n in range(300)]
    page = spanwise.evaluate(gold, gold[1:] + gold[:1]).to_html()
    assert "the 30 of 300 labels with the most errors" in page
    assert len({label for label, _ in drawn(embedded(page), 0)}) == 300


def test_a_report_from_batches_counts_what_its_sample_lacks():
    evaluator = spanwise.Evaluator()
    for _ in range(3):
        evaluator.update([["B-PER", "O"]] * 100, [["O", "O"]] * 100)
    page = evaluator.report().to_html()
    assert (len(embedded(page)["passages"]), total(embedded(page))) == (200, 300)
    assert "Ranking needs every error" in page


@pytest.mark.parametrize("option", ["mask", "no_text"])
def test_hidden_text_is_nowhere_in_the_page(option):
    text = "Zebulon wrote to Quixley, and later Zebulon telephoned"
    gold = [doc(text, (0, 7, "PER"), id=f"Zebulon-{n}") for n in range(3)]
    pred = [doc(text, (17, 24, "PER"), id=f"Zebulon-{n}") for n in range(3)]
    for record in pred:
        record["spans"].append({"text": "Xanthippe", "label": "PER"})
    page = spanwise.evaluate(gold, pred, **{option: True}).to_html()
    assert not re.search("Zebulon|Quixley|Xanthippe", page, re.IGNORECASE)
    assert ("telephoned" in page) == (option == "mask")
    assert drawn(embedded(page), 0) == [("PER", "Xxxxxxx" if option == "mask" else "·" * 7)] * 3


def test_half_characters_keep_their_offsets(tmp_path):
    text = "\ud83d" + "\ude00 Ada"
    page = spanwise.evaluate([doc(text, (3, 6, "PER"))], [doc(text)]).to_html(tmp_path / "a.html")
    assert drawn(embedded(page), 0) == [("PER", "Ada")]


def test_a_fix_in_the_headlines_mode_gives_the_score_of_the_mended_predictions():
    def linked(*ids):
        spans = [{"start": at, "end": at + 1, "label": "X", "kb_id": x} for at, x in enumerate(ids)]
        return [{"text": "abcd", "spans": spans}]

    gold = linked("Q1", "Q2", "Q3", "Q4")
    page = spanwise.evaluate(gold, linked("Q1", "Q8", "Q9"), mode="kb").to_html()
    first = page.partition('id="fixes"')[2].split("<tr")[2]
    mended = spanwise.evaluate(gold, linked("Q1", "Q2", "Q3"), mode="kb")["kb"].f1
    assert re.findall(r">([+\d.]+)</button>", first) == ["2", "+57.14", f"{100 * mended:.2f}"]
