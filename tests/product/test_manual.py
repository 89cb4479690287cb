"""The examples in the README and the manual run, and print what they are said to print."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spanwise.cli.commands import MOST_USED, load_command

from helpers import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=[page.name for page in chosen])


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def matches(expected, printed):
    """A line of three dots stands for any lines, and three dots after a space for any words."""
    lines = (
        "(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split(" ..."))) + " *\n"
        for line in expected.splitlines()
    )
    return re.fullmatch("".join(lines), printed)


@pages_with("console")
def test_commands(page, scratch):
    for block in blocks(page, "console"):
        for command, expected in re.findall(
            r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M
        ):
            done = subprocess.run(
                command,
                shell=True,
                encoding="utf-8",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PYTHONUNBUFFERED": "1"},
            )
            if expected.strip():
                assert matches(expected.rstrip("\n"), done.stdout), f"{command}\n{done.stdout}"
            else:
                assert done.returncode in (0, 1), f"{command}\n{done.stdout}"
                assert "Traceback" not in done.stdout


@pages_with("pycon")
def test_python(page, scratch):
    test = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    results = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    ).run(test)
    assert results.attempted
    assert not results.failed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_flag_that_the_manual_names_exists():
    commands = [load_command(name) for name in MOST_USED]
    parameters = [each for command in commands for each in command.params]
    flags = {flag for each in parameters for flag in each.opts + each.secondary_opts}
    # The flags on the page of performance are those of the benchmarks.
    text = "".join(page.read_text("utf-8") for page in PAGES if page.name != "performance.md")
    named = set(re.findall(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*\b(?!-)", text))
    assert "--labels" in named
    assert named - flags == set()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    pages = (ROOT / "docs").glob("*.md")
    assert [page.name for page in pages if f"docs/{page.name}" not in readme] == []


def test_the_first_page_and_the_navigation_list_every_page():
    docs = ROOT / "docs"
    index = (docs / "index.md").read_text("utf-8")
    paths = [page.relative_to(docs).as_posix() for page in PAGES[2:]]
    assert [path for path in paths if f"]({path})" not in index] == ["index.md"]
    listed = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(paths)


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/recipes/*.md")), ids=lambda page: page.name)
def test_a_recipe_fits_on_a_screen_and_has_steps_that_run(page):
    assert len(page.read_text("utf-8").splitlines()) <= 55
    assert blocks(page, "console") or blocks(page, "pycon")


@pytest.mark.parametrize("name", MOST_USED)
def test_help_leads_with_the_most_used_options(name):
    sections = re.split(r"^(\S.*):\n", run(name, "--help").out, flags=re.M)
    assert sections[1:4:2] == ["Arguments", "Most used"]
    assert re.findall(r"^  (?:-\w, )?(--[\w-]+)", sections[4], re.M) == MOST_USED[name].split()
    assert sections[1::2] == ["Arguments", "Most used"]


@pytest.mark.parametrize("name", MOST_USED)
def test_help_fits_a_screen_and_leads_to_every_option(name):
    brief, whole = run(name, "--help"), run(name, "--help-all")
    assert len(brief.out.splitlines()) <= 40
    assert f"spanwise {name} --help-all" in brief.out
    shown = [each for each in load_command(name).params if not getattr(each, "hidden", True)]
    assert whole.status == 0
    assert [each.opts[0] for each in shown if each.opts[0] not in whole.out] == []
