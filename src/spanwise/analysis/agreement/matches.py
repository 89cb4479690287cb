"""Which spans two annotators, or an annotator and a model, have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.analysis.agreement.panel import Member
from spanwise.analysis.certainty.resampling import CountRows, drawn_counts
from spanwise.core.arrays import Floats, Ints
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.scoring.alignment import BOUNDARY, CORRECT, NONE, pair_spans

# With more pairs than this, few of them share any one document, and a full table would be wasteful.
_DENSE_PAIRS = 16


@dataclass(frozen=True, eq=False)
class Matches:
    """Both sides' spans on the documents that they share, and how each was matched.

    F1 is the share of these spans that are matched, so neither side is the reference.
    """

    documents: Ints
    doc: Ints
    label: Ints
    labels: tuple[str, ...]
    counts: Floats
    """A row for each span: 1, whether it is matched strictly, and whether leniently."""

    @classmethod
    def of(cls, documents: Ints, a: Spans, b: Spans, partner: Ints, outcome: Ints) -> Matches:
        """`partner` and `outcome` describe the spans of `a`, as `pair_spans` gives them."""
        ours = np.column_stack([outcome == CORRECT, (outcome == CORRECT) | (outcome == BOUNDARY)])
        theirs = np.zeros((len(b), 2), bool)
        theirs[partner[partner != NONE]] = ours[partner != NONE]
        counts = np.column_stack([np.ones(len(a) + len(b)), np.vstack([ours, theirs])])
        return cls(
            documents, np.append(a.doc, b.doc), np.append(a.label, b.label), a.labels, counts
        )

    @classmethod
    def between(cls, a: Member, b: Member) -> Matches:
        ours, theirs = a.spans.take(b.judged(a.spans)), b.spans.take(a.judged(b.spans))
        partner, outcome, _ = pair_spans(ours, theirs)
        return cls.of(np.flatnonzero(a.covers & b.covers), ours, theirs, partner, outcome)

    def with_label(self, label: str | None) -> Matches:
        if label is None:
            return self
        rows = self.label == (self.labels.index(label) if label in self.labels else NONE)
        return Matches(
            self.documents, self.doc[rows], self.label[rows], self.labels, self.counts[rows]
        )

    def used_labels(self) -> list[str]:
        return [self.labels[code] for code in np.unique(self.label).tolist()]


def observed_f1(pairs: Sequence[Matches]) -> Floats:
    """Strict and lenient, by pairs."""
    return _f1(np.concatenate([np.zeros(0), *(each.counts.sum(axis=0) for each in pairs)]))


def resampled_f1(pairs: Sequence[Matches], unit_of: Ints, options: Options) -> Iterator[Floats]:
    """Batches of resamples by strict and lenient by pairs. All pairs get the same resamples."""
    shared = np.unique(unit_of[np.concatenate([each.documents for each in pairs])])
    units = len(shared)
    if units < 2:
        return
    rows = [np.searchsorted(shared, unit_of[each.doc]) for each in pairs]
    if len(pairs) <= _DENSE_PAIRS:
        columns = [
            np.bincount(row, values, units)
            for each, row in zip(pairs, rows, strict=True)
            for values in each.counts.T
        ]
        yield _f1(CountRows.of(columns).resample(units, options.resamples, options.seed))
        return
    from scipy.sparse import csr_array

    column = np.repeat(3 * np.arange(len(pairs)), list(map(len, rows)))[:, None] + np.arange(3)
    values = np.concatenate([each.counts for each in pairs]).ravel()
    cells = (column.ravel(), np.concatenate(rows).repeat(3))
    table = csr_array((values, cells), shape=(3 * len(pairs), units))
    generator = np.random.default_rng(options.seed)
    for drawn in drawn_counts(np.ones(units, int), options.resamples, generator, 3 * len(pairs)):
        yield _f1((table @ drawn.T).T)


def _f1(totals: Floats) -> Floats:
    """From totals whose last axis has the three counts of each pair in turn."""
    spans, strict, lenient = (totals[..., start::3] for start in range(3))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.stack([strict / spans, lenient / spans], axis=-2)
