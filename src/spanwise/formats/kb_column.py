"""A column of knowledge-base ids beside tags."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of, objects, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.vocabulary import find_key, stated_key
from spanwise.tags.encode import flat_rows
from spanwise.tags.placeholders import BLANKS, place_of


def kb_column(columns: Sequence[Any], options: ReadOptions) -> Any:
    """A table's column of ids, or None."""
    if options.kb_column:
        return stated_key(columns, options.kb_column, "--kb-column")
    return find_key(columns, ["kb_id"])


def with_kb_ids(corpus: Corpus, codes: Ints, cells: Sequence[str], name: str = "") -> Corpus:
    """Give each outermost entity the id on its tokens. `codes` index `cells`, the distinct ones."""
    assert corpus.tokens is not None
    number = {"": 0}
    codes = np.array([number.setdefault(_id_in(cell), len(number)) for cell in cells]).take(codes)
    ids, spans = list(number), corpus.spans
    outer = flat_rows(spans)
    sizes = (spans.end - spans.start)[outer]
    rows = ranges((corpus.tokens.bounds[spans.doc] + spans.start)[outer], sizes)
    own = codes[rows]
    found = np.maximum.reduceat(own, bounds_of(sizes)[:-1]) if len(rows) else own
    expected = np.repeat(found, sizes)
    if len(clashes := np.flatnonzero((own != 0) & (own != expected))):
        at = clashes[0]
        raise InputError(
            f"the tokens of one entity have the ids {quote(ids[own[at]])} and "
            f"{quote(ids[expected[at]])}",
            "Give them one id, or begin a new entity where the id changes.",
            place_of(corpus, rows[at]),
        )
    # HIPE's NEL columns rank candidates where others join the ids of a composite mention.
    links = objects([_link(each, name.upper().startswith("NEL-")) for each in ids])
    attributes = spans.column("attributes").copy()
    if spans.attributes is None:
        attributes[outer] = links[found]
    else:
        pairs = zip(attributes[outer], links[found], strict=True)
        attributes[outer] = objects([{**(old or {}), **(new or {})} or None for old, new in pairs])
    codes[rows] = 0
    stray = np.flatnonzero(codes)
    summary = f"{how_many('knowledge-base id')} on tokens outside any entity {IS} left out."
    where = place_of(corpus, stray[0]) if len(stray) else ""
    notice = Notice("ids_outside_entities", len(stray), summary, "", where, level="warning")
    return corpus.with_spans(replace(spans, attributes=attributes), notice)


def _id_in(cell: str) -> str:
    cell = re.sub("^[BI]-", "", cell.strip())
    return "" if cell in (*BLANKS, "O") else "NIL" if cell == "--NME--" else cell


def _link(text: str, is_ranked: bool) -> dict[str, Any] | None:
    ids = text.split("|")
    if len(ids) == 1:
        return {"kb_id": text} if text else None
    return {"kb_id": ids[0], "candidates": ids[1:]} if is_ranked else {"kb_id": ids}
