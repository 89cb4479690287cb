"""Spans whose offsets count tokens, and whether they end on their last token or after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spanwise.core.notices import Notice
from spanwise.formats.detect.checks import share
from spanwise.formats.detect.proposals import Proposal
from spanwise.formats.detect.span_layouts import SpanLayout


def counted_in_tokens(
    proposal: Proposal, alike: Sequence[SpanLayout], only_tokens: bool, is_sure: bool
) -> Proposal:
    """The proposal with its offsets in tokens.

    The sides of one input are `alike`, so one may show what the other does not. `only_tokens` says
    that there is no text, and `is_sure` that it is known what the tokens are.
    """
    layout = proposal.layout
    assert layout is not None
    inclusive = _shows_inclusive_ends(layout)
    for other in alike if inclusive is None else ():
        if (theirs := _shows_inclusive_ends(other)) is not None:
            # The sides count alike, unless their spans agree better if they do not.
            moved = _common(layout, other, -1 if theirs else 1)
            inclusive = theirs if _common(layout, other, 0) >= moved else not theirs
    if inclusive is None:
        end = layout.parts["end"]
        inclusive = (
            end.hints("last") or end.name == "token_end" or (only_tokens and proposal.name == "ner")
        )
    words = ["tokens"] * (not only_tokens) + ["inclusive"] * inclusive
    summary = "Token spans are read with inclusive ends."
    advice = f"--offsets {'char' if only_tokens else 'tokens'} reads them as they are."
    is_unusual = inclusive and not layout.paths
    doubt = "the spans cut words, and would not if their offsets counted the words between spaces"
    return replace(
        proposal,
        dialect=replace(
            proposal.dialect, unit="char" if only_tokens else "tokens", inclusive=inclusive
        ),
        options={**proposal.options, "offsets": "-".join(words) or None},
        doubt=proposal.doubt or ("" if is_sure else doubt),
        notices=(Notice("ends_inclusive", is_unusual, summary, advice, level="warning"),),
    )


def _common(layout: SpanLayout, other: SpanLayout, more: int) -> int:
    """How many spans both have if the first's ends are moved. Its size stands for a document."""
    own = zip(((a, b + more) for a, b in layout.places), layout.sizes, strict=True)
    return len({*own} & {*zip(other.places, other.sizes, strict=True)})


def _shows_inclusive_ends(layout: SpanLayout) -> bool | None:
    """None if neither the offsets nor the spans' strings show it."""
    end, places = layout.parts.get("end"), layout.places
    if end is None or end.path.endswith("[-1]"):
        return end is not None
    if any(last == size for (_, last), size in zip(places, layout.sizes, strict=True)):
        return False
    if share(first == last for first, last in places) > 0.05:
        return True
    strings = layout.parts["string"].filled if "string" in layout.parts else []
    if len(strings) != len(places):
        return None
    counts = (len(str(each).split()) for each in strings)
    return share(b - a < count for (a, b), count in zip(places, counts, strict=True)) > 0.5
