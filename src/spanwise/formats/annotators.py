"""Exports that hold the work of several annotators."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import compress

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing

GROUND_TRUTH = "ground_truth"
"""True in the metadata of a record that its tool marks as the right one among several."""


def annotator_names(corpus: Corpus) -> list[str]:
    return sorted({str(name) for name in corpus.annotators or () if name is not None})


def work_of(corpus: Corpus, name: str) -> Corpus:
    """One annotator's records."""
    return corpus.take(np.flatnonzero(_are_by(corpus, name)))


def _are_by(corpus: Corpus, name: str) -> Bools:
    return np.array([each is not None and str(each) == name for each in corpus.annotators or ()])


def one_opinion(corpus: Corpus, chosen: str | None, side: Side) -> Corpus:
    """The corpus with one annotator's labels for each document; otherwise a refusal."""
    names = annotator_names(corpus)
    if not names or (chosen is None and len(names) == 1):
        return corpus
    if chosen is None:
        return _without_shared_documents(_by_ground_truth(corpus), names, side)
    if chosen not in names:
        raise InputError(
            f"there is no annotator {quote(chosen)}",
            f"Choose one of {listing(map(quote, names), 20)}. --gold-annotator and "
            "--pred-annotator name one for one side alone.",
            place(corpus.value("files", 0) or ""),
        )
    # A document in which nobody marked anything names no annotator, and is everybody's.
    is_blank = np.array([name is None for name in corpus.annotators or ()])
    is_blank[corpus.spans.doc] = False
    is_own = _are_by(corpus, chosen)
    kept = is_own | (is_blank & ~_share_a_document(corpus, is_own))
    summary = f"{how_many('record')} by others than the annotator {quote(chosen)} {IS} left out."
    return _only(corpus, kept, "other_annotators", summary)


def document_keys(corpus: Corpus) -> list[Hashable]:
    """What records of one document have in common: its id, or else its text."""
    ids = corpus.ids or [None] * len(corpus)
    return [
        ("text", corpus.text(doc) or doc) if name is None else ("id", str(name), corpus.text(doc))
        for doc, name in enumerate(ids)
    ]


def _share_a_document(corpus: Corpus, chosen: Bools) -> Bools:
    """Which records are of the same document as one of the chosen records."""
    keys = document_keys(corpus)
    documents = set(compress(keys, chosen))
    return np.array([key in documents for key in keys])


def _only(corpus: Corpus, kept: Bools, code: str, summary: str) -> Corpus:
    """Some of the records, with a notice that counts the others."""
    return corpus.take(np.flatnonzero(kept)).noting(Notice(code, int((~kept).sum()), summary))


def _by_ground_truth(corpus: Corpus) -> Corpus:
    """The corpus less the other records of each document that has one marked as ground truth."""
    is_truth = np.array([(meta or {}).get(GROUND_TRUTH) is True for meta in corpus.meta or ()])
    if not is_truth.any():
        return corpus
    summary = f"{how_many('annotation')} {IS} left out, since another is marked as ground truth."
    return _only(
        corpus, is_truth | ~_share_a_document(corpus, is_truth), "not_ground_truth", summary
    )


def _without_shared_documents(corpus: Corpus, names: list[str], side: Side) -> Corpus:
    """Stop if two annotators labelled one document. A record that another skipped is dropped."""
    records = list(zip(document_keys(corpus), map(str, corpus.annotators or ()), strict=True))
    labeller: dict[Hashable, str] = {}
    for doc, (key, name) in enumerate(records):
        if not corpus.value("excluded", doc) and labeller.setdefault(key, name) != name:
            several = listing(map(quote, sorted([labeller[key], name])))
            raise InputError(
                f"several annotators labelled this document ({several})",
                f"Choose one of {listing(map(quote, names), 20)} with --annotator, or "
                "compare them with spanwise agree.",
                corpus.where(doc),
                (choice(side, annotator=each) for each in names),
            )
    skipped = np.array([labeller.get(key, name) != name for key, name in records])
    summary = f"{how_many('record')} that one annotator skipped {IS} read from another."
    notice = Notice.of_rows("skipped_by_one", summary, corpus.where, skipped)
    return corpus.take(np.flatnonzero(~skipped)).noting(notice) if skipped.any() else corpus
