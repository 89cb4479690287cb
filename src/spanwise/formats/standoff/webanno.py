"""WebAnno TSV 3, as WebAnno and INCEpTION export it: one document, with a token a line."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import bounds_of, code_points
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OUTER_BYTES, WEBANNO_PADDING
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import squeezed
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff.layers import LabelFeature, Layer, Layers, choose_layers, short_name
from spanwise.formats.vocabulary import attribute_name
from spanwise.tags.parsing import UNLABELLED

_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t(.*)", re.S)
_VALUE = re.compile(r"((?:\\.|[^\\|\[])*)(?:\[(\d+)\])?(?:\||$)", re.S)
_ESCAPE = re.compile(r"\\([\\\[\]|_;*tnrfb\x00-\x1f]|->)")
_OTHER_LAYERS = re.compile(r"^#T_(?:RL|CH)=([^|\s]+)", re.M)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_JAVA_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|.)")
_FIXED_COLUMNS = 3


class _Feature(NamedTuple):
    layer: str
    name: str
    column: int
    """Counted from 0 after the token."""
    is_link: bool
    """Whether it is one of the two columns of a feature that points at other spans."""
    is_given: bool = True
    """False where the column only shows where the layer's spans are."""

    def __str__(self) -> str:
        return str(LabelFeature(self.layer, self.name))


class _Row(NamedTuple):
    start: int
    end: int
    is_token: bool
    fields: list[str]
    line: int


@dataclass
class _Sentence:
    lines: list[str] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    source.require_document(OUTER_BYTES)
    builder = CorpusBuilder("webanno", options, source.name)
    features, sentences = _parse(source, builder.notices)
    chosen = _choose(features, sentences, options, side, source, builder.notices)
    text = _text(sentences, source, builder.notices)
    rows = _in_code_points([row for each in sentences for row in each.rows], text, source)
    others = [each for each in features if each not in chosen and not each.is_link]
    spans = [
        span for each in chosen for span in _spans(rows, each, others, source, builder.notices)
    ]
    tokens = [(row.start, row.end) for row in rows if row.is_token]
    builder.add(text, spans, token_offsets=tokens, id=source.stem, line=1)
    details = {"labels in": " and ".join(map(str, chosen))}
    read_layers = {each.layer for each in chosen}
    builder.account = Account.of(
        ["#Text", "offsets", "token", *chosen],
        (each for each in others if each.layer in read_layers),
        [*features, *map(short_name, _OTHER_LAYERS.findall(source.head_text))],
    )
    yield replace(as_settled(builder.build()), details=details, loose_spacing=True)


def _parse(source: Source, notices: list[Notice]) -> tuple[list[_Feature], list[_Sentence]]:
    """The features of the span layers, whose columns come before all others, and the sentences."""
    features: list[_Feature] = []
    sentences: list[_Sentence] = []
    reached = 0
    for number, line in source.lines():
        if line.startswith(("#T_RL=", "#T_CH=")) or (
            line.startswith("#T_SP=") and "|ROLE_" in line
        ):
            summary = f"The relations, chains or links of {how_many('layer')} are left out."
            notices.append(Notice("not_spans", 1, summary, "", source.where(number)))
        if line.startswith("#FORMAT=") and (sentences or "TSV 3" not in line):
            raise InputError(
                "a second document starts here" if sentences else "this is not WebAnno TSV 3",
                "Export each document to its own file, as WebAnno TSV 3.",
                source.where(number),
            )
        if line.startswith("#T_SP="):
            layer, *names = line.removeprefix("#T_SP=").strip().rstrip("|").split("|")
            for before, name in pairwise(["", *(names or [""])]):
                is_link = name.startswith("ROLE_") or before.startswith("ROLE_")
                features.append(_Feature(layer, name, len(features), is_link))
        elif line.startswith("#Text="):
            if not sentences or sentences[-1].rows:
                sentences.append(_Sentence())
                reached = 0
            sentences[-1].lines.append(line.removeprefix("#Text=").rstrip("\t"))
        elif sentences and (row := _ROW.fullmatch(line)):
            start, end = int(row[2]), int(row[3])
            # Some tools number a part of a token like the token, so the offsets decide.
            is_token = not row[1] and start >= reached
            reached = end if is_token else reached
            sentences[-1].rows.append(_Row(start, end, is_token, row[4].split("\t"), number))
        elif line.strip() and not line.startswith("#"):
            raise InputError(
                f"this is no WebAnno token line under a #Text= line: {quote(line)}",
                "Export the document again.",
                source.where(number),
            )
    if not sentences or not sentences[-1].rows:
        raise InputError("the file ends before its tokens", "Export it again.", source.where())
    return features, sentences


def _layers(features: list[_Feature], sentences: list[_Sentence]) -> Layers:
    """Some versions declare every layer of the project, used or not."""
    layers: Layers = {}
    for layer, same in groupby(features, lambda each: each.layer):
        own = list(same)
        at = own[0].column + 1
        cells = (row.fields[at : at + 1] for each in sentences for row in each.rows)
        names = tuple(each.name for each in own if each.name and not each.is_link)
        layers[layer] = Layer(names, any(cell != ["_"] for cell in cells))
    return layers


def _survey(source: Source) -> Layers:
    if "#FORMAT=WebAnno" not in source.head_text:
        return {}
    source.require_document(OUTER_BYTES)
    return _layers(*_parse(source, []))


def _choose(
    features: list[_Feature],
    sentences: list[_Sentence],
    options: ReadOptions,
    side: Side,
    source: Source,
    notices: list[Notice],
) -> list[_Feature]:
    """The columns that hold the labels. `--tag-column` may also give their numbers."""
    numbered = {each.column + _FIXED_COLUMNS + 1: str(each) for each in features}
    stated = tuple(
        numbered.get(n, n) if isinstance(n, int) else n for n in options.tag_column or ()
    )
    options = replace(options, tag_column=stated)
    chosen = []
    layers = _layers(features, sentences)
    for choice in choose_layers(source, layers, _survey, options, side, notices):
        own = [each for each in features if each.layer == choice.layer]
        chosen += [each for each in own if each.name == choice.feature][:1] or [
            each._replace(name=choice.feature, is_given=False) for each in own[:1]
        ]
    return chosen


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), text)


def _java_unescaped(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if match[1][1:] else _CONTROLS.get(match[1], match[1])

    units = _JAVA_ESCAPE.sub(plain, text).encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "replace")


def _sentence_text(sentence: _Sentence) -> str:
    """Version 3 escapes nothing, 3.1 escapes as Java does, and later ones as in their cells.

    Other tools mix these up, so the tokens decide.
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


def _text(sentences: list[_Sentence], source: Source, notices: list[Notice]) -> str:
    """The file keeps only the length of what lay between sentences, so spaces stand for it."""
    parts, length, padding = [], 0, 0
    for sentence in sentences:
        pieces = [(sentence.rows[0], _sentence_text(sentence))]
        if tokens := _respaced(sentence, pieces[0][1]):
            summary = f"The #Text= of {how_many('sentence')} is respaced to fit the offsets."
            notices.append(Notice("respaced", 1, summary, "", source.where(tokens[0][0].line)))
        for row, text in tokens or pieces:
            padding += row.start - length
            if row.start < length or padding > WEBANNO_PADDING:
                fault = "inside" if row.start < length else "too far beyond"
                raise InputError(
                    f"this token starts at {row.start}, {fault} the text before it",
                    "Export the document again; offsets count UTF-16 units.",
                    source.where(row.line),
                )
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


def _in_code_points(rows: list[_Row], text: str, source: Source) -> list[_Row]:
    """Rows count UTF-16 units. Each is checked against the text, since it states its own."""
    units = bounds_of(1 + (code_points(text) > 0xFFFF))
    offsets = np.searchsorted(units, [(row.start, row.end) for row in rows]).tolist()
    moved = []
    for row, (start, end) in zip(rows, offsets, strict=True):
        found, stated = text[start:end], row.fields[0]
        if not start <= end <= len(text) or found.strip() not in (
            stated.strip(),
            _unescaped(stated).strip(),
        ):
            raise InputError(
                f"the token {quote(stated)} is out of place: from {row.start} to {row.end} the "
                f"#Text= lines have {quote(found)}",
                "Export the document again; offsets count UTF-16 units.",
                source.where(row.line),
            )
        moved.append(row._replace(start=start, end=end))
    return moved


def _spans(
    rows: list[_Row],
    feature: _Feature,
    others: list[_Feature],
    source: Source,
    notices: list[Notice],
) -> list[RawSpan]:
    """Rows that carry the same [number] belong to one span. `others` give its attributes."""
    others = [each for each in others if each.layer == feature.layer]
    spans: dict[Hashable, RawSpan] = {}
    for row in rows:
        for level, (value, number) in enumerate(_values(row, feature, source)):
            value = value if feature.is_given else "*"
            label = _unescaped(value)
            if value == "*":
                label = UNLABELLED if feature.name else short_name(feature.layer)
            key = (number, label) if number else (row.line, level)
            if span := spans.get(key):
                start, end = min(span.start, row.start), max(span.end, row.end)
                spans[key] = span._replace(start=start, end=end)
                continue
            attributes = {
                attribute_name(other.name): _unescaped(given)
                for other in others
                for at, (given, own) in enumerate(_values(row, other, source))
                if given != "*" and (own == number if own and number else at == level)
            }
            spans[key] = RawSpan(
                row.start, row.end, label, line=row.line, attributes=attributes or None
            )
            if value == "*" and feature.name:
                summary = f"{how_many('span')} with no {feature} {IS} labelled {UNLABELLED}."
                notices.append(Notice("unlabelled_spans", 1, summary, "", source.where(row.line)))
    return list(spans.values())


def _values(row: _Row, feature: _Feature, source: Source) -> list[tuple[str, str | None]]:
    """The stacked values of a cell, each with its number."""
    cell = "".join(row.fields[feature.column + 1 : feature.column + 2]).strip()
    values: list[tuple[str, str | None]] = []
    at = 0
    while cell != "_" and (at < len(cell) or not values):
        match = _VALUE.match(cell, at)
        if not match or not match[1]:
            raise InputError(
                f"the column {feature} holds {quote(cell)}, which is no WebAnno value",
                "Write _ for no annotation, and escape [, ] and | with a backslash.",
                source.where(row.line),
            )
        values.append((match[1], match[2]))
        at = match.end()
    return values
