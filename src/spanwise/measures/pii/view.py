"""Leaks and other findings, as views for a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np

from spanwise.align.table import CORRECT, NONE
from spanwise.core.arrays import Bools, Ints, pack
from spanwise.core.spans import UNLOCATED
from spanwise.examples.passages import Excerpts, Layer, Mark, Note, Passage, Passages
from spanwise.examples.table import MOST_PASSAGES, Examples, Facet, Unseen, View
from spanwise.examples.values import Values
from spanwise.measures.pii.blocks import FINDING_TITLES, FINDINGS, LEAKED, LEAKS, slice_links
from spanwise.measures.pii.findings import Finding, Findings, Leak
from spanwise.measures.pii.leaks import Exposure, Exposures, Leaks
from spanwise.render.figures import counted
from spanwise.run.display import Display
from spanwise.sections.slices.section import sliced
from spanwise.sections.slices.slicers import Slicer

_FATES = {
    "wholly": "Wholly leaked",
    "partly": "Partly leaked",
    "covered": "Covered",
    "harmless": "Harmless text redacted",
}
_WHOLLY, _PARTLY, _COVERED, _HARMLESS = range(len(_FATES))
_ENTITY_FATES = ("exposed", "protected")
_LEAK_VIEW = partial(
    View, LEAKS.view, "Leaks", faults=LEAKED, noun="leak", key=("Secrets above", "Redactions below")
)


def leak_view(
    systems: Mapping[str, Exposures],
    display: Display,
    slicers: Sequence[Slicer] = (),
    slices: Mapping[str, Mapping[str, Exposure]] = {},
    hidden_by: Mapping[str, Mapping[str, Bools]] = {},
) -> View:
    """The secrets and the redactions of detectors whose documents are at hand.

    `hidden_by` has the leaks of each detector that others hide.
    """
    shown = {field: slice_links(field, each) for field, each in slices.items()}
    examples = []
    for name, each in systems.items():
        of_slices = sliced(slicers, each.alignment, display.options, display, shown)
        examples.append(_exposed(each, name, *of_slices, hidden_by.get(name, {})))
    return _LEAK_VIEW(examples, display)


def first_leaks_view(findings: Findings, leaks: Leaks) -> View:
    """The leaks that were kept of documents that came in batches and are gone."""
    kept: list[Leak] = findings.listings["leaks"].first(MOST_PASSAGES, findings.display)
    gone = Counter[tuple[str, str]]()
    for label, each in leaks.by_label.items():
        gone["wholly", label], gone["partly", label] = each.wholly_leaked, each.partly_leaked
        gone["covered", label] = each.covered
    gone.subtract((each.kind, each.label) for each in kept)
    note = (
        "The input was too large to keep, so these are its first leaks. A figure selects among "
        "them by leak and label alone."
    )
    examples = _excerpts("leak", _FATES, [(each.kind, each) for each in kept], gone)
    return _LEAK_VIEW([examples], findings.display, note=note)


def _exposed(
    exposures: Exposures,
    system: str,
    slices_of_rows: Sequence[tuple[Values, Values]],
    slices_of_documents: Sequence[Values],
    hidden_by: Mapping[str, Bools],
) -> Examples:
    """Gold's spans, then the redactions. Those that hide only secrets are drawn, not counted."""
    alignment, sides = exposures.alignment, exposures.alignment.sides
    gold, redactions, coverage = sides.gold.spans, sides.redactions, exposures.coverage
    harmless = coverage.harmless_in(coverage.redactions)
    exposed, entity, size = exposures.exposed, exposures.entity, len(gold)
    of_secrets = np.select([exposures.is_whole, exposures.leaks], [_WHOLLY, _PARTLY], _COVERED)
    fate = np.append(of_secrets, np.where(harmless, _HARMLESS, NONE))
    gold_rows = np.append(np.arange(size), np.full(len(redactions), NONE))
    own_rows = np.append(np.full(size, NONE), np.arange(len(redactions)))
    layers = [
        Layer("gold", "Secret", sides.gold, gold_rows).without_absent(),
        Layer("pred", "Redacted", replace(sides.pred, spans=redactions), own_rows).without_absent(),
    ]

    def letters(count: int) -> str:
        if coverage.letters is None:
            return counted(count, "token" if sides.gold.unit == "token" else "character")
        return counted(count, "letter or digit", "letters and digits")

    def describe(at: int) -> Note:
        if at < size and (left := exposed.item(at)):
            title = [*_FATES.values()][fate[at]]
            doubt = ", perhaps by chance" if exposures.in_doubt[at] else ""
            return Note(title, title.lower(), remark=f"with {letters(left)} left showing{doubt}")
        if at >= size and (lost := harmless.item(at - size)):
            remark = f"needlessly hides {letters(lost)}"
            return Note(_FATES["harmless"], "hides harmless text", remark=remark)
        return Note("Covered", "✓", True) if at < size else Note("Redaction", is_right=True)

    def firsts(key: Ints) -> Bools:
        """One mention for each key: one that leaks, if there is one."""
        order = np.argsort(exposed == 0, kind="stable")
        return np.isin(np.arange(size), order[np.unique(key[order], return_index=True)[1]])

    is_wrong = alignment.outcome[:size] != CORRECT
    once = {"of all": firsts(entity), "of its label": firsts(pack(entity, gold.label))}
    of_gold = {
        "slice": Facet("In {}", Values.together(each[0] for each in slices_of_rows)),
        "strict": Facet("Strictly {}", Values.flags({"wrong": is_wrong})),
        "entity": Facet("Of {} entities", Values.of(_ENTITY_FATES, exposures.is_protected[entity])),
        "first": Facet("One mention for each entity {}", Values.flags(once)),
        "doubt": Facet("Leaks {}", Values.flags({"in doubt": exposures.in_doubt})),
    }
    if hidden_by:
        of_gold["hidden_by"] = Facet("Hidden by", Values.flags(hidden_by), is_menu=True)
    facets = {"leak": Facet.of("Leak", _FATES, fate)}
    facets |= {key: x._replace(values=x.values.take(gold_rows)) for key, x in of_gold.items()}
    documents = len(sides.gold)
    leaking = np.bincount(gold.doc[exposed > 0], minlength=documents) > 0
    groups = Values.flags({"all": np.ones(documents, bool), "with a leak": leaking})
    groups = Values.together([groups, *slices_of_documents])
    return Examples(facets, Passages(sides, layers, describe, groups, exposures.document), system)


def finding_views(systems: Mapping[str, Findings]) -> list[View]:
    """The lists other than that of leaks, each entry in its context."""
    examples, names = [], {}
    for system, findings in systems.items():
        found, gone, whole = list[tuple[str, Finding]](), Counter[tuple[str, str]](), findings.whole
        for name in (x for x in FINDING_TITLES if whole.total(x)):
            own: list[Finding] = whole.listings[name].first(MOST_PASSAGES // 4, whole.display)
            found += [(name, each) for each in own]
            gone[name, ""], names[name] = whole.total(name) - len(own), FINDING_TITLES[name]
        if gone:
            examples.append(replace(_excerpts("finding", names, found, gone), scope=system))
    view = View(FINDINGS.view, "To look at", examples, whole.display, [*names], "finding")
    return [replace(view, key=("", ""))] if names else []


def _excerpts(
    key: str,
    names: Mapping[str, str],
    found: Sequence[tuple[str, Finding]],
    gone: Counter[tuple[str, str]],
) -> Examples:
    """Findings in their context, each beside its value in the facet `key`.

    `gone` counts those that are not at hand, by that value and by label, if that is known.
    """
    documents: dict[object, int] = {}
    numbers = [documents.setdefault((x.document, x.file), len(documents)) for _, x in found]
    passages = [_excerpt(at, names[value], each) for at, (value, each) in enumerate(found)]
    gone = +gone  # Without the counts of 0.
    known = {key: Values.listed([value for value, _ in gone])}
    if all(label for _, label in gone):
        known["label"] = Values.listed([label for _, label in gone])
    facets = {
        key: Facet(key.capitalize(), Values.listed([value for value, _ in found]), names),
        "label": Facet("Label", Values.listed([each.label for _, each in found]), is_menu=True),
    }
    unseen = Unseen(known, np.array([*gone.values()], np.int64), len(documents))
    return Examples(facets, Excerpts(passages, numbers), unseen=unseen)


def _excerpt(number: int, title: str, finding: Finding) -> Passage:
    """One finding in its context, as a page draws it."""
    before, is_placed = finding.before or "", finding.start != UNLOCATED
    text = finding.text or "·" * (finding.end - finding.start)
    left = finding.redacted if isinstance(finding, Leak) and finding.kind == "partly" else None
    mark = Mark(
        "gold",
        "Found" if title == FINDING_TITLES["holes"] else "Gold",
        finding.label,
        pieces=[(len(before), len(before) + len(text))] if is_placed else [],
        place=[(finding.start, finding.end)] if is_placed else [],
        text=None if is_placed else finding.text,
        remark=left and f"left as {left}",
    )
    where = [title, PurePath(finding.file or "").name, finding.line and f"line {finding.line}"]
    return Passage(
        str(finding.document),
        [part for part in where if part],
        before + text + (finding.after or "") if is_placed else "",
        [(number, title, [mark])],
        finding.unit,
        has_text=finding.text is not None,
    )
