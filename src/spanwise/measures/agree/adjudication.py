"""The annotators' disputes as items of a review, and the verdicts that settle them."""

from __future__ import annotations

from dataclasses import replace

from spanwise.core.arrays import Ints
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.measures.agree.votes import Settled, Votes
from spanwise.measures.verdicts.corrections import Corrected
from spanwise.measures.verdicts.sites import Locator, Marks, Site, Stamp
from spanwise.measures.verdicts.verdicts import Verdict, Verdicts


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
