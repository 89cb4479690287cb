"""Evidence beside the systems' votes: a string's labels elsewhere, and a model's probabilities."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Floats, Ints, bounds_of, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.fields import document_values
from spanwise.core.labels import label_key
from spanwise.core.options import Options, ReadOptions
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER, squeezed
from spanwise.tags.encode import onto_tokens
from spanwise.tags.padded import Sequences, read_predicted
from spanwise.tags.schemes import BEGIN, END, ROLES
from spanwise.tags.tagset import TagSet

_WORD = re.compile(rf"{SPACED_LETTER}+|\S")
_LONGEST = 100
"""Longer strings are not searched for: they hardly ever occur twice."""
_LEAST = 1e-6
UNMARKED = ""

Place = tuple[int, int, int]
"""A document, a start and an end."""


class Usage(NamedTuple):
    """How often a string has each label, or is `UNMARKED`, apart from the place in question."""

    nearby: Counter[str]
    """In the same document."""
    elsewhere: Counter[str]
    training: Counter[str]

    def share(self, label: str) -> float:
        """The share of all these occurrences that have the label."""
        return sum(scope[label] for scope in self) / max(sum(scope.total() for scope in self), 1)


class Strings:
    """Every occurrence of the strings that gold, a system or the training data marks."""

    def __init__(self, gold: Corpus, proposed: Spans, train: Corpus | None) -> None:
        tables = [(gold, gold.spans), (gold, proposed), *([(train, train.spans)] if train else [])]
        wanted = {squeezed(text) for corpus, spans in tables for text in span_texts(corpus, spans)}
        # In a column file, what counts as a document elsewhere is a sentence.
        names = document_values("meta.document", gold)
        self._group = [doc if name is None else name for doc, name in enumerate(names)]
        self._at = dict(_occurrences(gold, wanted))
        self._in_gold: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._in_group: defaultdict[tuple[str, object], Counter[str]] = defaultdict(Counter)
        self._in_training: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (doc, _, _), (string, labels) in self._at.items():
            self._in_gold[string].update(labels)
            self._in_group[string, self._group[doc]].update(labels)
        for _, (string, labels) in _occurrences(train, wanted) if train else ():
            self._in_training[string].update(labels)

    def proposals(self) -> Spans:
        """Each occurrence, under each label that its string has in another place."""
        found = [
            (*place, label)
            for place, (string, own) in self._at.items()
            for label in {*self._in_gold[string], *self._in_training[string]} - {UNMARKED}
            if self._in_gold[string][label] + self._in_training[string][label] > own.count(label)
        ]
        return Spans.of(*zip(*found, strict=True)) if found else Spans.empty()

    def usage(self, place: Place, text: str) -> Usage:
        string, own = self._at.get(place, (squeezed(text), []))
        group = self._in_group.get((string, self._group[place[0]]), Counter())
        return Usage(group - Counter(own), self._in_gold[string] - group, self._in_training[string])


def _occurrences(corpus: Corpus, wanted: set[str]) -> Iterator[tuple[Place, tuple[str, list[str]]]]:
    """Where the strings stand as whole words, each with its labels there.

    A string inside a longer entity is passed over: "York" in "New York" says nothing of "York".
    """
    searched = (text for text in wanted if len(text) <= _LONGEST)
    openings = {text[:end] for text in searched for end in range(1, len(text) + 1)}
    spans, marked = corpus.spans.take(corpus.spans.located), defaultdict(list)
    table = np.column_stack([spans.doc, spans.start, spans.end, spans.label])
    for doc, start, end, label in table.tolist():
        marked[doc].append((start, end, spans.labels[label]))
    for doc in range(len(corpus)):
        words, edges = _words(corpus, doc)
        exact, inside = defaultdict(list), set[int]()
        for start, end, label in marked[doc]:
            exact[start, end].append(label)
            inside.update(range(start + 1, end))
        for first in [at for at, word in enumerate(words) if word in openings]:
            string = ""
            for last in range(first, len(words)):
                string += words[last]
                if string not in openings:
                    break
                start, end = edges[first][0], edges[last][1]
                is_inside = (start in inside or end in inside) and (start, end) not in exact
                if string in wanted and not is_inside:
                    yield (doc, start, end), (string, exact.get((start, end)) or [UNMARKED])


def _words(corpus: Corpus, doc: int) -> tuple[list[str], list[tuple[int, int]]]:
    if corpus.unit == "token":
        words = list(map(squeezed, corpus.words(doc) or ()))
        return words, list(pairwise(range(len(words) + 1)))
    found = list(_WORD.finditer(corpus.text(doc) or ""))
    return [each[0] for each in found], [each.span() for each in found]


@dataclass(frozen=True, eq=False)
class Probabilities:
    """A model's probability of each tag for each word."""

    values: Floats
    """All documents' words by tags."""
    bounds: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, arrays: Any, names: tuple[str, ...] | None) -> Probabilities:
        """Check and stack each document's array of words by tags."""
        if not names:
            raise InputError(
                "the probabilities have no tag names",
                "Give tag_names, in the order of their columns.",
            )
        sequences = Sequences.of(arrays, "probabilities")
        values = sequences.logits(len(names)).astype(float)
        sequences.refuse_nan(np.arange(len(values)))
        if (values < 0).any() or not np.allclose(values.sum(axis=1), 1, atol=0.02):
            raise InputError(
                "the probabilities of a word are negative or do not add up to 1",
                "Give an array of words by tags for each document. Turn logits into probabilities "
                "with a softmax first.",
            )
        return cls(values, sequences.bounds, names)

    def as_system(self) -> Corpus:
        """Each word's likeliest tag."""
        options = ReadOptions(tag_names=self.names)
        return read_predicted(self.values.argmax(axis=1), self.bounds, options)

    def of_spans(self, spans: Spans, gold: Corpus, options: Options) -> Floats:
        """For spans in gold's documents, the least of the chances of their start, words and end."""
        if gold.tokens is None or not np.array_equal(gold.tokens.bounds, self.bounds):
            raise InputError(
                "the probabilities do not have a row for each of gold's tokens",
                "Give gold with its tokens, and an array for each document that was not rejected.",
            )
        spans = spans if gold.unit == "token" else onto_tokens(spans, gold.tokens)[0]
        tags, chances = TagSet.of(self.names, None).tags[: len(self.names)], np.zeros(len(spans))
        labels = [label_key(options.renamed(tag.label, "pred")) for tag in tags]
        roles = np.array([ROLES.get(tag.prefix, 0) for tag in tags])
        is_first = np.zeros(len(self.values) + 1, bool)
        is_first[self.bounds] = True
        for label in spans.label_counts():
            own = np.array([each == label_key(label) for each in labels])
            inside, may_follow, may_go_on = (
                self.values[:, own & kind].sum(axis=1)
                for kind in (True, roles & BEGIN == 0, roles & END == 0)
            )
            # Whether each word belongs to the same entity as the one before it.
            joined = np.append(0, may_go_on) * np.append(may_follow, 0) * ~is_first
            rows = np.flatnonzero(spans.has_label([label]) & (spans.end > spans.start))
            first_word = self.bounds[spans.doc[rows]]
            start, end = first_word + spans.start[rows], first_word + spans.end[rows]
            needs = np.append(joined, 0)[ranges(start, end - start)]
            firsts = bounds_of(end - start)[:-1]
            needs[firsts] = np.minimum(inside[start], 1 - joined[start])
            if len(rows):
                chances[rows] = np.minimum(np.minimum.reduceat(needs, firsts), 1 - joined[end])
        return chances.clip(_LEAST, 1 - _LEAST)
