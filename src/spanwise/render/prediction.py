"""What `spanwise predict` wrote."""

from __future__ import annotations

from collections.abc import Mapping

from spanwise.render.blocks import Block, Paragraph, Styled, Table


def prediction_blocks(output: str, documents: int, labels: Mapping[str, int]) -> list[Block]:
    counts = f"Documents: {documents:,}. Entities: {sum(labels.values()):,}. Written to "
    rows = [[label, f"{count:,}"] for label, count in labels.items()]
    table = [Table(["Label", "Predicted"], rows)] if rows else []
    return [Paragraph([counts, Styled(output, "code")]), *table]
