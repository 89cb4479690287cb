"""Numbers as people type them, and the words beside one that say what it is."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from typing import Any

from spanwise.core.extras import require

GAP = r"(?:[^\S\n]{1,4}|[^\S\n]{0,2}\n[^\S\n]{0,8}|\s{0,2}[-.]\s{0,10})"
"""What may stand between two groups of a number. Every pattern's repeats are bounded like this
one's, or cannot backtrack, which keeps searches linear."""

BREAK = r"(?: ?\r?\n[ \t]{0,8})"
"""A line break, with the blanks that wrapping leaves around it."""

DATE = re.compile(
    r"(?:[0-3]?\d([-./ ])[0-3]?\d\1(?:19|20)\d\d|(?:19|20)\d\d([-./ ])[01]?\d\2[0-3]?\d"
    r"|[0-3]\d([-./])[0-3]\d\3\d\d(?![-./])|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d)(?!\d)"
)

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"
_DIGITS = re.compile(r"\d+")
_CUE_REACH = 40

_REACH = 80
_NUMBER = r"v?\d[\w.-]{0,24}"
# The word may head a list, as in "versions 1.2.3.4 and 1.2.3.5".
_LINK = (
    r"\b\.?(?:[- ]?1[03]\b|[ _-](?:numbers?|no|nr|num|code|id)\b\.?)?"
    r"(?: (?:is|was|are|from|to|of))?"
    rf"[\s:=#(\"'<>]{{0,4}}(?:{_NUMBER}(?:,? (?:and|or|to|through|->|→|-) |[,;] ?)){{0,3}}\Z"
)


@cache
def library(module: str) -> Any:
    """Import a module of the `pii` extra."""
    return require(module, "pii", "Validating personal data")


def as_plain_text(text: str) -> str:
    """The same offsets, with ASCII for other digits, spaces, dashes and full-width forms."""
    if text.isascii():
        return text
    return text.translate({ord(each): _plain_character(each) for each in set(text)})


@cache
def _plain_character(character: str) -> str:
    """The ASCII character that stands for this one in a number, or else itself."""
    # An invisible character must keep its offset; as a line break it may stand anywhere.
    if character in _INVISIBLE or character in "\x85\u2028\u2029":
        return "\n"
    if character.isascii():
        return character
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Pd" or character == "−":
        return "-"
    if "！" <= character <= "～":
        return chr(ord(character) - ord("！") + ord("!"))
    return "." if character in "·‧∙⋅" else character


def compact(text: str) -> str:
    """Plain characters without whitespace."""
    return "".join(as_plain_text(text).split())


def without_separators(text: str) -> str:
    return compact(text).replace("-", "").replace(".", "")


def group_sizes(number: str) -> list[list[int]]:
    """The digits in each group, with a line break read as a gap, and as falling inside a group."""
    readings = number, re.sub(BREAK, "", number)
    return [list(map(len, _DIGITS.findall(reading))) for reading in readings]


def digit_groups(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return [match.span() for match in _DIGITS.finditer(text, start, end)]


def touches(before: re.Pattern[str], text: str, at: int) -> bool:
    """Whether the text up to `at` ends with a short pattern, which must end in \\Z."""
    return before.search(text, max(at - _CUE_REACH, 0), at) is not None


def follows(cue: re.Pattern[str], text: str, at: int) -> bool:
    """Whether a telling word stands shortly before `at`, with no other number in between."""
    start = max(at - _CUE_REACH, 0)
    return any(not _DIGITS.search(text, match.end(), at) for match in cue.finditer(text, start, at))


def _named(words: str) -> re.Pattern[str]:
    """A pattern for one of these words just before a number, as in "order no. 7"."""
    return re.compile(rf"(?<![^\W_])(?:{words}){_LINK}", re.IGNORECASE)


_CERTAINLY_OTHER = _named(r"versions?|ver|isbns?|issn|ean|ndcs?|drug codes?|doi|pmid|cve")
_PROBABLY_OTHER = _named(
    r"issues?|bugs?|tickets?|orders?|invoices?|tracking|serial|sku|part|item|lot|batch|build|commit"
    r"|revision|job|pid|transaction|timestamp|seed|size|offset|checksum|hash|id"
)
_UNIT = re.compile(r" ?(?:bytes?|[kmgt]i?b|[mnµ]s|seconds|rows|records|items|tokens|times)\b", re.I)

_NETWORK = re.compile(
    r"\b(?:ip(?:v4)?s?|addr(?:ess(?:es)?)?|hosts?|servers?|clients?|gateway|router|dns|nameserver|proxy"
    r"|ping|ssh|connect\w*|login|logged|requests?|traffic|src|dst|source|peer|remote|block\w*)\b",
    re.IGNORECASE,
)
_BEFORE_VERSION = re.compile(
    r"(?:(?:\b(?:v|rel|releases?|section|clause|chapter|paragraph|firmware|build|rev)\.?|§):? ?"
    r"|[=~<>!]=\s?|[a-z]{2}/|\^)\Z",
    re.IGNORECASE,
)
_ABOUT_SOFTWARE = re.compile(
    r"\b(?:versions?|up(?:grad|dat)\w+|downgrad\w+|bump\w*|releas\w+|install\w*|requires?"
    r"|fixed|patch\w*|firmware|builds?|changelog|deprecated"
    r"|roll(?:ed|ing)? back|shipp\w+|running|librar\w+|package)\b",
    re.IGNORECASE,
)
_PRODUCT = re.compile(r"(?:\w[A-Z]\w*|(?<=\w )[A-Z]\w+|\blib\w+)[ -]\Z|\A\s*[\w+-]+ \(\Z")
_FILE_OR_STAGE = re.compile(
    r"[-.](?:tar|zip|jar|exe|msi|whl|deb|rpm|alpha|beta|rc|dev|snapshot)", re.I
)


def is_something_else(text: str, start: int, end: int, is_vouched_for: bool = False) -> bool:
    """Whether the words beside a number make it a version, an order's number or the like.

    `is_vouched_for` says that another word, such as "phone", speaks for the number.
    """
    window = text, max(start - _REACH, 0), start
    if _CERTAINLY_OTHER.search(*window):
        return True
    return not is_vouched_for and bool(_PROBABLY_OTHER.search(*window) or _UNIT.match(text, end))


def is_version(text: str, start: int, end: int) -> bool:
    """Whether four dotted numbers name a version or a section, and not an address."""
    window = text, max(start - _REACH, 0), start
    if _CERTAINLY_OTHER.search(*window) or _FILE_OR_STAGE.match(text, end):
        return True
    before = text[max(start - _REACH, 0) : start].rpartition("\n")[2]
    after = text[end : end + 30].partition("\n")[0]
    if _NETWORK.search(before[-30:]):
        return False
    if _BEFORE_VERSION.search(before):
        return True
    # Few addresses have only low numbers, and few versions have high ones but in the last place.
    major, minor, patch, _ = map(int, re.sub(r"\s", "", text[start:end]).split("."))
    is_low = major < 32 and minor < 32 and patch < 100
    is_software = bool(_ABOUT_SOFTWARE.search(before) or _ABOUT_SOFTWARE.search(after))
    return is_low and (is_software or (major != 10 and _PRODUCT.search(before) is not None))
