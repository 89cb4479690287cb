"""Annotators' votes on each span: the majority, the disputes, and the verdicts that settle them."""

from __future__ import annotations

from collections import defaultdict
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
from spanwise.core.spans import Spans, common_axis
from spanwise.examples.descriptions import Context, as_json, context_around
from spanwise.measures.agree.study import Study, renumbered
from spanwise.run.display import Display
from spanwise.verdicts.corrections import Corrected, is_flat
from spanwise.verdicts.sites import Locator, Marks, Site, Stamp
from spanwise.verdicts.verdicts import Verdicts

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
        return {"annotators": list(self.annotators), "spans": as_json(self.spans)}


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
        versions = [each.to_dict() for each in self.versions]
        return {**vars(self), "versions": versions, "context": as_json(self.versions[0].context)}


class Votes:
    """Every span that anyone marked, who marked it, who had a say on it, and its `fate`.

    `sides.gold` has the spans in the study's documents.
    """

    def __init__(self, study: Study) -> None:
        self.study, members = study, study.members
        everything = Spans.concat([member.spans for member in members])
        _, first, row = np.unique(everything.identity(), return_index=True, return_inverse=True)
        spans = self._spans = everything.take(first)
        voter = np.repeat(np.arange(len(members)), [len(member.spans) for member in members])
        own_rows = np.concatenate([np.arange(len(member.spans)) for member in members])
        self._first_marker = np.column_stack([voter[first], own_rows[first]])
        self.marked: Bools = np.zeros((len(members), len(spans)), bool)
        self.marked[voter, row] = True
        self._judged: Bools = np.array([member.judged(spans) for member in members])
        self.voters = self._judged.sum(axis=0)
        self.fate: Ints = TIED + np.sign(2 * self.marked.sum(axis=0) - self.voters)
        self.is_flat = all(is_flat(member.spans) for member in members)
        self.settled: int | None = None
        """How many disputes the verdicts settle, if there are any."""
        self.kept = study.documents.with_spans(spans.take(self.fate == KEPT)).replaced(notices=())
        """The majority's spans, and the notices of the verdicts."""
        # Masking has to hide all that anyone marked, even if a convention dropped it.
        hidden = Spans.concat([renumbered(each.sides.marked[0], each.numbers) for each in members])
        self.sides = replace(
            members[0].sides,
            gold=study.documents.with_spans(spans),
            pred=study.documents,
            marked=(hidden.sorted(), Spans.empty()),
        )

    @cached_property
    def disputes(self) -> list[Ints]:
        """The rows of each disputed place, in reading order."""
        rows = np.flatnonzero(self.marked.sum(axis=0) < self.voters)
        return np.split(rows, _overlap_starts(self._spans.take(rows)))[1:]

    def versions(self, rows: Ints) -> dict[tuple[int, ...], list[str]]:
        """The rows of each version of a dispute, the commonest first, and whose it is."""
        holders = defaultdict(list)
        for index, member in enumerate(self.study.members):
            if self._judged[index, rows].any():
                holders[tuple(rows[self.marked[index, rows]].tolist())].append(member.name)
        order = sorted(holders, key=lambda own: (-len(holders[own]), not own, own))
        return {own: sorted(holders[own]) for own in order}

    def describe(self, rows: Ints, display: Display) -> Disagreement:
        """Describe a dispute for users."""
        corpus, doc, versions = self.sides.gold, int(self._spans.doc[rows[0]]), []
        shown = {row: display.span(corpus, row) for row in rows.tolist()}
        for own, holders in self.versions(rows).items():
            spans = tuple(shown[row] for row in own)
            context = context_around(self.sides, doc, spans, shown.values(), display)
            versions.append(Version(tuple(holders), spans, context))
        source, row = self._origin(rows[0])
        file, line = display.file(source, int(source.spans.doc[row])), source.line_of_span(row)
        return Disagreement(display.document(corpus, doc), file, line, corpus.unit, tuple(versions))

    def _origin(self, row: int) -> tuple[Corpus, int]:
        """A span in the input of one of those who marked it, which knows its file and line."""
        voter, place = self._first_marker[row].tolist()
        member, doc = self.study.members[voter], self._spans.doc[row]
        own = member.sides.gold.spans.rows_of(int(np.argmax(member.numbers == doc)))
        return member.sides.gold, own[place - member.spans.rows_of(doc).start]

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.sides.gold, self.sides.gold.unit)

    def _marks(self, rows: Ints | tuple[int, ...]) -> Marks:
        return frozenset(self._locator.mark_of(self.sides.gold, row) for row in rows)

    @cached_property
    def to_judge(self) -> dict[str, Ints]:
        """The disputes whose spans are all in the text, by the ids that a review gives them."""
        found = {}
        for rows in self.disputes:
            if all(mark.pieces for mark in self._marks(rows)):
                document = self._locator.key(int(self._spans.doc[rows[0]]))
                found[Site(document, tuple(map(self._marks, self.versions(rows)))).key] = rows
        return found

    def stamp(self) -> Stamp:
        """What a review of the disputes is stamped with."""
        return Stamp.of("disagreements", self.study.documents, self.to_judge)

    def settle(self, verdicts: Verdicts) -> None:
        """Apply the verdicts to the vote's winners, as `convert` applies verdicts to gold."""
        verdicts.require(self.stamp())
        verdicts.require_ids(self.to_judge)
        verdicts, wins, decided = verdicts.placed(self._locator), self.fate == KEPT, []
        for each in verdicts.items:
            if each.accepted is not None:
                rows = self.to_judge[each.id]
                site = Site(each.site.document, (self._marks(rows[wins[rows]]), each.accepted))
                decided.append(replace(each, site=site, choice="predicted", correction=frozenset()))
        corrected = Corrected(self.kept, replace(verdicts, items=decided), not self.is_flat)
        self.settled = len(corrected.applied)
        summary = f"The verdicts settle {how_many('disagreement')}."
        self.kept = corrected.corpus.noting(Notice("majority_judged", self.settled, summary))
        for rows in (wins, *(self.to_judge[key] for key in corrected.applied)):
            self.fate[rows] = REJECTED
        voted, kept = np.split(Spans.concat([self._spans, self.kept.spans]).identity(), [len(wins)])
        self.fate[np.isin(voted, kept)] = KEPT

    def counts(self) -> dict[str, int]:
        """How many spans the majority has, and how many it leaves out for each reason."""
        outvoted, tied, kept, rejected = np.bincount(self.fate, minlength=len(FATES)).tolist()
        counts = {"kept": len(self.kept.spans), "tied": tied, "outvoted": outvoted}
        if self.settled is not None:
            counts |= {
                "added": counts["kept"] - kept,
                "rejected": rejected,
                "settled": self.settled,
            }
        return counts

    def majority(self) -> Corpus:
        """All documents, with the spans that the vote and the verdicts keep."""
        documents, members, undecided = self.study.documents, self.study.members, self._undecided()
        spans = self._spans.take(undecided)
        first = _overlap_starts(spans)
        ends = np.maximum.reduceat(spans.end, first)
        regions = Spans.of(spans.doc[first], spans.start[first], ends, [""] * len(first))

        def where(row: int) -> str:
            return Corpus.where_span(*self._origin(row))

        notices = (
            *self.kept.notices,
            Notice.of_rows(
                "majority_undecided",
                f"The majority leaves {how_many('place')} unannotated, where most annotators "
                "marked a name but differ in its edges or label.",
                where,
                np.flatnonzero(undecided)[first],
                "spanwise review --disagreements lets someone settle them.",
            ),
            Notice.of_rows(
                "majority_ties",
                f"The majority leaves out {how_many('span')} that exactly half marked.",
                where,
                ~undecided & (self.fate == TIED),
            ),
            Notice(
                "majority_of_one",
                int(np.count_nonzero(self.study.coverage == 1)),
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
            spans=self.kept.spans.sorted(),
            tagging=None,
            ids=documents.ids if has_ids else None,
            unannotated=gaps.take(np.unique(gaps.identity(), return_index=True)[1]) or None,
            notices=tuple(notice for notice in notices if notice.count),
        )

    def _undecided(self) -> Bools:
        """The losing spans that most voters have in some form, and that no winner replaces."""
        spans, marked, where = self._spans, self.marked, self.study.documents.where
        losers = np.flatnonzero((self.fate <= TIED) & spans.located)
        winners = np.flatnonzero((self.fate == KEPT) & spans.located)
        among = find_overlaps(spans.take(losers), spans.take(losers), where)
        in_some_form = np.zeros(marked.T.shape, bool)
        np.logical_or.at(in_some_form, losers[among.gold], marked.T[losers[among.pred]])
        undecided: Bools = 2 * in_some_form.sum(axis=1) > self.voters
        found = find_overlaps(spans.take(losers), spans.take(winners), where)
        loser, winner = losers[found.gold], winners[found.pred]
        # Spans that one annotator has both of are nested, and no rivals.
        undecided[loser[~(marked[:, loser] & marked[:, winner]).any(axis=0)]] = False
        if self.settled is not None and self.is_flat:
            # A span that a verdict drew may reach into a place that is still open.
            drawn = self.kept.spans.take(self.kept.spans.located)
            undecided[losers[find_overlaps(spans.take(losers), drawn, where).gold]] = False
        return undecided


def _overlap_starts(spans: Spans) -> Ints:
    """The first row of each run of sorted spans that overlap."""
    [(start, end)] = common_axis(spans)
    is_apart = np.ones(len(spans), bool)
    is_apart[1:] = start[1:] >= np.maximum.accumulate(end)[:-1]
    return np.flatnonzero(is_apart)
