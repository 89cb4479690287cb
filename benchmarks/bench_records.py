"""Span JSONL against merely parsing it, and how reading and locating strings scale."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import spanwise

from harness import LABELS, Row, best_time, within

WORDS = [f"w{'o' * (index % 5)}{index}" for index in range(1000)]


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


def parse(*paths: Path) -> None:
    for path in paths:
        with path.open() as file:
            for line in file:
                json.loads(line)


def score_strings(size: int) -> float:
    """Seconds for one document of `size` words, a tenth of them listed as strings."""
    words = [f"w{index % (size // 4)}" for index in range(size)]
    gold = [{"text": " ".join(words), "spans": []}]
    pred = [{"entities": [[word, "X"] for word in words[::10]]}]
    return best_time(lambda: spanwise.evaluate(gold, pred), 3)


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(100_000 * scale))
    paths, small = span_files(scratch, documents), span_files(scratch, documents // 10)
    ours = best_time(lambda: spanwise.evaluate(*paths).to_dict())
    case = f"{documents:,} span JSONL documents a side"
    yield within(case, ours, "json.loads alone", best_time(lambda: parse(*paths)), 2)
    tenth = best_time(lambda: spanwise.evaluate(*small).to_dict())
    yield within(case, ours, "a tenth of them", tenth, 15)
    words = 2 * documents
    case = f"Strings located in one document of {words:,} words"
    yield within(case, score_strings(words), "a tenth of it", score_strings(words // 10), 15)
