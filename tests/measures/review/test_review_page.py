"""The review page in Chromium."""

import json

import pytest

import spanwise

from helpers import doc, run, tags, write_columns, write_jsonl

pytestmark = pytest.mark.heavy

MARKUP = "</script><img src=x onerror=alert(1)><!-- <b>\"'&amp;{{7*7}}"
TEXTS = ["Ada lives in Rome", "😀 Acme hired Grace Hopper", "We read Dune!", "May was warm"]
GOLD = [
    doc(TEXTS[0], (0, 3, "PER"), (13, 17, "LOC")),
    doc(TEXTS[1], (2, 6, "PER"), (13, 18, "PER")),
    doc(TEXTS[2], (8, 12, "BOOK")),
    doc(TEXTS[3]),
]
PRED = [
    doc(TEXTS[0], (0, 3, "PER"), (13, 17, "ORG")),
    doc(TEXTS[1], (2, 6, "PER")),
    doc(TEXTS[2], (8, 13, "BOOK")),
    doc(TEXTS[3], (0, 3, "PER")),
]


def options(page):
    return [" ".join(each.split()[1:]) for each in page.locator(".option").all_inner_texts()]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def pick(page, words):
    press(page, str(1 + options(page).index(words)))


def judge(page):
    shown = " ".join(options(page))
    if "Ada" in shown:
        pick(page, "“Ada” PER")
    elif "Rome" in shown:
        press(page, "t")
        page.keyboard.type("the club, 1 bent")
        press(page, "Enter")
        pick(page, "“Rome” ORG")
    elif "Acme" in shown:
        page.click("#relabels >> text=LOC")
        press(page, "z", "Shift+Digit4")
    elif "Grace" in shown:
        press(page, "e", "ArrowRight", "Enter")
    elif "Dune" in shown:
        press(page, "b")
    else:
        pick(page, "No entity")


def save(page, path):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(path)
    return path


def test_judging_by_keyboard_survives_a_reload_and_feeds_score_and_convert(visit, tmp_path):
    gold, pred = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    assert run("review", gold, pred, "-o", tmp_path / "review.html").status == 0
    page = visit((tmp_path / "review.html").read_text("utf-8"))
    for _ in range(3):
        judge(page)
    press(page, "u")
    page.reload()
    assert page.inner_text("#count") == "4 of 6 judged"
    press(page, "z")
    assert (page.inner_text("#count"), page.inner_text("#number")) == ("3 of 6 judged", "Item 4")
    for _ in range(3):
        judge(page)
    assert page.is_visible("#done")

    verdicts = save(page, tmp_path / "verdicts.json")
    judged = run("score", gold, pred, "--verdicts", verdicts, "--json").json["judged"]
    assert (judged["precision"], judged["recall"]) == (3 / 5, 3 / 5)
    changes = run("convert", gold, tmp_path / "new.jsonl", "--verdicts", verdicts, "--json").json
    assert [
        (span["text"], span["label"], each["note"])
        for each in changes["changes"]
        for span in each["after"]
    ] == [("Rome", "ORG", "the club, 1 bent"), ("Acme", "ORG", ""), ("Grace Hopper", "PER", "")]


def test_work_is_resumed_from_a_file_on_the_page_or_by_the_command(visit, tmp_path):
    page = visit(spanwise.review(GOLD, PRED).to_html())
    judge(page), judge(page)
    verdicts = save(page, tmp_path / "verdicts.json")
    resumed = visit(spanwise.review(GOLD, PRED, verdicts=verdicts).to_html())
    assert resumed.inner_text("#number") == "Item 3"
    for pred, message in ((PRED, "taken from the file: 2"), (GOLD, "not for this data")):
        fresh = visit(spanwise.review(GOLD, pred).to_html())
        fresh.set_input_files("#file", verdicts)
        assert message in fresh.locator("#message:visible").inner_text()
        assert fresh.inner_text("#count").startswith("2" if pred is PRED else "0")


def test_nothing_shows_which_version_is_gold_until_asked(visit):
    gold, pred = ([doc(f"Rome {n}", (0, 4, label)) for n in range(12)] for label in ("LOC", "ORG"))
    page, firsts = visit(spanwise.review(gold, pred).to_html()), set()
    for _ in range(12):
        firsts.add(options(page)[0])
        assert "gold" not in page.inner_text("#item").lower()
        press(page, "ArrowRight")
    assert len(firsts) == 2
    press(page, "w")
    assert "“Rome” LOC gold" in options(page)
    revealed = visit(spanwise.review(gold, pred, reveal=True).to_html())
    assert options(revealed) == ["“Rome” LOC gold", "“Rome” ORG predicted"]


def test_edges_move_by_tokens_or_by_selecting_and_a_span_can_be_split(visit, tmp_path):
    words = tags("so " * 200 + "Ann Lee and Bo met")
    gold = write_columns(
        tmp_path / "g.conll", words, tags("O " * 200 + "B-PER I-PER I-PER I-PER O")
    )
    page = visit(spanwise.review(gold, gold).to_html())
    press(page, "e", "ArrowLeft", "ArrowLeft", "+", "ArrowRight", "Shift+ArrowRight", "l")
    page.keyboard.type("DOG")
    press(page, "Enter", "Enter")

    def corrected():
        verdicts = save(page, tmp_path / "v.json")
        [change] = spanwise.convert(gold, tmp_path / "new.conll", verdicts=verdicts).changes
        return [(span.text, span.label) for span in change.after]

    assert corrected() == [("Ann Lee", "PER"), ("Bo", "DOG")]
    press(page, "z", "e")
    box = page.locator(".text .in-pred").first.bounding_box()
    page.mouse.dblclick(box["x"] + 5, box["y"] + box["height"] / 2)
    press(page, "Enter")
    assert corrected() == [("Ann", "PER")]


def test_a_third_annotators_version_has_its_own_key(visit, tmp_path):
    annotators = [[doc("Rome", (0, 4, label))] for label in ("A", "B", "C")]
    page = visit(spanwise.review(annotators, disagreements=True).to_html())
    for label in "ABC":
        pick(page, f"“Rome” {label}")
        agreement = spanwise.agree(annotators, verdicts=save(page, tmp_path / "v.json"))
        assert agreement.majority().labels == (label,)


def test_text_stays_text_and_fits_a_phone(visit, tmp_path):
    gold = [doc(MARKUP * 3, (0, len(MARKUP), MARKUP), id=MARKUP)]
    page = visit(spanwise.review(gold, gold).to_html(), width=380)
    assert page.inner_text(".text") == MARKUP * 3
    for key in ("t", "Escape", "e", "Enter"):
        press(page, key)
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator("img").count() == 0
    assert json.loads(save(page, tmp_path / "v.json").read_text())["verdicts"][0]["verdict"]


def saved_answers(page, path):
    entries = json.loads(save(page, path).read_text())["verdicts"]
    return [(each["verdict"], each.get("note")) for each in entries]


def note(page, text):
    page.fill("#note", text)
    press(page, "Enter")


def test_open_replaces_nothing_unasked_and_undo_takes_back_all(visit, tmp_path):
    page, old, now = visit(spanwise.review(GOLD, PRED).to_html()), tmp_path / "o", tmp_path / "n"
    note(page, "old")
    press(page, "u", "b")
    save(page, old)
    press(page, "z", "z")
    note(page, "new")
    press(page, "b")
    page.set_input_files("#file", old)
    assert "another verdict on item 1" in page.locator("#message:visible").inner_text()
    assert saved_answers(page, now)[:2] == [("both", "new | old"), ("both", None)]
    page.click("#overrule")
    assert saved_answers(page, now)[0] == ("unsure", "new | old")
    press(page, "z", "z")
    assert saved_answers(page, now)[:2] == [("both", "new"), (None, None)]


def test_another_tab_leaves_the_note_and_the_editor_alone(browser, tmp_path):
    spanwise.review(GOLD, PRED, output=tmp_path / "review.html")
    with browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        for page in (first, second):
            page.goto((tmp_path / "review.html").as_uri())
        press(first, "t")
        first.keyboard.type("a ")
        press(second, "ArrowRight", "b")
        first.wait_for_selector("text=1 of 6 judged")
        first.keyboard.type("bun 12")
        press(first, "Enter", "e")
        press(second, "u")
        first.wait_for_selector("text=2 of 6 judged")
        assert first.is_visible("#editor")
        answers = saved_answers(second, tmp_path / "v.json")
    assert answers[:4] == [(None, "a bun 12"), ("both", None), ("unsure", None), (None, None)]


@pytest.mark.parametrize("control", [".option", "#both", "#relabels button", "#accept"])
def test_a_double_click_or_tap_judges_one_item(visit, control):
    gold = [doc(f"Rome {n}", (0, 4, "LOC")) for n in range(6)]
    page = visit(spanwise.review(gold, gold).to_html(), has_touch=True)
    twice = (page.mouse.dblclick, lambda *at: [page.touchscreen.tap(*at) for _ in range(2)])
    for done, act in enumerate(twice, 1):
        press(page, *(["e"] if control == "#accept" else []))
        page.locator(control).first.hover()
        box = page.locator(control).first.bounding_box()
        act(box["x"] + 9, box["y"] + 9)
        assert page.inner_text("#count") == f"{done} of 6 judged"


def test_any_span_can_be_edited_and_overlaps_are_not_accepted(visit, tmp_path):
    gold = [doc("Ann Lee met Bo", (0, 3, "PER"))]
    page = visit(spanwise.review(gold, [doc("Ann Lee met Bo", (0, 3, "DOG"))]).to_html())
    press(page, "e", "+", "ArrowUp", "ArrowRight", "Enter")
    assert page.is_visible("#overlapping") and page.inner_text("#count") == "0 of 1 judged"
    press(page, "1")
    page.click("#each-span button >> nth=1")
    press(page, "ArrowRight", "ArrowRight", *["Shift+ArrowRight"] * 2, "2", "Enter")
    verdicts = save(page, tmp_path / "v.json")
    [change] = spanwise.convert(gold, tmp_path / "new.conll", verdicts=verdicts).changes
    assert [(x.text, x.label) for x in change.after] == [("Ann Lee", "PER"), ("Bo", "DOG")]


def test_spans_may_overlap_where_gold_nests(visit):
    gold = [doc("Ann Lee", (0, 7, "ORG"), (0, 3, "PER"))]
    page = visit(spanwise.review(gold, gold).to_html())
    press(page, "e", "ArrowLeft", "+", "Shift+ArrowLeft", "Enter")
    assert page.inner_text("#count") == "1 of 2 judged"


def test_relabelling_keeps_the_edges_of_the_chosen_version(visit):
    gold, pred = ([doc("Ann Lee", (0, end, label))] for end, label in ((3, "A"), (7, "B")))
    page = visit(spanwise.review(gold, pred).to_html())
    for version, key, expected in (("“Ann” A", 2, "“Ann” B"), ("“Ann Lee” B", 1, "“Ann Lee” A")):
        pick(page, version)
        press(page, f"Shift+Digit{key}")
        assert options(page)[-1] == expected and not page.is_visible("#editor")


def test_the_question_and_the_span_are_on_screen_at_every_item(visit):
    filler = "word\n" * 60
    gold = [doc(f"{filler}Rome{n} {filler}", (300, 305, "LOC")) for n in range(3)]
    page = visit(spanwise.review(gold, gold).to_html(), width=380)
    page.set_viewport_size({"width": 380, "height": 560})
    for _ in range(2):
        page.evaluate("scrollTo(0, 9999)")
        press(page, "b")
        assert page.inner_text("#question") == "Is this span right, with its label?"
        for part in ("#question", ".option", ".text .in-gold"):
            box = page.locator(part).first.bounding_box()
            assert 0 <= box["y"] <= 560 - box["height"]


def test_each_review_saves_under_its_own_name(browser, tmp_path):
    names = set()
    for name, pred in (("a", PRED), ("a", GOLD), ("b", GOLD)):
        spanwise.review(GOLD, pred, output=tmp_path / f"{name}.html")
        with browser.new_page() as page:
            page.goto((tmp_path / f"{name}.html").as_uri())
            with page.expect_download() as download:
                press(page, "s")
            names.add(download.value.suggested_filename)
    assert len(names) == 3 and all(each.endswith(".verdicts.json") for each in names)
