"""Proposing readings of a table with a span a row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.formats import vocabulary
from spanwise.formats.detect.dialects import OWN
from spanwise.formats.detect.paths import path_of
from spanwise.formats.detect.profile import Field, share
from spanwise.formats.detect.proposals import Naming, Proposal, Sample
from spanwise.formats.detect.span_items import Items, columns_of
from spanwise.formats.detect.span_layouts import (
    SPAN_PARTS,
    Fit,
    SpanLayout,
    span_layouts,
)
from spanwise.formats.detect.token_offsets import in_tokens

_OWNERS = ("id", "idx", "index", "doc", "sent", "sentence", "file", "example", "sample", "row")
"""Words in the name of a column that says which document a span lies in."""


def span_rows(sample: Sample, known: Mapping[str, str]) -> list[Proposal]:
    """The readings of these rows as spans. `known` paths are taken as they are."""
    stated = {name: path for name, path in known.items() if name in SPAN_PARTS}
    if column := sample.column("tag_column"):
        stated.setdefault("label", column)
    owner = sample.at(known["id"]) if "id" in known else sample.named(vocabulary.SPAN_OWNER_KEYS)
    named = [sample.named(vocabulary.TEXT_KEYS[1:], str), sample.named(["text"], str)]
    others = [x for x in sample.fields if x.strings and x.has_letters and not x.are_labels]
    others = sorted(others, key=lambda each: each.length)[-3:]
    texts = [x for x in (*named, *others) if x and x is not owner and x.path not in stated.values()]

    def likelihood(text: Field | None) -> float:
        """How likely it is that this field holds the document's text, not the span's own."""
        if text is None or not layouts[text]:
            return 0.1 if layouts[text] else 0
        layout, needs_one = layouts[text][0], owner is None and len(sample.records) > 1
        if not _reach_past(layout, needs_one):
            return 0
        return layout.support + (0.2 if text in named else 0)

    choices = [sample.at(known["text"])] if "text" in known else [*dict.fromkeys(texts), None]
    layouts = {text: _row_layouts(sample, text, owner, stated) for text in choices}
    text = max(layouts, key=likelihood)
    usable = [each for each in layouts[text] if _are_spans(sample, each, text, owner, stated)]
    return [_row_proposal(sample, each, usable, text, owner, known) for each in usable]


def _row_layouts(
    sample: Sample, text: Field | None, owner: Field | None, stated: Mapping[str, str]
) -> list[SpanLayout]:
    """The ways to read a span from each row, apart from its document's `text` and `owner`."""
    aside = {root for each in (text, owner) if each for root in path_of(each.path).roots}
    rows = [{key: row[key] for key in row if key not in aside} for row in sample.records]
    texts = (text and text.strings) or [None] * len(rows)
    sizes = [len(each.split()) if each else None for each in texts]
    columns = [x for x in columns_of(rows) if (x.numbers and "]." not in x.path) or not x.is_nested]
    return span_layouts(Items(rows, columns, texts, sizes, stated), sample.may_split)


def _reach_past(layout: SpanLayout, needs_one: bool) -> bool:
    """Whether the texts reach past the spans, as a document's text does and no span's own."""
    spans = [(len(each.text), each.start, each.end) for each in layout.placed if each.text]
    past = share(size > end or (size == end and start > 0) for size, start, end in spans)
    as_far = share(size >= end for size, _, end in spans)
    return not layout.placed or past > 0.3 or (needs_one and as_far > 0.5)


def _are_spans(
    sample: Sample,
    layout: SpanLayout,
    text: Field | None,
    owner: Field | None,
    stated: Mapping[str, str],
) -> bool:
    """Whether the rows are spans. With no offsets or text, a name and a type may be a form's."""
    if "start" in layout.parts or layout.support or layout.leaning or "string" in stated:
        return True
    keys = vocabulary.span_keys(tuple(each.name for each in layout.parts.values()))
    is_repeated = owner is not None and owner.variety < 1
    is_exact = keys.text_is_reliable and (keys.text != "text" or is_repeated)
    is_all = keys.text != "text" and not _other_columns(sample, layout, text, owner)
    return None not in (keys.text, keys.label) and (is_exact or is_all or text is not None)


def _other_columns(sample: Sample, layout: SpanLayout, *taken: Field | None) -> list[Field]:
    paths = {each.path for each in (*layout.parts.values(), *taken) if each}
    return [x for x in sample.fields if x.path not in paths and x.name not in ("", "unnamed_0")]


def _row_proposal(
    sample: Sample,
    layout: SpanLayout,
    alike: Sequence[SpanLayout],
    text: Field | None,
    owner: Field | None,
    known: Mapping[str, str],
) -> Proposal:
    """The proposal to read a span a row, with rows grouped by `owner` or else by `text`."""
    is_confirmed, notices = layout.is_confirmed, []
    if owner is None and text is None:
        rest = _other_columns(sample, layout)
        owner = next((each for each in rest if each.hints(*_OWNERS)), None)
        clashes = sum(each.clashes() for each in alike)
        if owner is None and rest and (clashes or "start" in layout.paths):
            # The column of documents is one that parts the spans that cannot share a text.
            parting = [x for x in rest if x.variety < 1 and not x.holds(float) and clashes]
            parting = [x for x in parting if not any(each.clashes(x.path) for each in alike)]
            owner, is_confirmed = (parting or rest)[0], is_confirmed and len(parting) == 1
    elif owner and text and "id" not in known and _numbers_rows(sample, owner, text, layout):
        summary = f"{quote(owner.path)} differs on every row, so rows are grouped by their text."
        advice = "Call the column doc_id if each row is a document."
        owner, notices = None, [Notice("row_ids", 1, summary, advice, level="warning")]
    columns = {"id": owner, "text": text, **layout.parts}
    paths = {name: each.path for name, each in columns.items() if each}
    rows = sample.stated.get("spans") or (f"[?{layout.condition}]" if layout.condition else "@")
    label = paths.get("label", "")
    is_by_label = not layout.condition or layout.condition.partition(" && ")[0] == label
    name = label.strip('"') if is_by_label else layout.condition
    is_stated = sample.options.tag_column or not sample.stated.keys().isdisjoint(("label", "spans"))
    proposal = Proposal(
        replace(OWN, paths=known, rows="spans"),
        name,
        layout.leaning,
        Naming.STATED if is_stated else Naming.NONE,
        is_confirmed,
        "" if is_confirmed else layout.doubt(),
        notices=tuple(notices),
        layout=layout,
    ).with_paths(spans=rows, **paths)
    is_shown = layout.is_named_for_tokens or layout.is_run or layout.fit == Fit.AT_TOKENS
    if is_shown and not sample.options.offsets:
        return in_tokens(proposal, layout, alike, only_tokens=layout.is_run and text is None)
    return proposal


def _numbers_rows(sample: Sample, owner: Field, text: Field, layout: SpanLayout) -> bool:
    """Whether a plain `id` is the row's: none comes twice, and a text does, with another span."""
    columns = [text, *(sample.at(each.path) for each in layout.parts.values())]
    spans = set(zip(*(map(str, each.values) for each in columns), strict=True))
    return owner.name == "id" and owner.variety == 1 and len({x[0] for x in spans}) < len(spans)
