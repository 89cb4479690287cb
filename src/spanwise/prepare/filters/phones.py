"""Checking phone numbers, and finding them in plain text, in the notations of ITU-T E.123.

Almost any ten digits are a phone number somewhere. So a number counts if its notation or the
words next to it say that it is one, or if it is valid where numbers are written that way. It does
not if the words next to it say that it is something else.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from spanwise.prepare.filters.context import (
    BREAK,
    DATE,
    GAP,
    as_plain_text,
    compact,
    digit_groups,
    follows,
    group_sizes,
    is_something_else,
    library,
    touches,
)

PHONE_DIGITS = range(7, 16)
"""E.164 allows 15 digits, not counting the prefix for dialling abroad."""
SHORTEST_PHONE = 4
"""On some islands. So few digits count only where the region is named."""

_PHONE_SIGNS = re.compile(r"[-./()\[\]]")
_LAST_EXTENSION = re.compile(r",?(?:x|ext\.?|extension|#):?\d{1,6}$", re.IGNORECASE)
_BRACKETED = r"\( ?(?:(?:0|06|8)[ -])?\d{1,5} ?\)"
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d+$€£¥])(?<!\d[-.:])(?:\( ?\+\d{{1,3}} ?\){GAP}?|\+ ?)?"
    rf"(?:{_BRACKETED}{GAP}?)?\d{{1,17}}(?!\d)"
    rf"(?:(?:{GAP}?{_BRACKETED}{GAP}?|{GAP}|/)\d{{1,15}}(?!\d)){{0,8}}"
)
_EXTENSION = re.compile(r",? ?(?:x|ext\.?|extension) ?\d{1,6}(?!\d)", re.IGNORECASE)
_GOES_ON = re.compile(r"[A-Za-z\d%]|[-.:]\d")
_NORTH_AMERICAN = re.compile(
    rf"(?:(?:00)?1(?!\. ){GAP}?)?"
    rf"(?:\( ?[2-9]\d\d ?\){GAP}?\d{{3}}{GAP}?|[2-9]\d\d{GAP}\d{{3}}{GAP})\d{{4}}"
)
_DECIMALS = re.compile(r"0\.\d+|\+\d+\.\d{1,6}|\+?\d+\.\d+(?:(?: +| ?- ?)\d+\.\d+)+")
_TIGHT = re.compile(r"\d+(?:[-.]\d+){2,}")
_CUE = re.compile(
    r"(?<![./])\b(?:(?:tele|cell)?phones?|t[eé]l|t[eé]l[eé](?:fono?|phone)|mobile?|cell|fax|call(?:s|ed|ing)?"
    r"|telefoon|telefone|telefonnummer|handy|celular|cellulare|m[oó]vil|portable"
    r"|dial|ring|sms|whatsapp|hotline|landline|(?:reach|text|contact) (?:me|us|him|her|them))\b"
    r"|电话|電話|手机|携帯|전화|телефон",
    re.IGNORECASE,
)
_CUE_AFTER = re.compile(
    r"[ (-]{1,3}(?:office|home|work|mobile|cell|fax|phone)\b(?! ?:| [a-z])", re.IGNORECASE
)
_AREA_IN_BRACKETS = re.compile(rf"\((?!(?:19|20)\d\d)\d{{2,5}}\){GAP}?(?:\d{GAP}?){{5,8}}\d")
_DRUG_CODE = re.compile(r"\d{4}-\d{4}-\d\d|\d{5}-\d{3,4}-\d\d?")
_ZIP_CODE = re.compile(r"\b[A-Z]{2},? \Z")
_IN_CODE = re.compile(r"(?:[-+*/_#\[{]|[-+*/=<>] ?|\w\()\Z")
# Where national numbers are commonly written without a leading 0, by the sizes of their groups.
_WITHOUT_TRUNK_PREFIX = {
    (10,): ("US", "IN", "IT"),
    (11,): ("CN", "RU"),
    (5, 5): ("IN",),
    (3, 7): ("IT",),
    (2, 4, 4): ("BR", "MX", "JP"),
    (2, 5, 4): ("BR",),
    (3, 4, 4): ("CN",),
    (2, 3, 2, 2): ("PL", "ES", "CH"),
    (3, 2, 2, 2): ("ES",),
    (3, 3, 2, 2): ("RU", "TR"),
    (1, 3, 3, 2, 2): ("RU",),
    (1, 3, 3, 4): ("RU",),
}


def is_phone(text: str, regions: tuple[str, ...] = ()) -> bool:
    """Whether a text is a phone number.

    With a country code, its length must be possible there. Without one, it must be valid in one of
    `regions`, or if none is given, be as long as a number anywhere.
    """
    number = dialled(text, shortest=SHORTEST_PHONE if regions else PHONE_DIGITS.start)
    if number is None:
        return False
    if DATE.fullmatch(as_plain_text(text).strip()):
        return is_written_as_phone(text.strip(), regions)
    if number.startswith("+"):
        return is_possible_phone(number)
    return not regions or any(is_valid_phone(number, region) for region in regions)


def dialled(text: str, shortest: int = PHONE_DIGITS.start) -> str | None:
    """The digits of a phone number, after + if it has one, or None if it cannot be one."""
    number = _LAST_EXTENSION.sub("", compact(text))
    number = _PHONE_SIGNS.sub("", number.replace("(0)", "") if "+" in number else number)
    digits, lengths = number.removeprefix("+"), range(shortest, PHONE_DIGITS.stop)
    fits = len(digits) in lengths or len(re.sub("^(00|011)", "", digits)) in lengths
    fits = fits and digits.isdecimal() and len(set(digits)) > 1
    return number if fits else None


def is_written_as_phone(text: str, regions: tuple[str, ...]) -> bool:
    """Whether a region has this number, and writes it exactly so."""
    phones = library("phonenumbers")
    valid = (_parsed(text, region) for region in regions if is_valid_phone(text, region))
    return any(phones.format_number(n, phones.PhoneNumberFormat.NATIONAL) == text for n in valid)


def is_possible_phone(number: str) -> bool:
    """Whether an international number has a whole number's length for its country."""
    phones, parsed = library("phonenumbers"), _parsed(number, None)
    whole = phones.ValidationResult.IS_POSSIBLE
    return parsed is not None and (
        phones.is_possible_number_with_reason(parsed) == whole or phones.is_valid_number(parsed)
    )


@lru_cache(maxsize=4096)
def is_valid_phone(number: str, region: str | None) -> bool:
    parsed = _parsed(number, region)
    return parsed is not None and library("phonenumbers").is_valid_number(parsed)


@lru_cache(maxsize=4096)
def is_valid_after_trunk_prefix(number: str) -> bool:
    """Whether some country that dials 0 before its area codes has this number."""
    phones = library("phonenumbers")
    national = number.removeprefix("0")
    return any(
        layout.fullmatch(national)
        and phones.is_valid_number(phones.PhoneNumber(code, int(national)))
        for code, layout in _trunk_countries()
    )


@cache
def _trunk_countries() -> list[tuple[int, re.Pattern[str]]]:
    """The calling code and the pattern of national numbers of each country that dials 0 first."""
    phones = library("phonenumbers")
    plans = map(phones.PhoneMetadata.metadata_for_region, sorted(phones.SUPPORTED_REGIONS))
    return [
        (plan.country_code, re.compile(plan.general_desc.national_number_pattern))
        for plan in plans
        if plan.national_prefix == "0"
    ]


def _parsed(number: str, region: str | None) -> Any:
    """A number as phonenumbers parses it for a region, or None if it cannot."""
    phones = library("phonenumbers")
    try:
        return phones.parse(number, region)
    except phones.NumberParseException:
        return None


def find_phones(text: str, regions: tuple[str, ...] = ()) -> Iterator[tuple[int, int]]:
    """Find phone numbers. With `regions`, one without a country code must be valid there."""
    at, shortest = 0, SHORTEST_PHONE if regions else PHONE_DIGITS.start
    while run := _NUMBER.search(text, at):
        groups = digit_groups(text, *run.span())
        at = groups[0][1]
        date = DATE.match(text, run.start())
        if len(run[0]) < shortest or (date and not is_written_as_phone(date[0], regions)):
            continue
        # What follows a number may be another, so the longest reading that holds wins.
        readings = []
        for _, last in reversed(groups):
            extension = _EXTENSION.match(text, last)
            end = extension.end() if extension else last
            is_whole = last == run.end() or text[last] in "\r\n"
            if _GOES_ON.match(text, end):
                continue
            if _is_phone_here(text, run.start(), last, end, is_whole, regions):
                readings.append(end)
        if readings:
            # A number that exists goes before one whose length is merely possible.
            existing = (end for end in readings if _exists(text[run.start() : end]))
            at = next(existing, readings[0]) if len(readings) > 1 else readings[0]
            start = run.start()
            is_vouched_for = text[start] in "+(" or follows(_CUE, text, start)
            if not is_something_else(text, start, at, is_vouched_for):
                yield start, at


def _exists(written: str) -> bool:
    """Whether this is an international number that is valid in its country."""
    number = dialled(written) or ""
    return number.startswith("+") and is_valid_phone(number, None)


def _is_phone_here(
    text: str, start: int, last: int, end: int, is_whole: bool, regions: tuple[str, ...]
) -> bool:
    """Whether the digits up to `last` are a phone number, going by their form and their context.

    `end` is past any extension, and `is_whole` says that no more digits follow.
    """
    written = text[start:last]
    number = dialled(written, SHORTEST_PHONE if regions and is_whole else PHONE_DIGITS.start)
    if number is None or written.count("(") != written.count(")") or _DECIMALS.fullmatch(written):
        return False
    if number.startswith("+"):
        return is_possible_phone(number)
    if any(is_valid_phone(number, region) for region in regions):
        return True
    readings = (written, re.sub(BREAK, "", written))
    if not regions and any(map(_NORTH_AMERICAN.fullmatch, readings)):
        return is_possible_phone("+1" + number[-10:])
    # A space sets a number off from other digits only if its own groups are joined otherwise.
    before, is_tight = text[max(start - 2, 0) : start], _TIGHT.fullmatch(written)
    is_set_off_after = is_whole or (is_tight and text[last] == " ")
    if not is_set_off_after or re.search(r"\d[-.]$|/$", before):
        return False
    if re.search(r"\d $", before) and not (is_tight or written.startswith("(")):
        return False
    # A word is weak evidence for joining lines: the line before or after may hold another number.
    first_line, *more_lines = written.splitlines()
    if follows(_CUE, text, start):
        is_named = not more_lines or (len(more_lines) == 1 and dialled(first_line) is None)
    else:
        is_named = not more_lines and _CUE_AFTER.match(text, end) is not None
    if is_named:
        return is_phone(written, regions)
    return not regions and _is_national(text, start, written, number)


def _is_national(text: str, start: int, written: str, number: str) -> bool:
    """Whether a number with no country code, and no telling word beside it, is a phone number."""
    sizes = tuple(group_sizes(written)[0])
    if written.isdecimal() and (touches(_IN_CODE, text, start) or _is_quantity(number)):
        return False
    if _DRUG_CODE.fullmatch(written) or (sizes == (5, 4) and touches(_ZIP_CODE, text, start)):
        return False
    if _AREA_IN_BRACKETS.fullmatch(written):
        return True
    if number.startswith("00"):
        return is_valid_phone("+" + number[2:], None) or (
            len(sizes) > 1 and is_possible_phone("+" + number[2:])
        )
    if not number.startswith("0"):
        return any(is_valid_phone(number, each) for each in _WITHOUT_TRUNK_PREFIX.get(sizes, ()))
    shortest = 8 if "-" in written and len(sizes) > 2 else 9
    # A lone last digit is the check digit of a book or an article.
    is_shaped = shortest <= len(number) <= 12 and written[-2:].isdecimal()
    return is_shaped and is_valid_after_trunk_prefix(number)


def _is_quantity(digits: str) -> bool:
    """Whether digits are a Unix time, a round number, or at or just under a power of two."""
    value = int(digits)
    return (
        value // 10**9 == 1
        or value % 10**5 == 0
        or 1 in (value.bit_count(), (value + 1).bit_count())
    )
