"""interface.txt pins the names, flags and JSON keys that the manual shows, and nothing else.

A line may leave it only with an upgrade step in CHANGELOG.md.
"""

import inspect
import json
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import spanwise
from spanwise.core.options import DECLARED

from helpers import run

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
reference = runpy.run_path(str(ROOT / "docs/make_reference.py"))

PAIR = "gold.jsonl baseline.jsonl"
JUDGED = "--verdicts review/judged.csv"
JSON_RUNS = [
    "score gold.conll baseline.conll --by file --train train.conll --require f1>0 --beta 2",
    f"score {PAIR} --link CATALOGUE",
    "score pii/gold.jsonl pii/pred.jsonl --rules --validate",
    f"errors {PAIR}",
    f"errors {PAIR} --document books-1",
    f"explain {PAIR}",
    f"compare {PAIR} improved.jsonl",
    f"agree {PAIR} improved.jsonl --pred improved.conll",
    f"threshold {PAIR}",
    f"threshold {PAIR} --recall 0.9",
    f"threshold {PAIR} --miss-cost 5",
    "pii pii/gold.jsonl pii/pred.jsonl --require coverage>0",
    f"check {PAIR}",
    "convert gold.conll OUT",
    f"convert gold.conll OUT {JUDGED}",
    f"score gold.conll baseline.conll {JUDGED} --margin 0.02",
    f"audit {PAIR} improved.conll",
    f"review {PAIR} --sample 20 -o ITEMS",
    "score records/gold.jsonl records/replies.jsonl",
    "errors records/gold.jsonl records/replies.jsonl",
    "score changed/gold.jsonl changed/scanned.jsonl --align-text --mode similar",
    "score applications/invoices.csv applications/extracted.jsonl --mode set",
    "score applications/notes.jsonl applications/linked.jsonl --mode kb --same assertion",
    "pii pii/gold.jsonl --redacted pii/redacted.txt",
    "compare gold.conll a=baseline.conll a=baseline.jsonl b=improved.conll b=gold.conll --runs",
]
COMPAT = ["seqeval", "seqeval.metrics", "nervaluate", "conlleval"]


def parameters(name, function):
    """A line for each parameter, so that adding one later removes no line."""
    yield name
    signature = inspect.signature(function).parameters.values()
    for index, each in enumerate(p for p in signature if p.name not in ("self", "cls")):
        place = "" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"{index}: "
        yield f"{name}({place}{each.replace(annotation=each.empty)})"


def python_lines():
    yield from (f"option {name}" for name in DECLARED)
    named = {name: getattr(spanwise, name) for name in spanwise.__all__}
    for module in COMPAT:
        module = import_module(f"spanwise.compat.{module}")
        yield from (f"{module.__name__}.{name}" for name in module.__all__)
    for name, value in named.items():
        is_called = inspect.isfunction(value) or reference["is_built_by_users"](value)
        yield from parameters(f"spanwise.{name}", value) if is_called else [f"spanwise.{name}"]
        for member, each in (
            reference["members_of"](value).items() if inspect.isclass(value) else ()
        ):
            path = f"spanwise.{name}.{member}"
            yield from parameters(path, each) if inspect.isfunction(each) else [path]
    yield from parameters(
        "spanwise.integrations.spark.evaluate",
        import_module("spanwise.integrations.spark").evaluate,
    )


def flag_lines():
    for name, command in reference["commands"]().items():
        for each in command.params:
            yield from (f"command {name} {flag}" for flag in each.opts + each.secondary_opts)


def keys(value, parent=""):
    """Each key with that of its parent. Labels and other names from the data are passed over."""
    if isinstance(value, list):
        for item in value:
            yield from keys(item, parent)
    elif isinstance(value, dict):
        for key, item in value.items():
            is_ours = re.fullmatch("[a-z][a-z_0-9]*", key)
            yield from [f"{parent}.{key}"] if is_ours else []
            yield from keys(item, key if is_ours else parent)


def names_in_the_manual():
    """Every word that the manual sets as code."""
    text = "\n".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", text, re.S))))


def json_lines(scratch):
    shown = names_in_the_manual()
    catalogue = scratch / "catalogue.csv"
    catalogue.write_text("id,name,aliases\nQ1,Marie Curie,\nQ2,Paris,\n")
    places = {"OUT": scratch / "out.jsonl", "ITEMS": scratch / "items.csv", "CATALOGUE": catalogue}
    for line in JSON_RUNS:
        arguments = [places.get(word, word) for word in line.split()]
        printed = run(*arguments, "--json")
        assert {"schema", "signature", "notices"} <= set(printed.json), line
        for key in keys(printed.json):
            if shown.issuperset(filter(None, key.split("."))):
                yield f"json {arguments[0]} {key}"


def test_the_interface_is_the_pinned_one(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    present = {*python_lines(), *flag_lines(), *json_lines(tmp_path)}
    pinned = set((HERE / "interface.txt").read_text("utf-8").splitlines())
    (tmp_path / "interface.txt").write_text("\n".join(sorted(present)) + "\n", "utf-8")
    renewal = f"then copy {tmp_path}/interface.txt here"
    assert sorted(pinned - present) == [], f"gone: write the upgrade step, and {renewal}"
    assert sorted(present - pinned) == [], f"new: see that the manual means them, and {renewal}"


def test_the_reference_is_up_to_date():
    for path, text in reference["pages"]().items():
        assert path.read_text("utf-8") == text, "run python docs/make_reference.py"


@pytest.mark.parametrize("name", reference["commands"]())
def test_every_command_has_help_and_an_example(name):
    command = reference["commands"]()[name]
    assert f"Example: spanwise {name} " in command.help
    assert [each.name for each in command.params if not each.help] == []
    assert run(name, "--help").status == 0


def test_a_stored_report_is_still_what_the_same_data_gives(monkeypatch):
    def assert_holds(stored, present, path):
        if isinstance(stored, dict):
            for key, value in stored.items():
                assert_holds(value, present[key], f"{path}.{key}")
        else:
            assert present == pytest.approx(stored), path

    monkeypatch.chdir(ROOT / "examples")
    stored = json.loads((HERE / "stored/report-1.json").read_text("utf-8"))
    del stored["signature"]
    assert_holds(stored, spanwise.evaluate("gold.conll", "baseline.conll").to_dict(), "")


def test_scoring_tags_loads_only_numpy():
    program = (
        "import sys, spanwise; spanwise.evaluate([['B-X', 'I-X']], [['B-X', 'O']], intervals=True);"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "numpy" in loaded
    assert loaded.isdisjoint({"scipy", "msgspec", "click", "rich", "jinja2", "pyarrow", "pandas"})
