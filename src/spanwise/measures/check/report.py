"""`check`: what a file holds, and everything that is wrong with it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import tally_notices
from spanwise.core.choices import as_typed
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_limit
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.signature import per_side, sign
from spanwise.core.text import listing
from spanwise.formats.load import (
    is_path,
    load,
    load_both,
    refuse_stdin_twice,
)
from spanwise.formats.records.replies.reading import read_replies
from spanwise.formats.vocabulary import is_output
from spanwise.measures.check.inspection import (
    Contents,
    LenientOffsets,
    in_order,
    inspect,
    mismatches,
    with_gold_texts,
)
from spanwise.measures.check.problems import KINDS, Problem
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.steps import idle_reading_options
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Paragraph,
    Style,
    Styled,
    Table,
    Text,
    WithPaths,
)
from spanwise.render.figures import amount, counted
from spanwise.render.scores import without_folders
from spanwise.run.measure import UNNAMED, Batch, Measure, Run
from spanwise.run.plan import Plan
from spanwise.run.reading import read_beside
from spanwise.run.result import Result
from spanwise.run.runner import run_measure

if TYPE_CHECKING:
    from spanwise.render.blocks import Block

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

        return check_blocks(self.files, self.problems, self._limit, self.reading)

    def _page_blocks(self) -> list[Block]:

        files = [replace(each, name=PurePath(each.name).name) for each in self.files]
        return check_blocks(files, self.problems, self._limit, self.reading)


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
    return run_measure(
        _Checking(Plan.of(Options.of(**options)), names, _kinds(ignore), limit),
        gold,
        {UNNAMED: pred},
    )


@dataclass(frozen=True)
class _Checking(Measure[Batch, CheckReport]):
    """Reads as scoring does, but sets bad offsets aside instead of stopping at the first."""

    plan: Plan
    names: tuple[str, str]
    ignored: set[str]
    limit: int | None
    offsets: LenientOffsets = field(default_factory=LenientOffsets)

    def read(self, gold: Any, systems: Mapping[str, Any]) -> Batch:
        self.offsets.problems = []  # The inputs may be read again, with other options.
        sides = _read(gold, systems[UNNAMED], self.plan.options, self.offsets)
        return Batch(self.plan, sides["gold"], {UNNAMED: sides["pred"]} if "pred" in sides else {})

    def collect(self, batch: Batch, earlier: Batch | None) -> Batch:
        return batch

    def finish(self, state: Batch, run: Run) -> CheckReport:
        options, scheme = self.plan.options, None
        sides: dict[Side, Corpus] = {"gold": state.gold}
        sides |= {"pred": _predictions(state)} if state.systems else {}
        files, problems = [], []
        notices: list[Notice] = []
        for (side, corpus), name in zip(sides.items(), self.names, strict=False):
            contents, found, read, scheme = inspect(corpus, name, side, options, scheme)
            files.append(contents)
            problems += found
            notices += read.notices
        if state.systems:
            found = list(mismatches(state.gold, state.pred, options))
            try:
                notices = notices if found else _scoring_notices(state)
            except InputError as error:
                is_new = not any(each.where == error.where for each in problems)
                found += [Problem.of_error("pairing", error)] * is_new
            problems += found
        problems = in_order(self.offsets.problems + problems)
        kept = [problem for problem in problems if problem.kind not in self.ignored]
        summary = f"--ignore passed over {how_many('problem')}."
        notices.append(Notice("problems_ignored", len(problems) - len(kept), summary))
        return CheckReport(files, kept, notices, self.limit, run)


def _read(gold: Any, pred: Any, options: Options, offsets: LenientOffsets) -> dict[Side, Corpus]:
    """Both sides, if there are two inputs or one holds both; else the one."""
    names_both = options.pred.tag_column not in (None, options.gold.tag_column)
    names_both |= options.pred.paths.get("spans") not in (None, options.gold.paths.get("spans"))
    if pred is None and is_path(gold) and names_both:
        first, second = load_both(gold, options, offsets)
        return {"gold": first, "pred": second}
    if pred is not None:
        corpus = load(gold, options.gold, "gold", offsets)
        corpus, other = read_beside(corpus, pred, options, offsets)
        if (lent := with_gold_texts(corpus, other)) is not None:
            other = offsets(lent, options.pred.offsets)
        return {"gold": corpus, "pred": other}
    # Where the tag columns are not one side's, they may be the two that `score` would read.
    try:
        corpus = load(gold, options.gold, "gold", offsets)
    except InputError:
        if both := _both_sides(gold, options, offsets):
            return both
        raise
    has_more = any(notice.code == "tag_column_chosen" for notice in corpus.notices)
    has_more |= bool(corpus.account.unread) or any(map(is_output, corpus.account.carried))
    corpus = corpus.noting(*idle_reading_options(options, corpus, corpus))
    return (_both_sides(gold, options, offsets) if has_more else None) or {"gold": corpus}


def _both_sides(path: Any, options: Options, offsets: LenientOffsets) -> dict[Side, Corpus] | None:
    with suppress(InputError):
        if is_path(path) and (os.path.isfile(path) or os.path.isdir(path)):
            own = LenientOffsets()
            gold, pred = load_both(path, options, own)
            offsets.problems = own.problems
            return {"gold": gold, "pred": pred}
    return None


def _kinds(names: Iterable[str] | str) -> set[str]:
    listed = names if isinstance(names, str) else ",".join(names)
    kinds = {name.strip().lower().replace("-", "_") for name in listed.split(",")} - {""}
    if unknown := sorted(kinds - set(KINDS)):
        raise InputError(
            f"there is no kind of problem {unknown[0]!r}", f"Choose from {', '.join(KINDS)}."
        )
    return kinds


def _name(data: Any) -> str:
    if not is_path(data):
        return "Python objects"
    return "standard input" if data == "-" else str(os.fspath(data))


def _predictions(batch: Batch) -> Corpus:
    """The predictions, with the entities of any replies as scoring would read them."""
    pred, texts = batch.pred, None
    if pred.replies is None:
        return pred
    with suppress(InputError):  # That the documents do not pair is reported as a problem.
        pairing = pair_documents(batch.gold, pred, "skip")
        paired = dict(zip(pairing.pred.tolist(), pairing.gold.tolist(), strict=True))
        texts = [
            batch.gold.text(paired[doc]) if doc in paired else None for doc in range(len(pred))
        ]
    return read_replies(pred, texts, batch.gold.labels)


def _scoring_notices(batch: Batch) -> list[Notice]:
    """What scoring these sides would say. Illegal runs are listed already, so do not stop it."""
    plan, options = batch.plan, batch.plan.options
    if options.repair == "error":
        plan = replace(plan, options=replace(options, repair="conlleval"))
    notices = tally_notices(plan.tally(Batch(plan, batch.gold, batch.systems).alignment), options)
    return [each for each in notices if not each.code.startswith(("illegal_", "duplicate_"))]


def check_blocks(
    files: Sequence[Contents],
    problems: Sequence[Problem],
    limit: int | None,
    reading: Sequence[str],
) -> list[Block]:
    """Show what each file holds, and at most `limit` problems of each kind."""
    blocks: list[Block] = []
    for contents in files:
        title = contents.name if len(files) == 1 else f"{_SIDES[contents.side]}: {contents.name}"
        blocks += [Heading(title), Table(["", ""], _detected(contents), "l")]
    if reading:
        blocks.append(Paragraph(f"Read as with {as_typed(reading)}"))
    if labels := sorted({label for contents in files for label in contents.labels}):
        header = [_SIDES[each.side] for each in files] if len(files) > 1 else ["Entities"]
        rows = [[name, *(amount(each.labels.get(name, 0)) for each in files)] for name in labels]
        blocks.append(Table(["Label", *header], rows))
    for kind, group in groupby(problems, lambda problem: problem.kind):
        found = list(group)
        items: list[Text] = [
            [_with_paths(p.where, ": ", "dim"), _with_paths(p.message)] for p in found[:limit]
        ]
        if len(items) < len(found):
            items.append(Styled(f"and {amount(len(found) - len(items))} more", "dim"))
        heading = f"{KINDS[kind]}: {amount(len(found))}"
        blocks += [
            Heading(f"{heading}. {_ADVICE[kind]}" if kind in _ADVICE else heading),
            Items(items),
        ]
    verdict = Styled(f"{counted(len(problems), 'problem')}.", "bad")
    return [*blocks, Paragraph(verdict if problems else Styled("No problems.", "good"))]


def _with_paths(message: str, end: str = "", style: Style = "") -> Styled:
    end *= bool(message)
    return WithPaths.of(f"{message}{end}", f"{without_folders(message)}{end}", style)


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
