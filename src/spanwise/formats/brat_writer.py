"""Writing a brat folder."""

from __future__ import annotations

import re
from pathlib import Path

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.text import listing, quote
from spanwise.formats.losses import Losses, not_written

# Ids are users' text: they must not lead out of the folder, nor make a hidden file.
_FILE_NAME = re.compile(r"\w[\w.+=,@() -]{0,79}(/\w[\w.+=,@() -]{0,79}){0,4}")
_LINE_BREAK = re.compile(r"[\r\n]")


def write(corpus: Corpus, folder: Path, losses: Losses) -> Corpus:
    """Write a .txt and an .ann file for each document, and return the corpus as written."""
    corpus = losses.all_annotated(losses.only_places(corpus))
    assert corpus.texts is not None
    notices = [*_label_notices(corpus), *not_written(corpus, "metadata", "scores")]
    names = _names(corpus, notices)
    folder.mkdir()
    for doc, (name, text) in enumerate(zip(names, corpus.texts, strict=True)):
        lines = []
        for number, row in enumerate(corpus.spans.rows_of(doc), 1):
            span = corpus.span(row)
            offsets = ";".join(f"{start} {end}" for start, end in corpus.spans.pieces(row))
            covered, breaks = _LINE_BREAK.subn(" ", span.text or "")
            lines.append(f"T{number}\t{span.label} {offsets}\t{covered}\n")
            if breaks:
                summary = "Spans across a line break, which spanwise reads back but brat rejects"
                notices.append(Notice("brat_rejects", 1, summary, "", corpus.where_span(row)))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            # Readers take one byte-order mark off the start, so a text's own needs another.
            mark = "\ufeff" * text.startswith("\ufeff")
            (folder / f"{name}.txt").write_bytes((mark + text).encode())
            (folder / f"{name}.ann").write_bytes("".join(lines).encode())
        except UnicodeEncodeError as error:
            raise InputError(
                "this text holds half of a surrogate pair, which UTF-8 cannot store",
                "Mend the text, or convert to JSONL.",
                corpus.where(doc),
            ) from error
    return corpus.noting(*notices)


def _label_notices(corpus: Corpus) -> list[Notice]:
    for label in corpus.labels:
        if not label.isprintable() or label != label.strip() or not label:
            raise InputError(
                f"brat cannot hold the label {quote(label)}", "Rename it with --label-map."
            )
    spaced = [label for label in corpus.labels if " " in label]
    summary = f"Labels with spaces, which spanwise reads back but brat rejects ({listing(spaced)})"
    return [Notice("brat_rejects", len(spaced), summary, "--label-map renames them.")]


def _names(corpus: Corpus, notices: list[Notice]) -> list[str]:
    """The ids, if every one can name a file of its own; else numbers."""
    ids = [str(each) for each in corpus.ids or () if each is not None]
    if len({each.casefold() for each in ids}) == len(corpus) and all(
        map(_FILE_NAME.fullmatch, ids)
    ):
        return ids
    summary = "Documents whose ids cannot all name a file, numbered instead"
    notices.append(Notice("not_written", len(ids), summary))
    return [f"doc{doc + 1:0{len(str(len(corpus)))}}" for doc in range(len(corpus))]
