"""Annotators' votes on each span: the majority, the disputes, and the verdicts that settle them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spanwise.align.overlaps import find_overlaps
from spanwise.core.arrays import Bools, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import UNLOCATED, Spans, common_axis
from spanwise.examples.descriptions import Context, context_of, span_dict
from spanwise.measures.agree.study import Study, renumbered
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display
from spanwise.verdicts.corrections import Corrected, is_flat
from spanwise.verdicts.sites import Locator, Marks, Site, Stamp
from spanwise.verdicts.verdicts import Verdict, Verdicts

FATES = ("outvoted", "tied", "kept", "rejected")
"""What becomes of a marked span in the majority. Only verdicts reject."""
OUTVOTED, TIED, KEPT, REJECTED = range(len(FATES))


@dataclass(frozen=True)
class Version:
    """What some annotators marked at a disputed place; no spans if they marked nothing."""

    annotators: tuple[str, ...]
    spans: tuple[Span, ...]
    context: Context | None
    """The text around the place, with these spans as its `gold` marks."""

    def to_dict(self) -> dict[str, Any]:
        return {"annotators": list(self.annotators), "spans": list(map(span_dict, self.spans))}


@dataclass(frozen=True)
class Disagreement:
    """A run of overlapping spans that not everyone marked. The commonest version is first."""

    document: str | int
    file: str | None
    """With `line`, where one of the annotators has the first of these spans."""
    line: int | None
    unit: str
    versions: tuple[Version, ...]

    def to_dict(self) -> dict[str, Any]:
        context = self.versions[0].context
        versions = [each.to_dict() for each in self.versions]
        return {**vars(self), "versions": versions, "context": context and context.text}


@dataclass(frozen=True)
class Settled:
    """The rows of each dispute that verdicts have decided, and all spans of the majority then."""

    places: Sequence[Ints]
    spans: Spans
    notices: tuple[Notice, ...] = ()


class Votes:
    """Every span that anyone marked, who marked it, and who had a say on it."""

    def __init__(self, study: Study) -> None:
        self._study, members = study, study.members
        everything = Spans.concat([member.spans for member in members])
        _, first, row = np.unique(everything.identity(), return_index=True, return_inverse=True)
        self._spans = everything.take(first)
        voter = np.repeat(np.arange(len(members)), [len(member.spans) for member in members])
        own_rows = np.concatenate([np.arange(len(member.spans)) for member in members])
        self._first_marker = np.column_stack([voter[first], own_rows[first]])
        self.marked: Bools = np.zeros((len(members), len(first)), bool)
        self.marked[voter, row] = True
        self._judged: Bools = np.array([member.judged(self._spans) for member in members])
        self._for, self.voters = self.marked.sum(axis=0), self._judged.sum(axis=0)
        self.wins: Bools = 2 * self._for > self.voters
        self.is_flat = all(is_flat(member.spans) for member in members)
        self.settled: Settled | None = None

    def fates(self) -> Ints:
        """Each span's index in `FATES`."""
        fate: Ints = np.sign(2 * self._for - self.voters) + 1
        if self.settled is not None:
            identity = Spans.concat([self._spans, self.settled.spans]).identity()
            fate[self.wins | ~self._is_open()] = REJECTED
            fate[np.isin(identity[: len(fate)], identity[len(fate) :])] = KEPT
        return fate

    def _is_open(self) -> Bools:
        """Whether each span is left to the vote."""
        is_open = np.ones(len(self._spans), bool)
        for rows in self.settled.places if self.settled else ():
            is_open[rows] = False
        return is_open

    def counts(self) -> dict[str, int]:
        """How many spans the majority has, and how many it leaves out for each reason."""
        outvoted, tied, kept, rejected = np.bincount(self.fates(), minlength=len(FATES)).tolist()
        counts = {"kept": kept, "tied": tied, "outvoted": outvoted}
        if self.settled is not None:
            written, places = len(self.settled.spans), len(self.settled.places)
            counts |= {"kept": written, "added": written - kept}
            counts |= {"rejected": rejected, "settled": places}
        return counts

    def label_sizes(self) -> dict[str, int]:
        """How many distinct spans of each label lie where several annotators had a say."""
        return self._spans.take(self.voters > 1).label_counts()

    def majority(self) -> Corpus:
        """All documents, with the spans that the vote and the verdicts keep."""
        documents, members = self._study.documents, self._study.members
        settled, fate = self.settled or Settled((), self._spans.take(self.wins)), self.fates()
        undecided = self._undecided(fate <= TIED, fate == KEPT)
        if self.settled is not None and self.is_flat:
            # A span that a verdict drew may reach into a place that is still open.
            rows = np.flatnonzero(undecided)
            drawn = settled.spans.take(settled.spans.located)
            undecided[rows[find_overlaps(self._spans.take(rows), drawn, documents.where).gold]] = 0
        regions = _joined(self._spans.take(undecided))
        tied = np.flatnonzero(~undecided & (fate == TIED))
        alone = np.flatnonzero(self._study.coverage == 1)
        notices = (
            *settled.notices,
            Notice(
                "majority_undecided",
                len(regions),
                f"The majority leaves {how_many('place')} unannotated, where most annotators "
                "marked a name but differ in its edges or label.",
                "spanwise review --disagreements lets someone settle them.",
                Corpus.where_span(*self._origin(int(undecided.argmax()))) if len(regions) else "",
            ),
            Notice(
                "majority_ties",
                len(tied),
                f"The majority leaves out {how_many('span')} that exactly half marked.",
                "",
                Corpus.where_span(*self._origin(tied[0])) if len(tied) else "",
            ),
            Notice(
                "majority_of_one",
                len(alone),
                f"{how_many('document has', 'documents have')} one annotator, who decides.",
            ),
        )
        gaps = Spans.concat([member.unannotated for member in members]).sorted()
        gaps = gaps.take(~np.any([member.judged(gaps) for member in members], axis=0))
        gaps = Spans.concat([gaps, regions]).sorted()
        has_ids = documents.ids is not None and len(set(documents.ids) - {None}) == len(documents)
        return replace(
            documents,
            positions=np.arange(len(documents)),
            spans=settled.spans.sorted(),
            tagging=None,
            ids=documents.ids if has_ids else None,
            unannotated=gaps.take(np.unique(gaps.identity(), return_index=True)[1]) or None,
            notices=tuple(notice for notice in notices if notice.count),
        )

    def _undecided(self, loses: Bools, wins: Bools) -> Bools:
        """The losing spans that most voters have in some form, and that no winner replaces."""
        spans, marked, where = self._spans, self.marked, self._study.documents.where
        losers, winners = (np.flatnonzero(each & spans.located) for each in (loses, wins))
        among = find_overlaps(spans.take(losers), spans.take(losers), where)
        in_some_form = np.zeros(marked.T.shape, bool)
        np.logical_or.at(in_some_form, losers[among.gold], marked.T[losers[among.pred]])
        undecided: Bools = 2 * in_some_form.sum(axis=1) > self.voters
        found = find_overlaps(spans.take(losers), spans.take(winners), where)
        loser, winner = losers[found.gold], winners[found.pred]
        # Spans that one annotator has both of are nested, and no rivals.
        undecided[loser[~(marked[:, loser] & marked[:, winner]).any(axis=0)]] = False
        return undecided

    def versions(self, rows: Ints) -> dict[tuple[int, ...], list[str]]:
        """The rows of each version of a dispute, the commonest first, and whose it is."""
        holders = defaultdict(list)
        for index, member in enumerate(self._study.members):
            if self._judged[index, rows].any():
                holders[tuple(rows[self.marked[index, rows]].tolist())].append(member.name)
        order = sorted(holders, key=lambda own: (-len(holders[own]), not own, own))
        return {own: holders[own] for own in order}

    @cached_property
    def disputes(self) -> list[Ints]:
        """The rows of each disputed place, in reading order."""
        rows = np.flatnonzero(self._for < self.voters)
        if not len(rows):
            return []
        [(start, end)] = common_axis(self._spans.take(rows))
        return np.split(rows, 1 + np.flatnonzero(start[1:] >= np.maximum.accumulate(end)[:-1]))

    def _origin(self, row: int) -> tuple[Corpus, int]:
        """A span in the input of one of those who marked it."""
        voter, place = self._first_marker[row].tolist()
        member = self._study.members[voter]
        return member.sides.gold, member.own_row(place)

    @cached_property
    def sides(self) -> Sides:
        """The study's documents, with all that anyone marked in them for masking to hide."""
        documents, members = self._study.documents, self._study.members
        marked = Spans.concat([renumbered(each.sides.marked[0], each.numbers) for each in members])
        return replace(
            members[0].sides,
            gold=documents.with_spans(self._spans),
            pred=documents,
            marked=(marked.sorted(), Spans.empty()),
        )

    def describe(self, rows: Ints, display: Display, names: Mapping[str, str]) -> Disagreement:
        """Describe a dispute for users, with each annotator under the name in `names`."""
        sides, corpus = self.sides, self.sides.gold
        doc = int(self._spans.doc[rows[0]])
        spans = {row: display.span(corpus, row) for row in rows.tolist()}
        pieces = {
            row: display.in_characters(
                sides, doc, [piece for piece in self._spans.pieces(row) if piece[0] != UNLOCATED]
            )
            for row in spans
        }
        text = display.text(sides, doc)
        whole = tuple(sorted(piece for each in pieces.values() for piece in each))
        versions = []
        for own, holders in self.versions(rows).items():
            marks = tuple(sorted(piece for row in own for piece in pieces[row]))
            context = None if text is None else context_of(text, marks, whole)
            who = tuple(sorted(names[each] for each in holders))
            versions.append(Version(who, tuple(spans[row] for row in own), context))
        source, row = self._origin(rows[0])
        return Disagreement(
            display.document(corpus, doc),
            display.file(source, int(source.spans.doc[row])),
            source.line_of_span(row),
            corpus.unit,
            tuple(versions),
        )


def _joined(spans: Spans) -> Spans:
    """The stretches that sorted spans cover, as regions without a label."""
    if not len(spans):
        return Spans.empty()
    [(start, end)] = common_axis(spans)
    first = np.flatnonzero(np.append(True, start[1:] >= np.maximum.accumulate(end)[:-1]))
    ends = np.maximum.reduceat(spans.end, first)
    return Spans.of(spans.doc[first], spans.start[first], ends, [""] * len(first))


class Disputes:
    """`sites` has each dispute's rows of `votes.sides.gold.spans`, and its site, by its id."""

    def __init__(self, votes: Votes) -> None:
        self._votes, corpus = votes, votes.sides.gold
        self.locator, spans = Locator(corpus, corpus.unit), corpus.spans
        self.sites: dict[str, tuple[Ints, Site]] = {}
        for rows in votes.disputes:
            doc = int(spans.doc[rows[0]])
            marks = {row: self.locator.mark_of(corpus, row) for row in rows.tolist()}
            if all(mark.pieces for mark in marks.values()):
                versions = (frozenset(map(marks.__getitem__, own)) for own in votes.versions(rows))
                site = Site(self.locator.key(doc), tuple(versions))
                self.sites[site.key] = rows, site
        self.stamp = Stamp.of("disagreements", votes.sides.pred, self.sites)
        summary = (
            f"{how_many('disagreement')} over strings that are not in the text cannot be judged."
        )
        self.notice = Notice("not_reviewed", len(votes.disputes) - len(self.sites), summary)

    def settled_by(self, verdicts: Verdicts) -> Settled:
        """Apply the verdicts to the vote's winners, as `convert` applies verdicts to gold."""
        verdicts.require(self.stamp)
        verdicts.require_ids(self.sites)
        verdicts = verdicts.placed(self.locator)
        corpus, wins = self.locator.corpus, self._votes.wins

        def against_winners(verdict: Verdict, accepted: Marks) -> Verdict:
            rows, site = self.sites[verdict.id]
            winners = frozenset(self.locator.mark_of(corpus, row) for row in rows[wins[rows]])
            site = Site(site.document, (winners, accepted))
            return Verdict(verdict.id, site, "predicted", where=verdict.where)

        decided = [against_winners(x, x.accepted) for x in verdicts.items if x.accepted is not None]
        corrected = Corrected(
            replace(corpus, spans=corpus.spans.take(wins), notices=()),
            replace(verdicts, items=decided),
            may_overlap=not self._votes.is_flat,
        )
        places = [self.sites[key][0] for key in corrected.applied]
        notice = Notice(
            "majority_judged", len(places), f"The verdicts settle {how_many('disagreement')}."
        )
        return Settled(places, corrected.corpus.spans, (*corrected.corpus.notices, notice))
