"""Files of running text with inline tags: a sentence a line, or documents as MUC and i2b2 have."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from spanwise.core.account import Account
from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL, find_near
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OUTER_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.inline.marks import ESCAPE, GENERIC, UNLABELLED, Style
from spanwise.formats.inline.parsing import STRUCTURE, Element, Parsed, parse_inline
from spanwise.formats.markup.detect import PROLOG, is_xml
from spanwise.formats.markup.xml_tree import declared_entities
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import SPLIT_FILE, Source
from spanwise.formats.vocabulary import ID_KEYS, canonical, find_key

_TAG = re.compile(r'<(/?)([^\W\d][\w.:-]{0,79})([\s=/](?:"[^"<]*"|[^<>"])*)?>')
_DOCUMENTS = ("doc", "record", "document", "article")
_SENTENCES = ("s", "sentence", "sent")
_IDS = ("docno", "docid")
_FORMATTING = ("a", "b", "i", "u", "em", "strong", "sub", "sup", "span", "br")
_MUC = ("enamex", "timex", "numex", "phi")
_FORMS = {"angle": "<X>…</X>", "square": "[X]…[/X]", "link": "[…](X)", "at": "@@…##"}
_FAULTS = {
    "unclosed": ("is never closed", "Close it, or remove it."),
    "stray": ("closes nothing", "Add its opening tag, or remove it."),
    "empty": ("marks no text", "Remove it."),
    "damaged": ("is no JSON object with an entity", 'Write it as {"entity": "LABEL"}.'),
}
_DOCUMENTS_A_CHUNK = 5_000
_NAMES_SHOWN = 20


class _Document(NamedTuple):
    text: str
    spans: list[RawSpan]
    line: int
    id: str | None = None
    meta: dict[str, Any] | None = None


@dataclass(frozen=True)
class _Dialect:
    """How one file uses tags."""

    labels: Collection[str]
    structure: Collection[str]
    styles: Collection[Style]
    unescape: bool = False

    def parse(self, marked: str, line: int = 1) -> Parsed:
        return parse_inline(marked, **vars(self), first_line=line)


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    notices: list[Notice] = []
    marked = _content(source)
    dialect, parsed = _dialect(marked, options, source, notices)
    documents, layout = _documents(marked, parsed, dialect, source, notices)
    account = Account.of(
        (_FORMS[style] for style in parsed.styles),
        (f"span.{name}" for span in parsed.spans for name in span.attributes or ()),
        sorted(f"<{name}>" for name in {each.name for each in parsed.elements} - {layout}),
    )
    details = {"documents": f"each <{layout}>" if layout in dialect.structure else layout}
    position = 0
    while (chunk := list(islice(documents, _DOCUMENTS_A_CHUNK))) or notices or not position:
        builder = CorpusBuilder("inline", options, source.name)
        for each in chunk:
            spans = [_with_muc_versions(_trimmed(span), each.text) for span in each.spans]
            builder.add(each.text, spans, id=each.id, meta=each.meta, line=each.line)
        builder.account, builder.notices = account, notices.copy()
        notices.clear()
        yield replace(as_settled(builder.build(position)), details=details, loose_spacing=True)
        position += len(chunk) or 1


def _trimmed(span: RawSpan) -> RawSpan:
    """OntoNotes' S_OFF and E_OFF say how much of its first and last token a name leaves out."""
    attributes = dict(span.attributes or {})
    keys = [find_key(attributes, [name]) for name in ("s_off", "e_off")] if attributes else []
    if not any(keys) or not all(str(attributes[key]).isdecimal() for key in keys if key):
        return span
    before, after = (int(attributes.pop(key)) if key else 0 for key in keys)
    return span._replace(
        start=span.start + before, end=span.end - after, attributes=attributes or None
    )


def _with_muc_versions(span: RawSpan, text: str) -> RawSpan:
    """Read MUC's STATUS="OPT" as optional, and its ALT="a|b" and TYPE="A|B" as alternatives."""
    if not span.attributes and "|" not in span.label:
        return span
    attributes, (label, *others) = dict(span.attributes or {}), span.label.split("|")
    status, alt = (find_key(attributes, (name,)) or "" for name in ("status", "alt"))
    if str(attributes.get(status)).upper() == "OPT":
        attributes[OPTIONAL] = True
    strings = str(attributes.get(alt, "")).split("|")
    places = [place for each in strings if (place := find_near(each, text, span.start, span.end))]
    versions: list[dict[str, Any]] = [{}, *({"start": a, "end": b} for a, b in places)]
    versions += [version | {"label": other} for other in others for version in versions]
    attributes |= {ALTERNATIVES: versions[1:]} if versions[1:] else {}
    return span._replace(label=label, attributes=attributes or None)


def checked(parsed: Parsed, source: Source, notices: list[Notice]) -> Parsed:
    """Stop at markup that is not well formed. Crossing tags still say where each span lies."""
    for fault in parsed.faults:
        where = source.where(fault.line)
        if fault.kind != "crossing":
            cause, remedy = _FAULTS[fault.kind]
            raise InputError(f"the tag {quote(fault.markup)} {cause}", remedy, where)
        summary = f"{how_many('tag crosses', 'tags cross')} another, so their spans overlap."
        notices.append(Notice("crossing_tags", 1, summary, "", where, level="warning"))
    return parsed


def _content(source: Source) -> str:
    """The text, with the lines of XML's declarations and comments left empty."""
    if source.is_longer(OUTER_BYTES):
        raise source.too_long("the file", OUTER_BYTES, SPLIT_FILE, 1)
    text = b"".join(block for _, block in source.blocks()).decode()
    if not text.lstrip().startswith(("<?", "<!")):
        return text
    if (at := text.find("<!ENTITY")) >= 0:
        raise declared_entities(source, text.count("\n", 0, at) + 1)
    return re.sub(
        rf"{PROLOG}|<!\[CDATA\[|\]\]>", lambda m: "\n" * m[0].count("\n"), text, flags=re.S
    )


def _dialect(
    marked: str, options: ReadOptions, source: Source, notices: list[Notice]
) -> tuple[_Dialect, Parsed]:
    """How the file is to be read, and all of it read in that way."""
    labels, structure = _element_roles(marked, options, source, notices)
    is_escaped = "&" in marked and "</" in marked and "&" not in re.sub(ESCAPE, "", marked)
    is_document = any(name in structure for name in _DOCUMENTS)
    dialect = _Dialect(labels, structure, tuple(_FORMS), is_escaped or is_document)  # type: ignore[arg-type]
    parsed = dialect.parse(marked)
    if not parsed.styles or (len(parsed.styles) == 1 and not parsed.faults):
        dialect = (
            replace(dialect, styles=_in_use(parsed.styles, structure)) if parsed.styles else dialect
        )
        return dialect, parsed
    # A style that is rare, and has labels of its own, is the text's: a link, or a remark.
    styles: Any = [name for name, count in parsed.styles.items() if 10 * count > len(parsed.spans)]
    usual = {span.label for span in replace(dialect, styles=styles).parse(marked).spans}
    for style in sorted(parsed.styles.keys() - styles):
        rare = replace(dialect, styles=[style]).parse(marked).spans
        if usual & {span.label for span in rare}:
            styles.append(style)
        elif rare:
            summary = f"{how_many('mark')} like {_FORMS[style]} among other tags {IS} left as text."
            where = source.where(rare[0].line)
            notices.append(Notice("left_as_text", len(rare), summary, "", where, level="warning"))
    dialect = replace(dialect, styles=_in_use(styles, structure))
    return dialect, dialect.parse(marked)


def _in_use(styles: Iterable[Any], structure: Collection[str]) -> set[Style]:
    return {*styles, "angle"} if structure else {*styles}


def _element_roles(
    marked: str, options: ReadOptions, source: Source, notices: list[Notice]
) -> tuple[set[str], set[str]]:
    """The elements whose names are labels, and those that mark no entity."""
    bare, closed, alone, in_text, typed = (set[str]() for _ in range(5))
    first: dict[str, int] = {}
    for tag in _TAG.finditer(marked):
        name, rest = tag[2].casefold(), (tag[3] or "").strip()
        first.setdefault(name, tag.start())
        if tag[1]:
            closed.add(name)
            beside = marked[tag.end() : tag.end() + 80].lstrip(" \t")[:1]
        else:
            (alone if rest.endswith("/") else typed if rest else bare).add(name)
            beside = marked[max(tag.start() - 80, 0) : tag.start()].rstrip(" \t")[-1:]
        if beside not in "<>\n":
            in_text.add(name)
    blocks, empty = first.keys() - in_text, alone - closed
    if options.tag_column:
        chosen = {str(name).casefold() for name in options.tag_column}
        if closed - STRUCTURE and not chosen & first.keys():
            raise InputError(
                f"there is no element {listing(map(quote, options.tag_column))}",
                f"Give --tag-column some of {listing(map(quote, sorted(closed)), 20)}.",
                source.where(),
            )
        return (bare & chosen) - UNLABELLED, (closed | empty | blocks) - chosen
    has_documents = any(name in blocks & closed for name in _DOCUMENTS) or is_xml(source)
    generic = {name for name in typed if canonical(name) in GENERIC}
    structure = empty | ((blocks - generic) if has_documents else blocks & STRUCTURE)
    # In capitals, these names are labels.
    structure |= {
        name for name in _FORMATTING if marked.startswith(f"<{name}", first.get(name, -1))
    }
    if typed & {*_MUC}:
        structure |= closed - generic
    doubtful = (structure & closed & in_text) - generic - {*_DOCUMENTS, *_SENTENCES, "text", "p"}
    for name in sorted(doubtful)[:_NAMES_SHOWN]:
        notices.append(
            Notice(
                "elements_not_read",
                1,
                f"In {how_many('file')}, the element {quote(name)} in running text is layout.",
                "--tag-column names the elements that mark entities.",
                source.where(marked.count("\n", 0, first[name]) + 1),
                level="warning",
            )
        )
    return (bare & closed) - structure - UNLABELLED - generic, structure


def _documents(
    marked: str, parsed: Parsed, dialect: _Dialect, source: Source, notices: list[Notice]
) -> tuple[Iterator[_Document], str]:
    """The documents, and the element that holds each or else words for what does."""
    counts = Counter(each.name for each in parsed.elements if each.end > each.start)
    if name := next((name for name in (*_DOCUMENTS, *_SENTENCES) if counts[name]), None):
        return _in_elements(checked(parsed, source, notices), name, source, notices), name
    crosses_lines = any(parsed.text.find("\n", span.start, span.end) >= 0 for span in parsed.spans)
    if crosses_lines and set(parsed.styles) == {"angle"} and not parsed.faults:
        summary = f"{how_many('file')} {IS} read as one document, since a tag runs over a line end."
        notices.append(Notice("one_document", 1, summary, "", source.where()))
        return iter([_Document(parsed.text, parsed.spans, 1, source.stem)]), "the whole file"
    return _in_lines(marked, parsed, dialect, source, notices), "a line each"


def _in_lines(
    marked: str, whole: Parsed, dialect: _Dialect, source: Source, notices: list[Notice]
) -> Iterator[_Document]:
    known = {label.casefold() for label in dialect.labels}
    for number, line in enumerate(marked.split("\n"), 1):
        # Only the names that a line holds are passed on, so that its cost is its own.
        names = known.intersection(tag[2].casefold() for tag in _TAG.finditer(line))
        parsed = checked(replace(dialect, labels=names).parse(line, number), source, notices)
        if parsed.text.strip():
            yield _Document(parsed.text, parsed.spans, number)
    # On its own line, a lone [PER] or @@ may pass for text.
    checked(whole, source, [])


def _in_elements(
    parsed: Parsed, name: str, source: Source, notices: list[Notice]
) -> Iterator[_Document]:
    holders = [each for each in parsed.elements if each.name == name]
    starts = [each.start for each in holders]
    spans: list[list[RawSpan]] = [[] for _ in holders]
    parts: list[list[Element]] = [[] for _ in holders]
    for span in parsed.spans:
        at = bisect_right(starts, span.start) - 1
        if at < 0 or span.end > holders[at].end:
            raise InputError(
                f"this entity lies outside every <{name}> element",
                f"Put it inside one, and close each <{name}>.",
                source.where(span.line),
            )
        spans[at].append(span)
    for element in parsed.elements:
        at = bisect_right(starts, element.start) - 1
        if element.name in (*_IDS, "text", "txt") and at >= 0 and element.end <= holders[at].end:
            parts[at].append(element)
    reached, line = 0, 1
    for holder, own, inner in zip(holders, spans, parts, strict=True):
        if holder.start < reached:
            raise InputError(
                f"this <{name}> starts inside another",
                "Close the one before.",
                source.where(holder.line),
            )
        _note_outside(parsed.text[reached : holder.start], name, source.where(line), notices)
        reached, line = holder.end, holder.line
        yield _document(parsed.text, holder, own, inner)
    _note_outside(parsed.text[reached:], name, source.where(line), notices)


def _note_outside(text: str, name: str, where: str, notices: list[Notice]) -> None:
    if text.strip():
        summary = (
            f"{how_many('stretch', 'stretches')} of text outside every <{name}> {IS} left out."
        )
        notices.append(Notice("text_outside", 1, summary, "", where, level="warning"))


def _document(
    text: str, holder: Element, spans: list[RawSpan], inner: Iterable[Element]
) -> _Document:
    """Its text is what follows its id; or its TEXT element, if nothing else stands beside that."""
    parts = {each.name: each for each in inner}
    meta, start, end = dict(holder.attributes), holder.start, holder.end
    numbers = [text[parts[name].start : parts[name].end].strip() for name in _IDS if name in parts]
    for part in (parts[name] for name in _IDS if name in parts):
        if not text[start : part.start].strip() and all(span.start >= part.end for span in spans):
            start = max(start, part.end)
    if body := parts.get("text") or parts.get("txt"):
        beside = (text[start : body.start] + " " + text[body.end : end]).split()
        is_inside = all(body.start <= span.start and span.end <= body.end for span in spans)
        if is_inside and set(beside) <= {word for each in numbers for word in each.split()}:
            start, end = body.start, body.end
    key = find_key(meta, (*_IDS, *ID_KEYS))
    name = meta.pop(key) if key is not None else next(iter(numbers), None)
    moved = [span._replace(start=span.start - start, end=span.end - start) for span in spans]
    return _Document(text[start:end], moved, holder.line, name, meta)
