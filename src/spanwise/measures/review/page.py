"""The page on which a person judges the items."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.measures.review.files import entry_of
from spanwise.measures.review.items import Drawn, Item
from spanwise.measures.review.sources import Drawing
from spanwise.measures.verdicts.sites import digest, in_order
from spanwise.measures.verdicts.verdicts import Verdict
from spanwise.render.html.templating import fill
from spanwise.render.scores import without_folders


def review_page(
    drawing: Drawing,
    verdicts: Mapping[str, Verdict],
    reveal: bool,
    notices: Sequence[Notice],
    **words: str,
) -> str:
    """`words` are the page's `title`, and the `next_step` once it is done."""
    items = [
        _embedded(item, verdicts.get(item.described.id), reveal, drawing.display.options.seed)
        for item in drawing.items
    ]
    entries = [each["entry"] for each in items]
    return fill(
        "review.html",
        ["page.css", "drawing.css", "review.css"],
        ["frame.js", "drawing.js", "answers.js", "editor.js", "review.js"],
        "spanwise.measures.review",
        signature=drawing.signature,
        notices=[each.with_messages(without_folders) for each in notices],
        reveal=reveal,
        embedded={
            "stamp": drawing.stamp.to_dict(),
            # A page that is made again with other verdicts must not show the browser's old ones.
            "storage": "spanwise-review-" + digest([str(drawing.stamp), json.dumps(entries)], 8),
            "digest": digest([str(drawing.stamp), *(each["id"] for each in entries)], 3),
            "labels": list(drawing.labels),
            "isFlat": drawing.is_flat,
            "reveal": reveal,
            "items": items,
        },
        **words,
    )


def _embedded(item: Item, verdict: Verdict | None, reveal: bool, seed: int) -> dict[str, Any]:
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


def _span(span: Drawn) -> dict[str, Any]:
    stray = {} if span.pieces else {"text": span.text}
    return {"mark": span.mark.to_list(), "pieces": span.pieces, **stray}
