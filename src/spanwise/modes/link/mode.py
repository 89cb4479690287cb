"""The link mode: credit for a pair of spans that name the same catalogue entry."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from spanwise.align.items import Items, Judgement, alignment_rows
from spanwise.align.modes import Mode, attributed_labels
from spanwise.align.table import Alignment, once_per_alignment
from spanwise.core.arrays import Ints, pack
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.modes.link.kb import KbMode, KbSetMode
from spanwise.modes.link.linker import NO_ENTRY, Linker
from spanwise.modes.link.mentions import MENTIONS, LinkingMode, MentionCounts
from spanwise.modes.link.resolving import resolver_of
from spanwise.render.blocks import Block, Styled
from spanwise.render.figures import counted, percent
from spanwise.render.links import ScoreLinks
from spanwise.stats.bounds import share


@dataclass(frozen=True, kw_only=True)
class LinkDetail(MentionCounts):
    """The further figures of the link mode.

    `set_aside` counts the predictions that name no entry, and `unlinked_gold` such gold spans.
    """

    _keys = ("set_aside", "unlinked_gold", "linkable_recall", *MentionCounts._keys)
    set_aside: int
    unlinked_gold: int
    _linked_gold: int = field(repr=False)
    _credited: int = field(repr=False)

    @property
    def linkable_recall(self) -> float:
        """Recall over only the gold spans that resolve to an entry."""
        return share(self._credited, self._linked_gold)

    def _blocks(self) -> list[Block]:
        """The blocks on entries, with how many spans of each side link to nothing."""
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

    @once_per_alignment
    def judgement(self, alignment: Alignment) -> Judgement:
        """Match aligned spans that name one entry. Predictions without any are not counted."""
        mentions = self.linker.mentions(alignment)
        span, entry = mentions.span, mentions.entry
        row = alignment_rows(alignment)[span]
        set_aside = (entry == NO_ENTRY) & (span >= len(alignment.gold.spans))
        items = Items(span, pack(row, set_aside), entry, row, ~set_aside)
        return Judgement.of(alignment, items, mentions.ids)

    def detail(self, alignment: Alignment) -> LinkDetail:
        """Count the spans of each side that are linked to nothing, with notices of them."""
        judgement = self.judgement(alignment)
        is_linked, is_gold = judgement.items.value != NO_ENTRY, ~judgement.is_predicted
        gold = judgement.items.span[~is_linked & is_gold]
        pred = judgement.items.span[~is_linked & ~is_gold] - len(alignment.gold.spans)
        of_gold = f"{how_many('gold span')} {IS} linked to nothing, and can earn no credit."
        of_pred = (
            f"{how_many('prediction')} {IS} linked to nothing, and set aside by the link mode."
        )
        advice = "--labels keeps only the labels that the catalogue covers."

        def example(side: Corpus, row: int) -> str:
            text = alignment.gold.with_spans(side.spans).span_text(row)
            return ("" if text is None else f"{quote(text)} at ") + side.where_span(row)

        return LinkDetail(
            set_aside=len(pred),
            unlinked_gold=len(gold),
            _linked_gold=int(np.count_nonzero(is_linked & is_gold)),
            _credited=int(np.count_nonzero(judgement.is_right & is_gold)),
            _usage=self.linker.mentions(alignment).usage,
            _notices=(
                Notice.of_rows(
                    "link_unlinked_gold", of_gold, partial(example, alignment.gold), gold, advice
                ),
                Notice.of_rows("link_set_aside", of_pred, partial(example, alignment.pred), pred),
            ),
        )


def linking_modes(options: Options, needs_catalogue: bool) -> dict[str, Mode]:
    """The link, kb and kb_set modes, sharing one catalogue."""
    if needs_catalogue and options.link is None:
        raise InputError(
            "the link mode has no catalogue",
            "Give one with --link CATALOGUE.csv. To compare ids alone, use --mode kb.",
        )
    linker = Linker(resolver_of(options), options.kb_prefixes)
    return {
        "link": LinkMode(linker),
        "kb": KbMode(linker, options.nil),
        "kb_set": KbSetMode(linker),
    }
