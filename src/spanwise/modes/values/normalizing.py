"""From the strings of spans to the values that the set mode compares."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.items import both_sides, span_strings, where_either, with_duplicates
from spanwise.align.table import Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, Objects, objects, pack
from spanwise.core.attributes import NUMBER, WRITTEN, coded, number_text, value_text, values_of
from spanwise.core.choices import SIDES, Side
from spanwise.core.exceptions import InputError
from spanwise.core.labels import EVERY_LABEL, label_key
from spanwise.core.messages import IN_SIDE, IS, SIDE_NAMES, how_many, quote
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options, flag
from spanwise.core.plugins import ImportedFunction
from spanwise.core.text import squeezed, without_accents
from spanwise.modes.values.notations import NOTATIONS, Readings, looks_like_date, serial_date
from spanwise.prepare.trim import trimmed_edges

_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,99}\.[0-9]{0,99}0")


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _without_punctuation(text: str) -> str:
    """Remove punctuation, and spaces too, as those vary around it. Keep a text of only those."""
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

    @property
    def opposite(self) -> Column:
        return self._replace(side="pred" if self.side == "gold" else "gold")

    @property
    def remedy(self) -> str:
        """How to say which way the column is written."""
        notation = NOTATIONS[self.notation]
        choices = " or ".join(f"{flag(notation.option)} {each}" for each in notation.usual)
        alone = flag(f"{self.side}_{notation.option}")
        return f"Say which with {choices}; {alone} says it for {SIDE_NAMES[self.side]} alone."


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
            own, opposite = both.settled(column), both.settled(column.opposite)
            are_apart = None not in (own, opposite) and own != opposite
            lost_its_convention = column in both.relied_on and own is None
            if lost_its_convention or (column in both.taken_alike and are_apart):
                raise InputError(
                    f"the {column.notation}s under {quote(column.label)}{IN_SIDE[column.side]} "
                    "would be read in one way batch by batch, and in another all together",
                    column.remedy,
                )
        return both

    def settled(self, column: Column) -> str | None:
        """The column's convention, if its values show just one."""
        usual = NOTATIONS[column.notation].usual
        shown = [each for each in usual if (column, each) in self.shown]
        return shown[0] if len(shown) == 1 else None


class Values(NamedTuple):
    """A row for each span of both sides and for each of its duplicates, gold's first."""

    span: Ints
    cell: Ints
    """The same for the rows of one document and label."""
    written: Objects
    code: Ints
    """The normalised value, as an index into `texts`."""
    texts: list[str]
    is_exact: Bools
    """Numbers and dates, for which near is not good enough."""
    conventions: Conventions
    notices: tuple[Notice, ...]


class _Entry(NamedTuple):
    """One distinct string of a column, and its readings if it is a number or a date."""

    column: Column
    text: str
    readings: Readings

    @property
    def fitting(self) -> list[str]:
        """The usual conventions under which it can be read."""
        usual = NOTATIONS[self.column.notation].usual if self.readings else ()
        return [each for each in usual if each in self.readings]

    @property
    def possible(self) -> set[str]:
        return {self.readings[each] for each in self.fitting or self.readings}

    @property
    def spelt_out(self) -> str:
        """The same for two texts that mean the same under every convention."""
        return " or ".join(self.readings[each] for each in self.fitting)


@dataclass(frozen=True, eq=False)
class Normalizer:
    """What --normalize and the options for dates and numbers ask for."""

    steps: Mapping[str, tuple[Any, ...]]
    """By label, and under `EVERY_LABEL` for all."""
    stated: Mapping[tuple[Side, str], str | None]
    """By side and notation, the convention that an option gave."""
    known: Conventions = field(default_factory=Conventions)

    @classmethod
    def of(cls, options: Options) -> Normalizer:
        """The normaliser that the options ask for. A convention for no step is refused."""
        steps = {
            label: tuple(
                ImportedFunction(step) if isinstance(step, str) and ":" in step else step
                for step in given
            )
            for label, given in (options.normalize or {}).items()
        }
        stated = {
            (side, name): getattr(options.reading(side), notation.option)
            for side in SIDES
            for name, notation in NOTATIONS.items()
        }
        for (_, name), convention in stated.items():
            if convention and not any(name in each for each in steps.values()):
                raise InputError(
                    f"{flag(NOTATIONS[name].option)} has no {name}s to read",
                    f"Add --normalize {name}, or --normalize LABEL={name}.",
                )
        return cls(steps, stated)

    def values(self, alignment: Alignment) -> Values:
        """Normalise the strings of both sides' spans, each distinct one once."""
        span, written, is_number = _written_values(alignment)
        spans, is_predicted = both_sides(alignment).take(span), span >= len(alignment.gold.spans)
        cell = pack(spans.doc, spans.label)

        def where(row: int) -> str:
            return where_either(alignment, span[row])

        strings = written.copy()
        serials = _replace_serial_dates(strings, is_number, 2 * cell + is_predicted, where)
        code, texts = coded(strings.tolist())
        recoded, texts = coded(list(map(_tidied, texts)))
        code = recoded[code]
        if not (self.steps or is_number.any()):
            return Values(span, cell, written, code, texts, is_number, self.known, (serials,))

        columns = (is_predicted, spans.label, code, is_number)
        _, first, entry_of = np.unique(pack(*columns), return_index=True, return_inverse=True)
        entries, form = [], cache(self._form)
        for side, label, at, typed in zip(*(x[first].tolist() for x in columns), strict=True):
            text, notation, readings = form(texts[at], spans.labels[label], typed)
            column = Column(SIDES[side], spans.labels[label], notation)
            entries.append(_Entry(column, text, readings))
        read, conventions = self._read(entries)
        values, of_rows = objects(read)[entry_of], objects(entries)[entry_of]
        conventions = replace(
            conventions, taken_alike=_read_in_context(values, of_rows, cell, where)
        )
        if is_number.any():
            _match_given_numbers(values, is_number, cell)
        is_exact = np.array([bool(each.readings) for each in entries], bool)[entry_of]
        notices = merge_notices([serials, *self._not_read(entries, first, entry_of, where)])
        return Values(span, cell, written, *coded(values.tolist()), is_exact, conventions, notices)

    def value(self, string: str, label: str, side: Side) -> str:
        """Normalise one string on its own, with no other values to tell how it is written."""
        text, notation, readings = self._form(_tidied(string), label, False)
        entry = _Entry(Column(side, label, notation), text, readings)
        [value], _ = self._read([entry])
        return entry.spelt_out if value is None else value

    def steps_of(self, label: str) -> list[Any]:
        """A label's own steps, however the option spells it."""
        key = label_key(label)
        return [step for name, own in self.steps.items() if label_key(name) == key for step in own]

    def _form(self, text: str, label: str, is_number: bool) -> tuple[str, str, Readings]:
        """A string after its label's steps, with its notation and readings if it has any."""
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
                return text, name, readings
        if is_number:
            return text, "number", {"": text}
        for name, step in _TEXT_STEPS.items():
            text = step(text) if name in steps else text
        return text, "", {}

    def _read(self, entries: list[_Entry]) -> tuple[list[str | None], Conventions]:
        """Each entry's value, or None if neither an option nor its column settles it."""
        stated = [self.stated.get((each.column.side, each.column.notation)) for each in entries]
        shown = set(self.known.shown)
        for entry, convention in zip(entries, stated, strict=True):
            if convention or len(entry.fitting) == 1:
                shown.add((entry.column, convention or entry.fitting[0]))
        conventions, relied_on = Conventions(frozenset(shown)), set()

        def value(entry: _Entry, convention: str | None) -> str | None:
            column, text, readings = entry
            if not readings or "" in readings:
                return readings.get("", text)
            if convention and convention in readings:
                return readings[convention]
            if len(entry.possible) == 1:
                return entry.possible.pop()
            if settled := conventions.settled(column):
                relied_on.add(column)
                return readings[settled]
            return None

        values = list(map(value, entries, stated))
        return values, replace(conventions, relied_on=frozenset(relied_on))

    def _not_read(
        self, entries: list[_Entry], first: Ints, entry_of: Ints, where: Callable[[int], str]
    ) -> Iterator[Notice]:
        """Warn of values that are not the number or date that their label's steps expect."""
        counts, steps_of = np.bincount(entry_of), cache(self.steps_of)
        for at in np.argsort(first).tolist():
            column, text, readings = entries[at]
            wanted = [name for name in NOTATIONS if name in steps_of(column.label)]
            if wanted and not readings:
                yield Notice(
                    "values_not_read",
                    int(counts[at]),
                    f"{how_many('value')}{IN_SIDE[column.side]} {IS} no {' or '.join(wanted)}, "
                    "and compared as text.",
                    "A function in --normalize can rewrite them first.",
                    f"{quote(text)} at {where(first[at])}",
                    level="warning",
                )


def _written_values(alignment: Alignment) -> tuple[Ints, Objects, Bools]:
    """For each row of `Values`: its span, its string, and whether the input gave a number."""
    strings = span_strings(alignment, "the set mode")
    sides = (alignment.gold.spans, alignment.pred.spans)
    if all(spans.attributes is None or spans.stated_text is None for spans in sides):
        return np.arange(len(strings)), strings, np.zeros(len(strings), bool)
    span, attributes = with_duplicates(alignment)
    strings, respelt = strings[span], objects(values_of(attributes, WRITTEN))
    for row in np.flatnonzero(respelt.astype(bool)).tolist():
        # Between tokens, spaces are the tokeniser's doing.
        text = str(respelt[row])
        if not (alignment.gold.has_words and squeezed(text) == squeezed(strings[row])):
            strings[row] = text
    pairs = zip(values_of(attributes, NUMBER), strings, strict=True)
    is_number = [type(x) in (int, float) and number_text(x) == text for x, text in pairs]
    return span, strings, np.array(is_number, bool)


def _replace_serial_dates(
    written: Objects, is_number: Bools, side_cell: Ints, where: Callable[[int], str]
) -> Notice:
    """Rewrite 45385 as 2024-04-03 in place, where the other side has a date in that field.

    Spreadsheets save dates so. `side_cell` differs only in its last bit between the two sides.
    """
    rows = np.zeros(len(written), bool)
    if any(map(serial_date, set(written))):
        code, strings = coded(written.tolist())
        days = objects(list(map(serial_date, strings)))[code]
        is_date = np.array(list(map(looks_like_date, strings)))[code]
        rows = days.astype(bool) & np.isin(side_cell ^ 1, side_cell[is_date])
        written[rows], is_number[rows] = days[rows], False
    summary = f"{how_many('date')} {IS} a spreadsheet's serial number, read as YYYY-MM-DD."
    advice = "--normalize date compares dates in any spelling."
    return Notice.of_rows("serial_dates", summary, where, rows, advice, level="warning")


def _read_in_context(
    values: Objects, entries: Objects, cell: Ints, where: Callable[[int], str]
) -> frozenset[Column]:
    """Fill in the values that are None, and return the columns that followed the other side.

    Such a value equals the same text on the other side. Beyond that, it may stay unsettled only
    if no reading of it would match anything in its cell.
    """
    cells: defaultdict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(np.isin(cell, cell[np.equal(values, np.array(None))])).tolist():
        cells[cell[row]].append(row)
    taken_alike = set()
    for rows in cells.values():
        unsettled = [row for row in rows if values[row] is None]
        known = set(values[rows])
        alike = {(entries[row].column, entries[row].spelt_out): values[row] for row in rows}
        offered = {(each.column.side, x) for each in entries[unsettled] for x in each.possible}
        for row in unsettled:
            entry, column = entries[row], entries[row].column
            twin = (column.opposite, entry.spelt_out)
            if twin in alike:
                taken_alike.add(column)
            is_offered = any((column.opposite.side, x) in offered for x in entry.possible)
            could_match = known & entry.possible or (is_offered and twin not in alike)
            if could_match and alike.get(twin) is None:
                first, second = map(quote, sorted(entry.possible))
                raise InputError(
                    f"the {column.notation} {quote(entry.text)} may be {first} or {second}, and "
                    f"the other values under {quote(column.label)}{IN_SIDE[column.side]} do not "
                    "settle which",
                    column.remedy,
                    where(row),
                )
            values[row] = alike.get(twin) or entry.spelt_out
    return frozenset(taken_alike)


def _match_given_numbers(values: Objects, is_number: Bools, cell: Ints) -> None:
    """Shorten the text 12.50 in place where its cell has the number 12.5, which keeps no zeros."""
    code, texts = coded(values.tolist())
    short = [number_text(Decimal(x)) if _PLAIN_DECIMAL.fullmatch(x) else x for x in texts]
    key = pack(cell, coded(short)[0][code])
    rows = np.isin(key, key[is_number])
    values[rows] = objects(short)[code[rows]]
