"""Which of a table's tag columns to read: the sides, levels of nesting, or one layer of several.

A header's names decide first, then how the columns' entities lie in one another, and otherwise each
is tried against the other side.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from itertools import chain, combinations, permutations
from operator import add

import numpy as np

from spanwise.core.choices import SIDES, Choice, choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.spans import NO_LABEL, Spans, common_axis
from spanwise.core.text import printable
from spanwise.formats.detect.profile import DENSE, ENOUGH_TOKENS, is_syntax
from spanwise.formats.vocabulary import LEVEL_HEADER, PRED_HEADER, SYNTAX_HEADER, leaning, named

_NEARLY_ALL = 0.95
_ENOUGH_SPANS = 5_000

Columns = list[int]


@dataclass(frozen=True)
class Relation:
    """How the spans of one column lie against those of another."""

    spans: int = 0
    nested: int = 0
    """Those that lie inside one of the other's, or around one."""
    relabelled: int = 0
    """Those of them whose label is not that one's."""
    in_place: int = 0
    """Those with the boundaries of one of the other's."""
    same: int = 0
    """Those of them with its label too."""

    @classmethod
    def of(cls, own: Spans, other: Spans) -> Relation:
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
        counts = (nested, nested & ~alike, in_place, in_place & alike)
        return cls(len(own), *(int(each.sum()) for each in counts))

    def __add__(self, other: Relation) -> Relation:
        return Relation(*map(add, astuple(self), astuple(other)))

    @property
    def is_level(self) -> bool:
        """Predictions repeat gold, and finer labels keep their boundaries. A level does neither."""
        return (
            self.nested + self.in_place >= _NEARLY_ALL * self.spans > 0
            and 4 * self.same < self.spans
            and self.nested * (2 if self.same else 5) >= self.spans
        )

    @property
    def may_be_errors(self) -> bool:
        """Spans that nest in one of their own label are also what wrong boundaries look like."""
        return 5 * self.relabelled <= self.nested


@dataclass
class Survey:
    """What some columns hold, and how they lie against one another."""

    labels: dict[int, Counter[str]] = field(default_factory=dict)
    covered: Counter[int] = field(default_factory=Counter)
    tokens: int = 0
    relations: dict[tuple[int, int], Relation] = field(default_factory=dict)

    def add(self, columns: Mapping[int, Corpus]) -> None:
        self.tokens += len(next(iter(columns.values())).tokens or ())
        for column, corpus in columns.items():
            self.labels.setdefault(column, Counter()).update(corpus.spans.label_counts())
            self.covered[column] += int(corpus.spans.lengths().sum())
        for one, other in permutations(columns, 2):
            found = Relation.of(columns[one].spans, columns[other].spans)
            self.relations[one, other] = self.relations.get((one, other), Relation()) + found

    @property
    def is_enough(self) -> bool:
        """Whether the rest of the file can be skipped."""
        is_large = all(each.total() >= _ENOUGH_SPANS for each in self.labels.values())
        return is_large and not any(self.are_equal(*pair) for pair in self.relations)

    def between(self, one: int, other: int) -> tuple[Relation, Relation]:
        return self.relations[one, other], self.relations[other, one]

    def are_equal(self, one: int, other: int) -> bool:
        return all(each.same == each.spans for each in self.between(one, other))

    def are_levels(self, one: int, other: int) -> bool:
        relations = self.between(one, other)
        if not self.labels[one].keys() & self.labels[other].keys():
            most = max(self.covered[one], self.covered[other])
            if self.tokens >= ENOUGH_TOKENS and most > DENSE * self.tokens:
                return False
            return any(each.is_level and each.nested >= 2 * each.in_place for each in relations)
        return any(each.is_level for each in relations)

    def has_rivals(self, columns: Sequence[int]) -> bool:
        """Whether two of these columns often mark the same entity, as two opinions would."""
        relations = (self.relations[pair] for pair in permutations(columns, 2))
        return any(4 * each.same >= each.spans for each in relations)

    def groups(self, columns: Sequence[int]) -> list[Columns]:
        """The columns, with those that are levels of one another together."""
        groups: list[Columns] = []
        for column in columns:
            near = [each for each in groups if any(self.are_levels(column, x) for x in each)]
            # Gold's inner level also nests in the predictions' outer one.
            choices = [near, *([each] for each in reversed(near)), []]
            near = next(each for each in choices if not self.has_rivals([column, *chain(*each)]))
            groups = [each for each in groups if each not in near]
            groups.append(sorted([column, *chain(*near)]))
        return sorted(groups)


@dataclass(frozen=True)
class TagColumns:
    """The columns of one table that look like tags. They count from 0."""

    samples: Mapping[int, Sequence[str]]
    """Some values of each."""
    names: Mapping[int, str]
    """What a header calls each, if there is one."""
    read: Callable[[Sequence[int]], Iterable[Mapping[int, Corpus]]]
    """Reads these columns part by part, each as a corpus."""
    where: str
    first_key: int | None = None
    """From here on the columns are keys in CoNLL-U's MISC, which have no number."""

    def describe(self, columns: Iterable[int]) -> str:
        def one(column: int) -> str:
            name = printable(self.names.get(column, ""))
            if self._is_key(column):
                return f"MISC ({name})"
            return f"column {column + 1}" + (f" ({name})" if name else "")

        return " and ".join(map(one, columns))

    def choice(self, side: Side, columns: Iterable[int]) -> Choice:
        """The `--tag-column` that states these."""
        keys = {at: name or self.first_key for at, name in self.names.items() if self._is_key(at)}
        return choice(side, tag_column=",".join(str(keys.get(at, at + 1)) for at in columns))

    def _is_key(self, column: int) -> bool:
        return self.first_key is not None and column >= self.first_key

    def _named(self, header: str, columns: Iterable[int]) -> Columns:
        return [column for column in columns if named([self.names.get(column, "")], header)]

    def entities(self) -> Columns:
        """All but chunks and parts of speech, unless there is nothing else."""
        columns = list(self.samples)
        if len(columns) == 1:
            return columns
        syntax = self._named(SYNTAX_HEADER, columns)
        syntax += [column for column in columns if is_syntax(self.samples[column])]
        return [column for column in columns if column not in syntax] or columns

    def _of_side(self, side: Side, columns: Iterable[int]) -> Columns:
        """Those whose names speak most plainly of this side."""
        names = {column: self.names.get(column, "") for column in columns}
        leanings = {at: leaning(x) or len(named([x], PRED_HEADER)) for at, x in names.items()}
        strongest = (min if side == "gold" else max)([0, *leanings.values()])
        return [column for column, lean in leanings.items() if lean == strongest != 0]

    def of_one_side(self, side: Side) -> tuple[Columns, Columns]:
        """The columns that hold a side's entities, and those of them that may be meant alone."""
        free = self.entities()
        opposite = self._of_side("pred" if side == "gold" else "gold", free)
        free = self._of_side(side, free) or [each for each in free if each not in opposite] or free
        if len(free) == 1 or self._named(LEVEL_HEADER, free) == free:
            return free, []
        survey = self._survey(free)
        # Mentions without labels are coreference, if another column has labels.
        mentions = [column for column in free if survey.labels[column].keys() == {NO_LABEL}]
        free = [column for column in free if column not in mentions] or free
        filled = [column for column in free if survey.labels[column]]
        if filled == free and all(survey.are_equal(free[0], column) for column in free[1:]):
            return free[:1], []
        if len(groups := survey.groups(filled)) > 1:
            is_rivalled = side == "pred" and not self.names and survey.has_rivals(filled)
            raise Doubt(
                f"{self.describe(filled)} hold tags, and nothing shows which to read",
                "If they are levels of nesting, name them all in --tag-column.",
                self.where,
                (self.choice(side, each) for each in (groups[::-1] if is_rivalled else groups)),
            )
        # Gold beside a system that found nothing, or only parts of entities, looks like levels.
        first, second = free[: len(free) // 2], free[len(free) // 2 :]
        are_errors = len(filled) == len(free) == 2 and all(
            each.may_be_errors for each in survey.between(*free)
        )
        return free, second if len(first) == len(second) and (filled == first or are_errors) else []

    def _survey(self, columns: Columns) -> Survey:
        survey = Survey()
        for part in self.read(columns):
            survey.add(part)
            if survey.is_enough:
                break
        return survey

    def of_both_sides(self, gold: Columns, pred: Columns) -> tuple[Columns, Columns, bool]:
        """Each side's columns, given any that are stated, and whether their order decided."""
        sides = [gold, pred]
        free = [column for column in self.entities() if column not in gold + pred]
        for at, side in enumerate(SIDES):
            called = self._of_side(side, free)
            if not sides[at] and (len(called) == 1 or called == self._named(LEVEL_HEADER, called)):
                sides[at], free = called, [column for column in free if column not in called]
        lacking = sides.count([])
        if len(free) < lacking or (sides[0] and sides[0] == sides[1]):
            raise InputError(
                "a file given alone needs a column of gold tags and one of predicted tags, "
                "and this has only one",
                "Give the predictions as a second file.",
                self.where,
            )
        if lacking == 2 and self._named(LEVEL_HEADER, free) == free:
            raise self._not_two_sides(free, "levels of nesting")
        if lacking and len(free) > lacking:
            half = len(free) // 2
            halves = [(free[:half], free[half:])] if len(free) % 2 == 0 and lacking == 2 else []
            pairs = [([a], [b]) for a, b in combinations(free, 2)] if lacking == 2 else []
            pairs = pairs[::-1] or [(sides[0] or [x], sides[1] or [x]) for x in free[::-1]]
            raise InputError(
                f"{self.describe(free)} hold tags, and nothing shows which side each is",
                "",
                self.where,
                (self.choice("gold", a) + self.choice("pred", b) for a, b in halves + pairs),
            )
        return sides[0] or free[:1], sides[1] or free[-1:], lacking == 2

    def confirm_two_sides(self, survey: Survey) -> None:
        """For two columns that were taken for gold and predictions by their order."""
        gold, pred = survey.labels
        relations = survey.between(gold, pred)
        if survey.are_levels(gold, pred):
            raise self._not_two_sides([gold, pred], "levels of nesting")
        # Predictions under other names, for --label-map, have some of gold's boundaries.
        shared, most = relations[0].in_place, max(each.spans for each in relations)
        is_apart = not survey.labels[gold].keys() & survey.labels[pred].keys()
        if is_apart and min(each.spans for each in relations) >= 5 and not 0.1 <= shared / most < 1:
            raise self._not_two_sides([gold, pred], "two kinds of annotation")

    def _not_two_sides(self, columns: Columns, what: str) -> InputError:
        return InputError(
            f"{self.describe(columns)} look like {what}, not like gold and predictions",
            "Give the predictions as a second file.",
            self.where,
            [self.choice("gold", columns[-2:-1]) + self.choice("pred", columns[-1:])],
        )
