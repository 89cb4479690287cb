"""Which of a file's tag columns to read: the sides, levels of nesting, or one layer of several.

A header's names decide first, then how the columns' entities lie in one another, and otherwise each
is tried against the other side.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations, permutations

import numpy as np

from spanwise.core.adding import Additive
from spanwise.core.choices import SIDES
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.options import ReadOptions
from spanwise.core.spans import NO_LABEL, Spans, common_axis
from spanwise.formats.columns.blocks import ColumnFile
from spanwise.formats.columns.layout import Layout
from spanwise.formats.detect.profile import DENSE, ENOUGH_TOKENS
from spanwise.formats.vocabulary import LEVEL_HEADER, SECOND_FILE, leaning

_ENOUGH_SPANS = 5_000

Columns = list[int]


@dataclass(frozen=True)
class Relation(Additive):
    """How the spans of one column lie against those of another."""

    spans: int = 0
    nested: int = 0
    """Those that lie inside one of the other's, or around one."""
    in_place: int = 0
    """Those with the boundaries of one of the other's."""
    same: int = 0
    """Those of them with its label too."""

    @classmethod
    def of(cls, own: Spans, other: Spans) -> Relation:
        """Count how many of one column's spans nest with, or share a place with, the other's."""
        if not (len(own) and len(other)):
            return cls(len(own))
        labels = tuple(sorted({*own.labels, *other.labels}))
        own, other = own.with_labels(labels), other.with_labels(labels)
        (start, end), (other_start, other_end) = common_axis(own, other)
        before = np.searchsorted(other_start, start, side="right") - 1
        after = np.minimum(np.searchsorted(other_start, start), len(other) - 1)
        inside = (before >= 0) & (other_end[before] >= end)
        around = (other_start[after] >= start) & (other_end[after] <= end)
        in_place = (other_start[before] == start) & (other_end[before] == end)
        nested = (inside | around) & ~in_place
        alike = own.label == other.label[np.where(inside, before, after)]
        counts = (nested, in_place, in_place & alike)
        return cls(len(own), *(int(each.sum()) for each in counts))

    @property
    def is_level(self) -> bool:
        """Whether nearly all spans nest. Predictions repeat gold, and finer labels its edges."""
        if not self.spans or self.nested + self.in_place < 0.95 * self.spans:
            return False
        least_nested = 0.5 if self.same else 0.2
        return self.same < 0.25 * self.spans and self.nested >= least_nested * self.spans


class Survey:
    """What some columns hold, and how they lie against one another."""

    def __init__(self) -> None:
        self.tokens, self.covered = 0, Counter[int]()
        self.labels: dict[int, Counter[str]] = defaultdict(Counter)
        self.relations: dict[tuple[int, ...], Relation] = defaultdict(Relation)
        self.is_enough = False
        """Whether the rest of the file can be skipped."""

    def add(self, columns: Mapping[int, Corpus]) -> None:
        """Count a block, given as a corpus for each column."""
        self.tokens += len(next(iter(columns.values())).tokens or ())
        for column, corpus in columns.items():
            self.labels[column].update(corpus.spans.label_counts())
            self.covered[column] += int(corpus.spans.lengths().sum())
        for one, other in permutations(columns, 2):
            self.relations[one, other] += Relation.of(columns[one].spans, columns[other].spans)
        is_large = all(each.total() >= _ENOUGH_SPANS for each in self.labels.values())
        self.is_enough = is_large and not any(self.are_equal(*pair) for pair in self.relations)

    def among(self, *columns: int) -> list[Relation]:
        """How each of these columns lies against each other one."""
        return [self.relations[pair] for pair in permutations(columns, 2)]

    def are_equal(self, *columns: int) -> bool:
        return all(each.same == each.spans for each in self.among(*columns))

    def has_rivals(self, *columns: int) -> bool:
        """Whether two of these columns often mark the same entity, as two opinions would."""
        return any(4 * each.same >= each.spans for each in self.among(*columns))

    def are_levels(self, one: int, other: int) -> bool:
        """Whether two columns are levels of nesting. With no label in common, it takes more."""
        levels = [each for each in self.among(one, other) if each.is_level]
        # Any entity nests in a column that marks nearly every token, as a poor system may.
        most = max(self.covered[one], self.covered[other])
        if self.tokens >= ENOUGH_TOKENS and most > DENSE * self.tokens:
            return False
        if self.labels[one].keys() & self.labels[other].keys():
            return bool(levels)
        return any(each.nested >= 2 * each.in_place for each in levels)

    def groups(self, columns: Sequence[int]) -> list[Columns]:
        """The columns, with those that are levels of one another together."""
        groups: list[Columns] = []
        for column in columns:
            near = [each for each in groups if any(self.are_levels(column, x) for x in each)]
            # Gold's inner level also nests in the predictions' outer one.
            choices = [near, *([each] for each in reversed(near)), []]
            near = next(each for each in choices if not self.has_rivals(column, *chain(*each)))
            groups = [each for each in groups if each not in near]
            groups.append(sorted([column, *chain(*near)]))
        return sorted(groups)


def _named_as_side(layout: Layout, side: Side, columns: Columns) -> Columns:
    """Those whose names speak most plainly of this side."""
    names = {column: layout.columns[column].name for column in columns}
    leanings = {at: leaning(x) for at, x in names.items()}
    strongest = min([0, *leanings.values()]) if side == "gold" else max([0, *leanings.values()])
    return [column for column, lean in leanings.items() if strongest and lean == strongest]


def of_one_side(file: ColumnFile, options: ReadOptions, side: Side) -> tuple[Columns, Columns]:
    """The columns that hold a side's entities, and those of them that may be meant alone."""
    layout, free = file.layout, file.layout.entities or file.layout.tags
    opposite = _named_as_side(layout, "pred" if side == "gold" else "gold", free)
    free = _named_as_side(layout, side, free) or [x for x in free if x not in opposite] or free
    if len(free) == 1 or layout.named(LEVEL_HEADER, free) == free:
        return free, []
    # The files of a folder that have the same columns are judged together, and read alike.
    decisions = file.source.folder.decisions if file.source.folder else {}
    key = ("survey", tuple(free), tuple(layout.tags), options)
    if key not in decisions:
        decisions[key] = Survey()
        for block in _blocks_of_all_files(file, options, free):
            decisions[key].add(block)
            if decisions[key].is_enough:
                break
    survey: Survey = decisions[key]
    # Mentions without labels are coreference, if another column has labels.
    free = [column for column in free if survey.labels[column].keys() != {NO_LABEL}] or free
    filled = [column for column in free if survey.labels[column]]
    if filled == free and survey.are_equal(*free):
        return free[:1], []
    if len(groups := survey.groups(filled)) > 1:
        is_last = (
            side == "pred" and not (layout.names or layout.keys) and survey.has_rivals(*filled)
        )
        raise Doubt(
            f"{layout.describe(filled)} hold tags, and nothing shows which to read",
            "If they are levels of nesting, name them all in --tag-column.",
            file.source.where(),
            (layout.choice(side, each) for each in (groups[::-1] if is_last else groups)),
        )
    # Gold beside a poor system looks like levels, and only the other side can tell.
    return free, free[len(free) // 2 :] if len(free) % 2 == 0 else []


def _blocks_of_all_files(
    file: ColumnFile, options: ReadOptions, columns: Columns
) -> Iterator[dict[int, Corpus]]:
    """The file's blocks, or those of all files in its folder that have the same tag columns."""
    for source in file.source.folder.sources if file.source.folder else [file.source]:
        other = file if source is file.source else None
        # A file of another format tells nothing here, and a faulty one is refused in its turn.
        with suppress(InputError):
            other = other or ColumnFile(source, [options])
        if other and other.layout.tags == file.layout.tags:
            for block in other.blocks(columns):
                yield {column: block.level(column, options, True) for column in columns}


def of_both_sides(layout: Layout) -> tuple[list[Columns], bool]:
    """The columns of gold and of the predictions, and whether only their order told which."""
    sides, where = list(layout.stated), layout.source.where()
    free = [column for column in layout.entities or layout.tags if column not in chain(*sides)]
    for at, side in enumerate(SIDES):
        called = _named_as_side(layout, side, free)
        if not sides[at] and (len(called) == 1 or called == layout.named(LEVEL_HEADER, called)):
            sides[at], free = called, [column for column in free if column not in called]
    (gold, pred), lacking = sides, sides.count([])
    if len(free) < lacking or (gold and gold == pred):
        cause = (
            "a file given alone needs two tag columns, gold and predicted, and this has only one"
        )
        raise InputError(cause, SECOND_FILE, where)
    if lacking == 2 and layout.named(LEVEL_HEADER, free) == free:
        raise _not_two_sides(layout, free, "levels of nesting")
    if len(free) > lacking > 0:
        pairs = [(gold or [each[0]], pred or [each[-1]]) for each in combinations(free, lacking)]
        if lacking == 2 and len(free) % 2 == 0:
            pairs.append((free[: len(free) // 2], free[len(free) // 2 :]))
        choices = [layout.choice("gold", a) + layout.choice("pred", b) for a, b in pairs[::-1]]
        cause = f"{layout.describe(free)} hold tags, and nothing shows which side each is"
        raise InputError(cause, "", where, choices)
    return [gold or free[:1], pred or free[-1:]], lacking == 2


def confirm_two_sides(layout: Layout, survey: Survey) -> None:
    """Stop unless two columns that were taken for gold and predictions look like that."""
    gold, pred = survey.labels
    if survey.are_levels(gold, pred):
        raise _not_two_sides(layout, [gold, pred], "levels of nesting")
    # Predictions under other names, for --label-map, have some of gold's boundaries.
    fewest, most = sorted(each.total() for each in survey.labels.values())
    is_apart = survey.labels[gold].keys().isdisjoint(survey.labels[pred])
    if is_apart and fewest >= 5 and not 0.1 <= survey.relations[gold, pred].in_place / most < 1:
        raise _not_two_sides(layout, [gold, pred], "two kinds of annotation")


def _not_two_sides(layout: Layout, columns: Columns, what: str) -> InputError:
    cause = f"{layout.describe(columns)} look like {what}, not like gold and predictions"
    stated = layout.choice("gold", columns[-2:-1]) + layout.choice("pred", columns[-1:])
    return InputError(cause, SECOND_FILE, layout.source.where(), [stated])
