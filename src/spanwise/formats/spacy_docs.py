"""Reading spaCy's `Doc` objects, without importing spaCy."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import printable
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.offsets import as_settled
from spanwise.formats.records import groups, values
from spanwise.formats.records.dialects import VERSION_KEY, check_version

_MISSING = 0
"""The ENT_IOB of a token that nobody annotated."""


def is_doc(item: Any) -> bool:
    return hasattr(item, "ents") and hasattr(item, "spans") and hasattr(item, "to_array")


def read_docs(
    docs: Sequence[Any], options: ReadOptions, side: Side, file: str | None = None
) -> Corpus:
    builder = CorpusBuilder("docbin" if file else "spacy", options, file)
    place = f"{printable(file)}, " if file else ""
    for index, doc in enumerate(docs):
        if not is_doc(doc):
            cause = f"this is {values.describe(doc)}, among spaCy documents"
            raise InputError(cause, "Give a Doc for each.", f"document index {index}")
    group = _group(docs, options, builder.notices, printable(file or ""))
    provenance: dict[str, str] = {}
    for index, doc in enumerate(docs):
        where = f"{place}document index {index}"
        with errors_at(where):
            provenance |= _add(builder, doc, group, side, where)
    details = {"entities": "ents" if group is None else f"span group {printable(group)}"}
    return as_settled(replace(builder.build(), provenance=provenance, details=details))


def _group(
    docs: Sequence[Any], options: ReadOptions, notices: list[Notice], where: str
) -> str | None:
    if options.span_group is not None:
        names = dict.fromkeys(name for doc in docs for name in doc.spans)
        if docs and options.span_group not in names:
            raise groups.no_such_group(options.span_group, names, where)
        return options.span_group
    filled = list(dict.fromkeys(name for doc in docs for name in doc.spans if doc.spans[name]))
    with errors_at(where):
        group = groups.stand_in(filled, bool(filled) and any(doc.ents for doc in docs))
    if group is not None and not all(VERSION_KEY in doc.user_data for doc in docs):
        notices.append(groups.stand_in_notice(group, len(docs), where))
    return group


def _add(builder: CorpusBuilder, doc: Any, group: str | None, side: Side, where: str) -> Any:
    """Returns the document's provenance."""
    table = doc.to_array(["IDX", "LENGTH", "ENT_IOB"]).astype(np.int64).reshape(-1, 3)
    start, end, missing = table[:, 0], table[:, 0] + table[:, 1], table[:, 2] == _MISSING
    marked = doc.ents if group is None else doc.spans.get(group, ())
    spans = [RawSpan(each.start_char, each.end_char, values.label(each.label_)) for each in marked]
    scores = getattr(marked, "attrs", {}).get("scores")
    if group is not None:
        missing[:] = group not in doc.spans
    if side == "pred" and len(doc) and missing.all():
        # Leaving out what a model never marked would hide its misses.
        summary = "Predicted documents with no annotation at all, read as having no entities"
        builder.notices.append(Notice("entities_absent", 1, summary, "", where))
        missing[:] = False
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2)
    regions = list(zip(start[edges[:, 0]].tolist(), end[edges[:, 1] - 1].tolist(), strict=True))
    tokens: Any = np.column_stack([start, end]).tolist()

    kept = _kept(doc)
    # What we wrote about the spans holds only while no pipeline has changed them.
    is_unchanged = kept.get("spans") == [list(span[:3]) for span in spans]
    if is_unchanged:
        scores = kept.get("scores")
        regions = values.stretches(kept.get("unannotated", []), "an unannotated part")
        tokens = kept.get("tokens", tokens)
        tokens = tokens and values.stretches(tokens, "a token")
    scores = values.plain(scores)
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
    )
    return kept.get("provenance", {}) if is_unchanged else {}


def _kept(doc: Any) -> Mapping[str, Any]:
    """What `docbin.write` stored beside spaCy's own annotation."""
    stored = doc.user_data.get(VERSION_KEY)
    if stored is None:
        return {}
    try:
        kept = json.loads(stored)
        version = kept[VERSION_KEY]
        is_sound = all(isinstance(kept.get(key, {}), dict) for key in ("meta", "provenance"))
    except (ValueError, TypeError, KeyError, RecursionError):
        is_sound = False
    if not is_sound:
        raise InputError(f'user_data["{VERSION_KEY}"] is damaged', "Remove it.")
    check_version(version)
    return kept
