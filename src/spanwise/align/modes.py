"""Modes: rules that give each row of the alignment a credit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spanwise.align.counts import Counts, Forms
from spanwise.align.table import (
    CORRECT,
    MISSED,
    NONE,
    OUTCOMES,
    SPURIOUS,
    Alignment,
    once_per_alignment,
)
from spanwise.core.arrays import Floats, Ints
from spanwise.core.attributes import coded
from spanwise.core.corpus import Corpus, Side
from spanwise.core.documents import Document, Span
from spanwise.core.exceptions import InputError
from spanwise.core.span_texts import require_text, span_texts

AnyMode = TypeVar("AnyMode", bound="Mode")


class Weights(NamedTuple):
    """What each row of the alignment adds to the four `Counts`."""

    gold: Floats
    predicted: Floats
    gold_credit: Floats
    predicted_credit: Floats


class Mode:
    """A rule that gives credit to aligned spans. A subclass defines `name` and `weigh`.

    The other attributes say what the mode needs and what it can do.
    """

    _public = (
        "name",
        "meaning",
        "is_all_or_nothing",
        "needs_text",
        "uses_labels",
        "measures_length",
        "weigh",
        "facts",
    )

    name: str
    meaning = ""
    """What earns credit, in a few words."""
    is_all_or_nothing = False
    """Whether its scores have tp, fp and fn. Such a mode always has intervals by label."""
    adds_up = True
    """Whether the counts of documents add up. A mode whose counts do not gives `code_forms`."""
    needs_text = False
    needs_places = True
    """Whether spans must have offsets. Where gold has none, such a mode is left out."""
    compares_ids = False
    has_own_errors = False
    """Whether its errors are listed as expected against got, and not by outcome."""
    uses_labels = True
    measures_length = False
    """Whether the score depends on whether spans are measured in tokens or in characters."""
    semeval_kinds: tuple[str, ...] | None = None
    """For SemEval's modes, what that task calls each of the six outcomes."""

    def weigh(self, alignment: Alignment) -> Weights:
        raise NotImplementedError

    @property
    def by_outcome(self) -> Floats | None:
        """The six outcomes by the four `Counts`, if the outcome alone decides."""
        return None

    @property
    def outcomes_charged(self) -> list[str]:
        """The outcomes that can lower the score. A mode with errors of its own goes by none."""
        return [] if self.has_own_errors else list(OUTCOMES[1:])

    def faulty_documents(self, alignment: Alignment) -> Ints:
        """The document of each error."""
        return alignment.doc[alignment.outcome != CORRECT]

    def labels_of(self, alignment: Alignment, attribute: str) -> tuple[Ints, Ints]:
        return attributed_labels(alignment, attribute)

    def code_forms(self, alignment: Alignment) -> FormCodes:
        raise NotImplementedError

    def count(self, alignment: Alignment, attribute: str) -> dict[str, Any]:
        """What the mode adds to a tally: per label, something that adds and has `.counts`."""
        gold_label, pred_label = self.labels_of(alignment, attribute)
        return count_by_name(alignment.labels, gold_label, pred_label, self.weigh(alignment))

    def facts(self) -> dict[str, object]:
        """What the signature should say of the mode's settings."""
        return {}

    def interpret(self, string: str, label: str, side: Side) -> str | None:
        """The value or the entry that one string stands for, in a mode that compares those."""
        return None

    def detail(self, alignment: Alignment) -> Any:
        """Further results of the mode, if any: see `modes.details.ModeDetail`."""
        return None

    def knowing(self: AnyMode, detail: Any) -> AnyMode:
        """The mode for some documents of a run, which takes over what the whole run settled."""
        return self

    @property
    def by_row(self) -> Mode:
        """The mode that judges each row: this, or strict for one that counts distinct forms."""
        return self if self.adds_up else STRICT

    def refuse(self, detail: Any) -> None:
        """Stop if the detail of all documents shows that the score would mislead."""


def attributed_labels(alignment: Alignment, attribute: str) -> tuple[Ints, Ints]:
    """The label that each row's gold span and prediction count under, or `NONE`."""
    gold, pred = alignment.gold_label, alignment.pred_label
    if attribute == "gold":
        pred = np.where(alignment.outcome < MISSED, gold, pred)
    return gold, pred


def count_by_name(
    names: tuple[str, ...], gold_code: Ints, pred_code: Ints, weights: Weights
) -> dict[str, Counts]:
    """Sum weights under the names that each row's two sides are coded with."""
    gold_code, pred_code, size = gold_code - NONE, pred_code - NONE, len(names) + 1
    present = np.bincount(gold_code, minlength=size) + np.bincount(pred_code, minlength=size)
    columns = [
        np.bincount(code, values, size).tolist()
        for code, values in (
            (gold_code, weights.gold),
            (pred_code, weights.predicted),
            (gold_code, weights.gold_credit),
            (pred_code, weights.predicted_credit),
        )
    ]
    return {
        name: Counts(*(column[code] for column in columns))
        for code, name in enumerate(names, 1)
        if present[code]
    }


def per_span(alignment: Alignment, credit: Floats) -> Weights:
    """Weights in which every span counts once, and each pair earns this credit."""
    return Weights(alignment.outcome != SPURIOUS, alignment.outcome != MISSED, credit, credit)


@dataclass(frozen=True)
class OutcomeMode(Mode):
    """A mode in which the outcome alone decides. Each table lists the six outcomes in order."""

    name: str
    credit: tuple[float, ...]
    gold: tuple[float, ...] = (1, 1, 1, 1, 1, 0)
    predicted: tuple[float, ...] = (1, 1, 1, 1, 0, 1)
    meaning: str = ""
    is_all_or_nothing: bool = False
    uses_labels: bool = True
    semeval_kinds: tuple[str, ...] | None = None

    @cached_property
    def by_outcome(self) -> Floats:
        return np.array([self.gold, self.predicted, self.credit, self.credit], float).T

    @property
    def outcomes_charged(self) -> list[str]:
        return [name for name, credit in zip(OUTCOMES, self.credit, strict=True) if credit < 1]

    def weigh(self, alignment: Alignment) -> Weights:
        return Weights(*self.by_outcome.T.take(alignment.outcome, axis=1))


def _semeval(name: str, credit: tuple[float, ...], meaning: str, **traits: Any) -> OutcomeMode:
    """Make one of SemEval's modes. `credit` is that of the four outcomes that are pairs."""
    names = {1: "correct", 0.5: "partial", 0: "incorrect"}
    kinds = (*map(names.__getitem__, credit), "missed", "spurious")
    return OutcomeMode(name, (*credit, 0, 0), meaning=meaning, semeval_kinds=kinds, **traits)


STRICT = _semeval("strict", (1, 0, 0, 0), "same span, same label", is_all_or_nothing=True)
EXACT = _semeval("exact", (1, 1, 0, 0), "same span, any label", uses_labels=False)
PARTIAL = _semeval("partial", (1, 1, 0.5, 0.5), "half for an overlap", uses_labels=False)
TYPE = _semeval("type", (1, 0, 1, 0), "overlap, same label")
FAIR = OutcomeMode(
    "fair",
    STRICT.credit,
    (1, 0.5, 0.5, 0.5, 1, 0),
    (1, 0.5, 0.5, 0.5, 0, 1),
    "a near miss is one error",
)
SEMEVAL_MODES = (STRICT, EXACT, PARTIAL, TYPE)


def _same_label_ratio(alignment: Alignment) -> Floats:
    """Intersection over union for pairs that share a label, else 0."""
    rows = np.flatnonzero(alignment.gold_label == alignment.pred_label)
    lengths = (
        alignment.gold.spans.lengths()[alignment.gold_row[rows]]
        + alignment.pred.spans.lengths()[alignment.pred_row[rows]]
    )
    ratio = np.zeros(len(alignment))
    ratio[rows] = alignment.shared[rows] / (lengths - alignment.shared[rows])
    return ratio


class SoftMode(Mode):
    name = "soft"
    meaning = "share of overlap, same label"
    measures_length = True

    def weigh(self, alignment: Alignment) -> Weights:
        return per_span(alignment, _same_label_ratio(alignment))


@dataclass(frozen=True)
class OverlapMode(Mode):
    least: float
    name = "overlap"
    meaning = "enough overlap, same label"
    measures_length = True

    def facts(self) -> dict[str, object]:
        return {"min_overlap": self.least}

    def weigh(self, alignment: Alignment) -> Weights:
        ratio = _same_label_ratio(alignment)
        return per_span(alignment, ((ratio > 0) & (ratio >= self.least)).astype(float))


@dataclass(frozen=True)
class SimilarMode(Mode):
    """Nerval's rule for transcripts: few edits between the two sides' own strings."""

    max_edits: float = 0.3
    name = "similar"
    meaning = "similar string, same label"
    needs_text = True

    @property
    def outcomes_charged(self) -> list[str]:
        return list(OUTCOMES)  # A span in the right place may be misread too badly.

    def facts(self) -> dict[str, object]:
        return {"max_edits": self.max_edits}

    def weigh(self, alignment: Alignment) -> Weights:
        """Credit each pair with the same label whose texts are within `max_edits`."""
        from rapidfuzz.distance import Levenshtein

        gold, pred, credit = alignment.gold, alignment.pred, np.zeros(len(alignment))
        require_text(gold, "the similar mode")
        rows = np.flatnonzero(alignment.gold_label == alignment.pred_label)
        predicted = pred.spans.take(alignment.pred_row[rows])
        expected, got = span_texts(gold, gold.spans.take(rows)), span_texts(pred, predicted)

        def is_similar(wanted: str, found: str) -> bool:
            return Levenshtein.distance(wanted, found) / max(len(wanted), 1) <= self.max_edits

        credit[rows] = list(map(is_similar, expected, got))
        for at in np.flatnonzero(predicted.column("overruns")).tolist():
            if is_similar(_across_breaks(gold, rows[at]), got[at]):
                credit[rows[at]] = 1
        return per_span(alignment, credit)


def _across_breaks(gold: Corpus, row: int) -> str:
    """A gold span with the parts that a break cut off it. Nerval reads a page without breaks."""
    spans, parts = gold.spans, [row]

    def touches_break(row: int, direction: int) -> bool:
        """Whether a span stands at its document's start (-1) or end (1)."""
        text = gold.text(int(spans.doc[row])) or ""
        return not (text[: spans.start[row]] if direction < 0 else text[spans.end[row] :]).strip()

    for direction in (-1, 1):
        if not touches_break(row, direction):
            continue
        for neighbour in spans.rows_of(int(spans.doc[row]) + direction):
            if spans.label[neighbour] == spans.label[row] and touches_break(neighbour, -direction):
                parts.append(neighbour)
                break
    return " ".join(span_texts(gold, spans.take(np.sort(parts))))


class FormCodes(NamedTuple):
    """For each row, the form of its gold span, prediction and correct prediction, or `NONE`."""

    gold: Ints
    predicted: Ints
    correct: Ints
    forms: list[tuple[str, str]]
    """Each form's label and text."""


class SurfaceMode(Mode):
    """WNUT-17's measure. It counts distinct forms, so its rows carry no weights that add up."""

    name = "surface"
    meaning = "each distinct string once"
    adds_up = False
    needs_text = True

    def code_forms(self, alignment: Alignment) -> FormCodes:
        """Give each distinct pair of label and string a code, and each row its codes."""
        require_text(alignment.gold, "the surface mode")
        written: list[tuple[str, str]] = []
        # Both sides are read in gold's spelling, or a respelt token would make a form of its own.
        for spans in (alignment.gold.spans, alignment.pred.spans):
            labels = map(spans.labels.__getitem__, spans.label.tolist())
            written += zip(labels, span_texts(alignment.gold, spans), strict=True)
        (code, forms), size = coded(written), len(alignment.gold.spans)
        gold, predicted = alignment.of_gold(code[:size]), alignment.of_pred(code[size:])
        correct = np.where(alignment.outcome == CORRECT, gold, NONE)
        return FormCodes(gold, predicted, correct, forms)

    def count(self, alignment: Alignment, attribute: str) -> dict[str, Any]:
        """For each label, the distinct strings that are in gold, predicted and correct."""
        *columns, forms = self.code_forms(alignment)
        sets: dict[str, list[set[str]]] = {label: [set(), set(), set()] for label, _ in forms}
        for index, column in enumerate(columns):
            for code in set(column.tolist()) - {NONE}:
                label, text = forms[code]
                sets[label][index].add(text)
        return {label: Forms(*map(frozenset, each)) for label, each in sets.items()}


@dataclass(frozen=True)
class Pair:
    """What your own mode is given: two aligned spans, each with its `text`, and their document."""

    gold: Span
    predicted: Span
    document: Document


@dataclass(frozen=True, eq=False)
class FunctionMode(Mode):
    """A user's function of a `Pair`. It may be slow or random, so it is asked only once."""

    name: str
    function: Callable[[Pair], float]

    @once_per_alignment
    def weigh(self, alignment: Alignment) -> Weights:
        """Ask the function for the credit of each pair of spans, and check it."""
        credit, gold, pred = np.zeros(len(alignment)), alignment.gold, alignment.pred
        document = lru_cache(maxsize=1)(gold.__getitem__)
        for row in np.flatnonzero(alignment.outcome < MISSED).tolist():
            spans = gold.span(row), pred.span(alignment.pred_row[row])
            value = self.function(Pair(*spans, document(alignment.doc[row])))
            if not isinstance(value, (Real, np.bool_)) or not 0 <= float(value) <= 1:
                shown = value if isinstance(value, Real) else f"a {type(value).__name__}"
                raise InputError(
                    f"the mode {self.name} returned {shown} for this span",
                    "A credit is a number from 0 to 1.",
                    gold.where_span(row),
                )
            credit[row] = value
        return per_span(alignment, credit)
