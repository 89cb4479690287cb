"""What each column of a column file holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from spanwise.core.choices import Choice, Side, choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.options import ReadOptions
from spanwise.core.text import printable
from spanwise.formats import vocabulary
from spanwise.formats.columns import conllu
from spanwise.formats.columns.profile import CAPITALS, NUMBER, Column, Likeness, mostly
from spanwise.formats.columns.sample import Sample
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import are_entities, is_tag
from spanwise.formats.vocabulary import SYNTAX_HEADER, TAG_HEADER, TOKEN_HEADER
from spanwise.tags.parsing import has_affix
from spanwise.tags.placeholders import BLANKS, is_filler, may_mean_outside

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

    tags: list[int]
    """The columns that look most like tags."""
    stated: list[list[int]]
    """The tag columns that the user gave for each side."""

    def __init__(self, source: Lines, block: bytes, options: Sequence[ReadOptions]) -> None:
        given = [column for each in options for column in each.tag_column or ()]
        super().__init__(source, block, [x.casefold() for x in given if isinstance(x, str)])
        self.source = source
        ids = self.columns[0].cells if self.width == conllu.COLUMNS else []
        self.has_misc = bool(ids) and all(map(NUMBER.fullmatch, ids))
        self._find_tags(options, given)
        tokens = [self._index(each.token_column) for each in options if each.token_column]
        self.tags = [each for each in self.tags if each not in tokens]
        self.readable = {*self.tags, *chain(*self.stated)}
        """The columns that look like tags, and the stated ones."""
        if self.readable <= {*tokens} or max(tokens, default=0) >= self.width:
            cause = "--token-column names the only column of tags, or one that some rows lack"
            raise InputError(cause, "Name another.", source.where())
        self.known_tags = {cell for at in self.readable for cell in self.columns[at].cells}
        syntax = self.named(SYNTAX_HEADER, self.tags)
        cells = {at: self.columns[at].cells for at in self.tags if at not in syntax}
        self.entities = [at for at in cells if are_entities(cells[at], cells.values())]
        """The columns of tags, less chunks, parses and parts of speech."""
        self._find_others(tokens)
        parts = re.search(rb"(?m)^# global\.Entity = (\S+)", block) if self.keys else None
        self.bracket_parts = parts[1].decode().split("-") if parts else []

    def _find_tags(self, options: Sequence[ReadOptions], given: list[str | int]) -> None:
        """Find the columns of tags and of links. `given` are those that the options state."""
        self.keys: dict[int, str] = {}
        """The columns that are attributes in MISC."""
        link = next((each.kb_column for each in options if each.kb_column), None)
        keys = [x for x in given if isinstance(x, str) and not self.names]
        likeness = _likeness(self, options)
        if self.has_misc and (keys or self._prefers_misc(likeness, given)):
            self._add_keys(conllu.tag_keys(self.source, keys))
            likeness = dict.fromkeys(self.keys, Likeness.TAGS)
            if isinstance(link, str) and not self.names:
                conllu.tag_keys(self.source, [link])  # It must occur.
                self._add_keys([link])
        self.tags = list(likeness)
        self.kb = self._index(link) if link else next(iter(self.named("kb ?id")), None)
        likeness = {at: each for at, each in likeness.items() if at != self.kb}
        best = max([*likeness.values(), Likeness.POSSIBLE])
        self.tags = [at for at in likeness if likeness[at] == best]
        self.stated = [[self._index(x) for x in each.tag_column or ()] for each in options]
        self.is_unsure = best == Likeness.POSSIBLE and not given
        """Whether nothing but its place speaks for the column of tags."""
        if re.fullmatch(_TREE, self.first_row[1]) or not (self.tags or all(self.stated)):
            raise self.no_tags()
        if not given:
            self._refuse_split_tags()

    def _prefers_misc(self, likeness: dict[int, Likeness], given: list[str | int]) -> bool:
        """Whether MISC is read: it has tags or no column has, and no other column is stated."""
        has_others = not {Likeness.TAGS, Likeness.SYNTAX}.isdisjoint(likeness.values())
        has_own = conllu.has_tags({*self.columns[self.width - 1].cells})
        return (has_own or not has_others) and (not given or self.width in given)

    def _add_keys(self, keys: Iterable[str]) -> None:
        """Make attributes in MISC further columns, in place of any that only some rows have."""
        del self.columns[self.width + len(self.keys) :]
        for key in keys:
            self.keys[len(self.columns)] = key
            values = (conllu.attribute(cell, key) for cell in self.columns[self.width - 1].cells)
            self.columns.append(Column(key, [value for value in values if value != "O"]))

    def _find_others(self, tokens: list[int]) -> None:
        """Find the ids, the words and what is left over. `tokens` has any stated column."""
        width, columns = self.width, self.columns
        free = [at for at in range(width) if at not in self.readable and at != self.kb]
        self.sentence, self.document = self._id_columns(free, tokens)
        free = [at for at in free if at not in (self.sentence, self.document)]
        # Some files name an annotator only beside entities, which says nothing of the sentence.
        called = self.named(vocabulary.ANNOTATOR_HEADER) if self.sentence is not None else []
        self.annotator = next((x for x in called if not {"-", "_"} & {*columns[x].cells}), None)
        self.is_numbered = bool(self.keys) or (
            len(free) > 1 and free[0] == 0 and columns[0].numbers_tokens
        )
        restarts = self.is_numbered and self.sentence is None and not self.has_breaks
        self.restart = columns[0].cells[0] if restarts else None
        """The token number that opens a sentence, in a file with no other sign of that."""
        self.token = tokens[0] if tokens else self._token_column(free)
        numbers = self.named(vocabulary.TOKEN_NUMBER_HEADER) if self.sentence is not None else []
        self.number = next(filter(self._numbers_places, numbers), None)
        """The column with each token's place in its sentence, beside one of sentence ids."""
        others = (at for at in free if at != self.token)
        self.system = next(iter(self.named(vocabulary.SYSTEM_HEADER, others)), None)
        """The column that may say which system tagged a token."""

        self._unread = [at for at in free if at != self.token and not self.keys]
        self.blank = [at for at in self._unread if {*columns[at].cells} <= {*BLANKS}]
        """The columns that are empty in the sample, but may hold a tag elsewhere."""
        if self.has_extras and self.kb != width and not self.keys:
            self.blank.append(width)
        self.sparse = [at for at in self._unread if columns[at].has_labels]
        """Those that are not read as tags, but have something like a label here and there."""

    def _numbers_places(self, column: int) -> bool:
        """Whether a column's numbers go with several words, as no vocabulary's ids do."""
        cells = self.columns[column].cells
        words = () if self.token is None else self.columns[self.token].cells
        pairs = set(zip(cells, words, strict=False))
        return self.columns[column].holds_integers and len(pairs) > len({*cells})

    def _id_columns(self, free: list[int], tokens: list[int]) -> tuple[int | None, int | None]:
        """The columns that say which sentence and which document a token belongs to."""
        if self.is_ontonotes:
            return None, 0
        filled = [at for at in free if at not in tokens and any(self.columns[at].cells)]
        sentences = self.named(vocabulary.SENTENCE_HEADER, filled)
        documents = self.named(vocabulary.DOCUMENT_HEADER, filled)
        runs: list[int] = []
        taken = [*documents, *tokens, *self.named(TOKEN_HEADER)]
        index = self.columns[0]  # A data frame's index may precede the ids.
        is_index = index.numbers_tokens and len(set(index.cells)) == len(index.cells)
        first = 1 if is_index and not self.has_breaks else 0
        for at in [] if sentences else free[:-1][: first + 2]:
            is_leading = at == first or at - 1 in (*runs, *documents)
            if is_leading and at not in taken and self.columns[at].holds_ids:
                runs.append(at)
        # Beside blank lines, such a column may as well stand for something larger than a sentence.
        if runs and not self.has_breaks:
            sentences = [runs.pop()]
        return next(iter(sentences), None), next(iter(documents + runs), None)

    def _token_column(self, free: list[int]) -> int | None:
        """The one that is called so, or else the first that holds words."""
        columns = self.columns
        # Beside "word", a column "text" holds the whole sentence.
        called = sorted(self.named(TOKEN_HEADER, free), key=lambda x: columns[x].is_called("text"))
        wordy = [x for x in free if not all(map(NUMBER.fullmatch, {*columns[x].cells} - {"_"}))]
        if self.has_misc and 1 in free:
            wordy = [1]
        elif self.is_ontonotes:
            wordy = [3]
        elif free[:1] == [0] and len(columns[0].cells) < 10 and not columns[0].numbers_tokens:
            wordy = [0]  # A few tokens may well all be numbers.
        return next(iter(called + wordy + free[-1:]), None)

    def named(self, header: str, among: Iterable[int] | None = None) -> list[int]:
        """The columns, of all or `among` some, whose name matches a `…_HEADER` pattern."""
        among = range(self.width) if among is None else among
        return [at for at in among if self.columns[at].is_called(header)]

    def field(self, column: int) -> int:
        """The field of a line that holds a column."""
        return self.width - 1 if column in self.keys else column

    def name(self, column: int) -> str:
        """A column as the account of fields lists it."""
        name = self.columns[column].name
        return f"MISC.{name}" if column in self.keys else name or f"column {column + 1}"

    def describe(self, columns: Iterable[int]) -> str:
        """Some columns for a message."""
        described = []
        for column in columns:
            place = "MISC" if column in self.keys else f"column {column + 1}"
            name = printable(self.columns[column].name)
            described.append(f"{place} ({name})" if name else place)
        return " and ".join(described)

    def choice(self, side: Side, columns: Iterable[int]) -> Choice:
        """The `--tag-column` that states some columns."""
        stated = (self.keys.get(column) or str(self.field(column) + 1) for column in columns)
        return choice(side, tag_column=",".join(stated))

    def token_choice(self, side: Side) -> Choice:
        """The `--token-column` that was detected, where another column might have been taken."""
        if self.token is None or not self._unread:
            return ()
        return choice(side, token_column=self.token + 1)

    def _index(self, column: str | int) -> int:
        """The column that the user gave by name or by number. MISC stands for its last tags."""
        if self.keys and column == self.width:
            return self.tags[-1]
        if isinstance(column, int) and column <= self.most_fields:
            return column - 1
        called = [at for at, name in self.keys.items() if name == column][:1] or [
            at for at, name in enumerate(self.names) if name.casefold() == str(column).casefold()
        ]
        if len(called) == 1:
            return called[0]
        known = f"one of {', '.join(map(quote, self.names[:12]))}, or " if self.names else ""
        raise InputError(
            f"there is {'more than one' if called else 'no'} column {column!r}",
            f"Give {known}a number from 1 to {self.most_fields}.",
            self.source.where(),
        )

    def no_tags(self) -> InputError:
        """The refusal of a file without tags, which says what else it seems to be."""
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
        columns = [each.cells for each in self.columns[: min(self.width + 1, self.most_fields)]]
        for at, prefixes in enumerate(columns[1 : self.width], 1):
            if not {"B", "O"} <= {*prefixes} <= {*"BIOESLU"}:
                continue
            marked = [row for row, prefix in enumerate(prefixes) if prefix != "O"]
            for beside in {at - 1, at + 1} & {*range(1, len(columns))}:
                labels = {n: x for n, x in enumerate(columns[beside]) if not may_mean_outside(x)}
                if (beside == self.width or marked == list(labels)) and all(
                    CAPITALS.fullmatch(x) or _USUAL_LABEL.fullmatch(x) for x in labels.values()
                ):
                    raise InputError(
                        f"column {at + 1} holds prefixes, and column {beside + 1} their labels",
                        f"Join the two into tags such as B-PER. --tag-column {at + 1} reads the "
                        "entities without their labels.",
                        self.source.where(self.first_row[0]),
                    )


def _likeness(sample: Sample, options: Sequence[ReadOptions]) -> dict[int, Likeness]:
    """How plainly each column holds tags, given its place and the options."""
    columns, last = sample.columns[: sample.width], sample.width - 1
    if sample.is_ontonotes:
        return {last: Likeness.TAGS}
    outside = {tag for each in options for tag in each.outside or ()}
    likeness = {at: column.likeness(outside) for at, column in enumerate(columns)}
    for at in range(last):  # Ids and offsets would pass too, so only the last column may.
        likeness[at] = Likeness.NONE if likeness[at] == Likeness.POSSIBLE else likeness[at]
    if last and not columns[0].is_called(TAG_HEADER) and not _starts_with_tags(columns):
        likeness[0] = Likeness.NONE
    if any((each.scheme or "").upper() == "IO" for each in options):
        for at in range(min(last, 1), last + 1)[-len(options) :]:
            likeness[at] = max(likeness[at], Likeness.SPARSE)
    if size := max(len(each.tag_names or ()) for each in options):
        ids = _tag_ids(columns, size, len(options), Likeness.TAGS in likeness.values())
        likeness |= {at: Likeness.TAGS for at in ids if not columns[at].is_called(SYNTAX_HEADER)}
    return likeness


def _starts_with_tags(columns: list[Column]) -> bool:
    """Whether the first column holds tags rather than a few tokens such as U-Bahn."""
    values = [value for value in columns[0].cells if value not in BLANKS and not is_filler(value)]
    others = {cell for column in columns[1:] for cell in column.cells if is_tag(cell)}
    return mostly(map(is_tag, values)) and (
        "O" in values
        or not others
        or all(value[:2] in ("B-", "I-") and value[2:3].isalpha() for value in values)
        or bool({value[2:] for value in values if has_affix(value)} & {x[2:] for x in others})
    )


def _tag_ids(columns: list[Column], size: int, sides: int, has_others: bool) -> list[int]:
    """The columns that may be the ids of `size` tags: the last for each side, and any beside it."""
    first = 0 if len(columns) <= sides else 1
    integers = [at for at in range(first, len(columns)) if columns[at].holds_integers]
    if called := [at for at in integers if columns[at].is_called(TAG_HEADER)]:
        return called
    fitting = [at for at in integers if all(float(x or 0) < size for x in columns[at].cells)]
    found = (fitting if has_others else integers)[-sides:]
    while found and found[0] - 1 in fitting and not columns[found[0] - 1].numbers_tokens:
        found.insert(0, found[0] - 1)
    return found
