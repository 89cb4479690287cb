"""Zip archives, unpacked into a temporary folder that lasts as long as their `Folder`."""

from __future__ import annotations

import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from spanwise.core.exceptions import InputError
from spanwise.core.limits import ARCHIVE_DEPTH, ARCHIVE_FILES, UNPACKED_BYTES
from spanwise.core.messages import quote
from spanwise.formats.source import BLOCK_BYTES, Folder, Source

_UNPACK = "Unpack it, and give the folder."
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Unpacker:
    """Unpacks the archives of one folder. Those inside an archive share its limits."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._root: Path | None = None
        self._depths: dict[Path, int] = {}
        self._bytes = self._files = 0

    def unpack(self, source: Source) -> Path:
        """Where the archive's files now are."""
        depth = max(self._depths.get(each, 0) for each in (source.path, *source.path.parents))
        if depth >= ARCHIVE_DEPTH:
            cause = f"archives lie more than {ARCHIVE_DEPTH} deep inside one another"
            raise InputError(cause, _UNPACK, source.where())
        if not depth:
            self._bytes = self._files = 0
        if self._root is None:
            self._root = Path(tempfile.mkdtemp(prefix="spanwise-"))
            weakref.finalize(self.folder, shutil.rmtree, self._root, ignore_errors=True)
        target = self._root / str(len(self._depths))
        self.folder.unpacked[target], self._depths[target] = Path(source.name), depth + 1
        try:
            target.mkdir()
            with zipfile.ZipFile(source.path) as archive:
                for entry in (each for each in archive.infolist() if not each.is_dir()):
                    self._write(archive, entry, target, source)
        except InputError:
            raise
        except _DAMAGE as error:
            reason = quote(getattr(error, "strerror", None) or error)
            cause = f"the zip archive cannot be unpacked ({reason})"
            remedy = "Copy it again, or unpack it and give the folder."
            raise InputError(cause, remedy, source.where()) from None
        return target

    def _write(
        self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path, source: Source
    ) -> None:
        """Unpack one entry under `target`. Refuse it if it would escape or pass a limit."""
        name = PurePosixPath(entry.filename.replace("\\", "/"))
        path = target.joinpath(*name.parts)
        self._files += 1
        if ".." in name.parts or target not in path.parents or len(name.parts) > 50:
            cause = f"the archive's entry {quote(entry.filename)} would lie outside it, or too deep"
            raise InputError(cause, "Pack the files again, with relative names.", source.where())
        if self._files > ARCHIVE_FILES:
            cause = f"the archive holds more than {ARCHIVE_FILES:,} files"
            raise InputError(cause, _UNPACK, source.where())
        # Python unpacks other methods all at once, whatever size that gives.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the archive is packed in an unusual way", _UNPACK, source.where())
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as packed, path.open("xb") as file:
            # INCEpTION's own copies are large and only Java reads them, so they stay empty.
            while name.suffix != ".ser" and (block := packed.read(BLOCK_BYTES)):
                self._bytes += len(block)
                if self._bytes > UNPACKED_BYTES:
                    raise source.too_long("unpacked, the archive", UNPACKED_BYTES, _UNPACK)
                file.write(block)
