"""Folders of files: which files hold the data, and what their documents are called."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, note_input
from spanwise.core.messages import IS, FileInFolder, how_many, place
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.text import counting_order
from spanwise.formats import inception
from spanwise.formats.markup.detect import is_rasa, is_type_system
from spanwise.formats.source import Folder, Source, file_names, relative_name

if TYPE_CHECKING:
    from spanwise.formats.archives import Unpacker

_SAMPLED_FILES = 200
_NO_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation|authors)(\.(txt|rst|cff))?|thumbs\.db"
    r"|(dataset_infos?|dataset_dict|state|config)\.json"
    r"|.*\.(md|conf|cfg|ini|toml|ya?ml|py|sh|log|html?|pdf|png|jpe?g|bak)|.*~",
    re.I | re.S,
)
_HIDDEN = Notice(
    "hidden_files",
    1,
    f"{how_many('hidden file or folder is', 'hidden files and folders are')} left out.",
)
_OTHER = Notice(
    "other_files", 1, f"{how_many('file')} {IS} left out, as empty or named like no data."
)
_LONE_TEXT = Notice(
    "texts_without_ann",
    1,
    f"{how_many('text')} with no .ann file {IS} left out.",
    "An empty .ann file says that a text has no entities.",
    level="warning",
)


def folder_sources(
    given: Path | Source, typed: str, encoding: str | None, annotator: str | None
) -> list[Source]:
    """The files of a folder or a zip archive that hold data, at any depth, in order of name.

    See `Folder` for `typed`. `annotator` chooses a subfolder, or an export's files.
    """
    folder = Folder(Path(typed), typed, is_archive=isinstance(given, Source))
    walk, notices = _Walk(folder, encoding), list[Notice]()
    path = walk.inside(given) if isinstance(given, Source) else given
    note_input(path)
    where = walk.place(path)
    if inception.is_export(path):
        folder.sources, notices = inception.export_sources(path, walk.sources, annotator, where)
    else:
        inner = [x.name for x in walk.entries(path) if _is_folder(x) and not _is_hidden(x.name)]
        folder.subfolders = sorted(inner, key=counting_order)
        path = path / annotator if annotator and annotator in inner else path
        folder.sources = list(walk.sources(path))
    if not folder.sources:  # Beside other data, a web page is a report or a guide.
        others = [file for file, why in walk.left_out.items() if why is _OTHER]
        for page in (file for file in others if _split(file)[1] in (".html", ".htm")):
            folder.sources.append(walk.source(page))
            del walk.left_out[page]
    if not folder.sources:
        raise InputError("this folder holds no file with labels", "Check the path.", where)
    folder.path = folder.shown(path)
    notices += (replace(why, example=walk.place(Path(file))) for file, why in walk.left_out.items())
    folder.notices = merge_notices([*notices, _copies_notice(folder.sources)])
    return folder.sources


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


class _Walk:
    """Finds the files that hold data, and keeps a notice for each one that it leaves out."""

    def __init__(self, folder: Folder, encoding: str | None) -> None:
        self.folder, self.encoding = folder, encoding
        self.left_out: dict[str, Notice] = {}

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
            entries = [each for each in path.iterdir() if not _is_hidden(each.name)]
            if len(entries) != 1 or not entries[0].is_dir():
                break
            path = entries[0]
        return path

    def entries(self, path: Path) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(path))
        except OSError as error:
            cause = f"cannot be read ({error.strerror})"
            raise InputError(cause, "Check the path.", self.place(path)) from error

    def sources(self, path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Source]:
        """The files below a folder. `above` has the folders around it, which a link may lead to."""
        if path.resolve() in above:
            return
        above |= {path.resolve()}
        # brat folders can hold very many files, so paths are strings here.
        prefix = "" if path == Path() else os.path.join(path, "")
        entries = [(each, *_split(each.name)) for each in self.entries(path)]
        annotated = {stem for _, stem, suffix in entries if suffix == ".ann" and stem}
        listed = [
            (x, suffix) for x, stem, suffix in entries if suffix != ".txt" or stem not in annotated
        ]
        for entry, suffix in sorted(listed, key=lambda x: (counting_order(x[0].name), x[0].name)):
            file = prefix + entry.name
            if _is_hidden(entry.name):
                self.left_out[file] = _HIDDEN
            elif _is_folder(entry):
                yield from self.sources(Path(file), above)
            elif suffix == ".ann":
                yield Source(file, self.encoding, self.folder, entry.is_file(follow_symlinks=False))
            elif fnmatch(entry.name, inception.PROJECT_FILE):
                cause = "this is a project's export, which cannot be read as part of a folder"
                raise InputError(cause, "Give the export itself.", self.place(path))
            elif self._holds_no_data(file):
                self.left_out[file] = _OTHER
            elif suffix == ".txt" and annotated:
                self.left_out[file] = _LONE_TEXT
            elif suffix == ".zip" and self.source(file).is_archive:
                yield from self.sources(self.inside(self.source(file)), above)
            elif suffix != ".xml" or not is_type_system(self.source(file)):
                yield self.source(file)

    def source(self, file: str) -> Source:
        return Source(file, self.encoding, self.folder)

    def _holds_no_data(self, file: str) -> bool:
        """Whether a file is empty or named like a README or a script, and is not Rasa's."""
        if os.path.exists(file) and not os.path.getsize(file):
            return True
        stem, suffix = _split(name := os.path.basename(file))
        may_be_rasa = suffix in (".yml", ".yaml", ".md") and stem.lower() != "readme"
        if may_be_rasa and os.path.isfile(file) and is_rasa(self.source(file)):
            return False
        return bool(_NO_DATA.fullmatch(name))


def _split(name: str) -> tuple[str, str]:
    """A file's name before its suffix, and the suffix in lower case. Any .gz is left off."""
    stem, _, suffix = name.rpartition(".")
    return _split(stem) if suffix.lower() == "gz" else (stem, f".{suffix.lower()}" if stem else "")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def named_by_file(
    files: Sequence[Source], parts: Sequence[Corpus], annotator: str | None = None
) -> list[Corpus]:
    """The corpora of a folder's files, with ids that tell them apart and pair them by file name.

    Ids that are unique in the whole folder stay, as the other side may be split differently.
    """
    if _are_annotators(files, parts, annotator):
        parts = [
            replace(x, annotators=[file.stem] * len(x))
            for file, x in zip(files, parts, strict=True)
        ]
    needs_names, named = ids_need_file_names(parts), []
    for name, file, corpus in zip(file_names(files), files, parts, strict=True):
        if needs_names:
            corpus = replace(corpus, ids=ids_with_file_name(name, file, corpus))
        named.append(_own_documents(name, corpus))
    return named


def ids_need_file_names(files: Sequence[Corpus]) -> bool:
    """Whether some of these files lack ids, or have ids that count only within the file."""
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


def _are_annotators(
    files: Sequence[Source], parts: Sequence[Corpus], annotator: str | None
) -> bool:
    """Whether each file is one person's work on the same documents, as doccano exports them."""
    if any(corpus.annotators for corpus in parts):
        return False
    if any(file.stem == annotator for file in files):
        return True
    if len({x.path.parent for x in files}) > 1 or not any("doccano" in x.format for x in parts):
        return False
    documents = ({*zip(map(str, x.ids or ()), x.texts or (), strict=False)} for x in parts)
    copies = Counter(chain.from_iterable(documents))
    return 2 * sum(count > 1 for count in copies.values()) > len(copies)


def ids_with_file_name(
    name: str, source: Source, corpus: Corpus, before: int = 0
) -> list[str] | None:
    """The documents' ids after the file's `name`. `before` of its documents precede these."""
    is_one_text = corpus.ids is None and corpus.texts and len(corpus) == 1
    if not before and (corpus.ids == [source.stem] or is_one_text):
        return [name]
    if corpus.ids is None and corpus.texts is not None:
        return None  # Such records come in any order, and their texts pair them.
    own = corpus.ids or [None] * len(corpus)
    return [f"{name}:{index if each is None else each}" for index, each in enumerate(own, before)]


def _own_documents(name: str, corpus: Corpus) -> Corpus:
    """The corpus with a column file's `name` before the numbers of its marked documents."""
    if corpus.meta is None or corpus.format not in ("columns", "conllu", "xlsx"):
        return corpus
    meta = [
        each | {"document": f"{name}:{each['document']}"}
        if each and isinstance(each.get("document"), int)
        else each
        for each in corpus.meta
    ]
    return replace(corpus, meta=meta)


def _copies_notice(sources: Sequence[Source]) -> Notice:
    """The warning that files in different subfolders have the same name."""

    def base_name(source: Source) -> str:
        if source.name.endswith(".ann"):
            return source.name.rpartition(os.sep)[2]
        return Path(relative_name(source)).name + source.suffix

    named = {each: base_name(each) for each in sources if not each.annotator}
    counts = Counter(named.values())
    copies = [source for source, name in named.items() if counts[name] > 1]
    summary = f"{how_many('file')} with the name of one in another subfolder {IS} read too."
    advice = "If the subfolders are annotators, --annotator chooses one."
    where = copies[0].where() if copies else ""
    return Notice("same_file_names", len(copies), summary, advice, where, level="warning")
