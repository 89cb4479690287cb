"""`review`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from spanwise.core.exceptions import InputError, OptionError
from spanwise.core.files import PathLike
from spanwise.core.messages import place
from spanwise.core.notices import unused_option
from spanwise.core.options import Options
from spanwise.core.options.functions import (
    EvaluateKeywords,
    Unpack,
    only,
    public,
)
from spanwise.formats.load import is_path, load
from spanwise.formats.plain_text import read_plain_text
from spanwise.measures.agree.agreement import Agreement, agree
from spanwise.measures.audit.report import Audit, audit
from spanwise.measures.review.result import Review, form_for
from spanwise.measures.review.sources import disputed, sampled, suspected
from spanwise.measures.verdicts.judged import without_spans
from spanwise.measures.verdicts.reading import VerdictFiles, read_verdicts
from spanwise.run.display import private_errors
from spanwise.run.measure import UNNAMED, Batch, WholeMeasure
from spanwise.run.plan import Plan
from spanwise.run.reading import read_sides
from spanwise.run.runner import run_measure

SAMPLE = 300
_SUSPECTS = 100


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
            ranked = (
                gold
                if isinstance(gold, Audit)
                else audit(gold, pred, *more, train=train, **keywords)
            )
            selection = suspected(ranked, suspects)
            if options.get("seed") is not None:
                idle = unused_option("--seed, as suspects are not drawn at random")
                selection = replace(selection, notices=[*selection.notices, idle])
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
    if (sample is not None) + (suspects is not None) + disagreements > 1:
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
