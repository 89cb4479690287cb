"""Following changed and redacted text, against RapidFuzz's bare alignment of the same texts."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import spanwise

from harness import Row, best_time, ratio
from inputs import TAG_NAMES, tag_ids

LETTERS = np.array(list("etaoinshrdlcumwfgypbvk"))
DAMAGE = 0.05


def words(count: int, rng: np.random.Generator) -> list[str]:
    """Words whose frequencies fall off as a language's do."""
    lengths = 2 + np.log2(np.arange(1, 30_001)).astype(int) // 3 + rng.integers(0, 3, 30_000)
    vocabulary = np.array(["".join(rng.choice(LETTERS, length)) for length in lengths], object)
    weights = 1 / np.arange(3, len(vocabulary) + 3)
    return rng.choice(vocabulary, count, p=weights / weights.sum()).tolist()


def damaged(tokens: list[str], rng: np.random.Generator) -> list[str]:
    """A twentieth of the letters deleted, replaced or followed by another."""
    characters = np.array(list(" ".join(tokens)), object)
    hit = np.flatnonzero((rng.random(len(characters)) < DAMAGE) & (characters != " "))
    kind, letters = rng.integers(0, 3, len(hit)), rng.choice(LETTERS, len(hit)).astype(object)
    characters[hit] = np.choose(kind, [np.array("", object), letters, characters[hit] + letters])
    return [token or "x" for token in "".join(characters).split(" ")]


def column_files(scratch: Path, count: int) -> list[Path]:
    rng = np.random.default_rng(0)
    *tags, bounds = tag_ids(count)
    tokens, paths = words(count, rng), [scratch / "clean.txt", scratch / "damaged.txt"]
    for path, spelt, ids in zip(paths, (tokens, damaged(tokens, rng)), tags, strict=True):
        lines = np.array(spelt, object) + np.array([f" {tag}\n" for tag in TAG_NAMES], object)[ids]
        lines[bounds[1:] - 1] += "\n"
        path.write_text("".join(lines))
    return paths


def one_document(size: int, period: int | None, loses: bool) -> tuple[list[dict], list[dict]]:
    """Gold and predictions of about `size` characters, with a span on every tenth word."""
    rng, count = np.random.default_rng(1), size // 6
    tokens = words(period or count, rng)
    tokens = (tokens * (count // len(tokens) + 1))[:count]
    is_kept = np.ones(count, bool)
    is_kept[count // 3 : count // 3 + count // 50 * 10] = not loses

    def record(spelt: list[str], rows: np.ndarray) -> list[dict]:
        spelt = [spelt[row] for row in rows]
        starts = np.cumsum([0, *(len(token) + 1 for token in spelt)]).tolist()
        marked = np.flatnonzero(rows % 10 == 0).tolist()
        spans = [{"start": starts[at], "end": starts[at + 1] - 1, "label": "X"} for at in marked]
        return [{"text": " ".join(spelt), "spans": spans}]

    return record(tokens, np.arange(count)), record(damaged(tokens, rng), np.flatnonzero(is_kept))


def _bare_time(originals: list[str], changed: list[str]) -> float:
    return best_time(lambda: list(map(Levenshtein.opcodes, originals, changed)), 1)


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    count = int(1_000_000 * scale)
    files = column_files(scratch, count)
    ours = best_time(partial(spanwise.evaluate, *files, align_text=True))
    texts = ([each.text for each in spanwise.read(path)] for path in files)
    case = f"`--align-text`, {count:,} tokens with 5% damage"
    yield ratio(case, ours, "RapidFuzz's `opcodes`", _bare_time(*texts))

    size = int(500_000 * scale)
    for kind, period, loses in (
        ("of running text", None, False),
        ("that repeats one sentence and loses a fifth", 20, True),
    ):
        gold, pred = one_document(size, period, loses)
        ours = best_time(partial(spanwise.evaluate, gold, pred, align_text=True))
        case = f"`--align-text`, one document of {size / 1e6:g} MB {kind}"
        bare = _bare_time([gold[0]["text"]], [pred[0]["text"]])
        yield ratio(case, ours, "RapidFuzz's `opcodes`", bare)

    gold = one_document(size, None, False)[0]
    for style, replacement in (("placeholders", "<X>"), ("surrogates", "Qujz")):
        tokens = gold[0]["text"].split(" ")
        tokens[::10] = [replacement] * len(tokens[::10])
        redacted = [" ".join(tokens)]
        ours = best_time(partial(spanwise.evaluate_pii, gold, redacted=redacted), 2)
        case = f"`pii --redacted`, one document of {size / 1e6:g} MB with {style}"
        yield ratio(case, ours, "RapidFuzz's `opcodes`", _bare_time([gold[0]["text"]], redacted))
