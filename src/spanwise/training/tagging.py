"""Converting one sequence between tags and spans."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tokens
from spanwise.formats.offsets import settle_offsets
from spanwise.prepare.conventions import merge_duplicates
from spanwise.tags.decode import decode
from spanwise.tags.detect import choose_scheme
from spanwise.tags.encode import encode
from spanwise.tags.repair import repair as apply_repair
from spanwise.tags.schemes import scheme_named
from spanwise.tags.tagged import read_tags


def to_spans(
    tags: Sequence[str], scheme: str | None = None, repair: str = "conlleval"
) -> list[Span]:
    """The entities in one sequence of tags, with half-open token offsets.

    The scheme is detected unless given. Under "penalize" an illegal run is still a span.
    """
    if isinstance(tags, str):
        raise InputError("the tags are one string", "Give a list with one tag for each token.")
    options = Options.of(scheme=scheme, repair=repair)
    corpus = read_tags([tags], options.pred)
    use = choose_scheme(corpus, "pred", scheme)
    assert use is not None
    return list(apply_repair(corpus, use.scheme, options.repair, "pred")[0].spans)


def to_tags(spans: Iterable[Any], length: int, scheme: str = "IOB2") -> list[str]:
    """Tags for `length` tokens, from `Span`s, (start, end, label) tuples or such mappings.

    Spans that the scheme cannot hold raise `InputError`: nothing is dropped or fused.
    """
    chosen = scheme_named(scheme)
    triples = [_triple(span) for span in spans]
    start, end, names = zip(*triples, strict=True) if triples else ((), (), ())
    if length < 0:
        raise InputError(f"the length is {length}", "Give the number of tokens.")
    bounds = np.array([0, length])
    corpus = Corpus(
        np.arange(1), Spans.of([0] * len(names), start, end, names), "token", Tokens(bounds)
    )
    table = merge_duplicates(settle_offsets(corpus, None), "gold").spans
    if (clashes := np.flatnonzero(table.start[1:] < table.end[:-1])).size:
        raise InputError(
            f"spans overlap at token index {table.start[clashes[0] + 1]}",
            "One tag a token cannot hold that; tag each level of nesting separately.",
        )
    tagging = encode(table, bounds, chosen)
    if len(decode(tagging, bounds)) != len(table):
        raise InputError(
            f"two spans of one label touch, and {chosen} would fuse them", "Use IOB2 instead."
        )
    return tagging.written(slice(None))


def _triple(span: Any) -> tuple[int, int, str]:
    """A span's start, end and label."""
    if isinstance(span, Span) and span.fragments:
        raise InputError("a span is discontinuous", "Give each fragment as a span.")
    parts = (span.start, span.end, span.label) if isinstance(span, Span) else span
    with suppress(KeyError, TypeError, ValueError):
        if isinstance(span, Mapping):
            parts = span["start"], span["end"], span["label"]
        start, end, label = parts
        if isinstance(label, str) and label:
            return operator.index(start), operator.index(end), label
    raise InputError(f"{quote(span)} is not a span", "Give (start, end, label).")
