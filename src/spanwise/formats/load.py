"""From whatever a user hands over to a corpus."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spanwise.core.choices import SIDES, choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, FileInFolder, how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options, ReadOptions
from spanwise.core.text import listing
from spanwise.formats.annotators import annotator_names, document_keys, one_opinion, work_of
from spanwise.formats.folders import folder_sources, named_by_file
from spanwise.formats.inception import EVERYONE
from spanwise.formats.offsets import settle_offsets
from spanwise.formats.registry import as_read, chunks
from spanwise.formats.source import Folder, Source

Settle = Callable[[Corpus, str | None, bool | None], Corpus]
"""Checks and corrects the offsets of one file, given `--offsets` and `--skip-faulty`."""
MakeAlike = Callable[[Sequence[Corpus]], Sequence[Corpus]]
"""Prepares the files of a folder for being joined."""
_MANY_FILES = 3


def is_path(data: object) -> bool:
    return isinstance(data, (str, os.PathLike))


def refuse_stdin_twice(*inputs: object) -> None:
    if sum(is_path(each) and each == "-" for each in inputs) > 1:
        raise InputError("standard input can be only one side", "Give a file for the other.")


def load(
    data: Any,
    options: ReadOptions,
    side: Side = "gold",
    settle: Settle = settle_offsets,
    make_alike: MakeAlike = list,
) -> Corpus:
    """A path, a Python object or a corpus, checked. Rejected records are still in it."""
    [corpus], folder = _read(data, {side: options}, settle, [make_alike])
    if side == "gold":
        corpus = _with_annotator_checked(corpus, folder, options.annotator)
    return one_opinion(corpus, options.annotator, side)


def noting_idle_annotator(pred: Corpus, data: Any, options: Options) -> Corpus:
    """The predictions, checked to have whoever --pred-annotator names.

    A plain --annotator is meant for gold, so it need not find anyone here.
    """
    if options.pred.annotator in (None, options.gold.annotator):
        return pred
    folder = sources(data, options.pred)[0].folder if is_path(data) else None
    return _with_annotator_checked(pred, folder, options.pred.annotator)


def load_opinions(data: Any, options: ReadOptions, make_alike: MakeAlike) -> Corpus:
    """Gold with every annotator's records, even where several labelled one document."""
    return _read(data, {"gold": options}, settle_offsets, [make_alike])[0][0]


def load_both(
    data: Any,
    options: Options,
    settle: Settle = settle_offsets,
    make_alike: Sequence[MakeAlike] = (list, list),
) -> tuple[Corpus, Corpus]:
    """Gold and predictions from one file, one folder of such files, or one Python object."""
    if isinstance(data, Corpus):
        raise InputError("there are no predictions", "Pass them as the second argument.")
    sides = {side: options.reading(side) for side in SIDES}
    (everyone, pred), folder = _read(data, sides, settle, make_alike)
    gold = _with_annotator_checked(everyone, folder, options.gold.annotator)
    gold = one_opinion(gold, options.gold.annotator, "gold")
    if len(gold) < len(everyone):
        pred = _for_documents(pred, gold, everyone)
    # A plain --annotator names a person, and the predictions in an export are a model's.
    chosen = options.pred.annotator if options.pred.annotator != options.gold.annotator else None
    return gold, one_opinion(pred, chosen, "pred")


def load_annotators(data: Any, options: ReadOptions) -> dict[str, Corpus]:
    """One export, or one folder with a subfolder for each annotator, split by annotator."""
    everyone = replace(options, annotator=EVERYONE if is_path(data) else None)
    [corpus], folder = _read(data, {"gold": everyone}, settle_offsets, [list])
    if names := annotator_names(corpus):
        summary = f"{how_many('record')} with no annotator {IS} left out."
        corpus = corpus.noting(
            Notice("no_annotator", (corpus.annotators or []).count(None), summary)
        )
        # What was noticed in the export as a whole is counted once.
        return {
            name: replace(work_of(corpus, name), notices=() if index else corpus.notices)
            for index, name in enumerate(names)
        }
    if folder is None or not folder.subfolders:
        raise InputError(
            "this names no annotators",
            "Give an export that names them, a folder with a subfolder for each, or a file each.",
            place(os.fspath(data)) if is_path(data) else "",
        )
    split = {name: load(data, replace(options, annotator=name)) for name in folder.subfolders}
    if loose := [each for each in folder.sources if Path(each.name).parent == folder.path]:
        summary = f"{how_many('file')} outside every annotator's subfolder {IS} left out."
        notice = Notice("no_annotator", len(loose), summary, "", loose[0].where())
        split[folder.subfolders[0]] = split[folder.subfolders[0]].noting(notice)
    return split


def sources(path: Any, options: ReadOptions) -> Sequence[Source]:
    """The file, or the files of a folder or a zip archive in order of name."""
    given = Path(path) if path != "-" and os.path.isdir(path) else Source(path, options.encoding)
    if isinstance(given, Source) and not given.is_archive:
        return [given]
    typed = path.folder if isinstance(path, FileInFolder) else str(Path(path))
    return folder_sources(given, typed, options.encoding, options.annotator)


def _read(
    data: Any, sides: Mapping[Side, ReadOptions], settle: Settle, make_alike: Sequence[MakeAlike]
) -> tuple[list[Corpus], Folder | None]:
    """Each side's corpus with the records of every annotator, and the folder that they lay in."""
    if isinstance(data, Corpus):
        return [data], None
    [(side, options), *others] = sides.items()

    def settled(corpora: Iterable[Corpus]) -> list[Corpus]:
        pairs = zip(corpora, sides.values(), strict=True)
        return [settle(corpus, own.offsets, own.skip_faulty) for corpus, own in pairs]

    def read_file(source: Source) -> list[Corpus]:
        by_side = zip(*chunks(source, sides), strict=True)
        first, *rest = (_described(Corpus.concat(each), source) for each in by_side)
        return settled([first.noting(*source.notices), *rest])

    if not is_path(data):
        from spanwise.formats.objects.python import read_object

        return settled(map(as_read, read_object(data, sides), sides)), None
    files = sources(data, options)
    if not others and _is_brat_folder(files, options):
        from spanwise.formats.standoff.brat import read_folder

        if (whole := read_folder(files, options, lambda file: read_file(file)[0])) is not None:
            return [replace(whole, reading=choice(side, input_format="brat"))], files[0].folder
    by_side = zip(*map(read_file, files), strict=True)
    joined = map(partial(_joined, files), by_side, [options.annotator, None], make_alike)
    return list(joined), files[0].folder


def _is_brat_folder(files: Sequence[Source], options: ReadOptions) -> bool:
    """Whether these are many brat files, with no option that bears on each one's reading."""
    return (
        len(files) >= _MANY_FILES
        and not (options.annotator or options.encoding or options.offsets)
        and (options.input_format or "brat").lower() == "brat"
        and all(each.location.endswith(".ann") and each.document is None for each in files)
    )


def _described(corpus: Corpus, source: Source) -> Corpus:
    """The corpus with its file's encoding among what was detected, if the file is text."""
    details = {} if corpus.format in ("parquet", "docbin") else {"encoding": source.encoding}
    return replace(corpus, details={**details, **corpus.details})


def _joined(
    files: Sequence[Source], parts: Sequence[Corpus], annotator: str | None, make_alike: MakeAlike
) -> Corpus:
    """One corpus from those of the files."""
    folder = files[0].folder
    if folder is not None and not (folder.is_archive and len(files) == 1):
        parts = named_by_file(files, parts, annotator)
    corpus = Corpus.concat(make_alike(parts))
    formats = " and ".join(dict.fromkeys(part.format for part in parts))
    return corpus.replaced(positions=np.arange(len(corpus)), format=formats)


def _with_annotator_checked(corpus: Corpus, folder: Folder | None, annotator: str | None) -> Corpus:
    """Warn or stop if --annotator names no subfolder, and the records name no annotators."""
    if not annotator or annotator_names(corpus) or (folder and annotator in folder.subfolders):
        return corpus
    if folder and folder.subfolders:
        raise InputError(
            f"there is no annotator {quote(annotator)}",
            f"Choose one of the subfolders: {listing(map(quote, folder.subfolders), 20)}.",
            place(folder.typed),
        )
    summary = f"{how_many('record')} with no annotator {IS} read in spite of --annotator."
    return corpus.noting(Notice("no_annotator", len(corpus), summary, level="warning"))


def _for_documents(pred: Corpus, gold: Corpus, all_gold: Corpus) -> Corpus:
    """An export's predictions, less those for records that choosing an annotator left out."""
    if len(pred) == len(all_gold) and pred.ids == all_gold.ids:
        return pred.take(gold.positions)
    lost = set(document_keys(all_gold)) - set(document_keys(gold))
    return pred.take(np.flatnonzero([key not in lost for key in document_keys(pred)]))
