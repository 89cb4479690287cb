"""The options that act on spans before they are paired, and those that hide text."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from spanwise.core.labels import LabelMap
from spanwise.core.options.declaring import (
    Names,
    assignments,
    choice,
    names_in,
    one_of,
    option,
    switch,
)

CONVENTIONS = "Conventions"
PREDICTIONS = "Filtering predictions"
PRIVACY = "Privacy"
OUTPUT = "Output"
SECRETS = "What must be hidden"

Repair = Literal["conlleval", "discard", "penalize", "error"]
Trim = Literal["whitespace", "punctuation", "possessive", "article"]
Attribution = Literal["own", "gold"]
Nesting = Literal["all", "outermost", "innermost"]
Unpaired = Literal["error", "skip", "empty"]
Occurrences = Literal["listed", "all"]
Locate = Literal["exact", "loose", "fuzzy"]
Unreadable = Literal["empty", "error"]
Threshold = float | str | os.PathLike[str] | Mapping[str, float | None]
_PairsOrFile = Mapping[str, str] | str | os.PathLike[str]
LabelPairs = _PairsOrFile | Iterable[_PairsOrFile]
REPAIRS: tuple[str, ...] = get_args(Repair)
TRIMS: tuple[str, ...] = get_args(Trim)


class PreparingKeywords(TypedDict, total=False):
    """What callers may pass for these options."""

    repair: Repair | None
    label_map: LabelPairs | None
    gold_label_map: LabelPairs | None
    pred_label_map: LabelPairs | None
    hierarchy: LabelPairs | None
    occurrences: Occurrences | None
    locate: Locate | None
    labels: Names | None
    trim: Names | None
    nested: Nesting | None
    unpaired: Unpaired | None
    unreadable: Unreadable | None
    align_text: bool | None
    attribute: Attribution | None
    validate: bool | None
    rules: bool | None
    validator: Mapping[str, Any] | Names | None
    threshold: Threshold | Iterable[Threshold] | None
    fail_on_warning: bool | None
    protect: Mapping[str, Names] | Names | None
    forgive: Names | None
    no_text: bool | None
    details: bool | None


def _labels(value: Any) -> tuple[str, ...]:
    return tuple(sorted(set(names_in(value))))


def _trims(value: Any) -> tuple[str, ...]:
    chosen = {one_of(TRIMS)(name) for name in names_in(value)} if value else set()
    return tuple(name for name in TRIMS if name in chosen)


def _protect(value: Any) -> dict[str, tuple[str, ...]]:
    try:
        return {key: _labels(values) for key, values in assignments(value).items()}
    except ValueError:
        raise ValueError("KEY=A,B, such as label=PERSON,EMAIL, and each KEY once") from None


def _forgive(value: Any) -> tuple[str, ...]:
    words = _labels(value)
    if not all(word[:1].isalnum() for word in words):
        raise ValueError("whole words, such as mr,mrs")
    return tuple(sorted({word.lower() for word in words}))


def _label_map(value: Any) -> LabelMap:
    """Check pairs of labels. The files among them are read later, once the encoding is known."""
    if isinstance(value, LabelMap):
        return value
    is_one = isinstance(value, (str, Mapping)) or not isinstance(value, Iterable)
    pairs: dict[str, str] = {}
    files = []
    for item in [value] if is_one else value:
        is_name = isinstance(item, str) and ("=" not in item or os.path.isfile(item))
        if isinstance(item, os.PathLike) or (is_name and os.path.exists(item)):
            files.append(os.fspath(item))
        elif is_name:
            raise ValueError("NAME=VALUE, or the path of a CSV or JSON file that exists")
        else:
            for old, new in assignments(item).items():
                if not (isinstance(old, str) and isinstance(new, str) and old and new):
                    raise ValueError("a mapping from labels to labels")
                if pairs.setdefault(old, new) != new:
                    raise ValueError("NAME=VALUE, one pair at a time and each name once")
    if "O" in pairs.values():
        raise ValueError("a label in place of O; --labels is what leaves labels out")
    return LabelMap(pairs, files)


def _pairs_option(help: str, metavar: str = "FROM=TO") -> Any:
    return option(None, CONVENTIONS, help, _label_map, metavar=metavar, repeatable=True)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Preparing:
    """These options as checked: a part of `Options`."""

    labels: tuple[str, ...] | None = option(
        None, CONVENTIONS, "Score only these labels.", _labels, metavar="A,B"
    )
    label_map: LabelMap | None = _pairs_option(
        "Rename a label on both sides. FROM may hold *. Also takes a CSV or JSON file."
    )
    gold_label_map: LabelMap | None = _pairs_option("Rename in gold alone, before --label-map.")
    pred_label_map: LabelMap | None = _pairs_option(
        "Rename in the predictions alone, before --label-map."
    )
    hierarchy: LabelMap | None = _pairs_option(
        "Accept a finer label where gold has a coarser one. Also takes a CSV or JSON file.",
        "CHILD=PARENT",
    )
    label_set: tuple[str, ...] | None = None
    """The labels of all gold, which replies are read with. None if the gold at hand is all."""
    spellings: tuple[str, ...] | None = ()
    """Labels as they are to be spelt, where other documents decide that; None keeps all apart."""
    as_written: bool = False
    """Whether gold is read without versions, to match a baseline or verdicts stored that way."""
    repair: str = choice(
        "conlleval", CONVENTIONS, "What an illegal run of predicted tags becomes.", Repair
    )
    attribute: str = choice(
        "own", CONVENTIONS, "Whose label a paired prediction counts under.", Attribution
    )
    trim: tuple[str, ...] = option(
        (),
        CONVENTIONS,
        f"Strip these from the edges of spans: {', '.join(TRIMS)}.",
        _trims,
        metavar="A,B",
    )
    nested: str = choice("all", CONVENTIONS, "Which of nested spans to keep.", Nesting)
    unpaired: str = choice(
        "error",
        CONVENTIONS,
        "A document on one side only: stop, skip it, or count the other side as empty.",
        Unpaired,
    )
    align_text: bool = switch(
        CONVENTIONS,
        "Let the predictions lie on another version of the text, and carry them onto gold's.",
    )
    occurrences: str = choice(
        "listed",
        CONVENTIONS,
        "A string without offsets marks one occurrence each time it is listed, or all of them.",
        Occurrences,
    )
    locate: str = choice(
        "exact",
        CONVENTIONS,
        "How a predicted string is found in the text. Loose ignores case, accents and the shapes "
        "of quotes and dashes; fuzzy also allows small edits.",
        Locate,
    )
    unreadable: str | None = choice(
        None,
        CONVENTIONS,
        "A model's reply that cannot be read: count it as empty, or stop. By default it counts as "
        "empty unless no reply can be read.",
        Unreadable,
    )

    threshold: Any = option(
        None,
        PREDICTIONS,
        "Drop predictions that score less: 0.8, LABEL=0.6, or a thresholds file.",
        lambda value: value,
        metavar="VALUE",
        repeatable=True,
    )
    validate: bool = switch(PREDICTIONS, "Drop predictions that fail validation.")
    rules: bool = switch(PREDICTIONS, "Add what patterns find and validators confirm.")
    validator: dict[str, Any] | None = option(
        None,
        PREDICTIONS,
        "Bind a label to a validator.",
        assignments,
        metavar="LABEL=NAME",
        repeatable=True,
    )

    fail_on_warning: bool = switch(
        CONVENTIONS, "Exit with 1 if there is a warning. In Python, raise InputError.", signed=False
    )

    protect: dict[str, tuple[str, ...]] | None = option(
        None,
        SECRETS,
        "Only gold spans with these values of an attribute, or of label, are secret.",
        _protect,
        metavar="KEY=A,B",
        repeatable=True,
    )
    forgive: tuple[str, ...] | None = option(
        None, SECRETS, "Words, such as titles, that may be left showing.", _forgive, metavar="A,B"
    )

    mask: bool = switch(PRIVACY, "Show the shape of entities only.", signed=False)
    no_text: bool = switch(PRIVACY, "Show no text at all.", signed=False)
    details: bool = switch(OUTPUT, "Print all figures, and not only a screenful.", signed=False)
