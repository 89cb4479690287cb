"""conlleval's counts, added up a block at a time, and its two forms of output."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from spanwise.compat._counts import count_entities
from spanwise.compat._warnings import warn
from spanwise.compat.conlleval._columns import Block, read_blocks, shown
from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.progress import report_progress
from spanwise.core.text import printable
from spanwise.core.tokens import OUTSIDE, Tag, Tagging
from spanwise.render.blocks import Paragraph
from spanwise.render.text import to_latex
from spanwise.tags.decode import decode
from spanwise.tags.parsing import has_affix
from spanwise.tags.schemes import ROLES

_CONTROL_CODE = re.compile("[\x00-\x1f\x7f]")
# After the \\ that ends a row, LaTeX reads [ and * as that command's argument.
_LATEX_MARKUP = re.compile(r"[\\&%$#{}~^]|^[\[*]")
_PREFIXES = {letter: letter for letter in ROLES if letter} | {"[": "S", "]": "S"}


def report(
    stream: IO[bytes],
    delimiter: str = " ",
    raw: bool = False,
    outside: str = "O",
    latex: bool = False,
) -> bytes:
    """What conlleval.pl prints for a binary file whose lines end in a gold and a predicted tag.

    The other arguments are its flags -d, -r, -o and -l.
    """
    name = printable(str(getattr(stream, "name", "the input"))).replace("<stdin>", "standard input")

    def where(line: int) -> str:
        return f"{name}, line {line}"

    tally = Tally(raw, outside, where)
    for block in read_blocks(stream, delimiter, where):
        tally.add(block)
        report_progress(f"Reading {name}", tally.tokens, None)
    tally.finish()
    return "".join(f"{line}\n" for line in (_latex if latex else _plain)(tally)).encode("latin-1")


def _percentages(correct: int, predicted: int, gold: int) -> list[str]:
    precision, recall = (100 * correct / total if total else 0 for total in (predicted, gold))
    f1 = 2 * precision * recall / (precision + recall) if correct else 0
    return [f"{each:6.2f}" for each in (precision, recall, f1)]


def _overall(tally: Tally) -> list[str]:
    return _percentages(tally.correct.total(), tally.predicted.total(), tally.gold.total())


def _by_type(tally: Tally) -> Iterator[tuple[str, list[str], int]]:
    """Each type's name, its scores as percentages, and its number of predicted phrases."""
    for label in sorted(tally.gold):
        gold, predicted = tally.gold[label], tally.predicted[label]
        name = _CONTROL_CODE.sub(lambda match: printable(match[0]), label)
        row = name, _percentages(tally.correct[label], predicted, gold), predicted
        # conlleval prints the row of phrases without a type once for each side that has any.
        yield from [row] * (2 if not label and gold and predicted else 1)


def _plain(tally: Tally) -> Iterator[str]:
    """The lines of the usual report: totals, overall scores, and a line for each type."""
    scores = "precision: {}%; recall: {}%; FB1: {}".format
    yield (
        f"processed {tally.tokens} tokens with {tally.gold.total()} phrases; "
        f"found: {tally.predicted.total()} phrases; correct: {tally.correct.total()}."
    )
    if tally.tokens:
        yield f"accuracy: {100 * tally.right_tags / tally.tokens:6.2f}%; {scores(*_overall(tally))}"
    for name, percentages, predicted in _by_type(tally):
        yield f"{name:>17}: {scores(*percentages)}  {predicted}"


def _latex_name(name: str) -> str:
    """A type's name for LaTeX: escaped if it holds markup, and otherwise as it is."""
    if _LATEX_MARKUP.search(name):
        # Other characters stand for bytes, which must stay as they are.
        return re.sub("[ -~]+", lambda part: to_latex([Paragraph(part[0])]).rstrip("\n"), name)
    if "_" in name:
        warn(r"As in conlleval, _ in a type is not escaped. LaTeX needs \_ in its place.")
    return name


def _latex(tally: Tally) -> list[str]:
    """The rows of the LaTeX table: a header, each type, and the overall scores."""
    row, rule = r"{:7} &  {}\% & {}\% & {} \\".format, r"\hline"
    lines = [r"        & Precision &  Recall  & F$_{\beta=1} \\" + rule]
    lines += [row(_latex_name(name), *percentages) for name, percentages, _ in _by_type(tally)]
    lines[-1] += rule
    return [*lines, row("Overall", *_overall(tally)) + rule]


class Tally:
    def __init__(self, raw: bool, outside: str, where: Callable[[int], str]) -> None:
        if not raw and has_affix(outside):
            warn(f"-o {quote(outside)} has no effect without -r, as in conlleval.")
            outside = "O"
        self._raw, self._where = raw, where
        self._outside = ("O", os.fsencode(outside).decode("latin-1"))
        self._code_of = {OUTSIDE: 0}
        self._unfinished = np.zeros((2, 0), np.int32)
        self.tokens = self.right_tags = 0
        self.correct: Counter[str] = Counter()
        self.predicted: Counter[str] = Counter()
        self.gold: Counter[str] = Counter()

    def add(self, block: Block) -> None:
        """Count a block's tokens and phrases. A phrase that may go on waits for the next block."""
        fields = [self._fields(text) for text in block.written]
        shared_code = {each: code for code, each in enumerate(fields)}
        same_as = np.array([shared_code[each] for each in fields])
        gold, pred = same_as.take(block.codes)
        self.tokens += len(gold) - block.breaks
        self.right_tags += int(np.count_nonzero(gold == pred)) - block.breaks

        tags = [self._tag(*each, block, code) for code, each in enumerate(fields)]
        lookup = [self._code_of.setdefault(tag, len(self._code_of)) for tag in tags]
        codes = np.hstack([self._unfinished, np.array(lookup, np.int32).take(block.codes)])
        # No phrase reaches past a line at which both sides are outside.
        outside = np.flatnonzero((codes[0] | codes[1]) == 0)
        cut = int(outside[-1]) if len(outside) else 0
        self._count(codes[:, :cut])
        self._unfinished = codes[:, cut:]

    def finish(self) -> None:
        self._count(self._unfinished)

    def _fields(self, text: str) -> tuple[str, str]:
        """The prefix and type as conlleval tells them apart."""
        if text in self._outside:
            return OUTSIDE
        prefix, _, label = (f"B-{text}" if self._raw else text).partition("-")
        # Perl takes the type 0 for none.
        return prefix, "" if label == "0" else label

    def _tag(self, prefix: str, label: str, block: Block, code: int) -> Tag:
        """The tag with this prefix and label. `block` and `code` say where an unknown prefix is."""
        if prefix in ("O", "o", "."):
            return OUTSIDE
        if prefix.upper() not in _PREFIXES:
            raise InputError(
                f"the tag {shown(block.written[code])} has no prefix such as B- or I-",
                "Use -r if the labels are raw, or -o if this one means no phrase.",
                self._where(block.line_of(code)),
            )
        return Tag(_PREFIXES[prefix.upper()], label)

    def _count(self, codes: Ints) -> None:
        """Add the phrases in two rows of tag codes, gold and predicted, to the totals."""
        tagging = Tagging(codes.ravel(), tuple(self._code_of))
        labels, *columns = count_entities(decode(tagging, np.arange(3) * codes.shape[1]), 1)
        for total, column in zip((self.correct, self.predicted, self.gold), columns, strict=True):
            total.update(dict(zip(labels, column.tolist(), strict=True)))
