"""Writing spaCy's DocBin files."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.extras import require
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.spans import NO_LABEL
from spanwise.formats.records.values import VERSION
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, VERSION_KEY
from spanwise.formats.writers.records import records_of, to_json

GROUP = "sc"
"""The span group that spaCy's span categoriser uses by default."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"\w+|\S")


def write(corpus: Corpus, path: Path) -> Corpus:
    """Write the spans as entities, or else as a span group. `user_data` keeps the rest."""
    spacy = require("spacy", "spacy", "Writing a DocBin file")
    spans = corpus.spans.sorted()
    overlap = bool(((spans.doc[1:] == spans.doc[:-1]) & (spans.start[1:] < spans.end[:-1])).any())
    as_group = overlap or NO_LABEL in corpus.labels
    why = "cannot overlap" if overlap else "need a label"
    summary = (
        f"{how_many('document')} {IS} written with the span group {GROUP}, since entities {why}."
    )
    notices = [Notice("span_group_written", len(corpus) if as_group else 0, summary)]
    vocab, docs = spacy.vocab.Vocab(), spacy.tokens.DocBin(store_user_data=True)
    for index, record in enumerate(records_of(corpus.with_spans(spans))):
        doc, splits = _document(spacy, vocab, record, as_group)
        if splits:
            summary = f"{how_many('token')} {IS} split in the DocBin, where a span ends inside."
            notices.append(Notice("tokens_split", splits, summary, "", corpus.where(index)))
        doc.user_data[VERSION_KEY] = _extras(record, doc, corpus)
        docs.add(doc)
    path.write_bytes(docs.to_bytes())
    return corpus.noting(*merge_notices(notices))


def _own_ids(span: dict[str, Any]) -> dict[str, str]:
    """The attributes that spaCy holds itself, which must be strings."""
    given = span.get(NESTED_ATTRIBUTES, {})
    ids = {name: given.get(name) for name in ("kb_id", "entity_id")}
    return {name: x for name, x in ids.items() if x and type(x) is str and not _SURROGATE.search(x)}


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
        spacy.tokens.Span(
            doc,
            opening[span["start"]],
            closing[span["end"]],
            span.get("label", ""),
            kb_id=ids.get("kb_id", ""),
            span_id=ids.get("entity_id", ""),
        )
        for span, ids in zip(record["spans"], map(_own_ids, record["spans"]), strict=True)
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
    """What a Doc cannot hold of a record, as JSON."""
    kept = {key: value for key, value in record.items() if key not in ("text", "tokens")}
    kept["spans"] = [
        [span["start"], span["end"], span.get("label", NO_LABEL)] for span in record["spans"]
    ]
    given = [(span.get(NESTED_ATTRIBUTES, {}), _own_ids(span)) for span in record["spans"]]
    others = [{key: x for key, x in own.items() if key not in ids} for own, ids in given]
    if any(others):
        kept["attributes"] = others
    if any("score" in span for span in record["spans"]):
        kept["scores"] = [span.get("score") for span in record["spans"]]
    if record.get("tokens") != [[token.idx, token.idx + len(token)] for token in doc]:
        kept["tokens"] = record.get("tokens")
    if corpus.provenance:
        kept["provenance"] = dict(corpus.provenance)
    return to_json({**kept, VERSION_KEY: VERSION}).decode()
