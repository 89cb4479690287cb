"""How long the report's page takes to write and to open."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from chromium import chromium

import spanwise

from harness import Row, best_time, column_file

_DOCUMENTS = 100_000
_SENTENCE_TOKENS = 20
_TARGET_SECONDS = 3
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    corpus = column_file(scratch, int(_DOCUMENTS * _SENTENCE_TOKENS * scale))
    report, path = spanwise.evaluate(corpus), scratch / "report.html"
    writing = best_time(lambda: report.to_html(path), repeats=1)
    size = f"{report.documents:,} documents"
    megabytes = path.stat().st_size / 1e6
    yield Row(f"Write the page for {size}", f"a file of {megabytes:.1f} MB", f"{writing:.2f} s")

    with chromium() as browser:
        blank_pages = [browser.new_page() for _ in range(3)]

        def open_page() -> None:
            page = blank_pages.pop()
            page.goto(path.as_uri())
            page.wait_for_selector(".bracket")
            page.evaluate(_PAINTED)

        seconds = best_time(open_page, repeats=len(blank_pages))
    yield Row(
        f"Open the page for {size}",
        "in Chromium, until the examples are drawn",
        f"{seconds:.2f} s",
        f"at most {_TARGET_SECONDS} s",
        seconds <= _TARGET_SECONDS,
    )
