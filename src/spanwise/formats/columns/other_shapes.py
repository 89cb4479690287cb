"""Refusing files that pass for columns of tags, and saying what they seem to be."""

from __future__ import annotations

import re

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.columns.sample import Sample
from spanwise.formats.columns.token_tables import Lines
from spanwise.tags.placeholders import may_mean_outside

TREE = r"\( ?\(?[A-Z][\w-]* \(.*"
# Files that we do not read, by a line of theirs.
_OTHER_SHAPES = {
    TREE: (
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
INTEGER = re.compile(r"-?\d{1,15}(\.0)?")
_LABEL = re.compile(r"[A-Z][A-Z_]+|(?i:per(son)?|loc(ation)?|org(ani[sz]ation)?|misc)")


def no_tags(source: Lines, sample: Sample) -> InputError:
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


def refuse_split_tags(source: Lines, sample: Sample) -> None:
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
