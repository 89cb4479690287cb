"""A stored report as the baseline of a new one: whether the two are alike, and what changed."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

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
from spanwise.render.figures import amount
from spanwise.run.measure import Batch
from spanwise.run.result import Result
from spanwise.sections.checks import FIGURES
from spanwise.sections.section import Scores, Section, SectionRequest
from spanwise.sections.slices.means import SliceMean
from spanwise.tags.encode import onto_tokens

Stored = Mapping[str, Any]
"""A score as JSON has it."""
AnyScore = TypeVar("AnyScore", bound=Score)

_STORE = "Store one with spanwise score GOLD PRED -o baseline.json."
_RENEW = "Score the earlier predictions on this gold, with these options, and store that report."
# Adding a mode moves no other mode, and aligning texts moves nothing that could be scored without.
_HARMLESS = ("mode", "align-text")
# What changes the meaning of gold, but not its digest.
_MEANINGS_OF_GOLD = ("date-order", "decimal-mark", "optional", "alternatives")
_NEVER_MET = dict.fromkeys(("gold", "predicted", "tp", "fp", "fn"), 0)


@dataclass(frozen=True)
class Baseline(SectionRequest):
    """The JSON of an earlier report. `name` is its file, if it came from one."""

    name: str
    content: Stored

    @classmethod
    def read(cls, given: Any) -> Baseline:
        """From a file, a `Report`, or what its `to_dict` gave."""
        name = os.fspath(given) if is_path(given) else ""
        content = given.to_dict() if isinstance(given, Result) else given
        if name:
            source = Source(given)
            try:
                content = json.loads(source.text())
            except (json.JSONDecodeError, RecursionError) as error:
                where = source.where(getattr(error, "lineno", None))
                raise InputError("the baseline is not a report's JSON", _STORE, where) from None
        if not _is_report(content):
            where = place(name) if name else ""
            raise InputError("the baseline is not a report of spanwise score", _STORE, where)
        return cls(name, content)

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
        spans = replace(gold.spans, start=placed.start, end=placed.end * fits)
        return with_edition(replace(gold, spans=spans, unit="token", edition=None)).edition or 0

    def amend(self, state: int, scores: Scores) -> Scores:
        """Give each score its `change` from the baseline's."""
        self._refuse_unlike(scores, short_digest(state))
        slices = self._changed_slices(scores.slices, scores.signature)
        return replace(
            scores,
            modes=with_changes(scores.modes, self.content["modes"]),
            tokens=scores.tokens and self._changed_tokens(scores.tokens),
            slices=slices,
            slice_means={
                name: _with_mean_change(mean, slices[name].values())
                for name, mean in scores.slice_means.items()
            },
        )

    def section(self, state: int, scores: Scores) -> Section:
        return Section({"baseline": {"file": self.name or None, "signature": self.signature}})

    def _refuse_unlike(self, own: Scores, in_other_unit: str) -> None:
        """Stop unless the figures differ only because the predictions do."""
        then, now, stored = _parts(self.signature), _parts(own.signature), self.content["modes"]
        modes, scores, documents = own.plan.modes, own.modes, own.tally.documents
        if modes[0].name not in stored:
            raise self._refusal(f"has no {modes[0].name} mode, which is the headline here", _RENEW)
        shared = [mode for mode in modes if mode.name in stored and mode.name in scores]
        if differing := [
            f"{key} is {then.get(key, 'not given')} there and {now.get(key, 'not given')} here"
            for key in dict.fromkeys([*then, *now])
            if then.get(key) != now.get(key) and _matters(key, key in then and key in now, shared)
        ]:
            raise self._refusal(
                f"was made under other conventions: {'; '.join(differing)}",
                "Give the options that it was made with, or store a new baseline with these.",
            )
        counted = "strict" if "strict" in stored and "strict" in scores else modes[0].name
        if fault := self._other_gold(documents, stored[counted]["by_label"], scores[counted]):
            raise self._refusal(f"was made on other gold: {fault}", _RENEW)
        digest = in_other_unit if in_other_unit == then.get("gold") else now.get("gold")
        if fault := self._other_digests(then.get("gold"), digest, own.gold_digests):
            raise self._refusal(f"was made on other gold: {fault}", _RENEW)

    def _other_digests(self, then: str | None, now: str | None, digests: Mapping[str, str]) -> str:
        """Say what the digests show to differ. Those that an older report lacks are passed over.

        `then` and `now` are those of the signatures, which depend on the unit of the offsets.
        """
        stored = self.content.get("gold_digests", {})
        shared = [name for name in digests if name in stored]
        differing = [name for name in shared if digests[name] != stored[name]]
        if then not in (None, now) and ("spans" in differing or "spans" not in shared):
            unit = "" if "spans" in shared else ", the unit of the offsets"
            return (
                f"its digest is {then} there and {now} here, so a span{unit} or a document's "
                "length differs"
            )
        if keys := [name.removeprefix("span.") for name in differing if name != "spans"]:
            return "" if "spans" in differing else f"the spans' values of {listing(keys)} differ"
        return ""

    def _other_gold(self, documents: int, stored: Stored, score: ModeScore) -> str:
        if self.content["documents"] != documents:
            return f"it has {self.content['documents']:,} documents, and this {documents:,}"
        for label in sorted({*stored, *score.by_label}):
            then = stored[label]["gold"] if label in stored else 0
            now = score.by_label[label].gold if label in score.by_label else 0
            if then != now:
                return f"it has {amount(then)} {label} entities, and this {amount(now)}"
        return ""

    def _refusal(self, fault: str, remedy: str) -> InputError:
        where = place(self.name) if self.name else ""
        return InputError(f"the baseline {printable(fault)}", remedy, where)

    def _changed_tokens(self, tokens: AnyScore) -> AnyScore:
        """Give the token scores their change, if the baseline has the same tokens."""
        stored = self.content.get("tokens") or {}
        is_alike = stored.get("count") == getattr(tokens, "count", 0)
        return with_change(tokens, stored) if is_alike else tokens

    def _changed_slices(
        self, slices: Mapping[str, Mapping[str, AnyScore]], signature: str
    ) -> dict[str, dict[str, AnyScore]]:
        """Give each slice its change, if the baseline has one of its name, mode and size."""
        headlines = {
            parts_of(each).get("mode", "strict").split(",")[0]
            for each in (self.signature, signature)
        }
        stored = self.content.get("slices", {}) if len(headlines) == 1 else {}

        def changed(score: AnyScore, then: Stored) -> AnyScore:
            # A slice of documents goes by their number, as some modes let gold's count vary.
            size = "gold" if getattr(score, "documents", None) is None else "documents"
            return with_change(score, then if then.get(size) == getattr(score, size) else {})

        return {
            slicer: {
                name: changed(score, stored.get(slicer, {}).get(name, {}))
                for name, score in scores.items()
            }
            for slicer, scores in slices.items()
        }


def with_changes(modes: Mapping[str, ModeScore], stored: Stored) -> dict[str, ModeScore]:
    return {
        name: with_change(score, stored[name]) if name in stored else score
        for name, score in modes.items()
    }


def with_change(score: AnyScore, stored: Stored) -> AnyScore:
    """The score and those within it, each with its figures less the stored ones."""
    change = {
        name: math.nan if stored.get(name) is None else round(value - stored[name], 12)
        for name in FIGURES
        if (value := getattr(score, name, None)) is not None and (name in stored or name != "fbeta")
    }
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


def _with_mean_change(mean: SliceMean, slices: Iterable[Score]) -> SliceMean:
    """The mean with its change, which is undefined unless each of its slices has one."""
    changes = [(each.change or {})["f1"] for each in slices if not math.isnan(each.f1)]
    moved = round(math.fsum(changes) / len(changes), 12) if changes else math.nan
    return replace(mean, change={"f1": moved})


def _parts(signature: str) -> dict[str, str]:
    parts = parts_of(signature)
    # A reading option is named for its side only where the sides differ.
    return parts | {
        key: parts[f"gold-{key}"] for key in _MEANINGS_OF_GOLD if f"gold-{key}" in parts
    }


def _matters(key: str, in_both: bool, shared: Sequence[Mode]) -> bool:
    """Whether this part of a signature is a convention, given the modes that both reports have.

    The rest describes the inputs or the intervals. Gold is judged by its digest and its counts.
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


def _is_report(content: Any) -> bool:
    if not isinstance(content, Mapping):
        return False
    modes, slices = content.get("modes", ()), content.get("slices", {})
    return (
        isinstance(content.get("signature"), str)
        and isinstance(content.get("documents"), int)
        and _are_scores(modes)
        and all("by_label" in each for each in modes.values())
        and (content.get("tokens") is None or _is_score(content["tokens"]))
        and isinstance(content.get("gold_digests", {}), Mapping)
        and isinstance(slices, Mapping)
        and all(map(_are_scores, slices.values()))
    )


def _are_scores(scores: Any) -> bool:
    return isinstance(scores, Mapping) and all(map(_is_score, scores.values()))


def _is_score(score: Any) -> bool:
    return (
        isinstance(score, Mapping)
        and isinstance(score.get("gold"), (int, float))
        and all(isinstance(score.get(name), (int, float, type(None))) for name in FIGURES)
        and all(_is_score(score[name]) for name in ("macro", "weighted") if name in score)
        and _are_scores(score.get("by_label", {}))
    )
