"""A review as a page, a spreadsheet, a file of verdicts and Label Studio's tasks."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spanwise.core.documents import Span
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.examples.descriptions import COLUMNS
from spanwise.examples.errors import digest
from spanwise.formats.writers.labelstudio import task_of, tasks_as_json
from spanwise.measures.review.items import Item, PlacedSpan, Selection
from spanwise.render.html.pages import fill
from spanwise.render.scores import without_folders
from spanwise.render.spreadsheet import to_csv
from spanwise.verdicts.sites import in_order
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
    stamp, seed = selection.stamp, selection.display.options.seed
    items = [_embedded(x, verdicts.get(x.described.id), reveal, seed) for x in selection.items]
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
            "stamp": stamp.to_dict(),
            # A page that is made again with other verdicts must not show the browser's old ones.
            "storage": "spanwise-review-" + digest([str(stamp), json.dumps(entries)], 8),
            "digest": digest([str(stamp), *(each["id"] for each in entries)], 3),
            "labels": selection.labels,
            "isFlat": selection.is_flat,
            "reveal": reveal,
            "items": items,
        },
        **words,
    )


def _embedded(item: Item, verdict: Verdict | None, reveal: bool, seed: int) -> dict[str, Any]:
    """An item as the page's script reads it. Unless revealed, its versions are shuffled."""
    described, passage, options = item.described, item.passage, _options(item)
    if not reveal:
        options.sort(key=lambda each: digest([described.id, str(seed), each["whose"]]))
    # Whoever marked it, a lone span comes first, so that 1 always says yes to it and 2 no.
    options.sort(key=lambda each: not each["spans"])
    line = described.gold_line or described.predicted_line
    return {
        "entry": _entry(item, verdict),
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
        verdicts = ["gold", "predicted"][at : at + 1]
        verdicts += [] if verdicts and spans else ["neither"]
        marks = in_order(item.site.versions[at]) if at > 1 else []
        options.append(
            {
                "spans": list(map(_span, spans, item.described.versions[at])),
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


def _span(span: PlacedSpan, shown: Span | None = None) -> dict[str, Any]:
    """A span as the page draws it. One that is not in the text needs its string."""
    stray = {"text": shown.text or ""} if shown and not span.pieces else {}
    return {"mark": span.mark.to_list(), "pieces": span.pieces, **stray}


def as_sheet(selection: Selection, verdicts: Mapping[str, Verdict]) -> str:
    """Write a row of CSV for each item, with any verdict that it has."""
    more = {"suspects": ["versions", "evidence"], "disagreements": ["versions"]}
    first = ["item", *_READ, *more.get(selection.stamp.source, ()), *_FILLED]
    last = ["id", "population"] if selection.populations else ["id"]
    header, rows = list(dict.fromkeys([*first, *COLUMNS, *last, "review", "place"])), []
    for number, item in enumerate(selection.items, 1):
        described = item.described
        cells = {
            **dict(zip(COLUMNS, described.to_row(), strict=True)),
            "item": number,
            "passage": _bracketed(item) if item.passage.has_text else "",
            "versions": " | ".join(_versions_in_words(item)),
            "evidence": described.evidence,
            "id": described.id,
            "population": selection.populations.get(described.kind),
            "review": str(selection.stamp),
            "place": _place(item),
        }
        if verdict := verdicts.get(described.id):
            marks = in_order(verdict.correction)
            places = (" ".join(f"{start}..{end}" for start, end in x.pieces) for x in marks)
            answer = (
                verdict.choice,
                "; ".join(x.label for x in marks),
                "; ".join(places),
                verdict.note,
            )
            cells.update(zip(_FILLED, answer, strict=True))
        rows.append([cells.get(name) for name in header])
    return to_csv(header, rows)


def _place(item: Item) -> str:
    return json.dumps(item.site.to_dict(), separators=(",", ":"))


def _bracketed(item: Item) -> str:
    """The passage, with the stretch in question between double brackets."""
    text = item.passage.text
    edges = [x for own in item.versions for each in own for piece in each.pieces for x in piece]
    if not edges:
        return text[: 2 * _AROUND]
    start, end = min(edges), max(edges)
    before = f"…{text[start - _AROUND : start]}" if start > _AROUND else text[:start]
    after = f"{text[end : end + _AROUND]}…" if end + _AROUND < len(text) else text[end:]
    return " ".join(f"{before}[[{text[start:end]}]]{after}".split())


def _versions_in_words(item: Item) -> Iterator[str]:
    """Each of an item's versions with its number, such as "1: Ada (PER)"."""
    for number, spans in enumerate(item.described.versions, 1):
        parts = (f"{each.text or f'{each.start}..{each.end}'} ({each.label})" for each in spans)
        yield f"{number}: {' + '.join(parts) or 'no entity'}"


def _entry(item: Item, verdict: Verdict | None) -> dict[str, Any]:
    """An item as the page saves it."""
    entry: dict[str, Any] = {"id": item.described.id, "verdict": verdict and verdict.choice}
    if verdict and verdict.correction:
        entry["correction"] = [mark.to_list() for mark in in_order(verdict.correction)]
    if verdict and verdict.note:
        entry["note"] = verdict.note
    return {**entry, "place": item.site.to_dict()}


def as_verdicts(selection: Selection, verdicts: Mapping[str, Verdict]) -> str:
    """Write the file that the page would save."""
    entries = [_entry(item, verdicts.get(item.described.id)) for item in selection.items]
    return json.dumps({**selection.stamp.to_dict(), "verdicts": entries}, indent=1) + "\n"


def as_tasks(selection: Selection, reveal: bool) -> str:
    """Write a task for each item.

    All versions lie in one pre-annotation, in reading order, which hides whose they are.
    """
    tasks = []
    for number, item in enumerate(selection.items):
        placed = [each for own in item.versions for each in own]
        spans = {(*piece, each.mark.label) for each in placed for piece in each.pieces}
        data = {
            "item": item.described.id,
            "review": str(selection.stamp),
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
