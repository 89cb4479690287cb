"""Files in matching order as batches, in memory that does not grow."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.progress import listening, report_progress
from spanwise.formats.folders import ids_need_file_names, ids_with_file_name
from spanwise.formats.load import chunks, chunks_of_both, sources
from spanwise.formats.offsets import settle_offsets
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

    def explained(self) -> InputError:
        return InputError(
            self.cause,
            f"{self.remedy.wrapped} Inputs this large are streamed, which needs both sides in "
            "matching order; --in-memory reads them whole.".lstrip(),
            self.where,
        )


@dataclass(frozen=True)
class Files:
    """Files of all sides that should cover the same documents in the same order."""

    sides: Sequence[Sequence[Source]]
    """Gold's, then each system's. Gold stands alone if its files hold the predictions too."""
    names: Sequence[str]
    stamps: Sequence[object] = ()
    label_set: _LabelSet | None = None
    """That of all gold, also where these files are one shard."""

    @classmethod
    def of(cls, gold: Any, systems: Mapping[str, Any], options: Options) -> Files:
        preds = (sources(each, options.pred) for each in systems.values() if each is not None)
        files = cls([sources(gold, options.gold), *preds], list(systems))
        return replace(files, stamps=files._stamps(), label_set=_LabelSet(files, options))

    @property
    def all(self) -> list[Source]:
        return [source for side in self.sides for source in side]

    @cached_property
    def size(self) -> int:
        return sum(unpacked_size(source.location) for source in self.all)

    @property
    def suit_streaming(self) -> bool:
        """Whether streaming is worth it.

        Folders pair by file name, so their files must be named alike.
        """
        if not any(source.folder for source in self.all):
            return True
        return self.size > _SHARD_BYTES * len(self.all) and self._are_named_alike

    @property
    def _are_named_alike(self) -> bool:
        return len({tuple(source.stem for source in side) for side in self.sides}) == 1

    def refuse_changed(self) -> None:
        if self._stamps() != self.stamps:
            raise InputError("the files have changed since they were scored", "Score them again.")

    def _stamps(self) -> list[object]:
        return [_stamp(source.location) for source in self.all]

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
        return self._in_one_pass(measure, fits)[0]

    def again(self, plan: Plan, schemes: Mapping[str, Schemes]) -> Iterator[Batch]:
        """The batches of files that fit and have been folded, named as a whole reading would."""
        self.refuse_changed()
        plan, before = _without_waiver(plan), 0
        options = plan.options
        for shard, name in zip(self._shards(), self._names_in_ids(options), strict=True):
            first = before
            for sides in shard._batches(options):
                gold, *preds = (replace(side, positions=side.positions + first) for side in sides)
                systems = dict(zip(self.names, preds, strict=True))
                pairings = {
                    system: pair_documents(gold, pred, "error", align_text=options.align_text)
                    for system, pred in systems.items()
                }
                if name is not None:
                    ids = ids_with_file_name(name, shard.sides[0][0], gold, before - first)
                    gold = replace(gold, ids=ids)
                before += len(gold)
                yield Batch(self._for(plan, preds), gold, systems, False, True, schemes, pairings)

    def _names_in_ids(self, options: Options) -> Sequence[str | None]:
        """What the ids of each gold file begin with. Two files stand for the whole folder."""
        files, folder = self.sides[0], self.sides[0][0].folder
        if folder is not None and not (folder.is_archive and len(files) == 1):
            starts = [next(chunks(source, options.gold, "gold")) for source in files[:2]]
            if ids_need_file_names(starts):
                return file_names(files)
        return [None] * len(files)

    def _shards(self) -> list[Files]:
        rows = zip(*self.sides, strict=True)
        return [replace(self, sides=[[x] for x in row], stamps=()) for row in rows]

    def _for(self, plan: Plan, preds: Sequence[Corpus]) -> Plan:
        """The plan for a batch. Replies are read with the labels of all gold."""
        if self.label_set is None or not any(each.replies for each in preds):
            return plan
        return replace(plan, options=replace(plan.options, label_set=self.label_set.labels))

    def _shard_by_shard(self, measure: Measure[State, Any], jobs: int, fits: bool) -> Fold[State]:
        shards = self._shards()
        total: Fold[State] = Fold()
        seen = _Annotators()
        if jobs > 1:  # Else every worker would read all gold for its labels.
            self._for(measure.plan, next(shards[0]._batches(measure.plan.options))[1:])
        work = partial(_fold_shard, measure, fits)
        with mapped_in_workers(work, shards, jobs) as parts:
            for done, (part, annotators) in enumerate(parts, 1):
                with _or_read_whole():
                    seen.add(annotators.names)
                    total.merge(measure, part, renumber=True)
                report_progress("Scoring shards", done, len(shards))
        return total

    def _in_one_pass(
        self, measure: Measure[State, Any], fits: bool
    ) -> tuple[Fold[State], _Annotators]:
        plan = _without_waiver(measure.plan)
        total: Fold[State] = Fold()
        seen = _Annotators()
        named_apart = all(side[0].folder for side in self.sides) and not self._are_named_alike
        for gold, *preds in self._batches(plan.options):
            sides = [gold, *preds]
            with _or_read_whole():
                seen.add([set(side.annotators or ()) - {None} for side in sides])
                if named_apart and not (
                    all(s.has_text for s in sides) or all(s.ids for s in sides)
                ):
                    raise InputError(
                        "the folders' files have other names, and no text or id to pair them by",
                        "Give the files of each pair the same name.",
                        gold.where(0) if len(gold) else "",
                    )
                systems = dict(zip(self.names, preds, strict=True))
                batch = Batch(self._for(plan, preds), gold, systems, can_be_read_again=fits)
                total.add(measure, batch)
                _refuse_guesses(batch, fits)
            del gold, preds, sides, systems, batch  # Free them before the next are read.
        return total, seen

    def _batches(self, options: Options) -> Iterator[Sequence[Corpus]]:
        """Equally many documents of each side. What some sides have left over comes last."""
        if len(self.sides) > len(self.names):
            roles: list[Side] = ["gold", *["pred"] * len(self.names)]  # type: ignore[list-item]
            yield from _in_step(
                [_side(files, options, role) for files, role in zip(self.sides, roles, strict=True)]
            )
            return
        before = 0
        for source in self.sides[0]:
            for (gold, pred), notices in _with_notices(chunks_of_both(source, options), source):
                yield (
                    _settled(gold.noting(*notices), before, options, "gold"),
                    _settled(pred, before, options, "pred"),
                )
                before += len(gold)


@dataclass
class _LabelSet:
    """The labels of all gold, which is read for them only when they are first needed."""

    files: Files
    options: Options

    @cached_property
    def labels(self) -> tuple[str, ...]:
        sides, names = self.files.sides, self.files.names
        batches = Files(sides[:1], [] if len(sides) > len(names) else names)._batches(self.options)
        return tuple(sorted({label for gold, *_ in batches for label in gold.labels}))


def _without_waiver(plan: Plan) -> Plan:
    """The plan with `--unpaired error`. A document missing from this batch may be in the next."""
    return replace(plan, options=replace(plan.options, unpaired="error"))


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@dataclass
class _Annotators:
    """Who labelled each side so far. Only a whole read can tell whether their documents overlap."""

    names: list[set[Any]] = field(default_factory=list)

    def add(self, names: list[set[Any]]) -> None:
        self.names = list(map(set.union, self.names, names)) or names
        if any(len(each) > 1 for each in self.names):
            raise InputError(
                "there are several annotators, who may have labelled the same documents",
                "Choose one with --annotator.",
            )


def _fold_shard(
    measure: Measure[State, Any], fits: bool, shard: Files
) -> tuple[Fold[State], _Annotators]:
    with listening(lambda *_: None):
        return shard._in_one_pass(measure, fits)


@contextmanager
def _or_read_whole() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise NotStreamableError(error.cause, error.remedy, error.where) from None


def _refuse_guesses(batch: Batch, fits: bool) -> None:
    for notice in (notice for each in batch.prepared for notice in each.notices):
        # Respelt tokens may instead be sentences in another order.
        if (
            notice.is_provisional
            or notice.code == "offsets_corrected"
            or (fits and notice.code == "tokens_differ")
        ):
            raise notice.as_error()


def _side(files: Iterable[Source], options: Options, side: Side) -> Iterator[Corpus]:
    before = 0
    for source in files:
        for chunk, notices in _with_notices(chunks(source, options.reading(side), side), source):
            if chunk.unit == "token" and chunk.tokens is None:
                cause = "these entities are numbered by all of gold's tokens"
                raise NotStreamableError(cause, "Write them as tags.", source.where())
            yield _settled(chunk.noting(*notices), before, options, side)
            before += len(chunk)


def _with_notices(pieces: Iterable[Any], source: Source) -> Iterator[tuple[Any, Sequence[Notice]]]:
    """Each piece of a file, and with the first the notices of the file itself."""
    return zip(pieces, chain([source.notices], repeat(())), strict=False)


def _settled(chunk: Corpus, before: int, options: Options, side: Side) -> Corpus:
    chunk = replace(chunk, positions=np.arange(before, before + len(chunk)))
    return settle_offsets(chunk, options.reading(side).offsets, options.reading(side).skip_faulty)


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
def mapped_in_workers(
    work: Callable[[Any], Any], items: Sequence[Any], jobs: int
) -> Iterator[Iterator[Any]]:
    """The results in order. Work that cannot be pickled, such as a lambda, is done here."""
    if jobs <= 1 or not _can_be_pickled(work):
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


def _can_be_pickled(work: object) -> bool:
    try:
        pickle.dumps(work)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def _end_with_parent() -> None:
    """Runs in each worker. The parent deals with signals, and may itself be killed outright."""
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
