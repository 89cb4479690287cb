"""What no page may hold: hidden text, and the folders of its inputs."""

import json
import re

import pytest

import spanwise

from helpers import doc

TEXT = "Zebulon telephoned Quixley of subXanthippeville"
GOLD = [doc(TEXT, (0, 7, "PER"), id=f"Zebulon-{n}") for n in range(3)]
ONE = [doc(TEXT, (19, 26, "PER"), id=f"Zebulon-{n}") for n in range(3)]
OTHER = [doc(TEXT, (0, 7, "PER"), (33, 42, "LOC"), id=f"Zebulon-{n}") for n in range(3)]
for record in OTHER:
    # The span that is given twice gets a notice, which names its file.
    record["spans"] = [span | {"score": 0.5} for span in record["spans"] * 2]
RESULTS = {
    "values": lambda g, a, b, **own: spanwise.evaluate(g, b, mode="set", **own),
    "compare": lambda g, a, b, **own: spanwise.compare(g, {"a": a, "b": b}, **own),
    "agree": lambda g, a, b, **own: spanwise.agree({"g": g, "a": a}, pred=b, **own),
    "pii": lambda g, a, b, **own: spanwise.evaluate_pii(a, b, **own),
    "errors": lambda g, a, b, **own: spanwise.evaluate(g, b, **own).errors(),
    "errors of values": lambda g, a, b, **own: spanwise.evaluate(g, b, mode="set", **own).errors(),
    "audit": lambda g, a, b, **own: spanwise.audit(g, {"a": a, "b": b}, **own),
    "explain": lambda g, a, b, **own: spanwise.explain(g, b, **own),
    "thresholds": lambda g, a, b, **own: spanwise.choose_thresholds(g, b, **own),
    "entries": lambda g, a, b, **own: spanwise.evaluate(g, b, link=str.upper, **own),
    "review": lambda g, a, b, **own: spanwise.review(g, b, sample=5, **own),
}


@pytest.mark.parametrize("option", ["mask", "no_text"])
@pytest.mark.parametrize("name", RESULTS)
def test_hidden_text_is_nowhere(name, option):
    page = RESULTS[name](GOLD, ONE, OTHER, **{option: True}).to_html()
    unmarked = "|Quixley" * (name in ("compare", "agree", "pii", "audit"))
    assert not re.search(f"Zebulon|Xanthippe{unmarked}", page, re.IGNORECASE)
    assert ("telephoned" in page) == (option == "mask")


@pytest.mark.parametrize("name", RESULTS)
def test_examples_name_files_without_their_folders(name, tmp_path):
    folder = tmp_path / "private-folder"
    folder.mkdir()
    paths = [folder / f"{each}.jsonl" for each in "gab"]
    for path, records in zip(paths, (GOLD, ONE, OTHER), strict=True):
        path.write_text("\n".join(map(json.dumps, records)))
    page = RESULTS[name](*paths).to_html()
    assert "telephoned" in page
    assert "private-folder" not in page


def test_the_page_of_check_names_files_without_their_folders(tmp_path):
    path = tmp_path / "gold.jsonl"
    path.write_text("\n".join(map(json.dumps, OTHER)))
    report = spanwise.check(path)
    assert str(path) in str(report)
    assert "gold.jsonl, line 1" in report.to_html() and tmp_path.name not in report.to_html()


def test_a_page_masks_everywhere_what_an_included_result_marks():
    """Only the second system finds the name, which has no capital to give it away."""
    text = "Zebulon telephoned quixley"
    gold, one, other = ([doc(text, *spans)] for spans in ([(0, 7, "PER")], [], [(19, 26, "PER")]))
    included = spanwise.compare(gold, {"one": one, "other": other}, mask=True)
    page = spanwise.evaluate(gold, one, mask=True).to_html(include=[included])
    assert "telephoned" in page and "quixley" not in page
