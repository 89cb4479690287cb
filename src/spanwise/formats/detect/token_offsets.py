"""Whether a proposal's offsets count tokens, and how they end.

It decides which spans a reader builds. How characters were counted is found later, in `offsets.py`,
since that may need the other side's texts.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from spanwise.core.notices import Notice
from spanwise.core.text import squeezed
from spanwise.formats.countings import SHIFTS
from spanwise.formats.detect.paths import NOTHING
from spanwise.formats.detect.profile import (
    share,
)
from spanwise.formats.detect.proposals import Proposal
from spanwise.formats.detect.span_layouts import (
    MOST_SPANS,
    Fit,
    SpanLayout,
)

_ENDS = {"exclusive": (0, 0), **{name: SHIFTS[name] for name in ("inclusive", "from-1")}}
"""The ways of counting tokens, and what each needs added to a start and an end."""


class Texts(NamedTuple):
    """The sample's documents as their texts and as their tokens. None for what they lack."""

    written: Sequence[str | None] | None
    spelt: Sequence[str | None] | None
    """The tokens, joined by spaces."""

    @property
    def disagree(self) -> bool:
        """Whether some document's tokens do not spell its text."""
        pairs = zip(self.written or (), self.spelt or (), strict=False)
        return any(text and words and squeezed(text) != squeezed(words) for text, words in pairs)


def with_unit(
    found: Proposal, layout: SpanLayout, others: Sequence[SpanLayout], texts: Texts, is_stated: bool
) -> Proposal:
    """The proposal in tokens, if its spans count those. `is_stated` says that `--offsets` is given.

    `others` are the layouts of all spans in the same input.
    """
    has_tokens = texts.spelt is not None
    only_tokens = has_tokens and texts.written is None
    exceeds = any(each.size is not None and each.end > each.size for each in layout.placed)
    if only_tokens and exceeds and not layout.in_tokens:
        joined = f"join(' ', {found.dialect.paths['tokens']})"
        return found.with_paths(text=joined) if layout.fit else found
    if is_stated or not (only_tokens or layout.in_tokens):
        return found
    if texts.disagree:
        found, only_tokens = found.with_paths(text=NOTHING), True
    is_shown = has_tokens or layout.fit >= Fit.AT_TOKENS
    if is_shown and not (only_tokens or layout.paths or layout.is_named_for_tokens):
        return found  # They are converted with a warning, like any other usual offsets.
    if not (is_shown or texts.written is None or _is_tokenised(texts.written) or found.doubt):
        doubt = "the spans cut words, and would not if their offsets counted words"
        found = replace(found, doubt=doubt)
    return in_tokens(found, layout, others, only_tokens)


def in_tokens(
    found: Proposal, layout: SpanLayout, others: Sequence[SpanLayout], only_tokens: bool
) -> Proposal:
    """The proposal with its offsets in tokens. `only_tokens` says that there is no text.

    If its spans do not show how they end, `others` in the same input may.
    """
    ends = _ends_shown(layout) or _ends_like(layout, others)
    if ends is None:
        end = layout.parts["end"]
        is_gliners = only_tokens and found.name == "ner"
        is_last = end.hints("last") or end.name == "token_end"
        ends = "inclusive" if is_gliners or is_last else "exclusive"
    if ends == "from-1" and not found.dialect.parallel:
        paths = {part: column.path for part, column in layout.parts.items()}
        found = found.with_paths(**paths | {"start": f"minus_one({paths['start']})"})
    inclusive = ends == "inclusive"
    unit: Literal["char", "tokens"] = "char" if only_tokens else "tokens"
    stated = ("inclusive" if only_tokens else "tokens-inclusive") if inclusive else unit
    summary = "Token spans are read with inclusive ends."
    advice = f"--offsets {unit} reads them as they are."
    is_unusual = inclusive and not layout.paths
    notice = Notice("ends_inclusive", is_unusual, summary, advice, level="warning")
    return replace(
        found,
        dialect=replace(found.dialect, unit=unit, inclusive=inclusive),
        options={**found.options, "offsets": None if stated == "char" else stated},
        notices=(*found.notices, notice),
    )


def _ends_shown(layout: SpanLayout) -> str | None:
    """Which of the `_ENDS` these spans have, if they count tokens. None if nothing shows it."""
    if "end" not in layout.parts:
        return "exclusive"
    spans, spelt = layout.placed, [each for each in layout.placed if each.string]
    reach_last = any(each.end == each.size for each in spans)
    are_short = share(x.end - x.start < len(x.string.split()) for x in spelt) > 0.5
    look_empty = share(each.start == each.end for each in spans) > 0.05
    if not (layout.is_run or are_short or look_empty):
        return "exclusive" if reach_last or spelt else None
    lie_earlier = ((x.text or "").split()[x.start - 1 : x.end] == x.string.split() for x in spelt)
    if all(each.start for each in spans) and (reach_last or share(lie_earlier) >= MOST_SPANS):
        return "from-1"
    return "exclusive" if reach_last else "inclusive"


def _ends_like(layout: SpanLayout, others: Sequence[SpanLayout]) -> str | None:
    """The ends that other spans show, unless these agree with those spans better in another way."""
    for other in others:
        if other.in_tokens and (shown := _ends_shown(other)):
            theirs = _ranges(other, shown)
            merits = {x: (len(_ranges(layout, x) & theirs), x == shown) for x in _ENDS}
            return max(merits, key=merits.__getitem__)
    return None


def _ranges(layout: SpanLayout, ends: str) -> set[tuple[int, int, int | None]]:
    """The spans under one of the `_ENDS`. A document's size stands for the document."""
    to_start, to_end = _ENDS[ends]
    return {(each.start + to_start, each.end + to_end, each.size) for each in layout.placed}


def _is_tokenised(texts: Sequence[str | None]) -> bool:
    """Whether spaces already part the texts' punctuation from their words."""
    before = re.findall(r"([\w ])[,.;:!?](?: |$)", " ".join(filter(None, texts)))
    return share(each == " " for each in before) > 0.8
