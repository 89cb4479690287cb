"""Blocks as a LaTeX fragment. Tables need the booktabs package."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spanwise.core.text import printable
from spanwise.render.blocks import (
    Block,
    Caption,
    Heading,
    Items,
    Paragraph,
    Table,
    Text,
    joined_runs,
)

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After a line break or \item, these would be read as that command's argument.
        **{character: "{" + character + "}" for character in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_COMMANDS = {"strong": "textbf", "gold": "textbf", "pred": "textbf", "code": "texttt"}


def to_latex(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\paragraph{{{_inline(block.text)}}}\mbox{{}}"
    if isinstance(block, (Caption, Paragraph)):
        return _inline(block.text)
    if isinstance(block, Items) and block.items:
        items = (rf"\item {_inline(item)}" for item in block.items)
        return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
    if isinstance(block, Table):
        columns = "".join("lr"[block.is_right(index)] for index in range(len(block.header)))
        header, *rows = (
            " & ".join(map(_inline, row)) + r" \\" for row in (block.header, *block.rows)
        )
        top = [r"\toprule", header, r"\midrule"] if any(block.header) else [r"\toprule"]
        lines = [*top, *rows, r"\bottomrule"]
        return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])
    return ""


def _inline(text: Text) -> str:
    parts = []
    for raw, style, *_ in joined_runs(text):
        shown = re.sub("-(?=-)", "-{}", printable(raw).translate(_ESCAPES))
        parts.append(rf"\{_COMMANDS[style]}{{{shown}}}" if style in _COMMANDS else shown)
    return "".join(parts)
