"""A suspect as users see it, and what accepting some would do to each system."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.align.counts import Counts, ratios
from spanwise.align.modes import STRICT
from spanwise.align.tally import Tally
from spanwise.core.documents import Span
from spanwise.core.json_values import plain
from spanwise.core.spans import Fragments
from spanwise.examples.blocks import marked_text, without_context
from spanwise.examples.descriptions import Context, span_dict
from spanwise.measures.audit.candidates import Candidates
from spanwise.measures.audit.corrections import Correction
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
