"""The validators, built-in and users' own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.plugins import import_function, installed
from spanwise.core.signature import escaped
from spanwise.prepare.filters import patterns
from spanwise.prepare.filters.context import as_plain_text, library
from spanwise.prepare.filters.patterns import find_numbers, is_number, stdnum_module
from spanwise.prepare.filters.phones import find_phones, is_phone


@dataclass(frozen=True)
class Validator:
    """A test for the text of an entity, and optionally a pattern that finds candidates for it.

    Bind it to a label with `validator={"LABEL": Validator(...)}`. `validate=True` then drops the
    label's predictions that fail `check`, and `rules=True` adds the matches of `pattern` that pass
    it. Both see the text as it is written. `name` goes into the signature.

    >>> badge = Validator("badge", lambda text: int(text[2:]) % 7 == 0, r"B-\\d{4}")
    >>> list(badge.find("B-0014 and B-0015"))
    [(0, 6)]
    """

    name: str
    check: Callable[[str], object]
    pattern: str | re.Pattern[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.check):
            raise InputError(
                "a Validator needs a name and a function", "Write Validator(name, check, pattern)."
            )
        try:
            re.search(self.pattern or "", "")
        except (re.error, TypeError) as error:
            raise InputError(
                f"the pattern of the validator {self.name!r} cannot be compiled ({error})",
                "Give a regular expression.",
            ) from None

    @property
    def signature(self) -> str:
        return escaped(self.name)

    def __call__(self, text: str) -> bool:
        try:
            return bool(self.check(text))
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the validator {self.name!r} raised {type(error).__name__} ({quote(error)}) on "
                f"{quote(text)}",
                "Make it return False for text that is not valid.",
            ) from error

    @property
    def can_find(self) -> bool:
        return bool(self.pattern)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each match that passes."""
        for match in re.finditer(self.pattern, text) if self.pattern else ():
            if match[0] and self(match[0]):
                yield match.span()


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Validator):
    search: Callable[[str], Iterator[tuple[int, int]]]

    @property
    def can_find(self) -> bool:
        return True

    @property
    def kind(self) -> str:
        """The name without a region."""
        return self.name.partition("-")[0]

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        return self.search(as_plain_text(text))


def _built_in(
    name: str, check: Callable[..., bool], search: Callable[..., Any], **settings: Any
) -> BuiltIn:
    """A built-in validator, with `settings` passed to both of its functions."""
    return BuiltIn(name, partial(check, **settings), search=partial(search, **settings))


# Where finds overlap, the validator that is listed first wins: its check is the harder to pass.
BUILT_IN = {
    "email": _built_in("email", patterns.is_email, patterns.find_emails),
    "iban": _built_in("iban", patterns.is_iban, patterns.find_ibans),
    "card": _built_in("card", patterns.is_card, patterns.find_cards),
    "ipv4": _built_in("ipv4", patterns.is_ip, patterns.find_ips, version=4),
    "ipv6": _built_in("ipv6", patterns.is_ip, patterns.find_ips, version=6),
    "ip": _built_in("ip", patterns.is_ip, patterns.find_ips),
    "ssn": _built_in("ssn", patterns.is_ssn, patterns.find_ssns),
    "phone": _built_in("phone", is_phone, find_phones),
}
DEFAULT_LABELS = {
    "email": "EMAIL_ADDRESS",
    "iban": "IBAN_CODE",
    "card": "CREDIT_CARD",
    "ip": "IP_ADDRESS",
    "ssn": "US_SSN",
    "phone": "PHONE_NUMBER",
}
"""What finds are called where the data has no label for them."""
_KNOWN_AS = {
    "email": "E?MAILADDR(ESS)?|EMAIL(ID)?",
    "iban": "(IBAN|INTERNATIONALBANKACCOUNT)(CODE)?",
    "card": "(CREDIT|DEBIT|CREDITDEBIT|PAYMENT|BANK)?CARD|CREDITDEBIT|CCN?",
    **{name: f"{name.upper()}(ADDR(ESS)?)?" for name in ("ip", "ipv4", "ipv6")},
    "ssn": "(USA?)?(SSN|SOCIALSECURITY)",
    "phone": "(TELE|MOBILE|CELL)?PHONE|TEL",
}
"""The labels that each is bound to by default, as `default_for` spells them."""
UNBOUND = "none"


def default_for(label: str) -> BuiltIn | None:
    """The validator that a label such as CREDIT_CARD, CreditCardNumber or card calls for."""
    name = re.sub("(NUMBER|NUM|NO)$", "", re.sub("[^A-Z0-9]", "", label.upper()))
    return next(
        (BUILT_IN[x] for x, labels in _KNOWN_AS.items() if re.fullmatch(labels, name)), None
    )


def as_validator(given: Any) -> Validator | str:
    """The validator for a name, a module of stdnum, MODULE:FUNCTION or a function; or `UNBOUND`."""
    if module := stdnum_module(given):
        check, search = partial(is_number, module.__name__), partial(find_numbers, module.__name__)
        return BuiltIn(module.__name__, check, search=search)
    if isinstance(given, (list, tuple)):
        given = ",".join(map(str, given))
    if isinstance(given, str) and ":" in given:
        found = import_function(given)
        return found if isinstance(found, Validator) else Validator(given, found)
    if isinstance(given, Validator):
        return given
    if callable(given):
        return Validator(getattr(given, "__name__", type(given).__name__), given)
    name = UNBOUND if given is None else str(given).lower()
    if name == UNBOUND or name in BUILT_IN:
        return BUILT_IN.get(name, UNBOUND)
    if name.startswith("phone-"):
        regions = sorted(set(re.split(r"[-,+\s]+", name.upper())) - {"PHONE"})
        if regions and set(regions) <= library("phonenumbers").SUPPORTED_REGIONS:
            name = "-".join(["phone", *regions]).lower()
            return _built_in(name, is_phone, find_phones, regions=tuple(regions))
    if alike := default_for(name):
        return alike
    if given in installed("validators"):
        found = installed("validators")[given]()
        return found if isinstance(found, Validator) else Validator(given, found)
    raise InputError(
        f"there is no validator {given!r}",
        f"Choose one of {', '.join(BUILT_IN)}, phone-REGIONS (such as phone-gb or phone-gb,ie), "
        f"a module of python-stdnum (such as stdnum.nl.bsn), {UNBOUND}, or "
        "MODULE:FUNCTION.",
    )
