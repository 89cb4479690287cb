"""Writing files so that they appear whole or not at all, and never replace an input."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spanwise.core.exceptions import InputError

PathLike = str | os.PathLike[str]


def refuse_input(path: PathLike, inputs: Iterable[object]) -> None:
    """Stop if writing `path` would replace one of `inputs`. Items that are no paths are skipped."""
    target = Path(path)
    if not target.exists():
        return
    for item in inputs:
        if isinstance(item, (str, os.PathLike)) and os.path.exists(item):
            given, written = Path(item).resolve(), target.resolve()
            if target.samefile(given) or given in written.parents or written in given.parents:
                raise InputError(
                    "writing here would replace an input", "Choose another name.", str(path)
                )


@contextmanager
def whole_output(path: PathLike, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Yield a draft path to make a file or folder at; it becomes `path` if all goes well."""
    refuse_input(path, inputs)
    try:
        target = Path(path)
        is_stream = target.exists() and not (target.is_file() or target.is_dir())
        if is_stream:
            # A pipe or device cannot be renamed over, and must not be.
            yield target
            return
        target = target.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".spanwise-") as scratch:
            draft = Path(scratch, target.name)
            yield draft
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
    with whole_output(path, inputs) as draft:
        draft.write_bytes(text.encode("utf-8", "backslashreplace"))
