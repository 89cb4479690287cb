"""What a format cannot hold stops a conversion, unless the user has agreed to lose it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spanwise.core.arrays import Bools, run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice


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
        return Notice("information_lost", count, f"{what[0].upper()}{what[1:]}, {fate}", "", where)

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
        spans = replace(corpus.spans.split_fragments()[0], stated_text=None).sorted()
        return corpus.with_spans(spans.take(run_starts(spans.identity())))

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
    owners = {"ids": "Documents", "metadata": "Documents", "scores": "Spans"}
    return [
        Notice("not_written", counts[part], f"{owners[part]} whose {part} the format cannot hold")
        for part in parts
    ]
