"""What sums up the errors: the fixes that gain most, confused labels and frequent strings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.align.counts import f_score
from spanwise.align.table import CORRECT, MISSED, NONE, OUTCOMES, SPURIOUS, Alignment
from spanwise.align.tally import Tally
from spanwise.core.arrays import Ints, count_rows
from spanwise.core.json_values import Fields
from spanwise.core.span_texts import span_texts
from spanwise.examples.descriptions import error_name
from spanwise.examples.errors import ErrorTable
from spanwise.render.blocks import Block, Heading, Link, Paragraph, Row, Styled, Table, Text
from spanwise.render.figures import change, percent
from spanwise.render.links import mode_link
from spanwise.run.display import Display

FIXES_NOTE = "Each row mends only its own errors, so the gains do not add up."

_MOST_NAMED_WIDTH = 72
_MOST_COLUMNS = 20
_MOST_CELLS_LISTED = 25


@dataclass(frozen=True)
class Fix(Fields):
    """Mending these `count` errors, and no others, adds `gain` to strict F1 and makes it `f1`."""

    kind: str
    cause: str | None
    count: int
    gain: float
    f1: float


def rank_fixes(table: ErrorTable) -> list[Fix]:
    """One fix for each kind and cause that lowers the table's mode, the greatest gain first.

    A mended error that counts in gold becomes right, and any other goes.
    """
    weights = table.weights()
    totals = np.array([each.sum() for each in table.mode.weigh(table.alignment)], float)
    gains = np.where(weights[:, :1] > 0, 1.0, 0.0) - weights
    wrong = np.flatnonzero((table.kind != CORRECT) & (weights[:, 2:] < weights[:, :2]).any(axis=1))
    kinds, causes, before = table.kind[wrong], table.cause[wrong], float(f_score(totals))
    fixes = []
    for kind, cause in zip(*count_rows(kinds, causes)[0], strict=True):
        rows = wrong[(kinds == kind) & (causes == cause)]
        f1 = float(f_score(totals + gains[table.mended_with(rows)].sum(axis=0)))
        name = None if cause == NONE else table.causes[cause]
        fixes.append(Fix([*table.kinds][kind], name, len(rows), f1 - before, f1))
    return sorted(fixes, key=lambda fix: (-fix.gain, -fix.count))


def fix_blocks(fixes: Sequence[Fix]) -> list[Block]:
    """The fixes of the strict mode, as a table."""
    spans = mode_link("strict")
    table = Table.of(
        {
            "Error": error_name(fix.kind, fix.cause),
            "Count": spans.where(outcome=fix.kind, cause=fix.cause or "").count(fix.count),
            "Gain": Styled(change(fix.gain), "strong"),
            "Strict F1 if mended": percent(fix.f1),
        }
        for fix in fixes
    )
    note = Paragraph(Styled(FIXES_NOTE, "dim"))
    return [Heading("What to fix first"), table, note] if fixes else []


@dataclass(frozen=True)
class Confusion(Fields):
    """`counts[i][j]` pairs have gold label `labels[i]` and predicted label `labels[j]`.

    A pair counts whether or not its boundaries agree. So a row and its `missed` add up to the
    label's gold spans, and a column and its `spurious` to its predictions.
    """

    labels: list[str]
    counts: list[list[int]]
    missed: list[int]
    spurious: list[int]


def confusion_matrix(tally: Tally) -> Confusion:
    """Count the pairs by gold's label and the predicted one."""
    labels = tally.labels()
    index = {label: at for at, label in enumerate([*labels, None])}
    table = [[0] * len(index) for _ in index]
    for cell, count in tally.cells.items():
        table[index[cell.gold]][index[cell.predicted]] += count
    *rows, spurious = table
    return Confusion(labels, [row[:-1] for row in rows], [row[-1] for row in rows], spurious[:-1])


def confusion_blocks(tally: Tally, on_page: bool = False) -> list[Block]:
    """Show the confusion matrix, or its largest cells if it is huge.

    In print, columns whose names are too wide go by number.
    """
    labels, counts = tally.labels(), Counter[tuple[str | None, str | None]]()
    for each, count in tally.cells.items():
        counts[each.gold, each.predicted] += count

    def cell(gold: str | None, pred: str | None) -> Text:
        if not counts[gold, pred]:
            return Styled(".", "dim")
        alone = "spurious" if gold is None else "missed" if pred is None else None
        link = mode_link("strict").where(gold=gold, pred=pred, outcome=alone)
        return link.count(counts[gold, pred], style="strong" if gold == pred else "")

    if len(labels) > _MOST_COLUMNS:
        confused = [(gold, pred) for gold, pred in +counts if gold != pred]
        confused.sort(key=lambda pair: (-counts[pair], None in pair, pair[0] or "", pair[1] or ""))
        rows = [
            [gold or "(spurious)", pred or "(missed)", cell(gold, pred)]
            for gold, pred in confused[:_MOST_CELLS_LISTED]
        ]
        note = (
            f"{len(labels):,} labels are too many for a matrix. These are the {len(rows)} largest "
            f"of {len(confused):,} cells off its diagonal; --json has them all."
        )
        table = Table(["Gold", "Predicted", "Count"], rows, "llr")
        return [Heading("Label confusion"), table, Paragraph(Styled(note, "dim"))]
    names, columns = labels, labels
    if not on_page and len("  ".join([max(labels, key=len), *labels])) > _MOST_NAMED_WIDTH:
        columns = [str(number) for number in range(1, len(labels) + 1)]
        names = [f"{number} {label}" for number, label in zip(columns, labels, strict=True)]
    rows = [
        [name, *(cell(gold, pred) for pred in [*labels, None])]
        for name, gold in zip(names, labels, strict=True)
    ]
    rows.append([Styled("(spurious)", "dim"), *(cell(None, pred) for pred in labels), ""])
    return [
        Heading("Label confusion (gold down, predicted across; overlapping pairs count)"),
        Table(["", *columns, "(missed)"], rows),
    ]


@dataclass(frozen=True)
class FrequentString(Fields):
    """A string that is often in error, with its label and how often."""

    text: str
    label: str
    count: int


def unpaired_strings(alignment: Alignment, rows: Ints) -> Iterator[tuple[str, Ints, list[str]]]:
    """For "missed" and for "spurious": which of these rows are, and the text of each one's span."""
    for outcome, corpus, span_row in (
        (MISSED, alignment.gold, alignment.gold_row),
        (SPURIOUS, alignment.pred, alignment.pred_row),
    ):
        own = rows[alignment.outcome[rows] == outcome]
        yield OUTCOMES[outcome], own, span_texts(corpus, corpus.spans.take(span_row[own]))


def frequent_strings(
    alignment: Alignment, display: Display, rows: Ints | None = None, most: int = 10
) -> dict[str, list[FrequentString]]:
    """The strings most often "missed" and most often "spurious", in `rows` or in all."""
    rows = np.arange(len(alignment)) if rows is None else rows
    label = alignment.either(alignment.gold.spans.label, alignment.pred.spans.label)
    frequent = {}
    for kind, own, texts in unpaired_strings(alignment, rows):
        # Ties stay in reading order: the alphabet would say something of masked strings.
        counts = Counter(zip(texts, label[own].tolist(), strict=True))
        frequent[kind] = [
            FrequentString(shown, alignment.labels[code], count)
            for (text, code), count in counts.most_common(most)
            if (shown := display.entity(text))
        ]
    return frequent


def frequent_blocks(frequent: Mapping[str, Sequence[FrequentString]], errors: Link) -> list[Block]:
    """List the strings that were missed or spurious more than once."""
    blocks: list[Block] = []
    for kind, strings in frequent.items():
        rows: list[Row] = [
            {
                "Times": errors.where(outcome=kind, label=x.label, detail=x.text).count(x.count),
                "Label": x.label,
                "Text": x.text,
            }
            for x in strings
            if x.count > 1
        ]
        blocks += [Heading(f"Most often {kind}"), Table.of(rows, ("Label", "Text"))] if rows else []
    return blocks
