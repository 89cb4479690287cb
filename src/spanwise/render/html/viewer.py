"""Joining a result's blocks to the views of examples that its page holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from spanwise.core.text import printable
from spanwise.render.blocks import (
    Block,
    Caption,
    Choice,
    Heading,
    Items,
    Link,
    Paragraph,
    Styled,
    Table,
    Text,
    runs,
)

_FIGURE = re.compile(r"[-+<]?\d[\d,.]*%?(?: to [-+]?\d[\d,.]*)?")

Embedded = dict[str, Any]
"""A view as the page's script reads it."""
_Spread = Callable[[Link, int, Styled], list[str | Styled]]
"""Gives a run that has no link, in the column given, that of the figure before it."""


class View(Protocol):
    """Examples of one sort, which `spanwise.examples` makes."""

    def limited(self, limit: int | None) -> View: ...
    def embedded(self) -> Embedded: ...


def joined(
    blocks: Sequence[Block], views: Sequence[View], before: Sequence[Embedded] = ()
) -> tuple[list[Block], list[Embedded]]:
    """A result's blocks and views, linked under names that the views `before` do not have."""
    taken, names, own = {each["name"] for each in before}, dict[str, str](), []
    for view in (each.embedded() for each in views):
        name, title, number = view["name"], view["title"], 1
        while name in taken:
            number += 1
            name, title = f"{view['name']}-{number}", f"{view['title']} ({number})"
        taken.add(name)
        names |= dict.fromkeys((view["name"], *view["aliases"]), name)
        own.append(view | {"name": name, "title": title})
    return [_linked(block, names) for block in blocks], own


def _linked(block: Block, views: Mapping[str, str]) -> Block:
    """Point a block's links at the views as `views` renames them, and drop those to no view.

    A figure without a link, such as an interval or a p-value, takes that of the figure before it
    in its row or sentence.
    """

    def renamed(link: Link | None) -> Link | None:
        return Link(views[link.view], link.facets) if link and link.view in views else None

    def linked(parts: Sequence[Text], spreads: _Spread) -> list[Text]:
        """The parts with their links renamed. `spreads` may extend a link to the text after it."""
        done: list[Text] = []
        last: Link | None = None
        for at, part in enumerate(parts):
            own: list[str | Styled] = []
            for run in runs(part):
                if run.link:
                    last = renamed(run.link)
                    own.append(run._replace(link=last))
                else:
                    own += spreads(last, at, run) if last else [run]
            done.append(own)
        return done

    def sentence(text: Text) -> Text:
        return linked([text], lambda link, _, run: link.within(run))[0]

    if isinstance(block, Table):
        is_right = block.is_right

        def cell(link: Link, column: int, run: Styled) -> list[str | Styled]:
            return [link.on(run) if is_right(column) and _FIGURE.fullmatch(run.text) else run]

        return replace(block, rows=[linked(row, cell) for row in block.rows])
    if isinstance(block, Items):
        return Items([*map(sentence, block.items)])
    if isinstance(block, (Paragraph, Caption)):
        return replace(block, text=sentence(block.text))
    if isinstance(block, Choice):
        options = {
            name: [_linked(each, views) for each in own] for name, own in block.options.items()
        }
        block = replace(block, options=options)
    return block if isinstance(block, Heading) else replace(block, link=renamed(block.link))


def query_of(link: Link) -> list[tuple[str, str]]:
    """A link as the parameters of the page's address."""
    wanted = (
        (key, [value] if isinstance(value, str) else value) for key, value in link.facets.items()
    )
    return [
        ("view", link.view),
        *((key, printable(value)) for key, values in wanted for value in values),
    ]


def has_one_link(row: Sequence[Text]) -> bool:
    """Whether all of a row's figures open the same examples, so that the whole row can."""
    return len({str(query_of(run.link)) for cell in row for run in runs(cell) if run.link}) == 1


def embedded(views: Sequence[Embedded]) -> dict[str, Any]:
    """All that the page's script reads. A text that several views show is held once."""
    texts: dict[str, int] = {}

    def numbered(name: str, where: Any, text: str, *rest: Any) -> list[Any]:
        return [name, where, texts.setdefault(text, len(texts)), *rest]

    own = [view | {"passages": [numbered(*each) for each in view["passages"]]} for view in views]
    return {"views": own, "texts": list(texts)}
