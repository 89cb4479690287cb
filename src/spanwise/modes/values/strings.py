"""The strings of both sides' spans, whether or not there is a text."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spanwise.align.table import CORRECT, Alignment
from spanwise.core.arrays import Bools, Ints, objects
from spanwise.core.attributes import NUMBER, WRITTEN, coded, number_text, readings, values_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.span_texts import has_span_text, span_texts
from spanwise.core.text import squeezed


class Written(NamedTuple):
    """A row for each span of both sides and for each of its duplicates, gold's first."""

    span: Ints
    string: Ints
    strings: list[str]
    """What `string` indexes, each once."""
    is_number: Bools
    """Whether the input gave it as a number."""


def written_values(alignment: Alignment) -> Written:
    string, strings = coded_strings(alignment, "the set mode")
    sides = (alignment.gold.spans, alignment.pred.spans)
    if all(spans.attributes is None or spans.stated_text is None for spans in sides):
        return Written(np.arange(len(string)), string, strings, np.zeros(len(string), bool))
    (gold_rows, gold), (pred_rows, pred) = map(readings, sides)
    span = np.concatenate([gold_rows, pred_rows + len(sides[0])])
    string, is_number = string[span], np.zeros(len(span), bool)
    respelt = objects(values_of(gold + pred, WRITTEN))
    for row in np.flatnonzero(respelt.astype(bool)).tolist():
        # Between tokens, spaces are the tokeniser's doing.
        text = str(respelt[row])
        if not (alignment.gold.has_words and squeezed(text) == squeezed(strings[string[row]])):
            string[row] = len(strings)
            strings.append(text)
    recoded, strings = coded(strings)
    string = recoded[string]
    numbers = values_of(gold + pred, NUMBER)
    rows = [row for row, value in enumerate(numbers) if type(value) in (int, float)]
    codes = zip(rows, string[rows].tolist(), strict=True)
    is_number[rows] = [number_text(numbers[row]) == strings[code] for row, code in codes]
    return Written(span, string, strings, is_number)


def coded_strings(alignment: Alignment, purpose: str) -> tuple[Ints, list[str]]:
    """A code for the string of each gold span, then of each prediction, and the strings.

    Both sides are read in gold's spelling, or a respelt token would make a value of its own.
    But predictions on a text of their own keep its spelling, which is what an application gets.
    """
    gold, pred = alignment.gold, alignment.pred
    own = np.arange(len(pred.spans))
    # Most predictions are gold spans, whose strings need not be cut out twice.
    source = np.full(len(pred.spans), -1)
    if has_span_text(gold) and not pred.rewrites:
        correct = np.flatnonzero(alignment.outcome == CORRECT)
        source[alignment.pred_row[correct]] = correct
        own = np.flatnonzero(source < 0)
    source[own] = len(gold.spans) + np.arange(len(own))
    texts = _strings(gold, gold, np.arange(len(gold.spans)), purpose)
    code, strings = coded(texts + _strings(pred if pred.rewrites else gold, pred, own, purpose))
    return np.concatenate([code[: len(gold.spans)], code[source]]), strings


def _strings(spelling: Corpus, side: Corpus, rows: Ints, purpose: str) -> list[str]:
    spans = side.spans.take(rows)
    if has_span_text(spelling) and spans.located.all():
        return span_texts(spelling, spans)
    strings = spans.column("stated_text").copy()
    if has_span_text(spelling):
        strings[spans.located] = span_texts(spelling, spans.take(spans.located))
    texts = strings.tolist()
    if None in texts:
        raise InputError(
            f"{purpose} needs the text, and neither side has any",
            'Give the tokens with the tags, the text with the spans, or each span its "text".',
            side.where_span(int(rows[texts.index(None)])),
        )
    return texts
