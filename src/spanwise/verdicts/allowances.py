"""Writing the verdict `both` into gold, as an alternative or as an optional span."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL, Part, alternatives_of, placed_at
from spanwise.core.arrays import objects
from spanwise.core.corpus import Corpus
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.versions import as_annotated, is_alternative, with_versions
from spanwise.verdicts.corrections import spans_of
from spanwise.verdicts.sites import Locator, Mark, in_order
from spanwise.verdicts.verdicts import Verdict, Verdicts


def on_own_spans(verdicts: Verdicts, gold: Corpus) -> Verdicts:
    """The verdicts, with an alternative that an item showed as gold replaced by its own span."""
    versions = with_versions(gold)
    if (paths := versions.spans.version) is None:
        return verdicts
    locator = Locator(versions, verdicts.stamp.unit)

    def restored(verdict: Verdict) -> Verdict:
        if (doc := locator.document(verdict.site.document)) is None:
            return verdict
        marks = locator.marks(doc)
        alternatives = [row for row in marks if is_alternative(paths[row])]
        entities = {paths[row] or (row, 0): marks[row] for row in marks.keys() - alternatives}

        def own_span(shown: Mark) -> Mark:
            """The span whose alternative was shown. One of several parts was shown as one span."""
            if shown not in entities.values():
                for row in alternatives:
                    if {*marks[row].pieces} <= {*shown.pieces}:
                        return entities[paths[row][:1]]
            return shown

        shown = verdict.site.versions[0]
        annotated = frozenset(map(own_span, shown))
        site = replace(
            verdict.site,
            versions=tuple(annotated if x == shown else x for x in verdict.site.versions),
        )
        return replace(verdict, site=site)

    return replace(verdicts, items=list(map(restored, verdicts.items)))


def on_scored_versions(verdicts: Verdicts, gold: Corpus) -> Verdicts:
    """The verdicts, with each of gold's own spans replaced by the version that `gold` scores."""
    scored = Locator(gold, verdicts.stamp.unit)
    annotated = Locator(gold.with_spans(as_annotated(gold.spans)), verdicts.stamp.unit)

    def moved(verdict: Verdict) -> Verdict:
        if (doc := scored.document(verdict.site.document)) is None:
            return verdict
        version_of = {mark: scored.mark_of(gold, row) for row, mark in annotated.marks(doc).items()}
        own, *others = verdict.site.versions
        version = frozenset(version_of.get(mark, mark) for mark in own)
        if version != own and verdict.choice == "predicted" and len(own) == len(others[0]) == 1:
            verdict = replace(verdict, choice="both")  # The new span keeps the alternatives.
        return replace(verdict, site=replace(verdict.site, versions=(version, *others)))

    return replace(verdicts, items=list(map(moved, verdicts.items)))


def with_both_allowed(gold: Corpus, verdicts: Verdicts, can_hold: bool) -> Corpus:
    """Gold in which either version is right, wherever a verdict says that either would do.

    Where one side has nothing, the other's spans become optional. Otherwise one side's lone span
    gets the other side's spans as an alternative, and gold's span is preferred.
    """
    locator, attributes = Locator(gold, verdicts.stamp.unit), gold.spans.column("attributes").copy()
    added: dict[tuple[int, Mark], dict[str, Any]] = {}
    removed, written, unwritten = set[int](), [], []

    def parts(doc: int, marks: list[Mark]) -> list[Part]:
        """Marks as the parts of an alternative."""
        pieces = (list(locator.pieces(doc, mark)) for mark in marks)
        return [
            placed_at({"fragments": []} if len(each) > 1 else {}, each) | {"label": mark.label}
            for mark, each in zip(marks, pieces, strict=True)
        ]

    for verdict in (each for each in verdicts.items if each.choice == "both"):
        doc = locator.document(verdict.site.document)
        annotated, predicted = map(in_order, verdict.site.versions[:2])
        if doc is None or annotated == predicted:
            continue
        row_of = {mark: row for row, mark in locator.marks(doc).items()}
        is_placed = all(mark.pieces for mark in predicted) and all(
            mark in row_of for mark in annotated
        )
        if not (can_hold and is_placed) or min(len(annotated), len(predicted)) > 1:
            unwritten.append(verdict.where)
            continue
        written.append(verdict.where)
        rows = [row_of[mark] for mark in annotated]
        if not annotated:
            added |= {(doc, mark): {OPTIONAL: True} for mark in predicted if mark not in row_of}
        elif not predicted:
            attributes[rows] = [{**(attributes[row] or {}), OPTIONAL: True} for row in rows]
        elif len(annotated) == 1:
            attributes[rows[0]] = _with_alternative(attributes[rows[0]], parts(doc, predicted))
        else:
            pairs = zip(rows, parts(doc, annotated), strict=True)
            whole = [{**(attributes[row] or {}), **part} for row, part in pairs]
            added[doc, predicted[0]] = _with_alternative(None, whole)
            removed.update(rows)
    summary = f"{how_many('verdict')} of `both` {IS} "
    remedy = "" if can_hold else "Write span JSONL or Parquet to keep them."
    gold = gold.noting(
        Notice.of_rows(
            "both_written",
            summary + "written into gold, so that either version is right.",
            written.__getitem__,
            range(len(written)),
        ),
        Notice.of_rows(
            "both_not_written",
            summary + "not written, so only gold's version is right there.",
            unwritten.__getitem__,
            range(len(unwritten)),
            remedy,
        ),
    )
    if not written:
        return gold
    kept = replace(gold.spans, attributes=attributes).take(
        np.delete(np.arange(len(attributes)), [*removed])
    )
    new = replace(spans_of(locator, [*added]), attributes=objects([*added.values()]))
    return gold.with_spans(Spans.concat([kept, new]).sorted())


def _with_alternative(attributes: dict[str, Any] | None, parts: list[Part]) -> dict[str, Any]:
    """A span's attributes with these parts as a further alternative, unless it has that."""
    versions = alternatives_of(attributes)
    versions += [] if parts in versions else [parts]
    return {**(attributes or {}), ALTERNATIVES: [x[0] if len(x) == 1 else x for x in versions]}
