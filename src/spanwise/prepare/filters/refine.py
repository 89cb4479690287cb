"""What `threshold`, `validate` and `rules` do to predictions, in that order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.labels import label_key
from spanwise.core.options import Options
from spanwise.core.text import printable
from spanwise.prepare.filters.thresholds import OTHERS, Thresholds, parse_thresholds

if TYPE_CHECKING:
    from spanwise.prepare.filters.rules import Rules


@dataclass(frozen=True)
class Refiner:
    thresholds: Thresholds | None = None
    rules: Rules | None = None
    validates: bool = False
    adds: bool = False

    def __call__(self, pred: Corpus, gold: Corpus, finds: Corpus | None = None) -> Corpus:
        """Filter the predictions, and add `finds` or what the rules find, under `gold`'s labels."""
        kept = pred if self.thresholds is None else self.thresholds.apply(pred)
        if self.rules is None:
            return kept
        kept = self.rules.validated(kept) if self.validates else kept
        if self.adds:
            from spanwise.prepare.filters.rules import with_finds

            kept = with_finds(kept, self.rules.finds(pred, gold) if finds is None else finds)
        return kept.noting(*self.rules.idle(pred, gold, finding=self.adds))


def refinement(options: Options) -> tuple[Options, Refiner]:
    """The options with thresholds and validators parsed, and what applies them."""
    given = options.threshold
    thresholds = None if given is None else parse_thresholds(given, options.encoding)
    thresholds = thresholds and replace(thresholds, hierarchy=options.hierarchy)
    for name, labels in (
        ("--threshold", thresholds.least if thresholds else {}),
        ("--validator", options.validator or {}),
    ):
        _refuse_renamed(name, labels, options)
    options = replace(options, threshold=thresholds)
    if not (options.validate or options.rules):
        if options.validator:
            raise InputError(
                "--validator only binds a validator to a label, and nothing uses it",
                "Add --validate to check predictions, or --rules to add what it finds.",
            )
        return options, Refiner(thresholds)

    from spanwise.prepare.filters.context import library
    from spanwise.prepare.filters.rules import Rules
    from spanwise.prepare.filters.validators import as_validator

    if not all(isinstance(label, str) for label in options.validator or {}):
        raise InputError("a validator is bound to something that is no label", "Give a string.")
    if options.rules:
        # Whether the rules run must not depend on which numbers the text happens to hold.
        library("stdnum")
    bound = {label: as_validator(given) for label, given in (options.validator or {}).items()}
    refiner = Refiner(
        thresholds, Rules(bound, options.labels or ()), options.validate, options.rules
    )
    return replace(options, validator=bound or None), refiner


def _refuse_renamed(option: str, labels: Iterable[str], options: Options) -> None:
    """Refuse an option that names a label as it was before --label-map renamed it."""
    results = {
        x for each in (options.label_map, options.pred_label_map) for x in (each or {}).values()
    }
    for label in set(labels) - results - {OTHERS}:
        if label_key(renamed := options.renamed(label, "pred")) != label_key(label):
            old, new = printable(label), printable(renamed)
            raise InputError(
                f"{option} names the label {old}, which --label-map has by then renamed to {new}",
                f"Write {new} instead.",
            )
