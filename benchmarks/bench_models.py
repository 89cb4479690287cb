"""Padded integer arrays against the usual seqeval recipe, and Viterbi against pytorch-crf."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from seqeval.metrics import classification_report

import spanwise

from harness import Row, best_time, ratio
from inputs import TAG_NAMES, tag_ids

WIDTH = 64


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    yield from _padded_arrays(int(1_000_000 * scale))
    yield _viterbi(int(100_000 * scale), TAG_NAMES, batch_size=32)
    many = ["O", *(f"{prefix}-TYPE{label}" for label in range(18) for prefix in "BILU")]
    yield _viterbi(int(100_000 * scale), many, batch_size=32)


def _padded_arrays(tokens: int) -> Iterator[Row]:
    *sides, bounds = tag_ids(tokens)
    # The first position stands for [CLS].
    position = np.arange(WIDTH) - 1
    counts = (position >= 0) & (position < np.diff(bounds)[:, None])
    gold, pred = np.full(counts.shape, -100), np.zeros(counts.shape, np.int64)
    gold[counts], pred[counts] = sides

    def usual_recipe() -> dict:
        as_strings = [
            [
                [TAG_NAMES[tag] for tag, label in zip(row, labels, strict=True) if label != -100]
                for row, labels in zip(side, gold, strict=True)
            ]
            for side in (gold, pred)
        ]
        return classification_report(*as_strings, output_dict=True)

    results = []
    theirs = best_time(lambda: results.append(usual_recipe()), 1)
    f1 = spanwise.evaluate(gold, pred, tag_names=TAG_NAMES).f1
    assert abs(f1 - results[0]["micro avg"]["f1-score"]) < 1e-9
    ours = best_time(lambda: spanwise.evaluate(gold, pred, tag_names=TAG_NAMES).to_dict())
    peer = "lists and seqeval's classification_report"
    yield ratio(f"{tokens:,} tokens as padded integer arrays", ours, peer, theirs)


def _viterbi(tokens: int, names: list[str] | tuple[str, ...], batch_size: int) -> Row:
    import torch
    from torchcrf import CRF

    torch.manual_seed(0)
    crf = CRF(len(names), batch_first=True)
    learned = {
        "transitions": crf.transitions,
        "start": crf.start_transitions,
        "end": crf.end_transitions,
    }
    for scores, legal in zip(learned.values(), spanwise.allowed_transitions(names), strict=True):
        scores.data[~torch.from_numpy(legal)] = -1e4
    batches = []
    for lengths in torch.from_numpy(np.diff(tag_ids(tokens)[2])).split(batch_size):
        mask = torch.arange(int(lengths.max())) < lengths[:, None]
        batches.append((torch.randn(*mask.shape, len(names)), mask))

    def decode() -> list:
        return [spanwise.viterbi(scores, names, mask=mask, **learned) for scores, mask in batches]

    with torch.no_grad():
        assert [row[row >= 0].tolist() for row in decode()[0]] == crf.decode(*batches[0])
        theirs = best_time(lambda: [crf.decode(*batch) for batch in batches], 3)
    case = f"Viterbi, {tokens:,} tokens, {len(names)} tags, batches of {batch_size:,}"
    return ratio(case, best_time(decode, 3), "pytorch-crf", theirs)
