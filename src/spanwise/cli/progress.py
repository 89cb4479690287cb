"""A progress bar on standard error, once a run has lasted long enough to need one."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spanwise.core.progress import listening

_PATIENCE_SECONDS = 0.7


class _Bar:
    def __init__(self) -> None:
        self.shown: Any = None
        self._began = time.monotonic()

    def __call__(self, task: str, done: float, total: float | None) -> None:
        if self.shown is None:
            if time.monotonic() - self._began < _PATIENCE_SECONDS or not sys.stderr.isatty():
                return
            self._start()
        self.shown.update(self.shown.task_ids[0], description=task, completed=done, total=total)

    def _start(self) -> None:
        from rich import progress
        from rich.console import Console

        self.shown = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self.shown.add_task("")
        self.shown.start()

    def clear(self) -> None:
        if self.shown is not None:
            self.shown.stop()
            self.shown = None


_active: list[_Bar] = []


@contextmanager
def progress_bar() -> Iterator[None]:
    _active.append(_Bar())
    try:
        with listening(_active[-1]):
            yield
    finally:
        _active.pop().clear()


def clear_progress() -> None:
    """Take the bar off the screen before results are printed."""
    for bar in _active:
        bar.clear()
