"""`predict`: from a model to predictions that pair with gold."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from spanwise.align.label_advice import label_notices
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, note_input, whole_output
from spanwise.core.messages import HAS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_choice
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.signature import sign
from spanwise.core.spans import Spans
from spanwise.formats.load import is_path
from spanwise.formats.plain_text import load_documents
from spanwise.formats.writers.targets import write
from spanwise.prepare.pairing import without_excluded
from spanwise.prepare.units import as_text
from spanwise.render.blocks import Block, Paragraph, Styled, Table
from spanwise.run.display import Display, private_errors, refuse_to_hide
from spanwise.run.measure import UNNAMED, Batch
from spanwise.run.plan import Plan
from spanwise.run.result import Result
from spanwise.tags.repair import repair
from spanwise.tags.schemes import scheme_named
from spanwise.training.classifier import tag_with_classifier
from spanwise.training.loading import given_classifier, load_classifier
from spanwise.training.spacy_pipeline import is_pipeline, tag_with_spacy
from spanwise.training.subwords import DECODINGS, SUBWORD_RULES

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
    if is_path(model):
        note_input(model := os.fspath(model))
    if is_pipeline(model) and (decode, subword) != ("argmax", "first"):
        remedy = "Leave out --decode and --subword."
        raise InputError("a spaCy pipeline decodes its own entities", remedy)
    with private_errors(checked), ExitStack() as stack:
        reference = load_documents(gold, checked.gold)
        corpus = _unlabelled(reference)
        if output is not None:  # It is claimed first, so that a bad name does not cost a whole run.
            draft = stack.enter_context(whole_output(_jsonl(output), reference.files or ()))
        if is_pipeline(model):
            corpus = tag_with_spacy(model, corpus, checked.pred.span_group, device, int(size))
        else:
            loaded = load_classifier(model, device) if is_path(model) else given_classifier(model)
            corpus = tag_with_classifier(
                loaded, corpus, checked, device, decode, subword, int(size)
            )
        if output is not None:
            write(_as_written(corpus, checked), draft, "jsonl")
    return corpus


def _unlabelled(gold: Corpus) -> Corpus:
    """Gold's documents in characters, with their ids and tokens and without any label.

    Predictions that are added to this pair with gold by construction.
    """
    gold = without_excluded(gold)
    lacks_some_text = gold.unit == "char" and None in (gold.texts or ())
    if len(gold) and (not gold.has_text or lacks_some_text):
        raise InputError(
            "there is neither text nor tokens here for a model to read",
            "Give each document its text or its tokens.",
            gold.where((gold.texts or [None]).index(None)),
        )
    kept = {
        name: getattr(gold, name) for name in ("tokens", "texts", "ids", "meta", "files", "lines")
    }
    unit = gold.unit if len(gold) else "char"
    blank = as_text(Corpus(gold.positions, Spans.empty(), unit, format="model", **kept))
    if blank.tokens is None or blank.tokens.start is None:
        return replace(blank, tokens=None)
    # A model that read only the tokens would never see these texts.
    untokenised = np.flatnonzero(blank.tokens.counts == 0).tolist()
    if bare := [doc for doc in untokenised if (blank.text(doc) or "").strip()]:
        summary = f"{how_many('document')} {HAS} text but no tokens, so the model reads no tokens."
        notice = Notice.of_rows("tokens_not_used", summary, blank.where, bare)
        return replace(blank, tokens=None).noting(notice)
    return blank


def _jsonl(output: PathLike) -> PathLike:
    """The output path, which is refused unless it suits a file of JSON lines."""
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
        counts = f"Documents: {self._documents:,}. Entities: {sum(self._labels.values()):,}."
        summary = Paragraph([f"{counts} Written to ", Styled(self._output, "code")])
        rows = [[label, f"{count:,}"] for label, count in self._labels.items()]
        return [summary, Table(["Label", "Predicted"], rows)] if rows else [summary]
