"""`spanwise score` and `spanwise report`."""

from __future__ import annotations

from typing import Any

import spanwise
from spanwise.cli.commands import (
    BY,
    GOLD,
    JUNIT,
    PRED,
    SCALE_FLAGS,
    SLICES,
    SPARK,
    TO_FILE,
    command,
    cores,
    flag,
    output_flag,
    verdicts_flag,
)
from spanwise.cli.output import conclude, implied_format, print_data, show, tell, tell_notices
from spanwise.core import options as shared
from spanwise.core.exceptions import InputError
from spanwise.core.options.functions import (
    OPTIONS_OF,
    only,
)

_SLICES, _MODEL, _PAGE = SLICES, "Running a model", "More on the page"

MODEL_HELP = "A Hugging Face token classifier, by hub name or folder, or spacy:NAME."
MODEL_FLAGS = (
    flag(
        "--device", "NAME", "Such as cpu, cuda:1 or mps. Default: cuda if torch finds it.", _MODEL
    ),
    flag(
        "--decode", "NAME", "argmax, or viterbi for the best legal tags. Default: argmax.", _MODEL
    ),
    flag(
        "--subword",
        "NAME",
        "Which pieces tag a word: first, average or max. Default: first.",
        _MODEL,
    ),
    flag("--batch-size", "N", "How many texts to run at once. Default: 16.", _MODEL, type=int),
)
# Apart from those for a model, each is passed to `evaluate` under its own name.
_COMMON = (
    BY,
    flag(
        "--train",
        "FILE",
        "Split recall into entities seen and unseen in this training data.",
        _SLICES,
        reads=True,
    ),
    flag(
        "--require",
        "CHECK",
        "Exit with 1 unless this holds: 'f1>=0.9', '*.recall>=0.8', 'f1.change>=0'. Repeatable.",
        _SLICES,
        multiple=True,
    ),
    flag(
        "--baseline",
        "FILE",
        "Show each figure's change from this earlier report's JSON.",
        _SLICES,
        reads=True,
    ),
    flag(
        "--margin",
        "RATIO",
        "Say how many documents would narrow F1's interval to this half-width, such as 0.02.",
        shared.CERTAINTY,
        type=float,
    ),
    verdicts_flag("Add the scores that the verdicts of a review give.", _SLICES),
    flag("--model", "MODEL", f"In place of PRED. {MODEL_HELP}", _MODEL, reads=True),
    *MODEL_FLAGS,
    *SCALE_FLAGS,
)


@command(
    GOLD,
    PRED,
    *_COMMON,
    flag(
        "--intervals/--no-intervals",
        None,
        "Show intervals.",
        shared.CERTAINTY,
        default=True,
    ),
    SPARK,
    TO_FILE,
    JUNIT,
    options=OPTIONS_OF["evaluate"],
)
def score(
    spark: str | None,
    junit: str | None,
    output: str | None,
    output_format: str,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Score predictions against gold.

    Example: spanwise score gold.conll pred.conll --labels PER,ORG
    """
    if spark and (flags["model"] or flags["train"] or flags["in_memory"] or flags["verdicts"]):
        raise InputError(
            "--spark goes with none of --model, --train, --verdicts and --in-memory",
            "Leave one out.",
        )
    gold, pred, keywords = _arguments_of_evaluate(options, **flags)
    if spark:
        from spanwise.integrations.spark import evaluate
        from spanwise.integrations.spark.session import ParquetPath

        del keywords["train"], keywords["verdicts"], keywords["jobs"], keywords["in_memory"]
        result = evaluate(ParquetPath(spark, gold), pred, **keywords)
    else:
        result = spanwise.evaluate(gold, pred, **keywords)
    show(result, output_format, output)
    conclude(result, junit)


@command(
    GOLD,
    PRED,
    output_flag("The page to write. Default: report.html.", default="report.html"),
    flag(
        "--compare",
        "FILE",
        "Compare with another system's predictions. Repeatable.",
        _PAGE,
        multiple=True,
    ),
    flag(
        "--agree",
        "FILE",
        "Show agreement with another annotator's labels. Repeatable.",
        _PAGE,
        multiple=True,
    ),
    flag("--pii", None, "Show what leaks. This masks the page.", _PAGE),
    *_COMMON,
    JUNIT,
    options=OPTIONS_OF["evaluate"],
    formats=(),
)
def report(
    output: str,
    compare: tuple[str, ...],
    agree: tuple[str, ...],
    pii: bool,
    junit: str | None,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Write one self-contained HTML page: scores, what to fix first, and the documents.

    Example: spanwise report gold.conll pred.conll -o report.html
    """
    from spanwise.measures.compare.systems import Arguments, systems_of
    from spanwise.render.figures import percent
    from spanwise.run.named_inputs import named_paths

    gold_path, pred_path, model = flags["gold"], flags["pred"], flags["model"]
    if implied_format("text", output) not in ("text", "html"):
        raise InputError(
            "report writes HTML, and this name says otherwise",
            "Give a name in .html. For other formats, use spanwise score -o.",
            output,
        )
    if (compare or agree) and pred_path is None and model is None:
        raise InputError(
            "--compare and --agree need the predictions in a file of their own", "Give PRED."
        )
    if (compare or agree or pii) and "-" in (gold_path, pred_path):
        raise InputError(
            "--compare, --agree and --pii read the inputs again", "Give files, not standard input."
        )
    options |= {"mask": True} if pii else {}
    gold, pred, keywords = _arguments_of_evaluate(options, **flags)
    result = spanwise.evaluate(gold, pred, intervals=True, **keywords)

    include: list[spanwise.Result] = []
    if compare:
        systems = Arguments([(model or "", pred), *Arguments.parse(compare)])
        include.append(spanwise.compare(gold, systems, in_memory=True, **options))
    if agree:
        annotators = named_paths([gold_path, *agree])
        include.append(spanwise.agree(annotators, pred=pred, **only("agree", options)))
    if pii:
        detectors = systems_of(systems, False).inputs if compare else pred
        include.append(spanwise.evaluate_pii(gold, detectors, **only("evaluate_pii", options)))
    if output == "-":
        print_data(result.to_html(include=include))
    else:
        result.to_html(output, include)
        mode, headline = next(iter(result.modes.items()))
        tell(f"Wrote {output}: {mode} F1 {percent(headline.f1)}")
    tell_notices(result)
    conclude(result, junit)


def _arguments_of_evaluate(
    options: dict[str, Any], gold: Any, pred: Any, model: str | None, **flags: Any
) -> tuple[Any, Any, dict[str, Any]]:
    """The two sides and the keywords. With --model, this runs it to get the predictions."""
    if model is not None and pred is not None:
        raise InputError("there are both predictions and --model", "Give one of them.")
    gold, predicted = run_model(model, gold, flags, options)
    pred = pred if model is None else predicted
    return gold, pred, {**flags, "jobs": flags["jobs"] or cores(), **options}


def run_model(
    model: str | None, gold: Any, flags: dict[str, Any], options: dict[str, Any]
) -> tuple[Any, Any]:
    """Gold and the model's predictions, if there is a model. Its own flags leave `flags`."""
    running = {str(each.name): flags.pop(str(each.name)) for each in MODEL_FLAGS}
    if model is None:
        if given := [name for name, value in running.items() if value is not None]:
            raise InputError(
                f"{shared.flag(given[0])} applies to a model", "Add --model, or leave it out."
            )
        return gold, None
    from spanwise.formats.load import load
    from spanwise.run.display import private_errors

    checked = shared.Options.of(**options)
    with private_errors(checked):
        gold = load(gold, checked.gold)
    return gold, spanwise.predict(model, gold, **running, **only("predict", options))
