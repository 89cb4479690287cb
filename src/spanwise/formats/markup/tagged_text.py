"""Files of running text with inline tags: a sentence a line, or documents as MUC and i2b2 have."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL, find_near
from spanwise.core.corpus import Corpus, Side
from spanwise.core.limits import OUTER_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import RawSpan
from spanwise.formats.inline.parsing import (
    ESCAPE,
    GENERIC,
    STRUCTURE,
    TAG,
    UNLABELLED,
    Element,
    Parsed,
    Style,
    parse_inline,
)
from spanwise.formats.markup.detect import PROLOG, is_xml
from spanwise.formats.markup.xml_tree import declared_entities
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import SPLIT_FILE, Source
from spanwise.formats.standoff.files import Document, File
from spanwise.formats.vocabulary import ID_KEYS, canonical, find_key

_DOCUMENTS = ("doc", "record", "document", "article")
_SENTENCES = ("s", "sentence", "sent")
_IDS = ("docno", "docid")
_FORMATTING = ("a", "b", "i", "u", "em", "strong", "sub", "sup", "span", "br")
_MUC = ("enamex", "timex", "numex", "phi")
_FORMS: dict[Style, str] = {
    "angle": "<X>…</X>",
    "square": "[X]…[/X]",
    "link": "[…](X)",
    "at": "@@…##",
}
_FAULTS = {
    "unclosed": ("is never closed", "Close it, or remove it."),
    "stray": ("closes nothing", "Add its opening tag, or remove it."),
    "empty": ("marks no text", "Remove it."),
    "damaged": ("is no JSON object with an entity", 'Write it as {"entity": "LABEL"}.'),
}
_NAMES_SHOWN = 20


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read text with inline tags. A document is an element, a line or the whole file."""
    file = File(source, options, side)
    parsed = checked(_parse(_content(source), file), file)
    names = {each.name for each in parsed.elements if each.end > each.start}
    holder = next((name for name in (*_DOCUMENTS, *_SENTENCES) if name in names), None)
    crosses_lines = any(parsed.text.find("\n", span.start, span.end) >= 0 for span in parsed.spans)
    if holder:
        layout, documents = f"each <{holder}>", _in_elements(parsed, holder, file)
    elif crosses_lines and set(parsed.styles) == {"angle"}:
        summary = f"{how_many('file')} {IS} read as one document, since a tag runs over a line end."
        file.note("one_document", summary)
        layout, documents = "the whole file", [Document(parsed.text, parsed.spans, source.stem)]
    else:
        layout, documents = "a line each", _in_lines(parsed, file)
    file.used.update(_FORMS[style] for style in parsed.styles)
    file.carried.update(f"span.{name}" for span in parsed.spans for name in span.attributes or ())
    file.unread.update(sorted({f"<{x.name}>" for x in parsed.elements if x.name != holder}))
    finished = (
        each._replace(spans=[_with_muc_versions(_trimmed(x), each.text or "") for x in each.spans])
        for each in documents
    )
    corpora = file.corpora("inline", finished, details={"documents": layout}, loose_spacing=True)
    return map(as_settled, corpora)


def _trimmed(span: RawSpan) -> RawSpan:
    """The span less what OntoNotes' S_OFF and E_OFF leave out of its first and last token."""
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
    if versions[1:]:
        attributes[ALTERNATIVES] = versions[1:]
    return span._replace(label=label, attributes=attributes or None)


def checked(parsed: Parsed, file: File) -> Parsed:
    """Stop at markup that is not well formed."""
    for fault in parsed.faults:
        cause, remedy = _FAULTS[fault.kind]
        raise file.error(f"the tag {quote(fault.markup)} {cause}", remedy, fault.line)
    return parsed


def whole_text(source: Source, limit: int) -> str:
    """A file's text with plain line ends, unless it is longer than `limit`."""
    if source.is_longer(limit):
        raise source.too_long("the file", limit, SPLIT_FILE, 1)
    return b"".join(block for _, block in source.blocks()).decode()


def _content(source: Source) -> str:
    """The text, with the lines of XML's declarations and comments left empty."""
    text = whole_text(source, OUTER_BYTES)
    if not text.lstrip().startswith(("<?", "<!")):
        return text
    if (at := text.find("<!ENTITY")) >= 0:
        raise declared_entities(source, text.count("\n", 0, at) + 1)
    return re.sub(
        rf"{PROLOG}|<!\[CDATA\[|\]\]>", lambda m: "\n" * m[0].count("\n"), text, flags=re.S
    )


def _parse(marked: str, file: File) -> Parsed:
    """Parse the text in the styles of markup that it uses for entities."""
    labels, structure = _element_roles(marked, file)
    is_escaped = "&" in marked and "</" in marked and "&" not in re.sub(ESCAPE, "", marked)
    unescape = is_escaped or not structure.isdisjoint(_DOCUMENTS)
    parse = partial(
        parse_inline, marked, labels=labels, structure=structure, unescape=unescape, first_line=1
    )
    parsed = parse()
    if not parsed.styles or (len(parsed.styles) == 1 and not parsed.faults):
        return parsed
    # A style that is rare, and has labels of its own, is the text's: a link, or a remark.
    styles = [style for style, count in parsed.styles.items() if 10 * count > len(parsed.spans)]
    usual = {span.label for span in parse(styles=styles).spans}
    for style in sorted(parsed.styles.keys() - styles):
        rare = parse(styles=[style]).spans
        if usual & {span.label for span in rare}:
            styles.append(style)
            continue
        summary = f"{how_many('mark')} like {_FORMS[style]} among other tags {IS} left as text."
        for span in rare:
            file.warn("left_as_text", summary, span.line)
    return parse(styles={*styles, "angle"} if structure else styles)


def _element_roles(marked: str, file: File) -> tuple[set[str], set[str]]:
    """The elements whose names are labels, and those that mark no entity."""
    # The names that open without attributes, close, stand alone, touch text, or have attributes.
    bare, closed, alone, in_text, typed = (set[str]() for _ in range(5))
    first: dict[str, int] = {}
    for tag in TAG.finditer(marked):
        name, rest = tag["name"].casefold(), tag["rest"].strip()
        first.setdefault(name, tag.start())
        if tag["closes"]:
            closed.add(name)
            beside = marked[tag.end() : tag.end() + 80].lstrip(" \t")[:1]
        else:
            (alone if rest.endswith("/") else typed if rest else bare).add(name)
            beside = marked[max(tag.start() - 80, 0) : tag.start()].rstrip(" \t")[-1:]
        if beside not in "<>\n":
            in_text.add(name)
    blocks, empty = first.keys() - in_text, alone - closed
    if stated := file.options.tag_column:
        chosen = {str(name).casefold() for name in stated}
        if (names := sorted(closed - STRUCTURE)) and not chosen & first.keys():
            cause = f"there is no element {listing(map(quote, stated))}"
            raise file.unclear(cause, "tag_column", [",".join(names), *names])
        return (bare & chosen) - UNLABELLED, (closed | empty | blocks) - chosen
    has_documents = any(name in blocks & closed for name in _DOCUMENTS) or is_xml(file.source)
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
        summary = f"In {how_many('file')}, the element {quote(name)} in running text is layout."
        advice = "--tag-column names the elements that mark entities."
        file.warn("elements_not_read", summary, marked.count("\n", 0, first[name]) + 1, advice)
    return (bare & closed) - structure - UNLABELLED - generic, structure


def _spans_in(holders: list[Element], parsed: Parsed, what: str, file: File) -> list[list[RawSpan]]:
    """The spans of each of some stretches, which a message calls `what`."""
    starts = [each.start for each in holders]
    spans: list[list[RawSpan]] = [[] for _ in holders]
    for span in parsed.spans:
        at = bisect_right(starts, span.start) - 1
        if at < 0 or span.end > holders[at].end:
            remedy = "Open and close its tags inside one."
            raise file.error(
                f"this entity lies partly or wholly outside every {what}", remedy, span.line
            )
        spans[at].append(span)
    return spans


def _in_lines(parsed: Parsed, file: File) -> list[Document]:
    """A document for each line that is not blank."""
    found = enumerate(re.finditer("^.*", parsed.text, re.M), 1)
    lines = [Element("", *line.span(), {}, number) for number, line in found if line[0].strip()]
    pairs = zip(lines, _spans_in(lines, parsed, "line", file), strict=True)
    return [_document(parsed.text, line, spans, ()) for line, spans in pairs]


def _in_elements(parsed: Parsed, name: str, file: File) -> list[Document]:
    """A document for each element of this name."""
    holders = [each for each in parsed.elements if each.name == name]
    spans, starts = _spans_in(holders, parsed, f"<{name}>", file), [x.start for x in holders]
    parts: list[list[Element]] = [[] for _ in holders]
    for element in parsed.elements:
        at = bisect_right(starts, element.start) - 1
        if element.name in (*_IDS, "text", "txt") and at >= 0 and element.end <= holders[at].end:
            parts[at].append(element)
    edges = [Element("", at, at, {}, 1) for at in (0, len(parsed.text))]
    for before, after in pairwise([edges[0], *holders, edges[1]]):
        if after.start < before.end:
            cause = f"this <{name}> starts inside another"
            raise file.error(cause, "Close the one before.", after.line)
        if parsed.text[before.end : after.start].strip():
            stretches = how_many("stretch", "stretches")
            summary = f"{stretches} of text outside every <{name}> {IS} left out."
            file.warn("text_outside", summary, before.line)
    return [_document(parsed.text, *each) for each in zip(holders, spans, parts, strict=True)]


def _document(
    text: str, holder: Element, spans: list[RawSpan], inner: Iterable[Element]
) -> Document:
    """What an element holds after its id; or its TEXT element, if nothing stands beside that."""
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
    return Document(text[start:end], moved, name, holder.line, meta)
