"""The `spanwise` program: how it ends, and standard streams that lose nothing without saying so.

Status 1 means that a requested check failed, so nothing else may end with it.
"""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

_BAD_INPUT, _INTERNAL_ERROR = 2, 3
_BY_SIGNAL, _SIGPIPE = 128, 13


def main(arguments: list[str] | None = None) -> None:
    """Run a command. However it ends, the exit status tells the truth."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with _whole_writes():
        try:
            with _unwinding_on_signals():
                _run(arguments)
        except _Stopped as stop:
            _exit(stop.status, stop.reason)
        except KeyboardInterrupt:
            _exit(_BY_SIGNAL + signal.SIGINT)
        except MemoryError:
            _exit(_BAD_INPUT, "there is not enough memory. Split the input into smaller files.")
        except Exception as error:
            import traceback

            if {"--mask", "--no-text", "pii", "--pii"}.isdisjoint(arguments):
                traceback.print_exception(error)
            else:  # An exception's own message may quote the data.
                traceback.print_tb(error.__traceback__)
            cause = f"an unexpected {type(error).__name__} stopped the run"
            _exit(_INTERNAL_ERROR, f"{cause}. Please report it, with the lines above.")


def _run(arguments: list[str]) -> NoReturn:
    """Run the command that the arguments name, and exit with the status that its end calls for."""
    # Imported here, so that a broken installation does not look like a failed check.
    import click

    from spanwise.cli.commands import program
    from spanwise.core.exceptions import InputError
    from spanwise.core.text import printable

    try:
        # Click's own `main` would turn an interrupt or a closed pipe into status 1.
        with program.make_context("spanwise", list(arguments)) as context:
            program.invoke(context)
    except click.exceptions.Exit as stop:
        _exit(stop.exit_code)
    except click.ClickException as error:
        error.show()
        _exit(_BAD_INPUT)
    except (InputError, OSError) as error:
        message = printable(str(error))
        if _asks_for_json(arguments):
            import json

            readings = getattr(error, "readings", [])
            print(json.dumps({"error": {"message": message, "readings": readings}}))
        _exit(_BAD_INPUT, message)
    _exit(0)


def _asks_for_json(arguments: list[str]) -> bool:
    typed = f" {' '.join(arguments).lower().replace('=', ' ')} "
    return (" --output-format json " if " --output-format " in typed else " --json ") in typed


def _exit(status: int, error: str = "") -> NoReturn:
    """Exit with this status, after printing the error if there is one."""
    if error:
        print(f"error: {error}", file=sys.stderr)
    sys.exit(status)


class _Stopped(BaseException):
    """Unwinds the run, past any handler of ordinary errors, and ends it with a status."""

    def __init__(self, status: int, reason: str = "") -> None:
        self.status, self.reason = status, reason


class _WholeWriter(io.RawIOBase):
    """Writes all that it is given, at once. Python's unbuffered streams drop the rest of a short
    write, and its buffered ones report a failure only when the interpreter shuts down."""

    def __init__(self, stream: Any, must_arrive: bool) -> None:
        self._raw = stream and getattr(stream.buffer, "raw", stream.buffer)
        self._must_arrive = must_arrive

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw is not None and self._raw.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._raw is None else self._raw.fileno()

    def write(self, data: Any) -> int:
        """Write all the bytes. A failure stops the program if they must arrive, else is ignored."""
        rest = memoryview(data)
        try:
            while rest:
                if self._raw is None:
                    raise OSError(errno.EBADF, "it is closed")
                written = self._raw.write(rest)
                if written is None:  # The stream does not block, and is full.
                    import select

                    select.select([], [self._raw], [])
                rest = rest[written or 0 :]
        except OSError as error:
            if self._must_arrive and isinstance(error, BrokenPipeError):
                raise _Stopped(_BY_SIGNAL + _SIGPIPE) from None
            if self._must_arrive:
                reason = f"standard output cannot be written ({error.strerror})"
                raise _Stopped(_BAD_INPUT, f"{reason}. The result is incomplete.") from None
        return len(data)


@contextmanager
def _whole_writes() -> Iterator[None]:
    """Put a `_WholeWriter` under standard output and standard error."""
    before = {"stdout": sys.stdout, "stderr": sys.stderr}
    for name, stream in before.items():
        # A stream that a calling program has put in place is that program's affair.
        if stream is getattr(sys, f"__{name}__"):
            if stream is not None:
                stream.flush()
            writer: Any = _WholeWriter(stream, must_arrive=name == "stdout")
            encoding = getattr(stream, "encoding", "utf-8")
            text = io.TextIOWrapper(writer, encoding, "backslashreplace", write_through=True)
            setattr(sys, name, text)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = before.values()


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `_Stopped`, so that no drafts or workers are left behind."""
    main_process = os.getpid()
    handled: list[int] = []

    def stop(number: int, _frame: object) -> None:
        """Handle a signal by raising an exception, so that the program can clear up."""
        if os.getpid() != main_process:  # A forked worker has nothing of its own to clear up.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        for each in handled:  # A second signal must not cut the clearing up short.
            signal.signal(each, signal.SIG_IGN)
        raise _Stopped(_BY_SIGNAL + number)

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Under nohup, SIGHUP stays ignored.
        if number is not None and signal.getsignal(number) is signal.SIG_DFL:
            with suppress(ValueError):  # Only the main thread may set a handler.
                signal.signal(number, stop)
                handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
