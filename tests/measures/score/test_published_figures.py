import pytest

import spanwise

SURFACE_F1 = {
    "uh_ritual": 40.24,
    "spinningbytes": 39.33,
    "sjtu_adapt": 37.62,
    "arcada": 37.77,
    "flytxt": 36.31,
    "mic-cis": 34.25,
    "drexel_cci": 25.26,
}


def wnut(corpora, team):
    [submission] = (corpora / "wnut17" / "submissions").glob(f"{team}*")
    return corpora / "wnut17" / "emerging.test.annotated", submission


@pytest.mark.parametrize("team", SURFACE_F1)
def test_wnut_surface_f1(corpora, team):
    report = spanwise.evaluate(*wnut(corpora, team), mode="surface")
    assert round(100 * report["surface"].f1, 2) == SURFACE_F1[team]


def test_explain_finds_the_figure_under_discard(corpora):
    conventions = spanwise.explain(*wnut(corpora, "spinningbytes")).conventions
    [discard] = [each for each in conventions if each.option == "--repair discard"]
    assert round(100 * discard.f1, 2) == 41.31


def test_book_titles(corpora):
    sides = corpora / "hn-books" / "gold.jsonl", corpora / "hn-books" / "en_core_web_trf.jsonl"
    labels = ["PERSON", "WORK_OF_ART"]
    report = spanwise.evaluate(*sides, labels=labels)
    causes = {error.predicted.text: error.cause for error in report.errors(kind="boundary")}
    assert len(causes) == 5
    assert causes['How to Invent Everything"'] == "punctuation"
    assert causes["Shape Up by Basecamp"] == "too_long"
    assert len(report.errors(kind="label_boundary")) == 1
    trimmed = spanwise.evaluate(*sides, labels=labels, trim="whitespace,punctuation")
    assert (report.outcomes["correct"], trimmed.outcomes["correct"]) == (118, 119)
    [fix] = [fix for fix in report.fixes() if fix.cause == "punctuation"]
    assert fix.f1 == trimmed.f1
