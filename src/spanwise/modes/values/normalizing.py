"""From the strings of spans to the values that the set mode compares."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.items import both_sides, where_either
from spanwise.align.table import NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, count_rows, pack
from spanwise.core.attributes import coded, number_text, value_text
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.labels import label_key
from spanwise.core.messages import IN_SIDE, IS, SIDE_NAMES, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options, flag
from spanwise.core.options.scoring import EVERY_LABEL
from spanwise.core.text import without_accents
from spanwise.core.user_functions import ImportedFunction
from spanwise.modes.values.notations import NOTATIONS, Readings, looks_like_date, serial_date
from spanwise.modes.values.strings import Written
from spanwise.prepare.trim import trimmed_edges

_SIDES: tuple[Side, Side] = ("gold", "pred")
_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,99}\.[0-9]{0,99}0")


def _without_punctuation(text: str) -> str:
    """Spaces go with it, since tokenisers and writers space punctuation in many ways."""
    bare = "".join(each for each in text if unicodedata.category(each)[0] not in "PZ")
    return bare or text


# In the order in which they apply.
_TEXT_STEPS: dict[str, Callable[[str], str]] = {
    "article": lambda text: text[slice(*trimmed_edges(text, ("article",)))],
    "case": str.casefold,
    "accents": lambda text: unicodedata.normalize("NFC", without_accents(text)),
    "punctuation": _without_punctuation,
}


class Column(NamedTuple):
    """The dates, or the numbers, that one side has under one label."""

    side: Side
    label: str
    notation: str


@dataclass(frozen=True)
class Conventions(Additive):
    """What some documents show of how their columns are written, and what was made of that."""

    shown: frozenset[tuple[Column, str]] = frozenset()
    """The conventions that some value in a column can only be read under."""
    relied_on: frozenset[Column] = frozenset()
    """The columns in which such a convention settled another value."""
    taken_alike: frozenset[Column] = frozenset()
    """The unsettled columns in which a value took its reading from the other side's same text."""

    def __add__(self, other: Conventions) -> Conventions:
        both = super().__add__(other)
        for column in sorted(both.relied_on | both.taken_alike):
            own, opposite = both.settled(column), both.settled(_opposite(column))
            are_apart = None not in (own, opposite) and own != opposite
            if (column in both.relied_on and own is None) or (
                column in both.taken_alike and are_apart
            ):
                raise InputError(
                    f"the {column.notation}s under {quote(column.label)}{IN_SIDE[column.side]} "
                    "would be read in one way batch by batch, and in another all together",
                    _remedy(column),
                )
        return both

    def settled(self, column: Column) -> str | None:
        usual = NOTATIONS[column.notation].usual
        shown = [each for each in usual if (column, each) in self.shown]
        return shown[0] if len(shown) == 1 else None


def _opposite(column: Column) -> Column:
    return column._replace(side="pred" if column.side == "gold" else "gold")


def _remedy(column: Column) -> str:
    notation = NOTATIONS[column.notation]
    choices = " or ".join(f"{flag(notation.option)} {each}" for each in notation.usual)
    alone = flag(f"{column.side}_{notation.option}")
    return f"Say which with {choices}; {alone} says it for {SIDE_NAMES[column.side]} alone."


class Values(NamedTuple):
    """The normalised value of each row of `Written`."""

    code: Ints
    texts: list[str]
    """What `code` indexes."""
    is_exact: Bools
    """Numbers and dates, for which near is not good enough."""
    conventions: Conventions
    notices: list[Notice]


class _Form(NamedTuple):
    """A string as plain text, and as a number or a date if it is one."""

    text: str
    notation: str
    readings: Readings


@dataclass(frozen=True, eq=False)
class Normalizer:
    steps: Mapping[str, tuple[Any, ...]]
    """By label, and under `EVERY_LABEL` for all."""
    stated: Mapping[tuple[Side, str], str | None]
    """By side and notation, the convention that an option gave."""
    known: Conventions = field(default_factory=Conventions)

    @classmethod
    def of(cls, options: Options) -> Normalizer:
        steps = {
            label: tuple(
                ImportedFunction(step) if isinstance(step, str) and ":" in step else step
                for step in given
            )
            for label, given in (options.normalize or {}).items()
        }
        stated = {
            (side, name): getattr(options.reading(side), notation.option)
            for side in _SIDES
            for name, notation in NOTATIONS.items()
        }
        for (_, name), convention in stated.items():
            if convention and not any(name in each for each in steps.values()):
                raise InputError(
                    f"{flag(NOTATIONS[name].option)} has no {name}s to read",
                    f"Add --normalize {name}, or --normalize LABEL={name}.",
                )
        return cls(steps, stated)

    def values(self, alignment: Alignment, written: Written) -> Values:
        written, serials = _with_serial_dates(alignment, written)
        plain = _evened(written.strings)
        if self.steps or written.is_number.any():
            values = _Table(self, alignment, written._replace(strings=plain)).values()
            return values._replace(notices=values.notices + serials)
        code, texts = (np.arange(len(plain)), plain) if plain is written.strings else coded(plain)
        return Values(code[written.string], texts, written.is_number, self.known, serials)

    def steps_of(self, label: str) -> list[Any]:
        """A label's own steps, however the option spells it."""
        key = label_key(label)
        return [step for name, own in self.steps.items() if label_key(name) == key for step in own]

    def form(self, text: str, label: str, is_number: bool) -> _Form:
        steps = (*self.steps.get(EVERY_LABEL, ()), *self.steps_of(label))
        for function in filter(callable, steps):
            returned = function(text)
            if (made := returned if isinstance(returned, str) else value_text(returned)) is None:
                raise InputError(
                    f"the function of --normalize returned nothing for {quote(text)}",
                    "Return a string or a number, or the string as it came.",
                )
            text = made
        for name, notation in NOTATIONS.items():
            is_read = name in steps and not (is_number and name == "number")
            if is_read and (readings := notation.read(text)):
                return _Form(text, name, readings)
        if is_number:
            return _Form(text, "number", {"": text})
        for name, step in _TEXT_STEPS.items():
            text = step(text) if name in steps else text
        return _Form(text, "", {})


def _with_serial_dates(alignment: Alignment, written: Written) -> tuple[Written, list[Notice]]:
    """A spreadsheet may save 2024-04-03 as 45385. The other side's date in that field shows it."""
    serials = {at: day for at, text in enumerate(written.strings) if (day := serial_date(text))}
    if not serials:
        return written, []
    spans = both_sides(alignment).take(written.span)
    cell = 2 * pack(spans.doc, spans.label) + (written.span >= len(alignment.gold.spans))
    is_date = np.array(list(map(looks_like_date, written.strings)))[written.string]
    rows = np.isin(written.string, list(serials)) & np.isin(cell ^ 1, cell[is_date])
    strings = [*written.strings, *(serials[at] for at in written.string[rows].tolist())]
    string = written.string.copy()
    string[rows] = np.arange(len(written.strings), len(strings))
    code, distinct = coded(strings)
    notice = Notice.of_rows(
        "serial_dates",
        f"{how_many('date is', 'dates are')} a spreadsheet's serial number, read as YYYY-MM-DD.",
        lambda row: where_either(alignment, written.span[row]),
        rows,
        "--normalize date compares dates in any spelling.",
        level="warning",
    )
    is_number = written.is_number & ~rows
    return written._replace(string=code[string], strings=distinct, is_number=is_number), [notice]


def _evened(strings: list[str]) -> list[str]:
    """With whitespace and compatibility forms evened out; the same list if all are so already."""
    joined = "|".join(["", *strings, ""])
    is_even = joined.isprintable() and not any(each in joined for each in ("  ", "| ", " |"))
    if is_even and unicodedata.is_normalized("NFKC", joined):
        return strings
    return [" ".join(unicodedata.normalize("NFKC", each).split()) for each in strings]


class _Table:
    """One batch's distinct strings by side and label, so that each is normalised once."""

    def __init__(self, normalizer: Normalizer, alignment: Alignment, written: Written) -> None:
        self._normalizer, self._alignment = normalizer, alignment
        self._span, string, plain, self._is_number = written
        spans = both_sides(alignment).take(self._span)
        self._cell = pack(spans.doc, spans.label)
        columns = (self._span >= len(alignment.gold.spans), spans.label, string, self._is_number)
        _, self._first, self._entry = np.unique(
            pack(*columns), return_index=True, return_inverse=True
        )
        forms: dict[tuple[str, str, bool], _Form] = {}
        self._entries: list[tuple[Column, _Form]] = []
        for side, label, code, typed in zip(
            *(each[self._first].tolist() for each in columns), strict=True
        ):
            key = (plain[code], spans.labels[label], typed)
            form = forms.get(key) or forms.setdefault(key, normalizer.form(*key))
            self._entries.append((Column(_SIDES[side], key[1], form.notation), form))
        shown = set()
        for column, form in self._entries:
            stated = normalizer.stated.get((column.side, column.notation))
            if len(fitting := [stated] if stated else _fitting(form)) == 1:
                shown.add((column, fitting[0]))
        self._conventions = Conventions(normalizer.known.shown | shown)
        self._relied_on: set[Column] = set()
        self._taken_alike: set[Column] = set()

    def values(self) -> Values:
        read = [self._read(column, form) for column, form in self._entries]
        codes = {text: code for code, text in enumerate(dict.fromkeys(filter(None, read)))}
        codes.setdefault("", len(codes))
        code = np.array([NONE if each is None else codes[each] for each in read], np.int64)
        code = code[self._entry]
        self._read_in_context(code, read, codes)
        self._match_given_numbers(code, codes)
        is_exact = np.array([bool(form.notation) for _, form in self._entries], bool)
        conventions = Conventions(
            self._conventions.shown, frozenset(self._relied_on), frozenset(self._taken_alike)
        )
        return Values(code, list(codes), is_exact[self._entry], conventions, list(self._notices()))

    def _read(self, column: Column, form: _Form) -> str | None:
        """Read a number or a date.

        None for a value that neither an option nor its column settles.
        """
        readings = form.readings
        if not readings or "" in readings:
            return readings.get("", form.text)
        if (stated := self._normalizer.stated[column.side, column.notation]) in readings:
            return readings[str(stated)]
        if len(possible := _possible(form)) == 1:
            return possible.pop()
        if settled := self._conventions.settled(column):
            self._relied_on.add(column)
            return readings[settled]
        return None

    def _read_in_context(self, code: Ints, read: list[str | None], codes: dict[str, int]) -> None:
        """An unsettled value equals the same text on the other side. Beyond that, it may stay
        unsettled only if no reading of it would match anything in its document."""
        rows = np.flatnonzero(np.isin(self._cell, self._cell[code == NONE]))
        cells: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for row, cell, entry in zip(
            *(each.tolist() for each in (rows, self._cell[rows], self._entry[rows])), strict=True
        ):
            cells[cell].append((row, entry))
        for members in cells.values():
            entries = {entry for _, entry in members}
            known = {str(read[entry]) for entry in entries if read[entry] is not None}
            alike = {
                (self._entries[entry][0], _spelt_out(self._entries[entry][1])): read[entry]
                for entry in entries
            }
            offered = {
                (self._entries[entry][0].side, reading)
                for entry in entries
                if read[entry] is None
                for reading in _possible(self._entries[entry][1])
            }
            for row, entry in (each for each in members if read[each[1]] is None):
                column, form = self._entries[entry]
                twin = (_opposite(column), _spelt_out(form))
                value = alike.get(twin)
                if twin in alike:
                    self._taken_alike.add(column)
                elif any((twin[0].side, reading) in offered for reading in _possible(form)):
                    raise self._two_readings(row, column, form)
                if value is None and known & _possible(form):
                    raise self._two_readings(row, column, form)
                code[row] = codes.setdefault(value or twin[1], len(codes))

    def _two_readings(self, row: int, column: Column, form: _Form) -> InputError:
        first, second = map(quote, sorted(_possible(form)))
        return InputError(
            f"the {column.notation} {quote(form.text)} may be {first} or {second}, and the other "
            f"values under {quote(column.label)}{IN_SIDE[column.side]} do not settle which",
            _remedy(column),
            where_either(self._alignment, self._span[row]),
        )

    def _match_given_numbers(self, code: Ints, codes: dict[str, int]) -> None:
        """A number keeps no trailing zeros, so the text 12.50 has to equal the number 12.5."""
        if not self._is_number.any():
            return
        shorter = np.array(
            [
                codes.get(number_text(Decimal(text)), own)
                if _PLAIN_DECIMAL.fullmatch(text)
                else own
                for text, own in codes.items()
            ]
        )[code]
        key = pack(self._cell, shorter)
        rows = np.isin(key, key[self._is_number])
        code[rows] = shorter[rows]

    def _notices(self) -> Iterator[Notice]:
        counts = count_rows(self._entry)[1].tolist()
        for entry in np.argsort(self._first).tolist():
            column, form = self._entries[entry]
            wanted = [n for n in NOTATIONS if n in self._normalizer.steps_of(column.label)]
            if wanted and not form.notation:
                where = where_either(self._alignment, self._span[self._first[entry]])
                yield Notice(
                    "values_not_read",
                    counts[entry],
                    f"{how_many('value')}{IN_SIDE[column.side]} {IS} no {' or '.join(wanted)}, "
                    "and compared as text.",
                    "A function in --normalize can rewrite them first.",
                    f"{quote(form.text)} at {where}",
                    level="warning",
                )


def _fitting(form: _Form) -> list[str]:
    """The usual conventions under which a value can be read."""
    usual = NOTATIONS[form.notation].usual if form.notation else ()
    return [each for each in usual if each in form.readings]


def _possible(form: _Form) -> set[str]:
    return {form.readings[each] for each in _fitting(form) or form.readings}


def _spelt_out(form: _Form) -> str:
    """The same for two texts that mean the same under every convention."""
    return " or ".join(form.readings[each] for each in _fitting(form))
