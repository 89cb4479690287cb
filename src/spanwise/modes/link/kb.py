"""The kb and kb_set modes, which compare knowledge-base ids, and where their loss comes from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from operator import and_
from typing import Any, ClassVar, NamedTuple

import numpy as np

from spanwise.align.items import WRONG, Items, Judgement, barred, both_sides, where_either
from spanwise.align.table import NONE, Alignment, once_per_alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, objects, pack
from spanwise.core.attributes import value_text
from spanwise.core.choices import SIDES
from spanwise.core.kb_ids import NIL, split_prefix
from spanwise.core.messages import IN_SIDE, IS, how_many
from spanwise.core.notices import Notice
from spanwise.formats.vocabulary import attribute_name, canonical
from spanwise.modes.link.linker import NO_ENTRY
from spanwise.modes.link.mentions import LinkingMode, MentionCounts
from spanwise.render.blocks import Block, Heading, Paragraph, Table, Text
from spanwise.render.figures import amount, counted, percent
from spanwise.render.links import Link, mode_link
from spanwise.render.scores import wholly_right
from spanwise.stats.bounds import share

_CAUSES = {
    "mention": "Finding the mention",
    "entry": "Choosing the entry",
    "nil": "NIL on one side, an entry on the other",
}
_MENTION, _ENTRY, _NIL = range(len(_CAUSES))
_MOST_CONFUSED = 10
_CUTS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
_LONG_ENOUGH = 5
"""A ranking of this many is hardly ever in alphabetical order by chance."""

Flags = dict[str, Bools]


@dataclass(frozen=True)
class Ranks(Additive, longest=max, all_alphabetical=and_):
    """Where gold's entry ranks among the candidates, for the mentions that were found."""

    counts: Counter[int] = field(default_factory=Counter)
    """By the rank of gold's entry, from 1. Under 0, those whose list lacks it."""
    longest: int = 0
    all_alphabetical: bool = True
    choice_not_first: bool = False

    @property
    def is_ranking(self) -> bool:
        """ELEVANT, for one, writes its candidates sorted by id."""
        return not (self.all_alphabetical and self.choice_not_first)

    def hits(self) -> dict[int, int]:
        """For some k up to the longest list, how many have gold's entry among the first k."""
        cuts = [k for k in _CUTS if k < self.longest and self.is_ranking] + [self.longest]
        return {k: sum(n for rank, n in self.counts.items() if 0 < rank <= k) for k in cuts if k}


class ConfusedIds(NamedTuple):
    """How often one id was predicted for a mention that gold links to another."""

    gold: str | None
    predicted: str | None
    times: int


@dataclass(frozen=True, kw_only=True)
class _IdDetail(MentionCounts):
    """What the details of the kb and kb_set modes share."""

    _keys: ClassVar[tuple[str, ...]] = ("confused", *MentionCounts._keys)
    _confusions: Counter[tuple[str, str]] = field(repr=False)

    @property
    def confused(self) -> list[ConfusedIds]:
        """The commonest first."""
        return [
            ConfusedIds(self._visible(a), self._visible(b), n) for (a, b), n in self._commonest()
        ]

    def _commonest(self) -> list[tuple[tuple[str, str], int]]:
        """The confusions of one entry with another, the commonest first."""
        pairs = [ids for ids in self._confusions if NIL not in ids]
        pairs.sort(key=lambda ids: (-self._confusions[ids], ids))
        return [(ids, self._confusions[ids]) for ids in pairs]

    def _most_confused(self) -> dict[tuple[str, str], str]:
        """The confusions that a table lists, each with a name that masking keeps distinct."""
        return {
            (a, b): f"confusion {at}, {self._visible(a) or '…'} as {self._visible(b) or '…'}"
            for at, ((a, b), times) in enumerate(self._commonest()[:_MOST_CONFUSED], 1)
            if times > 1
        }

    def _facets(
        self, mode: LinkingMode, alignment: Alignment, gold: Ints, predicted: Ints
    ) -> dict[str, Flags]:
        """What a page tells apart in pairs of items, either of which may be `NONE`."""
        judgement = mode.judgement(alignment)
        # The last id stands for no item.
        ids = np.append(objects(judgement.values)[judgement.items.value], [""])
        expected, got = ids[gold], ids[predicted]
        flags = {
            name: (expected == a) & (got == b) for (a, b), name in self._most_confused().items()
        }
        flags["an entry in gold"] = (gold != NONE) & (expected != NIL)
        flags["its mention found"] = np.append(_found(judgement), False)[gold]
        return {"detail": flags}

    def _confused_blocks(self, items: Link) -> list[Block]:
        """The table of the ids that are most often confused, if there are any."""
        rows: list[list[Text]] = []
        for ids, name in self._most_confused().items():
            times = items.where(detail=name, outcome="wrong").count(self._confusions[ids])
            rows.append([times, *(self._visible(each) or "" for each in ids)])
        table = Table(["Times", "Gold", "Predicted"], rows, "rl")
        return [Heading("Ids most often confused"), table] if rows else []


@dataclass(frozen=True, kw_only=True)
class KbDetail(_IdDetail):
    """The further figures of the kb mode.

    `linkable` gold mentions have an entry. Of those, `found` had their boundaries predicted, and
    `linked` also got their entry. `mention_recall` is `found / linkable`. `losses` has the "fp" and
    "fn" of the steps "mention", "entry" and "nil", which add up to the mode's.
    """

    _keys = (
        *("linkable", "found", "linked", "mention_recall", "accuracy", "losses", "recall_at"),
        *_IdDetail._keys,
    )
    losses: Mapping[str, Mapping[str, int]]
    linkable: int
    found: int
    linked: int
    _ranks: Ranks = field(repr=False)

    @property
    def mention_recall(self) -> float:
        return share(self.found, self.linkable)

    @property
    def accuracy(self) -> float:
        """The share of the mentions `found` that also got the right entry."""
        return share(self.linked, self.found)

    @property
    def recall_at(self) -> dict[int, float]:
        """By k, the share of the mentions `found` whose entry is among the first k candidates."""
        return {k: hits / self.found for k, hits in self._ranks.hits().items()}

    def _final_notices(self) -> Iterator[Notice]:
        yield from super()._final_notices()
        for side in self._usage.without_ids:
            summary = f"No span{IN_SIDE[side]} has an id, so all are read as NIL."
            yield Notice("kb_ids_absent", 1, summary, level="warning")
        if not self._ranks.is_ranking:
            summary = (
                f"{how_many('list')} of candidates {IS} in alphabetical order, so only the whole "
                "list has a recall."
            )
            yield Notice("candidates_not_ranked", self._ranks.counts.total(), summary)

    def _facets(
        self, mode: LinkingMode, alignment: Alignment, gold: Ints, predicted: Ints
    ) -> dict[str, Flags]:
        judgement = mode.judgement(alignment)
        ranks, _ = _candidate_ranks(
            alignment, judgement, _found(judgement), mode.linker.prefix_rule
        )
        rank, has_gold = np.append(ranks, 0)[gold], gold != NONE
        beyond = {_beyond(k): has_gold & ((rank == 0) | (rank > k)) for k in self._ranks.hits()}
        return super()._facets(mode, alignment, gold, predicted) | {"candidates": beyond}

    def _blocks(self) -> list[Block]:
        """Where linking loses, recall among the candidates, and the entries at fault."""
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


@dataclass(frozen=True, kw_only=True)
class KbSetDetail(_IdDetail):
    """The further figures of the kb_set mode. A document is right if it has exactly gold's ids."""

    _keys = ("documents", "documents_right", "document_accuracy", *_IdDetail._keys)
    documents: int
    documents_right: int

    @property
    def document_accuracy(self) -> float:
        """The share of documents that are wholly right."""
        return share(self.documents_right, self.documents)

    def _blocks(self) -> list[Block]:
        items = mode_link("kb_set")
        right = wholly_right(items, self.documents_right, self.documents)
        confused = self._confused_blocks(items)
        return [Heading("Ids by document"), right, *confused, *self._entry_blocks()]


@dataclass(frozen=True, eq=False)
class KbMode(LinkingMode):
    """Counts the mentions with the same boundaries and entry."""

    nil: str
    name = "kb"
    meaning = "same span, same entry"
    causes = tuple(_CAUSES)

    @once_per_alignment
    def judgement(self, alignment: Alignment) -> Judgement:
        """Match mentions that have the same boundaries and the same entry."""
        mentions = self.linker.mentions(alignment)
        place = _places(alignment)[mentions.span]
        is_counted = (mentions.entry != NO_ENTRY) | (self.nil == "score")
        items = Items(mentions.span, place, mentions.entry, place, is_counted)
        return Judgement.of(alignment, items, mentions.ids)

    def refuse(self, detail: MentionCounts) -> None:
        # A side that is NIL throughout can be scored, if NIL counts and the other side has ids.
        if self.nil != "score" or not detail._usage.with_ids:
            super().refuse(detail)

    def cause_codes(self, judgement: Judgement) -> Ints:
        """For each fault, whether the mention, the entry or NIL is to blame."""
        gold, predicted, kind = judgement.faults
        is_nil = np.append(judgement.items.value == NO_ENTRY, False)
        is_found = judgement.rival[np.maximum(gold, predicted)] != NONE
        of_nil = (kind == WRONG) & (is_nil[gold] | is_nil[predicted])
        return np.where(of_nil, _NIL, np.where(is_found, _ENTRY, _MENTION))

    def detail(self, alignment: Alignment) -> KbDetail:
        """Count the mentions that are linkable, found and linked, and the losses by cause."""
        judgement, mentions = self.judgement(alignment), self.linker.mentions(alignment)
        items, faults, cause = judgement.items, judgement.faults, self.cause_codes(judgement)
        is_counted = np.append(items.counted, False)
        fp, fn = (
            np.bincount(cause[is_counted[side]], minlength=len(_CAUSES)).tolist()
            for side in (faults.predicted, faults.gold)
        )
        linkable = ~judgement.is_predicted & (items.value != NO_ENTRY)
        found = _found(judgement)
        return KbDetail(
            losses={name: {"fp": fp[at], "fn": fn[at]} for at, name in enumerate(_CAUSES)},
            linkable=int(linkable.sum()),
            found=int(found.sum()),
            linked=int((linkable & judgement.is_right).sum()),
            _ranks=_candidate_ranks(alignment, judgement, found, self.linker.prefix_rule)[1],
            _notices=_left_out(alignment, judgement),
            _confusions=judgement.confusions(),
            _usage=mentions.usage,
        )


@dataclass(frozen=True, eq=False)
class KbSetMode(LinkingMode):
    """Counts each document's distinct ids, with composites taken apart."""

    name = "kb_set"
    meaning = "each document's distinct entries"
    needs_places = False
    counts_documents = True

    @once_per_alignment
    def judgement(self, alignment: Alignment) -> Judgement:
        """Match each document's distinct ids, wherever they are mentioned."""
        mentions = self.linker.mentions(alignment)
        span, spans = mentions.span[mentions.part_of], both_sides(alignment)
        place = _places(alignment)[span]
        items = Items(span, spans.doc[span], mentions.part, place, np.ones(len(span), bool))
        if not spans.located.all():
            # An id counts on its first mention. Among strings, label and ids decide which that is.
            rank = _rank_by_name(mentions.ids)[mentions.entry[mentions.part_of]]
            is_predicted = span >= len(alignment.gold.spans)
            items = items.take(np.lexsort((rank, spans.identity()[span], is_predicted)))
        return Judgement.of(alignment, items, mentions.ids)

    def detail(self, alignment: Alignment) -> KbSetDetail:
        judgement, documents = self.judgement(alignment), len(alignment.gold)
        return KbSetDetail(
            documents=documents,
            documents_right=judgement.documents_right(documents),
            _confusions=judgement.confusions(),
            _usage=self.linker.mentions(alignment).usage,
        )


def _rank_by_name(ids: list[str]) -> Ints:
    """Each id's place in alphabetical order, without prefixes."""
    names = (sorted(split_prefix(part)[1] for part in each.split("|")) for each in ids)
    return np.unique(objects(list(map("|".join, names))), return_inverse=True)[1]


def _beyond(k: int) -> str:
    """The name of the facet for mentions whose entry is not among the first k candidates."""
    return f"its entry outside the first {counted(k, 'candidate')}"


def _places(alignment: Alignment) -> Ints:
    """For both sides' spans, a key that is equal for the same boundaries. A string has none."""
    spans = both_sides(alignment)
    nowhere = np.where(spans.located, barred(alignment), 2 + np.arange(len(spans)))
    return pack(replace(spans, label=np.zeros_like(spans.label)).identity(), nowhere)


def _found(judgement: Judgement) -> Bools:
    """Which items are gold's, have an entry, and have a prediction in their place."""
    return ~judgement.is_predicted & (judgement.items.value != NO_ENTRY) & (judgement.rival != NONE)


def _left_out(alignment: Alignment, judgement: Judgement) -> tuple[Notice, ...]:
    """Notices of each side's spans without an entry."""
    return tuple(
        Notice.of_rows(
            "nil_left_out",
            f"{how_many('span')}{IN_SIDE[side]} with no entry {IS} left out of the kb mode.",
            partial(where_either, alignment),
            judgement.items.span[~judgement.items.counted & is_own],
            "--nil score keeps them.",
        )
        for side, is_own in zip(
            SIDES, (~judgement.is_predicted, judgement.is_predicted), strict=True
        )
    )


def _candidate_ranks(
    alignment: Alignment, judgement: Judgement, found: Bools, prefix_rule: str
) -> tuple[Ints, Ranks]:
    """For each item, the rank of its entry among its prediction's candidates, or 0; and their sum.

    `found` says which items are gold's, with an entry and with a prediction in their place.
    """
    ranks, items = np.zeros(len(found), np.int64), np.flatnonzero(found)
    predictions = judgement.items.span[judgement.rival[items]] - len(alignment.gold.spans)
    listed = objects(alignment.pred.spans.attribute("candidates"))[predictions]
    counts: Counter[int] = Counter()
    longest, all_alphabetical, choice_not_first = 0, True, False
    for item, written in zip(items.tolist(), listed.tolist(), strict=True):
        if written is not None:
            ids, chosen = _candidate_ids(written), judgement.value_of(judgement.rival[item])
            parts = [_rank(part, ids, prefix_rule) for part in judgement.value_of(item).split("|")]
            ranks[item] = rank = max(parts) if all(parts) else 0
            counts[rank] += 1
            longest = max(longest, len(ids))
            all_alphabetical = all_alphabetical and ids == sorted(ids)
            choice_not_first = choice_not_first or (len(ids) >= _LONG_ENOUGH and chosen in ids[1:])
    return ranks, Ranks(counts, longest, all_alphabetical, choice_not_first)


def _rank(gold: str, ids: list[str], prefix_rule: str) -> int:
    """Where an id stands among others, from 1: as written, or else with another prefix; or 0."""
    if gold in ids:
        return ids.index(gold) + 1
    rest = split_prefix(gold)[1]
    for rank, each in enumerate(ids if prefix_rule != "keep" else (), 1):
        if each.endswith(rest) and split_prefix(each)[1] == rest:
            return rank
    return 0


def _candidate_ids(written: Any) -> list[str]:
    """The ids, best first, from a list of ids, of objects or of pairs, or from scores by id."""
    if isinstance(written, Mapping):
        written = list(written.items())
    listed = written if isinstance(written, (list, tuple)) else str(written).split("|")
    if set(map(type, listed)) <= {str}:
        return list(listed)
    pairs = list(map(_id_and_score, listed))
    if all(isinstance(score, Real) for _, score in pairs):
        pairs.sort(key=lambda pair: -pair[1])
    return [value_text(id_) or "" for id_, _ in pairs]


def _id_and_score(candidate: Any) -> tuple[Any, Any]:
    """A candidate's id and its score or None, from an object, a pair or a bare id."""
    if isinstance(candidate, Mapping):
        named = {canonical(attribute_name(key)): value for key, value in candidate.items()}
        ids = (named.get(key) for key in ("kb_id", "id", "entity_id", "entity"))
        scores = (named.get(key) for key in ("score", "confidence", "probability"))
        id_, score = (next((x for x in each if x is not None), None) for each in (ids, scores))
        return id_, score
    if isinstance(candidate, (list, tuple)) and candidate:
        return candidate[0], candidate[1] if len(candidate) > 1 else None
    return candidate, None
