"""Both sides' mentions of each entry, as a view for a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import count_rows
from spanwise.core.kb_ids import split_prefix
from spanwise.examples.passages import Note, Passages, pair_layers
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.modes.link.linker import NO_ENTRY, Mentions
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

    def describe(at: int) -> Note:
        value = None if code[at] == NO_ENTRY else display.entity(mentions.ids[code[at]]) or ""
        return Note("Mention", "no entry" if value is None else value, value=value)

    place = np.full(len(entries), NONE)
    place[[*prominent]] = np.arange(len(prominent))
    differs = Values.of(("agree", "differ"), np.array([x[2] != x[3] for x in entries], bool))
    names = {each: each for each in prominent.values()}
    facets = {
        "mention": Facet.of("Mention", _MENTIONS, is_predicted + 2 * (code == NO_ENTRY)),
        "entry": Facet("Entry", Values.of([*prominent.values()], place).take(entry), names, True),
        "counts": Facet("Entries whose two counts {}", differs.take(entry)),
        "first": Facet("{}", Values.flags({"yes": is_first}), {"yes": "One mention of each entry"}),
    }
    sides = np.where(is_predicted, NONE, span), np.where(is_predicted, span - size, NONE)
    layers = [each.without_absent() for each in pair_layers(gold, pred, *sides)]
    examples = [Examples(facets, Passages(alignment.sides, layers, describe))]
    return View(name, "Mentions of entries", examples, display, [*_MENTIONS][:2], "mention", 0.25)
