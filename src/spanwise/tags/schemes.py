"""Tag schemes as tables.

Every prefix plays one of four roles, and the roles alone say where entities start and end. A
scheme only adds which roles may open and close an entity, so one decoder serves them all.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.exceptions import InputError
from spanwise.core.tokens import OUTSIDE, Tag

# Roles are two flags: the tag forces an entity to start, or forces it to end.
INSIDE, BEGIN, END, SINGLE = 0, 1, 2, 3
ROLES = {"": INSIDE, "I": INSIDE, "M": INSIDE, "B": BEGIN, "E": END, "L": END}
ROLES |= {"S": SINGLE, "U": SINGLE, "W": SINGLE}
RUN_KINDS = 64


def run_kind(first: Any, last: Any, touches_before: Any, touches_after: Any) -> Any:
    """Number a run of tags by its edges' roles, and by whether its label goes on beside them."""
    return first + 4 * last + 16 * touches_before + 32 * touches_after


@dataclass(frozen=True)
class Scheme:
    """A way of writing entities as tags.

    `opens` and `closes` give the prefixes allowed at an entity's edge: first where nothing of its
    label touches that edge, then where another entity of its label does.
    """

    name: str
    prefixes: str
    opens: tuple[str, str]
    closes: tuple[str, str]

    def prefix(self, role: int) -> str | None:
        return next((letter for letter in self.prefixes if ROLES[letter] == role), None)

    def knows(self, prefix: str) -> bool:
        return prefix in self.prefixes if prefix else self.name == "IO"

    def may_open(self, role: int, touching: bool) -> bool:
        return any(ROLES[letter] == role for letter in self.opens[touching])

    def may_close(self, role: int, touching: bool) -> bool:
        return any(ROLES[letter] == role for letter in self.closes[touching])

    def allows(self, before: Tag, after: Tag) -> bool:
        """Whether one tag may follow another. `OUTSIDE` also stands for a sequence's ends."""
        touching = before.label == after.label
        if OUTSIDE not in (before, after) and touching:
            breaks = ROLES[before.prefix] & END or ROLES[after.prefix] & BEGIN
            if not breaks:
                return True
        if before != OUTSIDE and not self.may_close(ROLES[before.prefix], touching):
            return False
        return after == OUTSIDE or self.may_open(ROLES[after.prefix], touching)

    @cached_property
    def legal(self) -> Bools:
        """Whether each kind of run is legal."""
        legal = np.zeros(RUN_KINDS, bool)
        for first, last, before, after in product(range(4), range(4), (False, True), (False, True)):
            allowed = self.may_open(first, before) and self.may_close(last, after)
            legal[run_kind(first, last, before, after)] = allowed
        return legal

    def __str__(self) -> str:
        return self.name


# In order of preference where the tags fit several equally well.
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("IOB2", "BI", opens=("B", "B"), closes=("BI", "BI")),
        Scheme("IOB1", "BI", opens=("I", "B"), closes=("BI", "BI")),
        Scheme("IO", "I", opens=("I", "I"), closes=("I", "I")),
        Scheme("IOE2", "IE", opens=("IE", "IE"), closes=("E", "E")),
        Scheme("IOE1", "IE", opens=("IE", "IE"), closes=("I", "E")),
        Scheme("IOBES", "BIES", opens=("BS", "BS"), closes=("ES", "ES")),
        Scheme("BILOU", "BILU", opens=("BU", "BU"), closes=("LU", "LU")),
        Scheme("BMES", "BMESW", opens=("BS", "BS"), closes=("ES", "ES")),
    )
}
_ALIASES = {"BIO": "IOB2", "BIOES": "IOBES", "BILUO": "BILOU", "BMEOW": "BMES"}


def scheme_named(name: str) -> Scheme:
    """The scheme with this name or alias, in any case."""
    upper = str(name).upper()
    scheme = SCHEMES.get(_ALIASES.get(upper, upper))
    if scheme is None:
        raise InputError(
            f"there is no tag scheme {name!r}", f"Choose one of {', '.join(sorted(SCHEMES))}."
        )
    return scheme
