"""Verdicts, and what each accepts once the data is at hand."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from spanwise.core.arrays import bounds_of
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import Fragments
from spanwise.core.text import squeezed
from spanwise.verdicts.sites import Locator, Mark, Marks, Site, Stamp, extent, in_order

CHOICES = ("gold", "predicted", "both", "neither", "unsure")

_RANGE = re.compile(r"(\d{1,12})\.\.(\d{1,12})")
_REMEDIES = {
    "sample": "Give the gold, the predictions and the options that review was given.",
    "predictions": "Give the predictions and the options that review was given, and no gold.",
    "suspects": "Give the gold that was audited, read with the same options.",
    "disagreements": "Give agree the annotators and the options that review was given.",
}


@dataclass(frozen=True)
class Verdict:
    """A person's answer on one item."""

    id: str
    site: Site
    choice: str | None
    """One of `CHOICES`, or None while the item is not judged."""
    correction: Marks = frozenset()
    """With "neither", what should stand here instead."""
    note: str = ""
    where: str = ""
    typed: tuple[str, str] = ("", "")
    """A spreadsheet's corrected label and text, which `Verdicts.placed` makes a correction."""

    @property
    def accepted(self) -> Marks | None:
        """What should stand here, or None if that is undecided. Where either would do, gold."""
        if self.choice == "neither":
            return self.correction
        version = {"gold": 0, "both": 0, "predicted": 1}.get(self.choice or "")
        return None if version is None else self.site.versions[version]

    def accepting(self, marks: Marks) -> Verdict:
        """The verdict that says, in the plainest way, that these spans should stand here."""
        gold, predicted = self.site.versions[:2]
        if marks == predicted and not self.site.is_widened:
            return replace(self, choice="predicted", correction=frozenset())
        if marks == gold:
            return replace(self, choice="gold", correction=frozenset())
        return replace(self, choice="neither", correction=marks)


@dataclass(frozen=True)
class Verdicts:
    """The items of one review, each once, whether judged or not."""

    stamp: Stamp
    items: Sequence[Verdict]
    where: str
    notices: tuple[Notice, ...] = ()

    def require(self, expected: Stamp, *, items: bool = True) -> None:
        """Refuse verdicts for other data. Without `items`, only gold has to be the same."""
        own = self.stamp
        if own.source != expected.source:
            cause = f"these are verdicts on {own.source}, not on {expected.source}"
        elif own.gold != expected.gold or own.unit != expected.unit:
            cause = f"these verdicts are for other data: gold:{own.gold}, not gold:{expected.gold}"
        elif own.text != expected.text:
            cause = "these verdicts are for other data: the documents' text, ids or order differ"
        elif items and own.items != expected.items:
            others = "annotators" if own.source == "disagreements" else "predictions"
            cause = f"these verdicts are for other {others}, or were drawn under other options"
        else:
            return
        raise InputError(cause, _REMEDIES[own.source], self.where)

    def require_ids(self, known: Collection[str]) -> None:
        """Refuse a verdict whose id is not among those of the data's items."""
        for each in self.items:
            if each.id not in known:
                raise InputError(
                    f"the data has no item with the id {quote(each.id)}",
                    "Restore the id from the file that review wrote.",
                    each.where,
                )

    def placed(self, locator: Locator) -> Verdicts:
        """The verdicts with every correction found in its document, and checked."""
        labels = {*locator.corpus.spans.labels}
        labels.update(mark.label for each in self.items for mark in each.site.marks)
        items = []
        for each in self.items:
            if each.correction or any(each.typed):
                with errors_at(each.where):
                    doc, marks = locator.document(each.site.document), each.correction
                    marks = _typed_marks(each, locator, doc, labels) if any(each.typed) else marks
                    if doc is not None:
                        locator.require_inside(doc, marks)
                each = each.accepting(marks)
            items.append(replace(each, typed=("", "")))
        corrected = ((mark.label, x.where) for x in items for mark in in_order(x.correction))
        new = [f"{quote(label)} at {where}" for label, where in corrected if label not in labels]
        summary = f"The data does not use the label of {how_many('correction')}."
        advice, first = "Check its spelling.", new[0] if new else ""
        notice = Notice("new_label", len(new), summary, advice, first, level="warning")
        return replace(self, items=items, notices=(*self.notices, notice))


def _typed_marks(
    verdict: Verdict, locator: Locator, doc: int | None, known: Collection[str]
) -> Marks:
    """Make spans of a correction that was typed into a spreadsheet.

    What is not typed is taken from the version that the verdict names, or else from any.
    """
    label, text = verdict.typed
    base = in_order(verdict.accepted or verdict.site.marks)
    if not text:
        places = list(dict.fromkeys(mark.pieces for mark in base))
    elif all(map(_RANGE.fullmatch, text.replace(";", " ").split())):
        ranges = filter(None, map(_RANGE.findall, text.split(";")))
        places = [tuple((int(a), int(b)) for a, b in each) for each in ranges]
    else:
        places = [_found(text, verdict.site, locator, doc)]
    is_ambiguous = len(places) > 1 and not (text or verdict.accepted)
    names = [label] if label else list(dict.fromkeys(mark.label for mark in base))
    if len(places) > 1 and label.count(";") == len(places) - 1:
        names = [each.strip() for each in label.split(";")]
    elif is_ambiguous or len(names) != 1 or not places:
        raise InputError(
            "the versions differ in more than this correction settles",
            "Fill in both corrected_label and corrected_text, or name the version to start from "
            "as the verdict.",
        )
    spellings = {each.casefold(): each for each in known}
    names = [each if each in known else spellings.get(each.casefold(), each) for each in names]
    return frozenset(map(Mark, names * (len(places) // len(names)), places))


def _found(text: str, site: Site, locator: Locator, doc: int | None) -> Fragments:
    """The one occurrence of a typed text that touches the item."""
    first, last = extent(site.marks)
    # A spreadsheet may keep the apostrophe that stops @name from being run as a formula.
    for spelling in (text, text.removeprefix("'")):
        everywhere = () if doc is None else _occurrences(spelling, locator, doc)
        found = [(a, b) for a, b in everywhere if a < last and first < b]
        if len(found) == 1:
            return (found[0],)
    raise InputError(
        f"the corrected text {quote(text)} does not stand exactly once at this item"
        + (", as whole tokens" if locator.unit == "token" else ""),
        f"Copy it from the passage, or give its {locator.unit} offsets, such as {first}..{last}.",
    )


def _occurrences(text: str, locator: Locator, doc: int) -> Iterator[tuple[int, int]]:
    """Find a text in a document. Spacing is free: cells lose line breaks, and tokens are apart."""
    if locator.unit == "char":
        pattern = r"\s+".join(map(re.escape, text.split()))
        for match in re.finditer(f"(?=({pattern}))", locator.corpus.text(doc) or ""):
            yield match.span(1)
        return
    words = list(map(squeezed, locator.corpus.words(doc) or ()))
    bounds, wanted = bounds_of(list(map(len, words))).tolist(), squeezed(text)
    starts = {edge: at for at, edge in enumerate(bounds)}
    ends = {edge: at for at, edge in reversed(list(enumerate(bounds)))}
    for match in re.finditer(f"(?={re.escape(wanted)})", "".join(words)):
        if match.start() in starts and match.start() + len(wanted) in ends:
            yield starts[match.start()], ends[match.start() + len(wanted)]
