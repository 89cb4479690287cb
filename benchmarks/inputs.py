"""Seeded, made-up inputs for the benchmarks."""

from __future__ import annotations

import json
import random
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np

LABELS = ("LOC", "MISC", "ORG", "PER")
TAG_NAMES = ("O", *(f"{prefix}-{label}" for label in LABELS for prefix in "BI"))
WORDS = [f"w{'o' * (index % 5)}{index}" for index in range(1000)]
SYLLABLES = [a + b + c for a in "bcdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "s")]
_TOKENS_A_DOCUMENT = 20


@cache
def tag_ids(tokens: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gold ids, predicted ids and sentence bounds.

    Sentences have about 20 tokens, a sixth of tokens lie in entities, and 3% of the predicted tags
    are replaced by another tag.
    """
    rng = np.random.default_rng(seed)
    bounds = np.cumsum(np.append(0, rng.integers(5, 36, tokens // 5 + 1)))
    bounds = np.append(bounds[bounds < tokens], tokens)
    gold = np.where(rng.random(tokens) < 0.11, 1 + 2 * rng.integers(0, 4, tokens), 0)
    may_continue = (gold == 0) & (rng.random(tokens) < 0.42)
    may_continue[bounds[:-1]] = False
    for _ in range(3):
        rows = np.flatnonzero(may_continue[1:] & (gold[1:] == 0) & (gold[:-1] > 0)) + 1
        gold[rows] = gold[rows - 1] + gold[rows - 1] % 2
    corrupted = rng.random(tokens) < 0.03
    pred = (gold + corrupted * rng.integers(1, len(TAG_NAMES), tokens)) % len(TAG_NAMES)
    return gold, pred, bounds


def tag_lists(tokens: int) -> tuple[list[list[str]], list[list[str]]]:
    *sides, bounds = tag_ids(tokens)
    gold, pred = (
        [row.tolist() for row in np.split(np.array(TAG_NAMES, object)[ids], bounds[1:-1])]
        for ids in sides
    )
    return gold, pred


def column_file(folder: Path, tokens: int, seed: int = 0) -> Path:
    """A file of token, gold and predicted tag, written a million tokens at a time."""
    path = folder / f"columns-{tokens}-{seed}.txt"
    if path.exists():
        return path
    words = np.array([f"w{'o' * (index % 5)}{index} " for index in range(1000)], object)
    pairs = np.array([[f"{gold} {pred}\n" for pred in TAG_NAMES] for gold in TAG_NAMES], object)
    with path.open("w") as file:
        for part, done in enumerate(range(0, tokens, 10**6)):
            gold, pred, bounds = tag_ids.__wrapped__(min(10**6, tokens - done), 1000 * seed + part)
            lines = np.random.default_rng(part).choice(words, len(gold)) + pairs[gold, pred]
            lines[bounds[1:] - 1] += "\n"
            file.write("".join(lines))
    return path


def span_files(folder: Path, documents: int) -> tuple[Path, Path]:
    """Documents of 20 words and about two entities; a tenth of the predictions are wrong."""
    rng = np.random.default_rng(0)
    paths = folder / f"gold-{documents}.jsonl", folder / f"pred-{documents}.jsonl"
    with paths[0].open("w") as gold, paths[1].open("w") as pred:
        for name, picks in enumerate(rng.integers(0, len(WORDS), (documents, 20)).tolist()):
            words = [WORDS[pick] for pick in picks]
            spans, guesses = [], []
            for first in range(0, 20, 4):
                if picks[first] % 5 < 2:
                    start = sum(map(len, words[:first])) + first
                    end = start + len(" ".join(words[first : first + 2]))
                    spans.append({"start": start, "end": end, "label": LABELS[picks[first] % 4]})
                    chance = picks[first + 3]
                    errors = [{"label": "OTHER"}, {"end": start + len(words[first])}]
                    error = errors[chance % 2] if chance < 100 else {}
                    guesses.append({**spans[-1], "score": chance / 1000, **error})
            for file, marked in ((gold, spans), (pred, guesses)):
                print(json.dumps({"id": name, "text": " ".join(words), "spans": marked}), file=file)
    return paths


def names(count: int, rng: random.Random) -> list[str]:
    """Distinct names of two to four words, some words being far commoner than others."""
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 3))).title() for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(10, len(words) + 10)))
    found: dict[str, None] = {}
    while len(found) < count:
        found[" ".join(rng.choices(words, cum_weights=weights, k=rng.randint(2, 4)))] = None
    return list(found)


def linked_files(folder: Path, mentions: int) -> list[Path]:
    """Ten mentions a document, of a tenth as many entries. A fifth of the predictions are wrong."""
    rng = random.Random(0)
    entries = names(mentions // 10, rng)
    weights = list(accumulate(1 / rank for rank in range(10, len(entries) + 10)))
    paths = [folder / f"linked-{side}-{mentions}.jsonl" for side in ("gold", "pred")]
    with paths[0].open("w") as gold, paths[1].open("w") as pred:
        for number in range(mentions // 10):
            text, spans = "", []
            for entry in rng.choices(range(len(entries)), cum_weights=weights, k=10):
                text += " and then we saw "
                place = {"start": len(text), "end": len(text := text + entries[entry])}
                spans.append(
                    place | {"label": LABELS[entry % 4], "kb_id": f"Q{entry}", "state": "a"}
                )
            guesses = [
                span | rng.choice(changes) if rng.random() < 0.2 else span
                for span in spans
                for changes in [
                    [{"end": span["end"] - 1}, {"kb_id": span["kb_id"] + "0"}, {"state": "b"}]
                ]
            ]
            for file, own in ((gold, spans), (pred, guesses)):
                print(json.dumps({"id": number, "text": text, "spans": own}), file=file)
    return paths


def labelled_files(folder: Path, documents: int, labels: int) -> list[Path]:
    """Gold and two systems as span JSONL. Only the labels depend on their number."""
    rng = np.random.default_rng(0)
    gold = rng.random((documents, 5))
    paths = []
    for side, share in enumerate((0, 0.1, 0.2)):
        relabelled, shortened, missed = rng.random((3, *gold.shape)) < share / 2
        drawn = (np.where(relabelled, rng.random(gold.shape), gold) * labels).astype(int).tolist()
        paths.append(folder / f"labels-{labels}-{documents}-{side}.jsonl")
        with paths[-1].open("w") as file:
            for doc, row in enumerate(drawn):
                spans = [
                    {
                        "start": 18 * at,
                        "end": 18 * at + (7 if shortened[doc, at] else 13),
                        "label": f"L{label}",
                        **({"score": round(float(rng.random()), 3)} if side else {}),
                    }
                    for at, label in enumerate(row)
                    if not missed[doc, at]
                ]
                text = "".join(f"N{5 * doc + at:06x} Smith and " for at in range(5))
                print(json.dumps({"id": doc, "text": text, "spans": spans}), file=file)
    return paths


def tagged_files(folder: Path, documents: int, count: int) -> list[Path]:
    """Gold, then `count` column files that each replace 2 to 6% of its tags."""
    gold, _, bounds = tag_ids(_TOKENS_A_DOCUMENT * documents)
    rng, paths = np.random.default_rng(0), []
    words = rng.choice(np.array([f"w{index} " for index in range(1000)], object), len(gold))
    tags = np.array([f"{tag}\n" for tag in TAG_NAMES], object)
    for index in range(count + 1):
        share = index and 0.02 + 0.04 * index / count
        lines = words + tags[np.where(rng.random(len(gold)) < share, rng.permutation(gold), gold)]
        lines[bounds[1:] - 1] += "\n"
        paths.append(folder / f"tagged-{documents}-{count}-{index}.txt")
        paths[-1].write_text("".join(lines))
    return paths


def brat_folders(folder: Path, files: int) -> list[Path]:
    """Gold and predictions, with a text and its annotations for each document on each side."""
    folders = [folder / f"brat-{files}-{side}" for side in ("gold", "pred")]
    for is_pred, each in enumerate(folders):
        each.mkdir()
        for doc in range(files // 4):
            name = f"N{doc % 9973:04} Smith"
            label = "ORG" if is_pred and doc % 10 == 0 else "LOC"
            (each / f"{doc}.txt").write_text(f"{name} went to Paris on a day in May.\n")
            (each / f"{doc}.ann").write_text(f"T1\tPER 0 11\t{name}\nT2\t{label} 20 25\tParis\n")
    return folders
