"""Validators bound to labels: dropping the predictions that fail, and adding what rules find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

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


class _Rule(NamedTuple):
    """A validator that searches the text, and the label that its finds take."""

    validator: Validator
    label: str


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
        """The validator that the user bound to a label, or else the one that its name calls for."""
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
        """Drop the predictions that fail their label's validator, and count those without one."""
        validators = {label: self.validator_of(label) for label in pred.labels}
        unchecked = [label for label, validator in validators.items() if validator is None]
        notice = Notice(
            "not_validated",
            int(pred.spans.has_label(unchecked).sum()),
            f"{how_many('prediction')} whose label has no validator {IS} kept unchecked.",
            advice="--validator LABEL=NAME binds one.",
            example=listing(unchecked[:1]),
        )
        summary = (
            f"{how_many('prediction fails', 'predictions fail')} validation, and {IS} left out."
        )
        kept = drop(pred.noting(notice), self.failing(pred), "failed_validation", summary)
        return _with_phone_version(kept, validators.values())

    def finds(self, pred: Corpus, gold: Corpus) -> Corpus:
        """Search the predictions' texts, and give those documents with only the finds as spans."""
        require_text(pred, "--rules")
        pred = as_text(pred) if len(pred) else pred
        rules, found = self._rules(pred, gold), []
        for doc, text in enumerate(pred.texts or ()):
            if doc % _PROGRESS_EVERY == 0:
                report_progress("Applying rules", doc, len(pred))
            found += [(doc, *find) for find in _search(text, rules)]
        spans = Spans.of(*zip(*sorted(found), strict=True)) if found else Spans.empty()
        counts, validators = spans.label_counts(), {rule.label: rule.validator for rule in rules}
        notices = tuple(
            Notice(
                "rule_finds",
                counts.get(label, 0),
                f"The {validator.signature} rule finds {how_many('span')}, as {printable(label)}.",
            )
            for label, validator in validators.items()
        )
        finds = replace(pred, spans=spans, tagging=None, notices=notices)
        return _with_phone_version(finds, (rule.validator for rule in rules))

    def idle(self, *corpora: Corpus, finding: bool) -> Iterator[Notice]:
        """Warn of bindings to an absent label and, if `finding`, of those without a pattern."""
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

    def _rules(self, pred: Corpus, gold: Corpus) -> list[_Rule]:
        """Each validator that can search, with the label for its finds. The strongest is first."""
        rules: dict[object, _Rule] = {}
        for label in self._labels_by_preference(pred, gold):
            validator = self.validator_of(label)
            if validator is not None and validator.can_find:
                identity = validator.name if isinstance(validator, BuiltIn) else id(validator)
                rules.setdefault(identity, _Rule(validator, label))
        # A built-in also searches without a label in the data, unless the user rebound its label.
        placed = [*(rule.validator for rule in rules.values()), *map(default_for, self.bound)]
        kinds = {validator.kind for validator in placed if isinstance(validator, BuiltIn)}
        defaults = [
            _Rule(BUILT_IN[kind], label)
            for kind, label in DEFAULT_LABELS.items()
            if kind not in kinds
        ]
        return sorted([*rules.values(), *defaults], key=_precedence)

    def _labels_by_preference(self, pred: Corpus, gold: Corpus) -> list[str]:
        """All known labels: first those that are scored, then gold's commonest, then the bound."""
        at_hand = gold.spans.label_counts(), pred.spans.label_counts()
        in_gold, in_pred = self.label_counts or at_hand
        return sorted(
            {*self.bound, *self.wanted, *in_gold, *in_pred},
            key=lambda label: (
                label not in self.wanted,
                -in_gold.get(label, 0),
                label not in self.bound,
                label,
            ),
        )


def _search(text: str, rules: Sequence[_Rule]) -> Iterator[tuple[int, int, str]]:
    """The start, end and label of each find in a text. Of two that overlap, the first rule wins."""
    is_taken = bytearray(len(text))
    for validator, label in rules:
        for start, end in validator.find(text):
            if not any(is_taken[start:end]):
                is_taken[start:end] = b"\1" * (end - start)
                yield start, end, label


def with_finds(pred: Corpus, finds: Corpus) -> Corpus:
    """Add the rules' finds to the predictions.

    A find replaces an identical prediction, as it has no score and so passes every threshold.
    """
    pred = pred if pred.unit == finds.unit else as_text(pred)
    pred = replace(pred, provenance={**pred.provenance, **finds.provenance}).noting(*finds.notices)
    if not len(finds.spans):
        return pred
    both = Spans.concat([pred.spans, finds.spans])
    of_predictions, of_finds = np.split(both.identity(), [len(pred.spans)])
    is_kept = np.append(~np.isin(of_predictions, of_finds), np.ones(len(of_finds), bool))
    return pred.with_spans(both.take(is_kept).sorted())


def _precedence(rule: _Rule) -> int:
    """A rule's rank where finds overlap: the user's own come first, then `BUILT_IN` in order."""
    validator = rule.validator
    if isinstance(validator, BuiltIn) and validator.kind in BUILT_IN:
        return list(BUILT_IN).index(validator.kind)
    return -1


def _with_phone_version(corpus: Corpus, used: Iterable[Validator | None]) -> Corpus:
    """Record the version of phonenumbers for the signature, if it is used. Its data changes."""
    if not any(isinstance(validator, BuiltIn) and validator.kind == "phone" for validator in used):
        return corpus
    version = library("phonenumbers").__version__
    return replace(corpus, provenance={**corpus.provenance, "phonenumbers": version})
