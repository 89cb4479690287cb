"""WebAnno TSV 3, as WebAnno and INCEpTION export it: one document, with a token a line."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.limits import OUTER_BYTES, WEBANNO_PADDING
from spanwise.core.messages import how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import squeezed
from spanwise.formats.builder import RawSpan
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff import layers
from spanwise.formats.standoff.files import Document, File, unit_bounds
from spanwise.formats.standoff.layers import LabelFeature, Layer, Layers, short_name
from spanwise.formats.vocabulary import attribute_name

_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t(.*)", re.S)
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
_CELL = re.compile(rf"{_VALUE.pattern}(\|{_VALUE.pattern})*\|?")
_ESCAPE = re.compile(r"\\([\\\[\]|_;*tnrfb\x00-\x1f]|->)")
_OTHER_LAYERS = re.compile(r"^#T_(?:RL|CH)=([^|\s]+)", re.M)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_JAVA_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|.)")
_FIXED_COLUMNS = 3
_AGAIN = "Export the document again."

_Columns = dict[int, LabelFeature]
"""The features of the span layers by column, counted from the token's."""


class _Row(NamedTuple):
    start: int
    end: int
    is_token: bool
    fields: list[str]
    """The token, and the cells after it."""
    line: int


class _Sentence(NamedTuple):
    lines: list[str]
    rows: list[_Row]


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read a WebAnno TSV file as one document, with the spans of the chosen layers."""
    file = File(source, options, side)
    columns, links, sentences = _parse(file)
    # `--tag-column` may also give a column's number.
    numbered: dict[object, str] = {at + _FIXED_COLUMNS: str(x) for at, x in columns.items()}
    stated = tuple(numbered.get(each, each) for each in options.tag_column or ())
    file.options = replace(options, tag_column=stated)
    chosen = layers.choose_layers(file, _layers(columns, links, sentences), _survey)
    chosen = [each for each in chosen if any(x.layer == each.layer for x in columns.values())]
    text = _text(sentences, file)
    rows = _in_code_points([row for each in sentences for row in each.rows], text, file)
    spans: list[RawSpan] = []
    for feature in chosen:
        own = {at: each for at, each in columns.items() if each.layer == feature.layer}
        others = {at: each for at, each in own.items() if each not in chosen and at not in links}
        spans += _spans(rows, feature, own, others, file)
        file.carried.update(others.values())
    file.used.update(["#Text", "offsets", "token", *chosen])
    file.unread.update(
        [*columns.values(), *map(short_name, _OTHER_LAYERS.findall(source.head_text))]
    )
    tokens = [(row.start, row.end) for row in rows if row.is_token]
    documents = [Document(text, spans, source.stem, token_offsets=tokens)]
    details = {"labels in": " and ".join(map(str, chosen))}
    return map(as_settled, file.corpora("webanno", documents, details=details, loose_spacing=True))


def _parse(file: File) -> tuple[_Columns, set[int], list[_Sentence]]:
    """The columns of the span layers, those of them that point at other spans, and the rows."""
    file.source.require_document(OUTER_BYTES)
    columns: _Columns = {}
    sentences: list[_Sentence] = []
    links, reached = set(), 0
    for number, line in file.source.lines():
        if re.match(r"#T_(RL=|CH=|SP=.*\|ROLE_)", line):
            summary = f"The relations, chains or links of {how_many('layer')} are left out."
            file.note("not_spans", summary, number)
        if line.startswith("#FORMAT=") and (sentences or "TSV 3" not in line):
            cause = "a second document starts here" if sentences else "this is not WebAnno TSV 3"
            raise file.error(cause, "Export each document to its own file, as TSV 3.", number)
        if line.startswith("#T_SP="):
            layer, *names = line.removeprefix("#T_SP=").strip().rstrip("|").split("|")
            for at, name in enumerate(names or [""], len(columns) + 1):
                columns[at] = LabelFeature(layer, name)
                links |= {at, at + 1} if name.startswith("ROLE_") else set()
        elif line.startswith("#Text="):
            if not sentences or sentences[-1].rows:
                sentences.append(_Sentence([], []))
                reached = 0
            sentences[-1].lines.append(line.removeprefix("#Text=").rstrip("\t"))
        elif sentences and (row := _ROW.fullmatch(line)):
            start, end = int(row[2]), int(row[3])
            # Some tools number a part of a token like the token, so the offsets decide.
            is_token = not row[1] and start >= reached
            reached = end if is_token else reached
            sentences[-1].rows.append(_Row(start, end, is_token, row[4].split("\t"), number))
        elif line.strip() and not line.startswith("#"):
            cause = f"this is no WebAnno token line under a #Text= line: {quote(line)}"
            raise file.error(cause, _AGAIN, number)
    if not sentences or not sentences[-1].rows:
        raise file.error("the file ends before its tokens", _AGAIN)
    return columns, links, sentences


def _layers(columns: _Columns, links: set[int], sentences: list[_Sentence]) -> Layers:
    """The declared layers. Some versions declare every layer of the project, used or not."""
    found: Layers = {}
    for layer, same in groupby(columns, lambda at: columns[at].layer):
        own = list(same)
        cells = (row.fields[own[0] : own[0] + 1] for each in sentences for row in each.rows)
        names = tuple(columns[at].feature for at in own if columns[at].feature and at not in links)
        found[layer] = Layer(names, any(cell != ["_"] for cell in cells))
    return found


def _survey(file: File) -> Layers:
    return _layers(*_parse(file)) if "#FORMAT=WebAnno" in file.source.head_text else {}


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), text)


def _java_unescaped(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if match[1][1:] else _CONTROLS.get(match[1], match[1])

    units = _JAVA_ESCAPE.sub(plain, text).encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "replace")


def _sentence_text(sentence: _Sentence) -> str:
    """The sentence without escapes, undone in the way that fits its tokens.

    Version 3 escapes nothing, 3.1 as Java does, and later ones as in their cells.
    """
    written = "\n".join(sentence.lines)
    if "\\" not in written:
        return written
    tokens = "".join(row.fields[0] for row in sentence.rows if row.is_token)
    spelt = {squeezed(tokens), squeezed(_unescaped(tokens))}
    length = sentence.rows[-1].end - sentence.rows[0].start
    readings = [_unescaped(written), _java_unescaped(written), written]
    return max(
        readings,
        key=lambda text: (squeezed(text) in spelt, len(text.encode("utf-16-le")) == 2 * length),
    )


def _text(sentences: list[_Sentence], file: File) -> str:
    """The document's text, with spaces for whatever lay between the sentences."""
    parts, length, padding = [], 0, 0
    for sentence in sentences:
        pieces = [(sentence.rows[0], _sentence_text(sentence))]
        if tokens := _respaced(sentence, pieces[0][1]):
            summary = f"The #Text= of {how_many('sentence')} is respaced to fit the offsets."
            file.note("respaced", summary, tokens[0][0].line)
        for row, text in tokens or pieces:
            padding += row.start - length
            if row.start < length or padding > WEBANNO_PADDING:
                fault = "inside" if row.start < length else "too far beyond"
                cause = f"this token starts at {row.start}, {fault} the text before it"
                raise file.error(cause, _AGAIN, row.line)
            parts += [" " * (row.start - length), text]
            length = row.start + len(text.encode("utf-16-le")) // 2
    return "".join(parts)


def _respaced(sentence: _Sentence, text: str) -> list[tuple[_Row, str]]:
    """The tokens, if they spell the sentence but only whitespace keeps them from their places."""
    units, origin = text.encode("utf-16-le"), sentence.rows[0].start
    tokens = [(row, _unescaped(row.fields[0])) for row in sentence.rows if row.is_token]
    if all(units.startswith(w.encode("utf-16-le"), 2 * (row.start - origin)) for row, w in tokens):
        return []
    spelt = "".join(word for _, word in tokens)
    return tokens if squeezed(spelt) == squeezed(text) else []


def _in_code_points(rows: list[_Row], text: str, file: File) -> list[_Row]:
    """The rows with their offsets converted from UTF-16 units, and checked against their tokens."""
    edges = np.searchsorted(unit_bounds(text, "utf16"), [row[:2] for row in rows]).tolist()
    moved = []
    for row, (start, end) in zip(rows, edges, strict=True):
        found, stated = text[start:end], row.fields[0]
        spellings = stated.strip(), _unescaped(stated).strip()
        if not start <= end <= len(text) or found.strip() not in spellings:
            cause = f"the token {quote(stated)} is out of place: from {row.start} to {row.end}"
            raise file.error(f"{cause} the #Text= lines have {quote(found)}", _AGAIN, row.line)
        moved.append(row._replace(start=start, end=end))
    return moved


def _spans(
    rows: list[_Row], feature: LabelFeature, own: _Columns, others: _Columns, file: File
) -> list[RawSpan]:
    """The spans of a layer with the columns `own`, of which `others` give attributes."""
    # Where the labels have no column, the layer's first shows where its spans are.
    column = next((at for at in own if own[at] == feature), min(own))
    spans: dict[Hashable, RawSpan] = {}
    for row in rows:
        for level, (value, number) in enumerate(_values(row, column, file)):
            value = value if own[column] == feature else "*"
            key = (number, value) if number else (row.line, level)
            if span := spans.get(key):  # Rows with the same [number] belong to one span.
                start, end = min(span.start, row.start), max(span.end, row.end)
                spans[key] = span._replace(start=start, end=end)
                continue
            attributes = {
                attribute_name(other.feature): _unescaped(given)
                for at, other in others.items()
                for depth, (given, its) in enumerate(_values(row, at, file))
                if given != "*" and (its == number if its and number else depth == level)
            }
            label = _unescaped(value)
            if value == "*":
                label = layers.label_in_place_of_none(feature, row.line, file)
            spans[key] = RawSpan(*row[:2], label, line=row.line, attributes=attributes or None)
    return list(spans.values())


def _values(row: _Row, column: int, file: File) -> list[tuple[str, str]]:
    """The stacked values of a cell, each with its number or ""."""
    cell = "".join(row.fields[column : column + 1]).strip()
    if not _CELL.fullmatch(cell):
        cause = f"column {column + _FIXED_COLUMNS} holds {quote(cell)}, which is no WebAnno value"
        remedy = "Write _ for no annotation, and escape [, ] and | with a backslash."
        raise file.error(cause, remedy, row.line)
    return [] if cell == "_" else _VALUE.findall(cell)
