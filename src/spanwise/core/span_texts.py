"""The text of many spans at once."""

from __future__ import annotations

import math
from itertools import pairwise

from spanwise.core.arrays import Ints, bounds_of, picked, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.spans import NO_LABEL, Spans


def has_span_text(corpus: Corpus) -> bool:
    """Whether offsets into this corpus point at something that can be read."""
    return corpus.has_words if corpus.unit == "token" else corpus.texts is not None


def require_text(corpus: Corpus, purpose: str) -> None:
    """Refuse a corpus whose spans have no text. `purpose` names what needs it."""
    if len(corpus) and not has_span_text(corpus):
        raise InputError(
            f"{purpose} needs the text, and neither side has any",
            "Give the tokens with the tags, or the text with the spans.",
        )


def span_texts(corpus: Corpus, spans: Spans) -> list[str]:
    """What `spans` say in the corpus's documents, as `Corpus.span_text` would give it."""
    one_by_one = [*spans.discontinuous().tolist(), *(~spans.located).nonzero()[0].tolist()]
    if corpus.rewrites and spans.own_text is not None:
        one_by_one += spans.own_text.astype(bool).nonzero()[0].tolist()
    if corpus.unit == "char" and (documents := corpus.texts) is not None:
        places = zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True)
        texts = [documents[doc][start:end] for doc, start, end in places]
    elif corpus.unit == "token" and corpus.tokens is not None and corpus.tokens.words is not None:
        lengths, source = spans.end - spans.start, corpus.tokens.words
        rows = ranges(corpus.tokens.bounds[spans.doc] + spans.start, lengths)
        texts = []
        if not isinstance(source, list) and source.data and lengths.all():
            texts = source.take(rows).joined(lengths)
        if len(texts) != len(spans):  # Also where a word holds a line break.
            words = picked(source, rows) if isinstance(source, list) else source[rows]
            texts = [
                " ".join(words[start:end]) for start, end in pairwise(bounds_of(lengths).tolist())
            ]
    else:
        texts, one_by_one = [""] * len(spans), list(range(len(spans)))
    holder = corpus.with_spans(spans)
    for row in one_by_one:
        texts[row] = holder.span_text(row) or ""
    return texts


def spans_at(corpus: Corpus, rows: Ints) -> list[Span]:
    """`Corpus.span` of many rows."""
    spans = corpus.spans.take(rows)
    lacks_text = corpus.unit == "char" and corpus.texts is not None and None in corpus.texts
    if lacks_text or corpus.rewrites or not has_span_text(corpus) or not spans.located.all():
        # Not every span's text can be cut from its document, so each is looked up alone.
        return list(map(corpus.span, rows.tolist()))
    labels = ["" if label == NO_LABEL else label for label in spans.labels]
    scores = spans.column("score").tolist()
    return list(
        map(
            Span,
            spans.start.tolist(),
            spans.end.tolist(),
            map(labels.__getitem__, spans.label.tolist()),
            [None if math.isnan(score) else score for score in scores],
            span_texts(corpus, spans),
            spans.column("fragments").tolist(),
            [dict(each or {}) for each in spans.column("attributes").tolist()],
        )
    )
