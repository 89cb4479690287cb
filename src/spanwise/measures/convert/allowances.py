"""Writing the verdict `both` into gold, as an alternative or as an optional span."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL, Part, alternatives_of, placed_at
from spanwise.core.arrays import objects
from spanwise.core.corpus import Corpus
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.versions import with_versions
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
        own = {paths[row] or (row, 0): marks[row] for row in marks if len(paths[row] or ()) < 2}
        parts = [(marks[row], own[paths[row][:1]]) for row in marks if len(paths[row] or ()) > 1]

        def own_mark(shown: Mark) -> Mark:
            # A version of several parts was shown as one span.
            entities = (mark for part, mark in parts if {*part.pieces} <= {*shown.pieces})
            return shown if shown in own.values() else next(entities, shown)

        shown = verdict.site.versions[0]
        own_marks = frozenset(map(own_mark, shown))
        site = replace(
            verdict.site,
            versions=tuple(own_marks if x == shown else x for x in verdict.site.versions),
        )
        return replace(verdict, site=site)

    return replace(verdicts, items=list(map(restored, verdicts.items)))


def with_both_allowed(gold: Corpus, verdicts: Verdicts, can_hold: bool) -> Corpus:
    """Gold in which either version is right, wherever a verdict says that either would do.

    Where one side has nothing, the other's spans become optional. Otherwise one side's lone span
    gets the other side's spans as an alternative, and gold's span is preferred.
    """
    locator, attributes = Locator(gold, verdicts.stamp.unit), gold.spans.column("attributes").copy()
    added: dict[tuple[int, Mark], dict[str, Any]] = {}
    removed, written, unwritten = set[int](), [], []

    def parts(doc: int, marks: list[Mark]) -> list[Part]:
        pieces = (list(locator.pieces(doc, mark)) for mark in marks)
        return [
            placed_at({"fragments": []} if len(each) > 1 else {}, each) | {"label": mark.label}
            for mark, each in zip(marks, pieces, strict=True)
        ]

    for verdict in (each for each in verdicts.items if each.choice == "both"):
        doc = locator.document(verdict.site.document)
        own, other = map(in_order, verdict.site.versions[:2])
        if doc is None or own == other:
            continue
        row_of = {mark: row for row, mark in locator.marks(doc).items()}
        is_placed = all(mark.pieces for mark in other) and all(mark in row_of for mark in own)
        if not (can_hold and is_placed) or min(len(own), len(other)) > 1:
            unwritten.append(verdict.where)
            continue
        written.append(verdict.where)
        rows = [row_of[mark] for mark in own]
        if not own:
            added |= {(doc, mark): {OPTIONAL: True} for mark in other if mark not in row_of}
        elif not other:
            attributes[rows] = [{**(attributes[row] or {}), OPTIONAL: True} for row in rows]
        elif len(own) == 1:
            attributes[rows[0]] = _with_alternative(attributes[rows[0]], parts(doc, other))
        else:
            pairs = zip(rows, parts(doc, own), strict=True)
            whole = [{**(attributes[row] or {}), **part} for row, part in pairs]
            added[doc, other[0]] = _with_alternative(None, whole)
            removed.update(rows)
    summary = f"{how_many('verdict')} of `both` {plural('is', 'are')} "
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
    versions = alternatives_of(attributes)
    versions += [] if parts in versions else [parts]
    return {**(attributes or {}), ALTERNATIVES: [x[0] if len(x) == 1 else x for x in versions]}
