"""Tagging a corpus with a Hugging Face token classifier."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Floats, Ints, owners
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.progress import report_progress
from spanwise.core.text import listing
from spanwise.tags.padded import filler_notice
from spanwise.tags.tagset import TagSet, are_unnamed
from spanwise.training.loading import Classifier, first_line, torch_module, usable_device
from spanwise.training.splitter import Splitter, Window, by_length, cut_windows
from spanwise.training.word_tags import WordTags, word_probabilities
from spanwise.training.words import Words

# Further digits are noise from 32-bit logits, and would show in every chosen threshold.
_SCORE_DECIMALS = 6
_USUAL_LIMIT = 512
# A tokenizer that does not know its model's limit says 1e30.
_NO_LIMIT = 10**9


def tag_with_classifier(
    classifier: Classifier,
    corpus: Corpus,
    options: Options,
    *,
    device: Any,
    decode: str,
    subword: str,
    batch_size: int,
) -> Corpus:
    """The corpus with the model's spans. Its tags stay with it, so that `repair` still applies."""
    tagset = _tagset(classifier, options)
    provenance = {"model": classifier.name, "decode": decode, "subword": subword}
    corpus = replace(corpus, provenance=provenance).noting(*classifier.notices)
    if not len(corpus):
        return corpus
    splitter = Splitter(classifier.tokenizer)
    ids, bounds, words = splitter.split(corpus)
    size = _length_limit(classifier) - splitter.before - splitter.after
    if size < 1:
        raise InputError(
            "the length limit leaves no room for text",
            "Correct the tokenizer's model_max_length.",
            classifier.name,
        )
    windows = list(cut_windows(bounds, words.first_pieces, size))
    logits = np.zeros((len(ids), len(tagset)), np.float32)
    with _ready(classifier.model, device):
        done, total = 0, sum(window.end - window.start for window in windows)
        for batch in by_length(windows, batch_size):
            report_progress("Predicting", done, total)
            output = _forward(classifier, splitter, ids, batch, len(tagset))
            for row, (start, end, keep_start, keep_end) in zip(output, batch, strict=True):
                logits[keep_start:keep_end] = row[keep_start - start : keep_end - start]
                done += end - start

    probabilities = word_probabilities(logits, words, subword)
    scheme = tagset.scheme_shown_by(probabilities.argmax(axis=1), words.seen_bounds)
    chosen = WordTags.choose(words, tagset, scheme, probabilities, decode)
    guessed = Notice(
        "model_scheme_guessed",
        int(scheme != tagset.usual_scheme),
        f"The model's output looks like {scheme}, and is read so.",
        f"If the model was trained on {tagset.usual_scheme}, say so with --pred-scheme.",
        level="warning",
    )
    spans = chosen.character_spans()
    tagged = replace(
        corpus,
        spans=replace(spans, score=spans.column("score").round(_SCORE_DECIMALS)),
        tokens=words.tokens,
        tagging=tagset.tagging(chosen.of_all_words()),
        scheme=scheme.name,
    )
    notices = guessed, filler_notice(chosen.ids, tagset.names), _dropped(tagged, words)
    return tagged.noting(*merge_notices(notices))


def _tagset(classifier: Classifier, options: Options) -> TagSet:
    id2label = classifier.model.config.id2label
    names = tuple(str(id2label[key]) for key in sorted(id2label, key=int))
    # Names that were given for both sides are gold's, unless the model has none of its own.
    given = options.pred.tag_names or ()
    if are_unnamed(names) or (given and given != options.gold.tag_names):
        if len(given) != len(names):
            raise InputError(
                f"the model has {len(names)} tags ({listing(names, 2)}), and {len(given)} names "
                "were given for them",
                "Name them all, in order, with --pred-tag-names, or in the model's id2label.",
                classifier.name,
            )
        names = given
    try:
        return TagSet.of(names, options.pred.scheme)
    except InputError as error:
        remedy = "The model's id2label must hold tags. For gold's scheme, use --gold-scheme."
        raise InputError(error.cause, remedy, classifier.name) from None


def _length_limit(classifier: Classifier) -> int:
    """How many pieces the model can read at once, special tokens included."""
    model = classifier.model
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    embeddings = getattr(getattr(model, "base_model", None), "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    # RoBERTa and its kin count positions from after the padding index.
    limits = (
        positions - (0 if padding is None else padding + 1),
        classifier.tokenizer.model_max_length,
    )
    return int(min((each for each in limits if 0 < each < _NO_LIMIT), default=_USUAL_LIMIT))


@contextmanager
def _ready(model: Any, device: Any) -> Iterator[None]:
    """The model on the device and without dropout; afterwards it is as the user had it."""
    home = next(model.parameters()).device
    target = home if device is None else usable_device(device)
    training = [module for module in model.modules() if module.training]
    try:
        model.eval()
        if target != home:
            model.to(target)
        yield
    finally:
        if target != home:
            model.to(home)
        for module in training:
            module.training = True


def _forward(
    classifier: Classifier, splitter: Splitter, ids: Ints, batch: list[Window], tags: int
) -> Floats:
    """Each window's logits, from its first piece on."""
    torch, model = torch_module(), classifier.model
    inputs = splitter.inputs([ids[window.start : window.end] for window in batch])
    device = next(model.parameters()).device
    try:
        with torch.no_grad():
            output = model(
                **{name: torch.as_tensor(x, device=device) for name, x in inputs.items()}
            )
    except Exception as error:  # Out of memory, a foreign tokenizer, a model that needs images...
        raise InputError(
            f"the model failed on the text ({first_line(error)})",
            "If memory ran out, lower --batch-size. Otherwise check that the tokenizer is the "
            "model's own, and that the model needs nothing but text.",
            classifier.name,
        ) from error
    logits = output[0] if isinstance(output, tuple) else getattr(output, "logits", output)
    if tuple(getattr(logits, "shape", ())) != (*inputs["input_ids"].shape, tags):
        raise InputError(
            f"the model does not give {tags} tag scores for each piece",
            "Load it with AutoModelForTokenClassification.",
            classifier.name,
        )
    return logits[:, splitter.before :].float().cpu().numpy()


def _dropped(corpus: Corpus, words: Words) -> Notice:
    """A warning of the tokens that are not blank, and that the model never saw."""
    tokens = words.tokens
    assert tokens.start is not None and tokens.end is not None
    rows = np.setdiff1d(np.arange(len(tokens)), words.seen, assume_unique=True)
    docs = owners(tokens.bounds, rows)
    places = zip(docs.tolist(), tokens.start[rows].tolist(), tokens.end[rows].tolist(), strict=True)
    dropped = [doc for doc, start, end in places if (corpus.text(doc) or "")[start:end].strip()]
    summary = f"The tokenizer drops {how_many('token')}, read as O unless inside an entity."
    return Notice.of_rows("words_without_pieces", summary, corpus.where, dropped, level="warning")
