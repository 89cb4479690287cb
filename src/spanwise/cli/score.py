"""The commands that score one system: `score`, `report`, `errors` and `explain`."""

from __future__ import annotations

from typing import Any

import spanwise
from spanwise.cli import flags
from spanwise.cli.commands import command
from spanwise.cli.flags import GOLD, JUNIT, PRED, SLICES, TO_FILE, Flag
from spanwise.cli.output import FORMATS, Output, implied_format
from spanwise.core.exceptions import InputError
from spanwise.core.options import CERTAINTY
from spanwise.core.options.functions import OPTIONS_OF, only
from spanwise.examples.causes import CAUSES
from spanwise.examples.descriptions import KINDS
from spanwise.render.figures import percent
from spanwise.run.runner import fit_in_memory

_PAGE, _CHOOSING = "More on the page", "Choosing errors"
_OF_EVALUATE = (
    flags.BY,
    Flag("--train", "FILE", "Split recall by what this training data holds.", SLICES, reads=True),
    flags.require_flag(": 'f1>=0.9', '*.recall>=0.8', 'f1.change>=0'."),
    Flag("--baseline", "FILE", "Show changes from this earlier report's JSON.", SLICES, reads=True),
    Flag(
        "--margin",
        "RATIO",
        "Say how many documents would narrow F1's interval to this half-width, such as 0.02.",
        CERTAINTY,
        type=float,
    ),
    flags.verdicts_flag("Add the scores that the verdicts of a review give.", SLICES),
    *flags.model_flags("In place of PRED."),
    flags.JOBS,
    flags.IN_MEMORY,
)


@command(
    GOLD,
    PRED,
    *_OF_EVALUATE,
    Flag("--intervals/--no-intervals", None, "Show intervals.", CERTAINTY, default=True),
    flags.SPARK,
    TO_FILE,
    JUNIT,
    options=OPTIONS_OF["evaluate"],
)
def score(out: Output, spark: str | None = None, **keywords: Any) -> None:
    """Score predictions against gold.

    Example: spanwise score gold.conll pred.conll --labels PER,ORG
    """
    if spark:
        result = flags.run_on_spark("evaluate", spark, **keywords)
    else:
        gold, pred = _sides(keywords)
        result = spanwise.evaluate(gold, pred, **keywords)
    out.show(result)
    out.record_checks(result)


@command(
    GOLD,
    PRED,
    flags.output_flag("The page to write. Default: report.html.", default="report.html"),
    Flag("--compare", "FILE", "Compare with another system's predictions.", _PAGE, multiple=True),
    Flag("--agree", "FILE", "Show agreement with another annotator.", _PAGE, multiple=True),
    Flag("--pii", None, "Show what leaks. This masks the page.", _PAGE),
    *_OF_EVALUATE,
    JUNIT,
    options=OPTIONS_OF["evaluate"],
    formats=(),
)
def report(out: Output, output: str, pii: bool, **keywords: Any) -> None:
    """Write one self-contained HTML page: scores, what to fix first, and the documents.

    Example: spanwise report gold.conll pred.conll -o report.html
    """
    from spanwise.measures.compare.systems import Arguments, systems_of
    from spanwise.run.named_inputs import named_paths

    compare, agree = keywords.pop("compare", ()), keywords.pop("agree", ())
    gold_path, pred_path, model = map(keywords.get, ("gold", "pred", "model"))
    if implied_format(output) not in ("text", "html"):
        remedy = "Give a name in .html. For other formats, use spanwise score -o."
        raise InputError("report writes HTML, and this name says otherwise", remedy, output)
    has_predictions = pred_path is not None or model is not None
    if (compare or agree) and not has_predictions:
        cause = "--compare and --agree need the predictions in a file of their own"
        raise InputError(cause, "Give PRED.")
    reads_again = compare or agree or pii
    if reads_again and "-" in (gold_path, pred_path):
        cause = "--compare, --agree and --pii read the inputs again"
        raise InputError(cause, "Give files, not standard input.")
    if pii:
        keywords["mask"] = True
    gold, pred = _sides(keywords)
    result = spanwise.evaluate(gold, pred, intervals=True, **keywords)

    include: list[spanwise.Result] = []
    if compare:
        systems = Arguments([(model or "", pred), *Arguments.parse(compare)])
        include.append(spanwise.compare(gold, systems, in_memory=True, **only("compare", keywords)))
    if agree:
        annotators = named_paths([str(gold_path), *agree])
        include.append(spanwise.agree(annotators, pred=pred, **only("agree", keywords)))
    if pii:
        detectors = systems_of(systems, False).inputs if compare else pred
        include.append(spanwise.evaluate_pii(gold, detectors, **only("evaluate_pii", keywords)))
    if output == "-":
        out.print_data(result.to_html(include=include))
    else:
        result.to_html(output, include)
        mode, headline = next(iter(result.modes.items()))
        out.tell(f"Wrote {output}: {mode} F1 {percent(headline.f1)}")
    out.tell_notices(result)
    out.record_checks(result)


def _sides(keywords: dict[str, Any]) -> tuple[Any, Any]:
    """Take gold and the predictions out of the keywords. With --model, run it to get them."""
    if "model" in keywords and "pred" in keywords:
        raise InputError("there are both predictions and --model", "Give one of them.")
    gold, predicted = flags.run_model(keywords.pop("gold"), keywords)
    return gold, keywords.pop("pred", next(iter(predicted.values()), None))


def _error_filter(name: str, help: str) -> Flag:
    return Flag(name, "A,B", f"Only errors {help}", _CHOOSING, multiple=True)


@command(
    GOLD,
    PRED,
    _error_filter(
        "--kind",
        f"of these kinds: {', '.join(KINDS)}. With values, ids or attributes: wrong, missed, "
        "invented.",
    ),
    _error_filter("--cause", f"from: {', '.join(CAUSES)}. In the kb mode: mention, entry, nil."),
    _error_filter("--show-label", "with these labels on either side. All labels are still paired."),
    flags.LIMIT,
    Flag("--document", "ID", "Show this document's tokens instead: its id, or its index from 0."),
    TO_FILE,
    options=OPTIONS_OF["errors"],
    formats=(*FORMATS, "csv"),
)
def errors(out: Output, gold: str, pred: str | None = None, **keywords: Any) -> None:
    """List the errors in their context, and rank what to fix first.

    Example: spanwise errors gold.conll pred.conll --kind boundary --show-label PER
    """
    filters = [keywords.pop(name, None) for name in ("kind", "show_label", "cause")]
    limit, document = keywords.pop("limit", None), keywords.pop("document", None)
    asks_for_list = any(filters) or limit is not None or out.format == "csv"
    if document is not None and asks_for_list:
        raise InputError(
            "--document shows a table of tokens, not a list of errors",
            "Leave out --kind, --cause, --show-label, --limit and CSV output.",
        )
    # The errors need the whole alignment, so streaming first would read the files twice.
    report = spanwise.evaluate(gold, pred, in_memory=fit_in_memory(gold, pred), **keywords)
    if document is not None:
        out.show(report.token_table(document))
        return
    kinds, labels, causes = filters
    found = report.errors(kinds, labels, causes, next(iter(report.modes)))
    out.show(found if limit is None else found.limit(limit))
    if out.format == "csv":
        out.tell_notices(found)


@command(GOLD, PRED, TO_FILE, options=OPTIONS_OF["errors"] - {"details"})
def explain(out: Output, **keywords: Any) -> None:
    """Show why another scorer gives another number: this data's F1 under each convention.

    Example: spanwise explain gold.conll pred.conll
    """
    out.show(spanwise.explain(**keywords))
