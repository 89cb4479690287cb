"""Writing files so that they appear whole or not at all, and never replace an input.

Whatever opens a file of the user's calls `note_input`; `formats.source.Source` does so for readers.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from spanwise.core.exceptions import InputError

PathLike = str | os.PathLike[str]


Inputs = set[str | tuple[int, int]]
"""What a run has read: absolute paths, and the device and inode of a file on standard input."""

_inputs: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


@contextmanager
def recording_inputs() -> Iterator[Inputs]:
    """Mark out one run: a command, or a public function's call with all that it calls."""
    token = _inputs.set(current_inputs())
    try:
        yield current_inputs()
    finally:
        _inputs.reset(token)


def current_inputs() -> Inputs:
    """The record of this run, which goes on growing. A result keeps it for its own outputs."""
    inputs = _inputs.get()
    return set() if inputs is None else inputs


def note_input(path: PathLike) -> None:
    """Protect a file, all that a folder holds, or with "-" the file on standard input."""
    if path != "-":
        current_inputs().add(
            os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        )
        return
    # Standard input may be closed, or replaced by an object that is no file.
    with suppress(AttributeError, OSError, ValueError):
        status = os.fstat(sys.stdin.fileno())
        current_inputs().add((status.st_dev, status.st_ino))


def refuse_input(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Stop if writing `path` would replace an input of this run, or one of `inputs`.

    Files are compared by identity, so links and other spellings make no difference.
    """
    if not (os.path.isfile(path) or os.path.isdir(path)):
        return
    target = Path(path).resolve()
    identity, is_folder = _identity(target), target.is_dir()
    enclosing = {identity, *map(_identity, target.parents)} - {None}

    def is_replaced(item: object) -> bool:
        if not isinstance(item, (str, os.PathLike)):  # The file on standard input.
            return isinstance(item, tuple) and item == identity
        if _identity(item) in enclosing:
            return True
        return is_folder and os.path.exists(item) and target in Path(item).resolve().parents

    if any(map(is_replaced, (*current_inputs(), *inputs))):
        raise InputError("writing here would replace an input", "Choose another name.", str(path))


def refuse_read_only(path: PathLike) -> None:
    """Stop if `path` is protected from writing. Renaming a draft over it would pay no heed."""
    if os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise InputError(
            "this is read-only", "Choose another name, or make it writable.", str(path)
        )


def _identity(path: PathLike) -> tuple[int, int] | None:
    """A file's device and inode, or None if it cannot be reached."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


@contextmanager
def whole_output(path: PathLike, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Yield a draft path to make a file or folder at; it becomes `path` if all goes well."""
    import shutil
    import tempfile

    refuse_input(path, inputs)
    try:
        target = Path(path)
        is_stream = target.exists() and not (target.is_file() or target.is_dir())
        if is_stream:
            # A pipe or device cannot be renamed over, and must not be.
            yield target
            return
        target = target.resolve()
        refuse_read_only(path)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".spanwise-") as scratch:
            draft = Path(scratch, target.name)
            yield draft
            refuse_input(path, inputs)  # More may have been read in the meantime.
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(
            f"cannot be written ({error.strerror or error})",
            "Choose a new name in a folder that exists and that you may write to.",
            str(path),
        ) from error


def write_text(path: PathLike, text: str, inputs: Iterable[object] = ()) -> None:
    """Write UTF-8. A CSV file gets the byte-order mark without which Excel would garble it."""
    if os.fspath(path).lower().endswith(".csv") and not text.isascii():
        text = "\ufeff" + text.removeprefix("\ufeff")
    with whole_output(path, inputs) as draft:
        draft.write_bytes(text.encode("utf-8", "backslashreplace"))
