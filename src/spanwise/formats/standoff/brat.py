"""brat standoff: a .txt file with the text, and an .ann file with an annotation a line."""

from __future__ import annotations

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.files import note_input
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.progress import report_progress
from spanwise.formats.builder import CorpusBuilder, RawSpan, one_or_all
from spanwise.formats.source import HEAD_BYTES, Source, file_names
from spanwise.formats.standoff.files import Document, File, best_fitting, span_of
from spanwise.formats.vocabulary import attribute_name

_TEXT_BOUND = re.compile(
    r"T\S*\t([^\t]{0,200}?\S) (\d{1,18} \d{1,18}(?:; ?\d{1,18} \d{1,18})*) *(?:\t(.*))?", re.S
)
_STAND_IN = re.compile(r"#\d+\tAnnotatorNotes (T\d+)\tspanwise wrote (\S+ [\d ;]+) for (.+)")
# Relations, events, attributes, normalisations, notes and equivalences.
_OTHER = re.compile(r"([REAMN#][A-Za-z]*\d\S*|[*#])\t")
_ENTITY_LINE = re.compile(r"^T\d+\t(\S{1,200}) ([0-9]{1,9}) ([0-9]{1,9})\t([^\t\n]*[^\s])$", re.M)
_ONLY_ENTITIES = Account(("T lines",))
_FILES_AT_ONCE = 1_000
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read a brat document from its .ann file, with the .txt beside it if there is one."""
    labels = source.beside(".ann") if source.suffix == ".txt" else source
    if labels is None:
        cause = "there is no .ann file beside this text"
        raise InputError(cause, "Give the .ann file.", source.where())
    labels.require_document(DOCUMENT_BYTES)
    file, text = File(labels, options, side), None
    spans, relations = _annotations(file, list(labels.lines()))
    if (text_source := source.beside(".txt")) is not None:
        text_source.require_document(DOCUMENT_BYTES)
        text = text_source.text()
        # brat's offsets count a byte-order mark, but an editor may have added it later.
        is_marked = text_source.head.startswith(codecs.BOM_UTF8)
        if is_marked and best_fitting([text, "\ufeff" + text], spans) != text:
            spans = list(map(_one_earlier, spans))
            summary = f"In {how_many('file')}, offsets that count the byte-order mark are mended."
            file.warn("offsets_count_mark", summary)
    return file.corpora("brat", [Document(text, spans, source.stem, unscored=relations)])


def _annotations(file: File, lines: list[tuple[int, str]]) -> tuple[list[RawSpan], dict[str, Any]]:
    """The spans, and the relations and events, each with the attributes that other lines give."""
    spans: list[tuple[str, RawSpan]] = []
    links: dict[int, dict[str, Any]] = {}
    said: dict[str, list[tuple[int, str, Any]]] = defaultdict(list)
    for number, line in _with_originals(lines):
        name, body, tail = (*line.split("\t", 2), "", "")[:3]
        if not _OTHER.match(line):
            spans.append((name, _span(line, number, file)))
            continue
        if name[0] != "#" and _TEXT_BOUND.fullmatch(f"T\t{body}"):
            cause = f"this line has a label and offsets, but {quote(name)} is no entity's id"
            raise file.error(cause, "Start the id of each entity with T.", number)
        file.carried[f"{name[0]} lines"] += 1
        kind, *words = body.split() or [""]
        if name[0] in "RE*":
            links[number] = _link(name, kind, words)
        else:
            stated = _attributes(name[0], kind, words[1:], tail.strip())
            said["".join(words[:1])] += [(number, *each) for each in stated]

    def attributes_of(name: str) -> dict[str, Any]:
        found: dict[str, list[Any]] = {}
        for _, key, value in said.pop(name, ()):
            found.setdefault(key, []).append(value)
        return {key: one_or_all(values) for key, values in found.items()}

    parts: dict[str, Any] = {}
    for link in links.values():
        own = attributes_of(link["id"])
        key = "events" if link["id"].startswith("E") else "relations"
        parts.setdefault(key, []).append(link | ({"attributes": own} if own else {}))
    related = {argument["id"] for link in links.values() for argument in link["arguments"]}
    read = []
    for name, span in spans:
        own = {**(span.attributes or {}), **attributes_of(name)}
        own |= {"id": name} if name in related else {}
        read.append(span._replace(attributes=own) if own else span)
    file.used.update(["T lines"] if read else [])
    if links:
        what = how_many("brat relation or event is", "brat relations and events are")
        file.note("not_spans", f"{what} not scored.", min(links), len(links))
    if stray := {number for rest in said.values() for number, _, _ in rest}:
        summary = f"{how_many('brat line')} about no annotation {IS} left out."
        file.note("not_spans", summary, min(stray), len(stray))
        file.unread.update(["lines about no annotation"])
    return read, parts


def _attributes(letter: str, kind: str, words: list[str], tail: str) -> list[tuple[str, Any]]:
    """What an A, M, N or # line says. `words` follow the id of what it is about."""
    if letter == "#":
        return [("note", tail)]
    if letter == "N":
        return [("kb_id", " ".join(words)), *([("kb_name", tail)] if tail else [])]
    return [(attribute_name(kind), " ".join(words) or True)]


def _link(name: str, kind: str, words: list[str]) -> dict[str, Any]:
    """A relation, an equivalence, or an event, whose first argument is its trigger."""
    if name.startswith("E"):
        kind, _, trigger = kind.partition(":")
        words = [f"trigger:{trigger}", *words]
    arguments = [{"role": role, "id": id} for role, _, id in (w.rpartition(":") for w in words)]
    return {"id": name, "type": kind, "arguments": arguments}


def stand_in_note(number: int, written: str, original: str) -> str:
    """The note that keeps a label or offsets which brat does not allow."""
    return f"#{number}\tAnnotatorNotes T{number}\tspanwise wrote {written} for {original}\n"


def _with_originals(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The filled lines, with each stand-in undone that nobody has edited since."""
    notes = {number: note for number, line in lines if (note := _STAND_IN.fullmatch(line))}
    originals: dict[tuple[str, ...], str] = {(note[1], note[2]): note[3] for note in notes.values()}
    for number, line in lines:
        fields = line.split("\t", 2)
        if original := originals.get(tuple(fields[:2])):
            fields[1] = original
        if number not in notes and line.strip():
            yield number, "\t".join(fields)


def _span(line: str, number: int, file: File) -> RawSpan:
    """The span on a T line."""
    if not (match := _TEXT_BOUND.fullmatch(line)):
        remedy = "Write an entity as T1, a tab, LABEL START END, a tab, and its text."
        raise file.error(f"this is no brat annotation: {quote(line)}", remedy, number)
    label, offsets, text = match.groups()
    listed = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    # brat lets a remark follow the text.
    cut = (text or "").find("\t", max(sum(end - start + 1 for start, end in listed) - 1, 0))
    text, tail = (text[:cut], text[cut:].strip()) if cut >= 0 else (text, "")
    text = text.rstrip("\t") if text and text.strip() else None
    pieces = sorted(listed)
    if len(pieces) > 1 and any(a >= b or b > c or c >= d for (a, b), (c, d) in pairwise(pieces)):
        cause = f"the fragments {offsets[:80]} are empty, reversed or overlap one another"
        raise file.error(cause, "Mend the offsets.", number)
    if text and pieces != listed:  # Their texts are stored as listed, with a space between them.
        starts = accumulate((b - a + 1 for a, b in listed), initial=0)
        stored = sorted(zip(listed, starts, strict=False))
        text = " ".join(text[at : at + b - a] for (a, b), at in stored)
    remark = {"remark": tail} if tail else None
    return span_of(pieces, label, text=text, line=number, attributes=remark)


def _one_earlier(span: RawSpan) -> RawSpan:
    """The span as it lies in a text whose byte-order mark was taken off."""
    return span._replace(
        start=max(span.start - 1, 0),
        end=span.end - 1,
        text=span.text and span.text.removeprefix("\ufeff"),
        fragments=span.fragments and tuple((max(a - 1, 0), b - 1) for a, b in span.fragments),
    )


def read_folder(
    sources: Sequence[Source], options: ReadOptions, read_alone: Callable[[Source], Corpus]
) -> Corpus | None:
    """What `read_alone` would give for each .ann file, joined; None if one is not brat's.

    Checking a small file's offsets on their own takes far longer than reading it, so files that
    need no correction are gathered into one corpus.
    """
    # The first file brings the folder's notices, and those on idle options.
    parts = [read_alone(sources[0])]
    builder = CorpusBuilder("brat", options)
    for done, source in enumerate(sources[1:], 1):
        is_added = _add_if_plain(builder, source)
        if len(builder) and (not is_added or done % _FILES_AT_ONCE == 0 or source is sources[-1]):
            parts.append(builder.build())
            builder = CorpusBuilder("brat", options)
            report_progress("Reading files", done, len(sources))
        if not is_added:
            parts.append(read_alone(source))
    if any(part.format != "brat" for part in parts):
        return None
    corpus = Corpus.concat(parts)
    ids = corpus.ids if len(set(corpus.ids or ())) == len(corpus) else file_names(sources)
    return replace(corpus, positions=np.arange(len(corpus)), ids=ids)


def _add_if_plain(builder: CorpusBuilder, source: Source) -> bool:
    """Add a file if it is short, in UTF-8, and has spans that cover just what they store."""
    stem = source.location.removesuffix(".ann")
    labels = None if source.is_stream else _plain_text(source.location)
    # A code fence would be refused.
    if labels is None or "```" in labels or "\r" in labels:
        return False
    text = _plain_text(stem + ".txt")
    if text is None and any(os.path.exists(stem + end) for end in (".txt", ".TXT", ".txt.gz")):
        return False
    lines = labels.removesuffix("\n").split("\n") if labels else []
    notices: list[Notice] = []
    if len(found := _ENTITY_LINE.findall(labels)) == len(lines):
        spans = [
            RawSpan(int(start), int(end), label, None, stored, None, line)
            for line, (label, start, end, stored) in enumerate(found, 1)
        ]
        relations, account = None, _ONLY_ENTITIES if spans else Account()
    elif _ENTITY_LINE.match(labels):
        file = File(source, builder.options, "gold")
        spans, relations = _annotations(file, list(enumerate(lines, 1)))
        notices, account = file.notices, Account.of(file.used, file.carried, file.unread)
    else:
        return False
    for span in spans:
        is_whole = span.text and not span.fragments and span.end - span.start == len(span.text)
        if not is_whole or (text is not None and text[span.start : span.end] != span.text):
            return False
    if text is not None:
        note_input(stem + ".txt")
    builder.notices += notices
    builder.account |= account
    name = stem.rpartition(os.sep)[2]
    builder.add(text, spans, id=name, line=1, file=source.name, unscored=relations)
    return True


def _plain_text(path: str) -> str | None:
    """A short file's text, or None if anything hints at compression or another encoding."""
    try:
        file = os.open(path, _READ_ONLY)
        try:
            data = os.read(file, HEAD_BYTES)
            is_whole = not os.read(file, 1) if data else os.path.isfile(path)
        finally:
            os.close(file)
        if is_whole and 0 not in data and not data.startswith((codecs.BOM_UTF8, b"<?xml")):
            return data.decode()
    except (OSError, UnicodeDecodeError):
        pass
    return None
