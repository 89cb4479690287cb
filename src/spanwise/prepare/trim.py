"""Moving the edges of spans past whitespace, punctuation, possessives and articles."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import compress
from weakref import WeakKeyDictionary

from spanwise.core.arrays import objects
from spanwise.core.corpus import Corpus, Side
from spanwise.core.messages import IN_SIDE, how_many
from spanwise.core.notices import Notice
from spanwise.core.span_texts import require_text, span_texts
from spanwise.core.spans import Fragments, Spans

APOSTROPHES = "'\u2019\u02bc\uff07"
OPENING_QUOTES = APOSTROPHES + "\u2018"

_ARTICLE = re.compile(r"(?:the|an?)\s+", re.IGNORECASE)
# Tokenisers set the apostrophe, and sometimes the s too, apart from the name.
_POSSESSIVE = re.compile(rf"(?:[{APOSTROPHES}] ?s|(?<=s) ?(?P<bare>[{APOSTROPHES}]))\Z", re.I)
_LONGEST_POSSESSIVE = 3
# Most texts have nothing at either edge that any kind of trimming would take.
# The lookahead and its reference jump to the end without backtracking.
MAY_SHORTEN = re.compile(
    rf"[\W_]|{_ARTICLE.pattern}|(?=(.*))\1"
    rf"(?:(?<=[\W_{APOSTROPHES}])|(?<=[{APOSTROPHES}]s)|(?<=[{APOSTROPHES}] s))",
    re.I | re.S,
)

Edges = tuple[int, int]
_CANDIDATES: WeakKeyDictionary[Spans, tuple[object, dict[int, str]]] = WeakKeyDictionary()


def trim_spans(
    corpus: Corpus, kinds: Collection[str], side: Side, spelling: Corpus | None = None
) -> Corpus:
    """Trim the spans' edges. Going by `spelling`'s text keeps equal spans equal."""
    spelling = corpus if spelling is None else spelling
    require_text(spelling, "--trim")
    corpus = _with_own_texts_trimmed(corpus, kinds)
    spans, texts = corpus.spans, _candidates(corpus.spans, spelling)
    edges = {text: trimmed_edges(text, kinds) for text in set(texts.values())}
    shortened = {text for text, kept in edges.items() if kept != (0, len(text))}
    if not shortened:
        return corpus
    start, end = spans.start.copy(), spans.end.copy()
    fragments = None if spans.fragments is None else spans.fragments.copy()
    moved, located = [], spans.located
    for row in (row for row, text in texts.items() if text in shortened and located[row]):
        whole = spans.pieces(row)
        pieces = cut_pieces(spelling, int(spans.doc[row]), whole, edges[texts[row]])
        if pieces != whole:
            moved.append(row)
            start[row], end[row] = pieces[0][0], pieces[-1][1]
            if fragments is not None:
                fragments[row] = pieces if len(pieces) > 1 else None
    if not moved:
        return corpus
    summary = f"--trim shortens {how_many('span')}{IN_SIDE[side]}."
    notice = Notice.of_rows("spans_trimmed", summary, corpus.where_span, moved)
    return corpus.with_spans(replace(spans, start=start, end=end, fragments=fragments), notice)


def _candidates(spans: Spans, spelling: Corpus) -> dict[int, str]:
    """The texts that some trimming may shorten, by row. `explain` asks once for each kind."""
    source = spelling.tokens if spelling.unit == "token" else spelling.texts
    if spans not in _CANDIDATES or _CANDIDATES[spans][0] is not source:
        texts = span_texts(replace(spelling, rewrites=None), spans)
        found = compress(enumerate(texts), map(MAY_SHORTEN.match, texts))
        _CANDIDATES[spans] = source, dict(found)
    return _CANDIDATES[spans][1]


def _with_own_texts_trimmed(corpus: Corpus, kinds: Collection[str]) -> Corpus:
    """Trim what the predictions' own version of the text has at each span, if there is one."""
    own = corpus.spans.own_text
    if own is None:
        return corpus
    cut = {text: text and text[slice(*trimmed_edges(text, kinds))] for text in set(own)}
    return corpus.with_spans(replace(corpus.spans, own_text=objects([cut[text] for text in own])))


def trimmed_edges(text: str, kinds: Collection[str]) -> Edges:
    """The part of a text that stays. A step that would leave nothing is not taken."""
    if not MAY_SHORTEN.match(text):
        return 0, len(text)
    steps = [step for kind, step in _STEPS.items() if kind in kinds]
    edges, before = (0, len(text)), None
    while edges != before:
        before = edges
        for step in steps:
            start, end = step(text, *edges)
            if _whitespace(text, start, end)[0] < end:
                edges = start, end
    return edges


def cut_pieces(corpus: Corpus, doc: int, pieces: Fragments, kept: Edges) -> Fragments:
    """What is left of a span when only that part of its text stays. Tokens stay or go whole."""
    left, at = [], 0
    for start, end in pieces:
        if corpus.unit == "char":
            first, last = max(start, start + kept[0] - at), min(end, start + kept[1] - at)
            at += end - start + 1
        else:
            assert corpus.tokens is not None and corpus.tokens.words is not None
            origin, first, last = int(corpus.tokens.bounds[doc]), start, start
            for word in corpus.tokens.words[origin + start : origin + end]:
                first += at + len(word) <= kept[0]
                last += at < kept[1]
                at += len(word) + 1
        if first < last:
            left.append((first, last))
    return tuple(left) or pieces


def _whitespace(text: str, start: int, end: int) -> Edges:
    """Move the edges past whitespace."""
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def _punctuation(text: str, start: int, end: int) -> Edges:
    """Move the edges past punctuation, and past any whitespace behind it."""
    first, last = start, end
    while first < last and (_is_mark(text[first]) or (first > start and text[first].isspace())):
        first += 1
    while first < last and (_is_mark(text[last - 1]) or (last < end and text[last - 1].isspace())):
        last -= 1
    return first, last


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "P"


def _possessive(text: str, start: int, end: int) -> Edges:
    """Move the end before 's, or before a bare apostrophe that closes no quotation."""
    found = _POSSESSIVE.search(text, max(start, end - _LONGEST_POSSESSIVE), end)
    if not found or (found["bare"] and text[start] in OPENING_QUOTES):
        return start, end
    return start, _whitespace(text, start, found.start())[1]


def _article(text: str, start: int, end: int) -> Edges:
    """Move the start past "the", "a" or "an"."""
    found = _ARTICLE.match(text, start, end)
    return found.end() if found else start, end


# Punctuation goes last, or it would take the apostrophe that marks a possessive.
_STEPS: dict[str, Callable[[str, int, int], Edges]] = {
    "whitespace": _whitespace,
    "article": _article,
    "possessive": _possessive,
    "punctuation": _punctuation,
}
