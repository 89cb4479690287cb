"""What each column of a column file holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import printable
from spanwise.formats.columns import conllu
from spanwise.formats.columns.sample import Sample, column_index, take_sample
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.tables.sheets import title_notice
from spanwise.formats.vocabulary import (
    ANNOTATOR_HEADER,
    DOCUMENT_HEADER,
    SENTENCE_HEADER,
    SYNTAX_HEADER,
    TAG_HEADER,
    TOKEN_HEADER,
    canonical,
    named,
)
from spanwise.tags.brackets import is_bracket, is_numbered
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import BLANKS, is_filler, may_mean_outside

_NAME = re.compile(r"[^\W\d][\w./-]*")
_NUMBER = re.compile(r"\d{1,15}([-.]\d+)?")
_TREE = r"\( ?\(?[A-Z][\w-]* \(.*"
# Files that we do not read, by a line of theirs.
_OTHER_SHAPES = {
    _TREE: (
        "bracketed trees, as in a treebank",
        "Write the entities as tags, a token a line.",
    ),
    r'c=".*" \d+:\d+ \d+:\d+\|\|t=.*': (
        "i2b2's list of concepts, which counts lines and words in another file",
        "Convert it to brat, or to JSONL with the text.",
    ),
    r"([^\t]+\t){3}[^\t]+:\d+-\d+\t.*": (
        "TAC's list of mentions",
        "Convert it with neleval prepare-tac15.",
    ),
    r"\S+\s+\d+\s+\d+(\s+\S+){8,}": (
        "the CoNLL-2012 layout without entities in its eleventh column",
        "Name the column of entities with --tag-column, if there is one.",
    ),
    r"[^\t,]+([\t,])\d+\1\d+(\1.*)?": (
        "a table of spans without a header",
        "Add a header that names the columns, such as doc_id, start, end and label.",
    ),
    r"(.* )?\S+/[A-Z][A-Z$-]+ .*": (
        "text with some words as word/TAG, but none tagged O",
        "Give every word a tag, with /O for no entity.",
    ),
    r"(\S+ ){5,}.*": ("plain text, without labels", "Give the file that holds the labels."),
}
_INTEGER = re.compile(r"-?\d{1,15}(\.0)?")
_LABEL = re.compile(r"[A-Z][A-Z_]+|(?i:per(son)?|loc(ation)?|org(ani[sz]ation)?|misc)")


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. A `separator` of None means any run of spaces and tabs."""

    separator: str | None
    width: int
    names: tuple[str, ...] | None
    first_line: int
    """The line after the header, or 1."""
    token: int | None
    samples: dict[int, list[str]]
    """Every column that looks like tags, with some of its values."""
    notations: dict[int, Literal["brackets", "numbers"]]
    """The columns whose entities are not written as tags."""
    blank_columns: tuple[int, ...]
    """Those that are empty in the sample, but may hold a tag elsewhere."""
    sparse_columns: tuple[int, ...]
    """Those that do not look like tags, but have something like a label here and there."""
    kb: int | None
    """The column of knowledge-base ids."""
    extras: int
    """How many further columns some rows have."""
    has_blank_lines: bool
    bracket_parts: tuple[str, ...]
    """What `# global.Entity` says that a bracket holds."""
    stated: tuple[tuple[int, ...], ...]
    """The tag columns that the user gave for each side."""
    numbered: bool
    """Whether the first column numbers the tokens."""
    sentence: int | None
    """The column of sentence ids."""
    document: int | None
    annotator: int | None
    restart: str | None
    """The token number that opens a sentence, in a file with no other sign of that."""
    attributes: tuple[str, ...]
    """Keys in CoNLL-U's MISC, which count as further columns."""
    values: frozenset[str]
    """The tags in the sample."""
    notices: tuple[Notice, ...]

    @property
    def tag_columns(self) -> tuple[int, ...]:
        return tuple(self.samples)

    def notation(self, column: int) -> Literal["tags", "brackets", "numbers"]:
        return self.notations.get(column, "tags")

    def field(self, column: int) -> int:
        """The field of a line that holds a column."""
        return min(column, self.width - 1) if self.attributes else column

    def name(self, column: int) -> str:
        if self.attributes and column >= self.width:
            return f"MISC.{self.attributes[column - self.width]}"
        name = self.names[column] if self.names and column < self.width else ""
        return name or f"column {column + 1}"

    def describe(self, column: int) -> str:
        name = self.names[column] if self.names else ""
        return f"column {column + 1}" + (f" ({printable(name)})" if name else "")


def detect_layout(source: Lines, block: bytes, options: Sequence[ReadOptions]) -> Layout:
    """`options` holds those of each side that will be read from the file."""
    given = [column for each in options for column in each.tag_column or ()]
    given_names = [column for column in given if isinstance(column, str)]
    sample = take_sample(source, block, [name.casefold() for name in given_names])
    if re.fullmatch(_TREE, sample.first_row[1]):
        raise _no_tags(source, sample)
    names, width = sample.names, sample.width
    tag_columns = _tag_columns(sample, options)
    attributes: tuple[str, ...] = ()
    links = [each.kb_column for each in options if each.kb_column]
    keys = [] if names else given_names
    is_stated = bool(given) and not keys and width not in given
    is_in_misc = keys or not tag_columns or conllu.shows_tags(sample)
    if conllu.has_misc(sample) and is_in_misc and not is_stated:
        attributes = conllu.tag_keys(source, keys)
        tag_columns = tuple(range(width, width + len(attributes)))
        if links and isinstance(links[0], str) and not names:
            conllu.tag_keys(source, [links[0]])
            attributes += (links[0],)

    def index(column: str | int) -> int:
        if column in attributes:
            return width + attributes.index(str(column))
        if attributes and column == width:
            return tag_columns[-1]
        return column_index(column, names, width + len(sample.extras), source.where())

    stated = tuple(tuple(map(index, each.tag_column or ())) for each in options)
    called_kb = [at for at, name in enumerate(names or ()) if canonical(name) == "kb_id"]
    kb = index(links[0]) if links else next(iter(called_kb), None)
    if not (tag_columns := tuple(each for each in tag_columns if each != kb)):
        tag_columns = _last_resort(sample, options)
    if not tag_columns and not all(stated):
        raise _no_tags(source, sample)
    if not any(stated):
        _refuse_split_tags(source, sample)
    chosen = [index(each.token_column) for each in options if each.token_column]
    tags = {*tag_columns, *(column for side in stated for column in side)} - {*chosen}
    if not tags:
        raise InputError(
            "--token-column names the only column of tags", "Name another.", source.where()
        )
    free = [column for column in range(width) if column not in tags and column != kb]
    sentence, document = _id_columns(sample, [each for each in free if each not in chosen])
    free = [column for column in free if column not in (sentence, document)]
    numbered = bool(attributes) or (len(free) > 1 and free[0] == 0 and _numbers_tokens(sample, 0))
    token = chosen[0] if chosen else _token_column(sample, free)
    if token is not None and token >= width:
        raise InputError(
            "--token-column names a column that only some rows have",
            "Name another.",
            source.where(),
        )
    unread = [] if attributes else [column for column in free if column != token]
    blank = [column for column in unread if set(sample.columns[column]) <= {*BLANKS}]
    parts = re.search(rb"(?m)^# global\.Entity = (\S+)", block) if attributes else None
    return Layout(
        sample.separator,
        width,
        names,
        sample.header_line + 1,
        token,
        {
            each: sample.columns[each] if each < width else []
            for each in tag_columns
            if each in tags
        },
        _notations(source, sample, attributes, tags),
        (*blank, *[width] * (bool(sample.extras) and kb != width)),
        tuple(each for each in unread if _has_labels(sample.columns[each])),
        kb,
        len(sample.extras),
        sample.has_blank_lines,
        tuple(parts[1].decode().split("-")) if parts else (),
        stated,
        numbered,
        sentence,
        document,
        None if sentence is None else _annotator_column(sample),
        sample.opening[0][0] if numbered and sentence is None and not sample.has_breaks else None,
        attributes,
        frozenset(value for column in tags if column < width for value in sample.columns[column]),
        (title_notice(source.where, sample.title_lines),),
    )


def _notations(
    source: Lines, sample: Sample, keys: Sequence[str], tags: set[int]
) -> dict[int, Literal["brackets", "numbers"]]:
    found: dict[int, Literal["brackets", "numbers"]] = {}
    for column in tags:
        if column < sample.width:
            values = set(sample.columns[column])
        elif keys:
            values = conllu.first_values(source, keys[column - sample.width])
        else:
            values = set(sample.extras[column - sample.width])
        if sum(x == "*" or is_bracket(x) for x in values) > sum(map(has_affix, values)):
            found[column] = "brackets"
        elif keys and column >= sample.width and 2 * sum(map(is_numbered, values)) > len(values):
            found[column] = "numbers"
    return found


def _tag_columns(sample: Sample, options: Sequence[ReadOptions]) -> tuple[int, ...]:
    if sample.is_ontonotes:
        return (sample.width - 1,)
    called_tags = named(sample.names, TAG_HEADER)
    outside = {tag for each in options for tag in each.outside or ()}
    found = [
        column
        for column, values in enumerate(sample.columns)
        if column not in named(sample.names, TOKEN_HEADER)
        and are_tags(["O" if x in outside else x for x in values], column in called_tags)
        and (column or sample.width == 1 or column in called_tags or _shares_tags(sample))
    ]
    if size := max(len(each.tag_names or ()) for each in options):
        found += _integer_columns(sample, size, len(options), has_others=bool(found))
    others = named(sample.names, SYNTAX_HEADER)
    return tuple(sorted({*found} - {*others} or ({*found} if {*called_tags} <= {*others} else ())))


def _integer_columns(sample: Sample, size: int, sides: int, has_others: bool) -> list[int]:
    """Those that may be the ids of `size` tags: the last for each side, and any next to it."""
    integers = [
        column
        for column, values in enumerate(sample.columns)
        if (column or sample.width <= sides) and all(map(_INTEGER.fullmatch, values))
    ]
    if called := [each for each in integers if each in named(sample.names, TAG_HEADER)]:
        return called
    fitting = [each for each in integers if max(map(float, sample.columns[each]), default=0) < size]
    found = (fitting if has_others else integers)[-sides:]
    while found and found[0] - 1 in fitting and not _numbers_tokens(sample, found[0] - 1):
        found.insert(0, found[0] - 1)
    return found


def _has_labels(values: list[str]) -> bool:
    """Whether a column is mostly empty, and has tags, brackets or names in capitals in between."""
    marked = [value for value in values if not may_mean_outside(value) and value != "*"]
    is_label = re.compile(r"[A-Z][A-Z_]+").fullmatch
    labels = sum(has_affix(x) or is_bracket(x) or bool(is_label(x)) for x in marked)
    return 2 * labels > len(marked) and 3 * len(marked) < 2 * len(values)


def _shares_tags(sample: Sample) -> bool:
    """Whether the first column holds tags rather than a few tokens such as U-Bahn."""
    values = [value for value in sample.columns[0] if value not in BLANKS and not is_filler(value)]
    first, others = set(values), sample.columns[1:]
    if 2 * sum(map(is_tag, values)) <= len(values):
        return False
    if "O" in first or not any(is_tag(value) for column in others for value in column):
        return True
    return all(value[:2] in ("B-", "I-") and value[2:3].isalpha() for value in first) or bool(
        {value[2:] for value in first if has_affix(value)}
        & {value[2:] for column in others for value in column}
    )


def _last_resort(sample: Sample, options: Sequence[ReadOptions]) -> tuple[int, ...]:
    """Bare labels with no O among them, or integers."""
    called_tags = {*named(sample.names, TAG_HEADER)} - {*named(sample.names, SYNTAX_HEADER)}
    if called_tags:
        return tuple(sorted(called_tags))
    last = sample.columns[-1]
    is_bare = any((each.scheme or "").upper() == "IO" for each in options)
    if is_bare and sample.width > len(options):
        return tuple(range(sample.width - len(options), sample.width))
    if is_bare or (last and all(map(str.isdecimal, last))) or (last and set(last) == {"*"}):
        return (sample.width - 1,)
    # Labels among which something else stands for O.
    for column in reversed(range(sample.width > 1, sample.width)):
        counts = Counter(sample.columns[column])
        (usual, most), *others = counts.most_common() or [("", 0)]
        are_names = all(_NAME.fullmatch(name) for name, _ in others)
        if may_mean_outside(usual) and others and are_names and _has_labels(sample.columns[column]):
            return (column,)
        is_usual = 2 * most > len(last) >= 10 or (may_mean_outside(usual) and most > 1)
        if (
            column == sample.width - 1
            and _NAME.fullmatch(usual)
            and are_names
            and others
            and is_usual
        ):
            return (column,)
    return ()


def _id_columns(sample: Sample, free: list[int]) -> tuple[int | None, int | None]:
    """The columns that say which sentence and which document a token belongs to."""
    if sample.is_ontonotes:
        return None, 0
    sentences, documents = (
        [
            each
            for each in named(sample.names, meaning)
            if each in free and any(sample.columns[each])
        ]
        for meaning in (SENTENCE_HEADER, DOCUMENT_HEADER)
    )
    if not sentences and len(free) > 1 and not (conllu.has_misc(sample) and sample.has_breaks):
        unnamed = [each for each in free[:2] if each not in named(sample.names, TOKEN_HEADER)]
        runs = [
            each
            for each in unnamed[: len(free) - 1]
            if _runs_of_ids(sample.opening[each], each in named(sample.names, "id"))
            and not _numbers_tokens(sample, each)
        ]
        runs = [
            each for each in runs if each not in documents and each - 1 in (-1, *runs, *documents)
        ]
        # Beside blank lines, such a column may as well stand for something larger than a sentence.
        if sample.has_breaks:
            documents += runs
        else:
            sentences, documents = runs[-1:], documents + runs[:-1]
    return next(iter(sentences), None), next(iter(documents), None)


def _annotator_column(sample: Sample) -> int | None:
    """Some files name an annotator only beside entities, which says nothing of the sentence."""
    called = named(sample.names, ANNOTATOR_HEADER)
    return next((each for each in called if not {"-", "_"} & {*sample.columns[each]}), None)


def _runs_of_ids(values: list[str], is_called_id: bool) -> bool:
    """Whether values come in runs that never return, or stand on the first row of each run."""
    ids = [value for value, _ in groupby(filter(None, values))]
    if not ids or not values[0] or not (is_called_id or all(re.search(r"\d", x) for x in ids)):
        return False
    is_short = 3 * len(ids) > 2 * len(values)
    return not is_short and len(set(ids)) == len(ids)


def _numbers_tokens(sample: Sample, column: int) -> bool:
    values = sample.opening[column]
    if not values or not all(map(_NUMBER.fullmatch, values)):
        return False
    if sample.has_breaks and all(map(str.isdecimal, values)) and int(values[0]) <= 1:
        rows = zip(pairwise(map(int, values)), sample.starts[1:], strict=True)
        if all(n == (int(values[0]) if starts else before + 1) for (before, n), starts in rows):
            return True
    numbers = [int(value) for value in values if value.isdecimal()]
    steps = [
        after == before + 1 or after <= min(before - 1, 1) for before, after in pairwise(numbers)
    ]
    return 10 * sum(steps) >= 7 * len(steps) if steps else numbers in ([0], [1])


def _token_column(sample: Sample, free: list[int]) -> int | None:
    called = [column for column in named(sample.names, TOKEN_HEADER) if column in free]
    # Beside "word", a column "text" holds the whole sentence.
    called.sort(key=lambda column: column in named(sample.names, "text"))
    wordy = [
        column
        for column in free
        if not all(_NUMBER.fullmatch(value) or value == "_" for value in sample.columns[column])
    ]
    if conllu.has_misc(sample) and 1 in free:
        wordy = [1]
    elif sample.is_ontonotes:
        wordy = [3]
    elif free[:1] == [0] and len(sample.opening[0]) < 10 and not _numbers_tokens(sample, 0):
        wordy = [0]  # A few tokens may well all be numbers.
    return next(iter(called + wordy + free[-1:]), None)


def _no_tags(source: Lines, sample: Sample) -> InputError:
    number, line = sample.first_row
    for pattern, (shape, remedy) in _OTHER_SHAPES.items():
        if re.fullmatch(pattern, line):
            cause = f"no column looks like tags, and this seems to be {shape}: {quote(line)}"
            return InputError(cause, remedy, source.where(number))
    return InputError(
        f"no column looks like tags; this line reads {quote(line)}",
        "Write a token and its tag on each line. A table of anything else needs a header.",
        source.where(number),
    )


def _refuse_split_tags(source: Lines, sample: Sample) -> None:
    """Prefixes alone would lose the labels, and labels alone would join neighbouring entities."""
    columns = [*sample.columns, *sample.extras[:1]]
    for at, prefixes in enumerate(sample.columns):
        if not (at and {"B", "O"} <= {*prefixes} <= {*"BIOESLU"}):
            continue
        marked = [prefix != "O" for prefix in prefixes]
        for beside in {at - 1, at + 1} & {*range(1, len(columns))}:
            labels = [value for value in columns[beside] if not may_mean_outside(value)]
            in_step = beside == sample.width or marked == [
                not may_mean_outside(value) for value in columns[beside]
            ]
            if in_step and labels and all(map(_LABEL.fullmatch, labels)):
                raise InputError(
                    f"column {at + 1} holds prefixes, and column {beside + 1} their labels",
                    f"Join the two into tags such as B-PER. --tag-column {at + 1} reads the "
                    "entities without their labels.",
                    source.where(sample.first_row[0]),
                )
