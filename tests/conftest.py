"""Fixtures that the tests of several packages use."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from markup_samples import packed


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which is not part of the project."""
    folder = os.environ.get("SPANWISE_CORPORA")
    if not folder:
        pytest.skip("SPANWISE_CORPORA is not set")
    assert Path(folder).is_dir(), f"SPANWISE_CORPORA names no folder: {folder}"
    return Path(folder)


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a dict of files under a name. A name that ends in .zip is packed."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict) and path.suffix != ".zip":
            for inner, each in content.items():
                write(each, f"{name}/{inner}")
        else:
            path.write_bytes(packed(content))
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Lets a short file span many blocks."""
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 256)


TAGS = np.array(["O", "B-X"], object)


class Population:
    """Sentences of six tokens, each of which may be an entity of one token.

    A group of sentences is easy or hard for all systems alike, so their errors are correlated.
    """

    entity_rate, false_alarm_rate, width = 0.3, 0.05, 6

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def true_f1(self, recall):
        hits = self.entity_rate * recall
        return 2 * hits / (self.entity_rate + hits + (1 - self.entity_rate) * self.false_alarm_rate)

    def draw(self, sentences, *recalls, group_size=1):
        """Gold and each system, as Boolean arrays of sentences by tokens."""
        shape = (sentences, self.width)
        gold = self.rng.random(shape) < self.entity_rate
        ease = self.rng.choice([-0.25, 0.25], sentences // group_size).repeat(group_size)[:, None]
        chances = (np.where(gold, recall + ease, self.false_alarm_rate) for recall in recalls)
        return gold, *(self.rng.random(shape) < chance for chance in chances)

    def tags(self, *arguments, **options):
        return [self.as_tags(side) for side in self.draw(*arguments, **options)]

    @staticmethod
    def as_tags(side):
        return TAGS[side.astype(int)].tolist()


@pytest.fixture
def population():
    return Population(seed=1)


@pytest.fixture(scope="session")
def wnut(corpora):
    """Gold, and each submission by name."""
    submissions = sorted((corpora / "wnut17/submissions").iterdir())
    return corpora / "wnut17/emerging.test.annotated", {path.stem: path for path in submissions}


_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file. The test fails if it logs an error or asks for anything else."""
    troubles, pages = [], []

    def opened(html, width=1200, **settings):
        path = tmp_path / f"page-{len(pages)}.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **settings)
        pages.append(page)
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda x: x.url.startswith(path.as_uri()) or troubles.append(x.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not troubles
