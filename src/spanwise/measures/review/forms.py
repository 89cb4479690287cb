"""A review as a page, a spreadsheet, a file of verdicts and Label Studio's tasks."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spanwise.core.documents import Span
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.examples.descriptions import COLUMNS
from spanwise.formats.writers.labelstudio import task_of, tasks_as_json
from spanwise.measures.review.items import Item, PlacedSpan, Selection
from spanwise.render.html.templating import fill
from spanwise.render.scores import without_folders
from spanwise.render.spreadsheet import to_csv
from spanwise.verdicts.sites import Stamp, digest, in_order
from spanwise.verdicts.verdicts import Verdict

_AROUND = 120
# What a person reads and fills in comes first.
_READ = ("passage", "gold_text", "gold_label", "predicted_text", "predicted_label")
_FILLED = ("verdict", "corrected_label", "corrected_text", "note")


def review_page(
    selection: Selection,
    verdicts: Mapping[str, Verdict],
    reveal: bool,
    notices: Sequence[Notice],
    **words: str,
) -> str:
    """Make the page on which a person judges.

    `words` are the page's `title`, and the `next_step` once it is done.
    """
    items = [
        _embedded(item, verdicts.get(item.described.id), reveal, selection.display.options.seed)
        for item in selection.items
    ]
    entries = [each["entry"] for each in items]
    return fill(
        "review.html",
        ["page.css", "drawing.css", "review.css"],
        ["frame.js", "drawing.js", "answers.js", "editor.js", "review.js"],
        "spanwise.measures.review",
        signature=selection.signature,
        notices=[each.with_messages(without_folders) for each in notices],
        reveal=reveal,
        embedded={
            "stamp": selection.stamp.to_dict(),
            # A page that is made again with other verdicts must not show the browser's old ones.
            "storage": "spanwise-review-" + digest([str(selection.stamp), json.dumps(entries)], 8),
            "digest": digest([str(selection.stamp), *(each["id"] for each in entries)], 3),
            "labels": list(selection.labels),
            "isFlat": selection.is_flat,
            "reveal": reveal,
            "items": items,
        },
        **words,
    )


def _embedded(item: Item, verdict: Verdict | None, reveal: bool, seed: int) -> dict[str, Any]:
    """An item as the page's script reads it. Unless revealed, its versions are shuffled."""
    described, passage = item.described, item.passage
    options = _options(item)
    if not reveal:
        options.sort(key=lambda each: digest([described.id, str(seed), each["whose"]]))
    # Whoever marked it, a lone span comes first, so that 1 always says yes to it and 2 no.
    options.sort(key=lambda each: not each["spans"])
    line = described.gold_line or described.predicted_line
    return {
        "entry": entry_of(item, verdict),
        "where": printable(f"Document {described.document}") + (f", line {line}" if line else ""),
        "text": passage.text,
        "hasText": passage.has_text,
        "cut": passage.cut,
        **passage.offsets(),
        "options": options,
        "beside": list(map(_span, item.beside.get(None, ()))),
        "evidence": described.evidence,
    }


def _options(item: Item) -> list[dict[str, Any]]:
    """Each version with the verdicts that mean it, of which choosing it gives the first."""
    options = []
    for at, (spans, whose) in enumerate(zip(item.versions, item.described.sources, strict=True)):
        verdicts = ["gold", "predicted"][at : at + 1] + ["neither"] * (at > 1 or not spans)
        marks = in_order(item.site.versions[at]) if at > 1 else []
        options.append(
            {
                "spans": list(map(_span, spans)),
                "beside": list(map(_span, item.beside.get(at, ()))),
                "whose": printable(whose),
                "verdicts": verdicts if whose else verdicts[::-1],
                "correction": [mark.to_list() for mark in marks],
            }
        )
    if item.described.kind == "correct":
        # It looks like any span that one side alone has, which keeps the judge unswayed.
        options[0] |= {"whose": "gold and predicted", "verdicts": ["predicted", "gold"]}
        options[1] |= {"whose": "", "spans": [], "beside": [], "verdicts": ["neither"]}
    return options


def _span(span: PlacedSpan) -> dict[str, Any]:
    stray = {} if span.pieces else {"text": span.text}
    return {"mark": span.mark.to_list(), "pieces": span.pieces, **stray}


def as_sheet(stamp: Stamp, items: Sequence[Item], verdicts: Mapping[str, Verdict]) -> str:
    """Write a row of CSV for each item, with any verdict that it has."""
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
    """Write the file that the page would save."""
    entries = [entry_of(item, verdicts.get(item.described.id)) for item in items]
    return json.dumps({**stamp.to_dict(), "verdicts": entries}, indent=1) + "\n"


def as_tasks(stamp: Stamp, items: Sequence[Item], reveal: bool) -> str:
    """Write a task for each item.

    All versions lie in one pre-annotation, in reading order, which hides whose they are.
    """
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
