"""Giving a side whose format does not keep whitespace the other side's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, code_points, is_space
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.text import squeezed


def with_shared_spacing(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Texts that differ only in whitespace become equal, if a side has `loose_spacing`."""
    if not (gold.loose_spacing or pred.loose_spacing) or gold.texts == pred.texts:
        return gold, pred
    if not all(
        side.unit == "char" and side.texts and None not in side.texts for side in (gold, pred)
    ):
        return gold, pred
    return (gold, _respaced(pred, gold)) if pred.loose_spacing else (_respaced(gold, pred), pred)


def _respaced(corpus: Corpus, model: Corpus) -> Corpus:
    old, wanted = corpus.texts or [], model.texts or []
    spelt = list(map(squeezed, wanted))
    exact, by_spelling = set(wanted), dict(zip(spelt, wanted, strict=True))
    new = [text if text in exact else by_spelling.get(squeezed(text), text) for text in old]
    if list(map(squeezed, old)) == spelt:
        new = wanted  # Copies of one text may each be spaced in their own way.
    changed = np.fromiter(map(str.__ne__, old, new), bool, len(old))
    if not changed.any():
        return corpus
    old_bounds, new_bounds = (bounds_of(list(map(len, texts))) for texts in (old, new))
    inked = bounds_of(~is_space(code_points("".join(old))))
    places = np.flatnonzero(~is_space(code_points("".join(new))))
    following, preceding = np.append(places, new_bounds[-1]), np.append(0, places + 1)

    def moved(doc: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Each edge stays at its character. What covers only whitespace gets all of the gap."""
        first = following[inked[old_bounds[doc] + start]]
        last = preceding[inked[old_bounds[doc] + end]]
        edges = np.sort([first, last], axis=0).clip(new_bounds[doc], new_bounds[doc + 1])
        first, last = np.where(changed[doc], edges - new_bounds[doc], [start, end])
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
