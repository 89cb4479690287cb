"""Ten times the input should cost about ten times the time, in each text format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import spanwise

from harness import Row, best_time, within

DOCUMENTS = 2_000
TEXT = "Ada Marsh left Tarn Bank for good"
TAGS = ("B-PER", "I-PER", "O", "B-ORG", "I-ORG", "O", "O")
TOKENS = list(enumerate(zip(TEXT.split(), TAGS, strict=True), 1))


def _rows(template: str, doc: int) -> str:
    return "".join(template.format(doc=doc, n=n, word=word, tag=tag) for n, (word, tag) in TOKENS)


def _webanno(doc: int) -> str:
    return f"\n#Text=Ada\n{doc + 1}-1\t{4 * doc}-{4 * doc + 3}\tAda\tPER\n"


# Each format's head, and its text for one document or sentence.
FORMATS: dict[str, tuple[str, Callable[[int], str]]] = {
    "columns": ("", lambda doc: _rows("{word}\t{tag}\n", doc) + "\n"),
    "quoted CSV": ("sentence,word,tag\n", partial(_rows, '{doc},"{word}",{tag}\n')),
    "CSV of spans": ("id,text,start,end,label\n", lambda doc: f"{doc},{TEXT},0,9,PER\n"),
    "CoNLL-U": ("", lambda doc: _rows("{n}\t{word}" + "\t_" * 7 + "\tNER={tag}\n", doc) + "\n"),
    "PubTator": ("", lambda doc: f"{doc}|t|{TEXT}\n{doc}|a|\n{doc}\t0\t3\tAda\tPER\n\n"),
    "WebAnno": ("#FORMAT=WebAnno TSV 3.3\n#T_SP=NamedEntity|value\n\n", _webanno),
    "brat": ("", lambda doc: f"T{doc}\tPER {4 * doc} {4 * doc + 3}\tAda\n"),
}


def measure(scale: float, scratch: Path) -> Iterator[Row]:
    small = max(10, round(DOCUMENTS * scale))
    for name, (head, document) in FORMATS.items():
        path, times = scratch / f"{name}.data", []
        for size in (small, 10 * small):
            path.write_text(head + "".join(map(document, range(size))))
            if name == "brat":
                path.with_suffix(".txt").write_text("Ada " * size)
            times.append(best_time(partial(spanwise.check, path), 3))
        yield within(f"Checking {name}, ten times the input", times[1], "a tenth", times[0], 15)
