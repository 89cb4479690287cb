"""Tagging a corpus with a Hugging Face token classifier, in windows that cut nothing off."""

from __future__ import annotations

import copy
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.arrays import Floats, Ints, bounds_of, owners
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.options import Options
from spanwise.core.progress import report_progress
from spanwise.core.text import listing
from spanwise.tags.padded import filler_notice
from spanwise.tags.tagset import TagSet, are_unnamed
from spanwise.training.loading import Classifier, encodable, failing_as, usable_device
from spanwise.training.pieces import NO_WORD, Words, words_by_id, words_in_text
from spanwise.training.subwords import WordTags, word_probabilities

# Further digits are noise from 32-bit logits, and would show in every chosen threshold.
_SCORE_DECIMALS = 6
_USUAL_LENGTH = 512
# A tokenizer that does not know its model's limit says 1e30.
_NO_LIMIT = 10**9
_DOCUMENTS_AT_ONCE = 1_000
_OVERLAP = 0.25


def tag_with_classifier(
    classifier: Classifier,
    corpus: Corpus,
    options: Options,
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
        remedy = "Correct the tokenizer's model_max_length."
        raise InputError("the length limit leaves no room for text", remedy, classifier.name)
    windows = list(cut_windows(bounds, words.first_pieces, size))
    logits = np.zeros((len(ids), len(tagset)), np.float32)
    with _ready(classifier.model, device):
        done, total = 0, sum(window.end - window.start for window in windows)
        for batch in by_length(windows, batch_size):
            report_progress("Predicting", done, total)
            inputs = splitter.inputs([ids[each.start : each.end].tolist() for each in batch])
            output = _logits(classifier, inputs, len(tagset))[:, splitter.before :]
            for row, (start, end, keep_start, keep_end) in zip(output, batch, strict=True):
                logits[keep_start:keep_end] = row[keep_start - start : keep_end - start]
                done += end - start

    chosen = WordTags.choose(
        words, tagset, word_probabilities(logits, words, subword), decode, None
    )
    scheme = chosen.scheme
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
    """The model's own tag names, or those that the options give it."""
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
    return int(min((each for each in limits if 0 < each < _NO_LIMIT), default=_USUAL_LENGTH))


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


def _logits(classifier: Classifier, inputs: dict[str, Ints], tags: int) -> Floats:
    """The model's score for each tag at each piece."""
    import torch

    device = next(classifier.model.parameters()).device
    remedy = (
        "If memory ran out, lower --batch-size. Otherwise check that the tokenizer is the "
        "model's own, and that the model needs nothing but text."
    )
    with failing_as("the model failed on the text", remedy, classifier.name), torch.no_grad():
        tensors = {name: torch.as_tensor(each, device=device) for name, each in inputs.items()}
        output = classifier.model(**tensors)
    logits = output[0] if isinstance(output, tuple) else getattr(output, "logits", output)
    if tuple(getattr(logits, "shape", ())) != (*inputs["input_ids"].shape, tags):
        raise InputError(
            f"the model does not give {tags} tag scores for each piece",
            "Load it with AutoModelForTokenClassification.",
            classifier.name,
        )
    return logits.float().cpu().numpy()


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


class Splitter:
    """A private copy of a fast tokenizer, and the special tokens that it puts around a text."""

    def __init__(self, tokenizer: Any) -> None:
        cause = f"{type(tokenizer).__name__} is not a fast tokenizer, which tracks words' pieces"
        with failing_as(cause, "Use the model's fast tokenizer, saved as tokenizer.json."):
            self._backend = backend = copy.deepcopy(tokenizer.backend_tokenizer)
        backend.no_truncation()
        backend.no_padding()
        # A text that happens to spell [SEP] is still only text.
        backend.encode_special_tokens = True

        self._probe = probe = backend.encode("a")
        inner = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        # Without its files, transformers makes up a tokenizer to which every word is unknown.
        if not inner or backend.get_vocab_size() <= len(tokenizer.all_special_tokens) + 1:
            raise InputError(
                "the model's tokenizer has no vocabulary",
                "Save the tokenizer in the model's folder, with tokenizer.save_pretrained.",
            )
        self.before, self.after = inner[0], len(probe) - inner[-1] - 1
        self._padding = tokenizer.pad_token_id or 0
        self._has_types = "token_type_ids" in tokenizer.model_input_names and any(probe.type_ids)
        # Byte-level BPE keeps the space before a word in its first piece.
        joined, apart = backend.encode("a a"), backend.encode(["a", "a"], is_pretokenized=True)
        self._space = "" if joined.ids == apart.ids else " "

    def split(self, corpus: Corpus) -> tuple[Ints, Ints, Words]:
        """All pieces' ids, where each document's begin, and the words that they make up."""
        ids, places, lengths = array("q"), array("q"), []
        for encoding in self._encodings(corpus):
            lengths.append(len(encoding))
            ids.extend(encoding.ids)
            if corpus.tokens is None:
                places.extend(chain.from_iterable(encoding.offsets))
            else:
                places.extend(NO_WORD if word is None else word for word in encoding.word_ids)
        bounds = bounds_of(lengths)
        if corpus.tokens is None:
            words = words_in_text(np.array(places).reshape(-1, 2), bounds, corpus.texts or [])
            return np.array(ids), bounds, words
        words = words_by_id(np.array(places), bounds, corpus.tokens.counts)
        return np.array(ids), bounds, replace(words, tokens=corpus.tokens)

    def _encodings(self, corpus: Corpus) -> Iterator[Any]:
        """Each document's pieces, from its tokens if it has some. A blank token yields none."""
        for first in range(0, len(corpus), _DOCUMENTS_AT_ONCE):
            report_progress("Tokenising", first, len(corpus))
            given = [
                self._shown(corpus, doc) for doc in range(len(corpus))[first:][:_DOCUMENTS_AT_ONCE]
            ]
            yield from self._backend.encode_batch(
                given, is_pretokenized=corpus.tokens is not None, add_special_tokens=False
            )

    def _shown(self, corpus: Corpus, doc: int) -> str | list[str]:
        """What the tokenizer is given of a document: its words, or else its text."""
        if (words := corpus.words(doc)) is None:
            return encodable(corpus.text(doc) or "")
        return [self._space + encodable(word) if word else "" for word in map(str.strip, words)]

    def inputs(self, rows: list[list[int]]) -> dict[str, Ints]:
        """A model's arguments for some sequences of pieces, padded on the right."""
        longest, types = max(map(len, rows)), self._probe.type_ids

        def table(example: list[int], insides: list[list[int]], padding: int) -> Ints:
            """Rows with the special tokens of `example` around each of `insides`, then padding."""
            before, after = example[: self.before], example[len(example) - self.after :]
            return np.array(
                [
                    before + inside + after + [padding] * (longest - len(inside))
                    for inside in insides
                ]
            )

        inputs = {
            "input_ids": table(self._probe.ids, rows, self._padding),
            "attention_mask": table(
                self._probe.attention_mask, [[1] * len(row) for row in rows], 0
            ),
        }
        if self._has_types:
            inputs["token_type_ids"] = table(
                types, [[types[self.before]] * len(x) for x in rows], 0
            )
        return inputs


class Window(NamedTuple):
    """The pieces that the model sees together, and those of them whose output is kept."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def cut_windows(bounds: Ints, word_starts: Ints, size: int) -> Iterator[Window]:
    """Windows of at most `size` pieces whose kept parts cover each sequence exactly once.

    Neighbours share out their overlap in halves, so every piece has context on both sides.
    Windows start and end between words, unless a word is too long for that.
    """
    overlap = int(size * _OVERLAP)

    def between_words(piece: int) -> int:
        """Move a cut back to the start of its word, unless that is far."""
        before = int(np.searchsorted(word_starts, piece, side="right")) - 1
        near = before >= 0 and piece - word_starts[before] <= overlap // 2
        return int(word_starts[before]) if near else piece

    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        kept = start
        while stop - start > size:
            end = between_words(start + size)
            following = between_words(end - overlap)
            middle = (following + end) // 2
            yield Window(start, end, kept, middle)
            start, kept = following, middle
        if kept < stop:
            yield Window(start, stop, kept, stop)


def by_length(windows: list[Window], batch_size: int) -> Iterator[list[Window]]:
    """Batches that need little padding. The longest go first, so that memory runs out early."""
    ordered = sorted(windows, key=lambda window: window.start - window.end)
    at = 0
    while at < len(ordered):
        length = ordered[at].end - ordered[at].start
        # Attention's memory grows quickly with length, so longer windows go in smaller batches.
        count = max(1, min(batch_size, batch_size * _USUAL_LENGTH // length))
        yield ordered[at : at + count]
        at += count
