"""The words behind a training loop's tag ids."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice

Sentences = list[list[str]]
_REMEDY = 'Give a list of words for each sequence, such as dataset["tokens"].'


def word_sets(words: Any) -> list[Sentences]:
    """From one evaluation set's words, or a mapping from names to several."""
    given = list(words.values()) if isinstance(words, Mapping) else [words]
    sets = [[_listed(sentence) for sentence in _listed(each)] for each in given]
    if not sets or not all(isinstance(w, str) for each in sets for row in each for w in row):
        raise InputError("the words are not lists of strings", _REMEDY)
    return sets


def with_words(gold: Corpus, sets: list[Sentences]) -> Corpus:
    """Gold with a word for each position that counts, from the set that fits it."""
    assert gold.tokens is not None
    counts = gold.tokens.counts
    alike = [each for each in sets if len(each) == len(gold)]
    if not alike:
        sizes = " or ".join(f"{len(each):,}" for each in sets)
        raise InputError(
            f"there are {len(gold):,} sequences to score, and words for {sizes}",
            "Give the words of the set that is evaluated. For several, map a name to each.",
        )
    spares = [np.array([len(row) for row in each], np.int64) - counts for each in alike]
    misfits = [((spare < 0).any(), np.count_nonzero(spare)) for spare in spares]
    best = misfits.index(min(misfits))
    sentences, spare = alike[best], spares[best]
    if (spare < 0).any():
        at = int(np.argmax(spare < 0))
        raise InputError(
            f"this sequence has {counts[at]:,} labels that count and {len(sentences[at]):,} words",
            "Keep the words in the order of the evaluation set, and label only the first piece of "
            "each word, with -100 for the rest.",
            gold.where(at),
        )
    if any(fit == misfits[best] and x != sentences for fit, x in zip(misfits, alike, strict=True)):
        raise InputError(
            "several sets of words fit these sequences", "Make a compute_metrics for each set."
        )
    words = [word for row, n in zip(sentences, counts.tolist(), strict=True) for word in row[:n]]
    summary = f"{how_many('sequence')} with more words than labels {IS} taken to be cut short."
    advice = "Entities in the rest are not scored. If nothing was truncated, check the words."
    notice = Notice.of_rows("words_cut", summary, gold.where, spare > 0, advice, level="warning")
    return replace(gold, tokens=replace(gold.tokens, words=words)).noting(notice)


def _listed(items: Any) -> list[Any]:
    if isinstance(items, (str, bytes, Mapping)) or not isinstance(items, Iterable):
        raise InputError("the words are not lists of strings", _REMEDY)
    return list(items)
