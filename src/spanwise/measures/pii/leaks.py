"""The figures of what would leak, and what would be lost, if the predictions were redacted."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spanwise.core.fields import unknown_field
from spanwise.core.json_values import plain
from spanwise.core.options import Options
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import counting_order
from spanwise.measures.pii.tally import Counts, LeakTally
from spanwise.sections.slices.means import SliceMean
from spanwise.stats.bounds import share

if TYPE_CHECKING:
    from spanwise.run.display import Display
    from spanwise.sections.slices.slicers import Slicer


@dataclass(frozen=True)
class _Figures:
    """A ratio with nothing to divide by is nan. A figure that has no meaning here is None."""

    def to_dict(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class EntityRecall(_Figures):
    """Entities, each of which is protected only if all its mentions are covered."""

    gold: int
    protected: int
    recall: float
    lower_bound: float


@dataclass(frozen=True)
class WordScore(_Figures):
    """`hidden` of the `gold` words are redacted, and `secret` of the `redacted` words are gold."""

    gold: int
    hidden: int
    recall: float
    redacted: int | None = None
    secret: int | None = None
    precision: float | None = None


@dataclass(frozen=True, kw_only=True)
class Exposure(_Figures):
    """The figures on leaks for a set of gold spans, such as one slice."""

    gold: int
    covered: int
    """Gold spans whose every letter and digit lies in some prediction, of any label."""
    coverage: float
    lower_bound: float
    """One-sided, on `coverage`."""
    leaked: int
    partly_leaked: int
    wholly_leaked: int
    in_doubt: int
    """Leaks that a redacted text may show by chance. At most `covered + in_doubt` are covered."""
    leaking_documents: int
    leaking_share: float
    """Of the documents of the slice, if documents are sliced; else of all."""
    entities: EntityRecall
    words: WordScore | None
    """None without text."""


@dataclass(frozen=True, kw_only=True)
class Leakage(Exposure):
    """The figures for one label or for all. Some are None if the predictions have no labels."""

    predicted: int | None = None
    correct: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    harmless_redacted: int | None = None
    """Letters and digits that lie in these predictions and in no secret gold span."""
    harmless_share: float | None = None
    """Of all the letters and digits that lie in no secret gold span."""


class Leaks:
    """What one detector leaks, overall and by label."""

    _public = ("overall", "by_label")

    def __init__(
        self, tally: LeakTally, options: Options, labels: Iterable[str], name: str = ""
    ) -> None:
        """`labels` are reported even if no span has them."""
        self.name, self.confidence, self._tally = name, options.confidence, tally
        self.documents = tally.documents
        self.harmless = None if math.isnan(tally.harmless) else int(tally.harmless)
        self.others = tally.others if tally.others and tally.others["gold"] else None
        self._is_from_text = is_redacted(options)
        in_gold = {label for label in tally.scored if tally.by_label[label].spans.moments.total}
        are_bare = NO_LABEL in tally.redacting - in_gold
        is_gold_bare = in_gold == {NO_LABEL} and not tally.redacting <= in_gold
        self.has_labels = not (self._is_from_text or are_bare or is_gold_bare)
        """Whether the two sides have labels to compare."""
        shown = sorted({*labels, *(tally.scored if self.has_labels else in_gold)})
        self.overall: Leakage = self._leakage(None)
        self.by_label: Mapping[str, Leakage] = {label: self._leakage(label) for label in shown}

    def _leakage(self, label: str | None) -> Leakage:
        counts = self._tally.by_label.get(label) or Counts()
        figures = vars(self._exposure(counts, self.documents))
        if self.has_labels or label is None:
            redacted, secret = counts.redacted_words, counts.secret_words
            words = {"redacted": redacted, "secret": secret, "precision": share(secret, redacted)}
            figures |= {
                "predicted": None if self._is_from_text else counts.predicted,
                "harmless_redacted": counts.harmless_redacted,
                "harmless_share": share(counts.harmless_redacted, self.harmless),
                "words": figures["words"] and replace(figures["words"], **words),
            }
        if self.has_labels:
            figures |= {
                "correct": counts.correct,
                "precision": share(counts.correct, counts.predicted),
                "recall": share(counts.correct, figures["gold"]),
                "f1": share(2 * counts.correct, figures["gold"] + counts.predicted),
            }
        return Leakage(**figures)

    def _exposure(self, counts: Counts, documents: int) -> Exposure:
        spans, entities = counts.spans.moments, counts.entities.moments
        leaked, hidden = spans.total - spans.hits, counts.words - counts.words_showing
        words = WordScore(counts.words, hidden, share(hidden, counts.words))
        protected = share(entities.hits, entities.total), entities.lower_bound(self.confidence)
        return Exposure(
            gold=spans.total,
            covered=spans.hits,
            coverage=share(spans.hits, spans.total),
            lower_bound=spans.lower_bound(self.confidence),
            leaked=leaked,
            partly_leaked=leaked - counts.wholly_leaked,
            wholly_leaked=counts.wholly_leaked,
            in_doubt=counts.in_doubt,
            leaking_documents=counts.leaking_documents,
            leaking_share=share(counts.leaking_documents, documents),
            entities=EntityRecall(entities.total, entities.hits, *protected),
            words=None if self._tally.without_text else words,
        )

    def sliced(
        self, slicer: Slicer, display: Display
    ) -> tuple[dict[str, Exposure], SliceMean | None]:
        """The figures of each slice, and for slices of documents their mean coverage."""
        from spanwise.sections.slices.slicers import SLICERS
        from spanwise.sections.slices.tally import NO_VALUE, shown_names

        counts = self._tally.slices[slicer.name]
        if slicer.is_field and set(counts.documents) == {NO_VALUE}:
            raise unknown_field(slicer.name, "--by", [*sorted(counts.fields), *SLICERS])
        shown = shown_names([*counts.gold], slicer, display)
        slices = {
            shown[x]: self._exposure(counts.gold[x], counts.documents.get(x, self.documents))
            for x in sorted(counts.gold, key=lambda x: (x == NO_VALUE, counting_order(x), x))
        }
        if not slicer.of_documents:
            return slices, None
        moments = {shown[name]: counts.gold[name].spans.moments for name in sorted(counts.gold)}
        units = sum(each.units for each in moments.values())
        return slices, SliceMean.of(
            {name: slices[name].coverage for name in moments},
            lambda level: [each.interval(level) for each in moments.values()],
            self.confidence,
            overlap=units / max(self._tally.by_label[None].spans.moments.units, 1),
            figure="coverage",
        )


def is_redacted(options: Options) -> bool:
    """Whether the predictions are worked out from redacted text, and so have no labels."""
    return options.pred.input_format == "redacted"
