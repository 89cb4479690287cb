"""The screen of `spanwise score`."""

from __future__ import annotations

from collections.abc import Mapping

from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, Score, TokenScore
from spanwise.core.options import Options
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
from spanwise.run.plan import Plan

_LABELS_ON_SCREEN = 25


def score_blocks(
    modes: Mapping[str, ModeScore],
    tokens: TokenScore | None,
    outcomes: Mapping[str, int],
    documents: int,
    units: int | None,
    plan: Plan,
    is_brief: bool = False,
) -> list[Block]:
    """The first of `modes` is the headline. `units` is how many were resampled, if any were."""
    options, meanings = plan.options, {mode.name: mode.meaning for mode in plan.modes}
    name, headline = next(iter(modes.items()))
    strict = modes.get("strict", headline)
    sizes = (
        f"{counted(documents, 'document')}, "
        f"{counted(strict.gold, 'gold entity', 'gold entities')}, "
        f"{amount(strict.predicted)} predicted"
    )
    others = Table.of(
        (
            {
                "Mode": mode,
                **ScoreLinks(mode).cells(score, options.confidence, options.beta),
                "Credit for": Styled(meanings[mode], "dim"),
            }
            for mode, score in modes.items()
            if mode != name
        ),
        ("Mode", "Credit for"),
    )
    gold = (each.gold for each in strict.by_label.values() if each.gold or not is_brief)
    blocks: list[Block] = [
        Paragraph(_headline(name, headline, options.confidence)),
        _label_table(
            next(x for x in plan.modes if x.name == name), headline, strict, options, is_brief
        ),
        *footnotes(few_units_note(units, options) + few_note(gold)),
        *([others] if others.rows else []),
    ]
    if not outcomes:
        return blocks
    if tokens is not None:
        blocks.append(Paragraph(ScoreLinks("strict").lowering("f1").within(_token_line(tokens))))
    spans = ScoreLinks("strict").all
    cells = [spans.where(outcome=name).count(outcomes[name]) for name in OUTCOME_NAMES]
    return [
        *blocks,
        Heading(f"Outcomes ({sizes})"),
        Table(list(OUTCOME_NAMES.values()), [cells], "r"),
    ]


def score_plot(mode: str, score: ModeScore, confidence: float, signature: str) -> str:
    """F1 with its interval: of all labels, then of gold's commonest, best first."""
    from spanwise.render.svg import MOST_ROWS, PlotRow, dot_plot

    def row(name: str, each: Score, is_total: bool = False) -> PlotRow:
        return PlotRow(
            f"{name} ({amount(each.gold)})", {"": Range(each.f1, each.interval)}, is_total
        )

    used = [each for each in score.by_label.items() if each[1].gold]
    shown = sorted(sorted(used, key=lambda x: -x[1].gold)[:MOST_ROWS], key=lambda x: -x[1].f1)
    rows = [row("All entities", score, True), *(row(*each) for each in shown)]
    return dot_plot(
        rows, f"{mode.capitalize()} F1 (%), with its {level(confidence)} interval", signature
    )


def _headline(name: str, score: Score, confidence: float) -> Text:
    sure = f" ({level(confidence)} interval {between(score.interval)})" if score.interval else ""
    links, title = ScoreLinks(name), f"{name[0].upper()}{name[1:]} F1 {percent(score.f1)}"
    line = links.lowering("f1").within([Styled(title, "strong"), sure])
    for figure in ("precision", "recall"):
        line += [f", {figure} ", links.lowering(figure).on(percent(getattr(score, figure)))]
    if score.change:
        line += [
            ". Change in F1 from the baseline: ",
            links.lowering("f1").on(change_cell(score, "f1")),
        ]
    return line


def _label_table(
    mode: Mode, score: ModeScore, strict: ModeScore, options: Options, is_brief: bool
) -> Table:
    """All labels together, each label, and the averages over them.

    In brief, labels that gold never uses share a row, and so do the rarest of very many.
    """

    def ratios(name: Text, each: Score, label: str | None = None) -> Row:
        cells = ScoreLinks(mode.name, label).cells(each, options.confidence, options.beta)
        return {"Label": name, **cells}

    def row(name: Text, each: Score, label: str | None = None) -> Row:
        gold, predicted = ScoreLinks(mode.name, label).sizes(each, counts_examples(mode))
        return {**ratios(name, each, label), "Gold": gold, "Predicted": predicted}

    rows = [row(Styled("all (micro)", "strong"), score)]
    sizes = {label: strict.by_label[label].gold for label in score.by_label}
    own, shared = label_rows(sizes, _LABELS_ON_SCREEN) if is_brief else ([*sizes], [])
    rows += [row(flagged(label, sizes[label]), score.by_label[label], label) for label in own]
    for name, labels in shared:
        group = [score.by_label[label] for label in labels]
        gold, predicted = sum(each.gold for each in group), sum(each.predicted for each in group)
        rows.append({"Label": name, "Gold": amount(gold), "Predicted": amount(predicted)})
    if len(score.by_label) > 1:
        rows += [ratios(Styled(x, "dim"), getattr(score, x)) for x in ("macro", "weighted")]
    return Table.of(rows)


def _token_line(tokens: TokenScore) -> Text:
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
