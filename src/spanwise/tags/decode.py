"""From tags to spans."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.exceptions import InputError
from spanwise.core.spans import Spans
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.tags.parsing import parse_tags
from spanwise.tags.schemes import BEGIN, END, ROLES, run_kind

Locator = Callable[[int], str]
"""The place, for a message, of the token in a given row."""

# Few enough to stay in the processor's cache between the passes over them.
_SEQUENCES_AT_ONCE = 1024


def code_sequences(sequences: Sequence[Any]) -> tuple[Ints, list[Any], Ints]:
    """Tags as small integers in one C-level pass: the codes, the distinct tags, the bounds."""
    bounds = bounds_of(np.fromiter(map(len, sequences), np.int64, len(sequences)))
    seen: defaultdict[Any, int] = defaultdict(count(1).__next__, O=0)
    parts = [np.zeros(0, np.uint8)]
    for start in range(0, len(sequences), _SEQUENCES_AT_ONCE):
        tags = ["O", "O"]  # With fewer than two keys, itemgetter would not give a tuple.
        deque(map(tags.extend, sequences[start : start + _SEQUENCES_AT_ONCE]), maxlen=0)
        found = itemgetter(*tags)(seen)
        fit = len(seen) <= 256
        parts.append((np.frombuffer(bytearray(found), np.uint8) if fit else np.array(found))[2:])
    codes = np.concatenate(parts)
    return codes, list(seen), bounds


def parse_codes(
    codes: Ints, written: Sequence[object], where: Locator, scheme: str | None = None
) -> Tagging:
    """Parse the tags that `codes` index. Every one of `written` but "O" must occur."""
    try:
        tags = _parsed(scheme, *written)
    except InputError:  # Once more, for the place.
        tags = parse_tags(written, lambda code: where(int(np.argmax(codes == code))), scheme)
    vocabulary = tuple(dict.fromkeys([OUTSIDE, *tags]))
    tagging = Tagging(codes, tuple(tags))
    return tagging if tagging.vocabulary == vocabulary else tagging.recoded(tags, vocabulary)


@lru_cache(maxsize=1024)
def _parsed(scheme: str | None, *written: object) -> list[Tag]:
    """The written tags, parsed. This is cached, as small batches repeat the same few tags."""
    return parse_tags(written, str, scheme)


def decode(tagging: Tagging, bounds: Ints) -> Spans:
    """Every run of tags as a span, legal or not; its `run` lets a scheme judge it later."""
    vocabulary = tagging.vocabulary
    labels = tuple(sorted({tag.label for tag in vocabulary[1:]}))
    label_code = {name: index for index, name in enumerate(labels)}
    label_of = np.array([label_code.get(tag.label, -1) for tag in vocabulary], np.int32)
    role_of = np.array([ROLES.get(tag.prefix, 0) for tag in vocabulary], np.uint8)

    rows = (tagging.codes != 0).nonzero()[0]
    codes = tagging.codes.take(rows).astype(np.intp)
    label, role = label_of.take(codes), role_of.take(codes)
    opens_document = np.zeros(len(tagging.codes) + 1, bool)
    opens_document[bounds] = True

    # Entry i describes the gap before marked token i; one more entry closes the last run.
    touches = np.zeros(len(rows) + 1, bool)
    touches[1:-1] = (rows[1:] - rows[:-1] == 1) & (label[1:] == label[:-1])
    touches[:-1] &= ~opens_document.take(rows)
    breaks = ~touches
    breaks[1:-1] |= ((role[1:] & BEGIN) | (role[:-1] & END)) != 0
    edges = breaks.nonzero()[0]
    first, last = edges[:-1], edges[1:] - 1

    start = rows.take(first)
    doc = _documents_of(start, bounds)
    origin = bounds.take(doc)
    touching = touches.view(np.uint8).take(edges)
    return Spans(
        doc,
        start - origin,
        rows.take(last) + 1 - origin,
        label.take(first).astype(np.int64),
        labels,
        run=run_kind(role.take(first), role.take(last), touching[:-1], touching[1:]),
    )


def _documents_of(rows: Ints, bounds: Ints) -> Ints:
    """The document of each of some sorted token rows."""
    firsts = rows.searchsorted(bounds)
    return np.arange(len(bounds) - 1).repeat(firsts[1:] - firsts[:-1])
