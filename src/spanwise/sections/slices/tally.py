"""Counting and scoring slices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.modes import Mode, count_by_name
from spanwise.align.scores import Score, score_of
from spanwise.align.table import MISSED, NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Ints, count_rows, places_in
from spanwise.core.attributes import attribute_names
from spanwise.core.exceptions import InputError
from spanwise.core.fields import field_listing, known_fields, unknown_field
from spanwise.core.options import Options
from spanwise.core.text import counting_order
from spanwise.run.display import Display
from spanwise.sections.slices.slicers import SLICERS, Slicer
from spanwise.stats.influence import UnitCounts, UnitMoments
from spanwise.stats.intervals import FEW_ENTITIES
from spanwise.stats.units import Units

NO_VALUE = "(none)"


@dataclass(frozen=True, kw_only=True)
class SliceScore(Score):
    """The score of one slice."""

    documents: int | None = None
    """None where spans are sliced, and not documents."""
    weak: bool = False
    """Whether the slice is large enough to judge, and its whole interval lies below the total."""


def with_weakness(score: SliceScore, total: Score) -> SliceScore:
    """A slice's score with `weak` set, given the score on all documents."""
    is_below = bool(score.interval and score.interval[1] < total.f1)
    return replace(score, weak=is_below and score.gold >= FEW_ENTITIES)


class SliceCodes(NamedTuple):
    """Indices into `names`: for each alignment row's two spans, and for each document."""

    names: tuple[str, ...]
    gold: Ints
    predicted: Ints
    documents: Ints | None

    def only(self, kept: Collection[str]) -> SliceCodes:
        """The codes of some slices of documents. Whatever lies outside them has `NONE`."""
        names = tuple(name for name in self.names if name in kept)
        code = np.append(places_in(names, self.names), NONE)
        return SliceCodes(names, code[self.gold], code[self.predicted], code[self.documents])


def slice_codes(
    slicer: Slicer, alignment: Alignment, options: Options, display: Display | None = None
) -> SliceCodes:
    """Find the slice of each span and document. A `display` hides what it must of names."""
    sides = (alignment.gold, alignment.pred)
    if slicer.of_spans:
        values = [slicer.of_spans(alignment, side) for side in sides]
    else:
        assert slicer.of_documents
        values = [slicer.of_documents(alignment)]
    values = [[NO_VALUE if value is None else value for value in each] for each in values]
    code = {value: index for index, value in enumerate(dict.fromkeys(chain(*values)))}
    names = list(map(str, code))
    shown = shown_names(names, slicer, display)
    codes = [np.fromiter(map(code.__getitem__, each), np.int64, len(each)) for each in values]
    documents = None if slicer.of_spans else codes[0]
    if documents is not None:
        codes = [documents[side.spans.doc] for side in sides]
    gold, predicted = alignment.of_gold(codes[0]), alignment.of_pred(codes[1])
    if options.attribute == "gold":
        predicted = np.where(alignment.outcome < MISSED, gold, predicted)
    return SliceCodes(tuple(map(shown.__getitem__, names)), gold, predicted, documents)


@dataclass(frozen=True, eq=False)
class SliceTally(Additive):
    """One slicer's counts, in a form that merges. Each mapping is by slice."""

    counts: Mapping[str, Counts] = field(default_factory=dict)
    moments: UnitMoments = field(default_factory=UnitMoments)
    documents: Mapping[str, int] = field(default_factory=dict)
    units: Mapping[str | None, int] = field(default_factory=dict)
    """How many closed units a slice of documents lies in; under None, all of them."""
    open_units: frozenset[tuple[str | None, int]] = frozenset()
    """The same for open units: each slice with the key of each."""
    fields: frozenset[str] = frozenset()
    """What else could have been sliced by, where this found nothing."""

    @classmethod
    def of(
        cls,
        slicer: Slicer,
        alignment: Alignment,
        units: Units,
        mode: Mode,
        options: Options,
        only: Collection[str] | None = None,
    ) -> tuple[SliceTally, UnitCounts]:
        """The tally, and each unit's counts, coded in the order of the tally's `moments`."""
        codes = slice_codes(slicer, alignment, options)
        names, gold_code, pred_code, doc_code = codes if only is None else codes.only(only)
        documents = {}
        if doc_code is not None:
            documents = dict(
                zip(names, np.bincount(doc_code[doc_code != NONE]).tolist(), strict=True)
            )
        weights, unit_of_row = mode.weigh(alignment), units.number[alignment.doc]
        counts = UnitCounts.of(weights, unit_of_row, (gold_code, pred_code), len(names))
        tally = cls(
            count_by_name(names, gold_code, pred_code, weights),
            UnitMoments.of(names, counts, units),
            documents,
            *_units_by_slice(names, doc_code, units),
            frozenset(_alternatives(slicer, alignment) if names == (NO_VALUE,) else ()),
        )
        return tally, counts

    def units_of(self, names: Sequence[str | None]) -> Ints:
        """How many units each slice lies in. A slice of spans counts all."""
        sizes = Counter(self.units) + Counter(name for name, _ in self.open_units)
        return np.array([sizes[name if self.documents else None] for name in names], np.int64)

    @property
    def overlap(self) -> float:
        """How many slices of documents an average unit lies in."""
        *sizes, total = self.units_of([*self.documents, None]).tolist()
        return max(sum(sizes) / total, 1) if total else 1

    def names(self, slicer: Slicer) -> Sequence[str]:
        """The slices in the order in which they are listed."""
        return slicer.always or sorted({*self.counts, *self.documents}, key=listing_order)

    def scores(self, slicer: Slicer, mode: Mode, beta: float | None) -> dict[str, SliceScore]:
        """Each slice's score, without intervals. Stops if nothing has the slicer's field."""
        if slicer.is_field and set(self.documents) == {NO_VALUE}:
            raise unknown_field(slicer.name, "--by", [*sorted(self.fields), *SLICERS])
        if slicer.attribute is not None and set(self.counts) == {NO_VALUE}:
            known = field_listing(sorted(self.fields))
            raise InputError(
                f"no span has the attribute {slicer.attribute!r} that --by names",
                f"Choose one of {known}." if known else "Give the spans that key.",
            )
        scores = {}
        for name in self.names(slicer):
            score = score_of(self.counts.get(name, Counts()), beta, mode.is_all_or_nothing)
            scores[name] = SliceScore(**vars(score), documents=self.documents.get(name))
        return scores


def _units_by_slice(
    names: Sequence[str], doc_code: Ints | None, units: Units
) -> tuple[dict[str | None, int], frozenset[tuple[str | None, int]]]:
    """Count each slice's independent units, given each document's slice if it has one.

    Units that may go on in another batch are open, and are listed in place of being counted.
    """
    # Pairs of a slice's code and a unit in it. The code after the slices' stands for all.
    code, unit = np.full(len(units), len(names)), np.arange(len(units))
    if doc_code is not None:
        slices, their_units = doc_code[doc_code != NONE], units.number[doc_code != NONE]
        with_all = np.append(slices, np.full(len(slices), len(names)))
        (code, unit), _ = count_rows(with_all, np.tile(their_units, 2))  # Each pair once.
    is_open, coded = units.is_open[unit], (*names, None)
    closed = np.bincount(code[~is_open], minlength=len(coded)).tolist()
    keys = zip(code[is_open].tolist(), units.key[unit[is_open]].tolist(), strict=True)
    return dict(zip(coded, closed, strict=True)), frozenset((coded[at], key) for at, key in keys)


def _alternatives(slicer: Slicer, alignment: Alignment) -> list[str]:
    """The fields or attributes that the data has, to offer in place of the slicer's."""
    if slicer.attribute is None:
        return known_fields(alignment.gold, alignment.pred)
    return [f"span.{key}" for key in attribute_names(alignment.gold.spans, alignment.pred.spans)]


def listing_order(name: str) -> list[object]:
    """The key that sorts slices by name, with numbers in counting order and "(none)" last."""
    return [name == NO_VALUE, counting_order(name), name]


def shown_names(names: Sequence[str], slicer: Slicer, display: Display | None) -> dict[str, str]:
    """The name under which each slice may be shown."""
    private = [name for name in names if slicer.is_field and name != NO_VALUE]
    shown = {name: name for name in names}
    if display is None:
        return shown
    if slicer.attribute is None:
        return shown | display.names(private)
    return shown | display.attribute_values(sorted({*private} - {"true", "false"}))
