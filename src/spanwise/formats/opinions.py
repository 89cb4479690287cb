"""Stopping where what is read as one side holds several opinions on the same texts.

A column such as `model` shows it: the same spans, documents or tokens come under several names.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.attributes import coded, values_of
from spanwise.core.choices import Choice, Side, as_typed, choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote, wording
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.detect.paths import comparison, has_filter, step_to
from spanwise.formats.vocabulary import folded, leaning, outcomes_lacking, says_whose

_ENOUGH_ROWS = 5_000
_FIRST_SPANS = 200
_MOST_OPINIONS = 50
_LEAST_SHARED_SPANS = 0.1
"""Two opinions on one text agree on at least this share of their spans."""
_LEAST_SHARED_TEXT = 0.5


def may_pool_systems(sides: Mapping[Side, ReadOptions]) -> bool:
    """Whether predictions are read, and no filter of the user's says which records are meant."""
    return "pred" in sides and not has_filter(sides["pred"].paths.get("documents", ""))


class SystemColumn:
    """The first documents or tokens under each name in a column that may name systems.

    `sides` are those that are read from the input. `in_order` says that only a run of rows tells
    a text, as with tokens.
    """

    def __init__(self, key: str, sides: Collection[Side], in_order: bool = False) -> None:
        self.key, self.sides, self.in_order = key, sides, in_order
        self.texts: dict[Any, list[Hashable]] = defaultdict(list)

    def check(
        self, codes: Ints, names: Sequence[Any], text_of: Callable[[int], Hashable], where: str
    ) -> None:
        """Take in more rows, whose names are `names[codes]`. Stop if several have the same text."""
        for code, name in enumerate(map(folded, names[:_MOST_OPINIONS])):
            if _is_name(name) and len(rows := np.flatnonzero(codes == code)):
                texts = self.texts[name]
                texts += map(text_of, rows[: _ENOUGH_ROWS - len(texts)].tolist())
        groups = [{*(enumerate(x) if self.in_order else x)} for x in self.texts.values()]
        if _share(groups, _LEAST_SHARED_TEXT):
            filters = (comparison(step_to(self.key), "==", name) for name in self.texts)
            paths = [f"documents=[?{each}]" for each in filters]
            # Gold may have come from the same table, and then needs the filter too.
            whose: list[Side | None] = [None] if len(self.sides) > 1 else ["pred", None]
            choices = [choice(side, field=path) for side in whose for path in paths]
            raise _refusal(self.key, [*self.texts], "--field", "documents=[?@]", where, choices)

    def check_documents(self, corpus: Corpus) -> None:
        """`check` for documents that have the column in their metadata."""

        def text_of(doc: int) -> Hashable:
            return corpus.text(doc) or corpus.name_of(doc)

        if corpus.meta:
            self.check(*_coded_names(values_of(corpus.meta, self.key)), text_of, corpus.where(0))


def refuse_pooled_spans(corpus: Corpus, side: Side, path: str) -> None:
    """Stop if the spans under `path` are those of both sides, or of several systems.

    A path with a filter already says which are meant.
    """
    spans = corpus.spans
    if spans.attributes is None or has_filter(path):
        return
    first = spans.attributes[:_FIRST_SPANS].tolist()
    for key in (name.rpartition(".")[2] for name in corpus.account.carried):
        sampled = {*_coded_names(values_of(first, key))[1]} - {None}
        if len(sampled) > _MOST_OPINIONS or not says_whose(key, sampled):
            continue
        codes, written = _coded_names(values_of(spans.attributes.tolist(), key))
        if len(written) > _MOST_OPINIONS:
            continue
        groups: dict[Any, set[Hashable]] = defaultdict(set)
        for code, name in enumerate(map(folded, written)):
            rows = np.flatnonzero(codes == code)[:_ENOUGH_ROWS].tolist()
            groups[name].update(_identity(corpus, row) for row in rows)
        groups.pop(None, None)
        names = sorted(groups, key=lambda name: leaning(name) * (1 if side == "gold" else -1))
        if lacking := outcomes_lacking(names):
            filters = [comparison(step_to(key), "!=", lacking[side])]
        elif _share(groups.values(), _LEAST_SHARED_SPANS):
            filters = [comparison(step_to(key), "==", name) for name in names]
        else:
            continue
        flag = wording(f"--{side}-field", alone="--field", annotators="--field")
        spans_in = f"spans={path.removeprefix('@')}"
        choices = [choice(side, field=f"{spans_in}[?{each}]") for each in filters]
        raise _refusal(key, names, flag, f"{spans_in}[?@]", corpus.where_span(0), choices)


def _identity(corpus: Corpus, row: int) -> Hashable:
    """What two opinions have in common if they agree on a span."""
    spans = corpus.spans
    place = spans.doc[row], spans.start[row], spans.end[row]
    return *place, spans.label[row], corpus.span_text(row)


def _is_name(value: Any) -> bool:
    return isinstance(value, (str, int, float)) and value != ""


def _coded_names(values: Iterable[Any]) -> tuple[Ints, list[Any]]:
    """A code for each value, and the distinct names. What is no name counts as None."""
    return coded([each if _is_name(each) else None for each in values])


def _share(groups: Iterable[set[Any]], least: float) -> bool:
    """Whether several things, and at least this share of all, are in more than one group."""
    counts = Counter(chain.from_iterable(groups))
    shared = sum(count > 1 for count in counts.values())
    return shared > 1 and shared >= least * len(counts)


def _refusal(
    key: Any, names: Sequence[Any], flag: str, waiver: str, where: str, choices: list[Choice]
) -> InputError:
    return InputError(
        f"{quote(key)} parts the input into {listing(map(quote, names))}, which seem to be "
        "several opinions on the same texts",
        f"To score them as one, say so with {flag} {as_typed([waiver])}.",
        where,
        choices,
    )
