"""Which of a table's tag columns to read: the sides, levels of nesting, or one layer of several.

A header's names decide first, then how the columns' entities lie in one another, then the other
side. Where none of them does, the run stops.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain, combinations, permutations
from operator import add

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL, Spans, common_axis
from spanwise.core.text import listing, printable, squeezed
from spanwise.formats.source import OtherSide
from spanwise.formats.vocabulary import GOLD_HEADER, LEVEL_HEADER, PRED_HEADER, SYNTAX_HEADER, named
from spanwise.tags.brackets import bracket_labels, is_bracket
from spanwise.tags.parsing import has_affix, is_outside, label_of
from spanwise.tags.placeholders import is_filler, may_mean_outside

TAGS_IN = "tags in"
"""The key in `Corpus.details` that names the columns read."""

_SIDE_HEADERS = {"gold": GOLD_HEADER, "pred": PRED_HEADER}
_PHRASES = {
    *("NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"),
    *("NC", "VC", "PC", "TOP", "ROOT", "S", "V", "ARG0", "ARG1", "ARG2"),
}
_NUMBER = re.compile(r"[\d.]+")
_NEARLY_ALL = 0.95
_DENSE = 0.75
"""Syntax marks more of the tokens than this, and entities mark fewer."""
_ENOUGH_TOKENS = 50
_ENOUGH_SPANS = 5_000

Columns = list[int]


def looks_like_tags(values: Sequence[str], is_named_so: bool = False) -> bool:
    """Whether some values of a column are tags, or entities in brackets."""
    counts = Counter(values)
    counts = Counter({value: n for value, n in counts.items() if not is_filler(value)})
    total, blank = counts.total(), sum(n for value, n in counts.items() if may_mean_outside(value))
    if opened := [label for x in counts if is_bracket(x) for label in bracket_labels(x)]:
        brackets = counts["*"] + sum(n for value, n in counts.items() if is_bracket(value))
        if 10 * (brackets + blank) > 9 * total and not all(map(_NUMBER.fullmatch, opened)):
            return True
    tagged = sum(
        n for x, n in counts.items() if is_outside(x) or has_affix(x) or x[:2] in ("O,", "O|")
    )
    if "O" in counts and (10 * tagged > total or is_named_so):
        return True
    return 2 * tagged > total - blank + counts["O"]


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
            if self.tokens >= _ENOUGH_TOKENS and most > _DENSE * self.tokens:
                return False
            return any(each.is_level and each.nested >= 2 * each.in_place for each in relations)
        return any(each.is_level for each in relations)

    def has_rivals(self, columns: Sequence[int]) -> bool:
        """Whether two of these columns often mark the same entity, as two opinions would."""
        relations = (self.relations[pair] for pair in permutations(columns, 2))
        return any(4 * each.same >= each.spans for each in relations)

    def labels_of(self, columns: Iterable[int]) -> Counter[str]:
        return sum((self.labels[column] for column in columns), Counter())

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
    flag: str = "--tag-column"
    """The flag that would choose among them, and leave the other side alone."""
    first_key: int | None = None
    """From here on the columns are keys in CoNLL-U's MISC, which have no number."""

    def describe(self, columns: Iterable[int]) -> str:
        def one(column: int) -> str:
            name = printable(self.names.get(column, ""))
            if self._is_key(column):
                return f"MISC ({name})"
            return f"column {column + 1}" + (f" ({name})" if name else "")

        return " and ".join(map(one, columns))

    def as_stated(self, columns: Iterable[int]) -> str:
        """What `--tag-column` takes for these."""
        return ",".join(
            self.names[each] if self._is_key(each) else str(each + 1) for each in columns
        )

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
        syntax += [column for column in columns if _is_syntax(self.samples[column])]
        return [column for column in columns if column not in syntax] or columns

    def of_one_side(self, side: Side, other_side: OtherSide) -> tuple[Columns, list[Notice]]:
        """The columns that hold a side's entities, and notices of what had to be chosen."""
        free = self.entities()
        opposite = self._named(_SIDE_HEADERS["pred" if side == "gold" else "gold"], free)
        own = [each for each in self._named(_SIDE_HEADERS[side], free) if each not in opposite]
        free = own or [column for column in free if column not in opposite] or free
        chosen = free
        if len(free) > 1 and self._named(LEVEL_HEADER, free) != free:
            chosen = self._by_content(free, side, other_side)
        described, advice = self.describe(chosen), "--tag-column chooses otherwise."
        if len(chosen) > 1:
            summary = f"Files with {described} read as levels of nesting"
            return chosen, [Notice("nesting_columns", 1, summary, advice, self.where)]
        summary = f"Files with several tag columns, of which {described} was read"
        count = int(len(self.samples) > 1)
        notice = Notice("tag_column_chosen", count, summary, advice, self.where)
        return chosen, [notice if chosen == free else replace(notice, level="warning")]

    def _survey(self, columns: Columns) -> Survey:
        survey = Survey()
        for part in self.read(columns):
            survey.add(part)
            if survey.is_enough:
                break
        return survey

    def _by_content(self, free: Columns, side: Side, other_side: OtherSide) -> Columns:
        survey = self._survey(free)
        # Mentions without labels are coreference, if another column has labels.
        mentions = [column for column in free if survey.labels[column].keys() == {NO_LABEL}]
        free = [column for column in free if column not in mentions] or free
        filled = [column for column in free if survey.labels[column]]
        if filled == free and all(survey.are_equal(free[0], column) for column in free[1:]):
            return free[:1]
        if len(groups := survey.groups(filled)) > 1:
            return self._by_other_side(groups, survey, side, other_side)
        # Gold beside a system that found nothing, or only parts of entities, looks like levels.
        first, second = free[: len(free) // 2], free[len(free) // 2 :]
        are_errors = len(filled) == len(free) == 2 and all(
            each.may_be_errors for each in survey.between(*free)
        )
        if side == "pred" and len(first) == len(second) and (filled == first or are_errors):
            doubt = self._doubt([second, first], survey, self.flag)
            gold = other_side(doubt)
            is_alike = gold is not None and gold.details.get(TAGS_IN) == self.describe(free)
            if gold is not None and not is_alike and self._repeats(first, gold):
                raise doubt
        return free

    def _by_other_side(
        self, groups: list[Columns], survey: Survey, side: Side, other_side: OtherSide
    ) -> Columns:
        labels = [set(survey.labels_of(group)) for group in groups]
        are_layers = not any(one & other for one, other in combinations(labels, 2))
        likely = groups[::-1] if side == "pred" and not (are_layers or self.names) else groups
        doubt = self._doubt(likely, survey, self.flag)
        other = other_side(doubt)
        if other is None:
            raise self._doubt(likely, survey, "--tag-column") if are_layers else doubt
        copies = [group for group in groups if self._repeats(group, other)]
        found = []
        if self.names and (len(self.samples) > 2 or not copies):
            found.append([each for each in self.samples if self.names[each] in other.account.used])
        elif side == "pred" and len(groups) == 2 and len(copies) == 1 and not are_layers:
            found.append(next(group for group in groups if group not in copies))
        # A copy of the other side would win here, though the rest may be its real counterpart.
        known = [group for group, own in zip(groups, labels, strict=True) if own & {*other.labels}]
        if len(known) == 1 and not copies:
            found.append(known[0])
        if not any(found):
            raise doubt
        return next(filter(None, found))

    def _repeats(self, columns: Columns, other: Corpus) -> bool:
        """Whether these columns hold the very entities of the other side."""
        parts = [corpus for part in self.read(columns) for corpus in part.values()]
        counts = sum((Counter(part.spans.label_counts()) for part in parts), Counter())
        if counts != other.spans.label_counts():
            return False
        by_text = other.has_text and all(part.has_text for part in parts)
        own = Counter(chain.from_iterable(_entities(part, by_text) for part in parts))
        return own == Counter(_entities(other, by_text))

    def _doubt(self, readings: list[Columns], survey: Survey, flag: str) -> InputError:
        def offer(columns: Columns) -> str:
            labels = listing((name for name, _ in survey.labels_of(columns).most_common()), 3)
            return f"{flag} {self.as_stated(columns)} ({labels or 'no entity'})"

        every = sorted(chain(*readings))
        return InputError(
            f"{self.describe(every)} hold tags, and nothing shows which to read",
            f"Choose with {' or '.join(map(offer, readings[:6]))}. If they are levels of nesting, "
            f"use {flag} {self.as_stated(every)}.",
            self.where,
        )

    def of_both_sides(self, gold: Columns, pred: Columns) -> tuple[Columns, Columns, bool]:
        """Each side's columns, given any that are stated, and whether their order decided."""
        sides = [gold, pred]
        free = [column for column in self.entities() if column not in gold + pred]
        for at, header in enumerate(_SIDE_HEADERS.values()):
            called = self._named(header, free)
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
            half = len(free) // 2 if lacking == 2 and len(free) % 2 == 0 else 1
            rest = free[:-half] if not sides[1] else free
            offer = self._both_flags(sides[0] or rest[-half:], sides[1] or free[-half:])
            raise InputError(
                f"{self.describe(free)} hold tags, and nothing shows which side each is",
                f"Name each side's, as in {offer}. Several on a side are levels of nesting.",
                self.where,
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
            "Give the predictions as a second file. If they are here, add "
            f"{self._both_flags(columns[-2:-1], columns[-1:])}.",
            self.where,
        )

    def _both_flags(self, gold: Columns, pred: Columns) -> str:
        return f"--gold-tag-column {self.as_stated(gold)} --pred-tag-column {self.as_stated(pred)}"


def _entities(corpus: Corpus, by_text: bool) -> Iterable[tuple[object, ...]]:
    spans = corpus.spans
    labels = map(spans.labels.__getitem__, spans.label.tolist())
    if by_text:
        texts = (squeezed(corpus.span_text(row) or "") for row in range(len(spans)))
        return zip(labels, texts, strict=True)
    return zip(labels, spans.start.tolist(), spans.end.tolist(), strict=True)


def _is_syntax(values: Sequence[str]) -> bool:
    """Whether a column's values are chunks, a parse, semantic roles or parts of speech."""
    counts = Counter(value for value in values if not is_filler(value))
    if brackets := {
        label for value in counts if is_bracket(value) for label in bracket_labels(value)
    }:
        return bool(brackets & _PHRASES) or all(map(_NUMBER.fullmatch, brackets))
    marked = Counter({value: n for value, n in counts.items() if not may_mean_outside(value)})
    phrases = sum(
        n for value, n in marked.items() if has_affix(value) and label_of(value) in _PHRASES
    )
    if phrases > 0.9 * marked.total() and any(len(label_of(value)) > 1 for value in marked):
        return True
    is_dense = marked.total() > _DENSE * counts.total() and len(marked) >= 5
    is_bare = not any(map(has_affix, marked))
    return is_dense and (is_bare or (marked == counts and counts.total() >= _ENOUGH_TOKENS))
