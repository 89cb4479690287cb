"""From whatever a user hands over to a corpus."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, ReadOptions
from spanwise.formats.objects import read_object
from spanwise.formats.offsets import settle_offsets
from spanwise.formats.registry import format_of
from spanwise.formats.source import Source


def is_path(data: object) -> bool:
    return isinstance(data, (str, os.PathLike))


def load(data: Any, options: ReadOptions, side: Side = "gold") -> Corpus:
    """A path, a Python object or a corpus, checked. Rejected records are still in it."""
    if isinstance(data, Corpus):
        return data
    if not is_path(data):
        return settle_offsets(read_object(data, options, side), options.offsets)
    return _joined([_read_file(source, options, side) for source in sources(data, options)])


def load_both(path: Any, options: Options) -> tuple[Corpus, Corpus]:
    """Gold and predictions from one file, or one folder of such files."""
    files = []
    for source in sources(path, options.gold):
        gold, pred = map(Corpus.concat, zip(*chunks_of_both(source, options), strict=True))
        gold = settle_offsets(gold.noting(*source.notices), options.gold.offsets)
        files.append((gold, settle_offsets(pred, options.pred.offsets)))
    gold, pred = map(_joined, zip(*files, strict=True))
    return gold, pred


def sources(path: Any, options: ReadOptions) -> Iterable[Source]:
    """The file, or the files of a folder in order of name."""
    return [Source(path, options.encoding)]


def chunks(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """A file in consecutive pieces, with offsets as given."""
    pieces: Iterator[Corpus] = (
        format_of(source, options.input_format).load().read(source, options, side)
    )
    return pieces


def chunks_of_both(source: Source, options: Options) -> Iterator[Sequence[Corpus]]:
    reader = format_of(source, options.gold.input_format).load()
    if not hasattr(reader, "read_both"):
        raise InputError(
            "a file given alone must hold both gold and predictions, and this holds one side",
            "Give the predictions as a second file.",
            source.where(),
        )
    pieces: Iterator[Sequence[Corpus]] = reader.read_both(source, options.gold, options.pred)
    return pieces


def _read_file(source: Source, options: ReadOptions, side: Side) -> Corpus:
    corpus = Corpus.concat(list(chunks(source, options, side)))
    return settle_offsets(corpus.noting(*source.notices), options.offsets)


def _joined(files: Sequence[Corpus]) -> Corpus:
    corpus = Corpus.concat(files)
    return replace(corpus, positions=np.arange(len(corpus)))
