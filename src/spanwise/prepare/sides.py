"""Gold and predictions, ready to be aligned."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus
from spanwise.core.labels import Spellings
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.signature import per_side
from spanwise.core.spans import Spans
from spanwise.core.tokens import Tagging
from spanwise.tags.detect import SchemeUse, scheme_conflict


@dataclass(frozen=True)
class Schemes:
    """The scheme that each side was read in; None for a side without tags."""

    gold: SchemeUse | None = None
    pred: SchemeUse | None = None

    def merge(self, other: Schemes) -> Schemes:
        """The schemes of two batches together. Stops if either was read in a wrong one."""
        gold, pred = self.gold or other.gold, self.pred or other.pred
        if self.gold and other.gold:
            gold = self.gold.merge(other.gold, "gold")
        if self.pred and other.pred:
            pred = self.pred.merge(other.pred, "pred", gold.settled if gold else None)
        merged = Schemes(gold, pred)
        for part in (self, other):
            (before, _), (after, _) = part.names(), merged.names()
            if before not in (None, after) and part._token_scores_depend_on_gold():
                raise scheme_conflict("gold", before, after)
        return merged

    def _token_scores_depend_on_gold(self) -> bool:
        """Whether tags were compared in a way that another gold scheme would have changed."""
        if not (self.gold and self.pred):
            return False
        evidence = self.pred.evidence
        return bool(
            evidence.illegal(self.pred.scheme) or (self.gold.evidence and evidence.touching)
        )

    def names(self) -> tuple[str | None, str | None]:
        """Gold's and the predictions' scheme. A side of nothing but O takes the other's."""
        gold, pred = (use.settled if use else None for use in (self.gold, self.pred))
        return (
            (gold or pred or self.gold.scheme).name if self.gold else None,
            (pred or gold or self.pred.scheme).name if self.pred else None,
        )


@dataclass(frozen=True, eq=False)
class Sides:
    """The same documents in the same order and unit.

    After `apply_conventions`, both sides' spans are sorted, free of duplicates and coded against
    the same labels.
    """

    gold: Corpus
    pred: Corpus
    schemes: Schemes
    marked: tuple[Spans, Spans]
    """Each side's spans before any convention: what masking has to hide."""
    redactions: Spans
    """The predictions as they stand before `labels`: what PII coverage counts."""
    make_tags: Callable[[], tuple[Tagging, Tagging] | None] | None = None
    left_out: tuple[Corpus, ...] = ()
    """Documents that are not scored, whose entities masking has to hide all the same."""
    skipped: Ints | None = None
    """Which of the pairs that `pair_up` was given it left out, once their texts were aligned."""
    spellings: Spellings = Spellings()  # noqa: RUF009
    is_whole: bool = False
    """Whether these are known to be all the documents, and no batch of them."""
    other_gold_labels: tuple[str, ...] = ()
    """The labels of gold's other batches, where these are known."""

    @classmethod
    def of(
        cls,
        gold: Corpus,
        pred: Corpus,
        schemes: Schemes,
        left_out: tuple[Corpus, ...],
        skipped: Ints | None = None,
    ) -> Sides:
        """Sides to which no convention has been applied yet."""
        marked = gold.spans, pred.spans
        return cls(gold, pred, schemes, marked, pred.spans, left_out=left_out, skipped=skipped)

    @cached_property
    def tags(self) -> tuple[Tagging, Tagging] | None:
        """The tags that token scores compare, if there are tokens."""
        return self.make_tags() if self.make_tags else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        return merge_notices(self.gold.notices + self.pred.notices)

    @property
    def facts(self) -> dict[str, str]:
        """What the signature should name beside the options."""
        gold, pred = self.gold.provenance, self.pred.provenance
        facts: dict[str, object] = {}
        for key in {**gold, **pred}:
            facts |= per_side(key, gold[key], pred.get(key)) if key in gold else {key: pred[key]}
        return {name: str(value) for name, value in facts.items()}
