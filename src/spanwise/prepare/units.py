"""One unit for both sides: tokens if they are tags on the same ones, else characters."""

from __future__ import annotations

import operator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, code_points, is_space, objects, owners
from spanwise.core.choices import choice
from spanwise.core.corpus import PER_DOCUMENT, Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.core.text import squeezed
from spanwise.core.tokens import Tokens
from spanwise.formats.countings import IN_TOKENS
from spanwise.formats.offsets import by_other_side, settle_offsets
from spanwise.prepare.matching import text_keys
from spanwise.prepare.sides import Sides
from spanwise.prepare.texts import (
    ALIGN_TEXT,
    describe_difference,
    joined_texts,
    joined_words,
    respaced,
    respelt_rows,
    spellings,
    spelt_texts,
)
from spanwise.tags.decode import decode

_BOTH_TEXTS = wording("gold and predicted texts", annotators="the annotators' texts")
_SAME_INPUT = (
    wording("Make the predictions from exactly", annotators="Give all annotators")
    + f" the same text. {ALIGN_TEXT}"
)
_BOTH_SIDES = wording("the two sides", annotators="the annotators")
_TAGS_AGAINST = wording("gold tags against", annotators="tags against another annotator's")


def in_one_unit(gold: Corpus, pred: Corpus, options: Options) -> tuple[Corpus, Corpus]:
    """Both sides in one unit, each with the text or tokens that either had."""
    if not len(gold):
        return gold, replace(pred, unit=gold.unit, tokens=gold.tokens, tagging=gold.tagging)
    if gold.unit == pred.unit == "token":
        return _both_tokens(gold, pred)
    gold = _with_texts(gold, pred, "gold", options)
    pred = _with_texts(pred, gold, "pred", options)
    if gold.unit == "token":
        gold = _onto_text(gold, pred, "gold")
    elif pred.unit == "token":
        pred = _onto_text(pred, gold, "pred")
    elif gold.texts != pred.texts:
        assert gold.texts is not None and pred.texts is not None
        doc = next(doc for doc, text in enumerate(gold.texts) if text != pred.texts[doc])
        difference = describe_difference(gold.texts[doc], pred.texts[doc])
        if gold.ids and pred.ids and gold.texts[doc] in pred.texts:
            difference += ": gold's text is among the predictions, under another id"
        raise InputError(f"{_BOTH_TEXTS} {difference}", _SAME_INPUT, where_both(gold, pred, doc))
    pred = pred if options.pred.offsets else by_other_side(pred, gold)
    return gold if options.gold.offsets else by_other_side(gold, pred), pred


def with_own_texts(gold: Corpus, pred: Corpus, options: Options) -> tuple[Corpus, Corpus] | None:
    """Each side in characters of its own text; None if the texts of these pairs are the same."""
    if pred.texts is not None and None in pred.texts:
        pred = _with_texts(pred, gold, "pred", options)
    if gold.texts is not None and None in gold.texts:
        gold = _with_texts(gold, pred, "gold", options)
    if not options.align_text:
        plain = np.flatnonzero([not each for each in pred.text_is_copy or ()])
        in_one_unit(gold.take(plain), pred.take(plain), options)
    if operator.eq(*text_keys(gold, pred)):
        return None
    return as_text(gold), as_text(pred)


def in_characters(sides: Sides, options: Options) -> Sides:
    """Sides to which no convention has been applied yet, in characters if they have any words."""
    if sides.gold.unit == "char" or not sides.gold.has_words:
        return sides
    gold, pred = in_one_unit(as_text(sides.gold), sides.pred, options)
    return Sides.of(gold, pred, sides.schemes, sides.left_out)


def as_text(corpus: Corpus) -> Corpus:
    """The corpus in characters. Tokens that come with no text are joined by spaces."""
    if corpus.unit == "char":
        return corpus
    assert corpus.tokens is not None
    if corpus.tokens.words is None:
        raise InputError(
            "these are tags without their tokens, and text is needed here",
            "Give the tokens with the tags.",
            corpus.where(0) if len(corpus) else "",
        )
    tokens, own = corpus.tokens, spelt_texts(corpus)
    if corpus.source_texts is None and (plain := _as_joined(corpus)) is not None:
        return plain
    rows = zip(own, joined_texts(tokens), strict=True)
    texts = [joined if text is None else text for text, joined in rows]
    if unused := [doc for doc, text in enumerate(corpus.source_texts or ()) if text != own[doc]]:
        summary = f"{how_many('text')} that the tokens do not spell {IS} replaced by those tokens."
        corpus = corpus.noting(Notice.of_rows("text_not_used", summary, corpus.where, unused))
    return _in_characters(corpus, texts, *_token_offsets(tokens, texts))


def _as_joined(corpus: Corpus) -> Corpus | None:
    """The corpus on its tokens joined by spaces; None if some are blank or hold whitespace."""
    tokens = corpus.tokens
    assert tokens is not None
    text, bounds = joined_words(tokens)
    if np.count_nonzero(is_space(code_points(text))) > len(tokens) or (np.diff(bounds) < 2).any():
        return None
    edges = bounds[tokens.bounds]
    texts = [text[start:end][:-1] for start, end in pairwise(edges.tolist())]
    origin = np.repeat(edges[:-1], tokens.counts)
    return _in_characters(corpus, texts, bounds[:-1] - origin, bounds[1:] - 1 - origin)


def can_lend_texts(lender: Corpus, borrower: Corpus) -> bool:
    """Whether offsets can count in the lender's text. In mere tokens, they need strings."""
    spans = borrower.spans
    have_strings = spans.column("stated_text")[spans.located].astype(bool).all()
    if lender.unit == "char" or have_strings or _counts_tokens(borrower):
        return True
    return None not in spelt_texts(lender)


def on_division_of(gold: Corpus, pred: Corpus) -> Corpus:
    """Predictions for gold's very tokens in other sentences, as if they had gold's sentences."""
    own, wanted = pred.tokens, gold.tokens
    if own is None or wanted is None or not gold.unit == pred.unit == "token":
        return pred
    if not (gold.has_words and pred.has_words) or own.is_divided_as(wanted):
        return pred
    if len(own) != len(wanted) or len(respelt_rows(gold, pred)):
        return pred
    if pred.excluded or pred.unannotated or not pred.spans.located.all():
        return pred
    spans, origin = pred.spans, own.bounds[pred.spans.doc]
    tags = pred.tagging if spans.attributes is None else None
    if tags is not None and len(decode(tags, own.bounds)) == len(spans):  # No inner levels.
        recut = decode(tags, wanted.bounds)
    else:
        doc = owners(wanted.bounds, origin + spans.start)
        if (origin + spans.end > wanted.bounds[doc + 1]).any():
            return pred  # Only --align-text can score a span that runs across gold's sentences.
        shift = origin - wanted.bounds[doc]
        recut = replace(spans.moved(lambda rows, a, b: (a + shift[rows], b + shift[rows])), doc=doc)
    summary = "The predictions divide gold's tokens into other sentences, and are scored on gold's."
    homes = np.minimum(owners(own.bounds, wanted.bounds[:-1]), len(pred) - 1)
    per_document: dict[str, Any] = dict.fromkeys(PER_DOCUMENT) | {"ids": gold.ids}
    per_document["files"] = pred.files and [pred.files[doc] for doc in homes.tolist()]
    tokens = replace(own, bounds=wanted.bounds)
    divided = replace(pred, positions=gold.positions, tokens=tokens, **per_document)
    return divided.with_spans(recut.sorted(), Notice("redivided", 1, summary, "", pred.where(0)))


def _counts_tokens(corpus: Corpus) -> bool:
    return corpus.counting.known == "tokens"


def where_both(gold: Corpus, pred: Corpus, doc: int) -> str:
    """The places of a pair of documents for a message; just one if they are the same."""
    return " and ".join(dict.fromkeys((gold.where(doc), pred.where(doc))))


def _with_texts(corpus: Corpus, other: Corpus, side: Side, options: Options) -> Corpus:
    """Lend the other side's texts to documents that have offsets or strings but no text."""
    if corpus.unit == "token" or (corpus.texts is not None and None not in corpus.texts):
        return corpus
    own = corpus.texts or [None] * len(corpus)
    if not can_lend_texts(other, corpus):
        raise InputError(
            f"there are offsets but no text{IN_SIDE[side]}, and the other side has tokens "
            "only, so what the offsets point at is unknown",
            "Add each document's text, or each span's string.",
            corpus.where(own.index(None)),
            (choice(side, offsets=counting) for counting in IN_TOKENS),
        )
    lender = as_text(other)
    lent = lender.texts
    if lent is None and corpus.texts is None:
        offsets, others = corpus.counting.known, other.counting.known
        if offsets not in (None, "inclusive", others):
            raise InputError(
                f"converting {offsets} offsets needs the text, and neither side has any",
                "Add each document's text to one side.",
                corpus.where(0),
            )
        return corpus
    pairs = zip(own, lent or own, strict=True)
    texts = [lent_text if text is None else text for text, lent_text in pairs]
    if None in texts:
        raise InputError(
            "this document has no text on either side, though others have",
            "Give every document its text.",
            corpus.where(texts.index(None)),
        )
    tokens = lender.tokens if corpus.tokens is None and _counts_tokens(corpus) else corpus.tokens
    reading = options.reading(side)
    borrowing = replace(corpus, texts=texts, tokens=tokens)
    return settle_offsets(borrowing, reading.offsets, reading.skip_faulty)


def _both_tokens(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Stay in tokens if both sides are tags on the same ones, or have no words for a text."""
    in_gold, in_pred = gold.tokens, pred.tokens
    assert in_gold is not None and in_pred is not None
    if in_gold.is_divided_as(in_pred):
        respelt = respelt_rows(gold, pred)
        if gold.has_words != pred.has_words:
            words = in_gold.words if gold.has_words else in_pred.words
            gold = replace(gold, tokens=replace(in_gold, words=words))
            pred = replace(pred, tokens=replace(in_pred, words=words))
        are_tags = gold.tagging is not None and pred.tagging is not None
        if not gold.has_words or (are_tags and not _split_differently(gold, pred, respelt)):
            return gold, pred.noting(_respelt_notice(gold, pred, respelt)) if len(respelt) else pred
    elif not (gold.has_words and pred.has_words):
        raise _unequal_lengths(gold, pred, int(np.argmax(in_gold.counts != in_pred.counts)))
    gold = as_text(gold)
    return gold, _onto_text(pred, gold, "pred")


def _split_differently(gold: Corpus, pred: Corpus, respelt: Ints) -> bool:
    """Whether some document spells the same text in as many tokens, but other ones."""
    assert gold.tokens is not None
    docs = owners(gold.tokens.bounds, respelt)
    for doc in set(docs[1:][docs[1:] == docs[:-1]].tolist()):
        in_gold, in_pred = ([*map(squeezed, side.words(doc) or ())] for side in (gold, pred))
        if in_gold != in_pred and "".join(in_gold) == "".join(in_pred):
            return True
    return False


def _respelt_notice(gold: Corpus, pred: Corpus, rows: Ints) -> Notice:
    """Warn of the tokens in these rows, which the two sides spell differently."""

    def example(row: int) -> str:
        doc, token = pred.token_at(row)
        in_gold, in_pred = (quote((side.words(doc) or [])[token]) for side in (gold, pred))
        return f"{in_gold} against {in_pred} at {pred.where(doc, pred.line_of(doc, token))}"

    summary = f"{how_many('token')} that {_BOTH_SIDES} spell differently {IS} compared by position."
    return Notice.of_rows("tokens_differ", summary, example, rows, _SAME_INPUT, level="warning")


def _unequal_lengths(gold: Corpus, pred: Corpus, doc: int) -> InputError:
    """The error for a document with more tags on one side, naming any token that differs."""
    assert gold.tokens is not None and pred.tokens is not None
    in_gold, in_pred = gold.tokens.counts[doc], pred.tokens.counts[doc]
    cause = f"{in_gold} {_TAGS_AGAINST} {in_pred} predicted"
    words = zip(gold.words(doc) or (), pred.words(doc) or (), strict=False)
    for at, (gold_word, pred_word) in enumerate(words):
        if gold_word != pred_word:
            cause += f"; token index {at} is {quote(gold_word)} against {quote(pred_word)}"
            break
    likely = "cut off at a length limit" if in_pred < in_gold else "made for subwords or padding"
    remedy = f"Give one predicted tag for each gold token; check whether they were {likely}."
    remedy += f" {ALIGN_TEXT}" if gold.has_text and pred.has_text else ""
    return InputError(cause, remedy, where_both(gold, pred, doc))


def _onto_text(corpus: Corpus, other: Corpus, side: Side) -> Corpus:
    """Place the tokens of `corpus` in the texts of `other`."""
    tokens, placed = corpus.tokens, other.tokens
    assert tokens is not None
    gold, pred = (corpus, other) if side == "gold" else (other, corpus)
    if other.texts is None or (tokens.words is None and (placed is None or placed.start is None)):
        raise InputError(
            f"there are tags without tokens{IN_SIDE[side]}, and character offsets without "
            "tokens on the other side",
            "Give the tokens with the tags, so that they can be found in the text.",
            corpus.where(0),
        )
    spelt_alike = np.zeros(len(corpus), bool)
    if tokens.words is not None:
        spelt_alike = objects(spellings(corpus)) == objects(spellings(other))
    start, end = np.zeros((2, len(tokens)), np.int64)
    docs = np.flatnonzero(spelt_alike)
    if len(docs):
        rows = tokens.rows_of_all(docs)
        start[rows], end[rows] = _token_offsets(tokens.take(docs), [other.texts[d] for d in docs])

    # Tokens that do not spell the text can still take the places of the other side's.
    docs = np.flatnonzero(~spelt_alike)
    if len(docs):
        if placed is None or placed.start is None or placed.end is None:
            in_gold, in_pred = (spellings(each.take(docs[:1]))[0] for each in (gold, pred))
            difference = describe_difference(in_gold, in_pred)
            cause = f"leaving whitespace aside, {_BOTH_TEXTS} {difference}"
            raise InputError(cause, _SAME_INPUT, where_both(gold, pred, docs[0]))
        uneven = docs[tokens.counts[docs] != placed.counts[docs]]
        if len(uneven):
            raise _unequal_lengths(gold, pred, uneven[0])
        rows, placed_rows = tokens.rows_of_all(docs), placed.rows_of_all(docs)
        start[rows], end[rows] = placed.start[placed_rows], placed.end[placed_rows]
        if tokens.words is not None:
            sides = gold.take(docs), pred.take(docs)
            words = (
                objects([w for doc in docs.tolist() for w in x.words(doc) or ()])
                for x in (gold, pred)
            )
            corpus = corpus.noting(_respelt_notice(*sides, np.not_equal(*words)))
    return _in_characters(corpus, other.texts, start, end)


def _token_offsets(tokens: Tokens, texts: list[str]) -> tuple[Ints, Ints]:
    """Where each token lies in texts that the tokens spell, whitespace aside."""
    words, bounds = joined_words(tokens)
    return respaced(words, bounds[:-1], bounds[1:], texts, tokens.doc)


def _in_characters(corpus: Corpus, texts: list[str], start: Ints, end: Ints) -> Corpus:
    """A corpus in tokens as one in characters, given where each token lies in its text."""
    assert corpus.tokens is not None
    bounds = corpus.tokens.bounds

    def moved(spans: Spans) -> Spans:
        origin = bounds[spans.doc]
        return spans.moved(lambda rows, a, b: (start[origin[rows] + a], end[origin[rows] + b - 1]))

    spans = moved(corpus.spans)
    if corpus.tokens.line is not None and spans.line is None and spans.located.all():
        spans = replace(spans, line=corpus.tokens.line[bounds[spans.doc] + corpus.spans.start])
    empty = np.flatnonzero((spans.start == spans.end) & spans.located)
    if len(empty):
        raise InputError(
            "this entity has only empty tokens, so it has no place in the text",
            "Restore the token, or tag it O.",
            corpus.where_span(empty[0]),
        )
    return replace(
        corpus,
        unit="char",
        texts=texts,
        source_texts=None,
        tokens=replace(corpus.tokens, start=start, end=end),
        spans=spans,
        unannotated=corpus.unannotated and moved(corpus.unannotated),
    )


def with_shared_spacing(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Texts that differ only in whitespace become equal, if a side has `loose_spacing`."""
    if not (gold.loose_spacing or pred.loose_spacing) or gold.texts == pred.texts:
        return gold, pred
    if any(x.unit != "char" or not x.texts or None in x.texts for x in (gold, pred)):
        return gold, pred
    return (gold, _spaced_as(pred, gold)) if pred.loose_spacing else (_spaced_as(gold, pred), pred)


def _spaced_as(corpus: Corpus, model: Corpus) -> Corpus:
    """The corpus with the model's whitespace, in each text that the model spells alike."""
    old, wanted = corpus.texts or [], model.texts or []
    spelt = list(map(squeezed, wanted))
    exact, by_spelling = set(wanted), dict(zip(spelt, wanted, strict=True))
    new = [text if text in exact else by_spelling.get(squeezed(text), text) for text in old]
    if list(map(squeezed, old)) == spelt:
        new = wanted  # Copies of one text may each be spaced in their own way.
    changed = np.fromiter(map(str.__ne__, old, new), bool, len(old))
    if not changed.any():
        return corpus
    joined, origin = "".join(old), bounds_of(list(map(len, old)))

    def moved(doc: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        edges = respaced(joined, origin[doc] + start, origin[doc] + end, new, doc)
        first, last = np.where(changed[doc], edges, [start, end])
        return first, last

    spans, tokens = corpus.spans, corpus.tokens
    spans = spans.moved(lambda rows, start, end: moved(corpus.spans.doc[rows], start, end))
    if tokens is not None and tokens.start is not None and tokens.end is not None:
        start, end = moved(tokens.doc, tokens.start, tokens.end)
        tokens = replace(tokens, start=start, end=end)
    summary = (
        f"The format loses whitespace, so {how_many('text')} {IS} spaced as on the other side."
    )
    notice = Notice.of_rows("spacing_shared", summary, corpus.where, changed)
    return replace(corpus, texts=new, spans=spans, tokens=tokens).noting(notice)
