"""How well `audit` and cleanlab rank the errors that later editions of two corpora corrected."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cleanlab.token_classification.rank import get_label_quality_scores

import spanwise

from harness import Row, corpora

Suspect = tuple[float, int, int, int]
"""A score, a document, a start and an end."""


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    if (folder := corpora()) is None:
        return
    conll, wnut = folder / "conll03-tags", folder / "wnut17"
    stored = np.load(conll / "bert-base-NER.probs.npz")
    arrays = np.split(stored["probs"].astype(float), np.cumsum(stored["lengths"])[:-1])
    bert = {"probabilities": arrays, "tag_names": stored["labels"].tolist()}
    editions = conll / "original.tags", conll / "conllpp.tags"
    first_tags = wnut / "emerging.test.first-tag", wnut / "emerging.test.annotated"
    ten, seven = sorted((conll / "systems").iterdir()), sorted((wnut / "submissions").iterdir())
    for case, (gold, corrected), systems, model in (
        ("CoNLL-2003, ten systems", editions, ten, {}),
        ("The same with BERT's probabilities (cleanlab on those)", editions, ten, bert),
        ("BERT's probabilities alone", editions, [], bert),
        ("WNUT-17's first tags, seven systems", first_tags, seven, {}),
    ):
        sites = corrected_sites(gold, corrected)
        found = spanwise.audit(gold, systems, **model).suspects
        own = average_precision([(s.score, s.document, s.start, s.end) for s in found], sites)
        peer = average_precision(by_cleanlab(gold, systems, **model), sites)
        yield Row(
            case,
            f"average precision {own:.3f} against {peer:.3f} for cleanlab",
            f"{own / peer:.2f}×",
        )


def corrected_sites(gold: Path, corrected: Path) -> dict[tuple[int, int], tuple[int, int]]:
    """For each token whose spans were corrected, the first token of that run of spans."""
    sites: dict[tuple[int, int], tuple[int, int]] = {}
    for doc, editions in enumerate(zip(spanwise.read(gold), spanwise.read(corrected), strict=True)):
        before, after = ({(s.start, s.end, s.label) for s in each.spans} for each in editions)
        for start, end, _ in sorted(before ^ after):
            site = sites.get((doc, start), (doc, start))
            sites |= {(doc, token): site for token in range(start, end)}
    return sites


def average_precision(
    suspects: list[Suspect], sites: dict[tuple[int, int], tuple[int, int]]
) -> float:
    """The mean over ten orders of the ties. A suspect on a place already seen is passed over."""
    figures = []
    for seed in range(10):
        shuffled = [suspects[at] for at in np.random.default_rng(seed).permutation(len(suspects))]
        seen, found, hits = set(), set(), []
        for _, doc, start, end in sorted(shuffled, key=lambda each: -each[0]):
            tokens = {(doc, token) for token in range(start, end)}
            touched = {sites[token] for token in tokens if token in sites}
            if seen.isdisjoint(tokens) and (not touched or touched - found):
                hits.append(bool(touched))
                found.update(touched)
                seen.update(tokens)
        ranks = np.flatnonzero(hits) + 1
        figures.append((np.arange(1, len(ranks) + 1) / ranks).sum() / len(set(sites.values())))
    return float(np.mean(figures))


def by_cleanlab(
    gold: Path, systems: list[Path], probabilities=None, tag_names=None
) -> list[Suspect]:
    """cleanlab scores tokens by a model's probabilities, or here by the systems' share of votes."""
    written, *votes = (
        [
            spanwise.to_tags(each.spans, int(size))
            for each, size in zip(corpus, corpus.tokens.counts, strict=True)
        ]
        for corpus in map(spanwise.read, [gold, *systems])
    )
    names = tag_names or sorted(
        {tag for side in (written, *votes) for tags in side for tag in tags}
    )
    if probabilities is None:
        one_hot = dict(zip(names, np.eye(len(names)), strict=True))
        probabilities = [
            np.mean([[one_hot[tag] for tag in tags] for tags in own], axis=0)
            for own in zip(*votes, strict=True)
        ]
    labels = [list(map(names.index, tags)) for tags in written]
    quality = get_label_quality_scores(labels, probabilities)[1]
    suspects = []
    for doc, own in enumerate(quality):
        # A run of tokens that the model disputes is one suspect, as an entity is for spanwise.
        disputed = np.argmax(probabilities[doc], axis=1) != labels[doc]
        run = np.cumsum(~disputed | ~np.append(False, disputed[:-1]))
        for tokens in np.split(np.arange(len(run)), np.flatnonzero(np.diff(run)) + 1):
            suspects.append((-min(own[at] for at in tokens), doc, tokens[0], tokens[-1] + 1))
    return suspects
