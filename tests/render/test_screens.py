"""Text that fits a screen, plots for a paper, and the sheet for signing off."""

import random
import re
from xml.etree import ElementTree

import pytest

import spanwise

from helpers import doc, run, write_jsonl

HOSTILE = "<b>&\x00\ufffe"
LABELS = [HOSTILE, *(f"L{number}" for number in range(39))]


def labelled(seed, noise, labels=LABELS):
    rng = random.Random(seed)
    return [
        doc(
            f"ab cd {at}",
            (
                0,
                2,
                rng.choice(["X", "Y", "Z"]) if rng.random() < noise else labels[at % len(labels)],
                rng.random(),
            ),
            *[(3, 5, labels[0], rng.random())] * (rng.random() >= noise),
        )
        for at in range(200)
    ]


GOLD = labelled(0, 0)
SYSTEMS = {name: labelled(at, at / 10) for at, name in enumerate("abc", 1)}


def test_three_systems_fit_fifty_lines_and_details_add_every_pair():
    assert len(str(spanwise.compare(GOLD, SYSTEMS)).splitlines()) <= 50
    assert str(spanwise.compare(GOLD, SYSTEMS, details=True)).count("\nFrom ") == 3


@pytest.mark.parametrize("function", [spanwise.evaluate, spanwise.evaluate_pii])
def test_labels_that_gold_never_uses_share_a_row(function):
    brief, full = (function(GOLD, SYSTEMS["c"], details=each) for each in (False, True))
    assert "\nnot in gold: X, Y, Z " in str(brief) and not re.search("\n[XYZ] ", str(brief))
    assert len(re.findall("\n[XYZ] ", str(full))) == 3
    assert brief.to_dict() == full.to_dict() and brief.to_markdown() == full.to_markdown()


def test_pii_has_one_table_with_the_worst_leaks_first():
    gold = [doc("a b c d e f", *((2 * at, 2 * at + 1, x) for at, x in enumerate("ABBCCC")))]
    text = str(spanwise.evaluate_pii(gold, [doc("a b c d e f", (2, 5, "B"))]))
    assert text.count("\n---") == 1 and re.findall(r"\n([ABC]) \*", text) == ["C", "A", "B"]


@pytest.mark.parametrize("command", ["errors", "compare", "audit"])
def test_examples_name_a_file_once(tmp_path, command):
    gold, *others = (write_jsonl(tmp_path / f"{x}.jsonl", labelled(x, x / 9)) for x in range(3))
    text = run(command, gold, *others[: 1 if command == "errors" else 2], "--limit", 3).out
    assert text.count(f"{gold}:") == 1 and re.search(r"document \d+, (gold )?line \d+", text)


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        (lambda: spanwise.evaluate(GOLD, SYSTEMS["a"]), lambda x: x.f1),
        (lambda: spanwise.compare(GOLD, SYSTEMS), lambda x: x.systems[2].f1),
        (lambda: spanwise.evaluate_pii(GOLD, SYSTEMS["a"]), lambda x: x.overall.coverage),
        (lambda: spanwise.evaluate_pii(GOLD, SYSTEMS), lambda x: x.systems[2].overall.coverage),
    ],
)
def test_a_plot_is_well_formed_and_shows_the_figure(result, shown):
    texts = [*ElementTree.fromstring((found := result()).to_svg()).itertext()]
    assert f"{100 * shown(found):.1f}" in texts and found.signature in texts


def test_a_point_lies_at_its_value_between_the_ticks():
    report = spanwise.evaluate(GOLD, SYSTEMS["a"], labels=[HOSTILE])
    svg = report.to_svg()
    ticks = [
        (float(x), int(tick)) for x, tick in re.findall(r'<text x="([\d.]+)"[^>]*>(\d+)<', svg)
    ]
    (left, low), (right, high) = ticks[0], ticks[-1]
    x = float(re.search(r'd="M([\d.]+) [\d.]+m', svg)[1])
    assert low + (high - low) * (x - left) / (right - left) == pytest.approx(
        100 * report.f1, abs=0.1
    )


@pytest.mark.parametrize("command", ["score", "compare", "pii", "threshold"])
@pytest.mark.parametrize("gold", [GOLD, [each | {"spans": []} for each in GOLD]])
def test_an_output_named_svg_gets_the_plot(tmp_path, command, gold):
    files = [
        write_jsonl(tmp_path / f"{at}.jsonl", x) for at, x in enumerate([gold, *SYSTEMS.values()])
    ]
    done = run(command, *files[: 4 if command == "compare" else 2], "-o", tmp_path / "plot.svg")
    assert done.status == 0, done.err
    svg = (tmp_path / "plot.svg").read_text()
    assert ElementTree.fromstring(svg).tag.endswith("svg") and "nan" not in svg


@pytest.mark.heavy
@pytest.mark.parametrize("detectors", [1, 4, 6])
def test_the_sign_off_prints_on_one_sheet(visit, detectors):
    pred = [[each | {"spans": each["spans"][1:]} for each in GOLD]] * detectors
    page = visit(spanwise.evaluate_pii(GOLD, *pred, require="coverage>=0.99").to_html())
    assert "What still leaks" in page.inner_text("#section-0")
    page.add_style_tag(content="footer, main > :not(header, #section-0) { display: none }")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
