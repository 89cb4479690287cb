"""NameTag's XML output: sentences, tokens and entities as elements, with no root around them."""

from __future__ import annotations

from collections.abc import Iterator

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.core.text import squeezed
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.markup.xml_tree import top_elements
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read NameTag's XML, with a document for each sentence."""
    builder = CorpusBuilder("nametag", options, source.name, "token")
    builder.account = Account.of(["sentence", "token", "ne", "ne.type"])
    for sentence in top_elements(source, has_root=False):
        place = {token: at for at, token in enumerate(sentence.iter("token"))}
        words = [token.text or "" for token in place]
        entities = {ne: [place[x] for x in ne.iter("token")] for ne in sentence.iter("ne")}
        is_plain = sentence.name == "sentence" and all(entities.values())
        if not is_plain or squeezed("".join(sentence.itertext())) != squeezed("".join(words)):
            cause = "this is no sentence of NameTag's XML"
            remedy = "Put every word into a token element, and a token into every ne element."
            raise InputError(cause, remedy, source.where(sentence.line))
        spans = [RawSpan(own[0], own[-1] + 1, ne.get("type", "")) for ne, own in entities.items()]
        builder.add(spans=spans, words=words, line=sentence.line)
    yield as_settled(builder.build())
