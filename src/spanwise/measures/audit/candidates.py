"""Every span that gold, a system or a repeated string speaks for, and how likely each is.

The systems' votes are combined by generalised least squares, which weighs a system by its errors
against gold and shares the weight among systems whose errors go together. A logistic regression,
fitted to the gold at hand, then turns the vote and the other evidence into a probability.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.table import CORRECT, NONE, Alignment, align
from spanwise.core.arrays import Bools, Floats, Ints, bounds_of, ranges, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about
from spanwise.core.fields import document_values
from spanwise.core.labels import label_key
from spanwise.core.options import Options, ReadOptions
from spanwise.core.span_texts import has_span_text, require_text, span_texts
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER, squeezed
from spanwise.prepare.conventions import within
from spanwise.prepare.labels import scored_labels
from spanwise.prepare.matching import NOBODY, excluded
from spanwise.prepare.pairing import Pairing, without_excluded
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import pair_up
from spanwise.prepare.trim import trim_spans
from spanwise.prepare.versions import allowed_spans, as_annotated
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.tags.encode import onto_tokens
from spanwise.tags.padded import Sequences, read_predicted
from spanwise.tags.schemes import BEGIN, END, ROLES
from spanwise.tags.tagset import TagSet

PROBABILITIES = "probabilities"
"""What the system that is made of a model's probabilities is called."""

_UNANIMOUS = float(np.log(9))
"""Before any fitting, evidence that all points one way makes a span nine times as likely as not."""
_SHRINKAGE = 0.5
"""How far correlations are drawn towards 0, since weights from raw ones swing wildly."""
_STEPS = 50
_WORD = re.compile(rf"{SPACED_LETTER}+|\S")
_LONGEST = 100
"""Longer strings are not searched for: they hardly ever occur twice."""
_LEAST = 1e-6
UNMARKED = ""

Place = tuple[int, int, int]
"""A document, a start and an end."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """`spans` are distinct and sorted, and lie in the documents and the unit of `sides.gold`."""

    sides: Sides
    alignments: Mapping[str, Alignment]
    spans: Spans
    gold_row: Ints
    """Each candidate's row among gold's spans, or `NONE`."""
    votes: Bools
    """Candidates by systems."""
    present: Bools
    """Candidates by systems: whether the system has the candidate's document."""
    usages: list[Usage] | None
    chances: Floats | None
    """From a model's probabilities."""
    support: Floats

    @property
    def in_gold(self) -> Bools:
        return self.gold_row != NONE

    @cached_property
    def corpus(self) -> Corpus:
        """Gold's documents, with the candidates as their spans."""
        return self.sides.gold.with_spans(self.spans)


def gather_candidates(
    batch: Batch, train: Corpus | None, probabilities: Probabilities | None
) -> Candidates:
    """Collect the candidate spans and all evidence on them, and fit how likely each is."""
    alignments = {}
    for name in batch.systems:
        with errors_about(name):
            alignments[name] = align(batch.prepare(batch.paired(name)))
    number = np.where(excluded(batch.gold), NOBODY, np.cumsum(~excluded(batch.gold)) - 1)
    # For each document of a system's alignment, its number in the audit, or `NOBODY`.
    docs = {
        name: np.append(number[np.append(x.gold, x.gold_only)], np.full(len(x.pred_only), NOBODY))
        for name, x in batch.pairings.items()
    }
    sides = _gold_alone(batch, alignments, docs)
    gold, options = sides.gold, batch.plan.options
    systems = [
        _as_gold_counts(_with_own_versions(each, options), docs[name], gold)
        for name, each in alignments.items()
    ]
    predicted = Spans.concat([Spans.empty(), *(each.bare() for each in systems)])
    if train is not None:
        require_text(gold, "--train")
        require_text(train, "--train")
    allowed = allowed_spans(sides.marked[0])
    strings = Strings(gold, allowed, predicted, train) if has_span_text(gold) else None
    repeated = strings.proposals() if strings else Spans.empty()
    if options.labels:
        repeated = repeated.take(repeated.has_label(scored_labels(repeated.labels, options)))
    if gold.unannotated:
        repeated = repeated.take(~within(repeated, gold.unannotated.sorted()))

    tables = [gold.spans, *systems, repeated]
    everything = Spans.concat([each.bare() for each in tables])
    _, first, row = np.unique(everything.identity(), return_index=True, return_inverse=True)
    spans = everything.take(first)
    of_gold, *of_systems, of_strings = np.split(row, np.cumsum(list(map(len, tables)))[:-1])
    gold_row = np.full(len(spans), NONE)
    gold_row[of_gold] = np.arange(len(of_gold))
    votes, present = np.zeros((2, len(spans), len(systems)), bool)
    sureness = np.zeros(len(spans))
    for column, (name, rows, own) in enumerate(zip(alignments, of_systems, systems, strict=True)):
        votes[rows, column], present[:, column] = True, np.isin(spans.doc, docs[name])
        sureness[rows] += _centred_ranks(own.column("score")) / len(systems)

    features, chances, usages = [], None, None
    is_predicted = np.any(votes, axis=1)
    if systems:
        share = _weighted_vote(votes, present, gold_row != NONE, spans.label)
        vote = Feature((2 * share - 1) * present.any(axis=1), _UNANIMOUS)
        features += [vote, Feature(is_predicted), Feature(sureness)]
    if probabilities is not None:
        chances = probabilities.of_spans(spans, gold, options)
        features.append(Feature(np.log(chances / (1 - chances))))
    if strings is not None:
        places = zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True)
        texts = span_texts(gold, spans)
        usages = list(map(strings.usage, places, texts))
        features.append(Feature(np.array([text != text.lower() for text in texts])))
        features += _usage_features(usages, [spans.labels[code] for code in spans.label.tolist()])
    is_proposed = is_predicted | np.isin(np.arange(len(spans)), of_strings)
    likely = _support(features, gold_row != NONE, is_proposed)
    return Candidates(sides, alignments, spans, gold_row, votes, present, usages, chances, likely)


def _gold_alone(
    batch: Batch, alignments: Mapping[str, Alignment], docs: Mapping[str, Ints]
) -> Sides:
    """Gold in its own unit and with the conventions applied, against no predictions."""
    gold = without_excluded(batch.gold)
    for name, each in alignments.items():
        has_all = np.array_equal(docs[name], np.arange(len(gold)))
        if not gold.has_text and has_all and each.gold.has_text and each.gold.unit == gold.unit:
            gold = replace(gold, texts=each.gold.texts, tokens=each.gold.tokens)
    bare = gold.without_spans().replaced(scheme=None)
    options = replace(batch.plan.options, pred=Options().pred, rules=False, repair="conlleval")
    paired = pair_up(gold, bare, options, None, Pairing.in_order(len(gold)))
    return batch.prepare(paired, Plan(options))


def _with_own_versions(alignment: Alignment, options: Options) -> Sides:
    """The sides, with each prediction of an alternative replaced by gold's own span."""
    gold, pred = alignment.gold, alignment.pred
    if gold.spans.stands_for is None:
        return alignment.sides
    is_right, stands_for = alignment.outcome == CORRECT, np.full(len(pred.spans), None)
    stands_for[alignment.pred_row[is_right]] = gold.spans.stands_for[alignment.gold_row[is_right]]
    pred = pred.with_spans(as_annotated(replace(pred.spans, stands_for=stands_for)).sorted())
    if options.trim:
        pred = trim_spans(pred, options.trim, "pred", spelling=gold)
    return replace(alignment.sides, pred=pred)


def _as_gold_counts(sides: Sides, docs: Ints, gold: Corpus) -> Spans:
    """A system's spans in the audit's documents. Where gold is tags, they cover whole tokens."""
    spans = sides.pred.spans
    spans = spans.take(spans.located & ~spans.column("unpairable") & (docs[spans.doc] != NOBODY))
    if gold.unit == "token" and sides.gold.unit == "char" and sides.gold.tokens is not None:
        spans = onto_tokens(spans.split_fragments()[0], sides.gold.tokens)[0]
        spans = spans.take(spans.end > spans.start)
    return replace(spans, doc=docs[spans.doc])


def _centred_ranks(scores: Floats) -> Floats:
    """Rank a system's scores from -1 to 1, with 0 for a missing one.

    Each system has a scale of its own.
    """
    known = np.sort(scores[~np.isnan(scores)])
    ranks = np.searchsorted(known, scores) + np.searchsorted(known, scores, "right")
    return np.where(np.isnan(scores), 0, ranks / max(len(known), 1) - 1)


def _usage_features(usages: Sequence[Usage], labels: Sequence[str]) -> Iterator[Feature]:
    """Evidence from how each candidate's string is labelled in other places."""
    for scope in range(len(Usage._fields)):
        pro = np.array([usage[scope][label] for usage, label in zip(usages, labels, strict=True)])
        contra = np.array([usage[scope].total() for usage in usages]) - pro
        # A share, not a count: a string that gold gets wrong is often wrong every time.
        yield Feature((pro - contra) / (pro + contra + 1), _UNANIMOUS)


class Feature(NamedTuple):
    """One kind of evidence for each candidate, and the weight that it has before any fitting."""

    values: Floats
    prior: float = 0.0


def _weighted_vote(votes: Bools, present: Bools, in_gold: Bools, label: Ints) -> Floats:
    """Each candidate's share of the vote. `votes` and `present` are candidates by systems."""
    errors = (votes.astype(float) - in_gold[:, None]) * present
    judged, systems = in_gold | votes.any(axis=1), votes.shape[1]
    pooled = errors[judged].T @ errors[judged] / max(judged.sum(), 1)
    shares = np.zeros(len(votes))
    order = np.argsort(label, kind="stable")
    for rows in np.split(order, np.flatnonzero(run_starts(label[order]))[1:]):
        own = errors[rows[judged[rows]]]
        # A label needs as many spans as the covariance has entries before it outweighs the rest.
        covariance = (own.T @ own + systems**2 * pooled) / (len(own) + systems**2)
        # One more error for everyone, so that a system that copies gold cannot take all weight.
        variances = np.diag(np.diag(covariance) + 1 / (judged.sum() + 1))
        shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * variances
        weights = np.linalg.solve(shrunk, np.ones(systems)).clip(1e-9)
        shares[rows] = votes[rows] @ weights / np.maximum(present[rows] @ weights, 1e-12)
    return shares


def _support(features: Sequence[Feature], in_gold: Bools, fitted_on: Bools) -> Floats:
    """Fit the features to gold, and return the chance that gold has a span with such evidence.

    `fitted_on` leaves out the spans that are candidates only because gold has them.
    """
    table = np.column_stack([np.ones(len(in_gold)), *(each.values for each in features)])
    prior = np.array([0, *(each.prior for each in features)])
    rows, wanted, weights = table[fitted_on], in_gold[fitted_on], prior

    def loss(weights: Floats) -> float:
        odds = rows @ weights
        misfit = (np.logaddexp(0, odds) - wanted * odds).sum()
        return float(misfit + ((weights - prior) ** 2).sum() / 2)

    # Newton's method, which halves a step until it lowers the loss.
    for _ in range(_STEPS):
        chance = _logistic(rows @ weights)
        curvature = (rows.T * (chance * (1 - chance))) @ rows + np.eye(len(prior))
        step = np.linalg.solve(curvature, rows.T @ (wanted - chance) - (weights - prior))
        before = loss(weights)
        while loss(weights + step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-8:
            break
    return _logistic(table @ weights).round(12)


def _logistic(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))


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
    """Every occurrence of the strings that gold, a system or the training data marks.

    Those within an `allowed` span are passed over, since gold leaves open what stands there.
    """

    def __init__(self, gold: Corpus, allowed: Spans, proposed: Spans, train: Corpus | None) -> None:
        tables = [(gold, gold.spans), (gold, proposed), *([(train, train.spans)] if train else [])]
        wanted = {squeezed(text) for corpus, spans in tables for text in span_texts(corpus, spans)}
        # In a column file, what counts as a document elsewhere is a sentence.
        names = document_values("meta.document", gold)
        self._group = [doc if name is None else name for doc, name in enumerate(names)]
        self._at = dict(_occurrences(gold, wanted))
        if len(allowed) and (places := [*self._at]):
            found = Spans.of(*zip(*((*place, UNMARKED) for place in places), strict=True))
            for row in np.flatnonzero(within(found, allowed)).tolist():
                del self._at[places[row]]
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
        """Count how the string at this place is labelled in all other places."""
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
    """A document's words, and the start and end of each in the corpus's unit."""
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
