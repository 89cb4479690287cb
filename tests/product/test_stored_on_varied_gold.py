"""Baselines and verdicts of release 0.1.0 match gold that now has versions, or one spelling."""

import json
from pathlib import Path

import pytest

import spanwise

from helpers import notices

STORED = Path(__file__).parent / "stored" / "varied-gold"


@pytest.mark.parametrize("name", ["muc.sgml", "elevant.jsonl", "respelt.jsonl"])
def test_what_the_release_stored_still_matches(name, tmp_path):
    gold, baseline, verdicts = (
        STORED / f"{name}{x}" for x in ("", ".report.json", ".verdicts.json")
    )
    stored = json.loads(baseline.read_text())["modes"]["strict"]
    for given in ({"baseline": baseline}, {"verdicts": verdicts}):
        report = spanwise.evaluate(gold, gold, **given)
        assert (report.f1, report["strict"].gold) == (stored["f1"], stored["gold"])
        assert "gold_as_written" in notices(report)
    spanwise.convert(gold, tmp_path / "out.jsonl", verdicts=verdicts)
    assert len(spanwise.read(tmp_path / "out.jsonl").spans) == stored["gold"]
    assert "gold_as_written" not in notices(spanwise.evaluate(gold, gold))
