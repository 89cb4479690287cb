"""A stored report as the baseline of a new one: whether the two are alike, and what changed."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.scores import ModeScore, Score
from spanwise.core.edition import short_digest, with_edition
from spanwise.core.exceptions import InputError
from spanwise.core.messages import place
from spanwise.core.options import CONVENTIONS, MODES, SHARED_OPTIONS
from spanwise.core.signature import parts_of
from spanwise.core.text import listing, printable
from spanwise.formats.load import is_path
from spanwise.formats.source import Source
from spanwise.prepare.units import as_text
from spanwise.run.measure import Batch
from spanwise.run.result import Result
from spanwise.sections.checks import FIGURES
from spanwise.sections.section import Scores, Section
from spanwise.sections.slices.means import SliceMean
from spanwise.sections.slices.tally import SliceScore
from spanwise.stats.intervals import AnyScore
from spanwise.tags.encode import onto_tokens

Stored = Mapping[str, Any]
"""A score as JSON has it."""

_NO_REPORT = "is not a report of spanwise score"
_STORE = "Store one with spanwise score GOLD PRED -o baseline.json."
_RENEW = "Score the earlier predictions on this gold, with these options, and store that report."
# Adding a mode moves no other mode, and aligning texts moves nothing that could be scored without.
_HARMLESS = ("mode", "align-text")
# What changes the meaning of gold, but not its digest.
_MEANINGS_OF_GOLD = ("date-order", "decimal-mark", "optional", "alternatives")
_NEVER_MET = dict.fromkeys(("gold", "predicted", "tp", "fp", "fn"), 0)


@dataclass(frozen=True)
class Baseline(Section):
    """The JSON of an earlier report. `file` is where it came from, if from one."""

    file: str
    content: Stored
    name = "baseline"

    @classmethod
    def read(cls, given: Any) -> Baseline:
        """From a file, a `Report`, or what its `to_dict` gave."""
        file = os.fspath(given) if is_path(given) else ""
        content = given.to_dict() if isinstance(given, Result) else given
        if file:
            source = Source(given)
            try:
                content = json.loads(source.text())
            except (json.JSONDecodeError, RecursionError) as error:
                where = source.where(getattr(error, "lineno", None))
                raise InputError("the baseline is not a report's JSON", _STORE, where) from None
        baseline = cls(file, content)
        if not (isinstance(content, Mapping) and {"signature", "documents", "modes"} <= {*content}):
            raise baseline._refusal(_NO_REPORT, _STORE)
        return baseline

    @property
    def signature(self) -> str:
        return str(self.content["signature"])

    def collect(self, batch: Batch) -> int:
        """Gold's digest in its other unit, if the baseline has only a digest that depends on it."""
        gold, tokens = batch.gold, batch.gold.tokens
        if "gold_digests" in self.content or tokens is None or not gold.has_text:
            return 0
        if gold.unit == "token":
            return with_edition(replace(as_text(gold), edition=None)).edition or 0
        if tokens.start is None:
            return 0
        placed, fits = onto_tokens(gold.spans, tokens)
        spans = replace(gold.spans, start=placed.start, end=np.where(fits, placed.end, 0))
        return with_edition(replace(gold, spans=spans, unit="token", edition=None)).edition or 0

    def amend(self, scores: Scores) -> Scores:
        """Give each score its `change` from the baseline's."""
        try:
            self._refuse_unlike(scores, short_digest(scores.collected[self.name]))
            modes = with_changes(scores.modes, self.content["modes"])
            slices, tokens = self._changed_slices(scores), scores.tokens
            if tokens and (self.content.get("tokens") or {}).get("count") == tokens.count:
                tokens = with_change(tokens, self.content["tokens"])
        except (AttributeError, KeyError, TypeError) as error:  # Its JSON has another shape.
            raise self._refusal(_NO_REPORT, _STORE) from error
        means = {x: _with_mean_change(scores.slice_means[x], slices[x]) for x in scores.slice_means}
        return replace(scores, modes=modes, tokens=tokens, slices=slices, slice_means=means)

    def figures(self, scores: Scores) -> dict[str, Any]:
        return {"baseline": {"file": self.file or None, "signature": self.signature}}

    def _refuse_unlike(self, scores: Scores, in_other_unit: str) -> None:
        """Stop unless the figures differ only because the predictions do."""
        then, now, stored = _parts(self.signature), _parts(scores.signature), self.content["modes"]
        if (headline := scores.plan.modes[0].name) not in stored:
            raise self._refusal(f"has no {headline} mode, which is the headline here", _RENEW)
        shared = [mode for mode in scores.scored_modes if mode.name in stored]
        if differing := [
            f"{key} is {then.get(key, 'not given')} there and {now.get(key, 'not given')} here"
            for key in then | now
            if then.get(key) != now.get(key) and _matters(key, key in then and key in now, shared)
        ]:
            raise self._refusal(
                f"was made under other conventions: {'; '.join(differing)}",
                "Give the options that it was made with, or store a new baseline with these.",
            )
        counted = "strict" if "strict" in stored and "strict" in scores.modes else headline
        digest = in_other_unit if in_other_unit == then.get("gold") else now.get("gold")
        fault = self._other_counts(scores, counted)
        fault = fault or self._other_digests(then.get("gold"), digest, scores.gold_digests)
        if fault:
            raise self._refusal(f"was made on other gold: {fault}", _RENEW)

    def _other_counts(self, scores: Scores, mode: str) -> str:
        """Say which count of gold's documents or entities differs, if any does."""
        if (documents := self.content["documents"]) != scores.tally.documents:
            return f"it has {documents} documents, and this {scores.tally.documents}"
        stored, by_label = self.content["modes"][mode]["by_label"], scores.modes[mode].by_label
        for label in sorted({*stored, *by_label}):
            then = stored[label]["gold"] if label in stored else 0
            now = by_label[label].gold if label in by_label else 0
            if then != now:
                return f"it has {then} {label} entities, and this {now}"
        return ""

    def _other_digests(self, then: str | None, now: str | None, digests: Mapping[str, str]) -> str:
        """Say what the digests show to differ. Those that an older report lacks are passed over.

        `then` and `now` are those of the signatures, which depend on the unit of the offsets.
        """
        stored = self.content.get("gold_digests", {})
        differing = [name for name, digest in digests.items() if stored.get(name, digest) != digest]
        has_spans = "spans" in stored and "spans" in digests
        if then not in (None, now) and ("spans" in differing or not has_spans):
            what = "a span" if has_spans else "a span, the unit of the offsets"
            cause = f"{what} or a document's length differs"
            return f"its digest is {then} there and {now} here, so {cause}"
        if differing and "spans" not in differing:
            keys = listing(name.removeprefix("span.") for name in differing)
            return f"the spans' values of {keys} differ"
        return ""

    def _refusal(self, fault: str, remedy: str) -> InputError:
        where = place(self.file) if self.file else ""
        return InputError(f"the baseline {printable(fault)}", remedy, where)

    def _changed_slices(self, scores: Scores) -> dict[str, dict[str, SliceScore]]:
        """Give each slice its change, if the baseline has one of its name, mode and size."""
        signatures = (self.signature, scores.signature)
        headlines = {parts_of(each).get("mode", "strict").split(",")[0] for each in signatures}
        stored = self.content.get("slices", {}) if len(headlines) == 1 else {}

        def changed(score: SliceScore, then: Stored) -> SliceScore:
            # A slice of documents goes by their number, as some modes let gold's count vary.
            size = "gold" if score.documents is None else "documents"
            return with_change(score, then if then.get(size) == getattr(score, size) else {})

        return {
            slicer: {name: changed(own[name], stored.get(slicer, {}).get(name, {})) for name in own}
            for slicer, own in scores.slices.items()
        }


def with_changes(modes: Mapping[str, ModeScore], stored: Stored) -> dict[str, ModeScore]:
    """Give each mode that is among the stored ones its change."""
    return {
        name: with_change(score, stored[name]) if name in stored else score
        for name, score in modes.items()
    }


def with_change(score: AnyScore, stored: Stored) -> AnyScore:
    """The score and those within it, each with its figures less the stored ones."""
    change = {}
    for name in FIGURES:
        now, then = getattr(score, name, None), stored.get(name)
        is_new_fbeta = name == "fbeta" and name not in stored
        if now is not None and not is_new_fbeta:
            change[name] = math.nan if then is None else round(now - then, 12)
    inner: dict[str, Any] = {
        name: with_change(getattr(score, name), stored.get(name, {}))
        for name in ("macro", "weighted")
        if hasattr(score, name)
    }
    if hasattr(score, "by_label"):
        labels = stored.get("by_label", {})
        inner["by_label"] = {
            label: with_change(each, labels.get(label, _NEVER_MET))
            for label, each in score.by_label.items()
        }
    return replace(score, change=change, **inner)


def _with_mean_change(mean: SliceMean, slices: Mapping[str, Score]) -> SliceMean:
    """The mean with its change, which is undefined unless each of its slices has one."""
    changes = [(each.change or {})["f1"] for each in slices.values() if not math.isnan(each.f1)]
    moved = round(math.fsum(changes) / len(changes), 12) if changes else math.nan
    return replace(mean, change={"f1": moved})


def _parts(signature: str) -> dict[str, str]:
    """A signature's parts, with gold's reading options under their plain names too."""
    parts = parts_of(signature)
    # A reading option is named for its side only where the sides differ.
    return parts | {
        key: parts[f"gold-{key}"] for key in _MEANINGS_OF_GOLD if f"gold-{key}" in parts
    }


def _matters(key: str, in_both: bool, shared: Sequence[Mode]) -> bool:
    """Whether a difference in this part of two signatures makes their reports unlike.

    Conventions do, as far as they bear on the `shared` modes. The other parts describe the inputs
    or the intervals. Gold is judged by its digest and its counts.
    """
    if key in _MEANINGS_OF_GOLD:
        return True
    if key == "unit":
        return any(mode.measures_length for mode in shared)
    declared = SHARED_OPTIONS.get(key.replace("-", "_"))
    if key in _HARMLESS or declared is None:
        return any(key.replace("-", "_") in mode.facts() for mode in shared)
    if declared.group == MODES:
        # A setting in one report alone comes with a mode that the other lacks, unless both have
        # a mode that takes settings.
        return in_both or (key != "beta" and any(mode.by_outcome is None for mode in shared))
    return declared.group == CONVENTIONS
