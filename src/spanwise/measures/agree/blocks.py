"""Agreement for people: its tables, and what annotators marked as views for a page."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from spanwise.align.modes import STRICT, TYPE
from spanwise.align.table import CORRECT, MISSED, Alignment
from spanwise.core.text import listing
from spanwise.examples.descriptions import version_row
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.measures.agree.figures import AgreementScore, Annotator, AnnotatorPair, ModelStanding
from spanwise.measures.agree.votes import FATES, KEPT, Disagreement, Votes
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Link,
    Paragraph,
    Range,
    Row,
    Style,
    Styled,
    Table,
    Text,
    interval_cell,
    sentence,
)
from spanwise.render.figures import amount, between, change, counted, level, percent
from spanwise.render.links import ScoreLinks
from spanwise.render.scores import Places, few_note, flagged, footnotes
from spanwise.run.display import Display

_DISAGREEMENTS = {
    "label": "Other label",
    "boundary": "Other boundary",
    "label_boundary": "Both differ",
    "first": "Only the upper annotator",
    "second": "Only the lower annotator",
}
"""In the order of the outcomes that are errors."""
_PAIRS, _VOTES, _MODEL = Link("annotators"), Link("votes"), "model"
_STRICT = _PAIRS.where(outcome=[*_DISAGREEMENTS])
_LENIENT = _PAIRS.where(outcome=[each for each in _DISAGREEMENTS if each != "boundary"])
_OF_MODEL = ScoreLinks("strict", view=_MODEL).lowering("f1")


def headline(mean: AgreementScore, annotators: int, documents: int, confidence: float) -> Block:
    """The opening line: mean pairwise F1, and how many annotators and documents it covers."""
    text = sentence(
        "{} ({} interval {}), lenient {}: {}, {}",
        _STRICT.on(f"Mean pairwise F1 {percent(mean.f1)}", "strong"),
        level(confidence),
        between(mean.interval),
        _LENIENT.on(percent(mean.lenient_f1)),
        _VOTES.on(f"{annotators:,} annotators"),
        _VOTES.where(documents="shared").count(documents, counted(documents, "shared document")),
    )
    return Paragraph(text)


def _cells(score: AgreementScore, confidence: float, strict: Link, lenient: Link) -> Row:
    """The columns of strict and lenient F1, with their links."""
    return {
        "F1": strict.on(percent(score.f1), "strong"),
        **interval_cell(score.interval, confidence),
        "Lenient F1": lenient.on(percent(score.lenient_f1)),
        **interval_cell(score.lenient_interval, confidence, "lenient"),
    }


def pair_blocks(pairs: Sequence[AnnotatorPair], confidence: float, on_page: bool) -> list[Block]:
    """Each pair's agreement. A page marks the lowest."""
    known = {pair.f1 for pair in pairs if not math.isnan(pair.f1)}
    lowest, rows = min(known) if on_page and len(known) > 1 else None, list[Row]()
    for pair in pairs:
        name = f"{pair.a} and {pair.b}"
        rows.append(
            {
                "Annotator": pair.a,
                "With": [pair.b, Styled(" ▼ lowest", "bad")] if pair.f1 == lowest else pair.b,
                "Documents": _PAIRS.where(pair=name, documents="shared").count(pair.documents),
                **_cells(pair, confidence, _STRICT.where(pair=name), _LENIENT.where(pair=name)),
                "F1 and its interval": Range(pair.f1, pair.interval) if len(pairs) > 1 else None,
            }
        )
    note = Styled("Lenient F1 accepts spans that overlap and have the same label.", "dim")
    return [Heading("Pairs"), Table.of(rows, ("Annotator", "With")), Paragraph(note)]


def label_blocks(
    scores: Mapping[str, AgreementScore],
    votes: Votes,
    model: ModelStanding | None,
    confidence: float,
) -> list[Block]:
    """Each label's agreement, and how many distinct spans of it several annotators judged."""
    sizes, rows = votes.sides.gold.spans.take(votes.voters > 1).label_counts(), list[Row]()
    for label, score in scores.items():
        own = model.by_label.get(label) if model else None
        of_model = _OF_MODEL.where(scored=label).on(percent(own.f1 if own else None))
        rows.append(
            {
                "Label": flagged(label, sizes[label]),
                "Spans": _VOTES.where(label=label, judged="several").count(sizes[label]),
                **_cells(
                    score, confidence, _STRICT.where(label=label), _LENIENT.where(label=label)
                ),
                "Model's F1": of_model if model else None,
            }
        )
    notes = footnotes(few_note((sizes[label] for label in scores), "spans"))
    return [Heading("Labels, as means over the pairs"), Table.of(rows), *notes] if rows else []


def annotator_blocks(annotators: Sequence[Annotator], confidence: float) -> list[Block]:
    """Each annotator's work and, among three or more, who stands apart or else agrees least."""

    def with_others(annotator: Annotator) -> Styled:
        style: Style = "bad" if annotator.stands_apart else "strong"
        return _STRICT.where(annotator=annotator.name).on(percent(annotator.mean_f1), style)

    def among_others(annotator: Annotator) -> Styled:
        return _STRICT.where(without=annotator.name).on(percent(annotator.others_f1))

    def standing(annotator: Annotator) -> Row:
        return {
            "Mean F1": with_others(annotator),
            **interval_cell(annotator.interval, confidence),
            "F1 among the others": among_others(annotator),
        }

    def remark(annotator: Annotator, claim: str) -> Text:
        template = "{} {}: F1 {} with the others, who have {} among themselves."
        figures = with_others(annotator), among_others(annotator)
        return sentence(template, annotator.name, claim, *figures)

    table = Table.of(
        {
            "Annotator": each.name,
            "Documents": _VOTES.where(documents=f"of {each.name}").count(each.documents),
            "Entities": _VOTES.where(annotator=each.name).count(each.entities),
            **(standing(each) if len(annotators) > 2 else {}),
        }
        for each in annotators
    )
    remarks = [remark(each, "stands apart") for each in annotators if each.stands_apart]
    if not remarks and (lower := [each for each in annotators if each.mean_f1 < each.others_f1]):
        least = min(lower, key=lambda each: (each.mean_f1 - each.others_f1, each.name))
        remarks = [remark(least, "agrees least, but not significantly so")]
    if not remarks and len(annotators) > 2:
        remarks = ["No annotator stands apart."]
    return [Heading("Annotators"), table, *map(Paragraph, remarks)]


def model_blocks(
    model: ModelStanding, annotators: AgreementScore, confidence: float
) -> list[Block]:
    """The model against each annotator, and its mean beside theirs."""
    rows: list[Row] = []
    for pair in model.pairs:
        strict, lenient = (ScoreLinks(x, system=pair.a, view=_MODEL) for x in ("strict", "type"))
        cells = _cells(pair, confidence, strict.lowering("f1"), lenient.lowering("f1"))
        documents = strict.documents.on(amount(pair.documents))
        rows.append({"Annotator": pair.a, "Model": pair.b, "Documents": documents, **cells})
    figures = sentence(
        "The model's mean F1 with the annotators is {}, and theirs with each other {}: {} points "
        "({} interval {}). {}",
        _OF_MODEL.on(percent(model.mean.f1)),
        _STRICT.on(percent(annotators.f1)),
        _OF_MODEL.on(change(model.difference)),
        level(confidence),
        between(model.difference_interval, signed=True),
        Styled(_what_limits(model), "strong"),
    )
    table = Table.of(rows, ("Annotator", "Model"))
    return [Heading("The model beside the annotators"), table, Paragraph(figures)]


def _what_limits(model: ModelStanding) -> str:
    """Say in a sentence whether the model or the annotators' labels limit the score."""
    if model.limit is None:
        return "There is too little to tell whether the model or the labels are the limit."
    if model.limit == "model":
        return "The model is the limit: it is significantly below their agreement."
    if model.difference >= 0:
        return "The labels are the limit: the model matches them as well as they match each other."
    return "The labels may be the limit: the model is not significantly below their agreement."


def disagreement_blocks(votes: Votes, shown: Sequence[Disagreement]) -> list[Block]:
    """Say what the majority keeps, and show each annotator's version at some places."""
    if not (total := len(votes.disputes)):
        return [Paragraph("The annotators disagree nowhere.")]
    counts, sizes = votes.counts(), np.bincount(votes.fate, minlength=len(FATES)).tolist()
    outvoted, tied, kept, rejected = (
        _VOTES.where(vote=fate).count(size, counted(size, "span") if fate == "kept" else "")
        for fate, size in zip(FATES, sizes, strict=True)
    )
    summary: list[str | Styled] = ["A majority vote keeps ", kept, ", and leaves out "]
    ending = f" (showing {len(shown):,})" if 0 < len(shown) < total else ""
    if votes.settled is not None:
        lead = f"With the verdicts, the majority has {counted(counts['kept'], 'span')}. It keeps "
        added = f" that annotators marked, adds {counts['added']:,}, and leaves out "
        summary = [lead, kept, added, rejected, " rejected, "]
        ending += f", of which the verdicts settle {votes.settled:,}"
    summary += [outvoted, " outvoted and ", tied, " tied. The annotators disagree at "]
    summary += [_VOTES.where(place="disputed").count(total, counted(total, "place")), f"{ending}."]
    blocks: list[Block] = [Heading("Disagreements"), Paragraph(summary)]
    files = Places()
    for place in shown:
        where = files.of("", (PurePath(place.file or "").stem, place.file, place.line))
        rows = [
            version_row(", ".join(each.annotators), each.spans, "gold", place.unit, each.context)
            for each in place.versions
        ]
        caption = Caption([Styled(f"Document {place.document}", "strong"), where])
        blocks += [caption, Table(["", "", ""], rows, "l")]
    return blocks


def pair_view(pairs: Sequence[AnnotatorPair], votes: Votes, display: Display) -> View:
    """Each pair's spans, from the pair that agrees least."""
    ordered = sorted(pairs, key=lambda each: (np.isnan(each.f1), each.f1))
    examples = [_of_pair(each.a, each.b, votes) for each in ordered]
    if ordered[0].f1 < ordered[-1].f1:
        examples[0] = replace(examples[0], scope_remark=" (lowest)")
    return View(
        _PAIRS.view,
        "Pairs of annotators",
        examples,
        display,
        faults=[*_DISAGREEMENTS],
        noun="disagreement",
        share=0.6,
        scope=("pair", "Pair"),
        key=("One annotator above", "The other below"),
        names=_DISAGREEMENTS | {"agreed": "Agreed"},
        names_sides=True,
    )


def _of_pair(a: str, b: str, votes: Votes) -> Examples:
    """Two annotators' spans where both had a say."""
    members = {each.name: each for each in votes.study.members}
    alignment = votes.study.alignment(members[a], members[b])
    layers = [
        Layer("gold", a, alignment.gold, alignment.gold_row),
        Layer("pred", b, alignment.pred, alignment.pred_row),
    ]
    names = _DISAGREEMENTS | {"first": f"Only {a}", "second": f"Only {b}", "agreed": "Agreed"}
    outcomes, outcome = ("agreed", *_DISAGREEMENTS), alignment.outcome

    def describe(at: int) -> Note:
        title = names[outcomes[outcome[at]]]
        if outcome[at] == CORRECT:
            return Note(title, "✓", is_right=True)
        return Note(title, "alone" if outcome[at] >= MISSED else title.lower())

    every, others = np.ones(len(outcome), bool), [name for name in members if name not in (a, b)]
    facets = {
        "outcome": Facet("Outcome", Values.of(outcomes, outcome), names),
        "annotator": Facet("Pairs with {}", Values.flags({a: every, b: every})),
        "without": Facet("Pairs without {}", Values.flags(dict.fromkeys(others, every))),
    }
    shared = Values.flags({"shared": members[a].covers & members[b].covers})
    passages = Passages(votes.sides, layers, describe, shared)
    return Examples(facets, passages, f"{a} and {b}", key=(f"{a} above", f"{b} below"))


def vote_view(votes: Votes, display: Display) -> View:
    """Every span with those who marked it: the majority's above the text, the others below it."""
    members, fate, corpus = votes.study.members, votes.fate, votes.sides.gold
    names = [each.name for each in members]

    def note(rows: Sequence[int], at: int) -> Note:
        who = [names[each] for each in np.flatnonzero(votes.marked[:, rows[at]])]
        voters = votes.voters.item(rows[at])
        return Note("", f"{len(who)} of {voters}", len(who) == voters, who=listing(who, len(who)))

    kept, lost = np.flatnonzero(fate == KEPT), np.flatnonzero(fate != KEPT)
    layers = [
        Layer("gold", "", corpus, kept, kept, partial(note, kept.tolist())),
        Layer("pred", "", corpus, lost, lost, partial(note, lost.tolist())),
    ]
    fates = {x: x.capitalize() for x in FATES if x != "rejected" or votes.settled is not None}
    markers = Values.flags(dict(zip(names, votes.marked, strict=True)))
    opens_dispute = np.isin(np.arange(len(fate)), [rows[0] for rows in votes.disputes])
    facets = {
        "vote": Facet.of("Vote", fates, fate),
        "annotator": Facet("Annotator", markers, {x: x for x in sorted(names)}, is_menu=True),
        "judged": Facet("Judged by {}", Values.flags({"several": votes.voters > 1})),
        "place": Facet("One span of each {} place", Values.flags({"disputed": opens_dispute})),
    }
    groups = {"shared": votes.study.coverage > 1} | {f"of {x.name}": x.covers for x in members}
    passages = Passages(votes.sides, layers, lambda at: Note(FATES[fate[at]]), Values.flags(groups))
    dropped, key = [x for x in fates if x != "kept"], ("The majority's above", "Others below")
    examples = [Examples(facets, passages)]
    return View(_VOTES.view, "Votes", examples, display, dropped, "dropped span", 0.4, key=key)


def model_view(alignments: Mapping[str, Alignment], display: Display) -> View:
    """The model's errors with each annotator as gold."""
    scorings = [Scoring(alignment, name) for name, alignment in alignments.items()]
    (view,) = score_views(scorings, [STRICT, TYPE], display, share=0.3)
    return replace(
        view,
        name=_MODEL,
        title="The model against an annotator",
        examples=[replace(x, key=(f"{x.scope} above", "Model below")) for x in view.examples],
        key=("Annotator above", "Model below"),
        scope=("system", "Annotator"),
        aliases=(),
    )
