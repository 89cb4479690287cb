"""From whatever a user hands over to a corpus."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spanwise.core.choices import SIDES, choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, FileInFolder, how_many, place, quote
from spanwise.core.notices import Notice, unused_option
from spanwise.core.options import Options, ReadOptions
from spanwise.core.text import listing
from spanwise.formats.annotators import annotator_names, document_keys, one_opinion, work_of
from spanwise.formats.folders import folder_sources, is_archive, named_by_file
from spanwise.formats.inception import EVERYONE
from spanwise.formats.offsets import settle_offsets
from spanwise.formats.registry import dialect_names, format_of, name_of
from spanwise.formats.source import Folder, Source

Settle = Callable[[Corpus, str | None, bool | None], Corpus]
"""Checks and corrects the offsets of one file, given `--offsets` and `--skip-faulty`."""
_MANY_FILES = 3
_COLUMN_OPTIONS = ("field", "token_column", "kb_column", "outside", "sheet", "tag_names")
_IDLE_OPTIONS = {
    **dict.fromkeys(("brat", "pubtator"), (*_COLUMN_OPTIONS, "span_group", "tag_column")),
    **dict.fromkeys(("i2b2", "bioc"), (*_COLUMN_OPTIONS, "span_group")),
    **dict.fromkeys(("webanno", "inline"), (*_COLUMN_OPTIONS, "span_group", "offsets")),
    "rasa": (*_COLUMN_OPTIONS, "span_group", "offsets", "tag_column"),
    **dict.fromkeys(("columns", "conllu", "table"), ("sheet",)),
    "xlsx": (),
    "lines": ("tag_column", "token_column", "kb_column", "sheet"),
    **dict.fromkeys(("neleval", "nametag"), (*_COLUMN_OPTIONS, "span_group", "tag_column")),
    "uima": (*_COLUMN_OPTIONS, "offsets"),
}
"""By format, the options that it has no use for."""
MakeAlike = Callable[[Sequence[Corpus]], Sequence[Corpus]]
"""Prepares the files of a folder for being joined."""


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
    corpus, folder = _all_annotators(data, options, side, settle, make_alike)
    if options.annotator and side == "gold" and not annotator_names(corpus):
        return _without_choice(corpus, folder, options.annotator)
    return one_opinion(corpus, options.annotator, side)


def noting_idle_annotator(pred: Corpus, data: Any, options: Options) -> Corpus:
    """A plain --annotator is meant for gold, but --pred-annotator has to find someone."""
    name = options.pred.annotator
    if not name or name == options.gold.annotator or annotator_names(pred):
        return pred
    return _without_choice(
        pred, sources(data, options.pred)[0].folder if is_path(data) else None, name
    )


def load_opinions(data: Any, options: ReadOptions, make_alike: MakeAlike) -> Corpus:
    """Gold with every annotator's records, even where several labelled one document."""
    return _all_annotators(data, options, "gold", settle_offsets, make_alike)[0]


def load_both(
    data: Any,
    options: Options,
    settle: Settle = settle_offsets,
    make_alike: Sequence[MakeAlike] = (list, list),
) -> tuple[Corpus, Corpus]:
    """Gold and predictions from one file, one folder of such files, or one Python object."""
    if isinstance(data, Corpus):
        raise InputError("there are no predictions", "Pass them as the second argument.")
    if is_path(data):
        golds, preds = [], []
        for source in sources(data, options.gold):
            gold, pred = map(Corpus.concat, zip(*chunks_of_both(source, options), strict=True))
            gold = _described(gold, source, source.notices)
            golds.append((source, _settled(gold, options.gold, settle)))
            preds.append((source, _settled(_described(pred, source, ()), options.pred, settle)))
        all_gold = _joined(golds, options.gold.annotator, make_alike[0])
        pred, folder = _joined(preds, None, make_alike[1]), golds[0][0].folder
    else:
        all_gold, pred = _read_object(data, {"gold": options.gold, "pred": options.pred}, settle)
        folder = None
    gold = one_opinion(all_gold, options.gold.annotator, "gold")
    if options.gold.annotator and not annotator_names(gold):
        gold = _without_choice(gold, folder, options.gold.annotator)
    if len(gold) < len(all_gold):
        pred = _for_documents(pred, gold, all_gold)
    # A plain --annotator names a person, and the predictions in an export are a model's.
    chosen = options.pred.annotator if options.pred.annotator != options.gold.annotator else None
    return gold, one_opinion(pred, chosen, "pred")


def load_annotators(data: Any, options: ReadOptions) -> dict[str, Corpus]:
    """One export, or one folder with a subfolder for each annotator, split by annotator."""
    everyone = replace(options, annotator=EVERYONE if is_path(data) else None)
    corpus, folder = _all_annotators(data, everyone, "gold", settle_offsets)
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
    given = Path(path) if _is_folder(path) else Source(path, options.encoding)
    if isinstance(given, Source) and not is_archive(given):
        return [given]
    typed = path.folder if isinstance(path, FileInFolder) else str(Path(path))
    return folder_sources(given, typed, options.encoding, options.annotator)


def chunks(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """A file in consecutive pieces, with offsets as given and every annotator's records."""
    is_first = source.folder is None or source.folder.sources[0] is source
    format = format_of(source, options.input_format)
    for chunk in format.read(source, options, side):
        chunk = _as_read(chunk, side, name_of(format, chunk.format))
        if is_first:
            chunk, is_first = chunk.noting(*_idle_options(chunk.format, options)), False
        yield chunk if source.document is None else _as_exported(chunk, source)


def _as_read(chunk: Corpus, side: Side, format: str | None = None) -> Corpus:
    """The chunk with its side, its `--input-format`, and the options that mean nothing to it."""
    is_records = chunk.format in ("table", "parquet", "xlsx") or (
        chunk.format != "columns" and chunk.format in dialect_names()
    )
    is_told = chunk.format in ("docbin", "spacy", "uima") or "span_group" in _IDLE_OPTIONS.get(
        chunk.format, ()
    )
    idle = () if is_records else ("field",) if is_told else ("field", "span_group")
    is_named = any(each.name == "input_format" for each in chunk.reading)
    reading = choice(side, input_format=None if is_named else format) + chunk.reading
    return chunk.replaced(side=side, idle=chunk.idle | {*idle}, reading=reading)


def _idle_options(format: str, options: ReadOptions) -> Iterator[Notice]:
    for name in _IDLE_OPTIONS.get(format, ("kb_column", "sheet")):
        if getattr(options, name):
            what = f"--{name.replace('_', '-')}, on the format {format}"
            yield replace(unused_option(what), of_absence=False)


def _as_exported(chunk: Corpus, source: Source) -> Corpus:
    """In an export, a file is named after its annotator and its folder after the document."""
    ids = [f"{source.document}:{position}" for position in chunk.positions.tolist()]
    return replace(
        chunk,
        ids=[source.document] if chunk.ids == [source.stem] else ids,
        annotators=[source.annotator] * len(chunk),
    )


def chunks_of_both(source: Source, options: Options) -> Iterator[Sequence[Corpus]]:
    format = format_of(source, options.gold.input_format)
    if format.read_both is None:
        raise InputError(
            "a file given alone must hold both gold and predictions, and this holds one side",
            "Give the predictions as a second file.",
            source.where(),
        )
    return (
        [
            _as_read(chunk, side, name_of(format, chunk.format))
            for chunk, side in zip(pair, SIDES, strict=True)
        ]
        for pair in format.read_both(source, options.gold, options.pred)
    )


def _all_annotators(
    data: Any, options: ReadOptions, side: Side, settle: Settle, make_alike: MakeAlike = list
) -> tuple[Corpus, Folder | None]:
    if isinstance(data, Corpus):
        return data, None
    if not is_path(data):
        return _read_object(data, {side: options}, settle)[0], None

    def read(source: Source) -> Corpus:
        corpus = Corpus.concat(list(chunks(source, options, side)))
        return _settled(_described(corpus, source, source.notices), options, settle)

    found = sources(data, options)
    if _is_brat_folder(found, options):
        from spanwise.formats.standoff.brat import read_folder

        if (whole := read_folder(found, options, read)) is not None:
            return replace(whole, reading=choice(side, input_format="brat")), found[0].folder
    return _joined([(each, read(each)) for each in found], options.annotator, make_alike), found[
        0
    ].folder


def _read_object(data: Any, sides: Mapping[Side, ReadOptions], settle: Settle) -> list[Corpus]:
    from spanwise.formats.objects.python import read_object

    read = zip(read_object(data, sides), sides.items(), strict=True)
    return [_settled(_as_read(corpus, side), options, settle) for corpus, (side, options) in read]


def _settled(corpus: Corpus, options: ReadOptions, settle: Settle) -> Corpus:
    return settle(corpus, options.offsets, options.skip_faulty)


def _is_brat_folder(found: Sequence[Source], options: ReadOptions) -> bool:
    """Whether these are many brat files, with no option that bears on each one's reading."""
    return (
        len(found) >= _MANY_FILES
        and not (options.annotator or options.encoding or options.offsets)
        and (options.input_format or "brat").lower() == "brat"
        and all(each.location.endswith(".ann") and each.document is None for each in found)
    )


def _described(corpus: Corpus, source: Source, notices: Sequence[Notice]) -> Corpus:
    details = {} if corpus.format in ("parquet", "docbin") else source.details
    return replace(corpus.noting(*notices), details={**details, **corpus.details})


def _joined(
    files: Sequence[tuple[Source, Corpus]], annotator: str | None, make_alike: MakeAlike = list
) -> Corpus:
    folder = files[0][0].folder
    is_one_file = folder is None or (folder.is_archive and len(files) == 1)
    parts = [files[0][1]] if is_one_file else named_by_file(files, annotator)
    corpus = Corpus.concat(make_alike(parts))
    formats = " and ".join(dict.fromkeys(part.format for part in parts))
    return corpus.replaced(positions=np.arange(len(corpus)), format=formats)


def _is_folder(data: object) -> bool:
    return isinstance(data, (str, os.PathLike)) and data != "-" and os.path.isdir(data)


def _without_choice(corpus: Corpus, folder: Folder | None, annotator: str) -> Corpus:
    """--annotator was given for records that name none."""
    if folder and annotator in folder.subfolders:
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
