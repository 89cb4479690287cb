"""From each form of input to a list of entities for each document."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from spanwise.compat.nervaluate._reading import conll_lines, from_dicts, from_tags
from spanwise.compat.nervaluate.entities import Entity


class DataLoader(ABC):
    @abstractmethod
    def load(self, data: Any, name: str = "data") -> list[list[Entity]]:
        """The entities of each document. `name` is what messages call the input."""


class ListLoader(DataLoader):
    """A list of tags for each document, in any scheme."""

    def load(self, data: Any, name: str = "data") -> list[list[Entity]]:
        return from_tags(data, name, Entity)


class DictLoader(DataLoader):
    """A list of dicts with `label`, `start` and `end` for each document."""

    def load(self, data: Any, name: str = "data") -> list[list[Entity]]:
        return from_dicts(data, name)


class ConllLoader(DataLoader):
    """One string: a token, a tab and a tag on each line, and a blank line between documents."""

    def load(self, data: Any, name: str = "data") -> list[list[Entity]]:
        return from_tags(_conll_documents(data, name), name, Entity)


def _conll_documents(text: Any, name: str) -> list[list[str]]:
    """The tags of each document in CoNLL text."""
    # nervaluate counts a document for every two line ends in a row, even an empty one.
    column = "\n".join(conll_lines(text, name)).rstrip("\n")
    documents = column.split("\n\n") if text else []
    return [list(filter(None, document.split("\n"))) for document in documents]
