"""Reading the inputs of a run whole."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from spanwise.core.choices import SIDES
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_about, errors_worded_for
from spanwise.core.files import PathLike
from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.formats.load import (
    MakeAlike,
    Settle,
    is_path,
    load,
    load_both,
    noting_idle_annotator,
    refuse_stdin_twice,
)
from spanwise.formats.offsets import settle_offsets
from spanwise.prepare.data_sets import made_alike
from spanwise.prepare.pairing import without_excluded
from spanwise.prepare.placeholders import without_mark_lines
from spanwise.prepare.units import on_division_of
from spanwise.run.trials import can_be_read_again, offering

_TYPICAL_COMPRESSION = 8


@public
def read(source: Any, *, side: str = "gold", **options: Unpack[EvaluateKeywords]) -> Corpus:
    """Read a file, a folder or a Python object as a corpus. The format is detected.

    `options` are those that describe one input: `input_format`, `tag_column`, `offsets` and so on.
    `side="pred"` takes the predictions from an export that also holds annotations.
    """
    own_side, checked = side_named(side), Options.of(**options)
    with errors_worded_for("alone"):
        whole = read_alone(source, checked, own_side)
    # This notice would advise an option for one side, which this function does not have.
    notices = tuple(
        notice.worded_for("alone") if notice.code == "offsets_corrected" else notice
        for notice in whole.notices
    )
    if notices or checked.gold.scheme:
        whole = replace(whole, notices=notices, scheme=checked.gold.scheme or whole.scheme)
    corpus = without_excluded(whole)
    if corpus is not whole:
        object.__setattr__(corpus, "with_rejected", whole)
    return corpus


def side_named(side: str) -> Side:
    """Check the argument `side` of a public function."""
    if side not in SIDES:
        raise InputError(f"there is no side {side!r}", "Choose gold or pred.")
    return "gold" if side == "gold" else "pred"


def read_alone(source: Any, options: Options, side: Side) -> Corpus:
    """Read an input that is scored against nothing. A refusal offers flags that name no side."""

    def attempt(given: Options) -> list[Corpus]:
        corpus = load(source, given.reading(side), side)
        if side == "pred" and corpus.replies:
            from spanwise.formats.records.replies.reading import read_replies

            corpus = read_replies(corpus)
        return [corpus]

    with offering(attempt, options, lambda: can_be_read_again(source), names_sides=False):
        return attempt(options)[0]


def read_sides(
    gold: Any, systems: Mapping[str, Any], options: Options
) -> tuple[Corpus, dict[str, Corpus]]:
    """Read gold and each system's predictions. A system that is None is in gold's own file."""
    refuse_stdin_twice(gold, *systems.values())
    # Padded arrays are read in pairs, since gold says which positions count.
    may_be_padded = options.gold.tag_names and not _is_read_alone(gold)
    reference, predictions = None, {}
    for name, pred in systems.items():
        if pred is None:
            alike = [making_alike(options, side) for side in SIDES]
            reference, predictions[name] = load_both(gold, options, make_alike=alike)
            continue
        if may_be_padded and not _is_read_alone(pred):
            from spanwise.tags.padded import read_padded

            with errors_about(name):
                sides = read_padded(gold, pred, options)
            if sides is not None:
                reference, predictions[name] = sides
                continue
        if reference is None:
            reference = load(gold, options.gold, make_alike=making_alike(options, "gold"))
        with errors_about(name):
            reference, predictions[name] = read_beside(reference, pred, options)
    if reference is None:
        reference = load(gold, options.gold, make_alike=making_alike(options, "gold"))
    return reference, predictions


def read_beside(
    gold: Corpus, pred: Any, options: Options, settle: Settle = settle_offsets
) -> tuple[Corpus, Corpus]:
    """Read predictions, and set their tokens against gold's. Return both sides."""
    read = noting_idle_annotator(
        load(pred, options.pred, "pred", settle, making_alike(options, "pred")), pred, options
    )
    if read.format == "nametag vertical":
        from spanwise.formats.columns.mention_lists import on_gold_tokens

        read = on_gold_tokens(read, gold)
    read = read if options.align_text else on_division_of(gold, read)
    return without_mark_lines(gold, read), without_mark_lines(read, gold)


def making_alike(options: Options, side: Side) -> MakeAlike:
    """The function that brings a folder's files to one tag scheme and unit, for this side."""
    return partial(made_alike, options=options, side=side)


def _is_read_alone(data: Any) -> bool:
    return is_path(data) or isinstance(data, Corpus)


def unpacked_size(path: PathLike) -> int:
    """About how many bytes a file holds once unpacked."""
    try:
        with open(path, "rb", 0) as file:
            is_packed = file.read(4).startswith((b"\x1f\x8b", b"PAR1"))
        return os.path.getsize(path) * (_TYPICAL_COMPRESSION if is_packed else 1)
    except OSError:
        return 0  # Its reader will say what is wrong.
