"""Checking and finding cards, accounts, addresses and the numbers of python-stdnum.

A search takes linear time, reads what `as_plain_text` gave, and yields what its check confirms.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from spanwise.core.text import SPACED_LETTER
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
    is_version,
    library,
    touches,
    without_separators,
)

Stretch = tuple[int, int]

CARD_DIGITS = range(12, 20)
"""The lengths of payment card numbers under ISO/IEC 7812."""
_DIGIT_RUN = re.compile(rf"\d+(?:{GAP}\d+)*")
# Digits that go on from a word, a decimal point or the rest of a UUID.
_NOT_BEFORE_CARD = re.compile(
    r"(?:[a-z+](?<!card|visa|amex)|\d\.|\b[\da-f]{8}(?:-[\da-f]{4}){1,3}-)\Z", re.IGNORECASE
)
_CARD_CUE = re.compile(r"card|visa|amex|\bcc\b", re.IGNORECASE)
_IBAN_OPENING = re.compile(r"\b[A-Z]{2}\d\d\b")
# One in ten of these passes the Luhn check: Unix times, date stamps and lists of years.
_TIMES = re.compile(r"1\d{12}(?:\d{3})?|(?:19|20)\d{10}(?:\d\d)?|(?:(?:19|20)\d\d\D*){3,}")
_NOT_AFTER_CARD = re.compile(r"[A-Za-z]|\.\d|(?<=\D\d\d)/\d")
_CARD_ISSUERS = re.compile(r"[3-6]|2[2-7]")

_IBAN_START = re.compile(rf"(?:(?<![A-Za-z\d])|(?<=IBAN))[A-Za-z]{{2}}{GAP}?\d{BREAK}?\d")
_IBAN_PART = re.compile(rf"{GAP}?([A-Za-z\d]{{1,30}})(?![A-Za-z\d])")
_IBAN_LENGTHS = range(15, 35)

_SSN = re.compile(
    rf"(?:(?<![A-Za-z\d+])|(?<=SSN|ssn))(?<!\d[-.])\d(?:{GAP}?\d){{8}}(?![A-Za-z\d]|[-.]\d)"
)
_SSN_CUE = re.compile(r"\bssn|\bss ?#|social\s{1,3}sec", re.IGNORECASE)

# RFC 5322's dot-atom, with the letters that RFC 6531 adds, at a host name of two or more labels.
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_HOST_LABEL = re.compile(r"(?![-_])[\w-]{1,63}(?<![-_])")
_LOCAL_PART = re.compile(rf'{_ATOM}(?:\.{_ATOM})*|"[^"]+"')
_LOOSE_IN_EMAIL = re.compile(rf"{BREAK}|\s?([@._+-])\s?")
# Scripts written without spaces may touch an address, so they bound one.
_LOCAL = rf"(?:{SPACED_LETTER}|[_%+'-])"
_HOST = rf"(?:{SPACED_LETTER}|[_-])"
_LOCAL_BACKWARDS = re.compile(rf"(?:{_LOCAL}|\.(?!\.)|\n\r?(?=[-_+]{SPACED_LETTER})){{1,65}}")
_TOKENISED_LOCAL_BACKWARDS = re.compile(
    rf"{_LOCAL}{{1,64}}(?:(?:\.| [._-] ){_LOCAL}{{1,64}}){{0,8}}"
)
_NAME = rf"{_HOST}{{1,63}}"
_HOST_NAME = re.compile(rf"{_NAME}(?:{BREAK}?\.{_NAME}){{1,8}}")
_BROKEN_HOST_NAME = re.compile(rf"[\w.-]{{1,100}}{BREAK}{_NAME}(?:\.{_NAME}){{0,8}}")
_TOKENISED_HOST_NAME = re.compile(rf"{_NAME}(?:(?:\.| [.-] (?=[a-z\d])){_NAME}){{1,8}}")
_AT = re.compile(rf" @ |(?<=\S)@ |{BREAK}?@{BREAK}?")
_IMAGE_SCALE = re.compile(r"\dx\.(?:png|jpe?g|gif|webp|svg)\b")

_OCTET = rf"\d(?:{BREAK}?\d){{0,2}}?"
_IPV4 = re.compile(
    rf"(?<![A-Za-z\d])(?<!\d\.){_OCTET}(?:(?:{BREAK}?\.{BREAK}?| \. ){_OCTET}){{3}}"
    r"(?![A-Za-z\d]|\.\d)"
)
_HEX = r"[\dA-Fa-f]"
_HEX_GROUP = re.compile(rf"(?<![A-Za-z\d]){_HEX}{{1,4}}:\Z")
_IPV6 = re.compile(
    rf"(?<![A-Za-z\d])(?<!::)(?:{_HEX}{{1,4}}|(?=::))"
    rf"(?:::?(?:{BREAK}?{_HEX}{{1,4}})|::){{1,7}}(?:\.\d{{1,3}}){{0,3}}(?![A-Za-z\d]|:{_HEX})"
)

_LENGTHS = range(6, 65)
_LONG = 8
_MOST_CHUNKS = 9
_CHUNK = re.compile(r"[A-Za-z\dÑ&]+(?:[-./+][A-Za-z\dÑ&]+)*")
_DECIMAL = re.compile(r"\d+\.\d+")
_MODULE = re.compile(r"(?:stdnum\.)?(\w+(?:\.\w+)*?)(?::(?:is_valid|validate))?")


def is_card(text: str) -> bool:
    """Whether a text is 12 to 19 digits, not all the same, with a Luhn check digit."""
    digits = without_separators(text)
    if len(digits) not in CARD_DIGITS or not digits.isdecimal() or len(set(digits)) == 1:
        return False
    return library("stdnum.luhn").is_valid(digits)


def find_cards(text: str) -> Iterator[Stretch]:
    """Find card numbers, also in a run of digits that holds an expiry date or a second card."""
    for run in _DIGIT_RUN.finditer(text):
        if run.end() - run.start() < CARD_DIGITS.start:
            continue
        # The digits of a mistyped IBAN are no card.
        if _IBAN_OPENING.match(text, max(run.start() - 2, 0)):
            continue
        groups = digit_groups(text, *run.span())
        taken: set[int] = set()
        for *_, first, last in sorted(_card_candidates(text, groups)):
            if taken.isdisjoint(range(first, last + 1)):
                taken.update(range(first, last + 1))
                start, end = groups[first][0], groups[last][1]
                is_written_as_card = first < last or follows(_CARD_CUE, text, start)
                if not is_something_else(text, start, end, is_written_as_card):
                    yield start, end


class _Candidate(NamedTuple):
    """The groups of digits from `first` to `last`, as a card. The likeliest sorts first."""

    has_unknown_issuer: bool
    has_odd_length: bool
    """17 or 18 digits are more often a card and a month than one card."""
    minus_length: int
    first: int
    last: int


def _card_candidates(text: str, groups: list[Stretch]) -> Iterator[_Candidate]:
    """Find each run of groups that could be a card."""
    # A whole run that begins as a card does may be grouped in any way.
    digits = "".join(text[start:end] for start, end in groups)
    is_likely = len(digits) in (15, 16) and _CARD_ISSUERS.match(digits) is not None
    for first, (start, _) in enumerate(groups):
        if touches(_NOT_BEFORE_CARD, text, start):
            continue
        digits = ""
        for last in range(first, min(first + 16, len(groups))):
            begin, end = groups[last]
            digits += text[begin:end]
            if len(digits) >= CARD_DIGITS.stop:
                break
            # Three groups of a longer number pass the Luhn check too often by chance.
            is_whole = first == last or last - first + 1 == len(groups)
            if len(digits) < (CARD_DIGITS.start if is_whole else 14):
                continue
            is_well_grouped = (is_whole and is_likely) or _is_grouped_as_card(text[start:end])
            if is_well_grouped and _is_card_here(text, start, end, digits):
                is_unknown = not _CARD_ISSUERS.match(digits)
                yield _Candidate(is_unknown, len(digits) in (17, 18), -len(digits), first, last)


def _is_card_here(text: str, start: int, end: int, digits: str) -> bool:
    """Whether the digits of a stretch are a valid card, and not a time or the start of a code."""
    if _NOT_AFTER_CARD.match(text, end) or (len(digits) > 16 and not _CARD_ISSUERS.match(digits)):
        return False
    is_time = _TIMES.fullmatch(text, start, end) and not follows(_CARD_CUE, text, start)
    return not is_time and is_card(digits)


def _is_grouped_as_card(number: str) -> bool:
    """Whether a number is written whole or in groups of four and more, unlike dates and lists."""
    return any(min(sizes[:-1], default=4) >= 4 for sizes in group_sizes(number))


def is_iban(text: str) -> bool:
    """Whether a text has a country's IBAN layout and check digits. The bank need not exist."""
    number = without_separators(text).upper().removeprefix("IBAN").lstrip(":")
    return len(number) <= 34 and library("stdnum.iban").is_valid(number, check_country=False)


def find_ibans(text: str) -> Iterator[Stretch]:
    """Find IBANs, however they are grouped."""
    reached = 0
    for opening in _IBAN_START.finditer(text):
        length, end = 4, opening.end()
        while opening.start() >= reached and length < _IBAN_LENGTHS.stop:
            part = _IBAN_PART.match(text, end)
            if part is None:
                break
            length, end = length + len(part[1]), part.end()
            if length in _IBAN_LENGTHS and is_iban(text[opening.start() : end]):
                reached = end
                yield opening.start(), end


def is_ssn(text: str) -> bool:
    return library("stdnum.us.ssn").is_valid(without_separators(text))


def find_ssns(text: str) -> Iterator[Stretch]:
    """Find US Social Security numbers that are grouped 3-2-4, or named by the words before."""
    at = 0
    while match := _SSN.search(text, at):
        likely = any(
            sizes == [3, 2, 4] or (len(sizes) <= 3 and follows(_SSN_CUE, text, match.start()))
            for sizes in group_sizes(match[0])
        )
        at = match.start() + 1
        if likely and is_ssn(match[0]) and not is_something_else(text, *match.span(), True):
            at = match.end()
            yield match.span()


def is_email(text: str) -> bool:
    """Whether a text is an email address, even one that is wrapped or tokenised."""
    address = _LOOSE_IN_EMAIL.sub(r"\1", as_plain_text(text).strip())
    local, _, host = address.rpartition("@")
    labels = host.split(".")
    return (
        len(address) <= 254
        and len(local) <= 64
        and _LOCAL_PART.fullmatch(local) is not None
        and len(labels) > 1
        and all(map(_HOST_LABEL.fullmatch, labels))
        and len(labels[-1]) > 1
        and (labels[-1].isalpha() or labels[-1].lower().startswith("xn--"))
    )


def find_emails(text: str) -> Iterator[Stretch]:
    """Find addresses by searching outwards from each @, no further than an address can reach."""
    if "@" not in text:
        return
    reached = 0
    for sign in _AT.finditer(text):
        before = text[max(reached, sign.start() - 100) : sign.start()][::-1]
        is_tokenised = sign[0] == " @ "
        local = (_TOKENISED_LOCAL_BACKWARDS if is_tokenised else _LOCAL_BACKWARDS).match(before)
        if local is None or _IMAGE_SCALE.match(text, sign.end()):
            continue
        start = sign.start() - len(local[0].rstrip(".'-"))
        for form in (_TOKENISED_HOST_NAME,) if is_tokenised else (_HOST_NAME, _BROKEN_HOST_NAME):
            host = form.match(text, sign.end())
            if host and is_email(text[start : (end := host.start() + len(host[0].rstrip("-_")))]):
                reached = end
                yield start, end
                break


def is_ip(text: str, version: int | None = None) -> bool:
    """Whether a text is an IP address, perhaps with a prefix length."""
    address = compact(text)
    if version not in (None, 6 if ":" in address else 4):
        return False
    if re.fullmatch(r"\d{1,3}(?:\.\d{1,3}){3}", address):
        # Logs pad with zeros, which ipaddress refuses as ambiguous.
        return all(int(part) < 256 for part in address.split("."))
    try:
        return len(address) <= 64 and bool(ipaddress.ip_interface(address))
    except ValueError:
        return False


def find_ips(text: str, version: int | None = None) -> Iterator[Stretch]:
    """Find IP addresses, and pass over the version numbers that look like them."""
    if version != 4 and ":" in text:
        for match in _IPV6.finditer(text):
            # "::" alone, a slice such as [1::2] and a name such as a::b are valid and unlikely.
            has_long_group = re.search(rf"{_HEX}{{3}}", match[0]) and re.search(r"\d", match[0])
            is_likely = has_long_group or match[0] == "::1"
            if is_likely and not touches(_HEX_GROUP, text, match.start()) and is_ip(match[0]):
                yield match.span()
    if version != 6:
        for match in _IPV4.finditer(text):
            if is_ip(match[0]) and not is_version(text, *match.span()):
                yield match.span()


def stdnum_module(given: Any) -> ModuleType | None:
    """The module behind "stdnum.nl.bsn", "nl.bsn", its `is_valid` or itself, if it is one."""
    if not isinstance(given, str):
        is_check = getattr(given, "__name__", "") in ("is_valid", "validate")
        given = given.__module__ if is_check else getattr(given, "__name__", "")
        if not given.startswith("stdnum."):
            return None
    name = _MODULE.fullmatch(given)
    if name is None or not (given.startswith("stdnum.") or re.fullmatch(r"[a-z]{2}\.\w+", given)):
        return None
    library("stdnum")
    country, _, rest = name[1].partition(".")
    # Python's keywords get an underscore there.
    path = f"{country}_.{rest}" if country in ("in", "is") else name[1]
    try:
        module = import_module(f"stdnum.{path}")
    except ImportError:
        return None
    return module if hasattr(module, "is_valid") else None


def is_number(name: str, text: str) -> bool:
    """Whether stdnum's module of this name accepts a text. A name, unlike a module, pickles."""
    return bool(library(name).is_valid(" ".join(as_plain_text(text).split())))


def find_numbers(name: str, text: str) -> Iterator[Stretch]:
    """Find the longest stretches that stdnum's module of this name accepts.

    Digits that a space joins to more digits are not cut off from them, since one such part in ten
    would pass by chance.
    """
    module, kind = library(name), name.rpartition(".")[2]
    for run in _runs(text):
        first = 0
        while first < len(run):
            passing = (at for at in _ends(run, first) if _holds(module, run, first, at))
            last = next(passing, first - 1)
            if last >= first:
                start, end = run[first].start(), run[last].end()
                is_named = kind in text[max(start - 40, 0) : start].lower()
                if is_named or not is_something_else(text, start, end, is_vouched_for=True):
                    yield start, end
            first = max(last, first) + 1


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Chunks of digits and capitals, with single spaces between them."""
    run: list[re.Match[str]] = []
    for chunk in _CHUNK.finditer(text):
        if chunk[0].isupper() or any(map(str.isdecimal, chunk[0])):
            if run and text[run[-1].end() : chunk.start()] != " ":
                yield run
                run = []
            run.append(chunk)
    yield run


def _ends(run: list[re.Match[str]], first: int) -> Iterator[int]:
    """The chunks at which a number that begins at `first` may end, the furthest first."""

    def is_cut(before: int) -> bool:
        """Whether a number may end with this chunk, and another begin with the next."""
        if not 0 <= before < len(run) - 1:
            return True
        left, right = run[before][0], run[before + 1][0]
        is_long = max(len(left), len(right)) >= _LONG
        return is_long or not (left[-1].isdecimal() and right[0].isdecimal())

    if is_cut(first - 1):
        yield from filter(is_cut, range(min(first + _MOST_CHUNKS, len(run)) - 1, first - 1, -1))


def _holds(module: ModuleType, run: list[re.Match[str]], first: int, last: int) -> bool:
    """Whether these chunks are a number that the module accepts, and no date or decimal."""
    written = run[first].string[run[first].start() : run[last].end()]
    size = sum(map(str.isalnum, written))
    if size not in _LENGTHS or not any(map(str.isdecimal, written)):
        return False
    if DATE.fullmatch(written) or _DECIMAL.fullmatch(written) or not module.is_valid(written):
        return False
    if size >= _LONG and not written.isdecimal():
        return True
    # Some checks pad with zeros, and would pass many short numbers.
    padded = module.compact(written) if hasattr(module, "compact") else written
    return not (padded.startswith("0") and sum(map(str.isalnum, padded)) > size)
