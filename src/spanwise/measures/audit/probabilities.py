"""A model's probabilities for each word's tags, and what they say of a span."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.core.arrays import Floats, Ints, bounds_of, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.labels import label_key
from spanwise.core.options import Options, ReadOptions
from spanwise.core.spans import Spans
from spanwise.tags.padded import Sequences, read_predicted
from spanwise.tags.schemes import BEGIN, END, ROLES
from spanwise.tags.tagset import TagSet

_LEAST = 1e-6


@dataclass(frozen=True, eq=False)
class Probabilities:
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
        return read_predicted(
            self.values.argmax(axis=1), self.bounds, ReadOptions(tag_names=self.names)
        )

    def of_spans(self, spans: Spans, options: Options) -> Floats:
        """The chance of the least likely thing that each span needs: its start, a word, or its end.

        The spans count in words, and their documents are numbered as the arrays are.
        """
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
            start, end = (
                self.bounds[spans.doc[rows]] + edge[rows] for edge in (spans.start, spans.end)
            )
            needs = np.append(joined, 0)[ranges(start, end - start)]
            firsts = bounds_of(end - start)[:-1]
            needs[firsts] = np.minimum(inside[start], 1 - joined[start])
            if len(rows):
                chances[rows] = np.minimum(np.minimum.reduceat(needs, firsts), 1 - joined[end])
        return chances.clip(_LEAST, 1 - _LEAST)
