"""XML as small trees that know their lines. No entity is expanded, and nothing is fetched."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES, OUTER_BYTES
from spanwise.formats.source import SPLIT_DOCUMENT, Source

Node = Any
"""An `Element` that also has its `line`, and its `name` without the namespace."""


class _Node(Element):
    name: str
    line: int


def top_elements(
    source: Source, limit: int = DOCUMENT_BYTES, has_root: bool = True
) -> Iterator[Node]:
    """The children of the root, one by one. One that is longer than `limit` is refused."""
    root: Node = None
    size = skipped = 0

    def new_node(tag: str, attributes: dict[str, str]) -> Node:
        nonlocal root
        node = _Node(tag, attributes)
        node.name, node.line = tag.rpartition("}")[2], expat.CurrentLineNumber + skipped
        root = node if root is None else root
        return node

    parser = DefusedXMLParser(target=TreeBuilder(new_node), encoding="utf-8")
    expat: Any = parser.parser
    # A default that the DOCTYPE gives an attribute would be copied into every element.
    expat.specified_attributes = True
    blocks: Iterable[bytes] = (block for _, block in source.blocks())
    try:
        for block in blocks if has_root else chain([b"<root>"], blocks, [b"</root>"]):
            if root is None and not size:  # Editors put blank lines before the declaration.
                skipped += block.count(b"\n", 0, len(block) - len(block.lstrip()))
                block = block.lstrip()
            parser.feed(block)
            size += len(block)
            if root is not None and len(root) > 1:  # The last child may go on.
                yield from root[:-1]
                root[:], size = root[-1:], 0
            if size > limit:
                line = root[0].line if root is not None and len(root) else 1
                raise source.too_long("the element that starts here", limit, SPLIT_DOCUMENT, line)
        yield from parser.close()
    except DefusedXmlException:
        raise declared_entities(source, expat.CurrentLineNumber + skipped) from None
    except ParseError as error:
        line, column = error.position
        raise InputError(
            f"this is not well-formed XML ({ErrorString(error.code)}, at column {column + 1})",
            "Write & as &amp; and < as &lt; in text, and close every element. If the file was cut "
            "off, copy it again.",
            source.where(line + skipped),
        ) from None


def whole(source: Source) -> list[Node]:
    """The children of the root, of a file that is one document."""
    source.require_document(OUTER_BYTES)
    return list(top_elements(source, OUTER_BYTES))


def declared_entities(source: Source, line: int) -> InputError:
    return InputError(
        "this XML declares entities of its own, which are never expanded",
        "Write out what they stand for, and remove the <!ENTITY> lines.",
        source.where(line),
    )
