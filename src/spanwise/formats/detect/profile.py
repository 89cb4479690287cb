"""What a field could be, judging by a sample of its values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from spanwise.tags.brackets import bracket_labels, is_bracket
from spanwise.tags.parsing import has_affix, is_outside, label_of
from spanwise.tags.placeholders import is_filler, may_mean_outside

DENSE = 0.75
"""Syntax marks more of the tokens than this, and entities mark fewer."""
ENOUGH_TOKENS = 50

_PHRASES = {
    *("NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"),
    *("NC", "VC", "PC", "TOP", "ROOT", "S", "V", "ARG0", "ARG1", "ARG2"),
}
_NUMBER = re.compile(r"[\d.]+")


def _counted(values: Iterable[str]) -> Counter[str]:
    return Counter({value: n for value, n in Counter(values).items() if not is_filler(value)})


def are_tags(values: Iterable[str], is_named_so: bool = False) -> bool:
    """Whether these values of one field are tags, or entities in brackets."""
    counts = _counted(values)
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


def is_syntax(values: Iterable[str]) -> bool:
    """Whether these tags are chunks, a parse, semantic roles or parts of speech."""
    counts = _counted(values)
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
    is_dense = marked.total() > DENSE * counts.total() and len(marked) >= 5
    is_bare = not any(map(has_affix, marked))
    return is_dense and (is_bare or (marked == counts and counts.total() >= ENOUGH_TOKENS))
