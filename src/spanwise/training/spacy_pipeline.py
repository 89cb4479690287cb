"""Tagging a corpus with a spaCy pipeline."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.progress import report_progress
from spanwise.core.spans import Spans
from spanwise.training.loading import encodable, failing_as

_PREFIX = "spacy:"
_GPU = re.compile(r"(?:cuda|gpu|mps)?:?(\d*)")


def is_pipeline(model: Any) -> bool:
    """Whether this is a loaded pipeline, or names one."""
    if isinstance(model, str):
        return model.startswith(_PREFIX)
    return hasattr(model, "pipe_names") and hasattr(model, "vocab")


def tag_with_spacy(
    model: Any, corpus: Corpus, span_group: str | None, device: Any, batch_size: int
) -> Corpus:
    """The corpus with the entities of a pipeline, which is loaded or given as spacy:NAME."""
    spacy = require("spacy", "spacy", "running a spaCy pipeline")
    if isinstance(model, str):
        nlp, name = _load(spacy, model, device), model
    elif device in (None, "cpu"):
        nlp, name = model, "spacy:{lang}_{name}-{version}".format_map(model.meta)
    else:
        remedy = "Leave the device out, and call spacy.require_gpu() before loading."
        raise InputError("a loaded spaCy pipeline cannot change its device", remedy)
    found = []
    docs = (_document(spacy, nlp, corpus, doc) for doc in range(len(corpus)))
    with failing_as("the pipeline failed on the text", "Check that it runs in spaCy itself.", name):
        for index, doc in enumerate(nlp.pipe(docs, batch_size=batch_size)):
            report_progress("Predicting", index, len(corpus))
            if doc.text != encodable(corpus.text(index) or ""):
                raise InputError(
                    "the pipeline changed this text, so its offsets would not fit",
                    "Use a tokenizer that keeps the text as it is.",
                    corpus.where(index),
                )
            found += [(index, *entity) for entity in _entities(doc, span_group, name)]
    owner, start, end, labels, scores = zip(*found, strict=True) if found else [()] * 5
    scored = not all(map(math.isnan, scores))
    spans = Spans.of(owner, start, end, labels, score=scores if scored else None)
    return replace(corpus, spans=spans, provenance={"model": name, "decode": "spacy"})


def _load(spacy: Any, model: str, device: Any) -> Any:
    """Load a spaCy pipeline by name or from a folder, onto the device if one is named."""
    if device is not None and str(device) != "cpu":
        remedy = "Use --device cpu, or install spaCy with GPU support."
        with failing_as(f"the device {str(device)!r} cannot be used", remedy):
            if not (gpu := _GPU.fullmatch(str(device))):
                raise ValueError("there is no such device")
            spacy.require_gpu(int(gpu[1] or 0))
    report_progress("Loading the model", 0, None)
    remedy = (
        "After spacy: give a folder from nlp.to_disk, or an installed pipeline "
        "(python -m spacy download NAME)."
    )
    with failing_as("the pipeline cannot be loaded", remedy, model):
        return spacy.load(model.removeprefix(_PREFIX))


def _document(spacy: Any, nlp: Any, corpus: Corpus, doc: int) -> Any:
    """The text, split at gold's tokens where there are some."""
    text, tokens = encodable(corpus.text(doc) or ""), corpus.tokens
    if tokens is None or tokens.start is None or tokens.end is None:
        return nlp.tokenizer(text)
    rows = tokens.rows_of(doc)
    cuts = sorted({0, len(text), *tokens.start[rows].tolist(), *tokens.end[rows].tolist()})
    words: list[str] = []
    spaces: list[bool] = []
    for start, end in pairwise(cuts):
        word = text[start:end]
        # spaCy keeps one space with the word before it, and makes a token of any more.
        last_can_take_space = words and not spaces[-1] and not words[-1].isspace()
        if word.startswith(" ") and last_can_take_space:
            spaces[-1], word = True, word[1:]
        if word:
            words.append(word)
            spaces.append(False)
    return spacy.tokens.Doc(nlp.vocab, words, spaces)


def _entities(doc: Any, span_group: str | None, name: str) -> list[tuple[int, int, str, float]]:
    """The named span group; else the entities, or the only group."""
    if span_group is None and doc.has_annotation("ENT_IOB"):
        spans, scores = doc.ents, None
    elif span_group in doc.spans or (span_group is None and len(doc.spans) == 1):
        spans = doc.spans[span_group or next(iter(doc.spans))]
        scores = spans.attrs.get("scores")
    else:
        lacking = "entities" if span_group is None else f"span group {span_group!r}"
        raise InputError(
            f"the pipeline sets no {lacking}",
            "Add an entity recognizer or ruler, or name a group that it sets with "
            "--pred-span-group. For a group in gold alone, use --gold-span-group.",
            name,
        )
    if scores is None or len(scores) != len(spans):
        scores = [math.nan] * len(spans)
    return [
        (span.start_char, span.end_char, span.label_, float(score))
        for span, score in zip(spans, scores, strict=True)
    ]
