"""The screen of `spanwise agree`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from spanwise.core.spans import UNLOCATED
from spanwise.measures.agree.figures import AgreementScore, Annotator, AnnotatorPair, ModelStanding
from spanwise.measures.agree.votes import Disagreement, Version
from spanwise.measures.errors.blocks import marked_text, without_context
from spanwise.render.blocks import Block, Caption, Heading, Paragraph, Ranges, Styled, Table, Text
from spanwise.render.figures import amount, between, change, counted, level, percent
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import flagged
from spanwise.stats.intervals import FEW_ENTITIES

DISAGREEMENTS = {
    "label": "Other label",
    "boundary": "Other boundary",
    "label_boundary": "Both differ",
    "first": "Only the first",
    "second": "Only the second",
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
    """A page marks the lowest pair."""
    note = "Lenient F1 accepts spans that overlap and have the same label."
    ranges = [(pair_name(pair), pair.f1, *pair.interval) for pair in pairs]
    header = ["A", "B", "Documents", *_header(confidence)]
    rows: list[list[Text]] = [
        [
            *(pair.a, pair.b),
            PAIRS.where(pair=pair_name(pair), documents="shared").count(pair.documents),
            *_cells(pair, *(each.where(pair=pair_name(pair)) for each in (_STRICT, _LENIENT))),
        ]
        for pair in pairs
    ]
    known = {pair.f1 for pair in pairs if not math.isnan(pair.f1)}
    if on_page and len(known) > 1:
        for row, pair in zip(rows, pairs, strict=True):
            row[1] = [pair.b, Styled(" ▼ lowest", "bad")] if pair.f1 == min(known) else pair.b
    return [
        Heading("Pairs"),
        Table(header, rows, "llr"),
        Paragraph(Styled(note, "dim")),
        *([Ranges("F1", ranges, is_by_row=True)] if len(pairs) > 1 else []),
    ]


def label_blocks(
    by_label: Mapping[str, AgreementScore],
    sizes: Mapping[str, int],
    model: ModelStanding | None,
    confidence: float,
) -> list[Block]:
    """`sizes` holds how many distinct spans of each label anyone marked."""
    if not by_label:
        return []
    header = ["Label", "Spans", *_header(confidence)]
    rows = [
        [
            flagged(label, sizes[label]),
            VOTES.where(label=label, judged="several").count(sizes[label]),
            *_cells(score, _STRICT.where(label=label), _LENIENT.where(label=label)),
        ]
        for label, score in by_label.items()
    ]
    if model is not None:
        header.append("Model")
        for row, label in zip(rows, by_label, strict=True):
            score, links = model.by_label.get(label), ScoreLinks("strict", label, view=MODEL)
            row.append(links.lowering("f1").on(percent(score.f1 if score else None)))
    few = f"* Fewer than {FEW_ENTITIES} spans: too few to judge."
    notes = [Paragraph(Styled(few, "warn"))] * any(sizes[each] < FEW_ENTITIES for each in by_label)
    return [Heading("Labels, as means over the pairs"), Table(header, rows), *notes]


def annotator_blocks(annotators: Sequence[Annotator], confidence: float) -> list[Block]:
    header = ["Annotator", "Documents", "Entities"]
    rows: list[list[Text]] = [
        [
            each.name,
            VOTES.where(documents=f"of {each.name}").count(each.documents),
            VOTES.where(annotator=each.name).count(each.entities),
        ]
        for each in annotators
    ]
    if len(annotators) == 2:
        return [Heading("Annotators"), Table(header, rows)]
    header += ["Mean F1", f"{level(confidence)} interval", "Others"]
    for row, each in zip(rows, annotators, strict=True):
        mean = Styled(percent(each.mean_f1), "bad" if each.stands_apart else "strong")
        row += [_STRICT.where(annotator=each.name).on(mean), Styled(between(each.interval), "dim")]
        row.append(_STRICT.where(without=each.name).on(percent(each.others_f1)))
    return [Heading("Annotators"), Table(header, rows), Paragraph(_who_stands_apart(annotators))]


def model_blocks(
    model: ModelStanding | None, annotators: AgreementScore, confidence: float, on_page: bool
) -> list[Block]:
    if model is None:
        return []
    figures: Text = [
        *("The model's mean F1 with the annotators is ", _OF_MODEL.on(percent(model.mean.f1))),
        *(", and theirs with each other ", _STRICT.on(percent(annotators.f1))),
        *(": ", _OF_MODEL.on(change(model.difference))),
        f" points ({level(confidence)} interval {between(model.difference_interval, True)}). ",
        Styled(_what_limits(model), "strong"),
    ]
    means = {
        "annotators with each other": (annotators, _STRICT),
        "model with annotators": (model.mean, _OF_MODEL),
    }
    plotted: list[Block] = [
        Table(
            ["Agreement of", "Mean F1", f"{level(confidence)} interval"],
            [[name, *_cells(each, link, link)[:2]] for name, (each, link) in means.items()],
        ),
        Ranges("Mean F1", [(name, each.f1, *each.interval) for name, (each, _) in means.items()]),
    ]
    rows = [_model_row(pair) for pair in model.pairs]
    return [
        Heading("The model beside the annotators"),
        Table(["Annotator", "Model", "Documents", *_header(confidence)], rows, "llr"),
        Paragraph(figures),
        *(plotted if on_page else []),
    ]


def disagreement_blocks(
    places: Sequence[Disagreement], total: int, votes: Mapping[str, int]
) -> list[Block]:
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
    for place in places:
        file = f", {place.file}" + (f":{place.line}" if place.line else "") if place.file else ""
        rows = [_version_row(version, place.unit) for version in place.versions]
        caption = Caption([Styled(f"Document {place.document}", "strong"), Styled(file, "dim")])
        blocks += [caption, Table(["", "", ""], rows, "l")]
    return blocks


def _header(confidence: float) -> list[str]:
    interval = f"{level(confidence)} interval"
    return ["F1", interval, "Lenient", interval]


def _cells(score: AgreementScore, strict: Link, lenient: Link) -> list[Text]:
    return [
        strict.on(Styled(percent(score.f1), "strong")),
        Styled(between(score.interval), "dim"),
        lenient.on(percent(score.lenient_f1)),
        Styled(between(score.lenient_interval), "dim"),
    ]


def _model_row(pair: AnnotatorPair) -> list[Text]:
    strict, lenient = (ScoreLinks(mode, system=pair.a, view=MODEL) for mode in ("strict", "type"))
    documents = strict.documents.on(amount(pair.documents))
    return [pair.a, pair.b, documents, *_cells(pair, strict.lowering("f1"), lenient.lowering("f1"))]


def _who_stands_apart(annotators: Sequence[Annotator]) -> Text:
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
