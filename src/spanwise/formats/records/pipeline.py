"""The output of a transformers pipeline, whose tagged subwords have to be joined."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from statistics import fmean
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.spans import UNLOCATED
from spanwise.core.tokens import OUTSIDE, Tag
from spanwise.formats.builder import RawSpan
from spanwise.formats.records.spans import as_mapping, read_span
from spanwise.tags.parsing import parse_tags

_NUMBERED = re.compile(r"LABEL_([0-9]{1,9})")


def is_pipeline_output(item: Any) -> bool:
    is_object = type(item) is dict or isinstance(item, Mapping)
    return is_object and ("entity_group" in item or ("entity" in item and is_one_token(item)))


def is_one_token(item: Any) -> bool:
    """Whether this is the output of a pipeline that did not aggregate."""
    return (
        isinstance(item, Mapping)
        and "entity" in item
        and ("index" in item or ("word" in item and "start" in item))
    )


@lru_cache(maxsize=1024)
def _tag(written: str, names: tuple[str, ...] | None) -> Tag:
    if number := _NUMBERED.fullmatch(written):
        if int(number[1]) >= len(names or ()):
            raise InputError(
                f"the tag {quote(written)} is only a number, as the model's config names no labels",
                "List the tags in the order of their numbers with --tag-names.",
            )
        written = (names or ())[int(number[1])]
    return parse_tags([written], lambda index: "")[0]


def merge_tokens(
    items: list[Any], text: str | None, names: tuple[str, ...] | None
) -> list[RawSpan]:
    """Entities from tagged subwords, each with the mean of their scores."""
    runs: list[list[RawSpan]] = []
    last: Mapping[str, Any] = {}
    is_open = False
    for item in map(as_mapping, items):
        token = read_span(item, names)[0]
        tag = _tag(token.label, names)
        prefix, token = tag.prefix, token._replace(label=tag.label)
        if tag == OUTSIDE:
            is_open = False
            continue
        if not prefix and not is_one_token(item):
            prefix = "B"  # The pipeline has already joined this group's B- and I- pieces.
        same = bool(runs) and runs[-1][-1].label == token.label
        # Models trained with a word's tag on all its pieces repeat B- within the word.
        continues = (is_open and prefix not in ("B", "S", "U", "W")) or _is_later_piece(last, item)
        if same and last and continues and _follows(last, item, text):
            runs[-1].append(token)
        else:
            runs.append([token])
        last, is_open = item, prefix not in ("E", "L", "S", "U", "W")
    return list(map(_entity, runs))


def _is_later_piece(last: Mapping[str, Any], item: Mapping[str, Any]) -> bool:
    """Only WordPiece marks such pieces. Elsewhere a small letter that touches a letter is one."""
    before, word = str(last.get("word")), str(item.get("word"))
    touches = item.get("start") is not None and item["start"] == last.get("end")
    return word.startswith("##") or (touches and before[-1:].isalpha() and word[:1].islower())


def _follows(last: Mapping[str, Any], item: Mapping[str, Any], text: str | None) -> bool:
    """The pipeline leaves out tokens tagged O, so neighbours in its list may lie far apart."""
    if isinstance(last.get("index"), int) and isinstance(item.get("index"), int):
        return item["index"] == last["index"] + 1
    end, start = last.get("end"), item.get("start")
    if end is None or start is None or start < end:
        return False
    return start - end <= 1 if text is None else not text[end:start].strip()


def _entity(run: list[RawSpan]) -> RawSpan:
    scores = [token.score for token in run if token.score is not None]
    entity = run[0]._replace(end=run[-1].end, score=fmean(scores) if scores else None, text=None)
    if entity.start != UNLOCATED:
        return entity
    # A slow tokenizer gives no offsets.
    spelt = " ".join(token.text or "" for token in run).replace(" ##", "")
    return entity._replace(text=re.sub("[▁Ġ]", "", spelt).strip() or spelt)
