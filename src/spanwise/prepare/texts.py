"""Comparing what two sides spell, and saying how it differs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import pairwise, takewhile

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, code_points, is_space, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.messages import quote, wording
from spanwise.core.rewrites import Rewrite
from spanwise.core.text import squeezed, without_accents
from spanwise.core.tokens import PackedWords, Tokens

_EXCERPT = 20
ALIGN_TEXT = wording(
    "For another version of the text, or other tokens or sentences, use --align-text.",
    annotators="If they had other versions of it, use --align-text.",
)


def may_differ(gold: Corpus, pred: Corpus, align_text: bool) -> bool:
    """Whether each side has a text, and the predictions' is allowed to be another."""
    is_allowed = align_text or any(pred.text_is_copy or ())
    return is_allowed and all(len(side) and side.has_text for side in (gold, pred))


def unchanged(corpus: Corpus, counts_spaces: bool) -> list[Rewrite]:
    """What equal texts add to the character error rate of other batches: their length."""
    texts = (corpus.texts or ()) if counts_spaces else spellings(corpus)
    return [Rewrite(None, 0, len(as_counted(counts_spaces, text))) for text in texts]


def as_counted(counts_spaces: bool, text: str) -> str:
    """A text as edits are counted in it: accents composed, and whitespace single or left out."""
    return unicodedata.normalize("NFC", (" " if counts_spaces else "").join(text.split()))


def joined_words(tokens: Tokens) -> tuple[str, Ints]:
    """Every token with a space after it, and where each starts in that, then the total."""
    words = tokens.words
    assert words is not None
    if isinstance(words, PackedWords):
        sizes = words.end - words.start + 1
        bounds = bounds_of(sizes)
        data = np.frombuffer(words.data + b" ", np.uint8)[ranges(words.start, sizes)]
        data[bounds[1:] - 1] = ord(" ")
        continuing = np.flatnonzero(data & 0xC0 == 0x80)
        with suppress(UnicodeDecodeError):
            return data.tobytes().decode(), bounds - np.searchsorted(continuing, bounds)
    words = words[:]
    return " ".join([*words, ""]), bounds_of(np.fromiter(map(len, words), int, len(words)) + 1)


def joined_texts(tokens: Tokens) -> list[str]:
    """Each document's tokens, joined by spaces."""
    text, bounds = joined_words(tokens)
    return [text[a:b][:-1] for a, b in pairwise(bounds[tokens.bounds].tolist())]


def respaced(old: str, start: Ints, end: Ints, texts: list[str], doc: Ints) -> tuple[Ints, Ints]:
    """Where stretches of `old` lie in their documents' `texts`, which differ only in whitespace.

    Each edge stays at its character. A stretch of nothing but whitespace gets the whole gap.
    """
    spaces, bounds = np.flatnonzero(is_space(code_points(old))), bounds_of(list(map(len, texts)))
    places = np.flatnonzero(~is_space(code_points("".join(texts))))
    following = np.append(places, bounds[-1])[start - np.searchsorted(spaces, start)]
    preceding = np.append(0, places + 1)[end - np.searchsorted(spaces, end)]
    origin, limit = bounds[doc], bounds[doc + 1]
    first = np.minimum(following, preceding).clip(origin, limit)
    return first - origin, np.maximum(following, preceding).clip(origin, limit) - origin


def spellings(corpus: Corpus) -> list[str]:
    """Each document's text without whitespace, which is all that tokens tell of it."""
    if corpus.texts is not None or not corpus:
        return [squeezed(text or "") for text in corpus.texts or ()]
    assert corpus.tokens is not None
    return list(map(squeezed, joined_texts(corpus.tokens)))


def spelt_texts(corpus: Corpus) -> list[str | None]:
    """For each document in tokens, the text that came with them, if they spell it."""
    if corpus.source_texts is None or not corpus.has_words:
        return [None] * len(corpus)
    pairs = zip(corpus.source_texts, spellings(corpus), strict=True)
    return [text if text is not None and squeezed(text) == spelt else None for text, spelt in pairs]


def respelt_rows(gold: Corpus, pred: Corpus) -> Ints:
    """The tokens that differ, between corpora with equally many."""
    assert gold.tokens is not None and pred.tokens is not None
    in_gold, in_pred = gold.tokens.words, pred.tokens.words
    if in_gold is None or in_pred is None or in_gold is in_pred:
        return np.zeros(0, np.int64)
    if isinstance(in_gold, PackedWords) and isinstance(in_pred, PackedWords):
        return in_gold.differing(in_pred)
    return np.flatnonzero(np.fromiter(map(str.__ne__, in_gold[:], in_pred[:]), bool, len(in_gold)))


def _mended(text: str) -> str:
    """Undo the reading of UTF-8 as Windows-1252."""
    try:
        return text.encode("cp1252").decode("utf-8")
    except UnicodeError:
        return text


# Each likely cause, with the change that would make the two texts equal.
_CAUSES: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("line endings (CRLF against LF)", lambda text: re.sub("\r\n?", "\n", text)),
    ("a byte-order mark", lambda text: text.replace("\ufeff", "")),
    ("whitespace at the ends", str.strip),
    ("whitespace, as when tokens are joined by spaces", squeezed),
    ("Unicode normalisation", lambda text: unicodedata.normalize("NFKC", text)),
    ("upper and lower case", str.casefold),
    ("HTML escapes", lambda text: import_module("html").unescape(text)),
    ("an encoding (UTF-8 read as Windows-1252)", _mended),
    ("stripped accents", lambda text: without_accents(text).casefold()),
    ("subword marks", lambda text: squeezed(re.sub("##|[\u2581\u0120]", "", text))),
)


def describe_difference(gold: str, pred: str) -> str:
    """A phrase that begins "first differ at", and ends with the likely cause."""
    at = sum(1 for _ in takewhile(bool, map(str.__eq__, gold, pred)))
    cause = next((name for name, change in _CAUSES if change(gold) == change(pred)), None)
    if cause is None and at == min(len(gold), len(pred)):
        cause = f"that the {'predicted' if at == len(pred) else 'gold'} text is cut off"
    excerpts = f"{quote(gold[at : at + _EXCERPT])} against {quote(pred[at : at + _EXCERPT])}"
    likely = cause or "an edited text, or another document"
    return f"first differ at offset {at} ({excerpts}); the likely cause is {likely}"
