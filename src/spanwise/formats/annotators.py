"""Exports that hold the work of several annotators."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from itertools import compress

import numpy as np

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
    docs = [
        doc
        for doc, each in enumerate(corpus.annotators or ())
        if each is not None and str(each) == name
    ]
    return corpus.take(np.array(docs, np.int64))


def one_opinion(corpus: Corpus, chosen: str | None, side: Side) -> Corpus:
    """The corpus with one annotator's labels for each document; otherwise a refusal."""
    names = annotator_names(corpus)
    if not names:
        return corpus
    if chosen is None:
        if len(names) == 1:
            return corpus
        return _without_shared_documents(_by_ground_truth(corpus), names, side)
    if chosen not in names:
        raise InputError(
            f"there is no annotator {quote(chosen)}",
            f"Choose one of {listing(map(quote, names), 20)}. --gold-annotator and "
            "--pred-annotator name one for one side alone.",
            place(corpus.value("files", 0) or ""),
        )
    # A document in which nobody marked anything names no annotator, and is everybody's.
    is_own = np.array(
        [name is not None and str(name) == chosen for name in corpus.annotators or ()]
    )
    is_blank = np.array([name is None for name in corpus.annotators or ()])
    is_blank[corpus.spans.doc] = False
    if is_blank.any():
        keys = document_keys(corpus)
        taken = {keys[doc] for doc in np.flatnonzero(is_own).tolist()}
        is_own |= is_blank & np.array([key not in taken for key in keys])
    own = corpus.take(np.flatnonzero(is_own))
    summary = f"{how_many('record')} by others than the annotator {quote(chosen)} {IS} left out."
    return own.noting(Notice("other_annotators", len(corpus) - len(own), summary))


def document_keys(corpus: Corpus) -> list[Hashable]:
    """What records of one document have in common: its id, or else its text."""
    ids = corpus.ids or [None] * len(corpus)
    return [
        ("text", corpus.text(doc) or doc) if name is None else ("id", str(name), corpus.text(doc))
        for doc, name in enumerate(ids)
    ]


def _by_ground_truth(corpus: Corpus) -> Corpus:
    is_truth = [bool(meta) and meta.get(GROUND_TRUTH) is True for meta in corpus.meta or ()]
    if not any(is_truth):
        return corpus
    keys = document_keys(corpus)
    settled = set(compress(keys, is_truth))
    kept = np.array(is_truth) | np.array([key not in settled for key in keys])
    summary = f"{how_many('annotation')} {IS} left out, since another is marked as ground truth."
    notice = Notice("not_ground_truth", int((~kept).sum()), summary)
    return corpus.take(np.flatnonzero(kept)).noting(notice)


def _without_shared_documents(corpus: Corpus, names: list[str], side: Side) -> Corpus:
    assert corpus.annotators is not None
    keys = document_keys(corpus)
    labellers: defaultdict[Hashable, set[str]] = defaultdict(set)
    for doc, key in enumerate(keys):
        if not corpus.value("excluded", doc):
            labellers[key].add(str(corpus.annotators[doc]))
            if len(labellers[key]) > 1:
                several = listing(map(quote, sorted(labellers[key])))
                raise InputError(
                    f"several annotators labelled this document ({several})",
                    f"Choose one of {listing(map(quote, names), 20)} with --annotator, or "
                    "compare them with spanwise agree.",
                    corpus.where(doc),
                    (choice(side, annotator=name) for name in names),
                )
    # Drop the record of an annotator who skipped a document that another one labelled.
    skipped = np.array(
        [
            bool(labellers.get(key)) and str(name) not in labellers[key]
            for key, name in zip(keys, corpus.annotators, strict=True)
        ]
    )
    if not skipped.any():
        return corpus
    summary = f"{how_many('record')} that one annotator skipped {IS} read from another."
    notice = Notice(
        "skipped_by_one", int(skipped.sum()), summary, "", corpus.where(int(skipped.argmax()))
    )
    return corpus.take(np.flatnonzero(~skipped)).noting(notice)
