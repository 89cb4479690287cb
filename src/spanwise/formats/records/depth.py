"""How deeply JSON is nested, found without parsing it."""

from __future__ import annotations

import re

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.limits import JSON_DEPTH

_ESCAPE = re.compile(rb"\\.")


def depths(block: bytes) -> tuple[Ints, Ints]:
    """The depth after each bracket, and the bracket's line, counting from 0."""
    data = np.frombuffer(_ESCAPE.sub(b"", block) if b'\\"' in block else block, np.uint8)
    folded = data | 0x20  # Makes [ and ] into { and }.
    marks = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
    quotes, ends = np.flatnonzero(data == ord('"')), np.flatnonzero(data == ord("\n"))
    # No string spans lines, so a stray quote misleads for one line only.
    lines = np.searchsorted(ends, marks)
    before = np.append(0, np.searchsorted(quotes, ends))[lines]
    outside = (np.searchsorted(quotes, marks) - before) % 2 == 0
    return np.cumsum(np.where(folded[marks] == ord("{"), 1, -1) * outside), lines


def is_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= JSON_DEPTH:
        return False
    return bool(depths(text.encode(errors="replace"))[0].max() > JSON_DEPTH)
