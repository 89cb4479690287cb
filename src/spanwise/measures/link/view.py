"""Both sides' mentions of each entry, as a view for a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import count_rows
from spanwise.core.kb_ids import split_prefix
from spanwise.measures.errors.examples import Found, Values, filled
from spanwise.measures.errors.passages import Drawn, Extents
from spanwise.measures.link.linker import NO_ENTRY, Mentions
from spanwise.render.html.viewer import Facet, View
from spanwise.run.display import Display

_MENTIONS = {
    "gold": "Gold",
    "predicted": "Predicted",
    "gold_unlinked": "Gold, with no entry",
    "predicted_unlinked": "Predicted, with no entry",
}


def mention_view(
    name: str,
    alignment: Alignment,
    mentions: Mentions,
    entries: Sequence[tuple[str, str | None, int, int]],
    prominent: Mapping[int, str],
    display: Display,
) -> View:
    """`entries` have an id, a name and two counts. A filter offers the `prominent` ones."""
    (span, code), _ = count_rows(mentions.span[mentions.part_of], mentions.part)
    unlinked = mentions.span[mentions.entry == NO_ENTRY]
    span, code = np.append(span, unlinked), np.append(code, np.full(len(unlinked), NO_ENTRY))
    by_id = {each[0]: row for row, each in enumerate(entries)}
    by_rest = {split_prefix(id_)[1]: row for id_, row in by_id.items()}
    rows = [by_id.get(id_, by_rest.get(split_prefix(id_)[1], NONE)) for id_ in mentions.ids]
    entry = np.where(code == NO_ENTRY, NONE, np.array(rows)[code])
    gold, pred, size = alignment.gold, alignment.pred, len(alignment.gold.spans)
    is_predicted, is_first = span >= size, np.zeros(len(span), bool)
    is_first[np.unique(entry, return_index=True)[1]] = True

    def describe(at: int) -> tuple[str, list[Drawn]]:
        row, is_linked = span.item(at), code[at] != NO_ENTRY
        note = (display.entity(mentions.ids[code[at]]) or "") if is_linked else "no entry"
        if is_predicted[at]:
            return "Mention", [Drawn("pred", "Predicted", pred, row - size, note)]
        return "Mention", [Drawn("gold", "Gold", gold, row, note)]

    place = np.full(len(entries), NONE)
    place[[*prominent]] = np.arange(len(prominent))
    differs = np.array([each[2] != each[3] for each in entries], bool)
    facets = {
        "mention": Values.of([*_MENTIONS], is_predicted + 2 * (code == NO_ENTRY)),
        "entry": Values.of([*prominent.values()], place).take(entry),
        "counts": Values.of(("agree", "differ"), differs).take(entry),
        "first": Values.flags({"yes": is_first}),
    }
    view = View(
        name=name,
        title="Mentions of entries",
        facets=[
            Facet("mention", "Mention", _MENTIONS),
            Facet("entry", "Entry", {each: each for each in prominent.values()}, is_menu=True),
            Facet("counts", "The entry's two counts"),
            Facet("first", "One mention for each entry"),
        ],
        faults=["gold", "predicted"],
        noun="mention",
    )
    extents = Extents.of(
        (gold.spans, np.where(is_predicted, NONE, span)),
        (pred.spans, np.where(is_predicted, span - size, NONE)),
    )
    found = Found(alignment.sides, extents, facets, describe, listed=np.zeros(len(gold), bool))
    return filled(view, [found], display, share=0.25)
