import gzip
import json
import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest

import spanwise
from spanwise import InputError
from spanwise.tags.schemes import SCHEMES

from helpers import doc, notices, run, write_jsonl

FLAT = [
    doc(
        'Zoë Marsh, of pro-Orm "Tarn"',
        (0, 9, "PER"),
        (18, 21, "LOC"),
        (23, 27, "home town"),
        id="a",
    ),
    doc("京都大雨 #1 in\nTarn", (0, 2, "LOC"), (8, 15, "LOC"), id="b"),
    doc(" ", id="c"),
]
NESTED = [doc("Tarn Bank plc", (0, 9, "ORG"), (0, 4, "LOC"), (5, 13, "ORG"))]
BROKEN = [
    {"text": "North and South Tarn", "spans": [{"label": "LOC", "fragments": [[0, 5], [16, 20]]}]}
]


@pytest.mark.parametrize(
    "name",
    [
        *("out.conll", "out.csv", "out.conllu", "out.jsonl", "out.json", "out.conll.gz"),
        *("out.parquet", "out", pytest.param("out.spacy", marks=pytest.mark.heavy)),
    ],
)
def test_round_trip(tmp_path, name):
    result = spanwise.convert(FLAT, tmp_path / name)
    assert (result.documents, result.entities) == (3, 5)
    assert spanwise.evaluate(FLAT, tmp_path / name).f1 == 1


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme(tmp_path, scheme):
    spanwise.convert(FLAT, tmp_path / "out.conll", scheme=scheme)
    assert spanwise.evaluate(FLAT, tmp_path / "out.conll", scheme=scheme, repair="error").f1 == 1


def test_from_one_scheme_to_another(save, tmp_path):
    source = save("-DOCSTART- O\n\nAda I-PER\nIvo B-PER\nMarsh I-PER\n")
    assert run("convert", source, tmp_path / "out.bilou").status == 0
    expected = "-DOCSTART-\tO\n\nAda\tU-PER\nIvo\tB-PER\nMarsh\tL-PER\n\n"
    assert (tmp_path / "out.bilou").read_text() == expected


@pytest.mark.parametrize(
    ("records", "options", "message", "left"),
    [
        (NESTED, {}, "nested or overlapping.* --nested outermost", 1),
        (NESTED, {"nested": "innermost"}, None, 2),
        (NESTED, {"levels": True}, None, 3),
        (BROKEN, {}, "discontinuous", 2),
        ([doc("a Tarn", (1, 6, "LOC"))], {}, "--trim whitespace", 1),
        ([doc("a Tarn", (1, 6, "LOC"))], {"trim": "whitespace"}, None, 1),
        ([doc("Ada Ivo", (0, 3, "PER"), (4, 7, "PER"))], {"scheme": "IO"}, "touch", 1),
        ([doc("Ada Ivo", unannotated=[[4, 7]])], {}, "unannotated", 0),
        ([{"text": "Ada", "spans": [{"text": "Ivo", "label": "PER"}]}], {}, "not in the text", 0),
    ],
)
def test_loss_is_refused_unless_told_how(tmp_path, records, options, message, left):
    out = tmp_path / "out.conll"
    if message:
        with pytest.raises(InputError, match=message):
            spanwise.convert(records, out, **options)
        assert not list(tmp_path.iterdir())
    result = spanwise.convert(records, out, lossy=bool(message), **options)
    assert result.entities == len(spanwise.read(out).spans) == left
    assert ("information_lost" in notices(result)) == bool(message)


def test_what_would_not_read_back_is_refused(tmp_path):
    for record in ({"tokens": ["a", "-DOCSTART-"], "tags": ["O", "O"]}, doc("a", (0, 1, "X, O"))):
        with pytest.raises(InputError, match="read back"):
            spanwise.convert([record], tmp_path / "out.conll")


def test_brat_keeps_fragments_and_stays_in_its_folder(tmp_path):
    spanwise.convert([BROKEN[0] | {"id": "../escape"}], tmp_path / "out")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["doc1.ann", "doc1.txt", "out"]
    assert (tmp_path / "out" / "doc1.ann").read_text() == "T1\tLOC 0 5;16 20\tNorth Tarn\n"


def test_inputs_and_full_folders_are_never_replaced(save, tmp_path):
    text, labels = save("Ada", "set/a.txt"), save("T1\tPER 0 3\tAda\n", "set/a.ann")
    other = save("keep", "other/file")
    for source, target in ((labels, text), (text.parent, text.parent), (labels, other.parent)):
        assert run("convert", source, target).status == 2
    assert (text.read_text(), other.read_text()) == ("Ada", "keep")


def test_choosing_the_format(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", FLAT)
    assert "--to" in run("convert", source, tmp_path / "out.dat").err
    result = run("convert", source, tmp_path / "out.gz", "--output-format", "jsonl", "--json")
    assert (result.json["format"], result.json["entities"]) == ("jsonl", 5)
    assert (
        json.loads(gzip.decompress((tmp_path / "out.gz").read_bytes()).splitlines()[0])["id"] == "a"
    )


def test_a_pipeline():
    command = [sys.executable, "-m", "spanwise", "convert", "-", "-", "--to", "iobes"]
    assert subprocess.check_output(command, input=b"Ada B-PER\n") == b"Ada\tS-PER\n\n"


def seeded_records():
    rng = random.Random(0)
    for index in range(60):
        card = rng.choice(["4000 1234 5678 9010", "4000123456789010", "555-010-4477"])
        text = f"Dear Straße Bank{index}, charge {card} for Ilsa Brandt at 10.20.30.40 please."
        names = {"Straße Bank": "ORG", "Bank": "X", card: "CARD", "Ilsa Brandt": "PER"}
        yield doc(text, *((text.index(s), text.index(s) + len(s), n) for s, n in names.items()))


@pytest.mark.parametrize(
    ("kind", "unchanged"),
    [
        ("case", str.casefold),
        ("spacing", str.split),
        ("separators", lambda text: re.sub(r"[\s.-]", "", text)),
        ("typos", lambda text: re.sub(r"\B[^\W\d]+\B", "", text)),
    ],
)
def test_perturbing_keeps_offsets_right(tmp_path, kind, unchanged):
    records, out = list(seeded_records()), tmp_path / "out.jsonl"
    spanwise.convert(records, tmp_path / "clean.jsonl")
    result = spanwise.convert(records, out, perturb=kind, seed=3)
    assert notices(result)["perturbed"] > 20 and f"perturb:{kind}" in result.signature
    changed = 0
    for before, after in zip(
        spanwise.read(tmp_path / "clean.jsonl"), spanwise.read(out), strict=True
    ):
        assert "10.20.30.40" in after.text
        for old, new in zip(before.spans, after.spans, strict=True):
            assert unchanged(new.text) == unchanged(old.text)
            changed += new.text != old.text
    assert changed


def test_perturbing_follows_the_seed(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [*seeded_records(), *BROKEN])
    written = []
    for seed in (1, 1, 2):
        kinds = "case,spacing,separators,typos"
        run("convert", source, tmp_path / "out.jsonl", "--perturb", kinds, "--seed", seed)
        written.append((tmp_path / "out.jsonl").read_bytes())
    assert written[0] == written[1] != written[2]
    assert spanwise.check(tmp_path / "out.jsonl", ignore="nesting").ok


def test_strings_without_a_text_keep_their_order(tmp_path):
    gold = [doc("Orm to Orm, Orm", (0, 3, "PER"), (7, 10, "LOC"), (12, 15, "PER"))]
    strings = [{"spans": [{"text": "Orm", "label": label} for label in ("PER", "LOC", "PER")]}]
    spanwise.convert(strings, tmp_path / "out.jsonl")
    assert spanwise.evaluate(gold, tmp_path / "out.jsonl").f1 == 1


@pytest.mark.parametrize("name", ["out.conll", "out.csv", "out.conllu", "out"])
def test_awkward_texts_read_back_or_are_refused(tmp_path, name):
    words = [*'#,"|=_[{;京🚲\t\n\ufeff\x1e', "O", "B-PER", "1", "word", "tag", '""', "#x", "\r\n"]
    rng, written = random.Random(name), 0
    for trial in range(40):
        texts = [" ".join(rng.choices(words, k=rng.randint(0, 5))) for _ in range(3)]
        records = [doc(text + " Adam", (len(text) + 1, len(text) + 3, "E-MAIL")) for text in texts]
        with suppress(InputError):
            spanwise.convert(records, tmp_path / f"{trial}{name}")
        if (tmp_path / f"{trial}{name}").exists():
            assert spanwise.evaluate(records, tmp_path / f"{trial}{name}").f1 == 1
            written += 1
    assert written > 35


def test_brat_gets_only_what_brat_allows(tmp_path):
    records = [doc("New\r\nTarn is\u2028big\n", (0, 9, "home town"), (10, 17, "X"))]
    result = spanwise.convert(records, tmp_path / "out")
    labels = tmp_path / "out" / "doc1.ann"
    assert labels.read_text().splitlines()[::2] == [
        "T1\thome_town 0 3;5 9\tNew Tarn",
        "T2\tX 10 12;13 16\tis big",
    ]
    assert notices(result) == {"brat_stand_ins": 2}
    report = spanwise.evaluate(records, labels)
    assert (report.f1, notices(report)) == (1, {})
    labels.write_text(labels.read_text().replace("T1\thome_town", "T1\tLOC"))
    edited = spanwise.read(labels)[0].spans[0]
    assert (edited.label, edited.start, edited.end, edited.fragments) == ("LOC", 0, 9, None)
    with pytest.raises(InputError, match="line breaks alone"):
        spanwise.convert([doc("a\nb", (1, 2, "X"))], tmp_path / "other")


def test_a_brat_text_may_open_with_a_code_fence(save):
    save("T1\tPER 4 7\tAda\n", "a.ann")
    assert spanwise.read(save("```\nAda\n```\n", "a.txt"))[0].spans[0].text == "Ada"


def test_masking_is_refused(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", FLAT)
    assert run("convert", source, tmp_path / "out.jsonl", "--mask").status == 2
    piped = run("convert", source, "-", "--to", "jsonl", "--mask")
    assert (piped.status, piped.out) == (2, "")
