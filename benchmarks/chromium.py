"""The Chromium on PATH, driven by Playwright and kept off the network."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

_OFFLINE = ("background-networking", "component-update", "quic", "sync")


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise SystemExit("This needs Chromium on PATH.")
    flags = ["--no-first-run", *(f"--disable-{name}" for name in _OFFLINE)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)
