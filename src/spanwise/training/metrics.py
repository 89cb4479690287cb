"""Scoring inside a training loop."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.labels import of_any_spelling
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options, check_choice
from spanwise.core.options.functions import ModelKeywords, Unpack, public
from spanwise.measures.score.evaluation import scoring_for
from spanwise.measures.score.report import Report
from spanwise.modes.named import plan_with_modes
from spanwise.run.measure import UNNAMED
from spanwise.run.runner import run_measure
from spanwise.tags.padded import Counted, Sequences, read_predicted
from spanwise.tags.tagged import read_ids
from spanwise.training.decoding import allowed, best_paths, tagset_of
from spanwise.training.subwords import DECODINGS

Sentences = list[list[str]]


@public
def compute_metrics(
    tag_names: Any,
    *,
    decode: str = "argmax",
    by_label: bool = False,
    words: Any = None,
    **options: Unpack[ModelKeywords],
) -> TrainerMetrics:
    """The `compute_metrics` function for a transformers `Trainer`.

    It returns precision, recall, f1, macro_f1 and accuracy as plain floats, with 0.0 for an
    undefined ratio; `MODE_f1` for each `mode` asked for; and `f1_LABEL` if `by_label`. It also
    works under `batch_eval_metrics`. `options` are those of `evaluate`.

    `words` has a list of words for each sequence of the evaluation set, or maps names to several
    such sets. The errors in the function's `report` then have their text.
    """
    check_choice("decode", decode, DECODINGS)
    return TrainerMetrics({"tag_names": tag_names, **options}, decode, by_label, words)


class _Kept(NamedTuple):
    """The positions of one batch that count. For Viterbi, `pred` holds logits and not ids."""

    gold: Ints
    pred: Ints
    lengths: Ints
    notices: tuple[Notice, ...]


class TrainerMetrics:
    """The function that `compute_metrics` returns.

    It scores all batches together, so the result and the detected scheme do not depend on them.
    `report` is the full `Report` of the last evaluation.
    """

    def __init__(self, options: dict[str, Any], decode: str, by_label: bool, words: Any) -> None:
        self._given = options
        self._options = plan_with_modes(Options.of(**self._given)).options
        self._gold_tags, self._pred_tags = (
            tagset_of(side.tag_names, side.scheme)
            for side in (self._options.gold, self._options.pred)
        )
        self._decode, self._by_label = decode, by_label
        self._words = None if words is None else _word_sets(words)
        self._batches: list[_Kept] = []
        self.report: Report | None = None

    def __call__(self, outputs: Any, compute_result: bool = True) -> dict[str, float]:
        """Score an `EvalPrediction`, or a pair of predictions and labels."""
        # Whatever goes wrong, nothing of this evaluation reaches the next.
        batches, self._batches = self._batches, []
        batches.extend(self._counted(*pair) for pair in _batches(outputs, len(self._pred_tags)))
        if not compute_result:
            self._batches = batches
            return {}
        self.report = self._score(batches)
        return self._figures(self.report)

    def _counted(self, predictions: Any, labels: Any) -> _Kept:
        """A batch's gold ids and predictions, at only the positions that are scored."""
        counted = Counted.of(Sequences.of(labels, "labels"), self._gold_tags.names)
        batch = Sequences.of(predictions, "predictions")
        if self._decode == "viterbi":
            counted.match(batch)
            pred = batch.logits(len(self._pred_tags))[counted.rows]
        else:
            pred = counted.predicted_ids(batch, self._pred_tags.names)
        return _Kept(counted.ids, pred, np.diff(counted.bounds), counted.notices)

    def _score(self, batches: list[_Kept]) -> Report:
        """The report on all batches, decoded with Viterbi if that was asked."""
        *columns, notices = zip(*batches, strict=True)
        gold_ids, pred_ids, lengths = map(np.concatenate, columns)
        bounds = bounds_of(lengths)
        gold_tags, pred_tags = self._gold_tags, self._pred_tags
        gold_scheme = gold_tags.scheme_shown_by(gold_ids, bounds)
        # An untrained model's output says nothing of its scheme: it is being taught gold's.
        pred_scheme = pred_tags.stated or (
            gold_scheme if pred_tags.prefixes == gold_tags.prefixes else pred_tags.usual_scheme
        )
        if self._decode == "viterbi":
            scores = np.where(np.isnan(pred_ids), -np.inf, pred_ids)
            pred_ids = best_paths(scores, bounds, allowed(pred_tags, pred_scheme))
        schemes = {"gold_scheme": gold_scheme.name, "pred_scheme": pred_scheme.name}
        options = Options.of(**self._given | schemes)
        gold = read_ids(gold_ids, bounds, options.gold).noting(*chain(*notices))
        if self._words is not None:
            gold = _with_words(gold, self._words)
        pred = read_predicted(pred_ids, bounds, options.pred)
        return run_measure(scoring_for(options, False), gold, {UNNAMED: pred})

    def _figures(self, report: Report) -> dict[str, float]:
        """The report's main figures as a flat dict for a trainer's log, with 0 where undefined."""
        strict, options = report["strict"], self._options
        figures = {
            "precision": strict.precision,
            "recall": strict.recall,
            "f1": strict.f1,
            "macro_f1": strict.macro.f1,
            "accuracy": report.tokens.accuracy if report.tokens else math.nan,
        }
        if options.beta is not None:
            figures["fbeta"] = math.nan if strict.fbeta is None else strict.fbeta
        # The modes that were asked for come first.
        for name in list(report.modes)[: len(set(options.mode))]:
            figures[f"{name}_f1"] = report[name].f1
        if self._by_label:
            # Every evaluation has the same keys, whichever labels it happened to meet.
            known = {options.renamed(label, "gold") for label in self._gold_tags.labels}
            for label in options.labels or sorted(known):
                score = of_any_spelling(strict.by_label, label, None)
                figures[f"f1_{label}"] = math.nan if score is None else score.f1
        return {name: 0.0 if math.isnan(value) else float(value) for name, value in figures.items()}


def _batches(outputs: Any, tags: int) -> Iterator[tuple[Any, Any]]:
    """Predictions and labels; several such under `eval_do_concat_batches=False`."""
    if hasattr(outputs, "label_ids"):
        outputs = outputs.predictions, outputs.label_ids
    if not isinstance(outputs, (tuple, list)) or len(outputs) != 2 or outputs[1] is None:
        raise InputError(
            "there are no predictions with labels to score",
            "Give an EvalPrediction, from a data set that has a labels column.",
        )
    predictions, labels = outputs
    if isinstance(labels, list) and labels and getattr(labels[0], "ndim", 0) == 2:
        for pair in zip(predictions, labels, strict=True):
            yield from _batches(pair, tags)
    else:
        yield _tag_output(predictions, tags), labels


def _tag_output(predictions: Any, tags: int) -> Any:
    """Of a model's several outputs, the first that holds logits for these tags, or else ids."""
    if isinstance(predictions, Mapping):
        predictions = predictions.get("logits", tuple(predictions.values()))
    if not isinstance(predictions, tuple):
        return predictions
    shaped = [each for each in predictions if getattr(each, "ndim", 0) >= 2]
    for each in shaped:
        if each.ndim == 2 or (each.ndim == 3 and each.shape[-1] == tags):
            return each
    return shaped[0] if shaped else predictions


def _word_sets(words: Any) -> list[Sentences]:
    """Check the words of one evaluation set, or of a mapping from names to several."""

    def listed(items: Any, depth: int) -> Any:
        """Strings that are nested `depth` levels deep, as lists."""
        if not isinstance(items, Iterable) or isinstance(items, str) != (depth == 0):
            remedy = 'Give a list of words for each sequence, such as dataset["tokens"].'
            raise InputError("the words are not lists of strings", remedy)
        return [listed(each, depth - 1) for each in items] if depth else items

    given = words.values() if isinstance(words, Mapping) else [words]
    return [listed(each, 2) for each in given]


def _with_words(gold: Corpus, sets: list[Sentences]) -> Corpus:
    """Gold with a word for each position that counts, from the set that fits it."""
    assert gold.tokens is not None
    counts = gold.tokens.counts
    alike = [each for each in sets if len(each) == len(gold)]
    if not alike:
        sizes = " or ".join(f"{len(each):,}" for each in sets) or "none"
        raise InputError(
            f"there are {len(gold):,} sequences to score, and words for {sizes}",
            "Give the words of the set that is evaluated. For several, map a name to each.",
        )
    spares = [np.array([len(row) for row in each], np.int64) - counts for each in alike]
    misfits = [((spare < 0).any(), np.count_nonzero(spare)) for spare in spares]
    best = misfits.index(min(misfits))
    sentences, spare = alike[best], spares[best]
    if (spare < 0).any():
        at = int(np.argmax(spare < 0))
        raise InputError(
            f"this sequence has {counts[at]:,} labels that count and {len(sentences[at]):,} words",
            "Keep the words in the order of the evaluation set, and label only the first piece of "
            "each word, with -100 for the rest.",
            gold.where(at),
        )
    if any(
        fit == misfits[best] and other != sentences
        for fit, other in zip(misfits, alike, strict=True)
    ):
        raise InputError(
            "several sets of words fit these sequences", "Make a compute_metrics for each set."
        )
    words = [
        word for row, count in zip(sentences, counts.tolist(), strict=True) for word in row[:count]
    ]
    summary = f"{how_many('sequence')} with more words than labels {IS} taken to be cut short."
    advice = "Entities in the rest are not scored. If nothing was truncated, check the words."
    notice = Notice.of_rows("words_cut", summary, gold.where, spare > 0, advice, level="warning")
    return replace(gold, tokens=replace(gold.tokens, words=words)).noting(notice)
