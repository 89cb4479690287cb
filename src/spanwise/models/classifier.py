"""Tagging a corpus with a Hugging Face token classifier."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Floats, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.progress import report_progress
from spanwise.core.text import listing
from spanwise.formats.padded import filler_notice
from spanwise.models.loading import Classifier, first_line, torch_module, usable_device
from spanwise.models.splitter import Splitter
from spanwise.models.windows import Window, by_length, cut_windows
from spanwise.tags.subwords import WordTags, word_probabilities
from spanwise.tags.tagset import TagSet
from spanwise.tags.words import Words

_UNNAMED = re.compile(r"LABEL_\d+")
_USUAL_LIMIT = 512
# A tokenizer that does not know its model's limit says 1e30.
_NO_LIMIT = 10**9


def tag_with_classifier(
    classifier: Classifier,
    corpus: Corpus,
    options: ReadOptions,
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
    size = _length_limit(classifier) - len(splitter.before) - len(splitter.after)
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
        f"Models whose output looks like {scheme}, and is read so",
        f"If the model was trained on {tagset.usual_scheme}, say so with --pred-scheme.",
    )
    tagged = replace(
        corpus,
        spans=chosen.character_spans(),
        tokens=words.tokens,
        tagging=tagset.tagging(chosen.of_all_words()),
        scheme=scheme.name,
    )
    return tagged.noting(guessed, filler_notice(chosen.ids, tagset.names), _unseen(tagged, words))


def _tagset(classifier: Classifier, options: ReadOptions) -> TagSet:
    id2label = classifier.model.config.id2label
    names = tuple(str(id2label[key]) for key in sorted(id2label, key=int))
    if all(map(_UNNAMED.fullmatch, names)):
        if len(options.tag_names or ()) != len(names):
            raise InputError(
                f"the model's {len(names)} tags have no names ({listing(names, 2)})",
                "Name them all, in order, with --pred-tag-names, or in the model's id2label.",
                classifier.name,
            )
        names = options.tag_names or ()
    try:
        return TagSet.of(names, options.scheme)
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
    rows = [[*splitter.before, *ids[w.start : w.end].tolist(), *splitter.after] for w in batch]
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.full(mask.shape, classifier.tokenizer.pad_token_id or 0)
    padded[mask] = np.concatenate(rows)
    device = next(model.parameters()).device
    try:
        with torch.no_grad():
            output = model(
                input_ids=torch.as_tensor(padded, device=device),
                attention_mask=torch.as_tensor(mask, device=device).long(),
            )
    except Exception as error:  # Out of memory, a foreign tokenizer, a model that needs images...
        raise InputError(
            f"the model failed on the text ({first_line(error)})",
            "If memory ran out, lower --batch-size. Otherwise check that the tokenizer is the "
            "model's own, and that the model needs nothing but text.",
            classifier.name,
        ) from error
    logits = output[0] if isinstance(output, tuple) else getattr(output, "logits", output)
    if tuple(getattr(logits, "shape", ())) != (*mask.shape, tags):
        raise InputError(
            f"the model does not give {tags} tag scores for each piece",
            "Load it with AutoModelForTokenClassification.",
            classifier.name,
        )
    return logits[:, len(splitter.before) :].float().cpu().numpy()


def _unseen(corpus: Corpus, words: Words) -> Notice:
    missing = np.setdiff1d(np.arange(len(words.tokens)), words.seen, assume_unique=True)
    docs = np.searchsorted(words.tokens.bounds, missing[:1], side="right") - 1
    return Notice(
        "words_without_pieces",
        len(missing),
        "Tokens that are blank or that the model's tokenizer drops, read as O outside entities",
        "",
        "".join(corpus.where(doc) for doc in docs.tolist()),
    )
