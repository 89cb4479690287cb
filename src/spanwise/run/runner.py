"""The one runner. It reads inputs whole, streams them, or shares their shards among cores.

Every route gives the same result. Where streaming cannot vouch for that, the inputs are read whole
if they fit, and else refused.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from spanwise.core.choices import SIDES
from spanwise.core.exceptions import Doubt, InputError
from spanwise.formats.folders import is_small_brat_folder
from spanwise.formats.load import is_path
from spanwise.prepare.labels import map_labels
from spanwise.prepare.pairing import without_excluded
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import Batch, Documents, Measure, Outcome, Run
from spanwise.run.reading import unpacked_size
from spanwise.run.result import with_reading
from spanwise.run.trials import can_be_read_again, offering_readings, read_whole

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
    options, inputs = measure.plan.options, [gold, *systems.values()]
    offering = offering_readings(measure, gold, systems, lambda: _size(inputs) <= FITS_BYTES)
    with private_errors(options), offering:
        if not in_memory and _may_stream(measure, inputs):
            outcome = _streamed(measure, gold, systems, jobs)
            if outcome is not None:
                return outcome
        batch = read_whole(measure, gold, systems)
        state = measure.collect(batch, None)
        if len(systems) > 1 and batch.spellings.disagree:  # Each system was prepared on its own.
            measure = measure.under(measure.plan.spelling_as(batch.spellings))
            batch, options = Batch(measure.plan, batch.gold, batch.systems), measure.plan.options
            state = measure.collect(batch, None)
        run = Run(Display(options, batch.marked_strings), Documents(measure.plan, batch))
        return with_reading(measure.finish(state, run), batch.reading)


def fit_in_memory(*paths: str | None) -> bool:
    """Whether these are files, and small enough to read whole."""
    return all(map(os.path.isfile, filter(None, paths))) and _size(paths) <= FITS_BYTES


def _size(inputs: Iterable[Any]) -> int:
    return sum(unpacked_size(each) for each in inputs if is_path(each))


def _may_stream(measure: Measure[Any, Any], inputs: list[Any]) -> bool:
    """Whether to look into streaming. Most runs are small, and should not pay for loading it."""
    options, given = measure.plan.options, [each for each in inputs if each is not None]
    on_disk = given and all(map(is_path, given)) and can_be_read_again(*given)
    picks_annotator = options.gold.annotator or options.pred.annotator
    if not on_disk or not measure.streams or picks_annotator:
        return False
    if all(is_small_brat_folder(each, FITS_BYTES // len(given)) for each in given):
        return False
    return _size(given) > STREAM_BYTES * (len(inputs) - 1) or any(map(os.path.isdir, given))


def _streamed(
    measure: Measure[Any, Outcome], gold: Any, systems: Mapping[str, Any], jobs: int
) -> Outcome | None:
    """The result from streaming the files, or None if they are to be read whole after all."""
    from spanwise.run.streaming import Files, NotStreamableError

    files = Files.of(gold, systems, measure.plan.options)
    fits = measure.always_fits or files.size <= FITS_BYTES
    if files.size <= STREAM_BYTES * len(systems) or (fits and not files.suit_streaming):
        return None
    take_pass = partial(files.fold, jobs if files.size > PARALLEL_BYTES else 1, fits)
    try:
        if measure.plan.has_rules:
            counts = Documents(measure.plan, take_pass=take_pass).fold(_label_counts)
            measure = measure.under(measure.plan.knowing_labels(counts))
        fold = take_pass(measure)
        if plan := fold.corrected_plan(measure):
            measure = measure.under(plan)
            fold = take_pass(measure)
    except (NotStreamableError, Doubt) as error:
        if fits:
            return None
        if isinstance(error, Doubt):
            raise
        remedy = (
            f"{error.remedy.wrapped} Inputs this large are streamed, which needs both sides in "
            "matching order; --in-memory reads them whole."
        )
        raise InputError(error.cause, remedy.lstrip(), error.where) from None

    documents = Documents(measure.plan, take_pass=take_pass)
    if fits:
        documents.read_whole = partial(_read_again, files.refuse_changed, measure, gold, systems)
        documents.read_batches = partial(files.again, measure.plan, fold.schemes)
    return with_reading(fold.finish(measure, documents), fold.reading)


def _read_again(refuse_changed: Callable[[], None], *run: Any) -> Batch:
    """Read a streamed run's inputs whole, after checking that they have not changed."""
    refuse_changed()
    return read_whole(*run)


def _label_counts(batch: Batch) -> dict[str, dict[str, int]]:
    """For each side, how many spans have each label, after mapping and exclusions."""
    return {
        side: map_labels(without_excluded(corpus), batch.plan.options, side).spans.label_counts()
        for side, corpus in zip(SIDES, (batch.gold, *batch.systems.values()), strict=False)
    }
