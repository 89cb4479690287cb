"""All that a command puts out: its result, its progress, and the checks that it failed."""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from spanwise.core.exceptions import InputError
from spanwise.core.text import printable

if TYPE_CHECKING:
    from spanwise.run.requirements import Gated
    from spanwise.run.result import Result

CHECK_FAILED = 1
FORMATS = ("text", "json", "markdown", "latex", "html")
_FORMAT_OF_SUFFIX = {"htm": "html", "md": "markdown", "tex": "latex"} | {
    name: name for name in ("html", "json", "csv", "svg")
}
_SECONDS_BEFORE_BAR = 0.7


def chosen_format(named: str | None, as_json: bool, formats: tuple[str, ...]) -> str:
    """The one of `formats` that --output-format or --json asks for, by default text."""
    chosen = (named or ("json" if as_json else "text")).lower()
    chosen = _FORMAT_OF_SUFFIX.get(chosen, chosen)
    if chosen not in formats:
        remedy = f"Choose one of {', '.join(formats)}."
        raise InputError(f"there is no output format {named!r}", remedy)
    if as_json and chosen != "json":
        raise InputError(f"--json contradicts --output-format {named}", "Give one of them.")
    return chosen


def implied_format(path: str) -> str:
    """The format that a file's name stands for, by default text."""
    return _FORMAT_OF_SUFFIX.get(PurePath(path).suffix[1:].lower(), "text")


@dataclass
class Output:
    """Where one command's result goes, in which format, and what makes the command fail."""

    junit: str | None
    fails_on_warning: bool
    format: str = "text"
    path: str | None = None
    """None for standard output."""
    failures: list[str] = field(default_factory=list)
    _warnings: list[str] = field(default_factory=list)
    _began: float = field(default_factory=time.monotonic)
    _bar: Any = None

    def show(self, result: Result) -> None:
        """Print the result, or write it to the file."""
        self._warnings += map(str, result.warnings)
        if self.path is not None:
            result._write_out(self._formatted(result), self.path)
            self.tell(f"Wrote {self.path}")
        elif self.format != "text":
            self.print_data(self._formatted(result))
        elif sys.stdout.isatty():
            from spanwise.render.terminal import print_in_colour

            blocks = result._text_blocks()
            self.clear_progress()
            print_in_colour(blocks, sys.stdout)
        else:
            text = self._formatted(result)
            self.clear_progress()
            print(text, end="")

    def _formatted(self, result: Result) -> str:
        """The result in the chosen format, ending in one line break."""
        if self.format == "json":
            import json

            text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
        elif self.format == "text":
            text = str(result)
        elif hasattr(result, f"to_{self.format}"):
            text = getattr(result, f"to_{self.format}")()
        else:
            raise InputError(
                f"this result cannot be written as {self.format}",
                "Give --output a name in .json, .md, .tex, .html or .txt.",
            )
        return text.rstrip("\n") + "\n"

    def print_data(self, data: str | bytes) -> None:
        """Print what is meant for a file or a program. Text goes out as UTF-8 in any locale."""
        self.clear_progress()
        encoded = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            sys.stdout.buffer.write(encoded)
        else:
            sys.stdout.write(encoded.decode(errors="replace"))

    def tell(self, message: str) -> None:
        """Print a line for the person at the terminal that is no part of the result."""
        self.clear_progress()
        print(printable(message), file=sys.stderr)

    def tell_notices(self, result: Result) -> None:
        """Print the notices of a result whose own output has no room for them."""
        self._warnings += map(str, result.warnings)
        for notice in result.notices:
            self.tell(f"{'warning' if notice.level == 'warning' else 'notice'}: {notice}")

    def record_checks(self, result: Gated) -> None:
        """Note the result's failed checks, and write all of them to the --junit file, if any."""
        self.failures += [str(check) for check in result.checks if not check.passed]
        if self.junit is not None:
            warnings = self._warning_lines() if self.fails_on_warning else None
            result._write_out(result._junit(warnings), self.junit)
            self.tell(f"Wrote {self.junit}")

    def exit_if_failed(self) -> None:
        """Say which requested checks failed, and exit with status 1 if any did."""
        failures = self.failures + (self._warning_lines() if self.fails_on_warning else [])
        for failure in failures:
            self.tell(f"failed: {failure}")
        if failures:
            sys.exit(CHECK_FAILED)

    def _warning_lines(self) -> list[str]:
        return [f"warning: {each}" for each in dict.fromkeys(self._warnings)]

    def show_progress(self, task: str, done: float, total: float | None) -> None:
        """Draw a bar on standard error, once the run has lasted long enough to need one."""
        if self._bar is None:
            if time.monotonic() - self._began < _SECONDS_BEFORE_BAR or not sys.stderr.isatty():
                return
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task("")
            self._bar.start()
        from rich.markup import escape

        title = escape(task)
        self._bar.update(self._bar.task_ids[0], description=title, completed=done, total=total)

    def clear_progress(self) -> None:
        """Take the bar off the screen."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
