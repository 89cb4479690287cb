"""What CI finds in the --junit file, and outputs that must not be replaced."""

from xml.etree import ElementTree

import pytest

from helpers import run

GOLD, PRED = "Ann B-PER\nLee I-PER\nran O\n", "Ann O\nLee I-PER\nran B-PER\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gold.conll").write_text(GOLD)
    (tmp_path / "pred.conll").write_text(PRED)


def failures():
    return int(ElementTree.parse("checks.xml").getroot().get("failures"))


@pytest.mark.parametrize("require", [(), ("--require", "f1>=0")])
def test_a_warning_that_fails_the_run_is_a_failure(require):
    flags = ("--scheme", "IOB2", "--fail-on-warning", "--junit", "checks.xml", *require)
    assert run("score", "gold.conll", "pred.conll", *flags).status == 1 and failures() == 1
    assert run("score", "gold.conll", "gold.conll", *flags).status == 0 and failures() == 0


@pytest.mark.parametrize("fault", [("absent.conll",), ("pred.conll", "--no-such-flag")])
def test_an_earlier_pass_does_not_outlive_a_run_that_stops(fault):
    flags = ("--require", "f1>=0", "--junit=checks.xml")
    assert run("score", "gold.conll", "pred.conll", *flags).status == 0 and failures() == 0
    assert run("score", "gold.conll", *fault, *flags).status == 2 and failures() == 1


def test_a_run_that_stops_leaves_any_other_file_alone(tmp_path):
    assert run("score", "absent.conll", "--require", "f1>=0", "--junit", "gold.conll").status == 2
    assert (tmp_path / "gold.conll").read_text() == GOLD


@pytest.mark.parametrize(
    "command", [("score", "gold.conll", "pred.conll", "-o"), ("convert", "gold.conll")]
)
def test_a_read_only_output_is_kept(tmp_path, command):
    kept = tmp_path / "kept.jsonl"
    kept.write_text("mine")
    kept.chmod(0o444)
    result = run(*command, "kept.jsonl")
    assert result.status == 2 and "read-only" in result.err and kept.read_text() == "mine"
