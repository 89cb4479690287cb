"""pii --redacted: coverage from a redactor's output text."""

import csv
import json
import random
from functools import cache
from types import SimpleNamespace

import pytest

import spanwise
from spanwise import InputError

from changed_data import joined, story, tagged
from helpers import doc, notices, run, write_columns, write_jsonl
from redacting import LEAKY_STYLES, STYLES, cut_short, imperfect, invented, redact

LEAST_SHARE = {"surrogates": 0.09, "scrambled": 0.15, "numbered": 0.95, "crosses and nines": 0.78}
"""Of the truth. Any character of a surrogate may be the secret's, or the 4 of a random AGE_14, or a
9 that is masked with 9."""
LEAST_SHARE_WITH_CUTS = {
    "hashed": 0.8,
    "deleted": 0.98,
    "bare labels": 0.95,
    "numbered": 0.95,
    "counted throughout": 0.94,
    "counted by secret": 0.94,
    "counted": 0.99,
    "counted in each document": 0.99,
    "counted in each document, in brackets": 0.99,
}
"""Where a detector cuts numbers, TEL_14 may well be TEL_1 and a 4."""
GOLD = [
    tagged("Please ring {PER Ana Holm} on {TEL 555 0100} today.", id="a"),
    tagged("Nothing to hide in this one.", id="b"),
    tagged("The parcel went to {PER Bo Lund} by train.", id="c"),
]
OUTPUTS = [
    "Please ring <PER> on 555 0100 today.",
    "Nothing to hide in this one.",
    "The parcel went to <PER> by train.",
]


def judged(gold, redacted, **options):
    return spanwise.evaluate_pii(gold, redacted=redacted, mask=False, **options)


def leaking(report):
    return {(leak.document, leak.start, leak.end) for leak in report.leaks}


@pytest.mark.parametrize(
    ("gold", "output", "showing"),
    [
        ("Ask {PER Per Person} about it", "Ask <PERSON> about it", []),
        ("Ask {PER Sam Name} about it", "Ask [NAME] about it", []),
        (
            "Seen at {LOC City Hospital 1} today",
            "Seen at [**Hospital1**] today",
            ["████ Hospital 1"],
        ),
        ("Lives at {ADDR 2 High Street} now", "Lives at STREET_ADDRESS_1 now", []),
        ("Ring {TEL 1414} or {TEL 5678} now", "Ring [TEL-1] or [TEL-2] now", []),
        ("To {PER Ana Berg}\n{ORG Google} now", "To <PER>\nG<ORG> now", ["G█████"]),
        ("Ask {PER Alex} about it", "Ask xxxx about it", []),
        ("Ask {PER Ana Anderson} about it", "Ask PERSON about it", []),
        ("Ask {PER Ana Reed} about it", "Ask redacted about it", []),
        ("Ask {PER Ana Reed} about it", "Ask Per about it", []),
        ("To {PER Ana Reed}{ORG Pereira} now", "To PERSONORG now", []),
        ("Ask {PER Ana Ward} about it", "Ask *** WARD about it", ["███ Ward"]),
        ("Ring {TEL ٥٥٥١٢٣٤} about it", "Ring 5551234 about it", ["٥٥٥١٢٣٤"]),
        ("Ring {TEL 5551234} about it", "Ring ५५५१२३४ about it", ["5551234"]),
        ("Ring {TEL 5551234} about it", "Ring 五五五一二三四 about it", ["5551234"]),
        ("Ring {TEL ٧٧٧} about it", "Ring 777 about it", ["٧٧٧"]),
        ("Ask {PER Ana Holm} about it", "Ask about it", []),
        ("Ask {PER Ana Holm} about it", "Ask Eve Berg about it", []),
        ("Ask {PER Ana Holm} about it", "ask ████ about it!", []),
        ("Ask {PER Ana Holm} about it", "", []),
        ("Ask {PER Ana Holm} about it", "Ask Eve Holm about it", ["███ Holm"]),
        ("Ask {PER Ana Holm} about it", "Ask Holm, Ana about it", ["Ana Holm"]),
        ("Ask {PER Eli Holm} about it", "Ask E. H. about it", ["E██ H███"]),
        ("Ask {PER Ana Holm} about it", "Ask ANA HÖLM about it", ["Ana Holm"]),
        ("Ask {PER Ana Holm} about it", "Ask [Ana Holm] about it", ["Ana Holm"]),
        ("Ask {PER Ana Holm} about it", "Ask [NAME: Ana Holm] about it", ["Ana Holm"]),
        ("Ask {PER Ana Holm} about it", "Ask <PER>Ana Holm</PER> about it", ["Ana Holm"]),
        ("Ask {PER Ana Holm} about it", "Ask <PER>m about it", ["███████m"]),
        ("Ask {PER Ana Holm} about it", "Ask Am about it", ["A██████m"]),
        ("Ask {PER Ana Smith} about it", "Ask Eve Smyth about it", ["███ Sm█th"]),
        ("She is {AGE 58} years old", "She is [AGE: 58] years old", ["58"]),
        ("Card {CC 4111111111111111} is due", "Card ****1111 is due", ["████████████1111"]),
        ("Card {CC 4111111111111111} is due", "Card XXXX1111 is due", ["████████████1111"]),
        ("Card {CC 4111 1111 1111} is due", "Card **** **** 1111 is due", ["█████████ 1111"]),
        ("Card {CC 4539876512341111} is due", "Card 5205203902021111 is due", ["████████████1111"]),
        ("昨天{PER 王小明}去了北京开会", "昨天<PERSON>去了北京开会", []),
        ("昨天{PER 王小明}去了北京开会", "昨天王某某去了北京开会", ["王██"]),
        # Either of the two may be the one that was deleted.
        ("Then {PER Ana} {PER Ana} left the room", "Then Ana left the room", ["Ana", "Ana"]),
        ("Then {PER Ana} {PER Ana} left the room", "Then <PER> Ana left the room", ["Ana"]),
        ("It is in the {ORG Bank of the West} office", "It is in the <ORG> office", []),
    ],
)
def test_what_is_left_showing(gold, output, showing):
    assert [leak.redacted for leak in judged([tagged(gold)], [output]).leaks] == showing


@pytest.mark.parametrize(
    ("gold", "output", "in_doubt"),
    [
        ("She is {AGE 93} years old", "She is [AGE 93] years old", True),
        ("She is {AGE 93} years old", "She is <AGE_93> years old", True),
        ("Card {CC 4539876512344821} is due", "Card [CARD ****4821] is due", False),
        ("Card {CC 4539876512344821} is due", "Card [CARD 4821] is due", True),
        ("Card {CC 4539876512344821} is due", "Card [CARD 21] is due", True),
        ("Card {CC 4539 8765 1234 4821} is due", "Card [CARD4821] is due", True),
        ("Card {CC 4539876512344821} is due", "Card [CARD 45** ****] is due", False),
        ("Card {CC 4539876512344821} is due", "Card [CARD_****_21] is due", False),
        ("Card {CC 4539876512344826} is due", "Card [CARD-6] is due", True),
        ("Lives at {ADDR 1 High Street} now", "Lives at STREET_ADDRESS_1 now", True),
        ("She is {AGE 93} years old", "She is [AGE 90] years old", True),
        ("Ask {PER Ximenez} about it", "Ask Olgaebrook about it", True),
        ("Ask {PER Ivo Holm} about it", "Ask IPERSON about it", True),
        ("Lives in {GPE ASKER} now", "Lives in GPER now", True),
        ("Ask {USER anaholm} about it", "Ask eve_bhud about it", True),
        ("Ask {PER Ana Holm} about it", "Ask Eve Dahl about it", True),
        ("She is {AGE 93} years old", "She is [AGE93] years old", True),
        ("She is {AGE 93} years old", "She is [AGE 90s] years old", True),
        ("Ask {PER Ana Holm} about it", "Ask [NAME AH] about it", True),
        ("Ring {TEL 5557555} about it", "Ring 2027131 about it", True),
        ("Ask {PER Ana Holm} about it", "Ask Eve Bergn Fry about it", True),
        ("Ask {PER Ana McHale} about it", "Ask Eve HBork about it", True),
        ("Ask {USER anaholm} about it", "Ask evehbud about it", True),
        ("Ask {PER Per Ward} about it", "Ask [NAME: Per Ward] about it", False),
        ("Ask {PER Per Ward} about it", "Ask [NAME: PER WARD] about it", False),
        ("Ask {PER Ana Ward} about it", "Ask [NAME Ward] about it", True),
        ("Ask {PER Ana Holm} about it", "Ask [NAME AHOLM] about it", True),
        (
            "Key {ID 3f2b8c1e-9a4d-4e7f-b6a1-0c5d2e8f7a93} was used",
            "Key 3f2b8c1e9a4d4e7fb6a10c5d2e8f7a93 was used",
            False,
        ),
        ("Ask {PER Ana Holm} about it", "Ask Eve H. about it", True),
        ("Ask {PER Ana Holm} about it", "Ask Abe Dahl about it", True),
        ("Ask {PER Ana Holm} about it", "Ask <PER> Holm about it", False),
        ("Ask {PER Ece Erdoğan} about it", "Ask Ida Smithğan about it", True),
        ("Ask {PER Baş Holm} about it", "Ask Idaş Berg about it", True),
        ("Ask {PER Ximenez} about it", "Ask IdameBork about it", True),
        ("Ask {PER Ana Holm} about it", "Ask Eve Bergmabout it", True),
        ("Ring {TEL 555 0104} about it", "Ring TEL_34 about it", True),
        ("Ring {TEL 555 0104} about it", "Ring 000 0000 about it", True),
        ("Lives at {ADDR Dalbraut 99} now", "Lives at XXXXXXXX 99 now", True),
        ("{PER Bo} rang about the late invoice", "Someone rang about the late invoice: Bo", True),
        ("{PER Bo} and {PER Ana} met in the big hall", "[NAME] met in the big hall with Bo", True),
        ("Ring {TEL 555 0100} about the late invoice", "For the late invoice, try 5550100", False),
        ("{PER 小明}昨天下午去了北京的总部开会", "昨天下午去了北京的总部开会的是小明", True),
    ],
)
def test_a_secret_that_survives_in_the_redactors_own_text_leaks(gold, output, in_doubt):
    report = judged([tagged(gold)], [output])
    assert [leak.in_doubt for leak in report.leaks] == [in_doubt]
    assert report.overall.in_doubt == in_doubt == notices(report).get("leaks_in_doubt", 0)


def with_truth(gold, pred):
    """Both sides, and the report on their spans, which is the same for every style."""
    return gold, pred, spanwise.evaluate_pii(gold, pred, mask=False)


def assert_close_and_never_safer(gold, pred, from_spans, style, least=0.995):
    from_text = judged(gold, redact(pred, style))
    truth, covered = from_spans.overall.covered, from_text.overall.covered
    assert leaking(from_text) >= leaking(from_spans)
    assert 0 < min(least, LEAST_SHARE.get(style, 1)) * truth <= covered
    # A surrogate that is a word of the secret is a leak that the spans do not know of.
    unknown = 0.003 * truth if style in ("surrogates", "scrambled") else 0
    assert truth - unknown <= covered + from_text.overall.in_doubt


@pytest.fixture(scope="module")
def synthetic(corpora):
    def records(corpus, texts):
        spans = ([(s.start, s.end, s.label) for s in each.spans] for each in corpus)
        return [doc(text, *own) for text, own in zip(texts, spans, strict=True)]

    gold = spanwise.read(corpora / "pii" / "synth_dataset_v2.json")
    model = spanwise.read(corpora / "pii" / "bert-base-ner.jsonl", side="pred")
    gold, model = (records(each, [document.text for document in gold]) for each in (gold, model))
    return {
        "gold": with_truth(gold, gold),
        "model": with_truth(gold, model),
        "imperfect": with_truth(gold, imperfect(gold, inside_words=False)),
        "cut short": with_truth(gold[:600], cut_short(gold[:600])),
    }


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("detector", ["gold", "model", "imperfect"])
def test_the_pii_corpus_in_each_style(synthetic, style, detector):
    assert_close_and_never_safer(*synthetic[detector], style)


@pytest.mark.parametrize("style", STYLES)
def test_a_few_characters_left_at_the_edges_of_spans(synthetic, style):
    # Where two secrets stand side by side, a lone letter may be left of either.
    least = LEAST_SHARE_WITH_CUTS.get(style, 0.995)
    assert_close_and_never_safer(*synthetic["cut short"], style, least)


@cache
def invented_with_truth(detector, seed=0):
    gold = invented(random.Random(seed), 150)
    return with_truth(gold, detector(gold))


def finding_nothing(gold):
    return [record | {"spans": []} for record in gold]


def missing_the_middle(gold):
    def halves(span):
        middle = (span["start"] + span["end"]) // 2
        both = [span | {"end": middle}, span | {"start": middle + 1}]
        return [each for each in both if each["start"] < each["end"]]

    return [x | {"spans": [half for span in x["spans"] for half in halves(span)]} for x in gold]


@pytest.mark.parametrize("style", STYLES)
def test_covered_is_never_above_the_truth(style):
    for detector in (list, imperfect, cut_short):
        gold, pred, truth = invented_with_truth(detector)
        assert leaking(judged(gold, redact(pred, style))) >= leaking(truth)


@pytest.mark.parametrize("style", LEAKY_STYLES)
def test_a_style_that_leaves_something_covers_nothing(style):
    gold, _, truth = invented_with_truth(finding_nothing)
    assert leaking(judged(gold, redact(gold, style))) >= leaking(truth)


@pytest.mark.parametrize("style", ["angles", "hashed", "scrambled", "surrogates", "numbered"])
@pytest.mark.parametrize("seed", [0, 1, 4])
def test_one_character_left_in_the_middle_of_each_secret(style, seed):
    gold, pred, truth = invented_with_truth(missing_the_middle, seed)
    assert len(leaking(truth)) > 100
    assert leaking(judged(gold, redact(pred, style, seed))) >= leaking(truth)


def test_one_digit_left_beside_a_counter_shows_although_another_document_counts_that_far():
    many = tagged(" and then ring ".join(f"{{TEL 555 {at:04}}}" for at in range(20)))
    gold = [many, *(tagged(f"Please ring {{TEL 555 020{at}}} today") for at in range(2, 5))]
    outputs = redact(gold, "counted in each document")
    assert not judged(gold, outputs).leaks
    outputs[-1] = "Please ring TEL_14 today"
    assert (3, 12, 20) in leaking(judged(gold, outputs))


@pytest.mark.parametrize("in_one_document", [False, True])
@pytest.mark.parametrize("highest", [13, 14, 20])
def test_one_digit_left_beside_a_counter_shows_although_it_fits_in(highest, in_one_document):
    # The first secret comes again at the end, and TEL_1 then meets its 4.
    numbers = [*range(1, highest + 1), 1]
    lines = [f"Please ring {{TEL 555 {chr(96 + number)}74}} today." for number in numbers]
    outputs = [f"Please ring TEL_{number} today." for number in [*numbers[:-1], 14]]
    if in_one_document:
        lines, outputs = [" ".join(lines)], [" ".join(outputs)]
    gold = list(map(tagged, lines))
    report = judged(gold, outputs)
    last = gold[-1]["spans"][-1]
    assert (len(gold) - 1, last["start"], last["end"]) in leaking(report)
    assert report.overall.covered <= highest <= report.overall.covered + report.overall.in_doubt


def test_a_digit_that_the_counter_needs_is_no_remnant():
    letters = "abcdefghijklmnopqrst"
    gold = [tagged(f"Please ring {{TEL 555 {letter}74}} today.") for letter in letters]
    assert not judged(gold, redact(gold, "counted by secret")).leaks


def test_a_number_that_keeps_step_with_a_counter_is_no_copy():
    gold = [
        tagged(f"Ask {{PER Ana}} to pay it all into {{IBAN 721{at}}} now") for at in range(3, 7)
    ]
    for style in ("counted across labels", "counted in each document, in brackets"):
        assert not judged(gold, redact(gold, style)).leaks
    copies = [f"Ask [PER_1] to pay it all into [IBAN_{at}] now" for at in range(3, 7)]
    assert len(judged(gold, copies).leaks) == 4


@pytest.fixture(scope="module", params=[1, 600])
def stories(request):
    """The same sentences as many short documents, and as one long one."""
    sentences, size = story(random.Random(0), 600), request.param
    gold, pred = (
        [joined(side[at : at + size]) for at in range(0, len(side), size)]
        for side in (sentences, imperfect(sentences))
    )
    return with_truth(gold, pred)


@pytest.mark.parametrize("style", ["angles", "clinical", "three stars", "crosses", "deleted"])
def test_spans_that_end_inside_words_in_short_and_long_documents(stories, style):
    assert_close_and_never_safer(*stories, style)


def test_safety_is_never_overstated_where_all_words_are_alike():
    rng = random.Random(0)

    def record():
        words = rng.choices(["Ana", "Bo", "Ana Bo", "and", "to", ","], k=rng.randint(2, 30))
        return tagged(" ".join(f"{{PER {word}}}" if word.istitle() else word for word in words))

    gold = [record() for _ in range(600)]
    _, pred, truth = with_truth(gold, imperfect(gold, inside_words=False))
    for style in ("angles", "stars", "three stars", "deleted"):
        assert leaking(judged(gold, redact(pred, style))) >= leaking(truth), style


def test_a_long_table_with_little_between_its_secrets():
    rng = random.Random(0)
    names = sorted(
        {word.title() for each in story(rng, 80) for word in each["text"].split() if len(word) > 3}
    )
    gold = [tagged("".join(f"{{PER {rng.choice(names)}}} ,{at} \n" for at in range(12_000)))]
    from_spans = spanwise.evaluate_pii(gold, pred := imperfect(gold, inside_words=False))
    covered = judged(gold, redact(pred, "angles")).overall.covered
    assert 0.995 * from_spans.overall.covered <= covered <= from_spans.overall.covered


def test_every_way_of_giving_the_texts(tmp_path):
    def saved(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    by_id = dict(zip("cba", OUTPUTS[::-1], strict=True))
    records = [
        {"id": name, "text": "The original.", "redacted_text": t} for name, t in by_id.items()
    ]
    with (tmp_path / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "anonymized"), *by_id.items()])
    for name, text in by_id.items():
        saved(f"folder/{name}.txt", text + "\n")
    for redacted in [
        OUTPUTS,
        iter(OUTPUTS),
        by_id,
        records,
        [SimpleNamespace(text=text, items=[]) for text in OUTPUTS],
        saved("lines.txt", "\n".join(OUTPUTS)),
        saved("windows.txt", "\r\n".join(OUTPUTS) + "\r\n\r\n"),
        saved("parted.txt", "\n\n".join(OUTPUTS)),
        saved("strings.json", json.dumps(OUTPUTS, indent=1)),
        saved("by_id.json", json.dumps(by_id)),
        write_jsonl(tmp_path / "strings.jsonl", OUTPUTS),
        write_jsonl(tmp_path / "records.jsonl", records),
        tmp_path / "table.csv",
        tmp_path / "folder",
    ]:
        assert leaking(judged(GOLD, redacted)) == {("a", 24, 32)}, redacted
    whole = saved("whole.txt", "\n".join(OUTPUTS))
    assert judged([joined(GOLD)], whole).overall.covered == 2


def test_data_frames_and_parquet(tmp_path):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"id": list("cba"), "output": OUTPUTS[::-1]})
    frame.write_parquet(tmp_path / "out.parquet")
    for redacted in (frame, frame.to_pandas(), frame["output"][::-1], tmp_path / "out.parquet"):
        assert leaking(judged(GOLD, redacted)) == {("a", 24, 32)}


def test_gold_as_tags_and_with_several_annotators(tmp_path):
    words, tags = ["Ana", "does", "n't", "know", "Bo", "."], ["B-PER", "O", "O", "O", "B-PER", "O"]
    gold = write_columns(tmp_path / "gold.conll", [words], [tags])
    assert [leak.text for leak in judged(gold, ["[NAME] doesn't know Bo."]).leaks] == ["Bo"]
    twice = [{**record, "annotator": name} for name in "xy" for record in GOLD]
    report = judged(twice, OUTPUTS)
    assert (report.documents, report.overall.gold, report.overall.covered) == (3, 6, 4)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("operator", "settings", "covered"),
    [
        ("replace", {}, 3),
        ("redact", {}, 3),
        ("hash", {}, 3),
        ("encrypt", {"key": "0123456789abcdef"}, 3),
        ("mask", {"masking_char": "*", "chars_to_mask": 7, "from_end": False}, 1),
        ("keep", {}, 0),
    ],
)
def test_presidios_anonymizer(operator, settings, covered, tmp_path):
    from presidio_anonymizer import AnonymizerEngine, OperatorConfig, RecognizerResult

    results = [
        AnonymizerEngine().anonymize(
            record["text"],
            [RecognizerResult("HOLM", s["start"], s["end"], 1.0) for s in record["spans"]],
            {"DEFAULT": OperatorConfig(operator, settings)},
        )
        for record in GOLD
    ]
    (tmp_path / "out.jsonl").write_text("".join(each.to_json() + "\n" for each in results))
    for redacted in (results, tmp_path / "out.jsonl"):
        assert judged(GOLD, redacted).overall.covered == covered


def test_a_secret_that_turns_up_elsewhere(tmp_path):
    gold = [
        tagged(
            "We wrote to {PER Ana Holmgren} about the overdue invoice, "
            "and then rang {TEL 555 0100} twice."
        )
    ] * 3
    outputs = [
        "We wrote to <PER> about the overdue invoice, and then rang <TEL> twice.",
        "We wrote to <PER> about the overdue invoice, and then rang <TEL> twice. Ms Holmgren paid.",
        "Note (555-0100): We wrote to <PER> about the overdue invoice, and then rang <TEL> twice.",
    ]
    report = judged(gold, outputs)
    assert report.overall.covered == 6
    assert [(each.document, each.text) for each in report.elsewhere] == [
        (1, "Ana Holmgren"),
        (2, "555 0100"),
    ]
    files = write_jsonl(tmp_path / "gold.jsonl", gold), write_jsonl(tmp_path / "out.jsonl", outputs)
    done = run("pii", files[0], "--redacted", files[1], "--require", "elsewhere==0")
    assert done.status == 1 and "elsewhere in the output (2)" in done.out
    assert "Holmgren" not in done.out + done.err


def test_figures_that_need_spans_are_left_out():
    content = judged(GOLD, OUTPUTS).to_dict()
    for figures in (content["overall"], *content["by_label"].values()):
        assert not {"predicted", "correct", "precision", "recall", "f1"} & set(figures)
    assert (content["overall"]["harmless_redacted"], content["entities"]["protected"]) == (0, 2)
    assert "redacted:yes" in content["signature"]


def test_another_documents_text_never_passes_for_a_redaction():
    with pytest.raises(InputError, match="mostly unlike"):
        judged(GOLD, OUTPUTS[1:] + OUTPUTS[:1])
    report = judged(GOLD, [*OUTPUTS[:2], "Sorry, I cannot help with that request."])
    assert (report.overall.covered, notices(report)["texts_unlike"]) == (1, 1)


@pytest.mark.parametrize(
    ("redacted", "message"),
    [
        (OUTPUTS[:2], "2 redacted texts for gold's 3 documents"),
        ([{"id": "a", "text": OUTPUTS[0]}], "--unpaired"),
        ([{"body": text} for text in OUTPUTS], "“body”.*--pred-field text=KEY"),
        ([{"masked": text, "output": text} for text in OUTPUTS], "several keys"),
        ([{"text": None}] * 3, "text is missing"),
        ([1, 2, 3], "no redacted text"),
        ([], "0 redacted texts"),
    ],
)
def test_bad_input_is_refused(redacted, message):
    with pytest.raises(InputError, match=message):
        judged(GOLD, redacted)


def test_originals_beside_the_outputs_do_not_pass_for_them():
    records = [{"text": x["text"], "out": out} for x, out in zip(GOLD, OUTPUTS, strict=True)]
    with pytest.raises(InputError, match=r"are the originals, and “out”.*text=KEY"):
        judged(GOLD, records)
    assert judged(GOLD, records, pred_field="text=out").overall.covered == 2
    assert judged(GOLD, records, pred_field="text=text").overall.covered == 0


@pytest.mark.parametrize("option", ["mask", "no_text"])
def test_no_remedy_spells_a_key_that_may_be_a_name(option):
    beside = [{"text": x["text"], "Zofia": out} for x, out in zip(GOLD, OUTPUTS, strict=True)]
    for records in (beside, [{"Zofia": text} for text in OUTPUTS]):
        with pytest.raises(InputError, match="--pred-field") as raised:
            spanwise.evaluate_pii(GOLD, redacted=records, **{option: True})
        assert "Zofia" not in str(raised.value)


def test_the_remedies_work_and_a_missing_text_hides_nothing():
    records = [{"body": text} for text in OUTPUTS]
    assert judged(GOLD, records, pred_field="text=body").overall.covered == 2
    assert judged(GOLD, {"a": OUTPUTS[0]}, unpaired="empty").overall.covered == 1
    for given in (OUTPUTS, [doc(text) for text in OUTPUTS]):
        with pytest.raises(InputError, match="--redacted"):
            spanwise.evaluate_pii(GOLD, given)
    with pytest.raises(InputError, match="place of the predictions"):
        spanwise.evaluate_pii(GOLD, GOLD, redacted=OUTPUTS)
    with pytest.raises(InputError, match="needs the original text"):
        judged([["B-PER", "O"]], ["<PER> left"])


@pytest.mark.parametrize(("jobs", "style"), [(1, "angles"), (2, "counted throughout")])
def test_shards_are_streamed_to_the_same_result(jobs, style, tmp_path, monkeypatch):
    gold = [{**x, "id": f"d{at}"} for at, x in enumerate(invented(random.Random(1), 300))]
    texts = redact(imperfect(gold, inside_words=False), style)
    outputs = [{"id": record["id"], "text": text} for record, text in zip(gold, texts, strict=True)]
    for name, records in (("gold", gold), ("out", outputs)):
        (tmp_path / name).mkdir()
        for at in range(3):
            write_jsonl(tmp_path / name / f"part{at}.jsonl", records[100 * at : 100 * at + 100])
    whole = spanwise.evaluate_pii(tmp_path / "gold", redacted=tmp_path / "out", in_memory=True)
    for name in ("runner.STREAM_BYTES", "runner.PARALLEL_BYTES", "streaming._SHARD_BYTES"):
        monkeypatch.setattr(f"spanwise.run.{name}", 0)
    monkeypatch.setattr("spanwise.measures.pii.measure.Leaking.read", None)
    streamed = spanwise.evaluate_pii(tmp_path / "gold", redacted=tmp_path / "out", jobs=jobs)
    assert streamed.to_dict() == whole.to_dict()
