"""Rasa's training data, as YAML or the older Markdown. Each example is a document."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from spanwise.core.corpus import Corpus, Side
from spanwise.core.extras import require
from spanwise.core.limits import DOCUMENT_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.formats.inline.parsing import LINK, parse_inline
from spanwise.formats.markup.tagged_text import checked, whole_text
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff.files import Document, File

_SECTION = re.compile(r"##\s*(.+?):(.+)")
_ITEM = re.compile(r"\s*[-*+]\s*(.+)")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)


_Example = tuple[str, int, dict[str, Any]]
"""Its text with markup, its line, and its metadata."""


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read Rasa's training data, in YAML or Markdown, with a document for each example."""
    file, text = File(source, options, side), whole_text(source, DOCUMENT_BYTES)
    examples = _in_yaml if re.search("^nlu:", text, re.M) else _in_markdown
    documents = []
    file.used.update(["examples"])
    for marked, line, meta in examples(text, file):
        labels = [label.strip() for space, label, _ in LINK.findall(marked) if not space]
        parsed = checked(
            parse_inline(marked, labels=labels, styles=["link"], first_line=line), file
        )
        documents.append(Document(parsed.text, parsed.spans, None, line, meta))
        file.carried.update(
            [*meta, *(f"span.{k}" for x in parsed.spans for k in x.attributes or ())]
        )
    return map(as_settled, file.corpora("rasa", documents))


def _in_markdown(text: str, file: File) -> Iterator[_Example]:
    """Each example under an intent's heading, with its line and that intent."""
    kind, name = "", ""
    without_comments = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(without_comments.split("\n"), 1):
        if section := _SECTION.match(line.strip()):
            kind, name = section[1].strip(), section[2].strip()
            file.unread.update({kind} - {"intent"})
        elif kind == "intent" and (item := _ITEM.match(line)):
            yield item[1].strip(), number, {"intent": name}
        elif kind in ("intent", "") and line.strip():
            _warn_of_stray(file, number)


def _warn_of_stray(file: File, line: int) -> None:
    summary = f"{how_many('line')} {IS} no example of an intent, and left out as Rasa does."
    file.warn("not_examples", summary, line, "An example starts with a dash.")


def _in_yaml(text: str, file: File) -> Iterator[_Example]:
    """The examples, from PyYAML's nodes, which know their lines and keep `yes` as it is written."""
    seen: set[int] = set()

    def value(node: Any, kind: str) -> Any:
        """What a scalar, a sequence or a mapping holds."""
        if node is None or node.value == "":
            return {} if kind == "mapping" else ""
        if node.id != kind or id(node) in seen:
            cause = (
                f"Rasa's format has a {kind} here" if node.id != kind else "an alias repeats this"
            )
            remedy = "Under nlu:, write out each intent with its examples."
            raise file.error(cause, remedy, _line(node))
        seen.add(id(node))
        if kind != "mapping":
            return node.value
        found: dict[str, Any] = {}
        for key, own in node.value:
            if found.setdefault(value(key, "scalar"), own) is not own:
                cause = f"the key {quote(key.value)} comes twice"
                raise file.error(cause, "Merge the two.", _line(key))
        return found

    top = value(_composed(text, file), "mapping")
    file.unread.update(key for key in top if key != "nlu")
    for item in value(top.get("nlu"), "sequence"):
        parts = value(item, "mapping")
        known = ("intent", "examples", "metadata") if "intent" in parts else ("examples",)
        file.unread.update(key for key in parts if key not in known)
        if "intent" not in parts or (examples := parts.get("examples")) is None:
            continue
        meta = _metadata(parts) | {"intent": value(parts["intent"], "scalar")}
        if examples.id == "scalar":
            for number, line in enumerate(value(examples, "scalar").splitlines(), _line(examples)):
                if line.startswith("-"):
                    yield line[1:].strip("\n\r "), number, meta
                elif line.strip():
                    _warn_of_stray(file, number)
            continue
        for example in value(examples, "sequence"):
            own = {} if example.id == "scalar" else value(example, "mapping")
            written = own.get("text", example)
            yield value(written, "scalar").strip("\n\r "), _line(written), meta | _metadata(own)


def _composed(text: str, file: File) -> Any:
    """Parse YAML into nodes, which know their lines."""
    yaml = require("yaml", "yaml", "Reading Rasa's YAML")
    try:
        # The loader in C is faster, but deep nesting crashes it.
        return yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        cause = "this is not valid YAML" + (f" ({quote(problem)})" if problem else "")
        remedy = "Check the indentation, and write | after examples:."
        raise file.error(cause, remedy, mark.line + 1 if mark else None) from None


def _line(node: Any) -> int:
    """The line at which a node's value starts."""
    return node.start_mark.line + (2 if getattr(node, "style", "") in ("|", ">") else 1)


def _metadata(parts: dict[str, Any]) -> dict[str, str]:
    """The plain values under the key `metadata`."""
    node = parts.get("metadata")
    pairs = node.value[:100] if node is not None and node.id == "mapping" else ()
    return {key.value: value.value for key, value in pairs if key.id == value.id == "scalar"}
