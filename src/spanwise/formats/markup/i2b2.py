"""XML with a TEXT and a list of TAGS: i2b2 from 2012 on, MEDDOCAN, MAE and MedTator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.faults import comparable
from spanwise.formats.markup.xml_tree import Node, whole, whole_number
from spanwise.formats.source import Source
from spanwise.formats.vocabulary import attribute_name, find_key

_PLACE = ("start", "end", "spans", "text")
_ELEMENT = "element"
"""What `--tag-column` calls a tag's own name, and the attribute that otherwise keeps it."""


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    parts = whole(source)
    texts = [node for node in parts if node.name == "TEXT"]
    lists = [node for node in parts if node.name == "TAGS"]
    if len(texts) > 1 or not lists or any(node.children for node in texts):
        raise InputError(
            "i2b2 XML has one TEXT of plain text and a list of TAGS, and this has not",
            "Give each document a file, with <TAGS/> if it has no entities. For tags in the "
            "running text, give --input-format inline.",
            source.where(),
        )
    tags = [tag for node in lists for tag in node.descendants()]
    builder = CorpusBuilder("i2b2", options, source.name)
    placed, links, others = _sorted_by_kind(tags)
    if others and not placed:
        raise InputError(
            f"the tag {quote(others[0].name)} has no place in the text, nor has any other",
            "Give each entity a start and an end.",
            source.where(others[0].line),
        )
    related = {argument["id"] for link in links for argument in link["arguments"]}
    keys = [_label_key(tag, options, source) for tag in placed]
    spans = [_span(tag, key, related, source) for tag, key in zip(placed, keys, strict=True)]
    for count, summary in (
        (len(links), f"{how_many('i2b2 link')} {IS} not scored."),
        (len(others), f"{how_many('i2b2 tag')} on no stretch of text {IS} left out."),
    ):
        builder.notices.append(Notice("not_spans", count, summary, "", source.where()))
    builder.account = Account.of(
        [
            *("TEXT" for _ in texts),
            *(f"TAGS.{name}" for tag in placed for name in tag.attributes if name in _PLACE),
            *(f"TAGS.{key or _ELEMENT}" for key in keys),
        ],
        [
            *(f"TAGS.{name}" for span in spans for name in span.attributes or ()),
            *(link["type"] for link in links),
        ],
        [
            *(f"TAGS.{name}" for tag in placed for name in tag.attributes),
            *(node.name for node in (*parts, *others) if node.name != "TAGS"),
        ],
    )
    text = _as_counted(texts[0].text, spans, source) if texts else None
    builder.add(
        text, spans, id=source.stem, line=1, unscored={"relations": links} if links else None
    )
    yield builder.build()


def _sorted_by_kind(tags: list[Node]) -> tuple[list[Node], list[dict[str, Any]], list[Node]]:
    """Tags on text, links between tags, and tags about the whole document."""
    placed, links, others = [], [], []
    for tag in tags:
        given = tag.attributes
        roles = [name for name in given if name.endswith("ID") and name != "ID"]
        edges = [given[name] for name in _PLACE[:3] if name in given]
        if edges and not all(edge in ("-1", "-1~-1", "") for edge in edges):
            placed.append(tag)
        elif roles:
            arguments = [{"role": role[:-2], "id": given[role]} for role in roles]
            rest = {key: value for key, value in given.items() if key not in (*roles, "id")}
            link = {"id": given.get("id"), "type": tag.name, "arguments": arguments}
            links.append(link | {"attributes": rest})
        else:
            others.append(tag)
    return placed, links, others


def _label_key(tag: Node, options: ReadOptions, source: Source) -> str | None:
    """The attribute that holds the label; None where the element's name does."""
    if not options.tag_column:
        key = find_key(tag.attributes, ("type", "label"))
        return key if key and tag.attributes[key].strip() else None
    name, *more = options.tag_column
    if more or name not in (*tag.attributes, _ELEMENT):
        choices = [_ELEMENT, *(each for each in tag.attributes if each not in (*_PLACE, "id"))]
        raise InputError(
            f"this tag has no attribute {quote(listing(options.tag_column))}",
            f"Give --tag-column one of {listing(map(quote, choices))}.",
            source.where(tag.line),
        )
    return None if name == _ELEMENT else str(name)


def _span(tag: Node, label_key: str | None, related: set[str], source: Source) -> RawSpan:
    given, where = tag.attributes, source.where(tag.line)
    written: list[Any] = [(given.get("start"), given.get("end"))]
    if "spans" in given:
        written = [each.partition("~")[::2] for each in given["spans"].split(",")]
    pieces = sorted(
        (whole_number(start, "the start", where), whole_number(end, "the end", where))
        for start, end in written
    )
    text = given.get("text")
    if text and len(pieces) > 1:
        text = re.sub(r"\.\.\.", " ", text, count=len(pieces) - 1)
    attributes = {
        attribute_name(name): value
        for name, value in given.items()
        if value and name not in (*_PLACE, label_key) and (name != "id" or value in related)
    }
    return RawSpan(
        pieces[0][0],
        pieces[-1][1],
        given[label_key].strip() if label_key else tag.name,
        text=text or None,
        fragments=tuple(pieces) if len(pieces) > 1 else None,
        line=tag.line,
        attributes=attributes | ({_ELEMENT: tag.name} if label_key else {}) or None,
    )


def _as_counted(text: str, spans: list[RawSpan], source: Source) -> str:
    """XML drops carriage returns, but the tool that wrote the offsets may have counted them."""
    if "\r\n" not in source.head_text:
        return text

    def fitting(candidate: str) -> int:
        places = (span.fragments or [span[:2]] for span in spans)
        covered = ("".join(candidate[start:end] for start, end in each) for each in places)
        return sum(
            comparable(a) == comparable(b.text or "") for a, b in zip(covered, spans, strict=True)
        )

    return max((text, text.replace("\n", "\r\n")), key=fitting)
