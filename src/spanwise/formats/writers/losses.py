"""What a format cannot hold: a lost span needs --lossy, and anything else gets a notice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES, OPTIONAL
from spanwise.core.arrays import Bools, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing


@dataclass(frozen=True)
class Losses:
    """What a format cannot hold. `format` names it, and `allowed` is --lossy."""

    format: str
    allowed: bool

    def without(self, corpus: Corpus, lacks: Collection[str]) -> Corpus:
        """The corpus less the spans that have no place in the text, and what else it `lacks`."""
        corpus = corpus.noting(*_not_written(corpus, lacks))
        corpus = without_relations(corpus) if "relations" in lacks else corpus
        corpus = self.drop(corpus, ~corpus.spans.located, "strings that are not in the text")
        unpairable = corpus.spans.column("unpairable")
        corpus = self.drop(corpus, unpairable, "spans that are marked as spurious")
        if "unannotated" in lacks and (regions := corpus.unannotated):
            fate, where = "written as having no entities", corpus.where(regions.doc[0])
            notice = self.admit(len(regions), "unannotated regions", fate, where)
            corpus = replace(corpus.noting(notice), unannotated=None)
        if "fragments" in lacks and (broken := corpus.spans.column("fragments").astype(bool)).any():
            corpus = self.spans(corpus, broken, "discontinuous spans", "written a fragment a span")
            fragments = replace(corpus.spans.split_fragments()[0], stated_text=None)
            corpus = distinct(corpus.with_spans(fragments))
        return corpus

    def admit(self, count: int, what: str, fate: str, where: str, remedy: str = "") -> Notice:
        """Stop at a loss, or note it. `fate` is what --lossy does, and `remedy` a better way."""
        if not self.allowed:
            raise InputError(
                f"{self.format} cannot hold {what}, and the input has {count:,}",
                f"{remedy} With --lossy they are {fate}. JSONL holds everything.".lstrip(),
                where,
            )
        summary = f"The format cannot hold {what}, so {how_many('is', 'are')} {fate}."
        return Notice("information_lost", count, summary, "", where)

    def spans(self, corpus: Corpus, lost: Bools, what: str, fate: str, remedy: str = "") -> Corpus:
        """`admit` for some of the corpus's spans."""
        if not lost.any():
            return corpus
        where = corpus.where_span(int(lost.argmax()))
        return corpus.noting(self.admit(int(lost.sum()), what, fate, where, remedy))

    def drop(self, corpus: Corpus, lost: Bools, what: str, remedy: str = "") -> Corpus:
        corpus = self.spans(corpus, lost, what, "left out", remedy)
        return corpus.with_spans(corpus.spans.take(~lost))


def _not_written(corpus: Corpus, lacks: Collection[str]) -> Iterator[Notice]:
    """Notices of what lies beside the spans and stays behind."""
    if "attributes" in lacks and corpus.spans.attributes is not None:
        yield attributes_not_written(corpus.spans.attributes)
    for part, owner, count in (
        ("metadata", "document", sum(bool({*(x or ())} - {"document"}) for x in corpus.meta or ())),
        ("document marks", "sentence", sum("document" in (x or ()) for x in corpus.meta or ())),
        ("scores", "span", int(np.count_nonzero(~np.isnan(corpus.spans.column("score"))))),
        ("ids", "document", sum(each is not None for each in corpus.ids or ())),
    ):
        summary = f"The format cannot hold the {part} of {how_many(owner)}."
        yield Notice("not_written", count if part in lacks else 0, summary)


def distinct(corpus: Corpus) -> Corpus:
    """Sorted, with one span for each place and label."""
    corpus = corpus.with_spans(corpus.spans.sorted())
    is_first = run_starts(corpus.spans.identity())
    if corpus.spans.attributes is not None and not is_first.all():
        summary = f"{how_many('span')} with the place and label of another {IS} not written."
        corpus = corpus.noting(
            Notice.of_rows("duplicate_spans", summary, corpus.where_span, ~is_first)
        )
    return corpus.with_spans(corpus.spans.take(is_first))


def attributes_not_written(lost: Iterable[Iterable[str] | None]) -> Notice:
    """A notice of the attributes that stay behind, given their names for each span."""
    names = [list(each or ()) for each in lost]
    notice = _naming(names, f"The format cannot hold some attributes of {how_many('span')}")
    if {OPTIONAL, ALTERNATIVES}.isdisjoint(chain.from_iterable(names)):
        return notice
    advice = "Each span is then required, and right only as it stands. Span JSONL holds them all."
    return replace(notice, advice=advice, level="warning")


def unread_parts(corpus: Corpus) -> Notice:
    unread = ([key for key in each or () if each[key] is None] for each in corpus.unscored or ())
    return _naming(unread, f"Some parts of {how_many('record')} are neither read nor written")


def _naming(lost: Iterable[Iterable[str] | None], summary: str) -> Notice:
    found = [each for each in lost if each]
    names = listing(map(quote, dict.fromkeys(chain.from_iterable(found))), 20)
    return Notice("not_written", len(found), f"{summary}: {names}.")


def without_relations(corpus: Corpus, why: str = "which the format cannot hold") -> Corpus:
    """The corpus without relations and the like, with a notice of how many and `why`."""
    counts: Counter[str] = Counter()
    unread = []
    for parts in corpus.unscored or ():
        carried = {key: part for key, part in (parts or {}).items() if part is not None}
        counts.update({key: len(x) if isinstance(x, list) else 1 for key, x in carried.items()})
        unread.append({key: None for key in parts or () if key not in carried})
    notices = (
        Notice("not_written", count, f"Of the {key}, {why}, {how_many('is', 'are')} left out.")
        for key, count in counts.items()
    )
    return replace(corpus.noting(*notices), unscored=unread or None)
