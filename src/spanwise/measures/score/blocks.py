"""The headline, tables and plot of `spanwise score`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spanwise.align.scores import Score, TokenScore
from spanwise.modes.named import detail_blocks
from spanwise.render.blocks import Block, Heading, Paragraph, Range, Row, Styled, Table, Text
from spanwise.render.figures import amount, between, counted, level, percent
from spanwise.render.links import ScoreLinks, change_cell, counts_examples
from spanwise.render.scores import (
    OUTCOME_NAMES,
    few_note,
    few_units_note,
    flagged,
    footnotes,
    label_rows,
)
from spanwise.sections.replies import FormFaults
from spanwise.sections.section import Scores

if TYPE_CHECKING:
    from spanwise.sections.judged.estimate import Judged

_LABELS_ON_SCREEN = 25


def headline_blocks(scores: Scores, judged: Judged | None) -> list[Block]:
    """A sentence on the headline's mode, and one on the judged scores if there is an estimate."""
    (name, score), confidence = scores.headline, scores.plan.options.confidence
    lowering = ScoreLinks(name).lowering

    def figures(title: str, own: Score | Judged) -> list[str | Styled]:
        sure = f" ({level(confidence)} interval {between(own.interval)})" if own.interval else ""
        line = lowering("f1").within([Styled(f"{title} F1 {percent(own.f1)}", "strong"), sure])
        for figure in ("precision", "recall"):
            line += [f", {figure} ", lowering(figure).on(percent(getattr(own, figure)))]
        return line

    first = figures(name[0].upper() + name[1:], score)
    if score.change:
        first += [". Change in F1 from the baseline: ", lowering("f1").on(change_cell(score, "f1"))]
    if judged is None or judged.corrected is not None:
        return [Paragraph(first)]
    return [Paragraph(first), Paragraph(figures("Judged", judged))]


def label_blocks(scores: Scores, is_brief: bool = False) -> list[Block]:
    """The table of all labels together, each label, and the averages over them.

    In brief, labels that gold never uses share a row, and so do the rarest of very many.
    """
    (mode, score), are_counts = scores.headline, counts_examples(scores.scored_modes[0])

    def row(name: Text, each: Score, label: str | None = None) -> Row:
        links = ScoreLinks(mode, label)
        gold, predicted = links.sizes(each, are_counts)
        needed = None if each.documents_needed is None else amount(each.documents_needed)
        counts: Row = {"Gold": gold, "Predicted": predicted, "Documents needed": needed}
        return {"Label": name, **scores.cells(each, links), **counts}

    # Some modes count a span as less than one.
    strict = scores.modes.get("strict", score)
    sizes = {label: strict.by_label[label].gold for label in score.by_label}
    own, shared = label_rows(sizes, _LABELS_ON_SCREEN) if is_brief else ([*sizes], [])
    rows = [row(Styled("all (micro)", "strong"), score)]
    rows += [row(flagged(label, sizes[label]), score.by_label[label], label) for label in own]
    for name, labels in shared:
        group = [score.by_label[label] for label in labels]
        gold, predicted = sum(each.gold for each in group), sum(each.predicted for each in group)
        rows.append({"Label": name, "Gold": amount(gold), "Predicted": amount(predicted)})
    for average in ("macro", "weighted") if len(sizes) > 1 else ():
        cells = scores.cells(getattr(score, average), ScoreLinks(mode))
        rows.append({"Label": Styled(average, "dim"), **cells})
    notes = few_units_note(scores.units, scores.plan.options)
    notes += few_note(gold for gold in sizes.values() if gold or not is_brief)
    return [Table.of(rows), *footnotes(notes)]


def mode_blocks(scores: Scores) -> list[Block]:
    """The table of the modes after the headline's, and the scores of tokens."""
    rows: list[Row] = [
        {
            "Mode": mode.name,
            **scores.cells(scores.modes[mode.name], ScoreLinks(mode.name)),
            "Credit for": Styled(mode.meaning, "dim"),
        }
        for mode in scores.scored_modes[1:]
    ]
    blocks: list[Block] = [Table.of(rows, ("Mode", "Credit for"))] if rows else []
    if scores.tokens is not None:
        blocks.append(
            Paragraph(ScoreLinks("strict").lowering("f1").within(_token_line(scores.tokens)))
        )
    return blocks


def outcome_blocks(scores: Scores) -> list[Block]:
    """How many pairs of spans have each outcome. Values that have no place have none."""
    if scores.tally.unplaced:
        return []
    strict, outcomes, spans = scores.modes["strict"], scores.tally.outcomes(), ScoreLinks("strict")
    sizes = (
        f"{counted(scores.tally.documents, 'document')}, "
        f"{counted(strict.gold, 'gold entity', 'gold entities')}, "
        f"{amount(strict.predicted)} predicted"
    )
    cells = [spans.all.where(outcome=name).count(outcomes[name]) for name in OUTCOME_NAMES]
    return [Heading(f"Outcomes ({sizes})"), Table([*OUTCOME_NAMES.values()], [cells], "r")]


def section_blocks(scores: Scores, form: FormFaults, on_page: bool = False) -> list[Block]:
    """All that follows the scores: the modes' further results, faults of form, and the sections."""
    of_sections = (block for each in scores.sections for block in each.blocks(scores, on_page))
    return [*detail_blocks(scores.modes.values()), *form.blocks(), *of_sections]


def score_plot(scores: Scores) -> str:
    """F1 with its interval: of all labels, then of gold's commonest, best first."""
    from spanwise.render.svg import MOST_ROWS, PlotRow, dot_plot

    def row(name: str, each: Score, is_total: bool = False) -> PlotRow:
        title = f"{name} ({amount(each.gold)})"
        return PlotRow(title, {"": Range(each.f1, each.interval)}, is_total)

    (mode, score), sure = scores.headline, level(scores.plan.options.confidence)
    in_gold = [label for label, each in score.by_label.items() if each.gold]
    commonest = sorted(in_gold, key=lambda label: -score.by_label[label].gold)[:MOST_ROWS]
    best_first = sorted(commonest, key=lambda label: -score.by_label[label].f1)
    rows = [row("All entities", score, is_total=True)]
    rows += [row(label, score.by_label[label]) for label in best_first]
    return dot_plot(rows, f"{mode.capitalize()} F1 (%), with its {sure} interval", scores.signature)


def _token_line(tokens: TokenScore) -> Text:
    """The sentence on token accuracy, beside what tagging everything O would score."""

    def shown(figure: str) -> str:
        beside = f" ({change_cell(tokens, figure).text})" if tokens.change else ""
        return percent(getattr(tokens, figure)) + beside

    return [
        f"Token accuracy {shown('accuracy')}, but tagging everything O scores "
        f"{percent(tokens.all_outside_accuracy)}. ",
        Styled(
            f"Non-O tokens: precision {shown('precision')}, "
            f"recall {shown('recall')}, F1 {shown('f1')}.",
            "dim",
        ),
    ]
