"""What becomes of runs of tags that their scheme forbids."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, how_many, plural, wording
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.core.tokens import OUTSIDE
from spanwise.tags.encode import onto_tokens
from spanwise.tags.schemes import ROLES, Scheme

_OPENING = {
    "gold": wording("in gold, ", annotators=""),
    "pred": wording("in the predictions, ", alone="in the input, "),
}
_FATES = {
    "conlleval": f"read as {plural('an entity', 'entities')}",
    "discard": "discarded",
    "penalize": "counted as spurious",
}


def illegal_rows(corpus: Corpus, scheme: Scheme) -> Ints:
    """The spans that came from illegal runs."""
    return (~scheme.legal.take(corpus.spans.column("run"))).nonzero()[0]


def repair(corpus: Corpus, scheme: Scheme, rule: str, side: Side) -> Corpus:
    """Apply a rule of --repair to illegal runs of tags. Gold keeps them, unless it is "error"."""
    if not len(corpus.spans) or not len(illegal := illegal_rows(corpus, scheme)):
        return corpus
    first, spans = int(illegal[0]), corpus.spans
    if rule == "error":
        raise InputError(
            f"{_OPENING[side]}{describe_illegal(corpus, first, scheme)}",
            "Mend the tags, or choose a rule with --repair conlleval, discard or penalize.",
            corpus.where_span(first),
        )
    if side == "gold":
        rule = "conlleval"
    if rule != "conlleval":
        marked = np.zeros(len(spans), bool)
        marked[illegal] = True
        spans = spans.take(~marked) if rule == "discard" else replace(spans, unpairable=marked)
    notice = Notice(
        f"illegal_{side}_tags",
        len(illegal),
        f"{how_many(f'illegal {scheme} tag run')}{IN_SIDE[side]} {IS} {_FATES[rule]}.",
        "spanwise check lists them." if side == "gold" else "--repair chooses the rule.",
        corpus.where_span(first),
        level="warning",
    )
    return corpus.with_spans(spans, notice)


def describe_illegal(corpus: Corpus, row: int, scheme: Scheme) -> str:
    """Which step of an illegal run breaks the scheme."""
    assert corpus.tagging is not None and corpus.tokens is not None
    spans, vocabulary = corpus.spans, corpus.tagging.vocabulary
    span = spans.take(slice(row, row + 1))
    span = span if corpus.unit == "token" else onto_tokens(span, corpus.tokens)[0]
    start, end = int(span.start[0]), int(span.end[0])
    codes = corpus.tagging.codes[corpus.tokens.rows_of(int(spans.doc[row]))]
    first, last = vocabulary[codes[start]], vocabulary[codes[end - 1]]
    before = vocabulary[codes[start - 1]] if start else OUTSIDE
    after = vocabulary[codes[end]] if end < len(codes) else OUTSIDE
    if first.label != spans.labels[spans.label[row]] or (
        scheme.allows(before, first) and scheme.allows(last, after)
    ):
        step = f"an inner level has a run at token index {start}"
    elif not scheme.may_open(ROLES[first.prefix], touching=before.label == first.label):
        step = f"{first} at token index {start} "
        step += f"follows {before}" if start else "opens the sequence"
    else:
        step = f"{last} at token index {end - 1} "
        step += f"is followed by {after}" if end < len(codes) else "ends the sequence"
    return printable(f"{step}, which {scheme} forbids")
