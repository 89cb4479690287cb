"""The tags that token scores compare."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.core.tokens import OUTSIDE, Tag, Tagging, Tokens
from spanwise.prepare.conventions import within
from spanwise.prepare.labels import scored_labels
from spanwise.prepare.sides import Schemes
from spanwise.tags.encode import encode, flat_rows, onto_tokens
from spanwise.tags.schemes import SCHEMES, Scheme


def token_tags(
    gold: Corpus,
    pred: Corpus,
    schemes: Schemes,
    options: Options,
    unannotated: Spans | None,
    respellings: Mapping[str, str],
) -> tuple[Tagging, Tagging] | None:
    """Both sides' tags for token scores: as written if in one scheme, else encoded in gold's."""
    tokens = next((side.tokens for side in (gold, pred) if _can_hold_tags(side)), None)
    if tokens is None:
        return None
    gold_scheme, pred_scheme = schemes.names()
    if gold.unit == "token" and gold.tagging and pred.tagging and gold_scheme == pred_scheme:
        tags = [
            _as_written(gold.tagging, options, "gold", respellings),
            _as_written(pred.tagging, options, "pred", respellings),
        ]
    else:
        scheme = SCHEMES[gold_scheme or "IOB2"]
        tags = [encoded(side.spans, tokens, side.unit, scheme) for side in (gold, pred)]
    if unannotated is not None:
        known = ~within(_as_spans(tokens, gold.unit), unannotated)
        tags = [Tagging(each.codes[known], each.vocabulary) for each in tags]
    return tags[0], tags[1]


def encoded(spans: Spans, tokens: Tokens, unit: str, scheme: Scheme) -> Tagging:
    """Tag every token that a span touches. Where spans overlap, the outer or earlier one wins."""
    spans = spans.take(spans.located).split_fragments()[0]
    if unit == "char":
        spans = onto_tokens(spans, tokens)[0]
        spans = spans.take(spans.end > spans.start)
    return encode(spans.take(flat_rows(spans)), tokens.bounds, scheme)


def _can_hold_tags(corpus: Corpus) -> bool:
    return corpus.tokens is not None and (corpus.unit == "token" or corpus.tokens.start is not None)


def _as_written(
    tagging: Tagging, options: Options, side: Side, respellings: Mapping[str, str]
) -> Tagging:
    """The tags with their prefixes as written, and their labels as the spans have them."""
    mapped = [options.renamed(tag.label, side) for tag in tagging.vocabulary[1:]]
    labels = [respellings.get(label, label) for label in mapped]
    kept, tags = scored_labels(labels, options), [OUTSIDE]
    for tag, label in zip(tagging.vocabulary[1:], labels, strict=True):
        tags.append(Tag(tag.prefix or "I", label) if label in kept else OUTSIDE)
    if tuple(tags) == tagging.vocabulary:
        return tagging
    return tagging.recoded(tags, tuple(dict.fromkeys(tags)))


def _as_spans(tokens: Tokens, unit: str) -> Spans:
    """Each token as a span, with offsets in this unit."""
    doc = tokens.doc
    if unit == "char" and tokens.start is not None and tokens.end is not None:
        start, end = tokens.start, tokens.end
    else:
        start = np.arange(len(tokens)) - tokens.bounds[doc]
        end = start + 1
    return Spans(doc, start, end, np.zeros_like(doc), ("",))
