"""What the link, kb and kb_set modes share: how often each side mentions each entry."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from spanwise.align.items import ItemMode, Judgement
from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import Floats, count_rows
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.kb_ids import NIL, are_one_entry, split_prefix
from spanwise.core.messages import IN_SIDE
from spanwise.core.notices import Notice
from spanwise.examples.passages import Note, Passages, pair_layers
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.modes.details import ModeDetail
from spanwise.modes.link.linker import NO_ENTRY, Linker, Usage
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import UNDEFINED, counted, percent
from spanwise.render.links import Link
from spanwise.run.display import Display
from spanwise.stats.bounds import share

MENTIONS = Link("mentions")
_OF_ENTRIES = MENTIONS.where(mention=("gold", "predicted"))
_MOST_ENTRIES = 10
_KINDS = {
    "gold": "Gold",
    "predicted": "Predicted",
    "gold_unlinked": "Gold, with no entry",
    "predicted_unlinked": "Predicted, with no entry",
}

AnyLinking = TypeVar("AnyLinking", bound="LinkingMode")


class _Row(NamedTuple):
    """The fields of `EntryCounts` before any text is hidden."""

    id: str
    name: str | None
    gold: int
    predicted: int


class EntryCounts(NamedTuple):
    """How often each side mentions one entry of the catalogue."""

    id: str | int | None
    name: str | None
    gold: int
    predicted: int


@dataclass(frozen=True, eq=False)
class LinkingMode(ItemMode):
    """A mode whose items are entries. Labels play no part."""

    linker: Linker
    uses_labels = False
    compares_ids = True

    def facts(self) -> dict[str, object]:
        resolver = self.linker.resolver
        return {"link": resolver.signature} if resolver else {}

    def spelling(self, judgement: Judgement, item: int, hide: Callable[[Any], Any]) -> str | None:
        value = judgement.value_of(item)
        return value if value == NIL else hide(value)

    def interpret(self, string: str, label: str, side: Side) -> str | None:
        entry = self.linker.resolve([string])[0].entry if self.linker.resolver else None
        return None if entry is None else str(entry)

    def knowing(self: AnyLinking, detail: MentionCounts) -> AnyLinking:
        return replace(self, linker=replace(self.linker, known=detail._usage))

    def refuse(self, detail: MentionCounts) -> None:
        """Stop if a side has spans, but neither ids nor a catalogue to look them up in."""
        for side in detail._usage.without_ids:
            raise InputError(
                f"no span{IN_SIDE[side]} has an id, which the {self.name} mode compares",
                f'Give the spans a "kb_id", or say where it is: --{side}-kb-column COLUMN in a '
                f"column file, --{side}-field kb_id=PATH in JSON. To look the strings up instead, "
                "add --link CATALOGUE.csv.",
            )


@dataclass(frozen=True, kw_only=True)
class MentionCounts(ModeDetail):
    """What the details of the link, kb and kb_set modes share."""

    _keys: ClassVar[tuple[str, ...]] = ("count_agreement", "rank_correlation", "entries")
    _usage: Usage = field(repr=False)

    def _final_notices(self) -> Iterable[Notice]:
        return self._usage.catalogue_notices + self._usage.notices

    @property
    def entries(self) -> list[EntryCounts]:
        """Every entry that either side mentions, the most mentioned first."""
        return list(map(self._as_shown, self._ranked))

    @property
    def count_agreement(self) -> float:
        """2 Σ min(gold, predicted) / Σ (gold + predicted), over the entries' mention counts."""
        return share(2 * int(self._counts.min(axis=1).sum()), int(self._counts.sum()))

    @property
    def rank_correlation(self) -> float:
        """Spearman's coefficient of the mention counts; nan if one side's are all equal."""
        counts = self._counts
        if not len(counts) or (counts == counts[0]).all(axis=0).any():
            return math.nan
        return float(np.corrcoef(_ranks(counts[:, 0]), _ranks(counts[:, 1]))[0, 1])

    @cached_property
    def _ranked(self) -> list[_Row]:
        """Each entry's row, with the spellings of its id taken together."""
        usage, rows = self._usage, []
        gold, predicted = usage.gold, usage.predicted
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for id_ in gold.keys() | predicted.keys():
            spellings[split_prefix(id_)[1] if usage.prefixes else id_].append(id_)
        for rest, ids in spellings.items():
            if len(ids) > 1:
                ids.sort(key=lambda id_: (-gold[id_], id_))
                in_gold = {id_.removesuffix(rest) for id_ in ids if id_ in gold}
                in_pred = {id_.removesuffix(rest) for id_ in ids if id_ in predicted}
                if are_one_entry(in_gold, in_pred, usage.prefixes, usage.prefix_rule):
                    name = next(filter(None, map(usage.names.get, ids)), None)
                    counts = sum(gold[x] for x in ids), sum(predicted[x] for x in ids)
                    rows.append(_Row(ids[0], name, *counts))
                    continue
            rows += [_Row(id_, usage.names.get(id_), gold[id_], predicted[id_]) for id_ in ids]
        return sorted(rows, key=lambda row: (-row.gold, -row.predicted, row.id))

    @cached_property
    def _counts(self) -> Floats:
        return np.array([(row.gold, row.predicted) for row in self._ranked], np.int64).reshape(
            -1, 2
        )

    def _as_shown(self, row: _Row) -> EntryCounts:
        """An entry as output may show it. An id that was given as an integer is one again."""
        visible = self._visible(row.id)
        id_ = self._usage.numbers.get(row.id, row.id) if visible == row.id else visible
        return EntryCounts(id_, self._visible(row.name), row.gold, row.predicted)

    def _visible(self, text: str | None) -> str | None:
        """An id or a name as output may show it."""
        return text if self._display is None else self._display.entity(text)

    def _prominent(self) -> dict[int, str]:
        """The rows of the entries that a table lists, each with a name that masking keeps apart."""
        rows = np.lexsort((self._counts.min(axis=1), -self._counts.max(axis=1)))[:_MOST_ENTRIES]
        return {
            row: f"{at}. {self._visible(self._ranked[row].id) or '…'}"
            for at, row in enumerate(rows.tolist(), 1)
        }

    def _view(self, mode: LinkingMode, alignment: Alignment, display: Display) -> View:
        """Both sides' mentions of each entry, for a page."""
        mentions = mode.linker.mentions(alignment)
        entries, prominent = self._ranked, self._prominent()
        (span, code), _ = count_rows(mentions.span[mentions.part_of], mentions.part)
        unlinked = mentions.span[mentions.entry == NO_ENTRY]
        span, code = np.append(span, unlinked), np.append(code, np.full(len(unlinked), NO_ENTRY))
        by_id = {entry.id: row for row, entry in enumerate(entries)}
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
        differs = Values.of(
            ("agree", "differ"), np.array([x.gold != x.predicted for x in entries], bool)
        )
        names = {each: each for each in prominent.values()}
        facets = {
            "mention": Facet.of("Mention", _KINDS, is_predicted + 2 * (code == NO_ENTRY)),
            "entry": Facet(
                "Entry", Values.of([*prominent.values()], place).take(entry), names, True
            ),
            "counts": Facet("Entries whose two counts {}", differs.take(entry)),
            "first": Facet(
                "{}", Values.flags({"yes": is_first}), {"yes": "One mention of each entry"}
            ),
        }
        sides = np.where(is_predicted, NONE, span), np.where(is_predicted, span - size, NONE)
        layers = [each.without_absent() for each in pair_layers(gold, pred, *sides)]
        examples = [Examples(facets, Passages(alignment.sides, layers, describe))]
        return View(
            MENTIONS.view, "Mentions of entries", examples, display, [*_KINDS][:2], "mention", 0.25
        )

    def _entry_blocks(self, more: Sequence[str | Styled] = ()) -> list[Block]:
        """The table of the most mentioned entries. `more` goes on from the line above it."""
        counts, correlation = self._counts, self.rank_correlation
        equal = int(np.count_nonzero(counts[:, 0] == counts[:, 1]))
        once, differing = _OF_ENTRIES.where(first="yes"), _OF_ENTRIES.where(counts="differ")
        summary: Text = [
            *("Counts agree for ", once.where(counts="agree").count(equal), " of "),
            once.count(len(counts), counted(len(counts), "entry", "entries")),
            *(": count agreement ", differing.on(percent(self.count_agreement))),
            f", rank correlation {UNDEFINED if math.isnan(correlation) else f'{correlation:.2f}'}.",
            *more,
        ]
        shown, has_names = self._prominent(), bool(self._usage.names)
        rows: list[list[Text]] = []
        for row, entry in shown.items():
            id_, name, gold, predicted = self._as_shown(self._ranked[row])
            own, difference = _OF_ENTRIES.where(entry=entry), f"{predicted - gold:+,}"
            names = [name or ""] if has_names else []
            sides = (
                own.where(mention="gold").count(gold),
                own.where(mention="predicted").count(predicted),
            )
            excess = own.on(Styled(difference, "bad")) if predicted != gold else ""
            rows.append(["" if id_ is None else str(id_), *names, *sides, excess])
        title = "Mentions per catalogue entry" if has_names or more else "Mentions per entry"
        blocks: list[Block] = [Heading(title), Paragraph(summary)]
        if rows:
            header = ["Id", *(["Name"] if has_names else []), "Gold", "Predicted", "Difference"]
            blocks.append(Table(header, rows, "llr" if has_names else "lr"))
        if len(counts) > len(shown):
            rest = f"These are the {len(shown)} most mentioned; --json lists all {len(counts):,}."
            blocks.append(Paragraph(Styled(rest, "dim")))
        return blocks


def _ranks(counts: Floats) -> Floats:
    """The rank of each count. Equal counts share their mean rank."""
    _, group, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - (sizes - 1) / 2)[group]
    return ranks
