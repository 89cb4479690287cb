"""The default mode, in which every run of tags is an entity."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from spanwise.compat._sequences import Coded
from spanwise.compat._warnings import warn
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.spans import Spans
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.tags.decode import decode
from spanwise.tags.parsing import has_affix, is_outside
from spanwise.tags.schemes import ROLES

UNTYPED = "_"
OUTSIDE_PREFIXES = ("O", ".")


def split_tag(text: str, suffix: bool) -> tuple[str, str]:
    """The character in the prefix's place, and the rest."""
    return (text[-1:], text[:-1]) if suffix else (text[:1], text[1:])


def is_glued(text: str, suffix: bool) -> bool:
    """Whether no separator sets the prefix off, as in `PAD` or `BPER`."""
    return split_tag(split_tag(text, suffix)[1], suffix)[0].isalnum()


def are_bare(written: Sequence[str], suffix: bool) -> bool:
    """Whether the tags are labels without prefixes, as in `PER PER O`."""
    marked = [text for text in written if not is_outside(text)]
    parts = [split_tag(text, suffix) for text in marked]
    prefixed = [prefix.upper() in ROLES for prefix, _ in parts]
    begun_and_continued = {("I", rest) for prefix, rest in parts if prefix == "B"} & set(parts)
    if all(prefixed) and (begun_and_continued or not any(rest for _, rest in parts)):
        return False  # B I O, or BPER IPER O.
    return not any(
        known and (rest or prefix in "BI") and not is_glued(text, suffix)
        for text, known, (prefix, rest) in zip(marked, prefixed, parts, strict=True)
    )


def lenient_spans(coded: Coded, suffix: bool) -> Spans:
    """The entities in some tags, read leniently. With `suffix`, tags look like PER-B."""
    if (usual := _usual_tags(frozenset(coded.written), suffix)) is not None:
        tags = [usual[text] for text in coded.written]
    elif are_bare(coded.written, suffix):
        tags = _bare_labels(coded, suffix)
    else:
        tags = [_parsed(coded, code, suffix) for code in range(len(coded.written))]
    tagging, vocabulary = Tagging(coded.codes, tuple(tags)), tuple(dict.fromkeys(tags))
    if len(vocabulary) < len(tags):
        tagging = tagging.recoded(tags, vocabulary)
    return decode(tagging, coded.bounds)


@lru_cache(64)
def _usual_tags(written: frozenset[str], suffix: bool) -> dict[str, Tag] | None:
    """The tags, if none calls for a warning. A training loop meets the same ones at each step."""
    tags = {text: tag for text in written if (tag := _usual(text, suffix))}
    return tags if len(tags) == len(written) and not are_bare([*written], suffix) else None


def _prefix_and_label(text: str, suffix: bool) -> tuple[str, str]:
    prefix, rest = split_tag(text, suffix)
    return prefix, (rest.removesuffix("-") if suffix else rest.removeprefix("-")) or UNTYPED


def _usual(text: str, suffix: bool) -> Tag | None:
    """Read a well-formed tag such as O or B-PER. None for any other."""
    if is_outside(text):
        return OUTSIDE
    prefix, label = _prefix_and_label(text, suffix)
    is_usual = prefix.upper() in ROLES and not is_glued(text, suffix)
    return Tag(prefix.upper(), label) if is_usual else None


def _bare_labels(coded: Coded, suffix: bool) -> list[Tag]:
    """Read tags without prefixes, and warn. Refuse ids, and prefixes at the wrong end."""
    tags = [OUTSIDE if is_outside(text) else Tag("", text) for text in coded.written]
    marked = [tag.label for tag in tags if tag != OUTSIDE]
    if all(map(has_affix, marked)):
        raise InputError(
            f"the tag {quote(marked[0])} has its prefix at the {'start' if suffix else 'end'}",
            f"Pass suffix={not suffix}.",
            coded.where(coded.written.index(marked[0])),
        )
    if all(label.removeprefix("-").isdecimal() for label in marked):
        raise InputError(
            f"the tags are numbers, such as {quote(marked[0])}",
            "Turn tag ids into their names, and leave padding out.",
            coded.where(coded.written.index(marked[0])),
        )
    warn(
        f"Tags such as {quote(marked[0])} have no prefix, so each run of one tag counts as an "
        "entity of that name. seqeval takes one letter for a prefix, and its scores can differ."
    )
    return tags


def _parsed(coded: Coded, code: int, suffix: bool) -> Tag:
    """Read the tag with this code as seqeval would, with a warning if it is malformed."""
    text = coded.written[code]
    if tag := _usual(text, suffix):
        return tag
    prefix, label = _prefix_and_label(text, suffix)
    if prefix in OUTSIDE_PREFIXES:
        warn_of_stray(text, None)
        return OUTSIDE
    if len(text) == 1:
        raise InputError(
            f"{quote(text)} is neither O nor a prefix with a type",
            "Use the letter O for no entity, and leave padding and subword marks out.",
            coded.where(code),
        )
    warn_of_stray(text, label)
    return Tag(prefix if prefix in "BES" else "I", label)


def warn_of_stray(text: str, label: str | None) -> None:
    reading = "O" if label is None else f"a tag of the type {quote(label)}"
    warn(f"{quote(text)} does not look like an entity tag. As in seqeval, it is read as {reading}.")
