"""Tag schemes as classes, and the entities that they read from tags. Ends are exclusive."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, ClassVar

from spanwise.compat._sequences import Coded, WrongTypeError, as_list, as_rows
from spanwise.compat.seqeval._lenient import UNTYPED, split_tag
from spanwise.compat.seqeval._strict import LETTERS, strict_spans
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.text import listing
from spanwise.tags.schemes import BEGIN, END, ROLES, SCHEMES


class Prefix(enum.Flag):
    I, O, B, E, S, U, L = (1 << bit for bit in range(7))  # noqa: E741
    ANY = 127


class Tag(enum.Flag):
    """How the types of two neighbouring tags compare."""

    SAME, DIFF, ANY = 1, 2, 3


Prefixes = dict(Prefix.__members__)
_Patterns = set[tuple[Prefix, Prefix, Tag]]


@dataclass(repr=False, eq=False)
class Entity:
    sent_id: int | None
    start: int
    end: int
    tag: str

    def to_tuple(self) -> tuple[int | None, str, int, int]:
        return self.sent_id, self.tag, self.start, self.end

    def __eq__(self, other: Any) -> bool:
        return hasattr(other, "to_tuple") and self.to_tuple() == other.to_tuple()

    def __hash__(self) -> int:
        return hash(self.to_tuple())

    def __repr__(self) -> str:
        return f"({', '.join(map(str, self.to_tuple()))})"


class Token:
    """One tag. A subclass is a scheme: it lists the steps (previous prefix, prefix, how their
    types compare) at which an entity starts, goes on, and has ended."""

    allowed_prefix: ClassVar[Prefix] = Prefix(0)
    start_patterns: ClassVar[_Patterns] = set()
    inside_patterns: ClassVar[_Patterns] = set()
    end_patterns: ClassVar[_Patterns] = set()

    def __init__(self, token: str, suffix: bool = False, delimiter: str = "-") -> None:
        letter, rest = split_tag(token, suffix)
        if letter not in Prefixes:
            raise InputError(
                f"the tag {quote(token)} has none of the prefixes {listing(LETTERS)}",
                "Check suffix=, and leave padding out.",
            )
        self.token, self.prefix = token, Prefixes[letter]
        self.tag = rest.strip(delimiter) or UNTYPED

    def __repr__(self) -> str:
        return self.token

    def is_valid(self) -> bool:
        """True, or an error if the scheme has no such prefix."""
        if self.prefix in self.allowed_prefix:
            return True
        raise InputError(
            f"the tag {quote(self.token)} does not belong to the scheme {type(self).__name__}",
            "Choose the scheme that the tags are written in.",
        )

    def is_start(self, prev: Token) -> bool:
        return self.check_patterns(prev, self.start_patterns)

    def is_inside(self, prev: Token) -> bool:
        return self.check_patterns(prev, self.inside_patterns)

    def is_end(self, prev: Token) -> bool:
        """Whether an entity may end with `prev`, given that this tag follows."""
        return self.check_patterns(prev, self.end_patterns)

    def check_tag(self, prev: Token, cond: Tag) -> bool:
        return (Tag.SAME if prev.tag == self.tag else Tag.DIFF) in cond

    def check_patterns(self, prev: Token, patterns: _Patterns) -> bool:
        """Whether the step from the token `prev` to this one fits any of the patterns."""
        return any(
            prev.prefix in before and self.prefix in after and self.check_tag(prev, types)
            for before, after, types in patterns
        )


def _patterns(name: str) -> tuple[Prefix, _Patterns, _Patterns, _Patterns]:
    """The engine's table for a scheme, as the four attributes of a `Token` class."""
    scheme = SCHEMES[name]
    letters = "O" + scheme.prefixes
    starts, insides, ends = set(), set(), set()
    for before, after, types in product(letters, letters, (Tag.SAME, Tag.DIFF)):
        step = Prefix[before], Prefix[after], types
        touching = types is Tag.SAME and "O" not in (before, after)
        if touching and not (ROLES[before] & END or ROLES[after] & BEGIN):
            insides.add(step)
            continue
        if after != "O" and scheme.may_open(ROLES[after], touching):
            starts.add(step)
        if before != "O" and scheme.may_close(ROLES[before], touching):
            ends.add(step)
    return Prefix(sum(Prefix[letter].value for letter in letters)), starts, insides, ends


class IOB1(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("IOB1")
    # Around a needless B, seqeval keeps the tags after it and drops a lone B before it.
    start_patterns.add((Prefix.B, Prefix.I, Tag.SAME))
    end_patterns.remove((Prefix.B, Prefix.B, Tag.DIFF))


class IOB2(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("IOB2")


class IOE1(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("IOE1")


class IOE2(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("IOE2")


class IOBES(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("IOBES")


class BILOU(Token):
    allowed_prefix, start_patterns, inside_patterns, end_patterns = _patterns("BILOU")


_BY_NAME = {each.__name__: each for each in (IOB1, IOB2, IOE1, IOE2, IOBES, BILOU)}


def _scheme_class(scheme: Any) -> type[Token]:
    """Our class for a name or for one of seqeval's own six; any other subclass as it is."""
    if getattr(scheme, "__module__", None) == "seqeval.scheme":
        scheme = getattr(scheme, "__name__", scheme)
    if isinstance(scheme, str) and scheme in _BY_NAME:
        return _BY_NAME[scheme]
    if isinstance(scheme, type) and getattr(scheme, "allowed_prefix", None):
        return scheme
    raise WrongTypeError(
        f"there is no scheme {quote(scheme)}", f"Pass one of {listing(_BY_NAME)} as scheme=."
    )


def _entities(sequences: Any, scheme: Any, suffix: bool, delimiter: str) -> list[list[Entity]]:
    """The entities of each sequence of tags, read strictly under a scheme."""
    rows = as_rows(sequences, "sequences")
    spans = strict_spans(Coded.of(sequences=rows), _scheme_class(scheme), suffix, delimiter)
    entities: list[list[Entity]] = [[] for _ in rows]
    columns = (column.tolist() for column in (spans.doc, spans.start, spans.end, spans.label))
    for doc, start, end, label in zip(*columns, strict=True):
        entities[doc].append(Entity(doc, start, end, spans.labels[label]))
    return entities


class Tokens:
    """The tags of one sentence."""

    def __init__(
        self,
        tokens: Iterable[str],
        scheme: type[Token],
        suffix: bool = False,
        delimiter: str = "-",
        sent_id: int | None = None,
    ) -> None:
        self._reading = _scheme_class(scheme), suffix, delimiter
        self.extended_tokens = [
            self._reading[0](text, suffix=suffix, delimiter=delimiter)
            for text in [*as_list(tokens, "tokens"), "O"]
        ]
        *self.tokens, self.outside_token = self.extended_tokens
        self.sent_id = sent_id

    @property
    def entities(self) -> list[Entity]:
        [found] = _entities([[each.token for each in self.tokens]], *self._reading)
        return [Entity(self.sent_id, each.start, each.end, each.tag) for each in found]


class Entities:
    """The entities of several sentences; `entities` has a list for each."""

    def __init__(
        self,
        sequences: Iterable[Iterable[str]],
        scheme: type[Token],
        suffix: bool = False,
        delimiter: str = "-",
    ) -> None:
        self.entities = _entities(sequences, scheme, suffix, delimiter)

    def filter(self, tag_name: str) -> set[Entity]:
        return {each for each in chain.from_iterable(self.entities) if each.tag == tag_name}

    @property
    def unique_tags(self) -> set[str]:
        return {each.tag for each in chain.from_iterable(self.entities)}


def auto_detect(
    sequences: Iterable[Iterable[str]], suffix: bool = False, delimiter: str = "-"
) -> type[Token]:
    """IOB2, IOE2, IOBES or BILOU, whichever the prefixes show."""
    written = set(chain.from_iterable(as_rows(sequences, "sequences")))
    seen = {split_tag(str(text), suffix)[0] for text in written}
    for name, needed in (("IOB2", "B"), ("IOE2", "E"), ("IOBES", "BE"), ("BILOU", "BL")):
        scheme = SCHEMES[name]
        if set(needed) <= seen <= {"O", *scheme.prefixes} or seen == {scheme.prefix(BEGIN | END)}:
            return _BY_NAME[name]
    raise InputError(
        f"the prefixes {quote(listing(sorted(seen)))} do not show which scheme the tags are in",
        "Pass it as scheme=.",
    )
