"""Spans whose labels are tags: O is no entity, and B-X with I-X is one."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from spanwise.core.arrays import Bools, objects
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice

_TAG = re.compile(r"[BIESLUM][-_]\S.*")


def without_outside(corpus: Corpus) -> Corpus:
    """The corpus without its spans labelled O."""
    if corpus.tagging is not None or "O" not in corpus.spans.labels:
        return corpus
    outside = corpus.spans.has_label(["O"])
    summary = f"{how_many('span labelled O is', 'spans labelled O are')} read as no entity."
    notice = Notice.of_rows("outside_spans", summary, corpus.where_span, outside)
    return corpus.with_spans(corpus.spans.take(~outside), notice)


def with_tags_joined(corpus: Corpus) -> Corpus:
    """Where all labels are tags, one span for each run of them, with the mean of its scores."""
    if corpus.tagging is not None or not any(map(_TAG.fullmatch, corpus.spans.labels)):
        return corpus
    if not _are_tags(corpus.labels):
        return corpus
    spans = corpus.spans.take(np.lexsort((corpus.spans.start, corpus.spans.doc)))
    prefix = np.array([label[0] for label in spans.labels])[spans.label]
    spans = spans.renamed(lambda label: label[2:] if _TAG.fullmatch(label) else label)
    goes_on = np.isin(prefix[1:], [*"IMEL"]) & np.isin(prefix[:-1], [*"BIM"])
    goes_on &= (spans.doc[1:] == spans.doc[:-1]) & (spans.label[1:] == spans.label[:-1])
    firsts = np.flatnonzero(np.append(True, ~(goes_on & _are_neighbours(corpus.with_spans(spans)))))
    bounds = np.append(firsts, len(spans))
    joined = replace(spans.take(firsts), end=spans.end[bounds[1:] - 1])
    if spans.score is not None:
        joined = replace(joined, score=np.add.reduceat(spans.score, firsts) / np.diff(bounds))
    if spans.stated_text is not None:
        runs = np.split(spans.stated_text, firsts[1:])
        texts = [" ".join(run).replace(" ##", "") if all(run) else None for run in runs]
        joined = replace(joined, stated_text=objects(texts))
    summary = f"{how_many('span has', 'spans have')} a tag for a label, joined as tags are."
    notice = Notice("tags_joined", len(spans), summary, "", corpus.where_span(0))
    return corpus.with_spans(joined, notice)


def _are_tags(labels: tuple[str, ...]) -> bool:
    """E-MAIL is a label, and so is B-cell on its own."""
    opening = [label for label in labels if label[0] in "BI"]
    is_lone_word = len(labels) == 1 and labels[0][0] == "B" and not labels[0].isupper()
    return all(map(_TAG.fullmatch, labels)) and bool(opening) and not is_lone_word


def _are_neighbours(corpus: Corpus) -> Bools:
    """For each span but the first, whether only whitespace parts it from the one before."""
    spans = corpus.spans
    ends, starts = spans.end[:-1], spans.start[1:]
    near: Bools = (starts >= ends) & (starts - ends <= int(corpus.unit == "char"))
    if corpus.unit == "char" and corpus.texts is not None:
        for row in np.flatnonzero((starts > ends) & (spans.doc[1:] == spans.doc[:-1])).tolist():
            if (text := corpus.texts[spans.doc[row]]) is not None:
                near[row] = text[ends[row] : starts[row]].isspace()
    return near & (spans.located[1:] == spans.located[:-1])
