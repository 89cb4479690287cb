"""Rasa's training data, as YAML or the older Markdown. Each example is a document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder
from spanwise.formats.inline.parsing import parse_inline
from spanwise.formats.markup.tagged_text import checked
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import SPLIT_FILE, Source

_LABEL = re.compile(r"\]\(([^\[\]():]+)")
_SECTION = re.compile(r"##\s*(.+?):(.+)")
_ITEM = re.compile(r"\s*[-*+]\s*(.+)")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)


class _Example(NamedTuple):
    marked: str
    line: int
    meta: dict[str, Any]


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    if source.is_longer(DOCUMENT_BYTES):
        raise source.too_long("the file", DOCUMENT_BYTES, SPLIT_FILE, 1)
    text = b"".join(block for _, block in source.blocks()).decode()
    builder, unread = CorpusBuilder("rasa", options, source.name), list[str]()
    carried: dict[str, Any] = {}
    examples = _in_yaml if re.search("^nlu:", text, re.M) else _in_markdown
    for marked, line, meta in examples(text, source, unread, builder.notices):
        labels = _LABEL.findall(marked)
        parsed = parse_inline(marked, labels=labels, styles=["link"], first_line=line)
        checked(parsed, source, builder.notices)
        builder.add(parsed.text, parsed.spans, meta=meta, line=line)
        carried |= meta | {f"span.{k}": 0 for span in parsed.spans for k in span.attributes or ()}
    builder.account = Account.of(["examples"], carried, unread)
    yield as_settled(builder.build())


def _in_markdown(
    text: str, source: Source, unread: list[str], notices: list[Notice]
) -> Iterator[_Example]:
    kind, name = "", ""
    for number, line in enumerate(
        _COMMENT.sub(lambda m: "\n" * m[0].count("\n"), text).split("\n"), 1
    ):
        if section := _SECTION.match(line.strip()):
            kind, name = section[1].strip(), section[2].strip()
            unread += [kind] if kind != "intent" else []
        elif kind == "intent" and (item := _ITEM.match(line)):
            yield _Example(item[1].strip(), number, {"intent": name})
        elif kind in ("intent", "") and line.strip():
            notices.append(_no_example(source, number))


def _no_example(source: Source, line: int) -> Notice:
    summary = f"{how_many('line')} {IS} no example of an intent, and left out as Rasa does."
    advice = "An example starts with a dash."
    return Notice("not_examples", 1, summary, advice, source.where(line), level="warning")


def _in_yaml(
    text: str, source: Source, unread: list[str], notices: list[Notice]
) -> Iterator[_Example]:
    tree = _Yaml(source)
    top = tree.mapping(tree.compose(text))
    unread += [key for key in top if key != "nlu"]
    for item in tree.items(top.get("nlu")):
        parts = tree.mapping(item)
        if "intent" not in parts:
            unread += [key for key in parts if key != "examples"]
            continue
        unread += [key for key in parts if key not in ("intent", "examples", "metadata")]
        meta = tree.facts(parts.get("metadata")) | {"intent": tree.text(parts["intent"])}
        examples = parts.get("examples")
        if examples is None or examples.id != "scalar":
            for example in tree.items(examples):
                own = tree.mapping(example) if example.id != "scalar" else {"text": example}
                facts = meta | tree.facts(own.get("metadata"))
                written = own.get("text", example)
                yield _Example(tree.text(written).strip("\n\r "), tree.line(written), facts)
            continue
        for number, line in enumerate(tree.text(examples).splitlines(), tree.line(examples)):
            if line.startswith("-"):
                yield _Example(line[1:].strip("\n\r "), number, meta)
            elif line.strip():
                notices.append(_no_example(source, number))


class _Yaml:
    """PyYAML's nodes, which know their lines, and keep `yes` and `1.0` as they are written."""

    def __init__(self, source: Source) -> None:
        self.source, self.seen = source, set[int]()

    def compose(self, text: str) -> Any:
        yaml = require("yaml", "yaml", "Reading Rasa's YAML")
        try:
            # The loader in C is faster, but deep nesting crashes it.
            return yaml.compose(text, yaml.SafeLoader)
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
            raise InputError(
                "this is not valid YAML" + (f" ({quote(problem)})" if problem else ""),
                "Check the indentation, and write | after examples:.",
                self.source.where(mark.line + 1 if mark else None),
            ) from None

    def line(self, node: Any) -> int:
        return node.start_mark.line + 1 + (getattr(node, "style", "") in ("|", ">"))

    def _value(self, node: Any, kind: str) -> Any:
        if node is None or node.value == "":
            return ""
        if node.id != kind or id(node) in self.seen:
            raise InputError(
                f"Rasa's format has a {kind} here" if node.id != kind else "an alias repeats this",
                "Under nlu:, write out each intent with its examples.",
                self.source.where(self.line(node)),
            )
        self.seen.add(id(node))
        return node.value

    def text(self, node: Any) -> str:
        return self._value(node, "scalar")

    def items(self, node: Any) -> list[Any]:
        return list(self._value(node, "sequence"))

    def mapping(self, node: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in self._value(node, "mapping"):
            if found.setdefault(self.text(key), value) is not value:
                where = self.source.where(self.line(key))
                raise InputError(f"the key {quote(key.value)} comes twice", "Merge the two.", where)
        return found

    def facts(self, node: Any) -> dict[str, str]:
        """The plain values of a `metadata` block."""
        pairs = node.value[:100] if node is not None and node.id == "mapping" else ()
        return {key.value: value.value for key, value in pairs if key.id == value.id == "scalar"}
