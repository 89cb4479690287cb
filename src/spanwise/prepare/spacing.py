"""Giving a side whose format does not keep whitespace the other side's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.text import squeezed
from spanwise.prepare.texts import respaced


def with_shared_spacing(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Texts that differ only in whitespace become equal, if a side has `loose_spacing`."""
    if not (gold.loose_spacing or pred.loose_spacing) or gold.texts == pred.texts:
        return gold, pred
    if not all(
        side.unit == "char" and side.texts and None not in side.texts for side in (gold, pred)
    ):
        return gold, pred
    return (gold, _spaced_as(pred, gold)) if pred.loose_spacing else (_spaced_as(gold, pred), pred)


def _spaced_as(corpus: Corpus, model: Corpus) -> Corpus:
    """The corpus with the model's whitespace, in each text that the model spells alike."""
    old, wanted = corpus.texts or [], model.texts or []
    spelt = list(map(squeezed, wanted))
    exact, by_spelling = set(wanted), dict(zip(spelt, wanted, strict=True))
    new = [text if text in exact else by_spelling.get(squeezed(text), text) for text in old]
    if list(map(squeezed, old)) == spelt:
        new = wanted  # Copies of one text may each be spaced in their own way.
    changed = np.fromiter(map(str.__ne__, old, new), bool, len(old))
    if not changed.any():
        return corpus
    joined, origin = "".join(old), bounds_of(list(map(len, old)))

    def moved(doc: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        edges = respaced(joined, origin[doc] + start, origin[doc] + end, new, doc)
        first, last = np.where(changed[doc], edges, [start, end])
        return first, last

    spans, tokens = corpus.spans, corpus.tokens
    spans = spans.moved(lambda rows, start, end: moved(corpus.spans.doc[rows], start, end))
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        start, end = moved(tokens.doc, tokens.start, tokens.end)
        tokens = replace(tokens, start=start, end=end)
    summary = (
        f"{how_many('document is', 'documents are')} spaced as on the other side, since the "
        "format loses whitespace."
    )
    notice = Notice.of_rows("spacing_shared", summary, corpus.where, changed)
    return replace(corpus, texts=new, spans=spans, tokens=tokens).noting(notice)
