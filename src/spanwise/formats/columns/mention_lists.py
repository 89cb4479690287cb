"""Files that list entities without their text: neleval's rows, and NameTag's vertical output."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.core.tokens import Tokens
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.columns.profile import mostly
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.offsets import as_settled, offset_faults

_PLACE = re.compile(r"([^\t]+)\t(\d{1,18})\t(\d{1,18})(?:\t|$)")
_SCORE = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")
_LINK = re.compile(r"NIL.*|[EQ]\d+|.+[:/].+")
_VERTICAL = re.compile(r"(\d{1,15}(?:,\d{1,15})*)\t([^\t ]+)\t([^\t]+)")


def is_neleval(lines: list[str]) -> bool:
    """Whether these are neleval's rows. A fourth and last cell has to look like a link."""
    rows = [line.rstrip("\t").split("\t")[3:] for line in lines if _PLACE.match(line)]
    if not mostly(map(_PLACE.match, lines)) or any(
        cell in ("O", "o") for row in rows for cell in row
    ):
        return False
    is_tagged = mostly(any(map(is_tag, row[::3] + row[2::3])) for row in rows)
    is_scored = mostly(len(row) > 1 and _SCORE.fullmatch(row[1]) for row in rows)
    is_linked = any(len(row) == 1 and _LINK.fullmatch(row[0]) for row in rows)
    return (is_scored or is_linked) and not is_tagged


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
    """Whether this is NameTag's vertical output, and not numbered tokens with their tags."""
    rows = [row for row in map(_VERTICAL.fullmatch, lines) if row]
    if 2 * len(rows) <= len(lines) or any(row[3] == "O" or row[2] == "O" for row in rows):
        return False
    if any("," in row[1] for row in rows):
        return mostly(row[1].count(",") == row[3].count(" ") for row in rows)
    numbers = [int(row[1]) for row in rows]
    are_apart = numbers == sorted(numbers) and numbers[-1] - numbers[0] >= 2 * len(numbers)
    return are_apart and not any(is_tag(row[3]) or is_tag(row[2]) for row in rows)


def read_vertical(source: Lines, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Token numbers, label and text, as one document until `on_gold_tokens` divides it."""
    if side == "gold":
        raise _without_tokens(source.where())
    spans = []
    for number, line in source.lines():
        if line.strip():
            found = _VERTICAL.fullmatch(line)
            numbers = list(map(int, found[1].split(","))) if found else []
            if not found or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
                raise _misnumbered(source.where(number))
            spans.append(RawSpan(numbers[0], numbers[-1] + 1, found[2], text=found[3], line=number))
    builder = CorpusBuilder("nametag vertical", options, source.name, "token")
    builder.account = Account.of(["token numbers", "type", "text"])
    builder.add(spans=spans, line=1)
    yield as_settled(builder.build())


def on_gold_tokens(listed: Corpus, gold: Corpus) -> Corpus:
    """NameTag's vertical output in gold's sentences, with each entity checked against its words."""
    tokens, spans = gold.tokens, listed.spans
    if tokens is None or tokens.words is None:
        raise _without_tokens(listed.where(0))
    # NameTag counts from 1, and the end of a sentence counts as a token.
    firsts = tokens.bounds[:-1] + np.arange(len(gold)) + 1
    doc = np.maximum(np.searchsorted(firsts, spans.start, side="right") - 1, 0)
    placed = replace(
        listed,
        positions=np.arange(len(gold)),
        spans=replace(spans, doc=doc, start=spans.start - firsts[doc], end=spans.end - firsts[doc]),
        tokens=Tokens(tokens.bounds, tokens.words),
        files=[listed.value("files", 0)] * len(gold),
        lines=None,
        format="nametag",
    )
    for fault in offset_faults(placed):
        raise _misnumbered(fault.where)
    return placed.with_spans(replace(placed.spans, stated_text=None).sorted())


def _without_tokens(where: str) -> InputError:
    return InputError(
        "this is NameTag's vertical output, which lists entities but not the tokens",
        "Score it against the tokens that NameTag was given, or ask NameTag for its conll output.",
        where,
    )


def _misnumbered(where: str) -> InputError:
    return InputError(
        "these token numbers do not point at the entity's words in gold",
        "Give NameTag gold's tokens, a token a line, as vertical input.",
        where,
    )
