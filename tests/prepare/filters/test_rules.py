import doctest
import pickle
import sys
from importlib import import_module
from pathlib import Path

import pytest

import spanwise
from spanwise.prepare.filters import context, validators
from spanwise.prepare.filters.rules import Rules
from spanwise.prepare.filters.validators import BUILT_IN, DEFAULT_LABELS, Validator, default_for

from helpers import doc, notices, run, strict_counts, tags, write_columns, write_jsonl

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}
NUMBERS = {
    "card": ["4111 1111 1111 1111", "3782 822463 10005", "2223 0031 2200 3222"],
    "iban": ["GB82 WEST 1234 5698 7654 32", "de89 3704 0044 0532 0130 00"],
    "ssn": ["536 22 1234"],
    "phone": ["+44 20 7946 0958", "+44 (0)20 7946 0958", "(202) 555 0143", "020 7946 0958"],
}
GAPS = [" ", "-", ".", "  ", " - ", "\u00a0", "\u202f", "\u2011", "–", "\u200b"]


def found(text, **options):
    report = spanwise.evaluate_pii([doc(text)], rules=True, mask=False, **options)
    return [(hole.label, hole.text) for hole in report.rules.holes]


def typings(number):
    yield from (number.replace(" ", gap) for gap in GAPS)
    yield number.translate(FULL_WIDTH)
    for line_break in ("\n", "\r\n", "-\n", "\n    "):
        yield line_break.join(number.rsplit(" ", 1))
    yield f"{number[:-3]}\n{number[-3:]}"


@pytest.mark.parametrize(("name", "number"), [(k, n) for k in NUMBERS for n in NUMBERS[k]])
def test_numbers_are_found_as_people_type_them(name, number):
    validator = BUILT_IN[name]
    for typed in typings(number):
        assert validator(typed), typed
        assert list(validator.find(f"It is {typed}, thanks")) == [(6, 6 + len(typed))], typed


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("card", "卡号«4111111111111111»谢谢"),
        ("card", "«4111 1111 1111 1111» 12/25 123"),
        ("card", "«4111 1111 1111 1111» «5555 5555 5555 4444»"),
        ("card", "7,«4111111111111111»,3"),
        ("card", "«41 11 11 11 11 11 11 11»"),
        ("card", "«2223 0031 2200 3222» 2 times"),
        ("card", "Visa«4111111111111111», card «1700000000004»"),
        ("iban", "IBAN«GB82WEST12345698765432»"),
        ("ssn", "SSN«536-22-1234»"),
        ("email", "«jane_\ndoe@example.com»"),
        ("ip", "source:«fe80::1» IPv6:«2001:db8::1»"),
        ("phone", "1. «202-555-0143» or «(202)5550143»"),
        ("phone", "«+81-3-3224-5000» 2 times, «+919876543210»\n12 items"),
        ("phone", "in 2021 «01.42.68.53.00» 2 times"),
        ("iban", "to 12 «GB82WEST12345698765432» and"),
        ("ssn", "SSN: «536221234», id 536221235"),
        ("email", "wait...«jane.o'neil+x@example.com».\nNext"),
        ("email", "«a@example.com»,«josé@mail.example.org»"),
        ("email", "请联系«ｊａｎｅ＠ｅｘａｍｐｌｅ．ｃｏｍ»谢谢"),
        ("email", "«jane . doe @ mail . example . com» . Then"),
        ("email", "«jane@exam\nple.com» or «jane@\nexample.com»"),
        ("ip", "«192.0.2.1»:8080, «192.0.\n2.1»\n5 more"),
        ("ip", "[«2001:db8::1»]:80 «::ffff:192.0.2.1»."),
        ("phone", "«202-555-0143»/«202.555.0144 x12»"),
        ("phone", "«+1 202 555 0143» 12 people"),
        ("phone", "Call «2025550143»\n12 Main Street"),
        ("phone", "We have «02079460958», «2025550143», «11 3778-0344» and «(0931) 47695»"),
        ("phone", "About the billing issue, call «202-555-0143»"),
        ("phone", "My phone has an issue: «202-555-0143»"),
        ("card", "An issue with «4111111111111111», order «5555 5555 5555 4444»"),
        ("ip", "Upgrade the server at «8.8.4.4», then tell «203.0.113.7»"),
        ("phone", "Springfield 12345\n«555 0143» (office)"),
    ],
)
def test_a_find_ends_where_the_entity_does(name, text):
    expected = [part.partition("»")[0] for part in text.split("«")[1:]]
    plain = text.replace("«", "").replace("»", "")
    assert found(plain) == [(DEFAULT_LABELS[name], each) for each in expected]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112 or 0000 0000 0000 0000 or 3.4111111111111111",
        "GB82 WEST 1234 5698 7654 33 or 000-12-1234 or 666-12-1234",
        "follow me @jane.doe, a@b, lodash@4.17.21",
        "1.2.3.4.5, 999.1.1.1, 12:30:45, a::b, x[1::2], 00:1a:2b:3c:4d:5e",
        "call on 2024-01-02 or 01.02.2024 10:30, 1999-2004",
        "$1,234,567.89, +1.2345678, ISBN 0-306-40615-2, order 2025550143",
        "at 1700000000004, 20240102103008, in 2002 2003 2004 2005",
        "12345678-1234-1234-1234-123456789015 or DE89 3704 0044 0532 0130 01",
        "version 1.2.3.4, Section 3.1.4.1, logo@2x.png, 10:20:30:40:50:60:70:80:900:100",
        "0.123 0.456 0.789 or 0.12345678901, call at 10.30 - 11.30",
        "example.com/2019/08/21/240284 or post 1000000000000000009",
        "Versions 10.20.30.40 and 10.20.30.41",
        "Upgraded from 2.4.1.7 to 2.5.0.1, with tarn==40.1.2.3 and tarn-40.1.2.3.tar.gz",
        "It crashes in Firefox 3.6.2.1 and Chrome/120.0.0.0\ntarn (1.14.16.4) unstable",
        "Call for NDC 0002-1433-80, 0002-1434-80, or recall 0002-1435-80",
        "ISBN-10: 0306406152, drug code 536-22-1234, issue #2025550143, Issue no. 020 7946 0958",
        "read 2025550143 bytes of 2147483647 at 1700000001, n = 2025550143, IL 02079-4609",
        "Vol. 12 (2019) 1234-1245, tracking number 4111111111111111",
    ],
)
def test_lookalikes_are_left_alone(text):
    assert found(text) == []


@pytest.mark.parametrize(
    "unit", ["1", "1 ", "1.", "4111-", "a", "a.", "a@", " @ ", "1:", "(1)", "GB82 ", " ", "\n"]
)
def test_the_work_grows_in_step_with_the_text(unit):
    def calls(repeats):
        made = []
        sys.setprofile(lambda *_: made.append(None))
        try:
            for validator in BUILT_IN.values():
                list(validator.find(unit * repeats + "@"))
        finally:
            sys.setprofile(None)
        return len(made)

    calls(100)
    assert calls(400) < 5 * calls(100)


@pytest.mark.parametrize("unit", ["1", "a", "a.", "a-", " ", "\n", ":", "-"])
def test_no_pattern_backtracks_without_end(unit):
    # With a quadratic pattern this would take an hour.
    assert found(f"x@{unit * 300_000}@ !") == []


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("CreditCardNumber", "card"),
        ("CARD_NO", "card"),
        ("iban", "iban"),
        ("US_SSN", "ssn"),
        ("social security number", "ssn"),
        ("TELEPHONENUM", "phone"),
        ("e-mail", "email"),
        ("IPV6", "ipv6"),
        ("CARDINAL", None),
        ("ID_CARD", None),
        ("CREDIT_CARD_CVV", None),
        ("MAIL", None),
    ],
)
def test_common_label_names_have_their_validator(label, name):
    assert default_for(label) is BUILT_IN.get(name)


TEXT = "4111 1111 1111 1111 4111-1111-1111-1112, ann@example.com"


def test_finds_take_the_label_that_gold_uses():
    gold = [doc(TEXT, (0, 19, "card_number"), (41, 56, "CONTACT"))]
    pred = [doc(TEXT, (0, 19, "card_number", 0.9))]
    report = spanwise.evaluate(gold, pred, rules=True, validator={"CONTACT": "email"})
    assert strict_counts(report) == (2, 0, 0)
    assert notices(report) == {"rule_finds": 1}
    assert "|rules:yes|validator:CONTACT=email|" in report.signature


def test_a_part_of_a_corpus_can_take_the_labels_of_the_whole():
    part = spanwise.read([doc("ann@example.com")])
    rules = Rules({}, label_counts=({"email": 1, "EMAIL": 2}, {}))
    assert rules.finds(part, part).labels == ("EMAIL",)


def test_the_comparison_lists_holes_and_invalid_gold():
    gold = [doc(TEXT, (0, 19, "CARD"), (20, 39, "CARD"))]
    pred = [doc(TEXT, (20, 39, "CARD", 0.9), (0, 4, "CARD", 0.8), (0, 9, "CARD", 0.1))]
    report = spanwise.evaluate_pii(gold, pred, threshold=0.5, validate=True, rules=True)
    rules = report.to_dict()["rules"]
    counts = {
        name: (system["overall"]["correct"], system["overall"]["predicted"])
        for name, system in rules["systems"].items()
    }
    assert counts == {"model": (1, 2), "validated": (0, 0), "rules": (1, 2), "both": (1, 2)}
    assert [(each["label"], each["start"]) for each in rules["holes"]] == [("EMAIL_ADDRESS", 41)]
    assert [each["text"] for each in rules["invalid_gold"]] == ["####-####-####-####"]
    assert spanwise.evaluate_pii(gold, pred, validate=True).overall.predicted == 0


def test_tokens_are_validated_and_searched(tmp_path):
    words = [["ann", "@", "example", ".", "com", "or", "bob"]]
    gold, pred = tags("B-EMAIL" + " I-EMAIL" * 4 + " O O"), tags("O O O O O O B-EMAIL")
    both = write_columns(tmp_path / "both.conll", words, gold, pred)
    assert strict_counts(spanwise.evaluate(both, validate=True)) == (0, 0, 1)
    assert strict_counts(spanwise.evaluate(both, rules=True)) == (1, 1, 0)
    assert spanwise.evaluate_pii(both, rules=True).overall.predicted == 2
    alone = spanwise.evaluate_pii(write_columns(tmp_path / "gold.conll", words, gold), rules=True)
    assert (alone.overall.predicted, alone.overall.correct) == (1, 1)
    for option in ("validate", "rules"):
        with pytest.raises(spanwise.InputError, match=r"text"):
            spanwise.evaluate(gold, pred, **{option: True})


def test_a_region_makes_bare_national_numbers_count():
    assert found("02079460958, 202 555 0143", validator={"TEL": "phone-gb"}) == [
        ("TEL", "02079460958")
    ]


@pytest.mark.parametrize("name", ["phone-gb,de", "phone-DE+phone-GB", ["phone-gb", "phone-de"]])
def test_several_regions_at_once(name):
    text, options = "020 7946 0958 or 030 901820", {"validator": {"TEL": name}}
    assert found(text, **options) == [("TEL", "020 7946 0958"), ("TEL", "030 901820")]
    assert "TEL=phone-de-gb" in spanwise.evaluate_pii([doc("")], rules=True, **options).signature


def test_each_region_accepts_and_finds_its_own_example_numbers():
    phones = context.library("phonenumbers")
    for region in phones.SUPPORTED_REGIONS:
        validator = validators.as_validator(f"phone-{region}")
        for kind in phones.supported_types_for_region(region):
            for style in (phones.PhoneNumberFormat.NATIONAL, phones.PhoneNumberFormat.E164):
                number = phones.format_number(phones.example_number_for_type(region, kind), style)
                assert validator(number), (region, number)
                assert list(validator.find(f"It is {number}, thanks")) == [(6, 6 + len(number))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stdnum.nl.bsn", "BSN «111222333» or «1112.22.333», not 111222334, 12 or 100 111222"),
        ("stdnum.nl.bsn:is_valid", "«111 222 333», not 7 111 222 333 or version 111222333"),
        ("es.dni", "DNI «54362315-K» Y «54362315 K». 54362315Z"),
        ("stdnum.br.cpf", "CPF:«390.533.447-05»"),
        ("stdnum.in.pan", "PAN «ACUPA7085R»"),
        ("stdnum.isbn", "ISBN «978-0-471-11709-4»"),
    ],
)
def test_a_number_of_stdnum_is_searched_for_as_well_as_checked(name, text):
    expected = [part.partition("»")[0] for part in text.split("«")[1:]]
    finds = found(text.replace("«", "").replace("»", ""), validator={"ID": name})
    assert [each for label, each in finds if label == "ID"] == expected
    assert all(map(pickle.loads(pickle.dumps(validators.as_validator(name))), expected))


def test_a_module_or_function_of_stdnum_searches_too():
    from stdnum.nl import bsn

    for given in (bsn, bsn.is_valid):
        assert found("111222333", validator={"ID": given}) == [("ID", "111222333")]


@pytest.mark.heavy
def test_the_rules_cover_what_presidio_does_with_a_third_of_its_false_alarms(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    figures = import_module("bench_rules").compare(seed=3, size=10).values()
    assert [ours >= theirs for ours, theirs, *_ in figures] == [True] * 6
    assert 3 * sum(each[2] for each in figures) <= sum(each[3] for each in figures)


def test_none_turns_a_rule_off():
    assert found(TEXT, validator="CREDIT_CARD=none") == [("EMAIL_ADDRESS", "ann@example.com")]


def test_users_add_their_own_validators(tmp_path, monkeypatch):
    assert doctest.testmod(validators).failed == 0
    (tmp_path / "our_badges.py").write_text(
        "from spanwise import Validator\n"
        "def even(text): return int(text[2:]) % 2 == 0\n"
        "BADGE = Validator('badge', even, r'B-\\d+')\n"
    )
    monkeypatch.chdir(tmp_path)
    gold = write_jsonl(tmp_path / "g.jsonl", [doc("B-12 B-13", (0, 4, "ID"))])
    pred = write_jsonl(tmp_path / "p.jsonl", [doc("B-12 B-13", (5, 9, "ID"))])
    checked = run("pii", gold, pred, "--validate", "--validator", "ID=our_badges:even", "--json")
    assert checked.json["overall"]["predicted"] == 0
    searched = run("pii", gold, "--rules", "--validator", "ID=our_badges:BADGE", "--json")
    assert searched.json["overall"]["f1"] == 1


def test_a_validator_that_raises_is_named_and_its_text_is_masked():
    data = [doc("Quimby", (0, 6, "ID"))]
    with pytest.raises(spanwise.InputError, match="'int' raised ValueError") as raised:
        spanwise.evaluate_pii(data, data, validate=True, validator={"ID": int})
    assert "Quimby" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"validate": True, "validator": "A=passport"}, "no validator"),
        ({"validate": True, "validator": "A=phone-zz"}, "no validator"),
        ({"validate": True, "validator": "A=stdnum.nl.nothing"}, "no validator"),
        ({"validator": "A=card"}, "--validate"),
    ],
)
def test_a_bad_binding_is_refused(options, says):
    with pytest.raises(spanwise.InputError, match=says):
        spanwise.evaluate([doc("")], [doc("")], **options)
    with pytest.raises(spanwise.InputError, match="compiled"):
        Validator("broken", bool, "(")


def test_only_validators_need_the_extra(monkeypatch):
    for name in ("stdnum", "stdnum.luhn", "phonenumbers"):
        monkeypatch.setitem(sys.modules, name, None)
    context.library.cache_clear()
    data = [doc(TEXT, (0, 19, "CARD", 0.9))]
    assert spanwise.evaluate_pii(data, data, threshold=0.5).overall.covered == 1
    assert spanwise.choose_thresholds(data, data).thresholds == {"CARD": 0.9}
    for option in ("validate", "rules"):
        with pytest.raises(spanwise.InputError, match=r"spanwise\[pii\]"):
            spanwise.evaluate(data, data, **{option: True})


def test_the_rules_do_at_least_as_well_as_presidios_patterns(corpora):
    presidio = {
        "CREDIT_CARD": (105, 105, 136),
        "PHONE_NUMBER": (51, 74, 92),
        "IBAN_CODE": (20, 20, 21),
        "US_SSN": (16, 16, 16),
        "IP_ADDRESS": (14, 14, 14),
    }
    ours = spanwise.evaluate_pii(corpora / "pii/synth_dataset_v2.json", rules=True).by_label
    for label, (correct, predicted, gold) in presidio.items():
        assert ours[label].gold == gold
        assert ours[label].f1 >= 2 * correct / (predicted + gold)
    assert ours["CREDIT_CARD"].recall >= 0.95
