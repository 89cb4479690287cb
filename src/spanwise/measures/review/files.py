"""A review as a spreadsheet, as a file of verdicts, and as tasks for Label Studio."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spanwise.core.documents import Span
from spanwise.examples.descriptions import COLUMNS
from spanwise.formats.writers.labelstudio import task_of, tasks_as_json
from spanwise.measures.review.items import Item
from spanwise.measures.verdicts.sites import Stamp, in_order
from spanwise.measures.verdicts.verdicts import Verdict
from spanwise.render.spreadsheet import to_csv

_AROUND = 120
# What a person reads and fills in comes first.
_READ = ("passage", "gold_text", "gold_label", "predicted_text", "predicted_label")
_FILLED = ("verdict", "corrected_label", "corrected_text", "note")


def as_sheet(stamp: Stamp, items: Sequence[Item], verdicts: Mapping[str, Verdict]) -> str:
    is_sample = stamp.source in ("sample", "predictions")
    more = {"suspects": ["versions", "evidence"], "disagreements": ["versions"]}
    first = ["item", *_READ, *more.get(stamp.source, ()), *_FILLED]
    header = list(dict.fromkeys([*first, *COLUMNS, "id", *["population"] * is_sample]))
    header += ["review", "place"]
    rows = []
    for number, item in enumerate(items, 1):
        described = item.described
        cells = {
            **dict(zip(COLUMNS, described.to_row(), strict=True)),
            **_answer_cells(verdicts.get(described.id)),
            "item": number,
            "passage": _bracketed(item),
            "versions": " | ".join(_versions_in_words(item)),
            "evidence": described.evidence,
            "id": described.id,
            "population": item.population,
            "review": str(stamp),
            "place": _place(item),
        }
        rows.append([cells.get(name) for name in header])
    return to_csv(header, rows)


def _answer_cells(verdict: Verdict | None) -> dict[str, Any]:
    if verdict is None:
        return {}
    marks = in_order(verdict.correction)
    places = (" ".join(f"{start}..{end}" for start, end in each.pieces) for each in marks)
    labels = "; ".join(each.label for each in marks)
    return dict(
        zip(_FILLED, (verdict.choice, labels, "; ".join(places), verdict.note), strict=True)
    )


def _place(item: Item) -> str:
    return json.dumps(item.site.to_dict(), separators=(",", ":"))


def _bracketed(item: Item) -> str:
    """The passage, with the stretch in question between double brackets."""
    text = item.passage.text
    edges = [x for own in item.versions for each in own for piece in each.pieces for x in piece]
    if not (item.passage.has_text and edges):
        return text[: 2 * _AROUND] * item.passage.has_text
    start, end = min(edges), max(edges)
    before = "…" * (start > _AROUND or item.passage.cut[0]) + text[max(0, start - _AROUND) : start]
    after = text[end : end + _AROUND] + "…" * (end + _AROUND < len(text) or item.passage.cut[1])
    return " ".join(f"{before}[[{text[start:end]}]]{after}".split())


def _versions_in_words(item: Item) -> Iterator[str]:
    for number, spans in enumerate(item.described.versions, 1):
        parts = (f"{each.text or f'{each.start}..{each.end}'} ({each.label})" for each in spans)
        yield f"{number}: {' + '.join(parts) or 'no entity'}"


def entry_of(item: Item, verdict: Verdict | None) -> dict[str, Any]:
    """An item as the page saves it."""
    entry = {"id": item.described.id, "verdict": verdict and verdict.choice}
    if verdict is not None:
        correction = [mark.to_list() for mark in in_order(verdict.correction)]
        more = {"correction": correction, "note": verdict.note}
        entry |= {name: value for name, value in more.items() if value}  # type: ignore[misc]
    return {**entry, "place": item.site.to_dict()}


def as_verdicts(stamp: Stamp, items: Sequence[Item], verdicts: Mapping[str, Verdict]) -> str:
    entries = [entry_of(item, verdicts.get(item.described.id)) for item in items]
    return json.dumps({**stamp.to_dict(), "verdicts": entries}, indent=1) + "\n"


def as_tasks(stamp: Stamp, items: Sequence[Item], reveal: bool) -> str:
    """All versions lie in one pre-annotation, in reading order, which hides whose they are."""
    tasks = []
    for number, item in enumerate(items):
        spans = {
            (*piece, each.mark.label)
            for own in item.versions
            for each in own
            for piece in each.pieces
        }
        data = {
            "item": item.described.id,
            "review": str(stamp),
            "place": _place(item),
            "offsets": item.passage.offsets(),
        }
        if reveal:
            whose = zip(item.described.sources, _versions_in_words(item), strict=True)
            data["versions"] = " | ".join(f"{words} [{source}]" for source, words in whose)
            data["evidence"] = item.described.evidence
        shown = (Span(*each) for each in sorted(spans))
        tasks.append(task_of(item.passage.text, shown, data, "spanwise review", number))
    return tasks_as_json(tasks).decode()
