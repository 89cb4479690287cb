"""What each column of a column file holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, pairwise

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import printable
from spanwise.formats import vocabulary
from spanwise.formats.columns import conllu
from spanwise.formats.columns.sample import Sample
from spanwise.formats.columns.separators import mostly
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.vocabulary import SYNTAX_HEADER, TAG_HEADER, TOKEN_HEADER, canonical
from spanwise.tags.brackets import is_bracket
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import BLANKS, is_filler, may_mean_outside

_NAME = re.compile(r"[^\W\d][\w./-]*")
_NUMBER = re.compile(r"\d{1,15}([-.]\d+)?")
_INTEGER = re.compile(r"-?\d{1,15}(\.0)?")
_CAPITALS = re.compile(r"[A-Z][A-Z_]+")
_USUAL_LABEL = re.compile(r"(?i:per(son)?|loc(ation)?|org(ani[sz]ation)?|misc)")
_TREE = r"\( ?\(?[A-Z][\w-]* \(.*"
# Files that we do not read, by their first line.
_OTHER_SHAPES = {
    _TREE: "bracketed trees, as in a treebank",
    r"[^\t,]+([\t,])\d+\1\d+(\1.*)?": "a table of spans without a header",
    r"(.* )?\S+/[A-Z][A-Z$-]+ .*": "text with some words as word/TAG, but none tagged O",
    r"(\S+ ){5,}.*": "plain text, without labels",
}


class Layout(Sample):
    """Which column holds what. `options` are those of each side that is read from the file.

    Columns count from 0. Attributes in CoNLL-U's MISC count as further columns.
    """

    def __init__(self, source: Lines, block: bytes, options: Sequence[ReadOptions]) -> None:
        given = [column for each in options for column in each.tag_column or ()]
        super().__init__(source, block, [x.casefold() for x in given if isinstance(x, str)])
        self.source = source
        ids = self.columns[0] if self.width == conllu.COLUMNS else []
        self.has_misc = bool(ids) and all(map(_NUMBER.fullmatch, ids))
        found = self._find_tags(options, given)
        tokens = [self._index(each.token_column, found) for each in options if each.token_column]
        self.tags = [each for each in found if each not in tokens]
        """Every column that looks like tags."""
        self.values = {x: self._values(x) for x in chain(self.tags, *self.stated)}
        """Some values of each of those, and of the stated ones."""
        if self.values.keys() <= {*tokens} or max(tokens, default=0) >= self.width:
            cause = "--token-column names the only column of tags, or one that some rows lack"
            raise InputError(cause, "Name another.", source.where())
        self._find_others(tokens)
        parts = re.search(rb"(?m)^# global\.Entity = (\S+)", block) if self.keys else None
        self.bracket_parts = parts[1].decode().split("-") if parts else []

    def _find_tags(self, options: Sequence[ReadOptions], given: list[str | int]) -> list[int]:
        """The columns that look like tags. `given` are those that the options state."""
        source, width = self.source, self.width
        link = next((each.kb_column for each in options if each.kb_column), None)
        found = _tag_columns(self, options)
        self.keys: dict[int, str] = {}
        """The columns that are attributes in MISC."""
        keys = [x for x in given if isinstance(x, str) and not self.names]
        prefers_misc = not found or (self.has_misc and conllu.has_tags({*self.columns[-1]}))
        if self.has_misc and (keys or (prefers_misc and (not given or width in given))):
            self.keys = dict(enumerate(conllu.tag_keys(source, keys), width))
            found = list(self.keys)
            if isinstance(link, str) and not self.names:
                conllu.tag_keys(source, [link])  # It must occur.
                self.keys[width + len(found)] = link
        self.stated = [[self._index(x, found) for x in each.tag_column or ()] for each in options]
        """The tag columns that the user gave for each side."""
        called_kb = (at for at, name in enumerate(self.names) if canonical(name) == "kb_id")
        self.kb = self._index(link, found) if link else next(called_kb, None)
        found = [each for each in found if each != self.kb] or _without_outside(self, options)
        if re.fullmatch(_TREE, self.first_row[1]) or not (found or all(self.stated)):
            raise self._no_tags()
        if not any(self.stated):
            self._refuse_split_tags()
        return found

    def _find_others(self, tokens: list[int]) -> None:
        """Find the ids, the words and what is left over. `tokens` has any stated column."""
        width = self.width
        free = [each for each in range(width) if each not in self.values and each != self.kb]
        self.sentence, self.document = _id_columns(self, free, tokens)
        free = [each for each in free if each not in (self.sentence, self.document)]
        # Some files name an annotator only beside entities, which says nothing of the sentence.
        called = self.named(vocabulary.ANNOTATOR_HEADER) if self.sentence is not None else []
        self.annotator = next((x for x in called if not {"-", "_"} & {*self.columns[x]}), None)
        self.is_numbered = bool(self.keys) or (
            len(free) > 1 and free[0] == 0 and _numbers_tokens(self, 0)
        )
        restarts = self.is_numbered and self.sentence is None and not any(self.breaks)
        self.restart = self.opening[0][0] if restarts else None
        """The token number that opens a sentence, in a file with no other sign of that."""
        self.token = tokens[0] if tokens else _token_column(self, free, self.has_misc)

        unread = [each for each in free if each != self.token and not self.keys]
        self._has_unread = bool(unread)
        self.blank = [each for each in unread if {*self.columns[each]} <= {*BLANKS}]
        """The columns that are empty in the sample, but may hold a tag elsewhere."""
        self.blank += [width] if self.extras and self.kb != width else []
        self.sparse = [each for each in unread if _has_labels(self.columns[each])]
        """Those that do not look like tags, but have something like a label here and there."""

    def field(self, column: int) -> int:
        """The field of a line that holds a column."""
        return self.width - 1 if column in self.keys else column

    def header_of(self, column: int) -> str:
        """What the file calls a column, if anything."""
        return self.keys.get(column) or "".join(self.names[column : column + 1])

    def name(self, column: int) -> str:
        """A column as the account of fields lists it."""
        if column in self.keys:
            return f"MISC.{self.keys[column]}"
        return self.header_of(column) or f"column {column + 1}"

    def describe(self, columns: Iterable[int]) -> str:
        """Some columns for a message."""
        described = []
        for column in columns:
            place = "MISC" if column in self.keys else f"column {column + 1}"
            name = printable(self.header_of(column))
            described.append(f"{place} ({name})" if name else place)
        return " and ".join(described)

    def choice(self, side: Side, columns: Iterable[int]) -> Choice:
        """The `--tag-column` that states some columns."""
        stated = (self.keys.get(column) or str(self.field(column) + 1) for column in columns)
        return choice(side, tag_column=",".join(stated))

    def token_choice(self, side: Side) -> Choice:
        """The `--token-column` that was detected, where another column might have been taken."""
        if self.token is None or not self._has_unread:
            return ()
        return choice(side, token_column=self.token + 1)

    def _values(self, column: int) -> set[str]:
        if column in self.keys:
            return conllu.first_values(self.source, self.keys[column])
        return set([*self.columns, *self.extras][column])

    def _index(self, column: str | int, found: list[int]) -> int:
        """The column that the user gave by name or by number. MISC stands for its last tags."""
        if self.keys and column == self.width:
            return found[-1]
        count = self.width + len(self.extras)
        if isinstance(column, int) and column <= count:
            return column - 1
        called = [at for at, name in self.keys.items() if name == column][:1] or [
            at for at, name in enumerate(self.names) if name.casefold() == str(column).casefold()
        ]
        if len(called) == 1:
            return called[0]
        known = f"one of {', '.join(map(quote, self.names[:12]))}, or " if self.names else ""
        raise InputError(
            f"there is {'more than one' if called else 'no'} column {column!r}",
            f"Give {known}a number from 1 to {count}.",
            self.source.where(),
        )

    def _no_tags(self) -> InputError:
        number, line = self.first_row
        shapes = (shape for pattern, shape in _OTHER_SHAPES.items() if re.fullmatch(pattern, line))
        seems = f", and this seems to be {shape}" if (shape := next(shapes, "")) else ""
        return InputError(
            f"no column looks like tags{seems}; this line reads {quote(line)}",
            "Write a token and its tag on each line, with O for no entity. A table of spans needs "
            "a header, such as doc_id, start, end and label.",
            self.source.where(number),
        )

    def _refuse_split_tags(self) -> None:
        """Stop at prefixes beside their labels. Labels alone would join neighbouring entities."""
        columns = [*self.columns, *self.extras[:1]]
        for at, prefixes in enumerate(self.columns[1:], 1):
            are_prefixes = {"B", "O"} <= {*prefixes} <= {*"BIOESLU"}
            for beside in {at - 1, at + 1} & {*range(1, len(columns))} if are_prefixes else ():
                labels = {n: x for n, x in enumerate(columns[beside]) if not may_mean_outside(x)}
                marked = [n for n, prefix in enumerate(prefixes) if prefix != "O"]
                if (beside == self.width or marked == list(labels)) and all(
                    _CAPITALS.fullmatch(x) or _USUAL_LABEL.fullmatch(x) for x in labels.values()
                ):
                    raise InputError(
                        f"column {at + 1} holds prefixes, and column {beside + 1} their labels",
                        f"Join the two into tags such as B-PER. --tag-column {at + 1} reads the "
                        "entities without their labels.",
                        self.source.where(self.first_row[0]),
                    )


def _tag_columns(sample: Sample, options: Sequence[ReadOptions]) -> list[int]:
    """The columns whose values are tags, less those that are headed as syntax."""
    if sample.is_ontonotes:
        return [sample.width - 1]
    called, syntax = sample.named(TAG_HEADER), {*sample.named(SYNTAX_HEADER)}
    outside = {tag for each in options for tag in each.outside or ()}
    found = {
        column
        for column, values in enumerate(sample.columns)
        if column not in sample.named(TOKEN_HEADER)
        and are_tags(["O" if x in outside else x for x in values], column in called)
        and (column or sample.width == 1 or column in called or _starts_with_tags(sample))
    }
    if size := max(len(each.tag_names or ()) for each in options):
        found.update(_integer_columns(sample, size, len(options), has_others=bool(found)))
    return sorted(found - syntax or (found if syntax.issuperset(called) else ()))


def _starts_with_tags(sample: Sample) -> bool:
    """Whether the first column holds tags rather than a few tokens such as U-Bahn."""
    values = [value for value in sample.columns[0] if value not in BLANKS and not is_filler(value)]
    others = set(filter(is_tag, chain(*sample.columns[1:])))
    return mostly(map(is_tag, values)) and (
        "O" in values
        or not others
        or all(value[:2] in ("B-", "I-") and value[2:3].isalpha() for value in values)
        or bool({value[2:] for value in values if has_affix(value)} & {x[2:] for x in others})
    )


def _integer_columns(sample: Sample, size: int, sides: int, has_others: bool) -> list[int]:
    """Those that may be the ids of `size` tags: the last for each side, and any next to it."""
    integers = [
        column
        for column, values in enumerate(sample.columns)
        if (column or sample.width <= sides) and all(map(_INTEGER.fullmatch, values))
    ]
    if called := [each for each in integers if each in sample.named(TAG_HEADER)]:
        return called
    fitting = [each for each in integers if max(map(float, sample.columns[each]), default=0) < size]
    found = (fitting if has_others else integers)[-sides:]
    while found and found[0] - 1 in fitting and not _numbers_tokens(sample, found[0] - 1):
        found.insert(0, found[0] - 1)
    return found


def _without_outside(sample: Sample, options: Sequence[ReadOptions]) -> list[int]:
    """Where no column looks like tags, those that may hold integers or labels without an O."""
    if called := {*sample.named(TAG_HEADER)} - {*sample.named(SYNTAX_HEADER)}:
        return sorted(called)
    columns = list(range(sample.width))[1:] or [0]
    if any((each.scheme or "").upper() == "IO" for each in options):
        return columns[-len(options) :]
    if (last := sample.columns[-1]) and all(x == "*" or x.isdecimal() for x in last):
        return columns[-1:]
    for column in reversed(columns):
        values = sample.columns[column]
        (usual, most), *others = Counter(values).most_common() or [("", 0)]
        if others and all(_NAME.fullmatch(name) for name, _ in others):
            if may_mean_outside(usual) and _has_labels(values):
                return [column]
            is_usual = 2 * most > len(values) >= 10 or (may_mean_outside(usual) and most > 1)
            if column == columns[-1] and is_usual and _NAME.fullmatch(usual):
                return [column]
    return []


def _has_labels(values: list[str]) -> bool:
    """Whether a column is often empty, and has tags, brackets or names in capitals in between."""
    marked = [value for value in values if not may_mean_outside(value) and value != "*"]
    are_labels = mostly(has_affix(x) or is_bracket(x) or _CAPITALS.fullmatch(x) for x in marked)
    return are_labels and 3 * len(marked) < 2 * len(values)


def _id_columns(
    sample: Sample, free: list[int], tokens: list[int]
) -> tuple[int | None, int | None]:
    """The columns that say which sentence and which document a token belongs to."""
    if sample.is_ontonotes:
        return None, 0
    filled = [each for each in free if each not in tokens and any(sample.columns[each])]
    sentences, documents = (
        [each for each in sample.named(meaning) if each in filled]
        for meaning in (vocabulary.SENTENCE_HEADER, vocabulary.DOCUMENT_HEADER)
    )
    runs: list[int] = []
    taken = [*documents, *tokens, *sample.named(TOKEN_HEADER)]
    for column in [] if sentences else free[:-1][:2]:
        is_leading = column - 1 in (-1, *runs, *documents)
        if is_leading and column not in taken and _holds_ids(sample, column):
            runs.append(column)
    # Beside blank lines, such a column may as well stand for something larger than a sentence.
    if runs and not any(sample.breaks):
        sentences = [runs.pop()]
    return next(iter(sentences), None), next(iter(documents + runs), None)


def _holds_ids(sample: Sample, column: int) -> bool:
    """Whether values come in runs that never return, or stand on the first row of each run."""
    values = sample.opening[column]
    ids = [value for value, _ in groupby(filter(None, values))]
    are_named = column in sample.named("id") or all(re.search(r"\d", each) for each in ids)
    are_runs = any(values[:1]) and len(set(ids)) == len(ids) <= 2 / 3 * len(values)
    return are_named and are_runs and not _numbers_tokens(sample, column)


def _numbers_tokens(sample: Sample, column: int) -> bool:
    """Whether a column counts up, and starts again at 0 or 1."""
    values = sample.opening[column]
    if not all(map(_NUMBER.fullmatch, values)):
        return False
    numbers = [(int(x), sum(sample.breaks[:at])) for at, x in enumerate(values) if x.isdecimal()]
    steps = [
        after == before + 1 or (after <= 1 and (after < before or sentence < next_sentence))
        for (before, sentence), (after, next_sentence) in pairwise(numbers)
    ]
    return sum(steps) >= 0.7 * len(steps) if steps else any(x <= 1 for x, _ in numbers)


def _token_column(sample: Sample, free: list[int], has_misc: bool) -> int | None:
    """The one that is called so, or else the first that holds words."""
    called = [column for column in sample.named(TOKEN_HEADER) if column in free]
    # Beside "word", a column "text" holds the whole sentence.
    called.sort(key=lambda column: column in sample.named("text"))
    wordy = [x for x in free if not all(map(_NUMBER.fullmatch, {*sample.columns[x]} - {"_"}))]
    if has_misc and 1 in free:
        wordy = [1]
    elif sample.is_ontonotes:
        wordy = [3]
    elif free[:1] == [0] and len(sample.opening[0]) < 10 and not _numbers_tokens(sample, 0):
        wordy = [0]  # A few tokens may well all be numbers.
    return next(iter(called + wordy + free[-1:]), None)
