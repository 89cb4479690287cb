"""The figures of what would leak, and what would be lost, if the predictions were redacted."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from spanwise.core.fields import unknown_field
from spanwise.core.json_values import plain
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import counting_order
from spanwise.measures.pii.tally import GoldCounts, LeakTally, RedactionCounts
from spanwise.stats.bounds import share

if TYPE_CHECKING:
    from spanwise.run.display import Display
    from spanwise.sections.slices.means import SliceMean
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


@dataclass(frozen=True, eq=False)
class Leaks:
    """What one detector leaks, overall and by label."""

    _public = ("overall", "by_label")

    overall: Leakage
    by_label: Mapping[str, Leakage]
    harmless: int | None
    has_labels: bool
    """Whether the two sides have labels to compare."""
    others: Mapping[str, int] | None = None
    """`gold` and `leaked` of the secrets that `--labels` leaves out, if there are any."""

    @classmethod
    def of(
        cls, tally: LeakTally, confidence: float, labels: Iterable[str] = (), bare: bool = False
    ) -> Leaks:
        """`labels` are reported even if no span has them. `bare` says that the redactions were
        worked out from redacted text, so that they have neither labels nor a number."""
        in_gold = {k for k, v in tally.gold.items() if k is not None and v.spans.moments.total}
        redacting = {label for label in tally.redactions if label is not None}
        is_text, bare = bare, bare or (NO_LABEL in redacting and NO_LABEL not in in_gold)
        has_labels = not bare and (in_gold != {NO_LABEL} or redacting <= in_gold)
        harmless = None if math.isnan(tally.harmless) else int(tally.harmless)

        def leakage(label: str | None) -> Leakage:
            counts, predicted = tally.gold.get(label, GoldCounts()), tally.predicted.get(label, 0)
            figures = vars(_exposure(counts, tally, tally.documents, confidence))
            if has_labels or label is None:
                redacted = tally.redactions.get(label, RedactionCounts())
                figures |= {
                    "predicted": None if is_text else predicted,
                    "harmless_redacted": redacted.harmless,
                    "harmless_share": share(redacted.harmless, harmless),
                    "words": figures["words"] and _with_precision(figures["words"], redacted),
                }
            if has_labels:
                figures |= {
                    "correct": counts.correct,
                    "precision": share(counts.correct, predicted),
                    "recall": share(counts.correct, figures["gold"]),
                    "f1": share(2 * counts.correct, figures["gold"] + predicted),
                }
            return Leakage(**figures)

        shown = {*labels, *(filter(None, tally.gold) if has_labels else in_gold)}
        by_label = {label: leakage(label) for label in sorted(shown)}
        others = {"gold": tally.others, "leaked": tally.others_leaked} if tally.others else None
        return cls(leakage(None), by_label, harmless, has_labels, others)


def slice_exposures(
    tally: LeakTally, slicer: Slicer, confidence: float, display: Display
) -> dict[str, Exposure]:
    from spanwise.sections.slices.slicers import SLICERS
    from spanwise.sections.slices.tally import NO_VALUE, shown_names

    counts = tally.slices[slicer.name]
    if slicer.is_field and set(counts.documents) == {NO_VALUE}:
        raise unknown_field(slicer.name, "--by", [*sorted(counts.fields), *SLICERS])
    shown = shown_names([*counts.gold], slicer, display)
    return {
        shown[name]: _exposure(
            counts.gold[name], tally, counts.documents.get(name, tally.documents), confidence
        )
        for name in sorted(counts.gold, key=lambda n: (n == NO_VALUE, counting_order(n), n))
    }


def mean_coverage(
    tally: LeakTally, slicer: Slicer, confidence: float, display: Display
) -> SliceMean:
    """The mean coverage of a field's slices, and the gap between the best and the worst."""
    from spanwise.sections.slices.means import SliceMean
    from spanwise.sections.slices.tally import shown_names

    counts = tally.slices[slicer.name].gold
    shown = shown_names([*counts], slicer, display)
    moments = {shown[name]: counts[name].spans.moments for name in sorted(counts)}
    units = sum(each.units for each in moments.values())
    return SliceMean.of(
        {name: share(each.hits, each.total) for name, each in moments.items()},
        lambda level: [each.interval(level) for each in moments.values()],
        confidence,
        overlap=units / max(tally.gold[None].spans.moments.units, 1),
        figure="coverage",
    )


def _exposure(counts: GoldCounts, tally: LeakTally, documents: int, confidence: float) -> Exposure:
    spans, entities = counts.spans.moments, counts.entities.moments
    leaked, hidden = spans.total - spans.hits, counts.words - counts.words_showing
    words = WordScore(counts.words, hidden, share(hidden, counts.words))
    return Exposure(
        gold=spans.total,
        covered=spans.hits,
        coverage=share(spans.hits, spans.total),
        lower_bound=spans.lower_bound(confidence),
        leaked=leaked,
        partly_leaked=leaked - counts.wholly_leaked,
        wholly_leaked=counts.wholly_leaked,
        in_doubt=counts.in_doubt,
        leaking_documents=counts.leaking_documents,
        leaking_share=share(counts.leaking_documents, documents),
        entities=EntityRecall(
            entities.total,
            entities.hits,
            share(entities.hits, entities.total),
            entities.lower_bound(confidence),
        ),
        words=None if tally.without_text else words,
    )


def _with_precision(words: WordScore, redacted: RedactionCounts) -> WordScore:
    precision = share(redacted.secret_words, redacted.words)
    return replace(
        words, redacted=redacted.words, secret=redacted.secret_words, precision=precision
    )
