"""Reading spaCy's `Doc` objects, without importing spaCy, and its DocBin files."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.extras import require
from spanwise.core.limits import DOCUMENT_BYTES, UNPACKED_BYTES
from spanwise.core.messages import place
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import printable
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.detect.paths import spacy_attributes
from spanwise.formats.detect.tools import (
    NEVER_ANNOTATED,
    no_such_group,
    only_group,
    only_group_notice,
)
from spanwise.formats.offsets import as_settled
from spanwise.formats.records import values
from spanwise.formats.source import SPLIT_DOCUMENT, SPLIT_FILE, Source
from spanwise.formats.tables.cells import plain
from spanwise.formats.vocabulary import RELATION_KEYS, VERSION_KEY

_MISSING = 0
"""The ENT_IOB of a token that nobody annotated."""


def is_doc(item: Any) -> bool:
    return hasattr(item, "ents") and hasattr(item, "spans") and hasattr(item, "to_array")


def read_docs(
    docs: Sequence[Any], options: ReadOptions, side: Side, file: str | None = None
) -> Corpus:
    """A corpus from spaCy documents, with their entities or one of their span groups."""
    builder = CorpusBuilder("docbin" if file else "spacy", options, file)
    in_file = f"{place(file)}, " if file else ""
    for index, doc in enumerate(docs):
        if not is_doc(doc):
            cause = f"this is {values.describe(doc)}, among spaCy documents"
            raise InputError(cause, "Give a Doc for each.", f"document index {index}")
    group = _group(docs, options, side, builder.notices, place(file or ""))
    provenance: dict[str, str] = {}
    for index, doc in enumerate(docs):
        where = f"{in_file}document index {index}"
        with errors_at(where):
            provenance |= _add(builder, doc, group, side, where)
    filled = ["ents"] if any(doc.ents for doc in docs) else []
    filled += [f"spans.{name}" for doc in docs for name in doc.spans]
    used = ("text", "tokens", "ents" if group is None else f"spans.{group}")
    builder.account = Account.of(used, (), filled)
    details = {"entities": "ents" if group is None else f"span group {printable(group)}"}
    return as_settled(replace(builder.build(), provenance=provenance, details=details))


def _group(
    docs: Sequence[Any], options: ReadOptions, side: Side, notices: list[Notice], where: str
) -> str | None:
    """The span group to read: the stated one or the only one. None stands for `ents`."""
    if options.span_group is not None:
        names = dict.fromkeys(name for doc in docs for name in doc.spans)
        if docs and options.span_group not in names:
            raise no_such_group(options.span_group, names, where)
        return options.span_group
    filled = list(dict.fromkeys(name for doc in docs for name in doc.spans if doc.spans[name]))
    with errors_at(where):
        group = only_group(filled, bool(filled) and any(doc.ents for doc in docs), side)
    if group is not None and not all(VERSION_KEY in doc.user_data for doc in docs):
        notices.append(only_group_notice(group, len(docs), where))
    return group


def _add(builder: CorpusBuilder, doc: Any, group: str | None, side: Side, where: str) -> Any:
    """Add one `Doc`, and give the provenance that was stored with it."""
    table = doc.to_array(["IDX", "LENGTH", "ENT_IOB"]).astype(np.int64).reshape(-1, 3)
    start, end, missing = table[:, 0], table[:, 0] + table[:, 1], table[:, 2] == _MISSING
    marked = doc.ents if group is None else doc.spans.get(group, ())
    spans = [
        RawSpan(
            each.start_char,
            each.end_char,
            values.label(each.label_ or NO_LABEL),
            attributes=spacy_attributes(each) or None,
        )
        for each in marked
    ]
    scores = getattr(marked, "attrs", {}).get("scores")
    if group is not None:
        missing[:] = group not in doc.spans
    if side == "pred" and len(doc) and missing.all():
        # Leaving out what a model never marked would hide its misses.
        builder.notices.append(
            Notice("entities_absent", 1, NEVER_ANNOTATED, "", where, level="warning")
        )
        missing[:] = False
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2)
    regions = list(zip(start[edges[:, 0]].tolist(), end[edges[:, 1] - 1].tolist(), strict=True))
    tokens: Any = np.column_stack([start, end]).tolist()

    kept = _kept(doc)
    # What we wrote about the spans holds only while no pipeline has changed them.
    is_unchanged = kept.get("spans") == [list(span[:3]) for span in spans]
    if is_unchanged:
        scores = kept.get("scores")
        for at, others in enumerate(kept.get("attributes", ())):
            spans[at] = spans[at]._replace(
                attributes={**others, **(spans[at].attributes or {})} or None
            )
        regions = values.stretches(kept.get("unannotated", []), "an unannotated part")
        tokens = kept.get("tokens", tokens)
        tokens = tokens and values.stretches(tokens, "a token")
    scores = plain(scores)
    if isinstance(scores, list) and len(scores) == len(spans):
        spans = [x._replace(score=values.score(s)) for x, s in zip(spans, scores, strict=True)]
    builder.add(
        doc.text,
        spans,
        token_offsets=tokens,
        unannotated=regions,
        id=values.identifier(kept.get("id")),
        meta=kept.get("meta"),
        annotator=values.string(kept.get("annotator"), "the annotator"),
        excluded=kept.get("answer") == "reject",
        unscored={key: kept[key] for key in RELATION_KEYS if is_unchanged and key in kept},
    )
    return kept.get("provenance", {}) if is_unchanged else {}


def _kept(doc: Any) -> Mapping[str, Any]:
    """What the DocBin writer stored beside spaCy's own annotation."""
    stored = doc.user_data.get(VERSION_KEY)
    if stored is None:
        return {}
    try:
        kept = json.loads(stored)
        version = kept[VERSION_KEY]
        is_sound = all(isinstance(kept.get(key, {}), dict) for key in ("meta", "provenance"))
        attributes = kept.get("attributes", [])
        is_sound &= [*map(type, attributes)] in ([], [dict] * len(kept.get("spans", ())))
    except (ValueError, TypeError, KeyError, RecursionError):
        is_sound = False
    if not is_sound:
        raise InputError(f'user_data["{VERSION_KEY}"] is damaged', "Remove it.")
    values.check_version(version)
    return kept


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read a spaCy DocBin file."""
    spacy = require("spacy", "spacy", "Reading a DocBin file")
    source.require_whole()
    with source.open() as stream:
        data = stream.read()
    if _unpacks_beyond(data, UNPACKED_BYTES):
        raise source.too_long("unpacked, this DocBin", UNPACKED_BYTES, SPLIT_FILE)
    try:
        docs = list(spacy.tokens.DocBin().from_bytes(data).get_docs(spacy.vocab.Vocab()))
    except Exception as error:  # spaCy raises whatever its parts do.
        raise InputError(
            f"this is no DocBin that spaCy can read ({type(error).__name__})",
            "The file may be damaged or cut off: write or copy it again.",
            source.where(),
        ) from error
    for index, doc in enumerate(docs):
        if len(doc) and doc[-1].idx + len(doc[-1]) > DOCUMENT_BYTES:
            raise source.too_long(f"the document at index {index}", DOCUMENT_BYTES, SPLIT_DOCUMENT)
    yield read_docs(docs, options, side, source.name)


def _unpacks_beyond(data: bytes, limit: int) -> bool:
    """spaCy unpacks the file at once, so measure it first in small steps."""
    unpacker, size, step = zlib.decompressobj(), 0, 2**14
    with suppress(zlib.error):  # spaCy reports the damage.
        for at in range(0, len(data), step):
            size += len(unpacker.decompress(data[at : at + step]))
            if size > limit or unpacker.eof:
                break
    return size > limit
