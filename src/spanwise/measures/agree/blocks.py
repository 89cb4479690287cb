"""Agreement for people: its tables, and what annotators marked as views for a page."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from spanwise.align.modes import STRICT, TYPE
from spanwise.align.table import CORRECT, MISSED, NONE, SPURIOUS, Alignment, pair_spans
from spanwise.core.arrays import Bools, Ints
from spanwise.core.spans import UNLOCATED
from spanwise.core.text import listing
from spanwise.examples.descriptions import marked_text, without_context
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.measures.agree.figures import AgreementScore, Annotator, AnnotatorPair, ModelStanding
from spanwise.measures.agree.study import AnnotatorWork
from spanwise.measures.agree.votes import FATES, KEPT, Disagreement, Version, Votes
from spanwise.prepare.sides import Sides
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
)
from spanwise.render.figures import amount, between, change, counted, level, percent
from spanwise.render.links import ScoreLinks
from spanwise.render.scores import Places, flagged
from spanwise.run.display import Display
from spanwise.stats.intervals import FEW_ENTITIES

DISAGREEMENTS = {
    "label": "Other label",
    "boundary": "Other boundary",
    "label_boundary": "Both differ",
    "first": "Only the upper annotator",
    "second": "Only the lower annotator",
}
"""In the order of the outcomes that are errors."""
PAIRS, PLACES, VOTES, MODEL = Link("annotators"), Link("places"), Link("votes"), "model"
_STRICT = PAIRS.where(outcome=[*DISAGREEMENTS])
_LENIENT = PAIRS.where(outcome=[each for each in DISAGREEMENTS if each != "boundary"])
_OF_MODEL = ScoreLinks("strict", view=MODEL).lowering("f1")


def pair_name(pair: AnnotatorPair) -> str:
    return f"{pair.a} and {pair.b}"


def headline(mean: AgreementScore, annotators: int, documents: int, confidence: float) -> Block:
    shared = VOTES.where(documents="shared")
    return Paragraph(
        [
            _STRICT.on(Styled(f"Mean pairwise F1 {percent(mean.f1)}", "strong")),
            f" ({level(confidence)} interval {between(mean.interval)}), lenient ",
            _LENIENT.on(percent(mean.lenient_f1)),
            *(": ", VOTES.on(f"{annotators:,} annotators"), ", "),
            shared.count(documents, counted(documents, "shared document")),
        ]
    )


def pair_blocks(pairs: Sequence[AnnotatorPair], confidence: float, on_page: bool) -> list[Block]:
    """Each pair's agreement. A page marks the lowest."""
    known = {pair.f1 for pair in pairs if not math.isnan(pair.f1)}
    lowest = min(known) if on_page and len(known) > 1 else None
    rows: list[Row] = [
        {
            "Annotator": pair.a,
            "With": [pair.b, Styled(" ▼ lowest", "bad")] if pair.f1 == lowest else pair.b,
            "Documents": PAIRS.where(pair=pair_name(pair), documents="shared").count(
                pair.documents
            ),
            **_cells(pair, confidence, pair=pair_name(pair)),
            "F1 and its interval": Range(pair.f1, pair.interval) if len(pairs) > 1 else None,
        }
        for pair in pairs
    ]
    note = Styled("Lenient F1 accepts spans that overlap and have the same label.", "dim")
    return [Heading("Pairs"), Table.of(rows, ("Annotator", "With")), Paragraph(note)]


def label_blocks(
    by_label: Mapping[str, AgreementScore],
    sizes: Mapping[str, int],
    model: ModelStanding | None,
    confidence: float,
) -> list[Block]:
    """Each label's agreement. `sizes` holds how many distinct spans of it anyone marked."""

    def of_model(label: str, score: AgreementScore | None) -> Text:
        return (
            ScoreLinks("strict", label, view=MODEL)
            .lowering("f1")
            .on(percent(score.f1 if score else None))
        )

    table = Table.of(
        {
            "Label": flagged(label, sizes[label]),
            "Spans": VOTES.where(label=label, judged="several").count(sizes[label]),
            **_cells(score, confidence, label=label),
            "Model's F1": of_model(label, model.by_label.get(label)) if model else None,
        }
        for label, score in by_label.items()
    )
    few = f"* Fewer than {FEW_ENTITIES} spans: too few to judge."
    notes = [Paragraph(Styled(few, "warn"))] * any(sizes[each] < FEW_ENTITIES for each in by_label)
    return [Heading("Labels, as means over the pairs"), table, *notes] if by_label else []


def annotator_blocks(annotators: Sequence[Annotator], confidence: float) -> list[Block]:
    """Each annotator's work and, among three or more, who stands apart."""

    def standing(each: Annotator) -> Row:
        style: Style = "bad" if each.stands_apart else "strong"
        return {
            "Mean F1": _STRICT.where(annotator=each.name).on(percent(each.mean_f1), style),
            **interval_cell(each.interval, confidence),
            "F1 among the others": _STRICT.where(without=each.name).on(percent(each.others_f1)),
        }

    has_others = len(annotators) > 2
    table = Table.of(
        {
            "Annotator": each.name,
            "Documents": VOTES.where(documents=f"of {each.name}").count(each.documents),
            "Entities": VOTES.where(annotator=each.name).count(each.entities),
            **(standing(each) if has_others else {}),
        }
        for each in annotators
    )
    apart = [Paragraph(_who_stands_apart(annotators))] if has_others else []
    return [Heading("Annotators"), table, *apart]


def model_blocks(
    model: ModelStanding | None, annotators: AgreementScore, confidence: float, on_page: bool
) -> list[Block]:
    """The model against each annotator. A page also plots its mean beside theirs."""
    if model is None:
        return []
    figures: Text = [
        *("The model's mean F1 with the annotators is ", _OF_MODEL.on(percent(model.mean.f1))),
        *(", and theirs with each other ", _STRICT.on(percent(annotators.f1))),
        *(": ", _OF_MODEL.on(change(model.difference))),
        f" points ({level(confidence)} interval {between(model.difference_interval, True)}). ",
        Styled(_what_limits(model), "strong"),
    ]
    means = Table.of(
        {
            "Agreement of": name,
            "Mean F1": link.on(percent(mean.f1), "strong"),
            **interval_cell(mean.interval, confidence),
            "Mean F1 and its interval": Range(mean.f1, mean.interval),
        }
        for name, mean, link in (
            ("annotators with each other", annotators, _STRICT),
            ("model with annotators", model.mean, _OF_MODEL),
        )
    )
    rows: list[Row] = []
    for pair in model.pairs:
        strict, lenient = (ScoreLinks(x, system=pair.a, view=MODEL) for x in ("strict", "type"))
        cells = _cells(pair, confidence, strict.lowering("f1"), lenient.lowering("f1"))
        documents = strict.documents.on(amount(pair.documents))
        rows.append({"Annotator": pair.a, "Model": pair.b, "Documents": documents, **cells})
    return [
        Heading("The model beside the annotators"),
        Table.of(rows, ("Annotator", "Model")),
        Paragraph(figures),
        *([means] if on_page else []),
    ]


def disagreement_blocks(
    places: Sequence[Disagreement], total: int, votes: Mapping[str, int]
) -> list[Block]:
    """Say what the majority keeps, and show each annotator's version at these places."""
    if not total:
        return [Paragraph("The annotators disagree nowhere.")]
    shown = f" (showing {len(places):,})" if 0 < len(places) < total else ""
    marked = votes["kept"] - votes.get("added", 0)
    kept = VOTES.where(vote="kept").count(marked, counted(marked, "span"))
    outvoted, tied = (VOTES.where(vote=fate).count(votes[fate]) for fate in ("outvoted", "tied"))
    disputed = PLACES.where(place=["decided", "open"]).count(total, counted(total, "place"))
    summary: Text = [
        *("A majority vote keeps ", kept, ", and leaves out ", outvoted, " outvoted and ", tied),
        *(" tied. The annotators disagree at ", disputed, f"{shown}."),
    ]
    if "settled" in votes:
        summary = [
            f"With the verdicts, the majority has {counted(votes['kept'], 'span')}. It keeps ",
            *(kept, f" that annotators marked, adds {votes['added']:,}, and leaves out "),
            *(VOTES.where(vote="rejected").count(votes["rejected"]), " rejected, ", outvoted),
            *(" outvoted and ", tied, " tied. The annotators disagree at ", disputed),
            f"{shown}, of which the verdicts settle {votes['settled']:,}.",
        ]
    blocks: list[Block] = [Heading("Disagreements"), Paragraph(summary)]
    files = Places()
    for place in places:
        whose = PurePath(place.file or "").stem
        rows = [_version_row(version, place.unit) for version in place.versions]
        where = files.of("", (whose, place.file, place.line))
        caption = Caption([Styled(f"Document {place.document}", "strong"), where])
        blocks += [caption, Table(["", "", ""], rows, "l")]
    return blocks


def _cells(
    score: AgreementScore,
    confidence: float,
    strict: Link = _STRICT,
    lenient: Link = _LENIENT,
    **facets: str,
) -> Row:
    """The columns of strict and lenient F1, whose links `facets` narrow."""
    return {
        "F1": strict.where(**facets).on(percent(score.f1), "strong"),
        **interval_cell(score.interval, confidence),
        "Lenient F1": lenient.where(**facets).on(percent(score.lenient_f1)),
        **interval_cell(score.lenient_interval, confidence, "lenient"),
    }


def _who_stands_apart(annotators: Sequence[Annotator]) -> Text:
    """Name the annotators who agree significantly less than the others, or else the lowest."""

    def sentence(each: Annotator, claim: str) -> list[str | Styled]:
        return [
            f"{each.name} {claim}: F1 ",
            _STRICT.where(annotator=each.name).on(percent(each.mean_f1)),
            " with the others, who have ",
            _STRICT.where(without=each.name).on(percent(each.others_f1)),
            " among themselves.",
        ]

    if apart := [each for each in annotators if each.stands_apart]:
        return [part for each in apart for part in (" ", *sentence(each, "stands apart"))][1:]
    lower = [each for each in annotators if each.mean_f1 < each.others_f1]
    if not lower:
        return "No annotator stands apart."
    least = min(lower, key=lambda each: (each.mean_f1 - each.others_f1, each.name))
    return sentence(least, "agrees least, but not significantly so")


def _what_limits(model: ModelStanding) -> str:
    if model.limit is None:
        return "There is too little to tell whether the model or the labels are the limit."
    if model.limit == "model":
        return "The model is the limit: it is significantly below their agreement."
    if model.difference >= 0:
        return "The labels are the limit: the model matches them as well as they match each other."
    return "The labels may be the limit: the model is not significantly below their agreement."


def _version_row(version: Version, unit: str) -> list[Text]:
    who = Styled(", ".join(version.annotators), "dim")
    if not version.spans:
        return [who, Styled("-", "dim"), ""]
    labels = Styled(" + ".join(span.label for span in version.spans), "gold")
    if version.context is None or version.spans[0].start == UNLOCATED:
        return [who, labels, ", ".join(without_context(span, unit) for span in version.spans)]
    return [who, labels, marked_text(version.context.text, version.context.gold, "gold")]


def pair_view(
    pairs: Sequence[AnnotatorPair],
    members: Mapping[str, AnnotatorWork],
    sides: Sides,
    display: Display,
) -> View:
    """Each pair's spans, from the pair that agrees least. `members` go by the names shown."""
    ordered = sorted(pairs, key=lambda each: (np.isnan(each.f1), each.f1))
    examples = [_of_pair(each, members, sides) for each in ordered]
    if ordered[0].f1 < ordered[-1].f1:
        examples[0] = replace(examples[0], scope_remark=" (lowest)")
    return View(
        PAIRS.view,
        "Pairs of annotators",
        examples,
        display,
        faults=[*DISAGREEMENTS],
        noun="disagreement",
        share=0.6,
        scope=("pair", "Pair"),
        key=("One annotator above", "The other below"),
        names=DISAGREEMENTS | {"agreed": "Agreed"},
        names_sides=True,
    )


def _of_pair(pair: AnnotatorPair, members: Mapping[str, AnnotatorWork], sides: Sides) -> Examples:
    """Pair two annotators' spans where both had a say."""
    a, b = members[pair.a], members[pair.b]
    left, right = a.spans.take(b.judged(a.spans)), b.spans.take(a.judged(b.spans))
    partner, outcome, _ = pair_spans(left, right)
    alone = np.setdiff1d(np.arange(len(right)), partner)
    outcome = np.append(outcome, np.full(len(alone), SPURIOUS))
    upper = np.append(np.arange(len(left)), np.full(len(alone), NONE))
    layers = [
        Layer("gold", pair.a, sides.gold.with_spans(left), upper),
        Layer("pred", pair.b, sides.gold.with_spans(right), np.append(partner, alone)),
    ]
    names = DISAGREEMENTS | {"first": f"Only {pair.a}", "second": f"Only {pair.b}"}
    outcomes, every = ("agreed", *names), np.ones(len(outcome), bool)

    def describe(at: int) -> Note:
        if outcome[at] == CORRECT:
            return Note("Agreed", "✓", is_right=True)
        title = names[outcomes[outcome[at]]]
        return Note(title, "alone" if outcome[at] >= MISSED else title.lower())

    others = [name for name in members if name not in (pair.a, pair.b)]
    facets = {
        "outcome": Facet("Outcome", Values.of(outcomes, outcome), names | {"agreed": "Agreed"}),
        "annotator": Facet("Pairs with {}", Values.flags({pair.a: every, pair.b: every})),
        "without": Facet("Pairs without {}", Values.flags(dict.fromkeys(others, every))),
    }
    passages = Passages(sides, layers, describe, Values.flags({"shared": a.covers & b.covers}))
    return Examples(facets, passages, pair_name(pair), key=(f"{pair.a} above", f"{pair.b} below"))


def vote_views(votes: Votes, names: Sequence[str], covers: Bools, display: Display) -> list[View]:
    """The disputed places, and every span. `names` and `covers` are by member of the study."""
    sides, marked, fate, disputes = votes.sides, votes.marked, votes.fates(), votes.disputes

    def layers(rows: Ints, example: Ints) -> list[Layer]:
        """The majority's spans go above the text, and the others below it."""
        kept, lost = fate[rows] == KEPT, fate[rows] != KEPT
        return [
            Layer("gold", "", sides.gold, rows[kept], example[kept], partial(note, rows[kept])),
            Layer("pred", "", sides.gold, rows[lost], example[lost], partial(note, rows[lost])),
        ]

    def note(rows: Ints, at: int) -> Note:
        who, voters = np.flatnonzero(marked[:, rows[at]]).tolist(), votes.voters.item(rows[at])
        whose = listing([names[each] for each in who], len(names))
        return Note("", f"{len(who)} of {voters}", len(who) == voters, who=whose)

    def annotators(flags: Iterable[Bools]) -> Facet:
        values = Values.flags(dict(zip(names, flags, strict=True)))
        return Facet("Annotator", values, {name: name for name in sorted(names)}, is_menu=True)

    rows = np.concatenate([np.zeros(0, np.int64), *disputes])
    place = np.repeat(np.arange(len(disputes)), [*map(len, disputes)])

    def anywhere(flags: Bools) -> Bools:
        return np.bincount(place, flags[rows], len(disputes)) > 0

    states = {"decided": "A span has a majority", "open": "None has"}
    places = Examples(
        {
            "place": Facet.of("Place", states, ~anywhere(fate == KEPT)),
            "annotator": annotators(map(anywhere, marked)),
        },
        Passages(sides, layers(rows, place), lambda _: Note("Disputed")),
    )
    fates = {x: x.capitalize() for x in FATES if x != "rejected" or votes.settled is not None}
    groups = {"shared": covers.sum(axis=0) > 1}
    groups |= {f"of {name}": own for name, own in zip(names, covers, strict=True)}
    every = np.arange(len(fate))
    spans = Examples(
        {
            "vote": Facet.of("Vote", fates, fate),
            "annotator": annotators(marked),
            "judged": Facet("Judged by {}", Values.flags({"several": votes.voters > 1})),
        },
        Passages(
            sides, layers(every, every), lambda at: Note(FATES[fate[at]]), Values.flags(groups)
        ),
    )
    view = partial(View, display=display, share=0.2, key=("The majority's above", "Others below"))
    hint = "Only disputed spans are marked. Click a tag to see whose it is."
    dropped = [each for each in fates if each != "kept"]
    return [
        view(PLACES.view, "Disputed places", [places], faults=[*states], noun="place", note=hint),
        view(VOTES.view, "Votes", [spans], faults=dropped, noun="dropped span"),
    ]


def model_view(alignments: Mapping[str, Alignment], display: Display) -> View:
    """The model's errors with each annotator as gold, by the name that is shown."""
    scorings = [Scoring(alignment, name) for name, alignment in alignments.items()]
    (view,) = score_views(scorings, [STRICT, TYPE], display, share=0.3)
    return replace(
        view,
        name=MODEL,
        title="The model against an annotator",
        examples=[replace(x, key=(f"{x.scope} above", "Model below")) for x in view.examples],
        key=("Annotator above", "Model below"),
        scope=("system", "Annotator"),
        aliases=(),
    )
