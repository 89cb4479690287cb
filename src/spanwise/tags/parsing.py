"""From tags as written to prefixes and labels."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from spanwise.core.choices import SIDES, choice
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
_TAG_IN_LINE = re.compile(
    r"(?:(?:^|[\t ,;|/=])(?:O|[BI]-[A-Z]\S{0,80})|\s\*\)?)(?:[\t,;|]| O\b|(?:\s+\S+){0,2}\s*$)"
)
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


def is_tag_line(line: str) -> bool:
    """Whether a line plainly has a tag as one of its cells, whatever separates those."""
    return bool(_TAG_IN_LINE.search(line))


def parse_tags(
    written: Sequence[object], where: Callable[[int], str], scheme: str | None = None
) -> list[Tag]:
    """Parse the distinct tags of one input together, since they must share one style.

    `where` gives the place at which the tag with a given index first occurs.
    """
    marked: dict[int, str] = {}

    def fault(index: int, cause: str, remedy: str = "Use O for no entity.") -> InputError:
        return InputError(cause, remedy, where(index))

    for index, tag in enumerate(written):
        if not (isinstance(tag, str) or hasattr(tag, "__index__")):
            raise fault(index, f"the tag {quote(tag)} is not a string")
        if not (text := str(tag).strip()):
            raise fault(index, "a tag is empty")
        if _JOINED.search(text):
            joint = "comma-joined tags" if "," in text else "several tags joined together"
            remedy = "Keep one tag a token, or give each annotator or nesting level its own column."
            raise fault(index, f"{quote(tag)} holds {joint}, where one tag is expected", remedy)
        if not is_outside(text):
            marked[index] = text
    has_affixes = any(map(has_affix, marked.values()))
    for index, text in marked.items():
        if not isinstance(written[index], str) or (_INTEGER.fullmatch(text) and not has_affixes):
            remedy = "Say which tags they stand for with --tag-names (tag_names= in Python)."
            raise fault(index, f"the tags are integers, such as {quote(text)}", remedy)

    is_io = (scheme or "").upper() == "IO"
    affixed = _affixed(marked, is_io)
    letters = {text.upper() for text in marked.values()}
    prefixes_alone = bool(letters & set("BISU")) and letters <= set("BIESLUM") and not is_io
    tags = [OUTSIDE] * len(written)
    for index, text in marked.items():
        if affixed and index not in affixed:
            raise _bare_among(list(affixed.values()), text, where(index))
        if affixed and not affixed[index].label:
            raise fault(index, f"the tag {quote(text)} has no label", "Add one, or use O.")
        bare = Tag(text.upper(), UNLABELLED) if prefixes_alone else Tag("", text)
        tags[index] = affixed.get(index, bare)
    return tags


def _affixed(texts: dict[int, str], is_io: bool) -> dict[int, Tag]:
    """The tags that have a prefix, or those that have a suffix if they are more."""
    prefixed, suffixed = (
        {
            index: Tag(match["prefix"].upper(), match["label"].strip())
            for index, text in texts.items()
            if (match := style.fullmatch(text))
        }
        for style in (_PREFIXED, _SUFFIXED)
    )
    found = max(prefixed, suffixed, key=len)
    if is_io and len(found) < len(texts):  # Among stated bare labels, E-MAIL is a label.
        return {index: tag for index, tag in found.items() if tag.prefix == "I"}
    return found


def _bare_among(others: list[Tag], bare: str, where: str) -> InputError:
    """The refusal of a label without a prefix among `others` that have one."""
    # Anything but a short name may be a stray word, which must not show outside a quote.
    is_name = re.fullmatch(r"[A-Z0-9]{1,4}|(?i:others?|none|out(side)?)", bare)
    choices = [choice(None, outside=bare)] if is_name else []
    if all(tag.prefix not in "BI" for tag in others):  # All may be bare, as E-MAIL is.
        choices = [choice(side, scheme="IO") for side in (None, *SIDES)]
    cause = f"{quote(bare)} is a bare label among prefixed tags like {quote(others[0])}"
    return InputError(cause, "Give it a prefix, or use O for no entity.", where, choices)
