"""XML with a TEXT and a list of TAGS: i2b2 from 2012 on, MEDDOCAN, MAE and MedTator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import RawSpan
from spanwise.formats.markup.xml_tree import Node, whole
from spanwise.formats.source import Source
from spanwise.formats.standoff.files import Document, File, best_fitting, span_of
from spanwise.formats.vocabulary import attribute_name, find_key

_PLACE = ("start", "end", "spans", "text")
_ELEMENT = "element"
"""What `--tag-column` calls a tag's own name, and the attribute that otherwise keeps it."""


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read an i2b2 XML file as one document. Links are kept as unscored relations."""
    file, parts = File(source, options, side), whole(source)
    texts = [node for node in parts if node.name == "TEXT"]
    lists = [node for node in parts if node.name == "TAGS"]
    if len(texts) > 1 or not lists or any(map(len, texts)):
        cause = "i2b2 XML has one TEXT of plain text and a list of TAGS, and this has not"
        remedy = "Give each document a file, with <TAGS/> if it has no entities."
        raise InputError(cause, remedy, source.where(), [choice(side, input_format="inline")])
    placed, links, others = [], [], []
    for tag in (tag for node in lists for tag in node.iterfind(".//*")):
        if any(tag.get(name, "") not in ("-1", "-1~-1", "") for name in ("start", "end", "spans")):
            placed.append(tag)
        elif link := _link(tag):
            links.append(link)
        else:
            others.append(tag)
    if others and not placed:
        cause = f"the tag {quote(others[0].name)} has no place in the text, nor has any other"
        raise file.error(cause, "Give each entity a start and an end.", others[0].line)
    file.note("not_spans", f"{how_many('i2b2 link')} {IS} not scored.", count=len(links))
    summary = f"{how_many('i2b2 tag')} on no stretch of text {IS} left out."
    file.note("not_spans", summary, count=len(others))
    file.used.update(node.name for node in texts)
    related = {argument["id"] for link in links for argument in link["arguments"]}
    spans = [_span(tag, related, file) for tag in placed]
    file.carried.update(link["type"] for link in links)
    file.unread.update(node.name for node in (*parts, *others) if node.name != "TAGS")
    text = (texts[0].text or "") if texts else None
    if text and "\r\n" in source.head_text:  # XML drops carriage returns, which offsets may count.
        text = best_fitting([text, text.replace("\n", "\r\n")], spans)
    unscored = {"relations": links} if links else None
    return file.corpora("i2b2", [Document(text, spans, source.stem, unscored=unscored)])


def _link(tag: Node) -> dict[str, Any] | None:
    """The tag as a relation, if attributes such as fromID point at other tags."""
    roles = [name for name in tag.attrib if name.endswith("ID") and name != "ID"]
    arguments = [{"role": role.removesuffix("ID"), "id": tag.get(role)} for role in roles]
    rest = {key: value for key, value in tag.items() if key not in (*roles, "id")}
    link = {"id": tag.get("id"), "type": tag.name, "arguments": arguments, "attributes": rest}
    return link if roles else None


def _label_key(tag: Node, file: File) -> str | None:
    """The attribute that holds the label; None where the element's name does."""
    if not (stated := file.options.tag_column):
        key = find_key(tag.attrib, ("type", "label"))
        return key if key and tag.get(key).strip() else None
    if len(stated) > 1 or stated[0] not in (*tag.attrib, _ELEMENT):
        names = [_ELEMENT, *(each for each in tag.attrib if each not in (*_PLACE, "id"))]
        cause = f"this tag has no attribute {quote(listing(stated))}"
        raise file.unclear(cause, "tag_column", names, tag.line)
    return None if stated[0] == _ELEMENT else str(stated[0])


def _span(tag: Node, related: set[str], file: File) -> RawSpan:
    """A tag's span. It keeps its id if that is among the `related`."""
    key, line = _label_key(tag, file), tag.line
    written = [(tag.get("start"), tag.get("end"))]
    if "spans" in tag.attrib:
        written = [each.partition("~")[::2] for each in tag.get("spans").split(",")]
    pieces = sorted(
        (file.whole_number(start, "the start", line), file.whole_number(end, "the end", line))
        for start, end in written
    )
    text = tag.get("text", "").replace("...", " ", len(pieces) - 1) or None
    attributes = {
        attribute_name(name): value
        for name, value in tag.items()
        if value and name not in (*_PLACE, key) and (name != "id" or value in related)
    } | ({_ELEMENT: tag.name} if key else {})
    file.used.update(f"TAGS.{name}" for name in tag.attrib if name in _PLACE)
    file.used.update([f"TAGS.{key or _ELEMENT}"])
    file.carried.update(f"TAGS.{name}" for name in attributes)
    file.unread.update(f"TAGS.{name}" for name in tag.attrib)
    label = tag.get(key).strip() if key else tag.name
    return span_of(pieces, label, text=text, line=line, attributes=attributes or None)
