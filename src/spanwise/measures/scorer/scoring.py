"""`Scorer`: a score and a reason for each example, from the engine behind `evaluate`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from spanwise.align.counts import ratios
from spanwise.align.table import Alignment
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options
from spanwise.core.options.declaring import Names, checked_label_set
from spanwise.core.options.functions import EvaluateKeywords, Unpack, public
from spanwise.core.spans import Spans
from spanwise.formats.detect.profile import is_tag
from spanwise.formats.load import is_path
from spanwise.formats.records.replies.envelopes import is_envelope
from spanwise.formats.records.replies.reading import Reply
from spanwise.formats.vocabulary import REPLY_KEYS, TEXT_KEYS, WORD_KEYS, find_key, span_keys
from spanwise.measures.scorer.feedback import feedback_lines
from spanwise.modes.named import plan_with_modes
from spanwise.prepare.pairing import Pairing
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED, Batch
from spanwise.run.reading import read_sides


@dataclass(frozen=True)
class ExampleScore:
    """The result for one document. `float()` gives its `score`.

    The counts are whole numbers unless the mode gives partial credit.
    """

    tp: float
    fp: float
    fn: float
    score: float
    """F1 or F-beta in the headline mode: 1 if both sides are empty, 0 for an unreadable reply."""
    feedback: str
    """A plain line for each error; empty if there is none."""

    def __float__(self) -> float:
        return self.score


class Scorer:
    """Scores one document at a time. Threads may share it, and it can be pickled.

    Parameters
    ----------
    label_set : iterable of str
        The labels of all gold, which a model's replies are read with.
    **options
        The shared options of `evaluate`, such as `mode`, `beta`, `locate` and `mask`.

    Examples
    --------
    >>> gold = {"text": "Odo met Ilsa", "spans": [[0, 3, "PER"], [8, 12, "PER"]]}
    >>> Scorer(["PER"])(gold, "PER: Odo").feedback
    'Missed PER "Ilsa"'
    """

    @public
    def __init__(self, label_set: Names, **options: Unpack[EvaluateKeywords]) -> None:
        # A copy of the text that is too unlike it to align is the model's error, and scores as one.
        checked = replace(
            Options.of(**options), label_set=checked_label_set(label_set), unpaired="empty"
        )
        self._plan = plan_with_modes(checked)
        if not self._plan.modes[0].adds_up:
            raise InputError(
                f"the mode {self._plan.modes[0].name} scores only a whole corpus",
                'For a document\'s distinct strings, use mode="set".',
            )

    def __call__(self, gold: Any, pred: Any) -> ExampleScore:
        """Score one document, in any form that `evaluate` takes.

        `pred` may also be a model's reply: a string, an SDK's object or a list of chat messages.
        """
        return self.batch([gold], [pred])[0]

    def batch(self, golds: Iterable[Any], preds: Iterable[Any]) -> list[ExampleScore]:
        """Score each pair as a call would, but in a fraction of the time."""
        golds, preds = list(golds), [self._reply_or_spans(each) for each in preds]
        if len(golds) != len(preds):
            raise InputError(
                f"there are {len(golds):,} gold documents but {len(preds):,} predictions",
                "Give one prediction for each document.",
            )
        # Only documents in one form can be read together.
        by_form = defaultdict(list)
        for at, (gold, pred) in enumerate(zip(golds, preds, strict=True)):
            is_read_alone = _is_whole_input(gold) or _is_whole_input(pred)
            by_form[at if is_read_alone else (_form(gold), _form(pred))].append(at)
        results: dict[int, ExampleScore] = {}
        with private_errors(self._plan.options):
            for rows in by_form.values():
                scored = self._each_scored([golds[at] for at in rows], [preds[at] for at in rows])
                results.update(zip(rows, scored, strict=True))
        return [results[at] for at in range(len(golds))]

    def _reply_or_spans(self, pred: Any) -> Any:
        """A `Reply`, unless the prediction is tags, offsets or a document that `evaluate` reads."""
        if isinstance(pred, Mapping):
            is_record = find_key(pred, TEXT_KEYS + WORD_KEYS) and not find_key(pred, REPLY_KEYS)
            parts = () if is_envelope(pred) else pred.values()
            is_spans = any(_are_tags(part) or _are_places(part, bool(is_record)) for part in parts)
        elif isinstance(pred, (list, tuple)):
            is_spans = _are_tags(pred, self._plan.options.label_set or ()) or _are_places(pred)
        else:
            is_document = any(hasattr(pred, name) for name in ("ents", "unit", "ndim"))
            is_spans = not isinstance(pred, str) and (is_document or _is_whole_input(pred))
        return pred if is_spans else Reply.of(pred)

    def _each_scored(self, golds: list[Any], preds: list[Any]) -> list[ExampleScore]:
        """Score documents together or, if that is refused, one by one."""
        try:
            return self._scored(golds, preds)
        except InputError as error:
            if len(golds) > 1:
                return [self._each_scored([a], [b])[0] for a, b in zip(golds, preds, strict=True)]
            [gold], [pred] = golds, preds
            # A model's parsed JSON may only look like offsets or tags.
            has_text = isinstance(gold, Mapping) and not find_key(gold, WORD_KEYS)
            is_parsed = has_text and type(pred) in (list, dict) and find_key(gold, TEXT_KEYS)
            is_models_fault = is_parsed or isinstance(pred, Reply)
            if not is_models_fault or self._plan.options.unreadable == "error":
                raise
            if is_parsed:
                [result] = self._each_scored(golds, [Reply.of(pred)])
            else:  # If gold can be scored against no answer, what the model said is at fault.
                [result] = self._scored(golds, [Reply.of(None)])
            reason = f"The reason: {Display(self._plan.options).message(error.cause)}"
            return [replace(result, feedback=result.feedback and f"{result.feedback}\n{reason}")]

    def _scored(self, golds: list[Any], preds: list[Any]) -> list[ExampleScore]:
        """Score each gold example against its prediction, with counts and feedback.

        An unreadable reply scores 0, and an example with no entity on either side scores 1.
        """
        options, mode, size = self._plan.options, self._plan.modes[0], len(golds)
        alignment = self._aligned(golds, preds)
        weights = mode.weigh(alignment)
        totals = np.array([np.bincount(alignment.doc, each, size) for each in weights]).T
        scores = ratios(totals, options.beta or 1.0)[2].tolist()
        lines = feedback_lines(alignment, mode, weights, options)
        results = []
        for doc, (in_gold, predicted, found, right) in enumerate(totals.tolist()):
            reply = alignment.pred.value("replies", doc)
            is_read = reply is None or reply.state not in ("unreadable", "failed")
            if not is_read and options.unreadable == "error":
                raise InputError("the reply could not be read", 'unreadable="empty" scores it 0.')
            counts = (found, predicted - right, in_gold - found)
            tp, fp, fn = (int(each) if each % 1 == 0 else each for each in counts)
            score = scores[doc] if in_gold or predicted else 1.0
            feedback = "\n".join(lines.get(doc, ()))
            results.append(ExampleScore(tp, fp, fn, score if is_read else 0.0, feedback))
        return results

    def _aligned(self, golds: list[Any], preds: list[Any]) -> Alignment:
        """Read the examples as two corpora that pair in order, and align their spans."""
        plan, options, size = self._plan, self._plan.options, len(golds)
        gold_input, pred_input = (x[0] if _is_whole_input(x[0]) else x for x in (golds, preds))
        if isinstance(preds[0], Reply):
            gold, _ = read_sides(gold_input, {}, options)
            pred = Corpus(np.arange(size), Spans.empty(), replies=preds)
            lacks_text = plan.modes[0].needs_places and not gold.has_text
            if lacks_text and any(reply.text != "[]" for reply in preds):
                raise InputError("gold has no text to read the reply with", 'Give it its "text".')
        else:
            gold, systems = read_sides(gold_input, {UNNAMED: pred_input}, options)
            pred = systems[UNNAMED]
        if not len(gold) == len(pred) == size:
            raise InputError(
                "an example must be one document on each side",
                "Give several to batch, or to spanwise.evaluate.",
            )
        gold = gold.replaced(edition=0)  # No result is signed, so gold needs no digest.
        if options.hides_text:  # Threads share the scorer, so each call numbers its own labels.
            plan = replace(plan, options=replace(options, hidden_labels={}))
        pairings = {UNNAMED: Pairing.in_order(size)}
        return Batch(plan, gold, {UNNAMED: pred}, pairings=pairings).alignment


def _is_whole_input(value: Any) -> bool:
    """Whether a document comes as a file, a corpus or a table, which no list can hold."""
    is_plain = type(value) in (list, dict, Reply)
    return not is_plain and (
        is_path(value) or isinstance(value, Corpus) or hasattr(value, "columns")
    )


def _form(document: Any) -> Any:
    """What documents share if they can be read together: their keys, or else their type."""
    return tuple(document) if isinstance(document, Mapping) else type(document)


def _are_tags(tags: Any, labels: Collection[str] = ()) -> bool:
    """Whether these are tags or their ids, and no strings that a model listed."""
    if not (isinstance(tags, (list, tuple)) and tags and isinstance(tags[0], (str, Number))):
        return False
    if isinstance(tags[0], Number) or "O" in tags:
        return True
    return all(isinstance(tag, str) and (tag in labels or is_tag(tag)) for tag in tags)


def _are_places(spans: Any, may_have_strings: bool = False) -> bool:
    """Whether these are spans with offsets. Beside a string, offsets may be a model's guess."""
    if not isinstance(spans, (list, tuple)) or not spans or isinstance(spans[0], str):
        is_pair = isinstance(spans, tuple) and len(spans) == 2 and isinstance(spans[1], Mapping)
        return is_pair and _are_places(spans[1].get("entities"))
    if isinstance(first := spans[0], Mapping):
        keys = span_keys(tuple(first))
        return keys.start is not None and (may_have_strings or not keys.text_is_reliable)
    if isinstance(first, (list, tuple)):
        return len(first) > 1 and isinstance(first[0], Number) and isinstance(first[1], Number)
    return hasattr(first, "start") and not hasattr(first, "model_dump")
