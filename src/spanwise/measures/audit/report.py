"""`audit`, and its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import NONE
from spanwise.align.tally import Tally
from spanwise.core.arrays import places_in
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import ModelKeywords, Unpack, public
from spanwise.core.span_texts import has_span_text
from spanwise.examples.descriptions import left_out_blocks, version_row
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.formats.load import load
from spanwise.measures.audit import suspects as ranking
from spanwise.measures.audit.candidates import PROBABILITIES, Probabilities, gather_candidates
from spanwise.measures.audit.suspects import Stake, Suspect
from spanwise.prepare.sides import Schemes
from spanwise.prepare.steps import alone
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Link,
    Paragraph,
    Row,
    Styled,
    Table,
    Text,
    sentence,
)
from spanwise.render.figures import between, change, counted, percent
from spanwise.render.links import ScoreLinks
from spanwise.render.scores import Places
from spanwise.run.measure import Batch, Run, WholeMeasure
from spanwise.run.named_inputs import (
    default_names,
    distinct,
    is_one_input,
    shared_signature,
    whose_notices,
)
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.run.runner import run_measure
from spanwise.run.trials import offering_shared_flags

_ON_SCREEN, _IN_PRINT, _ON_PAGE = 6, 20, 200
_LIKELY = 0.5
"""A suspect that scores more than this is supposed accepted, unless the user says how many."""
_SUSPECTS = Link("suspects")
_KINDS = {
    "label": "Wrong label",
    "edge": "Wrong edge",
    "missing": "Missing entity",
    "extra": "Entity too many",
}
_BIAS = (
    "These corrections come from the systems themselves, so accepting them favours the systems. "
    "Have a person judge them first, with spanwise review."
)


@public
def audit(
    gold: Any,
    systems: Any = None,
    *more: Any,
    train: Any = None,
    probabilities: Any = None,
    tag_names: Any = None,
    top: int | None = None,
    limit: int | None = None,
    **options: Unpack[ModelKeywords],
) -> Audit:
    """Rank the places where gold is probably wrong, each with a correction and the evidence.

    Parameters
    ----------
    gold : path, list or Corpus
        Anything that `read` takes.
    systems : mapping, list or one input, optional
        Predictions for gold's documents. With none, only gold's inconsistencies are ranked.
    train : path, list or Corpus, optional
        Training data, whose labels for the same strings count as evidence.
    probabilities : sequence of arrays, optional
        A model's probabilities: for each document, an array of words by tags.
    tag_names : sequence of str, optional
        The tags of those arrays' columns, or those that integers in the inputs stand for.
    top : int, optional
        `stakes` has the scores if this many suspects were accepted. By default, those that score
        over 0.5 are.
    limit : int, optional
        How many suspects to show.

    Returns
    -------
    Audit

    Examples
    --------
    >>> gold, pred = [["B-PER", "O", "O"]], [["B-PER", "O", "B-LOC"]]
    >>> audit(gold, {"a": pred, "b": pred}).suspects[0].evidence
    '2 of 2 systems say LOC'
    """
    check_limit(limit)
    if top is not None and (isinstance(top, bool) or not isinstance(top, Integral) or top < 0):
        raise InputError(f"--top cannot be {top!r}", "Give a whole number, 0 or more.")
    plan = Plan.of(Options.of(**options, tag_names=tag_names if probabilities is None else None))
    named = _named([systems, *more] if more else systems)
    model = None
    if probabilities is not None:
        model = Probabilities.of(probabilities, Options.of(tag_names=tag_names).gold.tag_names)
        named[distinct([*named, PROBABILITIES])[-1]] = model.as_system()
    result = partial(Audit, partial(_read_train, train, gold), model, top, limit)
    return run_measure(WholeMeasure(plan, result), gold, named)


def _read_train(train: Any, gold: Any, options: Options) -> Corpus | None:
    """The training data, if there is any. Gold's flags apply to it."""

    def attempt(tried: Options) -> list[Corpus]:
        load(gold, tried.gold)
        return [load(train, tried.gold)]

    with offering_shared_flags(attempt, options, train, gold):
        return None if train is None else alone(load(train, options.gold), options)


def _named(systems: Any) -> dict[str, Any]:
    """Any number of systems, by name."""
    if isinstance(systems, Mapping):
        return dict(zip(distinct(list(map(str, systems))), systems.values(), strict=True))
    items = [] if systems is None else [systems] if is_one_input(systems) else list(systems)
    return dict(zip(distinct(default_names(items)), items, strict=True))


class Audit(Result):
    """The result of `audit`: ranked `suspects`, and in `stakes` the effect of the `top` ones."""

    _title = "Audit of gold"

    def __init__(
        self,
        read_train: Callable[[Options], Corpus | None],
        model: Probabilities | None,
        top: int | None,
        limit: int | None,
        batch: Batch,
        run: Run,
    ) -> None:
        plan, options = batch.plan, batch.plan.options
        if (train := read_train(options)) is not None:
            batch.prepared.append(train)
        found = self._candidates = gather_candidates(batch, train, model)
        gold, self._as_read = found.sides.gold, batch.gold
        if not batch.systems and not has_span_text(gold):
            raise InputError(
                "gold has no text and there are no predictions, so there is nothing to judge it by",
                "Give the tokens with the tags, or give some systems' predictions.",
            )
        self._corrections, self._limit = ranking.rank_corrections(found), limit
        tallies = {name: plan.tally(each) for name, each in found.alignments.items()}
        for tally in tallies.values():
            refuse_unlabelled(tally, STRICT)
        self._likely = sum(each.score > _LIKELY for each in self._corrections)
        self.documents: int = len(gold)
        self.top: int = self._likely if top is None else min(top, len(self._corrections))
        self.stakes: list[Stake] = ranking.stakes_of(tallies, found, self._corrections[: self.top])
        by_system = {name: tally_notices(each, options) for name, each in tallies.items()}
        notices = whose_notices(by_system) if tallies else list(found.sides.notices)
        notices += [each.about("Training data") for each in (train.notices if train else ())]
        schemes = Schemes(found.sides.schemes.gold)
        signed = [*tallies.values()] or [
            Tally(unit=gold.unit, schemes=schemes, facts=found.sides.facts)
        ]
        super().__init__(shared_signature(plan, signed, top=self.top), notices, run.display)

    def __repr__(self) -> str:
        return f"<Audit: {len(self._corrections):,} suspects in {self.documents:,} documents>"

    @cached_property
    def suspects(self) -> list[Suspect]:
        return self._first(self._limit)

    def _first(self, count: int | None) -> list[Suspect]:
        found, display = self._candidates, self._display
        return [ranking.describe(each, found, display) for each in self._corrections[:count]]

    def _content(self) -> dict[str, Any]:
        content = {"documents": self.documents, "total": len(self._corrections), "top": self.top}
        return content | plain({"stakes": self.stakes, "suspects": self.suspects})

    def _brief_blocks(self) -> list[Block]:
        return self._blocks(_ON_SCREEN)

    def _page_blocks(self) -> list[Block]:
        return self._blocks(_ON_PAGE)

    def _blocks(self, most: int = _IN_PRINT) -> list[Block]:
        """The counts, what is at stake, and the `most` suspects that no limit overrules."""
        total, documents = len(self._corrections), self.documents
        headline = sentence(
            "{} in {}; {} score over {}",
            _SUSPECTS.where(kind=[*_KINDS]).count(total, counted(total, "suspect"), "strong"),
            _SUSPECTS.where(documents="all").count(documents, counted(documents, "document")),
            _SUSPECTS.where(among="the likely").count(self._likely),
            str(_LIKELY),
        )
        shown, places = self._first(most if self._limit is None else self._limit), Places()
        blocks: list[Block] = [Paragraph(headline), *self._stake_blocks()]
        blocks += [Heading("Most suspect first")] if shown else []
        for rank, each in enumerate(shown, 1):
            title = Styled(f"{rank}. {_KINDS[each.kind]} ({each.score:.2f})", "strong")
            where = places.of(f": document {each.document}", ("", each.file, each.line))
            rows: list[list[Text]] = [
                version_row("gold", each.gold, "gold", each.unit, each.context),
                version_row("proposed", each.proposed, "pred", each.unit, each.context),
                [Styled("because", "dim"), "", each.evidence],
            ]
            caption = Caption([*_SUSPECTS.where(rank=str(rank)).within(title), where])
            blocks += [caption, Table(["", "", ""], rows, "l")]
        return blocks + left_out_blocks(len(shown), total)

    def _stake_blocks(self) -> list[Block]:
        """Show what accepting the top suspects would do to each system."""
        table = Table.of(map(_stake_row, self.stakes))
        title = f"If the top {counted(self.top, 'suspect is', 'suspects are')} accepted"
        blocks: list[Block] = [Heading(title), table, Paragraph(Styled(_BIAS, "dim"))]
        return blocks if self.stakes and self.top else []

    def _views(self) -> list[View]:
        """The suspects, and each system's errors."""
        found, corrections, display = self._candidates, self._corrections, self._display
        kinds, rank = [each.kind(found.spans) for each in corrections], np.arange(len(corrections))

        def describe(at: int) -> Note:
            each, kind = corrections[at], _KINDS[kinds[at]]
            title = f"{at + 1}. {kind}: {ranking.evidence_for(each, found)}"
            return Note(title, f"{kind.lower()} {each.score:.2f}")

        listed = [str(at + 1) for at in rank[: _ON_PAGE if self._limit is None else self._limit]]
        among = Values.flags({"the top": rank < self.top, "the likely": rank < self._likely})
        facets = {
            "kind": Facet.of("Kind", _KINDS, places_in([*_KINDS], kinds)),
            "among": Facet("Among {}", among, {"the likely": f"those that score over {_LIKELY}"}),
            "rank": Facet("Rank", Values.of(listed, np.where(rank < len(listed), rank, NONE))),
        }
        removed = [found.gold_row[list(each.removed)].tolist() for each in corrections]
        layers = [
            Layer.of_lists("gold", "Gold", found.sides.gold, removed),
            Layer.of_lists("pred", "Instead", found.corpus, [each.added for each in corrections]),
        ]
        every = Values.flags({"all": np.ones(self.documents, bool)})
        only = None if self._limit is None else rank[: self._limit]
        suspects = View(
            _SUSPECTS.view,
            "Suspects",
            [Examples(facets, Passages(found.sides, layers, describe, every), only=only)],
            display,
            faults=[*_KINDS],
            noun="suspect",
            share=0.6,
            opens_with={"among": "the likely"} if self._likely and only is None else {},
            key=("Gold above", "Proposed below"),
            note="Only suspects are marked. Click a tag for the evidence.",
        )
        scorings = [Scoring(found.alignments[x.name], x.name) for x in self.stakes if self.top]
        return [suspects, *(score_views(scorings, [STRICT], display, 0.4) if scorings else [])]


def _stake_row(stake: Stake) -> Row:
    """A system's F1 and rank, now and with the top suspects accepted."""
    errors = ScoreLinks("strict", system=stake.name).lowering("f1")
    accepted, moves = _SUSPECTS.where(among="the top"), stake.rank != stake.corrected_rank
    return {
        "System": stake.name,
        "Strict F1": errors.on(percent(stake.f1)),
        "If all are accepted": accepted.on(percent(stake.corrected_f1), "strong"),
        "Change": change(stake.corrected_f1 - stake.f1),
        "Range if only some are": Styled(between((stake.lowest_f1, stake.highest_f1)), "dim"),
        "Rank": f"{stake.rank} to {stake.corrected_rank}" if moves else str(stake.rank),
    }
