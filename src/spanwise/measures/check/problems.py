"""What is wrong or doubtful in one side's labels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spanwise.core.arrays import run_starts
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields
from spanwise.core.messages import Message, quote
from spanwise.core.options import Options
from spanwise.core.span_texts import has_span_text, span_texts
from spanwise.core.spans import common_axis
from spanwise.core.text import printable
from spanwise.prepare.conventions import holds
from spanwise.run.display import Display
from spanwise.tags.encode import encode, flat_rows
from spanwise.tags.repair import describe_illegal, illegal_rows
from spanwise.tags.schemes import Scheme

KINDS = {
    "pairing": "Sides that do not match",
    "illegal_tags": "Illegal tag runs",
    "bad_offsets": "Bad offsets",
    "not_in_text": "Strings that are not in the text",
    "edge_whitespace": "Whitespace at a span's edge",
    "duplicate": "Spans listed twice",
    "nesting": "Nested or overlapping spans",
    "inconsistent_label": "Strings labelled in several ways",
}
_SHOWN_TAGS = 12


@dataclass(frozen=True)
class Problem(Fields):
    """One fault. `before` and `after` are the tags of an illegal run, as written and repaired."""

    kind: str
    message: str
    where: str
    file: str | None = None
    line: int | None = None
    before: tuple[str, ...] | None = None
    after: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name in ("message", "where"):
            object.__setattr__(self, name, Message(getattr(self, name)))

    @classmethod
    def of_error(cls, kind: str, error: InputError) -> Problem:
        """The problem that an error describes, at the error's file and line."""
        at = error.where.place
        file, line = (at.given + at.found, int(at.line)) if at and at.line else (None, None)
        message = f"{error.cause.wrapped.rstrip('.')}. {error.remedy.wrapped}".rstrip()
        return cls(kind, message, error.where, file, line)

    def shown(self, options: Options) -> Problem:
        """The problem with the text that it quotes masked or left out, as the options ask."""
        return self._shown(Display(options))

    def _shown(self, display: Display) -> Problem:
        if not display.options.hides_text:
            return self
        message, where = (display.message(each, shapes=True) for each in (self.message, self.where))
        at = where.place
        file = self.file and (at.given + at.found if at else display.name(self.file))
        return replace(self, message=message, where=where, file=file)

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


def _at(corpus: Corpus, row: int, kind: str, message: str) -> Problem:
    """A problem at the place of the span in this row."""
    file = corpus.value("files", int(corpus.spans.doc[row]))
    return Problem(kind, message, corpus.where_span(row), file, corpus.line_of_span(row))


def _named(corpus: Corpus, row: int) -> str:
    """A span for a message: its label, and its text or else its offsets."""
    span = corpus.span(row)
    what = f"from {span.start} to {span.end}" if span.text is None else quote(span.text)
    return f"{printable(span.label)} {what}"


def illegal_runs(corpus: Corpus, scheme: Scheme, repair: str) -> Iterator[Problem]:
    """Find the runs of tags that the scheme forbids, and show how `repair` reads each."""
    spans, tokens, written = corpus.spans, corpus.tokens, corpus.tagging
    rows = illegal_rows(corpus, scheme)
    if not len(rows) or corpus.unit != "token":
        return
    assert tokens is not None and written is not None
    repaired = encode(spans.take(flat_rows(spans)), tokens.bounds, scheme)
    for row in rows.tolist():
        origin = int(tokens.bounds[spans.doc[row]])
        run = slice(origin + int(spans.start[row]), origin + int(spans.end[row]))
        message = f"{_named(corpus, row)}: {describe_illegal(corpus, row, scheme)}."
        problem = _at(corpus, row, "illegal_tags", message)
        if written.vocabulary[written.codes[run.start]].label != corpus.span(row).label:
            yield problem  # It lies in an inner level, whose tags are not kept.
            continue
        before = written.written(run)
        after = ["O"] * len(before) if repair == "discard" else repaired.written(run)
        fate = ", and counted as spurious" if repair == "penalize" else ""
        message += f" Written {_tags(before)}; read as {_tags(after)}{fate}."
        yield replace(problem, message=message, before=tuple(before), after=tuple(after))


def _tags(tags: list[str]) -> str:
    """Tags for a message, with the middle of a long run left out."""
    half = _SHOWN_TAGS // 2
    shown = tags if len(tags) <= _SHOWN_TAGS else [*tags[:half], "…", *tags[-half:]]
    return printable(" ".join(shown))


def span_problems(corpus: Corpus, is_gold: bool) -> Iterator[Problem]:
    """Find absent strings, duplicates, overlaps, edge whitespace and, in gold, mixed labels."""
    if corpus.has_text:
        for row in np.flatnonzero(~corpus.spans.located).tolist():
            yield _at(corpus, row, "not_in_text", f"{_named(corpus, row)} is not in the text.")
    corpus = corpus.with_spans(corpus.spans.take(corpus.spans.located).sorted())
    is_new = run_starts(corpus.spans.identity())
    for row in np.flatnonzero(~is_new).tolist():
        yield _at(corpus, row, "duplicate", f"{_named(corpus, row)} is listed again.")
    corpus = corpus.with_spans(corpus.spans.take(is_new))
    yield from _overlaps(corpus)
    if has_span_text(corpus):
        texts = span_texts(corpus, corpus.spans)
        if corpus.unit == "char":
            yield from _edge_whitespace(corpus, texts)
        if is_gold:
            yield from _inconsistent(corpus, texts)


def _edge_whitespace(corpus: Corpus, texts: list[str]) -> Iterator[Problem]:
    """Find the spans whose text starts or ends with whitespace."""
    for row, text in enumerate(texts):
        if text != text.strip():
            edges = [edge for edge, at in (("starts", 0), ("ends", -1)) if text[at].isspace()]
            fault = f"{' and '.join(edges)} with" if text.strip() else "is only"
            yield _at(corpus, row, "edge_whitespace", f"{_named(corpus, row)} {fault} whitespace.")


def _overlaps(corpus: Corpus) -> Iterator[Problem]:
    """Each span that shares a position with an earlier or longer one, named once."""
    spans = corpus.spans
    pieces, owner = spans.split_fragments()
    [(start, end)] = common_axis(pieces)
    order = np.lexsort((-end, start))
    reach = np.maximum.accumulate(end[order])
    furthest = np.maximum.accumulate(np.where(run_starts(reach), np.arange(len(order)), 0))
    clashes = np.flatnonzero(start[order][1:] < reach[:-1])
    rows, others = owner[order[clashes + 1]], owner[order[furthest[clashes]]]
    for row, other in dict(zip(rows.tolist(), others.tolist(), strict=True)).items():
        relation = "lies inside" if holds(spans, other, row) else "overlaps"
        if spans.pieces(row) == spans.pieces(other):
            relation = "is also"
        message = f"{_named(corpus, row)} {relation} {_named(corpus, other)}."
        yield _at(corpus, row, "nesting", message)


def _inconsistent(corpus: Corpus, texts: list[str]) -> Iterator[Problem]:
    """One problem for each string, placed where it first has its rarest label."""
    spans = corpus.spans
    rows_of: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        rows_of[" ".join(text.split())].append(row)
    labels = [spans.labels[code] for code in spans.label.tolist()]
    for text, rows in rows_of.items():
        counts = Counter(map(labels.__getitem__, rows)).most_common()
        if len(counts) > 1:
            first = {labels[row]: row for row in reversed(rows)}
            *usual, (rarest, count) = counts
            places = {label: _place(corpus, first[label], first[rarest]) for label, _ in usual}
            others = ", ".join(f"{label} ({n:,}, first at {places[label]})" for label, n in usual)
            message = printable(
                f"{quote(text)} is {rarest} ({count:,}, first here), but also {others}."
            )
            yield _at(corpus, first[rarest], "inconsistent_label", message)


def _place(corpus: Corpus, row: int, seen_from: int) -> str:
    """A span's place for a message about the span `seen_from`: in one file, only its line."""
    file, other = (corpus.value("files", int(corpus.spans.doc[each])) for each in (row, seen_from))
    line = corpus.line_of_span(row)
    return f"line {line}" if line and file == other else corpus.where_span(row)
