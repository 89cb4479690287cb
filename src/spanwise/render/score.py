"""The screen of `spanwise score`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from spanwise.analysis.certainty.intervals import FEW_ENTITIES
from spanwise.analysis.requirements import Check
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.render.blocks import Block, Heading, Items, Paragraph, Styled, Table, Text
from spanwise.render.figures import amount, between, counted, level, percent
from spanwise.scoring.scores import ModeScore, Score, TokenScore

MODE_MEANINGS = {
    "strict": "same span, same label",
    "exact": "same span, any label",
    "partial": "half for an overlap",
    "type": "overlap, same label",
    "overlap": "enough overlap, same label",
    "soft": "share of overlap, same label",
    "fair": "a near miss is one error",
    "surface": "each distinct string once",
    "link": "same catalogue entry",
}
OUTCOME_NAMES = {
    "correct": "correct",
    "label": "wrong label",
    "boundary": "wrong boundary",
    "label_boundary": "both wrong",
    "missed": "missed",
    "spurious": "spurious",
}


def score_blocks(
    modes: Mapping[str, ModeScore],
    tokens: TokenScore | None,
    outcomes: Mapping[str, int],
    documents: int,
    units: int | None,
    options: Options,
) -> list[Block]:
    """The first of `modes` is the headline. `units` is how many were resampled, if any were."""
    name, headline = next(iter(modes.items()))
    strict = modes["strict"]
    sizes = (
        f"{counted(documents, 'document')}, "
        f"{counted(strict.gold, 'gold entity', 'gold entities')}, "
        f"{amount(strict.predicted)} predicted"
    )
    header = figure_header(headline, options.confidence, options.beta)
    blocks: list[Block] = [
        Paragraph(_headline(name, headline, options.confidence)),
        *_label_table(headline, strict, header, few_units_note(units, options)),
        Table(
            ["Mode", *header, "Credit for"],
            [
                [mode, *figure_cells(score, headline), Styled(MODE_MEANINGS.get(mode, ""), "dim")]
                for mode, score in modes.items()
                if mode != name
            ],
            "l" + "r" * len(header) + "l",
        ),
    ]
    if tokens is not None:
        blocks.append(Paragraph(_token_line(tokens)))
    cells = [amount(outcomes[outcome]) for outcome in OUTCOME_NAMES]
    return [
        *blocks,
        Heading(f"Outcomes ({sizes})"),
        Table(list(OUTCOME_NAMES.values()), [cells], "r"),
    ]


def footer_blocks(notices: Sequence[Notice], signature: str) -> list[Block]:
    """What every command's output ends with."""
    listed: list[Block] = [Heading("Notices"), Items([notice.message for notice in notices])]
    return [*(listed if notices else []), Paragraph(Styled(signature, "code"))]


def figure_header(like: Score, confidence: float, beta: float | None) -> list[str]:
    header = ["Precision", "Recall", "F1"]
    header += [f"{level(confidence)} interval"] if like.interval else []
    return header + ([f"F{beta:g}"] if beta is not None else [])


def figure_cells(score: Score, like: Score) -> list[Text]:
    """A score's cells, under the header that `like` gave."""
    cells: list[Text] = [
        percent(score.precision),
        percent(score.recall),
        Styled(percent(score.f1), "strong"),
    ]
    if like.interval:
        cells.append(Styled(between(score.interval) if score.interval else "", "dim"))
    return cells + ([percent(score.fbeta)] if like.fbeta is not None else [])


def _headline(name: str, score: Score, confidence: float) -> Text:
    sure = f" ({level(confidence)} interval {between(score.interval)})" if score.interval else ""
    return [
        Styled(f"{name[0].upper()}{name[1:]} F1 {percent(score.f1)}", "strong"),
        f"{sure}, precision {percent(score.precision)}, recall {percent(score.recall)}",
    ]


def _label_table(
    score: ModeScore, strict: ModeScore, header: list[str], cautions: list[str | Styled]
) -> list[Block]:
    def row(name: Text, each: Score) -> list[Text]:
        return [name, *figure_cells(each, score), amount(each.gold), amount(each.predicted)]

    rows = [row(Styled("all (micro)", "strong"), score)]
    rows += [
        row(flagged(label, strict.by_label[label].gold), each)
        for label, each in score.by_label.items()
    ]
    if len(score.by_label) > 1:
        averages = {"macro": score.macro, "weighted": score.weighted}
        rows += [
            [Styled(name, "dim"), *figure_cells(each, score), "", ""]
            for name, each in averages.items()
        ]
    notes = cautions + few_note(each.gold for each in strict.by_label.values())
    if score.interval and score.interval[0] == score.interval[1]:
        notes.insert(
            0, Styled("An interval of no width says only that all resamples agree.", "dim")
        )
    table = Table(["Label", *header, "Gold", "Predicted"], rows)
    return [table, *footnotes(notes)]


def footnotes(notes: Sequence[str | Styled]) -> list[Block]:
    """Short remarks as one paragraph, or nothing."""
    spaced = [part for note in notes for part in (" ", note)][1:]
    return [Paragraph(spaced)] if notes else []


def flagged(name: str, gold: float) -> Text:
    return [name, Styled(" *", "warn")] if gold < FEW_ENTITIES else name


def few_note(gold: Iterable[float]) -> list[str | Styled]:
    """The footnote to `flagged`, if any of these counts needs it."""
    warning = f"* Fewer than {FEW_ENTITIES} gold entities: too few to judge."
    return [Styled(warning, "warn")] if any(count < FEW_ENTITIES for count in gold) else []


def few_units_note(units: int | None, options: Options) -> list[str | Styled]:
    """The warning that too little was resampled, if it was."""
    if not units or units >= FEW_ENTITIES:
        return []
    size = counted(units, "document" if options.group_by is None else "group")
    effect = "there are no intervals" if units == 1 else "intervals run too narrow"
    return [Styled(f"With only {size} to resample, {effect}.", "warn")]


def check_blocks(checks: Sequence[Check]) -> list[Block]:
    items: list[Text] = [
        [Styled("passed", "good") if check.passed else Styled("FAILED", "bad"), f" {check}"]
        for check in checks
    ]
    return [Heading("Requirements"), Items(items)] if checks else []


def _token_line(tokens: TokenScore) -> Text:
    return [
        f"Token accuracy {percent(tokens.accuracy)}, but tagging everything O scores "
        f"{percent(tokens.all_outside_accuracy)}. ",
        Styled(
            f"Non-O tokens: precision {percent(tokens.precision)}, "
            f"recall {percent(tokens.recall)}, F1 {percent(tokens.f1)}.",
            "dim",
        ),
    ]
