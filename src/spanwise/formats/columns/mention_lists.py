"""Files that list entities without their text: neleval's rows, and NameTag's vertical output."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.arrays import owners
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.text import squeezed
from spanwise.core.tokens import Tokens
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.columns.separators import is_tag
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.offsets import as_settled

_PLACE = re.compile(r"([^\t]+)\t(\d{1,18})\t(\d{1,18})(?:\t|$)")
_SCORE = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")
_LINK = re.compile(r"NIL.*|[EQ]\d+|.+[:/].+")
_VERTICAL = re.compile(r"(\d{1,15}(?:,\d{1,15})*)\t([^\t ]+)\t([^\t]+)")


def is_neleval(lines: list[str]) -> bool:
    """A fourth and last cell may as well be a label, so it has to look like a link."""
    rows = [line.rstrip("\t").split("\t")[3:] for line in lines if _PLACE.match(line)]
    if 2 * len(rows) <= len(lines) or any(cell in ("O", "o") for row in rows for cell in row):
        return False
    if 2 * sum(any(map(is_tag, row[::3] + row[2::3])) for row in rows) > len(rows):
        return False
    scored = sum(len(row) > 1 and bool(_SCORE.fullmatch(row[1])) for row in rows)
    linked = any(len(row) == 1 and _LINK.fullmatch(row[0]) for row in rows)
    return 2 * scored > len(rows) or linked


def read_neleval(source: Lines, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Document, start, inclusive end, and any number of candidates: link, score and type."""
    documents: dict[str, list[RawSpan]] = {}
    for number, line in source.lines():
        if not line.strip():
            continue
        place = _PLACE.match(line)
        cells = [cell.strip() for cell in line.rstrip("\t ").split("\t")[3:]]
        is_whole = len(cells) < 3 or len(cells) % 3 == 0
        if not (place and is_whole and all(map(_SCORE.fullmatch, cells[1::3]))):
            raise InputError(
                f"{quote(line)} is not a row of neleval",
                "Write document, start and end, then link, score and type, with tabs between.",
                source.where(number),
            )
        cells += [""] * (3 - len(cells))
        ranked = sorted(
            zip(cells[::3], cells[1::3], cells[2::3], strict=True),
            key=lambda candidate: -float(candidate[1] or -math.inf),
        )
        link, score, label = ranked[0]
        attributes: dict[str, Any] = {"kb_id": link} if link else {}
        if len(ranked) > 1:
            attributes["candidates"] = [candidate[0] for candidate in ranked[1:]]
        span = RawSpan(int(place[2]), int(place[3]) + 1, label, float(score) if score else None)
        span = span._replace(line=number, attributes=attributes or None)
        documents.setdefault(place[1].strip(), []).append(span)
    builder = CorpusBuilder("neleval", options, source.name)
    for name, spans in documents.items():
        builder.add(spans=spans, id=name, line=spans[0].line)
    account = Account.of(["document", "start", "end", "type", "score"], ["link", "candidates"])
    corpus = replace(builder.build(), account=account)
    # The ends are converted here, so `--offsets inclusive` must not convert them again.
    yield as_settled(corpus) if options.offsets in (None, "inclusive") else corpus


def is_vertical(lines: list[str]) -> bool:
    """Numbered tokens with their tags have the same three cells, but never a list of numbers."""
    rows = [row for row in map(_VERTICAL.fullmatch, lines) if row]
    if 2 * len(rows) <= len(lines) or any(row[3] == "O" or row[2] == "O" for row in rows):
        return False
    if any("," in row[1] for row in rows):
        return 2 * sum(row[1].count(",") == row[3].count(" ") for row in rows) > len(rows)
    numbers = [int(row[1]) for row in rows]
    are_apart = numbers == sorted(numbers) and numbers[-1] - numbers[0] >= 2 * len(numbers)
    return are_apart and not any(is_tag(row[3]) or is_tag(row[2]) for row in rows)


def read_vertical(source: Lines, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Token numbers, label and text. The tokens are those of the other side."""
    doubt = InputError(
        "this is NameTag's vertical output, which lists entities but not the tokens",
        "Score it against the tokens that NameTag was given, or ask NameTag for its conll output.",
        source.where(),
    )
    other = source.other_side(doubt)
    if other is None or other.tokens is None or other.tokens.words is None:
        raise doubt
    tokens, words = other.tokens, other.tokens.words[:]
    # NameTag counts from 1, and the end of a sentence counts as a token.
    row_of = dict(zip((np.arange(len(tokens)) + tokens.doc + 1).tolist(), count()))
    entities = []
    for number, line in source.lines():
        if not line.strip():
            continue
        found = _VERTICAL.fullmatch(line)
        rows = [row_of.get(int(each), -1) for each in found[1].split(",")] if found else [-1]
        is_run = rows[0] >= 0 and rows == list(range(rows[0], rows[0] + len(rows)))
        if not (
            found and is_run and squeezed("".join(words[x] for x in rows)) == squeezed(found[3])
        ):
            raise InputError(
                f"the token numbers in {quote(line)} do not point at its words on the other side",
                "Give NameTag the other side's tokens, a token a line, as vertical input.",
                source.where(number),
            )
        entities.append((rows[0], rows[-1] + 1, found[2], number))
    first, last, labels, lines = zip(*entities, strict=True) if entities else ((),) * 4
    doc = owners(tokens.bounds, np.array(first, np.int64))
    origin = tokens.bounds[doc]
    spans = Spans.of(
        doc, np.array(first) - origin, np.array(last) - origin, labels, line=lines
    ).sorted()
    yield as_settled(
        Corpus(
            np.arange(len(other)),
            spans,
            "token",
            Tokens(tokens.bounds, tokens.words),
            files=[source.name] * len(other),
            format="nametag",
            account=Account.of(["token numbers", "type", "text"]),
        )
    )
