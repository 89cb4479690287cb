"""Reading one side without stopping at its faults, and saying what it holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from spanwise.analysis.checking.problems import KINDS, Problem, illegal_runs, span_problems
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.formats import faults
from spanwise.formats.offsets import correct_offsets, offset_faults
from spanwise.prepare.pairing import without_excluded
from spanwise.prepare.units import as_text
from spanwise.tags.detect import choose_scheme
from spanwise.tags.schemes import Scheme


@dataclass(frozen=True)
class Contents:
    """What one side was found to hold."""

    side: Side
    name: str
    format: str
    detected: Mapping[str, str]
    scheme: str | None
    unit: str
    documents: int
    tokens: int | None
    labels: Mapping[str, int]

    @property
    def entities(self) -> int:
        return sum(self.labels.values())

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "entities": self.entities}


class LenientOffsets:
    """Stands in for `settle_offsets`: it sets faulty spans aside instead of stopping."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def __call__(self, corpus: Corpus, stated: str | None) -> Corpus:
        corpus = correct_offsets(corpus, stated)
        found = list(offset_faults(corpus))
        if not found:
            return corpus
        self.problems += [Problem.of_error("bad_offsets", each) for each in found]
        sizes, gaps = faults.sizes_of(corpus), corpus.unannotated
        faulty = faults.misplaced(corpus.spans, sizes) | faults.misspelt(corpus, sizes)
        summary = "Spans with bad offsets, which the counts leave out"
        corpus = corpus.with_spans(
            corpus.spans.take(~faulty), Notice("bad_offsets", int(faulty.sum()), summary)
        )
        return replace(corpus, unannotated=gaps and gaps.take(~faults.misplaced(gaps, sizes)))


def inspect(
    corpus: Corpus, name: str, side: Side, options: Options, gold_scheme: Scheme | None = None
) -> tuple[Contents, list[Problem], Corpus, Scheme | None]:
    """The side's contents and problems, the corpus with its notices, and its scheme."""
    corpus, problems, scheme = without_excluded(corpus), [], None
    try:
        use = choose_scheme(corpus, side, options.reading(side).scheme, gold_scheme)
        scheme = use.settled if use else None
    except InputError as error:
        problems.append(Problem.of_error("illegal_tags", error))
    if scheme:
        problems += illegal_runs(corpus, scheme, options.repair if side == "pred" else "conlleval")
    unit, tokens = corpus.unit, None if corpus.tokens is None else len(corpus.tokens)
    if corpus.has_text and not corpus.spans.located.all():
        from spanwise.prepare.grounding import locate_strings

        # As gold, the first string that is not in the text would stop the search.
        located = locate_strings(as_text(corpus), options.occurrences, "pred")
        corpus = replace(located, notices=corpus.notices)
    problems += span_problems(corpus, side == "gold")
    contents = Contents(
        side,
        name,
        corpus.format,
        dict(corpus.details),
        scheme.name if scheme else None,
        unit,
        len(corpus),
        tokens,
        corpus.spans.label_counts(),
    )
    return contents, problems, corpus, scheme


def in_order(problems: list[Problem]) -> list[Problem]:
    """By kind, then by file in the order read, then by line."""
    kinds = list(KINDS)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(each.file for each in problems))}
    return sorted(problems, key=lambda p: (kinds.index(p.kind), files[p.file], p.line or 0))
