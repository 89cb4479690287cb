"""A file's bytes and text, whatever its compression, encoding and line ends."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import shutil
import sys
import zlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, note_input
from spanwise.core.limits import DOCUMENT_BYTES, UNPACKED_BYTES
from spanwise.core.messages import FileInFolder, place, quote
from spanwise.core.notices import Notice
from spanwise.core.progress import report_progress
from spanwise.core.text import printable

BLOCK_BYTES = 2 * 2**20
HEAD_BYTES = 2**16
SPLIT_DOCUMENT = "Split it into shorter documents."
SPLIT_FILE = "This format is read whole: split it into several files, and give their folder."
ZIP_MARK = b"PK\x03\x04"

_WORKBOOKS = (".xlsx", ".xlsm")
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def count_byte(data: bytes, byte: bytes) -> int:
    """Several times faster than `bytes.count` where the byte is frequent."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _declared_in_xml(head: bytes) -> str | None:
    """The encoding that XML declares, if Python has it and the declaration is itself in it."""
    found = re.match(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""", head)
    try:
        name = found[1].decode() if found else "utf-8"
        return codecs.lookup(name).name if "<?xml".encode(name) == b"<?xml" else None
    except (LookupError, UnicodeError):
        return None


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@dataclass(eq=False)
class Folder:
    """Files that are read as one corpus."""

    path: Path
    typed: str
    """As much of its path as the user gave."""
    sources: list[Source] = field(default_factory=list)
    notices: tuple[Notice, ...] = ()
    is_archive: bool = False
    subfolders: list[str] = field(default_factory=list)
    """Those at the top, which may be annotators."""
    unpacked: dict[Path, Path] = field(default_factory=dict)
    """For each temporary folder, the archive whose files it holds, as messages name it."""
    identity: bytes = field(default_factory=lambda: os.urandom(16))
    """The same in the copies that other processes get."""

    @property
    def decisions(self) -> dict[Hashable, Any]:
        """What a reader has worked out from all the files, so that it reads them alike."""
        return _decisions_about(self.identity)

    def shown(self, path: Path) -> Path:
        """A file's path as the user knows it, which may lead into an archive."""
        root = next(filter(self.unpacked.__contains__, (path, *path.parents)), None)
        return path if root is None else self.unpacked[root] / path.relative_to(root)


@lru_cache(maxsize=16)
def _decisions_about(folder: bytes) -> dict[Hashable, Any]:
    """Kept by process, since each share of the work brings a worker a new copy of the folder."""
    return {}


class Source:
    """One file, or standard input for "-". It can be read any number of times.

    A format's reader gets one. `head` and `head_text` are the file's beginning, `lines()` and
    `text()` decode it, and `open()` gives its bytes; all undo gzip. `where(line)` is the place to
    give an `InputError`.
    """

    _public = ("name", "suffix", "stem", "head", "head_text", "lines", "text", "open", "where")
    name: str
    document: str | None = None
    annotator: str | None = None
    """Whose work on which document it is, where only its place in an export says that."""

    def __init__(
        self,
        path: PathLike,
        encoding: str | None = None,
        folder: Folder | None = None,
        is_file: bool = False,
    ) -> None:
        """`is_file` says that a folder's listing has shown it to be no pipe or device."""
        self.name = "standard input" if path == "-" else os.fspath(path)
        if folder is not None:
            shown = str(folder.shown(Path(path))) if folder.unpacked else self.name
            self.name = FileInFolder.of(shown, folder.typed)
        self.location, self.folder = os.fspath(path), folder
        self._stated_encoding = encoding
        if "\0" in self.name or "\n" in self.name:
            raise InputError(
                f"{quote(self.name)} is not a path", "Give the name of a file, not its content."
            )
        note_input(path)
        is_stored = is_file or os.path.isfile(path) or os.path.isdir(path)
        self.is_stream = path == "-" or (not is_stored and os.path.exists(path))
        if self.is_stream:
            self._keep_stream(path == "-")

    def _keep_stream(self, is_stdin: bool) -> None:
        """Copy a pipe to a temporary file, which can be read more than once."""
        import tempfile

        if is_stdin and sys.stdin is None:
            raise InputError("standard input is closed", "Give a file, or pipe the data in.")
        self._copy = tempfile.NamedTemporaryFile(prefix="spanwise-")  # noqa: SIM115
        with self._errors_explained():
            if is_stdin:
                shutil.copyfileobj(sys.stdin.buffer, self._copy)
            else:
                with self.path.open("rb") as stream:
                    shutil.copyfileobj(stream, self._copy)
        self._copy.flush()
        self.location, self.path = self._copy.name, Path(self._copy.name)

    @cached_property
    def path(self) -> Path:
        """`location` as a `Path`, which takes longer to make than a small file takes to read."""
        return Path(self.location)

    @cached_property
    def suffix(self) -> str:
        return "" if self.is_stream else uncompressed(self.path).suffix.lower()

    @cached_property
    def stem(self) -> str | None:
        return None if self.is_stream else uncompressed(self.path).stem

    def beside(self, suffix: str) -> Source | None:
        """The file of the same name with another suffix, compressed or not."""
        if self.is_stream:
            return None
        names = (f"{self.stem}{each}" for each in (suffix, suffix.upper(), suffix + ".gz"))
        path = next(filter(os.path.isfile, (self.path.parent / name for name in names)), None)
        return None if path is None else Source(path, self._stated_encoding, self.folder)

    def where(self, line: int | None = None) -> str:
        return place(self.name, line)

    def too_long(self, what: str, limit: int, remedy: str, line: int | None = None) -> InputError:
        return InputError(f"{what} is longer than {limit >> 20} MB", remedy, self.where(line))

    def require_document(self, limit: int) -> None:
        """Refuse a file that is one document and longer than `limit`, without holding it."""
        if self.is_longer(limit):
            raise self.too_long("the document that starts here", limit, SPLIT_DOCUMENT, 1)

    def require_whole(self) -> None:
        """Refuse a gzipped file that unpacks to more than can be read at once."""
        with self.open() as stream:
            if isinstance(stream, gzip.GzipFile) and self.is_longer(UNPACKED_BYTES):
                what = "unpacked, the data that starts here"
                raise self.too_long(what, UNPACKED_BYTES, SPLIT_FILE, 1)

    def is_longer(self, limit: int) -> bool:
        with self.open() as stream:
            stream.seek(limit)
            return bool(stream.read(1))

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            cause = f"the gzip data is damaged or cut off ({error})"
            raise InputError(cause, "Copy it again.", self.where()) from error
        except OSError as error:
            cause = f"cannot be read ({error.strerror or error})"
            raise InputError(cause, "Check the path.", self.where()) from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed."""
        with self._errors_explained(), self.path.open("rb") as file:
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            yield stream

    @cached_property
    def head(self) -> bytes:
        """The first bytes, decompressed but not decoded."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def is_workbook(self) -> bool:
        is_zip = self.head.startswith(ZIP_MARK)
        return is_zip and (self.suffix in _WORKBOOKS or b"xl/work" in self.head)

    @property
    def is_archive(self) -> bool:
        """Whether it is a zip archive of files, and no workbook or other office document."""
        if not self.head.startswith(ZIP_MARK) or self.suffix in _WORKBOOKS:
            return False
        import zipfile

        try:
            with zipfile.ZipFile(self.path) as archive:
                return {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError):
            return True  # Unpacking it will say what is wrong.

    @cached_property
    def head_text(self) -> str:
        """The first characters, for telling formats apart. Bad bytes are replaced."""
        try:
            return self.head.decode(self.encoding, "replace").removeprefix("\ufeff")
        except UnicodeError as error:
            raise self._undecodable(1) from error

    @cached_property
    def encoding(self) -> str:
        """What a byte-order mark, `--encoding` or an XML declaration says, or else UTF-8."""
        marked = next((name for mark, name in _MARKS if self.head.startswith(mark)), None)
        return marked or self._stated_encoding or _declared_in_xml(self.head) or "utf-8"

    @property
    def notices(self) -> tuple[Notice, ...]:
        """Those of its folder, if it is the folder's first file."""
        return self.folder.notices if self.folder and self.folder.sources[0] is self else ()

    def text(self) -> str:
        """The whole text, with its line ends as they are."""
        self.require_whole()
        return b"".join(block for _, block in self._utf8_blocks()).decode()

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines as valid UTF-8, each ending in LF, and the number of a block's first line."""
        for line, block in self._utf8_blocks():
            block = _with_line_feeds(block)
            yield line, block if block.endswith(b"\n") else block + b"\n"

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, and without its end."""
        for first, block in self.blocks():
            yield from enumerate(block.decode().split("\n")[:-1], first)

    def lines_with_ends(self) -> Iterator[str]:
        for _, block in self._utf8_blocks():
            yield from io.StringIO(block.decode(), newline="")

    def _utf8_blocks(self) -> Iterator[tuple[int, bytes]]:
        """The file in blocks of UTF-8, each with its first line's number. Reports progress."""
        line = 1
        with self.open() as stream:
            file = stream.fileno()
            size, progress = os.fstat(file).st_size, f"Reading {printable(self.name)}"
            content: IO[Any] = stream
            if self.encoding != "utf-8":
                content = io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="\n")
            while block := self._next_block(content, line):
                report_progress(progress, os.lseek(file, 0, os.SEEK_CUR), size)
                if block := block.removeprefix(codecs.BOM_UTF8) if line == 1 else block:
                    yield line, block
                    line += count_byte(block, b"\n")

    def _next_block(self, content: IO[Any], line: int) -> bytes:
        """The lines from number `line` on, as UTF-8. `content` gives that already, or text."""
        try:
            start, rest = content.read(BLOCK_BYTES), content.readline(DOCUMENT_BYTES + 1)
        except UnicodeError as error:
            raise self._undecodable(line) from error
        block: bytes = (
            start + rest if type(start) is bytes else (start + rest).encode(errors="surrogatepass")
        )
        last_line = block.rfind(b"\n", 0, -1) + 1
        if len(block) - last_line > DOCUMENT_BYTES:
            remedy = "Write one token or one document a line."
            line += block.count(b"\n", 0, last_line)
            raise self.too_long("this line", DOCUMENT_BYTES, remedy, line)
        if line == 1 and b"\0" in block[:2]:  # UTF-16 without its mark passes for UTF-8.
            raise self._undecodable(line)
        try:
            _ = block.isascii() or block.decode()
        except UnicodeDecodeError as error:
            raise self._undecodable(line + block.count(b"\n", 0, error.start)) from error
        return block

    def _undecodable(self, line: int) -> InputError:
        return InputError(
            f"this is not valid {self.encoding.upper()} text",
            "Save the file as UTF-8, or name its encoding, as in --encoding cp1252.",
            self.where(line),
        )


def _with_line_feeds(block: bytes) -> bytes:
    """The block with every line ending in LF, not in CR LF, CR or CR CR LF.

    Python's csv module writes the last on Windows. A CR before a tab or a space stays: it ends a
    cell, as where such files were pasted side by side.
    """
    if b"\r" not in block:
        return block
    block = block.replace(b"\r\n", b"\n")
    return re.sub(rb"\r\n|\r(?![\t ])", b"\n", block) if b"\r" in block else block


def file_names(sources: Sequence[Source]) -> list[str]:
    """Each file's path within its folder, with the suffix only if two would be alike without."""
    names = list(map(relative_name, sources))
    if len(set(names)) == len(names):
        return names
    return [name + source.suffix for name, source in zip(names, sources, strict=True)]


def relative_name(source: Source) -> str:
    """A file's path within its folder, without any suffix."""
    assert source.folder is not None
    path = uncompressed(Path(source.name)).relative_to(source.folder.path)
    # An XMI file is packed with its type system, and the archive is named after the document.
    path = path.parent if path.parent.suffix == ".zip" and path.suffix == ".xmi" else path
    return path.with_suffix("").as_posix()
