"""Reading one side without stopping at its faults, and saying what it holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import ne
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.formats.faults import without_faults
from spanwise.formats.offsets import correct_offsets, offset_faults
from spanwise.measures.check.problems import Problem, illegal_runs, span_problems
from spanwise.prepare.grounding import with_strings_located
from spanwise.prepare.pairing import pair_documents, without_excluded
from spanwise.prepare.placeholders import settle_placeholders, without_markers
from spanwise.prepare.texts import may_differ, spellings
from spanwise.prepare.units import as_text, in_one_unit, with_own_texts
from spanwise.run.display import without_text_in_labels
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
    fields: Mapping[str, list[str]]
    """The names of the input's fields under "used", "carried" and "unread"."""

    @property
    def entities(self) -> int:
        return sum(self.labels.values())

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "entities": self.entities}


class LenientOffsets:
    """Stands in for `settle_offsets`: it sets faulty spans aside instead of stopping."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def __call__(
        self, corpus: Corpus, stated: str | None, skip_faulty: bool | None = None
    ) -> Corpus:
        corpus = correct_offsets(corpus, stated)
        found = list(offset_faults(corpus))
        if not found:
            return corpus
        self.problems += [Problem.of_error("bad_offsets", each) for each in found]
        sound = without_faults(corpus)
        summary = f"The counts leave out {how_many('span')} with bad offsets."
        return sound.noting(Notice("bad_offsets", len(corpus.spans) - len(sound.spans), summary))


def inspect(
    corpus: Corpus, name: str, side: Side, options: Options, gold_scheme: Scheme | None = None
) -> tuple[Contents, list[Problem], Corpus, Scheme | None]:
    """The side's contents and problems, the corpus with its notices, and its scheme."""
    corpus, problems, scheme = without_excluded(corpus), [], None
    corpus = without_markers(corpus) if side == "gold" else corpus
    try:
        use = choose_scheme(corpus, side, options.reading(side).scheme, gold_scheme)
        scheme = use.settled if use else None
    except InputError as error:
        problems.append(Problem.of_error("illegal_tags", error))
    if scheme:
        problems += illegal_runs(corpus, scheme, options.repair if side == "pred" else "conlleval")
    account = corpus.account
    unit, tokens = corpus.unit, None if corpus.tokens is None else len(corpus.tokens)
    corpus = with_strings_located(corpus, options).replaced(notices=corpus.notices)
    [corpus] = without_text_in_labels(options, corpus)
    problems += span_problems(corpus, side == "gold")
    contents = Contents(
        side,
        name,
        corpus.format,
        {**corpus.details, **corpus.counting.details},
        scheme.name if scheme else None,
        unit,
        len(corpus),
        tokens,
        corpus.spans.label_counts(),
        account.to_dict(),
    )
    return contents, problems, corpus, scheme


def gold_texts(gold: Corpus, pred: Corpus) -> list[str | None]:
    """Gold's text for each predicted document, or None where that has no counterpart."""
    texts: list[str | None] = [None] * len(pred)
    with suppress(InputError):  # `mismatches` says why the documents do not pair.
        pairing = pair_documents(gold, pred, "skip")
        gold = as_text(gold) if gold.has_text else gold
        for in_pred, in_gold in zip(pairing.pred.tolist(), pairing.gold.tolist(), strict=True):
            texts[in_pred] = gold.text(in_gold)
    return texts


def mismatches(gold: Corpus, pred: Corpus, options: Options) -> Iterator[Problem]:
    """Find the documents that one side lacks, and those whose tokens or texts differ.

    A fault of the sides as a whole is raised.
    """
    waiver = "empty" if options.unpaired == "error" else "skip"
    pairing = pair_documents(gold, pred, waiver, align_text=options.align_text)
    for side, corpus, docs in (
        ("gold", gold, pairing.gold_only),
        ("pred", pred, pairing.pred_only),
    ):
        for doc in docs.tolist():
            text = corpus.text(doc)
            known_as = f"id {quote(corpus.name_of(doc))}" if text is None else quote(text)
            message = f"this document ({known_as}) is only{IN_SIDE[side]}."
            place = corpus.where(doc), corpus.value("files", doc), corpus.line_of(doc)
            yield Problem("pairing", message, *place)
    gold, pred = settle_placeholders(gold.take(pairing.gold), pred.take(pairing.pred))
    if may_differ(gold, pred, options.align_text):
        yield from _unaligned(gold, pred, options, pairing.is_running)
        return
    for doc in _unlike(gold, pred):
        try:
            in_one_unit(gold.part(doc, doc + 1), pred.part(doc, doc + 1), options)
        except InputError as error:
            yield Problem.of_error("pairing", error)


def _unaligned(gold: Corpus, pred: Corpus, options: Options, is_running: bool) -> Iterator[Problem]:
    """What aligning the texts warns of."""
    from spanwise.prepare.changed.step import carry_onto_gold

    gold, pred = (replace(side, spans=Spans.empty(), notices=()) for side in (gold, pred))
    own = (as_text(gold), as_text(pred)) if is_running else with_own_texts(gold, pred, options)
    notices = carry_onto_gold(*own, options.unpaired, is_running, False).pred.notices if own else ()
    for notice in notices:
        if notice.count and notice.level == "warning" and options.unpaired == "error":
            yield Problem.of_error("pairing", notice.as_error())


def _unlike(gold: Corpus, pred: Corpus) -> list[int]:
    """The paired documents that may not match."""
    if gold.unit == pred.unit == "token" and gold.tokens is not None and pred.tokens is not None:
        differs = gold.tokens.counts != pred.tokens.counts
    elif gold.texts is not None and pred.texts is not None:
        differs = list(map(ne, gold.texts, pred.texts))
    elif gold.has_text and pred.has_text:
        differs = list(map(ne, spellings(gold), spellings(pred)))
    else:
        return []
    docs: list[int] = np.flatnonzero(differs).tolist()
    return docs
