"""Offsets are checked against stored text, and other countings converted once."""

import random

import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.objects.python import read_object
from spanwise.formats.offsets import offset_faults, settle_offsets

from helpers import doc, notices, strict_counts

TEXT = "Zoë 🚲🚲\r\nto Kestrelby\r\nor Åre today"
ENTITIES = [(0, 3, "PER"), (11, 20, "LOC"), (25, 28, "LOC")]
WIDTHS = {
    "utf16": lambda text: len(text.encode("utf-16-le")) // 2,
    "bytes": lambda text: len(text.encode()),
    "no-cr": lambda text: len(text.replace("\r", "")),
    "inclusive": len,
}


def counted(counting, text=TEXT, entities=ENTITIES, stored=True):
    width = WIDTHS[counting]
    spans = [
        {
            "start": width(text[:a]),
            "end": width(text[:b]) - (counting == "inclusive"),
            "label": name,
        }
        | ({"text": text[a:b]} if stored else {})
        for a, b, name in entities
    ]
    return {"text": text, "spans": spans}


def places(corpus):
    return [[(span.start, span.end, span.label) for span in each.spans] for each in corpus]


@pytest.mark.parametrize("counting", WIDTHS)
def test_stored_text_shows_the_counting(counting):
    corpus = spanwise.read([doc("plain"), counted(counting)])
    assert places(corpus) == [[], ENTITIES]
    assert [notice.code for notice in corpus.notices] == ["offsets_corrected"]
    assert f"--offsets {counting}" in corpus.notices[0].message


@pytest.mark.parametrize("counting", WIDTHS)
def test_stated_countings_match_their_definition_and_convert_once(counting):
    rng, records, expected = random.Random(1), [], []
    for _ in range(50):
        parts = rng.choices(["a", " ", "é", "京", "😀", "\r\n", "\n"], k=8)
        a, b = (len("".join(parts[:cut])) for cut in sorted(rng.sample(range(9), 2)))
        expected.append([(a, b, "X")])
        records.append(counted(counting, "".join(parts), expected[-1], stored=False))
    corpus = spanwise.read(records, offsets=counting)
    assert places(corpus) == places(settle_offsets(corpus, counting)) == expected
    assert list(notices(corpus)) == ["offsets_converted"]


@pytest.mark.parametrize("counting", WIDTHS)
@pytest.mark.parametrize("stated", [True, False])
def test_a_side_without_text_is_converted_when_it_borrows_one(counting, stated):
    record = counted(counting, stored=not stated)
    pred = [record, {"spans": record["spans"]}]
    report = spanwise.evaluate(
        [doc(TEXT, *ENTITIES, id=0), doc(TEXT, *ENTITIES, id=1)],
        [{**each, "id": index} for index, each in enumerate(pred)],
        pred_offsets=counting if stated else None,
    )
    assert strict_counts(report) == (6, 0, 0)


def test_inclusive_ends_of_one_character_without_text():
    pred = [[{"start": 0, "end": 0, "label": "X", "text": "a"}]]
    assert spanwise.evaluate([doc("a b", (0, 1, "X"))], pred).f1 == 1


def test_utf16_gold_that_stays_in_range():
    text = "Ivo 🚲🚲 to Kestrelby today"
    gold, pred = (
        [doc(text, (0, 3, "PER"), (12, 21, "LOC"))],
        [doc(text, (0, 3, "PER"), (10, 19, "LOC"))],
    )
    assert strict_counts(spanwise.evaluate(gold, pred, gold_offsets="utf16")) == (2, 0, 0)


@pytest.mark.parametrize("counting", WIDTHS)
def test_without_stored_text_the_edges_of_words_show_a_counting(counting):
    corpus = spanwise.read([counted(counting, TEXT + " or tomorrow", stored=False)] * 3)
    assert (places(corpus)[0], corpus.notices[0].level) == (ENTITIES, "warning")
    assert f"--offsets {counting}" in corpus.notices[0].message


def test_a_span_past_the_end_names_a_counting_that_would_fit():
    with pytest.raises(InputError, match=r"outside its text.*--offsets bytes"):
        spanwise.read([doc("Zoë", (0, 4, "PER"))])


def test_tokens_and_regions_are_converted_with_the_spans():
    record = counted("utf16") | {"tokens": [[0, 3], [4, 8], [13, 22]], "unannotated": [[10, 12]]}
    corpus = spanwise.read([record])
    assert corpus[0].tokens == ("Zoë", "🚲🚲", "Kestrelby")
    assert (corpus.unannotated.start[0], corpus.unannotated.end[0]) == (8, 10)
    record = counted("inclusive") | {"tokens": [[0, 3], [11, 20]]}
    assert spanwise.read([record])[0].tokens == ("Zoë", "Kestrelby")


def test_tokens_that_do_not_fit_are_dropped_with_a_notice():
    corpus = spanwise.read([doc("ab", (0, 2, "X"), tokens=[[0, 2], [0, 0]])])
    assert corpus.tokens is None and notices(corpus) == {"tokens_unusable": 1}


def test_a_file_that_mixes_countings_is_refused():
    with pytest.raises(InputError, match=r"index 1.*stores the text “Kestrelby”.*others would not"):
        sound = {"start": 11, "end": 20, "label": "LOC", "text": "Kestrelby"}
        spanwise.read([{"text": TEXT, "spans": [sound]}, counted("utf16")])


def test_stating_code_points_turns_detection_off():
    with pytest.raises(InputError, match="stores the text"):
        spanwise.read([counted("utf16")], offsets="char")


def test_an_offset_inside_a_character_is_refused():
    with pytest.raises(InputError, match="would split a character"):
        spanwise.read([doc("😀 a", (1, 4, "X"))], offsets="utf16")


def test_whitespace_in_stored_text_is_no_fault():
    span = {"start": 0, "end": 6, "label": "X", "text": " a b c"}
    assert not spanwise.read([{"text": "a\r\nb c", "spans": [span]}]).notices


def test_stating_inclusive_does_not_shift_gliner_twice():
    record = {"tokenized_text": ["a", "b"], "ner": [[0, 0, "X"]]}
    assert places(spanwise.read([record], offsets="inclusive")) == [[(0, 1, "X")]]


@pytest.mark.parametrize(
    ("given", "kept"),
    [([[4, 5], [0, 1]], ((0, 1), (4, 5))), ([[0, 2], [2, 5]], None), ([[0, 5]], None)],
)
def test_fragments_are_normalised(given, kept):
    span = spanwise.read([{"text": "a b c", "spans": [{"fragments": given, "label": "X"}]}])[
        0
    ].spans[0]
    assert (span.start, span.end, span.fragments) == (0, 5, kept)


def test_every_fault_is_listed():
    record = doc("a b c", (1, 1, "X"), (3, 2, "X"), (2, 9, "X"), (0, 1, "X"), unannotated=[[4, 8]])
    record["spans"] += [
        {"start": 0, "end": 1, "label": "X", "text": "z"},
        {"fragments": [[0, 3], [2, 5]], "label": "X"},
        {"start": 0, "end": 3, "fragments": [[0, 1], [4, 5]], "label": "X"},
    ]
    faults = [
        fault.cause for fault in offset_faults(read_object([record], {"gold": ReadOptions()})[0])
    ]
    assert faults == [
        "the span from 1 to 1 is empty",
        "the span from 3 to 2 is reversed",
        "the span from 2 to 9 is outside its text, of length 5",
        "the span from 0 to 1 stores the text “z” but covers “a”",
        "the span from 0 to 5 has fragments that overlap",
        "the span from 0 to 3 has fragments that run from 0 to 5 instead",
        "the unannotated region from 4 to 8 is outside its text, of length 5",
    ]


def test_a_corpus_without_text_remembers_its_counting():
    pred = spanwise.read([counted("utf16", stored=False)["spans"]], offsets="utf16")
    assert spanwise.evaluate([doc(TEXT, *ENTITIES)], pred).f1 == 1


def test_shifted_spans_do_not_pass_for_inclusive_ones():
    span = {"start": 2, "end": 6, "label": "LOC", "text": "Tarn"}
    with pytest.raises(InputError, match=r"stores the text “Tarn” but covers “ Tar”. Mend"):
        spanwise.read([{"text": "to Tarn", "spans": [span]}])


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("counting", "added"), [("from-1", 0), ("from-1-exclusive", 1)])
def test_counting_from_one_stops_the_run_until_it_is_stated(counting, added, stored):
    texts = [f"Ada Orm went to Tarn on day {day}" for day in range(3)]
    gold = [doc(text, (0, 7, "PER"), (16, 20, "LOC")) for text in texts]
    spans = [
        {"start": a + 1, "end": b + added, "label": "PER" if a == 0 else "LOC"}
        | ({"text": texts[0][a:b]} if stored else {})
        for a, b in [(0, 7), (16, 20)]
    ]
    pred = [{"text": text, "spans": spans} for text in texts]
    with pytest.raises(InputError, match=rf"add --pred-offsets {counting} "):
        spanwise.evaluate(gold, pred)
    assert strict_counts(spanwise.evaluate(gold, pred, pred_offsets=counting)) == (6, 0, 0)
    if not stored:
        assert strict_counts(spanwise.evaluate(gold, pred, pred_offsets="char")) == (0, 6, 6)


def test_a_name_in_the_text_checks_offsets_that_cut_words():
    def read(start, end):
        span = {"name": "Odo Marn", "type": "PER", "start": start, "end": end}
        return spanwise.read([{"text": "Odo Marn said he left", "entities": [span]}])

    assert places(read(14, 16)) == [[(14, 16, "PER")]]
    with pytest.raises(InputError, match="stores the text “Odo Marn” but covers “o Marn s”"):
        read(2, 10)
