"""What a model is shown of gold."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import HAS, how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.pairing import without_excluded
from spanwise.prepare.units import as_text

_SURROGATE = re.compile("[\ud800-\udfff]")


def unlabelled(gold: Corpus) -> Corpus:
    """Gold's documents in characters, with their ids and tokens and without any label.

    Predictions that are added to this pair with gold by construction.
    """
    gold = without_excluded(gold)
    if len(gold) and (not gold.has_text or (gold.unit == "char" and None in (gold.texts or ()))):
        raise InputError(
            "there is neither text nor tokens here for a model to read",
            "Give each document its text or its tokens.",
            gold.where((gold.texts or [None]).index(None)),
        )
    blank = Corpus(
        gold.positions,
        Spans.empty(),
        gold.unit if len(gold) else "char",
        gold.tokens,
        texts=gold.texts,
        ids=gold.ids,
        meta=gold.meta,
        files=gold.files,
        lines=gold.lines,
        format="model",
    )
    blank = as_text(blank)
    if blank.tokens is None or blank.tokens.start is None:
        return replace(blank, tokens=None)
    # A model that read only the tokens would never see these texts.
    untokenised = np.flatnonzero(blank.tokens.counts == 0).tolist()
    if bare := [doc for doc in untokenised if (blank.text(doc) or "").strip()]:
        summary = f"{how_many('document')} {HAS} text but no tokens, so the model reads no tokens."
        notice = Notice.of_rows("tokens_not_used", summary, blank.where, bare)
        return replace(blank, tokens=None).noting(notice)
    return blank


def gold_words(corpus: Corpus, doc: int) -> list[str]:
    """A document's tokens. Blank ones are empty, so that they yield no piece."""
    return [encodable(word.strip()) for word in corpus.words(doc) or ()]


def encodable(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which tokenizers refuse."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
