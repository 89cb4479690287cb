"""The options that say what counts as a match, and how sure a figure is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from spanwise.core.options.declaring import (
    Names,
    PathOrFunction,
    choice,
    names_in,
    number,
    option,
    path_or_function,
)

MODES = "Modes"
CERTAINTY = "Certainty"


class _Named(Protocol):
    """Stands for `Mode`, which lies in a higher layer."""

    @property
    def name(self) -> str: ...


ModeLike = str | Callable[..., Any] | _Named
Step = str | Callable[[str], Any]
Steps = Step | Iterable[Step]
Nil = Literal["ignore", "score"]
KbPrefixes = Literal["auto", "keep", "drop"]
STEPS = ("case", "accents", "punctuation", "article", "number", "date")
EVERY_LABEL = "*"


class ScoringKeywords(TypedDict, total=False):
    """What callers may pass for these options."""

    mode: ModeLike | Iterable[ModeLike] | None
    min_overlap: float | None
    max_edits: float | None
    link: PathOrFunction | None
    fuzzy: float | None
    nil: Nil | None
    kb_prefixes: KbPrefixes | None
    same: Names | None
    normalize: Steps | Mapping[str, Steps] | None
    beta: float | None
    confidence: float | None
    seed: int | None
    group_by: PathOrFunction | None
    resamples: int | None


def _modes(value: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        return names_in(value)
    modes = tuple(value) if isinstance(value, Iterable) and not callable(value) else (value,)
    if not all(isinstance(mode, str) or callable(mode) or hasattr(mode, "name") for mode in modes):
        raise ValueError("the name of a mode, a function, or a list of those")
    return modes


def _same(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for each in names_in(value) for key in names_in(each)))


def _normalize(value: Any) -> dict[str, tuple[Any, ...]] | None:
    """Each label's steps. In a string, LABEL= holds for the steps that follow it."""
    expected = f"{', '.join(STEPS)} or MODULE:FUNCTION, for all labels or after LABEL="
    steps: dict[str, dict[Any, None]] = {}
    for owner, given in value.items() if isinstance(value, Mapping) else [(EVERY_LABEL, value)]:
        for item in (
            given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        ):
            label = owner
            for step in names_in(item) if isinstance(item, str) else [item]:
                if isinstance(step, str) and "=" in step:
                    label, _, step = (part.strip() for part in step.rpartition("="))
                is_known = callable(step) or (
                    isinstance(step, str) and (step in STEPS or ":" in step)
                )
                if not (is_known and label and isinstance(label, str)):
                    raise ValueError(expected)
                steps.setdefault(label, {})[step] = None
    # Functions keep their order and come first. The order of the other steps is fixed.
    return {
        label: tuple(sorted(own, key=lambda step: STEPS.index(step) if step in STEPS else -1))
        for label, own in steps.items()
    } or None


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Scoring:
    """These options as checked: a part of `Options`."""

    mode: tuple[Any, ...] = option(
        (),
        MODES,
        "Add a mode; the first is the headline: strict, exact, partial, type, overlap, soft, "
        "fair, surface, similar, set, kb, kb_set, attributes, link, or MODULE:FUNCTION.",
        _modes,
        metavar="NAME",
        repeatable=True,
    )
    min_overlap: float = option(
        0.5,
        MODES,
        "The least intersection over union that the overlap mode accepts.",
        number("a number from 0 to 1", lambda value: 0 <= value <= 1),
        metavar="RATIO",
    )
    max_edits: float | None = option(
        None,
        MODES,
        "The edits allowed between two strings, as a share of gold's length: 0.3 in the similar "
        "mode unless given.",
        number("a number from 0 to 1", lambda value: 0 <= value <= 1),
        metavar="RATIO",
    )
    beta: float | None = option(
        None,
        MODES,
        "Also report F-beta, which weighs recall this many times as much as precision.",
        number("a number above 0", lambda value: 0 < value < 1e100),
        metavar="NUMBER",
    )
    link: Any = option(
        None,
        MODES,
        "Score linking to this catalogue: a CSV file of id, name and aliases.",
        path_or_function,
        metavar="FILE",
    )
    fuzzy: float | None = option(
        None,
        MODES,
        "Link a string to the nearest name that is at least this similar, from 0 to 1.",
        number("a number above 0, at most 1", lambda value: 0 < value <= 1),
        metavar="RATIO",
    )
    nil: str = choice(
        "ignore", MODES, "Whether the kb mode leaves out spans with no entry, or scores them.", Nil
    )
    kb_prefixes: str = choice(
        "auto",
        MODES,
        "Whether an id's prefix or URL stem counts; auto drops one that a side lacks.",
        KbPrefixes,
    )
    same: tuple[str, ...] | None = option(
        None,
        MODES,
        "Score the attributes mode, in which spans must also agree in these attributes.",
        _same,
        metavar="KEY,KEY",
        repeatable=True,
    )
    normalize: dict[str, tuple[Any, ...]] | None = option(
        None,
        MODES,
        "Differences that the set mode ignores, for all labels or as LABEL=A,B: "
        f"{', '.join(STEPS)}, or MODULE:FUNCTION.",
        _normalize,
        metavar="A,B",
        repeatable=True,
    )

    group_by: Any = option(
        None,
        CERTAINTY,
        "The independent units: meta.FIELD, file, or none for each sentence. Default: the "
        "documents that the input marks.",
        path_or_function,
        metavar="FIELD",
    )
    confidence: float = option(
        0.95,
        CERTAINTY,
        "The confidence level of intervals, bounds and tests.",
        number("a number from 0.5 up to, but not including, 1", lambda value: 0.5 <= value < 1),
        metavar="LEVEL",
    )
    resamples: int = option(
        10_000,
        CERTAINTY,
        "How many resamples a test of significance draws.",
        number("a whole number from 1 to 10000000", lambda value: 1 <= value <= 10**7, True),
        metavar="N",
    )
    seed: int = option(
        0,
        CERTAINTY,
        "The seed for whatever is drawn at random.",
        number("a whole number, 0 or more", lambda value: value >= 0, True),
        metavar="N",
    )
