"""The strict mode, in which a scheme class says which runs of tags are entities."""

from __future__ import annotations

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from spanwise.compat._sequences import Coded
from spanwise.compat.seqeval._lenient import are_bare, is_glued, split_tag, warn_of_stray
from spanwise.core.arrays import Bools, Ints, run_starts
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.spans import Spans

LETTERS = "OIBESUL"
_STARTS, _CONTINUES, _ENDS = range(3)


@lru_cache(maxsize=32)
def _steps(scheme: Any) -> Bools:
    """The scheme's three answers, by previous prefix, prefix, and whether the type stays.

    Asking the class, and not the engine, lets a user's own subclass of `Token` work.
    """
    table = np.zeros((3, len(LETTERS), len(LETTERS), 2), bool)
    for before, after, same in product(range(len(LETTERS)), range(len(LETTERS)), (0, 1)):
        previous, token = scheme(f"{LETTERS[before]}-1"), scheme(f"{LETTERS[after]}-{same}")
        answers = token.is_start(previous), token.is_inside(previous), token.is_end(previous)
        table[:, before, after, same] = answers
    return table.reshape(3, -1)


def strict_spans(coded: Coded, scheme: Any, suffix: bool, delimiter: str = "-") -> Spans:
    """The entities in some tags that are well formed under a scheme. Other runs are dropped."""
    prefix_of, names = _parse(coded, scheme, suffix, delimiter)
    labels = tuple(sorted(set(names)))
    label_codes = {name: code for code, name in enumerate(labels)}
    label_of = np.array([label_codes[name] for name in names])

    # An O before each sentence and after the last gives every tag two neighbours.
    padded = np.insert(coded.codes, coded.bounds, 0)
    origins = coded.bounds + np.arange(1, len(coded.bounds) + 1)
    rows = np.flatnonzero((prefix_of != 0).take(padded))
    codes = padded.take(rows)

    def step(before: Ints, after: Ints) -> Ints:
        """For neighbouring tags, their index in the table of `_steps`."""
        pair = prefix_of.take(before) * len(LETTERS) + prefix_of.take(after)
        is_same_label = label_of.take(before) == label_of.take(after)
        return 2 * pair + is_same_label  # Each pair of prefixes has two entries.

    table, entering = _steps(scheme), step(padded.take(rows - 1), codes)
    breaks = ~table[_CONTINUES].take(entering) | (np.diff(rows, prepend=-1) != 1)
    run = np.cumsum(breaks) - 1
    run_ends = np.append(np.flatnonzero(breaks)[1:], len(rows)) - 1

    # An entity lasts from the first tag of a run that may start one to the run's end.
    first = np.flatnonzero(table[_STARTS].take(entering))
    first = first[run_starts(run.take(first))]
    end = rows.take(run_ends.take(run.take(first))) + 1
    closed = table[_ENDS].take(step(padded.take(end - 1), padded.take(end)))
    start, end = rows.take(first)[closed], end[closed]
    doc = np.searchsorted(origins, start, side="right") - 1
    origin = origins.take(doc)
    return Spans(doc, start - origin, end - origin, label_of.take(padded.take(start)), labels)


def _parse(coded: Coded, scheme: Any, suffix: bool, delimiter: str) -> tuple[Ints, list[str]]:
    """Each distinct tag's prefix, as an index into `LETTERS`, and its type."""
    prefixes, names = [], []
    for code, text in enumerate(coded.written):
        letter, rest = split_tag(text, suffix)
        glued = is_glued(text, suffix) and rest.strip(delimiter) == rest and bool(delimiter)
        token = scheme(text, suffix=suffix, delimiter=delimiter) if letter in LETTERS else None
        if (
            token is None
            or token.prefix not in scheme.allowed_prefix
            or (glued and are_bare(coded.written, suffix))
        ):
            raise InputError(
                f"the tag {quote(text)} does not belong to the scheme {scheme.__name__}",
                "Check scheme= and suffix=, and leave padding out.",
                coded.where(code),
            )
        if glued:
            warn_of_stray(text, None if letter == "O" else token.tag)
        prefixes.append(LETTERS.index(letter))
        names.append(str(token.tag))
    return np.array(prefixes), names
