"""The one runner. It reads inputs whole, streams them, or shares their shards among cores.

Every route gives the same result. Where streaming cannot vouch for that, the inputs are read whole
if they fit, and else refused.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from spanwise.core.corpus import Side
from spanwise.core.exceptions import Doubt
from spanwise.formats.folders import is_small_brat_folder
from spanwise.formats.load import is_path
from spanwise.prepare.labels import map_labels
from spanwise.prepare.pairing import without_excluded
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import Batch, Documents, Fold, Measure, Outcome, Run
from spanwise.run.reading import unpacked_size
from spanwise.run.result import with_reading
from spanwise.run.trials import offering_readings, read_whole

if TYPE_CHECKING:
    from spanwise.run.streaming import Files

STREAM_BYTES = 4 * 2**20
"""Inputs are streamed if they are larger in all than this for each system."""
FITS_BYTES = 256 * 2**20
"""Inputs up to this size are read whole when a result needs that."""
PARALLEL_BYTES = 32 * 2**20
"""Below this, starting processes costs more than it saves."""


def run_measure(
    measure: Measure[Any, Outcome],
    gold: Any,
    systems: Mapping[str, Any],
    *,
    jobs: int = 1,
    in_memory: bool = False,
) -> Outcome:
    """Take gold and each system's predictions through a measure."""
    options = measure.plan.options
    paths = [each for each in (gold, *systems.values()) if is_path(each)]
    offering = offering_readings(
        measure, gold, systems, lambda: sum(map(unpacked_size, paths)) <= FITS_BYTES
    )
    with private_errors(options), offering:
        if not in_memory and _may_stream(measure, gold, systems):
            from spanwise.run.streaming import Files, NotStreamableError

            files = Files.of(gold, systems, options)
            fits = measure.always_fits or files.size <= FITS_BYTES
            if files.size > STREAM_BYTES * len(systems) and (not fits or files.suit_streaming):
                take_pass = partial(files.fold, jobs if files.size > PARALLEL_BYTES else 1, fits)
                try:
                    measure, fold = _fold_files(measure, take_pass)
                except NotStreamableError as error:
                    if not fits:
                        raise error.explained() from None
                except Doubt:  # The other side may settle it.
                    if not fits:
                        raise
                else:
                    documents = Documents(measure.plan, take_pass=take_pass)
                    if fits:
                        documents.read_whole = partial(_read_again, files, measure, gold, systems)
                        documents.read_batches = partial(files.again, measure.plan, fold.schemes)
                    return with_reading(fold.finish(measure, documents), fold.reading)
        batch = read_whole(measure, gold, systems)
        state = measure.collect(batch, None)
        run = Run(Display(options, batch.marked_strings), Documents(measure.plan, batch))
        outcome = measure.finish(state, run)
        return with_reading(outcome, batch.reading)


def fit_in_memory(*paths: str | None) -> bool:
    """Whether these are files, and small enough to read whole."""
    given = [each for each in paths if each is not None]
    return all(map(os.path.isfile, given)) and sum(map(unpacked_size, given)) <= FITS_BYTES


def _may_stream(measure: Measure[Any, Any], gold: Any, systems: Mapping[str, Any]) -> bool:
    options = measure.plan.options
    given = [each for each in (gold, *systems.values()) if each is not None]
    on_disk = all(is_path(each) and (os.path.isfile(each) or os.path.isdir(each)) for each in given)
    if (
        not (given and on_disk and measure.streams)
        or options.gold.annotator
        or options.pred.annotator
    ):
        return False
    if all(is_small_brat_folder(each, FITS_BYTES // len(given)) for each in given):
        return False
    # Most runs are small, and should not pay for loading what streams.
    is_large = sum(map(unpacked_size, given)) > STREAM_BYTES * len(systems)
    return is_large or any(map(os.path.isdir, given))


def _read_again(
    files: Files, measure: Measure[Any, Any], gold: Any, systems: Mapping[str, Any]
) -> Batch:
    files.refuse_changed()
    batch: Batch = read_whole(measure, gold, systems)
    return batch


def _fold_files(
    measure: Measure[Any, Outcome], take_pass: Callable[[Measure[Any, Any]], Fold[Any]]
) -> tuple[Measure[Any, Outcome], Fold[Any]]:
    """Stream the files through a measure, with any further pass that its plan takes to settle."""
    if measure.plan.has_rules:
        counts = Documents(measure.plan, take_pass=take_pass).fold(_label_counts)
        measure = measure.under(measure.plan.knowing_labels(counts))
    fold = take_pass(measure)
    if plan := fold.corrected_plan(measure):
        measure = measure.under(plan)
        fold = take_pass(measure)
    return measure, fold


def _label_counts(batch: Batch) -> dict[str, dict[str, int]]:
    sides: tuple[Side, ...] = ("gold", "pred")
    return {
        side: map_labels(without_excluded(corpus), batch.plan.options, side).spans.label_counts()
        for side, corpus in zip(sides, (batch.gold, *batch.systems.values()), strict=False)
    }
