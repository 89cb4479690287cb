"""How the same string is labelled in other places."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from spanwise.core.corpus import Corpus
from spanwise.core.fields import document_values
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER, squeezed

_WORD = re.compile(rf"{SPACED_LETTER}+|\S")
_LONGEST = 100
"""Longer strings are not searched for: they hardly ever occur twice."""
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
        self._group = [
            doc if name is None else name
            for doc, name in enumerate(document_values("meta.document", gold))
        ]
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
    openings = {
        text[:end] for text in wanted if len(text) <= _LONGEST for end in range(1, len(text) + 1)
    }
    spans = corpus.spans.take(corpus.spans.located)
    marked = defaultdict(list)
    for doc, start, end, label in zip(
        *(each.tolist() for each in (spans.doc, spans.start, spans.end, spans.label)), strict=True
    ):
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
                if string in wanted and (
                    (start, end) in exact or not (start in inside or end in inside)
                ):
                    yield (doc, start, end), (string, exact.get((start, end)) or [UNMARKED])


def _words(corpus: Corpus, doc: int) -> tuple[list[str], list[tuple[int, int]]]:
    if corpus.unit == "token":
        words = list(map(squeezed, corpus.words(doc) or ()))
        return words, list(pairwise(range(len(words) + 1)))
    found = list(_WORD.finditer(corpus.text(doc) or ""))
    return [each[0] for each in found], [each.span() for each in found]
