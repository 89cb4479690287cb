"""PubTator: an article's title and abstract, each on a line, then a line for each mention."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import RawSpan
from spanwise.formats.source import SPLIT_DOCUMENT, Source
from spanwise.formats.standoff.files import Document, File, best_fitting

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.S)
_MENTION = re.compile(r"([^\t]+)\t(\d{1,18})\t(\d{1,18})\t([^\t]*)\t([^\t]+)(?:\t(.*))?", re.S)
_RELATION = re.compile(r"[^\t]+\t[A-Za-z][^\t]*\t[^\t]+\t[^\t]+(\t[^\t]*)*")
_COMPOSITE = re.compile(r"[\w:.-]+(\s*[|+,;]\s*[\w:.-]+)+")
# tmVar spells one variant with bars, as in p|SUB|V|600|E.
_VARIANT = re.compile(r"\|(SUB|DEL|INS|INDEL|DUP|FS|Allele)\|")
_USED = ("id", "title", "abstract", "start", "end", "mention", "type")


@dataclass
class _Article:
    id: str
    line: int
    passages: dict[str, str] = field(default_factory=dict)
    mentions: list[RawSpan] = field(default_factory=list)
    relations: list[dict[str, Any]] = field(default_factory=list)


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    _refuse_long_articles(source)
    file = File(source, options, side)
    file.used.update(_USED)
    return file.corpora("pubtator", (_document(article, file) for article in _articles(file)))


def _refuse_long_articles(source: Source) -> None:
    """Measure the articles first, since mentions take twenty times the memory of their lines."""
    start, size = 1, 0
    for line, block in source.blocks():
        if (at := max(block.rfind(b"|t|"), block.rfind(b"|a|"))) >= 0:
            start, size = line + block.count(b"\n", 0, at), -at
        size += len(block)
        if size > DOCUMENT_BYTES:
            raise source.too_long("the article here", DOCUMENT_BYTES, SPLIT_DOCUMENT, start)


def _document(article: _Article, file: File) -> Document:
    """An article as one text, of its passages with a space between them."""
    passages, spans = list(article.passages.values()), article.mentions
    if len(passages) > 1 and not passages[-1].strip():
        passages.pop()
    text = " ".join(passages)
    if passages[0][-1:].isspace():  # Offsets do not count spaces that were added to lines later.
        text = best_fitting([" ".join(map(str.rstrip, passages)), text], spans)
    unscored = {"relations": article.relations} if article.relations else {}
    file.carried.update([*unscored, *(name for span in spans for name in span.attributes or ())])
    return Document(text, spans, article.id, article.line, unscored=unscored)


def _articles(file: File) -> Iterator[_Article]:
    """Each article of a PubTator file, with its passages, mentions and relations."""
    article: _Article | None = None
    relations = array("q")
    for number, line in file.source.lines():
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
                cause = f"this mention of article {quote(name)} does not follow that article's text"
                raise file.error(cause, "Put the mentions under their title and abstract.", number)
            attributes = _attributes(rest) if rest else None
            place = int(start), int(end), label.strip()
            article.mentions.append(
                RawSpan(*place, text=text or None, line=number, attributes=attributes)
            )
        elif article and line.startswith(article.id + "\t") and _RELATION.fullmatch(line):
            _, kind, first, second, *more = line.split("\t")
            relation = {"type": kind, "kb_ids": [first, second]}
            article.relations.append(relation | ({"details": more} if any(more) else {}))
            relations.append(number)
        elif line.strip() and article is None and "\t" not in line.strip():
            file.note("title_lines", f"{how_many('line')} above the data {IS} left out.", number)
            file.unread.update(["lines above the data"])
        elif line.strip():
            remedy = (
                "Write ID|t|title, ID|a|abstract, or ID, start, end, text and type between tabs."
            )
            raise file.error(f"this is no PubTator line: {quote(line)}", remedy, number)
    if article is None:
        raise file.error("there is no article in this file", "Check the path.")
    if relations:
        summary = f"{how_many('PubTator relation')} {IS} not scored."
        file.note("not_spans", summary, relations[0], len(relations))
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
