"""Every type that the library hands out can be imported from `spanwise`."""

import inspect
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import spanwise

ROOT = Path(__file__).parents[2]
members_of = runpy.run_path(str(ROOT / "docs/make_reference.py"))["members_of"]
EXPORTED = [getattr(spanwise, name) for name in spanwise.__all__]
source_of = cache(inspect.getsource)


def is_ours(value):
    return inspect.isclass(value) and value.__module__.startswith("spanwise.")


def annotations_of(exported):
    """What a function returns; or a class's public attributes, and what its methods return."""
    if not inspect.isclass(exported):
        yield getattr(exported, "__annotations__", {}).get("return")
        return
    for name, member in members_of(exported).items():
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        yield function and function.__annotations__.get("return")
        for base in filter(is_ours, exported.__mro__):
            yield vars(base).get("__annotations__", {}).get(name)
            yield re.findall(rf"self\.{name}: ([^=\n]+) =", source_of(base))


def test_every_annotated_type_is_exported():
    # By name, because many of these types are imported only for type checkers.
    sources = (path for path in (ROOT / "src/spanwise").rglob("*.py") if "compat" not in path.parts)
    classes = {
        name
        for path in sources
        for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.M)
    } - {"Message"}  # It is a string, and the reference calls it one.
    named = {
        (word, each.__name__)
        for each in EXPORTED
        for annotation in annotations_of(each)
        for word in re.findall(r"\w+", str(annotation))
        if word in classes
    }
    assert ("Report", "evaluate") in named
    assert sorted(each for each in named if each[0] not in spanwise.__all__) == []


def types_within(value, depth=0):
    """The types met in a result's public attributes, whether annotated or not."""
    if is_ours(type(value)) and not isinstance(value, str):
        yield type(value)
        names = [
            name
            for name, member in members_of(type(value)).items()
            if not inspect.isfunction(member)
        ]
        inner = [getattr(value, name, None) for name in names]
    else:
        inner = []
    if isinstance(value, Mapping):
        inner += islice(value.values(), 12)
    elif isinstance(value, Sequence) and not isinstance(value, str):
        inner += islice(value, 3)
    for each in inner if depth < 6 else ():
        yield from types_within(each, depth + 1)


def test_every_type_in_a_result_is_exported(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT / "examples")
    pair, personal = ("gold.jsonl", "baseline.jsonl"), ("pii/gold.jsonl", "pii/pred.jsonl")
    report = spanwise.evaluate(
        *pair, by="casing", require="f1>0", link="errors/books.csv", intervals=True
    )
    results = [
        report,
        report.errors(),
        report.pairs(),
        report.token_table("books-1"),
        spanwise.evaluate("gold.conll", "baseline.conll", train="train.conll"),
        spanwise.read("gold.conll"),
        spanwise.explain(*pair),
        spanwise.compare("gold.jsonl", ["baseline.jsonl", "improved.jsonl"]),
        spanwise.agree([*pair, "improved.jsonl"], pred="improved.conll"),
        spanwise.choose_thresholds(*pair),
        spanwise.evaluate_pii(*personal, rules=True, validate=True, require="coverage>0"),
        spanwise.check("gold.conll", "baseline.conll"),
        spanwise.convert("gold.conll", tmp_path / "out.jsonl"),
    ]
    found = {each for result in results for each in types_within(result)}
    assert spanwise.Check in found
    assert (
        sorted(f"{each.__module__}.{each.__name__}" for each in found if each not in EXPORTED) == []
    )


def test_a_failed_check_is_false():
    report = spanwise.evaluate([["B-X"]], [["O"]], require=["f1>=0.9", "f1>=0"])
    assert [bool(check) for check in report.checks] == [False, True]


def test_a_corpus_can_be_sliced():
    corpus = spanwise.read(ROOT / "examples/gold.jsonl")
    assert list(corpus[0:2]) == [corpus[0], corpus[1]]
    assert list(corpus[::-2]) == list(corpus)[::-2]
    assert spanwise.evaluate(corpus[0:2], corpus[0:2]).documents == 2


def test_the_names_load_from_a_zip_archive(tmp_path):
    archive = shutil.make_archive(tmp_path / "lib", "zip", ROOT / "src", "spanwise")
    program = f"import sys; sys.path.insert(0, {archive!r}); "
    program += "import spanwise; print(spanwise.Span, spanwise.__file__)"
    assert archive in subprocess.check_output([sys.executable, "-c", program], text=True)
