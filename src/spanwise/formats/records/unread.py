"""What the keys that are not read seem to hold, so that no entities are passed over in silence."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.text import listing
from spanwise.formats.records import values
from spanwise.formats.records.fields import Fields, holds_entities, holds_spans, seems_a_reply
from spanwise.formats.records.forms import USE_FIELDS
from spanwise.formats.records.values import Note, ShapeError
from spanwise.formats.vocabulary import REPLY_KEYS, canonical, side_flag, side_of, span_keys
from spanwise.tags.parsing import is_outside

NAME_THE_KEY = "--tag-column names the key to read."
_MOVE_THEM = 'Put them under "spans", or say where their parts are with --field.'
_ENOUGH_RECORDS = 1000
_FEWEST_SHARED = 3

Record = Mapping[str, Any]


class Unread:
    """Looks at each record of one input. `where` gives the place of the record at hand."""

    def __init__(self, side: Side, note: Note, where: Callable[[], str]) -> None:
        self._side, self._note, self._where = side, note, where
        self.doubt: InputError | None = None
        """What to say if the input turns out to yield no entity."""
        self.reply_key: str | None = None
        """Where predictions also hold a model's replies."""
        self._has_positions, self._records = False, 0
        self._overlaps: dict[tuple[Any, Any], _Overlap] = {}

    def beside_entities(self, record: Record, fields: Fields, key: Any) -> None:
        self._records += 1
        is_sampled = self._records <= _ENOUGH_RECORDS
        may_be_gold = is_sampled and self._side == "pred" and not side_of(key)
        if may_be_gold and not self.reply_key and (found := fields.other_reply(record, key)):
            self.reply_key = str(found)
        for other in (each for each in fields.lookalikes if each != key):
            if may_be_gold and not side_of(other):
                if (key, other) not in self._overlaps:
                    self._overlaps[key, other] = _Overlap(self._where())
                self._overlaps[key, other].add(record[key], record[other])
            if holds_entities(record[other]):
                summary = f"Records read from {quote(key)} that also hold {quote(other)}"
                self._note("other_entities", summary, NAME_THE_KEY, level="warning")
                self.pass_over(key, quote(other), "tag-column", other)
                if is_sampled and not side_of(other):
                    self._has_positions |= holds_spans(record[other])

    def without_entities(self, record: Record, fields: Fields, key: Any, is_prodigy: bool) -> None:
        """For a record that has null under `key`, or no such key."""
        if key is None:
            self._refuse_unknown_keys(record, fields, is_prodigy)
        # Prodigy leaves the key out where nothing was marked.
        if not is_prodigy and canonical(key) not in REPLY_KEYS:
            summary = "Records with no list of entities, read as having none"
            advice = NAME_THE_KEY if key is None else ""
            self._note("entities_absent", summary, advice, level="warning")

    def pass_over(self, key: Any, what: str, option: str, value: Any) -> None:
        self.doubt = self.doubt or InputError(
            f"there is no entity under {quote(key)}, but {what} seems to hold some",
            f"Read those with {side_flag(self._side, option, value)}. If there really are none, "
            f"name {quote(key)} with --tag-column.",
            self._where(),
        )

    def refuse_no_entities(self, has_replies: bool) -> None:
        """Some replies yield their entities only once gold is known."""
        if self.doubt and (self._has_positions or not has_replies):
            raise self.doubt

    def refuse_rivals(self) -> None:
        """Predictions are often saved beside gold, which keeps the usual key."""
        for (key, other), overlap in self._overlaps.items():
            if overlap.are_rivals:
                flags = (side_flag("pred", "tag-column", each) for each in (other, key))
                raise InputError(
                    f"{quote(key)} and {quote(other)} both hold entities, and nothing shows which "
                    "are the predictions",
                    f"Choose with {' or '.join(flags)}.",
                    overlap.where,
                )

    def _refuse_unknown_keys(self, record: Record, fields: Fields, is_prodigy: bool) -> None:
        for other in (*fields.lookalikes, *fields.extras):
            is_sure = holds_entities(record[other], or_strings=not is_prodigy)
            if not (is_sure or (self.doubt is None and seems_a_reply(record[other]))):
                continue
            cause = f"the entities seem to be under {quote(other)}, which is not a key read here"
            if type(record[other]) is not str:
                raise ShapeError(cause, f"{_MOVE_THEM} {USE_FIELDS}")
            remedy = f"Read it with {side_flag(self._side, 'tag-column', other)}."
            self.doubt = InputError(cause, remedy, self._where())
            if is_sure:
                raise self.doubt
        if self.doubt is None and self._side == "pred" and not is_prodigy:
            self._doubt_strings(record, fields)
        if holds_spans(record.get(fields.meta)):
            cause = f"the entities seem to be under {quote(fields.meta)}, which is for metadata"
            raise ShapeError(cause, _MOVE_THEM)
        if fields.text is None and fields.words is None:
            raise ShapeError(
                "this record has no text, tokens or entities under a known key "
                f"(it has: {listing(map(quote, record)) or 'none'})",
                f'Give each record "text" and "spans", or "tokens" and "tags". {USE_FIELDS}',
            )

    def _doubt_strings(self, record: Record, fields: Fields) -> None:
        """Predictions may leave their list out where it is empty, but hardly in every record."""
        strings = [key for key in fields.extras if key != fields.id and type(record[key]) is str]
        if filled := [key for key in strings if record[key].strip()]:
            flag = side_flag(self._side, "tag-column", max(filled, key=lambda x: len(record[x])))
            self.doubt = InputError(
                "no record has entities under a known key, and these keys were not read: "
                + listing(map(quote, filled)),
                'Give each record "spans", which may be empty. '
                f"To read a key as a model's reply, add {flag}. {USE_FIELDS}",
                self._where(),
            )


@dataclass
class _Overlap:
    """How far the key being read and another mark the same things."""

    where: str
    own: int = 0
    other: int = 0
    shared: int = 0

    def add(self, own: Any, other: Any) -> None:
        marks = _marks(own), _marks(other)
        self.own += len(marks[0])
        self.other += len(marks[1])
        self.shared += len(marks[0] & marks[1])

    @property
    def are_rivals(self) -> bool:
        """Levels of nesting and finer labels share next to nothing, and a copy shares all."""
        most = max(self.own, self.other)
        return max(most / 3, _FEWEST_SHARED) <= self.shared < most


def _marks(entities: Any) -> set[Hashable]:
    entities, marks = values.plain(entities), set[Hashable]()
    for index, item in enumerate(entities if isinstance(entities, list) else ()):
        if isinstance(item, Mapping):
            keys = span_keys(tuple(item))
            if keys.label is not None:
                marks.add(repr([item.get(key) for key in (keys.start or keys.text, keys.label)]))
        elif isinstance(item, (list, tuple)):
            marks.add(repr(item[:3]))
        elif (type(item) is str and not is_outside(item)) or (type(item) is int and item > 0):
            marks.add((index, item))
    return marks
