"""`audit`, and its result."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from spanwise.align.label_advice import refuse_unlabelled, tally_notices
from spanwise.align.modes import STRICT
from spanwise.align.table import NONE
from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import ModelKeywords, Unpack, public
from spanwise.core.span_texts import has_span_text
from spanwise.examples.descriptions import context_of, left_out_blocks
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.formats.load import load
from spanwise.measures.audit.candidates import PROBABILITIES, gather_candidates
from spanwise.measures.audit.evidence import Probabilities
from spanwise.measures.audit.suspects import (
    KINDS,
    LIKELY,
    SUSPECTS,
    Correction,
    Stake,
    Suspect,
    evidence_for,
    kind_of,
    rank_corrections,
    stake_blocks,
    stakes_of,
    suspect_blocks,
)
from spanwise.prepare.sides import Schemes
from spanwise.prepare.steps import alone
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Text
from spanwise.render.figures import counted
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
from spanwise.run.result import ResultWithExamples
from spanwise.run.runner import run_measure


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
    return run_measure(WholeMeasure(plan, partial(Audit, train, model, top, limit)), gold, named)


def _named(systems: Any) -> dict[str, Any]:
    if isinstance(systems, Mapping):
        return dict(zip(distinct(list(map(str, systems))), systems.values(), strict=True))
    items = [] if systems is None else [systems] if is_one_input(systems) else list(systems)
    return dict(zip(distinct(default_names(items)), items, strict=True))


class Audit(ResultWithExamples):
    """The result of `audit`: ranked `suspects`, and in `stakes` the effect of the `top` ones."""

    _title = "Audit of gold"
    _examples_on_screen, _examples_in_print, _examples_in_html = 6, 20, 200

    def __init__(
        self,
        train: Any,
        model: Probabilities | None,
        top: int | None,
        limit: int | None,
        batch: Batch,
        run: Run,
    ) -> None:
        plan, options = batch.plan, batch.plan.options
        if train is not None:
            train = alone(load(train, options.gold), options)
            batch.prepared.append(train)
        found = self._candidates = gather_candidates(batch, train, model)
        gold, self._as_read = found.sides.gold, batch.gold
        if not batch.systems and not has_span_text(gold):
            raise InputError(
                "gold has no text and there are no predictions, so there is nothing to judge it by",
                "Give the tokens with the tags, or give some systems' predictions.",
            )
        self._corrections, self._limit = rank_corrections(found), limit
        tallies = {name: plan.tally(each) for name, each in found.alignments.items()}
        for tally in tallies.values():
            refuse_unlabelled(tally, STRICT)
        likely = sum(each.score > LIKELY for each in self._corrections)
        self.documents: int = len(gold)
        self.top: int = likely if top is None else min(top, len(self._corrections))
        self.stakes: list[Stake] = stakes_of(tallies, found, self._corrections[: self.top])
        notices = whose_notices(
            {name: tally_notices(each, options) for name, each in tallies.items()}
        )
        own = Tally(
            unit=gold.unit, schemes=Schemes(found.sides.schemes.gold), facts=found.sides.facts
        )
        signature = shared_signature(plan, [*tallies.values()] or [own], top=self.top)
        notices += [each.about("Training data") for each in (train.notices if train else ())]
        super().__init__(
            signature, notices if tallies else [*found.sides.notices, *notices], run.display
        )

    def __repr__(self) -> str:
        return f"<Audit: {len(self._corrections):,} suspects in {self.documents:,} documents>"

    @cached_property
    def suspects(self) -> list[Suspect]:
        return list(map(self._describe, self._corrections[: self._limit]))

    def _describe(self, correction: Correction) -> Suspect:
        """Describe a correction for users, with its context and evidence."""
        found, display = self._candidates, self._display
        sides, spans = found.sides, found.spans
        rows = (*correction.removed, *correction.added)
        doc, start = int(spans.doc[rows[0]]), int(spans.start[list(rows)].min())
        gold_rows, text = (
            found.gold_row[list(correction.removed)].tolist(),
            display.text(sides, doc),
        )
        marks = (
            tuple(
                display.in_characters(
                    sides, doc, sorted(p for row in own for p in spans.pieces(row))
                )
            )
            for own in (correction.removed, correction.added)
        )
        gold, proposing = sides.gold, self._proposing
        at_token = start if gold.unit == "token" else None
        return Suspect(
            display.document(gold, doc),
            start,
            int(spans.end[list(rows)].max()),
            gold.unit,
            correction.score,
            kind_of(correction, spans),
            tuple(display.span(gold, row) for row in gold_rows),
            tuple(display.span(proposing, row) for row in correction.added),
            evidence_for(correction, found),
            display.file(gold, doc),
            gold.line_of_span(gold_rows[0]) if gold_rows else gold.line_of(doc, at_token),
            None if text is None else context_of(text, *marks),
        )

    @cached_property
    def _proposing(self) -> Corpus:
        return self._candidates.sides.gold.with_spans(self._candidates.spans)

    def _content(self) -> dict[str, Any]:
        content = {"documents": self.documents, "total": len(self._corrections), "top": self.top}
        return content | plain({"stakes": self.stakes, "suspects": self.suspects})

    def _views(self) -> list[View]:
        """The suspects, and each system's errors."""
        found, corrections, display = self._candidates, self._corrections, self._display
        kinds, rank = (
            [kind_of(each, found.spans) for each in corrections],
            np.arange(len(corrections)),
        )
        is_likely = np.array([each.score > LIKELY for each in corrections], bool)

        def describe(at: int) -> Note:
            each, kind = corrections[at], KINDS[kinds[at]]
            title = f"{at + 1}. {kind}: {evidence_for(each, found)}"
            return Note(title, f"{kind.lower()} {each.score:.2f}")

        listed = self._examples_in_html if self._limit is None else self._limit
        ranks = Values.of(
            [str(at + 1) for at in range(listed)], np.where(rank < listed, rank, NONE)
        )
        among = Values.flags({"the top": rank < self.top, "the likely": is_likely})
        facets = {
            "kind": Facet.of("Kind", KINDS, np.array([*map([*KINDS].index, kinds)])),
            "among": Facet("Among {}", among, {"the likely": f"those that score over {LIKELY}"}),
            "rank": Facet("Rank", ranks),
        }
        gold, removed = found.sides.gold, [found.gold_row[[*x.removed]] for x in corrections]
        layers = [
            Layer.of_lists("gold", "Gold", gold, [each.tolist() for each in removed]),
            Layer.of_lists("pred", "Instead", self._proposing, [x.added for x in corrections]),
        ]
        every = Values.flags({"all": np.ones(len(gold), bool)})
        only = None if self._limit is None else rank[: self._limit]
        suspects = View(
            SUSPECTS.view,
            "Suspects",
            [Examples(facets, Passages(found.sides, layers, describe, every), only=only)],
            display,
            faults=[*KINDS],
            noun="suspect",
            share=0.6,
            opens_with={"among": "the likely"} if is_likely.any() and only is None else {},
            key=("Gold above", "Proposed below"),
            note="Only suspects are marked. Click a tag for the evidence.",
        )
        scorings = [Scoring(found.alignments[x.name], x.name) for x in self.stakes if self.top]
        return [suspects, *(score_views(scorings, [STRICT], display, 0.4) if scorings else [])]

    def _blocks_with(self, examples: int) -> list[Block]:
        total, likely = len(self._corrections), sum(c.score > LIKELY for c in self._corrections)
        headline: Text = [
            *(
                SUSPECTS.where(kind=[*KINDS]).count(
                    total, Styled(counted(total, "suspect"), "strong")
                ),
                " in ",
            ),
            SUSPECTS.where(documents="all").count(
                self.documents, counted(self.documents, "document")
            ),
            *("; ", SUSPECTS.where(among="the likely").count(likely)),
            f" score over {LIKELY}",
        ]
        blocks: list[Block] = [Paragraph(headline)]
        blocks += stake_blocks(self.stakes, self.top)
        shown = list(map(self._describe, self._corrections[:examples]))
        blocks += [Heading("Most suspect first")] if shown else []
        places = Places()
        for rank, suspect in enumerate(shown, 1):
            blocks += suspect_blocks(rank, suspect, places)
        return blocks + left_out_blocks(len(shown), total)
