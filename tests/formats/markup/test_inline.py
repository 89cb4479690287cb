import random
import re

import pytest

from spanwise.formats.inline.parsing import parse_inline


def found(marked, **options):
    parsed = parse_inline(marked, **options)
    return parsed.text, [(parsed.text[s.start : s.end], s.label) for s in parsed.spans]


@pytest.mark.parametrize(
    "written",
    [
        "<LOC>Wick</LOC>",
        "<LOC>Wick</loc>",
        '<ENAMEX TYPE="LOC">Wick</ENAMEX>',
        "<ENAMEX TYPE=LOC>Wick</ENAMEX>",
        "<entity type='LOC'>Wick</entity>",
        '<span class="entity LOC">Wick</span>',
        '<chunk label="LOC">Wick</chunk>',
        '<category="LOC">Wick</category>',
        '<b_enamex type="LOC">Wick<e_enamex>',
        "<START:LOC> Wick <END>",
        "<b><LOC>Wick</LOC></b>",
        "[LOC]Wick[/LOC]",
        "[Wick](LOC)",
        "[Wick](LOC:Wick Harbour)",
        '[Wick]{"entity": "LOC", "role": "to"}',
        '[Wick][{"entity": "LOC"}]',
        "@@Wick##LOC",
        "@@Wick##(LOC)",
        "@@LOC: Wick##",
    ],
)
@pytest.mark.parametrize("known", [{}, {"known_text": "Wick or Wick [2].", "labels": ["LOC"]}])
def test_every_form_marks_the_second_mention(written, known):
    parsed = parse_inline(f"Wick or {written} [2].", **known)
    assert parsed.text == "Wick or Wick [2]."
    assert [span[:3] for span in parsed.spans] == [(8, 12, "LOC")]
    assert not parsed.faults


@pytest.mark.parametrize(
    ("marked", "labels"),
    [
        ("<ORG>Bank of <LOC>Wick</LOC></ORG>", ("ORG", "LOC")),
        ('<e type="ORG">Bank of <e type="LOC">Wick</e></e>', ("ORG", "LOC")),
        ("[Bank of [Wick](LOC)](ORG)", ("ORG", "LOC")),
        ("[ORG]Bank of [LOC]Wick[/LOC][/ORG]", ("ORG", "LOC")),
        ("<big firm>Bank of <town>Wick</town></big firm>", ("big firm", "town")),
        ("@@Bank of @@Wick####", ("", "")),
    ],
)
def test_nesting(marked, labels):
    assert found(marked) == (
        "Bank of Wick",
        list(zip(["Bank of Wick", "Wick"], labels, strict=True)),
    )


def test_further_attributes_are_kept():
    marked = (
        '<ENAMEX TYPE="ORG" qid="Q1" ALT="a &amp; b">x</ENAMEX> [y](city:Y) <DATE type="a">z</DATE>'
    )
    assert [(span.label, span.attributes) for span in parse_inline(marked).spans] == [
        ("ORG", {"kb_id": "Q1", "ALT": "a & b"}),
        ("city", {"value": "Y"}),
        ("DATE", {"type": "a"}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d, <unk>, List<String>, <ann@example.org>",
        "see [1], [the site](https://example.org) and [it] (later)",
        "## Heading, play ##ing, @@ -1,2 &amp;",
    ],
)
def test_text_that_only_resembles_markup_stays(text):
    assert parse_inline(text)[:3] == (text, [], [])


@pytest.mark.parametrize(
    ("marked", "text", "spans", "faults"),
    [
        ("<PER>Ada and <PER>Bo</PER>", "Ada and Bo", [("Bo", "PER")], ["unclosed"]),
        ("Ada</PER> left", "Ada left", [], ["stray"]),
        ("Ada](PER) left", "Ada left", [], ["stray"]),
        ("<A>x <C>y</A> z</C>", "x y z", [("x y", "A"), ("y z", "C")], []),
        ("<PER> </PER>x", " x", [], ["empty"]),
        ('[x]{"entity": city}', "x", [], ["damaged"]),
        ("@@C### or @@Go", "C# or Go", [("C#", "")], ["unclosed"]),
        ("<PER> Ada </PER>left", " Ada left", [("Ada", "PER")], []),
    ],
)
def test_faults_are_reported(marked, text, spans, faults):
    assert found(marked) == (text, spans)
    assert [fault.kind for fault in parse_inline(marked).faults] == faults


@pytest.mark.parametrize(
    ("known", "marked"),
    [
        ("Use <b>bold</b>, Ada", "Use <b>bold</b>, <PER>Ada</PER>"),
        ("Write <PER>x</PER> for Ada", "Write <PER>x</PER> for <PER>Ada</PER>"),
        ("Ada wrote <PER>x</PER>", "<PER>Ada</PER> wrote <PER>x</PER>"),
        ("See [this](page), Ada", "See [this](page), [Ada](PER)"),
        ("[PER] met Ada", "[PER] met [PER]Ada[/PER]"),
        ("@@a## and Ada", "@@a## and @@Ada##PER"),
        ("R&amp;D < Ada", "R&amp;D &lt; <PER>Ada</PER>"),
    ],
)
def test_markup_of_the_known_text_stays_text(known, marked):
    options = {"known_text": known, "labels": ["PER"], "unescape": True}
    assert found(marked, **options) == (known, [("Ada", "PER")])
    assert not parse_inline(marked, **options).faults


def test_a_known_label_is_never_structure():
    assert found("<code>x</code>")[1] == []
    assert found("<code>x</code>", labels=["CODE"])[1] == [("x", "code")]


def test_any_jumble_gives_spans_inside_the_text():
    rng = random.Random(0)
    pieces = re.split("[|]", "<A>|</A>|<C>|</C>|[A]|[/A]|[|]|](A)|@@|##|#|x| |&lt;|<p>|</p>|<END>")
    for _ in range(3000):
        marked, known = ("".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2))
        parsed = parse_inline(marked, known_text=rng.choice([None, known]), unescape=True)
        assert all(0 <= span.start < span.end <= len(parsed.text) for span in parsed.spans)
        assert parse_inline(marked, known_text=marked, unescape=True)[:3] == (marked, [], [])
