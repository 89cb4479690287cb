"""Validators bound to labels: dropping the predictions that fail, and adding what rules find."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key, of_any_spelling
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.progress import report_progress
from spanwise.core.span_texts import require_text, span_texts
from spanwise.core.spans import Spans
from spanwise.core.text import listing, printable
from spanwise.prepare.conventions import drop
from spanwise.prepare.filters.context import library
from spanwise.prepare.filters.thresholds import unused_warning
from spanwise.prepare.filters.validators import (
    BUILT_IN,
    DEFAULT_LABELS,
    BuiltIn,
    Validator,
    default_for,
)
from spanwise.prepare.units import as_text

_PROGRESS_EVERY = 500


@dataclass(frozen=True)
class Rules:
    """The validator of each label, as `--validate` and `--rules` apply them."""

    bound: Mapping[str, Validator | str]
    """The user's bindings. Other labels take the validator that their name calls for."""
    wanted: tuple[str, ...] = ()
    """The labels that will be scored, if the user named them."""
    label_counts: tuple[Mapping[str, int], Mapping[str, int]] | None = None
    """Gold's and the predictions', of the whole corpus, so that all its parts name finds alike."""

    def validator_of(self, label: str) -> Validator | None:
        validator = of_any_spelling(self.bound, label, None) or default_for(label)
        return validator if isinstance(validator, Validator) else None

    def failing(self, corpus: Corpus) -> Bools:
        """Which spans fail the validator of their label."""
        spans = corpus.spans
        fails = np.zeros(len(spans), bool)
        for label in spans.label_counts():
            if validator := self.validator_of(label):
                rows = np.flatnonzero(spans.has_label([label]))
                texts = span_texts(corpus, spans.take(rows))
                if "" in texts:
                    require_text(corpus, "--validate")
                fails[rows] = ~np.fromiter(map(cache(validator), texts), bool, len(rows))
        return fails

    def validated(self, pred: Corpus) -> Corpus:
        """The predictions less those that fail their label's validator."""
        validators = {label: self.validator_of(label) for label in pred.spans.label_counts()}
        unbound = [label for label, validator in validators.items() if validator is None]
        summary = f"{how_many('prediction')} whose label has no validator {IS} kept unchecked."
        count = int(pred.spans.has_label(unbound).sum())
        advice = "--validator LABEL=NAME binds one."
        pred = pred.noting(Notice("not_validated", count, summary, advice, listing(unbound[:1])))
        fail = how_many("prediction fails", "predictions fail")
        summary = f"{fail} validation, and {IS} left out."
        pred = drop(pred, self.failing(pred), "failed_validation", summary)
        return _with_numbering_plans(pred, list(validators.values()))

    def finds(self, pred: Corpus, gold: Corpus) -> Corpus:
        """The documents with only what the rules find in them."""
        require_text(pred, "--rules")
        pred = as_text(pred) if len(pred) else pred
        finders = self._finders(pred, gold)
        found = []
        for doc, text in enumerate(pred.texts or ()):
            if doc % _PROGRESS_EVERY == 0:
                report_progress("Applying rules", doc, len(pred))
            taken = bytearray(len(text))
            for validator, label in finders:
                for start, end in validator.find(text):
                    if not any(taken[start:end]):
                        taken[start:end] = b"\1" * (end - start)
                        found.append((doc, start, end, label))
        spans = Spans.of(*zip(*sorted(found), strict=True)) if found else Spans.empty()
        counts, notices = spans.label_counts(), []
        for label, validator in {label: each for each, label in finders}.items():
            rule, name = validator.signature, printable(label)
            summary = f"The {rule} rule finds {how_many('span')}, as {name}."
            notices.append(Notice("rule_finds", counts.get(label, 0), summary))
        finds = replace(pred, spans=spans, tagging=None, notices=tuple(notices))
        return _with_numbering_plans(finds, [validator for validator, _ in finders])

    def idle(self, *corpora: Corpus, finding: bool) -> Iterator[Notice]:
        """Warnings of the bindings that can have no effect."""
        present = {label for corpus in corpora for label in corpus.spans.label_counts()}
        for label, validator in self.bound.items():
            name = printable(label)
            if label_key(label) not in map(label_key, present):
                summary = f"A validator is bound to {name}, a label that no span has."
                advice = f"The labels are {listing(sorted(present)) or 'none'}."
                yield unused_warning("validator_unused", summary, advice)
            if finding and isinstance(validator, Validator) and not validator.can_find:
                summary = f"The validator for {name} has no pattern, so it finds nothing."
                yield unused_warning("no_pattern", summary, "Bind a spanwise.Validator with one.")

    def _finders(self, pred: Corpus, gold: Corpus) -> list[tuple[Validator, str]]:
        """Each validator that searches, strongest first, and the label that its finds take."""
        own = gold.spans.label_counts(), pred.spans.label_counts()
        in_gold, in_pred = self.label_counts or own
        labels = sorted(
            {*self.bound, *self.wanted, *in_gold, *in_pred},
            key=lambda label: (
                label not in self.wanted,
                -in_gold.get(label, 0),
                label not in self.bound,
                label,
            ),
        )
        finders: dict[object, tuple[Validator, str]] = {}
        for label in labels:
            validator = self.validator_of(label)
            if validator is not None and validator.can_find:
                key = validator.name if isinstance(validator, BuiltIn) else id(validator)
                finders.setdefault(key, (validator, label))
        settled = [*(each for each, _ in finders.values()), *map(default_for, self.bound)]
        kinds = {each.kind for each in settled if isinstance(each, BuiltIn)}
        rest = [(BUILT_IN[kind], x) for kind, x in DEFAULT_LABELS.items() if kind not in kinds]
        return sorted([*finders.values(), *rest], key=lambda pair: _strength(pair[0]))


def with_finds(pred: Corpus, finds: Corpus) -> Corpus:
    """Add the finds. One that the model made too takes its place, as it needs no threshold."""
    pred = pred if pred.unit == finds.unit else as_text(pred)
    pred = replace(pred, provenance={**pred.provenance, **finds.provenance}).noting(*finds.notices)
    if not len(finds.spans):
        return pred
    both = Spans.concat([pred.spans, finds.spans])
    key, size = both.identity(), len(pred.spans)
    kept = np.ones(len(both), bool)
    kept[:size] = ~np.isin(key[:size], key[size:])
    return pred.with_spans(both.take(kept).sorted())


def _strength(validator: Validator) -> int:
    """A validator's rank where finds overlap. Users' own come first."""
    is_ours = isinstance(validator, BuiltIn) and validator.kind in BUILT_IN
    return list(BUILT_IN).index(validator.name.partition("-")[0]) if is_ours else -1


def _with_numbering_plans(corpus: Corpus, used: list[Validator | None]) -> Corpus:
    """The corpus with the version of phonenumbers, whose numbering plans change, if it is used."""
    if not any(isinstance(each, BuiltIn) and each.kind == "phone" for each in used):
        return corpus
    version = library("phonenumbers").__version__
    return replace(corpus, provenance={**corpus.provenance, "phonenumbers": version})
