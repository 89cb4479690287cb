"""Checking spans against their text, and finding out how their offsets were counted."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from spanwise.core.alternatives import ALTERNATIVES, all_parts, pieces_of
from spanwise.core.arrays import Bools, Ints, objects
from spanwise.core.choices import Choice, choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, IS, how_many, quote, wording
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.core.text import SPACED_LETTER
from spanwise.formats import faults
from spanwise.formats.countings import (
    COUNTINGS,
    IN_TOKENS,
    SHIFTS,
    differs_in,
    in_code_points,
    recounted,
)
from spanwise.formats.faults import with_tags_joined, without_outside

_HOW_TO_COUNT = "Offsets count from 0, and the end is the first position after the span."
_SKIP = "With --skip-faulty, gold's faulty spans are left out and predicted ones are spurious."
_SAMPLE = 100
_LONGEST_SHIFT = 2_000
_WORD = re.compile(r"\w+|\S")

USUAL_OFFSETS = "usual offsets"
"""The key in `Corpus.details` for how the tool counts. Evidence or `--offsets` may overrule it."""
INCLUSIVE_ENDS = "ends"
"""The key in `Corpus.details` that says that the reader has converted inclusive ends."""

_ONLY_IF_STATED = ("from-1", "from-1-exclusive")
"""An edited text looks the same, and so does a detector that leaves each first letter showing."""
# Slow to compile, and few runs need it.
_INSIDE_WORD = rf"{SPACED_LETTER}{{2}}|.[\u0300-\u036f]|[\u0300-\u036f]\w"


def settle_offsets(corpus: Corpus, stated: str | None, skip_faulty: bool | None = None) -> Corpus:
    """The corpus with offsets in code points, and with no tags for labels.

    The first faulty span stops the run, unless `skip_faulty` is given. Spans of documents without
    text wait for a later call, and none is converted twice.
    """
    corpus, is_sound = _corrected(corpus, stated, skip_faulty)
    if not is_sound or corpus.spans.rows_with(ALTERNATIVES):
        corpus = _with_faulty_skipped(corpus) if skip_faulty else corpus
        for fault in offset_faults(corpus):
            remedy = f"{fault.remedy.wrapped} {_SKIP}" if not skip_faulty else fault.remedy
            raise InputError(fault.cause, remedy, fault.where, fault.choices)
    return with_tags_joined(corpus)


def correct_offsets(corpus: Corpus, stated: str | None) -> Corpus:
    """Convert offsets that were counted another way, as stated or as the whole corpus shows."""
    corpus, is_sound = _corrected(corpus, stated)
    return with_tags_joined(corpus) if is_sound else corpus


def _with_faulty_skipped(corpus: Corpus) -> Corpus:
    """Faulty predictions become spurious, and faulty spans of gold are left out."""
    sizes, (parts, owners) = faults.sizes_of(corpus), _alternatives(corpus)
    faulty = _faulty(corpus, sizes)
    faulty[owners[_faulty(parts, sizes)]] = True
    is_pred = corpus.side == "pred"
    fate = "counted as spurious" if is_pred else f"left out{IN_SIDE['gold']}"
    summary = f"{how_many('faulty span is', 'faulty spans are')} {fate}."
    notice = Notice.of_rows("faulty_spans", summary, corpus.where_span, faulty, level="warning")
    spans = faults.as_spurious(corpus.spans, faulty) if is_pred else corpus.spans.take(~faulty)
    return corpus.with_spans(spans, notice) if faulty.any() else corpus


def as_settled(corpus: Corpus) -> Corpus:
    """For readers whose offsets are code points by construction, whatever `--offsets` says."""

    def marked(spans: Spans) -> Spans:
        return replace(spans, settled=np.ones(len(spans), bool))

    gaps = corpus.unannotated
    return replace(corpus, spans=marked(corpus.spans), unannotated=gaps and marked(gaps))


def offset_faults(corpus: Corpus) -> Iterator[InputError]:
    """One error for each span that is empty, reversed, outside its text or not what it stores."""
    if corpus.tagging is not None and corpus.unannotated is None:
        return
    spans, sizes = corpus.spans, faults.sizes_of(corpus)
    misplaced = faults.misplaced(spans, sizes)
    rows = np.flatnonzero(misplaced | faults.misspelt(corpus, sizes)).tolist()
    hints, choices = _hints(corpus, sizes) if rows else ({}, [])
    for row in rows:
        if misplaced[row]:
            fault, remedy = _misplacement(spans, row, sizes), _HOW_TO_COUNT
        else:
            stored, covered = spans.column("stated_text")[row], faults.covered_text(corpus, row)
            fault = f"stores the text {quote(stored)} but covers {quote(covered)}"
            remedy = "Mend its offsets, or check whether the text was edited after labelling."
        cause = f"the span from {spans.start[row]} to {spans.end[row]} {fault}"
        yield InputError(cause, hints.get(row, remedy), corpus.where_span(row), choices)
    for error in offset_faults(_alternatives(corpus)[0]) if spans.attributes is not None else ():
        cause = f"among a span's alternatives, {error.cause.wrapped}"
        yield InputError(cause, "Count its offsets as those of the span itself.", error.where)
    if (gaps := corpus.unannotated) is not None:
        for row in np.flatnonzero(faults.misplaced(gaps, sizes)).tolist():
            cause = f"the unannotated region from {gaps.start[row]} to {gaps.end[row]}"
            where = corpus.where(gaps.doc[row])
            yield InputError(f"{cause} {_misplacement(gaps, row, sizes)}", _HOW_TO_COUNT, where)


def _alternatives(corpus: Corpus) -> tuple[Corpus, Ints]:
    """The corpus with the parts of its spans' alternatives for spans, and each one's span's row."""
    spans = corpus.spans
    placed = [
        (row, pieces, part.get("text") and str(part["text"]))
        for row in spans.rows_with(ALTERNATIVES)
        for part in all_parts(spans.column("attributes")[row])
        if (pieces := pieces_of(part))
    ]
    rows, places, texts = zip(*placed, strict=True) if placed else ((), (), ())
    owners = np.array(rows, np.int64)
    parts = replace(
        spans.take(owners),
        start=np.array([each[0][0] for each in places], np.int64),
        end=np.array([each[-1][1] for each in places], np.int64),
        fragments=objects([tuple(each) if len(each) > 1 else None for each in places]),
        stated_text=objects(texts),
        attributes=None,
    )
    return replace(corpus, spans=parts, unannotated=None), owners


def _misplacement(spans: Spans, row: int, sizes: Ints) -> str:
    start, end, size = spans.start[row], spans.end[row], sizes[spans.doc[row]]
    if start < 0 or (start < end and end > size):
        return "is outside its text" + ("" if size == faults.UNKNOWN else f", of length {size}")
    if start >= end:
        return "is empty" if start == end else "is reversed"
    return faults.fragment_fault(spans, row) or ""


def _hints(corpus: Corpus, sizes: Ints) -> tuple[dict[int, str], list[Choice]]:
    """What to say of faulty spans that are sound in another counting, and those that mend all."""
    hints: dict[int, str] = {}
    choices: list[Choice] = []
    faulty, rows = _faulty(corpus, sizes), np.arange(min(len(corpus.spans), _SAMPLE))
    for counting in _countings(corpus):
        # Any small offsets fit as tokens, so that is a hint only where the input has tokens.
        if counting in IN_TOKENS and corpus.tokens is None:
            continue
        converted, splits = _converted(corpus, counting, sizes)
        left = _faulty(converted, sizes) | splits
        cuts_more = _whole_words(converted, rows) < _whole_words(corpus, rows)
        if left.sum() < faulty.sum() and _is_exact(converted, faulty & ~left) and not cuts_more:
            others = ", but others would not" if left.any() else ""
            hint = f"It would fit if offsets were {COUNTINGS[counting]}{others}."
            hints = dict.fromkeys(np.flatnonzero(faulty & ~left).tolist(), hint) | hints
            choices += [] if others else [choice(corpus.side, offsets=counting)]
    return hints, choices


def _fitting(corpus: Corpus, countings: Iterable[str], sizes: Ints) -> dict[str, Corpus]:
    """The corpus in each counting that leaves no span faulty, less those that repeat another."""
    outcomes: dict[bytes, tuple[str, Corpus]] = {}
    for counting in countings:
        converted, splits = _converted(corpus, counting, sizes)
        if not (splits.any() or _faulty(converted, sizes).any()):
            outcome = converted.spans.start.tobytes() + converted.spans.end.tobytes()
            outcomes.setdefault(outcome, (counting, converted))
    return dict(outcomes.values())


def _flag(corpus: Corpus, counting: str) -> str:
    own = f"--{corpus.side}-offsets" if corpus.side else "--offsets"
    return f"{wording(own, alone='--offsets', annotators='--offsets')} {counting}"


def _countings(corpus: Corpus) -> list[str]:
    return list(COUNTINGS if corpus.unit == "char" else SHIFTS)


def _faulty(corpus: Corpus, sizes: Ints) -> Bools:
    return faults.misplaced(corpus.spans, sizes) | faults.misspelt(corpus, sizes)


def _corrected(
    corpus: Corpus, stated: str | None, skip_faulty: bool | None = None
) -> tuple[Corpus, bool]:
    """Also tells whether the result is already known to have no fault."""
    if corpus.tagging is not None:
        return corpus, False
    corpus, stated = _counting_of(
        faults.with_empty_strings_spurious(without_outside(corpus)), stated
    )
    sizes, is_sound = faults.sizes_of(corpus), False
    if stated is None and (usual := corpus.details.get(USUAL_OFFSETS)):
        corpus, stated = _as_usual(corpus, usual, sizes)
    given = corpus.spans
    if stated is None:
        faulty = _faulty(corpus, sizes)
        is_sound = not faulty.any()
        if counting := _detected(corpus, faulty, sizes):
            corpus = _applied(corpus, counting, sizes, "Their stored text shows it")
        elif corpus.unit == "char" and given.stated_text is None:
            corpus = _by_word_edges(corpus, sizes)
        _refuse_shifted(corpus)
    elif stated in _countings(corpus):
        if skip_faulty:  # A span that has no place in this counting is as faulty as an empty one.
            splits = _converted(corpus, stated, sizes)[1]
            emptied = replace(given, end=np.where(splits, given.start, given.end))
            corpus = corpus.with_spans(replace(emptied, settled=given.column("settled") | splits))
        corpus = _applied(corpus, stated, sizes)
    corpus = _with_sound_tokens(_with_tidy_fragments(corpus), sizes)
    return corpus, is_sound and corpus.spans is given and corpus.unannotated is None


def _counting_of(corpus: Corpus, stated: str | None) -> tuple[Corpus, str | None]:
    """What is known of the counting, from the user, the reader or an earlier call."""
    if stated and INCLUSIVE_ENDS in corpus.details:
        stated = {"inclusive": None, "tokens-inclusive": "tokens"}.get(stated, stated)
    if corpus.details.get(USUAL_OFFSETS) == "tokens":
        stated = "tokens-inclusive" if stated and stated.endswith("inclusive") else "tokens"
    # A corpus remembers its counting for the spans that still wait for a text.
    stated = stated or corpus.details.get("offsets")
    if corpus.unit == "token":
        return corpus, "inclusive" if stated == "tokens-inclusive" else stated
    if stated == "tokens-inclusive" and corpus.texts is None:
        # A span of one token would look empty while it waits for the other side's tokens.
        spans = replace(corpus.spans, end=corpus.spans.end + corpus.spans.located)
        details = {**corpus.details, INCLUSIVE_ENDS: "inclusive"}
        return replace(corpus, spans=spans, details=details), "tokens"
    return corpus, stated


def _as_usual(corpus: Corpus, usual: str, sizes: Ints) -> tuple[Corpus, str | None]:
    """The tool's usual counting, unless the spans fit better as they are."""
    converted, splits = _converted(corpus, usual, sizes)
    rows = np.flatnonzero(_moved(corpus.spans, converted.spans) | splits)
    if not len(rows):
        return corpus, None
    as_given, as_usual = (
        (-(_faulty(each, sizes) | more).sum(), _whole_words(each, rows[:_SAMPLE]))
        for each, more in ((corpus, False), (converted, splits))
    )
    if as_usual >= as_given:
        return corpus, usual
    summary = f"The offsets of {how_many('span')} fit better as they are than {COUNTINGS[usual]}."
    where = corpus.where_span(rows[0])
    return corpus.noting(
        Notice("offsets_kept", len(rows), summary, "", where, is_provisional=True)
    ), None


def _moved(given: Spans, converted: Spans) -> Bools:
    moved: Bools = (converted.start != given.start) | (converted.end != given.end)
    return moved


def _convertible(spans: Spans, counting: str, sizes: Ints) -> Bools:
    waiting = spans.located & ~spans.column("settled")
    return waiting if counting in SHIFTS else waiting & (sizes[spans.doc] != faults.UNKNOWN)


def _converted(corpus: Corpus, counting: str, sizes: Ints) -> tuple[Corpus, Bools]:
    """Also tells which spans would start or end inside a character."""

    def convert(spans: Spans) -> tuple[Spans, Bools]:
        return recounted(counting, corpus, spans, _convertible(spans, counting, sizes))

    spans, splits = convert(corpus.spans)
    gaps = corpus.unannotated and convert(corpus.unannotated)[0]
    return replace(corpus, spans=spans, unannotated=gaps), splits


def _detected(corpus: Corpus, faulty: Bools, sizes: Ints) -> str | None:
    """The counting under which every span fits, if stored texts show that code points do not."""
    spans = corpus.spans
    if spans.stated_text is None:
        return None
    if not corpus.has_text:
        # With inclusive ends a span of one character looks empty, and would be refused before the
        # other side lends its text. The lengths of the stored strings decide instead.
        rows = np.flatnonzero(spans.stated_text.astype(bool) & spans.located)
        lengths = [len(text.strip()) for text in spans.stated_text[rows]]
        is_short = faulty.any() and len(rows) and (spans.lengths()[rows] + 1 == lengths).all()
        return "inclusive" if is_short else None
    if not faulty.any() or not spans.stated_text[faulty].astype(bool).any():
        return None
    possible = (each for each in _countings(corpus) if each not in _ONLY_IF_STATED)
    fitting = [
        name for name, x in _fitting(corpus, possible, sizes).items() if _is_exact(x, faulty)
    ]
    # Countings that fit and yet move some span differently leave it to the user.
    return fitting[0] if len(fitting) == 1 else None


def _is_exact(corpus: Corpus, mended: Bools) -> bool:
    """Whether most mended spans match at their edges too. Texts are compared without
    whitespace, so a span that is shifted onto a space would otherwise seem to fit."""
    stored = corpus.spans.column("stated_text")
    rows = np.flatnonzero(mended & stored.astype(bool))[:_SAMPLE].tolist()
    if not (rows and corpus.has_text):
        return True
    pairs = ((faults.covered_text(corpus, row), stored[row]) for row in rows)
    exact = sum(all(a[at].isspace() == b[at].isspace() for at in (0, -1)) for a, b in pairs if a)
    return 2 * exact > len(rows)


def _applied(corpus: Corpus, counting: str, sizes: Ints, evidence: str = "") -> Corpus:
    """`evidence` says what shows a counting that nobody stated."""
    given = corpus.spans
    corpus = replace(corpus, details={**corpus.details, "offsets": counting})
    if evidence:
        corpus = replace(corpus, reading=corpus.reading + choice(corpus.side, offsets=counting))
    converted, splits = _converted(corpus, counting, sizes)
    if splits.any():
        row = int(np.argmax(splits))
        fault = "cover no tokens of its text" if counting in IN_TOKENS else "split a character"
        raise InputError(
            f"the span from {given.start[row]} to {given.end[row]} would {fault} if "
            f"offsets were {COUNTINGS[counting]}",
            "Check --offsets; --gold-offsets and --pred-offsets state it for one side.",
            corpus.where_span(row),
        )
    moved = _moved(given, converted.spans)
    if not moved.any():
        return converted
    if not given.column("settled").any() and counting not in IN_TOKENS:
        converted = _with_tokens_like_spans(converted, given, counting)
    notice = Notice(
        "offsets_corrected" if evidence else "offsets_converted",
        int(moved.sum()),
        f"The offsets of {how_many('span')} were {COUNTINGS[counting]}, and are converted.",
        f"{evidence}; {_flag(corpus, counting)} states it." if evidence else "",
        corpus.where_span(int(np.argmax(moved))),
        level="warning" if evidence else "note",
    )
    return converted.noting(notice)


def _with_tokens_like_spans(corpus: Corpus, given: Spans, counting: str) -> Corpus:
    """Convert the tokens too, unless the converted spans show that they were right."""
    tokens, spans = corpus.tokens, corpus.spans
    if tokens is None or tokens.start is None or tokens.end is None or corpus.texts is None:
        return corpus
    doc = tokens.doc
    ends = set(zip(doc.tolist(), tokens.end.tolist(), strict=True))
    before, after = (
        sum(map(ends.__contains__, zip(each.doc.tolist(), each.end.tolist(), strict=True)))
        for each in (given, spans)
    )
    if after > before:
        return corpus
    if counting in SHIFTS:
        start, end = np.add([tokens.start, tokens.end], np.array(SHIFTS[counting])[:, None])
        return replace(corpus, tokens=replace(tokens, start=start, end=end))
    start, end = (
        in_code_points(counting, corpus.texts, doc, edge)[0] for edge in (tokens.start, tokens.end)
    )
    return replace(corpus, tokens=replace(tokens, start=start, end=end))


def _with_tidy_fragments(corpus: Corpus) -> Corpus:
    spans = corpus.spans
    if spans.fragments is None:
        return corpus
    fragments = spans.fragments.copy()
    for row in spans.discontinuous().tolist():
        if not faults.fragment_fault(spans, row):
            text = corpus.value("texts", spans.doc[row]) if corpus.unit == "char" else None
            fragments[row] = faults.joined(fragments[row], text or "")
    return corpus.with_spans(replace(spans, fragments=fragments if any(fragments) else None))


def _with_sound_tokens(corpus: Corpus, sizes: Ints) -> Corpus:
    """Spans do not depend on tokens, so tokens that do not fit only cost the token scores."""
    tokens = corpus.tokens
    if corpus.unit == "token" or tokens is None or tokens.start is None or tokens.end is None:
        return corpus
    doc = tokens.doc
    faulty = (tokens.start < 0) | (tokens.start > tokens.end) | (tokens.end > sizes[doc])
    faulty[1:] |= (doc[1:] == doc[:-1]) & (tokens.start[1:] < tokens.end[:-1])
    if not faulty.any():
        return corpus
    notice = Notice(
        "tokens_unusable",
        int(faulty.sum()),
        f"{how_many('token')} {IS} overlapping, out of order or outside the text.",
        "The input's tokens are not used.",
        corpus.where(doc[np.argmax(faulty)]),
    )
    return replace(corpus, tokens=None).noting(notice)


def _by_word_edges(corpus: Corpus, sizes: Ints) -> Corpus:
    """Without stored text, spans that cut words as they are and not otherwise show a counting."""
    if corpus.texts is None or corpus.spans.settled is not None or not len(corpus.spans):
        return corpus
    samples = _samples(corpus, COUNTINGS)
    shown = {each: n for each in samples if (n := _mended_words(corpus, each, samples[each]))}
    # Any span covers whole words when counted in tokens, so the other countings say more.
    shown = {each: shown[each] for each in shown if each not in IN_TOKENS} or shown
    if not (fitting := _fitting(corpus, shown, sizes)):
        return corpus
    first, *others = fitting
    if first in IN_TOKENS:
        is_guess = corpus.tokens is None
    else:
        is_guess = first in _ONLY_IF_STATED or (first == "inclusive" and shown[first] < 5)
    if not others and not is_guess:
        return _applied(corpus, first, sizes, "They cut words otherwise")
    raise InputError(
        f"the spans cut words, and would not if offsets were {COUNTINGS[first]}"
        + "".join(f", or {COUNTINGS[each]}" for each in others),
        f"If they are right as they are, {_flag(corpus, 'char')} says so.",
        corpus.where_span(0),
        (choice(corpus.side, offsets=counting) for counting in fitting),
    )


def _refuse_shifted(corpus: Corpus) -> None:
    """Stop if most spans cut words, and few would if all were moved by one distance."""
    if corpus.unit != "char" or corpus.texts is None or corpus.spans.settled is not None:
        return
    spans, rows = corpus.spans, np.flatnonzero(corpus.spans.located[:_SAMPLE])
    if 2 * _whole_words(corpus, rows[:20]) >= len(rows[:20]):
        return
    shifts: Counter[int] = Counter()
    for doc, start, end in np.column_stack([spans.doc, spans.start, spans.end])[rows].tolist():
        text, near = corpus.texts[doc] or "", max(start - _LONGEST_SHIFT, 0)
        words = [each.span() for each in _WORD.finditer(text, near, end + _LONGEST_SHIFT)]
        shifts.update({start - a for a, _ in words} & {end - b for _, b in words})
    shift, mended = max(shifts.items(), key=lambda x: (x[1], -abs(x[0])), default=(0, 0))
    # Some distance always suits a few strings, however often they recur.
    moved = corpus.with_spans(spans.moved(lambda _, start, end: (start - shift, end - shift)))
    strings = {faults.covered_text(moved, row) for row in rows.tolist()}
    if shift and mended >= 0.7 * len(rows) + 1 and len(strings) > 3:
        raise InputError(
            f"the spans cut words and seem shifted: they would not if they began {abs(shift):,} "
            f"character{'s' * (abs(shift) > 1)} {'earlier' if shift > 0 else 'later'}",
            "Count offsets in the document's own text, without a prompt, a title or stripped "
            f"whitespace. If they are right as they are, {_flag(corpus, 'char')} says so.",
            corpus.where_span(rows[0]),
        )


def _samples(corpus: Corpus, countings: Iterable[str]) -> dict[str, Ints]:
    """For each counting, the first spans that it may move."""
    assert corpus.texts is not None
    spans, samples = corpus.spans, {}
    texts = [text or "" for text in corpus.texts] if None in corpus.texts else corpus.texts
    # One look at all the texts together usually shows that none has to be looked at alone.
    whole = "\n".join(texts)
    for counting in countings:
        if counting in SHIFTS or counting in IN_TOKENS:
            samples[counting] = np.arange(min(len(spans), _SAMPLE))
            continue
        is_common = counting in ("bytes", "nfd")
        if whole.isascii() if is_common else not differs_in(counting, [whole])[0]:
            continue
        for size in (10 * _SAMPLE, len(texts)):
            docs = spans.doc[: np.searchsorted(spans.doc, size)]
            samples[counting] = np.flatnonzero(differs_in(counting, texts[:size])[docs])[:_SAMPLE]
            if len(samples[counting]) == _SAMPLE or size >= len(texts):
                break
    return samples


def _mended_words(corpus: Corpus, counting: str, rows: Ints) -> int:
    """How many of a sample of spans a counting moves, if it mends their edges; else 0."""
    assert corpus.texts is not None
    spans = corpus.spans
    moves_all = counting in SHIFTS or counting in IN_TOKENS
    if moves_all and _whole_words(corpus, rows[:20]) > 12:
        return 0
    if _whole_words(corpus, rows) == len(rows):
        return 0
    docs, renumbered = np.unique(spans.doc[rows], return_inverse=True)
    given = replace(spans.take(rows), doc=renumbered)
    tokens = corpus.tokens and corpus.tokens.take(docs)
    sample = Corpus(docs, given, tokens=tokens, texts=[corpus.texts[doc] for doc in docs.tolist()])
    other = recounted(counting, sample, given, given.located)[0]
    moved = np.flatnonzero(_moved(given, other))
    before, after = (_whole_words(sample.with_spans(each), moved) for each in (given, other))
    least = {"inclusive": 3, "bytes": 2, "nfd": 2}.get(counting, 5 if moves_all else 1)
    least = least if counting not in IN_TOKENS else 5 if tokens is None else 2
    is_shown = len(moved) >= least and after >= 0.9 * len(moved) and before <= 0.3 * len(moved)
    return len(moved) * is_shown


def _whole_words(corpus: Corpus, rows: Ints) -> int:
    """How many of these spans cut no word. In scripts without spaces, only tokens can tell."""
    spans, tokens, count = corpus.spans, corpus.tokens, 0

    def cuts(text: str, doc: int, at: int) -> bool:
        pair = text[at - 1 : at + 1] if at > 0 else ""
        if len(pair) < 2 or pair.isascii() or tokens is None or tokens.start is None:
            return bool(re.match(_INSIDE_WORD, pair))
        return pair.isalnum() and at not in tokens.start[tokens.rows_of(doc)]

    for doc, start, end in np.column_stack(
        [spans.doc[rows], spans.start[rows], spans.end[rows]]
    ).tolist():
        text = corpus.value("texts", doc) or ""
        covered = text[start:end]
        is_inside = 0 <= start < end <= len(text) and covered == covered.strip()
        count += is_inside and not cuts(text, doc, start) and not cuts(text, doc, end)
    return count


def by_other_side(corpus: Corpus, other: Corpus) -> Corpus:
    """Convert offsets that meet the other side's only in another counting, on the same texts.

    This decides where nothing else can: in scripts without spaces, and without stored text.
    """
    spans = corpus.spans
    if (
        corpus.texts is None
        or corpus.tagging
        or spans.settled is not None
        or spans.stated_text is not None
    ):
        return corpus
    for counting, rows in _samples(corpus, ("inclusive", "utf16", "bytes")).items():
        given = spans.take(rows)
        if len(rows) < 3:
            continue
        near = other.spans.part(0, int(given.doc[-1]) + 1)
        # No counting here moves a start forward.
        near = near.take(np.isin(near.doc, given.doc) & (near.start <= given.start.max()))
        places = set(_places(near))
        met = sum(map(places.__contains__, _places(given)))
        if met > len(rows) / 10 if counting == "inclusive" else met == len(rows):
            continue
        converted = recounted(counting, corpus, given, given.located)[0]
        moved = _moved(given, converted)
        before, after = (
            sum(map(places.__contains__, _places(x.take(moved)))) for x in (given, converted)
        )
        if after >= max(3, moved.sum() / 3) and before <= after / 10:
            sizes = faults.sizes_of(corpus)
            if _fitting(corpus, [counting], sizes):
                return _applied(corpus, counting, sizes, "Only so do they meet the other side's")
    return corpus


def _places(spans: Spans) -> Iterator[tuple[int, int, int]]:
    return zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True)
