"""One document's tokens, with gold and predicted tags lined up."""

from __future__ import annotations

from collections.abc import Sequence

from spanwise.analysis.errors.token_rows import TokenRow
from spanwise.render.blocks import Block, Heading, Style, Styled, Table, Text
from spanwise.render.score import OUTCOME_NAMES


def token_blocks(document: str | int, rows: Sequence[TokenRow], unit: str) -> list[Block]:
    in_tokens = unit == "token"
    cells: list[list[Text]] = [
        [
            Styled(str(row.start) if in_tokens else f"{row.start}:{row.end}", "dim"),
            _token(row.text),
            _tag(row.gold, row.gold_written, "gold"),
            _tag(row.predicted, row.predicted_written, "pred"),
            Styled(", ".join(OUTCOME_NAMES[kind] for kind in row.errors), "bad"),
        ]
        for row in rows
    ]
    header = ["Index" if in_tokens else "Characters", "Token", "Gold", "Predicted", "Error"]
    return [Heading(f"Document {document}"), Table(header, cells, "rl")]


def _token(text: str | None) -> Text:
    return Styled(text.replace(" ", "␣"), "dim") if text and text.isspace() else text or ""


def _tag(scored: str, written: str | None, style: Style) -> Text:
    tag = Styled(scored, "dim" if scored == "O" else style)
    # A bare label is scored with the prefix I, and only the outermost level's tag is kept.
    if written is None or scored.split(" | ")[0] in (written, f"I-{written}"):
        return tag
    return [tag, Styled(f" (written {written})", "dim")]
