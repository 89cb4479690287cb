"""The table of one data set's F1 under each convention."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from spanwise.analysis.explanation.variants import Convention
from spanwise.render.blocks import Block, Paragraph, Styled, Table, Text
from spanwise.render.figures import change, percent

_NOTE = (
    "Each row changes one thing. Those of repair, attribution, labels, trim, nesting and mode are "
    "options of spanwise score. Where several spans overlap, nervaluate and FairEval pair them in "
    "their own ways, so their figures can differ from these."
)


def explanation_blocks(
    f1: float,
    used_by: Sequence[str],
    conventions: Sequence[Convention],
    unchanged: Sequence[Convention],
) -> list[Block]:
    own = Styled("strict, as scored", "strong")
    rows: list[list[Text]] = [[own, Styled(percent(f1), "strong"), "", ", ".join(used_by), ""]]
    rows += [
        [
            [Styled(f"{each.topic}: ", "dim"), each.name],
            Styled(percent(each.f1), "strong"),
            change(each.difference),
            ", ".join(each.used_by),
            _documents(each),
        ]
        for each in conventions
    ]
    header = ["Convention", "F1", "Change", "Used by", "First documents"]
    blocks: list[Block] = [Table(header, rows, "lrrl")]
    if unchanged:
        names = []
        for topic, group in groupby(unchanged, key=lambda each: each.topic):
            names.append(f"{topic}: " + ", ".join(map(_with_users, group)))
        blocks.append(Paragraph(f"No change from {'; '.join(names)}."))
    return [*blocks, Paragraph(Styled(_NOTE, "dim"))]


def _with_users(convention: Convention) -> str:
    users = ", ".join(convention.used_by)
    return f"{convention.name} ({users})" if users else convention.name


def _documents(convention: Convention) -> Text:
    more = convention.document_count - len(convention.documents)
    listed = ", ".join(map(str, convention.documents))
    return [listed, Styled(f" (+{more:,})" if more else "", "dim")]
