"""Knowledge-base ids as they are written: no entry, composites, and prefixes."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from spanwise.core.arrays import Bools, Ints, pack
from spanwise.core.attributes import coded
from spanwise.core.corpus import Side

NIL = "NIL"

# In upper case NIL may go on, as neleval's clusters do. "Nile" is an entry.
_NO_ENTRY = re.compile(
    r"(\w+:)?(NIL.*|-1)|<NIL.*>|Unknown(\d+|NoMapping)|[-_*?]+"
    r"|(?i:<?(nil|null|none|nan|n/a|no_?mapping|unk|unknown|cui-?less)>?|--(nme|ookbe|nil)--)"
)
# A title may hold a slash, as AC/DC does, or a colon before a space or an underscore.
_PREFIX = re.compile(
    r"(?:https?://(?:[^/]+/(?:wiki|resource)/|.*[/#=](?=.)))?(?:[A-Za-z][\w.]*:(?=[^\s_]))*"
)

Prefixes = frozenset[tuple[Side, str]]


def ids_in(written: str | None) -> tuple[str, ...]:
    """The entries that a `value_text` names, in one order."""
    parts = {part.strip() for part in (written or "").split("|")}
    ids = (part for part in parts if part and not _NO_ENTRY.fullmatch(part))
    return tuple(sorted(each[1:-1] if each.startswith("<http") else each for each in ids))


def split_prefix(id_: str) -> tuple[str, str]:
    """Split an id into its prefix or URL stem, which may be empty, and the rest."""
    found = _PREFIX.match(id_)
    cut = found.end() if found else 0
    return id_[:cut], id_[cut:]


def are_one_entry(gold: Collection[str], pred: Collection[str], used: Prefixes, rule: str) -> bool:
    """Whether one id under each side's prefixes names one entry. `used` are all the prefixes."""
    if rule != "auto":
        return rule == "drop"
    if _only_left_out({*gold, *pred}):
        return True
    if len(gold) != 1 or len(pred) != 1:
        return False
    return ("pred", *gold) not in used and ("gold", *pred) not in used


def _only_left_out(prefixes: set[str]) -> bool:
    """Whether these are one prefix, of which some leave out the start or all."""
    return all(long.endswith(short) for short, long in pairwise(sorted(prefixes, key=len)))


def unify_spellings(
    code: Ints, ids: list[str], doc: Ints, is_predicted: Bools, known: Prefixes, rule: str
) -> tuple[Ints, Prefixes, frozenset[str]]:
    """Give the spellings of one entry within a document the first one's code.

    There is a row for each id that a span names. `code` indexes `ids`, `known` has the prefixes of
    other batches, and `rule` is that of --kb-prefixes.
    Also returns each side's prefixes, and those that were dropped for being one side's alone.
    """
    if rule == "keep" or not len(code) or ":" not in "".join(ids):
        return code, known, frozenset()
    (prefix, prefixes), (rest, rests) = map(coded, zip(*map(split_prefix, ids), strict=True))
    sides: tuple[tuple[Side, Bools], ...] = (("gold", ~is_predicted), ("pred", is_predicted))
    used = known | {
        (side, prefixes[at])
        for side, rows in sides
        for at in np.flatnonzero(np.bincount(prefix[code[rows]])).tolist()
    }
    if len(rests) == len(ids):
        return code, used, frozenset()

    # A group is the ids of one document that are equal without their prefixes.
    rows = np.flatnonzero((np.bincount(rest) > 1)[rest[code]])
    key = pack(doc[rows], rest[code[rows]])
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    # Each side's lowest and highest prefix describe a group, unless it has a third between them.
    row_prefix, group_side = prefix[code[rows]], 2 * group + is_predicted[rows]
    low, high = np.full(2 * len(first), len(prefixes)), np.full(2 * len(first), -1)
    np.minimum.at(low, group_side, row_prefix)
    np.maximum.at(high, group_side, row_prefix)
    columns = (low[0::2], high[0::2], low[1::2], high[1::2])
    _, example, kind = np.unique(pack(*columns), return_index=True, return_inverse=True)
    verdicts, assumed = [], set[str]()
    for ends in zip(*(column[example].tolist() for column in columns), strict=True):
        gold, pred = (
            {prefixes[lowest], prefixes[highest]} if highest >= 0 else set()
            for lowest, highest in (ends[:2], ends[2:])
        )
        verdicts.append(are_one_entry(gold, pred, used, rule))
        if verdicts[-1] and rule == "auto" and not _only_left_out(gold | pred):
            assumed |= gold | pred
    is_one = np.array(verdicts, bool)[kind]
    has_third_prefix = (row_prefix != low[group_side]) & (row_prefix != high[group_side])
    is_one[group[has_third_prefix]] = rule == "drop"
    unified = code.copy()
    unified[rows] = np.where(is_one[group], code[rows[first]][group], code[rows])
    return unified, used, frozenset(assumed)
