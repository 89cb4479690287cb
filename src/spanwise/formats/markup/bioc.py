"""BioC, as XML or JSON: documents of passages and sentences, with annotations at any level."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import WEBANNO_PADDING
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import RawSpan
from spanwise.formats.countings import COUNTINGS
from spanwise.formats.faults import comparable
from spanwise.formats.markup.detect import xml_root
from spanwise.formats.markup.xml_tree import Node, top_elements
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff.files import Document, File, span_of, unit_bounds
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
_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\.\.\.|…")
_OWN_COUNTINGS = {
    "passage": "counted from the start of their passage",
    "joined": "counted in the passages joined by spaces, whatever offsets those have",
}


class Passage(NamedTuple):
    offset: int
    text: str


class Located(NamedTuple):
    """An annotation with its stretches as the file counts them, and the passage that lists it."""

    pieces: list[tuple[int, int]]
    label: str
    parts: dict[str, Any]
    """The span's other fields."""
    home: int | None


class Assembled(NamedTuple):
    """A document in one counting, with how badly that fits and how many spans it moves."""

    misfits: int
    moved: int
    text: str
    spans: list[RawSpan]


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    file = _BioC(source, options, side)
    for corpus in file.corpora("bioc", file.documents(), loose_spacing=True):
        yield corpus if corpus.texts is None else as_settled(corpus)


def _as_part(node: Node, depth: int = 0) -> Part:
    """An element of BioC's XML in the shape that its JSON has."""
    part: Part = defaultdict(list, infons={})
    for child in node:
        if child.name == "infon":
            part["infons"][child.get("key", "")] = (child.text or "").strip()
        elif child.name in _LISTS and depth < 5:
            part[child.name + "s"].append(_as_part(child, depth + 1))
    texts = {x.name: "".join(x.itertext()) for x in node if x.name not in (*_LISTS, "infon")}
    return {**node.attrib, **texts, **part, _LINE: node.line}


class _BioC(File):
    line = 1
    """That of the document or the JSON value that is being read."""
    counting = "char"
    """The one that fitted last, which wins a tie."""
    padding_left = WEBANNO_PADDING
    has_spans = has_labels = False

    def documents(self) -> Iterator[Document]:
        """The file's documents. Stops at the end if none of their annotations could be read."""
        self.unplaced: int | None = None
        self.other_infons: dict[str, None] = {}
        for part in self._document_parts():
            yield self._document(part)
        stated = self.options.tag_column
        if not self.used:
            raise self.error("there is no BioC document in this file", "Check the path.")
        if self.unplaced and not self.has_spans:
            cause = "no annotation has a location in the text"
            raise self.error(cause, "Give each an offset and a length.", self.unplaced)
        if not self.has_labels and (self.other_infons or (stated and self.has_spans)):
            cause = f"no annotation has a label in the infon {quote(listing(stated or ['type']))}"
            raise self.unclear(cause, "tag_column", self.other_infons)

    def _document_parts(self) -> Iterator[Part]:
        """Each document of a BioC file, whether that is XML or JSON."""
        if xml_root(self.source):
            for node in top_elements(self.source):
                if node.name == "document":
                    yield _as_part(node)
                else:
                    self.unread.update([node.name])
            return
        for line, value in json_records(self.source, lambda value: True):
            self.line = line
            for each in self._parts({"documents": [value] if value else []}, "documents"):
                key = next((key for key in ("documents", "PubTator3") if key in each), None)
                self.unread.update(name for name in each if key and name != key)
                yield from self._parts(each, key) if key else [each]

    def _document(self, document: Part) -> Document:
        """Read a BioC document: its passages, annotations, relations and metadata."""
        self.line = self._line(document)
        if "passages" not in document and "id" not in document:
            raise self._malformed(document, "this is no BioC document")
        self._account_for(document, "document")
        passages: list[Passage] = []
        # Each part that may hold annotations, with the number of its passage.
        holders: list[tuple[Part, int | None]] = [(document, None)]
        for passage in self._parts(document, "passages"):
            holders.append((passage, home := self._add_text(passage, "passage", passages)))
            for sentence in self._parts(passage, "sentences"):
                own = self._add_text(sentence, "sentence", passages) if home is None else home
                holders.append((sentence, own))
        relations = [
            self._relation(x) for part, _ in holders for x in self._parts(part, "relations")
        ]
        summary = f"{how_many('BioC relation')} {IS} not scored."
        self.note("not_spans", summary, self.line, len(relations))
        related = {str(each["id"]) for relation in relations for each in relation["arguments"]}
        located = [
            found
            for part, home in holders
            for annotation in self._parts(part, "annotations")
            if (found := self._annotation(annotation, home, related))
        ]
        meta, name = self._infons(document), document.get("id")
        self.carried.update(f"document.infons.{key}" for key in meta)
        name = None if name is None else str(name).strip() or None
        unscored = {"relations": relations} if relations else None
        return Document(*self._assembled(passages, located), name, self.line, meta, unscored)

    def _add_text(self, part: Part, kind: str, passages: list[Passage]) -> int | None:
        """Add a passage's or a sentence's text, if it has one, and return its number."""
        self._account_for(part, kind)
        self.unread.update(f"{kind}.infons.{key}" for key in self._infons(part))
        if not (text := self._typed(part, "text", str)).strip():
            return None
        passages.append(Passage(self._number(part, "offset", kind), text))
        return len(passages) - 1

    def _annotation(self, part: Part, home: int | None, related: set[str]) -> Located | None:
        """An annotation's pieces, label and attributes, or None if it is no span.

        `home` numbers its passage, and `related` holds the ids that relations refer to.
        """
        self._account_for(part, "annotation")
        infons, line = self._infons(part), self._line(part)
        if infons.get("CompositeRole") == "IndividualMention":
            self.note("not_spans", f"{how_many('part')} of composite mentions {IS} left out.", line)
            return None
        sizes = [
            (self._number(each, "offset", "location"), self._number(each, "length", "location"))
            for each in self._parts(part, "locations")
        ]
        if not (pieces := sorted((offset, offset + length) for offset, length in sizes if length)):
            self.unplaced = self.unplaced or line
            summary = f"{how_many('BioC annotation')} on no stretch of text {IS} left out."
            self.warn("not_spans", summary, line)
            return None
        key = find_key(infons, list(map(canonical, self.options.tag_column or _LABELS)))
        label = "" if key is None else str(infons.pop(key))
        self.has_spans, self.has_labels = True, self.has_labels or key is not None
        self.used.update([key and f"annotation.infons.{key}"])
        self.carried.update(f"annotation.infons.{name}" for name in infons)
        ids = (x for x in infons if canonical(x) in _KB_IDS or attribute_name(x) == "kb_id")
        link = infons.pop(name) if (name := next(ids, None)) else None
        self.other_infons |= dict.fromkeys(infons)
        if link is not None:
            infons["kb_id"] = link if type(link) is list else concept_ids(str(link))
        if str(part.get("id")) in related:
            infons["id"] = str(part["id"])
        text = self._typed(part, "text", str) or None
        return Located(
            pieces, label, {"text": text, "line": line, "attributes": infons or None}, home
        )

    def _assembled(
        self, passages: list[Passage], located: list[Located]
    ) -> tuple[str | None, list[RawSpan]]:
        """The text and its spans, in the stated counting or the one that the stored texts fit."""
        if not passages:
            return None, [span_of(each.pieces, each.label, **each.parts) for each in located]
        ends = [0, *(offset + len(text) for offset, text in passages)]
        for (offset, text), reached in zip(passages, ends, strict=False):
            self.padding_left += 10 * len(text) - max(offset - reached, 0)
        if self.padding_left < 0:
            remedy = "Count the offsets from the start of each document."
            raise self.error("the passages' offsets lie far beyond their texts", remedy, self.line)
        stated, usual = self.options.offsets, ("char", "bytes", "utf16")
        tried = {}
        for counting in [stated] if stated in usual else [self.counting, *usual, *_OWN_COUNTINGS]:
            tried[counting] = _assemble(passages, located, counting)
            if not tried[counting].misfits:
                break
        counting, found = min(tried.items(), key=lambda each: each[1].misfits)
        if found.moved:
            self.counting, how = counting, (COUNTINGS | _OWN_COUNTINGS)[counting]
            summary = f"The offsets of {how_many('span')} were {how}, and are converted."
            self.note("offsets_converted", summary, self.line, found.moved)
        return found.text, found.spans

    def _relation(self, part: Part) -> dict[str, Any]:
        """A BioC relation as span JSONL holds it."""
        self.carried.update(["relations"])
        infons, nodes = self._infons(part), self._parts(part, "nodes")
        arguments = [{"role": each.get("role", ""), "id": each.get("refid")} for each in nodes]
        relation = {"id": part.get("id"), "type": infons.pop("type", ""), "arguments": arguments}
        return relation | ({"attributes": infons} if infons else {})

    def _account_for(self, part: Part, kind: str) -> None:
        """Count a part's keys as used or unread, and refuse misspelt ones that hide entities."""
        for key, value in part.items():
            if key not in (_LINE, "infons", "relations") and value not in (None, []):
                (self.used if key in _KNOWN[kind] else self.unread)[f"{kind}.{key}"] += 1
                if key in ("annotation", "location", "passage", "sentence", "entities", "spans"):
                    raise self._malformed(part, f"BioC has no key {quote(key)} in a {kind}")

    def _typed(self, part: Part, key: str, kind: type) -> Any:
        """A part's value, which must be of this kind. It is empty if there is none."""
        value: Any = part.get(key) or kind()
        has_others = type(value) is list and any(type(each) is not dict for each in value)
        if has_others or type(value) is not kind:
            raise self._malformed(part, f"this is not what BioC has under {key}")
        return value

    def _parts(self, part: Part, key: str) -> list[Part]:
        return self._typed(part, key, list)

    def _infons(self, part: Part) -> dict[str, Any]:
        infons = self._typed(part, "infons", dict)
        return {key: value for key, value in infons.items() if value not in (None, "")}

    def _number(self, part: Part, key: str, kind: str) -> int:
        return self.whole_number(part.get(key), f"the {kind}'s {key}", self._line(part))

    def _line(self, part: Part) -> int:
        return part.get(_LINE, self.line)

    def _malformed(self, part: Part, cause: str) -> InputError:
        remedy = "BioC has lists of documents, passages, annotations and locations."
        return self.error(cause, remedy, self._line(part))


def _assemble(passages: list[Passage], located: list[Located], counting: str) -> Assembled:
    """The text and its spans, if offsets count in this way. Spaces fill the gaps."""
    if counting == "joined":
        offsets = accumulate((len(text) + 1 for _, text in passages), initial=0)
        passages = [Passage(at, text) for (_, text), at in zip(passages, offsets, strict=False)]
    # For each passage: where the file says that it starts and ends, and how far it is moved.
    parts, starts, ends, shifts, shift, reached = [], [], [], [], 0, 0
    for offset, text in passages:
        gap = offset - reached if offset >= reached else 1  # Overlapping ones are kept apart.
        shift += reached + gap - offset
        reached = offset + _bounds(text, counting)[-1]
        parts += [" " * gap, text]
        starts.append(offset)
        ends.append(reached)
        shifts.append(shift)
    whole = "".join(parts)
    bounds = _bounds(whole, counting)

    def placed(start: int, end: int, home: int | None) -> tuple[int, int]:
        """A span's offsets in the joined text. `home` is the passage that lists it, if any."""
        if counting == "passage" and home is not None:
            start, end = start + starts[home], end + starts[home]
        first = last = home or 0
        if home is None or not starts[home] <= start <= end <= ends[home]:
            first, last = (max(bisect_right(starts, each) - 1, 0) for each in (start, end - 1))
        start, end = start + shifts[first], end + shifts[last]
        beyond = max(end - bounds[-1], 0)
        return bisect_right(bounds, start) - 1, bisect_right(bounds, end) - 1 + beyond

    spans, moved, misfits = [], 0, 0
    for written, label, own, home in located:
        pieces, text = [placed(start, end, home) for start, end in written], own["text"] or ""
        moved += counting == "joined" or (pieces != written and counting != "char")
        covered, stored = [comparable(whole[a:b]) for a, b in pieces], comparable(text)
        if len(pieces) > 1 and set(covered) == {stored}:  # One string, at each of its places.
            spans += [span_of([each], label, **own) for each in pieces]
        elif len(pieces) > 1 and _ELLIPSIS.split(stored) == covered:
            spans.append(span_of(pieces, label, **own | {"text": None}))
        else:
            spans.append(span_of(pieces, label, **own))
            # Texts are compared without whitespace, which would hide a shift onto a space.
            is_shifted = whole[pieces[0][0] : pieces[0][0] + 1].isspace() != text[:1].isspace()
            if stored and "".join(covered) != stored:
                misfits += 2
            if stored and is_shifted:
                misfits += 1
    return Assembled(misfits, moved, whole, spans)


def _bounds(text: str, counting: str) -> Sequence[int]:
    is_wide = counting in ("bytes", "utf16") and not text.isascii()
    return unit_bounds(text, counting).tolist() if is_wide else range(len(text) + 1)
