"""Numbers and dates as people write them, and every way in which each could be read."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from spanwise.core.attributes import number_text
from spanwise.core.extras import require

Readings = Mapping[str, str]
"""By convention, the one spelling of what a text means. The key "" stands for any convention."""


class Notation(NamedTuple):
    read: Callable[[str], Readings]
    """Gives nothing for a text that is no such value."""
    option: str
    """The option that states the convention."""
    usual: tuple[str, ...]
    """The conventions that are considered unless the option names another."""


_AMOUNT = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’ ]*\d)?)([eE][-+]?\d{1,3})?(\D*)")
_SPACED_GROUPS = re.compile(r"\d{1,3}([ '’]\d{3})+([.,]\d+)?")
_LOCALES = {"point": ("en_US", "en_IN"), "comma": ("de_DE",)}
_CURRENCY_SIGN = re.compile(r"[A-Z]{0,2}[$¢-¥֏؋৳฿៛\u20a0-\u20c0]|\b[A-Z]{3}\b")
_LONGEST = 100


def read_number(text: str) -> Readings:
    """A text's readings as a number, under each convention for the decimal mark.

    A currency is dropped. Any other unit stays, so that 5 mg is not 5 g.
    """
    numbers = require("babel.numbers", "values", "--normalize number")
    found = _AMOUNT.fullmatch(re.sub(r"(?<=\d) ([.,]) (?=\d)", r"\1", text).replace("−", "-"))
    if not found or len(text) > _LONGEST:
        return {}
    before, after = (_CURRENCY_SIGN.sub(_unless_currency, found[part]) for part in (1, 4))
    before, after = before.replace(" ", ""), re.sub(r"^[.,][-–]?(?= *$)", "", after).strip()
    is_negative = (before, after) in (("(", ")"), ("", "-"))
    if is_negative:
        after = ""
    elif before not in ("", "+", "-"):
        return {}
    digits = found[2]
    if _SPACED_GROUPS.fullmatch(digits):
        digits = re.sub("[ '’]", "", digits)
    sign = "-" if is_negative or before == "-" else ""
    readings = {}
    for convention in _LOCALES:
        if (amount := _amount(numbers, digits, convention)) is not None:
            exact = Decimal(f"{sign}{amount:f}{found[3] or ''}")
            readings[convention] = f"{number_text(exact)} {after}".rstrip()
    return _unless_alike(readings, NUMBERS.usual)


def _amount(numbers: Any, digits: str, convention: str) -> Decimal | None:
    """The number that digits spell with a decimal point or comma, or None if they cannot."""
    mark, group = ".," if convention == "point" else ",."
    whole, _, fraction = digits.partition(mark)
    if not (fraction or "0").isdecimal():
        return None
    if (whole or "0").isdecimal():
        return Decimal(f"{whole or 0}.{fraction or 0}")
    # Babel says whether the groups are where some country puts them.
    for locale in _LOCALES[convention] if whole.replace(group, "").isdecimal() else ():
        with suppress(numbers.NumberFormatError, ArithmeticError):
            return Decimal(f"{numbers.parse_decimal(whole, locale, strict=True)}.{fraction or 0}")
    return None


def _unless_currency(found: re.Match[str]) -> str:
    """Remove a matched currency sign or code, but keep three capitals that are no currency."""
    return found[0] if found[0].isalpha() and found[0] not in _currencies() else ""


@cache
def _currencies() -> set[str]:
    return require("babel.numbers", "values", "--normalize number").list_currencies()


_THREE_PARTS = re.compile(r"(?<![\d:])(\d{1,4}) ?([-./ ]) ?(\d{1,2}) ?\2 ?(\d{1,4})(?![\d:])")
_DAY_AND_MONTH = re.compile(r"(\d{1,2}) ?/ ?(\d{1,2})")
_MONTH_AND_YEAR = re.compile(r"(\d{1,2})[-./](\d{4})|(\d{4})[-./](\d{1,2})")
_YEAR_FIRST = re.compile(
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$|(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]"
)
_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl", "ru", "tr")
_FILLERS = {"de", "del", "er", "le", "den", "г", "r"}
# Two leap years, with months of 31 days. A part that follows the default was not in the text.
_DEFAULTS = (datetime(2000, 1, 1, 0, 0), datetime(2004, 3, 2, 0, 0))


def serial_date(text: str) -> str | None:
    """The day from 1927 to 2091 that a spreadsheet stores as this number."""
    if not (5 <= len(text) <= 8 and re.fullmatch(r"[1-6][0-9]{4}([.,]0+)?", text)):
        return None
    return (date(1899, 12, 30) + timedelta(int(text[:5]))).isoformat()


def looks_like_date(text: str) -> bool:
    """Whether it has three numbers, or a word beside a day and a year."""
    in_words = r"(\d\d?\W*[^\W\d]{3,}|[^\W\d]{3,}\W*\d\d?)\W+(19|20)?\d\d\b"
    return bool(_THREE_PARTS.search(text) or re.search(in_words, text[:_LONGEST]))


def read_date(text: str) -> Readings:
    """A text's readings as a date, under each order of day, month and year.

    Each is in ISO 8601, with ? for a part that is not given. A time of day stays, unless it is
    0:00.
    """
    if len(text) > _LONGEST or not re.search(r"\d", text):
        return {}
    text = _YEAR_FIRST.sub(lambda found: "-".join(filter(None, found.groups())), text)
    if found := _MONTH_AND_YEAR.fullmatch(text):
        month, year = int(found[1] or found[4]), found[2] or found[3]
        return {"": f"{year}-{month:02}-??"} if 1 <= month <= 12 else {}
    if found := _DAY_AND_MONTH.fullmatch(text):
        dated = read_date(f"{found[1]}/{found[2]}/2000")
        return {order: "????" + day[4:] for order, day in dated.items()}
    if not (found := _THREE_PARTS.search(text)):
        return _in_words(text)
    first, second, third = found[1], found[3], found[4]
    orders = {"": (first, second, third)} if len(first) == 4 else {}
    orders = orders or {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
        "ymd": (first, second, third),
    }
    readings = {}
    for order, (year, *month_and_day) in orders.items():
        with suppress(ValueError):
            day = date(_full_year(year), *map(int, month_and_day)).isoformat()
            whole = text[: found.start()] + day + text[found.end() :]
            if spelt := day if whole == day else _parsed(whole, False):
                readings[order] = spelt
    return _unless_alike(readings, ("dmy", "mdy", "ymd"))


def _full_year(digits: str) -> int:
    """Read a year of two or four digits. Two go by POSIX's rule, which ignores today's date."""
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (1900 if year >= 69 else 2000)


def _in_words(text: str) -> Readings:
    """The readings of a date that names its month; none if it is no such date."""
    months = _months()
    words = re.findall(r"[^\W\d_]+", text.casefold())
    if not any(word in months for word in words):
        return {}

    def in_english(found: re.Match[str]) -> str:
        word = found[1].casefold()
        return " " if word in _FILLERS else f" {months[word]} " if word in months else found[0]

    text = re.sub(r"([^\W\d_]+)\.?", in_english, re.sub(r"(?<=\d)\.(?!\d)", " ", text))
    usual, year_first = _parsed(text, False), _parsed(text, True)
    if usual is None or year_first in (None, usual):
        return {"": usual} if usual else {}
    return {"dmy": usual, "mdy": usual, "ymd": str(year_first)}


def _parsed(text: str, year_first: bool) -> str | None:
    """A date in ISO form, with ? for the parts that it leaves out. None if it is no date."""
    parser = require("dateutil.parser", "values", "--normalize date")
    try:
        one, other = (
            parser.parse(text, _calendar(), default=each, ignoretz=True, yearfirst=year_first)
            for each in _DEFAULTS
        )
    except (ValueError, OverflowError, ArithmeticError):
        return None
    parts = zip(*(each.date().isoformat().split("-") for each in (one, other)), strict=True)
    day = "-".join(a if a == b else "?" * len(a) for a, b in parts)
    return day if one.time() == _DEFAULTS[0].time() else f"{day}T{one.time().isoformat()}"


@cache
def _calendar() -> Any:
    """dateutil's settings, with two-digit years read by `_full_year`."""
    calendar = require("dateutil.parser", "values", "--normalize date").parserinfo()
    calendar.convertyear = lambda year, has_century=False: (
        year if has_century or year > 99 else _full_year(f"{year:02}")
    )
    return calendar


@cache
def _months() -> dict[str, str]:
    """The English name for each way to write a month. English wins where languages clash."""
    names = require("babel.dates", "values", "--normalize date").get_month_names
    english = names("wide", locale="en")
    return {
        name.casefold().rstrip("."): english[month]
        for language in (*reversed(_LANGUAGES), "en")
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for month, name in names(width, context, language).items()
    }


def _unless_alike(readings: dict[str, str], conventions: tuple[str, ...]) -> Readings:
    """The readings, as a single one under "" if every convention gives the same."""
    is_alike = len(readings) == len(conventions) and len(set(readings.values())) == 1
    return {"": readings[conventions[0]]} if is_alike else readings


NUMBERS = Notation(read_number, "decimal_mark", ("point", "comma"))
DATES = Notation(read_date, "date_order", ("dmy", "mdy"))
NOTATIONS = {"date": DATES, "number": NUMBERS}
