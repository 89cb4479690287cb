"""Users' text stays text in every writer."""

import io
import math
import re
from html import unescape
from html.parser import HTMLParser
from typing import get_args

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from spanwise.core.text import printable
from spanwise.render.blocks import (
    Caption,
    Column,
    Curve,
    Heading,
    Items,
    Paragraph,
    Range,
    Style,
    Styled,
    Table,
)
from spanwise.render.html.pages import blocks_page, notebook_view
from spanwise.render.terminal import print_in_colour
from spanwise.render.text import to_latex, to_markdown, to_text

HOSTILE = [
    "</style></script><img src=x onerror=alert(1)>",
    "\"'><!-- &amp; {{7*7}}",
    "[a](b) ![c](d) <https://example.org> www.example.org",
    "**a** _b_ `c` ~~d~~ | e \\| f \\",
    "# one",
    "1. two",
    "---",
    "- - -",
    "+",
    "\\input{x} $&%#^_~ [1pt]",
    "[bold red]a[/] :smile:",
    "\x1b[2J\x1b]0;title\x07\r\n\x00\x9b\u202e\ud800",
]


def everywhere(text):
    styled = [Styled(text, style) for style in get_args(Style)]
    return [
        Heading(text),
        Caption(text),
        *map(Paragraph, styled),
        Items(styled),
        Table([text, "n"], [[each, "1"] for each in styled]),
    ]


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], {}
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))
        self.attributes |= dict(attributes)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("text", HOSTILE)
def test_html(text):
    def page(text):
        plots = [
            Table.of([{"Name": text, text: Range(0.5, (0.4, 0.6))}]),
            Curve(text, [(0.5, 0.5, 0.5)]),
        ]
        return blocks_page(text, everywhere(text) + plots)

    hostile, harmless = Parsed(page(text)), Parsed(page("harmless"))
    assert hostile.tags == harmless.tags
    assert hostile.texts.count(printable(text)) >= harmless.texts.count("harmless") - 1
    assert Parsed(notebook_view(page(text))).attributes["srcdoc"] == page(text)


def markdown_text(blocks):
    """What a reader sees, which must be free of any element that we do not write ourselves."""
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(blocks))
    ours = "h3|p|ul|li|table|thead|tbody|tr|th|td|strong|code"
    bare = re.sub(rf"</?({ours})\b[^>]*>", "", html)
    assert "<" not in bare
    return [unescape(line).strip() for line in bare.splitlines() if line]


@pytest.mark.parametrize("text", HOSTILE)
def test_markdown(text):
    harmless = markdown_text(everywhere("harmless"))
    wanted = [line.replace("harmless", printable(text)) for line in harmless]
    assert markdown_text(everywhere(text)) == wanted


def test_markdown_of_random_runs_of_markup():
    rng = np.random.default_rng(0)
    alphabet = [*"ab1 -+.)=_*`\\|<>&![](#~:", "中"]
    for _ in range(1500):
        line = [
            Styled("".join(rng.choice(alphabet, rng.integers(0, 4))), rng.choice(get_args(Style)))
            for _ in range(3)
        ]
        if text := "".join(run.text for run in line).strip():
            blocks = [Paragraph(line), Items([line]), Table(["h"], [[line]])]
            assert markdown_text(blocks) == [text, text, "h", text], to_markdown(blocks)


@pytest.mark.parametrize("text", HOSTILE)
def test_latex(text):
    def structure(text):
        escapes = r"\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}"
        source = re.sub(
            rf"{escapes}|\\[&%$#_{{}}]|\{{[][*`]\}}|-\{{\}}", "", to_latex(everywhere(text))
        )
        source = re.sub(
            r"\{\\noindent\\\w+size\\setlength\{\\tabcolsep\}\{2.5pt\}%\n|\\par\}", "", source
        )
        return re.findall(r"\\[a-z]+|[][\\{}&%$#_^~\x00-\x1f]", source)

    assert structure(text) == structure("harmless")


def on_terminal(blocks, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    print_in_colour(blocks, stream := io.StringIO())
    return re.sub("\x1b\\[[0-9;]*m", "", stream.getvalue())


@pytest.mark.parametrize("text", HOSTILE)
def test_terminal_and_plain_text(text, monkeypatch):
    blocks = everywhere(text)
    for shown in (to_text(blocks), on_terminal(blocks, monkeypatch, 200)):
        assert all(line == printable(line) for line in shown.split("\n"))
        assert shown.count(printable(text)) >= 2 + 3 * len(get_args(Style))


@pytest.mark.parametrize("width", [30, 45, 60, 80])
def test_a_narrow_terminal_never_breaks_a_figure(monkeypatch, width):
    figures = ["57.54", "32.90", "41.86", "38.4 to 45.2", "1,079,000", "617,000"]
    header = ["Label", "Precision", "Recall", "F1", "95% interval", "Gold", "Predicted"]
    table = Table(header, [["A_VERY_LONG_LABEL_INDEED_YES", *figures], ["北京大学", *figures]])
    shown = on_terminal([table], monkeypatch, width)
    assert all(shown.count(figure) == 2 for figure in figures)
    assert max(map(cell_len, shown.splitlines())) <= width


def test_plots_take_undefined_figures_and_thin_long_curves():
    points = [(n / 100_000, 1 - n / 200_000, n) for n in range(100_000)]
    rows = [{"Name": "a", "F1": Range(x, (x, x))} for x in (math.nan, 1.0)]
    page = blocks_page("t", [Table.of(rows), Curve("c", points, points[50_000]), Curve("d", [])])
    assert len(page) < 40_000
    assert not re.search(r"\bnan\b", page)
    assert 'class="chosen" cx="50.0" cy="25.0"' in page
    assert 'class="point" cx="100.00%"' in page


def test_rows_name_their_columns_and_an_empty_column_is_left_out():
    rows = [
        {"System": "a", "Cost": None, Column("Gold", 1): "7", "Gold": "3", "Plot": None},
        {"System": "b", "Gold": Styled("4", "strong"), "Plot": Range(0.5, (0.4, 0.6))},
    ]
    table = Table.of(rows)
    assert (table.header, table.align, table.answer_column) == (
        ["System", "Gold", "Gold"],
        "lrr",
        2,
    )
    page = blocks_page("t", [table])
    assert ['class="point"' in row for row in page.split("<tr>")[1:]] == [False, False, True]
