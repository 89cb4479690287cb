"""BioC, as XML or JSON: documents of passages and sentences, with annotations at any level."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import WEBANNO_PADDING
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.countings import COUNTINGS
from spanwise.formats.markup.detect import xml_root
from spanwise.formats.markup.passages import OWN_COUNTINGS, Located, Passage, assemble
from spanwise.formats.markup.xml_tree import Node, top_elements, whole_number
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff.pubtator import concept_ids
from spanwise.formats.tables.json_values import json_records
from spanwise.formats.vocabulary import attribute_name, canonical, find_key

Part = dict[Any, Any]
"""Any element, as BioC's JSON has it."""

_LINE = object()
"""The key of a part's line, which no JSON can have."""
_LISTS = ("document", "passage", "sentence", "annotation", "relation", "location", "node")
_LABELS = ("type", "label", "entity_type", "category", "class")
_KB_IDS = ("mesh", "omim", "ncbi_gene", "ncbi_taxonomy", "concept")
_KNOWN = {
    "document": {"id", "infons", "passages", "annotations", "relations"},
    "passage": {"offset", "text", "infons", "sentences", "annotations", "relations"},
    "sentence": {"offset", "text", "infons", "annotations", "relations"},
    "annotation": {"id", "text", "infons", "locations"},
}
_DOCUMENTS_A_CHUNK = 1_000


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    reader, position = _Reader(source, options), 0
    for document in reader.documents():
        reader.add(document)
        if len(reader.builder) == _DOCUMENTS_A_CHUNK:
            yield reader.chunk(position)
            position += _DOCUMENTS_A_CHUNK
    reader.refuse_if_nothing_read()
    yield reader.chunk(position)


def _as_part(node: Node, depth: int = 0) -> Part:
    part: Part = {**node.attributes, _LINE: node.line}
    for child in node.children:
        if child.name == "infon":
            part["infons"] = infons = part["infons"] if type(part.get("infons")) is dict else {}
            infons[child.attributes.get("key", "")] = child.text.strip()
        elif child.name in _LISTS and depth < 5:
            key = child.name + "s"
            part[key] = listed = part[key] if type(part.get(key)) is list else []
            listed.append(_as_part(child, depth + 1))
        else:
            part[child.name] = child.text
    return part


class _Reader:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options, self.line = source, options, 1
        self.builder = CorpusBuilder("bioc", options, source.name)
        self.fields: tuple[dict[str, None], ...] = ({}, {}, {})
        """Those used, carried and unread."""
        self.counting, self.padding_left = "char", WEBANNO_PADDING
        self.has_documents = self.has_spans = self.has_labels = False
        self.first_unplaced: str | None = None
        self.infons: dict[str, None] = {}

    def documents(self) -> Iterator[Part]:
        unread = self.fields[2]
        if xml_root(self.source):
            for node in top_elements(self.source):
                if node.name == "document":
                    yield _as_part(node)
                else:
                    unread[node.name] = None
            return
        for line, value in json_records(self.source, lambda value: True):
            self.line = line
            for each in self._parts({"documents": [value] if value else []}, "documents"):
                key = next((key for key in ("documents", "PubTator3") if key in each), None)
                unread |= dict.fromkeys(name for name in each if key and name != key)
                yield from self._parts(each, key) if key else [each]

    def chunk(self, position: int) -> Corpus:
        builder, self.builder = self.builder, CorpusBuilder("bioc", self.options, self.source.name)
        builder.account = Account.of(*self.fields)
        corpus = replace(builder.build(position), loose_spacing=True)
        return corpus if corpus.texts is None else as_settled(corpus)

    def add(self, document: Part) -> None:
        self.has_documents, self.line = True, document.get(_LINE, self.line)
        if "passages" not in document and "id" not in document:
            raise self._malformed(document, "this is no BioC document")
        passages, holders = self._passages(document)
        relations = [
            self._relation(each) for part, _ in holders for each in self._parts(part, "relations")
        ]
        related = {str(each["id"]) for relation in relations for each in relation["arguments"]}
        located = [
            found
            for part, home in holders
            for annotation in self._parts(part, "annotations")
            if (found := self._annotation(annotation, home, related))
        ]
        text, spans = self._assembled(passages, located)
        self._note(
            "not_spans", len(relations), f"{how_many('BioC relation')} {IS} not scored.", document
        )
        meta = self._infons(document)
        self.fields[1].update(dict.fromkeys(f"document.infons.{key}" for key in meta))
        name = document.get("id")
        self.builder.add(
            text,
            spans,
            id=None if name is None else str(name).strip() or None,
            meta=meta,
            line=self.line,
            unscored={"relations": relations} if relations else None,
        )

    def refuse_if_nothing_read(self) -> None:
        where, stated = self.source.where(), self.options.tag_column
        if not self.has_documents:
            raise InputError("there is no BioC document in this file", "Check the path.", where)
        if self.first_unplaced and not self.has_spans:
            cause = "no annotation has a location in the text"
            raise InputError(cause, "Give each an offset and a length.", self.first_unplaced)
        if not self.has_labels and (self.infons or (stated and self.has_spans)):
            raise InputError(
                f"no annotation has a label in the infon {quote(listing(stated or ['type']))}",
                f"Give --tag-column one of {listing(map(quote, self.infons))}."
                if self.infons
                else "Leave out --tag-column.",
                where,
            )

    def _passages(self, document: Part) -> tuple[list[Passage], list[tuple[Part, int | None]]]:
        """The stretches of text, and each part that may hold annotations, with its stretch."""
        passages: list[Passage] = []
        holders: list[tuple[Part, int | None]] = [(document, None)]
        self._account_for(document, "document")
        for passage in self._parts(document, "passages"):
            home = self._stretch(passage, "passage", passages)
            holders.append((passage, home))
            for sentence in self._parts(passage, "sentences"):
                own = self._stretch(sentence, "sentence", passages) if home is None else home
                holders.append((sentence, own))
        return passages, holders

    def _stretch(self, part: Part, kind: str, passages: list[Passage]) -> int | None:
        self._account_for(part, kind)
        self.fields[2].update(dict.fromkeys(f"{kind}.infons.{key}" for key in self._infons(part)))
        if not (text := self._text(part)).strip():
            return None
        offset = whole_number(part.get("offset"), f"the {kind}'s offset", self._where(part))
        passages.append(Passage(offset, text))
        return len(passages) - 1

    def _annotation(self, part: Part, home: int | None, related: set[str]) -> Located | None:
        self._account_for(part, "annotation")
        infons, where = self._infons(part), self._where(part)
        if infons.get("CompositeRole") == "IndividualMention":
            self._note(
                "not_spans",
                1,
                f"{how_many('part')} of composite mentions {IS} left out.",
                part,
            )
            return None
        sizes = [
            [
                whole_number(each.get(key), f"the location's {key}", where)
                for key in ("offset", "length")
            ]
            for each in self._parts(part, "locations")
        ]
        pieces = sorted((offset, offset + length) for offset, length in sizes if length)
        if not pieces:
            self.first_unplaced = self.first_unplaced or where
            summary = f"{how_many('BioC annotation')} on no stretch of text {IS} left out."
            self.builder.notices.append(Notice("not_spans", 1, summary, "", where, level="warning"))
            return None
        stated = [canonical(name) for name in self.options.tag_column or ()]
        key = find_key(infons, stated or _LABELS)
        label = "" if key is None else str(infons.pop(key))
        attributes: dict[str, Any] = {}
        for name, value in infons.items():
            is_id = canonical(name) in _KB_IDS or attribute_name(name) == "kb_id"
            if is_id and "kb_id" not in attributes:
                attributes["kb_id"] = concept_ids(str(value)) if type(value) is not list else value
            else:
                attributes[name] = value
                self.infons[name] = None
        if str(part.get("id")) in related:
            attributes["id"] = str(part["id"])
        self.has_spans, self.has_labels = True, self.has_labels or key is not None
        self.fields[0].update({f"annotation.infons.{key}": None} if key else {})
        self.fields[1].update(dict.fromkeys(f"annotation.infons.{name}" for name in infons))
        line = part.get(_LINE, self.line)
        span = RawSpan(
            0, 0, label, None, self._text(part) or None, None, line, False, attributes or None
        )
        return Located(span, pieces, home)

    def _assembled(
        self, passages: list[Passage], located: list[Located]
    ) -> tuple[str | None, list[RawSpan]]:
        self.padding_left += 10 * sum(len(each.text) for each in passages)
        found = assemble(passages, located, self.options.offsets, self.counting, self.padding_left)
        if found is None:
            raise InputError(
                "the passages' offsets lie far beyond their texts",
                "Count the offsets from the start of each document.",
                self.source.where(self.line),
            )
        self.padding_left -= found.padding
        if found.moved:
            self.counting = found.counting
            how = (COUNTINGS | OWN_COUNTINGS)[found.counting]
            self._note(
                "offsets_converted",
                found.moved,
                f"The offsets of {how_many('span')} were {how}, and are converted.",
                {},
            )
        return found.text, found.spans

    def _relation(self, part: Part) -> dict[str, Any]:
        self.fields[1]["relations"] = None
        infons, nodes = self._infons(part), self._parts(part, "nodes")
        arguments = [{"role": each.get("role", ""), "id": each.get("refid")} for each in nodes]
        relation = {"id": part.get("id"), "type": infons.pop("type", ""), "arguments": arguments}
        return relation | ({"attributes": infons} if infons else {})

    def _account_for(self, part: Part, kind: str) -> None:
        for key, value in part.items():
            if key is not _LINE and key not in ("infons", "relations") and value not in (None, []):
                self.fields[0 if key in _KNOWN[kind] else 2][f"{kind}.{key}"] = None
                if key in ("annotation", "location", "passage", "sentence", "entities", "spans"):
                    raise self._malformed(part, f"BioC has no key {quote(key)} in a {kind}")

    def _parts(self, part: Part, key: str) -> list[Part]:
        listed = part.get(key) or []
        if type(listed) is not list or any(type(each) is not dict for each in listed):
            raise self._malformed(part, f"the {key} here are no list of objects")
        return listed

    def _infons(self, part: Part) -> dict[str, Any]:
        infons = part.get("infons") or {}
        if type(infons) is not dict:
            raise self._malformed(part, "the infons here are no object")
        return {key: value for key, value in infons.items() if value not in (None, "")}

    def _text(self, part: Part) -> str:
        text = part.get("text") or ""
        if type(text) is not str:
            raise self._malformed(part, "a text here is no string")
        return text

    def _where(self, part: Part) -> str:
        return self.source.where(part.get(_LINE, self.line))

    def _note(self, code: str, count: int, summary: str, part: Part) -> None:
        if count:
            self.builder.notices.append(Notice(code, count, summary, "", self._where(part)))

    def _malformed(self, part: Part, cause: str) -> InputError:
        remedy = "BioC has lists of documents, passages, annotations and locations."
        return InputError(cause, remedy, self._where(part))
