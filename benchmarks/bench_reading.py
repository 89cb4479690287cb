"""Reading and scoring each kind of file, against merely parsing it."""

from __future__ import annotations

import csv
import json
import os
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import spanwise

from harness import Row, Work, in_turns, parsing
from inputs import brat_folders, linked_files, names, span_files

TEXT = "Ada Marsh left Tarn Bank for good"
TAGS = ("B-PER", "I-PER", "O", "B-ORG", "I-ORG", "O", "O")


def _scoring(*paths: Path) -> Work:
    return lambda: spanwise.evaluate(*paths).to_dict()


def _jsonl(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(100_000 * scale))
    for case, paths in (
        (f"Span JSONL, {documents:,} documents", span_files(scratch, documents)),
        (
            f"Span JSONL, {3 * documents:,} spans with a `kb_id`",
            linked_files(scratch, 3 * documents),
        ),
    ):
        yield in_turns(case, _scoring(*paths), "`json.loads`", parsing(*paths))


def _pandas(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(60_000 * scale))
    gold, pred = (pd.read_json(path, lines=True) for path in span_files(scratch, documents))
    frame = gold.rename(columns={"spans": "gold"}).assign(pred=pred["spans"])
    table, lines = scratch / "frame.csv", scratch / "frame.jsonl"
    frame.to_csv(table)
    lines.write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    case = f"A CSV from pandas, {documents:,} documents with lists of spans"
    yield in_turns(case, _scoring(table), "`json.loads` on JSON Lines", parsing(lines))


def _tables(scale: float, scratch: Path) -> Iterator[Row]:
    documents = max(100, int(50_000 * scale))
    tokens = "".join(
        f'{{0}},"{word}",{tag}\n' for word, tag in zip(TEXT.split(), TAGS, strict=True)
    )
    for kind, header, rows in (
        ("token", "sentence,word,tag\n", tokens),
        ("span", "id,text,start,end,label\n", f"{{0}},{TEXT},0,9,PER\n{{0}},{TEXT},15,24,ORG\n"),
    ):
        path = scratch / f"{kind}s.csv"
        path.write_text(header + "".join(map(rows.format, range(documents))))
        floor = partial(_into_dicts, path, path)
        case = f"A CSV with a {kind} a row, {documents:,} documents"
        yield in_turns(case, _scoring(path, path), "`csv.reader`", floor, 2)


def _into_dicts(*paths: Path) -> None:
    for path in paths:
        with path.open(newline="") as file:
            _ = {row[1]: row[0] for row in csv.reader(file)}


def _brat(scale: float, scratch: Path) -> Iterator[Row]:
    files = max(400, int(100_000 * scale))
    folders = brat_folders(scratch, files)

    def read_bytes() -> None:
        for entry in (entry for folder in folders for entry in os.scandir(folder)):
            with open(entry.path, "rb") as file:
                file.read()

    case = f"{files:,} small brat files"
    yield in_turns(case, _scoring(*folders), "reading their bytes", read_bytes, 3)


def _catalogue(scale: float, scratch: Path) -> Iterator[Row]:
    """Loading is the time to link one mention; `--fuzzy` is held against RapidFuzz's own search."""
    from rapidfuzz import fuzz, process

    size, rng = max(2_000, int(500_000 * scale)), random.Random(0)
    known = names(size + size // 1000, rng)
    path = scratch / "catalogue.csv"
    path.write_text("id,name\n" + "".join(f"{at},{name}\n" for at, name in enumerate(known[:size])))
    # Half are misspelt names, and half are not in the catalogue.
    mentions = [f"{name[:3]}x{name[4:]}" for name in rng.sample(known[:size], size // 1000)]
    mentions += known[size:]

    def link(strings: list[str], fuzzy: float | None = None) -> None:
        records = [{"text": each, "spans": [(0, len(each), "X")]} for each in strings]
        spanwise.evaluate(records, records, link=path, fuzzy=fuzzy)

    case = f"Loading a catalogue of {size:,} names"
    floor = partial(_into_dicts, path)
    yield in_turns(case, partial(link, known[:1]), "`csv.reader` into a dict", floor)
    search = partial(process.extractOne, choices=known[:size], scorer=fuzz.ratio, score_cutoff=90)
    case = f"`--fuzzy 0.9`, {len(mentions):,} mentions, with loading"
    ours = partial(link, mentions, 0.9)
    yield in_turns(case, ours, "RapidFuzz's `extractOne`", lambda: list(map(search, mentions)), 1)


CASES = {
    "jsonl": _jsonl,
    "pandas": _pandas,
    "tables": _tables,
    "brat": _brat,
    "catalogue": _catalogue,
}
