"""The formats that can be written, and telling which one a name asks for."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.messages import place
from spanwise.formats.source import uncompressed
from spanwise.formats.writers.losses import Losses, unread_parts
from spanwise.tags.schemes import Scheme, scheme_named

_SCHEME_SUFFIXES = (
    *(".io", ".iob1", ".iob2", ".bio", ".ioe1", ".ioe2"),
    *(".iobes", ".bioes", ".bilou", ".biluo", ".bmes"),
)


@dataclass(frozen=True)
class Target:
    suffixes: tuple[str, ...]
    writer: str
    """MODULE.FUNCTION in this package, imported on use. It returns the corpus as written."""
    noun: str = ""
    """What messages call a format that cannot hold every span. Such a format needs the text."""
    lacks: tuple[str, ...] = ()
    """What else `Losses.without` takes away before it is written."""
    has_tags: bool = False

    @property
    def holds_alternatives(self) -> bool:
        return not self.noun or self.writer == "docbin.write"


_PLAIN = ("unannotated", "fragments", "relations", "attributes")
_BARE = (*_PLAIN, "metadata", "scores")
_TAGS = partial(Target, writer="columns.write", noun="a column of tags", has_tags=True)
_COLUMN_SUFFIXES = (".conll", ".conll03", ".tsv", ".txt", ".iob", *_SCHEME_SUFFIXES)
TARGETS = {
    "columns": _TAGS(_COLUMN_SUFFIXES, lacks=(*_BARE, "ids")),
    "csv": _TAGS((".csv",), lacks=_BARE),
    "conllu": _TAGS((".conllu",), lacks=_BARE),
    "jsonl": Target((".jsonl", ".ndjson"), "records.write_lines"),
    "json": Target((".json",), "records.write_array"),
    "label-studio": Target((), "labelstudio.write", "a task for Label Studio", _PLAIN),
    "brat": Target(
        ("", ".brat"), "brat.write", "brat", ("unannotated", "metadata", "document marks", "scores")
    ),
    "parquet": Target((".parquet",), "parquet.write"),
    "docbin": Target((".spacy", ".docbin"), "docbin.write", "a DocBin", ("fragments",)),
}


def write(
    corpus: Corpus,
    path: Path,
    target: str,
    *,
    scheme: Scheme | None = None,
    levels: bool = False,
    lossy: bool = False,
) -> Corpus:
    """Write a corpus, and return it as written, with notices of what stayed behind.

    A target with tags needs a `scheme`, and the others a corpus that counts in characters.
    """
    chosen = TARGETS[target]
    module, function = chosen.writer.split(".")
    writer: Callable[..., Corpus] = getattr(import_module(f"{__package__}.{module}"), function)
    corpus, losses = corpus.noting(unread_parts(corpus)), Losses(chosen.noun, lossy)
    if chosen.noun:
        require_texts(corpus)
        corpus = losses.without(corpus, chosen.lacks)
    if chosen.has_tags:
        writer = partial(writer, losses=losses, style=target, scheme=scheme, levels=levels)
    try:
        if target == "brat":
            return writer(corpus, path, losses)
        # The path may be a pipe, and writers need a file that they can read back.
        with tempfile.TemporaryDirectory(prefix="spanwise-") as scratch:
            corpus = writer(corpus, plain := Path(scratch, "converted"))
            with plain.open("rb") as written, path.open("wb") as file:
                is_packed = path.suffix.lower() == ".gz"
                with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_packed else file as output:
                    shutil.copyfileobj(written, output)
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        places = (
            corpus.where(doc) for doc, x in enumerate(corpus.texts or ()) if half in (x or "")
        )
        cause = f"{target} cannot hold a lone surrogate, which is half of a character"
        raise InputError(cause, "Mend it, or convert to JSONL.", next(places, "")) from error
    return corpus


def scheme_for(target: str, stated: str | None, levels: bool, suffix: str) -> Scheme | None:
    """The scheme to write: as stated, or as a suffix such as `bilou` says, or IOB2."""
    if TARGETS[target].has_tags:
        return scheme_named(stated or (suffix if f".{suffix}" in _SCHEME_SUFFIXES else "IOB2"))
    if stated or levels:
        raise InputError(
            f"--scheme and --levels say how tags are written, and {target} has none",
            "Leave them out. --input-scheme states the scheme of the input.",
        )
    return None


def require_texts(corpus: Corpus) -> None:
    texts = corpus.texts or [None] * len(corpus)
    if corpus.unit == "char" and None in texts:
        raise InputError(
            "this document has no text, which is needed here",
            "Add the text, or convert to JSONL as it is.",
            corpus.where(texts.index(None)),
        )


def suffix_of(path: PathLike) -> str:
    """A name's suffix, before any .gz. A folder's name has none."""
    is_folder = os.fspath(path).endswith(("/", os.sep))
    return "" if is_folder else uncompressed(Path(path)).suffix.lower()


def target_named(name: str) -> str | None:
    """A target by its name or by one of its suffixes."""
    name = name.lower()
    return next(
        (key for key, each in TARGETS.items() if name == key or f".{name}" in each.suffixes), None
    )


def target_for(path: PathLike, stated: str | None) -> str:
    """The format to write: the one that --to states, or else the one that the name asks for."""
    choices = f"Choose one of {', '.join(TARGETS)} with --to."
    if stated is not None:
        if target := target_named(stated):
            return target
        raise InputError(f"spanwise cannot write {stated!r}", choices)
    is_stream = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    target = next((key for key, each in TARGETS.items() if suffix_of(path) in each.suffixes), None)
    if target is None or is_stream:
        where = place(os.fspath(path))
        raise InputError("this name does not say which format to write", choices, where)
    return target
