"""What a mode finds beside its score."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from spanwise.core.adding import Additive
from spanwise.core.json_values import plain
from spanwise.core.notices import Notice, merge_notices
from spanwise.render.blocks import Block
from spanwise.run.display import Display


@dataclass(frozen=True, kw_only=True)
class ModeDetail(Additive):
    """The base of a mode's further figures. The details of two batches add."""

    _keys: ClassVar[tuple[str, ...]]
    """The attributes that its JSON has."""
    _notices: tuple[Notice, ...] = field(default=(), repr=False)
    _display: Display | None = field(default=None, repr=False, compare=False)
    """What hides users' text. It is set once all batches are added."""

    @property
    def notices(self) -> tuple[Notice, ...]:
        return merge_notices([*self._notices, *self._final_notices()])

    def _final_notices(self) -> Iterable[Notice]:
        """The notices that only all documents together can give."""
        return ()

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        return {name: _as_json(getattr(self, name)) for name in self._keys}


def _as_json(value: Any) -> Any:
    """JSON values for a figure, a mapping of figures, or a list of named tuples."""
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    return [row._asdict() for row in value] if isinstance(value, list) else plain(value)
