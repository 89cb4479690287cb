"""Splitting a corpus into a model's pieces, with nothing cut off."""

from __future__ import annotations

import copy
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.progress import report_progress
from spanwise.models.inputs import encodable, gold_words
from spanwise.tags.words import NO_WORD, Words, words_by_id, words_in_text

_CHUNK = 1_000


class Splitter:
    """A private copy of a fast tokenizer, and the special tokens that it puts around a text."""

    def __init__(self, tokenizer: Any) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError(
                f"{type(tokenizer).__name__} cannot say which word each piece comes from",
                "Use the model's fast tokenizer, saved as tokenizer.json.",
            )
        self._backend = backend = copy.deepcopy(tokenizer.backend_tokenizer)
        backend.no_truncation()
        backend.no_padding()
        # A text that happens to spell [SEP] is still only text.
        backend.encode_special_tokens = True

        probe = backend.encode("a")
        inner = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        if not inner:
            raise InputError("the tokenizer has no vocabulary", "Save it beside the model.")
        self.before: list[int] = probe.ids[: inner[0]]
        self.after: list[int] = probe.ids[inner[-1] + 1 :]
        # Byte-level BPE keeps the space before a word in its first piece.
        joined, apart = backend.encode("a a"), backend.encode(["a", "a"], is_pretokenized=True)
        self._space = "" if joined.ids == apart.ids else " "

    def split(self, corpus: Corpus) -> tuple[Ints, Ints, Words]:
        """All pieces' ids, where each document's begin, and the words that they make up."""
        parts = []
        for first in range(0, len(corpus), _CHUNK):
            report_progress("Tokenising", first, len(corpus))
            parts.append(self._encode(corpus, range(first, min(first + _CHUNK, len(corpus)))))
        ids, lengths, places = map(np.concatenate, zip(*parts, strict=True))
        bounds = bounds_of(lengths)
        if corpus.tokens is None:
            return ids, bounds, words_in_text(places.reshape(-1, 2), bounds, corpus.texts or [])
        words = words_by_id(places, bounds, corpus.tokens.counts)
        return ids, bounds, replace(words, tokens=corpus.tokens)

    def _encode(self, corpus: Corpus, docs: range) -> tuple[Ints, Ints, Ints]:
        """Ids, lengths, and word ids if the corpus has tokens or else offsets."""
        if corpus.tokens is None:
            texts = [encodable(corpus.text(doc) or "") for doc in docs]
            encodings = self._backend.encode_batch(texts, add_special_tokens=False)
            places = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
        else:
            words = [
                [self._space + word if word else "" for word in gold_words(corpus, doc)]
                for doc in docs
            ]
            encodings = self._backend.encode_batch(
                words, is_pretokenized=True, add_special_tokens=False
            )
            word_ids = chain.from_iterable(each.word_ids for each in encodings)
            places = (NO_WORD if word is None else word for word in word_ids)  # type: ignore[assignment]
        return (
            np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int64),
            np.fromiter(map(len, encodings), np.int64),
            np.fromiter(places, np.int64),
        )
