"""The attributes mode, and each attribute's accuracy and confusions."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.items import WRONG, ItemMode, Items, Judgement, barred, both_sides
from spanwise.align.scores import Score, score_of
from spanwise.align.table import NONE, Alignment
from spanwise.core.adding import Additive
from spanwise.core.arrays import Bools, Ints, count_rows, pack
from spanwise.core.attributes import attribute_names, coded, coded_texts, readings, values_of
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.fields import field_listing
from spanwise.core.json_values import plain
from spanwise.core.messages import IN_SIDE, how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.text import printable
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import amount, counted, percent
from spanwise.render.links import Link, mode_link
from spanwise.run.display import Display

NO_VALUE = "(none)"
_MOST_IN_A_MATRIX = 8
_MOST_CONFUSIONS = 10
_SIDES: tuple[Side, Side] = ("gold", "pred")

Confusions = Counter[tuple[str | None, str | None]]


@dataclass(frozen=True)
class AttributeScore:
    """One attribute on the spans whose boundaries and label are right."""

    spans: int
    right: int
    accuracy: float
    confusion: Mapping[str, Mapping[str, int]]
    """By gold's value and then the predicted one, the commonest first."""
    by_value: Mapping[str, Score] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class AttributesDetail(Additive):
    """The further figures of the attributes mode."""

    _confusions: Mapping[str, Confusions] = field(repr=False)
    _spans: Counter[Side] = field(repr=False)
    _given: frozenset[tuple[Side, str, bool]] = field(repr=False)
    """That a side has an attribute, and whether as true or false."""
    _other_names: frozenset[str] = field(repr=False)
    _display: Display | None = field(default=None, repr=False, compare=False)

    @property
    def attributes(self) -> dict[str, AttributeScore]:
        """By the names that `same` gave."""
        return {name: self._score(name) for name in self._confusions}

    def _pairs(self, name: str) -> tuple[Confusions, dict[str | None, str]]:
        """An attribute's confusions, and a name for each of its values, the commonest first."""
        absent = "false" if self._is_switch(name) else None
        pairs: Confusions = Counter()
        totals: Counter[str | None] = Counter()
        for (gold, predicted), count in self._confusions[name].items():
            pairs[gold or absent, predicted or absent] += count
            totals[gold or absent] += count
            totals[predicted or absent] += count
        ranked = sorted(totals, key=lambda value: (-totals[value], value or ""))
        shown = _shown_values(ranked, self._display)
        return pairs, {value: shown[value] for value in ranked}

    def _facets(
        self, mode: ItemMode, alignment: Alignment, *items: Ints
    ) -> dict[str, dict[str, Bools]]:
        """What a page tells apart in pairs of items, either of which may be `NONE`."""
        judgement = mode.judgement(alignment)
        is_pair = (items[0] != NONE) & (items[1] != NONE)
        facets: dict[str, dict[str, Bools]] = {"gold_detail": {}, "pred_detail": {}, "detail": {}}
        for at, (name, score) in enumerate(self.attributes.items()):
            shown, absent = self._pairs(name)[1], "false" if self._is_switch(name) else None
            names = np.array([shown.get(each[at] or absent) for each in judgement.values], object)
            gold, predicted = (names[judgement.items.value[each]] for each in items)
            facets["detail"][f"{name} right"] = is_pair & (gold == predicted)
            facets["detail"][f"{name} wrong"] = is_pair & (gold != predicted)
            values = [*score.by_value]
            if len(values) > _MOST_IN_A_MATRIX:
                values = [x for _, *pair in _confused(score)[:_MOST_CONFUSIONS] for x in pair]
            for value in values:
                facets["gold_detail"][f"{name}={value}"] = is_pair & (gold == value)
                facets["pred_detail"][f"{name}={value}"] = is_pair & (predicted == value)
        own, other = facets["gold_detail"], facets["pred_detail"]
        return facets | {"either_detail": {key: own[key] | other[key] for key in own}}

    def _score(self, name: str) -> AttributeScore:
        pairs, shown = self._pairs(name)
        ranked = [*shown]
        rank = {value: index for index, value in enumerate(ranked)}
        confusion: dict[str, dict[str, int]] = {}
        counts = dict.fromkeys(ranked, Counts())
        for gold, predicted in sorted(pairs, key=lambda pair: (rank[pair[0]], rank[pair[1]])):
            count = pairs[gold, predicted]
            confusion.setdefault(shown[gold], {})[shown[predicted]] = count
            right = count * (gold == predicted)
            counts[gold] += Counts(gold=count, gold_credit=right)
            counts[predicted] += Counts(predicted=count, predicted_credit=right)
        right, spans = int(sum(each.gold_credit for each in counts.values())), pairs.total()
        by_value = {shown[value]: score_of(each, whole=True) for value, each in counts.items()}
        return AttributeScore(
            spans, right, right / spans if spans else math.nan, confusion, by_value
        )

    def _is_switch(self, name: str) -> bool:
        return {is_switch for _, key, is_switch in self._given if key == name} == {True}

    def _lacking(self) -> list[tuple[Side, str]]:
        given = {each[:2] for each in self._given}
        wanted = ((side, name) for name in self._confusions for side in _SIDES)
        return [each for each in wanted if self._spans[each[0]] and each not in given]

    @property
    def notices(self) -> tuple[Notice, ...]:
        return merge_notices(
            Notice(
                "attribute_absent",
                self._spans[side],
                f"No span{IN_SIDE[side]} has {printable(name)}, so it is read as false for "
                f"{how_many('span')}.",
                level="warning",
            )
            for side, name in self._lacking()
        )

    def _shown(self, display: Display) -> AttributesDetail:
        return replace(self, _display=display)

    def _blocks(self) -> list[Block]:
        return [block for each in self.attributes.items() for block in _attribute_blocks(*each)]

    def to_dict(self) -> dict[str, Any]:
        return {"attributes": plain(self.attributes)}


def _shown_values(ranked: list[str | None], display: Display | None) -> dict[str | None, str]:
    shown: dict[str | None, str] = {None: NO_VALUE, "true": "true", "false": "false"}
    private = [value for value in ranked if value is not None and value not in shown]
    names = (
        display.attribute_values(private) if display else dict(zip(private, private, strict=True))
    )
    return {**shown, **names}  # type: ignore[dict-item]


def _confused(score: AttributeScore) -> list[tuple[int, str, str]]:
    confused = [
        (count, gold, predicted)
        for gold, counts in score.confusion.items()
        for predicted, count in counts.items()
        if gold != predicted
    ]
    return sorted(confused, key=lambda each: -each[0])


def _attribute_blocks(name: str, score: AttributeScore) -> list[Block]:
    items = mode_link(AttributesMode.name)
    right, wrong = f"{name} right", f"{name} wrong"

    def having(gold: str | None = None, predicted: str | None = None) -> Link:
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
                cell = Styled(
                    amount(count), ("good" if value == gold else "bad") if count else "dim"
                )
                cells.append(having(gold, value).count(count, cell))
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

    def judge(self, alignment: Alignment) -> Judgement:
        gold, pred = (readings(side.spans) for side in (alignment.gold, alignment.pred))
        span = np.concatenate([gold[0], pred[0] + len(alignment.gold.spans)])
        columns, names, given = [], [], set()
        for key in self.keys:
            code, texts = coded_texts(values_of(gold[1] + pred[1], key))
            for side, codes in zip(_SIDES, np.split(code, [len(gold[0])]), strict=True):
                used = {texts[at] for at in np.flatnonzero(np.bincount(codes)).tolist()} - {None}
                given |= {(side, key, text in ("true", "false")) for text in used}
            recoded, texts = coded([None if text == "false" else text for text in texts])
            columns.append(recoded[code])
            names.append(texts)
        _, first, value = np.unique(pack(*columns), return_index=True, return_inverse=True)
        parts = (map(n.__getitem__, c[first].tolist()) for n, c in zip(names, columns, strict=True))
        place = pack(both_sides(alignment).identity(), barred(alignment))[span]
        items = Items(span, place, value, place, np.ones(len(span), bool))
        return Judgement.of(alignment, items, list(zip(*parts, strict=True)), frozenset(given))

    def spelling(self, judgement: Judgement, item: int, hide: Callable[[Any], Any]) -> str | None:
        value = judgement.value_of(item)
        shown = (
            NO_VALUE if each is None else each if each == "true" else hide(each) for each in value
        )
        return ", ".join(f"{key}={each or '…'}" for key, each in zip(self.keys, shown, strict=True))

    def detail(self, alignment: Alignment) -> AttributesDetail:
        judgement = self.judgement(alignment)
        right = np.flatnonzero(judgement.is_right & ~judgement.is_predicted)
        faults, value = judgement.faults, judgement.items.value
        pairs = (value[np.append(right, each[faults.kind == WRONG])] for each in faults[:2])
        (in_gold, in_pred), counts = count_rows(*pairs)
        confusions: dict[str, Confusions] = {key: Counter() for key in self.keys}
        for g, p, count in zip(in_gold.tolist(), in_pred.tolist(), counts.tolist(), strict=True):
            both = zip(judgement.values[g], judgement.values[p], strict=True)
            for key, pair in zip(self.keys, both, strict=True):
                confusions[key][pair] += count
        sides = (alignment.gold.spans, alignment.pred.spans)
        is_complete = len({each[:2] for each in judgement.found}) == 2 * len(self.keys)
        return AttributesDetail(
            confusions,
            Counter(dict(zip(_SIDES, map(len, sides), strict=True))),
            judgement.found,
            frozenset(() if is_complete else attribute_names(*sides)),
        )

    def refuse(self, detail: AttributesDetail) -> None:
        for side, name in detail._lacking():
            if not detail._is_switch(name):
                known = field_listing(sorted(detail._other_names))
                raise InputError(
                    f"no span{IN_SIDE[side]} has the attribute {name!r} that --same names",
                    "Give both sides' spans that key, or name one that both have"
                    + (f". The spans have: {known}." if known else "."),
                )
