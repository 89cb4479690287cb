"""Writing column files (plain, CSV or CoNLL-U), with texts cut into tokens where needed."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from spanwise.core.arrays import Bools, Ints, bounds_of, code_points, is_space, objects, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.fields import DOCUMENT_KEY
from spanwise.core.limits import NESTING_LEVELS
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL, Spans, common_axis
from spanwise.core.tokens import Tokens
from spanwise.formats.sheet_reader import read_sides
from spanwise.formats.source import Source
from spanwise.formats.writers.losses import Losses, distinct
from spanwise.tags.decode import decode
from spanwise.tags.encode import encode, flat_rows
from spanwise.tags.parsing import UNLABELLED
from spanwise.tags.schemes import Scheme

Sentence = list[tuple[str, ...]]

_ALONE, _LETTER, _MARK = range(3)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA")


def write(
    corpus: Corpus, path: Path, losses: Losses, style: str, scheme: Scheme, levels: bool
) -> Corpus:
    """Write a token a line, and return the corpus as written. `style` is columns, csv or conllu."""
    corpus = _with_no_empty_document(
        _tokenised(corpus, losses) if corpus.unit == "char" else corpus
    )
    summary = f"{how_many('span')} without a label {IS} written as {UNLABELLED}."
    notice = Notice("label_added", int(corpus.spans.has_label([NO_LABEL]).sum()), summary)
    spans = corpus.spans.renamed(lambda label: UNLABELLED if label == NO_LABEL else label)
    corpus = distinct(corpus.with_spans(spans, notice))
    if not levels:
        is_inner = np.isin(np.arange(len(corpus.spans)), flat_rows(corpus.spans), invert=True)
        remedy = (
            "Keep one level with --nested outermost or --nested innermost, or all with --levels."
        )
        corpus = losses.drop(corpus, is_inner, "nested or overlapping spans", remedy)
    tokens, spans, depth = corpus.tokens, corpus.spans, _depths(corpus)
    assert tokens is not None
    bounds = tokens.bounds
    taggings = [
        encode(spans.take(depth == level), bounds, scheme)
        for level in range(depth.max(initial=0) + 1)
    ]
    decoded = Spans.concat([decode(tagging, bounds) for tagging in taggings]).sorted()
    if len(decoded) < len(spans):
        fused = np.append(False, (spans.start[1:] == spans.end[:-1]) & (np.diff(spans.label) == 0))
        where = corpus.where_span(int((fused & ~run_starts(spans.doc)).argmax()))
        what = f"entities that touch one of the same label, in the scheme {scheme}"
        count, remedy = len(spans) - len(decoded), "Choose another --scheme."
        corpus = corpus.noting(losses.admit(count, what, "joined to it", where, remedy))

    names = [f"level{n + 1}" for n in range(len(taggings))] if len(taggings) > 1 else ["tag"]
    columns = [objects(list(map(str, each.vocabulary)))[each.codes].tolist() for each in taggings]
    if tokens.words is not None:
        names, columns = ["token", *names], [list(map(_one_line, tokens.words[:])), *columns]
    rows = list(zip(*columns, strict=True))
    sentences = [rows[a:b] for a, b in pairwise(bounds.tolist())]
    lines = {"columns": _plain, "csv": _csv, "conllu": _conllu}[style](corpus, names, sentences)
    text = "".join(lines)
    # Readers take one byte-order mark off the start, so a token's own needs another.
    path.write_bytes(text.encode("utf-8-sig" if text[0] == "\ufeff" else "utf-8", "replace"))
    _verify(path, corpus, decoded)
    return corpus.with_spans(decoded)


def _with_no_empty_document(corpus: Corpus) -> Corpus:
    """Give an empty document an empty token, or it would be missing when the file is paired."""
    tokens = corpus.tokens
    assert tokens is not None
    is_empty = tokens.counts == 0
    if not is_empty.any():
        return corpus
    if tokens.words is None:
        where = corpus.where(int(is_empty.argmax()))
        raise InputError("a column of tags cannot hold an empty sequence", "Remove it.", where)
    words = np.insert(objects(tokens.words[:]), tokens.bounds[:-1][is_empty], "").tolist()
    summary = f"{how_many('document')} without any token {IS} written as one empty token."
    return replace(
        corpus.noting(Notice.of_rows("empty_documents", summary, corpus.where, is_empty)),
        tokens=Tokens(bounds_of(tokens.counts + is_empty), words),
        tagging=None,
    )


def _depths(corpus: Corpus) -> Ints:
    """The first level on which each span overlaps no other. Outer spans choose first."""
    depth, left = np.zeros(len(corpus.spans), np.int64), np.arange(len(corpus.spans))
    for _ in range(NESTING_LEVELS):
        left = np.delete(left, flat_rows(corpus.spans.take(left)))
        if not len(left):
            return depth
        depth[left] += 1
    cause = f"spans are nested more than {NESTING_LEVELS} deep here"
    raise InputError(cause, "Convert to JSONL.", corpus.where_span(left[0]))


def _one_line(text: str) -> str:
    return text if text.isprintable() else re.sub(r"[\t\r\n]", " ", text)


def _document(corpus: Corpus, doc: int) -> object:
    """The document that a sentence is marked as a part of."""
    meta = corpus.value("meta", doc) or {}
    named = (meta[key] for key in meta if DOCUMENT_KEY.fullmatch(str(key)))
    return meta.get("document", next(named, None))


def _opens_document(corpus: Corpus, doc: int) -> bool:
    """Whether a sentence is the first of a marked document. Document 0 precedes every mark."""
    before = _document(corpus, doc - 1) if doc else 0
    return _document(corpus, doc) not in (None, before)


def _plain(corpus: Corpus, names: list[str], sentences: list[Sentence]) -> Iterator[str]:
    """The lines of a column file. Only levels of nesting get a header."""
    if "level1" in names:
        yield "\t".join(names) + "\n"
    for doc, rows in enumerate(sentences):
        if _opens_document(corpus, doc):
            yield "-DOCSTART-" + "\tO" * (len(names) - 1) + "\n\n"
        yield "\n".join(map("\t".join, rows)) + "\n\n"


def _csv(corpus: Corpus, names: list[str], sentences: list[Sentence]) -> Iterator[str]:
    """A table with a token a row. Sentences are numbered unless each has an id of its own."""
    ids = [_one_line(str(corpus.name_of(doc))).strip() for doc in range(len(corpus))]
    if len(set(ids) - {""}) < len(ids):
        ids = list(map(str, range(len(ids))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["sentence_id", *names])
    for name, rows in zip(ids, sentences, strict=True):
        writer.writerows((name, *row) for row in rows)
    yield text.getvalue()


def _conllu(corpus: Corpus, names: list[str], sentences: list[Sentence]) -> Iterator[str]:
    """The lines of a CoNLL-U file, with each token's tag in the last column."""
    if names != ["token", "tag"]:
        raise InputError(
            "CoNLL-U is written with tokens and one level of tags", "Write plain columns or CSV."
        )
    for doc, rows in enumerate(sentences):
        if _opens_document(corpus, doc):
            yield f"# newdoc id = {_one_line(str(_document(corpus, doc)))}\n"
        if corpus.value("ids", doc) is not None:
            yield f"# sent_id = {_one_line(str(corpus.name_of(doc)))}\n"
        for number, (word, tag) in enumerate(rows, 1):
            yield "\t".join([str(number), word, *"_______", f"NER={tag}\n"])
        yield "\n"


def _verify(path: Path, corpus: Corpus, spans: Spans) -> None:
    """Stop unless the file reads back. Columns have no escapes, so a token may pass for more."""
    assert corpus.tokens is not None
    remedy = "Rename odd labels with --label-map, or convert to JSONL."
    try:
        back = Corpus.concat([x for [x] in read_sides(Source(path), {"gold": ReadOptions()})])
    except InputError as error:
        cause = f"these tokens and labels would not read back ({error.cause.wrapped})"
        raise InputError(cause, remedy) from error
    same_sentences = back.tokens and np.array_equal(back.tokens.bounds, corpus.tokens.bounds)
    if not same_sentences or back.has_words != corpus.has_words:
        cause = "a token would read back as a comment, a document mark or a tag"
        raise InputError(cause, "Convert to CSV or JSONL.")
    ours, theirs = common_axis(spans, back.spans)
    if back.spans.label_counts() != spans.label_counts() or not np.array_equal(ours, theirs):
        raise InputError("a label would read back as another", remedy)


def _tokenised(corpus: Corpus, losses: Losses) -> Corpus:
    """A corpus of texts and contiguous spans, in tokens. Its own are kept where it has them."""
    assert corpus.texts is not None
    text = "\n".join([*corpus.texts, ""])
    points, spans = code_points(text), corpus.spans
    origins, space = bounds_of([len(each) + 1 for each in corpus.texts]), is_space(points)
    start, end = origins[spans.doc] + spans.start, origins[spans.doc] + spans.end

    cuts, notice = _cuts(corpus, points, origins)
    cuts[1:] |= space[1:] | space[:-1]
    cuts[0] = True
    inside = ~(cuts[start] & cuts[end])
    cuts[start] = cuts[end] = True
    edges = np.flatnonzero(cuts)
    is_token = ~space[edges[:-1]]
    token_start, token_end = edges[:-1][is_token], edges[1:][is_token]
    words = [text[a:b] for a, b in zip(token_start.tolist(), token_end.tolist(), strict=True)]
    bounds = np.searchsorted(token_start, origins)

    first, stop = np.searchsorted(token_start, start), np.searchsorted(token_start, end)
    is_padded = (space[start] | space[end - 1]) & (first < stop)
    what, remedy = "spans with whitespace at an edge", "--trim whitespace strips it."
    corpus = losses.spans(corpus, is_padded, what, "trimmed", remedy)
    cutting = how_many("span that starts or ends", "spans that start or end")
    summary = f"Tokens are split for {cutting} inside one."
    split = Notice.of_rows("tokens_split", summary, corpus.where_span, inside)
    spans = replace(spans, start=first - bounds[spans.doc], end=stop - bounds[spans.doc])
    corpus = corpus.with_spans(spans, notice, split)
    corpus = replace(corpus, unit="token", texts=None, tokens=Tokens(bounds, words), tagging=None)
    return losses.drop(corpus, first == stop, "spans of nothing but whitespace")


def _cuts(corpus: Corpus, points: Ints, origins: Ints) -> tuple[Bools, Notice]:
    """Before which characters a token may start."""
    tokens, cuts = corpus.tokens, np.zeros(len(points), bool)
    summary = f"{how_many('document')} without tokens {IS} split at whitespace and punctuation."
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        origin = np.repeat(origins[:-1], tokens.counts)
        for edges in (tokens.start, tokens.end):
            cuts[np.clip(origin + edges, 0, len(points) - 1)] = True
        return cuts, Notice("tokenised", 0, summary)
    distinct, which = np.unique(points, return_inverse=True)
    kinds = np.array([_kind(chr(point)) for point in distinct.tolist()], np.uint8)[which]
    cuts[1:] = (kinds[1:] == _ALONE) | ((kinds[1:] == _LETTER) & (kinds[:-1] == _ALONE))
    return cuts, Notice("tokenised", len(corpus), summary)


def _kind(character: str) -> int:
    """Whether a character is a token alone, part of a word, or a mark on the one before."""
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf":
        return _MARK
    is_spaced = not unicodedata.name(character, "").startswith(_UNSPACED)
    return _LETTER if category[0] in "LN" and is_spaced else _ALONE
