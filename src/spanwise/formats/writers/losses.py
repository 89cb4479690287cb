"""What a format cannot hold: a lost span needs --lossy, and anything else gets a notice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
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
    format: str
    allowed: bool

    def admit(self, count: int, what: str, fate: str, where: str, remedy: str = "") -> Notice:
        """`fate` is what --lossy does about it, and `remedy` any better way out."""
        if not self.allowed:
            raise InputError(
                f"{self.format} cannot hold {what}, and the input has {count:,}",
                f"{remedy} With --lossy they are {fate}. JSONL holds everything.".lstrip(),
                where,
            )
        summary = f"The format cannot hold {what}, so {how_many('is', 'are')} {fate}."
        return Notice("information_lost", count, summary, "", where)

    def spans(self, corpus: Corpus, lost: Bools, what: str, fate: str, remedy: str = "") -> Corpus:
        if not lost.any():
            return corpus
        where = corpus.where_span(int(lost.argmax()))
        return corpus.noting(self.admit(int(lost.sum()), what, fate, where, remedy))

    def drop(self, corpus: Corpus, lost: Bools, what: str, remedy: str = "") -> Corpus:
        return self.spans(corpus, lost, what, "left out", remedy).with_spans(
            corpus.spans.take(~lost)
        )

    def only_places(self, corpus: Corpus) -> Corpus:
        """For formats that know only spans with a place in the text."""
        corpus = self.drop(corpus, ~corpus.spans.located, "strings that are not in the text")
        unpairable = corpus.spans.column("unpairable")
        return self.drop(corpus, unpairable, "spans that are marked as spurious")

    def contiguous(self, corpus: Corpus) -> Corpus:
        is_broken = corpus.spans.column("fragments").astype(bool)
        if not is_broken.any():
            return corpus
        corpus = self.spans(corpus, is_broken, "discontinuous spans", "written a fragment a span")
        return distinct(
            corpus.with_spans(replace(corpus.spans.split_fragments()[0], stated_text=None))
        )

    def all_annotated(self, corpus: Corpus) -> Corpus:
        """For formats in which unmarked text has no entities."""
        if not corpus.unannotated:
            return corpus
        regions, fate = corpus.unannotated, "written as having no entities"
        notice = self.admit(len(regions), "unannotated regions", fate, corpus.where(regions.doc[0]))
        return replace(corpus.noting(notice), unannotated=None)


def not_written(corpus: Corpus, *parts: str) -> list[Notice]:
    """Notices of what lies beside the spans and stays behind: ids, metadata or scores."""
    counts = {
        "ids": sum(each is not None for each in corpus.ids or ()),
        "metadata": sum(bool(each) and set(each) != {"document"} for each in corpus.meta or ()),
        "scores": int(np.count_nonzero(~np.isnan(corpus.spans.column("score")))),
    }
    owners = {part: how_many("span" if part == "scores" else "document") for part in parts}
    return [
        Notice("not_written", counts[part], f"The format cannot hold the {part} of {owners[part]}.")
        for part in parts
    ]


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
    counts: Counter[str] = Counter()
    unread = []
    for parts in corpus.unscored or ():
        carried = {key: part for key, part in (parts or {}).items() if part is not None}
        counts.update({key: len(x) if isinstance(x, list) else 1 for key, x in carried.items()})
        unread.append({key: None for key in parts or () if key not in carried})
    notices = (
        Notice("not_written", n, f"Of the {key}, {why}, {how_many('is', 'are')} left out.")
        for key, n in counts.items()
    )
    return replace(corpus.noting(*notices), unscored=unread or None)
