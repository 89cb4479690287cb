"""The text that a spreadsheet shows for a value, given its cell's number format."""

from __future__ import annotations

import re
from datetime import date, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

_PART = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[0#?]+(?:,[0#?]+)*(?:\.[0#?]+)?|y+|m+|d+|.', re.I)
_MONTHS = "January February March April May June July August September October November December"


def shown(value: Any, number_format: str) -> str:
    """A date in numbers alone is in ISO form, since its order may depend on the viewer."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date) and re.fullmatch(r"[^hs]*mmm[^hs]*", number_format, re.I):
        return "".join(_date_part(value, x) for x in _PART.findall(number_format.split(";")[0]))
    if isinstance(value, (date, time)):
        return value.isoformat().removesuffix("T00:00:00")
    if not isinstance(value, (int, float)):
        return str(value)
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    return (number_format != "General" and _number(Decimal(general), number_format)) or general


def _literal(part: str) -> str:
    """What a part of a format prints as it is. Colours, conditions and padding print nothing."""
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    return "" if part[0] in "[_*" else part.strip('"').removeprefix("\\")


def _date_part(day: date, part: str) -> str:
    month = _MONTHS.split()[day.month - 1]
    values = {"d": day.day, "dd": f"{day:%d}", "ddd": f"{day:%a}", "dddd": f"{day:%A}"}
    values |= {"mmm": month[:3], "mmmm": month, "yy": f"{day:%y}", "yyyy": day.year}
    return str(values.get(part.lower()) or _literal(part))


def _number(value: Decimal, number_format: str) -> str | None:
    """None for a format with no digits, a fraction, an exponent or a condition."""
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1 and sections[1] != "@"
    parts = _PART.findall(sections[has_own_sign])
    places = [at for at, part in enumerate(parts) if part[0] in "0#?"]
    if not places or {"E", "e", "/", ","} & {*parts} or re.search(r"\[[<>=]", number_format):
        return None
    whole, _, decimals = "".join(parts[at] for at in places).partition(".")
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        size = abs(value) * 100 ** parts.count("%")
        digits, _, fraction = f"{size:{',' if ',' in whole else ''}.{len(decimals)}f}".partition(
            "."
        )
    digits = digits.lstrip("0").rjust(whole.count("0"), "0")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    written = list(map(_literal, parts))
    # Digits fill the places from the right, as in 000-00-0000.
    for at in reversed(places):
        size_here = len(parts[at].partition(".")[0]) if at != places[0] else len(digits)
        digits, written[at] = digits[:-size_here], digits[-size_here:]
    written[places[-1]] += f".{fraction}" if fraction else ""
    return ("-" if value < 0 and not has_own_sign else "") + "".join(written).strip()
