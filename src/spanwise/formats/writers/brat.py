"""Writing a brat folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL
from spanwise.formats.standoff.brat import stand_in_note
from spanwise.formats.vocabulary import attribute_name
from spanwise.formats.writers.losses import Losses, attributes_not_written, without_relations
from spanwise.tags.parsing import UNLABELLED

# Ids are users' text: they must not lead out of the folder, nor make a hidden file.
_FILE_NAME = re.compile(r"\w[\w.+=,@() -]{0,79}(/\w[\w.+=,@() -]{0,79}){0,4}")
_PART_OF_LINE = re.compile("[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_WORD = re.compile(r"\S+")
_PHRASE = re.compile(r"\S(.*\S)?")
_REFERENCE = re.compile(r"[^\s:]+:\S+")
_LINK = re.compile(r"([RE][A-Za-z]*\d\S*|\*)\t\S+( \S+)*\n")


def write(corpus: Corpus, folder: Path, losses: Losses) -> Corpus:
    """Write a .txt and an .ann file for each document, and return the corpus as written."""
    are_breaks = [not _parts(corpus, row) for row in range(len(corpus.spans))]
    corpus = losses.drop(corpus, np.array(are_breaks, bool), "spans of line breaks alone")
    for label in corpus.labels:
        if not _all_match(_PHRASE, [label]):
            cause = f"brat cannot hold the label {quote(label)}"
            raise InputError(cause, "Rename it with --label-map.")
    names, numbered = _names(corpus)
    folder.mkdir()
    stand_ins, lost_links, lost_attributes = [], [], list[dict[str, Any]]()
    for doc, name in enumerate(names):
        lines, given = [], {}
        for number, row in enumerate(corpus.spans.rows_of(doc), 1):
            span, parts = corpus.span(row), _parts(corpus, row)
            label = span.label.replace(" ", "_") or UNLABELLED
            written = _entity(label, [part.span() for part in parts])
            lines.append(f"T{number}\t{written}\t{' '.join(part[0] for part in parts)}\n")
            if written != (original := _entity(span.label or NO_LABEL, corpus.spans.pieces(row))):
                lines.append(stand_in_note(number, written, original))
                stand_ins.append(row)
            given[f"T{number}"] = dict(span.attributes)
        spans = len(given)
        links, left = _link_lines(corpus.value("unscored", doc) or {}, given)
        lines += [*links, *_attribute_lines(given, spans)]
        lost_links.append(left)
        lost_attributes += given.values()
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Readers take one byte-order mark off the start, so a text's own needs another.
        text = corpus.value("texts", doc)
        encoding = "utf-8-sig" if text.startswith("\ufeff") else "utf-8"
        (folder / f"{name}.txt").write_bytes(text.encode(encoding))
        (folder / f"{name}.ann").write_bytes("".join(lines).encode())
    how = "_ for a space in a label, a fragment a line"
    summary = f"{how_many('span')} {IS} written as brat requires: {how}."
    advice = "A note keeps each original, which spanwise reads back."
    changed = Notice.of_rows("brat_stand_ins", summary, corpus.where_span, stand_ins, advice)
    corpus = without_relations(replace(corpus, unscored=lost_links))
    return corpus.noting(numbered, changed, attributes_not_written(lost_attributes))


def _parts(corpus: Corpus, row: int) -> list[re.Match[str]]:
    """What a span covers of each line."""
    text, pieces = corpus.value("texts", corpus.spans.doc[row]), corpus.spans.pieces(row)
    return [part for piece in pieces for part in _PART_OF_LINE.finditer(text, *piece)]


def _link_lines(
    parts: Mapping[str, Any], given: dict[str, dict[str, Any]]
) -> tuple[list[str], dict[str, Any]]:
    """A document's relations and events, and those left over: all, unless all are brat's own.

    `given` has the attributes of each T line. It loses the spans' old ids, and gains the links.
    """
    carried = {key: part for key, part in parts.items() if part is not None}
    names = {str(own["id"]): name for name, own in given.items() if "id" in own}
    lines, attributes = [], {}
    try:
        links = [link for part in carried.values() for link in part]
        names |= {link["id"]: link["id"] for link in links}
        for link in links:
            words = [
                f"{each['role']}:{names[each['id']]}".lstrip(":") for each in link["arguments"]
            ]
            body = " ".join([link["type"], *words])
            body = body.replace(" trigger:", ":", 1) if link["id"][:1] == "E" else body
            lines.append(f"{link['id']}\t{body}\n")
            attributes[link["id"]] = dict(link.get("attributes", {}))
    except (KeyError, TypeError, ValueError):
        return [], carried
    if not all(map(_LINK.fullmatch, lines)):
        return [], carried
    for own in given.values() if lines else ():
        own.pop("id", None)
    given |= attributes
    return lines, {}


def _attribute_lines(given: dict[str, dict[str, Any]], notes_before: int) -> Iterator[str]:
    """The A, N and # lines. What brat cannot hold stays in `given`."""
    attribute, reference, note = count(1), count(1), count(notes_before + 1)
    for target, own in given.items():
        ids, names = _listed(own.get("kb_id")), _listed(own.get("kb_name"))
        if _all_match(_REFERENCE, ids):
            has_names = len(names) == len(ids) and _all_match(_PHRASE, names)
            for at, each in enumerate(ids):
                name = names[at] if has_names else ""
                yield f"N{next(reference)}\tReference {target} {each}\t{name}\n"
            for key in ("kb_id", "kb_name") if has_names else ["kb_id"]:
                del own[key]
        if _all_match(_PHRASE, _listed(own.get("note"))):
            for each in _listed(own.pop("note")):
                yield f"#{next(note)}\tAnnotatorNotes {target}\t{each}\n"
        for key, value in list(own.items()):
            is_name = _WORD.fullmatch(key) and attribute_name(key) == key
            if is_name and (value is True or _all_match(_WORD, _listed(value))):
                for each in [""] if own.pop(key) is True else _listed(value):
                    yield f"A{next(attribute)}\t{key} {target} {each}".rstrip() + "\n"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _all_match(pattern: re.Pattern[str], values: list[Any]) -> bool:
    return bool(values) and all(
        isinstance(each, str) and each.isprintable() and pattern.fullmatch(each) for each in values
    )


def _entity(label: str, pieces: Iterable[tuple[int, int]]) -> str:
    return f"{label} " + ";".join(f"{start} {end}" for start, end in pieces)


def _names(corpus: Corpus) -> tuple[list[str], Notice]:
    """The ids, if every one can name a file of its own; else numbers, with a notice of that."""
    ids = [str(each) for each in corpus.ids or () if each is not None]
    are_distinct = len({each.casefold() for each in ids}) == len(corpus)
    are_names = are_distinct and all(map(_FILE_NAME.fullmatch, ids))
    numbers = [f"doc{doc + 1:0{len(str(len(corpus)))}}" for doc in range(len(corpus))]
    summary = f"{how_many('document')} {IS} numbered, since not every id can name a file."
    notice = Notice("not_written", 0 if are_names else len(ids), summary)
    return ids if are_names else numbers, notice
