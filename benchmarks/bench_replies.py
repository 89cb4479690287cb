"""A model's replies against merely parsing them, and one example at a time against nervaluate."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nervaluate
import numpy as np

import spanwise

from harness import Row, in_turns, parsing
from inputs import LABELS, tag_lists

WORDS = [f"W{'o' * (index % 5)}{index}x" for index in range(1000)]
FORMS = {
    "JSON": lambda items: json.dumps([{"text": text, "label": label} for text, label in items]),
    "lines": lambda items: "\n".join(f"{label}: {text}" for text, label in items) or "None",
}


def reply_files(folder: Path, documents: int, form: str) -> tuple[Path, Path]:
    """Documents of 20 words and about two entities. A tenth of the answers' items are wrong."""
    rng = np.random.default_rng(0)
    paths = folder / "reply-gold.jsonl", folder / "replies.jsonl"
    with paths[0].open("w") as gold, paths[1].open("w") as pred:
        for name, picks in enumerate(rng.integers(0, len(WORDS), (documents, 20)).tolist()):
            words, spans, items = [WORDS[pick] for pick in picks], [], []
            for first in (at for at in range(0, 20, 4) if picks[at] % 5 < 2):
                start, text = sum(map(len, words[:first])) + first, " ".join(words[first:][:2])
                label, chance = LABELS[picks[first] % 4], picks[first + 3]
                spans.append({"start": start, "end": start + len(text), "label": label})
                errors = [(text, "OTHER"), (words[first], label), ("Invented", label)]
                items.append(errors[chance % 3] if chance < 100 else (text, label))
            print(json.dumps({"id": name, "text": " ".join(words), "spans": spans}), file=gold)
            print(json.dumps({"id": name, "response": FORMS[form](items)}), file=pred)
    return paths


def files(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(100_000 * scale))
    for form in FORMS:
        paths = reply_files(scratch, documents, form)
        yield in_turns(
            f"{documents:,} replies as {form}",
            lambda paths=paths: spanwise.evaluate(*paths).to_dict(),
            "`json.loads`",
            parsing(*paths),
        )


def examples(scale: float, scratch: Path) -> Iterator[Row]:
    gold, pred = (side[:256] for side in tag_lists(10_000))
    scorer, pairs = spanwise.Scorer(LABELS), list(zip(gold, pred, strict=True))

    def peer(gold: list[list[str]], pred: list[list[str]]) -> object:
        return nervaluate.Evaluator(gold, pred, tags=list(LABELS), loader="list").evaluate()

    yield in_turns(
        "`Scorer`, 256 calls with one sentence of tags",
        lambda: [scorer(*pair) for pair in pairs],
        "nervaluate",
        lambda: [peer([a], [b]) for a, b in pairs],
        15,
    )
    batch = partial(scorer.batch, gold, pred)
    yield in_turns("`Scorer`, a batch of 256", batch, "nervaluate", partial(peer, gold, pred), 15)


CASES = {"files": files, "examples": examples}
