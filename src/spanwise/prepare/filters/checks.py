"""Whether a string is what its label claims. The libraries of the `pii` extra do the checking."""

from __future__ import annotations

import ipaddress
import re
from functools import cache
from typing import Any

from spanwise.core.extras import require
from spanwise.prepare.filters.context import BREAK, as_plain_text, compact, without_separators

CARD_DIGITS = range(12, 20)
"""The lengths of payment card numbers under ISO/IEC 7812."""
DATE = re.compile(
    r"(?:[0-3]?\d([-./ ])[0-3]?\d\1(?:19|20)\d\d|(?:19|20)\d\d([-./ ])[01]?\d\2[0-3]?\d"
    r"|[0-3]\d([-./])[0-3]\d\3\d\d(?![-./])|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d)(?!\d)"
)

# RFC 5322's dot-atom, with the letters that RFC 6531 adds, at a host name of two or more labels.
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_HOST_LABEL = re.compile(r"(?![-_])[\w-]{1,63}(?<![-_])")
_LOCAL_PART = re.compile(rf'{_ATOM}(?:\.{_ATOM})*|"[^"]+"')
_LOOSE_IN_EMAIL = re.compile(rf"{BREAK}|\s?([@._+-])\s?")


@cache
def library(module: str) -> Any:
    return require(module, "pii", "Validating personal data")


def is_card(text: str) -> bool:
    digits = without_separators(text)
    if len(digits) not in CARD_DIGITS or not digits.isdecimal() or len(set(digits)) == 1:
        return False
    return library("stdnum.luhn").is_valid(digits)


def is_iban(text: str) -> bool:
    """Whether a text has a country's IBAN layout and check digits. The bank need not exist."""
    number = without_separators(text).upper().removeprefix("IBAN").lstrip(":")
    return len(number) <= 34 and library("stdnum.iban").is_valid(number, check_country=False)


def is_ssn(text: str) -> bool:
    return library("stdnum.us.ssn").is_valid(without_separators(text))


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
