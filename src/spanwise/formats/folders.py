"""Folders of files: which files hold the data, and what their documents are called."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, note_input
from spanwise.core.messages import IS, FileInFolder, how_many, place
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.text import counting_order
from spanwise.formats import inception
from spanwise.formats.markup.detect import is_rasa, is_type_system
from spanwise.formats.source import Folder, Source, file_names, relative_name, uncompressed

if TYPE_CHECKING:
    from spanwise.formats.archives import Unpacker

_SAMPLED_FILES = 200
_NO_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation|authors)(\.(txt|rst|cff))?|thumbs\.db"
    r"|(dataset_infos?|dataset_dict|state|config)\.json"
    r"|.*\.(md|conf|cfg|ini|toml|ya?ml|py|sh|log|html?|pdf|png|jpe?g|bak)|.*~",
    re.I | re.S,
)
_LEFT_OUT = {
    "hidden_files": (
        f"{how_many('hidden file or folder is', 'hidden files and folders are')} left out.",
        "",
    ),
    "other_files": (f"{how_many('file')} {IS} left out, as empty or named like no data.", ""),
    "texts_without_ann": (
        f"{how_many('text')} with no .ann file {IS} left out.",
        "An empty .ann file says that a text has no entities.",
    ),
}


def folder_sources(
    given: Path | Source, typed: str, encoding: str | None, annotator: str | None
) -> list[Source]:
    """The files of a folder or a zip archive that hold data, at any depth, in order of name.

    See `Folder` for `typed`. `annotator` chooses a subfolder, or an export's files.
    """
    walk = _Walk(Folder(Path(typed), typed, is_archive=isinstance(given, Source)), encoding)
    folder, notices = walk.folder, list[Notice]()
    if isinstance(given, Source):
        path = walk.inside(given)
    else:
        note_input(path := given)
    where = walk.place(path)
    if inception.is_export(path):
        folder.sources = inception.export_sources(path, walk.sources, annotator, where, notices)
    else:
        folder.subfolders = [each.name for each in subfolders(path)]
        path = path / annotator if annotator and annotator in folder.subfolders else path
        folder.sources = list(walk.sources(path))
    if not folder.sources:  # Beside other data, a web page is a report or a guide.
        pages = [each for each in walk.left_out if _suffix(each[1]) in (".html", ".htm")]
        folder.sources = [walk.source(file) for code, file in pages if code == "other_files"]
        walk.left_out = [each for each in walk.left_out if each not in pages]
    if not folder.sources:
        raise InputError("this folder holds no file with labels", "Check the path.", where)
    folder.path = folder.shown(path)
    notices += (
        Notice(code, 1, *_LEFT_OUT[code], walk.place(file), level=_level(code))
        for code, file in walk.left_out
    )
    folder.notices = merge_notices([*notices, _copies_notice(folder.sources)])
    return folder.sources


def is_archive(source: Source) -> bool:
    """Whether it is a zip archive of files, and not a workbook or the like, which is one too."""
    if not source.head.startswith(b"PK\x03\x04") or source.suffix in (".xlsx", ".xlsm"):
        return False
    from spanwise.formats.archives import holds_files

    return holds_files(source)


def is_small_brat_folder(path: PathLike, most_bytes: int) -> bool:
    """Whether it holds many brat files and, judging by a sample, no more than so many bytes.

    Each file is one document, so a large one that the sample misses could not be streamed anyway.
    """
    try:
        names = os.listdir(path)
        annotations = [name for name in names if name.endswith(".ann")]
        sample = annotations[:: max(1, len(annotations) // _SAMPLED_FILES)]
        sampled = sum(os.path.getsize(os.path.join(path, name)) for name in sample)
    except OSError:
        return False
    return (
        len(annotations) > _SAMPLED_FILES
        and sampled * len(annotations) <= most_bytes * len(sample)
        and all(name.endswith((".ann", ".txt", ".conf")) or name[0] == "." for name in names)
    )


def subfolders(path: Path) -> list[Path]:
    found = (path / each.name for each in _entries(path, place(str(path))) if _is_folder(each))
    return sorted((each for each in found if not _is_hidden(each)), key=_by_name)


class _Walk:
    def __init__(self, folder: Folder, encoding: str | None) -> None:
        self.folder, self.encoding = folder, encoding
        self.left_out: list[tuple[str, Path]] = []

    def place(self, path: Path) -> str:
        return place(FileInFolder.of(str(self.folder.shown(path)), self.folder.typed))

    @cached_property
    def _unpacker(self) -> Unpacker:
        from spanwise.formats.archives import Unpacker

        return Unpacker(self.folder)

    def inside(self, archive: Source) -> Path:
        """The archive's files, less the one folder that they may all have been packed in."""
        path = self._unpacker.unpack(archive)
        while not inception.is_export(path):
            entries = [each for each in path.iterdir() if not _is_hidden(each)]
            if len(entries) != 1 or not entries[0].is_dir():
                break
            path = entries[0]
        return path

    def sources(self, path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Source]:
        entries, above = _entries(path, self.place(path)), above | {path.resolve()}
        names = {each.name for each in entries}
        annotated = {name[:-4] for name in names if name.endswith(".ann")}
        others = (path / name for name in names if not name.endswith((".ann", ".txt")))
        annotated |= {uncompressed(each).stem for each in others if _suffix(each) == ".ann"}
        annotated.discard("")
        prefix = "" if path == Path() else os.path.join(path, "")
        # brat folders can hold very many files, so theirs are settled without making a Path.
        listed = (
            each
            for each in entries
            if not (each.name.endswith(".txt") and each.name[:-4] in annotated and _is_usual(each))
        )
        for found in sorted(listed, key=_by_name):
            if found.name.endswith(".ann") and _is_usual(found):
                is_file = found.is_file(follow_symlinks=False)
                yield Source(prefix + found.name, self.encoding, self.folder, is_file)
                continue
            entry = path / found.name
            if _is_hidden(entry):
                self.left_out.append(("hidden_files", entry))
            elif os.path.isdir(entry):
                if entry.resolve() not in above:  # A link may lead back up.
                    yield from self.sources(entry, above)
            elif fnmatch(entry.name, inception.PROJECT_FILE):
                cause = "this is a project's export, which cannot be read as part of a folder"
                raise InputError(cause, "Give the export itself.", self.place(path))
            elif _suffix(entry) == ".ann":
                yield self.source(entry)
            elif _suffix(entry) == ".txt" and uncompressed(entry).stem in annotated:
                continue
            elif _is_empty(entry) or (_NO_DATA.fullmatch(entry.name) and not self._is_rasa(entry)):
                self.left_out.append(("other_files", entry))
            elif _suffix(entry) == ".txt" and annotated:
                self.left_out.append(("texts_without_ann", entry))
            elif _suffix(entry) == ".zip" and is_archive(self.source(entry)):
                yield from self.sources(self.inside(self.source(entry)), above)
            elif _suffix(entry) != ".xml" or not is_type_system(self.source(entry)):
                yield self.source(entry)

    def source(self, path: Path) -> Source:
        return Source(path, self.encoding, self.folder)

    def _is_rasa(self, path: Path) -> bool:
        is_candidate = _suffix(path) in (".yml", ".yaml", ".md") and path.stem.lower() != "readme"
        return is_candidate and os.path.isfile(path) and is_rasa(self.source(path))


def _level(code: str) -> Literal["note", "warning"]:
    return "warning" if code == "texts_without_ann" else "note"


def _entries(path: Path, where: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(path))
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", "Check the path.", where) from error


def _by_name(entry: Path | os.DirEntry[str]) -> tuple[list[object], str]:
    return counting_order(entry.name), entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _is_usual(entry: os.DirEntry[str]) -> bool:
    """Whether it is a file that is not hidden."""
    return entry.name[0] != "." and (entry.is_file(follow_symlinks=False) or not _is_folder(entry))


def _suffix(path: Path) -> str:
    return uncompressed(path).suffix.lower()


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "__pycache__")


def _is_empty(path: Path) -> bool:
    return os.path.exists(path) and not path.stat().st_size


def named_by_file(
    files: Sequence[tuple[Source, Corpus]], annotator: str | None = None
) -> list[Corpus]:
    """A folder's files, with ids that tell their documents apart and pair them by file name.

    Ids that are unique in the whole folder stay, as the other side may be split differently.
    """
    if _are_annotators(files, annotator):
        files = [(each, replace(own, annotators=[each.stem] * len(own))) for each, own in files]
    needs_names = ids_need_file_names([corpus for _, corpus in files])
    parts = []
    for name, (source, corpus) in zip(file_names([x for x, _ in files]), files, strict=True):
        if needs_names:
            corpus = replace(corpus, ids=ids_with_file_name(name, source, corpus))
        parts.append(_own_documents(name, corpus))
    return parts


def ids_need_file_names(files: Sequence[Corpus]) -> bool:
    ids = Counter(str(name) for corpus in files for name in corpus.ids or ())
    lacking = any(len(corpus) and None in (corpus.ids or [None]) for corpus in files)
    # Ids from 0 or 1 count within their file, and would repeat if the folder gained another.
    repeated = any(count > 1 for count in ids.values()) or all(
        corpus.has_text and str(corpus.value("ids", 0)) in ("0", "1")
        for corpus in files
        if len(corpus)
    )
    # Annotators' records of one document share its id on purpose.
    return (lacking or repeated) and not any(corpus.annotators for corpus in files)


def _are_annotators(files: Sequence[tuple[Source, Corpus]], annotator: str | None) -> bool:
    """doccano exports a file for each user, and all of them hold the same documents."""
    if any(corpus.annotators for _, corpus in files):
        return False
    if any(source.stem == annotator for source, _ in files):
        return True
    folders = {source.path.parent for source, _ in files}
    if len(folders) > 1 or not any("doccano" in corpus.format for _, corpus in files):
        return False
    records = Counter(
        record
        for _, corpus in files
        for record in set(zip(map(str, corpus.ids or ()), corpus.texts or (), strict=False))
    )
    return 2 * sum(count > 1 for count in records.values()) > len(records)


def ids_with_file_name(
    name: str, source: Source, corpus: Corpus, before: int = 0
) -> list[str] | None:
    """`before` is how many of the file's documents precede these."""
    is_one_text = corpus.ids is None and corpus.texts and len(corpus) == 1
    if not before and (corpus.ids == [source.stem] or is_one_text):
        return [name]
    if corpus.ids is None and corpus.texts is not None:
        return None  # Such records come in any order, and their texts pair them.
    own = corpus.ids or [None] * len(corpus)
    return [f"{name}:{index if each is None else each}" for index, each in enumerate(own, before)]


def _own_documents(name: str, corpus: Corpus) -> Corpus:
    """Each column file numbers its documents from the start."""
    if corpus.meta is None or "separator" not in corpus.details:
        return corpus
    meta = [
        each | {"document": f"{name}:{each['document']}"}
        if each and isinstance(each.get("document"), int)
        else each
        for each in corpus.meta
    ]
    return replace(corpus, meta=meta)


def _copies_notice(sources: Sequence[Source]) -> Notice:
    def base_name(source: Source) -> str:
        if source.name.endswith(".ann"):
            return source.name.rpartition(os.sep)[2]
        return Path(relative_name(source)).name + source.suffix

    named = {each: base_name(each) for each in sources if not each.annotator}
    counts = Counter(named.values())
    copies = [source for source, name in named.items() if counts[name] > 1]
    return Notice(
        "same_file_names",
        len(copies),
        f"{how_many('file')} with the name of one in another subfolder {IS} read too.",
        "If the subfolders are annotators, --annotator chooses one.",
        copies[0].where() if copies else "",
        level="warning",
    )
