"""The tools whose records we know, and how to recognise each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats.records.groups import is_spacy_json
from spanwise.formats.records.layout import REPLY_KEYS, SPAN_KEYS, TAG_KEYS
from spanwise.formats.records.pipeline import is_pipeline_output
from spanwise.formats.records.spans import looks_like_span, span_keys
from spanwise.formats.records.values import describe

VERSION = 1
VERSION_KEY = "spanwise"
ANSWERS = ("accept", "reject", "ignore")

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Dialect:
    name: str
    keys: tuple[str, ...]
    """Where it keeps entities. Once the dialect is stated, no other key is read."""
    matches: Callable[[Record, Record], object]
    """Takes a record and its first span, if that is an object."""


def check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"the format version is {describe(version)}", f"Write {VERSION}.")
    if version > VERSION:
        raise InputError(
            f"this was written in version {version} of the format, and this spanwise reads up to "
            f"version {VERSION}",
            "Upgrade spanwise.",
        )


def _is_prodigy(record: Record, span: Record) -> bool:
    return "_input_hash" in record or str(record.get("answer")) in ANSWERS or "token_start" in span


def _is_doccano(record: Record, span: Record) -> bool:
    return "start_offset" in span or "Comments" in record or isinstance(record.get("label"), list)


def _is_presidio(record: Record, span: Record) -> bool:
    return "full_text" in record or ("entity_type" in span and "start" in span)


def _is_llm(record: Record, span: Record) -> bool:
    if span:
        keys = span_keys(tuple(span))
        return keys.start is None and keys.fragments is None
    return isinstance(record.get("entities"), (str, Mapping)) or (
        any(key in record for key in REPLY_KEYS) and not any(key in record for key in SPAN_KEYS)
    )


_OUTPUT = ("entities", "spans", "ner", *REPLY_KEYS)

# The first that matches is taken.
DIALECTS = (
    Dialect("jsonl", ("spans", "entities"), lambda record, span: VERSION_KEY in record),
    Dialect("label-studio", ("label", "ner"), lambda record, span: "annotation_id" in record),
    Dialect("prodigy", ("spans",), _is_prodigy),
    Dialect("presidio", ("spans", "analyzer_results", *_OUTPUT), _is_presidio),
    Dialect("transformers", _OUTPUT, lambda record, span: is_pipeline_output(span)),
    Dialect("gliner", ("ner", *_OUTPUT), lambda record, span: "tokenized_text" in record),
    Dialect("spacy-json", ("ents",), lambda record, span: is_spacy_json(record)),
    Dialect(
        "huggingface",
        (*TAG_KEYS, "labels", "ner"),
        lambda record, span: any(key in record for key in TAG_KEYS) and "text" not in record,
    ),
    Dialect("doccano", ("label", "labels", "entities", "annotations"), _is_doccano),
    Dialect("llm", (*SPAN_KEYS, *REPLY_KEYS), _is_llm),
)
BY_NAME = {dialect.name: dialect for dialect in DIALECTS}


def detect(record: Record) -> Dialect | None:
    """None for a record that shows no tool's marks."""
    lists = (value for value in record.values() if isinstance(value, list) and value)
    firsts = (items[0] for items in lists if isinstance(items[0], Mapping))
    span = next((item for item in firsts if "token_start" in item or looks_like_span(item)), {})
    return next((dialect for dialect in DIALECTS if dialect.matches(record, span)), None)
