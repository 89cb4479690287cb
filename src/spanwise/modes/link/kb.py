"""The kb and kb_set modes, which compare knowledge-base ids, and where their loss comes from."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spanwise.align.items import WRONG, ItemMode, Items, Judgement, barred, both_sides
from spanwise.align.table import NONE, Alignment
from spanwise.core.arrays import Bools, Ints, count_rows, objects, pack
from spanwise.core.attributes import values_of
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import plain
from spanwise.core.kb_ids import NIL, split_prefix
from spanwise.core.messages import IN_SIDE, IS, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.modes.link.candidates import Ranks, rank_among
from spanwise.modes.link.linker import NO_ENTRY, SIDES, Linker, Mentions
from spanwise.modes.link.mentions import MentionCounts, Mentioned
from spanwise.render.blocks import Block, Heading, Paragraph, Table, Text
from spanwise.render.figures import amount, counted, percent
from spanwise.render.links import Link, mode_link
from spanwise.render.scores import wholly_right

_CAUSES = {
    "mention": "Finding the mention",
    "entry": "Choosing the entry",
    "nil": "NIL on one side, an entry on the other",
}
_MENTION, _ENTRY, _NIL = range(len(_CAUSES))
_MOST_CONFUSED = 10

Flags = dict[str, Bools]
AnyLinking = TypeVar("AnyLinking", bound="LinkingMode")


class ConfusedIds(NamedTuple):
    """How often one id was predicted for a mention that gold links to another."""

    gold: str | None
    predicted: str | None
    times: int


@dataclass(frozen=True, kw_only=True)
class _IdDetail(MentionCounts):
    _confusions: Counter[tuple[str, str]] = field(repr=False)

    @property
    def confused(self) -> list[ConfusedIds]:
        """The commonest first."""
        ranked = sorted(self._confusions.items(), key=lambda each: (-each[1], each[0]))
        return [ConfusedIds(self._visible(a), self._visible(b), times) for (a, b), times in ranked]

    def _most_confused(self) -> dict[tuple[str, str], str]:
        """The commonest confusions, each with a name that masking keeps distinct."""
        ranked = sorted(self._confusions.items(), key=lambda each: (-each[1], each[0]))
        return {
            (a, b): f"confusion {at}, {self._visible(a) or '…'} as {self._visible(b) or '…'}"
            for at, ((a, b), times) in enumerate(ranked[:_MOST_CONFUSED], 1)
            if times > 1
        }

    def _facets(
        self, mode: LinkingMode, alignment: Alignment, gold: Ints, predicted: Ints
    ) -> dict[str, Flags]:
        """What a page tells apart in pairs of items, either of which may be `NONE`."""
        judgement = mode.judgement(alignment)
        value, code = judgement.items.value, {x: at for at, x in enumerate(judgement.values)}
        is_pair, has_entry = (gold != NONE) & (predicted != NONE), value != NO_ENTRY
        flags = {
            name: is_pair
            & (value[gold] == code.get(a, NONE))
            & (value[predicted] == code.get(b, NONE))
            for (a, b), name in self._most_confused().items()
        }
        flags["an entry in gold"] = is_linkable = (gold != NONE) & has_entry[gold]
        flags["its mention found"] = is_linkable & _is_found(judgement)[gold]
        return {"detail": flags}

    def _confused_blocks(self, items: Link) -> list[Block]:
        rows: list[list[Text]] = [
            [
                items.where(detail=name, outcome="wrong").count(self._confusions[ids]),
                *(self._visible(each) or "" for each in ids),
            ]
            for ids, name in self._most_confused().items()
        ]
        table = Table(["Times", "Gold", "Predicted"], rows, "rl")
        return [Heading("Ids most often confused"), table] if rows else []

    def to_dict(self) -> dict[str, Any]:
        return {"confused": [each._asdict() for each in self.confused], **super().to_dict()}


@dataclass(frozen=True, kw_only=True)
class KbDetail(_IdDetail):
    """The further figures of the kb mode.

    `linkable` gold mentions have an entry. Of those, `found` had their boundaries predicted, and
    `linked` also got their entry. `mention_recall` is `found / linkable`. `losses` has the "fp" and
    "fn" of the steps "mention", "entry" and "nil", which add up to the mode's.
    """

    losses: Mapping[str, Mapping[str, int]]
    """The "fp" and "fn" that come from the "mention", the "entry" and "nil"."""
    linkable: int
    """Gold mentions that have an entry."""
    found: int
    """Those of them whose boundaries were predicted."""
    linked: int
    """Those of them that also got the right entry."""
    _ranks: Ranks = field(repr=False)
    _left_out: tuple[Notice, ...] = field(repr=False)

    @property
    def mention_recall(self) -> float:
        return self.found / self.linkable if self.linkable else math.nan

    @property
    def accuracy(self) -> float:
        """The share of the mentions `found` that also got the right entry."""
        return self.linked / self.found if self.found else math.nan

    @property
    def recall_at(self) -> dict[int, float]:
        """By k, the share of the mentions `found` whose entry is among the first k candidates."""
        return {k: hits / self.found for k, hits in self._ranks.hits().items()}

    @property
    def notices(self) -> tuple[Notice, ...]:
        usage, ranks = self._mentioned.usage, self._ranks
        without = [
            Notice("kb_ids_absent", 1, f"No span{IN_SIDE[side]} has an id, so all are read as NIL.")
            for side in sorted(usage.with_spans - usage.with_ids - usage.looked_up)
        ]
        unranked = Notice(
            "candidates_not_ranked",
            0 if ranks.is_ranking else ranks.counts.total(),
            f"{how_many('list')} of candidates {IS} in alphabetical order, so only the whole list "
            "has a recall.",
        )
        warnings = [replace(each, level="warning") for each in without]
        return merge_notices([*super().notices, *self._left_out, *warnings, unranked])

    def _facets(
        self, mode: LinkingMode, alignment: Alignment, gold: Ints, predicted: Ints
    ) -> dict[str, Flags]:
        facets, judgement = (
            super()._facets(mode, alignment, gold, predicted),
            mode.judgement(alignment),
        )
        ranks, drops_prefixes = (
            np.zeros(len(judgement.match) + 1),
            mode.linker.prefix_rule != "keep",
        )
        for item, (expected, _, written) in _candidates(judgement, mode.linker.mentions(alignment)):
            ranks[item] = rank_among(expected, written, drops_prefixes)
        rank = ranks[gold]
        beyond = {
            _beyond(k): (gold != NONE) & ((rank == 0) | (rank > k)) for k in self._ranks.hits()
        }
        return facets | {"candidates": beyond}

    def _blocks(self) -> list[Block]:
        items = mode_link("kb")
        linkable, found = (items.where(detail=x) for x in ("an entry in gold", "its mention found"))
        summary: Text = [
            *("Of ", linkable.count(self.linkable, counted(self.linkable, "gold mention"))),
            *(" with an entry, ", found.count(self.found), " were found ("),
            linkable.where(cause="mention").on(percent(self.mention_recall)),
            *("%), and ", found.where(outcome="right").count(self.linked)),
            " of those were linked rightly: accuracy ",
            *(found.where(lowers="kb recall").on(percent(self.accuracy)), "."),
        ]
        rows: list[list[Text]] = [
            [
                title,
                items.where(cause=cause, lowers="kb precision").count(self.losses[cause]["fp"]),
                items.where(cause=cause, lowers="kb recall").count(self.losses[cause]["fn"]),
            ]
            for cause, title in _CAUSES.items()
        ]
        blocks: list[Block] = [
            Heading("Where linking loses"),
            Paragraph(summary),
            Table(["Step", "False positives", "False negatives"], rows),
        ]
        if hits := self._ranks.hits():
            rows = [
                [
                    amount(k),
                    found.where(candidates=_beyond(k)).on(percent(count / self.found)),
                    linkable.where(candidates=_beyond(k)).on(percent(count / self.linkable)),
                ]
                for k, count in hits.items()
            ]
            header = ["First k", "Of the mentions found", "Of all with an entry"]
            blocks += [Heading("Recall among the candidates"), Table(header, rows, "r")]
        return blocks + self._confused_blocks(items) + self._entry_blocks()

    def to_dict(self) -> dict[str, Any]:
        names = ("linkable", "found", "linked", "mention_recall", "accuracy", "losses")
        content = {name: plain(getattr(self, name)) for name in names}
        content["recall_at"] = {str(k): recall for k, recall in self.recall_at.items()}
        return content | super().to_dict()


@dataclass(frozen=True, kw_only=True)
class KbSetDetail(_IdDetail):
    """The further figures of the kb_set mode. A document is right if it has exactly gold's ids."""

    documents: int
    documents_right: int
    """Those in which the two sides have the same ids."""

    @property
    def document_accuracy(self) -> float:
        """The share of documents that are wholly right."""
        return self.documents_right / self.documents if self.documents else math.nan

    def _blocks(self) -> list[Block]:
        items = mode_link("kb_set")
        right = wholly_right(items, self.documents_right, self.documents)
        confused = self._confused_blocks(items)
        return [Heading("Ids by document"), right, *confused, *self._entry_blocks()]

    def to_dict(self) -> dict[str, Any]:
        names = ("documents", "documents_right", "document_accuracy")
        return {name: plain(getattr(self, name)) for name in names} | super().to_dict()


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

    def knowing(self: AnyLinking, detail: MentionCounts) -> AnyLinking:
        return replace(self, linker=self.linker.knowing(detail._mentioned.usage))

    def refuse(self, detail: MentionCounts) -> None:
        usage = detail._mentioned.usage
        for side in sorted(usage.with_spans - usage.with_ids - usage.looked_up):
            raise InputError(
                f"no span{IN_SIDE[side]} has an id, which the {self.name} mode compares",
                f'Give the spans a "kb_id", or say where it is: --{side}-kb-column COLUMN in a '
                f"column file, --{side}-field kb_id=PATH in JSON. To look the strings up instead, "
                "add --link CATALOGUE.csv.",
            )


@dataclass(frozen=True, eq=False)
class KbMode(LinkingMode):
    nil: str
    name = "kb"
    meaning = "same span, same entry"
    causes = tuple(_CAUSES)

    def judge(self, alignment: Alignment) -> Judgement:
        mentions = self.linker.mentions(alignment)
        place = _places(alignment)[mentions.span]
        is_counted = (mentions.entry != NO_ENTRY) | (self.nil == "score")
        items = Items(mentions.span, place, mentions.entry, place, is_counted)
        return Judgement.of(alignment, items, mentions.ids)

    def refuse(self, detail: MentionCounts) -> None:
        # A side that is NIL throughout can be scored, if NIL counts and the other side has ids.
        if self.nil != "score" or not detail._mentioned.usage.with_ids:
            super().refuse(detail)

    def cause_codes(self, judgement: Judgement) -> Ints:
        gold, predicted, kind = judgement.faults
        is_nil = np.append(judgement.items.value == NO_ENTRY, False)
        is_found = _is_found(judgement)[np.maximum(gold, predicted)]
        of_nil = (kind == WRONG) & (is_nil[gold] | is_nil[predicted])
        return np.where(of_nil, _NIL, np.where(is_found, _ENTRY, _MENTION))

    def detail(self, alignment: Alignment) -> KbDetail:
        judgement, mentions = self.judgement(alignment), self.linker.mentions(alignment)
        items, faults, cause = judgement.items, judgement.faults, self.cause_codes(judgement)
        is_counted = np.append(items.counted, False)
        fp, fn = (
            np.bincount(cause[is_counted[side]], minlength=len(_CAUSES)).tolist()
            for side in (faults.predicted, faults.gold)
        )
        linkable = ~judgement.is_predicted & (items.value != NO_ENTRY)
        found = linkable & _is_found(judgement)
        return KbDetail(
            losses={name: {"fp": fp[at], "fn": fn[at]} for at, name in enumerate(_CAUSES)},
            linkable=int(linkable.sum()),
            found=int(found.sum()),
            linked=int((linkable & judgement.is_right).sum()),
            _ranks=Ranks.of(
                (each for _, each in _candidates(judgement, mentions)),
                self.linker.prefix_rule != "keep",
            ),
            _left_out=_left_out(alignment, judgement),
            _confusions=_confusions(judgement),
            _mentioned=Mentioned.of(self.linker, mentions),
        )


@dataclass(frozen=True, eq=False)
class KbSetMode(LinkingMode):
    name = "kb_set"
    meaning = "each document's distinct entries"
    needs_places = False
    counts_documents = True

    def judge(self, alignment: Alignment) -> Judgement:
        mentions = self.linker.mentions(alignment)
        span, spans = mentions.span[mentions.part_of], both_sides(alignment)
        place = _places(alignment)[span]
        items = Items(span, spans.doc[span], mentions.part, place, np.ones(len(span), bool))
        if not spans.located.all():
            # An id counts on its first mention. Among strings, label and ids decide which that is.
            keys = (
                _rank_by_name(mentions.ids)[mentions.entry[mentions.part_of]],
                spans.identity()[span],
            )
            items = items.take(np.lexsort((*keys, span >= len(alignment.gold.spans))))
        return Judgement.of(alignment, items, mentions.ids)

    def detail(self, alignment: Alignment) -> KbSetDetail:
        judgement, documents = self.judgement(alignment), len(alignment.gold)
        return KbSetDetail(
            documents=documents,
            documents_right=judgement.documents_right(documents),
            _confusions=_confusions(judgement),
            _mentioned=Mentioned.of(self.linker, self.linker.mentions(alignment)),
        )


def _rank_by_name(ids: list[str]) -> Ints:
    """Each id's place in alphabetical order, without prefixes."""
    names = (sorted(split_prefix(part)[1] for part in each.split("|")) for each in ids)
    return np.unique(objects(list(map("|".join, names))), return_inverse=True)[1]


def _candidates(
    judgement: Judgement, mentions: Mentions
) -> Iterator[tuple[int, tuple[str, str, Any]]]:
    """Each gold item whose prediction lists candidates, with the two ids and that list."""
    items, pred = judgement.items, np.flatnonzero(judgement.is_predicted)
    found = ~judgement.is_predicted & (items.value != NO_ENTRY) & _is_found(judgement)
    first = np.searchsorted(mentions.span, items.span[pred[0]]) if found.any() else 0
    listed = values_of(mentions.attributes[first:], "candidates") if found.any() else []
    if listed.count(None) == len(listed):
        return
    pred, gold = pred[np.argsort(items.place[pred], kind="stable")], np.flatnonzero(found)
    rival = pred[np.searchsorted(items.place[pred], items.place[gold])]
    rival = np.where(judgement.match[gold] == NONE, rival, judgement.match[gold])
    rows = np.searchsorted(mentions.span, items.span[rival]) - first
    columns = (gold, items.value[gold], items.value[rival], rows)
    for item, expected, got, row in zip(*(each.tolist() for each in columns), strict=True):
        if listed[row] is not None:
            yield item, (mentions.ids[expected], mentions.ids[got], listed[row])


def _beyond(k: int) -> str:
    return f"its entry outside the first {counted(k, 'candidate')}"


def _places(alignment: Alignment) -> Ints:
    """For both sides' spans, a key that is equal for the same boundaries. A string has none."""
    spans = both_sides(alignment)
    nowhere = np.where(spans.located, barred(alignment), 2 + np.arange(len(spans)))
    return pack(replace(spans, label=0 * spans.label).identity(), nowhere)


def _is_found(judgement: Judgement) -> Bools:
    """Which items have one of the other side in their place."""
    place, is_predicted = judgement.items.place, judgement.is_predicted
    found, rows = judgement.match != NONE, np.flatnonzero(judgement.match == NONE)
    for side in (is_predicted, ~is_predicted):
        own, others = rows[side[rows]], np.append(np.sort(place[~side]), -1)
        found[own] = others[np.searchsorted(others[:-1], place[own])] == place[own]
    return found


def _confusions(judgement: Judgement) -> Counter[tuple[str, str]]:
    faults, ids = judgement.faults, judgement.values
    gold, pred = (judgement.items.value[each[faults.kind == WRONG]] for each in faults[:2])
    are_entries = (gold != NO_ENTRY) & (pred != NO_ENTRY)
    columns, counts = count_rows(gold[are_entries], pred[are_entries])
    pairs = zip(*(map(ids.__getitem__, each.tolist()) for each in columns), strict=True)
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))


def _left_out(alignment: Alignment, judgement: Judgement) -> tuple[Notice, ...]:
    span = judgement.items.span[~judgement.items.counted] - len(alignment.gold.spans)
    rows = (span[span < 0] + len(alignment.gold.spans), span[span >= 0])
    return tuple(
        Notice(
            "nil_left_out",
            len(own),
            f"{how_many('span')}{IN_SIDE[side]} with no entry {IS} left out of the kb mode.",
            "--nil score keeps them.",
            corpus.where_span(own[0]),
        )
        for side, corpus, own in zip(SIDES, (alignment.gold, alignment.pred), rows, strict=True)
        if len(own)
    )
