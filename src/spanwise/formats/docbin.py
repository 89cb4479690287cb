"""spaCy's DocBin files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import ReadOptions
from spanwise.formats.records.dialects import VERSION, VERSION_KEY
from spanwise.formats.records.writer import records_of, to_json
from spanwise.formats.source import Source
from spanwise.formats.spacy_docs import read_docs

GROUP = "sc"
"""The span group that spaCy's span categoriser uses by default."""

_WORD = re.compile(r"\w+|\S")


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    spacy = require("spacy", "spacy", "Reading a DocBin file")
    with source.open() as stream:
        data = stream.read()
    try:
        docs = list(spacy.tokens.DocBin().from_bytes(data).get_docs(spacy.vocab.Vocab()))
    except Exception as error:  # spaCy raises whatever its parts do.
        raise InputError(
            f"this is no DocBin that spaCy can read ({type(error).__name__})",
            "The file may be damaged or cut off: write or copy it again.",
            source.where(),
        ) from error
    yield read_docs(docs, options, side, source.name)


def write(corpus: Corpus, path: Path) -> list[Notice]:
    """Spans become entities, or a span group if any overlap. `user_data` keeps the rest."""
    spacy = require("spacy", "spacy", "Writing a DocBin file")
    _refuse_losses(corpus)
    spans = corpus.spans.sorted()
    overlaps = (spans.doc[1:] == spans.doc[:-1]) & (spans.start[1:] < spans.end[:-1])
    summary = f"Documents written with the span group {GROUP}, since entities cannot overlap"
    notices = [Notice("span_group_written", len(corpus) * bool(overlaps.any()), summary)]
    vocab, docs = spacy.vocab.Vocab(), spacy.tokens.DocBin(store_user_data=True)
    for index, record in enumerate(records_of(corpus.with_spans(spans))):
        doc, splits = _document(spacy, vocab, record, bool(overlaps.any()))
        if splits:
            summary = "Tokens split in the DocBin because a span ends inside them"
            notices.append(Notice("tokens_split", splits, summary, "", corpus.where(index)))
        doc.user_data[VERSION_KEY] = _extras(record, doc, corpus)
        docs.add(doc)
    path.write_bytes(docs.to_bytes())
    return list(merge_notices(notices))


def _refuse_losses(corpus: Corpus) -> None:
    spans = corpus.spans
    instead = "Write span JSONL or Parquet instead."
    for rows, kind in (
        (spans.discontinuous(), "a discontinuous span"),
        ((~spans.located).nonzero()[0], "a string that has no place in the text"),
        (spans.column("unpairable").nonzero()[0], "a prediction that --repair penalize marked"),
    ):
        if len(rows):
            raise InputError(f"a DocBin cannot hold {kind}", instead, corpus.where_span(rows[0]))
    for doc, text in enumerate(corpus.texts or [None] * len(corpus)):
        if text is None or re.search("[\ud800-\udfff]", text):
            kind = "a document without text" if text is None else "a lone surrogate"
            raise InputError(f"a DocBin cannot hold {kind}", "Write span JSONL.", corpus.where(doc))


def _document(spacy: Any, vocab: Any, record: dict[str, Any], as_group: bool) -> tuple[Any, int]:
    """The Doc, and how many of the record's own tokens had to be split."""
    text, regions = record["text"], record.get("unannotated", [])
    marked = [(span["start"], span["end"]) for span in record["spans"]]
    needed = {edge for pair in (*marked, *regions) for edge in pair}
    tokens = record.get("tokens") or [match.span() for match in _WORD.finditer(text)]
    cuts = sorted({0, len(text), *needed, *(edge for pair in tokens for edge in pair)})
    starts, ends = {start for start, _ in (*marked, *regions)}, {end for _, end in marked}
    words: list[str] = []
    spaces: list[bool] = []
    opening, closing = {}, {}
    for start, end in pairwise(cuts):
        # A token carries one space after it, unless a span starts or ends with that space.
        is_trailing = words and not spaces[-1] and text[start] == " " and start not in starts
        if is_trailing and not (end == start + 1 and end in ends):
            spaces[-1] = True
            start += 1
        if start < end:
            opening[start] = len(words)
            words.append(text[start:end])
            spaces.append(False)
        closing[end] = len(words)
    doc = spacy.tokens.Doc(vocab, words=words, spaces=spaces)
    entities = [
        spacy.tokens.Span(doc, opening[span["start"]], closing[span["end"]], span["label"])
        for span in record["spans"]
    ]
    if as_group:
        doc.spans[GROUP] = entities
    else:
        unknown = {token for start, end in regions for token in range(opening[start], closing[end])}
        unknown -= {token for each in entities for token in range(each.start, each.end)}
        doc.set_ents(entities, missing=[doc[token : token + 1] for token in sorted(unknown)])
    rank = {cut: index for index, cut in enumerate(cuts)}
    return doc, sum(rank[end] - rank[start] > 1 for start, end in record.get("tokens", ()))


def _extras(record: dict[str, Any], doc: Any, corpus: Corpus) -> str:
    kept = {key: value for key, value in record.items() if key not in ("text", "tokens")}
    kept["spans"] = [[span["start"], span["end"], span["label"]] for span in record["spans"]]
    if any("score" in span for span in record["spans"]):
        kept["scores"] = [span.get("score") for span in record["spans"]]
    if record.get("tokens") != [[token.idx, token.idx + len(token)] for token in doc]:
        kept["tokens"] = record.get("tokens")
    if corpus.provenance:
        kept["provenance"] = dict(corpus.provenance)
    return to_json({**kept, VERSION_KEY: VERSION}).decode()
