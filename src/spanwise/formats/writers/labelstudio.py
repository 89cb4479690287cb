"""Writing tasks for Label Studio to import, with the spans as pre-annotations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import printable
from spanwise.formats.writers.records import to_json

# The names in Label Studio's own template for named entities.
_LABELS, _TEXT = "label", "text"


def write(corpus: Corpus, path: Path) -> Corpus:
    """Write a Label Studio task for each document, and note the interface that it needs."""
    model = corpus.provenance.get("model", "spanwise")
    tasks = []
    for doc in range(len(corpus)):
        spans = map(corpus.span, corpus.spans.rows_of(doc))
        data, name = dict(corpus.value("meta", doc) or {}), corpus.value("ids", doc)
        # Metadata goes beside the text, where Label Studio can filter by it.
        clashing = {"meta": {_TEXT: data.pop(_TEXT)}} if _TEXT in data else {}
        named = {} if name is None else {"id": name}
        tasks.append(named | task_of(corpus.text(doc) or "", spans, data, model, doc) | clashing)
    path.write_bytes(tasks_as_json(tasks))
    return corpus.noting(interface_notice(corpus.labels))


def task_of(
    text: str, spans: Iterable[Span], data: Mapping[str, Any], model: str, number: int
) -> dict[str, Any]:
    """A task with these spans as its prediction. `number` keeps its regions' ids apart."""
    results = [
        {
            "id": f"t{number}s{index}",
            "from_name": _LABELS,
            "to_name": _TEXT,
            "type": "labels",
            "value": {
                "start": span.start,
                "end": span.end,
                "text": text[span.start : span.end],
                "labels": [span.label or NO_LABEL],
                **({} if span.score is None else {"score": span.score}),
            },
        }
        for index, span in enumerate(spans)
    ]
    prediction = {"model_version": model, "result": results}
    return {"data": {_TEXT: text, **data}, "predictions": [prediction]}


def tasks_as_json(tasks: Iterable[Mapping[str, Any]]) -> bytes:
    return b"[\n" + b",\n".join(map(to_json, tasks)) + b"\n]\n"


def interface_notice(labels: Iterable[str]) -> Notice:
    """A notice of the interface that a project needs to show these pre-annotations."""
    tags = [f'<Label value="{escape(printable(label))}"/>' for label in labels]
    interface = (
        f'<View><Labels name="{_LABELS}" toName="{_TEXT}">{"".join(tags)}</Labels>'
        f'<Text name="{_TEXT}" value="${_TEXT}"/></View>'
    )
    summary = f"The project in Label Studio needs {how_many('label')}."
    return Notice("labeling_interface", len(tags), summary, f"Use this interface: {interface}")
