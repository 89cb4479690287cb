"""The address, the controls and the views of each page, in Chromium."""

import re

import pytest
from page_figures import GOLD, PAGES, PRED, SYSTEMS

import spanwise

from helpers import doc, write_columns

pytestmark = pytest.mark.heavy


def status(page):
    return page.inner_text("#status")


def chosen(page, menu):
    return page.locator(f"{menu} option:checked").inner_text()


def test_back_reload_and_a_copied_link_keep_the_view(visit):
    page = visit(PAGES["score"]())
    first = status(page)
    page.click("td[title='PER missed'] button")
    clicked = status(page)
    typed = page.locator(".text").first.text_content()[:16]
    page.locator("#search").press_sequentially(typed)
    searched, link = status(page), page.url
    assert len({first, clicked, searched}) == 3
    page.reload()
    assert (status(page), page.input_value("#search")) == (searched, typed)
    page.go_back()
    assert (status(page), page.input_value("#search")) == (clicked, "")
    page.go_back()
    assert status(page) == first
    page.goto("about:blank")
    page.goto(link)
    assert status(page) == searched
    assert 0 <= page.locator("#documents").bounding_box()["y"] < 300
    page.click("nav >> text=Labels")
    assert "#labels?" in page.url and status(page) == searched


def test_an_address_that_names_nothing_known_does_no_harm(visit):
    page = visit(PAGES["score"]())
    first, path = status(page), page.url
    page.goto(f"{path}#documents?view=spans&label=<b>NOPE")
    assert status(page) == "Nothing here matches."
    assert "Label: <b>NOPE" in page.inner_text("#narrowings")
    page.goto(f"{path}#%zz?view=gone&outcome=%")
    assert status(page) == first


def test_the_theme_survives_a_reload(visit):
    page = visit(PAGES["pii"](), color_scheme="light")
    page.click("#theme")
    page.reload()
    assert page.get_attribute("html", "data-theme") == "dark"


def test_a_detail_opens_beside_its_tag(visit):
    text = "Ada " + "and so on\n" * 100
    page = visit(spanwise.evaluate([doc(text, (0, 3, "PER"))], [doc(text)]).to_html(), width=380)
    page.click("#outcomes >> text=Everything")
    page.click(".tag")
    tag, detail = (page.locator(each).bounding_box() for each in (".tag", ".detail"))
    assert abs(detail["y"] - tag["y"]) < 120 and detail["x"] + detail["width"] <= 380
    page.keyboard.press("Escape")
    assert not page.locator(".detail").count()


def test_a_row_of_fixes_show_more_and_a_recall(visit):
    page = visit(PAGES["score"]())
    row = page.locator("#fixes tbody tr").first
    row.locator("th").click()
    assert status(page).split()[0] == row.locator("td").first.inner_text()
    page.click("tr:has-text('unseen') .strong")
    assert page.inner_text("#outcomes button:has-text('Spurious') span") == "0"
    assert page.locator(".passage").count()
    page.click("#reset")
    page.click("#outcomes >> text=Everything")
    page.click("#more")
    assert page.evaluate("document.activeElement === document.querySelectorAll('.passage')[25]")


def test_search_finds_a_word_that_tokens_cut(visit, tmp_path):
    words = [["I", "do", "n", "'", "t", "know"], ["I", "do", "not", "x", "y", "z"]]
    path = write_columns(tmp_path / "a.txt", words, [["B-X"] + ["O"] * 5] * 2, [["O"] * 6] * 2)
    page = visit(spanwise.evaluate(path).to_html())
    for typed in ("don't", "don\u2019t"):
        page.fill("#search", typed)
        assert page.locator(".found").all_inner_texts() == ["do n ' t"]


def test_a_narrow_screen_shows_every_link(visit):
    page = visit(PAGES["included"](), width=380)
    boxes = [each.bounding_box() for each in page.locator("nav a").all()]
    assert len(boxes) > 7 and all(x["x"] >= 0 and x["x"] + x["width"] <= 380 for x in boxes)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_comparison_offers_every_pair_with_the_best_first(visit):
    page = visit(PAGES["compare"]())
    pairs = ["best and fair", "best and weak", "fair and weak"]
    assert page.locator(".choice option").all_inner_texts() == pairs
    assert chosen(page, "#pair") == pairs[0]
    assert "all below" in page.inner_text("tr:has-text('best') >> nth=0")
    assert not re.search(r"#\d", page.inner_text("main"))
    page.select_option(".choice select", pairs[2])
    page.reload()
    page.click(".option:visible p [data-count] >> nth=0")
    pair = spanwise.compare(GOLD, SYSTEMS).pairs[1]
    assert (pair.a, pair.b, chosen(page, "#pair")) == ("weak", "fair", pairs[2])
    names = page.locator(".about b bdi").all_inner_texts()
    assert names == list(dict.fromkeys(each.document for each in pair.examples("fixed")))[:25]


def test_a_system_in_tokens_is_drawn_on_the_other_ones_text(visit, tmp_path):
    words = [["Ada", ",", "New", "York"]]
    gold = write_columns(tmp_path / "gold.txt", words, [["O", "O", "B-LOC", "I-LOC"]])
    systems = {"tags": [["O", "O", "O", "B-LOC"]], "text": [doc("Ada,   New York", (7, 15, "LOC"))]}
    page = visit(spanwise.compare(gold, systems).to_html())
    page.locator(".tag").last.click()
    assert "tags: LOC “York”" in page.inner_text(".detail")
    assert "text: LOC “New York”" in page.inner_text(".detail")


def test_agreement_opens_on_the_lowest_pair(visit):
    page = visit(spanwise.agree({"gold": GOLD, **SYSTEMS}).to_html())
    lowest = min(spanwise.agree({"gold": GOLD, **SYSTEMS}).pairs, key=lambda each: each.f1)
    assert chosen(page, "#pair") == f"{lowest.a} and {lowest.b} (lowest)"
    assert page.inner_text("tr:has-text('lowest') td >> nth=0") == lowest.a
    page.select_option("#pair", "gold and best")
    outcomes = spanwise.evaluate(GOLD, SYSTEMS["best"]).outcomes
    assert status(page).startswith(f"{sum(outcomes.values()) - outcomes['correct']} disagreement")


def test_leaks_are_on_the_first_screen_and_filter_by_leak_and_label(visit):
    page, leaks = visit(PAGES["included"]()), spanwise.evaluate_pii(GOLD, PRED)
    assert page.locator("#first-screen").bounding_box()["y"] < 300
    page.click("#first-screen button >> nth=0")
    assert status(page).startswith(f"{leaks.overall.leaked} leaks")
    page.click("#outcomes >> text=Wholly leaked")
    page.select_option("#label", "LOC")
    assert status(page).startswith(f"{leaks.by_label['LOC'].wholly_leaked} leak")
