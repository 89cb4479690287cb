import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import spanwise

from helpers import doc, run, write_jsonl

EXAMPLES = Path(__file__).parents[2] / "examples"
PAIR = [str(EXAMPLES / "gold.conll"), str(EXAMPLES / "baseline.conll")]
PROGRAM = [sys.executable, "-m", "spanwise"]


def on_a_terminal(command):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "100"}
    environment.pop("NO_COLOR", None)
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 2**16):
                shown += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
    os.close(ours)
    return shown.decode()


def test_json_is_the_reports_dict():
    assert run("score", *PAIR, "--json").json == spanwise.evaluate(*PAIR).to_dict(intervals=True)
    assert (
        run("score", *PAIR, "--json", "--no-intervals").json == spanwise.evaluate(*PAIR).to_dict()
    )


def test_colour_on_a_terminal_and_none_in_a_pipe():
    assert "\x1b[1mStrict F1 73.55" in on_a_terminal([*PROGRAM, "score", *PAIR])
    piped = subprocess.run([*PROGRAM, "score", *PAIR], capture_output=True, text=True, check=True)
    assert piped.stdout.startswith("Strict F1 73.55")
    assert "\x1b" not in piped.stdout
    assert piped.stderr == ""


def test_a_long_run_shows_progress_on_a_terminal():
    program = "from spanwise.cli import app, output; output._SECONDS_BEFORE_BAR = 0; app.main()"
    assert "100%" in on_a_terminal([sys.executable, "-c", program, "score", *PAIR])


def test_markdown():
    assert (
        "| LOC | 78.57 | 86.84 | **82.50** |"
        in run("score", *PAIR, "--output-format", "markdown").out
    )


def test_standard_input():
    done = subprocess.run(
        [*PROGRAM, "score", PAIR[0], "-", "--json"],
        input=Path(PAIR[1]).read_bytes(),
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["modes"]["strict"]["tp"] == 89


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.conll", PAIR[1]], "missing.conll: cannot be read"),
        ([PAIR[0]], "Give the predictions as a second file"),
        ([*PAIR, "--label-map", "PER"], "NAME=VALUE"),
        ([*PAIR, "--label-map", "PER=O"], "--labels"),
        ([*PAIR, "--scheme", "BIX"], "Choose one of BILOU"),
        ([*PAIR, "--json", "--output-format", "markdown"], "contradicts"),
        ([*PAIR, "--decode", "viterbi"], "Add --model"),
        ([*PAIR, "--model", "x"], "both predictions and --model"),
        ([*PAIR, "--spark", "local", "--train", PAIR[0]], "--spark does not go with --train"),
    ],
)
def test_bad_input_exits_with_2_and_says_what_to_do(arguments, message):
    result = run("score", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_the_page_takes_other_results_and_never_replaces_an_input(tmp_path):
    page, other = tmp_path / "page.html", EXAMPLES / "improved.conll"
    extras = ["--compare", other, "--agree", other, "--pii", "--mode", "partial"]
    assert run("report", *PAIR, *extras, "-o", page).status == 0
    html = page.read_text("utf-8")
    assert all(
        title in html for title in ("Comparison of systems", "Agreement between", "Personal data")
    )
    assert "Curie" not in html

    gold = write_jsonl(tmp_path / "gold.jsonl", [doc("Ada", (0, 3, "PER"))])
    before = gold.read_bytes()
    assert run("report", gold, gold, "-o", gold).status == 2
    assert gold.read_bytes() == before
