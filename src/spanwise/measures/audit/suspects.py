"""Suspects: the corrections that the evidence speaks for, and what accepting some would do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwise.align.counts import Counts, f_score
from spanwise.align.modes import STRICT
from spanwise.align.overlaps import find_overlaps
from spanwise.align.tally import Tally
from spanwise.core.arrays import Bools, Floats
from spanwise.core.documents import Span
from spanwise.core.json_values import Fields
from spanwise.core.spans import Spans
from spanwise.examples.descriptions import Context, Described, context_around
from spanwise.measures.audit.candidates import UNMARKED, Candidates
from spanwise.prepare.conventions import nesting
from spanwise.render.figures import counted, percent
from spanwise.run.display import Display

_LEAST = 0.005
"""A correction whose score would print as 0.00 is not worth a look."""
_OFTEN = 0.2
_NEIGHBOUR_WEIGHT = 0.25


class Correction(NamedTuple):
    """Candidates that gold has and would lose, and those that it would gain."""

    score: float
    removed: tuple[int, ...]
    added: tuple[int, ...]

    @property
    def rows(self) -> list[int]:
        return [*self.removed, *self.added]

    def kind(self, spans: Spans) -> str:
        """Whether it mends a "label", an "edge", a "missing" span or an "extra" one."""
        if not (self.removed and self.added):
            return "missing" if self.added else "extra"
        is_in_place = [*map(spans.pieces, self.removed)] == [*map(spans.pieces, self.added)]
        return "label" if is_in_place else "edge"


def rank_corrections(candidates: Candidates) -> list[Correction]:
    """The corrections worth a look, the likeliest first. No two touch the same place."""
    replacing = list(_replacements(candidates))
    doubted = sum(each.score > 0.5 for each in replacing)
    ranked = sorted([*replacing, *_removals(candidates, doubted)], key=lambda each: -each.score)
    rescored = _with_neighbours(_apart(ranked, candidates), candidates.spans)
    return sorted((x for x in rescored if x.score >= _LEAST), key=lambda each: -each.score)


def _replacements(candidates: Candidates) -> Iterator[Correction]:
    """Each span that gold lacks, if a system marks it or its string often has its label.

    A rare label is itself the likely error: one stray tag on a comma says nothing of other commas.
    """
    spans, usages, rivals = candidates.spans, candidates.usages, _rivals(candidates)
    support = candidates.support.tolist()
    for row in np.flatnonzero(~candidates.in_gold).tolist():
        label = spans.labels[spans.label[row]]
        if usages is None or candidates.votes[row].any() or usages[row].share(label) >= _OFTEN:
            weakest = min((support[each] for each in rivals[row]), default=0)
            yield Correction(support[row] * (1 - weakest), tuple(rivals[row]), (row,))


def _apart(ranked: list[Correction], candidates: Candidates) -> Iterator[Correction]:
    """The corrections that touch no likelier one. A span that should be several gets them all."""
    spans, support, taken = candidates.spans, candidates.support, set[tuple[int, int]]()
    parts = defaultdict[int, list[int]](list)
    for each in ranked:
        if len(each.removed) == 1:
            parts[each.removed[0]] += each.added

    def places(*rows: int) -> set[tuple[int, int]]:
        pieces = ((int(spans.doc[row]), piece) for row in rows for piece in spans.pieces(row))
        return {(doc, at) for doc, piece in pieces for at in range(*piece)}

    for each in ranked:
        if not taken.isdisjoint(places(*each.rows)):
            continue
        added = list(each.added)
        taken |= places(*added)
        for row in (row for gone in each.removed for row in parts[gone] if each.added):
            is_as_likely = support[row] > 0.5 * support[added[0]] > 0.5 * support[each.removed[0]]
            if is_as_likely and taken.isdisjoint(places(row)):
                added.append(row)
                taken |= places(row)
        taken |= places(*each.removed)
        yield each._replace(added=tuple(sorted(added)))


def _with_neighbours(ranked: Iterable[Correction], spans: Spans) -> Iterator[Correction]:
    """Raise each score by that of the likeliest other correction in its document.

    Errors come in clusters, as where an annotator tired or skipped a passage.
    """
    for own in by_document(ranked, spans).values():
        for each in own:
            other = next((x.score for x in own if x is not each), 0)
            odds_for = each.score * (1 + _NEIGHBOUR_WEIGHT * other)
            yield each._replace(score=odds_for / (odds_for + 1 - each.score))


def by_document(ranked: Iterable[Correction], spans: Spans) -> dict[int, list[Correction]]:
    """Each document's corrections, with the documents in the order of their first."""
    grouped = defaultdict(list)
    for each in ranked:
        grouped[int(spans.doc[each.rows[0]])].append(each)
    return grouped


def _rivals(candidates: Candidates) -> defaultdict[int, list[int]]:
    """For each candidate that gold lacks, the gold spans that it would replace."""
    spans, in_gold = candidates.spans, candidates.in_gold
    gold, others = np.flatnonzero(in_gold), np.flatnonzero(~in_gold)
    rivals: defaultdict[int, list[int]] = defaultdict(list)
    if len(gold) and len(others):
        found = find_overlaps(spans.take(gold), spans.take(others), candidates.sides.gold.where)
        if nesting(spans.take(gold))[0].any():
            # Where gold nests, a span of another label may simply lie inside or around one.
            lengths = spans.lengths()
            nests = found.shared == np.minimum(
                lengths[gold][found.gold], lengths[others][found.pred]
            )
            found = found.take(~nests | found.same_bounds | found.same_label)
        for row, other in zip(gold[found.gold].tolist(), others[found.pred].tolist(), strict=True):
            rivals[other].append(row)
    return rivals


def _removals(candidates: Candidates, doubted: int) -> Iterator[Correction]:
    """Gold spans that nothing supports.

    Systems also miss real entities together, so lack of support counts for as much as it is rare
    in this gold. The odds beforehand are those of the other kinds of error, as `doubted` has them.
    """
    rows = np.flatnonzero(candidates.in_gold)
    support = candidates.support[rows]
    as_weak = np.searchsorted(np.sort(support), support, "right")
    scores = (1 - support) * (doubted + 1) / (doubted + 1 + as_weak)
    for row, score in zip(rows.tolist(), scores.tolist(), strict=True):
        scopes = candidates.usages[row] if candidates.usages else ()
        unmarked = any(scope[UNMARKED] for scope in scopes)
        is_missed = (candidates.present[row] & ~candidates.votes[row]).any()
        if (unmarked or is_missed) and candidates.support[row] < 0.5:
            yield Correction(score, (row,), ())


def evidence_for(correction: Correction, candidates: Candidates) -> str:
    """Put the reasons for a correction into words.

    They quote no text, so that masking need not hide them.
    """
    spans, rows = candidates.spans, list(correction.added or correction.removed)
    label = spans.labels[spans.label[rows[0]]]
    reasons = []
    if present := int(candidates.present[rows[0]].sum()):
        agreeing = int(candidates.votes[rows].all(axis=0).sum())
        what = {"edge": "these edges", "extra": "it"}.get(correction.kind(spans))
        verb = ("mark" if what else "say") + ("s" if agreeing == 1 else "")
        reasons.append(f"{agreeing} of {counted(present, 'system')} {verb} {what or label}")
        if correction.added and correction.removed:
            with_gold = int(candidates.votes[list(correction.removed)].all(axis=0).sum())
            verb = "agree" if with_gold > 1 else "agrees"
            reasons[-1] += f", and {with_gold or 'none'} {verb} with gold"
    if candidates.chances is not None:
        reasons.append(f"the model gives it {percent(candidates.chances[rows].min(), 0)}%")
    if candidates.usages is not None:
        scopes = ("this document has", "gold elsewhere has", "the training data has")
        for scope, usage in zip(scopes, candidates.usages[rows[0]], strict=True):
            uses = [_use(*each) for each in usage.most_common(3)]
            reasons += [f"{scope} this string {' and '.join(uses)}"] if uses else []
    return "; ".join(reasons)


def _use(label: str, times: int) -> str:
    how = "unmarked" if label == UNMARKED else f"as {label}"
    return f"{how} {'once' if times == 1 else counted(times, 'time')}"


@dataclass(frozen=True)
class Suspect(Described):
    """A place where gold may be wrong: what it has there, and what is proposed instead."""

    document: str | int
    start: int
    end: int
    unit: str
    score: float
    """From 0 to 1. It orders the suspects, and is no calibrated probability."""
    kind: str
    """One of "label", "edge", "missing" and "extra"."""
    gold: tuple[Span, ...]
    proposed: tuple[Span, ...]
    evidence: str
    file: str | None
    line: int | None
    context: Context | None
    """The text around it, with the proposed spans as its `predicted` marks."""


def describe(correction: Correction, candidates: Candidates, display: Display) -> Suspect:
    """Describe a correction for users, with its context and evidence."""
    gold, spans, rows = candidates.sides.gold, candidates.spans, correction.rows
    doc, start = int(spans.doc[rows[0]]), int(spans.start[rows].min())
    gold_rows = candidates.gold_row[list(correction.removed)].tolist()
    before = tuple(display.span(gold, row) for row in gold_rows)
    after = tuple(display.span(candidates.corpus, row) for row in correction.added)
    token = start if gold.unit == "token" else None
    return Suspect(
        display.document(gold, doc),
        start,
        int(spans.end[rows].max()),
        gold.unit,
        correction.score,
        correction.kind(spans),
        before,
        after,
        evidence_for(correction, candidates),
        display.file(gold, doc),
        gold.line_of_span(gold_rows[0]) if gold_rows else gold.line_of(doc, token),
        context_around(candidates.sides, doc, before, after, display),
    )


@dataclass(frozen=True)
class Stake(Fields):
    """A system's strict F1 and rank, now and if the top suspects were all accepted."""

    name: str
    f1: float
    rank: int
    corrected_f1: float
    corrected_rank: int
    lowest_f1: float
    """If only the suspects that harm this system were accepted."""
    highest_f1: float


def stakes_of(
    tallies: Mapping[str, Tally], found: Candidates, accepted: Sequence[Correction]
) -> list[Stake]:
    """Work out each system's F1 and rank, now and with the corrections accepted."""
    f1s = {
        name: _possible_f1s(tally, found.present[:, column], found.votes[:, column], accepted)
        for column, (name, tally) in enumerate(tallies.items())
    }
    stakes = []
    for name, (now, corrected, lowest, highest) in f1s.items():
        rank = 1 + sum(other.now > now for other in f1s.values())
        new_rank = 1 + sum(other.corrected > corrected for other in f1s.values())
        stakes.append(Stake(name, now, rank, corrected, new_rank, lowest, highest))
    return sorted(stakes, key=lambda stake: stake.rank)


class _PossibleF1s(NamedTuple):
    now: float
    corrected: float
    lowest: float
    highest: float


def _possible_f1s(
    tally: Tally, has_document: Bools, marks: Bools, accepted: Sequence[Correction]
) -> _PossibleF1s:
    """One system's strict F1 with none of the corrections, with all, and with the worst and best.

    For each candidate, the arrays say whether the system has its document, and marks it.
    """
    counts = np.array(sum(tally.by_label(STRICT, "own").values(), Counts()).values(), float)
    # What one more gold span adds to the system's four counts.
    gain = np.column_stack([has_document, np.zeros(len(marks)), marks, marks])
    changes = np.array(
        [gain[list(x.added)].sum(axis=0) - gain[list(x.removed)].sum(axis=0) for x in accepted]
    ).reshape(-1, 4)

    def f1_with(chosen: Floats) -> float:
        return float(f_score(counts + chosen.sum(axis=0)))

    now, corrected = float(f_score(counts)), f1_with(changes)
    effect = f_score(counts + changes) - now
    harmed, helped = f1_with(changes[effect < 0]), f1_with(changes[effect > 0])
    return _PossibleF1s(now, corrected, min(harmed, corrected), max(helped, corrected))
