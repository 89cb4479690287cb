"""spaCy's span groups, with the rules that its JSON and its DocBin share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spanwise.core.choices import Side, choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing

NEVER_ANNOTATED = f"No annotation at all counts as no entities in {how_many('predicted document')}."


def only_group(filled: Sequence[str], has_entities: bool, side: Side) -> str | None:
    """The group to read where none was named: the only one, if no document has entities."""
    if has_entities or not filled:
        return None
    if len(filled) > 1:
        raise InputError(
            f"there are no entities but several span groups ({listing(map(quote, filled))})",
            choices=[choice(side, span_group=name) for name in filled],
        )
    return filled[0]


def only_group_notice(name: str, count: int, where: str) -> Notice:
    summary = (
        f"For want of entities, the span group {quote(name)} is read in {how_many('document')}."
    )
    return Notice("span_group_read", count, summary, "", where)


def no_such_group(name: str | None, names: Iterable[str], where: str) -> InputError:
    others = listing(map(quote, names))
    return InputError(
        f"no document has the span group {quote(name)}" + (f", only {others}" if others else ""),
        "Check --span-group; --gold-span-group and --pred-span-group name one for one side.",
        where,
    )
