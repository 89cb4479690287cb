"""The attributes mode, and each attribute's accuracy and confusions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.items import ItemMode, Items, Judgement, barred, both_sides, with_duplicates
from spanwise.align.scores import Score, score_of
from spanwise.align.table import NONE, Alignment, once_per_alignment
from spanwise.core.arrays import Bools, Ints, objects, pack
from spanwise.core.attributes import attribute_names, coded, coded_texts, values_of
from spanwise.core.choices import SIDES, Side
from spanwise.core.exceptions import InputError
from spanwise.core.fields import field_listing
from spanwise.core.json_values import Fields
from spanwise.core.messages import IN_SIDE, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import printable
from spanwise.modes.details import ModeDetail
from spanwise.render.blocks import Block, Heading, Paragraph, Style, Styled, Table, Text
from spanwise.render.figures import amount, counted, percent
from spanwise.render.links import Link, mode_link
from spanwise.stats.bounds import share

NO_VALUE = "(none)"
_MOST_IN_A_MATRIX = 8
_MOST_CONFUSIONS = 10

Confusions = Counter[tuple[str | None, str | None]]


@dataclass(frozen=True)
class AttributeScore(Fields):
    """One attribute on the spans whose boundaries and label are right."""

    spans: int
    right: int
    accuracy: float
    confusion: Mapping[str, Mapping[str, int]]
    """By gold's value and then the predicted one, the commonest first."""
    by_value: Mapping[str, Score] = field(repr=False)


@dataclass(frozen=True)
class AttributesDetail(ModeDetail):
    """The further figures of the attributes mode."""

    _keys = ("attributes",)
    _confusions: Mapping[str, Confusions] = field(repr=False)
    _spans: Counter[Side] = field(repr=False)
    _given: frozenset[tuple[Side, str, bool]] = field(repr=False)
    """That a side has an attribute, and whether as true or false."""
    _other_names: frozenset[str] = field(repr=False)

    @property
    def attributes(self) -> dict[str, AttributeScore]:
        """By the names that `same` gave."""
        return {name: self._score(name) for name in self._confusions}

    def _shown_values(self, name: str) -> dict[str | None, str]:
        """What to call each value of an attribute, the commonest first."""
        absent, totals = "false" if self._is_switch(name) else None, Counter[str | None]()
        for pair, count in self._confusions[name].items():
            for value in pair:
                totals[value] += count
        ranked = sorted(totals, key=lambda value: (-totals[value], value or absent or ""))
        private = [value for value in ranked if value and value != "true"]
        hidden = self._display.attribute_values(private) if self._display else {}
        return {x: hidden.get(x, x) if x else absent or NO_VALUE for x in ranked}

    def _score(self, name: str) -> AttributeScore:
        """One attribute's accuracy, its confusions, and the score of each of its values."""
        pairs, shown = self._confusions[name], self._shown_values(name)
        rank = {value: index for index, value in enumerate(shown)}
        confusion: dict[str, dict[str, int]] = {}
        counts = dict.fromkeys(shown, Counts())
        for gold, predicted in sorted(pairs, key=lambda pair: (rank[pair[0]], rank[pair[1]])):
            count = pairs[gold, predicted]
            confusion.setdefault(shown[gold], {})[shown[predicted]] = count
            credit = count if gold == predicted else 0
            counts[gold] += Counts(gold=count, gold_credit=credit)
            counts[predicted] += Counts(predicted=count, predicted_credit=credit)
        right, spans = sum(pairs[value, value] for value in shown), pairs.total()
        by_value = {shown[value]: score_of(each, whole=True) for value, each in counts.items()}
        return AttributeScore(spans, right, share(right, spans), confusion, by_value)

    def _is_switch(self, name: str) -> bool:
        """Whether the attribute is only ever true or false."""
        return {is_switch for _, key, is_switch in self._given if key == name} == {True}

    def _lacking(self) -> list[tuple[Side, str]]:
        """Each side and attribute such that the side has spans, but none with the attribute."""
        given = {(side, name) for side, name, _ in self._given}
        sides = [side for side in SIDES if self._spans[side]]
        return [(x, name) for name in self._confusions for x in sides if (x, name) not in given]

    def _final_notices(self) -> Iterator[Notice]:
        for side, name in self._lacking():
            summary = (
                f"No span{IN_SIDE[side]} has {printable(name)}, so it is read as false for "
                f"{how_many('span')}."
            )
            yield Notice("attribute_absent", self._spans[side], summary, level="warning")

    def _facets(
        self, mode: ItemMode, alignment: Alignment, *items: Ints
    ) -> dict[str, dict[str, Bools]]:
        """What a page tells apart in pairs of items, either of which may be `NONE`."""
        judgement = mode.judgement(alignment)
        is_pair = (items[0] != NONE) & (items[1] != NONE)
        verdicts, in_gold, in_pred, either = {}, {}, {}, {}
        for at, (name, score) in enumerate(self.attributes.items()):
            shown = self._shown_values(name)
            names = objects([shown.get(each[at]) for each in judgement.values])
            gold, predicted = (names[judgement.items.value[each]] for each in items)
            verdicts[f"{name} right"] = is_pair & (gold == predicted)
            verdicts[f"{name} wrong"] = is_pair & (gold != predicted)
            values = [*score.by_value]
            if len(values) > _MOST_IN_A_MATRIX:
                values = [x for _, *pair in _confused(score)[:_MOST_CONFUSIONS] for x in pair]
            for value in values:
                key = f"{name}={value}"
                in_gold[key] = is_pair & (gold == value)
                in_pred[key] = is_pair & (predicted == value)
                either[key] = in_gold[key] | in_pred[key]
        sides = {"gold_detail": in_gold, "pred_detail": in_pred, "either_detail": either}
        return {"detail": verdicts, **sides}

    def _blocks(self) -> list[Block]:
        return [block for each in self.attributes.items() for block in _attribute_blocks(*each)]


def _confused(score: AttributeScore) -> list[tuple[int, str, str]]:
    """Each confusion as its count, gold's value and the predicted one, the commonest first."""
    cells = [(n, gold, x) for gold, row in score.confusion.items() for x, n in row.items()]
    return sorted((cell for cell in cells if cell[1] != cell[2]), key=lambda cell: -cell[0])


def _attribute_blocks(name: str, score: AttributeScore) -> list[Block]:
    """An attribute's accuracy, and its matrix or, if it has many values, commonest confusions."""
    items = mode_link(AttributesMode.name)
    right, wrong = f"{name} right", f"{name} wrong"

    def having(gold: str | None = None, predicted: str | None = None) -> Link:
        """The link to the items with these values of the attribute."""
        return items.where(
            gold_detail=gold and f"{name}={gold}", pred_detail=predicted and f"{name}={predicted}"
        )

    summary: Text = [
        *("Accuracy ", items.where(detail=wrong).on(percent(score.accuracy))),
        *(": right on ", items.where(detail=right).count(score.right), " of the "),
        items.where(detail=(right, wrong)).count(score.spans, counted(score.spans, "span")),
        " with the right boundaries and label.",
    ]
    blocks: list[Block] = [Heading(f"Attribute {name}"), Paragraph(summary)]
    values = list(score.by_value)
    rows: list[list[Text]] = []
    if len(values) <= _MOST_IN_A_MATRIX:
        for gold, each in score.by_value.items():
            cells: list[Text] = []
            for value in values:
                count = score.confusion.get(gold, {}).get(value, 0)
                style: Style = "dim" if not count else "good" if value == gold else "bad"
                cells.append(having(gold, value).count(count, Styled(amount(count), style)))
            ratios = (
                having(predicted=gold).where(detail=wrong).on(percent(each.precision)),
                having(gold).where(detail=wrong).on(percent(each.recall)),
                items.where(either_detail=f"{name}={gold}", detail=wrong).on(percent(each.f1)),
            )
            rows.append([gold, *cells, *ratios])
        header = ["Gold \\ predicted", *values, "Precision", "Recall", "F1"]
        return blocks + ([Table(header, rows)] if rows else [])
    confused = _confused(score)
    rows = [[having(a, b).count(count), a, b] for count, a, b in confused[:_MOST_CONFUSIONS]]
    blocks += [Table(["Times", "Gold", "Predicted"], rows, "rl")] if rows else []
    if len(confused) > len(rows):
        rest = (
            f"These are the {len(rows)} commonest confusions; --json lists all {len(confused):,}."
        )
        blocks.append(Paragraph(Styled(rest, "dim")))
    return blocks


@dataclass(frozen=True, eq=False)
class AttributesMode(ItemMode):
    """A span without an attribute equals one for which it is false, as brat and others write it."""

    keys: tuple[str, ...]
    name = "attributes"
    meaning = "same span, label and attributes"

    @classmethod
    def of(cls, options: Options) -> AttributesMode:
        if options.same is None:
            raise InputError(
                "the attributes mode has no attributes to compare", "Name them with --same KEY,KEY."
            )
        return cls(options.same)

    @once_per_alignment
    def judgement(self, alignment: Alignment) -> Judgement:
        """Judge each span by its place, its label and the values of the chosen attributes."""
        span, attributes = with_duplicates(alignment)
        first_predicted = np.searchsorted(span, len(alignment.gold.spans))
        columns, given = [], set()
        for key in self.keys:
            code, texts = coded_texts(values_of(attributes, key))
            column = objects(texts)[code]
            for side, own in zip(SIDES, np.split(column, [first_predicted]), strict=True):
                given |= {(side, key, text in ("true", "false")) for text in set(own) - {None}}
            column[column == "false"] = None
            columns.append(column.tolist())
        value, values = coded(list(zip(*columns, strict=True)))
        place = pack(both_sides(alignment).identity(), barred(alignment))[span]
        items = Items(span, place, value, place, np.ones(len(span), bool))
        return Judgement.of(alignment, items, values, frozenset(given))

    def spelling(self, judgement: Judgement, item: int, hide: Callable[[Any], Any]) -> str | None:
        """An item's attributes as KEY=VALUE, with all values but true passed through `hide`."""

        def shown(value: str | None) -> str:
            if value is None:
                return NO_VALUE
            return value if value == "true" else hide(value) or "…"

        pairs = zip(self.keys, judgement.value_of(item), strict=True)
        return ", ".join(f"{key}={shown(value)}" for key, value in pairs)

    def detail(self, alignment: Alignment) -> AttributesDetail:
        """For each attribute, how often each gold value meets each predicted one."""
        judgement = self.judgement(alignment)
        pairs = judgement.confusions()
        right = objects(judgement.values)[judgement.items.value[judgement.is_right]]
        # Both sides have each right item.
        pairs.update({(value, value): count // 2 for value, count in Counter(right).items()})
        confusions: dict[str, Confusions] = {key: Counter() for key in self.keys}
        for (gold, predicted), count in pairs.items():
            for at, key in enumerate(self.keys):
                confusions[key][gold[at], predicted[at]] += count
        sides = (alignment.gold.spans, alignment.pred.spans)
        return AttributesDetail(
            confusions,
            Counter(dict(zip(SIDES, map(len, sides), strict=True))),
            judgement.found,
            frozenset(attribute_names(*sides)),
        )

    def refuse(self, detail: AttributesDetail) -> None:
        """Stop if a side lacks an attribute altogether, unless that is only ever true or false."""
        for side, name in detail._lacking():
            if not detail._is_switch(name):
                known = field_listing(sorted(detail._other_names))
                raise InputError(
                    f"no span{IN_SIDE[side]} has the attribute {name!r} that --same names",
                    "Give both sides' spans that key, or name one that both have"
                    + (f". The spans have: {known}." if known else "."),
                )
