"""PubTator: an article's title and abstract, each on a line, then a line for each mention."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.source import SPLIT_DOCUMENT, Source

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.S)
_MENTION = re.compile(r"([^\t]+)\t(\d{1,18})\t(\d{1,18})\t([^\t]*)\t([^\t]+)(?:\t(.*))?", re.S)
_RELATION = re.compile(r"[^\t]+\t[A-Za-z][^\t]*\t[^\t]+\t[^\t]+(\t[^\t]*)*")
_COMPOSITE = re.compile(r"[\w:.-]+(\s*[|+,;]\s*[\w:.-]+)+")
# tmVar spells one variant with bars, as in p|SUB|V|600|E.
_VARIANT = re.compile(r"\|(SUB|DEL|INS|INDEL|DUP|FS|Allele)\|")
_USED = ("id", "title", "abstract", "start", "end", "mention", "type")
_ARTICLES_A_CHUNK = 2_000


@dataclass
class _Article:
    id: str
    line: int
    passages: dict[str, str] = field(default_factory=dict)
    mentions: list[RawSpan] = field(default_factory=list)
    relations: list[dict[str, Any]] = field(default_factory=list)


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    _refuse_long_articles(source)
    builder, position = CorpusBuilder("pubtator", options, source.name), 0
    notices: list[Notice] = []
    carried: dict[str, Any] = {}
    for article in _articles(source, notices):
        relations = {"relations": article.relations} if article.relations else None
        carried.update(
            relations or {},
            **{k: 0 for s in article.mentions if s.attributes for k in s.attributes},
        )
        builder.add(
            _text(article), article.mentions, id=article.id, line=article.line, unscored=relations
        )
        if len(builder) == _ARTICLES_A_CHUNK:
            builder.account = Account.of(_USED, carried)
            yield builder.build(position)
            position += len(builder)
            builder = CorpusBuilder("pubtator", options, source.name)
    builder.notices += notices
    has_titles = any(each.code == "title_lines" and each.count for each in notices)
    builder.account = Account.of(_USED, carried, ["lines above the data"] * has_titles)
    yield builder.build(position)


def _refuse_long_articles(source: Source) -> None:
    """Measured beforehand, since mentions take twenty times as much memory as their lines."""
    start, size = 1, 0
    for line, block in source.blocks():
        if (at := max(block.rfind(b"|t|"), block.rfind(b"|a|"))) >= 0:
            start, size = line + block.count(b"\n", 0, at), -at
        size += len(block)
        if size > DOCUMENT_BYTES:
            raise source.too_long("the article here", DOCUMENT_BYTES, SPLIT_DOCUMENT, start)


def _text(article: _Article) -> str:
    """Offsets count one character between title and abstract, but no spaces added since."""
    passages = list(article.passages.values())
    if len(passages) > 1 and not passages[-1].strip():
        passages.pop()
    written = " ".join(passages)
    if passages[0] == passages[0].rstrip():
        return written
    return max(
        (" ".join(map(str.rstrip, passages)), written),
        key=lambda text: sum(text[each.start : each.end] == each.text for each in article.mentions),
    )


def _articles(source: Source, notices: list[Notice]) -> Iterator[_Article]:
    article: _Article | None = None
    relations, titles = array("q"), array("q")
    for number, line in source.lines():
        if passage := _PASSAGE.fullmatch(line):
            name, kind, text = passage.groups()
            if article is None or kind == "t" or name != article.id or kind in article.passages:
                if article:
                    yield article
                article = _Article(name, number)
            article.passages[kind] = text
        elif mention := _MENTION.fullmatch(line.rstrip()):
            name, start, end, text, label, rest = mention.groups()
            if article is None or name != article.id:
                raise InputError(
                    f"this mention of article {quote(name)} does not follow that article's text",
                    "Put each article's mentions under its title and abstract.",
                    source.where(number),
                )
            attributes = _attributes(rest) if rest else None
            span = RawSpan(
                int(start),
                int(end),
                label.strip(),
                None,
                text or None,
                None,
                number,
                False,
                attributes,
            )
            article.mentions.append(span)
        elif article and line.startswith(article.id + "\t") and _RELATION.fullmatch(line):
            _, kind, first, second, *more = line.split("\t")
            relation = {"type": kind, "kb_ids": [first, second]}
            article.relations.append(relation | ({"details": more} if any(more) else {}))
            relations.append(number)
        elif line.strip() and article is None and "\t" not in line.strip():
            titles.append(number)
        elif line.strip():
            raise InputError(
                f"this is no PubTator line: {quote(line)}",
                "Write ID|t|title, ID|a|abstract, or ID, start, end, text and type between tabs.",
                source.where(number),
            )
    if article is None:
        raise InputError("there is no article in this file", "Check the path.", source.where())
    for code, lines, summary in (
        ("not_spans", relations, f"{how_many('PubTator relation')} {IS} not scored."),
        ("title_lines", titles, f"{how_many('line')} above the data {IS} left out."),
    ):
        notices.append(Notice(code, len(lines), summary, "", source.where(*lines[:1])))
    yield article


def _attributes(columns: str) -> dict[str, Any] | None:
    """The concept's id, then in some corpora the texts of a composite mention's parts."""
    concept, _, parts = (each.strip() for each in columns.partition("\t"))
    found = {"kb_id": concept_ids(concept), "parts": parts}
    return {name: value for name, value in found.items() if value} or None


def concept_ids(written: str) -> str | list[str]:
    """One id, or those of a composite mention."""
    is_composite = _COMPOSITE.fullmatch(written) and not _VARIANT.search(written)
    return re.split(r"\s*[|+,;]\s*", written) if is_composite else written
