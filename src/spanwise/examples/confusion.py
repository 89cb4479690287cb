"""Which labels are taken for which."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from spanwise.align.tally import Tally
from spanwise.core.json_values import Fields
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import amount
from spanwise.render.links import mode_link

_MOST_NAMED_WIDTH = 72
_MOST_COLUMNS = 20
_MOST_CELLS_LISTED = 25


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
    labels = tally.labels()
    if not labels:
        return []
    if len(labels) > _MOST_COLUMNS:
        return _largest_cells(tally, labels)
    confusion = confusion_matrix(tally)
    names, columns = labels, labels
    if (
        not on_page
        and sum(len(label) + 2 for label in labels) + max(map(len, labels)) > _MOST_NAMED_WIDTH
    ):
        columns = [str(number) for number in range(1, len(labels) + 1)]
        names = [f"{number} {label}" for number, label in zip(columns, labels, strict=True)]
    rows: list[list[Text]] = [
        [
            names[gold],
            *(_cell(count, labels[gold], pred) for pred, count in zip(labels, counts, strict=True)),
            _cell(confusion.missed[gold], labels[gold], None),
        ]
        for gold, counts in enumerate(confusion.counts)
    ]
    spurious = (_cell(n, None, pred) for pred, n in zip(labels, confusion.spurious, strict=True))
    rows.append([Styled("(spurious)", "dim"), *spurious, ""])
    return [
        Heading("Label confusion (gold down, predicted across; overlapping pairs count)"),
        Table(["", *columns, "(missed)"], rows),
    ]


def _cell(count: int, gold: str | None, pred: str | None) -> Text:
    if not count:
        return Styled(".", "dim")
    alone = "spurious" if gold is None else "missed" if pred is None else None
    link = mode_link("strict").where(gold=gold, pred=pred, outcome=alone)
    return link.count(count, Styled(amount(count), "strong" if gold == pred else ""))


def _largest_cells(tally: Tally, labels: list[str]) -> list[Block]:
    """List the largest cells off the diagonal, without building the matrix."""
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for cell, count in tally.cells.items():
        counts[cell.gold, cell.predicted] += count
    order = {label: at for at, label in enumerate(labels)}
    pairs = sorted(
        (order[gold], order[pred], count)
        for (gold, pred), count in counts.items()
        if count and gold is not None and pred is not None and gold != pred
    )
    cells: list[tuple[int, str | None, str | None]]
    cells = [(count, labels[gold], labels[pred]) for gold, pred, count in pairs]
    for label in labels:
        missed, spurious = counts[label, None], counts[None, label]
        margins = ((missed, label, None), (spurious, None, label))
        cells += [each for each in margins if each[0]]
    cells.sort(key=lambda cell: -cell[0])
    rows = [
        [gold or "(spurious)", pred or "(missed)", _cell(count, gold, pred)]
        for count, gold, pred in cells[:_MOST_CELLS_LISTED]
    ]
    note = (
        f"{len(labels):,} labels are too many for a matrix. These are the {len(rows)} largest of "
        f"{len(cells):,} cells off its diagonal; --json has them all."
    )
    return [
        Heading("Label confusion"),
        Table(["Gold", "Predicted", "Count"], rows, "llr"),
        Paragraph(Styled(note, "dim")),
    ]
