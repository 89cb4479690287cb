"""Files in matching order as batches, in memory that does not grow."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from spanwise.core.choices import SIDES
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, ReadOptions
from spanwise.core.progress import listening, report_progress
from spanwise.formats.folders import ids_need_file_names, ids_with_file_name
from spanwise.formats.load import sources
from spanwise.formats.offsets import settle_offsets
from spanwise.formats.registry import chunks
from spanwise.formats.source import Source, file_names
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.sides import Schemes
from spanwise.run.measure import Batch, Fold, Measure, State
from spanwise.run.plan import Plan
from spanwise.run.reading import unpacked_size

_SHARD_BYTES = 2**17
"""Smaller files than this are quicker to score together than one by one."""
_MOST_BATCHES_A_CHUNK = 4


class NotStreamableError(InputError):
    """Reading the inputs whole may give a result, or a better message."""


@dataclass(frozen=True)
class Files:
    """Files of all sides that should cover the same documents in the same order."""

    sides: Sequence[Sequence[Source]]
    """Gold's, then each system's. Gold stands alone if its files hold the predictions too."""
    names: Sequence[str]
    """The systems' names."""
    options: Options
    stamps: list[object]
    """Each file's size and time when the run began."""
    shard_of: Files | None = None

    @classmethod
    def of(cls, gold: Any, systems: Mapping[str, Any], options: Options) -> Files:
        preds = (sources(each, options.pred) for each in systems.values() if each is not None)
        sides = [sources(gold, options.gold), *preds]
        return cls(sides, list(systems), options, _stamps(sides))

    @cached_property
    def size(self) -> int:
        return sum(unpacked_size(source.location) for source in chain(*self.sides))

    @property
    def suit_streaming(self) -> bool:
        """Whether streaming is worth it. Folders pair by file name, so those must be alike."""
        every = list(chain(*self.sides))
        if not any(source.folder for source in every):
            return True
        return self.size > _SHARD_BYTES * len(every) and self._are_named_alike

    @property
    def _are_named_alike(self) -> bool:
        return len({tuple(source.stem for source in side) for side in self.sides}) == 1

    def refuse_changed(self) -> None:
        if _stamps(self.sides) != self.stamps:
            raise InputError("the files have changed since they were scored", "Score them again.")

    def fold(self, jobs: int, fits: bool, measure: Measure[State, Any]) -> Fold[State]:
        """Run the measure over the files in batches.

        If they `fit` in memory, give up at any guess, and let the caller read them whole.
        """
        self.refuse_changed()
        if len({len(side) for side in self.sides}) == 1 and len(self.sides[0]) > 1:
            try:
                return self._shard_by_shard(measure, jobs, fits)
            except NotStreamableError:
                if fits:
                    raise
        # Shards that do not match one by one may still match end to end.
        return self._in_one_pass(measure, fits)

    def again(self, plan: Plan, schemes: Mapping[str, Schemes]) -> Iterator[Batch]:
        """The batches of files that fit and have been folded, named as a whole reading would."""
        self.refuse_changed()
        before, align_text = 0, plan.options.align_text
        for shard, name in zip(self._shards(), self._names_in_ids(), strict=True):
            first = before
            for sides in shard._batches():
                gold, *preds = (replace(side, positions=side.positions + first) for side in sides)
                systems = dict(zip(self.names, preds, strict=True))
                pairings = {
                    system: pair_documents(gold, pred, "error", align_text=align_text)
                    for system, pred in systems.items()
                }
                if name is not None:
                    ids = ids_with_file_name(name, shard.sides[0][0], gold, before - first)
                    gold = replace(gold, ids=ids)
                before += len(gold)
                own_plan = self._plan_for(plan, preds)
                yield Batch(own_plan, gold, systems, False, True, schemes, pairings)

    def _names_in_ids(self) -> Sequence[str | None]:
        """What the ids of each gold file begin with. Two files stand for the whole folder."""
        files, folder = self.sides[0], self.sides[0][0].folder
        if folder is not None and not (folder.is_archive and len(files) == 1):
            starts = [next(chunks(x, {"gold": self.options.gold}))[0] for x in files[:2]]
            if ids_need_file_names(starts):
                return file_names(files)
        return [None] * len(files)

    def _shards(self) -> list[Files]:
        """The nth files of all sides together, for each n."""
        rows = zip(*self.sides, strict=True)
        return [replace(self, sides=[[source] for source in row], shard_of=self) for row in rows]

    @cached_property
    def _gold_labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for gold, *_ in self._chunks(0) for label in gold.labels}))

    def _plan_for(self, plan: Plan, preds: Sequence[Corpus]) -> Plan:
        """The plan for one batch: with `--unpaired error`, and all gold's labels if needed."""
        # A document that is missing from this batch may be in the next.
        options = replace(plan.options, unpaired="error")
        if options.hierarchy or any(each.replies or not each.spans.located.all() for each in preds):
            options = replace(options, label_set=(self.shard_of or self)._gold_labels)
        return replace(plan, options=options)

    def _shard_by_shard(self, measure: Measure[State, Any], jobs: int, fits: bool) -> Fold[State]:
        """Run the measure on each shard, in `jobs` processes, and merge what they collect."""
        shards = self._shards()
        total: Fold[State] = Fold()
        if jobs > 1:  # Else every worker would read all gold for its labels.
            self._plan_for(measure.plan, next(shards[0]._batches())[1:])
        with _mapped_in_workers(partial(_fold_shard, measure, fits), shards, jobs) as parts:
            for done, part in enumerate(parts, 1):
                with _or_read_whole():
                    _refuse_several_annotators(total.annotators | part.annotators)
                    total.merge(measure, part, renumber=True)
                report_progress("Scoring shards", done, len(shards))
        return total

    def _in_one_pass(self, measure: Measure[State, Any], fits: bool) -> Fold[State]:
        """Run the measure over the batches in this process.

        `fits` says that the inputs could still be read whole, which any doubt then leads to.
        """
        total: Fold[State] = Fold()
        named_apart = all(side[0].folder for side in self.sides) and not self._are_named_alike
        for sides in self._batches():
            with _or_read_whole():
                total.annotators |= {
                    (number, who)
                    for number, side in enumerate(sides)
                    for who in side.annotators or ()
                }
                _refuse_several_annotators(total.annotators)
                can_pair = all(side.has_text for side in sides) or all(side.ids for side in sides)
                if named_apart and not can_pair:
                    raise InputError(
                        "the folders' files have other names, and no text or id to pair them by",
                        "Give the files of each pair the same name.",
                        sides[0].where(0) if len(sides[0]) else "",
                    )
                plan = self._plan_for(measure.plan, sides[1:])
                systems = dict(zip(self.names, sides[1:], strict=True))
                batch = Batch(plan, sides[0], systems, can_be_read_again=fits)
                total.add(measure, batch)
                _refuse_guesses(batch, fits)
            del sides, systems, batch  # Free them before the next are read.
        return total

    def _batches(self) -> Iterator[list[Corpus]]:
        """Equally many documents of each side. What some sides have left over comes last."""
        if len(self.sides) == len(self.names):
            return self._chunks(0)
        return _in_step([chain.from_iterable(self._chunks(at)) for at in range(len(self.sides))])

    def _chunks(self, index: int) -> Iterator[list[Corpus]]:
        """The chunks of one of `sides`. Each is one corpus, or two from files with both sides."""
        has_both, options, before = len(self.sides) == len(self.names), self.options, 0
        role: Side = "pred" if index else "gold"
        readings = {side: options.reading(side) for side in (SIDES if has_both else [role])}
        for source in self.sides[index]:
            notices = source.notices
            for first, *rest in chunks(source, readings):
                if first.unit == "token" and first.tokens is None and not has_both:
                    cause = "these entities are numbered by all of gold's tokens"
                    raise NotStreamableError(cause, "Write them as tags.", source.where())
                pairs = zip([first.noting(*notices), *rest], readings.values(), strict=True)
                yield [_settled(chunk, before, reading) for chunk, reading in pairs]
                before, notices = before + len(first), ()


def _settled(chunk: Corpus, before: int, reading: ReadOptions) -> Corpus:
    """The chunk with its offsets checked, and its documents numbered on from those `before`."""
    chunk = replace(chunk, positions=np.arange(before, before + len(chunk)))
    return settle_offsets(chunk, reading.offsets, reading.skip_faulty)


def _stamps(sides: Sequence[Sequence[Source]]) -> list[object]:
    """Each file's size and time of change."""
    paths = filter(os.path.exists, (source.location for source in chain(*sides)))
    return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]


def _fold_shard(measure: Measure[State, Any], fits: bool, shard: Files) -> Fold[State]:
    """Run the measure over one shard, without reporting progress."""
    with listening(lambda *_: None):
        return shard._in_one_pass(measure, fits)


@contextmanager
def _or_read_whole() -> Iterator[None]:
    """Turn an error in the input into the signal to try reading the files whole."""
    try:
        yield
    except InputError as error:
        raise NotStreamableError(error.cause, error.remedy, error.where) from None


def _refuse_several_annotators(annotators: set[tuple[int, Any]]) -> None:
    """Stop if a side has several. Only a whole read can tell whether their documents overlap."""
    sides = [side for side, who in annotators if who is not None]
    if len(set(sides)) < len(sides):
        raise InputError(
            "there are several annotators, who may have labelled the same documents",
            "Choose one with --annotator.",
        )


def _refuse_guesses(batch: Batch, fits: bool) -> None:
    """Stop streaming if a batch needed a guess that the whole input might overturn."""
    # Respelt tokens may instead be sentences in another order.
    doubtful = ("offsets_corrected", "tokens_differ") if fits else ("offsets_corrected",)
    for notice in (notice for each in batch.prepared for notice in each.notices):
        if notice.is_provisional or notice.code in doubtful:
            raise notice.as_error()


def _in_step(sides: Sequence[Iterator[Corpus]]) -> Iterator[list[Corpus]]:
    """Recut the sides' chunks into batches of equally many documents.

    Each side yields at least one chunk, which may be empty.
    """
    queues = list(map(_Queue, sides))
    while True:
        # A batch ends where a chunk does, which copies nothing. That would leave many sides in
        # splinters, so their batches have a least size.
        waiting = [each for each in queues if len(each.rest)]
        size = min((len(each.rest) for each in waiting), default=0)
        if len(waiting) > 2:
            size = max(size, min(each.chunk_size for each in waiting) // _MOST_BATCHES_A_CHUNK)
        yield [each.take(size) for each in queues]
        have_more = [each.refill() for each in queues]
        if not any(have_more):
            return


class _Queue:
    """The documents of one side that are yet to be scored."""

    def __init__(self, chunks: Iterator[Corpus]) -> None:
        self._chunks, self.rest = chunks, next(chunks)
        self.chunk_size = len(self.rest)
        self.refill()

    def take(self, count: int) -> Corpus:
        """The next `count` documents, or as many as are left."""
        parts = []
        while True:
            chunk, cut = self.rest, min(count, len(self.rest))
            parts.append(chunk.part(0, cut))
            self.rest, count = replace(chunk.part(cut, len(chunk)), notices=()), count - cut
            if not (count and self.refill()):
                return parts[0] if len(parts) == 1 else Corpus.concat(parts)

    def refill(self) -> bool:
        """Move on to the next chunk with documents, if need be. False if nothing is left."""
        while not len(self.rest) and (more := next(self._chunks, None)) is not None:
            self.rest, self.chunk_size = more.noting(*self.rest.notices), len(more)
        return bool(len(self.rest) or self.rest.notices)


@contextmanager
def _mapped_in_workers(
    work: Callable[[Any], Any], items: Sequence[Any], jobs: int
) -> Iterator[Iterator[Any]]:
    """`map` in `jobs` processes. Work that cannot be pickled, such as a lambda, is done here."""
    try:
        pickle.dumps(work if jobs > 1 else None)
    except (pickle.PicklingError, AttributeError, TypeError):
        jobs = 1
    if jobs <= 1:
        yield map(work, items)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(min(jobs, len(items)), initializer=_end_with_parent)
    try:
        yield pool.map(work, items, chunksize=max(1, len(items) // (16 * jobs)))
    except BrokenProcessPool:
        raise InputError(
            "a worker process died, which often means that memory ran out",
            "Try again with fewer --jobs.",
        ) from None
    except BaseException:
        # Otherwise each would first finish the shard that it is on.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Make a worker leave signals to its parent, and end if that is killed outright."""
    import multiprocessing
    import threading

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
