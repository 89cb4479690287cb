"""What a reader did with each field of its input."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

_MOST_NAMES = 200


@dataclass(frozen=True)
class Account:
    """The fields of an input by name: its keys, columns, elements or kinds of line.

    A name is as the input writes it, with a dot after its owner's, as in `spans.start`.
    """

    used: tuple[str, ...] = ()
    """Those that say what the documents and spans are."""
    carried: tuple[str, ...] = ()
    """Those kept beside them: metadata, attributes and relations."""
    unread: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        used: Iterable[object] = (),
        carried: Iterable[object] = (),
        unread: Iterable[object] = (),
    ) -> Account:
        """Each name once, in the first group that has it. None stands for no field."""
        seen: set[str] = set()
        groups = []
        for group in (used, carried, unread):
            names = dict.fromkeys(str(name) for name in group if name is not None)
            # Keys may be data, such as ids, and the account must stay small.
            groups.append(tuple(name for name in names if name not in seen)[:_MOST_NAMES])
            seen.update(names)
        return cls(*groups)

    def __or__(self, other: Account) -> Account:
        if other == self:
            return self
        return Account.of(
            self.used + other.used, self.carried + other.carried, self.unread + other.unread
        )

    def to_dict(self) -> dict[str, list[str]]:
        return {name: list(names) for name, names in vars(self).items()}
