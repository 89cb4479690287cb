"""`predict`: from a model to predictions that pair with gold."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanwise.align.label_advice import label_notices
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, note_input, whole_output
from spanwise.core.options import Options, check_choice
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.signature import sign
from spanwise.formats.load import is_path
from spanwise.formats.plain_text import load_documents
from spanwise.render.blocks import Block, Paragraph, Styled, Table
from spanwise.run.display import Display, private_errors, refuse_to_hide
from spanwise.run.measure import UNNAMED, Batch
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.tags.repair import repair
from spanwise.tags.schemes import scheme_named
from spanwise.training import spacy_pipeline
from spanwise.training.classifier import tag_with_classifier
from spanwise.training.inputs import unlabelled
from spanwise.training.loading import given_classifier, load_classifier
from spanwise.training.word_tags import DECODINGS, SUBWORD_RULES

if TYPE_CHECKING:
    from spanwise.render.blocks import Block


_BATCH_SIZE = 16


@public
def predict(
    model: Any,
    gold: Any,
    *,
    device: Any = None,
    decode: str | None = "argmax",
    subword: str | None = "first",
    batch_size: int | None = _BATCH_SIZE,
    output: PathLike | None = None,
    **options: Unpack[EvaluateKeywords],
) -> Corpus:
    """Run a model over gold's documents, for `evaluate(gold, predict(model, gold))`.

    `model` is a Hugging Face token classifier (a hub name, a folder, a pipeline, or a
    (model, tokenizer) pair) or a spaCy pipeline (loaded, or "spacy:NAME"). It reads gold's tokens
    where there are some. Long documents are covered by overlapping windows, and never cut.
    `gold` may also be a list of strings, a plain text file with a document on each line, or a
    folder with one in each file.

    `decode` is "argmax" or "viterbi"; `subword` is "first", "average" or "max". `output` names a
    JSONL file to write as well. `options` say how to read gold; `pred_scheme` and `pred_tag_names`
    describe the model's tags, and `repair` applies to what is written.
    """
    checked = Options.of(**options)
    decode, subword = decode or "argmax", subword or "first"
    check_choice("--decode", decode, DECODINGS)
    check_choice("--subword", subword, SUBWORD_RULES)
    size = _BATCH_SIZE if batch_size is None else batch_size
    if not isinstance(size, Integral) or size < 1:
        raise InputError(f"--batch-size cannot be {size!r}", "Give a whole number, 1 or more.")
    if output is not None:
        refuse_to_hide(checked, "a file of predictions")
    model = os.fspath(model) if is_path(model) else model
    if is_path(model):
        note_input(model)
    with private_errors(checked):
        reference = load_documents(gold, checked.gold)
        corpus = unlabelled(reference)
        # The output is claimed first, so that a bad name does not cost a whole run.
        with (
            nullcontext()
            if output is None
            else whole_output(_jsonl(output), reference.files or ()) as draft
        ):
            corpus = _tagged(model, corpus, checked, device, decode, subword, int(size))
            if draft is not None:
                from spanwise.formats.writers.targets import write

                write(_as_written(corpus, checked), draft, "jsonl")
    return corpus


def _tagged(
    model: Any, corpus: Corpus, options: Options, device: Any, decode: str, subword: str, size: int
) -> Corpus:
    if spacy_pipeline.is_pipeline(model):
        if (decode, subword) != ("argmax", "first"):
            raise InputError(
                "a spaCy pipeline decodes its own entities", "Leave out --decode and --subword."
            )
        return spacy_pipeline.tag_with_spacy(
            model, corpus, options.pred.span_group, device=device, batch_size=size
        )
    classifier = load_classifier(model, device) if is_path(model) else given_classifier(model)
    return tag_with_classifier(
        classifier,
        corpus,
        options,
        device=device,
        decode=decode,
        subword=subword,
        batch_size=size,
    )


def _jsonl(output: PathLike) -> PathLike:
    path = Path(output)
    if path.is_dir() or str(output) == "-" or path.suffix.lower() not in ("", ".jsonl", ".ndjson"):
        raise InputError(
            "predictions are written to a file of JSON lines",
            "Give a name that ends in .jsonl; spanwise convert makes other formats from that.",
            str(output),
        )
    return output


def _as_written(corpus: Corpus, options: Options) -> Corpus:
    """The predictions with their tags repaired, and the rule recorded, as a file holds them."""
    if corpus.scheme is None or corpus.provenance["decode"] == "viterbi":
        return corpus
    repaired = repair(corpus, scheme_named(corpus.scheme), options.repair, "pred")
    return replace(repaired, provenance={**corpus.provenance, "model_repair": options.repair})


class Prediction(Result):
    """What `spanwise predict` says of the file that it wrote, and of labels that gold lacks."""

    _title = "Predictions"

    def __init__(self, gold: Corpus, pred: Corpus, output: PathLike, options: Options) -> None:
        written = _as_written(pred, options)
        notices = [*gold.notices, *written.notices]
        if len(gold.spans):
            plan = Plan.of(replace(options, repair="conlleval"))
            notices += label_notices(plan.tally(Batch(plan, gold, {UNNAMED: pred}).alignment), None)
        super().__init__(
            sign(options, {"unit": "char", **written.provenance}),
            notices,
            Display.of(options, gold, pred),
        )
        self._output, self._documents = os.fspath(output), len(written)
        self._labels = written.spans.label_counts()

    def _content(self) -> dict[str, Any]:
        return {
            "output": self._output,
            "documents": self._documents,
            "spans": sum(self._labels.values()),
            "labels": self._labels,
        }

    def _blocks(self) -> list[Block]:

        return prediction_blocks(self._output, self._documents, self._labels)


def prediction_blocks(output: str, documents: int, labels: Mapping[str, int]) -> list[Block]:
    counts = f"Documents: {documents:,}. Entities: {sum(labels.values()):,}. Written to "
    rows = [[label, f"{count:,}"] for label, count in labels.items()]
    table = [Table(["Label", "Predicted"], rows)] if rows else []
    return [Paragraph([counts, Styled(output, "code")]), *table]
