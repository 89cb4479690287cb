"""Spans that are faulty, shifted or labelled with tags, and sides that are divided differently."""

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, write_columns, write_jsonl

TEXT = "Ivo Marsh left Fenn for Tarn"
GOLD = [doc(TEXT, (0, 9, "PER"), (15, 19, "LOC"))]
SOUND = {"start": 15, "end": 19, "label": "LOC"}
FAULTY = [
    {"start": 4, "end": 4, "label": "PER"},
    {"start": 9, "end": 0, "label": "PER"},
    {"start": 0, "end": 99, "label": "PER"},
    {"start": 0, "end": 9, "label": "PER", "text": "Ada Orm"},
    {"start": 1, "end": 3, "label": "PER", "text": "Ivo Marsh"},
]


@pytest.mark.parametrize("has_text", [True, False])
@pytest.mark.parametrize("fault", FAULTY)
def test_faulty_predictions_stop_the_run_or_are_spurious(fault, has_text):
    pred = [{"spans": [fault, fault, SOUND]} | ({"text": TEXT} if has_text else {})]
    with pytest.raises(InputError, match="--skip-faulty") as refusal:
        spanwise.evaluate(GOLD, pred)
    assert not (has_text and refusal.value.readings)
    report = spanwise.evaluate(GOLD, pred, skip_faulty=True)
    assert (strict_counts(report), notices(report)) == ((1, 2, 1), {"faulty_spans": 2})
    assert "skip-faulty" in report.signature
    assert len(spanwise.evaluate_pii(GOLD, pred, skip_faulty=True).leaks) == 1


@pytest.mark.parametrize("fault", FAULTY)
def test_faulty_gold_is_left_out(fault):
    report = spanwise.evaluate([{"text": TEXT, "spans": [fault, SOUND]}], GOLD, skip_faulty=True)
    assert (strict_counts(report), notices(report)["faulty_spans"]) == ((1, 1, 0), 1)


@pytest.mark.parametrize("record", [{"text": TEXT}, {}])
def test_skipping_in_files_of_any_size(tmp_path, monkeypatch, record):
    gold = write_jsonl(tmp_path / "gold", [{**record, "spans": [SOUND, FAULTY[0]]}] * 9)
    pred = write_jsonl(tmp_path / "pred", [{**record, "spans": [SOUND, FAULTY[1]]}] * 9)
    whole = run("score", gold, pred, "--skip-faulty", "--json").json
    assert [whole["modes"]["strict"][key] for key in ("tp", "fp", "fn")] == [9, 9, 0]
    assert "skip-faulty" not in spanwise.evaluate(GOLD, GOLD, skip_faulty=False).signature
    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 100)
    assert run("score", gold, pred, "--skip-faulty", "--json").json["modes"] == whole["modes"]


def test_skipping_a_span_that_has_no_place_in_a_stated_counting():
    pred = [doc(TEXT, (0, 2, "PER"), (7, 9, "LOC"))]
    report = spanwise.evaluate(GOLD, pred, pred_offsets="tokens", skip_faulty=True)
    assert strict_counts(report) == (1, 1, 1)


def test_a_stored_string_may_differ_in_case_and_whitespace():
    pred = [{"spans": [{"start": 0, "end": 9, "label": "PER", "text": "IVO\nmarsh "}]}]
    assert strict_counts(spanwise.evaluate(GOLD, pred)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("end", "string", "fits"), [(1, "Fenn", True), (2, "Fenn mill", True), (3, "Fenn", False)]
)
def test_a_stored_string_may_be_part_of_its_tokens(end, string, fits):
    span = {"start": 0, "end": end, "label": "LOC", "text": string}
    records = [{"tokens": ["N.Fenn", "mills", "shut"], "spans": [span]}]
    assert spanwise.check(records).ok == fits


def test_an_empty_predicted_string_is_spurious():
    strings = [{"text": text, "label": "LOC"} for text in ("", " ", "Fenn")]
    assert strict_counts(spanwise.evaluate(GOLD, [{"text": TEXT, "spans": strings}])) == (1, 2, 1)


def test_strings_confirm_offsets_into_tokens_joined_by_spaces():
    gold = [{"tokens": TEXT.split(), "tags": ["B-PER", "I-PER", "O", "B-LOC", "O", "O"]}]
    assert strict_counts(spanwise.evaluate(gold, [[SOUND | {"text": "Fenn"}]])) == (1, 0, 1)
    with pytest.raises(InputError, match="what the offsets point at is unknown"):
        spanwise.evaluate(gold, [[SOUND]])


NAMES = ["Ilsa Marsh", "Orvex", "Kestrelby", "Ada Orm", "Pell Arden", "Brel"]


def named(shift):
    before = "word " * 40 + "and then "
    spans = ((len(before) + shift, len(before + name) + shift, "X") for name in NAMES)
    return [
        doc(f"{before}{name} answered {'promptly ' * 30}", x)
        for name, x in zip(NAMES, spans, strict=True)
    ]


@pytest.mark.parametrize("shift", [-37, -3, -2, -1, 1, 2, 3, 13, 101])
def test_predictions_stop_the_run_at_any_shift(shift):
    with pytest.raises(InputError, match="cut words"):
        spanwise.evaluate(named(0), named(shift))
    assert spanwise.evaluate(named(0), named(shift), pred_offsets="char").f1 == 0


def test_predictions_that_merely_cut_words_are_scored():
    pred = [doc(each["text"], (each["spans"][0]["start"], 212, "X")) for each in named(0)]
    assert spanwise.evaluate(named(0), pred).f1 == 0


def test_o_is_no_label():
    report = spanwise.evaluate(*[[doc(TEXT, (0, 9, "PER"), (10, 14, "O"))]] * 2)
    assert (strict_counts(report), notices(report)) == ((1, 0, 0), {"outside_spans": 2})


@pytest.mark.parametrize(
    ("labels", "joined"),
    [
        ("B-PER I-PER O B-LOC O I-LOC", ["Ivo Marsh", "Fenn", "Tarn"]),
        ("B-PER B-PER I-LOC I-LOC O S-LOC", ["Ivo", "Marsh", "left Fenn", "Tarn"]),
        ("B_x L_x I_x O O O", ["Ivo Marsh", "left"]),
        ("B-cell B-cell O O O O", ["Ivo", "Marsh"]),
        ("E-MAIL E-MAIL O O O O", ["Ivo", "Marsh"]),
    ],
)
def test_spans_labelled_with_tags_are_joined(labels, joined):
    places = [(TEXT.index(word), TEXT.index(word) + len(word)) for word in TEXT.split()]
    spans = [(*place, label) for place, label in zip(places, labels.split(), strict=True)]
    corpus = spanwise.read([doc(TEXT, *spans[::-1])])
    assert [span.text for span in sorted(corpus[0].spans, key=lambda x: x.start)] == joined
    assert ("tags_joined" in notices(corpus)) == (labels[:6] not in ("B-cell", "E-MAIL"))


@pytest.mark.parametrize("cuts", [[6], [1, 6], [2, 5, 6], [3, 6]])
def test_the_same_tokens_in_other_sentences(tmp_path, cuts):
    def divided(items, ends):
        return [items[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    words, tags = TEXT.split(), ["B-PER", "I-PER", "O", "B-LOC", "O", "B-LOC"]
    gold = write_columns(tmp_path / "gold", divided(words, [3, 6]), divided(tags, [3, 6]))
    pred = write_columns(tmp_path / "pred", divided(words, cuts), divided([*tags[:5], "O"], cuts))
    report = spanwise.evaluate(gold, pred)
    assert (strict_counts(report), "redivided" in notices(report)) == ((2, 0, 1), cuts != [3, 6])
