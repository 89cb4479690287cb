"""Gold with more than one right answer: optional spans, and spans with alternatives.

A span and each of its alternatives are the *versions* of one entity. `with_versions` gives every
part of every version a row, so that labels are mapped and text is hidden as for any span.
`choose_versions` then leaves one row for each entity: the version that the predictions come
nearest to. The alignment therefore needs to know nothing of versions.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, groupby
from typing import Any, NamedTuple, Protocol

import numpy as np

from spanwise.core.alternatives import (
    ALTERNATIVE_TO,
    ALTERNATIVES,
    OPTIONAL,
    Edges,
    Part,
    alternatives_of,
    find_near,
    is_optional,
    pieces_of,
    placed_at,
)
from spanwise.core.arrays import objects
from spanwise.core.attributes import NUMBER, WRITTEN, coded, value_text
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.kb_ids import ids_in, split_prefix
from spanwise.core.messages import HAS, IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import UNLOCATED, Fragments, Spans, united
from spanwise.core.text import squeezed
from spanwise.formats.vocabulary import is_position, span_keys
from spanwise.prepare.conventions import drop
from spanwise.prepare.trim import trim_spans

Path = tuple[int, ...]
"""An entity's number, then for each level the number of an alternative and of a part of it."""

_OWN_KEYS = ("start", "end", "fragments", "text", "label")
_HOW = 'Give it "start" and "end", or its "text", or only a "label" or a "kb_id".'


class Headline(Protocol):
    """What the choice of a version needs to know of the headline mode."""

    name: str
    compares_ids: bool

    def interpret(self, string: str, label: str, side: Side) -> str | None: ...


def is_alternative(path: Path | None) -> bool:
    """Whether a row with this `Spans.version` is part of an alternative, and no span of its own."""
    return path is not None and len(path) > 1


def _varied_rows(spans: Spans) -> list[int]:
    """The spans that are optional or have alternatives. A table gives the others false and []."""
    rows = spans.rows_with(OPTIONAL, ALTERNATIVES)
    given = zip(rows, spans.column("attributes")[rows] if rows else (), strict=True)
    return [row for row, each in given if is_optional(each) or alternatives_of(each)]


def allowed_spans(spans: Spans) -> Spans:
    """Of the spans that `with_versions` gives, those that are optional or in an alternative."""
    rows = [row for row, path in enumerate(spans.column("version")) if is_alternative(path)]
    allowed = spans.take(np.array(sorted({*rows, *_varied_rows(spans)}), np.int64))
    return allowed.take(allowed.located).sorted()


def without_versions(corpus: Corpus) -> Corpus:
    """The corpus with every span required, and right only as it stands."""
    if not (rows := _varied_rows(corpus.spans)):
        return corpus
    attributes = corpus.spans.column("attributes").copy()
    attributes[rows] = [_inherited(each) or None for each in attributes[rows]]
    return corpus.with_spans(replace(corpus.spans, attributes=attributes))


def _inherited(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that a span passes on to its alternatives."""
    return {key: value for key, value in attributes.items() if key not in (OPTIONAL, ALTERNATIVES)}


def with_alternatives_placed(gold: Corpus, as_values: bool = False) -> Corpus:
    """Gold whose alternatives are checked, and have offsets wherever they had only a string.

    With `as_values`, a string need not stand in the text.
    """

    def placed(row: int, part: Part) -> Part:
        """Check one part of a span's alternatives, and find its string in the text."""
        keys, spans = span_keys(tuple(part)), gold.spans
        if not pieces_of(part) and any(map(is_position, part)):
            cause = 'an alternative has a place, but no whole numbers under "start" and "end"'
            raise InputError(cause, _HOW, gold.where_span(row))
        part = {"label" if key == keys.label else key: value for key, value in part.items()}
        if pieces_of(part) or "text" not in part or spans.start[row] == UNLOCATED:
            return part
        if (place := _place_of(str(part["text"]), gold, row)) is None and not as_values:
            cause = f"the alternative {quote(part['text'])} is not in the text at its span"
            raise InputError(cause, _HOW, gold.where_span(row))
        return placed_at(part, [place or (UNLOCATED, UNLOCATED)])

    return gold.with_spans(gold.spans.with_alternatives(placed))


def _place_of(string: str, gold: Corpus, row: int) -> Edges | None:
    """Where an alternative's string overlaps its span."""
    spans = gold.spans
    doc, start, end = int(spans.doc[row]), int(spans.start[row]), int(spans.end[row])
    if gold.unit == "char":
        return find_near(string, gold.text(doc) or "", start, end)
    words, wanted = gold.words(doc) or [], string.split()
    for first in range(max(start - len(wanted) + 1, 0), end):
        if wanted and words[first : first + len(wanted)] == wanted:
            return first, first + len(wanted)
    return None


def with_versions(gold: Corpus, as_values: bool = False) -> Corpus:
    """Gold with a row for each part of each alternative, and their `Path`s in `Spans.version`."""
    if not (rows := _varied_rows(gold.spans)):
        return gold
    spans = with_alternatives_placed(gold, as_values).spans
    found: list[tuple[Path, Fragments, str, str | None, dict[str, Any]]] = []

    def add(path: Path, pieces: Fragments, label: str, text: Any, span: Mapping[str, Any]) -> None:
        """List one part of a version, and then the parts of its own alternatives."""
        optional = {OPTIONAL: True} if is_optional(span) else {}
        found.append((path, pieces, label, text, _inherited(span) | optional))
        for version, parts in enumerate(alternatives_of(span)):
            for index, part in enumerate(parts):
                own = {key: value for key, value in part.items() if key not in _OWN_KEYS}
                own_pieces, own_text = tuple(pieces_of(part)), text
                if "text" in part or own_pieces:
                    own |= {key: None for key in (NUMBER, WRITTEN) if key in span}
                    own_text = str(part["text"]) if "text" in part else None
                own_label, inner = str(part.get("label", label)), (*path, version, index)
                add(inner, own_pieces or pieces, own_label, own_text, _inherited(span) | own)

    given, stated = spans.column("attributes"), spans.column("stated_text")
    for row in rows:
        add((row,), spans.pieces(row), spans.labels[spans.label[row]], stated[row], given[row])
    paths, places, labels, texts, attributes = zip(*found, strict=True)
    owner, (label, names) = np.array([path[0] for path in paths]), coded(labels)
    versions = replace(
        _editable(spans.take(owner)),
        label=label,
        labels=tuple(names),
        stated_text=objects(texts),
        attributes=objects(attributes),
        version=objects(paths),
    )
    for row, pieces in enumerate(places):
        _stretch(versions, row, pieces)
    plain = np.delete(np.arange(len(spans)), rows)
    order = np.argsort(np.concatenate([plain, owner]), kind="stable")
    return gold.with_spans(Spans.concat([spans.take(plain), versions]).take(order))


class _Span(NamedTuple):
    """What is compared of a part or a prediction."""

    row: int
    pieces: Fragments
    doc: int
    edges_or_value: Fragments | str
    """Its pieces; or its string, where values are compared or the span has no offsets."""
    answer: object
    """Its label or its entry, whichever the headline mode compares."""
    other_answer: object
    score: float
    is_optional: bool
    most_edits: float
    """By how many edits another value may differ from this one, under --max-edits."""

    @property
    def place(self) -> object:
        """Equal for spans with the same edges, and for equal values or strings without any."""
        return self.doc, self.edges_or_value

    @property
    def identity(self) -> object:
        return self.place, self.answer


class _Fit(NamedTuple):
    """How near a prediction comes to a part. Of two fits, the greater is the nearer."""

    same_place: bool = False
    is_near_value: bool = False
    covers: bool = False
    """Whether the predictions together cover its letters and digits, which is what `pii` asks."""
    same_answer: bool = False
    same_other_answer: bool = False
    score: float = -np.inf
    """The higher score wins, so that the version found stays found at any lower threshold."""


class _Match(NamedTuple):
    """A part of a version, and the prediction that comes nearest to it."""

    part: _Span
    pred: _Span | None = None
    fit: _Fit = _Fit()

    @property
    def is_right(self) -> bool:
        return self.fit.same_place and self.fit.same_answer


def _best_match(part: _Span, preds: Sequence[_Span], text: str | None) -> _Match:
    """Match a part with the nearest prediction. `text` is given if offsets count its characters."""
    showing = _positions([part]) - _positions(preds)
    is_covered = not any(text is None or text[at].isalnum() for at in showing)
    best = _Match(part)
    for pred in preds:
        same_answer = part.answer == pred.answer
        if part.place == pred.place:
            fit = _Fit(
                True, True, True, same_answer, part.other_answer == pred.other_answer, pred.score
            )
        else:
            overlaps = any(a < d and c < b for a, b in part.pieces for c, d in pred.pieces)
            fit = _Fit(
                is_near_value=same_answer and _is_near_value(part, pred),
                covers=is_covered and overlaps,
                same_answer=same_answer and overlaps,
            )
        best = _Match(part, pred, fit) if fit > best.fit else best
    return best


def _is_near_value(part: _Span, pred: _Span) -> bool:
    """Whether a predicted value is within --max-edits of a part's."""
    if not part.most_edits:
        return False
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(part.edges_or_value, pred.edges_or_value) <= part.most_edits


def _positions(spans: Iterable[_Span]) -> set[int]:
    """Every offset that the spans cover."""
    return set(chain.from_iterable(range(*piece) for span in spans for piece in span.pieces))


def _worst(matches: Sequence[_Match]) -> _Match:
    return min(matches, key=lambda match: match.fit)


def _nearest_version(path: Path, matches: Mapping[Path, _Match]) -> list[_Match]:
    """The parts of a span's nearest version, given all of its entity's. Ties go to the span."""
    versions = [[matches[path]]]
    children = (each for each in matches if each[:-2] == path)
    for _, alternative in groupby(children, key=lambda each: each[-2]):
        found = {each: _nearest_version(each, matches) for each in alternative}
        if required := [each for each in found if not matches[each].part.is_optional]:
            versions.append([match for each in required for match in found[each]])
        else:
            versions += [version for version in found.values() if _worst(version).is_right]
    return max(versions, key=lambda version: _worst(version).fit)


def _excuses(part: _Span, pred: _Span) -> bool:
    """Whether a prediction equals a part, or has the edges of one that is optional."""
    return part.identity == pred.identity or (part.is_optional and part.place == pred.place)


class _Side:
    """One side's spans as the headline mode compares them: trimmed, normalised and linked."""

    def __init__(
        self, corpus: Corpus, side: Side, gold: Corpus, options: Options, mode: Headline | None
    ) -> None:
        if options.trim:
            corpus = trim_spans(corpus, options.trim, side, spelling=gold)
        self._corpus, self._spans, self._side, self._options = corpus, corpus.spans, side, options
        self._normalize = mode.interpret if mode and mode.name == "set" else None
        self._link = mode.interpret if mode and mode.compares_ids else None
        self._attributes = corpus.spans.column("attributes")
        self._has_ids = any(map(value_text, corpus.spans.attribute("kb_id")))
        self._is_barred = corpus.spans.column("unpairable") & corpus.spans.located
        if not self._normalize:  # A span that crosses a break has a value, but no place.
            self._is_barred |= corpus.spans.column("overruns")
        self.span, self._by_place = cache(self._span), cache(self._spans_by_place)

    def _span(self, row: int) -> _Span:
        """What is compared of the span in this row."""
        spans, attributes = self._spans, self._attributes[row] or {}
        label, string = spans.labels[spans.label[row]], self._corpus.span_text(row) or ""
        place: Fragments | str = spans.pieces(row)
        if self._normalize:
            written = str(attributes.get(WRITTEN) or string)
            place = squeezed(self._normalize(written, label, self._side) or "")
        elif spans.start[row] == UNLOCATED:
            place = squeezed(string).casefold()
        kb_id = value_text(attributes.get("kb_id"))
        if self._link and not self._has_ids:
            kb_id = self._link(string, label, self._side)
        keeps_prefixes = self._options.kb_prefixes == "keep"
        entry = frozenset(x if keeps_prefixes else split_prefix(x)[1] for x in ids_in(kb_id))
        score = np.nan if spans.score is None else float(spans.score[row])
        return _Span(
            row,
            spans.pieces(row),
            int(spans.doc[row]),
            place,
            entry if self._link else label,
            label if self._link else entry,
            np.inf if np.isnan(score) else score,
            is_optional(attributes),
            len(place) * (self._options.max_edits or 0) if self._normalize else 0,
        )

    def _spans_by_place(self, doc: int) -> dict[object, list[int]]:
        """The rows of a document's spans, by their `place`."""
        rows = defaultdict[object, list[int]](list)
        for row in self._spans.rows_of(doc):
            rows[self.span(row).place].append(row)
        return rows

    def near(self, doc: int, parts: Sequence[_Span]) -> list[_Span]:
        """The spans of a document that lie among these parts, or have the string of one.

        Those marked as spurious are left out.
        """
        spans, rows = self._spans, self._spans.rows_of(doc)
        found = set(rows) if any(part.most_edits for part in parts) else set()
        for part in parts:
            if isinstance(part.edges_or_value, str):
                found.update(self._by_place(doc).get(part.place, ()))
        edges = [edge for part in parts for piece in part.pieces for edge in piece]
        if edges := [edge for edge in edges if edge != UNLOCATED]:
            start, end = spans.start[rows.start : rows.stop], spans.end[rows.start : rows.stop]
            is_among = (start <= max(edges)) & (end >= min(edges))
            found.update(rows[at] for at in is_among.nonzero()[0].tolist())
        return [self.span(row) for row in sorted(found) if not self._is_barred[row]]


def choose_versions(
    gold: Corpus, pred: Corpus, options: Options, mode: Headline | None = None
) -> tuple[Corpus, Corpus]:
    """Leave one version of each required entity, and leave out the predictions that are excused.

    A prediction serves one entity at most, and first the one whose own span it equals.
    """
    if (paths := gold.spans.version) is None:
        return gold, pred
    in_gold = _Side(gold, "gold", gold, options, mode)
    in_pred = _Side(pred, "pred", gold, options, mode)
    entities: dict[Path, dict[Path, _Span]] = defaultdict(dict)
    for row in np.flatnonzero(paths.astype(bool)).tolist():
        entities[paths[row][:1]][paths[row]] = in_gold.span(row)
    chosen: dict[int, list[_Match]] = {}
    excused, used = set[int](), set[int]()
    version_of: dict[object, list[_Match]] = {}
    entity_of: dict[object, object] = {}  # By a prediction's identity, what it would be right for.
    for path, parts in entities.items():
        if (annotated := parts.get(path)) is None:
            continue  # An earlier convention has left the entity out.
        doc = int(gold.spans.doc[annotated.row])
        near = in_pred.near(doc, [*parts.values()])
        for span in in_gold.near(doc, [*parts.values(), *near]):
            if not is_alternative(paths[span.row]) and not span.is_optional:
                entity_of[span.identity] = span.identity
        entity = None if annotated.is_optional else annotated.identity
        preds = [each for each in near if entity_of.get(each.identity, entity) == entity]
        excused.update(each.row for each in preds for x in parts.values() if _excuses(x, each))
        if annotated.is_optional:
            continue
        text = gold.text(doc) if gold.unit == "char" else None
        best = {each: _best_match(part, preds, text) for each, part in parts.items()}
        # A span that is listed twice has one version, so that the two still merge.
        matches = version_of.get(entity) or _nearest_version(path, best)
        if any(entity_of.get(match.part.identity, entity) != entity for match in matches):
            matches = [_Match(annotated)]
        chosen[annotated.row] = version_of[entity] = matches
        entity_of.update((match.part.identity, entity) for match in matches)
        if (worst := _worst(matches)).is_right and worst.pred:
            used.add(worst.pred.row)
    gold, pred = _with_chosen(gold, pred, chosen)
    is_excused = np.isin(np.arange(len(pred.spans)), [*excused - used])
    summary = (
        f"{how_many('prediction')} of an optional span, or of a further version or part of a "
        f"span, {IS} left out."
    )
    return gold, drop(pred, is_excused, "predictions_excused", summary)


def _with_chosen(
    gold: Corpus, pred: Corpus, chosen: Mapping[int, Sequence[_Match]]
) -> tuple[Corpus, Corpus]:
    """Put each entity's chosen version in its row, and drop all other versions.

    A version of several parts becomes one discontinuous span. So does the prediction of the part
    that fits worst, which then stands for those of all the parts.
    """
    spans, paths = gold.spans, gold.spans.column("version")
    rows = np.arange(len(spans))
    is_own = np.array([not is_alternative(path) for path in paths.tolist()], bool)
    is_kept = ~paths.astype(bool) | np.isin(rows, [*chosen])
    replaced = {row: each for row, each in chosen.items() if each[0].part.row != row}
    rows[[*replaced]] = [_worst(each).part.row for each in replaced.values()]
    new, predicted = _editable(spans.take(rows)), _editable(pred.spans)
    for row, matches in replaced.items():
        worst, text = _worst(matches), gold.span_text(row) or "{}..{}".format(*spans.pieces(row)[0])
        own = {ALTERNATIVE_TO: f"{spans.labels[spans.label[row]]} {text}"}
        new.column("attributes")[row] = _inherited(new.column("attributes")[row] or {}) | own
        if len(matches) > 1:
            pieces = united(piece for each in matches for piece in spans.pieces(each.part.row))
            _stretch(new, row, pieces)
            if worst.fit.same_place and worst.pred:
                _stretch(predicted, worst.pred.row, pieces)
                # Parts with several labels count under the entity's own.
                is_mixed = len({spans.label[each.part.row] for each in matches}) > 1
                if is_mixed and predicted.label[worst.pred.row] == new.label[row]:
                    predicted.label[worst.pred.row] = new.label[row] = spans.label[row]
    with_alternatives = {path[:1] for path in paths[~is_own]}
    varied = [row for row in chosen if paths[row] in with_alternatives]
    stands_for = np.full(len(spans), None)
    for row in varied:
        stands_for[row] = spans.pieces(row), spans.labels[spans.label[row]]
    some, where = how_many("gold span"), gold.where_span
    gold = gold.with_spans(
        replace(new, version=None, stands_for=stands_for).take(is_kept),
        Notice.of_rows(
            "optional_spans", f"{some} {IS} optional, and never missed.", where, is_own & ~is_kept
        ),
        Notice.of_rows("alternatives", f"{some} {HAS} alternatives.", where, varied),
        Notice.of_rows(
            "alternatives_chosen", f"{some} {IS} scored as an alternative.", where, [*replaced]
        ),
    )
    return replace(gold, tagging=None), replace(pred, spans=predicted, tagging=None)


def as_annotated(spans: Spans) -> Spans:
    """Each chosen version as its entity's own span, which is the same for every system."""
    if spans.stands_for is None:
        return spans
    rows, labels = np.flatnonzero(spans.stands_for.astype(bool)).tolist(), spans.labels
    labels = tuple(sorted({*labels, *(spans.stands_for[row][1] for row in rows)}))
    own = _editable(spans.with_labels(labels))
    for row in rows:
        pieces, label = spans.stands_for[row]
        _stretch(own, row, pieces)
        own.label[row] = labels.index(label)
    return own


def _editable(spans: Spans) -> Spans:
    """A copy whose places, labels and attributes can be changed row by row."""
    names = ("start", "end", "label", "fragments", "attributes")
    return replace(spans, **{name: spans.column(name).copy() for name in names})


def _stretch(spans: Spans, row: int, pieces: Fragments) -> None:
    """Give the span in this row other pieces, in place."""
    spans.start[row], spans.end[row] = pieces[0][0], pieces[-1][1]
    spans.column("fragments")[row] = pieces if len(pieces) > 1 else None
