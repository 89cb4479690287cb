"""The address, the controls and the views of each page, in Chromium."""

import json
import re
from collections import Counter

import pytest
from page_figures import GOLD, PAGES, PRED, SCORED, SYSTEMS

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


def count_of(page):
    return int(re.match(r"\d*", status(page).replace(",", ""))[0] or 0)


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("score", "#fixes tr:has-text('too long') button"),
        ("kb", "#fixes button"),
        ("thresholds", "tbody button"),
    ],
)
def test_each_button_opens_as_many_examples_as_it_counts(visit, name, figure):
    page = visit(PAGES[name]())
    page.locator(figure).first.click()
    for button in page.locator("#outcomes button").all():
        count = int(button.locator("span").inner_text())
        button.click()
        assert count_of(page) == count


def test_a_threshold_holds_for_every_label_and_says_what_it_drops(visit):
    page = visit(spanwise.choose_thresholds(GOLD, SCORED).to_html(), has_touch=True)
    point = page.locator(".landmark").nth(4)
    threshold = float(dict(json.loads(point.get_attribute("data-show")))["threshold"])
    point.tap(force=True)
    assert re.search(r"precision [\d.]+, recall", page.inner_text(".readout >> nth=0"))
    assert page.locator("#documents").bounding_box()["y"] > 800
    assert point.evaluate("(each) => getComputedStyle(each).fill") != "none"
    for label, score in spanwise.evaluate(GOLD, SCORED, threshold=threshold)[
        "strict"
    ].by_label.items():
        page.select_option("#label", label)
        assert count_of(page) == score.fp + score.fn
        for tag in page.locator(".pred-side .tag i").all_inner_texts():
            assert ("dropped" in tag) == (float(re.search(r"[\d.]+", tag)[0]) < threshold)


def test_the_first_screen_is_in_the_headlines_mode(visit):
    report = spanwise.evaluate(GOLD, PRED, mode="kb")
    page, kinds = visit(report.to_html()), Counter(each.kind for each in report.errors())
    rows = dict(each.lower().split() for each in page.locator(".outcomes tr").all_inner_texts())
    assert rows == {
        name: str(n) for name, n in (kinds + Counter(right=int(report["kb"].tp))).items()
    }
    assert "gain in kb F1" in page.inner_text("#fixes h2")
    page.click(".outcomes tr:has-text('Wrong') button")
    assert "✓" not in "".join(page.locator(".loud .tag").all_inner_texts())
    page.fill("#search", "q3")
    assert count_of(page) and all("Q3" in x for x in page.locator(".passage").all_inner_texts())
    page = visit(spanwise.evaluate(GOLD, PRED, mode="type").to_html())
    assert "Wrong boundary" in page.locator(".outcomes .right th").all_inner_texts()
    assert "Wrong boundary" not in page.inner_text("#fixes")


def test_leaks_and_their_documents_come_before_the_scores(visit):
    page = visit(spanwise.evaluate(GOLD, PRED).to_html(include=[spanwise.evaluate_pii(GOLD, PRED)]))
    tops = [
        page.locator(x).bounding_box()["y"] for x in ("#first-screen", "#documents", "#headline")
    ]
    assert tops == sorted(tops) and " leaks in " in status(page)


def test_the_two_menus_of_pairs_follow_each_other_and_name_the_systems(visit):
    page = visit(PAGES["compare"]())
    page.select_option(".choice select", "fair and weak")
    assert chosen(page, "#pair") == "fair and weak"
    assert "Spurious in weak alone" in page.inner_text("#outcomes")
    page.select_option("#pair", "best and weak")
    assert chosen(page, ".choice select") == "best and weak"
    assert "Better in best" in page.inner_text("#outcomes")
    page = visit(PAGES["agree"]())
    page.select_option("#pair", "one and three")
    assert "Only three" in page.inner_text("#outcomes")
    assert page.locator(".key span").all_inner_texts() == ["one above", "three below"]


def test_the_characters_in_which_spans_differ_are_marked(visit):
    text = "We read the Dune! trilogy"
    page = visit(spanwise.evaluate([doc(text, (8, 16, "X"))], [doc(text, (12, 17, "X"))]).to_html())
    assert page.locator(".text .differs").all_text_contents() == ["the ", "!"]
    gold, pred = ([{"spans": [{"text": x, "label": "SUM"}]}] for x in ("1,200 EUR", "1,700 EUR"))
    page = visit(spanwise.evaluate(gold, pred, mode="set").to_html())
    page.locator(".tag").first.click()
    assert set(page.locator(".detail .differs").all_text_contents()) == {"2", "7"}


def test_a_long_list_can_be_shown_whole_and_keeps_its_place(visit):
    page = visit(spanwise.evaluate([["B-X"]] * 90, [["O"]] * 90).to_html())
    page.click("#all")
    passage = page.locator(".passage").nth(70)
    passage.scroll_into_view_if_needed()
    top = passage.bounding_box()["y"]
    page.reload()
    page.wait_for_function("scrollY > 0")
    assert page.locator(".passage").count() == 90
    assert passage.bounding_box()["y"] == pytest.approx(top, abs=30)
    page.fill("#search", "Document 7")
    assert page.locator(".about b").all_inner_texts() == ["Document 7"]


@pytest.mark.parametrize("name", ["compare", "agree", "pii", "thresholds", "score", "explain"])
def test_a_narrow_screen_shows_each_tables_answer(visit, name):
    page = visit(PAGES[name](), width=380)
    cells = page.locator("tbody tr:first-child .answer:visible").all()
    assert cells and all(
        x["x"] + x["width"] <= 380 for x in (each.bounding_box() for each in cells)
    )
