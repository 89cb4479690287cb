"""Span JSONL, the project's own format, and Prodigy's, which has the same shape."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.builder import CorpusBuilder, RawSpan


def add_record(
    builder: CorpusBuilder, record: Mapping[str, Any], line: int | None, where: str
) -> None:
    try:
        spans = [
            RawSpan(int(s["start"]), int(s["end"]), s["label"], s.get("score"), s.get("text"))
            for s in record.get("spans") or ()
        ]
        tokens = record.get("tokens")
        builder.add(
            record["text"],
            spans,
            token_offsets=None if tokens is None else [(t["start"], t["end"]) for t in tokens],
            id=record.get("id"),
            meta=record.get("meta"),
            line=line,
            excluded=record.get("answer", "accept") != "accept",
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"this is no span record ({error!r})", "See docs/formats.md.", where
        ) from error
