"""From tags as written to prefixes and labels."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.tokens import OUTSIDE, Tag

UNLABELLED = "ENTITY"
"""The label of entities that are tagged with prefixes alone, as in `B I O`."""

# Word processors turn the hyphen into one of Unicode's dashes.
_SEPARATOR = "[-_\u2010-\u2015\u2212\uff0d]"
_PREFIXED = re.compile(rf"(?P<prefix>[BIESLUMW]){_SEPARATOR}(?P<label>.*)", re.I | re.S | re.A)
_SUFFIXED = re.compile(rf"(?P<label>.*){_SEPARATOR}(?P<prefix>[BIESLUMW])", re.I | re.S | re.A)
_JOINED = re.compile(r"[,|;\s]\s*[BIESLU]-\S|[,|;]\s*O\s*($|[,|;])|^O\s*[,|;]|\sO\s+O\b")
_INTEGER = re.compile(r"-?\d+(\.0)?")


def is_outside(text: str) -> bool:
    return text.strip() in ("O", "o")


@lru_cache(maxsize=4096)
def has_affix(text: str) -> bool:
    return bool(_PREFIXED.fullmatch(text.strip()) or _SUFFIXED.fullmatch(text.strip()))


@lru_cache(maxsize=4096)
def label_of(text: str) -> str:
    """A tag without its prefix."""
    match = _PREFIXED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    return match["label"] if match else text


def parse_tags(
    written: Sequence[object], where: Callable[[int], str], scheme: str | None = None
) -> list[Tag]:
    """Parse the distinct tags of one input together, since they must share one style.

    `where` gives the place at which the tag with a given index first occurs.
    """
    texts = [_checked(tag, index, where) for index, tag in enumerate(written)]
    marked = {index: text for index, text in enumerate(texts) if not is_outside(text)}
    numbers = [index for index, text in marked.items() if _INTEGER.fullmatch(text)]
    if numbers and not any(map(has_affix, marked.values())):
        raise _integers(texts[numbers[0]], where(numbers[0]))
    style = max(
        (_PREFIXED, _SUFFIXED),
        key=lambda form: sum(bool(form.fullmatch(text)) for text in marked.values()),
    )
    matches = {index: style.fullmatch(text) for index, text in marked.items()}
    is_io = (scheme or "").upper() == "IO"
    if is_io and not all(matches.values()):
        # Among stated bare labels, E-MAIL is a label and not a tag.
        matches = {
            index: match if match and match["prefix"] in "Ii" else None
            for index, match in matches.items()
        }
    tags = [OUTSIDE] * len(texts)
    letters = {text.upper() for text in marked.values()}
    prefixes_alone = bool(letters & set("BISU")) and letters <= set("BIESLUM") and not is_io
    example = next((marked[index] for index, match in matches.items() if match), None)
    for index, match in matches.items():
        if match and match["label"].strip():
            tags[index] = Tag(match["prefix"].upper(), match["label"].strip())
        elif match:
            raise InputError(
                f"the tag {quote(marked[index])} has no label", "Add one, or use O.", where(index)
            )
        elif example:
            # Anything but a short name may be a stray word, which must not show outside a quote.
            is_name = re.fullmatch(r"[A-Z0-9]{1,4}|(?i:others?|none|out(side)?)", marked[index])
            option = (
                f", or say that it means none with --outside {marked[index]}" if is_name else ""
            )
            raise InputError(
                f"{quote(marked[index])} is a bare label among prefixed tags like {quote(example)}",
                f"Give it a prefix, or use O for no entity{option}. If all are bare, use "
                "--scheme IO.",
                where(index),
            )
        elif prefixes_alone:
            tags[index] = Tag(marked[index].upper(), UNLABELLED)
        else:
            tags[index] = Tag("", marked[index])
    return tags


def _checked(tag: object, index: int, where: Callable[[int], str]) -> str:
    if not isinstance(tag, str):
        if hasattr(tag, "__index__"):
            raise _integers(str(tag), where(index))
        raise InputError(
            f"the tag {quote(tag)} is not a string", "Use O for no entity.", where(index)
        )
    if not tag.strip():
        raise InputError("a tag is empty", "Use O for no entity.", where(index))
    if _JOINED.search(tag.strip()):
        joint = "comma-joined tags" if "," in tag else "several tags joined together"
        raise InputError(
            f"{quote(tag)} holds {joint}, where one tag is expected",
            "Keep one tag a token, or give each annotator or nesting level its own column.",
            where(index),
        )
    return str(tag).strip()


def _integers(text: str, where: str) -> InputError:
    return InputError(
        f"the tags are integers, such as {quote(text)}",
        "Say which tags they stand for with --tag-names (tag_names= in Python).",
        where,
    )
