"""Checking spans against their text, and finding out how their offsets were counted."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES
from spanwise.core.arrays import Bools, Ints, bounds_of
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, wording
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER
from spanwise.formats import faults
from spanwise.formats.countings import (
    COUNTINGS,
    IN_TOKENS,
    SHIFTS,
    in_code_points,
    may_differ,
    recounted,
)

_SKIP = "With --skip-faulty, gold's faulty spans are left out and predicted ones are spurious."
_SAMPLE = 100
_LONGEST_SHIFT = 2_000
_WORD = re.compile(r"\w+|\S")

_ONLY_IF_STATED = ("from-1", "from-1-exclusive")
"""An edited text looks the same, and so does a detector that leaves each first letter showing."""
_LEAST_MENDED = {"utf16": 1, "no-cr": 1, "nfc": 1, "bytes": 2, "nfd": 2, "inclusive": 3}
"""How many spans must stop cutting words to show a counting; for the others, `_MANY_MENDED`."""
_MANY_MENDED = 5
_LEAST_MET = 3
_LEAST_SHOWN, _MOST_BY_CHANCE = 0.9, 0.3
"""The share of spans that cover whole words in the right counting, and in a wrong one."""
# Slow to compile, and few runs need it.
_INSIDE_WORD = rf"{SPACED_LETTER}{{2}}|.[\u0300-\u036f]|[\u0300-\u036f]\w"


def settle_offsets(corpus: Corpus, stated: str | None, skip_faulty: bool | None = None) -> Corpus:
    """The corpus with offsets in code points, and with no tags for labels.

    The first faulty span stops the run, unless `skip_faulty` is given. Spans of documents without
    text wait for a later call, and none is converted twice.
    """
    corpus, is_sound = _corrected(corpus, stated, skip_faulty)
    if not is_sound or corpus.unannotated or corpus.spans.rows_with(ALTERNATIVES):
        corpus = faults.with_faulty_skipped(corpus) if skip_faulty else corpus
        for fault in offset_faults(corpus):
            remedy = fault.remedy if skip_faulty else f"{fault.remedy.wrapped} {_SKIP}"
            raise InputError(fault.cause, remedy, fault.where, fault.choices)
    return faults.with_tags_joined(corpus)


def correct_offsets(corpus: Corpus, stated: str | None) -> Corpus:
    """`settle_offsets`, but faulty spans stay as they are."""
    corpus, is_sound = _corrected(corpus, stated)
    return faults.with_tags_joined(corpus) if is_sound else corpus


def as_settled(corpus: Corpus) -> Corpus:
    """For readers whose offsets are code points by construction, whatever `--offsets` says."""

    def marked(spans: Spans) -> Spans:
        return replace(spans, settled=np.ones(len(spans), bool))

    gaps = corpus.unannotated
    return replace(corpus, spans=marked(corpus.spans), unannotated=gaps and marked(gaps))


def offset_faults(corpus: Corpus) -> Iterator[InputError]:
    """An error for each faulty span, which names any other counting that the span would fit."""
    if corpus.tagging is not None and corpus.unannotated is None:
        return
    faulty, hints, choices = faults.faulty(corpus), dict[int | None, str](), []
    sample = np.arange(min(len(faulty), _SAMPLE))
    for counting in _countings(corpus) if faulty.any() else ():
        # Any small offsets fit as tokens, so that is a hint only where the input has tokens.
        if counting in IN_TOKENS and corpus.tokens is None:
            continue
        converted, left = _tried(corpus, counting)
        cuts_more = _whole_words(converted, sample).sum() < _whole_words(corpus, sample).sum()
        if left.sum() < faulty.sum() and _is_exact(converted, faulty & ~left) and not cuts_more:
            others = ", but others would not" if left.any() else ""
            hint = f"It would fit if offsets were {COUNTINGS[counting]}{others}."
            hints = dict.fromkeys(np.flatnonzero(faulty & ~left).tolist(), hint) | hints
            choices += [] if others else [choice(corpus.side, offsets=counting)]
    for row, fault in faults.span_faults(corpus):
        yield InputError(fault.cause, hints.get(row, fault.remedy), fault.where, choices)


def by_other_side(corpus: Corpus, other: Corpus) -> Corpus:
    """Convert offsets that meet the other side's only in another counting, on the same texts.

    This decides where nothing else can: in scripts without spaces, and without stored text.
    """

    def meets_other(own: Corpus, rows: Ints) -> Bools:
        spans = own.spans.take(rows)
        near = other.spans.take(np.isin(other.spans.doc, spans.doc))
        places = set(_places(near.take(near.start <= spans.start.max())))
        return np.array([each in places for each in _places(spans)])

    if len(corpus.spans) < _LEAST_MET:
        return corpus
    for counting, moved, before, after in _trials(
        corpus, ("inclusive", "utf16", "bytes"), meets_other
    ):
        is_shown = after >= max(_LEAST_MET, moved / 3) and before <= after / 10
        if is_shown and _fitting(corpus, [counting]):
            return _applied(corpus, counting, "Only so do they meet the other side's")
    return corpus


def _places(spans: Spans) -> Iterator[tuple[int, int, int]]:
    return zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True)


def _corrected(
    corpus: Corpus, stated: str | None, skip_faulty: bool | None = None
) -> tuple[Corpus, bool]:
    """Convert offsets as stated, or as the corpus shows. Also tells whether all spans are sound."""
    if corpus.tagging is not None:
        return corpus, True
    corpus = faults.with_empty_strings_spurious(faults.without_outside(corpus))
    corpus, stated = _counting_of(corpus, stated)
    if stated is None and (usual := corpus.counting.usual):
        corpus, stated = _as_usual(corpus, usual)
    if stated is None:
        corpus, given = _by_word_edges(corpus), corpus
        _refuse_changed_counting(given, corpus.counting.known)
    elif stated in _countings(corpus):
        corpus = _applied(_with_unplaced_emptied(corpus, stated) if skip_faulty else corpus, stated)
    corpus = _with_names_stored(corpus)
    faulty = faults.faulty(corpus)
    if stated is None:
        if faulty.any() and (counting := _shown_by_stored_text(corpus, faulty)):
            corpus = _applied(corpus, counting, "Their stored text shows it")
            faulty = faults.faulty(corpus)
        _refuse_shifted(corpus)
    return _with_sound_tokens(faults.with_fragments_joined(corpus, faulty)), not faulty.any()


def _counting_of(corpus: Corpus, stated: str | None) -> tuple[Corpus, str | None]:
    """What is known of the counting, from the user, the reader or an earlier call."""
    counting = corpus.counting
    if stated and counting.ends_converted:
        stated = {"inclusive": None, "tokens-inclusive": "tokens"}.get(stated, stated)
    if counting.usual == "tokens":
        stated = "tokens-inclusive" if stated and stated.endswith("inclusive") else "tokens"
    stated = stated or counting.known
    if corpus.unit == "token":
        return corpus, "inclusive" if stated == "tokens-inclusive" else stated
    if stated == "tokens-inclusive" and corpus.texts is None:
        # A span of one token would look empty while it waits for the other side's tokens.
        spans = replace(corpus.spans, end=corpus.spans.end + corpus.spans.located)
        counting = counting._replace(ends_converted=True)
        return replace(corpus, spans=spans, counting=counting), "tokens"
    return corpus, stated


def _with_unplaced_emptied(corpus: Corpus, counting: str) -> Corpus:
    """The corpus in which spans that have no place in a counting are empty, and so faulty."""
    spans, unplaced = corpus.spans, recounted(corpus, counting)[1]
    end, settled = np.where(unplaced, spans.start, spans.end), spans.column("settled") | unplaced
    return corpus.with_spans(replace(spans, end=end, settled=settled))


def _with_names_stored(corpus: Corpus) -> Corpus:
    """Take a span's `name` for its stored text if the text has it, and the span cuts a word.

    Otherwise a name may be a normal form, and says nothing of the offsets.
    """
    spans = corpus.spans
    if corpus.unit != "char" or corpus.texts is None or not (named := spans.rows_with("name")):
        return corpus
    names, stored = spans.attribute("name"), spans.column("stated_text").copy()
    for row in compress(named, ~_whole_words(corpus, np.array(named))):
        if isinstance(names[row], str) and names[row] in (corpus.texts[spans.doc[row]] or ""):
            stored[row] = stored[row] or names[row]
    return corpus.with_spans(replace(spans, stated_text=stored)) if any(stored) else corpus


def _as_usual(corpus: Corpus, usual: str) -> tuple[Corpus, str | None]:
    """The corpus and its tool's usual counting; or None, if the spans fit better as they are."""
    converted, left = _tried(corpus, usual)
    rows = np.flatnonzero(_moved(corpus, converted) | (left & ~faults.faulty(corpus)))
    if not len(rows):
        return corpus, None
    fit_as_given = -faults.faulty(corpus).sum(), _whole_words(corpus, rows[:_SAMPLE]).sum()
    if (-left.sum(), _whole_words(converted, rows[:_SAMPLE]).sum()) >= fit_as_given:
        return corpus, usual
    summary = f"The offsets of {how_many('span')} fit better as they are than {COUNTINGS[usual]}."
    notice = Notice.of_rows("offsets_kept", summary, corpus.where_span, rows, is_provisional=True)
    return corpus.noting(notice), None


def _shown_by_stored_text(corpus: Corpus, faulty: Bools) -> str | None:
    """The one counting in which the faulty spans, and all others, cover what they store."""
    spans, stored = corpus.spans, corpus.spans.column("stated_text")
    if not corpus.has_text:
        # With inclusive ends a span of one character looks empty, and would be refused before the
        # other side lends its text. The lengths of the stored strings decide instead.
        rows = np.flatnonzero(stored.astype(bool) & spans.located)
        lengths = [len(text.strip()) for text in stored[rows]]
        return "inclusive" if len(rows) and (spans.lengths()[rows] + 1 == lengths).all() else None
    if not any(stored[faulty]):
        return None
    fitting = _fitting(corpus, (x for x in _countings(corpus) if x not in _ONLY_IF_STATED))
    exact = [counting for counting, each in fitting.items() if _is_exact(each, faulty)]
    return exact[0] if len(exact) == 1 else None


def _is_exact(corpus: Corpus, mended: Bools) -> bool:
    """Whether most mended spans match their stored text at the edges too.

    Texts are compared without whitespace, so a span that is shifted onto a space would seem to fit.
    """
    stored = corpus.spans.column("stated_text")
    rows = np.flatnonzero(mended & stored.astype(bool))[:_SAMPLE].tolist()
    pairs = ((corpus.span_text(row), stored[row]) for row in rows)
    exact = sum(all(a[at].isspace() == b[at].isspace() for at in (0, -1)) for a, b in pairs if a)
    return not rows or 2 * exact > len(rows)


def _by_word_edges(corpus: Corpus) -> Corpus:
    """Convert spans without stored text that cut words, and would not in one other counting."""
    shown = {}
    for counting, moved, _, after in _trials(corpus, COUNTINGS, _whole_words):
        least = 2 if counting in IN_TOKENS and corpus.tokens else _LEAST_MENDED.get(counting)
        if moved >= (least or _MANY_MENDED) and after >= _LEAST_SHOWN * moved:
            shown[counting] = moved
    # Any span covers whole words when counted in tokens, so the other countings say more.
    of_characters = _fitting(corpus, (each for each in shown if each not in IN_TOKENS))
    if not (fitting := of_characters or _fitting(corpus, shown)):
        return corpus
    first, *others = fitting
    is_thin = (first == "inclusive" and shown[first] < _MANY_MENDED) or (
        first in IN_TOKENS and corpus.tokens is None
    )
    if not (others or is_thin or first in _ONLY_IF_STATED):
        return _applied(corpus, first, "They cut words otherwise")
    raise InputError(
        "the spans cut words, and would not if offsets were "
        + ", or ".join(COUNTINGS[each] for each in fitting),
        f"If they are right as they are, {_flag(corpus, 'char')} says so.",
        corpus.where_span(0),
        (choice(corpus.side, offsets=counting) for counting in fitting),
    )


def _refuse_changed_counting(corpus: Corpus, counting: str | None) -> None:
    """Stop if the last spans cut words in the `counting` of the first, and would not in another."""
    spans = corpus.spans
    if len(spans) <= _SAMPLE or not _has_only_offsets(corpus):
        return
    rows = np.arange(max(len(spans) - _SAMPLE, _SAMPLE), len(spans))
    last, every = corpus.with_spans(spans.take(rows)), np.arange(len(rows))

    def whole_words(way: str | None) -> Bools:
        return _whole_words(last if way is None else recounted(last, way)[0], every)

    if len(rows) < _MANY_MENDED or whole_words(counting).mean() > _MOST_BY_CHANCE:
        return
    if fitting := [way for way in (None, *SHIFTS) if whole_words(way).mean() >= _LEAST_SHOWN]:
        how = COUNTINGS[fitting[0]] if fitting[0] else "read as they are"
        raise InputError(
            f"the last spans cut words, and would not if their offsets were {how}, unlike those of "
            "the first",
            "Count all offsets in one way. If they are right as they are, "
            f"{_flag(corpus, 'char')} says so.",
            corpus.where_span(rows[0]),
        )


def _has_only_offsets(corpus: Corpus) -> bool:
    """Whether the spans lie in texts, with no stored strings or earlier conversion to go by."""
    spans = corpus.spans
    is_known = corpus.tagging or spans.settled is not None or spans.stated_text is not None
    return not is_known and corpus.unit == "char" and corpus.texts is not None


class _Trial(NamedTuple):
    """How many spans of a sample a counting moves, and how many of those pass a test."""

    counting: str
    moved: int
    before: int
    after: int


def _trials(
    corpus: Corpus, countings: Iterable[str], test: Callable[[Corpus, Ints], Bools]
) -> Iterator[_Trial]:
    """Try each counting on the first spans that it may move, unless those pass as they are.

    Only spans with nothing but their offsets to go by are tried, and only where few of those that
    move passed before.
    """
    if not _has_only_offsets(corpus):
        return
    spans, texts = corpus.spans, corpus.texts or []
    all_texts = "\n".join(filter(None, texts))
    bounds = bounds_of(np.bincount(spans.doc, minlength=len(texts)))
    as_they_are = cache(lambda rows: test(corpus, np.array(rows)))  # Most countings share a sample.
    for counting in (each for each in countings if may_differ(each, all_texts)):
        docs = (doc for doc, text in enumerate(texts) if may_differ(counting, text or ""))
        first = tuple(
            islice((row for doc in docs for row in range(bounds[doc], bounds[doc + 1])), _SAMPLE)
        )
        if not first or (before := as_they_are(first)).all():
            continue
        sample = corpus.with_spans(spans.take(np.array(first)))
        converted = recounted(sample, counting)[0]
        moved = np.flatnonzero(_moved(sample, converted))
        if len(moved) and before[moved].sum() <= _MOST_BY_CHANCE * len(moved):
            yield _Trial(counting, len(moved), before[moved].sum(), test(converted, moved).sum())


def _whole_words(corpus: Corpus, rows: Ints) -> Bools:
    """Which of these spans cut no word. In scripts without spaces, only tokens can tell."""
    spans, tokens = corpus.spans, corpus.tokens

    def cuts(text: str, doc: int, at: int) -> bool:
        pair = text[at - 1 : at + 1] if at > 0 else ""
        if len(pair) < 2 or pair.isascii() or tokens is None or tokens.start is None:
            return bool(re.match(_INSIDE_WORD, pair))
        return pair.isalnum() and at not in tokens.start[tokens.rows_of(doc)]

    def is_whole(doc: int, start: int, end: int) -> bool:
        text = corpus.value("texts", doc) or ""
        is_inside = 0 <= start < end <= len(text) and text[start:end] == text[start:end].strip()
        return is_inside and not cuts(text, doc, start) and not cuts(text, doc, end)

    return np.array([is_whole(*place) for place in _places(spans.take(rows))], bool)


def _refuse_shifted(corpus: Corpus) -> None:
    """Stop if most spans cut words, and few would if all were moved by one distance."""
    if corpus.unit != "char" or corpus.texts is None or corpus.spans.settled is not None:
        return
    spans, rows = corpus.spans, np.flatnonzero(corpus.spans.located[:_SAMPLE])
    if 2 * _whole_words(corpus, rows[:20]).sum() >= len(rows[:20]):
        return
    shifts: Counter[int] = Counter()
    for doc, start, end in _places(spans.take(rows)):
        text, near = corpus.texts[doc] or "", max(start - _LONGEST_SHIFT, 0)
        words = [each.span() for each in _WORD.finditer(text, near, end + _LONGEST_SHIFT)]
        shifts.update({start - a for a, _ in words} & {end - b for _, b in words})
    shift, mended = max(shifts.items(), key=lambda x: (x[1], -abs(x[0])), default=(0, 0))
    # Some distance always suits a few strings, however often they recur.
    moved = corpus.with_spans(spans.moved(lambda _, start, end: (start - shift, end - shift)))
    strings = {moved.span_text(row) for row in rows.tolist()}
    if shift and mended >= 0.7 * len(rows) + 1 and len(strings) > 3:
        raise InputError(
            f"the spans cut words and seem shifted: they would not if they began {abs(shift):,} "
            f"{'characters' if abs(shift) > 1 else 'character'} "
            f"{'earlier' if shift > 0 else 'later'}",
            "Count offsets in the document's own text, without a prompt, a title or stripped "
            f"whitespace. If they are right as they are, {_flag(corpus, 'char')} says so.",
            corpus.where_span(rows[0]),
        )


def _countings(corpus: Corpus) -> list[str]:
    return list(COUNTINGS if corpus.unit == "char" else SHIFTS)


def _tried(corpus: Corpus, counting: str) -> tuple[Corpus, Bools]:
    """The corpus converted from a counting, and which of its spans are then faulty."""
    converted, unplaced = recounted(corpus, counting)
    return converted, unplaced | faults.faulty(converted)


def _fitting(corpus: Corpus, countings: Iterable[str]) -> dict[str, Corpus]:
    """The corpus in each counting that leaves no span faulty, less those that repeat another."""
    fitting: dict[str, Corpus] = {}
    for counting in countings:
        converted, faulty = _tried(corpus, counting)
        if not faulty.any() and all(_moved(each, converted).any() for each in fitting.values()):
            fitting[counting] = converted
    return fitting


def _moved(given: Corpus, converted: Corpus) -> Bools:
    return (converted.spans.start != given.spans.start) | (converted.spans.end != given.spans.end)


def _flag(corpus: Corpus, counting: str) -> str:
    own = f"--{corpus.side}-offsets" if corpus.side else "--offsets"
    return f"{wording(own, alone='--offsets', annotators='--offsets')} {counting}"


def _applied(corpus: Corpus, counting: str, evidence: str = "") -> Corpus:
    """The corpus converted, with a notice. `evidence` shows a counting that nobody stated."""
    reading = corpus.reading + choice(corpus.side, offsets=counting if evidence else None)
    corpus = replace(corpus, counting=corpus.counting._replace(known=counting), reading=reading)
    given, (converted, unplaced) = corpus.spans, recounted(corpus, counting)
    if unplaced.any():
        row = int(np.argmax(unplaced))
        fault = "cover no tokens of its text" if counting in IN_TOKENS else "split a character"
        raise InputError(
            f"the span from {given.start[row]} to {given.end[row]} would {fault} if "
            f"offsets were {COUNTINGS[counting]}",
            "Check --offsets; --gold-offsets and --pred-offsets state it for one side.",
            corpus.where_span(row),
        )
    if not (moved := _moved(corpus, converted)).any():
        return converted
    if not given.column("settled").any() and counting not in IN_TOKENS:
        converted = _with_tokens_converted(converted, given, counting)
    notice = Notice.of_rows(
        "offsets_corrected" if evidence else "offsets_converted",
        f"The offsets of {how_many('span')} were {COUNTINGS[counting]}, and are converted.",
        corpus.where_span,
        moved,
        f"{evidence}; {_flag(corpus, counting)} states it." if evidence else "",
        level="warning" if evidence else "note",
    )
    return converted.noting(notice)


def _with_tokens_converted(corpus: Corpus, given: Spans, counting: str) -> Corpus:
    """Convert the tokens too, unless more spans end where they do now than as `given`."""
    tokens = corpus.tokens
    if tokens is None or tokens.start is None or tokens.end is None or corpus.texts is None:
        return corpus
    ends = set(zip(tokens.doc.tolist(), tokens.end.tolist(), strict=True))
    before, after = (
        sum((doc, end) in ends for doc, _, end in _places(x)) for x in (given, corpus.spans)
    )
    if after > before:
        return corpus
    edges = np.array([tokens.start, tokens.end])
    (start, end), _ = in_code_points(corpus, counting, tokens.doc, edges)
    return replace(corpus, tokens=replace(tokens, start=start, end=end))


def _with_sound_tokens(corpus: Corpus) -> Corpus:
    """The corpus without its tokens if some do not fit. That costs only the token scores."""
    tokens = corpus.tokens
    if corpus.unit == "token" or tokens is None or tokens.start is None or tokens.end is None:
        return corpus
    doc = tokens.doc
    faulty = (
        (tokens.start < 0)
        | (tokens.start > tokens.end)
        | (tokens.end > faults.sizes_of(corpus)[doc])
    )
    faulty[1:] |= (doc[1:] == doc[:-1]) & (tokens.start[1:] < tokens.end[:-1])
    if not faulty.any():
        return corpus
    summary = f"{how_many('token')} {IS} overlapping, out of order or outside the text."
    advice = "The input's tokens are not used."
    notice = Notice.of_rows("tokens_unusable", summary, corpus.where, doc[faulty], advice)
    return replace(corpus, tokens=None).noting(notice)
