"""What a page's document viewer is given. It knows no feature: each hands it some views."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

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

_Spread = Callable[[Link, int, Styled], list[str | Styled]]
"""Gives a run that has no link, in the column given, that of the figure before it."""
Stretch = tuple[int, int]
Kind = tuple[tuple[str, ...], ...]
"""What some examples have in common: their values in each of a view's facets."""


@dataclass(frozen=True)
class Facet:
    """A property to filter by. An example may have several of its values, or none."""

    key: str
    title: str
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call the values, in the order to offer them. Others go by their own names."""
    is_menu: bool = False
    """Without a menu, only a figure sets this filter."""
    is_counted: bool = True
    """Whether the kinds tell it also of the examples that a sample left out."""
    is_range: bool = False
    """Whether its values come from `range_value`, and a filter is a number that lies in one."""


def range_value(above: float, up_to: float) -> str:
    """The numbers above one and up to another, as the page's script reads them."""
    return f"{json.dumps(above)} {json.dumps(up_to)}"


class Mark(NamedTuple):
    """One side's span in an example. Without a label, it says that the side has none."""

    side: Literal["gold", "pred"]
    """Above the text, or below it."""
    who: str
    label: str | None
    note: str = ""
    """The verdict on its tag."""
    is_right: bool = False
    pieces: Sequence[Stretch] = ()
    """In the passage's text. A string that is not in the text has none."""
    place: Sequence[Stretch] = ()
    """In the document's own unit."""
    score: float | None = None
    text: str | None = None
    """Its string, where the passage does not have it."""
    own: str | None = None
    """What the predictions' text has here, if gold's has another."""
    remark: str | None = None


class Example(NamedTuple):
    kind: int
    title: str
    marks: Sequence[Mark]


class Passage(NamedTuple):
    name: str
    where: Sequence[str]
    text: str
    examples: Sequence[Example]
    document: int
    """The same number for all passages of a document."""
    unit: str = "char"
    has_text: bool = True
    """If not, `text` stands in for it: a number for each token, or a dot for each character."""
    cut: tuple[bool, bool] = (False, False)
    """Whether the document goes on before it, and after it."""
    groups: Sequence[str] = ()
    """Which of the view's groups of documents it belongs to."""
    scope: str = ""
    own: Sequence[str] | None = None
    """The predictions' version, if it differs: plain text and predicted spans by turns."""


@dataclass(frozen=True, kw_only=True)
class View:
    """Examples of one sort, in their documents.

    The first facet has a button for each value. An example without such a value is only drawn.
    """

    name: str
    title: str
    facets: Sequence[Facet]
    faults: Sequence[str]
    """The first facet's values that are shown at first."""
    opens_with: Mapping[str, str] = field(default_factory=dict)
    """Filters on other facets that are set at first."""
    noun: str = "error"
    """What an example with one of the `faults` is called."""
    key: tuple[str, str] = ("Gold above", "Predicted below")
    names_sides: bool = False
    """Whether a tag says whose span it is."""
    has_places: bool = True
    """Whether a span ought to have a place in the text."""
    note: str = ""
    scope: Facet | None = None
    """Whose examples they are, where there are several systems or pairs. The first is shown."""
    aliases: Sequence[str] = ()
    """Other names by which links may ask for the view."""
    kinds: Sequence[tuple[str, Kind, int]] = ()
    """Each kind with its scope and its true count, whether or not the passages hold that many."""
    passages: Sequence[Passage] = ()
    groups: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By scope and name, how many documents each group truly has."""
    documents: int = 0
    is_selection: bool = False
    """Whether its result chose the passages, so that no limit has to."""
    is_abridged: bool = False
    """Whether text that is far from any span belongs to no passage."""


def joined(
    blocks: Sequence[Block], views: Sequence[View], before: Sequence[View] = ()
) -> tuple[list[Block], list[View]]:
    """A result's blocks and views, linked under names that the views `before` do not have."""
    taken, names, own = {each.name for each in before}, dict[str, str](), []
    for view in views:
        name, title, number = view.name, view.title, 1
        while name in taken:
            number += 1
            name, title = f"{view.name}-{number}", f"{view.title} ({number})"
        taken.add(name)
        names |= dict.fromkeys((view.name, *view.aliases), name)
        own.append(replace(view, name=name, title=title))
    return [_linked(block, names) for block in blocks], own


def _linked(block: Block, views: Mapping[str, str]) -> Block:
    """Point a block's links at the views as `views` renames them, and drop those to no view.

    A figure without a link, such as an interval or a p-value, takes that of the figure before it
    in its row or sentence.
    """

    def renamed(link: Link | None) -> Link | None:
        return Link(views[link.view], link.facets) if link and link.view in views else None

    def linked(parts: Sequence[Text], spreads: _Spread) -> list[Text]:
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
        options = {name: [_linked(x, views) for x in own] for name, own in block.options.items()}
        block = replace(block, options=options)
    return block if isinstance(block, Heading) else replace(block, link=renamed(block.link))


def limited(views: Sequence[View], limit: int | None) -> list[View]:
    """With at most `limit` examples of each fault in each scope."""
    if limit is None:
        return list(views)
    return [view if view.is_selection else _limited(view, limit) for view in views]


def _limited(view: View, limit: int) -> View:
    taken = Counter[tuple[str, tuple[str, ...]]]()
    passages = []
    for passage in view.passages:
        kept, is_needed = [], False
        for example in passage.examples:
            scope, (lead, *_), _ = view.kinds[example.kind]
            if any(value in view.faults for value in lead):
                taken[scope, lead] += 1
                if taken[scope, lead] > limit:
                    continue
                is_needed = True
            kept.append(example)
        passages += [passage._replace(examples=kept)] * is_needed
    note = f"--limit keeps {limit:,} of each kind, and the others are not marked."
    return replace(view, passages=passages, note=f"{view.note} {note}".lstrip())


def query_of(link: Link) -> list[tuple[str, str]]:
    """A link as the parameters of the page's address."""
    wanted = ((key, [x] if isinstance(x, str) else x) for key, x in link.facets.items())
    return [("view", link.view), *((key, printable(x)) for key, values in wanted for x in values)]


def has_one_link(row: Sequence[Text]) -> bool:
    """Whether all of a row's figures open the same examples, so that the whole row can."""
    return len({str(query_of(run.link)) for cell in row for run in runs(cell) if run.link}) == 1


class _Numbers(dict[Any, int]):
    """Numbers values as they come, so that the page holds each once."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def embedded(views: Sequence[View]) -> dict[str, Any]:
    """What the page's script reads. Rows are lists, since there may be a hundred thousand."""
    texts = _Numbers()
    return {"views": [_embedded(view, texts) for view in views], "texts": list(texts)}


def _embedded(view: View, texts: _Numbers) -> dict[str, Any]:
    sets, styles, words = _Numbers(), _Numbers(), _Numbers()

    def mark(each: Mark) -> list[Any]:
        rare = zip(Mark._fields[7:], each[7:], strict=True)
        more = {name: value for name, value in rare if value is not None}
        row = [styles[each[:5]], each.pieces, each.place]
        return [*row, more] if more else row

    kinds = [
        [count, sets[scope,], *map(sets.__getitem__, kind)] for scope, kind, count in view.kinds
    ]
    passages = [
        [
            printable(each.name),
            [words[part] for part in each.where],
            texts[each.text],
            [[at, words[title], *map(mark, marks)] for at, title, marks in each.examples],
            each.document,
            words[each.unit],
            [int(flag) for flag in (each.has_text, *each.cut)],
            sets[tuple(each.groups)],
            words[each.scope],
            *([each.own] if each.own else []),
        ]
        for each in view.passages
    ]
    return {
        "name": view.name,
        "title": printable(view.title),
        "facets": [*map(_facet, view.facets)],
        "scopeWords": [],
        "scope": view.scope and _facet(view.scope),
        "faults": view.faults,
        "opensWith": [*view.opens_with.items()],
        "noun": view.noun,
        "key": view.key,
        "namesSides": view.names_sides,
        "note": view.note,
        "hasPlaces": view.has_places,
        "documents": view.documents,
        "isAbridged": view.is_abridged,
        "groups": [[*map(printable, key), count] for key, count in view.groups.items()],
        "kinds": kinds,
        "passages": passages,
        "sets": [[*map(printable, each)] for each in sets],
        "styles": [[printable(x) if isinstance(x, str) else x for x in each] for each in styles],
        "words": [*map(printable, words)],
    }


def _facet(facet: Facet) -> dict[str, Any]:
    return {
        "key": facet.key,
        "title": facet.title,
        "names": [[*map(printable, each)] for each in facet.names.items()],
        "isMenu": facet.is_menu,
        "isCounted": facet.is_counted,
        "isRange": facet.is_range,
    }
