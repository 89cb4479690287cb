"""The ways to slice an evaluation. A slicer names the slice of every document, or of every span."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.table import MISSED, Alignment
from spanwise.core.arrays import Ints, objects
from spanwise.core.attributes import coded_texts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.fields import document_values, field_name, fields_in, is_series
from spanwise.core.plugins import ImportedFunction
from spanwise.core.span_texts import require_text, span_texts
from spanwise.core.spans import Spans, common_axis
from spanwise.core.text import squeezed
from spanwise.prepare.sides import Sides
from spanwise.tags.encode import onto_tokens

Values = Sequence[str | None]

_LONG_ENTITY = 4
_DEEP = 3
_LENGTH_BUCKETS = 4
# In scripts without spaces, each character counts as a word.
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")


@dataclass(frozen=True)
class Slicer:
    """Has either `of_documents`, or `of_spans`, which is called for each side in turn."""

    name: str
    of_documents: Callable[[Alignment | Sides], Values] | None = None
    of_spans: Callable[[Alignment, Corpus], Values] | None = None
    always: tuple[str, ...] = ()
    """Slices that are listed, in this order, even when they are empty."""
    needs_whole_corpus: bool = False
    is_field: bool = False
    """Whether the values are the user's own data, which may be absent or private."""
    attribute: str | None = None
    """The attribute of spans that gives the values, if one does."""
    splits_recall: bool = False
    """Whether people are shown its slices' recall, and not their F1."""


def _capped(counts: Ints, most: int) -> list[str]:
    """Name the slice of each count. Counts from `most` on share one."""
    names = np.array([*map(str, range(most)), f"{most} or more"], object)
    return list(names[np.clip(counts, 1, most)])


def _entity_length(alignment: Alignment, side: Corpus) -> Values:
    """Slice spans by their number of tokens, or of words where there are no tokens."""
    tokens = alignment.gold.tokens
    if side.unit == "token":
        return _capped(side.spans.lengths(), _LONG_ENTITY)
    require_text(alignment.gold, "slicing by entity length")
    if tokens is None or tokens.start is None or not side.spans.located.all():
        counts = np.array([len(_WORD.findall(text)) for text in span_texts(side, side.spans)], int)
    else:
        pieces, owner = side.spans.split_fragments()
        counts = np.bincount(owner, onto_tokens(pieces, tokens)[0].lengths()).astype(int)
    return _capped(counts, _LONG_ENTITY)


def _document_length(alignment: Alignment | Sides) -> Values:
    """Slice documents into quarters by length. Equal lengths stay in one slice."""
    gold = alignment.gold
    if gold.tokens is not None:
        lengths = gold.tokens.counts
    else:
        require_text(alignment.gold, "slicing by document length")
        lengths = np.array([len(_WORD.findall(text)) for text in gold.texts or ()], int)
    if not len(lengths):
        return []
    ordered = np.sort(lengths)
    quantiles = (np.arange(1, _LENGTH_BUCKETS + 1) * len(ordered) - 1) // _LENGTH_BUCKETS
    highs = sorted(set(ordered[quantiles].tolist()))
    lows = ordered[[0, *np.searchsorted(ordered, highs[:-1], side="right")]]
    names = [f"{a} to {b}" if a < b else str(b) for a, b in zip(lows, highs, strict=True)]
    return [names[bucket] for bucket in np.searchsorted(highs, lengths)]


def _casing(alignment: Alignment, side: Corpus) -> Values:
    require_text(alignment.gold, "slicing by casing")
    return list(map(_case_of, span_texts(side, side.spans)))


def _case_of(text: str) -> str:
    """Whether a text is "uncased", "lower", "upper", "title" or "mixed"."""
    if text.lower() == text.upper():
        return "uncased"
    if text.islower() or text.isupper():
        return "lower" if text.islower() else "upper"
    initials = (next((c for c in word if c.isalnum()), "") for word in text.split())
    return "mixed" if any(map(str.islower, initials)) else "title"


def _nesting_depth(alignment: Alignment, side: Corpus) -> Values:
    """Each span's depth of nesting. A paired prediction takes its gold partner's."""
    depth = _depths(side.spans)
    if side is not alignment.gold:
        paired = np.flatnonzero(alignment.outcome < MISSED)
        depth[alignment.pred_row[paired]] = _depths(alignment.gold.spans)[paired]
    return _capped(depth, _DEEP)


def _depths(spans: Spans) -> Ints:
    """One more than the number of longer spans around each span, counted up to `_DEEP`."""
    [(start, end)] = common_axis(spans)
    order = np.lexsort((-end, start))
    starts, ends = start[order], end[order]
    first_at_start, depth, reach = np.searchsorted(starts, start), np.ones(len(start), int), ends
    for step in range(_DEEP - 1):
        # Of the spans that start earlier, the one that ends last; in the next step, the runner-up.
        furthest = np.append(-1, np.maximum.accumulate(reach))
        depth += furthest[first_at_start] >= end
        reach = np.minimum(furthest[:-1], reach)
        # Likewise the longest of those with the same start, and then the second longest.
        longer = np.minimum(first_at_start + step, len(starts) - 1)
        has_same_start = (first_at_start + step == longer) & (starts[longer] == start)
        depth += has_same_start & (ends[longer] > end)
    return np.where(spans.located, depth, 1)


SLICERS = {
    slicer.name: slicer
    for slicer in (
        Slicer("entity_length", of_spans=_entity_length),
        Slicer("document_length", of_documents=_document_length, needs_whole_corpus=True),
        Slicer("casing", of_spans=_casing),
        Slicer("nesting_depth", of_spans=_nesting_depth),
    )
}
_SHORT_NAMES = {
    "length": "entity_length",
    "doc_length": "document_length",
    "depth": "nesting_depth",
    "nesting": "nesting_depth",
    "case": "casing",
}


def slicers_of(by: Any) -> tuple[Slicer, ...]:
    """From a name, a function, a series, or a list of those."""
    wanted = {id(each) if is_series(each) else each: each for each in fields_in(by)}
    slicers = list(map(_slicer, wanted.values()))
    names = [slicer.name for slicer in slicers]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two ways to slice are called {repeated[0]}", "Rename your function.")
    return tuple(slicers)


def _slicer(by: Any) -> Slicer:
    """The slicer for one value of --by: a built-in name, a field, a function or a series."""
    if isinstance(by, str):
        spelt = re.sub("[- ]", "_", by)
        if built_in := SLICERS.get(_SHORT_NAMES.get(spelt, spelt)):
            return built_in
        if by.startswith("span."):
            key = by.removeprefix("span.")
            return Slicer(by, of_spans=partial(_attribute, key), is_field=True, attribute=key)
        if ":" in by and not by.startswith("meta."):
            by = ImportedFunction(by)
    elif is_series(by):
        values = partial(_field, by)
        return Slicer(field_name(by), values, needs_whole_corpus=True, is_field=True)
    elif not callable(by):
        raise InputError(f"--by cannot be {by!r}", "Give a field's name, a function or a series.")
    if callable(by) and _takes_two(by):
        return Slicer(field_name(by), of_spans=partial(_call_on_spans, by), is_field=True)
    return Slicer(field_name(by), of_documents=partial(_field, by), is_field=True)


def _takes_two(function: Callable[..., Any]) -> bool:
    """Whether a user's function needs two arguments, and so is one of a span and its document."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return False
    required = [x for x in parameters if x.default is x.empty and x.kind < x.VAR_POSITIONAL]
    return len(required) == 2


def _field(field: Any, alignment: Alignment | Sides) -> Values:
    return document_values(field, alignment.gold, alignment.pred)


def _attribute(key: str, alignment: Alignment, side: Corpus) -> Values:
    """Each span's value of an attribute.

    A paired prediction takes its partner's, if that has one: few predict what gold notes.
    """
    code, texts = coded_texts(side.spans.attribute(key))
    values = objects(texts)[code]
    if side is not alignment.gold:
        of_gold = objects(_attribute(key, alignment, alignment.gold))
        paired = np.flatnonzero((alignment.outcome[: len(of_gold)] < MISSED) & of_gold.astype(bool))
        values[alignment.pred_row[paired]] = of_gold[paired]
    return values.tolist()


def _call_on_spans(function: Callable[..., Any], alignment: Alignment, side: Corpus) -> Values:
    """Slice spans by what a user's function of a span and its document returns."""
    values = (
        function(side.span(row), document)
        for doc, document in enumerate(alignment.gold)
        for row in side.spans.rows_of(doc)
    )
    return [None if value is None else str(value) for value in values]


def training_slicers(train: Corpus) -> tuple[Slicer, Slicer]:
    """The slicers of `--train`: by what the training data held, and by a string's labels."""
    if not train.has_text:
        raise InputError("the training data has no text", "Give its tokens or text with --train.")
    slicer = partial(Slicer, needs_whole_corpus=True, splits_recall=True)
    seen = ("seen", "seen_other_label", "unseen")
    return (
        slicer("training", of_spans=partial(_familiarity, train), always=seen),
        slicer("ambiguity", of_spans=_ambiguity, always=("one_label", "several_labels")),
    )


def _evenly_spaced(text: str) -> str:
    return " ".join(text.split())


def _labels_by_text(corpus: Corpus, key: Callable[[str], str]) -> Mapping[str, set[str]]:
    """The labels that each entity's text has in a corpus, by the text's `key`."""
    labels, spans = defaultdict(set), corpus.spans
    for text, label in zip(span_texts(corpus, spans), spans.label.tolist(), strict=True):
        labels[key(text)].add(spans.labels[label])
    return labels


def _familiarity(train: Corpus, alignment: Alignment, side: Corpus) -> Values:
    """Slice spans by whether the training data has their text, and under which label."""
    require_text(alignment.gold, "--train")
    # Tokens joined by spaces and running text differ in their spaces alone.
    key = _evenly_spaced if train.unit == side.unit == "token" else squeezed
    trained, labels = _labels_by_text(train, key), side.spans.labels
    known = (trained.get(key(text)) for text in span_texts(side, side.spans))
    return [
        "unseen" if not seen else "seen" if labels[label] in seen else "seen_other_label"
        for seen, label in zip(known, side.spans.label.tolist(), strict=True)
    ]


def _ambiguity(alignment: Alignment, side: Corpus) -> Values:
    """Slice spans by whether gold gives their text one label or several."""
    in_gold = _labels_by_text(alignment.gold, _evenly_spaced)
    return [
        "several_labels" if len(in_gold.get(_evenly_spaced(text), ())) > 1 else "one_label"
        for text in span_texts(side, side.spans)
    ]
