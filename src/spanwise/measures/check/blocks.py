"""The screen of `spanwise check`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from spanwise.core.choices import as_typed
from spanwise.core.text import listing
from spanwise.measures.check.inspection import Contents
from spanwise.measures.check.problems import KINDS, Problem
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Paragraph,
    Style,
    Styled,
    Table,
    Text,
    WithPaths,
)
from spanwise.render.figures import amount, counted
from spanwise.render.scores import without_folders

_SIDES = {"gold": "Gold", "pred": "Predicted"}
_ADVICE = {
    "illegal_tags": "For predictions, --repair chooses how they are read.",
    "edge_whitespace": "--trim whitespace forgives it.",
    "duplicate": "Each counts once.",
    "nesting": "All are scored, unless --nested says otherwise.",
}


def check_blocks(
    files: Sequence[Contents],
    problems: Sequence[Problem],
    limit: int | None,
    reading: Sequence[str],
) -> list[Block]:
    """`limit` is the most problems of one kind to list."""
    blocks: list[Block] = []
    for contents in files:
        title = contents.name if len(files) == 1 else f"{_SIDES[contents.side]}: {contents.name}"
        blocks += [Heading(title), Table(["", ""], _detected(contents), "l")]
    if reading:
        blocks.append(Paragraph(f"Read as with {as_typed(reading)}"))
    if labels := sorted({label for contents in files for label in contents.labels}):
        header = [_SIDES[each.side] for each in files] if len(files) > 1 else ["Entities"]
        rows = [[name, *(amount(each.labels.get(name, 0)) for each in files)] for name in labels]
        blocks.append(Table(["Label", *header], rows))
    for kind, group in groupby(problems, lambda problem: problem.kind):
        found = list(group)
        items: list[Text] = [
            [_with_paths(p.where, ": ", "dim"), _with_paths(p.message)] for p in found[:limit]
        ]
        if len(items) < len(found):
            items.append(Styled(f"and {amount(len(found) - len(items))} more", "dim"))
        heading = f"{KINDS[kind]}: {amount(len(found))}"
        blocks += [
            Heading(f"{heading}. {_ADVICE[kind]}" if kind in _ADVICE else heading),
            Items(items),
        ]
    verdict = Styled(f"{counted(len(problems), 'problem')}.", "bad")
    return [*blocks, Paragraph(verdict if problems else Styled("No problems.", "good"))]


def _with_paths(message: str, end: str = "", style: Style = "") -> Styled:
    end *= bool(message)
    return WithPaths.of(f"{message}{end}", f"{without_folders(message)}{end}", style)


def _detected(contents: Contents) -> list[list[Text]]:
    sizes = [counted(contents.documents, "document")]
    sizes += [] if contents.tokens is None else [counted(contents.tokens, "token")]
    sizes.append(counted(contents.entities, "entity", "entities"))
    facts = {
        "format": contents.format,
        **contents.detected,
        **{f"fields {fate}": listing(names, 20) for fate, names in contents.fields.items()},
        "scheme": contents.scheme,
        "unit": contents.unit,
        "holds": ", ".join(sizes),
    }
    return [[Styled(name, "dim"), value] for name, value in facts.items() if value]
