"""What `threshold`, `validate` and `rules` do to predictions, in that order."""

from __future__ import annotations

from dataclasses import dataclass, replace

from spanwise.core.corpus import Corpus
from spanwise.core.options import Options
from spanwise.pii.thresholds import Thresholds, parse_thresholds


@dataclass(frozen=True)
class Refiner:
    thresholds: Thresholds | None = None

    def __call__(self, pred: Corpus, gold: Corpus | None = None) -> Corpus:
        return pred if self.thresholds is None else self.thresholds.apply(pred)


def refinement(options: Options) -> tuple[Options, Refiner]:
    thresholds = None if options.threshold is None else parse_thresholds(options.threshold)
    if thresholds is not None:
        thresholds.refuse_renamed(options.label_map)
    return replace(options, threshold=thresholds), Refiner(thresholds)
