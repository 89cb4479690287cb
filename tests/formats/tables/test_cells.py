"""What a cell spells, and what a spreadsheet shows."""

import datetime
import json
import random

import numpy as np
import pytest

from spanwise.formats.tables.cells import integer, number, structure
from spanwise.formats.tables.workbook import shown

WORDS = [
    "Ivo",
    "it's",
    'a "b"',
    "'\"",
    "None",
    "(1, 2)",
    "a\\b",
    "\n",
    "é",
    "\x00",
    "] [",
    "",
    "1.",
]


def random_value(rng, depth=0):
    kind = rng.randrange(3, 6) if not depth else rng.randrange(6 if depth < 3 else 3)
    if kind < 3:
        return rng.choice([rng.choice(WORDS), rng.choice([None, True, -3, 0.5, 1e-9]), 12])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 5:
        return {rng.choice(WORDS): item for item in items}
    return tuple(items) if kind == 4 and depth else items


def test_json_and_python_spell_the_same_value():
    rng = random.Random(0)
    for _ in range(2000):
        value = random_value(rng)
        assert (
            structure(repr(value)) == structure(json.dumps(value)) == json.loads(json.dumps(value))
        )


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        (str(np.array(WORDS[:3] * 9)), WORDS[:3] * 9),
        (str(np.array([[0, 13], [-100, 4]])), [[0, 13], [-100, 4]]),
        (str(np.array([1.0, 0.25])), [1, 0.25]),
        (str(np.array([{"a": 1}, {"a": None}])), [{"a": 1}, {"a": None}]),
        (str([np.array(["a", "b"]), np.array([], object)]), [["a", "b"], []]),
        (str([{"score": np.float32(0.5), "word": np.str_("a")}]), [{"score": 0.5, "word": "a"}]),
        ("{1: 'a'}", {1: "a"}),
    ],
)
def test_as_numpy_prints(printed, value):
    assert structure(printed) == value


@pytest.mark.parametrize("text", ["[PER] left", "[", "[a b]", str(np.arange(2000)), "[" * 999])
def test_text_stays_text(text):
    assert structure(text) == text


def test_numbers_as_sheets_show_them():
    assert [integer(x) for x in ("12", "12.0", "12,0", "1,200", "1.5")] == [12, 12, 12, 1200, "1.5"]
    assert [number(x) for x in ("0,5", "50%", "high")] == [0.5, 0.5, "high"]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (2139, "00000", "02139"),
        (0.15, "0%", "15%"),
        (0.1234, "0.0%", "12.3%"),
        (0, "0", "0"),
        (0.1 + 0.2, "General", "0.3"),
        (1990.0, "General", "1990"),
        (1234.5, '#,##0.00\\ "€"', "1,234.50 €"),
        (-1234.5, '"$"#,##0_);[Red]("$"#,##0)', "($1,235)"),
        (-2, "[$£-809]0.0#", "-£2.0"),
        (12345678, "000\\-00\\-0000", "012-34-5678"),
        (0.5, "# ?/?", "0.5"),
        (7, "@", "7"),
        (datetime.datetime(2020, 3, 1), "d-mmm", "1-Mar"),
        (datetime.datetime(2020, 3, 1), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 1, 2020"),
        (datetime.datetime(2020, 3, 1), "mm-dd-yy", "2020-03-01"),
    ],
)
def test_number_formats(value, number_format, text):
    assert shown(value, number_format) == text
