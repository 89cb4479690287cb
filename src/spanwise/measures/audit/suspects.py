"""Suspects: the corrections that the evidence speaks for, and what accepting some would do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.counts import Counts, ratios
from spanwise.align.modes import STRICT
from spanwise.align.overlaps import find_overlaps
from spanwise.align.tally import Tally
from spanwise.core.documents import Span
from spanwise.core.json_values import plain
from spanwise.core.spans import Fragments, Spans
from spanwise.examples.descriptions import Context, marked_text, span_dict, without_context
from spanwise.measures.audit.candidates import Candidates
from spanwise.measures.audit.evidence import UNMARKED
from spanwise.prepare.conventions import nesting
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Paragraph,
    Style,
    Styled,
    Table,
    Text,
)
from spanwise.render.figures import between, change, counted, percent
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import Places

_LEAST = 0.005
"""A correction whose score would print as 0.00 is not worth a look."""
_OFTEN = 0.2
_NEIGHBOUR_WEIGHT = 0.25

LIKELY = 0.5
"""A suspect that scores more than this is supposed accepted, unless the user says how many."""
SUSPECTS = Link("suspects")
KINDS = {
    "label": "Wrong label",
    "edge": "Wrong edge",
    "missing": "Missing entity",
    "extra": "Entity too many",
}

_BIAS = (
    "These corrections come from the systems themselves, so accepting them favours the systems. "
    "Have a person judge them first, with spanwise review."
)


class Correction(NamedTuple):
    """Candidates that gold has and would lose, and those that it would gain."""

    score: float
    removed: tuple[int, ...]
    added: tuple[int, ...]


def rank_corrections(candidates: Candidates) -> list[Correction]:
    """The corrections worth a look, the likeliest first. No two touch the same place."""
    spans, support = candidates.spans, candidates.support.tolist()
    rivals = _rivals(candidates)
    replacing = [
        Correction(
            support[row] * (1 - min(map(support.__getitem__, rivals[row]), default=0)),
            tuple(rivals[row]),
            (row,),
        )
        for row in np.flatnonzero(~candidates.in_gold).tolist()
        if _has_witness(candidates, row)
    ]
    doubted = sum(each.score > 0.5 for each in replacing)
    ranked = sorted([*replacing, *_removals(candidates, doubted)], key=lambda each: -each.score)
    parts = defaultdict(list)
    for each in ranked:
        if len(each.removed) == 1 and each.added:
            parts[each.removed[0]].append(each.added[0])
    taken: set[tuple[int, int]] = set()

    def places(*rows: int) -> set[tuple[int, int]]:
        return {
            (int(spans.doc[row]), at)
            for row in rows
            for piece in spans.pieces(row)
            for at in range(*piece)
        }

    chosen = []
    for each in ranked:
        if taken.isdisjoint(places(*each.removed, *each.added)):
            added = list(each.added)
            # A span that should be several gets them all in one correction.
            for row in (row for gone in each.removed for row in parts[gone] if each.added):
                is_as_likely = (
                    support[row] > 0.5 * support[added[0]] > 0.5 * support[each.removed[0]]
                )
                if (
                    is_as_likely
                    and places(row).isdisjoint(places(*added))
                    and taken.isdisjoint(places(row))
                ):
                    added.append(row)
            taken |= places(*each.removed, *added)
            chosen.append(each._replace(added=tuple(sorted(added))))
    rescored = [each for each in _with_neighbours(chosen, spans) if each.score >= _LEAST]
    return sorted(rescored, key=lambda each: -each.score)


def _has_witness(candidates: Candidates, row: int) -> bool:
    """Whether a system marks this span, or its string often has its label in other places.

    A rare label is itself the likely error: one stray tag on a comma says nothing of other commas.
    """
    spans, usages = candidates.spans, candidates.usages
    if usages is None or candidates.votes[row].any():
        return True
    return usages[row].share(spans.labels[spans.label[row]]) >= _OFTEN


def _with_neighbours(ranked: list[Correction], spans: Spans) -> Iterator[Correction]:
    """Raise each score by that of the likeliest other correction in its document.

    Errors come in clusters, as where an annotator tired or skipped a passage.
    """
    by_document = defaultdict(list)
    for each in ranked:
        by_document[spans.doc[(*each.removed, *each.added)[0]]].append(each)
    for own in by_document.values():
        for each in own:
            other = next((x.score for x in own if x is not each), 0)
            odds_for = each.score * (1 + _NEIGHBOUR_WEIGHT * other)
            yield each._replace(score=odds_for / (odds_for + 1 - each.score))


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
                lengths[gold[found.gold]], lengths[others[found.pred]]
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
        unmarked = candidates.usages is not None and any(
            scope[UNMARKED] for scope in candidates.usages[row]
        )
        is_missed = (candidates.present[row] & ~candidates.votes[row]).any()
        if (unmarked or is_missed) and candidates.support[row] < 0.5:
            yield Correction(score, (row,), ())


def kind_of(correction: Correction, spans: Spans) -> str:
    """Say whether a correction mends a label, an edge, a missing span or an extra one."""
    if not (correction.removed and correction.added):
        return "missing" if correction.added else "extra"
    before, after = ([spans.pieces(row) for row in rows] for rows in correction[1:])
    return "label" if before == after else "edge"


def evidence_for(correction: Correction, candidates: Candidates) -> str:
    """Put the reasons for a correction into words.

    They quote no text, so that masking need not hide them.
    """
    spans, rows = candidates.spans, list(correction.added or correction.removed)
    label = spans.labels[spans.label[rows[0]]]
    reasons = []
    if present := int(candidates.present[rows[0]].sum()):
        agreeing = int(candidates.votes[rows].all(axis=0).sum())
        systems = f"{agreeing} of {counted(present, 'system')}"
        what = {"edge": "these edges", "extra": "it"}.get(kind_of(correction, spans))
        verb = ("mark" if what else "say") + "s" * (agreeing == 1)
        reasons.append(f"{systems} {verb} {what or label}")
        if correction.added and correction.removed:
            with_gold = int(candidates.votes[list(correction.removed)].all(axis=0).sum())
            reasons[-1] += f", and {with_gold or 'none'} agree{'s' * (with_gold < 2)} with gold"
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
class Suspect:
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

    def to_dict(self) -> dict[str, Any]:
        sides = {side: list(map(span_dict, getattr(self, side))) for side in ("gold", "proposed")}
        return {**vars(self), **sides, "context": self.context and self.context.text}


@dataclass(frozen=True)
class Stake:
    """A system's strict F1 and rank, now and if the top suspects were all accepted."""

    name: str
    f1: float
    rank: int
    corrected_f1: float
    corrected_rank: int
    lowest_f1: float
    """If only the suspects that harm this system were accepted."""
    highest_f1: float

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))


def stakes_of(
    tallies: Mapping[str, Tally], found: Candidates, accepted: Sequence[Correction]
) -> list[Stake]:
    """Work out each system's F1 and rank, now and with the corrections accepted."""
    figures = []
    for column, tally in enumerate(tallies.values()):
        counts = np.array(sum(tally.by_label(STRICT, "own").values(), Counts()).values(), float)
        # What one more gold span adds to the system's four counts.
        has, right = found.present[:, column], found.votes[:, column]
        gain = np.column_stack([has, np.zeros(len(has)), right, right])
        changes = np.array(
            [gain[list(c.added)].sum(0) - gain[list(c.removed)].sum(0) for c in accepted]
        ).reshape(-1, 4)
        effect = ratios(counts + changes)[2] - ratios(counts)[2]
        chosen = (changes[:0], changes, changes[effect < 0], changes[effect > 0])
        figures.append([float(ratios(counts + each.sum(axis=0))[2]) for each in chosen])
    stakes = [
        Stake(
            name,
            now,
            1 + sum(each[0] > now for each in figures),
            after,
            1 + sum(each[1] > after for each in figures),
            min(low, after),
            max(high, after),
        )
        for name, (now, after, low, high) in zip(tallies, figures, strict=True)
    ]
    return sorted(stakes, key=lambda stake: stake.rank)


def stake_blocks(stakes: Sequence[Stake], top: int) -> list[Block]:
    """Show what accepting the `top` suspects would do to each system."""
    if not (stakes and top):
        return []
    rows: list[list[Text]] = [
        [
            each.name,
            ScoreLinks("strict", system=each.name).lowering("f1").on(percent(each.f1)),
            SUSPECTS.where(among="the top").on(Styled(percent(each.corrected_f1), "strong")),
            change(each.corrected_f1 - each.f1),
            Styled(between((each.lowest_f1, each.highest_f1)), "dim"),
            str(each.rank) + f" to {each.corrected_rank}" * (each.rank != each.corrected_rank),
        ]
        for each in stakes
    ]
    header = [
        "System",
        "Strict F1",
        "If all are accepted",
        "Change",
        "Range if only some are",
        "Rank",
    ]
    title = f"If the top {counted(top, 'suspect')} {'is' if top == 1 else 'are'} accepted"
    return [Heading(title), Table(header, rows), Paragraph(Styled(_BIAS, "dim"))]


def suspect_blocks(rank: int, suspect: Suspect, places: Places) -> list[Block]:
    """Show one suspect: gold's version, the proposed one and the evidence."""
    context = suspect.context
    where = places.of(f": document {suspect.document}", ("", suspect.file, suspect.line))
    versions: tuple[tuple[str, Style, Sequence[Span], Fragments], ...] = (
        ("gold", "gold", suspect.gold, context.gold if context else ()),
        ("proposed", "pred", suspect.proposed, context.predicted if context else ()),
    )
    rows: list[list[Text]] = [
        [
            Styled(name, "dim"),
            Styled(" + ".join(span.label for span in spans) or "nothing", style),
            marked_text(context.text, marks, style)
            if context
            else ", ".join(without_context(span, suspect.unit) for span in spans),
        ]
        for name, style, spans, marks in versions
    ]
    rows.append([Styled("because", "dim"), "", suspect.evidence])
    title = Styled(f"{rank}. {KINDS[suspect.kind]} ({suspect.score:.2f})", "strong")
    link = SUSPECTS.where(rank=str(rank))
    return [
        Caption([*link.within(title), where]),
        Table(["", "", ""], rows, "l"),
    ]
