"""Blocks as plain text, Markdown and LaTeX. In each, users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from spanwise.core.text import printable
from spanwise.render.blocks import Block, Caption, Heading, Items, Paragraph, Table, Text, by_style

# An underscore inside a word, as in WORK_OF_ART, is no markup. The rest would make bare links.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MARKDOWN_STYLES = {"strong": "bold", "gold": "bold", "pred": "bold", "code": "code"}
_BLOCK_START = re.compile(r"^(\d*)([-+.)])(?=[- ]|$)")
_LATEX_ESCAPES = str.maketrans(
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
_LATEX_STYLES = {"strong": "textbf", "gold": "textbf", "pred": "textbf", "code": "texttt"}
_LATEX_SIZES = {80: "scriptsize", 54: "footnotesize"}
"""The type that fits a table into an article's margins, if it is over so many characters wide."""


def to_text(blocks: Sequence[Block]) -> str:
    """The blocks without colour or wrapping, which suits files and grep."""
    text = ""
    for block in blocks:
        if lines := _plain_lines(block):
            text += "\n".join(lines) + ("\n" if isinstance(block, (Heading, Caption)) else "\n\n")
    return text.rstrip("\n") + "\n"


def _plain(text: Text) -> str:
    return printable(text if isinstance(text, str) else "".join(run.text for run in by_style(text)))


def _plain_lines(block: Block) -> list[str]:
    """A block as lines of plain text; none if it has no such form."""
    if isinstance(block, (Heading, Caption, Paragraph)):
        return [_plain(block.text)]
    if isinstance(block, Items):
        return [f"- {_plain(item)}" for item in block.items]
    if not isinstance(block, Table):
        return []
    columns = [
        _padded(list(map(_plain, column)), block.is_right(index))
        for index, column in enumerate(zip(block.header, *block.rows, strict=True))
    ]
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return lines if any(block.header) else lines[2:]


def _padded(column: list[str], is_right: bool) -> list[str]:
    """The cells at one width, with a rule under the first."""
    widths = list(map(_width, column))
    most = max(widths)
    pad = str.rjust if is_right else str.ljust
    cells = [
        pad(cell, len(cell) + most - width) for cell, width in zip(column, widths, strict=True)
    ]
    return [cells[0], "-" * most, *cells[1:]]


def _width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Loading it would slow every short run.

    return cell_len(text)


def to_markdown(blocks: Sequence[Block]) -> str:
    """The blocks as GitHub-flavoured Markdown."""
    return "\n\n".join(filter(None, map(_markdown_block, blocks))) + "\n"


def _markdown_block(block: Block) -> str:
    """A block as Markdown; empty if it has no such form."""
    if isinstance(block, Heading):
        return f"{'####' if block.is_minor else '###'} {_markdown(block.text)}"
    if isinstance(block, (Caption, Paragraph)):
        return _markdown_line(block.text)
    if isinstance(block, Items):
        return "\n".join(f"- {_markdown_line(item)}" for item in block.items)
    if isinstance(block, Table):
        rule = ["---:" if block.is_right(index) else ":---" for index in range(len(block.header))]
        header, *rows = (
            [_markdown(cell, in_table=True) for cell in row] for row in (block.header, *block.rows)
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return ""


def _markdown_line(text: Text) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _markdown(text).lstrip())


def _markdown(text: Text, in_table: bool = False) -> str:
    """Text as Markdown, with markup escaped. Bold and code are kept where that is safe."""
    parts = []
    # Neighbours of one style are joined, or their delimiters would run together.
    marked = (run for run in by_style(text) if run.text)
    for style, group in groupby(marked, lambda run: _MARKDOWN_STYLES.get(run.style)):
        shown = printable("".join(run.text for run in group))
        if style == "code" and not in_table and not re.search("[`<>]|^ | $", shown):
            parts.append(f"`{shown}`")
            continue
        shown = _MARKUP.sub(r"\\\g<0>", shown).translate(_ENTITIES)
        is_bold = style == "bold" and shown[0].isalnum() and shown[-1].isalnum()
        parts.append(f"**{shown}**" if is_bold else shown)
    return "".join(parts)


def to_latex(blocks: Sequence[Block]) -> str:
    """The blocks as a LaTeX fragment. Tables need the booktabs package."""
    return "\n\n".join(filter(None, map(_latex_block, blocks))) + "\n"


def _latex_block(block: Block) -> str:
    """A block as LaTeX; empty if it has no such form."""
    if isinstance(block, Heading):
        return rf"\paragraph{{{_latex(block.text)}}}\mbox{{}}"
    if isinstance(block, (Caption, Paragraph)):
        return _latex(block.text)
    if isinstance(block, Items) and block.items:
        items = (rf"\item {_latex(item)}" for item in block.items)
        return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
    if isinstance(block, Table):
        columns = "".join(
            "r" if block.is_right(index) else "l" for index in range(len(block.header))
        )
        header, *rows = (
            " & ".join(map(_latex, row)) + r" \\" for row in (block.header, *block.rows)
        )
        top = [r"\toprule", header, r"\midrule"] if any(block.header) else [r"\toprule"]
        lines = [*top, *rows, r"\bottomrule"]
        table = "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])
        width = max(map(_width, _plain_lines(block)), default=0)
        for least, size in _LATEX_SIZES.items():
            if width > least:
                opening = rf"{{\noindent\{size}\setlength{{\tabcolsep}}{{2.5pt}}%"
                return f"{opening}\n{table}\\par}}"
        return table
    return ""


def _latex(text: Text) -> str:
    """Text as LaTeX, escaped and in its styles."""
    parts = []
    for raw, style, *_ in by_style(text):
        shown = re.sub("-(?=-)", "-{}", printable(raw).translate(_LATEX_ESCAPES))
        parts.append(rf"\{_LATEX_STYLES[style]}{{{shown}}}" if style in _LATEX_STYLES else shown)
    return "".join(parts)
