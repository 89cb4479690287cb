"""The report in Chromium."""

import itertools

import pytest

import spanwise

from helpers import doc, tags

pytestmark = pytest.mark.heavy

MARKUP = "</script><img src=x onerror=alert(1)><!-- <b>\"'&amp;{{7*7}}"


def marked(text, *spans, **more):
    places = [(text.index(part), text.index(part) + len(part), label) for part, label in spans]
    return doc(text, *places, **more)


def both(*rows):
    """Gold and predictions from rows of text, gold spans and predicted spans."""
    return [[marked(row[0], *row[side]) for row in rows] for side in (1, 2)]


SMALL = both(
    ("Ada lives in Paris", [("Ada", "PER"), ("Paris", "LOC")], [("Ada", "PER"), ("Paris", "ORG")]),
    ("Acme hired Grace", [("Acme", "ORG"), ("Grace", "PER")], [("Acme", "ORG")]),
    ("We read Dune!", [("Dune", "BOOK")], [("Dune!", "BOOK")]),
    ("Nothing (really) here", [], []),
    ("May was warm", [], [("May", "PER")]),
)


def texts(page):
    return page.locator(".text").all_text_contents()


def report_of(sides, **options):
    return spanwise.evaluate(*sides, **options).to_html()


def test_filters_by_outcome_label_and_search(visit):
    page = visit(report_of(SMALL))
    assert page.inner_text("#status") == "4 errors in 4 documents."
    page.click("#outcomes >> text=Missed")
    assert texts(page) == ["Acme hired Grace"]
    page.click("#outcomes >> text=All errors")
    page.select_option("#label", label="PER")
    assert texts(page) == ["Acme hired Grace", "May was warm"]
    page.fill("#search", "WARM")
    assert texts(page) == ["May was warm"]
    assert page.inner_text(".found") == "warm"
    page.fill("#search", "really")
    assert page.inner_text("#status") == "The filters hide 1 document with this text."
    page.click("#reset")
    page.click("#outcomes >> text=Everything")
    assert len(texts(page)) == 5
    page.fill("#search", "(really")
    assert texts(page) == ["Nothing (really) here"]
    page.fill("#search", ".*")
    assert page.inner_text("#status") == "Nothing here matches."


def test_a_cell_and_a_fix_show_their_examples(visit):
    page = visit(report_of(SMALL))
    page.click("td[title='LOC predicted as ORG'] button")
    assert texts(page) == ["Ada lives in Paris"]
    assert page.locator(".loud .tag bdi").all_inner_texts() == ["LOC", "ORG"]
    assert 0 < page.locator(".passage").bounding_box()["y"] < 800
    page.click("#fixes tr:has-text('punctuation') button")
    assert texts(page) == ["We read Dune!"]
    page.click(".pred-side .tag")
    assert "Predicted: BOOK “Dune!”, characters 8:13" in page.inner_text(".detail")


def test_a_slice_shows_its_errors(visit):
    gold = [
        {**each, "meta": {"topic": topic}} for each, topic in zip(SMALL[0], "aabbb", strict=True)
    ]
    page = visit(spanwise.evaluate(gold, SMALL[1], by="topic", train=gold[:1]).to_html())
    page.click(".card:has(h2:has-text('topic')) tbody tr:last-child .strong")
    assert texts(page) == ["We read Dune!", "May was warm"]
    page.click(".card:has(h2:has-text('training')) tbody tr:first-child .strong")
    assert texts(page) == ["Ada lives in Paris"]


def test_distant_text_is_folded_until_asked_for(visit):
    text = "Ada " + "and so on " * 60 + "Paris"
    page = visit(report_of(both((text, [("Ada", "PER"), ("Paris", "LOC")], [("Paris", "LOC")]))))
    assert "Paris" not in page.inner_text(".text")
    assert page.locator(".tag:visible").count() == 1
    page.click(".unfold")
    assert page.inner_text(".text") == text
    assert page.locator(".tag:visible").count() == 3


def test_works_by_keyboard(visit):
    page = visit(report_of(SMALL))
    page.focus("td[title='PER missed'] button")
    page.keyboard.press("Enter")
    assert texts(page) == ["Acme hired Grace"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.parentElement.title") == "PER missed"


def test_markup_stays_text(visit):
    text = f"{MARKUP} Ada {MARKUP}"
    gold = [marked(text, (MARKUP, MARKUP), id=MARKUP + n, meta={"topic": MARKUP}) for n in "12"]
    pred = [marked(text, ("Ada", "__proto__"), id=MARKUP + n) for n in "12"]
    page = visit(spanwise.evaluate(gold, pred, by="topic").to_html())
    assert texts(page) == [text, text]
    page.select_option("#label", label=MARKUP)
    page.click("#strings button")
    page.fill("#search", MARKUP)
    page.locator(".gold-side .tag").first.click()
    assert MARKUP in page.locator(".detail").first.inner_text()
    for place in (
        ".gold-side .tag",
        "#labels tbody tr:nth-child(2) td",
        ".matrix thead th",
        ".about",
        "#strings th",
    ):
        assert MARKUP in page.locator(place).first.text_content()
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def boxes(page, selector):
    return [each.bounding_box() for each in page.locator(selector).all()]


def overlap(a, b):
    return all(
        a[edge] + 1 < b[edge] + b[size] and b[edge] + 1 < a[edge] + a[size]
        for edge, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.parametrize(
    ("text", "entity", "direction"),
    [
        ("😀😀 met 𝒜lice today", "𝒜lice", "ltr"),
        ("RT: زار الرئيس مدينة وبالقاهرة يوم الاثنين", "القاهرة", "rtl"),
        ("他毕业于北京大学物理系", "北京大学", "ltr"),
    ],
)
def test_a_bracket_sits_on_its_letters(visit, text, entity, direction):
    page = visit(report_of(both((text, [(entity, "X")], []))))
    assert page.inner_text(".in-gold") == entity
    assert page.get_attribute(".text", "dir") == direction
    (letters,), (bracket,) = boxes(page, ".in-gold"), boxes(page, ".bracket")
    assert (bracket["x"], bracket["width"]) == pytest.approx(
        (letters["x"], letters["width"]), abs=1
    )
    assert bracket["y"] + bracket["height"] == pytest.approx(letters["y"], abs=4)
    page.fill("#search", entity)
    assert page.inner_text(".found") == entity


def test_chinese_tokens_are_found_without_their_spaces(visit, tmp_path):
    path = tmp_path / "both.txt"
    path.write_text("在 O O\n北 B-LOC O\n京 I-LOC O\n", encoding="utf-8")
    page = visit(report_of([path]))
    page.fill("#search", "北京")
    assert page.inner_text(".found").replace(" ", "") == "北京"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nested_and_crossing_spans_stack_on_a_narrow_screen(visit, scheme):
    text = "Yesterday the Bank of England Museum of New York City opened its doors again"
    gold = [("Bank of England Museum", "FACILITY"), ("Bank of England", "ORG"), ("England", "LOC")]
    pred = [("Museum of New York", "FACILITY"), ("York City", "LOCATION"), ("of", "ORGANISATION")]
    page = visit(report_of(both((text, gold, pred))), color_scheme=scheme)
    page.set_viewport_size({"width": 340, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 340")
    page.wait_for_selector(".bracket.continued")
    labels = boxes(page, ".tag")
    lines = page.evaluate(
        """[...document.querySelectorAll(".text span")]
        .flatMap((each) => [...each.getClientRects()].map((box) => box.toJSON()))"""
    )
    assert len(labels) == 6
    assert not any(overlap(a, b) for a, b in itertools.combinations(labels, 2))
    assert not any(overlap(a, b) for a in labels for b in lines)
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_fragments_and_strings_that_are_not_in_the_text(visit):
    text = "left and right lung"
    gold = [{"text": text, "spans": [{"start": 0, "end": 19, "label": "PART"}]}]
    gold[0]["spans"][0]["fragments"] = [[0, 4], [15, 19]]
    page = visit(report_of([gold, [{"text": text, "spans": [{"text": "liver", "label": "PART"}]}]]))
    assert page.locator(".in-gold").all_inner_texts() == ["left", "lung"]
    assert page.locator(".bracket").count() == 2
    assert "Not in the text: liver" in page.inner_text(".stray")


def test_tags_without_tokens_and_no_documents_at_all(visit):
    page = visit(report_of([tags("O B-PER I-PER O"), tags("O O O O")]))
    assert (texts(page), page.inner_text(".in-gold")) == (["0 1 2 3"], "1 2")
    page = visit(report_of([[], []]))
    assert page.inner_text(".lead dd") == "n/a"


def test_notebook_outputs_keep_to_themselves(visit):
    report = spanwise.evaluate(*SMALL)
    outputs = report._repr_html_() * 2 + report.errors(kind="missed")._repr_html_()
    page = visit(f"<!DOCTYPE html><style>.text {{ display: none }}</style>{outputs}")
    first, second, errors = (page.locator("iframe").nth(n).content_frame for n in range(3))
    first.locator("nav >> text=Documents").click()
    first.locator("#search").fill("Dune")
    assert first.locator(".text").all_inner_texts() == ["We read Dune!"]
    assert first.locator(".text").is_visible()
    assert second.locator(".text").count() == 4
    assert "Grace" in errors.locator("main").inner_text()
    page.locator("iframe").last.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelectorAll('iframe')[2].style.height !== '560px'")
