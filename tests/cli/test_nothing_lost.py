"""When things go wrong, no input is replaced, no draft stays, and the exit status is true."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import spanwise

from helpers import doc, run, write_jsonl

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = [sys.executable, "-m", "spanwise"]
PAIR = "gold.jsonl baseline.jsonl"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("gold.jsonl", "baseline.jsonl", "improved.jsonl", "train.conll", "gold.conll"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("brat").mkdir()
    Path("brat/a.txt").write_text("Ada went home")
    Path("brat/a.ann").write_text("T1\tPER 0 3\tAda\n")
    Path("names.txt").write_text("id,name,aliases\nQ1,Paris,\n")
    Path("thresholds.json").write_text('{"PER": 0.5}')
    Path("own_rules.py").write_text("def anything(item):\n    return True\n")
    monkeypatch.delitem(sys.modules, "own_rules", raising=False)
    return tmp_path


def spanwise_process(line, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
    return subprocess.run([*PROGRAM, *line.split()], timeout=120, **settings)


def assert_one_line(done, status, words):
    message = done.stderr.decode()
    assert (done.returncode, message.count("\n"), words in message) == (status, 1, True), message


@pytest.mark.parametrize(
    "line",
    [
        "score brat/a.ann brat/a.ann -o brat/a.txt",
        "check brat/a.txt -o brat/a.ann",
        "errors brat brat -o brat/a.txt",
        "report brat/a.ann brat/a.ann -o brat/a.txt",
        "convert brat/a.ann --to conll brat/a.txt",
        f"score {PAIR} --train train.conll -o train.conll",
        f"explain {PAIR} --link names.txt -o names.txt",
        f"pii {PAIR} --threshold thresholds.json -o thresholds.json",
        "convert baseline.jsonl --threshold thresholds.json thresholds.json",
        f"score {PAIR} --mode own_rules.py:anything -o own_rules.py",
        f"score {PAIR} --by own_rules:anything -o own_rules.py",
        f"threshold {PAIR} --validate --validator PER=own_rules:anything -o own_rules.py",
        f"compare {PAIR} new=improved.jsonl -o improved.jsonl",
        f"report {PAIR} --compare gold.conll -o gold.conll",
        "agree a=gold.jsonl b=baseline.jsonl --majority baseline.jsonl",
    ],
)
def test_no_output_replaces_what_the_run_reads(line):
    target = Path(line.split()[-1])
    before = target.read_bytes()
    done = run(*line.split())
    assert (done.status, "would replace an input" in done.err) == (2, True), done.err
    assert target.read_bytes() == before


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(make_link):
    make_link("brat/a.txt", "other.txt")
    assert "would replace" in run("check", "brat/a.ann", "-o", "other.txt").err


@pytest.mark.parametrize(
    "line", ["check - -o gold.conll", "convert - gold.conll", "check /dev/stdin -o gold.conll"]
)
def test_a_file_on_standard_input_is_not_replaced(line):
    with open("gold.conll", "rb") as given:
        assert_one_line(spanwise_process(line, stdin=given), 2, "would replace an input")
    assert Path("gold.conll").read_bytes() == (EXAMPLES / "gold.conll").read_bytes()


@pytest.mark.parametrize(
    "write",
    [
        lambda a, path: spanwise.evaluate(a, a).to_html(path),
        lambda a, path: spanwise.evaluate(a, a).errors().to_csv(path),
        lambda a, path: spanwise.Evaluator().update(a, a).report().to_html(path),
        lambda a, path: (
            spanwise.Evaluator().merge(spanwise.Evaluator().update(a, a)).report().to_html(path)
        ),
        lambda a, path: spanwise.evaluate(*PAIR.split()).to_html(path, [spanwise.check(a)]),
        lambda a, path: spanwise.explain(a, a).to_html(path),
        lambda a, path: spanwise.compare(a, {"x": a, "y": a}).to_html(path),
        lambda a, path: spanwise.agree({"x": a, "y": a}).to_html(path),
        lambda a, path: spanwise.evaluate_pii(a, a).to_html(path),
        lambda a, path: spanwise.convert(a, path, to="conll"),
        lambda a, path: spanwise.convert(a, "new.jsonl").to_html(path),
    ],
)
def test_a_result_remembers_what_was_read_for_it(write):
    with pytest.raises(spanwise.InputError, match="would replace an input"):
        write("brat/a.ann", "brat/a.txt")


def test_what_an_earlier_run_read_may_be_replaced():
    spanwise.convert("gold.conll", "copy.jsonl")
    spanwise.evaluate("gold.conll", "copy.jsonl")
    assert spanwise.convert("brat", "copy.jsonl").documents == 1
    assert run("check", "gold.jsonl", "-o", "copy.jsonl").status in (0, 1)


PRINTING = [
    f"score {PAIR}",
    f"score {PAIR} --json",
    f"report {PAIR} -o -",
    "convert gold.jsonl - --to conll",
    "score --help",
]


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", PRINTING)
def test_a_short_write_is_an_error(line, unbuffered):
    """The limit lets the first write succeed in part, as a disk that fills up does."""
    with open("out", "ab") as out:
        out.truncate(2**20 - 50)
        done = spanwise_process(
            line,
            stdout=out,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
        )
    assert_one_line(done, 2, "standard output cannot be written")


def test_a_closed_standard_output_is_an_error():
    done = spanwise_process(f"score {PAIR}", preexec_fn=lambda: os.close(1))
    assert_one_line(done, 2, "standard output cannot be written")


@pytest.mark.parametrize("line", PRINTING)
def test_a_closed_pipe_is_no_failed_check(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = spanwise_process(line, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_pipe_that_does_not_block_gets_everything():
    line = f"report {PAIR} -o -"
    done = spanwise_process(line, preexec_fn=lambda: os.set_blocking(1, False))
    assert (done.returncode, done.stdout.decode()) == (0, run(*line.split()).out)
    assert len(done.stdout) > 2**16


def test_a_broken_standard_error_leaves_the_status_alone():
    reader, writer = os.pipe()
    os.close(reader)
    assert spanwise_process("score absent.conll", stderr=writer).returncode == 2
    assert spanwise_process(f"score {PAIR} -o out.txt", stderr=writer).returncode == 0
    os.close(writer)


def with_fault(statement, line):
    """The command line, with `statement` run when a draft is about to take its place."""
    program = (
        "import os, sys, time, spanwise.__main__\n"
        f"def fault(*_):\n    {statement}\n"
        "os.replace = fault\n"
        "spanwise.__main__.main()"
    )
    return [sys.executable, "-B", "-c", program, *line.split()]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_leaves_no_draft(folder, number):
    before = set(folder.iterdir())
    with subprocess.Popen(
        with_fault("print('ready'); time.sleep(60)", "convert gold.jsonl new.conll"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        assert set(folder.iterdir()) > before
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read()) == (128 + number, b"")
    assert set(folder.iterdir()) == before


def test_sigterm_leaves_no_copy_of_standard_input(folder):
    scratch = folder / "scratch"
    scratch.mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(
        [*PROGRAM, "check", "-"], stdin=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(
            b"Ada B-PER\n" * 100_000
        )  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        assert list(scratch.iterdir())
        time.sleep(0.2)
        process.terminate()
        assert process.wait(30) == 143
    assert not list(scratch.iterdir())


def test_running_out_of_memory_is_one_line():
    done = subprocess.run(with_fault("bytearray(2**62)", f"score {PAIR} -o x"), capture_output=True)
    assert_one_line(done, 2, "not enough memory")


@pytest.mark.parametrize(("flag", "shown"), [("", True), ("--mask", False)])
def test_an_internal_error_has_a_status_of_its_own(flag, shown):
    command = with_fault("raise EOFError('Ada' + ' Lovelace')", f"score {PAIR} -o x {flag}")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "unexpected EOFError" in done.stderr) == (3, True)
    assert ("Ada Lovelace" in done.stderr) == shown


@pytest.mark.parametrize(
    "locale",
    [
        {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
        {"PYTHONIOENCODING": "utf-16"},
    ],
)
def test_html_and_json_are_utf8_in_any_locale(locale):
    write_jsonl(Path("g.jsonl"), [doc("Zoë 東京", (4, 6, "地名"))])
    write_jsonl(Path("p.jsonl"), [doc("Zoë 東京", (0, 3, "地名"))])

    def printed(line):
        return spanwise_process(
            f"{line} g.jsonl p.jsonl", env={**os.environ, **locale}
        ).stdout.decode()

    assert "地名" in json.loads(printed("score --json"))["modes"]["strict"]["by_label"]
    assert "東京" in printed("errors --output-format html")
    assert "地名" in printed("report -o -")
