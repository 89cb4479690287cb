"""Reading JSON and JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder
from spanwise.formats.records.spans import add_record
from spanwise.formats.source import Source


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    position = 0
    for first, block in source.blocks():
        builder = CorpusBuilder("jsonl", options, source.name)
        for line, text in enumerate(block.split(b"\n"), first):
            if text.strip():
                try:
                    record = msgspec.json.decode(text)
                except msgspec.DecodeError as error:
                    raise InputError(str(error), "Mend the line.", source.where(line)) from error
                add_record(builder, record, line, source.where(line))
        yield builder.build(position)
        position += len(builder)
