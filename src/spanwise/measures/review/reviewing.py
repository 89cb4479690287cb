"""`review`, and its result."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import Any

from spanwise.core.exceptions import InputError, OptionError
from spanwise.core.files import PathLike, refuse_input, whole_output, write_text
from spanwise.core.messages import how_many, place
from spanwise.core.notices import Notice, unused_option
from spanwise.core.options import Options
from spanwise.core.options.functions import EvaluateKeywords, Unpack, only, public
from spanwise.core.text import printable
from spanwise.formats.load import is_path, load
from spanwise.formats.plain_text import read_plain_text
from spanwise.formats.writers.labelstudio import interface_notice
from spanwise.measures.agree.agreement import Agreement, agree
from spanwise.measures.audit.report import Audit, audit
from spanwise.measures.review.forms import as_sheet, as_tasks, as_verdicts, review_page
from spanwise.measures.review.items import ReviewItem, Selection, disputed, sampled, suspected
from spanwise.render.blocks import Block, Paragraph, Styled, Table
from spanwise.render.figures import counted
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Batch, WholeMeasure
from spanwise.run.plan import Plan
from spanwise.run.reading import read_sides
from spanwise.run.result import Result
from spanwise.run.runner import run_measure
from spanwise.sections.judged.estimate import without_spans
from spanwise.verdicts.reading import VerdictFiles, has_answers, read_verdicts
from spanwise.verdicts.verdicts import CHOICES, Verdict, Verdicts

SAMPLE = 300
_SUSPECTS = 100

FORMS = ("html", "csv", "json", "label-studio")

_OF_SUFFIX = {".html": "html", ".htm": "html", ".csv": "csv", ".json": "json"}
_NOUNS = {
    "sample": "pair",
    "suspects": "suspect",
    "disagreements": "disagreement",
    "predictions": "prediction",
}
_NEXT_STEPS = {
    "sample": "spanwise score GOLD PRED --verdicts",
    "suspects": "spanwise convert GOLD OUT --verdicts",
    "disagreements": "spanwise agree A B --majority OUT --verdicts",
    "predictions": "spanwise score PRED --verdicts",
}
_HOW = {
    "html": "Open it in a browser, judge, and press Save.",
    "csv": "Fill in its column verdict with {}.",
    "json": "Fill in each verdict.",
    "label-studio": "Import it, leave only the right spans in each task, and export as JSON.",
}
_ANY_ANSWER = f"{', '.join(CHOICES[:-1])} or {CHOICES[-1]}"
_ANSWERS = {
    "predictions": "predicted (it is right), neither (it is wrong) or unsure",
    "disagreements": "the number of the right version, or both, neither or unsure",
}


@public
def review(
    gold: Any,
    pred: Any = None,
    *more: Any,
    sample: int | None = None,
    suspects: int | None = None,
    disagreements: bool = False,
    train: Any = None,
    verdicts: VerdictFiles | None = None,
    reveal: bool = False,
    output: PathLike | None = None,
    to: str | None = None,
    **options: Unpack[EvaluateKeywords],
) -> Review:
    """Choose items for a person to judge.

    Parameters
    ----------
    gold, pred : path, list or Corpus
        The two sides of a sample. Predictions given alone are sampled for their precision. For
        suspects they are the arguments of `audit`, and for disagreements those of `agree`. An
        `Audit` or an `Agreement` may stand in their place.
    sample : int, optional
        How many pairs to draw, by `seed`. The default is 300, or with `verdicts` their items.
    suspects : int, optional
        Take this many of the top suspects of `audit` instead.
    disagreements : bool
        Take the places where annotators disagree instead.
    train : path, list or Corpus, optional
        Training data, as evidence for the suspects.
    verdicts : path or list of paths, optional
        Earlier verdicts, to continue an unfinished review.
    reveal : bool
        Show which side each version comes from.
    output : path, optional
        A file to write.
    to : str, optional
        "html", "csv", "json" or "label-studio". By default the name of `output` decides.

    Returns
    -------
    Review

    Examples
    --------
    >>> drawn = review([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "B-ORG"]], sample=2)
    >>> sorted(item.kind for item in drawn.items)
    ['correct', 'label']
    """
    checked = Options.of(**options)
    if isinstance(gold, Audit) and suspects is None:
        suspects = _SUSPECTS
    disagreements = disagreements or isinstance(gold, Agreement)
    _check_source(sample, suspects, disagreements, train)
    if output is None and to is not None:
        raise InputError("to says how to write the output, and there is none", "Give output too.")
    form = None if output is None else form_for(output, to)
    if isinstance(gold, (Audit, Agreement)):
        if options or pred is not None or train is not None:
            raise OptionError(
                "this result has its inputs and options already", "Give them where it is made."
            )
        checked = gold._display.options
    with private_errors(checked):
        earlier = None if verdicts is None else read_verdicts(verdicts, checked.encoding)
        if disagreements:
            others = [] if pred is None else [pred, *more]
            found = gold if isinstance(gold, Agreement) else agree(gold, *others, **options)
            selection = disputed(found)
        elif suspects is not None:
            keywords = {**only("audit", options), "tag_names": options.get("tag_names")}
            if not isinstance(gold, Audit):
                gold = audit(gold, pred, *more, train=train, **keywords)
            selection = suspected(gold, suspects)
            if options.get("seed") is not None:
                selection.notices += [unused_option("--seed, as suspects are not drawn at random")]
        elif more:
            raise InputError(
                "a sample is drawn from one system's predictions, and there are several",
                "Give one, or add --suspects N, or --disagreements for annotators.",
            )
        else:
            kept = {each.id for each in earlier.items} if earlier else set()
            size = sample or (0 if earlier else SAMPLE)
            measure = WholeMeasure(Plan.of(checked), partial(sampled, size, kept), _read)
            selection = run_measure(measure, gold, {UNNAMED: pred})
        result = Review(selection, earlier, reveal)
    if form is not None:
        result._written_as(form, output)
    return result


def _check_source(sample: Any, suspects: Any, disagreements: bool, train: Any) -> None:
    """Refuse options that do not name exactly one source of items."""
    for name, size in (("--sample", sample), ("--suspects", suspects)):
        is_count = isinstance(size, Integral) and not isinstance(size, bool) and int(size) > 0
        if size is not None and not is_count:
            raise InputError(f"{name} cannot be {size!r}", "Give a whole number, 1 or more.")
    sources = [sample is not None, suspects is not None, disagreements]
    if sum(sources) > 1:
        raise InputError(
            "a review has one source of items",
            "Give one of --sample, --suspects and --disagreements.",
        )
    if train is not None and suspects is None:
        raise InputError("--train is evidence for suspects", "Add --suspects N, or leave it out.")


def _read(plan: Plan, gold: Any, systems: Mapping[str, Any]) -> Batch:
    """Read the two sides, or predictions that have no gold.

    A lone input that does not hold both sides is predictions, and so is any beside bare text.
    """
    options = plan.options
    if systems[UNNAMED] is not None:
        texts = read_plain_text(gold, options.gold)
        return Batch(plan, *read_sides(gold if texts is None else texts, systems, options))
    if is_path(gold) and (os.path.isfile(gold) or os.path.isdir(gold)):
        try:
            return Batch(plan, *read_sides(gold, systems, options))
        except InputError:
            pass  # If more is wrong with it than holding one side, the next reading says so.
    if read_plain_text(gold, options.pred) is not None:
        raise InputError(
            "this is plain text, which has no spans to judge",
            "Run spanwise predict on it, and review the file that it writes.",
            place(os.fspath(gold)) if is_path(gold) else "",
        )
    pred = load(gold, options.pred, "pred")
    return Batch(plan, without_spans(pred.with_rejected or pred), {UNNAMED: pred})


def form_for(output: PathLike, stated: str | None) -> str:
    """The one of `FORMS` that is stated, or else that the output's name implies."""
    form = _OF_SUFFIX.get(Path(output).suffix.lower()) if stated is None else stated.lower()
    if form not in FORMS:
        remedy = f"Give a name in .html or .csv, or choose one of {', '.join(FORMS)} with --to."
        if stated:
            raise InputError(f"review cannot write {stated!r}", remedy)
        raise InputError("this name does not say what to write", remedy, place(os.fspath(output)))
    return form


class Review(Result):
    """The `items` for a person to judge, and the forms in which to hand them over.

    `source` is "sample", "suspects", "disagreements" or "predictions". `total` counts what the
    items were chosen from.
    """

    _title = "Review"

    def __init__(self, selection: Selection, earlier: Verdicts | None, reveal: bool) -> None:
        self._selection, self._reveal = selection, reveal
        self._verdicts: dict[str, Verdict] = {}
        self._written: tuple[str, str] | None = None
        self.source: str = str(selection.stamp.source)
        self.total: int = selection.total
        self.items: list[ReviewItem] = [each.described for each in selection.items]
        notices = list(selection.notices)
        if not self.items:
            raise InputError(f"there is no {_NOUNS[self.source]} to review", "Check the inputs.")
        if earlier is not None:
            notices += self._resume(earlier)
        if not any(each.passage.has_text for each in selection.items):
            summary = f"{how_many('item shows', 'items show')} offsets and no text."
            notices.append(Notice("items_without_text", len(self.items), summary))
        super().__init__(selection.signature, notices, selection.display)

    def __repr__(self) -> str:
        return f"<Review: {len(self.items):,} of {counted(self.total, _NOUNS[self.source])}>"

    def to_csv(self, path: PathLike | None = None) -> str:
        """The items as CSV with an empty `verdict`, also written to `path` if that is given."""
        return self._written_as("csv", path)

    def to_label_studio(self, path: PathLike | None = None) -> str:
        """The items as tasks for Label Studio, also written to `path` if that is given."""
        return self._written_as("label-studio", path)

    def _resume(self, earlier: Verdicts) -> list[Notice]:
        """Take over earlier verdicts, and count those that have no item here."""
        selection = self._selection
        earlier.require(selection.stamp)
        earlier, ids = earlier.placed(selection.locator), {each.id for each in self.items}
        self._verdicts = {
            each.id: replace(each, note=selection.display.entity(each.note) or "")
            for each in earlier.items
            if each.id in ids
        }
        others = [x for x in earlier.items if (x.choice or x.note) and x.id not in ids]
        summary = f"This review lacks the items of {how_many('earlier answer')}."
        advice = "Keep their file, and give both with --verdicts."
        return [*earlier.notices, Notice("verdicts_not_shown", len(others), summary, advice)]

    def _written_as(self, form: str, path: PathLike | None) -> str:
        """Give the review in one of `FORMS`, and write it to `path` if there is one."""
        selection = self._selection
        if form == "label-studio":
            if self._verdicts or not all(each.passage.has_text for each in selection.items):
                raise InputError(
                    "tasks for Label Studio need the text, and cannot hold earlier verdicts",
                    "Write a page or a CSV file instead.",
                )
            text = as_tasks(selection, self._reveal)
            interface = interface_notice(selection.labels)
            self.notices += [] if interface in self.notices else [interface]
        elif form == "html":
            text = self._html()
        else:
            text = (as_sheet if form == "csv" else as_verdicts)(selection, self._verdicts)
        if path is not None:
            self._keep_answers(path)
            # Excel takes a CSV file for UTF-8 only if it has a byte-order mark.
            write_text(path, f"\ufeff{text}" if form == "csv" else text, self._inputs)
            self._written = os.fspath(path), form
        return text

    def _keep_answers(self, path: PathLike) -> None:
        """Copy a file that holds answers to a new name, before it is replaced."""
        refuse_input(path, self._inputs)
        if not (os.path.isfile(path) and has_answers(path)):
            return
        old = Path(path)
        names = (old.with_name(f"{old.stem}.{number}{old.suffix}") for number in count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        with whole_output(kept) as draft:
            shutil.copy2(old, draft)
        summary = f"The file already held verdicts, which are kept as {printable(str(kept))}."
        self.notices.append(Notice("verdicts_kept", 1, summary))

    def _done(self) -> int:
        """How many items have a verdict."""
        return sum(bool(each.choice) for each in self._verdicts.values())

    def _outcomes(self) -> dict[str, dict[str, int]]:
        """For a sample of pairs, how many have each outcome, and how many of those were drawn."""
        drawn = Counter(each.kind for each in self.items)
        sizes = self._selection.populations if self.source == "sample" else {}
        return {name: {"pairs": size, "drawn": drawn[name]} for name, size in sizes.items() if size}

    def _content(self) -> dict[str, Any]:
        output, form = self._written or (None, None)
        content = {"source": self.source, "total": self.total, "output": output, "to": form}
        content |= {"drawn": len(self.items), "done": self._done(), "outcomes": self._outcomes()}
        return content | {"items": [each.to_dict() for each in self.items]}

    def _blocks(self) -> list[Block]:
        """How many items there are to judge, how they were drawn, and what to do next."""
        size = f"{len(self.items):,} of {counted(self.total, _NOUNS[self.source])}"
        done = self._done()
        rest = f" to judge, {done:,} of them done" if done else " to judge"
        rest += ", with no gold." if self.source == "predictions" else "."
        blocks: list[Block] = [Paragraph([Styled(size, "strong"), rest])]
        if outcomes := self._outcomes():
            rows = [
                [OUTCOME_NAMES[name], f"{counts['pairs']:,}", f"{counts['drawn']:,}"]
                for name, counts in outcomes.items()
            ]
            blocks.append(Table(["Outcome", "Pairs", "Drawn"], rows))
        if self._written is not None:
            path, form = self._written
            how = _HOW[form].format(_ANSWERS.get(self.source, _ANY_ANSWER))
            words = f"Wrote {printable(path)}. {how} Then run: "
            blocks.append(Paragraph([words, Styled(f"{_NEXT_STEPS[self.source]} FILE", "code")]))
        return blocks

    def _repr_html_(self) -> str:
        """Show a notebook the summary, as its frame could neither keep verdicts nor save them."""
        from spanwise.render.html.pages import blocks_page, notebook_view

        hint = Paragraph(Styled("To judge them, write the page with to_html and open it.", "dim"))
        return notebook_view(blocks_page(self._title, self._page([*self._blocks(), hint])))

    def _html(self) -> str:
        return review_page(
            self._selection,
            self._verdicts,
            self._reveal,
            self.notices,
            title=f"Review of {counted(len(self.items), _NOUNS[self.source])}",
            next_step=_NEXT_STEPS[self.source],
        )
