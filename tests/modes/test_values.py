"""The set mode: values without places, normalising, and what is left out."""

import random
from itertools import permutations

import pytest
from rapidfuzz.distance import Levenshtein

import spanwise

from helpers import doc, notices, run, write_jsonl


def records(*documents):
    """Each document is a mapping from labels to a value or a list of values."""
    return [
        {
            "id": number,
            "entities": [
                {"label": label, "text": value}
                for label, values in fields.items()
                for value in (values if isinstance(values, list) else [values])
            ],
        }
        for number, fields in enumerate(documents)
    ]


def column(*values):
    return records(*({"x": value} for value in values))


def counts(gold, pred, **options):
    score = spanwise.evaluate(gold, pred, mode="set", **options)["set"]
    return score.tp, score.fp, score.fn


GOLD = records(
    {"vendor": "Quillon Labs", "total": "1200", "item": ["bolts", "washers"]},
    {"vendor": "Tarn & Co", "total": "80"},
    {"vendor": "Brel"},
)
PRED = records(
    {"vendor": "Quillon Labs", "total": "1300", "item": ["washer", "nuts", "bolt"]},
    {"vendor": "Tarn  & Co", "total": "80"},
    {"total": "5"},
)


def test_a_value_is_right_whichever_mention_gold_marked():
    text = "Acme sent it. Pay Acme."
    pred = [{"text": text, "entities": [{"label": "vendor", "text": "Acme"}]}]
    report = spanwise.evaluate([doc(text, (18, 22, "vendor"))], pred, mode="set")
    assert (report["set"].f1, report.f1) == (1, 0)


def test_locating_a_string_does_not_respell_it():
    gold = [doc("type G(M2), or G (M2) and G (M2)", (5, 10, "x"), (15, 21, "x"))]
    assert counts(gold, column(["G (M2)", "G(M2)"])) == (2, 0, 0)
    assert counts([doc("type G(M2)", (5, 10, "x"))], column(["G(M2)", "G (M2)"])) == (1, 1, 0)
    tokens = [{"tokens": ["Acme", "Inc", "."], "tags": ["B-x", "I-x", "I-x"]}]
    assert counts(tokens, column("Acme Inc.")) == (1, 0, 0)


def test_fields_are_right_wrong_missed_or_invented():
    report = spanwise.evaluate(GOLD, PRED, mode="set")
    detail = report["set"].detail
    assert {label: tuple(vars(each).values()) for label, each in detail.fields.items()} == {
        "item": (0, 2, 0, 1),
        "total": (1, 1, 0, 1),
        "vendor": (2, 0, 1, 0),
    }
    assert (detail.documents_right, detail.document_accuracy) == (1, 1 / 3)
    assert {(e.document, e.kind, e.expected, e.got) for e in report.errors()} == {
        (0, "wrong", "1200", "1300"),
        (0, "wrong", "bolts", "bolt"),
        (0, "wrong", "washers", "washer"),
        (0, "invented", None, "nuts"),
        (2, "missed", "Brel", None),
        (2, "invented", None, "5"),
    }
    [check] = spanwise.evaluate(GOLD, PRED, mode="set", require="document_accuracy>0.5").checks
    assert (check.value, check.passed) == (1 / 3, False)
    assert [e.got for e in report.errors(kind="invented", label="total")] == ["5"]
    assert report.errors().to_csv().startswith("document,kind,cause,expected,got,")


@pytest.mark.parametrize("text", [None, "Quillon Labs, Tarn & Co, Brel: bolts, washers, 80"])
def test_span_modes_are_left_out_where_gold_has_no_place(text, tmp_path):
    gold = [{**each, "text": text} for each in GOLD] if text else GOLD
    report = spanwise.evaluate(gold, PRED, mode=["set", "soft"], require="total.recall>=0.5")
    assert list(report.modes) == list(report.to_dict()["modes"]) == ["set"]
    assert report.f1 == report["set"].f1 == 6 / 15 and report.checks[0].passed
    assert "span_modes_left_out" in notices(report) and "ungrounded" not in notices(report)
    for shown in (str(report), report.to_markdown(), report.to_latex(), report.to_html()):
        assert "same span" not in shown and "spurious" not in shown and "Invented" in shown
    assert "washer" in report.to_html()
    for ask in (report.fixes, report.pairs, report.confusion):
        with pytest.raises(spanwise.InputError, match="no place"):
            ask()
    with pytest.raises(spanwise.InputError, match="no place"):
        spanwise.evaluate(gold, PRED, mode="set", require="strict.f1>0")
    comparison = spanwise.compare(gold, {"a": PRED, "b": GOLD}, mode=["set", "strict"])
    assert [(each.f1, each.other_modes) for each in comparison.systems] == [(1, {}), (0.4, {})]
    assert comparison.pairs[0].changes == {
        "fixed": 4,
        "broken": 0,
        "spurious_removed": 2,
        "spurious_added": 0,
    }

    files = write_jsonl(tmp_path / "g.jsonl", gold), write_jsonl(tmp_path / "p.jsonl", PRED)
    for command in (
        ["score"],
        ["errors"],
        ["explain", "--mode", "set"],
        ["score", "--mode", "type"],
    ):
        refused = run(*command, *files)
        assert refused.status == 2 and "--mode set" in refused.err
    assert run("errors", *files, "--mode", "set", "--json").json["total"] == 6


@pytest.mark.parametrize("hide", ["--mask", "--no-text"])
def test_values_are_hidden(hide, tmp_path):
    files = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    options = ("--mode", "set", "--normalize", "vendor=date", hide)
    for command in (["score"], ["errors"], ["errors", "--json"], ["report", "-o", "-"]):
        shown = run(*command, *files, *options)
        assert shown.status == 0
        assert not any(word in shown.out + shown.err for word in ("Quillon", "washer", "Brel"))
    assert "washer" not in run("compare", files[0], *files, *options).out


@pytest.mark.parametrize(
    ("steps", "gold", "same", "other"),
    [
        (None, "Ａcme  Ltd", "Acme\u00a0Ltd ", "acme ltd"),
        ("case", "Straße", "STRASSE", "Strase"),
        ("accents", "Émile", "Emile", "emile"),
        ("punctuation", "J.K. Smith, Inc.", "J K Smith Inc", "J Smith Inc"),
        ("article,case", "The Hague", "hague", "Theodore Hague"),
        ("number", "1200", "$1,200.00", "1200.5"),
        ("number", "-1200.5", "(1.200,50 €)", "1200.5"),
        ("number", "1200.50", "USD 1 200,5", "1,2,0,0.5"),
        ("number", "120000", "1,20,000", "12,0000"),
        ("number", "5 mg", "5.0mg", "5 g"),
        ("number", "0.125", "0,125", "125"),
        ("number", "1" * 40, "1" * 40 + ".0", "1" * 39 + "2"),
        ("date", "2024-03-04", "March 4th, 2024", "April 3, 2024"),
        ("date", "2024-03-25", "25/03/24", "25/03/2023"),
        ("date", "2024-03-04", "4. März 2024", "4 de abril de 2024"),
        ("date", "2024-03-04", "2024年3月4日", "2024-03-04 10:30"),
        ("date", "2024/3/4", "2024-03-04T00:00:00", "2024-04-03"),
        ("date", "March 2024", "03/2024", "1 March 2024"),
        ("date", "1970-01-02", "2-Jan-70", "2-Jan-60"),
        ("date,number,punctuation", "1.5", "1,50", "15"),
        ([str.upper, "punctuation"], "a-b", "AB", "ac"),
        ("x=builtins:len", "abc", "xyz", "ab"),
    ],
)
def test_normalizing(steps, gold, same, other):
    assert counts(column(gold), column(same), normalize=steps) == (1, 0, 0)
    assert counts(column(gold), column(other), normalize=steps) == (0, 1, 1)


@pytest.mark.parametrize("steps", ["a=case", ["a=case", "b=number"], {"a": ["case"]}])
def test_normalizing_one_label(steps):
    gold, pred = records({"a": "X", "b": "X"}), records({"a": "x", "b": "x"})
    report = spanwise.evaluate(gold, pred, mode="set", normalize=steps)
    assert [each.f1 for each in report["set"].by_label.values()] == [1, 0]
    assert "normalize:a=case" in report.signature


def test_options_that_would_do_nothing():
    report = spanwise.evaluate(GOLD, PRED, mode="set", normalize=["Total=number", "item=date"])
    assert notices(report).keys() >= {"normalize_labels_not_found", "values_not_read"}
    for options, named in (
        ({"normalize": "case"}, "--mode set"),
        ({"mode": "set", "date_order": "dmy"}, "--normalize date"),
        ({"mode": "set", "normalize": "lower"}, "case, accents"),
    ):
        with pytest.raises(spanwise.InputError, match=named):
            spanwise.evaluate(GOLD, PRED, **options)


TWO_READINGS = {
    "date": (("2024-04-03", "2024-04-25"), ("03/04/2024", "25/04/2024", "04/25/2024")),
    "number": (("1234", "7.5"), ("1.234", "7,5", "7.5")),
}
STATED = {"date": ("date_order", "dmy", "mdy"), "number": ("decimal_mark", "comma", "point")}


@pytest.mark.parametrize("step", TWO_READINGS)
def test_two_readings_are_settled_by_the_column_or_an_option(step):
    (first, second), (doubtful, one_way, other_way) = TWO_READINGS[step]
    option, right, wrong = STATED[step]
    gold = column(first, second)
    assert counts(gold, column(doubtful, one_way), normalize=step) == (2, 0, 0)
    assert counts(gold, column(doubtful, other_way), normalize=step) == (1, 1, 1)
    for unsettled in (column(doubtful, []), column(doubtful, [one_way, other_way])):
        with pytest.raises(spanwise.InputError, match=f"--{option.replace('_', '-')} {right}"):
            counts(gold, unsettled, normalize=step)
        assert counts(gold, unsettled, normalize=step, **{option: right})[0] % 2 == (
            not unsettled[1]["entities"]
        )
    for name, value, tp in ((option, wrong, 0), (f"pred_{option}", right, 1)):
        assert counts(gold[:1], column(doubtful), normalize=step, **{name: value})[0] == tp
    # Neither of these turns on the reading.
    assert counts(column(doubtful), column(doubtful), normalize=step) == (1, 0, 0)
    assert counts(column(second), column(doubtful), normalize=step) == (0, 1, 1)


def test_each_side_has_its_own_convention():
    gold, pred = column("03/04/2024", "25/04/2024"), column("04/03/2024", "04/25/2024")
    assert counts(gold, pred, normalize="date") == (2, 0, 0)
    with pytest.raises(spanwise.InputError, match="--date-order"):
        counts(gold[:1], pred[:1], normalize="date")


def test_batches_give_the_whole_result_or_name_the_option():
    rng, agreed = random.Random(0), 0
    dates = ["03/04/2024", "04/03/2024", "2024-04-03", "25/04/2024", "04/25/2024", "2024-01-01"]
    for _ in range(150):
        gold, pred = (column(*rng.choices(dates, k=4)) for _ in range(2))
        evaluator = spanwise.Evaluator(mode="set", normalize="date")
        try:
            evaluator.update(gold[:2], pred[:2]).update(gold[2:], pred[2:])
        except spanwise.InputError as error:
            assert "--date-order" in str(error)
            continue
        score, agreed = evaluator.report()["set"], agreed + 1
        assert (score.tp, score.fp, score.fn) == counts(gold, pred, normalize="date")
    assert 20 < agreed < 150


def test_a_stream_that_cannot_settle_a_date_is_read_whole(tmp_path, monkeypatch):
    sides = column("2024-04-03", "2024-04-25"), column("03/04/2024", "25/04/2024")
    for name, side in zip("gp", sides, strict=True):
        (tmp_path / name).mkdir()
        for shard, record in enumerate(side):
            write_jsonl(tmp_path / name / f"{shard}.jsonl", [record])
    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    monkeypatch.setattr("spanwise.run.streaming._SHARD_BYTES", 0)
    assert counts(tmp_path / "g", tmp_path / "p", normalize="date") == (2, 0, 0)


def test_near_strings_match_one_to_one():
    rng = random.Random(1)

    def words():
        return sorted({"".join(rng.choices("ab", k=rng.randint(3, 5))) for _ in range(3)})

    gold, pred = ([words() for _ in range(200)] for _ in range(2))
    expected = 0
    for g, p in zip(gold, pred, strict=True):
        left, right = sorted({*g} - {*p}), sorted({*p} - {*g}) + [""] * 3
        expected += len({*g} & {*p}) + max(
            sum(Levenshtein.distance(a, b) <= len(a) / 4 for a, b in zip(left, order, strict=True))
            for order in permutations(right, len(left))
        )
    assert counts(column(*gold), column(*pred), max_edits=0.25)[0] == expected
    assert expected > counts(column(*gold), column(*pred))[0]
    assert counts(column("1200"), column("1300"), max_edits=0.5, normalize="number") == (0, 1, 1)


def test_predictions_on_a_changed_text_keep_their_own_spelling():
    gold = [doc("Please pay Quillon Labs by Friday noon", (11, 23, "vendor"))]
    pred = [doc("Please pay Qui1lon Labs by Friday noon", (11, 23, "vendor"))]
    assert counts(gold, pred, align_text=True) == (0, 1, 1)
    assert counts(gold, pred, align_text=True, max_edits=0.1) == (1, 0, 0)


def test_ncbi_against_its_distinct_strings(corpora):
    path = corpora / "ncbi-disease" / "NCBItestset_corpus.txt"
    listed = [
        {
            "id": each.id,
            "entities": [
                {"label": label, "text": text}
                for label, text in sorted({(span.label, span.text) for span in each.spans})
            ],
        }
        for each in spanwise.read(path)
    ]
    assert counts(path, listed) == (621, 0, 0)


@pytest.mark.parametrize(
    ("day", "options"),
    [
        ("2024-04-03", {}),
        ("3 April 2024", {"normalize": "date,number"}),
        ("3 Apr 2024", {"normalize": {"Paid": "date"}}),
    ],
)
def test_dates_that_a_spreadsheet_saved_as_serial_numbers(day, options):
    gold = records({"paid": "45385", "total": "45385"}, {"paid": "45386"})
    pred = records({"paid": day, "total": "45385"}, {"paid": day})
    report = spanwise.evaluate(gold, pred, mode="set", **options)
    assert (counts(gold, pred, **options), notices(report)["serial_dates"]) == ((2, 1, 1), 2)


def test_errors_leaves_out_what_another_mode_forgives():
    gold = [doc("Ada met Odo Fen", (0, 3, "PER"), (8, 15, "PER"))]
    pred = [doc("Ada met Odo Fen", (0, 3, "ORG"), (8, 11, "PER"))]
    report = spanwise.evaluate(gold, pred, mode="exact")
    kinds = {mode: [e.kind for e in report.errors(mode=mode)] for mode in (None, "exact", "type")}
    assert kinds == {None: ["label", "boundary"], "exact": ["boundary"], "type": ["label"]}
    assert "exact F1 50.00" in str(report.errors(mode="exact"))
