"""How often each entry is mentioned, by gold and by the predictions."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np

from spanwise.core.adding import Additive, former
from spanwise.core.arrays import Floats
from spanwise.core.json_values import plain
from spanwise.core.kb_ids import are_one_entry, split_prefix
from spanwise.core.notices import Notice, merge_notices
from spanwise.modes.link.linker import Linker, Mentions, Usage
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import UNDEFINED, counted, percent
from spanwise.render.links import Link
from spanwise.run.display import Display

if TYPE_CHECKING:
    from spanwise.align.table import Alignment
    from spanwise.render.html.viewer import View

Detail = TypeVar("Detail", bound="MentionCounts")

MENTIONS = Link("mentions")
_OF_ENTRIES = MENTIONS.where(mention=("gold", "predicted"))
_MOST_ENTRIES = 10


class _Linking(Protocol):
    @property
    def linker(self) -> Linker: ...


class EntryCounts(NamedTuple):
    """How often each side mentions one entry of the catalogue."""

    id: str | int | None
    name: str | None
    gold: int
    predicted: int


@dataclass(frozen=True)
class Mentioned(Additive, names=or_, originals=or_, prefix_rule=former, catalogue_notices=former):
    """Each side's ids as they were written, with their counts."""

    gold: Counter[str]
    predicted: Counter[str]
    names: Mapping[str, str | None]
    originals: Mapping[str, Hashable]
    usage: Usage
    prefix_rule: str
    notices: tuple[Notice, ...]
    catalogue_notices: tuple[Notice, ...]
    """These are the same in every batch, so they do not add."""

    @classmethod
    def of(cls, linker: Linker, mentions: Mentions) -> Mentioned:
        resolver, (gold, predicted) = linker.resolver, mentions.counts
        return cls(
            gold,
            predicted,
            {id_: resolver.name(id_) for id_ in (*gold, *predicted)} if resolver else {},
            mentions.originals,
            mentions.usage,
            linker.prefix_rule,
            mentions.notices,
            resolver.notices if resolver else (),
        )

    @cached_property
    def ranked(self) -> list[tuple[str, str | None, int, int]]:
        """Each entry's id, name and two counts, with its spellings taken together."""
        gold, predicted, names = self.gold, self.predicted, self.names
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for id_ in gold.keys() | predicted.keys():
            spellings[split_prefix(id_)[1] if self.usage.prefixes else id_].append(id_)
        rows = []
        for rest, ids in spellings.items():
            if len(ids) > 1:
                ids.sort(key=lambda id_: (-gold[id_], id_))
                in_gold, in_pred = (
                    {id_.removesuffix(rest) for id_ in ids if id_ in side}
                    for side in (gold, predicted)
                )
                if are_one_entry(in_gold, in_pred, self.usage.prefixes, self.prefix_rule):
                    name = next(filter(None, map(names.get, ids)), None)
                    counts = (sum(map(side.__getitem__, ids)) for side in (gold, predicted))
                    rows.append((ids[0], name, next(counts), next(counts)))
                    continue
            rows += [(i, names.get(i), gold.get(i, 0), predicted.get(i, 0)) for i in ids]
        return sorted(rows, key=lambda row: (-row[2], -row[3], row[0]))


@dataclass(frozen=True, kw_only=True)
class MentionCounts(Additive):
    """What the details of the link, kb and kb_set modes share."""

    _mentioned: Mentioned = field(repr=False)
    _display: Display | None = field(default=None, repr=False, compare=False)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return merge_notices(self._mentioned.catalogue_notices + self._mentioned.notices)

    @property
    def entries(self) -> list[EntryCounts]:
        """Every entry that either side mentions, the most mentioned first."""
        return list(map(self._entry, self._mentioned.ranked))

    @property
    def count_agreement(self) -> float:
        """2 Σ min(gold, predicted) / Σ (gold + predicted), over the entries' mention counts."""
        counts = self._counts
        return float(2 * counts.min(axis=1).sum() / counts.sum()) if len(counts) else math.nan

    @property
    def rank_correlation(self) -> float:
        """Spearman's coefficient of the mention counts; nan if one side's are all equal."""
        counts = self._counts
        if not len(counts) or (counts == counts[0]).all(axis=0).any():
            return math.nan
        return float(np.corrcoef(_ranks(counts[:, 0]), _ranks(counts[:, 1]))[0, 1])

    @cached_property
    def _counts(self) -> Floats:
        return np.array([row[2:] for row in self._mentioned.ranked], np.int64).reshape(-1, 2)

    def _entry(self, row: tuple[str, str | None, int, int]) -> EntryCounts:
        id_, name, gold, predicted = row
        original, shown = self._mentioned.originals.get(id_), self._visible(id_)
        is_number = isinstance(original, int) and shown == id_
        return EntryCounts(original if is_number else shown, self._visible(name), gold, predicted)  # type: ignore[arg-type]

    def _visible(self, text: str | None) -> str | None:
        return text if self._display is None else self._display.entity(text)

    def _shown(self: Detail, display: Display) -> Detail:
        return replace(self, _display=display)

    def to_dict(self) -> dict[str, Any]:
        return {
            "count_agreement": plain(self.count_agreement),
            "rank_correlation": plain(self.rank_correlation),
            "entries": [entry._asdict() for entry in self.entries],
        }

    def _prominent(self) -> dict[int, str]:
        """The rows of the entries that a table lists, each with a name that masking keeps apart."""
        counts = self._counts
        rows = np.lexsort((counts.min(axis=1), -counts.max(axis=1)))[:_MOST_ENTRIES].tolist()
        shown = (self._visible(self._mentioned.ranked[row][0]) or "…" for row in rows)
        return {
            row: f"{at}. {id_}" for at, (row, id_) in enumerate(zip(rows, shown, strict=True), 1)
        }

    def _view(self, mode: _Linking, alignment: Alignment, display: Display) -> View:
        from spanwise.modes.link.view import mention_view

        mentions, ranked = mode.linker.mentions(alignment), self._mentioned.ranked
        return mention_view(MENTIONS.view, alignment, mentions, ranked, self._prominent(), display)

    def _entry_blocks(self, more: Sequence[str | Styled] = ()) -> list[Block]:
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
        shown, has_names = self._prominent(), bool(self._mentioned.names)
        rows: list[list[Text]] = []
        for row, entry in shown.items():
            id_, name, gold, predicted = self._entry(self._mentioned.ranked[row])
            own, difference = _OF_ENTRIES.where(entry=entry), f"{predicted - gold:+,}"
            rows.append(
                [
                    "" if id_ is None else str(id_),
                    *[name or ""] * has_names,
                    own.where(mention="gold").count(gold),
                    own.where(mention="predicted").count(predicted),
                    own.on(Styled(difference, "bad")) if predicted != gold else "",
                ]
            )
        title = "Mentions per catalogue entry" if has_names or more else "Mentions per entry"
        blocks: list[Block] = [Heading(title), Paragraph(summary)]
        if rows:
            header = ["Id", *["Name"] * has_names, "Gold", "Predicted", "Difference"]
            blocks.append(Table(header, rows, "llr" if has_names else "lr"))
        if len(counts) > len(shown):
            rest = f"These are the {len(shown)} most mentioned; --json lists all {len(counts):,}."
            blocks.append(Paragraph(Styled(rest, "dim")))
        return blocks


def _ranks(counts: Floats) -> Floats:
    """Equal counts share their mean rank."""
    _, group, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - (sizes - 1) / 2)[group]
    return ranks
