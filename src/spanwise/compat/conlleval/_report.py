"""conlleval's two forms of output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO

from spanwise.compat._warnings import warn
from spanwise.compat.conlleval._columns import read_blocks
from spanwise.compat.conlleval._tally import Tally
from spanwise.core.progress import report_progress
from spanwise.core.text import printable
from spanwise.render.blocks import Paragraph
from spanwise.render.text import to_latex

_CONTROL_CODE = re.compile("[\x00-\x1f\x7f]")
# After the \\ that ends a row, LaTeX reads [ and * as that command's argument.
_LATEX_MARKUP = re.compile(r"[\\&%$#{}~^]|^[\[*]")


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
