"""What figures link to, and which examples a page holds for them."""

import json
import re
from collections import Counter

import pytest
from page_figures import GOLD, PAGES, PRED, SYSTEMS, unlinked_figures

import spanwise
from spanwise.render.blocks import Paragraph, Table
from spanwise.render.html.pages import blocks_page

from helpers import write_columns

LIMITED = {
    "compare": lambda limit: spanwise.compare(GOLD, SYSTEMS, limit=limit),
    "agree": lambda limit: spanwise.agree(SYSTEMS, limit=limit),
    "pii": lambda limit: spanwise.evaluate_pii(GOLD, PRED, limit=limit),
    "errors": lambda limit: spanwise.evaluate(GOLD, PRED).errors().limit(limit),
    "audit": lambda limit: spanwise.audit(GOLD, SYSTEMS, limit=limit),
}


def views(page):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page)[1])["views"]


def links(page):
    found = re.findall(r"data-show='([^']*)'[^>]*>([^<]*)", page)
    return [(text, json.loads(link)) for link, text in found]


@pytest.mark.parametrize("name", PAGES)
def test_every_figure_has_a_link(name):
    assert not unlinked_figures(PAGES[name]())


def test_figures_without_a_link_are_found():
    blocks = [Paragraph("F1 0.5"), Table(["Label", "Gold", "p"], [["PER", "12", "<0.001"]])]
    assert unlinked_figures(blocks_page("t", blocks)) == ["F1 0.5", "12", "<0.001"]


def test_a_verdict_and_a_row_of_pairs_open_the_differences_with_the_best_first():
    page = spanwise.compare(GOLD, SYSTEMS).to_html()
    rows = re.findall(
        r'<tr class="opens"><td>.*', page.partition("<h2>All pairs")[2].partition("</table>")[0]
    )
    names = [re.findall(r"<bdi>(\w+)", row)[:2] for row in rows]
    assert names == [["best", "fair"], ["best", "weak"], ["fair", "weak"]]
    for row, (first, second) in zip(rows, names, strict=True):
        lead, *others = links(row)
        assert lead[0].startswith("+") and ["pair", f"{first} and {second}"] in lead[1]
        assert [link for _, link in others] == [lead[1]] * 3
    page = spanwise.compare(GOLD, {"v1.5": SYSTEMS["weak"], "v2.5": SYSTEMS["best"]}).to_html()
    verdict = links(page.partition("significantly better than v1.5")[2].partition("</p>")[0])
    assert [link[0] for _, link in verdict] == [["view", "differences"]] * 3


@pytest.mark.parametrize("name", LIMITED)
def test_limit_shortens_a_page(name):
    for view in views(LIMITED[name](2).to_html()):
        kinds = (view["kinds"][each[0]] for passage in view["passages"] for each in passage[3])
        held = Counter((scope, *view["sets"][lead]) for _, scope, lead, *_ in kinds)
        most = max(n for key, n in held.items() if key[-1] in view["faults"])
        assert 0 < min(most, len(view["passages"])) <= 2
    assert not re.search("Oslo|Acme", LIMITED[name](0).to_html())


def test_a_list_of_errors_holds_only_their_documents():
    errors = spanwise.evaluate(GOLD, PRED).errors(label="PER").limit(3)
    (view,) = views(errors.to_html())
    assert {each[0] for each in view["passages"]} == {each.document for each in errors}


def test_a_passage_of_a_long_document_names_its_own_line(tmp_path):
    words, tags = [[f"w{n}" for n in range(1, 901)]], [(["O"] * 299 + ["B-X"]) * 3]
    one = write_columns(tmp_path / "one.txt", words, tags)
    other = write_columns(tmp_path / "other.txt", words, [["O"] * 900])
    page = spanwise.agree({"one": one, "other": other}).to_html()
    view, texts = views(page)[0], json.loads(re.search(r'"texts":(\[.*?\])', page)[1])
    assert len(view["passages"]) == 3
    for _, where, text, *_ in view["passages"]:
        assert view["words"][where[-1]] == f"line {texts[text].split()[0][1:]}"
