"""Gold as the verdicts would have it, and the list of what that changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from spanwise.core.alternatives import OPTIONAL
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans, common_axis
from spanwise.core.text import printable
from spanwise.examples.descriptions import Described
from spanwise.render.blocks import Block, Heading, Table
from spanwise.run.display import Display
from spanwise.verdicts.sites import Locator, Mark, Stamp, extent, in_order
from spanwise.verdicts.verdicts import Verdict, Verdicts

FAVOURS_MODELS = (
    "Correcting gold only where models disagree with it favours those models: the errors that they "
    "share with it stay."
)
_NO_GOLD = {
    "disagreements": (
        "these verdicts settle annotators' disagreements, and belong to no one gold",
        "Give them to spanwise agree, with --majority.",
    ),
    "predictions": (
        "these verdicts are on predictions that have no gold, so there is none to correct",
        "spanwise score PRED --verdicts FILE gives their precision.",
    ),
}
_NOT_APPLIED = f"{how_many('verdict is', 'verdicts are')} not applied, as"
_NOTICES = {
    "open": f"{how_many('item is', 'items are')} unsure or not judged, and left alone.",
    "conflict": f"{_NOT_APPLIED} a span would overlap one that another verdict accepts.",
    "overlap": f"{_NOT_APPLIED} {plural('its', 'their')} own spans overlap, in data where none do.",
    "unplaced": f"{_NOT_APPLIED} the string is not in the text or the document is not in gold.",
    "widened": f"{how_many('accepted span was', 'accepted spans were')} widened to whole tokens.",
    "displaced": f"Accepted spans displaced {how_many('span')} that nobody judged.",
}
"""What may keep a verdict from being followed to the letter. All but the first are warnings."""


@dataclass(frozen=True)
class GoldChange(Described):
    """One place where verdicts changed gold: the spans `before` and `after`."""

    id: str
    document: str | int
    line: int | None
    unit: str
    before: tuple[Span, ...]
    after: tuple[Span, ...]
    note: str


@dataclass(frozen=True)
class _Edit:
    """What one verdict changes in one document."""

    verdict: Verdict
    doc: int
    removed: list[int]
    """Rows of gold's spans."""
    added: list[Mark]


class Corrected:
    """`corpus` is gold with the verdicts applied, and with notices of what could not be.

    `applied` has the ids of the verdicts that it follows. Gold in which no spans overlap gets no
    such spans, unless it `may_overlap`.
    """

    def __init__(self, gold: Corpus, verdicts: Verdicts, may_overlap: bool = False) -> None:
        self.applied: set[str] = set()
        flat = not may_overlap and is_flat(gold.spans)
        self.before, self._locator = gold, Locator(gold, verdicts.stamp.unit)
        self._noticed: defaultdict[str, list[str]] = defaultdict(list)
        verdicts = verdicts.placed(self._locator)
        by_document = defaultdict(list)
        for each in verdicts.items:
            doc = self._locator.document(each.site.document)
            if doc is not None:
                with errors_at(each.where):
                    self._locator.require_inside(doc, each.site.marks)
            if each.accepted is None:
                self._noticed["open"].append(each.where)
            elif doc is None or not all(m.pieces for m in each.accepted ^ each.site.versions[0]):
                self._noticed["unplaced"].append(each.where)
            elif flat and any(a.overlaps(b) for a, b in combinations(each.accepted, 2)):
                self._noticed["overlap"].append(each.where)
            else:
                by_document[doc].append(each)
        self._edits = [
            edit for doc in sorted(by_document) for edit in self._of(doc, by_document[doc], flat)
        ]
        self._added = spans_of(self._locator, [(e.doc, m) for e in self._edits for m in e.added])
        kept = np.delete(np.arange(len(gold.spans)), [r for e in self._edits for r in e.removed])
        spans = Spans.concat([gold.spans.take(kept), self._with_attributes()]).sorted()
        notices = []
        for code, summary in _NOTICES.items():
            if found := self._noticed[code]:
                notice = Notice(f"verdicts_{code}", len(found), summary, "", found[0])
                notices.append(notice if code == "open" else replace(notice, level="warning"))
        corrected = gold.with_spans(spans, *verdicts.notices, *notices)
        self.corpus = replace(corrected, tagging=None, edition=None)

    @classmethod
    def of_input(cls, as_read: Corpus, gold: Corpus, verdicts: Verdicts) -> Corrected:
        """Correct the input of `convert`, if the verdicts are for it.

        `gold` is `as_read` under the conventions.
        """
        source = verdicts.stamp.source
        if source in _NO_GOLD:
            raise InputError(*_NO_GOLD[source], verdicts.where)
        verdicts.require(Stamp.of(source, as_read), items=False)
        corrected, origin, advice = cls(gold, verdicts), "suspects", FAVOURS_MODELS
        if source == "sample":
            origin = "one system's pairs"
            advice = "Scores on the corrected gold favour that system, as others' were not checked."
        summary = f"{how_many('correction comes', 'corrections come')} from {origin}."
        notice = Notice("favours_models", len(corrected._edits), summary, advice)
        corrected.corpus = corrected.corpus.noting(notice)
        return corrected

    def _of(self, doc: int, verdicts: list[Verdict], flat: bool) -> Iterable[_Edit]:
        """The edits that the verdicts make in one document."""
        rows = self._locator.marks(doc)
        present = set(rows.values())
        for each in verdicts:
            if not each.site.versions[0] <= present:
                raise InputError(
                    "gold does not have the span that this verdict is about",
                    "Give the options that review was given, such as --label-map or --trim.",
                    each.where,
                )
        clashing = _clashing(verdicts, present) if flat else set()
        self._noticed["conflict"] += [x.where for x in verdicts if x.id in clashing]
        confirmed = _standing(verdicts, clashing)
        judged = {mark for each in verdicts for mark in each.site.versions[0]}
        for each in sorted(verdicts, key=lambda each: extent(each.site.marks)):
            if each.id in clashing:
                continue
            self.applied.add(each.id)
            new, old = (each.accepted or frozenset()) - present, each.site.versions[0] - confirmed
            if flat and new:
                displaced = {m for m in present - judged - confirmed if any(map(m.overlaps, new))}
                self._noticed["displaced"] += [each.where] * len(displaced)
                old |= displaced
            if new and each.site.is_widened and each.choice == "predicted":
                self._noticed["widened"].append(each.where)
            if new or old & present:
                removed = [row for row, mark in rows.items() if mark in old and mark in present]
                present = present - old | new
                yield _Edit(each, doc, removed, in_order(new))

    def _with_attributes(self) -> Spans:
        """The added spans. One that replaces a single span keeps what gold said of that.

        It is never optional, since a verdict asked for it.
        """
        attributes = self.before.spans.attributes
        if attributes is None:
            return self._added
        inherited = self._added.column("attributes")
        edits = (each for each in self._edits for _ in each.added)
        for row, each in enumerate(edits):
            if len(each.removed) == len(each.added) == 1 and (own := attributes[each.removed[0]]):
                inherited[row] = {key: value for key, value in own.items() if key != OPTIONAL}
        return replace(self._added, attributes=inherited)

    def changes(self, display: Display) -> list[GoldChange]:
        """Describe each correction for users."""
        gold, added = self.before, self.before.with_spans(self._added)
        rows = iter(range(len(self._added)))
        changes = []
        for each in self._edits:
            new = [next(rows) for _ in each.added]
            line = (
                gold.line_of_span(each.removed[0]) if each.removed else added.line_of_span(new[0])
            )
            before = tuple(display.span(gold, row) for row in each.removed)
            after = tuple(display.span(added, row) for row in new)
            name, note = display.document(gold, each.doc), display.entity(each.verdict.note) or ""
            changes.append(GoldChange(each.verdict.id, name, line, gold.unit, before, after, note))
        return changes


def _standing(verdicts: Sequence[Verdict], clashing: set[str]) -> set[Mark]:
    """The spans that the verdicts accept. Where one cannot be applied, gold's stay."""
    own = (x.site.versions[0] if x.id in clashing else x.accepted or () for x in verdicts)
    return {mark for marks in own for mark in marks}


def _clashing(verdicts: Sequence[Verdict], present: set[Mark]) -> set[str]:
    """The ids of the verdicts that would add a span over one that stands by another."""
    clashing: set[str] = set()
    while True:
        standing = _standing(verdicts, clashing)
        found = {
            each.id
            for each in verdicts
            if each.accepted and each.id not in clashing
            for new in each.accepted - present
            if any(map(new.overlaps, standing - each.accepted))
        }
        if not found:
            return clashing
        clashing |= found


def spans_of(locator: Locator, marks: Sequence[tuple[int, Mark]]) -> Spans:
    """Marks, each with its document, as spans of the locator's corpus."""
    pieces = [locator.pieces(doc, mark) for doc, mark in marks]
    fragments = [each if len(each) > 1 else None for each in pieces]
    return Spans.of(
        [doc for doc, _ in marks],
        [each[0][0] for each in pieces],
        [each[-1][1] for each in pieces],
        [mark.label for _, mark in marks],
        fragments=fragments if any(fragments) else None,
    )


def is_flat(spans: Spans) -> bool:
    """Whether no two spans overlap."""
    [(start, end)] = common_axis(spans.take(spans.located).sorted())
    return not (start[1:] < end[:-1]).any()


def change_blocks(changes: Sequence[GoldChange]) -> list[Block]:
    """List the corrections, before and after."""

    def spelt(spans: Sequence[Span]) -> str:
        parts = (f"{each.label} {each.text or f'{each.start}..{each.end}'}" for each in spans)
        return printable("; ".join(parts)) or "-"

    table = Table.of(
        {
            "Document": printable(str(each.document)),
            "Line": str(each.line) if each.line else None,
            "Before": spelt(each.before),
            "After": spelt(each.after),
            "Note": each.note or None,
        }
        for each in changes
    )
    added, removed = sum(not x.before for x in changes), sum(not x.after for x in changes)
    counts = f"{added:,} added, {removed:,} removed, {len(changes) - added - removed:,} changed"
    return [Heading(f"Corrections ({counts})"), *([replace(table, align="l")] if changes else [])]
