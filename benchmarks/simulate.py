"""Every rate that spanwise states, beside the rate measured where the truth is known.

    python benchmarks/simulate.py [TRIALS] [PART ...]

It prints the rates that docs/validation.md sums up. Everything is seeded. For speed, scores and
comparisons start from each document's counts; the tests take smaller simulations through the public
functions.
"""

from __future__ import annotations

import csv
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import combinations, product
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

import spanwise
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.measures.pii.detectors import coverage_test
from spanwise.stats.estimates import share_interval
from spanwise.stats.influence import F1, PRECISION, RECALL, Influence, UnitCounts, estimates
from spanwise.stats.runs import OverRuns, RunVariation, mean_of_runs
from spanwise.stats.significance import PairedCounts, holm, is_significant, p_of_counts

Row = tuple[str, float, float]
"""The case, the stated rate and the measured one."""

CONFIDENCE, LEVEL = 0.95, 0.05
TRUE_F1 = (0.05, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99)
ERRORS = ("wrong labels", "misses", "misses and false alarms")
OPTIONS = Options.of(resamples=1000)


@dataclass(frozen=True)
class Sample:
    name: str
    documents: int
    entities: float
    """In a document, on average."""
    clustering: float = 0
    """The correlation between the fates of two entities in one document."""
    is_skewed: bool = False
    """Whether a few documents are much longer than the rest."""

    def counts(self, rng, trials: int, f1: float, errors: str) -> tuple[list[np.ndarray], tuple]:
        """The four counts as trials by documents, and the true precision, recall and F1."""
        shape, recall = (trials, self.documents), f1 / (2 - f1) if errors == "misses" else f1
        length = self.entities * (rng.exponential(size=shape) if self.is_skewed else 1)
        gold, chance = rng.poisson(length, shape), np.full(shape, recall)
        if self.clustering:
            weight = 1 / self.clustering - 1
            chance = rng.beta(recall * weight, (1 - recall) * weight, shape)
        hits = rng.binomial(gold, chance)
        alarms = rng.poisson(length * (1 - chance))
        predicted = dict(zip(ERRORS, (gold, hits, hits + alarms), strict=True))[errors]
        return [gold, predicted, hits, hits], (1 if errors == "misses" else f1, recall, f1)


SAMPLES = (
    Sample("7 documents of 2 entities", 7, 2),
    Sample("7 documents of 20 entities", 7, 20),
    Sample("7 uneven documents, clustered errors", 7, 20, 0.2, True),
    Sample("15 documents of 2 entities", 15, 2),
    Sample("30 documents of 2 entities", 30, 2),
    Sample("30 uneven documents, clustered errors", 30, 20, 0.2, True),
    Sample("100 documents of 2 entities", 100, 2),
    Sample("300 uneven documents, clustered errors", 300, 5, 0.2, True),
    Sample("a label with 5 entities in 7 documents", 7, 5 / 7),
    Sample("a label with 5 entities in 100 documents", 100, 0.05),
)


def intervals_of(sample: Sample, trials: int, f1: float, errors: str, figure: int = F1) -> tuple:
    """The truth, and each trial's figure and the ends of its interval, where those are defined."""
    rng = np.random.default_rng([sample.documents, round(100 * f1), ERRORS.index(errors)])
    columns, truths = sample.counts(rng, trials, f1, errors)
    trial, unit = np.indices(columns[0].shape).reshape(2, -1)
    counts = UnitCounts.of([each.ravel() for each in columns], unit, (trial, trial), trials)
    estimate = estimates(counts.moments(), sample.documents, figure)
    low, high = share_interval(estimate, CONFIDENCE)
    is_defined = ~np.isnan(low)
    return truths[figure], estimate.value[is_defined], low[is_defined], high[is_defined]


def least_coverage(sample: Sample, trials: int, figure: int = F1) -> float:
    found = (intervals_of(sample, trials, *case, figure) for case in product(TRUE_F1, ERRORS))
    return min(np.mean((low <= truth) & (truth <= high)) for truth, _, low, high in found)


def relative_width(sample: Sample, trials: int) -> float:
    """At an F1 of 0.6: the mean width, over that of the range in which 95% of the F1s fall."""
    _, f1, low, high = intervals_of(sample, trials, 0.6, ERRORS[-1])
    return np.mean(high - low) / np.ptp(np.quantile(f1, [0.025, 0.975]))


def scores(trials: int) -> Iterator[Row]:
    for sample in SAMPLES:
        width = relative_width(sample, 4 * trials)
        case = f"Interval of F1: {sample.name} (width {width:.2f})"
        yield case, CONFIDENCE, least_coverage(sample, 4 * trials)
    for name, figure in (("precision", PRECISION), ("recall", RECALL)):
        held = min(least_coverage(sample, 4 * trials, figure) for sample in SAMPLES[:3])
        yield f"Interval of {name}: the three kinds of 7 documents", CONFIDENCE, held


@dataclass(frozen=True)
class Task:
    """Documents of six places, a third of them entities. A document is easy or hard for all
    systems alike, and a miss is as likely as a false alarm."""

    documents: int
    rng: np.random.Generator

    _EASE = np.array([-0.8, 0.8])

    def draw(self, *skills: float) -> list[np.ndarray]:
        """Gold, and a system for each F1, as documents by places."""
        shape = (self.documents, 6)
        gold, ease = self.rng.random(shape) < 1 / 3, self.rng.choice(self._EASE, (shape[0], 1))
        recalls = (expit(self._centre(f1) + ease) for f1 in skills)
        found = (self.rng.random(shape) < np.where(gold, r, (1 - r) / 2) for r in recalls)
        return [gold, *found]

    def models(self, *skills: float) -> list[Model]:
        gold, *sides = self.draw(*skills)
        return [Model(gold, side) for side in sides]

    def agreement(self, f1: float) -> float:
        """The true F1 between two systems that each have this F1 against gold."""
        recall = expit(self._centre(f1) + self._EASE)
        return float(np.mean(recall**2 + (1 - recall) ** 2 / 2))

    def _centre(self, f1: float) -> float:
        """The ease at which easy and hard documents average to this F1."""
        centres = logit(f1) + np.linspace(-1, 1, 201)
        return float(np.interp(f1, expit(centres[:, None] + self._EASE).mean(axis=1), centres))


class Model:
    """Stands in for the counts that `compare` takes from an alignment."""

    def __init__(self, gold: np.ndarray, found: np.ndarray) -> None:
        columns = [each.sum(axis=1) for each in (gold, found, gold & found, gold & found)]
        self.counts, self.units = UnitCounts.of(columns, np.arange(len(gold))), len(gold)
        self.influence = Influence.of(self.counts, self.units)


def _over_runs(runs: list[Model]) -> RunVariation:
    return RunVariation.of([run.influence for run in runs])


def _difference(a: list[Model], b: list[Model]) -> spanwise.Difference:
    if len(a) == len(b) == 1:
        paired = PairedCounts.of(a[0].counts, b[0].counts)
        change = (b[0].influence - a[0].influence).variation
        [interval] = change.difference_intervals(CONFIDENCE)
        [p] = p_of_counts(paired, 1, OPTIONS.resamples, OPTIONS.seed)
        return spanwise.Difference(change.value.item(), interval, p, p)
    before, after = _over_runs(a), _over_runs(b)
    mean_a, mean_b = (mean_of_runs([run.influence for run in runs]) for runs in (a, b))
    change = (mean_b - mean_a).variation
    [interval] = change.difference_intervals(CONFIDENCE)
    spreads = before.spread([0]), after.spread([0])
    found = OverRuns.of(change.value.item(), interval, CONFIDENCE, *spreads)
    return spanwise.Difference(found.value, found.interval(), p := found.p(), p)


def _share_significant(differences: list[spanwise.Difference]) -> float:
    return np.mean([is_significant(each.p, CONFIDENCE) for each in differences])


def _corpus(marks: np.ndarray) -> spanwise.Corpus:
    doc, start = np.nonzero(marks)
    return spanwise.Corpus(
        np.arange(len(marks)), Spans(doc, start, start + 1, np.zeros_like(doc), ("A",))
    )


def _share_holding(intervals: list, truth: float) -> float:
    return np.mean([low <= truth <= high for low, high in intervals if not np.isnan(low)])


def comparisons(trials: int) -> Iterator[Row]:
    for documents, a, b in ((7, 0.6, 0.8), (7, 0.95, 0.99), (30, 0.7, 0.7), (300, 0.7, 0.7)):
        task = Task(documents, np.random.default_rng(documents))
        drawn = (task.models(a, b) for _ in range(trials))
        pairs = [_difference([first], [second]) for first, second in drawn]
        case = f"Interval of a difference: {documents} documents, F1 {a:g} and {b:g}"
        yield case, CONFIDENCE, _share_holding([pair.interval for pair in pairs], b - a)
        if a == b:
            case = f"Equal models called different: {documents} documents"
            yield case, LEVEL, _share_significant(pairs)
    task, least = Task(100, np.random.default_rng(0)), []
    for _ in range(trials):
        pairs = [_difference([a], [b]) for a, b in combinations(task.models(*[0.7] * 4), 2)]
        least.append(min(holm([pair.p for pair in pairs])))
    rate = np.mean([is_significant(p, CONFIDENCE) for p in least])
    yield "Any of four equal models called different: 100 documents", LEVEL, rate


def detectors(trials: int) -> Iterator[Row]:
    """Two detectors that each cover 90%. The second may leak whole documents at a time."""
    for documents, clustering in ((30, 0.2), (300, 0.2), (300, 0.9)):
        rng, tests = np.random.default_rng(documents), []
        for _ in range(trials):
            unit = np.repeat(np.arange(documents), rng.poisson(5 * rng.exponential(size=documents)))
            weights = (1 / each - 1 for each in (0.2, clustering))
            chances = (rng.beta(0.9 * each, 0.1 * each, documents) for each in weights)
            a, b = ((rng.random(len(unit)) < each[unit],) * 2 for each in chances)
            tests.append(coverage_test(a, b, unit, documents, OPTIONS))
        case = f"{documents} uneven documents, correlations of 0.2 and {clustering:g}"
        rate = _share_significant(tests)
        yield f"Detectors of equal coverage called different: {case}", LEVEL, rate
        held = _share_holding([interval for _, interval, _ in tests], 0)
        yield f"Interval of a difference in coverage: {case}", CONFIDENCE, held


@dataclass(frozen=True)
class Recipes:
    """Two recipes, whose runs' true F1s are normal around 0.75 and 0.75 + `gain`."""

    runs: tuple[int, int] = (3, 3)
    deviations: tuple[float, float] = (0.02, 0.02)
    documents: int = 1000
    gain: float = 0

    def __str__(self) -> str:
        spread = " and ".join(dict.fromkeys(f"{100 * each:g}" for each in self.deviations))
        return f"{self.runs[0]} and {self.runs[1]} runs, SD {spread}, {self.documents:,} documents"

    def draw(self, trials: int) -> Iterator[tuple[list[Model], list[Model]]]:
        task = Task(self.documents, np.random.default_rng([*self.runs, self.documents]))
        for _ in range(trials):
            a, b = map(task.rng.normal, (0.75, 0.75 + self.gain), self.deviations, self.runs)
            runs = task.models(*np.clip([*a, *b], 0.01, 0.99))
            yield runs[: len(a)], runs[len(a) :]

    def differences(self, trials: int) -> list[spanwise.Difference]:
        return [_difference(a, b) for a, b in self.draw(trials)]


def training_runs(trials: int) -> Iterator[Row]:
    usual = Recipes()
    for recipes in (
        usual,
        replace(usual, documents=100),
        replace(usual, deviations=(0, 0)),
        replace(usual, runs=(2, 5), deviations=(0.03, 0.015)),
        replace(usual, runs=(1, 4)),
    ):
        rate = _share_significant(recipes.differences(trials))
        yield f"Equal recipes called different: {recipes}", LEVEL, rate
    pairs = replace(usual, gain=0.1).differences(trials)
    found = _share_significant(
        [pair if pair.difference > 0 else replace(pair, p=1) for pair in pairs]
    )
    yield f"A gain of five SDs found: {usual}", 0.8, found
    held = _share_holding([pair.interval for pair in pairs], 0.1)
    yield f"Interval of that gain: {usual}", CONFIDENCE, held
    intervals = [_over_runs(runs).intervals(CONFIDENCE)[0] for runs, _ in usual.draw(trials)]
    yield f"Interval of one recipe's F1: {usual}", CONFIDENCE, _share_holding(intervals, 0.75)


def _folder(rng: np.random.Generator, sizes: tuple, *systems: tuple) -> list[spanwise.Corpus]:
    """Gold and each system on data sets of these sizes. A system has a true F1 for each."""
    drawn = [Task(size, rng).draw(*skills) for size, *skills in zip(sizes, *systems, strict=True)]
    meta = [{"set": at} for at, size in enumerate(sizes) for _ in range(size)]
    return [replace(_corpus(np.vstack(side)), meta=meta) for side in zip(*drawn, strict=True)]


def data_sets(trials: int) -> Iterator[Row]:
    rng, uneven = np.random.default_rng(0), (15, 60, 300)
    how = {"by": "set", "resamples": 500, "limit": 0}
    a, b = (0.9, 0.7, 0.6), (0.7, 0.7, 0.8)
    found = [
        spanwise.compare(gold, both, **how)
        for gold, *both in (_folder(rng, uneven, a, b) for _ in range(trials))
    ]
    means = [next(x for x in each.systems if x.name == "A").slice_means["set"] for each in found]
    case = "data sets of 15, 60 and 300 documents"
    yield (
        f"Interval of the mean F1: {case}",
        CONFIDENCE,
        _share_holding([x.interval for x in means], np.mean(a)),
    )
    yield (
        "Interval of their gap, which is 30 points",
        CONFIDENCE,
        _share_holding([x.gap_interval for x in means], 0.3),
    )
    tests = [each.pairs[0].slice_means["set"] for each in found]
    yield (
        f"Interval of a difference of means: {case}",
        CONFIDENCE,
        _share_holding([x.interval for x in tests], 0),
    )
    yield f"Equal means called different: {case}", LEVEL, _share_significant(tests)

    tests = []
    for _ in range(trials):
        runs = np.add.outer(rng.normal(0, 0.02, 6), (0.8, 0.7, 0.6))
        gold, *sides = _folder(rng, (100,) * 3, *runs)
        tests += (
            spanwise.compare(gold, {"a": sides[:3], "b": sides[3:]}, **how)
            .pairs[0]
            .slice_means.values()
        )
    yield (
        "Equal means called different: 3 and 3 runs, SD 2, three data sets",
        LEVEL,
        _share_significant(tests),
    )

    drawn = [_folder(rng, (40,) * 8, (0.8,) * 8) for _ in range(trials)]
    for name, measure in (("F1", spanwise.evaluate), ("coverage", spanwise.evaluate_pii)):
        means = [measure(*sides, by="set").slice_means["set"] for sides in drawn]
        case = "eight equal slices of 40 documents"
        yield (
            f"Interval of the mean {name}: {case}",
            CONFIDENCE,
            _share_holding([x.interval for x in means], 0.8),
        )
        yield (
            f"Interval of the gap in {name}: {case}",
            CONFIDENCE,
            _share_holding([x.gap_interval for x in means], 0),
        )


def agreement(trials: int) -> Iterator[Row]:
    for documents, f1 in ((7, 0.8), (7, 0.99), (100, 0.8)):
        task = Task(documents, np.random.default_rng(documents))
        found = [spanwise.agree([*map(_corpus, task.draw(f1, f1, f1)[1:])]) for _ in range(trials)]
        held = _share_holding([each.mean.interval for each in found], task.agreement(f1))
        case = f"{documents} documents, three annotators, F1 {task.agreement(f1):.2f}"
        yield f"Interval of mean agreement: {case}", CONFIDENCE, held
    rate = np.mean([any(one.stands_apart for one in each.annotators) for each in found])
    yield f"An equal annotator said to stand apart: {case}", LEVEL, rate


def surface(trials: int) -> Iterator[Row]:
    """Names follow Zipf's law, and frequent ones are easy. The truth is the trials' mean."""
    for documents in (7, 100):
        rng, found = np.random.default_rng(documents), []
        for _ in range(trials):
            names = np.minimum(rng.zipf(1.3, (documents, 6)), 9999)
            gold = rng.random(names.shape) < 1 / 3
            hits = gold & (rng.random(names.shape) < np.where(names < 30, 0.95, 0.5))
            words = np.char.zfill(names.astype(str), 4).tolist()
            sides = [
                [{"tokens": w, "tags": t} for w, t in zip(words, tags.tolist(), strict=True)]
                for tags in (np.where(side, "B-A", "O") for side in (gold, hits))
            ]
            found.append(spanwise.evaluate(*sides, mode="surface", intervals=True)["surface"])
        held = _share_holding([x.interval for x in found], np.nanmean([x.f1 for x in found]))
        yield f"Interval of surface F1: {documents} documents", CONFIDENCE, held


def verdicts(trials: int) -> Iterator[Row]:
    """Gold and the predictions both have errors, and a reviewer who knows the truth judges.

    Each trial has new documents. The truth is what judging all of very many documents gives.
    """

    def judged(documents: int, sample: int, seed: int, path: Path) -> spanwise.Judged:
        truth, *marks = Task(documents, np.random.default_rng(seed)).draw(0.9, 0.8)
        gold, pred = (spanwise.read(np.where(side, "B-A", "O").tolist()) for side in marks)
        sheet = spanwise.review(gold, pred, sample=sample, seed=seed).to_csv()
        rows = list(csv.DictReader(io.StringIO(sheet)))
        for row in rows:
            in_gold, predicted = (
                bool(start) and int(truth[int(row["document"]), int(start)])
                for start in (row["gold_start"], row["predicted_start"])
            )
            row["verdict"] = ("neither", "gold", "predicted", "both")[in_gold + 2 * predicted]
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return spanwise.evaluate(gold, pred, verdicts=path).judged

    truth, gold, pred = Task(10**6, np.random.default_rng(trials)).draw(0.9, 0.8)
    hits, visible = (truth & pred).sum(), (truth & (gold | pred)).sum()
    true = {"precision": hits / pred.sum(), "recall": hits / visible}
    true["F1"] = 2 * hits / (pred.sum() + visible)
    for documents in (40, 300):
        with tempfile.TemporaryDirectory() as scratch:
            found = [judged(documents, 100, n, Path(scratch, "v.csv")) for n in range(trials)]
        keys = {"precision": "precision_interval", "recall": "recall_interval", "F1": "interval"}
        held = (
            _share_holding([getattr(x, keys[name]) for x in found], true[name]) for name in true
        )
        case = (
            f"Intervals of judged precision, recall and F1: 100 verdicts on {documents} documents"
        )
        yield case, CONFIDENCE, min(held)


def articles(trials: int) -> Iterator[Row]:
    """Real errors: WikiGold's articles, drawn with replacement, stand for new test sets.

    It needs SPANWISE_CORPORA. Set SPANWISE_WIKIGOLD_PRED to stored predictions of the model, or
    else it runs.
    """
    if "SPANWISE_CORPORA" not in os.environ:
        return
    gold = spanwise.read(Path(os.environ["SPANWISE_CORPORA"], "wikigold", "wikigold.conll.txt"))
    stored = os.environ.get("SPANWISE_WIKIGOLD_PRED")
    pred = spanwise.read(stored) if stored else spanwise.predict("dslim/bert-base-NER", gold)
    whole, rng = spanwise.evaluate(gold, pred), np.random.default_rng(0)
    article = np.array([document.meta["document"] for document in gold])
    members = [np.flatnonzero(article == each) for each in np.unique(article)]
    sides = whole._scores.alignment().gold, whole._scores.alignment().pred
    parts = [[side.take(rows) for rows in members] for side in sides]
    found: dict[str | None, list] = {None: [], "none": []}
    for _ in range(trials):
        drawn = rng.integers(len(members), size=len(members))
        meta = [{"document": new} for new, old in enumerate(drawn) for _ in members[old]]
        sample = [_joined([own[old] for old in drawn], meta) for own in parts]
        for group_by, intervals in found.items():
            report = spanwise.evaluate(*sample, intervals=True, group_by=group_by)
            intervals.append(report["strict"].interval)
    case = f"Interval of F1: dslim/bert-base-NER on WikiGold's {len(members)} articles"
    yield case, CONFIDENCE, _share_holding(found[None], whole.f1)
    yield "The same with `--group-by none`", CONFIDENCE, _share_holding(found["none"], whole.f1)


def _joined(parts: list[spanwise.Corpus], meta: list[dict]) -> spanwise.Corpus:
    """The parts' spans end to end, without the texts, which would pair repeated sentences."""
    return spanwise.Corpus(np.arange(len(meta)), spanwise.Corpus.concat(parts).spans, meta=meta)


def bounds(trials: int) -> Iterator[Row]:
    yield from import_module("simulate_bounds").rates(4 * trials)


PARTS = {
    each.__name__: each
    for each in (
        scores,
        comparisons,
        detectors,
        training_runs,
        data_sets,
        agreement,
        surface,
        verdicts,
        articles,
        bounds,
    )
}


def main(trials: str = "1000", *parts: str) -> None:
    print("| Case | Stated | Measured |\n|---|---|---|")
    for part in parts or PARTS:
        for case, stated, measured in PARTS[part](int(trials)):
            print(f"| {case} | {100 * stated:g}% | {100 * measured:.1f}% |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
