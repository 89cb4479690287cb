"""Options: one declaration for types, checks and flags."""

import inspect
import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest

import spanwise
from spanwise.cli.commands import load_command
from spanwise.core.options import DECLARED, Options
from spanwise.core.options.functions import OPTIONS_OF
from spanwise.integrations import spark

TAGS = [["B-X", "O"]]
# Each public function that takes options, with as many arguments as it needs.
CALLS = {
    spanwise.evaluate: (TAGS, TAGS),
    spanwise.Evaluator: (),
    spanwise.read: (TAGS,),
    spanwise.explain: (TAGS, TAGS),
    spanwise.compare: (TAGS, {"a": TAGS, "b": TAGS}),
    spanwise.agree: ({"a": TAGS, "b": TAGS},),
    spanwise.choose_thresholds: (TAGS, TAGS),
    spanwise.evaluate_pii: (TAGS, TAGS),
    spanwise.check: (TAGS,),
    spanwise.audit: (TAGS, {"a": TAGS}),
    spanwise.review: (TAGS, TAGS),
    spanwise.convert: (TAGS, "never-written.conll"),
    spanwise.predict: (None, TAGS),
    spanwise.compute_metrics: (["O", "B-X"],),
    spark.evaluate: (None,),
}
every_function = pytest.mark.parametrize("function", CALLS, ids=lambda each: each.__name__)


def options_of(function):
    return OPTIONS_OF[function.__name__]


def test_every_function_with_options_is_listed_here():
    exported = (getattr(spanwise, name) for name in spanwise.__all__)
    called = [each for each in exported if inspect.isfunction(each) or each is spanwise.Evaluator]
    with_options = {each for each in called if "**" in str(inspect.signature(each))}
    assert with_options == set(CALLS) - {spark.evaluate}


def test_the_typed_keywords_are_the_declared_options():
    assert set().union(*map(options_of, CALLS)) == set(DECLARED)
    assert set(spanwise.EvaluateKeywords.__annotations__) == set(DECLARED)


def test_no_option_is_required_and_each_may_be_none():
    keywords = spanwise.EvaluateKeywords
    assert not keywords.__required_keys__
    assert all(
        type(None) in typing.get_args(each) for each in typing.get_type_hints(keywords).values()
    )


@pytest.mark.parametrize(
    ("command", "function"),
    {
        **{name: getattr(spanwise, name) for name in ("compare", "agree", "check", "convert")},
        "review": spanwise.review,
        "score": spanwise.evaluate,
        "report": spanwise.evaluate,
        "threshold": spanwise.choose_thresholds,
        "pii": spanwise.evaluate_pii,
    }.items(),
)
def test_a_command_has_the_options_of_its_function(command, function):
    flags = {each.name for each in load_command(command).params} & set(DECLARED)
    # `convert` reads one input, so its command has no flags for one side.
    in_python_only = {x for x in DECLARED if x[:5] in ("gold_", "pred_") and command == "convert"}
    own = set(inspect.signature(function).parameters)
    assert flags - own == options_of(function) - in_python_only


@every_function
def test_an_option_that_does_not_apply_gets_the_same_error(function):
    own = set(inspect.signature(function).parameters)
    for name in {"lables", *DECLARED} - options_of(function) - own:
        expected = "did you mean 'labels'" if name == "lables" else f"'{name}' does not apply to"
        with pytest.raises(spanwise.OptionError, match=expected) as caught:
            function(*CALLS[function], **{name: "x"})
        assert isinstance(caught.value, TypeError)
        assert isinstance(caught.value, spanwise.InputError)


def test_none_means_not_given():
    assert spanwise.check(TAGS, mode=None).signature == spanwise.check(TAGS).signature


def test_explain_takes_the_options_of_evaluate_but_signs_only_those_that_bear_on_it():
    given = spanwise.explain(TAGS, TAGS, beta=2, resamples=5, labels="X")
    assert given.signature == spanwise.explain(TAGS, TAGS, labels="X").signature
    assert "labels:X" in given.signature


@every_function
def test_a_switch_takes_only_a_truth_value(function):
    parameters = inspect.signature(function).parameters.values()
    switches = [each.name for each in parameters if isinstance(each.default, bool)]
    switches += [name for name in options_of(function) if getattr(Options, name, None) is False]
    for name in switches:
        with pytest.raises(spanwise.InputError, match="Give True or False"):
            function(*CALLS[function], **{name: "false"})


def test_the_switches_of_methods_too():
    report = spanwise.evaluate(TAGS, TAGS)
    with pytest.raises(spanwise.InputError, match="Give True or False"):
        report.to_dict("false")
    classes = [
        each for name in spanwise.__all__ if inspect.isclass(each := getattr(spanwise, name))
    ]
    unchecked = [
        method.__qualname__
        for owner in classes
        for name, method in vars(owner).items()
        if issubclass(owner, spanwise.Result) and inspect.isfunction(method) and name[0] != "_"
        if any(isinstance(p.default, bool) for p in inspect.signature(method).parameters.values())
        and not hasattr(method, "__wrapped__")
    ]
    assert unchecked == []


@pytest.mark.parametrize("value", [True, False, np.True_, np.False_, 0, 1])
def test_truth_values(value):
    assert Options.of(mask=value).mask is bool(value)


PROGRAM = """
from pathlib import Path
import spanwise
from spanwise.integrations import spark

report: spanwise.Report = spanwise.evaluate(
    "g", "p", labels=["A"], label_map={"B": "A"}, repair="discard", gold_tag_column=2,
    threshold={"A": 0.5}, mode=["soft", lambda pair: 1.0], link=Path("c.csv"), seed=None,
)
checks: list[spanwise.Check] = list(report.checks)
shared: spanwise.EvaluateKeywords = {"nested": "outermost"}
spanwise.compare("g", ["a", "b"], **shared)
spanwise.convert("g", "out.conll", scheme="BILOU", trim="article")
spanwise.compute_metrics(["O"], repair="error")
spanwise.evaluate("g", "p", lables=["A"])  # wrong
spanwise.evaluate("g", "p", repair="discrad")  # wrong
spanwise.evaluate("g", "p", mask="false")  # wrong
spanwise.Evaluator(lables=["A"])  # wrong
spanwise.read("g", offsets="utf-16")  # wrong
spanwise.agree(["a", "b"], nested="outer")  # wrong
spanwise.predict("m", "g", lables=["A"])  # wrong
spanwise.compute_metrics(["O"], repair="discrad")  # wrong
spark.evaluate(None, lables=["A"])  # wrong
spanwise.evalute("g", "p")  # wrong
"""


def test_mypy_rejects_wrong_options_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    root = Path(__file__).parents[2]
    # The project's settings keep mypy out of torch and the like, which would take minutes.
    settings = ["--config-file", root / "pyproject.toml", "--follow-imports", "silent"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *settings, "program.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(root / "src")},
        capture_output=True,
        text=True,
    )
    rejected = {int(line) for line in re.findall(r"^program.py:(\d+): error", done.stdout, re.M)}
    wrong = {at for at, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == wrong, done.stdout + done.stderr
