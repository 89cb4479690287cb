"""Text that has no labels, for a model to read: plain files, and lists of strings."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder
from spanwise.formats.folders import named_by_file
from spanwise.formats.load import is_path, load, sources
from spanwise.formats.registry import format_of
from spanwise.formats.source import Source

TEXT = "text"
"""The name that --input-format has for plain text."""

_SUFFIXES = ("", ".txt", ".text", ".md")
_TAG_FIELD = re.compile(r"(?:^|[\s,;|/])(?:O|[BIESLUM]-[^\W\d]\S*)(?:$|[\s,;|])(?![A-Za-z][a-z])")
_RANGES = re.compile(r"\d+,\d+ \S+(\|\d+,\d+ \S+)*")
_TOKEN_LINE = 20


def load_documents(data: Any, options: ReadOptions) -> Corpus:
    """Plain text, or else whatever `load` takes."""
    corpus = read_plain_text(data, options)
    return load(data, options) if corpus is None else corpus


def read_plain_text(data: Any, options: ReadOptions) -> Corpus | None:
    """Read texts that have no annotations, or return None if the data is anything else.

    A file has a document on each line, and a folder one in each file.
    """
    if is_path(data):
        if (options.input_format or "").lower() == TEXT:
            return _read(sources(data, options), options)
        # Standard input and pipes can be read only once, so their format has to be stated.
        on_disk = os.path.isfile(data) or os.path.isdir(data)
        if not on_disk or options.input_format or options.tag_names or options.tag_column:
            return None
        files = sources(data, options)
        return _read(files, options) if all(map(_is_text, files)) else None
    texts = data.tolist() if getattr(data, "ndim", None) == 1 else data
    if isinstance(texts, (list, tuple)) and texts and all(isinstance(x, str) for x in texts):
        return load([{"text": text, "spans": []} for text in texts], ReadOptions())
    return None


def _is_text(source: Source) -> bool:
    """Whether no other format claims the file, and its lines are neither tagged nor lone tokens."""
    fallback = format_of(source, "columns")
    if source.suffix not in _SUFFIXES or format_of(source, None) is not fallback:
        return False
    head = source.head_text.strip().splitlines()
    lines = [line.strip() for line in head if line.strip()]
    tagged = [x for x in lines if "\t" in x or _TAG_FIELD.search(x) or _RANGES.fullmatch(x)]
    if 3 * len(tagged) >= len(lines):
        return False
    # A token on each line gives short lines of one width, and some empty ones between sentences.
    has_sentences = len(lines) < len(head) < 2 * len(lines) - 1
    widths = {len(line.split()) for line in lines}
    return not (has_sentences and len(widths) == 1 and median(map(len, lines)) < _TOKEN_LINE)


def _read(files: Sequence[Source], options: ReadOptions) -> Corpus:
    """Texts without entities: a document for each file of a folder, or each line of a file."""
    parts = []
    for source in files:
        builder = CorpusBuilder(TEXT, options, source.name)
        if source.folder:
            source.require_document(DOCUMENT_BYTES)
            builder.add(source.text(), [], line=1)
        else:
            for line, text in source.lines():
                if text.strip():
                    builder.add(text, [], line=line)
        parts.append(builder.build().noting(*source.notices))
    in_folder = files[0].folder is not None
    corpus = Corpus.concat(named_by_file(files, parts)) if in_folder else parts[0]
    summary = (
        f"{how_many('document')} {IS} read as plain text, a {'file' if in_folder else 'line'} each."
    )
    advice = "" if in_folder else "A folder has one for each file."
    corpus = replace(corpus, positions=np.arange(len(corpus)))
    return corpus.noting(Notice("plain_text", len(corpus), summary, advice))
