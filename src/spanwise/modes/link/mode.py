"""The link mode: credit for a pair of spans that name the same catalogue entry."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanwise.align.items import ItemMode, Items, Judgement, alignment_rows
from spanwise.align.modes import Mode, attributed_labels
from spanwise.align.table import Alignment
from spanwise.core.arrays import Ints, pack
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.modes.link.kb import KbMode, KbSetMode, LinkingMode
from spanwise.modes.link.linker import NO_ENTRY, Linker
from spanwise.modes.link.mentions import MENTIONS, MentionCounts, Mentioned
from spanwise.modes.link.resolving import resolver_of
from spanwise.render.blocks import Block, Styled
from spanwise.render.figures import counted, percent
from spanwise.render.links import ScoreLinks

_UNLINKED = (
    (
        "link_unlinked_gold",
        f"{how_many('gold span')} {IS} linked to nothing, and can earn no credit.",
        "--labels keeps only the labels that the catalogue covers.",
    ),
    (
        "link_set_aside",
        f"{how_many('prediction')} {IS} linked to nothing, and set aside by the link mode.",
        "",
    ),
)


@dataclass(frozen=True, kw_only=True)
class LinkDetail(MentionCounts):
    """The further figures of the link mode.

    `set_aside` counts the predictions that name no entry, and `unlinked_gold` such gold spans.
    """

    set_aside: int
    """Predictions that resolve to nothing."""
    unlinked_gold: int
    _linked_gold: int = field(repr=False)
    _credited: int = field(repr=False)
    _unlinked_notices: tuple[Notice, ...] = field(repr=False)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return merge_notices(super().notices + self._unlinked_notices)

    @property
    def linkable_recall(self) -> float:
        """Recall over only the gold spans that resolve to an entry."""
        return self._credited / self._linked_gold if self._linked_gold else math.nan

    def _blocks(self) -> list[Block]:
        aside = counted(self.set_aside, "prediction")
        more: list[str | Styled] = [
            " Linked to nothing: ",
            MENTIONS.where(mention="predicted_unlinked").count(self.set_aside, aside),
            " (set aside), ",
            *(MENTIONS.where(mention="gold_unlinked").count(self.unlinked_gold), " gold."),
        ]
        if self.unlinked_gold:
            recall = ScoreLinks("link").lowering("recall").on(percent(self.linkable_recall))
            more += [" Recall over the gold that links is ", recall, "."]
        return self._entry_blocks(more)

    def to_dict(self) -> dict[str, Any]:
        return {
            "set_aside": self.set_aside,
            "unlinked_gold": self.unlinked_gold,
            "linkable_recall": plain(self.linkable_recall),
            **super().to_dict(),
        }


@dataclass(frozen=True, eq=False)
class LinkMode(LinkingMode):
    """Credits a pair of spans that name the same catalogue entry.

    Labels play no part. Recall is over all gold, precision over the predictions that link.
    """

    name = "link"
    meaning = "same catalogue entry"
    is_all_or_nothing = False
    has_own_errors = False

    def labels_of(self, alignment: Alignment, attribute: str) -> tuple[Ints, Ints]:
        return attributed_labels(alignment, attribute)

    def judge(self, alignment: Alignment) -> Judgement:
        mentions = self.linker.mentions(alignment)
        span, entry = mentions.span, mentions.entry
        row = alignment_rows(alignment)[span]
        set_aside = (entry == NO_ENTRY) & (span >= len(alignment.gold.spans))
        items = Items(span, pack(row, set_aside), entry, row, ~set_aside)
        return Judgement.of(alignment, items, mentions.ids)

    def detail(self, alignment: Alignment) -> LinkDetail:
        judgement = self.judgement(alignment)
        is_linked, is_gold = judgement.items.value != NO_ENTRY, ~judgement.is_predicted
        gold = judgement.items.span[~is_linked & is_gold]
        pred = judgement.items.span[~is_linked & ~is_gold] - len(alignment.gold.spans)
        return LinkDetail(
            set_aside=len(pred),
            unlinked_gold=len(gold),
            _linked_gold=int(np.count_nonzero(is_linked & is_gold)),
            _credited=int(np.count_nonzero(judgement.is_right & is_gold)),
            _mentioned=Mentioned.of(self.linker, self.linker.mentions(alignment)),
            _unlinked_notices=tuple(_unlinked(alignment, gold, pred)),
        )


def _unlinked(alignment: Alignment, gold: Ints, pred: Ints) -> Iterator[Notice]:
    sides = ((alignment.gold, gold), (alignment.pred, pred))
    for (code, summary, advice), (corpus, rows) in zip(_UNLINKED, sides, strict=True):
        if len(rows):
            text = alignment.gold.with_spans(corpus.spans).span_text(rows[0])
            first = ("" if text is None else f"{quote(text)} at ") + corpus.where_span(rows[0])
            yield Notice(code, len(rows), summary, advice, first)


def linking_modes(options: Options, wanted: list[str]) -> dict[str, Mode]:
    """Those of link, kb and kb_set that are wanted, sharing one catalogue."""
    if "link" in wanted and options.link is None:
        raise InputError(
            "the link mode has no catalogue",
            "Give one with --link CATALOGUE.csv. To compare ids alone, use --mode kb.",
        )
    linker = Linker(resolver_of(options), options.kb_prefixes)
    modes: list[ItemMode] = [LinkMode(linker), KbMode(linker, options.nil), KbSetMode(linker)]
    return {mode.name: mode for mode in modes if mode.name in wanted}
