"""Every span that gold, a system or a repeated string speaks for, and how likely each is.

The systems' votes are combined by generalised least squares, which weighs a system by its errors
against gold and shares the weight among systems whose errors go together. A logistic regression,
fitted to the gold at hand, then turns the vote and the other evidence into a probability.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwise.align.table import NONE, Alignment, align
from spanwise.core.arrays import Bools, Floats, Ints, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import errors_about
from spanwise.core.options import Options
from spanwise.core.span_texts import has_span_text, require_text, span_texts
from spanwise.core.spans import Spans
from spanwise.core.tokens import OUTSIDE, Tagging
from spanwise.measures.audit.evidence import Probabilities, Strings, Usage
from spanwise.prepare.conventions import within
from spanwise.prepare.labels import scored_labels
from spanwise.prepare.matching import NOBODY, excluded
from spanwise.prepare.pairing import Pairing, without_excluded
from spanwise.prepare.sides import Sides
from spanwise.prepare.steps import pair_up
from spanwise.run.measure import Batch
from spanwise.run.plan import Plan
from spanwise.tags.encode import onto_tokens

PROBABILITIES = "probabilities"
"""What the system that is made of a model's probabilities is called."""

_UNANIMOUS = float(np.log(9))
"""Before any fitting, evidence that all points one way makes a span nine times as likely as not."""
_SHRINKAGE = 0.5
"""How far correlations are drawn towards 0, since weights from raw ones swing wildly."""
_STEPS = 50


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
    systems = [_as_gold_counts(each.sides, docs[name], gold) for name, each in alignments.items()]
    predicted = Spans.concat([Spans.empty(), *(each.bare() for each in systems)])
    if train is not None:
        require_text(gold, "--train")
        require_text(train, "--train")
    strings = Strings(gold, predicted, train) if has_span_text(gold) else None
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
    tagging = gold.tagging and Tagging(np.zeros_like(gold.tagging.codes), (OUTSIDE,))
    bare = gold.replaced(
        spans=Spans.empty(), tagging=tagging, scheme=None, unannotated=None, notices=()
    )
    options = replace(batch.plan.options, pred=Options().pred, rules=False, repair="conlleval")
    paired = pair_up(gold, bare, options, None, Pairing.in_order(len(gold)))
    return batch.prepare(paired, Plan(options))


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
    """The chance that gold has a span with such evidence.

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
