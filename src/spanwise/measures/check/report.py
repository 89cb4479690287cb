"""`check`: what a file holds, and everything that is wrong with it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePath
from typing import Any

from spanwise.align.label_advice import tally_notices
from spanwise.core.choices import as_typed
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit, chosen_names
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.signature import per_side, sign
from spanwise.core.text import listing
from spanwise.formats.load import is_path, load, load_both, refuse_stdin_twice
from spanwise.formats.records.replies.reading import read_replies
from spanwise.formats.vocabulary import is_output
from spanwise.measures.check.inspection import (
    Contents,
    LenientOffsets,
    gold_texts,
    inspect,
    mismatches,
)
from spanwise.measures.check.problems import KINDS, Problem
from spanwise.prepare.steps import idle_reading_options
from spanwise.prepare.units import can_lend_texts
from spanwise.render.blocks import Block, Heading, Items, Paragraph, Styled, Table, Text, WithPaths
from spanwise.render.figures import amount, counted
from spanwise.render.scores import without_folders
from spanwise.run.measure import UNNAMED, Batch, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.reading import read_beside
from spanwise.run.result import Result
from spanwise.run.runner import run_measure

_SIDES = {"gold": "Gold", "pred": "Predicted"}
_ADVICE = {
    "illegal_tags": "For predictions, --repair chooses how they are read.",
    "edge_whitespace": "--trim whitespace forgives it.",
    "duplicate": "Each counts once.",
    "nesting": "All are scored, unless --nested says otherwise.",
}


class CheckReport(Result):
    """`files` describes each side, `problems` lists every fault, and `ok` says there is none."""

    _title = "spanwise check"

    def __init__(
        self,
        files: Sequence[Contents],
        problems: Sequence[Problem],
        notices: Iterable[Notice],
        limit: int | None,
        run: Run,
    ) -> None:
        facts = {"unit": files[0].unit, **per_side("scheme", files[0].scheme, files[-1].scheme)}
        super().__init__(sign(run.display.options, facts), notices, run.display)
        shown = run.display.field
        self.files: tuple[Contents, ...] = tuple(
            replace(
                each, fields={fate: [*map(shown, names)] for fate, names in each.fields.items()}
            )
            for each in files
        )
        self.problems: list[Problem] = [each._shown(run.display) for each in problems]
        self._limit = limit

    @property
    def ok(self) -> bool:
        return not self.problems

    def _content(self) -> dict[str, Any]:
        kinds = [problem.kind for problem in self.problems]
        return {
            "ok": self.ok,
            "files": [contents.to_dict() for contents in self.files],
            "counts": {kind: kinds.count(kind) for kind in KINDS},
            "problems": [problem.to_dict() for problem in self.problems],
        }

    def _blocks(self) -> list[Block]:
        return self._with_names([each.name for each in self.files])

    def _page_blocks(self) -> list[Block]:
        return self._with_names([PurePath(each.name).name for each in self.files])

    def _with_names(self, names: list[str]) -> list[Block]:
        """What each file holds under its name, then the first problems of each kind."""
        files, blocks = self.files, list[Block]()
        for contents, name in zip(files, names, strict=True):
            title = name if len(files) == 1 else f"{_SIDES[contents.side]}: {name}"
            blocks += [Heading(title), Table(["", ""], _detected(contents), "l")]
        if self.reading:
            blocks.append(Paragraph(f"Read as with {as_typed(self.reading)}"))
        if labels := sorted({label for contents in files for label in contents.labels}):
            header = [_SIDES[each.side] for each in files] if len(files) > 1 else ["Entities"]
            rows = [[x, *(amount(each.labels.get(x, 0)) for each in files)] for x in labels]
            blocks.append(Table(["Label", *header], rows))
        for kind, group in groupby(self.problems, lambda problem: problem.kind):
            found = list(group)
            items = list(map(_line, found[: self._limit]))
            if len(items) < len(found):
                items.append(Styled(f"and {amount(len(found) - len(items))} more", "dim"))
            advice = f". {_ADVICE[kind]}" if kind in _ADVICE else ""
            blocks += [Heading(f"{KINDS[kind]}: {amount(len(found))}{advice}"), Items(items)]
        verdict = Styled(f"{counted(len(self.problems), 'problem')}.", "bad")
        return [*blocks, Paragraph(Styled("No problems.", "good") if self.ok else verdict)]


@public
def check(
    gold: Any,
    pred: Any = None,
    *,
    ignore: Iterable[str] | str = (),
    limit: int | None = None,
    **options: Unpack[EvaluateKeywords],
) -> CheckReport:
    """Describe a file and list its problems. With `pred`, check both, and that they fit together.

    `ignore` names kinds of problem to leave out, and `limit` is how many of each kind to print.
    A file that cannot be read at all raises `InputError`.
    """
    check_limit(limit)
    refuse_stdin_twice(gold, pred)
    names = (_name(gold), _name(gold if pred is None else pred))
    ignored = chosen_names("--ignore", ignore, tuple(KINDS))
    checking = _Checking(Plan.of(Options.of(**options)), names, ignored, limit)
    return run_measure(checking, gold, {UNNAMED: pred})


@dataclass(frozen=True)
class _Checking(Measure[Batch, CheckReport]):
    """Reads as scoring does, but sets bad offsets aside instead of stopping at the first."""

    plan: Plan
    names: tuple[str, str]
    ignored: tuple[str, ...]
    limit: int | None
    offsets: LenientOffsets = field(default_factory=LenientOffsets)

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        self.offsets.problems = []  # The inputs may be read again, with other options.
        first, *second = self._sides(gold, systems[UNNAMED])
        return Batch(self.plan, first, {UNNAMED: second[0]} if second else {})

    def _sides(self, gold: Any, pred: Any) -> Sequence[Corpus]:
        """Both sides, if there are two inputs or one holds both; else the one."""
        options, offsets = self.plan.options, self.offsets
        if pred is not None:
            corpus = load(gold, options.gold, "gold", offsets)
            corpus, other = read_beside(corpus, pred, options, offsets)
            lacks_texts = other.unit == "char" and other.texts is None and corpus.has_text
            if lacks_texts and can_lend_texts(corpus, other):
                texts = gold_texts(corpus, other)
                if None not in texts:
                    other = offsets(replace(other, texts=texts), options.pred.offsets)
            return corpus, other
        names_both = options.pred.tag_column not in (None, options.gold.tag_column)
        names_both |= options.pred.paths.get("spans") not in (None, options.gold.paths.get("spans"))
        if is_path(gold) and names_both:
            return load_both(gold, options, offsets)
        # Where the tag columns are not one side's, they may be the two that `score` would read.
        try:
            corpus = load(gold, options.gold, "gold", offsets)
        except InputError:
            if both := self._both_sides(gold):
                return both
            raise
        has_more = any(notice.code == "tag_column_chosen" for notice in corpus.notices)
        has_more |= bool(corpus.account.unread) or any(map(is_output, corpus.account.carried))
        if has_more and (both := self._both_sides(gold)):
            return both
        return [corpus.noting(*idle_reading_options(options, corpus, corpus))]

    def _both_sides(self, path: Any) -> Sequence[Corpus]:
        """Gold and predictions from one file, or nothing if it does not hold both."""
        with suppress(InputError):
            if is_path(path) and (os.path.isfile(path) or os.path.isdir(path)):
                sides = load_both(path, self.plan.options, own := LenientOffsets())
                self.offsets.problems = own.problems
                return sides
        return ()

    def collect(self, batch: Batch, earlier: Batch | None) -> Batch:
        return batch

    def finish(self, state: Batch, run: Run) -> CheckReport:
        """Check each input, then whether they pair, and report the problems not ignored."""
        options, gold = self.plan.options, state.gold
        contents, problems, read, scheme = inspect(gold, self.names[0], "gold", options)
        files, notices = [contents], list(read.notices)
        if state.systems:
            pred = state.pred
            if pred.replies:
                pred = read_replies(pred, gold_texts(gold, pred), gold.labels)
            knowing = replace(options, label_set=read.labels)
            contents, found, read, _ = inspect(pred, self.names[1], "pred", knowing, scheme)
            files.append(contents)
            problems += found
            notices += read.notices
            unpaired: list[Problem] = []
            try:
                unpaired += mismatches(gold, state.pred, options)
            except InputError as error:
                unpaired.append(Problem.of_error("pairing", error))
            try:
                notices = notices if unpaired else _scoring_notices(state)
            except InputError as error:
                if not any(each.where == error.where for each in problems):
                    unpaired.append(Problem.of_error("pairing", error))
            problems += unpaired
        problems = _in_order(self.offsets.problems + problems)
        kept = [problem for problem in problems if problem.kind not in self.ignored]
        summary = f"--ignore passed over {how_many('problem')}."
        notices.append(Notice("problems_ignored", len(problems) - len(kept), summary))
        return CheckReport(files, kept, notices, self.limit, run)


def _in_order(problems: list[Problem]) -> list[Problem]:
    """By kind, then by file in the order read, then by line."""
    kinds = list(KINDS)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(each.file for each in problems))}
    return sorted(problems, key=lambda p: (kinds.index(p.kind), files[p.file], p.line or 0))


def _name(data: Any) -> str:
    """What the report calls an input."""
    if not is_path(data):
        return "Python objects"
    return "standard input" if data == "-" else str(os.fspath(data))


def _scoring_notices(batch: Batch) -> list[Notice]:
    """What scoring these sides would say. Illegal runs are listed already, so do not stop it."""
    plan, options = batch.plan, batch.plan.options
    if options.repair == "error":
        plan = replace(plan, options=replace(options, repair="conlleval"))
    notices = tally_notices(plan.tally(Batch(plan, batch.gold, batch.systems).alignment), options)
    return [each for each in notices if not each.code.startswith(("illegal_", "duplicate_"))]


def _line(problem: Problem) -> Text:
    """A problem after its place. A page shows its paths without their folders."""
    where, message = f"{problem.where}: " if problem.where else "", problem.message
    short = f"{without_folders(problem.where)}: " if problem.where else ""
    return [
        WithPaths.of(where, short, "dim"),
        WithPaths.of(str(message), str(without_folders(message)), ""),
    ]


def _detected(contents: Contents) -> list[list[Text]]:
    """Rows that say how a file was read and what it holds."""
    sizes = [counted(contents.documents, "document")]
    sizes += [] if contents.tokens is None else [counted(contents.tokens, "token")]
    sizes.append(counted(contents.entities, "entity", "entities"))
    facts = {
        "format": contents.format,
        **contents.detected,
        **{f"fields {fate}": listing(names, 20) for fate, names in contents.fields.items()},
        "scheme": contents.scheme,
        "unit": contents.unit,
        "holds": ", ".join(sizes),
    }
    return [[Styled(name, "dim"), value] for name, value in facts.items() if value]
